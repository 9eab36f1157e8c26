//! Unpacks views that meshoptimizer compressed. Its C++ asserts what is checked here first.

use bytemuck::cast_slice_mut;

use super::json::{Json, Result};
use crate::limits::Budget;

pub fn extension(owner: Json) -> Option<Json> {
    owner.extension("EXT_meshopt_compression").or_else(|| owner.extension("KHR_meshopt_compression"))
}

pub fn unpack(packing: Json, packed: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    let count = packing.need("count")?.whole()?;
    let stride = packing.need("byteStride")?.whole()?;
    budget.spend(count, stride.max(4)).map_err(|fault| fault.at(packing.place()))?;
    let mode = packing.need("mode")?.text()?;
    let filter = packing.text_or("filter", "NONE")?;
    let narrowed =
        |indices: Vec<u32>| indices.iter().flat_map(|index| index.to_le_bytes().into_iter().take(stride)).collect();
    let unpacked = match (mode, stride) {
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => match decode_vertices(packed, count, stride) {
            Some(mut words) => {
                unfilter(&mut words, filter, stride).ok_or_else(|| {
                    packing.fault(format!("there is no filter \"{filter}\" for a stride of {stride}"))
                })?;
                Some(bytemuck::cast_slice(&words).to_vec())
            }
            None => None,
        },
        ("TRIANGLES", 2 | 4) if count % 3 == 0 => meshopt::decode_index_buffer(packed, count).ok().map(narrowed),
        ("INDICES", 2 | 4) => meshopt::decode_index_sequence(packed, count).ok().map(narrowed),
        _ => return Err(packing.fault(format!("mode \"{mode}\" cannot hold {count} elements of {stride} bytes"))),
    };
    unpacked.ok_or_else(|| packing.fault("the meshopt stream is damaged"))
}

/// The safe wrapper needs the stride at compile time, so this calls the library directly.
#[allow(unsafe_code)]
fn decode_vertices(packed: &[u8], count: usize, stride: usize) -> Option<Vec<u32>> {
    assert!(stride.is_multiple_of(4) && (4..=256).contains(&stride));
    let mut words = vec![0_u32; count * stride / 4];
    // SAFETY: `words` holds `count * stride` bytes, the stride is one that the decoder accepts, and
    // it reads no further than `packed.len()` whatever the stream says.
    let status = unsafe {
        meshopt::ffi::meshopt_decodeVertexBuffer(
            words.as_mut_ptr().cast(),
            count,
            stride,
            packed.as_ptr(),
            packed.len(),
        )
    };
    (status == 0).then_some(words)
}

fn unfilter(words: &mut [u32], filter: &str, stride: usize) -> Option<()> {
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(words)),
        ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(words)),
        ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(words)),
        ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(words)),
        ("COLOR", 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(words)),
        ("COLOR", 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(words)),
        _ => return None,
    }
    Some(())
}

//! NumPy's `.npy` files: a header that gives a type and a shape, and then the items, or a pickle of them.

use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::data::Data;
use super::pickle::{self, Budget};
use super::tensor::{Dtype, Tensor};
use super::{Array, count};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// The text after a key of the header's dictionary.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

pub(super) fn parse(bytes: &[u8]) -> Result<Data, Diagnostic> {
    parse_within(bytes, &mut Budget::default())
}

pub(super) fn parse_within(bytes: &[u8], budget: &mut Budget) -> Result<Data, Diagnostic> {
    let damaged = || Diagnostic::error("the NumPy header is damaged");
    let (length, rest) = match bytes.strip_prefix(MAGIC) {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        Some(_) => return Err(damaged()),
        None => return Err(Diagnostic::error("this is not a NumPy file").with_help("write it with numpy.save")),
    };
    let (header, items) = rest.split_at_checked(length as usize).ok_or_else(damaged)?;
    let header = str::from_utf8(header).map_err(|_| damaged())?;
    let dtype = field(header, "descr").ok_or_else(damaged)?;
    let dtype = dtype.strip_prefix(['\'', '"']).and_then(|name| name.split(['\'', '"']).next()).unwrap_or("records");
    if dtype.contains('O') {
        return pickle::parse_within(items, budget);
    }
    let lengths =
        field(header, "shape").and_then(|text| text.strip_prefix('(')?.split(')').next()).ok_or_else(damaged)?;
    let lengths = lengths.split(',').map(|word| word.trim().trim_end_matches('L')).filter(|word| !word.is_empty());
    let shape: Vec<usize> = lengths.map(str::parse).collect::<Result<_, _>>().map_err(|_| damaged())?;
    let fortran = field(header, "fortran_order").is_some_and(|text| text.starts_with("True"));
    contents(items.into(), dtype, shape, fortran, budget)
}

/// The bytes in an item of a type of text: `S` counts bytes, and `U` characters of UTF-32.
pub(super) fn text_size(dtype: &str) -> Option<usize> {
    match dtype.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)? {
        ("S", length) => length.parse().ok(),
        ("U", length) => length.parse::<usize>().ok()?.checked_mul(4),
        _ => None,
    }
}

/// An array of numbers; or text, which is how `numpy.savez` keeps a gender or the names of joints.
pub(super) fn contents(
    bytes: Arc<[u8]>,
    dtype: &str,
    shape: Vec<usize>,
    fortran: bool,
    budget: &mut Budget,
) -> Result<Data, Diagnostic> {
    let Some(size) = text_size(dtype) else {
        return Ok(Data::Array(Arc::new(Tensor::packed(bytes, Dtype::named(dtype)?, shape, fortran)?)));
    };
    let decode = |item: &[u8]| {
        let code = if dtype.starts_with('>') { u32::from_be_bytes } else { u32::from_le_bytes };
        let text: String = match dtype.contains('U') {
            true => item.as_chunks::<4>().0.iter().filter_map(|&unit| char::from_u32(code(unit))).collect(),
            false => String::from_utf8_lossy(item).into_owned(),
        };
        Data::Text(text.trim_end_matches('\0').into())
    };
    let total = count(&shape)?;
    budget.build(total)?;
    budget.spend(bytes.len())?;
    let mut texts: Vec<Data> = bytes.chunks(size.max(1)).take(total).map(decode).collect();
    Ok(if shape.is_empty() { texts.pop().unwrap_or_default() } else { Data::List(texts) })
}

/// An `.npy` file of little-endian 32-bit floats.
pub fn write(array: &Array) -> Vec<u8> {
    let mut bytes = header("<f4", &array.shape);
    bytes.extend(array.values.iter().flat_map(|value| value.to_le_bytes()));
    bytes
}

/// All that comes before the values. `kind` is NumPy's name for their type.
pub(crate) fn header(kind: &str, shape: &[usize]) -> Vec<u8> {
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({}), }}", shape.trim_end());
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    [MAGIC, &[1, 0], &(width as u16 + 1).to_le_bytes(), format!("{header:width$}\n").as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(kind: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes(), data].concat()
    }

    #[test]
    fn every_type_and_order_gives_the_same_numbers() {
        let wanted = Array { shape: vec![2, 3], values: vec![1.0, -2.0, 3.0, 4.0, 5.0, 6.0] };
        let halves = [0x3c00_u16, 0xc000, 0x4200, 0x4400, 0x4500, 0x4600];
        for bytes in [
            write(&wanted),
            file("<f2", "False", "(2, 3)", &halves.map(u16::to_le_bytes).concat()),
            file(">f8", "False", "(2L, 3L)", &[1.0, -2.0, 3.0, 4.0, 5.0, 6.0].map(f64::to_be_bytes).concat()),
            file("<i2", "True", "(2, 3)", &[1, 4, -2, 5, 3, 6].map(i16::to_le_bytes).concat()),
        ] {
            assert_eq!(parse(&bytes).unwrap().array().unwrap(), wanted);
        }
    }

    #[test]
    fn false_sizes_are_refused() {
        let refusal = |kind, shape| parse(&file(kind, "False", shape, &[0; 8])).unwrap_err();
        assert!(refusal("<f4", "(9, 22, 3)").message().contains("cut short"));
        assert!(refusal("<f4", "(99999999999, 99999999999)").message().contains("limit"));
    }
}

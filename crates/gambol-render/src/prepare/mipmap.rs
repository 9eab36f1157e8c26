//! An image with its chain of halved copies, averaged in linear light, in one array.

use std::sync::LazyLock;

use gambol_scene::Image;
use gambol_scene::color::{linear_from_srgb, srgb_from_linear};
use glam::Vec4;

use crate::wide::{Ints, LANES};

pub struct Mipmap {
    /// RGBA, a byte each, red lowest. Each row ends with its first texel again, so that a filter's two
    /// texels are side by side even where it wraps.
    pub texels: Vec<i32>,
    pub width: i32,
    pub height: i32,
    /// Where each level starts. A level's size is the first's shifted down, but at least 1.
    pub starts: Ints,
    pub last_level: i32,
    pub is_srgb: bool,
}

const ENCODE_STEPS: usize = 1 << 13;

static DECODE: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| linear_from_srgb(byte as f32 / 255.0)));
static ENCODE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    (0..=ENCODE_STEPS).map(|step| (255.0 * srgb_from_linear(step as f32 / ENCODE_STEPS as f32) + 0.5) as u8).collect()
});

impl Mipmap {
    pub fn new(image: &Image, is_srgb: bool) -> Self {
        let (mut width, mut height) = (image.width as usize, image.height as usize);
        let mut texels: Vec<i32> = Vec::with_capacity(image.pixels.len() * 4 / 3 + width + 4 * height + 32);
        for row in image.pixels.chunks_exact(width) {
            texels.extend(row.iter().chain(&row[..1]).map(|&pixel| i32::from_le_bytes(pixel)));
        }
        let mut starts = Ints::default();
        let mut level = 0;
        let decode = &*DECODE;
        let encode = &ENCODE[..];
        while width * height > 1 && level + 1 < LANES {
            let above = starts.0[level] as usize;
            level += 1;
            starts.0[level] = texels.len() as i32;
            let (new_width, new_height) = ((width / 2).max(1), (height / 2).max(1));
            for y in 0..new_height {
                let rows = halved(y, height).map(|row| above + row * (width + 1));
                for [left, right] in (0..new_width).chain([0]).map(|x| halved(x, width)) {
                    let block = [rows[0] + left, rows[0] + right, rows[1] + left, rows[1] + right].map(|at| texels[at]);
                    texels.push(match block {
                        [a, b, c, d] if a == b && b == c && c == d => a,
                        _ if is_srgb => average_srgb(block, decode, encode),
                        _ => average_bytes(block),
                    });
                }
            }
            (width, height) = (new_width, new_height);
        }
        Self {
            texels,
            width: image.width as i32,
            height: image.height as i32,
            starts,
            last_level: level as i32,
            is_srgb,
        }
    }
}

/// The two rows or columns that make one of the next level. An odd size loses its middle one, which
/// keeps the picture centred.
fn halved(index: usize, size: usize) -> [usize; 2] {
    let first = 2 * index + usize::from(size % 2 == 1 && size > 1 && 4 * index >= size);
    [first, (first + 1).min(size - 1)]
}

fn average_bytes(block: [i32; 4]) -> i32 {
    let bytes = block.map(i32::to_le_bytes);
    i32::from_le_bytes(std::array::from_fn(|k| {
        ((bytes.iter().map(|texel| u32::from(texel[k])).sum::<u32>() + 2) / 4) as u8
    }))
}

fn average_srgb(block: [i32; 4], decode: &[f32; 256], encode: &[u8]) -> i32 {
    let linear = block.map(i32::to_le_bytes).map(|[r, g, b, a]| {
        Vec4::new(decode[usize::from(r)], decode[usize::from(g)], decode[usize::from(b)], f32::from(a))
    });
    let mean = (linear[0] + linear[1] + linear[2] + linear[3]) * 0.25;
    let byte = |linear: f32| encode[(linear * ENCODE_STEPS as f32 + 0.5) as usize];
    i32::from_le_bytes([byte(mean.x), byte(mean.y), byte(mean.z), (mean.w + 0.5) as u8])
}

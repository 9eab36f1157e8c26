//! Conversion between linear light and the sRGB encoding.

use glam::Vec3;

pub fn linear_from_srgb(encoded: f32) -> f32 {
    if encoded <= 0.04045 { encoded / 12.92 } else { libm::powf((encoded + 0.055) / 1.055, 2.4) }
}

pub fn srgb_from_linear(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * libm::powf(linear, 1.0 / 2.4) - 0.055 }
}

/// The linear colour of `0xRRGGBB`.
pub fn from_hex(rgb: u32) -> Vec3 {
    Vec3::from_array([16, 8, 0].map(|shift| linear_from_srgb(((rgb >> shift) & 255) as f32 / 255.0)))
}

/// Rec. 709 luminance of a linear colour.
pub fn luminance(color: Vec3) -> f32 {
    color.dot(Vec3::new(0.2126, 0.7152, 0.0722))
}

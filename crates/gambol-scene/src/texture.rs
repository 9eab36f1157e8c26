//! Pictures, and how a material lays them on a surface.

use std::sync::Arc;

use glam::Affine2;

/// An image's original file, kept so that baking does not compress it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoded {
    pub mime: &'static str,
    pub bytes: Vec<u8>,
}

/// Eight-bit RGBA with straight alpha, top row first; never empty. The material slot that uses it
/// decides whether it is sRGB.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub name: String,
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<[u8; 4]>,
    pub encoded: Option<Encoded>,
}

/// What a texture shows outside 0..1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    #[default]
    Repeat,
    Mirror,
    Clamp,
}

/// How a texture is sampled where its texels are smaller than pixels. The default is trilinear.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MinFilter {
    /// Take the nearest texel of a level, not a blend of four.
    pub nearest_texel: bool,
    pub mipmaps: Mipmaps,
}

/// Which mipmap levels a [`MinFilter`] reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mipmaps {
    /// Only the full picture.
    Off,
    Nearest,
    /// A blend of the two nearest.
    #[default]
    Linear,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    pub image: Arc<Image>,
    pub wrap: [Wrap; 2],
    /// Magnify to square texels, as pixel art wants.
    pub nearest: bool,
    pub min_filter: MinFilter,
    /// Which of the geometry's sets of texture coordinates to use.
    pub uv_set: usize,
    pub image_from_uv: Affine2,
}

impl Texture {
    pub fn new(image: Arc<Image>) -> Self {
        Self {
            image,
            wrap: [Wrap::Repeat; 2],
            nearest: false,
            min_filter: MinFilter::default(),
            uv_set: 0,
            image_from_uv: Affine2::IDENTITY,
        }
    }
}

//! The textures that are drawn into, and reading the picture back.

use wgpu::{TextureUsages, TextureView};

use crate::device::{Device, Result, too_large};
use crate::pipelines::{DEPTH, LIGHT, PICTURE, SAMPLES};

const DRAWN_AND_READ: TextureUsages = TextureUsages::RENDER_ATTACHMENT.union(TextureUsages::TEXTURE_BINDING);

pub struct Targets {
    /// Premultiplied linear light, multisampled.
    pub samples: TextureView,
    pub depths: TextureView,
    /// The mean of the samples.
    pub light: TextureView,
    pub picture: wgpu::Texture,
}

impl Targets {
    pub fn new(device: &Device, [width, height]: [u32; 2]) -> Result<Self> {
        if width.max(height) > device.limits.max_texture_dimension_2d {
            return Err(too_large(format_args!("a picture of {width}x{height}")));
        }
        let texture = |format, samples, usage| device.texture([width, height, 1], format, (1, samples), usage);
        let view = |format, samples, usage| texture(format, samples, usage).create_view(&Default::default());
        Ok(Self {
            samples: view(LIGHT, SAMPLES, TextureUsages::RENDER_ATTACHMENT),
            depths: Self::depths(device, [width, height]),
            light: view(LIGHT, 1, DRAWN_AND_READ),
            picture: texture(PICTURE, 1, DRAWN_AND_READ | TextureUsages::COPY_SRC),
        })
    }

    pub fn depths(device: &Device, [width, height]: [u32; 2]) -> TextureView {
        device.texture([width, height, 1], DEPTH, (1, SAMPLES), DRAWN_AND_READ).create_view(&Default::default())
    }

    pub fn size(&self) -> [u32; 2] {
        [self.picture.width(), self.picture.height()]
    }

    pub fn read(&self, device: &Device, pixels: &mut [[u8; 4]]) -> Result<()> {
        let [width, height] = self.size();
        let stride = (4 * width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = device.buffer("the picture", stride as usize * height as usize, wgpu::BufferUsages::MAP_READ)?;
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(stride), rows_per_image: None };
        let mut encoder = device.raw.create_command_encoder(&Default::default());
        let into = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(self.picture.as_image_copy(), into, self.picture.size());
        device.queue.submit([encoder.finish()]);
        device.read(&buffer, |bytes| {
            for (row, padded) in pixels.chunks_exact_mut(width as usize).zip(bytes.chunks(stride as usize)) {
                row.as_flattened_mut().copy_from_slice(&padded[..4 * width as usize]);
            }
        })
    }
}

/// Shadow maps of one size.
pub struct ShadowTargets {
    pub side: u32,
    pub all: TextureView,
    pub layers: Vec<TextureView>,
}

impl ShadowTargets {
    pub fn new(device: &Device, side: u32, count: u32) -> Self {
        let texture = device.texture([side, side, count], DEPTH, (1, 1), DRAWN_AND_READ);
        let view = |dimension, base_array_layer, count| {
            let dimension = Some(dimension);
            let array_layer_count = Some(count);
            texture.create_view(&wgpu::TextureViewDescriptor {
                dimension,
                base_array_layer,
                array_layer_count,
                ..Default::default()
            })
        };
        let layers = (0..count).map(|layer| view(wgpu::TextureViewDimension::D2, layer, 1)).collect();
        Self { side, all: view(wgpu::TextureViewDimension::D2Array, 0, count), layers }
    }
}

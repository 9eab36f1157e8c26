//! A material on the GPU, with its textures.

use bytemuck::{Pod, Zeroable};
use gambol_render::common::Mipmap;
use gambol_scene::{Alpha, Image, Material, MinFilter, Mipmaps, PatternKind, Shading, Texture, Wrap};
use glam::{Affine2, Affine3A, Vec3, Vec4};
use wgpu::{BindingResource, TextureFormat, TextureUsages};

use crate::device::Device;
use crate::poses::rows;

pub struct GpuMaterial {
    pub group: wgpu::BindGroup,
    pub alpha: Alpha,
    pub opacity: f32,
    pub transmission: Vec3,
    pub double_sided: bool,
    pub is_textured: bool,
    pub is_patterned: bool,
}

/// `Material` in `surface.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Values {
    specular: Vec3,
    shininess: f32,
    reflection: Vec3,
    shading: u32,
    transmission: Vec3,
    ior: f32,
    color: Vec4,
    emission: Vec3,
    cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    pattern: PatternValues,
    maps: [MapValues; 5],
    is_blended: [u32; 4],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PatternValues {
    color: Vec3,
    kind: u32,
    octaves: u32,
    frequency: f32,
    amplitude: f32,
    in_world: u32,
    pattern_from_space: [Vec4; 3],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MapValues {
    u: Vec3,
    uv_set: u32,
    v: Vec3,
    is_present: u32,
}

/// A material's maps in the order of their bindings, each with whether it is sRGB.
pub fn maps(material: &Material) -> [(Option<&Texture>, bool); 5] {
    [
        (material.color_map.as_ref(), true),
        (material.emission_map.as_ref(), true),
        (material.metallic_roughness_map.as_ref(), false),
        (material.normal_map.as_ref(), false),
        (material.occlusion_map.as_ref(), false),
    ]
}

impl GpuMaterial {
    /// `bound` has an image and a sampler for each of [`maps`].
    pub fn new(
        device: &Device,
        layout: &wgpu::BindGroupLayout,
        material: &Material,
        bound: &[(wgpu::TextureView, wgpu::Sampler)],
    ) -> Self {
        let values = device.uniform(&Values::new(material));
        let maps = bound
            .iter()
            .flat_map(|(view, sampler)| [BindingResource::TextureView(view), BindingResource::Sampler(sampler)]);
        Self {
            group: device.bind(layout, [values.as_entire_binding()].into_iter().chain(maps)),
            alpha: material.alpha,
            opacity: material.color.w,
            transmission: material.transmission,
            double_sided: material.double_sided,
            is_textured: material.textures().next().is_some(),
            is_patterned: material.pattern.is_some(),
        }
    }
}

impl Values {
    fn new(material: &Material) -> Self {
        let (shading, metallic, roughness, specular, shininess) = match material.shading {
            Shading::MetallicRoughness { metallic, roughness } => (0, metallic, roughness, Vec3::ZERO, 0.0),
            Shading::Phong { specular, shininess } => (1, 0.0, 0.0, specular, shininess.max(0.0)),
            Shading::Unlit => (2, 0.0, 0.0, Vec3::ZERO, 0.0),
        };
        let map = |(texture, _): (Option<&Texture>, bool)| {
            let Affine2 { matrix2, translation } = texture.map_or(Affine2::IDENTITY, |it| it.image_from_uv);
            let [u, v] = [0, 1].map(|row| matrix2.row(row).extend(translation[row]));
            MapValues { u, uv_set: texture.map_or(0, |it| it.uv_set as u32), v, is_present: texture.is_some().into() }
        };
        let pattern = material.pattern.map(|pattern| {
            let (kind, octaves, frequency, amplitude) = match pattern.kind {
                PatternKind::Checker => (0, 0, 0.0, 0.0),
                PatternKind::Noise { octaves } => (1, octaves, 0.0, 0.0),
                PatternKind::Marble { octaves, frequency, amplitude } => (2, octaves, frequency, amplitude),
                PatternKind::Wood { octaves, frequency, amplitude } => (3, octaves, frequency, amplitude),
            };
            let color = pattern.color;
            let octaves = octaves.min(12);
            let in_world = pattern.in_world.into();
            let pattern_from_space = rows(&pattern.pattern_from_space);
            PatternValues { color, kind, octaves, frequency, amplitude, in_world, pattern_from_space }
        });
        Self {
            specular,
            shininess,
            reflection: material.reflection,
            shading,
            transmission: material.transmission,
            ior: material.ior,
            color: material.color,
            emission: material.emission,
            cutoff: if let Alpha::Mask(cutoff) = material.alpha { cutoff } else { 0.5 },
            metallic,
            roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            pattern: pattern
                .unwrap_or(PatternValues { pattern_from_space: rows(&Affine3A::IDENTITY), ..Zeroable::zeroed() }),
            maps: maps(material).map(map),
            is_blended: [(material.alpha == Alpha::Blend).into(); 4],
        }
    }
}

/// Uploads an image with its halved copies, starting from the first that the device can hold.
pub fn upload_image(device: &Device, image: &Image, is_srgb: bool) -> wgpu::TextureView {
    let mipmap = Mipmap::new(image, is_srgb);
    let size = |level: u32| [image.width, image.height].map(|side| (side >> level).max(1));
    let last = mipmap.last_level as u32;
    let largest = device.limits.max_texture_dimension_2d;
    let first = (0..last).find(|&level| size(level).iter().all(|&side| side <= largest)).unwrap_or(last);
    let format = if is_srgb { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm };
    let [width, height] = size(first);
    let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
    let texture = device.texture([width, height, 1], format, (last - first + 1, 1), usage);
    for level in first..=last {
        let [width, height] = size(level);
        let texels = &mipmap.texels[mipmap.starts.0[level as usize] as usize..][..((width + 1) * height) as usize];
        device.queue.write_texture(
            wgpu::TexelCopyTextureInfo { mip_level: level - first, ..texture.as_image_copy() },
            bytemuck::cast_slice(texels),
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4 * (width + 1)), rows_per_image: None },
            wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        );
    }
    texture.create_view(&Default::default())
}

pub fn sampler(device: &Device, wrap: [Wrap; 2], nearest: bool, min_filter: MinFilter) -> wgpu::Sampler {
    let [address_mode_u, address_mode_v] = wrap.map(|wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
    });
    device.raw.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter: if nearest { wgpu::FilterMode::Nearest } else { wgpu::FilterMode::Linear },
        min_filter: if min_filter.nearest_texel { wgpu::FilterMode::Nearest } else { wgpu::FilterMode::Linear },
        mipmap_filter: match min_filter.mipmaps {
            Mipmaps::Linear => wgpu::MipmapFilterMode::Linear,
            Mipmaps::Off | Mipmaps::Nearest => wgpu::MipmapFilterMode::Nearest,
        },
        // A clamp at 0 would choose the magnifying filter everywhere; one at 0.25 still rounds to the full picture.
        lod_max_clamp: if min_filter.mipmaps == Mipmaps::Off { 0.25 } else { 32.0 },
        ..Default::default()
    })
}

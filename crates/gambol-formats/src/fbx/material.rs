//! FBX and MTL materials as metallic-roughness ones. In both, a texture replaces its colour.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use gambol_scene::{Alpha, Diagnostic, Image, Material, Shading, Texture, Wrap};
use glam::{Affine2, Vec2, Vec3};
use ufbx::{MaterialMap, ShaderType};

use crate::mtl::MapOptions;
use crate::{Files, files, limits, picture};

/// A cutout with more than this share of its texels half clear is blended, not masked.
const SOFT_SHARE: f32 = 0.1;
/// The opacities, out of 255, that count as half clear.
const HALF_CLEAR: std::ops::Range<u8> = 16..240;
/// A bump map whose blue passes its red by this much on average, out of 255, holds normals. A flat one's does by 127.
const NORMAL_MAP_BLUENESS: i64 = 32;
/// The roughness of a material with no highlight, and of one that does not say.
const MATTE_ROUGHNESS: f32 = 0.9;
const USUAL_ROUGHNESS: f32 = 0.55;

pub struct Materials<'a> {
    path: &'a Path,
    files: &'a mut Files,
    known: BTreeMap<Option<u32>, Arc<Material>>,
    /// By ufbx's index of the file; nothing for one that could not be had.
    images: BTreeMap<u32, Option<Arc<Image>>>,
    pixels: u64,
}

fn scalar(map: &MaterialMap) -> Option<f32> {
    Some(map.value_vec4.x as f32).filter(|value| map.has_value && value.is_finite())
}

fn color(map: &MaterialMap) -> Option<Vec3> {
    let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
    let color = if map.value_components == 1 { Vec3::splat(x as f32) } else { glam::DVec3::new(x, y, z).as_vec3() };
    (map.has_value && color.is_finite()).then(|| color.max(Vec3::ZERO))
}

/// ufbx passes the options of an MTL map on as text.
fn mtl_options(texture: &ufbx::Texture) -> Option<MapOptions> {
    ufbx::find_prop(&texture.element.props, "obj|args").map(|arguments| MapOptions::parse(&arguments.value_str))
}

/// From a mesh's coordinates to the picture's. A texture's `Scaling` is how often it repeats, as engines read it; but
/// Blender writes the reciprocal, and the opposite rotation.
fn fbx_placement(texture: &ufbx::Texture) -> Affine2 {
    if !texture.has_uv_transform {
        return Affine2::IDENTITY;
    }
    let exporter = texture.element.scene.metadata.exporter;
    if matches!(exporter, ufbx::Exporter::BlenderBinary | ufbx::Exporter::BlenderAscii) {
        let ufbx::Transform { translation, rotation, scale } = texture.uv_transform;
        let angle = 2.0 * libm::atan2(rotation.z, rotation.w) as f32;
        let repeats = super::vec3(scale).truncate().recip();
        return Affine2::from_scale_angle_translation(repeats, -angle, super::vec3(translation).truncate());
    }
    let m = &texture.texture_to_uv;
    Affine2::from_cols_array(&[m.m00, m.m10, m.m01, m.m11, m.m03, m.m13].map(|value| value as f32))
}

impl<'a> Materials<'a> {
    pub fn new(path: &'a Path, files: &'a mut Files) -> Self {
        Self { path, files, known: BTreeMap::new(), images: BTreeMap::new(), pixels: 0 }
    }

    pub fn get(&mut self, source: Option<&ufbx::Material>, mesh: &ufbx::Mesh) -> Arc<Material> {
        let key = source.map(|source| source.element.typed_id);
        if !self.known.contains_key(&key) {
            let material = source.map_or_else(Material::default, |source| self.convert(source, mesh));
            // Neither format says which side of a face shows, and their programs show both.
            self.known.insert(key, Arc::new(Material { double_sided: true, ..material }));
        }
        self.known[&key].clone()
    }

    fn convert(&mut self, source: &ufbx::Material, mesh: &ufbx::Mesh) -> Material {
        let pbr = &source.pbr;
        let fbx = &source.fbx;
        let [mut color_map, emission_map, roughness_map, metal_map, occlusion_map] =
            [&pbr.base_color, &pbr.emission_color, &pbr.roughness, &pbr.metalness, &pbr.ambient_occlusion]
                .map(|map| self.texture(map, mesh));
        let base = if color_map.is_some() { Vec3::ONE } else { color(&pbr.base_color).unwrap_or(Vec3::splat(0.7)) };
        let glow = if emission_map.is_some() { Vec3::ONE } else { color(&pbr.emission_color).unwrap_or(Vec3::ZERO) };
        let cutout = [&pbr.opacity, &fbx.transparency_color, &fbx.transparency_factor]
            .into_iter()
            .find_map(|map| self.texture(map, mesh));
        let opacity = self.opacity(source);
        let mut alpha = if opacity < 1.0 { Alpha::Blend } else { Alpha::Opaque };
        if let Some(cutout) = cutout {
            let channel = if cutout.image.pixels.iter().any(|pixel| pixel[3] < 255) { 3 } else { 0 };
            if color_map.as_ref().is_none_or(|map| !Arc::ptr_eq(&map.image, &cutout.image)) {
                color_map = combined(color_map.as_ref(), Some(&cutout), |[r, g, b, _], mask| [r, g, b, mask[channel]]);
            }
            let pixels = color_map.as_ref().map_or(&[][..], |map| &map.image.pixels);
            let half_clear = pixels.iter().filter(|pixel| HALF_CLEAR.contains(&pixel[3])).count();
            let is_soft = half_clear as f32 > SOFT_SHARE * pixels.len() as f32;
            alpha = if is_soft || opacity < 1.0 { Alpha::Blend } else { Alpha::Mask(0.5) };
        }
        let is_matte = source.shader_type == ShaderType::FbxLambert || color(&pbr.specular_color) == Some(Vec3::ZERO);
        let roughness =
            if is_matte { MATTE_ROUGHNESS } else { scalar(&pbr.roughness).unwrap_or(USUAL_ROUGHNESS).clamp(0.0, 1.0) };
        // A Phong material's map in this slot holds exponents, not roughness.
        let roughness_map =
            roughness_map.filter(|_| source.features.pbr.enabled || source.shader_type == ShaderType::BlenderPhong);
        let normal_map = [&pbr.normal_map, &fbx.bump].into_iter().find_map(|map| self.texture(map, mesh));
        let bump_options = [&pbr.normal_map, &fbx.bump].into_iter().find_map(|map| mtl_options(map.texture.as_ref()?));
        Material {
            name: source.element.name.to_string(),
            shading: Shading::MetallicRoughness {
                metallic: if metal_map.is_some() { 1.0 } else { scalar(&pbr.metalness).unwrap_or(0.0).clamp(0.0, 1.0) },
                roughness: if roughness_map.is_some() { 1.0 } else { roughness },
            },
            color: (base * scalar(&pbr.base_factor).filter(|&factor| factor > 0.0).unwrap_or(1.0))
                .min(Vec3::ONE)
                .extend(opacity),
            emission: glow * scalar(&pbr.emission_factor).unwrap_or(1.0).max(0.0),
            alpha,
            color_map,
            emission_map,
            metallic_roughness_map: combined(roughness_map.as_ref(), metal_map.as_ref(), |rough, metal| {
                [255, rough[0], metal[0], 255]
            }),
            normal_map: normal_map.filter(|map| self.holds_normals(&map.image)),
            normal_scale: bump_options.map_or(1.0, |options| options.bump),
            occlusion_map,
            ..Material::default()
        }
    }

    /// Exporters disagree on which way transparency runs, so a wholly invisible material is taken for a solid one.
    fn opacity(&mut self, source: &ufbx::Material) -> f32 {
        let stated = ufbx::find_prop(&source.element.props, "Opacity").map(|prop| prop.value_vec4.x as f32);
        let clear = color(&source.fbx.transparency_color).map_or(0.0, |tint| tint.element_sum() / 3.0);
        let opacity = scalar(&source.pbr.opacity)
            .or(stated)
            .unwrap_or(1.0 - clear * scalar(&source.fbx.transparency_factor).unwrap_or(0.0));
        if opacity <= 0.0 {
            self.files.report(Diagnostic::note("materials with an opacity of 0 are drawn solid").in_file(self.path));
        }
        if opacity > 0.0 { opacity.min(1.0) } else { 1.0 }
    }

    /// Both formats use one slot for normal maps, which are mostly blue, and for heights, which are grey.
    fn holds_normals(&mut self, image: &Image) -> bool {
        let blueness: i64 = image.pixels.iter().map(|pixel| i64::from(pixel[2]) - i64::from(pixel[0])).sum();
        let is_blue = blueness > NORMAL_MAP_BLUENESS * image.pixels.len() as i64;
        if !is_blue {
            let cause = format!("\"{}\" is a height map, which is not supported, and is left out", image.name);
            self.files.report(Diagnostic::warning(cause).in_file(self.path));
        }
        is_blue
    }

    fn texture(&mut self, map: &MaterialMap, mesh: &ufbx::Mesh) -> Option<Texture> {
        let source = map.texture.as_ref()?.file_textures.first().filter(|source| source.has_file)?;
        if !map.texture_enabled {
            let name = source.relative_filename.rsplit(['/', '\\']).next().unwrap_or_default();
            self.files.report(
                Diagnostic::note(format!("the texture \"{name}\" is switched off, and is left out")).in_file(self.path),
            );
            return None;
        }
        if !self.images.contains_key(&source.file_index) {
            let image = self.image(source).map_err(|cause| {
                self.files.report(
                    Diagnostic::warning(format!("a texture is left out: {}", cause.message()))
                        .in_file(cause.file().unwrap_or(self.path)),
                );
            });
            self.images.insert(source.file_index, image.ok());
        }
        let mut placement = fbx_placement(source);
        let mut clamps = [source.wrap_u, source.wrap_v].map(|wrap| wrap == ufbx::WrapMode::Clamp);
        if let Some(options) = mtl_options(source) {
            placement = options.image_from_uv;
            clamps = [options.clamps; 2];
        }
        // Both formats count V from the bottom of the picture.
        let flip = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);
        Some(Texture {
            wrap: clamps.map(|clamps| if clamps { Wrap::Clamp } else { Wrap::Repeat }),
            uv_set: mesh.uv_sets.iter().position(|set| *set.name == *source.uv_set).unwrap_or(0),
            image_from_uv: if placement.is_finite() { flip * placement * flip } else { Affine2::IDENTITY },
            ..Texture::new(self.images[&source.file_index].clone()?)
        })
    }

    fn image(&mut self, source: &ufbx::Texture) -> Result<Arc<Image>, Diagnostic> {
        let mut names = [&source.relative_filename, &source.absolute_filename, &source.filename]
            .into_iter()
            .filter(|name| !name.is_empty());
        let name = names.next().map_or("", |name| name);
        let bytes = if source.content.is_empty() {
            let first = self.files.resolve(self.path, name);
            let path =
                first.or_else(|fault| names.find_map(|name| self.files.resolve(self.path, name).ok()).ok_or(fault))?;
            self.files.read(&path)?
        } else {
            source.content.to_vec()
        };
        self.pixels += picture::pixel_count(&bytes);
        if self.pixels > limits::PIXELS {
            return Err(picture::over_budget());
        }
        let decoded = picture::decode(&files::stem(Path::new(&name.replace('\\', "/"))), bytes);
        decoded.map(Arc::new).map_err(|cause| Diagnostic::error(format!("\"{name}\": {}", cause.message())))
    }
}

/// One texture from two, the size of the larger; one that is missing counts as white.
fn combined(a: Option<&Texture>, b: Option<&Texture>, mix: impl Fn([u8; 4], [u8; 4]) -> [u8; 4]) -> Option<Texture> {
    let larger = a.into_iter().chain(b).max_by_key(|texture| texture.image.pixels.len())?;
    let (width, height) = (larger.image.width, larger.image.height);
    let texel = |texture: Option<&Texture>, x: u32, y: u32| {
        let Some(Texture { image, .. }) = texture else { return [255; 4] };
        image.pixels[(y * image.height / height * image.width + x * image.width / width) as usize]
    };
    let pixels =
        (0..height).flat_map(|y| (0..width).map(move |x| (x, y))).map(|(x, y)| mix(texel(a, x, y), texel(b, x, y)));
    let image = Image { name: larger.image.name.clone(), width, height, pixels: pixels.collect(), encoded: None };
    Some(Texture { image: Arc::new(image), ..a.or(b)?.clone() })
}

//! glTF materials and their textures. A texture that cannot be had is a warning, not an error.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use gambol_scene::color::linear_from_srgb;
use gambol_scene::{Alpha, Diagnostic, Image, Material, Shading, Texture, Wrap};
use glam::{Affine2, Vec3, Vec4};
use rayon::prelude::*;

use super::container;
use super::data::Data;
use super::json::{Json, Result};
use super::keeping::ImageFile;
use crate::gltf::{CLAMP_TO_EDGE, MIN_FILTERS, MIRRORED_REPEAT, NEAREST};
use crate::{Files, files, limits, picture};

/// The share of light that a non-metal reflects head on, in the glTF material model.
const DIELECTRIC_REFLECTANCE: f32 = 0.04;

/// No clear material bends light more than this. A higher index is there to be multiplied by a specular colour.
const HIGHEST_REAL_IOR: f32 = 4.0;

pub struct Images {
    /// Those that textures show, by their index.
    pub decoded: BTreeMap<usize, Arc<Image>>,
    /// Those that have a URI, whether or not they can be decoded.
    pub files: BTreeMap<usize, ImageFile>,
}

/// The image that a texture shows, if it has one in a format that can be read. A KTX2 picture is a lossy copy
/// of the core one, so it comes last.
fn source(texture: Json) -> Option<Json> {
    let of_extension = |name: &str| texture.extension(name)?.get("source");
    of_extension("EXT_texture_webp").or(texture.get("source")).or(of_extension("KHR_texture_basisu"))
}

impl Images {
    pub fn load(root: Json, data: &Data, path: &Path, files: &mut Files) -> Result<Self> {
        let shown = root.list("textures")?.filter_map(source).map(|source| Ok(source.follow("images")?.0));
        let shown: BTreeSet<usize> = shown.collect::<Result<_>>()?;
        let left_out = |index: usize, cause: &Diagnostic| {
            Diagnostic::warning(format!("a texture is left out: {}", cause.message()))
                .in_file(path)
                .at(format!("images[{index}]"))
        };
        let mut images = Self { decoded: BTreeMap::new(), files: BTreeMap::new() };
        let mut encoded = Vec::new();
        let mut pixels = 0;
        for (index, image) in root.list("images")?.enumerate() {
            let bytes = match image.get("uri") {
                Some(uri) => container::fetch(uri, path, files),
                None if shown.contains(&index) => Ok(data.view(image.need("bufferView")?)?.to_vec()),
                None => continue,
            };
            let bytes = match bytes {
                Ok(bytes) => bytes,
                Err(cause) => {
                    files.report(left_out(index, &cause));
                    continue;
                }
            };
            let is_shown = shown.contains(&index);
            pixels += (bytes.len() as u64 / 4).max(if is_shown { picture::pixel_count(&bytes) } else { 0 });
            if pixels > limits::PIXELS {
                files.report(left_out(index, &picture::over_budget()));
                continue;
            }
            let mime = picture::mime_type(&bytes).or(image.text_or("mimeType", "").ok()).unwrap_or_default();
            if image.get("uri").is_some() && !mime.is_empty() && !bytes.is_empty() {
                images.files.insert(index, ImageFile { mime: mime.to_owned(), bytes: bytes.clone() });
            }
            if is_shown {
                encoded.push((index, name_of(image), bytes));
            }
        }
        let decoded: Vec<_> =
            encoded.into_par_iter().map(|(index, name, bytes)| (index, picture::decode(&name, bytes))).collect();
        for (index, image) in decoded {
            match image {
                Ok(image) => {
                    // Exporters also refer to BMP and TGA files, which glTF cannot hold.
                    let has_uri = root.list("images")?.nth(index).is_some_and(|image| image.get("uri").is_some());
                    if has_uri && images.files.get(&index).is_none_or(|file| picture::mime_type(&file.bytes).is_none())
                    {
                        images
                            .files
                            .insert(index, ImageFile { mime: "image/png".to_owned(), bytes: picture::png(&image) });
                    }
                    images.decoded.insert(index, Arc::new(image));
                }
                Err(cause) => files.report(left_out(index, &cause)),
            }
        }
        Ok(images)
    }

    pub fn materials(&self, root: Json) -> Result<Vec<Arc<Material>>> {
        root.list("materials")?.map(|material| self.material(material).map(Arc::new)).collect()
    }

    fn material(&self, json: Json) -> Result<Material> {
        let extended = |name: &str, key: &str, default: f32| {
            json.extension(name).map_or(Ok(default), |e| e.number_or(key, default))
        };
        let slot = |name: &str, key: &str| json.get(name).map_or(Ok(1.0), |map| map.number_or(key, 1.0));
        let strength = extended("KHR_materials_emissive_strength", "emissiveStrength", 1.0)?;
        let mut ior = extended("KHR_materials_ior", "ior", 1.5)?;
        if let Some(specular) = json.extension("KHR_materials_specular").filter(|_| ior > HIGHEST_REAL_IOR) {
            ior = self.tinted_ior(ior, specular)?;
        }
        let mut material = Material {
            name: json.name(),
            emission: Vec3::from_array(json.array_or("emissiveFactor", [0.0; 3])?) * strength,
            alpha: match json.text_or("alphaMode", "OPAQUE")? {
                "OPAQUE" => Alpha::Opaque,
                "MASK" => Alpha::Mask(json.number_or("alphaCutoff", 0.5)?),
                "BLEND" => Alpha::Blend,
                _ => return Err(json.need("alphaMode")?.fault("expected OPAQUE, MASK or BLEND")),
            },
            double_sided: json.flag("doubleSided")?,
            transmission: Vec3::splat(
                extended("KHR_materials_transmission", "transmissionFactor", 0.0)?.clamp(0.0, 1.0),
            ),
            ior: if ior >= 1.0 { ior } else { 1.5 },
            emission_map: self.texture(json.get("emissiveTexture"))?,
            normal_map: self.texture(json.get("normalTexture"))?,
            normal_scale: slot("normalTexture", "scale")?,
            occlusion_map: self.texture(json.get("occlusionTexture"))?,
            occlusion_strength: slot("occlusionTexture", "strength")?,
            ..unspecified()
        };
        match (json.extension("KHR_materials_pbrSpecularGlossiness"), json.get("pbrMetallicRoughness")) {
            (Some(glossy), _) => self.specular_glossiness(glossy, &mut material)?,
            (None, Some(pbr)) => self.metallic_roughness(pbr, &mut material)?,
            (None, None) => {}
        }
        if json.extension("KHR_materials_unlit").is_some() {
            material.shading = Shading::Unlit;
        }
        Ok(material)
    }

    /// The index that reflects as much head on as `ior` does under a specular colour. Converters from specular-glossiness
    /// write an index of 1,000, which alone would make a mirror.
    fn tinted_ior(&self, ior: f32, specular: Json) -> Result<f32> {
        let color = Vec3::from_array(specular.array_or("specularColorFactor", [1.0; 3])?);
        let mut share = specular.number_or("specularFactor", 1.0)? * color.max_element();
        if let Some(Texture { image, .. }) = self.texture(specular.get("specularColorTexture"))? {
            let total: u64 = image.pixels.iter().map(|pixel| u64::from(pixel[0].max(pixel[1]).max(pixel[2]))).sum();
            share *= linear_from_srgb(total as f32 / image.pixels.len().max(1) as f32 / 255.0);
        }
        // Fresnel's reflectance head on is the square of (n - 1) / (n + 1).
        let amplitude = (ior - 1.0) / (ior + 1.0) * share.clamp(0.0, 1.0).sqrt();
        Ok(((1.0 + amplitude) / (1.0 - amplitude)).min(ior))
    }

    fn metallic_roughness(&self, pbr: Json, material: &mut Material) -> Result<()> {
        material.color = pbr.array_or("baseColorFactor", [1.0; 4])?.into();
        material.color_map = self.texture(pbr.get("baseColorTexture"))?;
        material.metallic_roughness_map = self.texture(pbr.get("metallicRoughnessTexture"))?;
        material.shading = Shading::MetallicRoughness {
            metallic: pbr.number_or("metallicFactor", 1.0)?.clamp(0.0, 1.0),
            roughness: pbr.number_or("roughnessFactor", 1.0)?.clamp(0.0, 1.0),
        };
        Ok(())
    }

    /// A surface whose specular colour outshines its diffuse one is taken for metal. Where maps
    /// supply those colours the factors say nothing, and it is taken for a dielectric.
    fn specular_glossiness(&self, glossy: Json, material: &mut Material) -> Result<()> {
        let diffuse = Vec4::from_array(glossy.array_or("diffuseFactor", [1.0; 4])?);
        let specular = Vec3::from_array(glossy.array_or("specularFactor", [1.0; 3])?);
        let map = self.texture(glossy.get("specularGlossinessTexture"))?;
        let glossiness = glossy.number_or("glossinessFactor", 1.0)?.clamp(0.0, 1.0);
        material.color_map = self.texture(glossy.get("diffuseTexture"))?;
        let shine = if map.is_some() || material.color_map.is_some() {
            0.0
        } else {
            (specular.max_element() - DIELECTRIC_REFLECTANCE).max(0.0)
        };
        let metallic = shine / (shine + diffuse.truncate().max_element()).max(1e-6);
        material.color = (diffuse.truncate() + specular * metallic).min(Vec3::ONE).extend(diffuse.w);
        let mean_alpha =
            |image: &Image| image.pixels.iter().map(|p| f64::from(p[3])).sum::<f64>() / image.pixels.len() as f64;
        let mapped = map.map_or(1.0, |map| (mean_alpha(&map.image) / 255.0) as f32);
        material.shading =
            Shading::MetallicRoughness { metallic: metallic.clamp(0.0, 1.0), roughness: 1.0 - glossiness * mapped };
        Ok(())
    }

    fn texture(&self, slot: Option<Json>) -> Result<Option<Texture>> {
        let Some(slot) = slot else { return Ok(None) };
        let json = slot.need("index")?.follow("textures")?.1;
        let Some(image) = source(json).and_then(|source| self.decoded.get(&source.whole().ok()?)) else {
            return Ok(None);
        };
        let mut texture = Texture { uv_set: slot.whole_or("texCoord", 0)?, ..Texture::new(image.clone()) };
        if let Some(sampler) = json.get("sampler") {
            let sampler = sampler.follow("samplers")?.1;
            texture.nearest = sampler.whole_or("magFilter", 0)? == NEAREST;
            let code = sampler.whole_or("minFilter", 0)?;
            texture.min_filter =
                MIN_FILTERS.iter().find(|known| known.0 == code).map(|known| known.1).unwrap_or_default();
            texture.wrap = [sampler.whole_or("wrapS", 0)?, sampler.whole_or("wrapT", 0)?].map(|code| match code {
                CLAMP_TO_EDGE => Wrap::Clamp,
                MIRRORED_REPEAT => Wrap::Mirror,
                _ => Wrap::Repeat,
            });
        }
        if let Some(transform) = slot.extension("KHR_texture_transform") {
            texture.uv_set = transform.whole_or("texCoord", texture.uv_set)?;
            // V points down the picture, so glTF's anticlockwise angle is a negative one in UV space.
            texture.image_from_uv = Affine2::from_scale_angle_translation(
                transform.array_or("scale", [1.0; 2])?.into(),
                -transform.number_or("rotation", 0.0)?,
                transform.array_or("offset", [0.0; 2])?.into(),
            );
        }
        Ok(Some(texture))
    }
}

/// What glTF assumes for every property that a material leaves out.
fn unspecified() -> Material {
    Material {
        color: Vec4::ONE,
        shading: Shading::MetallicRoughness { metallic: 1.0, roughness: 1.0 },
        ..Material::default()
    }
}

fn name_of(image: Json) -> String {
    match image.text_or("uri", "") {
        Ok(uri) if image.get("name").is_none() && !uri.starts_with("data:") => files::stem(Path::new(uri)),
        _ => image.name(),
    }
}

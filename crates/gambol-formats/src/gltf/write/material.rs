//! Materials, textures and images as glTF has them.

use gambol_scene::{Alpha, Image, Material, Shading, Texture, Wrap};
use glam::{Affine2, Vec2, Vec3, Vec4};
use serde_json::{Value, json};

use super::{Writer, address, named, short, shorts};
use crate::gltf::{CLAMP_TO_EDGE, LINEAR, MIN_FILTERS, MIRRORED_REPEAT, NEAREST};

impl Writer {
    pub(super) fn material(&mut self, material: &Material) -> usize {
        if let Some(&known) = self.materials.get(&address(material)) {
            return known;
        }
        let mut json = named(&material.name);
        json["pbrMetallicRoughness"] = self.surface(material);
        match material.alpha {
            Alpha::Opaque => {}
            Alpha::Mask(cutoff) => (json["alphaMode"], json["alphaCutoff"]) = ("MASK".into(), short(cutoff.max(0.0))),
            Alpha::Blend => json["alphaMode"] = "BLEND".into(),
        }
        if material.double_sided {
            json["doubleSided"] = true.into();
        }
        if let Some(map) = &material.normal_map {
            json["normalTexture"] = self.texture(map);
            json["normalTexture"]["scale"] = short(material.normal_scale);
        }
        if let Some(map) = &material.occlusion_map {
            json["occlusionTexture"] = self.texture(map);
            json["occlusionTexture"]["strength"] = short(material.occlusion_strength.clamp(0.0, 1.0));
        }
        if let Some(map) = &material.emission_map {
            json["emissiveTexture"] = self.texture(map);
        }
        let strength = material.emission.max_element().max(1.0);
        if material.emission != Vec3::ZERO {
            json["emissiveFactor"] = shorts::<3>(material.emission.max(Vec3::ZERO) / strength);
        }
        let mut extend = |name, body| json["extensions"][self.document.extension(name)] = body;
        if material.shading == Shading::Unlit {
            extend("KHR_materials_unlit", json!({}));
        } else {
            if strength > 1.0 {
                extend("KHR_materials_emissive_strength", json!({"emissiveStrength": short(strength)}));
            }
            if material.transmission.max_element() > 0.0 {
                extend(
                    "KHR_materials_transmission",
                    json!({"transmissionFactor": short(material.transmission.max_element().min(1.0))}),
                );
            }
            if material.ior != 1.5 {
                extend("KHR_materials_ior", json!({"ior": short(material.ior.max(1.0))}));
            }
        }
        let index = self.document.push("materials", json);
        self.materials.insert(address(material), index);
        index
    }

    fn surface(&mut self, material: &Material) -> Value {
        let (mut metallic, mut roughness) = match material.shading {
            Shading::MetallicRoughness { metallic, roughness } => (metallic, roughness),
            Shading::Phong { specular, shininess } => {
                self.lose("Phong materials are approximated by metallic-roughness ones");
                // A Blinn-Phong exponent n matches a microfacet width of sqrt(2 / (n + 2)), which is roughness squared.
                (0.0, if specular == Vec3::ZERO { 1.0 } else { (2.0 / (shininess.max(0.0) + 2.0)).sqrt().sqrt() })
            }
            Shading::Unlit => (0.0, 1.0),
        };
        let mut color = material.color.truncate();
        if let Some(pattern) = &material.pattern {
            self.lose("glTF has no solid patterns, so each becomes the mean of its two colours");
            color = color.midpoint(pattern.color);
        }
        let mirror = material.reflection.max_element().min(1.0);
        if mirror > 0.0 {
            self.lose("mirror reflection is approximated by smooth metal");
            metallic = metallic.max(mirror);
            roughness *= 1.0 - mirror;
            color = color * (1.0 - mirror) + material.reflection;
        }
        if material.transmission.max_element() > 0.0 {
            // glTF tints transmitted light by the base colour.
            color *= material.transmission / material.transmission.max_element();
        }
        let mut surface = json!({
            "baseColorFactor": shorts::<4>(color.extend(material.color.w).clamp(Vec4::ZERO, Vec4::ONE)),
            "metallicFactor": short(metallic.clamp(0.0, 1.0)),
            "roughnessFactor": short(roughness.clamp(0.0, 1.0)),
        });
        if let Some(map) = &material.color_map {
            surface["baseColorTexture"] = self.texture(map);
        }
        if let Some(map) = &material.metallic_roughness_map {
            surface["metallicRoughnessTexture"] = self.texture(map);
        }
        surface
    }

    fn texture(&mut self, texture: &Texture) -> Value {
        const REPEAT: usize = 10497;
        let [s, t] = texture.wrap.map(|wrap| match wrap {
            Wrap::Repeat => REPEAT,
            Wrap::Mirror => MIRRORED_REPEAT,
            Wrap::Clamp => CLAMP_TO_EDGE,
        });
        let min_filter = MIN_FILTERS.iter().find(|known| known.1 == texture.min_filter).map(|known| known.0);
        let sampler = json!({"magFilter": if texture.nearest { NEAREST } else { LINEAR }, "minFilter": min_filter, "wrapS": s, "wrapT": t});
        let entry = json!({"sampler": self.document.intern("samplers", sampler), "source": self.image(&texture.image)});
        let mut slot = json!({"index": self.document.intern("textures", entry), "texCoord": texture.uv_set.min(31)});
        if texture.image_from_uv != Affine2::IDENTITY {
            let Affine2 { matrix2, translation } = texture.image_from_uv;
            let across = matrix2.x_axis.normalize_or(Vec2::X);
            if across.dot(matrix2.y_axis).abs() > 1e-4 * matrix2.y_axis.length() {
                self.lose("the shear of a texture transform is left out");
            }
            slot["extensions"][self.document.extension("KHR_texture_transform")] = json!({
                "offset": shorts::<2>(translation),
                "rotation": short(-libm::atan2f(across.y, across.x)),
                "scale": shorts([matrix2.x_axis.length(), across.perp_dot(matrix2.y_axis)]),
            });
        }
        slot
    }

    fn image(&mut self, image: &Image) -> usize {
        if let Some(&known) = self.images.get(&address(image)) {
            return known;
        }
        let (mime, view) = match &image.encoded {
            Some(file) => (file.mime, self.document.view(&file.bytes, None)),
            None => ("image/png", self.document.view(&crate::picture::png(image), None)),
        };
        let mut json = named(&image.name);
        json["mimeType"] = mime.into();
        json["bufferView"] = view.into();
        let index = self.document.push("images", json);
        self.images.insert(address(image), index);
        index
    }
}

//! Materials as FBX's Phong ones, with their pictures embedded. Roughness and metalness go where Blender puts them.

use gambol_scene::color::{linear_from_srgb, srgb_from_linear};
use gambol_scene::{Alpha, Image, Material, Shading, Texture, Wrap};
use glam::{Affine2, Vec2, Vec3};

use super::mesh::uv_set_name;
use super::record::{Record, choice, number, properties, record, vector};
use super::{Id, Writer, address};
use crate::picture;

impl Writer {
    pub(super) fn material(&mut self, material: &Material) -> Id {
        if let Some(&known) = self.materials.get(&address(material)) {
            return known;
        }
        self.note_material_losses(material);
        let (specular, shininess, metallic) = match material.shading {
            Shading::MetallicRoughness { metallic, roughness } => {
                // With its map left out, a factor of 1 would make everything metal.
                let metallic = if material.metallic_roughness_map.is_some() { 0.0 } else { metallic };
                (Vec3::splat(0.25), 100.0 * (1.0 - roughness) * (1.0 - roughness), metallic)
            }
            Shading::Phong { specular, shininess } => (specular, shininess, material.reflection.max_element()),
            Shading::Unlit => (Vec3::ZERO, 0.0, 0.0),
        };
        let mut color = material.color.truncate();
        if let Some(pattern) = &material.pattern {
            color = color.midpoint(pattern.color);
        }
        let opacity = match material.alpha {
            Alpha::Blend => material.color.w,
            Alpha::Mask(cutoff) if material.color.w < cutoff => 0.0,
            _ => 1.0,
        };
        let strength = material.emission.max_element().max(1.0);
        let glow = material.emission / strength;
        // In FBX a texture replaces its colour, so the colour is multiplied into the picture.
        let unless_mapped =
            |color: Vec3, map: &Option<Texture>| if map.is_some() && color != Vec3::ZERO { Vec3::ONE } else { color };
        let settings = properties([
            vector("DiffuseColor", "Color", unless_mapped(color, &material.color_map)),
            number("DiffuseFactor", 1.0),
            vector("EmissiveColor", "Color", unless_mapped(glow, &material.emission_map)),
            number("EmissiveFactor", strength),
            vector("AmbientColor", "Color", Vec3::ZERO),
            vector("SpecularColor", "Color", specular),
            number("SpecularFactor", 1.0),
            number("Shininess", shininess),
            number("ShininessExponent", shininess),
            number("ReflectionFactor", metallic),
            vector("TransparentColor", "Color", Vec3::ONE),
            number("TransparencyFactor", 1.0 - opacity),
            number("Opacity", opacity),
            number("BumpFactor", material.normal_scale),
        ]);
        let name =
            if material.name.is_empty() { format!("material{}", self.materials.len()) } else { material.name.clone() };
        let children = [record!("Version", 102), record!("ShadingModel", "Phong"), record!("MultiLayer", 0), settings];
        let id = self.object("Material", &name, "Material", "", children);
        self.materials.insert(address(material), id);
        if let Some(map) = &material.color_map {
            let texture = self.texture(material, map, color);
            self.connect_to_property(texture, id, "DiffuseColor");
            if material.alpha != Alpha::Opaque && map.image.pixels.iter().any(|pixel| pixel[3] < 255) {
                self.connect_to_property(texture, id, "TransparentColor");
            }
        }
        if let Some(map) = material.emission_map.as_ref().filter(|_| glow != Vec3::ZERO) {
            let texture = self.texture(material, map, glow);
            self.connect_to_property(texture, id, "EmissiveColor");
        }
        if let Some(map) = &material.normal_map {
            let texture = self.texture(material, map, Vec3::ONE);
            self.connect_to_property(texture, id, "NormalMap");
        }
        id
    }

    fn note_material_losses(&mut self, material: &Material) {
        let is_metal = matches!(material.shading, Shading::MetallicRoughness { metallic, .. } if metallic > 0.0);
        let losses = [
            (
                is_metal && material.metallic_roughness_map.is_none(),
                "metalness, so it becomes a reflection factor, which Blender reads as such but engines do not",
            ),
            (material.metallic_roughness_map.is_some(), "metallic-roughness maps, so they are left out"),
            (material.occlusion_map.is_some(), "occlusion maps, so they are left out"),
            (material.transmission != Vec3::ZERO, "transmission, so it is left out"),
            (material.pattern.is_some(), "solid patterns, so each becomes the mean of its two colours"),
            (material.shading == Shading::Unlit, "unlit materials, so they become matte ones"),
            (matches!(material.alpha, Alpha::Mask(_)), "alpha cutoff, so masks become transparency"),
            (
                material.textures().any(|map| map.wrap.contains(&Wrap::Mirror)),
                "mirrored wrapping, so those textures repeat",
            ),
            (material.textures().any(|map| map.nearest), "texture filters, so square texels become smooth"),
        ];
        for (_, what) in losses.into_iter().filter(|loss| loss.0) {
            self.lose(&format!("FBX has no {what}"));
        }
    }

    fn texture(&mut self, material: &Material, texture: &Texture, tint: Vec3) -> Id {
        let (video, file) = self.picture(&texture.image, tint, material.alpha == Alpha::Opaque);
        let applied = applied_placement(material, texture.uv_set);
        let mut placement = Affine2::IDENTITY;
        if texture.image_from_uv != applied {
            placement = texture.image_from_uv * applied.inverse();
            self.lose("a material's textures are placed differently, and programs disagree on how FBX says so");
        }
        // FBX counts V from the bottom of the picture.
        let flip = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);
        let Affine2 { matrix2, translation } = flip * placement * flip;
        let across = matrix2.x_axis.normalize_or(Vec2::X);
        let [wrap_u, wrap_v] = texture.wrap.map(|wrap| i32::from(wrap == Wrap::Clamp));
        let settings = properties([
            record!("P", "UVSet", "KString", "", "", uv_set_name(texture.uv_set)),
            choice("WrapModeU", wrap_u),
            choice("WrapModeV", wrap_v),
            vector("Translation", "Vector", translation.extend(0.0)),
            vector("Rotation", "Vector", Vec3::Z * libm::atan2f(across.y, across.x).to_degrees()),
            vector("Scaling", "Vector", Vec3::new(matrix2.x_axis.length(), across.perp_dot(matrix2.y_axis), 1.0)),
            record!("P", "UseMaterial", "bool", "", "", 1),
        ]);
        let children = [
            record!("Type", "TextureVideoClip"),
            record!("Version", 202),
            record!("TextureName", format!("{file}\0\x01Texture")),
            settings,
            record!("Media", format!("{file}\0\x01Video")),
            record!("FileName", &*file),
            record!("RelativeFilename", &*file),
        ];
        let id = self.object("Texture", &file, "Texture", "", children);
        self.connect(video, id);
        id
    }

    /// Embeds a picture, and gives its object and the name of the file that importers will unpack it to. Blender
    /// takes a picture's alpha for transparency, so that of an opaque material loses it.
    fn picture(&mut self, image: &Image, tint: Vec3, is_opaque: bool) -> (Id, String) {
        let drops_alpha = is_opaque && image.pixels.iter().any(|pixel| pixel[3] < 255);
        let key = (address(image), tint.to_array().map(f32::to_bits), drops_alpha);
        if let Some(known) = self.pictures.get(&key) {
            return known.clone();
        }
        let (extension, bytes) = match &image.encoded {
            _ if tint != Vec3::ONE || drops_alpha => ("png", picture::png(&tinted(image, tint, drops_alpha))),
            Some(file) => (if file.mime == "image/jpeg" { "jpg" } else { "png" }, file.bytes.clone()),
            None => ("png", picture::png(image)),
        };
        // The name becomes a path on the importer's disk, so it keeps only letters, digits and dashes.
        let stem: String =
            image.name.chars().take(64).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
        let file = format!("{}_{}.{extension}", if stem.is_empty() { "texture" } else { &stem }, self.pictures.len());
        let children = [
            record!("Type", "Clip"),
            properties([record!("P", "Path", "KString", "XRefUrl", "", &*file)]),
            record!("UseMipMap", 0),
            record!("Filename", &*file),
            record!("RelativeFilename", &*file),
            record!("Content", bytes),
        ];
        let video = self.object("Video", &file, "Video", "Clip", children);
        self.pictures.entry(key).or_insert((video, file)).clone()
    }
}

/// The placement of a material's first texture on a set of coordinates. It is applied to the coordinates themselves,
/// since engines take a texture's `Scaling` for how often it repeats, and Blender takes it for how large it is.
pub fn applied_placement(material: &Material, set: usize) -> Affine2 {
    let mut maps = [&material.color_map, &material.emission_map, &material.normal_map].into_iter().flatten();
    let first = maps.find(|map| map.uv_set == set).map(|map| map.image_from_uv);
    first.filter(|placement| placement.inverse().is_finite()).unwrap_or_default()
}

/// An sRGB picture times a linear colour.
fn tinted(image: &Image, tint: Vec3, drops_alpha: bool) -> Image {
    let tables = tint.to_array().map(|factor| {
        std::array::from_fn::<u8, 256, _>(|level| {
            (255.0 * srgb_from_linear((linear_from_srgb(level as f32 / 255.0) * factor).clamp(0.0, 1.0))).round() as u8
        })
    });
    let pixel = |&[red, green, blue, alpha]: &[u8; 4]| {
        let alpha = if drops_alpha { u8::MAX } else { alpha };
        [tables[0][usize::from(red)], tables[1][usize::from(green)], tables[2][usize::from(blue)], alpha]
    };
    Image {
        name: String::new(),
        width: image.width,
        height: image.height,
        pixels: image.pixels.iter().map(pixel).collect(),
        encoded: None,
    }
}

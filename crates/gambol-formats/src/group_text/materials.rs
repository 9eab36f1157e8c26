//! Phong materials of both editions, and the procedural ones that mix two others.

use std::sync::Arc;

use gambol_scene::{Diagnostic, Material, Pattern, PatternKind, Shading, Texture};
use glam::{Affine3A, Vec3, Vec4};

use super::{Reader, Result};

const KINDS: [&str; 6] = ["PhongMaterial", "Material", "Checkerboard", "Noise", "Marble", "Wood"];
const KEYS: [&str; 11] = [
    "diffuseColor",
    "specularColor",
    "exponent",
    "shininess",
    "reflectiveColor",
    "transparentColor",
    "indexOfRefraction",
    "refractionIndex",
    "texture",
    "bump",
    "Noise",
];

/// The format's default: matte white, and seen from both sides as a ray tracer sees it.
pub(super) fn plain() -> Material {
    let shading = Shading::Phong { specular: Vec3::ZERO, shininess: 1.0 };
    Material { shading, color: Vec4::ONE, ior: 1.0, double_sided: true, ..Material::default() }
}

impl<'a> Reader<'a> {
    pub(super) fn material(&mut self, kind: &'a str) -> Result<Material> {
        match kind {
            "PhongMaterial" | "Material" => self.phong(),
            _ if KINDS.contains(&kind) => self.procedural(kind, None),
            _ => Err(self.tokens.unexpected(kind, &KINDS)),
        }
    }

    pub(super) fn indexed_material(&mut self) -> Result<Arc<Material>> {
        let word = self.tokens.peek();
        let index = self.tokens.count()?;
        self.materials.get(index).cloned().ok_or_else(|| {
            let help = format!("materials count from 0, and {} come before this", self.materials.len());
            self.tokens.error(word, format!("there is no material {index}")).with_help(help)
        })
    }

    fn phong(&mut self) -> Result<Material> {
        let mut material = plain();
        let mut specular = Vec3::ZERO;
        let mut shininess = 1.0;
        let mut noise = None;
        self.block(|reader, key| {
            let tokens = &mut reader.tokens;
            match key {
                "diffuseColor" => material.color = tokens.color()?.extend(1.0),
                "specularColor" => specular = tokens.color()?,
                "exponent" | "shininess" => shininess = tokens.not_negative()?,
                "reflectiveColor" => material.reflection = tokens.color()?,
                "transparentColor" => material.transmission = tokens.color()?,
                "indexOfRefraction" | "refractionIndex" => material.ior = tokens.not_negative()?,
                "texture" => material.color_map = reader.texture(),
                "bump" => material.normal_map = reader.texture(),
                "Noise" => noise = Some(reader.procedural("Marble", Some(plain()))?),
                _ => reader.skip_key(key, &KEYS)?,
            }
            Ok(())
        })?;
        // A texture or a noise stands in for the diffuse colour.
        let color = if material.color_map.is_some() { Vec4::ONE } else { material.color };
        let (color, pattern) = noise.map_or((color, None), |noise| (noise.color, noise.pattern));
        let ior = if material.ior == 0.0 { 1.0 } else { material.ior };
        Ok(Material { shading: Shading::Phong { specular, shininess }, color, pattern, ior, ..material })
    }

    /// Mixes two entries of the list, or two colours of `base`.
    fn procedural(&mut self, kind: &'a str, base: Option<Material>) -> Result<Material> {
        let opening = self.tokens.peek();
        let mut mixed = Vec::new();
        let mut pattern_from_space = Affine3A::IDENTITY;
        let mut octaves = 1;
        let mut frequency = 1.0;
        let mut amplitude = 1.0;
        self.block(|reader, key| {
            match (key, &base) {
                ("Transform", _) => reader.block(|reader, word| reader.operation(word, &mut pattern_from_space))?,
                ("materialIndex", _) => mixed.push(Material::clone(&*reader.indexed_material()?)),
                ("color", Some(base)) => {
                    mixed.push(Material { color: reader.tokens.color()?.extend(1.0), ..base.clone() })
                }
                // Single precision has no finer detail to add.
                ("octaves", _) => octaves = reader.tokens.count()?.min(24) as u32,
                ("frequency", _) => frequency = reader.tokens.number()?,
                ("amplitude", _) => amplitude = reader.tokens.number()?,
                _ => reader.skip_key(key, &["Transform", "materialIndex", "octaves", "frequency", "amplitude"])?,
            }
            Ok(())
        })?;
        let [first, second] = &mixed[..] else {
            return Err(self
                .tokens
                .error(opening, format!("a pattern mixes 2 materials or colours, not {}", mixed.len())));
        };
        if first.pattern.is_some() || *first != (Material { color: first.color, ..second.clone() }) {
            let warning = "only the diffuse colours of these materials are mixed; all else comes from the first";
            self.report(Diagnostic::warning(warning), opening);
        }
        let kind = match kind {
            "Checkerboard" => PatternKind::Checker,
            "Noise" => PatternKind::Noise { octaves },
            "Marble" => PatternKind::Marble { octaves, frequency, amplitude },
            _ => PatternKind::Wood { octaves, frequency, amplitude },
        };
        let pattern = Pattern { kind, color: second.color.truncate(), in_world: true, pattern_from_space };
        Ok(Material { pattern: Some(pattern), ..first.clone() })
    }

    /// A picture that cannot be read is left out, with a warning.
    fn texture(&mut self) -> Option<Texture> {
        let word = self.tokens.peek();
        let image = self.file().and_then(|path| self.files.image(&path));
        let warning = |fault: Diagnostic| Diagnostic::warning(format!("a texture is left out: {}", fault.message()));
        image.map_err(|fault| self.report(warning(fault), word)).ok().map(Texture::new)
    }
}

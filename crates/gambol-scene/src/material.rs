//! How surfaces answer light.

use glam::{Affine3A, Vec3, Vec4};

use crate::Texture;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shading {
    /// The glTF model.
    MetallicRoughness {
        metallic: f32,
        roughness: f32,
    },
    /// Lambert plus the Blinn-Phong highlight `specular * (n . h) ^ shininess`.
    Phong {
        specular: Vec3,
        shininess: f32,
    },
    Unlit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Alpha {
    #[default]
    Opaque,
    /// Cut out where the opacity is under this value.
    Mask(f32),
    Blend,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PatternKind {
    /// Unit cubes.
    Checker,
    Noise {
        octaves: u32,
    },
    /// Bands along X, `sin(frequency * x + amplitude * noise)`.
    Marble {
        octaves: u32,
        frequency: f32,
        amplitude: f32,
    },
    /// As marble, in rings around Z.
    Wood {
        octaves: u32,
        frequency: f32,
        amplitude: f32,
    },
}

/// A solid texture that mixes the base colour with a second one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern {
    pub kind: PatternKind,
    pub color: Vec3,
    /// Whether the pattern is fixed in the world, or travels with the mesh.
    pub in_world: bool,
    pub pattern_from_space: Affine3A,
}

/// Colours are linear, and each map multiplies its factor.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    pub name: String,
    pub shading: Shading,
    /// Base or diffuse colour, and opacity.
    pub color: Vec4,
    pub emission: Vec3,
    pub alpha: Alpha,
    /// Draw back faces too, lit with the normal reversed.
    pub double_sided: bool,
    /// Mirror reflectance at normal incidence, on top of the shading model's own.
    pub reflection: Vec3,
    /// The share of light that is refracted through the surface instead of scattered.
    pub transmission: Vec3,
    /// Index of refraction.
    pub ior: f32,
    pub pattern: Option<Pattern>,
    /// sRGB, with opacity.
    pub color_map: Option<Texture>,
    /// sRGB.
    pub emission_map: Option<Texture>,
    /// Roughness in green and metalness in blue.
    pub metallic_roughness_map: Option<Texture>,
    /// Tangent space, with green towards the top of the picture.
    pub normal_map: Option<Texture>,
    pub normal_scale: f32,
    /// The share of ambient light that arrives, in red.
    pub occlusion_map: Option<Texture>,
    pub occlusion_strength: f32,
}

impl Default for Material {
    /// Light grey plastic.
    fn default() -> Self {
        Self {
            name: String::new(),
            shading: Shading::MetallicRoughness { metallic: 0.0, roughness: 0.55 },
            color: Vec4::new(0.7, 0.7, 0.7, 1.0),
            emission: Vec3::ZERO,
            alpha: Alpha::Opaque,
            double_sided: false,
            reflection: Vec3::ZERO,
            transmission: Vec3::ZERO,
            ior: 1.5,
            pattern: None,
            color_map: None,
            emission_map: None,
            metallic_roughness_map: None,
            normal_map: None,
            normal_scale: 1.0,
            occlusion_map: None,
            occlusion_strength: 1.0,
        }
    }
}

impl Material {
    pub fn textures(&self) -> impl Iterator<Item = &Texture> {
        [&self.color_map, &self.emission_map, &self.metallic_roughness_map, &self.normal_map, &self.occlusion_map]
            .into_iter()
            .flatten()
    }
}

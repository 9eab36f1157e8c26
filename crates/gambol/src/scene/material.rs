//! Colours, pictures and materials. A material's numbers are checked when it is put on a shape.

use std::path::{Path, PathBuf};

use gambol_scene::{Alpha, PatternKind, Shading};
use glam::{Affine2, Affine3A, Vec3};

use super::require;
use crate::Result;

/// A colour of light or of a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color(Vec3);

impl Color {
    /// No light.
    pub const BLACK: Self = Self(Vec3::ZERO);
    /// Full light.
    pub const WHITE: Self = Self(Vec3::ONE);

    /// From sRGB as `0xRRGGBB`, the way that CSS writes it.
    pub fn hex(rgb: u32) -> Self {
        Self(gambol_scene::color::from_hex(rgb))
    }

    /// From linear light, which may pass 1.
    pub const fn linear(red: f32, green: f32, blue: f32) -> Self {
        Self(Vec3::new(red, green, blue))
    }

    /// Its linear red, green and blue.
    pub const fn to_linear(self) -> [f32; 3] {
        self.0.to_array()
    }

    pub(crate) fn checked(self) -> Result<Vec3> {
        require(self.0.is_finite() && self.0.min_element() >= 0.0, "a colour must be finite and not negative")?;
        Ok(self.0)
    }
}

/// A picture to lay on a surface, cheap to clone.
#[derive(Clone, Debug)]
pub struct Texture {
    inner: gambol_scene::Texture,
    file: PathBuf,
}

impl Texture {
    /// Reads a PNG, JPEG, WebP, BMP or TGA file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let image = gambol_formats::Files::default().image(path.as_ref())?;
        Ok(Self { inner: gambol_scene::Texture::new(image), file: path.as_ref().to_owned() })
    }

    /// Repeats it this many times across and down.
    #[must_use]
    pub fn repeat(mut self, times: [f32; 2]) -> Self {
        self.inner.image_from_uv = Affine2::from_scale(times.into());
        self
    }

    /// Magnifies it to square texels, as pixel art wants.
    #[must_use]
    pub fn nearest(mut self, nearest: bool) -> Self {
        self.inner.nearest = nearest;
        self
    }
}

/// A solid texture, which needs no texture coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// Alternate cubes.
    Checker,
    /// Clouds.
    Noise,
    /// Wavering bands along X.
    Marble,
    /// Wavering rings around Z.
    Wood,
}

/// How a surface answers light. It starts as light grey plastic.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Material {
    inner: gambol_scene::Material,
    double_sided: Option<bool>,
    /// The pictures that it uses, which an output must not replace.
    pub(super) files: Vec<PathBuf>,
}

impl Material {
    /// Light grey plastic.
    pub fn new() -> Self {
        Self::default()
    }

    /// Its name in a baked file.
    pub fn name(self, name: &str) -> Self {
        self.with(|inner| inner.name = name.to_owned())
    }

    /// The base or diffuse colour.
    pub fn color(self, color: Color) -> Self {
        self.with(|inner| inner.color = color.0.extend(inner.color.w))
    }

    /// From 0, invisible, to 1, opaque.
    pub fn opacity(self, opacity: f32) -> Self {
        let alpha = if opacity < 1.0 { Alpha::Blend } else { Alpha::Opaque };
        self.with(|inner| (inner.color.w, inner.alpha) = (opacity, alpha))
    }

    /// Cuts the surface away where its opacity, texture included, is under a threshold.
    pub fn cutout(self, threshold: f32) -> Self {
        self.with(|inner| inner.alpha = Alpha::Mask(threshold))
    }

    /// From 0, plastic, to 1, metal.
    pub fn metallic(self, metallic: f32) -> Self {
        self.with(|inner| inner.shading = Shading::MetallicRoughness { metallic, roughness: physical(inner).1 })
    }

    /// From 0, polished, to 1, matte.
    pub fn roughness(self, roughness: f32) -> Self {
        self.with(|inner| inner.shading = Shading::MetallicRoughness { metallic: physical(inner).0, roughness })
    }

    /// Shades by Blinn and Phong's model, in place of metalness and roughness.
    pub fn phong(self, specular: Color, shininess: f32) -> Self {
        self.with(|inner| inner.shading = Shading::Phong { specular: specular.0, shininess })
    }

    /// Shows its colour whatever the light.
    pub fn unlit(self) -> Self {
        self.with(|inner| inner.shading = Shading::Unlit)
    }

    /// The light that it gives off.
    pub fn emission(self, color: Color) -> Self {
        self.with(|inner| inner.emission = color.0)
    }

    /// The share of light that it reflects as a mirror.
    pub fn reflection(self, share: Color) -> Self {
        self.with(|inner| inner.reflection = share.0)
    }

    /// The share of light that passes through it, and its index of refraction.
    pub fn transmission(self, share: Color, ior: f32) -> Self {
        self.with(|inner| (inner.transmission, inner.ior) = (share.0, ior))
    }

    /// Whether backs of faces are drawn. By default they are, on shapes that are not watertight.
    pub fn double_sided(self, double_sided: bool) -> Self {
        Self { double_sided: Some(double_sided), ..self }
    }

    /// Mixes in a second colour, in features about `size` across.
    pub fn pattern(self, pattern: Pattern, color: Color, size: f32) -> Self {
        let (octaves, frequency, amplitude) = (4, std::f32::consts::TAU, 4.0);
        let kind = match pattern {
            Pattern::Checker => PatternKind::Checker,
            Pattern::Noise => PatternKind::Noise { octaves },
            Pattern::Marble => PatternKind::Marble { octaves, frequency, amplitude },
            Pattern::Wood => PatternKind::Wood { octaves, frequency, amplitude },
        };
        let pattern_from_space = Affine3A::from_scale(Vec3::splat(1.0 / size));
        let pattern = gambol_scene::Pattern { kind, color: color.0, in_world: false, pattern_from_space };
        self.with(|inner| inner.pattern = Some(pattern))
    }

    /// A picture that multiplies the colour. The default grey becomes white, so that it shows as it is.
    pub fn texture(mut self, texture: &Texture) -> Self {
        if self.inner.color.truncate() == gambol_scene::Material::default().color.truncate() {
            self = self.color(Color::WHITE);
        }
        self.files.push(texture.file.clone());
        self.with(|inner| inner.color_map = Some(texture.inner.clone()))
    }

    /// A tangent-space normal map.
    pub fn normal_map(mut self, texture: &Texture) -> Self {
        self.files.push(texture.file.clone());
        self.with(|inner| inner.normal_map = Some(texture.inner.clone()))
    }

    pub(super) fn checked(&self, on_solid: bool) -> Result<gambol_scene::Material> {
        let (inner, (metallic, roughness)) = (&self.inner, physical(&self.inner));
        let (specular, shininess) = match inner.shading {
            Shading::Phong { specular, shininess } => (specular, shininess),
            _ => (Vec3::ZERO, 1.0),
        };
        let colors = [inner.color.truncate(), inner.emission, inner.reflection, inner.transmission, specular];
        for color in colors.into_iter().chain(inner.pattern.map(|pattern| pattern.color)) {
            Color(color).checked()?;
        }
        let cutout = if let Alpha::Mask(threshold) = inner.alpha { threshold } else { 0.0 };
        let shares = [("opacity", inner.color.w), ("metallic", metallic), ("roughness", roughness), ("cutout", cutout)];
        for (what, share) in shares {
            require(
                (0.0..=1.0).contains(&share),
                format_args!("a material's {what} must be from 0 to 1, not {share}"),
            )?;
        }
        require((0.0..f32::MAX).contains(&shininess), "a material's shininess must be finite and not negative")?;
        require((1.0..f32::MAX).contains(&inner.ior), "an index of refraction must be finite and at least 1")?;
        require(inner.pattern.is_none_or(|it| it.pattern_from_space.is_finite()), "a pattern's size must be above 0")?;
        require(inner.textures().all(|it| it.image_from_uv.is_finite()), "a texture's repeats must be finite")?;
        Ok(gambol_scene::Material { double_sided: self.double_sided.unwrap_or(!on_solid), ..inner.clone() })
    }

    fn with(mut self, edit: impl FnOnce(&mut gambol_scene::Material)) -> Self {
        edit(&mut self.inner);
        self
    }
}

/// The metalness and roughness; the default's, under any other shading.
fn physical(material: &gambol_scene::Material) -> (f32, f32) {
    match material.shading {
        Shading::MetallicRoughness { metallic, roughness } => (metallic, roughness),
        _ => physical(&gambol_scene::Material::default()),
    }
}

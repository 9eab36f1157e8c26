//! Colours, pictures and materials. A material's numbers are checked when it is put on a shape.

use std::path::{Path, PathBuf};

use gambol_scene::{Alpha, PatternKind, Shading};
use glam::{Affine3A, Mat2, Vec3};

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
    /// Reads a PNG, JPEG, WebP, KTX2, BMP or TGA file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let image = gambol_formats::Files::default().image(path.as_ref())?;
        Ok(Self { inner: gambol_scene::Texture::new(image), file: path.as_ref().to_owned() })
    }

    /// Repeats it this many times across and down.
    #[must_use]
    pub fn repeat(mut self, times: [f32; 2]) -> Self {
        self.inner.image_from_uv.matrix2 = Mat2::from_diagonal(times.into());
        self
    }

    /// Starts it this far across and down, in widths and heights of the picture.
    #[must_use]
    pub fn shift(mut self, offset: [f32; 2]) -> Self {
        self.inner.image_from_uv.translation = offset.into();
        self
    }

    /// What it shows past its edges.
    #[must_use]
    pub fn wrap(mut self, wrap: Wrap) -> Self {
        self.inner.wrap = [match wrap {
            Wrap::Repeat => gambol_scene::Wrap::Repeat,
            Wrap::Mirror => gambol_scene::Wrap::Mirror,
            Wrap::Clamp => gambol_scene::Wrap::Clamp,
        }; 2];
        self
    }

    /// Magnifies it to square texels, as pixel art wants.
    #[must_use]
    pub fn nearest(mut self, nearest: bool) -> Self {
        self.inner.nearest = nearest;
        self
    }
}

/// What a texture shows past its edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wrap {
    /// The picture again.
    #[default]
    Repeat,
    /// The picture again, with every other copy mirrored.
    Mirror,
    /// Its nearest edge.
    Clamp,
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

impl Pattern {
    pub(crate) const fn kind(self) -> PatternKind {
        match self {
            Self::Checker => PatternKind::Checker,
            Self::Noise => PatternKind::Noise { octaves: 4 },
            Self::Marble => PatternKind::Marble { octaves: 4, frequency: 3.0, amplitude: 6.0 },
            Self::Wood => PatternKind::Wood { octaves: 3, frequency: 12.0, amplitude: 5.0 },
        }
    }

    /// Cells of this size, nudged so that a face through the origin does not lie on a border between two.
    pub(crate) fn cells(size: f32) -> Affine3A {
        Affine3A::from_translation(Vec3::splat(1e-3)) * Affine3A::from_scale(Vec3::splat(1.0 / size))
    }
}

/// How a surface answers light. It starts as light grey plastic.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Material {
    inner: gambol_scene::Material,
    double_sided: Option<bool>,
    pattern_in_world: bool,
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

    /// Blends it with what is behind: from 0, invisible, to 1, as opaque as its texture.
    pub fn opacity(self, opacity: f32) -> Self {
        self.with(|inner| (inner.color.w, inner.alpha) = (opacity, Alpha::Blend))
    }

    /// Cuts the surface away where its opacity, texture included, is under a threshold.
    pub fn cutoff(self, threshold: f32) -> Self {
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
        let kind = pattern.kind();
        let pattern_from_space = Pattern::cells(size);
        let pattern = gambol_scene::Pattern { kind, color: color.0, in_world: false, pattern_from_space };
        self.with(|inner| inner.pattern = Some(pattern))
    }

    /// Fixes its pattern in the world, so that the shape moves through it.
    pub fn pattern_in_world(self, pattern_in_world: bool) -> Self {
        Self { pattern_in_world, ..self }
    }

    /// A picture that multiplies the colour. The default grey becomes white, so that it shows as it is.
    pub fn texture(mut self, texture: &Texture) -> Self {
        if self.inner.color.truncate() == gambol_scene::Material::default().color.truncate() {
            self = self.color(Color::WHITE);
        }
        self.with_map(texture, |inner| &mut inner.color_map)
    }

    /// A picture that multiplies the emission, which becomes white if there was none.
    pub fn emission_map(mut self, texture: &Texture) -> Self {
        if self.inner.emission == Vec3::ZERO {
            self = self.emission(Color::WHITE);
        }
        self.with_map(texture, |inner| &mut inner.emission_map)
    }

    /// A picture whose green multiplies the roughness and whose blue the metalness. It sets both to 1.
    pub fn metallic_roughness_map(self, texture: &Texture) -> Self {
        self.metallic(1.0).roughness(1.0).with_map(texture, |inner| &mut inner.metallic_roughness_map)
    }

    /// A tangent-space normal map, with its slopes multiplied by `scale`.
    pub fn normal_map(self, texture: &Texture, scale: f32) -> Self {
        self.with(|inner| inner.normal_scale = scale).with_map(texture, |inner| &mut inner.normal_map)
    }

    /// A picture whose red dims the ambient light, with a `strength` from 0 to 1.
    pub fn occlusion_map(self, texture: &Texture, strength: f32) -> Self {
        self.with(|inner| inner.occlusion_strength = strength).with_map(texture, |inner| &mut inner.occlusion_map)
    }

    fn with_map(
        mut self,
        texture: &Texture,
        slot: fn(&mut gambol_scene::Material) -> &mut Option<gambol_scene::Texture>,
    ) -> Self {
        self.files.push(texture.file.clone());
        *slot(&mut self.inner) = Some(texture.inner.clone());
        self
    }

    pub(super) fn checked(&self, on_solid: bool) -> Result<gambol_scene::Material> {
        let inner = &self.inner;
        let (metallic, roughness) = physical(&self.inner);
        let (specular, shininess) = match inner.shading {
            Shading::Phong { specular, shininess } => (specular, shininess),
            _ => (Vec3::ZERO, 1.0),
        };
        let colors = [inner.color.truncate(), inner.emission, inner.reflection, inner.transmission, specular];
        for color in colors.into_iter().chain(inner.pattern.map(|pattern| pattern.color)) {
            Color(color).checked()?;
        }
        let cutout = if let Alpha::Mask(threshold) = inner.alpha { threshold } else { 0.0 };
        let shares = [
            ("opacity", inner.color.w),
            ("metallic", metallic),
            ("roughness", roughness),
            ("cutoff", cutout),
            ("occlusion strength", inner.occlusion_strength),
        ];
        for (what, share) in shares {
            require(
                (0.0..=1.0).contains(&share),
                format_args!("a material's {what} must be from 0 to 1, not {share}"),
            )?;
        }
        require((0.0..f32::MAX).contains(&shininess), "a material's shininess must be finite and not negative")?;
        require((0.1..=10.0).contains(&inner.ior), "an index of refraction must be from 0.1 to 10")?;
        require(inner.pattern.is_none_or(|it| it.pattern_from_space.is_finite()), "a pattern's size must be above 0")?;
        require(
            inner.textures().all(|it| it.image_from_uv.is_finite()),
            "a texture's repeats and shift must be finite",
        )?;
        require(inner.normal_scale.is_finite(), "a normal map's scale must be finite")?;
        let pattern = inner.pattern.map(|pattern| gambol_scene::Pattern { in_world: self.pattern_in_world, ..pattern });
        Ok(gambol_scene::Material { double_sided: self.double_sided.unwrap_or(!on_solid), pattern, ..inner.clone() })
    }

    fn with(mut self, edit: impl FnOnce(&mut gambol_scene::Material)) -> Self {
        edit(&mut self.inner);
        self
    }
}

/// The metalness and roughness; the default's, under any other shading.
pub(crate) fn physical(material: &gambol_scene::Material) -> (f32, f32) {
    match material.shading {
        Shading::MetallicRoughness { metallic, roughness } => (metallic, roughness),
        _ => physical(&gambol_scene::Material::default()),
    }
}

//! `material`, and the same keys on a shape. Equal materials are one shared value.

use std::fmt::Write;
use std::sync::Arc;

use gambol_scene::expr::Expr;
use gambol_scene::{Alpha, Diagnostic, Material, Pattern, PatternKind, Shading, Texture, Wrap};
use glam::{Affine2, Vec2, Vec3};

use super::scope::Meaning;
use super::{Arguments, Block, Context, Keyword, Lowered};
use crate::scene::{Timed, physical};
use crate::syntax::{Origin, Statement};

pub(super) const KEYWORDS: &[Keyword] = &[("material", material)];

type Setter = fn(&mut Material, &[f32]);

enum Kind {
    Color,
    /// With its range. A value that varies is held within it.
    Number(f64, f64),
    Pair,
    Flag,
}

const SHARE: Kind = Kind::Number(0.0, 1.0);
const ANY_SIZE: Kind = Kind::Number(0.0, 1e9);

/// Applied in this order, after the maps and the pattern's kind.
const PROPERTIES: &[(&str, Kind, Setter)] = &[
    ("color", Kind::Color, |m, v| m.color = Vec3::from_slice(v).extend(m.color.w)),
    ("opacity", SHARE, |m, v| (m.color.w, m.alpha) = (v[0], Alpha::Blend)),
    ("cutoff", SHARE, |m, v| m.alpha = Alpha::Mask(v[0])),
    ("metallic", SHARE, |m, v| m.shading = Shading::MetallicRoughness { metallic: v[0], roughness: physical(m).1 }),
    ("roughness", SHARE, |m, v| m.shading = Shading::MetallicRoughness { metallic: physical(m).0, roughness: v[0] }),
    ("specular", Kind::Color, |m, v| {
        m.shading = Shading::Phong { specular: Vec3::from_slice(v), shininess: phong(m).1 }
    }),
    ("shininess", ANY_SIZE, |m, v| m.shading = Shading::Phong { specular: phong(m).0, shininess: v[0] }),
    ("unlit", Kind::Flag, |m, v| match m.shading {
        _ if v[0] != 0.0 => m.shading = Shading::Unlit,
        Shading::Unlit => m.shading = Material::default().shading,
        _ => {}
    }),
    ("emission", Kind::Color, |m, v| m.emission = Vec3::from_slice(v)),
    ("glow", ANY_SIZE, |m, v| {
        m.emission = v[0] * if m.emission == Vec3::ZERO { m.color.truncate() } else { m.emission }
    }),
    ("reflection", Kind::Color, |m, v| m.reflection = Vec3::from_slice(v)),
    ("transmission", Kind::Color, |m, v| m.transmission = Vec3::from_slice(v)),
    ("ior", Kind::Number(0.1, 10.0), |m, v| m.ior = v[0]),
    ("double-sided", Kind::Flag, |m, v| m.double_sided = v[0] != 0.0),
    ("pattern-color", Kind::Color, |m, v| pattern(m).color = Vec3::from_slice(v)),
    ("pattern-size", Kind::Number(1e-6, 1e9), |m, v| pattern(m).pattern_from_space = crate::Pattern::cells(v[0])),
    ("pattern-in-world", Kind::Flag, |m, v| pattern(m).in_world = v[0] != 0.0),
    ("normal-scale", Kind::Number(-1e3, 1e3), |m, v| m.normal_scale = v[0]),
    ("occlusion-strength", SHARE, |m, v| m.occlusion_strength = v[0]),
    ("tile", Kind::Pair, |m, v| {
        maps(m).for_each(|map| map.image_from_uv.matrix2 = Affine2::from_scale(Vec2::from_slice(v)).matrix2)
    }),
    ("shift", Kind::Pair, |m, v| maps(m).for_each(|map| map.image_from_uv.translation = Vec2::from_slice(v))),
    ("nearest", Kind::Flag, |m, v| maps(m).for_each(|map| map.nearest = v[0] != 0.0)),
];

const MAPS: [&str; 5] = ["texture", "emission-map", "metallic-roughness-map", "normal-map", "occlusion-map"];
const WRAPS: [(&str, Wrap); 3] = [("repeat", Wrap::Repeat), ("mirror", Wrap::Mirror), ("clamp", Wrap::Clamp)];
const PATTERNS: [(&str, PatternKind); 4] = [
    ("checker", crate::Pattern::Checker.kind()),
    ("noise", crate::Pattern::Noise.kind()),
    ("marble", crate::Pattern::Marble.kind()),
    ("wood", crate::Pattern::Wood.kind()),
];

fn phong(material: &Material) -> (Vec3, f32) {
    if let Shading::Phong { specular, shininess } = material.shading {
        (specular, shininess)
    } else {
        (Vec3::splat(0.5), 32.0)
    }
}

fn pattern(material: &mut Material) -> &mut Pattern {
    let color = material.color.truncate() * 0.4;
    material.pattern.get_or_insert(Pattern {
        kind: PatternKind::Checker,
        color,
        in_world: false,
        pattern_from_space: crate::Pattern::cells(1.0),
    })
}

fn slots(m: &mut Material) -> [&mut Option<Texture>; 5] {
    [&mut m.color_map, &mut m.emission_map, &mut m.metallic_roughness_map, &mut m.normal_map, &mut m.occlusion_map]
}

fn maps(material: &mut Material) -> impl Iterator<Item = &mut Texture> {
    slots(material).into_iter().flatten()
}

/// The changes that one line makes to a material.
#[derive(Default)]
pub(crate) struct Overrides {
    name: Option<String>,
    base: Option<Timed<Arc<Material>>>,
    maps: [Option<Texture>; 5],
    wrap: Option<Wrap>,
    pattern: Option<PatternKind>,
    /// Indices into the properties, each with where its values start in `numbers`.
    set: Vec<(usize, usize)>,
    numbers: Vec<Expr>,
    origin: Origin,
}

fn named<'s>(a: &mut Arguments<'s>, slot: impl Into<super::Slot<'s>> + Copy) -> Lowered<Option<Timed<Arc<Material>>>> {
    let Some(name) = a.text(slot)? else { return Ok(None) };
    let found = a.scope.require("material", &name, |it| if let Meaning::Material(it) = it { Some(it) } else { None });
    found.cloned().map(Some).map_err(|fault| a.origin(slot).locate(fault))
}

impl Overrides {
    /// `base_key` is the key that names a material to start from.
    pub(crate) fn read<'s>(cx: &mut Context, a: &mut Arguments<'s>, base_key: &'s str) -> Lowered<Self> {
        let mut read = Self { base: named(a, base_key)?, ..Self::default() };
        for (index, (key, kind, _)) in PROPERTIES.iter().enumerate() {
            let values = match *kind {
                Kind::Color => a.color_exprs(*key)?.map(Vec::from),
                Kind::Pair => a.exprs::<2>(*key)?.map(Vec::from),
                Kind::Flag => a.condition(*key)?.map(|flag| vec![flag]),
                Kind::Number(min, max) => match a.expr(*key)? {
                    Some(value) if value.as_constant().is_some() => a.within(*key, min, max)?.map(|_| vec![value]),
                    value => value.map(|value| vec![value]),
                },
            };
            read.set.extend(values.is_some().then_some((index, read.numbers.len())));
            read.numbers.extend(values.into_iter().flatten());
        }
        for (key, map) in MAPS.into_iter().zip(&mut read.maps) {
            if let Some(reference) = a.text(key)? {
                let path = cx.resolve(a.origin(key), &reference)?;
                *map = Some(Texture::new(cx.files.image(&path)?));
            }
        }
        read.wrap = a.choice("wrap", &WRAPS)?;
        read.pattern = a.choice("pattern", &PATTERNS)?;
        if (read.sets("metallic") || read.sets("roughness")) && (read.sets("specular") || read.sets("shininess")) {
            return Err(Diagnostic::error(
                "a material has metallic and roughness, or specular and shininess, but not both",
            ));
        }
        let has_finish = ["metallic", "roughness", "specular", "shininess"].into_iter().any(|key| read.sets(key));
        if has_finish && a.condition("unlit")?.is_some_and(|unlit| unlit.as_constant().is_some_and(|it| it != 0.0)) {
            cx.warn(a.origin("unlit"), "an unlit material has no metal, roughness or highlight", "leave those out");
        }
        read.origin = a.statement.origin.clone();
        Ok(read)
    }

    fn sets(&self, key: &str) -> bool {
        self.set.iter().any(|&(index, _)| PROPERTIES[index].0 == key)
    }

    /// The material that results, starting from `current` unless the line names another.
    pub(crate) fn apply(mut self, cx: &mut Context, current: Timed<Arc<Material>>) -> Lowered<Timed<Arc<Material>>> {
        let base = self.base.take().unwrap_or(current);
        let plain = self.name.is_none()
            && self.wrap.is_none()
            && self.pattern.is_none()
            && self.maps.iter().all(Option::is_none);
        if plain && self.set.is_empty() {
            return Ok(base);
        }
        let places_picture = self.wrap.is_some() || ["tile", "shift", "nearest"].into_iter().any(|key| self.sets(key));
        if places_picture && self.maps.iter().all(Option::is_none) && maps(&mut (*base.first).clone()).next().is_none()
        {
            cx.warn(
                &self.origin,
                "tile, shift, wrap and nearest act on a picture, and there is none",
                "give it texture=; a pattern takes pattern-size",
            );
        }
        let key = self.key(&base);
        if let Some((known, _)) = key.as_ref().and_then(|key| cx.caches.materials.get(key)) {
            return Ok(Timed::fixed(known.clone()));
        }
        let values = Timed::of(std::mem::take(&mut self.numbers), &cx.start, |values| Ok(values.to_vec()))?;
        let held = base.first.clone();
        let made = base.with(values, move |base, values| Ok(Arc::new(self.changed(&base, &values))))?;
        cx.caches.materials.extend(key.map(|key| (key, (made.first.clone(), held))));
        Ok(made)
    }

    /// All that decides the result, unless it varies.
    fn key(&self, base: &Timed<Arc<Material>>) -> Option<String> {
        let images = self.maps.each_ref().map(|map| map.as_ref().map(|map| Arc::as_ptr(&map.image)));
        let mut key =
            format!("{:?}", (Arc::as_ptr(&base.first), &self.name, images, self.wrap, self.pattern, &self.set));
        for number in &self.numbers {
            write!(key, " {:x}", number.as_constant()?.to_bits()).ok()?;
        }
        (!base.varies()).then_some(key)
    }

    fn changed(&self, base: &Material, values: &[f32]) -> Material {
        let mut material = Material { name: self.name.clone().unwrap_or_default(), ..base.clone() };
        for (slot, map) in slots(&mut material).into_iter().zip(&self.maps).filter(|(_, map)| map.is_some()) {
            slot.clone_from(map);
        }
        // A map multiplies its factor, so a new one starts with a factor that leaves it as it is.
        let [color, emission, metallic_roughness, ..] = self.maps.each_ref().map(Option::is_some);
        material.color = if color { Vec3::ONE.extend(base.color.w) } else { base.color };
        material.emission = if emission { Vec3::ONE } else { base.emission };
        if metallic_roughness {
            material.shading = Shading::MetallicRoughness { metallic: 1.0, roughness: 1.0 };
        }
        self.wrap.into_iter().for_each(|wrap| maps(&mut material).for_each(|map| map.wrap = [wrap; 2]));
        for &(index, start) in &self.set {
            match PROPERTIES[index] {
                (_, Kind::Number(min, max), set) => set(&mut material, &[values[start].clamp(min as f32, max as f32)]),
                (_, _, set) => set(&mut material, &values[start..]),
            }
        }
        self.pattern.into_iter().for_each(|kind| pattern(&mut material).kind = kind);
        material
    }
}

/// With only a name it applies that material; with a name and keys it defines one; with only keys it applies those.
fn material(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    if s.entries.len() == 1 && a.positions() == 1 {
        block.material = named(&mut a, 0)?.unwrap_or_else(|| block.material.clone());
        return a.finish_leaf();
    }
    let name = a.text(0)?;
    let plain = Timed::fixed(cx.caches.plain.clone());
    // Defined first, so that a fault in it is not reported again at every use.
    name.iter().for_each(|name| block.scope.define(name, Meaning::Material(plain.clone())));
    let overrides = Overrides { name: name.clone(), ..Overrides::read(cx, &mut a, "from")? };
    a.finish_leaf()?;
    let made = overrides.apply(cx, plain)?;
    match name {
        Some(name) => block.scope.define(&name, Meaning::Material(made)),
        None => block.material = made,
    }
    Ok(())
}

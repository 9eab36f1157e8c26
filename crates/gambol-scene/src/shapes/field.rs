//! Solids described by a function that is negative inside them.
//!
//! A field never changes faster than distance does, so its size at a point is a safe step towards the
//! surface. For a single shape that is moved, turned or scaled evenly, it is the exact distance.

use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles};

use super::{Result, checks};
use crate::Aabb;

const MAX_DEPTH: u32 = 128;
const MAX_SHAPES: usize = 10_000;

/// How solids are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Union,
    /// The first, less all the others.
    Subtract,
    Intersect,
    /// Blobs: the solids' densities, which fall off exponentially, add up. Their order does not matter.
    Blobs,
}

#[derive(Debug, PartialEq)]
enum Kind {
    /// A box that may be flat, a line or a point, grown by `radius`: spheres and capsules too.
    Rounded {
        half_core: Vec3,
        radius: f32,
    },
    /// A cylinder, a cone, or anything between.
    Frustum {
        bottom: f32,
        top: f32,
        half_height: f32,
    },
    Torus {
        radius: f32,
        tube: f32,
    },
    Placed {
        field: Field,
        field_from_outer: Affine3A,
        least_stretch: f32,
    },
    Combined {
        how: Combine,
        fields: Vec<Field>,
        blend: f32,
    },
}

/// A bounded solid, cheap to clone. Primitives are centred on the origin, with their axis along Y.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    kind: Arc<Kind>,
    bounds: Aabb,
    /// How far the set `value <= d` may reach past `bounds`, as a multiple of `d`.
    slack: f32,
    depth: u32,
    shapes: usize,
}

impl Field {
    pub fn sphere(radius: f32) -> Result<Self> {
        Self::capsule(radius, 2.0 * radius)
    }

    /// `height` is the whole length, rounded ends included.
    pub fn capsule(radius: f32, height: f32) -> Result<Self> {
        checks::positive("the radius", radius)?;
        checks::capsule(radius, height)?;
        Self::cuboid(Vec3::new(2.0 * radius, height, 2.0 * radius), radius)
    }

    pub fn cuboid(size: Vec3, rounding: f32) -> Result<Self> {
        size.to_array().into_iter().try_for_each(|side| checks::positive("each side", side))?;
        checks::not_negative("the rounding", rounding)?;
        checks::ensure(2.0 * rounding <= size.min_element(), || "the rounding is over half the shortest side".into())?;
        Ok(Self::primitive(Kind::Rounded { half_core: size / 2.0 - rounding, radius: rounding }, size / 2.0))
    }

    pub fn cylinder(radius: f32, height: f32) -> Result<Self> {
        Self::frustum(radius, radius, height)
    }

    /// Its tip is at +Y.
    pub fn cone(radius: f32, height: f32) -> Result<Self> {
        Self::frustum(radius, 0.0, height)
    }

    pub fn torus(radius: f32, tube: f32) -> Result<Self> {
        checks::positive("the radius", radius)?;
        checks::positive("the tube's radius", tube)?;
        Ok(Self::primitive(Kind::Torus { radius, tube }, Vec3::new(radius + tube, tube, radius + tube)))
    }

    /// The solid under any transform that does not flatten it.
    pub fn transformed(self, outer_from_field: &Affine3A) -> Result<Self> {
        let field_from_outer = outer_from_field.inverse();
        checks::ensure(outer_from_field.is_finite() && field_from_outer.is_finite(), || {
            "an implicit shape's transform must be finite, and must not flatten it".to_owned()
        })?;
        let least_stretch = 1.0 / stretch_bound(&field_from_outer);
        Self {
            bounds: self.bounds.transformed(outer_from_field),
            slack: self.slack * (outer_from_field.matrix3.abs() * Vec3::ONE).max_element() / least_stretch,
            depth: self.depth + 1,
            shapes: self.shapes,
            kind: Arc::new(Kind::Placed { field: self, field_from_outer, least_stretch }),
        }
        .within_limits()
    }

    /// Puts solids together, rounding the joins over about the distance `blend`; 0 leaves them sharp.
    pub fn combine(how: Combine, fields: Vec<Self>, blend: f32) -> Result<Self> {
        checks::not_negative("the blend", blend)?;
        checks::ensure(!fields.is_empty(), || "there are no shapes to combine".to_owned())?;
        let bulge = match how {
            Combine::Blobs => blend / 2.0 * libm::logf(fields.len() as f32),
            _ => blend * ((fields.len() - 1) as f32 / 4.0).min(1.0),
        };
        let grown = fields.iter().map(|field| field.bounds.inflated(bulge * field.slack));
        let overlap = |a: Aabb, b: Aabb| Aabb { min: a.min.max(b.min), max: a.max.min(b.max) };
        Self {
            bounds: match how {
                Combine::Union | Combine::Blobs => grown.fold(Aabb::EMPTY, Aabb::union),
                Combine::Subtract => fields[0].bounds,
                Combine::Intersect => fields.iter().map(Self::bounds).fold(fields[0].bounds, overlap),
            },
            slack: fields.iter().fold(1.0, |most, field| field.slack.max(most)),
            depth: 1 + fields.iter().fold(0, |most, field| field.depth.max(most)),
            shapes: fields.iter().map(|field| field.shapes).sum(),
            kind: Arc::new(Kind::Combined { how, fields, blend }),
        }
        .within_limits()
    }

    /// A box around the solid; empty if the solid certainly is.
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    pub fn value(&self, point: Vec3) -> f32 {
        self.sample(point).0
    }

    /// The value and its gradient, which points outwards and is at most 1 long.
    pub fn sample(&self, point: Vec3) -> (f32, Vec3) {
        match *self.kind {
            Kind::Rounded { half_core, radius } => {
                let past = point.abs() - half_core;
                let outside = past.max(Vec3::ZERO);
                let deepest = past.max_element().min(0.0);
                let away = outside.normalize_or(Vec3::AXES[past.max_position()]);
                (outside.length() + deepest - radius, away * point.signum())
            }
            Kind::Frustum { bottom, top, half_height } => revolved(point, |at| trapezium(at, bottom, top, half_height)),
            Kind::Torus { radius, tube } => revolved(point, |at| {
                let offset = at - Vec2::X * radius;
                (offset.length() - tube, offset.normalize_or(Vec2::X))
            }),
            Kind::Placed { ref field, ref field_from_outer, least_stretch } => {
                let (value, gradient) = field.sample(field_from_outer.transform_point3(point));
                (value * least_stretch, field_from_outer.matrix3.transpose() * gradient * least_stretch)
            }
            Kind::Combined { how, ref fields, blend } => {
                let negated = |(value, gradient): (f32, Vec3)| (-value, -gradient);
                let rest = fields[1..].iter().map(|field| field.sample(point));
                rest.fold(fields[0].sample(point), |sum, next| match how {
                    Combine::Blobs if blend > 0.0 => exponential_min(sum, next, blend / 2.0),
                    Combine::Union | Combine::Blobs => smooth_min(sum, next, blend),
                    Combine::Subtract => negated(smooth_min(negated(sum), next, blend)),
                    Combine::Intersect => negated(smooth_min(negated(sum), negated(next), blend)),
                })
            }
        }
    }

    fn frustum(bottom: f32, top: f32, height: f32) -> Result<Self> {
        checks::positive("the radius", bottom)?;
        checks::positive("the height", height)?;
        let half_height = height / 2.0;
        Ok(Self::primitive(Kind::Frustum { bottom, top, half_height }, Vec3::new(bottom, half_height, bottom)))
    }

    fn primitive(kind: Kind, reach: Vec3) -> Self {
        Self { kind: Arc::new(kind), bounds: Aabb { min: -reach, max: reach }, slack: 1.0, depth: 0, shapes: 1 }
    }

    fn within_limits(self) -> Result<Self> {
        checks::ensure(self.depth <= MAX_DEPTH, || {
            format!("implicit shapes nest deeper than the limit of {MAX_DEPTH}")
        })?;
        checks::count("the number of shapes in an implicit surface", self.shapes, 1..=MAX_SHAPES)?;
        Ok(self)
    }
}

/// No vector is lengthened by more than this (Gershgorin's bound), which is exact where there is no shear.
fn stretch_bound(transform: &Affine3A) -> f32 {
    let m = transform.matrix3;
    let bound = |gram: glam::Mat3A| (gram.abs() * Vec3::ONE).max_element().sqrt();
    bound(m.transpose() * m).min(bound(m * m.transpose()))
}

/// Spins a field of `(radius, y)` about Y.
fn revolved(point: Vec3, section: impl Fn(Vec2) -> (f32, Vec2)) -> (f32, Vec3) {
    let (value, slope) = section(Vec2::new(point.xz().length(), point.y));
    let outwards = point.xz().normalize_or(Vec2::X) * slope.x;
    (value, Vec3::new(outwards.x, slope.y, outwards.y))
}

/// The distance to the base, side and top of a frustum's section.
fn trapezium(at: Vec2, bottom: f32, top: f32, half_height: f32) -> (f32, Vec2) {
    let foot = Vec2::new(bottom, -half_height);
    let side = Vec2::new(top - bottom, 2.0 * half_height);
    let outwards = -side.perp().normalize();
    let past_side = (at - foot).dot(outwards);
    let past_cap = at.y.abs() - half_height;
    let by_planes = if past_side > past_cap { (past_side, outwards) } else { (past_cap, Vec2::Y * at.y.signum()) };
    let from_side = at - foot - side * ((at - foot).dot(side) / side.length_squared()).clamp(0.0, 1.0);
    let is_over_cap = past_cap > 0.0 && at.x <= if at.y < 0.0 { bottom } else { top };
    match (by_planes.0 <= 0.0, is_over_cap) {
        (true, _) => by_planes,
        (false, true) => (past_cap, Vec2::Y * at.y.signum()),
        (false, false) => (from_side.length(), from_side.normalize_or(outwards)),
    }
}

/// The lesser, rounded by a parabola where the two are within `width` of each other.
fn smooth_min(a: (f32, Vec3), b: (f32, Vec3), width: f32) -> (f32, Vec3) {
    let (low, high) = if a.0 <= b.0 { (a, b) } else { (b, a) };
    if high.0 - low.0 >= width {
        return low;
    }
    let closeness = 1.0 - (high.0 - low.0) / width;
    (low.0 - closeness * closeness * width / 4.0, low.1.lerp(high.1, closeness / 2.0))
}

/// `-reach * ln(exp(-a / reach) + exp(-b / reach))`, arranged so that it cannot overflow.
fn exponential_min(a: (f32, Vec3), b: (f32, Vec3), reach: f32) -> (f32, Vec3) {
    let (low, high) = if a.0 <= b.0 { (a, b) } else { (b, a) };
    let density = libm::expf((low.0 - high.0) / reach);
    (low.0 - reach * libm::log1pf(density), low.1.lerp(high.1, density / (1.0 + density)))
}

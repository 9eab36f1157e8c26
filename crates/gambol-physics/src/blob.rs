//! Implicit blobs that flatten where they press together and bulge around that, without being moved.
//!
//! A blob's field is its depth. Where two overlap, each field is lowered by the other, so that both surfaces
//! pass through the points that are equally deep in each: they touch, and never cross.
//!
//! This is Gascuel's model of precise contact between implicit surfaces. It gives the contact's shape and force from
//! the two poses alone, so it needs no state and no time step.

use glam::DVec3;

use crate::Mesh;
use crate::collision::points_in_field;
use crate::mesh::{area_normal, gather};
use crate::solid::Solid;

/// The deepest dent, as a share of the blob's least width. Past a half, its two sides would cross.
const DEEPEST_DENT: f64 = 0.49;

/// A blob's surface in the world, before it is pressed.
#[derive(Clone, Copy, Debug)]
pub struct Blob<'a> {
    pub mesh: &'a Mesh,
    /// Unit and outwards.
    pub normals: &'a [DVec3],
    /// The height of the bulge, for each metre that it is pressed in.
    pub bulge: f64,
    /// How far from the other's surface the bulge reaches, in metres.
    pub spread: f64,
    /// Pascals for each metre that it is pressed in.
    pub stiffness: f64,
}

/// Something that a blob may be pressed against.
#[derive(Clone, Copy, Debug)]
pub struct Neighbor<'a> {
    pub solid: &'a Solid,
    /// Whether it is a blob too, and gives way by as much.
    pub is_soft: bool,
}

#[derive(Clone, Debug)]
pub struct Pressed {
    pub points: Vec<DVec3>,
    /// On the blob, in newtons.
    pub force: DVec3,
}

impl Neighbor<'_> {
    fn distance(&self, point: DVec3, reach: f64) -> f64 {
        self.solid.touch(point, reach).map_or(reach, |touch| touch.distance)
    }
}

impl Blob<'_> {
    /// Slides each point along its normal to the surface of the deformed field.
    pub fn pressed<'a>(&self, neighbors: &[Neighbor<'a>]) -> Pressed {
        let mut points = self.mesh.points.clone();
        let mut depths = vec![0.0; self.normals.len()];
        let bounds = self.mesh.bounds();
        let near = neighbors.iter().filter(|other| other.solid.bounds().overlaps(&bounds.inflated(self.spread)));
        let with_height = |&other: &Neighbor<'a>| {
            let inside = points_in_field(points.iter().copied(), bounds.intersection(other.solid.bounds()), |p| {
                other.distance(p, 0.0)
            });
            let pressed_in = inside.map(|(_, depth)| depth).fold(0.0, f64::max) * if other.is_soft { 0.5 } else { 1.0 };
            // Any higher, and two bulges would meet.
            (other, (self.bulge * pressed_in).min(self.spread / 3.0))
        };
        let near: Vec<(Neighbor<'_>, f64)> = near.map(with_height).collect();
        if near.iter().all(|entry| entry.1 == 0.0) && self.bulge > 0.0 {
            return Pressed { points, force: DVec3::ZERO };
        }
        let deepest = -DEEPEST_DENT * bounds.size().min_element();
        let highest = near.iter().map(|entry| entry.1).sum::<f64>();
        for ((point, &normal), depth) in points.iter_mut().zip(self.normals).zip(&mut depths) {
            let field = |height: f64| self.field(&near, *point + normal * height, height);
            let height = match field(0.0) {
                0.0 => 0.0,
                value if value < 0.0 => root(field, deepest, 0.0),
                _ => root(field, 0.0, highest),
            };
            *point += normal * height;
            *depth = (-height).max(0.0);
        }
        let push = |&corners: &[u32; 3]| {
            let depth: f64 = gather(&depths, corners).iter().sum();
            area_normal(gather(&points, corners)) * (-self.stiffness * depth / 6.0)
        };
        Pressed { force: self.mesh.triangles.iter().map(push).sum(), points }
    }

    /// The deformed field, positive inside, at a point `height` above the undeformed surface.
    fn field(&self, near: &[(Neighbor<'_>, f64)], point: DVec3, height: f64) -> f64 {
        let mut swollen = -height;
        let mut pressed = f64::INFINITY;
        for &(other, peak) in near {
            let distance = other.distance(point, self.spread + height.abs());
            swollen += bulge(distance, self.spread, peak);
            pressed = pressed.min(if other.is_soft { distance - height } else { distance });
        }
        swollen.min(pressed)
    }
}

/// What the field gains at a distance `r` from the other's surface: nothing at 0 and at `w`, and `peak` midway.
///
/// It sets off along the flat of the contact, and more gently if the bulge is too low for that to stay smooth.
fn bulge(r: f64, w: f64, peak: f64) -> f64 {
    let u = r / w;
    let slope = w.min(6.0 * peak);
    match u {
        ..=0.0 | 1.0.. => 0.0,
        ..0.5 => u * (slope + 4.0 * u * (3.0 * peak - slope + u * (slope - 4.0 * peak))),
        _ => 4.0 * peak * (u - 1.0) * (u - 1.0) * (4.0 * u - 1.0),
    }
}

/// Where a falling function passes zero, by the Illinois form of false position; or else the nearer end.
fn root(function: impl Fn(f64) -> f64, mut low: f64, mut high: f64) -> f64 {
    let mut above = function(low);
    let mut below = function(high);
    let tolerance = 1e-7 * (high - low);
    if above <= 0.0 || below >= 0.0 {
        return if above <= 0.0 { low } else { high };
    }
    let mut guess = low;
    let mut was_above = None;
    for _ in 0..40 {
        guess = low + (high - low) * above / (above - below);
        let value = function(guess);
        if value.abs() <= tolerance {
            break;
        }
        let fade = if was_above.replace(value > 0.0) == Some(value > 0.0) { 0.5 } else { 1.0 };
        (low, above, high, below) =
            if value > 0.0 { (guess, value, high, below * fade) } else { (low, above * fade, guess, value) };
    }
    guess
}

//! The solids that a plan counts on, standing still, about an origin near the figure.

use gambol_physics::Placement;
use gambol_physics::collision::Box3;
use gambol_physics::solid::{Shape, Solid};
use glam::{DVec3, Mat3, Vec3};

use crate::memo::Fingerprint;

/// Metres: the depth given to a flat floor, and how far from the origin a box is cut off, to keep its top precise.
const FLOOR_DEPTH: f64 = 2.0;
const RANGE: f64 = 20.0;
/// Leg lengths around the figure within which solids are gathered.
const SURROUNDINGS: f64 = 8.0;

pub enum Form {
    Box { center: Vec3, axes: Mat3, half: Vec3 },
    Other,
}

pub struct Obstacle {
    pub form: Form,
    pub bounds: [Vec3; 2],
    pub friction: f32,
    shape: Shape,
    placement: Placement,
}

pub struct Ground {
    pub origin: DVec3,
    pub obstacles: Vec<Obstacle>,
}

impl Ground {
    /// The solids that a figure could reach within a plan. Its root becomes the origin, and its centre of mass says which
    /// side of a sheet it is on.
    pub fn around([origin, center]: [DVec3; 2], leg_length: f64, solids: &[Solid]) -> Self {
        let region = Box3::ball(origin, SURROUNDINGS * leg_length);
        let near = solids.iter().filter(|solid| solid.bounds().overlaps(&region));
        Self { origin, obstacles: near.map(|solid| Obstacle::new(solid, origin, center)).collect() }
    }

    pub(crate) fn mark(&self, fingerprint: &mut Fingerprint) {
        fingerprint.numbers(self.origin.to_array());
        for obstacle in &self.obstacles {
            fingerprint.text(&(obstacle.placement, obstacle.friction));
            match &obstacle.shape {
                Shape::Hull(surface) | Shape::Mesh(surface) => {
                    fingerprint.numbers(surface.mesh().points.iter().flat_map(DVec3::to_array));
                }
                primitive => fingerprint.text(primitive),
            }
        }
    }

    /// From a point of the world to the nearest solid, if that is within `reach`. It is negative inside.
    pub fn clearance(&self, point: DVec3, reach: f64) -> Option<f64> {
        let point = (point - self.origin).as_vec3();
        let distances = self.obstacles.iter().filter_map(|obstacle| obstacle.distance(point, reach as f32));
        distances.map(|(distance, _)| f64::from(distance)).reduce(f64::min)
    }
}

impl Obstacle {
    fn new(solid: &Solid, origin: DVec3, viewer: DVec3) -> Self {
        let mut placement = Placement { position: solid.placement.position - origin, ..solid.placement };
        let mut shape = solid.shape.clone();
        let mut form = Form::Other;
        if let Some(whole) = as_box(&shape, solid.placement.local_point(viewer)) {
            let near = whole.intersection(Box3::ball(placement.local_point(DVec3::ZERO), RANGE));
            let half = 0.5 * near.size().max(DVec3::ZERO);
            placement.position = placement.point(near.center());
            shape = Shape::Cuboid { half };
            let axes = Mat3::from_quat(placement.rotation.as_quat());
            form = Form::Box { center: placement.position.as_vec3(), axes, half: half.as_vec3() };
        }
        let bounds = shape.bounds().placed(&placement);
        let bounds = [bounds.min().as_vec3(), bounds.max().as_vec3()];
        Self { form, bounds, friction: solid.friction as f32, shape, placement }
    }

    /// The signed distance and the way out. Under an open mesh counts as inside it.
    pub fn distance(&self, point: Vec3, reach: f32) -> Option<(f32, Vec3)> {
        if !(point.is_finite() && reach.is_finite()) {
            return None;
        }
        let (distance, normal) = self.shape.distance(self.placement.local_point(point.as_dvec3()), reach.into())?;
        let normal = (self.placement.rotation * normal).as_vec3();
        let is_under = normal.y < 0.0 && matches!(&self.shape, Shape::Mesh(surface) if !surface.is_closed());
        Some(if is_under { (-distance as f32, -normal) } else { (distance as f32, normal) })
    }
}

/// The box that a shape is. A flat mesh becomes a slab on the side away from the `viewer`, in the shape's frame.
fn as_box(shape: &Shape, viewer: DVec3) -> Option<Box3> {
    let bounds = shape.bounds();
    match shape {
        Shape::Cuboid { .. } | Shape::HalfSpace => Some(bounds),
        Shape::Mesh(_) if bounds.size().min_element() <= 1e-6 * bounds.size().max_element() => {
            let axis = bounds.size().min_position();
            let behind = DVec3::AXES[axis] * FLOOR_DEPTH.copysign(bounds.center()[axis] - viewer[axis]);
            Some(bounds.union(Box3::new(bounds.min() + behind, bounds.max() + behind)))
        }
        _ => None,
    }
}

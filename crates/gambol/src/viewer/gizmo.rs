//! The handles that move and turn a node, and what dragging one of them means in the scene.

use std::f32::consts::TAU;

use gambol_scene::Trs;
use glam::{Affine3A, Mat3, Quat, Vec2, Vec3};

use super::overlays::{AXIS_COLORS, Marks, SELECTED, circle};
use super::picking::REACH;
use super::projection::Projection;

/// The length of an arrow and the radius of a ring, in points.
const SIZE: f32 = 72.0;

/// Whose axes an edit follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Local,
    World,
    View,
}

impl Space {
    pub(super) fn axes(self, world_from_node: &Affine3A, projection: &Projection) -> Mat3 {
        match self {
            Self::Local => Mat3::from_quat(Trs::nearest(world_from_node).rotation),
            Self::World => Mat3::IDENTITY,
            Self::View => Mat3::from_cols(projection.axis(0), projection.axis(1), projection.axis(2)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handle {
    /// Moves across the picture.
    Center,
    Arrow(usize),
    Ring(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Gizmo {
    pub(super) origin: Vec3,
    pub(super) axes: Mat3,
    pub(super) turns: bool,
}

impl Gizmo {
    /// The handle at a place in the picture.
    pub(super) fn handle_at(&self, projection: &Projection, place: Vec2) -> Option<Handle> {
        if !self.turns && projection.project(self.origin)?.distance(place) <= REACH {
            return Some(Handle::Center);
        }
        let gaps = (0..3).flat_map(|axis| {
            let outline = self.outline(projection, axis);
            let lines: Vec<_> = outline.array_windows().filter_map(|&[a, b]| projection.project_line(a, b)).collect();
            lines.into_iter().map(move |line| (self.handle(axis), distance_to_line(place, line)))
        });
        gaps.filter(|(_, gap)| *gap <= 0.7 * REACH).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(handle, _)| handle)
    }

    /// The move and the turn, in the scene, of dragging a handle between two places.
    pub(super) fn drag(&self, projection: &Projection, handle: Handle, from: Vec2, to: Vec2) -> (Vec3, Quat) {
        let (offset, turn) = match handle {
            Handle::Center => {
                (projection.unproject(to, self.origin) - projection.unproject(from, self.origin), Quat::IDENTITY)
            }
            Handle::Arrow(axis) => {
                let axis = self.axes.col(axis);
                (axis * (self.along(projection, axis, to) - self.along(projection, axis, from)), Quat::IDENTITY)
            }
            Handle::Ring(axis) => {
                let axis = self.axes.col(axis);
                (Vec3::ZERO, Quat::from_axis_angle(axis, self.swept(projection, axis, from, to)))
            }
        };
        if offset.is_finite() && turn.is_finite() { (offset, turn) } else { (Vec3::ZERO, Quat::IDENTITY) }
    }

    pub(super) fn draw(&self, projection: &Projection, active: Option<Handle>, marks: &mut Marks) {
        for (axis, own) in AXIS_COLORS.into_iter().enumerate() {
            let color = if active == Some(self.handle(axis)) { SELECTED } else { own };
            let outline = self.outline(projection, axis);
            marks.path(&outline, color, 2.5);
            if !self.turns {
                marks.dots.push((outline[1], color, 5.0));
            }
        }
        let color = if active == Some(Handle::Center) { SELECTED } else { [255; 4] };
        marks.dots.push((self.origin, color, if self.turns { 2.5 } else { 5.5 }));
    }

    fn handle(&self, axis: usize) -> Handle {
        if self.turns { Handle::Ring(axis) } else { Handle::Arrow(axis) }
    }

    fn outline(&self, projection: &Projection, axis: usize) -> Vec<Vec3> {
        let reach = |k: usize| self.axes.col((axis + k) % 3) * SIZE * projection.length_of_point(self.origin);
        if self.turns { circle(self.origin, reach(1), reach(2)) } else { vec![self.origin, self.origin + reach(0)] }
    }

    /// How far along an axis the line of sight through a place passes nearest.
    fn along(&self, projection: &Projection, axis: Vec3, place: Vec2) -> f32 {
        let ray = projection.ray(place);
        let across = axis.reject_from_normalized(ray.direction);
        (ray.origin - self.origin).dot(across) / across.length_squared().max(1e-3)
    }

    /// The angle about an axis between two places. A ring seen edge on is rolled instead.
    fn swept(&self, projection: &Projection, axis: Vec3, from: Vec2, to: Vec2) -> f32 {
        let sight = projection.ray(from).direction;
        if axis.dot(sight).abs() < 0.25 {
            let moved = projection.unproject(to, self.origin) - projection.unproject(from, self.origin);
            return moved.dot(sight.cross(axis).normalize()) / (SIZE * projection.length_of_point(self.origin)) % TAU;
        }
        let [from, to] = [from, to].map(|place| {
            let ray = projection.ray(place);
            ray.at((self.origin - ray.origin).dot(axis) / ray.direction.dot(axis)) - self.origin
        });
        from.cross(to).dot(axis).atan2(from.dot(to))
    }
}

fn distance_to_line(place: Vec2, [a, b]: [Vec2; 2]) -> f32 {
    let along = (place - a).dot(b - a) / a.distance_squared(b).max(1e-6);
    place.distance(a.lerp(b, along.clamp(0.0, 1.0)))
}

//! The user's own camera, in the staged world, where Y is up. It orbits a point ahead of it, or walks.

use gambol_render::View;
use gambol_scene::{Aabb, Camera};
use glam::{Affine3A, Quat, Vec2, Vec3};

/// Radians for each point that the pointer moves.
const TURN_PER_POINT: f32 = 0.006;
const STEEPEST: f32 = 89.5_f32.to_radians();
const EYE_HEIGHT: f32 = 1.7;
/// Walking is measured in eye heights, so that it feels the same in a scene of any unit.
const WALK_SPEED: f32 = 2.2;
const JUMP_SPEED: f32 = 2.9;
const GRAVITY: f32 = 7.0;
const TURN_SPEED: f32 = 100_f32.to_radians();

/// What the walking keys ask for, each from -1 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Stride {
    pub(super) forward: f32,
    pub(super) right: f32,
    pub(super) turn_left: f32,
    pub(super) jumps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rig {
    pub(super) eye: Vec3,
    /// About Y, from looking along -Z.
    pub(super) yaw: f32,
    pitch: f32,
    /// To the point that it orbits.
    distance: f32,
    camera: Camera,
    eye_height: f32,
    /// Upward speed while off the ground.
    flight: Option<f32>,
}

impl Rig {
    /// Takes over from a view of something that is `distance` ahead.
    pub(super) fn new(view: &View, distance: f32) -> Self {
        let axis = |k| Vec3::from(view.world_from_view.matrix3.col(k).normalize_or_zero());
        let right = axis(0);
        let ahead = -axis(2);
        let yaw = if ahead.y.abs() > 0.999 { (-right.z).atan2(right.x) } else { (-ahead.x).atan2(-ahead.z) };
        Self {
            eye: view.world_from_view.translation.into(),
            yaw,
            pitch: ahead.y.clamp(-1.0, 1.0).asin(),
            distance,
            camera: view.camera,
            eye_height: if (2.0..=200.0).contains(&distance) { EYE_HEIGHT } else { distance / 5.0 },
            flight: None,
        }
    }

    pub(super) fn view(&self) -> View {
        let (near, far) = (0.005 * self.distance.min(4.0 * self.eye_height), f32::INFINITY);
        let camera = match self.camera {
            Camera::Perspective { yfov, aspect, .. } => Camera::Perspective { yfov, aspect, near, far },
            flat @ Camera::Orthographic { .. } => flat,
        };
        View { camera, world_from_view: Affine3A::from_rotation_translation(self.rotation(), self.eye) }
    }

    pub(super) fn target(&self) -> Vec3 {
        self.eye + self.rotation() * Vec3::NEG_Z * self.distance
    }

    /// Turns on the spot, by a movement of the pointer.
    pub(super) fn look(&mut self, points: Vec2) {
        self.yaw -= points.x * TURN_PER_POINT;
        self.pitch = (self.pitch - points.y * TURN_PER_POINT).clamp(-STEEPEST, STEEPEST);
    }

    pub(super) fn orbit(&mut self, points: Vec2) {
        let target = self.target();
        self.look(points);
        self.face(target);
    }

    /// Slides so that the target follows the pointer, in a picture of this size.
    pub(super) fn pan(&mut self, points: Vec2, size: Vec2) {
        let depth = if matches!(self.camera, Camera::Perspective { .. }) { self.distance } else { 1.0 };
        let length = 2.0 * depth * self.camera.half_extent(size.x / size.y).y / size.y;
        self.eye += self.rotation() * Vec3::new(-points.x, points.y, 0.0) * length;
    }

    /// Makes the target look so many times larger.
    pub(super) fn zoom(&mut self, factor: f32) {
        let target = self.target();
        match &mut self.camera {
            Camera::Orthographic { half_height, .. } => *half_height = (*half_height / factor).clamp(1e-5, 1e7),
            Camera::Perspective { .. } => self.distance = (self.distance / factor).clamp(1e-4, 1e7),
        }
        self.face(target);
    }

    /// Orbits a box, from just far enough to see it all.
    pub(super) fn frame(&mut self, bounds: Aabb) {
        let radius = 0.55 * bounds.size().length();
        match &mut self.camera {
            _ if radius == 0.0 || !radius.is_finite() => {}
            Camera::Orthographic { half_height, .. } => *half_height = radius,
            Camera::Perspective { yfov, .. } => self.distance = radius / (*yfov / 2.0).sin(),
        }
        if !bounds.is_empty() {
            self.face(bounds.center());
        }
    }

    /// Looks level, with a lens wide enough to walk by, and falls to the ground.
    pub(super) fn start_walking(&mut self) {
        self.pitch = 0.0;
        self.flight = Some(0.0);
        self.camera = Camera::perspective(55_f32.to_radians());
    }

    pub(super) fn is_in_flight(&self) -> bool {
        self.flight.is_some()
    }

    /// Walks for some seconds. `ground` gives the height of what is below a point.
    pub(super) fn walk(&mut self, stride: Stride, seconds: f32, ground: impl FnOnce(Vec3) -> f32) {
        let height = self.eye_height;
        self.yaw += stride.turn_left * TURN_SPEED * seconds;
        let heading = Vec3::new(stride.right, 0.0, -stride.forward).normalize_or_zero();
        self.eye += Quat::from_rotation_y(self.yaw) * heading * WALK_SPEED * height * seconds;
        // Anything up to the waist can be stepped on to.
        let standing = ground(self.eye - Vec3::Y * 0.5 * height) + height;
        if self.flight.is_none() {
            let is_over_a_drop = self.eye.y - standing > 0.3 * height;
            self.flight = if stride.jumps { Some(JUMP_SPEED * height) } else { is_over_a_drop.then_some(0.0) };
        }
        if let Some(speed) = &mut self.flight {
            self.eye.y += (*speed - 0.5 * GRAVITY * height * seconds) * seconds;
            *speed -= GRAVITY * height * seconds;
        }
        if self.flight.is_none() || self.eye.y <= standing {
            self.eye.y = standing;
            self.flight = None;
        }
    }

    fn face(&mut self, target: Vec3) {
        self.eye = target + self.rotation() * Vec3::Z * self.distance;
    }

    fn rotation(&self) -> Quat {
        Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(self.pitch)
    }
}

//! The automatic camera: a three-quarter view that holds the subject at every surveyed time.

use gambol_render::View;
use gambol_scene::{Aabb, Camera};
use glam::{Affine3A, Quat, Vec2, Vec3, Vec3Swizzles};

use super::survey::Survey;
use crate::render::Framing;

/// The vertical field of view: a portrait lens, which keeps proportions honest.
const FIELD_OF_VIEW: f32 = 30_f32.to_radians();
/// The share of the picture that the subject may fill.
const FILL: f32 = 0.86;
/// The camera stays still unless following would bring it this much closer.
const WORTH_FOLLOWING: f32 = 1.35;
/// How slowly the camera follows, in seconds: level, and up and down.
const SMOOTHING: Vec3 = Vec3::new(0.45, 1.5, 0.45);
/// The least time for a turntable's full turn, in seconds.
const FASTEST_TURN: f64 = 4.0;

/// Degrees round from the front: for a journey; for a compact subject; and what a long one adds.
const JOURNEY_AZIMUTH: f32 = 50.0;
const AZIMUTH: (f32, f32) = (20.0, 35.0);
/// A subject counts as fully long when its length is this many times its width or height.
const LONG: f32 = 1.4;
/// Degrees above the level, and what a flat subject adds.
const ELEVATION: (f32, f32) = (13.0, 25.0);

#[derive(Clone, Debug)]
pub(crate) struct Shot {
    /// What it looks at, at evenly spaced times from 0 to `seconds`.
    path: Vec<Vec3>,
    seconds: f64,
    azimuth: f32,
    elevation: f32,
    turns_a_second: f64,
    /// From the target to the eye, in view space.
    offset: Vec3,
}

impl Shot {
    pub(super) fn new(survey: &Survey, facing: Vec3, framing: Option<Framing>, aspect: f32, running_time: f64) -> Self {
        let boxes: Vec<Aabb> = survey.samples.iter().map(|points| Aabb::of(points.iter().copied())).collect();
        let centers: Vec<Vec3> = boxes.iter().map(|bounds| bounds.center()).collect();
        let (azimuth, elevation) = angles(survey, &centers, facing);
        let turns_a_second =
            if framing == Some(Framing::Turntable) { 1.0 / running_time.max(FASTEST_TURN) } else { 0.0 };
        let along = |path: Vec<Vec3>| {
            let mut shot =
                Self { path, seconds: survey.seconds, azimuth, elevation, turns_a_second, offset: Vec3::ZERO };
            shot.offset = shot.fit(survey, aspect);
            shot
        };
        let fixed = along(vec![boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union).center()]);
        let following = along(smoothed(&centers, survey.seconds));
        match framing {
            Some(Framing::Fixed) => fixed,
            Some(Framing::Follow) => following,
            _ if fixed.offset.z > WORTH_FOLLOWING * following.offset.z => following,
            _ => fixed,
        }
    }

    pub(super) fn target(&self, time: f64) -> Vec3 {
        let last = self.path.len() - 1;
        let place = if last == 0 { 0.0 } else { (time / self.seconds).clamp(0.0, 1.0) * last as f64 };
        let before = place as usize;
        self.path[before].lerp(self.path[(before + 1).min(last)], (place - before as f64) as f32)
    }

    /// How far from the target the floor should show.
    pub(super) fn reach(&self) -> f32 {
        2.0 * self.offset.z
    }

    pub(crate) fn distance(&self) -> f32 {
        self.offset.z
    }

    /// Backs away, so that subjects shown side by side are at one scale.
    pub(crate) fn back_to(&mut self, distance: f32) {
        self.offset.z = self.offset.z.max(distance);
    }

    pub(super) fn view(&self, time: f64) -> View {
        let rotation = self.rotation((time * self.turns_a_second).fract() as f32);
        View {
            camera: Camera::Perspective {
                yfov: FIELD_OF_VIEW,
                aspect: None,
                near: 0.01 * self.offset.z,
                far: f32::INFINITY,
            },
            world_from_view: Affine3A::from_rotation_translation(rotation, self.target(time) + rotation * self.offset),
        }
    }

    fn rotation(&self, turns: f32) -> Quat {
        Quat::from_rotation_y(self.azimuth + turns * std::f32::consts::TAU) * Quat::from_rotation_x(-self.elevation)
    }

    /// The nearest eye from which every point is in view: each side of the frustum is pushed out
    /// until it touches one.
    fn fit(&self, survey: &Survey, aspect: f32) -> Vec3 {
        let slopes = Vec2::new(aspect, 1.0) * libm::tanf(FIELD_OF_VIEW / 2.0) * FILL;
        let turns = if self.turns_a_second > 0.0 { 24 } else { 1 };
        let (mut low, mut high) = (Vec2::NEG_INFINITY, Vec2::NEG_INFINITY);
        for turn in 0..turns {
            let view_from_world = self.rotation(turn as f32 / turns as f32).inverse();
            for (index, points) in survey.samples.iter().enumerate() {
                let target = self.path[index.min(self.path.len() - 1)];
                for point in points.iter().map(|&point| view_from_world * (point - target)) {
                    (low, high) = (low.max(slopes * point.z - point.xy()), high.max(slopes * point.z + point.xy()));
                }
            }
        }
        ((high - low) / 2.0).extend(((high + low) / (2.0 * slopes)).max_element().max(0.5 * survey.subject_size()))
    }
}

/// The azimuth and elevation that show the subject best: from the front and to one side, further
/// round for a long body or a journey, and from higher up for something flat.
fn angles(survey: &Survey, centers: &[Vec3], facing: Vec3) -> (f32, f32) {
    let travel = (centers[centers.len() - 1] - centers[0]).with_y(0.0);
    let travels = travel.length() > survey.subject_size();
    let forward = if travels { travel } else { facing };
    let heading = libm::atan2f(forward.x, forward.z);
    let own_from_world = Quat::from_rotation_y(-heading);
    let sizes = survey.samples.iter().map(|points| Aabb::of(points.iter().map(|&point| own_from_world * point)).size());
    let size: Vec3 = sizes.sum();
    let length_share = size.z / size.x.max(size.y).max(1e-20);
    let azimuth = if travels { JOURNEY_AZIMUTH } else { AZIMUTH.0 + AZIMUTH.1 * (length_share / LONG).min(1.0) };
    let flatness = 1.0 - (2.0 * size.y / size.x.min(size.z).max(1e-20)).min(1.0);
    (heading + azimuth.to_radians(), (ELEVATION.0 + ELEVATION.1 * flatness).to_radians())
}

/// Local linear regression: a Gaussian-weighted straight-line fit around each time. Unlike a mean, it does not lag at the ends of a walk.
fn smoothed(points: &[Vec3], seconds: f64) -> Vec<Vec3> {
    let step = seconds as f32 / (points.len() - 1).max(1) as f32;
    let fit = |at: usize, axis: usize| {
        let width = (SMOOTHING[axis] / step.max(1e-6)).min(points.len() as f32);
        let reach = (3.0 * width).ceil() as usize;
        let [mut w, mut wx, mut wxx, mut wy, mut wxy] = [0.0; 5];
        for (index, point) in points.iter().enumerate().take(at + reach + 1).skip(at.saturating_sub(reach)) {
            let (x, y) = (index as f32 - at as f32, point[axis] - points[at][axis]);
            let weight = libm::expf(-0.5 * (x / width) * (x / width));
            [w, wx, wxx, wy, wxy] =
                [w + weight, wx + weight * x, wxx + weight * x * x, wy + weight * y, wxy + weight * x * y];
        }
        let spread = w * wxx - wx * wx;
        points[at][axis] + if spread > 1e-6 { (wy * wxx - wxy * wx) / spread } else { 0.0 }
    };
    (0..points.len()).map(|at| Vec3::from_array([0, 1, 2].map(|axis| fit(at, axis)))).collect()
}

//! Works out the up axis, facing, unit and floor of a file, from the body that moves in it.

use gambol_scene::{Aabb, Clip, Scene};
use glam::{Affine3A, Mat3, Quat, Vec3};

use super::{Bone, Humanoid, Side};
use crate::Rig;

/// Frames looked at, spread over the clip.
const SAMPLES: usize = 96;
/// An adult's legs and trunk, from the ankles to the shoulders, in metres.
const ANKLE_TO_SHOULDER: f32 = 1.35;
/// Metres in the units that files use. The odd one is the CMU database's: an inch over 0.45.
const UNITS: [f32; 7] = [1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45, 0.1, 0.3048];

/// How a file's space relates to ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes {
    /// A signed coordinate axis of the file.
    pub up: Vec3,
    /// The level direction, in the file's axes, that the body faces at the start.
    pub facing: Vec3,
    pub metres_per_unit: f32,
    /// The floor's height along `up`, in the file's units.
    pub floor: f32,
}

impl Axes {
    /// Where the scene states its axes, `up` is Y and the unit is a metre, and only the rest is worked out.
    pub fn of(scene: &Scene, clip: Option<&Clip>) -> Self {
        let rig = Rig::new(&scene.graph);
        Self::of_rig(&rig, Humanoid::find(&rig).ok().as_ref(), clip, scene.axes_unknown)
    }

    /// As [`Axes::of`], with the bone map at hand.
    pub fn of_rig(rig: &Rig, body: Option<&Humanoid>, clip: Option<&Clip>, unknown: bool) -> Self {
        match body {
            Some(body) => Self::of_body(rig, body, &frames(rig, clip, SAMPLES), unknown),
            None => Self::of_anything(
                rig,
                &frames(rig, clip, (200_000 / rig.hierarchy.len().max(1)).clamp(1, SAMPLES)),
                unknown,
            ),
        }
    }

    /// The shortest turn that takes `up` to Y.
    pub fn rotation(&self) -> Quat {
        if self.up == Vec3::NEG_Y {
            Quat::from_xyzw(1.0, 0.0, 0.0, 0.0)
        } else {
            Quat::from_rotation_arc(self.up, Vec3::Y)
        }
    }

    /// To metres with Y up and the floor at 0. It does not turn the body about the vertical.
    pub fn upright_from_file(&self) -> Affine3A {
        let turn = Mat3::from_quat(self.rotation()).to_cols_array().map(f32::round);
        let matrix = Mat3::from_cols_array(&turn) * self.metres_per_unit;
        Affine3A::from_mat3_translation(matrix, Vec3::NEG_Y * self.floor * self.metres_per_unit)
    }

    /// For a note, such as "Z up, 0.01 m a unit".
    pub fn describe(&self) -> String {
        let axis = self.up.abs().max_position();
        let sign = if self.up[axis] < 0.0 { "-" } else { "" };
        let unit: f32 = format!("{:.2e}", self.metres_per_unit).parse().unwrap_or(self.metres_per_unit);
        format!("{sign}{} up, {unit} m a unit", ["X", "Y", "Z"][axis])
    }

    fn of_body(rig: &Rig, body: &Humanoid, frames: &[Vec<Affine3A>], unknown: bool) -> Self {
        let first = &frames[0];
        let trunk = body.between(Bone::UpperArm, first).distance(body.between(Bone::UpperLeg, first));
        let size = body.leg_length(first) + trunk;
        let up = if unknown { up_of_body(rig, body, frames, size) } else { Vec3::Y };
        let left = body.across(Bone::UpperLeg, first).normalize_or_zero()
            + body.across(Bone::UpperArm, first).normalize_or_zero();
        let has_toes = Side::BOTH.iter().all(|&side| body.get(Bone::Toes(side)).is_some());
        let sole = size * if has_toes { 0.008 } else { 0.05 };
        Self {
            up,
            facing: left.cross(up).normalize_or(up.any_orthonormal_vector()),
            metres_per_unit: if unknown { unit(size, ANKLE_TO_SHOULDER, 1.3) } else { 1.0 },
            floor: lowest(body, frames, up) - sole,
        }
    }

    /// Y is up unless only Z has something resting on zero. A skeleton is taken to be about a metre in size.
    fn of_anything(rig: &Rig, frames: &[Vec<Affine3A>], unknown: bool) -> Self {
        let bounds = |worlds: &[Affine3A]| {
            let boxes = rig.hierarchy.ids().iter().zip(worlds).map(|(&id, world)| match &rig.graph[id].model {
                Some(model) if rig.graph[id].skin.is_none() => model.bounds().transformed(world),
                _ if rig.graph[id].is_joint => Aabb::of([world.translation.into()]),
                _ => Aabb::EMPTY,
            });
            boxes.fold(Aabb::EMPTY, Aabb::union)
        };
        let boxes: Vec<Aabb> = frames.iter().map(|worlds| bounds(worlds)).filter(|aabb| !aabb.is_empty()).collect();
        let Some(first) = boxes.first() else {
            return Self { up: Vec3::Y, facing: Vec3::Z, metres_per_unit: 1.0, floor: 0.0 };
        };
        let size = first.size().max_element();
        let low = boxes.iter().fold(Vec3::INFINITY, |low, aabb| low.min(aabb.min));
        let rests = |axis: usize| low[axis].abs() < 0.05 * size && first.size()[axis] > 0.1 * size;
        let is_skeleton = unknown && (0..rig.hierarchy.len()).any(|node| rig.is_joint(node));
        let (up, facing) =
            if is_skeleton && rests(2) && !rests(1) { (Vec3::Z, Vec3::NEG_Y) } else { (Vec3::Y, Vec3::Z) };
        Self {
            up,
            facing,
            metres_per_unit: if is_skeleton && size > 10.0 { unit(size, 1.0, 1.0) } else { 1.0 },
            floor: low.dot(up),
        }
    }
}

/// World transforms at evenly spaced times of a clip, from its second frame: the first may be a calibration pose.
fn frames(rig: &Rig, clip: Option<&Clip>, count: usize) -> Vec<Vec<Affine3A>> {
    let Some(clip) = clip else { return vec![rig.rest.worlds.clone()] };
    let (bound, mut pose) = (rig.hierarchy.bind(clip), rig.rest.clone());
    let start = clip.rate.map_or(0.0, |rate| 1.0 / rate).min(0.5 * clip.duration);
    let frame = |k: usize| {
        bound.sample(start + (clip.duration - start) * k as f64 / count as f64, &mut pose);
        rig.hierarchy.update(&mut pose);
        pose.worlds.clone()
    };
    (0..count).map(frame).collect()
}

/// Weighs how the body stands in motion and at rest, whether it touches zero, and what is usual, so
/// that a body lying down does not tip the world over.
fn up_of_body(rig: &Rig, body: &Humanoid, frames: &[Vec<Affine3A>], size: f32) -> Vec3 {
    let stance = |worlds: &[Affine3A]| (body.between(Bone::UpperArm, worlds) - body.between(Bone::Foot, worlds)) / size;
    let moving = frames.iter().map(|worlds| stance(worlds)).sum::<Vec3>() / frames.len() as f32;
    let resting = Some(stance(&rig.bind)).filter(|stance| stance.length() > 0.8).unwrap_or_default();
    let usual =
        [(Vec3::Y, 0.25), (Vec3::Z, 0.15), (Vec3::X, 0.0), (Vec3::NEG_Y, 0.0), (Vec3::NEG_Z, 0.0), (Vec3::NEG_X, 0.0)];
    let scores = usual.map(|(axis, prior)| {
        let grounded = if lowest(body, frames, axis).abs() < 0.1 * size { 0.3 } else { 0.0 };
        (1.1 * moving.dot(axis) + 0.8 * resting.dot(axis).max(0.0) + grounded + prior, axis)
    });
    scores.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(Vec3::Y, |best| best.1)
}

/// The height that the body's lowest joint keeps coming down to.
fn lowest(body: &Humanoid, frames: &[Vec<Affine3A>], up: Vec3) -> f32 {
    let low = |worlds: &Vec<Affine3A>| {
        body.nodes().map(|node| worlds[node].translation.dot(up.into())).fold(f32::MAX, f32::min)
    };
    let mut heights: Vec<f32> = frames.iter().map(low).collect();
    heights.sort_by(f32::total_cmp);
    heights[heights.len() / 8]
}

/// A usual unit if one brings `size` within a factor `slack` of `metres`, and otherwise the exact ratio.
fn unit(size: f32, metres: f32, slack: f32) -> f32 {
    let error = |unit: f32| (size * unit / metres).max(metres / (size * unit));
    let nearest = UNITS.into_iter().min_by(|&a, &b| error(a).total_cmp(&error(b))).filter(|&unit| error(unit) <= slack);
    nearest.or(Some(metres / size).filter(|unit| unit.is_normal())).unwrap_or(1.0)
}

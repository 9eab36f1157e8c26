//! Works out the up axis, facing, unit and floor of a file, from the body that moves in it.

use gambol_scene::{Aabb, Clip, Scene};
use glam::{Affine3A, Mat3, Quat, Vec3};

use super::{Bone, Humanoid, Side};
use crate::Rig;
use crate::mocap::up::{Posture, Postures, Up};

/// Frames looked at, spread over the clip.
const SAMPLES: usize = 96;
/// An adult's legs and trunk, from the ankles to the shoulders, in metres.
const ANKLE_TO_SHOULDER: f32 = 1.35;
/// Metres in the units that files use. The odd one is the CMU database's: an inch over 0.45.
const UNITS: [f32; 7] = [1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45, 0.1, 0.3048];

/// The heights of the soles, as shares of that, at which a body is taken to be sinking into a floor at 0 or floating
/// over it. Lower, the origin is at its hips or at a camera.
const OVER_ITS_FLOOR: std::ops::Range<f32> = -0.35..1.2;
/// From the lowest joint down to the sole, as a share of that: for a toe, and for an ankle.
const TOE_TO_SOLE: f32 = 0.008;
const ANKLE_TO_SOLE: f32 = 0.05;
/// The factor by which a body's size may differ from an adult's, for a usual unit to be believed.
const SIZE_VARIETY: f32 = 1.3;
/// The most node transforms that are sampled from a scene that is no humanoid.
const MOST_TRANSFORMS: usize = 200_000;

/// How a file's space relates to ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes {
    /// A signed coordinate axis of the file.
    pub up: Vec3,
    /// Another that is nearly as likely to be up, where that was guessed.
    pub rival: Option<Vec3>,
    /// The level direction, in the file's axes, that the body faces at the start.
    pub facing: Vec3,
    pub metres_per_unit: f32,
    /// The height along `up` that the soles keep coming down to, in the file's units.
    pub floor: f32,
    /// Whether that is near enough to 0 for the file to have its floor there, with the body floating or sinking.
    pub floor_is_at_zero: bool,
}

impl Axes {
    /// Where the scene states its axes, `up` is Y and the unit is a metre, and only the rest is worked out.
    pub fn of(scene: &Scene, clip: Option<&Clip>) -> Self {
        let rig = Rig::new(&scene.graph);
        Self::of_rig(&rig, Humanoid::find(&rig).ok().as_ref(), clip, scene.axes_unknown)
    }

    /// As [`Axes::of`], for a file that states no axes, when the user has said which is up.
    pub fn with_up(scene: &Scene, clip: Option<&Clip>, up: Vec3) -> Self {
        let rig = Rig::new(&scene.graph);
        Self::find(&rig, Humanoid::find(&rig).ok().as_ref(), clip, true, Some(up))
    }

    /// As [`Axes::of`], with the bone map at hand.
    pub fn of_rig(rig: &Rig, body: Option<&Humanoid>, clip: Option<&Clip>, unknown: bool) -> Self {
        Self::find(rig, body, clip, unknown, (!unknown).then_some(Vec3::Y))
    }

    fn find(rig: &Rig, body: Option<&Humanoid>, clip: Option<&Clip>, unknown: bool, up: Option<Vec3>) -> Self {
        match body {
            Some(body) => Self::of_body(rig, body, &frames(rig, clip, SAMPLES), unknown, up),
            None => {
                let count = (MOST_TRANSFORMS / rig.hierarchy.len().max(1)).clamp(1, SAMPLES);
                Self::of_anything(rig, &frames(rig, clip, count), unknown, up)
            }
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

    /// As [`Axes::upright_from_file`], but where the file has its floor at 0, a body floats or sinks as it does there.
    pub fn upright_at_own_height(&self) -> Affine3A {
        Self { floor: if self.floor_is_at_zero { 0.0 } else { self.floor }, ..*self }.upright_from_file()
    }

    /// For a note, such as "Z up, 0.01 m a unit".
    pub fn describe(&self) -> String {
        let axis = self.up.abs().max_position();
        let sign = if self.up[axis] < 0.0 { "-" } else { "" };
        let unit: f32 = format!("{:.2e}", self.metres_per_unit).parse().unwrap_or(self.metres_per_unit);
        format!("{sign}{} up, {unit} m a unit", ["X", "Y", "Z"][axis])
    }

    fn of_body(rig: &Rig, body: &Humanoid, frames: &[Vec<Affine3A>], unknown: bool, up: Option<Vec3>) -> Self {
        let first = &frames[0];
        let trunk = body.between(Bone::UpperArm, first).distance(body.between(Bone::UpperLeg, first));
        let size = body.leg_length(first) + trunk;
        let (up, rival) = up.map_or_else(|| up_of_body(rig, body, frames, size), |up| (up, None));
        let left = body.across(Bone::UpperLeg, first).normalize_or_zero()
            + body.across(Bone::UpperArm, first).normalize_or_zero();
        let has_toes = Side::BOTH.iter().all(|&side| body.get(Bone::Toes(side)).is_some());
        let floor = lowest(body, frames, up) - size * if has_toes { TOE_TO_SOLE } else { ANKLE_TO_SOLE };
        Self {
            up,
            rival,
            facing: left.cross(up).normalize_or(up.any_orthonormal_vector()),
            metres_per_unit: if unknown { unit(size, ANKLE_TO_SHOULDER, SIZE_VARIETY) } else { 1.0 },
            floor,
            floor_is_at_zero: OVER_ITS_FLOOR.contains(&(floor / size)),
        }
    }

    /// Y is up unless only Z has something resting on zero. A skeleton is taken to be about a metre in size.
    fn of_anything(rig: &Rig, frames: &[Vec<Affine3A>], unknown: bool, up: Option<Vec3>) -> Self {
        let bounds = |worlds: &[Affine3A]| {
            let boxes = rig.hierarchy.ids().iter().zip(worlds).map(|(&id, world)| match &rig.graph[id].model {
                Some(model) if rig.graph[id].skin.is_none() => model.bounds().transformed(world),
                _ if rig.graph[id].is_joint => Aabb::of([world.translation.into()]),
                _ => Aabb::EMPTY,
            });
            boxes.fold(Aabb::EMPTY, Aabb::union)
        };
        let boxes: Vec<Aabb> = frames.iter().map(|worlds| bounds(worlds)).filter(|aabb| !aabb.is_empty()).collect();
        /// As shares of its size: how near to zero something rests on it, and the least height of what does.
        const RESTING: f32 = 0.05;
        const FLAT: f32 = 0.1;
        /// A skeleton of more units than this is not in metres.
        const LARGEST: f32 = 10.0;
        let first = boxes.first().copied().unwrap_or(Aabb::of([Vec3::ZERO]));
        let size = first.size().max_element();
        let all = boxes.iter().copied().fold(first, Aabb::union);
        let rests = |axis: usize| all.min[axis].abs() < RESTING * size && first.size()[axis] > FLAT * size;
        let is_skeleton = unknown && (0..rig.hierarchy.len()).any(|node| rig.is_joint(node));
        let up = up.unwrap_or(if is_skeleton && rests(2) && !rests(1) { Vec3::Z } else { Vec3::Y });
        let floor = all.min.dot(up).min(all.max.dot(up));
        Self {
            up,
            rival: None,
            facing: if up.z == 0.0 { Vec3::Z } else { Vec3::NEG_Y * up.z },
            metres_per_unit: if is_skeleton && size > LARGEST { unit(size, 1.0, 1.0) } else { 1.0 },
            floor,
            floor_is_at_zero: floor.abs() <= RESTING * size,
        }
    }
}

/// World transforms at evenly spaced times of a clip, from its second frame: the first may be a calibration pose.
fn frames(rig: &Rig, clip: Option<&Clip>, count: usize) -> Vec<Vec<Affine3A>> {
    let Some(clip) = clip else { return vec![rig.rest.worlds.clone()] };
    let bound = rig.hierarchy.bind(clip);
    let mut pose = rig.rest.clone();
    let start = clip.rate.map_or(0.0, |rate| 1.0 / rate).min(0.5 * clip.duration);
    let frame = |k: usize| {
        bound.sample(start + (clip.duration - start) * k as f64 / count as f64, &mut pose);
        rig.hierarchy.update(&mut pose);
        pose.worlds.clone()
    };
    (0..count).map(frame).collect()
}

/// The up axis and its rival. The way that the rest pose stands is the rig's own convention.
fn up_of_body(rig: &Rig, body: &Humanoid, frames: &[Vec<Affine3A>], size: f32) -> (Vec3, Option<Vec3>) {
    /// A rest pose that is shorter than this share of the body is folded up, and says nothing.
    const STRAIGHT: f32 = 0.8;
    /// The share of the body within which its lowest joint is on the plane at zero.
    const ON_FLOOR: f32 = 0.1;
    let resting = body.between(Bone::UpperArm, &rig.bind) - body.between(Bone::Foot, &rig.bind);
    let usual = if resting.length() > STRAIGHT * size { vec![Up::nearest(resting)] } else { vec![Up::Y, Up::Z] };
    let posture = |worlds: &Vec<Affine3A>| {
        let at = |node: usize| Vec3::from(worlds[node].translation);
        let [left_toes, right_toes] = Side::BOTH.map(|side| body.get(Bone::Toes(side)).map(at));
        Posture {
            joints: body.nodes().map(at).collect(),
            hips: body.between(Bone::UpperLeg, worlds),
            shoulders: body.between(Bone::UpperArm, worlds),
            wrists: Some(body.between(Bone::Hand, worlds)),
            ankles: Side::BOTH.map(|side| at(body.required(Bone::Foot(side)))),
            toes: left_toes.zip(right_toes).map(Into::into),
        }
    };
    let postures = Postures { frames: frames.iter().map(posture).collect(), leg: body.leg_length(&frames[0]) };
    let (up, rival) = postures.up(&usual);
    let ever_stands = |along: Up| {
        let height =
            |frame: &Posture| (frame.shoulders - frame.ankles[0].midpoint(frame.ankles[1])).dot(along.vector());
        postures.frames.iter().any(|frame| height(frame) > STRAIGHT * size)
    };
    let is_on_floor = lowest(body, frames, up.vector()).abs() <= ON_FLOOR * size;
    let Some(own) = usual.first().copied().filter(|&own| usual.len() == 1 && own != up) else {
        // A body that stands as it rests, on the plane at zero, leaves no doubt, whatever its arms do.
        let is_certain = usual == [up] && is_on_floor && ever_stands(up);
        return (up.vector(), rival.filter(|_| !is_certain).map(Up::vector));
    };
    // A fall, turned a quarter, looks like getting up. So where the body stands as it rests, only a floor overrules that.
    if ever_stands(own) {
        let [chosen, other] = if postures.rests_on(up) { [up, own] } else { [own, up] };
        return (chosen.vector(), Some(other.vector()));
    }
    // A crawl, turned a quarter, looks like sitting on a chair. So it takes a floor, or standing straight at some time,
    // to overrule the rest pose, and only the second turns it upside down.
    let has_floor = is_on_floor && up.vector() != -own.vector();
    if rival.is_some() && !ever_stands(up) && !has_floor {
        return (own.vector(), Some(up.vector()));
    }
    (up.vector(), rival.map(Up::vector))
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

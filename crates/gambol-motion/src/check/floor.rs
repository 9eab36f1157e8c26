//! A humanoid against the floor at height 0: feet that slide on it or sink into it, and a body that hangs above it.

use glam::Vec3;

use super::names::word_among;
use super::{Finding, Kind, Observed};
use crate::humanoid::{Bone, Humanoid, Side};
use crate::mocap::Floor;
use crate::retarget::series::{quantile, runs};
use crate::retarget::sole::{outermost, vertices_below};

/// Leg lengths by which a sole may be under or over the floor. Joints say less than a mesh of where the sole is.
const MESH_MARGIN: (f32, f32) = (0.08, 0.05);
const JOINT_MARGIN: (f32, f32) = (0.06, 0.12);
/// Leg lengths above its usual low point within which a foot is on the ground.
const CONTACT: f32 = 0.03;
/// Leg lengths a second, and leg lengths in all, past which a foot on the ground is sliding.
const SLIDE: (f32, f32) = (0.15, 0.1);
/// A knee that is less than this many leg lengths above its ankle is knelt on, and the foot only trails.
const KNEELING: f32 = 0.12;
/// Leg lengths under their usual low point at which the feet have left that ground for another.
const DROP: f32 = 0.25;
/// Seconds of the longest jump.
const FLIGHT: f32 = 1.2;
/// Leg lengths from the origin within which hips that never leave it have been centred there.
const CENTERED: f32 = 0.15;
/// A skeleton whose feet keep this many leg lengths under height 0, in this share of the frames, has its origin at
/// its hips or at a camera.
const NO_FLOOR: f32 = 0.6;
const MOSTLY: f32 = 0.9;
/// Leg lengths of flesh that may lie between a joint and the floor, on a character and on a bare skeleton.
const FLESH: (f32, f32) = (0.3, 0.1);
/// Words in a clip's name that excuse it for leaving the floor.
const OFF_THE_GROUND: [&str; 9] = ["jump", "fall", "fly", "swim", "climb", "stair", "hang", "sit", "air"];

struct Foot {
    knee: usize,
    ankle: usize,
    /// The path of each point of its sole.
    points: Vec<Vec<Vec3>>,
    /// Its lowest height in each frame.
    heights: Vec<f32>,
    is_mesh: bool,
}

impl Foot {
    fn new(motion: &Observed, body: &Humanoid, side: Side) -> Self {
        let rig = motion.rig;
        let ankle = body.required(Bone::Foot(side));
        let vertices = vertices_below(rig, ankle);
        let on = |node: usize| {
            let own: Vec<Vec3> = vertices
                .iter()
                .filter(|vertex| vertex.0 == node)
                .map(|v| motion.upright.transform_point3(v.1))
                .collect();
            let local_from_upright = (motion.upright * rig.bind[node]).inverse();
            let is_joint = vertices.is_empty() && rig.is_joint(node);
            let outline = outermost(&own).into_iter().map(move |point| local_from_upright.transform_point3(point));
            outline.chain(is_joint.then_some(Vec3::ZERO)).map(move |local| (node, local))
        };
        let path = |(node, local): (usize, Vec3)| {
            motion.worlds.iter().map(|worlds| worlds[node].transform_point3(local)).collect()
        };
        let points: Vec<Vec<Vec3>> = rig.hierarchy.subtree(ankle).flat_map(on).map(path).collect();
        let height =
            |frame: usize| points.iter().map(|path| path[frame].y).fold(motion.position(frame, ankle).y, f32::min);
        let heights = (0..motion.worlds.len()).map(height).collect();
        Self { knee: body.required(Bone::LowerLeg(side)), ankle, heights, points, is_mesh: !vertices.is_empty() }
    }

    /// The level velocity of its stillest point, if it is down at `level`.
    fn slip(&self, motion: &Observed, frame: usize, level: f32) -> Option<Vec3> {
        let reach = motion.frames_in(0.03);
        let (before, after) = (frame.saturating_sub(reach), (frame + reach).min(self.heights.len() - 1));
        let is_down = [before, frame, after].iter().all(|&frame| self.heights[frame] < level + CONTACT * motion.leg);
        let velocities = self
            .points
            .iter()
            .map(|path| (path[after] - path[before]).with_y(0.0) * motion.rate / (after - before) as f32);
        velocities.min_by(|a, b| a.length().total_cmp(&b.length())).filter(|_| is_down)
    }
}

pub(super) fn findings(motion: &Observed, notes: &mut Vec<String>) -> Vec<Finding> {
    let Some(body) = motion.body else { return Vec::new() };
    let feet = Side::BOTH.map(|side| Foot::new(motion, body, side));
    let frames = 0..motion.worlds.len();
    if frames.clone().all(|frame| motion.position(frame, motion.joints[0]).length() < CENTERED * motion.leg) {
        notes.push("the hips stay at the origin, so there is no floor to check against".to_owned());
        return Vec::new();
    }
    if motion.floor == Floor::Absent {
        notes.push("data of this kind has no floor, so the feet were not checked against one".to_owned());
        return Vec::new();
    } else if motion.floor == Floor::Elsewhere {
        notes.push("data of this kind does not have its floor at height 0, so only sliding is checked".to_owned());
        return slides(motion, &feet, notes);
    }
    let level = quantile(frames.clone().map(|frame| feet[0].heights[frame].min(feet[1].heights[frame])), MOSTLY);
    if level < -NO_FLOOR * motion.leg && !feet[0].is_mesh && motion.floor == Floor::Unstated {
        notes.push(format!(
            "the feet keep {:.2} m or more under height 0, so that is taken to be no floor, and only sliding is checked",
            -level
        ));
        return slides(motion, &feet, notes);
    }
    let (under, over) = if feet[0].is_mesh { MESH_MARGIN } else { JOINT_MARGIN };
    let mut findings = Vec::new();
    for foot in &feet {
        for frames in
            runs(foot.heights.iter().map(|&height| height < -under * motion.leg), motion.frames_in(0.1).min(frames.end))
        {
            let amount = -foot.heights[frames.clone()].iter().copied().fold(0.0, f32::min);
            let text = format!("is {:.1} cm below the floor", amount * 100.0);
            findings.push(Finding { kind: Kind::FloorPenetration, node: Some(foot.ankle), frames, amount, text });
        }
    }
    // A body may rest on any part, and flesh lies between a joint and the floor.
    let lowest = |frame: usize| {
        let others = motion
            .joints
            .iter()
            .filter(|&&node| feet.iter().all(|foot| !motion.rig.hierarchy.subtree(foot.ankle).contains(&node)));
        let flesh = if feet[0].is_mesh { FLESH.0 } else { FLESH.1 } * motion.leg;
        others
            .map(|&node| motion.position(frame, node).y - flesh)
            .fold(feet[0].heights[frame].min(feet[1].heights[frame]), f32::min)
    };
    let aloft = runs(frames.clone().map(|frame| lowest(frame) > over * motion.leg), 1);
    let is_long = |run: &std::ops::Range<usize>| run.len() > motion.frames_in(FLIGHT) || *run == frames;
    for frames in aloft.into_iter().filter(is_long) {
        let amount = frames.clone().map(lowest).fold(f32::MAX, f32::min);
        let text = format!("the body stays at least {:.1} cm above the floor", amount * 100.0);
        match word_among(&motion.name, &OFF_THE_GROUND) {
            Some(word) => {
                notes.push(format!("{text}, which is not counted as floating since its name says \"{word}\""))
            }
            None => findings.push(Finding { kind: Kind::Floating, node: None, frames, amount, text }),
        }
    }
    findings.extend(slides(motion, &feet, notes));
    findings
}

/// A foot slides if it moves while nothing else holds the body up, or while it lies flat and level.
fn slides(motion: &Observed, feet: &[Foot; 2], notes: &mut Vec<String>) -> Vec<Finding> {
    let count = motion.worlds.len();
    let lowest = |frame: usize| feet[0].heights[frame].min(feet[1].heights[frame]);
    let usual = quantile((0..count).map(lowest), 0.3);
    // Whoever spends most of a clip on a platform and then jumps down has other ground there.
    let level = |frame: usize| {
        let reach = motion.frames_in(FLIGHT / 2.0);
        let near = frame.saturating_sub(reach)..(frame + reach + 1).min(count);
        if lowest(frame) < usual - DROP * motion.leg { quantile(near.map(lowest), 0.1) } else { usual }
    };
    let levels: Vec<f32> = (0..count).map(level).collect();
    let slips =
        [0, 1].map(|side| (0..count).map(|frame| feet[side].slip(motion, frame, levels[frame])).collect::<Vec<_>>());
    let is_fast = |slip: &Vec3| slip.length() > SLIDE.0 * motion.leg;
    let supports = (0..count).filter_map(|frame| {
        slips.iter().filter_map(|slips| slips[frame]).min_by(|a, b| a.length().total_cmp(&b.length()))
    });
    let supports: Vec<Vec3> = supports.collect();
    let belt = supports.iter().sum::<Vec3>() / supports.len().max(1) as f32;
    if motion.is_in_place() && is_fast(&belt) {
        notes.push(format!("it moves in place, as if at {:.2} m/s, so sliding feet are expected", belt.length()));
        return Vec::new();
    }
    let mut findings = Vec::new();
    for (side, foot) in feet.iter().enumerate() {
        let shin = |frame: usize| motion.position(frame, foot.knee) - motion.position(frame, foot.ankle);
        let moving =
            |frame: usize| slips[side][frame].as_ref().is_some_and(is_fast) && shin(frame).y > KNEELING * motion.leg;
        for frames in runs((0..count).map(moving), motion.frames_in(0.15)) {
            let unsupported = frames.clone().filter(|&frame| slips[1 - side][frame].as_ref().is_none_or(is_fast));
            let heights = || {
                foot.points.iter().map(|path| {
                    frames.clone().map(|frame| (path[frame].y - path[frames.start].y).abs()).fold(0.0, f32::max)
                })
            };
            let is_flat = heights().all(|change| change < 0.01 * motion.leg);
            let counted: Vec<usize> = if is_flat { frames.clone().collect() } else { unsupported.collect() };
            let amount = counted.iter().filter_map(|&frame| slips[side][frame]).sum::<Vec3>().length() / motion.rate;
            if amount > SLIDE.1 * motion.leg {
                let text = format!("slides {:.1} cm while on the ground", amount * 100.0);
                findings.push(Finding { kind: Kind::FootSlide, node: Some(foot.ankle), frames, amount, text });
            }
        }
    }
    findings
}

//! Makes a character's clip obey the joints that are declared on it, with the least change of pose.

use gambol_scene::{Channel, Clip, Diagnostic};
use glam::{DVec3, Vec3};

use super::foot::{FLOOR, Foot, unit_axes};
use super::hull;
use super::tracker::{Play, Tracked, Tracker};
use crate::Rig;
use crate::clips::frame_times;
use crate::humanoid::{Bone, Humanoid, Side};
use crate::ik::{DeclaredJoints, Task};
use crate::retarget::series::ease;

// The weight of a radian of error. Where a bone points matters more than how it is twisted, and the trunk is not to be
// dragged by a limb that cannot follow.
const TRUNK_TURN: f64 = 5.0;
const BONE_TURN: f64 = 0.5;
const BONE_DIRECTION: f64 = 1.5;
/// The weight of a leg length of error in the place of the hips.
const HIPS_PLACE: f64 = 4.0;
/// A wrist within this many leg lengths of the floor may be resting on it, and its place then has this weight.
const RESTING_HAND: f64 = 0.15;
const RESTING_HAND_PLACE: f64 = 20.0;
/// Leg lengths by which a wrist or an ankle may be moved before a contact of it is likely to be lost.
const STRAYING: f32 = 0.04;

/// The most that obeying the joints has moved a wrist or an ankle.
#[derive(Clone, Copy, Debug)]
pub struct Stray {
    pub node: usize,
    /// In the character's units, and in seconds.
    pub distance: f32,
    pub time: f32,
}

/// The wrists and ankles that are clearly elsewhere in a conformed clip than in its original.
pub fn strays(rig: &Rig, body: &Humanoid, clips: [&Clip; 2]) -> Result<Vec<Stray>, Diagnostic> {
    let ends = Side::BOTH.into_iter().flat_map(|side| [body.arm(side)[2], body.leg(side)[2]]);
    let mut strays: Vec<Stray> = ends.map(|node| Stray { node, distance: 0.0, time: 0.0 }).collect();
    let bound = clips.map(|clip| rig.hierarchy.bind(clip));
    let mut poses = [rig.rest.clone(), rig.rest.clone()];
    for time in frame_times(clips[0].duration, clips[0].rate, 1)? {
        for (bound, pose) in bound.iter().zip(&mut poses) {
            bound.sample(time.into(), pose);
            rig.hierarchy.update(pose);
        }
        for stray in &mut strays {
            let distance = poses[0].worlds[stray.node].translation.distance(poses[1].worlds[stray.node].translation);
            if distance > stray.distance {
                *stray = Stray { distance, time, ..*stray };
            }
        }
    }
    strays.retain(|stray| stray.distance > STRAYING * body.leg_length(&rig.rest.worlds));
    Ok(strays)
}

/// Nothing if the clip obeys them already. The bones of a `body` that have no joint make up for those that do,
/// and with `is_on_floor` its feet keep their places on the floor at zero, and no part goes further under that.
pub fn conform(
    rig: &Rig,
    joints: &DeclaredJoints,
    body: Option<&Humanoid>,
    is_on_floor: bool,
    clip: &Clip,
) -> Result<Option<Tracked>, Diagnostic> {
    let bound = rig.hierarchy.bind(clip);
    let is_limited = |node: &usize| joints.get(node).is_some_and(|joint| !joint.is_free());
    if obeys(rig, joints, clip)? {
        return Ok(None);
    }
    let mut nodes = limited_nodes(rig, joints, clip);
    let times = frame_times(clip.duration, clip.rate, clip.tracks.len())?;
    let is_finger =
        |node| body.into_iter().flat_map(Humanoid::bones).any(|it| it.1 == node && matches!(it.0, Bone::Finger(..)));
    let bones: Vec<usize> = body.into_iter().flat_map(Humanoid::nodes).filter(|&node| !is_finger(node)).collect();
    nodes.extend(&bones);
    nodes.sort_unstable();
    nodes.dedup();

    let hips = body.map(|body| body.required(Bone::Hips));
    let size = body.map_or(1.0, |body| f64::from(body.leg_length(&rig.rest.worlds)));
    let play = |node| {
        if Some(node) == hips { Some(Play::TurnsAndMoves) } else { bones.contains(&node).then_some(Play::Turns) }
    };
    let tracker = Tracker::new(rig, joints, nodes.iter().copied(), play, size);
    let is_trunk = |node| Some(node) == hips || body.is_some_and(|body| body.spine.contains(&node));
    // Each long bone, with the joint that it points at.
    let limbs = body.into_iter().flat_map(|body| Side::BOTH.map(|side| [body.arm(side), body.leg(side)])).flatten();
    let long_bones: Vec<[usize; 2]> = limbs.flat_map(|[root, middle, end]| [[root, middle], [middle, end]]).collect();
    let standing = body.filter(|_| is_on_floor);
    let mut hulls = standing.map_or(Vec::new(), |_| hull::of_nodes(rig, &rig.bind));
    let feet = standing.map_or(Vec::new(), |body| feet(rig, &tracker, body, &hulls, size));
    let wrists: Vec<usize> = standing.into_iter().flat_map(|body| Side::BOTH.map(|side| body.arm(side)[2])).collect();
    let bulk: Vec<(usize, Vec<DVec3>)> = (bones.iter().filter(|_| standing.is_some()))
        .map(|&bone| (bone, std::mem::take(&mut hulls[bone]).iter().map(|at| at.as_dvec3()).collect()))
        .collect();

    let mut tracked = tracker.track(clip, &times, |k, pose, tasks| {
        bound.sample(times[k].into(), pose);
        rig.hierarchy.update(pose);
        let world = |node: usize| pose.worlds[node].as_daffine3();
        for &node in &nodes {
            let weight = if is_trunk(node) { TRUNK_TURN } else { BONE_TURN };
            tasks.push(Task::Rotation { link: tracker.link(node), target: unit_axes(&world(node).matrix3), weight });
            if Some(node) == hips || joints.get(&node).is_some_and(|joint| joint.axes.iter().any(|axis| axis.slides)) {
                let weights = DVec3::splat(HIPS_PLACE / size);
                tasks.push(Task::Point {
                    link: tracker.link(node),
                    point: DVec3::ZERO,
                    target: world(node).translation,
                    weights,
                });
            }
        }
        for &[bone, tip] in &long_bones {
            let target = (world(tip).translation - world(bone).translation).normalize_or_zero();
            let vector = world(bone).inverse().transform_vector3(target);
            tasks.push(Task::Direction { link: tracker.link(bone), vector, target, weight: BONE_DIRECTION });
        }
        for &wrist in &wrists {
            let target = world(wrist).translation;
            let load = f64::from(ease((2.0 - target.y / (RESTING_HAND * size)) as f32));
            let weights = DVec3::splat(load * RESTING_HAND_PLACE / size);
            tasks.push(Task::Point { link: tracker.link(wrist), point: DVec3::ZERO, target, weights });
        }
        for (node, foot) in &feet {
            foot.add_tasks(&world(*node), None, tasks);
            tasks.push(Task::Above { link: foot.link, points: &foot.sole, height: 0.0, weight: FLOOR / size });
        }
        for (bone, points) in &bulk {
            // A hull is rigid where skin bends, so it may be as low as it was.
            let height = points.iter().map(|&at| world(*bone).transform_point3(at).y).fold(0.0, f64::min);
            tasks.push(Task::Above { link: tracker.link(*bone), points, height, weight: FLOOR / size });
        }
    });
    let is_replaced = |track: &&gambol_scene::Track| {
        let is_declared = rig.hierarchy.index_of(track.node).is_some_and(|node| is_limited(&node));
        (is_declared && matches!(track.channel, Channel::Rotation | Channel::Translation))
            || tracked.clip.tracks.iter().any(|own| own.node == track.node && own.channel == track.channel)
    };
    let kept: Vec<_> = clip.tracks.iter().filter(|track| !is_replaced(track)).cloned().collect();
    tracked.clip.tracks.extend(kept);
    Ok(Some(tracked))
}

/// The nodes that a clip moves, and that have axes or limits.
fn limited_nodes(rig: &Rig, joints: &DeclaredJoints, clip: &Clip) -> Vec<usize> {
    let bound = rig.hierarchy.bind(clip);
    let moved = bound.channels().filter(|(_, channel)| matches!(channel, Channel::Rotation | Channel::Translation));
    moved.map(|(node, _)| node).filter(|node| joints.get(node).is_some_and(|joint| !joint.is_free())).collect()
}

/// Whether a clip keeps the joints on their axes and within their limits, with the scene's own values added.
pub fn obeys(rig: &Rig, joints: &DeclaredJoints, clip: &Clip) -> Result<bool, Diagnostic> {
    /// In radians and in the nodes' units.
    const TOLERANCE: f64 = 1e-4;
    let bound = rig.hierarchy.bind(clip);
    let nodes = limited_nodes(rig, joints, clip);
    let times = frame_times(clip.duration, clip.rate, clip.tracks.len())?;
    let mut pose = rig.rest.clone();
    Ok(nodes.is_empty()
        || times.iter().all(|&time| {
            bound.sample(time.into(), &mut pose);
            nodes.iter().all(|node| {
                let joint = &joints[node];
                let keyed = rig.rest.locals[*node].matrix().inverse() * pose.locals[*node].matrix();
                let motion = keyed.as_daffine3() * joint.rest_from_moved(joint.axes.iter().map(|axis| axis.own));
                let mut values = vec![0.0; joint.axes.len()];
                joint.follow(&motion, &mut values);
                let limited =
                    joint.axes.iter().zip(values).map(|(axis, value)| value.clamp(axis.limits[0], axis.limits[1]));
                joint.rest_from_moved(limited).abs_diff_eq(motion, TOLERANCE)
            })
        }))
}

/// Each ankle's node, with the foot below it. A foot with no shape is a point at its ankle.
fn feet(rig: &Rig, tracker: &Tracker, body: &Humanoid, hulls: &[Vec<Vec3>], leg_length: f64) -> Vec<(usize, Foot)> {
    let foot = |side| {
        let ankle = body.required(Bone::Foot(side));
        // Toes that bend are left out, since they would seem to pass through the floor.
        let toes = body.get(Bone::Toes(side)).map_or(0..0, |toes| rig.hierarchy.subtree(toes));
        let mut sole =
            hull::gathered(hulls, &rig.bind, rig.hierarchy.subtree(ankle).filter(|node| !toes.contains(node)));
        if sole.is_empty() {
            sole.push(rig.position(ankle));
        }
        let link_from_world = rig.bind[ankle].inverse();
        let sole = sole.into_iter().map(|at| link_from_world.transform_point3(at).as_dvec3()).collect();
        (ankle, Foot { link: tracker.link(ankle), sole, has_ankle: true, leg_length })
    };
    Side::BOTH.map(foot).into()
}

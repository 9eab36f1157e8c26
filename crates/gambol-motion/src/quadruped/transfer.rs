//! Poses the character as the performer is posed, solves for its feet and for the floor, and lays its tail on that.

use std::ops::Range;

use gambol_scene::{Aabb, Channel, Clip, Diagnostic, Graph, Keys, Local, Node, Pose, Track, Trs};
use glam::{Affine3A, DVec3, Vec3};

use super::Quadruped;
use super::counterparts::{self, Counterpart, Part, Source};
use super::grounding::{self, OffFloor};
use super::performance::{Performance, centre};
use super::shape::Leg;
use super::snaps::{self, Snap};
use super::steps::{self, Sample};
use crate::Rig;
use crate::clips::{Recorder, frame_times, is_cycle};
use crate::drape::{Drape, Wearer};
use crate::ik::{DeclaredJoints, Task, posing};
use crate::jointed::foot::{FLOOR, Foot, unit_axes};
use crate::jointed::tracker::{Play, Tracker};
use crate::jointed::{Tracked, hull};
use crate::surface::Surface;

/// The weight of a radian of error in a bone of the spine, of the neck or the tail, and of a leg.
const SPINE_TURN: f64 = 2.5;
const APPENDAGE_TURN: f64 = 1.0;
const LEG_TURN: f64 = 0.6;
/// The weight of a leg's height of error in the place of each girdle.
const GIRDLE_PLACE: f64 = 3.0;
/// A robot is drawn with straight legs, and stands at this share of their length.
const CROUCH: f32 = 0.72;

#[derive(Clone, Debug)]
pub struct Transferred {
    pub tracked: Tracked,
    /// The performer's nodes whose motion was used.
    pub used: Vec<usize>,
    /// The largest sudden turn of a leg, the neck or the tail that is not the performer's.
    pub snap: Option<Snap>,
    /// The farthest that the character is over or under the floor while the performer is on it.
    pub off_floor: Option<OffFloor>,
}

/// The performer's clip, on the character's nodes. `knows_its_floor` is whether the motion's floor is the one that
/// the performer stands on at rest.
pub fn transfer(
    (rig, character): (&Rig, &Quadruped),
    joints: &DeclaredJoints,
    (their_rig, performer): (&Rig, &Quadruped),
    knows_its_floor: bool,
    clip: &Clip,
) -> Result<Transferred, Diagnostic> {
    let times = frame_times(clip.duration, clip.rate, rig.hierarchy.len().max(their_rig.hierarchy.len()))?;
    let performance = Performance::new(their_rig, performer, knows_its_floor, clip, &times)?;
    let is_robot = !rig.deforms.contains(&true) && character.legs.iter().all(|leg| joints.contains_key(&leg.bones[0]));
    let detached = character.detached(rig);
    let graph = working_graph(rig, character, &detached, joints, is_robot);
    let working = Rig::new(&graph);
    let index: Vec<usize> = rig.hierarchy.ids().iter().filter_map(|&id| working.hierarchy.index_of(id)).collect();
    let mut counterparts = counterparts::find(character, performer);
    counterparts.retain(|it| !is_robot || it.part == Part::Spine);
    let mut used: Vec<usize> = counterparts.iter().flat_map(|it| it.source.nodes()).collect();
    // A chain is sampled along its length, so the motion of each of its bones counts.
    for (ours, theirs) in
        [(&character.spine, &performer.spine), (&character.neck, &performer.neck), (&character.tail, &performer.tail)]
    {
        used.extend(theirs.iter().filter(|_| !ours.is_empty()));
    }
    used.extend(performer.legs.iter().flat_map(|leg| their_rig.lineage(leg.sole.0)));

    let crouch = if is_robot { CROUCH } else { 1.0 };
    let ratio = |k: usize| crouch * character.height(&character.legs[k]) / performer.height(&performer.legs[k]);
    let leg = crouch * character.height(&character.legs[0]).midpoint(character.height(&character.legs[2]));
    // Both pairs take one stride, so the relatively shorter pair sets it.
    let scale = ratio(0).min(ratio(2));
    let tail = if is_robot { 0..0 } else { free_tail(rig, character, joints) };
    let imitation = Imitation { rig: &working, index, character, performance, counterparts, crouch, scale, leg };
    let renumbered = |(&node, joint): (&usize, &crate::ik::DeclaredJoint)| {
        let mut joint = joint.clone();
        joint
            .axes
            .iter_mut()
            .filter_map(|axis| axis.coupling.as_mut())
            .for_each(|it| it.leader = imitation.index[it.leader]);
        (imitation.index[node], joint)
    };
    let mut tracked = imitation.solve(&joints.iter().map(renumbered).collect(), is_robot, &tail, clip, &times);
    for (node, _) in &mut tracked.at_limits {
        *node = imitation.index.iter().position(|index| index == node).unwrap_or_default();
    }
    let heights = imitation.heights(&tracked.clip, &tail, &times);
    let off_floor = grounding::farthest(&heights, &imitation.performance, &times);
    restore(rig, &detached, &working, &times, &mut tracked.clip);
    lay_tail(rig, character, &tail, leg, &mut tracked.clip, &times, is_cycle(clip));
    let snap = snaps::largest((rig, character), &tracked.clip, performer, &imitation.performance.frames, &times);
    Ok(Transferred { tracked, used, snap, off_floor })
}

/// The nodes of a tail that is draped on the floor. Whole-body IK would have it prop up the body and then buckle, as a
/// column does. Only a tail with declared joints is left to that, since a drape knows nothing of limits.
fn free_tail(rig: &Rig, character: &Quadruped, joints: &DeclaredJoints) -> Range<usize> {
    let tail = character.tail.first().map(|&top| rig.hierarchy.subtree(top));
    tail.filter(|tail| joints.range(tail.clone()).all(|(_, joint)| joint.is_free())).unwrap_or_default()
}

fn lay_tail(
    rig: &Rig,
    character: &Quadruped,
    tail: &Range<usize>,
    leg: f32,
    clip: &mut Clip,
    times: &[f32],
    is_cycle: bool,
) {
    let is_in_tail = |node: usize| tail.contains(&node);
    let body = Aabb::of(hull::gathered(&character.hulls, &character.standing, 0..rig.hierarchy.len()));
    let wearer = Wearer {
        rig,
        world_from_space: character.space_from_world.inverse() * Affine3A::from_scale(Vec3::splat(leg)),
        hips: character.legs[2].fork,
        height: (body.size().y / leg).max(1.0),
    };
    let surface = Surface::new(rig, is_in_tail).on_joints(rig);
    Drape::new(wearer, &surface, is_in_tail, |node| rig.is_joint(node)).apply_link_by_link(clip, times, is_cycle);
}

/// A copy of the character that is simple to solve: it stands in its own space, with each detached joint on its bone.
fn working_graph(
    rig: &Rig,
    character: &Quadruped,
    detached: &[(usize, usize)],
    joints: &DeclaredJoints,
    is_robot: bool,
) -> Graph {
    let ids = rig.hierarchy.ids();
    let mut graph = rig.graph.clone();
    let mut space = character.space_from_world;
    if is_robot {
        // Its floor is its world's, wherever it was drawn.
        space.translation.y = 0.0;
    }
    let top = graph.add(None, Node { local: Local::from_matrix(space), ..Node::default() });
    // The paws go first, since one may hang from a joint that is to follow it.
    for &(node, bone) in detached {
        graph.set_parent(ids[node], Some(ids[bone])).expect("a detached joint is not above its bone");
    }
    for node in 0..ids.len() {
        let bone = detached.iter().find(|pair| pair.0 == node).map(|pair| pair.1);
        let parent = bone.or(rig.hierarchy.parent(node));
        if parent.is_none() {
            graph.set_parent(ids[node], Some(top)).expect("a new node is below no other");
        }
        let above = parent.map_or(character.space_from_world, |parent| character.standing[parent]);
        let standing = above.inverse() * character.standing[node];
        if !joints.contains_key(&node) && standing.is_finite() && (bone.is_some() || rig.is_joint(node)) {
            graph.set_local(ids[node], Trs::nearest(&standing).into());
        }
        graph[ids[node]].skin = None;
    }
    graph
}

/// Makes a clip of the working copy one of the character itself.
fn restore(rig: &Rig, detached: &[(usize, usize)], working: &Rig, times: &[f32], clip: &mut Clip) {
    let ids = rig.hierarchy.ids();
    let loose: Vec<usize> = detached.iter().map(|pair| pair.0).collect();
    let channels = loose.iter().flat_map(|&foot| [(foot, Channel::Translation), (foot, Channel::Rotation)]);
    let mut recorder = Recorder::new(&rig.hierarchy, channels);
    let bound = working.hierarchy.bind(clip);
    let mut solved = working.rest.clone();
    let mut pose = rig.rest.clone();
    for &time in times {
        bound.sample(time.into(), &mut solved);
        working.hierarchy.update(&mut solved);
        // The copy's first node is its space.
        let world = |node: Option<usize>| {
            solved.worlds[node.and_then(|node| working.hierarchy.index_of(ids[node])).unwrap_or(0)]
        };
        for &foot in &loose {
            pose.locals[foot] = Trs::nearest(&(world(rig.hierarchy.parent(foot)).inverse() * world(Some(foot)))).into();
        }
        recorder.record(&pose);
    }
    let feet = recorder.finish(clip, times).tracks;
    clip.tracks.retain(|track| feet.iter().all(|foot| foot.node != track.node));
    clip.tracks.extend(feet);
    // A file may be stored in any pose, so what was not solved for is held in the standing one.
    for &id in ids {
        let [stored, standing] = [rig.graph, working.graph].map(|graph| graph[id].local.trs());
        let moved = standing.translation.distance(stored.translation) > 1e-3 * stored.translation.length().max(1e-3);
        let turned = standing.rotation.dot(stored.rotation).abs() < 1.0 - 1e-6;
        let keys = [
            (Channel::Translation, moved, standing.translation.to_array().to_vec()),
            (Channel::Rotation, turned, standing.rotation.to_array().to_vec()),
        ];
        for (channel, differs, values) in keys {
            if differs && !clip.tracks.iter().any(|track| track.node == id && track.channel == channel) {
                clip.tracks.push(Track { node: id, channel, keys: Keys::linear([0.0], values) });
            }
        }
    }
}

struct Imitation<'a> {
    /// The working copy, and the index there of each of the character's nodes.
    rig: &'a Rig<'a>,
    index: Vec<usize>,
    character: &'a Quadruped,
    performance: Performance<'a>,
    counterparts: Vec<Counterpart>,
    /// The share of its standing height that the character moves at.
    crouch: f32,
    /// The character's units for each of the performer's, and the height of its legs.
    scale: f32,
    leg: f32,
}

impl Imitation<'_> {
    fn hips(&self, pose: &Pose) -> [Vec3; 4] {
        self.character.legs.each_ref().map(|leg| pose.worlds[self.index[leg.bones[0]]].translation.into())
    }

    /// Gives each bone its counterpart's turn, and puts the middle of the trunk where the performer's is.
    fn copy(&self, frame: usize, pose: &mut Pose) {
        let Self { rig: Rig { hierarchy, .. }, character, performance: Performance { performer, frames, .. }, .. } =
            self;
        hierarchy.update(pose);
        for Counterpart { node, source, .. } in &self.counterparts {
            let rotation = source.turn(performer, &frames[frame]) * Trs::nearest(&character.standing[*node]).rotation;
            posing::orient(hierarchy, pose, self.index[*node], rotation.as_dquat());
        }
        // It crouches by the same share of its height, and jumps by the same share of its stride.
        let theirs = centre(performer.hips(&frames[frame]));
        let their_height = centre(performer.hips(&performer.standing)).y;
        let height = self.crouch * centre(character.hips(&character.standing)).y;
        let rise = theirs.y - their_height;
        let wanted =
            (theirs * self.scale).with_y(height + rise * if rise < 0.0 { height / their_height } else { self.scale });
        let by = wanted - centre(self.hips(pose));
        posing::shift(hierarchy, pose, self.index[character.spine[0]], by);
    }

    /// For each leg and frame, the middle of the sole, at the height of the foot's lowest point.
    fn foot_paths(&self, clip: &Clip) -> [Vec<Vec3>; 4] {
        let Self { character, performance, scale, .. } = self;
        let performer = performance.performer;
        let mut samples: [Vec<Sample>; 4] = Default::default();
        for (frame, theirs) in performance.frames.iter().enumerate() {
            let mut pose = self.rig.rest.clone();
            self.copy(frame, &mut pose);
            let trunk = Source::Trunk.turn(performer, theirs);
            for (k, samples) in samples.iter_mut().enumerate() {
                let hanging = |animal: &Quadruped| animal.legs[k].sole.1 - animal.position(animal.legs[k].bones[0]);
                let own = hanging(character) * Vec3::new(1.0, self.crouch, 1.0);
                let sole = performer.sole(&performer.legs[k], theirs);
                let swing = (sole - performer.hips(theirs)[k]) * *scale;
                samples.push(Sample {
                    sole: sole * *scale,
                    clearance: performance.clearances[k][frame] * scale,
                    under_hip: self.hips(&pose)[k] + swing + trunk * (own - hanging(performer) * *scale),
                });
            }
        }
        let path = if is_cycle(clip) { steps::closed_path } else { steps::path };
        samples.map(|samples| path(&samples, self.leg, performance.rate))
    }

    /// The height of the lowest point of all but the tail, in heights of a leg, at each time of the working copy's clip.
    fn heights(&self, clip: &Clip, tail: &Range<usize>, times: &[f32]) -> Vec<f32> {
        let Self { rig, index, character, .. } = self;
        let body = rig.hierarchy.subtree(index[character.top()]);
        let nodes: Vec<usize> =
            (0..index.len()).filter(|&node| body.contains(&index[node]) && !tail.contains(&node)).collect();
        let bound = rig.hierarchy.bind(clip);
        let mut pose = rig.rest.clone();
        let mut heights = Vec::new();
        for &time in times {
            bound.sample(time.into(), &mut pose);
            rig.hierarchy.update(&mut pose);
            let worlds: Vec<Affine3A> = index.iter().map(|&node| pose.worlds[node]).collect();
            let mut points = hull::gathered(&character.hulls, &worlds, nodes.iter().copied());
            points.extend(character.legs.iter().map(|leg| character.sole(leg, &worlds)));
            heights.push(Aabb::of(points).min.y / self.leg);
        }
        heights
    }

    /// The node that a foot's tasks are on, with the middle of its sole and its hull in that node's space.
    fn paw(&self, rig_hulls: &[Vec<Vec3>], leg: &Leg, turns: bool) -> (usize, Vec3, Vec<DVec3>) {
        let node = self.index[leg.paw.first().copied().unwrap_or(leg.sole.0)];
        let standing = self.character.standing[leg.paw.first().copied().unwrap_or(leg.sole.0)];
        let middle = standing.inverse().transform_point3(leg.sole.1);
        let worlds = &self.rig.rest.worlds;
        let points = hull::gathered(rig_hulls, worlds, self.rig.hierarchy.subtree(node).filter(|_| turns));
        let sole = points.into_iter().map(|at| worlds[node].inverse().transform_point3(at)).chain([middle]);
        (node, middle, sole.map(|at| at.as_dvec3()).collect())
    }

    fn solve(
        &self,
        joints: &DeclaredJoints,
        is_robot: bool,
        tail: &Range<usize>,
        clip: &Clip,
        times: &[f32],
    ) -> Tracked {
        let Self { rig, index, character, counterparts, .. } = self;
        let leg_length = f64::from(self.leg);
        let top = index[character.spine[0]];
        let mut hulls = vec![Vec::new(); rig.hierarchy.len()];
        for node in (0..index.len()).filter(|node| !tail.contains(node)) {
            hulls[index[node]].clone_from(&character.hulls[node]);
        }
        let paws = character.legs.each_ref().map(|leg| self.paw(&hulls, leg, !is_robot && !leg.paw.is_empty()));
        let play = |node: usize| match node == top {
            true => Some(Play::TurnsAndMoves),
            false => (!is_robot && counterparts.iter().any(|it| index[it.node] == node)).then_some(Play::TurnsSteadily),
        };
        let ends = counterparts.iter().map(|it| index[it.node]).chain(paws.iter().map(|paw| paw.0));
        let tracker = Tracker::new(rig, joints, ends, play, leg_length);
        let feet = [0, 1, 2, 3].map(|k| Foot {
            link: tracker.link(paws[k].0),
            sole: paws[k].2.clone(),
            has_ankle: !is_robot && !character.legs[k].paw.is_empty(),
            leg_length,
        });
        let bulk = tracker.hulls(&hulls, rig.hierarchy.subtree(top));
        let paths = self.foot_paths(clip);
        tracker.track(clip, times, |frame, pose, tasks| {
            self.copy(frame, pose);
            for Counterpart { node, part, .. } in counterparts {
                let weight = match part {
                    Part::Spine => SPINE_TURN,
                    Part::Appendage => APPENDAGE_TURN,
                    Part::Leg => LEG_TURN,
                    Part::Paw => continue,
                };
                let target = unit_axes(&pose.worlds[index[*node]].as_daffine3().matrix3);
                tasks.push(Task::Rotation { link: tracker.link(index[*node]), target, weight });
            }
            for (k, hip) in self.hips(pose).into_iter().enumerate() {
                let fork = index[character.legs[k].fork];
                let point = pose.worlds[fork].inverse().transform_point3(hip).as_dvec3();
                let weights = DVec3::splat(GIRDLE_PLACE / leg_length);
                tasks.push(Task::Point { link: tracker.link(fork), point, target: hip.as_dvec3(), weights });

                let mut world = pose.worlds[paws[k].0].as_daffine3();
                let lowest = feet[k].sole.iter().map(|&at| world.transform_vector3(at).y).fold(f64::MAX, f64::min);
                world.translation =
                    paths[k][frame].as_dvec3() - world.transform_vector3(paws[k].1.as_dvec3()).with_y(lowest);
                feet[k].add_tasks(&world, None, tasks);
            }
            let weight = FLOOR / leg_length;
            tasks.extend(bulk.iter().map(|(link, points)| Task::Above { link: *link, points, height: 0.0, weight }));
        })
    }
}

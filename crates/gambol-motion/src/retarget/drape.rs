//! Lays tails, hair, sleeves and skirts on the floor, where they would go through it, so that the body need not rise.
//!
//! These are chains of joints outside the humanoid. From the top down, each joint is turned up by the least angle that
//! lifts its own vertices clear, starting from its turn of the frame before, so that it cannot flip from one side to
//! the other. The turns are then eased in, and the chains laid again. Nothing swings or sags: that is for a simulation.

use gambol_scene::{Aabb, Channel, Clip, Keys, Pose, Track};
use glam::{Affine3A, Mat3A, Quat, Vec3};

use super::character::{Character, set_world};
use super::series;
use crate::humanoid::Bone;
use crate::humanoid::names::Name;
use crate::lifting::{least_lift, outlines_on};
use crate::surface::Surface;

/// A chain dangles if its mesh is longer than this share of the character's height...
const SHORTEST_CHAIN: f32 = 0.1;
/// ...and ends outside the flesh of the bone that it hangs from, enlarged by this share of the height.
const OUTSIDE_FLESH: f32 = 0.015;
/// The time constant with which a link that is free again goes back to its own pose.
const RETURN_SECONDS: f32 = 0.1;
/// Seconds for which the chains settle before a clip starts.
const SETTLING_SECONDS: f32 = 0.7;
/// A turn is held for this many seconds each way, and faded over as many.
const ANTICIPATION_SECONDS: f32 = 0.07;
/// The sine of half a turn that counts as none.
const STRAIGHT: f32 = 1e-4;
/// A link that is within about this many radians of hanging straight down falls away from the body.
const OUTWARD_BIAS: f32 = 0.1;
/// Leg lengths of depth that are rounding, and the share by which a link that cannot clear the floor may stay deeper.
const UNDER_FLOOR: f32 = 1e-4;
const SLACK: f32 = 0.2;

/// A link in one frame: its rotation in the clip, and what the floor adds to that.
#[derive(Clone, Copy)]
struct Key {
    own: Quat,
    turn: Quat,
}

struct Laid {
    /// By link, and then by frame.
    keys: Vec<Vec<Key>>,
    /// By frame, in shares of the character's height.
    depths: Vec<f32>,
}

struct Link {
    node: usize,
    /// The outermost of what it lifts, in its own space.
    points: Vec<Vec3>,
}

pub(super) struct Drape {
    /// By node.
    pub dangles: Vec<bool>,
    links: Vec<Link>,
    /// The character's, in leg lengths.
    height: f32,
}

impl Drape {
    pub fn new(character: &Character, surface: &Surface) -> Self {
        let rig = character.rig;
        let count = rig.hierarchy.len();
        let nodes = character.nodes_in_space(&character.t_pose());
        let mut owned: Vec<Vec<Vec3>> = vec![Vec::new(); count];
        for (vertex, position) in surface.positions(&nodes).into_iter().enumerate() {
            owned[surface.owner(vertex)].push(position.into());
        }
        let bounds: Vec<Aabb> = owned.iter().map(|positions| Aabb::of(positions.iter().copied())).collect();
        let height = bounds.iter().copied().fold(Aabb::EMPTY, Aabb::union).size().y;
        // The flesh of a bone includes that of its twist bones and other single helpers.
        let is_chain = |node: usize| {
            character.is_free(node)
                && rig.deforms[node]
                && rig.hierarchy.subtree(node).skip(1).any(|below| rig.deforms[below])
        };
        let mut flesh = vec![Aabb::EMPTY; character.figure.nodes.len()];
        for node in (0..count).filter(|&node| !bounds[node].is_empty() && !rig.lineage(node).any(is_chain)) {
            if let Some(joint) = character.carriers[node] {
                flesh[joint] = flesh[joint].union(bounds[node]);
            }
        }
        let mut dangles = vec![false; count];
        for top in (0..count).filter(|&node| is_chain(node)) {
            let Some(joint) = character.carriers[top].filter(|_| !dangles[top]) else { continue };
            let pivot = Vec3::from(nodes[top].translation);
            let vertices = rig.hierarchy.subtree(top).flat_map(|node| &owned[node]);
            let Some(&tip) = vertices.max_by(|a, b| a.distance_squared(pivot).total_cmp(&b.distance_squared(pivot)))
            else {
                continue;
            };
            // Twist bones, and fingers or toes that were not mapped, are flesh.
            let is_flesh = Name::parse(rig.name(top)).mentions("twist")
                || matches!(character.figure.bone(joint), Some(Bone::Hand(_) | Bone::Foot(_)));
            let flesh = flesh[joint].inflated(OUTSIDE_FLESH * height);
            let is_outside = !flesh.is_empty() && (tip.cmplt(flesh.min).any() || tip.cmpgt(flesh.max).any());
            if tip.distance(pivot) > SHORTEST_CHAIN * height && is_outside && !is_flesh {
                dangles[rig.hierarchy.subtree(top)].fill(true);
            }
        }
        let outlines = outlines_on(rig, surface, |node| dangles[node]);
        let links = outlines.into_iter().enumerate().map(|(node, points)| Link { node, points });
        let links = links.filter(|link| rig.deforms[link.node] && !link.points.is_empty()).collect();
        Self { links, dangles, height }
    }

    /// Replaces or adds the rotations of the joints that ever meet the floor. Returns how far under it the chains still
    /// are at each time, in shares of the character's height.
    pub fn apply(&self, character: &Character, clip: &mut Clip, times: &[f32], is_cycle: bool) -> Vec<f32> {
        if self.links.is_empty() {
            return Vec::new();
        }
        let rough = self.lay(character, clip, times, is_cycle);
        if rough.keys.iter().flatten().all(|key| key.turn == Quat::IDENTITY) {
            return rough.depths;
        }
        let reach = ((ANTICIPATION_SECONDS / frame_seconds(times)).round() as usize).max(1);
        let eased: Vec<Vec<Key>> = rough.keys.iter().map(|keys| anticipated(keys, reach, is_cycle)).collect();
        self.write(character, &eased, clip, times);
        let fine = self.lay(character, clip, times, is_cycle);
        self.write(character, &fine.keys, clip, times);
        fine.depths
    }

    /// Goes through a clip. Each link starts from its turn of the frame before, less what has sprung back.
    fn lay(&self, character: &Character, clip: &Clip, times: &[f32], is_cycle: bool) -> Laid {
        let hierarchy = &character.rig.hierarchy;
        let bound = hierarchy.bind(clip);
        let kept = libm::expf(-frame_seconds(times) / RETURN_SECONDS);
        // Before the clip the chains settle: on its first pose, or through the end of the cycle before.
        let settling = ((SETTLING_SECONDS / frame_seconds(times)) as usize).min(times.len() - 1);
        let lead_in = (1..=settling).rev().map(|back| if is_cycle { times[times.len() - 1 - back] } else { 0.0 });
        let mut turns = vec![Quat::IDENTITY; self.links.len()];
        let mut laid = Laid { keys: vec![Vec::new(); self.links.len()], depths: Vec::new() };
        let space_from_world = character.world_from_space.inverse();
        let mut pose = character.rig.rest.clone();
        for (frame, time) in lead_in.chain(times.iter().copied()).enumerate() {
            pose.locals.clone_from(&character.rig.rest.locals);
            bound.sample(time.into(), &mut pose);
            hierarchy.update(&mut pose);
            let mut depth = 0_f32;
            for ((link, turn), keys) in self.links.iter().zip(&mut turns).zip(&mut laid.keys) {
                let own = pose.locals[link.node].trs().rotation;
                if turn.xyz().length() > STRAIGHT {
                    *turn = Quat::IDENTITY.slerp(*turn, kept);
                    pose.locals[link.node].trs_mut().rotation = own * *turn;
                    hierarchy.update_range(&mut pose, hierarchy.subtree(link.node));
                } else {
                    *turn = Quat::IDENTITY;
                }
                if let Some(left) = link.lift(character, &space_from_world, &mut pose) {
                    *turn = (own.conjugate() * pose.locals[link.node].trs().rotation).normalize();
                    *turn *= turn.w.signum();
                    depth = depth.max(left / self.height);
                }
                keys.extend((frame >= settling).then_some(Key { own, turn: *turn }));
            }
            laid.depths.extend((frame >= settling).then_some(depth));
        }
        laid
    }

    /// Gives a track to each link that is ever turned.
    fn write(&self, character: &Character, keys: &[Vec<Key>], clip: &mut Clip, times: &[f32]) {
        for (link, keys) in self.links.iter().zip(keys) {
            if keys.iter().all(|key| key.turn == Quat::IDENTITY) {
                continue;
            }
            let mut values = Vec::new();
            let mut before = Quat::IDENTITY;
            for key in keys {
                let rotation = (key.own * key.turn).normalize();
                before = rotation * rotation.dot(before).signum();
                values.extend(before.to_array());
            }
            let node = character.rig.hierarchy.ids()[link.node];
            clip.tracks.retain(|known| (known.node, known.channel) != (node, Channel::Rotation));
            clip.tracks.push(Track { node, channel: Channel::Rotation, keys: Keys::linear(times, values) });
        }
    }
}

fn frame_seconds(times: &[f32]) -> f32 {
    times.get(1).copied().unwrap_or(1.0)
}

/// Starts each turn early, and keeps its peak. A chain that falls on its tip would else buckle within a frame.
fn anticipated(keys: &[Key], reach: usize, is_cycle: bool) -> Vec<Key> {
    let turns: Vec<Vec3> = keys.iter().map(|key| key.turn.to_scaled_axis()).collect();
    // A cycle is filtered between two copies of itself, so that its ends still meet.
    let lead = if is_cycle { turns.len() - 1 } else { 0 };
    let padded = || turns[..lead].iter().chain(&turns).chain(&turns[1..=lead]);
    let [x, y, z] = [0, 1, 2].map(|axis| series::envelope(&padded().map(|turn| turn[axis]).collect::<Vec<_>>(), reach));
    let eased = |(k, key): (usize, &Key)| Key { turn: Quat::from_scaled_axis(Vec3::new(x[k], y[k], z[k])), ..*key };
    (lead..).zip(keys).map(eased).collect()
}

impl Link {
    /// Turns it clear of the floor if it is not, or as near as it can, and then returns how far under it still is.
    fn lift(&self, character: &Character, space_from_world: &Affine3A, pose: &mut Pose) -> Option<f32> {
        let own = *space_from_world * pose.worlds[self.node];
        let height = own.translation.y;
        let offsets: Vec<Vec3> = self.points.iter().map(|&point| own.transform_vector3(point)).collect();
        let depth = |turn: Quat| offsets.iter().map(|&offset| -height - (turn * offset).y).fold(0.0, f32::max);
        let hips = space_from_world.transform_point3a(pose.worlds[character.figure.nodes[0]].translation);
        let outwards = Vec3::from(own.translation - hips).with_y(0.0).normalize_or(Vec3::NEG_Z);
        let pointing = offsets.iter().sum::<Vec3>().normalize_or_zero().with_y(0.0);
        let heading = (pointing + OUTWARD_BIAS * outwards).normalize_or(outwards);
        let mut turn = least_lift(&offsets, height, Vec3::Y, heading)?;
        // The turn that comes nearest to a floor out of reach may jump about. One that comes nearly as near does not.
        if depth(turn) > UNDER_FLOOR {
            let lowered = height + (1.0 + SLACK) * depth(turn);
            turn = least_lift(&offsets, lowered, Vec3::Y, heading).unwrap_or(Quat::IDENTITY);
        }
        let axes = character.world_from_space.matrix3 * Mat3A::from_quat(turn) * own.matrix3;
        set_world(character.rig, pose, self.node, axes, None);
        character.rig.hierarchy.update_range(pose, character.rig.hierarchy.subtree(self.node));
        Some(depth(turn))
    }
}

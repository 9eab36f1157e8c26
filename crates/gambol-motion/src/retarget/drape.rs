//! Lays tails, hair, sleeves and skirts on the floor, where they would go through it, so that the body need not rise.
//!
//! These are chains of joints outside the humanoid. From the top down, each joint is turned up by the least angle that
//! lifts its own vertices clear. Nothing swings or sags: that is for a simulation.

use gambol_scene::{Aabb, Channel, Clip, Pose};
use glam::{Affine3A, Mat3A, Vec3};

use super::character::{Character, set_world};
use crate::clips::Recorder;
use crate::humanoid::Bone;
use crate::humanoid::names::Name;
use crate::lifting::{least_lift, outlines_on};
use crate::surface::Surface;

/// A chain dangles if its mesh is longer than this share of the character's height...
const SHORTEST_CHAIN: f32 = 0.1;
/// ...and ends outside the flesh of the bone that it hangs from, enlarged by this share of the height.
const OUTSIDE_FLESH: f32 = 0.015;
/// A chain that lies on the floor changes the way that it points over this many seconds, so that it does not flip.
const DRAG_SECONDS: f32 = 0.25;

struct Link {
    node: usize,
    /// The outermost of what it lifts, in its own space.
    points: Vec<Vec3>,
}

pub(super) struct Drape {
    /// By node.
    pub dangles: Vec<bool>,
    links: Vec<Link>,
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
        Self { links: links.filter(|link| rig.deforms[link.node] && !link.points.is_empty()).collect(), dangles }
    }

    /// Replaces or adds the rotations of the joints that ever meet the floor.
    pub fn apply(&self, character: &Character, clip: &mut Clip, times: &[f32]) {
        if self.links.is_empty() {
            return;
        }
        let hierarchy = &character.rig.hierarchy;
        let bound = hierarchy.bind(clip);
        let mut recorder = Recorder::new(hierarchy, self.links.iter().map(|link| (link.node, Channel::Rotation)));
        let mut headings: Vec<Option<Vec3>> = vec![None; self.links.len()];
        let mut is_lifted = vec![false; self.links.len()];
        let drag = (times[times.len() - 1] / times.len() as f32 / DRAG_SECONDS).min(1.0);
        let space_from_world = character.world_from_space.inverse();
        let mut pose = character.rig.rest.clone();
        for &time in times {
            pose.locals.clone_from(&character.rig.rest.locals);
            bound.sample(time.into(), &mut pose);
            hierarchy.update(&mut pose);
            for ((link, heading), is_lifted) in self.links.iter().zip(&mut headings).zip(&mut is_lifted) {
                *heading = link.lift(character, &space_from_world, &mut pose, *heading, drag);
                *is_lifted |= heading.is_some();
            }
            recorder.record(&pose);
        }
        for (track, _) in recorder.finish(clip, times).tracks.into_iter().zip(is_lifted).filter(|lifted| lifted.1) {
            clip.tracks.retain(|known| (known.node, known.channel) != (track.node, track.channel));
            clip.tracks.push(track);
        }
    }
}

impl Link {
    /// Turns it clear of the floor if it is not, and then returns the level direction that it was turned towards.
    fn lift(
        &self,
        character: &Character,
        space_from_world: &Affine3A,
        pose: &mut Pose,
        heading: Option<Vec3>,
        drag: f32,
    ) -> Option<Vec3> {
        let own = *space_from_world * pose.worlds[self.node];
        let offsets: Vec<Vec3> = self.points.iter().map(|&point| own.transform_vector3(point)).collect();
        let pointing = offsets.iter().sum::<Vec3>().normalize_or_zero().with_y(0.0);
        let heading = heading.map_or(pointing, |before| before.lerp(pointing, drag)).normalize_or(Vec3::NEG_Z);
        let turn = least_lift(&offsets, own.translation.y, Vec3::Y, heading)?;
        let axes = character.world_from_space.matrix3 * Mat3A::from_quat(turn) * own.matrix3;
        set_world(character.rig, pose, self.node, axes, None);
        character.rig.hierarchy.update_range(pose, character.rig.hierarchy.subtree(self.node));
        Some(heading)
    }
}

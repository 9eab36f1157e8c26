//! Carries a clip between two copies of one skeleton, human or not, joint by joint.

use std::collections::{BTreeMap, BTreeSet};

use gambol_scene::{Aabb, Channel, Clip, Diagnostic, Track, Trs};
use glam::{Mat3A, Vec3};

use super::character::set_world;
use super::morphs::is_facial;
use crate::Rig;
use crate::clips::{Recorder, frame_times};
use crate::humanoid::names::without_namespace;

/// The share of the moving nodes that must have namesakes.
const COVERAGE: f32 = 0.8;
/// Two rigs are one skeleton if their axes agree to this share, and their joints to this share of its size.
const SAME_AXES: f32 = 1e-3;
const SAME_PLACE: f32 = 2e-3;
/// A translation or a scale that varies by less than this share of itself is constant.
const LEAST_CHANGE: f32 = 0.01;

/// For each node of a motion's rig, its namesake in the character's.
pub struct Namesakes<'a> {
    character: &'a Rig<'a>,
    motion: &'a Rig<'a>,
    twins: Vec<Option<usize>>,
}

impl<'a> Namesakes<'a> {
    pub fn new(character: &'a Rig<'a>, motion: &'a Rig<'a>) -> Self {
        let outline = |rig: &Rig<'a>| {
            (0..rig.hierarchy.len()).map(|node| (rig.name(node), rig.hierarchy.parent(node))).collect::<Vec<_>>()
        };
        let mut named: BTreeMap<&str, usize> = BTreeMap::new();
        for node in (0..character.hierarchy.len()).filter(|&node| !character.name(node).is_empty()) {
            let known = named.entry(without_namespace(character.name(node))).or_insert(node);
            *known = if character.is_joint(*known) { *known } else { node };
        }
        let is_copy = outline(character) == outline(motion);
        let twin = |node| if is_copy { Some(node) } else { named.get(without_namespace(motion.name(node))).copied() };
        Self { character, motion, twins: (0..motion.hierarchy.len()).map(twin).collect() }
    }

    pub fn twin(&self, node: usize) -> Option<usize> {
        self.twins[node]
    }

    /// The nodes that a clip moves, each once.
    fn moved(&self, clip: &Clip) -> Vec<usize> {
        let tracks = clip.tracks.iter().filter(|track| !is_facial(self.motion, track));
        let mut nodes: Vec<usize> = tracks.filter_map(|track| self.motion.hierarchy.index_of(track.node)).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Whether most of what a clip moves has a namesake.
    pub fn cover(&self, clip: &Clip) -> bool {
        let moved = self.moved(clip);
        let found = moved.iter().filter(|&&node| self.twins[node].is_some()).count();
        !moved.is_empty() && found as f32 >= COVERAGE * moved.len() as f32
    }

    /// Whether the clip's tracks mean the same on both: the same parents, bone lengths and bone axes.
    pub fn are_interchangeable(&self, clip: &Clip) -> bool {
        let ours = self.character;
        let theirs = self.motion;
        let moved = self.moved(clip);
        let size = Aabb::of(moved.iter().map(|&node| theirs.position(node))).size().length();
        let is_moved = |node: &usize| moved.binary_search(node).is_ok();
        let agrees = |&node: &usize| {
            let Some(twin) = self.twins[node] else {
                return theirs.hierarchy.subtree(node).all(|below| self.twins[below].is_none());
            };
            let parent = theirs.hierarchy.parent(node);
            let our_parent = ours.hierarchy.parent(twin);
            let axes =
                |rig: &Rig, node: Option<usize>| node.map_or(Mat3A::IDENTITY, |node| rig.rest.worlds[node].matrix3);
            let space = axes(theirs, parent);
            let our_space = axes(ours, our_parent);
            if !theirs.lineage(node).skip(1).any(|above| is_moved(&above)) {
                return space.abs_diff_eq(our_space, SAME_AXES * space.x_axis.length());
            }
            let offset = theirs.rest.locals[node].trs().translation - ours.rest.locals[twin].trs().translation;
            // The hips may be stored anywhere on their way, but they hang from a root that is no bone.
            let travels = parent.is_some_and(|parent| !theirs.lineage(parent).skip(1).any(|above| is_moved(&above)))
                && theirs.hierarchy.children(node).count() > 1;
            parent.and_then(|parent| self.twins[parent]) == our_parent
                && (travels || (space * offset).length() <= SAME_PLACE * size)
        };
        self.cover(clip) && moved.iter().all(agrees)
    }

    /// A track of a joint, on its namesake.
    fn moved_over(&self, track: &Track) -> Option<Track> {
        let twin =
            self.twins[self.motion.hierarchy.index_of(track.node)?].filter(|_| !is_facial(self.motion, track))?;
        Some(Track { node: self.character.hierarchy.ids()[twin], ..track.clone() })
    }

    /// The same keys on the joints, untouched.
    pub fn copy(&self, clip: &Clip) -> Clip {
        let tracks = clip.tracks.iter().filter_map(|track| self.moved_over(track)).collect();
        self.with_second_skeletons(Clip { tracks, ..clip.clone() })
    }

    /// Repeats each track on the joints that have the same name and the same place, as those of a coat may.
    fn with_second_skeletons(&self, mut clip: Clip) -> Clip {
        let rig = self.character;
        let mut named: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for node in (0..rig.hierarchy.len()).filter(|&node| rig.is_joint(node) && !rig.name(node).is_empty()) {
            named.entry(without_namespace(rig.name(node))).or_default().push(node);
        }
        let size = Aabb::of(named.values().flatten().map(|&node| rig.position(node))).size().length();
        let mut taken: BTreeSet<_> = clip.tracks.iter().map(|track| (track.node, track.channel)).collect();
        for track in clip.tracks.clone() {
            let Some(node) = rig.hierarchy.index_of(track.node) else { continue };
            for &copy in named.get(without_namespace(rig.name(node))).into_iter().flatten() {
                let id = rig.hierarchy.ids()[copy];
                let is_beside = !rig.is_above(node, copy) && !rig.is_above(copy, node);
                let is_in_place = rig.position(copy).distance(rig.position(node)) <= SAME_PLACE * size;
                if is_beside && is_in_place && taken.insert((id, track.channel)) {
                    clip.tracks.push(Track { node: id, ..track.clone() });
                }
            }
        }
        clip
    }

    /// Turns each joint from its bind pose as its namesake turns, for skeletons that differ in their
    /// units, bone axes or proportions. The highest joints travel too, in proportion to the two sizes.
    pub fn follow(&self, clip: &Clip) -> Result<Clip, Diagnostic> {
        let ours = self.character;
        let theirs = self.motion;
        let mut leaders = vec![None; ours.hierarchy.len()];
        let moved = self.moved(clip);
        let has_bearing = |node: &usize| theirs.is_joint(*node) || moved.contains(node);
        for node in (0..self.twins.len()).rev().filter(has_bearing) {
            if let Some(twin) = self.twins[node] {
                leaders[twin] = Some(node);
            }
        }
        let pairs: Vec<(usize, usize)> =
            leaders.iter().enumerate().filter_map(|(twin, node)| Some((twin, (*node)?))).collect();
        let size = |at: &dyn Fn(&(usize, usize)) -> Vec3| Aabb::of(pairs.iter().map(at)).size().length();
        let scale = size(&|pair| ours.position(pair.0)) / size(&|pair| theirs.position(pair.1));
        let scale = if scale.is_normal() { scale } else { 1.0 };
        let slides = |node| {
            clip.tracks
                .iter()
                .any(|track| track.channel == Channel::Translation && track.node == theirs.hierarchy.ids()[node])
        };
        let is_fork = |&(twin, _): &(usize, usize)| {
            ours.hierarchy.children(twin).filter(|&child| leaders[child].is_some()).count() > 1
        };
        let trunk_end = pairs.iter().find(|pair| is_fork(pair)).map_or(0, |pair| pair.0);
        let travels: Vec<bool> = (0..leaders.len())
            .map(|twin| {
                leaders[twin].is_some_and(|node| {
                    theirs.lineage(node).any(slides)
                        && (twin <= trunk_end || ours.lineage(twin).skip(1).all(|above| leaders[above].is_none()))
                })
            })
            .collect();
        let channels = pairs.iter().flat_map(|&(twin, _)| {
            [travels[twin].then_some((twin, Channel::Translation)), Some((twin, Channel::Rotation))]
        });
        let bound = theirs.hierarchy.bind(clip);
        let mut their_pose = theirs.rest.clone();
        let mut pose = ours.rest.clone();
        let mut recorder = Recorder::new(&ours.hierarchy, channels.flatten());
        let times = frame_times(clip.duration, clip.rate, pairs.len())?;
        for &time in &times {
            bound.sample(time.into(), &mut their_pose);
            theirs.hierarchy.update(&mut their_pose);
            for (twin, leader) in leaders.iter().enumerate() {
                if let &Some(node) = leader {
                    let now = Trs::nearest(&their_pose.worlds[node]);
                    let bind = Trs::nearest(&theirs.bind[node]);
                    let axes = Mat3A::from_quat(now.rotation * bind.rotation.conjugate()) * ours.bind[twin].matrix3;
                    set_world(ours, &mut pose, twin, axes, travels[twin].then_some(now.translation * scale));
                }
                ours.hierarchy.update_range(&mut pose, twin..twin + 1);
            }
            recorder.record(&pose);
        }
        Ok(self.with_second_skeletons(recorder.finish(clip, &times)))
    }

    /// The names of the joints that slide or change scale in a clip, and do not in what was made of it.
    pub fn held_still(&self, clip: &Clip, carried: &Clip) -> Vec<String> {
        let is_lost = |track: &&Track| match self.moved_over(track) {
            Some(ours) => !carried.tracks.iter().any(|kept| (kept.node, kept.channel) == (ours.node, ours.channel)),
            // A helper holds its bone's scale, and has no name to be matched by.
            None => self
                .motion
                .hierarchy
                .index_of(track.node)
                .is_some_and(|node| self.motion.is_helper(node) && self.twins[self.motion.bone_of(node)].is_some()),
        };
        let vectors = clip.tracks.iter().filter(|track| matches!(track.channel, Channel::Translation | Channel::Scale));
        let lost = vectors.filter(|track| varies(track)).filter(is_lost);
        let nodes = lost.filter_map(|track| self.motion.hierarchy.index_of(track.node));
        let mut names: Vec<String> = nodes.map(|node| self.motion.label(node)).collect();
        names.dedup();
        names
    }

    /// The names of the nodes whose tracks have nowhere to go.
    pub fn left_out(&self, clip: &Clip) -> Vec<String> {
        let lost = self.moved(clip).into_iter().filter(|&node| self.twins[self.motion.bone_of(node)].is_none());
        let mut names: Vec<String> = lost.map(|node| self.motion.label(node)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// Whether a track of translations or scales changes.
pub(super) fn varies(track: &Track) -> bool {
    let range = Aabb::of(track.keys.times.iter().map(|&time| track.keys.sample_vec3(time)));
    range.size().max_element() > LEAST_CHANGE * range.max.abs().max_element().max(1e-3)
}

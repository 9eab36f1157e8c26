//! Carries a clip between two copies of one skeleton, human or not, joint by joint.

use std::collections::BTreeMap;

use gambol_scene::{Aabb, Channel, Clip, Diagnostic, Track, Trs};
use glam::{Mat3A, Vec3};

use super::character::set_world;
use crate::Rig;
use crate::clips::{Recorder, frame_times};
use crate::humanoid::names::without_namespace;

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
        let tracks = clip.tracks.iter().filter(|track| track.channel != Channel::Weights);
        let mut nodes: Vec<usize> = tracks.filter_map(|track| self.motion.hierarchy.index_of(track.node)).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Whether most of what a clip moves has a namesake.
    pub fn cover(&self, clip: &Clip) -> bool {
        let moved = self.moved(clip);
        let found = moved.iter().filter(|&&node| self.twins[node].is_some()).count();
        if moved.is_empty() { !self.morph_tracks(clip).is_empty() } else { 5 * found >= 4 * moved.len() }
    }

    /// Whether the clip's tracks mean the same on both: the same parents, bone lengths and bone axes.
    pub fn are_interchangeable(&self, clip: &Clip) -> bool {
        let (ours, theirs, moved) = (self.character, self.motion, self.moved(clip));
        let size = Aabb::of(moved.iter().map(|&node| theirs.position(node))).size().length();
        let is_moved = |node: &usize| moved.binary_search(node).is_ok();
        let agrees = |&node: &usize| {
            let Some(twin) = self.twins[node] else {
                return theirs.hierarchy.subtree(node).all(|below| self.twins[below].is_none());
            };
            let (parent, our_parent) = (theirs.hierarchy.parent(node), ours.hierarchy.parent(twin));
            let axes =
                |rig: &Rig, node: Option<usize>| node.map_or(Mat3A::IDENTITY, |node| rig.rest.worlds[node].matrix3);
            let (space, our_space) = (axes(theirs, parent), axes(ours, our_parent));
            if !theirs.lineage(node).skip(1).any(|above| is_moved(&above)) {
                return space.abs_diff_eq(our_space, 1e-3 * space.x_axis.length());
            }
            let offset = theirs.rest.locals[node].trs().translation - ours.rest.locals[twin].trs().translation;
            // The hips may be stored anywhere on their way, but they hang from a root that is no bone.
            let travels = parent.is_some_and(|parent| !theirs.lineage(parent).skip(1).any(|above| is_moved(&above)))
                && theirs.hierarchy.children(node).count() > 1;
            parent.and_then(|parent| self.twins[parent]) == our_parent
                && (travels || (space * offset).length() <= 2e-3 * size)
        };
        self.cover(clip) && moved.iter().all(agrees)
    }

    fn moved_over(&self, track: &Track) -> Option<Track> {
        let twin = self.twins[self.motion.hierarchy.index_of(track.node)?]?;
        let fits =
            track.channel != Channel::Weights || track.keys.width() == self.character.hierarchy.weights(twin).len();
        fits.then(|| Track { node: self.character.hierarchy.ids()[twin], ..track.clone() })
    }

    /// The clip's tracks on morph targets that the character has too.
    pub fn morph_tracks(&self, clip: &Clip) -> Vec<Track> {
        clip.tracks
            .iter()
            .filter(|track| track.channel == Channel::Weights)
            .filter_map(|track| self.moved_over(track))
            .collect()
    }

    /// The same keys, untouched.
    pub fn copy(&self, clip: &Clip) -> Clip {
        Clip { tracks: clip.tracks.iter().filter_map(|track| self.moved_over(track)).collect(), ..clip.clone() }
    }

    /// Turns each joint from its bind pose as its namesake turns, for skeletons that differ in their
    /// units, bone axes or proportions. The highest joints travel too, in proportion to the two sizes.
    pub fn follow(&self, clip: &Clip) -> Result<Clip, Diagnostic> {
        let (ours, theirs) = (self.character, self.motion);
        let mut leaders = vec![None; ours.hierarchy.len()];
        let moved = self.moved(clip);
        let has_bearing = |node: &usize| theirs.is_joint(*node) || moved.contains(node);
        for node in (0..self.twins.len()).rev().filter(has_bearing) {
            self.twins[node].into_iter().for_each(|twin| leaders[twin] = Some(node));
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
        let (bound, mut their_pose, mut pose) = (theirs.hierarchy.bind(clip), theirs.rest.clone(), ours.rest.clone());
        let mut recorder = Recorder::new(&ours.hierarchy, channels.flatten());
        let times = frame_times(clip.duration, clip.rate, pairs.len())?;
        for &time in &times {
            bound.sample(time.into(), &mut their_pose);
            theirs.hierarchy.update(&mut their_pose);
            for (twin, leader) in leaders.iter().enumerate() {
                if let &Some(node) = leader {
                    let (now, bind) = (Trs::nearest(&their_pose.worlds[node]), Trs::nearest(&theirs.bind[node]));
                    let axes = Mat3A::from_quat(now.rotation * bind.rotation.conjugate()) * ours.bind[twin].matrix3;
                    set_world(ours, &mut pose, twin, axes, travels[twin].then_some(now.translation * scale));
                }
                ours.hierarchy.update_range(&mut pose, twin..twin + 1);
            }
            recorder.record(&pose);
        }
        let mut result = recorder.finish(clip, &times);
        result.tracks.extend(self.morph_tracks(clip));
        Ok(result)
    }

    /// The names of the joints that slide or change scale in a clip, and do not in what was made of it.
    pub fn held_still(&self, clip: &Clip, carried: &Clip) -> Vec<&'a str> {
        let varies = |track: &&Track| {
            let at = |time: &f32| track.keys.sample_vec3(*time);
            let range = Aabb::of(track.keys.times.iter().map(at));
            range.size().max_element() > 0.01 * range.max.abs().max_element().max(1e-3)
        };
        let is_lost = |track: &&Track| {
            self.moved_over(track).is_some_and(|ours| {
                !carried.tracks.iter().any(|kept| (kept.node, kept.channel) == (ours.node, ours.channel))
            })
        };
        let vectors = clip.tracks.iter().filter(|track| matches!(track.channel, Channel::Translation | Channel::Scale));
        vectors.filter(varies).filter(is_lost).map(|track| self.motion.graph[track.node].name.as_str()).collect()
    }

    /// The names of the nodes whose tracks have nowhere to go.
    pub fn left_out(&self, clip: &Clip) -> Vec<&'a str> {
        let lost = clip.tracks.iter().filter(|track| self.moved_over(track).is_none());
        let mut names: Vec<&str> = lost.map(|track| self.motion.graph[track.node].name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

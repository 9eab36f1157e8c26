//! Puts the swing of an avatar's declared spring bones into a clip, for players that know nothing of VRM.

use std::collections::BTreeSet;

use gambol_scene::{Channel, Clip, Graph, Hierarchy, Track};
use glam::Quat;

use super::record::frame_times;
use super::reduce::reduce;
use crate::Result;
use crate::physics::springs::DeclaredSprings;

/// A clip is a cycle if no joint ends further than this many radians from where it began.
const SEAM: f32 = 0.02;

/// Gives each spring bone a track, in place of any that it had.
pub(super) fn add_tracks(clip: &mut Clip, graph: &Graph, tolerance: Option<f32>) -> Result<()> {
    let hierarchy = Hierarchy::new(graph);
    let mut pose = hierarchy.rest_pose(graph);
    // Another character's springs, in a scene of several, are no part of this clip.
    let animated: BTreeSet<usize> = clip.tracks.iter().filter_map(|track| hierarchy.index_of(track.node)).collect();
    let is_still = |&node: &usize| {
        !std::iter::successors(Some(node), |&node| hierarchy.parent(node)).any(|it| animated.contains(&it))
    };
    let springs = DeclaredSprings::new(graph, &hierarchy, &pose, &(0..hierarchy.len()).filter(is_still).collect());
    let bound = hierarchy.bind(clip);
    let times = frame_times(clip.duration, DeclaredSprings::RATE)?;
    let closes =
        |track: &Track| track.keys.sample_quat(0.0).angle_between(track.keys.sample_quat(clip.duration as f32)) < SEAM;
    let is_cycle = clip.tracks.iter().filter(|track| track.channel == Channel::Rotation).all(closes);

    bound.sample(0.0, &mut pose);
    hierarchy.update(&mut pose);
    let mut state = springs.settled(&hierarchy, &pose);
    let mut frames: Vec<Vec<Quat>> = Vec::new();
    // A cycle is played once beforehand, so that its hair starts as it ends.
    for _lap in 0..=usize::from(is_cycle) {
        frames = vec![springs.rotations(&state, 1.0).collect()];
        for &time in &times[1..] {
            bound.sample(time, &mut pose);
            hierarchy.update(&mut pose);
            springs.advance(&mut state, &hierarchy, &pose, DeclaredSprings::RATE.recip());
            frames.push(springs.rotations(&state, 1.0).collect());
        }
    }
    let times: Vec<f32> = times.iter().map(|&time| time as f32).collect();
    for (bone, node) in springs.nodes().map(|node| hierarchy.ids()[node]).enumerate() {
        let values: Vec<f32> = frames.iter().flat_map(|frame| frame[bone].to_array()).collect();
        clip.tracks.retain(|track| (track.node, track.channel) != (node, Channel::Rotation));
        clip.tracks.push(Track {
            node,
            channel: Channel::Rotation,
            keys: reduce(&times, &values, Channel::Rotation, tolerance),
        });
    }
    Ok(())
}

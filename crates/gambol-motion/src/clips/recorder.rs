//! Turns a sequence of poses into a clip.

use std::ops::Range;
use std::sync::Arc;

use gambol_scene::{Channel, Clip, Diagnostic, Hierarchy, Keys, NodeId, Pose, Track};
use glam::Quat;

/// The most keys, over all tracks, in a clip that is made here.
pub const MAX_KEYS: usize = 50_000_000;
/// Frames a second for a clip that has no rate of its own.
pub const DEFAULT_RATE: f64 = 30.0;

/// Evenly spaced times from 0 to the duration, both included, at about the rate.
pub fn frame_times(duration: f64, rate: Option<f64>, tracks: usize) -> Result<Vec<f32>, Diagnostic> {
    let rate = rate.unwrap_or(DEFAULT_RATE);
    let steps = if duration > 0.0 { (duration * rate).round().max(1.0) } else { 0.0 };
    if !duration.is_finite() || steps * tracks.max(1) as f64 > MAX_KEYS as f64 {
        let message =
            format!("{duration} s at {rate} frames a second on {tracks} tracks is over the limit of {MAX_KEYS} keys");
        return Err(Diagnostic::error(message).with_help("trim the clip, or lower its rate"));
    }
    Ok((0..=steps as usize).map(|k| (duration * k as f64 / steps.max(1.0)) as f32).collect())
}

/// Seconds within which two keys are one.
const SAME_TIME: f32 = 1e-3;
/// By how much a key must leave the line between two frames to be a corner: in radians for a rotation, and otherwise as
/// a share of its value.
const CORNER: f32 = 0.02;

/// Even frames, and between them the times of those keys of `sources` which they would cut off, such as the peak of a
/// blow. Each source comes with the time at which it starts.
pub(super) fn with_corners<'c>(
    frames: &[f32],
    sources: impl IntoIterator<Item = (&'c Clip, f64)>,
    tracks: usize,
) -> Result<Vec<f32>, Diagnostic> {
    let mut times = frames.to_vec();
    for (clip, start) in sources {
        let start = start as f32;
        for track in &clip.tracks {
            for &key in track.keys.times.iter() {
                let next = frames.partition_point(|&frame| frame < start + key);
                let Some(&[before, after]) = frames.get(next.saturating_sub(1)..=next) else { continue };
                let [before, after] = [before - start, after - start];
                if (key - before).min(after - key) > SAME_TIME && is_corner(track, before, key, after) {
                    times.push(start + key);
                }
            }
        }
    }
    times.sort_by(f32::total_cmp);
    let is_frame = |time: &f32| frames.binary_search_by(|frame| frame.total_cmp(time)).is_ok();
    times.dedup_by(|later, earlier| *later - *earlier < SAME_TIME && !is_frame(later));
    if times.len().saturating_sub(1) * tracks > MAX_KEYS {
        let message = format!("{} times on {tracks} tracks is over the limit of {MAX_KEYS} keys", times.len());
        return Err(Diagnostic::error(message).with_help("trim the clip, or resample it"));
    }
    Ok(times)
}

fn is_corner(track: &Track, before: f32, time: f32, after: f32) -> bool {
    let keys = &track.keys;
    let share = (time - before) / (after - before);
    if track.channel == Channel::Rotation {
        let [from, own, to] = [before, time, after].map(|time| keys.sample_quat(time));
        return own.angle_between(from.slerp(to, share)) > CORNER;
    }
    let [from, own, to] = [before, time, after].map(|time| {
        let mut value = vec![0.0; keys.width()];
        keys.sample(time, &mut value);
        value
    });
    let size = from.iter().chain(&own).chain(&to).fold(0.0, |size: f32, part| size.max(part.abs()));
    (0..own.len()).any(|k| (own[k] - from[k] - (to[k] - from[k]) * share).abs() > CORNER * size)
}

struct Recording {
    node: usize,
    id: NodeId,
    channel: Channel,
    weights: Range<usize>,
    values: Vec<f32>,
}

pub struct Recorder(Vec<Recording>);

impl Recorder {
    pub fn new(hierarchy: &Hierarchy, channels: impl IntoIterator<Item = (usize, Channel)>) -> Self {
        let recording = |(node, channel): (usize, Channel)| Recording {
            node,
            id: hierarchy.ids()[node],
            channel,
            weights: hierarchy.weights(node),
            values: Vec::new(),
        };
        Self(channels.into_iter().map(recording).collect())
    }

    pub fn record(&mut self, pose: &Pose) {
        for Recording { node, channel, weights, values, .. } in &mut self.0 {
            let local = pose.locals[*node].trs();
            match channel {
                Channel::Translation => values.extend(local.translation.to_array()),
                Channel::Scale => values.extend(local.scale.to_array()),
                Channel::Weights => values.extend(&pose.weights[weights.clone()]),
                Channel::Rotation => {
                    // Players that blend quaternions part by part need neighbours to have the same sign.
                    let flips =
                        values.last_chunk().is_some_and(|&last| Quat::from_array(last).dot(local.rotation) < 0.0);
                    values.extend((if flips { -local.rotation } else { local.rotation }).to_array());
                }
            }
        }
    }

    /// One key for each of `times`, named after `original`.
    pub fn finish(self, original: &Clip, times: &[f32]) -> Clip {
        let (shared, end): (Arc<[f32]>, f64) = (times.into(), times.last().map_or(0.0, |&end| end.into()));
        let recordings = self.0.into_iter().filter(|recording| !recording.values.is_empty());
        let tracks = recordings.map(|Recording { id, channel, values, .. }| Track {
            node: id,
            channel,
            keys: Keys::linear(shared.clone(), values),
        });
        let duration = if original.duration as f32 == end as f32 { original.duration } else { end };
        Clip {
            name: original.name.clone(),
            duration,
            rate: original.rate.or(Some(DEFAULT_RATE)),
            tracks: tracks.collect(),
        }
    }
}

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

//! Clips as glTF animations, which keep their order, their names and their length.

use std::collections::BTreeMap;

use gambol_scene::{Channel, Clip, Interpolation, Keys, Local, NodeId};
use glam::Vec4;
use serde_json::{Value, json};

use super::nodes::Placed;
use super::{Writer, named};
use crate::keys;

impl Writer {
    pub(super) fn animation(&mut self, clip: &Clip, placed: &BTreeMap<NodeId, Placed>) {
        let end = clip.duration as f32;
        // Of two tracks on one channel the later plays.
        let mut tracks: BTreeMap<(usize, Channel), Keys> = BTreeMap::new();
        for (track, place) in clip.tracks.iter().filter_map(|track| Some((track, placed.get(&track.node)?))) {
            let keys = keys::trimmed(&track.keys, track.channel, end);
            match track.channel {
                Channel::Weights if place.morphs == 0 => {}
                Channel::Weights => tracks
                    .extend(place.morphed.iter().map(|&node| ((node, Channel::Weights), resized(&keys, place.morphs)))),
                channel => drop(tracks.insert((place.node, channel), keys)),
            }
        }
        // An animation ends at its last key, and must have one.
        if !tracks.values().any(|keys| keys.times[keys.times.len() - 1] >= end - 1e-4) {
            match tracks.values_mut().find(|keys| keys.interpolation != Interpolation::Cubic) {
                Some(keys) => *keys = held_until(keys, end),
                None => drop(tracks.insert(
                    (self.node("", Local::default(), None), Channel::Translation),
                    Keys::linear([end], [0.0; 3]),
                )),
            }
        }
        let (mut channels, mut samplers) = (Vec::new(), Vec::new());
        for ((node, channel), keys) in tracks {
            let path = match channel {
                Channel::Translation => "translation",
                Channel::Rotation => "rotation",
                Channel::Scale => "scale",
                Channel::Weights => "weights",
            };
            channels.push(json!({"sampler": samplers.len(), "target": {"node": node, "path": path}}));
            samplers.push(self.sampler(&keys, channel));
        }
        let mut animation = named(&clip.name);
        (animation["channels"], animation["samplers"]) = (channels.into(), samplers.into());
        self.document.push("animations", animation);
    }

    fn sampler(&mut self, keys: &Keys, channel: Channel) -> Value {
        let (mut values, mut interpolation) = (keys.values.to_vec(), keys.interpolation);
        // A spline needs two keys.
        if interpolation == Interpolation::Cubic && keys.times.len() == 1 {
            (values, interpolation) = (values[keys.width()..2 * keys.width()].to_vec(), Interpolation::Step);
        }
        if channel == Channel::Rotation {
            let (first, step) = if interpolation == Interpolation::Cubic { (1, 3) } else { (0, 1) };
            let rotations = values.as_chunks_mut().0.iter_mut().skip(first).step_by(step);
            rotations.for_each(|rotation| *rotation = Vec4::from_array(*rotation).normalize_or(Vec4::W).to_array());
        }
        let width = if channel == Channel::Weights { 1 } else { keys.width() };
        let mut sampler =
            json!({"input": self.document.times(&keys.times), "output": self.document.floats(&values, width, None)});
        match interpolation {
            Interpolation::Linear => {}
            Interpolation::Step => sampler["interpolation"] = "STEP".into(),
            Interpolation::Cubic => sampler["interpolation"] = "CUBICSPLINE".into(),
        }
        sampler
    }
}

fn held_until(keys: &Keys, end: f32) -> Keys {
    let last = &keys.values[keys.values.len() - keys.width()..];
    Keys { times: [&keys.times[..], &[end]].concat().into(), values: [&keys.values[..], last].concat().into(), ..*keys }
}

/// With exactly one weight for each morph target.
fn resized(keys: &Keys, width: usize) -> Keys {
    let rows = keys.values.chunks(keys.width().max(1));
    Keys {
        values: rows.flat_map(|row| row.iter().copied().chain(std::iter::repeat(0.0)).take(width)).collect(),
        ..keys.clone()
    }
}

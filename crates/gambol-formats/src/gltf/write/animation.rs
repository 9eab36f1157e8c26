//! Clips as glTF animations, which keep their order, their names and their length. One that is as its file had it
//! keeps its own JSON and keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::{Channel, Clip, Diagnostic, Interpolation, Keys, Local, Track};
use glam::Vec4;
use serde_json::{Value, json};

use super::nodes::Places;
use super::{ClipDetail, Writer, named};
use crate::gltf::references::{member, whole};
use crate::keys;

/// Seconds within which two clips, or a clip and its last key, end together.
const SAME_END: f32 = 1e-4;

impl Writer {
    pub(super) fn animation(&mut self, clip: &Clip, detail: &ClipDetail, placed: &Places) {
        let source = self.source_animation(detail.origin.as_ref().unwrap_or(clip));
        let animation = match source {
            Some((file, index)) if !self.compress && self.is_unchanged(clip, file, index, placed) => {
                let adopted = &self.adopted[file];
                let mut json = adopted.animations[index].clone();
                if clip.name != adopted.source.animations[index].clip.name {
                    *member(&mut json, &["name"]) = clip.name.as_str().into();
                }
                json
            }
            _ => self.new_animation(clip, detail, source, placed),
        };
        if let Some((file, index)) = source {
            self.adopted[file].carried[index] = true;
        }
        self.document.push("animations", animation);
    }

    /// The file and the animation that a clip was read from. Of several alike, the first that no clip has taken.
    fn source_animation(&self, clip: &Clip) -> Option<(usize, usize)> {
        let is_same = |own: &Clip| match (own.tracks.first(), clip.tracks.first()) {
            (Some(own), Some(track)) => Arc::ptr_eq(&own.keys.values, &track.keys.values),
            (None, None) => own.name == clip.name && own.duration == clip.duration,
            _ => false,
        };
        let found = self.adopted.iter().enumerate().flat_map(|(file, adopted)| {
            let animations = adopted.source.animations.iter().enumerate();
            animations.filter(|(_, own)| is_same(&own.clip)).map(move |(index, _)| (file, index))
        });
        found.min_by_key(|&(file, index)| self.adopted[file].carried[index])
    }

    /// Whether a clip plays the very keys of a file's animation, on the very nodes.
    fn is_unchanged(&self, clip: &Clip, file: usize, index: usize, placed: &Places) -> bool {
        let adopted = &self.adopted[file];
        let own = &adopted.source.animations[index].clip;
        let is_same = |(own, track): (&Track, &Track)| {
            let is_same_node = placed.get(&track.node).is_some_and(|place| {
                let in_file = place.node.checked_sub(adopted.index("nodes", 0));
                let keeps_morphs = track.channel != Channel::Weights || place.morphs == own.keys.width();
                keeps_morphs && in_file.and_then(|node| *adopted.source.ids.get(node)?) == Some(own.node)
            });
            is_same_node
                && Arc::ptr_eq(&own.keys.values, &track.keys.values)
                && Arc::ptr_eq(&own.keys.times, &track.keys.times)
        };
        own.duration == clip.duration
            && own.tracks.len() == clip.tracks.len()
            && own.tracks.iter().zip(&clip.tracks).all(is_same)
    }

    fn new_animation(
        &mut self,
        clip: &Clip,
        detail: &ClipDetail,
        source: Option<(usize, usize)>,
        placed: &Places,
    ) -> Value {
        let end = clip.duration as f32;
        // Of two tracks on one channel the later plays.
        let mut tracks: BTreeMap<(usize, Channel), (Keys, Option<i32>)> = BTreeMap::new();
        for (index, track) in clip.tracks.iter().enumerate() {
            let Some(place) = placed.get(&track.node) else { continue };
            let keys = keys::trimmed(&track.keys, track.channel, end);
            let precision = detail.precisions.get(index).copied().flatten();
            if track.channel != Channel::Weights {
                tracks.insert((place.node, track.channel), (keys, precision));
            } else if place.morphs > 0 {
                for &node in &place.morphed {
                    tracks.insert((node, Channel::Weights), (resized(&keys, place.morphs), precision));
                }
            }
        }
        let mut animation = named(&clip.name);
        let (mut channels, mut samplers) = match source {
            Some((file, index)) => self.inherit(&mut animation, clip, file, index),
            None => (Vec::new(), Vec::new()),
        };
        // An animation ends at its last key, and must have one.
        let is_inherited_whole = tracks.is_empty() && !channels.is_empty();
        if !is_inherited_whole && !tracks.values().any(|(keys, _)| keys.times[keys.times.len() - 1] >= end - SAME_END) {
            match tracks.values_mut().find(|(keys, _)| keys.interpolation != Interpolation::Cubic) {
                Some((keys, _)) => *keys = held_until(keys, end),
                None => {
                    let helper = self.node("", Local::default(), None);
                    tracks.insert((helper, Channel::Translation), (Keys::linear([end], [0.0; 3]), None));
                }
            }
        }
        for ((node, channel), (keys, precision)) in tracks {
            let path = match channel {
                Channel::Translation => "translation",
                Channel::Rotation => "rotation",
                Channel::Scale => "scale",
                Channel::Weights => "weights",
            };
            channels.push(json!({"sampler": samplers.len(), "target": {"node": node, "path": path}}));
            samplers.push(self.sampler(&keys, channel, precision));
        }
        animation["channels"] = channels.into();
        animation["samplers"] = samplers.into();
        animation
    }

    /// Passes a file's `extras` and extensions on to an animation that was made from one of its own, and gives the
    /// channels that gambol does not play, with their samplers.
    fn inherit(&mut self, animation: &mut Value, clip: &Clip, file: usize, index: usize) -> (Vec<Value>, Vec<Value>) {
        let source = self.adopted[file].source.clone();
        let own = &source.animations[index];
        let json = self.adopted[file].animations[index].clone();
        for key in ["extras", "extensions"] {
            if let Some(value) = json.get(key) {
                animation[key] = value.clone();
            }
        }
        let name = &clip.name;
        let parts = ["channels", "samplers"].into_iter().filter_map(|key| json[key].as_array()).flatten();
        if parts.into_iter().any(|part| part.get("extras").is_some()) {
            self.lose(&format!("clip \"{name}\" is keyed anew, which loses the extras of its channels and samplers"));
        }
        if (own.clip.duration - clip.duration).abs() > SAME_END.into() {
            if !own.unplayed.is_empty() {
                self.lose(&format!(
                    "clip \"{name}\" changes its length, so its channels that gambol does not play are left out"
                ));
            }
            if json.get("extras").is_some() {
                self.notes.push(Diagnostic::note(format!(
                    "clip \"{name}\" changes its length, but any times in its extras stay"
                )));
            }
            return (Vec::new(), Vec::new());
        }
        let inherited = own.unplayed.iter().enumerate().map(|(position, &channel)| {
            let mut channel = json["channels"][channel].clone();
            let sampler = json["samplers"][whole(&channel["sampler"]).unwrap_or(0)].clone();
            channel["sampler"] = position.into();
            (channel, sampler)
        });
        inherited.unzip()
    }

    /// Reports what goes with the files' animations that no clip stands for.
    pub(super) fn note_uncarried_animations(&mut self) {
        for adopted in &self.adopted {
            let gone = || (0..adopted.carried.len()).filter(|&index| !adopted.carried[index]);
            let is_rich = |&index: &usize| {
                let json = &adopted.animations[index];
                json.get("extras").or(json.get("extensions")).is_some()
                    || !adopted.source.animations[index].unplayed.is_empty()
            };
            let names: Vec<String> = gone()
                .filter(is_rich)
                .map(|index| format!("\"{}\"", adopted.source.animations[index].clip.name))
                .collect();
            if !names.is_empty() {
                let note = format!(
                    "these animations are dropped, and so are their extras, extensions and unplayed channels: {}",
                    names.join(", ")
                );
                self.notes.push(Diagnostic::note(note));
            }
            let extensions = adopted.source.json["extensions"].as_object().into_iter().flatten();
            let mentions_clips = |body: &Value| body.to_string().to_lowercase().contains("animation");
            for (name, _) in extensions.filter(|(name, body)| !name.starts_with("VRM") && mentions_clips(body)) {
                if gone().next().is_some() {
                    self.losses.insert(format!(
                        "{name} may refer to animations that are dropped; --keep-clips keeps their indices"
                    ));
                }
            }
        }
    }

    fn sampler(&mut self, keys: &Keys, channel: Channel, precision: Option<i32>) -> Value {
        let mut values = keys.values.to_vec();
        let mut interpolation = keys.interpolation;
        // A spline needs two keys.
        if interpolation == Interpolation::Cubic && keys.times.len() == 1 {
            values = values[keys.width()..2 * keys.width()].to_vec();
            interpolation = Interpolation::Step;
        }
        if channel == Channel::Rotation {
            // A spline's tangents, on either side of each value, are not unit quaternions.
            let (first, step) = if interpolation == Interpolation::Cubic { (1, 3) } else { (0, 1) };
            let rotations = values.as_chunks_mut().0.iter_mut().skip(first).step_by(step);
            rotations.for_each(|rotation| *rotation = Vec4::from_array(*rotation).normalize_or(Vec4::W).to_array());
        }
        let width = if channel == Channel::Weights { 1 } else { keys.width() };
        let input = self.document.times(&keys.times, self.compress);
        let output = if self.compress {
            let key = (channel, precision, values.iter().map(|value| value.to_bits()).collect());
            *self.outputs.entry(key).or_insert_with(|| self.document.packed_keys(&values, width, channel, precision))
        } else {
            self.document.floats(&values, width, None)
        };
        let mut sampler = json!({"input": input, "output": output});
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

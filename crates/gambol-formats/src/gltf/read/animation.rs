//! glTF animations as clips, on the file's own time axis.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gambol_scene::{Channel, Clip, Diagnostic, Interpolation, Keys, Track};

use super::data::Data;
use super::json::{Json, Result};
use super::nodes::Tree;
use crate::gltf::KEPT_BY_BAKE;
use crate::gltf::source::SourceAnimation;
use crate::{limits, rate};

pub fn read_all(root: Json, data: &Data, tree: &Tree, warnings: &mut Vec<Diagnostic>) -> Result<Vec<SourceAnimation>> {
    let mut reader = Reader { data, tree, times: BTreeMap::new(), left_out: BTreeSet::new() };
    let clips = root.list("animations")?.map(|animation| reader.clip(animation)).collect::<Result<_>>()?;
    let warn = |what| {
        Diagnostic::warning(format!("animation of {what} is not played")).at("animations").with_help(KEPT_BY_BAKE)
    };
    warnings.extend(reader.left_out.into_iter().map(warn));
    Ok(clips)
}

struct Reader<'a> {
    data: &'a Data,
    tree: &'a Tree,
    /// Key times by accessor, since many samplers share them.
    times: BTreeMap<usize, Arc<[f32]>>,
    left_out: BTreeSet<String>,
}

impl Reader<'_> {
    fn clip(&mut self, animation: Json) -> Result<SourceAnimation> {
        let mut clip = Clip { name: animation.name(), ..Clip::default() };
        let mut driven = BTreeSet::new();
        let mut unplayed = Vec::new();
        for (position, json) in animation.list("channels")?.enumerate() {
            let sampler = json.need("sampler")?.follow_in(animation, "samplers")?.1;
            let times = self.times(sampler.need("input")?)?;
            clip.duration = clip.duration.max(times.last().copied().unwrap_or(0.0).into());
            let target = self.target(json.need("target")?)?;
            let Some((node, channel)) = target.and_then(|(index, channel)| Some((self.tree.ids[index]?, channel)))
            else {
                unplayed.push(position);
                continue;
            };
            let width = match channel {
                Channel::Rotation => 4,
                Channel::Translation | Channel::Scale => 3,
                Channel::Weights => self.tree.graph[node].model.as_ref().map_or(0, |model| model.morph_count()),
            };
            if width == 0 {
                self.left_out.insert("weights on a node with no morph targets of its own".to_owned());
            } else if !driven.insert((node, channel)) {
                self.left_out.insert("one channel twice in a clip".to_owned());
            } else if !times.is_empty() {
                clip.tracks.push(Track { node, channel, keys: self.keys(sampler, times, channel, width)? });
            }
        }
        clip.rate = rate::from_keys(&clip.tracks);
        Ok(SourceAnimation { clip, unplayed })
    }

    /// The node and channel, named directly or by a `KHR_animation_pointer`.
    fn target(&mut self, target: Json) -> Result<Option<(usize, Channel)>> {
        let (node, path) = match (target.extension("KHR_animation_pointer"), target.get("node")) {
            (Some(extension), _) => {
                let pointer = extension.need("pointer")?;
                let Some((node, path)) = pointer.text()?.strip_prefix("/nodes/").and_then(|rest| rest.split_once('/'))
                else {
                    let parts = pointer.text()?.split('/');
                    let general: Vec<&str> =
                        parts.map(|part| if part.parse::<usize>().is_ok() { "*" } else { part }).collect();
                    self.left_out.insert(format!("\"{}\"", general.join("/")));
                    return Ok(None);
                };
                let node = node.parse().ok().filter(|&node| node < self.tree.ids.len());
                (node.ok_or_else(|| pointer.fault("the pointer names no node of the file"))?, path)
            }
            (None, Some(node)) => (node.follow("nodes")?.0, target.need("path")?.text()?),
            (None, None) => return Ok(None),
        };
        let channel = match path {
            "translation" => Channel::Translation,
            "rotation" => Channel::Rotation,
            "scale" => Channel::Scale,
            "weights" => Channel::Weights,
            other => {
                self.left_out.insert(format!("a node's \"{other}\""));
                return Ok(None);
            }
        };
        Ok(Some((node, channel)))
    }

    fn times(&mut self, input: Json) -> Result<Arc<[f32]>> {
        if let Some(known) = self.times.get(&input.whole()?) {
            return Ok(known.clone());
        }
        let times = self.data.finite(input, 1)?;
        if let Some(key) = times.windows(2).position(|pair| pair[1] < pair[0]) {
            return Err(input.fault(format!("time runs backwards after key {key}")));
        }
        if times.iter().any(|&time| f64::from(time.abs()) > limits::CLIP_SECONDS) {
            return Err(input.fault(format!("a key lies beyond the limit of {} s", limits::CLIP_SECONDS)));
        }
        Ok(self.times.entry(input.whole()?).or_insert(times.into()).clone())
    }

    fn keys(&self, sampler: Json, times: Arc<[f32]>, channel: Channel, width: usize) -> Result<Keys> {
        let (interpolation, rows) = match sampler.text_or("interpolation", "LINEAR")? {
            "STEP" => (Interpolation::Step, 1),
            "LINEAR" => (Interpolation::Linear, 1),
            "CUBICSPLINE" => (Interpolation::Cubic, 3),
            _ => return Err(sampler.need("interpolation")?.fault("expected STEP, LINEAR or CUBICSPLINE")),
        };
        let output = sampler.need("output")?;
        let values = self.data.finite(output, if channel == Channel::Weights { 1 } else { width })?;
        let keys = times.len();
        let needed = keys * rows * width;
        if values.len() != needed {
            return Err(output.fault(format!("{keys} keys need {needed} numbers, but there are {}", values.len())));
        }
        Ok(Keys { interpolation, times, values: values.into() })
    }
}

//! FBX takes as clips: layers, pivots and Euler curves are baked to linear keys that start at 0.

use std::collections::{BTreeMap, BTreeSet};

use gambol_scene::{Channel, Clip, Diagnostic, Graph, Keys, NodeId, Track, listed};

use super::{Result, allocator, fault, mesh, quat, vec3};
use crate::keys;
use crate::limits::{self, Budget};

const BLEND_WEIGHT: &str = "DeformPercent";
/// Keys a second, at least, that stand in for a curve which is not straight.
const LEAST_KEY_RATE: f64 = 60.0;

pub fn read_all(
    source: &ufbx::Scene,
    graph: &Graph,
    ids: &[Option<NodeId>],
    budget: &Budget,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Clip>> {
    let mut unplayed = BTreeSet::new();
    let takes = source.anim_stacks.iter().map(|take| {
        read(source, take, graph, ids, budget, &mut unplayed)
            .map_err(|fault| fault.at(format!("take \"{}\"", take.element.name)))
    });
    let clips: Vec<Option<Clip>> = takes.collect::<Result<_>>()?;
    if !unplayed.is_empty() {
        let names = listed(&Vec::from_iter(unplayed));
        let cause = format!("only transforms and blend shapes are animated, so these stay as they are: {names}");
        warnings.push(Diagnostic::warning(cause));
    }
    // Exporters write an empty take into a still scene.
    Ok(clips.into_iter().flatten().collect())
}

fn read(
    source: &ufbx::Scene,
    take: &ufbx::AnimStack,
    graph: &Graph,
    ids: &[Option<NodeId>],
    budget: &Budget,
    unplayed: &mut BTreeSet<String>,
) -> Result<Option<Clip>> {
    let rate = Some(source.settings.frames_per_second).filter(|rate| (1.0..=1000.0).contains(rate));
    // A whole multiple of the rate, so that every frame falls on a key.
    let resample_rate = rate.map_or(LEAST_KEY_RATE, |rate| rate * (LEAST_KEY_RATE / rate).ceil());
    let options = ufbx::BakeOpts {
        temp_allocator: allocator(),
        result_allocator: allocator(),
        resample_rate,
        minimum_sample_rate: rate.unwrap_or(30.0) * 0.99,
        max_keyframe_segments: 1024,
        ..Default::default()
    };
    let baked = ufbx::bake_anim(source, &take.anim, options).map_err(|error| fault(&error))?;
    if baked.nodes.is_empty() && baked.elements.is_empty() {
        return Ok(None);
    }
    // Blender repeats a blend channel's curve on the mesh, under the channel's name.
    let played: BTreeSet<&str> =
        source.blend_channels.iter().map(|channel| &*channel.element.name).chain([BLEND_WEIGHT]).collect();
    for element in &baked.elements {
        let owner = &source.elements[element.element_id as usize].name;
        let changing = element.props.iter().filter(|prop| !prop.constant_value && !played.contains(&*prop.name));
        unplayed.extend(changing.map(|prop| format!("{} of \"{owner}\"", prop.name)));
    }
    let (start, end) = if take.time_end > take.time_begin {
        (take.time_begin, take.time_end)
    } else {
        (baked.key_time_min, baked.key_time_max)
    };
    let duration = (end - start).max(0.0);
    if duration > limits::CLIP_SECONDS {
        return Err(Diagnostic::error(format!("the take lasts more than the limit of {} s", limits::CLIP_SECONDS)));
    }
    let mut tracks = Vec::new();
    let mut add = |node: NodeId, channel: Channel, times: Vec<f64>, values: Vec<f32>| {
        budget.spend(times.len() + values.len(), 4)?;
        let times: Vec<f32> = times.iter().map(|time| (time - start) as f32).collect();
        if !values.iter().chain(&times).all(|value| value.is_finite()) {
            return Err(Diagnostic::error(format!("a key of \"{}\" is not a finite number", graph[node].name)));
        }
        if !values.is_empty() {
            let keys = keys::trimmed(&Keys::linear(times, values), channel, duration as f32);
            tracks.push(Track { node, channel, keys });
        }
        Ok(())
    };
    for moved in &baked.nodes {
        let Some(node) = ids[moved.typed_id as usize] else { continue };
        let rest = graph[node].local.trs();
        let vectors = [
            (Channel::Translation, &moved.translation_keys, rest.translation),
            (Channel::Scale, &moved.scale_keys, rest.scale),
        ];
        for (channel, keys, rest) in vectors {
            if keys.iter().any(|key| vec3(key.value) != rest) {
                add(
                    node,
                    channel,
                    keys.iter().map(|key| key.time).collect(),
                    keys.iter().flat_map(|key| vec3(key.value).to_array()).collect(),
                )?;
            }
        }
        let keys = &moved.rotation_keys;
        add(
            node,
            Channel::Rotation,
            keys.iter().map(|key| key.time).collect(),
            keys.iter().flat_map(|key| quat(key.value).to_array()).collect(),
        )?;
    }
    let keyed: BTreeMap<u32, &ufbx::BakedElement> =
        baked.elements.iter().map(|element| (element.element_id, element)).collect();
    for (node, id) in source.nodes.iter().zip(ids) {
        let (Some(shape), Some(id)) = (node.mesh.as_deref(), id.filter(|&id| graph[id].model.is_some())) else {
            continue;
        };
        let times = weight_times(shape, &keyed);
        budget.spend(times.len(), 4 * graph[id].weights.len())?;
        let weights = times.iter().flat_map(|&time| {
            mesh::channels(shape).flat_map(move |channel| {
                mesh::shape_weights(channel, ufbx::evaluate_blend_weight(&take.anim, channel, time))
            })
        });
        let weights = weights.collect();
        add(id, Channel::Weights, times, weights)?;
    }
    Ok(Some(Clip { name: take.element.name.to_string(), duration, rate, tracks }))
}

/// The times at which any of a mesh's blend channels has a key, or passes one of its in-between shapes.
fn weight_times(shape: &ufbx::Mesh, keyed: &BTreeMap<u32, &ufbx::BakedElement>) -> Vec<f64> {
    let mut times = Vec::new();
    for channel in mesh::channels(shape) {
        let props = keyed.get(&channel.element.element_id).into_iter().flat_map(|element| &element.props);
        for keys in props.filter(|prop| prop.name == BLEND_WEIGHT).map(|prop| &prop.keys) {
            times.extend(keys.iter().map(|key| key.time));
            for (pair, stop) in keys.windows(2).flat_map(|pair| channel.keyframes.iter().map(move |stop| (pair, stop)))
            {
                let amount = (100.0 * stop.target_weight - pair[0].value.x) / (pair[1].value.x - pair[0].value.x);
                times.extend(
                    (amount > 0.0 && amount < 1.0).then(|| pair[0].time + amount * (pair[1].time - pair[0].time)),
                );
            }
        }
    }
    times.sort_by(f64::total_cmp);
    times.dedup();
    times
}

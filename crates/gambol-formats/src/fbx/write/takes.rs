//! Clips as FBX takes, with linear keys.
//!
//! FBX turns by Euler angles, whose straight lines are not a quaternion's arcs, least of all near gimbal lock. So a
//! span is halved until the two agree at its middle.

use std::collections::{BTreeMap, BTreeSet};

use gambol_scene::{Channel, Clip, Diagnostic, Graph, Interpolation, Keys, NodeId};
use glam::{DMat3, EulerRot, Quat, Vec3};

use super::nodes::Places;
use super::record::{Record, number, properties, record};
use super::{Id, Result, Writer};
use crate::{keys, limits};

const TICKS_A_SECOND: f64 = 46_186_158_000.0;
/// Radians by which Euler keys may leave the arc: a tenth of a millimetre at the end of an arm.
const ARC_TOLERANCE: f32 = 2e-4;
/// Radians that a span may turn. Blender makes quaternions of the keys and blends those linearly, which over this angle
/// stays within the same tolerance.
const WIDEST_SPAN: f32 = 0.35;
/// How often a span may be halved.
const MAX_HALVINGS: u32 = 7;
/// How long a step takes, in seconds. Importers that ignore a key's interpolation would otherwise glide.
const INSTANT: f32 = 1e-3;
/// `KeyAttrFlags` for linear interpolation.
const LINEAR_KEYS: i32 = 0x104;
/// Two default tangent weights of a third, packed as FBX stores them in a float's bits.
const DEFAULT_WEIGHTS: u32 = 0x0d05_0d05;

fn ticks(seconds: f64) -> i64 {
    (seconds * TICKS_A_SECOND).round() as i64
}

pub fn time_property(name: &str, seconds: f64) -> Record {
    record!("P", name, "KTime", "Time", "", ticks(seconds))
}

/// Angles about X, then Y, then Z. Of the many that make a rotation, it gives those closest to `near`.
pub fn euler_degrees(rotation: Quat, near: Vec3) -> Vec3 {
    let m = DMat3::from_quat(rotation.as_dquat().normalize());
    let cosine = libm::hypot(m.x_axis.x, m.x_axis.y);
    let y = libm::atan2(-m.x_axis.z, cosine);
    // In gimbal lock only the sum or difference of X and Z counts, so Z stays as it was.
    let z = if cosine > 1e-6 { libm::atan2(m.x_axis.y, m.x_axis.x) } else { f64::from(near.z).to_radians() };
    let rest = (DMat3::from_rotation_z(z) * DMat3::from_rotation_y(y)).transpose() * m;
    let x = libm::atan2(rest.y_axis.z, rest.y_axis.y);
    let first = Vec3::from_array([x, y, z].map(|angle| angle.to_degrees() as f32));
    let second = Vec3::new(first.x + 180.0, 180.0 - first.y, first.z + 180.0);
    let [first, second] = [first, second].map(|angles| angles + 360.0 * ((near - angles) / 360.0).round());
    if first.distance_squared(near) <= second.distance_squared(near) { first } else { second }
}

fn rotation_of(degrees: Vec3) -> Quat {
    Quat::from_euler(EulerRot::ZYX, degrees.z.to_radians(), degrees.y.to_radians(), degrees.x.to_radians())
}

impl Writer {
    /// Returns the entries of the file's list of takes.
    pub(super) fn takes(&mut self, graph: &Graph, clips: &[Clip], placed: &Places, rate: f64) -> Result<Vec<Record>> {
        // Every take keys whatever any take does, since some programs leave the rest as the last take had it. But an
        // object that only one take moves belongs to that take: Blender exports a clip for each piece of a wreck.
        let mut takers: BTreeMap<NodeId, BTreeSet<usize>> = BTreeMap::new();
        for (index, clip) in clips.iter().enumerate() {
            clip.tracks.iter().for_each(|track| _ = takers.entry(track.node).or_default().insert(index));
        }
        let is_shared = |&(node, channel): &(NodeId, Channel)| {
            let is_rigged = placed.get(&node).is_some_and(|place| place.armature.is_some());
            is_rigged || channel == Channel::Weights || takers[&node].len() > 1
        };
        let targets = clips.iter().flat_map(|clip| &clip.tracks).map(|track| (track.node, track.channel));
        let shared: BTreeSet<(NodeId, Channel)> = targets.filter(is_shared).collect();
        let budget = limits::Budget::default();
        let mut entries = Vec::new();
        let mut names: Vec<String> = Vec::new();
        for (index, clip) in clips.iter().enumerate() {
            let is_usable = !clip.name.is_empty() && !names.contains(&clip.name);
            let name = if is_usable {
                clip.name.clone()
            } else {
                format!("{}{index}", if clip.name.is_empty() { "take" } else { &clip.name })
            };
            let span = ["LocalStart", "ReferenceStart"].map(|key| time_property(key, 0.0)).into_iter();
            let span = span.chain(["LocalStop", "ReferenceStop"].map(|key| time_property(key, clip.duration)));
            let stack = self.object("AnimationStack", &name, "AnimStack", "", [properties(span)]);
            let layer = self.object("AnimationLayer", &name, "AnimLayer", "", [properties([number("Weight", 100.0)])]);
            self.connect(layer, stack);
            let own: BTreeMap<(NodeId, Channel), &Keys> =
                clip.tracks.iter().map(|track| ((track.node, track.channel), &track.keys)).collect();
            let keyed: BTreeSet<(NodeId, Channel)> = shared.iter().chain(own.keys()).copied().collect();
            for &(node, channel) in keyed.iter().filter(|(node, _)| placed.contains_key(node)) {
                let rest = graph[node].local.trs();
                let keys = match (own.get(&(node, channel)), channel) {
                    (Some(keys), _) => keys::trimmed(keys, channel, clip.duration as f32),
                    (None, Channel::Translation) => Keys::linear([0.0], rest.translation.to_array()),
                    (None, Channel::Rotation) => Keys::linear([0.0], rest.rotation.to_array()),
                    (None, Channel::Scale) => Keys::linear([0.0], rest.scale.to_array()),
                    (None, Channel::Weights) => Keys::linear([0.0], [&graph[node].weights[..], &[0.0]].concat()),
                };
                let times = key_times(&keys, clip.duration as f32, rate as f32);
                budget.spend(times.len(), 12 * keys.width()).map_err(|_| {
                    Diagnostic::error("the takes have too many keys for FBX")
                        .with_help("bake fewer clips, or shorter ones")
                })?;
                self.track(&keys, times, channel, &placed[&node], layer);
            }
            let time = |key: &'static str| record!(key, 0_i64, ticks(clip.duration));
            entries.push(record!("Take", &*name).with([
                record!("FileName", format!("take{index}.tak")),
                time("LocalTime"),
                time("ReferenceTime"),
            ]));
            names.push(name);
        }
        Ok(entries)
    }

    fn track(&mut self, keys: &Keys, mut times: Vec<f32>, channel: Channel, placed: &super::nodes::Placed, layer: Id) {
        let (name, property, values) = match channel {
            Channel::Translation => {
                ("T", "Lcl Translation", times.iter().map(|&time| keys.sample_vec3(time) * self.centimetres).collect())
            }
            Channel::Scale => ("S", "Lcl Scaling", times.iter().map(|&time| keys.sample_vec3(time)).collect()),
            Channel::Rotation => {
                let angles: Vec<Vec3>;
                (times, angles) = euler_keys(keys, &times).into_iter().unzip();
                ("R", "Lcl Rotation", angles)
            }
            Channel::Weights => {
                for channels in &placed.channels {
                    let mut rows = vec![0.0; times.len() * channels.len()];
                    rows.chunks_mut(channels.len().max(1)).zip(&times).for_each(|(row, &time)| keys.sample(time, row));
                    for (target, &id) in channels.iter().enumerate() {
                        let percents =
                            rows.iter().skip(target).step_by(channels.len()).map(|weight| 100.0 * weight).collect();
                        self.curves(
                            "DeformPercent",
                            (id, "DeformPercent"),
                            layer,
                            &times,
                            vec![("d|DeformPercent", percents)],
                        );
                    }
                }
                return;
            }
        };
        let axes = ["d|X", "d|Y", "d|Z"].into_iter().enumerate();
        let curves = axes.map(|(axis, name)| (name, values.iter().map(|value| value[axis]).collect())).collect();
        self.curves(name, (placed.model, property), layer, &times, curves);
    }

    /// Animates one property of an object, by a curve for each of its components.
    fn curves(
        &mut self,
        name: &str,
        (owner, property): (Id, &str),
        layer: Id,
        times: &[f32],
        curves: Vec<(&str, Vec<f32>)>,
    ) {
        let defaults = properties(curves.iter().map(|(component, values)| number(component, values[0])));
        let node = self.object("AnimationCurveNode", name, "AnimCurveNode", "", [defaults]);
        self.connect(node, layer);
        self.connect_to_property(node, owner, property);
        for (component, values) in curves {
            // A key between two of the same value says nothing.
            let is_needed = |&key: &usize| {
                key == 0 || key + 1 == values.len() || values[key - 1] != values[key] || values[key + 1] != values[key]
            };
            let kept: Vec<usize> = (0..values.len()).filter(is_needed).collect();
            let children = [
                record!("Default", f64::from(values[0])),
                record!("KeyVer", 4008),
                record!("KeyTime", kept.iter().map(|&key| ticks(times[key].into())).collect::<Vec<i64>>()),
                record!("KeyValueFloat", kept.iter().map(|&key| values[key]).collect::<Vec<f32>>()),
                record!("KeyAttrFlags", vec![LINEAR_KEYS]),
                record!("KeyAttrDataFloat", vec![0.0, 0.0, f32::from_bits(DEFAULT_WEIGHTS), 0.0]),
                record!("KeyAttrRefCount", vec![kept.len() as i32]),
            ];
            let curve = self.object("AnimationCurve", "", "AnimCurve", "", children);
            self.connect_to_property(curve, node, component);
        }
    }
}

/// Times between which straight lines follow the keys, from the start of a take to its end.
fn key_times(keys: &Keys, end: f32, rate: f32) -> Vec<f32> {
    let mut times: Vec<f32> = keys.times.iter().copied().chain([0.0, end]).collect();
    for span in keys.times.windows(2) {
        match keys.interpolation {
            Interpolation::Linear => {}
            Interpolation::Step => times.push((span[1] - INSTANT).max(span[0].midpoint(span[1]))),
            Interpolation::Cubic => {
                let pieces = ((span[1] - span[0]) * 2.0 * rate).ceil().clamp(4.0, 1024.0);
                times.extend((1..pieces as usize).map(|piece| span[0] + (span[1] - span[0]) * piece as f32 / pieces));
            }
        }
    }
    times.sort_by(f32::total_cmp);
    times.dedup();
    times
}

fn euler_keys(keys: &Keys, times: &[f32]) -> Vec<(f32, Vec3)> {
    let mut done = vec![(times[0], euler_degrees(keys.sample_quat(times[0]), Vec3::ZERO))];
    let mut pending: Vec<(f32, u32)> = times[1..].iter().rev().map(|&time| (time, 0)).collect();
    while let Some((time, halvings)) = pending.pop() {
        let (start, before) = done[done.len() - 1];
        let angles = euler_degrees(keys.sample_quat(time), before);
        let middle = start.midpoint(time);
        // The sine of half the angle keeps its precision where the cosine would round to 1.
        let miss = 2.0 * (rotation_of(before.midpoint(angles)).conjugate() * keys.sample_quat(middle)).xyz().length();
        let is_wide = keys.sample_quat(start).angle_between(keys.sample_quat(time)) > WIDEST_SPAN;
        if (miss > ARC_TOLERANCE || is_wide)
            && halvings < MAX_HALVINGS
            && keys.interpolation != Interpolation::Step
            && start < middle
            && middle < time
        {
            pending.extend([(time, halvings + 1), (middle, halvings + 1)]);
        } else {
            done.push((time, angles));
        }
    }
    done
}

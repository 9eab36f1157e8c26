//! A jointed figure's generalised coordinates, as MuJoCo's `qpos` has them, and baking them as a table.

use std::path::Path;

use gambol_formats::capture::MOST_VALUES;
use gambol_formats::output;
use gambol_formats::robot::JointKind;
use gambol_formats::robot::table::Layout;
use gambol_motion::Rig;
use gambol_motion::ik::DeclaredJoint;
use gambol_scene::{Channel, Diagnostic, Local, Pose, Trs, listed};
use glam::{DAffine3, DQuat, DVec3};

use crate::stage::{NodeJoint, Script};
use crate::{Bake, Message, Result, Scene};

/// Frames a second, for a scene or a table that states none.
pub(crate) const USUAL_RATE: f64 = 30.0;
/// In radians and metres: what rounding may leave a pose off its joints' axes, or past their limits.
const ROUNDING: f64 = 1e-4;
/// A value at a limit is written this far inside it, so that it still is when printed to nine places.
const MARGIN: f64 = 2e-9;

enum Kind {
    /// A position and a quaternion, in the parent's space.
    Free,
    /// A quaternion, from the rest rotation.
    Ball,
    /// A value for each axis, which is this much more than the motion from rest.
    Axes(f64),
}

struct Entry {
    node: usize,
    kind: Kind,
    joint: DeclaredJoint,
    /// What the scene adds to a clip on this node.
    own: DAffine3,
    first: usize,
}

/// The joints in depth-first order.
pub(crate) struct Coordinates<'a> {
    rig: &'a Rig<'a>,
    entries: Vec<Entry>,
    pub(crate) layout: Layout,
}

impl<'a> Coordinates<'a> {
    /// Nothing if there are no joints.
    pub(crate) fn new(rig: &'a Rig<'a>, script: &Script) -> Option<Self> {
        let declared = script.declared_joints(&rig.hierarchy);
        let top = declared.keys().try_fold(*declared.keys().next()?, |top, &node| rig.common_ancestor(top, node));
        let mut coordinates = Self { rig, entries: Vec::new(), layout: Layout::default() };
        // A figure written in the language needs no joint to its world.
        if let Some(root) = top.filter(|top| rig.is_joint(*top) && !declared.contains_key(top)) {
            coordinates.push(root, Kind::Free, &NodeJoint::default(), DAffine3::IDENTITY);
        }
        for (&node, declared) in &declared {
            let joint = &script.joints[&rig.hierarchy.ids()[node]];
            let kind = match joint.described.as_ref().map(|described| &described.kind) {
                Some(JointKind::Ball(_)) => Kind::Ball,
                Some(JointKind::Scalar(scalar)) => Kind::Axes(scalar.rest()),
                _ if joint.declared().is_free() => Kind::Free,
                _ => Kind::Axes(0.0),
            };
            coordinates.push(node, kind, joint, declared.rest_from_moved(declared.axes.iter().map(|axis| axis.own)));
        }
        Some(coordinates)
    }

    fn push(&mut self, node: usize, kind: Kind, joint: &NodeJoint, own: DAffine3) {
        let mut name = joint.described.as_ref().map_or(self.rig.name(node), |described| &described.name);
        if self.entries.is_empty() && matches!(kind, Kind::Free) {
            self.layout.has_base = true;
            name = "root";
        }
        let names = &mut self.layout.names;
        let first = names.len();
        let part = |part: &str| format!("{name}_{part}");
        match kind {
            Kind::Free => names.extend(["x", "y", "z", "qw", "qx", "qy", "qz"].map(part)),
            Kind::Ball => names.extend(["qw", "qx", "qy", "qz"].map(part)),
            Kind::Axes(_) if joint.dofs.len() == 1 => names.push(name.to_owned()),
            Kind::Axes(_) => names.extend((0..joint.dofs.len()).map(|k| part(&k.to_string()))),
        }
        // Columns are found by name, so no two may share one.
        for k in first..names.len() {
            if names[k].is_empty() || names[..k].contains(&names[k]) {
                names[k] += &format!("_{k}");
            }
        }
        self.entries.push(Entry { node, kind, joint: joint.declared(), own, first });
    }

    /// The channels that [`Coordinates::pose`] sets.
    pub(crate) fn channels(&self) -> impl Iterator<Item = (usize, Channel)> + '_ {
        self.entries.iter().flat_map(|entry| {
            let has =
                |slides| matches!(entry.kind, Kind::Free) || entry.joint.axes.iter().any(|axis| axis.slides == slides);
            let channels = [(Channel::Translation, has(true)), (Channel::Rotation, has(false))];
            channels.into_iter().filter(|it| it.1).map(|(channel, _)| (entry.node, channel))
        })
    }

    /// Where each quaternion starts among the values.
    pub(crate) fn quaternions(&self) -> impl Iterator<Item = usize> + '_ {
        self.entries.iter().filter_map(|entry| match entry.kind {
            Kind::Free => Some(entry.first + 3),
            Kind::Ball => Some(entry.first),
            Kind::Axes(_) => None,
        })
    }

    /// Each hinge's or slide's place among the values, with its limits.
    pub(crate) fn limits(&self) -> impl Iterator<Item = (usize, [f64; 2])> + '_ {
        self.entries.iter().flat_map(|entry| {
            let (axes, rest) =
                if let Kind::Axes(rest) = entry.kind { (&entry.joint.axes[..], rest) } else { (&[][..], 0.0) };
            (entry.first..).zip(axes).map(move |(column, axis)| (column, axis.limits.map(|limit| limit + rest)))
        })
    }

    /// The names of the values that are past their limits in any frame.
    pub(crate) fn past_limits<'f>(&self, frames: impl Iterator<Item = &'f [f64]> + Clone) -> Vec<&str> {
        let is_past = |&(column, [min, max]): &(usize, [f64; 2])| {
            frames.clone().any(|frame| frame[column] < min - ROUNDING || frame[column] > max + ROUNDING)
        };
        self.limits().filter(is_past).map(|(column, _)| self.layout.names[column].as_str()).collect()
    }

    /// Sets the local transforms that a clip must hold for these values. Quaternions have some length.
    pub(crate) fn pose(&self, values: &[f64], pose: &mut Pose) {
        let quaternion = |values: &[f64]| DQuat::from_xyzw(values[1], values[2], values[3], values[0]).normalize();
        for entry in &self.entries {
            let values = &values[entry.first..];
            let rest = self.rig.rest.locals[entry.node];
            let local = match entry.kind {
                Kind::Free => {
                    let scale = rest.trs().scale.as_dvec3();
                    DAffine3::from_scale_rotation_translation(
                        scale,
                        quaternion(&values[3..]),
                        DVec3::from_slice(values),
                    )
                }
                Kind::Ball => rest.matrix().as_daffine3() * DAffine3::from_quat(quaternion(values)),
                Kind::Axes(zero) => {
                    rest.matrix().as_daffine3() * entry.joint.rest_from_moved(values.iter().map(|it| it - zero))
                }
            };
            pose.locals[entry.node] = Local::Trs(Trs::nearest(&(local * entry.own.inverse()).as_affine3a()));
        }
    }

    /// Replaces `values` with those of a pose, each as near to what it was as its equivalents allow.
    /// Returns the nodes whose motion they do not hold.
    pub(crate) fn measure(&self, pose: &Pose, values: &mut [f64]) -> Vec<usize> {
        let put = |values: &mut [f64], turn: DQuat| {
            let parts = [turn.w, turn.x, turn.y, turn.z];
            let agreement = parts.iter().zip(&*values).map(|(a, b)| a * b).sum::<f64>() + 1e-9 * turn.w;
            values[..4].copy_from_slice(&parts.map(|part| part * agreement.signum()));
        };
        let mut strays: Vec<usize> = Vec::new();
        let mut entries = self.entries.iter().peekable();
        for (node, (local, rest)) in pose.locals.iter().zip(&self.rig.rest.locals).enumerate() {
            let motion = rest.matrix().as_daffine3().inverse() * local.matrix().as_daffine3();
            let Some(entry) = entries.next_if(|entry| entry.node == node) else {
                if local != rest && !motion.abs_diff_eq(DAffine3::IDENTITY, ROUNDING) {
                    strays.push(node);
                }
                continue;
            };
            let values = &mut values[entry.first..];
            match entry.kind {
                Kind::Free => {
                    local.trs().translation.as_dvec3().write_to_slice(values);
                    put(&mut values[3..], local.trs().rotation.as_dquat().normalize());
                }
                Kind::Ball => put(values, motion.to_scale_rotation_translation().1.normalize()),
                Kind::Axes(zero) => {
                    let values = &mut values[..entry.joint.axes.len()];
                    values.iter_mut().for_each(|value| *value -= zero);
                    entry.joint.follow(&motion, values);
                    if !entry.joint.rest_from_moved(values.iter().copied()).abs_diff_eq(motion, 10.0 * ROUNDING) {
                        strays.push(node);
                    }
                    values.iter_mut().for_each(|value| *value += zero);
                }
            }
        }
        strays
    }
}

pub(super) fn write(scene: &Scene, bake: &Bake, path: &Path) -> Result<Vec<Message>> {
    let stage = scene.compile()?;
    let rig = Rig::new(&stage.content.graph);
    let coordinates = Coordinates::new(&rig, &scene.script).ok_or_else(|| {
        let fault = Diagnostic::error("a table holds the values of joints with declared axes, and the scene has none");
        fault.in_file(path).with_help("give a robot's URDF or MJCF first; for a skeleton's positions, write .npy")
    })?;
    let rate = bake.fps.or(stage.fps()).unwrap_or(USUAL_RATE);
    // A duration that was rounded may fall a little short of its last frame.
    let frames = (stage.duration() * rate + 0.05).floor() + 1.0;
    let width = coordinates.layout.names.len();
    if frames * width as f64 > MOST_VALUES as f64 {
        let cause = format!("{frames} frames of {width} values are over the limit of {MOST_VALUES} numbers");
        return Err(Diagnostic::error(cause).with_help("lower --fps").into());
    }
    let mut player = stage.player()?;
    let mut values = vec![0.0; width];
    let mut strays = std::collections::BTreeSet::new();
    let mut rows: Vec<Vec<f64>> = Vec::new();
    for frame in 0..frames as usize {
        scene.stop.check()?;
        let time = frame as f64 / rate;
        player.seek(time.min(stage.duration()))?;
        strays.extend(coordinates.measure(&player.pose, &mut values));
        for (column, [min, max]) in coordinates.limits().filter(|(_, [min, max])| max - min > 2.0 * MARGIN) {
            if (min - ROUNDING..max + ROUNDING).contains(&values[column]) {
                values[column] = values[column].clamp(min + MARGIN, max - MARGIN);
            }
        }
        rows.push(std::iter::once(time).chain(values.iter().copied()).collect());
    }
    output::write(path, &stage.inputs, coordinates.layout.write(&rows).as_bytes())?;

    let mut remarks: Vec<Diagnostic> = stage.messages().iter().map(|message| message.0.clone()).collect();
    remarks.extend(player.remarks());
    let strays: Vec<String> = strays.into_iter().map(|node| rig.label(node)).collect();
    if !strays.is_empty() {
        let lost =
            format!("the table holds only motion along the joints' axes, and leaves out some of {}", listed(&strays));
        remarks.push(Diagnostic::warning(lost));
    }
    let past = coordinates.past_limits(rows.iter().map(|row| &row[1..]));
    if !past.is_empty() {
        remarks.push(Diagnostic::warning(format!("the motion passes the limits of {}", listed(&past))));
    }
    if let ([first, _, ..], None) = (&scene.content.clips[..], scene.chosen_clip) {
        let only =
            format!("a table holds one clip, so only \"{}\" of {} was written", first.name, scene.content.clips.len());
        remarks.push(Diagnostic::warning(only).with_help("choose another with --clip"));
    }
    Ok(remarks.into_iter().map(Message).collect())
}

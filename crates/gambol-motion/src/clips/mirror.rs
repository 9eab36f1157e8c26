//! Swaps a clip's left and right. Each joint turns from the bind pose as its twin's reflection does,
//! so the two sides need not have matching bone axes.

use std::collections::BTreeSet;

use gambol_scene::{Aabb, Channel, Clip, Diagnostic, Pose, Trs};
use glam::{Mat3A, Quat, Vec3};

use super::Editor;
use crate::Rig;
use crate::humanoid::names::Name;
use crate::humanoid::{Bone, Humanoid, Side};
use crate::retarget::character::set_world;
use crate::rig::nearest_axis;

/// Twins may be this fraction of the rig's size from each other's reflection.
const ASYMMETRY: f32 = 0.08;

/// A joint that mirroring turns by more than this many radians, or moves by this share of its offset, must be keyed.
const LOPSIDED: f32 = 0.01;

/// Limbs whose names give no side are twins if one misses the other's reflection by less than this share of what that other
/// misses its own by.
const LIKENESS: f32 = 0.5;

/// Radians by which the bones of a skeleton without a mesh may differ from their twins. Past that it rests in a frame of its clip.
const POSED: f32 = 0.15;
const ON_A_CHARACTER: &str = "put the motion on a character that was bound in a T- or an A-pose, and mirror that";

pub(crate) struct Mirror {
    pub normal: Vec3,
    pub center: Vec3,
    /// A node in the middle is its own twin; one that is on one side only has none.
    pub twins: Vec<Option<usize>>,
    /// The places in a pose's weights of morph targets that are each other's left and right.
    twin_weights: Vec<(usize, usize)>,
}

impl Editor<'_> {
    pub fn mirrored(&self, clip: &Clip) -> Result<Clip, Diagnostic> {
        let rig = self.rig;
        let bound = self.rig.hierarchy.bind(clip);
        let mirror = Mirror::new(rig)?;
        let swapped = |(node, channel): (usize, Channel)| {
            (if channel == Channel::Weights { node } else { mirror.twins[node].unwrap_or(node) }, channel)
        };
        let mut channels: BTreeSet<(usize, Channel)> = bound.channels().map(swapped).collect();
        channels.extend(mirror.lopsided_at_rest(rig));
        self.record(clip, [(clip, 0.0)], channels.clone(), |time| {
            mirror.pose(rig, &self.pose(&bound, time), |node, channel| channels.contains(&(node, channel)))
        })
    }
}

impl Mirror {
    pub fn new(rig: &Rig) -> Result<Self, Diagnostic> {
        let count = rig.hierarchy.len();
        let names: Vec<Name> = (0..count).map(|node| Name::parse(rig.name(node))).collect();
        let siblings =
            |node: usize| rig.hierarchy.parent(node).into_iter().flat_map(|parent| rig.hierarchy.children(parent));
        let opposite = |a: usize, b: usize| {
            names[a].mirrors(&names[b])
                || names[a].mirrors(&Name { number: names[a].number.clone(), ..names[b].clone() })
        };
        let mut pairs: Vec<(usize, usize)> = (0..count)
            .filter(|&node| names[node].side == Some(Side::Left))
            .filter_map(|node| Some((node, siblings(node).find(|&other| opposite(node, other))?)))
            .collect();
        pairs.extend(
            Humanoid::find(rig)
                .map(|body| (body.required(Bone::UpperLeg(Side::Left)), body.required(Bone::UpperLeg(Side::Right)))),
        );
        let across: Vec3 = pairs.iter().map(|&(left, right)| rig.position(left) - rig.position(right)).sum();
        let apart = pairs.iter().rev().find(|&&(left, right)| rig.position(left) != rig.position(right));
        let (center, normal) = match apart {
            Some(&(left, right)) => {
                (rig.position(left).midpoint(rig.position(right)), nearest_axis(across.normalize_or(Vec3::X)))
            }
            None => plane_by_shape(rig),
        };
        let mut mirror = Self { normal, center, twins: vec![None; count], twin_weights: twin_weights(rig) };

        let joints =
            (0..count).filter(|&node| rig.is_joint(node) || !names[node].is_helper && names[node].side.is_some());
        let slack = ASYMMETRY * Aabb::of(joints.map(|node| rig.position(node))).size().length().max(1e-6);
        // Limbs often start from one point, and only what hangs from them tells them apart.
        let middles: Vec<Vec3> = (0..count)
            .map(|node| {
                let below = rig.hierarchy.subtree(node);
                below.clone().map(|node| rig.position(node)).sum::<Vec3>() / below.len() as f32
            })
            .collect();
        for node in 0..count {
            let candidates: Vec<usize> = match rig.hierarchy.parent(node) {
                Some(parent) => {
                    mirror.twins[parent].into_iter().flat_map(|twin| rig.hierarchy.children(twin)).collect()
                }
                None => vec![node],
            };
            let miss = |other: usize| mirror.reflect(rig.position(node)).distance(rig.position(other));
            let whole_miss = |other: usize| miss(other) + mirror.reflect(middles[node]).distance(middles[other]);
            let looks_opposite = |other: usize| {
                [node, other].iter().all(|&limb| rig.is_joint(limb) && names[limb].side.is_none())
                    && rig.hierarchy.subtree(other).len() == rig.hierarchy.subtree(node).len()
                    && whole_miss(other) < slack.min(LIKENESS * whole_miss(node) - 0.1 * slack)
            };
            let rank = |&other: &usize| {
                (
                    !names[node].mirrors(&names[other]),
                    !opposite(node, other),
                    !looks_opposite(other),
                    names[node].side.is_some() || rig.name(node) != rig.name(other),
                )
            };
            let best = candidates.into_iter().min_by(|a, b| {
                rank(a)
                    .cmp(&rank(b))
                    .then(whole_miss(*a).total_cmp(&whole_miss(*b)))
                    .then((*a != node).cmp(&(*b != node)))
            });
            if let Some(twin) = best.filter(|&twin| {
                opposite(node, twin) && miss(twin) > 2.0 * slack && rig.hierarchy.subtree(node).len() > 2
            }) {
                let message =
                    format!("\"{}\" and \"{}\" are not mirror images in the rest pose", rig.name(node), rig.name(twin));
                return Err(Diagnostic::error(message).with_help(ON_A_CHARACTER));
            }
            let is_central = |twin| twin == node && names[node].side.is_none();
            mirror.twins[node] =
                best.filter(|&twin| opposite(node, twin) || is_central(twin) || twin != node && miss(twin) < slack);
        }
        match mirror.posed_bone(rig, slack).filter(|_| !rig.moves_mesh.contains(&true) && Humanoid::find(rig).is_ok()) {
            Some(bone) => {
                let message =
                    format!("this skeleton rests in a lopsided pose, as at \"{}\", and has no other", rig.name(bone));
                Err(Diagnostic::error(message).with_help(ON_A_CHARACTER))
            }
            None => Ok(mirror),
        }
    }

    /// The start of a bone, longer than `least`, that points unlike the reflection of its twin.
    fn posed_bone(&self, rig: &Rig, least: f32) -> Option<usize> {
        (0..self.twins.len()).filter(|&tip| rig.is_joint(tip)).find_map(|tip| {
            let bone = |tip: usize| Some(rig.position(tip) - rig.position(rig.hierarchy.parent(tip)?));
            let (own, twin) = bone(tip).zip(self.twins[tip].filter(|&twin| twin != tip).and_then(bone))?;
            let is_posed = own.length() > least && own.angle_between(twin.reflect(self.normal)) > POSED;
            rig.hierarchy.parent(tip).filter(|_| is_posed)
        })
    }

    /// The reflection of a pose, in the channels that are keyed.
    fn pose(&self, rig: &Rig, original: &Pose, is_keyed: impl Fn(usize, Channel) -> bool) -> Pose {
        let mut pose = original.clone();
        for (node, twin) in self.twins.iter().enumerate() {
            if let &Some(twin) = twin {
                let has = |channel| is_keyed(node, channel);
                let (now, bind) = (Trs::nearest(&original.worlds[twin]), Trs::nearest(&rig.bind[twin]));
                let turn = now.rotation * bind.rotation.conjugate();
                let turn = Quat::from_vec4((-turn.xyz().reflect(self.normal)).extend(turn.w));
                let lopsided = turn * (rig.position(node) - self.reflect(bind.translation));
                let slid = self.slid_like_twin(rig, original, node, twin).filter(|_| has(Channel::Translation));
                let place = has(Channel::Translation).then(|| match slid {
                    Some((parent, offset)) => pose.worlds[parent].transform_point3(offset),
                    None => self.reflect(now.translation) + lopsided,
                });
                pose.locals[node] = rig.rest.locals[node];
                if has(Channel::Scale) {
                    let growth = original.locals[twin].trs().scale / rig.rest.locals[twin].trs().scale;
                    pose.locals[node].trs_mut().scale *= if growth.is_finite() { growth } else { Vec3::ONE };
                }
                if has(Channel::Rotation) || place.is_some() {
                    set_world(rig, &mut pose, node, Mat3A::from_quat(turn) * rig.bind[node].matrix3, place);
                }
            }
            rig.hierarchy.update_range(&mut pose, node..node + 1);
        }
        self.twin_weights.iter().for_each(|&(left, right)| pose.weights.swap(left, right));
        pose
    }

    /// For a joint of a limb: its parent, and its offset from that once it has slid as its twin has. So a bone keeps its own
    /// length, though its twin's differs.
    fn slid_like_twin(&self, rig: &Rig, original: &Pose, node: usize, twin: usize) -> Option<(usize, Vec3)> {
        let (parent, twin_parent) = rig.hierarchy.parent(node).zip(rig.hierarchy.parent(twin))?;
        (parent != twin_parent && self.twins[parent] == Some(twin_parent)).then(|| {
            let as_bound = rig.bind[twin_parent].transform_point3(original.locals[twin].trs().translation);
            let slide = (as_bound - rig.position(twin)).reflect(self.normal);
            (parent, rig.bind[parent].inverse().transform_point3(rig.position(node) + slide))
        })
    }

    /// The channels that differ from their twins' in the stored pose, which may be any frame of an animation. A clip
    /// that leaves them alone must key them once it is mirrored.
    fn lopsided_at_rest(&self, rig: &Rig) -> Vec<(usize, Channel)> {
        let reflection = self.pose(rig, &rig.rest, |_, channel| channel != Channel::Scale);
        let mut channels = Vec::new();
        for node in (0..self.twins.len()).filter(|&node| rig.is_joint(node)) {
            let own = rig.rest.locals[node].trs();
            let reflected = reflection.locals[node].trs();
            if own.rotation.angle_between(reflected.rotation) > LOPSIDED {
                channels.push((node, Channel::Rotation));
            }
            let reach = own.translation.length();
            if reach > 0.0 && own.translation.distance(reflected.translation) > LOPSIDED * reach {
                channels.push((node, Channel::Translation));
            }
        }
        channels
    }

    fn reflect(&self, point: Vec3) -> Vec3 {
        self.center + (point - self.center).reflect(self.normal)
    }
}

/// A point and the normal of the plane of symmetry of a rig whose names give no sides. It goes through the joint that
/// carries the skin, and is square to X unless only Z makes the joints symmetrical.
fn plane_by_shape(rig: &Rig) -> (Vec3, Vec3) {
    /// The search is quadratic in the joints, so only so many are reflected.
    const SAMPLES: usize = 64;
    let joints: Vec<usize> = (0..rig.hierarchy.len()).filter(|&node| rig.deforms[node]).collect();
    let Some(top) = joints.first().zip(joints.last()).and_then(|(&first, &last)| rig.common_ancestor(first, last))
    else {
        return (Vec3::ZERO, Vec3::X);
    };
    let center = rig.position(top);
    let offsets: Vec<Vec3> = joints.iter().map(|&node| rig.position(node) - center).collect();
    let asymmetry = |normal: Vec3| -> f32 {
        let miss =
            |offset: &Vec3| offsets.iter().map(|other| other.distance(offset.reflect(normal))).fold(f32::MAX, f32::min);
        offsets.iter().step_by(offsets.len().div_ceil(SAMPLES)).map(miss).sum()
    };
    // A cut-out that faces the viewer is symmetrical about its own plane, which says nothing.
    let size = Aabb::of(offsets.iter().copied()).size();
    let is_cut_out = size.z < ASYMMETRY * size.x && size.y > LIKENESS * size.x;
    let is_along_x = !is_cut_out && asymmetry(Vec3::Z) < LIKENESS * asymmetry(Vec3::X);
    (center, if is_along_x { Vec3::Z } else { Vec3::X })
}

/// Pairs the morph targets of each mesh by their names, as `eyeBlinkLeft` and `eyeBlinkRight`.
fn twin_weights(rig: &Rig) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (node, &id) in rig.hierarchy.ids().iter().enumerate() {
        let parts = rig.graph[id].model.iter().flat_map(|model| model.parts());
        let Some(part) = parts.max_by_key(|part| part.geometry.morphs.len()) else { continue };
        let places = rig.hierarchy.weights(node);
        let names: Vec<(usize, Name)> =
            places.zip(&part.geometry.morphs).map(|(place, morph)| (place, Name::parse(&morph.name))).collect();
        for (left, name) in names.iter().filter(|(_, name)| name.side == Some(Side::Left)) {
            pairs.extend(names.iter().find(|(_, other)| name.mirrors(other)).map(|(right, _)| (*left, *right)));
        }
    }
    pairs
}

//! Joints to stand in for those that a humanoid lacks, so that the rest of it can be mapped and retargeted.
//!
//! They go into a copy of the graph, in which every other node keeps its id.

use std::sync::Arc;

use gambol_scene::{Graph, Node, NodeId, Role, Trs};
use glam::Vec3;

use super::by_name::knuckles;
use super::{Bone, Humanoid, Side};
use crate::Rig;
use crate::retarget::sole::vertices_below;
use crate::rig::nearest_axis;

/// Where the wrist or the ankle lies along a mesh that includes the hand or the foot, as a share of its length.
const WRIST_ALONG_MESH: f32 = 0.72;
/// Where the wrist lies on the way from the elbow to the knuckles.
const WRIST_TO_KNUCKLES: f32 = 0.8;
/// An adult's proportions, in arm lengths from the shoulder to the wrist.
const SHOULDERS_TO_HIP_JOINTS: f32 = 0.92;
const HALF_HIP_WIDTH: f32 = 0.17;
const THIGH: f32 = 0.78;

impl Humanoid {
    /// Whether whole limbs were found, but for the joints at their ends.
    pub(super) fn lacks_only_extremities(&self) -> bool {
        self.missing().all(|bone| matches!(bone, Bone::Hand(_) | Bone::Foot(_)))
    }

    /// Whether it has arms and no legs at all, as a capture of the upper body does.
    pub fn is_upper_body(&self) -> bool {
        let has = |bone| self.get(bone).is_some();
        Side::BOTH
            .into_iter()
            .all(|side| has(Bone::UpperArm(side)) && has(Bone::LowerArm(side)) && !Bone::leg(side).into_iter().any(has))
    }

    /// The rig's graph with the hands, feet or legs that this partial map lacks, if it lacks nothing else.
    pub fn with_stand_ins(&self, rig: &Rig) -> Option<Graph> {
        if !self.lacks_only_extremities() && !self.is_upper_body() {
            return None;
        }
        let mut graph = rig.graph.clone();
        for side in Side::BOTH {
            for ([root, middle, end], word) in [(Bone::arm(side), "hand"), (Bone::leg(side), "foot")] {
                if let (Some(root), Some(middle), None) = (self.get(root), self.get(middle), self.get(end)) {
                    let place = rig.bind[middle].inverse().transform_point3(end_of_limb(rig, root, middle));
                    add(&mut graph, rig.hierarchy.ids()[middle], side, word, place);
                }
            }
        }
        if self.is_upper_body() {
            self.add_legs(rig, &mut graph)?;
        }
        Some(graph)
    }

    /// Straight legs, below the lowest joint of the trunk.
    fn add_legs(&self, rig: &Rig, graph: &mut Graph) -> Option<()> {
        let [left, right] = Side::BOTH.map(|side| self.required(Bone::UpperArm(side)));
        let arm = 2.0 * rig.position(left).distance(rig.position(self.required(Bone::LowerArm(Side::Left))));
        let collar = rig.position(left).midpoint(rig.position(right));
        let across = (rig.position(left) - rig.position(right)).try_normalize()?;
        // A root on the floor is farther from the shoulders than any hips.
        let in_trunk = |&node: &usize| rig.position(node).distance(collar) < 1.4 * arm;
        let hips = rig.lineage(rig.common_ancestor(left, right)?).take_while(in_trunk).last()?;
        let up = (collar - rig.position(hips)).reject_from_normalized(across).try_normalize();
        let up = up.map_or(Vec3::Y, nearest_axis);
        let hips_from_world = rig.bind[hips].inverse();
        let down = hips_from_world.transform_vector3(-up * THIGH * arm);
        for side in Side::BOTH {
            let hip_joint = collar + (across * side.sign() * HALF_HIP_WIDTH - up * SHOULDERS_TO_HIP_JOINTS) * arm;
            let thigh =
                add(graph, rig.hierarchy.ids()[hips], side, "thigh", hips_from_world.transform_point3(hip_joint));
            let shin = add(graph, thigh, side, "shin", down);
            add(graph, shin, side, "foot", down);
        }
        Some(())
    }
}

/// Where a wrist or an ankle would be in the bind pose: short of the fingers, along the mesh past the middle joint,
/// or else straight on.
fn end_of_limb(rig: &Rig, root: usize, middle: usize) -> Vec3 {
    let start = rig.position(middle);
    let knuckles = knuckles(rig, middle);
    if !knuckles.is_empty() {
        let centre = knuckles.iter().map(|&node| rig.position(node)).sum::<Vec3>() / knuckles.len() as f32;
        return start.lerp(centre, WRIST_TO_KNUCKLES);
    }
    let upper = start - rig.position(root);
    let offsets: Vec<Vec3> = vertices_below(rig, middle).into_iter().map(|(_, position)| position - start).collect();
    let direction = offsets.iter().sum::<Vec3>().normalize_or_zero();
    let length = WRIST_ALONG_MESH * offsets.iter().map(|offset| offset.dot(direction)).fold(0.0, f32::max);
    // A mesh that only wraps the joint does not show which way the bone points.
    start + if length > 0.3 * upper.length() { direction * length } else { upper }
}

fn add(graph: &mut Graph, parent: NodeId, side: Side, word: &str, translation: Vec3) -> NodeId {
    let name = format!("(no {} {word})", side.word());
    let local = Trs::from_translation(translation).into();
    graph.add(Some(parent), Node { local, is_joint: true, role: Some(Arc::new(Role::StandIn)), ..Node::named(name) })
}

//! The nodes that the general solver moves, as a linkage.
//!
//! A node with a joint moves as its joint allows, and any other movable node turns freely. Both start from
//! their pose so far.

use std::collections::BTreeMap;

use gambol_motion::ik::{Goal, Linkage, Motion, Solver};
use gambol_scene::{Local, Pose};
use glam::{Affine3A, DAffine3, DQuat, DVec3};

use crate::stage::{Compiler, Moment, NodeJoint};

enum Part {
    Fixed,
    Ball,
    /// With the node's rest transform.
    Jointed(NodeJoint, Affine3A),
}

pub(super) struct Chain {
    /// By node, with the index of its last link.
    parts: BTreeMap<usize, (Part, usize)>,
}

impl Chain {
    /// Holds the `movable` nodes, and all that lie between them and the effectors.
    pub(super) fn new(compiler: &Compiler<'_>, movable: &[usize], effectors: &[usize]) -> Self {
        let hierarchy = compiler.hierarchy;
        let is_moved = |node: &usize| movable.iter().any(|&top| hierarchy.subtree(top).contains(node));
        let lineage = |&effector: &usize| {
            std::iter::successors(Some(effector), |&node| hierarchy.parent(node)).take_while(is_moved)
        };
        let part = |node: usize| match compiler.scene.script.joints.get(&hierarchy.ids()[node]) {
            _ if !movable.contains(&node) => Part::Fixed,
            Some(joint) => Part::Jointed(joint.clone(), compiler.rest.locals[node].matrix()),
            None => Part::Ball,
        };
        let mut parts: BTreeMap<usize, (Part, usize)> =
            effectors.iter().flat_map(lineage).map(|node| (node, (part(node), 0))).collect();
        let mut links = 0;
        for (part, last) in parts.values_mut() {
            links += if let Part::Jointed(joint, _) = part { joint.dofs.len() + 1 } else { 1 };
            *last = links - 1;
        }
        Self { parts }
    }

    pub(super) fn holds(&self, node: usize) -> bool {
        self.parts.contains_key(&node)
    }

    pub(super) fn moves(&self, node: usize) -> bool {
        self.parts.get(&node).is_some_and(|(part, _)| !matches!(part, Part::Fixed))
    }

    /// `point` is in the effector's space, and the rest in the world's.
    pub(super) fn goal(&self, effector: usize, point: DVec3, position: DVec3, rotation: Option<DQuat>) -> Goal {
        Goal { link: self.parts[&effector].1, point, position: Some(position), rotation, weight: 1.0 }
    }

    /// Solves for each set of goals in turn, each starting from the last one's pose, and moves `weight` of the way.
    pub(super) fn solve(&self, mut solver: Solver, now: &Moment<'_>, pose: &mut Pose, rounds: &[&[Goal]], weight: f64) {
        let mut linkage = Linkage::default();
        let mut start = Vec::new();
        for (&node, (part, _)) in &self.parts {
            let parent = now.hierarchy.parent(node).and_then(|parent| self.parts.get(&parent)).map(|parent| parent.1);
            let outside = if parent.is_some() { Affine3A::IDENTITY } else { now.parent_world(pose, node) };
            let local = if let Part::Jointed(_, rest) = part { *rest } else { pose.locals[node].matrix() };
            let motion = if matches!(part, Part::Ball) { Motion::Ball } else { Motion::Fixed };
            let mut link = linkage.add(parent, outside.as_daffine3() * local.as_daffine3(), motion, None);
            start.extend(std::iter::repeat_n(0.0, motion.value_count()));
            let Part::Jointed(joint, rest) = part else { continue };
            for dof in &joint.dofs {
                let motion = if dof.slides { Motion::Slide(dof.axis) } else { Motion::Turn(dof.axis) };
                link = linkage.add(Some(link), DAffine3::IDENTITY, motion, Some(dof.limits));
            }
            start.extend(values_so_far(joint, &(rest.inverse() * pose.locals[node].matrix()), now));
        }
        let mut solved = start.clone();
        for goals in rounds {
            solver.solve(&linkage, goals, &mut solved);
        }
        let mut values = start.iter().zip(solved).map(|(start, solved)| start + (solved - start) * weight);
        for (&node, (part, _)) in &self.parts {
            match part {
                Part::Fixed => {}
                Part::Jointed(joint, rest) => {
                    let motion = joint.rest_from_moved(values.by_ref().take(joint.dofs.len()));
                    pose.locals[node] = Local::from_matrix(*rest * motion.as_affine3a());
                }
                Part::Ball => {
                    let turn = DQuat::from_scaled_axis(DVec3::from_array(std::array::from_fn(|_| {
                        values.next().unwrap_or(0.0)
                    })));
                    pose.locals[node] =
                        Local::from_matrix(pose.locals[node].matrix() * Affine3A::from_quat(turn.as_quat()));
                }
            }
        }
    }
}

/// A joint's own values; or, where a clip or earlier IK has moved its node, the nearest ones within its limits.
fn values_so_far(joint: &NodeJoint, rest_from_moved: &Affine3A, now: &Moment<'_>) -> Vec<f64> {
    /// Above what rounding leaves of the joint's own motion.
    const MOVED: f64 = 1e-4;
    let mut values: Vec<f64> = joint.dofs.iter().map(|dof| dof.at(now.inputs)).collect();
    let motion = rest_from_moved.as_daffine3();
    if motion.is_finite() && !joint.rest_from_moved(values.iter().copied()).abs_diff_eq(motion, MOVED) {
        joint.declared().follow(&motion, &mut values);
    }
    joint.dofs.iter().zip(values).map(|(dof, value)| dof.limited(value)).collect()
}

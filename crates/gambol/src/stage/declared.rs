//! A scene's joints as the motion kernels take them: by index in a hierarchy, and with no expressions.

use gambol_formats::robot::{JointKind, ScalarJoint};
use gambol_motion::ik::{Coupling, DeclaredJoint, DeclaredJoints, JointAxis};
use gambol_scene::Hierarchy;

use super::{NodeJoint, Script};

impl NodeJoint {
    /// Its axes and limits alone.
    pub(crate) fn declared(&self) -> DeclaredJoint {
        DeclaredJoint { axes: self.dofs.iter().map(|dof| JointAxis::new(dof.slides, dof.axis, dof.limits)).collect() }
    }

    /// What a robot's file says of it, if it is a hinge or a slide from one.
    pub(crate) fn scalar(&self) -> Option<&ScalarJoint> {
        match &self.described.as_ref()?.kind {
            JointKind::Scalar(scalar) => Some(scalar),
            JointKind::Free | JointKind::Ball(_) => None,
        }
    }
}

impl Script {
    /// The joints on a hierarchy's nodes, as a clip may move them. An axis that an expression drives is left to it.
    pub(crate) fn declared_joints(&self, hierarchy: &Hierarchy) -> DeclaredJoints {
        let joints = self.joints.iter().filter(|(_, joint)| !joint.dofs.is_empty());
        let joints: Vec<(usize, &NodeJoint)> =
            joints.filter_map(|(&id, joint)| Some((hierarchy.index_of(id)?, joint))).collect();
        let declare = |&(node, joint): &(usize, &NodeJoint)| {
            let mut declared = joint.declared();
            for (axis, dof) in declared.axes.iter_mut().zip(&joint.dofs) {
                match dof.value.as_constant() {
                    Some(own) => axis.own = dof.limited(own),
                    None => axis.limits = [0.0; 2],
                }
            }
            if let Some(scalar) = joint.scalar() {
                declared.axes[0].drawn = scalar.drawn - scalar.rest();
                declared.axes[0].coupling = coupling(hierarchy, &joints, node, scalar);
            }
            (node, declared)
        };
        joints.iter().map(declare).collect()
    }

    /// Whether any of some joints is from a robot's file.
    pub(crate) fn is_robot(&self, hierarchy: &Hierarchy, joints: &DeclaredJoints) -> bool {
        joints.keys().any(|&node| self.joints[&hierarchy.ids()[node]].described.is_some())
    }
}

/// In values from rest. A scene may hold several copies of a robot, so the leader is the nearest of its name.
fn coupling(
    hierarchy: &Hierarchy,
    joints: &[(usize, &NodeJoint)],
    node: usize,
    scalar: &ScalarJoint,
) -> Option<Coupling> {
    let mimic = scalar.mimic.as_ref()?;
    let named =
        || joints.iter().filter(|(_, joint)| joint.described.as_ref().is_some_and(|it| it.name == mimic.leader));
    let mut lineage = std::iter::successors(Some(node), |&node| hierarchy.parent(node));
    let &(leader, joint) = lineage.find_map(|top| named().find(|(node, _)| hierarchy.subtree(top).contains(node)))?;
    let offset = mimic.offset + mimic.factor * joint.scalar()?.rest() - scalar.rest();
    Some(Coupling { leader, offset, factor: mimic.factor })
}

//! Joints: the ways in which a node may turn and slide away from its rest transform.

use gambol_scene::expr::Expr;
use gambol_scene::{Diagnostic, Local, NodeId, Pose};
use glam::{DAffine3, DQuat, DVec3, Vec3};

use super::{Access, Channels, Compiler, Moment, Operator, Role};
use crate::syntax::Origin;

/// One degree of freedom, in radians or metres.
#[derive(Clone, Debug)]
pub(crate) struct Dof {
    /// Whether it slides along its axis, or turns about it.
    pub(crate) slides: bool,
    /// A unit vector, in the frame that the degrees of freedom before it leave.
    pub(crate) axis: DVec3,
    /// They may be infinite.
    pub(crate) limits: [f64; 2],
    /// Where it is driven to, before its limits.
    pub(crate) value: Expr,
}

impl Dof {
    /// Radians or metres for each degree or metre that the user writes.
    pub(crate) fn unit(slides: bool) -> f64 {
        if slides { 1.0 } else { 1_f64.to_radians() }
    }

    /// Takes the user's units.
    pub(crate) fn new(slides: bool, axis: DVec3, limits: [f64; 2], value: Expr) -> Result<Self, Diagnostic> {
        let [min, max] = limits;
        if min > max || min.is_nan() || max.is_nan() {
            return Err(Diagnostic::error(format!("the joint's min, {min}, is not at or below its max, {max}")));
        }
        let unit = Self::unit(slides);
        Ok(Self { slides, axis, limits: [min * unit, max * unit], value: value * unit })
    }

    /// Its value at a moment, within its limits.
    pub(crate) fn at(&self, inputs: &[f64]) -> f64 {
        self.limited(self.value.eval(inputs))
    }

    pub(crate) fn limited(&self, value: f64) -> f64 {
        value.clamp(self.limits[0], self.limits[1])
    }
}

/// A node's local transform is its rest transform, followed by each degree of freedom in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeJoint {
    pub(crate) dofs: Vec<Dof>,
    pub(crate) origin: Origin,
    /// What a robot's file says of it, if it is from one.
    pub(crate) described: Option<std::sync::Arc<gambol_formats::robot::RobotJoint>>,
}

impl NodeJoint {
    /// The motion for one value of each degree of freedom.
    pub(crate) fn rest_from_moved(&self, values: impl IntoIterator<Item = f64>) -> DAffine3 {
        let (offset, turn) = self.motion(values);
        DAffine3::from_rotation_translation(turn, offset)
    }

    fn motion(&self, values: impl IntoIterator<Item = f64>) -> (DVec3, DQuat) {
        self.dofs.iter().zip(values).fold((DVec3::ZERO, DQuat::IDENTITY), |(offset, turn), (dof, value)| {
            match dof.slides {
                true => (offset + turn * dof.axis * value, turn),
                false => (offset, turn * DQuat::from_axis_angle(dof.axis, value)),
            }
        })
    }

    /// Adds the operator that drives it, unless it stays at rest. It is the node's first modifier.
    pub(crate) fn compile(&self, node: NodeId, compiler: &mut Compiler<'_>) {
        let Some(node) = compiler.hierarchy.index_of(node) else { return };
        let varies = self.dofs.iter().any(|dof| dof.value.as_constant().is_none());
        if !varies && self.dofs.iter().all(|dof| dof.at(&[]) == 0.0) {
            return;
        }
        self.dofs.iter().for_each(|dof| compiler.plays(&dof.value));
        let channel = |dof: &Dof| if dof.slides { Channels::TRANSLATION } else { Channels::ROTATION };
        let channels = self.dofs.iter().fold(Channels::NONE, |channels, dof| channels | channel(dof));
        compiler.origin = self.origin.clone();
        let access = Access::new(Role::Modifier, "the joint").writes([node], channels).cumulative();
        compiler.operator(access, Driven { node, joint: self.clone() });
    }
}

struct Driven {
    node: usize,
    joint: NodeJoint,
}

impl Operator for Driven {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let values = self.joint.dofs.iter().map(|dof| dof.at(now.inputs));
        match &mut pose.locals[self.node] {
            Local::Trs(trs) if trs.scale == Vec3::splat(trs.scale.x) => {
                let (offset, turn) = self.joint.motion(values);
                trs.translation += trs.rotation * (trs.scale * offset.as_vec3());
                trs.rotation *= turn.as_quat();
            }
            local => *local = Local::from_matrix(local.matrix() * self.joint.rest_from_moved(values).as_affine3a()),
        }
        Ok(())
    }
}

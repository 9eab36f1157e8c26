//! Turning a node so that one of its axes points at another node, or at a place in the world.

use gambol_scene::expr::Expr;
use gambol_scene::{Diagnostic, Node, NodeId, Pose};
use glam::{Quat, Vec3};

use super::Step;
use super::drive::Driver;
use crate::Stage;
use crate::stage::{Access, Channels, Compiler, Moment, NodeRef, Operator, Recipe, Role};

/// The axis that counts as a node's front: cameras and lights face -Z and, as in glTF, models face +Z.
pub(crate) fn front_of(node: &Node) -> Vec3 {
    if node.camera.is_some() || node.light.is_some() { Vec3::NEG_Z } else { Vec3::Z }
}

/// The axis of a node that `look-at`, or else `travel`, turns to the front.
pub(crate) fn front_as_turned(stage: &Stage, node: usize) -> Option<Vec3> {
    let looking = stage.operators::<Looking>().filter(|looking| looking.node == node).map(|looking| looking.forward);
    let steps = stage.operators::<Driver>().filter(|driver| driver.node == node).flat_map(|driver| &driver.steps);
    let travelling = steps.filter_map(|step| if let Step::Travel { forward, .. } = step { *forward } else { None });
    travelling.chain(looking).last()
}

/// Turns the unit axis `forward` to a unit direction, with the node's +Y as near to `up` as it can be.
pub(crate) fn facing(forward: Vec3, direction: Vec3, up: Vec3) -> Quat {
    let frame = |ahead: Vec3, up: Vec3| {
        // Looking straight down, the top of the picture is towards -Z.
        let fallback = || Vec3::new(0.0, ahead.z, -ahead.y).try_normalize().unwrap_or(Vec3::Y) * -1.0;
        let up = Some(up.reject_from_normalized(ahead)).filter(|up| up.length_squared() > 1e-10);
        let up = up.map_or_else(fallback, Vec3::normalize);
        let side = up.cross(ahead).normalize();
        Quat::from_rotation_axes(side, ahead.cross(side), ahead)
    };
    (frame(direction, up) * frame(forward, Vec3::Y).conjugate()).normalize()
}

#[derive(Clone, Debug)]
pub(crate) struct LookAt {
    pub(crate) node: NodeId,
    pub(crate) target: Option<NodeRef>,
    /// The point looked at, in the target's space or else the world's.
    pub(crate) point: [Expr; 3],
    /// A unit axis of the node; its front by default.
    pub(crate) forward: Option<Vec3>,
    /// A unit vector in the world.
    pub(crate) up: Vec3,
}

impl Recipe for LookAt {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let node = compiler.index(self.node)?;
        let target = self.target.as_ref().map(|target| compiler.index(target)).transpose()?;
        if let Some(inside) = target.filter(|target| compiler.hierarchy.subtree(node).contains(target)) {
            let node = compiler.path(node);
            let inside = compiler.path(inside);
            return Err(Diagnostic::error(format!("\"{node}\" cannot look at \"{inside}\", which turns with it")));
        }
        self.point.iter().for_each(|expr| compiler.plays(expr));
        let access = Access::new(Role::Modifier, "look-at").writes([node], Channels::ROTATION).reads_positions([node]);
        let at_origin = self.point.iter().all(|part| part.as_constant() == Some(0.0));
        let access = if at_origin { access.reads_positions(target) } else { access.reads(target) };
        let forward = self.forward.unwrap_or_else(|| front_of(&compiler.graph[self.node]));
        compiler.operator(access, Looking { node, target, point: self.point.clone(), forward, up: self.up });
        Ok(())
    }
}

struct Looking {
    node: usize,
    target: Option<usize>,
    point: [Expr; 3],
    forward: Vec3,
    up: Vec3,
}

impl Operator for Looking {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let point = Vec3::from_array(self.point.each_ref().map(|part| part.eval(now.inputs) as f32));
        if !point.is_finite() {
            return Err(Diagnostic::error(format!("the point to look at is not a finite number at {:.3} s", now.time)));
        }
        let goal = self.target.map_or(point, |target| pose.worlds[target].transform_point3(point));
        let parent_from_world = now.hierarchy.parent(self.node).map(|parent| pose.worlds[parent].inverse());
        let in_parent = |vector| parent_from_world.unwrap_or_default().transform_vector3(vector).try_normalize();
        let towards = goal - Vec3::from(pose.worlds[self.node].translation);
        if let (Some(direction), Some(up)) = (in_parent(towards), in_parent(self.up)) {
            pose.locals[self.node].trs_mut().rotation = facing(self.forward, direction, up);
        }
        Ok(())
    }
}

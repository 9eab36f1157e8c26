//! Turns a node, from whatever pose it has, so that a ray fixed in it meets a target.

use gambol_motion::ik::{Solver, aim, posing};
use gambol_scene::expr::Expr;
use gambol_scene::{Diagnostic, Pose};
use glam::{DQuat, Vec3};

use super::chain::Chain;
use crate::stage::{Access, Channels, Compiler, Moment, NodeRef, Operator, Recipe, Role};

#[derive(Clone, Debug)]
pub(crate) struct Aiming {
    pub(crate) node: NodeRef,
    pub(crate) target: NodeRef,
    /// The ray, in the node's space. By default it runs along whatever is +Z in the node's bind pose.
    pub(crate) axis: Option<Vec3>,
    pub(crate) eye: Vec3,
    /// Degrees.
    pub(crate) limit: f64,
    pub(crate) weight: Expr,
}

impl Recipe for Aiming {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let node = compiler.index(&self.node)?;
        let target = compiler.index(&self.target)?;
        let axis = self.axis.unwrap_or_else(|| super::feet::forward(compiler, node));
        let axis = axis.try_normalize().ok_or_else(|| Diagnostic::error("the axis to aim has no length"))?;
        if !(0.0..=180.0).contains(&self.limit) || !self.eye.is_finite() {
            return Err(Diagnostic::error("an aim needs a finite eye, and a limit from 0 to 180 degrees"));
        }
        super::reach::check_independent(compiler, &[node], target)?;
        let is_jointed = compiler.scene.script.joints.contains_key(&compiler.hierarchy.ids()[node]);
        let chain = is_jointed.then(|| Chain::new(compiler, &[node], &[node]));
        let access = Access::new(Role::Modifier, "aim")
            .writes([node], Channels::ROTATION)
            .reads([node])
            .reads_positions([target]);
        compiler.plays(&self.weight);
        compiler.operator(access, Aimed { node, target, axis, chain, aiming: self.clone() });
        Ok(())
    }
}

struct Aimed {
    node: usize,
    target: usize,
    axis: Vec3,
    /// Where the node has a joint, whose axes and limits it must keep to.
    chain: Option<Chain>,
    aiming: Aiming,
}

impl Operator for Aimed {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let world = pose.worlds[self.node];
        let weight = super::weight(&self.aiming.weight, now)?;
        let eye = world.transform_point3(self.aiming.eye);
        let gaze = world.transform_vector3(self.axis).normalize_or(Vec3::Z);
        let pivot = posing::position(pose, self.node);
        let target = posing::position(pose, self.target);
        let limit = self.aiming.limit.to_radians();
        let Some(chain) = &self.chain else {
            let space = posing::rigid_space(now.hierarchy, pose, self.node);
            let [pivot, eye, target] =
                [pivot, eye.as_dvec3(), target].map(|at| space.as_daffine3().transform_point3(at));
            let gaze = (space * world).transform_vector3(self.axis).normalize_or(Vec3::Z);
            let turn = aim(pivot, eye, gaze.as_dvec3(), target, limit);
            posing::turn_in(&space, now.hierarchy, pose, self.node, DQuat::IDENTITY.slerp(turn, weight));
            return Ok(());
        };
        let turn = aim(pivot, eye.as_dvec3(), gaze.as_dvec3(), target, limit);
        // The ray's point that the turn would take nearest to the target.
        let far = eye.as_dvec3() + gaze.as_dvec3() * (pivot + turn * (eye.as_dvec3() - pivot)).distance(target);
        let goal = chain.goal(
            self.node,
            world.as_daffine3().inverse().transform_point3(far),
            pivot + turn * (far - pivot),
            None,
        );
        chain.solve(Solver::default(), now, pose, &[&[goal]], weight);
        Ok(())
    }
}

//! The Rust builders for joints, and forward kinematics from one vector of their parameters.

use std::collections::BTreeMap;

use gambol_scene::Diagnostic;
use glam::DAffine3;

use crate::stage::{Dof, Formula, NodeJoint};
use crate::{Direction, NodeId, Point, Result, Scene, Transform};

/// One way in which a joint can move. A joint is a list of them, applied in order.
#[derive(Clone, Debug)]
#[must_use]
pub struct Freedom {
    slides: bool,
    axis: Direction,
    limits: [f64; 2],
    value: Formula,
}

impl Freedom {
    /// Turns about an axis, in degrees.
    pub fn hinge(axis: Direction) -> Self {
        Self { slides: false, axis, limits: [f64::NEG_INFINITY, f64::INFINITY], value: 0.into() }
    }

    /// Slides along an axis, in metres.
    pub fn slide(axis: Direction) -> Self {
        Self { slides: true, ..Self::hinge(axis) }
    }

    /// Hinges about X, Y and Z.
    pub fn ball() -> [Self; 3] {
        [Direction::X, Direction::Y, Direction::Z].map(Self::hinge)
    }

    /// Slides along X, Y and Z, and then a ball.
    pub fn free() -> [Self; 6] {
        let [x, y, z] = Self::ball();
        [Self::slide(Direction::X), Self::slide(Direction::Y), Self::slide(Direction::Z), x, y, z]
    }

    /// The range that it stays within.
    pub fn limits(self, min: f64, max: f64) -> Self {
        Self { limits: [min, max], ..self }
    }

    /// Drives it. By default it stays at 0, or at its limit nearest to that.
    pub fn value(self, value: impl Into<Formula>) -> Self {
        Self { value: value.into(), ..self }
    }
}

/// The joints at and below a node, posed by one vector of parameters: a value in degrees or metres
/// for each degree of freedom, parents first. All else stays at rest.
#[derive(Clone, Debug)]
pub struct Kinematics<'a> {
    scene: &'a Scene,
    parameters: Vec<(NodeId, &'a Dof)>,
    /// Each joint, and its first parameter.
    joints: BTreeMap<gambol_scene::NodeId, (&'a NodeJoint, usize)>,
}

impl Scene {
    /// Makes a node a joint, which moves from its rest transform in these ways.
    pub fn set_joint(&mut self, node: NodeId, freedoms: impl IntoIterator<Item = Freedom>) -> Result<()> {
        let node = self.resolve(node)?;
        let dofs = freedoms.into_iter().map(|Freedom { slides, axis, limits, value }| {
            Ok(Dof::new(slides, axis.glam().as_dvec3().normalize(), limits, value.compile(&self.script)?)?)
        });
        let joint = NodeJoint { dofs: dofs.collect::<Result<_>>()?, ..NodeJoint::default() };
        self.script.joints.insert(node, joint);
        self.content.graph[node].is_joint = true;
        Ok(())
    }

    /// The forward kinematics of the joints at and below a node.
    pub fn kinematics(&self, root: NodeId) -> Result<Kinematics<'_>> {
        let mut found = Kinematics { scene: self, parameters: Vec::new(), joints: BTreeMap::new() };
        for id in self.content.graph.subtree(self.resolve(root)?) {
            if let Some(joint) = self.script.joints.get(&id) {
                found.joints.insert(id, (joint, found.parameters.len()));
                found.parameters.extend(joint.dofs.iter().map(|dof| (self.public(id), dof)));
            }
        }
        Ok(found)
    }
}

impl Kinematics<'_> {
    /// Each parameter's joint, and its limits.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = (NodeId, [f64; 2])> + '_ {
        self.parameters.iter().map(|&(node, dof)| (node, dof.limits.map(|limit| limit / Dof::unit(dof.slides))))
    }

    /// Where a point in a node's space is in the world. Parameters are held within their limits.
    pub fn point(&self, parameters: &[f64], node: NodeId, local: impl Into<Point>) -> Result<Point> {
        Ok(Point::from_glam(self.world(parameters, node)?.transform_point3(local.into().glam().as_dvec3()).as_vec3()))
    }

    /// As [`Kinematics::point`], for the node's whole transform to the world.
    pub fn transform(&self, parameters: &[f64], node: NodeId) -> Result<Transform> {
        Ok(Transform::from_glam(self.world(parameters, node)?.as_affine3a()))
    }

    fn world(&self, parameters: &[f64], node: NodeId) -> Result<DAffine3> {
        let node = self.scene.resolve(node)?;
        let graph = &self.scene.content.graph;
        let wanted = self.parameters.len();
        if parameters.len() != wanted {
            return Err(Diagnostic::error(format!("expected {wanted} parameters, but got {}", parameters.len())).into());
        }
        if let Some(index) = parameters.iter().position(|value| !value.is_finite()) {
            return Err(Diagnostic::error(format!("parameter {index} is not a finite number")).into());
        }
        let local = |id| {
            let moved = self.joints.get(&id).map_or(DAffine3::IDENTITY, |&(joint, first)| {
                let values = joint.dofs.iter().zip(&parameters[first..]);
                joint.rest_from_moved(values.map(|(dof, value)| dof.limited(value * Dof::unit(dof.slides))))
            });
            graph[id].local.matrix().as_daffine3() * moved
        };
        Ok(graph.ancestors(node).fold(local(node), |below, above| local(above) * below))
    }
}

//! Robot descriptions (URDF and MJCF) with their meshes, and tables of their joint values.
//!
//! A robot is a tree of nodes under one that turns its Z up to Y. Each node has at most one joint, at its own
//! origin, and a depth-first walk meets the joints in the order of MuJoCo's `qpos`.

mod efforts;
mod inertial;
mod mjcf;
mod stl;
pub mod table;
mod urdf;
mod visuals;
mod xml;

use std::f32::consts::FRAC_1_SQRT_2;
use std::path::Path;

use gambol_scene::{Diagnostic, Node, NodeId, Scene, Trs};
use glam::{DAffine3, DQuat, DVec3, Quat};

use crate::{Files, text};
pub use inertial::Inertial;

/// Joints in one robot. Solving for a pose takes time that grows with their cube.
pub const MAX_JOINTS: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Robot {
    pub scene: Scene,
    pub joints: Vec<RobotJoint>,
}

#[derive(Clone, Debug)]
pub struct RobotJoint {
    pub node: NodeId,
    pub name: String,
    pub kind: JointKind,
    /// The most newton metres, or newtons, that its motor gives.
    pub effort: Option<f64>,
    /// What moves with its node and no later joint, in that node's frame.
    pub inertials: Vec<Inertial>,
}

#[derive(Clone, Debug)]
pub enum JointKind {
    Free,
    /// With the most radians that it turns from rest, which may be infinite.
    Ball(f64),
    Scalar(ScalarJoint),
}

/// A hinge, in radians, or a slide, in metres.
#[derive(Clone, Debug)]
pub struct ScalarJoint {
    pub slides: bool,
    pub axis: DVec3,
    /// They may be infinite.
    pub limits: [f64; 2],
    /// Its value in the pose that the file draws.
    pub drawn: f64,
    pub mimic: Option<Mimic>,
}

/// The joint's value is `offset + factor * leader`, in the values that the file uses.
#[derive(Clone, Debug)]
pub struct Mimic {
    pub leader: String,
    pub offset: f64,
    pub factor: f64,
}

const UNLIMITED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// Reads URDF or MJCF, whichever the root element says that it is.
pub fn parse(files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Robot, Diagnostic> {
    let text = text::decode(bytes);
    let read = |files: &mut Files| {
        let document = xml::parse(&text)?;
        match document.root_element().tag_name().name() {
            "robot" => urdf::read(files, path, &document),
            "mujoco" => mjcf::read(files, path, &document),
            other => {
                let fault = Diagnostic::error(format!("<{other}> starts neither URDF nor MJCF"));
                Err(xml::at(document.root_element(), fault).with_help("a robot's file starts <robot> or <mujoco>"))
            }
        }
    };
    read(files).map_err(|fault| if fault.file().is_some() { fault } else { fault.in_file(path) })
}

impl ScalarJoint {
    /// Its value in the node's rest transform: the drawn one, or the limit nearest to that.
    pub fn rest(&self) -> f64 {
        self.drawn.clamp(self.limits[0], self.limits[1])
    }
}

impl Robot {
    /// A robot with only its top node, whose space is the robot's world.
    fn new(name: &str) -> (Self, NodeId) {
        let mut robot = Self::default();
        let y_up_from_z_up = Quat::from_xyzw(-FRAC_1_SQRT_2, 0.0, 0.0, FRAC_1_SQRT_2);
        let top = Node { local: Trs { rotation: y_up_from_z_up, ..Trs::IDENTITY }.into(), ..Node::named(name) };
        let top = robot.scene.graph.add(None, top);
        (robot, top)
    }

    /// Adds a node, with its joint if it has one.
    fn add(
        &mut self,
        parent: NodeId,
        name: &str,
        mut parent_from_node: DAffine3,
        mut joint: Option<(&str, JointKind)>,
    ) -> Result<NodeId, Diagnostic> {
        if let Some((name, JointKind::Scalar(joint))) = &mut joint {
            let fault = |cause: &str| Diagnostic::error(format!("the joint \"{name}\" {cause}"));
            joint.axis = joint.axis.try_normalize().ok_or_else(|| fault("has an axis of no length"))?;
            let [min, max] = joint.limits;
            if min > max || min.is_nan() || max.is_nan() {
                return Err(fault(&format!("has a lower limit, {min}, that is above its upper limit, {max}")));
            }
            let shift = joint.rest() - joint.drawn;
            parent_from_node *= match joint.slides {
                true => DAffine3::from_translation(joint.axis * shift),
                false => DAffine3::from_axis_angle(joint.axis, shift),
            };
        }
        if !parent_from_node.as_affine3a().is_finite() {
            return Err(Diagnostic::error(format!("the place of \"{name}\" is not finite")));
        }
        let local = Trs {
            translation: parent_from_node.translation.as_vec3(),
            rotation: DQuat::from_mat3(&parent_from_node.matrix3).normalize().as_quat(),
            ..Trs::IDENTITY
        };
        let node = Node { local: local.into(), is_joint: joint.is_some(), ..Node::named(name) };
        let node = self.scene.graph.add(Some(parent), node);
        if let Some((name, kind)) = joint {
            self.joints.push(RobotJoint { node, name: name.to_owned(), kind, effort: None, inertials: Vec::new() });
        }
        if self.joints.len() > MAX_JOINTS {
            return Err(Diagnostic::error(format!("the robot has more joints than the limit of {MAX_JOINTS}")));
        }
        Ok(node)
    }

    /// States the strength of a node's joint, which was the last to be added. Files write 0 where none was entered.
    fn set_effort(&mut self, node: NodeId, effort: Option<f64>) {
        if let Some(joint) = self.joints.last_mut().filter(|joint| joint.node == node) {
            joint.effort = effort.filter(|&effort| effort > 0.0 && effort.is_finite());
        }
    }

    /// Gives a mass on a node to the joint that carries that.
    fn add_inertial(&mut self, node: NodeId, mut inertial: Inertial) {
        let graph = &self.scene.graph;
        for node in std::iter::successors(Some(node), |&node| graph.parent(node)) {
            if let Some(joint) = self.joints.iter_mut().rfind(|joint| joint.node == node) {
                return joint.inertials.extend(Some(inertial).filter(Inertial::is_sound));
            }
            inertial = inertial.placed(&graph[node].local.matrix().as_daffine3());
        }
    }
}

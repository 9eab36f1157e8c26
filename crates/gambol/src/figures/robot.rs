//! A robot's figure: its own joints, with the masses and the strengths that its file states.

use gambol_control::articulated::{Inertia, Link};
use gambol_formats::robot::{JointKind, RobotJoint};
use gambol_scene::{Diagnostic, NodeId};
use gambol_tracking::robot::{RobotBuild, RobotLink, embody};
use glam::{Affine3A, DVec3};

use super::Simulate;
use super::assemble::Assembly;
use super::mass_properties::LinkShapes;
use super::spec::{FigureSpec, Settings};
use crate::stage::{Compiler, Script};

/// The floating base of each robot among some nodes. A free body with no joints below it, such as a ball, is no robot.
pub(super) fn bases(
    graph: &gambol_scene::Graph,
    script: &Script,
    nodes: impl Iterator<Item = NodeId>,
) -> Result<Vec<NodeId>, Diagnostic> {
    let jointed: Vec<NodeId> = nodes.filter(|&node| described(script, node).is_some()).collect();
    let is_free = |&node: &NodeId| described(script, node).is_some_and(|joint| matches!(joint.kind, JointKind::Free));
    let has_joints = |&base: &NodeId| graph.subtree(base).skip(1).any(|node| described(script, node).is_some());
    let bases: Vec<NodeId> = jointed.iter().copied().filter(is_free).filter(has_joints).collect();
    if bases.is_empty() && !jointed.is_empty() {
        return Err(Diagnostic::error("the robot is bolted down, so it has no balance to keep")
            .with_help("simulate needs a floating base; a figure with motors can stand for a fixed arm"));
    }
    Ok(bases)
}

fn described(script: &Script, node: NodeId) -> Option<&RobotJoint> {
    script.joints.get(&node)?.described.as_deref()
}

impl Assembly {
    /// Of the robot whose base is at or below the spec's node.
    pub fn of_robot(
        spec: &FigureSpec,
        base: usize,
        simulate: &Simulate,
        compiler: &Compiler<'_>,
    ) -> Result<Self, Diagnostic> {
        let ids = compiler.hierarchy.ids();
        let joint_at = |node: usize| described(&compiler.scene.script, ids[node]);
        let states_masses = compiler.hierarchy.subtree(base).filter_map(joint_at).any(|it| !it.inertials.is_empty());
        let mut links: Vec<RobotLink> = Vec::new();
        let mut assembly = Self::jointed(spec, base, compiler, |index, link, carried, _| {
            let (node, link_from_node) = carried[0];
            let joint = joint_at(node);
            links.push(RobotLink { points: points(carried, compiler), effort: joint.and_then(|it| it.effort) });
            if states_masses {
                joint.inspect(|joint| weigh(link, joint, &link_from_node));
            } else if !links[index].points.is_empty() {
                LinkShapes::new(carried, compiler)?.apply_mass_properties(index, link, &Settings::default())?;
            }
            Ok(Vec::new())
        })?;
        if links.iter().all(|link| link.points.is_empty()) {
            return Err(Diagnostic::error("the robot has no shapes to stand on").with_help("its meshes may be missing"));
        }
        let Simulate { mass, strength, friction, .. } = *simulate;
        let build = RobotBuild { mass, strength: strength.unwrap_or(1.0), friction: friction.unwrap_or(1.0) };
        embody(&mut assembly.figure, &links, &build);
        let frames = assembly.figure.at_start().frames;
        assembly.cover(compiler.index(&spec.node)?, |link| frames[link].inverse().matrix(), compiler);
        Ok(assembly)
    }
}

/// The vertices that are drawn on a link, in its frame.
fn points(carried: &[(usize, Affine3A)], compiler: &Compiler<'_>) -> Vec<DVec3> {
    let mut points = Vec::new();
    for (node, link_from_node) in carried {
        let Some(model) = &compiler.graph[compiler.hierarchy.ids()[*node]].model else { continue };
        model.for_each_part(link_from_node, &mut |part, link_from_part| {
            points.extend(part.geometry.positions.iter().map(|&it| link_from_part.transform_point3(it).as_dvec3()));
        });
    }
    points
}

fn weigh(link: &mut Link, joint: &RobotJoint, link_from_node: &Affine3A) {
    let mut whole = Inertia::ZERO;
    for inertial in &joint.inertials {
        let placed = inertial.placed(&link_from_node.as_daffine3());
        whole += Inertia::new(placed.mass, placed.center, placed.tensor);
    }
    if whole.mass > 0.0 {
        link.mass = whole.mass;
        link.center = whole.center();
        link.inertia = whole.central();
    }
}

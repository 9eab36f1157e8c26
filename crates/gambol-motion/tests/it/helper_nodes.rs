//! Rigs whose skin is on unnamed helpers, as reading FBX leaves some, which must be mapped as they are without them.

use std::sync::Arc;

use gambol_motion::Rig;
use gambol_motion::humanoid::Humanoid;
use gambol_motion::ik::DeclaredJoints;
use gambol_motion::quadruped::Quadruped;
use gambol_scene::{Graph, Node, NodeId, Trs};
use glam::{Quat, Vec3};

use crate::rigs::{Body, PLAIN, SLIM};

/// Moves each joint's skin to a helper, and with it the joint's children if they are to `inherit` its scale.
fn with_helpers(graph: &Graph, inherit: bool) -> Graph {
    let mut graph = graph.clone();
    let (mesh, node) = graph.iter().find(|(_, node)| node.skin.is_some()).unwrap();
    let mut skin = (**node.skin.as_ref().unwrap()).clone();
    let mut helpers = Vec::new();
    for &joint in skin.joints.iter() {
        let children: Vec<NodeId> = graph.children(joint).collect();
        let helper = graph.add(Some(joint), Node { is_joint: true, ..Node::default() });
        children.into_iter().filter(|_| inherit).for_each(|child| graph.set_parent(child, Some(helper)).unwrap());
        helpers.push(helper);
    }
    skin.joints = helpers.into_iter().collect();
    graph[mesh].skin = Some(Arc::new(skin));
    graph
}

/// The plain body, with names that say nothing.
fn numbered() -> Body {
    let mut body = PLAIN.body();
    for (k, &joint) in body.joints.iter().enumerate() {
        body.graph[joint].name = format!("n{k}");
    }
    body
}

#[test]
fn a_humanoid_s_shape_is_that_of_its_bones() {
    let names = |graph: &Graph| {
        let rig = Rig::new(graph);
        let body = Humanoid::find(&rig).unwrap();
        assert!(body.from_shape);
        body.nodes().map(|node| rig.name(node).to_owned()).collect::<Vec<_>>()
    };
    let plain = numbered().dress(SLIM).graph;
    for inherit in [false, true] {
        assert_eq!(names(&with_helpers(&plain, inherit)), names(&plain));
    }
}

#[test]
fn a_bone_was_bound_where_its_helper_was() {
    let body = numbered().dress(SLIM);
    let [hip, knee] = [9, 10].map(|joint| body.joints[joint]);
    let mut graph = with_helpers(&body.graph, false);
    graph[hip].local.trs_mut().rotation = Quat::from_rotation_x(1.0);
    let rig = Rig::new(&graph);
    let bound = rig.position(rig.hierarchy.index_of(knee).unwrap());
    assert!(bound.distance(Vec3::new(0.09, 0.5, 0.0)) < 1e-4, "{bound}");
}

#[test]
fn a_quadruped_s_shape_is_that_of_its_bones() {
    // The body goes on all fours: its trunk lies level, and its arms hang as far as its legs.
    let mut body = numbered().dress(SLIM);
    let level = Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
    body.graph[body.joints[1]].local.trs_mut().rotation = level;
    for (arm, sign) in [(6, 1.0), (14, -1.0)] {
        let rotation = level.conjugate() * Quat::from_rotation_z(-sign * std::f32::consts::FRAC_PI_2);
        let translation = body.graph[body.joints[arm]].local.trs().translation;
        body.graph[body.joints[arm]].local = Trs { translation, rotation, scale: Vec3::splat(1.7) }.into();
    }
    let outline = |graph: &Graph| {
        let rig = Rig::new(graph);
        Quadruped::find(&rig, &DeclaredJoints::new(), false).unwrap().outline(&rig)
    };
    assert!(outline(&body.graph).contains(&"hind left: n9, n10, n11".to_owned()), "{:?}", outline(&body.graph));
    for inherit in [false, true] {
        assert_eq!(outline(&with_helpers(&body.graph, inherit)), outline(&body.graph));
    }
}

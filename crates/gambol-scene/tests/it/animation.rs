//! Keys, skinning, the graph and matrix decomposition, against closed forms.

use std::f32::consts::{FRAC_PI_2, PI};

use gambol_scene::deform::Deformation;
use gambol_scene::{Geometry, Graph, GraphError, Influences, Interpolation, Keys, Local, Morph, Node, Skinning, Trs};
use glam::{Affine3A, Quat, Vec3};

fn scalar(keys: &Keys, time: f32) -> f32 {
    let mut value = [0.0];
    keys.sample(time, &mut value);
    value[0]
}

#[test]
fn step_and_linear_keys_hold_outside_their_span() {
    let linear = Keys::linear([1.0, 3.0], [10.0, 20.0]);
    let step = Keys { interpolation: Interpolation::Step, ..linear.clone() };
    let times = [0.0, 1.0, 1.5, 3.0, 9.0];
    assert_eq!(times.map(|time| scalar(&linear, time)), [10.0, 10.0, 12.5, 20.0, 20.0]);
    assert_eq!(times.map(|time| scalar(&step, time)), [10.0, 10.0, 10.0, 20.0, 20.0]);
}

#[test]
fn cubic_keys_reproduce_a_cubic() {
    let curve = |t: f32| t * t * t - 2.0 * t;
    let slope = |t: f32| 3.0 * t * t - 2.0;
    let times = [0.0, 0.5, 3.0];
    let values = times.map(|time| [slope(time), curve(time), slope(time)]).concat();
    let keys = Keys { interpolation: Interpolation::Cubic, ..Keys::linear(times, values) };
    for time in [0.1, 0.5, 1.3, 2.9] {
        assert!((scalar(&keys, time) - curve(time)).abs() < 1e-4, "at {time}");
    }
}

#[test]
fn rotations_turn_the_short_way_at_a_steady_rate() {
    let far_side = -Quat::from_rotation_z(2.0) * 3.0;
    let keys = Keys::linear([0.0, 1.0], [Quat::IDENTITY.to_array(), far_side.to_array()].concat());
    assert!((keys.sample_quat(0.25) * Vec3::X).abs_diff_eq(Vec3::new(0.5_f32.cos(), 0.5_f32.sin(), 0.0), 1e-5));
}

/// One vertex, weighted to each joint in turn.
fn skinned(position: Vec3, weights: &[f32], palette: &[Affine3A], skinning: Skinning) -> Vec3 {
    let joints = (0..weights.len() as u32).collect();
    let influences = Some(Influences { per_vertex: weights.len(), joints, weights: weights.to_vec() });
    let geometry = Geometry { positions: vec![position], influences, ..Geometry::default() };
    Deformation { palette, skinning, ..Deformation::rigid(Affine3A::IDENTITY) }.positions(&geometry).next().unwrap()
}

#[test]
fn all_of_eight_weights_count() {
    let palette: Vec<Affine3A> = (1..=8).map(|k| Affine3A::from_translation(Vec3::X * k as f32)).collect();
    let weights: Vec<f32> = (1..=8).map(|k| k as f32 / 36.0).collect();
    for method in [Skinning::Linear, Skinning::DualQuaternion] {
        // The sum of the first eight squares is 204.
        assert!(skinned(Vec3::Y, &weights, &palette, method).abs_diff_eq(Vec3::new(204.0 / 36.0, 1.0, 0.0), 1e-5));
    }
}

#[test]
fn a_twist_pinches_a_linear_skin_but_not_a_dual_quaternion_one() {
    let half = 0.45 * PI;
    let palette = [Affine3A::IDENTITY, Affine3A::from_rotation_x(2.0 * half)];
    let halfway = Vec3::new(0.0, half.cos(), half.sin());
    assert!(skinned(Vec3::Y, &[0.5; 2], &palette, Skinning::Linear).abs_diff_eq(halfway * half.cos(), 1e-5));
    assert!(skinned(Vec3::Y, &[0.5; 2], &palette, Skinning::DualQuaternion).abs_diff_eq(halfway, 1e-5));
}

#[test]
fn normals_follow_the_gradient_of_a_stretched_or_mirrored_sphere() {
    let point = Vec3::new(1.0, 2.0, 2.0) / 3.0;
    let geometry = Geometry { positions: vec![point], normals: vec![point], ..Geometry::default() };
    for scale in [Vec3::new(3.0, 1.0, 0.5), Vec3::new(-3.0, 1.0, 0.5)] {
        let normal = Deformation::rigid(Affine3A::from_scale(scale)).normals(&geometry).next().unwrap();
        assert!(normal.abs_diff_eq((point / scale).normalize(), 1e-6));
    }
}

#[test]
fn morphs_add_before_the_transform() {
    let morphs = [Vec3::X, Vec3::Y].map(|offset| Morph { positions: vec![offset], ..Morph::default() }).to_vec();
    let geometry = Geometry { positions: vec![Vec3::Z], morphs, ..Geometry::default() };
    let deformation = Deformation { weights: &[2.0, -0.5], ..Deformation::rigid(Affine3A::from_rotation_z(FRAC_PI_2)) };
    assert!(deformation.positions(&geometry).next().unwrap().abs_diff_eq(Vec3::new(0.5, 2.0, 1.0), 1e-6));
}

#[test]
fn decomposition_rebuilds_mirrored_and_flattened_matrices_and_spots_shear() {
    for scale in [[2.0, 3.0, 0.5], [2.0, -3.0, 0.5], [-1.0; 3], [0.0, 3.0, 0.5], [0.0, 0.0, 4.0], [0.0; 3]] {
        let rotation = Quat::from_axis_angle(Vec3::new(2.0, -1.0, 2.0) / 3.0, 2.2);
        let matrix = Affine3A::from_scale_rotation_translation(scale.into(), rotation, Vec3::ONE);
        assert!(Trs::nearest(&matrix).matrix().abs_diff_eq(matrix, 1e-5), "{scale:?}");
    }
    let sheared = Affine3A::from_scale(Vec3::new(2.0, 1.0, 1.0)) * Affine3A::from_rotation_z(0.7);
    assert_eq!(Local::from_matrix(sheared), Local::Matrix(sheared));
}

#[test]
fn the_graph_refuses_cycles_and_stale_ids_and_keeps_its_order() {
    let mut graph = Graph::default();
    let a = graph.add(None, Node::named("a"));
    let [b, c, d] = ["b", "c", "d"].map(|name| graph.add(Some(a), Node::named(name)));
    let order = |graph: &Graph| graph.iter().map(|(_, node)| node.name.as_str()).collect::<String>();
    graph.set_parent(b, Some(d)).unwrap();
    assert_eq!(graph.set_parent(a, Some(b)), Err(GraphError::Cycle));
    assert_eq!(order(&graph), "acdb");
    graph.remove(d).unwrap();
    let e = graph.add(Some(c), Node::named("e"));
    assert_eq!((order(&graph).as_str(), graph.contains(b), graph.contains(e)), ("ace", false, true));
    assert_eq!(graph.set_parent(b, None), Err(GraphError::Stale));
}

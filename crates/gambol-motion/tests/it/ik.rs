//! The IK kernels, against closed forms and forward kinematics.

use std::f64::consts::{FRAC_PI_2, PI};

use approx::assert_abs_diff_eq;
use gambol_motion::ik::{Bend, Goal, Limb, Linkage, Motion, Solver, aim};
use glam::{DAffine3, DVec3, dvec3};

use crate::panda;

fn straight_arm() -> Limb {
    Limb { root: DVec3::ZERO, middle: dvec3(3.0, 0.0, 0.0), end: dvec3(7.0, 0.0, 0.0), hint: DVec3::Z }
}

/// Links a unit long, along X.
fn chain(scale: f64, motions: &[Motion], limits: Option<[f64; 2]>) -> Linkage {
    let mut linkage = Linkage::default();
    for (k, &motion) in motions.iter().enumerate() {
        let offset = if k == 0 { DVec3::ZERO } else { DVec3::X * scale };
        linkage.add(k.checked_sub(1), DAffine3::from_translation(offset), motion, limits);
    }
    linkage
}

fn touch(link: usize, point: DVec3, position: DVec3) -> Goal {
    Goal { link, point, position: Some(position), rotation: None, weight: 1.0 }
}

#[test]
fn the_elbow_sweeps_the_circle_of_a_right_triangle() {
    for step in 0..12 {
        let swivel = f64::from(step) * PI / 6.0;
        let reach = straight_arm().reach(dvec3(0.0, 0.0, 5.0), Bend { pole: Some(DVec3::X), swivel });
        let expected = dvec3(2.4 * swivel.cos(), 2.4 * swivel.sin(), 1.8);
        assert!(reach.middle.abs_diff_eq(expected, 1e-12));
        assert!((reach.upper * DVec3::X * 3.0).abs_diff_eq(expected, 1e-12));
        assert!((expected + reach.lower * DVec3::X * 4.0).abs_diff_eq(DVec3::Z * 5.0, 1e-12));
    }
}

#[test]
fn a_limb_reports_how_far_short_it_falls() {
    for (target, residual) in
        [(DVec3::Y * 9.0, 2.0), (DVec3::Y * 0.25, 0.75), (DVec3::ZERO, 1.0), (DVec3::X * -7.0, 0.0)]
    {
        let reach = straight_arm().reach(target, Bend::default());
        assert_abs_diff_eq!(reach.residual, residual, epsilon = 1e-12);
        assert!((reach.upper * DVec3::X * 3.0 + reach.lower * DVec3::X * 4.0).abs_diff_eq(reach.end, 1e-7));
    }
}

#[test]
fn an_offset_eye_looks_through_the_target() {
    let (eye, target) = (dvec3(0.1, 0.3, 0.2), dvec3(2.0, -1.0, 0.5));
    let turn = aim(DVec3::ZERO, eye, DVec3::Z, target, PI);
    assert!((target - turn * eye).normalize().abs_diff_eq(turn * DVec3::Z, 1e-12));
    assert_abs_diff_eq!(aim(DVec3::ZERO, eye, DVec3::Z, target, 0.3).to_axis_angle().1, 0.3, epsilon = 1e-12);
}

#[test]
fn the_panda_reaches_random_poses_within_its_limits() {
    let arm = panda::linkage();
    // At zero the flange is where the maker's drawing has it.
    assert!(panda::flange(&arm, &[0.0; 7]).0.abs_diff_eq(dvec3(0.088, 0.0, 0.926), 1e-12));
    let mut solver = Solver::default();
    solver.restarts = 400;
    for goal in panda::goals(&arm).take(300) {
        let mut values = panda::middle(&arm);
        solver.solve(&arm, &[goal], &mut values);
        assert!(panda::error(&arm, &values, &goal) < 1e-5, "{goal:?}");
    }
}

#[test]
fn the_pose_is_the_same_at_any_scale() {
    let solve = |scale: f64| {
        let mut values = [0.0; 9];
        let goal = touch(2, DVec3::X * scale, dvec3(1.0, 1.5, -0.5) * scale);
        assert!(
            Solver::default().solve(&chain(scale, &[Motion::Ball; 3], None), &[goal], &mut values).distance
                < 1e-6 * scale
        );
        values
    };
    for scale in [1e-4, 1e5] {
        assert_abs_diff_eq!(&solve(scale)[..], &solve(1.0)[..], epsilon = 1e-5);
    }
}

#[test]
fn a_target_out_of_reach_is_pointed_at_without_jitter() {
    let linkage = chain(1.0, &[Motion::Ball; 4], None);
    for step in 0..100 {
        let angle = f64::from(step) * 0.025;
        let direction = dvec3(angle.cos(), angle.sin(), 0.3).normalize();
        let mut values = [0.0; 12];
        let residual = Solver::default().solve(&linkage, &[touch(3, DVec3::X, direction * 6.0)], &mut values);
        assert_abs_diff_eq!(residual.distance, 2.0, epsilon = 1e-7);
        for (k, transform) in (0..).zip(linkage.transforms(&values)) {
            assert!(transform.translation.abs_diff_eq(direction * f64::from(k), 1e-3));
        }
    }
}

#[test]
fn a_straight_chain_folds_to_a_target_on_its_own_line() {
    let linkage = chain(1.0, &[Motion::Turn(DVec3::Z); 2], None);
    let mut values = [0.0; 2];
    Solver::default().solve(&linkage, &[touch(1, DVec3::X, DVec3::X * 2_f64.sqrt())], &mut values);
    assert_abs_diff_eq!(values[1].abs(), FRAC_PI_2, epsilon = 1e-6);
}

#[test]
fn limits_may_pass_through_half_a_turn() {
    let linkage = chain(1.0, &[Motion::Turn(DVec3::Z)], Some([150_f64.to_radians(), -160_f64.to_radians()]));
    for (wanted, expected) in [(-170.0_f64, 190.0), (170.0, 170.0), (-100.0, 200.0), (90.0, 150.0)] {
        let (mut values, wanted) = ([-3.0], wanted.to_radians());
        Solver::default().solve(&linkage, &[touch(0, DVec3::X, dvec3(wanted.cos(), wanted.sin(), 0.0))], &mut values);
        assert_abs_diff_eq!(values[0].to_degrees(), expected, epsilon = 1e-4);
    }
}

#[test]
fn redundancy_is_settled_by_the_preferred_pose() {
    let linkage = chain(1.0, &[Motion::Slide(DVec3::X); 2], None);
    let mut values = [1.0, -2.0];
    Solver::default().solve(&linkage, &[touch(1, DVec3::ZERO, DVec3::X * 4.0)], &mut values);
    assert_abs_diff_eq!(&values[..], &[3.0, 0.0][..], epsilon = 1e-6);
}

#[test]
fn two_branches_of_a_tree_meet_their_goals_together() {
    let mut tree = chain(1.0, &[Motion::Ball; 2], None);
    let tips = [1.0, -1.0]
        .map(|side| tree.add(Some(1), DAffine3::from_translation(dvec3(1.0, side, 0.0)), Motion::Ball, None));
    let posed = tree.transforms(&[0.3, -0.4, 0.5, 0.2, 0.6, -0.3, 0.1, 0.9, 0.4, -0.7, 0.2, 0.3]);
    let goals = tips.map(|tip| touch(tip, DVec3::X, posed[tip].transform_point3(DVec3::X)));
    let mut values = [0.0; 12];
    Solver::default().solve(&tree, &goals, &mut values);
    for goal in goals {
        assert!(
            tree.transforms(&values)[goal.link].transform_point3(DVec3::X).abs_diff_eq(goal.position.unwrap(), 1e-6)
        );
    }
}

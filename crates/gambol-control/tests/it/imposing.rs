//! The three ways to impose motion, against each other and against closed forms.

use gambol_control::articulated::{Axis, JointModel};
use gambol_control::figure::{Drive, Figure, Method, Site, Tether};
use glam::DVec3;

use crate::builders::*;

const METHODS: [Method; 3] = [Method::Hybrid, Method::Forces, Method::Displacement];

fn ball() -> JointModel {
    JointModel::Axes(vec![Axis::Turn(DVec3::Z), Axis::Turn(DVec3::Y), Axis::Turn(DVec3::X)])
}

#[test]
fn a_pinned_rod_swings_with_the_period_of_a_rod_and_not_of_a_point() {
    for method in METHODS {
        let mut rod = chain(JointModel::Free, &[], DVec3::ZERO, DVec3::new(1.0, 0.01, 0.01), 0.0);
        rod.tethers.push(Tether { site: Site { link: 0, point: DVec3::ZERO }, string: None });
        (rod.method, rod.start[5]) = (method, 0.05 - std::f64::consts::FRAC_PI_2);
        let mut crossings = Vec::new();
        let mut before = 1.0;
        play(
            rod,
            &[],
            4.0,
            |_, _| 0.0,
            |now| {
                let x = now.kinematics().center().x;
                crossings.extend((before > 0.0 && x <= 0.0).then_some(now.time()));
                before = x;
            },
        );
        assert_near((crossings[2] - crossings[0]) / 2.0, 1.638, 0.004);
    }
}

#[test]
fn holding_an_arm_level_takes_the_torque_of_its_weight() {
    for method in METHODS {
        let hinge = JointModel::hinge(DVec3::Z);
        let mut arm = chain(hinge.clone(), &[hinge], DVec3::ZERO, DVec3::new(0.5, 0.1, 0.1), 0.0);
        (arm.method, arm.freedoms) = (method, vec![driven(Drive::Imposed, 0.0); 2]);
        let end = settle(arm, &[], 0.2);
        assert_near(end.forces()[0], G * (0.25 + 0.75), 0.02);
        assert_near(end.forces()[1], G * 0.25, 0.02);
    }
}

#[test]
fn the_methods_agree_on_the_free_joints_and_the_torque_needed() {
    let [hybrid, forces, displacement] = METHODS.map(|method| {
        let mut arm = chain(JointModel::hinge(DVec3::Y), &[ball()], DVec3::ZERO, DVec3::new(0.5, 0.2, 0.2), 0.0);
        (arm.method, arm.step, arm.freedoms[0]) = (method, 5e-4, driven(Drive::Imposed, 0.0));
        play(arm, &[], 0.5, writhe, |now| assert!(now.joint_gap() < 1e-6))
    });
    assert_near(hybrid.position()[0], writhe(0.5, 0), 1e-12);
    assert!(hybrid.position()[1].abs() > 1.0, "the free link falls");
    for dof in 0..4 {
        assert_near(forces.position()[dof], hybrid.position()[dof], 1e-8);
        assert_near(displacement.position()[dof], hybrid.position()[dof], 0.02);
    }
    assert_near(forces.forces()[0], hybrid.forces()[0], 1e-6);
}

#[test]
fn a_string_lets_a_weight_fall_until_it_is_taut() {
    for method in METHODS {
        let mut weight = Figure { method, ..chain(JointModel::Free, &[], DVec3::NEG_X * 0.05, DVec3::splat(0.1), 0.0) };
        weight.tethers.push(Tether { site: Site { link: 0, point: DVec3::X * 0.05 }, string: Some(1.0) });
        assert_near(settle(weight.clone(), &[], 0.4).kinematics().center().y, -0.5 * G * 0.16, 0.01);
        assert_near(settle(weight, &[], 1.0).kinematics().center().y, -1.0, 1e-3);
    }
}

#[test]
fn an_imposed_free_root_turns_smoothly_through_a_half_turn() {
    let mut body = chain(JointModel::Free, &[], DVec3::NEG_X * 0.5, DVec3::ONE, 0.0);
    body.freedoms = vec![driven(Drive::Imposed, 0.0); 6];
    let goal = |time: f64| {
        [0.0, 0.0, 0.0, (2.0 * time + std::f64::consts::PI) % std::f64::consts::TAU - std::f64::consts::PI, 0.0, 0.0]
    };
    let mut simulation = gambol_control::simulation::Simulation::new(body.into(), &goal(0.0), 0);
    for tick in 1..200 {
        simulation.tick(1.0 / 60.0, &goal(f64::from(tick) / 60.0), &[]).unwrap();
        assert_near(simulation.kinematics().velocities[0].angular.x, 2.0, 1e-6);
    }
}

//! Friction, resting, limits and the strength of motors.

use gambol_control::articulated::JointModel;
use gambol_control::figure::{Drive, Figure, Method};
use gambol_physics::Placement;
use gambol_physics::penalty::Law;
use gambol_physics::solid::{Shape, Solid};
use glam::DVec3;

use crate::builders::*;

fn block(friction: f64) -> Figure {
    chain(JointModel::Free, &[], DVec3::Y * 0.05, DVec3::new(0.4, 0.1, 0.3), friction)
}

#[test]
fn a_block_slides_down_a_slope_at_the_coulomb_rate_or_holds() {
    let penalty = Law::damped(5e3, 0.25, 0.5, 0.0);
    for (method, penalty) in [(Method::Hybrid, None), (Method::Displacement, None), (Method::Hybrid, Some(penalty))] {
        // Downhill is askew to the block, so that a pyramid in place of the cone would show.
        let gravity = (DVec3::new(0.6, 0.0, 0.8) * 0.5 - DVec3::Y * 0.75_f64.sqrt()) * G;
        let speed = |friction| {
            let end = settle(Figure { gravity, method, penalty, ..block(friction) }, &[floor()], 1.0);
            end.kinematics().momentum().linear.length()
        };
        assert_near(speed(0.3), G * (0.5 - 0.3 * 0.75_f64.sqrt()), 0.02);
        assert_near(speed(0.7), 0.0, 1e-3);
    }
}

#[test]
fn a_dropped_chain_comes_to_rest_on_its_weight_and_never_gains_energy() {
    let joints = [JointModel::hinge(DVec3::Z), JointModel::hinge(DVec3::Y), JointModel::hinge(DVec3::Z)];
    let mut figure = chain(JointModel::Free, &joints, DVec3::Y, DVec3::new(0.3, 0.1, 0.1), 0.8);
    figure.start[3..].copy_from_slice(&[0.2, 0.1, 0.4, 0.5, -0.6, -0.9]);
    let first = figure.at_start().potential_energy(Figure::GRAVITY);
    let mut load = 0.0;
    let end = play(
        figure,
        &[floor()],
        4.0,
        |_, _| 0.0,
        |now| {
            assert!(now.kinematics().kinetic_energy() + now.kinematics().potential_energy(Figure::GRAVITY) <= first);
            load = now.senses().loads.iter().sum();
        },
    );
    assert!(end.kinematics().kinetic_energy() < 1e-6);
    assert_near(end.kinematics().center().y, 0.05, 1e-3);
    assert_near(load, 4.0 * G, 0.1);
}

#[test]
fn a_plank_rests_on_a_block_that_touches_none_of_its_corners() {
    let pillar = Solid::fixed(Shape::Sphere { radius: 0.1 }, Placement::at(DVec3::new(0.2, -0.1, 0.0)));
    let ridge = Solid::fixed(Shape::Cuboid { half: DVec3::splat(0.05) }, Placement::at(DVec3::new(0.2, -0.05, 0.0)));
    for solid in [pillar, ridge] {
        assert_near(settle(block(0.8), &[solid], 0.5).kinematics().center().y, 0.05, 2e-3);
    }
}

#[test]
fn a_block_hands_half_its_momentum_to_a_ball_of_its_own_mass() {
    let ball = Solid::fixed(Shape::Sphere { radius: 0.1 }, Placement::at(DVec3::new(0.501, 0.05, 0.0)));
    let mut figure = Figure { gravity: DVec3::ZERO, ..block(0.0) };
    figure.start_velocity[0] = 2.0;
    let mut simulation = gambol_control::simulation::Simulation::new(figure.into(), &[0.0; 6], 0);
    simulation.tick(1.0 / 60.0, &[0.0; 6], &[Solid { inverse_mass: 1.0, ..ball }]).unwrap();
    assert_near(simulation.kinematics().momentum().linear.x, 1.0, 1e-3);
    assert_near(simulation.reactions().iter().map(|reaction| reaction.impulse.x).sum(), 1.0, 1e-3);
}

#[test]
fn a_limit_stops_a_falling_arm() {
    for method in [Method::Hybrid, Method::Displacement] {
        let mut arm = chain(JointModel::hinge(DVec3::Z), &[], DVec3::ZERO, DVec3::new(1.0, 0.05, 0.05), 0.0);
        (arm.freedoms[0].limits, arm.method) = (Some((-0.5, 0.5)), method);
        let end = play(arm, &[], 1.0, |_, _| 0.0, |now| assert!(now.position()[0] > -0.501));
        assert_near(end.position()[0], -0.5, 1e-3);
    }
}

#[test]
fn a_weak_motor_holds_an_arm_only_as_high_as_its_strength_allows() {
    let mut arm = chain(JointModel::hinge(DVec3::Z), &[], DVec3::ZERO, DVec3::new(1.0, 0.05, 0.05), 0.0);
    arm.freedoms[0] = driven(Drive::Motor, 0.25 * G);
    arm.freedoms[0].drag = 1.0;
    let end = play(arm, &[], 10.0, |_, _| 0.0, |now| assert!(now.forces()[0].abs() <= 0.25 * G));
    assert_near(end.position()[0], -60_f64.to_radians(), 1e-3);
}

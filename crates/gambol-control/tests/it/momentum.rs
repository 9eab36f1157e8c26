//! A figure that moves by its muscles gets no other help: its momentum follows from outside forces alone.

use gambol_control::articulated::JointModel;
use gambol_control::figure::{Drive, Figure, Fluid, Method};
use glam::DVec3;

use crate::builders::*;

fn writher(drive: Drive, height: f64, friction: f64) -> Figure {
    let joints = [DVec3::Z, DVec3::Y, DVec3::Z].map(JointModel::hinge);
    let mut figure = chain(JointModel::Free, &joints, DVec3::Y * height, DVec3::new(0.3, 0.1, 0.15), friction);
    figure.freedoms[6..].fill(driven(drive, 8.0));
    figure
}

fn travel(figure: Figure, on_floor: bool) -> DVec3 {
    let start = figure.at_start().center();
    let solids: Vec<_> = on_floor.then(floor).into_iter().collect();
    play(figure, &solids, 4.0, writhe, |_| {}).kinematics().center() - start
}

#[test]
fn in_a_vacuum_the_centre_of_mass_stays_still() {
    for (method, drive) in
        [(Method::Hybrid, Drive::Motor), (Method::Hybrid, Drive::Imposed), (Method::Forces, Drive::Imposed)]
    {
        let figure = Figure { gravity: DVec3::ZERO, method, ..writher(drive, 0.0, 0.0) };
        assert!(travel(figure, false).length() < 1e-9);
    }
}

#[test]
fn a_free_chain_of_displaced_parts_keeps_its_momentum() {
    let mut figure = Figure { gravity: DVec3::ZERO, method: Method::Displacement, ..writher(Drive::Passive, 0.0, 0.0) };
    figure.start_velocity = vec![0.3, 0.0, 0.1, 0.5, 1.0, -1.0, 2.0, -1.0, 1.5];
    let before = figure.at_start().momentum();
    let after = play(figure, &[], 2.0, |_, _| 0.0, |now| assert!(now.joint_gap() < 1e-6)).kinematics().momentum();
    assert!((after.linear - before.linear).length() < 0.01 * before.linear.length());
    assert!((after.angular - before.angular).length() < 0.02 * before.angular.length());
}

#[test]
fn nothing_travels_on_frictionless_ground_or_through_even_drag() {
    assert!(travel(writher(Drive::Motor, 0.05, 0.8), true).with_y(0.0).length() > 0.02);
    assert!(travel(writher(Drive::Motor, 0.05, 0.0), true).with_y(0.0).length() < 1e-9);
    let syrup = Fluid { density: 0.0, level: f64::INFINITY, flow: DVec3::ZERO, viscosity: 3.0 };
    let figure = Figure { gravity: DVec3::ZERO, fluid: Some(syrup), ..writher(Drive::Motor, 0.0, 0.0) };
    assert!(travel(figure, false).length() < 1e-9);
}

#[test]
fn gravity_and_contacts_account_for_all_momentum() {
    let figure = writher(Drive::Motor, 0.3, 0.8);
    let step = figure.step;
    let mut center = figure.at_start().center();
    let (mut linear, mut angular) = (DVec3::ZERO, DVec3::ZERO);
    play(figure, &[floor()], 4.0, writhe, |now| {
        linear += Figure::GRAVITY * 4.0 * step;
        for reaction in now.reactions() {
            assert!(reaction.impulse.y <= 0.0 && reaction.point.y < 0.02, "the floor only pushes, and only nearby");
            assert!(reaction.impulse.with_y(0.0).length() <= -0.8 * reaction.impulse.y + 1e-12);
            linear -= reaction.impulse;
            angular -= (reaction.point - center).cross(reaction.impulse);
        }
        let found = now.kinematics().momentum();
        let moved = now.kinematics().center() - center;
        assert!(found.linear.distance(linear) < 1e-9 && found.angular.distance(angular) < 1e-9);
        assert!(moved.distance(linear / 4.0 * step) < 1e-12);
        center += moved;
    });
}

/// If the step hid a force, the correction that keeps the account would be of first order.
#[test]
fn the_drift_that_is_removed_is_of_second_order_in_the_step() {
    let drift = |step: f64| {
        let mut largest = 0.0;
        let figure = Figure { step, ..writher(Drive::Motor, 0.0, 0.0) };
        play(figure, &[], 2.0, writhe, |now| largest = now.drift().max(largest));
        largest
    };
    assert_near(drift(2e-3) / drift(1e-3), 4.0, 0.3);
}

#[test]
fn a_sinking_plate_reaches_the_speed_at_which_drag_and_buoyancy_carry_it() {
    let mut plate = chain(JointModel::Free, &[], DVec3::ZERO, DVec3::new(0.2, 0.01, 0.2), 0.0);
    plate.fluid = Some(Fluid { density: 1000.0, level: 10.0, flow: DVec3::ZERO, viscosity: 0.0 });
    let speed = -settle(plate, &[], 3.0).kinematics().momentum().linear.y;
    assert_near(speed, ((1.0 - 0.4) * G / (0.5 * 1000.0 * 0.04)).sqrt(), 1e-6);
}

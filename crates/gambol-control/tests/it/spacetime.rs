//! Spacetime constraints against a closed form, and against the laws that a jump must obey.

use gambol_control::articulated::{Axis, JointModel, Kinematics, Mechanism};
use gambol_control::figure::{Drive, Figure, Friction, Part};
use gambol_control::spacetime::{Condition, Request, Requirement, Stance, solve};
use gambol_physics::Placement;
use gambol_physics::solid::Shape;
use glam::DVec3;

use crate::builders::*;

/// From the figure's start to the same pose `distance` along X, at rest at both ends.
fn journey(figure: &Figure, distance: f64, seconds: f64, steps: usize) -> Request {
    let pose = |frame, shift| {
        let values = figure.start.iter().enumerate().map(move |(dof, q)| (dof, q + if dof == 0 { shift } else { 0.0 }));
        values.map(|(dof, q)| Requirement::Coordinate(dof, q)).chain([Requirement::Rest]).map(move |it| (frame, it))
    };
    Request {
        seconds,
        steps,
        requirements: pose(0, 0.0).chain(pose(steps, distance)).collect(),
        stances: Vec::new(),
        impact: 0.0,
    }
}

fn particle(strength: f64) -> Figure {
    let slides = JointModel::Axes(DVec3::AXES.map(Axis::Slide).to_vec());
    let figure = chain(slides, &[], DVec3::ZERO, DVec3::splat(0.1), 0.0);
    Figure { freedoms: vec![driven(Drive::Motor, strength); 3], ..figure }
}

#[test]
fn a_particle_takes_the_cubic_path_of_least_effort() {
    let figure = particle(f64::INFINITY);
    let solution = solve(&figure, &journey(&figure, 1.0, 1.0, 100), &[]);
    assert!(solution.is_feasible() && solution.converged);
    assert_near(solution.effort, 108.236, 0.108);
    for t in [0.1, 0.255, 0.5, 0.9] {
        let mut q = [0.0; 3];
        solution.sample(t, &mut q);
        assert_near(q[0], 3.0 * t * t - 2.0 * t * t * t, 2e-4);
    }
}

#[test]
fn a_particle_too_weak_to_hover_is_infeasible() {
    let figure = particle(8.0);
    let solution = solve(&figure, &journey(&figure, 1.0, 1.0, 30), &[]);
    assert!(!solution.is_feasible());
    assert!(matches!(solution.worst, Some((Condition::Strength(1) | Condition::Requirement(_), _))));
}

fn lamp(root: JointModel) -> Figure {
    let rod = DVec3::new(0.03, 0.3, 0.03);
    let hinge = JointModel::hinge(DVec3::Z);
    let links = vec![
        bar(None, root, DVec3::Y * 0.02, DVec3::ZERO, DVec3::new(0.3, 0.04, 0.3), 0.8),
        bar(Some(0), hinge.clone(), DVec3::Y * 0.02, DVec3::Y * 0.15, rod, 0.3),
        bar(Some(1), hinge.clone(), DVec3::Y * 0.3, DVec3::Y * 0.15, rod, 0.3),
        bar(Some(2), hinge, DVec3::Y * 0.3, DVec3::X * 0.05, DVec3::splat(0.15), 0.7),
    ];
    let mut figure = Figure::new(Mechanism::new(links));
    let base = Shape::Cuboid { half: DVec3::new(0.15, 0.02, 0.15) };
    figure.parts.push(Part::new(0, base, Placement::IDENTITY, 1.0, Friction::even(0.9)));
    let first = figure.freedoms.len() - 3;
    figure.freedoms[first..].fill(driven(Drive::Motor, f64::INFINITY));
    figure.start[first..].copy_from_slice(&[0.5, -1.1, 0.3]);
    figure.merge_hidden_corners();
    figure
}

#[test]
fn a_lamp_jumps_ballistically_from_a_floor_that_never_pulls() {
    for root in [JointModel::planar(), JointModel::Free] {
        let figure = lamp(root);
        let step = 0.025;
        let stances = vec![Stance { link: 0, frames: 0..=24 }, Stance { link: 0, frames: 38..=60 }];
        let solution = solve(&figure, &Request { stances, ..journey(&figure, 0.5, 1.5, 60) }, &[floor()]);
        println!("{} iterations, effort {}, residual {:e}", solution.iterations, solution.effort, solution.residual);
        assert!(solution.residual < 1e-6 && solution.converged);
        assert!(solution.support.iter().all(|force| force.y > -1e-6 && force.x.abs() <= 0.9 * force.y + 1e-5));
        let at = |frame: usize| {
            let (mut at, mut v) = (Kinematics::new(&figure.mechanism), figure.start.clone());
            figure.mechanism.velocity_between(
                &solution.poses[frame - 1],
                &solution.poses[frame + 1],
                2.0 * step,
                &mut v,
            );
            at.place(&figure.mechanism, &solution.poses[frame]);
            at.set_velocity(&figure.mechanism, &v);
            at
        };
        for frame in 25..38 {
            let acceleration =
                (at(frame + 1).center() - 2.0 * at(frame).center() + at(frame - 1).center()) / step / step;
            assert!(acceleration.distance(Figure::GRAVITY) < 1e-6);
            assert_near(at(frame).momentum().angular.z, at(31).momentum().angular.z, 0.01);
        }
        let lowest = (1..24).map(|frame| at(frame).center().y).fold(f64::INFINITY, f64::min);
        assert!(lowest < figure.at_start().center().y - 0.02, "it crouches first");
    }
}

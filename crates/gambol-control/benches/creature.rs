//! A seven-link creature crawling over the ground, at several step rates. `bench/control.py` builds the same in MuJoCo.

use std::sync::Arc;
use std::time::Instant;

use gambol_control::articulated::{JointModel, Link, Mechanism};
use gambol_control::figure::{DofSettings, Drive, Figure, Friction, Part};
use gambol_control::simulation::Simulation;
use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Solid};
use glam::{DMat3, DQuat, DVec3};

const SECONDS: usize = 10;

/// A caterpillar: a free head and six hinged segments, each on a capsule that lies across it.
fn creature(step: f64) -> Figure {
    let middle = DVec3::X * 0.1;
    let inertia = DMat3::from_diagonal(DVec3::new(0.008, 0.011, 0.004));
    let links = (0..7_usize).map(|k| {
        let (at, joint) =
            if k == 0 { (DVec3::Y * 0.05, JointModel::Free) } else { (2.0 * middle, JointModel::hinge(DVec3::Z)) };
        let parent = k.checked_sub(1);
        let rest = Placement::at(at);
        Link { name: String::new(), parent, rest, joint, mass: 1.0, center: middle, inertia }
    });
    let across = Placement { position: middle, rotation: DQuat::from_rotation_x(std::f64::consts::FRAC_PI_2) };
    let shape = Shape::Capsule { radius: 0.05, half_height: 0.12 };
    let parts = (0..7).map(|link| Part::new(link, shape.clone(), across, 0.0, Friction::even(1.0))).collect();
    let mut figure = Figure { parts, step, ..Figure::new(Mechanism::new(links.collect())) };
    let drives = vec![(0.0, Drive::Motor)];
    let limits = Some((-1.2, 1.2));
    figure.freedoms[6..].fill(DofSettings {
        stiffness: 60.0,
        damping: 2.0,
        strength: 15.0,
        limits,
        drives,
        ..DofSettings::default()
    });
    figure
}

fn goal(time: f64) -> Vec<f64> {
    let swing = |joint: usize| 0.6 * time.min(1.0) * libm::sin(5.0 * time + 1.8 * joint as f64);
    [0.0; 6].into_iter().chain((0..6).map(swing)).collect()
}

fn main() {
    let floor = [Solid::fixed(Shape::HalfSpace, Placement::IDENTITY)];
    let results = [30, 60, 120, 240, 480, 1920].map(|rate: usize| {
        let step = 1.0 / rate as f64;
        let figure = Arc::new(creature(step));
        let mut travel = f64::NAN;
        let mut best = f64::INFINITY;
        let goals: Vec<Vec<f64>> = (0..=SECONDS * rate).map(|tick| goal(tick as f64 * step)).collect();
        for _ in 0..9 {
            let start = Instant::now();
            let mut simulation = Simulation::new(figure.clone(), &goals[0], 0);
            let stable = goals[1..].iter().all(|goal| simulation.tick(step, goal, &floor).is_ok());
            best = best.min(start.elapsed().as_secs_f64());
            travel = if stable { simulation.kinematics().frames[0].position.x } else { f64::NAN };
        }
        serde_json::json!({"rate": rate, "speed": SECONDS as f64 / best, "travel": travel})
    });
    println!("{}", serde_json::json!(results));
}

//! Small figures, and ways to play them.

use std::sync::Arc;

use gambol_control::articulated::{JointModel, Link, Mechanism};
use gambol_control::figure::{DofSettings, Drive, Figure, Friction, Part};
use gambol_control::simulation::Simulation;
use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Solid};
use glam::{DMat3, DVec3};

pub const G: f64 = 9.81;

/// A uniform box, with its joint at `offset` in its parent and its middle at `center`.
pub fn bar(parent: Option<usize>, joint: JointModel, offset: DVec3, center: DVec3, size: DVec3, mass: f64) -> Link {
    let inertia = DMat3::from_diagonal((DVec3::splat(size.length_squared()) - size * size) * mass / 12.0);
    Link { name: String::new(), parent, rest: Placement::at(offset), joint, mass, center, inertia }
}

/// Boxes of 1 kg end to end along X, each `size` big.
pub fn chain(root: JointModel, joints: &[JointModel], at: DVec3, size: DVec3, friction: f64) -> Figure {
    let middle = DVec3::X * size.x / 2.0;
    let others =
        joints.iter().enumerate().map(|(k, joint)| bar(Some(k), joint.clone(), 2.0 * middle, middle, size, 1.0));
    let links = [bar(None, root, at, middle, size, 1.0)].into_iter().chain(others);
    let mut figure = Figure::new(Mechanism::new(links.collect()));
    let shape = Shape::Cuboid { half: size / 2.0 };
    let part =
        |link| Part::new(link, shape.clone(), Placement::at(middle), size.element_product(), Friction::even(friction));
    figure.parts = (0..=joints.len()).map(part).collect();
    figure
}

pub fn driven(drive: Drive, strength: f64) -> DofSettings {
    DofSettings { stiffness: 40.0, damping: 1.0, strength, drives: vec![(0.0, drive)], ..DofSettings::default() }
}

pub fn floor() -> Solid {
    Solid::fixed(Shape::HalfSpace, Placement::IDENTITY)
}

/// Plays a figure one step a tick, with `goal(time, entry)`, and shows each result to `watch`.
pub fn play(
    figure: Figure,
    solids: &[Solid],
    seconds: f64,
    goal: impl Fn(f64, usize) -> f64,
    mut watch: impl FnMut(&Simulation),
) -> Simulation {
    let step = figure.step;
    let entries = figure.freedoms.len() + 3 * figure.tethers.len();
    let goal = |time: f64| (0..entries).map(|entry| goal(time, entry)).collect::<Vec<_>>();
    let mut simulation = Simulation::new(Arc::new(figure), &goal(0.0), 0);
    for tick in 1..=(seconds / step).round() as usize {
        simulation.tick(step, &goal(tick as f64 * step), solids).unwrap();
        watch(&simulation);
    }
    simulation
}

pub fn settle(figure: Figure, solids: &[Solid], seconds: f64) -> Simulation {
    play(figure, solids, seconds, |_, _| 0.0, |_| {})
}

/// A wave that starts from rest, differently for each entry.
pub fn writhe(time: f64, entry: usize) -> f64 {
    0.4 * (1.0 - (time * (3.0 + 0.7 * entry as f64)).cos())
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

use approx::{assert_abs_diff_eq, assert_relative_eq};
use gambol_physics::collision::BroadPhase;
use gambol_physics::penalty::{Anchor, Law};
use gambol_physics::soft::{Bodies, ContactMaterial, Jelly, Masses, Remedy};
use gambol_physics::solid::{Solid, Surface};
use gambol_physics::{Mesh, Scenery};
use glam::{DVec3, dvec3};

use crate::samples::{GRAVITY, Random, TICK, block, floor, sphere};

/// A kilogram that starts on a floor, after a second: its position and velocity.
fn on_the_floor(law: Law, mut velocity: DVec3, gravity: DVec3) -> (DVec3, DVec3) {
    let mut position = DVec3::Y * gravity.y / law.stiffness;
    let mut anchor = Anchor::default();
    let step = 2e-6;
    for _ in 0..500_000 {
        velocity += (gravity + law.force(-position.y, DVec3::Y, velocity, &mut anchor, step)) * step;
        position += velocity * step;
    }
    (position, velocity)
}

fn run(bodies: &Bodies, masses: &mut Masses, gravity: DVec3, solids: &[Solid], ticks: usize) {
    (0..ticks).for_each(|_| masses.step(bodies, gravity, &mut Scenery::new(solids.to_vec(), TICK)).unwrap());
}

fn grain(remedy: Remedy, height: f64, stiffness: f64) -> Bodies {
    let mut bodies = Bodies::default();
    bodies.remedy = remedy;
    bodies.add_grain(
        DVec3::Y * height,
        0.1,
        1.0,
        ContactMaterial { stiffness: Some(stiffness), restitution: 0.744, ..ContactMaterial::default() },
    );
    bodies
}

/// The share of its speed that a weightless grain rebounds with, from a spring too stiff for the step.
fn rebound(remedy: Remedy) -> f64 {
    let bodies = grain(remedy, 0.2013, 2e6);
    let mut masses = bodies.start();
    masses.velocities[0] = DVec3::NEG_Y * 3.0;
    run(&bodies, &mut masses, DVec3::ZERO, &[floor()], 6);
    masses.velocities[0].y / 3.0
}

#[test]
fn a_body_rests_at_the_depth_that_carries_it() {
    let (position, _) = on_the_floor(Law::damped(1e4, 1.0, 0.5, 0.0), DVec3::NEG_Y, GRAVITY);
    assert_relative_eq!(position.y, -9.81e-4, max_relative = 1e-6);
}

#[test]
fn the_damper_never_pulls() {
    let (_, velocity) = on_the_floor(Law::damped(1e4, 1.0, 0.1, 0.0), DVec3::NEG_Y, DVec3::ZERO);
    assert_abs_diff_eq!(velocity.y, 0.744, epsilon = 1e-3);
}

#[test]
fn dry_friction_slides_at_the_coulomb_rate_or_holds() {
    let slope = dvec3(0.5, -(0.75_f64.sqrt()), 0.0) * 9.81;
    assert_relative_eq!(
        on_the_floor(Law::damped(1e5, 1.0, 0.5, 0.3), DVec3::ZERO, slope).1.x,
        2.356,
        max_relative = 5e-3
    );
    let (position, velocity) = on_the_floor(Law::damped(1e5, 1.0, 0.5, 0.7), DVec3::ZERO, slope);
    assert!(position.x < 1e-4 && velocity.length() < 1e-9);
}

#[test]
fn viscous_friction_slows_exponentially() {
    let law = Law { viscosity: 2.0, ..Law::damped(1e5, 1.0, 0.5, 0.0) };
    assert_relative_eq!(on_the_floor(law, DVec3::X, GRAVITY).1.x, (-2.0_f64).exp(), max_relative = 1e-4);
}

#[test]
fn a_stiff_contact_gains_energy_unless_rewound_capped_or_adapted() {
    assert!(rebound(Remedy::None) > 2.0);
    for remedy in [Remedy::Rewind, Remedy::Cap, Remedy::Adapt] {
        assert!((rebound(remedy) - 0.744).abs() < 0.03, "{remedy:?} gives {}", rebound(remedy));
    }
}

#[test]
fn a_soft_contact_sinks_unless_projected_which_adds_no_energy() {
    let drop = |remedy| {
        let bodies = grain(remedy, 1.0, 500.0);
        let mut masses = bodies.start();
        let state = |_| {
            run(&bodies, &mut masses, GRAVITY, &[floor()], 1);
            (masses.positions[0].y, 9.81 * masses.positions[0].y + 0.5 * masses.velocities[0].length_squared())
        };
        (0..120)
            .map(state)
            .fold((1.0_f64, 0.0_f64), |(low, high), (height, energy)| (low.min(height), high.max(energy)))
    };
    let (lowest, energy) = drop(Remedy::Project);
    assert!(drop(Remedy::None).0 < 0.0 && lowest > 0.098 && energy <= 9.81);
}

#[test]
fn every_remedy_lets_a_grain_come_to_rest() {
    for remedy in [Remedy::Rewind, Remedy::Project, Remedy::Cap, Remedy::Adapt] {
        let bodies = grain(remedy, 0.3, 2e4);
        let mut masses = bodies.start();
        run(&bodies, &mut masses, GRAVITY, &[floor()], 240);
        assert!(
            masses.velocities[0].length() < 1e-3 && (masses.positions[0].y - 0.1).abs() < 2e-3,
            "{remedy:?}: {masses:?}"
        );
    }
}

#[test]
fn a_fast_grain_does_not_pass_a_thin_wall() {
    let bodies = grain(Remedy::Rewind, 3.0, 1e5);
    let mut masses = bodies.start();
    masses.velocities[0] = DVec3::NEG_Y * 500.0;
    run(&bodies, &mut masses, DVec3::ZERO, &[block(DVec3::ZERO, dvec3(1.0, 5e-4, 1.0))], 3);
    assert!(masses.positions[0].y > 0.0);
}

#[test]
fn colliding_grains_keep_their_momentum_whichever_the_broad_phase() {
    let outcomes = [BroadPhase::Grid, BroadPhase::Tree, BroadPhase::Queue].map(|method| {
        let mut bodies = Bodies::default();
        let mut random = Random(4);
        bodies.broad_phase = method;
        for k in 0..64 {
            bodies.add_grain(
                dvec3(f64::from(k % 4), f64::from(k / 4 % 4), f64::from(k / 16)) * 0.3,
                0.1,
                1.0,
                ContactMaterial::default(),
            );
        }
        let mut masses = bodies.start();
        masses.velocities.fill_with(|| random.vector() * 2.0);
        let before = masses.velocities.clone();
        run(&bodies, &mut masses, DVec3::ZERO, &[], 30);
        assert!(
            masses.velocities != before && masses.velocities.iter().sum::<DVec3>().distance(before.iter().sum()) < 1e-9
        );
        masses.positions
    });
    assert!(outcomes[0] == outcomes[1] && outcomes[1] == outcomes[2]);
}

#[test]
fn dropped_jelly_squashes_keeps_its_volume_and_carries_another() {
    let jelly = Jelly { mass: 50.0, softness: 0.05, damping: 0.1, resolution: 5, material: ContactMaterial::default() };
    let mut bodies = Bodies::default();
    let mut sides = Mesh::default();
    let cuboid = Mesh::cuboid(dvec3(0.6, 0.2, 0.6));
    for [a, b, c] in (0..6).map(|side| cuboid.corners(2 * side)) {
        sides.append(&Mesh::sheet(7, 7, |u, v| a + (c - b) * u + (b - a) * v + DVec3::Y * 0.2));
    }
    let (slab, _) = Mesh::welded(&sides.points, sides.triangles);
    let middle = slab.points.iter().position(|point| point.distance(DVec3::Y * 0.4) < 1e-9).unwrap();
    let dent = bodies.add_jelly(&Surface::new(slab), &Jelly { mass: 300.0, ..jelly }).1[middle];
    let mut ball = sphere(DVec3::Y * 1.3, 0.25, 16);
    let (_, embedded) = bodies.add_jelly(&Surface::new(ball.clone()), &jelly);
    let mut masses = bodies.start();
    let volume = ball.volume();
    let mut flattest = 1.0_f64;
    for _ in 0..70 {
        run(&bodies, &mut masses, GRAVITY, &[floor()], 1);
        ball.points = embedded.iter().map(|point| point.position(&masses.positions)).collect();
        assert_relative_eq!(ball.volume(), volume, max_relative = 0.05);
        let lowest = ball.bounds().min().y;
        assert!(lowest > 0.15 && lowest > dent.position(&masses.positions).y - 0.02, "{lowest}");
        flattest = flattest.min(ball.bounds().size().y);
    }
    assert!(flattest < 0.44, "{flattest}");
}

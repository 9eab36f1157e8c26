use std::f32::consts::PI;
use std::sync::Arc;

use approx::assert_relative_eq;

use super::*;
use crate::Span;

const TICK: f32 = 1.0 / 60.0;
const GRAVITY: Vec3 = Vec3::new(0.0, -9.81, 0.0);

fn stream(rate: f64) -> Emission {
    Emission { rate, ..Emission::default() }
}

/// The state some steps after one burst.
fn after_burst(emitter: &Emitter, count: u32, obstacles: &[Obstacle], steps: usize) -> Particles {
    let mut particles = Particles::new(emitter);
    for step in 0..steps {
        let bursts = if step == 0 { vec![(0.0, count)] } else { Vec::new() };
        particles.step(emitter, &Emission { bursts, obstacles: obstacles.to_vec(), ..stream(0.0) }, TICK).unwrap();
    }
    particles
}

#[test]
fn the_population_is_the_rate_times_the_mean_life_at_any_step() {
    let emitter = Emitter { life: Span::new(0.5, 1.5), ..Emitter::default() };
    for hertz in [30, 240] {
        let mut particles = Particles::new(&emitter);
        (0..2 * hertz).for_each(|_| particles.step(&emitter, &stream(5000.0), 1.0 / hertz as f32).unwrap());
        for earlier in [0.0, 0.7 / hertz as f32] {
            assert_relative_eq!(particles.alive(&emitter, earlier).count() as f32, 5000.0, max_relative = 0.02);
        }
    }
}

#[test]
fn moving_the_emitter_leaves_old_particles_alone() {
    let emitter = Emitter { spread: 1.0, gravity: GRAVITY, ..Emitter::default() };
    let mut still = after_burst(&emitter, 100, &[], 10);
    let mut moved = still.clone();
    still.step(&emitter, &stream(0.0), TICK).unwrap();
    moved.step(&emitter, &Emission { to: Trs::from_translation(Vec3::X * 50.0), ..stream(600.0) }, TICK).unwrap();
    assert!(still.alive(&emitter, 0.0).eq(moved.alive(&emitter, 0.0).take(100)));
}

#[test]
fn a_fast_emitter_leaves_an_even_trail() {
    let emitter = Emitter { speed: Span::exactly(0.0), ..Emitter::default() };
    let mut particles = Particles::new(&emitter);
    let at = |step: u32| Trs::from_translation(Vec3::X * 100.0 * TICK * step as f32);
    for step in 0..20 {
        particles.step(&emitter, &Emission { from: at(step), to: at(step + 1), ..stream(250.0) }, TICK).unwrap();
    }
    assert_eq!(particles.alive(&emitter, 0.0).count(), 83);
    for particle in particles.alive(&emitter, 0.0) {
        assert_relative_eq!(particle.position.x, 0.4 * (particle.id + 1) as f32, epsilon = 1e-3);
    }
}

#[test]
fn flight_under_gravity_drag_and_wind_matches_the_closed_form() {
    let drag = 1.5;
    let wind = Vec3::X * 3.0;
    let emitter = Emitter {
        speed: Span::exactly(8.0),
        life: Span::exactly(9.0),
        gravity: GRAVITY,
        drag,
        wind,
        ..Emitter::default()
    };
    let found = after_burst(&emitter, 1, &[], 120).alive(&emitter, 0.0).next().unwrap();
    let terminal = wind + GRAVITY / drag;
    let expected = terminal * 2.0 + (Vec3::Y * 8.0 - terminal) * (1.0 - (-drag * 2.0_f32).exp()) / drag;
    assert!(found.position.distance(expected) < 1e-3, "{} is not {expected}", found.position);
}

#[test]
fn a_bounce_keeps_the_restitution_squared_of_the_height() {
    let dropped = Emitter {
        speed: Span::exactly(0.0),
        life: Span::exactly(9.0),
        gravity: GRAVITY,
        restitution: 0.5,
        ..Emitter::default()
    };
    let ball = Obstacle::sphere(Vec3::Y * -7.0, 2.0);
    for (emitter, obstacles) in [(Emitter { floor: Some(-5.0), ..dropped.clone() }, vec![]), (dropped, vec![ball])] {
        let height =
            |steps| after_burst(&emitter, 1, &obstacles, steps).alive(&emitter, 0.0).next().unwrap().position.y;
        assert_relative_eq!((80..100).map(height).fold(f32::MIN, f32::max) + 5.0, 1.25, max_relative = 0.06);
        assert_relative_eq!(height(400), -5.0, epsilon = 1e-4);
    }
}

#[test]
fn children_are_born_where_and_when_their_parent_dies() {
    let spark = Emitter { spread: PI, speed: Span::exactly(2.0), life: Span::exactly(5.0), ..Emitter::default() };
    let children = vec![(Trigger::Death(50), spark.clone()), (Trigger::Trail(200.0), spark.clone())];
    let rocket = Emitter { speed: Span::exactly(10.0), life: Span::exactly(0.505), children, ..Emitter::default() };
    let particles = after_burst(&rocket, 1, &[], 60);
    assert_eq!(particles.alive(&rocket, 0.0).count(), 0);
    let burst: Vec<Particle> = particles.children()[0].alive(&spark, 0.0).collect();
    assert_eq!(burst.len(), 50);
    burst.iter().for_each(|spark| assert_relative_eq!(spark.position.distance(Vec3::Y * 5.05), 0.99, epsilon = 1e-3));
    assert_eq!(particles.children()[1].alive(&spark, 0.0).count(), 101);
}

#[test]
fn a_surface_gives_birth_evenly_by_area() {
    let triangles = vec![[Vec3::ZERO, Vec3::Z, Vec3::X], [Vec3::ZERO, Vec3::NEG_X * 3.0, Vec3::NEG_Y]];
    let emitter = Emitter { region: Region::Surface(Arc::new(Surface::new(triangles).unwrap())), ..Emitter::default() };
    let particles = after_burst(&emitter, 20_000, &[], 1);
    let rising = particles.alive(&emitter, 0.0).filter(|particle| particle.velocity.y > 0.99).count();
    assert_relative_eq!(rising as f32, 5000.0, max_relative = 0.04);
}

#[test]
fn threads_and_simd_levels_change_nothing() {
    let emitter = Emitter {
        spread: PI,
        speed: Span::new(1.0, 6.0),
        life: Span::new(0.01, 0.4),
        gravity: GRAVITY,
        turbulence: Some(Turbulence { strength: 4.0, scale: 0.5 }),
        floor: Some(-0.2),
        children: vec![(Trigger::Bounce(1), Emitter::default())],
        ..Emitter::default()
    };
    let after = |threads, level| {
        let mut particles = Particles::new(&emitter);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (0..20).for_each(|_| particles.step_at(level, &emitter, &stream(1e5), TICK).unwrap()));
        particles
    };
    let reference = after(1, Level::new());
    assert!(reference.children()[0].bytes() > 0);
    assert!(reference == after(2, Level::baseline()) && reference == after(5, Level::new()));
}

#[test]
fn too_many_births_are_refused_before_any_is_made() {
    let emitter = Emitter::default();
    let burst = Emission { bursts: vec![(0.0, u32::MAX)], ..stream(0.0) };
    for emission in [stream(1e18), burst] {
        assert_eq!(Particles::new(&emitter).step(&emitter, &emission, TICK), Err(TooMany));
    }
}

//! Times whole steps of flocks and particles, and prints JSON. `bench/effects.py` drives it.
//!
//! Given a path, it writes there the positions of the 100,000 boids, for a peer to search.

use std::f32::consts::PI;
use std::hint::black_box;
use std::time::Instant;

use gambol_motion::flock::{Flock, Member, Rules, Surroundings};
use gambol_motion::particles::{Emission, Emitter, Particles, Turbulence};
use gambol_motion::{Random, Span};
use glam::Vec3;

const TICK: f32 = 1.0 / 60.0;

fn best_milliseconds(repeats: usize, mut work: impl FnMut()) -> f64 {
    let timed = (0..repeats).map(|_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e3
    });
    timed.fold(f64::INFINITY, f64::min)
}

/// Boids strewn evenly through a cube, each with at least 20 others within a radius of 1 on average.
fn boids(count: u32) -> Flock {
    let side = (count as f32 * 4.0 / 3.0 * PI / 21.0).cbrt();
    let mut random = Random::new(1);
    Flock::of((0..count).map(|id| Member::new(id, random.in_cube() * side / 2.0, random.direction())).collect())
}

fn flock_step(flock: &mut Flock) -> f64 {
    let rules = Rules { centering: 0.2, ..Rules::new(1.0, 0.4) };
    best_milliseconds(7, || flock.step(&rules, &Surroundings::default(), TICK))
}

/// A step of a steady million, with births, deaths, every force and a floor; and a copy of as many bytes.
fn particle_step() -> (f64, f64) {
    let emitter = Emitter {
        spread: 0.6,
        speed: Span::new(3.0, 8.0),
        life: Span::new(1.5, 2.5),
        gravity: Vec3::NEG_Y * 9.81,
        drag: 0.3,
        wind: Vec3::X,
        turbulence: Some(Turbulence { strength: 2.0, scale: 1.0 }),
        floor: Some(0.0),
        ..Emitter::default()
    };
    let mut particles = Particles::new(&emitter);
    let emission = Emission { rate: 5e5, ..Emission::default() };
    let mut step = || particles.step(&emitter, &emission, TICK).expect("a million is under the limit");
    (0..160).for_each(|_| step());
    let step = best_milliseconds(30, step);
    let (from, mut to) = (vec![1_u8; particles.bytes()], vec![2_u8; particles.bytes()]);
    (step, best_milliseconds(30, || black_box(&mut to).copy_from_slice(&from)))
}

fn main() -> std::io::Result<()> {
    let mut flock = boids(100_000);
    // As long a trial as the peer's, so that a busy moment of the machine spoils neither.
    let small = (0..4).map(|_| flock_step(&mut boids(100_000))).fold(flock_step(&mut flock), f64::min);
    if let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        let mut members = flock.members().to_vec();
        members.sort_by_key(|member| member.id);
        let numbers = members.iter().flat_map(|member| member.position.to_array());
        std::fs::write(path, numbers.flat_map(f32::to_le_bytes).collect::<Vec<u8>>())?;
    }
    let large = flock_step(&mut boids(1_000_000));
    let (particles, copy) = particle_step();
    println!(r#"{{"boids_100k": {small:.3}, "boids_1m": {large:.3}, "particles": {particles:.3}, "copy": {copy:.3}}}"#);
    Ok(())
}

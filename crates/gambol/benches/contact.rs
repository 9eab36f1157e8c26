//! Cloth and boxes against bare Rapier, and the three broad phases. Each pair takes turns, on one thread.

use std::time::Instant;

use gambol::Scene;
use gambol_physics::collision::{BroadPhase, Mover, PairFinder};
use glam::DVec3;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, SoftBodyBuilder, Vector};
use serde_json::{Value, json};

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// Milliseconds for a sixtieth of a second of a scene, with the pose that shows it, and of the same in Rapier.
fn race(text: &str, mut peer: PhysicsWorld, ticks: u32) -> Value {
    let stage = Scene::parse(text).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    let mut ours = 0.0;
    let mut theirs = 0.0;
    for tick in 1..=ticks {
        ours += milliseconds(|| player.seek(f64::from(tick) / 60.0).unwrap());
        theirs += milliseconds(|| peer.step());
    }
    json!({ "gambol": ours / f64::from(ticks), "rapier": theirs / f64::from(ticks) })
}

fn ground() -> PhysicsWorld {
    let mut world = PhysicsWorld::new();
    world.insert(RigidBodyBuilder::fixed().translation(Vector::NEG_Y * 0.5), ColliderBuilder::cuboid(50.0, 0.5, 50.0));
    world
}

const GROUND: &str = "gambol 1; box 100 1 100 y=-0.5 { solid; }";

fn drape() -> Value {
    let mut peer = ground();
    let step = 2.0 / 47.0;
    peer.insert(RigidBodyBuilder::fixed().translation(Vector::Y * 0.5), ColliderBuilder::ball(0.4));
    peer.insert_soft_body(
        SoftBodyBuilder::cloth(Vector::new(-1.0, 1.0, -1.0), Vector::X * step, Vector::Z * step, 48, 48)
            .self_contacts(true),
    );
    race(&format!("{GROUND}; sphere radius=0.4 y=0.5 {{ solid; }}; plane 2 segments=47 y=1 {{ cloth; }}"), peer, 120)
}

fn boxes() -> Value {
    let mut peer = ground();
    let mut text = GROUND.to_owned();
    for k in 0..5000 {
        let layer = (k / 625) as f32;
        let shift = (k / 625 % 2) as f32 * 0.4;
        let [x, y, z] =
            [(k % 25) as f32 * 1.25 + shift - 15.0, 0.6 + 1.25 * layer, (k / 25 % 25) as f32 * 1.25 + shift - 15.0];
        peer.insert(
            RigidBodyBuilder::dynamic().translation(Vector::new(x, y, z)),
            ColliderBuilder::cuboid(0.5, 0.5, 0.5).friction(0.6),
        );
        text += &format!("\nbox x={x} y={y} z={z} {{ body; }}");
    }
    race(&text, peer, 90)
}

/// Milliseconds and sphere tests in a step, among 1,000 wandering spheres in a cube of a given width.
fn broad_phase(method: BroadPhase, width: f64) -> Value {
    const STEPS: u32 = 600;
    let random =
        |key: u32| DVec3::from_array([0, 1, 2].map(|axis| f64::from(gambol_scene::expr::random(axis, [key])) - 0.5));
    let mover =
        |k| Mover { center: random(k) * width, radius: 0.5, velocity: random(k + 1000) * 2.0, max_acceleration: 1.0 };
    let mut movers = (0..1000).map(mover).collect::<Vec<_>>();
    let mut finder = PairFinder::new(method);
    finder.pairs(&movers, 0.0);
    let first_tests = finder.tests();
    let mut total = 0.0;
    for step in 1..=STEPS {
        movers.iter_mut().for_each(|mover| mover.center += mover.velocity / 600.0);
        total += milliseconds(|| drop(finder.pairs(&movers, f64::from(step) / 600.0)));
    }
    json!({ "ms": total / f64::from(STEPS), "tests": (finder.tests() - first_tests) / u64::from(STEPS) })
}

fn main() {
    let phases = |width| {
        let [grid, tree, queue] =
            [BroadPhase::Grid, BroadPhase::Tree, BroadPhase::Queue].map(|method| broad_phase(method, width));
        json!({ "grid": grid, "tree": tree, "queue": queue })
    };
    let results = || json!({ "drape": drape(), "boxes": boxes(), "sparse": phases(100.0), "dense": phases(10.0) });
    println!("{}", rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(results));
}

//! Rollouts of a standing adult under random plans, on one core. It prints the body too, and `bench/muscles.py` builds the
//! same in MuJoCo.

use std::time::Instant;

use gambol_control::figure::Figure;
use gambol_control::simulation::Simulation;
use gambol_motion::humanoid::{Bone, Side};
use gambol_motion::retarget::{Anatomy, Segment, SegmentKind};
use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Solid};
use gambol_scene::numerics::Random;
use gambol_tracking::STEP;
use gambol_tracking::goal::Goal;
use gambol_tracking::ground::Ground;
use gambol_tracking::human::{Build, Human};
use gambol_tracking::rollout::{LANES, Problem, Start};
use glam::{DVec3, Quat, Vec3};
use serde_json::{Value, json};

const KNOTS: usize = 7;
const STEPS_A_KNOT: usize = 12;
const BATCHES: usize = 50;
/// Of each offset, in the plan's units.
const DEVIATION: f64 = 0.3;

/// A bare skeleton of 21 segments, in leg lengths.
fn adult() -> Anatomy {
    let mut segments = Vec::new();
    let mut add = |parent: usize, kind: SegmentKind, joint: Vec3| {
        segments.push(Segment { node: segments.len(), parent, kind, frame: Quat::IDENTITY, joint, skin: Vec::new() });
        segments.len() - 1
    };
    let hips = add(0, SegmentKind::Bone(Bone::Hips), Vec3::ZERO);
    let belly = add(hips, SegmentKind::Spine, Vec3::Y * 0.12);
    let chest = add(belly, SegmentKind::Spine, Vec3::Y * 0.32);
    let neck = add(chest, SegmentKind::Neck, Vec3::Y * 0.58);
    add(neck, SegmentKind::Bone(Bone::Head), Vec3::Y * 0.68);
    for side in Side::BOTH {
        let arm = [
            (Bone::Shoulder(side), 0.04),
            (Bone::UpperArm(side), 0.21),
            (Bone::LowerArm(side), 0.54),
            (Bone::Hand(side), 0.84),
        ];
        let mut parent = chest;
        for (bone, out) in arm {
            parent = add(parent, SegmentKind::Bone(bone), Vec3::new(side.sign() * out, 0.52, 0.0));
        }
        let leg = [(Bone::UpperLeg(side), 0.06), (Bone::LowerLeg(side), 0.56), (Bone::Foot(side), 1.06)];
        parent = hips;
        for (bone, down) in leg {
            parent = add(parent, SegmentKind::Bone(bone), Vec3::new(side.sign() * 0.11, -down, 0.0));
        }
        add(parent, SegmentKind::Bone(Bone::Toes(side)), Vec3::new(side.sign() * 0.11, -1.13, 0.16));
    }
    Anatomy { segments, followers: Vec::new(), leg_length: 1.0 }
}

/// Each link as it stands in its parent, with its shape and its servo.
fn described(figure: &Figure) -> Vec<Value> {
    let mechanism = &figure.mechanism;
    let describe = |(index, link): (usize, &gambol_control::articulated::Link)| {
        let local = mechanism.local(index, &figure.start);
        let dofs = mechanism.dofs_of(index);
        let servo = &figure.freedoms[dofs.start];
        let shapes = figure.parts.iter().filter(|part| part.link == index && part.collides).map(|part| match part.shape {
            Shape::Cuboid { half } => json!({"box": half.to_array(), "at": part.link_from_shape.position.to_array()}),
            _ => json!({"radius": part.rounding, "ends": part.corners.iter().map(DVec3::to_array).collect::<Vec<_>>()}),
        });
        json!({
            "parent": link.parent, "position": local.position.to_array(), "rotation": local.rotation.to_array(),
            "mass": link.mass, "center": link.center.to_array(), "inertia": link.inertia.diagonal().to_array(),
            "dofs": dofs.len(), "servo": [servo.stiffness, servo.damping, servo.strength], "shapes": shapes.collect::<Vec<_>>(),
        })
    };
    mechanism.links().iter().enumerate().map(describe).collect()
}

fn main() {
    let anatomy = adult();
    let build = Build { leg_length: 0.85, mass: Some(70.0), strength: 1.0, friction: 1.0, gravity: Figure::GRAVITY };
    let (human, figure) = Human::new(&anatomy, &vec![String::new(); anatomy.segments.len()], &build);
    let performer = human.performer(figure.clone());
    let standing = human.standing(&performer);
    let figure = Figure { start: standing.coordinates(&figure.mechanism), ..figure };
    let links = described(&figure);
    let simulation = Simulation::new(figure.into(), &standing.angles, 0);
    let ground = Ground::around(
        [DVec3::ZERO, DVec3::Y],
        build.leg_length,
        &[Solid::fixed(Shape::HalfSpace, Placement::IDENTITY)],
    );
    let steps = KNOTS * STEPS_A_KNOT;
    let goal = Goal::new(&performer, &ground, vec![standing; steps + 2], STEP);
    let start = Start::of(&simulation, ground.origin);
    let problem = Problem { performer: &performer, ground: &ground, goal: &goal, start, steps_a_knot: STEPS_A_KNOT };
    let mut random = Random::new(0);
    let mut plan = || (0..performer.width() * (KNOTS + 1)).map(|_| (DEVIATION * random.normal()) as f32).collect();
    let plans: Vec<Vec<f32>> = (0..BATCHES * LANES).map(|_| plan()).collect();
    let once = |_| {
        let started = Instant::now();
        for batch in plans.chunks(LANES) {
            assert!(problem.roll(batch).iter().flatten().all(|residual| residual.is_finite()));
        }
        started.elapsed().as_secs_f64()
    };
    let seconds = (0..5).map(once).fold(f64::INFINITY, f64::min);
    println!(
        "{}",
        json!({"steps": steps, "step": STEP, "rate": (plans.len() * steps) as f64 / seconds, "links": links})
    );
}

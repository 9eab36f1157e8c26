//! A humanoid whose motion is known in closed form, written as BVH, and the files that tests make of it.

use std::f32::consts::TAU;

use gambol::Scene;
use glam::{EulerRot, Quat, Vec3};

pub const RATE: f32 = 60.0;

/// Each joint's name, parent and offset in metres, depth first.
pub fn skeleton() -> Vec<(String, Option<usize>, Vec3)> {
    let mut joints = vec![("Hips".to_owned(), None, Vec3::ZERO)];
    let mut chain = |side: &str, mut parent: usize, links: &[(&str, [f32; 3])]| {
        for &(name, [x, y, z]) in links {
            joints.push((format!("{side}{name}"), Some(parent), Vec3::new(if side == "Right" { -x } else { x }, y, z)));
            parent = joints.len() - 1;
        }
    };
    chain("", 0, &[("Spine", [0.0, 0.12, 0.0]), ("Head", [0.0, 0.48, 0.0])]);
    let arm = [("Arm", [0.19, 0.38, 0.0]), ("ForeArm", [0.28, 0.0, 0.0]), ("Hand", [0.25, 0.0, 0.0])];
    let leg = [
        ("UpLeg", [0.1, -0.07, 0.0]),
        ("Leg", [0.0, -0.42, 0.0]),
        ("Foot", [0.0, -0.42, 0.0]),
        ("ToeBase", [0.0, -0.05, 0.14]),
    ];
    ["Left", "Right"].into_iter().for_each(|side| chain(side, 1, &arm));
    ["Left", "Right"].into_iter().for_each(|side| chain(side, 0, &leg));
    joints
}

/// One frame: every joint's place in its parent, and its rotation.
pub type Frame = Vec<(Vec3, Quat)>;

pub fn index(name: &str) -> usize {
    skeleton().iter().position(|joint| joint.0 == name).unwrap()
}

/// Whole one-second strides of a walk in which each foot stands quite still for over half the time.
pub fn walk(strides: usize) -> Vec<Frame> {
    let frame = |k: usize| {
        let t = k as f32 / RATE;
        let mut frame: Frame = skeleton().iter().map(|joint| (joint.2, Quat::IDENTITY)).collect();
        frame[0].0 = Vec3::new(0.0, 0.91 + 0.01 * (2.0 * TAU * t).cos(), 0.8 * t);
        frame[1].1 = Quat::from_rotation_y(0.1 * (TAU * t).sin());
        for (side, sign, phase) in [("Left", 1.0, t.fract()), ("Right", -1.0, (t + 0.5).fract())] {
            let swing = ((phase - 0.6) / 0.4).max(0.0);
            let ahead = 0.8 * (0.3 - phase + swing * swing * (3.0 - 2.0 * swing));
            let drop = frame[0].0.y - 0.07 - (0.07 + 0.1 * (swing * TAU / 2.0).sin());
            let lean = ahead.atan2(drop);
            let bend = (ahead.hypot(drop) / 0.84).acos();
            for (joint, angle) in [("UpLeg", -lean - bend), ("Leg", 2.0 * bend), ("Foot", lean - bend)] {
                frame[index(&format!("{side}{joint}"))].1 = Quat::from_rotation_x(angle);
            }
            let sway = (TAU * phase).cos();
            frame[index(&format!("{side}Arm"))].1 =
                Quat::from_rotation_x(0.4 * sway) * Quat::from_rotation_z(-1.3 * sign);
            frame[index(&format!("{side}ForeArm"))].1 = Quat::from_rotation_y(-sign * (0.6 - 0.3 * sway));
        }
        frame
    };
    (0..=strides * RATE as usize).map(frame).collect()
}

/// The walk with every ball joint swaying about all its axes, as in a range-of-motion trial.
pub fn dance() -> Vec<Frame> {
    let mut frames = walk(6);
    for (k, frame) in frames.iter_mut().enumerate() {
        for (joint, (name, ..)) in skeleton().iter().enumerate() {
            let angle = |axis: usize| {
                0.25 * (k as f32 / RATE * (1.3 + 0.9 * axis as f32 + 0.17 * joint as f32) + joint as f32).sin()
            };
            if !["LeftLeg", "RightLeg"].contains(&name.as_str())
                && !["ForeArm", "Hand", "ToeBase"].iter().any(|end| name.ends_with(end))
            {
                frame[joint].1 *= Quat::from_euler(EulerRot::XYZ, angle(0), angle(1), angle(2));
            }
        }
    }
    frames
}

pub fn world(frame: &Frame) -> Frame {
    let mut world = Frame::new();
    for ((_, parent, _), &(at, turn)) in skeleton().iter().zip(frame) {
        world
            .push(parent.map_or((at, turn), |parent| (world[parent].0 + world[parent].1 * at, world[parent].1 * turn)));
    }
    world
}

pub fn bvh(frames: &[Frame]) -> String {
    fn block(joint: usize) -> String {
        let joints = skeleton();
        let channels = "CHANNELS 6 Xposition Yposition Zposition Xrotation Yrotation Zrotation";
        let (name, parent, Vec3 { x, y, z }) = &joints[joint];
        let below: String = (0..joints.len()).filter(|&child| joints[child].1 == Some(joint)).map(block).collect();
        format!(
            "{} {name}\n{{\nOFFSET {x} {y} {z}\n{channels}\n{below}}}\n",
            if parent.is_some() { "JOINT" } else { "ROOT" }
        )
    }
    let numbers = |&(at, turn): &(Vec3, Quat)| [at, Vec3::from(turn.to_euler(EulerRot::XYZ)).map(f32::to_degrees)];
    let row = |frame: &Frame| {
        frame.iter().flat_map(numbers).map(|v| format!("{} {} {}", v.x, v.y, v.z)).collect::<Vec<_>>().join(" ")
    };
    let rows: Vec<String> = frames.iter().map(row).collect();
    format!(
        "HIERARCHY\n{}MOTION\nFrames: {}\nFrame Time: {}\n{}\n",
        block(0),
        frames.len(),
        1.0 / RATE,
        rows.join("\n")
    )
}

pub fn open(name: &str, text: &str) -> Scene {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    Scene::open(folder.path().join(name)).unwrap()
}

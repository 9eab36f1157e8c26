//! Sampling two clips, blending them and posing the skeleton, for 1,000 characters of 60 joints on
//! one thread: the path that a flock's members take. bench/peers/crowd.mjs does the same in three.js.

use std::hint::black_box;
use std::time::Instant;

use gambol_motion::packed::{BlendLayer, PackedClip, blend};
use gambol_scene::{Graph, Hierarchy, Node, Trs};
use glam::{Quat, Vec3};

const CHARACTERS: usize = 1000;
const JOINTS: usize = 60;

/// One second at 30 keys a second, in which every joint turns and slides.
fn clip(which: f32) -> PackedClip {
    let joint = |key: usize, joint: usize| {
        let wave = (std::f32::consts::TAU * key as f32 / 30.0 + joint as f32 + which).sin();
        let rotation = Quat::from_axis_angle(Vec3::AXES[joint % 3], 0.4 * wave);
        Trs { translation: Vec3::new(0.01 * wave, 0.1, 0.0), rotation, scale: Vec3::ONE }
    };
    PackedClip::new(&(0..=30).map(|key| (0..JOINTS).map(|k| joint(key, k)).collect()).collect::<Vec<_>>())
}

fn main() {
    // Six chains of ten, each hanging from the first joint.
    let mut graph = Graph::default();
    let mut ids = Vec::new();
    for joint in 0..JOINTS {
        let parent = (joint > 0).then(|| ids[if joint % 10 == 0 { 0 } else { joint - 1 }]);
        ids.push(graph.add(parent, Node::default()));
    }
    let hierarchy = Hierarchy::new(&graph);
    let nodes: Vec<usize> = ids.iter().filter_map(|&id| hierarchy.index_of(id)).collect();
    let (clips, mut poses) = ([clip(0.0), clip(1.0)], vec![hierarchy.rest_pose(&graph); CHARACTERS]);
    let mut frame = |frame: usize| {
        let start = Instant::now();
        for (character, pose) in poses.iter_mut().enumerate() {
            let progress = ((frame as f32 + 0.5) / 60.0 + character as f32 / CHARACTERS as f32).fract();
            blend(&clips.each_ref().map(|clip| BlendLayer { clip, progress, weight: 0.5 }), &nodes, &mut pose.locals);
            hierarchy.update(black_box(pose));
        }
        start.elapsed().as_secs_f64()
    };
    let best = (0..50).map(&mut frame).fold(f64::INFINITY, f64::min);
    let tip = poses[0].worlds[nodes[JOINTS - 1]].translation.to_array();
    println!("{{\"ns\": {}, \"tip\": {tip:?}}}", best * 1e9 / (CHARACTERS * JOINTS) as f64);
}

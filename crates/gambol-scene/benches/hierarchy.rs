//! Times a whole update of a tree of a million nodes, each with ten children. Driven by bench/hierarchy.py.

use std::time::Instant;

use gambol_scene::{Graph, Hierarchy, Node, Trs};
use glam::{Quat, Vec3};

fn main() {
    let mut graph = Graph::default();
    let mut ids = Vec::new();
    for index in 0..1_000_000_usize {
        let translation = Vec3::new((index % 7) as f32, 1.0, (index % 3) as f32);
        let local =
            Trs { translation, rotation: Quat::from_rotation_y((index % 11) as f32 / 10.0), scale: Vec3::splat(0.9) };
        let parent = index.checked_sub(1).map(|earlier| ids[earlier / 10]);
        ids.push(graph.add(parent, Node { local: local.into(), ..Node::default() }));
    }
    let hierarchy = Hierarchy::new(&graph);
    let mut pose = hierarchy.rest_pose(&graph);
    let update = |_| {
        let start = Instant::now();
        hierarchy.update(std::hint::black_box(&mut pose));
        start.elapsed().as_secs_f64() * 1e3
    };
    let milliseconds = (0..40).map(update).fold(f64::INFINITY, f64::min);
    let last = hierarchy.index_of(ids[ids.len() - 1]).map(|index| pose.worlds[index].translation.to_array());
    println!(r#"{{"update_ms": {milliseconds}, "last": {:?}}}"#, last.unwrap_or_default());
}

//! Times moving one leaf of a million-node scene and reading its world position. Driven by bench/hierarchy.py.

use std::time::Instant;

use gambol::{Rotation, Scene, Space};

fn main() -> gambol::Result<()> {
    let mut scene = Scene::new();
    let mut nodes = Vec::new();
    for index in 0..1_000_000_usize {
        nodes.push(scene.add(index.checked_sub(1).map(|earlier| nodes[earlier / 10]), "")?);
        scene.set_rotation(nodes[index], Space::Parent, Rotation::y(index as f32))?;
    }
    let moves = 100_000;
    let start = Instant::now();
    for step in 0..moves {
        let leaf = nodes[100_000 + step * 7919 % 900_000];
        scene.translate(leaf, Space::Parent, [0.1, 0.0, 0.0])?;
        std::hint::black_box(scene.position(leaf, Space::World)?);
    }
    println!(r#"{{"leaf_us": {}}}"#, start.elapsed().as_secs_f64() * 1e6 / moves as f64);
    Ok(())
}

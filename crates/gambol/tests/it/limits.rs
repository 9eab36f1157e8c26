//! Inputs far larger than usual, and stopping work that is under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gambol::{Bake, Render, Scene, Space};

#[test]
fn a_chain_of_100000_nodes_plays_draws_and_bakes() {
    let mut scene = Scene::parse("gambol 1\ngroup top { translate x=t; }\ndefine tip { box; }\nuse tip").unwrap();
    let mut last = scene.find("top").unwrap();
    for _ in 0..100_000 {
        last = scene.add(last, "link").unwrap();
        scene.set_position(last, Space::Parent, [0.0, 1.0 / 1024.0, 0.0]).unwrap();
    }
    scene.set_name(last, "end").unwrap();
    scene.set_parent(scene.find("tip").unwrap(), last).unwrap();
    let folder = tempfile::tempdir().unwrap();
    Bake::new().write(&scene, folder.path().join("chain.glb")).unwrap();
    for scene in [scene, Scene::open(folder.path().join("chain.glb")).unwrap()] {
        let stage = scene.compile().unwrap();
        let mut player = stage.player().unwrap();
        player.seek(1.0).unwrap();
        let end = player.world_transform(scene.find("end").unwrap()).unwrap().position();
        assert!(end.distance([1.0, 100_000.0 / 1024.0, 0.0]) < 1e-4);
        let picture = Render::new().size(32, 32).plain(true).film(&stage).unwrap().picture(1.0).unwrap();
        assert_ne!(picture.pixels()[0], picture.pixels()[16 * 32 + 16]);
    }
}

#[test]
fn a_stopped_bake_leaves_the_earlier_file_and_the_scene_can_go_on() {
    let mut scene = Scene::parse("gambol 1\nbox { body; }").unwrap();
    let stop = Arc::new(AtomicBool::new(true));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.glb");
    std::fs::write(&path, "earlier").unwrap();
    scene.stop_when(stop.clone());
    assert!(Bake::new().write(&scene, &path).unwrap_err().to_string().contains("stopped"));
    assert_eq!(std::fs::read(&path).unwrap(), b"earlier");
    stop.store(false, Ordering::Relaxed);
    Bake::new().write(&scene, &path).unwrap();
    assert!(std::fs::read(&path).unwrap().starts_with(b"glTF"));
}

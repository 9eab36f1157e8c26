//! A program that must keep compiling and running.

use gambol::effects::InputLog;
use gambol::figures::TrainOptions;
use gambol::{Bake, Check, Color, Material, OpenOptions, Reach, Render, Scene, Shape, Space};

#[test]
fn the_stored_program_still_runs() -> Result<(), Box<dyn std::error::Error>> {
    let here = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/compat");
    let folder = tempfile::tempdir()?;

    let mut scene = OpenOptions::new().set("count", "3").seed(1).open(here.join("garden.kdl"))?;
    scene.replay(InputLog::open(here.join("run.input"))?);
    let (lure, gold) = (scene.find("lure")?, Material::new().color(Color::hex(0xffd700)));
    let shoulder = scene.add(None, "shoulder-2")?;
    let elbow = scene.add(shoulder, "elbow-2")?;
    let hand = scene.add_shape(elbow, "hand-2", &Shape::sphere(0.05, 8)?, &gold)?;
    scene.set_position(elbow, Space::Parent, [0.6, 0.0, 0.0])?;
    scene.set_position(hand, Space::Parent, [0.6, 0.0, 0.0])?;
    scene.reach(&Reach::new(hand, lure))?;

    let stage = scene.compile()?;
    let mut player = stage.player()?;
    player.seek(0.5)?;
    assert!(player.world_transform(hand)?.position().distance([0.5, 0.75, 0.0]) < 1e-4);
    assert_eq!(Render::new().size(64, 36).frames(0..2).write(&stage, folder.path().join("a.gif"))?.frames(), 2);
    Bake::new().fps(10.0).write(&scene, folder.path().join("a.glb"))?;

    let walk = here.join("walk.bvh");
    let hero = OpenOptions::new().bone_map(here.join("bone-map.kdl")).open_all([&walk, &walk])?;
    assert_eq!(Check::new().run(&hero)?.clip_count(), 1);

    let mut training = TrainOptions::new().start(&Scene::open(here.join("lesson.kdl"))?)?;
    training.resume(&std::fs::read_to_string(here.join("resumed.checkpoint"))?)?;
    assert_eq!(training.generation(), 2);
    Ok(())
}

//! Driven scenes, baked and read back, against closed forms.

use gambol::effects::Deformer;
use gambol::{Bake, Point, Scene};

use crate::inspecting::{folder_with, gambol};

fn position(scene: &Scene, name: &str, time: f64) -> Point {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.nodes().find(|node| node.name() == name).unwrap().position()
}

#[test]
fn a_scene_becomes_one_clip_with_a_camera_that_follows_its_cuts() {
    let text = r#"gambol 1
        timeline seconds=2 fps=30
        group wheel { translate x="3 * t"; rotate z="deg(5 * t)"; group bolt { translate x=1; sphere; }; }
        camera near { translate z=5; }
        camera far { translate z=50; }
        cut far at=1
    "#;
    let folder = folder_with("wheel.kdl", text);
    let (code, _, notes) = gambol(folder.path(), "bake wheel.kdl -o wheel.glb");
    assert!(code == 0 && notes.contains("no cuts"), "{notes}");
    let baked = Scene::open(folder.path().join("wheel.glb")).unwrap();
    let summary = baked.summary();
    assert_eq!((summary.clips.len(), summary.clips[0].duration, summary.cameras[0].as_str()), (1, 2.0, "cuts"));
    for time in [0.0_f32, 0.31, 0.99, 1.0, 1.77] {
        let bolt = position(&baked, "bolt", time.into());
        assert!((bolt.x - 3.0 * time - (5.0 * time).cos()).abs() < 1e-3 && (bolt.y - (5.0 * time).sin()).abs() < 1e-3);
        assert_eq!(position(&baked, "cuts", time.into()).z, if time < 1.0 { 5.0 } else { 50.0 });
    }
}

#[test]
fn a_deforming_mesh_becomes_a_few_morph_targets_or_one_a_frame() {
    let folder =
        folder_with("sheet.kdl", "gambol 1\ntimeline seconds=2 fps=30\ngroup sheet { plane 2 2 segments=16; }\n");
    let mut scene = Scene::open(folder.path().join("sheet.kdl")).unwrap();
    scene.deform(scene.find("sheet").unwrap(), Deformer::new("x", "0.25 * sin(x + 2 * t)", "z")).unwrap();
    for (exact, morphs) in [(false, 3), (true, 60)] {
        let path = folder.path().join("sheet.glb");
        Bake::new().exact(exact).write(&scene, &path).unwrap();
        let baked = Scene::open(&path).unwrap();
        assert_eq!(baked.summary().morphs, morphs);
        let stage = baked.compile().unwrap();
        let mut player = stage.player().unwrap();
        player.seek(1.5).unwrap();
        // The height falls all the way from x = -1 to x = 1.
        let bounds = player.bounds().unwrap();
        assert!(
            (bounds.max().y - 0.25 * 2_f32.sin()).abs() < 0.005 && (bounds.min().y - 0.25 * 4_f32.sin()).abs() < 0.005
        );
    }
}

#[test]
fn a_large_deforming_mesh_is_quantised_and_stays_within_its_error() {
    let folder =
        folder_with("sheet.kdl", "gambol 1\ntimeline seconds=3 fps=30\ngroup sheet { plane 2 2 segments=149; }\n");
    let mut scene = Scene::open(folder.path().join("sheet.kdl")).unwrap();
    let height = "0.2 * sin(6 * t * x + 2 * t * t * z)";
    scene.deform(scene.find("sheet").unwrap(), Deformer::new("x", height, "z")).unwrap();
    let path = folder.path().join("sheet.glb");
    let notes = Bake::new().write(&scene, &path).unwrap();
    assert!(notes.iter().any(|note| note.text().contains("KHR_mesh_quantization")));
    let stage = Scene::open(&path).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    for time in (0..=90).map(|frame| frame as f32 / 30.0) {
        player.seek(time.into()).unwrap();
        let miss = |at: &Point| (at.y - 0.2 * (6.0 * time * at.x + 2.0 * time * time * at.z).sin()).abs();
        let worst = player.vertices().iter().map(miss).fold(0.0, f32::max);
        assert!(worst < 0.01 * 0.2, "{worst} at {time} s");
    }
}

#[test]
fn a_bake_is_the_same_file_on_any_number_of_threads() {
    let folder = folder_with("flock.kdl", "gambol 1\ntimeline seconds=0.5\nflock count=600 { box 0.1; }\n");
    let [one, five] = [1, 5].map(|threads| {
        assert_eq!(gambol(folder.path(), &format!("bake flock.kdl --threads {threads} -o flock.glb")).0, 0);
        std::fs::read(folder.path().join("flock.glb")).unwrap()
    });
    assert!(one == five);
}

#[test]
fn a_batch_of_bakes_goes_on_past_a_bad_file_and_replaces_no_input() {
    let folder = folder_with("ball.kdl", "gambol 1; timeline seconds=1; group ball { translate x=\"2 * t\"; sphere; }");
    let (code, _, errors) = gambol(folder.path(), "bake --each missing.bvh ball.kdl -o {name}-2.glb");
    assert!(code == 1 && errors.contains("1 of 2 files failed: missing.bvh"), "{errors}");
    let baked = Scene::open(folder.path().join("ball-2.glb")).unwrap();
    assert!((position(&baked, "ball", 0.5).x - 1.0).abs() < 1e-3);

    let (code, _, errors) = gambol(folder.path(), "bake --each ball.kdl ./ball-2.glb -o {name}-2.glb");
    assert!(code == 2 && errors.contains("ball-2.glb would replace one of the inputs"), "{errors}");
}

//! Painting skin weights on exported characters. The brushes' arithmetic is checked by the Python tests.

use std::path::Path;

use gambol::{Bake, NodeId, Point, Scene, Stroke};

use crate::corpus::{corpus, sample};

const TIME: f64 = 0.4;

/// The posed vertices, and a joint's weight at each.
fn skin(scene: &Scene, joint: NodeId) -> gambol::Result<(Vec<Point>, Vec<f32>)> {
    let stage = scene.compile()?;
    let mut player = stage.player()?;
    player.seek(TIME)?;
    Ok((player.vertices(), player.skin_weights(joint)?))
}

/// Lowers the weight of a joint by a dab, and expects the closed form in the scene and the same pose from its GLB.
fn check_a_dab(path: &Path) {
    let mut scene = Scene::open(path).unwrap();
    let has_weight = |&joint: &NodeId| skin(&scene, joint).is_ok_and(|skin| skin.1.iter().any(|&weight| weight > 0.9));
    let joint = scene.nodes().filter(has_weight).nth(1).unwrap();
    let (points, before) = skin(&scene, joint).unwrap();
    let centre = points[before.iter().position(|&weight| weight > 0.9).unwrap()];
    let size = points.iter().map(|point| point.distance(centre)).fold(0.0, f32::max);
    let radius = 0.15 * size;
    assert!(
        scene.paint_weights(&Stroke::subtract(joint, radius).along([centre]).strength(0.5).time(TIME)).unwrap() > 0
    );

    let (painted, after) = skin(&scene, joint).unwrap();
    for ((point, before), after) in points.iter().zip(before).zip(after) {
        let nearness = (1.0 - point.distance(centre) / radius).max(0.0);
        let wanted = (before - 0.5 * nearness * nearness * (3.0 - 2.0 * nearness)).max(0.0);
        assert!((after - wanted).abs() < 1e-3, "{}: {before} became {after}, not {wanted}", path.display());
    }
    let folder = tempfile::tempdir().unwrap();
    Bake::new().write(&scene, folder.path().join("painted.glb")).unwrap();
    let stage = Scene::open(folder.path().join("painted.glb")).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(TIME).unwrap();
    let saved = player.vertices();
    assert_eq!(saved.len(), painted.len());
    let error = saved.iter().zip(&painted).map(|(saved, &painted)| saved.distance(painted)).fold(0.0, f32::max);
    assert!(error < 1e-4 * size, "{}: the saved mesh is {error} from the painted one", path.display());
}

#[test]
fn a_dab_has_its_falloff_and_is_saved_from_each_format() {
    for name in ["hero.glb", "hero-draco.glb", "hero-meshopt.glb", "ogre.fbx"] {
        check_a_dab(&sample(name));
    }
}

#[test]
#[ignore = "needs the real files"]
fn real_characters_take_a_dab_and_keep_it() {
    for name in ["CesiumMan", "Fox", "Fox_draco", "Fox_meshopt", "Fox_quantized", "Knight"] {
        check_a_dab(&corpus(&format!("gltf/{name}.glb")));
    }
    check_a_dab(&corpus("fbx/maya_kenney_character_7700_binary.fbx"));
}

#[test]
fn a_scene_with_no_skin_and_a_joint_with_no_twin_are_refused() {
    let refusal = |text: &str, stroke: fn(&Scene) -> Stroke| {
        let mut scene = gambol::OpenOptions::new().parse(&format!("gambol 1\n{text}")).unwrap();
        scene.paint_weights(&stroke(&scene).along([[0.0; 3]])).unwrap_err().to_string()
    };
    assert!(refusal("sphere", |_| Stroke::smooth(1.0)).contains("there is no skinned mesh"));
    let one_armed = "skin { capsule; joint chest { joint left_arm x=0.4; }; }";
    let mirrored = |scene: &Scene| Stroke::add(scene.find("left_arm").unwrap(), 1.0).mirror(true);
    assert!(refusal(one_armed, mirrored).contains("\"left_arm\" has no twin"));
}

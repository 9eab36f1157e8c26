//! FBX, VRM animations and sprite atlases. `.ci/checks/bakes.sh` has Blender and three-vrm read them too.

use gambol::{Bake, Scene};
use serde_json::Value;

use crate::clip_sets::place;
use crate::editing::{bake, document, gap, rewrite, samples, vertices};
use crate::inspecting::{folder_with, gambol};

#[test]
fn ufbx_poses_a_baked_fbx_as_gambol_poses_its_source() {
    let folder = samples(&["hero.glb", "ogre.fbx", "hero-meshopt.glb"]);
    for name in ["hero.glb", "ogre.fbx", "hero-meshopt.glb"] {
        bake(folder.path(), &format!("{name} -o out.fbx"));
        let [before, after] = [name, "out.fbx"].map(|name| vertices(folder.path().join(name), "1", 0.41));
        assert!(gap(&before, &after) < 3e-4, "{name}: {}", gap(&before, &after));
    }
    bake(folder.path(), "out.fbx -o back.glb");
    assert_eq!(document(folder.path().join("back.glb")).0["images"].as_array().unwrap().len(), 1);
}

#[test]
fn a_turn_through_gimbal_lock_keeps_its_arc_in_fbx() {
    let text = "gambol 1\ntimeline seconds=2 fps=10\ngroup arm { rotate z=1; rotate y=\"100 * t\"; rotate x=\"30 * t\"; box 0.1 x=1 y=0.5; }";
    let folder = folder_with("arm.kdl", text);
    bake(folder.path(), "arm.kdl --exact -o arm.glb");
    bake(folder.path(), "arm.glb -o arm.fbx");
    for time in (80..100).map(|step| f64::from(step) / 100.0) {
        let [arcs, angles] = ["arm.glb", "arm.fbx"].map(|name| vertices(folder.path().join(name), "", time));
        assert!(gap(&arcs, &angles) < 1e-3, "{} at {time} s", gap(&arcs, &angles));
    }
}

#[test]
fn the_meshes_of_an_fbx_rig_share_one_skin() {
    let folder = samples(&["ogre.fbx"]);
    bake(folder.path(), "ogre.fbx -o ogre.glb");
    assert_eq!(document(folder.path().join("ogre.glb")).0["skins"].as_array().unwrap().len(), 1);
    let [before, after] = ["ogre.fbx", "ogre.glb"].map(|name| vertices(folder.path().join(name), "0", 0.3));
    assert!(before.iter().zip(&after).all(|(&a, &b)| (a - b).length() < 1e-4));
}

#[test]
fn a_vrma_rests_in_a_t_pose_and_moves_as_its_source_does() {
    let folder = samples(&["ogre.fbx"]);
    bake(folder.path(), "ogre.fbx --clip 0 -o ogre.vrma");
    let path = folder.path().join("ogre.vrma");
    let (json, _) = document(&path);
    let bone = |name: &str| {
        &json["nodes"][json["extensions"]["VRMC_vrm_animation"]["humanoid"]["humanBones"][name]["node"]
            .as_u64()
            .unwrap() as usize]
    };
    let offset = |axis: usize| bone("leftLowerArm")["translation"][axis].as_f64().unwrap();
    assert!(offset(0) > 0.1 && offset(1).abs() < 1e-4, "the ogre's own arms hang in an A pose");
    for (ours, theirs) in [("leftHand", "LeftHand"), ("rightFoot", "RightFoot")] {
        let miss = (place(&path, "0", ours, 0.5) - place(&folder.path().join("ogre.fbx"), "0", theirs, 0.5)).length();
        assert!(miss < 1e-3, "{ours}: {miss}");
    }
    assert_eq!(Scene::open(&path).unwrap().summary().clips.len(), 1);
}

#[test]
fn every_cell_of_an_atlas_has_one_pivot_and_one_scale() {
    // A ball of radius 0.25 rises from 1 to 2, half a unit in front of the origin, over a small one there.
    let text = "gambol 1\ntimeline seconds=1\nsphere radius=0.01\ngroup ball { translate y=\"1 + t\" z=0.5; sphere radius=0.25; }";
    let folder = folder_with("ball.kdl", text);
    let (code, _, errors) = gambol(
        folder.path(),
        "sprites ball.kdl --directions 4 --fps 2 --elevation 0 --cell 40x48 --scale 20 -o ball.png",
    );
    assert_eq!(code, 0, "{errors}");
    let sheet = image::open(folder.path().join("ball.png")).unwrap().into_rgba8();
    let index: Value = serde_json::from_slice(&std::fs::read(folder.path().join("ball.json")).unwrap()).unwrap();
    assert_eq!(sheet.dimensions(), (80, 192));
    // Turning clockwise, seen from above, takes the front to the viewer's left.
    for (direction, across) in [("000", 0.0), ("090", -0.5), ("180", 0.0), ("270", 0.5)] {
        for (frame, name) in index["animations"][format!("ball_{direction}")].as_array().unwrap().iter().enumerate() {
            let cell = &index["frames"][name.as_str().unwrap()];
            let [left, top] = ["x", "y"].map(|key| cell["frame"][key].as_u64().unwrap() as u32);
            let mut sums = [0.0; 3];
            for (x, y) in (0..40).flat_map(|x| (0..48).map(move |y| (x, y))) {
                let cover = f64::from(sheet[(left + x, top + y)][3]) / 255.0;
                sums =
                    [sums[0] + cover, sums[1] + cover * (f64::from(x) + 0.5), sums[2] + cover * (f64::from(y) + 0.5)];
            }
            let pivot = [40.0 * cell["pivot"]["x"].as_f64().unwrap(), 48.0 * cell["pivot"]["y"].as_f64().unwrap()];
            let expected = [pivot[0] + 20.0 * across, pivot[1] - 20.0 * (1.0 + 0.5 * frame as f64)];
            assert!((sums[0] - std::f64::consts::PI * 25.0).abs() < 4.0, "{name}: {sums:?}");
            assert!((0..2).all(|axis| (sums[axis + 1] / sums[0] - expected[axis]).abs() < 0.4), "{name}: {sums:?}");
        }
    }
}

#[test]
fn a_morph_of_colour_is_drawn() {
    // One unlit triangle, white, whose only target takes away its red and blue. The buffer holds three positions,
    // three colours and three offsets, as floats.
    let numbers = [
        [-9.0, -9.0, 0.0, 9.0, -9.0, 0.0, 0.0, 9.0, 0.0],
        [1.0; 9],
        [-1.0, 0.0, -1.0, -1.0, 0.0, -1.0, -1.0, 0.0, -1.0_f32],
    ];
    let accessor = |index: usize| serde_json::json!({"bufferView": 0, "byteOffset": 36 * index, "componentType": 5126, "count": 3, "type": "VEC3"});
    let json = serde_json::json!({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}, {"camera": 0, "translation": [0, 0, 1]}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 0.5, "znear": 0.1}}],
        "materials": [{"extensions": {"KHR_materials_unlit": {}}}],
        "meshes": [{"weights": [1], "primitives": [{"attributes": {"POSITION": 0, "COLOR_0": 1}, "targets": [{"COLOR_0": 2}], "material": 0}]}],
        "accessors": [accessor(0), accessor(1), accessor(2)],
        "bufferViews": [{"buffer": 0, "byteLength": 108}],
        "buffers": [{"uri": "data.bin", "byteLength": 108}],
    });
    let folder = folder_with("morph.gltf", &json.to_string());
    std::fs::write(
        folder.path().join("data.bin"),
        numbers.as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<u8>>(),
    )
    .unwrap();
    assert_eq!(gambol(folder.path(), "render morph.gltf --size 16x16 -o morph.png").0, 0);
    let [red, green, blue] = image::open(folder.path().join("morph.png")).unwrap().into_rgb8()[(8, 8)].0;
    assert!(green > 200 && red < 60 && blue < 60, "{red} {green} {blue}");
}

#[test]
fn an_fbx_bake_names_the_extensions_that_it_cannot_hold() {
    let folder = samples(&["props.glb"]);
    rewrite(folder.path().join("props.glb"), |json| {
        json["extensionsUsed"] = serde_json::json!(["KHR_xmp_json_ld", "KHR_texture_transform", "ACME_hooks"]);
    });
    let scene = Scene::open(folder.path().join("props.glb")).unwrap();
    let warnings = Bake::new().write(&scene, folder.path().join("props.fbx")).unwrap();
    let warnings: String = warnings.iter().map(ToString::to_string).collect();
    assert!(warnings.contains("ACME_hooks, KHR_xmp_json_ld") && !warnings.contains("_transform"), "{warnings}");
}

#[test]
fn objects_with_a_clip_each_are_not_keyed_in_each_others_takes() {
    let count = 20;
    let folder = samples(&["hero.glb"]);
    rewrite(folder.path().join("hero.glb"), |json| {
        let sampler = json["animations"][0]["samplers"][0].clone();
        let clips = (0..count).map(|node| {
            let target = serde_json::json!({"node": node, "path": "translation"});
            serde_json::json!({"channels": [{"sampler": 0, "target": target}], "samplers": [sampler]})
        });
        *json = serde_json::json!({
            "asset": json["asset"],
            "nodes": vec![serde_json::json!({}); count],
            "animations": clips.collect::<Value>(),
            "accessors": json["accessors"],
            "bufferViews": json["bufferViews"],
            "buffers": json["buffers"],
        });
    });
    bake(folder.path(), "hero.glb -o pieces.fbx");
    let bytes = std::fs::read(folder.path().join("pieces.fbx")).unwrap();
    assert_eq!(bytes.windows(7).filter(|word| word == b"KeyTime").count(), 3 * count);
}

#[test]
fn morph_names_that_an_old_vrm_lists_on_its_primitives_reach_an_fbx() {
    let folder = samples(&["props.glb"]);
    rewrite(folder.path().join("props.glb"), |json| {
        for mesh in json["meshes"].as_array_mut().unwrap() {
            mesh.as_object_mut().unwrap().remove("extras");
            mesh["primitives"][0]["extras"] = serde_json::json!({"targetNames": ["blink_left"]});
        }
    });
    bake(folder.path(), "props.glb -o props.fbx");
    assert!(std::fs::read(folder.path().join("props.fbx")).unwrap().windows(10).any(|word| word == b"blink_left"));
}

#[test]
fn a_clip_that_starts_sideways_is_drawn_sideways() {
    // A stick figure with a wide, thin plate on its hips, which its clip has turned by a quarter.
    let limbs = [("Left", 0.2), ("Right", -0.2)].map(|(side, x)| {
        format!(
            "joint {side}UpLeg x={x} {{ joint {side}Leg y=-0.4 {{ joint {side}Foot y=-0.4; }}; }}
            joint {side}Arm x={x} y=0.5 {{ joint {side}ForeArm x={x} {{ joint {side}Hand x={x}; }}; }}\n"
        )
    });
    let text = format!(
        "gambol 1\ntimeline seconds=1\njoint Hips y=0.8 {{ rotate y=\"90 + t\"; box 1 1 0.1; joint Head y=0.7\n{} }}",
        limbs.concat()
    );
    let folder = folder_with("plate.kdl", &text);
    bake(folder.path(), "plate.kdl -o plate.glb");
    rewrite(folder.path().join("plate.glb"), |json| {
        let nodes = json["nodes"].as_array_mut().unwrap();
        nodes.iter_mut().for_each(|node| _ = node.as_object_mut().unwrap().remove("rotation"));
    });
    let flags = "--directions 4 --fps 1 --elevation 0 --cell 40 --scale 20";
    assert_eq!(gambol(folder.path(), &format!("sprites plate.glb {flags} -o plate.png")).0, 0);
    let sheet = image::open(folder.path().join("plate.png")).unwrap().into_rgba8();
    let widest = |row: u32| (0..40).map(|y| (0..40).filter(|&x| sheet[(x, 40 * row + y)][3] > 127).count()).max();
    assert_eq!([0, 1].map(widest), [Some(2), Some(20)]);
}

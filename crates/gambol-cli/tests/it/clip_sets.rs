//! Which clips a bake holds, and the edits that the command makes to them.

use std::path::Path;

use gambol::{Point, Scene};
use serde_json::{Value, json};

use crate::editing::{bake, document, floats, rewrite, samples, vertices};
use crate::inspecting::{folder_with, gambol};

fn clips(path: impl AsRef<Path>) -> Vec<(String, f64)> {
    let clips = Scene::open(path).unwrap().summary().clips;
    clips.into_iter().map(|clip| (clip.name, (clip.duration * 1e3).round() / 1e3)).collect()
}

fn names(path: impl AsRef<Path>) -> Vec<String> {
    clips(path).into_iter().map(|clip| clip.0).collect()
}

pub fn place(path: &Path, clip: &str, node: &str, time: f64) -> Point {
    let mut scene = Scene::open(path).unwrap();
    scene.select_clip(clip).unwrap();
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.nodes().find(|it| it.name() == node).unwrap().position()
}

#[test]
fn motions_are_named_trimmed_mirrored_looped_and_rooted_in_one_command() {
    let folder = samples(&["hero.glb", "walk.bvh"]);
    let motions = "Go=walk.bvh Other=walk.bvh Spot=walk.bvh walk.bvh --name walk-4=Root";
    let edits = "--trim 0.1:0.9 --mirror Other --loop Spot --root-motion extract --root-motion Spot=remove \
        --root-motion Go=keep --root-motion Other=keep";
    bake(folder.path(), &format!("hero.glb {motions} {edits} -o set.glb"));
    let path = folder.path().join("set.glb");
    assert_eq!(clips(&path), ["Go", "Other", "Spot", "Root"].map(|name| (name.to_owned(), 0.8)));
    let travel = |clip, node| (place(&path, clip, node, 0.8) - place(&path, clip, node, 0.0)).length();
    assert!(travel("Go", "hips") > 0.3 && travel("Go", "Hero") == 0.0);
    assert!(travel("Spot", "hips") < 1e-3 && travel("Spot", "hand.L") < 1e-3);
    assert!((travel("Root", "Hero") - travel("Go", "hips")).abs() < 0.01);
    let [left, right] = [("Go", "foot.L"), ("Other", "foot.R")].map(|(clip, node)| place(&path, clip, node, 0.3));
    assert!((left.x + right.x).abs() < 1e-3 && (left.y - right.y).abs() < 1e-3 && (left.z - right.z).abs() < 1e-3);
}

#[test]
fn a_wrong_clip_or_a_doubled_name_is_an_error() {
    let folder = samples(&["hero.glb", "walk.bvh"]);
    for (flags, cause) in [("--loop wlak", "did you mean \"walk\""), ("walk=walk.bvh", "two clips would be called")] {
        let (code, _, errors) = gambol(folder.path(), &format!("bake hero.glb walk.bvh {flags} -o out.glb"));
        assert!(code == 1 && errors.contains(cause) && !folder.path().join("out.glb").exists(), "{errors}");
    }
    bake(folder.path(), "hero.glb Walk=walk.bvh --keep-clips -o out.glb");
    assert_eq!(names(folder.path().join("out.glb")), ["Walk", "Wave", "Walk-2"]);
}

#[test]
fn a_scenes_unplayed_clips_follow_its_own_which_lasts_whole_laps() {
    let folder = samples(&["hero.glb", "walk.bvh"]);
    let scene = "gambol 1\nimport \"hero.glb\" {\nclip Go file=\"walk.bvh\" { trim 0 0.9; loop; }\n\
        clip Hail from=Wave { mirror; }\nplay Go\n}\n";
    std::fs::write(folder.path().join("set.kdl"), scene).unwrap();
    let notes = bake(folder.path(), "set.kdl -o set.glb");
    assert!(notes.contains("own clips were dropped: \"Walk\""), "{notes}");
    let path = folder.path().join("set.glb");
    assert_eq!((names(&path), clips(&path)[0].1), (vec!["scene".to_owned(), "Hail".to_owned()], 5.4));
    // The rest pose is still the file's, on which the other clips count.
    let [(before, _), (after, _)] = ["hero.glb", "set.glb"].map(|name| document(folder.path().join(name)));
    assert_eq!(after["nodes"].as_array().unwrap()[..20], before["nodes"].as_array().unwrap()[..20]);
    bake(folder.path(), "set.kdl --keep-clips -o set.glb");
    assert_eq!(names(&path), ["scene", "Hail", "Walk", "Wave"]);
    let hail = clips(&path)[1].clone();
    let hand = place(&path, "Hail", "hand.R", 0.5);
    bake(folder.path(), "set.kdl --clip Hail -o set.glb");
    assert!(clips(&path)[0] == hail && place(&path, "Hail", "hand.R", 0.5).distance(hand) < 0.01);
}

#[test]
fn a_tolerance_bounds_the_error_at_every_vertex_of_a_retargeted_clip() {
    let folder = samples(&["hero.glb", "dance.bvh"]);
    bake(folder.path(), "hero.glb dance.bvh -o exact.glb");
    let exact = folder.path().join("exact.glb");
    let mut size = document(&exact).1.len();
    for tolerance in [0.001, 0.02] {
        bake(folder.path(), &format!("hero.glb dance.bvh --tolerance {tolerance} -o loose.glb"));
        let loose = folder.path().join("loose.glb");
        let mut worst = 0.0_f32;
        for time in (0..20).map(|step| clips(&exact)[0].1 * f64::from(step) / 20.0) {
            let pairs = vertices(&exact, "", time).into_iter().zip(vertices(&loose, "", time));
            worst = pairs.map(|(a, b)| (a - b).length()).fold(worst, f32::max);
        }
        assert!(worst <= tolerance && worst > 0.2 * tolerance, "{worst}");
        assert!(document(&loose).1.len() < std::mem::replace(&mut size, document(&loose).1.len()));
    }
}

#[test]
fn a_trimmed_clip_with_root_motion_starts_where_the_character_stands() {
    let folder = samples(&["hero.glb", "walk.bvh"]);
    let edits = "--trim 0.6:0.9 --root-motion Spot=remove --root-motion Root=extract";
    bake(folder.path(), &format!("hero.glb Go=walk.bvh Spot=walk.bvh Root=walk.bvh {edits} -o flags.glb"));
    let scene = "gambol 1\nimport \"hero.glb\" {\nclip Go file=\"walk.bvh\" { trim 0.6 0.9; }\n\
        clip Spot file=\"walk.bvh\" { trim 0.6 0.9; root-motion remove; }\n\
        clip Root file=\"walk.bvh\" { trim 0.6 0.9; root-motion extract; }\n}\n";
    std::fs::write(folder.path().join("set.kdl"), scene).unwrap();
    bake(folder.path(), "set.kdl -o scene.glb");
    for path in ["flags.glb", "scene.glb"].map(|name| folder.path().join(name)) {
        let ahead = |clip, time| place(&path, clip, "hips", time).z;
        assert!(ahead("Go", 0.0) > 0.25, "with its travel kept, a clip keeps its place");
        assert!([ahead("Spot", 0.0), ahead("Spot", 0.3), ahead("Root", 0.0)].iter().all(|gap| gap.abs() < 0.04));
        assert!((ahead("Root", 0.3) - ahead("Root", 0.0) - (ahead("Go", 0.3) - ahead("Go", 0.0))).abs() < 1e-3);
    }
}

fn node_named(json: &Value, name: &str) -> usize {
    json["nodes"].as_array().unwrap().iter().position(|node| node["name"] == name).unwrap()
}

#[test]
fn mirroring_swaps_what_a_clip_leaves_in_a_lopsided_rest_pose() {
    let folder = samples(&["hero.glb"]);
    rewrite(folder.path().join("hero.glb"), |json| {
        let knee = node_named(json, "shin.L");
        json["nodes"][knee]["rotation"] = json!([0.6, 0, 0, 0.8]);
        let hand = node_named(json, "hand.R");
        let channels = json["animations"][1]["channels"].as_array_mut().unwrap();
        channels.retain(|channel| channel["target"]["path"] == "rotation");
        channels.truncate(1);
        channels[0]["target"]["node"] = hand.into();
    });
    bake(folder.path(), "hero.glb --mirror Wave -o mirrored.glb");
    for (own, twin) in [("foot.L", "foot.R"), ("foot.R", "foot.L")] {
        let before = place(&folder.path().join("hero.glb"), "Wave", own, 0.2);
        let after = place(&folder.path().join("mirrored.glb"), "Wave", twin, 0.2);
        assert!((after - Point::new(-before.x, before.y, before.z)).length() < 1e-3, "{before:?} {after:?}");
    }
}

#[test]
fn mirroring_swaps_the_morph_targets_of_left_and_right() {
    // A triangle whose three targets are all its own positions, then one key's time, and that key's three weights.
    let numbers = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.25, 0.5, 0.75_f32];
    let accessor = |offset: usize, count: usize, kind: &str| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": kind});
    let face = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{
            "primitives": [{"attributes": {"POSITION": 0}, "targets": vec![json!({"POSITION": 0}); 3]}],
            "extras": {"targetNames": ["eyeBlinkLeft", "jawOpen", "eyeBlinkRight"]},
        }],
        "animations": [{
            "channels": [{"sampler": 0, "target": {"node": 0, "path": "weights"}}],
            "samplers": [{"input": 1, "output": 2}],
        }],
        "accessors": [accessor(0, 3, "VEC3"), accessor(36, 1, "SCALAR"), accessor(40, 3, "SCALAR")],
        "bufferViews": [{"buffer": 0, "byteLength": 52}],
        "buffers": [{"uri": "data.bin", "byteLength": 52}],
    });
    let folder = folder_with("face.gltf", &face.to_string());
    std::fs::write(folder.path().join("data.bin"), numbers.map(f32::to_le_bytes).as_flattened()).unwrap();
    bake(folder.path(), "face.gltf --mirror all -o face.glb");
    let baked = document(folder.path().join("face.glb"));
    assert_eq!(floats(&baked, &baked.0["animations"][0]["samplers"][0]["output"])[..3], [0.75, 0.5, 0.25]);
}

#[test]
fn clips_that_lack_what_only_the_recording_has_are_warned_of() {
    let folder = samples(&["hero.glb"]);
    for (line, words) in [("deform x=\"1.5 * x\"", "lose their skins"), ("spring-bones forearm.L", "swing only")] {
        let text = format!("gambol 1\ntimeline seconds=0.1\nimport \"hero.glb\" {{ {line}; clip Go from=Walk; }}");
        std::fs::write(folder.path().join("set.kdl"), text).unwrap();
        assert!(bake(folder.path(), "set.kdl -o set.glb").contains(words), "{line}");
        assert!(!bake(folder.path(), "set.kdl --clip Go -o one.glb").contains(words), "{line}");
    }
}

#[test]
fn a_rig_whose_trunk_is_beside_its_hips_rises_whole() {
    let folder = samples(&["hero.glb"]);
    rewrite(folder.path().join("hero.glb"), |json| {
        let [hips, spine] = ["hips", "spine"].map(|name| node_named(json, name));
        let nodes = json["nodes"].as_array_mut().unwrap();
        let holds_hips = |node: &Value| node["children"].as_array().is_some_and(|all| all.contains(&json!(hips)));
        let above = nodes.iter().position(holds_hips).unwrap();
        nodes[hips]["children"].as_array_mut().unwrap().retain(|child| *child != json!(spine));
        nodes[above]["children"].as_array_mut().unwrap().push(json!(spine));
        json.as_object_mut().unwrap().remove("animations");
    });
    let height = |lines: &str| {
        let path = folder.path().join("step.kdl");
        std::fs::write(&path, format!("gambol 1\nbox 9 0.3 9 name=step\nimport \"hero.glb\" {{ {lines} }}")).unwrap();
        let stage = Scene::open(path).unwrap().compile().unwrap();
        let mut player = stage.player().unwrap();
        player.seek(0.5).unwrap();
        player.nodes().find(|node| node.name() == "head").unwrap().position().y
    };
    assert!((height("plant-feet foot.L foot.R on=step;") - height("") - 0.15).abs() < 0.01);
}

//! Bakes of glTF files, whose documents are edited and not rebuilt. `.ci/checks/preservation.py` compares whole ones.

use std::collections::BTreeSet;
use std::path::Path;

use gambol::{Bake, Point, Scene};
use serde_json::{Value, json};

use crate::inspecting::{folder_with, gambol};

/// A folder with copies of the project's samples.
pub fn samples(names: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in names {
        std::fs::copy(
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/samples").join(name),
            folder.path().join(name),
        )
        .unwrap();
    }
    folder
}

/// The JSON of a GLB file, and all that follows it.
pub fn document(path: impl AsRef<Path>) -> (Value, Vec<u8>) {
    let bytes = std::fs::read(path).unwrap();
    let (json, rest) = bytes[20..].split_at(u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize);
    (serde_json::from_slice(json).unwrap(), rest.to_vec())
}

/// The numbers of an accessor of floats that is neither packed nor interleaved, from what [`document`] gives.
pub fn floats((json, rest): &(Value, Vec<u8>), accessor: &Value) -> Vec<f32> {
    let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;
    let accessor = &json["accessors"][accessor.as_u64().unwrap() as usize];
    let view = &json["bufferViews"][number(&accessor["bufferView"])];
    let width = accessor["type"].as_str().unwrap().strip_prefix("VEC").map_or(1, |width| width.parse().unwrap());
    let bytes = &rest[8 + number(&view["byteOffset"]) + number(&accessor["byteOffset"])..];
    bytes.as_chunks().0.iter().take(width * number(&accessor["count"])).map(|&word| f32::from_le_bytes(word)).collect()
}

/// Changes the JSON of a GLB file, and returns it.
pub fn rewrite(path: impl AsRef<Path>, edit: impl FnOnce(&mut Value)) -> Value {
    let (mut json, rest) = document(&path);
    edit(&mut json);
    let mut text = json.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let header = [2, 20 + text.len() + rest.len(), text.len()].map(|word| (word as u32).to_le_bytes());
    std::fs::write(path, [b"glTF", header.as_flattened(), b"JSON", &text, &rest].concat()).unwrap();
    json
}

/// Runs a bake that must succeed, and gives its messages.
pub fn bake(folder: &Path, line: &str) -> String {
    let (code, _, messages) = gambol(folder, &format!("bake {line}"));
    assert_eq!(code, 0, "{messages}");
    messages
}

pub fn vertices(path: impl AsRef<Path>, clip: &str, time: f64) -> Vec<Point> {
    let mut scene = Scene::open(path).unwrap();
    if !clip.is_empty() {
        scene.select_clip(clip).unwrap();
    }
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.vertices()
}

/// How far any point of either set is from the nearest of the other.
pub fn gap(a: &[Point], b: &[Point]) -> f32 {
    let one_way = |a: &[Point], b: &[Point]| {
        a.iter()
            .map(|&point| b.iter().map(|&other| (point - other).length()).fold(f32::MAX, f32::min))
            .fold(0.0, f32::max)
    };
    one_way(a, b).max(one_way(b, a))
}

fn annotate(json: &mut Value, author: &str) {
    json["asset"]["copyright"] = author.into();
    json["nodes"][0]["extras"] = json!({"socket": author, "weight": 0.1 + 0.2});
    json["materials"][0]["extensions"] = json!({"KHR_materials_sheen": {"sheenColorTexture": {"index": 0}}});
    json["animations"][0]["extras"] = json!({"events": [0.5]});
    json["extensionsUsed"] = json!(["KHR_materials_sheen", "ACME_hooks"]);
    // An extension that nobody knows, with the index of an accessor that nothing else uses.
    let spare = json["accessors"][0].clone();
    json["accessors"].as_array_mut().unwrap().push(spare);
    json["extensions"] =
        json!({"ACME_hooks": {"node": 0, "accessor": json["accessors"].as_array().unwrap().len() - 1}});
}

#[test]
fn a_motion_changes_nothing_but_the_animations() {
    let folder = samples(&["hero.glb", "walk.bvh"]);
    let before = rewrite(folder.path().join("hero.glb"), |json| annotate(json, "Ann"));
    let notes = bake(folder.path(), "hero.glb walk.bvh -o out.glb");
    assert!(notes.contains("own clips were dropped: \"Walk\", \"Wave\"") && !notes.contains("ACME"), "{notes}");
    let (after, _) = document(folder.path().join("out.glb"));
    for key in ["asset", "nodes", "meshes", "materials", "skins", "scenes", "textures", "images", "extensions"] {
        assert_eq!(after[key], before[key], "{key}");
    }
    let hooked = before["extensions"]["ACME_hooks"]["accessor"].as_u64().unwrap() as usize;
    assert_eq!(after["accessors"][hooked], before["accessors"][hooked]);

    bake(folder.path(), "hero.glb walk.bvh --keep-clips -o out.glb");
    let (after, _) = document(folder.path().join("out.glb"));
    assert_eq!(after["animations"].as_array().unwrap()[..2], before["animations"].as_array().unwrap()[..]);
}

#[test]
fn an_empty_copyright_is_no_loss() {
    for (copyright, is_lost) in [("Ann", true), ("", false)] {
        let folder = samples(&["hero.glb"]);
        rewrite(folder.path().join("hero.glb"), |json| json["asset"]["copyright"] = copyright.into());
        assert_eq!(bake(folder.path(), "hero.glb -o out.fbx").contains("its copyright"), is_lost);
    }
}

#[test]
fn a_dropped_clip_takes_its_keys_with_it() {
    let folder = samples(&["hero.glb"]);
    bake(folder.path(), "hero.glb --clip Wave -o wave.glb");
    let [(whole, bytes), (wave, fewer)] = ["hero.glb", "wave.glb"].map(|name| document(folder.path().join(name)));
    let outputs = |clip: usize| -> BTreeSet<u64> {
        whole["animations"][clip]["samplers"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|it| it["output"].as_u64())
            .collect()
    };
    let outputs = (&outputs(0) - &outputs(1)).into_iter().map(|index| {
        let accessor = &whole["accessors"][index as usize];
        accessor["count"].as_u64().unwrap() as usize * if accessor["type"] == "VEC4" { 16 } else { 12 }
    });
    assert!(fewer.len() + outputs.sum::<usize>() <= bytes.len() && wave["animations"].as_array().unwrap().len() == 1);
    assert_eq!(
        vertices(folder.path().join("hero.glb"), "Wave", 0.4),
        vertices(folder.path().join("wave.glb"), "Wave", 0.4)
    );
}

#[test]
fn channels_that_are_not_played_survive_new_keys() {
    let folder = samples(&["hero.glb"]);
    let target =
        json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/materials/0/emissiveFactor"}}});
    rewrite(folder.path().join("hero.glb"), |json| {
        json["animations"][0]["channels"].as_array_mut().unwrap().push(json!({"sampler": 0, "target": target}));
    });
    bake(folder.path(), "hero.glb --fps 10 -o out.glb");
    assert_eq!(document(folder.path().join("out.glb")).0["animations"][0]["channels"][0]["target"], target);
    let warnings = bake(folder.path(), "hero.glb --trim Walk=0:0.5 -o out.glb");
    assert!(warnings.contains("channels that gambol does not play are left out"), "{warnings}");
}

#[test]
fn several_imports_share_a_document_and_what_cannot_join_is_named() {
    let folder = samples(&["hero.glb", "props.glb", "hero-meshopt.glb"]);
    rewrite(folder.path().join("hero.glb"), |json| annotate(json, "Ann"));
    let props = rewrite(folder.path().join("props.glb"), |json| annotate(json, "Bob"));
    let scene = "gambol 1\ntimeline seconds=1\nimport \"hero.glb\" { play Wave; }\nimport \"props.glb\" x=3\n\
        import \"hero.glb\" name=twin x=-2 { play Walk; }\nimport \"hero-meshopt.glb\" z=4\n";
    std::fs::write(folder.path().join("all.kdl"), scene).unwrap();
    let warnings = bake(folder.path(), "all.kdl --exact -o all.glb");
    assert!(warnings.contains("of props.glb may hold indices") && warnings.contains("ACME_hooks"), "{warnings}");
    let (after, _) = document(folder.path().join("all.glb"));
    assert_eq!(after["asset"]["copyright"], "Ann; Bob");
    let sockets = after["nodes"].as_array().unwrap().iter().filter_map(|node| node["extras"]["socket"].as_str());
    assert_eq!(sockets.collect::<Vec<_>>(), ["Ann", "Bob", "Ann"]);
    // The guest's material extension still leads to the guest's picture.
    let picture = |json: &Value| {
        let mut materials = json["materials"].as_array().unwrap().iter();
        let material = materials.rfind(|material| material["extensions"]["KHR_materials_sheen"].is_object()).unwrap();
        let texture = material["extensions"]["KHR_materials_sheen"]["sheenColorTexture"]["index"].as_u64().unwrap();
        json["images"][json["textures"][texture as usize]["source"].as_u64().unwrap() as usize]["name"].clone()
    };
    assert_eq!(picture(&after), picture(&props));
    let [played, baked] = ["all.kdl", "all.glb"].map(|name| vertices(folder.path().join(name), "", 0.5));
    assert!(played.len() == baked.len() && played.iter().zip(&baked).all(|(&a, &b)| (a - b).length() < 1e-4));
}

#[test]
fn edits_from_rust_change_only_what_they_touch() {
    let folder = samples(&["props.glb"]);
    let before = rewrite(folder.path().join("props.glb"), |json| annotate(json, "Ann"));
    let mut scene = Scene::open(folder.path().join("props.glb")).unwrap();
    let nodes = before["nodes"].as_array().unwrap();
    let leaf = nodes.iter().rposition(|node| node.get("children").is_none()).unwrap();
    scene.remove(scene.find(nodes[leaf]["name"].as_str().unwrap()).unwrap()).unwrap();
    let path = folder.path().join("out.glb");
    Bake::new().write(&scene, &path).unwrap();
    let (after, _) = document(&path);
    assert_eq!((&after["nodes"][leaf], &after["materials"]), (&json!({}), &before["materials"]));
    assert_eq!(Scene::open(&path).unwrap().summary().nodes, scene.summary().nodes);
}

#[test]
fn only_an_avatar_is_written_as_vrm() {
    let folder = samples(&["hero.glb"]);
    let (code, _, errors) = gambol(folder.path(), "bake hero.glb -o hero.vrm");
    assert!(code == 1 && errors.contains("only a VRM avatar") && !folder.path().join("hero.vrm").exists(), "{errors}");
}

#[test]
fn compression_keeps_custom_attributes_and_stays_near_the_original() {
    let folder = samples(&["hero.glb", "props.glb"]);
    for (name, clip) in [("hero.glb", "Walk"), ("props.glb", "0")] {
        rewrite(folder.path().join(name), |json| {
            let attributes = &mut json["meshes"][0]["primitives"][0]["attributes"];
            attributes["_WIND"] = attributes["POSITION"].clone();
        });
        bake(folder.path(), &format!("{name} --compress --tolerance 0.001 -o packed.glb"));
        let [(_, plain), (json, packed)] = [name, "packed.glb"].map(|name| document(folder.path().join(name)));
        assert!(packed.len() < plain.len() && json["meshes"][0]["primitives"][0]["attributes"]["_WIND"].is_u64());
        let [before, after] = [name, "packed.glb"].map(|name| vertices(folder.path().join(name), clip, 0.5));
        assert!(gap(&before, &after) < 0.002, "{name}: {}", gap(&before, &after));
    }
}

#[test]
fn compression_packs_every_key_of_a_files_own_clips() {
    let folder = samples(&["hero.glb", "dance.bvh"]);
    bake(folder.path(), "hero.glb dance.bvh --keep-clips -o plain.glb");
    for flags in ["--compress", "--compress --tolerance 1e-5", "--compress --exact"] {
        bake(folder.path(), &format!("plain.glb {flags} -o packed.glb"));
        let (json, _) = document(folder.path().join("packed.glb"));
        let plain = json["bufferViews"].as_array().unwrap().iter().filter(|view| view.get("extensions").is_none());
        assert_eq!(plain.count(), json["images"].as_array().unwrap().len(), "{flags}");
    }
}

/// Two triangles that hang from the bones `arm` and `hand`, each with a named skin that lists its own bone first.
/// `weight` is that of every vertex, and `hand_bind` the place where the second skin binds the hand.
fn two_skins(weight: f32, hand_bind: f32) -> tempfile::TempDir {
    let bind = |x: f32| [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, -x, 0.0, 0.0, 1.0];
    let floats = [
        &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0][..],
        &[weight, 0.0, 0.0, 0.0].repeat(3),
        &[0.0; 3],
        &[bind(0.0), bind(1.0), bind(hand_bind), bind(3.0)].concat(),
    ];
    let accessor = |offset: usize, component: usize, count: usize, kind: &str| json!({"name": kind, "bufferView": 0, "byteOffset": offset, "componentType": component, "count": count, "type": kind});
    let mesh = json!({"primitives": [{"attributes": {"POSITION": 0, "WEIGHTS_0": 1, "JOINTS_0": 2}}]});
    let json = json!({
        "asset": {"version": "2.0"},
        "nodes": [
            {"name": "arm", "children": [1]},
            {"name": "hand", "translation": [1, 5, 0], "children": [2]},
            {"name": "finger", "translation": [2, 4, 0]},
            {"mesh": 0, "skin": 0},
            {"mesh": 1, "skin": 1},
        ],
        "meshes": [mesh, mesh],
        "skins": [
            {"name": "sleeve", "joints": [0, 1], "inverseBindMatrices": 3},
            {"name": "glove", "joints": [1, 2], "inverseBindMatrices": 4},
        ],
        "accessors": [
            accessor(0, 5126, 3, "VEC3"),
            accessor(36, 5126, 3, "VEC4"),
            accessor(84, 5121, 3, "VEC4"),
            accessor(96, 5126, 2, "MAT4"),
            accessor(224, 5126, 2, "MAT4"),
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 352}],
        "buffers": [{"uri": "data.bin", "byteLength": 352}],
    });
    let folder = folder_with("rig.gltf", &json.to_string());
    let bytes: Vec<u8> = floats.concat().into_iter().flat_map(f32::to_le_bytes).collect();
    std::fs::write(folder.path().join("data.bin"), bytes).unwrap();
    folder
}

#[test]
fn compression_gives_a_rig_one_skin_unless_its_bind_poses_disagree() {
    for (hand_bind, skins) in [(1.0, 1), (2.0, 2)] {
        let folder = two_skins(1.0, hand_bind);
        let notes = bake(folder.path(), "rig.gltf --compress -o rig.glb");
        let (json, _) = document(folder.path().join("rig.glb"));
        assert_eq!((json["skins"].as_array().unwrap().len(), notes.contains("share one skin")), (skins, skins == 1));
        assert_eq!(
            json["accessors"][json["skins"][0]["inverseBindMatrices"].as_u64().unwrap() as usize]["name"],
            "MAT4"
        );
        let corners = |x: f32, y: f32| [(x, y), (x + 1.0, y), (x, y + 1.0)].map(|(x, y)| Point::new(x, y, 0.0));
        let expected = [corners(0.0, 0.0), corners(1.0 - hand_bind, 5.0)].concat();
        assert!(gap(&vertices(folder.path().join("rig.glb"), "", 0.0), &expected) < 1e-4);
    }
}

#[test]
fn mending_a_files_weights_leaves_its_joints_alone() {
    for weight in [0.5, 0.0] {
        let folder = two_skins(weight, 1.0);
        assert!(bake(folder.path(), "rig.gltf -o rig.glb").contains("were mended"));
        assert_eq!(bake(folder.path(), "rig.glb -o again.glb"), "");
        let (json, _) = document(folder.path().join("rig.glb"));
        assert_eq!(json["meshes"][0]["primitives"][0]["attributes"]["JOINTS_0"], 2);
        assert_eq!(json["accessors"][2]["componentType"], 5121);
    }
}

#[test]
fn a_tolerance_holds_the_rounding_of_a_compressed_mesh_too() {
    let folder = samples(&["hero.glb"]);
    let exact = vertices(folder.path().join("hero.glb"), "Wave", 0.5);
    for tolerance in [2e-5, 5e-4] {
        bake(folder.path(), &format!("hero.glb --compress --tolerance {tolerance} -o packed.glb"));
        let miss = gap(&exact, &vertices(folder.path().join("packed.glb"), "Wave", 0.5));
        assert!(miss <= tolerance, "{miss} for {tolerance}");
    }
}

#[test]
fn a_packed_clip_still_keys_what_it_holds_at_rest_and_another_moves() {
    let folder = samples(&["hero.glb"]);
    // One clip is the first pose of the other, and that pose is then made the file's rest pose.
    let text = "gambol 1\nimport \"hero.glb\" { clip Go from=Walk; clip Still from=Walk { trim 0 0; }; }";
    std::fs::write(folder.path().join("set.kdl"), text).unwrap();
    bake(folder.path(), "set.kdl -o set.glb");
    let baked = document(folder.path().join("set.glb"));
    let still = &baked.0["animations"][1];
    let before = rewrite(folder.path().join("set.glb"), |json| {
        for channel in still["channels"].as_array().unwrap() {
            let output = &still["samplers"][channel["sampler"].as_u64().unwrap() as usize]["output"];
            let node = &mut json["nodes"][channel["target"]["node"].as_u64().unwrap() as usize];
            node[channel["target"]["path"].as_str().unwrap()] = floats(&baked, output).into();
        }
    });
    bake(folder.path(), "set.glb --compress -o packed.glb");
    let (after, _) = document(folder.path().join("packed.glb"));
    let targets = |json: &Value, clip: usize| -> BTreeSet<String> {
        json["animations"][clip]["channels"].as_array().unwrap().iter().map(|it| it["target"].to_string()).collect()
    };
    assert!(targets(&after, 0).len() > 4 && targets(&after, 0).is_subset(&targets(&before, 1)));
    assert_eq!(targets(&after, 0), targets(&after, 1));
}

#[test]
fn a_file_that_an_extension_refers_to_is_named() {
    let folder = samples(&["props.glb"]);
    rewrite(folder.path().join("props.glb"), |json| {
        json["extensions"]["ACME_sounds"] = json!([{"uri": "step.ogg"}, {"uri": "data:audio/ogg;base64,"}]);
    });
    let warnings = bake(folder.path(), "props.glb -o out/props.glb");
    assert!(warnings.contains("must be put beside it: step.ogg\n"), "{warnings}");
}

#[test]
fn an_old_vrm_describes_the_materials_that_a_scene_adds() {
    let folder = folder_with("scene.kdl", "gambol 1\nimport \"hero.glb\"\nsphere color=red\n");
    std::fs::copy(samples(&["hero.glb"]).path().join("hero.glb"), folder.path().join("hero.glb")).unwrap();
    let before = rewrite(folder.path().join("hero.glb"), |json| {
        let count = json["materials"].as_array().unwrap().len();
        json["extensions"]["VRM"] = json!({"materialProperties": vec![json!({"shader": "VRM/MToon"}); count]});
    });
    bake(folder.path(), "scene.kdl -o scene.vrm");
    let (after, _) = document(folder.path().join("scene.vrm"));
    let described = after["extensions"]["VRM"]["materialProperties"].as_array().unwrap();
    let own = before["materials"].as_array().unwrap().len();
    assert_eq!([described.len(), after["materials"].as_array().unwrap().len()], [own + 1; 2]);
    assert!(described[0]["shader"] == "VRM/MToon" && described[own]["shader"] == "VRM_USE_GLTFSHADER");
}

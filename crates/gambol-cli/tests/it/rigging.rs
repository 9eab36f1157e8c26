//! `rig`, on a character that Blender exported and whose rig has been taken away.

use std::path::Path;

use serde_json::{Value, json};

use crate::inspecting::gambol;

const HERO: &[u8] = include_bytes!("../../../../tests/samples/hero.glb");
/// The header of a GLB file and that of its first chunk.
const HEADERS: usize = 20;

/// The document of a GLB file, and the chunk after it.
fn split(glb: &[u8]) -> (Value, &[u8]) {
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    (serde_json::from_slice(&glb[HEADERS..HEADERS + length]).unwrap(), &glb[HEADERS + length..])
}

fn joined(document: &Value, rest: &[u8]) -> Vec<u8> {
    let mut text = document.to_string();
    text += &" ".repeat(text.len().next_multiple_of(4) - text.len());
    let [whole, chunk] = [HEADERS + text.len() + rest.len(), text.len()].map(|length| (length as u32).to_le_bytes());
    [&HERO[..8], &whole, &chunk, b"JSON", text.as_bytes(), rest].concat()
}

/// Writes the hero's meshes alone, with things on the first that gambol does not draw, and returns that document.
fn write_bare_hero(path: &Path) -> Value {
    let (mut document, rest) = split(HERO);
    let nodes = (0..document["meshes"].as_array().unwrap().len()).map(|mesh| json!({"mesh": mesh}));
    document["nodes"] = nodes.collect();
    document["scenes"] = json!([{"nodes": (0..document["nodes"].as_array().unwrap().len()).collect::<Vec<_>>()}]);
    document.as_object_mut().unwrap().retain(|key, _| key != "skins" && key != "animations");
    let mesh = &mut document["meshes"][0];
    mesh["extras"]["author"] = "someone".into();
    mesh["primitives"][0]["attributes"]["_SECOND_NORMAL"] = mesh["primitives"][0]["attributes"]["NORMAL"].clone();
    std::fs::write(path, joined(&document, rest)).unwrap();
    document
}

#[test]
fn a_rig_keeps_all_that_the_file_had_and_is_the_same_on_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let before = write_bare_hero(&folder.path().join("bare.glb"));
    let [one, three] = [1, 3].map(|threads| {
        let (code, _, messages) = gambol(folder.path(), &format!("rig bare.glb -o hero.glb --threads {threads}"));
        assert!(code == 0 && messages.contains("was rigged") && !messages.contains("warning"), "{messages}");
        std::fs::read(folder.path().join("hero.glb")).unwrap()
    });
    assert!(one == three);

    let (after, _) = split(&one);
    assert_eq!((&after["materials"], &after["textures"]), (&before["materials"], &before["textures"]));
    assert_eq!(after["meshes"][0]["extras"]["author"], "someone");
    assert!(after["meshes"][0]["primitives"][0]["attributes"]["_SECOND_NORMAL"].is_number());
    assert_eq!(after["skins"].as_array().unwrap().len(), 1);
    let info =
        |file: &str| serde_json::from_str::<Value>(&gambol(folder.path(), &format!("info {file} --json")).1).unwrap();
    assert_eq!(info("hero.glb")["triangles"].as_u64().unwrap(), info("bare.glb")["triangles"].as_u64().unwrap());
}

#[test]
fn the_nodes_that_are_left_of_an_old_rig_do_not_take_a_motion_from_the_mesh() {
    let folder = tempfile::tempdir().unwrap();
    let (mut document, rest) = split(HERO);
    document.as_object_mut().unwrap().retain(|key, _| key != "skins" && key != "animations");
    document["nodes"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|node| _ = node.as_object_mut().unwrap().remove("skin"));
    std::fs::write(folder.path().join("stripped.glb"), joined(&document, rest)).unwrap();
    std::fs::write(folder.path().join("walk.bvh"), include_bytes!("../../../../tests/samples/walk.bvh")).unwrap();
    let bounds = |time: f64| {
        let (_, pose, messages) = gambol(folder.path(), &format!("pose stripped.glb walk.bvh --json --time {time}"));
        assert!(messages.contains("was rigged"), "{messages}");
        serde_json::from_str::<Value>(&pose).unwrap()["bounds"].clone()
    };
    assert_ne!(bounds(0.0), bounds(1.0));
}

#[test]
fn a_refusal_writes_no_character_but_joints_to_correct() {
    let folder = crate::inspecting::folder_with("ball.kdl", "gambol 1\nsphere\n");
    let (code, _, messages) = gambol(folder.path(), "rig ball.kdl -o ball.glb --save-joints joints.kdl");
    assert!(code == 1 && messages.contains("no two legs") && messages.contains("--joints"), "{messages}");
    assert!(!folder.path().join("ball.glb").exists());
    assert_eq!(gambol(folder.path(), "rig ball.kdl -o ball.glb --joints joints.kdl").0, 0);
    assert_eq!(gambol(folder.path(), "rig ball.kdl -o ball.bvh").0, 2);
    assert_eq!(gambol(folder.path(), "rig ball.kdl").0, 2);
}

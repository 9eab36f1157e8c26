//! Playing and blending clips, and putting motion files on characters.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use gambol::{Bake, ClipEdit, Layer, OpenOptions, Play, Scene, States};
use tempfile::TempDir;

use crate::corpus::{corpus, sample};
use crate::ik::{is_near, place};
use crate::walker;

/// A second in which a body goes `speed` along Z, and its arm turns steadily from one angle to another.
fn write_motion(folder: &Path, name: &str, speed: f32, [from, to]: [f32; 2]) -> PathBuf {
    let mut text = "HIERARCHY\nROOT body\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\nJOINT arm\n{\n\
        OFFSET 0 1 0\nCHANNELS 3 Zrotation Xrotation Yrotation\nJOINT tip\n{\nOFFSET 1 0 0\n\
        CHANNELS 3 Zrotation Xrotation Yrotation\nEnd Site\n{\nOFFSET 1 0 0\n}\n}\n}\n}\nMOTION\nFrames: 11\nFrame Time: 0.1\n"
        .to_owned();
    for time in (0..=10).map(|frame| frame as f32 / 10.0) {
        writeln!(text, "0 0 {} {} 0 0 0 0 0", speed * time, from + (to - from) * time).unwrap();
    }
    let path = folder.join(format!("{name}.bvh"));
    std::fs::write(&path, text).unwrap();
    path
}

fn motions() -> (TempDir, [PathBuf; 4]) {
    let folder = tempfile::tempdir().unwrap();
    let kinds =
        [("idle", 0.0, [0.0; 2]), ("walk", 1.0, [20.0; 2]), ("run", 3.0, [60.0; 2]), ("wave", 0.0, [10.0, 50.0])];
    let paths = kinds.map(|(name, speed, angles)| write_motion(folder.path(), name, speed, angles));
    (folder, paths)
}

/// How far the body has gone, and the arm's angle in degrees.
fn measure(scene: &Scene, time: f64) -> [f32; 3] {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    let [x, y, z] = place(&player, "tip");
    [z, (y - 1.0).atan2(x).to_degrees(), 0.0]
}

fn playing(statements: &str) -> Scene {
    let (folder, _) = motions();
    let clips = ["walk", "run", "wave"].map(|name| format!("clip {name} file=\"{name}.bvh\"\n")).concat();
    let path = folder.path().join("scene.kdl");
    std::fs::write(&path, format!("gambol 1\nimport \"idle.bvh\" {{\nclip idle from=\"0\"\n{clips}{statements}\n}}"))
        .unwrap();
    Scene::open(path).unwrap()
}

#[test]
fn travel_adds_up_across_laps_and_fades() {
    let scene = playing("play walk; play run at=2.5 fade=1");
    assert!(is_near(measure(&scene, 2.26), [2.26, 20.0, 0.0], 1e-3));
    assert!((measure(&scene, 3.0)[1] - 40.0).abs() < 1e-2);
    assert!(is_near(measure(&scene, 4.5), [2.5 + 2.0 + 3.0, 60.0, 0.0], 1e-2));
}

#[test]
fn a_blend_travels_at_the_speed_asked_for() {
    assert!(is_near(measure(&playing("blend 2 { with run; with idle; with walk; }"), 3.5), [7.0, 40.0, 0.0], 1e-2));
}

#[test]
fn states_change_on_conditions_and_as_clips_end() {
    let scene = playing(
        "states {\nstate a { play idle; to b when=\"t >= 1\" fade=0; }\n\
         state b { play run loop=#false; to c fade=0; }\nstate c { play walk; }\n}",
    );
    assert!(is_near(measure(&scene, 0.9), [0.0; 3], 1e-3));
    assert!(is_near(measure(&scene, 1.5), [1.5, 60.0, 0.0], 1e-2));
    assert!(is_near(measure(&scene, 4.0), [5.0, 20.0, 0.0], 2e-2));
}

#[test]
fn layers_replace_or_add_inside_their_mask() {
    assert!(is_near(measure(&playing("play walk; layer wave mask=arm"), 0.5), [0.5, 30.0, 0.0], 1e-2));
    assert!(is_near(measure(&playing("play run; layer wave additive=#true weight=0.5"), 0.5), [1.5, 70.0, 0.0], 1e-2));
}

#[test]
fn clips_edited_and_played_from_rust_bake_as_they_play() {
    let (folder, [idle, walk, run, _]) = motions();
    let mut scene = OpenOptions::new().open_all([idle, walk, run]).unwrap();
    scene.edit_clip("walk", &ClipEdit::new().looped(2).append("run", 0.0).trim(0.5, 3.0).save_as("trip")).unwrap();
    scene.play(None, &Play::clip("trip").speed(2)).unwrap();
    Bake::new().write(&scene, folder.path().join("out.glb")).unwrap();
    for scene in [scene, Scene::open(folder.path().join("out.glb")).unwrap()] {
        assert!(is_near(measure(&scene, 1.0), [3.5, 60.0, 0.0], 2e-2));
    }
}

#[test]
fn states_and_layers_built_in_rust_play_as_those_of_the_language() {
    let (_folder, [idle, walk, run, wave]) = motions();
    let mut scene = Scene::open(idle).unwrap();
    for (name, path) in [("walk", walk), ("run", run), ("wave", wave)] {
        scene.add_motion(name, &Scene::open(path).unwrap()).unwrap();
    }
    let states = States::new().state("a", Play::clip("idle")).state("b", Play::clip("run").looped(false));
    let states =
        states.state("c", Play::clip("walk")).transition("a", "b", "t >= 1", 0.0).transition("b", "c", None, 0.0);
    scene.states(None, &states).unwrap();
    assert!(is_near(measure(&scene, 1.5), [1.5, 60.0, 0.0], 1e-2));
    scene.layer(&Layer::new("wave").mask(scene.find("arm").unwrap()).additive(true).weight(0.5)).unwrap();
    assert!(is_near(measure(&scene, 4.5), [5.5, 30.0, 0.0], 2e-2));
}

#[test]
fn a_rig_that_is_no_humanoid_takes_a_motion_by_its_joints_names() {
    let (folder, [_, walk, ..]) = motions();
    let large = std::fs::read_to_string(&walk).unwrap().replace("OFFSET 0 1 0", "OFFSET 0 2 0");
    std::fs::write(folder.path().join("large.bvh"), large.replace("OFFSET 1 0 0", "OFFSET 2 0 0")).unwrap();
    let stage = OpenOptions::new().open_all([folder.path().join("large.bvh"), walk]).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(0.5).unwrap();
    let (sin, cos) = 20_f32.to_radians().sin_cos();
    assert!(is_near(place(&player, "tip"), [2.0 * cos, 2.0 + 2.0 * sin, 1.0], 1e-3), "{:?}", place(&player, "tip"));
}

#[test]
fn a_stretch_that_is_not_followed_is_warned_of() {
    let chain = |length: u32, motion: &str| {
        let text =
            format!("gambol 1\njoint a {{ rotate z=t; joint b y={length} {{ {motion}; joint c y={length}; }}; }}");
        let folder = tempfile::tempdir().unwrap();
        let scene = Scene::parse(&text).unwrap();
        Bake::new().write(&scene, folder.path().join("chain.glb")).unwrap();
        Scene::open(folder.path().join("chain.glb")).unwrap()
    };
    let scene = OpenOptions::new().retarget(&chain(2, "scale 1"), &[("swell", &chain(1, "scale \"1 + t\""))]).unwrap();
    assert!(scene.messages().iter().any(|message| message.text().ends_with("swell stretches b")));
}

#[test]
fn a_forearms_twist_bone_takes_a_share_of_the_wrists_twist() {
    let mut frames = walker::walk(1);
    frames.iter_mut().for_each(|frame| frame[walker::index("LeftHand")].1 = glam::Quat::from_rotation_x(1.0));
    let text = walker::bvh(&frames);
    let twist = "JOINT LeftForeArmTwist\n{\nOFFSET 0.125 0 0\nCHANNELS 0\n}\nJOINT LeftHand";
    let character = walker::open(
        "hero.bvh",
        &walker::bvh(&walker::walk(1)).replace("JOINT LeftHand", twist).replace("-0.42", "-0.4"),
    );
    let scene = OpenOptions::new().retarget(&character, &[("walk", &walker::open("walk.bvh", &text))]).unwrap();
    let stage = scene.compile().unwrap();
    let player = stage.player().unwrap();
    let turn = |name: &str| player.nodes().find(|node| node.name() == name).unwrap().rotation();
    let [half, whole] =
        ["LeftForeArmTwist", "LeftHand"].map(|name| turn("LeftForeArm").angle_to(turn(name)).to_radians());
    assert!((whole - 1.0).abs() < 0.02 && (half - 0.5).abs() < 0.02, "{half} {whole}");
}

#[test]
fn six_meshes_on_one_rig_bake_to_one_skin() {
    assert_bakes_to_one_skin([sample("hero.glb"), sample("dance.bvh")], "dance");
}

#[test]
#[ignore = "needs the real files"]
fn real_meshes_on_one_rig_bake_to_one_skin() {
    assert_bakes_to_one_skin([corpus("gltf/Knight.glb"), corpus("bvh/cmu_02_01_walk.bvh")], "cmu_02_01_walk");
}

fn assert_bakes_to_one_skin(inputs: [PathBuf; 2], clip: &str) {
    let folder = tempfile::tempdir().unwrap();
    Bake::new().write(&OpenOptions::new().open_all(inputs).unwrap(), folder.path().join("out.gltf")).unwrap();
    let gltf: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("out.gltf")).unwrap()).unwrap();
    let list = |key: &str| gltf[key].as_array().unwrap();
    assert_eq!((list("skins").len(), list("nodes").iter().filter(|node| node["skin"] == 0).count()), (1, 6));
    assert_eq!((list("animations").len(), list("animations")[0]["name"].as_str()), (1, Some(clip)));
}

#[test]
fn a_saved_bone_map_reads_back_and_can_be_corrected() {
    assert_bone_map_is_followed([sample("hero.glb"), sample("dance.bvh")], "hand.L", "spine \"chest\"");
}

#[test]
#[ignore = "needs the real files"]
fn real_bone_maps_read_back_and_can_be_corrected() {
    let inputs = [corpus("gltf/Knight.glb"), corpus("bvh/cmu_02_01_walk.bvh")];
    assert_bone_map_is_followed(inputs, "hand.l", "left-hand \"hand.l\"");
}

/// `correction` is a line of a bone map that moves the joint called `left_hand`.
fn assert_bone_map_is_followed(inputs: [PathBuf; 2], left_hand: &str, correction: &str) {
    let folder = tempfile::tempdir().unwrap();
    let map = folder.path().join("map.kdl");
    let hand = |options: OpenOptions| {
        Ok::<_, gambol::Error>(place(&options.open_all(&inputs)?.compile()?.player()?, left_hand))
    };
    let found = hand(OpenOptions::new().save_bone_map(&map)).unwrap();
    assert_eq!(hand(OpenOptions::new().bone_map(&map)).unwrap(), found);
    let corrected = |line: &str| {
        std::fs::write(&map, format!("gambol-bone-map 1\ncharacter {{\n{line}\n}}")).unwrap();
        hand(OpenOptions::new().bone_map(&map))
    };
    assert_ne!(corrected(correction).unwrap(), found);
    assert_eq!(
        corrected("left-hnad \"hand.l\"").unwrap_err().messages()[0].help(),
        Some("did you mean \"left-hand\"?")
    );
    assert_eq!(corrected("left-hand \"head\"").unwrap_err().messages()[0].position(), Some((3, 1)));
    assert!(corrected("left-hand").unwrap_err().to_string().contains("no joint was found for left-hand"));
}

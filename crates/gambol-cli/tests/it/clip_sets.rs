//! Which clips a bake holds, and the edits that the command makes to them.

use std::path::Path;

use gambol::{Point, Scene};

use crate::editing::{bake, document, samples, vertices};
use crate::inspecting::gambol;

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

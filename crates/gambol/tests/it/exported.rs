//! FBX, Draco, meshopt and the plain formats, as other programs export them, against Blender's own answers.

use std::path::Path;

use gambol::{Picture, Render, Scene};
use glam::Vec3;
use serde_json::Value;

use crate::corpus::{files, sample};

fn point(value: &Value) -> Vec3 {
    Vec3::from_array(serde_json::from_value(value.clone()).unwrap())
}

/// The furthest that a coordinate of a node or of the bounds is from its answer.
fn worst_error(scene: &Scene, answer: &Value) -> f32 {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(answer["time"].as_f64().unwrap_or(0.0)).unwrap();
    let mut pairs = Vec::new();
    for (name, place) in answer["nodes"].as_object().into_iter().flatten() {
        let node = player.nodes().find(|node| node.name() == name).unwrap_or_else(|| panic!("there is no {name}"));
        pairs.push((node.position(), place));
    }
    if let Some(corners) = answer.get("bounds") {
        let bounds = player.bounds().unwrap();
        pairs.extend([(bounds.min(), &corners["min"]), (bounds.max(), &corners["max"])]);
    }
    let errors = pairs.iter().map(|(found, place)| (Vec3::from_array(found.to_array()) - point(place)).abs());
    errors.map(Vec3::max_element).max_by(f32::total_cmp).expect("an answer holds something")
}

#[test]
fn every_sample_is_posed_as_blender_has_it() {
    for file in files(sample(""), &["glb", "fbx", "bvh", "obj"]) {
        let text = std::fs::read_to_string(file.with_added_extension("expected.json")).unwrap();
        let expected: Value = serde_json::from_str(&text).unwrap();
        let mut scene = Scene::open(&file).unwrap();
        let mut errors = Vec::from_iter(expected.get("rest").map(|rest| worst_error(&scene, rest)));
        for clip in expected["clips"].as_array().unwrap() {
            scene.select_clip(&clip["index"].to_string()).unwrap();
            errors.extend(clip["samples"].as_array().unwrap().iter().map(|answer| worst_error(&scene, answer)));
        }
        let tolerance = expected["tolerance"].as_f64().unwrap() as f32;
        assert!(!errors.is_empty() && errors.iter().all(|&error| error <= tolerance), "{}: {errors:?}", file.display());
    }
}

fn picture(file: &Path) -> Picture {
    // The automatic camera would move a little with the order of the vertices.
    let text = format!("gambol 1\ncamera y=1 z=4\nimport {file:?} {{ play; }}");
    let stage = Scene::parse(&text).unwrap().compile().unwrap();
    Render::new().size(160, 160).plain(true).film(&stage).unwrap().picture(0.4).unwrap()
}

/// The share of pixels that differ by enough to see.
fn visible_difference(a: &Picture, b: &Picture) -> f64 {
    let differs = |(a, b): &(&[u8; 4], &[u8; 4])| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > 24);
    a.pixels().iter().zip(b.pixels()).filter(differs).count() as f64 / a.pixels().len() as f64
}

/// Places and bounds say nothing of triangles, normals or texture coordinates.
#[test]
fn the_same_scene_looks_the_same_however_it_is_stored() {
    for (plain, other) in [
        ("hero.glb", "hero-draco.glb"),
        ("hero.glb", "hero-meshopt.glb"),
        ("props.glb", "props-draco.glb"),
        ("props.glb", "props-meshopt.glb"),
        ("props.fbx", "props-z-up.fbx"),
    ] {
        let plain = picture(&sample(plain));
        let is_red = |pixel: &&[u8; 4]| pixel[0] / 2 > pixel[1].max(pixel[2]);
        assert!(plain.pixels().iter().filter(is_red).count() > 50, "the striped texture does not show");
        let difference = visible_difference(&plain, &picture(&sample(other)));
        // Each model covers at least 5% of the picture, and quantising moves a few of its edges.
        assert!(difference < 0.006, "{other}: {difference}");
    }
}

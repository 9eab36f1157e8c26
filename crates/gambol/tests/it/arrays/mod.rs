//! Arrays as models save them, made from the walker, whose motion is known in closed form.

mod axes;
mod gaps;
mod layouts;
mod people;
mod rotations;
mod timing;

use gambol::{OpenOptions, Scene};
use glam::Vec3;

use crate::walker;

/// Each joint's position in each frame.
type Frames = Vec<Vec<Vec3>>;

const RATE: f64 = 20.0;

/// The walker's frames in a well-known order of joints, on the floor.
fn in_order(frames: &[walker::Frame], rig: &str) -> Frames {
    let stage = walker::open("walk.bvh", &walker::bvh(frames)).compile().unwrap();
    let array = stage.joint_positions(Some(rig), Some(RATE)).unwrap();
    let points: Vec<Vec3> = array.values().chunks(3).map(Vec3::from_slice).collect();
    points.chunks(array.shape()[1]).map(<[Vec3]>::to_vec).collect()
}

/// Two seconds of walking along +Z: 41 frames of `smpl22`.
fn walk() -> Frames {
    in_order(&walker::walk(2), "smpl22")
}

fn moved(frames: &Frames, change: impl Fn(Vec3) -> Vec3) -> Frames {
    frames.iter().map(|frame| frame.iter().map(|&point| change(point)).collect()).collect()
}

fn flat(frames: &Frames) -> Vec<f32> {
    frames.iter().flatten().flat_map(Vec3::to_array).collect()
}

fn nested(frames: &Frames) -> Vec<Vec<[f32; 3]>> {
    frames.iter().map(|frame| frame.iter().map(Vec3::to_array).collect()).collect()
}

fn open(options: &OpenOptions, frames: &Frames) -> gambol::Result<Scene> {
    options.open_array(&flat(frames), &[frames.len(), frames[0].len(), 3])
}

/// JSON has the same keys and containers as a pickle, and is easier to write here.
fn open_json(options: &OpenOptions, text: &str) -> gambol::Result<Scene> {
    open_text(options, "results.json", text)
}

fn open_text(options: &OpenOptions, name: &str, text: &str) -> gambol::Result<Scene> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    options.open(folder.path().join(name))
}

/// The path of each joint of this name, at the scene's own rate.
fn paths(scene: &Scene, name: &str) -> Vec<Vec<Vec3>> {
    let array = scene.compile().unwrap().joint_positions(None, None).unwrap();
    let path =
        |joint: usize| array.values().chunks(3).skip(joint).step_by(array.shape()[1]).map(Vec3::from_slice).collect();
    (0..array.names().len()).filter(|&joint| array.names()[joint] == name).map(path).collect()
}

fn path(scene: &Scene, name: &str) -> Vec<Vec3> {
    paths(scene, name).pop().unwrap_or_else(|| panic!("no {name}"))
}

fn warnings(scene: &Scene) -> String {
    scene.messages().iter().map(ToString::to_string).filter(|text| text.starts_with("warning")).collect()
}

#[track_caller]
fn assert_near(found: &[Vec3], expected: impl IntoIterator<Item = Vec3>, within: f32) {
    let expected: Vec<Vec3> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    for (frame, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(found.distance(expected) < within, "frame {frame}: {found} is not {expected}");
    }
}

/// That a scene is these frames of `smpl22`, with no warning.
#[track_caller]
fn assert_is(scene: &Scene, frames: &Frames) {
    assert_eq!(warnings(scene), "");
    for (name, joint) in [("Hips", 0), ("LeftFoot", 7), ("RightHand", 21)] {
        assert_near(&path(scene, name), frames.iter().map(|frame| frame[joint]), 0.015);
    }
}

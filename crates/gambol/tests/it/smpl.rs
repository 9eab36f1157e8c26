//! SMPL parameters out and body models in, against the model's equations worked out here on a small model of our own.

use std::io::Write;
use std::path::{Path, PathBuf};

use gambol::{Bake, OpenOptions, Scene};
use gambol_formats::capture::{Array, data, npy};
use glam::{Quat, Vec3};

use crate::walker;

const BODY_PARENTS: [usize; 22] = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19];
/// Where the joints are on the left and in the middle. A joint of the right follows its twin.
const BODY: [(&str, [f32; 3]); 14] = [
    ("Hips", [0.0, -0.3, 0.02]),
    ("*UpLeg", [0.08, -0.39, 0.0]),
    ("Spine", [0.0, -0.19, 0.0]),
    ("*Leg", [0.1, -0.77, 0.0]),
    ("Spine1", [0.0, -0.06, 0.0]),
    ("*Foot", [0.09, -1.16, -0.03]),
    ("Spine2", [0.0, 0.0, 0.02]),
    ("*ToeBase", [0.11, -1.21, 0.1]),
    ("Neck", [0.0, 0.2, -0.02]),
    ("*Shoulder", [0.07, 0.11, 0.0]),
    ("Head", [0.0, 0.29, 0.02]),
    ("*Arm", [0.18, 0.14, -0.01]),
    ("*ForeArm", [0.44, 0.13, -0.03]),
    ("*Hand", [0.69, 0.13, -0.03]),
];
/// A tetrahedron about each joint.
const CORNERS: [[f32; 3]; 4] = [[1.0, 1.0, 1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0]];
const FRAMES: usize = 5;

struct Model {
    names: Vec<String>,
    parents: Vec<usize>,
    joints: Vec<Vec3>,
}

fn array(shape: &[usize], values: impl IntoIterator<Item = f32>) -> Array {
    Array { shape: shape.to_vec(), values: values.into_iter().collect() }
}

fn save(path: PathBuf, entries: &[(&str, Array)]) -> PathBuf {
    let mut archive = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
    for (name, array) in entries {
        archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&npy::write(array)).unwrap();
    }
    archive.finish().unwrap();
    path
}

fn load(path: &Path, key: &str) -> Array {
    data::parse(&std::fs::read(path).unwrap()).unwrap().get(key).unwrap().array().unwrap()
}

impl Model {
    fn new(count: usize) -> Self {
        let mut model = Self { names: Vec::new(), parents: BODY_PARENTS.to_vec(), joints: Vec::new() };
        for (name, [x, y, z]) in BODY {
            for (side, sign) in [("Left", 1.0), ("Right", -1.0)].into_iter().take(1 + usize::from(name.contains('*'))) {
                model.names.push(name.replace('*', side));
                model.joints.push(Vec3::new(sign * x, y, z));
            }
        }
        let mut add = |parent: usize, offset: Vec3| {
            model.parents.push(parent);
            model.joints.push(model.joints[parent] + offset);
            model.joints.len() - 1
        };
        for k in 0..if count == 55 { 3 } else { 0 } {
            add(15, Vec3::new(0.03 * k as f32 - 0.03, 0.03, 0.07));
        }
        for (wrist, sign) in [(20, 1.0), (21, -1.0)] {
            for across in [0.02, 0.0, -0.04, -0.02, 0.05].into_iter().take(if count == 24 { 1 } else { 5 }) {
                let mut joint = add(wrist, Vec3::new(sign * 0.09, 0.0, across));
                for _ in 0..if count == 24 { 0 } else { 2 } {
                    joint = add(joint, Vec3::X * sign * 0.03);
                }
            }
        }
        model
    }

    fn template(&self) -> Vec<Vec3> {
        self.joints.iter().flat_map(|&joint| CORNERS.map(|corner| joint + Vec3::from(corner) * 0.03)).collect()
    }

    /// The first coefficient makes it taller, and the second wider.
    fn shaped(point: Vec3, betas: &[f32]) -> Vec3 {
        point * Vec3::new(1.0 + 0.05 * betas[1], 1.0 + 0.05 * betas[0], 1.0)
    }

    /// A vertex follows its own joint, and a little that joint's parent.
    fn weight(&self, vertex: usize, joint: usize) -> f32 {
        0.75 * f32::from(joint == vertex / 4) + 0.25 * f32::from(joint == self.parents[vertex / 4])
    }

    fn entries(&self) -> Vec<(&'static str, Array)> {
        let (joints, vertices) = (self.joints.len(), 4 * self.joints.len());
        let directions = |point: Vec3| [0.0, 0.05 * point.x, 0.05 * point.y, 0.0, 0.0, 0.0];
        let faces = (0..joints).flat_map(|joint| [0, 1, 2, 0, 3, 1, 0, 2, 3, 1, 3, 2].map(|k| (4 * joint + k) as f32));
        let tree = [u32::MAX as usize].into_iter().chain(self.parents[1..].iter().copied()).chain(0..joints);
        vec![
            ("v_template", array(&[vertices, 3], self.template().iter().flat_map(Vec3::to_array))),
            ("shapedirs", array(&[vertices, 3, 2], self.template().into_iter().flat_map(directions))),
            (
                "J_regressor",
                array(
                    &[joints, vertices],
                    (0..joints * vertices).map(|k| 0.25 * f32::from(k % vertices / 4 == k / vertices)),
                ),
            ),
            (
                "weights",
                array(&[vertices, joints], (0..joints * vertices).map(|k| self.weight(k / joints, k % joints))),
            ),
            ("kintree_table", array(&[2, joints], tree.map(|joint| joint as f32))),
            ("f", array(&[4 * joints, 3], faces)),
        ]
    }

    /// The joints and the vertices for one frame's parameters, turned from Z up to Y up.
    fn posed(&self, betas: &[f32], pose: &[f32], translation: &[f32]) -> (Vec<Vec3>, Vec<Vec3>) {
        let rest: Vec<Vec3> = self.joints.iter().map(|&joint| Self::shaped(joint, betas)).collect();
        let mut world: Vec<(Vec3, Quat)> = Vec::new();
        for (joint, turn) in pose.chunks(3).map(|turn| Quat::from_scaled_axis(Vec3::from_slice(turn))).enumerate() {
            let parent = self.parents[joint];
            world.push(match world.get(parent) {
                Some(&(at, above)) => (at + above * (rest[joint] - rest[parent]), above * turn),
                None => (rest[0] + Vec3::from_slice(translation), turn),
            });
        }
        let skinned = |(vertex, point): (usize, Vec3)| -> Vec3 {
            let moved = |joint: usize| world[joint].0 + world[joint].1 * (Self::shaped(point, betas) - rest[joint]);
            (0..rest.len()).map(|joint| moved(joint) * self.weight(vertex, joint)).sum()
        };
        let y_up = |point: Vec3| Vec3::new(point.x, point.z, -point.y);
        (
            world.iter().map(|it| y_up(it.0)).collect(),
            self.template().into_iter().enumerate().map(skinned).map(y_up).collect(),
        )
    }

    /// AMASS parameters that move every joint but those of the face.
    fn parameters(&self) -> Vec<(&'static str, Array)> {
        let width = 3 * self.joints.len();
        let angle = |k: usize| match k % width {
            0 => 1.5,
            66..75 if width == 165 => 0.0,
            _ => 0.2 * (1.7 * k as f32).sin(),
        };
        vec![
            ("poses", array(&[FRAMES, width], (0..FRAMES * width).map(angle))),
            ("trans", array(&[FRAMES, 3], (0..FRAMES).flat_map(|frame| [0.1 * frame as f32, 0.5, 1.0]))),
            ("betas", array(&[2], [1.5, -1.0])),
            ("mocap_framerate", array(&[], [10.0])),
        ]
    }
}

fn joint_at(scene: &Scene, frame: usize) -> impl Fn(&str) -> Vec3 + use<> {
    let positions = scene.compile().unwrap().joint_positions(None, None).unwrap();
    move |name| {
        let joint = positions.names().iter().position(|found| found == name).unwrap_or_else(|| panic!("no {name}"));
        Vec3::from_slice(&positions.values()[3 * (frame * positions.shape()[1] + joint)..])
    }
}

/// The mean distance between the limbs of two scenes, and the greatest between their ankles along the floor.
fn differences(a: &Scene, b: &Scene, frames: usize, names: impl Fn(&str) -> String) -> (f32, f32) {
    let (mut sum, mut slide) = (0.0, 0.0_f32);
    let joints = ["UpLeg", "Leg", "Foot", "Arm", "ForeArm", "Hand"];
    for frame in (0..frames).step_by(10) {
        let (a, b) = (joint_at(a, frame), joint_at(b, frame));
        for name in ["Left", "Right"].iter().flat_map(|side| joints.map(|joint| format!("{side}{joint}"))) {
            let offset = a(&names(&name)) - b(&name);
            sum += offset.length() / 12.0;
            slide = slide.max(if name.ends_with("Foot") { offset.with_y(0.0).length() } else { 0.0 });
        }
    }
    (sum / frames.div_ceil(10) as f32, slide)
}

#[test]
fn a_body_model_gives_the_joints_and_the_surface_that_its_equations_do() {
    let folder = tempfile::tempdir().unwrap();
    for count in [24, 52, 55] {
        let model = Model::new(count);
        let parameters = model.parameters();
        let options = OpenOptions::new().body_model(save(folder.path().join("model.npz"), &model.entries()));
        let scene = options.open(save(folder.path().join("take.npz"), &parameters)).unwrap();
        let [poses, translations, betas] = [0, 1, 2].map(|k| &parameters[k].1.values);
        let (joints, vertices) = model.posed(betas, &poses[3 * 3 * count..4 * 3 * count], &translations[9..]);
        let found = joint_at(&scene, 3);
        assert!(model.names.iter().zip(joints).all(|(name, joint)| found(name).distance(joint) < 1e-4), "{count}");

        let stage = scene.compile().unwrap();
        let mut player = stage.player().unwrap();
        player.seek(0.3).unwrap();
        let found: Vec<Vec3> = player.vertices().into_iter().map(|at| Vec3::new(at.x, at.y, at.z)).collect();
        assert_eq!(found.len(), vertices.len());
        assert!(found.iter().zip(vertices).all(|(found, vertex)| found.distance(vertex) < 1e-4), "{count}");
    }
}

#[test]
fn parameters_come_back_as_they_went_in_with_or_without_a_body_model() {
    let folder = tempfile::tempdir().unwrap();
    let written = folder.path().join("written.npz");
    for model in [24, 52, 55].map(Model::new) {
        let parameters = model.parameters();
        let take = save(folder.path().join("take.npz"), &parameters);
        for options in
            [OpenOptions::new(), OpenOptions::new().body_model(save(folder.path().join("model.npz"), &model.entries()))]
        {
            for bake in [Bake::new(), Bake::new().rename_clip("take", "other")] {
                bake.write(&options.open(&take).unwrap(), &written).unwrap();
                for (key, given) in &parameters {
                    let found = load(&written, key);
                    assert!(*key == "betas" || found.shape == given.shape, "{key}");
                    let error = found.values.iter().zip(&given.values).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
                    assert!(error < 1e-3, "{key} of {} joints is {error} off", model.joints.len());
                }
            }
        }
    }
}

#[test]
fn any_humanoid_keeps_its_path_and_its_footsteps_as_smpl_poses() {
    let folder = tempfile::tempdir().unwrap();
    let written = folder.path().join("written.npz");
    let walk: Vec<_> = walker::walk(2)
        .into_iter()
        .map(|mut frame| {
            let turn = Quat::from_rotation_y(2.0);
            frame[0] = (turn * frame[0].0 + Vec3::X * 3.0, turn * frame[0].1);
            frame
        })
        .collect();
    // Under other names, the joints cannot be copied and must be retargeted.
    let renamed = |name: &str| name.replace("UpLeg", "Thigh").replace("ForeArm", "Elbow");
    for names in [&str::to_owned as &dyn Fn(&str) -> String, &renamed] {
        let original = walker::open("walk.bvh", &names(&walker::bvh(&walk)));
        Bake::new().write(&original, &written).unwrap();
        assert_eq!(load(&written, "poses").shape, [walk.len(), 156]);
        let back = Scene::open(&written).unwrap();
        assert!(
            back.messages().iter().all(|message| !message.to_string().starts_with("warning")),
            "{:?}",
            back.messages()
        );
        // The walker's legs are 6 cm longer than the average body's, and its shoulders are lower.
        let (mean, slide) = differences(&original, &back, walk.len(), names);
        assert!(mean < 0.06 && slide < 0.005, "{mean} {slide}");
    }
}

#[test]
fn a_tall_performer_s_stride_does_not_lock_the_model_s_knees() {
    let folder = tempfile::tempdir().unwrap();
    let written = folder.path().join("written.npz");
    // Legs of 0.97 m take long steps, with the knees bent by 20° at the least.
    let mut walk = walker::walk(1);
    for (k, frame) in walk.iter_mut().enumerate() {
        let swing = 0.45 * (std::f32::consts::TAU * k as f32 / walker::RATE).sin();
        frame[0].0.y = 1.16 * (0.14 + 0.83 * swing.cos());
        for (side, sign) in [("Left", 1.0), ("Right", -1.0)] {
            let bend = 0.35 + 0.2 * (sign * swing).max(0.0);
            for (joint, angle) in [("UpLeg", sign * swing - bend / 2.0), ("Leg", bend), ("Foot", 0.0)] {
                frame[walker::index(&format!("{side}{joint}"))].1 = Quat::from_rotation_x(angle);
            }
        }
        frame.iter_mut().skip(1).for_each(|joint| joint.0 *= 1.16);
    }
    let text = walker::bvh(&walk).replace("OFFSET 0 -0.42 0", "OFFSET 0 -0.4872 0");
    let original = walker::open("walk.bvh", &text);
    Bake::new().write(&original, &written).unwrap();
    let back = Scene::open(&written).unwrap();
    for frame in (0..walk.len()).step_by(3) {
        let at = joint_at(&back, frame);
        for side in ["Left", "Right"] {
            let [hip, knee, ankle] = ["UpLeg", "Leg", "Foot"].map(|joint| at(&format!("{side}{joint}")));
            let given = walk[frame][walker::index(&format!("{side}Leg"))].1.to_axis_angle().1;
            let error = ((knee - hip).angle_between(ankle - knee) - given).to_degrees();
            assert!(error.abs() < 8.0, "the {side} knee is {error}° off in frame {frame}");
        }
    }
    assert!(differences(&original, &back, walk.len(), str::to_owned).1 < 0.005);
}

#[test]
fn a_trembling_knee_does_not_shake_the_model_s_pelvis() {
    let folder = tempfile::tempdir().unwrap();
    let written = folder.path().join("written.npz");
    // The pelvis glides at one speed, while nearly straight legs swing and their knees tremble.
    let mut walk = walker::walk(1);
    for (k, frame) in walk.iter_mut().enumerate() {
        let time = k as f32 / walker::RATE;
        let swing = 0.3 * (std::f32::consts::TAU * time).sin();
        frame[0].0.y = 0.98;
        for (side, sign) in [("Left", 1.0), ("Right", -1.0)] {
            let bend = 0.25 + 0.06 * (50.0 * time + sign).sin();
            for (joint, angle) in [("UpLeg", sign * swing), ("Leg", bend), ("Foot", 0.0)] {
                frame[walker::index(&format!("{side}{joint}"))].1 = Quat::from_rotation_x(angle);
            }
        }
    }
    Bake::new().write(&walker::open("walk.bvh", &walker::bvh(&walk)), &written).unwrap();
    let back = Scene::open(&written).unwrap();
    let pelvis: Vec<Vec3> = (0..walk.len()).map(|frame| joint_at(&back, frame)("Hips")).collect();
    let acceleration = |[a, b, c]: &[Vec3; 3]| (a - 2.0 * b + c).length() * walker::RATE * walker::RATE;
    let peak = pelvis.array_windows().map(acceleration).fold(0.0, f32::max);
    assert!(peak < 1.0, "{peak} m/s²");
}

#[test]
fn a_shape_is_fitted_to_joints_and_written_with_their_poses() {
    let folder = tempfile::tempdir().unwrap();
    let model = Model::new(24);
    let parameters = model.parameters();
    let frame = |k: usize| {
        model.posed(&[2.0, -1.0], &parameters[0].1.values[72 * k..][..72], &parameters[1].1.values[3 * k..]).0
    };
    let joints = array(
        &[FRAMES, 22, 3],
        (0..FRAMES).flat_map(|k| frame(k).into_iter().take(22)).flat_map(|joint| joint.to_array()),
    );
    let options = OpenOptions::new().body_model(save(folder.path().join("model.npz"), &model.entries()));
    let scene = options.open(save(folder.path().join("take.npz"), &[("joints", joints)])).unwrap();
    let written = folder.path().join("written.npz");
    Bake::new().write(&scene, &written).unwrap();
    let [poses, translations, betas] = ["poses", "trans", "betas"].map(|key| load(&written, key).values);
    assert!((betas[0] - 2.0).abs() < 0.2 && (betas[1] + 1.0).abs() < 0.2, "{betas:?}");
    let (found, _) = model.posed(&betas, &poses[72 * 2..][..72], &translations[6..]);
    let error = found.iter().zip(frame(2)).take(22).map(|(found, joint)| found.distance(joint)).sum::<f32>() / 22.0;
    assert!(error < 0.025, "{error}");
}

#[test]
fn a_faulty_body_model_is_refused_by_its_entry() {
    let folder = tempfile::tempdir().unwrap();
    let model = Model::new(24);
    let take = save(folder.path().join("take.npz"), &model.parameters());
    let refusal = |spoil: fn(&mut Vec<(&str, Array)>)| {
        let mut entries = model.entries();
        spoil(&mut entries);
        OpenOptions::new()
            .body_model(save(folder.path().join("model.npz"), &entries))
            .open(&take)
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(|entries| _ = entries.remove(2)).contains("no \"J_regressor\""));
    assert!(refusal(|entries| entries[3].1.shape.reverse()).contains("96 vertices × 24 joints"));
    assert!(refusal(|entries| entries[5].1.values[0] = 96.0).contains("names vertex 96"));
    assert!(refusal(|entries| entries[4].1.values[4] = 2.0).contains("joint 4 does not have the parent"));
    assert!(refusal(|entries| entries[0].1.values[7] = f32::NAN).contains("NaN"));
}

#[test]
fn a_scene_imports_a_motion_on_a_pickled_model() {
    let folder = tempfile::tempdir().unwrap();
    // Pickled as the real ones are, with a chumpy array and a SciPy sparse matrix.
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fuzz/seeds/body-model/small.pkl");
    std::fs::copy(model, folder.path().join("small.pkl")).unwrap();
    std::fs::copy(crate::corpus::sample("walk.bvh"), folder.path().join("walk.bvh")).unwrap();
    let path = folder.path().join("scene.kdl");
    std::fs::write(&path, "gambol 1\nimport \"walk.bvh\" body-model=\"small.pkl\"").unwrap();
    let stage = Scene::open(path).unwrap().compile().unwrap();
    let heights: Vec<f32> = stage.player().unwrap().vertices().iter().map(|vertex| vertex.y).collect();
    assert_eq!(heights.len(), 24);
    assert!(heights.iter().all(|y| (-0.1..2.0).contains(y)) && heights.iter().any(|&y| y > 1.3), "{heights:?}");
}

#[test]
fn parameters_are_measured_on_the_body_model_that_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let model = Model::new(52);
    let take = save(folder.path().join("take.npz"), &model.parameters());
    let options = OpenOptions::new().body_model(save(folder.path().join("model.npz"), &model.entries()));
    let baked = folder.path().join("take.glb");
    Bake::new().write(&options.open(&take).unwrap(), &baked).unwrap();
    let truth = OpenOptions::new().open_trajectories(&baked).unwrap();
    let error = |options: &OpenOptions| {
        options.open_trajectories(&take).unwrap().measure(Some(&truth)).unwrap().rows()[0].mpjpe_mm.unwrap()
    };
    assert!(error(&options) < 0.1 && error(&OpenOptions::new()) > 5.0, "{}", error(&options));
}

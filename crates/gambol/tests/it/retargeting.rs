//! Retargeting's options, several people, and what `Check` sees of the skin.

use std::path::{Path, PathBuf};

use gambol::{Bake, Check, Contacts, OpenOptions, Scene};
use glam::{Quat, Vec3};

use crate::corpus::{repository, sample};
use crate::walker;

fn people(name: &str) -> PathBuf {
    repository().join("examples/people").join(name)
}

/// Where each node of this name is at the start.
fn starts(scene: &Scene, name: &str) -> Vec<Vec3> {
    places(scene, 0.0, name)
}

fn places(scene: &Scene, time: f64, name: &str) -> Vec<Vec3> {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.nodes().filter(|node| node.name() == name).map(|node| node.position().to_array().into()).collect()
}

/// A walk that starts at `x`.
fn write_walk(folder: &Path, name: &str, x: f32) -> PathBuf {
    let mut frames = walker::walk(1);
    frames.iter_mut().for_each(|frame| frame[0].0.x += x);
    std::fs::write(folder.join(name), walker::bvh(&frames)).unwrap();
    folder.join(name)
}

/// The stout character's legs over the walker's.
const SCALE: f32 = 0.85;

#[test]
fn check_sees_the_hands_in_the_body_that_contacts_take_out() {
    let kinds = |contacts| {
        let scene = OpenOptions::new().contacts(contacts).open_all([people("stout.glb"), people("applause.bvh")]);
        Check::new().run(&scene.unwrap()).unwrap().faults().iter().map(|fault| fault.kind).collect::<Vec<_>>()
    };
    let copied = kinds(Contacts::Feet);
    assert!(copied.contains(&"limb-inside") && copied.contains(&"floor-penetration"), "{copied:?}");
    let solved = kinds(Contacts::Skin);
    assert!(["limb-inside", "floor-penetration", "pop"].iter().all(|kind| !solved.contains(kind)), "{solved:?}");
}

#[test]
fn check_sees_a_head_that_is_left_behind() {
    let text =
        format!("gambol 1\ntimeline seconds=1\nimport {:?}\nnode Head {{ translate z=t; }}", people("stout.glb"));
    let report = Check::new().run(&Scene::parse(&text).unwrap()).unwrap();
    let fault = report.faults().iter().find(|fault| fault.kind == "left-behind").unwrap();
    assert_eq!(fault.joint.as_deref(), Some("Head"));
}

#[test]
fn a_motion_keeps_its_place_when_it_is_not_recentred() {
    let folder = tempfile::tempdir().unwrap();
    let inputs = [people("stout.glb"), write_walk(folder.path(), "walk.bvh", 3.0)];
    for (recentre, x) in [(true, 0.0), (false, 3.0 * SCALE)] {
        let scene = OpenOptions::new().recentre(recentre).open_all(&inputs).unwrap();
        assert!((starts(&scene, "Hips")[0].x - x).abs() < 0.01);
    }
}

#[test]
fn a_clip_keeps_the_heading_that_its_file_states_and_a_note_tells_of_any_turn() {
    let folder = tempfile::tempdir().unwrap();
    // A walk along +X, with the hips turned that way.
    let mut frames = walker::walk(1);
    let aside = Quat::from_rotation_y(std::f32::consts::FRAC_PI_2);
    frames.iter_mut().for_each(|frame| frame[0] = (aside * frame[0].0, aside * frame[0].1));
    let [capture, clip] = ["strafe.bvh", "strafe.glb"].map(|name| folder.path().join(name));
    std::fs::write(&capture, walker::bvh(&frames)).unwrap();
    Bake::new()
        .write(&OpenOptions::new().recentre(false).open_all([sample("ogre.fbx"), capture.clone()]).unwrap(), &clip)
        .unwrap();

    for (motion, recentre, way) in [(&clip, true, Vec3::X), (&capture, true, Vec3::Z), (&capture, false, Vec3::X)] {
        let scene = OpenOptions::new().recentre(recentre).open_all([&people("stout.glb"), motion]).unwrap();
        let stage = scene.compile().unwrap();
        let mut player = stage.player().unwrap();
        player.seek(1.0).unwrap();
        let travel = Vec3::from(crate::ik::place(&player, "Hips")) - starts(&scene, "Hips")[0];
        assert!(travel.normalize().dot(way) > 0.99, "{motion:?}: {travel}");
        let said: String = scene.messages().iter().map(|message| message.text()).collect();
        assert_eq!(said.contains("was turned"), way == Vec3::Z, "{said}");
        assert_eq!(
            said.contains("turned 90° to the right") && said.contains("--no-recentre"),
            way == Vec3::Z,
            "{said}"
        );
    }
}

#[test]
fn clips_that_keep_their_places_share_the_scale_of_the_first() {
    let folder = tempfile::tempdir().unwrap();
    let walk = write_walk(folder.path(), "walk.bvh", 3.0);
    let import = |file: PathBuf| format!("import {file:?} {{ clip go file={walk:?} recentre=#false; play go; }}\n");
    let scene =
        Scene::parse(&format!("gambol 1\n{}{}", import(people("stout.glb")), import(sample("ogre.fbx")))).unwrap();
    let hips = starts(&scene, "Hips");
    assert!(hips.len() == 2 && hips.iter().all(|hips| (hips.x - 3.0 * SCALE).abs() < 0.02), "{hips:?}");
}

#[test]
fn each_person_of_a_motion_gets_a_copy_of_the_character() {
    let folder = tempfile::tempdir().unwrap();
    let import = |name: &str, x| format!("import {:?} {{ play \"0\"; }}\n", write_walk(folder.path(), name, x));
    let duet = folder.path().join("duet.glb");
    let text = format!("gambol 1\ntimeline seconds=1\n{}{}", import("a.bvh", 4.0), import("b.bvh", 6.0));
    Bake::new().write(&Scene::parse(&text).unwrap(), &duet).unwrap();

    let both = starts(&OpenOptions::new().open_all([people("stout.glb"), duet.clone()]).unwrap(), "Hips");
    assert!(both.len() == 2 && (both[0].x + SCALE).abs() < 0.01 && (both[1].x - SCALE).abs() < 0.01, "{both:?}");
    let text = format!("gambol 1\nimport {:?} {{ clip go file={duet:?} person=2; play go; }}", people("stout.glb"));
    let second = starts(&Scene::parse(&text).unwrap(), "Hips");
    assert!(second.len() == 1 && second[0].distance(both[1]) < 1e-3, "{second:?}");
}

#[test]
fn characters_that_each_play_one_person_move_as_a_whole_cast_does() {
    let folder = tempfile::tempdir().unwrap();
    // Two people walk past each other, too closely for stout characters. A bare skeleton states no heading.
    let walk = write_walk(folder.path(), "walk.bvh", 0.0);
    let text = format!(
        "gambol 1\ntimeline seconds=1\nimport {walk:?} {{ play \"0\"; }}\n\
        group x=0.45 z=0.9 {{ rotate y=180; import {walk:?} {{ play \"0\"; }}; }}"
    );
    let duet = folder.path().join("duet.npy");
    Bake::new().write(&Scene::parse(&text).unwrap(), &duet).unwrap();

    let cast = OpenOptions::new().open_all([people("stout.glb"), duet.clone()]).unwrap();
    let import =
        |person| format!("import {:?} {{ clip go file={duet:?} person={person}; play go; }}\n", people("stout.glb"));
    let each = Scene::parse(&format!("gambol 1\n{}{}", import(1), import(2))).unwrap();
    for (time, name) in [(0.0, "Hips"), (0.6, "Hips"), (0.6, "LeftHand")] {
        let [cast, each] = [&cast, &each].map(|scene| places(scene, time, name));
        assert!(cast.len() == 2 && (0..2).all(|k| cast[k].distance(each[k]) < 1e-3), "{name}: {cast:?} {each:?}");
    }
}

#[test]
fn a_crawl_with_no_floor_is_not_stood_up_as_if_it_sat() {
    let folder = tempfile::tempdir().unwrap();
    let mut frames = walker::walk(1);
    for frame in &mut frames {
        frame[0] = (Vec3::new(0.0, -0.6, -0.1), Quat::from_rotation_x(1.5));
        for side in ["Left", "Right"] {
            for (joint, angle) in [("UpLeg", -1.5), ("Leg", 1.57), ("Foot", 0.0)] {
                frame[walker::index(&format!("{side}{joint}"))].1 = Quat::from_rotation_x(angle);
            }
        }
    }
    std::fs::write(folder.path().join("crawl.bvh"), walker::bvh(&frames)).unwrap();
    let scene = OpenOptions::new().open_all([people("stout.glb"), folder.path().join("crawl.bvh")]).unwrap();
    let trunk = starts(&scene, "Head")[0] - starts(&scene, "Hips")[0];
    assert!(trunk.normalize().y.abs() < 0.5, "{trunk}");
}

#[test]
fn a_warning_about_one_of_several_clips_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut frames = walker::walk(2);
    frames[55..65].iter_mut().for_each(|frame| frame[0].0.y -= 0.3);
    let dip = folder.path().join("dip.bvh");
    std::fs::write(&dip, walker::bvh(&frames)).unwrap();
    let walk = write_walk(folder.path(), "walk.bvh", 0.0);
    let library = folder.path().join("library.glb");
    Bake::new().write(&OpenOptions::new().open_all([&walk, &walk, &dip]).unwrap(), &library).unwrap();

    let scene = OpenOptions::new().open_all([people("stout.glb"), library]).unwrap();
    let said: String = scene.messages().iter().map(ToString::to_string).collect();
    assert!(said.contains("\"library/dip\" goes") && !said.contains("walk\" goes"), "{said}");
}

#[test]
fn a_fall_with_no_floor_is_not_taken_for_getting_up() {
    let folder = tempfile::tempdir().unwrap();
    let mut frames = walker::walk(1);
    let count = frames.len() as f32;
    for (k, frame) in frames.iter_mut().enumerate() {
        frame.iter_mut().for_each(|joint| joint.1 = Quat::IDENTITY);
        let fallen = (10.0 * k as f32 / count - 0.8).clamp(0.0, 1.0);
        frame[0] = (Vec3::new(0.0, -0.8 * fallen, 1.5 * fallen), Quat::from_rotation_x(1.57 * fallen));
    }
    std::fs::write(folder.path().join("fall.bvh"), walker::bvh(&frames)).unwrap();
    let scene = OpenOptions::new().open_all([people("stout.glb"), folder.path().join("fall.bvh")]).unwrap();
    let trunk = starts(&scene, "Head")[0] - starts(&scene, "Hips")[0];
    assert!(trunk.normalize().y > 0.9, "{trunk}");
}

#[test]
fn a_name_that_was_stored_as_it_reads_in_windows_1252_still_finds_its_joint() {
    let folder = tempfile::tempdir().unwrap();
    let bvh = |name: &str| {
        format!(
            "HIERARCHY\nROOT {name}\n{{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\nEnd Site\n{{\nOFFSET 0 1 0\n}}\n}}\n\
            MOTION\nFrames: 2\nFrame Time: 1\n0.5 0 0\n0.5 0 0\n"
        )
    };
    let stored = "ƒZƒ“ƒ^\u{81}[";
    std::fs::write(folder.path().join("stored.bvh"), bvh(stored).replace("0.5 ", "0 ")).unwrap();
    std::fs::write(folder.path().join("motion.bvh"), bvh("センター")).unwrap();
    let scene = OpenOptions::new().open_all(["stored.bvh", "motion.bvh"].map(|it| folder.path().join(it))).unwrap();
    assert_eq!(starts(&scene, stored)[0].x, 0.5);
    assert!(Scene::open(folder.path().join("motion.bvh")).unwrap().find(stored).is_ok());
}

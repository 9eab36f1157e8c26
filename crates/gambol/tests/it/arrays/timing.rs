//! What a file says of when its frames are, and of which of them are real.

use gambol::{OpenOptions, Scene};

use super::{assert_is, assert_near, nested, open, open_json, open_text, path, walk, warnings};

fn beside_the_walk(entries: &str) -> Scene {
    open_json(&OpenOptions::new(), &format!(r#"{{"joints": {:?}, {entries}}}"#, nested(&walk()))).unwrap()
}

fn rate(scene: &Scene) -> f64 {
    scene.compile().unwrap().fps().unwrap()
}

#[test]
fn frames_that_a_tracker_skipped_keep_their_time() {
    let truth = walk();
    let seen: Vec<usize> = (0..truth.len()).filter(|frame| !(10..13).contains(frame)).collect();
    let joints: Vec<_> = seen.iter().map(|&frame| nested(&truth)[frame].clone()).collect();
    // Seconds since 1970 lose their steps as 32-bit numbers.
    let times: Vec<f64> = seen.iter().map(|&frame| 1.7e9 + frame as f64 / 25.0).collect();
    let numbers: Vec<f64> = seen.iter().map(|&frame| frame as f64).collect();
    for (key, stamps, expected_rate) in [("time", &times, 25.0), ("frame_idx", &numbers, 20.0)] {
        let each = |body: &dyn Fn(usize) -> String| {
            let frames = (0..seen.len()).map(|at| format!(r#"{{"{key}": {}, {}}}"#, stamps[at], body(at)));
            format!("[{}]", frames.collect::<Vec<_>>().join(", "))
        };
        let beside = format!(r#"{{"joints": {joints:?}, "{key}": {stamps:?}}}"#);
        let of_points = each(&|at| format!(r#""landmarks": {:?}"#, joints[at]));
        let of_poses = each(&|at| format!(r#""pose": {:?}, "trans": {:?}"#, [0.01; 72], joints[at][0]));
        for text in [beside, of_points, of_poses] {
            let scene = open_json(&OpenOptions::new(), &text).unwrap();
            assert!(warnings(&scene).contains("missing from 3 of the frames"), "{key}: {}", warnings(&scene));
            assert_eq!(rate(&scene), expected_rate, "{key}");
            let hips = path(&scene, "Hips");
            let shift = hips[0] - truth[0][0];
            assert_near(&hips, truth.iter().map(|frame| frame[0] + shift), 0.03);
        }
    }
}

#[test]
fn frames_numbered_in_strides_are_reported_until_a_rate_is_given() {
    let numbers: Vec<usize> = (0..walk().len()).map(|frame| 4 * frame).collect();
    assert!(warnings(&beside_the_walk(&format!(r#""frames": {numbers:?}"#))).contains("--rate 5"));

    let headings: String = (0..22).map(|joint| format!(",x{joint},y{joint},z{joint}")).collect();
    let row = |(frame, number): (&Vec<glam::Vec3>, &usize)| {
        let cells: String = frame.iter().map(|at| format!(",{},{},{}", at.x, at.y, at.z)).collect();
        format!("{number}{cells}\n")
    };
    let table = format!("frame{headings}\n{}", walk().iter().zip(&numbers).map(row).collect::<String>());
    assert!(warnings(&open_text(&OpenOptions::new(), "a.csv", &table).unwrap()).contains("numbered 4 apart"));
    assert_is(&open_text(&OpenOptions::new().rate(20.0), "a.csv", &table).unwrap(), &walk());
}

#[test]
fn a_number_that_only_looks_like_a_length_or_a_rate_is_not_obeyed() {
    assert_is(&beside_the_walk(r#""length": 30"#), &walk()[..30].to_vec());
    assert_is(&beside_the_walk(r#""length": 2, "fps": 20"#), &walk());
    for entry in [r#""length": 2"#, r#""length": 1.75"#, r#""timestep": 1000"#, r#""time": [0, 5]"#] {
        let scene = beside_the_walk(entry);
        assert_eq!((path(&scene, "Hips").len(), rate(&scene)), (walk().len(), 20.0), "{entry}");
        assert!(warnings(&scene).contains("not read"), "{entry}");
    }
}

#[test]
fn what_rules_out_some_frames_is_not_passed_over_in_silence() {
    let frames = walk().len();
    let mask = |real: usize| (0..frames).map(|frame| frame < real).collect::<Vec<_>>();
    let scores: Vec<[f32; 22]> = (0..frames).map(|frame| [if frame == 7 { 0.0 } else { 0.9 }; 22]).collect();
    for entry in [format!(r#""mask": {:?}"#, mask(30)), format!(r#""scores": {scores:?}"#), r#""seq_len": 30"#.into()] {
        assert!(warnings(&beside_the_walk(&entry)).contains("not read"), "{entry}");
    }
    let harmless = format!(r#""mask": {:?}, "contact_mask": {:?}, "seq_len": {frames}"#, mask(frames), mask(30));
    assert_is(&beside_the_walk(&harmless), &walk());
}

#[test]
fn a_last_frame_that_is_repeated_as_padding_is_reported() {
    let mut padded = walk();
    padded.resize(60, padded[40].clone());
    assert!(warnings(&open(&OpenOptions::new(), &padded).unwrap()).contains("the last 20 frames are all the same"));
}

#[test]
fn a_stated_rate_is_weighed_against_the_frames_times() {
    // A video at 60 frames a second that drops every fourth, whose "fps" is the mean over those that are left.
    let times: Vec<f64> = (0..54).filter(|frame| frame % 4 != 3).map(|frame| f64::from(frame) / 60.0).collect();
    let uneven = beside_the_walk(&format!(r#""fps": {}, "timestamps": {times:?}"#, 40.0 / times[40]));
    assert_eq!((rate(&uneven), path(&uneven, "Hips").len()), (60.0, 54));

    let texts: Vec<String> = (0..41).map(|frame| format!("t{:08.3}", 3.0 + f64::from(frame) / 25.0)).collect();
    assert_eq!(rate(&beside_the_walk(&format!(r#""frame_times": {texts:?}"#))), 25.0);
    assert!(warnings(&beside_the_walk(&format!(r#""capture_time": {texts:?}"#))).contains("not read"));

    let times: Vec<f64> = (0..41).map(|frame| f64::from(frame) / 10.0).collect();
    let thinned = beside_the_walk(&format!(r#""fps": 30, "timestamps": {times:?}"#));
    assert!(warnings(&thinned).contains("--rate 30 or --rate 10"), "{}", warnings(&thinned));
}

#[test]
fn the_skeleton_file_of_a_bake_does_not_describe_its_input() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("take.json");
    std::fs::write(&input, format!(r#"{{"joints": {:?}, "fps": 60}}"#, nested(&walk()))).unwrap();
    gambol::Bake::new().fps(15.0).write(&Scene::open(&input).unwrap(), input.with_extension("npy")).unwrap();
    assert_eq!(rate(&Scene::open(&input).unwrap()), 60.0);
    assert_eq!(rate(&Scene::open(input.with_extension("npy")).unwrap()), 15.0);
}

#[test]
fn a_reference_keeps_the_rate_that_it_states_and_its_only_person() {
    let options = OpenOptions::new().rate(30.0).person(1).sample(2).for_reference();
    let stating = format!(r#"{{"joints": {:?}, "fps": 120}}"#, nested(&walk()));
    assert_eq!(rate(&open_json(&options, &stating).unwrap()), 120.0);
    assert_eq!(rate(&open(&options, &walk()).unwrap()), 30.0);
}

#[test]
fn a_body_without_toes_stays_above_its_floor_as_a_bvh() {
    let coco = open(&OpenOptions::new().rig("coco"), &super::in_order(&crate::walker::walk(2), "coco")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    gambol::Bake::new().write(&coco, folder.path().join("coco.bvh")).unwrap();
    let written = Scene::open(folder.path().join("coco.bvh")).unwrap();
    assert!(path(&written, "LeftFoot_End").iter().all(|tip| tip.y > -0.05));
}

#[test]
fn frames_stamped_in_milliseconds_give_the_rate_and_points_in_space_come_first() {
    let frames = nested(&walk()).into_iter().enumerate().map(|(frame, joints)| {
        format!(
            r#"{{"timestamp_ms": {}, "landmarks": {:?}, "worldLandmarks": {joints:?}}}"#,
            40 * frame,
            [[0.5; 3]; 22]
        )
    });
    let scene = open_json(&OpenOptions::new(), &format!("[{}]", frames.collect::<Vec<_>>().join(","))).unwrap();
    assert_eq!(rate(&scene), 25.0);
    assert_is(&scene, &walk());
}

//! Several people in one array, and batches of samples.

use gambol::{OpenOptions, Scene};
use glam::Vec3;

use super::{Frames, assert_is, assert_near, flat, moved, nested, open_json, path, paths, walk, warnings};

fn beside(frames: &Frames) -> Frames {
    moved(frames, |point| point + Vec3::X * 1.5)
}

#[test]
fn two_people_are_two_bodies_where_they_stood_and_one_can_be_picked() {
    let pair = [walk(), beside(&walk())];
    let by_frame: Frames = (0..41).flat_map(|frame| pair.iter().map(move |person| person[frame].clone())).collect();
    for (values, shape) in [(flat(&by_frame), [41, 2, 22, 3]), (flat(&pair.concat()), [2, 41, 22, 3])] {
        let scene = OpenOptions::new().open_array(&values, &shape).unwrap();
        assert_eq!(warnings(&scene).contains("batch of two"), shape[0] == 2);
        let hips = paths(&scene, "Hips");
        assert_eq!(hips.len(), 2);
        for (found, person) in hips.iter().zip(&pair) {
            assert_near(found, person.iter().map(|frame| frame[0]), 1e-4);
        }
        assert_is(&OpenOptions::new().person(1).open_array(&values, &shape).unwrap(), &pair[1]);
        assert!(OpenOptions::new().person(2).open_array(&values, &shape).unwrap_err().to_string().contains("holds 2"));
    }
}

/// Samples that all start at the origin, and go different distances.
fn samples(count: usize) -> Vec<Frames> {
    let sample = |index: usize| {
        let further =
            |joints: &Vec<Vec3>| joints.iter().map(|point| point + Vec3::X * joints[0].z * index as f32).collect();
        walk().iter().map(further).collect()
    };
    (0..count).map(sample).collect()
}

#[test]
fn a_batch_gives_its_first_sample_with_a_warning_or_the_one_that_is_picked() {
    // As many samples as frames, so that only smoothness tells the axes apart.
    let (one, other) = (walk(), samples(2).remove(1));
    let shuffled = |index: usize| {
        (0..12).map(|frame| if index.is_multiple_of(2) { &one[frame] } else { &other[frame + 20] }.clone()).collect()
    };
    for batch in [samples(2), samples(3), (0..12).map(shuffled).collect()] {
        let shape = [batch.len(), batch[0].len(), 22, 3];
        let values = flat(&batch.concat());
        let first = OpenOptions::new().open_array(&values, &shape).unwrap();
        assert!(warnings(&first).contains("--sample") && paths(&first, "Hips").len() == 1);
        assert_is(&OpenOptions::new().sample(1).open_array(&values, &shape).unwrap(), &batch[1]);
    }
}

#[test]
fn mdm_s_results_have_time_last_and_a_length_for_each_sample() {
    let batch = samples(2);
    let transposed = |frames: &Frames| -> Vec<[Vec<f32>; 3]> {
        (0..22).map(|joint| [0, 1, 2].map(|axis| frames.iter().map(|frame| frame[joint][axis]).collect())).collect()
    };
    let motion: Vec<_> = batch.iter().map(transposed).collect();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("results.json");
    std::fs::write(&file, format!(r#"{{"motion": {motion:?}, "lengths": [41, 25], "text": ["a", "b"]}}"#)).unwrap();
    assert_eq!(OpenOptions::new().sample_count(&file).unwrap(), 2);
    assert_is(&OpenOptions::new().sample(1).open(&file).unwrap(), &batch[1][..25].to_vec());

    let import = |keys: &str| {
        let text = format!("gambol 1\nimport \"results.json\" {keys} {{ play loop=#false; }}");
        std::fs::write(folder.path().join("scene.kdl"), text).unwrap();
        Scene::open(folder.path().join("scene.kdl")).unwrap()
    };
    assert!(warnings(&import("")).contains("sample=N"));
    assert!((import("sample=1").compile().unwrap().duration() - 24.0 / 20.0).abs() < 1e-6);
}

#[test]
fn people_under_their_own_keys_share_a_scene() {
    let [one, other] = [walk(), beside(&walk())].map(|frames| nested(&frames));
    let text = format!(r#"{{"person1": {{"joints": {one:?}}}, "person2": {{"joints": {other:?}}}, "fps": 25}}"#);
    let both = open_json(&OpenOptions::new(), &text).unwrap();
    assert_eq!((paths(&both, "Hips").len(), both.compile().unwrap().fps()), (2, Some(25.0)));
    assert!((path(&open_json(&OpenOptions::new().person(1), &text).unwrap(), "Hips")[0].x - 1.5).abs() < 1e-4);
}

#[test]
fn a_table_s_people_are_told_apart_by_their_column_and_keep_their_times() {
    let pair = [walk(), beside(&walk())];
    let mut text = (0..22).fold("time,person_id".to_owned(), |text, k| text + &format!(",x{k},y{k},z{k}"));
    // The second comes in half a second late.
    for (frame, person) in (0..41).flat_map(|frame| [(frame, 0), (frame, 1)]).filter(|&(at, who)| at >= 10 * who) {
        text += &format!("\n{},{}", frame as f64 / 20.0, 7 + person);
        text.extend(pair[person][frame].iter().map(|point| format!(",{},{},{}", point.x, point.y, point.z)));
    }
    let hips = paths(&super::open_text(&OpenOptions::new(), "pair.csv", &text).unwrap(), "Hips");
    assert_near(&hips[0], pair[0].iter().map(|frame| frame[0]), 1e-4);
    assert_near(&hips[1][10..], pair[1][10..].iter().map(|frame| frame[0]), 1e-4);
    assert_is(&super::open_text(&OpenOptions::new().person(1), "pair.csv", &text).unwrap(), &pair[1][10..].to_vec());
}

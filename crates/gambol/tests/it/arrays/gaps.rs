//! Joints that a tracker lost, and frames that are not there.

use gambol::{OpenOptions, Trajectories};
use glam::Vec3;

use super::{assert_near, open, path, walk, warnings};

const RIGHT_SHOULDER: usize = 17;
const RIGHT_HAND: usize = 21;

#[test]
fn a_lost_joint_goes_along_with_its_body() {
    let mut lost = walk();
    lost[20..].iter_mut().for_each(|frame| frame[RIGHT_HAND] = Vec3::ZERO);
    lost[30][0] = Vec3::ZERO;
    let scene = open(&OpenOptions::new(), &lost).unwrap();
    assert!(warnings(&scene).contains("filled 22 missing"), "{}", warnings(&scene));
    // From then on, the elbow keeps its bend, so the hand keeps its distance from the shoulder.
    let truth = walk();
    let reach = truth[19][RIGHT_HAND].distance(truth[19][RIGHT_SHOULDER]);
    for (hand, frame) in path(&scene, "RightHand").iter().zip(&truth).skip(20) {
        assert!((hand.distance(frame[RIGHT_SHOULDER]) - reach).abs() < 0.01, "{hand}");
    }
    assert_near(&path(&scene, "Hips"), walk().iter().map(|frame| frame[0]), 0.02);

    lost.iter_mut().for_each(|frame| frame[RIGHT_HAND] = Vec3::ZERO);
    assert!(warnings(&open(&OpenOptions::new(), &lost).unwrap()).contains("in any frame: RightHand"));
}

#[test]
fn a_point_with_no_confidence_is_a_gap() {
    let mut points: Vec<_> = walk().iter().flatten().map(|point| point.extend(0.9)).collect();
    points[10 * 22 + RIGHT_HAND] = glam::vec4(3.0, 3.0, 3.0, 0.02);
    let values: Vec<f32> = points.iter().flat_map(|point| point.to_array()).collect();
    let cells = |row: &[f32]| row.iter().map(f32::to_string).collect::<Vec<_>>().join(",");
    let header: Vec<String> = (0..22).map(|k| format!("x{k},y{k},z{k},visibility{k}")).collect();
    let table = [header.join(",")].into_iter().chain(values.chunks(88).map(cells)).collect::<Vec<_>>().join("\n");
    let options = OpenOptions::new();
    for scene in [options.open_array(&values, &[41, 22, 4]), super::open_text(&options, "take.csv", &table)] {
        let scene = scene.unwrap();
        assert!(warnings(&scene).contains("confidence"));
        assert_near(&path(&scene, "RightHand"), walk().iter().map(|frame| frame[RIGHT_HAND]), 0.02);
    }
}

#[test]
fn zeros_at_the_start_do_not_shift_a_motion_against_its_reference() {
    let of = |frames: &super::Frames| Trajectories::of(&open(&OpenOptions::new(), frames).unwrap()).unwrap();
    let zeros = vec![vec![Vec3::ZERO; 22]; 7];
    let late = [&zeros[..], &walk()[7..]].concat();
    let padded = [zeros, walk()].concat();
    for (ours, truth) in [(&late, &walk()), (&walk(), &late), (&padded, &walk())] {
        assert_eq!(of(ours).measure(Some(&of(truth))).unwrap().rows()[0].mpjpe_mm, Some(0.0));
    }
}

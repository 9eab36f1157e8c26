//! ASF skeletons and AMC motions, against an arm whose poses can be worked out by hand.

use gambol::{OpenOptions, Result, Scene};
use glam::Vec3;

const SKELETON: &str = include_str!("../../../../fuzz/seeds/asf/arm.asf");
const MOTION: &str = include_str!("../../../../fuzz/seeds/amc/wave.amc");
/// The skeleton's lengths are inches times 0.5.
const METRES: f32 = 0.0254 / 0.5;

/// Opens the last `opened` of some files that lie in one folder.
fn open(options: OpenOptions, files: &[(&str, &str)], opened: usize) -> Result<Scene> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    options.open_all(files[files.len() - opened..].iter().map(|(name, _)| folder.path().join(name)))
}

fn pair(skeleton: &str, motion: &str) -> Result<Scene> {
    open(OpenOptions::new(), &[("arm.asf", skeleton), ("take.amc", motion)], 1)
}

fn assert_waves(scene: &Scene) {
    let positions = scene.compile().unwrap().joint_positions(None, None).unwrap();
    assert_eq!(positions.names(), ["root", "upper", "lower", "lower_End"]);
    // The elbow's own Y is the world's Z. The shoulder turns about X, and then about the fixed Y.
    let tips = [Vec3::new(5.0, 14.0, 0.0), Vec3::new(5.0, 10.0, -5.0), Vec3::new(1.0, 19.0, 0.0)];
    assert_eq!(positions.shape()[0], tips.len());
    for (frame, tip) in positions.values().chunks(12).zip(tips) {
        assert!(Vec3::from_slice(&frame[9..]).distance(tip * METRES) < 1e-5, "{frame:?} is not at {tip}");
    }
}

fn says(scene: &Scene, words: &str) -> bool {
    scene.messages().iter().any(|message| message.to_string().contains(words))
}

#[test]
fn channels_turn_in_order_about_each_bone_s_own_axes() {
    assert_waves(&pair(SKELETON, MOTION).unwrap());
    let in_radians = MOTION.replace("DEGREES", "RADIANS").replace("90", "1.5707963");
    assert_waves(
        &pair(
            &SKELETON.to_uppercase().replace('\n', "\r\n").replace("UPPER", "upper").replace("LOWER", "lower"),
            &in_radians,
        )
        .unwrap(),
    );
}

#[test]
fn the_rate_is_the_user_s_then_the_file_s_then_120() {
    let stated = MOTION.replace(":DEGREES", ":SAMPLES-PER-SECOND 60");
    for (options, motion, rate) in [
        (OpenOptions::new().rate(10.0), &stated[..], 10.0),
        (OpenOptions::new(), &stated, 60.0),
        (OpenOptions::new(), MOTION, 120.0),
    ] {
        let scene = open(options, &[("arm.asf", SKELETON), ("take.amc", motion)], 1).unwrap();
        assert!((scene.compile().unwrap().duration() - 2.0 / rate).abs() < 1e-6);
    }
}

#[test]
fn a_motion_finds_its_skeleton_among_others_or_says_that_it_cannot() {
    let other = SKELETON.replace("length 5", "length 7");
    let among = |name: &str, opened| {
        open(OpenOptions::new(), &[("02.asf", &other), ("01.asf", SKELETON), (name, MOTION)], opened)
    };
    assert_waves(&among("01_07.amc", 1).unwrap());
    assert_waves(&among("02_07.amc", 2).unwrap());
    assert!(among("03_07.amc", 1).unwrap_err().to_string().contains("none of the 2 .asf files"));
    assert!(says(
        &open(OpenOptions::new(), &[("01.asf", SKELETON), ("03_07.amc", MOTION)], 1).unwrap(),
        "01.asf was tried"
    ));
}

#[test]
fn a_fault_is_named_at_its_line() {
    for (skeleton, motion, cause, place) in [
        (SKELETON.to_owned(), MOTION.replace("lower 90\n2", "lower 90 0\n2"), "1 channels, not 2", "take.amc:7"),
        (SKELETON.to_owned(), MOTION.replace("upper 90", "thigh 90"), "no bone of this name", "take.amc:10"),
        (SKELETON.to_owned(), MOTION.replace("\n3\n", "\n2\n"), "does not follow", "take.amc:12"),
        (SKELETON.replace("    upper lower\n", ""), MOTION.to_owned(), "does not join this bone", "arm.asf:29"),
        (SKELETON.replace("root upper", "lower upper"), MOTION.to_owned(), "does not join this bone", "arm.asf:18"),
    ] {
        let error = pair(&skeleton, &motion).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(place), "{error}");
    }
}

#[test]
fn a_motion_cut_within_its_last_frame_keeps_the_others() {
    let scene = pair(SKELETON, &MOTION[..MOTION.len() - 12]).unwrap();
    assert!(says(&scene, "part-way through this frame"));
    assert!((scene.compile().unwrap().duration() - 1.0 / 120.0).abs() < 1e-6);
}

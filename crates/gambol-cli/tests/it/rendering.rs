//! `render`: staging, the outputs, and what happens when something is wrong.

use std::fmt::Write;
use std::path::Path;

use image::RgbaImage;

use crate::inspecting::{folder_with, gambol};

const BALL: &str = r#"gambol 1
    timeline seconds=1 fps=12
    group { translate x="20 * t" y=0.5; sphere radius=0.5 color=red; }
"#;

fn picture(folder: &Path, name: &str) -> RgbaImage {
    image::open(folder.join(name)).unwrap().into_rgba8()
}

fn succeed(folder: &Path, line: &str) -> String {
    let (code, _, messages) = gambol(folder, line);
    assert_eq!(code, 0, "{line}: {messages}");
    messages
}

/// The box of the pixels that pass a test: left, top, right and bottom, from 0 to 1.
fn extent(picture: &RgbaImage, wanted: impl Fn([u8; 4]) -> bool) -> [f32; 4] {
    picture.enumerate_pixels().filter(|pixel| wanted(pixel.2.0)).fold(
        [1.0, 1.0, 0.0, 0.0],
        |[left, top, right, bottom], (x, y, _)| {
            let x = (x as f32 + 0.5) / picture.width() as f32;
            let y = (y as f32 + 0.5) / picture.height() as f32;
            [left.min(x), top.min(y), right.max(x), bottom.max(y)]
        },
    )
}

fn is_red([red, green, ..]: [u8; 4]) -> bool {
    red > 120 && green < 70
}

/// A standing figure as BVH. `axes` turns metres with Y up into the file's own.
fn figure(axes: impl Fn([f32; 3]) -> [f32; 3]) -> String {
    let chain = |joints: &[(&str, [f32; 3])], inner: &str, side: (&str, f32)| {
        joints.iter().rev().fold(inner.to_owned(), |inner, &(name, [x, y, z])| {
            let [x, y, z] = axes([x * side.1, y, z]);
            format!("JOINT {}{name}\n{{\nOFFSET {x} {y} {z}\nCHANNELS 0\n{inner}}}\n", side.0)
        })
    };
    let both = |joints: &[(&str, [f32; 3])]| chain(joints, "", ("Left", 1.0)) + &chain(joints, "", ("Right", -1.0));
    let legs = both(&[
        ("UpLeg", [0.1, 0.0, 0.0]),
        ("Leg", [0.0, -0.45, 0.0]),
        ("Foot", [0.0, -0.45, 0.0]),
        ("ToeBase", [0.0, -0.05, 0.15]),
    ]);
    let arms = both(&[("Arm", [0.2, 0.1, 0.0]), ("ForeArm", [0.28, 0.0, 0.0]), ("Hand", [0.26, 0.0, 0.0])]);
    let head = chain(&[("Neck", [0.0, 0.15, 0.0]), ("Head", [0.0, 0.1, 0.0])], "", ("", 1.0));
    let spine = chain(&[("Spine", [0.0, 0.2, 0.0]), ("Chest", [0.0, 0.2, 0.0])], &(arms + &head), ("", 1.0));
    let mut text =
        format!("HIERARCHY\nROOT Hips\n{{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n{legs}{spine}}}\n");
    text += "MOTION\nFrames: 3\nFrame Time: 0.04\n";
    for [x, y, z] in [0.0, 0.05, 0.1].map(|z| axes([0.0, 0.96, z])) {
        writeln!(text, "{x} {y} {z}").unwrap();
    }
    text
}

#[test]
fn a_skeleton_is_the_same_upright_mannequin_in_any_axes_and_units() {
    let folder = folder_with("metres.bvh", &figure(|point| point));
    std::fs::write(folder.path().join("inches.bvh"), figure(|[x, y, z]| [x, -z, y].map(|metres| metres / 0.0254)))
        .unwrap();
    let notes = succeed(
        folder.path(),
        "render --each metres.bvh inches.bvh --plain --background transparent --size 160x90 -o {name}/%02d.png",
    );
    assert!(notes.contains("Z up"), "{notes}");
    assert_eq!(std::fs::read_dir(folder.path().join("inches")).unwrap().count(), 3);
    let [metres, inches] = ["metres/02.png", "inches/02.png"].map(|name| picture(folder.path(), name));
    let [_, top, _, bottom] = extent(&metres, |pixel| pixel[3] > 0);
    assert!((0.02..0.15).contains(&top) && (0.85..0.98).contains(&bottom), "{top} {bottom}");
    assert!(metres.iter().zip(inches.iter()).filter(|(a, b)| a.abs_diff(**b) > 8).count() < 100);
}

#[test]
fn the_camera_follows_what_travels_and_a_fixed_one_sees_it_all() {
    let folder = folder_with("ball.kdl", BALL);
    succeed(folder.path(), "render ball.kdl --size 160x90 -o auto/%d.png");
    succeed(folder.path(), "render ball.kdl --size 320x180 --camera fixed -o fixed/%d.png");
    let seen = |name: String| extent(&picture(folder.path(), &name), is_red);
    for frame in 0..12 {
        let [left, top, right, bottom] = seen(format!("auto/{frame}.png"));
        assert!(left > 0.1 && right < 0.9 && top > 0.02 && bottom < 0.98 && bottom - top > 0.5, "frame {frame}");
    }
    let (first, last) = (seen("fixed/0.png".into()), seen("fixed/11.png".into()));
    assert!((first[0] - last[0]).abs() > 0.3 && first[0] < first[2] && last[0] < last[2]);
    assert!(!folder.path().join("auto/12.png").exists());
}

#[test]
fn threads_and_ranges_change_no_pixel() {
    let folder = folder_with("ball.kdl", BALL);
    succeed(folder.path(), "render ball.kdl --size 200x130 --threads 1 -o whole/%04d.png");
    for threads in [2, 5] {
        succeed(
            folder.path(),
            &format!("render ball.kdl --size 200x130 --threads {threads} --frames 7..9 -o part/%04d.png"),
        );
        assert_eq!(std::fs::read_dir(folder.path().join("part")).unwrap().count(), 2);
        for name in ["0007.png", "0008.png"] {
            assert!(
                picture(folder.path(), &format!("whole/{name}")) == picture(folder.path(), &format!("part/{name}"))
            );
        }
    }
}

#[test]
fn joined_parts_are_the_whole_video_and_a_gap_is_refused() {
    let scratch = folder_with("ball.kdl", BALL);
    let folder = scratch.path();
    let names = (0..12).map(|frame| format!("{frame}.png")).collect::<Vec<_>>();
    for flags in ["-o whole.mp4", "--frames 0..5 -o %d.png", "--frames 5..12 -o %d.png"] {
        succeed(folder, &format!("render ball.kdl --size 64x48 {flags}"));
    }
    succeed(folder, &format!("join {} --fps 12 -o joined.mp4", names.join(" ")));
    assert!(std::fs::read(folder.join("joined.mp4")).unwrap() == std::fs::read(folder.join("whole.mp4")).unwrap());
    let (code, _, message) = gambol(folder, "join 0.png 1.png 4.png --fps 12 -o joined.mp4");
    assert!(code == 1 && message.contains("frame 4 comes after frame 1"), "{message}");
}

#[test]
fn a_sheet_and_a_comparison_fill_every_cell() {
    let folder = folder_with("ball.kdl", BALL);
    let (_, stats, _) =
        gambol(folder.path(), "render --compare ball.kdl ball.kdl --sheet 1x3 --size 300x300 --stats -o sheet.png");
    let stats: serde_json::Value = serde_json::from_str(&stats).unwrap();
    assert!(stats["frames"] == 3 && stats["ms_per_frame"]["draw"].as_f64().unwrap() > 0.0);
    let sheet = picture(folder.path(), "sheet.png");
    assert!([75, 225].iter().all(|&x| [50, 150, 250].iter().all(|&y| is_red(sheet[(x, y)].0))));
}

#[test]
fn an_empty_picture_says_why() {
    for (scene, why) in [
        ("group nothing", "no mesh, skeleton or particle"),
        ("sphere z=5; camera", "behind the camera"),
        ("sphere x=50 z=-5; camera", "points past everything"),
        ("sphere radius=5; camera", "inside the model"),
    ] {
        let folder = folder_with("a.kdl", &format!("gambol 1\n{scene}\n"));
        let warning = succeed(folder.path(), "render a.kdl --size 64x64 -o a.png");
        assert!(warning.contains("the picture is empty") && warning.contains(why), "{scene}: {warning}");
    }
}

#[test]
fn what_cannot_be_done_is_refused_and_the_earlier_output_stays() {
    let folder = folder_with("ball.kdl", BALL);
    let late_fault =
        "gambol 1\ntimeline seconds=2\ncamera z=5\nbackground black\nsphere { translate x=\"sqrt(1 - t)\"; }\n";
    std::fs::write(folder.path().join("late.kdl"), late_fault).unwrap();
    std::fs::write(folder.path().join("out.gif"), "earlier").unwrap();
    for (line, code, hint) in [
        ("late.kdl --size 32x32 -o out.gif", 1, "late.kdl:5"),
        ("ball.kdl --fps 60 -o out.gif", 1, "50 frames a second"),
        ("ball.kdl --camera top -o out.gif", 1, "no camera \"top\""),
        ("ball.kdl --size 99999x9 -o out.gif", 1, "16384"),
        ("ball.kdl --frames 0..5 -o out.png", 1, "%04d.png"),
        ("ball.kdl --background transparent -o out.mp4", 1, "transparent"),
        ("ball.kdl -o out.jpg", 1, ".apng"),
        ("ball.kdl --frames 5..5 -o out.gif", 2, "greater"),
        ("ball.kdl --background whit -o out.gif", 2, "did you mean \"white\""),
        ("--each ball.kdl late.kdl -o out.gif", 2, "{name}"),
    ] {
        let (found, _, errors) = gambol(folder.path(), &format!("render {line}"));
        assert!(found == code && errors.contains(hint), "{line}: {found} {errors}");
        assert_eq!(std::fs::read_to_string(folder.path().join("out.gif")).unwrap(), "earlier");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3, "{line}");
    }
}

#[test]
fn a_batch_goes_on_past_a_bad_file_and_fails_at_the_end() {
    let folder = folder_with("ball.kdl", BALL);
    let (code, _, errors) = gambol(folder.path(), "render --each missing.bvh ball.kdl --size 64x64 -o {name}.png");
    assert!(code == 1 && errors.contains("1 of 2 files failed: missing.bvh"), "{errors}");
    assert!(is_red(picture(folder.path(), "ball.png")[(32, 32)].0));
}

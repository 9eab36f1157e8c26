//! `join`: the order of frames, and those that are missing or stale.

use std::fs;
use std::path::Path;

use crate::inspecting::{folder_with, gambol};

const BALL: &str = r#"gambol 1
    let speed=2 length=1
    timeline seconds=length fps=12
    camera z=9
    sphere color=red { translate x="speed * t"; }
"#;

fn render(folder: &Path, flags: &str) -> String {
    let (code, _, messages) = gambol(folder, &format!("render ball.kdl --size 32x32 --plain {flags}"));
    assert_eq!(code, 0, "{messages}");
    messages
}

/// The video, if there is one, and the messages.
fn join(folder: &Path, frames: &str) -> (Option<Vec<u8>>, String) {
    let _ = fs::remove_file(folder.join("joined.apng"));
    let (code, _, messages) = gambol(folder, &format!("join {frames} --fps 12 -o joined.apng"));
    let video = fs::read(folder.join("joined.apng")).ok();
    assert_eq!(code, i32::from(video.is_none()), "{messages}");
    (video, messages)
}

fn names(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers.into_iter().map(|number| format!("f/{number}.png")).collect::<Vec<_>>().join(" ")
}

#[test]
fn frames_in_a_shell_s_order_are_the_whole_video() {
    let scratch = folder_with("ball.kdl", BALL);
    let folder = scratch.path();
    render(folder, "-o whole.apng");
    let whole = (fs::read(folder.join("whole.apng")).ok(), String::new());
    for pattern in ["f/%d.png", "g/take2_%d_cam1.png", "h/%03d.png"] {
        render(folder, &format!("--frames 0..5 -o {pattern}"));
        render(folder, &format!("--frames 5..12 --threads 1 -o {pattern}"));
        assert!(join(folder, &format!("{}/*.png", &pattern[..1])) == whole, "{pattern}");
    }
    // As a locale that ignores punctuation sorts them.
    assert!(join(folder, &names([0, 10, 11, 1, 2, 3, 4, 5, 6, 7, 8, 9])) == whole);
}

#[test]
fn what_is_missing_is_refused_with_the_range_to_render() {
    let scratch = folder_with("ball.kdl", BALL);
    let folder = scratch.path();
    render(folder, "-o f/%d.png");
    for (frames, hint) in [
        (names([0, 2, 3, 4]), "--frames 1..2"),
        (names([0, 7]), "--frames 1..7"),
        (names([0, 1, 10, 11, 2, 3]), "--frames 4..10"),
        (names(4..12), "--frames 0..4"),
        (names([0, 2, 1, 3]), "order of their numbers"),
    ] {
        let (video, messages) = join(folder, &frames);
        assert!(video.is_none() && messages.contains(hint), "{frames}: {messages}");
        assert!(join(folder, &format!("{frames} --as-given")).0.is_some());
    }
}

#[test]
fn what_may_be_meant_is_joined_and_said() {
    let scratch = folder_with("ball.kdl", BALL);
    let folder = scratch.path();
    render(folder, "-o f/%d.png");
    render(folder, "-o title.png");
    for number in [1001, 1002] {
        image::RgbImage::new(32, 32).save(folder.join(format!("f/{number}.png"))).unwrap();
    }
    for (frames, warning) in [
        (names(0..6), "frames 0 to 11"),
        (names([0, 3, 6, 9]), "3 apart"),
        (names([1001, 1002]), "number 1001"),
        (format!("title.png {}", names(0..12)), "no frame number"),
        (names((0..12).rev()), ""),
        (names([0, 0].into_iter().chain(0..12)), ""),
    ] {
        let (video, messages) = join(folder, &frames);
        assert!(messages.contains(warning) && messages.is_empty() == warning.is_empty(), "{frames}: {messages}");
        assert!(video.is_some() && video == join(folder, &format!("{frames} --as-given")).0, "{frames}");
    }
}

#[test]
fn frames_left_from_another_render_are_refused() {
    let scratch = folder_with("ball.kdl", BALL);
    let folder = scratch.path();
    let assert_stale = |first: &str| {
        let (video, messages) = join(folder, "f/*.png");
        assert!(video.is_none() && messages.contains("another render") && messages.contains(first), "{messages}");
    };
    for change in ["--set speed=3", "--background blue", "--fps 24"] {
        render(folder, "-o f/%d.png");
        render(folder, &format!("--frames 0..6 {change} -o f/%d.png"));
        assert_stale("6.png");
    }
    render(folder, "-o f/%d.png");
    fs::write(folder.join("ball.kdl"), BALL.replace("red", "tan")).unwrap();
    render(folder, "--frames 0..4 -o f/%d.png");
    assert_stale("4.png");
    assert!(render(folder, "--set length=0.75 -o f/%d.png").contains("earlier and longer render"));
    assert_stale("9.png");

    render(folder, "-o f/%d.png");
    render(folder, "-o f/%03d.png");
    assert!(join(folder, "f/*.png").1.contains("more than one frame 0"));
}

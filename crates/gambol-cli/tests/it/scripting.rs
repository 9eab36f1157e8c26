//! What scripts rely on in every subcommand: names, wildcards, exit statuses and early refusals.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::inspecting::{HOP, folder_with, gambol};

/// In order, with the hidden ones.
pub fn listing(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
    names.sort();
    names
}

#[test]
fn only_a_frame_number_in_a_name_is_one() {
    let folder = folder_with("hop.bvh", HOP);
    let plain = ["my%20dog.png", "my%20d.png", "100%done.png", "a%2dpose.png", "%d0%b0.png", "a%+4d.png"];
    let numbered = [("%d.png", "1.png"), ("%3d_a.png", "001_a.png"), ("%02dx my%20dog.png", "01x my%20dog.png")];
    for (index, (name, last)) in plain.map(|name| (name, name)).into_iter().chain(numbered).enumerate() {
        let output = folder.path().join(format!("{index}%d"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_gambol"));
        command.current_dir(&folder).args("render hop.bvh --size 16x16 -o".split(' ')).arg(output.join(name));
        assert!(command.output().unwrap().status.success());
        let files = listing(&output);
        assert_eq!((files.len(), files.last().unwrap().as_str()), (if name == last { 1 } else { 2 }, last));
    }
}

#[test]
fn wildcards_are_expanded_as_a_shell_would() {
    let scratch = folder_with("hop.bvh", HOP);
    let folder = scratch.path();
    fs::create_dir(folder.join("takes[old]")).unwrap();
    for name in ["takes[old]/a.bvh", "takes[old]/b.bvh", "c1.bvh", "c[1].bvh"] {
        fs::write(folder.join(name), HOP).unwrap();
    }
    fs::write(folder.join("takes[old]/._a.bvh"), "what macOS leaves beside a file").unwrap();
    for (index, (pattern, written)) in [
        ("takes[old]/*.bvh", &["a.glb", "b.glb"][..]),
        ("./*/?.bvh", &["a.glb", "b.glb"]),
        ("c[1].bvh", &["c[1].glb"]),
        ("c[0-9].bvh", &["c1.glb"]),
    ]
    .into_iter()
    .enumerate()
    {
        let (code, _, messages) = gambol(folder, &format!("bake --each {pattern} -o {index}/{{name}}.glb"));
        assert_eq!(code, 0, "{messages}");
        assert_eq!(listing(&folder.join(index.to_string())), written);
    }
    for line in ["info h*.bvh", "pose h*.bvh", "check h*.bvh", "render h*.bvh --size 16x16 -o a.png"] {
        assert_eq!(gambol(folder, line), gambol(folder, &line.replace("h*", "hop")));
    }
    let (code, _, messages) = gambol(folder, "info none*.bvh");
    assert!(code == 1 && messages.contains("none*.bvh"), "{messages}");
}

#[test]
fn a_reader_that_leaves_changes_neither_the_work_nor_its_status() {
    let folder = folder_with("hop.bvh", HOP);
    fs::write(folder.path().join("skip.bvh"), HOP).unwrap();
    // It ends facing the other way, so it cannot loop.
    fs::write(folder.path().join("turn.bvh"), include_str!("../../../../tests/samples/dance.bvh")).unwrap();
    for (line, code) in [
        ("check turn.bvh --loop", 1),
        ("check turn.bvh --loop --json", 1),
        ("render --each hop.bvh none.bvh skip.bvh --size 16x16 --stats -o out/{name}.png", 1),
        ("pose hop.bvh", 0),
        ("completions bash", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_gambol"));
        command.current_dir(&folder).args(line.split(' ')).stdout(writer).stderr(Stdio::null());
        assert_eq!(command.status().unwrap().code(), Some(code), "{line}");
    }
    assert_eq!(listing(&folder.path().join("out")), ["hop.png", "skip.png"]);
}

/// The input does not exist, so any other complaint was made before it was read.
#[test]
fn a_bad_destination_or_size_is_refused_before_the_input_is_read() {
    let folder = folder_with("file", "");
    fs::create_dir(folder.path().join("taken.gif")).unwrap();
    let long = format!("render -o new/{}.gif", "a".repeat(300));
    for (line, cause) in [
        ("render -o file/a.mp4", "file is not a folder"),
        ("render -o file/deep/%04d.png", "file is not a folder"),
        ("render --each -o file/{name}.gif", "file is not a folder"),
        ("bake -o file/a.glb", "file is not a folder"),
        ("measure -o a.txt", "written as .csv"),
        ("train -o file/a.kdl", "file is not a folder"),
        ("render -o taken.gif", "taken by a folder"),
        ("render -o a.gif/", "slash"),
        (&long, "cannot write"),
        ("render --size 8000x8000 -o a.mp4", "3840x2160"),
        ("render --size 8x8 -o a.mp4", "16x16"),
        ("render --size 8x8 --sheet 20x20 -o a.png", "do not fit"),
        ("render --fps 99999 -o a.mp4", "frame rate"),
        ("render --frames 0..99999999 -o a.mp4", "a range holds"),
        ("render -o a.jpg", ".apng"),
    ] {
        let (code, _, messages) = gambol(folder.path(), &format!("{line} none.kdl"));
        assert!(code == 1 && messages.contains(cause), "{line}: {messages}");
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_gambol"));
    command.current_dir(&folder).args("render none.kdl -o a.webm".split(' ')).env("PATH", folder.path());
    assert!(String::from_utf8(command.output().unwrap().stderr).unwrap().contains("needs ffmpeg"));
    assert_eq!(gambol(folder.path(), "render none.kdl -o new/a.gif").0, 1);
    assert_eq!(listing(folder.path()), ["file", "taken.gif"]);
}

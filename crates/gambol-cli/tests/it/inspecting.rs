//! `info` and `pose`, exit codes, and what every subcommand shares.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub const HOP: &str = "HIERARCHY\nROOT Hips\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n\
    End Site\n{\nOFFSET 0 1 0\n}\n}\nMOTION\nFrames: 2\nFrame Time: 0.04\n0 0 0\n4 0 0\n";

/// The exit code, standard output and standard error of a command line, run in a folder.
pub fn gambol(folder: &Path, line: &str) -> (i32, String, String) {
    let done = Command::new(env!("CARGO_BIN_EXE_gambol")).current_dir(folder).args(line.split(' ')).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
}

pub fn folder_with(name: &str, text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    folder
}

#[test]
fn pose_and_info_print_json() {
    let folder = folder_with("hop.BVH", HOP);
    let json = |line| serde_json::from_str::<Value>(&gambol(folder.path(), line).1).unwrap();
    let tip = json!({"name": "Hips_End", "path": "Hips/Hips_End", "position": [1.0, 1.0, 0.0], "rotation": [0.0, 0.0, 0.0, 1.0]});
    let pose = json("pose hop.BVH --time 0.01 --json");
    assert_eq!((&pose["nodes"][1], &pose["bounds"]), (&tip, &Value::Null));
    let info = json("info hop.BVH --json");
    assert_eq!((&info["joints"], &info["clips"][0]["name"], &info["fps"]), (&json!(2), &json!("hop"), &json!(25.0)));
}

#[test]
fn bad_input_exits_with_1_and_bad_usage_with_2() {
    let folder = folder_with("hop.bvh", HOP);
    for (line, code, hint) in [
        ("info hpo.bvh", 1, "did you mean \"hop.bvh\"?"),
        ("pose hop.bvh --clip 3", 1, "the clips are 0 \"hop\""),
        ("bake hop.bvh -o hop.bvh", 1, "would replace one of the inputs"),
        ("pose hop.bvh --time -1", 2, "seconds"),
    ] {
        let (found, out, errors) = gambol(folder.path(), line);
        assert!(found == code && out.is_empty() && errors.contains(hint), "{line}: {found} {errors}");
    }
}

#[test]
fn a_closed_standard_output_is_no_fault() {
    let folder = folder_with("hop.bvh", HOP);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_gambol"));
    let done = command
        .current_dir(folder.path())
        .args(["pose", "hop.bvh"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((done.status.code(), done.stderr.len()), (Some(0), 0));
}

//! `check` and `measure` on several files.

use std::path::Path;

use serde_json::Value;

use crate::inspecting::gambol;

/// A folder with the sample walk as `good.npy`, and with it lifted by 30 cm as `bad.npy`.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let walk = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/samples/walk.bvh");
    std::fs::copy(walk, folder.path().join("walk.bvh")).unwrap();
    assert_eq!(gambol(folder.path(), "bake walk.bvh --to-rig smpl22 -o good.npy").0, 0);
    let mut bytes = std::fs::read(folder.path().join("good.npy")).unwrap();
    let start = bytes.iter().position(|&byte| byte == b'\n').unwrap() + 1;
    for point in bytes[start..].chunks_mut(12) {
        let lifted = f32::from_le_bytes(point[4..8].try_into().unwrap()) + 0.3;
        point[4..8].copy_from_slice(&lifted.to_le_bytes());
    }
    std::fs::write(folder.path().join("bad.npy"), bytes).unwrap();
    folder
}

#[test]
fn a_bad_file_among_several_is_never_passed() {
    let folder = folder();
    for line in ["bad.npy good.npy", "good.npy bad.npy", "--each good.npy missing.npy bad.npy"] {
        let (code, out, errors) = gambol(folder.path(), &format!("check {line} --json"));
        let report: Value = serde_json::from_str(&out).unwrap();
        let floating = report["faults"].as_array().unwrap().iter().filter(|fault| fault["kind"] == "floating");
        let files: Vec<&str> = floating.filter_map(|fault| fault["file"].as_str()).collect();
        assert_eq!((code, files), (1, vec!["bad.npy"]), "{line}: {errors}");
        assert_eq!(errors.contains("give --each"), !line.contains("--each"));
    }
}

#[test]
fn measure_goes_on_past_a_file_that_it_cannot_read_and_fails() {
    let folder = folder();
    let (code, out, _) = gambol(folder.path(), "measure good.npy missing.npy bad.npy --against good.npy --json");
    let table: Value = serde_json::from_str(&out).unwrap();
    assert_eq!((code, &table["failed"][0], &table["rows"][1]["file"]), (1, &"missing.npy".into(), &"bad.npy".into()));
    assert!((table["rows"][1]["mpjpe_mm"].as_f64().unwrap() - 300.0).abs() < 0.01);
}

//! `--each` and `--compare` on a file that holds several samples.

use crate::inspecting::{folder_with, gambol};

#[test]
fn each_and_compare_go_through_the_samples_of_a_batch() {
    // Three samples of SMPL poses, of 2, 3 and 4 frames.
    let sample = |frames: usize| format!(r#"{{"poses": {:?}}}"#, vec![[0.0; 72]; frames]);
    let folder = folder_with("results.json", &format!("[{}, {}, {}]", sample(2), sample(3), sample(4)));
    assert_eq!(gambol(folder.path(), "bake --each results.json -o {name}.bvh").0, 0);
    for index in 0..3 {
        let text = std::fs::read_to_string(folder.path().join(format!("results-{index}.bvh"))).unwrap();
        assert!(text.contains(&format!("Frames: {}", index + 2)));
    }
    let (code, stats, notes) = gambol(folder.path(), "render --compare results.json --size 96x32 --stats -o all.gif");
    assert!(code == 0 && !notes.contains("warning"), "{notes}");
    let (_, first_alone, _) =
        gambol(folder.path(), "render --compare results.json --sample 0 --size 96x32 --stats -o one.gif");
    let frames = |stats: &str| serde_json::from_str::<serde_json::Value>(stats).unwrap()["frames"].as_u64().unwrap();
    assert_eq!(frames(&stats), frames(&first_alone) + 2);
}

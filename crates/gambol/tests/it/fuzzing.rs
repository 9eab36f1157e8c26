//! A seeded, quick form of the fuzzer: every reader is given its seeds, and then damaged copies of them.

#[path = "../../../../fuzz/exercise.rs"]
mod exercise;

use std::path::Path;

use exercise::Bench;

use crate::corpus::{corpus, files, repository, sample};

/// Marsaglia's xorshift.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % bound as u64) as usize
    }
}

fn damaged(original: &[u8], dice: &mut Dice) -> Vec<u8> {
    const NUMBERS: [&str; 6] = ["0", "-1", "4294967295", "1e38", "0.0000001", "é"];
    let mut bytes = original.to_vec();
    let at = dice.below(original.len());
    let digit = (at..bytes.len()).find(|&k| bytes[k].is_ascii_digit()).unwrap_or(at);
    match dice.below(8) {
        0 => bytes.truncate(at),
        1 => bytes[at] = dice.below(256) as u8,
        2 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 255),
        3 => drop(bytes.drain(at..(at + dice.below(40)).min(original.len()))),
        4 => drop(bytes.splice(digit..=digit, NUMBERS[dice.below(NUMBERS.len())].bytes())),
        _ => bytes[digit] = b'0' + dice.below(10) as u8,
    }
    bytes
}

fn bench(folder: &Path, scratch: &Path) -> Bench {
    Bench::new(folder.file_name().unwrap().to_str().unwrap(), scratch)
}

fn endure(bench: &Bench, seed: &Path, rounds: usize) {
    let original = std::fs::read(seed).unwrap();
    let mut dice = Dice(0x9E37_79B9_7F4A_7C15);
    println!("{}", seed.display());
    assert!(bench.accepts(&original), "{} is refused whole", seed.display());
    let refused = (0..rounds).filter(|_| !bench.accepts(&damaged(&original, &mut dice))).count();
    assert!(refused > 0, "no damage to {} was noticed", seed.display());
}

#[test]
fn damaged_seeds_never_panic() {
    let scratch = tempfile::tempdir().unwrap();
    for folder in files(repository().join("fuzz/seeds"), &[]) {
        let bench = bench(&folder, scratch.path());
        files(folder, &[]).iter().for_each(|seed| endure(&bench, seed, 100));
    }
}

#[test]
fn damaged_compressed_and_binary_files_never_panic() {
    let scratch = tempfile::tempdir().unwrap();
    for (reader, name, rounds) in [
        ("gltf", "props-draco.glb", 300),
        ("gltf", "props-meshopt.glb", 300),
        ("gltf", "hero-draco.glb", 30),
        ("gltf", "hero-meshopt.glb", 30),
        ("fbx", "props.fbx", 150),
    ] {
        endure(&Bench::new(reader, scratch.path()), &sample(name), rounds);
    }
}

#[test]
#[ignore = "needs the real files"]
fn real_files_never_panic_when_damaged() {
    let scratch = tempfile::tempdir().unwrap();
    for (name, rounds) in [
        ("gltf/Box_Draco.glb", 500),
        ("gltf/BoxMeshopt.glb", 500),
        ("fbx/blender440_shape_weight_anim_7400_binary.fbx", 150),
        ("fbx/max_transformed_skin_7500_ascii.fbx", 100),
    ] {
        let path = corpus(name);
        endure(&bench(path.parent().unwrap(), scratch.path()), &path, rounds);
    }
}

/// Each is in a folder named after its reader.
#[test]
fn what_once_crashed_is_now_refused_or_read_as_its_name_says() {
    let scratch = tempfile::tempdir().unwrap();
    for folder in files(repository().join("fuzz/regressions"), &[]) {
        let bench = bench(&folder, scratch.path());
        for file in files(folder, &[]) {
            let is_sound = file.file_name().unwrap().to_string_lossy().starts_with("read-");
            assert_eq!(bench.accepts(&std::fs::read(&file).unwrap()), is_sound, "{}", file.display());
        }
    }
}

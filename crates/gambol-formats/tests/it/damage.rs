//! Files damaged by seeded mutations either fail with a message, or give a scene that poses and bakes.

use std::collections::BTreeMap;

use gambol_formats::gltf::{Container, encode};

use crate::readers::{ARM, TILE, triangle};
use crate::samples::{corpus, parse, vertices};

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
    const NUMBERS: [&str; 6] = ["0", "-1", "65536", "4294967295", "1e38", "0.0000001"];
    let (mut bytes, at) = (original.to_vec(), dice.below(original.len()));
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

/// `GAMBOL_MUTATIONS` multiplies the number of rounds.
fn endure(name: &str, original: &[u8], rounds: usize) {
    let rounds = rounds * std::env::var("GAMBOL_MUTATIONS").map_or(1, |factor| factor.parse().unwrap());
    let (mut dice, mut refused) = (Dice(0x9E37_79B9_7F4A_7C15), 0);
    for round in 0..rounds {
        match parse(name, damaged(original, &mut dice)) {
            Ok((scene, _)) => {
                let baked = encode(&scene, &BTreeMap::new(), Container::Glb).unwrap();
                let count = vertices(&scene, 0.3).len();
                let again =
                    parse("baked.glb", baked.bytes).unwrap_or_else(|fault| panic!("{name}, round {round}: {fault}"));
                assert!(vertices(&again.0, 0.3).len() <= count, "{name}, round {round}");
            }
            Err(fault) => refused += usize::from(fault.file().is_some()),
        }
    }
    assert!(refused > 0, "no damage to {name} was noticed");
}

#[test]
fn damaged_text_never_panics() {
    endure("arm.bvh", ARM.as_bytes(), 1000);
    endure("tile.obj", TILE.as_bytes(), 1000);
    endure("sail.gltf", triangle().to_string().as_bytes(), 1000);
}

#[test]
fn damaged_real_files_never_panic() {
    for (name, rounds) in [
        ("gltf/Box_Draco.glb", 500),
        ("gltf/BoxMeshopt.glb", 500),
        ("gltf/box_animated.gltf", 200),
        ("gltf/Fox_meshopt.glb", 30),
        ("fbx/blender440_shape_weight_anim_7400_binary.fbx", 150),
        ("fbx/max_transformed_skin_7500_ascii.fbx", 100),
    ] {
        let Some(path) = corpus(name) else { return };
        endure(name, &std::fs::read(path).unwrap(), rounds);
    }
}

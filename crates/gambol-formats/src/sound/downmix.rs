//! Any number of channels as two.

use std::f32::consts::FRAC_1_SQRT_2;

const LEFT: [f32; 2] = [FRAC_1_SQRT_2, 0.0];
const RIGHT: [f32; 2] = [0.0, FRAC_1_SQRT_2];
const MIDDLE: [f32; 2] = [FRAC_1_SQRT_2; 2];
/// The front pair is kept as it is, and every other loudspeaker goes to its own side, 3 dB down. They are in the order
/// of the bits of a WAV file's channel mask: front, centre, bass, back, front centre, back centre, side, and then top.
const LOUDSPEAKERS: [[f32; 2]; 18] = [
    [1.0, 0.0],
    [0.0, 1.0],
    MIDDLE,
    MIDDLE,
    LEFT,
    RIGHT,
    LEFT,
    RIGHT,
    MIDDLE,
    LEFT,
    RIGHT,
    MIDDLE,
    LEFT,
    MIDDLE,
    RIGHT,
    LEFT,
    MIDDLE,
    RIGHT,
];

/// How much of each channel goes left and right. Those that the mask gives no place go to both.
pub(super) fn weights(channels: usize, mask: u32) -> Vec<[f32; 2]> {
    match channels {
        1 => return vec![[1.0; 2]],
        2 => return LOUDSPEAKERS[..2].to_vec(),
        _ => {}
    }
    let placed = (0..LOUDSPEAKERS.len()).filter(|bit| mask >> bit & 1 == 1).map(|bit| LOUDSPEAKERS[bit]);
    let weights: Vec<[f32; 2]> = placed.chain(std::iter::repeat(MIDDLE)).take(channels).collect();
    // Scaled so that full scale in every channel is full scale in the louder side.
    let [left, right] = [0, 1].map(|side| weights.iter().map(|weight| weight[side]).sum::<f32>());
    weights.iter().map(|weight| weight.map(|share| share / left.max(right))).collect()
}

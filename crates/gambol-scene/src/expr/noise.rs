//! Random numbers and noise as pure functions of a seed and some keys, in 32-bit integer arithmetic.

/// Mixes a key into a hash, so that each bit of either changes about half of the result.
#[inline]
pub fn hash(state: u32, key: u32) -> u32 {
    let mut x = (state.rotate_left(5) ^ key).wrapping_add(0x9e37_79b9);
    x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    x ^ (x >> 16)
}

/// A number that is at least 0 and under 1, and always the same for the same seed and keys.
#[inline]
pub fn random<const N: usize>(seed: u32, keys: [u32; N]) -> f32 {
    (keys.into_iter().fold(hash(0, seed), hash) >> 8) as f32 / 16_777_216.0
}

/// Value noise, or one of its partial derivatives: random values at whole coordinates, joined by quintics.
pub(super) fn noise(seed: u32, point: [f64; 3], orders: [u8; 3]) -> f64 {
    let cell = point.map(f64::floor);
    let weights: [[f64; 2]; 3] = std::array::from_fn(|axis| {
        let far = fade(point[axis] - cell[axis], orders[axis]);
        [f64::from(orders[axis] == 0) - far, far]
    });
    let term = |corner: usize| {
        let side = [corner & 1, corner >> 1 & 1, corner >> 2];
        let weight = weights[0][side[0]] * weights[1][side[1]] * weights[2][side[2]];
        let keys: [u32; 3] = std::array::from_fn(|axis| (cell[axis] as i64 as u32).wrapping_add(side[axis] as u32));
        if weight == 0.0 { 0.0 } else { weight * (2.0 * f64::from(random(seed, keys)) - 1.0) }
    };
    (0..8).map(term).sum()
}

/// A derivative of `6u⁵ - 15u⁴ + 10u³`.
fn fade(u: f64, order: u8) -> f64 {
    match order {
        0 => u * u * u * (10.0 + u * (6.0 * u - 15.0)),
        1 => 30.0 * u * u * (1.0 - u) * (1.0 - u),
        2 => u * (60.0 + u * (120.0 * u - 180.0)),
        3 => 60.0 + u * (360.0 * u - 360.0),
        4 => 720.0 * u - 360.0,
        5 => 720.0,
        _ => 0.0,
    }
}

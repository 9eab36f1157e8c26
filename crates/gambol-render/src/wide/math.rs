//! Elementary functions as least-squares polynomials, accurate well beyond an 8-bit picture.

use super::*;

/// `coefficients` start with the constant term.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: F<S>, coefficients: [f32; N]) -> F<S> {
    let mut sum = F::splat(x.token(), coefficients[N - 1]);
    for k in (0..N - 1).rev() {
        sum = sum * x + coefficients[k];
    }
    sum
}

/// `value` where the mask is set, and 0 elsewhere.
#[inline(always)]
pub fn keep<S: Simd>(mask: Mask<S>, value: F<S>) -> F<S> {
    mask.select(value, F::splat(value.token(), 0.0))
}

/// Clamps to 0..1, and turns NaN into 0.
#[inline(always)]
pub fn saturate<S: Simd>(x: F<S>) -> F<S> {
    x.max_precise(0.0).min(1.0)
}

#[inline(always)]
pub fn mix<S: Simd>(from: F<S>, to: F<S>, amount: F<S>) -> F<S> {
    from + (to - from) * amount
}

/// An S-curve from 0 at `x <= 0` to 1 at `x >= 1`.
#[inline(always)]
pub fn smooth<S: Simd>(x: F<S>) -> F<S> {
    let x = saturate(x);
    x * x * (3.0 - 2.0 * x)
}

/// Rounds towards zero. Out of range, the result is some integer.
#[inline(always)]
pub fn int<S: Simd>(x: F<S>) -> I<S> {
    x.to_int()
}

#[inline(always)]
pub fn float<S: Simd>(x: I<S>) -> F<S> {
    x.to_float()
}

/// Two to a whole power between -126 and 127.
#[inline(always)]
pub fn power_of_two<S: Simd>(exponent: I<S>) -> F<S> {
    ((exponent + 127) << 23).bitcast()
}

/// The whole part of the base-2 logarithm of a positive number.
#[inline(always)]
pub fn exponent<S: Simd>(x: F<S>) -> I<S> {
    (x.bitcast::<I<S>>() >> 23) - 127
}

/// Flushed to about 1e-18 from below, so that products of the result never turn subnormal and slow.
#[inline(always)]
pub fn exp2<S: Simd>(x: F<S>) -> F<S> {
    let x = x.max(-60.0).min(126.0);
    let whole = x.floor();
    polynomial(x - whole, [1.0, 0.692_969_6, 0.241_621_17, 0.051_717_825, 0.013_683_996]) * power_of_two(int(whole))
}

#[inline(always)]
pub fn log2<S: Simd>(x: F<S>) -> F<S> {
    let excess = ((x.bitcast::<I<S>>() & 0x007f_ffff) | 0x3f80_0000).bitcast::<F<S>>() - 1.0;
    let fit = [1.442_693_2, -0.721_162_86, 0.477_706_82, -0.339_250_33, 0.215_591_95, -0.096_068_32, 0.020_490_777];
    float(exponent(x)) + excess * polynomial(excess, fit)
}

/// A number from 0 to 1, to a power. A whole power, the usual kind, takes a few products.
#[inline(always)]
pub fn power<S: Simd>(mut base: F<S>, exponent: f32) -> F<S> {
    let mut remaining = exponent as u32;
    if remaining as f32 != exponent {
        return exp2(log2(base) * exponent);
    }
    let mut product = F::splat(base.token(), 1.0);
    while remaining > 0 {
        // The floors keep the products from turning subnormal.
        if remaining % 2 == 1 {
            product = (product * base).max(1e-12);
        }
        base = (base * base).max(1e-12);
        remaining /= 2;
    }
    product
}

/// The sine of an angle in whole turns.
#[inline(always)]
pub fn sin_turns<S: Simd>(turns: F<S>) -> F<S> {
    let x = turns - (turns + 0.5).floor();
    x * polynomial(x * x, [6.283_161, -41.336_834, 81.447_72, -74.909_48, 33.548_367])
}

/// The angle of the point `(x, y)`, in turns from -0.5 to 0.5.
#[inline(always)]
pub fn atan2_turns<S: Simd>(y: F<S>, x: F<S>) -> F<S> {
    let slope = x.abs().min(y.abs()) / x.abs().max(y.abs()).max(1e-30);
    let fit = [0.999_995_5, -0.332_988_83, 0.195_589_97, -0.121_111_13, 0.057_331_797, -0.013_422_478];
    let angle = slope * polynomial(slope * slope, fit) * (1.0 / std::f32::consts::TAU);
    let angle = y.abs().simd_gt(x.abs()).select(0.25 - angle, angle);
    x.simd_lt(0.0).select(0.5 - angle, angle).copysign(y)
}

/// The sRGB encoding of linear light, from 0 to 255 and not yet rounded.
#[inline(always)]
pub fn encode_srgb<S: Simd>(linear: F<S>) -> F<S> {
    let linear = saturate(linear);
    let fit = [-10.601_973, 397.492_4, -450.683_4, 875.631_1, -1_072.551_5, 704.672_1, -188.978_64];
    linear.simd_le(0.003_130_8).select(linear * (12.92 * 255.0), polynomial(linear.sqrt(), fit))
}

/// Linear light from an sRGB value between 0 and 1.
#[inline(always)]
pub fn decode_srgb<S: Simd>(encoded: F<S>) -> F<S> {
    let fit = [0.000_927_602_4, 0.032_398_69, 0.522_497_5, 0.656_971_93, -0.294_083_18, 0.081_367_165];
    encoded.simd_le(0.04045).select(encoded * (1.0 / 12.92), polynomial(encoded, fit))
}

/// A number from 0 to 1 that is unrelated to those of nearby keys.
#[inline(always)]
pub fn hash<S: Simd>(key: I<S>) -> F<S> {
    let mixed = (key ^ (key >> 15)) * 0x2c1b_3c6d;
    let mixed = (mixed ^ (mixed >> 12)) * 0x297a_2d39;
    float((mixed >> 8) & 0x00ff_ffff) * (1.0 / 16_777_216.0)
}

/// Smooth value noise from 0 to 1, with a feature about every unit. Each `layer` is independent.
#[inline(always)]
pub fn noise<S: Simd>(x: F<S>, y: F<S>, layer: I<S>) -> F<S> {
    const STEP: [i32; 3] = [0x3c6e_f35f, 0x5851_f42d, 0x1405_7b7f];
    let (left, top) = (x.floor(), y.floor());
    let (across, down) = (smooth(x - left), smooth(y - top));
    let key = int(left) * STEP[0] + int(top) * STEP[1] + layer * STEP[2];
    let below = key + STEP[1];
    mix(mix(hash(key), hash(key + STEP[0]), across), mix(hash(below), hash(below + STEP[0]), across), down)
}

#[cfg(test)]
mod tests {
    use gambol_scene::color::{linear_from_srgb, srgb_from_linear};

    use super::*;

    #[test]
    fn the_polynomials_match_libm() {
        widest!(fearless_simd::Level::new(), simd => for step in 1..1000 {
            let x = step as f32 / 1000.0;
            let wide = F::splat(simd, x);
            assert!((exp2(wide * 20.0 - 10.0)[0] / libm::exp2f(x * 20.0 - 10.0) - 1.0).abs() < 2e-5);
            assert!((log2(wide * 7.0)[0] - libm::log2f(x * 7.0)).abs() < 1e-5);
            assert!([0.0, 7.0, 7.5, 60.0].iter().all(|&n| (power(wide, n)[0] - libm::powf(x, n)).abs() < 1e-4));
            let (sin, cos) = libm::sincosf((x - 0.5) * std::f32::consts::TAU);
            assert!((sin_turns(wide - 3.5)[0] - sin).abs() < 5e-5);
            assert!((atan2_turns(F::splat(simd, sin), F::splat(simd, cos))[0] - (x - 0.5)).abs() < 1e-5);
            assert!((encode_srgb(wide * wide)[0] - 255.0 * srgb_from_linear(x * x)).abs() < 0.1);
            assert!((decode_srgb(wide)[0] - linear_from_srgb(x)).abs() < 1e-4);
        });
    }

    #[test]
    fn every_byte_survives_decoding_and_encoding() {
        widest!(fearless_simd::Level::new(), simd => for byte in 0..=255 {
            assert_eq!(int(encode_srgb(decode_srgb(F::splat(simd, byte as f32 / 255.0))) + 0.5)[0], byte);
        });
    }
}

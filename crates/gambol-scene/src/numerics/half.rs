//! IEEE 754 binary16: a sign, five bits of exponent and ten of fraction.

/// Infinities come out as NaN.
pub fn from_half(bits: u16) -> f32 {
    /// Two to the difference between the two formats' exponent biases.
    const REBIAS: f32 = f32::from_bits((127 + 112) << 23);
    let bits = u32::from(bits);
    if bits >> 10 & 31 == 31 { f32::NAN } else { f32::from_bits(bits >> 15 << 31 | (bits & 0x7fff) << 13) * REBIAS }
}

#[test]
fn halves_have_their_values_down_to_the_least_subnormal() {
    assert_eq!([0x3c00, 0xc100, 0x7bff, 0x0001].map(from_half), [1.0, -2.5, 65504.0, 1.0 / 16_777_216.0]);
}

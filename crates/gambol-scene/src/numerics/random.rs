//! SplitMix64, the one random generator. Its state is a counter, so a stream can be keyed by what it is for, and no
//! result depends on the order of the work.

use glam::Vec3;

/// A short stream of random numbers that belongs to one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Random(u64);

/// SplitMix64's finaliser.
#[inline]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Random {
    const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

    pub fn new(seed: u64) -> Self {
        Self(mix(seed.wrapping_add(Self::STRIDE)))
    }

    /// The generator with exactly this state, as the reference implementation is seeded.
    pub fn from_state(state: u64) -> Self {
        Self(state)
    }

    /// The same stream, so many draws later.
    pub fn skipped(self, draws: u64) -> Self {
        Self(self.0.wrapping_add(draws.wrapping_mul(Self::STRIDE)))
    }

    /// The whole state, for a copy of this generator in a shader.
    pub fn state(self) -> u64 {
        self.0
    }

    /// An unrelated stream for each item.
    #[inline]
    pub fn of(self, item: impl Into<u64>) -> Self {
        Self(mix(self.0 ^ item.into().wrapping_mul(Self::STRIDE)))
    }

    /// An unrelated stream for each name.
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self, Self::of)
    }

    #[inline]
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(Self::STRIDE);
        mix(self.0)
    }

    #[inline]
    pub fn bits(&mut self) -> u32 {
        (self.next() >> 32) as u32
    }

    /// As [`Random::unit`], in double precision.
    pub fn uniform(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.uniform() * count as f64) as usize
    }

    /// With mean 0 and deviation 1, by the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.uniform())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.uniform())
    }

    /// From 0 up to, but excluding, 1.
    #[inline]
    pub fn unit(&mut self) -> f32 {
        (self.bits() >> 8) as f32 / (1 << 24) as f32
    }

    #[inline]
    pub fn within(&mut self, span: Span) -> f32 {
        span.low + (span.high - span.low) * self.unit()
    }

    /// A point of the cube from -1 to 1.
    #[inline]
    pub fn in_cube(&mut self) -> Vec3 {
        Vec3::new(self.unit(), self.unit(), self.unit()) * 2.0 - 1.0
    }

    /// A point of the unit ball, or of the unit disc or line where `axes` has zeros instead of ones.
    #[inline]
    pub fn in_ball(&mut self, axes: Vec3) -> Vec3 {
        loop {
            let point = self.in_cube() * axes;
            if point.length_squared() <= 1.0 {
                return point;
            }
        }
    }

    #[inline]
    pub fn direction(&mut self) -> Vec3 {
        self.in_ball(Vec3::ONE).normalize_or(Vec3::X)
    }
}

/// The range that a number is drawn from, evenly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub low: f32,
    pub high: f32,
}

impl Span {
    pub const fn new(low: f32, high: f32) -> Self {
        Self { low, high }
    }

    pub const fn exactly(value: f32) -> Self {
        Self::new(value, value)
    }

    pub fn mean(self) -> f32 {
        0.5 * (self.low + self.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_is_the_reference_implementations() {
        let mut random = Random::from_state(0);
        assert_eq!([random.next(), random.next()], [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
        assert_eq!(Random::from_state(0).skipped(2), random);
    }
}

//! Values given at a few times, and how they ease from one to the next.

use std::f64::consts::{PI, TAU};

use gambol_scene::Diagnostic;
use glam::{DQuat, DVec3};

/// How a value travels to a key from the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ease {
    /// At a steady speed.
    #[default]
    Linear,
    /// Holds the earlier value, then jumps.
    Step,
    /// Starts from rest.
    In,
    /// Comes to rest.
    Out,
    /// Starts from rest and comes to rest.
    Smooth,
    /// Along a Catmull-Rom spline, keeping its speed through the keys on either side.
    Spline,
    /// Overshoots a little and returns.
    Back,
    /// Overshoots and rings, like a spring.
    Elastic,
    /// Falls onto the value and bounces.
    Bounce,
}

impl Ease {
    pub(crate) const NAMED: [(&str, Self); 9] = [
        ("linear", Self::Linear),
        ("step", Self::Step),
        ("in", Self::In),
        ("out", Self::Out),
        ("smooth", Self::Smooth),
        ("spline", Self::Spline),
        ("back", Self::Back),
        ("elastic", Self::Elastic),
        ("bounce", Self::Bounce),
    ];

    /// The share of the way covered after a share `u` of the time.
    fn apply(self, u: f64) -> f64 {
        let left = 1.0 - u;
        match self {
            Self::Linear | Self::Spline => u,
            Self::Step => 0.0,
            Self::In => u * u,
            Self::Out => 1.0 - left * left,
            Self::Smooth => u * u * (3.0 - 2.0 * u),
            Self::Back => 1.0 - left * left * (1.0 - 2.7 * u),
            Self::Elastic => 1.0 - left * libm::exp(-4.0 * u) * libm::cos(3.0 * TAU * u),
            Self::Bounce => 1.0 - left * left * libm::cos(PI * (1.5 * u + 2.0 * u * u)).abs(),
        }
    }
}

/// A value that can be keyed. `amount` may pass 0 and 1.
pub(crate) trait Blend: Copy {
    fn blend(self, other: Self, amount: f64) -> Self;
}

impl Blend for f64 {
    fn blend(self, other: Self, amount: f64) -> Self {
        self + (other - self) * amount
    }
}

impl Blend for DVec3 {
    fn blend(self, other: Self, amount: f64) -> Self {
        self.lerp(other, amount)
    }
}

impl Blend for DQuat {
    /// The short way round.
    fn blend(self, other: Self, amount: f64) -> Self {
        let turn = self.conjugate() * if self.dot(other) < 0.0 { -other } else { other };
        self * Self::from_scaled_axis(turn.to_scaled_axis() * amount)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Key<T> {
    pub(crate) time: f64,
    pub(crate) value: T,
    pub(crate) ease: Ease,
}

/// At least one key, at rising times. Outside them the nearest holds, unless they loop.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Keyed<T> {
    keys: std::sync::Arc<[Key<T>]>,
    looped: bool,
}

impl<T: Blend> Keyed<T> {
    pub(crate) fn new(keys: Vec<Key<T>>, looped: bool) -> Result<Self, Diagnostic> {
        if keys.is_empty() {
            return Err(Diagnostic::error("there are no keys"));
        }
        if let Some(key) = keys.iter().find(|key| !key.time.is_finite()) {
            return Err(Diagnostic::error(format!("{} is not a time for a key", key.time)));
        }
        if let Some([a, b]) = keys.array_windows().find(|[a, b]| b.time <= a.time) {
            let fault = Diagnostic::error(format!("the key at {} s comes after the key at {} s", b.time, a.time));
            return Err(fault.with_help("times must rise; for a jump, use the step ease"));
        }
        Ok(Self { looped: looped && keys.len() > 1, keys: keys.into() })
    }

    /// The time of the last key.
    pub(crate) fn end(&self) -> f64 {
        self.keys[self.keys.len() - 1].time
    }

    pub(crate) fn sample(&self, time: f64) -> T {
        let start = self.keys[0].time;
        let time = if self.looped { start + (time - start).rem_euclid(self.end() - start) } else { time };
        let next = self.keys.partition_point(|key| key.time <= time);
        let from = &self.keys[next.saturating_sub(1)];
        match self.keys.get(next) {
            Some(to) if next > 0 && to.ease == Ease::Spline => self.spline(next, time),
            Some(to) if next > 0 => {
                from.value.blend(to.value, to.ease.apply((time - from.time) / (to.time - from.time)))
            }
            _ => from.value,
        }
    }

    /// The Barry-Goldman pyramid, which needs only blends and so serves rotations too. Past either
    /// end a looped track wraps, and any other is mirrored in time so that it starts and stops at rest.
    fn spline(&self, next: usize, time: f64) -> T {
        let at = |index: usize| (self.keys[index].time, self.keys[index].value);
        let last = self.keys.len() - 1;
        let period = self.end() - self.keys[0].time;
        let (from, to) = (at(next - 1), at(next));
        let before = match next {
            1 if self.looped => (at(last - 1).0 - period, at(last - 1).1),
            1 => (2.0 * from.0 - to.0, to.1),
            _ => at(next - 2),
        };
        let after = match next == last {
            true if self.looped => (at(1).0 + period, at(1).1),
            true => (2.0 * to.0 - from.0, from.1),
            false => at(next + 1),
        };
        let mix = |a: (f64, T), b: (f64, T)| a.1.blend(b.1, (time - a.0) / (b.0 - a.0));
        let early = mix(before, from);
        let middle = mix(from, to);
        let late = mix(to, after);
        mix((from.0, mix((before.0, early), (to.0, middle))), (to.0, mix((from.0, middle), (after.0, late))))
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    fn keyed<T: Blend>(keys: &[(f64, T)], ease: Ease) -> Keyed<T> {
        Keyed::new(keys.iter().map(|&(time, value)| Key { time, value, ease }).collect(), false).unwrap()
    }

    #[test]
    fn every_ease_but_step_joins_its_keys() {
        for (_, ease) in Ease::NAMED.into_iter().filter(|named| named.1 != Ease::Step) {
            let keys = keyed(&[(1.0, 2.0), (3.0, 5.0)], ease);
            assert_abs_diff_eq!(keys.sample(1.0 + 1e-9), 2.0, epsilon = 1e-6);
            assert_abs_diff_eq!(keys.sample(3.0 - 1e-9), 5.0, epsilon = 1e-6);
        }
    }

    #[test]
    fn rotations_turn_the_short_way() {
        let turned = |degrees: f64| DQuat::from_rotation_y(degrees.to_radians());
        let halfway = keyed(&[(0.0, turned(10.0)), (2.0, turned(330.0))], Ease::Linear).sample(1.0);
        assert!(halfway.angle_between(turned(-10.0)) < 1e-6);
    }

    #[test]
    fn a_spline_reproduces_a_parabola_between_inner_keys() {
        let keys = keyed(&[0.0, 1.0, 2.5, 3.0].map(|time| (time, time * time)), Ease::Spline);
        assert_abs_diff_eq!(keys.sample(1.7), 1.7 * 1.7, epsilon = 1e-12);
    }
}

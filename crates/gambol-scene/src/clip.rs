//! Keyed animation, with glTF's three kinds of interpolation.

use std::sync::Arc;

use glam::{Quat, Vec3};

use crate::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Channel {
    Translation,
    /// Quaternions, `x y z w`.
    Rotation,
    Scale,
    /// One value for each morph target.
    Weights,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Step,
    /// Spherical, the short way, for rotations.
    Linear,
    /// Hermite: each key holds its in-tangent, its value and its out-tangent, in units per second.
    Cubic,
}

/// At least one key, with times that never fall. Outside them the nearest key holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Keys {
    pub interpolation: Interpolation,
    pub times: Arc<[f32]>,
    pub values: Arc<[f32]>,
}

impl Keys {
    pub fn linear(times: impl Into<Arc<[f32]>>, values: impl Into<Arc<[f32]>>) -> Self {
        Self { interpolation: Interpolation::Linear, times: times.into(), values: values.into() }
    }

    /// How many numbers make one value.
    pub fn width(&self) -> usize {
        self.values.len() / self.times.len() / if self.interpolation == Interpolation::Cubic { 3 } else { 1 }
    }

    /// The keys on either side of a time, and how far it is from the first to the second.
    fn span(&self, time: f32) -> (usize, usize, f32) {
        let after = self.times.partition_point(|&key| key <= time);
        let before = after.saturating_sub(1);
        if after == 0 || after == self.times.len() || self.interpolation == Interpolation::Step {
            return (before, before, 0.0);
        }
        (before, after, (time - self.times[before]) / (self.times[after] - self.times[before]))
    }

    /// Writes the value at a time, component by component, as far as `out` has room.
    pub fn sample(&self, time: f32, out: &mut [f32]) {
        let width = self.width();
        let (a, b, u) = self.span(time);
        for (k, out) in out.iter_mut().enumerate().take(width) {
            let at = |row: usize| self.values[row * width + k];
            *out = if self.interpolation == Interpolation::Cubic {
                let seconds = self.times[b] - self.times[a];
                let v = 1.0 - u;
                let tangents = seconds * u * v * (v * at(3 * a + 2) - u * at(3 * b));
                v * v * (1.0 + 2.0 * u) * at(3 * a + 1) + u * u * (1.0 + 2.0 * v) * at(3 * b + 1) + tangents
            } else {
                at(a) + u * (at(b) - at(a))
            };
        }
    }

    pub fn sample_vec3(&self, time: f32) -> Vec3 {
        let mut value = [0.0; 3];
        self.sample(time, &mut value);
        Vec3::from_array(value)
    }

    /// A unit rotation, even where the keys are not.
    pub fn sample_quat(&self, time: f32) -> Quat {
        let unit = |value: &[f32]| Quat::from_vec4(glam::Vec4::from_slice(value).normalize_or(glam::Vec4::W));
        if self.interpolation == Interpolation::Cubic {
            let mut value = [0.0; 4];
            self.sample(time, &mut value);
            return unit(&value);
        }
        let (a, b, u) = self.span(time);
        let from = unit(&self.values[4 * a..]);
        if u == 0.0 { from } else { from.slerp(unit(&self.values[4 * b..]), u).normalize() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub node: NodeId,
    pub channel: Channel,
    pub keys: Keys,
}

/// One animation, starting at time 0. A channel without a track keeps its rest value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clip {
    pub name: String,
    /// Seconds to the last key or frame.
    pub duration: f64,
    /// Frames a second, where the file states it or its keys show it.
    pub rate: Option<f64>,
    pub tracks: Vec<Track>,
}

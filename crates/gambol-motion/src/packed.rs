//! Clips packed for crowds: evenly sampled, sixteen joints to a vector, sixteen bits a number.
//!
//! Each number is stored as a step of its own range over the clip, so it is within 1/131,000 of that
//! range. A channel that none of a vector's joints moves in is stored once.
//!
//! This is range reduction and quantisation, as animation compressors do, with no keys removed: every sample costs the
//! same to read.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16};
use gambol_scene::{Local, Trs};
use glam::{Quat, Vec3};

const LANES: usize = 16;
/// Translation, rotation and scale.
const CHANNELS: usize = 10;
const ROTATION: std::ops::Range<usize> = 3..7;
const STEPS: f32 = u16::MAX as f32;

type Lanes = [f32; LANES];

/// Sixteen joints.
#[derive(Clone, Debug)]
struct Packet {
    lows: [Lanes; CHANNELS],
    /// The channels that vary, each with the size of its steps.
    varying: Vec<(usize, Lanes)>,
    /// For each sample, a row for each varying channel.
    rows: Vec<[u16; LANES]>,
}

#[derive(Clone, Debug)]
pub struct PackedClip {
    packets: Vec<Packet>,
    samples: usize,
}

/// One clip's part in a blend.
#[derive(Clone, Copy, Debug)]
pub struct BlendLayer<'a> {
    pub clip: &'a PackedClip,
    /// From 0 at its first sample to 1 at its last.
    pub progress: f32,
    pub weight: f32,
}

impl PackedClip {
    /// Packs at least two evenly spaced poses of the same joints.
    pub fn new(poses: &[Vec<Trs>]) -> Self {
        assert!(poses.len() >= 2, "a clip has a first and a last pose");
        let packets = (0..poses[0].len()).step_by(LANES).map(|first| Packet::new(poses, first));
        Self { packets: packets.collect(), samples: poses.len() }
    }

    /// The sample before a moment, and how far it is on to the next.
    pub fn place(&self, progress: f32) -> (usize, f32) {
        let place = progress.clamp(0.0, 1.0) * (self.samples - 1) as f32;
        let before = (place as usize).min(self.samples - 2);
        (before, place - before as f32)
    }

    pub fn bytes(&self) -> usize {
        self.packets
            .iter()
            .map(|it| size_of::<Packet>() + size_of_val(&it.varying[..]) + size_of_val(&it.rows[..]))
            .sum()
    }
}

impl Packet {
    fn new(poses: &[Vec<Trs>], first: usize) -> Self {
        let mut values = vec![[[0.0; LANES]; CHANNELS]; poses.len()];
        for lane in 0..LANES {
            let mut previous = None;
            for (pose, values) in poses.iter().zip(&mut values) {
                let Trs { translation, rotation, scale } = pose.get(first + lane).copied().unwrap_or_default();
                // Neighbouring samples lie on one side, so that they blend the short way.
                let rotation = if previous.is_some_and(|it| rotation.dot(it) < 0.0) { -rotation } else { rotation };
                previous = Some(rotation);
                let numbers = translation.to_array().into_iter().chain(rotation.to_array()).chain(scale.to_array());
                values.iter_mut().zip(numbers).for_each(|(channel, number)| channel[lane] = number);
            }
        }
        let extreme = |pick: fn(f32, f32) -> f32| -> [Lanes; CHANNELS] {
            let of =
                |k: usize, lane: usize| values.iter().fold(values[0][k][lane], |so_far, it| pick(so_far, it[k][lane]));
            std::array::from_fn(|k| std::array::from_fn(|lane| of(k, lane)))
        };
        let lows = extreme(f32::min);
        let highs = extreme(f32::max);
        let steps = |k: usize| (k, std::array::from_fn(|lane| (highs[k][lane] - lows[k][lane]) / STEPS));
        let varying: Vec<(usize, Lanes)> = (0..CHANNELS).filter(|&k| lows[k] != highs[k]).map(steps).collect();
        let rows = values.iter().flat_map(|sample| {
            // A lane that does not vary divides 0 by 0, which the cast makes 0.
            varying.iter().map(|&(k, step)| {
                std::array::from_fn(|lane| ((sample[k][lane] - lows[k][lane]) / step[lane]).round() as u16)
            })
        });
        Self { lows, rows: rows.collect(), varying }
    }

    #[inline(always)]
    fn sample<S: Simd>(&self, simd: S, (before, along): (usize, f32)) -> [f32x16<S>; CHANNELS] {
        let mut channels = [f32x16::splat(simd, 0.0); CHANNELS];
        for (channel, low) in channels.iter_mut().zip(&self.lows) {
            *channel = f32x16::load_array_ref(simd, low);
        }
        let count = self.varying.len();
        let (earlier, later) = self.rows[before * count..(before + 2) * count].split_at(count);
        for ((k, step), (from, to)) in self.varying.iter().zip(earlier.iter().zip(later)) {
            let (from, to) = (widen(simd, from), widen(simd, to));
            channels[*k] += (from + (to - from) * along) * f32x16::load_array_ref(simd, step);
        }
        channels
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, row: &[u16; LANES]) -> f32x16<S> {
    let (low, high) = fearless_simd::u16x16::load_array_ref(simd, row).widen();
    low.combine(high).bitcast::<i32x16<S>>().to_float()
}

#[inline(always)]
fn dot<S: Simd>(a: &[f32x16<S>], b: &[f32x16<S>]) -> f32x16<S> {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
}

/// Samples clips of the same joints and writes their weighted mean: joint `k` goes to `locals[nodes[k]]`.
/// The weights sum to 1. Rotations are blended as unit quaternions, the short way.
pub fn blend(layers: &[BlendLayer], nodes: &[usize], locals: &mut [Local]) {
    dispatch!(Level::new(), simd => blend_with(simd, layers, nodes, locals));
}

#[inline(always)]
fn blend_with<S: Simd>(simd: S, layers: &[BlendLayer], nodes: &[usize], locals: &mut [Local]) {
    for (packet, nodes) in nodes.chunks(LANES).enumerate() {
        let mut sum = [f32x16::splat(simd, 0.0); CHANNELS];
        for share in layers.iter().filter(|share| share.weight > 0.0) {
            let channels = share.clip.packets[packet].sample(simd, share.clip.place(share.progress));
            let weight = f32x16::splat(simd, share.weight);
            let signed = dot(&sum[ROTATION], &channels[ROTATION]).simd_lt(0.0).select(-weight, weight);
            for (k, (sum, channel)) in sum.iter_mut().zip(channels).enumerate() {
                *sum += channel * if ROTATION.contains(&k) { signed } else { weight };
            }
        }
        let per_length = 1.0 / dot(&sum[ROTATION], &sum[ROTATION]).sqrt();
        for channel in &mut sum[ROTATION] {
            *channel *= per_length;
        }
        for (lane, &node) in nodes.iter().enumerate().take(LANES) {
            locals[node] = Local::Trs(Trs {
                translation: Vec3::new(sum[0][lane], sum[1][lane], sum[2][lane]),
                rotation: Quat::from_xyzw(sum[3][lane], sum[4][lane], sum[5][lane], sum[6][lane]),
                scale: Vec3::new(sum[7][lane], sum[8][lane], sum[9][lane]),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every joint turns at its own rate, and some slide and swell. Signs flip from sample to sample.
    fn pose(time: f32, flip: bool) -> Vec<Trs> {
        let joint = |k: usize| Trs {
            translation: Vec3::new(k as f32, if k.is_multiple_of(5) { 3.0 * time } else { 0.0 }, 0.0),
            rotation: Quat::from_axis_angle(Vec3::new(1.0, k as f32, 2.0).normalize(), time * k as f32 / 4.0)
                * if flip { -1.0 } else { 1.0 },
            scale: Vec3::splat(if k == 20 { 1.0 + time } else { 1.0 }),
        };
        (0..37).map(joint).collect()
    }

    #[test]
    fn a_blend_of_packed_clips_is_the_blend_of_their_motions() {
        let clip = |flips: usize| {
            PackedClip::new(&(0..=60).map(|k| pose(k as f32 / 60.0, k % 2 == flips)).collect::<Vec<_>>())
        };
        let first = clip(0);
        let second = clip(1);
        let nodes = (0..37).rev().collect::<Vec<_>>();
        // Each of three packets varies in a slide and a rotation, and one in scale too. The rest is their ranges.
        let rows = 61 * (3 * 5 + 3) * LANES * 2;
        assert!((rows..rows + 3 * 2 * CHANNELS * size_of::<Lanes>()).contains(&first.bytes()));
        for (a, b) in [(0.0, 0.0), (0.5, 0.5), (1.0, 1.0), (0.312, 0.377), (0.9, 0.71)] {
            let mut locals = vec![Local::default(); 37];
            let layers = [
                BlendLayer { clip: &first, progress: a, weight: 0.5 },
                BlendLayer { clip: &second, progress: b, weight: 0.5 },
            ];
            blend(&layers, &nodes, &mut locals);
            // Halfway between two moments of a steady turn is the moment halfway between.
            for (found, expected) in locals.iter().rev().map(Local::trs).zip(pose((a + b) / 2.0, false)) {
                assert!(found.translation.abs_diff_eq(expected.translation, 3.0 / 131_000.0 + 1e-6));
                assert!(found.scale.abs_diff_eq(expected.scale, 1e-5));
                let rotation = found.rotation * found.rotation.dot(expected.rotation).signum();
                assert!(rotation.abs_diff_eq(expected.rotation, 2e-4), "{a} {b}");
            }
        }
    }
}

//! The ways that one track can be packed, each with its size and its error: which keys it keeps, and in how many bits.

use std::ops::RangeInclusive;

use gambol_formats::gltf::{packed_size, packed_time_size, rounded_keys};
use gambol_scene::{Channel, Interpolation, Keys, Track};

use super::reduce::{continuous, error, is_reducible, reduce, refit};

/// Keeping every so many keys lets tracks share their times.
const STRIDES: [usize; 8] = [2, 3, 4, 6, 8, 12, 16, 24];
/// Keys are also removed unevenly, at so many tolerances, each this share of the last.
const UNEVEN_TRIES: usize = 10;
const UNEVEN_SHRINK: f32 = 0.55;
/// With more than this share of the keys, times of their own cost more than the others' values save.
const MOST_UNEVEN_KEYS: f32 = 0.7;
/// The JSON of an accessor, and that of a channel with its sampler.
pub(super) const ACCESSOR_BYTES: usize = 110;
pub(super) const TRACK_BYTES: usize = ACCESSOR_BYTES + 80;
/// The bits of a quaternion's component that the codec allows.
const ROTATION_BITS: RangeInclusive<i32> = 4..=16;
/// How many precisions are tried with all the keys, and how many once keys are removed.
const PRECISIONS: [i32; 2] = [13, 5];

pub(super) struct Candidate {
    /// Nothing if the track is left out, so that its channel rests.
    pub(super) keys: Option<Keys>,
    /// As for [`rounded_keys`].
    pub(super) precision: Option<i32>,
    /// What it adds to a packed file, without its times.
    pub(super) bytes: usize,
    pub(super) time_bytes: usize,
    /// Whether other tracks may have the same times, which are stored once.
    pub(super) shares_times: bool,
    pub(super) miss: Miss,
}

/// How far some keys are from a track's own, in the channel's units.
#[derive(Clone, Copy, Default)]
pub(super) struct Miss {
    pub(super) worst: f32,
    pub(super) mean: f32,
}

impl Miss {
    pub(super) fn of(track: &Track, other: &Keys) -> Self {
        let mut value = vec![0.0; track.keys.width()];
        let count = track.keys.times.len() as f32;
        let mut miss = Self::default();
        for (&time, own) in track.keys.times.iter().zip(track.keys.values.chunks(value.len())) {
            value_at(other, track.channel, time, &mut value);
            let error = error(track.channel, &value, &value, 0.0, own);
            miss.worst = miss.worst.max(error);
            miss.mean += error / count;
        }
        miss
    }
}

pub(super) fn value_at(keys: &Keys, channel: Channel, time: f32, value: &mut [f32]) {
    if channel == Channel::Rotation { keys.sample_quat(time).write_to_slice(value) } else { keys.sample(time, value) }
}

/// The keys that a viewer gets.
pub(super) fn played(keys: &Keys, channel: Channel, precision: Option<i32>) -> Keys {
    match precision {
        Some(precision) => Keys { values: rounded_keys(&keys.values, channel, precision).into(), ..keys.clone() },
        None => keys.clone(),
    }
}

pub(super) fn time_bytes(times: &[f32]) -> usize {
    ACCESSOR_BYTES + packed_time_size(times)
}

/// The precision that leaves the largest of a track's values 16 bits.
pub(super) fn sixteen_bits(track: &Track) -> i32 {
    let largest = track.keys.values.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
    if track.channel == Channel::Rotation { 16 } else { 15 - libm::log2f(largest).ceil() as i32 }
}

/// The first is the track as it is. The others are within `tolerance` of it at each of its keys.
pub(super) fn candidates(track: &Track, rest: &[f32], tolerance: f32) -> Vec<Candidate> {
    let Track { keys, channel, .. } = track;
    let mut list = List { track, tolerance, found: Vec::new() };
    list.push(keys, None, time_bytes(&keys.times), true, Miss::default());
    if keys.interpolation == Interpolation::Cubic || keys.width() == 0 {
        return list.found;
    }
    if rest.len() == keys.width() {
        let miss = Miss::of(track, &Keys::linear([0.0], rest));
        let resting = Candidate { keys: None, precision: None, bytes: 0, time_bytes: 0, shares_times: true, miss };
        list.found.extend((miss.worst <= tolerance).then_some(resting));
    }
    // One key takes a few bytes at any precision, and at a fixed one the clips that hold the same value share it.
    let first = Keys { times: keys.times[..1].into(), values: keys.values[..keys.width()].into(), ..*keys };
    list.add(&first, [Some(sixteen_bits(track)), None], true);
    if keys.values.chunks(keys.width()).all(|row| *row == *first.values) {
        return list.found;
    }
    list.add(keys, precisions(*channel, tolerance, PRECISIONS[0]), true);
    if !is_reducible(keys) {
        return list.found;
    }
    let values = continuous(track);
    let last = keys.times.len() - 1;
    // Times on a grid of a power of two pack best. With at least two steps to a span, each stays nearest its own key.
    let shortest = keys.times.windows(2).map(|span| span[1] - span[0]).fold(f32::INFINITY, f32::min);
    let step = libm::exp2f(libm::log2f(shortest / 2.0).floor());
    let refitted = |times: &[f32]| {
        let mut times = times.to_vec();
        let last = times.len() - 1;
        times[1..last].iter_mut().for_each(|time| *time = (*time / step).round() * step);
        refit(&keys.times, &values, *channel, &times)
    };
    for stride in STRIDES.into_iter().take_while(|&stride| stride <= last) {
        let times: Vec<f32> = (0..last).step_by(stride).chain([last]).map(|key| keys.times[key]).collect();
        if !list.add_fewer(&refitted(&times), true) {
            break;
        }
    }
    let mut count = 1;
    let tolerances = std::iter::successors(Some(tolerance), |tolerance| Some(tolerance * UNEVEN_SHRINK));
    for tolerance in tolerances.take(UNEVEN_TRIES) {
        let uneven = reduce(&keys.times, &values, *channel, Some(tolerance));
        if uneven.times.len() as f32 > MOST_UNEVEN_KEYS * keys.times.len() as f32 {
            break;
        }
        let is_new = std::mem::replace(&mut count, uneven.times.len()) != uneven.times.len();
        if is_new && count > 1 && !list.add_fewer(&refitted(&uneven.times), false) {
            list.add_fewer(&uneven, false);
        }
    }
    list.found
}

/// So many precisions, from the one whose rounding moves a value by about twice `error`.
fn precisions(channel: Channel, error: f32, count: i32) -> impl Iterator<Item = Option<i32>> {
    let least = (-libm::log2f(error.clamp(1e-12, 1e12))).floor() as i32 - 1;
    let (least, most) = match channel {
        Channel::Rotation => ((least + 1).clamp(*ROTATION_BITS.start(), *ROTATION_BITS.end()), *ROTATION_BITS.end()),
        _ => (least, i32::MAX),
    };
    (least..=most.min(least + count - 1)).map(Some)
}

struct List<'a> {
    track: &'a Track,
    tolerance: f32,
    found: Vec<Candidate>,
}

impl List<'_> {
    /// Adds keys that are fewer than the track's, rounded by about as much as they miss. False if they miss too far.
    fn add_fewer(&mut self, keys: &Keys, shares_times: bool) -> bool {
        let mut miss = Miss::of(self.track, keys);
        // They must not overshoot between the track's own keys either.
        miss.worst =
            miss.worst.max(Miss::of(&Track { keys: keys.clone(), ..self.track.clone() }, &self.track.keys).worst);
        if miss.worst <= self.tolerance {
            // Keys that lie on a line miss nothing, and still need no more bits than the finest tolerance asks for.
            let error = miss.mean.max(self.tolerance * UNEVEN_SHRINK.powi(UNEVEN_TRIES as i32));
            self.add(keys, precisions(self.track.channel, error, PRECISIONS[1]), shares_times);
        }
        miss.worst <= self.tolerance
    }

    fn add(&mut self, keys: &Keys, precisions: impl IntoIterator<Item = Option<i32>>, shares_times: bool) {
        let time_bytes = time_bytes(&keys.times);
        for precision in precisions {
            let miss = Miss::of(self.track, &played(keys, self.track.channel, precision));
            if miss.worst <= self.tolerance {
                self.push(keys, precision, time_bytes, shares_times, miss);
            }
        }
    }

    fn push(&mut self, keys: &Keys, precision: Option<i32>, time_bytes: usize, shares_times: bool, miss: Miss) {
        let bytes = TRACK_BYTES + packed_size(&keys.values, self.track.channel, precision);
        self.found.push(Candidate { keys: Some(keys.clone()), precision, bytes, time_bytes, shares_times, miss });
    }
}

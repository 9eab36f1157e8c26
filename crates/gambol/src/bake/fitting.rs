//! Makes a clip as small as a tolerance at the skin allows, by removing keys and, for packing, by rounding them.
//!
//! Every track gets the same share of the tolerance, divided by its lever: a finger may turn further than the hips.
//! Errors along a chain seldom add up in full, so the share starts high and shrinks until the measured error fits.

use gambol_formats::gltf::{packed_size, rounded_keys};
use gambol_scene::{Channel, Clip, Interpolation, Keys, Track};
use glam::Quat;
use rayon::prelude::*;

use super::reduce::{error, reduce};
use super::skin_error::{Leverage, Skin};

/// The first share of the tolerance that each track gets, what each try leaves of it, and how many tries there are.
const FIRST_SHARE: f32 = 0.8;
const SHRINK: f32 = 0.8;
const TRIES: i32 = 16;
/// With no tolerance given, a clip is held against the usual way of packing: so many frames a second, and so many bits
/// in a quaternion's component.
const USUAL_FPS: f32 = 30.0;
const USUAL_BITS: i32 = 12;
/// It may have this share of that way's error...
const SHARE_OF_USUAL_ERROR: f32 = 0.8;
/// ...held within these shares of the size of what moves...
const DEFAULT_RANGE: [f32; 2] = [0.0002, 0.005];
/// ...but takes no more of it than it needs to come down to this share of that way's bytes.
const SHARE_OF_USUAL_BYTES: f32 = 0.65;
/// Keeping every so many keys lets tracks share their times, which pack better and are listed once.
const STRIDES: [usize; 9] = [1, 2, 3, 4, 6, 8, 12, 16, 24];
/// The JSON of one more accessor, which a track with times of its own needs.
const ACCESSOR_BYTES: usize = 110;
/// The share of a track's tolerance that goes to removing keys unevenly; the rest is for rounding.
const UNEVEN_SHARE: f32 = 0.7;

pub(super) struct Fit {
    pub(super) clip: Clip,
    /// For each track, as for [`rounded_keys`].
    pub(super) precisions: Vec<Option<i32>>,
    /// A bound on how far any vertex or node strays at the clip's keys.
    pub(super) error: f32,
    bytes: usize,
}

/// A track's keys as they are written, and as they play.
struct Candidate {
    keys: Keys,
    played: Keys,
    precision: Option<i32>,
    /// What it adds to a packed file.
    bytes: usize,
}

impl From<Keys> for Candidate {
    fn from(keys: Keys) -> Self {
        Self { played: keys.clone(), keys, precision: None, bytes: 0 }
    }
}

/// One clip, with what does not change from one try to the next.
struct Fitter<'a> {
    skin: &'a Skin,
    clip: &'a Clip,
    is_packed: bool,
    /// The times of all its keys.
    times: Vec<f32>,
    /// The node of each track.
    nodes: Vec<usize>,
    leverage: Leverage,
}

/// Nothing if the clip cannot be made smaller within the tolerance.
pub(super) fn fit(skin: &Skin, clip: &Clip, tolerance: Option<f32>, is_packed: bool) -> Option<Fit> {
    let mut times: Vec<f32> = clip.tracks.iter().flat_map(|track| track.keys.times.iter().copied()).collect();
    times.sort_by(f32::total_cmp);
    times.dedup();
    let nodes = clip.tracks.iter().map(|track| skin.hierarchy.index_of(track.node)).collect::<Option<_>>()?;
    let fitter = Fitter { skin, clip, is_packed, leverage: skin.leverage(clip, &times), times, nodes };
    let within = |tolerance: f32| {
        let shares = (0..TRIES).map(|attempt| tolerance * FIRST_SHARE * SHRINK.powi(attempt));
        let mut fits = shares.map(|share| (share, fitter.with_share(share)));
        fits.find(|(_, fit)| fit.error <= tolerance && !fit.clip.tracks.is_empty())
    };
    if let Some(tolerance) = tolerance {
        return Some(within(tolerance)?.1);
    }
    let size = fitter.size()?.min(skin.size);
    let [least, most] = DEFAULT_RANGE.map(|share| share * size);
    let (usual, usual_bytes) = packed_as_usual(clip);
    let (mut share, mut fit) =
        within((SHARE_OF_USUAL_ERROR * skin.error(clip, &usual, &fitter.times)).max(least).min(most))?;
    // One jolt in a fast capture makes the usual error large, which is no reason to blur all the rest.
    while fit.error > least {
        share *= SHRINK;
        let finer = fitter.with_share(share);
        if finer.bytes as f32 > SHARE_OF_USUAL_BYTES * usual_bytes as f32 || share < least / 100.0 {
            break;
        }
        if finer.error <= fit.error {
            fit = finer;
        }
    }
    Some(fit)
}

impl Fitter<'_> {
    /// The size of what moves. A node that only travels, as a root does, reaches as far as the hips walk from it, so
    /// those that turn are the better measure.
    fn size(&self) -> Option<f32> {
        let tracks = self.clip.tracks.iter().zip(&self.nodes);
        let turning = tracks.filter(|(track, _)| track.channel == Channel::Rotation && changes(&track.keys));
        let reach = turning.map(|(_, &node)| self.leverage.reaches[node]).reduce(f32::max);
        Some(2.0 * reach.or_else(|| self.nodes.iter().map(|&node| self.leverage.reaches[node]).reduce(f32::max))?)
    }

    /// The clip where each track alone may move the skin by `share`.
    fn with_share(&self, share: f32) -> Fit {
        let Self { skin, clip, .. } = *self;
        let fitted = clip.tracks.par_iter().zip(&self.nodes).filter_map(|(track, &node)| {
            let allowed = share / skin.lever(&self.leverage, node, track.channel);
            let allowed = if allowed.is_finite() { allowed } else { 0.0 };
            if !self.is_packed {
                return Some((track, reduced(track, allowed).into()));
            }
            let rest = skin.rest.locals[node].trs();
            let rest = match track.channel {
                Channel::Translation => rest.translation.to_array().to_vec(),
                Channel::Rotation => rest.rotation.to_array().to_vec(),
                Channel::Scale => rest.scale.to_array().to_vec(),
                Channel::Weights => skin.rest.weights[skin.hierarchy.weights(node)].to_vec(),
            };
            Some((track, packed(track, &rest, allowed)?))
        });
        let fitted: Vec<(&Track, Candidate)> = fitted.collect();
        let with = |keys: fn(&Candidate) -> &Keys| {
            let tracks =
                fitted.iter().map(|(track, candidate)| Track { keys: keys(candidate).clone(), ..(*track).clone() });
            Clip { tracks: tracks.collect(), ..clip.clone() }
        };
        Fit {
            clip: with(|candidate| &candidate.keys),
            precisions: fitted.iter().map(|(_, candidate)| candidate.precision).collect(),
            error: skin.error(clip, &with(|candidate| &candidate.played), &self.times),
            bytes: fitted.iter().map(|(_, candidate)| candidate.bytes).sum(),
        }
    }
}

fn changes(keys: &Keys) -> bool {
    keys.values.chunks(keys.width().max(1)).any(|row| !keys.values.starts_with(row))
}

fn is_reducible(keys: &Keys) -> bool {
    keys.interpolation == Interpolation::Linear && keys.width() > 0 && keys.times.is_sorted_by(|a, b| a < b)
}

fn value_at(keys: &Keys, channel: Channel, time: f32, value: &mut [f32]) {
    if channel == Channel::Rotation { keys.sample_quat(time).write_to_slice(value) } else { keys.sample(time, value) }
}

/// The clip as the usual way of packing leaves it, and the bytes that its keys then take.
fn packed_as_usual(clip: &Clip) -> (Clip, usize) {
    let frames = (clip.duration as f32 * USUAL_FPS).ceil() as usize;
    let mut usual = clip.clone();
    let mut bytes = 0;
    for Track { keys, channel, .. } in
        usual.tracks.iter_mut().filter(|track| is_reducible(&track.keys) && changes(&track.keys))
    {
        if keys.times.len() > frames {
            let times: Vec<f32> = (0..=frames).map(|frame| frame as f32 / USUAL_FPS).collect();
            let mut values = vec![0.0; times.len() * keys.width()];
            for (&time, value) in times.iter().zip(values.chunks_mut(keys.width())) {
                value_at(keys, *channel, time, value);
            }
            *keys = Keys::linear(times, values);
        }
        bytes += packed_size(&keys.values, *channel, Some(USUAL_BITS));
        if *channel == Channel::Rotation {
            keys.values = rounded_keys(&keys.values, *channel, USUAL_BITS).into();
        }
    }
    (usual, bytes)
}

fn reduced(track: &Track, tolerance: f32) -> Keys {
    let keys = &track.keys;
    if !is_reducible(keys) {
        return keys.clone();
    }
    let mut values = keys.values.to_vec();
    if track.channel == Channel::Rotation {
        // A quaternion and its negative are one rotation. Keys on one side show how far a span really turns.
        let mut before = Quat::IDENTITY;
        for value in values.chunks_mut(4) {
            let rotation = Quat::from_slice(value);
            before = if rotation.dot(before) < 0.0 { -rotation } else { rotation };
            before.write_to_slice(value);
        }
    }
    reduce(&keys.times, &values, track.channel, Some(tolerance))
}

/// Whether other keys pass within a tolerance of each of a track's own.
fn follows(track: &Track, other: &Keys, tolerance: f32) -> bool {
    let mut value = vec![0.0; track.keys.width()];
    track.keys.times.iter().zip(track.keys.values.chunks(value.len())).all(|(&time, own)| {
        value_at(other, track.channel, time, &mut value);
        error(track.channel, &value, &value, 0.0, own) <= tolerance
    })
}

/// The keys that pack smallest within a tolerance; nothing if the rest value will do.
fn packed(track: &Track, rest: &[f32], tolerance: f32) -> Option<Candidate> {
    let Track { keys, channel, .. } = track;
    let width = keys.width();
    if keys.interpolation == Interpolation::Cubic || width == 0 {
        return Some(keys.clone().into());
    }
    if rest.len() == width && follows(track, &Keys::linear([0.0], rest), tolerance) {
        return None;
    }
    let last = keys.times.len() - 1;
    let subset = |kept: &mut dyn Iterator<Item = usize>| {
        let kept: Vec<usize> = kept.collect();
        let values = kept.iter().flat_map(|&key| &keys.values[key * width..][..width]);
        Keys { times: kept.iter().map(|&key| keys.times[key]).collect(), values: values.copied().collect(), ..*keys }
    };
    // Each choice of keys, with the bytes that its times cost.
    let mut choices = vec![(subset(&mut (0..1)), 0), (keys.clone(), 0)];
    if is_reducible(keys) {
        let strided = STRIDES[1..].iter().map(|&stride| subset(&mut (0..last).step_by(stride).chain([last])));
        choices.extend(strided.take_while(|strided| follows(track, strided, tolerance)).map(|strided| (strided, 0)));
        let uneven = reduced(track, UNEVEN_SHARE * tolerance);
        let time_bytes = ACCESSOR_BYTES + packed_size(&uneven.times, Channel::Weights, None);
        choices.push((uneven, time_bytes));
    }
    let candidates =
        choices.into_iter().filter(|(keys, _)| follows(track, keys, tolerance)).map(|(keys, time_bytes)| {
            let candidate = coarsest(track, keys, tolerance);
            Candidate {
                bytes: time_bytes + packed_size(&candidate.keys.values, *channel, candidate.precision),
                ..candidate
            }
        });
    Some(candidates.min_by_key(|candidate| candidate.bytes).unwrap_or_else(|| keys.clone().into()))
}

/// These keys at the lowest precision that still follows the track, or unrounded.
fn coarsest(track: &Track, keys: Keys, tolerance: f32) -> Candidate {
    // Rounding to so many bits moves a value by about the tolerance, so fewer are of no use.
    let least = (-libm::log2f(tolerance.max(1e-12))).floor() as i32;
    let precisions = match track.channel {
        Channel::Rotation => (least + 1).clamp(4, 16)..=16,
        _ => least - 1..=least + 4,
    };
    let rounded = precisions.into_iter().find_map(|precision| {
        let played = Keys { values: rounded_keys(&keys.values, track.channel, precision).into(), ..keys.clone() };
        follows(track, &played, tolerance).then(|| Candidate {
            keys: keys.clone(),
            played,
            precision: Some(precision),
            bytes: 0,
        })
    });
    rounded.unwrap_or_else(|| keys.into())
}

//! Makes clips as small as a tolerance at the skin allows, by removing keys and, for packing, by rounding them.
//!
//! Every track gets the same share of the tolerance, divided by its lever: a finger may turn further than the hips.
//! Errors along a chain seldom add up in full, so the share starts high and shrinks until the measured error fits.
//!
//! With no tolerance given there is a budget of bytes instead, which Lagrangian rate-distortion optimisation spends:
//! each track takes the candidate with the least sum of bytes and mean error, at one price for all. Squared error would
//! spend them all on the jolts in a capture.

use std::collections::{BTreeMap, BTreeSet};

use gambol_formats::gltf::packed_size;
use gambol_scene::{Channel, Clip, Keys, NodeId, Track};
use rayon::prelude::*;

use super::candidates::{
    ACCESSOR_BYTES, Candidate, Miss, TRACK_BYTES, candidates, played, sixteen_bits, time_bytes, value_at,
};
use super::reduce::{continuous, is_reducible, reduce};
use super::skin_error::{Leverage, Skin};
use crate::Result;
use crate::stage::Stop;

/// The first share of the tolerance that each track gets, what each try leaves of it, and how many tries there are.
const FIRST_SHARE: f32 = 0.8;
const SHRINK: f32 = 0.85;
const TRIES: i32 = 24;
/// With no tolerance given, clips are held against the usual way of packing: so many frames a second, so many bits in a
/// quaternion's component, and one key for a track that changes by less than this many radians, units or parts of 1.
const USUAL_FPS: f32 = 30.0;
const USUAL_BITS: i32 = 12;
const USUAL_STILLNESS: f32 = 0.001;
/// Each clip may have this share of that way's error, which leaves room for the rounding of the mesh...
const SHARE_OF_USUAL_ERROR: f32 = 0.8;
/// ...held within these shares of the size of what moves.
const DEFAULT_RANGE: [f32; 2] = [0.0002, 0.04];
/// Their keys together may take this share of that way's bytes. The rest pays for the names and extras that it drops.
const SHARE_OF_USUAL_BYTES: f32 = 0.93;
/// The error that is worth a byte a frame is sought between these shares of the model's size, in so many halvings.
const PRICE_RANGE: [f32; 2] = [1e-5, 0.1];
const PRICE_HALVINGS: usize = 10;
/// A list of times that tracks can share is taken to serve this share of them.
const SHARERS: f32 = 0.25;

pub(super) struct Fit {
    pub(super) clip: Clip,
    /// For each track, as for [`rounded_keys`](gambol_formats::gltf::rounded_keys).
    pub(super) precisions: Vec<Option<i32>>,
    /// A bound on how far any vertex or node strays at the clip's keys.
    pub(super) error: f32,
}

/// One clip, with what does not change from one try to the next.
struct Fitter<'a> {
    skin: &'a Skin,
    clip: &'a Clip,
    /// The times of all its keys.
    times: Vec<f32>,
    /// The node of each track.
    nodes: Vec<usize>,
    leverage: Leverage,
    tolerance: f32,
    /// For each track, if the clip is to be packed.
    candidates: Option<Vec<Vec<Candidate>>>,
}

/// One for each clip; nothing for one that cannot be made smaller within the tolerance.
pub(super) fn fit(
    skin: &Skin,
    clips: &[Clip],
    tolerance: Option<f32>,
    is_packed: bool,
    stop: &Stop,
) -> Result<Vec<Option<Fit>>> {
    let mut fitters = Vec::new();
    let mut budget = 0.0;
    let mut resting = Vec::new();
    for clip in clips {
        stop.check()?;
        let mut fitter = Fitter::new(skin, clip);
        if let Some(fitter) = &mut fitter {
            fitter.tolerance = tolerance.unwrap_or_else(|| {
                let (tolerance, bytes) = fitter.allowance(&mut resting);
                budget += bytes;
                tolerance
            });
            fitter.candidates = is_packed.then(|| fitter.list_candidates());
        }
        fitters.push(fitter);
    }
    // The usual way gives an accessor to each track that rests in one clip and moves in another. Here they share one.
    let mut uses: BTreeMap<Target, usize> = BTreeMap::new();
    clips.iter().flat_map(|clip| &clip.tracks).for_each(|track| *uses.entry(target(track)).or_default() += 1);
    let mut rests: BTreeMap<Target, usize> = BTreeMap::new();
    resting.into_iter().for_each(|target| *rests.entry(target).or_default() += 1);
    let held = rests.iter().filter(|&(target, &count)| count < uses[target]);
    budget += held.map(|(_, count)| (count - 1) * ACCESSOR_BYTES).sum::<usize>() as f32;
    let mut price = f32::INFINITY;
    if tolerance.is_none() {
        let [mut low, mut high] = PRICE_RANGE.map(|share| share * skin.size);
        for _ in 0..PRICE_HALVINGS {
            let middle = (low * high).sqrt();
            let bytes: usize = fitters.iter().flatten().map(|fitter| fitter.bytes(middle)).sum();
            *(if bytes as f32 > budget { &mut low } else { &mut high }) = middle;
        }
        price = high;
    }
    let fits = fitters.iter().map(|fitter| {
        stop.check()?;
        Ok(fitter.as_ref().and_then(|fitter| fitter.within_tolerance(price)))
    });
    let mut fits = fits.collect::<Result<Vec<_>>>()?;
    let written = fits.iter().zip(clips).map(|(fit, clip)| fit.as_ref().map_or(clip, |fit| &fit.clip));
    let moved: BTreeSet<Target> = written.flat_map(|clip| &clip.tracks).map(target).collect();
    for (fit, fitter) in fits.iter_mut().zip(&fitters) {
        if let (Some(fit), Some(fitter)) = (fit, fitter) {
            fitter.hold_at_rest(fit, &moved);
        }
    }
    Ok(fits)
}

/// What a track animates.
type Target = (NodeId, Channel);

fn target(track: &Track) -> Target {
    (track.node, track.channel)
}

impl<'a> Fitter<'a> {
    /// Nothing if the clip moves a node that is gone.
    fn new(skin: &'a Skin, clip: &'a Clip) -> Option<Self> {
        let mut times: Vec<f32> = clip.tracks.iter().flat_map(|track| track.keys.times.iter().copied()).collect();
        times.sort_by(f32::total_cmp);
        times.dedup();
        let nodes = clip.tracks.iter().map(|track| skin.hierarchy.index_of(track.node)).collect::<Option<_>>()?;
        let leverage = skin.leverage(clip, &times);
        Some(Self { skin, clip, times, nodes, leverage, tolerance: 0.0, candidates: None })
    }

    /// The error and the bytes that the clip may have, judged by the usual way of packing. Adds the targets of the
    /// tracks that rest throughout to `resting`.
    fn allowance(&self, resting: &mut Vec<Target>) -> (f32, f32) {
        let frames = (self.clip.duration as f32 * USUAL_FPS).ceil() as usize;
        let frame_times: Vec<f32> = (0..=frames).map(|frame| frame as f32 / USUAL_FPS).collect();
        let mut usual = self.clip.clone();
        let mut key_bytes = time_bytes(&frame_times);
        let mut json_bytes = 0;
        for (index, track) in usual.tracks.iter_mut().enumerate().filter(|(_, track)| track.keys.width() > 0) {
            let stays_near = |value: &[f32]| {
                let scale = if track.channel == Channel::Translation { self.lever(index) } else { 1.0 };
                value.len() == track.keys.width()
                    && scale * Miss::of(track, &Keys::linear([0.0], value)).worst <= USUAL_STILLNESS
            };
            if stays_near(&self.rest(index)) {
                resting.push(target(track));
            } else {
                json_bytes += TRACK_BYTES;
            }
            if stays_near(&track.keys.values[..track.keys.width()]) {
                continue;
            }
            let mut values = vec![0.0; frame_times.len() * track.keys.width()];
            for (&time, value) in frame_times.iter().zip(values.chunks_mut(track.keys.width())) {
                value_at(&track.keys, track.channel, time, value);
            }
            let precision = Some(if track.channel == Channel::Rotation { USUAL_BITS } else { sixteen_bits(track) });
            key_bytes += packed_size(&values, track.channel, precision);
            // What resampling would do to keys that are far apart is no excuse to do the same.
            if is_reducible(&track.keys) {
                let keys = if track.keys.times.len() > frames {
                    Keys::linear(&frame_times[..], values)
                } else {
                    track.keys.clone()
                };
                track.keys = played(&keys, track.channel, precision);
            }
        }
        let [least, most] = DEFAULT_RANGE.map(|share| share * self.size());
        let error = SHARE_OF_USUAL_ERROR * self.skin.error(self.clip, &usual, &self.times);
        (error.max(least).min(most), SHARE_OF_USUAL_BYTES * key_bytes as f32 + json_bytes as f32)
    }

    /// The size of what moves. A node that only travels, as a root does, reaches as far as the hips walk from it, so
    /// those that turn are the better measure.
    fn size(&self) -> f32 {
        let tracks = self.clip.tracks.iter().zip(&self.nodes);
        let turning = tracks.filter(|(track, _)| track.channel == Channel::Rotation && changes(&track.keys));
        let reach = turning.map(|(_, &node)| self.leverage.reaches[node]).reduce(f32::max);
        let reach = reach.or_else(|| self.nodes.iter().map(|&node| self.leverage.reaches[node]).reduce(f32::max));
        (2.0 * reach.unwrap_or(0.0)).min(self.skin.size)
    }

    fn lever(&self, track: usize) -> f32 {
        self.skin.lever(&self.leverage, self.nodes[track], self.clip.tracks[track].channel)
    }

    /// How far a track may stray, in its channel's units, if it alone may move the skin by a share of the tolerance.
    fn allowed(&self, track: usize, share: f32) -> f32 {
        Some(share * self.tolerance / self.lever(track)).filter(|allowed| allowed.is_finite()).unwrap_or(0.0)
    }

    fn rest(&self, track: usize) -> Vec<f32> {
        let node = self.nodes[track];
        let rest = self.skin.rest.locals[node].trs();
        match self.clip.tracks[track].channel {
            Channel::Translation => rest.translation.to_array().to_vec(),
            Channel::Rotation => rest.rotation.to_array().to_vec(),
            Channel::Scale => rest.scale.to_array().to_vec(),
            Channel::Weights => self.skin.rest.weights[self.skin.hierarchy.weights(node)].to_vec(),
        }
    }

    fn list_candidates(&self) -> Vec<Vec<Candidate>> {
        let tracks = self.clip.tracks.par_iter().enumerate();
        tracks.map(|(index, track)| candidates(track, &self.rest(index), self.allowed(index, FIRST_SHARE))).collect()
    }

    /// The best candidate for each track, where an error of `price` at the skin is worth a byte in each usual frame.
    fn choose(&self, share: f32, price: f32) -> impl Iterator<Item = &Candidate> {
        let frames = (self.clip.duration as f32 * USUAL_FPS).max(1.0);
        let moving = self.clip.tracks.iter().filter(|track| changes(&track.keys)).count();
        let sharers = (SHARERS * moving as f32).max(1.0);
        self.candidates.iter().flatten().enumerate().map(move |(track, candidates)| {
            let lever = self.skin.typical_lever(&self.leverage, self.nodes[track], self.clip.tracks[track].channel);
            let weight = Some(frames * lever / price).filter(|weight| weight.is_finite());
            let cost = |candidate: &Candidate| {
                let times = candidate.time_bytes as f32 / if candidate.shares_times { sharers } else { 1.0 };
                candidate.bytes as f32 + times + weight.unwrap_or(0.0) * candidate.miss.mean
            };
            let allowed = self.allowed(track, share);
            let fitting = candidates.iter().filter(|candidate| candidate.miss.worst <= allowed);
            fitting.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(&candidates[0])
        })
    }

    /// What the first try at a price adds to a file.
    fn bytes(&self, price: f32) -> usize {
        let mut lists = BTreeSet::new();
        let sizes = self.choose(FIRST_SHARE, price).map(|candidate| {
            let count = candidate.keys.as_ref().map_or(0, |keys| keys.times.len());
            let is_new = !candidate.shares_times || lists.insert((count, candidate.time_bytes));
            candidate.bytes + if is_new { candidate.time_bytes } else { 0 }
        });
        sizes.sum()
    }

    fn within_tolerance(&self, price: f32) -> Option<Fit> {
        let factors = (0..TRIES).map(|attempt| SHRINK.powi(attempt));
        let mut fits = factors.map(|factor| self.attempt(factor * FIRST_SHARE, factor * price));
        fits.find(|fit| fit.error <= self.tolerance && !fit.clip.tracks.is_empty())
    }

    /// Gives one key back to each track that was left out because it rests, if another clip moves its target. Many
    /// players leave whatever a clip does not key as the last clip had it.
    fn hold_at_rest(&self, fit: &mut Fit, moved: &BTreeSet<Target>) {
        let mut keyed: BTreeSet<Target> = fit.clip.tracks.iter().map(target).collect();
        for (index, track) in self.clip.tracks.iter().enumerate() {
            if moved.contains(&target(track)) && keyed.insert(target(track)) {
                fit.clip.tracks.push(Track { keys: Keys::linear([0.0], self.rest(index)), ..track.clone() });
                fit.precisions.push(None);
            }
        }
    }

    /// The clip where each track alone may move the skin by a share of the tolerance.
    fn attempt(&self, share: f32, price: f32) -> Fit {
        let with_keys = |track: &Track, keys: Keys| Track { keys, ..track.clone() };
        let (tracks, precisions): (Vec<Track>, Vec<Option<i32>>) = if self.candidates.is_some() {
            let chosen = self.clip.tracks.iter().zip(self.choose(share, price));
            chosen
                .filter_map(|(track, chosen)| Some((with_keys(track, chosen.keys.clone()?), chosen.precision)))
                .unzip()
        } else {
            let tracks = self.clip.tracks.par_iter().enumerate();
            tracks.map(|(index, track)| (with_keys(track, reduced(track, self.allowed(index, share))), None)).unzip()
        };
        let rounded = tracks.iter().zip(&precisions);
        let rounded =
            rounded.map(|(track, &precision)| with_keys(track, played(&track.keys, track.channel, precision)));
        let error = self.skin.error(self.clip, &Clip { tracks: rounded.collect(), ..self.clip.clone() }, &self.times);
        Fit { clip: Clip { tracks, ..self.clip.clone() }, precisions, error }
    }
}

fn changes(keys: &Keys) -> bool {
    keys.values.chunks(keys.width().max(1)).any(|row| !keys.values.starts_with(row))
}

fn reduced(track: &Track, tolerance: f32) -> Keys {
    if !is_reducible(&track.keys) {
        return track.keys.clone();
    }
    reduce(&track.keys.times, &continuous(track), track.channel, Some(tolerance))
}

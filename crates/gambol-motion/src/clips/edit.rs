//! Operations that make one clip from others. Those that work on whole poses key every frame, and the corners
//! between frames.

use std::collections::BTreeSet;

use gambol_scene::{BoundClip, Channel, Clip, Diagnostic, Interpolation, Keys, Pose, Track};
use glam::{Affine3A, Quat, Vec3};

use super::recorder::{DEFAULT_RATE, Recorder, frame_times, with_corners};
use super::travel::Travel;
use super::underside::Underside;
use crate::Rig;
use crate::retarget::series::{ease, smoothed};

/// The share of their height by which hips may end ahead of a root bone, and not be travelling.
const SWAY: f32 = 0.04;

type Edited = Result<Clip, Diagnostic>;

/// The part between two times, starting at 0.
pub fn trimmed(clip: &Clip, from: f64, to: f64) -> Edited {
    if !(0.0..=to).contains(&from) || to > clip.duration + 1e-3 {
        let message = format!("clip \"{}\" cannot be trimmed from {from} s to {to} s", clip.name);
        return Err(Diagnostic::error(message).with_help(format!("it runs from 0 to {:.3} s", clip.duration)));
    }
    let start = from as f32;
    let length = (to - from) as f32;
    let even = frame_times(to - from, clip.rate, clip.tracks.len())?;
    let trim = |track: &Track| {
        let keys = &track.keys;
        let inner =
            keys.times.iter().map(|&time| (time - start, time)).filter(|key| key.0 > 1e-5 && key.0 < length - 1e-5);
        let times: Vec<(f32, f32)> = match keys.interpolation {
            Interpolation::Cubic => even.iter().map(|&time| (time, start + time)).collect(),
            _ => [(0.0, start)].into_iter().chain(inner).chain((length > 0.0).then_some((length, to as f32))).collect(),
        };
        let mut values = vec![0.0; times.len() * keys.width()];
        for (value, &(_, time)) in values.chunks_mut(keys.width().max(1)).zip(&times) {
            match track.channel {
                Channel::Rotation => keys.sample_quat(time).write_to_slice(value),
                _ => keys.sample(time, value),
            }
        }
        let interpolation =
            if keys.interpolation == Interpolation::Step { Interpolation::Step } else { Interpolation::Linear };
        Track {
            keys: Keys { interpolation, times: times.iter().map(|key| key.0).collect(), values: values.into() },
            ..track.clone()
        }
    };
    Ok(Clip {
        name: clip.name.clone(),
        duration: to - from,
        rate: clip.rate,
        tracks: clip.tracks.iter().map(trim).collect(),
    })
}

/// The same keys, played `speed` times as fast.
pub fn retimed(clip: &Clip, speed: f64) -> Edited {
    if !(1e-3..=1e3).contains(&speed) {
        return Err(Diagnostic::error(format!("a clip's speed is from 0.001 to 1000, not {speed}")));
    }
    let mut clip = Clip { duration: clip.duration / speed, ..clip.clone() };
    for Track { keys, .. } in &mut clip.tracks {
        let width = keys.width();
        let is_cubic = keys.interpolation == Interpolation::Cubic;
        let scaled =
            |(k, &value): (usize, &f32)| if is_cubic && k / width % 3 != 1 { value * speed as f32 } else { value };
        keys.values = keys.values.iter().enumerate().map(scaled).collect();
        keys.times = keys.times.iter().map(|&time| (f64::from(time) / speed) as f32).collect();
    }
    Ok(clip)
}

/// The most radians by which any joint ends turned from how it starts.
pub(crate) fn seam(clip: &Clip) -> f32 {
    let turns = clip.tracks.iter().filter(|track| track.channel == Channel::Rotation);
    let gap = |Track { keys, .. }: &Track| keys.sample_quat(0.0).angle_between(keys.sample_quat(clip.duration as f32));
    turns.map(gap).fold(0.0, f32::max)
}

/// Whether it ends as it starts, or nearly.
pub(crate) fn is_cycle(clip: &Clip) -> bool {
    const WIDEST_SEAM: f32 = 0.15;
    seam(clip) < WIDEST_SEAM
}

/// Edits the clips of one rig.
#[derive(Clone, Copy, Debug)]
pub struct Editor<'a> {
    pub rig: &'a Rig<'a>,
    pub axes_unknown: bool,
}

impl Editor<'_> {
    /// Evenly spaced keys that include both ends, at the nearest rate that allows that.
    pub fn resampled(&self, clip: &Clip, rate: f64) -> Edited {
        if !(rate > 0.0 && rate.is_finite()) {
            return Err(Diagnostic::error(format!("a rate must be above 0, not {rate}")));
        }
        let bound = self.rig.hierarchy.bind(clip);
        let shape = Clip { rate: Some(rate), ..clip.clone() };
        self.record(&shape, [], bound.channels().collect(), |time| self.pose(&bound, time))
    }

    /// The clip several times over, each time going on from where the last ended. Whatever keeps its last pose
    /// from its first is eased away over its last third, and the body is lifted where that would sink it into the floor.
    pub fn looped(&self, clip: &Clip, count: usize) -> Edited {
        if count == 0 || clip.duration == 0.0 {
            return Err(Diagnostic::error("a loop needs a clip with some length, and a count of at least 1"));
        }
        let bound = self.rig.hierarchy.bind(clip);
        let travel = Travel::new(self.rig, &[clip], self.axes_unknown);
        let (mut first, last) = (self.pose(&bound, 0.0), self.pose(&bound, clip.duration));
        let stride = Affine3A::from_translation(travel.climb(self.rig, clip)) * travel.between(&first, &last);
        travel.carry(self.rig, &mut first, &stride);
        let underside = Underside::on_floor(self.rig, [&first, &last]).filter(|_| !self.axes_unknown);
        // Whole frames in each lap, so that every lap has the same keys.
        let rate = (clip.duration * clip.rate.unwrap_or(DEFAULT_RATE)).round().max(1.0) / clip.duration;
        let shape = Clip { duration: clip.duration * count as f64, rate: Some(rate), ..clip.clone() };
        let mut laps_done = 0;
        let mut carried = Affine3A::IDENTITY;
        let laps = (0..count).map(|lap| (clip, lap as f64 * clip.duration));
        self.record(&shape, laps, channels(&[&bound], &travel), |time| {
            while laps_done + 1 < count && time >= (laps_done + 1) as f64 * clip.duration {
                laps_done += 1;
                carried = stride * carried;
            }
            let time = time - laps_done as f64 * clip.duration;
            let mut pose = self.pose(&bound, time);
            let share = ease((3.0 * time / clip.duration - 2.0) as f32);
            let guard =
                underside.as_ref().filter(|_| share > 0.0).map(|it| (it, it.allowed(&pose).min(it.allowed(&first))));
            add_difference(&mut pose, &last, &first, share);
            self.rig.hierarchy.update(&mut pose);
            if let Some(lift) =
                guard.map(|(underside, least)| least - underside.lowest(&pose)).filter(|&lift| lift > 0.0)
            {
                travel.lift(self.rig, &mut pose, lift);
            }
            travel.carry(self.rig, &mut pose, &carried);
            pose
        })
    }

    /// One clip and then another, moved to start where the first has got to. They overlap for `fade` seconds, in
    /// which the body is lifted where a mix of their poses would sink it into the floor.
    pub fn joined(&self, first: &Clip, second: &Clip, fade: f64) -> Edited {
        if !(0.0..=first.duration.min(second.duration)).contains(&fade) {
            return Err(Diagnostic::error(format!(
                "a fade of {fade} s is not between 0 and the shorter clip's length"
            )));
        }
        let [a, b] = [first, second].map(|clip| self.rig.hierarchy.bind(clip));
        let travel = Travel::new(self.rig, &[first, second], self.axes_unknown);
        let start = first.duration - fade;
        let onwards = travel.between(&self.pose(&b, 0.5 * fade), &self.pose(&a, start + 0.5 * fade));
        let climbed = |clip: &Clip, time: f64| travel.climb(self.rig, clip) * (time / clip.duration.max(1e-9)) as f32;
        let onwards =
            Affine3A::from_translation(climbed(first, start + 0.5 * fade) - climbed(second, 0.5 * fade)) * onwards;
        let rate = first.rate.into_iter().chain(second.rate).reduce(f64::max);
        let shape = Clip { duration: start + second.duration, rate, ..first.clone() };
        let ends = [self.pose(&a, start), self.pose(&b, fade)];
        let underside = Underside::on_floor(self.rig, ends.each_ref()).filter(|_| fade > 0.0 && !self.axes_unknown);
        self.record(&shape, [(first, 0.0), (second, start)], channels(&[&a, &b], &travel), |time| {
            let (mut pose, mut next) = (self.pose(&a, time), self.pose(&b, time - start));
            travel.carry(self.rig, &mut next, &onwards);
            let share = if time > start { ease(((time - start) / fade) as f32) } else { 0.0 };
            let before = pose.clone();
            add_difference(&mut pose, &before, &next, share);
            if let Some(underside) = underside.as_ref().filter(|_| share > 0.0 && share < 1.0) {
                self.rig.hierarchy.update(&mut next);
                self.rig.hierarchy.update(&mut pose);
                let lift = underside.allowed(&before).min(underside.allowed(&next)) - underside.lowest(&pose);
                if lift > 0.0 {
                    travel.lift(self.rig, &mut pose, lift);
                }
            }
            pose
        })
    }

    /// The clip on the spot. The hips keep their sway about the path.
    pub fn in_place(&self, clip: &Clip) -> Edited {
        self.on_root(clip, false).unwrap_or_else(|| self.with_path_on(clip, None))
    }

    /// For a clip whose root bone travels: with all its travel on that bone, or with none at all. The hips may travel too.
    pub fn on_root(&self, clip: &Clip, keeps_travel: bool) -> Option<Edited> {
        let bound = self.rig.hierarchy.bind(clip);
        let travel = Travel::new(self.rig, &[clip], self.axes_unknown);
        let mut wanted = channels(&[&bound], &travel);
        wanted.extend(self.rig.hierarchy.children(travel.root?).map(|child| (child, Channel::Translation)));
        let start = travel.root_place(&self.pose(&bound, 0.0));
        Some(self.path(clip, &travel).and_then(|path| {
            self.record(clip, [(clip, 0.0)], wanted, |time| {
                let mut pose = self.pose(&bound, time);
                let offset = path.sample_vec3(time as f32);
                let removed = if keeps_travel { Vec3::ZERO } else { offset };
                travel.carry(self.rig, &mut pose, &Affine3A::from_translation(-removed));
                travel.put_root(self.rig, &mut pose, start + offset - removed);
                pose
            })
        }))
    }

    /// The part between two times, moved back by the travel before it, so that it starts where the whole clip does.
    pub fn trimmed_to_start(&self, clip: &Clip, from: f64, to: f64) -> Edited {
        let part = trimmed(clip, from, to)?;
        let travel = Travel::new(self.rig, &[clip], self.axes_unknown);
        let whole = self.rig.hierarchy.bind(clip);
        let back = Affine3A::from_translation(match travel.root {
            Some(_) => travel.root_place(&self.pose(&whole, 0.0)) - travel.root_place(&self.pose(&whole, from)),
            None => -self.path(clip, &travel)?.sample_vec3(from as f32),
        });
        let bound = self.rig.hierarchy.bind(&part);
        self.record(&part, [(&part, 0.0)], channels(&[&bound], &travel), |time| {
            let mut pose = self.pose(&bound, time);
            travel.carry(self.rig, &mut pose, &back);
            pose
        })
    }

    /// How far the clip has got across the floor in each frame, without the hips' sway. A root bone's path is taken as it is,
    /// with whatever the hips gain on it.
    fn path(&self, clip: &Clip, travel: &Travel) -> Result<Keys, Diagnostic> {
        let bound = self.rig.hierarchy.bind(clip);
        let times = frame_times(clip.duration, clip.rate, clip.tracks.len())?;
        let poses = || times.iter().map(|&time| self.pose(&bound, time.into()));
        let places: Vec<Vec3> = poses().map(|pose| travel.place(&pose) - travel.root_place(&pose)).collect();
        let roots: Vec<Vec3> =
            poses().take_while(|_| travel.root.is_some()).map(|pose| travel.root_place(&pose)).collect();
        let height = travel.probe.map_or(0.0, |probe| self.rig.position(probe).dot(travel.up));
        let path = if travel.root.is_some() && places[0].distance(places[places.len() - 1]) < SWAY * height {
            vec![places[0]; places.len()]
        } else if clip.duration > 0.0 && travel.keeps_a_foot_planted(self.rig, poses()) {
            // The hips of an idle or a blow lean out and come back. To take that for travel would slide the foot.
            times.iter().map(|&time| places[0].lerp(places[places.len() - 1], time / clip.duration as f32)).collect()
        } else {
            steadied(&places, (0.5 * clip.rate.unwrap_or(DEFAULT_RATE)) as usize)
        };
        let rooted = |k: usize| roots.get(k).map_or(Vec3::ZERO, |root| root - roots[0]);
        let offsets: Vec<f32> =
            path.into_iter().enumerate().flat_map(|(k, place)| (place - places[0] + rooted(k)).to_array()).collect();
        Ok(Keys::linear(times, offsets))
    }

    /// The lowest node above `traveller` that also holds every other joint which the clip positions. A rig with its
    /// controls beside its bones travels on both.
    pub fn carrier(&self, clip: &Clip, traveller: usize) -> Option<usize> {
        let mut tops = Travel::new(self.rig, &[clip], self.axes_unknown).tops;
        tops.retain(|&top| self.rig.is_joint(top));
        self.rig.lineage(traveller).skip(1).find(|&above| tops.iter().all(|&top| self.rig.is_above(above, top)))
    }

    /// The node that the clip's travel is on, unless a root above it has that travel already.
    pub fn traveller(&self, clip: &Clip) -> Option<usize> {
        let travel = Travel::new(self.rig, &[clip], self.axes_unknown);
        let probe = travel.probe?;
        let top = self.rig.lineage(probe).find(|node| travel.tops.contains(node))?;
        // A joint that leaves others, such as the controls of the feet, to travel by themselves is no root.
        let travels_apart = |&node: &usize| node != top && self.rig.is_joint(node) && travel.moving.contains(&node);
        (top == probe || travel.tops.iter().any(travels_apart)).then_some(top)
    }

    /// The clip with its travel taken off, and put on `carrier`, an ancestor of the [`Editor::traveller`].
    pub fn with_path_on(&self, clip: &Clip, carrier: Option<usize>) -> Edited {
        let bound = self.rig.hierarchy.bind(clip);
        let travel = Travel::new(self.rig, &[clip], self.axes_unknown);
        let path = self.path(clip, &travel)?;
        let mut wanted = channels(&[&bound], &travel);
        wanted.extend(carrier.map(|carrier| (carrier, Channel::Translation)));
        let carried = carrier.map(|carrier| {
            let outside = travel.tops.iter().copied().filter(|&top| !self.rig.is_above(carrier, top));
            Travel { tops: outside.chain([carrier]).collect(), ..travel.clone() }
        });
        self.record(clip, [(clip, 0.0)], wanted, |time| {
            let mut pose = self.pose(&bound, time);
            let offset = path.sample_vec3(time as f32);
            travel.carry(self.rig, &mut pose, &Affine3A::from_translation(-offset));
            carried.iter().for_each(|carried| carried.carry(self.rig, &mut pose, &Affine3A::from_translation(offset)));
            pose
        })
    }

    pub(super) fn pose(&self, clip: &BoundClip, time: f64) -> Pose {
        let mut pose = self.rig.rest.clone();
        clip.sample(time, &mut pose);
        self.rig.hierarchy.update(&mut pose);
        pose
    }

    /// A clip with the name, length and rate of `shape`. `sources` are the clips that it is made of, each with the time
    /// at which it starts. `pose` is called for each key in turn.
    pub(super) fn record<'c>(
        &self,
        shape: &Clip,
        sources: impl IntoIterator<Item = (&'c Clip, f64)>,
        channels: BTreeSet<(usize, Channel)>,
        mut pose: impl FnMut(f64) -> Pose,
    ) -> Edited {
        let frames = frame_times(shape.duration, shape.rate, channels.len())?;
        let times = with_corners(&frames, sources, channels.len())?;
        let mut recorder = Recorder::new(&self.rig.hierarchy, channels);
        times.iter().for_each(|&time| recorder.record(&pose(time.into())));
        Ok(recorder.finish(shape, &times))
    }
}

fn channels(clips: &[&BoundClip], travel: &Travel) -> BTreeSet<(usize, Channel)> {
    let carried = travel.tops.iter().flat_map(|&top| [(top, Channel::Translation), (top, Channel::Rotation)]);
    clips.iter().flat_map(|clip| clip.channels()).chain(carried).collect()
}

/// Adds a share of the way from one pose to another.
fn add_difference(pose: &mut Pose, from: &Pose, to: &Pose, share: f32) {
    for ((local, from), to) in
        pose.locals.iter_mut().zip(&from.locals).zip(&to.locals).filter(|((_, from), to)| from != to)
    {
        let local = local.trs_mut();
        let from = from.trs();
        let to = to.trs();
        local.translation += (to.translation - from.translation) * share;
        local.rotation =
            (local.rotation * Quat::IDENTITY.slerp(from.rotation.conjugate() * to.rotation, share)).normalize();
        local.scale += (to.scale - from.scale) * share;
    }
    pose.weights
        .iter_mut()
        .zip(from.weights.iter().zip(&to.weights))
        .for_each(|(weight, (from, to))| *weight += (to - from) * share);
}

/// A smooth path with the same ends.
fn steadied(places: &[Vec3], reach: usize) -> Vec<Vec3> {
    let last = places.len() - 1;
    let reach = reach.min(last);
    // Reflected through each end, a path is smoothed to that very end, and keeps its speed there.
    let before = (1..=reach).rev().map(|k| 2.0 * places[0] - places[k]);
    let after = (1..=reach).map(|k| 2.0 * places[last] - places[last - k]);
    let padded: Vec<Vec3> = before.chain(places.iter().copied()).chain(after).collect();
    let [x, y, z] = [0, 1, 2].map(|axis| smoothed(&padded.iter().map(|place| place[axis]).collect::<Vec<_>>(), reach));
    (reach..=reach + last).map(|k| Vec3::new(x[k], y[k], z[k])).collect()
}

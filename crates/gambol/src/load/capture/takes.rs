//! Takes one sample's people out of a file of results, each with the frames in which they are there.

use gambol_formats::capture::results::{Entry, MOST_PEOPLE, Record};
use gambol_motion::mocap::Form;
use gambol_scene::Diagnostic;
use glam::Vec3;

use super::identify::Identity;
use super::layout::Axis;
use super::{Hints, Outcome};

/// A record, and what its array has been found to hold.
pub(super) struct Source<'a> {
    pub record: &'a Record,
    pub entry: Entry,
    pub identity: Identity,
}

/// One person's frames, without padding.
pub(super) struct Take<'a> {
    pub source: &'a Source<'a>,
    /// Its frames' numbers, one after another.
    pub rows: Vec<f32>,
    /// Where each frame is in the file's array, and where it belongs in time. Both rise.
    pub frames: Vec<usize>,
    pub slots: Vec<usize>,
    /// Where its first frame is in the arrays beside the rotations.
    first_frame: usize,
}

/// Two bodies whose first joints start at least this far apart, in legs, could both be there at once.
const APART: f32 = 0.25;
/// Zeros next to a frame with a rotation of this size, in radians, are padding or a gap, and not a body at rest.
const SUDDEN: f32 = 0.3;

/// What a lone axis of a batch counts.
#[derive(Clone, Copy, PartialEq)]
enum Counts {
    Samples,
    People,
    /// Two bodies that start apart, as InterGen's do and a generator's samples do not.
    LikelyPeople,
}

impl<'a> Source<'a> {
    fn counts(&self, axis: &Axis) -> Counts {
        let Identity { layout, .. } = &self.identity;
        let is_pair_format = self.identity.preset.is_some_and(|preset| preset.name == "intergen");
        let has_lengths = self.record.lengths(layout.time.length).is_some_and(|lengths| lengths.len() == axis.length);
        if has_lengths || axis.length > MOST_PEOPLE {
            Counts::Samples
        } else if axis.length == 2 && (is_pair_format || layout.is_within_frames(axis)) {
            Counts::People
        } else if !self.start_apart(axis) {
            Counts::Samples
        } else if layout.is_within_frames(axis) {
            Counts::People
        } else if axis.length == 2 {
            Counts::LikelyPeople
        } else {
            Counts::Samples
        }
    }

    /// Whether no two of the bodies along the only group start in the same place. Absent ones do not count.
    fn start_apart(&self, axis: &Axis) -> bool {
        /// In metres.
        const LEG: f32 = 0.8;
        let start = |index: usize| {
            let row: Vec<f32> = self.identity.layout.frame(&self.entry.array, &[index], 0).collect();
            if self.identity.encoding.is_some() {
                let translations = self.entry.translations.as_ref().map_or(&[][..], |array| &array.values);
                let own = translations.get(3 * index * axis.frame_stride..).and_then(|rest| rest.first_chunk());
                return Some((own.copied().map_or(Vec3::ZERO, Vec3::from_array), LEG));
            }
            let paths = self.identity.paths(&row);
            let first = paths[0][0];
            let leg = self.identity.body(paths).map_or(LEG, |body| body.leg_length());
            (leg > 0.0).then_some((first, leg))
        };
        let starts: Vec<(Vec3, f32)> = (0..axis.length).filter_map(start).collect();
        let is_apart = |(index, &(at, leg)): (usize, &(Vec3, f32))| {
            starts[..index].iter().all(|other| other.0.with_y(at.y).distance(at) > APART * leg)
        };
        starts.iter().enumerate().all(is_apart)
    }

    /// How many samples its array holds.
    pub fn sample_count(&self, hints: &Hints) -> usize {
        match &self.identity.layout.groups[..] {
            [samples, _] => samples.length,
            [lone] if self.counts(lone) == Counts::Samples && (hints.person.is_none() || hints.sample.is_some()) => {
                lone.length
            }
            _ => 1,
        }
    }

    /// The people of the chosen sample.
    pub fn takes(&'a self, hints: &Hints, remarks: &mut Vec<Diagnostic>) -> Outcome<Vec<Take<'a>>> {
        let bodies: Vec<Vec<usize>> = match &self.identity.layout.groups[..] {
            [samples, people] => {
                let sample = hints.chosen_sample(samples.length, remarks)?;
                hints.chosen_people((0..people.length).map(|person| vec![sample, person]).collect())?
            }
            [lone] => {
                // Whichever flag is given says what the axis counts.
                let counts = match (hints.sample, hints.person, self.counts(lone)) {
                    (None, Some(_), _) => Counts::People,
                    (Some(_), None, Counts::LikelyPeople) | (Some(1..), None, _) => Counts::Samples,
                    (.., counts) => counts,
                };
                if counts == Counts::LikelyPeople {
                    let doubt =
                        Diagnostic::warning("took the array as two people, but it could be a batch of two motions");
                    remarks.push(doubt.with_help("--sample N or --person N picks one"));
                }
                let all = (0..lone.length).map(|index| vec![index]).collect();
                match counts {
                    Counts::Samples => hints.chosen_people(vec![vec![hints.chosen_sample(lone.length, remarks)?]])?,
                    _ => hints.chosen_sample(1, remarks).and_then(|_| hints.chosen_people(all))?,
                }
            }
            _ => hints.chosen_sample(1, remarks).and_then(|_| hints.chosen_people(vec![Vec::new()]))?,
        };
        if bodies.len() > MOST_PEOPLE {
            return Err(Diagnostic::error(format!("{} people are over the limit of {MOST_PEOPLE}", bodies.len())));
        }
        let takes: Vec<Take> = bodies.iter().map(|body| self.take(body, remarks)).collect();
        // Arrays made for a fixed number of people fill the places of the absent with zeros.
        let present: Vec<Take> = takes.into_iter().filter(|take| !take.frames.is_empty()).collect();
        if present.is_empty() {
            return Err(Diagnostic::error("the joints are all at zero in every frame, so there is no body to fit"));
        }
        Ok(present)
    }

    fn take(&'a self, body: &[usize], remarks: &mut Vec<Diagnostic>) -> Take<'a> {
        let layout = &self.identity.layout;
        let row = |frame: usize| layout.frame(&self.entry.array, body, frame);
        let mut end = layout.time.length;
        if let Some(lengths) = self.record.lengths(end) {
            let index = if lengths.len() == 1 { 0 } else { body.first().copied().unwrap_or(usize::MAX) };
            end = lengths.get(index).filter(|&&length| length >= 1.0).map_or(end, |&length| end.min(length as usize));
            if lengths.len() == 1 && end < layout.time.length {
                let all = layout.time.length;
                remarks.push(Diagnostic::note(format!("kept {end} of the {all} frames, as the file's length says")));
            }
        }
        let is_zero = |frame: &usize| row(*frame).all(|value| value == 0.0);
        let frames: Vec<usize> = match (self.identity.form(), self.identity.encoding.map(|encoding| encoding.size())) {
            // As axis-angles, zeros are also the rest pose.
            (Form::Rotations(_) | Form::Packed(_), Some(3)) => {
                let zeros: Vec<bool> = (0..end).map(|frame| is_zero(&frame)).collect();
                let is_posed = |frame: usize| frame < end && row(frame).any(|angle| angle.abs() > SUDDEN);
                let mut kept = Vec::new();
                let mut start = 0_usize;
                for run in zeros.chunk_by(PartialEq::eq) {
                    let after = start + run.len();
                    // A first frame alone is a calibration pose.
                    let is_padding =
                        run[0] && after > 1 && (start.checked_sub(1).is_some_and(is_posed) || is_posed(after));
                    if !is_padding {
                        kept.extend(start..after);
                    }
                    start = after;
                }
                kept
            }
            _ => (0..end).filter(|frame| !is_zero(frame)).collect(),
        };
        if let (Some(first), Some(last)) = (frames.first(), frames.last())
            && last + 1 - first < end
        {
            let padding = end - (last + 1 - first);
            let leading = if *first > 0 { format!("; the motion starts at frame {first}") } else { String::new() };
            remarks.push(Diagnostic::note(format!("left out {padding} frames of zeros, as padding{leading}")));
        }
        let slots = match self.record.frame_ids(layout.time.length) {
            Some(ids) if ids[0] >= 0.0 && ids.windows(2).all(|pair| pair[1] as u32 > pair[0] as u32) => {
                frames.iter().map(|&frame| ids[frame] as u32 as usize).collect()
            }
            Some(_) => {
                remarks
                    .push(Diagnostic::warning("the frames' ids do not rise, so the frames are taken in their order"));
                frames.clone()
            }
            None => frames.clone(),
        };
        let first_frame = layout.groups.iter().zip(body).map(|(axis, index)| axis.frame_stride * index).sum();
        let rows: Vec<f32> = frames.iter().flat_map(|&frame| row(frame)).collect();
        remarks.extend(frozen_end(&rows, layout.width()));
        Take { source: self, rows, frames, slots, first_frame }
    }
}

/// A warning if a motion stops dead and repeats one frame to its end. Batches are padded so, and zeros that padded
/// normalised features come back as their mean.
fn frozen_end(rows: &[f32], width: usize) -> Option<Diagnostic> {
    /// A recording repeats a frame now and then, when it drops one.
    const FEWEST: usize = 5;
    let last = rows.rchunks(width).next().filter(|last| last.iter().any(|&value| value != 0.0))?;
    let repeats = rows.rchunks(width).take_while(|row| *row == last).count();
    let mut before = rows.rchunks(width).skip(repeats);
    (repeats >= FEWEST && before.next()? != before.next()?).then(|| {
        Diagnostic::warning(format!("the last {repeats} frames are all the same, and may be padding"))
            .with_help("if they are, cut them off, or save how many frames are real as \"lengths\"")
    })
}

impl Take<'_> {
    /// Its own frames of an array beside the rotations, which has three numbers for each or three for all.
    pub fn beside(&self, array: &gambol_formats::capture::Array, what: &str) -> Outcome<Vec<Vec3>> {
        let layout = &self.source.identity.layout;
        let total = self.source.entry.array.values.len() / layout.width();
        let step = match array.values.len() {
            3 => return Ok(vec![Vec3::from_slice(&array.values); self.frames.len()]),
            length if length == 3 * total && array.shape.last() == Some(&3) => (3, 1),
            length if length == 3 * total && array.shape == [3, total] => (1, total),
            _ => {
                let cause = format!("the {what} have the shape {:?}, where the poses need {total} × 3", array.shape);
                return Err(Diagnostic::error(cause));
            }
        };
        let (frame_step, axis_step) = step;
        let point = |&frame: &usize| {
            let start = (self.first_frame + frame * layout.time.frame_stride) * frame_step;
            Vec3::from_array([0, 1, 2].map(|axis| array.values[start + axis * axis_step]))
        };
        Ok(self.frames.iter().map(point).collect())
    }
}

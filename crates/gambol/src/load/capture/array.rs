//! Reads a sample from a file of results.
//!
//! Every question is settled in one order: the user's flag, then what the file states, then the convention of its
//! maker or its rig, and only then a guess. A guess with a close rival is a warning.

use gambol_formats::capture::results::{Entry, Holds, Record, Results};
use gambol_formats::capture::sidecar::Sidecar;
use gambol_scene::{Diagnostic, Severity};

use super::identify::{self, Clues, Identity};
use super::takes::Source;
use super::timeline::Timeline;
use super::{Hints, Outcome, Sample};

/// The rate of joints that are known only by their names.
const USUAL_RATE: f64 = 30.0;

pub(super) struct Reading<'a> {
    pub results: &'a Results,
    pub sidecar: Option<&'a Sidecar>,
    pub hints: &'a Hints,
    /// Of the file, and so of the clip.
    pub name: &'a str,
}

impl<'a> Reading<'a> {
    pub fn sample_count(&self) -> Outcome<usize> {
        match &self.results.samples[..] {
            [people] if people.len() == 1 => Ok(self.source(&people[0])?.sample_count(self.hints)),
            samples => Ok(samples.len()),
        }
    }

    /// The sample that the user chose, or else the first.
    pub fn chosen(&self) -> Outcome<Sample> {
        let mut remarks = self.results.remarks.clone();
        // Each flag is used by the outermost level that offers a choice.
        let mut left = self.hints.clone();
        let records = match &self.results.samples[..] {
            [only] => only,
            samples => {
                left.sample = None;
                &samples[self.hints.chosen_sample(samples.len(), &mut remarks)?]
            }
        };
        let sources = self.sources(records, &mut left)?;
        self.sample(&sources, &left, remarks)
    }

    /// Every sample, unless the user chose one. One that cannot be read does not cost the others.
    pub fn each(&self) -> Outcome<Vec<Outcome<Sample>>> {
        let choosing = |sample: usize| Hints { sample: Some(sample), ..self.hints.clone() };
        Ok(match &self.results.samples[..] {
            _ if self.hints.sample.is_some() => vec![self.chosen()],
            [records] => {
                let mut left = self.hints.clone();
                let sources = self.sources(records, &mut left)?;
                let read = |hints: &Hints| self.sample(&sources, hints, self.results.remarks.clone());
                match if records.len() == 1 { sources[0].sample_count(&left) } else { 1 } {
                    1 => vec![read(&left)],
                    count => (0..count).map(|sample| read(&choosing(sample))).collect(),
                }
            }
            samples => {
                (0..samples.len()).map(|sample| Reading { hints: &choosing(sample), ..*self }.chosen()).collect()
            }
        })
    }

    /// The chosen people's records, identified. If that uses `--person`, it is taken out of `left`.
    fn sources(&self, records: &'a [Record], left: &mut Hints) -> Outcome<Vec<Source<'a>>> {
        let mut records: Vec<&Record> = records.iter().collect();
        if records.len() > 1 {
            records = left.chosen_people(records)?;
            left.person = None;
        }
        records.into_iter().map(|record| self.source(record)).collect()
    }

    fn sample(&self, sources: &[Source], choices: &Hints, mut remarks: Vec<Diagnostic>) -> Outcome<Sample> {
        let mut takes = Vec::new();
        for source in sources {
            takes.extend(source.takes(choices, &mut remarks)?);
        }
        let timeline = Timeline::of(&takes, &mut remarks)?;
        if self.hints.rate.is_none() {
            remarks.extend(rival_rate(&sources[0], self.rate(&sources[0])?));
        }
        match self.sidecar.filter(|sidecar| !sidecar.joints.is_empty()) {
            Some(sidecar) => self.described(sidecar, &takes, &timeline, remarks),
            None => self.humans(&takes, &timeline, remarks),
        }
    }

    fn rig(&self) -> Option<&str> {
        self.hints.rig.as_deref().or(self.sidecar.and_then(|sidecar| sidecar.rig.as_deref()))
    }

    /// Of a record's forms, the one to read. Its own positions come before those of an average body in its poses,
    /// unless they have lost the travel that the poses have.
    fn source(&self, record: &'a Record) -> Outcome<Source<'a>> {
        self.rig().map(identify::check_rig).transpose()?;
        let identified = |entry: Outcome<Entry>| {
            let mut entry = entry?;
            let identity = self.identify(record, &mut entry).map_err(|fault| match record.inventory() {
                keys if keys.is_empty() => fault,
                keys => fault.with_lines(vec![format!("the file holds {keys}")]),
            })?;
            Ok(Source { record, entry, identity })
        };
        let wants_poses =
            self.hints.body_model.is_some() || self.rig().is_some_and(|rig| rig.eq_ignore_ascii_case("smpl-pose"));
        let Some(poses) = record.rotations() else {
            let none = || Diagnostic::error(format!("the file holds no human motion, only {}", record.inventory()));
            return identified(record.positions().ok_or_else(none)?);
        };
        let has_travel = poses.as_ref().is_ok_and(|poses| poses.translations.is_some());
        match record.positions().filter(|_| !wants_poses).map(identified) {
            Some(Ok(mut own))
                if own.identity.doubt.as_ref().is_none_or(|doubt| doubt.severity() == Severity::Note)
                    && (!has_travel || travels(&own)) =>
            {
                if !has_fingers(&own) && identified(poses).is_ok_and(|poses| has_fingers(&poses)) {
                    let doubt = Diagnostic::warning("took the file's positions, but only its rotations have fingers");
                    own.identity.doubt = Some(doubt.with_help("--rig smpl-pose takes the rotations"));
                }
                Ok(own)
            }
            Some(own) => identified(poses).or(own),
            None => identified(poses),
        }
    }

    fn identify(&self, record: &Record, entry: &mut Entry) -> Outcome<Identity> {
        /// InterGen's output has both people's features in one row.
        const PAIR: usize = 524;
        let array = &mut entry.array;
        if array.values.is_empty() {
            let cause = format!("the array of shape {:?} is empty; frames × joints × 3 was expected", array.shape);
            return Err(Diagnostic::error(cause));
        } else if let Some(sidecar) = self.sidecar.filter(|sidecar| !sidecar.joints.is_empty()) {
            // These stand only for "used": a described joint may have any name, or none.
            let names = (0..sidecar.joints.len()).map(|joint| joint.to_string()).collect();
            return Identity::of_joints(array, names).ok_or_else(|| {
                let wanted = format!("frames × {} × 3", sidecar.joints.len());
                let cause = format!(
                    "the array has the shape {:?}, but the skeleton file beside it expects {wanted}",
                    array.shape
                );
                Diagnostic::error(cause).with_help(super::described::if_stale(self.name))
            });
        }
        let makers_rig = record.maker().and_then(|maker| maker.rig).filter(|_| entry.holds == Holds::Anything);
        let clues = Clues { holds: entry.holds, rig: self.rig().or(makers_rig), names: &self.results.names };
        identify::identify(array, clues).or_else(|fault| {
            let [outer @ .., PAIR] = &array.shape[..] else { return Err(fault) };
            array.shape = [outer, &[2, PAIR / 2]].concat();
            identify::identify(array, clues)
        })
    }

    /// The rate, and whether anyone has stated it.
    pub fn rate(&self, source: &Source) -> Outcome<(f64, bool)> {
        let by_file = source.record.rate_of(source.identity.layout.time.length);
        let stated = self.hints.rate_or(self.sidecar.map(|sidecar| sidecar.fps).or(by_file))?;
        let usual = source.record.maker().and_then(|maker| maker.rate).or(source.identity.preset.map(|rig| rig.rate));
        Ok((stated.or(usual).unwrap_or(USUAL_RATE), stated.is_some()))
    }
}

/// A warning if the frames' own numbers or times, or the file's keys, point to another rate than the one that was taken.
fn rival_rate(source: &Source, (rate, is_stated): (f64, bool)) -> Option<Diagnostic> {
    let frames = source.identity.layout.time.length;
    let by_keys = source.record.maker().and_then(|maker| maker.rival_rate).filter(|_| !is_stated);
    let (evidence, rival) = match (source.record.stride(frames), by_keys) {
        (Some(stride), _) => (format!("they are numbered {stride:.0} apart"), rate / stride),
        (None, Some(rival)) => (format!("models save {rival} under the same keys"), rival),
        (None, None) => ("their times say otherwise".to_owned(), source.record.clock(frames)?.contradicts(rate)?),
    };
    let doubt = Diagnostic::warning(format!("took the frames as {} to a second, but {evidence}", rate as f32));
    Some(doubt.with_help(format!("say which with --rate {} or --rate {}", rate as f32, rival as f32)))
}

/// Whether it has the joints of the fingers and, if it is rotations, ever bends them.
fn has_fingers(source: &Source) -> bool {
    let Identity { landmarks, layout, encoding, .. } = &source.identity;
    let Some(knuckle) = landmarks.iter().position(|name| name == "RightHandIndex2") else { return false };
    encoding.is_none_or(|encoding| {
        let bends =
            |row: &[f32]| !encoding.decode(&row[knuckle * encoding.size()..][..encoding.size()]).0.is_near_identity();
        layout.some_frames(&source.entry.array).chunks_exact(layout.width()).any(bends)
    })
}

/// Whether positions go anywhere. Estimators often save them about the pelvis, and the travel beside them.
fn travels(source: &Source) -> bool {
    let identity = &source.identity;
    let body = || identity.body(identity.paths(&identity.layout.some_frames(&source.entry.array)));
    identity.encoding.is_some() || body().is_ok_and(|body| !body.is_pinned())
}

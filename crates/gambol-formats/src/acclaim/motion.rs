//! An AMC file: numbered frames, each with a line of numbers for each bone that moves.

use std::collections::BTreeMap;

use gambol_scene::Diagnostic;

use super::skeleton::Skeleton;
use super::{fault, lines, number};
use crate::capture::MOST_VALUES;
use crate::text::span_of;

pub(super) struct Motion {
    /// Each frame's number, rising. There is at least one.
    pub numbers: Vec<u64>,
    /// For each bone, its channels in each frame.
    pub values: Vec<Vec<f64>>,
    pub radians_per_unit: f64,
    pub rate: Option<f64>,
    pub warnings: Vec<Diagnostic>,
}

impl Motion {
    pub fn parse(text: &str, skeleton: &Skeleton) -> Result<Self, Diagnostic> {
        let bones = &skeleton.bones;
        let by_name: BTreeMap<String, usize> =
            (bones.iter().map(|bone| bone.name.to_ascii_lowercase())).zip(0..).collect();
        let width: usize = bones.iter().map(|bone| bone.dofs.len()).sum();
        let mut motion = Self {
            numbers: Vec::new(),
            values: vec![Vec::new(); bones.len()],
            radians_per_unit: skeleton.radians_per_unit,
            rate: None,
            warnings: Vec::new(),
        };
        let mut is_fully_specified = false;
        // For each frame, the word that numbers it and how many channels it gave.
        let mut given: Vec<(&str, usize)> = Vec::new();
        let mut lines = lines(text).peekable();
        while let Some(words) = lines.next() {
            match (&words[0].to_ascii_lowercase()[..], words[0].parse::<u32>()) {
                (":degrees", _) => motion.radians_per_unit = 1.0_f64.to_radians(),
                (":radians", _) => motion.radians_per_unit = 1.0,
                (":fully-specified", _) => is_fully_specified = true,
                (":samples-per-second", _) => {
                    let word = words[words.len() - 1];
                    let rate = Some(number(text, word)?).filter(|rate| (0.1..=1e4).contains(rate));
                    motion.rate =
                        Some(rate.ok_or_else(|| fault(text, word, "the rate must be between 0.1 and 10000"))?);
                }
                (key, _) if key.starts_with(':') => {}
                (_, Ok(frame)) if words.len() == 1 => {
                    let is_cut = lines.peek().is_none() && !motion.numbers.is_empty();
                    if !is_cut && motion.numbers.last().is_some_and(|&last| u64::from(frame) <= last) {
                        return Err(fault(text, words[0], "this frame does not follow the one before it"));
                    } else if (motion.numbers.len() + 1) * width.max(1) > MOST_VALUES {
                        return Err(fault(
                            text,
                            words[0],
                            format!("the motion is over the limit of {MOST_VALUES} numbers"),
                        ));
                    }
                    motion.begin_frame(frame.into(), skeleton);
                    given.push((words[0], 0));
                }
                // The file was cut within its last line.
                _ if lines.peek().is_none()
                    && given.len() > 1
                    && !text.ends_with('\n')
                    && !is_whole(&words, &by_name, skeleton) => {}
                (name, _) => {
                    let Some((_, count)) = given.last_mut() else {
                        return Err(fault(text, words[0], "expected a frame's number here; is this an AMC motion?"));
                    };
                    let unknown = || {
                        let help = "the .asf file must be the one that this motion was made for";
                        fault(text, words[0], "the skeleton has no bone of this name").with_help(help)
                    };
                    let bone = *by_name.get(name).ok_or_else(unknown)?;
                    let channels = bones[bone].dofs.len();
                    if words.len() - 1 != channels {
                        let cause =
                            format!("the skeleton gives this bone {channels} channels, not {}", words.len() - 1);
                        return Err(fault(text, words[0], cause));
                    }
                    let start = motion.values[bone].len() - channels;
                    for (value, word) in motion.values[bone][start..].iter_mut().zip(&words[1..]) {
                        *value = number(text, word)?;
                    }
                    *count += channels;
                }
            }
        }
        if given.iter().all(|frame| frame.1 == 0) {
            return Err(Diagnostic::error("the file has no frames"));
        }
        let warning = |word: &str, message: &str| Diagnostic::warning(message).at_span(text, span_of(text, word));
        if let [.., (_, before), (word, last)] = given[..]
            && last < before
            && (is_fully_specified || last == 0)
        {
            motion.warnings.push(warning(word, "the file ends part-way through this frame, which is left out"));
            motion.numbers.pop();
            given.pop();
            for (values, bone) in motion.values.iter_mut().zip(bones) {
                values.truncate(motion.numbers.len() * bone.dofs.len());
            }
        }
        if let Some((word, _)) = given.iter().find(|frame| is_fully_specified && frame.1 < width) {
            motion.warnings.push(warning(word, "this frame lacks some bones, which stay as they were"));
        }
        if motion.numbers[motion.numbers.len() - 1] - motion.numbers[0] > MOST_VALUES as u64 {
            return Err(fault(text, given[given.len() - 1].0, "nearly all the frames before this one are missing"));
        }
        Ok(motion)
    }

    /// A bone that a frame does not mention stays as it was.
    fn begin_frame(&mut self, number: u64, skeleton: &Skeleton) {
        for (values, bone) in self.values.iter_mut().zip(&skeleton.bones) {
            if self.numbers.is_empty() {
                values.resize(bone.dofs.len(), 0.0);
            } else {
                values.extend_from_within(values.len() - bone.dofs.len()..);
            }
        }
        self.numbers.push(number);
    }
}

/// Whether a line has a bone's name and all its numbers.
fn is_whole(words: &[&str], by_name: &BTreeMap<String, usize>, skeleton: &Skeleton) -> bool {
    by_name.get(&words[0].to_ascii_lowercase()).is_some_and(|&bone| skeleton.bones[bone].dofs.len() == words.len() - 1)
}

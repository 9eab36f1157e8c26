//! Solves a recording of optical markers for a skeleton for each subject.

use gambol_formats::capture;
use gambol_motion::mocap::markers::{self, Markers};
use gambol_motion::mocap::{Up, scene_of_people};
use gambol_scene::Diagnostic;

use super::{Hints, Outcome, with_messages};
use crate::Scene;

impl Hints {
    pub(super) fn solve(&self, recording: capture::Markers, name: &str) -> Outcome<Scene> {
        let capture::Markers { labels, paths, rate, metres_per_unit, screen_up, mut remarks } = recording;
        let unknown = || Diagnostic::error("the file does not give its frame rate").with_help("give it with --rate");
        let rate = self.rate_or(rate)?.ok_or_else(unknown)?;
        if self.names_a_rig() {
            remarks.push(Diagnostic::warning("a rig was given, but markers are known by their labels alone"));
        }
        let screen_up = screen_up.as_deref().and_then(Up::parse);
        let recording = Markers { labels, paths, rate, metres_per_unit, screen_up };
        let subjects = self.chosen_people(recording.subjects(self.up_axis()?, &mut remarks)?)?;
        let markers::Solved { people, first_frame } = markers::solve(&subjects, &mut remarks)?;
        Ok(Scene { first_frame, ..with_messages((scene_of_people(people, name), remarks)) })
    }
}

//! Solves a recording of optical markers for a skeleton.

use gambol_formats::capture;
use gambol_motion::mocap::markers::Markers;
use gambol_motion::mocap::scene_of_people;
use gambol_scene::Diagnostic;

use super::{Fitted, Hints};

impl Hints {
    pub(super) fn solve(&self, recording: capture::Markers, name: &str) -> Fitted {
        let capture::Markers { labels, paths, rate, metres_per_unit, mut remarks } = recording;
        let unknown = || Diagnostic::error("the file does not give its frame rate").with_help("give it with --rate");
        let rate = self.rate_or(rate)?.ok_or_else(unknown)?;
        let solution = Markers { labels, paths, rate, metres_per_unit }.solve(self.up_axis()?)?;
        remarks.extend(solution.remarks);
        let people = self.chosen_people(vec![("person0".to_owned(), solution.motion)])?;
        Ok((scene_of_people(people, name), remarks))
    }
}

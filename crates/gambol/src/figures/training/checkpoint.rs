//! A checkpoint is the settings and every score so far, as text. Telling the scores again restores the search.

use std::fmt::Write;

use gambol_scene::Diagnostic;

use super::Training;
use crate::Result;

const HEADING: &str = "gambol training checkpoint";
const VERSION: &str = "1";
const WRITER: &str = concat!("written by gambol ", env!("CARGO_PKG_VERSION"));

impl Training {
    /// All that is needed to resume from this generation.
    pub fn checkpoint(&self) -> String {
        let mut text = format!("{HEADING} {VERSION}\n{}\n{WRITER}\n", self.settings);
        for scores in &self.history {
            // Writing to a string cannot fail, and `Display` gives digits that read back exactly.
            let _ = scores.iter().try_for_each(|score| write!(text, "{score} "));
            text.push('\n');
        }
        text
    }

    /// Goes to the generation of a checkpoint, which must be of the same scene, options and seed.
    /// Only a training that has not begun can resume. An error changes nothing.
    pub fn resume(&mut self, checkpoint: &str) -> Result<()> {
        Ok(self.replay(checkpoint)?)
    }

    pub(super) fn replay(&mut self, checkpoint: &str) -> std::result::Result<(), Diagnostic> {
        let mut lines = checkpoint.lines();
        let refuse = |cause: String| Err(Diagnostic::error(format!("cannot resume from the checkpoint: {cause}")));
        match (lines.next().and_then(|line| line.strip_prefix(HEADING)).map(str::trim), lines.next()) {
            _ if self.generation() > 0 => return refuse("this training has already begun".to_owned()),
            (Some(VERSION), Some(settings)) if settings == self.settings => {}
            (Some(VERSION), Some(settings)) => return refuse(format!("it is for {settings:.200}")),
            (Some(version), Some(_)) => {
                return refuse(format!("it is version {version:.20}, and this reads {VERSION}"));
            }
            _ => return refuse("it is not one".to_owned()),
        }
        let Some(writer) = lines.next().filter(|line| line.starts_with("written by ")) else {
            return refuse("line 3 is damaged".to_owned());
        };
        let mut resumed = self.clone();
        for (line, number) in lines.zip(4..) {
            let scores: Option<Vec<f64>> = line.split_whitespace().map(|score| score.parse().ok()).collect();
            match scores.filter(|scores| scores.len() == resumed.ask().len() && !resumed.is_finished()) {
                Some(scores) => resumed.record(&scores),
                None => return refuse(format!("line {number} is damaged")),
            }
        }
        // Any change to the figure, the scenery or the goal shows in the score of the best candidate. So may another
        // version's rounding, which must not cost anyone their training.
        if writer == WRITER && resumed.search.best().is_some_and(|(score, genome)| resumed.task.score(genome) != score)
        {
            return refuse("the scene has changed since it was written".to_owned());
        }
        *self = resumed;
        Ok(())
    }
}

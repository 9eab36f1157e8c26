//! Training a figure's controller: in one call, or a generation at a time with the scoring done elsewhere.

mod checkpoint;
mod curve;
mod setup;

use std::path::{Path, PathBuf};

use gambol_control::learning::{self, Task};
use gambol_formats::{Files, output};
use gambol_scene::Diagnostic;
use rayon::prelude::*;

pub use setup::{Search, TrainOptions};

use crate::{Error, Message, Result};

/// A search for a controller, from [`TrainOptions::start`].
///
/// Its result depends only on the scene, the options and the seed: not on the number of threads or machines
/// that score the candidates, nor on whether it was stopped and resumed.
///
/// ```no_run
/// # fn main() -> gambol::Result<()> {
/// let mut training = gambol::figures::TrainOptions::new().start(&gambol::Scene::open("creature.kdl")?)?;
/// while !training.is_finished() {
///     let scores = training.ask().iter().map(|genome| training.evaluate(genome));
///     training.tell(&scores.collect::<gambol::Result<Vec<f64>>>()?)?;
/// }
/// println!("{}", training.controller().unwrap_or_default());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Training {
    task: Task,
    search: learning::Search,
    generations: usize,
    /// The scores of every generation so far.
    history: Vec<Vec<f64>>,
    /// Everything but the scene that decides the search, in words.
    settings: String,
    inputs: Vec<PathBuf>,
    messages: Vec<Message>,
}

impl std::fmt::Debug for Training {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Training").field("settings", &self.settings).field("generation", &self.generation()).finish()
    }
}

impl Training {
    /// Warnings and notes from setting it up.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// How many generations have been scored.
    pub fn generation(&self) -> usize {
        self.history.len()
    }

    /// How many there will be.
    pub fn generations(&self) -> usize {
        self.generations
    }

    /// Whether all have been scored.
    pub fn is_finished(&self) -> bool {
        self.generation() >= self.generations
    }

    /// The candidates that await their scores. Each is a list of numbers from 0 to 1.
    pub fn ask(&self) -> &[Vec<f64>] {
        self.search.ask()
    }

    /// Plays one candidate and gives its score, which is minus infinity if it diverged. Any training started
    /// from the same scene and options gives the same score, whatever its generation.
    pub fn evaluate(&self, candidate: &[f64]) -> Result<f64> {
        let genes = self.ask()[0].len();
        if candidate.len() != genes || !candidate.iter().all(|gene| (0.0..=1.0).contains(gene)) {
            return Err(Diagnostic::error(format!("a candidate must be {genes} numbers from 0 to 1")).into());
        }
        Ok(self.task.score(candidate))
    }

    /// Takes the candidates' scores, in their order, and makes the next generation.
    pub fn tell(&mut self, scores: &[f64]) -> Result<()> {
        let given = scores.len();
        let expected = self.ask().len();
        if given != expected {
            return Err(Diagnostic::error(format!("there are {given} scores for {expected} candidates")).into());
        }
        self.record(scores);
        Ok(())
    }

    /// Scores one generation, on all threads.
    pub fn step(&mut self) {
        let scores: Vec<f64> = self.ask().par_iter().with_max_len(1).map(|genome| self.task.score(genome)).collect();
        self.record(&scores);
    }

    fn record(&mut self, scores: &[f64]) {
        self.search.tell(scores);
        self.history.push(scores.iter().map(|&it| if it.is_finite() { it } else { f64::NEG_INFINITY }).collect());
    }

    /// The highest score so far, unless every candidate has diverged.
    pub fn best_score(&self) -> Option<f64> {
        self.search.best().map(|(score, _)| score).filter(|score| score.is_finite())
    }

    /// The best controller so far, as a scene file to include in the figure.
    pub fn controller(&self) -> Option<String> {
        let score = self.best_score()?;
        let (_, genome) = self.search.best()?;
        let text = self.task.blueprint.text(genome, &self.task.figure);
        let settings = &self.settings;
        Some(format!("gambol 1\n// From `gambol train`: {settings}.\n// It scored {score:.4}.\n{text}"))
    }

    /// The learning curve so far, as an SVG picture.
    pub fn curve(&self) -> String {
        curve::svg(&self.history, &self.settings)
    }

    /// Trains to the end, and writes the controller to a `.kdl` file with the curve beside it as `.svg`.
    ///
    /// Until then it keeps a `.checkpoint` file there, and resumes from one that it finds.
    pub fn write(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.write_with(path, |training| {
            training.step();
            Ok(())
        })
    }

    /// As [`Training::write`], with your own `step` for each generation. It may show progress, score the
    /// candidates elsewhere, or fail, which keeps the checkpoint.
    pub fn write_with<E: From<Error>>(
        &mut self,
        path: impl AsRef<Path>,
        mut step: impl FnMut(&mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let path = path.as_ref();
        self.begin(path)?;
        while !self.is_finished() {
            step(self)?;
            self.save(path)?;
        }
        Ok(self.end(path)?)
    }

    /// Checks where the controller will go, and resumes if it can.
    fn begin(&mut self, path: &Path) -> Result<()> {
        if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("kdl")) {
            return Err(Diagnostic::error("a controller is a scene file, so its name must end in .kdl")
                .in_file(path)
                .into());
        }
        // The scene may include the controller from an earlier run, which is there to be replaced. Nothing else is.
        let is_ours = |text: String| text.trim() == "gambol 1" || text.starts_with("gambol 1\n// From `gambol train`");
        if path.is_file() && !is_ours(Files::default().read_own_text(path)?) {
            let fault = Diagnostic::error("this file was not written by training, so it is not replaced");
            return Err(fault.in_file(path).with_help("choose another name, or delete it").into());
        }
        output::check_destination(path, &[])?;
        let saved = path.with_extension("checkpoint");
        if saved.exists() && self.generation() == 0 {
            let resumed = Files::default().read_own_text(&saved).and_then(|text| self.replay(&text));
            resumed.map_err(|fault| fault.in_file(&saved).with_help("delete it to start afresh"))?;
        }
        Ok(())
    }

    fn save(&self, path: &Path) -> Result<()> {
        output::write(&path.with_extension("checkpoint"), &self.inputs, self.checkpoint().as_bytes())?;
        Ok(output::write(&path.with_extension("svg"), &self.inputs, self.curve().as_bytes())?)
    }

    fn end(&self, path: &Path) -> Result<()> {
        output::write(&path.with_extension("svg"), &self.inputs, self.curve().as_bytes())?;
        let controller = self.controller().map(|text| output::write(path, &[], text.as_bytes())).transpose()?;
        // A checkpoint that is left behind only makes the next run finish at once.
        let _ = std::fs::remove_file(path.with_extension("checkpoint"));
        let hopeless = || Diagnostic::error("every candidate diverged, or gave a score that is not a number");
        Ok(controller.ok_or_else(|| hopeless().with_help("play the scene to see why, and check the goal"))?)
    }
}

//! `gambol train`: find a controller for a figure.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use gambol::figures::{Search, TrainOptions};

use crate::console::{self, Exit, Outcome};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol train inchworm.kdl -o crawl.kdl --generations 100";

/// Find how a figure can use its motors, for the goal in its `train` statement
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The controller to write (.kdl). The learning curve (.svg) and a checkpoint to resume from go beside it
    #[arg(short, long, value_name = "CONTROLLER")]
    output: PathBuf,
    /// Which figure, where several can be trained
    #[arg(long, value_name = "PATH")]
    figure: Option<String>,
    /// How to search [default: as the scene says]
    #[arg(long, value_name = "METHOD")]
    search: Option<Method>,
    /// Candidates in a generation [default: as the scene says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(4..=10_000))]
    population: Option<u16>,
    /// Generations to score [default: as the scene says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    generations: Option<u16>,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Random,
    Genetic,
    CmaEs,
}

impl Args {
    fn options(&self) -> TrainOptions {
        let search = self.search.map(|method| match method {
            Method::Random => Search::Random,
            Method::Genetic => Search::Genetic,
            Method::CmaEs => Search::CmaEs,
        });
        let mut options = TrainOptions::new();
        if let Some(figure) = &self.figure {
            options = options.figure(figure);
        }
        if let Some(search) = search {
            options = options.search(search);
        }
        if let Some(population) = self.population {
            options = options.population(population.into());
        }
        if let Some(generations) = self.generations {
            options = options.generations(generations.into());
        }
        options
    }
}

pub fn run(args: &Args) -> Outcome {
    console::check_destination(&args.output)?;
    let mut training = args.options().start(&args.input.open()?)?;
    console::report(training.messages());
    let started = Instant::now();
    let mut first = None;
    let mut shown = None::<Instant>;
    training.write_with(&args.output, |now| {
        let first = *first.get_or_insert_with(|| {
            console::report((now.generation() > 0).then(|| format!("resuming after generation {}", now.generation())));
            now.generation()
        });
        now.step();
        let done = now.generation();
        let total = now.generations();
        if shown.is_none_or(|shown| shown.elapsed() >= Duration::from_secs(2)) || now.is_finished() {
            shown = Some(Instant::now());
            let left = started.elapsed().as_secs_f64() / (done - first) as f64 * (total - done) as f64;
            let best = now.best_score().map_or("none".to_owned(), |score| format!("{score:.4}"));
            console::report([format!("generation {done} of {total}: best {best}, {left:.0} s left")]);
        }
        gambol::Result::Ok(())
    })?;
    console::print(format!("{}: score {:.4}", args.output.display(), training.best_score().unwrap_or_default()))?;
    Ok(Exit::Success)
}

//! Scoring a genome, by playing the figure that it makes.

use std::sync::Arc;

use gambol_physics::solid::Solid;
use gambol_scene::expr::Expr;

use super::GenomeEncoding;
use crate::figure::Figure;
use crate::simulation::Simulation;

#[derive(Clone, Debug)]
pub struct Task {
    pub figure: Figure,
    pub blueprint: GenomeEncoding,
    pub scenery: Vec<Solid>,
    /// The animation's goal at the start and after each tick. See [`Simulation::tick`].
    pub goals: Vec<Vec<f64>>,
    /// Seconds in a tick.
    pub tick: f64,
    /// Scored at the end.
    pub goal: Expr,
    /// Scored for each second.
    pub reward: Expr,
    /// Ends a trial early.
    pub until: Expr,
    pub trials: usize,
}

impl Task {
    /// The mean score over the trials, or minus infinity if one diverged or gave no number.
    pub fn score(&self, genome: &[f64]) -> f64 {
        let mut figure = self.figure.clone();
        self.blueprint.install(genome, &mut figure);
        let figure = Arc::new(figure);
        let total: Option<f64> = (0..self.trials).map(|trial| self.play(figure.clone(), trial)).sum();
        total.filter(|total| total.is_finite()).map_or(f64::NEG_INFINITY, |total| total / self.trials as f64)
    }

    /// The score of one trial, unless it diverges.
    pub fn play(&self, figure: Arc<Figure>, trial: usize) -> Option<f64> {
        let mut simulation = Simulation::new(figure, &self.goals[0], trial);
        let mut earned = 0.0;
        for goal in &self.goals[1..] {
            simulation.tick(self.tick, goal, &self.scenery).ok()?;
            let senses = simulation.senses();
            earned += senses.eval(&self.reward) * self.tick;
            if senses.holds(&self.until) {
                break;
            }
        }
        Some(earned + simulation.senses().eval(&self.goal))
    }
}

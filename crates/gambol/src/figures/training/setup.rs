//! From a scene with a `train` statement to a search that is ready to run.

use gambol_control::learning::{self, Kind, Method, Task};
use gambol_scene::Diagnostic;

use super::Training;
use crate::figures::playback::FigureSimulation;
use crate::figures::spec::{FigureSpec, TrainSpec};
use crate::{Message, Result, Scene};

/// A way to search for a controller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Search {
    /// Random candidates, of which the best are then refined by small changes.
    Random,
    /// A genetic algorithm, whose crossover exchanges whole states or neurons.
    Genetic,
    /// The covariance matrix adaptation evolution strategy.
    #[default]
    CmaEs,
}

impl Search {
    pub(crate) const NAMES: [(&str, Self); 3] =
        [("random", Self::Random), ("genetic", Self::Genetic), ("cma-es", Self::CmaEs)];
}

/// Overrides for a figure's `train` statement. The seed is the scene's.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TrainOptions {
    figure: Option<String>,
    search: Option<Search>,
    population: Option<usize>,
    generations: Option<usize>,
}

impl TrainOptions {
    pub(crate) const MAX_POPULATION: usize = 10_000;
    pub(crate) const MAX_GENERATIONS: usize = 10_000;
    /// CMA-ES keeps a matrix of this many squared.
    const MAX_GENES: usize = 2000;

    /// Trains as the scene says.
    pub fn new() -> Self {
        Self::default()
    }

    /// Which figure, by path, where several have a `train` statement.
    pub fn figure(self, path: impl Into<String>) -> Self {
        Self { figure: Some(path.into()), ..self }
    }

    /// How to search.
    pub fn search(self, search: Search) -> Self {
        Self { search: Some(search), ..self }
    }

    /// How many candidates make a generation: from 4 to 10,000.
    pub fn population(self, population: usize) -> Self {
        Self { population: Some(population), ..self }
    }

    /// How many generations to score: from 1 to 10,000.
    pub fn generations(self, generations: usize) -> Self {
        Self { generations: Some(generations), ..self }
    }

    /// Prepares the search. Nothing is scored yet.
    pub fn start(&self, scene: &Scene) -> Result<Training> {
        let mut scene = scene.clone();
        let (node, spec) = self.choose(&mut scene)?;
        let population = self.population.unwrap_or(spec.population);
        let generations = self.generations.unwrap_or(spec.generations);
        if !(4..=Self::MAX_POPULATION).contains(&population) || !(1..=Self::MAX_GENERATIONS).contains(&generations) {
            let message = "training needs a population of 4 to 10,000, and 1 to 10,000 generations";
            return Err(spec.origin.error(message).into());
        }
        let stage = scene.compile()?;
        let mut player = stage.player()?;
        let node = stage.hierarchy.index_of(node);
        let own = |figure_simulation: &FigureSimulation| Some(figure_simulation.assembly.bindings[0].node) == node;
        let (figure_simulation, simulated) =
            (player.simulations::<FigureSimulation>().find(|(figure_simulation, _)| own(figure_simulation)))
                .ok_or_else(|| spec.origin.error("a figure under spacetime constraints has no controller to train"))?;
        let figure = (**simulated.simulation.figure()).clone();
        let path = figure_simulation.path.clone();
        let scenery = simulated.solids.clone();
        let mut messages = stage.messages().to_vec();
        let pinned = "training holds the scenery and the rigid bodies still, where they are at the start";
        messages.extend(figure_simulation.scenery.moves(&stage).then(|| Message(Diagnostic::warning(pinned))));
        let scenery = scenery
            .into_iter()
            .map(|solid| gambol_physics::solid::Solid {
                inverse_mass: 0.0,
                inverse_inertia: glam::DMat3::ZERO,
                ..solid
            })
            .collect();

        let size = spec.blueprint.size(&figure);
        let has_motors = (0..figure.actuator_count()).any(|actuator| figure.is_controllable(actuator));
        match spec.blueprint.kind {
            Kind::Parameters if size[0] == 0 => Err(spec.origin.error("the figure has no parameter to tune")),
            Kind::Poses(_) | Kind::Network(_) if !has_motors => {
                Err(spec.origin.error("the figure has no motor or muscle to use").with_help("give it a strength"))
            }
            _ if size[0] > Self::MAX_GENES => Err(spec.origin.error(format!(
                "there are {} numbers to find; the limit is {}",
                size[0],
                Self::MAX_GENES
            ))),
            _ => Ok(()),
        }?;
        let tick = 1.0 / stage.tick_rate;
        let mut goals = Vec::new();
        for number in 0..=(spec.seconds / tick).round() as usize {
            player.seek(number as f64 * tick)?;
            goals.extend(
                player
                    .simulations::<FigureSimulation>()
                    .filter(|(figure_simulation, _)| own(figure_simulation))
                    .map(|(_, simulated)| simulated.goal.clone()),
            );
        }

        let chosen = self.search.unwrap_or(spec.search);
        let seed = scene.script.seed;
        let method = match chosen {
            Search::Random => Method::Random,
            Search::Genetic => Method::Genetic,
            Search::CmaEs => Method::Cma,
        };
        let mut search = learning::Search::new(method, size, [population, generations], seed);
        if let Some(genome) = spec.blueprint.start(&figure) {
            search = search.starting_from(genome, spec.spread);
        }
        let name = Search::NAMES.iter().find(|(_, known)| *known == chosen).map_or("", |(name, _)| name);
        let settings =
            format!("figure {path:?}, {name} search, {generations} generations of {population}, seed {seed}");
        let TrainSpec { blueprint, goal, reward, until, trials, .. } = spec;
        let task = Task { figure, blueprint, scenery, goals, tick, goal, reward, until, trials };
        Ok(Training {
            task,
            search,
            generations,
            history: Vec::new(),
            settings,
            inputs: stage.inputs.clone(),
            messages,
        })
    }

    /// Finds the figure, and has it only rehearse.
    fn choose(&self, scene: &mut Scene) -> Result<(gambol_scene::NodeId, TrainSpec)> {
        let wanted = self.figure.as_ref().map(|path| scene.find(path)).transpose()?;
        let wanted = wanted.map(|node| scene.resolve(node)).transpose()?;
        let specs = scene.script.recipes_mut::<FigureSpec>();
        let mut trainable = specs.filter(|spec| wanted.is_none() || spec.node.get() == wanted).filter_map(|spec| {
            let found = (spec.node.get()?, spec.train.clone()?);
            spec.is_goal_only = true;
            Some(found)
        });
        match (trainable.next(), trainable.next()) {
            (Some(found), None) => Ok(found),
            (Some(_), Some((_, second))) => {
                Err(second.origin.error("several figures can be trained").with_help("choose one with --figure").into())
            }
            (None, _) => Err(Diagnostic::error("there is no figure with a goal to train for")
                .with_help("add a line such as `train goal=com.x seconds=10` inside a figure")
                .into()),
        }
    }
}

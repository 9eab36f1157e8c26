//! Motion that is searched for: `spacetime` and `train`.

use gambol_control::learning::{GenomeEncoding, Kind};
use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Type};

use super::sensing::pairs;
use super::{name, spot};
use crate::figures::spec::{FigureSpec, Keyframe, SpacetimeSpec, TrainSpec};
use crate::figures::{Search, TrainOptions};
use crate::load::language::{Arguments, Block, Context, Lowered};
use crate::syntax::Statement;

const MAX_SECONDS: f64 = 600.0;
const MAX_FRAMES: f64 = 5000.0;
const MAX_CONSTRAINTS: usize = 10_000;

impl FigureSpec {
    pub(super) fn spacetime(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        let seconds = a.positive("seconds")?;
        let rate = a.positive("rate")?.unwrap_or(40.0);
        let seconds = a.need(seconds, "its length, as in seconds=2")?;
        let impact = a.within("impact", 0.0, 100.0)?.unwrap_or(0.2);
        a.finish()?;
        let steps = (seconds * rate).round();
        if !(2.0..=MAX_FRAMES).contains(&steps) {
            return Err(Diagnostic::error(format!("seconds times rate must be from 2 to {MAX_FRAMES} frames")));
        }
        if self.spacetime.is_some() {
            return Err(Diagnostic::error("a figure has only one spacetime block"));
        }
        let mut keyframes = Vec::new();
        let mut is_launched = false;
        cx.run_only(block, s, &["launch", "pose", "place", "rest", "stand"], |cx, block, child| {
            if child.keyword == "launch" {
                is_launched = true;
                return cx.arguments(block, child).finish_leaf();
            }
            if keyframes.len() >= MAX_CONSTRAINTS {
                return Err(Diagnostic::error(format!("this is past the limit of {MAX_CONSTRAINTS} constraints")));
            }
            let mut a = cx.arguments(block, child);
            let (time, keyframe) = keyframe(&mut a, seconds)?;
            keyframes.push((time, keyframe, child.origin.clone()));
            a.finish_leaf()
        });
        self.spacetime = Some(SpacetimeSpec {
            seconds,
            steps: steps as usize,
            impact,
            is_launched,
            keyframes,
            origin: s.origin.clone(),
        });
        Ok(())
    }

    pub(super) fn train(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        if self.train.is_some() {
            return Err(Diagnostic::error("a figure has only one train statement"));
        }
        let kinds = [("poses", Kind::Poses(0)), ("network", Kind::Network(0)), ("parameters", Kind::Parameters)];
        let kind = match a.choice(0, &kinds)?.unwrap_or(Kind::Poses(0)) {
            Kind::Poses(_) => Kind::Poses(count(&mut a, "states", [2, 32], 3)?),
            Kind::Network(_) => Kind::Network(count(&mut a, "neurons", [0, 32], 3)?),
            Kind::Parameters => Kind::Parameters,
        };
        let mut sensors = Vec::new();
        let goal = self.sensed(&mut a, "goal", Type::Number)?;
        let reward = self.sensed(&mut a, "reward", Type::Number)?;
        a.need(goal.as_ref().or(reward.as_ref()), "a goal to make as large as it can, as in goal=com.x")?;
        cx.run_only(block, s, &["sensor"], |cx, block, child| {
            let mut a = cx.arguments(block, child);
            for position in 0..a.positions() {
                let text = a.text(position)?;
                sensors.extend(text.zip(self.sensed(&mut a, position, Type::Condition)?));
            }
            a.finish_leaf()
        });
        self.train = Some(TrainSpec {
            blueprint: GenomeEncoding { kind, sensors },
            goal: goal.unwrap_or_else(|| 0.0.into()),
            reward: reward.unwrap_or_else(|| 0.0.into()),
            until: self.sensed(&mut a, "until", Type::Condition)?.unwrap_or_else(|| Expr::truth(false)),
            seconds: a.within("seconds", 0.05, MAX_SECONDS)?.unwrap_or(10.0),
            trials: count(&mut a, "trials", [1, 1000], 1)?,
            search: a.choice("search", &Search::NAMES)?.unwrap_or_default(),
            population: count(&mut a, "population", [4, TrainOptions::MAX_POPULATION], 40)?,
            generations: count(&mut a, "generations", [1, TrainOptions::MAX_GENERATIONS], 60)?,
            spread: a.within("spread", 1e-4, 1.0)?.unwrap_or(0.1),
            origin: s.origin.clone(),
        });
        a.finish()
    }
}

fn count<'s>(a: &mut Arguments<'s>, key: &'s str, [min, max]: [usize; 2], default: usize) -> Lowered<usize> {
    a.within(key, min as f64, max as f64)?;
    Ok(a.count(key, max)?.unwrap_or(default))
}

/// One statement of a `spacetime` block, and its time.
fn keyframe(a: &mut Arguments<'_>, seconds: f64) -> Lowered<(f64, Keyframe)> {
    if a.statement.keyword == "stand" {
        let link = name(a, 0, "a link")?;
        let from = a.within("from", 0.0, seconds)?.unwrap_or(0.0);
        return Ok((from, Keyframe::Stand(link, a.within("to", from, seconds)?.unwrap_or(seconds))));
    }
    let time = a.within(0, 0.0, seconds)?;
    let time = a.need(time, "a time")?;
    let keyframe = match a.statement.keyword.as_str() {
        "rest" => Keyframe::Rest,
        "place" => {
            let spot = spot(a, 1, "point")?;
            let position = [a.number("x")?, a.number("y")?, a.number("z")?];
            a.need(position.iter().flatten().next(), "x=, y= or z=")?;
            Keyframe::Place(spot, position)
        }
        _ => {
            let values = pairs(a)?.into_iter().map(|(name, entry)| {
                let key = entry.key.as_ref().map_or("", |key| key.0.as_str());
                Ok((name, a.number(key)?.unwrap_or_default()))
            });
            Keyframe::Pose(values.collect::<Lowered<_>>()?)
        }
    };
    Ok((time, keyframe))
}

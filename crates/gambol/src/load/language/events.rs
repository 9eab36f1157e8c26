//! `on`, and the actions in its block.

use gambol_motion::particles::MAX_PARTICLES;
use gambol_scene::expr::Type;

use super::{Block, Context, Keyword, Lowered};
use crate::events::{Action, ActionKind, Cause, EventRecipe, Trigger};
use crate::flock::ScatterAction;
use crate::particles::BurstAction;
use crate::stage::{Expression, settable};
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[("on", on)];

const ACTIONS: [&str; 10] = ["set", "scatter", "burst", "press", "reset", "mode", "impulse", "release", "play", "stop"];

fn on(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let trigger = match (a.text("key")?, a.non_negative("time")?, a.positive("every")?, a.condition("when")?) {
        (Some(key), None, None, None) => Some(Trigger::key(&key)),
        (None, Some(time), every, None) | (None, None, every @ Some(time), None) => Some(Trigger::at(time, every)),
        (None, None, None, Some(condition)) => Some(Trigger(Cause::Condition(Expression::Parsed(condition)))),
        _ => None,
    };
    let trigger = a.need(trigger, "one cause: key=, time= or when=")?;
    a.finish()?;
    let actions = actions(cx, block, s)?;
    cx.scene.script.add(block.parent, s.origin.clone(), EventRecipe { trigger, actions });
    Ok(())
}

/// Reads the block of a statement as a list of actions.
pub(crate) fn actions(cx: &mut Context, block: &Block, s: &Statement) -> Lowered<Vec<Action>> {
    if s.children.is_empty() {
        return Err(s.origin.error(format!("{} needs a block of actions: {}", s.keyword, ACTIONS.join(", "))));
    }
    let mut actions = Vec::new();
    let failures = cx.failures;
    cx.run_only(block, s, &ACTIONS, |cx, block, s| {
        actions.extend(kinds(cx, block, s)?.into_iter().map(|kind| Action { kind, origin: s.origin.clone() }));
        Ok(())
    });
    cx.clean_since(failures).map(|()| actions)
}

fn kinds(cx: &Context, block: &Block, s: &Statement) -> Lowered<Vec<ActionKind>> {
    let mut a = cx.arguments(block, s);
    let kinds = match s.keyword.as_str() {
        "set" => {
            a.need(s.entries.first(), "name=value pairs")?;
            let mut kinds = Vec::new();
            for (name, at) in s.entries.iter().filter_map(|entry| entry.key.as_ref()) {
                let variables = &cx.scene.script.variables;
                let slot = settable(variables, name).map_err(|fault| at.locate(fault))?;
                let value = match variables[slot - 1].kind {
                    Type::Number => a.expr(name.as_str())?,
                    Type::Condition => a.condition(name.as_str())?,
                };
                kinds.extend(value.map(|value| ActionKind::Set(name.clone(), Expression::Parsed(value))));
            }
            kinds
        }
        "scatter" => {
            let flock = a.target(0, "a flock")?;
            vec![ScatterAction { flock, seconds: a.positive("seconds")?.unwrap_or(2.0) as f32 }.into()]
        }
        "burst" => {
            let emitter = a.target(0, "an emitter")?;
            let count = a.count("count", MAX_PARTICLES)?;
            vec![BurstAction { emitter, count: a.need(count, "a count, as in count=100")? as u32 }.into()]
        }
        "press" => vec![a.text(0).and_then(|key| Ok(Action::press(&a.need(key, "a key")?).kind))?],
        "mode" | "impulse" | "release" => vec![super::physics::action(&mut a)?.into()],
        "play" | "stop" => vec![super::sounds::action(&mut a, block)?.into()],
        _ => vec![ActionKind::Reset],
    };
    a.finish_leaf().map(|()| kinds)
}

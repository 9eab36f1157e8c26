//! `on`, and the actions in its block.

use gambol_motion::particles::MAX_PARTICLES;
use gambol_scene::expr::Type;

use super::{Block, Context, Keyword, Lowered, Statement};
use crate::effects::events::{Cause, Deed, EventRecipe, settable};
use crate::effects::{Action, Formula, Trigger};

pub(super) const KEYWORDS: &[Keyword] = &[("on", on)];

const ACTIONS: [&str; 8] = ["set", "scatter", "burst", "press", "reset", "mode", "impulse", "release"];

fn on(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let trigger = match (a.text("key")?, a.non_negative("time")?, a.positive("every")?, a.condition("when")?) {
        (Some(key), None, None, None) => Some(Trigger::key(&key)),
        (None, Some(time), every, None) | (None, None, every @ Some(time), None) => Some(Trigger::at(time, every)),
        (None, None, None, Some(condition)) => Some(Trigger(Cause::Condition(Formula::Parsed(condition)))),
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
    let (mut actions, failures) = (Vec::new(), cx.failures);
    cx.run_only(block, s, &ACTIONS, |cx, block, s| {
        actions.extend(deeds(cx, block, s)?.into_iter().map(|deed| Action { deed, origin: s.origin.clone() }));
        Ok(())
    });
    cx.clean_since(failures).map(|()| actions)
}

fn deeds(cx: &Context, block: &Block, s: &Statement) -> Lowered<Vec<Deed>> {
    let mut a = cx.arguments(block, s);
    let deeds = match s.keyword.as_str() {
        "set" => {
            a.need(s.entries.first(), "name=value pairs")?;
            let mut deeds = Vec::new();
            for (name, at) in s.entries.iter().filter_map(|entry| entry.key.as_ref()) {
                let variables = &cx.scene.script.variables;
                let slot = settable(variables, name).map_err(|fault| at.locate(fault))?;
                let value = match variables[slot - 1].kind {
                    Type::Number => a.expr(name.as_str())?,
                    Type::Condition => a.condition(name.as_str())?,
                };
                deeds.extend(value.map(|value| Deed::Set(name.clone(), Formula::Parsed(value))));
            }
            deeds
        }
        "scatter" => vec![Deed::Scatter(a.target(0, "a flock")?, a.positive("seconds")?.unwrap_or(2.0) as f32)],
        "burst" => {
            let (emitter, count) = (a.target(0, "an emitter")?, a.count("count", MAX_PARTICLES)?);
            vec![Deed::Burst(emitter, a.need(count, "a count, as in count=100")? as u32)]
        }
        "press" => vec![a.text(0).and_then(|key| Ok(Action::press(&a.need(key, "a key")?).deed))?],
        "mode" | "impulse" | "release" => vec![super::physics::deed(&mut a)?],
        _ => vec![Deed::Reset],
    };
    a.finish_leaf().map(|()| deeds)
}

//! Time and what varies with it: `timeline`, `var`, `keys`, degrees of freedom, `look-at` and `attach`.

use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Scope as _, Type};
use glam::{DVec3, Vec3};

use super::control::settable;
use super::transforms::keys;
use super::values::constant;
use super::{Block, Context, Keyword, Lowered, Value};
use crate::motion::{Handover, LookAt};
use crate::stage::{Dof, MAX_FPS, MAX_SECONDS, MAX_TICK_RATE, Variable, check_name};
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[
    ("timeline", timeline),
    ("var", var),
    ("keys", keyed_variable),
    ("hinge", freedom),
    ("slide", freedom),
    ("ball", freedom),
    ("free", freedom),
    ("look-at", look_at),
    ("attach", attach),
    ("detach", attach),
];

const MAX_VARIABLES: usize = 100_000;

fn timeline(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    if block.parent.is_some() || block.repeats != 1 {
        return Err(Diagnostic::error("timeline belongs at the top of a file, outside any block"));
    }
    let mut a = cx.arguments(block, s);
    let script = &mut cx.scene.script;
    script.seconds = a.within("seconds", 0.0, MAX_SECONDS)?.or(script.seconds);
    script.fps = a.positive("fps").and_then(|_| a.within("fps", 0.0, MAX_FPS))?.or(script.fps);
    script.ticks = a.within("ticks", 1.0, MAX_TICK_RATE)?.or(script.ticks);
    let seed = a.count("seed", u32::MAX as usize)?.map(|seed| seed as u64);
    script.seed = cx.options.seed.or(seed).unwrap_or(script.seed);
    block.scope.seed = script.seed();
    a.finish_leaf()
}

fn declare(cx: &mut Context, block: &mut Block, variable: Variable) -> Lowered<()> {
    if cx.start.len() > MAX_VARIABLES {
        return cx.halt(Diagnostic::error(format!("the scene is past the limit of {MAX_VARIABLES} variables")));
    }
    block.scope.bind(&variable.name, Expr::input(cx.start.len()).typed(variable.kind));
    cx.start.push(variable.initial);
    cx.scene.script.variables.push(variable);
    Ok(())
}

/// `min=` and `max=` are the ends of a slider, for every variable on the line.
fn var(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let range = match (a.number("min")?, a.number("max")?) {
        (None, None) => None,
        (Some(min), Some(max)) if min < max => Some([min, max]),
        _ => return Err(Diagnostic::error("a slider needs both min and max, with min the smaller")),
    };
    for (name, at) in
        s.entries.iter().filter_map(|entry| entry.key.as_ref()).filter(|key| key.0 != "min" && key.0 != "max")
    {
        check_name(name, at)?;
        let Some(entry) = a.entry(name.as_str()) else { continue };
        if cx.scene.script.slot(name).is_some() {
            return Err(at.error(format!("there is already a variable \"{name}\"")));
        }
        let value = match settable(cx, block, name, entry)? {
            Value::Number(value) => value,
            _ => entry.expr(&block.scope, Type::Number)?,
        };
        let initial = constant(&value, &entry.origin)?;
        let origin = entry.origin.clone();
        declare(cx, block, Variable { name: name.clone(), kind: value.kind(), initial, range, keys: None, origin })?;
    }
    a.finish_leaf()
}

fn keyed_variable(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let name = a.text(0)?;
    let name = a.need(name, "a name")?;
    check_name(&name, a.origin(0))?;
    let keys = keys(cx, block, a, |a| a.number(1).and_then(|value| a.need(value, "a time and a value")));
    let keys = keys.inspect_err(|_| block.scope.bind(&name, 1.0.into()))?;
    let initial = keys.sample(0.0);
    let origin = s.origin.clone();
    declare(cx, block, Variable { name, kind: Type::Number, initial, range: None, keys: Some(keys), origin })
}

/// `hinge AXIS VALUE` and `slide AXIS VALUE`; `ball` is three hinges, and `free` three slides and a ball.
fn freedom(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let node = cx.node(block)?;
    let mut a = cx.arguments(block, s);
    if !block.prefix.is_empty() {
        return Err(Diagnostic::error(format!(
            "{} must come straight after the transforms that place its node",
            s.keyword
        )));
    }
    let around = |slides| DVec3::AXES.map(|axis| (slides, axis));
    let (axes, first) = match s.keyword.as_str() {
        "ball" => (around(false).to_vec(), 0),
        "free" => ([around(true), around(false)].concat(), 0),
        keyword => {
            let axis = a.axis(0)?;
            (vec![(keyword == "slide", a.need(axis, "an axis, such as x")?.as_dvec3().normalize())], 1)
        }
    };
    if ![first, first + axes.len()].contains(&a.positions()) {
        return Err(a.origin(first).error(format!("{} takes {} values, or none", s.keyword, axes.len())));
    }
    let mut limits = |key, default: f64| -> Lowered<Vec<f64>> {
        let Some(entry) = a.entry(key) else { return Ok(vec![default; axes.len()]) };
        let given: Vec<f64> =
            entry.list(&a.scope)?.iter().map(|it| constant(it, &entry.origin)).collect::<Lowered<_>>()?;
        match given[..] {
            [all] => Ok(vec![all; axes.len()]),
            _ if given.len() == axes.len() => Ok(given),
            _ => {
                Err(entry.origin.error(format!("{key} takes one number, or one for each of the {} values", axes.len())))
            }
        }
    };
    let (min, max) = (limits("min", f64::NEG_INFINITY)?, limits("max", f64::INFINITY)?);
    for (k, (slides, axis)) in axes.into_iter().enumerate() {
        let dof = Dof::new(slides, axis, [min[k], max[k]], a.expr_or(first + k, 0.0)?)?;
        let joint = cx.scene.script.joints.entry(node).or_default();
        if joint.dofs.is_empty() {
            joint.origin = s.origin.clone();
        }
        joint.dofs.push(dof);
    }
    block.seal();
    a.finish_leaf()
}

/// `look-at NODE`, with `x=`, `y=` and `z=` for a point in its space; or `look-at X Y Z` in the world.
fn look_at(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let node = cx.node(block)?;
    let mut a = cx.arguments(block, s);
    let target = if a.positions() == 1 { a.node(0)? } else { None };
    a.need((!s.entries.is_empty()).then_some(()), "a node, or three numbers")?;
    let point = a.triple(usize::from(target.is_some()), 0.0)?;
    let look = LookAt { node, target, point, forward: a.axis("forward")?, up: a.axis("up")?.unwrap_or(Vec3::Y) };
    cx.scene.script.add(Some(node), s.origin.clone(), look);
    a.finish_leaf()
}

fn attach(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let node = cx.node(block)?;
    let mut a = cx.arguments(block, s);
    let carrier = if s.keyword == "attach" { Some(a.node(0).and_then(|node| a.need(node, "a node"))?) } else { None };
    let time = a.non_negative("at")?;
    let keep = a.flag("keep")?.unwrap_or(time.is_some());
    Handover { time: time.unwrap_or(0.0), carrier, keep }.add(&mut cx.scene.script, node, s.origin.clone());
    a.finish_leaf()
}

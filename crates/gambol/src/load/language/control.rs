//! The statements that work in any block: `let`, `repeat`, `for`, `if`, `else` and `include`.

use gambol_scene::Diagnostic;

use super::context::{Handler, MAX_STATEMENTS};
use super::scope::Meaning;
use super::{Block, Context, Lowered, Value};
use crate::error::Optionally;
use crate::stage::check_name;
use crate::syntax::{Entry, Literal, Origin, Statement};

pub(super) const WORDS: [&str; 6] = ["let", "repeat", "for", "if", "else", "include"];
const MAX_COUNT: usize = 1_000_000;

/// Runs the statement if it is one of these, and says whether it was.
pub(super) fn run(cx: &mut Context, block: &mut Block, s: &Statement, handler: &mut Handler<'_>) -> Lowered<bool> {
    let branch = block.branch.take();
    match s.keyword.as_str() {
        "let" => name_values(cx, block, s)?,
        "repeat" | "for" => repeat(cx, block, s, handler)?,
        "if" | "else" => {
            block.branch = Some(true);
            let mut a = cx.arguments(block, s);
            let condition = a.flag(0)?;
            let is_if = s.keyword == "if";
            let holds = if is_if { a.need(condition, "a condition")? } else { condition.unwrap_or(true) };
            a.finish()?;
            let done = !is_if && branch.ok_or_else(|| Diagnostic::error("else must come straight after an if"))?;
            if holds && !done {
                block.branch = None;
                cx.run(block, &s.children, handler);
            }
            block.branch = (is_if || condition.is_some()).then_some(holds || done);
        }
        "include" => {
            let mut a = cx.arguments(block, s);
            let reference = a.text(0)?;
            let path = cx.resolve(a.origin(0), &a.need(reference, "a file")?)?;
            a.finish_leaf()?;
            super::include(cx, block, &path, handler)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// The value of `name=value`, or the one that the user set in its place if this is the top of a file.
pub(super) fn settable(cx: &mut Context, block: &Block, name: &str, entry: &Entry) -> Lowered<Value> {
    let written = entry.any(&block.scope)?;
    if block.parent.is_some() || block.repeats != 1 || cx.settable.iter().any(|known| known == name) {
        return Ok(written);
    }
    cx.settable.push(name.to_owned());
    let Some((_, text)) = cx.options.variables.iter().rfind(|set| set.0 == name) else { return Ok(written) };
    let bare = text.strip_prefix('#').filter(|rest| ["true", "false"].contains(rest)).unwrap_or(text);
    let given = Entry { key: None, value: Literal::Text(bare.to_owned()), origin: Origin::default() };
    let value = match written {
        Value::Number(number) => given.expr(&block.scope, number.kind()).map(Value::Number),
        Value::Color(..) => given.color(&block.scope).map(|color| Value::Color(color, text.clone())),
        Value::Text(_, why) => Ok(Value::Text(text.clone(), why)),
    };
    value.map_err(|fault| {
        let refusal = entry.origin.error(format!("{name} cannot be set to \"{text}\": {}", fault.message()));
        refusal.maybe_with_help(fault.help())
    })
}

fn name_values(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    for entry in &s.entries {
        let unnamed = || entry.origin.error("let takes name=value pairs").with_help("put a formula in quotes");
        let (name, at) = entry.key.as_ref().ok_or_else(unnamed)?;
        check_name(name, at)?;
        // A name that failed still stands for something, so that its uses are not reported too.
        let value = settable(cx, block, name, entry).unwrap_or_else(|fault| {
            cx.report(fault);
            Value::Number(1.0.into())
        });
        block.scope.define(name, Meaning::Value(value));
    }
    s.children.first().map_or(Ok(()), |child| Err(child.origin.error("let takes no block")))
}

/// Each pass has its own names, material and transforms.
fn repeat(cx: &mut Context, block: &mut Block, s: &Statement, handler: &mut Handler<'_>) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let name = a.text(0)?;
    let listed = (1..a.positions()).filter(|_| s.keyword == "for").map(|k| a.entry(k)).collect::<Vec<_>>();
    let listed: Vec<Value> =
        listed.into_iter().flatten().map(|entry| entry.any(&block.scope)).collect::<Lowered<_>>()?;
    let count = match s.keyword.as_str() {
        "for" => a.need(Some(listed.len()).filter(|&count| count > 0), "a name and some values, as in: for x -1 1")?,
        _ => a.count("count", MAX_COUNT).and_then(|count| a.need(count, "a count, as in: repeat i count=5"))?,
    };
    name.iter().try_for_each(|name| check_name(name, a.origin(0)))?;
    a.finish()?;
    let repeats = block.repeats.saturating_mul(count as u64);
    if repeats > MAX_STATEMENTS {
        let message = format!("with the loops around it this runs {repeats} times, past the limit of {MAX_STATEMENTS}");
        let help = "put the inner loops in a define, which is built once and then shared";
        return cx.halt(Diagnostic::error(message).with_help(help));
    }
    let failures = cx.failures;
    for index in 0..count {
        let mut pass = Block { prefix: block.prefix.clone(), repeats, ..block.inner(block.parent, false) };
        let counter = || Value::Number((index as f64).into());
        if let Some(name) = &name {
            pass.scope.define(name, Meaning::Value(listed.get(index).cloned().unwrap_or_else(counter)));
        }
        cx.run(&mut pass, &s.children, handler);
        cx.check_idle(&mut pass);
        if cx.failures > failures || cx.halted || s.children.is_empty() {
            break;
        }
    }
    block.idle = None;
    block.placing &= block.parent.is_some_and(|node| cx.scene.content.graph.children(node).next().is_none());
    Ok(())
}

//! `translate`, `rotate`, `scale`, `matrix` and `travel`, and the blocks of keys that the first three take.

use std::sync::Arc;

use gambol_scene::Diagnostic;
use gambol_scene::expr::Expr;
use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4};

use super::points::{CurveKind, Points};
use super::values::constant;
use super::{Arguments, Block, Context, Keyword, Lowered, fixed};
use crate::motion::{Step, front_of};
use crate::stage::{Blend, Ease, Key, Keyed};
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] =
    &[("translate", translate), ("rotate", rotate), ("scale", scale), ("matrix", matrix), ("travel", travel)];

const MAX_STEPS: usize = 256;

fn add(cx: &mut Context, block: &mut Block, s: &Statement, step: Step) -> Lowered<()> {
    if block.own.len() + block.prefix.len() >= MAX_STEPS {
        return cx.halt(Diagnostic::error(format!("a block is past the limit of {MAX_STEPS} transforms")));
    }
    cx.transform(block, step, &s.origin);
    Ok(())
}

/// Reads a block of `key TIME VALUES...`. `a` holds the `ease=` and `loop=` for them all.
pub(crate) fn keys<T: Blend>(
    cx: &mut Context,
    block: &Block,
    mut a: Arguments<'_>,
    value: impl Fn(&mut Arguments<'_>) -> Lowered<T>,
) -> Lowered<Keyed<T>> {
    let s = a.statement;
    let usual = a.choice("ease", &Ease::NAMED)?;
    let looped = a.flag("loop")?;
    a.finish()?;
    let mut keys = Vec::<Key<T>>::new();
    let failures = cx.failures;
    cx.run_only(block, s, &["key"], |cx, block, key| {
        let mut a = cx.arguments(block, key);
        let time = a.number(0)?;
        let ease = a.choice("ease", &Ease::NAMED)?.or(usual).unwrap_or_default();
        let key = Key { time: a.need(time, "a time")?, value: value(&mut a)?, ease };
        Keyed::new(keys.last().copied().into_iter().chain([key]).collect(), false)?;
        keys.push(key);
        a.finish_leaf()
    });
    cx.clean_since(failures)?;
    Keyed::new(keys, looped.unwrap_or(false))
}

fn translate(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    if s.children.is_empty() {
        let step = Step::Translate(a.triple(0, 0.0)?);
        return a.finish().and_then(|()| add(cx, block, s, step));
    }
    let keys = keys(cx, block, a, |a| Ok(fixed(&a.triple(1, 0.0)?, a.origin(1))?.as_dvec3()))?;
    add(cx, block, s, Step::KeyedTranslate(keys))
}

fn factors(a: &mut Arguments<'_>, first: usize) -> Lowered<[Expr; 3]> {
    if a.positions() != first + 1 {
        return a.triple(first, 1.0);
    }
    let factor = a.expr_or(first, 1.0)?;
    Ok([factor.clone(), factor.clone(), factor])
}

fn scale(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    if s.children.is_empty() {
        let step = Step::Scale(factors(&mut a, 0)?);
        return a.finish().and_then(|()| add(cx, block, s, step));
    }
    let keys = keys(cx, block, a, |a| Ok(fixed(&factors(a, 1)?, a.origin(1))?.as_dvec3()))?;
    add(cx, block, s, Step::KeyedScale(keys))
}

/// `ANGLE axis=A`, or any of `x=`, `y=` and `z=` in their written order.
fn turns(a: &mut Arguments<'_>, first: usize) -> Lowered<Vec<(DVec3, Expr)>> {
    if let Some(angle) = a.expr(first)? {
        let axis = a.axis("axis")?;
        return Ok(vec![(a.need(axis, "axis= with a bare angle; or write, say, y=90")?.as_dvec3().normalize(), angle)]);
    }
    let mut turns = Vec::new();
    for (key, axis) in ["x", "y", "z"].into_iter().zip(DVec3::AXES) {
        turns.extend(a.expr(key)?.map(|angle| (a.origin(key).span.start, axis, angle)));
    }
    turns.sort_by_key(|turn| turn.0);
    Ok(turns.into_iter().map(|(_, axis, angle)| (axis, angle)).collect())
}

fn rotate(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    if s.children.is_empty() {
        let turns = turns(&mut a, 0)?;
        a.finish()?;
        return turns.into_iter().try_for_each(|(axis, angle)| add(cx, block, s, Step::Rotate(axis, angle)));
    }
    let keys = keys(cx, block, a, |a| {
        turns(a, 1)?.into_iter().try_fold(DQuat::IDENTITY, |turn, (axis, degrees)| {
            Ok(turn * DQuat::from_axis_angle(axis, constant(&degrees, &a.statement.origin)?.to_radians()))
        })
    })?;
    add(cx, block, s, Step::KeyedRotate(keys))
}

fn matrix(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    if ![12, 16].contains(&a.positions()) {
        return Err(Diagnostic::error("matrix takes 12 or 16 numbers, row by row"));
    }
    let mut rows = DMat4::IDENTITY.to_cols_array();
    for (position, cell) in rows.iter_mut().enumerate() {
        *cell = a.number(position)?.unwrap_or(*cell);
    }
    let matrix = DMat4::from_cols_array(&rows).transpose();
    if matrix.row(3) != DVec4::W {
        return Err(a.origin(12).error("the last row must be 0 0 0 1").with_help("write the matrix row by row"));
    }
    a.finish_leaf()?;
    add(cx, block, s, Step::Matrix(DAffine3::from_mat4(matrix)))
}

fn travel(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let progress = a.expr(0)?;
    let kind = CurveKind::read(&mut a, CurveKind::SPLINE)?;
    let progress = a.need(progress, "how far along it is, from 0 to 1, as in: travel \"t / 4\"")?;
    let own = block.parent.filter(|_| block.placing).map(|node| front_of(&cx.scene.content.graph[node]));
    let forward = a.axis("forward")?.or(own).unwrap_or(glam::Vec3::Z);
    let forward = a.flag("turn")?.unwrap_or(true).then_some(forward);
    a.finish()?;
    let points = Points::of_block(cx, block, s, 3)?.fixed(&s.origin)?;
    add(cx, block, s, Step::Travel { curve: Arc::new(kind.through(&points)?), progress, forward })
}

//! `reach`, `aim` and `plant-feet`.

use glam::Vec3;

use super::arguments::Arguments;
use super::{Block, Context, Keyword, Lowered};
use crate::ik::aim::Aiming;
use crate::ik::feet::Planting;
use crate::ik::reach::{Reaching, Target};
use crate::stage::NodeRef;
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[("reach", reach), ("aim", aim), ("plant-feet", plant_feet)];

fn goal(a: &mut Arguments) -> Lowered<Target<NodeRef>> {
    Ok(Target {
        effector: a.node(0).and_then(|node| a.need(node, "the node that reaches"))?,
        target: a.node("target").and_then(|node| a.need(node, "target=NODE"))?,
        point: a.vector("point")?.unwrap_or(Vec3::ZERO),
        orient: a.flag("orient")?.unwrap_or(false),
    })
}

fn reach(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let mut goals = vec![goal(&mut a)?];
    cx.run_only(block, s, &["goal"], |cx, block, s| {
        let mut a = cx.arguments(block, s);
        goals.push(goal(&mut a)?);
        a.finish_leaf()
    });
    let from = a.node("from")?;
    let pole = a.node("pole")?;
    let reaching = Reaching { goals, from, pole, swivel: a.expr("swivel")?, weight: a.expr_or("weight", 1.0)? };
    cx.scene.script.add(block.parent, s.origin.clone(), reaching);
    a.finish()
}

fn aim(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let aiming = Aiming {
        node: a.node(0).and_then(|node| a.need(node, "the node that turns"))?,
        target: a.node("target").and_then(|node| a.need(node, "target=NODE"))?,
        axis: a.axis("forward")?,
        eye: a.vector("eye")?.unwrap_or(Vec3::ZERO),
        limit: a.within("limit", 0.0, 180.0)?.unwrap_or(180.0),
        weight: a.expr_or("weight", 1.0)?,
    };
    cx.scene.script.add(block.parent, s.origin.clone(), aiming);
    a.finish_leaf()
}

fn plant_feet(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let character = Some(cx.node(block)?);
    let mut a = cx.arguments(block, s);
    let feet = (0..a.positions()).filter_map(|slot| a.node(slot).transpose()).collect::<Lowered<_>>()?;
    let ground = a.node("on").and_then(|node| a.need(node, "on=NODE, the ground"))?;
    cx.scene.script.add(character, s.origin.clone(), Planting { character, feet, ground });
    a.finish_leaf()
}

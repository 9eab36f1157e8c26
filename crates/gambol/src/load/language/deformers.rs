//! `deform`, the ready-made deformers, and `float`.

use gambol_scene::deformer::INPUT_NAMES;
use gambol_scene::expr::Expr;

use super::{Arguments, Block, Context, Keyword, Lowered};
use crate::deformers::{Deformers, FIRST_LOCAL, Floating, MAX_WAVES, Shape, Sway, Waves};
use crate::stage::Expression;
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] =
    &[("deform", deform), ("waves", deform), ("flag", deform), ("seaweed", deform), ("float", float)];

fn deform(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let node = cx.node(block)?;
    let mut a = cx.arguments(block, s);
    let shape = match s.keyword.as_str() {
        "waves" => Shape::Waves(waves(&mut a)?),
        "flag" => Shape::Flag(sway(&mut a)?),
        "seaweed" => Shape::Seaweed(sway(&mut a)?),
        _ => {
            a.need(s.entries.first(), "a formula for x, y or z, as in: deform y=\"y + 0.1 * sin(x + t)\"")?;
            let mut axis = |k: usize| {
                Ok(formula(&mut a, INPUT_NAMES[k])?.unwrap_or_else(|| Expression::Parsed(Expr::input(FIRST_LOCAL + k))))
            };
            Shape::Formulas([axis(0)?, axis(1)?, axis(2)?])
        }
    };
    a.finish_leaf()?;
    cx.scene.script.shared::<Deformers>().shapes.push((node, shape, s.origin.clone()));
    Ok(())
}

fn formula(a: &mut Arguments<'_>, key: &'static str) -> Lowered<Option<Expression>> {
    Ok(a.expr_with(key, &INPUT_NAMES, FIRST_LOCAL)?.map(Expression::Parsed))
}

fn waves(a: &mut Arguments<'_>) -> Lowered<Waves> {
    let length = a.positive("length")?.unwrap_or(10.0);
    let mut waves = Waves::new(length as f32, 0).collide(a.flag("collide")?.unwrap_or(true));
    waves.count = a.count("count", MAX_WAVES)?.unwrap_or(1) as u32;
    waves.height = formula(a, "height")?.unwrap_or_else(|| (length * 0.1 / f64::from(waves.count + 1)).into());
    waves.speed = a.single("speed")?;
    for (key, setting) in [
        ("direction", &mut waves.direction),
        ("steepness", &mut waves.steepness),
        ("spread", &mut waves.spread),
        ("phase", &mut waves.phase),
    ] {
        a.update(key, setting)?;
    }
    Ok(waves)
}

fn sway(a: &mut Arguments<'_>) -> Lowered<Sway> {
    Ok(Sway { amplitude: formula(a, "amplitude")?, frequency: a.single("frequency")?, ripples: a.single("ripples")? })
}

fn float(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let node = cx.node(block)?;
    let mut a = cx.arguments(block, s);
    let surface = a.target(0, "the node that has the waves")?;
    let size = a.positive("size")?.unwrap_or(1.0) as f32;
    a.finish_leaf()?;
    cx.scene.script.shared::<Deformers>().floating.push(Floating { node, surface, size, origin: s.origin.clone() });
    Ok(())
}

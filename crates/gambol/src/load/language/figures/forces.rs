//! What acts on a figure besides its motors: `fluid`, `muscle`, `string`, `pin` and `shove`.

use std::sync::Arc;

use gambol_control::figure::Fluid;
use gambol_scene::expr::Type;
use gambol_scene::{Model, Node, shapes};

use super::{spot, vector};
use crate::figures::spec::{FigureSpec, Links, MuscleSpec, ShoveSpec, TetherSpec};
use crate::load::language::{Block, Context, Lowered};
use crate::syntax::Statement;

impl FigureSpec {
    pub(super) fn fluid(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        self.fluid = Some(Fluid {
            density: a.non_negative("density")?.unwrap_or(1000.0),
            level: a.number("level")?.unwrap_or(f64::INFINITY),
            flow: vector(&mut a, "flow")?,
            viscosity: a.non_negative("viscosity")?.unwrap_or(0.0),
        });
        a.finish_leaf()
    }

    pub(super) fn muscle(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        let ends = [spot(&mut a, 0, "from")?, spot(&mut a, 1, "to")?];
        let stiffness = a.positive("stiffness")?;
        let stiffness = a.need(stiffness, "a stiffness, in newtons a metre")?;
        let muscle = MuscleSpec {
            name: a.text("name")?.unwrap_or_else(|| format!("muscle{}", self.muscles.len() + 1)),
            ends,
            stiffness,
            damping: a.non_negative("damping")?.unwrap_or(0.02 * stiffness),
            strength: a.non_negative("strength")?.unwrap_or(f64::INFINITY),
            contraction: self.sensed_or(&mut a, "contract", 0.0)?,
            travel: a.within("travel", 0.0, 1.0)?.unwrap_or(0.3),
        };
        self.muscles.push(muscle);
        a.finish_leaf()
    }

    pub(super) fn tether(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let root = cx.node(block)?;
        let mut a = cx.arguments(block, s);
        let spot = spot(&mut a, 0, "point")?;
        let anchor = a.node(1)?;
        let anchor = a.need(anchor, "a link, and then a node outside the figure")?;
        let mut string = None;
        if s.keyword == "string" {
            let thread = shapes::cylinder(a.positive("radius")?.unwrap_or(0.003) as f32, 1.0, 8)?;
            let model = Some(Arc::new(Model::single(thread, block.material.first.clone())));
            block.seal();
            let node = cx.scene.content.graph.add(Some(root), Node { model, ..Node::named("string") });
            cx.scene.script.shared::<Links>().decorations.insert(node);
            string = Some((node, a.positive("length")?));
        }
        self.tethers.push(TetherSpec { spot, anchor, string });
        a.finish_leaf()
    }

    pub(super) fn shove(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        let spot = spot(&mut a, 0, "point")?;
        let start = self.sensed(&mut a, "at", Type::Number)?;
        let force =
            [self.sensed_or(&mut a, "x", 0.0)?, self.sensed_or(&mut a, "y", 0.0)?, self.sensed_or(&mut a, "z", 0.0)?];
        let seconds = self.sensed_or(&mut a, "seconds", 0.1)?;
        if seconds.as_constant().is_some_and(|seconds| seconds < 0.0) {
            return Err(a.origin("seconds").error("seconds must be 0 or more"));
        }
        self.shoves.push(ShoveSpec { spot, force, start: a.need(start, "a time, as in at=2")?, seconds });
        a.finish_leaf()
    }
}

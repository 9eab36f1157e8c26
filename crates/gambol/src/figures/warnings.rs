//! Warnings of what is said of a figure but can have no effect on it, and of what it cannot stand on.

use std::collections::BTreeSet;

use gambol_control::figure::Drive;
use glam::DVec3;

use super::FigureRoot;
use super::assemble::Assembly;
use super::spec::{FigureSpec, Links};
use crate::ik::feet::Planting;
use crate::physics::{Prospects, Scenery, is_movable, lightest_jointed_body, soft_nodes};
use crate::stage::Compiler;

/// The share of a starting velocity that may be lost to rounding.
const ROUNDING: f64 = 1e-4;
/// The ratio of a character's greatest scale to its least past which its body no longer fits its skin.
const UNEVEN: f64 = 1.05;
/// The ticks a second at which two figures can share a light jointed body.
const SHARING_TICKS: f64 = 240.0;

impl FigureSpec {
    /// Whether nothing ever draws the root to its animation.
    pub(super) fn has_free_root(&self, assembly: &Assembly) -> bool {
        let figure = &assembly.figure;
        let mut root_drives = figure.freedoms[figure.mechanism.dofs_of(0)].iter().flat_map(|freedom| &freedom.drives);
        self.root != Some(FigureRoot::Fixed) && root_drives.all(|drive| drive.1 == Drive::Passive)
    }

    pub(super) fn warn_of_idle_settings(&self, assembly: &Assembly, compiler: &mut Compiler<'_>) {
        self.warn_of_a_shared_body(compiler);
        let figure = &assembly.figure;
        let scene = compiler.scene;
        let written = scene.script.recipes::<Links>().next().map(|links| &links.settings);
        for (link, binding) in assembly.bindings.iter().enumerate().skip(1) {
            let Some(own) = written.and_then(|all| all.get(&compiler.hierarchy.ids()[binding.node])) else { continue };
            let freedoms = &figure.freedoms[figure.mechanism.dofs_of(link)];
            let has_gains = own.stiffness.or(own.damping).or(own.strength).is_some();
            let is_limp = freedoms.iter().flat_map(|freedom| &freedom.drives).all(|drive| drive.1 == Drive::Passive);
            if freedoms.is_empty() && (has_gains || own.spring.or(own.drag).is_some()) {
                let cause = "this link has no joint for its motor, spring or drag to act on";
                compiler.warn(&own.origin, cause, "give it a hinge, a slide or a ball");
            } else if has_gains && is_limp {
                let cause = "stiffness, damping and strength belong to a motor, and this link is always dynamic";
                compiler.warn(&own.origin, cause, "give it mode=motor; a limp joint takes spring and drag");
            }
        }
        if assembly.has_skin && assembly.bindings.len() == 1 {
            let origin = compiler.origin.clone();
            let cause = "the character in this figure has no links, so it falls as one rigid lump";
            compiler.warn(&origin, cause, "write simulate in the block of its import, in place of the figure");
        }
        let is_fixed = self.root == Some(FigureRoot::Fixed);
        let prospects = Prospects::new(compiler);
        let root = assembly.bindings[0].node;
        let origin = compiler.origin.clone();
        if self.has_free_root(assembly)
            && self.simulate.is_none()
            && let Some((cause, help)) = prospects.unheeded(compiler, root)
        {
            compiler.warn(&origin, cause, help);
        }
        if prospects.is_scaled(compiler, root) {
            let cause = "its size changes, but it is simulated at the size that it has at time 0";
            compiler.warn(&origin, cause, "bake it, and scale the result");
        }
        let own_world = compiler.rest.worlds[assembly.nodes.start].matrix3;
        let scales =
            DVec3::from_array([own_world.x_axis, own_world.y_axis, own_world.z_axis].map(|it| it.length().into()));
        if assembly.character.is_some() && scales.max_element() > UNEVEN * scales.min_element() {
            let cause =
                "it is scaled unevenly, so its limbs change length as they turn, which a simulated body's cannot";
            compiler.warn(&origin, cause, "scale it evenly; or bake it, and scale the result");
        }
        let at = figure.at_start();
        let mut lost = [self.velocity, self.spin];
        for dof in figure.mechanism.dofs_of(0).filter(|_| !is_fixed) {
            let turns = figure.mechanism.dofs()[dof].axis.turns();
            let axis = if turns { at.axes[dof].angular } else { at.axes[dof].linear };
            lost[usize::from(turns)] = lost[usize::from(turns)].reject_from(axis);
        }
        let is_lost = |lost: DVec3, given: DVec3| lost.length() > ROUNDING * given.length();
        if is_lost(lost[0], self.velocity) || is_lost(lost[1], self.spin) {
            let cause = "the root cannot move in the way that its velocity or spin says";
            compiler.warn(&origin, cause, "leave that part out, or give it root free");
        }
        for tether in &self.tethers {
            if compiler.index(&tether.anchor).is_ok_and(|anchor| is_movable(compiler, anchor)) {
                let cause = "a figure hangs from this node, but its weight does not pull on it";
                compiler.warn(&tether.spot.node.origin, cause, "make both bodies, and join them with connect");
            }
        }
        for (shove, force) in self.shoves.iter().zip(&figure.shoves) {
            if shove.force.iter().all(|part| part.as_constant() == Some(0.0)) {
                compiler.warn(&shove.spot.node.origin, "this shove has no force", "give it x=, y= or z=, in newtons");
            } else if is_fixed && force.site.link == 0 {
                compiler.warn(&shove.spot.node.origin, "a shove cannot move a fixed root", "name another link");
            }
        }
    }

    /// `plant-feet` fits the animation to whatever is drawn, but only what is solid can hold a body up.
    pub(super) fn warn_of_hollow_ground(&self, assembly: &Assembly, scenery: &Scenery, compiler: &mut Compiler<'_>) {
        let hierarchy = compiler.hierarchy;
        let upwards = |node: usize| std::iter::successors(Some(node), |&node| hierarchy.parent(node));
        let is_own = |planting: &&Planting| {
            let character = planting.character.and_then(|id| hierarchy.index_of(id));
            character
                .is_none_or(|it| assembly.nodes.contains(&it) || upwards(assembly.nodes.start).any(|above| above == it))
        };
        let grounds = compiler.scene.script.recipes().filter(is_own).filter_map(|it| compiler.index(&it.ground).ok());
        let firm: BTreeSet<usize> = scenery.nodes().chain(soft_nodes(compiler)).collect();
        let is_hollow = |&node: &usize| {
            let held = &compiler.graph[hierarchy.ids()[node]];
            let is_ground = held.model.is_some() && held.skin.is_none() && !assembly.nodes.contains(&node);
            is_ground && !upwards(node).any(|it| firm.contains(&it))
        };
        let hollow = grounds.flat_map(|ground| hierarchy.subtree(ground)).find(is_hollow);
        if let Some(node) = hollow {
            let origin = compiler.origin.clone();
            let cause = format!(
                "its feet are planted on \"{}\", which is not solid, so it will wade through that",
                compiler.path(node)
            );
            compiler.warn(&origin, cause, "give that a block of { solid; }");
        }
    }

    /// Each figure meets a jointed body as if no other figure were on it, which fails if the body is lighter than both.
    /// The first figure looks on behalf of all.
    fn warn_of_a_shared_body(&self, compiler: &mut Compiler<'_>) {
        let scene = compiler.scene;
        let figures = || {
            let all = scene.script.recipes::<FigureSpec>();
            all.filter(|figure| !figure.touches_only_scenery && figure.spacetime.is_none())
        };
        let is_first = figures().next().is_some_and(|first| std::ptr::eq(first, self));
        if !is_first || figures().nth(1).is_none() || compiler.tick_seconds.recip().round() >= SHARING_TICKS {
            return;
        }
        let Some((mass, name, origin)) = lightest_jointed_body(compiler) else { return };
        let is_heavier =
            |assembly: &Assembly| assembly.figure.mechanism.links().iter().map(|link| link.mass).sum::<f64>() > mass;
        if figures().filter_map(|figure| Assembly::new(figure, compiler).ok()).filter(is_heavier).nth(1).is_some() {
            let cause = format!(
                "\"{name}\" is jointed and lighter than two figures, which may sink through it or be thrown off if both stand on it"
            );
            compiler.warn(
                &origin,
                cause,
                format!("make it as heavy as a figure, or set timeline ticks={SHARING_TICKS}"),
            );
        }
    }
}

//! The statements `figure`, `link`, `decoration` and `simulate`, and those that only a figure's block holds.

mod controller;
mod forces;
mod goals;
mod sensing;

use gambol_control::figure::{Drive, Method};
use gambol_scene::Diagnostic;

use crate::figures::spec::{FigureSpec, Links, Name, RATES, Settings, SiteSpec};
use crate::figures::{Figure, FigureRoot, Simulate};
use crate::load::language::{Arguments, Block, Context, Keyword, Lowered, Slot};
use crate::physics::Collide;
use crate::syntax::Statement;
use crate::{NodeId, Scene};

pub(crate) const KEYWORDS: &[Keyword] =
    &[("figure", figure), ("link", link), ("decoration", decoration), ("simulate", simulate), ("shove", shove)];

const MODES: [(&str, Drive); 3] = [("dynamic", Drive::Passive), ("motor", Drive::Motor), ("kinematic", Drive::Imposed)];
const METHODS: [(&str, Method); 3] =
    [("hybrid", Method::Hybrid), ("forces", Method::Forces), ("displacement", Method::Displacement)];
const ROOTS: [(&str, FigureRoot); 3] =
    [("free", FigureRoot::Free), ("planar", FigureRoot::Planar), ("fixed", FigureRoot::Fixed)];

fn figure(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    let collide = super::physics::collide(&mut a)?;
    let mut defaults = settings_with(&mut a, collide.map(|collide| collide != Collide::Nothing))?;
    let mut spec = FigureSpec {
        own: Settings { mass: defaults.mass.take(), origin: s.origin.clone(), ..Settings::default() },
        defaults,
        rate: a.within("rate", RATES.0, RATES.1)?,
        method: a.choice("impose", &METHODS)?.unwrap_or_default(),
        touches_itself: a.flag("self-collide")?.unwrap_or(false),
        touches_only_scenery: collide == Some(Collide::Scenery),
        penalty: a.positive("penalty")?,
        gravity: a.gravity()?,
        velocity: vector(&mut a, "velocity")?,
        spin: vector(&mut a, "spin")?.map(f64::to_radians),
        ..FigureSpec::default()
    };
    a.finish()?;
    let node = cx.add_node(block, head, s, |cx, block, child| spec.statement(cx, block, child))?;
    cx.scene.content.graph[node].is_joint = true;
    cx.scene.add_figure_spec(node, s.origin.clone(), spec);
    Ok(())
}

fn link(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    let mut own = settings(&mut a)?;
    a.finish()?;
    let node = cx.add_node(block, head, s, |cx, block, child| match child.keyword.as_str() {
        "mode" => mode(cx, block, child, &mut own).map(|()| true),
        _ => Ok(false),
    })?;
    cx.scene.content.graph[node].is_joint = true;
    cx.scene.script.shared::<Links>().settings.insert(node, own);
    Ok(())
}

fn decoration(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    a.finish()?;
    let node = cx.add_node(block, head, s, |_, _, _| Ok(false))?;
    cx.scene.script.shared::<Links>().decorations.insert(node);
    Ok(())
}

/// In the block of a character. That of a figure is one of the figure's own statements.
fn simulate(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let node = cx.node(block)?;
    let mut a = cx.arguments(block, s);
    let simulate = Simulate {
        mass: a.positive("mass")?,
        strength: a.positive("strength")?,
        friction: a.non_negative("friction")?,
        effort: a.positive("effort")?,
        ..Simulate::default()
    };
    simulate.check()?;
    let mut spec = FigureSpec::of_character(simulate);
    a.finish()?;
    cx.run_only(block, s, &["shove", "get-up"], |cx, block, child| {
        if child.keyword == "shove" {
            return spec.shove(cx, block, child);
        }
        let mut a = cx.arguments(block, child);
        a.need(child.entries.first(), "the name of a clip")?;
        spec.get_ups.push((super::clips::named_clip(cx, block, &mut a)?, child.origin.clone()));
        a.finish_leaf()
    });
    cx.scene.add_figure_spec(node, s.origin.clone(), spec);
    Ok(())
}

/// After `simulate`, in the block of a character.
fn shove(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let node = Some(cx.node(block)?);
    let own = |spec: &&mut FigureSpec| spec.is_character && spec.node.get() == node;
    let Some(mut spec) = cx.scene.script.recipes_mut().find(own).cloned() else {
        return Err(Diagnostic::error("shove belongs in a figure's own block, or after simulate in a character's"));
    };
    spec.shove(cx, block, s)?;
    cx.scene.script.recipes_mut().filter(own).for_each(|own| own.clone_from(&spec));
    Ok(())
}

fn settings(a: &mut Arguments<'_>) -> Lowered<Settings> {
    let collide = a.flag("collide")?;
    settings_with(a, collide)
}

fn settings_with(a: &mut Arguments<'_>, collide: Option<bool>) -> Lowered<Settings> {
    let stiffness = a.non_negative("stiffness")?;
    let strength = a.non_negative("strength")?;
    let mode = a.choice("mode", &MODES)?.or(stiffness.or(strength).map(|_| Drive::Motor));
    Ok(Settings {
        mass: a.positive("mass")?,
        density: a.positive("density")?,
        modes: mode.map(|mode| (0.0, mode)).into_iter().collect(),
        stiffness,
        damping: a.non_negative("damping")?,
        strength,
        spring: a.non_negative("spring")?,
        drag: a.non_negative("drag")?,
        friction: a.non_negative("friction")?,
        friction_forward: a.non_negative("friction-forward")?,
        friction_sideways: a.non_negative("friction-sideways")?,
        collide,
        origin: a.statement.origin.clone(),
    })
}

/// `mode MODE at=TIME`.
fn mode(cx: &mut Context, block: &Block, s: &Statement, settings: &mut Settings) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let mode = a.choice(0, &MODES)?;
    let time = a.non_negative("at")?.unwrap_or(0.0);
    if settings.modes.last().is_some_and(|&(last, _)| last > time) {
        return Err(a.origin("at").error("modes must be written in order of time"));
    }
    settings.modes.push((time, a.need(mode, "dynamic, motor or kinematic")?));
    a.finish_leaf()
}

/// Three constant numbers in full precision, or zeros.
fn vector<'s>(a: &mut Arguments<'s>, key: &'s str) -> Lowered<glam::DVec3> {
    a.vector(key)?;
    let parts = a.exprs::<3>(key)?.map(|parts| parts.map(|part| part.as_constant().unwrap_or_default()));
    Ok(parts.unwrap_or_default().into())
}

fn name<'s>(a: &mut Arguments<'s>, slot: impl Into<Slot<'s>>, what: &str) -> Lowered<Name> {
    let slot = slot.into();
    let text = a.text(slot)?;
    Ok(Name { text: a.need(text, what)?, origin: a.origin(slot).clone() })
}

/// A link's name at a position, and a point of it after a key.
fn spot<'s>(a: &mut Arguments<'s>, position: usize, key: &'s str) -> Lowered<SiteSpec> {
    Ok(SiteSpec { node: name(a, position, "the name of a link")?, point: vector(a, key)? })
}

impl FigureSpec {
    /// Runs a statement if it is one of a figure's own, and says whether it was.
    pub(super) fn statement(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<bool> {
        let run = match s.keyword.as_str() {
            "root" => Self::root,
            "mode" => |spec: &mut Self, cx: &mut Context, block: &mut Block, s: &Statement| {
                mode(cx, block, s, &mut spec.defaults)
            },
            "fluid" => Self::fluid,
            "muscle" => Self::muscle,
            "string" | "pin" => Self::tether,
            "shove" => Self::shove,
            "sensor" => Self::sensor,
            "parameter" => Self::parameter,
            "tuned" => Self::tuned,
            "controller" => Self::pose_graph,
            "network" => Self::network,
            "spacetime" => Self::spacetime,
            "train" => Self::train,
            "simulate" => Self::simulate,
            _ => return Ok(false),
        };
        run(self, cx, block, s).map(|()| true)
    }

    fn simulate(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        let simulate = Simulate { effort: a.positive("effort")?, ..Simulate::default() };
        simulate.check()?;
        self.simulate = Some(simulate);
        a.finish_leaf()
    }

    /// `root KIND`, with the settings of the root link itself.
    fn root(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        let kind = a.choice(0, &ROOTS)?;
        let mut own = settings(&mut a)?;
        a.finish()?;
        if own.mass.and(self.own.mass).is_some() {
            return Err(Diagnostic::error("the root's mass is given twice"));
        }
        cx.run_only(block, s, &["mode"], |cx, block, child| mode(cx, block, child, &mut own));
        self.root = kind.or(self.root);
        self.own = Settings { mass: own.mass.or(self.own.mass), ..own };
        Ok(())
    }
}

impl Scene {
    /// Makes a node the root of a figure. Every node below it that has a joint is a link, and carries the
    /// shapes down to the next. Names in the script are checked when the scene is compiled.
    pub fn add_figure(&mut self, root: NodeId, figure: &Figure) -> crate::Result<()> {
        let node = self.resolve(root)?;
        figure.add_to(self, root, |scene, script, spec| {
            super::extend(scene, node, script, |cx, block, s| spec.statement(cx, block, s))
        })
    }
}

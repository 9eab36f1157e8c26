//! The lines that make a node physical, and the actions that move bodies.

use std::sync::Arc;

use gambol_scene::Diagnostic;
use gambol_scene::expr::Expr;
use glam::{DVec3, Vec3};

use super::{Arguments, Block, Context, Keyword, Lowered};
use crate::events::{Action, EventRecipe, Trigger};
use crate::physics::actions::{BodyAction, BodyCommand};
use crate::physics::body::{Kind, OnHit};
use crate::physics::soft::Pin;
use crate::physics::{
    Blob, Body, BroadPhase, Cloth, Collide, Contact, Fit, Grain, Jelly, Joint, Launch, Mode, Overshoot,
    PhysicsComponent, PhysicsRecipe, SpringBones, joint,
};
use crate::stage::{Expression, Target};
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[
    ("physics", settings),
    ("solid", |cx, block, s| body(cx, block, s, Kind::Solid)),
    ("body", |cx, block, s| body(cx, block, s, Kind::Free)),
    ("ragdoll", |cx, block, s| body(cx, block, s, Kind::Ragdoll)),
    ("display-copy", |cx, block, s| body(cx, block, s, Kind::DisplayCopy)),
    ("connect", connect),
    ("cloth", cloth),
    ("jelly", soft),
    ("grain", soft),
    ("blob", soft),
    ("spring-bones", spring_bones),
    ("launch", launch),
];

/// The input slot of a pin's `x`, clear of every variable's.
const X: usize = 1 << 24;

const FITS: [(&str, Fit); 8] = [
    ("auto", Fit::Auto),
    ("box", Fit::Box),
    ("sphere", Fit::Sphere),
    ("capsule", Fit::Capsule),
    ("cylinder", Fit::Cylinder),
    ("hull", Fit::Hull),
    ("pieces", Fit::Pieces),
    ("mesh", Fit::Mesh),
];

fn vector<'s>(a: &mut Arguments<'s>, slot: impl Into<super::Slot<'s>>) -> Lowered<Option<DVec3>> {
    Ok(a.vector(slot)?.map(|vector| vector.as_dvec3()))
}

fn target<'s>(a: &mut Arguments<'s>, slot: impl Into<super::Slot<'s>> + Copy) -> Lowered<Option<Target>> {
    Ok(a.node(slot)?.map(|node| Target::Named(node, a.origin(slot).clone())))
}

/// `collide=`: a flag, or `scenery`.
pub(super) fn collide(a: &mut Arguments<'_>) -> Lowered<Option<Collide>> {
    if a.entry("collide").is_some_and(|entry| entry.piece().is_some_and(|piece| piece.text == "scenery")) {
        return Ok(Some(Collide::Scenery));
    }
    let flag = a.flag("collide").map_err(|fault| fault.with_help("write collide=#false, or collide=scenery"))?;
    Ok(flag.map(|flag| if flag { Collide::Everything } else { Collide::Nothing }))
}

fn add(cx: &mut Context, block: &Block, s: &Statement, component: PhysicsComponent) -> Lowered<()> {
    let node = cx.node(block)?;
    cx.scene.add_physics_component(node, s.origin.clone(), component);
    Ok(())
}

fn settings(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    if block.parent.is_some() {
        return Err(
            Diagnostic::error("physics belongs at the top of a file").with_help("make a node physical with body")
        );
    }
    let phases = [("grid", BroadPhase::Grid), ("tree", BroadPhase::Tree), ("queue", BroadPhase::Queue)];
    let remedies = [
        ("ignore", Overshoot::Ignore),
        ("rewind", Overshoot::Rewind),
        ("project", Overshoot::Project),
        ("cap", Overshoot::Cap),
        ("adapt", Overshoot::Adapt),
    ];
    let mut a = cx.arguments(block, s);
    let PhysicsRecipe { settings, origin, .. } = cx.scene.script.shared::<PhysicsRecipe>();
    *origin = s.origin.clone();
    // In single precision, as the Rust builder takes it.
    settings.gravity = a.gravity()?.map_or(settings.gravity, |gravity| gravity.as_vec3().as_dvec3());
    settings.substeps = a.count("substeps", 1000)?.or(settings.substeps);
    settings.broad_phase = a.choice("broad-phase", &phases)?.unwrap_or(settings.broad_phase);
    settings.overshoot = a.choice("overshoot", &remedies)?.unwrap_or(settings.overshoot);
    a.finish_leaf()
}

fn body(cx: &mut Context, block: &mut Block, s: &Statement, kind: Kind) -> Lowered<()> {
    let node = cx.node(block)?;
    let mut a = cx.arguments(block, s);
    let mut body = Body::of(kind);
    body.shape = a.choice("shape", &FITS)?.unwrap_or_default();
    body.collider = target(&mut a, "collider")?;
    body.friction = a.non_negative("friction")?;
    body.restitution = a.within("restitution", 0.0, 1.0)?;
    if kind == Kind::DisplayCopy {
        body.gap = a.positive("gap")?;
    } else if kind != Kind::Solid {
        body.mass = a.positive("mass")?;
        body.density = a.positive("density")?;
        body.drag = a.non_negative("drag")?;
        body.pull = a.positive("pull")?;
        body.velocity = vector(&mut a, "velocity")?.unwrap_or_default();
        body.spin = vector(&mut a, "spin")?.unwrap_or_default();
        body.collide = collide(&mut a)?.unwrap_or_default();
        let mode = a.choice("mode", &Mode::NAMED)?;
        let from = a.non_negative("from")?.filter(|&time| time > 0.0);
        body.mode = mode.unwrap_or(if from.is_some() { Mode::Kinematic } else { Mode::Dynamic });
        if from.is_some() && mode == Some(Mode::Dynamic) {
            cx.warn(a.origin("from"), "this is dynamic from the start, so from does nothing", "leave out mode=dynamic");
        }
        if let Some(time) = from {
            let target = Target::Named(node.into(), s.origin.clone());
            let kind = BodyAction { target, command: BodyCommand::Mode(Mode::Dynamic) }.into();
            let trigger = Trigger::at(time, None);
            let actions = vec![Action { kind, origin: s.origin.clone() }];
            cx.scene.script.add(Some(node), s.origin.clone(), EventRecipe { trigger, actions });
        }
    }
    a.finish()?;
    cx.run_only(block, s, &["hit"], |cx, block, s| {
        let mut a = cx.arguments(block, s);
        let other = target(&mut a, 0)?;
        let speed = a.non_negative("speed")?.unwrap_or(0.0);
        body.hits.push(OnHit { other, speed, actions: super::events::actions(cx, block, s)? });
        a.finish()
    });
    add(cx, block, s, PhysicsComponent::Body(body))
}

fn connect(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    use joint::Kind::{Ball, Hinge, Rope, Slide, Spring, Weld};
    let mut a = cx.arguments(block, s);
    let kind = a.choice(
        0,
        &[("weld", Weld), ("hinge", Hinge), ("slide", Slide), ("ball", Ball), ("rope", Rope), ("spring", Spring)],
    )?;
    let kind = a.need(kind, "a kind: weld, hinge, slide, ball, rope or spring")?;
    let axis = if matches!(kind, Hinge | Slide) { a.axis("axis")? } else { Some(Vec3::X) };
    let joint = Joint {
        to: target(&mut a, "to")?,
        point: vector(&mut a, "point")?.unwrap_or_default(),
        end: vector(&mut a, "end")?,
        min: a.number("min")?,
        max: a.number("max")?,
        speed: a.expr("speed")?.map(Expression::Parsed),
        target: a.expr("target")?.map(Expression::Parsed),
        strength: a.positive("strength")?,
        length: a.positive("length")?,
        stiffness: a.positive("stiffness")?,
        damping: a.non_negative("damping")?,
        ..Joint::of(kind, a.need(axis, "an axis, as in axis=z")?.as_dvec3())
    };
    a.finish_leaf()?;
    add(cx, block, s, PhysicsComponent::Joint(joint))
}

fn cloth(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let mut cloth = Cloth {
        spacing: a.positive("spacing")?,
        density: a.positive("density")?,
        stretch: a.non_negative("stretch")?,
        bend: a.non_negative("bend")?,
        friction: a.non_negative("friction")?,
        drag: a.non_negative("drag")?,
        thickness: a.positive("thickness")?,
        gusts: a.non_negative("gusts")?,
        velocity: vector(&mut a, "velocity")?.unwrap_or_default(),
        wind: a.exprs("wind")?.map(|parts| parts.map(Expression::Parsed)),
        pins: Vec::new(),
        material: a.text("material")?,
        collide: collide(&mut a)?.unwrap_or_default(),
    };
    a.finish()?;
    cx.run_only(block, s, &["pin"], |cx, block, s| {
        let mut a = cx.arguments(block, s);
        let start = cx.start.clone();
        let to = target(&mut a, "to")?;
        ["x", "y", "z"].into_iter().zip(X..).for_each(|(name, slot)| a.scope.bind(name, Expr::input(slot)));
        let condition = a.condition(0)?;
        let condition = a.need(condition, "a condition of x, y and z, such as \"y > 0.9\"")?;
        let selects = move |point: Vec3| {
            condition.eval_with(|slot| start.get(slot).copied().unwrap_or_else(|| point[slot - X].into())) != 0.0
        };
        cloth.pins.push(Pin { selects: Arc::new(selects), to, origin: s.origin.clone() });
        a.finish_leaf()
    });
    let node = cx.node(block)?;
    cx.scene.add_cloth_at(node, s.origin.clone(), cloth)
}

fn spring_bones(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let roots = match a.positions() {
        0 => vec![Target::Named(cx.node(block)?.into(), s.origin.clone())],
        count => (0..count).map(|slot| a.target(slot, "a joint")).collect::<Lowered<_>>()?,
    };
    let usual = SpringBones::new([]);
    let springs = SpringBones {
        roots,
        frequency: a.positive("frequency")?.unwrap_or(usual.frequency),
        damping: a.non_negative("damping")?.unwrap_or(usual.damping),
        drag: a.non_negative("drag")?.unwrap_or(usual.drag),
        gravity: a.non_negative("gravity")?.unwrap_or(usual.gravity),
        limit: a.positive("limit")?.unwrap_or(usual.limit),
        radius: a.non_negative("radius")?,
        collide: a.flag("collide")?.unwrap_or(usual.collide),
    };
    cx.scene.script.add(block.parent, s.origin.clone(), springs);
    a.finish_leaf()
}

fn launch(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let body = match target(&mut a, 0)? {
        Some(body) => body,
        None => Target::Named(cx.node(block)?.into(), s.origin.clone()),
    };
    let to = target(&mut a, "to")?;
    let point = vector(&mut a, "point")?;
    a.need((to.is_some() || point.is_some()).then_some(()), "a goal: to=NODE, or point=")?;
    let at = a.non_negative("at")?.unwrap_or(0.0);
    let seconds = a.positive("seconds")?;
    cx.scene.add_launch(Launch { body, to, point: point.unwrap_or_default(), at, seconds, origin: s.origin.clone() });
    a.finish_leaf()
}

fn soft(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let component = match s.keyword.as_str() {
        "grain" => PhysicsComponent::Grain(grain(&mut a)?),
        "jelly" => PhysicsComponent::Jelly(Jelly {
            grain: grain(&mut a)?,
            softness: a.positive("softness")?,
            damping: a.non_negative("damping")?,
            resolution: a.count("resolution", 32)?.map(|count| count as u32),
        }),
        _ => PhysicsComponent::Blob(Blob {
            bulge: a.non_negative("bulge")?,
            spread: a.positive("spread")?,
            stiffness: a.positive("stiffness")?,
        }),
    };
    a.finish_leaf()?;
    add(cx, block, s, component)
}

fn grain(a: &mut Arguments<'_>) -> Lowered<Grain> {
    let stiffness = a.positive("stiffness")?;
    let restitution = a.within("restitution", 0.0, 1.0)?;
    let contact = Contact {
        stiffness,
        restitution,
        friction: a.non_negative("friction")?,
        viscosity: a.non_negative("viscosity")?,
    };
    let collide = collide(a)?.unwrap_or_default();
    Ok(Grain { mass: a.positive("mass")?, velocity: vector(a, "velocity")?.unwrap_or_default(), contact, collide })
}

/// Reads `mode NODE MODE`, `impulse NODE VECTOR` or `release NODE`.
pub(super) fn action(a: &mut Arguments<'_>) -> Lowered<BodyAction> {
    let node = target(a, 0)?;
    let command = match a.statement.keyword.as_str() {
        "mode" => a.choice(1, &Mode::NAMED)?.map(BodyCommand::Mode),
        "impulse" => {
            vector(a, 1)?.zip(Some(vector(a, "point")?)).map(|(impulse, at)| BodyCommand::Impulse(impulse, at))
        }
        _ => Some(BodyCommand::Release),
    };
    Ok(BodyAction { target: a.need(node, "a node")?, command: a.need(command, "a value after its node")? })
}

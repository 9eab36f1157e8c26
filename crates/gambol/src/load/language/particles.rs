//! `particles`, and the statements of its block and of the `spawn`s inside it.

use gambol_motion::particles::{MAX_PARTICLES, Region, Turbulence};
use glam::Vec3;

use super::populations::{member, not_ours, split};
use super::{Arguments, Block, Context, Keyword, Lowered, fixed};
use crate::motion::Base;
use crate::particles::{Burst, ParticleRecipe, Particles, Spawn, Style};
use crate::stage::Expression;
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[("particles", particles)];

const WORDS: [&str; 10] =
    ["from", "burst", "forces", "bounce", "size", "color", "palette", "opacity", "spawn", "sprite"];
const STYLES: [(&str, Style); 4] =
    [("soft", Style::Soft), ("puff", Style::Puff), ("glow", Style::Glow), ("streak", Style::Streak)];

fn particles(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    let mut particles = launch(&mut a)?;
    particles.rate = match a.expr("rate")? {
        Some(rate) if rate.as_constant().is_some() => a.non_negative("rate")?.map(Expression::from),
        rate => rate.map(Expression::Parsed),
    };
    a.update("head-start", &mut particles.head_start)?;
    particles.gpu = a.flag("gpu")?.unwrap_or(false);
    particles.collide = a.flag("collide")?.unwrap_or(true);
    a.finish()?;
    let (node, mut inner) = cx.open(block, head, s)?;
    describe(&mut particles, cx, &mut inner, s)?;
    cx.close(node, inner, Base::Parent);
    cx.scene.script.add(Some(node), s.origin.clone(), ParticleRecipe { node, particles, pooled: false });
    Ok(())
}

/// The keys that `particles` and `spawn` both take.
fn launch(a: &mut Arguments<'_>) -> Lowered<Particles> {
    let mut particles = Particles { origin: a.statement.origin.clone(), ..Particles::new() };
    let emitter = &mut particles.emitter;
    emitter.life = a.span("life")?.unwrap_or(emitter.life);
    emitter.speed = a.span("speed")?.unwrap_or(emitter.speed);
    emitter.direction = a.axis("direction")?.unwrap_or(emitter.direction);
    a.update("spread", &mut emitter.spread).and(a.update("inherit", &mut emitter.inherit))?;
    particles.look.spin = a.span("spin")?.unwrap_or(particles.look.spin);
    Ok(particles)
}

/// Runs the block of `particles` or `spawn`.
fn describe(particles: &mut Particles, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let (own, mesh) = split(s, &WORDS);
    cx.run(block, &own.children, &mut |cx, block, child| take(particles, cx, block, child));
    if let Some(first) = mesh.first() {
        if own.children.iter().any(|child| child.keyword == "sprite") {
            return Err(first.origin.error("particles are sprites or meshes, but not both"));
        }
        particles.mesh = Some(member(cx, block, &mesh, false)?);
    }
    Ok(())
}

fn take(particles: &mut Particles, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<bool> {
    let mut a = cx.arguments(block, s);
    let look = &mut particles.look;
    match s.keyword.as_str() {
        "from" => region(particles, &mut a)?,
        "forces" => forces(particles, &mut a)?,
        "bounce" => bounce(particles, &mut a)?,
        "spawn" => return spawn(particles, cx, block, a).map(|()| true),
        "burst" => {
            let count = a.count(0, MAX_PARTICLES)?;
            let at = a.non_negative("at")?;
            let every = a.positive("every")?;
            let count = a.need(count, "a count")? as u32;
            particles.bursts.push(Burst { count, at: at.unwrap_or(0.0), every: every.unwrap_or(f64::INFINITY) });
        }
        "sprite" => {
            look.style = a.choice(0, &STYLES)?.unwrap_or(look.style);
            a.update("brightness", &mut look.brightness).and(a.update("exposure", &mut look.exposure))?;
            if look.style != Style::Streak && a.entry("exposure").is_some() {
                cx.warn(a.origin("exposure"), "only a streak has an exposure", "write sprite streak");
            }
        }
        "size" => {
            look.scale = a.span("scale")?.unwrap_or(look.scale);
            look.size = curve(&mut a, |a, k| Ok(a.non_negative(k)?.map(|size| size as f32)))?;
        }
        "opacity" => look.opacity = curve(&mut a, |a, k| Ok(a.within(k, 0.0, 1.0)?.map(|share| share as f32)))?,
        "color" => look.color = curve(&mut a, |a, k| a.color(k))?,
        "palette" => look.palette = curve(&mut a, |a, k| a.color(k))?,
        _ => return not_ours(s, &WORDS),
    }
    a.finish_leaf().map(|()| true)
}

/// All the bare values, of which there must be one.
fn curve<T>(a: &mut Arguments<'_>, read: impl Fn(&mut Arguments<'_>, usize) -> Lowered<Option<T>>) -> Lowered<Vec<T>> {
    let values = (0..a.positions()).filter_map(|k| read(a, k).transpose()).collect::<Lowered<Vec<T>>>()?;
    a.need(Some(values).filter(|values| !values.is_empty()), "at least one value")
}

fn region(particles: &mut Particles, a: &mut Arguments<'_>) -> Lowered<()> {
    let kinds = ["point", "sphere", "disc", "box", "surface"].map(|kind| (kind, kind));
    let kind = a.choice(0, &kinds)?;
    particles.surface = None;
    particles.emitter.region = match a.need(kind, "a region: point, sphere, disc, box or surface")? {
        "sphere" => Region::Ball(a.vector("radius")?.unwrap_or(Vec3::splat(0.5))),
        "disc" => Region::Ball(a.vector("radius")?.unwrap_or(Vec3::splat(0.5)).with_y(0.0)),
        "box" => Region::Box(fixed(&a.triple(1, 0.0)?, a.origin(1))? * 0.5),
        "surface" => {
            particles.surface = Some(a.target(1, "the node whose surface it is")?);
            Region::Point
        }
        _ => Region::Point,
    };
    Ok(())
}

fn forces(particles: &mut Particles, a: &mut Arguments<'_>) -> Lowered<()> {
    let emitter = &mut particles.emitter;
    emitter.gravity = a.single("gravity")?.map_or(emitter.gravity, |gravity| Vec3::NEG_Y * gravity);
    emitter.wind = a.vector("wind")?.unwrap_or(emitter.wind);
    emitter.drag = a.non_negative("drag")?.map_or(emitter.drag, |drag| drag as f32);
    emitter.turbulence = match (a.non_negative("turbulence")?, a.positive("eddy")?) {
        (Some(strength), eddy) => Some(Turbulence { strength: strength as f32, scale: eddy.unwrap_or(1.0) as f32 }),
        (None, Some(_)) => return Err(a.origin("eddy").error("there are no eddies without turbulence")),
        (None, None) => emitter.turbulence,
    };
    Ok(())
}

fn bounce(particles: &mut Particles, a: &mut Arguments<'_>) -> Lowered<()> {
    let emitter = &mut particles.emitter;
    let floor = a.single("floor")?;
    emitter.floor = floor.or(emitter.floor);
    emitter.restitution = a.within("restitution", 0.0, 1.0)?.map_or(emitter.restitution, |share| share as f32);
    emitter.friction = a.non_negative("friction")?.map_or(emitter.friction, |friction| friction as f32);
    if a.positions() > 0 || a.statement.entries.is_empty() {
        particles.obstacles.push((a.target(0, "a node, or floor=HEIGHT")?, a.single("radius")?));
    }
    Ok(())
}

fn spawn(particles: &mut Particles, cx: &mut Context, block: &Block, mut a: Arguments<'_>) -> Lowered<()> {
    let s = a.statement;
    let when = a.choice(0, &["death", "bounce", "trail"].map(|when| (when, when)))?;
    let when = match a.need(when, "an occasion: death, bounce or trail")? {
        "trail" => a.non_negative("rate").and_then(|rate| Ok(Spawn::Trail(a.need(rate, "a rate")? as f32)))?,
        when => {
            let count = a.count("count", MAX_PARTICLES)?.unwrap_or(1) as u32;
            if when == "death" { Spawn::Death(count) } else { Spawn::Bounce(count) }
        }
    };
    let mut child = launch(&mut a)?;
    a.finish()?;
    let mut inner = block.inner(block.parent, false);
    describe(&mut child, cx, &mut inner, s)?;
    cx.check_idle(&mut inner);
    particles.children.push((when, child));
    Ok(())
}

//! Inside an import: `clip`, which makes a clip, and `play`, `blend`, `states`, `steer` and `layer`, which play them.

use gambol_motion::Rig;
use gambol_scene::expr::Expr;
use gambol_scene::{Clip, Diagnostic};

use super::arguments::Arguments;
use super::points::{CurveKind, Points};
use super::{Block, Context, Keyword, Lowered};
use crate::clips::builders::{DEFAULT_FADE, find_state};
use crate::clips::edit::{Step, isolated, store};
use crate::clips::graph::{Motion, StateGraph, Transition};
use crate::clips::layer::Overlay;
use crate::clips::steering::{Goal, Steering};
use crate::load::retarget::{BoneMaps, People, Receiver, Settings, file_name};
use crate::motion::Playback;
use crate::stage::TIME;
use crate::syntax::Statement;
use crate::{Contacts, Message, RootMotion};

pub(super) const KEYWORDS: &[Keyword] =
    &[("clip", clip), ("play", play), ("blend", play), ("states", states), ("steer", steer), ("layer", layer)];

const STEPS: [&str; 7] = ["trim", "loop", "resample", "speed", "mirror", "append", "root-motion"];
const MAX_PEOPLE: usize = 1000;
const MAX_LAPS: usize = 10_000;

fn clip(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let root = cx.import(block)?.root;
    let mut a = cx.arguments(block, s);
    let name = a.text(0).and_then(|name| a.need(name, "a name"))?;
    let file = a.text("file")?;
    let from = a.text("from")?;
    let mut clip = match file {
        Some(file) => from_file(cx, block, &mut a, &file, from)?,
        None => cx
            .import(block)?
            .clip(from.as_ref().unwrap_or(&name))
            .map_err(|fault| a.origin("from").locate(fault))?
            .clone(),
    };
    a.finish()?;
    let known = cx.import(block)?.clips.clone();
    let axes_unknown = cx.import(block)?.axes_unknown;
    let origin = clip.clone();
    let has_root_motion = s.children.iter().any(|step| step.keyword == "root-motion");
    cx.run_only(block, s, &STEPS, |cx, block, s| {
        let step = step(cx.arguments(block, s), &s.keyword)?.with_root_motion(has_root_motion);
        let edited = step.apply(&clip, &mut cx.scene.content.graph, Some(root), axes_unknown, &known, &cx.scene.script);
        clip = edited.map_err(|fault| s.origin.locate(fault))?;
        Ok(())
    });
    if let Some(import) = cx.imports.iter_mut().rfind(|import| import.root == root) {
        import.named.insert(name.clone(), origin);
        store(&mut import.clips, Clip { name, ..clip });
    }
    Ok(())
}

/// One clip of a motion file, put on the imported character.
fn from_file(cx: &mut Context, block: &Block, a: &mut Arguments, file: &str, from: Option<String>) -> Lowered<Clip> {
    let path = cx.resolve(a.origin("file"), file)?;
    if gambol_formats::files::extension(&path) == "kdl" {
        let fault = a.origin("file").error("this is a scene file, not a motion");
        return Err(fault.with_help("bake it to .glb or .bvh first"));
    }
    let own = isolated(&cx.scene.content.graph, Some(cx.import(block)?.root));
    let options = super::import::reading(a)?;
    let read = super::import::read(cx.files, |files| options.read_motion(files, &path, &own, &cx.scene.script))?;
    let mut motion = crate::load::capture::on_its_floor(&read).into_owned();
    motion.clips.retain(|clip| !clip.tracks.is_empty());
    let chosen = crate::stage::find_clip(&motion.clips, from.as_deref().unwrap_or("0"))
        .map_err(|fault| a.origin("file").locate(fault))?;
    motion.clips = vec![motion.clips.swap_remove(chosen)];
    let bone_map = a.text("bone-map")?;
    let has_bone_map = bone_map.is_some();
    let maps = match bone_map {
        Some(map) => cx.resolve(a.origin("bone-map"), &map).and_then(|map| BoneMaps::read(cx.files, &map))?,
        None => BoneMaps::default(),
    };
    let settings = retargeting(cx, a)?;
    let root = cx.import(block)?.root;
    let unrigged = match has_bone_map {
        true => None,
        false => cx.scene.rig_for(Some(root), &motion, "the character"),
    };
    // It may have been given a skeleton since.
    let own = isolated(&cx.scene.content.graph, Some(root));
    let import = cx.import(block)?;
    let rig = Rig::new(&own);
    let mut clips = Vec::new();
    let mut receiver = Receiver::new(&rig, import.axes_unknown, &maps)?.with_joints(&cx.scene.script);
    receiver.settings = Settings { states_heading: read.states_heading, ..settings };
    receiver.unrigged = unrigged.map(|fault| fault.with_help(super::import::RIG_HELP));
    receiver.take(&motion, "", &file_name(&path), &mut clips).map_err(|fault| a.origin("file").locate(fault))?;
    cx.caches.travel_scale = receiver.settings.travel_scale;
    for note in receiver.notes.into_iter().map(Message).chain(read.messages) {
        if !cx.scene.messages.contains(&note) {
            cx.scene.messages.push(note);
        }
    }
    Ok(clips.swap_remove(0))
}

/// A statement's keys outrank the options that the scene was opened with.
fn retargeting(cx: &Context, a: &mut Arguments) -> Lowered<Settings> {
    let given = cx.options.retargeting;
    let contacts = a.choice("contacts", &[("skin", Contacts::Skin), ("feet", Contacts::Feet)])?;
    let people = match a.count("person", MAX_PEOPLE)? {
        None => People::First,
        Some(0) => return Err(a.origin("person").error("people are counted from 1")),
        Some(person) => People::One(person - 1),
    };
    let recentre = a.flag("recentre")?.unwrap_or(given.recentre);
    Ok(Settings {
        contacts: contacts.unwrap_or(given.contacts),
        recentre,
        people,
        travel_scale: cx.caches.travel_scale,
        ..given
    })
}

fn step(mut a: Arguments, keyword: &str) -> Lowered<Step> {
    let number = |a: &mut Arguments, slot: usize, what| a.non_negative(slot).and_then(|value| a.need(value, what));
    let step = match keyword {
        "trim" => Step::Trim(number(&mut a, 0, "a start and an end")?, number(&mut a, 1, "a start and an end")?),
        "loop" => Step::Loop(a.count(0, MAX_LAPS)?.unwrap_or(1)),
        "resample" => Step::Resample(number(&mut a, 0, "frames a second")?),
        "speed" => Step::Speed(number(&mut a, 0, "a factor")?),
        "mirror" => Step::Mirror,
        "append" => {
            Step::Append(a.text(0).and_then(|clip| a.need(clip, "a clip"))?, a.non_negative("fade")?.unwrap_or(0.0))
        }
        _ => {
            let what = a.choice(0, &[("remove", RootMotion::Remove), ("extract", RootMotion::Extract)])?;
            Step::RootMotion(a.need(what, "remove or extract")?)
        }
    };
    a.finish_leaf().map(|()| step)
}

/// The clip that the first bare value names, or else the first clip.
pub(super) fn named_clip(cx: &Context, block: &Block, a: &mut Arguments) -> Lowered<Clip> {
    let import = cx.import(block)?;
    let name = a.text(0)?;
    import.clip(name.as_deref().unwrap_or("0")).cloned().map_err(|fault| a.origin(0).locate(fault))
}

/// What a `play` or a `blend` plays.
fn motion(cx: &mut Context, block: &Block, s: &Statement, mut a: Arguments) -> Lowered<Motion> {
    let speed = a.expr_or("speed", 1.0)?;
    let looped = a.flag("loop")?.unwrap_or(true);
    let in_place = a.flag("in-place")?.unwrap_or(false);
    if s.keyword == "play" {
        let clips = vec![(named_clip(cx, block, &mut a)?, None)];
        return a.finish_leaf().map(|()| Motion { clips, by: None, speed, looped, in_place });
    }
    let by = a.expr(0).and_then(|by| a.need(by, "a value to blend by"))?;
    let mut clips = Vec::new();
    cx.run_only(block, s, &["with"], |cx, block, s| {
        let mut a = cx.arguments(block, s);
        clips.push((named_clip(cx, block, &mut a)?, a.number("at")?));
        a.finish_leaf()
    });
    a.need(clips.first(), "a block with a `with CLIP` for each clip")?;
    a.finish().map(|()| Motion { clips, by: Some(by), speed, looped, in_place })
}

fn play(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let root = cx.import(block)?.root;
    let mut a = cx.arguments(block, s);
    if s.keyword == "play" && (a.entry("time").is_some() || a.entry("offset").is_some()) {
        let clock = a.expr("time")?.unwrap_or_else(|| Expr::input(TIME));
        let time = clock * a.number("speed")?.unwrap_or(1.0) + a.number("offset")?.unwrap_or(0.0);
        let playback = Playback { clip: named_clip(cx, block, &mut a)?, time, looped: a.flag("loop")?.unwrap_or(true) };
        cx.scene.script.add(Some(root), s.origin.clone(), playback);
        return a.finish_leaf();
    }
    let timing = [a.non_negative("at")?.unwrap_or(0.0), a.non_negative("fade")?.unwrap_or(DEFAULT_FADE)];
    let motion = motion(cx, block, s, a)?;
    StateGraph::queue(&mut cx.scene.script, s.origin.clone(), Some(root), motion, timing)
}

fn states(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let character = Some(cx.import(block)?.root);
    cx.arguments(block, s).finish()?;
    let mut names = Vec::new();
    let mut states = Vec::new();
    let mut exits = Vec::new();
    let mut exit = |cx: &Context, block: &Block, s: &Statement, from: Option<usize>| {
        let mut a = cx.arguments(block, s);
        let transition = Transition {
            from,
            to: 0,
            when: a.condition("when")?,
            fade: a.non_negative("fade")?.unwrap_or(DEFAULT_FADE),
        };
        exits.push((a.text(0).and_then(|to| a.need(to, "a state"))?, a.origin(0).clone(), transition));
        a.finish_leaf()
    };
    cx.run_only(block, s, &["state", "to"], |cx, block, s| {
        if s.keyword == "to" {
            return exit(cx, block, s, None);
        }
        let mut a = cx.arguments(block, s);
        let mut motions = Vec::new();
        names.push(a.text(0).and_then(|name| a.need(name, "a name"))?);
        cx.run_only(block, s, &["play", "blend", "to"], |cx, block, s| match s.keyword.as_str() {
            "to" => exit(cx, block, s, Some(names.len() - 1)),
            _ => motion(cx, block, s, cx.arguments(block, s)).map(|motion| motions.push(motion)),
        });
        states.push(a.need(motions.pop().filter(|_| motions.is_empty()), "one `play` or one `blend`")?);
        a.finish()
    });
    if states.is_empty() {
        return Err(Diagnostic::error("states needs a state that plays something"));
    }
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let transitions = exits.into_iter().map(|(to, origin, transition)| {
        Ok(Transition { to: find_state(&names, &to).map_err(|fault| origin.locate(fault))?, ..transition })
    });
    let graph = StateGraph { character, states, transitions: transitions.collect::<Lowered<_>>()?, last_start: None };
    cx.scene.script.add(character, s.origin.clone(), graph);
    Ok(())
}

/// `steer NODE`, or `steer` with a block of points.
fn steer(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let root = cx.import(block)?.root;
    let mut a = cx.arguments(block, s);
    let rate = a.positive("rate")?;
    let within = a.positive("within")?;
    let goal = match a.node(0)? {
        Some(target) => a.finish_leaf().map(|()| Goal::Node(target))?,
        None => {
            a.need(s.children.first(), "a node to go to, or a block of points")?;
            let kind = CurveKind::read(&mut a, CurveKind::SPLINE)?;
            a.finish()?;
            Goal::Path(kind.through(&Points::of_block(cx, block, s, 3)?.fixed(&s.origin)?)?.into())
        }
    };
    cx.scene.script.add(Some(root), s.origin.clone(), Steering::new(Some(root), goal, rate, within)?);
    Ok(())
}

fn layer(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let root = cx.import(block)?.root;
    let mut a = cx.arguments(block, s);
    let mut overlay = Overlay {
        clip: named_clip(cx, block, &mut a)?,
        mask: a.node("mask")?.into_iter().collect(),
        weight: a.expr_or("weight", 1.0)?,
        additive: a.flag("additive")?.unwrap_or(false),
        looped: a.flag("loop")?.unwrap_or(true),
        at: a.non_negative("at")?.unwrap_or(0.0),
    };
    cx.run_only(block, s, &["mask"], |cx, block, s| {
        let mut a = cx.arguments(block, s);
        overlay.mask.push(a.node(0).and_then(|node| a.need(node, "a node"))?);
        a.finish_leaf()
    });
    cx.scene.script.add(Some(root), s.origin.clone(), overlay);
    a.finish()
}

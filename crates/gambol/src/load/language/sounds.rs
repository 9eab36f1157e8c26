//! `sound`, and the actions `play` and `stop`.

use std::sync::Arc;

use gambol_formats::sound::Recording;

use super::{Arguments, Block, Context, Keyword, Lowered};
use crate::error::Optionally;
use crate::sound::{Content, Sound, SoundAction};
use crate::stage::{Expression, Target};
use crate::syntax::{Origin, Statement};

pub(super) const KEYWORDS: &[Keyword] = &[("sound", sound)];

fn sound(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let content = match (a.text("file")?, a.positive("tone")?) {
        (Some(file), None) => Some(Content::Recording(recording(cx, a.origin("file"), &file)?)),
        (None, Some(hertz)) => Some(Content::Tone(hertz)),
        _ => None,
    };
    let mut sound = Sound::of(a.need(content, "either file= or tone=, as in tone=440")?);
    sound.volume = Expression::Parsed(a.expr_or("volume", 1.0)?);
    sound.pitch = Expression::Parsed(a.expr_or("pitch", 1.0)?);
    sound.from = a.non_negative("from")?;
    sound.seconds = a.positive("seconds")?;
    sound.decay = a.positive("decay")?;
    sound.is_looped = a.flag("loop")?.unwrap_or(false);
    sound.impact = a.positive("impact")?;
    sound.near = a.positive("near")?;
    sound.is_spatial = a.flag("spatial")?;
    a.finish_leaf()?;
    cx.scene.place_sound(block.parent, sound, s.origin.clone())
}

/// Reads a file once, however many speakers play it. Its faults are shown at the line that names it.
fn recording(cx: &mut Context, origin: &Origin, reference: &str) -> Lowered<Arc<Recording>> {
    let path = cx.resolve(origin, reference)?;
    let read = || Recording::read(cx.files, &path).map(Arc::new);
    cx.caches.recordings.entry(path.clone()).or_insert_with(read).clone().map_err(|fault| {
        origin.error(format!("cannot read \"{reference}\": {}", fault.message())).maybe_with_help(fault.help())
    })
}

/// With no name, it acts on the node whose block it is in.
pub(super) fn action(a: &mut Arguments<'_>, block: &Block) -> Lowered<SoundAction> {
    let speaker = match block.parent.filter(|_| a.positions() == 0) {
        Some(own) => Target::Named(own.into(), a.statement.origin.clone()),
        None => a.target(0, "the name of a node that has a sound")?,
    };
    Ok(SoundAction { speaker, plays: a.statement.keyword == "play" })
}

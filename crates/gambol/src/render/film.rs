//! Stages made ready to draw, with their timing, and one picture of them at any time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gambol_formats::sound::Soundtrack;
use gambol_render::{Frame, View};
use gambol_scene::{Aabb, Diagnostic};
use rayon::ThreadPool;

use super::backend::FrameRenderer;
use super::caption::Corner;
use super::picture::Grid;
use super::soundtrack::{self, Excerpt};
use super::studio::{Studio, StudioOptions};
use super::{Backend, Framing, Picture, Render, caption};
use crate::error::Optionally;
use crate::sound::has_sound;
use crate::stage::range::within;
use crate::{Message, Player, Result, Stage};

pub(super) const DEFAULT_RATE: f64 = 30.0;
/// A clip whose keys are further apart, or closer, than this does not suggest a frame rate.
const PLAUSIBLE_RATES: std::ops::RangeInclusive<f64> = 9.9..=241.0;
/// How long a video of something that does not move turns it on a turntable.
const TURNTABLE_SECONDS: f64 = 4.0;
const LONGEST_SIDE: u32 = 16_384;
const MOST_PIXELS: u64 = 1 << 27;
const MOST_THREADS: usize = 1024;

/// A staged scene, from [`Render::film`], which draws a picture of any moment.
pub struct Film<'a> {
    panels: Vec<Panel<'a>>,
    grid: Grid,
    /// Holds one panel at a time, where there are several.
    cell: Option<Picture>,
    pool: Option<Arc<ThreadPool>>,
    rate: f64,
    frame_count: u64,
    pub(super) messages: Vec<Message>,
    pub(super) animating: Duration,
}

struct Panel<'a> {
    caption: String,
    player: Player<'a>,
    staging: Studio,
    renderer: FrameRenderer,
    frame: Frame,
    /// Why the last picture showed nothing, while none has shown anything.
    emptiness: Option<Option<String>>,
}

impl fmt::Debug for Film<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Film").field("fps", &self.rate).field("frames", &self.frame_count).finish_non_exhaustive()
    }
}

pub(super) fn check_size((width, height): (u32, u32)) -> std::result::Result<(), Diagnostic> {
    if width.min(height) == 0 || width.max(height) > LONGEST_SIDE || u64::from(width) * u64::from(height) > MOST_PIXELS
    {
        return Err(Diagnostic::error(format!("a picture cannot be {width}x{height}")).with_help(format!(
            "each side is from 1 to {LONGEST_SIDE} pixels, with at most {MOST_PIXELS} pixels in all"
        )));
    }
    Ok(())
}

pub(super) fn check_rate(rate: f64) -> std::result::Result<(), Diagnostic> {
    within("the frame rate", rate, 0.01, 10_000.0).map(drop)
}

pub(super) fn check_cells(grid: &Grid) -> std::result::Result<(), Diagnostic> {
    let Grid { columns, rows, size: (width, height) } = *grid;
    if columns.min(rows) == 0 || grid.cell().0.min(grid.cell().1) == 0 {
        return Err(Diagnostic::error(format!("{columns}x{rows} cells do not fit in a picture of {width}x{height}")));
    }
    Ok(())
}

fn pool(threads: Option<usize>) -> std::result::Result<Option<Arc<ThreadPool>>, Diagnostic> {
    let Some(threads) = threads else { return Ok(None) };
    within("the number of threads", threads, 1, MOST_THREADS)?;
    let built = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    Ok(Some(Arc::new(built.map_err(|error| Diagnostic::error(format!("cannot start {threads} threads: {error}")))?)))
}

/// Runs work on a pool of threads, or on the shared one. Work that stays on a pool's thread from
/// frame to frame saves waking another for each step.
pub(super) fn on<T: Send>(pool: Option<&ThreadPool>, work: impl FnOnce() -> T + Send) -> T {
    match pool {
        Some(pool) => pool.install(work),
        None => rayon::scope(|_| work()),
    }
}

impl<'a> Film<'a> {
    /// A rate that comes from a clip is divided until it is at most `fastest_rate`.
    pub(super) fn new(
        render: &Render,
        stages: &[(&str, &'a Stage)],
        size: (u32, u32),
        fastest_rate: f64,
    ) -> Result<Self> {
        check_size(size)?;
        if stages.is_empty() {
            return Err(Diagnostic::error("there is nothing to compare").into());
        }
        // A scene's own camera frames a wide picture; an automatic one is mostly framing a figure.
        let has_camera =
            render.studio_options.framing.is_none() && stages.iter().any(|(_, stage)| !stage.cuts.is_empty());
        let grid = Grid::for_count(stages.len() as u32, size, if has_camera { 1.5 } else { 0.67 });
        check_cells(&grid)?;
        let own_rate = stages
            .iter()
            .filter_map(|(_, stage)| stage.fps().filter(|rate| stage.has_timeline() || PLAUSIBLE_RATES.contains(rate)));
        let own_rate = own_rate.reduce(f64::max).unwrap_or(DEFAULT_RATE);
        let rate = render.fps.unwrap_or(own_rate / (own_rate / fastest_rate).ceil().max(1.0));
        check_rate(rate)?;

        let is_still = stages.iter().all(|(_, stage)| stage.duration() == 0.0);
        let lacks_camera = stages.iter().any(|(_, stage)| stage.cuts.is_empty());
        let framing = render.studio_options.framing.or((is_still && lacks_camera).then_some(Framing::Turntable));
        let turns = is_still && framing == Some(Framing::Turntable);
        let counts = stages.iter().map(|(_, stage)| stage.frame_count(rate));
        let frame_count =
            if turns { (TURNTABLE_SECONDS * rate).round().max(1.0) as u64 } else { counts.max().unwrap_or(1) };

        let pool = pool(render.threads)?;
        let studio_options = StudioOptions { framing, ..render.studio_options.clone() };
        let aspect = grid.cell().0 as f32 / grid.cell().1 as f32;
        let seconds = frame_count as f64 / rate;
        let mut panels: Vec<Panel> = on(pool.as_deref(), || {
            stages
                .iter()
                .map(|&(caption, stage)| Panel::new(caption, stage, &studio_options, render, aspect, seconds))
                .collect::<Result<_>>()
        })?;
        share_scale(&mut panels);
        let note = panels[0].renderer.note();
        let messages =
            panels.iter_mut().flat_map(|panel| panel.staging.messages.drain(..)).chain(note).map(Message).collect();
        let cell = (panels.len() > 1).then(|| Picture::new(grid.cell()));
        Ok(Self { panels, grid, cell, pool, rate, frame_count, messages, animating: Duration::ZERO })
    }

    /// Frames a second: as asked, or else the scene's own.
    pub fn fps(&self) -> f64 {
        self.rate
    }

    /// The width and height of its pictures.
    pub fn size(&self) -> (u32, u32) {
        self.grid.size
    }

    /// How many frames the whole scene has at that rate.
    pub fn frame_count(&self) -> u64 {
        self.frame_count
    }

    /// Warnings and notes from staging.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Draws the moment at a time in seconds.
    pub fn picture(&mut self, time: f64) -> Result<Picture> {
        let mut picture = Picture::new(self.grid.size);
        on(self.pool().as_deref(), || self.draw(time, &mut picture))?;
        Ok(picture)
    }

    pub(super) fn pool(&self) -> Option<Arc<ThreadPool>> {
        self.pool.clone()
    }

    pub(super) fn draw(&mut self, time: f64, picture: &mut Picture) -> Result<()> {
        if self.cell.is_some() {
            picture.pixels.fill(Grid::LINE_COLOR);
        }
        for (index, panel) in self.panels.iter_mut().enumerate() {
            let start = Instant::now();
            panel.player.seek(time)?;
            let view = panel.staging.fill(&panel.player, &mut panel.frame);
            self.animating += start.elapsed();
            let target = self.cell.as_mut().unwrap_or(picture);
            if panel.renderer.draw(&panel.player, &panel.frame, &view, target)? {
                panel.emptiness = None;
            } else if let Some(reason @ None) = &mut panel.emptiness {
                *reason = Some(why_empty(&panel.frame, &view));
            }
            caption::write(target, &panel.caption, Corner::TopLeft);
            if let Some(cell) = &self.cell {
                picture.paste(cell, self.grid.corner(index));
            }
        }
        Ok(())
    }

    /// What is heard during some frames, if any of its scenes has sound. Of several, the first is heard.
    pub(super) fn hear(&mut self, frames: Range<u64>, messages: &mut Vec<Message>) -> Result<Option<Soundtrack>> {
        let mut audible = self.panels.iter_mut().filter(|panel| has_sound(panel.player.stage));
        let Some(panel) = audible.next() else { return Ok(None) };
        let mut said = Vec::new();
        if audible.next().is_some() {
            said.push(Diagnostic::warning(format!(
                "several scenes have sound, and only \"{}\" is heard",
                panel.caption
            )));
        }
        let excerpt = Excerpt { frames, rate: self.rate, count: self.frame_count };
        let hear = || soundtrack::hear(&mut panel.player, &panel.staging, &excerpt, &mut said);
        let soundtrack = on(self.pool.as_deref(), hear)?;
        messages.extend(said.into_iter().map(Message));
        Ok(Some(soundtrack))
    }

    /// A warning for each panel in which nothing has shown so far.
    pub(super) fn empty_panels(&self) -> impl Iterator<Item = Message> {
        self.panels.iter().filter_map(|panel| {
            let warning = Diagnostic::warning(format!("the picture is empty: {}", panel.emptiness.as_ref()?.as_ref()?));
            Some(Message(warning.maybe_in_file(panel.player.stage.inputs.first())))
        })
    }

    /// What has happened in its scenes, up to the last moment that was drawn.
    pub(super) fn happenings(&self) -> impl Iterator<Item = Message> {
        self.panels.iter().flat_map(|panel| panel.player.messages())
    }
}

impl<'a> Panel<'a> {
    fn new(
        caption: &str,
        stage: &'a Stage,
        studio_options: &StudioOptions,
        render: &Render,
        aspect: f32,
        seconds: f64,
    ) -> Result<Self> {
        let renderer = FrameRenderer::new(render.backend, render.quality)?;
        let mut player = stage.player()?;
        let staging = Studio::new(&mut player, studio_options, aspect, seconds)?;
        // Studio has to see every particle, so it does not use this player.
        if render.backend == Backend::Gpu {
            player = stage.player_with(true)?;
        }
        Ok(Self {
            caption: caption.to_owned(),
            player,
            staging,
            renderer,
            frame: Frame::default(),
            emptiness: Some(None),
        })
    }
}

/// Subjects of about the same size are shown from the same distance, so that they can be compared.
fn share_scale(panels: &mut [Panel]) {
    let distances: Vec<f32> = panels.iter().filter_map(|panel| Some(panel.staging.shot.as_ref()?.distance())).collect();
    for shot in panels.iter_mut().filter_map(|panel| panel.staging.shot.as_mut()) {
        let own = shot.distance();
        shot.back_to(distances.iter().copied().filter(|&other| other < 2.0 * own).fold(own, f32::max));
    }
}

fn why_empty(frame: &Frame, view: &View) -> String {
    let view_from_world = view.world_from_view.inverse();
    if frame.draws.iter().all(|draw| draw.model.primitive_count() == 0) && frame.sprites.is_empty() {
        return "there is no mesh, skeleton or particle to draw".to_owned();
    }
    if !view_from_world.is_finite() {
        return "the camera is scaled to nothing".to_owned();
    }
    let mut seen = Aabb::of(frame.sprites.iter().map(|sprite| view_from_world.transform_point3(sprite.position)));
    frame.for_each_vertex(|vertex| seen = seen.including(view_from_world.transform_point3(vertex)));
    let (near, far) = view.camera.depth_range();
    let nearest = -seen.max.z;
    let farthest = -seen.min.z;
    let advice = "; --camera fixed would frame it";
    match () {
        () if seen.size().max_element() == 0.0 => "everything is scaled to nothing".to_owned(),
        () if farthest <= 0.0 => format!("everything is behind the camera{advice}"),
        () if farthest < near => format!("everything is nearer than the camera's near plane, at {near}{advice}"),
        () if nearest > far => format!("everything is beyond the camera's far plane, at {far}{advice}"),
        () if seen.min.cmplt(glam::Vec3::ZERO).all() && seen.max.cmpgt(glam::Vec3::ZERO).all() => {
            format!("the camera is inside the model, or between its parts, and sees only the backs of faces{advice}")
        }
        () if seen.min.x > 0.0 || seen.max.x < 0.0 || seen.min.y > 0.0 || seen.max.y < 0.0 => {
            format!("the camera points past everything{advice}")
        }
        () => "what is in view is smaller than a pixel, fully transparent, or turned away from the camera".to_owned(),
    }
}

//! Sprite atlases: one clip from several directions, on a transparent sheet with an index.
//!
//! Every cell has the same orthographic scale and the same pivot, found from all frames in all directions, so a game
//! can swap any cell for any other. The index is TexturePacker's JSON hash, with PixiJS's `animations`.

use std::f32::consts::TAU;
use std::io::Write;
use std::path::Path;

use gambol_formats::output::{self, Output};
use gambol_formats::{files, picture};
use gambol_motion::Rig;
use gambol_motion::humanoid::{Axes, Humanoid};
use gambol_render::{Frame, View};
use gambol_scene::{Aabb, Camera, Diagnostic, Image};
use glam::{Affine3A, Quat, Vec2, Vec3};
use serde_json::{Map, Value, json};

use super::backend::FrameRenderer;
use super::film::{check_rate, check_size};
use super::studio::{Studio, StudioOptions};
use super::{Background, Framing, Picture};
use crate::stage::range::within;
use crate::{ClipEdit, Message, Result, RootMotion, Scene, Stage, sound};

/// Clear pixels round each cell, so that a game's filtering does not bleed one into the next.
const MARGIN: f32 = 1.0;
/// A sheet has a row for each direction, unless that would be wider than this, which every graphics card can hold.
const WIDEST_ROW: u32 = 4096;
/// A model that comes within this share of its size of the origin was made around it.
const NEAR_ORIGIN: f32 = 0.1;
/// The cosine of 30°. A character that starts this close to facing along an axis is taken to face along it.
const ALONG_AXIS: f32 = 0.866;

/// Draws a clip from evenly spaced directions into one `.png`, with a `.json` index beside it.
///
/// ```no_run
/// let scene = gambol::OpenOptions::new().open_all(["hero.glb", "walk.bvh"])?;
/// gambol::Sprites::new().directions(8).cell(64, 96).write(&scene, "walk.png")?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sprites {
    directions: u32,
    cell: (u32, u32),
    fps: f64,
    elevation: f64,
    scale: Option<f64>,
}

impl Default for Sprites {
    fn default() -> Self {
        Self { directions: 8, cell: (128, 128), fps: 12.0, elevation: 30.0, scale: None }
    }
}

/// Where the camera stands, the same for every cell but for its direction.
struct Framed {
    /// The point of the world that is drawn at the pivot.
    anchor: Vec3,
    /// In whole pixels from a cell's top left.
    pivot: Vec2,
    pixels_per_unit: f32,
    /// No vertex is further from the anchor.
    radius: f32,
}

impl Sprites {
    /// The defaults: 8 directions, cells of 128x128, 12 frames a second, seen from 30° above.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many directions. In the first the character at rest faces the viewer, and it turns clockwise, seen from above.
    pub fn directions(self, directions: u32) -> Self {
        Self { directions, ..self }
    }

    /// The size of one frame, in pixels.
    pub fn cell(self, width: u32, height: u32) -> Self {
        Self { cell: (width, height), ..self }
    }

    /// Frames a second, which is rounded so that the clip is a whole number of frames and loops.
    pub fn fps(self, fps: f64) -> Self {
        Self { fps, ..self }
    }

    /// Degrees above the horizon that it is seen from: 0 for a side view, and 90 from straight above.
    pub fn elevation(self, degrees: f64) -> Self {
        Self { elevation: degrees, ..self }
    }

    /// Pixels to a metre, so that several sheets match. By default it is as large as fits.
    pub fn scale(self, pixels_per_metre: f64) -> Self {
        Self { scale: Some(pixels_per_metre), ..self }
    }

    /// Writes the sheet and its index, both or neither, and returns what was assumed. A model's clip plays on the spot.
    pub fn write(&self, scene: &Scene, path: impl AsRef<Path>) -> Result<Vec<Message>> {
        let path = path.as_ref();
        self.check(path)?;
        let index_path = path.with_extension("json");
        output::check_destination(path, &scene.inputs)?;
        output::check_destination(&index_path, &scene.inputs)?;
        let mut messages = Vec::new();
        let stage = on_the_spot(scene, &mut messages)?.compile()?;
        messages.extend(sound::has_sound(&stage).then(|| sound::left_out("a sprite atlas")));
        let frames = (stage.duration() * self.fps).round().clamp(1.0, f64::from(u16::MAX)) as u32;
        let times: Vec<f64> =
            (0..frames).map(|frame| stage.duration() * f64::from(frame) / f64::from(frames)).collect();
        let (width, height) = self.cell;
        let columns = frames.min((WIDEST_ROW / width).max(1));
        let size = (columns * width, (frames * self.directions).div_ceil(columns).saturating_mul(height));
        check_size(size)
            .map_err(|fault| fault.with_help("use fewer or smaller cells: lower --fps, --directions or --cell"))?;

        let mut player = stage.player()?;
        let options = StudioOptions {
            plain: true,
            framing: Some(Framing::Fixed),
            background: Some(Background::Transparent),
            ..StudioOptions::default()
        };
        let mut studio = Studio::new(&mut player, &options, width as f32 / height as f32, stage.duration())?;
        messages.append(&mut studio.messages);
        let turns = self.turns(&stage);
        let mut frame = Frame::default();
        // Of every frame: the bounds in the world, and those along each direction's axes.
        let mut bounds = Aabb::EMPTY;
        let mut seen = vec![Aabb::EMPTY; turns.len()];
        for &time in &times {
            player.seek(time)?;
            studio.fill_for(&player, &mut frame, &Affine3A::IDENTITY);
            let mut include = |point: Vec3, radius: f32| {
                bounds = bounds.including(point);
                for (seen, turn) in seen.iter_mut().zip(&turns) {
                    *seen = seen.union(Aabb::of([turn.conjugate() * point]).inflated(radius));
                }
            };
            frame.for_each_vertex(|vertex| include(vertex, 0.0));
            frame.sprites.iter().for_each(|sprite| include(sprite.position, sprite.radius));
        }
        let framed = self.framed(bounds, &seen, &turns, &mut messages)?;

        let mut renderer = FrameRenderer::with_whole_meshes();
        let mut sheet = Picture::new(size);
        let mut cell = Picture::new(self.cell);
        let corner = |direction: u32, frame: u32| {
            let place = direction * frames + frame;
            (place % columns * width, place / columns * height)
        };
        for (index, &time) in (0..).zip(&times) {
            player.seek(time)?;
            for (direction, &turn) in (0..).zip(&turns) {
                scene.stop.check()?;
                let view = self.view(&framed, turn);
                studio.fill_for(&player, &mut frame, &view.world_from_view);
                renderer.draw(&player, &frame, &view, &mut cell)?;
                let (left, top) = corner(direction, index);
                sheet.paste(&cell, (left as usize, top as usize));
            }
        }
        let name = stage
            .clip()
            .map(|clip| clip.name.clone())
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| files::stem(path));
        let rate = if stage.duration() > 0.0 { f64::from(frames) / stage.duration() } else { self.fps };
        let mut index = self.index(&name, frames, rate, &framed, corner);
        index["meta"]["image"] = path.file_name().unwrap_or_default().to_string_lossy().into();
        index["meta"]["size"] = json!({"w": size.0, "h": size.1});
        let image = Image { name, width: size.0, height: size.1, pixels: sheet.pixels, encoded: None };
        let closed = |path: &Path, bytes: &[u8]| {
            let mut file = Output::create(path, &scene.inputs)?;
            file.write_all(bytes).map_err(|cause| file.failure(&cause))?;
            file.close()
        };
        output::commit_all([
            closed(path, &picture::png(&image))?,
            closed(&index_path, format!("{index:#}\n").as_bytes())?,
        ])?;
        Ok(stage.messages().iter().cloned().chain(messages.into_iter().map(Message)).collect())
    }

    fn check(&self, path: &Path) -> Result<()> {
        if files::extension(path) != "png" {
            return Err(Diagnostic::error("a sprite atlas is a .png, and its index goes beside it")
                .in_file(path)
                .into());
        }
        within("the number of directions", self.directions.into(), 1.0, 360.0)?;
        within("the elevation", self.elevation, -90.0, 90.0)?;
        within("a cell's side", self.cell.0.min(self.cell.1).into(), 4.0, 16_384.0)?;
        within("the scale", self.scale.unwrap_or(1.0), 1e-6, 1e9)?;
        check_size(self.cell)?;
        Ok(check_rate(self.fps)?)
    }

    /// The camera's rotation for each direction.
    fn turns(&self, stage: &Stage) -> Vec<Quat> {
        let mut facing = Vec3::Z;
        if stage.content.graph.iter().any(|(_, node)| node.is_joint) {
            // All of a character's sheets must agree, though a strafe starts sideways. A bare capture has only its clip.
            let has_mesh = stage.content.graph.iter().any(|(_, node)| node.model.is_some());
            let rig = Rig::new(&stage.content.graph).as_bound();
            let clip = stage.clip().filter(|_| !has_mesh);
            let axes = Axes::of_rig(&rig, Humanoid::find(&rig).ok().as_ref(), clip, stage.content.axes_unknown);
            facing = axes.rotation() * axes.facing;
        }
        let axis = facing.abs().max_position();
        if facing[axis].abs() > ALONG_AXIS {
            facing = Vec3::AXES[axis] * facing[axis].signum();
        }
        let front = libm::atan2f(facing.x, facing.z);
        let tilt = Quat::from_rotation_x(-self.elevation.to_radians() as f32);
        // The camera goes round anticlockwise, so that the character turns clockwise.
        (0..self.directions)
            .map(|index| Quat::from_rotation_y(front + TAU * index as f32 / self.directions as f32) * tilt)
            .collect()
    }

    fn framed(&self, bounds: Aabb, seen: &[Aabb], turns: &[Quat], messages: &mut Vec<Diagnostic>) -> Result<Framed> {
        if bounds.is_empty() {
            return Err(Diagnostic::error("there is no mesh, skeleton or particle to draw").into());
        }
        // A model that was made standing over the origin turns about that, so that all of its sheets agree.
        let gap = Vec3::ZERO.clamp(bounds.min, bounds.max).length();
        let anchor = if gap <= NEAR_ORIGIN * bounds.size().max_element() {
            Vec3::ZERO
        } else {
            bounds.center().with_y(bounds.min.y)
        };
        let from_anchor =
            |(seen, turn): (&Aabb, &Quat)| seen.transformed(&Affine3A::from_translation(turn.conjugate() * -anchor));
        let reach = seen.iter().zip(turns).map(from_anchor).fold(Aabb::of([Vec3::ZERO]), Aabb::union);
        let half_width = reach.max.x.max(-reach.min.x);
        let cell = Vec2::new(self.cell.0 as f32, self.cell.1 as f32);
        let middle = (cell.x / 2.0).floor();
        // Rounding the pivot to a whole pixel takes up to one more.
        let fitting = ((middle - MARGIN) / half_width).min((cell.y - 2.0 * MARGIN - 1.0) / reach.size().y);
        if !fitting.is_normal() {
            return Err(Diagnostic::error("everything is scaled to nothing").into());
        }
        let pixels_per_unit = self.scale.map_or(fitting, |scale| scale as f32);
        if pixels_per_unit > fitting {
            let cut = Diagnostic::warning(format!("at a scale of {pixels_per_unit} the cells cut some frames off"));
            messages
                .push(cut.with_help(format!("they hold a scale of {fitting:.1}; lower --scale, or enlarge --cell")));
        }
        let pivot = Vec2::new(middle, (cell.y - MARGIN + reach.min.y * pixels_per_unit).floor());
        Ok(Framed { anchor, pivot, pixels_per_unit, radius: reach.min.abs().max(reach.max.abs()).length() })
    }

    fn view(&self, framed: &Framed, turn: Quat) -> View {
        let half_cell = Vec2::new(self.cell.0 as f32, self.cell.1 as f32) / 2.0;
        // Pixels count down the picture, and the view's Y up it.
        let centre = (half_cell - framed.pivot) * Vec2::new(1.0, -1.0) / framed.pixels_per_unit;
        let eye = framed.anchor + turn * centre.extend(2.0 * framed.radius);
        let half_height = half_cell.y / framed.pixels_per_unit;
        View {
            camera: Camera::Orthographic {
                half_height,
                aspect: None,
                near: 0.5 * framed.radius,
                far: 3.5 * framed.radius,
            },
            world_from_view: Affine3A::from_rotation_translation(turn, eye),
        }
    }

    fn index(
        &self,
        name: &str,
        frames: u32,
        rate: f64,
        framed: &Framed,
        corner: impl Fn(u32, u32) -> (u32, u32),
    ) -> Value {
        let (width, height) = self.cell;
        let pivot = json!({"x": f64::from(framed.pivot.x) / f64::from(width), "y": f64::from(framed.pivot.y) / f64::from(height)});
        let mut cells = Map::new();
        let mut animations = Map::new();
        for direction in 0..self.directions {
            // Padded with zeros, the names sort in the order of the sheet.
            let animation =
                format!("{name}_{:03}", (360.0 * f64::from(direction) / f64::from(self.directions)).round());
            let names: Vec<String> = (0..frames).map(|frame| format!("{animation}_{frame:05}")).collect();
            for (frame, name) in (0..).zip(&names) {
                let (left, top) = corner(direction, frame);
                let cell = json!({
                    "frame": {"x": left, "y": top, "w": width, "h": height},
                    "rotated": false,
                    "trimmed": false,
                    "spriteSourceSize": {"x": 0, "y": 0, "w": width, "h": height},
                    "sourceSize": {"w": width, "h": height},
                    "pivot": pivot,
                    "anchor": pivot,
                    "duration": (1000.0 / rate).round() as u64,
                });
                cells.insert(name.clone(), cell);
            }
            animations.insert(animation, names.into());
        }
        let meta = json!({
            "app": "gambol",
            "format": "RGBA8888",
            "scale": "1",
            "fps": rate,
            "directions": self.directions,
            "elevation": self.elevation,
            "pixelsPerUnit": framed.pixels_per_unit,
        });
        json!({"frames": cells, "animations": animations, "meta": meta})
    }
}

/// The scene with the travel taken out of its clip. A scene file says for itself what plays in place.
fn on_the_spot(scene: &Scene, messages: &mut Vec<Diagnostic>) -> Result<Scene> {
    let mut scene = scene.clone();
    let index = scene.chosen_clip.unwrap_or(0);
    let Some(clip) = scene.content.clips.get(index).cloned() else {
        if scene.script.is_idle() && scene.shelf.iter().any(|shelved| shelved.is_named) {
            let still = Diagnostic::warning("the scene plays none of its clips, so the atlas shows it at rest");
            messages.push(still.with_help("choose one with --clip"));
        }
        return Ok(scene);
    };
    if scene.content.clips.len() > 1 && scene.chosen_clip.is_none() {
        let only =
            format!("an atlas shows one clip, so only \"{}\" of {} was drawn", clip.name, scene.content.clips.len());
        messages.push(Diagnostic::warning(only).with_help("choose another with --clip"));
    }
    let is_skeletal =
        clip.tracks.iter().any(|track| scene.content.graph.get(track.node).is_some_and(|node| node.is_joint));
    scene.content.clips = vec![clip];
    scene.chosen_clip = None;
    if is_skeletal {
        scene.edit_clip("0", &ClipEdit::new().root_motion(RootMotion::Remove))?;
    }
    Ok(scene)
}

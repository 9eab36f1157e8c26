//! Draws the solved skeleton over the footage, through the solved camera.

use std::path::{Path, PathBuf};

use gambol_formats::footage::Footage;
use gambol_formats::video::{Format, Reel};
use gambol_scene::{Diagnostic, Image};
use gambol_vision::Solved;
use glam::{Vec2, Vec3};

use super::Outcome;
use super::doubts::LEAST_AGREEMENT;
use super::watching::Watched;

const LEFT: Vec3 = Vec3::new(255.0, 170.0, 30.0);
const RIGHT: Vec3 = Vec3::new(40.0, 200.0, 255.0);
const MIDDLE: Vec3 = Vec3::splat(255.0);
const DOUBTFUL: Vec3 = Vec3::new(255.0, 40.0, 40.0);
/// A bone's radius, as a share of the picture's shorter side.
const RADIUS: f32 = 0.0035;

pub(super) struct Overlay<'a> {
    path: &'a Path,
    inputs: &'a [PathBuf],
    format: Format,
    width: usize,
    height: usize,
}

impl<'a> Overlay<'a> {
    /// Refuses what could not be written, before the work starts.
    pub fn new(path: &'a Path, inputs: &'a [PathBuf], size: [u32; 2]) -> Outcome<Self> {
        let format = Format::of(path)?;
        if format == Format::Png {
            return Err(Diagnostic::error("an overlay is a video")
                .in_file(path)
                .with_help("use .mp4, .gif or DIR/%04d.png"));
        }
        let [width, height] =
            size.map(|length| length as usize - usize::from(format.needs_even_size() && length % 2 == 1));
        format.check(path, inputs, (width, height), 0)?;
        Ok(Self { path, inputs, format, width, height })
    }

    /// Each frame shows the picture that is nearest in time.
    pub fn write(
        &self,
        video: &Path,
        watched: &Watched,
        solved: &Solved,
        advance: impl Fn(u64) -> Outcome<()>,
    ) -> Outcome<()> {
        let rate = watched.rate.min(self.format.fastest_rate());
        let count = ((watched.frames - 1) as f64 * rate / watched.rate) as u64 + 1;
        let reel = Reel { width: self.width, height: self.height, rate, frames: 0..count, is_transparent: false };
        let mut sink = self.format.create(self.path, self.inputs, &reel)?;
        let mut pictures = Footage::open(video)?.pictures;
        let mut written = 0;
        let mut next = pictures.next();
        for (index, &time) in watched.times.iter().enumerate() {
            let mut picture =
                next.unwrap_or_else(|| Err(Diagnostic::error("the video changed while it was read").in_file(video)))?;
            let until = watched.times.get(index + 1).map_or(f64::MAX, |next| time.midpoint(*next));
            let write = || {
                draw(&mut picture, time, watched, solved);
                let rows = picture.pixels.chunks_exact(picture.width as usize).take(self.height);
                let pixels: Vec<[u8; 4]> =
                    rows.flat_map(|row| &row[..self.width]).map(|&[r, g, b, _]| [r, g, b, 255]).collect();
                let packed = self.format.pack(&reel, &pixels);
                while written < count && (written as f64) < until * rate {
                    sink.push(packed.clone())?;
                    written += 1;
                }
                Outcome::Ok(())
            };
            let outcome;
            (outcome, next) = rayon::join(write, || pictures.next());
            outcome.and_then(|()| advance(written * watched.frames as u64 / count))?;
        }
        sink.finish()
    }
}

fn draw(picture: &mut Image, time: f64, watched: &Watched, solved: &Solved) {
    let frames = &watched.take.frames;
    let Some(frame) = frames.partition_point(|frame| frame.time <= time).checked_sub(1) else { return };
    if time > frames[frames.len() - 1].time {
        return;
    }
    let radius = (RADIUS * watched.take.size.min_element()).max(1.0);
    let bones = solved.bones_at(time);
    let shifted = |ends: [Vec2; 2]| ends.map(|end| end + frames[frame].shift);
    // A dark rim keeps it plain against any background.
    bones.iter().for_each(|&(ends, _)| stroke(picture, shifted(ends), 1.6 * radius, Vec3::ZERO));
    for (ends, side) in bones {
        let color = match side {
            _ if solved.agreement[frame] < LEAST_AGREEMENT => DOUBTFUL,
            1 => LEFT,
            -1 => RIGHT,
            _ => MIDDLE,
        };
        stroke(picture, shifted(ends), radius, color);
    }
}

/// A line with round ends, anti-aliased by each pixel's distance from it.
fn stroke(picture: &mut Image, [from, to]: [Vec2; 2], radius: f32, color: Vec3) {
    let size = Vec2::new(picture.width as f32, picture.height as f32);
    let [least, most] =
        [from.min(to) - radius - 1.0, from.max(to) + radius + 1.0].map(|it| it.max(Vec2::ZERO).min(size).as_uvec2());
    let line = to - from;
    for y in least.y..most.y {
        for x in least.x..most.x {
            let offset = Vec2::new(x as f32, y as f32) + 0.5 - from;
            let along = (offset.dot(line) / line.length_squared().max(1e-6)).clamp(0.0, 1.0);
            let cover = (radius + 0.5 - offset.distance(line * along)).min(1.0);
            if cover > 0.0 {
                let pixel = &mut picture.pixels[(y * picture.width + x) as usize];
                (0..3).for_each(|k| pixel[k] = (f32::from(pixel[k]) * (1.0 - cover) + color[k] * cover + 0.5) as u8);
            }
        }
    }
}

//! Drawing a whole picture: the work done once a frame, and sharing its tiles among threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use fearless_simd::Level;
use gambol_scene::Aabb;
use glam::{IVec2, Vec2};
use rayon::prelude::*;

use crate::raster::{Lens, Raster, Samples, TILE, Viewport, VisibleList, recycled};
use crate::shade::lights::{self, Lamp};
use crate::shade::shadow::reach_on_floor;
use crate::shade::shadow_page::{PageReader, Pages};
use crate::shade::surroundings::Surroundings;
use crate::shade::{Shader, ShadingContext};
use crate::stack::with_room;
use crate::tile::sprites::Splats;
use crate::tile::{self, Buffers, Tile};
use crate::wide::{Simd, widest};
use crate::world::Storage;
use crate::{Frame, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quality {
    /// Shadow maps; mirrors and glass show the sky or panorama.
    #[default]
    Standard,
    /// Shadows, reflections and refractions are ray-traced, and no mesh is simplified.
    High,
}

/// Draws frames on the current thread pool. It remembers how it prepared models, by their address,
/// which makes later frames faster and never different.
pub struct Renderer {
    pub quality: Quality,
    /// Whether small meshes are drawn simplified, at the standard quality.
    pub simplifies: bool,
    /// The instruction set to use.
    pub level: Level,
    storage: Storage,
    lamps: Vec<Lamp>,
    surroundings: Surroundings,
    pages: Pages,
    splats: Splats,
    workers: Vec<Worker>,
    bands: Vec<Band<'static>>,
}

/// A row of tiles in the picture.
type Band<'a> = Mutex<&'a mut [[u8; 4]]>;

#[derive(Default)]
struct Worker {
    buffers: Buffers,
    shadow_raster: Raster,
    nearby: Vec<u32>,
    /// For the picture and for shadows.
    visible: [VisibleList<'static>; 2],
}

/// A frame's tiles, and the picture that they go into.
struct Job<'a> {
    context: &'a ShadingContext<'a>,
    pages: &'a Pages,
    splats: &'a Splats,
    size: IVec2,
    tiles: IVec2,
    bands: Vec<Band<'a>>,
    taken: AtomicUsize,
    shows_something: AtomicBool,
}

impl Renderer {
    pub fn new(quality: Quality) -> Self {
        Self {
            quality,
            simplifies: true,
            level: Level::new(),
            storage: Storage::default(),
            lamps: Vec::new(),
            surroundings: Surroundings::default(),
            pages: Pages::default(),
            splats: Splats::default(),
            workers: Vec::new(),
            bands: Vec::new(),
        }
    }

    /// Fills `pixels`, rows of `width` from the top, with sRGB and straight alpha. Returns whether any
    /// mesh or sprite shows.
    pub fn draw(&mut self, frame: &Frame, view: &View, width: usize, pixels: &mut [[u8; 4]]) -> bool {
        let size = IVec2::new(width as i32, (pixels.len() / width) as i32);
        let Some(lens) = Lens::for_view(view, size.as_vec2()) else {
            pixels.fill([0, 0, 0, 255]);
            return false;
        };
        with_room(|| widest!(self.level, simd => self.draw_with(simd, frame, lens, size, pixels)))
    }

    fn draw_with<S: Simd>(&mut self, simd: S, frame: &Frame, lens: Lens, size: IVec2, pixels: &mut [[u8; 4]]) -> bool {
        let world =
            self.storage.world(simd, frame, (self.simplifies && self.quality == Quality::Standard).then_some(lens));
        lights::prepare(&frame.lights, world.bounds().center(), &mut self.lamps);
        self.surroundings.update(simd, &frame.environment);
        self.pages.clear();
        let lamps = &self.lamps;
        let surroundings = &self.surroundings;
        let quality = self.quality;
        let shadowed = frame.floor.map_or(Aabb::EMPTY, |floor| reach_on_floor(lamps, world.bounds(), floor.center.y));
        let context = ShadingContext {
            world: &world,
            lens,
            picture_height: size.y as f32,
            lamps,
            shadowed,
            surroundings,
            quality,
        };
        let tiles = (size + (TILE as i32 - 1)) / TILE as i32;
        self.splats.prepare(&context, size.as_vec2(), tiles);

        let mut bands: Vec<Band> = recycled(std::mem::take(&mut self.bands));
        bands.extend(pixels.chunks_mut(TILE * size.x as usize).map(Mutex::new));
        let job = Job {
            context: &context,
            pages: &self.pages,
            splats: &self.splats,
            size,
            tiles,
            bands,
            taken: AtomicUsize::new(0),
            shows_something: AtomicBool::new(false),
        };
        let threads = rayon::current_num_threads().min(tiles.element_product() as usize);
        self.workers.resize_with(threads, Worker::default);
        self.workers.par_iter_mut().with_max_len(1).for_each(|worker| with_room(|| job.work(simd, worker, threads)));
        self.bands = recycled(job.bands);
        job.shows_something.into_inner()
    }
}

impl<'a> Job<'a> {
    fn work<S: Simd>(&self, simd: S, worker: &mut Worker, threads: usize) {
        let [mut visible, shadow_visible] = std::mem::take(&mut worker.visible).map(VisibleList::recycled);
        let pages = PageReader::new(self.pages, self.context.world, &mut worker.shadow_raster, shadow_visible);
        let mut shader = Shader { context: self.context, pages, nearby: &mut worker.nearby };
        let count = self.tiles.element_product() as usize;
        let stretch = count.div_ceil(threads);
        loop {
            // Successive tiles lie far apart, so that threads seldom wait for the same mesh or shadow page.
            let turn = self.taken.fetch_add(1, Ordering::Relaxed);
            let index = turn % threads * stretch + turn / threads;
            if turn >= threads * stretch {
                worker.visible = [visible, shader.pages.visible].map(VisibleList::recycled);
                return;
            } else if index < count {
                let tile = self.tile(index);
                let outcome = tile::draw(simd, &mut worker.buffers, &mut visible, &mut shader, self.splats, &tile);
                self.shows_something.fetch_or(outcome.shows_something, Ordering::Relaxed);
                self.copy_out(&tile, &worker.buffers, outcome.uniform);
            }
        }
    }

    fn tile(&self, index: usize) -> Tile {
        let origin = IVec2::new(index as i32 % self.tiles.x, index as i32 / self.tiles.x) * TILE as i32;
        let lens = self
            .context
            .lens
            .centered_on(origin.as_vec2() + Vec2::splat(TILE as f32 / 2.0) - self.size.as_vec2() / 2.0);
        let world = self.context.world;
        let viewport = Viewport {
            lens,
            samples: &Samples::ROTATED,
            size: (self.size - origin).min(IVec2::splat(TILE as i32)),
            // Lines are two pixels wide in a picture 720 high, and grow with it.
            line_radius: if world.has_lines { (self.size.y as f32 / 720.0).clamp(0.6, 8.0) } else { 0.0 },
            floor: world.frame.floor.and_then(|floor| lens.level_plane(floor.center.y)),
        };
        Tile { index, origin: origin.as_vec2(), viewport }
    }

    fn copy_out(&self, tile: &Tile, buffers: &Buffers, uniform: Option<i32>) {
        let mut band = self.bands[tile.index / self.tiles.x as usize].lock().expect("no thread panicked");
        for (row, encoded) in band.chunks_exact_mut(self.size.x as usize).zip(buffers.encoded.iter()) {
            let row = &mut row[tile.origin.x as usize..][..tile.viewport.size.x as usize];
            match uniform {
                Some(color) => row.fill(color.to_le_bytes()),
                None => row.copy_from_slice(&bytemuck::cast_slice(encoded)[..row.len()]),
            }
        }
    }
}

//! Virtual shadow maps: they have no edges and no fixed resolution, and are drawn a page at a time when first read.
//!
//! Each light sees an endless grid at every power-of-two texel size, fixed in the world so that
//! shadows do not shimmer. A page is one tile of the rasteriser. So shadows cost what the picture
//! shows of them, and are as sharp in a close-up as across a city.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use fearless_simd::f32x4;
use glam::{Affine3A, IVec2, Mat3A, Vec2, Vec3};

use super::lights::Lamp;
use crate::raster::{FAR, Lens, Pass, QUADS, Raster, Samples, TILE, Viewport, VisibleList};
use crate::wide::*;
use crate::world::World;

/// Texels along a page's side.
pub const SIDE: usize = 2 * TILE;
/// Texels on each side that overlap the next page, so that a filter reads only one.
pub const BORDER: usize = 4;
pub const INNER: usize = SIDE - 2 * BORDER;
/// Summaries along a page's side. Each covers 16 by 16 texels, and they start 8 apart.
pub const CELLS: usize = INNER / 8;

/// The most that depth may change over one texel, in texel widths. Steeper slopes are edges.
pub const STEEPEST: f32 = 8.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub lamp: u32,
    /// Which way a point light looks: twice the axis, plus one if backwards.
    pub face: i32,
    /// Texels are two to this power wide: at unit distance, for a point light.
    pub level: i32,
    pub x: i32,
    pub y: i32,
}

/// The texels of a cell lie between two parallel planes, so most points need no filtering.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Cell {
    /// The change in depth over one texel across, and one down.
    pub slopes: [f32; 2],
    /// The nearer and the farther plane's depth at the cell's centre.
    pub depths: [f32; 2],
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Page {
    pub depths: [[f32; SIDE]; SIDE],
    pub cells: [[Cell; CELLS]; CELLS],
}

/// Holds `None` for a page with nothing on it.
type Slot = Arc<OnceLock<Option<Box<Page>>>>;

/// The pages of one frame, shared by all threads.
#[derive(Default)]
pub struct Pages {
    /// Those in use, and empty ones.
    slots: Mutex<(HashMap<Key, Slot>, Vec<Slot>)>,
    spare: Mutex<Vec<Box<Page>>>,
}

impl Pages {
    /// Forgets every page, keeping their memory for the next frame.
    pub fn clear(&mut self) {
        let (used, empty) = self.slots.get_mut().expect("no thread panicked");
        let spare = self.spare.get_mut().expect("no thread panicked");
        for (_, mut slot) in used.drain() {
            spare.extend(Arc::get_mut(&mut slot).expect("no reader outlives its frame").take().flatten());
            empty.push(slot);
        }
    }
}

/// One thread's way to the pages.
pub struct PageReader<'a> {
    pages: &'a Pages,
    pub world: &'a World<'a>,
    raster: &'a mut Raster,
    pub visible: VisibleList<'a>,
    recent: [Option<(Key, Slot)>; 64],
}

impl<'a> PageReader<'a> {
    pub fn new(pages: &'a Pages, world: &'a World<'a>, raster: &'a mut Raster, visible: VisibleList<'a>) -> Self {
        Self { pages, world, raster, visible, recent: [const { None }; 64] }
    }

    #[inline(always)]
    pub fn page<S: Simd>(&mut self, simd: S, lamp: &Lamp, key: Key) -> Option<&Page> {
        let place = key.x.wrapping_add(key.y.wrapping_mul(5)).wrapping_add(key.level * 19 + key.face * 7) as usize;
        let place = place.wrapping_add(key.lamp as usize * 29) % 64;
        if !matches!(&self.recent[place], Some((held, _)) if *held == key) {
            self.recent[place] = Some((key, self.fetch(simd, lamp, key)));
        }
        self.recent[place].as_ref()?.1.get()?.as_deref()
    }

    #[inline(never)]
    fn fetch<S: Simd>(&mut self, simd: S, lamp: &Lamp, key: Key) -> Slot {
        let slot = {
            let (used, empty) = &mut *self.pages.slots.lock().expect("no thread panicked");
            used.entry(key).or_insert_with(|| empty.pop().unwrap_or_default()).clone()
        };
        slot.get_or_init(|| {
            let viewport = viewport(lamp, key, self.world.bounds().size().max_element());
            let lowest = self.world.bounds().min.y;
            let is_above = lamp.position.map_or(lamp.direction.y < 0.0, |at| at.y > lowest);
            let has_floor = self.world.frame.floor.is_some();
            let ground = if is_above && !has_floor { lowest + lowest.abs() * 1e-6 } else { f32::NEG_INFINITY };
            self.raster.draw_world(simd, &viewport, self.world, Pass::Shadow { ground }, &mut self.visible);
            (!self.visible.drawn.is_empty()).then(|| {
                let mut page =
                    self.pages.spare.lock().expect("no thread panicked").pop().unwrap_or_else(bytemuck::zeroed_box);
                copy_out(simd, self.raster, &viewport, &mut page);
                page
            })
        });
        slot
    }
}

fn viewport(lamp: &Lamp, key: Key, scene_size: f32) -> Viewport {
    let view_from_world = match lamp.position {
        None => Affine3A { matrix3: lamp.view_from_world, translation: glam::Vec3A::ZERO },
        Some(position) => {
            let axis = key.face as usize / 2;
            let sign = if key.face % 2 == 0 { 1.0 } else { -1.0 };
            let [across, down, ahead] = [1, 2, 0].map(|k| glam::Vec3A::AXES[(axis + k) % 3]);
            let matrix3 = Mat3A::from_cols(across, down, ahead * sign).transpose();
            Affine3A { matrix3, translation: -(matrix3 * glam::Vec3A::from(position)) }
        }
    };
    let pixels_per_unit = libm::exp2f(-key.level as f32 - 1.0);
    let clip_from_world = Affine3A::from_scale(Vec3::new(pixels_per_unit, pixels_per_unit, 1.0)) * view_from_world;
    let is_perspective = lamp.position.is_some();
    let near = if is_perspective { (1e-4 * scene_size).clamp(1e-9, 0.02) } else { -FAR };
    let lens = Lens { clip_from_world, world_from_clip: clip_from_world.inverse(), is_perspective, near, far: FAR };
    Viewport {
        lens: lens.centered_on((Vec2::new(key.x as f32, key.y as f32) + 0.5) * (INNER / 2) as f32),
        samples: &Samples::SQUARE,
        size: IVec2::splat(TILE as i32),
        line_radius: 0.0,
        floor: None,
    }
}

#[simd]
fn copy_out<S: Simd>(simd: S, raster: &mut Raster, viewport: &Viewport, page: &mut Page) {
    raster.clear(simd, viewport, u64::MAX);
    for (quad, depths) in raster.depth.iter().enumerate() {
        for (row, four) in depths.0.as_chunks::<4>().0.iter().enumerate() {
            f32x4::load_array_ref(simd, four)
                .store_slice(&mut page.depths[quad / QUADS * 4 + row][quad % QUADS * 4..][..4]);
        }
    }
    let across = float(lane_numbers(simd)) - 7.5;
    for (index, cell) in page.cells.as_flattened_mut().iter_mut().enumerate() {
        let left = index % CELLS * 8;
        let rows = &page.depths[index / CELLS * 8..][..16];
        let middle = rows[8][left + 8];
        let limit = STEEPEST * 0.5 * viewport.lens.pixel() * if viewport.lens.is_perspective { middle } else { 1.0 };
        let mut slopes =
            [(rows[8][left + 12] - rows[8][left + 4]) / 8.0, (rows[12][left + 8] - rows[4][left + 8]) / 8.0];
        if slopes[0].abs().max(slopes[1].abs()) > limit {
            slopes = [0.0; 2];
        }
        let (mut nearest, mut farthest) = (F::splat(simd, f32::NEG_INFINITY), F::splat(simd, f32::INFINITY));
        for (down, row) in rows.iter().enumerate() {
            let level = F::from_slice(simd, &row[left..left + 16]) - slopes[1] * (down as f32 - 7.5);
            nearest = nearest.max(level);
            farthest = farthest.min(level);
        }
        let tilt = across * slopes[0];
        *cell = Cell { slopes, depths: [(nearest - tilt).reduce_max(), (farthest - tilt).reduce_min()] };
    }
}

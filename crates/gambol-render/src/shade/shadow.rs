//! Percentage-closer soft shadows (PCSS): sharp where a thing touches its shadow, and wider as they part. They look
//! like an area light's, for the price of two filters over one shadow map.
//!
//! The blocker search finds how far above a point its blockers are, which sets the width of the percentage-closer
//! filter. Each reads 8 by 8 texels, from whichever level makes that enough, and compares them with the receiver's
//! plane, so that a wide filter does not shadow a slanting surface with itself.

use fearless_simd::f32x8;
use gambol_scene::Aabb;
use glam::Vec3;

use super::lights::{Arrival, Lamp};
use super::shadow_page::{BORDER, CELLS, INNER, Key, Page, PageReader, STEEPEST};
use super::surface::Surface;
use crate::wide::*;

/// The penumbra's radius for each unit between a blocker and its shadow.
pub const SOFTNESS: f32 = 0.045;

/// The filter's radius in pixels, at least; and at most, in a picture 720 pixels high.
const NARROWEST: f32 = 2.2;
const WIDEST: f32 = 16.0;

/// A square filter reaches this many radii from its centre, with room to spare.
const FILTER_REACH: f32 = 1.5;
/// The cosine to the eye below which a slanting surface's filter grows no wider.
const LEAST_FACING: f32 = 0.08;
/// How far a caster's own points are lifted along their normals, in least filter radii. Less gives shadow acne; more
/// detaches shadows.
const NORMAL_BIAS: f32 = 0.5;
/// How far they are moved towards the light, in filter radii.
const DEPTH_BIAS: f32 = 0.6;

/// Points as a light sees them.
struct Receivers<S: Simd> {
    /// Across, down and ahead; for a point light, on the face that sees each best.
    position: V3<S>,
    normal: V3<S>,
    face: I<S>,
    /// How far towards the light to move each, in filter radii, to clear its own surface.
    clearance: f32,
}

/// The share of a lamp's light that reaches each wanted point. `is_caster` says whether the points
/// lie on something that is in the shadow map itself.
#[simd]
pub fn visibility<S: Simd>(
    simd: S,
    reader: &mut PageReader,
    (index, lamp): (u32, &Lamp),
    (surface, arrival): (&Surface<S>, &Arrival<S>),
    wanted: Mask<S>,
    (is_caster, picture_height): (bool, f32),
) -> F<S> {
    // Surfaces seen at a slant crowd more into a pixel, so they need less detail.
    let pixel = surface.pixel / surface.face_normal.dot(surface.to_eye).max(LEAST_FACING).sqrt();
    let narrowest = pixel * NARROWEST;
    // No blocker is farther off than the light, or than the top of the scene.
    let to_top = (reader.world.bounds().max.y - surface.position.y) / arrival.to_light.y.max(1e-6);
    let farthest = to_top.abs().min(arrival.distance);
    let widest = penumbra(farthest, arrival).min(pixel * (WIDEST / 720.0 * picture_height)).max(narrowest);
    let lift = if is_caster { narrowest * NORMAL_BIAS } else { F::splat(simd, 0.0) };
    let receivers = Receivers::new(lamp, surface.position + surface.normal * lift, surface.face_normal, is_caster);

    let (share_blocked, gap) =
        filter(simd, reader, (index, lamp), &receivers, widest, wanted & widest.simd_gt(narrowest), true);
    let gap = keep(share_blocked.simd_gt(0.0), gap / share_blocked);
    let radius = penumbra(gap, arrival).max(narrowest).min(widest);
    // What a wide filter finds wholly blocked, so would a narrower one.
    let is_umbra = share_blocked.simd_ge(1.0);
    keep(!is_umbra, 1.0 - filter(simd, reader, (index, lamp), &receivers, radius, wanted & !is_umbra, false).0)
}

/// The box of a level floor outside which nothing shadows it, however soft the shadow.
pub fn reach_on_floor(lamps: &[Lamp], casters: Aabb, height: f32) -> Aabb {
    let everywhere = Aabb { min: Vec3::NEG_INFINITY, max: Vec3::INFINITY };
    let reach = |lamp: &Lamp| {
        if lamp.position.is_some() || lamp.direction.y > -1e-3 {
            return everywhere;
        }
        let cast = |corner: Vec3| corner + lamp.direction * ((height - corner.y) / lamp.direction.y);
        let farthest = (casters.max.y - height).abs() / -lamp.direction.y;
        Aabb::of(casters.corners().map(cast)).inflated(FILTER_REACH * SOFTNESS * farthest / -lamp.direction.y)
    };
    lamps.iter().filter(|lamp| lamp.casts_shadows && !casters.is_empty()).map(reach).fold(Aabb::EMPTY, Aabb::union)
}

/// The radius of the penumbra of a blocker this far off. One near a lamp throws a wider one.
#[inline(always)]
fn penumbra<S: Simd>(gap: F<S>, arrival: &Arrival<S>) -> F<S> {
    gap * SOFTNESS * (1.0 + saturate(gap / arrival.distance))
}

impl<S: Simd> Receivers<S> {
    #[inline(always)]
    fn new(lamp: &Lamp, position: V3<S>, normal: V3<S>, is_caster: bool) -> Self {
        let simd = position.x.token();
        let clearance = if is_caster { DEPTH_BIAS } else { 0.0 };
        let Some(center) = lamp.position else {
            return Self {
                position: position.rotated(&lamp.view_from_world),
                normal: normal.rotated(&lamp.view_from_world),
                face: I::splat(simd, 0),
                clearance,
            };
        };
        let offset = position - center;
        let size = offset.max(-offset);
        let along_x = size.x.simd_ge(size.y.max(size.z));
        let along_y = !along_x & size.y.simd_ge(size.z);
        let mut turned = [offset, normal];
        for v in &mut turned {
            *v = v.unless(along_x, V3::new(v.y, v.z, v.x)).unless(along_y, V3::new(v.z, v.x, v.y));
        }
        let [mut position, mut normal] = turned;
        let backwards = position.z.simd_lt(0.0);
        position.z = position.z.abs();
        normal.z = backwards.select(-normal.z, normal.z);
        let axis = along_x.select(I::splat(simd, 0), along_y.select(I::splat(simd, 2), I::splat(simd, 4)));
        Self { position, normal, face: axis - backwards.to_vector(), clearance }
    }
}

/// A tent filter at each of sixteen places in a page, over the plane of the surface there.
struct Taps<S: Simd> {
    /// In texels from the page's corner.
    x: F<S>,
    y: F<S>,
    /// Between 2 and 4 texels.
    radius: F<S>,
    depth: F<S>,
    slopes: [F<S>; 2],
}

/// The share of each filter that is blocked, and if asked, that share times the blockers' mean distance.
#[simd]
fn filter<S: Simd>(
    simd: S,
    reader: &mut PageReader,
    (index, lamp): (u32, &Lamp),
    &Receivers { position, normal, face, clearance }: &Receivers<S>,
    radius: F<S>,
    mut wanted: Mask<S>,
    measures_gap: bool,
) -> (F<S>, F<S>) {
    let is_point = lamp.position.is_some();
    let ahead = position.z - radius * clearance;
    let one = F::splat(simd, 1.0);
    let (scale, depth) = if is_point { (1.0 / position.z, 1.0 / ahead) } else { (one, -ahead) };
    let level = (exponent(radius * scale) - 1).max(-40).min(40);
    let texel = power_of_two(level);
    let per_texel = power_of_two(-level) * scale;
    let (x, y) = (position.x * per_texel, position.y * per_texel);
    let (page_x, page_y) = ((x * (1.0 / INNER as f32)).floor(), (y * (1.0 / INNER as f32)).floor());

    let (slant, steepest) =
        if is_point { (normal.dot(position), scale * STEEPEST) } else { (normal.z, one * STEEPEST) };
    let per_slant = 1.0 / slant.min(-1e-12);
    let taps = Taps {
        x: (x - page_x * INNER as f32).max_precise(0.0).min(INNER as f32 - 1e-3) + BORDER as f32,
        y: (y - page_y * INNER as f32).max_precise(0.0).min(INNER as f32 - 1e-3) + BORDER as f32,
        radius: radius * per_texel,
        depth,
        slopes: [
            (normal.x * per_slant).max(-steepest).min(steepest) * texel,
            (normal.y * per_slant).max(-steepest).min(steepest) * texel,
        ],
    };

    let mut blocked = F::splat(simd, 0.0);
    let mut gap = F::splat(simd, 0.0);
    // Past this, page numbers are no longer whole floats. It also leaves out NaN.
    wanted &= page_x.abs().simd_lt(1e7) & page_y.abs().simd_lt(1e7);
    let (page_x, page_y) = (int(page_x), int(page_y));
    while let Some(first) = Bits(wanted.to_bitmask()).next() {
        let key = Key { lamp: index, face: face[first], level: level[first], x: page_x[first], y: page_y[first] };
        let here =
            wanted & face.simd_eq(key.face) & level.simd_eq(key.level) & page_x.simd_eq(key.x) & page_y.simd_eq(key.y);
        wanted &= !here;
        let Some(page) = reader.page(simd, lamp, key) else { continue };
        let (clear, covered) = taps.classify(page, here);
        let skipped = if measures_gap { clear } else { clear | covered };
        blocked = (here & covered).select(one, blocked);
        let uncertain = here & !skipped;
        if uncertain.any_true() {
            let found =
                if measures_gap { taps.read::<true>(page, uncertain) } else { taps.read::<false>(page, uncertain) };
            blocked = uncertain.select(found.0, blocked);
            gap = uncertain.select(found.1, gap);
        }
    }
    if is_point {
        // From a difference of reciprocal distances to a distance.
        let nearer = depth + gap / blocked.max(1e-12);
        gap = (ahead - 1.0 / nearer) * blocked;
    }
    (blocked, gap)
}

impl<S: Simd> Taps<S> {
    /// The filters that are certainly wholly clear, and those certainly wholly blocked.
    #[inline(always)]
    fn classify(&self, page: &Page, mut wanted: Mask<S>) -> (Mask<S>, Mask<S>) {
        let column = (int(self.x - 3.5) >> 3).min(CELLS as i32 - 1);
        let row = (int(self.y - 3.5) >> 3).min(CELLS as i32 - 1);
        // Neighbouring points share a few cells, and taking those one at a time beats gathering.
        let cell_of = row * CELLS as i32 + column;
        let mut values = [self.x; 4];
        while let Some(lane) = Bits(wanted.to_bitmask()).next() {
            let cell = page.cells.as_flattened()[cell_of[lane] as usize];
            let here = cell_of.simd_eq(cell_of[lane]);
            for (value, own) in values.iter_mut().zip([cell.slopes[0], cell.slopes[1], cell.depths[0], cell.depths[1]])
            {
                *value = here.select(F::splat(self.x.token(), own), *value);
            }
            wanted &= !here;
        }
        let [across, down, nearest, farthest] = values;
        let rise = across * (self.x - float((column + 1) << 3)) + down * (self.y - float((row + 1) << 3));
        let doubt = ((across - self.slopes[0]).abs() + (down - self.slopes[1]).abs()) * self.radius;
        let level = self.depth - rise;
        ((level - doubt).simd_ge(nearest), (level + doubt).simd_lt(farthest))
    }

    /// Each filter is read by itself, two rows of eight texels to a vector, and all are summed together.
    #[inline(always)]
    fn read<const MEASURES_GAP: bool>(&self, page: &Page, wanted: Mask<S>) -> (F<S>, F<S>) {
        let simd = self.x.token();
        let zero = F::splat(self.x.token(), 0.0);
        let (left, top) = (int(self.x - 3.5), int(self.y - 3.5));
        let (first_x, first_y) = (float(left) + 0.5 - self.x, float(top) + 0.5 - self.y);
        let mut blocked = [zero; LANES];
        let mut gaps = [zero; LANES];
        for lane in Bits(wanted.to_bitmask()) {
            let lane = lane % LANES;
            let (left, top) = ((left[lane] as usize).min(INNER), (top[lane] as usize).min(INNER));
            let across = float(lane_numbers(simd) & 7) + first_x[lane];
            let down = float(lane_numbers(simd) >> 3) + first_y[lane];
            let plane = across * self.slopes[0][lane] + down * self.slopes[1][lane] + self.depth[lane];
            let mut share = zero;
            let mut gap = zero;
            for (pair, [upper, lower]) in page.depths[top..top + 8].as_chunks::<2>().0.iter().enumerate() {
                let upper = f32x8::from_slice(simd, &upper[left..left + 8]);
                let lower = f32x8::from_slice(simd, &lower[left..left + 8]);
                let above = upper.combine(lower) - (plane + self.slopes[1][lane] * (2 * pair) as f32);
                let weight = (self.radius[lane] - (down + (2 * pair) as f32).abs()).max(0.0);
                share += keep(above.simd_gt(0.0), weight);
                if MEASURES_GAP {
                    gap += above.max(0.0) * weight;
                }
            }
            let weight = (self.radius[lane] - across.abs()).max(0.0);
            blocked[lane] = share * weight;
            gaps[lane] = gap * weight;
        }
        let mut total_x = zero;
        let mut total_y = zero;
        for step in 0..8 {
            total_x += (self.radius - (first_x + step as f32).abs()).max(0.0);
            total_y += (self.radius - (first_y + step as f32).abs()).max(0.0);
        }
        let per_total = 1.0 / (total_x * total_y);
        ((sum_each(blocked) * per_total).min(1.0), if MEASURES_GAP { sum_each(gaps) * per_total } else { zero })
    }
}

//! The legs: the cleft between them, the line through the middle of each, and the joints along that.

use std::ops::RangeInclusive;

use glam::{IVec3, Vec3};

use super::silhouette::Silhouette;
use crate::Side;
use crate::curve::{least_by, mean, median};
use crate::solid::{Solid, Voxel};
use crate::surface::DisjointSets;

/// A row is cleft if its middle is thinner than this share of both its sides. Legs that touch still leave a groove.
const GROOVE: f32 = 0.6;
/// The cleft starts within this share of the height from the floor, and ends below the second.
const LOWEST_CLEFT: f32 = 0.25;
const HIGHEST_CROTCH: f32 = 0.66;
/// Knees or thighs may be pressed together over this share of the height.
const LONGEST_TOUCH: f32 = 0.12;
/// The fewest cleft rows, as a share of the height: the feet under a long dress.
const SHORTEST_CLEFT: f32 = 0.03;
/// The hip joint is above the crotch by this many radii of the thigh.
const HIP_ABOVE_CROTCH: f32 = 1.2;
/// A skirt or a coat hides the crotch, so the hips are at least this share of the shoulders' height: for an adult,
/// and for the stoutest of cartoons. With each is the trunk's width, as a share of the same.
const SLIM: (f32, f32) = (0.65, 0.26);
const STOUT: (f32, f32) = (0.3, 0.7);
/// Tight clothes carry the groove up past the crotch, so the hips are seldom put above this share of the same.
const HIGHEST_HIP: f32 = 0.7;
/// The ankle's height, and that at which the shin is clear of the foot, as shares of the hip's.
const ANKLE: f32 = 0.085;
const SHIN: f32 = 0.2;
/// A slice that is this many times as wide as one just below it is of a dress.
const HEM: f32 = 1.35;
/// The knee's place from the ankle to the hip.
const KNEE: f32 = 0.51;
/// The hip joint is this much further out than the centroid of its half of the pelvis.
const HIP_SPREAD: f32 = 1.2;

/// Fewer voxels than this are no slice of a leg.
const LEAST_ISLAND: usize = 4;
/// What is under the cleft is a pedestal if it covers this many times as much as the feet.
const PEDESTAL: u32 = 3;

/// The gap between the legs, in rows.
pub(super) struct Cleft {
    pub soles: i32,
    pub crotch: i32,
    pub rows: i32,
}

impl Cleft {
    pub fn find(silhouette: &Silhouette) -> Option<Self> {
        let floor = *silhouette.rows.start();
        let rows = |share: f32| (share * silhouette.height() as f32) as i32;
        let is_cleft = |y: i32| {
            let thickest = |sign: i32| (2..rows(0.25)).map(|x| silhouette.thickness(sign * x, y)).max().unwrap_or(0);
            let middle = (-1..=1).map(|x| silhouette.thickness(x, y)).min().unwrap_or(0);
            f32::from(middle) < GROOVE * f32::from(thickest(1).min(thickest(-1)))
        };
        let cleft_rows: Vec<i32> = (floor..floor + rows(HIGHEST_CROTCH)).filter(|&y| is_cleft(y)).collect();
        let from = |start: usize| {
            let mut cleft = Self { soles: floor, crotch: cleft_rows[start], rows: 1 };
            if silhouette.area(floor) > PEDESTAL * silhouette.area(cleft.crotch) {
                cleft.soles = cleft.crotch;
            }
            for &y in &cleft_rows[start + 1..] {
                // A short cleft is not carried over a long touch, which is more likely a pelvis under a hollow waist.
                if y - cleft.crotch > rows(LONGEST_TOUCH).min(cleft.rows.max(2)) {
                    break;
                }
                cleft = Self { crotch: y, rows: cleft.rows + 1, ..cleft };
            }
            cleft
        };
        let starts = (0..cleft_rows.len()).take_while(|&start| cleft_rows[start] < floor + rows(LOWEST_CLEFT));
        let cleft = starts.map(from).max_by_key(|cleft| cleft.rows)?;
        (cleft.rows >= rows(SHORTEST_CLEFT).max(2)).then_some(cleft)
    }
}

/// The middle and the radius of one leg in each row from the floor, and then of its half of the trunk.
pub(super) struct Leg {
    slices: Vec<(Vec3, f32)>,
    floor: f32,
    step: f32,
}

impl Leg {
    pub fn trace(solid: &Solid, rows: RangeInclusive<i32>, side: Side) -> Option<Self> {
        let mut slices: Vec<(Vec3, f32)> = Vec::new();
        for y in rows {
            let below = slices.last().copied();
            // A hand or a tail is another island of the row: smaller, or further from where the leg just was.
            let merit = |&(centre, radius): &(Vec3, f32)| {
                let stray = below.map_or(0.0, |below| below.0.with_y(centre.y).distance(centre));
                stray - 2.0 * radius
            };
            let carried_on = below.map(|(centre, radius)| (centre + Vec3::Y * solid.step, radius));
            slices.extend(least_by(islands(solid, side, y), merit).or(carried_on));
        }
        Some(Self { floor: slices.first()?.0.y, slices, step: solid.step })
    }

    /// The mean of the three rows about a height.
    fn at(&self, y: f32) -> (Vec3, f32) {
        let last = self.slices.len() - 1;
        let row = (((y - self.floor) / self.step).round() as usize).min(last);
        let near = &self.slices[row.saturating_sub(1)..=(row + 1).min(last)];
        (mean(near.iter().map(|slice| slice.0)).unwrap_or_default().with_y(y), median(near.iter().map(|slice| slice.1)))
    }

    /// The middle of the shin: above the instep, or lower if a dress covers it there.
    fn shin(&self, length: f32) -> Vec3 {
        let [low, usual] = [0.6, 1.0].map(|share| self.at(self.floor + share * SHIN * length));
        if usual.1 > HEM * low.1 { low.0 } else { usual.0 }
    }

    /// The hip, the knee and the ankle.
    pub fn joints(&self, hip_y: f32, crotch_y: f32) -> [Vec3; 3] {
        let length = hip_y - self.floor;
        let ankle = self.shin(length).with_y(self.floor + ANKLE * length);
        let pelvis = self.at(hip_y).0;
        let thigh = self.at(crotch_y.max(self.floor + SHIN * length) - 2.0 * self.step).0;
        let is_hidden = hip_y - crotch_y > 0.3 * length;
        let spread = HIP_SPREAD * pelvis.x.abs();
        let x = if is_hidden { pelvis.x.abs() } else { spread.min(thigh.x.abs()) };
        let hip = Vec3::new(x.copysign(pelvis.x), hip_y, if is_hidden { pelvis.z } else { pelvis.z.midpoint(thigh.z) });
        let straight = ankle.lerp(hip, KNEE);
        let knee = if straight.y < crotch_y { self.at(straight.y).0 } else { straight };
        [hip, knee, ankle]
    }

    /// The radius of the foot, just above the floor.
    pub fn sole(&self, hip_y: f32) -> f32 {
        self.at(self.floor + ANKLE * (hip_y - self.floor)).1
    }

    /// How far ahead of the shin the middle of the foot is, as a share of the leg's length.
    pub fn toe_lead(&self, hip_y: f32) -> f32 {
        let length = hip_y - self.floor;
        (self.at(self.floor + 0.03 * length).0.z - self.shin(length).z) / length
    }
}

/// The height of the hip joints.
pub(super) fn hip_height(
    silhouette: &Silhouette,
    legs: &[Leg; 2],
    crotch_y: f32,
    armpit_y: f32,
    shoulder_y: f32,
) -> f32 {
    let Leg { floor, step, .. } = legs[0];
    let thigh = legs.iter().map(|leg| leg.at(crotch_y - 2.0 * step).1).sum::<f32>() / 2.0;
    let stature = shoulder_y - floor;
    let waist = crotch_y.max(floor + 0.5 * stature).min(armpit_y);
    let widths = ((waist / step) as i32..=(armpit_y / step) as i32).map(|y| silhouette.middle_width(y) as f32 * step);
    let stoutness = ((median(widths) / stature - SLIM.1) / (STOUT.1 - SLIM.1)).clamp(0.0, 1.0);
    let lowest = floor + stature * (SLIM.0 + (STOUT.0 - SLIM.0) * stoutness);
    let above_crotch = (HIP_ABOVE_CROTCH * thigh).min(0.25 * (shoulder_y - crotch_y));
    (crotch_y + above_crotch).min(floor + HIGHEST_HIP * stature).max(crotch_y + 0.4 * above_crotch).max(lowest)
}

/// The centre and the radius of each connected part of one side of a row. Sheets count only where there is no more.
fn islands(solid: &Solid, side: Side, y: i32) -> Vec<(Vec3, f32)> {
    let columns = if side == Side::Left { 1..solid.first.x + solid.counts.x } else { solid.first.x..0 };
    let depths = solid.first.z..solid.first.z + solid.counts.z;
    let row = depths.flat_map(|z| columns.clone().filter_map(move |x| solid.index(IVec3::new(x, y, z))));
    let filled: Vec<usize> = row.filter(|&voxel| solid.is_filled(voxel)).collect();
    let across = [1, (solid.counts.x * solid.counts.y) as usize];
    // Erosion by one voxel removes sheets, and parts things that only touch. What is merely sheltered may be the air
    // between a leg and a cape, so it counts only where a row has nothing better.
    let eroded = |is_within: fn(Voxel) -> bool| {
        let is_deep = |voxel: &usize| {
            let around = across.iter().flat_map(|step| [voxel + step, voxel - step]);
            solid.voxels[*voxel] == Voxel::Enclosed || around.chain([*voxel]).all(|near| is_within(solid.voxels[near]))
        };
        Some(filled.iter().copied().filter(is_deep).collect::<Vec<_>>()).filter(|deep| deep.len() >= LEAST_ISLAND)
    };
    let sure = eroded(|voxel| matches!(voxel, Voxel::Boundary | Voxel::Enclosed));
    let voxels = sure.or_else(|| eroded(|voxel| voxel != Voxel::Empty)).unwrap_or(filled);
    let mut sets = DisjointSets::new(voxels.len());
    for (number, voxel) in (0..).zip(&voxels) {
        for other in across.iter().filter_map(|step| voxels.binary_search(&(voxel + step)).ok()) {
            sets.join(number, other as u32);
        }
    }
    let mut members: Vec<(u32, usize)> = (0..).zip(voxels).map(|(number, voxel)| (sets.find(number), voxel)).collect();
    members.sort_unstable();
    let island = |members: &[(u32, usize)]| {
        let radius = ((members.len() as f32 / std::f32::consts::PI).sqrt() + 0.5) * solid.step;
        Some((mean(members.iter().map(|member| solid.centre(member.1)))?, radius))
    };
    members.chunk_by(|a, b| a.0 == b.0).filter_map(island).collect()
}

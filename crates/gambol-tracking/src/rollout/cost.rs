//! How far a rollout is from its goal at one moment, as residuals whose squares are summed.
//!
//! They are in metres on a body of an adult's size. Level positions are taken from the root, so that drifting costs
//! only through the weak term for the centre of mass, while heights are taken from the ground.

use super::batch::Batch;
use super::lanes::*;
use super::model::Core;
use crate::Performer;
use crate::goal::GoalFrame;

/// Seconds by which errors of velocity are multiplied: that of the centre of mass, and that of a planted foot.
const VELOCITY: f32 = 0.1;
const SLIP: f32 = 0.03;
/// The factor on the drift of the centre of mass.
const DRIFT: f32 = 0.3;
/// On one foot: the factor on how far the capture point is from that foot, and the seconds of velocity by which it leads.
const BALANCE: f32 = 1.0;
const CAPTURE: f32 = 0.3;
/// The factor on the overlap of two limbs. A rollout lets them pass, and the true figure will not.
const OVERLAP: f32 = 0.7;

#[inline(always)]
fn push<S: Simd>(residuals: &mut Vec<[f32; LANES]>, vector: Vector<S>) {
    residuals.extend([vector.x.to_array(), vector.y.to_array(), vector.z.to_array()]);
}

#[simd]
pub fn measure<S: Simd>(
    simd: S,
    batch: &Batch<S>,
    performer: &Performer,
    (goal, homing): (&GoalFrame, f32),
    residuals: &mut Vec<[f32; LANES]>,
) {
    let metre = goal.weight * performer.size.recip() as f32;
    let mut drift = batch.links[0].position - Vector::splat(simd, goal.links[0].position);
    drift.y = Number::splat(simd, 0.0);
    for ((link, wanted), emphasis) in batch.links.iter().zip(&goal.links).zip(&performer.emphases) {
        if emphasis.position > 0.0 {
            let error = link.position - drift - Vector::splat(simd, wanted.position);
            push(residuals, error * (emphasis.position * metre));
        }
        if emphasis.attitude > 0.0 {
            let error = link.rotation * Rotation::splat(simd, wanted.rotation.conjugate());
            push(residuals, error.vector() * (emphasis.attitude * goal.weight));
        }
    }
    for leg in &performer.legs {
        let wanted = &goal.links[leg.foot];
        let error = batch.links[leg.foot].twist.linear - Vector::splat(simd, wanted.velocity);
        push(residuals, error * (SLIP * wanted.stance * metre));
    }
    push(residuals, (batch.center_velocity - Vector::splat(simd, goal.center_velocity)) * (VELOCITY * metre));
    push(residuals, (batch.center - Vector::splat(simd, goal.center)) * (DRIFT * homing * metre));
    if goal.poise > 0.0 {
        let miss = batch.center + batch.center_velocity * CAPTURE - Vector::splat(simd, goal.support);
        let weight = BALANCE * goal.poise * metre;
        residuals.extend([miss.x, miss.z].map(|along| (along * weight).to_array()));
    }
    for [a, b] in &batch.model.self_contacts {
        let overlap = (a.radius + b.radius) - between(segment(batch, a), segment(batch, b));
        residuals.push((overlap.max(0.0) * (OVERLAP * metre)).to_array());
    }
}

/// Its start and its span.
#[inline(always)]
fn segment<S: Simd>(batch: &Batch<S>, core: &Core) -> [Vector<S>; 2] {
    let link = &batch.links[core.link];
    [link.position + link.axes.times_shared(core.ends[0]), link.axes.times_shared(core.ends[1] - core.ends[0])]
}

/// The distance between two segments: the closest points of their lines, clamped to each in turn.
#[inline(always)]
fn between<S: Simd>([a, u]: [Vector<S>; 2], [b, v]: [Vector<S>; 2]) -> Number<S> {
    /// Square metres that keep a point, or two parallel segments, from dividing by 0.
    const PADDING: f32 = 1e-7;
    let offset = a - b;
    let [uu, uv, vv] = [u.dot(u) + PADDING, u.dot(v), v.dot(v) + PADDING];
    let [along_u, along_v] = [u.dot(offset), v.dot(offset)];
    let s = ((uv * along_v - vv * along_u) / (uu * vv - uv * uv).max(PADDING * PADDING)).max(0.0).min(1.0);
    let t = ((uv * s + along_v) / vv).max(0.0).min(1.0);
    let s = ((uv * t - along_u) / uu).max(0.0).min(1.0);
    (offset + u * s - v * t).length()
}

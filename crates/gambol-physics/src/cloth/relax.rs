//! The XPBD substeps: Verlet integration, then one Gauss-Seidel pass over the position constraints.
//!
//! With a single pass every multiplier starts at zero, so none is stored. Bending has a true compliance, and so does
//! not depend on the substep. Friction is Coulomb's, applied to positions: slip is cut by at most the coefficient times
//! the depth.

use std::collections::BTreeMap;

use glam::DVec3;

use super::fabric::{BendingConstraint, DistanceConstraint, Tether};
use super::faces::FaceContact;
use super::pinch::{self, Backing, Search, Site};
use super::{Cloth, Fabric, Fastening, Surroundings, faces};
use crate::Scenery;
use crate::collision::closest::blend;
use crate::mesh::{area_normal, gather};
use crate::scenery::Support;
use crate::solid::Solid;

/// Half the density of air times a flat plate's drag coefficient, in kilograms a cubic metre.
const AIR: f64 = 0.6;
/// How fast air moving along the cloth brings it to its own speed, per second.
const SKIN_DRAG: f64 = 0.3;
/// How fast neighbours' velocities even out, per second.
const VISCOSITY: f64 = 12.0;
/// The natural frequency of an edge that is short of its limit, in radians a second.
const SLACK_FREQUENCY: f64 = 400.0;
/// Metres a second at which a vertex found inside a solid is eased out.
pub(super) const ESCAPE_SPEED: f64 = 0.5;
/// The share of its overlap with a small load that cloth makes up in a step.
const RECOVERY: f64 = 0.6;
/// The lever arm of rolling resistance, as a share of the cloth's thickness. A third of this leaves a die rocking.
const ROLLING_ARM: f64 = 0.15;
/// The least effective inverse mass of a contact, as a share of its lightest vertex's.
pub(super) const LEAST_LEVERAGE: f64 = 0.05;
/// The substeps a second that a load needs, in units of the root of its weight over a vertex's mass and an edge. At
/// this many, the edges under the load stretch by a few per cent.
const LOAD_RATE: f64 = 4.0;
/// A fast body loads cloth with its mass times its speed squared over this many metres, where that is more than its weight.
const BRAKING_LENGTH: f64 = 2.0;
/// The most substeps a second that a load asks for.
const MOST_RATE: f64 = 30_000.0;

/// Keeps a weighted sum of four vertices at least `gap` along a normal. One that starts short of that, at
/// `first_gap`, makes it up at `speed`, so that it gains no violent velocity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Contact {
    pub vertices: [u32; 4],
    pub weights: [f64; 4],
    pub normal: DVec3,
    pub first_gap: f64,
    pub gap: f64,
    pub speed: f64,
    pub friction: f64,
}

impl Contact {
    /// Moves the weighted sum by `shift`, the lighter vertices more.
    #[inline]
    pub fn shift(&self, positions: &mut [DVec3], inverse_masses: &[f64], shift: DVec3) {
        let inverse = gather(inverse_masses, self.vertices);
        let total: f64 = (0..4).map(|k| inverse[k] * self.weights[k] * self.weights[k]).sum();
        // A vertex with hardly any leverage would be flung, to do what its pinned partners will not.
        let total = total.max(LEAST_LEVERAGE * inverse.into_iter().fold(f64::MIN_POSITIVE, f64::max));
        (0..4).for_each(|k| positions[self.vertices[k] as usize] += shift * (inverse[k] * self.weights[k] / total));
    }
}

/// Applies the air and the cloth's own viscosity to the velocities, implicitly, for a whole step.
pub(super) fn apply_drag(fabric: &Fabric, cloth: &mut Cloth, wind: &[DVec3], seconds: f64) {
    let mut normals = vec![DVec3::ZERO; cloth.positions.len()];
    for &corners in &fabric.rest.triangles {
        let normal = area_normal(gather(&cloth.positions, corners));
        corners.into_iter().for_each(|corner| normals[corner as usize] += normal);
    }
    for (piece, vertices) in &fabric.pieces {
        for vertex in vertices.clone() {
            let flow = wind.get(vertex).copied().unwrap_or_default() - cloth.velocities[vertex];
            let normal = normals[vertex].normalize_or_zero();
            let facing = piece.drag * AIR * flow.length() * seconds / piece.density;
            let along = piece.drag * SKIN_DRAG * seconds;
            cloth.velocities[vertex] +=
                normal * (normal.dot(flow) * facing / (1.0 + facing)) + flow * (along / (1.0 + along));
        }
    }
    let share = VISCOSITY * seconds / (1.0 + VISCOSITY * seconds);
    for constraint in &fabric.distance_constraints {
        let [a, b] = constraint.ends.map(|end| end as usize);
        let difference = (cloth.velocities[b] - cloth.velocities[a]) * share;
        cloth.velocities[a] += difference * constraint.shares[0];
        cloth.velocities[b] -= difference * constraint.shares[1];
    }
}

/// A vertex near a solid.
struct SolidContact {
    vertex: usize,
    support: Support,
    first_gap: f64,
    escape_speed: f64,
    /// The gap to keep: the thickness, unless the vertex is squeezed.
    gap: f64,
    friction: f64,
    backing: Option<Box<Backing>>,
}

pub(super) fn relax(
    fabric: &Fabric,
    cloth: &mut Cloth,
    around: &Surroundings<'_>,
    contacts: &[Contact],
    scenery: &mut Scenery,
) {
    let Cloth { positions, velocities, .. } = cloth;
    let seconds = scenery.seconds();
    let mut resting = near_solids(fabric, positions, velocities, scenery);
    let mut faces = faces::near_solids(fabric, positions, velocities, scenery);
    // A contact with its own holder would fight a fastening.
    let is_held_by = |vertex: u32, support: &Support| {
        let found = around.fastenings.binary_search_by_key(&vertex, |fastening| fastening.vertex);
        found.is_ok_and(|k| scenery.holder(around.fastenings[k].holder).body == scenery.solids()[support.solid].body)
    };
    resting.retain(|near| !is_held_by(near.vertex as u32, &near.support));
    faces.retain(|face| !face.corners.iter().any(|&corner| is_held_by(corner, &face.support)));
    let mut pinches = Vec::new();
    if resting.iter().map(|it| &it.support).chain(faces.iter().map(|it| &it.support)).any(|it| scenery.gives_way(it)) {
        let mut search = Search::new(fabric, [positions, velocities], contacts, scenery, around.gravity);
        find_backings(&mut search, &mut resting, &mut faces, positions, scenery);
        pinches = search.finish(is_held_by);
        pinch::bear(&mut pinches, scenery, around.gravity);
    }
    let near = resting.iter().map(|it| it.support.solid).chain(faces.iter().map(|it| it.support.solid));
    let substeps = (seconds * fabric.rate.max(rate_for_load(fabric, near, around.fastenings, scenery))).ceil().max(2.0);
    let step = seconds / substeps;
    let pin_starts: Vec<DVec3> = fabric.pins.iter().map(|&pin| positions[pin as usize]).collect();
    let fastened_starts: Vec<DVec3> = around.fastenings.iter().map(|it| positions[it.vertex as usize]).collect();
    let bends = bend_shares(fabric, step);
    let mut before: Vec<DVec3> = positions.iter().zip(&*velocities).map(|(&x, &v)| x - v * step).collect();
    let fall = around.gravity * step * step;
    for substep in 1..=substeps as u32 {
        let time = f64::from(substep) * step;
        for (position, before) in positions.iter_mut().zip(&mut before) {
            (*position, *before) = (2.0 * *position - *before + fall, *position);
        }
        for ((&pin, start), &goal) in fabric.pins.iter().zip(&pin_starts).zip(around.pins) {
            positions[pin as usize] = start.lerp(goal, time / seconds);
        }
        scenery.drift(step);
        bend(&fabric.hinges, &bends, positions);
        tether(&fabric.tethers, positions);
        stretch(&fabric.distance_constraints, positions, (SLACK_FREQUENCY * step * SLACK_FREQUENCY * step).min(1.0));
        contacts.iter().for_each(|contact| repel(fabric, contact, positions, &before, time));
        resting
            .iter_mut()
            .for_each(|near| rest(fabric, near, &mut positions[near.vertex], before[near.vertex], scenery, time, step));
        faces.iter_mut().for_each(|face| face.resolve(fabric, positions, &before, scenery, time, step));
        pinches.iter().for_each(|pinch| pinch.rub(fabric, positions, &before, scenery, step));
        for (&Fastening { vertex, holder, goal }, start) in around.fastenings.iter().zip(&fastened_starts) {
            let anchor = start.lerp(goal, time / seconds);
            scenery.fasten(
                holder,
                anchor,
                &mut positions[vertex as usize],
                fabric.inverse_masses[vertex as usize],
                step,
            );
        }
    }
    (0..positions.len()).for_each(|vertex| velocities[vertex] = (positions[vertex] - before[vertex]) / step);
    resist_rolling(
        fabric,
        resting.iter().map(|it| it.support.solid).chain(faces.iter().map(|it| it.support.solid)),
        scenery,
    );
}

/// Gives small loads the rolling resistance of the dent that they lie in. Contact planes are fixed for a step, so they lag
/// behind a load that rocks, and would keep it rocking.
fn resist_rolling(fabric: &Fabric, near: impl Iterator<Item = usize>, scenery: &mut Scenery) {
    let solids = scenery.solids();
    let small = near.filter(|&solid| faces::is_small_load(fabric, &solids[solid]));
    let by_body: BTreeMap<_, _> = small.map(|solid| (solids[solid].body, solid)).collect();
    for solid in by_body.into_values() {
        scenery.resist_rolling(solid, ROLLING_ARM * fabric.thickness);
    }
}

/// Tells each contact with a solid that gives way what is behind the cloth, and centres the vertices that are squeezed.
fn find_backings(
    search: &mut Search<'_>,
    resting: &mut [SolidContact],
    faces: &mut Vec<FaceContact>,
    positions: &[DVec3],
    scenery: &Scenery,
) {
    for of_vertex in resting.chunk_by_mut(|a, b| a.vertex == b.vertex) {
        for k in 0..of_vertex.len() {
            let SolidContact { vertex, support, .. } = of_vertex[k];
            let Some(mut backing) = search.visit(Site::vertex(vertex as u32), &support) else { continue };
            if let Some(gap) = backing.squeezed_gap(&support, positions[vertex], scenery) {
                backing.kept = gap;
                let pair = [support.solid, backing.support.solid];
                for near in of_vertex.iter_mut().filter(|near| pair.contains(&near.support.solid)) {
                    near.gap = near.gap.min(gap);
                }
            }
            of_vertex[k].backing = Some(Box::new(backing));
        }
    }
    // A face that lies flat is left to the pinches. It cannot dip under a solid that has sunk, and would shove its side.
    faces.retain_mut(|face| {
        face.backing = search.visit(face.site(), &face.support).map(Box::new);
        !face.backing.as_ref().is_some_and(|backing| backing.bears(face.site().of(positions), scenery))
    });
}

/// One pass makes an edge as stiff as its vertices' mass over the substep squared. So light cloth turns to rubber under a
/// heavy body, unless the substep shortens with the root of the load.
fn rate_for_load(
    fabric: &Fabric,
    near: impl Iterator<Item = usize>,
    fastenings: &[Fastening],
    scenery: &Scenery,
) -> f64 {
    // What touches cloth loads it only if that is pinned.
    let touching = near.filter(|_| !fabric.pins.is_empty()).map(|solid| &scenery.solids()[solid]);
    let holders = fastenings.iter().map(|fastening| scenery.holder(fastening.holder));
    let movable = touching.chain(holders).filter(|solid| solid.inverse_mass > 0.0);
    let load = |solid: &Solid| (solid.twist.linear.length_squared() / BRAKING_LENGTH).max(9.81) / solid.inverse_mass;
    let loads: BTreeMap<_, _> = movable.map(|solid| (solid.body, load(solid))).collect();
    if loads.is_empty() {
        return 0.0;
    }
    let weight = loads.values().sum::<f64>();
    let vertex = fabric.masses.iter().sum::<f64>() / fabric.masses.len() as f64;
    (LOAD_RATE * (weight / (vertex * fabric.short_edge)).sqrt()).min(MOST_RATE)
}

/// How far a point of the cloth may go in a step. Half as far again as it is going now, and a metre a second more,
/// allows for what the step may add.
pub(super) fn reach_of(fabric: &Fabric, speed: f64, scenery: &Scenery) -> f64 {
    fabric.thickness + (1.5 * speed + 1.0) * scenery.seconds()
}

/// Metres a second at which a point that starts a step too near to a solid is eased out.
///
/// A small load's own solver leaves it a little off from where the cloth had it. Put right at full speed, that would be a
/// kick in every step. So only a share of it is, which is Baumgarte stabilization.
pub(super) fn escape_speed(fabric: &Fabric, scenery: &Scenery, solid: usize, gap: f64) -> f64 {
    if faces::is_small_load(fabric, &scenery.solids()[solid]) {
        (RECOVERY * (fabric.thickness - gap) / scenery.seconds()).clamp(0.0, ESCAPE_SPEED)
    } else {
        ESCAPE_SPEED
    }
}

fn near_solids(fabric: &Fabric, positions: &[DVec3], velocities: &[DVec3], scenery: &Scenery) -> Vec<SolidContact> {
    let mut resting = Vec::new();
    for vertex in (0..positions.len()).filter(|&vertex| fabric.inverse_masses[vertex] > 0.0) {
        let reach = reach_of(fabric, velocities[vertex].length(), scenery);
        scenery.for_each_near(positions[vertex], reach, |support| {
            let friction = fabric.frictions[vertex].min(scenery.solids()[support.solid].friction);
            let first_gap = scenery.gap(&support, positions[vertex], 0.0);
            resting.push(SolidContact {
                vertex,
                support,
                first_gap,
                escape_speed: escape_speed(fabric, scenery, support.solid, first_gap),
                gap: fabric.thickness,
                friction,
                backing: None,
            });
        });
    }
    resting
}

/// How much of its excess curvature each hinge takes off each of its points in a substep.
fn bend_shares(fabric: &Fabric, step: f64) -> Vec<[f64; 4]> {
    let shares = |hinge: &BendingConstraint| {
        let inverse = gather(&fabric.inverse_masses, hinge.points);
        let freedom: f64 = (0..4).map(|k| inverse[k] * hinge.weights[k] * hinge.weights[k]).sum();
        // XPBD's step: the compliance, over the substep squared, adds to the constraint's inverse mass.
        let scale = 1.0 / (freedom + 1.0 / (hinge.stiffness * step * step));
        std::array::from_fn(|k| inverse[k] * hinge.weights[k] * scale)
    };
    fabric.hinges.iter().map(shares).collect()
}

fn bend(hinges: &[BendingConstraint], shares: &[[f64; 4]], positions: &mut [DVec3]) {
    for (hinge, shares) in hinges.iter().zip(shares) {
        let mut excess = blend(gather(positions, hinge.points), hinge.weights);
        if hinge.rest_curvature > 0.0 {
            excess -= excess.normalize_or_zero() * hinge.rest_curvature;
        }
        (0..4).for_each(|k| positions[hinge.points[k] as usize] -= excess * shares[k]);
    }
}

/// Edges are soft up to their limit and rigid beyond it. Were they rigid both ways, triangles would lock and not fold.
fn stretch(distance_constraints: &[DistanceConstraint], positions: &mut [DVec3], softness: f64) {
    for constraint in distance_constraints {
        let [a, b] = constraint.ends.map(|end| end as usize);
        let span = positions[b] - positions[a];
        let length = (span.length_squared() + 1e-200).sqrt();
        let soft = (length - constraint.length) * softness;
        let hard = length - constraint.limit;
        let pull = span * (if soft > hard { soft } else { hard } / length);
        positions[a] += pull * constraint.shares[0];
        positions[b] -= pull * constraint.shares[1];
    }
}

fn tether(tethers: &[Tether], positions: &mut [DVec3]) {
    for &Tether { vertex, pin, length } in tethers {
        let span = positions[vertex as usize] - positions[pin as usize];
        if span.length_squared() > length * length {
            positions[vertex as usize] -= span * (1.0 - length / span.length());
        }
    }
}

#[inline]
fn repel(fabric: &Fabric, contact: &Contact, positions: &mut [DVec3], before: &[DVec3], time: f64) {
    let offset = blend(gather(positions, contact.vertices), contact.weights);
    let depth = contact.gap.min(contact.first_gap + contact.speed * time) - contact.normal.dot(offset);
    if depth > 0.0 {
        let slip =
            (offset - blend(gather(before, contact.vertices), contact.weights)).reject_from_normalized(contact.normal);
        contact.shift(
            positions,
            &fabric.inverse_masses,
            contact.normal * depth - slip.clamp_length_max(contact.friction * depth),
        );
    }
}

#[inline]
fn rest(
    fabric: &Fabric,
    near: &mut SolidContact,
    position: &mut DVec3,
    before: DVec3,
    scenery: &mut Scenery,
    time: f64,
    step: f64,
) {
    let mut wanted = near.gap.min(near.first_gap + near.escape_speed * time);
    if scenery.gap(&near.support, *position, time) >= wanted {
        return;
    }
    scenery.refresh(&mut near.support, before, time - step, fabric.short_edge);
    if let Some(backing) = &near.backing {
        wanted = wanted.min(backing.gap_left(fabric, &mut near.support, *position, time, scenery));
    }
    let support = &near.support;
    let own = fabric.inverse_masses[near.vertex];
    let depth = (wanted - scenery.gap(support, *position, time)).max(0.0);
    let slip =
        (*position - before - scenery.velocity(support, *position) * step).reject_from_normalized(support.normal);
    let shift = support.normal * depth - slip.clamp_length_max(near.friction * depth);
    let mass = 1.0 / (own + scenery.inverse_mass(support, *position, shift.normalize_or_zero()));
    *position += shift * (mass * own);
    scenery.push(support, *position, shift * (-mass / step), step);
}

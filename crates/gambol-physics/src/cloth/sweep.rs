//! Continuous collision response, after Bridson, Fedkiw and Anderson: the end of a step is corrected until no features
//! meet on the way there. Impulses come first, as they keep the cloth supple; rigid impact zones follow, as they cannot
//! fail.
//!
//! A zone moves by one affine map throughout the step, so nothing within it can cross. Each round of zones
//! joins at least two, so the rounds end.

use glam::{DMat3, DQuat, DVec3};

use super::Fabric;
use super::pairs::{Candidates, LEAST_GAP, Pair};
use super::relax::Contact;
use crate::collision::closest::blend;
use crate::collision::{Impact, first_approach};
use crate::mesh::gather;

/// Rounds of impulses before impact zones take over. Fewer make crumpled cloth move in stiff clumps.
const IMPULSE_ROUNDS: usize = 24;
/// Passes over all the impulses so far, in each round.
const PASSES: usize = 8;
/// How much heavier than it is a pinned vertex counts in a zone. It may be held back, but is never let through.
const PIN_WEIGHT: f64 = 1e4;

pub(super) fn prevent_crossings(fabric: &Fabric, candidates: &mut Candidates<'_>, end: &mut [DVec3]) {
    let start = candidates.start;
    let mut impulses = Vec::new();
    let mut zones = ImpactZones((0..end.len() as u32).collect());
    let mut moved = vec![true; end.len()];
    for round in 0.. {
        candidates.follow(end);
        let open = |pair: &&Pair| gather(&moved, pair.vertices).contains(&true) && !zones.holds(pair.vertices);
        let meeting = |pair: &Pair| Some((*pair, impact(fabric, pair, start, end)?));
        let impacts: Vec<(Pair, Impact)> = candidates.pairs.iter().filter(open).filter_map(meeting).collect();
        if impacts.is_empty() {
            return;
        }
        let before = end.to_vec();
        if round < IMPULSE_ROUNDS {
            impulses.extend(impacts.iter().filter_map(|(pair, impact)| impulse(fabric, pair, impact, start)));
            (0..PASSES).for_each(|_| impulses.iter().for_each(|impulse| apply(fabric, impulse, end)));
        } else {
            impacts.iter().for_each(|(pair, _)| zones.join(pair.vertices));
            for zone in zones.containing(impacts.iter().map(|(pair, _)| pair.vertices[0])) {
                move_rigidly(fabric, &zone, start, end);
            }
        }
        moved = end.iter().zip(before).map(|(&now, before)| now != before).collect();
        impacts.iter().for_each(|(pair, _)| moved[pair.vertices[0] as usize] = true);
    }
}

fn impact(fabric: &Fabric, &Pair { features, vertices }: &Pair, start: &[DVec3], end: &[DVec3]) -> Option<Impact> {
    let start = gather(start, vertices);
    let end = gather(end, vertices);
    let least = LEAST_GAP * fabric.thickness;
    let found = first_approach(features, start, end, least)?;
    // Features that are already too near may do anything but come nearer.
    if found.time > 0.0 { Some(found) } else { first_approach(features, start, end, 0.999 * features.distance(start)) }
}

/// An inelastic impulse, as a constraint on where the step ends.
fn impulse(fabric: &Fabric, pair: &Pair, impact: &Impact, start: &[DVec3]) -> Option<Contact> {
    let Impact { weights, normal, .. } = *impact;
    let first_gap = normal.dot(blend(gather(start, pair.vertices), weights));
    let gap = first_gap.clamp(4.0 * LEAST_GAP * fabric.thickness, 0.5 * fabric.thickness);
    normal.is_finite().then_some(Contact {
        vertices: pair.vertices,
        weights,
        normal,
        first_gap,
        gap,
        speed: 0.0,
        friction: 0.0,
    })
}

fn apply(fabric: &Fabric, impulse: &Contact, end: &mut [DVec3]) {
    let depth = impulse.gap - impulse.normal.dot(blend(gather(end, impulse.vertices), impulse.weights));
    if depth > 0.01 * impulse.gap {
        impulse.shift(end, &fabric.inverse_masses, impulse.normal * depth);
    }
}

/// Gives some vertices the one rigid motion that has their momentum and angular momentum.
fn move_rigidly(fabric: &Fabric, zone: &[usize], start: &[DVec3], end: &mut [DVec3]) {
    let mass =
        |vertex: usize| fabric.masses[vertex] * if fabric.inverse_masses[vertex] == 0.0 { PIN_WEIGHT } else { 1.0 };
    let total: f64 = zone.iter().map(|&vertex| mass(vertex)).sum();
    let center = |points: &[DVec3]| zone.iter().map(|&vertex| points[vertex] * mass(vertex)).sum::<DVec3>() / total;
    let (from, to) = (center(start), center(end));
    // A little inertia about every axis keeps a zone whose vertices are in line invertible.
    let mut inertia = DMat3::IDENTITY * (1e-3 * total * fabric.short_edge * fabric.short_edge);
    let mut momentum = DVec3::ZERO;
    for &vertex in zone {
        let arm = start[vertex] - from;
        momentum += arm.cross(end[vertex] - to) * mass(vertex);
        inertia += (DMat3::IDENTITY * arm.length_squared() - DMat3::from_cols(arm * arm.x, arm * arm.y, arm * arm.z))
            * mass(vertex);
    }
    let turn = DQuat::from_scaled_axis((inertia.inverse() * momentum).clamp_length_max(1.0));
    zone.iter().for_each(|&vertex| end[vertex] = to + turn * (start[vertex] - from));
}

/// A union-find forest of vertices: each points to a lower one of its set, and the lowest to itself.
struct ImpactZones(Vec<u32>);

impl ImpactZones {
    fn root(&self, mut vertex: u32) -> u32 {
        while self.0[vertex as usize] != vertex {
            vertex = self.0[vertex as usize];
        }
        vertex
    }

    fn holds(&self, vertices: [u32; 4]) -> bool {
        vertices[1..].iter().all(|&vertex| self.root(vertex) == self.root(vertices[0]))
    }

    fn join(&mut self, vertices: [u32; 4]) {
        let roots = vertices.map(|vertex| self.root(vertex));
        let lowest = roots.into_iter().fold(u32::MAX, u32::min);
        roots.into_iter().chain(vertices).for_each(|vertex| self.0[vertex as usize] = lowest);
    }

    /// The members of each set that has one of some vertices.
    fn containing(&mut self, vertices: impl Iterator<Item = u32>) -> Vec<Vec<usize>> {
        (0..self.0.len()).for_each(|vertex| self.0[vertex] = self.0[self.0[vertex] as usize]);
        let mut sets: std::collections::BTreeMap<u32, Vec<usize>> =
            vertices.map(|v| (self.0[v as usize], Vec::new())).collect();
        for (vertex, root) in self.0.iter().enumerate() {
            sets.entry(*root).and_modify(|members| members.push(vertex));
        }
        sets.into_values().collect()
    }
}

//! Reynolds's boids, over exact neighbours.
//!
//! A step reads one buffer and writes another, in fixed chunks, so its result does not depend on the
//! number of threads. Members are kept in the order of their cells, which keeps the next step's reads close together.

mod grid;
mod member;
mod neighbors;
mod rules;
mod steering;
#[cfg(test)]
mod tests;

use fearless_simd::{Level, dispatch};
use gambol_scene::Aabb;
use glam::{DVec3, Vec3};
use rayon::prelude::*;

use grid::Grid;
pub use member::{Member, Placement};
use neighbors::{Point, Search};
pub use rules::{Bounds, Gait, Leader, Rules, Stranger, Surroundings, Threat};
use steering::Step;

const CHUNK: usize = 512;

/// Memory that steps reuse. It carries nothing from one to the next, so a copy starts empty.
#[derive(Debug, Default)]
struct Scratch {
    grid: Grid,
    points: Vec<Point>,
    next: Vec<Member>,
}

impl Clone for Scratch {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// The state of a flock.
#[derive(Clone, Debug, Default)]
pub struct Flock {
    members: Vec<Member>,
    age: f64,
    scratch: Scratch,
}

impl Flock {
    pub fn of(members: Vec<Member>) -> Self {
        Self { members, ..Self::default() }
    }

    /// Members strewn through a ball, or a disc on the ground, each facing its own way.
    pub fn strewn(rules: &Rules, count: u32, center: Vec3, radius: f32) -> Self {
        let member = |id| {
            let mut random = rules.random.of(id).of(3_u32);
            let mut position = center + random.in_ball(rules.axes()) * radius;
            if let Some(Bounds::Walls(room) | Bounds::Periodic(room)) = rules.bounds {
                let anywhere = room.center() + random.in_cube() * room.size() * 0.5;
                let outside = position.cmplt(room.min) | position.cmpgt(room.max);
                position = Vec3::select(outside & rules.axes().cmpgt(Vec3::ZERO), anywhere, position);
            }
            let heading = random.in_ball(Vec3::new(1.0, 0.0, 1.0)).normalize_or(Vec3::Z);
            let speed = rules.min_speed.min(rules.traits(id).0);
            Member { velocity: heading * speed, resting: speed == 0.0, ..Member::new(id, position, heading) }
        };
        Self::of((0..count).map(member).collect())
    }

    /// In no lasting order.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The mean of the members' positions.
    pub fn center(&self) -> Vec3 {
        let sum: DVec3 = self.members.iter().map(|member| member.position.as_dvec3()).sum();
        (sum / self.members.len().max(1) as f64).as_vec3()
    }

    /// Where each member was a share `along` of the way through the last step, in the order of their numbers.
    pub fn placements(&self, rules: &Rules, along: f32, seconds: f32) -> Vec<Placement> {
        let mut places = vec![0; self.members.len()];
        (0..).zip(&self.members).for_each(|(place, member)| places[member.id as usize] = place);
        let placement = |&place: &u32| self.members[place as usize].placement(rules, along, seconds);
        places.par_iter().with_min_len(CHUNK).map(placement).collect()
    }

    pub fn step(&mut self, rules: &Rules, surroundings: &Surroundings, seconds: f32) {
        self.step_at(Level::new(), rules, surroundings, seconds);
    }

    fn step_at(&mut self, level: Level, rules: &Rules, surroundings: &Surroundings, seconds: f32) {
        let (search, center) = self.sort(rules);
        let step = Step {
            rules,
            surroundings,
            seconds,
            age: self.age as f32,
            center,
            natural_radius: rules.natural_radius(self.members.len()),
            turn: libm::tanf((rules.max_turn * seconds).min(1.5)),
        };
        let mut next = std::mem::take(&mut self.scratch.next);
        next.resize(self.members.len(), Member::default());
        let Scratch { grid, points, .. } = &self.scratch;
        next.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, next)| {
            let places = chunk * CHUNK..chunk * CHUNK + next.len();
            for (next, &index) in next.iter_mut().zip(&grid.order()[places.clone()]) {
                *next = self.members[index as usize];
            }
            let neighborhoods = dispatch!(level, simd => search.over(simd, grid, points, places));
            step.advance(next, &neighborhoods);
        });
        self.scratch.next = std::mem::replace(&mut self.members, next);
        self.age += f64::from(seconds);
    }

    /// Prepares the search for neighbours, and finds the flock's centre on the way.
    fn sort(&mut self, rules: &Rules) -> (Search, Vec3) {
        let survey = |chunk: &[Member]| {
            let positions = chunk.iter().map(|member| member.position);
            positions.fold((Aabb::EMPTY, DVec3::ZERO), |(extent, sum), at| (extent.including(at), sum + at.as_dvec3()))
        };
        let parts: Vec<(Aabb, DVec3)> = self.members.par_chunks(CHUNK).map(survey).collect();
        let (extent, sum) = parts.iter().fold((Aabb::EMPTY, DVec3::ZERO), |a, b| (a.0.union(b.0), a.1 + b.1));
        let cell = if let Some(Bounds::Periodic(cell)) = rules.bounds { Some(cell) } else { None };
        let Scratch { grid, points, .. } = &mut self.scratch;
        grid.sort(&self.members, |member| member.position, rules.radius, cell.unwrap_or(extent), cell.is_some());
        neighbors::gather(&self.members, grid.order(), points);
        let search = Search { radius: rules.radius, spacing: rules.spacing, period: cell.map(Aabb::size) };
        (search, (sum / self.members.len().max(1) as f64).as_vec3())
    }
}

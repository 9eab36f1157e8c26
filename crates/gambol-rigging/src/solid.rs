//! The space that a mesh encloses, as voxels.
//!
//! A voxel is inside if the surface blocks five of the six axial rays from it. That needs no closed or consistently
//! wound mesh, so holes, overlapping shells and clothes over a body all give one solid.

use std::collections::VecDeque;
use std::f32::consts::TAU;

use gambol_scene::Aabb;
use glam::{IVec3, Vec3};

use crate::curve::median;

/// The side of a voxel for a whole body: about a centimetre on an adult.
pub(crate) const BODY_VOXEL: f32 = 1.0 / 170.0;
const LEAST_BLOCKED_RAYS: u8 = 5;
/// Empty voxels on every side, so that each filled one has all its neighbours.
const MARGIN: i32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Voxel {
    Empty,
    /// A triangle passes through it.
    Boundary,
    /// One ray from it escapes: through a hole, or from under a skirt or a cape.
    Sheltered,
    Enclosed,
}

impl Voxel {
    pub fn is_inner(self) -> bool {
        matches!(self, Self::Sheltered | Self::Enclosed)
    }
}

/// A voxel is named by its index in `voxels`. One has its centre at the origin, so a symmetric mesh stays so.
#[derive(Clone)]
pub(crate) struct Solid {
    pub voxels: Vec<Voxel>,
    pub step: f32,
    /// The coordinates of the first voxel, and how many there are along each axis.
    pub first: IVec3,
    pub counts: IVec3,
}

impl Solid {
    /// There must be at least one triangle.
    pub fn new(points: &[Vec3], triangles: &[[u32; 3]], step: f32) -> Self {
        let bounds = Aabb::of(triangles.iter().flatten().map(|&corner| points[corner as usize]));
        let first = (bounds.min / step).round().as_ivec3() - MARGIN;
        let counts = (bounds.max / step).round().as_ivec3() + MARGIN + 1 - first;
        let mut solid = Self { voxels: vec![Voxel::Empty; counts.element_product() as usize], step, first, counts };
        for triangle in triangles {
            solid.draw(triangle.map(|corner| points[corner as usize]));
        }
        solid.fill();
        solid
    }

    /// Marks points half a voxel apart, in rows that run parallel to the shortest edge.
    fn draw(&mut self, mut corners: [Vec3; 3]) {
        let opposite = Vec3::from_array([0, 1, 2].map(|k| corners[(k + 1) % 3].distance(corners[(k + 2) % 3])));
        corners.rotate_left(opposite.min_position());
        let [apex, b, c] = corners;
        let spacing = 0.5 * self.step;
        let steps = |length: f32| (length / spacing) as usize + 1;
        let rows = steps(opposite.max_element());
        for row in 0..=rows {
            let share = row as f32 / rows as f32;
            let (from, to) = (apex.lerp(b, share), apex.lerp(c, share));
            let columns = steps(opposite.min_element() * share);
            let stride = (to - from) / columns as f32;
            for column in 0..=columns {
                if let Some(voxel) = self.locate(from + stride * column as f32) {
                    self.voxels[voxel] = Voxel::Boundary;
                }
            }
        }
    }

    fn fill(&mut self) {
        let mut blocked = vec![0_u8; self.voxels.len()];
        for (stride, count) in self.strides().into_iter().zip(self.counts.to_array()) {
            let block = stride * count as usize;
            let starts = (0..self.voxels.len()).step_by(block).flat_map(|start| start..start + stride);
            for start in starts {
                let line = (start..start + block).step_by(stride);
                let is_empty = |voxel: &usize| self.voxels[*voxel] == Voxel::Empty;
                let Some(first) = line.clone().find(|voxel| !is_empty(voxel)) else { continue };
                (first..start + block).step_by(stride).for_each(|voxel| blocked[voxel] += 1);
                line.rev().skip_while(is_empty).for_each(|voxel| blocked[voxel] += 1);
            }
        }
        for (voxel, blocked) in self.voxels.iter_mut().zip(blocked) {
            if *voxel == Voxel::Empty && blocked >= LEAST_BLOCKED_RAYS {
                *voxel = if blocked > LEAST_BLOCKED_RAYS { Voxel::Enclosed } else { Voxel::Sheltered };
            }
        }
    }

    /// Removes the boundary, and makes the layer under it the new one. Nothing if that leaves nothing.
    pub fn eroded(&self) -> Option<Self> {
        let mut eroded = self.clone();
        for voxel in self.filled() {
            let is_inner = |voxel: usize| self.voxels[voxel].is_inner();
            let is_deep = self.strides().iter().all(|step| is_inner(voxel + step) && is_inner(voxel - step));
            eroded.voxels[voxel] = match (is_inner(voxel), is_deep) {
                (false, _) => Voxel::Empty,
                (true, false) => Voxel::Boundary,
                (true, true) => self.voxels[voxel],
            };
        }
        self.voxels.iter().any(|voxel| voxel.is_inner()).then_some(eroded)
    }

    /// Joins the pieces that float apart, as a robot's do, by the shortest bridges that are no longer than `widest`.
    ///
    /// This is Prim's algorithm as a breadth-first search, in which a step through the solid is free.
    pub fn bridge(&mut self, start: usize, widest: f32) {
        const UNSEEN: u32 = u32::MAX;
        let longest = (widest / self.step) as usize;
        let mut came_from = vec![UNSEEN; self.voxels.len()];
        let mut gaps = vec![u8::MAX; self.voxels.len()];
        let mut queues = vec![VecDeque::new(); longest + 1];
        let mut unjoined = self.filled().count() - 1;
        gaps[start] = 0;
        queues[0].push_back(start);
        while let Some(gap) = queues.iter().position(|queue| !queue.is_empty()).filter(|_| unjoined > 0) {
            let Some(voxel) = queues[gap].pop_front() else { break };
            let at = self.coordinates(voxel);
            for offset in IVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
                let Some(next) = self.index(at + offset).filter(|&next| gaps[next] > 0) else { continue };
                if self.is_filled(next) {
                    unjoined -= 1;
                    gaps[next] = 0;
                    queues[0].push_back(next);
                    let mut back = voxel;
                    while !self.is_filled(back) {
                        self.voxels[back] = Voxel::Boundary;
                        gaps[back] = 0;
                        back = came_from[back] as usize;
                    }
                } else if gap < longest && gap + 1 < usize::from(gaps[next]) && self.has_neighbours(at + offset) {
                    gaps[next] = gap as u8 + 1;
                    came_from[next] = voxel as u32;
                    queues[gap + 1].push_back(next);
                }
            }
        }
    }

    fn has_neighbours(&self, at: IVec3) -> bool {
        at.cmpgt(self.first).all() && at.cmplt(self.first + self.counts - 1).all()
    }

    fn strides(&self) -> [usize; 3] {
        [1, self.counts.x as usize, (self.counts.x * self.counts.y) as usize]
    }

    /// What to add to a filled voxel for each of its 26 neighbours, with the number of axes that the step is along.
    pub fn neighbour_steps(&self) -> Vec<(isize, usize)> {
        let strides = IVec3::from_array(self.strides().map(|stride| stride as i32));
        let offsets = (0..27).map(|k| IVec3::new(k % 3, k / 3 % 3, k / 9) - 1).filter(|&offset| offset != IVec3::ZERO);
        offsets.map(|offset| (offset.dot(strides) as isize, offset.length_squared() as usize)).collect()
    }

    pub fn index(&self, at: IVec3) -> Option<usize> {
        let at = at.saturating_sub(self.first);
        let is_within = at.cmpge(IVec3::ZERO).all() && at.cmplt(self.counts).all();
        is_within.then(|| (at.x + self.counts.x * (at.y + self.counts.y * at.z)) as usize)
    }

    pub fn coordinates(&self, voxel: usize) -> IVec3 {
        let voxel = voxel as i32;
        let row = voxel / self.counts.x;
        self.first + IVec3::new(voxel % self.counts.x, row % self.counts.y, row / self.counts.y)
    }

    pub fn locate(&self, point: Vec3) -> Option<usize> {
        // Casting cuts towards zero, so this rounds both sides alike.
        self.index((point / self.step + Vec3::splat(0.5).copysign(point)).as_ivec3())
    }

    pub fn centre(&self, voxel: usize) -> Vec3 {
        self.coordinates(voxel).as_vec3() * self.step
    }

    pub fn is_filled(&self, voxel: usize) -> bool {
        self.voxels[voxel] != Voxel::Empty
    }

    pub fn contains(&self, point: Vec3) -> bool {
        self.locate(point).is_some_and(|voxel| self.is_filled(voxel))
    }

    pub fn filled(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.voxels.len()).filter(|&voxel| self.is_filled(voxel))
    }

    /// The filled voxel that is nearest to a point.
    pub fn nearest(&self, point: Vec3) -> usize {
        let own = self.locate(point).filter(|&voxel| self.is_filled(voxel));
        let distance = |voxel: &usize| self.centre(*voxel).distance_squared(point);
        own.or_else(|| crate::curve::least_by(self.filled(), distance)).expect("a triangle fills a voxel")
    }

    /// How far a ray goes before it leaves the solid. The direction is a unit vector.
    pub fn reach(&self, from: Vec3, direction: Vec3) -> f32 {
        let distances = (1..self.counts.element_sum() * 2).map(|k| k as f32 * 0.5 * self.step);
        let inside = distances.take_while(|&distance| self.contains(from + direction * distance));
        // The surface is, on average, in the middle of its voxel.
        (inside.last().unwrap_or(0.0) - 0.25 * self.step).max(0.0)
    }

    /// A limb's radius about a point of its axis: the median of several rays, since some run on into the body.
    pub fn radius(&self, centre: Vec3, axis: Vec3) -> f32 {
        const RAYS: usize = 12;
        let (u, v) = axis.normalize_or(Vec3::Y).any_orthonormal_pair();
        let angles = (0..RAYS).map(|ray| libm::sincosf(ray as f32 / RAYS as f32 * TAU));
        median(angles.map(|(sine, cosine)| self.reach(centre, u * cosine + v * sine))).max(self.step)
    }

    /// The filled voxels that can be reached from one through those that `admits`.
    pub fn flood(&self, start: usize, admits: impl Fn(usize) -> bool) -> Vec<usize> {
        let steps = self.neighbour_steps();
        let mut is_seen = vec![false; self.voxels.len()];
        let mut reached = vec![start];
        is_seen[start] = true;
        let mut done = 0;
        while let Some(&voxel) = reached.get(done) {
            done += 1;
            for next in steps.iter().map(|&(step, _)| voxel.wrapping_add_signed(step)) {
                if self.is_filled(next) && !std::mem::replace(&mut is_seen[next], true) && admits(next) {
                    reached.push(next);
                }
            }
        }
        reached
    }
}

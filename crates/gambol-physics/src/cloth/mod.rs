//! Cloth that never passes through itself: extended position-based dynamics (XPBD), with continuous collision
//! detection.
//!
//! A step solves stretch, bend and contacts once in each of many short substeps (`relax`). Position constraints stay
//! stable however stiff the cloth is, and short substeps leave less stretch than as many iterations of one long step
//! would. It then sweeps the straight motion from its start to its end for crossings (`sweep`), so every position
//! between two steps is free of crossings too. Cloth that starts crossed is worked free by `untangle`. Where it is
//! caught between two solids, `pinch` passes the load from one to the other.

mod fabric;
mod faces;
mod pairs;
mod pinch;
mod relax;
mod sweep;
mod untangle;

use glam::DVec3;

pub use fabric::{Fabric, Piece};

use crate::Scenery;
pub use crate::scenery::Holder;
use pairs::Candidates;

/// What acts on cloth during one step, besides solids.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings<'a> {
    pub gravity: DVec3,
    /// The air's velocity at each vertex; empty for still air.
    pub wind: &'a [DVec3],
    /// Where each of [`Fabric::pins`] is to be at the end of the step.
    pub pins: &'a [DVec3],
    /// In order of vertex.
    pub fastenings: &'a [Fastening],
}

/// A vertex that is held by a body, and pulls it back. Unlike a pin it keeps its mass, so momentum is conserved.
#[derive(Clone, Copy, Debug)]
pub struct Fastening {
    pub vertex: u32,
    pub holder: Holder,
    /// Where the vertex is to be at the end of the step, if nothing moves the holder from its course.
    pub goal: DVec3,
}

/// The state of all the pieces of a [`Fabric`].
#[derive(Clone, Debug, PartialEq)]
pub struct Cloth {
    pub positions: Vec<DVec3>,
    pub velocities: Vec<DVec3>,
    /// Whether crossings that it started with may remain.
    is_tangled: bool,
}

impl Cloth {
    /// Cloth at rest, which may be tangled.
    pub fn new(positions: Vec<DVec3>) -> Self {
        Self { velocities: vec![DVec3::ZERO; positions.len()], positions, is_tangled: true }
    }

    /// How many times an edge passes through a triangle.
    pub fn crossings(&self, fabric: &Fabric) -> usize {
        untangle::crossings(fabric, &self.positions).len()
    }

    /// Advances by the scenery's step. The error is a piece that has diverged.
    pub fn step(&mut self, fabric: &Fabric, around: &Surroundings<'_>, scenery: &mut Scenery) -> Result<(), usize> {
        let seconds = scenery.seconds();
        let start = self.positions.clone();
        relax::apply_drag(fabric, self, around.wind, seconds);
        let fall = around.gravity * (0.5 * seconds);
        let mut expected: Vec<DVec3> =
            start.iter().zip(&self.velocities).map(|(&x, &v)| x + (v + fall) * seconds).collect();
        fabric.pins.iter().zip(around.pins).for_each(|(&vertex, &goal)| expected[vertex as usize] = goal);
        around.fastenings.iter().for_each(|fastening| expected[fastening.vertex as usize] = fastening.goal);
        fabric.check(&start, &expected)?;

        let tangle = if self.is_tangled { untangle::Tangle::find(fabric, &start, seconds) } else { None };
        self.is_tangled = tangle.is_some();
        let (loose, mut contacts) = tangle.map(|tangle| (tangle.loose, tangle.pushes)).unwrap_or_default();
        let mut candidates = Candidates::new(fabric, &start, expected, loose);
        contacts.extend(candidates.contacts());
        relax::relax(fabric, self, around, &contacts, scenery);
        fabric.check(&start, &self.positions)?;

        let relaxed = self.positions.clone();
        sweep::prevent_crossings(fabric, &mut candidates, &mut self.positions);
        for (vertex, &end) in self.positions.iter().enumerate().filter(|&(vertex, &end)| end != relaxed[vertex]) {
            self.velocities[vertex] = (end - start[vertex]) / seconds;
        }
        Ok(())
    }
}

//! Where a jelly has folded onto itself. Only there are its probes paired with each other, so that a jelly which keeps
//! its shape pays for one search of its cells in a step.

use glam::DVec3;

use super::{Bodies, Masses};
use crate::collision::{Box3, Tree};
use crate::mesh::gather;

/// Cells whose centres are within this many of their widths may hold probes that touch.
const NEAR: f64 = 1.8;
/// Cells have come together, and are not merely squashed, at this share of their distance at rest.
const CLOSED: f64 = 0.7;

impl Bodies {
    /// For each cell, whether another of the same body could touch it within `seconds`. Empty if none could.
    pub(super) fn folded_cells(&self, masses: &Masses, seconds: f64) -> Vec<bool> {
        let mut folded = Vec::new();
        for body in self.bodies.iter().filter(|body| body.surface_cells.len() > 2) {
            let cells = &body.surface_cells;
            let means = |values: &[DVec3]| -> Vec<DVec3> {
                cells.iter().map(|&cell| gather(values, self.cells[cell].corners).iter().sum::<DVec3>() / 8.0).collect()
            };
            let [rest, now, velocities] =
                [&self.rest, &masses.positions, &masses.velocities].map(|values| means(values));
            let drift = velocities.iter().sum::<DVec3>() / cells.len() as f64;
            let travel = |k: usize| velocities[k].distance(drift) * seconds;
            let width = self.cells[cells[0]].size.max_element();
            let boxes: Vec<Box3> =
                (0..cells.len()).map(|k| Box3::ball(now[k], 0.5 * NEAR * width + travel(k))).collect();
            let tree = Tree::of_boxes(&boxes);
            for (a, around) in boxes.iter().enumerate() {
                tree.for_each(
                    |bounds| bounds.overlaps(around),
                    |b| {
                        let apart = rest[a].distance(rest[b]);
                        let gap = now[a].distance(now[b]) - velocities[a].distance(velocities[b]) * seconds;
                        if apart > NEAR * width && gap < (NEAR * width).min(CLOSED * apart) {
                            folded.resize(self.cells.len(), false);
                            folded[cells[a]] = true;
                        }
                    },
                );
            }
        }
        folded
    }
}

//! Nodes as obstacles and as surfaces to emit from, fitted once to their shapes at rest.

use std::collections::BTreeMap;

use gambol_motion::Obstacle;
use gambol_scene::{Aabb, Diagnostic, Pose, Trs};
use glam::{Affine3A, Vec3};

use crate::scene::{add_skin_points, models};
use crate::stage::range::positive;
use crate::stage::{Compiler, Target};

/// A mesh is taken for a sphere or a capsule if no vertex stands out from one by this share of its radius.
const ROUNDNESS: f32 = 0.05;

const MAX_PARTS: u64 = 256;

/// A floor or a wall with no thickness is given this much behind it, in metres, so that nothing steps through.
const BACKING: f32 = 0.5;

/// A rounded box that moves with a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Solid {
    pub(crate) node: usize,
    node_from_box: Affine3A,
    /// To its faces.
    half_size: Vec3,
    /// Whether its edges are as round as they can be, as a sphere's and a capsule's are.
    round: bool,
}

impl Solid {
    /// Those of some nodes, each with its radius if it is to be a sphere.
    pub(crate) fn all(compiler: &Compiler<'_>, nodes: &[(Target, Option<f32>)]) -> Result<Vec<Self>, Diagnostic> {
        let solids = |(target, radius): &(Target, Option<f32>)| {
            target
                .index(compiler)
                .and_then(|node| Self::of(compiler, node, *radius))
                .map_err(|fault| target.blame(fault))
        };
        Ok(nodes.iter().map(solids).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// A sphere of the given radius about a node, or else a solid for each shape at and below it. A skin
    /// has one for each of its joints.
    fn of(compiler: &Compiler<'_>, node: usize, radius: Option<f32>) -> Result<Vec<Self>, Diagnostic> {
        if let Some(radius) = radius {
            let half_size = Vec3::splat(positive("radius", radius)?);
            return Ok(vec![Self { node, node_from_box: Affine3A::IDENTITY, half_size, round: true }]);
        }
        let count = models(compiler, node).fold(0_u64, |sum, (_, model)| sum.saturating_add(model.placed_part_count()));
        if !(1..=MAX_PARTS).contains(&count) {
            let path = compiler.path(node);
            return Err(Diagnostic::error(format!(
                "\"{path}\" has {count} shapes, and an obstacle needs 1 to {MAX_PARTS}"
            ))
            .with_help("give a radius to treat it as one sphere"));
        }
        let mut solids = Vec::new();
        let mut skin_points = BTreeMap::new();
        for (node, model) in models(compiler, node) {
            let held = &compiler.graph[compiler.hierarchy.ids()[node]];
            add_skin_points(&mut skin_points, held, compiler.hierarchy);
            model.for_each_part(&Affine3A::IDENTITY, &mut |part, node_from_part| {
                if held.skin.is_none() || part.geometry.influences.is_none() {
                    solids.extend(Self::around(&part.geometry.positions, node, node_from_part));
                }
            });
        }
        let is_solid = |points: &Vec<Vec3>| Aabb::of(points.iter().copied()).size().min_element() > 0.0;
        for (&joint, points) in skin_points.iter().filter(|(_, points)| is_solid(points)) {
            solids.extend(Self::around(points, joint, &Affine3A::IDENTITY));
        }
        Ok(solids)
    }

    fn around(points: &[Vec3], node: usize, node_from_part: &Affine3A) -> Option<Self> {
        let mut bounds = Some(Aabb::of(points.iter().copied())).filter(|bounds| !bounds.is_empty())?;
        bounds.min -= Vec3::select(bounds.size().cmpeq(Vec3::ZERO), Vec3::splat(BACKING), Vec3::ZERO);
        let center = bounds.center();
        let half_size = bounds.size() * 0.5;
        let radius = half_size.min_element();
        let rounded = Obstacle { half_extents: half_size - radius, ..Obstacle::sphere(center, radius) };
        let round = points.iter().all(|&position| rounded.distance(position).0 < ROUNDNESS * radius);
        Some(Self { node, node_from_box: *node_from_part * Affine3A::from_translation(center), half_size, round })
    }

    pub(crate) fn placed(&self, pose: &Pose) -> Obstacle {
        let Trs { translation, rotation, scale } = Trs::nearest(&(pose.worlds[self.node] * self.node_from_box));
        let half_size = self.half_size * scale.abs();
        let radius = if self.round { half_size.min_element() } else { 0.0 };
        Obstacle { center: translation, rotation, half_extents: half_size - radius, radius }
    }
}

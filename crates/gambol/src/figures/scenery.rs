//! The solids around a figure: the colliders of the scene's rigid bodies, placed from the pose.

use std::ops::Range;

use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Solid};
use gambol_scene::{Diagnostic, Pose};
use glam::DMat3;

use crate::Stage;
use crate::physics::SceneSolid;
use crate::stage::{Access, Compiler, Published, SolidKind};

pub(super) struct Scenery {
    solids: Vec<SceneSolid>,
    /// The nodes of the figure.
    own: Range<usize>,
}

impl Scenery {
    /// All that is not part of the figure with this root.
    pub fn around(compiler: &Compiler<'_>, root: usize) -> Result<Self, Diagnostic> {
        let mut solids = crate::physics::solids(compiler)?;
        solids.retain(|solid| !compiler.hierarchy.subtree(root).contains(&solid.node));
        Ok(Self { solids, own: compiler.hierarchy.subtree(root) })
    }

    /// Scenery is read from the pose. Bodies are met as they stand at the start of a tick, and take the figure's
    /// impulses before they step: were they to step first, they would sink in and then be thrown out.
    pub fn declare(&self, access: Access) -> Access {
        let access = access.reads(self.solids.iter().filter(|solid| !solid.is_body).map(|solid| solid.node));
        match self.solids.iter().any(|solid| solid.is_body) {
            true => access.reads_solids(SolidKind::Body, 0..usize::MAX).early(),
            false => access,
        }
    }

    fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.solids.iter().map(|solid| solid.node)
    }

    /// Whether any of it can move.
    pub fn moves(&self, stage: &Stage) -> bool {
        let upwards = |node| std::iter::successors(Some(node), |&node| stage.hierarchy.parent(node));
        self.nodes().flat_map(upwards).any(|node| stage.driven().binary_search(&node).is_ok())
            || self.solids.iter().filter_map(|solid| solid.changing.as_ref()).any(|mesh| mesh.is_animated)
    }

    /// The solids at rest in a pose.
    pub fn placed(&self, pose: &Pose) -> Vec<Solid> {
        let place = |SceneSolid { node, solid, .. }: &SceneSolid| {
            let frame = Placement::of(&pose.worlds[*node]);
            let turn = DMat3::from_quat(frame.rotation);
            let placement = frame * solid.placement;
            let center = frame.point(solid.center);
            Solid {
                placement,
                center,
                inverse_inertia: turn * solid.inverse_inertia * turn.transpose(),
                ..solid.clone()
            }
        };
        self.solids.iter().map(place).collect()
    }

    /// Gives the `next` solids the shapes that they have at a moment, from those that they had `before`.
    pub fn reshape(&self, before: &[Solid], next: &mut [Solid], inputs: &[f64], pose: &Pose) {
        for ((own, before), next) in self.solids.iter().zip(before).zip(next) {
            if let (Some(mesh), Shape::Mesh(mut surface)) = (&own.changing, before.shape.clone()) {
                mesh.update(&mut surface, inputs, pose);
                next.shape = Shape::Mesh(surface);
            }
        }
    }

    /// Replaces the rigid bodies among the solids with those that are published, which are in the same order.
    pub fn update_bodies(&self, solids: &mut [Solid], published: &[Published]) {
        let bodies = solids.iter_mut().zip(&self.solids).filter(|(_, own)| own.is_body);
        let published = published.iter().filter(|it| it.kind == SolidKind::Body && !self.own.contains(&it.node));
        for ((solid, _), published) in bodies.zip(published) {
            *solid = published.solid.clone();
        }
    }

    /// The node of one of its solids.
    pub fn node(&self, solid: usize) -> usize {
        self.solids[solid].node
    }
}

/// Gives solids the velocities that take them to their next places in `seconds`.
pub(super) fn set_velocities_towards(solids: &mut [Solid], next: &[Solid], seconds: f64) {
    for (solid, next) in solids.iter_mut().zip(next).filter(|(solid, next)| solid.placement != next.placement) {
        solid.twist = solid.placement.twist_to(&next.placement, seconds);
    }
}

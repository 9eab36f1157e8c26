//! The terrain that a flock walks on. Members steer as if on a plane, and are then set down on it.

use std::sync::Arc;

use gambol_physics::solid::Surface;
use gambol_scene::{Diagnostic, Pose};
use glam::{DVec3, Vec3};

use crate::deformers::{LiveMesh, LiveMeshes};
use crate::stage::{Compiler, Target};

/// Metres above the flock's plane from which the ground is looked for.
const CEILING: f64 = 1e4;

#[derive(Default)]
pub(super) struct Ground(Vec<LiveMesh>);

impl Ground {
    /// The shapes at and below a node.
    pub(super) fn new(compiler: &Compiler<'_>, target: &Target) -> Result<Self, Diagnostic> {
        let top = target.index(compiler)?;
        let mut meshes = LiveMeshes::new(compiler);
        let mut pieces = Vec::new();
        for node in compiler.hierarchy.subtree(top) {
            pieces.extend(meshes.of(compiler, node)?);
        }
        if pieces.is_empty() {
            return Err(target.blame(Diagnostic::error(format!("\"{}\" has no shape to walk on", compiler.path(top)))));
        }
        Ok(Self(pieces))
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().map(|piece| piece.node)
    }

    /// Its shapes at the start.
    pub(super) fn start(&self, inputs: &[f64], pose: &Pose) -> Vec<Arc<Surface>> {
        self.0.iter().map(|piece| piece.surface(inputs, pose)).collect()
    }

    /// Brings its shapes up to date, and gives a function for how far above a point its top is, where it has one.
    pub(super) fn rise<'a>(
        &self,
        shapes: &'a mut [Arc<Surface>],
        inputs: &[f64],
        pose: &Pose,
    ) -> impl Fn(Vec3) -> Option<f32> + use<'a> {
        for (piece, shape) in self.0.iter().zip(&mut *shapes) {
            piece.update(shape, inputs, pose);
        }
        let frames: Vec<_> = self.0.iter().map(|piece| piece.frame(pose)).collect();
        move |point| {
            let above = point.as_dvec3() + DVec3::Y * CEILING;
            let drops = shapes.iter().zip(&frames).filter_map(|(shape, frame)| {
                shape.cast(frame.local_point(above), frame.rotation.conjugate() * DVec3::NEG_Y)
            });
            drops.reduce(f64::min).map(|drop| (CEILING - drop) as f32)
        }
    }
}

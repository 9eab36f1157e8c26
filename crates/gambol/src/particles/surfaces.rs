//! The obstacles of particles that no box can stand for: deformed meshes, cloth and jelly.

use std::ops::Range;
use std::sync::Arc;

use gambol_motion::Collider;
use gambol_physics::solid::{Shape, Solid, Surface};
use gambol_scene::{Aabb, Diagnostic, Hierarchy, Pose};
use glam::Vec3;

use crate::deformers::{LiveMesh, LiveMeshes};
use crate::stage::{Access, Compiler, Published, SolidKind, Target};

#[derive(Debug)]
struct PlacedSurface {
    solid: Solid,
    bounds: Aabb,
}

impl Collider for PlacedSurface {
    fn bounds(&self) -> Aabb {
        self.bounds
    }

    fn distance(&self, point: Vec3, reach: f32) -> Option<(f32, Vec3)> {
        self.solid.touch(point.as_dvec3(), reach.into()).map(|touch| (touch.distance as f32, touch.normal.as_vec3()))
    }
}

/// A surface for one step, with the nodes whose boxes it replaces.
pub(super) type Replacement = (Arc<dyn Collider>, Range<usize>);

#[derive(Default)]
pub(super) struct Surfaces {
    /// The nodes at and below each obstacle that is named with no radius.
    named: Vec<Range<usize>>,
    deformed: Vec<LiveMesh>,
}

impl Surfaces {
    pub(super) fn new(compiler: &Compiler<'_>, obstacles: &[(Target, Option<f32>)]) -> Result<Self, Diagnostic> {
        let mut surfaces = Self::default();
        let mut meshes = LiveMeshes::new(compiler);
        for (target, _) in obstacles.iter().filter(|(_, radius)| radius.is_none()) {
            let nodes = compiler.hierarchy.subtree(target.index(compiler)?);
            for node in nodes.clone() {
                surfaces.deformed.extend(meshes.deformed(compiler, node)?);
            }
            surfaces.named.push(nodes);
        }
        Ok(surfaces)
    }

    pub(super) fn declare(&self, mut access: Access) -> Access {
        for nodes in &self.named {
            access = access.reads_solids(SolidKind::Surface, nodes.clone());
        }
        access
    }

    /// The shapes of the deformed meshes at the start.
    pub(super) fn start(&self, inputs: &[f64], pose: &Pose) -> Vec<Arc<Surface>> {
        self.deformed.iter().map(|mesh| mesh.surface(inputs, pose)).collect()
    }

    /// Every surface as it is now. It brings `shapes` up to date.
    pub(super) fn placed(
        &self,
        shapes: &mut [Arc<Surface>],
        (inputs, pose): (&[f64], &Pose),
        published: &[Published],
        hierarchy: &Hierarchy,
    ) -> Vec<Replacement> {
        let mut solids = Vec::new();
        for (mesh, shape) in self.deformed.iter().zip(shapes) {
            mesh.update(shape, inputs, pose);
            solids.push((Solid::fixed(Shape::Mesh(shape.clone()), mesh.frame(pose)), mesh.node..mesh.node + 1));
        }
        for Published { node, solid, .. } in published.iter().filter(|it| it.kind == SolidKind::Surface) {
            let nodes = hierarchy.subtree(*node);
            if self.named.iter().any(|named| named.contains(node) || nodes.contains(&named.start)) {
                solids.push((solid.clone(), nodes));
            }
        }
        let placed = |(solid, nodes): (Solid, _)| -> Replacement {
            let bounds = Aabb { min: solid.bounds().min().as_vec3(), max: solid.bounds().max().as_vec3() };
            (Arc::new(PlacedSurface { solid, bounds }), nodes)
        };
        solids.into_iter().map(placed).collect()
    }
}

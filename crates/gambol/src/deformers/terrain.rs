//! Ground to walk on: the shapes at and below a node as they are drawn now, whether rigid, deformed, cloth or jelly.

use std::ops::Range;
use std::sync::Arc;

use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Surface};
use gambol_scene::deform::Deformation;
use gambol_scene::rays::{Ray, RayCache, RayScene};
use gambol_scene::{Diagnostic, Hierarchy, Pose, normal_matrix};
use glam::{Affine3A, DVec3, Vec3};

use super::{LiveMesh, LiveMeshes};
use crate::stage::{Access, Compiler, Published, SolidKind};

pub(crate) struct Terrain {
    nodes: Range<usize>,
    /// Each node's model, in its own space, so that it may move.
    rigid: Vec<(usize, RayScene)>,
    deformed: Vec<LiveMesh>,
}

/// The shapes of a terrain that change.
#[derive(Clone, Default)]
pub(crate) struct TerrainState {
    deformed: Vec<Arc<Surface>>,
    /// Cloth and jelly, in the world, each with the nodes whose models it replaces.
    simulated: Vec<(Range<usize>, Arc<Surface>)>,
}

/// A terrain at one moment.
pub(crate) struct PlacedTerrain<'a> {
    /// With the transform to the world, and its inverse.
    rigid: Vec<(&'a RayScene, Affine3A, Affine3A)>,
    surfaces: Vec<(&'a Surface, Placement)>,
}

impl Terrain {
    /// The unskinned shapes at and below `top`, apart from those among the `walker`'s own nodes.
    pub(crate) fn new(compiler: &Compiler<'_>, top: usize, walker: Range<usize>) -> Result<Self, Diagnostic> {
        let mut terrain = Self { nodes: compiler.hierarchy.subtree(top), rigid: Vec::new(), deformed: Vec::new() };
        let mut meshes = LiveMeshes::new(compiler);
        let mut cache = RayCache::default();
        for index in terrain.nodes.clone().filter(|node| !walker.contains(node)) {
            let node = &compiler.graph[compiler.hierarchy.ids()[index]];
            let Some(model) = node.model.as_ref().filter(|_| node.skin.is_none()) else { continue };
            match meshes.deformed(compiler, index)? {
                Some(mesh) => terrain.deformed.push(mesh),
                None => {
                    terrain.rigid.push((index, cache.scene([(index, model, Deformation::rigid(Affine3A::IDENTITY))])))
                }
            }
        }
        if terrain.rigid.is_empty() && terrain.deformed.is_empty() {
            return Err(Diagnostic::error(format!("\"{}\" has no shape to stand on", compiler.path(top))));
        }
        Ok(terrain)
    }

    pub(crate) fn declare(&self, access: Access) -> Access {
        let nodes = self.rigid.iter().map(|piece| piece.0).chain(self.deformed.iter().map(|mesh| mesh.node));
        access.reads(nodes).reads_solids(SolidKind::Surface, self.nodes.clone())
    }

    pub(crate) fn start(&self, inputs: &[f64], pose: &Pose) -> TerrainState {
        let deformed = self.deformed.iter().map(|mesh| mesh.surface(inputs, pose)).collect();
        TerrainState { deformed, simulated: Vec::new() }
    }

    pub(crate) fn update(
        &self,
        state: &mut TerrainState,
        (inputs, pose): (&[f64], &Pose),
        published: &[Published],
        hierarchy: &Hierarchy,
    ) {
        for (mesh, shape) in self.deformed.iter().zip(&mut state.deformed) {
            mesh.update(shape, inputs, pose);
        }
        state.simulated.clear();
        for Published { node, solid, .. } in published.iter().filter(|it| it.kind == SolidKind::Surface) {
            let nodes = hierarchy.subtree(*node);
            if let Shape::Mesh(surface) = &solid.shape
                && (self.nodes.contains(node) || nodes.contains(&self.nodes.start))
            {
                state.simulated.push((nodes, surface.clone()));
            }
        }
    }

    pub(crate) fn placed<'a>(&'a self, state: &'a TerrainState, pose: &Pose) -> PlacedTerrain<'a> {
        let is_own = |node: usize| !state.simulated.iter().any(|(nodes, _)| nodes.contains(&node));
        let rigid = self.rigid.iter().filter(|piece| is_own(piece.0));
        let rigid = rigid.map(|(node, scene)| (scene, pose.worlds[*node], pose.worlds[*node].inverse()));
        let deformed = self.deformed.iter().zip(&state.deformed).filter(|(mesh, _)| is_own(mesh.node));
        let deformed = deformed.map(|(mesh, shape)| (&**shape, mesh.frame(pose)));
        let simulated = state.simulated.iter().map(|(_, surface)| (&**surface, Placement::IDENTITY));
        PlacedTerrain {
            rigid: rigid.filter(|piece| piece.2.is_finite()).collect(),
            surfaces: deformed.chain(simulated).collect(),
        }
    }
}

impl PlacedTerrain<'_> {
    /// The height and the upward normal of the first ground below a point.
    pub(crate) fn below(&self, point: Vec3) -> Option<(f32, Vec3)> {
        self.first_face(point).map(|(height, normal)| (height, normal * normal.y.signum()))
    }

    /// Of the floors on the vertical through a point, the one nearest to its height. The highest surface is one, and so is
    /// any that faces up with `headroom` under one that faces down, as under a roof or a tree. What lies under another
    /// that faces up is buried in it.
    pub(crate) fn nearest_floor(&self, point: Vec3, sky: f32, headroom: f32) -> Option<(f32, Vec3)> {
        /// Metres under one surface from which the next is looked for, and the most that are passed.
        const PAST: f32 = 1e-3;
        const MOST_SURFACES: usize = 64;
        let mut nearest = self.below(point + Vec3::Y * sky)?;
        let mut above = self.first_face(point + Vec3::Y * sky)?;
        for _ in 0..MOST_SURFACES {
            let Some(face) = self.first_face(point.with_y(above.0 - PAST)) else { break };
            let is_floor = face.1.y > 0.0 && above.1.y < 0.0 && above.0 - face.0 > headroom;
            if is_floor && (face.0 - point.y).abs() < (nearest.0 - point.y).abs() {
                nearest = face;
            }
            above = face;
        }
        Some(nearest)
    }

    /// The height and the outward normal of the first surface below a point.
    fn first_face(&self, point: Vec3) -> Option<(f32, Vec3)> {
        let rigid = self.rigid.iter().filter_map(|(scene, world, inverse)| {
            let ray = Ray::new(inverse.transform_point3(point), inverse.transform_vector3(Vec3::NEG_Y));
            let hit = scene.nearest(&ray, |_| true)?;
            Some((point.y - hit.distance, (normal_matrix(&world.matrix3) * hit.face_normal()).normalize_or(Vec3::Y)))
        });
        let surfaces = self.surfaces.iter().filter_map(|(surface, frame)| {
            let (drop, normal) =
                surface.cast(frame.local_point(point.as_dvec3()), frame.rotation.conjugate() * DVec3::NEG_Y)?;
            Some(((f64::from(point.y) - drop) as f32, (frame.rotation * normal).as_vec3()))
        });
        rigid.chain(surfaces).max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

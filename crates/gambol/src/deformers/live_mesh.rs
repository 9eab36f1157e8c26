//! A node's mesh as it is drawn, with its deformers applied, for whatever has to touch it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use gambol_physics::solid::Surface;
use gambol_physics::{Mesh, Placement};
use gambol_scene::deformer::{self, Deformer, Warp};
use gambol_scene::{Diagnostic, Pose};
use glam::{Affine3A, DVec3, Vec3};

use super::warping::composed;
use super::{Deformers, Shape};
use crate::stage::Compiler;
use crate::syntax::Origin;

/// The most triangles of one mesh that is touched as it is drawn.
const MAX_TRIANGLES: u64 = 2_000_000;
/// Metres that a vertex must move for a surface to be built again.
const UNCHANGED: f64 = 1e-5;

/// Makes the live meshes of a scene.
pub(crate) struct LiveMeshes<'a> {
    by_node: BTreeMap<usize, Vec<(&'a Shape, &'a Origin)>>,
    /// The deformers that have been compiled, each with whether it depends on more than the point that it moves.
    compiled: BTreeMap<usize, (Arc<Deformer>, bool)>,
}

#[derive(Clone, Debug)]
pub(crate) struct LiveMesh {
    pub(crate) node: usize,
    /// In the node's space, before any deformer.
    rest: Arc<Mesh>,
    /// The nodes whose deformers bend it, innermost first.
    spaces: Vec<(usize, Arc<Deformer>)>,
    /// Whether any of them changes with time, the variables or its own place.
    pub(crate) is_animated: bool,
}

impl<'a> LiveMeshes<'a> {
    pub(crate) fn new(compiler: &Compiler<'a>) -> Self {
        let recipe = compiler.scene.script.recipes::<Deformers>().next();
        Self { by_node: recipe.map(|it| it.by_node(compiler)).unwrap_or_default(), compiled: BTreeMap::new() }
    }

    /// The mesh of a node's own model, if it is deformed.
    pub(crate) fn deformed(&mut self, compiler: &Compiler<'_>, node: usize) -> Result<Option<LiveMesh>, Diagnostic> {
        if self.is_deformed(compiler, node) { self.of(compiler, node) } else { Ok(None) }
    }

    pub(crate) fn is_deformed(&self, compiler: &Compiler<'_>, node: usize) -> bool {
        let mut upwards = std::iter::successors(Some(node), |&node| compiler.hierarchy.parent(node));
        upwards.any(|above| self.by_node.contains_key(&above))
    }

    /// The mesh of a node's own model, if it has triangles and no skin.
    pub(crate) fn of(&mut self, compiler: &Compiler<'_>, node: usize) -> Result<Option<LiveMesh>, Diagnostic> {
        let held = &compiler.graph[compiler.hierarchy.ids()[node]];
        let Some(model) = held.model.as_ref().filter(|_| held.skin.is_none()) else { return Ok(None) };
        if model.primitive_count() > MAX_TRIANGLES {
            let path = compiler.path(node);
            return Err(Diagnostic::error(format!("\"{path}\" has over {MAX_TRIANGLES} triangles to be touched")));
        }
        let mut points = Vec::new();
        let mut triangles = Vec::new();
        model.for_each_part(&Affine3A::IDENTITY, &mut |part, node_from_part| {
            let first = points.len() as u32;
            triangles.extend(part.geometry.triangles().iter().map(|corners| corners.map(|corner| first + corner)));
            points.extend(part.geometry.positions.iter().map(|&at| node_from_part.transform_point3(at).as_dvec3()));
        });
        let mut mesh = LiveMesh {
            node,
            rest: Arc::new(Mesh::welded(&points, triangles).0),
            spaces: Vec::new(),
            is_animated: false,
        };
        for space in std::iter::successors(Some(node), |&node| compiler.hierarchy.parent(node)) {
            let Some(shapes) = self.by_node.get(&space) else { continue };
            if let Entry::Vacant(entry) = self.compiled.entry(space) {
                let (formulas, _) = composed(compiler, space, shapes)?;
                let mut others = 3..deformer::TIME + 1 + compiler.scene.script.variables.len();
                let is_animated = others.any(|slot| formulas.iter().any(|formula| formula.reads(slot)));
                entry.insert((Arc::new(Deformer::new(&formulas)), is_animated));
            }
            let (deformer, is_animated) = &self.compiled[&space];
            mesh.spaces.push((space, deformer.clone()));
            mesh.is_animated |= is_animated;
        }
        Ok(Some(mesh).filter(|mesh| !mesh.rest.triangles.is_empty()))
    }
}

impl LiveMesh {
    /// Whether its shape can change: by its formulas, or by its moving through the bent space of a node above it.
    pub(crate) fn can_change(&self) -> bool {
        self.is_animated || self.spaces.iter().any(|&(space, _)| space != self.node)
    }

    /// The mesh at a moment, in a frame of the world. It reads the world transform of its node and those above.
    pub(crate) fn mesh(&self, inputs: &[f64], pose: &Pose, frame: &Placement) -> Mesh {
        let world = pose.worlds[self.node];
        let mut points: Vec<Vec3> = self.rest.points.iter().map(|at| world.transform_point3(at.as_vec3())).collect();
        for (space, deformer) in &self.spaces {
            let world_from_space = pose.worlds[*space];
            Warp { deformer: deformer.clone(), world_from_space, uniforms: inputs.into(), outer: None }
                .apply(&mut points, &mut []);
        }
        let points = points.into_iter().map(|point| frame.local_point(point.as_dvec3())).collect();
        Mesh { points, triangles: self.rest.triangles.clone() }
    }

    /// Its surface at a moment, in the rigid frame of its node.
    pub(crate) fn surface(&self, inputs: &[f64], pose: &Pose) -> Arc<Surface> {
        Arc::new(Surface::new(self.mesh(inputs, pose, &self.frame(pose))))
    }

    /// Brings a surface up to date, and says whether it had changed.
    pub(crate) fn update(&self, surface: &mut Arc<Surface>, inputs: &[f64], pose: &Pose) -> bool {
        if !self.can_change() {
            return false;
        }
        let mesh = self.mesh(inputs, pose, &self.frame(pose));
        let has_moved = |(now, before): (&DVec3, &DVec3)| !now.abs_diff_eq(*before, UNCHANGED);
        let has_changed = mesh.points.iter().zip(&surface.mesh().points).any(has_moved);
        if has_changed {
            *surface = Arc::new(Surface::new(mesh));
        }
        has_changed
    }

    pub(crate) fn frame(&self, pose: &Pose) -> Placement {
        Placement::of(&pose.worlds[self.node])
    }
}

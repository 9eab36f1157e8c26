//! Deformers on the stage: warps for the draws below them, and nodes that float on them.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_render::Frame;
use gambol_scene::deformer::{self, Deformer, Warp};
use gambol_scene::expr::Expr;
use gambol_scene::{Aabb, Diagnostic, Geometry, Model, NodeId, Part, Pose, normal_matrix};
use glam::{Affine3A, Quat, Vec3};

use super::Shape;
use crate::scene::{for_each_geometry, models};
use crate::stage::range::positive;
use crate::stage::{Access, Channels, Compiler, Moment, Operator, Recipe, Role, Shown, Target};
use crate::syntax::Origin;

/// Steps in the formulas of one node, composed.
const MAX_STEPS: usize = 6000;

/// About how many of a node's vertices are tried at each moment, to catch a formula that gives no number.
const PROBES: usize = 48;

#[derive(Clone, Debug)]
pub(crate) struct Floating {
    pub(crate) node: NodeId,
    pub(crate) surface: Target,
    pub(crate) size: f32,
    pub(crate) origin: Origin,
}

/// All the deformers of a scene, which nest and are floated on, and so are compiled together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Deformers {
    pub(crate) shapes: Vec<(NodeId, Shape, Origin)>,
    pub(crate) floating: Vec<Floating>,
}

impl Deformers {
    /// The deformers of each node that has any, in written order.
    pub(super) fn by_node(&self, compiler: &Compiler<'_>) -> BTreeMap<usize, Vec<(&Shape, &Origin)>> {
        let mut by_node: BTreeMap<usize, Vec<(&Shape, &Origin)>> = BTreeMap::new();
        for (id, shape, origin) in &self.shapes {
            if let Some(node) = compiler.hierarchy.index_of(*id) {
                by_node.entry(node).or_default().push((shape, origin));
            }
        }
        by_node
    }
}

impl Recipe for Deformers {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let mut warping = Warping::default();
        for (node, shapes) in self.by_node(compiler) {
            compiler.origin = shapes[0].1.clone();
            warping.add(compiler, node, &shapes).map_err(|fault| shapes[0].1.locate(fault))?;
        }
        for floating in self.floating.iter().filter(|floating| compiler.graph.contains(floating.node)) {
            compiler.origin = floating.origin.clone();
            floating.compile(compiler, &warping).map_err(|fault| floating.origin.locate(fault))?;
        }
        compiler.operator(Access::new(Role::Modifier, "deformers"), warping);
        Ok(())
    }
}

struct Space {
    node: usize,
    deformer: Arc<Deformer>,
    /// Some of its vertices, in its own space.
    probes: Vec<Vec3>,
    path: String,
    origin: Origin,
}

impl Space {
    fn warp(&self, now: &Moment<'_>, pose: &Pose) -> Warp {
        let deformer = self.deformer.clone();
        let world_from_space = pose.worlds[self.node];
        Warp { deformer, world_from_space, uniforms: now.inputs.into(), outer: None }
    }
}

#[derive(Default)]
struct Warping {
    /// Parents first.
    spaces: Vec<Space>,
    /// For nodes whose models hold instances, which a warp cannot reach into: the same without any.
    flattened: BTreeMap<usize, Arc<Model>>,
}

impl Warping {
    fn add(
        &mut self,
        compiler: &mut Compiler<'_>,
        node: usize,
        shapes: &[(&Shape, &Origin)],
    ) -> Result<(), Diagnostic> {
        let (formulas, points) = composed(compiler, node, shapes)?;
        let extent = Aabb::of(points.iter().copied());
        if formulas.iter().any(|formula: &Expr| formula.reads(deformer::TIME)) {
            compiler.never_ends();
        }
        for (node, model) in models(compiler, node).filter(|(_, model)| !model.instances().is_empty()) {
            self.flattened.entry(node).or_insert_with(|| Arc::new(flattened(model)));
        }
        let ends = (0..3).flat_map(|k| points.iter().filter(move |point| point[k] == extent.min[k]).take(1));
        self.spaces.push(Space {
            node,
            deformer: Arc::new(Deformer::new(&formulas)),
            probes: points.iter().step_by(points.len() / PROBES + 1).chain(ends).copied().collect(),
            path: compiler.path(node),
            origin: shapes[0].1.clone(),
        });
        Ok(())
    }
}

/// One node's deformers as a single set of formulas, and the vertices that they move, in the node's space.
pub(super) fn composed(
    compiler: &Compiler<'_>,
    node: usize,
    shapes: &[(&Shape, &Origin)],
) -> Result<(deformer::Formulas, Vec<Vec3>), Diagnostic> {
    let mut points = Vec::new();
    for_each_geometry(compiler, node, |geometry, node_from_part| {
        points.extend(geometry.positions.iter().map(|&point| node_from_part.transform_point3(point)));
    })?;
    let mut formulas = deformer::identity();
    let extent = Aabb::of(points.iter().copied());
    for run in shapes.chunk_by(|a, b| matches!((a.0, b.0), (Shape::Waves(_), Shape::Waves(_)))) {
        let mut trains = Vec::new();
        for (seed, (shape, origin)) in (0..).zip(run) {
            if let Shape::Waves(waves) = shape {
                let seed = compiler.seed(node).wrapping_add(seed);
                trains.extend(waves.trains(compiler, seed).map_err(|fault| origin.locate(fault))?);
            }
        }
        let next = run[0].0.formulas(extent, &trains, compiler).map_err(|fault| run[0].1.locate(fault))?;
        formulas = deformer::compose(&formulas, &next);
        if formulas.iter().map(|formula| formula.steps().len()).sum::<usize>() > MAX_STEPS {
            return Err(run[0].1.error(format!("the deformers of one node take over {MAX_STEPS} steps")));
        }
    }
    Ok((formulas, points))
}

impl Operator for Warping {
    fn show(&self, now: &Moment<'_>, pose: &Pose, _shown: &mut Shown) -> Result<(), Diagnostic> {
        for space in &self.spaces {
            let warp = space.warp(now, pose);
            let mut probes: Vec<Vec3> =
                space.probes.iter().map(|&it| warp.world_from_space.transform_point3(it)).collect();
            if !warp.apply(&mut probes, &mut []) {
                let path = &space.path;
                let time = now.time;
                let fault = space.origin.error(format!("a vertex of \"{path}\" has no finite place at {time:.3} s"));
                return Err(fault.with_help("look for a division by 0, or the root of a negative number"));
            }
        }
        Ok(())
    }

    fn draw(&self, now: &Moment<'_>, pose: &Pose, frame: &mut Frame) {
        for space in &self.spaces {
            let draws = &mut frame.draws[now.draws(now.hierarchy.subtree(space.node))];
            let outer = draws.first().and_then(|draw| draw.warp.clone());
            let warp = Arc::new(Warp { outer, ..space.warp(now, pose) });
            draws.iter_mut().for_each(|draw| draw.warp = Some(warp.clone()));
        }
        for (&node, model) in &self.flattened {
            frame.draws[now.draws(node..node + 1)].iter_mut().for_each(|draw| draw.model = model.clone());
        }
    }
}

fn flattened(model: &Model) -> Model {
    let mut parts = model.parts().to_vec();
    for instance in model.instances() {
        instance.model.for_each_part(&instance.parent_from_model, &mut |part, model_from_part| {
            parts.push(Part { geometry: Arc::new(moved(&part.geometry, model_from_part)), ..part.clone() });
        });
    }
    Model::new(model.name(), parts, Vec::new())
}

fn moved(geometry: &Geometry, transform: &Affine3A) -> Geometry {
    let mut moved = Geometry { influences: None, morphs: Vec::new(), tangents: Vec::new(), ..geometry.clone() };
    let for_normals = normal_matrix(&transform.matrix3);
    moved.positions.iter_mut().for_each(|point| *point = transform.transform_point3(*point));
    moved.normals.iter_mut().for_each(|normal| *normal = (for_normals * *normal).normalize_or(Vec3::Y));
    if transform.matrix3.determinant() < 0.0 && !geometry.triangles().is_empty() {
        moved.indices.chunks_mut(3).for_each(<[u32]>::reverse);
    }
    moved
}

impl Floating {
    fn compile(&self, compiler: &mut Compiler<'_>, warping: &Warping) -> Result<(), Diagnostic> {
        let node = compiler.index(self.node)?;
        let surface = self.surface.index(compiler)?;
        let path = compiler.path(surface);
        let space = warping.spaces.iter().find(|space| space.node == surface);
        let space = space.ok_or_else(|| Diagnostic::error(format!("\"{path}\" has no waves to float on")))?;
        if compiler.hierarchy.subtree(surface).contains(&node) {
            let fault = Diagnostic::error(format!("what lies inside \"{path}\" is already bent by its waves"));
            return Err(fault.with_help("write what floats beside the water, not inside it"));
        }
        let access = Access::new(Role::Modifier, "float").writes([node], Channels::PLACEMENT).reads([node, surface]);
        let reach = 0.5 * positive("size", self.size)?;
        compiler.operator(access, Float { node, surface, deformer: space.deformer.clone(), reach });
        Ok(())
    }
}

/// Carries a node with the water that lies under it at rest.
struct Float {
    node: usize,
    surface: usize,
    deformer: Arc<Deformer>,
    reach: f32,
}

impl Operator for Float {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let world_from_space = pose.worlds[self.surface];
        let world = pose.worlds[self.node];
        let under = world_from_space.inverse().transform_point3(world.translation.into()).with_y(0.0);
        let calm = world_from_space.transform_point3(under);
        let [x, z] = [Vec3::X, Vec3::Z].map(|axis| world_from_space.transform_vector3(axis).normalize() * self.reach);
        let mut patch = [calm + x, calm - x, calm + z, calm - z];
        let warp = Warp { deformer: self.deformer.clone(), world_from_space, uniforms: now.inputs.into(), outer: None };
        warp.apply(&mut patch, &mut []);
        let level = z.cross(x).normalize();
        let tilt = Quat::from_rotation_arc(level, (patch[2] - patch[3]).cross(patch[0] - patch[1]).normalize_or(level));
        let ride = Affine3A::from_rotation_translation(tilt, patch.iter().sum::<Vec3>() / 4.0);
        now.set_world(pose, self.node, ride * Affine3A::from_translation(-calm) * world);
        Ok(())
    }
}

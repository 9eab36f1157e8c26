//! The obstacles of particles that are met as they are: deformed meshes, and all that is physical.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use gambol_motion::Collider;
use gambol_physics::solid::{Deformation, Shape, Solid, Surface};
use gambol_scene::{Aabb, Diagnostic, Pose};
use glam::Vec3;

use crate::deformers::{LiveMesh, LiveMeshes};
use crate::physics::{Scenery, soft_nodes};
use crate::stage::{Access, Compiler, Moment, Published, SolidKind, Target, Tick};

#[derive(Debug)]
struct PlacedSurface {
    solid: Solid,
    bounds: Aabb,
    /// The length of the step that it has moved for; 0 if it stands still.
    seconds: f64,
}

impl Collider for PlacedSurface {
    fn bounds(&self) -> Aabb {
        self.bounds
    }

    fn distance(&self, point: Vec3, reach: f32) -> Option<(f32, Vec3)> {
        self.solid.touch(point.as_dvec3(), reach.into()).map(|touch| (touch.distance as f32, touch.normal.as_vec3()))
    }

    fn travel(&self, point: Vec3) -> Vec3 {
        if self.seconds == 0.0 {
            return Vec3::ZERO;
        }
        let touch = self.solid.touch(point.as_dvec3(), 2.0 * self.solid.top_speed() * self.seconds);
        touch.map_or(Vec3::ZERO, |touch| (touch.velocity * self.seconds).as_vec3())
    }
}

/// A surface for one step, with the nodes whose boxes it replaces.
pub(super) type Replacement = (Arc<dyn Collider>, Range<usize>);

#[derive(Default)]
pub(super) struct Surfaces {
    /// The nodes at and below each obstacle that is named with no radius.
    named: Vec<Range<usize>>,
    deformed: Vec<LiveMesh>,
    /// The scenery and the rigid bodies, if the particles meet all that is physical.
    scenery: Option<Scenery>,
    /// Cloth, jelly and grains as they start, for a head start, during which nothing is published.
    unstarted: Vec<LiveMesh>,
    /// The emitter and the nodes above it, which it never meets: a rocket's exhaust is born inside the rocket.
    carriers: Vec<usize>,
}

/// The obstacles that change their shapes or their places.
#[derive(Clone)]
pub(super) struct SurfaceState {
    shapes: Vec<Arc<Surface>>,
    solids: Vec<Solid>,
    unstarted: Vec<Solid>,
    /// Cloth and jelly as they last were, by node.
    published: BTreeMap<usize, Arc<Surface>>,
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

    /// Adds all that is physical, but for what carries the `source`.
    pub(super) fn add_physical(
        &mut self,
        compiler: &Compiler<'_>,
        source: usize,
        has_head_start: bool,
    ) -> Result<(), Diagnostic> {
        let hierarchy = compiler.hierarchy;
        self.carriers = std::iter::successors(Some(source), |&node| hierarchy.parent(node)).collect();
        let is_met = |node: usize| !self.carriers.contains(&node);
        self.scenery = Some(Scenery::new(compiler, |node, _| is_met(node))?);
        let mut meshes = LiveMeshes::new(compiler);
        for top in soft_nodes(compiler).into_iter().filter(|&node| is_met(node)) {
            self.named.push(hierarchy.subtree(top));
            for node in hierarchy.subtree(top).filter(|_| has_head_start) {
                self.unstarted.extend(meshes.of(compiler, node)?);
            }
        }
        Ok(())
    }

    pub(super) fn declare(&self, mut access: Access) -> Access {
        for nodes in &self.named {
            access = access.reads_solids(SolidKind::Surface, nodes.clone());
        }
        let Some(scenery) = &self.scenery else { return access };
        scenery
            .declare(access)
            .reads_solids(SolidKind::Link, 0..usize::MAX)
            .reads_solids(SolidKind::Kinematic, 0..usize::MAX)
    }

    pub(super) fn start(&self, inputs: &[f64], pose: &Pose) -> SurfaceState {
        SurfaceState {
            published: BTreeMap::new(),
            shapes: self.deformed.iter().map(|mesh| mesh.surface(inputs, pose)).collect(),
            solids: self.scenery.iter().flat_map(|scenery| scenery.placed(pose)).collect(),
            unstarted: self
                .unstarted
                .iter()
                .map(|it| Solid::fixed(Shape::Mesh(it.surface(inputs, pose)), it.frame(pose)))
                .collect(),
        }
    }

    /// Every surface as it is now, which is the end of a tick or else the start. It brings the state up to date.
    pub(super) fn placed(
        &self,
        state: &mut SurfaceState,
        now: &Moment<'_>,
        tick: Option<&Tick<'_>>,
        pose: &Pose,
    ) -> Vec<Replacement> {
        let Moment { inputs, hierarchy, .. } = *now;
        let published = tick.map_or(&[][..], |tick| tick.solids);
        let arrived = |solid: &Solid| {
            let placement = solid.placement.advanced(solid.twist, tick.map_or(0.0, |tick| tick.seconds));
            Solid { placement, ..solid.clone() }
        };
        let mut solids = Vec::new();
        if tick.is_none() {
            solids.extend(
                state.unstarted.iter().zip(&self.unstarted).map(|(solid, it)| (solid.clone(), it.node..it.node + 1)),
            );
        }
        if let Some(scenery) = &self.scenery {
            let moving = match tick {
                Some(tick) => scenery.during(&mut state.solids, tick, pose),
                None => state.solids.clone(),
            };
            solids.extend(moving.iter().zip(scenery.nodes()).map(|(solid, node)| (arrived(solid), node..node + 1)));
            let others = published.iter().filter(|it| matches!(it.kind, SolidKind::Link | SolidKind::Kinematic));
            let others = others.filter(|it| !self.carriers.contains(&it.node));
            solids.extend(others.map(|it| (arrived(&it.solid), it.node..it.node + 1)));
        }
        for (mesh, shape) in self.deformed.iter().zip(&mut state.shapes) {
            let before = shape.clone();
            mesh.update(shape, inputs, pose);
            let solid = Solid::fixed(Shape::Mesh(shape.clone()), mesh.frame(pose));
            solids.push((deformed_from(&before, solid, tick), mesh.node..mesh.node + 1));
        }
        let earlier = std::mem::take(&mut state.published);
        for Published { node, solid, .. } in published.iter().filter(|it| it.kind == SolidKind::Surface) {
            let nodes = hierarchy.subtree(*node);
            if self.named.iter().any(|named| named.contains(node) || nodes.contains(&named.start)) {
                let mut solid = solid.clone();
                if let Shape::Mesh(surface) = &solid.shape {
                    state.published.insert(*node, surface.clone());
                }
                if let Some(before) = earlier.get(node) {
                    solid = deformed_from(before, solid, tick);
                }
                solids.push((solid, nodes));
            }
        }
        let placed = |(solid, nodes): (Solid, _)| -> Replacement {
            let seconds = tick.filter(|_| solid.top_speed() > 0.0).map_or(0.0, |tick| tick.seconds);
            let swept = solid.bounds().inflated(solid.top_speed() * seconds);
            let bounds = Aabb { min: swept.min().as_vec3(), max: swept.max().as_vec3() };
            (Arc::new(PlacedSurface { solid, bounds, seconds }), nodes)
        };
        solids.into_iter().map(placed).collect()
    }
}

/// Gives a mesh the velocities that brought it from its shape a tick before.
fn deformed_from(before: &Arc<Surface>, mut solid: Solid, tick: Option<&Tick<'_>>) -> Solid {
    if let (Shape::Mesh(now), Some(tick)) = (&solid.shape, tick)
        && !Arc::ptr_eq(before, now)
        && before.mesh().points.len() == now.mesh().points.len()
    {
        solid.deformation = Some(Deformation::between(before, now, tick.seconds));
    }
    solid
}

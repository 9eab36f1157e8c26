//! Binds rigid bodies to nodes. A free body is one binding; scenery has one for each shape, and a ragdoll for each limb.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_physics::display::DisplayCopy;
use gambol_physics::solid::Shape;
use gambol_physics::{Placement, Twist};
use gambol_rigid::{Collider, Layer, Mass, Mode};
use gambol_scene::{Diagnostic, Hierarchy};
use glam::{Affine3A, DVec3};

use super::body::Kind;
use super::colliders::{Fitter, plain_hull, residual};
use super::ragdoll::Ragdoll;
use super::{Body, Collide, Fit, Member, PhysicsComponent, PhysicsRecipe};
use crate::deformers::{LiveMesh, LiveMeshes};
use crate::scene::add_skin_points;
use crate::stage::Compiler;
use crate::syntax::Origin;

/// The friction of scenery that states none. A contact takes the lesser of two, so what moves over it decides.
const SCENERY_FRICTION: f64 = 2.0;

/// A physics component whose node still exists.
#[derive(Clone, Copy)]
pub(super) struct PlacedComponent<'a> {
    pub(super) node: usize,
    pub(super) origin: &'a Origin,
    pub(super) component: &'a PhysicsComponent,
}

/// The components in the order of their nodes, and which nodes have one of their own.
pub(super) struct ComponentList<'a> {
    pub(super) members: Vec<PlacedComponent<'a>>,
    is_claimed: Vec<bool>,
}

impl<'a> ComponentList<'a> {
    pub(super) fn new(setup: &'a PhysicsRecipe, compiler: &Compiler<'_>) -> Result<Self, Diagnostic> {
        let place = |Member { node, origin, component }: &'a Member| {
            Some(PlacedComponent { node: compiler.hierarchy.index_of(*node)?, origin, component })
        };
        let mut members: Vec<PlacedComponent<'a>> = setup.members.iter().filter_map(place).collect();
        members.sort_by_key(|member| member.node);
        let mut is_claimed = vec![false; compiler.hierarchy.len()];
        for member in members
            .iter()
            .filter(|member| !matches!(member.component, PhysicsComponent::Joint(_) | PhysicsComponent::Blob(_)))
        {
            if std::mem::replace(&mut is_claimed[member.node], true) {
                return Err(member.origin.error(format!("\"{}\" is physical already", compiler.path(member.node))));
            }
        }
        // A figure's shapes are its own, though scenery around one may follow them.
        let is_scenery = |node: usize| {
            let is_solid = |it: &PlacedComponent<'_>| matches!(it.component, PhysicsComponent::Body(body) if body.kind == Kind::Solid);
            members.iter().any(|member| member.node == node && is_solid(member))
        };
        for figure in compiler.scene.script.figures.iter().filter_map(|&id| compiler.hierarchy.index_of(id)) {
            let mut upwards = std::iter::successors(Some(figure), |&node| compiler.hierarchy.parent(node));
            if upwards.find(|&node| is_claimed[node]).is_some_and(|owner| !is_scenery(owner)) {
                is_claimed[figure] = true;
            }
        }
        Ok(Self { members, is_claimed })
    }

    /// Some of the components, in the groups that are simulated together: all that touch everything, and each other alone.
    pub(super) fn islands(&self, wanted: impl Fn(&PhysicsComponent) -> bool) -> Vec<Vec<PlacedComponent<'a>>> {
        let members = self.members.iter().copied().filter(|member| wanted(member.component));
        let (shared, apart): (Vec<_>, Vec<_>) = members.partition(|it| it.component.collide() == Collide::Everything);
        [shared].into_iter().filter(|all| !all.is_empty()).chain(apart.into_iter().map(|member| vec![member])).collect()
    }

    /// A node and those below it, as far as any that have a component of their own.
    pub(super) fn owned(&self, hierarchy: &'a Hierarchy, top: usize) -> impl Iterator<Item = usize> + '_ {
        let end = hierarchy.subtree(top).end;
        std::iter::successors(Some(top), move |&node| {
            let mut next = node + 1;
            while next < end && self.is_claimed[next] {
                next = hierarchy.subtree(next).end;
            }
            (next < end).then_some(next)
        })
    }
}

/// One rigid body, and the node that it stands for.
pub(super) struct BodyBinding {
    pub(super) node: usize,
    /// The node that was made physical: this one, or the top of its ragdoll or its scenery.
    pub(super) top: usize,
    pub(super) kind: Kind,
    pub(super) body: gambol_rigid::RigidBodyDesc,
    pub(super) mode: Mode,
    pub(super) twist: Twist,
    /// The node's scale, which the simulation leaves alone.
    pub(super) residual: Affine3A,
    pub(super) copy: Option<DisplayCopy>,
    pub(super) name: String,
    pub(super) origin: Origin,
}

impl BodyBinding {
    pub(super) fn new(
        compiler: &Compiler<'_>,
        member: PlacedComponent<'_>,
        spec: &Body,
        node: usize,
        colliders: Vec<Collider>,
    ) -> Self {
        let usual = gambol_rigid::RigidBodyDesc::new(colliders);
        let body = gambol_rigid::RigidBodyDesc {
            mass: spec.mass.map(Mass::Total).or(spec.density.map(Mass::Density)).unwrap_or(usual.mass),
            friction: spec.friction.unwrap_or(if spec.can_fall() { usual.friction } else { SCENERY_FRICTION }),
            restitution: spec.restitution.unwrap_or(usual.restitution),
            drag: spec.drag.unwrap_or(usual.drag),
            pull: spec.pull.unwrap_or(usual.pull),
            reports_hits: !spec.hits.is_empty(),
            layer: if spec.kind == Kind::Solid { Layer::Scenery } else { spec.collide.layer() },
            ..usual
        };
        Self {
            node,
            top: member.node,
            kind: spec.kind,
            mode: if spec.kind == Kind::Solid { Mode::Fixed } else { spec.mode.inner() },
            twist: Twist { linear: spec.velocity, angular: spec.spin.map(f64::to_radians) },
            residual: residual(&compiler.rest.worlds[node]),
            copy: (spec.kind == Kind::DisplayCopy).then(|| DisplayCopy::new(&body.colliders, spec.gap)),
            body,
            name: compiler.graph[compiler.hierarchy.ids()[node]].name.clone(),
            origin: member.origin.clone(),
        }
    }

    /// Whether the simulation places its node.
    pub(super) fn is_posed(&self) -> bool {
        self.kind != Kind::Solid
    }

    /// Whether it is simulated, and touches the other solvers' things.
    pub(super) fn is_shared(&self) -> bool {
        self.body.layer == Layer::Shared
    }
}

/// Every binding, numbered as in the rigid world.
#[derive(Default)]
pub(super) struct BodyBindings {
    pub(super) list: Vec<BodyBinding>,
    pub(super) ragdolls: Vec<Ragdoll>,
    /// Nodes that serve only as colliders.
    pub(super) proxies: Vec<usize>,
    /// The pieces of scenery whose shapes can change, each of which has one collider.
    pub(super) changing: Vec<(usize, LiveMesh)>,
    by_node: BTreeMap<usize, usize>,
}

impl BodyBindings {
    pub(super) fn new<'a>(components: &ComponentList<'a>, compiler: &Compiler<'a>) -> Result<Self, Diagnostic> {
        let mut bindings = Self::default();
        let mut fitter = Fitter::default();
        let mut meshes = LiveMeshes::new(compiler);
        for &member in &components.members {
            if let PhysicsComponent::Body(spec) = member.component {
                bindings
                    .add(components, compiler, &mut fitter, &mut meshes, member, spec)
                    .map_err(|fault| member.origin.locate(fault))?;
            }
        }
        bindings.by_node = bindings.list.iter().enumerate().map(|(index, binding)| (binding.node, index)).collect();
        Ok(bindings)
    }

    /// The binding of a node itself.
    pub(super) fn at(&self, node: usize) -> Option<usize> {
        self.by_node.get(&node).copied()
    }

    /// All the bindings of the body, the ragdoll or the scenery that one is part of.
    pub(super) fn whole(&self, binding: usize) -> Range<usize> {
        let top = self.list[binding].top;
        self.list.partition_point(|it| it.top < top)..self.list.partition_point(|it| it.top <= top)
    }

    /// The binding that a node is part of. The top of a ragdoll stands for its hips.
    pub(super) fn at_or_above(&self, hierarchy: &Hierarchy, node: usize) -> Option<usize> {
        let hips = self.ragdolls.iter().map(|ragdoll| ragdoll.bindings.start).find(|&hips| self.list[hips].top == node);
        hips.or_else(|| self.above(hierarchy, node).next())
    }

    /// The bindings at and above a node, nearest first.
    pub(super) fn above<'a>(&'a self, hierarchy: &'a Hierarchy, node: usize) -> impl Iterator<Item = usize> + 'a {
        std::iter::successors(Some(node), |&node| hierarchy.parent(node))
            .filter_map(|node| self.by_node.get(&node).copied())
    }

    fn add<'a>(
        &mut self,
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        fitter: &mut Fitter,
        meshes: &mut LiveMeshes<'_>,
        member: PlacedComponent<'_>,
        spec: &Body,
    ) -> Result<(), Diagnostic> {
        spec.check()?;
        let Compiler { hierarchy, graph, rest, .. } = compiler;
        let first = self.list.len();
        let proxy = spec.collider.as_ref().map(|target| target.index(compiler)).transpose()?;
        self.proxies.extend(proxy);
        let owned: Vec<usize> = components.owned(hierarchy, proxy.unwrap_or(member.node)).collect();
        let mut changing = Vec::new();
        let mut fit = |node: usize, frame: usize| {
            let held = &graph[hierarchy.ids()[node]];
            let is_rigid = held.skin.is_none() || !matches!(spec.kind, Kind::Solid | Kind::Ragdoll);
            let Some(model) = held.model.as_ref().filter(|_| is_rigid) else { return Ok(Vec::new()) };
            let into_frame = match node == frame {
                true => residual(&rest.worlds[node]),
                false => Placement::of(&rest.worlds[frame]).inverse().matrix() * rest.worlds[node],
            };
            let fitted = match meshes.deformed(compiler, node)? {
                Some(mesh) if mesh.can_change() && spec.kind == Kind::Solid && spec.shape == Fit::Auto => {
                    let surface = mesh.surface(&compiler.first_inputs(), rest);
                    changing.push(mesh);
                    Ok(vec![(Placement::IDENTITY, Shape::Mesh(surface))])
                }
                // A rigid body cannot follow a flag that waves on it, and keeps to the flag's shape at rest.
                Some(mesh) if !mesh.is_animated => {
                    let mesh = mesh.mesh(&compiler.first_inputs(), rest, &Placement::of(&rest.worlds[frame]));
                    gambol_rigid::fit(&mesh, spec.shape.inner(), spec.can_fall())
                }
                _ => fitter.model(model, &into_frame, spec.shape, spec.can_fall()),
            };
            fitted.map_err(|cause| {
                Diagnostic::error(format!("\"{}\" cannot collide: {cause}", compiler.path(node)))
                    .with_help("choose another collider with shape=, or give one with collider=")
            })
        };
        match spec.kind {
            Kind::Ragdoll => {
                let ragdoll = Ragdoll::new(compiler, member, spec, &owned, &mut self.list, &mut fit)?;
                self.ragdolls.push(ragdoll);
            }
            Kind::Solid => {
                let mut skin_points = BTreeMap::new();
                owned
                    .iter()
                    .for_each(|&node| add_skin_points(&mut skin_points, &graph[hierarchy.ids()[node]], hierarchy));
                for &node in &owned {
                    skin_points.entry(node).or_default();
                }
                for (node, points) in skin_points {
                    let stretch = residual(&rest.worlds[node]);
                    let points: Vec<DVec3> =
                        points.into_iter().map(|point| stretch.transform_point3(point).as_dvec3()).collect();
                    let mut colliders = if owned.binary_search(&node).is_ok() { fit(node, node)? } else { Vec::new() };
                    colliders.extend(plain_hull(&points).map(|hull| (Placement::IDENTITY, hull)));
                    self.list.extend(
                        (!colliders.is_empty()).then(|| BodyBinding::new(compiler, member, spec, node, colliders)),
                    );
                }
            }
            Kind::Free | Kind::DisplayCopy => {
                let colliders =
                    owned.iter().map(|&node| fit(node, member.node)).collect::<Result<Vec<_>, _>>()?.concat();
                self.list.extend(
                    (!colliders.is_empty()).then(|| BodyBinding::new(compiler, member, spec, member.node, colliders)),
                );
            }
        }
        for mesh in changing {
            let index = (first..self.list.len()).find(|&index| self.list[index].node == mesh.node);
            self.changing.extend(index.map(|index| (index, mesh)));
        }
        if self.list.len() == first {
            return Err(Diagnostic::error(format!("\"{}\" has no shape to collide with", compiler.path(member.node))));
        }
        Ok(())
    }
}

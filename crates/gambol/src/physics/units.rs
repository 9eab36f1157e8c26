//! Turns the bodies that were asked for into units: one rigid body each, tied to one node.

use std::collections::BTreeMap;

use gambol_physics::display::DisplayCopy;
use gambol_physics::{Placement, Twist};
use gambol_rigid::{Collider, Mass, Mode};
use gambol_scene::{Diagnostic, Hierarchy};
use glam::{Affine3A, DVec3};

use super::body::Kind;
use super::colliders::{Fitter, add_flesh, plain_hull, residual};
use super::ragdoll::Ragdoll;
use super::{Body, Matter, Member, Setup};
use crate::stage::Compiler;
use crate::syntax::Origin;

/// A member of the setup whose node still exists.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub(super) node: usize,
    pub(super) origin: &'a Origin,
    pub(super) matter: &'a Matter,
}

/// The members in the order of their nodes, and which nodes have matter of their own.
pub(super) struct Roll<'a> {
    pub(super) members: Vec<Placed<'a>>,
    is_claimed: Vec<bool>,
}

impl<'a> Roll<'a> {
    pub(super) fn new(setup: &'a Setup, compiler: &Compiler<'_>) -> Result<Self, Diagnostic> {
        let place = |Member { node, origin, matter }: &'a Member| {
            Some(Placed { node: compiler.hierarchy.index_of(*node)?, origin, matter })
        };
        let mut members: Vec<Placed<'a>> = setup.members.iter().filter_map(place).collect();
        members.sort_by_key(|member| member.node);
        let mut is_claimed = vec![false; compiler.hierarchy.len()];
        for member in members.iter().filter(|member| !matches!(member.matter, Matter::Joint(_) | Matter::Blob(_))) {
            if std::mem::replace(&mut is_claimed[member.node], true) {
                return Err(member.origin.error(format!("\"{}\" is physical already", compiler.path(member.node))));
            }
        }
        Ok(Self { members, is_claimed })
    }

    /// A node and those below it, as far as any that have matter of their own.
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

pub(super) struct Unit {
    pub(super) node: usize,
    /// The node that was made physical: this one, or the top of its ragdoll or its scenery.
    pub(super) top: usize,
    pub(super) kind: Kind,
    pub(super) body: gambol_rigid::Body,
    pub(super) mode: Mode,
    pub(super) twist: Twist,
    /// The node's scale, which the simulation leaves alone.
    pub(super) residual: Affine3A,
    pub(super) copy: Option<DisplayCopy>,
    pub(super) name: String,
    pub(super) origin: Origin,
}

impl Unit {
    pub(super) fn new(
        compiler: &Compiler<'_>,
        member: Placed<'_>,
        spec: &Body,
        node: usize,
        colliders: Vec<Collider>,
    ) -> Self {
        let usual = gambol_rigid::Body::new(colliders);
        let body = gambol_rigid::Body {
            mass: spec.mass.map(Mass::Total).or(spec.density.map(Mass::Density)).unwrap_or(usual.mass),
            friction: spec.friction.unwrap_or(if spec.can_fall() { usual.friction } else { 2.0 }),
            restitution: spec.restitution.unwrap_or(usual.restitution),
            drag: spec.drag.unwrap_or(usual.drag),
            pull: spec.pull.unwrap_or(usual.pull),
            reports_hits: !spec.hits.is_empty(),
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
}

/// Every unit, numbered as in the rigid world.
#[derive(Default)]
pub(super) struct Units {
    pub(super) list: Vec<Unit>,
    pub(super) ragdolls: Vec<Ragdoll>,
    /// Nodes that serve only as colliders.
    pub(super) proxies: Vec<usize>,
    by_node: BTreeMap<usize, usize>,
}

impl Units {
    pub(super) fn new<'a>(roll: &Roll<'a>, compiler: &Compiler<'a>) -> Result<Self, Diagnostic> {
        let mut units = Self::default();
        let mut fitter = Fitter::default();
        for &member in &roll.members {
            if let Matter::Body(spec) = member.matter {
                units.add(roll, compiler, &mut fitter, member, spec).map_err(|fault| member.origin.locate(fault))?;
            }
        }
        units.by_node = units.list.iter().enumerate().map(|(index, unit)| (unit.node, index)).collect();
        Ok(units)
    }

    /// The unit that a node is part of. The top of a ragdoll stands for its hips.
    pub(super) fn at_or_above(&self, hierarchy: &Hierarchy, node: usize) -> Option<usize> {
        let hips = self.ragdolls.iter().map(|ragdoll| ragdoll.units.start).find(|&hips| self.list[hips].top == node);
        hips.or_else(|| self.above(hierarchy, node).next())
    }

    /// The units at and above a node, nearest first.
    pub(super) fn above<'a>(&'a self, hierarchy: &'a Hierarchy, node: usize) -> impl Iterator<Item = usize> + 'a {
        std::iter::successors(Some(node), |&node| hierarchy.parent(node))
            .filter_map(|node| self.by_node.get(&node).copied())
    }

    fn add<'a>(
        &mut self,
        roll: &Roll<'a>,
        compiler: &Compiler<'a>,
        fitter: &mut Fitter,
        member: Placed<'_>,
        spec: &Body,
    ) -> Result<(), Diagnostic> {
        spec.check()?;
        let Compiler { hierarchy, graph, rest, .. } = compiler;
        let first = self.list.len();
        let proxy = spec.collider.as_ref().map(|target| target.index(compiler)).transpose()?;
        self.proxies.extend(proxy);
        let owned: Vec<usize> = roll.owned(hierarchy, proxy.unwrap_or(member.node)).collect();
        let mut fit = |node: usize, frame: usize| {
            let held = &graph[hierarchy.ids()[node]];
            let is_rigid = held.skin.is_none() || !matches!(spec.kind, Kind::Solid | Kind::Ragdoll);
            let Some(model) = held.model.as_ref().filter(|_| is_rigid) else { return Ok(Vec::new()) };
            let into_frame = match node == frame {
                true => residual(&rest.worlds[node]),
                false => Placement::of(&rest.worlds[frame]).inverse().matrix() * rest.worlds[node],
            };
            fitter.model(model, &into_frame, spec.shape, spec.can_fall()).map_err(|cause| {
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
                let mut flesh = BTreeMap::new();
                owned.iter().for_each(|&node| add_flesh(&mut flesh, &graph[hierarchy.ids()[node]], hierarchy));
                for &node in &owned {
                    flesh.entry(node).or_default();
                }
                for (node, points) in flesh {
                    let stretch = residual(&rest.worlds[node]);
                    let points: Vec<DVec3> =
                        points.into_iter().map(|point| stretch.transform_point3(point).as_dvec3()).collect();
                    let mut colliders = if owned.binary_search(&node).is_ok() { fit(node, node)? } else { Vec::new() };
                    colliders.extend(plain_hull(&points).map(|hull| (Placement::IDENTITY, hull)));
                    self.list
                        .extend((!colliders.is_empty()).then(|| Unit::new(compiler, member, spec, node, colliders)));
                }
            }
            Kind::Free | Kind::DisplayCopy => {
                let colliders =
                    owned.iter().map(|&node| fit(node, member.node)).collect::<Result<Vec<_>, _>>()?.concat();
                self.list
                    .extend((!colliders.is_empty()).then(|| Unit::new(compiler, member, spec, member.node, colliders)));
            }
        }
        if self.list.len() == first {
            return Err(Diagnostic::error(format!("\"{}\" has no shape to collide with", compiler.path(member.node))));
        }
        Ok(())
    }
}

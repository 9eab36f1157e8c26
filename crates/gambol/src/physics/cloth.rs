//! Plays the cloth of a scene: all that can touch, as one fabric.

use std::collections::{BTreeMap, BTreeSet};

use gambol_physics::cloth::{Fabric, Fastening, Piece, Surroundings};
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Placement, Scenery};
use gambol_rigid::World;
use gambol_scene::expr::{Expr, Type};
use gambol_scene::{Diagnostic, Pose};
use glam::{Affine3A, DVec3, Vec3};

use super::bindings::{ComponentList, PlacedComponent};
use super::deformable::{Anchor, DeformableMesh};
use super::hulls::{body_hulls, skeleton_top};
use super::pins::pins;
use super::rigid::RigidSimulation;
use super::world::{between, diverged};
use super::{Cloth, Collide, PhysicsComponent};
use crate::stage::{Compiler, Moment, Published, Shown, Wanted};
use crate::syntax::Origin;

/// How many edges span a bare plane or box that states no spacing. More drape more finely, and cost more.
const PLAIN_DIVISIONS: f32 = 20.0;
/// The same for a garment. A game's skirt may have one quad from waist to hem, which a knee would pass through.
const GARMENT_DIVISIONS: f32 = 8.0;
/// The speed of gusts, as a share of the steady wind's, unless the cloth states it.
const GUSTS: f64 = 0.3;

pub(super) struct Sheet {
    pub(super) skin: DeformableMesh,
    wind: Option<[Expr; 3]>,
    gusts: f64,
    velocity: DVec3,
    name: String,
    origin: Origin,
}

/// A node that holds a pin or wears the cloth, and the simulated body that it rides on.
type Holder = (usize, Option<usize>);

/// One node's share in holding a pinned vertex.
struct Grip {
    /// Among the held vertices.
    pin: usize,
    holder: Holder,
    weight: f32,
    /// In the holder's space; unless the skin gives it, wherever the vertex starts.
    point: Option<Vec3>,
}

pub(super) struct ClothSimulation {
    pub(super) fabric: Fabric,
    pub(super) sheets: Vec<Sheet>,
    pub(super) collide: Collide,
    /// Each held vertex, in order, and the body that it pulls on. Those with none are the fabric's pins.
    held: Vec<(u32, Option<usize>)>,
    grips: Vec<Grip>,
    /// The bodies of the characters that wear it, where those are not physical themselves.
    hulls: Vec<(Holder, Shape)>,
}

#[derive(Clone)]
pub(super) struct ClothState {
    pub(super) cloth: gambol_physics::cloth::Cloth,
    before: Vec<DVec3>,
    /// The point of each grip.
    grips: Vec<Vec3>,
    hulls: Vec<Placement>,
}

impl ClothSimulation {
    pub(super) fn new<'a>(
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        rigid: &RigidSimulation,
        members: &[PlacedComponent<'_>],
    ) -> Result<Self, Diagnostic> {
        let holder = |node: usize| (node, rigid.carrier_of(compiler.hierarchy, node));
        let mut sheets = Vec::new();
        let mut pieces = Vec::new();
        let mut grips = Vec::new();
        let mut held = Vec::new();
        let mut first_vertex = 0;
        let mut wearers = BTreeSet::new();
        for &member in members {
            let PhysicsComponent::Cloth(spec) = member.component else { continue };
            let (sheet, mut piece) =
                Sheet::new(components, compiler, member, spec).map_err(|fault| member.origin.locate(fault))?;
            for (vertex, node) in pins(compiler, spec, &sheet.skin).map_err(|fault| member.origin.locate(fault))? {
                let pin = held.len();
                let first_grip = grips.len();
                let by_skin =
                    |it: &Anchor| Grip { pin, holder: holder(it.node), weight: it.weight, point: Some(it.point) };
                match node {
                    Some(node) => grips.push(Grip { pin, holder: holder(node), weight: 1.0, point: None }),
                    None => grips.extend(sheet.skin.anchors(vertex as usize).iter().map(by_skin)),
                }
                let firmest = grips[first_grip..].iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
                let body = firmest.and_then(|grip| grip.holder.1);
                piece.pins.extend(body.is_none().then_some(vertex));
                held.push((first_vertex + vertex, body));
            }
            first_vertex += piece.mesh.points.len() as u32;
            wearers.extend(skeleton_top(compiler, sheet.skin.anchors(0).first().map_or(member.node, |it| it.node)));
            sheets.push(sheet);
            pieces.push(piece);
        }
        let is_figure = |top: usize| compiler.scene.script.joints.contains_key(&compiler.hierarchy.ids()[top]);
        let is_physical =
            |top: usize| rigid.bindings.list.iter().any(|it| compiler.hierarchy.subtree(top).contains(&it.node));
        let is_claimed = |node: usize| {
            let is_soft = |it: &&PlacedComponent<'_>| {
                !matches!(it.component, PhysicsComponent::Body(_) | PhysicsComponent::Joint(_))
            };
            components.members.iter().filter(is_soft).any(|it| compiler.hierarchy.subtree(it.node).contains(&node))
        };
        let bare =
            wearers.into_iter().filter(|&top| !is_physical(top) && !compiler.hierarchy.subtree(top).any(is_figure));
        let hulls = bare
            .flat_map(|top| body_hulls(compiler, top, is_claimed))
            .map(|(node, hull)| (holder(node), hull))
            .collect();
        Ok(Self { fabric: Fabric::new(pieces), sheets, collide: members[0].component.collide(), held, grips, hulls })
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = usize> + '_ {
        let joints =
            self.sheets.iter().flat_map(|sheet| (0..sheet.skin.mesh.points.len()).flat_map(|k| sheet.skin.anchors(k)));
        let holders = self.grips.iter().map(|grip| grip.holder.0).chain(self.hulls.iter().map(|hull| hull.0.0));
        let tops = self.sheets.iter().map(|sheet| sheet.skin.top);
        tops.chain(holders).chain(joints.map(|anchor| anchor.node)).collect::<BTreeSet<_>>().into_iter()
    }

    /// The nodes that it is pinned to.
    pub(super) fn holders(&self) -> impl Iterator<Item = usize> + '_ {
        self.grips.iter().map(|grip| grip.holder.0)
    }

    pub(super) fn start(&self, pose: &Pose) -> ClothState {
        let mut cloth =
            gambol_physics::cloth::Cloth::new(self.sheets.iter().flat_map(|it| it.skin.placed(pose)).collect());
        self.sheets
            .iter()
            .enumerate()
            .for_each(|(index, sheet)| cloth.velocities[self.fabric.vertices(index)].fill(sheet.velocity));
        let held = |grip: &Grip| {
            let vertex = cloth.positions[self.held[grip.pin].0 as usize].as_vec3();
            grip.point.unwrap_or_else(|| pose.worlds[grip.holder.0].inverse().transform_point3(vertex))
        };
        ClothState {
            grips: self.grips.iter().map(held).collect(),
            hulls: self.hulls.iter().map(|(holder, _)| Placement::of(&pose.worlds[holder.0])).collect(),
            before: cloth.positions.clone(),
            cloth,
        }
    }

    /// The wearers' hulls, on their way to where `world_of` will have them at the end of the step.
    pub(super) fn wearers(
        &self,
        state: &mut ClothState,
        seconds: f64,
        world_of: impl Fn(Holder) -> Affine3A,
    ) -> Vec<Solid> {
        let moving = |((holder, shape), place): (&(Holder, Shape), &mut Placement)| {
            let from = std::mem::replace(place, Placement::of(&world_of(*holder)));
            Solid { twist: from.twist_to(place, seconds), ..Solid::fixed(shape.clone(), from) }
        };
        self.hulls.iter().zip(&mut state.hulls).map(moving).collect()
    }

    /// `world_of` says where a holder will be at the end of the step.
    pub(super) fn step(
        &self,
        state: &mut ClothState,
        now: &Moment<'_>,
        gravity: DVec3,
        scenery: &mut Scenery,
        world: &World,
        world_of: impl Fn(Holder) -> Affine3A,
    ) -> Result<(), Diagnostic> {
        state.before.clone_from(&state.cloth.positions);
        let mut goals = vec![DVec3::ZERO; self.held.len()];
        for (grip, &point) in self.grips.iter().zip(&state.grips) {
            goals[grip.pin] += (world_of(grip.holder).transform_point3(point) * grip.weight).as_dvec3();
        }
        let mut pins = Vec::new();
        let mut fastenings = Vec::new();
        let mut holders = BTreeMap::new();
        for (&(vertex, body), goal) in self.held.iter().zip(goals) {
            match body {
                Some(body) => {
                    let holder = *holders.entry(body).or_insert_with(|| scenery.add_holder(world.point_mass(body)));
                    fastenings.push(Fastening { vertex, holder, goal });
                }
                None => pins.push(goal),
            }
        }
        let mut wind = vec![DVec3::ZERO; state.before.len()];
        for (index, sheet) in self.sheets.iter().enumerate() {
            let Some(parts) = &sheet.wind else { continue };
            let steady = DVec3::from_array(parts.each_ref().map(|part| part.eval(now.inputs)));
            self.fabric
                .vertices(index)
                .for_each(|k| wind[k] = steady + gust(state.before[k], now.time) * (sheet.gusts * steady.length()));
        }
        let around = Surroundings { gravity, wind: &wind, pins: &pins, fastenings: &fastenings };
        state.cloth.step(&self.fabric, &around, scenery).map_err(|piece| {
            let help = "look at its wind and at what its pins follow, or raise timeline ticks=".to_owned();
            diverged(&self.sheets[piece].origin, &self.sheets[piece].name, now.time, help)
        })
    }

    pub(super) fn publish(&self, state: &ClothState, wanted: &Wanted, solids: &mut Vec<Published>) {
        for (index, sheet) in self.sheets.iter().enumerate() {
            sheet.skin.publish(wanted, solids, || state.cloth.positions[self.fabric.vertices(index)].to_vec());
        }
    }

    pub(super) fn show(&self, state: &ClothState, now: &Moment<'_>, pose: &Pose, shown: &mut Shown) {
        let points = between(&state.before, &state.cloth.positions, now);
        self.sheets
            .iter()
            .enumerate()
            .for_each(|(index, sheet)| sheet.skin.show(&points[self.fabric.vertices(index)], pose, shown));
    }
}

impl Sheet {
    fn new<'a>(
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        member: PlacedComponent<'_>,
        spec: &Cloth,
    ) -> Result<(Self, Piece), Diagnostic> {
        spec.check()?;
        let mut skin =
            DeformableMesh::new(components, compiler, member.node, |_| spec.spacing.map(|spacing| spacing as f32))?;
        if spec.spacing.is_none() && skin.mesh.points.len() <= 8 {
            // A bare plane or box could not bend at all.
            skin = DeformableMesh::new(components, compiler, member.node, |size| Some(size / PLAIN_DIVISIONS))?;
        } else if spec.spacing.is_none() && skin.is_skinned() {
            skin = DeformableMesh::new(components, compiler, member.node, |size| Some(size / GARMENT_DIVISIONS))?;
        }
        skin.show_both_sides();
        let usual = Piece::new(skin.mesh.clone());
        let piece = Piece {
            density: spec.density.unwrap_or(usual.density),
            stretch: spec.stretch.unwrap_or(usual.stretch),
            bend: spec.bend.unwrap_or(usual.bend),
            friction: spec.friction.unwrap_or(usual.friction),
            drag: spec.drag.unwrap_or(usual.drag),
            thickness: spec.thickness,
            ..usual
        };
        let edge = piece.mesh.corners(0)[0]
            .distance(piece.mesh.corners(0)[1])
            .max(skin.mesh.bounds().size().length() / (skin.mesh.points.len() as f64).sqrt());
        super::within(1e-6, edge, &[("thickness", spec.thickness)])?;
        let resolve = |[x, y, z]: &[crate::stage::Expression; 3]| -> Result<[Expr; 3], Diagnostic> {
            Ok([
                x.resolve(compiler, Type::Number)?,
                y.resolve(compiler, Type::Number)?,
                z.resolve(compiler, Type::Number)?,
            ])
        };
        let wind = spec.wind.as_ref().map(resolve).transpose()?;
        let gusts = spec.gusts.unwrap_or(GUSTS);
        let name = compiler.path(member.node);
        let origin = member.origin.clone();
        Ok((Self { skin, wind, gusts, velocity: spec.velocity, name, origin }, piece))
    }
}

/// Smooth eddies about a metre and a second across, of about unit speed: a sum of travelling sine waves. Their wave
/// vectors (radians a metre) and rates (radians a second) share no small ratio, so the pattern does not visibly repeat.
fn gust(point: DVec3, time: f64) -> DVec3 {
    let wave = |across: DVec3, rate: f64| libm::sin(point.dot(across) - rate * time);
    let swell = wave(DVec3::new(0.7, 0.3, 0.5), 1.9);
    DVec3::new(
        wave(DVec3::new(1.0, 3.1, 4.3), 7.3),
        wave(DVec3::new(4.7, 1.0, 3.7), 9.1),
        wave(DVec3::new(4.1, 2.9, 1.0), 8.3),
    ) * (0.8 + 0.4 * swell)
}

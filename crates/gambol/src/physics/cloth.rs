//! Plays all the cloth of a scene, as one fabric.

use gambol_physics::Scenery;
use gambol_physics::cloth::{Fabric, Piece, Surroundings};
use gambol_scene::expr::{Expr, Type};
use gambol_scene::{Diagnostic, Pose};
use glam::{Affine3A, DVec3, Vec3};

use super::bindings::{ComponentList, PlacedComponent};
use super::deformable::DeformableMesh;
use super::rigid::RigidSimulation;
use super::world::{between, diverged};
use super::{Cloth, PhysicsComponent};
use crate::stage::{Compiler, Moment, Published, Shown, Wanted};
use crate::syntax::Origin;

/// How many edges span a bare plane or box that states no spacing. More drape more finely, and cost more.
const PLAIN_DIVISIONS: f32 = 20.0;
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

/// A node that holds a pin, and the simulated body that it rides on.
type Holder = (usize, Option<usize>);

pub(super) struct ClothSimulation {
    pub(super) fabric: Fabric,
    pub(super) sheets: Vec<Sheet>,
    /// For each of the fabric's pins.
    holders: Vec<Holder>,
}

#[derive(Clone)]
pub(super) struct ClothState {
    pub(super) cloth: gambol_physics::cloth::Cloth,
    before: Vec<DVec3>,
    /// Each pin, in its holder's space.
    pins: Vec<Vec3>,
}

impl ClothSimulation {
    pub(super) fn new<'a>(
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        rigid: &RigidSimulation,
    ) -> Result<Option<Self>, Diagnostic> {
        let mut sheets = Vec::new();
        let mut pieces = Vec::new();
        let mut holders = Vec::new();
        for &member in &components.members {
            let PhysicsComponent::Cloth(spec) = member.component else { continue };
            let (sheet, mut piece) =
                Sheet::new(components, compiler, member, spec).map_err(|fault| member.origin.locate(fault))?;
            for (vertex, node) in pins(compiler, spec, &sheet.skin).map_err(|fault| member.origin.locate(fault))? {
                piece.pins.push(vertex);
                holders.push((node, rigid.carrier_of(compiler.hierarchy, node)));
            }
            sheets.push(sheet);
            pieces.push(piece);
        }
        Ok((!sheets.is_empty()).then(|| Self { fabric: Fabric::new(pieces), sheets, holders }))
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = usize> + '_ {
        self.sheets.iter().map(|sheet| sheet.skin.top).chain(self.holders.iter().map(|holder| holder.0))
    }

    pub(super) fn start(&self, pose: &Pose) -> ClothState {
        let placed = |sheet: &Sheet| {
            let motion = sheet.skin.motion(pose);
            sheet.skin.mesh.points.iter().map(|&point| motion.transform_point3(point)).collect::<Vec<_>>()
        };
        let mut cloth = gambol_physics::cloth::Cloth::new(self.sheets.iter().flat_map(placed).collect());
        self.sheets
            .iter()
            .enumerate()
            .for_each(|(index, sheet)| cloth.velocities[self.fabric.vertices(index)].fill(sheet.velocity));
        let held = |(&pin, holder): (&u32, &Holder)| {
            pose.worlds[holder.0].inverse().transform_point3(cloth.positions[pin as usize].as_vec3())
        };
        ClothState {
            pins: self.fabric.pins().iter().zip(&self.holders).map(held).collect(),
            before: cloth.positions.clone(),
            cloth,
        }
    }

    /// `world_of` says where a holder will be at the end of the step.
    pub(super) fn step(
        &self,
        state: &mut ClothState,
        now: &Moment<'_>,
        gravity: DVec3,
        scenery: &mut Scenery,
        world_of: impl Fn(Holder) -> Affine3A,
    ) -> Result<(), Diagnostic> {
        state.before.clone_from(&state.cloth.positions);
        let pins: Vec<DVec3> = self
            .holders
            .iter()
            .zip(&state.pins)
            .map(|(&holder, &pin)| world_of(holder).transform_point3(pin).as_dvec3())
            .collect();
        let mut wind = vec![DVec3::ZERO; state.before.len()];
        for (index, sheet) in self.sheets.iter().enumerate() {
            let Some(parts) = &sheet.wind else { continue };
            let steady = DVec3::from_array(parts.each_ref().map(|part| part.eval(now.inputs)));
            self.fabric
                .vertices(index)
                .for_each(|k| wind[k] = steady + gust(state.before[k], now.time) * (sheet.gusts * steady.length()));
        }
        state.cloth.step(&self.fabric, &Surroundings { gravity, wind: &wind, pins: &pins }, scenery).map_err(|piece| {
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

/// Each pinned vertex and the node that holds it. Of two pins, the later wins.
fn pins(
    compiler: &Compiler<'_>,
    spec: &Cloth,
    skin: &DeformableMesh,
) -> Result<std::collections::BTreeMap<u32, usize>, Diagnostic> {
    let mut held = std::collections::BTreeMap::new();
    let into_node = compiler.rest.worlds[skin.top].inverse();
    let points: Vec<Vec3> = skin.mesh.points.iter().map(|point| into_node.transform_point3(point.as_vec3())).collect();
    for pin in &spec.pins {
        let node = pin.to.as_ref().map_or(Ok(skin.top), |target| target.index(compiler))?;
        let chosen: Vec<u32> =
            (0..).zip(&points).filter(|&(_, &point)| (pin.selects)(point)).map(|(vertex, _)| vertex).collect();
        if chosen.is_empty() {
            let gambol_scene::Aabb { min, max } = gambol_scene::Aabb::of(points);
            return Err(pin
                .origin
                .error("this pin holds no vertex")
                .with_help(format!("the cloth reaches from {min:.3} to {max:.3}")));
        }
        held.extend(chosen.into_iter().map(|vertex| (vertex, node)));
    }
    Ok(held)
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

//! Plays the grains and the jelly of a scene. Each node follows its centre of mass, so that a camera can too.

use std::f64::consts::PI;
use std::sync::Arc;

use gambol_physics::buoyancy::{Displacement, Immersed};
use gambol_physics::soft::{self, Bodies, Embedded};
use gambol_physics::solid::{Shape, Solid, Surface};
use gambol_physics::{Placement, Scenery, Twist};
use gambol_scene::{Aabb, Diagnostic, Pose};
use glam::{Affine3A, DMat3, DVec3};

use super::bindings::{ComponentList, PlacedComponent};
use super::deformable::DeformableMesh;
use super::world::{between, diverged};
use super::{Collide, Grain, Jelly, PhysicsComponent, Settings, positive, within};
use crate::deformers::Water;
use crate::stage::{Compiler, Moment, Published, Shown, SolidKind, Tick, Wanted};
use crate::syntax::Origin;

/// The defaults of jelly, as `Jelly`'s setters describe them.
const SOFTNESS: f64 = 0.08;
const DAMPING: f64 = 0.08;
const RESOLUTION: u32 = 6;
/// Kilograms in a cubic metre of a body that states no mass: that of water.
const DENSITY: f64 = 1000.0;

struct SoftBodyBinding {
    node: usize,
    velocity: DVec3,
    /// Of jelly: its meshes, and where their points are in the lattice.
    surface: Option<(DeformableMesh, Vec<Embedded>)>,
    /// The space that it fills, about its middle and as it stands at rest.
    displacement: Displacement,
    name: String,
    origin: Origin,
}

/// Its items are numbered as the solver's bodies are.
pub(super) struct SoftBodies {
    bodies: Bodies,
    items: Vec<SoftBodyBinding>,
    pub(super) collide: Collide,
    /// Undoes each node's rest transform.
    from_rest: Vec<Affine3A>,
}

#[derive(Clone)]
pub(super) struct SoftBodiesState {
    pub(super) masses: soft::Masses,
    before: Vec<DVec3>,
    /// Each node's world transform at the start, less its centre of mass then.
    offsets: Vec<Affine3A>,
}

impl SoftBodies {
    pub(super) fn new<'a>(
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        settings: &Settings,
        members: &[PlacedComponent<'_>],
    ) -> Result<Self, Diagnostic> {
        let collide = members[0].component.collide();
        let mut all = Self { bodies: Bodies::default(), items: Vec::new(), collide, from_rest: Vec::new() };
        all.bodies.remedy = settings.overshoot.inner();
        all.bodies.broad_phase = settings.broad_phase.inner();
        all.bodies.substeps = settings.substeps;
        for &member in members {
            let added = match member.component {
                PhysicsComponent::Grain(grain) => all.add_grain(components, compiler, member, grain),
                PhysicsComponent::Jelly(jelly) => all.add_jelly(components, compiler, member, jelly),
                _ => Ok(()),
            };
            added.map_err(|fault| member.origin.locate(fault))?;
        }
        Ok(all)
    }

    fn add_item(
        &mut self,
        compiler: &Compiler<'_>,
        member: PlacedComponent<'_>,
        grain: &Grain,
        surface: Option<(DeformableMesh, Vec<Embedded>)>,
        displacement: Displacement,
    ) -> Result<(), Diagnostic> {
        let node = member.node;
        let name = compiler.graph[compiler.hierarchy.ids()[member.node]].name.clone();
        self.items.push(SoftBodyBinding {
            node,
            velocity: grain.velocity,
            surface,
            displacement,
            name,
            origin: member.origin.clone(),
        });
        self.from_rest.push(compiler.rest.worlds[node].inverse());
        within(0.0, 1e3, &[("speed", Some(grain.velocity.length()))])
    }

    fn add_grain<'a>(
        &mut self,
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        member: PlacedComponent<'_>,
        grain: &Grain,
    ) -> Result<(), Diagnostic> {
        // Measured along the node's own axes, so that turning a sphere does not widen it.
        let frame = Placement::of(&compiler.rest.worlds[member.node]);
        let bounds_of = |node: usize| {
            let model = compiler.graph[compiler.hierarchy.ids()[node]].model.as_ref()?;
            Some(model.bounds().transformed(&(frame.inverse().matrix() * compiler.rest.worlds[node])))
        };
        let bounds =
            components.owned(compiler.hierarchy, member.node).filter_map(bounds_of).fold(Aabb::EMPTY, Aabb::union);
        let radius = f64::from(bounds.size().max_element()) / 2.0;
        positive(&[("the size of a grain's shape", Some(radius)), ("mass", grain.mass)])?;
        let volume = 4.0 / 3.0 * PI * radius * radius * radius;
        let mass = grain.mass.unwrap_or(DENSITY * 4.0 / 3.0 * PI * radius * radius * radius);
        self.bodies.add_grain(frame.point(bounds.center().as_dvec3()), radius, mass, grain.contact.skin()?);
        let ball = Displacement::new(&[(Placement::IDENTITY, &Shape::Sphere { radius }, volume)]);
        self.add_item(compiler, member, grain, None, ball)
    }

    fn add_jelly<'a>(
        &mut self,
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        member: PlacedComponent<'_>,
        spec: &Jelly,
    ) -> Result<(), Diagnostic> {
        let softness = spec.softness.unwrap_or(SOFTNESS);
        let damping = spec.damping.unwrap_or(DAMPING);
        let resolution = spec.resolution.unwrap_or(RESOLUTION);
        positive(&[("mass", spec.grain.mass)])?;
        within(0.001, 1.0, &[("softness", Some(softness))])?;
        within(0.0, 1.0, &[("damping", Some(damping))])?;
        within(1.0, 32.0, &[("resolution", Some(resolution.into()))])?;
        let skin = DeformableMesh::new(components, compiler, member.node, |size| Some(size / resolution as f32))?
            .closed(compiler, "jelly")?;
        let mass = spec.grain.mass.unwrap_or(DENSITY * skin.mesh.volume().abs());
        let jelly = soft::Jelly { mass, softness, damping, resolution, material: spec.grain.contact.skin()? };
        let surface = Arc::new(Surface::new(skin.mesh.clone()));
        let (_, embedded) = self.bodies.add_jelly(&surface, &jelly);
        let centered = Placement::at(-skin.mesh.bounds().center());
        let displacement = Displacement::new(&[(centered, &Shape::Mesh(surface), skin.mesh.volume().abs())]);
        self.add_item(compiler, member, &spec.grain, Some((skin, embedded)), displacement)
    }

    /// The mass of the heaviest.
    pub(super) fn heaviest(&self) -> f64 {
        (0..self.items.len()).map(|body| self.bodies.mass(body)).fold(0.0, f64::max)
    }

    /// The line of the heaviest.
    pub(super) fn heaviest_origin(&self) -> Option<&Origin> {
        let body = (0..self.items.len()).max_by(|&a, &b| self.bodies.mass(a).total_cmp(&self.bodies.mass(b)))?;
        Some(&self.items[body].origin)
    }

    pub(super) fn total_mass(&self) -> f64 {
        (0..self.items.len()).map(|body| self.bodies.mass(body)).sum()
    }

    /// Warnings of each jelly that a solid has cut into so far.
    pub(super) fn messages(&self, state: &SoftBodiesState) -> Vec<Diagnostic> {
        let warning = |(&body, time): (&usize, &f64)| {
            let SoftBodyBinding { name, origin, .. } = &self.items[body];
            let cause = format!(
                "a thin solid cuts into \"{name}\" at {time:.2} s and folds its lattice, so it may go through or stick"
            );
            origin.locate(
                Diagnostic::warning(cause).with_help("lower its softness or its resolution, or press it less deeply"),
            )
        };
        state.masses.cuts.iter().map(warning).collect()
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.items.iter().map(|item| item.node)
    }

    pub(super) fn start(&self, pose: &Pose) -> SoftBodiesState {
        let mut masses = self.bodies.start();
        let mut offsets = Vec::new();
        for (body, item) in self.items.iter().enumerate() {
            let world = pose.worlds[item.node];
            let own = self.bodies.masses(body);
            let motion = (world * self.from_rest[body]).as_daffine3();
            masses.positions[own.clone()].iter_mut().for_each(|point| *point = motion.transform_point3(*point));
            masses.velocities[own].fill(item.velocity);
            offsets.push(Affine3A::from_translation(-self.bodies.mean(body, &masses.positions).as_vec3()) * world);
        }
        SoftBodiesState { before: masses.positions.clone(), masses, offsets }
    }

    pub(super) fn step(
        &self,
        state: &mut SoftBodiesState,
        time: f64,
        gravity: DVec3,
        scenery: &mut Scenery,
    ) -> Result<(), Diagnostic> {
        state.before.clone_from(&state.masses.positions);
        state.masses.step(&self.bodies, gravity, scenery).map_err(|body| {
            let help = match (self.bodies.remedy, self.bodies.substeps) {
                (soft::Remedy::Adapt, None) => "lower its stiffness, or raise timeline ticks=",
                _ => "try physics overshoot=adapt, and leave substeps out or raise it",
            };
            diverged(&self.items[body].origin, &self.items[body].name, time, help.to_owned())
        })
    }

    /// Each grain and jelly as one rigid body, for cloth to meet.
    pub(super) fn solids(&self, state: &SoftBodiesState) -> Vec<Solid> {
        let lattice = &state.masses.positions;
        let solid = |(body, item): (usize, &SoftBodyBinding)| {
            let center = self.bodies.mean(body, lattice);
            let surface = item.surface.as_ref().map(|(skin, embedded)| {
                skin.shape(embedded.iter().map(|point| point.position(lattice) - center).collect())
            });
            state.masses.solid(&self.bodies, body, surface)
        };
        self.items.iter().enumerate().map(solid).collect()
    }

    /// Gives each body the water's force for the coming step. The water neither turns nor dents one.
    pub(super) fn float(
        &self,
        state: &mut SoftBodiesState,
        waters: &[Water],
        tick: &Tick<'_>,
        pose: &Pose,
        gravity: DVec3,
    ) {
        for (body, item) in self.items.iter().enumerate().filter(|_| !waters.is_empty()) {
            let center = self.bodies.mean(body, &state.masses.positions);
            let twist = Twist { linear: self.bodies.mean(body, &state.masses.velocities), ..Twist::default() };
            let mass = self.bodies.mass(body);
            let immersed = Immersed {
                placement: Placement::at(center),
                center,
                twist,
                mass,
                laden_mass: mass,
                inertia: DMat3::IDENTITY,
            };
            let (force, _) =
                Water::load(waters, &item.displacement, &immersed, (tick.now.inputs, pose), gravity, tick.seconds);
            self.kick(state, body, force * tick.seconds, DVec3::ZERO);
        }
    }

    pub(super) fn kick(&self, state: &mut SoftBodiesState, body: usize, impulse: DVec3, angular: DVec3) {
        state.masses.kick(&self.bodies, body, impulse, angular);
    }

    pub(super) fn publish(&self, state: &SoftBodiesState, wanted: &Wanted, solids: &mut Vec<Published>) {
        for (body, &SoftBodyBinding { node, ref surface, .. }) in self.items.iter().enumerate() {
            match surface {
                Some((skin, embedded)) => skin.publish(wanted, solids, || {
                    embedded.iter().map(|point| point.position(&state.masses.positions)).collect()
                }),
                None if wanted.any(SolidKind::Surface, node..node + 1) => {
                    let solid = state.masses.solid(&self.bodies, body, None);
                    solids.push(Published { kind: SolidKind::Surface, node, solid });
                }
                None => {}
            }
        }
    }

    pub(super) fn apply(&self, state: &SoftBodiesState, now: &Moment<'_>, pose: &mut Pose) {
        let points = between(&state.before, &state.masses.positions, now);
        for (body, item) in self.items.iter().enumerate() {
            now.set_world(
                pose,
                item.node,
                Affine3A::from_translation(self.bodies.mean(body, &points).as_vec3()) * state.offsets[body],
            );
        }
    }

    pub(super) fn show(&self, state: &SoftBodiesState, now: &Moment<'_>, pose: &Pose, shown: &mut Shown) {
        let lattice = between(&state.before, &state.masses.positions, now);
        for (skin, embedded) in self.items.iter().filter_map(|item| item.surface.as_ref()) {
            skin.show(&embedded.iter().map(|point| point.position(&lattice)).collect::<Vec<_>>(), pose, shown);
        }
    }
}

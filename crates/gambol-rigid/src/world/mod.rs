//! The world of rigid bodies. A clone steps exactly as its original would have, which is what makes seeking exact.

mod deforming;
mod hooks;
mod linkages;
mod support;
mod sweeping;

use std::sync::{Arc, Mutex};

use gambol_physics::linkage::Wrench;
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Placement, Twist};
use glam::{DMat3, DVec3};
use rapier3d::prelude::{self as rapier, PhysicsWorld};

use self::deforming::Reshaping;
use self::hooks::Hooks;
use crate::convert::{self, from_pose, from_vector, pose, vector};
use crate::winding::Winding;
use crate::{Collider, Drive, JointDesc, tuning};

/// Metres a second beyond which a body is taken to have diverged.
const RUNAWAY_SPEED: f32 = 1e5;
/// The widest gap, in metres, that is reported as a contact.
const TOUCHING: f32 = 5e-3;
/// Extra solver iterations for the links of a chain, whose joints would otherwise stretch.
const CHAIN_ITERATIONS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Never moves.
    Fixed,
    /// Goes exactly to its target, and nothing can push it.
    Kinematic,
    /// Is pulled towards its target, and can be pushed.
    Motor,
    Dynamic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mass {
    Density(f64),
    Total(f64),
}

/// Which others a body collides with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Scenery,
    /// With scenery and with each other.
    Shared,
    /// With scenery alone.
    Apart,
    Ghost,
}

impl Layer {
    fn groups(self) -> rapier::InteractionGroups {
        use rapier::Group;
        let [scenery, shared, apart] = [Group::GROUP_1, Group::GROUP_2, Group::GROUP_3];
        let (own, met) = match self {
            Self::Scenery => (scenery, Group::ALL),
            Self::Shared => (shared, scenery | shared),
            Self::Apart => (apart, scenery),
            Self::Ghost => (Group::NONE, Group::NONE),
        };
        rapier::InteractionGroups::all().with_memberships(own).with_filter(met)
    }
}

/// What a rigid body is made from.
#[derive(Clone, Debug)]
pub struct RigidBodyDesc {
    pub colliders: Vec<Collider>,
    pub mass: Mass,
    /// Where two meet, the lower counts.
    pub friction: f64,
    /// Where two meet, the higher counts.
    pub restitution: f64,
    /// The share of its speed and spin that it loses each second, roughly.
    pub drag: f64,
    /// The natural frequency of the motor's pull, in radians a second.
    pub pull: f64,
    /// Whether it appears in [`World::hits`].
    pub reports_hits: bool,
    /// Whether it is one link of a chain, which needs more solving.
    pub is_linked: bool,
    pub layer: Layer,
}

impl RigidBodyDesc {
    pub fn new(colliders: Vec<Collider>) -> Self {
        let mass = Mass::Density(1000.0);
        Self {
            colliders,
            mass,
            friction: 0.6,
            restitution: 0.0,
            drag: 0.0,
            pull: 20.0,
            reports_hits: false,
            is_linked: false,
            layer: Layer::Shared,
        }
    }
}

/// Two bodies that began to touch during a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub bodies: [usize; 2],
    /// How fast their centres were closing, or sliding, just before.
    pub speed: f64,
}

#[derive(Clone, Copy)]
struct BodyState {
    handle: rapier::RigidBodyHandle,
    mode: Mode,
    placement: Placement,
    /// Its least half-width: moving further than this in a step, it is swept against other movers too.
    half_width: f32,
    is_swept: bool,
    /// The assembly that it is part of, and the one that it rides on.
    assembly: usize,
    carrier: Option<usize>,
    /// What [`World::press`] has asked for in the coming step.
    pressure: Wrench,
}

/// Bodies and joints are numbered in the order that they were added.
pub struct World {
    inner: PhysicsWorld,
    seconds: f64,
    substeps: usize,
    bodies: Arc<Vec<RigidBodyDesc>>,
    states: Vec<BodyState>,
    joints: Arc<Vec<(JointDesc, rapier::ImpulseJointHandle)>>,
    ground: rapier::RigidBodyHandle,
    windings: Vec<Winding>,
    hits: Vec<Hit>,
    /// The scenery that changes its shape in the coming step.
    reshapings: Vec<Reshaping>,
    /// Whether any collider is a triangle mesh.
    has_mesh: bool,
}

impl Clone for World {
    fn clone(&self) -> Self {
        let from = &self.inner;
        let inner = PhysicsWorld {
            gravity: from.gravity,
            integration_parameters: from.integration_parameters,
            islands: from.islands.clone(),
            broad_phase: from.broad_phase.clone(),
            narrow_phase: from.narrow_phase.clone(),
            bodies: from.bodies.clone(),
            colliders: from.colliders.clone(),
            impulse_joints: from.impulse_joints.clone(),
            multibody_joints: from.multibody_joints.clone(),
            ccd_solver: from.ccd_solver.clone(),
            ..PhysicsWorld::default()
        };
        let bodies = self.bodies.clone();
        let states = self.states.clone();
        let joints = self.joints.clone();
        let hits = self.hits.clone();
        Self {
            inner,
            bodies,
            states,
            joints,
            windings: self.windings.clone(),
            hits,
            reshapings: self.reshapings.clone(),
            ..*self
        }
    }
}

impl World {
    /// A world that advances `seconds` a step, solving each in `substeps` parts. Its tolerances suit bodies of
    /// about `size` metres.
    pub fn new(gravity: DVec3, seconds: f64, substeps: usize, size: f64) -> Self {
        let mut inner = PhysicsWorld { gravity: vector(gravity), ..PhysicsWorld::default() };
        inner.integration_parameters = tuning::parameters(seconds, substeps, size);
        let ground = inner.insert_body(rapier::RigidBodyBuilder::fixed());
        Self {
            inner,
            seconds,
            substeps,
            bodies: Arc::default(),
            states: Vec::new(),
            joints: Arc::default(),
            ground,
            windings: Vec::new(),
            hits: Vec::new(),
            reshapings: Vec::new(),
            has_mesh: false,
        }
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    pub fn add(&mut self, body: RigidBodyDesc, mode: Mode, placement: Placement) -> usize {
        let index = self.states.len();
        let drag = body.drag as f32;
        let builder = rapier::RigidBodyBuilder::new(body_type(mode)).pose(pose(&placement)).user_data(index as u128);
        let builder = builder.additional_solver_iterations(if body.is_linked { CHAIN_ITERATIONS } else { 0 });
        let builder = builder.linear_damping(drag).angular_damping(drag).gravity_scale(weight(mode));
        let handle = self.inner.insert_body(builder.allow_fast_rotation(true));
        let density = match body.mass {
            Mass::Density(density) => density,
            Mass::Total(mass) => mass / crate::mass_properties(&body.colliders).volume.max(1e-30),
        };
        for (placement, shape) in &body.colliders {
            self.has_mesh |= matches!(shape, Shape::Mesh(_));
            let Some(shape) = convert::shape(shape) else { continue };
            let events =
                if body.reports_hits { rapier::ActiveEvents::COLLISION_EVENTS } else { rapier::ActiveEvents::empty() };
            let hooks = hooks::needed(&shape, mode != Mode::Fixed);
            let facing = convert::facing_of(&shape);
            let collider = rapier::ColliderBuilder::new(shape)
                .active_hooks(hooks)
                .position(pose(placement))
                .density(density as f32)
                .friction(body.friction as f32)
                .friction_combine_rule(rapier::CoefficientCombineRule::Min)
                .restitution(body.restitution as f32)
                .restitution_combine_rule(rapier::CoefficientCombineRule::Max)
                .active_events(events)
                .collision_groups(body.layer.groups())
                .user_data(index as u128);
            let facing = facing.map(|shape| rapier::ColliderBuilder { shape, ..collider.clone() }.density(0.0));
            for collider in [collider].into_iter().chain(facing) {
                self.inner.insert_collider(collider, Some(handle));
            }
        }
        self.inner.bodies[handle].recompute_mass_properties_from_colliders(&self.inner.colliders);
        let half_width = body
            .colliders
            .iter()
            .map(|(_, shape)| shape.bounds().size().min_element() as f32 / 2.0)
            .fold(0.0, f32::max);
        if mode != Mode::Fixed {
            let PhysicsWorld { bodies, integration_parameters, .. } = &mut self.inner;
            tuning::fit_to_body(integration_parameters, bodies[handle].activation_mut(), 2.0 * half_width);
        }
        self.states.push(BodyState {
            handle,
            mode,
            placement,
            half_width,
            is_swept: false,
            assembly: index,
            carrier: None,
            pressure: Wrench::default(),
        });
        Arc::make_mut(&mut self.bodies).push(body);
        index
    }

    pub fn join(&mut self, joint: JointDesc) -> usize {
        let first = joint.bodies.0.map_or(self.ground, |body| self.states[body].handle);
        let handle = self.inner.insert_impulse_joint(first, self.states[joint.bodies.1].handle, joint.build());
        self.windings.extend(Winding::of(&joint, handle));
        Arc::make_mut(&mut self.joints).push((joint, handle));
        self.joints.len() - 1
    }

    /// Lets two bodies pass through each other.
    pub fn exempt(&mut self, a: usize, b: usize) {
        let loose = rapier::GenericJointBuilder::new(rapier::JointAxesMask::empty()).contacts_enabled(false);
        self.inner.insert_impulse_joint(self.states[a].handle, self.states[b].handle, loose);
    }

    /// Runs the motor of a hinge or a slide.
    pub fn drive(&mut self, joint: usize, drive: Drive, max_force: f64) {
        let (joint, handle) = &self.joints[joint];
        if let Some(held) = self.inner.impulse_joints.get_mut(*handle, true) {
            joint.drive(&mut held.data, drive, max_force);
        }
    }

    /// Breaks a joint for good.
    pub fn release(&mut self, joint: usize) {
        self.inner.remove_impulse_joint(self.joints[joint].1);
    }

    /// Makes a ball joint or a hinge agree with where its bodies are now, so that letting go of them gives no jolt.
    pub fn reseat(&mut self, joint: usize) {
        let (joint, handle) = &self.joints[joint];
        let first = joint.bodies.0.map_or(Placement::IDENTITY, |body| self.placement(body));
        let data = joint.reseated(&first, &self.placement(joint.bodies.1)).build();
        if let Some(held) = self.inner.impulse_joints.get_mut(*handle, true) {
            held.data = data;
        }
    }

    pub fn mode(&self, body: usize) -> Mode {
        self.states[body].mode
    }

    /// The body keeps its velocity.
    pub fn set_mode(&mut self, body: usize, mode: Mode) {
        if std::mem::replace(&mut self.states[body].mode, mode) != mode {
            let twist = self.twist(body);
            let held = &mut self.inner.bodies[self.states[body].handle];
            held.set_body_type(body_type(mode), true);
            held.set_gravity_scale(weight(mode), true);
            held.recompute_mass_properties_from_colliders(&self.inner.colliders);
            self.set_twist(body, twist);
        }
    }

    pub fn placement(&self, body: usize) -> Placement {
        self.states[body].placement
    }

    /// Where its present velocity takes it in a step.
    pub fn placement_ahead(&self, body: usize) -> Placement {
        let placement = self.placement(body);
        let twist = self.twist(body);
        placement.advanced(Twist { linear: twist.at(placement.position - self.center(body)), ..twist }, self.seconds)
    }

    /// Its centre of mass.
    pub fn center(&self, body: usize) -> DVec3 {
        self.placement(body).point(from_vector(self.held(body).local_center_of_mass()))
    }

    /// The velocity of its centre of mass, and its spin.
    pub fn twist(&self, body: usize) -> Twist {
        Twist { linear: from_vector(self.held(body).linvel()), angular: from_vector(self.held(body).angvel()) }
    }

    pub fn set_twist(&mut self, body: usize, twist: Twist) {
        let velocity = rapier::RigidBodyVelocity { linvel: vector(twist.linear), angvel: vector(twist.angular) };
        self.inner.bodies[self.states[body].handle].set_vels(velocity, true);
        self.sweep_if_fast(body);
    }

    /// Steers a kinematic or motor body over the next step, in which its target goes `from` one place `to` another.
    pub fn steer(&mut self, body: usize, from: &Placement, to: &Placement) {
        let center = Placement::at(from_vector(self.held(body).local_center_of_mass()));
        let here = self.placement(body) * center;
        let from = *from * center;
        let to = *to * center;
        let step = self.seconds;
        match self.mode(body) {
            Mode::Kinematic => self.set_twist(body, here.twist_to(&to, step)),
            Mode::Motor => {
                // A critically damped spring, stepped implicitly so that any strength is stable.
                let pull = self.bodies[body].pull;
                let own = self.twist(body);
                let wanted = from.twist_to(&to, step);
                let error = here.twist_to(&from, 1.0);
                let settle = |own: DVec3, wanted: DVec3, error: DVec3| {
                    wanted + (own - wanted + error * (pull * pull * step)) / ((1.0 + pull * step) * (1.0 + pull * step))
                };
                let linear = settle(own.linear, wanted.linear, error.linear);
                self.set_twist(body, Twist { linear, angular: settle(own.angular, wanted.angular, error.angular) });
            }
            Mode::Fixed | Mode::Dynamic => {}
        }
    }

    /// Applies an impulse at a point in the world. Only motor and dynamic bodies feel it.
    pub fn push(&mut self, body: usize, point: DVec3, impulse: DVec3) {
        self.kick(body, impulse, (point - self.center(body)).cross(impulse));
    }

    /// Adds to a body's momentum, and to its angular momentum about its centre.
    pub fn kick(&mut self, body: usize, impulse: DVec3, angular: DVec3) {
        if self.held(body).is_dynamic() && (impulse != DVec3::ZERO || angular != DVec3::ZERO) {
            let held = &mut self.inner.bodies[self.states[body].handle];
            held.apply_impulse(vector(impulse), true);
            held.apply_torque_impulse(vector(angular), true);
            self.sweep_if_fast(body);
        }
    }

    /// As [`World::kick`], but spread over the coming step. Joints hold a steady force far better than a blow.
    pub fn press(&mut self, body: usize, impulse: DVec3, angular: DVec3) {
        self.states[body].pressure.linear += impulse / self.seconds;
        self.states[body].pressure.angular += angular / self.seconds;
    }

    /// Adds what has been pressed to the loads, and gives each such body with the load that it had.
    fn load_pressures(&mut self) -> Vec<(usize, DVec3, DVec3)> {
        let mut own_loads = Vec::new();
        for body in 0..self.len() {
            let pressure = std::mem::take(&mut self.states[body].pressure);
            if pressure != Wrench::default() {
                let force = from_vector(self.held(body).user_force());
                let torque = from_vector(self.held(body).user_torque());
                self.set_load(body, force + pressure.linear, torque + pressure.angular);
                own_loads.push((body, force, torque));
            }
        }
        own_loads
    }

    /// Sets the force at a body's centre of mass, and the torque, that act on it until they are set again.
    pub fn set_load(&mut self, body: usize, force: DVec3, torque: DVec3) {
        let held = self.held(body);
        if (held.user_force(), held.user_torque()) != (vector(force), vector(torque)) {
            let held = &mut self.inner.bodies[self.states[body].handle];
            held.reset_forces(true);
            held.reset_torques(true);
            held.add_force(vector(force), true);
            held.add_torque(vector(torque), true);
        }
    }

    pub fn layer(&self, body: usize) -> Layer {
        self.bodies[body].layer
    }

    pub fn colliders(&self, body: usize) -> &[Collider] {
        &self.bodies[body].colliders
    }

    /// A body's mass, and its inertia about its centre in world axes.
    pub fn mass_and_inertia(&self, body: usize) -> (f64, DMat3) {
        let properties = &self.held(body).mass_properties().local_mprops;
        let own = DMat3::from_cols_array(&properties.reconstruct_inertia_matrix().to_cols_array().map(f64::from));
        let turn = DMat3::from_quat(self.placement(body).rotation);
        (properties.mass().into(), turn * own * turn.transpose())
    }

    /// Every collider, moving as it is about to.
    pub fn solids(&self) -> Vec<Solid> {
        let of_body = |(index, body): (usize, &RigidBodyDesc)| {
            let whole = self.point_mass(index);
            let place = |(local, shape): &Collider| {
                let placement = self.placement(index) * *local;
                Solid {
                    shape: shape.clone(),
                    placement,
                    twist: Twist { linear: whole.twist.at(placement.position - whole.center), ..whole.twist },
                    deformation: self.reshapings.iter().find(|it| it.body == index).map(|it| it.deformation.clone()),
                    ..whole.clone()
                }
            };
            body.colliders.iter().map(place).collect::<Vec<_>>()
        };
        self.bodies.iter().enumerate().flat_map(of_body).collect()
    }

    /// A body's mass, inertia and motion, as a solid of no size at its centre of mass.
    pub fn point_mass(&self, body: usize) -> Solid {
        let held = self.held(body);
        let freedom = if held.is_dynamic() { 1.0 } else { 0.0 };
        let i = held.mass_properties().effective_world_inv_inertia;
        let inertia = [i.m11, i.m12, i.m13, i.m12, i.m22, i.m23, i.m13, i.m23, i.m33].map(f64::from);
        Solid {
            twist: self.twist(body),
            friction: self.bodies[body].friction,
            body: Some(body),
            inverse_mass: freedom * f64::from(held.mass_properties().local_mprops.inv_mass),
            inverse_inertia: DMat3::from_cols_array(&inertia) * freedom,
            ..Solid::fixed(gambol_physics::solid::Shape::Sphere { radius: 0.0 }, Placement::at(self.center(body)))
        }
    }

    /// Advances one step. The error is a body that has diverged.
    pub fn step(&mut self) -> Result<(), usize> {
        let own_loads = self.load_pressures();
        let carried = self.carried_bodies();
        self.enter_frames(&carried);
        let listener = Listener::default();
        let mut diverged = None;
        let moving = self.states.iter().map(|state| &self.inner.bodies[state.handle]).filter(|held| held.is_dynamic());
        let spin = moving.map(|held| held.angvel().length()).fold(0.0, f32::max);
        let substeps = tuning::substeps_for(spin, self.seconds).max(self.substeps);
        self.inner.integration_parameters.dt = (self.seconds / substeps as f64) as f32;
        // Contacts that are reused go stale on a turntable too, and what rides on it would spiral off.
        let mut driven =
            self.states.iter().map(|state| &self.inner.bodies[state.handle]).filter(|held| held.is_kinematic());
        let has_turntable = driven.any(|held| held.angvel().length() > tuning::LEAST_SPIN);
        self.inner.integration_parameters.contact_recycling = self.substeps == 1 && !has_turntable;
        for _ in 0..substeps {
            self.windings.iter_mut().for_each(|winding| winding.follow(&mut self.inner));
            let departures = self.departures();
            self.inner.step_with_events(&Hooks(&self.states), &listener);
            self.finish_skims(&departures);
            let lost = self.inner.physics_pipeline.quarantine().bodies().first();
            diverged = diverged.or(lost.map(|&handle| self.inner.bodies[handle].user_data as usize));
        }
        self.hits = listener.0.into_inner().unwrap_or_default();
        self.hits.sort_by_key(|hit| hit.bodies);
        self.hits.dedup_by_key(|hit| hit.bodies);
        for body in 0..self.len() {
            let held = self.held(body);
            let placement = from_pose(held.position());
            let speed = held.linvel().length();
            if !(placement.is_finite() && speed < RUNAWAY_SPEED) {
                diverged = diverged.or(Some(body));
            }
            let before = std::mem::replace(&mut self.states[body].placement, placement);
            if diverged.is_none() {
                self.undo_tunnelling(body, &before);
            }
            self.sweep_if_fast(body);
        }
        self.leave_frames(&carried);
        own_loads.into_iter().for_each(|(body, force, torque)| self.set_load(body, force, torque));
        diverged.map_or(Ok(()), Err)
    }

    /// Puts a body exactly at a place, such as the target that stepping reaches only to rounding error.
    pub fn place(&mut self, body: usize, placement: Placement) {
        self.inner.bodies[self.states[body].handle].set_position(pose(&placement), false);
        self.states[body].placement = placement;
    }

    /// The contacts that began in the last step, in order of their bodies.
    pub fn hits(&self) -> &[Hit] {
        &self.hits
    }

    /// The points at which bodies touch, each with its normal.
    pub fn contacts(&self) -> Vec<(DVec3, DVec3)> {
        let manifolds = self.inner.contact_pairs().flat_map(|pair| pair.solver_manifolds()).map(|it| &it.data);
        let points = manifolds.flat_map(|data| {
            let touching = data.solver_contacts.iter().filter(|contact| contact.dist < TOUCHING);
            touching.map(|contact| (data.solver_contact_world_points(contact, &self.inner.bodies).0, data.normal))
        });
        points.map(|(point, normal)| (from_vector(point), from_vector(normal))).collect()
    }

    fn held(&self, body: usize) -> &rapier::RigidBody {
        &self.inner.bodies[self.states[body].handle]
    }
}

/// A motor carries its body's weight, so that it does not sag below its target.
fn weight(mode: Mode) -> f32 {
    if mode == Mode::Motor { 0.0 } else { 1.0 }
}

fn body_type(mode: Mode) -> rapier::RigidBodyType {
    match mode {
        Mode::Fixed => rapier::RigidBodyType::Fixed,
        Mode::Kinematic => rapier::RigidBodyType::KinematicVelocityBased,
        Mode::Motor | Mode::Dynamic => rapier::RigidBodyType::Dynamic,
    }
}

#[derive(Default)]
struct Listener(Mutex<Vec<Hit>>);

impl rapier::EventHandler for Listener {
    fn handle_collision_event(
        &self,
        bodies: &rapier::RigidBodySet,
        colliders: &rapier::ColliderSet,
        event: rapier::CollisionEvent,
        _: Option<&rapier::ContactPair>,
    ) {
        let body = |collider| Some(&bodies[colliders.get(collider)?.parent()?]);
        if let (true, Some(a), Some(b), Ok(mut hits)) =
            (event.started(), body(event.collider1()), body(event.collider2()), self.0.lock())
        {
            let (first, second) = (a.user_data.min(b.user_data) as usize, a.user_data.max(b.user_data) as usize);
            hits.push(Hit { bodies: [first, second], speed: a.linvel().distance(b.linvel()).into() });
        }
    }

    fn handle_contact_force_event(
        &self,
        _: f32,
        _: &rapier::RigidBodySet,
        _: &rapier::ColliderSet,
        _: &rapier::ContactPair,
        _: f32,
    ) {
    }

    fn handle_soft_body_tear_event(&self, _: &rapier::SoftBodySet, _: &rapier::SoftBodyTearEvent) {}
}

//! A flock on the stage: reads its leaders and obstacles from the pose, steps, and shows its members.

use gambol_motion::Obstacle;
use gambol_motion::flock::{self, Bounds, Gait, Leader, Placement, Rules, Stranger, Surroundings, Threat};
use gambol_physics::solid::Shape;
use gambol_render::Frame;
use gambol_scene::expr::Expr;
use gambol_scene::{Aabb, Diagnostic, Pose};
use glam::{Affine3A, Quat, Vec3, Vec4};

use super::baking::BakedInstances;
use super::bodies::MemberBody;
use crate::deformers::{PlacedTerrain, Terrain, TerrainState};
use crate::population::{MemberPose, Prototype, Solid};
use crate::stage::range::not_negative;
use crate::stage::{Member, Moment, Published, Shown, Signal, Simulation, SolidKind, Tick, Wanted};

/// How fast, per second, the speed that chooses a member's clips follows its real one. Lower hides more of its jostling.
const PACE_RESPONSE: f32 = 10.0;
/// Metres a second under which a member stands.
const STANDING_SPEED: f32 = 1e-4;
/// Metres above the flock's plane from which the ground is looked for.
const CEILING: f32 = 1e3;
/// Metres above its feet from which a member looks for its next foothold, so that it passes under a bridge.
const HEADROOM: f32 = 1.5;
/// The share of its radius by which a solid member's capsule clears its ground, which it would otherwise push down.
const GROUND_CLEARANCE: f32 = 0.25;
/// How fast, per second, a long member's tilt follows the ground's, which jumps from triangle to triangle.
const TILT_RESPONSE: f32 = 12.0;

pub(super) struct Following {
    pub(super) node: usize,
    pub(super) when: Expr,
    pub(super) height: f32,
    pub(super) distance: f32,
    pub(super) weight: f32,
}

pub(crate) struct FlockSimulation {
    pub(crate) node: usize,
    /// A node that it keeps at the members' centre.
    pub(super) center: usize,
    pub(crate) count: u32,
    /// With bounds that are relative to where the flock starts.
    pub(super) rules: Rules,
    /// Of separation, alignment, cohesion, centering and wandering, which replace those of the rules.
    pub(super) weights: Vec<Expr>,
    pub(super) spread: f32,
    pub(super) leaders: Vec<Following>,
    /// Each threat's position is its node's.
    pub(super) threats: Vec<(usize, Threat)>,
    pub(super) solids: Vec<Solid>,
    /// The other flocks that it avoids, each with the radius of its members if that is given.
    pub(super) avoided: Vec<(usize, Option<f32>)>,
    pub(super) ground: Option<Terrain>,
    /// One for each kind, and at least one.
    pub(super) bodies: Vec<MemberBody>,
    /// Member `k` is of kind `k % kinds.len()`.
    pub(crate) kinds: Vec<Prototype>,
    /// Each member's clock is ahead of the scene's by up to this many seconds.
    pub(super) stagger: f32,
    pub(super) tick_seconds: f32,
    pub(super) baked_instances: Option<BakedInstances>,
}

/// A member's speed, smoothed so that its clips do not flicker, and its place in a stride.
#[derive(Clone, Copy, Default)]
struct Pace {
    speed: f32,
    phase: f32,
}

#[derive(Clone)]
pub(crate) struct FlockState {
    flock: flock::Flock,
    rules: Rules,
    leaders: Vec<Vec3>,
    /// Seconds of scattering left.
    scattering: f32,
    /// At the tick before and at this one, as are the paces.
    centers: [Vec3; 2],
    paces: Vec<[Pace; 2]>,
    /// For each member; empty if there is no ground.
    footholds: Vec<[Foothold; 2]>,
    ground: TerrainState,
}

/// The ground under a member.
#[derive(Clone, Copy)]
struct Foothold {
    /// Above the flock's plane.
    rise: f32,
    /// The way that the member stands.
    up: Vec3,
}

impl FlockSimulation {
    fn leader_positions(&self, pose: &Pose) -> Vec<Vec3> {
        self.leaders.iter().map(|leader| Vec3::from(pose.worlds[leader.node].translation)).collect()
    }

    fn weigh(&self, rules: &mut Rules, now: &Moment<'_>) -> Result<(), Diagnostic> {
        let settings = [
            ("separation", &mut rules.separation),
            ("alignment", &mut rules.alignment),
            ("cohesion", &mut rules.cohesion),
            ("centering", &mut rules.centering),
            ("wander", &mut rules.wander),
        ];
        for ((name, setting), weight) in settings.into_iter().zip(&self.weights) {
            *setting = not_negative(name, weight.eval(now.inputs) as f32)?;
        }
        Ok(())
    }

    fn kind_of(&self, member: u32) -> Option<&Prototype> {
        self.kinds.get(member as usize % self.kinds.len().max(1))
    }

    /// Every member, in order.
    pub(crate) fn member_poses(&self, state: &FlockState, now: &Moment<'_>) -> Vec<MemberPose> {
        let member_pose = |(member, placement): (u32, Placement)| {
            let [before, after] = state.paces[member as usize];
            let lead = self.rules.random.of(member).of(4_u32).unit() * self.stagger;
            let pace = before.speed + (after.speed - before.speed) * now.blend;
            let Placement { mut position, mut rotation, .. } = placement;
            if let Some([before, after]) = state.footholds.get(member as usize) {
                position.y += before.rise + (after.rise - before.rise) * now.blend;
                rotation = Quat::from_rotation_arc(Vec3::Y, before.up.lerp(after.up, now.blend).normalize()) * rotation;
            }
            MemberPose {
                world_from_member: Affine3A::from_rotation_translation(rotation, position),
                tint: Vec4::ONE,
                time: now.time + f64::from(lead),
                own: [member as f32, pace, placement.travelled],
                phase: (before.phase + (after.phase - before.phase).rem_euclid(1.0) * now.blend).fract(),
            }
        };
        (0..).zip(state.flock.placements(&state.rules, now.blend, self.tick_seconds)).map(member_pose).collect()
    }

    /// Finds the ground under each member, and tilts the long ones by a `share` of the way to its slope. Each starts
    /// on the floor that is nearest to the flock's plane, and then looks down from above its head. One that has walked off
    /// the ground stays at the height where it left.
    fn set_down(&self, state: &mut FlockState, pose: &Pose, is_start: bool, share: f32) {
        let Some(ground) = self.ground.as_ref().map(|ground| ground.placed(&state.ground, pose)) else { return };
        for member in state.flock.members() {
            let id = member.id as usize;
            let [_, before] = state.footholds[id];
            let feet = member.position + Vec3::Y * before.rise;
            let underfoot = (!is_start).then(|| ground.below(feet + Vec3::Y * HEADROOM)).flatten();
            let found = underfoot.or_else(|| ground.nearest_floor(feet, CEILING, HEADROOM));
            let slope = found.filter(|_| self.bodies[id % self.bodies.len()].is_long).map_or(Vec3::Y, |hit| hit.1);
            let rise = found.map_or(before.rise, |hit| hit.0 - member.position.y);
            state.footholds[id] = [before, Foothold { rise, up: before.up.lerp(slope, share).normalize_or(Vec3::Y) }];
        }
        let total: f32 = state.footholds.iter().map(|foothold| foothold[1].rise).sum();
        state.centers[1].y += total / state.footholds.len().max(1) as f32;
    }

    /// For each member that walks or hops, how far over the flock's plane its feet and its head are.
    fn statures(&self, state: &FlockState) -> Vec<[f32; 2]> {
        let stature = |id: usize| {
            let feet = state.footholds.get(id).map_or(0.0, |foothold| foothold[1].rise);
            [feet, feet + self.bodies[id % self.bodies.len()].top().max(0.0)]
        };
        (0..if self.rules.gait == Gait::Fly { 0 } else { self.count as usize }).map(stature).collect()
    }

    /// The ground for members to plant their feet on.
    fn terrain<'a>(&'a self, state: &'a FlockState, pose: &Pose) -> Option<PlacedTerrain<'a>> {
        self.ground.as_ref().map(|ground| ground.placed(&state.ground, pose))
    }

    /// What it steers around. Cloth and jelly count by the boxes that they fill now.
    fn obstacles(&self, tick: &Tick<'_>, pose: &Pose) -> Vec<Obstacle> {
        let placed = |solid: &Solid| {
            let is_its_surface = |it: &&Published| {
                it.kind == SolidKind::Surface && tick.now.hierarchy.subtree(it.node).contains(&solid.node)
            };
            match tick.solids.iter().rfind(is_its_surface).filter(|it| matches!(it.solid.shape, Shape::Mesh(_))) {
                Some(surface) => {
                    let bounds = surface.solid.bounds();
                    Obstacle {
                        half_extents: 0.5 * bounds.size().as_vec3(),
                        ..Obstacle::sphere(bounds.center().as_vec3(), 0.0)
                    }
                }
                None => solid.placed(pose),
            }
        };
        self.solids.iter().map(placed).collect()
    }

    /// The members of the flocks that it avoids.
    fn strangers(&self, solids: &[Published]) -> Vec<Stranger> {
        let own = self.bodies.iter().map(|body| body.radius).fold(0.0, f32::max);
        let mut strangers = Vec::new();
        for Published { node, solid, .. } in solids.iter().filter(|published| published.kind == SolidKind::Member) {
            let Some(&(_, given)) = self.avoided.iter().find(|(other, _)| other == node) else { continue };
            let Shape::Capsule { radius, .. } = solid.shape else { continue };
            strangers.push(Stranger {
                position: solid.placement.position.as_vec3(),
                velocity: solid.twist.linear.as_vec3(),
                clearance: own + given.unwrap_or(radius as f32),
            });
        }
        strangers
    }

    /// Now and then poses a few members, so that a fault in one's own motion is reported.
    fn probe(&self, state: &FlockState, tick: &Tick<'_>) -> Result<(), Diagnostic> {
        if tick.number % 16 != 1 || self.kinds.iter().all(|kind| kind.stage.is_still()) {
            return Ok(());
        }
        self.by_kind(&self.member_poses(state, &tick.now)).try_for_each(|(kind, own)| kind.probe(&own, tick.now.inputs))
    }

    /// Each kind, with its own members.
    fn by_kind<'a>(&'a self, member_poses: &'a [MemberPose]) -> impl Iterator<Item = (&'a Prototype, Vec<MemberPose>)> {
        let own = |first: usize| member_poses.iter().skip(first).step_by(self.kinds.len()).copied().collect();
        self.kinds.iter().enumerate().map(move |(first, kind)| (kind, own(first)))
    }
}

impl Simulation for FlockSimulation {
    type State = FlockState;

    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<FlockState, Diagnostic> {
        let origin = Vec3::from(pose.worlds[self.node].translation);
        let moved = |room: Aabb| Aabb { min: room.min + origin, max: room.max + origin };
        let bounds = self.rules.bounds.map(|bounds| match bounds {
            Bounds::Walls(room) => Bounds::Walls(moved(room)),
            Bounds::Periodic(room) => Bounds::Periodic(moved(room)),
        });
        let mut rules = Rules { bounds, ..self.rules.clone() };
        self.weigh(&mut rules, now)?;
        let flock = flock::Flock::strewn(&rules, self.count, origin, self.spread);
        let pace = |member: &flock::Member| {
            [Pace { speed: member.velocity.length(), phase: rules.random.of(member.id).of(5_u32).unit() }; 2]
        };
        let mut state = FlockState {
            leaders: self.leader_positions(pose),
            scattering: 0.0,
            centers: [flock.center(); 2],
            paces: flock.members().iter().map(pace).collect(),
            footholds: vec![
                [Foothold { rise: 0.0, up: Vec3::Y }; 2];
                self.ground.as_ref().map_or(0, |_| self.count as usize)
            ],
            ground: self.ground.as_ref().map(|ground| ground.start(now.inputs, pose)).unwrap_or_default(),
            flock,
            rules,
        };
        self.set_down(&mut state, pose, true, 1.0);
        state.footholds.iter_mut().for_each(|foothold| foothold[0] = foothold[1]);
        state.centers[0] = state.centers[1];
        Ok(state)
    }

    fn step(&self, state: &mut FlockState, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let seconds = self.tick_seconds;
        state.scattering -= seconds;
        for signal in tick.signals {
            if let Signal::Scatter { flock, seconds } = *signal
                && flock == self.node
            {
                state.scattering = state.scattering.max(seconds);
            }
        }
        let before = std::mem::replace(&mut state.leaders, self.leader_positions(pose));
        let chosen = self.leaders.iter().position(|leader| leader.when.holds(tick.now.inputs));
        let threat = |&(node, threat)| Threat { position: position_of(tick.previous, node), ..threat };
        let surroundings = Surroundings {
            leader: chosen.map(|k| Leader {
                position: state.leaders[k] + Vec3::Y * self.leaders[k].height,
                velocity: ((state.leaders[k] - before[k]) / seconds).clamp_length_max(self.rules.speed.high),
                distance: self.leaders[k].distance,
                weight: self.leaders[k].weight,
            }),
            threats: self.threats.iter().map(threat).collect(),
            obstacles: self.obstacles(tick, pose),
            strangers: self.strangers(tick.solids),
            statures: self.statures(state),
            scattering: state.scattering > 0.0,
        };
        self.weigh(&mut state.rules, &tick.now)?;
        state.flock.step(&state.rules, &surroundings, seconds);
        state.centers = [state.centers[1], state.flock.center()];
        if let Some(ground) = &self.ground {
            ground.update(&mut state.ground, (tick.now.inputs, pose), tick.solids, tick.now.hierarchy);
        }
        self.set_down(state, pose, false, (TILT_RESPONSE * seconds).min(1.0));
        for member in state.flock.members() {
            let [_, before] = state.paces[member.id as usize];
            let actual = if member.resting { 0.0 } else { member.velocity.length() };
            let speed = before.speed + (actual - before.speed) * (PACE_RESPONSE * seconds).min(1.0);
            let speed = if speed < STANDING_SPEED { 0.0 } else { speed };
            let strides = self.kind_of(member.id).and_then(|kind| kind.strides.as_ref());
            let phase = (before.phase + strides.map_or(0.0, |strides| strides.cadence(speed)) * seconds).fract();
            state.paces[member.id as usize] = [before, Pace { speed, phase }];
        }
        self.probe(state, tick)
    }

    fn bytes(&self, state: &FlockState) -> usize {
        size_of_val(state.flock.members()) + size_of_val(&state.paces[..])
    }

    fn publish(&self, state: &FlockState, wanted: &Wanted, _signals: &[Signal], solids: &mut Vec<Published>) {
        for kind in [SolidKind::Member, SolidKind::Kinematic] {
            let is_of_kind = |body: &MemberBody| kind == SolidKind::Member || body.is_solid;
            if !wanted.any(kind, self.node..self.node + 1) || !self.bodies.iter().any(is_of_kind) {
                continue;
            }
            let mut members: Vec<&flock::Member> = state.flock.members().iter().collect();
            members.sort_unstable_by_key(|member| member.id);
            for (index, member) in members.into_iter().enumerate() {
                let body = &self.bodies[index % self.bodies.len()];
                if is_of_kind(body) {
                    let clearance = if kind == SolidKind::Kinematic { GROUND_CLEARANCE * body.radius } else { 0.0 };
                    let rise = state.footholds.get(index).map_or(0.0, |foothold| foothold[1].rise + clearance);
                    let position = member.placement(&state.rules, 1.0, self.tick_seconds).position + Vec3::Y * rise;
                    let velocity = if member.resting { Vec3::ZERO } else { member.velocity };
                    solids.push(Published { kind, node: self.node, solid: body.placed(position, velocity) });
                }
            }
        }
    }

    fn apply(&self, state: &FlockState, now: &Moment<'_>, pose: &mut Pose) {
        let center = state.centers[0].lerp(state.centers[1], now.blend);
        pose.locals[self.center].trs_mut().translation =
            now.parent_world(pose, self.center).inverse().transform_point3(center);
        if let Some(baked_instances) = &self.baked_instances {
            let terrain = self.terrain(state, pose);
            baked_instances.apply(&self.kinds, &self.member_poses(state, now), terrain.as_ref(), now, pose);
        }
    }

    fn show(&self, state: &FlockState, now: &Moment<'_>, _pose: &Pose, shown: &mut Shown) {
        let member_poses = self.member_poses(state, now);
        if let Some(baked_instances) = &self.baked_instances {
            return baked_instances.show(&self.kinds, &member_poses, now, shown);
        }
        shown.members.extend((0..).zip(&member_poses).map(|(index, member_pose)| Member {
            node: self.node,
            index,
            world: member_pose.world_from_member,
        }));
    }

    fn draw(&self, state: &FlockState, now: &Moment<'_>, pose: &Pose, frame: &mut Frame) {
        let member_poses = self.member_poses(state, now);
        let terrain = self.terrain(state, pose);
        match &self.baked_instances {
            Some(baked_instances) => baked_instances.draw(&self.kinds, &member_poses, now, frame),
            None => {
                self.by_kind(&member_poses).for_each(|(kind, own)| kind.draw(&own, now.inputs, terrain.as_ref(), frame))
            }
        }
    }
}

fn position_of(pose: &Pose, node: usize) -> Vec3 {
    pose.worlds[node].translation.into()
}

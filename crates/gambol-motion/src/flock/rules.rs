//! What a flock is like, and what goes on around it.

use gambol_scene::Aabb;
use glam::Vec3;

use crate::{Obstacle, Random, Span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gait {
    Fly,
    /// Keeps to the level at which the flock starts.
    Walk,
    /// As `Walk`, in ballistic hops whose height is drawn for each member.
    Hop(Span),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bounds {
    /// Members turn back before its walls, and never pass them.
    Walls(Aabb),
    /// Members leave by one face and return by the opposite one, and see each other across it.
    Periodic(Aabb),
}

/// The constants of a flock. A weight of 1 is a natural strength for its rule, and 0 turns the rule off.
#[derive(Clone, Debug, PartialEq)]
pub struct Rules {
    pub random: Random,
    pub gait: Gait,
    /// How far a member sees its neighbours, in metres.
    pub radius: f32,
    /// The distance within which members push each other apart. At most `radius`.
    pub spacing: f32,
    pub separation: f32,
    pub alignment: f32,
    /// Towards the neighbours' centre.
    pub cohesion: f32,
    /// Towards the whole flock's centre.
    pub centering: f32,
    pub wander: f32,
    /// The top speed, drawn for each member.
    pub speed: Span,
    /// Members never go slower than this, so above 0 they never rest.
    pub min_speed: f32,
    /// Metres a second squared.
    pub max_acceleration: f32,
    /// Radians a second.
    pub max_turn: f32,
    /// At 1, members lean into turns as far as a coordinated turn needs.
    pub banking: f32,
    pub bounds: Option<Bounds>,
}

impl Rules {
    /// Free-flying members of a given top speed and spacing.
    pub fn new(speed: f32, spacing: f32) -> Self {
        Self {
            random: Random::new(0),
            gait: Gait::Fly,
            radius: 2.5 * spacing,
            spacing,
            separation: 1.0,
            alignment: 1.0,
            cohesion: 1.0,
            centering: 0.0,
            wander: 0.0,
            speed: Span::exactly(speed),
            min_speed: 0.5 * speed,
            max_acceleration: 3.0 * speed,
            max_turn: std::f32::consts::TAU,
            banking: 1.0,
            bounds: None,
        }
    }

    /// One for each axis along which members steer.
    pub fn axes(&self) -> Vec3 {
        if self.gait == Gait::Fly { Vec3::ONE } else { Vec3::new(1.0, 0.0, 1.0) }
    }

    /// The radius of the ball or disc that so many members fill at their spacing.
    pub fn natural_radius(&self, count: usize) -> f32 {
        0.55 * self.spacing * if self.gait == Gait::Fly { libm::cbrtf(count as f32) } else { (count as f32).sqrt() }
    }

    /// The top speed and the hop height of one member.
    #[inline]
    pub fn traits(&self, id: u32) -> (f32, f32) {
        let mut random = self.random.of(id);
        (random.within(self.speed), if let Gait::Hop(height) = self.gait { random.within(height) } else { 0.0 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leader {
    pub position: Vec3,
    pub velocity: Vec3,
    /// Members this near only keep pace.
    pub distance: f32,
    pub weight: f32,
}

/// A place to run from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threat {
    pub position: Vec3,
    pub radius: f32,
    pub weight: f32,
}

/// A member of another flock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stranger {
    pub position: Vec3,
    pub velocity: Vec3,
    /// The least distance that a member may be from it.
    pub clearance: f32,
}

/// What may change from one step to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    pub leader: Option<Leader>,
    pub threats: Vec<Threat>,
    pub obstacles: Vec<Obstacle>,
    pub strangers: Vec<Stranger>,
    /// By member, how far over the flock's plane its feet and its head are. Empty for fliers, which are points.
    pub statures: Vec<[f32; 2]>,
    /// Members forget the leader and each other, and run outwards.
    pub scattering: bool,
}

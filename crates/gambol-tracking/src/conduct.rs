//! What a figure is about: following its animation, lying where it fell, or getting up. Each gives the postures to aim for.

use std::sync::Arc;

use gambol_control::simulation::Simulation;
use glam::{DQuat, DVec3};

use crate::get_up::GetUp;
use crate::ground::Ground;
use crate::lapse::LOST_HEIGHT;
use crate::posture::ease;
use crate::reference::Reference;
use crate::window::Span;
use crate::{Performer, Posture};

/// Leg lengths by which the goal may lead or trail the body. A longer way would have it lunge to catch up.
const LEASH: f64 = 0.3;
/// Seconds in which a body that has got up takes up its animation again.
const RESUMING_SECONDS: f64 = 0.9;
/// Radians by which it then turns back towards the animation's heading, for each leg length that it goes.
const TURNING: f64 = 0.5;
/// It is down if its root is within this many leg lengths of the ground.
pub(crate) const DOWN: f64 = 0.6;
/// Seconds for which a fallen body yields, and in which it then stretches out. It lies for no longer than the last.
const YIELDING_SECONDS: f64 = 0.4;
const STRETCHING_SECONDS: f64 = 0.7;
const LONGEST_LIE: f64 = 4.0;
/// It is at rest when its root is slower than this many leg lengths, and radians, a second.
const REST: [f64; 2] = [0.15, 0.7];

#[derive(Clone, Debug)]
pub enum Conduct {
    Following(Course),
    Fallen { since: f64, posture: Posture },
    Rising { since: f64, get_up: Arc<GetUp> },
}

/// Where the animation is laid in the world. That is where it was animated, until a fall.
#[derive(Clone, Debug)]
pub struct Course {
    /// The level position of its root, a step before the present.
    place: DVec3,
    /// Metres by which it is raised, and radians by which it is turned about the vertical.
    rise: f64,
    turn: f64,
    /// The time and the posture from which it is being taken up again.
    resumed: Option<(f64, Posture)>,
}

impl Conduct {
    pub fn at_start(reference: &Reference, step: f64) -> Self {
        Self::Following(Course { place: reference.at(-step).root.position, rise: 0.0, turn: 0.0, resumed: None })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Following(_) => "following",
            Self::Fallen { .. } => "fallen",
            Self::Rising { .. } => "rising",
        }
    }

    /// The way along the ground from a point to where its animation is laid, if it is following that.
    pub fn lead(&self, from: DVec3) -> Option<DVec3> {
        let Self::Following(course) = self else { return None };
        Some((course.place - from).with_y(0.0))
    }

    /// The postures of a span, for a body whose root is at `root`, with a share of the leash. It moves on past the
    /// committed steps.
    pub fn postures(
        &mut self,
        performer: &Performer,
        reference: &Reference,
        (root, leash): (DVec3, f64),
        span: Span,
    ) -> Vec<Posture> {
        let mut postures: Vec<Posture> = match self {
            Self::Following(course) => course.postures(performer, reference, span),
            Self::Rising { since, get_up } => span.times().map(|time| get_up.at(performer, time - *since)).collect(),
            Self::Fallen { since, posture } => {
                let lying = performer.human.as_ref().map(|human| human.lying(performer));
                let at = |time: f64| {
                    let mut own = posture.clone();
                    if let Some(lying) = &lying {
                        own.blend(lying, ease((time - *since - YIELDING_SECONDS) / STRETCHING_SECONDS));
                    }
                    Posture { root: posture.root, ..own }
                };
                span.times().map(at).collect()
            }
        };
        let lead = (postures[1].root.position - root).with_y(0.0);
        let excess = lead - lead.clamp_length_max(leash * LEASH * performer.leg_length);
        postures.iter_mut().for_each(|posture| posture.root.position -= excess);
        postures
    }

    /// Goes on to another conduct, if the body's state at a time calls for that.
    pub fn revise(&mut self, performer: &Performer, reference: &Reference, body: &Body, time: f64) {
        let Some(stance) = &performer.stance else { return };
        let posture = Posture::of(&performer.figure.mechanism, body.simulation.position());
        match self {
            Self::Fallen { since, .. } => {
                let lain = time - *since;
                if lain > LONGEST_LIE || lain > YIELDING_SECONDS + STRETCHING_SECONDS && body.is_at_rest(performer) {
                    let floor = performer.lowest(0..performer.model.links.len(), body.simulation.kinematics());
                    if let Some(get_up) = performer.get_up(posture, floor) {
                        *self = Self::Rising { since: time, get_up: Arc::new(get_up) };
                    }
                }
            }
            _ if body.is_lost && body.is_down(performer) => *self = Self::Fallen { since: time, posture },
            Self::Rising { since, get_up } if time - *since >= get_up.seconds() => {
                let standing = get_up.at(performer, time - *since);
                let animated = reference.at(time);
                let turn = stance.heading(standing.root.rotation) - stance.heading(animated.root.rotation);
                let rise = standing.root.position.y - stance.in_place_of(performer, &animated).root.position.y;
                *self = Self::Following(Course {
                    place: posture.root.position,
                    // Anything less is the animation's own bounce, or is fitted to the ground with each plan.
                    rise: if rise.abs() > LOST_HEIGHT * performer.leg_length { rise } else { 0.0 },
                    turn: libm::atan2(libm::sin(turn), libm::cos(turn)),
                    resumed: Some((time, standing)),
                });
            }
            _ => {}
        }
    }
}

impl Course {
    fn postures(&mut self, performer: &Performer, reference: &Reference, span: Span) -> Vec<Posture> {
        let mut postures = Vec::new();
        let mut place = self.place;
        let mut turn = self.turn;
        let mut before: Option<DVec3> = None;
        for (index, time) in span.times().enumerate() {
            let mut posture = reference.at(time);
            let share = self.resumed.as_ref().map_or(1.0, |(since, _)| ease((time - since) / RESUMING_SECONDS));
            let moved = (posture.root.position - before.unwrap_or(posture.root.position)).with_y(0.0) * share;
            before = Some(posture.root.position);
            let most = TURNING * moved.length() / performer.leg_length;
            turn -= turn.clamp(-most, most);
            place += DQuat::from_rotation_y(turn) * moved;
            posture.root.rotation = DQuat::from_rotation_y(turn) * posture.root.rotation;
            posture.root.position.y += self.rise;
            if let Some((_, standing)) = self.resumed.as_ref().filter(|_| share < 1.0) {
                posture.blend(standing, 1.0 - share);
            }
            posture.root.position = place.with_y(posture.root.position.y);
            if index == span.committed {
                self.place = place;
                self.turn = turn;
            }
            postures.push(posture);
        }
        postures
    }
}

/// The figure as it is.
pub struct Body<'a> {
    pub simulation: &'a Simulation,
    pub ground: &'a Ground,
    pub is_lost: bool,
}

impl Body<'_> {
    fn is_down(&self, performer: &Performer) -> bool {
        let root = self.simulation.kinematics().frames[0].position;
        self.ground.clearance(root, DOWN * performer.usual_leg()).is_some()
    }

    fn is_at_rest(&self, performer: &Performer) -> bool {
        let root = self.simulation.kinematics().velocities[0];
        root.linear.length() < REST[0] * performer.leg_length && root.angular.length() < REST[1]
    }
}

//! Choosing a way to get up from how a body lies, and laying that where it fell.
//!
//! A user's recording is taken if it starts as the body lies. A humanoid otherwise has its own keys.

use std::sync::Arc;

use gambol_control::articulated::Kinematics;
use gambol_physics::Placement;
use glam::{DQuat, DVec3};

use crate::conduct::DOWN;
use crate::human::KeyedGetUp;
use crate::posture::ease;
use crate::{Performer, Posture};

/// Radians between the ways that are up for a lying body and for a recording's first frame, within which that suits it.
const ALIKE: f64 = 0.9;
/// Seconds in which the body goes from how it lay to a recording's first frame.
const SETTLING_SECONDS: f64 = 0.7;
/// The least height of a root that has got up, as a share of a standing one's.
const RISEN: f64 = 0.8;

/// Postures at even times, from lying to standing.
#[derive(Debug)]
pub(crate) struct Recording {
    step: f64,
    postures: Vec<Posture>,
    /// The height of its first frame's lowest point.
    floor: f64,
}

/// Why a recording is no get-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotGetUp {
    /// The figure has no two legs to stand on.
    NoStance,
    StartsUp,
    EndsDown,
}

#[derive(Debug)]
pub(crate) enum GetUp {
    Keyed(KeyedGetUp),
    Recorded { recording: Arc<Recording>, world_from_recording: Placement, lay: Posture },
}

impl Performer {
    /// Adds a way to get up: at least one posture, each `step` seconds after the last.
    pub fn learn_get_up(&mut self, mut postures: Vec<Posture>, step: f64) -> Result<(), NotGetUp> {
        let standing = self.stance.as_ref().ok_or(NotGetUp::NoStance)?.posture.root.position.y;
        postures.iter_mut().for_each(|posture| posture.keep_within_limits(&self.figure));
        let mut at = Kinematics::new(&self.figure.mechanism);
        postures[0].place(&self.figure.mechanism, &mut at);
        let floor = self.lowest(0..at.frames.len(), &at);
        let height = |posture: &Posture| posture.root.position.y - floor;
        if height(&postures[0]) > DOWN * self.usual_leg() {
            return Err(NotGetUp::StartsUp);
        }
        if height(&postures[postures.len() - 1]) < RISEN * standing {
            return Err(NotGetUp::EndsDown);
        }
        self.get_ups.push(Arc::new(Recording { step, postures, floor }));
        Ok(())
    }

    /// The way up from how it lies on a floor at some height, if it knows any.
    pub(crate) fn get_up(&self, lay: Posture, floor: f64) -> Option<GetUp> {
        let up = |posture: &Posture| posture.root.rotation.conjugate() * DVec3::Y;
        let unlikeness = |recording: &Recording| up(&recording.postures[0]).angle_between(up(&lay));
        let nearest = self.get_ups.iter().min_by(|a, b| unlikeness(a).total_cmp(&unlikeness(b)));
        let Some(recording) = nearest.filter(|it| unlikeness(it) < ALIKE || self.human.is_none()) else {
            return Some(GetUp::Keyed(self.human.as_ref()?.get_up(self, lay, floor)));
        };
        // Of the turn from its first frame to the body, only the twist about the vertical keeps it on the floor.
        let first = recording.postures[0].root;
        let turn = lay.root.rotation * first.rotation.conjugate();
        let rotation = DQuat::from_rotation_y(2.0 * libm::atan2(turn.y, turn.w));
        let position = lay.root.position.with_y(floor) - rotation * first.position.with_y(recording.floor);
        let world_from_recording = Placement { position, rotation };
        Some(GetUp::Recorded { recording: recording.clone(), world_from_recording, lay })
    }
}

impl GetUp {
    pub fn seconds(&self) -> f64 {
        match self {
            Self::Keyed(keyed) => keyed.seconds(),
            Self::Recorded { recording, .. } => SETTLING_SECONDS + recording.step * recording.postures.len() as f64,
        }
    }

    pub fn at(&self, performer: &Performer, time: f64) -> Posture {
        match self {
            Self::Keyed(keyed) => keyed.at(performer, time),
            Self::Recorded { recording, world_from_recording, lay } => {
                let mut posture = recording.at(time - SETTLING_SECONDS);
                posture.root = *world_from_recording * posture.root;
                posture.blend(lay, 1.0 - ease(time / SETTLING_SECONDS));
                posture
            }
        }
    }
}

impl Recording {
    fn at(&self, time: f64) -> Posture {
        let last = self.postures.len() - 1;
        let frame = (time / self.step).clamp(0.0, last as f64);
        let mut posture = self.postures[frame as usize].clone();
        posture.blend(&self.postures[(frame as usize + 1).min(last)], frame.fract());
        posture
    }
}

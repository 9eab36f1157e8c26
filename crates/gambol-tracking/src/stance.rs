//! How a body on two legs stands at ease, which is what it halts in and gets up to.

use gambol_control::articulated::Kinematics;
use gambol_physics::Placement;
use glam::{DQuat, DVec3};

use crate::{Performer, Posture};

#[derive(Clone, Debug)]
pub(crate) struct Stance {
    /// On a floor at height 0.
    pub posture: Posture,
    /// In the root's frame: the way from one hip to the other.
    across: DVec3,
}

impl Stance {
    /// From a standing posture at any height, if the figure has two legs.
    pub fn new(performer: &Performer, mut posture: Posture) -> Option<Self> {
        let [one, other] = &performer.legs[..] else { return None };
        let mut at = Kinematics::new(&performer.figure.mechanism);
        posture.place(&performer.figure.mechanism, &mut at);
        posture.root.position.y -= performer.lowest(0..at.frames.len(), &at);
        let across = at.frames[one.hip[0]].position - at.frames[other.hip[0]].position;
        Some(Self { across: posture.root.rotation.conjugate() * across, posture })
    }

    /// Radians about the vertical from the stance to an upright root. Its sideways axis decides, so that bending over does
    /// not turn it round.
    pub fn heading(&self, rotation: DQuat) -> f64 {
        let angle = |rotation: DQuat| {
            let across = rotation * self.across;
            libm::atan2(-across.z, across.x)
        };
        angle(rotation) - angle(self.posture.root.rotation)
    }

    /// The cosine of a root's lean from the stance.
    pub fn uprightness(&self, rotation: DQuat) -> f64 {
        (rotation * self.posture.root.rotation.conjugate() * DVec3::Y).y
    }

    /// Standing where another posture is, on the same floor and with the same heading.
    pub fn in_place_of(&self, performer: &Performer, other: &Posture) -> Posture {
        let mut at = Kinematics::new(&performer.figure.mechanism);
        other.place(&performer.figure.mechanism, &mut at);
        let floor = performer.lowest(0..at.frames.len(), &at);
        let standing = self.posture.root;
        let position = other.root.position.with_y(floor + standing.position.y);
        let rotation = DQuat::from_rotation_y(self.heading(other.root.rotation)) * standing.rotation;
        Posture { root: Placement { position, rotation }, angles: self.posture.angles.clone() }
    }
}

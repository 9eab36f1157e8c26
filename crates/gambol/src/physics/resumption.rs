//! Moving a ragdoll's animation to where it lies, when it is given that animation back.

use gambol_physics::Placement;
use glam::{DQuat, DVec3};

/// Seconds for which the animation is held there, so that a clip which is only fading in starts there too.
const HELD_SECONDS: f64 = 0.35;
/// The share of a trunk's length that must be level for it to show a heading. A large head props a trunk up steeply.
const LEVEL: f64 = 0.35;
/// The share of the body's size by which its lowest joint must be off the animation's, for it to lie on another floor.
const OTHER_FLOOR: f64 = 0.3;

#[derive(Clone)]
pub(super) struct Resumption {
    /// From the animation to the ragdoll.
    pub shift: Placement,
    /// Its joints as it lay, with the hips and the trunk first.
    lying: Vec<DVec3>,
    elapsed: f64,
}

impl Resumption {
    pub fn new(lying: Vec<DVec3>) -> Self {
        Self { shift: Placement::IDENTITY, lying, elapsed: 0.0 }
    }

    /// Advances by a tick, at whose end the animation has the same joints at these places. Says whether it is still held.
    pub fn follow(&mut self, animated: impl Iterator<Item = DVec3>, seconds: f64) -> bool {
        if self.elapsed > HELD_SECONDS {
            return false;
        }
        self.elapsed += seconds;
        let animated: Vec<DVec3> = animated.collect();
        let heading = |joints: &[DVec3]| {
            let trunk = (joints[2] - joints[0]).normalize_or_zero().with_y(0.0);
            (trunk.length() > LEVEL).then(|| libm::atan2(trunk.x, trunk.z))
        };
        let turn = heading(&self.lying).zip(heading(&animated)).map_or(0.0, |(own, theirs)| own - theirs);
        let rotation = DQuat::from_rotation_y(turn);
        let lowest = |joints: &[DVec3]| joints.iter().map(|joint| joint.y).fold(f64::INFINITY, f64::min);
        let size = animated.iter().map(|joint| joint.distance(animated[0])).fold(0.0, f64::max);
        let drop = Some(lowest(&self.lying) - lowest(&animated)).filter(|drop| drop.abs() > OTHER_FLOOR * size);
        self.shift =
            Placement { position: (self.lying[0] - rotation * animated[0]).with_y(drop.unwrap_or(0.0)), rotation };
        true
    }
}

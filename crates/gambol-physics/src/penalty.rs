//! The penalty law of contact: a spring and damper that never pull, with viscous and anchored dry friction.
//!
//! The normal force is the Kelvin-Voigt model's. Dry friction is Cundall and Strack's tangential spring, which holds a
//! body still on a slope where friction that depends on speed alone would let it creep.

use glam::DVec3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Law {
    /// Newtons for each metre of depth.
    pub stiffness: f64,
    /// Newtons for each metre a second of approach.
    pub damping: f64,
    /// Coulomb's coefficient.
    pub friction: f64,
    /// Newtons for each metre a second of sliding.
    pub viscosity: f64,
}

/// One contact's memory: how far it has been dragged from where it stuck. It starts as the default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Anchor {
    pub stretch: DVec3,
}

impl Law {
    /// A law that gives `mass` the damping ratio `ratio`, and has no viscous friction.
    pub fn damped(stiffness: f64, mass: f64, ratio: f64, friction: f64) -> Self {
        Self { stiffness, damping: 2.0 * ratio * (stiffness * mass).sqrt(), friction, viscosity: 0.0 }
    }

    /// The push along the normal. It is zero where the damper would pull.
    #[inline]
    pub fn pressure(&self, depth: f64, separating_speed: f64) -> f64 {
        if depth > 0.0 { (self.stiffness * depth - self.damping * separating_speed).max(0.0) } else { 0.0 }
    }

    /// The force on a point `depth` into a surface, moving at `velocity` relative to it, over a step of `seconds`.
    #[inline]
    pub fn force(&self, depth: f64, normal: DVec3, velocity: DVec3, anchor: &mut Anchor, seconds: f64) -> DVec3 {
        let pressure = self.pressure(depth, velocity.dot(normal));
        normal * pressure + self.drag(pressure, normal, velocity, anchor, seconds)
    }

    /// The force along the surface. A spring holds the point to its anchor, which slips at Coulomb's limit.
    #[inline]
    pub fn drag(&self, pressure: f64, normal: DVec3, velocity: DVec3, anchor: &mut Anchor, seconds: f64) -> DVec3 {
        if pressure <= 0.0 {
            *anchor = Anchor::default();
            return DVec3::ZERO;
        }
        let sliding = velocity.reject_from_normalized(normal);
        let limit = self.friction * pressure;
        let stretch = anchor.stretch.reject_from_normalized(normal) + sliding * seconds;
        anchor.stretch = stretch.clamp_length_max(limit / self.stiffness);
        -(anchor.stretch * self.stiffness + sliding * self.damping).clamp_length_max(limit) - sliding * self.viscosity
    }
}

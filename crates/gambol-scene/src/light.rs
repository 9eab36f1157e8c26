//! Lights. One that has a direction shines along its node's -Z.

use glam::Vec3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightKind {
    Directional,
    Point,
    /// Half-angles, in radians, at which the beam starts to fade and is gone.
    Spot {
        inner: f32,
        outer: f32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    pub kind: LightKind,
    pub color: Vec3,
    /// At 1, a white matte surface that faces the light is exactly white, before attenuation.
    /// glTF's lux and candela are π times this.
    pub intensity: f32,
    /// Point and spot lights are divided by `c + l * d + q * d * d` at distance `d`.
    pub attenuation: [f32; 3],
    /// Distance at which a point or spot light has faded to nothing; may be infinite.
    pub range: f32,
    /// Whether it casts shadows. `None` leaves that to the renderer, which picks the strongest lights.
    pub shadows: Option<bool>,
}

impl Light {
    /// A white light of intensity 1 that obeys the inverse-square law.
    pub fn new(kind: LightKind) -> Self {
        Self {
            kind,
            color: Vec3::ONE,
            intensity: 1.0,
            attenuation: [0.0, 0.0, 1.0],
            range: f32::INFINITY,
            shadows: None,
        }
    }
}

//! What surrounds a scene: the backdrop, the light that comes from all around, and the air.

use std::sync::Arc;

use glam::Vec3;

/// An equirectangular picture in linear light, top row first. Its centre lies along -Z, with +X to the right.
#[derive(Clone, Debug, PartialEq)]
pub struct Panorama {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<Vec3>,
}

/// The built-in sky: three colours blended by height, and the sun's disc and glow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sky {
    pub zenith: Vec3,
    pub horizon: Vec3,
    pub ground: Vec3,
    /// Unit vector towards the sun.
    pub sun_direction: Vec3,
    /// Black for no sun.
    pub sun_color: Vec3,
}

/// A sky or panorama also lights the scene and shows in reflections; a colour does neither.
#[derive(Clone, Debug, PartialEq)]
pub enum Background {
    Color(Vec3),
    Sky(Sky),
    /// `turn` is in radians about +Y.
    Panorama {
        picture: Arc<Panorama>,
        intensity: f32,
        turn: f32,
    },
}

/// At distance `d` past `start`, a share `exp(-density * d)` of a surface's light gets through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fog {
    pub color: Vec3,
    pub density: f32,
    pub start: f32,
}

/// Whatever is `None` is left to staging.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment {
    pub background: Option<Background>,
    /// Light from all directions: a white matte surface takes this colour.
    pub ambient: Option<Vec3>,
    pub fog: Option<Fog>,
}

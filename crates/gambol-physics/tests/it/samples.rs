//! Shapes and seeded numbers that the tests share.

use std::f64::consts::{PI, TAU};

use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Mesh, Placement};
use glam::{DQuat, DVec3};

pub const GRAVITY: DVec3 = DVec3::new(0.0, -9.81, 0.0);
pub const TICK: f64 = 1.0 / 60.0;

pub struct Random(pub u64);

impl Random {
    /// From 0 to 1.
    pub fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// In the cube from -1 to 1.
    pub fn vector(&mut self) -> DVec3 {
        DVec3::new(self.next(), self.next(), self.next()) * 2.0 - 1.0
    }

    pub fn placement(&mut self, reach: f64) -> Placement {
        Placement { position: self.vector() * reach, rotation: DQuat::from_scaled_axis(self.vector() * 3.0) }
    }
}

/// With its poles on the X axis.
pub fn sphere(center: DVec3, radius: f64, segments: u32) -> Mesh {
    let at =
        |u: f64, v: f64| DVec3::new((v * PI).cos(), (v * PI).sin() * (u * TAU).cos(), (v * PI).sin() * (u * TAU).sin());
    let sheet = Mesh::sheet(segments + 1, segments + 1, |u, v| center + at(u, v) * radius);
    let mesh = Mesh::welded(&sheet.points, sheet.triangles).0;
    assert!(mesh.open_edges() == 0 && mesh.volume() > 0.0);
    mesh
}

pub fn floor() -> Solid {
    Solid::fixed(Shape::HalfSpace, Placement::IDENTITY)
}

pub fn block(center: DVec3, half: DVec3) -> Solid {
    Solid::fixed(Shape::Cuboid { half }, Placement::at(center))
}

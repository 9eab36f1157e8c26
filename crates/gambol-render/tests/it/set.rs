//! Small scenes, and reading their pictures.

use std::sync::Arc;

use gambol_render::{Draw, Frame, PlacedLight, Quality, Renderer, View};
use gambol_scene::color::linear_from_srgb;
use gambol_scene::{Camera, Geometry, Image, Light, LightKind, Material, Model, Shading, Texture};
use glam::{Affine3A, Quat, Vec2, Vec3};

/// Not a whole number of tiles, nor of quads.
pub const SIDE: usize = 151;

#[derive(PartialEq)]
pub struct Picture(pub Vec<[u8; 4]>);

impl Picture {
    pub fn new(frame: &Frame, view: &View) -> Self {
        Self::by(&mut Renderer::new(Quality::Standard), frame, view)
    }

    pub fn by(renderer: &mut Renderer, frame: &Frame, view: &View) -> Self {
        let mut pixels = vec![[0; 4]; SIDE * SIDE];
        renderer.draw(frame, view, SIDE, &mut pixels);
        Self(pixels)
    }

    pub fn linear(&self, index: usize) -> Vec3 {
        Vec3::from_array([0, 1, 2].map(|k| linear_from_srgb(f32::from(self.0[index][k]) / 255.0)))
    }

    /// The colour at a place from -1 to 1, with Y up.
    pub fn at(&self, x: f32, y: f32) -> Vec3 {
        let pixel = |t: f32| ((t + 1.0) / 2.0 * SIDE as f32) as usize;
        self.linear(pixel(-y) * SIDE + pixel(x))
    }

    /// The mean difference of a byte.
    pub fn difference(&self, other: &Self) -> f32 {
        let pairs = self.0.as_flattened().iter().zip(other.0.as_flattened());
        pairs.map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / (3 * SIDE * SIDE) as f32
    }
}

/// A pixel's centre, from -1 to 1, with Y up.
pub fn center(index: usize) -> Vec2 {
    (Vec2::new((index % SIDE) as f32, (SIDE - 1 - index / SIDE) as f32) + 0.5) * 2.0 / SIDE as f32 - 1.0
}

#[track_caller]
pub fn assert_near(found: Vec3, expected: Vec3, tolerance: f32) {
    assert!(found.abs_diff_eq(expected, tolerance), "found {found}, expected {expected}");
}

/// Sees -1 to 1 in X and Y, from +Z.
pub fn flat_view() -> View {
    let camera = Camera::Orthographic { half_height: 1.0, aspect: None, near: 0.0, far: 100.0 };
    View { camera, world_from_view: Affine3A::from_translation(Vec3::Z * 10.0) }
}

/// With a field of view of 90 degrees.
pub fn view_from(eye: Vec3, target: Vec3) -> View {
    let world_from_view =
        Affine3A::from_rotation_translation(Quat::from_rotation_arc(Vec3::Z, (eye - target).normalize()), eye);
    View { camera: Camera::perspective(90_f32.to_radians()), world_from_view }
}

pub fn unlit(color: Vec3) -> Material {
    Material { shading: Shading::Unlit, color: color.extend(1.0), ..Material::default() }
}

pub fn matte(color: Vec3) -> Material {
    Material { shading: Shading::Phong { specular: Vec3::ZERO, shininess: 1.0 }, ..unlit(color) }
}

/// From -1 to 1 in X and Y, facing +Z, with a texture upright on it.
pub fn square() -> Geometry {
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(Vec2::from_array);
    Geometry {
        indices: vec![0, 1, 2, 0, 2, 3],
        positions: corners.map(|corner| corner.extend(0.0)).to_vec(),
        normals: vec![Vec3::Z; 4],
        uvs: vec![corners.map(|corner| Vec2::new(1.0 + corner.x, 1.0 - corner.y) / 2.0).to_vec()],
        ..Geometry::default()
    }
}

pub fn texture(side: u32, texel: impl Fn(u32, u32) -> [u8; 4]) -> Texture {
    let pixels = (0..side * side).map(|k| texel(k % side, k / side)).collect();
    Texture::new(Arc::new(Image { name: String::new(), width: side, height: side, pixels, encoded: None }))
}

pub fn draw(geometry: Geometry, material: Material, world: Affine3A) -> Draw {
    Draw::rigid(Arc::new(Model::single(geometry, material)), world)
}

pub fn placed(scale: f32, at: Vec3) -> Affine3A {
    Affine3A::from_scale_rotation_translation(Vec3::splat(scale), Quat::IDENTITY, at)
}

pub fn frame(draws: impl IntoIterator<Item = Draw>, lights: impl IntoIterator<Item = PlacedLight>) -> Frame {
    Frame { draws: draws.into_iter().collect(), lights: lights.into_iter().collect(), ..Frame::default() }
}

pub fn sun(to_light: Vec3, shadows: bool) -> PlacedLight {
    let light = Light { shadows: Some(shadows), ..Light::new(LightKind::Directional) };
    PlacedLight { light, world_from_light: Affine3A::from_quat(Quat::from_rotation_arc(Vec3::Z, to_light.normalize())) }
}

/// Seeded numbers from -1 to 1.
pub fn random(mut state: u64) -> impl FnMut() -> Vec3 {
    move || {
        Vec3::from_array(std::array::from_fn(|_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 40) as f32 / (1 << 23) as f32 - 1.0
        }))
    }
}

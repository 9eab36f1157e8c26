//! The view, the lamps, the surroundings and the sprites, laid out as `frame.wgsl` and `sprites.wgsl` read them.

use bytemuck::{Pod, Zeroable};
use gambol_render::common::{self, Lamp, Source};
use gambol_render::{Backdrop, Floor, Frame, SpriteBlend, SpriteShape};
use gambol_scene::{Background, Fog};
use glam::{Mat4, Vec2, Vec3, Vec4};

use crate::eye::Eye;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Globals {
    across: Vec3,
    is_perspective: u32,
    down: Vec3,
    pixel: f32,
    ahead: Vec3,
    line_radius: f32,
    eye: Vec3,
    lamp_count: u32,
    size: Vec2,
    depth_map: Vec2,
    fog_color: Vec3,
    fog_density: f32,
    to_sun: Vec3,
    fog_start: f32,
    backdrop: Vec4,
    floor_center: Vec3,
    floor_radius: f32,
    floor_even: Vec3,
    floor_cell: f32,
    floor_odd: Vec3,
    glass_shows_sky: u32,
    floor_depth: Vec4,
}

impl Globals {
    pub fn new(frame: &Frame, eye: &Eye, lamps: &[Lamp]) -> Self {
        let world_from_clip = eye.lens.world_from_clip;
        let axes = [0, 1, 2].map(|axis| Vec3::from(world_from_clip.matrix3.col(axis)));
        let suns = lamps.iter().filter(|lamp| lamp.position.is_none());
        let sun = suns.max_by(|a, b| a.color.element_sum().total_cmp(&b.color.element_sum()));
        let to_sun = sun.map_or(Vec3::Y, |sun| -sun.direction);
        let fog = frame.environment.fog.unwrap_or(Fog { color: Vec3::ZERO, density: 0.0, start: 0.0 });
        let floor =
            frame.floor.unwrap_or(Floor { center: Vec3::ZERO, radius: 0.0, cell: 1.0, colors: [Vec3::ZERO; 2] });
        let backdrop = match (frame.backdrop, &frame.environment.background) {
            (Some(Backdrop::Transparent), _) => Vec4::ZERO,
            (Some(Backdrop::Color(color)), _) | (None, &Some(Background::Color(color))) => color.extend(1.0),
            (None, None) => Vec4::W,
            (None, Some(_)) => Vec4::NEG_W,
        };
        // A hair lower, so that what lies flat on the floor shows.
        let hair = 1e-4 * (world_from_clip.translation.y - floor.center.y).abs();
        let floor_depth = frame.floor.and_then(|floor| eye.level_plane(floor.center.y - hair));
        Self {
            across: axes[0],
            is_perspective: eye.lens.is_perspective.into(),
            down: axes[1],
            pixel: eye.lens.pixel(),
            ahead: axes[2],
            line_radius: (eye.size.y / 720.0).clamp(0.6, 8.0),
            eye: world_from_clip.translation.into(),
            lamp_count: lamps.len() as u32,
            size: eye.size,
            depth_map: eye.depth_map,
            fog_color: fog.color,
            fog_density: fog.density,
            to_sun: axes.map(|axis| axis.normalize().dot(to_sun)).into(),
            fog_start: fog.start,
            backdrop,
            floor_center: floor.center,
            floor_radius: floor.radius,
            floor_even: floor.colors[0],
            floor_cell: floor.cell,
            floor_odd: floor.colors[1],
            glass_shows_sky: (backdrop.w < 0.0 && frame.floor.is_none()).into(),
            floor_depth: floor_depth.map_or(Vec4::ZERO, |plane| plane.extend(1.0)),
        }
    }

    pub fn sees_floor(&self) -> bool {
        self.floor_depth.w != 0.0
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Surroundings {
    plain: Vec3,
    kind: u32,
    zenith: Vec3,
    intensity: f32,
    horizon: Vec3,
    turn: f32,
    /// The ground's colour, the way to the sun, and the sun's colour.
    sky: [Vec4; 3],
    irradiance: [Vec4; 9],
    blurs: [[i32; 4]; 6],
}

impl Surroundings {
    pub fn new(from: &common::Surroundings) -> Self {
        let mut irradiance = from.irradiance.map(|term| term.extend(0.0));
        irradiance[0] += from.ambient.extend(0.0);
        let plain = Self { plain: from.uniform, irradiance, ..Self::zeroed() };
        match &from.source {
            Source::None => plain,
            Source::Sky(sky) => Self {
                kind: 1,
                zenith: sky.zenith,
                horizon: sky.horizon,
                sky: [sky.ground, sky.sun_direction, sky.sun_color].map(|it| it.extend(0.0)),
                ..plain
            },
            Source::Panorama { blurs, intensity, picture_from_world } => Self {
                kind: 2,
                intensity: *intensity,
                turn: picture_from_world.x_axis.z.atan2(picture_from_world.x_axis.x),
                blurs: std::array::from_fn(|k| [blurs.starts.0[k], blurs.widths.0[k], blurs.heights.0[k], 0]),
                ..plain
            },
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LampValues {
    position: Vec3,
    is_placed: u32,
    direction: Vec3,
    reach: f32,
    color: Vec3,
    first_map: u32,
    attenuation: [f32; 3],
    map_count: u32,
    cone: Vec4,
}

/// `map_counts` says how many shadow maps each lamp has.
pub fn lamps(lamps: &[Lamp], map_counts: &[u32]) -> Vec<LampValues> {
    let mut maps = 0;
    let values = |(lamp, &map_count): (&Lamp, &u32)| {
        let (scale, shift) = lamp.cone.unwrap_or((0.0, 1.0));
        let first_map = maps;
        maps += map_count;
        LampValues {
            position: lamp.position.unwrap_or_default(),
            is_placed: lamp.position.is_some().into(),
            direction: lamp.direction,
            reach: lamp.reach,
            color: lamp.color,
            first_map,
            attenuation: lamp.attenuation,
            map_count,
            cone: Vec4::new(scale, shift, 0.0, 0.0),
        }
    };
    lamps.iter().zip(map_counts).map(values).collect()
}

/// A view, and what `ShadowMap` adds to it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ShadowMap(Mat4, Vec4);

impl ShadowMap {
    pub fn new(eye: &Eye) -> Self {
        let depth_scale = if eye.lens.is_perspective { eye.depth_map.y } else { -1.0 / eye.depth_map.y };
        Self(eye.clip_from_world, Vec4::new(eye.lens.pixel(), depth_scale, 0.0, 0.0))
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Sprite {
    position_radius: Vec4,
    tail_spin: Vec4,
    color: Vec4,
    look: [u32; 4],
}

/// A frame's sprites that are ahead of the eye, from far to near.
pub fn sprites(frame: &Frame, eye: &Eye) -> Vec<Sprite> {
    let ahead = frame.sprites.iter().map(|sprite| (eye.distance_ahead(sprite.position), sprite));
    let mut ahead: Vec<_> = ahead.filter(|(distance, it)| *distance > eye.lens.near && it.color.is_finite()).collect();
    ahead.sort_by(|a, b| b.0.total_cmp(&a.0));
    let sprite = |(_, sprite): (f32, &gambol_render::Sprite)| {
        let (is_puff, seed) = if let SpriteShape::Puff(seed) = sprite.shape { (1, seed.into()) } else { (0, 0) };
        Sprite {
            position_radius: sprite.position.extend(sprite.radius),
            tail_spin: sprite.tail.extend(sprite.spin),
            color: sprite.color,
            look: [(sprite.blend == SpriteBlend::Add).into(), is_puff, seed, 0],
        }
    };
    ahead.into_iter().map(sprite).collect()
}

//! The views from which lamps see their casters: cascaded shadow maps for a sun, split logarithmically, and a cone or a
//! cube for a lamp with a place. The CPU renderer's pages drawn on demand would need a read-back here. `light.wgsl`
//! filters them by PCSS.

use gambol_render::common::Lamp;
use gambol_render::{Floor, View};
use gambol_scene::{Aabb, Camera};
use glam::{Affine3A, Quat, Vec2, Vec3};

use crate::eye::Eye;
use crate::poses::Item;

/// The lamps that come after this many maps are used up cast no shadows.
pub const MOST_MAPS: usize = 48;
const MOST_CASCADES: f32 = 6.0;
/// How many times further each cascade reaches than the one before, at most.
const CASCADE_RATIO: f32 = 3.0;
/// Maps overlap by this factor, so that a filter stays within one.
const MARGIN: f32 = 1.12;

/// The maps of all lamps, in order.
pub struct Shadows {
    /// Texels along a map's side.
    pub side: u32,
    pub maps: Vec<Eye>,
    /// How many each lamp has.
    pub counts: Vec<u32>,
}

struct Setting<'a> {
    camera: &'a Eye,
    casters: Vec<Aabb>,
    /// The boxes of what the camera may see.
    receivers: Vec<Aabb>,
    all_casters: Aabb,
    floor: Option<Floor>,
    side: f32,
}

impl Shadows {
    pub fn new(lamps: &[Lamp], items: &[Item], camera: &Eye, floor: Option<Floor>) -> Self {
        let crowded = lamps.iter().filter(|lamp| lamp.casts_shadows).count() > 2;
        let side = (2 * camera.size.y as u32).next_power_of_two().clamp(1024, if crowded { 1024 } else { 2048 });
        let casters: Vec<Aabb> = items.iter().filter(|item| item.draw.casts_shadow).map(|item| item.bounds).collect();
        let receivers = items.iter().map(|item| item.bounds).filter(|&bounds| camera.may_see(bounds)).collect();
        let all_casters = casters.iter().copied().fold(Aabb::EMPTY, Aabb::union);
        let setting = Setting { camera, casters, receivers, all_casters, floor, side: side as f32 };
        let mut shadows = Self { side, maps: Vec::new(), counts: Vec::new() };
        for lamp in lamps {
            let mut maps = match lamp.position {
                _ if !lamp.casts_shadows || all_casters.is_empty() => Vec::new(),
                Some(position) => setting.around(lamp, position),
                None => setting.cascades(lamp.direction),
            };
            if shadows.maps.len() + maps.len() > MOST_MAPS {
                maps.clear();
            }
            shadows.counts.push(maps.len() as u32);
            shadows.maps.append(&mut maps);
        }
        shadows
    }
}

fn facing(direction: Vec3, position: Vec3) -> Affine3A {
    Affine3A::from_rotation_translation(Quat::from_rotation_arc(Vec3::NEG_Z, direction), position)
}

impl Setting<'_> {
    fn eye(&self, camera: Camera, world_from_view: Affine3A) -> Option<Eye> {
        Eye::new(&View { camera, world_from_view }, Vec2::splat(self.side), self.all_casters)
    }

    fn around(&self, lamp: &Lamp, position: Vec3) -> Vec<Eye> {
        let near = (1e-4 * self.all_casters.size().max_element()).clamp(1e-9, 0.02);
        let map = |direction: Vec3, slope: f32| {
            let camera =
                Camera::Perspective { yfov: 2.0 * (slope * MARGIN).atan(), aspect: None, near, far: f32::INFINITY };
            self.eye(camera, facing(direction, position))
        };
        match lamp.cone.map(|(scale, shift)| -shift / scale).filter(|&cosine| cosine > 0.5) {
            Some(cosine) => map(lamp.direction, cosine.acos().tan().max(1e-3)).into_iter().collect(),
            None => Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).filter_map(|axis| map(axis, 1.0)).collect(),
        }
    }

    /// Each covers the part of a slice of the view that has casters over it. Sizes come in steps and
    /// centres lie on whole texels, so that shadows seldom shimmer.
    fn cascades(&self, direction: Vec3) -> Vec<Eye> {
        let world_from_light = facing(direction, Vec3::ZERO);
        let light_from_world = world_from_light.inverse();
        let casters = self.casters.iter().map(|it| it.transformed(&light_from_world)).fold(Aabb::EMPTY, Aabb::union);
        let slack = 0.01 * casters.size().max_element();
        let cascade = |ends: &[f32]| {
            let corners = ends.iter().flat_map(|&distance| self.camera.corners(distance));
            let slice = Aabb::of(corners.map(|corner| light_from_world.transform_point3(corner)));
            let (low, high) = (slice.min.max(casters.min).truncate(), slice.max.min(casters.max).truncate());
            let wanted = low.cmplt(high).all().then(|| 0.5 * MARGIN * (high - low).max_element())?;
            let half_height = ((4.0 * wanted.log2()).ceil() / 4.0).exp2();
            let texel = 2.0 * half_height / self.side;
            let center = ((low + high) * (0.5 / texel)).round() * texel;
            let (near, far) = (-casters.max.z - slack, -casters.min.z + slack);
            let camera = Camera::Orthographic { half_height, aspect: None, near, far };
            self.eye(camera, world_from_light * Affine3A::from_translation(center.extend(0.0)))
        };
        self.splits(direction).windows(2).filter_map(cascade).collect()
    }

    /// The distances ahead at which the slices begin and end.
    fn splits(&self, direction: Vec3) -> Vec<f32> {
        let lens = &self.camera.lens;
        let eye = Vec3::from(lens.world_from_clip.translation);
        let mut nearest = f32::INFINITY;
        let mut closest = f32::INFINITY;
        let mut farthest = f32::NEG_INFINITY;
        for bounds in self.receivers.iter().copied().chain(self.shadow_on_floor(direction)) {
            let seen = bounds.transformed(&lens.clip_from_world);
            let away = eye.clamp(bounds.min, bounds.max).distance(eye) / lens.world_from_clip.z_axis.length();
            nearest = nearest.min(seen.min.z);
            closest = closest.min(away);
            farthest = farthest.max(seen.max.z);
        }
        let nearest = nearest.max(lens.near);
        let farthest = farthest.min(lens.far);
        if nearest >= farthest {
            return Vec::new();
        } else if !lens.is_perspective {
            return vec![nearest, farthest];
        }
        // Inside a box, there is no knowing how near its contents are.
        let start = nearest.max(closest).max((0.01 * farthest).min(40.0 * lens.near));
        let count = (farthest / start).log(CASCADE_RATIO).ceil().clamp(1.0, MOST_CASCADES);
        let ratio = (farthest / start).powf(1.0 / count).min(CASCADE_RATIO);
        [nearest].into_iter().chain((1..count as i32).map(|k| start * ratio.powi(k))).chain([farthest]).collect()
    }

    fn shadow_on_floor(&self, direction: Vec3) -> Option<Aabb> {
        let floor = self.floor.filter(|_| direction.y < 0.0)?;
        let cast = |corner: Vec3| corner + direction * ((floor.center.y - corner.y) / direction.y);
        let within = |point: Vec3| point.clamp(floor.center - floor.radius, floor.center + floor.radius);
        (floor.radius > 0.0).then(|| Aabb::of(self.all_casters.corners().map(cast).map(within)))
    }
}

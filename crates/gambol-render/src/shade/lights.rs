//! A frame's lights, with how far each reaches and whether it casts shadows.
//!
//! Each tile keeps only the lights that reach it, as in tiled forward shading, so many small lights cost little.

use gambol_scene::LightKind;
use gambol_scene::color::luminance;
use glam::{Mat3A, Vec3};

use crate::PlacedLight;
use crate::raster::{Lens, QUADS};
use crate::wide::*;

/// A light is faded out by the distance at which it would add this little.
const FAINTEST: f32 = 1.0 / 1024.0;

pub struct Lamp {
    /// `None` for a directional light.
    pub position: Option<Vec3>,
    /// The unit direction in which it shines.
    pub direction: Vec3,
    /// To the space of a directional light's view: across, down and ahead.
    pub view_from_world: Mat3A,
    pub color: Vec3,
    pub casts_shadows: bool,
    pub attenuation: [f32; 3],
    pub reach: f32,
    /// Takes the cosine off a spot's axis to 0 at its outer cone and 1 at its inner one.
    pub cone: Option<(f32, f32)>,
}

/// Light as it arrives at sixteen points.
pub struct Arrival<S: Simd> {
    pub to_light: V3<S>,
    pub distance: F<S>,
    pub strength: F<S>,
}

/// Replaces `lamps`. Of the lights that leave shadows to the renderer, the brightest at `subject` casts them.
pub fn prepare(lights: &[PlacedLight], subject: Vec3, lamps: &mut Vec<Lamp>) {
    lamps.clear();
    lamps.extend(lights.iter().map(Lamp::new));
    // A directional light goes first, so that the choice does not jump between lamps that move.
    let rank = |lamp: &Lamp| (lamp.position.is_none(), luminance(lamp.color) * lamp.falloff_at(subject));
    let undecided = lamps.iter_mut().zip(lights).filter(|(_, placed)| placed.light.shadows.is_none());
    let brightest =
        undecided.map(|(lamp, _)| lamp).reduce(|best, lamp| if rank(lamp) > rank(best) { lamp } else { best });
    if let Some(lamp) = brightest.filter(|_| lights.iter().all(|placed| placed.light.shadows != Some(true))) {
        lamp.casts_shadows = true;
    }
    lamps.retain(|lamp| lamp.color.max_element() > 0.0);
}

impl Lamp {
    fn new(&PlacedLight { light, world_from_light }: &PlacedLight) -> Self {
        let color = light.color * light.intensity;
        let [constant, linear, quadratic] = light.attenuation;
        let excess = (color.max_element() / FAINTEST - constant).max(0.0);
        let reach = 2.0 * excess / (linear + (linear * linear + 4.0 * quadratic * excess).sqrt());
        let direction = (-Vec3::from(world_from_light.z_axis)).normalize_or(Vec3::NEG_Y);
        let across = direction.cross(Vec3::Y).try_normalize().unwrap_or(Vec3::X);
        Self {
            position: (light.kind != LightKind::Directional).then(|| world_from_light.translation.into()),
            direction,
            view_from_world: Mat3A::from_cols(across.into(), direction.cross(across).into(), direction.into())
                .transpose(),
            color,
            casts_shadows: light.shadows == Some(true),
            attenuation: light.attenuation,
            reach: reach.min(light.range).min(1e9),
            cone: match light.kind {
                LightKind::Spot { inner, outer } => {
                    let scale = 1.0 / (libm::cosf(inner) - libm::cosf(outer)).max(1e-3);
                    Some((scale, -libm::cosf(outer) * scale))
                }
                _ => None,
            },
        }
    }

    fn falloff_at(&self, point: Vec3) -> f32 {
        let ([constant, linear, quadratic], Some(position)) = (self.attenuation, self.position) else { return 1.0 };
        let distance = position.distance(point);
        1.0 / (constant + distance * (linear + distance * quadratic)).max(1e-12)
    }

    /// Whether it can reach anything that a tile sees between two distances ahead.
    pub fn reaches(&self, tile: &Lens, (nearest, farthest): (f32, f32)) -> bool {
        let Some(position) = self.position else { return true };
        let center = tile.clip_from_world.transform_point3(position);
        let rows = tile.clip_from_world.matrix3.transpose();
        let half = QUADS as f32;
        let depth_reach = self.reach * rows.z_axis.length();
        let inside = |at: f32, row: glam::Vec3A| match tile.is_perspective {
            true => at - half * center.z <= self.reach * (row - half * rows.z_axis).length(),
            false => at - half <= self.reach * row.length(),
        };
        center.z + depth_reach >= nearest
            && center.z - depth_reach <= farthest
            && [1.0, -1.0]
                .iter()
                .all(|&side| inside(side * center.x, side * rows.x_axis) && inside(side * center.y, side * rows.y_axis))
    }

    /// `None` if it reaches none of the points.
    #[inline(always)]
    pub fn arrive<S: Simd>(&self, at: V3<S>) -> Option<Arrival<S>> {
        let simd = at.x.token();
        let Some(position) = self.position else {
            let distance = F::splat(simd, f32::INFINITY);
            let strength = F::splat(simd, 1.0);
            return Some(Arrival { to_light: V3::splat(simd, -self.direction), distance, strength });
        };
        let offset = -(at - position);
        let squared = offset.dot(offset).max(1e-20);
        let used = squared * (1.0 / (self.reach * self.reach));
        if !used.simd_lt(1.0).any_true() {
            return None;
        }
        let distance = squared.sqrt();
        let [constant, linear, quadratic] = self.attenuation;
        let to_light = offset * (1.0 / distance);
        let mut strength =
            saturate(1.0 - used * used) / (squared * quadratic + distance * linear + constant).max(1e-12);
        if let Some((scale, shift)) = self.cone {
            let beam = saturate(shift - to_light.along(self.direction) * scale);
            strength *= beam * beam;
        }
        Some(Arrival { to_light, distance, strength })
    }
}

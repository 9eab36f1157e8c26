//! Studio light for a scene with none, and exposure for one whose lights are in other units.

use gambol_render::{Frame, PlacedLight};
use gambol_scene::color::luminance;
use gambol_scene::{Background, Diagnostic, Light, LightKind, Sky};
use glam::{Affine3A, Quat, Vec3};

/// Outside this range of light on the subject, where 1 makes white paper white, the picture would be black or burnt out.
const USABLE: std::ops::Range<f32> = 0.04..8.0;

pub(super) struct Lighting {
    exposure: f32,
    has_own_lights: bool,
    /// Studio lights are placed from the scene's own camera as it first stands, and stay there.
    pub(super) first_view: Affine3A,
}

impl Lighting {
    pub(super) fn new(first: &Frame, subject: Vec3, messages: &mut Vec<Diagnostic>) -> Self {
        let arriving = |placed: &PlacedLight| {
            let light = placed.light;
            let distance = subject.distance(placed.world_from_light.translation.into());
            let [constant, linear, quadratic] = light.attenuation;
            let falloff = if light.kind == LightKind::Directional {
                1.0
            } else {
                constant + distance * (linear + distance * quadratic)
            };
            luminance(light.color) * light.intensity / falloff.max(1e-2)
        };
        let total: f32 = first.lights.iter().map(arriving).sum();
        // Whoever set a background or ambient light has balanced the lights against it.
        let is_deliberate = first.environment.background.is_some() || first.environment.ambient.is_some();
        let exposure = if total > 0.0 && !USABLE.contains(&total) && !is_deliberate { 1.0 / total } else { 1.0 };
        if exposure != 1.0 {
            messages.push(Diagnostic::note(format!(
                "the file's lights are scaled by {exposure:.2e}, to expose the picture"
            )));
        }
        let first_view = first.view.map_or(Affine3A::IDENTITY, |view| view.world_from_view);
        Self { exposure, has_own_lights: !first.lights.is_empty(), first_view }
    }

    pub(super) fn apply(&self, frame: &mut Frame, world_from_view: &Affine3A, plain: bool) {
        frame.lights.iter_mut().for_each(|placed| placed.light.intensity *= self.exposure);
        match frame.environment.background {
            Some(Background::Sky(sky)) if !self.has_own_lights && sky.sun_color != Vec3::ZERO => {
                frame.lights.push(distant(sky.sun_direction, sky.sun_color, true));
            }
            Some(Background::Sky(_) | Background::Panorama { .. }) => {}
            None | Some(Background::Color(_)) => {
                if frame.environment.ambient.is_none() {
                    frame.environment.background =
                        Some(Background::Sky(studio(if self.has_own_lights { 0.55 } else { 1.0 })));
                }
                if !self.has_own_lights {
                    // The camera's right is level even when it looks straight down.
                    let right = world_from_view.x_axis;
                    let world_from_studio = Quat::from_rotation_y(libm::atan2f(-right.z, right.x));
                    let key = distant(world_from_studio * Vec3::new(-0.4, 1.0, 0.8), Vec3::new(0.74, 0.7, 0.64), true);
                    let rim =
                        distant(world_from_studio * Vec3::new(0.95, 0.35, -0.15), Vec3::new(0.3, 0.34, 0.42), false);
                    frame.lights.extend([key, rim]);
                }
            }
        }
        if plain {
            frame.lights.iter_mut().for_each(|placed| _ = placed.light.shadows.get_or_insert(false));
        }
    }
}

fn distant(to_light: Vec3, color: Vec3, may_cast_shadows: bool) -> PlacedLight {
    PlacedLight {
        light: Light { color, shadows: (!may_cast_shadows).then_some(false), ..Light::new(LightKind::Directional) },
        world_from_light: Affine3A::from_quat(Quat::from_rotation_arc(Vec3::Z, to_light.normalize_or(Vec3::Y))),
    }
}

/// Soft light from above, which fills shadows and gives metal something to mirror.
fn studio(strength: f32) -> Sky {
    Sky {
        zenith: Vec3::new(0.31, 0.34, 0.4) * strength,
        horizon: Vec3::new(0.44, 0.44, 0.46) * strength,
        ground: Vec3::new(0.15, 0.145, 0.145) * strength,
        sun_direction: Vec3::Y,
        sun_color: Vec3::ZERO,
    }
}

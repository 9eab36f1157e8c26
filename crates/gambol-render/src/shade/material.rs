//! The material model (BRDF): how much of the light from one direction, and from all around, goes to the eye.
//! Metallic-roughness materials are Lambert plus Cook-Torrance with the GGX distribution, as glTF defines them; Phong
//! materials are Blinn-Phong.
//!
//! A light of intensity 1 makes a white matte surface white, so the usual 1/π is in neither term.

use gambol_scene::{Material, Shading};
use glam::Vec3;

use super::surface::Surface;
use crate::wide::*;

/// Smoother than this, a highlight is narrower than a pixel and sparkles.
const LEAST_ROUGHNESS: f32 = 0.07;
/// A reflectance below one over this, 2%, which no real material has, loses its Fresnel rim too.
const RIM_GAIN: f32 = 50.0;
/// The share of the mirrored light that the roughest surface loses.
const ROUGH_LOSS: f32 = 0.3;

/// What is the same for every light at sixteen points.
pub struct Response<S: Simd> {
    normal: V3<S>,
    to_eye: V3<S>,
    facing: F<S>,
    pub diffuse: V3<S>,
    /// The highlight's colour, seen head on.
    specular: V3<S>,
    /// The microfacets' spread, which is the roughness squared.
    alpha: F<S>,
    /// The exponent of a Phong material.
    shininess: Option<f32>,
    /// The share of the mirror direction's light that goes to the eye.
    pub reflected: V3<S>,
    /// The share of the refracted direction's light that does.
    pub transmitted: V3<S>,
}

impl<S: Simd> Response<S> {
    #[inline(always)]
    pub fn new(material: &Material, surface: &Surface<S>) -> Self {
        let simd = surface.pixel.token();
        let &Surface { normal, to_eye, color, metallic, roughness, .. } = surface;
        let facing = normal.dot(to_eye).max(1e-3).min(1.0);
        let grazing = fifth_power(1.0 - facing);
        let smoothness = 1.0 - roughness;
        let glass = ((material.ior - 1.0) / (material.ior + 1.0)).powi(2);
        let (specular, shininess, head_on, through) = match material.shading {
            Shading::Phong { specular, shininess } => {
                let glass = if material.transmission == Vec3::ZERO { 0.0 } else { glass };
                let head_on = V3::splat(simd, material.reflection + glass);
                (V3::splat(simd, specular), Some(shininess), head_on, V3::splat(simd, material.transmission))
            }
            _ => {
                let specular = V3::splat(simd, Vec3::splat(glass)).mix(color, metallic);
                (specular, None, specular + material.reflection, color * material.transmission * (1.0 - metallic))
            }
        };
        // Schlick's Fresnel term. Rough surfaces brighten less at the rim, and lose a little to their own shadows.
        let mut reflected = V3::zero(simd);
        if reflects(material) {
            let rim = V3::grey(smoothness * smoothness * saturate(head_on.mean() * RIM_GAIN)).max(head_on);
            reflected = head_on.mix(rim, grazing) * (1.0 - ROUGH_LOSS * roughness * roughness);
        }
        let alpha = roughness.max(LEAST_ROUGHNESS);
        Self {
            normal,
            to_eye,
            facing,
            diffuse: color * (Vec3::ONE - material.transmission) * (1.0 - metallic),
            specular,
            alpha: alpha * alpha,
            shininess,
            reflected,
            transmitted: through * reflected.saturated().complement(),
        }
    }

    /// The light sent to the eye for each unit that arrives from a unit direction.
    #[inline(always)]
    pub fn to_light(&self, to_light: V3<S>) -> V3<S> {
        let lit = self.normal.dot(to_light).max(0.0);
        // The half vector is never formed: these are the squared cosines of its angles to the eye and the normal.
        let half_eye = (0.5 + 0.5 * to_light.dot(self.to_eye)).max(1e-6);
        let half_normal = (0.25 * (lit + self.facing) * (lit + self.facing) / half_eye).min(1.0);
        if let Some(shininess) = self.shininess {
            // Faded in over the first few degrees, so that the terminator has no step.
            let highlight = power(half_normal, 0.5 * shininess) * saturate(lit * 8.0);
            return self.diffuse * lit + self.specular * highlight;
        }
        // GGX, with Hammon's form of the height-correlated Smith term.
        let alpha = self.alpha;
        let alpha_squared = self.alpha * self.alpha;
        let spread = half_normal * (alpha_squared - 1.0) + 1.0;
        let masking = mix(2.0 * lit * self.facing, lit + self.facing, alpha);
        let highlight = 0.5 * alpha_squared / (spread * spread * masking);
        let fresnel = self.specular + self.specular.complement() * fifth_power(1.0 - half_eye.sqrt());
        (self.diffuse + (V3::grey(highlight) - self.diffuse) * fresnel) * lit
    }
}

/// Whether any of the surroundings show in it.
#[inline(always)]
pub fn reflects(material: &Material) -> bool {
    !matches!(material.shading, Shading::Phong { .. }) || material.reflection + material.transmission != Vec3::ZERO
}

#[inline(always)]
fn fifth_power<S: Simd>(x: F<S>) -> F<S> {
    (x * x) * (x * x) * x
}

/// Snell's law, into the material through a front face and out through a back one. Past the critical
/// angle the ray is mirrored.
#[inline(always)]
pub fn refracted<S: Simd>(surface: &Surface<S>, ior: f32) -> V3<S> {
    let simd = surface.pixel.token();
    let normal = surface.normal;
    let ratio = surface.is_front.select(F::splat(simd, 1.0 / ior), F::splat(simd, ior));
    let cosine = normal.dot(surface.to_eye).max(0.0);
    let far_cosine_squared = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    let bent = normal * (ratio * cosine - far_cosine_squared.max(0.0).sqrt()) - surface.to_eye * ratio;
    bent.unless(far_cosine_squared.simd_lt(0.0), (-surface.to_eye).reflected(normal))
}

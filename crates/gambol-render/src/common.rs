//! What the GPU back end takes from this one, so that the two prepare a frame alike and can be compared.

use fearless_simd::Level;
use gambol_scene::{Environment, Material, Shading};
use glam::Vec3;

pub use crate::prepare::detail::LodChain;
pub use crate::prepare::mipmap::Mipmap;
pub use crate::raster::Lens;
pub use crate::shade::lights::{Lamp, prepare as prepare_lamps};
use crate::shade::material::Response;
use crate::shade::surface::Surface;
pub use crate::shade::surroundings::{PrefilteredPanorama, Source, Surroundings};
use crate::stack::with_room;
use crate::wide::*;

/// Brings the surroundings up to date with an environment.
pub fn follow(surroundings: &mut Surroundings, environment: &Environment) {
    with_room(|| widest!(Level::new(), simd => surroundings.update(simd, environment)));
}

/// The material model at one point: the light sent to the eye for a unit from `to_light`, then the
/// diffuse colour, and the shares that are mirrored and transmitted.
pub fn response(material: &Material, normal: Vec3, to_eye: Vec3, to_light: Vec3) -> [Vec3; 4] {
    let (metallic, roughness) = match material.shading {
        Shading::MetallicRoughness { metallic, roughness } => (metallic, roughness),
        Shading::Phong { .. } | Shading::Unlit => (0.0, 0.0),
    };
    widest!(Level::new(), simd => {
        let surface = Surface {
            normal: V3::splat(simd, normal),
            color: V3::splat(simd, material.color.truncate()),
            metallic: F::splat(simd, metallic),
            roughness: F::splat(simd, roughness),
            ..Surface::level(V3::zero(simd), V3::splat(simd, to_eye), F::splat(simd, 1.0))
        };
        let response = Response::new(material, &surface);
        let direct = response.to_light(V3::splat(simd, to_light));
        [direct, response.diffuse, response.reflected, response.transmitted].map(|color| color.lane(0))
    })
}

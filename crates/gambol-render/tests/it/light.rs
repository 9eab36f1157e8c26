//! Lamps, material models and shadows.

use std::f32::consts::PI;

use gambol_render::{PlacedLight, Quality, Renderer};
use gambol_scene::{Light, LightKind, Material, Shading, shapes};
use glam::{Affine3A, Vec3};

use crate::set::*;

fn lit(material: Material, lights: impl IntoIterator<Item = PlacedLight>) -> Picture {
    Picture::new(&frame([draw(square(), material, Affine3A::IDENTITY)], lights), &flat_view())
}

fn lamp(light: Light, at: Vec3) -> PlacedLight {
    PlacedLight { light, world_from_light: Affine3A::from_translation(at) }
}

#[test]
fn a_phong_surface_has_lamberts_cosine_and_blinns_highlight() {
    let to_light = Vec3::new(0.6, 0.0, 0.8);
    let diffuse = Vec3::new(0.5, 0.2, 0.1);
    let specular = Vec3::splat(0.4);
    let picture = lit(
        Material { shading: Shading::Phong { specular, shininess: 20.0 }, ..unlit(diffuse) },
        [sun(to_light, false)],
    );
    assert_near(picture.at(0.0, 0.0), diffuse * 0.8 + specular * (to_light + Vec3::Z).normalize().z.powi(20), 0.005);
}

#[test]
fn metallic_roughness_follows_the_gltf_formulas() {
    let color = Vec3::new(0.5, 0.3, 0.1);
    let l = Vec3::new(0.6, 0.0, 0.8);
    for (metallic, roughness) in [(0.0, 0.3), (0.0, 0.9), (1.0, 0.5), (1.0, 0.8)] {
        let (h, a2) = ((l + Vec3::Z).normalize(), f32::powi(roughness, 4));
        let distribution = a2 / (PI * (h.z * h.z * (a2 - 1.0) + 1.0).powi(2));
        let visibility = 0.5 / (l.z + (a2 + (1.0 - a2) * l.z * l.z).sqrt());
        let head_on = Vec3::splat(0.04).lerp(color, metallic);
        let fresnel = head_on + (1.0 - head_on) * (1.0 - h.z).powi(5);
        let brdf = (1.0 - fresnel) * color * (1.0 - metallic) / PI + fresnel * distribution * visibility;
        let picture = lit(
            Material { shading: Shading::MetallicRoughness { metallic, roughness }, ..unlit(color) },
            [sun(l, false)],
        );
        assert_near(picture.at(0.0, 0.0), brdf * PI * l.z, 0.008);
    }
}

#[test]
fn hundreds_of_point_lights_add_up_with_their_attenuation_and_range() {
    let mut random = random(5);
    let light = Light {
        intensity: 0.02,
        attenuation: [1.0, 0.5, 2.0],
        range: 0.7,
        shadows: Some(false),
        ..Light::new(LightKind::Point)
    };
    let places: Vec<Vec3> = (0..300).map(|_| random() * Vec3::new(1.3, 1.3, 0.1) + Vec3::Z * 0.25).collect();
    let picture = lit(matte(Vec3::ONE), places.iter().map(|&at| lamp(light, at)));
    for index in (0..SIDE * SIDE).step_by(7) {
        let each = places.iter().map(|&at| {
            let d = at.distance(center(index).extend(0.0));
            0.02 * (at.z / d) * (1.0 - (d / 0.7).powi(4)).max(0.0) / (1.0 + 0.5 * d + 2.0 * d * d)
        });
        assert_near(picture.linear(index), Vec3::splat(each.sum()), 0.004);
    }
}

#[test]
fn a_spot_light_is_full_inside_its_inner_cone_and_gone_outside_its_outer() {
    let light = Light::new(LightKind::Spot { inner: 0.5_f32.atan(), outer: 0.7_f32.atan() });
    let picture = lit(matte(Vec3::splat(0.8)), [lamp(light, Vec3::Z)]);
    assert_near(picture.at(0.4, 0.0), Vec3::splat(0.8 / 1.16_f32.powf(1.5)), 0.012);
    assert_eq!(picture.at(0.0, 0.73), Vec3::ZERO);
}

#[test]
fn shadows_fall_where_geometry_says_and_soften_with_distance() {
    let bulb = Light { attenuation: [1.0, 0.0, 0.0], shadows: Some(true), ..Light::new(LightKind::Point) };
    for quality in [Quality::Standard, Quality::High] {
        // The blocker's right edge is out of view, and throws its shadow to x = 0.
        let picture = |light: PlacedLight, edge: Vec3| {
            let blocker = draw(square(), matte(Vec3::ONE), placed(3.0, edge - Vec3::X * 3.0));
            let frame = frame([draw(square(), matte(Vec3::ONE), placed(5.0, Vec3::ZERO)), blocker], [light]);
            let view =
                gambol_render::View { world_from_view: Affine3A::from_translation(Vec3::Z * 0.05), ..flat_view() };
            Picture::by(&mut Renderer::new(quality), &frame, &view)
        };
        let penumbra =
            |picture: &Picture| (0..SIDE).filter(|x| (0.03..0.67).contains(&picture.linear(75 * SIDE + x).x)).count();
        let low = picture(sun(Vec3::new(-1.0, 0.0, 1.0), true), Vec3::new(-0.1, 0.0, 0.1));
        let high = picture(sun(Vec3::new(-1.0, 0.0, 1.0), true), Vec3::new(-1.0, 0.0, 1.0));
        for picture in [&low, &high, &picture(lamp(bulb, Vec3::new(-20.0, 0.0, 20.0)), Vec3::new(-1.0, 0.0, 1.0))] {
            assert_eq!(picture.at(-0.2, 0.3), Vec3::ZERO, "{quality:?}");
            assert_near(picture.at(0.2, 0.3), Vec3::splat(0.5_f32.sqrt()), 0.012);
            let mean = (0..SIDE).map(|y| picture.linear(y * SIDE + 75).x).sum::<f32>() / SIDE as f32;
            assert!((0.1..0.6).contains(&mean), "{quality:?}: {mean}");
        }
        assert!(penumbra(&high) > penumbra(&low), "{quality:?}");
    }
}

#[test]
fn a_convex_thing_does_not_shadow_itself() {
    for mesh in
        [shapes::sphere(0.9, 48), shapes::cuboid(Vec3::ONE, 0.0), shapes::plane(glam::Vec2::splat(90.0), [3, 3])]
    {
        let thing = draw(mesh.unwrap(), matte(Vec3::ONE), Affine3A::IDENTITY);
        let view = view_from(Vec3::new(0.8, 0.9, 1.3), Vec3::ZERO);
        let picture = |shadows| Picture::new(&frame([thing.clone()], [sun(Vec3::new(-1.0, 0.5, 0.6), shadows)]), &view);
        assert!(picture(true).difference(&picture(false)) < 0.05);
    }
}

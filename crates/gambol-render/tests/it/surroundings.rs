//! Panoramas, mirrors, glass, fog and sprites.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use gambol_render::{Frame, Quality, Renderer, Sprite, SpriteBlend, SpriteShape};
use gambol_scene::{Background, Fog, Material, Panorama, Shading, shapes};
use glam::{Affine3A, Quat, Vec3, Vec4};

use crate::set::*;

/// Light that is `0.5 + 0.4 * direction`, so that a colour tells where a ray went.
fn under_compass(mut frame: Frame) -> Frame {
    let pixels = (0..128 * 64).map(|k| {
        let around = (((k % 128) as f32 + 0.5) / 128.0 - 0.5) * TAU;
        let down = ((k / 128) as f32 + 0.5) / 64.0 * PI;
        0.5 + 0.4 * Vec3::new(down.sin() * around.sin(), down.cos(), -down.sin() * around.cos())
    });
    let picture = Arc::new(Panorama { width: 128, height: 64, pixels: pixels.collect() });
    frame.environment.background = Some(Background::Panorama { picture, intensity: 1.0, turn: 0.0 });
    frame
}

fn ball(material: Material) -> Frame {
    frame([draw(shapes::sphere(1.0, 128).unwrap(), material, Affine3A::IDENTITY)], [])
}

fn mirror() -> Material {
    Material { shading: Shading::MetallicRoughness { metallic: 1.0, roughness: 0.0 }, ..unlit(Vec3::ONE) }
}

#[test]
fn a_panorama_is_seen_mirrored_and_gathered_from_the_right_directions() {
    let sky = Picture::new(&under_compass(Frame::default()), &view_from(Vec3::ZERO, Vec3::NEG_Z));
    let [matte, mirror] =
        [matte(Vec3::ONE), mirror()].map(|material| Picture::new(&under_compass(ball(material)), &flat_view()));
    for index in (0..SIDE * SIDE).step_by(13).filter(|&index| center(index).length() < 0.85) {
        let normal = center(index).extend((1.0 - center(index).length_squared()).sqrt());
        assert_near(sky.linear(index), 0.5 + 0.4 * center(index).extend(-1.0).normalize(), 0.006);
        assert_near(mirror.linear(index), 0.5 + 0.4 * Vec3::NEG_Z.reflect(normal), 0.015);
        // A cosine lobe keeps two thirds of light that is linear in direction.
        assert_near(matte.linear(index), 0.5 + 0.4 * 2.0 / 3.0 * normal, 0.03);
    }
}

#[test]
fn glass_bends_by_snells_law_and_reflects_by_fresnels() {
    let glass = Material {
        shading: Shading::MetallicRoughness { metallic: 0.0, roughness: 0.0 },
        transmission: Vec3::ONE,
        ..unlit(Vec3::ONE)
    };
    let turn = Quat::from_rotation_y(PI / 3.0);
    let frame = under_compass(frame([draw(square(), glass, Affine3A::from_quat(turn))], []));
    let normal = turn * Vec3::Z;
    let fresnel = 0.04 + 0.96 * 0.5_f32.powi(5);
    let expected = 0.5 + 0.4 * Vec3::NEG_Z.refract(normal, 1.0 / 1.5).lerp(Vec3::NEG_Z.reflect(normal), fresnel);
    for quality in [Quality::Standard, Quality::High] {
        assert_near(Picture::by(&mut Renderer::new(quality), &frame, &flat_view()).at(0.1, 0.3), expected, 0.008);
    }
}

#[test]
fn at_high_quality_a_mirror_shows_what_is_beside_it() {
    let tilted = draw(square(), mirror(), Affine3A::from_rotation_y(PI / 4.0));
    let ball =
        draw(shapes::sphere(0.3, 48).unwrap(), unlit(Vec3::new(0.8, 0.1, 0.3)), placed(1.0, Vec3::new(5.0, 0.5, 0.0)));
    let picture = Picture::by(&mut Renderer::new(Quality::High), &frame([tilted, ball], []), &flat_view());
    assert_near(picture.at(0.0, 0.5), Vec3::new(0.8, 0.1, 0.3), 0.006);
    assert_eq!(picture.at(0.0, 0.15), Vec3::ZERO);
}

#[test]
fn fog_thins_light_exponentially() {
    let mut frame = frame([draw(square(), unlit(Vec3::X), Affine3A::IDENTITY)], []);
    frame.environment.fog = Some(Fog { color: Vec3::Z, density: 0.1, start: 2.0 });
    assert_near(Picture::new(&frame, &flat_view()).at(0.3, 0.0), Vec3::Z.lerp(Vec3::X, (-0.8_f32).exp()), 0.005);
}

#[test]
fn sprites_are_sorted_hidden_by_surfaces_and_faded_near_them() {
    let sprite = |x: f32, z: f32, color: Vec4, blend| Sprite {
        position: Vec3::new(x, 0.0, z),
        radius: 0.2,
        tail: Vec3::ZERO,
        spin: 0.0,
        color,
        shape: SpriteShape::Soft,
        blend,
    };
    let (red, green) = (Vec4::new(1.0, 0.0, 0.0, 0.5), Vec4::new(0.0, 1.0, 0.0, 0.5));
    let mut frame = frame([draw(square(), unlit(Vec3::Z), Affine3A::IDENTITY)], []);
    frame.sprites = vec![
        sprite(-0.75, 2.0, red, SpriteBlend::Over),
        sprite(-0.75, 1.0, green, SpriteBlend::Over),
        sprite(-0.25, 1.0, red, SpriteBlend::Add),
        sprite(0.25, -1.0, red, SpriteBlend::Over),
        sprite(0.75, 0.1, red, SpriteBlend::Add),
    ];
    let picture = Picture::new(&frame, &flat_view());
    let expected = [[0.5, 0.25, 0.25], [0.5, 0.0, 1.0], [0.0, 0.0, 1.0], [0.25, 0.0, 1.0]];
    for (x, expected) in [-0.75, -0.25, 0.25, 0.75].into_iter().zip(expected) {
        assert_near(picture.at(x, 0.0), Vec3::from_array(expected), 0.008);
    }
}

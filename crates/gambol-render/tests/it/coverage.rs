//! Which samples a primitive covers, and that nothing else changes them.

use std::sync::Arc;

use fearless_simd::Level;
use gambol_render::{Draw, Floor, Frame, Quality, Renderer, Sprite, SpriteBlend, SpriteShape};
use gambol_scene::rays::{Ray, RayCache};
use gambol_scene::{Alpha, Geometry, Instance, Material, Model, Shading, Topology, shapes};
use glam::{Affine3A, Quat, Vec2, Vec3, Vec4};

use crate::set::*;

fn covered_area(picture: &Picture) -> f32 {
    (0..SIDE * SIDE).map(|index| picture.linear(index).x).sum::<f32>() * 4.0 / (SIDE * SIDE) as f32
}

#[test]
fn a_triangle_covers_its_area_in_five_shades_and_only_from_the_front() {
    let positions = vec![Vec3::new(-0.9, -0.8, 0.0), Vec3::new(0.85, -0.73, 0.0), Vec3::new(0.1, 0.9, 0.0)];
    let area = (positions[1] - positions[0]).cross(positions[2] - positions[0]).z / 2.0;
    let picture = |indices: [u32; 3], double_sided| {
        let triangle = Geometry { indices: indices.to_vec(), positions: positions.clone(), ..Geometry::default() };
        Picture::new(
            &frame([draw(triangle, Material { double_sided, ..unlit(Vec3::ONE) }, Affine3A::IDENTITY)], []),
            &flat_view(),
        )
    };
    let front = picture([0, 1, 2], false);
    assert!((covered_area(&front) / area - 1.0).abs() < 2e-3);
    let shades: std::collections::BTreeSet<u8> = front.0.iter().map(|pixel| pixel[0]).collect();
    // Quarters of full light, in sRGB.
    assert_eq!(Vec::from_iter(shades), [0, 137, 188, 225, 255]);
    assert_eq!(covered_area(&picture([0, 2, 1], false)), 0.0);
    assert!(picture([0, 2, 1], true) == front);
}

#[test]
fn a_closed_mesh_seen_from_inside_covers_every_sample_exactly_once() {
    let mut random = random(1);
    for mesh in
        [shapes::sphere(1.0, 96), shapes::cuboid(Vec3::new(0.5, 3.0, 900.0), 0.0), shapes::cylinder(0.3, 40.0, 200)]
    {
        // Half opaque, so that a hole would be black and an overlap brighter.
        let material = Material {
            color: Vec4::new(1.0, 1.0, 1.0, 0.5),
            alpha: Alpha::Blend,
            double_sided: true,
            ..unlit(Vec3::ONE)
        };
        let frame = frame([draw(mesh.unwrap(), material, Affine3A::IDENTITY)], []);
        for _ in 0..6 {
            let picture = Picture::new(&frame, &view_from(random() * 0.1, random()));
            assert!(picture.0.iter().all(|pixel| pixel[0] == 188));
        }
    }
}

#[test]
fn the_near_plane_cuts_a_floor_where_it_should() {
    let floor = draw(shapes::plane(Vec2::splat(2000.0), [1, 1]).unwrap(), unlit(Vec3::ONE), placed(1.0, -Vec3::Y));
    let mut view = view_from(Vec3::ZERO, Vec3::NEG_Z);
    view.camera = gambol_scene::Camera::Perspective { yfov: 90_f32.to_radians(), aspect: None, near: 2.0, far: 10.0 };
    // One unit below the eye, distances 2 and 10 are at heights -1/2 and -1/10 of the picture.
    assert!((covered_area(&Picture::new(&frame([floor], []), &view)) - 2.0 * 0.4).abs() < 0.01);
}

#[test]
fn lines_and_points_are_drawn_where_they_lie() {
    let positions = vec![Vec3::new(-50.0, 0.0, 0.0), Vec3::new(50.0, 0.0, 0.0), Vec3::new(0.5, 0.5, 0.0)];
    let shape = |topology, indices: &[u32]| {
        let geometry =
            Geometry { topology, indices: indices.to_vec(), positions: positions.clone(), ..Geometry::default() };
        draw(geometry, matte(Vec3::ONE), Affine3A::IDENTITY)
    };
    let picture =
        Picture::new(&frame([shape(Topology::Lines, &[0, 1]), shape(Topology::Points, &[2])], []), &flat_view());
    assert!([(-0.99, 0.0), (0.0, 0.0), (0.99, 0.0), (0.5, 0.5)].iter().all(|&(x, y)| picture.at(x, y) == Vec3::ONE));
    assert!([(0.0, 0.04), (0.55, 0.5)].iter().all(|&(x, y)| picture.at(x, y) == Vec3::ZERO));
}

/// A thousand boxes in nested instances, each kind in a colour of its own.
fn clutter(material: fn(Vec3) -> Material) -> Vec<Draw> {
    let mut random = random(7);
    let cube = Arc::new(shapes::cuboid(Vec3::ONE, 0.0).unwrap());
    let place = |random: &mut dyn FnMut() -> Vec3, spread: f32| {
        Affine3A::from_scale_rotation_translation(
            random() * 0.3 + 0.6,
            Quat::from_scaled_axis(random() * 3.0),
            random() * spread,
        )
    };
    let group = |random: &mut dyn FnMut() -> Vec3| {
        let boxes = (0..40).map(|_| Instance {
            model: Arc::new(Model::single(cube.clone(), material(random() * 0.4 + 0.5))),
            parent_from_model: place(random, 2.5),
        });
        Draw::rigid(Arc::new(Model::new("", Vec::new(), boxes.collect())), place(random, 3.0))
    };
    (0..25).map(|_| group(&mut random)).collect()
}

#[test]
fn culling_leaves_each_pixel_what_a_ray_finds() {
    let frame = frame(clutter(unlit), []);
    let view = view_from(Vec3::new(1.0, 2.0, 7.0), Vec3::ZERO);
    let picture = Picture::new(&frame, &view);
    let rays = RayCache::default().scene(frame.draws.iter().map(|draw| (0, &draw.model, frame.deformation(draw))));
    for index in 0..SIDE * SIDE {
        let samples = [[-1.0, 3.0], [3.0, 1.0], [-3.0, -1.0], [1.0, -3.0]].map(|offset| {
            let through = center(index) + Vec2::from_array(offset) / 4.0 / SIDE as f32;
            [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].map(|nudge| {
                let direction =
                    view.world_from_view.transform_vector3((through + nudge * 0.1 / SIDE as f32).extend(-1.0));
                let hit = rays.nearest(&Ray::new(view.world_from_view.translation.into(), direction), |_| true);
                hit.map_or(Vec3::ZERO, |hit| hit.part.material.color.truncate())
            })
        });
        // A sample within a twentieth of a pixel of an edge may fall either side, as vertices snap.
        if samples.iter().all(|nudged| nudged.iter().all(|&color| color == nudged[0])) {
            assert_near(picture.linear(index), samples.iter().map(|nudged| nudged[0]).sum::<Vec3>() / 4.0, 0.006);
        }
    }
}

/// A little of everything that the renderer does.
fn medley() -> Frame {
    let mut frame =
        frame(clutter(|color| Material { color: color.extend(1.0), ..Material::default() }), [sun(Vec3::ONE, true)]);
    let color_map = Some(texture(32, |x, y| [x as u8 * 8, y as u8 * 8, 99, (x * y) as u8]));
    let glass = Material { color_map, alpha: Alpha::Blend, reflection: Vec3::splat(0.3), ..Material::default() };
    frame.draws.push(draw(shapes::sphere(1.0, 64).unwrap(), glass, placed(1.0, Vec3::new(1.0, 1.0, 5.0))));
    let mut random = random(3);
    frame.sprites.extend((0..200).map(|k| Sprite {
        position: random() * 5.0,
        radius: 0.3,
        tail: random() * 0.2,
        spin: k as f32,
        color: Vec4::new(1.0, 0.5, 0.2, 0.5),
        shape: if k % 2 == 0 { SpriteShape::Soft } else { SpriteShape::Puff(k) },
        blend: if k % 3 == 0 { SpriteBlend::Add } else { SpriteBlend::Over },
    }));
    frame.floor =
        Some(Floor { center: Vec3::Y * -3.0, radius: 30.0, cell: 1.0, colors: [Vec3::splat(0.3), Vec3::splat(0.4)] });
    frame
}

#[test]
fn threads_instruction_sets_and_earlier_frames_change_no_pixel() {
    let frame = medley();
    let view = view_from(Vec3::new(1.0, 2.0, 7.0), Vec3::ZERO);
    let mut levels = vec![Level::new(), Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(fearless_simd::Simd::level));
    for quality in [Quality::Standard, Quality::High] {
        let mut renderer = Renderer::new(quality);
        let first = Picture::by(&mut renderer, &frame, &view);
        Picture::by(&mut renderer, &frame, &view_from(Vec3::splat(-9.0), Vec3::ZERO));
        for (&level, threads) in levels.iter().zip([5, 2, 1]) {
            renderer.level = level;
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert!(pool.install(|| Picture::by(&mut renderer, &frame, &view)) == first, "{quality:?}, {level:?}");
        }
    }
}

#[test]
fn deeply_nested_models_are_drawn_on_threads_with_little_stack() {
    let shiny = Material { shading: Shading::MetallicRoughness { metallic: 1.0, roughness: 0.0 }, ..matte(Vec3::ONE) };
    let ball = draw(shapes::sphere(0.5, 32).unwrap(), shiny, Affine3A::IDENTITY);
    let nest =
        |model, _| Arc::new(Model::new("", vec![], vec![Instance { parent_from_model: Affine3A::IDENTITY, model }]));
    let nested = Draw { model: (0..256).fold(ball.model.clone(), nest), ..ball.clone() };
    let [plain, nested] = [ball, nested].map(|draw| frame([draw], [sun(Vec3::ONE, true)]));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(96 << 10).build().unwrap();
    for quality in [Quality::Standard, Quality::High] {
        let mut renderer = Renderer::new(quality);
        let expected = Picture::by(&mut renderer, &plain, &flat_view());
        assert!(pool.install(|| Picture::by(&mut renderer, &nested, &flat_view())) == expected, "{quality:?}");
    }
}

#[test]
fn a_simplified_mesh_keeps_its_outline_within_a_quarter_of_a_pixel() {
    for pixels in [4.0, 12.0, 30.0] {
        let radius = pixels * 2.0 / SIDE as f32;
        let ball = draw(shapes::sphere(1.0, 128).unwrap(), unlit(Vec3::ONE), placed(radius, Vec3::ZERO));
        let found = (covered_area(&Picture::new(&frame([ball], []), &flat_view())) / std::f32::consts::PI).sqrt();
        assert!((found - radius).abs() < 0.25 * 2.0 / SIDE as f32, "{pixels}: {}", found / radius);
    }
}

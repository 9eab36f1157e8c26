//! Textures, normal maps, vertex colours and alpha.

use gambol_render::{Backdrop, Frame};
use gambol_scene::{Alpha, Geometry, Material, Texture, Wrap};
use glam::{Affine2, Affine3A, Vec2, Vec3, Vec4};

use crate::set::*;

fn mapped(texture: Texture) -> Material {
    Material { color_map: Some(texture), ..unlit(Vec3::ONE) }
}

fn facing(geometry: Geometry, material: Material) -> Picture {
    Picture::new(
        &frame([draw(geometry, material, Affine3A::IDENTITY)], [sun(Vec3::new(0.3, 0.5, 0.8), false)]),
        &flat_view(),
    )
}

#[test]
fn a_texture_at_a_texel_a_pixel_comes_through_unchanged() {
    let texture = texture(SIDE as u32, |x, y| [x as u8, y as u8, (x * 7 + y * 13) as u8 / 2 + 40, 255]);
    let expected = Picture(texture.image.pixels.clone());
    let found = facing(square(), mapped(texture));
    // Only the pixels on the diagonal, which each triangle shades off centre, differ.
    assert!(found.0.iter().zip(&expected.0).filter(|(a, b)| a != b).count() <= SIDE);
}

#[test]
fn a_distant_checker_averages_in_linear_light() {
    let checker = texture(1024, |x, y| if (x + y) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] });
    assert!(facing(square(), mapped(checker)).0.iter().all(|pixel| pixel[0] == 188));
}

#[test]
fn wrapping_and_the_texture_transform_place_each_texel() {
    for (wrap, expected) in [
        (Wrap::Repeat, [0.0, 1.0, 0.0, 1.0]),
        (Wrap::Mirror, [0.0, 1.0, 1.0, 0.0]),
        (Wrap::Clamp, [0.0, 1.0, 1.0, 1.0]),
    ] {
        let stripes = texture(2, |x, _| [255 * x as u8; 4]);
        let texture =
            Texture { wrap: [wrap; 2], nearest: true, image_from_uv: Affine2::from_scale(Vec2::splat(2.0)), ..stripes };
        let picture = facing(square(), mapped(texture));
        assert_eq!([-0.6, -0.4, 0.4, 0.6].map(|x| picture.at(x, 0.2).x), expected);
    }
}

#[test]
fn attributes_are_interpolated_in_perspective() {
    let positions =
        [[-9.0, -1.0, 1.0], [9.0, -1.0, 1.0], [9.0, -1.0, -9.0], [-9.0, -1.0, -9.0]].map(Vec3::from_array).to_vec();
    let colors = positions.iter().map(|position| Vec3::splat((1.0 - position.z) / 10.0).extend(1.0)).collect();
    let floor = draw(Geometry { positions, colors, ..square() }, unlit(Vec3::ONE), Affine3A::IDENTITY);
    let picture = Picture::new(&frame([floor], []), &view_from(Vec3::ZERO, Vec3::NEG_Z));
    for index in (90 * SIDE..SIDE * SIDE).step_by(11) {
        assert_near(picture.linear(index), Vec3::splat((1.0 - 1.0 / center(index).y) / 10.0), 0.006);
    }
}

#[test]
fn a_normal_map_tilts_towards_the_pictures_right_and_top_with_or_without_tangents() {
    let material = Material { normal_map: Some(texture(1, |_, _| [166, 204, 220, 255])), ..matte(Vec3::ONE) };
    let tilt = (Vec3::new(166.0, 204.0, 220.0) / 127.5 - 1.0).normalize();
    let expected = |tilt: Vec3| Vec3::splat(tilt.dot(Vec3::new(0.3, 0.5, 0.8).normalize()));
    let with_tangents = Geometry { tangents: vec![Vec4::new(1.0, 0.0, 0.0, 1.0); 4], ..square() };
    for geometry in [square(), with_tangents] {
        assert_near(facing(geometry.clone(), material.clone()).at(0.2, 0.5), expected(tilt), 0.006);
        let mirrored = draw(geometry, material.clone(), Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0)));
        let picture = Picture::new(&frame([mirrored], [sun(Vec3::new(0.3, 0.5, 0.8), false)]), &flat_view());
        assert_near(picture.at(0.2, 0.5), expected(tilt.with_x(-tilt.x)), 0.006);
    }
}

#[test]
fn a_mask_cuts_holes_that_show_what_is_behind() {
    let holes = Texture { nearest: true, ..texture(2, |x, _| [255, 0, 0, [100, 200][x as usize]]) };
    let front = draw(square(), Material { alpha: Alpha::Mask(0.5), ..mapped(holes) }, placed(1.0, Vec3::Z));
    let picture = Picture::new(&frame([front, draw(square(), unlit(Vec3::Y), Affine3A::IDENTITY)], []), &flat_view());
    assert_eq!((picture.at(-0.5, 0.0), picture.at(0.5, 0.0)), (Vec3::Y, Vec3::X));
}

#[test]
fn crossing_blended_sheets_are_sorted_in_each_pixel() {
    let sheet = |color: Vec3, angle: f32| {
        draw(
            square(),
            Material { color: color.extend(0.5), alpha: Alpha::Blend, ..unlit(color) },
            Affine3A::from_rotation_y(angle),
        )
    };
    let mut frame = frame([sheet(Vec3::X, 0.5), sheet(Vec3::Y, -0.5)], []);
    let picture = Picture::new(&frame, &flat_view());
    assert_near(picture.at(-0.4, 0.1), Vec3::new(0.5, 0.25, 0.0), 0.004);
    assert_near(picture.at(0.4, 0.1), Vec3::new(0.25, 0.5, 0.0), 0.004);
    frame = Frame { backdrop: Some(Backdrop::Transparent), ..frame };
    let clear = Picture::new(&frame, &flat_view());
    assert_eq!((clear.0[75 * SIDE + 40][3], clear.0[0][3]), (191, 0));
    assert_near(clear.at(-0.4, 0.1), Vec3::new(0.5, 0.25, 0.0) / 0.75, 0.005);
}

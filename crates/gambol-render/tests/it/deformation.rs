//! The wide vertex stage, against meshes deformed beforehand by the scalar definition.

use gambol_render::{Draw, Frame};
use gambol_scene::{Geometry, Influences, Morph, Skinning, shapes};
use glam::{Affine3A, Quat, Vec3};

use crate::set::*;

fn picture(frame: Frame) -> Picture {
    Picture::new(&Frame { lights: vec![sun(Vec3::new(1.0, 1.0, 2.0), false)], ..frame }, &flat_view())
}

/// The frame's one mesh, already in the world.
fn frozen(frame: &Frame, is_mirrored: bool) -> Frame {
    let deformation = frame.deformation(&frame.draws[0]);
    let geometry = &*frame.draws[0].model.parts()[0].geometry;
    let indices =
        geometry.triangles().iter().flat_map(|&[a, b, c]| if is_mirrored { [a, c, b] } else { [a, b, c] }).collect();
    let (positions, normals) = (deformation.positions(geometry).collect(), deformation.normals(geometry).collect());
    crate::set::frame(
        [draw(Geometry { indices, positions, normals, ..Geometry::default() }, matte(Vec3::ONE), Affine3A::IDENTITY)],
        [],
    )
}

#[test]
fn a_squashed_and_mirrored_sphere_is_lit_as_an_ellipsoid() {
    let radii = Vec3::new(0.9, 0.45, 0.2);
    let world = Affine3A::from_scale(radii * Vec3::new(-1.0, 1.0, 1.0));
    let picture = picture(frame([draw(shapes::sphere(1.0, 96).unwrap(), matte(Vec3::ONE), world)], []));
    for index in (0..SIDE * SIDE).filter(|&index| (center(index) / radii.truncate()).length() < 0.8) {
        let across = center(index) / radii.truncate();
        let normal = (across.extend((1.0 - across.length_squared()).sqrt()) / radii).normalize();
        assert_near(picture.linear(index), Vec3::splat(normal.dot(Vec3::new(1.0, 1.0, 2.0).normalize())), 0.012);
    }
}

#[test]
fn a_straight_limb_keeps_its_elbow_when_it_is_simplified() {
    const ALONG: u32 = 101;
    const ACROSS: u32 = 21;
    let point = |k: u32| Vec3::new((k % ALONG) as f32 * 0.01 - 0.5, (k / ALONG) as f32 * 0.01 - 0.1, 0.0);
    let positions: Vec<Vec3> = (0..ALONG * ACROSS).map(point).collect();
    let cells = (0..ALONG * (ACROSS - 1)).filter(|k| k % ALONG < ALONG - 1);
    let indices = cells.flat_map(|k| [k, k + 1, k + ALONG + 1, k, k + ALONG + 1, k + ALONG]).collect();
    let shares = positions.iter().map(|position| (0.5 + 2.5 * position.x).clamp(0.0, 1.0));
    let weights = shares.flat_map(|share| [1.0 - share, share]).collect();
    let influences = Some(Influences { per_vertex: 2, joints: [0, 1].repeat(positions.len()), weights });
    let limb =
        Geometry { normals: vec![Vec3::Z; positions.len()], positions, indices, influences, ..Geometry::default() };
    let skinned = Draw { palette: 0..2, ..draw(limb, matte(Vec3::ONE), Affine3A::IDENTITY) };
    let frame = Frame { palettes: vec![Affine3A::IDENTITY, Affine3A::from_rotation_z(1.2)], ..frame([skinned], []) };
    let expected = picture(frozen(&frame, false));
    let found = picture(frame);
    let apart = expected.0.iter().zip(&found.0).filter(|(a, b)| a[0].abs_diff(b[0]) > 128).count();
    assert!(expected.0.iter().filter(|pixel| pixel[0] > 100).count() > 800 && apart < 50, "{apart} pixels differ");
}

#[test]
fn morphs_and_ten_weights_from_three_hundred_joints_match_the_definition() {
    let mut random = random(11);
    let mut geometry = shapes::torus(0.5, 0.25, 32).unwrap();
    let joints =
        geometry.positions.iter().flat_map(|p| (0..10).map(move |k| ((p.x + 1.0) * 140.0) as u32 + k)).collect();
    let weights = geometry.positions.iter().flat_map(|_| (0..10).map(|k| (10 - k) as f32 / 55.0)).collect();
    geometry.influences = Some(Influences { per_vertex: 10, joints, weights });
    geometry.morphs =
        vec![Morph { positions: geometry.normals.clone(), normals: geometry.positions.clone(), ..Morph::default() }];
    for (skinning, mirror) in [(Skinning::Linear, 1.0), (Skinning::Linear, -1.0), (Skinning::DualQuaternion, 1.0)] {
        let joint = |k: usize| {
            Affine3A::from_scale_rotation_translation(
                Vec3::new(mirror, 1.4, 0.8),
                Quat::from_rotation_x(k as f32 / 150.0),
                random() * 0.01,
            )
        };
        let skinned = Draw {
            weights: 0..1,
            palette: 0..300,
            skinning,
            ..draw(geometry.clone(), matte(Vec3::ONE), placed(9.0, Vec3::ONE))
        };
        let frame = Frame { palettes: (0..300).map(joint).collect(), weights: vec![0.1], ..frame([skinned], []) };
        let expected = picture(frozen(&frame, mirror < 0.0));
        let found = picture(frame);
        assert!(expected.0.iter().filter(|pixel| pixel[0] > 100).count() > 2000);
        assert!(found.difference(&expected) < 0.02, "{skinning:?} {mirror}");
    }
}

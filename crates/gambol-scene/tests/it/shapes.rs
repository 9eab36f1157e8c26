//! Meshers against closed forms.

use std::f64::consts::{PI, TAU};

use approx::assert_relative_eq;
use gambol_scene::Geometry;
use gambol_scene::shapes::*;
use glam::{Affine3A, DVec3, Quat, Vec2, Vec3, vec2, vec3};
use proptest::prelude::*;

/// Watertight, of this volume and area, and with unit normals that agree with the winding.
#[track_caller]
fn assert_solid(geometry: &Geometry, expected_volume: f64, expected_area: f64, tolerance: f64) {
    geometry.validate().unwrap();
    assert!(is_watertight(geometry), "not watertight");
    assert_relative_eq!(volume(geometry), expected_volume, max_relative = tolerance);
    assert_relative_eq!(area(geometry), expected_area, max_relative = tolerance);
    assert!(geometry.uvs[0].iter().all(|uv| uv.min_element() > -1e-2 && uv.max_element() < 1.01));
    for triangle in geometry.triangles() {
        let [a, b, c] = triangle.map(|corner| geometry.positions[corner as usize]);
        let face = (b - a).cross(c - a).normalize();
        for normal in triangle.map(|corner| geometry.normals[corner as usize]) {
            assert!(normal.is_normalized() && normal.dot(face) > 0.7, "normal {normal} on a face towards {face}");
        }
    }
}

const ELL: [Vec2; 7] =
    [vec2(0.0, 0.0), vec2(1.0, 0.0), vec2(2.0, 0.0), vec2(2.0, 1.0), vec2(1.0, 1.0), vec2(1.0, 3.0), vec2(0.0, 3.0)];

#[test]
fn primitives_have_their_textbook_volumes_and_areas() {
    assert_solid(&cuboid(vec3(1.0, 2.0, 3.0), 0.0).unwrap(), 6.0, 22.0, 1e-6);
    let steiner = 6.0 + 22.0 * 0.5 + 6.0 * PI * 0.25 + PI / 6.0;
    assert_solid(&cuboid(vec3(2.0, 3.0, 4.0), 0.5).unwrap(), steiner, 22.0 + 6.0 * PI + PI, 5e-3);
    assert_solid(&cuboid(Vec3::splat(2.0), 1.0).unwrap(), 4.0 * PI / 3.0, 4.0 * PI, 3e-2);
    assert_solid(&sphere(2.0, 127).unwrap(), 32.0 * PI / 3.0, 16.0 * PI, 2e-3);
    assert_solid(&cylinder(2.0, 3.0, 128).unwrap(), 12.0 * PI, 20.0 * PI, 1e-3);
    assert_solid(&cone(3.0, 4.0, 128).unwrap(), 12.0 * PI, 24.0 * PI, 1e-3);
    assert_solid(&capsule(1.0, 5.0, 128).unwrap(), 13.0 * PI / 3.0, 10.0 * PI, 2e-3);
    assert_solid(&torus(3.0, 1.0, 128).unwrap(), 6.0 * PI * PI, 12.0 * PI * PI, 3e-3);
    let sheet = plane(vec2(2.0, 3.0), [4, 5]).unwrap();
    let [a, b, c] = sheet.triangles()[0].map(|corner| sheet.positions[corner as usize]);
    assert!((b - a).cross(c - a).y > 0.0 && !is_watertight(&sheet));
    assert_relative_eq!(area(&sheet), 6.0, max_relative = 1e-6);
}

#[test]
fn concave_outlines_extrude_sweep_and_spin_whichever_way_they_run() {
    for outline in [ELL.to_vec(), ELL.into_iter().rev().collect()] {
        let tilted: Vec<Vec3> = outline.iter().map(|p| Quat::from_rotation_x(0.7) * p.extend(1.0)).collect();
        assert_relative_eq!(area(&polygon(&tilted, 0.0).unwrap()), 4.0, max_relative = 1e-5);
        let upright: Vec<Vec3> = outline.iter().map(|p| p.extend(1.0)).collect();
        assert_solid(&polygon(&upright, 2.0).unwrap(), 8.0, 28.0, 1e-5);
        let line = Curve::polyline(&[Vec3::ZERO, vec3(0.0, 3.0, 4.0)], false).unwrap();
        assert_solid(&sweep(&outline, &line, 8).unwrap(), 20.0, 58.0, 1e-5);
        // Pappus: the section's centroid is 1.75 from the axis, and its outline's 1.8.
        let ring: Vec<Vec2> = outline.iter().chain(&outline[..1]).map(|p| p + Vec2::X).collect();
        assert_solid(&lathe(&ring, 128).unwrap(), TAU * 1.75 * 4.0, TAU * 1.8 * 10.0, 1e-3);
    }
}

#[test]
fn tubes_keep_their_section_round_corners_and_knots() {
    let square = [Vec3::ZERO, vec3(4.0, 0.0, 0.0), vec3(4.0, 4.0, 0.0), vec3(0.0, 4.0, 0.0)];
    assert_solid(&tube(&Curve::polyline(&square, true).unwrap(), 0.5, 96, 9).unwrap(), 4.0 * PI, 16.0 * PI, 1e-3);
    let trefoil = |t: f32| vec3(t.sin() + 2.0 * (2.0 * t).sin(), t.cos() - 2.0 * (2.0 * t).cos(), -(3.0 * t).sin());
    let knot = Curve::catmull_rom(&(0..30).map(|k| trefoil(k as f32 * 0.209_44)).collect::<Vec<_>>(), true).unwrap();
    assert_solid(&tube(&knot, 0.2, 64, 400).unwrap(), 0.04 * PI * knot.length(), 0.4 * PI * knot.length(), 5e-3);
    assert!(knot.frame_at(1.0 - 1e-9).up.distance(knot.frame_at(0.0).up) < 1e-5);
}

#[test]
fn curves_are_travelled_at_a_steady_speed() {
    // The parabola y = x² from 0 to 1.
    let parabola = Curve::bezier(&[Vec3::ZERO, vec3(0.5, 0.0, 0.0), vec3(1.0, 1.0, 0.0)]).unwrap();
    let length_to = |x: f64| x * (1.0 + 4.0 * x * x).sqrt() / 2.0 + (2.0 * x).asinh() / 4.0;
    assert_relative_eq!(parabola.length(), length_to(1.0), max_relative = 1e-9);
    for x in [0.0, 0.1, 0.5, 0.93, 1.0] {
        let at = parabola.frame_at(length_to(x) / length_to(1.0)).position;
        assert!(at.as_dvec3().distance(DVec3::new(x, x * x, 0.0)) < 1e-6);
    }
    let stalling = Curve::bezier(&[Vec3::ZERO, Vec3::ZERO, Vec3::X, Vec3::X]).unwrap();
    for fraction in [0.0, 0.001, 0.3, 1.0] {
        let frame = stalling.frame_at(fraction);
        assert!(frame.position.distance(Vec3::X * fraction as f32) < 1e-6 && frame.tangent.x > 0.999);
    }
}

#[test]
fn a_helix_frame_falls_behind_its_frenet_frame_at_the_rate_of_torsion() {
    let points: Vec<Vec3> = (0..=200).map(|k| k as f32 * 0.05).map(|t| vec3(t.cos(), t.sin(), t)).collect();
    let helix = Curve::catmull_rom(&points, false).unwrap();
    let angle_at = |fraction| {
        let frame = helix.frame_at(fraction);
        let inwards = -frame.position.with_z(0.0);
        f64::from(frame.up.dot(frame.tangent.cross(inwards)).atan2(frame.up.dot(inwards)))
    };
    assert_relative_eq!((angle_at(0.3) - angle_at(0.5)).rem_euclid(TAU), 0.5 * 0.2 * helix.length(), epsilon = 2e-3);
}

#[test]
fn formula_surfaces_close_their_seams_and_face_outwards() {
    for hand in [1.0, -1.0] {
        let ball = surface([96, 48], |u, v| {
            let around = hand * TAU * u;
            let down = PI * v;
            DVec3::new(around.cos() * down.sin(), down.cos(), around.sin() * down.sin()).as_vec3()
        });
        assert_solid(&ball.unwrap(), 4.0 * PI / 3.0, 4.0 * PI, 3e-3);
    }
    // The saddle z = xy.
    let controls = std::array::from_fn(|k| vec2((k % 4) as f32, (k / 4) as f32) / 3.0).map(|p| p.extend(p.x * p.y));
    let saddle = bezier_patch(&controls, 8).unwrap();
    for (p, normal) in saddle.positions.iter().zip(&saddle.normals) {
        assert!((p.z - p.x * p.y).abs() < 1e-6 && normal.distance(vec3(-p.y, -p.x, 1.0).normalize()) < 1e-4);
    }
}

#[test]
fn inline_meshes_cut_up_concave_faces() {
    let face = mesh(ELL.map(|p| p.extend(0.0)).to_vec(), &[(0..7).collect()], true).unwrap();
    assert_relative_eq!(area(&face), 4.0);
    assert!(face.normals.iter().all(|&normal| normal == Vec3::Z));
}

fn ball(centre: Vec3, radius: f32) -> Field {
    Field::sphere(radius).unwrap().transformed(&Affine3A::from_translation(centre)).unwrap()
}

#[test]
fn implicit_solids_have_their_textbook_volumes() {
    assert_solid(&implicit(&Field::torus(3.0, 1.0).unwrap(), 64).unwrap(), 6.0 * PI * PI, 12.0 * PI * PI, 5e-3);
    let pair = vec![ball(Vec3::ZERO, 1.0), ball(Vec3::X, 1.0)];
    let lens = 5.0 * PI / 12.0;
    let whole = 4.0 * PI / 3.0;
    let squashed = Affine3A::from_scale_rotation_translation(vec3(1.0, 2.0, 0.5), Quat::from_rotation_z(0.5), Vec3::X);
    for (field, expected) in [
        (Field::combine(Combine::Intersect, pair.clone(), 0.0), lens),
        (Field::combine(Combine::Subtract, pair.clone(), 0.0), whole - lens),
        (Field::combine(Combine::Union, pair, 0.0), 2.0 * whole - lens),
        (Field::cone(3.0, 4.0), 12.0 * PI),
        (Field::cylinder(1.0, 2.0).unwrap().transformed(&squashed), TAU),
    ] {
        let solid = implicit(&field.unwrap(), 56).unwrap();
        assert!(is_watertight(&solid));
        assert_relative_eq!(volume(&solid), expected, max_relative = 1e-2);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_blend_is_watertight_and_has_the_gradient_of_its_values(
        items in prop::collection::vec((prop::array::uniform3(-1.0..1.0_f32), 0.2..0.8_f32), 2..9),
        blend in 0.05..1.5_f32,
        blobs: bool,
        resolution in 8..20_u32,
    ) {
        let mut fields: Vec<Field> = items.iter().map(|&(centre, radius)| ball(centre.into(), radius)).collect();
        fields.push(Field::cuboid(vec3(3.0, 1.0, 1.0), 0.3).unwrap());
        let body = Field::combine(if blobs { Combine::Blobs } else { Combine::Union }, fields, blend).unwrap();
        let field = Field::combine(Combine::Subtract, vec![body, Field::torus(0.8, 0.3).unwrap()], blend / 4.0).unwrap();
        let solid = implicit(&field, resolution).unwrap();
        prop_assert!(is_watertight(&solid) && volume(&solid) > 0.0);
        let at = vec3(1.9, 1.2, 1.3);
        let slopes = Vec3::AXES.map(|axis| (field.value(at + axis * 0.01) - field.value(at - axis * 0.01)) / 0.02);
        prop_assert!(field.sample(at).1.distance(slopes.into()) < 5e-3);
    }
}

#[test]
fn automatic_weights_hand_over_smoothly_at_a_joint() {
    let skeleton = bones(&[Vec3::Y * -2.0, Vec3::ZERO, Vec3::Y * 2.0], &[None, Some(0), Some(1)]);
    let limb = auto_skinned(&cylinder(0.25, 3.0, 16).unwrap(), &skeleton).unwrap();
    assert!(limb.validate().is_ok() && is_watertight(&limb));
    for (vertex, position) in limb.positions.iter().enumerate() {
        let upper: f32 = limb.influences.as_ref().unwrap().of(vertex).filter(|w| w.0 == 1).map(|w| w.1).sum();
        // On a long tube of radius r, heat falls off as exp(-|y| / r).
        let expected = 0.5 + 0.5 * position.y.signum() * (1.0 - (-position.y.abs() / 0.25).exp());
        assert!((upper - expected).abs() < 0.08, "{upper} at {position}");
    }
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let bow_tie = [Vec3::ZERO, Vec3::ONE.with_z(0.0), Vec3::X, Vec3::Y];
    let apart = Field::combine(Combine::Intersect, vec![ball(Vec3::ZERO, 1.0), ball(Vec3::X * 5.0, 1.0)], 0.0);
    for (result, cause) in [
        (sphere(f32::NAN, 8), "radius"),
        (cylinder(1.0, 1.0, u32::MAX), "segments"),
        (cuboid(Vec3::ONE, 0.6), "rounding"),
        (polygon(&bow_tie, 0.0), "crosses itself"),
        (mesh(bow_tie.to_vec(), &[vec![0, 1, 4]], false), "index"),
        (surface([4096, 4096], |_, _| Vec3::ZERO), "limit"),
        (surface([4, 4], |u, _| Vec3::splat(1.0 / u as f32)), "not finite"),
        (implicit(&apart.unwrap(), 16), "empty"),
    ] {
        assert!(result.unwrap_err().message().contains(cause), "{cause}");
    }
}

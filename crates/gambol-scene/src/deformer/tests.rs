use approx::assert_relative_eq;
use glam::{DVec3, Quat};

use super::*;
use crate::expr::Slots;

fn swell() -> Wave {
    Wave { length: 10.0, amplitude: 0.25.into(), direction: 0.0, steepness: 0.8, phase: 0.0, speed: None }
}

fn sea() -> Formulas {
    waves(&Sea { swell: swell(), count: 6, spread: 1.0, seed: 3 }.waves())
}

fn eval(formulas: &Formulas, point: DVec3, origin: DVec3, time: f64) -> DVec3 {
    let inputs = [&point.to_array()[..], &origin.to_array(), &[time]].concat();
    DVec3::from_array(formulas.each_ref().map(|formula| formula.eval(&inputs)))
}

fn warp(formulas: &Formulas, world_from_space: Affine3A, time: f64) -> Warp {
    Warp { deformer: Arc::new(Deformer::new(formulas)), world_from_space, uniforms: Arc::new([time]), outer: None }
}

fn parse(texts: [&str; 3]) -> Formulas {
    texts.map(|text| Expr::parse(text, &Slots(&INPUT_NAMES)).unwrap())
}

#[test]
fn ten_metre_waves_travel_at_the_deep_water_speed() {
    let formulas = waves(&[swell()]);
    let crest = |time| {
        let points = (0..100_000).map(|k| eval(&formulas, DVec3::X * f64::from(k) * 1e-4, DVec3::ZERO, time));
        points.max_by(|a, b| a.y.total_cmp(&b.y)).unwrap().x
    };
    assert_relative_eq!(crest(1.0) - crest(0.0), 3.951, epsilon = 1e-3);
}

#[test]
fn gerstner_normals_match_finite_differences() {
    let formulas = sea();
    let time = 1.7;
    let at = |formulas: &Formulas, point| eval(formulas, point, DVec3::ZERO, time);
    let [by_x, by_z] = [0, 2].map(|along| formulas.each_ref().map(|formula| formula.derivative(along)));
    for k in 0..200 {
        let point = DVec3::new(f64::from(k % 15) * 0.25, 0.0, f64::from(k / 15) * 0.25);
        let tangent = |step: DVec3| at(&formulas, point + step * 1e-5) - at(&formulas, point - step * 1e-5);
        let expected = tangent(DVec3::Z).cross(tangent(DVec3::X)).normalize();
        assert!(at(&by_z, point).cross(at(&by_x, point)).normalize().distance(expected) < 1e-6);

        let mut positions = [point.as_vec3()];
        let mut normals = [Vec3::Y];
        assert!(warp(&formulas, Affine3A::IDENTITY, time).apply(&mut positions, &mut normals));
        assert!(positions[0].as_dvec3().distance(at(&formulas, point)) < 1e-6);
        assert!(normals[0].as_dvec3().distance(expected) < 1e-6, "{} is not {expected}", normals[0]);
    }
}

#[test]
fn normals_stay_across_the_surface_in_nested_and_stretched_spaces() {
    let place =
        Affine3A::from_scale_rotation_translation(Vec3::new(2.0, 0.5, -1.0), Quat::from_rotation_z(0.7), Vec3::X);
    let twist = parse(["x * cos(y) - z * sin(y)", "y", "x * sin(y) + z * cos(y)"]);
    let warp = Warp { outer: Some(Arc::new(warp(&sea(), Affine3A::IDENTITY, 0.3))), ..warp(&twist, place, 0.0) };
    let point = Vec3::new(0.4, 0.3, -0.6);
    let mut positions = [Vec3::ZERO, Vec3::X, -Vec3::X, Vec3::Y, -Vec3::Y].map(|step| point + step * 2e-3);
    let mut normals = [Vec3::Z; 5];
    warp.apply(&mut positions, &mut normals);
    let expected = (positions[1] - positions[2]).cross(positions[3] - positions[4]).normalize();
    assert!(normals[0].distance(expected) < 1e-3, "{} is not {expected}", normals[0]);
}

#[test]
fn roots_and_hoists_stay_fixed_while_tips_move_each_in_its_own_phase() {
    let weed = Seaweed { root: -1.0, height: 2.0, amplitude: 0.2.into(), frequency: 0.4, ripples: 0.6 }.formulas();
    let flag = Flag { hoist: -1.0, length: 2.0, amplitude: 0.1.into(), frequency: 1.0, ripples: 1.5 }.formulas();
    for (formulas, fixed, tip) in [(weed, DVec3::NEG_Y, DVec3::Y), (flag, DVec3::new(-1.0, 0.4, 0.0), DVec3::X)] {
        assert!((0..9).all(|k| eval(&formulas, fixed, DVec3::X, f64::from(k) * 0.3) == fixed));
        let here = eval(&formulas, tip, DVec3::ZERO, 0.0);
        assert!(here.distance(eval(&formulas, tip, DVec3::ZERO, 0.75)) > 0.1);
        assert!(here.distance(eval(&formulas, tip, DVec3::Z * 2.0, 0.0)) > 0.1);
    }
}

#[test]
fn a_vertex_with_no_finite_place_stays_and_is_reported() {
    let mut positions = [Vec3::X * 4.0, Vec3::NEG_X];
    assert!(!warp(&parse(["sqrt(x)", "y", "z"]), Affine3A::IDENTITY, 0.0).apply(&mut positions, &mut []));
    assert_eq!(positions, [Vec3::X * 2.0, Vec3::NEG_X]);
}

use std::f64::consts::FRAC_PI_4;

use approx::assert_abs_diff_eq;
use gambol_physics::collision::closest::Features;
use gambol_physics::collision::*;
use gambol_physics::solid::{Shape, Surface};
use gambol_physics::{Mesh, Placement};
use glam::{DMat3, DQuat, DVec3, dvec3};

use crate::samples::{Random, sphere};

const HIERARCHIES: [Hierarchy; 3] = [Hierarchy::Spheres, Hierarchy::Boxes, Hierarchy::OrientedBoxes];

fn brute_force(movers: &[Mover]) -> Vec<[u32; 2]> {
    let all = (0..movers.len()).flat_map(|a| (a + 1..movers.len()).map(move |b| (a, b)));
    let touch =
        |&(a, b): &(usize, usize)| movers[a].center.distance(movers[b].center) <= movers[a].radius + movers[b].radius;
    all.filter(touch).map(|(a, b)| [a as u32, b as u32]).collect()
}

fn crowd(random: &mut Random, count: usize, room: f64) -> Vec<Mover> {
    let one = |_| Mover {
        center: random.vector() * room,
        radius: 0.2 + 0.4 * random.next(),
        velocity: random.vector(),
        max_acceleration: 2.0,
    };
    (0..count).map(one).collect()
}

fn wander(movers: &mut [Mover], random: &mut Random, seconds: f64) {
    for mover in movers {
        mover.velocity += random.vector() * seconds;
        mover.center += mover.velocity * seconds;
    }
}

#[test]
fn earliest_contact_solves_the_parabola() {
    assert_abs_diff_eq!(earliest_contact(10.0, 1.0, 2.0), 2.70156, epsilon = 1e-5);
    assert_abs_diff_eq!(earliest_contact(10.0, -1.0, 2.0), 3.70156, epsilon = 1e-5);
    assert_eq!((earliest_contact(10.0, 2.0, 0.0), earliest_contact(10.0, -2.0, 0.0)), (5.0, f64::INFINITY));
}

#[test]
fn every_broad_phase_finds_the_pairs_of_brute_force_despite_impulses() {
    for (seed, method) in (0..9).zip([BroadPhase::Grid, BroadPhase::Tree, BroadPhase::Queue].into_iter().cycle()) {
        let mut random = Random(seed);
        let mut finder = PairFinder::new(method);
        let mut movers = crowd(&mut random, 150, 3.0 + seed as f64 / 3.0);
        (movers[7].radius, movers[9].radius) = (5.0, 4.0);
        for step in 0..60 {
            let expected = brute_force(&movers);
            assert!(!expected.is_empty());
            assert_eq!(finder.pairs(&movers, step as f64 * 0.02), expected, "{method:?}, seed {seed}, step {step}");
            movers[step].velocity += random.vector() * 40.0;
            wander(&mut movers, &mut random, 0.02);
        }
    }
}

#[test]
fn the_queue_makes_under_a_hundredth_of_the_tests_among_sparse_bodies() {
    let mut random = Random(1);
    let mut finder = PairFinder::new(BroadPhase::Queue);
    let mut contacts = 0;
    let mut movers = crowd(&mut random, 1000, 40.0);
    for step in 0..240 {
        let found = finder.pairs(&movers, f64::from(step) / 120.0);
        assert_eq!(found, brute_force(&movers));
        contacts += found.len();
        wander(&mut movers, &mut random, 1.0 / 120.0);
    }
    assert!(contacts > 0 && finder.tests() < 240 * 499_500 / 100, "{} tests", finder.tests());
}

#[test]
fn crossed_cubes_are_told_apart_by_an_edge_axis() {
    let cube = |turn: DQuat, height: f64| Obb {
        center: DVec3::Y * height,
        axes: DMat3::from_quat(turn),
        half: DVec3::splat(0.5),
    };
    let lower = cube(DQuat::from_rotation_x(FRAC_PI_4), 0.0);
    let touches = |height| lower.may_touch(&cube(DQuat::from_rotation_z(FRAC_PI_4), height), &Placement::IDENTITY);
    assert!(touches(1.40) && !touches(1.45));
}

#[test]
fn an_oriented_box_fits_a_turned_plank_exactly() {
    let plank = Mesh::cuboid(dvec3(2.0, 0.5, 0.1));
    let turn = Random(3).placement(5.0);
    let fitted = Obb::fit(&(0..12).map(|k| plank.corners(k).map(|corner| turn.point(corner))).collect::<Vec<_>>());
    assert_abs_diff_eq!(fitted.half.element_product(), 0.1, epsilon = 1e-6);
}

#[test]
fn every_hierarchy_finds_the_triangle_pairs_of_brute_force() {
    let a = sphere(DVec3::ZERO, 1.0, 10);
    let b = Mesh::sheet(9, 9, |u, v| dvec3(3.0 * u - 1.5, u * v, v));
    let mut random = Random(5);
    for _ in 0..6 {
        let placement = random.placement(0.4);
        let all = (0..a.triangles.len()).flat_map(|i| (0..b.triangles.len()).map(move |j| [i, j]));
        let expected: Vec<_> =
            all.filter(|&[i, j]| triangles_cross(a.corners(i), b.corners(j).map(|p| placement.point(p)))).collect();
        assert!(!expected.is_empty());
        for hierarchy in HIERARCHIES {
            assert_eq!(
                Faces::new(&a, hierarchy).crossings(&Faces::new(&b, hierarchy), &placement),
                expected,
                "{hierarchy:?}"
            );
        }
    }
}

#[test]
fn a_budget_is_kept_misses_nothing_and_only_sharpens() {
    let mesh = sphere(DVec3::ZERO, 1.0, 12);
    let mut random = Random(8);
    for (hierarchy, distance) in HIERARCHIES.into_iter().flat_map(|h| [1.0, 1.85, 2.02, 2.3, 4.0].map(|d| (h, d))) {
        let faces = Faces::new(&mesh, hierarchy);
        let placement = Placement { position: random.vector().normalize() * distance, ..random.placement(0.0) };
        let within = |budget: u32| {
            let mut asked = 0;
            let verdict = faces.touches(&faces, &placement, || (asked < budget, asked += 1).0);
            assert!(asked <= budget + 1);
            verdict
        };
        let mut verdicts: Vec<Verdict> = [0, 1, 3, 10, 30, 100, 1000, 1_000_000].map(within).into();
        verdicts.dedup();
        assert_eq!(verdicts, [Verdict::MayTouch, if distance < 2.0 { Verdict::Touching } else { Verdict::Clear }]);
    }
}

#[test]
fn a_field_is_asked_only_about_points_within_the_bounds() {
    let distance = |point: DVec3| {
        assert!(point.x < 1.1);
        point.length() - 1.0
    };
    let found: Vec<_> =
        points_in_field([0.25, 1.0, 7.0].map(|x| DVec3::X * x), Box3::ball(DVec3::ZERO, 1.0), distance).collect();
    assert_eq!(found, [(0, 0.75)]);
}

#[test]
fn a_closed_mesh_has_the_signed_distance_of_its_shape() {
    let half = dvec3(1.0, 0.5, 0.25);
    let mut random = Random(2);
    let mesh = Shape::Mesh(Surface::new(Mesh::cuboid(half)).into());
    for point in (0..500).map(|_| random.vector() * half * 2.0) {
        let [found, exact] = [&mesh, &Shape::Cuboid { half }].map(|shape| shape.distance(point, 9.0).unwrap());
        assert!((found.0 - exact.0).abs() < 1e-9 && found.1.distance(exact.1) < 1e-6, "{point}");
    }
}

#[test]
fn a_thrown_ball_lands_when_its_parabola_says() {
    let height = |t: f64| 2.0 + 3.0 * t - 4.905 * t * t;
    let landing = (3.0 + (9.0 + 8.0 * 4.905_f64).sqrt()) / 9.81;
    assert_abs_diff_eq!(time_of_impact(0.0..2.0, 20.0, 1e-9, height).unwrap(), landing, epsilon = 1e-8);
    assert_eq!(time_of_impact(0.0..1.0, 20.0, 1e-9, height), None);
}

#[test]
fn features_that_meet_within_one_plane_are_caught() {
    let triangle = |vertex: DVec3| [vertex, DVec3::ZERO, DVec3::X, DVec3::Z];
    let found =
        first_approach(Features::VertexFace, triangle(dvec3(-1.0, 0.0, 0.5)), triangle(dvec3(3.0, 0.0, 0.5)), 1e-9);
    assert_abs_diff_eq!(found.unwrap().time, 0.25, epsilon = 1e-8);
    let edges = |y: f64| [dvec3(0.0, y, 0.0), dvec3(1.0, y, 0.0), DVec3::ZERO, DVec3::X];
    assert_abs_diff_eq!(
        first_approach(Features::EdgeEdge, edges(1.0), edges(-1.0), 1e-9).unwrap().time,
        0.5,
        epsilon = 1e-8
    );
    assert!(first_approach(Features::EdgeEdge, edges(1.0), edges(0.01), 1e-3).is_none());
}

use std::f64::consts::PI;

use gambol_physics::cloth::{Cloth, Fabric, Piece, Surroundings};
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Mesh, Placement, Scenery};
use glam::{DQuat, DVec3, dvec3};

use crate::samples::{GRAVITY, TICK, floor};

/// Counts edges through triangles in exact integer arithmetic, on a grid of a nanometre.
fn exact_crossings(fabric: &Fabric, positions: &[DVec3]) -> usize {
    let points: Vec<[i128; 3]> = positions.iter().map(|p| p.to_array().map(|part| (part * 1e9) as i128)).collect();
    let side = |corners: [u32; 4]| {
        let [u, v, w] =
            [1, 2, 3].map(|k| [0, 1, 2].map(|i| points[corners[k] as usize][i] - points[corners[0] as usize][i]));
        (0..3)
            .map(|i| u[i] * (v[(i + 1) % 3] * w[(i + 2) % 3] - v[(i + 2) % 3] * w[(i + 1) % 3]))
            .sum::<i128>()
            .signum()
    };
    let bounds = |corners: &[u32]| {
        corners
            .iter()
            .map(|&k| positions[k as usize])
            .fold((DVec3::MAX, DVec3::MIN), |(low, high), p| (low.min(p), high.max(p)))
    };
    let mut faces: Vec<_> = fabric.rest().triangles.iter().map(|corners| (bounds(corners), *corners)).collect();
    faces.sort_by(|a, b| a.0.0.x.total_cmp(&b.0.0.x));
    let widest = faces.iter().map(|((low, high), _)| high.x - low.x).fold(0.0, f64::max);
    let through = |[p, q]: [u32; 2]| {
        let (low, high) = bounds(&[p, q]);
        let slab = faces.partition_point(|face| face.0.0.x < low.x - widest)
            ..faces.partition_point(|face| face.0.0.x <= high.x);
        let near = faces[slab].iter().filter(|((from, to), _)| from.cmple(high).all() & to.cmpge(low).all());
        let is_cut = |&[a, b, c]: &[u32; 3]| {
            side([a, b, c, p]) * side([a, b, c, q]) < 0
                && (side([p, q, a, b]) + side([p, q, b, c]) + side([p, q, c, a])).abs() == 3
        };
        near.filter(|face| is_cut(&face.1)).count()
    };
    fabric.rest().edges().iter().map(|edge| through(edge.ends)).sum()
}

fn square(points: u32, size: f64, height: f64) -> Mesh {
    Mesh::sheet(points, points, |u, v| dvec3((u - 0.5) * size, height, (v - 0.5) * size))
}

fn weave(meshes: impl IntoIterator<Item = Mesh>) -> (Fabric, Cloth) {
    let fabric = Fabric::new(meshes.into_iter().map(Piece::new).collect());
    let cloth = Cloth::new(fabric.rest().points.clone());
    (fabric, cloth)
}

fn step(fabric: &Fabric, cloth: &mut Cloth, gravity: DVec3, solids: &[Solid]) {
    cloth
        .step(
            fabric,
            &Surroundings { gravity, wind: &[], pins: &[], fastenings: &[] },
            &mut Scenery::new(solids.to_vec(), TICK),
        )
        .unwrap();
}

fn ball(spin: f64) -> [Solid; 2] {
    let mut ball = Solid::fixed(Shape::Sphere { radius: 0.4 }, Placement::at(DVec3::Y * 0.5));
    ball.twist.angular = DVec3::Y * spin;
    [ball, floor()]
}

#[test]
fn a_sheet_wrung_by_a_spinning_ball_never_crosses_itself() {
    let (fabric, mut cloth) = weave([square(64, 2.0, 0.95)]);
    for tick in 0..180 {
        step(&fabric, &mut cloth, GRAVITY, &ball(5.0));
        assert_eq!(exact_crossings(&fabric, &cloth.positions), 0, "at tick {tick}");
    }
    assert!(cloth.positions.iter().all(|p| p.y > -1e-3 && p.distance(DVec3::Y * 0.5) > 0.399));
    assert!(cloth.velocities.iter().zip(&cloth.positions).map(|(v, p)| p.cross(*v).y).sum::<f64>() > 0.0);
}

#[test]
fn two_sheets_meeting_at_50_metres_a_second_do_not_cross() {
    let tilted = Mesh::sheet(16, 16, |u, v| {
        DQuat::from_scaled_axis(dvec3(0.2, 0.5, 0.1)) * dvec3(u - 0.5, 0.0, v - 0.5) + DVec3::Y * 0.4
    });
    let fabric = Fabric::new([square(16, 1.0, 0.0), tilted].map(|mesh| Piece { drag: 0.0, ..Piece::new(mesh) }).into());
    let mut cloth = Cloth::new(fabric.rest().points.clone());
    cloth.velocities[..256].fill(DVec3::Y * 25.0);
    cloth.velocities[256..].fill(DVec3::Y * -25.0);
    for _ in 0..8 {
        step(&fabric, &mut cloth, DVec3::ZERO, &[]);
        assert_eq!(exact_crossings(&fabric, &cloth.positions), 0);
    }
    let speed = cloth.velocities[..256].iter().sum::<DVec3>().y / 256.0;
    assert!(speed < 8.0, "the lower sheet goes on at {speed}");
}

#[test]
fn cloth_on_a_still_ball_comes_to_rest_unstretched() {
    let (fabric, mut cloth) = weave([square(48, 2.0, 0.95)]);
    (0..300).for_each(|_| step(&fabric, &mut cloth, GRAVITY, &ball(0.0)));
    let before = cloth.positions.clone();
    (0..30).for_each(|_| step(&fabric, &mut cloth, GRAVITY, &ball(0.0)));
    let creep = cloth.positions.iter().zip(before).map(|(now, before)| now.distance(before)).fold(0.0, f64::max);
    let strain = fabric.strain(&cloth.positions);
    let top = cloth.positions.iter().map(|p| p.y).fold(0.0, f64::max);
    assert!(creep < 0.005 && strain < 0.05 && (0.9..0.93).contains(&top), "creep {creep}, strain {strain}, top {top}");
}

#[test]
fn cloth_slides_down_a_slope_at_the_coulomb_rate_or_holds() {
    for (friction, expected) in [(0.3, 2.356), (0.7, 0.0)] {
        let fabric =
            Fabric::new(vec![Piece { friction, drag: 0.0, thickness: Some(0.01), ..Piece::new(square(6, 1.0, 0.01)) }]);
        let mut cloth = Cloth::new(fabric.rest().points.clone());
        (0..60).for_each(|_| step(&fabric, &mut cloth, dvec3(0.5, -(0.75_f64.sqrt()), 0.0) * 9.81, &[floor()]));
        assert!((cloth.velocities[14].x - expected).abs() < 0.02, "{}", cloth.velocities[14]);
    }
}

#[test]
fn wind_lifts_a_pinned_sheet_whose_pins_hold() {
    let hanging = Mesh::sheet(10, 10, |u, v| dvec3(0.0, -v, u));
    let fabric = Fabric::new(vec![Piece { pins: (0..10).collect(), ..Piece::new(hanging.clone()) }]);
    let mut cloth = Cloth::new(hanging.points.clone());
    let wind = [DVec3::X * 6.0; 100];
    let around = Surroundings { gravity: GRAVITY, wind: &wind, pins: &hanging.points[..10], fastenings: &[] };
    (0..120).for_each(|_| cloth.step(&fabric, &around, &mut Scenery::new(Vec::new(), TICK)).unwrap());
    assert!(cloth.positions[95].x > 0.8 && cloth.positions[..10] == hanging.points[..10]);
}

fn assert_untangles(meshes: Vec<Mesh>) {
    let (fabric, mut cloth) = weave(meshes);
    assert!(exact_crossings(&fabric, &cloth.positions) >= 20);
    for _ in 0..150 {
        step(&fabric, &mut cloth, DVec3::ZERO, &[]);
        assert!(fabric.strain(&cloth.positions) < 0.1);
    }
    assert_eq!((exact_crossings(&fabric, &cloth.positions), cloth.crossings(&fabric)), (0, 0));
}

#[test]
fn a_bump_through_the_middle_of_a_sheet_untangles() {
    let bump = |x: f64, z: f64| dvec3(x + 0.013, 0.25 * (-12.0 * (x * x + z * z)).exp() - 0.12, z + 0.007);
    assert_untangles(vec![square(20, 1.0, 0.0), Mesh::sheet(20, 20, |u, v| bump(u - 0.5, v - 0.5))]);
}

#[test]
fn sheets_that_cut_each_other_from_their_borders_untangle() {
    for (across, width) in [(0.41, 1.0), (0.011, 0.6), (0.011, 1.4)] {
        let upright = Mesh::sheet(20, 20, |u, v| dvec3(0.01 + 0.2 * v, v - 0.3, (u - 0.5) * width + across));
        assert_untangles(vec![square(20, 1.0, 0.0), upright]);
    }
}

#[test]
fn a_sheet_looped_through_itself_untangles() {
    let looped = |u: f64, v: f64| {
        let t = (u - 0.5) * 1.7 * PI;
        dvec3(0.3 * (0.7 * t - 1.3 * t.sin()), 0.3 * t.cos(), 0.6 * v + 0.04 * t)
    };
    assert_untangles(vec![Mesh::sheet(40, 14, looped)]);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let play = |threads| {
        let (fabric, mut cloth) = weave([square(24, 2.0, 0.92)]);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (0..90).for_each(|_| step(&fabric, &mut cloth, GRAVITY, &ball(6.0))));
        cloth
    };
    assert!(play(1) == play(3));
}

//! Features in one scene touch each other, and rigid bodies follow their closed forms at any everyday size.

mod aiming;
mod carrying;
mod catching;
mod garments;
mod grip;
mod ground;
mod idle_lines;
mod jelly_faces;
mod jointed;
mod light_plates;
mod pairs;
mod riding;
mod small_loads;
mod springs;
mod tablecloths;
mod water;

use gambol::{Scene, Stage};
use glam::Vec3;

const G: f32 = 9.81;

/// Text that names files finds them among the samples.
fn parsed(text: &str) -> Scene {
    gambol::OpenOptions::new().folder(crate::corpus::sample("")).parse(&format!("gambol 1\n{text}")).unwrap()
}

fn compiled(text: &str) -> Stage {
    parsed(text).compile().unwrap()
}

/// Every node's name and position, at each of some times.
fn played<const N: usize>(text: &str, times: [f64; N]) -> [Vec<(String, Vec3)>; N] {
    moments(&compiled(text), times)
}

fn moments<const N: usize>(stage: &Stage, times: [f64; N]) -> [Vec<(String, Vec3)>; N] {
    let mut player = stage.player().unwrap();
    times.map(|time| {
        player.seek(time).unwrap();
        player.nodes().map(|node| (node.name().to_owned(), <[f32; 3]>::from(node.position()).into())).collect()
    })
}

fn place(nodes: &[(String, Vec3)], name: &str) -> Vec3 {
    nodes.iter().find(|node| node.0 == name).unwrap().1
}

fn at(text: &str, time: f64, name: &str) -> Vec3 {
    place(&played(text, [time])[0], name)
}

/// The line and the text of each warning that playing to some time gives.
fn warnings_by(text: &str, time: f64) -> Vec<(usize, String)> {
    let stage = compiled(text);
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.messages().iter().map(|it| (it.position().unwrap().0, it.text().to_owned())).collect()
}

fn members(nodes: &[(String, Vec3)], flock: &str) -> Vec<Vec3> {
    nodes.iter().filter(|node| node.0.starts_with(&format!("{flock}-"))).map(|node| node.1).collect()
}

#[track_caller]
fn assert_near(got: f32, expected: f32, share: f32, what: impl std::fmt::Display) {
    assert!((got - expected).abs() <= share * expected.abs(), "{what}: {got} is not {expected}");
}

#[test]
fn a_ball_rolls_on_at_any_size_and_speed() {
    for (size, speed) in [(0.01_f32, 0.5), (0.056, 3.0), (0.22, 10.0), (1.0, 0.01), (100.0, 0.1), (100.0, 20.0)] {
        let radius = size / 2.0;
        let spin = -(speed / radius).to_degrees();
        let text = format!(
            "plane 400 {{ solid; }}; sphere name=ball radius={radius} y={radius} {{ body velocity=\"{speed} 0 0\" spin=\"0 0 {spin}\"; }}"
        );
        assert_near(at(&text, 3.0, "ball").x, 3.0 * speed, 0.03, format!("{size} m at {speed} m/s"));
    }
}

#[test]
fn a_crate_slides_over_a_planes_diagonal_as_far_as_coulomb_says() {
    for size in [0.01_f32, 0.4, 100.0] {
        let speed = (2.0 * 0.5 * G * 10.0 * size).sqrt();
        let text = format!(
            "plane {} {{ solid; }}; box {size} name=crate x={} y={} z={size} {{ body friction=0.5 velocity=\"{speed} 0 0\"; }}",
            40.0 * size,
            -5.0 * size,
            size / 2.0
        );
        let end = at(&text, f64::from(speed / (0.5 * G)) + 0.5, "crate") / size;
        assert_near(end.x + 5.0, 10.0, 0.03, size);
        assert_near(end.z, 1.0, 0.05, size);
    }
}

#[test]
fn a_pendulum_keeps_its_period_at_any_size() {
    for length in [0.01_f32, 1.0, 100.0] {
        let radius = 0.1 * length;
        let period = std::f32::consts::TAU * ((length + 0.4 * radius * radius / length) / G).sqrt();
        // Struck so as to swing by a twentieth of a radian.
        let speed = 0.05 * length * std::f32::consts::TAU / period;
        let spin = (speed / length).to_degrees();
        let text = format!(
            "sphere name=bob radius={radius} {{ body velocity=\"{speed} 0 0\" spin=\"0 0 {spin}\"; connect hinge axis=z point=\"0 {length} 0\"; }}"
        );
        let [out, back] =
            played(&text, [1.25, 1.5].map(|swings| swings * f64::from(period))).map(|nodes| place(&nodes, "bob").x);
        assert_near(out, 0.05 * length, 0.1, length);
        assert!(back.abs() < 0.2 * out, "{length}: {back} after a swing and a half");
    }
}

#[test]
fn a_hinge_stops_at_limits_that_span_a_whole_turn() {
    for (limit, speed) in [(180.0_f32, 90.0_f32), (180.0, -400.0), (178.0, 720.0)] {
        let text = format!(
            "physics gravity=0; box 2 0.1 0.1 {{ marker tip x=1; body mass=1; connect hinge axis=z min=-{limit} max={limit} speed={speed}; }}"
        );
        let (sin, cos) = limit.copysign(speed).to_radians().sin_cos();
        assert!(at(&text, 3.3, "tip").distance(Vec3::new(cos, sin, 0.0)) < 0.05, "{limit} at {speed}");
    }
}

#[test]
fn a_solid_can_watch_a_ball_that_it_could_touch() {
    let text = "plane 20 { solid; }; sphere radius=0.2 name=ball x=3 y=4 { body; }
        box name=head y=1 { solid; look-at ball; marker nose z=1; }";
    let [late, early] = played(text, [2.0, 0.5]);
    for nodes in [&late, &early] {
        let [head, nose, ball] = ["head", "nose", "ball"].map(|name| place(nodes, name));
        assert!((nose - head).angle_between(ball - head) < 0.01);
    }
    assert_near(place(&early, "ball").y, 4.0 - G / 8.0, 0.02, "free fall");
    assert_eq!(played(text, [0.5])[0], early, "seeking back gives what playing does");
}

#[test]
fn a_crowd_walks_on_a_hill() {
    let text = "plane 30 segments=60 name=hill { deform y=\"2 * exp(-(x * x + z * z) / 10)\"; }; marker goal x=14
        flock men on=hill count=8 gait=walk speed=1.5 x=-5 { follow goal; box 0.3; }";
    let [nodes] = played(text, [3.0]);
    let men = members(&nodes, "men");
    assert!(men.iter().all(|at| (at.y - 2.0 * (-at.with_y(0.0).length_squared() / 10.0).exp()).abs() < 0.03));
    assert!(men.iter().any(|at| at.y > 1.0));
}

#[test]
fn two_crowds_pass_without_touching_and_solid_members_push() {
    let text = "marker east x=30; marker west x=-30; plane 60 { solid; }; box 0.8 name=crate x=9 y=0.4 { body mass=1; }
        flock a count=12 gait=walk speed=1.5 x=-5 { follow east; avoid b; capsule radius=0.25 y=0.9 height=1.8 { solid; }; }
        flock b count=12 gait=walk speed=1.5 x=5 { follow west; avoid a; capsule radius=0.25 y=0.9 height=1.8; }";
    let moments = played(text, [2.5, 3.0, 3.5, 4.0, 4.5, 16.0]);
    for nodes in &moments {
        let others = members(nodes, "b");
        assert!(members(nodes, "a").iter().all(|one| others.iter().all(|other| one.distance(*other) > 0.45)));
    }
    assert!(members(&moments[5], "a").iter().all(|at| at.x > 3.0));
    assert!(place(&moments[5], "crate").distance(Vec3::new(9.0, 0.4, 0.0)) > 0.3);
}

#[test]
fn feet_are_planted_on_a_deformed_slope_alone_and_in_a_crowd() {
    // The slope runs across the walk, so one foot is higher than the other by its gradient times their distance.
    let slope = "plane 30 segments=2 name=hill { deform y=\"0.4 * x\"; }";
    let hero = "import \"hero.glb\"";
    let level = at(hero, 0.0, "foot.L").y;
    let [alone] = played(&format!("{slope}; {hero} {{ plant-feet on=hill; }}"), [1.0]);
    let crowd =
        parsed(&format!("timeline seconds=0.2; {slope}; flock men count=1 on=hill gait=walk speed=0.5 {{ {hero}; }}"));
    let folder = tempfile::tempdir().unwrap();
    gambol::Bake::new().write(&crowd, folder.path().join("crowd.glb")).unwrap();
    let [baked] = moments(&Scene::open(folder.path().join("crowd.glb")).unwrap().compile().unwrap(), [0.1]);
    for nodes in [alone, baked] {
        for foot in ["foot.L", "foot.R"].map(|name| place(&nodes, name)) {
            // A tilted foot holds its ankle at its height along the slope's normal.
            assert!((foot.y - 0.4 * foot.x - level * 1.16_f32.sqrt()).abs() < 0.01, "{foot}");
        }
    }
}

#[test]
fn a_limp_chain_on_a_shaking_head_stays_whole_at_the_default_rate() {
    let text = "define strand k { link \"hair-{k}\" y=-0.1 drag=0.002 { ball; capsule radius=0.03 height=0.14 y=-0.05; if \"k < 8\" { use strand k=\"k + 1\"; }; }; }
        figure head { root fixed; translate x=\"0.2 * sin(8 * t)\" y=\"0.15 * sin(16 * t)\" z=\"0.1 * cos(9 * t)\"; sphere radius=0.04; use strand k=1; }";
    let [before, after] = played(text, [8.0, 8.01]).map(|nodes| place(&nodes, "hair-8"));
    assert!(after.length() < 1.1 && before.distance(after) < 0.3);
}

#[test]
fn a_fast_body_loses_no_ground_on_a_floor_of_many_triangles() {
    let floor = "plane 60 segments=200 { solid; }; box 0.01 2 2 x=5 { solid; }";
    let ball = "sphere radius=0.11 name=it x=-20 y=0.11 z=0.4 { body velocity=\"5 0 0\" spin=\"0 0 -2604\"; }";
    assert_near(at(&format!("{floor}; {ball}"), 4.0, "it").x + 20.0, 20.0, 0.02, "rolling");
    let slider = |friction: f32| {
        format!("{floor}; box 0.22 name=it x=-20 y=0.11 z=0.4 {{ body velocity=\"8 0 0\" friction={friction}; }}")
    };
    assert_near(at(&slider(0.2), 5.0, "it").x + 20.0, 64.0 / (2.0 * 0.2 * G), 0.02, "Coulomb's distance");
    assert!(at(&slider(0.0), 4.0, "it").x < 5.0 - 0.1, "a thin wall still stops it");
}

#[test]
fn a_crowd_starts_under_a_roof_and_on_top_of_a_hill() {
    for (over, height) in
        [("box 20 0.2 20 y=4", 0.0), ("sphere radius=8 y=12", 0.0), ("box 20 8 20", 4.0), ("plane 20 y=3", 3.0)]
    {
        let text = format!("group park {{ plane 30; {over}; }}; flock men on=park count=4 gait=walk {{ box 0.3; }}");
        let [nodes] = played(&text, [0.2]);
        let men = members(&nodes, "men");
        assert!(men.len() == 4 && men.iter().all(|at| (at.y - height).abs() < 1e-3), "{over}: {men:?}");
    }
}

#[test]
fn a_barrel_on_its_side_stays_where_it_is_and_rolls_down_a_slope_at_two_thirds_of_g() {
    let barrel = "cylinder name=it radius=0.3 height=0.9 axis=z y=0.3 { body; }";
    for floor in ["plane 40 { solid; }", "box 40 1 40 y=-0.5 { solid; }"] {
        assert!(at(&format!("{floor}; {barrel}"), 20.0, "it").x.abs() < 0.01, "{floor}");
    }
    let sloped = format!("physics gravity=\"0.3 -9.81 0\"; plane 40 {{ solid; }}; {barrel}");
    assert_near(at(&sloped, 5.0, "it").x, 0.5 * 0.2 * 25.0, 0.02, "rolling");
}

#[test]
fn a_solid_that_is_cut_to_another_place_hits_nothing_on_the_way() {
    let lift = "plane 20 { solid; }; box 4 0.2 4 { translate { key 0 y=0.9; key 1 y=50 ease=step; }; solid; }";
    for thing in [
        "sphere radius=0.2 name=it y=1.2 { grain; }",
        "box 0.4 name=it y=1.2 { body; }",
        "figure it y=1.2 { box 0.4; }",
    ] {
        assert_near(at(&format!("{lift}; {thing}"), 3.0, "it").y, 0.2, 0.05, thing);
    }
}

#[test]
fn a_lone_walker_is_not_trapped_in_a_corner() {
    let text = "flock f count=1 gait=walk speed=1.4 { bounds 10 2 10; box 0.3; }";
    let places = played(text, [20.0, 21.0, 30.0, 31.0, 40.0, 41.0]).map(|nodes| members(&nodes, "f")[0]);
    assert!(places.as_chunks().0.iter().all(|[a, b]| a.distance(*b) > 0.1), "{places:?}");
}

#[test]
fn a_walker_avoids_what_stands_on_its_ground_or_hangs_at_its_waist_but_not_what_is_over_its_head() {
    for (level, bottom, is_avoided) in [(2.0, 0.0, true), (0.0, 0.9, true), (2.0, 0.9, true), (0.0, 3.5, false)] {
        let text = format!(
            "plane 40 y={level} name=land; box 1 0.4 1 name=thing x=4 z=0.1 y={}; marker goal x=12
            flock men count=1 spread=0 gait=walk speed=1.4 on=land {{ follow goal; avoid thing; box 0.3 1.7 0.3 y=0.85; }}",
            level + bottom + 0.2
        );
        let path = played(&text, [2.6, 2.8, 3.0, 3.2, 3.4, 3.6]).map(|nodes| members(&nodes, "men")[0]);
        let is_inside = |at: &Vec3| (at.x - 4.0).abs() < 0.45 && (at.z - 0.1).abs() < 0.45;
        assert_eq!(!path.iter().any(is_inside), is_avoided, "{level} {bottom}: {path:?}");
    }
}

#[test]
fn a_mirrored_hinge_turns_as_a_mirror_image() {
    let door = |scale: i32| {
        let text = format!(
            "physics gravity=0; group {{ scale x={scale}; box 1 1 0.1 x=0.5 {{ marker tip x=0.5; body; connect hinge axis=y point=\"-0.5 0 0\" target=60; }}; }}"
        );
        at(&text, 3.0, "tip")
    };
    assert!(
        door(1).distance(door(-1) * Vec3::new(-1.0, 1.0, 1.0)) < 0.01 && door(1).z < -0.8,
        "{} {}",
        door(1),
        door(-1)
    );
}

#[test]
fn a_barrel_as_long_as_it_is_wide_is_fitted_about_its_own_axis() {
    let text = "plane 40 { solid; }; cylinder name=it radius=0.3 height=0.6 axis=z y=0.3 { body shape=cylinder velocity=\"3 0 0\"; }";
    let [early, late] = played(text, [1.0, 2.0]).map(|nodes| place(&nodes, "it").x);
    assert_near(late - early, 2.0, 0.02, "two thirds of its speed");
}

#[test]
fn a_closed_room_has_a_floor_and_a_mirrored_block_is_still_filled() {
    let folder = tempfile::tempdir().unwrap();
    let corners = (0..8).map(|k| format!("v {} {} {}\n", 8 * (k & 1) - 4, 3 * (k >> 1 & 1), 8 * (k >> 2) - 4));
    let inwards = "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n";
    std::fs::write(folder.path().join("room.obj"), corners.collect::<String>() + inwards).unwrap();
    for mirror in [1, -1] {
        let text = format!(
            "gambol 1; import \"room.obj\" {{ scale x={mirror}; solid; }}; sphere radius=0.2 name=it y=1 {{ body; }}"
        );
        let stage = gambol::OpenOptions::new().folder(folder.path()).parse(&text).unwrap().compile().unwrap();
        assert_near(place(&moments(&stage, [2.0])[0], "it").y, 0.2, 0.02, mirror);
    }
    let sunk = "box 8 2 8 y=-1 { scale x=-1; solid; }; sphere radius=0.2 name=it y=-0.3 { body; }";
    assert_near(at(sunk, 2.0, "it").y, 0.2, 0.02, "pushed out");
}

#[test]
fn a_bake_keeps_small_moves_under_a_great_scale() {
    let scene = parsed("timeline seconds=2; group { scale 100; box 0.01 name=it y=\"0.0002 * sin(6 * t)\"; }");
    let folder = tempfile::tempdir().unwrap();
    gambol::Bake::new().write(&scene, folder.path().join("bob.glb")).unwrap();
    let baked = Scene::open(folder.path().join("bob.glb")).unwrap().compile().unwrap();
    let times = [0.3, 0.8, 1.3];
    for (time, nodes) in times.into_iter().zip(moments(&baked, times)) {
        assert!((f64::from(place(&nodes, "it").y) - 0.02 * (6.0 * time).sin()).abs() < 6e-4, "{time}");
    }
}

#[test]
fn things_lie_anywhere_on_a_round_flat_top() {
    for kind in ["solid", "body"] {
        let text = format!(
            "plane 9 {{ solid; }}; lathe {{ {kind}; point 0 0; point 1 0; point 1.5 1; point 0 1; }}
            cylinder radius=0.15 height=0.03 name=plate y=1.02 z=0.8 {{ body; }}; box 0.2 name=crate y=1.102 z=-0.8 {{ body; }}"
        );
        let [nodes] = played(&text, [3.0]);
        assert_near(place(&nodes, "plate").y, 1.015, 0.003, kind);
        assert_near(place(&nodes, "crate").y, 1.1, 0.003, kind);
    }
}

#[test]
fn a_figure_whose_origin_is_at_its_base_stands_on_a_sheet_and_on_another_figure() {
    for (under, top) in [("plane 9 { solid; }", 0.0), ("figure { root fixed; box 2 1 2 y=0.5; }", 1.0)] {
        let pot = "lathe { point 0 0; point 0.3 0; point 0.2 0.5; point 0 0.5; }";
        let rest = at(&format!("{under}; figure it y={} {{ {pot}; }}", top + 0.05), 2.0, "it");
        assert!((rest.y - top).abs() < 0.005, "{under}: {rest}");
    }
}

#[test]
fn a_thing_of_many_shapes_lands_on_a_figure_without_a_bounce() {
    let shapes = "box 0.3 y=0.15; box 0.3 y=0.15 x=0.3; box 0.3 y=0.15 z=0.3; box 0.3 y=0.15 x=-0.3";
    for thing in [format!("figure it y=1.2 {{ {shapes}; }}"), format!("group it y=1.2 {{ {shapes}; body; }}")] {
        let text = format!("figure {{ root fixed; box 3 1 3 y=0.5; }}; {thing}");
        for nodes in played(&text, [0.3, 1.5]) {
            assert_near(place(&nodes, "it").y, 1.0, 0.01, &thing);
        }
    }
}

//! Spaces and reparenting against plain 4×4 matrices in double precision, and the rest of the editing API.

use gambol::*;
use glam::{DMat4, DVec3, Mat4};
use proptest::prelude::*;

fn plain(transform: Transform) -> DMat4 {
    Mat4::from_cols_array_2d(&transform.to_columns()).as_dmat4()
}

fn is_close(a: DMat4, b: DMat4) -> bool {
    a.abs_diff_eq(b, 2e-4 * b.to_cols_array().iter().fold(1.0_f64, |most, value| most.max(value.abs())))
}

fn transforms() -> impl Strategy<Value = Transform> {
    use prop::array::uniform3;
    let parts =
        (uniform3(-3.0..3.0_f32), uniform3(-180.0..180.0_f32), uniform3(0.6..1.6_f32), prop::bool::weighted(0.2));
    parts.prop_map(|(offset, angles, [x, y, z], mirror)| {
        Transform::from_parts(
            offset,
            Rotation::from_euler(EulerOrder::Zxy, angles),
            [x, if mirror { -y } else { y }, z],
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn edits_in_any_space_match_plain_matrices(
        tree in prop::collection::vec((0..7_usize, transforms()), 7),
        edits in prop::collection::vec((0..7, 0..7_usize, 0..10_usize, transforms()), 1..5),
    ) {
        let mut scene = Scene::new();
        let mut ids = Vec::new();
        let mut parents = Vec::new();
        let mut worlds = Vec::<DMat4>::new();
        for (parent, local) in tree {
            let parent = Some(parent).filter(|&parent| parent < ids.len());
            ids.push(scene.add(parent.map(|parent| ids[parent]), "")?);
            scene.set_transform(ids[ids.len() - 1], Space::Parent, local)?;
            worlds.push(parent.map_or(DMat4::IDENTITY, |parent| worlds[parent]) * plain(local));
            parents.push(parent);
        }
        for (edit, node, other, by) in edits {
            let is_below = |parents: &[Option<usize>], k| std::iter::successors(Some(k), |&k| parents[k]).any(|k| k == node);
            let (space, frame) = match other {
                7 => (Space::Local, worlds[node]),
                8 => (Space::Parent, parents[node].map_or(DMat4::IDENTITY, |parent| worlds[parent])),
                9 => (Space::World, DMat4::IDENTITY),
                _ => (Space::Of(ids[other]), worlds[other]),
            };
            let id = ids[node];
            let seen = frame.inverse() * worlds[node];
            let offset = plain(by).w_axis.truncate();
            prop_assert!(is_close(plain(scene.transform(id, space)?), seen));
            let origin = seen.w_axis.truncate();
            let is_own = other == 7 || other == node;
            let wanted = match edit {
                0 => scene.set_transform(id, space, by).map(|()| plain(by))?,
                1 => scene.apply(id, space, by).map(|()| plain(by) * seen)?,
                2 => scene.translate(id, space, by.position().to_array()).map(|()| DMat4::from_translation(offset) * seen)?,
                3 => scene.set_position(id, space, by.position()).map(|()| DMat4::from_translation(offset - origin) * seen)?,
                4 if !is_own => {
                    scene.rotate(id, space, by.rotation())?;
                    DMat4::from_translation(origin) * plain(by.rotation().into()) * DMat4::from_translation(-origin) * seen
                }
                5 if !(is_own || other < 7 && is_below(&parents, other)) => {
                    scene.set_rotation(id, space, by.rotation())?;
                    prop_assert!(scene.rotation(id, space)?.angle_to(by.rotation()) < 0.05);
                    DMat4 { w_axis: seen.w_axis, ..plain(scene.transform(id, space)?) }
                }
                _ => {
                    let parent = Some(other).filter(|&other| other < 7);
                    let is_cycle = parent.is_some_and(|parent| is_below(&parents, parent));
                    prop_assert_eq!(scene.reparent(id, parent.map(|parent| ids[parent])).is_err(), is_cycle);
                    parents[node] = if is_cycle { parents[node] } else { parent };
                    seen
                }
            };
            let change = frame * wanted * worlds[node].inverse();
            for k in 0..7 {
                worlds[k] = if is_below(&parents, k) { change * worlds[k] } else { worlds[k] };
                prop_assert!(is_close(plain(scene.transform(ids[k], Space::World)?), worlds[k]));
                prop_assert_eq!(scene.parent(ids[k])?, parents[k].map(|parent| ids[parent]));
            }
        }
    }

    #[test]
    fn every_euler_order_is_its_product_of_turns_and_converts_back(
        first in -180.0..180.0_f32,
        middle in prop_oneof![-180.0..180.0_f32, Just(0.0), Just(90.0), Just(-90.0), Just(180.0)],
        last in -180.0..180.0_f32,
    ) {
        for order in EulerOrder::ALL {
            let axes = format!("{order:?}").to_lowercase().into_bytes().into_iter().map(|axis| DVec3::AXES[usize::from(axis - b'x')]);
            let turns = axes.zip([first, middle, last]).map(|(axis, angle)| DMat4::from_axis_angle(axis, f64::from(angle).to_radians()));
            let rotation = Rotation::from_euler(order, [first, middle, last]);
            prop_assert!(is_close(plain(rotation.into()), turns.product()));
            let (axis, angle) = rotation.to_axis_angle();
            let by_matrix = Rotation::from_columns(rotation.to_columns()).unwrap();
            for again in [Rotation::from_euler(order, rotation.to_euler(order)), Rotation::from_axis_angle(axis, angle), by_matrix] {
                prop_assert!(again.angle_to(rotation) < 1e-3);
            }
        }
    }

    #[test]
    fn sheared_transforms_invert_interpolate_and_keep_normals_upright(a in transforms(), b in transforms()) {
        let sheared = a * b;
        prop_assert!(is_close(plain(sheared.inverse().unwrap()), (plain(a) * plain(b)).inverse()));
        prop_assert!(is_close(plain(sheared.interpolate(a, 0.0)), plain(sheared)));
        prop_assert!(is_close(plain(a.interpolate(sheared, 1.0)), plain(sheared)));
        let along = |direction: Direction| Vector::from(sheared * direction).dot(sheared * Normal::Z);
        prop_assert!(along(Direction::X).abs() < 1e-5 && along(Direction::Y).abs() < 1e-5 && along(Direction::Z) > 0.0);
    }
}

#[test]
fn stale_foreign_and_non_finite_input_is_an_error_that_changes_nothing() -> Result<()> {
    let mut scene = Scene::new();
    let gone = scene.add(None, "gone")?;
    let flat = scene.add(None, "flat")?;
    let foreign = Scene::new().add(None, "foreign")?;
    assert!(scene.name(foreign).is_err() && scene.find("gone")? == gone);
    scene.insert_component(gone, 5_u8)?;
    scene.remove(gone)?;
    let node = scene.add(None, "heir")?;
    assert!(scene.name(gone).is_err() && scene.add(gone, "").is_err() && scene.find("gone").is_err());
    assert_eq!(scene.component::<u8>(node)?, None);
    scene.set_scale(flat, [1.0, 0.0, 1.0])?;
    assert!(scene.reparent(node, flat).is_err() && scene.parent(node)?.is_none());
    assert!(scene.translate(node, Space::World, [f32::NAN, 0.0, 0.0]).is_err());
    assert!(scene.set_rotation(node, Space::World, Rotation::x(f32::INFINITY)).is_err());
    assert_eq!(scene.transform(node, Space::World)?, Transform::IDENTITY);
    assert!(scene.add_camera(None, "", Camera::perspective(180.0)).is_err());
    assert!(Model::new(&Shape::cuboid([1.0; 3])?, &Material::new().roughness(f32::NAN)).is_err());
    Ok(())
}

#[test]
fn a_chain_of_a_hundred_thousand_nodes_works() -> Result<()> {
    let mut scene = Scene::new();
    let root = scene.add(None, "link")?;
    let mut tip = root;
    for _ in 0..100_000 {
        tip = scene.add(tip, "link")?;
        scene.set_position(tip, Space::Parent, [0.0, 1.0, 0.0])?;
    }
    assert_eq!(scene.distance(root, tip)?, 100_000.0);
    assert_eq!(scene.compile()?.player()?.world_transform(tip)?.position().y, 100_000.0);
    scene.set_name(tip, "tip")?;
    assert_eq!(scene.find(&scene.path(tip)?)?, tip);
    assert!(scene.reparent(root, tip).is_err());
    scene.remove(root)?;
    assert_eq!(scene.nodes().count(), 0);
    Ok(())
}

#[test]
fn the_api_and_the_recorder_put_a_cars_bolts_where_trigonometry_does() -> Result<()> {
    let bolt = Shape::sphere(0.04, 8)?;
    let roll = -(3.0_f32 / 0.4).to_degrees();
    let travelled = [3.0, 0.4, 0.0];
    let hubs = [[-1.2, 0.0, -0.9], [-1.2, 0.0, 0.9], [1.2, 0.0, -0.9], [1.2, 0.0, 0.9]];
    let mut built = Scene::new();
    let car = built.add(None, "car")?;
    built.translate(car, Space::World, travelled)?;
    for hub in hubs {
        let wheel = built.add(car, "wheel")?;
        built.set_transform(wheel, Space::Parent, Transform::from_parts(hub, Rotation::z(roll), [1.0; 3]))?;
        for k in 0..5 {
            let node = built.add_shape(wheel, "bolt", &bolt, &Material::new())?;
            built.rotate(node, Space::Local, Rotation::z(72.0 * k as f32))?;
            built.translate(node, Space::Local, [0.25, 0.0, 0.14])?;
        }
    }
    let mut gl = Recorder::new();
    let spoke = gl.list("spoke", |gl| {
        _ = gl.push().translate([0.25, 0.0, 0.14]).draw("bolt", &bolt).pop().rotate(72.0, Direction::Z)
    });
    let wheel = gl.list("wheel", |gl| (0..5).for_each(|_| _ = gl.call(&spoke)));
    gl.translate(travelled);
    for hub in hubs {
        gl.push().translate(hub).rotate(roll, Direction::Z).call(&wheel).pop();
    }
    for scene in [built, gl.finish()?] {
        let bolts: Vec<_> = scene.world_transforms().filter(|&(node, _)| scene.name(node) == Ok("bolt")).collect();
        assert_eq!(bolts.len(), 20);
        for (k, (_, world)) in bolts.into_iter().enumerate() {
            let [x, _, z] = hubs[k / 5];
            let angle = (roll + 72.0 * k as f32).to_radians();
            assert!(
                world.position().distance([3.0 + x + 0.25 * angle.cos(), 0.4 + 0.25 * angle.sin(), z + 0.14]) < 1e-5
            );
        }
    }
    Ok(())
}

#[test]
fn the_recorder_reports_unbalanced_stacks_and_runaway_lists() {
    let fault = |record: fn(&mut Recorder)| {
        let mut gl = Recorder::new();
        record(&mut gl);
        gl.finish().unwrap_err().to_string()
    };
    assert!(fault(|gl| _ = gl.pop()).contains("never pushed") && fault(|gl| _ = gl.push()).contains("never popped"));
    let doubling = |gl: &mut Recorder| {
        let list = (0..40).fold(gl.list("", |_| ()), |half, _| gl.list("", |gl| _ = gl.call(&half).call(&half)));
        gl.call(&list);
    };
    assert!(fault(doubling).contains("calls to play"));
}

#[test]
fn rays_meet_an_imported_skin_where_its_joints_have_bent_it() -> Result<()> {
    let mut arm = Scene::new();
    let skin = arm.add_shape(None, "skin", &Shape::capsule(0.2, 4.0, 16)?, &Material::new())?;
    let shoulder = arm.add(None, "shoulder")?;
    let elbow = arm.add(shoulder, "elbow")?;
    arm.set_position(shoulder, Space::World, [0.0, -2.0, 0.0])?;
    arm.set_position(elbow, Space::World, Point::ORIGIN)?;
    arm.skin(skin, &[shoulder, elbow])?;
    let mut scene = Scene::new();
    scene.import(None, "left", &arm)?;
    let right = scene.import(None, "right", &arm)?;
    scene.translate(right, Space::World, [10.0, 0.0, 0.0])?;
    scene.rotate(scene.find("right/shoulder/elbow")?, Space::World, Rotation::z(-90.0))?;
    let rays = scene.ray_caster()?;
    let hit = rays.cast([11.5, 5.0, 0.0], -Direction::Y)?.expect("the forearm");
    assert!(hit.node == Some(scene.find("right/skin")?) && (hit.distance - 4.8).abs() < 0.01);
    assert!(rays.cast([1.5, 5.0, 0.0], -Direction::Y)?.is_none());
    assert!(
        rays.is_blocked([-1.0, 1.5, 0.0], [1.0, 1.5, 0.0])? && !rays.is_blocked([9.0, 1.5, 0.0], [11.0, 1.5, 0.0])?
    );
    Ok(())
}

//! The Rust API builds what the language does: the same pixels, and the same motion.

use std::f32::consts::FRAC_1_SQRT_2;

use gambol::{
    Bake, Camera, Color, Direction, Freedom, Light, Material, Model, Pattern, Play, Render, Result, Scene, Shape,
    Space, Texture, Transform, Wrap,
};

fn parse(text: &str) -> Scene {
    Scene::parse(&format!("gambol 1\n{text}")).unwrap()
}

/// A small picture of a moment, as a PNG file's bytes.
fn picture(scene: &Scene, time: f64) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("frame.png");
    Render::new().size(64, 48).plain(true).time(time).write(&scene.compile().unwrap(), &path).unwrap();
    std::fs::read(path).unwrap()
}

fn place(scene: &Scene, path: &str, time: f64) -> Result<Transform> {
    let stage = scene.compile()?;
    let mut player = stage.player()?;
    player.seek(time)?;
    player.world_transform(scene.find(path)?)
}

#[test]
fn varying_shapes_lights_and_lenses_give_the_languages_pixels() -> Result<()> {
    let written = parse(
        r#"sphere radius="0.5 + t / 4" roughness="1 - t / 4" pattern=marble pattern-color=black pattern-in-world=#true
           light point y=2 z=2 intensity="4 + 4 * t"
           camera z=4 fov="40 - 5 * t" aspect=2"#,
    );
    let mut built = Scene::new();
    let [ball, lamp, eye] = ["ball", "lamp", "eye"].map(|name| built.add(None, name).unwrap());
    built.vary_model(ball, ["0.5 + t / 4", "1 - t / 4"], |[radius, roughness]| {
        let marble = Material::new().roughness(roughness).pattern(Pattern::Marble, Color::BLACK, 1.0);
        Model::new(&Shape::sphere(radius, 48)?, &marble.pattern_in_world(true))
    })?;
    built.vary_light(lamp, ["4 + 4 * t"], |[intensity]| Light::point().intensity(intensity))?;
    built.vary_camera(eye, ["40 - 5 * t"], |[fov]| Camera::perspective(fov).aspect(2.0))?;
    built.set_position(lamp, Space::World, [0.0, 2.0, 2.0])?;
    built.set_position(eye, Space::World, [0.0, 0.0, 4.0])?;
    assert!(picture(&built, 2.0) == picture(&written, 2.0));
    assert!(picture(&built, 2.0) != picture(&built, 0.0));

    let fault = built.compile()?.player()?.seek(4.5).unwrap_err().to_string();
    assert!(fault.contains("roughness") && fault.contains("\"ball\" at 4.500 s"), "{fault}");
    Ok(())
}

#[test]
fn every_map_gives_the_languages_pixels() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("map.png");
    std::fs::write(&file, picture(&parse("torus color=teal axis=z"), 0.0)).unwrap();
    let maps = ["texture", "emission-map", "metallic-roughness-map", "normal-map", "occlusion-map"];
    let maps = maps.map(|key| format!("{key}={:?}", file.display().to_string())).join(" ");
    let written =
        parse(&format!(r#"box {maps} normal-scale=0.5 occlusion-strength=0.25 tile="2 3" shift="0.25 0" wrap=mirror"#));
    let map = Texture::open(&file)?.shift([0.25, 0.0]).repeat([2.0, 3.0]).wrap(Wrap::Mirror);
    let material = Material::new().texture(&map).emission_map(&map).metallic_roughness_map(&map);
    let mut built = Scene::new();
    built.add_shape(
        None,
        "box",
        &Shape::cuboid([1.0; 3])?,
        &material.normal_map(&map, 0.5).occlusion_map(&map, 0.25),
    )?;
    assert!(picture(&built, 0.0) == picture(&written, 0.0));
    Ok(())
}

#[test]
fn a_mirrored_shape_still_faces_out() -> Result<()> {
    let mirrored = Shape::cuboid([1.0; 3])?.transformed(Transform::from_scale([-2.0, 3.0, 1.0]))?;
    assert!((mirrored.volume().unwrap() - 6.0).abs() < 1e-5);
    Ok(())
}

#[test]
fn an_import_keeps_formulas_joints_and_clips() -> Result<()> {
    let crane = parse(r#"joint arm { hinge y "45 * t"; marker tip x=1; }"#);
    let mut door = Scene::new();
    let leaf = door.add(None, "leaf")?;
    door.set_joint(leaf, [Freedom::hinge(Direction::Y).limits(0.0, 90.0)])?;
    let mut scene = Scene::new();
    let site = scene.import(None, "site", &crane)?;
    let house = scene.import(None, "house", &door)?;
    scene.translate(site, Space::World, [10.0, 0.0, 0.0])?;
    let swung = [10.0 + FRAC_1_SQRT_2, 0.0, -FRAC_1_SQRT_2];
    assert!(place(&scene, "tip", 1.0)?.position().distance(swung) < 1e-4);
    let handle = scene.kinematics(house)?.point(&[120.0], scene.find("leaf")?, [1.0, 0.0, 0.0])?;
    assert!(handle.distance([0.0, 0.0, -1.0]) < 1e-5);

    scene.play(site, &Play::clip("site/scene").speed(2))?;
    assert!(place(&scene, "tip", 0.5)?.position().distance(swung) < 1e-4);
    scene.import(None, "another", &crane).map(drop)
}

#[test]
fn changing_shear_bakes_exactly_at_and_between_frames() -> Result<()> {
    let scene = parse(
        r#"timeline seconds=4
           group a { scale 2 1 1; rotate z="90 * t"; }
           group a y=1 { rotate x=20; scale -1 3 0.5; rotate "40 * t" axis="1 2 3"; }
           group a z=7"#,
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shear.glb");
    assert!(Bake::new().tolerance(1e-5).write(&scene, &path)?.is_empty());
    let baked = Scene::open(path)?;
    let copies = ["/[0]/a", "/[1]/a", "/a"];
    for (time, k) in [0.0, 0.01, 0.51, 1.0, 1.99, 3.333].into_iter().flat_map(|time| (0..3).map(move |k| (time, k))) {
        let source = place(&scene, &format!("a[{k}]"), time)?;
        let copy = place(&baked, copies[k], time)?;
        let corner = gambol::Point::new(1.0, 1.0, 1.0);
        assert!((source * corner).distance(copy * corner) < 2e-3, "node {k} at {time} s");
    }
    Ok(())
}

#[test]
fn many_copies_each_find_their_own_parts() -> Result<()> {
    let scene = parse(
        r#"repeat i count=3000 {
               group x=i { group target y=1; node target { marker pin z=1; }; group eye { look-at pin; }; }
           }"#,
    );
    let ahead = place(&scene, "group[2999]/eye", 0.0)? * gambol::Point::new(0.0, 0.0, 1.0);
    assert!(ahead.distance([2999.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2]) < 1e-3);
    Ok(())
}

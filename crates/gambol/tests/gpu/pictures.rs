//! Pictures from the two back ends, which may differ by a mean of 3 in 255.

use std::path::{Path, PathBuf};

use gambol::{Backend, Background, Picture, Quality, Render, Scene, Skinning, Stage};

use crate::corpus::{corpus, files, repository, sample};

const MOST_DIFFERENCE: f64 = 3.0;

fn small() -> Render {
    Render::new().size(320, 180)
}

/// The mean over red, green and blue, each weighted by its pixel's opacity, plus that of the opacity.
fn difference(a: &Picture, b: &Picture) -> f64 {
    let shown = |pixel: &[u8; 4], k: usize| f64::from(pixel[k]) * f64::from(pixel[3]) / 255.0;
    let apart = |(a, b): (&[u8; 4], &[u8; 4])| {
        (0..3).map(|k| (shown(a, k) - shown(b, k)).abs() / 3.0).sum::<f64>() + f64::from(a[3].abs_diff(b[3]))
    };
    a.pixels().iter().zip(b.pixels()).map(apart).sum::<f64>() / a.pixels().len() as f64
}

/// The greatest difference between the back ends at some moments, drawn in order.
fn disagreement(render: &Render, stage: &Stage, times: &[f64]) -> f64 {
    let [mut cpu, mut gpu] = [Backend::Cpu, Backend::Gpu].map(|it| render.clone().backend(it).film(stage).unwrap());
    times.iter().map(|&time| difference(&cpu.picture(time).unwrap(), &gpu.picture(time).unwrap())).fold(0.0, f64::max)
}

fn assert_all_agree(paths: impl IntoIterator<Item = PathBuf>) {
    let differences = paths.into_iter().map(|path| {
        let stage = Scene::open(&path).unwrap().compile().unwrap();
        let difference = disagreement(&small(), &stage, &[(0.4 * stage.duration()).min(1.0)]);
        println!("{difference:5.2} {}", path.display());
        (difference, path)
    });
    let differences: Vec<_> = differences.collect();
    let apart: Vec<_> = differences.iter().filter(|(difference, _)| *difference > MOST_DIFFERENCE).collect();
    assert!(!differences.is_empty() && apart.is_empty(), "{apart:#?}");
}

fn open(name: &str, text: &str) -> gambol::Result<Stage> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension("kdl");
    std::fs::write(&path, format!("gambol 1\n{text}")).unwrap();
    Scene::open(path)?.compile()
}

#[test]
fn the_examples_agree() {
    assert_all_agree(files(repository().join("examples"), &["kdl"]));
}

/// The props have lines, a normal map, a negative scale and a morph target.
#[test]
fn the_samples_agree() {
    assert_all_agree(["hero.glb", "ogre.fbx", "walk.bvh", "props.glb"].map(sample));
}

#[test]
#[ignore = "needs the real files"]
fn real_characters_agree() {
    let names = [
        "gltf/Fox.glb",
        "gltf/CesiumMan.glb",
        "gltf/Knight.glb",
        "gltf/AnimatedMorphCube/AnimatedMorphCube.gltf",
        "gltf/MorphStressTest/MorphStressTest.gltf",
        "fbx/maya_kenney_character_7700_binary.fbx",
        "fbx/pab_walk.fbx",
        "bvh/cmu_02_01_walk.bvh",
    ];
    assert_all_agree(names.map(corpus));
}

#[test]
#[ignore = "needs the real files"]
fn real_lines_normal_maps_and_negative_scales_agree() {
    let names = ["Mesh_PrimitiveMode_01", "Mesh_PrimitiveMode_14", "Node_NegativeScale_04", "Node_NegativeScale_09"];
    // The download has only the first two.
    let is_named = |path: &PathBuf| names.iter().any(|&name| path.file_stem().is_some_and(|stem| stem == name));
    assert_all_agree(files(corpus("gltf/generator"), &["gltf"]).into_iter().filter(is_named));
}

#[test]
fn each_kind_of_skinning_agrees_with_its_own_kind() {
    // Twisted by 150 degrees, which linear skinning pinches and dual quaternions do not.
    let joints = r#"joint y=-1 { joint y=1 { rotate y="300 * t"; joint y=1; }; }"#;
    let text = format!("gambol 1\nskin {{ capsule height=2 radius=0.3; {joints}; }}");
    assert_skinnings_agree(&Scene::parse(&text).unwrap());
}

#[test]
#[ignore = "needs the real files"]
fn real_skins_agree_with_their_own_kind_of_skinning() {
    assert_skinnings_agree(&Scene::open(corpus("gltf/CesiumMan.glb")).unwrap());
}

/// A figure is a small part of a picture, so this asks that the two methods be told apart.
fn assert_skinnings_agree(character: &Scene) {
    let render = small().plain(true).background(Background::Transparent);
    let [linear, dual] = [Skinning::Linear, Skinning::DualQuaternion].map(|skinning| {
        let mut scene = character.clone();
        scene.set_skinning(skinning);
        let stage = scene.compile().unwrap();
        [Backend::Cpu, Backend::Gpu].map(|it| render.clone().backend(it).film(&stage).unwrap().picture(0.5).unwrap())
    });
    for (own, other) in [(&linear, &dual), (&dual, &linear)] {
        let (near, far) = (difference(&own[1], &own[0]), difference(&own[1], &other[0]));
        assert!(near < 0.3 && near < far, "{near} from its own kind, and {far} from the other");
    }
}

#[test]
fn lamps_glass_lines_and_mirrored_shapes_agree_through_either_lens() {
    const SET: &str = r##"
        sky
        fog distance=23
        light point intensity=6 x=-2 y=2.5 z=1 shadows=#true color=orange
        light spot intensity=20 x=2 y=4 shadows=#true { rotate x=-90; }
        plane 8 pattern=marble pattern-color=teal
        sphere radius=0.7 y=0.7 transmission=0.9 color=lightblue roughness=0.05
        box 1 x=2 y=0.8 color=red opacity=0.4
        cone radius=0.6 height=1.5 x=-1.6 y=0.75 metallic=1 roughness=0.3 color=gold { scale -1 1 1; }
        lines color=black { point -3 0.2 2; point 0 2 0; point 3 0.2 2; }
    "##;
    for (name, lens) in [("perspective", "fov=40"), ("orthographic", "height=5")] {
        let stage = open(name, &format!("{SET}\ncamera {lens} x=1 y=3 z=6 {{ look-at 0 0.6 0; }}")).unwrap();
        let difference = disagreement(&small(), &stage, &[0.0]);
        assert!(difference < 1.5, "{name}: {difference}");
    }
}

const SPARKS: &str = r#"
    timeline seconds=4
    background black
    sphere name=ball radius=0.6 y=0.6 x="0.3 * sin(t)"
    particles gpu=#true rate=500 speed="1..2" spread=40 life="1..1.5" direction="-y" inherit=0.5 y=2.5 x="0.5 * cos(3 * t)" {
        from sphere radius=0.2
        burst 200 at=0.5 every=1
        forces gravity=5 drag=0.5 turbulence=1
        bounce ball restitution=0.6
        bounce floor=0
        sprite streak brightness=2
        size 0.05 0.02 scale="0.5..1.5"
        palette gold red cyan
    }
    camera y=1.3 z=4.5
"#;

#[test]
fn particles_on_the_gpu_are_the_cpus_whether_played_or_sought() {
    let stage = open("sparks", SPARKS).unwrap();
    let difference_between_ends = disagreement(&small(), &stage, &[0.6, 0.61, 0.7, 3.9, 1.234]);
    assert!(difference_between_ends < 0.6, "{difference_between_ends}");

    let film = || small().backend(Backend::Gpu).film(&stage).unwrap();
    let mut played = film();
    let sought = film().picture(2.0).unwrap();
    let pictures = [0.5, 1.0, 1.5, 1.9, 2.0].map(|time| played.picture(time).unwrap());
    assert!(difference(&pictures[4], &sought) < 0.05);
    assert!(difference(&pictures[3], &sought) > 3.0, "the particles are too faint to compare");
}

#[test]
fn a_turned_panorama_agrees_in_the_background_and_in_reflections() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let picture =
        open("painting", "sky; repeat k count=5 { sphere radius=1 x=\"3 * k\" color=\"hsl(70 * k, 0.8, 0.5)\"; }");
    Render::new().size(256, 128).write(&picture.unwrap(), folder.join("panorama.png")).unwrap();
    let scene = "panorama \"panorama.png\" turn=50
        repeat k count=3 { sphere radius=0.5 x=\"1.1 * (k - 1)\" metallic=1 roughness=\"0.35 * k\" color=white; }
        camera fov=70 z=2";
    let difference = disagreement(&small(), &open("panorama", scene).unwrap(), &[0.0]);
    assert!(difference < 1.0, "{difference}");
}

#[test]
fn what_the_gpu_cannot_do_is_refused() {
    let refusal = open("spawning", "particles gpu=#true rate=1 { spawn death; }").unwrap_err().to_string();
    assert!(refusal.contains("particles on the GPU cannot"), "{refusal}");
    let stage = open("box", "box 1").unwrap();
    let refusal = small().backend(Backend::Gpu).quality(Quality::High).film(&stage).unwrap_err().to_string();
    assert!(refusal.contains("--backend cpu"), "{refusal}");
}

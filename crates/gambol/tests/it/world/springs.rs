//! Spring bones, a scene's own and a VRM file's.

use std::f32::consts::TAU;

use gambol::physics::SpringBones;
use gambol::{Bake, Scene, Stage};
use glam::Vec3;
use serde_json::json;

use super::{assert_near, at, compiled, moments, parsed, place, played};

/// A chain called `c0`, `c1` and so on, with `tip` at its end.
fn chain(bones: usize, step: &str) -> String {
    let open: String = (1..bones).map(|k| format!("joint c{k} {step} {{ ")).collect();
    format!("joint c0 {{ {open} joint tip {step}; {} }}", "}; ".repeat(bones - 1))
}

/// The furthest that the tip strays sideways from the root, over a span of time.
fn widest(stage: &Stage, from: f64, to: f64) -> f32 {
    let times: [f64; 120] = std::array::from_fn(|k| from + (to - from) * k as f64 / 120.0);
    moments(stage, times).iter().map(|nodes| (place(nodes, "tip").x - place(nodes, "c0").x).abs()).fold(0.0, f32::max)
}

#[test]
fn one_bone_on_a_shaken_base_answers_as_a_damped_oscillator() {
    for (ratio, ticks) in [(0.5_f32, 60), (1.0, 60), (1.0, 30), (2.0, 240)] {
        let text = format!(
            "timeline ticks={ticks}; group {{ translate x=\"0.01 * sin(tau * {ratio} * t)\"; {}; }}
            spring-bones c0 frequency=1 damping=0.3 drag=0",
            chain(1, "y=-1")
        );
        let gain = ratio * ratio / (1.0 - ratio * ratio).hypot(2.0 * 0.3 * ratio);
        assert_near(widest(&compiled(&text), 5.0, 7.0), 0.01 * gain, 0.03, ratio);
    }
}

#[test]
fn a_chain_rests_as_it_was_modelled_and_falls_when_it_is_tilted() {
    let bent = |turn: &str| {
        at(
            &format!("group {{ rotate z=\"{turn}\"; {}; }}; spring-bones c0 frequency=3 limit=90", chain(1, "y=-1")),
            4.0,
            "tip",
        )
    };
    assert!(bent("0 * t").distance(Vec3::NEG_Y) < 1e-4);
    assert!(at(&format!("{}; spring-bones c0", chain(5, "x=0.1")), 2.0, "tip").distance(Vec3::X * 0.5) < 1e-4);
    // Held out level, it feels all of gravity across it, against the spring and the preload that now lifts it inwards.
    let stiffness = (3.0 * TAU).powi(2);
    assert_near(bent("90 * min(t, 1)").y, -(9.81 / (stiffness - 9.81)).atan().sin(), 0.02, "the droop");
}

#[test]
fn a_long_chain_does_not_amplify_a_shake() {
    for hertz in [1, 3, 9, 20] {
        let text = format!(
            "group {{ translate x=\"0.02 * sin(tau * {hertz} * t)\"; {}; }}; spring-bones c0",
            chain(30, "y=-0.02")
        );
        assert!(widest(&compiled(&text), 2.0, 3.0) < 0.06, "{hertz} Hz");
    }
}

#[test]
fn a_chain_is_carried_across_a_cut() {
    let text = format!("group {{ translate x=\"2 * fract(t / 2)\"; {}; }}; spring-bones c0", chain(4, "y=-0.1"));
    let [before, after] = played(&text, [1.9, 2.1]).map(|nodes| place(&nodes, "tip") - place(&nodes, "c0"));
    assert!(before.x < -0.005 && before.distance(after) < 0.001, "{before} and {after}");
}

#[test]
fn a_chain_stays_out_of_the_body_and_of_scenery() {
    let hair = format!("group x=0.3 y=0.5 {{ {}; }}", chain(5, "y=-0.1"));
    let leg = "joint leg { translate x=\"0.25 * min(t, 1)\"; sphere radius=0.2 z=0.01; }";
    let scenery = "sphere radius=0.2 z=0.01 { translate x=\"0.25 * min(t, 1)\"; solid; }";
    for text in [format!("joint hips {{ {leg}; {hair}; }}"), format!("{scenery}; {hair}")] {
        let gap = |keys: &str| {
            let [nodes] = played(&format!("{text}; spring-bones c0 radius=0.02 {keys}"), [2.0]);
            ["c3", "c4", "tip"]
                .map(|name| place(&nodes, name).distance(Vec3::new(0.25, 0.0, 0.01)) - 0.2)
                .into_iter()
                .fold(1.0, f32::min)
        };
        assert!((0.015..0.04).contains(&gap("")) && gap("collide=#false") < -0.1, "{text}: {}", gap(""));
    }
}

#[test]
fn springs_from_rust_bake_to_joints() {
    let mut scene =
        parsed(&format!("timeline seconds=1; group {{ rotate z=\"60 * sin(5 * t)\"; {}; }}", chain(4, "y=-0.1")));
    scene.add_spring_bones(SpringBones::new([scene.find("c0").unwrap()]).frequency(1.0));
    let folder = tempfile::tempdir().unwrap();
    Bake::new().write(&scene, folder.path().join("out.glb")).unwrap();
    let baked = Scene::open(folder.path().join("out.glb")).unwrap();
    let [ours, theirs] = [scene, baked].map(|scene| place(&moments(&scene.compile().unwrap(), [0.5])[0], "tip"));
    let rigid = glam::Quat::from_rotation_z((60.0 * 2.5_f32.sin()).to_radians()) * Vec3::new(0.0, -0.4, 0.0);
    assert!(ours.distance(theirs) < 0.001 && ours.distance(rigid) > 0.03);
}

#[test]
fn a_vrms_own_springs_droop_to_where_stiffness_and_gravity_balance() {
    let joint = |node| json!({"node": node, "stiffness": 2.0, "gravityPower": 1.0, "dragForce": 0.5});
    let old = json!({"bones": [1], "stiffiness": 2.0, "gravityPower": 1.0, "dragForce": 0.5, "center": -1});
    for extensions in [
        json!({"VRMC_springBone": {"specVersion": "1.0", "springs": [{"joints": [joint(1), joint(2)]}]}}),
        json!({"VRM": {"secondaryAnimation": {"boneGroups": [old]}}}),
    ] {
        let nodes = json!([{"name": "head", "children": [1]}, {"name": "c0", "children": [2]}, {"name": "tip", "translation": [0.3, 0, 0]}]);
        let document =
            json!({"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": nodes, "extensions": extensions});
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("avatar.gltf"), document.to_string()).unwrap();
        let tip = |keys: &str| {
            let text = format!("gambol 1; import \"avatar.gltf\" {keys} {{ rotate x=\"t / 1000\"; scale 2; }}");
            let stage = gambol::OpenOptions::new().folder(folder.path()).parse(&text).unwrap().compile().unwrap();
            place(&moments(&stage, [1.0])[0], "tip")
        };
        assert!(tip("").distance(Vec3::new(2.0, -1.0, 0.0).normalize() * 0.6) < 1e-3, "{}", tip(""));
        assert!(tip("springs=#false").distance(Vec3::X * 0.6) < 1e-5);
        // An avatar that nothing moves stays a still.
        assert_eq!(Scene::open(folder.path().join("avatar.gltf")).unwrap().compile().unwrap().duration(), 0.0);
    }
}

#[test]
fn a_vrms_hair_lies_on_the_floor_that_it_would_hang_through() {
    // One triangle, skinned to a bone that is half a metre long and hangs from hips at 0.3 m.
    let corners = [0.0_f32, 0.0, 0.0, 0.5, 0.0, 0.01, 0.5, 0.0, -0.01];
    let weights = [[1.0_f32, 0.0, 0.0, 0.0]; 3].concat();
    let bytes: Vec<u8> = corners.iter().chain(&weights).flat_map(|value| value.to_le_bytes()).chain([0; 12]).collect();
    let accessor = |offset, kind, component| json!({"bufferView": 0, "byteOffset": offset, "count": 3, "type": kind, "componentType": component});
    let joint = |node| json!({"node": node, "stiffness": 0.0, "gravityPower": 2.0, "dragForce": 0.5});
    let document = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 3]}],
        "nodes": [
            {"name": "hips", "children": [1], "translation": [0, 0.3, 0]},
            {"name": "hair", "children": [2]},
            {"name": "tip", "translation": [0.5, 0, 0]},
            {"mesh": 0, "skin": 0},
        ],
        "skins": [{"joints": [1, 0, 2]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "WEIGHTS_0": 1, "JOINTS_0": 2}}]}],
        "accessors": [accessor(0, "VEC3", 5126), accessor(36, "VEC4", 5126), accessor(84, "VEC4", 5121)],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "buffers": [{"uri": "hair.bin", "byteLength": bytes.len()}],
        "extensions": {
            "VRMC_vrm": {"specVersion": "1.0", "humanoid": {"humanBones": {"hips": {"node": 0}}}},
            "VRMC_springBone": {"specVersion": "1.0", "springs": [{"joints": [joint(1), joint(2)]}]},
        },
    });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("hair.bin"), bytes).unwrap();
    std::fs::write(folder.path().join("avatar.gltf"), document.to_string()).unwrap();
    let text = "gambol 1; import \"avatar.gltf\" { translate y=2 z=\"t / 1000\"; }";
    let stage = gambol::OpenOptions::new().folder(folder.path()).parse(text).unwrap().compile().unwrap();
    let tip = place(&moments(&stage, [1.0])[0], "tip");
    assert!(tip.distance(Vec3::new(0.4, 2.0, 0.0)) < 0.005, "{tip}");
}

#[test]
fn a_chain_that_is_lowered_end_first_stays_on_its_side_of_a_thin_solid() {
    for solid in ["plane 4", "plane 4 segments=8", "box 4 0.004 4 y=-0.002", "cylinder radius=2 height=0.004 y=-0.002"]
    {
        for (bones, speed, side) in [(1, 0.5, 1.0), (6, 0.5, 1.0), (6, 4.0, 1.0), (6, 0.5, -1.0), (20, 1.0, 1.0)] {
            let text = format!(
                "{solid} {{ solid; }}; group x=0.1 z=0.2 {{ translate y=\"{side} * max(0.8 - {speed} * t, 0.35)\"; {}; }}
                spring-bones c0 radius=0.01 limit=90",
                chain(bones, &format!("y={}", -side * 0.6 / bones as f32))
            );
            let [earlier, nodes] = played(&text, [3.9, 4.0]);
            assert!(place(&earlier, "tip").distance(place(&nodes, "tip")) < 0.01, "{text}: it does not settle");
            let heights = nodes.iter().filter(|node| node.0 == "tip" || node.0[1..].parse::<u32>().is_ok());
            let lowest = heights.map(|node| side * node.1.y).fold(f32::MAX, f32::min);
            // It is too long to hang clear, so it lies at its radius from the surface.
            assert!((0.005..0.02).contains(&lowest), "{text}: {lowest}");
        }
    }
}

#[test]
fn a_chain_follows_its_root_through_a_plane() {
    let text = format!(
        "plane 4 {{ solid; }}; group {{ translate y=\"max(0.8 - t, -1)\"; {}; }}; spring-bones c0",
        chain(6, "y=-0.1")
    );
    assert!(at(&text, 6.0, "tip").distance(Vec3::NEG_Y * 1.6) < 0.02);
}

#[test]
fn a_chain_that_is_dragged_past_an_edge_drapes_over_it() {
    // Each has its top edge along Z, at a height of 0.75.
    for (solid, rounding) in [
        ("cylinder radius=0.003 height=1 axis=z y=0.75", 0.003),
        ("cylinder radius=0.04 height=1 axis=z y=0.75", 0.04),
        ("box 0.002 0.75 1 y=0.375", 0.0),
        ("plane 0.75 axis=x y=0.375", 0.0),
    ] {
        for (bones, radius, seconds) in [(3, 0.02, 2.0), (6, 0.02, 2.0), (6, 0.001, 2.0), (6, 0.02, 0.3)] {
            let text = format!(
                "{solid} {{ solid; }}; group x=\"-0.1 + 0.25 * smoothstep(0, {seconds}, t)\" y=1 {{ {}; }}
                spring-bones c0 radius={radius}",
                chain(bones, &format!("y={}", -0.75 / bones as f32))
            );
            let [nodes] = played(&text, [3.0]);
            let names = (0..bones).map(|k| format!("c{k}")).chain(["tip".to_owned()]);
            let joints: Vec<Vec3> = names.map(|name| place(&nodes, &name)).collect();
            let bone = joints.windows(2).find(|bone| bone[1].x < 0.0);
            let Some(&[head, tail]) = bone else { panic!("{text}: it has gone through") };
            // The edge is to the left of the bone that crosses over it, and the bone's radius away.
            let clearance = (tail - head).normalize().cross(Vec3::Y * 0.75 - head).z - rounding;
            assert!(clearance > 0.7 * radius, "{text}: {clearance}");
        }
    }
}

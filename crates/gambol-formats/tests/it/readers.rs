//! Small files of our own, with answers worked out in closed form.

use base64::Engine;
use gambol_scene::{Scene, Topology};
use glam::{Vec2, Vec3};
use serde_json::{Value, json};

use crate::samples::{parse, position, vertices};

pub const ARM: &str = "HIERARCHY\nROOT rig:Épaule gauche\n{\n OFFSET 9 9 9\n \
    CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n JOINT Elbow\n {\n  OFFSET 0 2 0\n  \
    CHANNELS 3 Xrotation Yrotation Zrotation\n  End Site\n  {\n   OFFSET 0 1 0\n  }\n }\n}\n\
    MOTION\nFrames: 2\nFrame Time: 0.5\n0 0 0 0 0 0 0 0 0\n1 0 0 90 90 0 90 0 90\n";

#[test]
fn bvh_rotations_multiply_in_channel_order_however_the_file_is_typed() {
    let retyped = ARM.replace("JOINT", "joint").replace("End Site", "END SITE").replace("0.5", "0,5");
    for text in [
        ARM.to_owned(),
        retyped.replace('\n', "\r\n\r\n"),
        ARM.replace("\n {", " {").replace("90 0 90", "90\n0 90").replace("0 0 0\n1", "0\n0 0\n1"),
    ] {
        let (scene, warnings) = parse("arm.txt", text).unwrap();
        assert_eq!((warnings.as_str(), scene.clips[0].rate, scene.axes_unknown), ("", Some(2.0), true));
        // Rz Rx takes +Y to +Z. The elbow's Rx Rz takes +Y to -X, which the shoulder takes to -Y.
        assert!(position(&scene, "rig:Épaule gauche", 0.5).abs_diff_eq(Vec3::X, 1e-6));
        assert!(position(&scene, "Elbow_End", 0.5).abs_diff_eq(Vec3::new(1.0, -1.0, 2.0), 1e-5));
    }
}

#[test]
fn a_short_last_frame_is_a_warning_and_any_other_an_error_at_its_line() {
    let (scene, warnings) = parse("arm.bvh", &ARM[..ARM.len() - 6]).unwrap();
    assert!(warnings.contains("only 7 of 9 values") && scene.clips[0].duration == 0.0, "{warnings}");
    let fault = parse("arm.bvh", ARM.replace("0 0\n1", "\n1")).unwrap_err();
    assert_eq!(
        (fault.message(), fault.excerpt().unwrap().line),
        ("frame 0 has 7 values, but the joints have 9 channels", 19)
    );
}

pub const TILE: &str =
    "v 0 0 0 1 0 0\nv 2 0 0 1 0 0\nv 2 1 0 1 0 0\nV 0 1,5 0 1 0 0\nvt 0 0.25\nf 1/1 2/1 3/1 -1/1\nl 1 2 3\np 4\n";

#[test]
fn obj_keeps_faces_lines_points_and_colours() {
    let (scene, _) = parse("tile.obj", TILE).unwrap();
    let parts: Vec<_> = scene.graph.iter().flat_map(|(_, node)| &node.model).flat_map(|model| model.parts()).collect();
    let counts: Vec<_> = parts.iter().map(|part| (part.geometry.topology, part.geometry.primitive_count())).collect();
    assert_eq!(counts, [(Topology::Triangles, 2), (Topology::Lines, 2), (Topology::Points, 1)]);
    let faces = &parts[0].geometry;
    assert_eq!(
        (faces.normals[0], faces.uvs[0][0], faces.colors[0].truncate()),
        (Vec3::Z, Vec2::new(0.0, 0.75), Vec3::X)
    );
    assert_eq!(parts[2].geometry.positions, [Vec3::new(0.0, 1.5, 0.0)]);
    let fault = parse("tile.obj", TILE.replace("3/1", "5/1")).unwrap_err();
    assert_eq!(fault.excerpt().map(|at| (at.line, at.column)), Some((6, 11)));
    let fault = parse("tile.obj", "v 0 0 \\\n0\nv 1 0 0\nv 0 x 0").unwrap_err();
    assert_eq!(fault.excerpt().map(|at| (at.line, at.column)), Some((4, 5)));
}

/// A triangle, which a pointer moves by its own second and third vertices over one second.
pub fn triangle() -> Value {
    let floats = [0.0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0];
    let data = base64::engine::general_purpose::STANDARD.encode(floats.map(f32::to_le_bytes).concat());
    let accessor = |kind, count, offset| json!({"bufferView": 0, "componentType": 5126, "type": kind, "count": count, "byteOffset": offset});
    let pointer =
        json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/0/translation"}}});
    json!({
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": 36, "uri": format!("data:;base64,{data}")}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [accessor("VEC3", 3, 0), accessor("SCALAR", 2, 8), accessor("VEC3", 2, 12)],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "nodes": [{"name": "sail", "mesh": 0}],
        "animations": [{"channels": [{"sampler": 0, "target": pointer}], "samplers": [{"input": 1, "output": 2}]}],
    })
}

fn edited(pointer: &str, key: &str, value: Value) -> Result<(Scene, String), String> {
    let mut document = triangle();
    document.pointer_mut(pointer).unwrap()[key] = value;
    parse("sail.gltf", document.to_string()).map_err(|fault| fault.to_string())
}

#[test]
fn pointers_animate_nodes_and_gpu_instances_follow() {
    let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}});
    let (scene, _) = edited("/nodes/0", "extensions", instancing).unwrap();
    let placed = vertices(&scene, 0.5);
    assert_eq!((placed.len(), placed[0], placed[5]), (6, Vec3::new(1.5, 1.0, 0.0), Vec3::new(0.5, 5.0, 0.0)));
}

#[test]
fn gltf_errors_name_their_place_and_cause() {
    let bottomless = json!([{"componentType": 5126, "type": "VEC3", "count": 4_000_000_000_u32}]);
    for (pointer, key, value, place, cause) in [
        ("/meshes/0/primitives/0", "mode", json!(9), "meshes[0].primitives[0].mode", "not a primitive mode"),
        ("/nodes/0", "mesh", json!(4), "nodes[0].mesh", "there is no meshes[4]"),
        ("/nodes/0", "children", json!([0]), "nodes[0]", "cycle"),
        ("/accessors/0", "count", json!(6), "accessors[0]", "end at byte 72"),
        ("", "accessors", bottomless, "accessors[0]", "limit"),
        ("", "extensionsRequired", json!(["XYZ_voxels"]), "extensionsRequired[0]", "XYZ_voxels"),
    ] {
        let fault = edited(pointer, key, value).unwrap_err();
        assert!(fault.contains(&format!("sail.gltf, {place}")) && fault.contains(cause), "{fault}");
    }
}

#[test]
fn a_missing_texture_and_an_unknown_extension_are_warnings() {
    let mut document = triangle();
    (document["images"], document["textures"]) = (json!([{"uri": "gone.png"}]), json!([{"source": 0}]));
    document["extensionsUsed"] = json!(["XYZ_sparkle"]);
    let (scene, warnings) = parse("sail.gltf", document.to_string()).unwrap();
    assert!(warnings.contains("gone.png") && warnings.contains("XYZ_sparkle"), "{warnings}");
    assert_eq!(vertices(&scene, 0.0).len(), 3);
}

#[test]
fn primitives_that_share_a_vertex_list_each_keep_only_their_own() {
    let positions = (0..300_u16).flat_map(|k| [f32::from(k), f32::from(k % 3), 0.0]).flat_map(f32::to_le_bytes);
    let bytes: Vec<u8> = positions.chain((0..300_u16).rev().flat_map(u16::to_le_bytes)).collect();
    let indices =
        |k| json!({"bufferView": 0, "byteOffset": 3600 + 6 * k, "componentType": 5123, "type": "SCALAR", "count": 3});
    let mut accessors: Vec<Value> = (0..100).map(indices).collect();
    // Vertex 299 is replaced by the value of vertex 1.
    let sparse = json!({
        "count": 1,
        "indices": {"bufferView": 0, "byteOffset": 3600, "componentType": 5123},
        "values": {"bufferView": 0, "byteOffset": 12},
    });
    accessors.push(json!({"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 300, "sparse": sparse}));
    let primitives: Vec<Value> = (0..100).map(|k| json!({"attributes": {"POSITION": 100}, "indices": k})).collect();
    let uri = format!("data:;base64,{}", base64::engine::general_purpose::STANDARD.encode(&bytes));
    let document = json!({
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": 4200, "uri": uri}],
        "bufferViews": [{"buffer": 0, "byteLength": 4200}],
        "accessors": accessors,
        "meshes": [{"primitives": primitives}],
        "nodes": [{"mesh": 0}],
    });
    let (scene, _) = parse("shared.gltf", document.to_string()).unwrap();
    let parts = scene.graph.iter().next().unwrap().1.model.as_ref().unwrap().parts();
    let corners =
        |k: usize| parts[k].geometry.triangles()[0].map(|index| parts[k].geometry.positions[index as usize].x);
    assert_eq!((vertices(&scene, 0.0).len(), corners(0), corners(99)), (300, [1.0, 298.0, 297.0], [2.0, 1.0, 0.0]));
}

const BLINKING: &str = r#"; FBX 7.5.0 project file
FBXHeaderExtension: {
    FBXVersion: 7500
}
Objects: {
    Model: 1, "Model::lamp", "Null" {
    }
    AnimationStack: 2, "AnimStack::blink", "" {
    }
    AnimationLayer: 3, "AnimLayer::base", "" {
    }
    AnimationCurveNode: 4, "AnimCurveNode::Visibility", "" {
    }
    AnimationCurve: 5, "AnimCurve::", "" {
        KeyTime: *2 { a: 0,46186158000 }
        KeyValueFloat: *2 { a: 1,0 }
        KeyAttrFlags: *1 { a: 4 }
        KeyAttrDataFloat: *4 { a: 0,0,0,0 }
        KeyAttrRefCount: *1 { a: 2 }
    }
}
Connections: {
    C: "OO",1,0
    C: "OO",3,2
    C: "OO",4,3
    C: "OP",4,1, "Visibility"
    C: "OP",5,4, "d|Visibility"
}
"#;

#[test]
fn fbx_says_which_animation_it_drops_and_where_it_is_damaged() {
    let (_, warnings) = parse("lamp.fbx", BLINKING).unwrap();
    assert!(warnings.contains("Visibility of \"lamp\""), "{warnings}");
    let fault = parse("lamp.fbx", BLINKING.replace("KeyAttrFlags:", "KeyAttrFlags")).unwrap_err().to_string();
    assert!((16..=18).any(|line| fault.contains(&format!("near line {line}"))), "{fault}");
}

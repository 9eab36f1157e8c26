//! What files say about their textures, seen in renders and bakes.

use std::path::Path;

use image::RgbImage;
use serde_json::{Value, json};

use crate::editing::{bake, document, floats};
use crate::inspecting::{folder_with, gambol};

const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];
const WHITE: [u8; 3] = [255, 255, 255];

/// Basis Universal's own encoder wrote these, from a picture whose quarters are red, green, blue and white.
const ETC1S: &[u8] = include_bytes!("../../../../fuzz/seeds/picture/quarters-etc1s.ktx2");
const UASTC: &[u8] = include_bytes!("../../../../fuzz/seeds/picture/quarters-uastc.ktx2");

/// An unlit square that just fills its camera's view with the picture in the file `picture`. Accessor 2 is a morph
/// offset of half a picture along U.
fn poster(edit: impl FnOnce(&mut Value)) -> tempfile::TempDir {
    let positions = [-1.0, 1.0, 0.0, -1.0, -1.0, 0.0, 1.0, 1.0, 0.0, 1.0, -1.0, 0.0_f32];
    let uvs = [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0];
    let offsets = [0.5, 0.0].repeat(4);
    let accessor = |offset: usize, kind: &str| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 4, "type": kind});
    let mut json = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}, {"camera": 0, "translation": [0, 0, 1]}],
        "cameras": [{"type": "orthographic", "orthographic": {"xmag": 1, "ymag": 1, "znear": 0.1, "zfar": 2}}],
        "images": [{"uri": "picture"}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "extensions": {"KHR_materials_unlit": {}}}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "mode": 5, "material": 0}]}],
        "accessors": [accessor(0, "VEC3"), accessor(48, "VEC2"), accessor(80, "VEC2")],
        "bufferViews": [{"buffer": 0, "byteLength": 112}],
        "buffers": [{"uri": "data.bin", "byteLength": 112}],
    });
    edit(&mut json);
    let folder = folder_with("poster.gltf", &json.to_string());
    let numbers = [&positions[..], &uvs, &offsets].concat();
    let bytes: Vec<u8> = numbers.into_iter().flat_map(f32::to_le_bytes).collect();
    std::fs::write(folder.path().join("data.bin"), bytes).unwrap();
    folder
}

fn ktx2_poster(bytes: &[u8], edit: impl FnOnce(&mut Value)) -> tempfile::TempDir {
    let folder = poster(|json| {
        json["textures"][0] = json!({"extensions": {"KHR_texture_basisu": {"source": 0}}});
        json["extensionsRequired"] = json!(["KHR_texture_basisu"]);
        edit(json);
    });
    std::fs::write(folder.path().join("picture"), bytes).unwrap();
    folder
}

/// The picture, and the messages.
fn render(folder: &Path, file: &str) -> (RgbImage, String) {
    let (code, _, messages) = gambol(folder, &format!("render {file} --size 16x16 -o out.png"));
    assert_eq!(code, 0, "{messages}");
    (image::open(folder.join("out.png")).unwrap().into_rgb8(), messages)
}

/// The colour in the middle of each quarter, with each channel rounded to off or on.
fn quarters(picture: &RgbImage) -> [[u8; 3]; 4] {
    [(4, 4), (12, 4), (4, 12), (12, 12)].map(|place| picture[place].0.map(|level| if level > 128 { 255 } else { 0 }))
}

#[test]
fn a_ktx2_texture_is_drawn_and_its_bytes_are_baked() {
    for bytes in [ETC1S, UASTC] {
        let folder = ktx2_poster(bytes, |_| {});
        let (picture, messages) = render(folder.path(), "poster.gltf");
        assert_eq!(quarters(&picture), [RED, GREEN, BLUE, WHITE]);
        assert!(!messages.contains("warning"), "{messages}");
        bake(folder.path(), "poster.gltf -o poster.glb");
        let (json, stored) = document(folder.path().join("poster.glb"));
        assert!(json["images"][0]["mimeType"] == "image/ktx2" && stored.windows(bytes.len()).any(|run| run == bytes));
    }
}

#[test]
fn a_ktx2_texture_that_cannot_be_read_is_named() {
    let patched = |at: usize, bytes: &[u8]| [&UASTC[..at], bytes, &UASTC[at + bytes.len()..]].concat();
    for (bytes, cause) in [
        (UASTC[..300].to_vec(), "cut short"),
        (patched(12, &[145]), "Vulkan format 145"),
        (patched(36, &[6]), "cube map"),
        (patched(80, &[255; 8]), "damaged"),
        (patched(96, &[255; 7]), "damaged"),
    ] {
        let (_, messages) = render(ktx2_poster(&bytes, |_| {}).path(), "poster.gltf");
        assert!(messages.contains(cause) && messages.contains("images[0]"), "{cause}: {messages}");
    }
}

#[test]
fn a_morph_of_texture_coordinates_slides_the_picture() {
    let folder = ktx2_poster(UASTC, |json| {
        json["meshes"][0]["weights"] = json!([1]);
        json["meshes"][0]["primitives"][0]["targets"] = json!([{"TEXCOORD_0": 2}]);
    });
    assert_eq!(quarters(&render(folder.path(), "poster.gltf").0), [GREEN, RED, WHITE, BLUE]);
}

#[test]
fn only_a_minifier_with_mipmaps_averages_what_it_skips() {
    // Each pixel spans eight columns. The four at its middle are black, and the rest are white.
    let stripes = image::GrayImage::from_fn(128, 128, |x, _| [if (2..6).contains(&(x % 8)) { 0 } else { 255 }].into());
    let level = |filter: u32| {
        let folder = poster(|json| {
            json["samplers"] = json!([{"minFilter": filter}]);
            json["textures"][0]["sampler"] = 0.into();
        });
        stripes.save_with_format(folder.path().join("picture"), image::ImageFormat::Png).unwrap();
        render(folder.path(), "poster.gltf").0[(8, 8)][0]
    };
    let [nearest, trilinear] = [9728, 9987].map(level);
    assert!(nearest < 10 && (120..200).contains(&trilinear), "{nearest} {trilinear}");
}

#[test]
fn the_options_of_an_mtl_map_place_and_clamp_it() {
    let obj = "mtllib tile.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl tile\nf 1/1 2/2 3/3\n";
    let folder = folder_with("tile.obj", obj);
    std::fs::write(folder.path().join("tile.mtl"), "newmtl tile\nmap_Kd -s 4 2 -o 0.5 0.25 -clamp on tile.png")
        .unwrap();
    RgbImage::new(2, 2).save(folder.path().join("tile.png")).unwrap();
    bake(folder.path(), "tile.obj -o tile.glb");
    let (json, _) = document(folder.path().join("tile.glb"));
    let map = &json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"]["KHR_texture_transform"];
    // glTF counts V from the top: 1 - (2 (1 - v) + 0.25) = 2 v - 1.25.
    assert_eq!((&map["scale"], &map["offset"]), (&json!([4.0, 2.0]), &json!([0.5, -1.25])));
    assert!(json["samplers"][0]["wrapS"] == 33071 && json["samplers"][0]["wrapT"] == 33071);
}

#[test]
fn an_obj_finds_its_material_whichever_encoding_each_file_is_guessed_in() {
    // In Shift JIS: "skin", "hair", and a comment that is long enough to show the encoding.
    let comment: &[u8] =
        b"# \x82\xb1\x82\xea\x82\xcd\x83\x82\x83\x66\x83\x8b\x82\xcc\x8d\xde\x8e\xbf\x82\xc5\x82\xb7\n";
    for name in [b"\x94\xa7", b"\x94\xaf"] {
        for (in_obj, in_mtl) in [(comment, &b""[..]), (b"", comment)] {
            let folder = folder_with("tile.obj", "");
            let obj = [in_obj, b"mtllib tile.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl ", name, b"\nf 1 2 3\n"];
            std::fs::write(folder.path().join("tile.obj"), obj.concat()).unwrap();
            std::fs::write(folder.path().join("tile.mtl"), [in_mtl, b"newmtl ", name, b"\nKd 1 0 0\n"].concat())
                .unwrap();
            bake(folder.path(), "tile.obj -o tile.glb");
            let (json, _) = document(folder.path().join("tile.glb"));
            assert_eq!(json["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"], json!([1.0, 0.0, 0.0, 1.0]));
        }
    }
}

/// A triangle with 3ds Max's physical material, which has a switch beside each map.
const FBX_TILE: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension: { FBXVersion: 7400 }
Objects: {
    Geometry: 1, "Geometry::", "Mesh" {
        Vertices: *9 { a: 0,0,0,1,0,0,0,1,0 }
        PolygonVertexIndex: *3 { a: 0,1,-3 }
        LayerElementUV: 0 {
            MappingInformationType: "ByPolygonVertex"
            ReferenceInformationType: "Direct"
            UV: *6 { a: 0,0,1,0,0,1 }
        }
    }
    Model: 2, "Model::tile", "Mesh" { }
    Material: 3, "Material::paint", "" {
        Properties70: {
            P: "3dsMax|ClassIDa", "int", "Integer", "", 1030429932
            P: "3dsMax|ClassIDb", "int", "Integer", "", -559038463
            P: "3dsMax|Parameters|base_color", "ColorAndAlpha", "", "A", 0.5,0.25,0,1
            P: "3dsMax|Parameters|base_color_map_on", "Bool", "", "A", SWITCH
        }
    }
    Texture: 4, "Texture::tile", "" { RelativeFilename: "tile.png" }
}
Connections: {
    C: "OO", 2, 0
    C: "OO", 1, 2
    C: "OO", 3, 2
    C: "OP", 4, 3, "3dsMax|Parameters|base_color_map"
}
"#;

#[test]
fn an_fbx_texture_that_is_switched_off_is_left_out() {
    for (switch, is_on) in [("1", true), ("0", false)] {
        let folder = folder_with("tile.fbx", &FBX_TILE.replace("SWITCH", switch));
        RgbImage::new(2, 2).save(folder.path().join("tile.png")).unwrap();
        let notes = bake(folder.path(), "tile.fbx -o tile.glb");
        let (json, _) = document(folder.path().join("tile.glb"));
        let surface = &json["materials"][0]["pbrMetallicRoughness"];
        assert_eq!(surface.get("baseColorTexture").is_some(), is_on, "{notes}");
        assert_eq!(notes.contains("\"tile.png\" is switched off"), !is_on, "{notes}");
        assert_eq!(surface["baseColorFactor"] == json!([0.5, 0.25, 0.0, 1.0]), !is_on, "{surface}");
    }
}

#[test]
fn an_fbx_textures_scaling_is_how_often_it_repeats_unless_blender_wrote_it() {
    let placed = r#"RelativeFilename: "tile.png"
        Properties70: { P: "Scaling", "Vector", "", "A", 4,2,1 }"#;
    for (creator, repeats) in [("FBX SDK/FBX Plugins version 2020.2", [4.0, 2.0]), ("Blender version 4.1", [0.25, 0.5])]
    {
        let text = FBX_TILE.replace("SWITCH", "1").replace(r#"RelativeFilename: "tile.png""#, placed);
        let text = text.replace("FBXVersion: 7400", &format!("FBXVersion: 7400\nCreator: \"{creator}\""));
        let folder = folder_with("tile.fbx", &text);
        RgbImage::new(2, 2).save(folder.path().join("tile.png")).unwrap();
        bake(folder.path(), "tile.fbx -o tile.glb");
        let (json, _) = document(folder.path().join("tile.glb"));
        let map = &json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"];
        assert_eq!(map["extensions"]["KHR_texture_transform"]["scale"], json!(repeats), "{creator}");
    }
}

#[test]
fn a_textures_placement_goes_into_the_coordinates_of_an_fbx_bake() {
    let folder = ktx2_poster(UASTC, |json| {
        let map = &mut json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"];
        map["extensions"]["KHR_texture_transform"] = json!({"offset": [0.5, 0.25], "scale": [3, 2]});
    });
    bake(folder.path(), "poster.gltf -o poster.fbx");
    bake(folder.path(), "poster.fbx -o back.glb");
    let back = document(folder.path().join("back.glb"));
    let attributes = &back.0["meshes"][0]["primitives"][0]["attributes"];
    let [positions, uvs] = ["POSITION", "TEXCOORD_0"].map(|name| floats(&back, &attributes[name]));
    for (position, uv) in positions.chunks(3).zip(uvs.chunks(2)) {
        let own = [(position[0] + 1.0) / 2.0, (1.0 - position[1]) / 2.0];
        assert!((uv[0] - 3.0 * own[0] - 0.5).abs() < 1e-5 && (uv[1] - 2.0 * own[1] - 0.25).abs() < 1e-5, "{uv:?}");
    }
    assert!(!uvs.is_empty() && !back.0.to_string().contains("KHR_texture_transform"));
}

#[test]
fn the_vertex_colours_of_fbx_are_srgb_both_ways() {
    let colors = r#"LayerElementColor: 0 {
            MappingInformationType: "ByPolygonVertex"
            ReferenceInformationType: "Direct"
            Colors: *12 { a: 0.5,1,0,0.5,0.5,1,0,0.5,0.5,1,0,0.5 }
        }
        LayerElementUV"#;
    let folder = folder_with("tile.fbx", &FBX_TILE.replace("SWITCH", "0").replace("LayerElementUV", colors));
    bake(folder.path(), "tile.fbx -o again.fbx");
    for name in ["tile.fbx", "again.fbx"] {
        bake(folder.path(), &format!("{name} -o tile.glb"));
        let baked = document(folder.path().join("tile.glb"));
        let color = floats(&baked, &baked.0["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"]);
        assert!(color.iter().zip([0.214, 1.0, 0.0, 0.5]).all(|(own, right)| (own - right).abs() < 1e-3), "{color:?}");
    }
}

#[test]
fn compression_keeps_a_tiled_picture_in_its_place() {
    // The square shows a sliver of its coordinates, which the material stretches over the whole picture.
    let folder = ktx2_poster(UASTC, |json| {
        let map = &mut json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"];
        map["extensions"]["KHR_texture_transform"] = json!({"scale": [10_000, 10_000]});
    });
    let mut bytes = std::fs::read(folder.path().join("data.bin")).unwrap();
    for word in bytes[48..80].as_chunks_mut().0 {
        *word = (f32::from_le_bytes(*word) / 10_000.0).to_le_bytes();
    }
    std::fs::write(folder.path().join("data.bin"), bytes).unwrap();
    bake(folder.path(), "poster.gltf --compress -o poster.glb");
    assert_eq!(quarters(&render(folder.path(), "poster.glb").0), [RED, GREEN, BLUE, WHITE]);
}

#[test]
fn a_material_converted_from_specular_glossiness_is_no_mirror() {
    // An index of 1,000 under a specular colour of 4% reflects as an index of 1.5 does.
    let converted = json!({"KHR_materials_ior": {"ior": 1000}, "KHR_materials_specular": {"specularColorFactor": [0.04, 0.04, 0.04]}});
    let [plain, converted] = [json!({}), converted].map(|extensions| {
        let surface = json!({"baseColorFactor": [0.2, 0.02, 0.02, 1], "metallicFactor": 0});
        let folder =
            poster(|json| json["materials"][0] = json!({"pbrMetallicRoughness": surface, "extensions": extensions}));
        render(folder.path(), "poster.gltf").0[(8, 8)].0
    });
    assert!(plain.iter().zip(converted).all(|(own, other)| own.abs_diff(other) <= 1), "{plain:?} {converted:?}");
}

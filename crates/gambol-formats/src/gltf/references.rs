//! Where a glTF document holds indices into its lists, so that items can be added, moved and dropped safely.

use std::collections::BTreeSet;

use serde_json::Value;

/// Each list that others index, by its short name, with its place in the document.
pub const LISTS: [(&str, &str); 16] = [
    ("accessors", "/accessors"),
    ("animations", "/animations"),
    ("bufferViews", "/bufferViews"),
    ("buffers", "/buffers"),
    ("cameras", "/cameras"),
    ("images", "/images"),
    ("materials", "/materials"),
    ("meshes", "/meshes"),
    ("nodes", "/nodes"),
    ("samplers", "/samplers"),
    ("scenes", "/scenes"),
    ("skins", "/skins"),
    ("textures", "/textures"),
    ("lights", "/extensions/KHR_lights_punctual/lights"),
    ("packets", "/extensions/KHR_xmp_json_ld/packets"),
    ("variants", "/extensions/KHR_materials_variants/variants"),
];

/// The list of an item, a path in that item, and the list that the number there indexes. `*` is any member.
const REFERENCES: &[(&str, &[&str], &str)] = &[
    ("accessors", &["bufferView"], "bufferViews"),
    ("accessors", &["sparse", "*", "bufferView"], "bufferViews"),
    ("animations", &["channels", "*", "target", "node"], "nodes"),
    ("animations", &["samplers", "*", "input"], "accessors"),
    ("animations", &["samplers", "*", "output"], "accessors"),
    ("bufferViews", &["buffer"], "buffers"),
    ("bufferViews", &["extensions", "*", "buffer"], "buffers"),
    ("images", &["bufferView"], "bufferViews"),
    // Every material extension refers to a texture as the core does, with an object that has an `index`.
    ("materials", &["*", "index"], "textures"),
    ("materials", &["pbrMetallicRoughness", "*", "index"], "textures"),
    ("materials", &["extensions", "*", "*", "index"], "textures"),
    ("materials", &["extensions", "MSFT_lod", "ids", "*"], "materials"),
    ("meshes", &["primitives", "*", "attributes", "*"], "accessors"),
    ("meshes", &["primitives", "*", "indices"], "accessors"),
    ("meshes", &["primitives", "*", "material"], "materials"),
    ("meshes", &["primitives", "*", "targets", "*", "*"], "accessors"),
    ("meshes", &["primitives", "*", "extensions", "KHR_draco_mesh_compression", "bufferView"], "bufferViews"),
    ("meshes", &["primitives", "*", "extensions", "KHR_materials_variants", "mappings", "*", "material"], "materials"),
    (
        "meshes",
        &["primitives", "*", "extensions", "KHR_materials_variants", "mappings", "*", "variants", "*"],
        "variants",
    ),
    ("nodes", &["camera"], "cameras"),
    ("nodes", &["children", "*"], "nodes"),
    ("nodes", &["mesh"], "meshes"),
    ("nodes", &["skin"], "skins"),
    ("nodes", &["extensions", "EXT_mesh_gpu_instancing", "attributes", "*"], "accessors"),
    ("nodes", &["extensions", "KHR_lights_punctual", "light"], "lights"),
    ("nodes", &["extensions", "MSFT_lod", "ids", "*"], "nodes"),
    ("nodes", &["extensions", "VRMC_node_constraint", "constraint", "*", "source"], "nodes"),
    ("scenes", &["nodes", "*"], "nodes"),
    ("skins", &["inverseBindMatrices"], "accessors"),
    ("skins", &["joints", "*"], "nodes"),
    ("skins", &["skeleton"], "nodes"),
    ("textures", &["sampler"], "samplers"),
    ("textures", &["source"], "images"),
    ("textures", &["extensions", "*", "source"], "images"),
];

/// Any item, and the asset, may name a packet of metadata.
const PACKET: &[&str] = &["extensions", "KHR_xmp_json_ld", "packet"];
const POINTER: &[&str] = &["channels", "*", "target", "extensions", "KHR_animation_pointer", "pointer"];

/// The starts of the names of the extensions whose every index is listed above.
const UNDERSTOOD: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_",
    "KHR_meshopt_compression",
    "KHR_texture_",
    "KHR_xmp_json_ld",
    "MSFT_lod",
    "MSFT_texture_dds",
    "VRMC_materials_",
    "VRMC_node_constraint",
];

pub fn place_of(list: &str) -> &'static str {
    LISTS.iter().find(|known| known.0 == list).expect("only the lists of glTF are asked for").1
}

/// The items of a list; none if it is absent.
pub fn items<'a>(root: &'a Value, list: &str) -> &'a [Value] {
    root.pointer(place_of(list)).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub fn items_mut<'a>(root: &'a mut Value, list: &str) -> &'a mut [Value] {
    root.pointer_mut(place_of(list)).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// A whole number, which some exporters write as `3.0`.
pub fn whole(value: &Value) -> Option<usize> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(number));
    number.map(|number| number as usize)
}

/// Replaces each index in one item of `list` by what `renumber` gives for it and for the list that it indexes.
pub fn renumber_item(list: &str, item: &mut Value, renumber: &mut impl FnMut(&'static str, usize) -> usize) {
    let own = REFERENCES.iter().filter(|reference| reference.0 == list).map(|&(_, path, target)| (path, target));
    for (path, target) in own.chain([(PACKET, "packets")]) {
        visit(item, path, &mut |value| {
            if let Some(index) = whole(value) {
                *value = renumber(target, index).into();
            }
        });
    }
    if list == "animations" {
        visit(item, POINTER, &mut |value| {
            if let Some(pointer) = value.as_str().and_then(|pointer| renumbered_pointer(pointer, renumber)) {
                *value = pointer.into();
            }
        });
    }
}

/// As [`renumber_item`], for the whole document.
pub fn renumber_all(root: &mut Value, renumber: &mut impl FnMut(&'static str, usize) -> usize) {
    for (list, _) in LISTS {
        for item in items_mut(root, list) {
            renumber_item(list, item, renumber);
        }
    }
    if let Some(asset) = root.get_mut("asset") {
        renumber_item("asset", asset, renumber);
    }
}

/// A JSON pointer such as `/materials/3/emissiveFactor`, with its index replaced.
fn renumbered_pointer(pointer: &str, renumber: &mut impl FnMut(&'static str, usize) -> usize) -> Option<String> {
    LISTS.into_iter().find_map(|(list, place)| {
        let (index, property) = pointer.strip_prefix(place)?.strip_prefix('/')?.split_once('/')?;
        Some(format!("{place}/{}/{property}", renumber(list, index.parse::<u32>().ok()? as usize)))
    })
}

fn visit(value: &mut Value, path: &[&str], act: &mut impl FnMut(&mut Value)) {
    match (path, value) {
        ([], value) => act(value),
        (["*", rest @ ..], Value::Array(items)) => items.iter_mut().for_each(|item| visit(item, rest, act)),
        (["*", rest @ ..], Value::Object(members)) => {
            for (_, member) in members.iter_mut().filter(|(key, _)| *key != "extras") {
                visit(member, rest, act);
            }
        }
        ([key, rest @ ..], value) => {
            if let Some(member) = value.get_mut(key) {
                visit(member, rest, act);
            }
        }
    }
}

/// Whether an extension may hold indices that are not known here. One with no whole number in it holds none.
fn is_opaque(name: &str, body: &Value) -> bool {
    fn has_whole_number(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_whole_number),
            Value::Object(members) => members.values().any(has_whole_number),
            other => other.is_u64(),
        }
    }
    !UNDERSTOOD.iter().any(|start| name.starts_with(start)) && has_whole_number(body)
}

/// Takes the opaque extensions out of a document or a part of one, and adds their names to `removed`.
pub fn remove_opaque(value: &mut Value, removed: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove_opaque(item, removed)),
        Value::Object(members) => {
            if let Some(Value::Object(extensions)) = members.get_mut("extensions") {
                extensions.retain(|name, body| {
                    let goes = is_opaque(name, body);
                    removed.extend(goes.then(|| name.clone()));
                    !goes
                });
                if extensions.is_empty() {
                    members.remove("extensions");
                }
            }
            for (_, member) in members.iter_mut().filter(|(key, _)| *key != "extras") {
                remove_opaque(member, removed);
            }
        }
        _ => {}
    }
}

/// The names of the opaque extensions in a document or a part of one.
pub fn opaque_extensions(value: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    remove_opaque(&mut value.clone(), &mut names);
    names
}

/// The member at a path, made if need be. Whatever is in the way and is not an object is replaced by one.
pub fn member<'a>(mut value: &'a mut Value, path: &[&str]) -> &'a mut Value {
    for key in path {
        if !value.is_object() {
            *value = Value::Null;
        }
        value = &mut value[key];
    }
    value
}

/// Takes a member out of an object.
pub fn remove(value: &mut Value, key: &str) -> Option<Value> {
    value.as_object_mut()?.remove(key)
}

/// Takes an extension off an item, and its `extensions` too if that was the last.
pub fn remove_extension(item: &mut Value, name: &str) {
    if let Some(Value::Object(extensions)) = item.get_mut("extensions") {
        extensions.remove(name);
        if extensions.is_empty() {
            remove(item, "extensions");
        }
    }
}

/// Appends to a list that is made if need be, and gives the item's index.
pub fn append(list: &mut Value, item: Value) -> usize {
    match list {
        Value::Array(items) => {
            items.push(item);
            items.len() - 1
        }
        other => {
            *other = Value::Array(vec![item]);
            0
        }
    }
}

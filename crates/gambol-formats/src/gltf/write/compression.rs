//! Compresses the meshes and skins of a finished document: quantises the attributes that it knows, welds and orders
//! the vertices for the codec, and packs everything.
//!
//! It works on the document, not on the scene, so custom attributes, extras and extensions come through. Positions and
//! texture coordinates stay floats, on a grid, so no node, bind matrix or material has to undo a scaling.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gambol_scene::{Aabb, Diagnostic, Graph};
use serde_json::{Value, json};

use super::buffers::compression;
use super::document::QUANTISATION;
use super::nodes::Places;
use super::packing::{Mode, Stream, on_grid};
use super::precision::{Precision, uv_exponent};
use super::{Result, Writer, adoption, precision, short, shorts};
use crate::gltf::read::data::{Data, Layout, Table};
use crate::gltf::read::json::Json;
use crate::gltf::references::{items, items_mut, member, remove, whole};
use crate::gltf::{BYTE, FLOAT, UNSIGNED_BYTE, UNSIGNED_INT, UNSIGNED_SHORT};

/// Morph offsets of unit vectors and colours are multiples of 2 to this power, as fine as a signed byte.
const OFFSET_EXPONENT: i32 = -7;

/// One attribute of a primitive or of a morph target, in its stored form.
struct Column {
    target: Option<usize>,
    name: String,
    stream: Stream,
    bytes: Vec<u8>,
    /// All of the accessor but its place and count.
    accessor: Value,
    /// Positions as they come back, for the accessor's bounds.
    positions: Vec<f32>,
}

/// Primitives that share all their vertices, by mesh and position in it.
type Group = Vec<(usize, usize)>;

impl Writer {
    pub(super) fn compress_meshes(&mut self, graph: &Graph, placed: &Places, tolerance: Option<f32>) -> Result<()> {
        let before = self.document.root.clone();
        let root = Json::new(&before);
        let data = Data::over(self.document.buffers.clone());
        let precisions = precision::of_meshes(&before, graph, placed, tolerance);
        let mut groups: BTreeMap<String, Group> = BTreeMap::new();
        for (mesh, json) in items(&before, "meshes").iter().enumerate() {
            for (index, primitive) in json["primitives"].as_array().into_iter().flatten().enumerate() {
                if is_plain(&before, primitive) {
                    let vertices = format!("{}{}", primitive["attributes"], primitive["targets"]);
                    groups.entry(vertices).or_default().push((mesh, index));
                }
            }
        }
        let mut groups: Vec<Group> = groups.into_values().collect();
        groups.sort();
        let mut users: HashMap<usize, usize> = HashMap::new();
        let accessors = |group: &Group| {
            let all = attributes(&before["meshes"][group[0].0]["primitives"][group[0].1]);
            all.filter(|(target, ..)| target.is_none())
                .filter_map(|(.., accessor)| whole(accessor))
                .collect::<BTreeSet<_>>()
        };
        groups.iter().flat_map(accessors).for_each(|accessor| *users.entry(accessor).or_default() += 1);
        let mut shared = HashMap::new();
        for group in groups {
            let shares = accessors(&group).iter().any(|accessor| users[accessor] > 1);
            let asked = group.iter().filter_map(|(mesh, _)| precisions.get(mesh).copied());
            let precision = asked.fold(Precision::default(), Precision::finest);
            self.compress_group(&before, &data, &group, precision, shares.then_some(&mut shared))?;
        }
        self.compress_skins(root, &data)?;
        if !self.document.streams.is_empty() {
            let needs = "the file is compressed, so the viewer must support EXT_meshopt_compression";
            let note = Diagnostic::note(needs);
            let is_vrm = adoption::is_vrm(&before);
            self.notes.push(if is_vrm {
                note.with_help("three-vrm does, given a decoder; many VRM programs do not")
            } else {
                note
            });
        }
        self.document.pack_streams();
        Ok(())
    }

    /// Exporters write a transform's floats with a double's digits. Half as many give the same floats back.
    pub(super) fn shorten_transforms(&mut self) {
        for node in items_mut(&mut self.document.root, "nodes") {
            for key in ["translation", "rotation", "scale", "matrix"] {
                let numbers = node.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
                for number in numbers.filter(|number| number.is_f64()) {
                    *number = short(number.as_f64().unwrap_or_default() as f32);
                }
            }
        }
    }

    /// A group that shares attributes with others keeps its order of vertices, and finds them in `shared` once packed.
    fn compress_group(
        &mut self,
        before: &Value,
        data: &Data,
        group: &Group,
        precision: Precision,
        shared: Option<&mut HashMap<Vec<u8>, usize>>,
    ) -> Result<()> {
        let root = Json::new(before);
        let primitives: Vec<&Value> =
            group.iter().map(|&(mesh, index)| &before["meshes"][mesh]["primitives"][index]).collect();
        let columns = columns(root, data, primitives[0], precision, uv_exponent(before, &primitives))?;
        let vertex_count = columns[0].bytes.len() / columns[0].stream.stride;
        if columns.iter().any(|column| column.bytes.len() != vertex_count * column.stream.stride) || vertex_count == 0 {
            return Ok(());
        }
        let mut welded: Vec<u32> = (0..vertex_count as u32).collect();
        // Vertices are numbered in the order that the primitives first use them.
        let mut order: Vec<usize> = Vec::new();
        let mut numbers = vec![None; vertex_count];
        if shared.is_some() {
            order.extend(0..vertex_count);
            numbers = welded.iter().copied().map(Some).collect();
        } else {
            welded = weld(&columns, vertex_count);
        }
        let mut lists: BTreeMap<String, (Mode, Vec<u32>, Value)> = BTreeMap::new();
        let list_key = |primitive: &Value| format!("{} {}", primitive["indices"], primitive["mode"]);
        for primitive in &primitives {
            if lists.contains_key(&list_key(primitive)) {
                continue;
            }
            let listed = root.at(primitive).get("indices").map(|indices| data.indices(indices)).transpose()?;
            let listed = listed.unwrap_or_else(|| (0..vertex_count as u32).collect());
            let indices: Option<Vec<u32>> = listed.iter().map(|&index| welded.get(index as usize).copied()).collect();
            let Some(mut indices) = indices.filter(|indices| !indices.is_empty()) else { return Ok(()) };
            let is_triangles = whole(&primitive["mode"]).unwrap_or(4) == 4 && indices.len().is_multiple_of(3);
            // See-through triangles are drawn in their order, which their author may have chosen.
            let is_blended =
                whole(&primitive["material"]).is_some_and(|index| before["materials"][index]["alphaMode"] == "BLEND");
            if is_triangles && !is_blended {
                meshopt::optimize_vertex_cache_strip_in_place(&mut indices, vertex_count);
            }
            for index in &mut indices {
                *index = *numbers[*index as usize].get_or_insert_with(|| {
                    order.push(*index as usize);
                    order.len() as u32 - 1
                });
            }
            let mode = if is_triangles { Mode::Triangles } else { Mode::Indices };
            let accessor = whole(&primitive["indices"]).map(|own| placeless(&before["accessors"][own]));
            lists.insert(list_key(primitive), (mode, indices, accessor.unwrap_or(json!({"type": "SCALAR"}))));
        }
        // 65535 is reserved for restarting strips.
        let (component, stride) = if order.len() < 65_535 { (UNSIGNED_SHORT, 2) } else { (UNSIGNED_INT, 4) };
        let mut index_accessors = BTreeMap::new();
        for (key, (mode, indices, mut accessor)) in lists {
            let bytes: Vec<u8> =
                indices.iter().flat_map(|index| index.to_le_bytes().into_iter().take(stride)).collect();
            let stream = Stream { meaning: String::new(), mode, stride, filter: None };
            accessor["componentType"] = component.into();
            index_accessors.insert(key, self.document.packed(stream, &bytes, accessor));
        }
        // Many morph targets leave a primitive as it is, and so have columns that are alike.
        let mut own = HashMap::new();
        let known = shared.unwrap_or(&mut own);
        for column in columns {
            let target = column.target;
            let name = column.name.clone();
            let key =
                [column.stream.meaning.as_bytes(), column.accessor.to_string().as_bytes(), &column.bytes].concat();
            let accessor = *known.entry(key).or_insert_with(|| self.packed_column(column, &order));
            for &(mesh, index) in group {
                let primitive = &mut self.document.item("meshes", mesh)["primitives"][index];
                let owner = if let Some(target) = target {
                    &mut primitive["targets"][target]
                } else {
                    &mut primitive["attributes"]
                };
                owner[&name] = accessor.into();
            }
        }
        for (&(mesh, index), primitive) in group.iter().zip(primitives) {
            self.document.item("meshes", mesh)["primitives"][index]["indices"] =
                index_accessors[&list_key(primitive)].into();
        }
        Ok(())
    }

    /// Stores the rows of a column in this order.
    fn packed_column(&mut self, column: Column, order: &[usize]) -> usize {
        let Column { stream, bytes, mut accessor, positions, .. } = column;
        if !positions.is_empty() {
            let bounds = Aabb::of(order.iter().map(|&vertex| glam::Vec3::from_slice(&positions[3 * vertex..])));
            accessor["min"] = shorts::<3>(bounds.min);
            accessor["max"] = shorts::<3>(bounds.max);
        }
        if accessor["componentType"] == BYTE {
            self.document.require(QUANTISATION);
        }
        let rows: Vec<u8> =
            order.iter().flat_map(|&vertex| &bytes[vertex * stream.stride..][..stream.stride]).copied().collect();
        self.document.packed(stream, &rows, accessor)
    }

    /// Packs bind matrices without loss.
    fn compress_skins(&mut self, root: Json, data: &Data) -> Result<()> {
        let mut accessors: HashMap<Vec<u32>, usize> = HashMap::new();
        for (index, skin) in root.list("skins")?.enumerate() {
            let Some(reference) = skin.get("inverseBindMatrices") else { continue };
            if is_packed(&self.document.root, reference.whole()?) {
                continue;
            }
            let matrices = data.finite(reference, 16)?;
            if !matrices.is_empty() {
                let known = accessors.entry(matrices.iter().map(|value| value.to_bits()).collect());
                let stream = Stream { meaning: "matrices".to_owned(), mode: Mode::Elements, stride: 64, filter: None };
                let json = placeless(reference.follow("accessors")?.1.value());
                let accessor =
                    *known.or_insert_with(|| self.document.packed(stream, bytemuck::cast_slice(&matrices), json));
                self.document.item("skins", index)["inverseBindMatrices"] = accessor.into();
            }
        }
        Ok(())
    }
}

/// An accessor without what depends on how its numbers are stored.
fn placeless(accessor: &Value) -> Value {
    let mut accessor = accessor.clone();
    for key in ["bufferView", "byteOffset", "sparse", "min", "max"] {
        remove(&mut accessor, key);
    }
    accessor
}

fn is_packed(root: &Value, accessor: usize) -> bool {
    let accessor = &root["accessors"][accessor];
    let views = [
        &accessor["bufferView"],
        &accessor["sparse"]["values"]["bufferView"],
        &accessor["sparse"]["indices"]["bufferView"],
    ];
    views.into_iter().filter_map(whole).any(|view| compression(&root["bufferViews"][view]).is_some())
}

/// The accessor of each attribute, with the morph target that it belongs to.
fn attributes(primitive: &Value) -> impl Iterator<Item = (Option<usize>, &String, &Value)> {
    let targets = primitive["targets"].as_array().into_iter().flatten().enumerate();
    let owners =
        [(None, &primitive["attributes"])].into_iter().chain(targets.map(|(index, target)| (Some(index), target)));
    owners.flat_map(|(target, owner)| {
        owner.as_object().into_iter().flatten().map(move |(name, accessor)| (target, name, accessor))
    })
}

/// Whether a primitive's data can be rewritten: not if they are compressed already, nor if an extension may count on them.
pub fn is_plain(root: &Value, primitive: &Value) -> bool {
    let mut extensions = primitive["extensions"].as_object().into_iter().flatten();
    let accessors = attributes(primitive).map(|(.., accessor)| accessor).chain(primitive.get("indices"));
    primitive["attributes"].get("POSITION").is_some()
        && extensions.all(|(name, _)| name == "KHR_materials_variants")
        && accessors.into_iter().all(|accessor| whole(accessor).is_some_and(|accessor| !is_packed(root, accessor)))
}

fn columns(root: Json, data: &Data, primitive: &Value, precision: Precision, uv_exponent: i32) -> Result<Vec<Column>> {
    let positions = data.floats(root.at(&primitive["attributes"]["POSITION"]))?;
    let size =
        Aabb::of(positions.values.as_chunks().0.iter().copied().map(glam::Vec3::from_array)).size().max_element();
    let exponent = precision.position_exponent(size);
    let has_one_set = primitive["attributes"].get("WEIGHTS_1").is_none();
    let columns = attributes(primitive).map(|(target, name, reference)| {
        let reference = root.at(reference);
        let source = reference.follow("accessors")?.1;
        let layout = Layout::of(source)?;
        let mut accessor = placeless(source.value());
        let meaning = name.split('_').next().unwrap_or_default();
        let Table { values, width } = data.floats(reference)?;
        let is_float = layout.component == FLOAT && values.iter().all(|value| value.is_finite());
        let mut as_integers = |component: usize, normalized: bool| {
            *member(&mut accessor, &["componentType"]) = component.into();
            if normalized {
                accessor["normalized"] = true.into();
            }
        };
        let mut positions = Vec::new();
        let (filter, bytes) = match (meaning, target, width) {
            ("POSITION", _, 3) if is_float => {
                let (bytes, rounded) = on_grid(&values, exponent);
                positions = rounded;
                (Some("EXPONENTIAL"), bytes)
            }
            ("TEXCOORD", ..) if is_float => (Some("EXPONENTIAL"), on_grid(&values, uv_exponent).0),
            ("NORMAL" | "TANGENT", Some(_), 3) if is_float && values.iter().all(|value| value.abs() <= 1.0) => {
                as_integers(BYTE, true);
                (None, rows(values.iter().map(|value| f64::from(value * 127.0).round()), width, BYTE, 1))
            }
            ("NORMAL" | "TANGENT" | "COLOR", Some(_), _) if is_float => {
                (Some("EXPONENTIAL"), on_grid(&values, OFFSET_EXPONENT).0)
            }
            ("NORMAL", None, 3) | ("TANGENT", None, 4) if is_float => {
                as_integers(BYTE, true);
                let rows = values.chunks(width).map(|row| [row[0], row[1], row[2], row.get(3).copied().unwrap_or(0.0)]);
                let packed = meshopt::encode_filter_oct::<i8>(&rows.collect::<Vec<_>>(), 8);
                (Some("OCTAHEDRAL"), bytemuck::cast_slice(&packed).to_vec())
            }
            // Later sets of colours often hold data, not colours.
            ("COLOR", None, 3 | 4) if name == "COLOR_0" && values.iter().all(|value| (0.0..=1.0).contains(value)) => {
                as_integers(UNSIGNED_BYTE, true);
                (None, rows(values.iter().map(|value| f64::from(value * 255.0).round()), width, UNSIGNED_BYTE, 1))
            }
            ("WEIGHTS", None, 4) if has_one_set => {
                let (component, size, total) =
                    if precision.has_fine_weights { (UNSIGNED_SHORT, 2, u16::MAX) } else { (UNSIGNED_BYTE, 1, 255) };
                as_integers(component, true);
                let weights = values.as_chunks().0.iter().flat_map(|weights| whole_weights(weights, total));
                (None, rows(weights.map(f64::from), width, component, size))
            }
            ("JOINTS", None, 4) if values.iter().all(|&joint| joint < 256.0) => {
                as_integers(UNSIGNED_BYTE, false);
                (None, values.iter().map(|&joint| joint as u8).collect())
            }
            _ => {
                let stored = data.stored(reference)?.values;
                if meaning == "POSITION" && width == 3 {
                    positions = stored.iter().map(|&value| value as f32).collect();
                }
                (None, rows(stored.into_iter(), width, layout.component, layout.size))
            }
        };
        let stride = bytes.len().checked_div(values.len() / width).unwrap_or(4);
        if ![4, 8, 12, 16, 64].contains(&stride) {
            return Err(reference.fault("an attribute of this type cannot be compressed"));
        }
        let meaning = format!("{meaning}{}", if target.is_some() { " offsets" } else { "" });
        let stream = Stream { meaning, mode: Mode::Vertices, stride, filter };
        Ok(Column { target, name: name.clone(), stream, bytes, accessor, positions })
    });
    let mut columns: Vec<Column> = columns.collect::<Result<_>>()?;
    clear_unweighted_joints(&mut columns);
    Ok(columns)
}

/// Numbers as components of `size` bytes, with each row padded to a multiple of 4 bytes.
fn rows(values: impl Iterator<Item = f64>, width: usize, component: usize, size: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (index, value) in values.enumerate() {
        let word = if component == FLOAT { (value as f32).to_bits() } else { value as i64 as u32 };
        bytes.extend(&word.to_le_bytes()[..size]);
        if (index + 1).is_multiple_of(width) {
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
    }
    bytes
}

/// Whole numbers that add up to exactly `sum`, as glTF asks. The heaviest takes what rounding the others leaves: its joint holds
/// the vertex nearest to where it belongs, so an error there moves it least.
fn whole_weights(weights: &[f32; 4], sum: u16) -> [u16; 4] {
    let weights = weights.map(|weight| weight.max(0.0));
    let total: f32 = weights.iter().sum();
    if !total.is_normal() {
        return [sum, 0, 0, 0];
    }
    let mut rounded = weights.map(|weight| (weight / total * f32::from(sum)).round() as u16);
    let heaviest = glam::Vec4::from_array(weights).max_position();
    rounded[heaviest] = 0;
    rounded[heaviest] = sum - rounded.iter().sum::<u16>();
    rounded
}

/// A slot whose weight has rounded to nothing must name joint 0.
fn clear_unweighted_joints(columns: &mut [Column]) {
    let find = |name: &str| columns.iter().position(|column| column.name == name && column.target.is_none());
    let (Some(joints), Some(weights)) = (find("JOINTS_0"), find("WEIGHTS_0")) else { return };
    let [joints, weights] = columns.get_disjoint_mut([joints, weights]).expect("two columns");
    let joints = joints.bytes.chunks_exact_mut(joints.stream.stride / 4);
    for (joint, weight) in joints.zip(weights.bytes.chunks_exact(weights.stream.stride / 4)) {
        if weight.iter().all(|&byte| byte == 0) {
            joint.fill(0);
        }
    }
}

/// For each vertex, the first that equals it in every column.
fn weld(columns: &[Column], count: usize) -> Vec<u32> {
    // Refining the classes one column at a time holds only one column's rows at once.
    let mut firsts = vec![0_u32; count];
    for column in columns {
        let mut known = HashMap::with_capacity(count);
        for (vertex, row) in column.bytes.chunks_exact(column.stream.stride).enumerate() {
            firsts[vertex] = *known.entry((firsts[vertex], row)).or_insert(vertex as u32);
        }
    }
    firsts
}

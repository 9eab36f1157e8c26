//! Models as glTF meshes. A geometry that several models share is stored once.

use gambol_scene::{Geometry, Influences, Model, Part, Topology};
use glam::{Vec2, Vec3, Vec4};
use serde_json::{Value, json};

use super::document::{INDEX_DATA, VERTEX_DATA};
use super::{Writer, address, named, offsets};
use crate::gltf::references::member;
use crate::normals;

/// glTF skins all of a mesh or none of it, so a model with both kinds of part becomes two meshes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Parts {
    /// All of them, with no weights.
    All,
    Skinned,
    Rigid,
}

/// What a geometry must have, beyond its own data, to be valid where it is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Needs {
    weights: bool,
    normals: bool,
    uv_sets: usize,
    morphs: usize,
}

impl Needs {
    pub fn of(part: &Part, weights: bool, morphs: usize) -> Self {
        let uv_sets = part.material.textures().map(|texture| texture.uv_set + 1).max().unwrap_or(0);
        Self { weights, normals: part.material.normal_map.is_some(), uv_sets: uv_sets.min(32), morphs }
    }
}

impl Writer {
    /// The mesh of a model's own parts; nothing if it has none to draw.
    pub(super) fn mesh(&mut self, model: &Model, which: Parts) -> Option<usize> {
        if let Some(&known) = self.meshes.get(&(address(model), which)) {
            return known;
        }
        let wanted =
            |part: &&Part| which == Parts::All || (which == Parts::Skinned) == part.geometry.influences.is_some();
        let parts = model.parts().iter().filter(wanted).filter(|part| !part.geometry.indices.is_empty());
        let mut primitives = Vec::new();
        let mut source_mesh = None;
        for part in parts {
            let key = (address(&*part.geometry), Needs::of(part, which == Parts::Skinned, model.morph_count()));
            let mut primitive = match (self.source_primitive(&part.geometry, key.1), self.primitives.get(&key)) {
                (Some((mesh, primitive)), _) => {
                    source_mesh = Some(mesh);
                    primitive
                }
                (None, Some(known)) => known.clone(),
                (None, None) => self.primitive(&part.geometry, key.1),
            };
            self.primitives.insert(key, primitive.clone());
            primitive["material"] = self.material(&part.material).into();
            primitives.push(primitive);
        }
        let mesh = self.mesh_of(model.name(), primitives);
        if let (Some(mesh), Some(source)) = (mesh, source_mesh) {
            for key in ["extras", "extensions"] {
                if let Some(value) = self.document.items("meshes")[source].get(key).cloned() {
                    self.document.item("meshes", mesh)[key] = value;
                }
            }
        }
        let morphs = model.parts().iter().map(|part| &part.geometry.morphs).max_by_key(|morphs| morphs.len());
        if let (Some(mesh), Some(morphs)) =
            (mesh, morphs.filter(|morphs| morphs.iter().any(|morph| !morph.name.is_empty())))
        {
            *member(self.document.item("meshes", mesh), &["extras", "targetNames"]) =
                morphs.iter().map(|morph| morph.name.as_str()).collect();
        }
        self.meshes.insert((address(model), which), mesh);
        mesh
    }

    /// The mesh and the primitive that a geometry was read from, if that primitive has all that is needed of it.
    fn source_primitive(&self, geometry: &Geometry, needs: Needs) -> Option<(usize, Value)> {
        let &(mesh, primitive) = self.source_primitives.get(&address(geometry))?;
        let suffices = needs.weights == geometry.influences.is_some()
            && needs.morphs == geometry.morphs.len()
            && needs.uv_sets <= geometry.uvs.len()
            && !(needs.normals && geometry.normals.is_empty());
        suffices.then(|| (mesh, self.document.items("meshes")[mesh]["primitives"][primitive].clone()))
    }

    pub(super) fn mesh_of(&mut self, name: &str, primitives: Vec<Value>) -> Option<usize> {
        (!primitives.is_empty()).then(|| {
            let mut mesh = named(name);
            mesh["primitives"] = primitives.into();
            self.document.push("meshes", mesh)
        })
    }

    pub(super) fn primitive(&mut self, geometry: &Geometry, needs: Needs) -> Value {
        let mut attributes = self.attributes(geometry, needs);
        if let Some(influences) = geometry.influences.as_ref().filter(|_| needs.weights) {
            self.influences(influences, &mut attributes);
        }
        let mut primitive =
            json!({"attributes": attributes, "indices": self.document.integers(&geometry.indices, 1, INDEX_DATA)});
        match geometry.topology {
            Topology::Triangles => {}
            Topology::Lines => primitive["mode"] = 1.into(),
            Topology::Points => primitive["mode"] = 0.into(),
        }
        if needs.morphs > 0 {
            primitive["targets"] = self.targets(geometry, needs.morphs);
        }
        primitive
    }

    fn attributes(&mut self, geometry: &Geometry, needs: Needs) -> Value {
        let document = &mut self.document;
        let count = geometry.positions.len();
        let mut attributes = json!({"POSITION": document.positions(&geometry.positions)});
        let mut add = |name: &str, values: &[f32], width: usize| {
            if !values.is_empty() {
                attributes[name] = document.floats(values, width, VERTEX_DATA).into();
            }
        };
        let mut unit: Vec<Vec3> = geometry.normals.iter().map(|normal| normal.normalize_or(Vec3::Y)).collect();
        if unit.is_empty() && needs.normals {
            unit = normals::repaired(Geometry { normals: vec![Vec3::ZERO; count], ..geometry.clone() }).normals;
        }
        add("NORMAL", bytemuck::cast_slice(&unit), 3);
        let tangents = geometry
            .tangents
            .iter()
            .take(unit.len())
            .map(|t| t.truncate().normalize_or(Vec3::X).extend(1_f32.copysign(t.w)));
        add("TANGENT", bytemuck::cast_slice(&tangents.collect::<Vec<Vec4>>()), 4);
        let colors: Vec<Vec4> = geometry.colors.iter().map(|color| color.clamp(Vec4::ZERO, Vec4::ONE)).collect();
        add("COLOR_0", bytemuck::cast_slice(&colors), 4);
        for set in 0..geometry.uvs.len().max(needs.uv_sets) {
            let own = geometry.uvs.get(set).filter(|uvs| !uvs.is_empty());
            add(
                &format!("TEXCOORD_{set}"),
                bytemuck::cast_slice(&own.cloned().unwrap_or_else(|| vec![Vec2::ZERO; count])),
                2,
            );
        }
        attributes
    }

    pub(super) fn influences(&mut self, influences: &Influences, attributes: &mut Value) {
        let width = influences.per_vertex.max(1);
        for set in 0..width.div_ceil(4) {
            let vertices = influences.joints.chunks(width).zip(influences.weights.chunks(width));
            let slots = vertices.flat_map(|(joints, weights)| {
                let total: f32 = weights.iter().sum();
                (4 * set..4 * set + 4).map(move |slot| match weights.get(slot) {
                    Some(&weight) if weight > 0.0 => (joints[slot], weight / total),
                    _ => (0, 0.0),
                })
            });
            let (joints, weights): (Vec<u32>, Vec<f32>) = slots.unzip();
            attributes[format!("JOINTS_{set}")] = self.document.integers(&joints, 4, VERTEX_DATA).into();
            attributes[format!("WEIGHTS_{set}")] = self.document.floats(&weights, 4, VERTEX_DATA).into();
        }
    }

    /// Every primitive of a mesh has the same number, so some may be all zeros.
    fn targets(&mut self, geometry: &Geometry, count: usize) -> Value {
        let still = vec![Vec3::ZERO; geometry.positions.len()];
        let turns = !geometry.normals.is_empty() && geometry.morphs.iter().any(|morph| !morph.normals.is_empty());
        let may_quantise = offsets::are_many(count * geometry.positions.len());
        let targets = (0..count).map(|index| {
            let morph = geometry.morphs.get(index);
            let mut store = |offsets: Option<&Vec<Vec3>>| {
                self.document.offsets(offsets.filter(|list| !list.is_empty()).unwrap_or(&still), may_quantise)
            };
            let mut target = json!({"POSITION": store(morph.map(|morph| &morph.positions))});
            if turns {
                target["NORMAL"] = store(morph.map(|morph| &morph.normals)).into();
            }
            let Some(morph) = morph else { return target };
            let mut add = |name: &str, values: &[f32], width: usize| {
                if !values.is_empty() {
                    target[name] = self.document.floats(values, width, VERTEX_DATA).into();
                }
            };
            if !geometry.tangents.is_empty() && !geometry.normals.is_empty() {
                add("TANGENT", bytemuck::cast_slice(&morph.tangents), 3);
            }
            if !geometry.colors.is_empty() {
                add("COLOR_0", bytemuck::cast_slice(&morph.colors), 4);
            }
            for (set, offsets) in morph.uvs.iter().enumerate().take(geometry.uvs.len()) {
                add(&format!("TEXCOORD_{set}"), bytemuck::cast_slice(offsets), 2);
            }
            target
        });
        targets.collect()
    }
}

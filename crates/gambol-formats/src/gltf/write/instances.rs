//! Nested instances in a sensible space. A few become nodes. Where there are very many, the small
//! models are merged into single meshes, and if that still leaves too many, they are GPU instances.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_scene::{Diagnostic, Geometry, Local, Material, Model, Trs, normal_matrix};
use glam::{Affine3A, Vec3};
use serde_json::json;

use super::mesh::{Needs, Parts};
use super::{Result, Writer, address};
use crate::limits;

/// Up to this many placed copies keep a node each, with nothing merged.
const FEW: u64 = 5_000;
/// Past this many placed copies of merged meshes, nodes give way to `EXT_mesh_gpu_instancing`.
const MANY: u64 = 50_000;
const BYTES_PER_VERTEX: u64 = 40;
const BYTES_PER_COPY: u64 = 160;

/// Which models of a scene are merged.
#[derive(Default)]
pub struct Plan {
    /// Vertices in each model, counting every instance.
    vertices: HashMap<usize, u64>,
    /// A model with instances and no more vertices than this becomes one mesh.
    merge_up_to: u64,
    on_gpu: bool,
}

impl Plan {
    /// Chooses the size of merging that gives the smallest file.
    pub fn new<'a>(models: impl Iterator<Item = &'a Model>) -> Result<Self> {
        let tops: Vec<&Model> = models.filter(|model| !model.instances().is_empty()).collect();
        let mut plan = Self::default();
        for model in &tops {
            plan.count(model);
        }
        let mut options = Vec::new();
        for merge_up_to in (0..22).map(|power| (1 << power) - 1) {
            plan.merge_up_to = merge_up_to;
            let mut known = HashMap::new();
            let mut stored = 0;
            let copies = tops
                .iter()
                .map(|model| plan.copies_inside(model, &mut known, &mut stored))
                .fold(0, u64::saturating_add);
            options.push((
                copies.saturating_mul(BYTES_PER_COPY).saturating_add(stored * BYTES_PER_VERTEX),
                merge_up_to,
                copies,
            ));
            if merge_up_to == 0 && copies <= FEW {
                break;
            }
        }
        let (bytes, merge_up_to, copies) = options.into_iter().min().unwrap_or_default();
        if bytes > limits::DECODED_BYTES {
            return Err(Diagnostic::error(format!(
                "the instances would take more than the limit of {} MiB",
                limits::DECODED_BYTES >> 20
            )));
        }
        Ok(Self { merge_up_to, on_gpu: copies > MANY, ..plan })
    }

    fn count(&mut self, model: &Model) -> u64 {
        if let Some(&known) = self.vertices.get(&address(model)) {
            return known;
        }
        let own = model.parts().iter().map(|part| part.geometry.positions.len() as u64).sum();
        let total = model.instances().iter().map(|instance| self.count(&instance.model)).fold(own, u64::saturating_add);
        self.vertices.insert(address(model), total);
        total
    }

    fn merges(&self, model: &Model) -> bool {
        !model.instances().is_empty() && self.vertices[&address(model)] <= self.merge_up_to
    }

    /// Copies placed below a model. `stored` gains the vertices of merged models that are new to `known`.
    fn copies_inside(&self, model: &Model, known: &mut HashMap<usize, u64>, stored: &mut u64) -> u64 {
        let copies = model.instances().iter().map(|instance| &*instance.model).map(|inner| {
            if let Some(&copies) = known.get(&address(inner)) {
                return copies;
            }
            let copies = if self.merges(inner) {
                *stored += self.vertices[&address(inner)];
                1
            } else {
                self.copies_inside(inner, known, stored).saturating_add(1)
            };
            known.insert(address(inner), copies);
            copies
        });
        copies.fold(0, u64::saturating_add)
    }
}

/// Each mesh, in the order met, with its placements.
#[derive(Default)]
struct Batches {
    places: Vec<(usize, Vec<Trs>)>,
    of_mesh: HashMap<usize, usize>,
}

impl Writer {
    /// Adds a model's instances below a node.
    pub(super) fn instances(&mut self, model: &Model, parent: usize, plan: &Plan) {
        if plan.on_gpu {
            let mut batches = Batches::default();
            self.gather(model, &Affine3A::IDENTITY, parent, plan, &mut batches);
            return batches.places.into_iter().for_each(|(mesh, places)| self.batch(mesh, &places, parent));
        }
        for instance in model.instances() {
            let node = self.node(instance.model.name(), Local::from_matrix(instance.parent_from_model), Some(parent));
            if let Some(mesh) = self.instanced_mesh(&instance.model, plan) {
                self.document.item("nodes", node)["mesh"] = mesh.into();
            }
            if !plan.merges(&instance.model) {
                self.instances(&instance.model, node, plan);
            }
        }
    }

    fn gather(&mut self, model: &Model, node_from_model: &Affine3A, parent: usize, plan: &Plan, batches: &mut Batches) {
        for instance in model.instances() {
            let place = *node_from_model * instance.parent_from_model;
            match (self.instanced_mesh(&instance.model, plan), Local::from_matrix(place)) {
                (None, _) => {}
                // Viewers do not turn the faces of a mirrored GPU instance.
                (Some(mesh), Local::Trs(trs)) if trs.scale.x > 0.0 => {
                    let batch = *batches.of_mesh.entry(mesh).or_insert_with(|| {
                        batches.places.push((mesh, Vec::new()));
                        batches.places.len() - 1
                    });
                    batches.places[batch].1.push(trs);
                }
                (Some(mesh), local) => {
                    let node = self.node(instance.model.name(), local, Some(parent));
                    self.document.item("nodes", node)["mesh"] = mesh.into();
                }
            }
            if !plan.merges(&instance.model) {
                self.gather(&instance.model, &place, parent, plan, batches);
            }
        }
    }

    fn batch(&mut self, mesh: usize, places: &[Trs], parent: usize) {
        let mut attributes = json!({});
        let mut add =
            |name: &str, width, values: Vec<f32>| attributes[name] = self.document.floats(&values, width, None).into();
        add("TRANSLATION", 3, places.iter().flat_map(|trs| trs.translation.to_array()).collect());
        if places.iter().any(|trs| trs.rotation != Trs::IDENTITY.rotation) {
            add("ROTATION", 4, places.iter().flat_map(|trs| trs.rotation.to_array()).collect());
        }
        if places.iter().any(|trs| !trs.scale.abs_diff_eq(Vec3::ONE, 1e-6)) {
            add("SCALE", 3, places.iter().flat_map(|trs| trs.scale.to_array()).collect());
        }
        let node = self.node("", Local::default(), Some(parent));
        // Without instancing a viewer would show one copy of each, and say nothing.
        let extension = self.document.require("EXT_mesh_gpu_instancing");
        let node = self.document.item("nodes", node);
        node["mesh"] = mesh.into();
        node["extensions"][extension]["attributes"] = attributes;
    }

    fn instanced_mesh(&mut self, model: &Model, plan: &Plan) -> Option<usize> {
        if !plan.merges(model) {
            return self.mesh(model, Parts::All);
        }
        if let Some(&known) = self.merged.get(&address(model)) {
            return known;
        }
        let primitives = merged(model).into_iter().map(|(geometry, material, needs)| {
            let mut primitive = self.primitive(&geometry, needs);
            primitive["material"] = self.material(&material).into();
            primitive
        });
        let primitives = primitives.collect();
        let mesh = self.mesh_of(model.name(), primitives);
        self.merged.insert(address(model), mesh);
        mesh
    }
}

/// All of a model's parts, nested ones too, as one geometry for each material and set of attributes.
fn merged(model: &Model) -> Vec<(Geometry, Arc<Material>, Needs)> {
    let mut groups = Vec::new();
    let mut known = HashMap::new();
    model.for_each_part(&Affine3A::IDENTITY, &mut |part, model_from_part| {
        let from = &*part.geometry;
        let uv_sets = if part.material.textures().next().is_some() { from.uvs.len() } else { 0 };
        let key =
            (address(&*part.material), from.topology as u8, from.normals.is_empty(), from.colors.is_empty(), uv_sets);
        let group = *known.entry(key).or_insert_with(|| {
            let empty = Geometry { topology: from.topology, uvs: vec![Vec::new(); uv_sets], ..Geometry::default() };
            groups.push((empty, part.material.clone(), Needs::of(part, false, 0)));
            groups.len() - 1
        });
        let into = &mut groups[group].0;
        let turn = normal_matrix(&model_from_part.matrix3);
        let first = into.positions.len() as u32;
        let is_mirrored = model_from_part.matrix3.determinant() < 0.0;
        let order = |k: usize| if is_mirrored { from.indices.len() - 1 - k } else { k };
        into.indices.extend((0..from.indices.len()).map(|k| first + from.indices[order(k)]));
        into.positions.extend(from.positions.iter().map(|&position| model_from_part.transform_point3(position)));
        into.normals.extend(from.normals.iter().map(|&normal| turn * normal));
        into.colors.extend(&from.colors);
        for (into_set, from_set) in into.uvs.iter_mut().zip(&from.uvs) {
            into_set.extend(from_set);
            into_set.resize(into.positions.len(), glam::Vec2::ZERO);
        }
    });
    groups.retain(|group| !group.0.indices.is_empty());
    groups
}

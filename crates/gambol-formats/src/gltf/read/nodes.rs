//! The node tree of a glTF file's default scene, with the meshes, skins, lights and cameras on it.

use std::collections::BTreeMap;
use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};
use std::sync::Arc;

use gambol_scene::{
    Camera, Graph, Instance, Light, LightKind, Local, Material, Model, Node, NodeId, Part, Skin, Skinning, Trs,
};
use glam::{Affine3A, Mat4, Quat, Vec3, Vec4};

use super::data::Data;
use super::json::{Json, Result};
use super::primitive;
use crate::gltf::source::SourceMesh;
use crate::limits;

/// A graph, and the id in it of each node of the file that it shows.
pub struct Tree {
    pub graph: Graph,
    pub ids: Vec<Option<NodeId>>,
    pub meshes: BTreeMap<usize, SourceMesh>,
}

struct Builder<'a> {
    nodes: Vec<Json<'a>>,
    data: &'a Data,
    materials: &'a [Arc<Material>],
    /// For primitives that name no material.
    plain: Arc<Material>,
    /// Each mesh, and how many joints its weights need.
    models: BTreeMap<usize, (Arc<Model>, usize)>,
    skins: BTreeMap<usize, Arc<Skin>>,
    parents: Vec<Option<usize>>,
    tree: Tree,
}

pub fn read(root: Json, data: &Data, materials: &[Arc<Material>]) -> Result<Tree> {
    let nodes: Vec<Json> = root.list("nodes")?.collect();
    if nodes.len() > limits::NODES {
        return Err(root.need("nodes")?.fault(format!("there are more than the limit of {} nodes", limits::NODES)));
    }
    let mut builder = Builder {
        parents: parents(&nodes)?,
        tree: Tree { graph: Graph::default(), ids: vec![None; nodes.len()], meshes: BTreeMap::new() },
        nodes,
        data,
        materials,
        plain: Arc::default(),
        models: BTreeMap::new(),
        skins: BTreeMap::new(),
    };
    let scene = match root.get("scene") {
        Some(scene) => Some(scene.follow("scenes")?.1),
        None => root.list("scenes")?.next(),
    };
    let mut tops: Vec<usize> = match scene {
        Some(scene) => scene.list("nodes")?.map(|top| Ok(top.follow("nodes")?.0)).collect::<Result<_>>()?,
        None => (0..builder.nodes.len()).collect(),
    };
    // Some exporters list children among the roots; they belong under their parents.
    tops.sort_by_key(|&top| builder.parents[top].is_some());
    let mut shown = Vec::new();
    for top in tops {
        shown.extend(builder.add_tree_of(top)?);
    }
    for (index, id) in shown {
        builder.furnish(builder.nodes[index], id)?;
    }
    Ok(builder.tree)
}

fn parents(nodes: &[Json]) -> Result<Vec<Option<usize>>> {
    let mut parents = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        for child in node.list("children")? {
            let at = child.follow("nodes")?.0;
            if let Some(other) = parents[at].replace(index).filter(|&other| other != index) {
                return Err(child.fault(format!("nodes[{at}] is a child of nodes[{other}] already")));
            }
        }
    }
    Ok(parents)
}

impl Builder<'_> {
    /// Adds the whole tree that holds a node, bare, unless it is there already. Returns what was added.
    fn add_tree_of(&mut self, member: usize) -> Result<Vec<(usize, NodeId)>> {
        if self.tree.ids[member].is_some() {
            return Ok(Vec::new());
        }
        let upwards = std::iter::successors(Some(member), |&index| self.parents[index]);
        let top = upwards.take(self.nodes.len()).find(|&index| self.parents[index].is_none());
        let top = top.ok_or_else(|| self.nodes[member].fault("the node's ancestors form a cycle"))?;
        let mut added = Vec::new();
        let mut pending = vec![(top, None)];
        while let Some((index, parent)) = pending.pop() {
            if self.tree.ids[index].is_some() {
                continue;
            }
            let json = self.nodes[index];
            let id = self.tree.graph.add(parent, Node { local: local(json)?, ..Node::named(json.name()) });
            self.tree.ids[index] = Some(id);
            added.push((index, id));
            let children: Vec<usize> = json.list("children")?.map(Json::whole).collect::<Result<_>>()?;
            pending.extend(children.into_iter().rev().map(|child| (child, Some(id))));
        }
        Ok(added)
    }

    fn furnish(&mut self, json: Json, id: NodeId) -> Result<()> {
        if let Some(mesh) = json.get("mesh") {
            let (mut model, joints_used) = self.model(mesh)?;
            if let Some(reference) = json.get("skin").filter(|_| joints_used > 0) {
                let skin = self.skin(reference)?;
                if joints_used > skin.joints.len() {
                    let used = joints_used - 1;
                    let count = skin.joints.len();
                    return Err(
                        reference.fault(format!("the mesh is weighted to joint {used}, but the skin has only {count}"))
                    );
                }
                self.tree.graph[id].skin = Some(skin);
            }
            let weighted = if json.get("weights").is_some() { json } else { mesh.follow("meshes")?.1 };
            self.data.budget.spend(model.morph_count(), 8).map_err(|fault| fault.at(json.place()))?;
            self.tree.graph[id].weights =
                weighted.list("weights")?.take(model.morph_count()).map(Json::number).collect::<Result<_>>()?;
            if let Some(instancing) = json.extension("EXT_mesh_gpu_instancing") {
                model = Arc::new(Model::new(model.name(), Vec::new(), self.instances(instancing, &model)?));
            }
            self.tree.graph[id].model = Some(model);
        }
        let node = &mut self.tree.graph[id];
        if let Some(reference) = json.get("camera") {
            node.camera = Some(Box::new(camera(reference.follow("cameras")?.1)?));
        }
        if let Some(reference) = json.extension("KHR_lights_punctual").and_then(|lights| lights.get("light")) {
            let lights = json.root().need("extensions")?.need("KHR_lights_punctual")?;
            node.light = Some(Box::new(light(reference.follow_in(lights, "lights")?.1)?));
        }
        // Our own bakes mark the bones of skeletons that have no mesh.
        node.is_joint |= json.get("extras").is_some_and(|extras| extras.flag("joint").unwrap_or(false));
        Ok(())
    }

    fn model(&mut self, reference: Json) -> Result<(Arc<Model>, usize)> {
        let (index, mesh) = reference.follow("meshes")?;
        if let Some(known) = self.models.get(&index) {
            return Ok(known.clone());
        }
        // VRM 0.x lists the names on each primitive.
        let owners = std::iter::once(mesh).chain(mesh.list("primitives")?);
        let extras = owners.filter_map(|owner| owner.get("extras")).find(|extras| extras.get("targetNames").is_some());
        let names = extras.and_then(|extras| extras.list("targetNames").ok()).into_iter().flatten();
        let names: Vec<String> = names.map(|name| name.text().unwrap_or_default().to_owned()).collect();
        let mut parts = Vec::new();
        let mut primitives = Vec::new();
        let mut rows = Vec::new();
        for (primitive, json) in mesh.list("primitives")?.enumerate() {
            let material = match json.get("material") {
                Some(material) => self.materials[material.follow("materials")?.0].clone(),
                None => self.plain.clone(),
            };
            if let Some((geometry, used)) = primitive::read(json, &names, self.data)? {
                parts.push(Part { geometry: geometry.into(), material });
                primitives.push(primitive);
                rows.push(used);
            }
        }
        let joints = parts.iter().filter_map(|part| part.geometry.influences.as_ref()).flat_map(|skin| &skin.joints);
        let joints_used = joints.max().map_or(0, |&last| last as usize + 1);
        let model = Arc::new(Model::new(mesh.name(), parts, Vec::new()));
        self.tree.meshes.insert(index, SourceMesh { model: model.clone(), primitives, rows });
        Ok(self.models.entry(index).or_insert((model, joints_used)).clone())
    }

    fn skin(&mut self, reference: Json) -> Result<Arc<Skin>> {
        let (index, json) = reference.follow("skins")?;
        if let Some(known) = self.skins.get(&index) {
            return Ok(known.clone());
        }
        let mut joints = Vec::new();
        for joint in json.list("joints")? {
            let joint = joint.follow("nodes")?.0;
            // A skeleton that was left out of the scene still moves the mesh.
            self.add_tree_of(joint)?;
            joints.extend(self.tree.ids[joint]);
        }
        joints.iter().for_each(|&joint| self.tree.graph[joint].is_joint = true);
        let mut joint_from_mesh = vec![Affine3A::IDENTITY; joints.len()];
        if let Some(matrices) = json.get("inverseBindMatrices") {
            let values = self.data.finite(matrices, 16)?;
            if values.len() < 16 * joints.len() {
                return Err(matrices.fault(format!(
                    "there are {} matrices for {} joints",
                    values.len() / 16,
                    joints.len()
                )));
            }
            joint_from_mesh = values.as_chunks().0[..joints.len()].iter().map(affine).collect();
        }
        Ok(self
            .skins
            .entry(index)
            .or_insert(Arc::new(Skin { joints, joint_from_mesh, method: Skinning::Linear }))
            .clone())
    }

    fn instances(&self, instancing: Json, model: &Arc<Model>) -> Result<Vec<Instance>> {
        let attributes = instancing.need("attributes")?;
        let column =
            |name, width| attributes.get(name).map_or(Ok(Vec::new()), |values| self.data.finite(values, width));
        let translations = column("TRANSLATION", 3)?;
        let rotations = column("ROTATION", 4)?;
        let scales = column("SCALE", 3)?;
        let counts = [translations.len() / 3, rotations.len() / 4, scales.len() / 3];
        let count = counts.into_iter().max().unwrap_or(0);
        if counts.iter().any(|&own| own != 0 && own != count) {
            return Err(attributes.fault("the instance attributes differ in length"));
        }
        // Drawing one takes several times what it holds.
        self.data.budget.spend(count, 5 * size_of::<Instance>()).map_err(|fault| fault.at(attributes.place()))?;
        let instances = (0..count).map(|k| {
            let trs = Trs {
                translation: translations.as_chunks().0.get(k).map_or(Vec3::ZERO, |&row| row.into()),
                rotation: rotations.as_chunks().0.get(k).map_or(Quat::IDENTITY, |&row| unit(row)),
                scale: scales.as_chunks().0.get(k).map_or(Vec3::ONE, |&row| row.into()),
            };
            Instance { parent_from_model: trs.matrix(), model: model.clone() }
        });
        Ok(instances.collect())
    }
}

fn affine(columns: &[f32; 16]) -> Affine3A {
    let matrix = Mat4::from_cols_array(columns);
    let [x, y, z, w] = [0, 1, 2, 3].map(|k| matrix.col(k).truncate().into());
    Affine3A::from_cols(x, y, z, w)
}

fn unit(rotation: [f32; 4]) -> Quat {
    Quat::from_vec4(Vec4::from_array(rotation).normalize_or(Vec4::W))
}

fn local(node: Json) -> Result<Local> {
    let identity = Mat4::IDENTITY.to_cols_array();
    let matrix = node.array_or("matrix", identity)?;
    if matrix != identity {
        return Ok(Local::from_matrix(affine(&matrix)));
    }
    Ok(Local::Trs(Trs {
        translation: node.array_or("translation", [0.0; 3])?.into(),
        rotation: unit(node.array_or("rotation", [0.0, 0.0, 0.0, 1.0])?),
        scale: node.array_or("scale", [1.0; 3])?.into(),
    }))
}

fn camera(json: Json) -> Result<Camera> {
    let kind = json.need("type")?;
    match kind.text()? {
        "perspective" => {
            let lens = json.need("perspective")?;
            let yfov = lens.need("yfov")?;
            let near = lens.number_or("znear", 0.0)?;
            if !(1e-6..PI).contains(&yfov.number()?) {
                return Err(yfov.fault("the field of view must lie between 0 and π radians"));
            }
            let (near, far) = (if near > 0.0 { near } else { 0.01 }, lens.distance_or_infinite("zfar"));
            let aspect = Some(lens.number_or("aspectRatio", 0.0)?).filter(|&aspect| aspect > 0.0);
            Ok(Camera::Perspective {
                yfov: yfov.number()?,
                aspect,
                near,
                far: if far > near { far } else { f32::INFINITY },
            })
        }
        "orthographic" => {
            let lens = json.need("orthographic")?;
            let half_width = lens.need("xmag")?.number()?.abs();
            let half_height = lens.need("ymag")?.number()?.abs();
            let (near, far) = (lens.number_or("znear", 0.0)?, lens.need("zfar")?.number()?);
            if half_height == 0.0 || far <= near {
                return Err(lens.fault("the view has no height or no depth"));
            }
            Ok(Camera::Orthographic {
                half_height,
                aspect: Some(half_width / half_height).filter(|aspect| aspect.is_normal()),
                near,
                far,
            })
        }
        _ => Err(kind.fault("expected \"perspective\" or \"orthographic\"")),
    }
}

fn light(json: Json) -> Result<Light> {
    let kind = json.need("type")?;
    let kind = match kind.text()? {
        "directional" => LightKind::Directional,
        "point" => LightKind::Point,
        "spot" => {
            let cone = json.get("spot").unwrap_or(json);
            let outer = cone.number_or("outerConeAngle", FRAC_PI_4)?.clamp(1e-3, FRAC_PI_2);
            LightKind::Spot { inner: cone.number_or("innerConeAngle", 0.0)?.clamp(0.0, outer), outer }
        }
        _ => return Err(kind.fault("expected \"directional\", \"point\" or \"spot\"")),
    };
    Ok(Light {
        color: json.array_or("color", [1.0; 3])?.into(),
        intensity: json.number_or("intensity", 1.0)?.max(0.0) / PI,
        range: json.distance_or_infinite("range"),
        ..Light::new(kind)
    })
}

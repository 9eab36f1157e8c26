//! What nodes show: shared models, markers and skins.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use gambol_scene::{Geometry, Instance, Node, NodeId as Inner, Part, Skin, Skinning, shapes};
use glam::Affine3A;

use super::{Look, Material, Shape, Varying, require};
use crate::{NodeId, Result, Scene, Transform};

const MAX_DEPTH: usize = 64;
const MAX_PLACED_PARTS: u64 = 100_000_000;

/// Something rigid to show, stored once however many times it is placed. Models nest, so a million
/// bricks need not be a million nodes.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) inner: Arc<gambol_scene::Model>,
    files: Vec<PathBuf>,
}

impl Model {
    /// A shape in a material.
    pub fn new(shape: &Shape, material: &Material) -> Result<Self> {
        let inner = gambol_scene::Model::single(shape.geometry.clone(), material.checked(shape.is_solid)?);
        Ok(Self { inner: Arc::new(inner), files: material.files.clone() })
    }

    /// Placed copies of other models, as one.
    pub fn group<'a>(members: impl IntoIterator<Item = (Transform, &'a Self)>) -> Result<Self> {
        let mut instances = Vec::new();
        let mut files = Vec::new();
        for (transform, model) in members {
            instances.push(Instance { parent_from_model: transform.glam(), model: model.inner.clone() });
            merge(&mut files, &model.files);
        }
        Self::nesting("", instances, files)
    }

    fn nesting(name: &str, instances: Vec<Instance>, files: Vec<PathBuf>) -> Result<Self> {
        require(instances.iter().all(|it| it.parent_from_model.is_finite()), "a model's placement must be finite")?;
        let model = gambol_scene::Model::new(name, Vec::new(), instances);
        let depth = depth(&model, &mut HashMap::new());
        let parts = model.placed_part_count();
        require(depth <= MAX_DEPTH, format_args!("models nest deeper than the limit of {MAX_DEPTH}"))?;
        require(
            parts <= MAX_PLACED_PARTS,
            format_args!("{parts} placed shapes are over the limit of {MAX_PLACED_PARTS}"),
        )?;
        Ok(Self { inner: Arc::new(model), files })
    }
}

impl Scene {
    /// Adds a node that shows a shape in a material.
    pub fn add_shape(
        &mut self,
        parent: impl Into<Option<NodeId>>,
        name: &str,
        shape: &Shape,
        material: &Material,
    ) -> Result<NodeId> {
        self.add_model(parent, name, &Model::new(shape, material)?)
    }

    /// Adds a node that shows a model, which it shares with all others that do.
    pub fn add_model(&mut self, parent: impl Into<Option<NodeId>>, name: &str, model: &Model) -> Result<NodeId> {
        self.note_files(model);
        self.add_node(parent.into(), Node { model: Some(model.inner.clone()), ..Node::named(name) })
    }

    /// Adds a node that marks a place, such as a `"spawn"` point, a `"speaker"` or a `"microphone"`.
    pub fn add_marker(&mut self, parent: impl Into<Option<NodeId>>, name: &str, kind: &str) -> Result<NodeId> {
        let node = self.add(parent, name)?;
        self.script.markers.insert(node.inner, kind.to_owned());
        Ok(node)
    }

    /// The markers, each with its kind.
    pub fn markers(&self) -> impl Iterator<Item = (NodeId, &str)> {
        self.script.markers.iter().map(|(&id, kind)| (self.public(id), kind.as_str()))
    }

    /// The meshes at and below a node, undeformed and in that node's space, as one model to place many times.
    pub fn prototype(&self, node: NodeId) -> Result<Model> {
        let top = self.resolve(node)?;
        let graph = &self.content.graph;
        let mut placed = HashMap::<Inner, Affine3A>::new();
        let mut instances = Vec::new();
        for id in graph.subtree(top) {
            let above = graph.parent(id).and_then(|parent| placed.get(&parent));
            let parent_from_model = above.map_or(Affine3A::IDENTITY, |above| *above * graph[id].local.matrix());
            placed.insert(id, parent_from_model);
            instances.extend(graph[id].model.clone().map(|model| Instance { parent_from_model, model }));
        }
        Model::nesting(&graph[top].name, instances, self.inputs.clone())
    }

    /// Notes the pictures that a model uses, which an output must not replace.
    pub(super) fn note_files(&mut self, model: &Model) {
        merge(&mut self.inputs, &model.files);
    }

    /// Binds a node's mesh to joints where they stand now, with automatic weights. Each joint moves the
    /// surface along the lines to the listed joints below it. Long edges are split, so that it can bend.
    pub fn skin(&mut self, node: NodeId, joints: &[NodeId]) -> Result<()> {
        let id = self.resolve(node)?;
        let joints = self.resolve_all(joints)?;
        let origin = |&joint| Ok(self.between(Some(id), Some(joint))?.translation.as_vec3());
        let origins = joints.iter().map(origin).collect::<Result<Vec<_>>>()?;
        let listed_above =
            |&joint| self.content.graph.ancestors(joint).find_map(|up| joints.iter().position(|&it| it == up));
        let bones = shapes::bones(&origins, &joints.iter().map(listed_above).collect::<Vec<_>>());
        self.bind(id, joints, |geometry| Ok(shapes::auto_skinned(geometry, &bones)?))
    }

    /// As [`Scene::skin`], with a list of `(index into joints, weight)` for each of [`Shape::vertices`].
    pub fn skin_with_weights(&mut self, node: NodeId, joints: &[NodeId], weights: &[Vec<(u32, f32)>]) -> Result<()> {
        self.bind(self.resolve(node)?, self.resolve_all(joints)?, |geometry| {
            let influences = shapes::given_weights(weights, geometry.positions.len(), joints.len())?;
            Ok(Geometry { influences: Some(influences), ..geometry.clone() })
        })
    }

    fn resolve_all(&self, nodes: &[NodeId]) -> Result<Vec<Inner>> {
        nodes.iter().map(|&node| Ok(self.resolve(node)?)).collect()
    }

    fn bind(&mut self, id: Inner, joints: Vec<Inner>, weigh: impl Fn(&Geometry) -> Result<Geometry>) -> Result<()> {
        if self.script.recipes::<Varying>().any(|it| it.node == id && matches!(it.look, Look::Model(_))) {
            return Err(self.fault(id, "has a model that varies, which cannot be skinned").into());
        }
        let model = self.content.graph[id].model.as_ref().filter(|model| model.instances().is_empty());
        let model = model.ok_or_else(|| self.fault(id, "has no shape of its own to skin"))?;
        let weighed =
            |part: &Part| Ok(Part { geometry: Arc::new(weigh(&part.geometry)?), material: part.material.clone() });
        let parts = model.parts().iter().map(weighed).collect::<Result<_>>()?;
        let model = Arc::new(gambol_scene::Model::new(model.name(), parts, Vec::new()));
        let inverse_bind = |&joint| Ok(self.between(Some(joint), Some(id))?.as_affine3a());
        let joint_from_mesh = joints.iter().map(inverse_bind).collect::<Result<_>>()?;
        let graph = &mut self.content.graph;
        joints.iter().for_each(|&joint| graph[joint].is_joint = true);
        graph[id].model = Some(model);
        graph[id].skin = Some(Arc::new(Skin { joints, joint_from_mesh, method: Skinning::Linear }));
        Ok(())
    }
}

fn depth(model: &gambol_scene::Model, known: &mut HashMap<*const gambol_scene::Model, usize>) -> usize {
    if let Some(&depth) = known.get(&std::ptr::from_ref(model)) {
        return depth;
    }
    let deepest = model.instances().iter().map(|instance| 1 + depth(&instance.model, known)).max().unwrap_or(0);
    known.insert(model, deepest);
    deepest
}

pub(crate) fn merge(files: &mut Vec<PathBuf>, more: &[PathBuf]) {
    for file in more {
        if !files.contains(file) {
            files.push(file.clone());
        }
    }
}

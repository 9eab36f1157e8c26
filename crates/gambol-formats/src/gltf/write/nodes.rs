//! The graph as glTF nodes, with their skins, lights and cameras. Unnamed helper nodes stand in for
//! what glTF forbids: shear, a joint used twice, and a skeleton with no common root.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::f32::consts::{FRAC_PI_2, PI};

use gambol_scene::{Camera, Diagnostic, Graph, Light, LightKind, Local, Model, Node, NodeId, Skin, Skinning, Trs};
use glam::{Mat4, Vec3};
use serde_json::{Value, json};

use super::instances::Plan;
use super::mesh::Parts;
use super::{Result, Writer, address, named, shear, short, shorts};

/// Where a node of the graph went.
pub struct Placed {
    pub node: usize,
    /// The nodes that carry its morph targets.
    pub morphed: Vec<usize>,
    pub morphs: usize,
}

impl Writer {
    pub(super) fn tree(
        &mut self,
        graph: &Graph,
        markers: &BTreeMap<NodeId, String>,
    ) -> Result<BTreeMap<NodeId, Placed>> {
        let plan = Plan::new(graph.iter().filter_map(|(_, node)| node.model.as_deref()))?;
        let top = needs_common_root(graph).then(|| self.node("", Local::default(), None));
        let mut placed: BTreeMap<NodeId, Placed> = BTreeMap::new();
        for (id, source) in graph.iter() {
            let node =
                self.node(&source.name, source.local, graph.parent(id).map(|parent| placed[&parent].node).or(top));
            placed.insert(
                id,
                Placed {
                    node,
                    morphed: Vec::new(),
                    morphs: source.model.as_ref().map_or(0, |model| model.morph_count()),
                },
            );
        }
        let (mut skins, mut bound) = (HashMap::new(), HashSet::<NodeId>::new());
        for (id, source) in graph.iter() {
            let (Some(model), node) = (&source.model, placed[&id].node) else { continue };
            let skin = source.skin.as_deref().filter(|_| self.mesh(model, Parts::Skinned).is_some());
            if skin.is_some_and(|skin| skin.joints.len() >= 65_535) {
                return Err(Diagnostic::error(format!("\"{}\" has more joints than glTF's 65,534", source.name)));
            }
            let skin = skin.map(|skin| {
                bound.extend(&skin.joints);
                *skins.entry(address(skin)).or_insert_with(|| self.skin(skin, &placed, top))
            });
            let morphed = self.dress(node, source, model, skin);
            placed.entry(id).and_modify(|placed| placed.morphed = morphed);
            self.instances(model, node, &plan);
        }
        for (id, source) in graph.iter() {
            let node = placed[&id].node;
            self.equip(node, source);
            if source.is_joint && !bound.contains(&id) {
                self.document.item("nodes", node)["extras"]["joint"] = true.into();
            }
            markers
                .get(&id)
                .into_iter()
                .for_each(|kind| self.document.item("nodes", node)["extras"]["marker"] = kind.as_str().into());
        }
        Ok(placed)
    }

    /// Adds a node, as the last child of `parent` or the last root.
    pub(super) fn node(&mut self, name: &str, local: Local, parent: Option<usize>) -> usize {
        let (trs, parent) = match local {
            Local::Trs(trs) => (trs, parent),
            Local::Matrix(matrix) => {
                let (outer, rotation) = shear::split_shear(&matrix, glam::Quat::IDENTITY);
                (Trs { rotation, ..Trs::IDENTITY }, Some(self.node("", outer.into(), parent)))
            }
        };
        let mut json = named(name);
        if trs.translation != Vec3::ZERO {
            json["translation"] = shorts::<3>(trs.translation);
        }
        if trs.rotation != Trs::IDENTITY.rotation {
            json["rotation"] = shorts::<4>(
                glam::Vec4::from(trs.rotation).normalize_or(glam::Vec4::W).clamp(-glam::Vec4::ONE, glam::Vec4::ONE),
            );
        }
        if trs.scale != Vec3::ONE {
            json["scale"] = shorts::<3>(trs.scale);
        }
        let node = self.document.push("nodes", json);
        match parent.map(|parent| &mut self.document.item("nodes", parent)["children"]) {
            Some(Value::Array(children)) => children.push(node.into()),
            Some(absent) => *absent = json!([node]),
            None => self.roots.push(node),
        }
        node
    }

    /// Puts a model's own parts on a node, and returns the nodes that carry them.
    fn dress(&mut self, node: usize, source: &Node, model: &Model, skin: Option<usize>) -> Vec<usize> {
        let mut carriers = Vec::new();
        for &which in if skin.is_some() { &[Parts::Skinned, Parts::Rigid][..] } else { &[Parts::All] } {
            let Some(mesh) = self.mesh(model, which) else { continue };
            let carrier = if which == Parts::Rigid { self.node("", Local::default(), Some(node)) } else { node };
            let json = self.document.item("nodes", carrier);
            json["mesh"] = mesh.into();
            if which == Parts::Skinned {
                json["skin"] = skin.into();
            }
            if source.weights.iter().take(model.morph_count()).any(|&weight| weight != 0.0) {
                json["weights"] = source
                    .weights
                    .iter()
                    .chain(std::iter::repeat(&0.0))
                    .take(model.morph_count())
                    .map(|&w| short(w))
                    .collect();
            }
            carriers.push(carrier);
        }
        carriers
    }

    fn skin(&mut self, skin: &Skin, placed: &BTreeMap<NodeId, Placed>, top: Option<usize>) -> usize {
        if skin.method == Skinning::DualQuaternion {
            self.lose("glTF has no dual-quaternion skinning, so skins will play with linear blending");
        }
        let mut seen = HashSet::new();
        let joints = skin.joints.iter().map(|joint| match placed.get(joint) {
            Some(placed) if seen.insert(placed.node) => placed.node,
            repeated_or_removed => {
                self.node("", Local::default(), repeated_or_removed.map(|placed| placed.node).or(top))
            }
        });
        let joints: Vec<usize> = joints.collect();
        let matrices: Vec<f32> =
            skin.joint_from_mesh.iter().flat_map(|&matrix| Mat4::from(matrix).to_cols_array()).collect();
        let skin = json!({"joints": joints, "inverseBindMatrices": self.document.floats(&matrices, 16, None)});
        self.document.push("skins", skin)
    }

    fn equip(&mut self, node: usize, source: &Node) {
        if let Some(lens) = source.camera.as_deref() {
            self.document.item("nodes", node)["camera"] = self.document.push("cameras", camera(lens)).into();
        }
        if let Some(light) = source.light.as_deref() {
            let light = self.light(light);
            let (light, extension) =
                (self.document.push("lights", light), self.document.extension("KHR_lights_punctual"));
            self.document.item("nodes", node)["extensions"][extension]["light"] = light.into();
        }
    }

    fn light(&mut self, light: &Light) -> Value {
        /// Where a light with another falloff is matched by one with the inverse square.
        const DISTANCE: f32 = 3.0;
        let brightest = light.color.max_element().max(1.0);
        let mut intensity = light.intensity * brightest * PI;
        let mut json = json!({"type": "directional", "color": shorts::<3>(light.color.max(Vec3::ZERO) / brightest)});
        if light.kind != LightKind::Directional {
            let [constant, linear, square] = light.attenuation;
            if constant != 0.0 || linear != 0.0 {
                self.lose("glTF lights fade with the inverse square, so other falloffs are matched at a distance of 3");
            }
            intensity /= (constant / (DISTANCE * DISTANCE) + linear / DISTANCE + square).max(1e-6);
            json["type"] = "point".into();
            if light.range.is_normal() {
                json["range"] = short(light.range.abs());
            }
        }
        if let LightKind::Spot { inner, outer } = light.kind {
            let outer = outer.clamp(1e-3, FRAC_PI_2.next_down());
            let cone =
                json!({"innerConeAngle": short(inner.clamp(0.0, outer * 0.999)), "outerConeAngle": short(outer)});
            (json["type"], json["spot"]) = ("spot".into(), cone);
        }
        json["intensity"] = short(intensity.max(0.0));
        json
    }
}

/// Whether some skin has joints in several trees, or one that was removed.
fn needs_common_root(graph: &Graph) -> bool {
    let mut tops = vec![None; graph.slot_count()];
    graph.roots().for_each(|root| graph.subtree(root).for_each(|id| tops[id.slot()] = Some(root)));
    let top = |joint: &NodeId| graph.contains(*joint).then(|| tops[joint.slot()]);
    let mut skins = graph.iter().filter_map(|(_, node)| node.skin.as_ref());
    skins.any(|skin| skin.joints.iter().any(|joint| top(joint).is_none() || top(joint) != top(&skin.joints[0])))
}

fn camera(lens: &Camera) -> Value {
    match *lens {
        Camera::Perspective { yfov, aspect, near, far } => {
            let mut lens = json!({"yfov": short(yfov), "znear": short(near.max(1e-6))});
            aspect.into_iter().for_each(|aspect| lens["aspectRatio"] = short(aspect));
            if far.is_finite() {
                lens["zfar"] = short(far);
            }
            json!({"type": "perspective", "perspective": lens})
        }
        Camera::Orthographic { half_height, aspect, near, far } => json!({"type": "orthographic", "orthographic": {
            "xmag": short(half_height * aspect.unwrap_or(16.0 / 9.0)),
            "ymag": short(half_height),
            "znear": short(near.max(0.0)),
            "zfar": short(if far.is_finite() { far } else { near + 1e4 * half_height }),
        }}),
    }
}

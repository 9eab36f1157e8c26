//! The graph as FBX models. A model is one thing only, so a bone's mesh, a camera and a light each get a child.

use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::FRAC_PI_2;

use gambol_scene::{Camera, Diagnostic, Graph, Hierarchy, Light, LightKind, Local, Model, NodeId, Trs};
use glam::{Affine3A, Quat, Vec3};

use super::record::{Record, choice, integer, number, properties, record, vector};
use super::takes::euler_degrees;
use super::{Id, Result, Writer};
use crate::gltf::split_shear;

/// FBX has no instancing but a node for each copy. Past this many, importers crawl.
const MAX_NODES: usize = 200_000;
/// `InheritType` for a world matrix that is the plain product of the local ones.
const PLAIN_INHERITANCE: i32 = 1;

/// Where a node of the graph went.
pub struct Placed {
    pub model: Id,
    /// Its rest matrix in the file's world, in the scene's units.
    pub world: Affine3A,
    /// For a bone and all below it, the rest matrix of the node that its skeleton hangs from.
    pub armature: Option<Affine3A>,
    /// Whether any vertex of any mesh is weighted to it.
    pub is_weighted: bool,
    /// The blend shape channels of each of its meshes.
    pub channels: Vec<Vec<Id>>,
}

pub type Places = BTreeMap<NodeId, Placed>;

impl Writer {
    pub(super) fn tree(&mut self, graph: &Graph, upright: Quat) -> Result<Places> {
        let hierarchy = Hierarchy::new(graph);
        let rest = hierarchy.rest_pose(graph);
        let bound: BTreeSet<NodeId> =
            graph.iter().flat_map(|(_, node)| &node.skin).flat_map(|skin| skin.joints.iter().copied()).collect();
        let is_bone = |id: NodeId| graph[id].is_joint || bound.contains(&id);
        let weighted = weighted_joints(graph);
        let top = match upright == Quat::IDENTITY {
            true => 0,
            false => self.model("upright", "Null", Trs { rotation: upright, ..Trs::IDENTITY }.into(), 0)?,
        };
        let mut placed = Places::new();
        for (index, &id) in hierarchy.ids().iter().enumerate() {
            let node = &graph[id];
            let has_mesh = node
                .model
                .as_ref()
                .is_some_and(|model| model.parts().iter().any(|part| !part.geometry.triangles().is_empty()));
            let kind = if is_bone(id) {
                "LimbNode"
            } else if has_mesh {
                "Mesh"
            } else {
                "Null"
            };
            // Importers bind curves to nodes by name.
            let name = if node.name.is_empty() { format!("node{index}") } else { node.name.clone() };
            let model =
                self.model(&name, kind, node.local, graph.parent(id).map_or(top, |parent| placed[&parent].model))?;
            let above = graph.parent(id).map(|parent| &placed[&parent]);
            let holder = above.map_or(Affine3A::from_quat(upright), |above| above.world);
            let armature = above.and_then(|above| above.armature).or(is_bone(id).then_some(holder));
            let world = Affine3A::from_quat(upright) * rest.worlds[index];
            placed.insert(
                id,
                Placed { model, world, armature, is_weighted: weighted.contains(&id), channels: Vec::new() },
            );
        }
        let mut bind_pose = BTreeMap::new();
        for (id, node) in graph.iter() {
            let own = placed[&id].model;
            if let Some(model) = &node.model {
                let channels = self.meshes(node, model, (id, is_bone(id)), &placed, &mut bind_pose)?;
                placed.entry(id).and_modify(|placed| placed.channels = channels);
                self.instances(model, own)?;
            }
            if let Some(camera) = &node.camera {
                self.camera(&node.name, camera, own)?;
            }
            if let Some(light) = &node.light {
                self.light(&node.name, light, own)?;
            }
        }
        if !bind_pose.is_empty() {
            // Autodesk's reader takes a bind pose for invalid unless it has every ancestor of its bones.
            for above in bound.iter().filter(|&&joint| graph.contains(joint)).flat_map(|&joint| graph.ancestors(joint))
            {
                bind_pose.entry(placed[&above].model).or_insert(placed[&above].world);
            }
            bind_pose.extend((top != 0).then(|| (top, Affine3A::from_quat(upright))));
            let mut children = vec![
                record!("Type", "BindPose"),
                record!("Version", 100),
                record!("NbPoseNodes", bind_pose.len() as i32),
            ];
            for (model, world) in bind_pose {
                children
                    .push(record!("PoseNode").with([record!("Node", model), record!("Matrix", self.matrix(&world))]));
            }
            self.object("Pose", "bind", "Pose", "BindPose", children);
        }
        Ok(placed)
    }

    /// Adds a model of a kind: `Null`, `LimbNode`, `Mesh`, `Camera` or `Light`.
    pub(super) fn model(&mut self, name: &str, kind: &str, local: Local, mut parent: Id) -> Result<Id> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            let cause =
                format!("FBX needs a node for each placed copy, and there are more than the limit of {MAX_NODES}");
            return Err(Diagnostic::error(cause).with_help("write .glb, which can hold them"));
        }
        let trs = match local {
            Local::Trs(trs) => trs,
            Local::Matrix(matrix) => {
                let (outer, rotation) = split_shear(&matrix, Quat::IDENTITY);
                parent = self.model(&format!("{name}-shear"), "Null", outer.into(), parent)?;
                Trs { rotation, ..Trs::IDENTITY }
            }
        };
        let transform = properties([
            choice("InheritType", PLAIN_INHERITANCE),
            integer("DefaultAttributeIndex", 0),
            vector("Lcl Translation", "Lcl Translation", trs.translation * self.centimetres),
            vector("Lcl Rotation", "Lcl Rotation", euler_degrees(trs.rotation, Vec3::ZERO)),
            vector("Lcl Scaling", "Lcl Scaling", trs.scale),
        ]);
        let model = self.object(
            "Model",
            name,
            "Model",
            kind,
            [record!("Version", 232), transform, record!("Culling", "CullingOff")],
        );
        self.connect(model, parent);
        match kind {
            "Null" => self.attribute(model, name, kind, [record!("TypeFlags", "Null")]),
            "LimbNode" => self.attribute(model, name, kind, [record!("TypeFlags", "Skeleton")]),
            _ => {}
        }
        Ok(model)
    }

    fn attribute<const N: usize>(&mut self, model: Id, name: &str, kind: &str, children: [Record; N]) {
        let attribute = self.object("NodeAttribute", name, "NodeAttribute", kind, children);
        self.connect(attribute, model);
    }

    /// Column by column, in centimetres.
    pub(super) fn matrix(&self, matrix: &Affine3A) -> Vec<f64> {
        let scaled = Affine3A { translation: matrix.translation * self.centimetres, ..*matrix };
        super::record::doubles(glam::Mat4::from(scaled).to_cols_array())
    }

    fn instances(&mut self, model: &Model, parent: Id) -> Result<()> {
        for instance in model.instances() {
            let has_mesh = instance.model.parts().iter().any(|part| !part.geometry.triangles().is_empty());
            let name = format!(
                "{}{}",
                Some(instance.model.name()).filter(|name| !name.is_empty()).unwrap_or("copy"),
                self.nodes
            );
            let copy = self.model(
                &name,
                if has_mesh { "Mesh" } else { "Null" },
                Local::from_matrix(instance.parent_from_model),
                parent,
            )?;
            self.rigid_mesh(&instance.model, copy);
            self.instances(&instance.model, copy)?;
        }
        Ok(())
    }

    fn camera(&mut self, name: &str, camera: &Camera, parent: Id) -> Result<()> {
        /// The height of 35 mm film, in inches. FBX states a lens by its focal length on a film.
        const FILM_HEIGHT: f32 = 0.945;
        // An FBX camera looks along +X, and ours along -Z.
        let turn = Trs { rotation: Quat::from_rotation_y(FRAC_PI_2), ..Trs::IDENTITY };
        let name = format!("{name}-camera");
        let model = self.model(&name, "Camera", turn.into(), parent)?;
        let (Camera::Perspective { aspect, near, far, .. } | Camera::Orthographic { aspect, near, far, .. }) = *camera;
        let aspect = aspect.unwrap_or(16.0 / 9.0);
        let double = |name: &str, value: f32| record!("P", name, "double", "Number", "", f64::from(value));
        let mut lens = vec![
            double("AspectWidth", 1080.0 * aspect),
            double("AspectHeight", 1080.0),
            double("FilmWidth", FILM_HEIGHT * aspect),
            double("FilmHeight", FILM_HEIGHT),
            double("FilmAspectRatio", aspect),
            double("NearPlane", near * self.centimetres),
            double("FarPlane", far.min(1e6) * self.centimetres),
        ];
        match *camera {
            Camera::Perspective { yfov, .. } => lens.extend([
                // The field of view is the vertical one.
                choice("ApertureMode", 2),
                record!("P", "FieldOfView", "FieldOfView", "", "A", f64::from(yfov.to_degrees())),
                number("FocalLength", 25.4 * FILM_HEIGHT / 2.0 / libm::tanf(yfov / 2.0)),
            ]),
            Camera::Orthographic { half_height, .. } => {
                self.lose("programs disagree on the size of an orthographic camera in FBX");
                lens.extend([
                    choice("CameraProjectionType", 1),
                    double("OrthoZoom", 2.0 * half_height * aspect.max(1.0)),
                ]);
            }
        }
        self.attribute(
            model,
            &name,
            "Camera",
            [properties(lens), record!("TypeFlags", "Camera"), record!("GeometryVersion", 124)],
        );
        Ok(())
    }

    fn light(&mut self, name: &str, light: &Light, parent: Id) -> Result<()> {
        self.lose("FBX has no unit of light, so other programs may show lights brighter or dimmer");
        // An FBX light shines along -Y, and ours along -Z.
        let turn = Trs { rotation: Quat::from_rotation_x(FRAC_PI_2), ..Trs::IDENTITY };
        let name = format!("{name}-light");
        let model = self.model(&name, "Light", turn.into(), parent)?;
        let decay = light.attenuation.iter().rposition(|&term| term != 0.0).unwrap_or(0);
        let mut settings = vec![
            vector("Color", "Color", light.color),
            number("Intensity", 100.0 * light.intensity),
            choice("DecayType", decay as i32),
            record!("P", "CastLight", "bool", "", "", 1),
        ];
        match light.kind {
            LightKind::Point => settings.push(choice("LightType", 0)),
            LightKind::Directional => settings.push(choice("LightType", 1)),
            LightKind::Spot { inner, outer } => settings.extend([
                choice("LightType", 2),
                number("InnerAngle", 2.0 * inner.to_degrees()),
                number("OuterAngle", 2.0 * outer.to_degrees()),
            ]),
        }
        self.attribute(
            model,
            &name,
            "Light",
            [properties(settings), record!("TypeFlags", "Light"), record!("GeometryVersion", 124)],
        );
        Ok(())
    }
}

fn weighted_joints(graph: &Graph) -> BTreeSet<NodeId> {
    let mut weighted = BTreeSet::new();
    for (_, node) in graph.iter() {
        let (Some(model), Some(skin)) = (&node.model, &node.skin) else { continue };
        for influences in model.parts().iter().filter_map(|part| part.geometry.influences.as_ref()) {
            let slots = influences.joints.iter().zip(&influences.weights).filter(|(_, weight)| **weight > 0.0);
            weighted.extend(slots.map(|(&joint, _)| skin.joints[joint as usize]));
        }
    }
    weighted
}

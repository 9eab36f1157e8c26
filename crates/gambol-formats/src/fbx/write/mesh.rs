//! Models as FBX geometries, with their skins and blend shapes. All the parts of a model make one mesh.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::color::srgb_from_linear;
use gambol_scene::{Geometry, Local, Model, Node, NodeId, Part, Skin, Skinning, Topology, Trs};
use glam::{Affine3A, Vec2, Vec3, Vec4};

use super::binding::Binding;
use super::material::applied_placement;
use super::nodes::Places;
use super::record::{Record, doubles, number, properties, record};
use super::{Id, Result, Writer, address};
use crate::skins::transformed;

impl Writer {
    /// Puts a node's own parts on its model, or on children of it, and returns the blend shape channels of each mesh.
    pub(super) fn meshes(
        &mut self,
        node: &Node,
        model: &Model,
        (id, is_bone): (NodeId, bool),
        placed: &Places,
        bind_pose: &mut BTreeMap<Id, Affine3A>,
    ) -> Result<Vec<Vec<Id>>> {
        let own = &placed[&id];
        let (skinned, rigid): (Vec<Part>, Vec<Part>) = self
            .triangle_parts(model)
            .into_iter()
            .partition(|part| node.skin.is_some() && part.geometry.influences.is_some());
        let mut is_free = !is_bone;
        let mut channels = Vec::new();
        for (mut parts, skin) in
            [(skinned, node.skin.as_deref()), (rigid, None)].into_iter().filter(|(parts, _)| !parts.is_empty())
        {
            let carrier = match std::mem::take(&mut is_free) {
                true => own.model,
                false => self.model(&format!("{}-mesh", node.name), "Mesh", Local::default(), own.model)?,
            };
            if node.skin.is_none() && model.morph_count() == 0 {
                self.rigid_mesh(model, carrier);
                continue;
            }
            let binding = skin.map(|skin| Binding::new(skin, placed));
            if let Some(binding) = &binding {
                // Our skins ignore the mesh's node, and FBX's do not, so the vertices move to that node's space.
                let world_from_bind = binding.world_from_mesh;
                let node_from_bind =
                    Some(own.world.inverse() * world_from_bind).filter(Affine3A::is_finite).unwrap_or_else(|| {
                        self.lose("a skinned mesh whose node is scaled to nothing cannot be bound in FBX");
                        world_from_bind
                    });
                parts
                    .iter_mut()
                    .for_each(|part| part.geometry = Arc::new(transformed(&part.geometry, &node_from_bind)));
            }
            let geometry = self.geometry(model.name(), &parts);
            self.wear(geometry, &parts, carrier);
            if let Some(bound) = skin.zip(binding.as_ref()) {
                bind_pose.insert(carrier, own.world);
                self.skin(bound, &parts, geometry, own.world, placed, bind_pose);
            }
            channels.push(self.blend_shapes(node, model, &parts, geometry));
        }
        Ok(channels)
    }

    /// Puts a model's own parts on a node, as a geometry that others may share.
    pub(super) fn rigid_mesh(&mut self, model: &Model, carrier: Id) {
        let parts = self.triangle_parts(model);
        if !parts.is_empty() {
            let geometry =
                self.geometries.get(&address(model)).copied().unwrap_or_else(|| self.geometry(model.name(), &parts));
            self.geometries.insert(address(model), geometry);
            self.wear(geometry, &parts, carrier);
        }
    }

    fn triangle_parts(&mut self, model: &Model) -> Vec<Part> {
        if model.parts().iter().any(|part| part.geometry.topology != Topology::Triangles) {
            self.lose("FBX meshes hold only polygons, so lines and points are left out");
        }
        if model.parts().iter().any(|part| part.material.normal_map.is_some() && !part.geometry.tangents.is_empty()) {
            self.lose("tangents are left out of FBX, so the importer makes its own for normal maps");
        }
        model.parts().iter().filter(|part| !part.geometry.triangles().is_empty()).cloned().collect()
    }

    fn wear(&mut self, geometry: Id, parts: &[Part], carrier: Id) {
        self.connect(geometry, carrier);
        // A polygon names its material by the order of these connections.
        for index in (0..parts.len()).filter(|&index| slot(parts, index).1) {
            let material = self.material(&parts[index].material);
            self.connect(material, carrier);
        }
    }

    fn geometry(&mut self, name: &str, parts: &[Part]) -> Id {
        let geometries = || parts.iter().map(|part| &*part.geometry);
        let mut corners: Vec<i32> = Vec::new();
        let mut normals: Vec<Vec3> = Vec::new();
        let mut slots: Vec<i32> = Vec::new();
        let mut first = 0;
        for (index, geometry) in geometries().enumerate() {
            corners.extend(geometry.indices.iter().map(|&index| first + index as i32));
            first += geometry.positions.len() as i32;
            normals.extend(corner_normals(geometry));
            slots.resize(corners.len() / 3, slot(parts, index).0 as i32);
        }
        // The last corner of each polygon is stored as its complement.
        let polygons: Vec<i32> = corners.as_chunks().0.iter().flat_map(|&[a, b, c]| [a, b, !c]).collect();
        let positions =
            geometries().flat_map(|geometry| &geometry.positions).flat_map(|&at| (at * self.centimetres).to_array());
        let mut children = vec![
            record!("GeometryVersion", 124),
            record!("Vertices", doubles(positions)),
            record!("PolygonVertexIndex", polygons),
        ];
        let element = |kind: &'static str, index: usize, name: &str, mapping: &str, reference: &str| {
            record!(kind, index as i32).with([
                record!("Version", 101),
                record!("Name", name),
                record!("MappingInformationType", mapping),
                record!("ReferenceInformationType", reference),
            ])
        };
        let normals = record!("Normals", doubles(normals.iter().flat_map(Vec3::to_array)));
        let mut elements = vec![
            (0, element("LayerElementNormal", 0, "", "ByPolygonVertex", "Direct").with([normals])),
            (
                0,
                element("LayerElementMaterial", 0, "", "ByPolygon", "IndexToDirect")
                    .with([record!("Materials", slots)]),
            ),
        ];
        if geometries().any(|geometry| !geometry.colors.is_empty()) {
            // Blender and three.js take the colours of vertices for sRGB.
            let colors = geometries()
                .flat_map(|geometry| padded(&geometry.colors, geometry, Vec4::ONE))
                .flat_map(|color| color.truncate().map(srgb_from_linear).extend(color.w).to_array());
            let values = [record!("Colors", doubles(colors)), record!("ColorIndex", corners.clone())];
            elements
                .push((0, element("LayerElementColor", 0, "Color", "ByPolygonVertex", "IndexToDirect").with(values)));
        }
        let uv_sets = geometries().map(|geometry| geometry.uvs.len()).max().unwrap_or(0);
        for set in 0..uv_sets {
            let uvs = parts.iter().flat_map(|Part { geometry, material }| {
                let placement = applied_placement(material, set);
                let own = padded(geometry.uvs.get(set).map_or(&[], |uvs| uvs), geometry, Vec2::ZERO);
                own.map(move |uv| placement.transform_point2(uv))
            });
            // FBX counts V from the bottom of the picture.
            let values =
                [record!("UV", doubles(uvs.flat_map(|uv| [uv.x, 1.0 - uv.y]))), record!("UVIndex", corners.clone())];
            elements.push((
                set,
                element("LayerElementUV", set, &uv_set_name(set), "ByPolygonVertex", "IndexToDirect").with(values),
            ));
        }
        let layers: Vec<Record> = (0..uv_sets.max(1))
            .map(|layer| {
                let own = elements.iter().filter(|element| element.0 == layer);
                let entries = own.map(|(_, it)| {
                    record!("LayerElement").with([record!("Type", it.name), record!("TypedIndex", layer as i32)])
                });
                record!("Layer", layer as i32).with([record!("Version", 100)]).with(entries)
            })
            .collect();
        children.extend(elements.into_iter().map(|element| element.1).chain(layers));
        self.object("Geometry", name, "Geometry", "Mesh", children)
    }

    fn skin(
        &mut self,
        (skin, binding): (&Skin, &Binding),
        parts: &[Part],
        geometry: Id,
        world_from_node: Affine3A,
        placed: &Places,
        bind_pose: &mut BTreeMap<Id, Affine3A>,
    ) {
        let mut clusters: Vec<(Vec<i32>, Vec<f32>)> = vec![Default::default(); skin.joints.len()];
        let vertices = parts
            .iter()
            .flat_map(|part| (0..part.geometry.positions.len()).map(move |vertex| (&part.geometry, vertex)));
        for (index, (geometry, vertex)) in vertices.enumerate() {
            for (joint, weight) in geometry.influences.iter().flat_map(|influences| influences.of(vertex)) {
                clusters[joint].0.push(index as i32);
                clusters[joint].1.push(weight);
            }
        }
        let method = if skin.method == Skinning::DualQuaternion { "DualQuaternion" } else { "Linear" };
        let settings =
            [record!("Version", 101), record!("Link_DeformAcuracy", 50.0_f64), record!("SkinningType", method)];
        let deformer = self.object("Deformer", "skin", "Deformer", "Skin", settings);
        self.connect(deformer, geometry);
        for (index, (indices, weights)) in clusters.into_iter().enumerate() {
            let Some(bone) = placed.get(&skin.joints[index]) else { continue };
            let world_from_bone = binding.world_from_joints[index].unwrap_or(bone.world);
            bind_pose.entry(bone.model).or_insert(world_from_bone);
            let in_armature = bone.armature.unwrap_or_default().inverse() * world_from_bone;
            let scale = Trs::nearest(&in_armature).scale.abs();
            if !indices.is_empty() && !scale.abs_diff_eq(Vec3::ONE, 0.05) {
                self.lose(
                    "some bones were bound at another scale than their skeleton's, which Blender may pose wrongly",
                );
            }
            let mut children = vec![record!("Version", 100), record!("UserData", "", "")];
            if !indices.is_empty() {
                children.extend([record!("Indexes", indices), record!("Weights", doubles(weights))]);
            }
            let stated = skin.joint_from_mesh[index] * binding.world_from_mesh.inverse();
            let is_stated = binding.world_from_joints[index].is_some() || bone.is_weighted;
            let at_rest = Some(bone.world.inverse()).filter(|matrix| !is_stated && matrix.is_finite());
            let bone_from_node = at_rest.unwrap_or(stated) * world_from_node;
            children.extend([
                record!("Transform", self.matrix(&bone_from_node)),
                record!("TransformLink", self.matrix(&world_from_bone)),
                // Without this, Blender misplaces the mesh of an armature that has a turned parent.
                record!("TransformAssociateModel", self.matrix(&bone.armature.unwrap_or_default())),
            ]);
            let cluster = self.object("Deformer", "cluster", "SubDeformer", "Cluster", children);
            self.connect(cluster, deformer);
            self.connect(bone.model, cluster);
        }
    }

    /// Returns a channel for each morph target.
    fn blend_shapes(&mut self, node: &Node, model: &Model, parts: &[Part], geometry: Id) -> Vec<Id> {
        if model.morph_count() == 0 {
            return Vec::new();
        }
        let deformer = self.object("Deformer", model.name(), "Deformer", "BlendShape", [record!("Version", 100)]);
        self.connect(deformer, geometry);
        let mut names: Vec<String> = Vec::new();
        let channels = (0..model.morph_count()).map(|target| {
            let morphs = || parts.iter().map(|part| (part.geometry.morphs.get(target), &*part.geometry));
            if morphs()
                .flat_map(|pair| pair.0)
                .any(|morph| !morph.colors.is_empty() || morph.uvs.iter().any(|uvs| !uvs.is_empty()))
            {
                self.lose(
                    "FBX blend shapes move only vertices, so morphs of colour and texture coordinates are left out",
                );
            }
            let offsets = morphs().flat_map(|(morph, geometry)| {
                let positions = padded(morph.map_or(&[], |morph| &morph.positions), geometry, Vec3::ZERO);
                positions.zip(padded(morph.map_or(&[], |morph| &morph.normals), geometry, Vec3::ZERO))
            });
            let mut moved: Vec<(i32, (Vec3, Vec3))> =
                (0..).zip(offsets).filter(|(_, offsets)| *offsets != (Vec3::ZERO, Vec3::ZERO)).collect();
            // Importers drop a shape with no vertices, which would shift the indices of the others.
            if moved.is_empty() {
                moved.push(Default::default());
            }
            // Importers find a channel's curve by its name.
            let own = morphs()
                .flat_map(|pair| pair.0)
                .map(|morph| &morph.name)
                .find(|name| !name.is_empty() && !names.contains(name));
            let name = own.cloned().unwrap_or_else(|| format!("target{target}"));
            let shape = [
                record!("Version", 100),
                record!("Indexes", moved.iter().map(|vertex| vertex.0).collect::<Vec<i32>>()),
                record!(
                    "Vertices",
                    doubles(moved.iter().flat_map(|(_, (offset, _))| (*offset * self.centimetres).to_array()))
                ),
                record!("Normals", doubles(moved.iter().flat_map(|(_, (_, offset))| offset.to_array()))),
            ];
            let shape = self.object("Geometry", &name, "Geometry", "Shape", shape);
            let percent = 100.0 * node.weights.get(target).copied().unwrap_or(0.0);
            let settings = [
                record!("Version", 100),
                properties([number("DeformPercent", percent)]),
                record!("DeformPercent", f64::from(percent)),
                record!("FullWeights", vec![100.0_f64]),
            ];
            let channel = self.object("Deformer", &name, "SubDeformer", "BlendShapeChannel", settings);
            self.connect(channel, deformer);
            self.connect(shape, channel);
            names.push(name);
            channel
        });
        channels.collect()
    }
}

pub fn uv_set_name(set: usize) -> String {
    format!("UVMap{set}")
}

/// The place of a part's material among the distinct ones, and whether this part is the first to use it.
fn slot(parts: &[Part], index: usize) -> (usize, bool) {
    let first_user = |index: usize| {
        parts.iter().position(|part| Arc::ptr_eq(&part.material, &parts[index].material)).unwrap_or(index)
    };
    let first = first_user(index);
    ((0..first).filter(|&other| first_user(other) == other).count(), first == index)
}

/// One value for each vertex, whether or not the geometry has the attribute.
fn padded<'a, T: Copy + 'a>(values: &'a [T], geometry: &Geometry, default: T) -> impl Iterator<Item = T> + use<'a, T> {
    values.iter().copied().chain(std::iter::repeat(default)).take(geometry.positions.len())
}

/// A geometry with no normals is shaded flat.
fn corner_normals(geometry: &Geometry) -> Vec<Vec3> {
    if !geometry.normals.is_empty() {
        return geometry.indices.iter().map(|&index| geometry.normals[index as usize]).collect();
    }
    let flat = geometry.triangles().iter().flat_map(|triangle| {
        let [a, b, c] = triangle.map(|index| geometry.positions[index as usize]);
        [(b - a).cross(c - a).normalize_or(Vec3::Y); 3]
    });
    flat.collect()
}

//! Reads FBX through ufbx, into metres with Y up. Pivots, geometry transforms and inherit modes are
//! folded into plain transforms. The OBJ reader shares the conversion.
//!
//! ufbx is never allowed to open a file itself: textures and material libraries come through [`Files`].

mod material;
mod mesh;
mod takes;
pub(crate) mod write;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::f32::consts::FRAC_PI_2;
use std::path::Path;
use std::sync::Arc;

use gambol_scene::{
    Camera, Diagnostic, Graph, Light, LightKind, Model, Node, NodeId, Part, Scene, Skin, Skinning, Trs,
};
use glam::{Affine3A, DQuat, DVec3, Quat, Vec3};
use ufbx::{CoordinateAxes, CoordinateAxis, LoadOpts};

use self::material::Materials;
use crate::limits::{self, Budget};
use crate::{Files, text};

type Result<T> = std::result::Result<T, Diagnostic>;

/// About how many times the parser says where it is in a file.
const PROGRESS_REPORTS: u64 = 8192;

pub(crate) fn read(bytes: &[u8], path: &Path, files: &mut Files) -> Result<Scene> {
    // Cameras and lights look along -Z, with +Y up.
    let y_up = CoordinateAxes {
        right: CoordinateAxis::PositiveX,
        up: CoordinateAxis::PositiveY,
        front: CoordinateAxis::PositiveZ,
    };
    let text = (!bytes.starts_with(b"Kaydara")).then(|| text::decode(bytes));
    let bytes = text.as_ref().map_or(bytes, |text| text.as_bytes());
    // ufbx's errors have no place, so its last report of progress stands in for one.
    let reached = Cell::new(0);
    let follow = |progress: &ufbx::Progress| {
        reached.set(bytes.len().min(progress.bytes_read as usize));
        ufbx::ProgressResult::Continue
    };
    let options = LoadOpts {
        progress_cb: ufbx::ProgressCb::Ref(&follow),
        progress_interval_hint: (bytes.len() as u64 / PROGRESS_REPORTS).max(16),
        file_format: ufbx::FileFormat::Fbx,
        target_axes: y_up,
        target_camera_axes: y_up,
        target_light_axes: y_up,
        target_unit_meters: 1.0,
        space_conversion: ufbx::SpaceConversion::ModifyGeometry,
        geometry_transform_handling: ufbx::GeometryTransformHandling::ModifyGeometry,
        inherit_mode_handling: ufbx::InheritModeHandling::Compensate,
        use_blender_pbr_material: true,
        ..LoadOpts::default()
    };
    let source = load(bytes, options).map_err(|fault| {
        let line = 1 + bytes[..reached.get()].iter().filter(|&&byte| byte == b'\n').count();
        fault.at(if text.is_some() { format!("near line {line}") } else { format!("near byte {}", reached.get()) })
    })?;
    build(&source, path, files)
}

fn allocator() -> ufbx::AllocatorOpts {
    ufbx::AllocatorOpts { memory_limit: limits::DECODED_BYTES as usize, ..Default::default() }
}

fn fault(error: &ufbx::Error) -> Diagnostic {
    let cause = match error.type_ {
        ufbx::ErrorType::MemoryLimit => {
            format!("it unpacks to more than the limit of {} MiB", limits::DECODED_BYTES >> 20)
        }
        ufbx::ErrorType::TruncatedFile => "it is cut short".to_owned(),
        ufbx::ErrorType::Unknown => "its structure is damaged, or it is cut short".to_owned(),
        _ => format!("{} {}", error.description.to_lowercase(), error.info()),
    };
    Diagnostic::error(format!("cannot read the model: {}", cause.trim()))
}

pub(crate) fn convert(bytes: &[u8], options: LoadOpts, path: &Path, files: &mut Files) -> Result<Scene> {
    build(&*load(bytes, options)?, path, files)
}

fn load(bytes: &[u8], options: LoadOpts) -> Result<ufbx::SceneRoot> {
    let options = LoadOpts {
        temp_allocator: allocator(),
        result_allocator: allocator(),
        generate_missing_normals: true,
        index_error_handling: ufbx::IndexErrorHandling::Clamp,
        ..options
    };
    ufbx::load_memory(bytes, options).map_err(|error| fault(&error))
}

fn build(source: &ufbx::Scene, path: &Path, files: &mut Files) -> Result<Scene> {
    if source.nodes.len() > limits::NODES {
        return Err(Diagnostic::error(format!("there are more than the limit of {} nodes", limits::NODES)));
    }
    let mut warnings = left_out(source);
    let (mut graph, ids) = tree(source)?;
    let budget = Budget::default();
    let mut materials = Materials::new(path, files);
    let mut meshes = BTreeMap::new();
    let mut models = BTreeMap::new();
    for (node, id) in source.nodes.iter().zip(&ids).filter_map(|(node, id)| Some((node, (*id)?))) {
        let Some(shape) = node.mesh.as_deref() else { continue };
        if !node.visible {
            warnings.push(Diagnostic::note(format!("\"{}\" is hidden, and its mesh is left out", node.element.name)));
            continue;
        }
        let key = shape.element.typed_id;
        if let std::collections::btree_map::Entry::Vacant(entry) = meshes.entry(key) {
            entry.insert(
                mesh::read(shape, &budget).map_err(|fault| fault.at(format!("mesh \"{}\"", node.element.name)))?,
            );
        }
        let worn: Vec<u32> = node.materials.iter().map(|material| material.element.typed_id).collect();
        let model = models.entry((key, worn)).or_insert_with(|| {
            let parts = meshes[&key].iter().map(|(slot, geometry)| Part {
                geometry: Arc::clone(geometry),
                material: materials.get(node.materials.get(*slot).map(|material| &**material), shape),
            });
            Arc::new(Model::new(&*shape.element.name, parts.collect(), Vec::new()))
        });
        graph[id].skin = skin(shape, model, id, &ids, &mut graph)?;
        graph[id].weights =
            mesh::channels(shape).flat_map(|channel| mesh::shape_weights(channel, channel.weight)).collect();
        graph[id].model = Some(model.clone());
    }
    let clips = takes::read_all(source, &graph, &ids, &budget, &mut warnings)?;
    warnings.into_iter().for_each(|warning| files.report(warning.in_file(path)));
    Ok(Scene { graph, clips, ..Scene::default() })
}

fn left_out(source: &ufbx::Scene) -> Vec<Diagnostic> {
    let unsupported = [
        ("NURBS surfaces", source.nurbs_surfaces.len()),
        ("line curves", source.line_curves.len()),
        ("geometry caches", source.cache_deformers.len()),
        ("constraints", source.constraints.len()),
        ("second skins on one mesh", source.meshes.iter().filter(|mesh| mesh.skin_deformers.len() > 1).count()),
        (
            "sets of texture coordinates past a mesh's fourth",
            source.meshes.iter().map(|shape| shape.uv_sets.len().saturating_sub(mesh::UV_SETS)).sum(),
        ),
    ];
    let unsupported = unsupported.into_iter().filter(|&(_, count)| count > 0);
    let unsupported = unsupported.map(|(what, count)| format!("{what} are not supported, and {count} are left out"));
    // Old programs write their own paths and notes in a local code page, which harms nothing unless it is in a name.
    let has_bad_name = source.nodes.iter().any(|node| node.element.name.contains(char::REPLACEMENT_CHARACTER));
    let matters = |flaw: &&ufbx::Warning| flaw.type_ != ufbx::WarningType::BadUnicode || has_bad_name;
    let flaws = source
        .metadata
        .warnings
        .iter()
        .filter(matters)
        .map(|flaw| format!("the file is irregular: {}", flaw.description));
    unsupported.chain(flaws).map(Diagnostic::warning).collect()
}

/// The graph, and the id in it of each of ufbx's nodes. Its implicit root is left out if it does nothing.
fn tree(source: &ufbx::Scene) -> Result<(Graph, Vec<Option<NodeId>>)> {
    let mut graph = Graph::default();
    let mut ids = vec![None; source.nodes.len()];
    let mut pending: Vec<(&ufbx::Node, Option<NodeId>)> = vec![(&source.root_node, None)];
    while let Some((node, parent)) = pending.pop() {
        let local = trs(&node.local_transform);
        if !local.matrix().is_finite() {
            return Err(Diagnostic::error("a transform is not finite").at(format!("node \"{}\"", node.element.name)));
        }
        let id = (!node.is_root || local != Trs::IDENTITY).then(|| {
            let node = Node {
                local: local.into(),
                is_joint: node.bone.is_some(),
                light: node.light.as_deref().and_then(light).map(Box::new),
                camera: node
                    .camera
                    .as_deref()
                    .filter(|_| !is_viewport(&node.element.name))
                    .map(|lens| Box::new(camera(lens))),
                ..Node::named(&*node.element.name)
            };
            graph.add(parent, node)
        });
        ids[node.element.typed_id as usize] = id;
        pending.extend(node.children.iter().rev().map(|child| (&**child, id)));
    }
    Ok((graph, ids))
}

/// Vertices with no weights follow the mesh's own node, which then becomes one more joint.
fn skin(
    mesh: &ufbx::Mesh,
    model: &Model,
    own: NodeId,
    ids: &[Option<NodeId>],
    graph: &mut Graph,
) -> Result<Option<Arc<Skin>>> {
    let Some(deformer) = mesh.skin_deformers.first() else { return Ok(None) };
    let bind = |cluster: &ufbx::SkinCluster| {
        let bone = cluster.bone_node.as_ref().and_then(|bone| ids[bone.element.typed_id as usize]);
        bone.map_or((own, Affine3A::IDENTITY), |bone| (bone, affine(&cluster.geometry_to_bone)))
    };
    let (mut joints, mut joint_from_mesh): (Vec<_>, Vec<_>) =
        deformer.clusters.iter().map(|cluster| bind(cluster)).unzip();
    if !joint_from_mesh.iter().all(Affine3A::is_finite) {
        return Err(Diagnostic::error("a bind matrix is not finite").at(format!("mesh \"{}\"", graph[own].name)));
    }
    joints.iter().filter(|&&joint| joint != own).for_each(|&joint| graph[joint].is_joint = true);
    let mut used = model.parts().iter().flat_map(|part| &part.geometry.influences).flat_map(|skin| &skin.joints);
    if used.any(|&joint| joint as usize == joints.len()) {
        joints.push(own);
        joint_from_mesh.push(Affine3A::IDENTITY);
    }
    let dual_share =
        deformer.vertices.iter().map(|vertex| vertex.dq_weight).sum::<f64>() / deformer.vertices.len() as f64;
    let is_dual = deformer.skinning_method == ufbx::SkinningMethod::DualQuaternion || dual_share > 0.5;
    let method = if is_dual { Skinning::DualQuaternion } else { Skinning::Linear };
    Ok((!joints.is_empty()).then(|| Arc::new(Skin { joints, joint_from_mesh, method })))
}

fn light(source: &ufbx::Light) -> Option<Light> {
    let half_angle = |degrees: f64| (degrees.to_radians() as f32 / 2.0).min(FRAC_PI_2);
    let outer = half_angle(source.outer_angle).max(1e-3);
    let kind = match source.type_ {
        ufbx::LightType::Directional => LightKind::Directional,
        ufbx::LightType::Spot => LightKind::Spot { inner: half_angle(source.inner_angle).clamp(0.0, outer), outer },
        _ => LightKind::Point,
    };
    let attenuation = match source.decay {
        ufbx::LightDecay::None => [1.0, 0.0, 0.0],
        ufbx::LightDecay::Linear => [0.0, 1.0, 0.0],
        _ => [0.0, 0.0, 1.0],
    };
    let color = vec3(source.color);
    let intensity = source.intensity as f32;
    let shines = source.cast_light && intensity > 0.0 && (color * intensity).is_finite();
    shines.then_some(Light { color, intensity, attenuation, ..Light::new(kind) })
}

/// The FBX SDK stores the editor's own seven views as cameras with these names. Nobody framed a shot with them.
fn is_viewport(name: &str) -> bool {
    let views = ["Perspective", "Front", "Back", "Left", "Right", "Top", "Bottom"];
    name.strip_prefix("Producer ").is_some_and(|view| views.contains(&view))
}

fn camera(source: &ufbx::Camera) -> Camera {
    let positive = |value: f64| Some(value as f32).filter(|value| value.is_normal() && *value > 0.0);
    let aspect = positive(source.aspect_ratio);
    let near = positive(source.near_plane).unwrap_or(0.01);
    let far = positive(source.far_plane).filter(|&far| far > near).unwrap_or(near * 1e6);
    match source.projection_mode {
        ufbx::ProjectionMode::Perspective => {
            let yfov = positive(source.field_of_view_deg.y).unwrap_or(40.0).min(179.0).to_radians();
            Camera::Perspective { yfov, aspect, near, far }
        }
        ufbx::ProjectionMode::Orthographic => Camera::Orthographic {
            half_height: positive(source.orthographic_size.y / 2.0).unwrap_or(1.0),
            aspect,
            near,
            far,
        },
    }
}

fn vec3(v: ufbx::Vec3) -> Vec3 {
    DVec3::new(v.x, v.y, v.z).as_vec3()
}

fn quat(q: ufbx::Quat) -> Quat {
    DQuat::from_xyzw(q.x, q.y, q.z, q.w).as_quat()
}

fn trs(transform: &ufbx::Transform) -> Trs {
    Trs { translation: vec3(transform.translation), rotation: quat(transform.rotation), scale: vec3(transform.scale) }
}

fn affine(m: &ufbx::Matrix) -> Affine3A {
    let columns = [m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23];
    Affine3A::from_cols_array(&columns.map(|value| value as f32))
}

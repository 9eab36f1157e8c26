//! Gives the meshes on one rig one skin, so that an engine poses the skeleton once for all of them.
//!
//! FBX binds each mesh on its own, to the joints that it uses and in its own space. Where two such skins agree on the
//! bind pose, the second's vertices are moved to the first's space, and its joints are renumbered.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use gambol_scene::{Geometry, Graph, Model, Node, NodeId, Part, Skin, normal_matrix};
use glam::Affine3A;

/// Two bind matrices agree if they put a mesh's corners within this share of its size of each other.
const AGREEMENT: f32 = 2e-5;

/// How one mesh joins a shared skin.
struct Member {
    node: NodeId,
    /// The place in the shared skin of each of its joints.
    joints: Vec<u32>,
    shared_from_mesh: Affine3A,
}

/// The graph, with the skins of the chosen nodes shared wherever that moves no vertex.
pub(crate) fn shared(graph: &Graph, is_chosen: impl Fn(&Node) -> bool) -> Cow<'_, Graph> {
    let mut rigs: BTreeMap<NodeId, Vec<(Skin, Vec<Member>)>> = BTreeMap::new();
    for (id, node) in graph.iter().filter(|(_, node)| is_chosen(node)) {
        let (Some(model), Some(skin)) = (&node.model, &node.skin) else { continue };
        let Some(rig) = rig_of(graph, skin) else { continue };
        let groups = rigs.entry(rig).or_default();
        let is_placed = groups.iter_mut().any(|(shared, members)| {
            let member = join(shared, skin, model, id);
            let joins = member.is_some();
            members.extend(member);
            joins
        });
        if !is_placed {
            let joints = (0..skin.joints.len() as u32).collect();
            groups.push((Skin::clone(skin), vec![Member { node: id, joints, shared_from_mesh: Affine3A::IDENTITY }]));
        }
    }
    let mut result = Cow::Borrowed(graph);
    // Copies of one character go on sharing their meshes.
    let mut rebound: HashMap<_, Arc<Model>> = HashMap::new();
    for (skin, members) in rigs.into_values().flatten().filter(|(_, members)| members.len() > 1) {
        let skin = Arc::new(skin);
        for member in members {
            let node = &mut result.to_mut()[member.node];
            node.skin = Some(skin.clone());
            let is_unchanged = member.shared_from_mesh == Affine3A::IDENTITY
                && member.joints.iter().copied().eq(0..member.joints.len() as u32);
            if let Some(model) = node.model.as_mut().filter(|_| !is_unchanged) {
                let key = (
                    Arc::as_ptr(model),
                    member.joints.clone(),
                    member.shared_from_mesh.to_cols_array().map(f32::to_bits),
                );
                *model = rebound.entry(key).or_insert_with(|| Arc::new(rebind(model, &member))).clone();
            }
        }
    }
    result
}

/// The top joint of a skin's skeleton.
fn rig_of(graph: &Graph, skin: &Skin) -> Option<NodeId> {
    let first = *skin.joints.first().filter(|_| skin.joints.iter().all(|&joint| graph.contains(joint)))?;
    Some(graph.ancestors(first).filter(|&above| graph[above].is_joint).last().unwrap_or(first))
}

/// Adds a skin's joints to a shared one, unless the two disagree on the bind pose.
fn join(shared: &mut Skin, skin: &Skin, model: &Model, node: NodeId) -> Option<Member> {
    let places: HashMap<NodeId, usize> =
        shared.joints.iter().enumerate().map(|(place, &joint)| (joint, place)).collect();
    let common: Vec<(Affine3A, Affine3A)> = (skin.joints.iter().zip(&skin.joint_from_mesh))
        .filter_map(|(joint, &joint_from_mesh)| Some((shared.joint_from_mesh[*places.get(joint)?], joint_from_mesh)))
        .collect();
    let bounds = model.bounds();
    let agrees = |shared_from_mesh: &Affine3A| {
        common.iter().all(|(joint_from_shared, joint_from_mesh)| {
            let by_way_of_shared = *joint_from_shared * *shared_from_mesh;
            let allowed = AGREEMENT * bounds.transformed(joint_from_mesh).size().length();
            bounds.corners().into_iter().all(|at| {
                by_way_of_shared.transform_point3(at).distance(joint_from_mesh.transform_point3(at)) <= allowed
            })
        })
    };
    let by_first_joint =
        common.first().map(|(joint_from_shared, joint_from_mesh)| joint_from_shared.inverse() * *joint_from_mesh);
    // A mirror would turn the triangles inside out.
    let is_usable = |matrix: &Affine3A| matrix.is_finite() && matrix.matrix3.determinant() > 0.0;
    let shared_from_mesh = [Affine3A::IDENTITY].into_iter().chain(by_first_joint.filter(is_usable)).find(agrees)?;
    if skin.method != shared.method {
        return None;
    }
    let mesh_from_shared = shared_from_mesh.inverse();
    let joints = skin.joints.iter().zip(&skin.joint_from_mesh).map(|(joint, joint_from_mesh)| {
        let place = places.get(joint).copied().unwrap_or_else(|| {
            shared.joints.push(*joint);
            shared.joint_from_mesh.push(*joint_from_mesh * mesh_from_shared);
            shared.joints.len() - 1
        });
        place as u32
    });
    Some(Member { node, joints: joints.collect(), shared_from_mesh })
}

fn rebind(model: &Model, member: &Member) -> Model {
    let parts = model.parts().iter().map(|part| {
        if part.geometry.influences.is_none() {
            return part.clone();
        }
        let mut geometry = transformed(&part.geometry, &member.shared_from_mesh);
        for joint in geometry.influences.iter_mut().flat_map(|influences| &mut influences.joints) {
            *joint = member.joints[*joint as usize];
        }
        Part { geometry: Arc::new(geometry), material: part.material.clone() }
    });
    Model::new(model.name(), parts.collect(), model.instances().to_vec())
}

/// A geometry in another space, with its morph targets.
pub(crate) fn transformed(geometry: &Geometry, matrix: &Affine3A) -> Geometry {
    let mut moved = geometry.clone();
    let turn = normal_matrix(&matrix.matrix3);
    moved.positions.iter_mut().for_each(|position| *position = matrix.transform_point3(*position));
    moved.normals.iter_mut().for_each(|normal| *normal = (turn * *normal).normalize_or_zero());
    for tangent in &mut moved.tangents {
        *tangent = matrix.transform_vector3(tangent.truncate()).normalize_or_zero().extend(tangent.w);
    }
    for morph in &mut moved.morphs {
        morph.positions.iter_mut().for_each(|offset| *offset = matrix.transform_vector3(*offset));
        // An offset shrinks as its own normal did when that was made a unit vector again.
        for (offset, &normal) in morph.normals.iter_mut().zip(&geometry.normals) {
            *offset = turn * *offset / (turn * normal).length().max(f32::MIN_POSITIVE);
        }
    }
    moved
}

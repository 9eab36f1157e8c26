//! The people in a scene: its humanoids, and the joint data that they were fitted to.

use std::collections::BTreeSet;

use gambol_motion::Rig;
use gambol_motion::humanoid::{Humanoid, Unmapped};
use gambol_motion::mocap::{JointData, landmark};
use gambol_scene::{Graph, Pose};

use crate::Scene;

/// What is said of heights over the floor that were taken on joints which lack the performer's shape.
pub(super) const AVERAGE_BODY: &str =
    "the poses are on an average body and not in the file's own shape, so the feet may be several centimetres off";

/// Every humanoid, with the top of the nodes that hold it.
pub(super) fn humanoids(scene: &Scene, rig: &Rig) -> Vec<(usize, Humanoid)> {
    let several = Humanoid::several(rig);
    if several.len() > 1 {
        return several.into_iter().map(|(nodes, body)| (nodes.start, body)).collect();
    }
    // Each tree is searched alone, so that the limbs of several skeletons are not taken for one body's.
    let roots = (0..rig.hierarchy.len()).filter(|&node| rig.hierarchy.parent(node).is_none());
    let own = |root| Some((root, Humanoid::find_among(rig, rig.hierarchy.subtree(root)).ok()?));
    let mut found: Vec<_> = roots.filter_map(own).collect();
    // A model file may spread one body over several trees.
    if found.is_empty() && scene.script.is_idle() {
        found.extend(Humanoid::find(rig).ok().map(|body| (0, body)));
    }
    found
}

/// A copy of a rig's graph with stand-ins for its hands or feet, if it is a humanoid but for those. Retargeting takes
/// such a rig for one.
pub(super) fn completed(scene: &Scene, rig: &Rig) -> Option<Graph> {
    let is_one_model = scene.script.is_idle() && scene.script.joints.is_empty();
    match Humanoid::find(rig) {
        Err(Unmapped::Partial(found)) if is_one_model && !found.is_upper_body() => found.with_stand_ins(rig),
        _ => None,
    }
}

/// Puts the nodes of a [`completed`] rig where a pose of the `original` has them. Stand-ins ride on their bones.
pub(super) fn copy_worlds((original, from): (&Rig, &Pose), (completed, to): (&Rig, &mut Pose)) {
    for (node, &id) in completed.hierarchy.ids().iter().enumerate() {
        match original.hierarchy.index_of(id) {
            Some(own) => to.worlds[node] = from.worlds[own],
            None => completed.hierarchy.update_range(to, node..node + 1),
        }
    }
}

/// Each person's joints as their file has them, unless the scene is no longer just the fit of that data.
pub(super) fn joint_data(scene: &Scene) -> &[JointData] {
    let is_as_opened = scene.script.is_idle() && scene.content.clips.len() == 1;
    if is_as_opened && are_people(&scene.joint_data) { &scene.joint_data } else { &[] }
}

/// Whether there is joint data, and each entry is one person's. An array with a skeleton file may hold several in one.
pub(crate) fn are_people(data: &[JointData]) -> bool {
    let is_one = |data: &JointData| data.names.iter().collect::<BTreeSet<_>>().len() == data.names.len();
    !data.is_empty() && data.iter().all(is_one)
}

/// Whether every joint has a name that says what it is. A skeleton file may have others, such as a root on the floor.
pub(crate) fn are_landmarks(data: &[JointData]) -> bool {
    data.iter().flat_map(|person| &person.names).all(|name| landmark(name).is_some())
}

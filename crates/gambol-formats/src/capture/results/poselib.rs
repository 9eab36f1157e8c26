//! The `SkeletonMotion` and `SkeletonState` of NVIDIA's poselib, in which AMP, ASE and CALM keep their motions.

use gambol_scene::Diagnostic;
use glam::{Quat, Vec3};

use super::super::Array;
use super::super::data::Data;

/// The same motion as a dictionary of named positions. `None` for anything that is not poselib's.
pub(super) fn as_positions(data: &Data) -> Option<Result<Data, Diagnostic>> {
    let tree = data.get("skeleton_tree").filter(|_| data.get("rotation").is_some())?;
    Some(forward_kinematics(data, tree).map(|joints| {
        let kept = [("names", tree.get("node_names")), ("fps", data.get("fps"))];
        let kept = kept.into_iter().filter_map(|(key, value)| Some((key.into(), value?.clone())));
        let signature = ("skeleton_tree".into(), Data::Number(1.0));
        Data::Map(kept.chain([("joints".into(), joints.into()), signature]).collect())
    }))
}

/// poselib wraps each tensor in a dictionary, beside its type.
fn tensor(map: &Data, key: &str) -> Result<Array, Diagnostic> {
    let entry = map.get(key).ok_or_else(|| Diagnostic::error(format!("this poselib motion has no \"{key}\"")))?;
    entry.get("arr").unwrap_or(entry).array().map_err(|fault| fault.at(format!("\"{key}\"")))
}

/// Every joint's position in every frame. Quaternions have their real part last.
fn forward_kinematics(data: &Data, tree: &Data) -> Result<Array, Diagnostic> {
    let rotations = tensor(data, "rotation")?;
    let roots = tensor(data, "root_translation")?;
    let parents = tensor(tree, "parent_indices")?.values;
    let offsets = tensor(tree, "local_translation")?;
    let joints = parents.len();
    let frames = roots.values.len() / 3;
    if joints == 0
        || offsets.shape != [joints, 3]
        || !rotations.shape.ends_with(&[joints, 4])
        || 3 * rotations.values.len() != 4 * joints * roots.values.len()
    {
        return Err(Diagnostic::error(format!(
            "the rotations {:?}, the root's translations {:?} and the offsets {:?} do not go with {joints} joints",
            rotations.shape, roots.shape, offsets.shape
        )));
    }
    if let Some(joint) = (1..joints).find(|&joint| !(0.0..joint as f32).contains(&parents[joint])) {
        return Err(Diagnostic::error(format!("joint {joint}, counting from 0, does not come after its parent")));
    }
    let is_local = data.get("is_local").and_then(Data::number) != Some(0.0);
    let mut values = Vec::with_capacity(super::super::count(&[frames, joints, 3])?);
    let mut placed: Vec<(Vec3, Quat)> = Vec::with_capacity(joints);
    for (root, frame) in roots.values.chunks_exact(3).zip(rotations.values.chunks_exact(4 * joints)) {
        placed.clear();
        for (joint, numbers) in frame.chunks_exact(4).enumerate() {
            let own = Quat::from_slice(numbers);
            let own = own / own.length();
            placed.push(if joint == 0 {
                (Vec3::from_slice(root), own)
            } else {
                let (origin, turn) = placed[parents[joint] as usize];
                (
                    origin + turn * Vec3::from_slice(&offsets.values[3 * joint..]),
                    if is_local { turn * own } else { own },
                )
            });
        }
        values.extend(placed.iter().flat_map(|(position, _)| position.to_array()));
    }
    Ok(Array { shape: vec![frames, joints, 3], values })
}

//! Finds the skin that a retargeted clip leaves where it was.

use gambol_scene::Clip;

use crate::Rig;
use crate::surface::Surface;

/// The joints that have most say over some of a body's skin, and that stay still while a clip moves the body's `top`.
pub fn unmoved_joints(rig: &Rig, top: usize, clip: &Clip) -> Vec<usize> {
    let mut is_moved = vec![false; rig.hierarchy.len()];
    let moving = clip.tracks.iter().filter(|track| track.keys.times.len() > 1);
    for node in moving.filter_map(|track| rig.hierarchy.index_of(track.node)) {
        is_moved[rig.hierarchy.subtree(node)].fill(true);
    }
    let is_kin = rig.skinned_with(top);
    let is_still = |node: usize| is_moved[top] && is_kin[node] && !is_moved[node];
    let surface = Surface::new(rig, is_still);
    let mut joints: Vec<usize> = (0..surface.len())
        .map(|vertex| surface.owner(vertex))
        .filter(|&node| is_still(node))
        .map(|node| rig.bone_of(node))
        .collect();
    joints.sort_unstable();
    joints.dedup();
    joints
}

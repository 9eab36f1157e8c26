//! Applies the closed-form solvers to a [`Pose`]. Each function needs the world transforms up to date,
//! and leaves them so.

use gambol_scene::{Hierarchy, Local, Pose, Trs};
use glam::{Affine3A, DQuat, DVec3, Quat, Vec3};

use super::{Bend, Limb};

pub fn position(pose: &Pose, node: usize) -> DVec3 {
    pose.worlds[node].translation.as_dvec3()
}

pub fn rotation(pose: &Pose, node: usize) -> DQuat {
    Trs::nearest(&pose.worlds[node]).rotation.as_dquat()
}

/// Turns a node about its own origin by a rotation given in the world's axes.
pub fn turn(hierarchy: &Hierarchy, pose: &mut Pose, node: usize, by: DQuat) {
    let parent = hierarchy.parent(node).map_or(Affine3A::IDENTITY, |parent| pose.worlds[parent]).matrix3;
    // An axis of rotation changes sign in a mirror.
    let axis = (parent.inverse() * by.xyz().as_vec3()).normalize_or_zero() * parent.determinant().signum();
    let by = Quat::from_vec4((axis * by.xyz().length() as f32).extend(by.w as f32).normalize_or(glam::Vec4::W));
    match &mut pose.locals[node] {
        Local::Trs(trs) => trs.rotation = (by * trs.rotation).normalize(),
        Local::Matrix(matrix) => matrix.matrix3 = glam::Mat3A::from_quat(by) * matrix.matrix3,
    }
    hierarchy.update_range(pose, hierarchy.subtree(node));
}

/// Gives a node a rotation in the world.
pub fn orient(hierarchy: &Hierarchy, pose: &mut Pose, node: usize, to: DQuat) {
    turn(hierarchy, pose, node, to * rotation(pose, node).conjugate());
}

/// Moves a node by an offset given in the world's axes.
pub fn shift(hierarchy: &Hierarchy, pose: &mut Pose, node: usize, by: Vec3) {
    let by = hierarchy.parent(node).map_or(by, |parent| pose.worlds[parent].matrix3.inverse() * by);
    match &mut pose.locals[node] {
        _ if !by.is_finite() => {}
        Local::Trs(trs) => trs.translation += by,
        Local::Matrix(matrix) => matrix.translation += glam::Vec3A::from(by),
    }
    hierarchy.update_range(pose, hierarchy.subtree(node));
}

/// Turns the two `bones` of a limb, which is given in the world, so that its end goes to the target.
pub fn reach(hierarchy: &Hierarchy, pose: &mut Pose, bones: [usize; 2], limb: &Limb, target: DVec3, bend: Bend) {
    let solved = limb.reach(target, bend);
    turn(hierarchy, pose, bones[0], solved.upper);
    turn(hierarchy, pose, bones[1], solved.lower * solved.upper.conjugate());
}

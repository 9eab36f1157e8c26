//! Applies the closed-form solvers to a [`Pose`]. Each function needs the world transforms up to date,
//! and leaves them so.

use gambol_scene::{Hierarchy, Local, Pose, Trs};
use glam::{Affine3A, DQuat, DVec3, Mat3A, Quat, Vec3};

use super::{Bend, Limb};

pub fn position(pose: &Pose, node: usize) -> DVec3 {
    pose.worlds[node].translation.as_dvec3()
}

pub fn rotation(pose: &Pose, node: usize) -> DQuat {
    Trs::nearest(&pose.worlds[node]).rotation.as_dquat()
}

/// Whether a transform changes angles, by uneven scale or by shear.
pub fn is_uneven(transform: &Affine3A) -> bool {
    /// The share by which squared lengths may differ from rounding alone.
    const TOLERANCE: f32 = 1e-4;
    let metric = transform.matrix3.transpose() * transform.matrix3;
    !metric.abs_diff_eq(Mat3A::IDENTITY * metric.x_axis.x, TOLERANCE * metric.x_axis.x)
}

/// From the world to a space in which turning a node moves what it carries rigidly: its parent's, if that is uneven.
pub fn rigid_space(hierarchy: &Hierarchy, pose: &Pose, node: usize) -> Affine3A {
    let parent = hierarchy.parent(node).map(|parent| pose.worlds[parent]).filter(is_uneven);
    parent.map(|parent| parent.inverse()).filter(Affine3A::is_finite).unwrap_or(Affine3A::IDENTITY)
}

/// Turns a node about its own origin by a rotation given in the world's axes.
pub fn turn(hierarchy: &Hierarchy, pose: &mut Pose, node: usize, by: DQuat) {
    turn_in(&Affine3A::IDENTITY, hierarchy, pose, node, by);
}

/// As [`turn`], for a rotation given in another space's axes.
pub fn turn_in(space_from_world: &Affine3A, hierarchy: &Hierarchy, pose: &mut Pose, node: usize, by: DQuat) {
    let world_from_parent = hierarchy.parent(node).map_or(Affine3A::IDENTITY, |parent| pose.worlds[parent]);
    let parent = space_from_world.matrix3 * world_from_parent.matrix3;
    // An axis of rotation changes sign in a mirror.
    let axis = (parent.inverse() * by.xyz().as_vec3()).normalize_or_zero() * parent.determinant().signum();
    let by = Quat::from_vec4((axis * by.xyz().length() as f32).extend(by.w as f32).normalize_or(glam::Vec4::W));
    match &mut pose.locals[node] {
        Local::Trs(trs) => trs.rotation = (by * trs.rotation).normalize(),
        Local::Matrix(matrix) => matrix.matrix3 = Mat3A::from_quat(by) * matrix.matrix3,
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
/// It is exact under any scale above the limb, but not if the upper bone's own is uneven.
pub fn reach(hierarchy: &Hierarchy, pose: &mut Pose, bones: [usize; 2], limb: &Limb, target: DVec3, bend: Bend) {
    let space = rigid_space(hierarchy, pose, bones[0]);
    let point = |point: DVec3| space.as_daffine3().transform_point3(point);
    let hint = space.as_daffine3().transform_vector3(limb.hint);
    let limb = Limb { root: point(limb.root), middle: point(limb.middle), end: point(limb.end), hint };
    let swivel = bend.swivel * f64::from(space.matrix3.determinant().signum());
    let solved = limb.reach(point(target), Bend { pole: bend.pole.map(point), swivel });
    turn_in(&space, hierarchy, pose, bones[0], solved.upper);
    turn_in(&space, hierarchy, pose, bones[1], solved.lower * solved.upper.conjugate());
}

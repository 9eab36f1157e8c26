//! Which way a palm faces, from the mesh of a hand that has no knuckles to show it.
//!
//! A flat hand is thinnest along its palm's normal, which is the last principal axis of its vertices.

use gambol_scene::numerics::symmetric_eigen;
use glam::{Affine3A, DVec3, Quat, Vec3};

use super::figure::{DISAGREEMENT, Figure, Stance};
use super::sole::vertices_below;
use crate::Rig;
use crate::humanoid::{Bone, Side};

/// A hand is flat if its variance across the palm is this many times that through it. A fist or a ball says nothing.
const FLAT: f64 = 3.0;

/// Radians by which a hand's anatomical frame must roll about its length to lie in the palm. `bind` is in anatomical frames,
/// in the space that `space` leads to. Of the two faces, the palm is taken to be the one that a T-pose has nearer to down.
pub(super) fn roll(rig: &Rig, figure: &Figure, side: Side, bind: &Stance, space: &Affine3A) -> Option<f32> {
    if (1..5).filter_map(|finger| figure.get(Bone::Finger(side, finger, 0))).count() > 1 {
        return None;
    }
    let wrist = figure.arm(side)[2];
    let hand_from_space: Quat = bind.rotations[wrist].conjugate();
    let vertices = vertices_below(rig, figure.nodes[wrist]).into_iter().filter(|&(node, _)| rig.deforms[node]);
    let points: Vec<DVec3> =
        vertices.map(|(_, at)| (hand_from_space * space.transform_point3(at)).as_dvec3()).collect();
    let middle = points.iter().sum::<DVec3>() / points.len() as f64;
    let moment = |i: usize, j: usize| points.iter().map(|at| (at - middle)[i] * (at - middle)[j]).sum();
    let [(thinnest, normal), (next, _), _] =
        symmetric_eigen::<3>(std::array::from_fn(|i| std::array::from_fn(|j| moment(i, j))));
    let normal: Vec3 = DVec3::from_array(normal).as_vec3();
    let roll = libm::atanf(normal.z / normal.y);
    (next > FLAT * thinnest && normal.x.abs() < 0.7 && roll.abs() > 1.5 * DISAGREEMENT).then_some(roll)
}

//! Morphing, skinning and warping, in that order. This is the definition, which the renderer's wide
//! version is tested against.
//!
//! Skinning is by linear blending, which files assume, or by dual quaternions, which keep a twisted limb's volume.

use glam::{Affine3A, Mat3A, Quat, Vec3, Vec4};

use crate::deformer::Warp;
use crate::{Geometry, Hierarchy, Pose, Skin, Skinning, Trs, normal_matrix};

/// Appends `world_from_mesh` for each joint of a skin. A joint that was removed stays at the origin.
pub fn extend_palette(palette: &mut Vec<Affine3A>, skin: &Skin, hierarchy: &Hierarchy, pose: &Pose) {
    palette.extend(skin.joints.iter().zip(&skin.joint_from_mesh).map(|(&joint, joint_from_mesh)| {
        hierarchy.index_of(joint).map_or(*joint_from_mesh, |index| pose.worlds[index] * *joint_from_mesh)
    }));
}

/// A joint's transform as a stretch followed by a rigid motion, the latter a unit dual quaternion.
#[derive(Clone, Copy, Debug)]
pub struct DualJoint {
    real: Vec4,
    dual: Vec4,
    stretch: Mat3A,
}

impl DualJoint {
    pub fn new(world_from_mesh: &Affine3A) -> Self {
        let Trs { translation, rotation, .. } = Trs::nearest(world_from_mesh);
        let dual = Quat::from_vec4(translation.extend(0.0)) * rotation * 0.5;
        let stretch = Mat3A::from_quat(rotation.conjugate()) * world_from_mesh.matrix3;
        Self { real: rotation.into(), dual: dual.into(), stretch }
    }

    /// Blends stretches linearly and rigid motions as dual quaternions, each on the first joint's side.
    pub fn blend(joints: &[Self], influences: impl Iterator<Item = (usize, f32)>) -> Affine3A {
        let mut real = Vec4::ZERO;
        let mut dual = Vec4::ZERO;
        let mut stretch = Mat3A::ZERO;
        let mut side = None;
        for (joint, weight) in influences {
            let joint = &joints[joint];
            let signed = weight.copysign(side.get_or_insert(joint.real).dot(joint.real));
            real += joint.real * signed;
            dual += joint.dual * signed;
            stretch += joint.stretch * weight;
        }
        let scale = 1.0 / real.length().max(1e-20);
        let real = Quat::from_vec4(real * scale);
        let dual = Quat::from_vec4(dual * scale);
        let translation = (dual * real.conjugate()).xyz() * 2.0;
        Affine3A { matrix3: Mat3A::from_quat(real) * stretch, translation: translation.into() }
    }
}

/// All that takes a geometry's vertices to the world.
#[derive(Clone, Copy, Debug)]
pub struct Deformation<'a> {
    /// Places whatever is not skinned.
    pub world_from_mesh: Affine3A,
    pub weights: &'a [f32],
    /// From [`extend_palette`]; empty without a skin.
    pub palette: &'a [Affine3A],
    pub skinning: Skinning,
    /// Acts last, on vertices that are already in the world.
    pub warp: Option<&'a Warp>,
}

impl Deformation<'_> {
    pub fn rigid(world_from_mesh: Affine3A) -> Self {
        Self { world_from_mesh, weights: &[], palette: &[], skinning: Skinning::Linear, warp: None }
    }

    /// Each vertex's position in the world.
    pub fn positions<'a>(&'a self, geometry: &'a Geometry) -> impl Iterator<Item = Vec3> + 'a {
        let mut skinned = self.skinned_positions(geometry);
        let warped = self.warp.map(|warp| {
            let mut positions: Vec<Vec3> = skinned.by_ref().collect();
            warp.apply(&mut positions, &mut []);
            positions
        });
        warped.unwrap_or_default().into_iter().chain(skinned)
    }

    /// Each vertex's unit normal in the world; none if the geometry has none.
    pub fn normals<'a>(&'a self, geometry: &'a Geometry) -> impl Iterator<Item = Vec3> + 'a {
        let mut skinned = self.skinned_normals(geometry);
        let warped = self.warp.map(|warp| {
            let mut normals: Vec<Vec3> = skinned.by_ref().collect();
            warp.apply(&mut self.skinned_positions(geometry).collect::<Vec<_>>(), &mut normals);
            normals
        });
        warped.unwrap_or_default().into_iter().chain(skinned)
    }

    fn skinned_positions<'a>(&'a self, geometry: &'a Geometry) -> impl Iterator<Item = Vec3> + 'a {
        self.transforms(geometry).zip(&geometry.positions).enumerate().map(|(vertex, (transform, &position))| {
            transform.transform_point3(position + self.offset(geometry.morphs.iter().map(|m| &m.positions), vertex))
        })
    }

    fn skinned_normals<'a>(&'a self, geometry: &'a Geometry) -> impl Iterator<Item = Vec3> + 'a {
        self.transforms(geometry).zip(&geometry.normals).enumerate().map(|(vertex, (transform, &normal))| {
            let normal = normal + self.offset(geometry.morphs.iter().map(|m| &m.normals), vertex);
            (normal_matrix(&transform.matrix3) * normal).normalize_or_zero()
        })
    }

    fn offset<'a>(&self, targets: impl Iterator<Item = &'a Vec<Vec3>>, vertex: usize) -> Vec3 {
        targets.zip(self.weights).filter_map(|(offsets, &weight)| Some(*offsets.get(vertex)? * weight)).sum()
    }

    fn transforms<'a>(&'a self, geometry: &'a Geometry) -> impl Iterator<Item = Affine3A> + 'a {
        let influences = geometry.influences.as_ref().filter(|_| !self.palette.is_empty());
        let duals: Vec<DualJoint> = match self.skinning {
            Skinning::DualQuaternion => self.palette.iter().map(DualJoint::new).collect(),
            Skinning::Linear => Vec::new(),
        };
        (0..geometry.positions.len()).map(move |vertex| match (influences, self.skinning) {
            (None, _) => self.world_from_mesh,
            (Some(influences), Skinning::DualQuaternion) => DualJoint::blend(&duals, influences.of(vertex)),
            (Some(influences), Skinning::Linear) => {
                influences.of(vertex).fold(Affine3A::ZERO, |sum, (joint, weight)| {
                    let Affine3A { matrix3, translation } = self.palette[joint];
                    Affine3A {
                        matrix3: sum.matrix3 + matrix3 * weight,
                        translation: sum.translation + translation * weight,
                    }
                })
            }
        })
    }
}

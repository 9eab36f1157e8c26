//! Mirroring a stroke on a character whose pose is lopsided.
//!
//! The symmetry is that of the bind pose. Each vertex is reflected there and then skinned by the twins of its bones, which
//! puts it where its mirror image is in the pose. The stroke paints that copy too. No vertex needs a partner, so the two
//! sides may be meshed differently.

use gambol_scene::{Aabb, Diagnostic, NodeId};
use glam::{Affine3A, Mat3, Vec3};

use super::character::{Character, Mesh};
use crate::Rig;
use crate::clips::mirror::Mirror;

/// Meshes are modelled about their origin more exactly than joints are placed in them. So the plane goes through the
/// origin if the joints put it within this share of the character's size from there.
const CENTRED: f32 = 0.01;

pub(super) struct Symmetry<'a> {
    rig: &'a Rig<'a>,
    twins: Vec<Option<usize>>,
    /// In the bind pose.
    reflection: Affine3A,
}

impl<'a> Symmetry<'a> {
    pub fn new(rig: &'a Rig<'a>, character: &Character) -> Result<Self, Diagnostic> {
        let Mirror { normal, center, twins, .. } = Mirror::new(rig)
            .map_err(|fault| unmirrored(format!("the stroke cannot be mirrored: {}", fault.message())))?;
        let size = Aabb::of(character.bind_positions()).size().length();
        let origins = character.meshes.iter().filter_map(|mesh| mesh.bind_from_mesh.first());
        let mut offsets = origins.map(|bind_from_mesh| normal.dot(bind_from_mesh.translation.into()));
        let by_joints = normal.dot(center);
        let offset = offsets.find(|offset| (offset - by_joints).abs() < CENTRED * size).unwrap_or(by_joints);
        let [x, y, z] = Vec3::AXES.map(|axis| axis.reflect(normal));
        let reflection = Affine3A::from_mat3_translation(Mat3::from_cols(x, y, z), 2.0 * offset * normal);
        Ok(Self { rig, twins, reflection })
    }

    /// A bone in the middle is its own.
    pub fn twin(&self, bone: usize) -> Result<usize, Diagnostic> {
        let lone = || unmirrored(format!("\"{}\" has no twin on the other side", self.rig.label(bone)));
        self.twins[bone].ok_or_else(lone)
    }

    /// The palette that takes a mesh to its reflection in the pose, where `world` places each node.
    pub fn palette(&self, mesh: &Mesh, world: impl Fn(NodeId) -> Affine3A) -> Vec<Affine3A> {
        let rig = self.rig;
        let world_from_mesh = |(&bone, &bind_from_mesh): (&usize, &Affine3A)| {
            // What only one side has moves with the nearest bone above it that both have.
            let twin = rig.lineage(bone).find_map(|above| self.twins[above].filter(|&twin| rig.is_joint(twin)));
            let twin = twin.unwrap_or(bone);
            world(rig.hierarchy.ids()[twin]) * rig.bind[twin].inverse() * self.reflection * bind_from_mesh
        };
        mesh.bones.iter().zip(&mesh.bind_from_mesh).map(world_from_mesh).collect()
    }
}

fn unmirrored(cause: String) -> Diagnostic {
    Diagnostic::error(cause).with_help("paint it without mirroring")
}

//! The floor that a VRM avatar stands on. Its specification has none, so long hair would hang through it in a crawl.

use gambol_motion::Rig;
use gambol_motion::lifting::{least_lift, outlines};
use gambol_scene::{Graph, Pose, Role};
use glam::{Affine3A, Quat, Vec3};

/// The plane through an avatar's origin, as one of its spring bones meets it.
pub(super) struct Floor {
    /// The node that holds the whole skeleton, or else the world.
    frame: Option<usize>,
    /// In the frame's space.
    up: Vec3,
    hips: usize,
    /// Of the bone's skin, in its own space.
    outline: Vec<Vec3>,
}

/// By node. Only a spring bone that moves some skin of a declared humanoid has one.
pub(super) fn floors(graph: &Graph) -> Vec<Option<Floor>> {
    let rig = Rig::new(graph);
    let has_spring = |node: usize| graph[rig.hierarchy.ids()[node]].spring.is_some();
    let swings: Vec<bool> = (0..rig.hierarchy.len()).map(|node| rig.lineage(node).any(has_spring)).collect();
    let floor = |(node, outline): (usize, Vec<Vec3>)| {
        let is_hips = |&above: &usize| matches!(rig.role(above), Some(Role::Bone(name)) if name == "hips");
        let hips = rig.lineage(node).find(is_hips).filter(|_| !outline.is_empty())?;
        let frame = rig.lineage(hips).skip(1).find(|&above| !rig.is_joint(above));
        let standing = world_from_frame(frame, &rig.rest).inverse().transform_point3(place(hips, &rig.rest));
        let axis = standing.abs().max_position();
        Some(Floor { frame, up: (Vec3::AXES[axis] * standing[axis]).try_normalize()?, hips, outline })
    };
    outlines(&rig, |node| swings[node]).into_iter().enumerate().map(floor).collect()
}

impl Floor {
    /// The turn that lifts the bone's skin clear, if it is not. An avatar whose hips are under its origin has no floor.
    pub fn lift(&self, pose: &Pose, world_from_bone: &Affine3A) -> Option<Quat> {
        let frame = world_from_frame(self.frame, pose);
        let up = frame.transform_vector3(self.up).try_normalize()?;
        let height = |point: Vec3| (point - Vec3::from(frame.translation)).dot(up);
        if height(place(self.hips, pose)) <= 0.0 {
            return None;
        }
        let offsets: Vec<Vec3> = self.outline.iter().map(|&point| world_from_bone.transform_vector3(point)).collect();
        let heading = offsets.iter().sum::<Vec3>().reject_from_normalized(up).normalize_or(up.any_orthonormal_vector());
        least_lift(&offsets, height(world_from_bone.translation.into()), up, heading)
    }
}

fn world_from_frame(frame: Option<usize>, pose: &Pose) -> Affine3A {
    frame.map_or(Affine3A::IDENTITY, |node| pose.worlds[node])
}

fn place(node: usize, pose: &Pose) -> Vec3 {
    pose.worlds[node].translation.into()
}

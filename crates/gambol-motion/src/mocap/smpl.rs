//! SMPL's other forms: axis-angle poses, and HumanML3D's 263 features. Neither needs the body model.

use glam::{Quat, Vec3};

use super::template::LANDMARKS;
use super::{Axes, BodyPaths, Motion, Path, Preset, SkeletonJoint, Up};

/// Numbers in a frame of HumanML3D features.
pub const FEATURES: usize = 263;
/// The joints that SMPL, SMPL-H and SMPL-X share.
pub const JOINTS: usize = 22;
/// Where the pelvis is when the translation is zero.
const PELVIS: Vec3 = Vec3::new(0.0, -0.22, 0.03);

/// The 22 joints' paths. A frame opens with the root's turn (as a half angle) and step to the next frame
/// and its height, followed by the other joints in a space that turns and travels with the root.
pub fn paths_from_features(features: &[f32]) -> Vec<Path> {
    let mut paths = vec![Path::new(); JOINTS];
    let (mut heading, mut step, mut ground) = (0.0, Vec3::ZERO, Vec3::ZERO);
    for frame in features.as_chunks::<FEATURES>().0 {
        let world_from_root = Quat::from_rotation_y((heading % std::f64::consts::TAU) as f32);
        ground += world_from_root * step;
        paths[0].push(ground + Vec3::Y * frame[3]);
        for (path, &local) in paths[1..].iter_mut().zip(frame[4..].as_chunks::<3>().0) {
            path.push(ground + world_from_root * Vec3::from_array(local));
        }
        heading -= 2.0 * f64::from(frame[0]);
        step = Vec3::new(frame[1], 0.0, frame[2]);
    }
    paths
}

/// Puts axis-angle rotations, one path for each of at least 22 joints, on an average body, and stands it
/// up. `travel` is the translation in each frame, or empty. Also returns the axis that was up.
pub fn motion_from_poses(poses: &[Path], travel: &[Vec3], rate: f64, up: Option<Up>) -> (Motion, Up) {
    let order = Preset::ALL[0].landmarks();
    let marks = || LANDMARKS.iter().filter(|mark| order.contains(&mark.name));
    let mut motion =
        Motion { joints: Vec::new(), rate, rotations: Vec::new(), translations: vec![Path::new(); JOINTS] };
    for mark in marks() {
        let offset = mark.smpl - mark.ancestors().next().map_or(Vec3::ZERO, |parent| parent.smpl);
        let parent = motion.index_of(&mark.parent);
        motion.joints.push(SkeletonJoint { name: mark.name.clone(), parent, offset, ..SkeletonJoint::default() });
        let pose = order.iter().zip(poses).filter(|(name, _)| **name == mark.name).flat_map(|(_, pose)| pose);
        motion.rotations.push(pose.map(|&turn| Quat::from_scaled_axis(turn)).collect());
    }
    motion.translations[0] = (0..poses[0].len()).map(|f| PELVIS + travel.get(f).unwrap_or(&Vec3::ZERO)).collect();
    let body = BodyPaths {
        paths: marks().map(|mark| mark.name.clone()).zip(motion.world().0).collect(),
        ..BodyPaths::default()
    };
    let axes = Axes::of(&body, up);
    let standing = motion.joints[0].offset;
    motion.rotations[0].iter_mut().for_each(|turn| *turn = axes.rotation() * *turn);
    motion.translations[0]
        .iter_mut()
        .for_each(|at| *at = if travel.is_empty() { standing } else { axes.rotation() * *at });
    (motion, axes.up)
}

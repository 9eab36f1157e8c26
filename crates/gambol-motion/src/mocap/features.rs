//! Joint positions from the feature vectors that text-to-motion models are trained on.
//!
//! Each also holds velocities and rotations. These follow from the positions, which are what its makers show.

use std::f64::consts::TAU;

use glam::{Quat, Vec3};

use super::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Features {
    /// HumanML3D and KIT-ML: the root's turn (as a half angle) and level step to the next frame, and its height;
    /// then the other joints, in a space that turns and travels with the root.
    RootRelative,
    /// MotionStreamer: the root's level step from the last frame, in that frame's heading; the turn of the heading
    /// since then, as two rows of a matrix; then every joint, with the heading and the travel taken out.
    HeadingRelative,
    /// InterGen, and its dataset InterHuman: every joint in the world.
    Global,
}

impl Features {
    /// `rows` holds `width` numbers for each frame.
    pub fn paths(self, rows: &[f32], width: usize, joints: usize) -> Vec<Path> {
        let mut paths = vec![Path::new(); joints];
        // About Y, in radians. It is summed over the whole clip, so it needs the precision.
        let mut heading = 0.0_f64;
        let world_from_heading = |heading: f64| Quat::from_rotation_y((heading % TAU) as f32);
        let mut ground = Vec3::ZERO;
        let mut step = Vec3::ZERO;
        for frame in rows.chunks_exact(width) {
            let (first_joint, first_number) = match self {
                Self::RootRelative => {
                    ground += world_from_heading(heading) * step;
                    paths[0].push(ground + Vec3::Y * frame[3]);
                    (1, 4)
                }
                Self::HeadingRelative => {
                    ground += world_from_heading(heading) * Vec3::new(frame[0], 0.0, frame[1]);
                    // The first row of a turn about Y is (cos, 0, sin), and the turn takes the heading out.
                    heading -= libm::atan2(frame[4].into(), frame[2].into());
                    (0, 8)
                }
                Self::Global => (0, 0),
            };
            let turn = world_from_heading(heading);
            for (path, &local) in paths[first_joint..].iter_mut().zip(frame[first_number..].as_chunks::<3>().0) {
                path.push(ground + turn * Vec3::from_array(local));
            }
            if self == Self::RootRelative {
                heading -= 2.0 * f64::from(frame[0]);
                step = Vec3::new(frame[1], 0.0, frame[2]);
            }
        }
        paths
    }
}

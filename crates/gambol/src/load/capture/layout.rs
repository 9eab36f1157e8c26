//! Which axis of an array is frames, which is joints and which is x, y and z.

use gambol_formats::capture::Array;
use gambol_motion::mocap::Path;
use gambol_scene::Diagnostic;
use glam::Vec3;

/// One reading of a shape: its lengths, and the steps between frames, joints and coordinates.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub frames: usize,
    pub joints: usize,
    strides: [usize; 3],
}

impl Layout {
    /// Every reading of a shape, the most usual first.
    pub fn all(shape: &[usize]) -> Vec<Self> {
        let layout = |frames, joints, strides| Self { frames, joints, strides };
        let mut found = Vec::new();
        // A fourth number is a tracker's confidence.
        if let [frames, joints, width @ (3 | 4)] = *shape {
            found.push(layout(frames, joints, [joints * width, width, 1]));
        }
        match *shape {
            [joints, 3, frames] => found.extend([
                layout(frames, joints, [1, 3 * frames, frames]),
                layout(joints, frames, [3 * frames, 1, frames]),
            ]),
            [3, frames, joints] => found.push(layout(frames, joints, [joints, 1, frames * joints])),
            [joints, frames, 3] => found.push(layout(frames, joints, [3, 3 * frames, 1])),
            [joints, 3] => found.push(layout(1, joints, [0, 3, 1])),
            [frames, width] if width % 3 == 0 => found.push(layout(frames, width / 3, [width, 3, 1])),
            _ => {}
        }
        found
    }

    pub fn paths(&self, values: &[f32]) -> Vec<Path> {
        let [frame_step, joint_step, axis_step] = self.strides;
        let point = |at: usize| Vec3::from_array([0, 1, 2].map(|axis| values[at + axis * axis_step]));
        (0..self.joints)
            .map(|joint| (0..self.frames).map(|f| point(f * frame_step + joint * joint_step)).collect())
            .collect()
    }
}

/// Drops axes of length 1, and keeps the first motion of a batch.
pub(super) fn single(array: &mut Array, remarks: &mut Vec<Diagnostic>) {
    while let Some(axis) = array.shape.iter().position(|&length| length == 1).filter(|_| array.shape.len() > 2) {
        array.shape.remove(axis);
    }
    if let [batch @ (2..), _, _, _] | [batch @ (2..), _, 263] = array.shape[..] {
        remarks.push(Diagnostic::warning(format!(
            "the array is a batch of {batch} motions, of which only the first is used"
        )));
        array.shape.remove(0);
        array.values.truncate(array.values.len() / batch);
    }
}

//! The measures of motion quality that papers on motion synthesis and pose estimation report.
//!
//! Each is a function of joint paths in metres, with Y up and the floor at 0, and is `None` where the paths are too
//! short to have it. The thresholds are the papers' own, so that figures can be set beside theirs.

use glam::{DVec3, Vec3};

use crate::mocap::rigid::best_rotation;

/// A foot is on the floor while it is below this many metres in both of two adjacent frames.
const CONTACT_HEIGHT: f32 = 0.05;
/// Metres a second over which a foot on the floor is skating.
const SKATING_SPEED: f64 = 0.5;
/// The speed must also be over that on average through this many steps around the frame.
const SKATING_WINDOW: usize = 5;
/// Metres by which the body may miss the floor, either way, without that being counted.
const FLOOR_TOLERANCE: f64 = 0.005;

/// A foot's level displacement in each step from a frame to the next, and whether it is on the floor through it.
fn steps(foot: &[Vec3]) -> Vec<(f64, bool)> {
    let step = |[from, to]: &[Vec3; 2]| {
        ((to.as_dvec3() - from.as_dvec3()).with_y(0.0).length(), from.y < CONTACT_HEIGHT && to.y < CONTACT_HEIGHT)
    };
    foot.array_windows().map(step).collect()
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// The share of steps in which either foot skates, as in Guided Motion Diffusion (Karunratanakul et al., 2023).
pub fn skating_ratio(feet: [&[Vec3]; 2], rate: f64) -> Option<f64> {
    let feet = feet.map(steps);
    let skates = |steps: &[(f64, bool)], k: usize| {
        let (distance, is_down) = steps[k];
        // Steps beyond the clip's ends count as standing still, as they do in the paper's code.
        let window = &steps[k.saturating_sub(SKATING_WINDOW / 2)..steps.len().min(k + SKATING_WINDOW / 2 + 1)];
        let average = window.iter().map(|step| step.0).sum::<f64>() / SKATING_WINDOW as f64;
        is_down && distance.min(average) * rate > SKATING_SPEED
    };
    mean((0..feet[0].len()).map(|k| f64::from(feet.iter().any(|foot| skates(foot, k)))))
}

/// The mean level displacement of the feet that are on the floor, in metres a frame: PhysDiff's Skate (Yuan et al.,
/// 2023). A step with no foot on the floor counts as 0.
pub fn slide(feet: [&[Vec3]; 2]) -> Option<f64> {
    let [left, right] = feet.map(steps);
    let of_step = |(left, right): (&(f64, bool), &(f64, bool))| {
        mean([left, right].into_iter().filter(|step| step.1).map(|step| step.0)).unwrap_or(0.0)
    };
    mean(left.iter().zip(&right).map(of_step))
}

/// The mean heights by which the body's lowest point is over the floor, and under it: PhysDiff's Float and Penetrate.
pub fn floating_and_penetration(paths: &[&[Vec3]]) -> Option<[f64; 2]> {
    let mut lowest = vec![f32::INFINITY; paths.first()?.len()];
    for path in paths {
        for (lowest, point) in lowest.iter_mut().zip(*path) {
            *lowest = lowest.min(point.y);
        }
    }
    let beyond = |sign: f64| {
        let gaps = lowest.iter().map(|&height| sign * f64::from(height));
        mean(gaps.map(|gap| if gap > FLOOR_TOLERANCE { gap } else { 0.0 }))
    };
    Some([beyond(1.0)?, beyond(-1.0)?])
}

/// The mean length of the joints' accelerations, in m/s², by second differences.
pub fn acceleration(paths: &[&[Vec3]], rate: f64) -> Option<f64> {
    Some(mean_difference(paths, [1.0, -2.0, 1.0])? * rate * rate)
}

/// The mean length of the joints' jerks, in m/s³, by third differences. Some papers call it jitter.
pub fn jerk(paths: &[&[Vec3]], rate: f64) -> Option<f64> {
    Some(mean_difference(paths, [-1.0, 3.0, -3.0, 1.0])? * rate * rate * rate)
}

fn mean_difference<const N: usize>(paths: &[&[Vec3]], stencil: [f64; N]) -> Option<f64> {
    let difference = |window: &[Vec3; N]| {
        window.iter().zip(stencil).map(|(point, weight)| point.as_dvec3() * weight).sum::<DVec3>().length()
    };
    mean(paths.iter().flat_map(|path| path.array_windows().map(difference)))
}

/// The mean per-joint position error (MPJPE) in metres, under the three usual alignments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JointErrors {
    /// As the joints stand.
    pub world: f64,
    /// With the roots put together in each frame.
    pub root_relative: f64,
    /// After the best rotation, translation and scale in each frame.
    pub procrustes: f64,
}

/// Compares each pair's first path with its second, the truth, over the frames that all have. The root is the mean of
/// the pairs that `root` lists.
pub fn joint_errors(pairs: &[[&[Vec3]; 2]], root: &[usize]) -> Option<JointErrors> {
    let frames = pairs.iter().flatten().map(|path| path.len()).min().filter(|&frames| frames > 0)?;
    let mut sums = DVec3::ZERO;
    for frame in 0..frames {
        let [ours, truth] =
            [0, 1].map(|side| pairs.iter().map(|pair| pair[side][frame].as_dvec3()).collect::<Vec<_>>());
        let error = |align: &dyn Fn(DVec3) -> DVec3| {
            ours.iter().zip(&truth).map(|(&point, &truth)| align(point).distance(truth)).sum::<f64>()
        };
        let shift = root.iter().map(|&joint| truth[joint] - ours[joint]).sum::<DVec3>() / root.len() as f64;
        sums += DVec3::new(error(&|point| point), error(&|point| point + shift), error(&similarity(&ours, &truth)));
    }
    let [world, root_relative, procrustes] = (sums / (frames * pairs.len()) as f64).to_array();
    Some(JointErrors { world, root_relative, procrustes })
}

/// The similarity transform that brings one set of points nearest another, in least squares (Umeyama, 1991).
fn similarity(from: &[DVec3], to: &[DVec3]) -> impl Fn(DVec3) -> DVec3 + use<> {
    let [from_center, to_center] = [from, to].map(|points| points.iter().sum::<DVec3>() / points.len() as f64);
    let centered = || from.iter().zip(to).map(|(from, to)| (from - from_center, to - to_center));
    let rotation = best_rotation(centered().map(|(from, to)| (from.as_vec3(), to.as_vec3()))).as_dquat().normalize();
    let spread: f64 = centered().map(|(from, _)| from.length_squared()).sum();
    let agreement: f64 = centered().map(|(from, to)| (rotation * from).dot(to)).sum();
    let scale = if spread > 0.0 { agreement / spread } else { 0.0 };
    move |point| rotation * (point - from_center) * scale + to_center
}

#[cfg(test)]
mod tests {
    use glam::Quat;

    use super::*;

    fn path(at: impl Fn(f32) -> Vec3) -> Vec<Vec3> {
        (0..=20).map(|frame| at(frame as f32 / 20.0)).collect()
    }

    #[test]
    fn derivatives_of_polynomials_are_exact() {
        let falling = path(|t| Vec3::NEG_Y * 4.9 * t * t);
        let cubic = path(|t| Vec3::X * t * t * t);
        assert!((acceleration(&[&falling], 20.0).unwrap() - 9.8).abs() < 1e-3);
        assert!((jerk(&[&cubic], 20.0).unwrap() - 6.0).abs() < 1e-2);
        assert_eq!(jerk(&[&cubic[..3]], 20.0), None);
    }

    #[test]
    fn only_a_low_fast_foot_skates() {
        let planted = path(|_| Vec3::ZERO);
        let gliding = |speed: f32, height: f32| path(|t| Vec3::new(speed * t, height, 0.0));
        assert_eq!(skating_ratio([&planted, &gliding(1.0, 0.02)], 20.0), Some(1.0));
        assert_eq!(skating_ratio([&planted, &gliding(0.4, 0.02)], 20.0), Some(0.0));
        assert_eq!(skating_ratio([&planted, &gliding(1.0, 0.06)], 20.0), Some(0.0));
        // One of the two feet moves 5 cm a frame.
        assert!((slide([&planted, &gliding(1.0, 0.02)]).unwrap() - 0.025).abs() < 1e-6);
    }

    #[test]
    fn each_alignment_removes_its_own_error_and_no_more() {
        let truth = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z].map(|point| vec![point]);
        let errors = |change: &dyn Fn(Vec3) -> Vec3| {
            let ours = truth.each_ref().map(|path| vec![change(path[0])]);
            let pairs: Vec<_> = ours.iter().zip(&truth).map(|(ours, truth)| [&ours[..], truth]).collect();
            joint_errors(&pairs, &[0]).unwrap()
        };
        let shifted = errors(&|point| point + Vec3::X * 0.5);
        assert!((shifted.world - 0.5).abs() < 1e-6 && shifted.root_relative < 1e-6);
        let similar = errors(&|point| Quat::from_rotation_y(1.0) * point * 2.0);
        assert!(similar.root_relative > 0.5 && similar.procrustes < 1e-6);
        assert!(errors(&|point| point * Vec3::new(-1.0, 1.0, 1.0)).procrustes > 0.1, "a mirror is no rotation");
    }
}

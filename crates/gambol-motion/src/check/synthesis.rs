//! The faults that trackers and generative models leave: joints that tremble, and a root that was never given its path.

use std::ops::Range;

use gambol_scene::Aabb;
use glam::Vec3;

use super::{Finding, Kind, Observed, spells};
use crate::humanoid::{Bone, Side};
use crate::retarget::series::{quantile, runs};

/// Leg lengths by which a joint's step must differ from its last for that to be seen: about 7 mm on an adult, which
/// white noise of 2.5 mm along each axis usually reaches.
const VISIBLE_CHANGE: f32 = 0.008;
/// A joint jitters where over half of the frames reverse its acceleration, through this many seconds or frames,
/// whichever is longer. A footfall reverses it once or twice, and noise in seven frames out of eight.
const JITTER_SECONDS: f32 = 0.75;
const JITTER_FRAMES: usize = 14;
/// Leg lengths within which a root that is pinned stays. Real hips sway by many times this, even in standing.
const PINNED: f32 = 0.002;
/// Leg lengths through which both feet must move for a still root to be impossible.
const STEPPING: f32 = 0.2;

/// The spells of the joint that trembles most, which stand for the whole body's.
pub(super) fn jitter(motion: &Observed) -> Vec<Finding> {
    let trembling = motion.joints.iter().map(|&node| tremble(motion, node));
    let trembling: Vec<Vec<Finding>> = trembling.filter(|spells| !spells.is_empty()).collect();
    let count = trembling.len();
    let size = |spells: &[Finding]| spells.iter().map(|spell| spell.amount).fold(0.0, f32::max);
    let mut worst = trembling.into_iter().max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or_default();
    for spell in worst.iter_mut().filter(|_| count > 1) {
        spell.text += &format!(", the most of {count} joints that do");
    }
    worst
}

fn tremble(motion: &Observed, node: usize) -> Vec<Finding> {
    let path: Vec<Vec3> = (0..motion.worlds.len()).map(|frame| motion.position(frame, node)).collect();
    let changes: Vec<Vec3> = path.array_windows().map(|[a, b, c]| a - 2.0 * b + c).collect();
    let is_visible = |change: &Vec3| change.length() > VISIBLE_CHANGE * motion.leg;
    let reversals: Vec<bool> =
        changes.array_windows().map(|[a, b]| a.dot(*b) < 0.0 && is_visible(a) && is_visible(b)).collect();
    let window = motion.frames_in(JITTER_SECONDS).min(reversals.len()).max(JITTER_FRAMES);
    let busy = runs(reversals.windows(window).map(|flags| 2 * flags.iter().filter(|&&flag| flag).count() > window), 1);
    let finding = |(frames, how_often): (Range<usize>, String)| {
        // Half of a second difference is how far a point lies from midway between its neighbours in time.
        let amount = 0.5 * quantile(changes[frames.clone()].iter().map(|change| change.length()), 0.5);
        let text = format!("trembles by {:.1} mm from frame to frame{how_often}", amount * 1000.0);
        Finding { kind: Kind::Jitter, node: Some(node), frames, amount, text }
    };
    spells(motion, busy.into_iter().map(|run| run.start..run.end + window)).into_iter().map(finding).collect()
}

/// Hips that stay at one point while the feet step: the motion has lost its translation.
///
/// A game's in-place cycle keeps its rise and fall, and is meant. In joint data even that is a path that was left out,
/// since nothing there can say that a clip is in place.
pub(super) fn pinned_root(motion: &Observed) -> Option<Finding> {
    let body = motion.body.filter(|_| !motion.rig.deforms.contains(&true))?;
    let frames = 0..motion.worlds.len();
    let range = |at: &dyn Fn(usize) -> Vec3| Aabb::of(frames.clone().map(at)).size() / motion.leg;
    let hips = body.required(Bone::Hips);
    let [left, right] = Side::BOTH.map(|side| body.required(Bone::UpperLeg(side)));
    // Trackers centre the body on the point between the hip joints, which need not be its root.
    let centers = [
        range(&|frame| motion.position(frame, hips)),
        range(&|frame| motion.position(frame, left).midpoint(motion.position(frame, right))),
    ];
    let is_fixed = centers.iter().any(|range| range.max_element() < PINNED);
    let is_on_the_spot = centers.iter().any(|range| range.x.max(range.z) < PINNED);
    let steps = Side::BOTH.map(|side| range(&|frame| motion.position(frame, body.required(Bone::Foot(side)))));
    let stride = |range: &Vec3| if is_fixed { range.length() } else { range.with_y(0.0).length() };
    let is_stepping = steps.iter().all(|range| stride(range) > STEPPING);
    let text = match (is_fixed, is_on_the_spot && !motion.measured.is_empty()) {
        _ if !is_stepping => return None,
        (true, _) => "stays at one point while the feet move, so the motion has no translation",
        (false, true) => "stays over one spot while the feet move, so the motion has no path across the floor",
        (false, false) => return None,
    };
    Some(Finding { kind: Kind::PinnedRoot, node: Some(hips), frames, amount: 1.0, text: text.to_owned() })
}

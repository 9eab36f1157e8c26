//! A person given as the positions of joints, or as features from which those follow.

use gambol_formats::capture::LOW_CONFIDENCE;
use gambol_motion::mocap::{BodyPaths, Path, UNKNOWN, bridge_gaps, hold_ends, landmark};
use gambol_scene::Diagnostic;
use glam::{Quat, Vec3};

use super::Outcome;
use super::takes::Take;
use super::timeline::Timeline;

/// No coordinate is this large in any unit.
const ABSURD: f32 = 1e9;

/// An error for the first number that is not finite, unless the format `has_gaps` and it is a NaN.
pub(super) fn check_numbers(take: &Take, size: usize, has_gaps: bool, is_used: impl Fn(usize) -> bool) -> Outcome<()> {
    let width = take.source.identity.layout.width();
    let is_faulty = |(index, value): &(usize, &f32)| {
        (value.abs() >= ABSURD || (value.is_nan() && !has_gaps)) && is_used(index % width / size)
    };
    let Some((index, value)) = take.rows.iter().enumerate().find(is_faulty) else { return Ok(()) };
    let what = if value.is_nan() { "NaN" } else { "infinite or absurdly large" };
    let part = if size == 1 { "number" } else { "joint" };
    let frame = take.frames[index / width];
    Err(Diagnostic::error(format!("{part} {} is {what} in frame {frame}, counting both from 0", index % width / size)))
}

/// Each joint's name and its path over the whole timeline. One that is not used, or never seen, is left out.
pub(super) fn paths(
    take: &Take,
    timeline: &Timeline,
    has_gaps: bool,
    remarks: &mut Vec<Diagnostic>,
) -> Outcome<Vec<(String, Path)>> {
    let identity = &take.source.identity;
    let joints = identity.landmarks.len();
    let width = identity.layout.width();
    match width / joints {
        size @ (3 | 4) => check_numbers(take, size, has_gaps, |joint| !identity.landmarks[joint].is_empty())?,
        _ => check_numbers(take, 1, false, |_| true)?,
    }
    let mut paths = identity.paths(&take.rows);
    forget_zeros(&identity.landmarks, &mut paths);
    let mut named = Vec::new();
    let mut unseen = Vec::new();
    let mut filled = 0;
    let mut replaced = 0;
    let mut doubtful = 0;
    for (joint, (name, mut path)) in identity.landmarks.iter().zip(paths).enumerate() {
        let missing = path.iter().filter(|point| !point.is_finite()).count();
        if name.is_empty() {
            continue;
        } else if missing == path.len() {
            // The legs are needed, and a described skeleton has no joint to spare.
            if landmark(name).is_none() || ["Leg", "Foot"].iter().any(|end| name.ends_with(end)) {
                return Err(Diagnostic::error(format!("joint {joint}, counting from 0, has no position in any frame")));
            }
            unseen.push(name.as_str());
            continue;
        }
        filled += missing;
        if width == 4 * joints {
            let confidence = |frame: usize| take.rows[frame * width + 4 * joint + 3];
            let is_guess = |&frame: &usize| confidence(frame) < LOW_CONFIDENCE && path[frame].is_finite();
            let guesses: Vec<usize> = (0..path.len()).filter(is_guess).collect();
            // A joint that is seldom seen has nothing better than the tracker's guesses.
            if 2 * guesses.len() < path.len() - missing {
                replaced += guesses.len();
                guesses.into_iter().for_each(|frame| path[frame] = UNKNOWN);
            } else {
                doubtful += guesses.into_iter().filter(|&frame| confidence(frame) > 0.0).count();
            }
        }
        named.push((name.clone(), timeline.place(path, &take.slots, UNKNOWN)));
    }
    if filled + replaced > 0 || take.slots.len() < timeline.frames {
        fill_gaps(&mut named);
    }
    if filled > 0 {
        remarks.push(Diagnostic::warning(format!("filled {filled} missing positions from the frames around them")));
    }
    if replaced > 0 {
        remarks.push(Diagnostic::warning(format!(
            "{replaced} positions have a confidence under {LOW_CONFIDENCE}, and were filled from the frames around them"
        )));
    }
    if doubtful > 0 {
        remarks.push(Diagnostic::warning(format!(
            "{doubtful} positions of joints that are seldom seen have a confidence under {LOW_CONFIDENCE}, \
             and are used as they are"
        )));
    }
    if !unseen.is_empty() {
        remarks.push(Diagnostic::warning(format!("these have no position in any frame: {}", unseen.join(", "))));
    }
    Ok(named)
}

/// Trackers write a joint that they did not find as zeros. But data may also be centred on a joint of the trunk or
/// the legs, or start with the pelvis at the origin.
pub(super) fn forget_zeros(names: &[String], paths: &mut [Path]) {
    let index_of = |wanted: &str| names.iter().position(|name| name == wanted);
    for joint in 0..names.len() {
        if !paths[joint].contains(&Vec3::ZERO) || landmark(&names[joint]).is_none() {
            continue;
        }
        let name = names[joint].as_str();
        let is_always = paths[joint].iter().all(|&point| point == Vec3::ZERO);
        let is_outlying = ["Arm", "Hand", "ToeBase"].iter().any(|end| name.ends_with(end));
        let thigh = index_of("LeftUpLeg").zip(index_of("LeftLeg")).filter(|_| name == "Hips");
        for frame in 0..paths[joint].len() {
            let is_real = match thigh.map(|(hip, knee)| (paths[hip][frame], paths[knee][frame])) {
                Some((hip, knee)) if hip != Vec3::ZERO && (hip + knee).is_finite() => hip.length() < hip.distance(knee),
                _ => is_always && !is_outlying,
            };
            if paths[joint][frame] == Vec3::ZERO && !is_real {
                paths[joint][frame] = UNKNOWN;
            }
        }
    }
}

/// Interpolates each joint's gaps in the frame of the bone that carries it, so that a lost hand goes along with its body.
fn fill_gaps(named: &mut [(String, Path)]) {
    let above = |name: &str| landmark(name).into_iter().flat_map(|mark| mark.ancestors());
    let mut parents_first: Vec<usize> = (0..named.len()).collect();
    parents_first.sort_by_key(|&joint| above(&named[joint].0).count());
    for joint in parents_first {
        let mut carriers = above(&named[joint].0).filter_map(|mark| named.iter().find(|other| other.0 == mark.name));
        let carrier = carriers.next().map_or_else(|| vec![Vec3::ZERO; named[joint].1.len()], |it| it.1.clone());
        let swings = carriers.next().map_or_else(|| vec![Quat::IDENTITY; carrier.len()], |it| swings(&it.1, &carrier));
        let frames = || carrier.iter().zip(&swings);
        let path = &mut named[joint].1;
        let mut offsets: Path =
            path.iter().zip(frames()).map(|(point, (from, swing))| swing.inverse() * (point - from)).collect();
        bridge_gaps(&mut offsets, usize::MAX);
        hold_ends(&mut offsets);
        for ((point, offset), (from, swing)) in path.iter_mut().zip(offsets).zip(frames()) {
            if !point.is_finite() {
                *point = from + swing * offset;
            }
        }
    }
}

/// How a bone has turned since the first frame, by parallel transport: its twist cannot be seen.
fn swings(heads: &Path, tails: &Path) -> Vec<Quat> {
    let mut swing = Quat::IDENTITY;
    let mut before = None;
    let mut swings = Vec::new();
    for direction in heads.iter().zip(tails).map(|(head, tail)| (tail - head).try_normalize()) {
        if let Some((from, to)) = before.zip(direction) {
            swing = (Quat::from_rotation_arc(from, to) * swing).normalize();
        }
        before = direction.or(before);
        swings.push(swing);
    }
    swings
}

/// A warning if the pelvis keeps away from the hips. Some programs keep the path in the first joint, and give the
/// others from it.
pub(super) fn check_pelvis(body: &BodyPaths) -> Option<Diagnostic> {
    /// In legs. SMPL's pelvis is a tenth of one above its hips.
    const DETACHED: f32 = 0.5;
    let (pelvis, hips) = body.get("", "Hips").zip(body.middle("UpLeg"))?;
    let limit = DETACHED * body.leg_length();
    let apart = pelvis.iter().zip(&hips).filter(|(pelvis, hips)| pelvis.distance(**hips) > limit).count();
    (4 * apart > hips.len()).then(|| {
        Diagnostic::warning(format!("the pelvis is far from the hips in {apart} of {} frames", hips.len()))
            .with_help("if the other joints are given from the pelvis, add its position to theirs")
    })
}

/// How a tracker's output may be in a picture and not in space.
pub(super) enum Picture {
    /// The third number is a confidence.
    Flat,
    /// MediaPipe's `pose_landmarks`: shares of the width and the height, and a depth from the hips in widths.
    Normalised,
    /// Those, multiplied by the picture's size.
    Pixels,
}

impl Picture {
    pub fn of(body: &BodyPaths) -> Option<Self> {
        /// In legs: a body is deeper than this, and MediaPipe's hips are nearer to depth 0.
        const NO_DEPTH: f32 = 0.03;
        /// A leg that is longer than this is in pixels, and not in shares of the picture.
        const PIXELS: f32 = 5.0;
        let leg = body.leg_length();
        let bounds = gambol_scene::Aabb::of(body.points());
        let hips = body.middle("UpLeg")?;
        let stance: Vec3 = hips.iter().zip(body.middle("Foot")?).map(|(hips, ankles)| hips - ankles).sum();
        // In a picture, Y is down and the origin is a corner.
        let is_in_picture = stance.y < 0.0 && hips.iter().all(|hips| hips.y > 0.2 * leg && hips.x > -leg);
        // Only MediaPipe has these knuckles.
        let has_knuckles = body.middle("Index").is_some();
        // A choice of its points has no pelvis either. Unlike a handstand at the origin, it keeps off the picture's edge.
        let could_be_its_points = body.get("", "Hips").is_none() && hips.iter().all(|hips| hips.x > 0.2 * leg);
        let is_mediapipe = has_knuckles || could_be_its_points;
        if !is_in_picture {
            None
        } else if bounds.size().z < NO_DEPTH * leg || (leg > PIXELS && bounds.min.z >= 0.0 && bounds.max.z <= 2.0) {
            Some(Self::Flat)
        } else if !is_mediapipe || hips.iter().any(|hips| hips.z.abs() > NO_DEPTH * leg) {
            None
        } else {
            Some(if leg > PIXELS { Self::Pixels } else { Self::Normalised })
        }
    }

    /// An error, unless it can be scaled to a body.
    pub fn remark(&self) -> Diagnostic {
        match self {
            Self::Flat => Diagnostic::error("these are points in a picture: the third number is a confidence, not a depth")
                .with_help("lift them to 3D with a pose estimator first"),
            Self::Normalised => Diagnostic::error(
                "these are picture coordinates, whose axes have different scales, and not positions in space",
            )
            .with_help("save MediaPipe's pose_world_landmarks; or multiply x and z by the picture's width, and y by its height"),
            Self::Pixels => Diagnostic::warning(
                "these are picture coordinates in pixels; they were scaled to an average body, whose hips keep one depth",
            )
            .with_help("MediaPipe's pose_world_landmarks are in metres"),
        }
    }
}

//! A person given as the positions of joints, or as features from which those follow.

use gambol_motion::mocap::{BodyPaths, Path, UNKNOWN, bridge_gaps, hold_ends};
use gambol_scene::Diagnostic;
use glam::Vec3;

use super::Outcome;
use super::takes::Take;
use super::timeline::Timeline;

/// No coordinate is this large in any unit.
const ABSURD: f32 = 1e9;
/// A tracker's confidence, from 0 to 1, under which it is guessing.
const LOW_CONFIDENCE: f32 = 0.1;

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
    let mut named = Vec::new();
    let mut unseen = Vec::new();
    let mut filled = 0;
    let mut doubtful = 0;
    for (joint, (name, mut path)) in identity.landmarks.iter().zip(identity.paths(&take.rows)).enumerate() {
        // Trackers write a joint that they did not find as zeros. The pelvis may well be there, as may a joint
        // that the data is centred on.
        if identity.preset.is_some() && name != "Hips" && path.iter().any(|&point| point != Vec3::ZERO) {
            path.iter_mut().filter(|point| **point == Vec3::ZERO).for_each(|point| *point = UNKNOWN);
        }
        let missing = path.iter().filter(|point| !point.is_finite()).count();
        if name.is_empty() {
            continue;
        } else if missing == path.len() {
            // The legs and trunk are needed, and a described skeleton has no joint to spare.
            if identity.preset.is_none() || ["Leg", "Foot"].iter().any(|end| name.ends_with(end)) {
                return Err(Diagnostic::error(format!("joint {joint}, counting from 0, has no position in any frame")));
            }
            unseen.push(name.as_str());
            continue;
        }
        filled += missing;
        if width == 4 * joints {
            let confidences = take.rows.chunks_exact(width).map(|row| row[4 * joint + 3]);
            doubtful += confidences.filter(|&confidence| confidence > 0.0 && confidence < LOW_CONFIDENCE).count();
        }
        let mut path = timeline.place(path, &take.slots, UNKNOWN);
        if missing > 0 || take.slots.len() < timeline.frames {
            bridge_gaps(&mut path, usize::MAX);
            hold_ends(&mut path);
        }
        named.push((name.clone(), path));
    }
    if filled > 0 {
        remarks.push(Diagnostic::warning(format!("filled {filled} missing positions from the frames around them")));
    }
    if doubtful > 0 {
        remarks.push(Diagnostic::warning(format!(
            "{doubtful} positions have a confidence under {LOW_CONFIDENCE}, and are used as they are"
        )));
    }
    if !unseen.is_empty() {
        remarks.push(Diagnostic::warning(format!("these have no position in any frame: {}", unseen.join(", "))));
    }
    Ok(named)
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
        let is_mediapipe = body.middle("Index").is_some();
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

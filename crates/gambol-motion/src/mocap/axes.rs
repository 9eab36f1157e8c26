//! Works out the up axis, unit and handedness of a capture from the body in it.

use glam::{Mat3, Vec3};

use super::path::{mean, zip};
use super::template::{LEG_LENGTH, SIDES};
use super::up::{Posture, Postures};
use super::{BodyPaths, Path, Up};

/// Frames looked at, spread over the capture.
const SAMPLES: usize = 64;
/// A [`handedness`] below which a space is left-handed. It is not 0, so that straight legs leave the usual one.
const LEFT_HANDED: f32 = -0.05;
/// Each with its length and the shortest leg, in metres. A child's is allowed only where no other unit could be meant.
const UNITS: [(&str, f32, f32); 4] =
    [("metres", 1.0, 0.25), ("centimetres", 0.01, 0.45), ("millimetres", 0.001, 0.25), ("inches", 0.0254, 0.65)];

/// A capture's own space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes {
    pub up: Up,
    /// An axis that is nearly as likely to be up.
    pub rival: Option<Up>,
    /// The name of the unit, if a usual one gives the body a human size.
    pub unit: Option<&'static str>,
    /// Without a usual unit, this makes the body an average one.
    pub metres_per_unit: f32,
    pub left_handed: bool,
    /// Whether the pelvis stays at the origin.
    pub is_centred: bool,
}

impl Axes {
    /// `usual` are the up axes of the rig or format, its own first.
    pub fn of(body: &BodyPaths, usual: &[Up]) -> Self {
        let postures = postures(body);
        let (up, rival) = postures.up(usual);
        let unit = unit_of(postures.leg);
        Self {
            up,
            rival,
            unit: unit.map(|(name, _)| name),
            metres_per_unit: unit.map_or(LEG_LENGTH / postures.leg, |(_, metres)| metres),
            left_handed: body.is_left_handed(),
            is_centred: postures.is_centred(),
        }
    }

    /// With no unit but the one that gives legs of this length to an average body.
    #[must_use]
    pub fn with_average_size(self, leg: f32) -> Self {
        Self { unit: None, metres_per_unit: LEG_LENGTH / leg, ..self }
    }

    /// With the unit that a file states.
    #[must_use]
    pub fn with_unit(self, metres_per_unit: f32) -> Self {
        let name = UNITS.iter().find(|unit| unit.1 == metres_per_unit).map_or("the file's unit", |unit| unit.0);
        Self { unit: Some(name), metres_per_unit, ..self }
    }

    /// To metres, in a right-handed space with Y up.
    pub fn ours_from_theirs(&self) -> Mat3 {
        let mirror = Vec3::new(1.0, 1.0, if self.left_handed { -1.0 } else { 1.0 });
        Mat3::from_diagonal(mirror * self.metres_per_unit) * self.up.to_y()
    }
}

/// The unit in which a leg of this length is a human one.
pub(super) fn unit_of(leg: f32) -> Option<(&'static str, f32)> {
    /// In metres.
    const LONGEST_LEG: f32 = 1.4;
    let fitting = UNITS.into_iter().find(|&(_, metres, shortest)| (shortest..LONGEST_LEG).contains(&(leg * metres)));
    fitting.map(|(name, metres, _)| (name, metres))
}

fn postures(body: &BodyPaths) -> Postures {
    let pair = |name: &str| body.get("Left", name).zip(body.get("Right", name));
    let [left, right] = SIDES.map(|(side, _)| body.leg(side));
    let [arms, hands, toes] = ["Arm", "Hand", "ToeBase"].map(pair);
    let posture = |frame: usize| {
        let middle = |(left, right): (&Path, &Path)| left[frame].midpoint(right[frame]);
        let hips = middle((left[0], right[0]));
        let ankles = [left[2][frame], right[2][frame]];
        Posture {
            joints: body.paths.values().map(|path| path[frame]).collect(),
            hips,
            // A capture of legs alone is taken to carry on in their line.
            shoulders: arms.map_or(hips + 0.6 * (hips - ankles[0].midpoint(ankles[1])), middle),
            wrists: hands.map(middle),
            ankles,
            toes: toes.map(|(left, right)| [left[frame], right[frame]]),
        }
    };
    let frames = left[0].len();
    Postures { frames: (0..frames).step_by(frames.div_ceil(SAMPLES)).map(posture).collect(), leg: body.leg_length() }
}

impl BodyPaths {
    /// Whether the pelvis stays at the origin.
    pub fn is_pinned(&self) -> bool {
        postures(self).is_centred()
    }

    pub fn is_left_handed(&self) -> bool {
        handedness(self) < LEFT_HANDED
    }
}

/// Positive if knees, toes and nose point the way that left × up does, as they do in a right-handed space.
fn handedness(body: &BodyPaths) -> f32 {
    let left = body.across("UpLeg").unwrap_or_default();
    let bone = |from: &Path, to: &Path| zip(from, to, |from, to| (to - from).normalize_or_zero());
    let bend = |upper: &Path, lower: &Path| {
        let axes = zip(upper, lower, Vec3::cross);
        mean(zip(&axes, &left, |axis, left| Vec3::splat(axis.dot(left.normalize_or_zero())))).map_or(0.0, |mean| mean.x)
    };
    let mut total = 0.0;
    for (side, _) in SIDES {
        let [hip, knee, ankle] = body.leg(side);
        let shin = bone(knee, ankle);
        total += bend(&bone(hip, knee), &shin);
        total += body.get(side, "ToeBase").map_or(0.0, |toe| bend(&bone(ankle, toe), &shin));
    }
    if let (Some(nose), Some(hips), Some(ears)) = (body.get("", "Nose"), body.middle("UpLeg"), body.middle("Ear")) {
        total += bend(&bone(&hips, &ears), &bone(&ears, nose));
    }
    total
}

//! Works out the up axis, unit and handedness of a capture from the body in it.

use std::fmt;

use glam::{Mat3, Quat, Vec3};

use super::path::{mean, median, zip};
use super::template::SIDES;
use super::{BodyPaths, Path};

/// An axis and a sense along it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Up {
    axis: usize,
    negative: bool,
}

impl Up {
    pub const Y: Self = Self { axis: 1, negative: false };
    pub const Z: Self = Self { axis: 2, negative: false };

    /// Reads `y`, `+Z` or `-y`.
    pub fn parse(text: &str) -> Option<Self> {
        let letter = text.strip_prefix(['+', '-']).unwrap_or(text);
        let axis = ["x", "y", "z"].iter().position(|axis| axis.eq_ignore_ascii_case(letter))?;
        Some(Self { axis, negative: text.starts_with('-') })
    }

    pub(super) fn nearest(direction: Vec3) -> Self {
        let axis = direction.abs().max_position();
        Self { axis, negative: direction[axis] < 0.0 }
    }

    fn vector(self) -> Vec3 {
        Vec3::AXES[self.axis] * if self.negative { -1.0 } else { 1.0 }
    }

    /// The turn that takes it to +Y, with exact entries.
    pub(super) fn to_y(self) -> Mat3 {
        let across = if self.axis == 0 { self.vector().cross(Vec3::Z) } else { Vec3::X };
        Mat3::from_cols(across, self.vector(), across.cross(self.vector())).transpose()
    }
}

impl fmt::Display for Up {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.negative { "-" } else { "" }, ["X", "Y", "Z"][self.axis])
    }
}

/// A capture's own space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes {
    pub up: Up,
    /// The unit's name and its length in metres, if a usual one gives the body a human size.
    pub unit: Option<(&'static str, f32)>,
    pub left_handed: bool,
}

impl Axes {
    pub fn of(body: &BodyPaths, up: Option<Up>) -> Self {
        let leg = body.leg_length();
        Self { up: up.unwrap_or_else(|| up_axis(body, leg)), unit: unit_of(leg), left_handed: handedness(body) < -0.05 }
    }

    /// Takes the capture to metres, if its unit is known, in a right-handed space with Y up.
    pub fn apply(&self, body: &mut BodyPaths) {
        let scale =
            Vec3::new(1.0, 1.0, if self.left_handed { -1.0 } else { 1.0 }) * self.unit.map_or(1.0, |unit| unit.1);
        let ours_from_theirs = Mat3::from_diagonal(scale) * self.up.to_y();
        body.paths.values_mut().flatten().for_each(|point| *point = ours_from_theirs * *point);
    }

    pub(super) fn rotation(&self) -> Quat {
        Quat::from_mat3(&self.up.to_y())
    }
}

/// The unit in which a leg of this length is a human one.
pub(super) fn unit_of(leg: f32) -> Option<(&'static str, f32)> {
    let units =
        [("metres", 1.0, 0.25), ("centimetres", 0.01, 0.45), ("millimetres", 0.001, 0.25), ("inches", 0.0254, 0.65)];
    let fitting = units.into_iter().find(|&(_, metres, shortest)| (shortest..1.4).contains(&(leg * metres)));
    fitting.map(|(name, metres, _)| (name, metres))
}

/// The way the body stands, unless it lies on a floor at height 0 along one of the usual axes.
fn up_axis(body: &BodyPaths, leg: f32) -> Up {
    let top = body.middle("Arm").or_else(|| body.middle("UpLeg")).unwrap_or_default();
    let standing = zip(&top, &body.middle("Foot").unwrap_or_default(), |top, feet| top - feet);
    let standing = Up::nearest(mean(standing).unwrap_or(Vec3::Y));
    let has_floor = |up: Up| {
        let lowest =
            |frame: usize| body.paths.values().map(|path| path[frame].dot(up.vector())).fold(f32::MAX, f32::min);
        median((0..top.len()).map(|frame| lowest(frame).abs())).is_some_and(|height| height < 0.12 * leg)
    };
    // A camera's origin is often beside the body, so a floor alone is no proof against a body along ±Y.
    let floors = [standing, Up::Y, Up::Z].into_iter().take(if standing.axis == 1 && standing.negative { 1 } else { 3 });
    floors.into_iter().find(|&up| has_floor(up)).unwrap_or(standing)
}

/// Positive if knees, toes and nose point the way that left × up does, as they do in a right-handed space.
fn handedness(body: &BodyPaths) -> f32 {
    let left = body.across("UpLeg").unwrap_or_default();
    let bone = |from: &Path, to: &Path| zip(from, to, |from, to| (to - from).normalize_or_zero());
    let bend = |upper: &Path, lower: &Path| {
        let axes = zip(upper, lower, Vec3::cross);
        mean(zip(&axes, &left, |axis, left| Vec3::splat(axis.dot(left.normalize_or_zero())))).map_or(0.0, |mean| mean.x)
    };
    let limbs = SIDES.map(|(side, _)| {
        let [hip, knee, ankle] = body.leg(side);
        let shin = bone(knee, ankle);
        bend(&bone(hip, knee), &shin) + body.get(side, "ToeBase").map_or(0.0, |toe| bend(&bone(ankle, toe), &shin))
    });
    let face = (body.get("", "Nose"), body.middle("UpLeg"), body.middle("Ear"));
    let face = if let (Some(nose), Some(hips), Some(ears)) = face {
        bend(&bone(&hips, &ears), &bone(&ears, nose))
    } else {
        0.0
    };
    limbs[0] + limbs[1] + face
}

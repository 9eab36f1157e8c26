//! Which axis of a capture is up, from how the body stands and what it rests on.
//!
//! Neither is proof. A body that lies along one axis looks like one that stands along it, and a body that stands
//! near the origin may graze a plane at zero. So each choice comes with its rival, where there is a close one.

use std::fmt;

use glam::{Mat3, Vec3};

use super::path::{median, quantile};

/// An axis and a sense along it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Up {
    axis: usize,
    negative: bool,
}

impl Up {
    pub const Y: Self = Self { axis: 1, negative: false };
    pub const Z: Self = Self { axis: 2, negative: false };
    /// As in a picture, and so in a camera's space.
    pub const NEG_Y: Self = Self { axis: 1, negative: true };
    const X: Self = Self { axis: 0, negative: false };
    const AXES: [Self; 3] = [Self::Y, Self::Z, Self::X];
    /// The axes that files have up, the commonest first.
    const COMMON: [Self; 3] = [Self::Y, Self::Z, Self::NEG_Y];
    const RARE: [Self; 3] = [Self::X, Self::Z.opposite(), Self::X.opposite()];

    /// Reads `y`, `+Z` or `-y`.
    pub fn parse(text: &str) -> Option<Self> {
        let letter = text.strip_prefix(['+', '-']).unwrap_or(text);
        let axis = ["x", "y", "z"].iter().position(|axis| axis.eq_ignore_ascii_case(letter))?;
        Some(Self { axis, negative: text.starts_with('-') })
    }

    pub fn nearest(direction: Vec3) -> Self {
        let axis = direction.abs().max_position();
        Self { axis, negative: direction[axis] < 0.0 }
    }

    pub fn vector(self) -> Vec3 {
        Vec3::AXES[self.axis] * if self.negative { -1.0 } else { 1.0 }
    }

    const fn opposite(self) -> Self {
        Self { axis: self.axis, negative: !self.negative }
    }

    /// The turn that takes it to +Y, with exact entries.
    pub fn to_y(self) -> Mat3 {
        let across = if self.axis == 0 { self.vector().cross(Vec3::Z) } else { Vec3::X };
        Mat3::from_cols(across, self.vector(), across.cross(self.vector())).transpose()
    }

    /// The warning for having guessed this axis, when another is nearly as likely.
    pub fn doubt(self, rival: Self) -> gambol_scene::Diagnostic {
        let [ours, theirs] = [self, rival].map(|up| up.to_string().to_lowercase());
        gambol_scene::Diagnostic::warning(format!("took {self} as up, but it could be {rival}"))
            .with_help(format!("say which with --up {ours} or --up {theirs}"))
    }
}

impl fmt::Display for Up {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.negative { "-" } else { "" }, ["X", "Y", "Z"][self.axis])
    }
}

/// A body in one frame. Pairs of joints are given by their midpoints, but for the feet.
pub(crate) struct Posture {
    pub joints: Vec<Vec3>,
    pub hips: Vec3,
    pub shoulders: Vec3,
    pub wrists: Option<Vec3>,
    pub ankles: [Vec3; 2],
    pub toes: Option<[Vec3; 2]>,
}

// Lengths are in legs, from hip to ankle.

/// A body is centred on its pelvis, and has no floor, if one of its points stays this near to the origin, and that
/// point is this near to its hips. One that lies on the floor at the origin is a little above it.
const PINNED: f32 = 0.025;
const PELVIS: f32 = 0.2;
/// The heights of the lowest joint of a body that stands on the plane at zero. Ankles are the lowest of some rigs.
const STANDING_ON: std::ops::Range<f32> = -0.1..0.15;
/// The share of frames in which it must, as it may also jump.
const STANDING_SHARE: f32 = 0.3;
/// The same for any other way of resting on it. These are stricter, as there are five planes to meet by accident.
const RESTING_ON: std::ops::Range<f32> = -0.06..0.15;
const RESTING_SHARE: f32 = 0.7;
/// The heights of the hips of a body that lies on the plane. Lower ones are in it, as when standing at the origin.
const LYING_HIPS: std::ops::Range<f32> = 0.03..0.3;
/// The heights at which a standing body could be sinking into its floor, or floating over it.
const NEAR_ITS_FLOOR: std::ops::Range<f32> = -0.3..1.25;
/// The sines of the slope from ankle down to toe of a flat foot. A foot with no weight on it points further down.
const FLAT_FOOT: std::ops::Range<f32> = -0.3..0.75;
/// The cosine between the vertical and the trunk, or the legs, of a body that stands.
const BALANCED: f32 = 0.9;
/// Wrists that stay this far beyond the shoulders may be what the body stands on.
const OVERHEAD: f32 = 0.4;
/// The cosine between an upright trunk and the vertical, and the share of frames that shows a body to have got up.
const UPRIGHT: f32 = 0.85;
const NOW_AND_THEN: f32 = 0.08;
/// A body whose lowest point moves this far along an axis is travelling along it, so it is not up.
const TRAVEL: f32 = 0.6;

pub(crate) struct Postures {
    /// At least one.
    pub frames: Vec<Posture>,
    pub leg: f32,
}

impl Postures {
    /// The up axis, and its rival if there is a close one. `usual` are those of the rig or format, its own first.
    pub fn up(&self, usual: &[Up]) -> (Up, Option<Up>) {
        let lean = |frame: &Posture| 2.0 * frame.shoulders - frame.hips - frame.ankles[0].midpoint(frame.ankles[1]);
        let stance = Up::nearest(self.frames.iter().map(lean).filter(|lean| lean.is_finite()).sum());
        let is_usual = stance == Up::Y || usual.contains(&stance);
        let is_common = |up: Up| usual.contains(&up) || Up::COMMON.contains(&up);
        let has_floor = !self.is_centred();
        let is_grounded = has_floor && self.share_down(stance, &STANDING_ON) >= STANDING_SHARE;
        let mut others = usual.iter().chain(&Up::COMMON).chain(&Up::RARE).copied().filter(|&up| up != stance);
        let Some(floor) = others.find(|&up| has_floor && self.rests_on(up)) else {
            let own = usual.first().copied().unwrap_or(Up::Y);
            return match (is_grounded, is_usual) {
                // A dancer on tiptoe has no flat foot, but gets about as nobody does who lies.
                (true, _) if Up::AXES.iter().any(|&along| self.travels_along(along)) => (stance, None),
                (true, _) | (_, true) => (stance, self.other_support(stance)),
                // With no floor to go by, the rig's own axis outranks a stance that is rare, that it gets up from,
                // or in which it is not on its feet.
                _ if !is_common(stance) || self.gets_up_along(own) || self.other_support(stance).is_some() => {
                    (own, Some(stance))
                }
                _ => (stance, Some(own)),
            };
        };
        let is_on_its_feet = self.other_support(stance).is_none();
        let lies_on_floor = self.hips_height(floor).is_some_and(|height| LYING_HIPS.contains(&height));
        // It sits up from that floor, or crawls over it; unless it climbs, and only grazes the plane.
        let uses_floor = is_common(floor) && (self.gets_up_along(floor) || self.travels_along(stance));
        if is_grounded && is_usual && is_on_its_feet && !lies_on_floor {
            return (stance, None);
        } else if uses_floor && !is_grounded && !(is_usual && is_on_its_feet) {
            return (floor, None);
        }
        let is_near_its_floor = median(self.lowest(stance)).is_some_and(|height| NEAR_ITS_FLOOR.contains(&height));
        let stands = is_on_its_feet && (is_usual || (is_common(stance) && is_near_its_floor));
        let stance_wins = stands || (!is_common(floor) && (is_common(stance) || is_grounded));
        if stance_wins { (stance, Some(floor)) } else { (floor, Some(stance)) }
    }

    pub fn is_centred(&self) -> bool {
        self.frames.iter().all(|frame| {
            let is_pinned = frame.joints.iter().chain([&frame.hips]).any(|point| point.length() < PINNED * self.leg);
            is_pinned && frame.hips.length() < PELVIS * self.leg
        })
    }

    fn share(&self, holds: impl Fn(&Posture) -> bool) -> f32 {
        self.frames.iter().filter(|frame| holds(frame)).count() as f32 / self.frames.len() as f32
    }

    fn height(&self, point: Vec3, up: Up) -> f32 {
        point.dot(up.vector()) / self.leg
    }

    fn lowest_in(&self, frame: &Posture, up: Up) -> f32 {
        frame.joints.iter().map(|&joint| self.height(joint, up)).fold(f32::INFINITY, f32::min)
    }

    fn lowest(&self, up: Up) -> impl Iterator<Item = f32> {
        self.frames.iter().map(move |frame| self.lowest_in(frame, up))
    }

    fn share_down(&self, up: Up, heights: &std::ops::Range<f32>) -> f32 {
        self.share(|frame| heights.contains(&self.lowest_in(frame, up)))
    }

    fn hips_height(&self, up: Up) -> Option<f32> {
        median(self.frames.iter().map(|frame| self.height(frame.hips, up)))
    }

    pub fn rests_on(&self, up: Up) -> bool {
        self.share_down(up, &RESTING_ON) >= RESTING_SHARE && self.hips_height(up) > Some(LYING_HIPS.start)
    }

    fn gets_up_along(&self, up: Up) -> bool {
        self.share(|frame| (frame.shoulders - frame.hips).normalize_or_zero().dot(up.vector()) > UPRIGHT) > NOW_AND_THEN
    }

    fn travels_along(&self, up: Up) -> bool {
        quantile(self.lowest(up), 0.9)
            .zip(quantile(self.lowest(up), 0.1))
            .is_some_and(|(high, low)| high - low > TRAVEL)
    }

    /// If the body does not seem to stand on its feet along its stance, the axis that would be up instead:
    /// the opposite one for a handstand, and for a lying body the one along which it is thinnest.
    fn other_support(&self, stance: Up) -> Option<Up> {
        let is_on_hands = |frame: &Posture| {
            frame.wrists.is_some_and(|wrists| self.height(wrists - frame.shoulders, stance) > OVERHEAD)
        };
        let is_on_feet = |frame: &Posture| {
            let slope = |(ankle, toe): (&Vec3, Vec3)| (*ankle - toe).normalize_or_zero().dot(stance.vector());
            let is_flat =
                |toes: [Vec3; 2]| frame.ankles.iter().zip(toes).map(slope).any(|sine| FLAT_FOOT.contains(&sine));
            // A body that lies may point any way between two axes, but one that stands keeps its balance.
            let parts = [frame.shoulders - frame.hips, frame.hips - frame.ankles[0].midpoint(frame.ankles[1])];
            parts.iter().any(|part| part.normalize_or_zero().dot(stance.vector()) > BALANCED)
                && frame.toes.is_none_or(is_flat)
        };
        if self.share(is_on_hands) > RESTING_SHARE {
            return Some(stance.opposite());
        } else if self.share(is_on_feet) > NOW_AND_THEN {
            return None;
        }
        let thickness = |up: Up| -self.lowest(up).chain(self.lowest(up.opposite())).sum::<f32>();
        let across = Up::AXES.into_iter().filter(|&up| up.axis != stance.axis && !self.travels_along(up));
        across.min_by(|&a, &b| thickness(a).total_cmp(&thickness(b)))
    }
}

//! The skeleton that is fitted: an average adult whose segments can be scaled, with joints inside human limits.
//!
//! A joint turns by a rotation vector from a neutral pose, which has no gimbal lock in a human's range. Each of its
//! components is a share of one angle, so that three joints of the spine can bend as one.

use std::sync::LazyLock;

use gambol_motion::mocap::{Landmark, landmark};
use glam::{DQuat, DVec3};

use crate::landmarks::{self, ANKLE, EAR, ELBOW, HEEL, HIP, INDEX, KNEE, NOSE, PINKY, SHOULDER, TOE, WRIST};

/// The unknowns of one frame: the hips' place and turn, and then the angles.
pub const ROOT: usize = 6;
pub const ANGLES: usize = 38;
pub const UNKNOWNS: usize = ROOT + ANGLES;
/// Metres from the template's soles to the top of its head.
pub const STATURE: f64 = 1.72;

/// Bones that grow and shrink together.
#[derive(Clone, Copy, PartialEq)]
pub enum Segment {
    Trunk,
    Neck,
    Pelvis,
    Collar,
    UpperArm,
    Forearm,
    Thigh,
    Shin,
    Foot,
}
pub const SEGMENTS: usize = 9;

/// In radians.
#[derive(Clone, Copy)]
pub struct Angle {
    pub least: f64,
    pub most: f64,
    /// Where it is in daily life, and how far it commonly strays from there.
    pub usual: f64,
    pub spread: f64,
    /// How sharply it commonly speeds up, in a second squared.
    pub acceleration: f64,
}

pub struct Joint {
    pub name: String,
    pub parent: Option<usize>,
    /// From the parent, in the T-pose.
    pub offset: DVec3,
    pub segment: Option<Segment>,
    pub neutral: DQuat,
    /// Each angle that turns it, with its axis times its share.
    pub axes: Vec<(usize, DVec3)>,
    /// Whether it is written out. The others are only points on the skin.
    pub is_joint: bool,
}

pub struct Body {
    /// Parents first.
    pub joints: Vec<Joint>,
    pub angles: Vec<Angle>,
    /// The joint at each of the network's landmarks.
    pub marked: [Option<usize>; landmarks::COUNT],
}

/// Where a place of the template is on an average adult. Its own shoulders are higher and wider, and its legs shorter,
/// than Drillis and Contini's proportions (1966).
fn position(mark: &Landmark) -> DVec3 {
    let is_below = |part: &str| mark.name.ends_with(part) || mark.ancestors().any(|above| above.name.ends_with(part));
    let [x, y, z] = mark.position.as_dvec3().to_array();
    let shoulder = y - 0.035;
    if is_below("ForeArm") {
        DVec3::new(x - 0.04 * x.signum(), shoulder, z)
    } else if is_below("Arm") {
        DVec3::new(x - 0.03 * x.signum(), shoulder, z)
    } else if is_below("Shoulder") {
        DVec3::new(x, shoulder, z)
    } else if mark.name.ends_with("UpLeg") {
        DVec3::new(x, 0.53 * STATURE, z)
    } else if mark.name.ends_with("Leg") {
        DVec3::new(x, 0.285 * STATURE, z)
    } else {
        DVec3::new(x, y, z)
    }
}

pub static BODY: LazyLock<Body> = LazyLock::new(Body::new);

impl Body {
    fn new() -> Self {
        let mut body = Self { joints: Vec::new(), angles: Vec::new(), marked: [None; landmarks::COUNT] };
        let (x, y, z) = (DVec3::X, DVec3::Y, DVec3::Z);
        // The figures are degrees: the least, the most, the usual, the spread, and the acceleration.
        body.add("Hips", None, &[]);
        let spine = body.angles([(x, [-35, 80, 3, 14, 750]), (y, [-50, 50, 0, 14, 750]), (z, [-40, 40, 0, 10, 550])]);
        for (name, share) in [("Spine", 0.4), ("Spine1", 0.35), ("Spine2", 0.25)] {
            body.add(name, Some(Segment::Trunk), &spine.map(|(angle, axis)| (angle, axis * share)));
        }
        let neck = body.angles([(x, [-55, 60, 0, 20, 1100]), (y, [-80, 80, 0, 25, 1400]), (z, [-40, 40, 0, 12, 650])]);
        let neck = neck.map(|(angle, axis)| (angle, axis * 0.5));
        body.add("Neck", Some(Segment::Trunk), &neck);
        body.add("Head", Some(Segment::Neck), &neck);
        body.marked[NOSE] = Some(body.add("Nose", None, &[]));
        for (side, name) in ["Left", "Right"].into_iter().enumerate() {
            // An axis is mirrored the other way from a point.
            let sign = if side == 0 { 1.0 } else { -1.0 };
            let (y, z) = (y * sign, z * sign);
            let collar = body.angles([(y, [-25, 20, 0, 7, 400]), (z, [-10, 40, 0, 8, 450])]);
            let shoulder = body.angles([
                (x, [-110, 90, 0, 20, 2200]),
                (y, [-150, 100, 15, 33, 3300]),
                (z, [-70, 165, -15, 33, 3300]),
            ]);
            let elbow = body.angles([(-y, [0, 150, 30, 75, 2750]), (x, [-90, 90, 0, 25, 1400])]);
            let wrist = body.angles([(y, [-25, 30, 0, 7, 400]), (z, [-70, 70, 0, 14, 750])]);
            let hip =
                body.angles([(x, [-135, 35, -10, 45, 2500]), (y, [-45, 55, 5, 16, 900]), (z, [-30, 85, 2, 17, 1200])]);
            let knee = body.angles([(x, [0, 155, 12, 45, 2500])]);
            let ankle =
                body.angles([(x, [-35, 55, 0, 29, 900]), (y, [-20, 25, 3, 12, 400]), (z, [-25, 20, 0, 10, 350])]);
            let joints: [(&str, _, &[_], _); 12] = [
                ("Ear", None, &[], Some(EAR)),
                ("Shoulder", Some(Segment::Trunk), &collar, None),
                ("Arm", Some(Segment::Collar), &shoulder, Some(SHOULDER)),
                ("ForeArm", Some(Segment::UpperArm), &elbow[..1], Some(ELBOW)),
                ("Hand", Some(Segment::Forearm), &[elbow[1], wrist[0], wrist[1]], Some(WRIST)),
                ("HandMiddle1", None, &[], None),
                ("Index", None, &[], Some(INDEX)),
                ("Pinky", None, &[], Some(PINKY)),
                ("UpLeg", Some(Segment::Pelvis), &hip, None),
                ("Leg", Some(Segment::Thigh), &knee, Some(KNEE)),
                ("Foot", Some(Segment::Shin), &ankle, Some(ANKLE)),
                ("ToeBase", Some(Segment::Foot), &[], None),
            ];
            for (part, segment, axes, mark) in joints {
                let joint = body.add(&format!("{name}{part}"), segment, axes);
                mark.into_iter().for_each(|mark| body.marked[mark + side] = Some(joint));
            }
            // The middle of an arm's range is down and forward.
            let arm = body.at(SHOULDER + side);
            body.joints[arm].neutral = DQuat::from_scaled_axis(z * -1.05) * DQuat::from_scaled_axis(y * -0.35);
            // The network marks the hips lower than their joints, and the shoulders further out.
            let skin = [
                (HEEL, body.at(ANKLE + side), DVec3::new(0.0, -0.04, -0.045), Some(Segment::Foot)),
                (TOE, body.at(ANKLE + side), DVec3::new(0.0, -0.05, 0.155), Some(Segment::Foot)),
                (HIP, 0, DVec3::new(0.095 * sign, -0.07, 0.0), Some(Segment::Pelvis)),
                (SHOULDER, arm - 1, DVec3::new(0.125 * sign, 0.0, 0.0), Some(Segment::Collar)),
            ];
            for (mark, parent, offset, segment) in skin {
                body.marked[mark + side] = Some(body.joints.len());
                let parent = Some(parent);
                let (name, neutral, axes) = Default::default();
                body.joints.push(Joint { name, parent, offset, segment, neutral, axes, is_joint: false });
            }
        }
        assert_eq!(body.angles.len(), ANGLES);
        body
    }

    fn angles<const N: usize>(&mut self, rows: [(DVec3, [i32; 5]); N]) -> [(usize, DVec3); N] {
        rows.map(|(axis, degrees)| {
            let [least, most, usual, spread, acceleration] = degrees.map(|it| f64::from(it).to_radians());
            self.angles.push(Angle { least, most, usual, spread, acceleration });
            (self.angles.len() - 1, axis)
        })
    }

    /// Adds a place of the template that every fitted human has.
    fn add(&mut self, name: &str, segment: Option<Segment>, axes: &[(usize, DVec3)]) -> usize {
        let mark = landmark(name).expect("a place of the template");
        let parent = self.joints.iter().position(|joint| joint.name == mark.parent && joint.is_joint);
        let offset = landmark(&mark.parent).map_or(DVec3::ZERO, |above| position(mark) - position(above));
        let (name, axes, neutral) = (name.to_owned(), axes.to_vec(), DQuat::IDENTITY);
        self.joints.push(Joint { name, parent, offset, segment, neutral, axes, is_joint: mark.is_joint });
        self.joints.len() - 1
    }

    /// The joint at a landmark that has one.
    pub fn at(&self, mark: usize) -> usize {
        self.marked[mark].expect("a landmark that is used")
    }

    /// A joint, its parent, and so on.
    pub fn chain(&self, joint: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(joint), |&joint| self.joints[joint].parent)
    }

    /// How high a joint is when it lies on the floor, or for a point of the foot, when that stands flat.
    pub fn flesh(&self, joint: usize, scales: &[f64]) -> f64 {
        const HEEL_HEIGHT: f64 = 0.03;
        let drop = |joint: usize| self.joints[joint].scaled_offset(scales).y;
        match self.joints[joint].segment {
            Some(Segment::Foot) => HEEL_HEIGHT + drop(joint) - drop(self.at(HEEL)),
            Some(Segment::Trunk | Segment::Pelvis | Segment::Neck) => 0.07,
            Some(Segment::Forearm) | None => 0.02,
            Some(_) => 0.045,
        }
    }
}

impl Joint {
    pub fn scaled_offset(&self, scales: &[f64]) -> DVec3 {
        self.offset * self.segment.map_or(1.0, |segment| scales[segment as usize])
    }

    fn rotation_vector(&self, angles: &[f64; ANGLES]) -> DVec3 {
        self.axes.iter().map(|&(angle, axis)| axis * angles[angle]).sum()
    }

    /// From its parent.
    pub fn rotation(&self, angles: &[f64; ANGLES]) -> DQuat {
        self.neutral * DQuat::from_scaled_axis(self.rotation_vector(angles))
    }
}

/// In the camera's space: X to the right, Y up and Z towards the viewer.
#[derive(Clone, Copy)]
pub struct Pose {
    pub place: DVec3,
    pub turn: DQuat,
    pub angles: [f64; ANGLES],
}

/// The rotation vector of the shorter way.
pub fn logarithm(turn: DQuat) -> DVec3 {
    if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis()
}

impl Pose {
    pub fn moved(&self, step: &[f64]) -> Self {
        Self {
            place: self.place + DVec3::from_slice(step),
            turn: (DQuat::from_scaled_axis(DVec3::from_slice(&step[3..])) * self.turn).normalize(),
            angles: std::array::from_fn(|k| self.angles[k] + step[ROOT + k]),
        }
    }

    /// The step that leads here from another pose.
    pub fn since(&self, other: &Self) -> [f64; UNKNOWNS] {
        let root = [self.place - other.place, logarithm(self.turn * other.turn.inverse())];
        std::array::from_fn(
            |k| if k < ROOT { root[k / 3][k % 3] } else { self.angles[k - ROOT] - other.angles[k - ROOT] },
        )
    }

    pub fn lerp(&self, other: &Self, share: f64) -> Self {
        self.moved(&other.since(self).map(|step| step * share))
    }
}

/// One joint of a pose, by forward kinematics.
#[derive(Clone, Copy, Default)]
pub struct Placed {
    pub at: DVec3,
    pub turn: DQuat,
    /// The angular velocity that each of its angles gives it.
    pub spins: [DVec3; 3],
}

pub fn place(pose: &Pose, scales: &[f64]) -> Vec<Placed> {
    let mut placed = vec![Placed { at: pose.place, turn: pose.turn, ..Placed::default() }];
    for joint in &BODY.joints[1..] {
        let parent = placed[joint.parent.unwrap_or_default()];
        let mut own = Placed {
            at: parent.at + parent.turn * joint.scaled_offset(scales),
            turn: parent.turn,
            ..Placed::default()
        };
        if !joint.axes.is_empty() {
            own.turn *= joint.rotation(&pose.angles);
            // The right Jacobian of the exponential map, whose two coefficients are given by their series.
            let vector = joint.rotation_vector(&pose.angles);
            let square = vector.length_squared();
            let first = 1.0 / 2.0 - square * (1.0 / 24.0 - square * (1.0 / 720.0 - square / 40320.0));
            let second = 1.0 / 6.0 - square * (1.0 / 120.0 - square * (1.0 / 5040.0 - square / 362_880.0));
            for (spin, &(_, axis)) in own.spins.iter_mut().zip(&joint.axes) {
                let across = vector.cross(axis);
                *spin = own.turn * (axis - across * first + vector.cross(across) * second);
            }
        }
        placed.push(own);
    }
    placed
}

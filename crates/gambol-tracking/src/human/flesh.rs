//! Capsules, balls and boxes fitted to a humanoid's skin, in its T-pose and in metres.
//!
//! Where a segment has no skin it gets an average adult's. Sizes are quantiles of the vertices, not their extremes, so
//! that a buckle or an ear does not swell the body.

use gambol_motion::humanoid::{Bone, Side};
use gambol_motion::retarget::{Anatomy, SegmentKind};
use gambol_physics::Placement;
use gambol_physics::solid::Shape;
use glam::{DQuat, DVec3};

use crate::performer::ADULT_LEG;

// An adult's, in metres.
/// Half the width and half the depth of the trunk, and how far it reaches under the hip joints and over the shoulders.
const TRUNK: [f64; 2] = [0.155, 0.105];
const TRUNK_ENDS: [f64; 2] = [0.08, 0.04];
const HEAD_RADIUS: f64 = 0.1;
const HEAD_CENTER: DVec3 = DVec3::new(0.0, 0.08, 0.02);
const UPPER_ARM_RADIUS: f64 = 0.045;
const FOREARM_RADIUS: f64 = 0.036;
const THIGH_RADIUS: f64 = 0.078;
const SHIN_RADIUS: f64 = 0.05;
/// The length and the radius of a hand.
const HAND: [f64; 2] = [0.16, 0.024];
/// From the ankle: the heel, the side and the tip of a foot, and its sole. From the toe joint: the tip, and the sole.
const FOOT: [f64; 4] = [0.06, 0.045, 0.19, 0.07];
const TOES: [f64; 2] = [0.06, 0.015];

/// The fewest vertices that show a size.
const FEWEST_POINTS: usize = 8;
/// The share of a segment's vertices that may lie outside its box, on each side.
const OUTLIERS: f64 = 0.02;
/// A core has this share of its segment's radius, as flesh gives way.
pub(crate) const CORE: f64 = 0.65;
/// The thinnest slice of the trunk that gets a shape, on an adult.
const THINNEST_SLICE: f64 = 0.03;

pub(super) struct Lump {
    pub volume: f64,
    pub center: DVec3,
    /// Half its size along each axis.
    pub half: DVec3,
    /// What other things meet, and what the body's own limbs meet.
    pub surface: Option<(Placement, Shape)>,
    pub core: Option<(Placement, Shape)>,
}

pub(super) struct Flesh {
    pub joints: Vec<DVec3>,
    pub lumps: Vec<Lump>,
    /// As in `Human`.
    pub arm_spread: f64,
    /// From the hip joints up to the shoulder joints.
    pub trunk_length: f64,
}

struct Fitter<'a> {
    anatomy: &'a Anatomy,
    leg_length: f64,
    /// As a multiple of an adult's.
    size: f64,
}

impl Flesh {
    pub fn new(anatomy: &Anatomy, leg_length: f64) -> Self {
        let fitter = Fitter { anatomy, leg_length, size: leg_length / ADULT_LEG };
        let joints: Vec<DVec3> = (0..anatomy.segments.len()).map(|index| fitter.joint(index)).collect();
        let mut lumps: Vec<Lump> = (0..joints.len()).map(|index| fitter.lump(index)).collect();
        let width = fitter.fit_trunk(&mut lumps);
        let [shoulder, elbow] = [Bone::UpperArm, Bone::LowerArm].map(|bone| fitter.place(bone(Side::Left)));
        let overhang = width + UPPER_ARM_RADIUS * fitter.size - (shoulder.x - joints[0].x);
        let trunk_length = (shoulder.y - fitter.place(Bone::UpperLeg(Side::Left)).y).abs();
        Self {
            joints,
            lumps,
            trunk_length,
            arm_spread: libm::asin((overhang / shoulder.distance(elbow)).clamp(0.14, 0.8)),
        }
    }
}

impl Fitter<'_> {
    fn joint(&self, index: usize) -> DVec3 {
        self.anatomy.segments[index].joint.as_dvec3() * self.leg_length
    }

    fn find(&self, bone: Bone) -> Option<usize> {
        self.anatomy.segments.iter().position(|segment| segment.kind == SegmentKind::Bone(bone))
    }

    /// The joint of a bone that every humanoid has.
    fn place(&self, bone: Bone) -> DVec3 {
        self.find(bone).map_or(DVec3::ZERO, |index| self.joint(index))
    }

    fn skin(&self, is_wanted: impl Fn(SegmentKind) -> bool) -> Vec<DVec3> {
        let segments = self.anatomy.segments.iter().filter(|segment| is_wanted(segment.kind));
        segments.flat_map(|segment| &segment.skin).map(|point| point.as_dvec3() * self.leg_length).collect()
    }

    fn skin_of(&self, bones: &[Bone]) -> Vec<DVec3> {
        self.skin(|kind| bones.iter().any(|&bone| kind == SegmentKind::Bone(bone)))
    }

    fn lump(&self, index: usize) -> Lump {
        let joint = self.joint(index);
        // The trunk is fitted as a whole, and necks and collarbones lie within other shapes.
        let inside =
            Lump { volume: 0.0, center: joint, half: DVec3::splat(0.05 * self.size), surface: None, core: None };
        let SegmentKind::Bone(bone) = self.anatomy.segments[index].kind else { return inside };
        match bone {
            Bone::Hips | Bone::Shoulder(_) | Bone::Finger(..) => inside,
            Bone::Head => self.head(joint),
            Bone::UpperArm(side) => Lump { core: None, ..self.limb(bone, Bone::LowerArm(side), UPPER_ARM_RADIUS) },
            Bone::LowerArm(side) => self.limb(bone, Bone::Hand(side), FOREARM_RADIUS),
            Bone::UpperLeg(side) => self.limb(bone, Bone::LowerLeg(side), THIGH_RADIUS),
            Bone::LowerLeg(side) => self.limb(bone, Bone::Foot(side), SHIN_RADIUS),
            Bone::Hand(side) => self.hand(side, joint),
            Bone::Foot(side) => self.foot(side)[0].take().unwrap_or(inside),
            Bone::Toes(side) => self.foot(side)[1].take().unwrap_or(inside),
        }
    }

    fn head(&self, joint: DVec3) -> Lump {
        let usual = joint + HEAD_CENTER * self.size;
        let [low, high] = bounds(&self.skin_of(&[Bone::Head]))
            .unwrap_or([-1.0, 1.0].map(|sign| usual + sign * HEAD_RADIUS * self.size));
        let center = low.midpoint(high);
        let half = (0.5 * (high - low)).max(DVec3::splat(0.3 * HEAD_RADIUS * self.size));
        let radius = half.element_sum() / 3.0;
        Lump {
            volume: 4.0 / 3.0 * std::f64::consts::PI * half.element_product(),
            center,
            half,
            surface: Some(capsule(center, center, radius)),
            core: Some(capsule(center, center, CORE * radius)),
        }
    }

    fn limb(&self, bone: Bone, tip: Bone, usual: f64) -> Lump {
        /// The share of its vertices that lie within its radius.
        const WITHIN: f64 = 0.6;
        let start = self.place(bone);
        let end = self.place(tip);
        let (along, length) = (end - start).normalize_and_length();
        let distances =
            self.skin_of(&[bone]).into_iter().map(|point| (point - start).reject_from_normalized(along).length());
        let radius = quantile(distances.collect(), WITHIN).unwrap_or(usual * self.size);
        let radius = radius.min(0.5 * length).max(0.4 * usual * self.size);
        // A round end at a wrist or an ankle would reach the floor before the palm or the sole.
        let inset = if matches!(tip, Bone::Hand(_) | Bone::Foot(_)) { radius } else { 0.0 };
        let mut core_radius = CORE * radius;
        if matches!(bone, Bone::UpperLeg(_) | Bone::LowerLeg(_)) {
            core_radius = core_radius.min(self.leg_room());
        }
        Lump {
            volume: std::f64::consts::PI * radius * radius * length,
            center: start.lerp(end, 0.45),
            half: (0.5 * length * along.abs()).max(DVec3::splat(radius)),
            surface: Some(capsule(start, end - along * inset, radius)),
            core: Some(capsule(start.lerp(end, 0.25), end, core_radius)),
        }
    }

    /// The most that a leg's core may reach from its bone, for the legs to pass each other.
    fn leg_room(&self) -> f64 {
        0.25 * self.place(Bone::UpperLeg(Side::Left)).distance(self.place(Bone::UpperLeg(Side::Right)))
    }

    fn hand(&self, side: Side, wrist: DVec3) -> Lump {
        let outwards = DVec3::X * f64::from(side.sign());
        let usual = HAND.map(|length| length * self.size);
        let [length, radius] = bounds(&self.skin_of(&[Bone::Hand(side)])).map_or(usual, |[low, high]| {
            let length = (low - wrist).dot(outwards).max((high - wrist).dot(outwards));
            [
                length.clamp(0.4 * usual[0], 4.0 * usual[0]),
                (0.35 * (high - low).min_element()).clamp(0.5 * usual[1], 6.0 * usual[1]),
            ]
        });
        let tip = wrist + outwards * (length - radius).max(0.0);
        Lump {
            volume: 4.0 * radius * radius * length,
            center: wrist + outwards * 0.45 * length,
            half: DVec3::new(0.5 * length, radius, 1.5 * radius),
            surface: Some(capsule(wrist, tip, radius)),
            core: Some(capsule(wrist, wrist.midpoint(tip), CORE * radius)),
        }
    }

    /// Boxes on one sole, which a body stands on more firmly than on a hull: the foot's, and the toes' if it has those.
    fn foot(&self, side: Side) -> [Option<Lump>; 2] {
        let ankle = self.place(Bone::Foot(side));
        let toes = self.find(Bone::Toes(side)).map(|index| self.joint(index));
        let [heel, side_room, tip, sole] = FOOT.map(|length| length * self.size);
        let mut low = ankle - DVec3::new(side_room, sole, heel);
        let mut high = ankle + DVec3::new(side_room, 0.0, tip);
        if let Some(toes) = toes {
            low.y = toes.y.min(ankle.y) - TOES[1] * self.size;
            high.z = toes.z + TOES[0] * self.size;
        }
        let skin = self.skin_of(&[Bone::Foot(side), Bone::Toes(side)]);
        if let Some([from, to]) = bounds(&skin) {
            // However dainty the foot, it gets most of an adult's to balance on.
            low = from.min(ankle - 0.7 * DVec3::new(side_room, 0.0, heel));
            high = to.max(ankle + 0.7 * DVec3::new(side_room, 0.0, tip)).with_y(ankle.y);
        }
        let leg = self.skin_of(&[Bone::LowerLeg(side), Bone::Foot(side), Bone::Toes(side)]);
        low.y = leg.iter().map(|point| point.y).reduce(f64::min).unwrap_or(low.y);
        high.y = high.y.max(low.y + 0.5 * sole);
        let lump = |low: DVec3, high: DVec3, has_core: bool| {
            let center = low.midpoint(high);
            let half = 0.5 * (high - low);
            let radius = (CORE * half.x).min(self.leg_room());
            let along = DVec3::Z * (half.z - radius).max(0.0);
            Lump {
                volume: 0.7 * 8.0 * half.element_product(),
                center,
                half,
                surface: Some((Placement::at(center), Shape::Cuboid { half })),
                core: has_core.then(|| capsule(center - along, center + along, radius)),
            }
        };
        let Some(toes) = toes else { return [Some(lump(low, high, true)), None] };
        let front = DVec3::new(high.x, low.y.midpoint(high.y), high.z.max(toes.z + 0.5 * TOES[0] * self.size));
        [Some(lump(low, high.with_z(toes.z), true)), Some(lump(low.with_z(toes.z), front, false))]
    }

    /// Cuts the trunk into level slices at its joints, whichever bones its skin is weighted to. Gives half its width.
    fn fit_trunk(&self, lumps: &mut [Lump]) -> f64 {
        let is_trunk = |kind| matches!(kind, SegmentKind::Spine | SegmentKind::Bone(Bone::Hips));
        let skin = self.skin(|kind| is_trunk(kind) || matches!(kind, SegmentKind::Bone(Bone::Shoulder(_))));
        let links: Vec<usize> = (0..lumps.len()).filter(|&index| is_trunk(self.anatomy.segments[index].kind)).collect();
        let middle = |bone: fn(Side) -> Bone| self.place(bone(Side::Left)).midpoint(self.place(bone(Side::Right)));
        let [seat, shoulders] = [Bone::UpperLeg, Bone::UpperArm].map(middle);
        let bottom = seat.y - TRUNK_ENDS[0] * self.size;
        let top = (shoulders.y + TRUNK_ENDS[1] * self.size).max(bottom + 4.0 * THINNEST_SLICE * self.size);
        let thinnest = THINNEST_SLICE * self.size;
        let mut from = bottom;
        let mut widest = 0.0_f64;
        for (place, &link) in links.iter().enumerate() {
            let to = links.get(place + 1).map_or(top, |&next| self.joint(next).y.max(seat.y + thinnest).min(top));
            if to - from < thinnest {
                continue;
            }
            let height = from.midpoint(to);
            let axis = seat.lerp(shoulders, (height - bottom) / (top - bottom));
            let usual = DVec3::new(TRUNK[0], 0.0, TRUNK[1]) * self.size;
            let slice: Vec<DVec3> =
                skin.iter().copied().filter(|it| (from - thinnest..to + thinnest).contains(&it.y)).collect();
            let [low, high] = bounds(&slice).or_else(|| bounds(&skin)).unwrap_or([axis - usual, axis + usual]);
            let half = (0.5 * (high - low)).max(0.3 * usual).with_y(0.5 * (to - from));
            let center = DVec3::new(axis.x, height, low.z.midpoint(high.z));
            // A stout body's capsule must not hang below its seat.
            let raised = center.with_y(height.max(bottom + half.z));
            let across = DVec3::X * (half.x - half.z).max(0.0);
            lumps[link] = Lump {
                volume: 2.0 * std::f64::consts::PI * half.element_product(),
                center,
                half,
                surface: Some(capsule(raised - across, raised + across, half.z)),
                core: (half.y > thinnest).then(|| capsule(raised - across, raised + across, CORE * half.z.min(half.x))),
            };
            if height < bottom.midpoint(top) {
                widest = widest.max(half.x);
            }
            from = to;
        }
        widest
    }
}

/// Whether the cores of two segments stop each other: the legs, and each forearm and hand against the body.
pub(super) fn may_meet(a: SegmentKind, b: SegmentKind) -> bool {
    let leg = |kind| match kind {
        SegmentKind::Bone(Bone::UpperLeg(side) | Bone::LowerLeg(side) | Bone::Foot(side)) => Some(side),
        _ => None,
    };
    let is_body = matches!(b, SegmentKind::Spine | SegmentKind::Bone(Bone::Hips | Bone::Head | Bone::UpperLeg(_)));
    matches!(a, SegmentKind::Bone(Bone::LowerArm(_) | Bone::Hand(_))) && is_body
        || leg(a) == Some(Side::Left) && leg(b) == Some(Side::Right)
}

pub(crate) fn capsule(from: DVec3, to: DVec3, radius: f64) -> (Placement, Shape) {
    match (to - from).try_normalize().filter(|_| from.distance(to) > 0.05 * radius) {
        None => (Placement::at(from), Shape::Sphere { radius }),
        Some(along) => (
            Placement { position: from.midpoint(to), rotation: DQuat::from_rotation_arc(DVec3::Y, along) },
            Shape::Capsule { radius, half_height: 0.5 * from.distance(to) },
        ),
    }
}

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    let place = (share * values.len().saturating_sub(1) as f64).round() as usize;
    (values.len() >= FEWEST_POINTS).then(|| *values.select_nth_unstable_by(place, f64::total_cmp).1)
}

/// The least and the greatest corner of a box around all but the outliers.
fn bounds(points: &[DVec3]) -> Option<[DVec3; 2]> {
    let corner = |share: f64| {
        let [x, y, z] = [0, 1, 2].map(|axis| quantile(points.iter().map(|point| point[axis]).collect(), share));
        Some(DVec3::new(x?, y?, z?))
    };
    Some([corner(OUTLIERS)?, corner(1.0 - OUTLIERS)?])
}

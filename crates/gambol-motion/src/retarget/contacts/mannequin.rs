//! A collision proxy for a performer who is only a skeleton: an average adult's flesh, scaled to its bones.
//!
//! Sizes are in metres on an adult who is 1.35 m from the ankles to the shoulder joints.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

use super::proxy::{Point, Proxy};
use super::region::{Region, TRUNK_LEVELS, spine_joint, trunk_point};
use crate::humanoid::{Bone, Side};
use crate::retarget::figure::{Figure, Stance};

const ANKLE_TO_SHOULDER: f32 = 1.35;
/// For the pelvis, the belly and the chest, at the bottom, the middle and the top of each: half the width, half the
/// depth, and how far the centre is ahead of the line from the hip joints to the shoulder joints.
const TRUNK: [[[f32; 3]; 3]; 3] = [
    [[0.15, 0.09, -0.02], [0.17, 0.12, -0.015], [0.15, 0.105, 0.005]],
    [[0.15, 0.105, 0.005], [0.14, 0.105, 0.015], [0.145, 0.11, 0.02]],
    [[0.145, 0.11, 0.02], [0.155, 0.115, 0.025], [0.13, 0.06, 0.0]],
];
/// Radii at the two ends of a bone.
const UPPER_ARM: [f32; 2] = [0.05, 0.04];
const FOREARM: [f32; 2] = [0.042, 0.027];
const THIGH: [f32; 2] = [0.085, 0.058];
const SHIN: [f32; 2] = [0.058, 0.037];
const NECK: f32 = 0.055;
const HEAD_RADII: Vec3 = Vec3::new(0.08, 0.115, 0.1);
/// Skeletons differ in where they put the head's joint, so its centre is judged from that and from the shoulders.
const HEAD_CENTRE_FROM_JOINT: Vec3 = Vec3::new(0.0, 0.06, 0.025);
const HEAD_CENTRE_ABOVE_SHOULDERS: f32 = 0.235;
/// From the wrist to the knuckles, and to the tips of fingers that have no bones.
const PALM_LENGTH: f32 = 0.09;
const HAND_LENGTH: f32 = 0.165;
/// Half the thickness and half the width.
const PALM: Vec2 = Vec2::new(0.017, 0.042);
const FINGER_RADIUS: f32 = 0.009;
const FINGERTIP: f32 = 0.025;
/// The least and the greatest corner of a foot, from the ankle.
const FOOT: [Vec3; 2] = [Vec3::new(-0.045, -0.07, -0.06), Vec3::new(0.045, 0.0, 0.18)];

pub(super) fn proxy(figure: &Figure, stance: &Stance) -> Proxy {
    let t_pose = figure.t_pose(stance);
    let trunk = trunk_point(figure, &t_pose, 0.0).distance(trunk_point(figure, &t_pose, 1.0));
    let mannequin =
        Mannequin { figure, metre: (figure.leg_length(&t_pose) + trunk) / ANKLE_TO_SHOULDER, t_pose: &t_pose };
    Proxy::new(figure, &t_pose, Region::ALL.map(|region| vec![mannequin.cell(region)]).to_vec())
}

struct Mannequin<'a> {
    figure: &'a Figure,
    t_pose: &'a Stance,
    /// In leg lengths.
    metre: f32,
}

impl Mannequin<'_> {
    fn cell(&self, region: Region) -> Vec<Point> {
        let Self { figure, t_pose, metre } = *self;
        let joint = region.joint(figure, t_pose);
        let origin = t_pose.positions[joint];
        let mut points = Vec::new();
        match region {
            Region::Pelvis | Region::Belly | Region::Chest => {
                let [bottom, top] = [0, 1].map(|end| TRUNK_LEVELS[region.index() + end]);
                for (level, [width, depth, ahead]) in
                    [bottom, bottom.midpoint(top), top].into_iter().zip(TRUNK[region.index()])
                {
                    let centre = trunk_point(figure, t_pose, level) + Vec3::Z * ahead * metre;
                    points.extend(self.ring(
                        spine_joint(figure, t_pose, level),
                        centre,
                        Vec3::X * width,
                        Vec3::Z * depth,
                    ));
                }
            }
            Region::Neck => {
                for centre in [trunk_point(figure, t_pose, TRUNK_LEVELS[3]), self.head_centre()] {
                    points.extend(self.ring(joint, centre, Vec3::X * NECK, Vec3::Z * NECK));
                }
            }
            Region::Head => {
                for height in [-0.97_f32, -0.7, -0.25, 0.25, 0.7, 0.97] {
                    let radii = HEAD_RADII * (1.0 - height * height).sqrt();
                    let centre = self.head_centre() + Vec3::Y * HEAD_RADII * height * metre;
                    points.extend(self.ring(joint, centre, Vec3::X * radii, Vec3::Z * radii));
                }
            }
            Region::UpperArm(_) => points = self.limb(region, UPPER_ARM),
            Region::Forearm(_) => points = self.limb(region, FOREARM),
            Region::Thigh(_) => points = self.limb(region, THIGH),
            Region::Shin(_) => points = self.limb(region, SHIN),
            Region::Hand(side) => points = self.hand(side),
            Region::Foot(_) => {
                let corners = gambol_scene::Aabb::of(FOOT).corners();
                points.extend(corners.map(|corner| self.point(joint, origin + corner * metre)));
            }
        }
        points
    }

    fn head_centre(&self) -> Vec3 {
        let centre =
            self.t_pose.positions[Region::Head.joint(self.figure, self.t_pose)] + HEAD_CENTRE_FROM_JOINT * self.metre;
        let by_shoulders = trunk_point(self.figure, self.t_pose, 1.0).y + HEAD_CENTRE_ABOVE_SHOULDERS * self.metre;
        centre.with_y(if self.figure.neck.len() > 1 { centre.y.midpoint(by_shoulders) } else { by_shoulders })
    }

    /// A cone between two joints. The elbow and the knee are rounded off, since bodies rest on them.
    fn limb(&self, region: Region, radii: [f32; 2]) -> Vec<Point> {
        let Some([start, end]) = region.bone(self.figure) else { return Vec::new() };
        let along = self.t_pose.between(start, end).normalize_or(Vec3::Y);
        let (u, v) = along.any_orthonormal_pair();
        let mut points = Vec::new();
        for (joint, radius) in [start, end].into_iter().zip(radii) {
            points.extend(self.ring(start, self.t_pose.positions[joint], u * radius, v * radius));
        }
        if matches!(region, Region::UpperArm(_) | Region::Thigh(_)) {
            points.push(self.point(start, self.t_pose.positions[end] + along * radii[1] * self.metre));
        }
        points
    }

    fn hand(&self, side: Side) -> Vec<Point> {
        let wrist = self.figure.arm(side)[2];
        let outwards = Vec3::X * side.sign() * self.metre;
        let mut points = Vec::new();
        let mut length = HAND_LENGTH;
        for finger in 0..5 {
            let [_, Some(middle), last] = [0, 1, 2].map(|k| self.figure.get(Bone::Finger(side, finger, k))) else {
                continue;
            };
            let tip = last.unwrap_or(middle);
            for (joint, past) in [(middle, 0.0), (tip, FINGERTIP)] {
                let centre = self.t_pose.positions[joint] + outwards * past;
                let radius = Vec3::Y * FINGER_RADIUS * self.metre;
                points.extend([centre - radius, centre + radius].map(|position| self.point(joint, position)));
            }
            if finger > 0 {
                length = PALM_LENGTH;
            }
        }
        for along in [0.0, length] {
            let centre = self.t_pose.positions[wrist] + outwards * along;
            points.extend(self.ring(wrist, centre, Vec3::Y * PALM.x, Vec3::Z * PALM.y));
        }
        points
    }

    /// An ellipse, whose two radii are in metres.
    fn ring(&self, joint: usize, centre: Vec3, u: Vec3, v: Vec3) -> [Point; 12] {
        std::array::from_fn(|k| {
            let (sin, cos) = libm::sincosf(TAU * k as f32 / 12.0);
            self.point(joint, centre + (u * cos + v * sin) * self.metre)
        })
    }

    fn point(&self, joint: usize, position: Vec3) -> Point {
        Point { weights: vec![(joint, 1.0, (position - self.t_pose.positions[joint]).into())], dangles: false }
    }
}

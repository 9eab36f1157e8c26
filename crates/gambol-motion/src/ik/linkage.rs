//! A tree of links and the numbers that pose it: what the general solver works on.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DQuat, DVec3};

/// How a link moves, after its fixed transform. Axes are unit vectors in the link's own space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Fixed,
    /// One value, in radians.
    Turn(DVec3),
    Slide(DVec3),
    /// Three values, a rotation vector, which has no gimbal lock short of a whole turn.
    Ball,
}

impl Motion {
    pub fn value_count(self) -> usize {
        match self {
            Self::Fixed => 0,
            Self::Turn(_) | Self::Slide(_) => 1,
            Self::Ball => 3,
        }
    }
}

/// The range of one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Freedom {
    pub min: f64,
    pub max: f64,
    pub is_angle: bool,
}

impl Freedom {
    /// The nearest value in range. An angle is first taken to the turn that is nearest the range.
    pub fn admit(&self, value: f64) -> f64 {
        let middle = 0.5 * (self.min + self.max);
        let wraps = self.is_angle && middle.is_finite() && !(self.min..=self.max).contains(&value);
        (if wraps { middle + (value - middle + PI).rem_euclid(TAU) - PI } else { value }).clamp(self.min, self.max)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub parent: Option<usize>,
    pub fixed: Placement,
    pub motion: Motion,
    /// Of its first value.
    pub index: usize,
}

/// A transform, with its rotation kept beside it because scale makes that costly to recover.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Placement {
    pub transform: DAffine3,
    pub rotation: DQuat,
}

impl Placement {
    fn new(transform: DAffine3) -> Self {
        let rotation = transform.to_scale_rotation_translation().1;
        Self { transform, rotation: if rotation.is_finite() { rotation.normalize() } else { DQuat::IDENTITY } }
    }
}

/// Links, each after its parent.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    pub(super) links: Vec<Link>,
    pub(super) freedoms: Vec<Freedom>,
}

impl Linkage {
    /// Adds a link and returns its index. `limits` bound each of its values; for an angle, a first limit
    /// above the second means the range that passes through 180°.
    pub fn add(
        &mut self,
        parent: Option<usize>,
        parent_from_link: DAffine3,
        motion: Motion,
        limits: Option<[f64; 2]>,
    ) -> usize {
        assert!(parent.is_none_or(|parent| parent < self.links.len()), "a link comes after its parent");
        let is_angle = !matches!(motion, Motion::Slide(_));
        let [min, max] = limits.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        let max = if max < min && is_angle { min + (max - min).rem_euclid(TAU) } else { max.max(min) };
        self.links.push(Link { parent, fixed: Placement::new(parent_from_link), motion, index: self.freedoms.len() });
        self.freedoms.extend(std::iter::repeat_n(Freedom { min, max, is_angle }, motion.value_count()));
        self.links.len() - 1
    }

    /// Replaces the transform that comes before a link's motion.
    pub fn set_fixed(&mut self, link: usize, parent_from_link: DAffine3) {
        self.links[link].fixed = Placement::new(parent_from_link);
    }

    /// A link, its parent, and so on.
    pub(super) fn lineage(&self, link: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(link), |&link| self.links[link].parent)
    }

    /// One for each value, in the order of the links.
    pub fn freedoms(&self) -> &[Freedom] {
        &self.freedoms
    }

    /// Forward kinematics: the transform from each link's space to the linkage's.
    pub fn transforms(&self, values: &[f64]) -> Vec<DAffine3> {
        let mut placements = Vec::new();
        self.place(values, &mut placements);
        placements.iter().map(|placement| placement.transform).collect()
    }

    pub(super) fn place(&self, values: &[f64], placements: &mut Vec<Placement>) {
        placements.clear();
        for link in &self.links {
            let mut placed = link.parent.map_or(link.fixed, |parent| Placement {
                transform: placements[parent].transform * link.fixed.transform,
                rotation: placements[parent].rotation * link.fixed.rotation,
            });
            let turn = match link.motion {
                Motion::Fixed => None,
                Motion::Turn(axis) => Some(DQuat::from_axis_angle(axis, values[link.index])),
                Motion::Ball => Some(DQuat::from_scaled_axis(DVec3::from_slice(&values[link.index..]))),
                Motion::Slide(axis) => {
                    placed.transform.translation += placed.transform.matrix3 * axis * values[link.index];
                    None
                }
            };
            if let Some(turn) = turn {
                placed.transform.matrix3 *= DMat3::from_quat(turn);
                placed.rotation *= turn;
            }
            placements.push(placed);
        }
    }
}

/// The spin, in the turned frame, for a unit rate of each part of a rotation vector: SO(3)'s right Jacobian.
pub(super) fn ball_axes(vector: DVec3) -> [DVec3; 3] {
    let angle = vector.length();
    let (sin, cos) = libm::sincos(angle);
    // The two coefficients are 0/0 at no turn, where their Taylor series take over.
    let (first, second) = match angle {
        ..1e-4 => (0.5, 1.0 / 6.0),
        _ => ((1.0 - cos) / (angle * angle), (angle - sin) / (angle * angle * angle)),
    };
    DVec3::AXES.map(|axis| axis - first * vector.cross(axis) + second * vector.cross(vector.cross(axis)))
}

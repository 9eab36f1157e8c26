//! The constant description of a tree of links, and arithmetic on its coordinates.
//!
//! Positions and velocities have one number for each degree of freedom. A free joint's position is a
//! translation and a rotation vector; its velocity is in the parent's axes, and its spin in its own. A ball
//! joint is the turning half of a free one.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use gambol_physics::Placement;
use glam::{DMat3, DQuat, DVec3};

use super::rotation_vector;

/// One way to move, along or about a unit vector in the frame that the axes before it leave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    Slide(DVec3),
    Turn(DVec3),
}

impl Axis {
    pub fn turns(self) -> bool {
        matches!(self, Self::Turn(_))
    }

    pub fn direction(self) -> DVec3 {
        let (Self::Slide(direction) | Self::Turn(direction)) = self;
        direction
    }
}

/// How a link may move in its parent.
#[derive(Clone, Debug, PartialEq)]
pub enum JointModel {
    /// Up to three slides and then up to three turns, each kind at right angles. None makes a weld.
    Axes(Vec<Axis>),
    /// Any turn, without the gimbal lock of three hinges.
    Ball,
    Free,
}

impl JointModel {
    pub fn hinge(axis: DVec3) -> Self {
        Self::Axes(vec![Axis::Turn(axis)])
    }

    /// Free within the XY plane.
    pub fn planar() -> Self {
        Self::Axes(vec![Axis::Slide(DVec3::X), Axis::Slide(DVec3::Y), Axis::Turn(DVec3::Z)])
    }

    pub fn axes(&self) -> &[Axis] {
        const FREE: [Axis; 6] = [
            Axis::Slide(DVec3::X),
            Axis::Slide(DVec3::Y),
            Axis::Slide(DVec3::Z),
            Axis::Turn(DVec3::X),
            Axis::Turn(DVec3::Y),
            Axis::Turn(DVec3::Z),
        ];
        match self {
            Self::Axes(axes) => axes,
            Self::Ball => &FREE[3..],
            Self::Free => &FREE,
        }
    }

    /// Where among its coordinates its rotation vector starts, if it has one.
    pub(super) fn rotation_start(&self) -> Option<usize> {
        match self {
            Self::Axes(_) => None,
            Self::Ball => Some(0),
            Self::Free => Some(3),
        }
    }

    /// The displacement that its coordinates make.
    pub fn displacement(&self, q: &[f64]) -> Placement {
        let turn = |q: &[f64]| DQuat::from_scaled_axis(DVec3::from_slice(q));
        let axes = match self {
            Self::Axes(axes) => axes,
            Self::Ball => return Placement { position: DVec3::ZERO, rotation: turn(q) },
            Self::Free => return Placement { position: DVec3::from_slice(q), rotation: turn(&q[3..]) },
        };
        axes.iter().zip(q).fold(Placement::IDENTITY, |frame, (&axis, &q)| match axis {
            Axis::Slide(along) => Placement { position: frame.point(along * q), ..frame },
            Axis::Turn(about) => Placement { rotation: frame.rotation * DQuat::from_axis_angle(about, q), ..frame },
        })
    }

    /// Replaces `q` with the coordinates of a displacement that are nearest to it, dropping whatever
    /// part the joint cannot make.
    pub fn measure(&self, displacement: &Placement, q: &mut [f64]) {
        let axes = match self {
            Self::Axes(axes) => axes,
            Self::Ball => return rotation_vector(displacement.rotation).write_to_slice(q),
            Self::Free => {
                displacement.position.write_to_slice(q);
                return rotation_vector(displacement.rotation).write_to_slice(&mut q[3..]);
            }
        };
        let (slides, turns) = axes.split_at(axes.iter().take_while(|axis| !axis.turns()).count());
        let (distances, angles) = q.split_at_mut(slides.len());
        for (axis, distance) in slides.iter().zip(distances) {
            *distance = axis.direction().dot(displacement.position);
        }
        let rotation = displacement.rotation;
        match *turns {
            [] => {}
            [axis] => angles[0] = near(2.0 * libm::atan2(rotation.xyz().dot(axis.direction()), rotation.w), angles[0]),
            [first, second, ..] => {
                let (a, b) = (first.direction(), second.direction());
                let handedness = turns.get(2).map_or(1.0, |third| third.direction().dot(a.cross(b)));
                let known = DVec3::new(angles[0], angles[1], angles.get(2).map_or(0.0, |angle| angle * handedness));
                let found = euler_angles(rotation, a, b, known) * DVec3::new(1.0, 1.0, handedness);
                angles.copy_from_slice(&found.to_array()[..turns.len()]);
            }
        }
    }
}

/// An angle, plus the whole turns that bring it closest to another.
fn near(angle: f64, other: f64) -> f64 {
    angle + TAU * ((other - angle) / TAU).round()
}

/// Turns about `a`, `b` and `a × b` that make a rotation: of the two solutions, the one nearer to `known`.
fn euler_angles(rotation: DQuat, a: DVec3, b: DVec3, known: DVec3) -> DVec3 {
    let c = a.cross(b);
    let last = rotation * c;
    let row = rotation.conjugate() * a;
    let x = libm::atan2(-last.dot(b), last.dot(c));
    let y = libm::atan2(last.dot(a), libm::hypot(row.dot(a), row.dot(b)));
    let z = libm::atan2(-row.dot(b), row.dot(a));
    let unwrapped = |x, y, z| DVec3::new(near(x, known.x), near(y, known.y), near(z, known.z));
    let one = unwrapped(x, y, z);
    let other = unwrapped(x + PI, PI - y, z + PI);
    if one.distance_squared(known) <= other.distance_squared(known) { one } else { other }
}

#[derive(Clone, Debug)]
pub struct Link {
    pub name: String,
    /// An earlier link, or none for the world.
    pub parent: Option<usize>,
    /// Where the link is in its parent while its joint is at zero.
    pub rest: Placement,
    pub joint: JointModel,
    pub mass: f64,
    /// The centre of mass, in the link's frame.
    pub center: DVec3,
    /// About the centre of mass, in the link's axes.
    pub inertia: DMat3,
}

#[derive(Clone, Debug)]
pub struct Dof {
    pub link: usize,
    pub axis: Axis,
    /// Where its chain lies in the list of chains, which is also where its row lies in a mass matrix.
    pub(super) row: Range<usize>,
}

/// Links in parent-first order, with the tables that the recursions need.
#[derive(Clone, Debug)]
pub struct Mechanism {
    links: Vec<Link>,
    dofs: Vec<Dof>,
    link_dofs: Vec<Range<usize>>,
    link_rows: Vec<Range<usize>>,
    /// For each degree of freedom, those between it and the world: the root's first and itself last.
    pub(super) chains: Vec<u16>,
}

impl Mechanism {
    /// Callers refuse larger figures: factorising costs the count times the square of the depth.
    pub const MAX_DOFS: usize = 1000;

    pub fn new(links: Vec<Link>) -> Self {
        let mut dofs = Vec::new();
        let mut link_dofs = Vec::new();
        let mut chains = Vec::new();
        let mut link_rows: Vec<Range<usize>> = Vec::new();
        for (index, link) in links.iter().enumerate() {
            let first = dofs.len();
            let mut row = link.parent.map_or(0..0, |parent| link_rows[parent].clone());
            for &axis in link.joint.axes() {
                let start = chains.len();
                chains.extend_from_within(row);
                chains.push(dofs.len() as u16);
                row = start..chains.len();
                dofs.push(Dof { link: index, axis, row: row.clone() });
            }
            link_dofs.push(first..dofs.len());
            link_rows.push(row);
        }
        Self { links, dofs, link_dofs, link_rows, chains }
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Puts the root somewhere else in the world.
    pub fn set_root_rest(&mut self, rest: Placement) {
        self.links[0].rest = rest;
    }

    pub fn dofs(&self) -> &[Dof] {
        &self.dofs
    }

    /// The degrees of freedom of a link's own joint.
    #[inline]
    pub fn dofs_of(&self, link: usize) -> Range<usize> {
        self.link_dofs[link].clone()
    }

    /// All the degrees of freedom that move a link, the root's first.
    #[inline]
    pub fn chain(&self, link: usize) -> &[u16] {
        &self.chains[self.link_rows[link].clone()]
    }

    pub fn mass(&self) -> f64 {
        self.links.iter().map(|link| link.mass).sum()
    }

    /// Where a link is in its parent.
    pub fn local(&self, link: usize, q: &[f64]) -> Placement {
        self.links[link].rest * self.links[link].joint.displacement(&q[self.dofs_of(link)])
    }

    /// Sets a link's coordinates from where it is in its parent. See [`JointModel::measure`].
    pub fn measure(&self, link: usize, local: &Placement, q: &mut [f64]) {
        let Link { rest, joint, .. } = &self.links[link];
        joint.measure(&(rest.inverse() * *local), &mut q[self.dofs_of(link)]);
    }

    /// The first coordinate of each rotation vector.
    pub(crate) fn balls(&self) -> impl Iterator<Item = usize> + '_ {
        let joints = self.links.iter().zip(&self.link_dofs);
        joints.filter_map(|(link, dofs)| Some(dofs.start + link.joint.rotation_start()?))
    }

    /// Moves at a constant velocity.
    pub fn advance(&self, q: &mut [f64], v: &[f64], seconds: f64) {
        q.iter_mut().zip(v).for_each(|(q, v)| *q += v * seconds);
        for ball in self.balls() {
            let turn = DVec3::from_slice(&v[ball..]) * seconds;
            let before = DQuat::from_scaled_axis(DVec3::from_slice(&q[ball..]) - turn);
            rotation_vector(before * DQuat::from_scaled_axis(turn)).write_to_slice(&mut q[ball..]);
        }
    }

    /// The constant velocity that leads from one position to another.
    pub fn velocity_between(&self, from: &[f64], to: &[f64], seconds: f64, v: &mut [f64]) {
        v.iter_mut().zip(from.iter().zip(to)).for_each(|(v, (from, to))| *v = (to - from) / seconds);
        for ball in self.balls() {
            let [from, to] = [from, to].map(|q| DQuat::from_scaled_axis(DVec3::from_slice(&q[ball..])));
            (rotation_vector(from.conjugate() * to) / seconds).write_to_slice(&mut v[ball..]);
        }
    }
}

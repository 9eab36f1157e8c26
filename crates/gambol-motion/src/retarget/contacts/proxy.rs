//! A body's collision proxy: a few dozen convex cells, whose points are vertices of its mesh and are skinned as those are.
//!
//! A cell is the hull of its points in whatever pose, so it follows bent knees, curled fingers and stretched skirts,
//! and it does not matter whether the mesh is closed or has layers.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::Aabb;
use glam::{Affine3A, Vec3, Vec3A};

use super::region::{Region, Support, TRUNK_LEVELS, trunk_point};
use crate::humanoid::Side;
use crate::retarget::figure::{Figure, Stance};

/// A joint of the figure, its weight, and where the point is in the joint's anatomical frame.
pub(super) type Weight = (usize, f32, Vec3A);

#[derive(Clone, Debug)]
pub(super) struct Point {
    /// Heaviest first.
    pub weights: Vec<Weight>,
    /// Whether it is on a skirt or a tail, which keeps hands away but gives way to the floor.
    pub dangles: bool,
}

impl Point {
    pub fn joint(&self) -> usize {
        self.weights[0].0
    }
}

pub(super) fn skinned(weights: &[Weight], frames: &[Affine3A]) -> Vec3A {
    let mut position = Vec3A::ZERO;
    for &(joint, weight, local) in weights {
        position += frames[joint].transform_point3a(local) * weight;
    }
    position
}

#[derive(Clone, Debug)]
pub(super) struct Part {
    /// The joint whose frame `bounds` is in.
    pub joint: usize,
    /// Places on two bodies correspond when they are at the same fractions of these boxes.
    pub bounds: Aabb,
    pub cells: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Proxy {
    pub points: Vec<Point>,
    /// The points of each.
    pub cells: Vec<Range<usize>>,
    parts: Vec<Part>,
    /// The points of each of [`Support::ALL`].
    pub supports: [Vec<usize>; 9],
    /// Half its height in leg lengths: about 1 for an adult, and up to 4 for a cartoon with stubby legs.
    pub size: f32,
}

/// A proxy in one pose.
#[derive(Clone, Debug, Default)]
pub(super) struct Posed {
    pub frames: Vec<Affine3A>,
    pub points: Vec<Vec3A>,
    /// The least and the greatest corner of each cell.
    pub boxes: Vec<[Vec3A; 2]>,
}

/// The line through the middle of a region, from which it is pushed outwards.
pub(super) type Axis = [Vec3A; 2];

impl Proxy {
    /// `cells` has the cells of each of [`Region::ALL`], none of them empty.
    pub fn new(figure: &Figure, t_pose: &Stance, cells: Vec<Vec<Vec<Point>>>) -> Self {
        let frames = t_pose.frames(1.0);
        let mut proxy =
            Self { points: Vec::new(), cells: Vec::new(), parts: Vec::new(), supports: Default::default(), size: 1.0 };
        let mut whole = Aabb::of(t_pose.positions.iter().copied());
        for (region, cells) in Region::ALL.into_iter().zip(cells) {
            let first_cell = proxy.cells.len();
            let first_point = proxy.points.len();
            for cell in cells {
                proxy.cells.push(proxy.points.len()..proxy.points.len() + cell.len());
                proxy.points.extend(cell);
            }
            let own = &proxy.points[first_point..];
            let joint = match region {
                // A hand with no bone of its own is the end of the forearm's mesh.
                Region::Hand(side) if own.iter().all(|point| point.joint() == figure.arm(side)[1]) => {
                    figure.arm(side)[1]
                }
                _ => region.joint(figure, t_pose),
            };
            let origin = t_pose.positions[joint];
            let bone = region.bone(figure).map(|[start, end]| t_pose.between(start, end));
            let mut bounds = Aabb::EMPTY;
            for (index, point) in (first_point..).zip(own).filter(|(_, point)| !point.dangles) {
                let position = Vec3::from(skinned(&point.weights, &frames));
                whole = whole.including(position);
                bounds = bounds.including(position - origin);
                let along = bone.map_or(0.0, |bone| (position - origin).dot(bone) / bone.length_squared());
                for (support, members) in Support::ALL.iter().zip(&mut proxy.supports) {
                    if support.includes(region, along) {
                        members.push(index);
                    }
                }
            }
            let bounds = anatomical_bounds(region, figure, t_pose, origin, bounds);
            proxy.parts.push(Part { joint, bounds, cells: first_cell..proxy.cells.len() });
        }
        proxy.size = 0.5 * whole.size().y.max(1.0);
        proxy
    }

    pub fn part(&self, region: Region) -> &Part {
        &self.parts[region.index()]
    }

    /// The joint that carries most of a region's points.
    pub fn main_joint(&self, region: Region) -> usize {
        let part = self.part(region);
        let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
        for point in self.cells[part.cells.clone()].iter().flat_map(|cell| &self.points[cell.clone()]) {
            *counts.entry(point.joint()).or_default() += 1;
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map_or(part.joint, |(joint, _)| joint)
    }

    /// Whether it has a trunk, a head, hands and legs.
    pub fn is_whole(&self) -> bool {
        let limbs = Side::BOTH.into_iter().flat_map(|side| [Region::Hand(side), Region::Thigh(side)]);
        limbs.chain([Region::Chest, Region::Head]).all(|region| !self.part(region).cells.is_empty())
    }

    /// `scale` converts to the leg lengths of whoever is looking at this body.
    pub fn pose(&self, stance: &Stance, scale: f32, posed: &mut Posed) {
        posed.frames = stance.frames(scale);
        posed.points.clear();
        posed.points.extend(self.points.iter().map(|point| skinned(&point.weights, &posed.frames)));
        posed.boxes.clear();
        for cell in &self.cells {
            let mut corners = [Vec3A::MAX, Vec3A::MIN];
            for &point in &posed.points[cell.clone()] {
                corners = [corners[0].min(point), corners[1].max(point)];
            }
            posed.boxes.push(corners);
        }
    }

    pub fn posed(&self, stance: &Stance, scale: f32) -> Posed {
        let mut posed = Posed::default();
        self.pose(stance, scale, &mut posed);
        posed
    }

    pub fn cell<'a>(&self, posed: &'a Posed, cell: usize) -> &'a [Vec3A] {
        &posed.points[self.cells[cell].clone()]
    }

    pub fn centre(&self, posed: &Posed, region: Region) -> Vec3A {
        let part = self.part(region);
        posed.frames[part.joint].transform_point3a(part.bounds.center().into())
    }

    pub fn axis(&self, posed: &Posed, region: Region) -> Axis {
        let part = self.part(region);
        let size = Vec3A::from(part.bounds.size());
        let half = match region {
            // The trunk's regions run on into each other, so nothing should be pushed out through their ends.
            Region::Pelvis | Region::Belly => Vec3A::Y * size,
            Region::Chest | Region::Neck | Region::Thigh(_) | Region::Shin(_) => 0.5 * Vec3A::Y * size,
            Region::UpperArm(_) | Region::Forearm(_) => 0.5 * Vec3A::X * size,
            Region::Head | Region::Hand(_) | Region::Foot(_) => Vec3A::ZERO,
        };
        [-half, half].map(|end| posed.frames[part.joint].transform_point3a(Vec3A::from(part.bounds.center()) + end))
    }

    /// The index of a support's lowest point.
    pub fn lowest(&self, posed: &Posed, support: usize) -> Option<usize> {
        self.supports[support].iter().copied().min_by(|&a, &b| posed.points[a].y.total_cmp(&posed.points[b].y))
    }
}

/// A mesh says how thick a region is, but the skeleton says better where it begins and ends.
fn anatomical_bounds(region: Region, figure: &Figure, t_pose: &Stance, origin: Vec3, measured: Aabb) -> Aabb {
    /// Leg lengths added all round, so that no box is flat.
    const PADDING: f32 = 1e-3;
    let mut bounds = if measured.is_empty() { Aabb::of([Vec3::ZERO]) } else { measured };
    if region.is_trunk() {
        let height = |end: usize| trunk_point(figure, t_pose, TRUNK_LEVELS[region.index() + end]).y - origin.y;
        bounds.min.y = height(0).min(height(1));
        bounds.max.y = height(0).max(height(1));
    } else if let Some([start, end]) = region.bone(figure) {
        let bone = t_pose.between(start, end);
        let axis = bone.abs().max_position();
        bounds.min[axis] = bone[axis].min(0.0);
        bounds.max[axis] = bone[axis].max(0.0);
    }
    bounds.inflated(PADDING)
}

/// A lower bound of the distance between two cells, from their boxes.
pub(super) fn box_gap(a: &[Vec3A; 2], b: &[Vec3A; 2]) -> f32 {
    (a[0] - b[1]).max(b[0] - a[1]).max_element()
}

/// The unit vector to the first axis from the second, where they are nearest.
pub(super) fn direction_between([a, a_end]: Axis, [b, b_end]: Axis) -> Vec3A {
    let nearest_on = |start: Vec3A, end: Vec3A, point: Vec3A| {
        let share = (point - start).dot(end - start) / start.distance_squared(end).max(f32::MIN_POSITIVE);
        start.lerp(end, share.clamp(0.0, 1.0))
    };
    // Projecting back and forth a few times is near enough, and unlike the closed form it is steady for parallel axes.
    let mut on_a = a.midpoint(a_end);
    let mut on_b = nearest_on(b, b_end, on_a);
    for _ in 0..3 {
        on_a = nearest_on(a, a_end, on_b);
        on_b = nearest_on(b, b_end, on_a);
    }
    (on_a - on_b).normalize_or(Vec3A::Y)
}

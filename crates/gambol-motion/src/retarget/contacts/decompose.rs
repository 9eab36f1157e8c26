//! Makes a collision proxy from a mesh: divides its triangles into regions, splits those that are far from convex,
//! and keeps of each cell only the vertices that stick out in some pose.

use std::f32::consts::PI;

use gambol_scene::Aabb;
use glam::{Affine3A, Quat, UVec4, Vec3, Vec3A, Vec4};

use super::convex::support;
use super::proxy::{Point, Proxy, Weight, skinned};
use super::region::{Region, TRUNK_LEVELS, trunk_point};
use crate::humanoid::{Bone, Side};
use crate::retarget::figure::{Figure, Stance};
use crate::surface::Surface;

/// A cell is split where its two boxes have less than this share of the volume of its one: at a hat's brim, or a tail.
const SPLIT_GAIN: f32 = 0.7;
/// The places that are tried for a split along each axis, and how often a region is split in turn.
const SPLIT_PLACES: usize = 12;
const SPLIT_DEPTH: usize = 2;
/// Directions in which a cell's outermost vertex is sought. On a sphere, the hull is then within 2% of the radius.
const DIRECTIONS: usize = 128;
/// A vertex is kept if it lies this share of the body's height outside the hull of those kept so far.
const HULL_TOLERANCE: f32 = 0.002;
/// Lighter weights are dropped.
const LEAST_WEIGHT: f32 = 0.01;

/// A mesh in any one pose, and how it hangs on a figure.
pub(super) struct Binding<'a> {
    pub surface: &'a Surface,
    /// The transform of each node into the figure's space, and the figure's pose at the same moment.
    pub nodes: Vec<Affine3A>,
    pub stance: &'a Stance,
    /// By node: the joint of the figure that it moves with.
    pub carriers: &'a [Option<usize>],
    /// By node: whether it is part of a tail, a skirt, a sleeve or hair.
    pub dangles: &'a [bool],
}

struct Vertex {
    weights: std::ops::Range<usize>,
    /// `None` for what is no part of the body.
    region: Option<Region>,
    dangles: bool,
    /// In the T-pose.
    position: Vec3,
}

struct Mesh<'a> {
    figure: &'a Figure,
    t_pose: Stance,
    vertices: Vec<Vertex>,
    weights: Vec<Weight>,
}

/// `samples` are poses that it will be used in.
pub(super) fn proxy(figure: &Figure, binding: &Binding, samples: &[&Stance]) -> Proxy {
    let mesh = Mesh::new(figure, binding);
    let mut triangles = vec![Vec::new(); Region::ALL.len()];
    for &corners in &binding.surface.triangles {
        if let Some(region) = mesh.region_of(corners) {
            triangles[region.index()].push(corners);
        }
    }
    let curled = curled(figure, &mesh.t_pose);
    let poses: Vec<_> = [&mesh.t_pose, &curled].iter().chain(samples).map(|stance| stance.frames(1.0)).collect();
    let height = Aabb::of(mesh.vertices.iter().filter(|v| v.region.is_some()).map(|v| v.position)).size().y;
    let directions = directions();
    let cells = Region::ALL.into_iter().zip(triangles).map(|(region, triangles)| {
        let depth = match region {
            Region::Head => SPLIT_DEPTH + 1,
            Region::Hand(_) | Region::Foot(_) | Region::Neck => 0,
            _ => SPLIT_DEPTH,
        };
        let mut pieces = Vec::new();
        mesh.split(triangles, depth, &mut pieces);
        pieces.iter().map(|piece| mesh.outermost(piece, &poses, &directions, HULL_TOLERANCE * height)).collect()
    });
    Proxy::new(figure, &mesh.t_pose, cells.collect())
}

impl<'a> Mesh<'a> {
    fn new(figure: &'a Figure, binding: &Binding) -> Self {
        let Binding { surface, carriers, .. } = *binding;
        let t_pose = figure.t_pose(binding.stance);
        let frames = t_pose.frames(1.0);
        let joints: Vec<Affine3A> = binding.stance.frames(1.0).iter().map(Affine3A::inverse).collect();
        let joint_from_node: Vec<Affine3A> =
            binding.nodes.iter().zip(carriers).map(|(&node, joint)| joints[joint.unwrap_or(0)] * node).collect();
        let regions = Region::by_joint(figure);
        let mut has_skin = [false; Region::ALL.len()];
        for vertex in (0..surface.len()).filter(|&vertex| !surface.is_rigid[vertex]) {
            if let Some(joint) = carriers[surface.owner(vertex)] {
                has_skin[regions[joint].index()] = true;
            }
        }
        let is_bare_wrist = Side::BOTH.map(|side| !carriers.contains(&Some(figure.arm(side)[2])));

        let mut mesh = Self { figure, t_pose, vertices: Vec::new(), weights: Vec::new() };
        for vertex in 0..surface.len() {
            let first = mesh.weights.len();
            for influence in surface.influences(vertex).iter().filter(|influence| influence.weight >= LEAST_WEIGHT) {
                if let Some(joint) = carriers[influence.node] {
                    let local = joint_from_node[influence.node].transform_point3a(influence.local);
                    mesh.add_weight(first, (joint, influence.weight, local));
                }
            }
            let weights = &mut mesh.weights[first..];
            weights.sort_by(|a, b| b.1.total_cmp(&a.1));
            let total: f32 = weights.iter().map(|weight| weight.1).sum();
            weights.iter_mut().for_each(|weight| weight.1 /= total);
            let position = Vec3::from(skinned(weights, &frames));
            let dangles = binding.dangles[surface.owner(vertex)];
            let heaviest = weights.first().filter(|_| total > 0.5 && position.is_finite());
            let region = heaviest.map(|weight| match regions[weight.0] {
                Region::Chest => trunk_region(figure, &mesh.t_pose, position),
                Region::Forearm(side) if is_bare_wrist[side as usize] => {
                    let past_wrist = (position - mesh.t_pose.positions[figure.arm(side)[2]]).x * side.sign();
                    if past_wrist > 0.0 { Region::Hand(side) } else { Region::Forearm(side) }
                }
                region => region,
            });
            // A rigid mesh on a part that has a skin is a sword or a shield, unless it is worn on the head or a foot.
            let is_prop = surface.is_rigid[vertex]
                && heaviest.map(|weight| regions[weight.0]).is_some_and(|region| {
                    has_skin[region.index()] && !matches!(region, Region::Head | Region::Foot(_))
                });
            // Of what dangles, only a skirt is stiff enough to keep a hand away.
            let region = region.filter(|&region| !is_prop && (!dangles || region == Region::Pelvis));
            mesh.vertices.push(Vertex { weights: first..mesh.weights.len(), region, dangles, position });
        }
        mesh
    }

    /// Adds to the weights from `first` on, merging two nodes that move with the same joint.
    fn add_weight(&mut self, first: usize, (joint, weight, local): Weight) {
        match self.weights[first..].iter_mut().find(|known| known.0 == joint) {
            Some(known) => {
                known.1 += weight;
                known.2 = known.2.lerp(local, weight / known.1);
            }
            None => self.weights.push((joint, weight, local)),
        }
    }

    fn centroid(&self, corners: [u32; 3]) -> Vec3 {
        corners.iter().map(|&corner| self.vertices[corner as usize].position).sum::<Vec3>() / 3.0
    }

    /// A triangle between regions goes to a long bone or to the neck, whose hulls suffer least from a stray corner.
    fn region_of(&self, corners: [u32; 3]) -> Option<Region> {
        let [a, b, c] = corners.map(|corner| self.vertices[corner as usize].region);
        let regions = [a?, b?, c?];
        if a == b && b == c {
            return a;
        }
        let centroid = self.centroid(corners);
        let from_bone = |region: Region| {
            let [start, end] = region.bone(self.figure)?.map(|joint| self.t_pose.positions[joint]);
            let share = ((centroid - start).dot(end - start) / start.distance_squared(end)).clamp(0.0, 1.0);
            Some((centroid.distance(start.lerp(end, share)), region))
        };
        Some(match regions.into_iter().filter_map(from_bone).min_by(|x, y| x.0.total_cmp(&y.0)) {
            Some((_, region)) => region,
            None if regions.iter().all(|region| region.is_trunk()) => trunk_region(self.figure, &self.t_pose, centroid),
            None if regions.iter().all(|&region| region <= Region::Head) => Region::Neck,
            // Stray weights may tie a hand or a foot to anything.
            None => return None,
        })
    }

    /// Splits as a bounding volume hierarchy does: by binning along each axis, and taking the least volume.
    fn split(&self, triangles: Vec<[u32; 3]>, depth: usize, pieces: &mut Vec<Vec<[u32; 3]>>) {
        if triangles.is_empty() {
            return;
        }
        let bounds = |corners: [u32; 3]| Aabb::of(corners.map(|corner| self.vertices[corner as usize].position));
        let volume = |aabb: Aabb| aabb.size().element_product();
        let union = |boxes: &[Aabb]| boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union);
        let spread = Aabb::of(triangles.iter().map(|&corners| self.centroid(corners)));
        let bins_per_unit = SPLIT_PLACES as f32 / spread.size().max(Vec3::splat(1e-6));
        let bins_of = |corners: [u32; 3]| {
            ((self.centroid(corners) - spread.min) * bins_per_unit)
                .to_array()
                .map(|bin| (bin as usize).min(SPLIT_PLACES - 1))
        };
        let mut best = None;
        if depth > 0 {
            let mut boxes = [[Aabb::EMPTY; SPLIT_PLACES]; 3];
            for &corners in &triangles {
                let own = bounds(corners);
                for (boxes, bin) in boxes.iter_mut().zip(bins_of(corners)) {
                    boxes[bin] = boxes[bin].union(own);
                }
            }
            let mut least = SPLIT_GAIN * volume(union(&boxes[0]));
            for (axis, place) in (0..3).flat_map(|axis| (1..SPLIT_PLACES).map(move |place| (axis, place))) {
                let halves = [union(&boxes[axis][..place]), union(&boxes[axis][place..])];
                if !halves.iter().any(|half| half.is_empty()) && volume(halves[0]) + volume(halves[1]) < least {
                    least = volume(halves[0]) + volume(halves[1]);
                    best = Some((axis, place));
                }
            }
        }
        let Some((axis, place)) = best else { return pieces.push(triangles) };
        let (below, above) = triangles.into_iter().partition(|&corners| bins_of(corners)[axis] < place);
        self.split(below, depth - 1, pieces);
        self.split(above, depth - 1, pieces);
    }

    /// The vertices that make the hull of some triangles, to within `tolerance`, in every one of the poses.
    fn outermost(
        &self,
        triangles: &[[u32; 3]],
        poses: &[Vec<Affine3A>],
        directions: &[Vec3A],
        tolerance: f32,
    ) -> Vec<Point> {
        let mut all: Vec<u32> = triangles.as_flattened().to_vec();
        all.sort_unstable();
        all.dedup();
        // What dangles is sought apart, or a skirt would hide the seat from the floor.
        let (dangling, firm): (Vec<_>, Vec<_>) =
            all.iter().map(|&k| &self.vertices[k as usize]).partition(|v| v.dangles);
        let mut points = Vec::new();
        for vertices in [firm, dangling].iter().filter(|vertices| !vertices.is_empty()) {
            let mut kept: Vec<usize> = Vec::new();
            for frames in poses {
                let positions: Vec<Vec3A> =
                    vertices.iter().map(|vertex| skinned(&self.weights[vertex.weights.clone()], frames)).collect();
                let mut hull: Vec<Vec3A> = kept.iter().map(|&k| positions[k]).collect();
                for &four in directions.as_chunks::<4>().0 {
                    for (direction, farthest) in four.into_iter().zip(four_supports(&positions, four)) {
                        if hull.is_empty()
                            || positions[farthest].dot(direction) > support(&hull, direction).1 + tolerance
                        {
                            kept.push(farthest);
                            hull.push(positions[farthest]);
                        }
                    }
                }
            }
            points.extend(kept.into_iter().map(|k| Point {
                weights: self.weights[vertices[k].weights.clone()].to_vec(),
                dangles: vertices[k].dangles,
            }));
        }
        points
    }
}

/// The region of the trunk that is level with a point of the T-pose.
fn trunk_region(figure: &Figure, t_pose: &Stance, position: Vec3) -> Region {
    let is_above = |&level: &&f32| position.y > trunk_point(figure, t_pose, *level).y;
    Region::ALL[TRUNK_LEVELS[1..3].iter().filter(is_above).count()]
}

/// The farthest point in each of four directions, one to a SIMD lane. Most of a proxy's making is spent here.
fn four_supports(points: &[Vec3A], directions: [Vec3A; 4]) -> [usize; 4] {
    let [x, y, z] = [0, 1, 2].map(|axis| Vec4::from_array(directions.map(|direction| direction[axis])));
    let mut reach = Vec4::MIN;
    let mut farthest = UVec4::ZERO;
    for (index, point) in (0..).zip(points) {
        let own = x * point.x + y * point.y + z * point.z;
        let is_farther = own.cmpgt(reach);
        if is_farther.any() {
            reach = reach.max(own);
            farthest = UVec4::select(<[bool; 4]>::from(is_farther).into(), UVec4::splat(index), farthest);
        }
    }
    farthest.to_array().map(|index| index as usize)
}

/// A Fibonacci lattice on the sphere, in an order that covers it coarsely first.
fn directions() -> Vec<Vec3A> {
    let golden_angle = PI * (3.0 - 5_f32.sqrt());
    let direction = |turn: usize| {
        let k = (turn.reverse_bits() >> (usize::BITS - DIRECTIONS.ilog2())) as f32;
        let y = 2.0 * k / (DIRECTIONS - 1) as f32 - 1.0;
        let (sin, cos) = libm::sincosf(golden_angle * k);
        let radius = (1.0 - y * y).max(0.0).sqrt();
        Vec3A::new(radius * cos, y, radius * sin)
    };
    (0..DIRECTIONS).map(direction).collect()
}

/// Seated, with elbows bent and fists closed, so that knuckles, kneecaps and buttocks stick out.
fn curled(figure: &Figure, t_pose: &Stance) -> Stance {
    let mut stance = t_pose.clone();
    for (joint, &parent) in figure.parents.iter().enumerate().skip(1) {
        let bend = match figure.bone(joint) {
            Some(Bone::UpperArm(side)) => Quat::from_rotation_z(-1.2 * side.sign()),
            Some(Bone::LowerArm(side)) => Quat::from_rotation_y(-1.5 * side.sign()),
            Some(Bone::Finger(side, ..)) => Quat::from_rotation_z(-0.9 * side.sign()),
            Some(Bone::UpperLeg(_)) => Quat::from_rotation_x(-1.5),
            Some(Bone::LowerLeg(_)) => Quat::from_rotation_x(1.8),
            _ => Quat::IDENTITY,
        };
        stance.rotations[joint] = stance.rotations[parent] * bend;
        stance.positions[joint] = stance.positions[parent] + stance.rotations[parent] * t_pose.between(parent, joint);
    }
    stance
}

//! How far a change to a clip's keys moves the surface of a model.
//!
//! Each node stands for a box, in its own space, around every vertex that it moves. A skinned vertex is a weighted mean
//! of its places by each of its joints, so it strays no further than the furthest corner of their boxes: the bound is
//! safe, and costs eight points a node whatever the mesh.

use gambol_scene::{Aabb, BoundClip, Channel, Clip, Graph, Hierarchy, Pose};
use glam::{Affine3A, DVec3, Vec3};
use rayon::prelude::*;

use super::morphs::longest;

/// A node that moves no vertex may be given a prop in a game, so it counts as this share of the model's size in radius.
const BARE_RADIUS: f32 = 0.01;

/// However few vertices a channel moves, its typical lever is taken to be at least this share of its longest.
const LEAST_TYPICAL: f32 = 0.05;
/// The same share for morph weights, which move a part of a mesh.
const TYPICAL_OF_MORPHS: f32 = 0.2;

pub(super) struct Skin {
    pub(super) hierarchy: Hierarchy,
    pub(super) rest: Pose,
    /// The diagonal of the box around the whole model at rest.
    pub(super) size: f32,
    /// By node, in its own space.
    boxes: Vec<Aabb>,
    morphs: Vec<Morphs>,
    /// By node.
    loads: Vec<Load>,
}

/// The vertices that a node and all below it move, at rest, as if each had an equal share of a mass of 1.
#[derive(Clone, Copy, Default)]
struct Load {
    mass: f64,
    /// The first and second moments, about the world's origin.
    first: DVec3,
    second: f64,
}

/// The morph targets of one node.
struct Morphs {
    node: usize,
    /// The furthest that each moves a vertex, in the mesh's space.
    reaches: Vec<f32>,
    /// The nodes that place the mesh, each with the scale from the mesh's space to its own.
    carriers: Vec<(usize, f32)>,
}

/// How far the surface moves, at most, for a unit of error in each channel of each node during one clip.
pub(super) struct Leverage {
    /// The node's largest scale in the world.
    scales: Vec<f32>,
    /// The furthest that anything which the node carries gets from it, in the world.
    pub(super) reaches: Vec<f32>,
}

fn scale_of(matrix: &Affine3A) -> f32 {
    (0..3).map(|axis| matrix.matrix3.col(axis).length()).fold(0.0, f32::max)
}

/// Each node's own vertices are taken to fill its box evenly.
fn loads(hierarchy: &Hierarchy, rest: &Pose, boxes: &[Aabb], vertex_counts: &[f64]) -> Vec<Load> {
    let total: f64 = vertex_counts.iter().sum();
    let mut loads = vec![Load::default(); boxes.len()];
    // Children follow their parents, so going backwards finishes each node before its parent needs it.
    for node in (0..boxes.len()).rev() {
        if vertex_counts[node] > 0.0 {
            let mass = vertex_counts[node] / total;
            let centre = rest.worlds[node].transform_point3(boxes[node].center()).as_dvec3();
            let diagonal = f64::from(scale_of(&rest.worlds[node]) * boxes[node].size().length());
            loads[node].mass += mass;
            loads[node].first += mass * centre;
            loads[node].second += mass * (centre.length_squared() + diagonal * diagonal / 12.0);
        }
        if let Some(parent) = hierarchy.parent(node) {
            let Load { mass, first, second } = loads[node];
            loads[parent].mass += mass;
            loads[parent].first += first;
            loads[parent].second += second;
        }
    }
    loads
}

impl Skin {
    pub(super) fn new(graph: &Graph) -> Self {
        let hierarchy = Hierarchy::new(graph);
        let rest = hierarchy.rest_pose(graph);
        let mut boxes = vec![Aabb::EMPTY; hierarchy.len()];
        let mut morphs = Vec::new();
        let mut vertex_counts = vec![0.0_f64; hierarchy.len()];
        for (index, &id) in hierarchy.ids().iter().enumerate() {
            let Some(model) = &graph[id].model else { continue };
            let skin = graph[id].skin.as_deref();
            let mut reaches = vec![0.0_f32; model.morph_count()];
            let mut carriers = vec![(index, 1.0)];
            for instance in model.instances() {
                boxes[index] = boxes[index].union(instance.model.bounds().transformed(&instance.parent_from_model));
            }
            for geometry in model.parts().iter().map(|part| &part.geometry) {
                for (reach, morph) in reaches.iter_mut().zip(&geometry.morphs) {
                    *reach = reach.max(longest(&morph.positions));
                }
                // A vertex is anywhere that one target at full weight can take it.
                let morphed = |vertex: usize| {
                    let offsets = geometry.morphs.iter().filter_map(move |morph| morph.positions.get(vertex).copied());
                    offsets
                        .filter(|&offset| offset != Vec3::ZERO)
                        .chain([Vec3::ZERO])
                        .map(move |offset| geometry.positions[vertex] + offset)
                };
                let vertices = 0..geometry.positions.len();
                let (Some(skin), Some(influences)) = (skin, &geometry.influences) else {
                    vertex_counts[index] += vertices.len() as f64;
                    boxes[index] = boxes[index].union(Aabb::of(vertices.flat_map(morphed)));
                    continue;
                };
                for (vertex, (joint, weight)) in
                    vertices.flat_map(|vertex| influences.of(vertex).map(move |pair| (vertex, pair)))
                {
                    if let Some(node) = hierarchy.index_of(skin.joints[joint]) {
                        let in_joint =
                            morphed(vertex).map(|position| skin.joint_from_mesh[joint].transform_point3(position));
                        boxes[node] = boxes[node].union(Aabb::of(in_joint));
                        vertex_counts[node] += f64::from(weight);
                    }
                }
            }
            if let Some(skin) = skin {
                let joints = skin.joints.iter().zip(&skin.joint_from_mesh);
                carriers = joints
                    .filter_map(|(&joint, matrix)| Some((hierarchy.index_of(joint)?, scale_of(matrix))))
                    .collect();
            }
            if !reaches.is_empty() {
                morphs.push(Morphs { node: index, reaches, carriers });
            }
        }
        let placed = boxes.iter().zip(&rest.worlds).map(|(own, world)| own.including(Vec3::ZERO).transformed(world));
        let size = placed.fold(Aabb::EMPTY, Aabb::union).size().length();
        let size = if size.is_normal() { size } else { 1.0 };
        let loads = loads(&hierarchy, &rest, &boxes, &vertex_counts);
        for (index, own) in boxes.iter_mut().enumerate() {
            let node = &graph[hierarchy.ids()[index]];
            let scale = Some(scale_of(&rest.worlds[index])).filter(|scale| scale.is_normal()).unwrap_or(1.0);
            // A camera or a light sweeps the whole model as it turns.
            if node.camera.is_some() || node.light.is_some() {
                *own = own.including(Vec3::ZERO).inflated(size / scale);
            } else if own.is_empty() {
                let radius =
                    if hierarchy.subtree(index).len() > 1 && !node.is_joint { 0.0 } else { BARE_RADIUS * size / scale };
                *own = Aabb::of([Vec3::ZERO]).inflated(radius);
            }
        }
        Self { hierarchy, rest, size, boxes, morphs, loads }
    }

    fn pose(&self, clip: &BoundClip, time: f32, pose: &mut Pose) {
        clip.sample(time.into(), pose);
        self.hierarchy.update(pose);
    }

    /// The furthest that any vertex or node is, at any of these times, from where the first clip has it.
    pub(super) fn error(&self, exact: &Clip, other: &Clip, times: &[f32]) -> f32 {
        let [exact, other] = [exact, other].map(|clip| self.hierarchy.bind(clip));
        let errors = times.par_iter().map_init(
            || [self.rest.clone(), self.rest.clone()],
            |[a, b], &time| {
                self.pose(&exact, time, a);
                self.pose(&other, time, b);
                self.distance(a, b)
            },
        );
        errors.reduce(|| 0.0, f32::max)
    }

    fn distance(&self, a: &Pose, b: &Pose) -> f32 {
        let mut carried = 0.0_f32;
        for ((own, a), b) in self.boxes.iter().zip(&a.worlds).zip(&b.worlds).filter(|((_, a), b)| a != b) {
            let difference = Affine3A { matrix3: a.matrix3 - b.matrix3, translation: a.translation - b.translation };
            let points = own.corners().into_iter().chain([Vec3::ZERO]);
            carried = points.map(|point| difference.transform_point3(point).length_squared()).fold(carried, f32::max);
        }
        let morphed = self.morphs.iter().map(|Morphs { node, reaches, carriers }| {
            let weights = self.hierarchy.weights(*node);
            let changes = a.weights[weights.clone()].iter().zip(&b.weights[weights]).map(|(a, b)| (a - b).abs());
            let scale =
                carriers.iter().map(|&(carrier, scale)| scale * scale_of(&a.worlds[carrier])).fold(0.0, f32::max);
            scale * changes.zip(reaches).map(|(change, reach)| change * reach).sum::<f32>()
        });
        carried.sqrt() + morphed.fold(0.0, f32::max)
    }

    pub(super) fn leverage(&self, clip: &Clip, times: &[f32]) -> Leverage {
        let count = self.hierarchy.len();
        let mut leverage = Leverage { scales: vec![0.0; count], reaches: vec![0.0; count] };
        let bound = self.hierarchy.bind(clip);
        let mut pose = self.rest.clone();
        for &time in times {
            self.pose(&bound, time, &mut pose);
            let mut reaches = vec![0.0_f32; count];
            // Children follow their parents, so going backwards finishes each node before its parent needs it.
            for (node, world) in pose.worlds.iter().enumerate().rev() {
                let scale = scale_of(world);
                let own = &self.boxes[node];
                reaches[node] = reaches[node].max(scale * own.min.abs().max(own.max.abs()).length());
                if let Some(parent) = self.hierarchy.parent(node) {
                    reaches[parent] = reaches[parent]
                        .max(reaches[node] + world.translation.distance(pose.worlds[parent].translation));
                }
                leverage.scales[node] = leverage.scales[node].max(scale);
                leverage.reaches[node] = leverage.reaches[node].max(reaches[node]);
            }
        }
        leverage
    }

    /// As [`Skin::lever`], for the root mean square over all vertices: a finger moves few of them.
    pub(super) fn typical_lever(&self, leverage: &Leverage, node: usize, channel: Channel) -> f32 {
        let Load { mass, first, second } = self.loads[node];
        let pivot = self.rest.worlds[node].translation.as_dvec3();
        // The parallel axis theorem moves the second moment to the node.
        let spread = (second - 2.0 * pivot.dot(first) + mass * pivot.length_squared()).max(0.0).sqrt() as f32;
        let share = match channel {
            Channel::Translation => mass.sqrt() as f32,
            Channel::Rotation | Channel::Scale => spread / leverage.reaches[node].max(f32::MIN_POSITIVE),
            Channel::Weights => TYPICAL_OF_MORPHS,
        };
        share.clamp(LEAST_TYPICAL, 1.0) * self.lever(leverage, node, channel)
    }

    /// How far the surface moves, at most, for a unit of error in one channel of a node.
    pub(super) fn lever(&self, leverage: &Leverage, node: usize, channel: Channel) -> f32 {
        let parent_scale = self.hierarchy.parent(node).map_or(1.0, |parent| leverage.scales[parent]);
        match channel {
            Channel::Translation => parent_scale,
            Channel::Rotation => leverage.reaches[node],
            Channel::Scale => leverage.reaches[node] * parent_scale / leverage.scales[node],
            Channel::Weights => self.morphs.iter().find(|morphs| morphs.node == node).map_or(0.0, |morphs| {
                let scale = morphs
                    .carriers
                    .iter()
                    .map(|&(carrier, scale)| scale * leverage.scales[carrier])
                    .fold(0.0, f32::max);
                scale * morphs.reaches.iter().sum::<f32>()
            }),
        }
    }
}

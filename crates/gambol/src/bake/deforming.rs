//! Meshes that change from frame to frame. One that keeps its triangles becomes morph animation;
//! one that does not becomes a flip-book of meshes, each scaled to nothing outside its frames.

use std::sync::Arc;

use gambol_render::{Draw, Frame};
use gambol_scene::{Aabb, Channel, Geometry, Graph, Interpolation, Keys, Model, Morph, Node, NodeId, Part, Track, Trs};
use glam::{Affine3A, Vec3};

use super::morphs::{Basis, longest};
use super::reduce::reduce;

/// A vertex may be out by this share of the diagonal of the box around its mesh's whole motion...
const SIZE_SHARE: f32 = 0.003;
/// ...and by this share of the furthest that any vertex moves, so that ripples on a wide sea survive.
const MOTION_SHARE: f32 = 0.01;

/// The share of that tolerance which goes to removing keys from the weights; the rest goes to the morph targets.
const KEYS_SHARE: f32 = 0.1;

/// One node's mesh in one frame.
#[derive(Clone)]
pub struct Snapshot {
    model: Arc<Model>,
    /// The positions of every part and then their normals, fully deformed, in the node's space.
    vectors: Vec<Vec3>,
}

impl Snapshot {
    pub fn of(draw: &Draw, frame: &Frame, world_from_node: &Affine3A) -> Self {
        let deformation = frame.deformation(draw);
        let geometries = || draw.model.parts().iter().map(|part| &*part.geometry);
        let node_from_world = world_from_node.inverse();
        let is_plain = draw.warp.is_none() && draw.palette.is_empty() && draw.weights.is_empty();
        // A node that is scaled to nothing hides its mesh, whatever shape that has.
        if is_plain || !node_from_world.is_finite() {
            return Self::at_rest(&draw.model);
        }
        let turn = gambol_scene::normal_matrix(&node_from_world.matrix3);
        let positions = geometries()
            .flat_map(|geometry| deformation.positions(geometry))
            .map(|p| node_from_world.transform_point3(p));
        let normals =
            geometries().flat_map(|geometry| deformation.normals(geometry)).map(|n| (turn * n).normalize_or(Vec3::Y));
        Self { model: draw.model.clone(), vectors: positions.chain(normals).collect() }
    }

    pub fn at_rest(model: &Arc<Model>) -> Self {
        let geometries = || model.parts().iter().map(|part| &part.geometry);
        let vectors = geometries()
            .flat_map(|geometry| &geometry.positions)
            .chain(geometries().flat_map(|geometry| &geometry.normals));
        Self { model: model.clone(), vectors: vectors.copied().collect() }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.vectors[..])
    }

    fn has_topology_of(&self, other: &Self) -> bool {
        let same = |(a, b): (&Part, &Part)| {
            let (a, b) = (&a.geometry, &b.geometry);
            Arc::ptr_eq(a, b)
                || (a.positions.len(), a.normals.len(), &a.indices) == (b.positions.len(), b.normals.len(), &b.indices)
        };
        let (a, b) = (&self.model, &other.model);
        let placed = |model: &Model| {
            model.instances().iter().map(|it| (it.parent_from_model, Arc::as_ptr(&it.model))).collect::<Vec<_>>()
        };
        a.parts().len() == b.parts().len() && a.parts().iter().zip(b.parts()).all(same) && placed(a) == placed(b)
    }

    pub fn has_materials_of(&self, other: &Self) -> bool {
        let parts = self.model.parts().iter().zip(other.model.parts());
        parts.into_iter().all(|(a, b)| Arc::ptr_eq(&a.material, &b.material) || a.material == b.material)
    }
}

/// Puts a sequence on a node, in place of its own model, skin and morphs, and returns the tracks that play it.
pub fn bake(graph: &mut Graph, node: NodeId, frames: Vec<Snapshot>, times: &[f32], exact: bool) -> Vec<Track> {
    graph[node].model = None;
    graph[node].skin = None;
    graph[node].weights = Vec::new();
    if !frames.iter().all(|frame| frame.has_topology_of(&frames[0])) {
        return flip_book(graph, node, frames, times);
    }
    let model = frames[0].model.clone();
    let count = model.parts().iter().map(|part| part.geometry.positions.len()).sum();
    let mut frames: Vec<Vec<Vec3>> = frames.into_iter().map(|frame| frame.vectors).collect();
    let tolerance = tolerance(&frames, count);
    let basis = match frames.iter().all(|frame| *frame == frames[0]) {
        true => Basis::exact(vec![frames.swap_remove(0)]),
        false if exact => Basis::exact(frames),
        false => Basis::principal(frames, count, (1.0 - KEYS_SHARE) * tolerance),
    };
    graph[node].model = Some(Arc::new(morphing(&model, &basis)));
    graph[node].weights = basis.weights[..basis.targets.len()].to_vec();
    if basis.targets.is_empty() {
        return Vec::new();
    }
    // The last target's weight never changes.
    let reach: f32 = basis.targets.iter().rev().skip(1).map(|target| longest(&target[..count])).sum();
    vec![Track {
        node,
        channel: Channel::Weights,
        keys: reduce(times, &basis.weights, Channel::Weights, (!exact).then_some(KEYS_SHARE * tolerance / reach)),
    }]
}

fn tolerance(frames: &[Vec<Vec3>], count: usize) -> f32 {
    let size = Aabb::of(frames.iter().flat_map(|frame| &frame[..count]).copied()).size().length();
    let moves =
        frames.iter().flat_map(|frame| frame[..count].iter().zip(&frames[0]).map(|(now, first)| now.distance(*first)));
    (SIZE_SHARE * size).min(MOTION_SHARE * moves.fold(0.0, f32::max)).max(1e-6 * size)
}

/// A model's triangles and materials, with the vertices and morph targets of a basis.
fn morphing(model: &Model, basis: &Basis) -> Model {
    let mut position = 0;
    let mut normal = model.parts().iter().map(|part| part.geometry.positions.len()).sum();
    let parts = model.parts().iter().map(|Part { geometry, material }| {
        let positions = position..position + geometry.positions.len();
        let normals = normal..normal + geometry.normals.len();
        position = positions.end;
        normal = normals.end;
        let morph = |target: &Vec<Vec3>| Morph {
            positions: target[positions.clone()].to_vec(),
            normals: target[normals.clone()].to_vec(),
            ..Morph::default()
        };
        let geometry = Geometry {
            positions: basis.base[positions.clone()].to_vec(),
            normals: basis.base[normals.clone()].to_vec(),
            morphs: basis.targets.iter().map(morph).collect(),
            tangents: Vec::new(),
            influences: None,
            ..(**geometry).clone()
        };
        Part { geometry: geometry.into(), material: material.clone() }
    });
    Model::new(model.name(), parts.collect(), model.instances().to_vec())
}

fn flip_book(graph: &mut Graph, parent: NodeId, frames: Vec<Snapshot>, times: &[f32]) -> Vec<Track> {
    let mut first = 0;
    let pages = frames.chunk_by(|a, b| a.vectors == b.vectors && a.has_topology_of(b)).map(|run| {
        let model = morphing(&run[0].model, &Basis::exact(vec![run[0].vectors.clone()]));
        let local = Trs { scale: Vec3::splat(f32::from(first == 0)), ..Trs::IDENTITY }.into();
        let name = format!("{}-frame-{first}", graph[parent].name);
        let node = graph.add(Some(parent), Node { local, model: Some(Arc::new(model)), ..Node::named(name) });
        let switches = [
            (first > 0).then_some((0.0, 0.0)),
            Some((times[first], 1.0)),
            times.get(first + run.len()).map(|&time| (time, 0.0)),
        ];
        let (times, scales): (Vec<f32>, Vec<[f32; 3]>) =
            switches.into_iter().flatten().map(|(time, scale)| (time, [scale; 3])).unzip();
        first += run.len();
        Track {
            node,
            channel: Channel::Scale,
            keys: Keys { interpolation: Interpolation::Step, ..Keys::linear(times, scales.concat()) },
        }
    });
    pages.collect()
}

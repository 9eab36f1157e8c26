//! Vertex and index data, before any transform or deformation.

use glam::{Vec2, Vec3, Vec4};

use crate::Aabb;

/// How indices group into primitives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    /// Three each, anticlockwise seen from the front.
    #[default]
    Triangles,
    Lines,
    Points,
}

impl Topology {
    pub fn indices_per_primitive(self) -> usize {
        match self {
            Self::Triangles => 3,
            Self::Lines => 2,
            Self::Points => 1,
        }
    }
}

/// Skin weights: `per_vertex` slots for each vertex, heaviest first, summing to 1; spare slots weigh 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Influences {
    pub per_vertex: usize,
    /// Indices into the joints of the node's [`Skin`](crate::Skin).
    pub joints: Vec<u32>,
    pub weights: Vec<f32>,
}

impl Influences {
    /// The joints that move a vertex, with their weights.
    pub fn of(&self, vertex: usize) -> impl Iterator<Item = (usize, f32)> + '_ {
        let slots = vertex * self.per_vertex..(vertex + 1) * self.per_vertex;
        slots.map(|slot| (self.joints[slot] as usize, self.weights[slot])).filter(|&(_, weight)| weight != 0.0)
    }

    /// Adds a vertex that is weighted halfway between two others, keeping the heaviest joints.
    pub(crate) fn push_mean(&mut self, a: usize, b: usize) {
        let mut merged: Vec<(usize, f32)> = self.of(a).collect();
        for (joint, weight) in self.of(b) {
            match merged.iter_mut().find(|known| known.0 == joint) {
                Some(known) => known.1 += weight,
                None => merged.push((joint, weight)),
            }
        }
        merged.sort_by(|first, second| second.1.total_cmp(&first.1));
        merged.resize(self.per_vertex, (0, 0.0));
        let total = merged.iter().map(|entry| entry.1).sum::<f32>().max(f32::MIN_POSITIVE);
        self.joints.extend(merged.iter().map(|entry| entry.0 as u32));
        self.weights.extend(merged.iter().map(|entry| entry.1 / total));
    }
}

/// A morph target: offsets for every vertex. Any list may be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Morph {
    pub name: String,
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub tangents: Vec<Vec3>,
    pub colors: Vec<Vec4>,
    /// By set of texture coordinates.
    pub uvs: Vec<Vec<Vec2>>,
}

/// An indexed mesh. Every attribute is empty or as long as `positions`, and every index is in range:
/// whoever builds one from outside data calls [`Geometry::validate`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Geometry {
    pub topology: Topology,
    pub indices: Vec<u32>,
    pub positions: Vec<Vec3>,
    /// Unit vectors. Without them triangles are shaded flat, and lines and points are unlit.
    pub normals: Vec<Vec3>,
    /// `w` is the bitangent's sign. Without them, normal maps follow the texture coordinates.
    pub tangents: Vec<Vec4>,
    /// Sets of texture coordinates, with the origin at the picture's top left.
    pub uvs: Vec<Vec<Vec2>>,
    /// Linear colour and opacity, which multiply the material's.
    pub colors: Vec<Vec4>,
    pub influences: Option<Influences>,
    pub morphs: Vec<Morph>,
}

impl Geometry {
    pub fn primitive_count(&self) -> usize {
        self.indices.len() / self.topology.indices_per_primitive()
    }

    /// The triangles; none for lines and points.
    pub fn triangles(&self) -> &[[u32; 3]] {
        if self.topology == Topology::Triangles { self.indices.as_chunks().0 } else { &[] }
    }

    pub fn bounds(&self) -> Aabb {
        Aabb::of(self.positions.iter().copied())
    }

    /// Checks the invariants, and says which one is broken.
    pub fn validate(&self) -> Result<(), String> {
        let count = self.positions.len();
        let mut lengths =
            vec![("normals", self.normals.len()), ("tangents", self.tangents.len()), ("colours", self.colors.len())];
        lengths.extend(self.uvs.iter().map(|set| ("texture coordinates", set.len())));
        for morph in &self.morphs {
            lengths.extend([
                ("morph offsets", morph.positions.len()),
                ("morph normals", morph.normals.len()),
                ("morph tangents", morph.tangents.len()),
                ("morph colours", morph.colors.len()),
            ]);
            lengths.extend(morph.uvs.iter().map(|set| ("morph texture coordinates", set.len())));
        }
        for (what, length) in lengths {
            if length != 0 && length != count {
                return Err(format!("there are {length} {what} for {count} vertices"));
            }
        }
        if let Some(skin) = &self.influences
            && (skin.weights.len() != count * skin.per_vertex || skin.joints.len() != skin.weights.len())
        {
            return Err(format!("the skin weights do not cover all {count} vertices"));
        }
        let group = self.topology.indices_per_primitive();
        if !self.indices.len().is_multiple_of(group) {
            return Err(format!("{} indices do not make whole groups of {group}", self.indices.len()));
        }
        if let Some(index) = self.indices.iter().find(|&&index| index as usize >= count) {
            return Err(format!("index {index} is past the last of {count} vertices"));
        }
        let offsets = self.morphs.iter().map(|morph| &morph.positions);
        match offsets.chain([&self.positions]).find_map(|list| list.iter().position(|p| !p.is_finite())) {
            Some(vertex) => Err(format!("the position of vertex {vertex} is not a finite number")),
            None => Ok(()),
        }
    }
}

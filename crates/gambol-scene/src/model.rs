//! Rigid, shareable bundles of geometry. Models nest, so a million bricks need not be a million nodes.

use std::sync::Arc;

use glam::Affine3A;

use crate::{Aabb, Geometry, Material};

#[derive(Clone, Debug)]
pub struct Part {
    pub geometry: Arc<Geometry>,
    pub material: Arc<Material>,
}

/// One placed copy of a model inside another. Skins and morphs do not reach into it.
#[derive(Clone, Debug)]
pub struct Instance {
    pub parent_from_model: Affine3A,
    pub model: Arc<Model>,
}

/// Parts and nested instances. Immutable, so that its totals stay true and it cannot contain itself.
#[derive(Clone, Debug)]
pub struct Model {
    name: String,
    parts: Vec<Part>,
    instances: Vec<Instance>,
    bounds: Aabb,
    primitives: u64,
    placed_parts: u64,
}

impl Model {
    pub fn new(name: impl Into<String>, parts: Vec<Part>, instances: Vec<Instance>) -> Self {
        let own = parts.iter().map(|part| (part.geometry.bounds(), part.geometry.primitive_count() as u64, 1));
        let nested = instances.iter().map(|Instance { parent_from_model, model }| {
            (model.bounds.transformed(parent_from_model), model.primitives, model.placed_parts)
        });
        let (bounds, primitives, placed_parts) = own.chain(nested).fold((Aabb::EMPTY, 0_u64, 0_u64), |sum, item| {
            (sum.0.union(item.0), sum.1.saturating_add(item.1), sum.2.saturating_add(item.2))
        });
        Self { name: name.into(), parts, instances, bounds, primitives, placed_parts }
    }

    /// A model of one part.
    pub fn single(geometry: impl Into<Arc<Geometry>>, material: impl Into<Arc<Material>>) -> Self {
        Self::new("", vec![Part { geometry: geometry.into(), material: material.into() }], Vec::new())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    /// A box around everything in it, undeformed. Not tight around rotated instances.
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// Triangles, lines and points, counting every instance.
    pub fn primitive_count(&self) -> u64 {
        self.primitives
    }

    /// Parts, counting every instance.
    pub fn placed_part_count(&self) -> u64 {
        self.placed_parts
    }

    /// How many morph weights drive it.
    pub fn morph_count(&self) -> usize {
        self.parts.iter().map(|part| part.geometry.morphs.len()).max().unwrap_or(0)
    }

    /// Calls `visit` with every part, nested ones too, and its transform.
    pub fn for_each_part(&self, world_from_model: &Affine3A, visit: &mut impl FnMut(&Part, &Affine3A)) {
        self.parts.iter().for_each(|part| visit(part, world_from_model));
        for instance in &self.instances {
            instance.model.for_each_part(&(*world_from_model * instance.parent_from_model), visit);
        }
    }
}

//! Placed and nested models under one hierarchy. A ray is carried into each instance's own space.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use glam::Affine3A;

use super::bvh::Bvh;
use super::triangles::Triangles;
use super::{Hit, Ray};
use crate::deform::Deformation;
use crate::{Aabb, Geometry, Model, Part};

#[derive(Clone, Debug)]
enum Content {
    Mesh(Part, Arc<Triangles>),
    Group(Arc<Group>),
}

#[derive(Clone, Debug)]
struct Member {
    outer_from_inner: Affine3A,
    inner_from_outer: Affine3A,
    id: usize,
    content: Content,
}

impl Member {
    fn bounds(&self) -> Aabb {
        let inner = match &self.content {
            Content::Mesh(_, triangles) => triangles.bvh.bounds,
            Content::Group(group) => group.bvh.bounds,
        };
        let outer = inner.transformed(&self.outer_from_inner);
        // The margin covers the rounding of the box and of the carried ray.
        if inner.is_empty() { inner } else { outer.inflated(1e-6 * outer.min.abs().max(outer.max.abs()).max_element()) }
    }
}

#[derive(Clone, Debug, Default)]
struct Group {
    bvh: Bvh,
    members: Vec<Member>,
}

impl Group {
    fn new(members: Vec<Member>) -> Self {
        let (bvh, order) = Bvh::new(members.iter().map(Member::bounds), 1);
        Self { bvh, members: order.into_iter().map(|index| members[index as usize].clone()).collect() }
    }

    /// `above` is the id and the world transform of the instance that holds this group.
    fn traverse<'a>(
        &'a self,
        ray: &Ray,
        far: &mut f32,
        above: Option<(usize, &Affine3A)>,
        found: &mut impl FnMut(Hit<'a>, &mut f32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.bvh.traverse(ray, far, |leaf, far| {
            let Member { outer_from_inner, inner_from_outer, id, content } = &self.members[leaf.start];
            let origin = inner_from_outer.transform_point3(ray.origin);
            let ray = Ray { origin, direction: inner_from_outer.transform_vector3(ray.direction), ..*ray };
            let id = above.map_or(*id, |above| above.0);
            let world = || above.map_or(*outer_from_inner, |above| *above.1 * *outer_from_inner);
            match content {
                Content::Group(group) => group.traverse(&ray, far, Some((id, &world())), found),
                Content::Mesh(part, triangles) => {
                    triangles.traverse(&ray, far, |distance, triangle, barycentrics, far| {
                        found(Hit { distance, id, part, world_from_mesh: world(), triangle, barycentrics }, far)
                    })
                }
            }
        })
    }
}

/// The hierarchies of rigid geometries and models, by identity. Keep it from frame to frame.
#[derive(Clone, Debug, Default)]
pub struct RayCache {
    // Each entry holds its key's allocation, so that the address cannot be reused.
    meshes: HashMap<usize, (Arc<Geometry>, Arc<Triangles>)>,
    models: HashMap<usize, (Arc<Model>, Arc<Group>)>,
}

impl RayCache {
    /// Gathers placed models, each with a number of the caller's, into something to cast rays at.
    pub fn scene<'a>(
        &mut self,
        placed: impl IntoIterator<Item = (usize, &'a Arc<Model>, Deformation<'a>)>,
    ) -> RayScene {
        self.models.retain(|_, (model, _)| Arc::strong_count(model) > 1);
        self.meshes.retain(|_, (geometry, _)| Arc::strong_count(geometry) > 1);
        let mut members = Vec::new();
        for (id, model, deformation) in placed {
            self.place(&mut members, id, model, &deformation);
        }
        RayScene(Group::new(members))
    }

    fn place(&mut self, members: &mut Vec<Member>, id: usize, model: &Arc<Model>, deformation: &Deformation) {
        let outer_from_inner = deformation.world_from_mesh;
        let inner_from_outer = outer_from_inner.as_daffine3().inverse().as_affine3a();
        let is_morphed = deformation.weights.iter().any(|&weight| weight != 0.0);
        let is_rigid = deformation.palette.is_empty() && deformation.warp.is_none() && !is_morphed;
        // A flattened model has no space of its own to carry a ray into, so it counts as deformed.
        if is_rigid && inner_from_outer.is_finite() {
            let content = match (model.parts(), model.instances()) {
                ([part], []) => self.mesh(part),
                _ => Content::Group(self.group(model)),
            };
            members.push(Member { outer_from_inner, inner_from_outer, id, content });
        } else if !is_rigid || outer_from_inner.matrix3 != glam::Mat3A::ZERO {
            members.extend(model.parts().iter().map(|part| unmoved(id, deformed(part, deformation))));
            for instance in model.instances() {
                self.place(
                    members,
                    id,
                    &instance.model,
                    &Deformation::rigid(outer_from_inner * instance.parent_from_model),
                );
            }
        }
    }

    fn mesh(&mut self, part: &Part) -> Content {
        let entry = self.meshes.entry(Arc::as_ptr(&part.geometry).addr());
        let (_, triangles) = entry.or_insert_with(|| (part.geometry.clone(), Arc::new(Triangles::new(&part.geometry))));
        Content::Mesh(part.clone(), triangles.clone())
    }

    fn group(&mut self, model: &Arc<Model>) -> Arc<Group> {
        if let Some((_, group)) = self.models.get(&Arc::as_ptr(model).addr()) {
            return group.clone();
        }
        let mut members: Vec<Member> = model.parts().iter().map(|part| unmoved(0, self.mesh(part))).collect();
        for instance in model.instances() {
            self.place(&mut members, 0, &instance.model, &Deformation::rigid(instance.parent_from_model));
        }
        let group = Arc::new(Group::new(members));
        self.models.insert(Arc::as_ptr(model).addr(), (model.clone(), group.clone()));
        group
    }
}

fn unmoved(id: usize, content: Content) -> Member {
    Member { outer_from_inner: Affine3A::IDENTITY, inner_from_outer: Affine3A::IDENTITY, id, content }
}

fn deformed(part: &Part, deformation: &Deformation) -> Content {
    let rest = &*part.geometry;
    let mut geometry = Geometry {
        topology: rest.topology,
        indices: rest.indices.clone(),
        positions: deformation.positions(rest).collect(),
        normals: deformation.normals(rest).collect(),
        uvs: rest.uvs.clone(),
        colors: rest.colors.clone(),
        ..Geometry::default()
    };
    let is_skinned = rest.influences.is_some() && !deformation.palette.is_empty();
    let placement = if is_skinned { deformation.palette[0] } else { deformation.world_from_mesh };
    if placement.matrix3.determinant() < 0.0 {
        geometry.indices.reverse();
    }
    let triangles = Arc::new(Triangles::new(&geometry));
    Content::Mesh(Part { geometry: Arc::new(geometry), material: part.material.clone() }, triangles)
}

/// Everything that rays can hit at one moment. Any number of threads may cast at it.
#[derive(Clone, Debug, Default)]
pub struct RayScene(Group);

impl RayScene {
    /// The nearest hit that `accept` lets through. Hits are offered in no particular order.
    pub fn nearest<'a>(&'a self, ray: &Ray, mut accept: impl FnMut(&Hit<'a>) -> bool) -> Option<Hit<'a>> {
        let mut nearest = None;
        let _ = self.0.traverse(ray, &mut { ray.far }, None, &mut |hit, far| {
            if accept(&hit) {
                *far = hit.distance;
                nearest = Some(hit);
            }
            ControlFlow::Continue(())
        });
        nearest
    }

    /// Whether `accept` lets any hit through. If it never does, it is offered every hit.
    pub fn any<'a>(&'a self, ray: &Ray, mut accept: impl FnMut(&Hit<'a>) -> bool) -> bool {
        let mut stop = |hit, _: &mut f32| if accept(&hit) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        self.0.traverse(ray, &mut { ray.far }, None, &mut stop).is_break()
    }
}

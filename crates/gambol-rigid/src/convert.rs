//! Between our double-precision types and Rapier's single-precision ones.

use gambol_physics::solid::Shape;
use gambol_physics::{Mesh, Placement};
use glam::{DMat3, DQuat, DVec3};
use rapier3d::prelude as rapier;

use crate::Collider;

pub fn vector(v: DVec3) -> rapier::Vector {
    v.as_vec3().to_array().into()
}

pub fn from_vector(v: rapier::Vector) -> DVec3 {
    v.to_array().map(f64::from).into()
}

pub fn pose(placement: &Placement) -> rapier::Pose {
    let rotation = rapier::Rotation::from_array(placement.rotation.as_quat().to_array());
    rapier::Pose::from_parts(vector(placement.position), rotation)
}

pub fn from_pose(pose: &rapier::Pose) -> Placement {
    let rotation = DQuat::from_array(pose.rotation.to_array().map(f64::from));
    Placement { position: from_vector(pose.translation), rotation }
}

pub fn points(mesh: &Mesh) -> Vec<rapier::Vector> {
    mesh.points.iter().copied().map(vector).collect()
}

/// `None` for a mesh that is too degenerate to collide.
pub fn shape(shape: &Shape) -> Option<rapier::SharedShape> {
    use rapier::SharedShape;
    Some(match *shape {
        Shape::Sphere { radius } => SharedShape::ball(radius as f32),
        Shape::Cuboid { half } => SharedShape::cuboid(half.x as f32, half.y as f32, half.z as f32),
        Shape::Capsule { radius, half_height } => SharedShape::capsule_y(half_height as f32, radius as f32),
        Shape::Cylinder { radius, half_height } => SharedShape::cylinder(half_height as f32, radius as f32),
        Shape::HalfSpace => SharedShape::halfspace(rapier::Vector::Y),
        Shape::Hull(ref surface) => SharedShape::convex_hull(&points(surface.mesh()))?,
        Shape::Mesh(ref surface) => {
            let mesh = surface.mesh();
            let flags = rapier::TriMeshFlags::FIX_INTERNAL_EDGES;
            // Without either flag, what slides over a mesh trips on the edges between its triangles.
            let flags = if surface.is_closed() { flags } else { rapier::TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED };
            SharedShape::trimesh_with_flags(points(mesh), mesh.triangles.clone(), flags).ok()?
        }
    })
}

/// What some colliders would weigh at a density of 1, in their body's space.
#[derive(Clone, Copy, Debug)]
pub struct MassProperties {
    pub volume: f64,
    pub center: DVec3,
    /// About the centre.
    pub inertia: DMat3,
}

pub fn mass_properties(colliders: &[Collider]) -> MassProperties {
    let of = |(placement, own): &Collider| Some(shape(own)?.mass_properties(1.0).transform_by(&pose(placement)));
    let total: rapier::MassProperties = colliders.iter().filter_map(of).sum();
    MassProperties {
        volume: total.mass().into(),
        center: from_vector(total.local_com),
        inertia: DMat3::from_cols_array(&total.reconstruct_inertia_matrix().to_cols_array().map(f64::from)),
    }
}

/// Wedges that tile the large faces of a hull which have over four corners, such as a round table's top. Parry clips a
/// contact against only four corners of a face, so what lies on the rest of one has no support, and sinks in.
pub fn facing_of(shape: &rapier::SharedShape) -> Option<rapier::SharedShape> {
    /// Metres across a face under which little can lie on it.
    const LARGE: f32 = 0.4;
    let hull = shape.as_convex_polyhedron()?;
    let middle = hull.points().iter().sum::<rapier::Vector>() / hull.points().len() as f32;
    let mut wedges = Vec::new();
    for face in hull.faces().iter().filter(|face| face.num_vertices_or_edges > 4) {
        let indices = &hull.vertices_adj_to_face()[face.first_vertex_or_edge as usize..];
        let corners: Vec<rapier::Vector> =
            indices[..face.num_vertices_or_edges as usize].iter().map(|&k| hull.points()[k as usize]).collect();
        if corners.iter().all(|corner| corner.distance(corners[0]) < LARGE) {
            continue;
        }
        // Strips from side to side, which are wider than the sectors of a fan.
        let last = corners.len() - 1;
        for k in 0..last / 2 {
            let points = [corners[k], corners[k + 1], corners[last - k - 1], corners[last - k], middle];
            wedges.extend(rapier::SharedShape::convex_hull(&points).map(|wedge| (rapier::Pose::IDENTITY, wedge)));
        }
    }
    (!wedges.is_empty()).then(|| rapier::SharedShape::compound(wedges))
}

//! Chooses the colliders that stand for a mesh: a primitive, a convex hull, an approximate convex decomposition
//! (V-HACD) or the triangles themselves. Earlier ones are preferred, as they are faster and have an inside to push
//! things out of.

use std::f64::consts::PI;
use std::sync::Arc;

use gambol_physics::solid::{Shape, Surface};
use gambol_physics::{Mesh, Placement};
use glam::{DQuat, DVec3};
use rapier3d::parry::transformation::try_convex_hull;
use rapier3d::parry::transformation::vhacd::{VHACD, VHACDParameters};

use crate::{Collider, convert};

/// A mesh that fills this share of its hull's volume counts as convex.
const CONVEX_FILL: f64 = 0.97;
/// How far the vertices of a box may lie from the ideal one, as a share of its size. It lets rounded edges pass.
const BOX_TOLERANCE: f64 = 0.06;
/// The same for spheres, cylinders and capsules, whose vertices lie on the ideal surface.
const ROUND_TOLERANCE: f64 = 0.005;
/// The least share of the ideal volume that a box fills.
const BOX_FILL: f64 = 0.95;
/// The same for round shapes, which lose more to their facets.
const ROUND_FILL: f64 = 0.88;
/// Voxels along a mesh's longest side in a decomposition. Time grows with its cube.
const VOXELS: u32 = 32;
/// The most hulls in a decomposition.
const MAX_PIECES: u32 = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The primitive that the mesh is; else its hull if it is convex; else itself, or if it can fall, convex pieces.
    #[default]
    Auto,
    Box,
    Sphere,
    Capsule,
    Cylinder,
    Hull,
    /// A convex decomposition.
    Pieces,
    Mesh,
}

/// Colliders for a mesh, in its space. The error says what is wrong with it.
pub fn fit(mesh: &Mesh, how: Fit, can_fall: bool) -> Result<Vec<Collider>, String> {
    const FLAT: &str = "it is flat, so it has no volume";
    let size = mesh.bounds().size();
    let has_area = (0..mesh.triangles.len()).any(|k| gambol_physics::mesh::area_normal(mesh.corners(k)) != DVec3::ZERO);
    if !has_area {
        return Err("it has no surface".into());
    }
    let is_flat = size.min_element() <= 1e-6 * size.max_element();
    let exact = || vec![(Placement::IDENTITY, Shape::Mesh(Arc::new(Surface::new(mesh.clone()))))];
    let convex = || hull(&mesh.points).map(|shape| vec![(Placement::IDENTITY, shape)]).ok_or_else(|| FLAT.to_owned());
    match how {
        Fit::Auto | Fit::Mesh if is_flat && !can_fall => Ok(exact()),
        // Closed scenery that faces inwards may be a room, or just inside out. A shell holds things up in either case.
        Fit::Auto | Fit::Mesh if !can_fall && mesh.volume() < 0.0 && mesh.open_edges() == 0 => {
            Ok(vec![(Placement::IDENTITY, Shape::Mesh(Arc::new(Surface::shell(mesh.clone()))))])
        }
        Fit::Mesh | Fit::Pieces if (can_fall || how == Fit::Pieces) && mesh.open_edges() > 0 => {
            Err(format!("it is open along {} edges, so it has no inside", mesh.open_edges()))
        }
        Fit::Sphere => Ok(vec![primitive(mesh, how, 1).0]),
        _ if is_flat => Err(FLAT.into()),
        Fit::Box => Ok(vec![primitive(mesh, how, 1).0]),
        Fit::Capsule => Ok(vec![primitive(mesh, how, size.max_position()).0]),
        Fit::Cylinder => {
            // The axis is the one across which the other two sizes are most alike, and no corner sticks out of their circle.
            let middle = mesh.bounds().min() + size / 2.0;
            let corner = |axis: usize| {
                let across = |vector: DVec3| vector * (DVec3::ONE - DVec3::AXES[axis]);
                let farthest = mesh.points.iter().map(|&point| across(point - middle).length()).fold(0.0, f64::max);
                (farthest - across(size).max_element() / 2.0).max(0.0)
            };
            let unlike = DVec3::new(size.y - size.z, size.z - size.x, size.x - size.y).abs() - DVec3::Y * 1e-3 * size.y;
            Ok(vec![primitive(mesh, how, (unlike + 0.1 * DVec3::from_array([0, 1, 2].map(corner))).min_position()).0])
        }
        Fit::Hull => convex(),
        Fit::Pieces => pieces(mesh).ok_or_else(|| FLAT.into()),
        Fit::Mesh => Ok(exact()),
        Fit::Auto if mesh.open_edges() > 0 => {
            if can_fall {
                convex()
            } else {
                Ok(exact())
            }
        }
        Fit::Auto => match (recognise(mesh), hull(&mesh.points)) {
            (Some(collider), _) => Ok(vec![collider]),
            (None, Some(Shape::Hull(hull))) if mesh.volume().abs() > CONVEX_FILL * hull.mesh().volume() => {
                Ok(vec![(Placement::IDENTITY, Shape::Hull(hull))])
            }
            _ if can_fall => pieces(mesh).ok_or_else(|| FLAT.into()),
            _ => Ok(exact()),
        },
    }
}

/// The convex hull of some points, unless it is flat.
pub fn hull(points: &[DVec3]) -> Option<Shape> {
    let (corners, triangles) =
        try_convex_hull(&points.iter().copied().map(convert::vector).collect::<Vec<_>>()).ok()?;
    let mesh = Mesh { points: corners.into_iter().map(convert::from_vector).collect(), triangles };
    let size = mesh.bounds().size().max_element();
    let shape = (mesh.volume().abs() > 1e-7 * size * size * size).then(|| Shape::Hull(Arc::new(Surface::new(mesh))))?;
    convert::shape(&shape).map(|_| shape)
}

/// A primitive that fills the mesh's bounds, lying along an axis, and its volume.
fn primitive(mesh: &Mesh, how: Fit, axis: usize) -> (Collider, f64) {
    let (low, high) = mesh.points.iter().fold((DVec3::MAX, DVec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    let half = (high - low) * 0.5;
    let radius = half[(axis + 1) % 3].max(half[(axis + 2) % 3]);
    let half_height = half[axis];
    let ball = |radius: f64| 4.0 / 3.0 * PI * radius * radius * radius;
    let rod = |half_height: f64| 2.0 * PI * radius * radius * half_height;
    let (shape, volume) = match how {
        Fit::Sphere => (Shape::Sphere { radius: half.max_element() }, ball(half.max_element())),
        Fit::Cylinder => (Shape::Cylinder { radius, half_height }, rod(half_height)),
        Fit::Capsule => {
            let half_height = (half_height - radius).max(1e-6 * radius);
            (Shape::Capsule { radius, half_height }, rod(half_height) + ball(radius))
        }
        _ => (Shape::Cuboid { half }, 8.0 * half.element_product()),
    };
    let rotation = DQuat::from_rotation_arc(DVec3::Y, DVec3::AXES[axis]);
    ((Placement { position: low + half, rotation }, shape), volume)
}

/// The primitive that a closed mesh was most likely made as. A box may have rounded edges.
fn recognise(mesh: &Mesh) -> Option<Collider> {
    let volume = mesh.volume().abs();
    let size = mesh.bounds().size().max_element();
    let round = [Fit::Cylinder, Fit::Capsule].into_iter().flat_map(|how| [1, 0, 2].map(|axis| (how, axis)));
    [(Fit::Box, 1), (Fit::Sphere, 1)].into_iter().chain(round).find_map(|(how, axis)| {
        let ((placement, shape), ideal) = primitive(mesh, how, axis);
        let tolerance = size * if how == Fit::Box { BOX_TOLERANCE } else { ROUND_TOLERANCE };
        let is_on_it = |&point: &DVec3| {
            shape.distance(placement.local_point(point), tolerance).is_some_and(|(distance, _)| distance >= -tolerance)
        };
        (volume > ideal * if how == Fit::Box { BOX_FILL } else { ROUND_FILL } && mesh.points.iter().all(is_on_it))
            .then_some((placement, shape))
    })
}

fn pieces(mesh: &Mesh) -> Option<Vec<Collider>> {
    let parameters = VHACDParameters { resolution: VOXELS, max_convex_hulls: MAX_PIECES, ..VHACDParameters::default() };
    let points = convert::points(mesh);
    let hulls = VHACD::decompose(&parameters, &points, &mesh.triangles, true)
        .compute_exact_convex_hulls(&points, &mesh.triangles);
    let shapes = hulls
        .into_iter()
        .filter_map(|(corners, _)| hull(&corners.into_iter().map(convert::from_vector).collect::<Vec<_>>()));
    Some(shapes.map(|shape| (Placement::IDENTITY, shape)).collect::<Vec<_>>()).filter(|found| !found.is_empty())
}

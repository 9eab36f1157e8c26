//! Shapes that things collide with, as signed distances, and placed, moving copies of them.

use std::sync::Arc;

use glam::{DMat3, DVec2, DVec3};

use crate::collision::closest::{between_triangles, blend, on_triangle};
use crate::collision::{Box3, Tree};
use crate::linkage::{Membership, Wrench};
use crate::mesh::{NO_TRIANGLE, area_normal};
use crate::{Mesh, Placement, Twist};

/// How far a half-space's bounds reach, in metres.
pub(crate) const HORIZON: f64 = 1e4;
/// The most steps towards a convex shape along a segment. Only one that grazes it needs more than a few.
const ADVANCEMENTS: usize = 16;
/// Radians by which a surface must bend at an edge for that to be a crease, however wide its faces are.
const CREASE_ANGLE: f64 = 0.25;
/// A surface that curves with a radius of under this many spacings bulges between points by over 3% of a spacing.
const CREASE_RADIUS: f64 = 4.0;

/// A shape about its own origin. Capsules and cylinders lie along Y.
#[derive(Clone, Debug)]
pub enum Shape {
    Sphere {
        radius: f64,
    },
    Cuboid {
        half: DVec3,
    },
    /// `half_height` reaches the centre of each cap.
    Capsule {
        radius: f64,
        half_height: f64,
    },
    Cylinder {
        radius: f64,
        half_height: f64,
    },
    /// All that is below `y = 0`.
    HalfSpace,
    /// A closed, convex mesh.
    Hull(Arc<Surface>),
    /// Any mesh. An open one has no inside, and repels from both faces.
    Mesh(Arc<Surface>),
}

impl Shape {
    pub fn bounds(&self) -> Box3 {
        let half = match *self {
            Self::Sphere { radius } => DVec3::splat(radius),
            Self::Cuboid { half } => half,
            Self::Capsule { radius, half_height } => DVec3::new(radius, half_height + radius, radius),
            Self::Cylinder { radius, half_height } => DVec3::new(radius, half_height, radius),
            Self::HalfSpace => return Box3::new(DVec3::splat(-HORIZON), DVec3::new(HORIZON, 0.0, HORIZON)),
            Self::Hull(ref surface) | Self::Mesh(ref surface) => return surface.bounds,
        };
        Box3::new(-half, half)
    }

    /// The farthest that it reaches from its origin, or more.
    pub fn radius(&self) -> f64 {
        let bounds = self.bounds();
        if let Self::Sphere { radius } = *self { radius } else { bounds.min().abs().max(bounds.max().abs()).length() }
    }

    /// The distance to the surface, negative inside, and the way out; `None` if that is more than `reach`.
    pub fn distance(&self, point: DVec3, reach: f64) -> Option<(f64, DVec3)> {
        let round = |offset: DVec3, radius: f64| (offset.length() - radius, offset.normalize_or(DVec3::Y));
        let (distance, normal) = match *self {
            Self::Sphere { radius } => round(point, radius),
            Self::Capsule { radius, half_height } => {
                round(point - DVec3::Y * point.y.clamp(-half_height, half_height), radius)
            }
            Self::Cuboid { half } => cuboid_distance(point, half),
            Self::Cylinder { radius, half_height } => {
                let (out, across) = DVec2::new(point.x, point.z).normalize_and_length();
                let half = DVec3::new(radius, half_height, f64::INFINITY);
                let (distance, normal) = cuboid_distance(DVec3::new(across, point.y, 0.0), half);
                (distance, DVec3::new(out.x * normal.x, normal.y, out.y * normal.x))
            }
            Self::HalfSpace => (point.y, DVec3::Y),
            Self::Hull(ref surface) | Self::Mesh(ref surface) => surface.distance(point, reach)?,
        };
        (distance <= reach).then_some((distance, normal))
    }

    /// Where a segment that starts outside first meets the surface, and the normal there on the side that it came from.
    pub(crate) fn entry(&self, from: DVec3, to: DVec3) -> Option<(DVec3, DVec3)> {
        let path = to - from;
        if !Box3::around([from, to]).overlaps(&self.bounds()) {
            return None;
        }
        if let Self::Mesh(surface) = self {
            surface.distance(from, path.length()).filter(|found| (0.0..=path.length()).contains(&found.0))?;
            let (along, normal) = surface.cast(from, path).filter(|hit| hit.0 <= 1.0)?;
            return Some((from + path * along, normal * -normal.dot(path).signum()));
        }
        // Conservative advancement: the rest are convex, so none reaches past the plane at its nearest point.
        let mut along = 0.0;
        for _ in 0..ADVANCEMENTS {
            let point = from + path * along;
            let (distance, normal) = self.distance(point, path.length())?;
            let closing = -normal.dot(path);
            if closing <= 0.0 || along == 0.0 && distance < 0.0 || distance > closing * (1.0 - along) {
                return None;
            }
            if distance < 1e-6 * path.length() {
                return Some((point, normal));
            }
            along += distance / closing;
        }
        None
    }
}

fn cuboid_distance(point: DVec3, half: DVec3) -> (f64, DVec3) {
    let beyond = point.abs() - half;
    if beyond.max_element() > 1e-100 {
        let (normal, distance) = beyond.max(DVec3::ZERO).normalize_and_length();
        (distance, normal * point.signum())
    } else {
        (beyond.max_element(), DVec3::AXES[beyond.max_position()] * point.signum())
    }
}

/// A mesh prepared for distance queries.
#[derive(Debug)]
pub struct Surface {
    mesh: Mesh,
    tree: Tree<Box3>,
    bounds: Box3,
    is_closed: bool,
    /// Angle-weighted pseudonormals at vertices, and at the edge facing each corner. They tell inside from outside where
    /// a face's normal cannot.
    vertex_normals: Vec<DVec3>,
    edge_normals: Vec<[DVec3; 3]>,
}

impl Surface {
    /// A closed mesh that is inside out is turned the right way.
    pub fn new(mesh: Mesh) -> Self {
        let is_closed = mesh.open_edges() == 0;
        Self::build(mesh, is_closed)
    }

    /// One that has no inside and is met from both sides, even if it is closed.
    pub fn shell(mesh: Mesh) -> Self {
        Self::build(mesh, false)
    }

    fn build(mut mesh: Mesh, is_closed: bool) -> Self {
        if is_closed && mesh.volume() < 0.0 {
            mesh.triangles.iter_mut().for_each(|corners| corners.swap(1, 2));
        }
        let mut edge_normals = vec![[DVec3::ZERO; 3]; mesh.triangles.len()];
        for edge in mesh.edges() {
            let beside = edge.triangles.into_iter().filter(|&triangle| triangle != NO_TRIANGLE).map(|t| t as usize);
            let normal = beside.clone().map(|triangle| area_normal(mesh.corners(triangle)).normalize_or_zero()).sum();
            for triangle in beside {
                let facing = mesh.triangles[triangle].iter().position(|corner| !edge.ends.contains(corner));
                edge_normals[triangle][facing.unwrap_or(0)] = normal;
            }
        }
        let boxes: Vec<Box3> = (0..mesh.triangles.len()).map(|triangle| Box3::around(mesh.corners(triangle))).collect();
        let tree = Tree::of_boxes(&boxes);
        let bounds = mesh.bounds();
        let vertex_normals = mesh.normals();
        Self { mesh, tree, bounds, is_closed, vertex_normals, edge_normals }
    }

    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    pub fn tree(&self) -> &Tree<Box3> {
        &self.tree
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The edges of a triangle that would stand out between points `spacing` apart: borders, and convex edges where the
    /// surface bends sharply or curves tightly. Only one of the two triangles at an edge gives it.
    pub(crate) fn creases(&self, triangle: usize, spacing: f64) -> impl Iterator<Item = [u32; 2]> + '_ {
        let corners = self.mesh.corners(triangle);
        let (normal, doubled_area) = area_normal(corners).normalize_and_length();
        (0..3).filter_map(move |facing| {
            let [from, to] = [(facing + 1) % 3, (facing + 2) % 3];
            let ends = [from, to].map(|corner| self.mesh.triangles[triangle][corner]);
            let neighbor = self.edge_normals[triangle][facing] - normal;
            let is_border = neighbor.length_squared() < 0.5;
            // An open mesh is met from both sides, so each of its folds is convex on one.
            let is_convex = !self.is_closed || neighbor.dot(corners[facing] - corners[from]) <= 0.0;
            let width = doubled_area / corners[from].distance(corners[to]);
            let is_bent = normal.distance(neighbor) > CREASE_ANGLE.min(width / (CREASE_RADIUS * spacing));
            (doubled_area > 0.0 && (is_border || ends[0] < ends[1] && is_convex && is_bent)).then_some(ends)
        })
    }

    /// The least distance to the triangles of another mesh, which `placement` brings into this one's space.
    pub fn clearance(&self, other: &Mesh, placement: &Placement) -> f64 {
        let nearer = |mut least: f64, triangle: usize| {
            let a = other.corners(triangle).map(|corner| placement.point(corner));
            least = self.distance(a[0], least).map_or(least, |found| least.min(found.0.max(0.0)));
            let around = Box3::around(a).inflated(least);
            let mut measure = |own: usize| least = least.min(between_triangles(a, self.mesh.corners(own)));
            self.tree.for_each(|bounds| bounds.overlaps(&around), &mut measure);
            least
        };
        (0..other.triangles.len()).fold(f64::INFINITY, nearer)
    }

    /// How far along a ray it is first met, from either side, in lengths of the ray's direction; and its normal there.
    pub fn cast(&self, origin: DVec3, direction: DVec3) -> Option<(f64, DVec3)> {
        let inverse = direction.map(|part| if part == 0.0 { f64::MAX.sqrt() } else { part.recip() });
        // The slab test, on boxes that are widened so that a ray along a face is not lost to rounding.
        let crosses = |bounds: &Box3| {
            let bounds = bounds.inflated(1e-6);
            let [a, b] = [bounds.min(), bounds.max()].map(|corner| (corner - origin) * inverse);
            a.min(b).max_element().max(0.0) <= a.max(b).min_element()
        };
        let mut nearest = (f64::INFINITY, DVec3::Y);
        self.tree.for_each(crosses, |triangle| {
            let corners = self.mesh.corners(triangle);
            let normal = area_normal(corners);
            let along = (corners[0] - origin).dot(normal) / direction.dot(normal);
            let point = origin + direction * along;
            let is_inside = |k: usize| {
                area_normal([corners[k], corners[(k + 1) % 3], point]).dot(normal) >= -1e-9 * normal.length_squared()
            };
            if (0.0..nearest.0).contains(&along) && (0..3).all(is_inside) {
                nearest = (along, normal.normalize());
            }
        });
        nearest.0.is_finite().then_some(nearest)
    }

    /// The triangle that is nearest to a point, if any is within `reach`, and the weights of its corners there.
    fn nearest(&self, point: DVec3, reach: f64) -> Option<(usize, [f64; 3])> {
        let offset_from = |triangle: usize| {
            let corners = self.mesh.corners(triangle);
            point - blend(corners, on_triangle(point, corners))
        };
        let triangle = self.tree.nearest(point, reach, |triangle| offset_from(triangle).length_squared())?;
        Some((triangle, on_triangle(point, self.mesh.corners(triangle))))
    }

    /// As [`Shape::distance`], though it may also answer for a point that is out of reach.
    pub fn distance(&self, point: DVec3, reach: f64) -> Option<(f64, DVec3)> {
        let reach = if self.is_closed && self.bounds.contains(point) { f64::INFINITY } else { reach };
        let (triangle, weights) = self.nearest(point, reach)?;
        let offset = point - blend(self.mesh.corners(triangle), weights);
        let outwards = match (weights.iter().position(|&w| w == 1.0), weights.iter().position(|&w| w == 0.0)) {
            (Some(corner), _) => self.vertex_normals[self.mesh.triangles[triangle][corner] as usize],
            (None, Some(facing)) => self.edge_normals[triangle][facing],
            (None, None) => area_normal(self.mesh.corners(triangle)),
        };
        let distance = offset.length() * if self.is_closed && offset.dot(outwards) < 0.0 { -1.0 } else { 1.0 };
        Some((distance, if distance.abs() > 1e-12 { offset / distance } else { outwards.normalize_or(DVec3::Y) }))
    }
}

/// The part of a solid's surface nearest to some point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    /// Negative inside.
    pub distance: f64,
    /// Out of the solid.
    pub normal: DVec3,
    /// Of the surface there.
    pub velocity: DVec3,
}

/// A shape in the world, moving steadily for the length of a step.
#[derive(Clone, Debug)]
pub struct Solid {
    pub shape: Shape,
    pub placement: Placement,
    pub twist: Twist,
    pub friction: f64,
    /// The rigid body that it is part of.
    pub body: Option<usize>,
    /// That body's centre of mass.
    pub center: DVec3,
    /// Of that body; zero if nothing can push it.
    pub inverse_mass: f64,
    /// About the centre, in world axes.
    pub inverse_inertia: DMat3,
    /// Where that body stands on something that cannot give way, if it does and anyone asks.
    pub footprint: Option<Arc<Footprint>>,
    /// The linkage that that body is in, if it is and anyone asks. It then gives way as that does, and has no footprint.
    pub membership: Option<Membership>,
    /// How a mesh changes its shape during the step, if it does.
    pub deformation: Option<Arc<Deformation>>,
}

/// The velocities of a mesh's points in its own frame.
#[derive(Debug)]
pub struct Deformation {
    velocities: Vec<DVec3>,
    top_speed: f64,
}

impl Deformation {
    /// That which takes a surface to its `next` shape, which has the same points, in `seconds`.
    pub fn between(surface: &Surface, next: &Surface, seconds: f64) -> Arc<Self> {
        let moves = surface.mesh.points.iter().zip(&next.mesh.points);
        let velocities: Vec<DVec3> = moves.map(|(from, to)| (to - from) / seconds).collect();
        let top_speed = velocities.iter().map(|velocity| velocity.length()).fold(0.0, f64::max);
        Arc::new(Self { velocities, top_speed })
    }
}

/// The points that bear a body's weight.
#[derive(Clone, Debug)]
pub struct Footprint {
    up: DVec3,
    points: Vec<DVec3>,
}

impl Footprint {
    /// The cosine (25°) within which a contact's normal counts as upwards. Friction holds a body on such a slope.
    pub const LEVEL: f64 = 0.9;
    /// The least friction at which a body is taken to stay where it stands when it is trodden on.
    pub const GRIP: f64 = 0.3;
    /// A point may be this share of the way from the middle outside the points, as a corner over a corner is.
    const OVERHANG: f64 = 0.05;

    /// Nothing for fewer than three points, which a body can tip about.
    pub fn new(up: DVec3, points: Vec<DVec3>) -> Option<Arc<Self>> {
        (points.len() > 2).then(|| Arc::new(Self { up, points }))
    }

    /// Whether a push at a point, against an outward normal, goes straight through to the ground and tips nothing.
    pub fn bears(&self, point: DVec3, normal: DVec3) -> bool {
        let middle = self.points.iter().sum::<DVec3>() / self.points.len() as f64;
        let point = point.lerp(middle, Self::OVERHANG);
        // It is inside their convex hull if each of them has another on its left, as seen from it.
        let has_left = |a: &DVec3| self.points.iter().any(|b| (a - point).cross(b - point).dot(self.up) > 1e-9);
        normal.dot(self.up) > Self::LEVEL && self.points.iter().all(has_left)
    }
}

impl Solid {
    /// Scenery that stands still, with a friction of 1.
    pub fn fixed(shape: Shape, placement: Placement) -> Self {
        let twist = Twist::default();
        let center = placement.position;
        Self {
            shape,
            placement,
            twist,
            friction: 1.0,
            body: None,
            center,
            inverse_mass: 0.0,
            inverse_inertia: DMat3::ZERO,
            footprint: None,
            membership: None,
            deformation: None,
        }
    }

    pub fn bounds(&self) -> Box3 {
        self.shape.bounds().placed(&self.placement)
    }

    /// A bound on the speed of its surface.
    pub fn top_speed(&self) -> f64 {
        self.twist.top_speed(self.shape.radius()) + self.deformation.as_ref().map_or(0.0, |it| it.top_speed)
    }

    /// The velocity that its change of shape gives to the part of it that is nearest to a point.
    pub fn deformation_velocity(&self, point: DVec3) -> DVec3 {
        let (Some(deformation), Shape::Mesh(surface)) = (&self.deformation, &self.shape) else { return DVec3::ZERO };
        surface.nearest(self.placement.local_point(point), f64::INFINITY).map_or(DVec3::ZERO, |(triangle, weights)| {
            let velocities = surface.mesh.triangles[triangle].map(|corner| deformation.velocities[corner as usize]);
            self.placement.rotation * blend(velocities, weights)
        })
    }

    /// The change in the speed of a point along a direction, for a unit impulse there.
    #[inline]
    pub fn mobility(&self, point: DVec3, direction: DVec3) -> f64 {
        if let Some(membership) = &self.membership {
            return direction.dot(membership.response(point - self.center, direction));
        }
        let lever = (point - self.center).cross(direction);
        self.inverse_mass + lever.dot(self.inverse_inertia * lever)
    }

    /// What an impulse adds to the motion of its centre of mass, as a free body.
    #[inline]
    pub(crate) fn response(&self, impulse: Wrench) -> Twist {
        Twist { linear: impulse.linear * self.inverse_mass, angular: self.inverse_inertia * impulse.angular }
    }

    /// Gives it an impulse, as a free body.
    #[inline]
    pub fn kick(&mut self, impulse: Wrench) {
        let spin = self.inverse_inertia * impulse.angular;
        self.twist.linear += impulse.linear * self.inverse_mass + spin.cross(self.placement.position - self.center);
        self.twist.angular += spin;
    }

    /// Its nearest surface, if that is within `reach` of a point or the point is inside.
    pub fn touch(&self, point: DVec3, reach: f64) -> Option<Touch> {
        self.touch_after(0.0, point, reach)
    }

    /// As [`Solid::touch`], once it has moved for `seconds`.
    pub fn touch_after(&self, seconds: f64, point: DVec3, reach: f64) -> Option<Touch> {
        let placement = if seconds == 0.0 { self.placement } else { self.placement.advanced(self.twist, seconds) };
        let (distance, normal) = self.shape.distance(placement.local_point(point), reach)?;
        let normal = placement.rotation * normal;
        let mut touch =
            Touch { distance, normal, velocity: self.twist.at(point - normal * distance - placement.position) };
        if self.deformation.is_some() {
            let velocity = self.deformation_velocity(point);
            touch.distance -= velocity.dot(normal) * seconds;
            touch.velocity += velocity;
        }
        Some(touch)
    }
}

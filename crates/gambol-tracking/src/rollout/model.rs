//! A figure's constants, in single precision and in the form that a rollout reads them.

use std::ops::Range;

use gambol_control::articulated::JointModel;
use gambol_control::figure::{Drive, Figure, Part};
use gambol_physics::solid::Shape;
use gambol_scene::numerics::symmetric_eigen;
use glam::{DVec3, Quat, Vec3};

use super::fluid::FluidModel;

/// A contact acts as this many times the figure's mass. Stiffer, single precision would lose a light link's inertia.
const CONTACT_MASSES: f64 = 4.0;
/// A joint's limit acts as the figure's mass at a lever of this many metres.
const LIMIT_LEVER: f64 = 0.5;

#[derive(Debug)]
pub struct LinkModel {
    pub parent: usize,
    pub children: Vec<usize>,
    pub offset: Vec3,
    pub rest: Quat,
    pub is_ball: bool,
    pub dofs: Range<usize>,
    pub mass: f32,
    pub center: Vec3,
    /// The inertia about the centre is `isotropic` times the identity, plus `a aᵀ` for each of `anisotropic`.
    pub isotropic: f32,
    pub anisotropic: [Vec3; 2],
    pub points: Range<usize>,
    /// From its origin to the farthest surface of its points.
    pub reach: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DofModel {
    pub axis: Vec3,
    pub stiffness: f32,
    pub damping: f32,
    pub strength: f32,
    pub spring: f32,
    pub drag: f32,
    /// Where its spring is at rest.
    pub slack: f32,
    pub limits: [f32; 2],
}

/// A sphere, perhaps of no size, by which a link can touch the ground.
#[derive(Clone, Copy, Debug)]
pub struct PointModel {
    pub center: Vec3,
    pub radius: f32,
    pub friction: f32,
    /// One that is not lies along an edge, and matters only where the ground has edges too.
    pub is_corner: bool,
    /// For a wheel, the circle about its centre, whose nearest point touches.
    pub rim: Option<Rim>,
}

#[derive(Clone, Copy, Debug)]
pub struct Rim {
    pub axis: Vec3,
    pub radius: f32,
}

/// A capsule by which a link can touch another.
#[derive(Clone, Copy, Debug)]
pub struct Core {
    pub link: usize,
    pub ends: [Vec3; 2],
    pub radius: f32,
}

/// Degrees of freedom are numbered as the figure's are, so the first six, the root's, go unused.
#[derive(Debug)]
pub struct Model {
    pub links: Vec<LinkModel>,
    pub dofs: Vec<DofModel>,
    pub points: Vec<PointModel>,
    pub self_contacts: Vec<[Core; 2]>,
    pub fluid: Option<FluidModel>,
    pub mass: f32,
    pub gravity: Vec3,
    pub contact_mass: f32,
    pub limit_inertia: f32,
}

impl PointModel {
    fn reach(&self) -> f32 {
        self.center.length() + self.radius + self.rim.map_or(0.0, |rim| rim.radius)
    }
}

impl Model {
    /// The figure has a free root, and no slides.
    pub fn new(figure: &Figure) -> Self {
        let mechanism = &figure.mechanism;
        let mut links: Vec<LinkModel> = Vec::new();
        let mut points = Vec::new();
        for (index, link) in mechanism.links().iter().enumerate() {
            let first = points.len();
            for part in figure.parts.iter().filter(|part| part.link == index && part.collides) {
                let radius = part.rounding as f32;
                let friction = part.grip.sideways as f32;
                let point = |center: DVec3, is_corner| PointModel {
                    center: center.as_vec3(),
                    radius,
                    friction,
                    is_corner,
                    rim: None,
                };
                points.extend(part.corners.iter().map(|&corner| point(corner, true)));
                points.extend(along_edges(part).into_iter().map(|between| point(between, false)));
                if let Shape::Cylinder { radius, half_height } = part.shape {
                    let axis = (part.link_from_shape.rotation * DVec3::Y).as_vec3();
                    let rim = Some(Rim { axis, radius: radius as f32 });
                    let ends = [-half_height, half_height].map(|end| part.link_from_shape.point(DVec3::Y * end));
                    points.extend(ends.map(|end| PointModel { rim, ..point(end, true) }));
                }
            }
            let [least, middle, most] = symmetric_eigen(link.inertia.to_cols_array_2d());
            let excess = |(value, axis): (f64, [f64; 3])| (DVec3::from(axis) * (value - least.0).sqrt()).as_vec3();
            if let Some(parent) = link.parent {
                links[parent].children.push(index);
            }
            links.push(LinkModel {
                parent: link.parent.unwrap_or(0),
                children: Vec::new(),
                offset: link.rest.position.as_vec3(),
                rest: link.rest.rotation.as_quat(),
                is_ball: link.joint == JointModel::Ball,
                dofs: if index == 0 { 0..0 } else { mechanism.dofs_of(index) },
                mass: link.mass as f32,
                center: link.center.as_vec3(),
                isotropic: least.0 as f32,
                anisotropic: [middle, most].map(excess),
                reach: points[first..].iter().map(PointModel::reach).fold(0.0, f32::max),
                points: first..points.len(),
            });
        }
        let dofs = mechanism.dofs().iter().zip(&figure.freedoms).zip(&figure.start).map(|((dof, freedom), &start)| {
            let driven = f64::from(freedom.is_ever(Drive::Motor));
            DofModel {
                axis: dof.axis.direction().as_vec3(),
                stiffness: (driven * freedom.stiffness) as f32,
                damping: (driven * freedom.damping) as f32,
                strength: freedom.strength as f32,
                spring: freedom.spring as f32,
                drag: freedom.drag as f32,
                slack: start as f32,
                limits: freedom.limits.map_or([-1e6, 1e6], |(low, high)| [low.max(-1e6) as f32, high.min(1e6) as f32]),
            }
        });
        let core = |part: usize| {
            let part = &figure.parts[part];
            let ends = [part.corners.first()?.as_vec3(), part.corners.last()?.as_vec3()];
            (part.rounding > 0.0).then_some(Core { link: part.link, ends, radius: part.rounding as f32 })
        };
        let mass = mechanism.mass();
        Self {
            links,
            dofs: dofs.collect(),
            points,
            self_contacts: figure.self_contacts.iter().filter_map(|&[a, b]| Some([core(a)?, core(b)?])).collect(),
            fluid: figure.fluid.as_ref().map(|fluid| FluidModel::new(figure, fluid)),
            mass: mass as f32,
            gravity: figure.gravity.as_vec3(),
            contact_mass: (CONTACT_MASSES * mass) as f32,
            limit_inertia: (mass * LIMIT_LEVER * LIMIT_LEVER) as f32,
        }
    }
}

/// Points along a box's longest edges, or along a capsule's axis, by which it may meet the edge of a stair.
fn along_edges(part: &Part) -> Vec<DVec3> {
    let half = match part.shape {
        Shape::Cuboid { half } => half * DVec3::AXES[half.max_position()],
        Shape::Capsule { radius, half_height } if half_height > radius => DVec3::Y * half_height,
        _ => return Vec::new(),
    };
    let along = part.link_from_shape.rotation * half;
    let ends = part.corners.iter().map(|&corner| (corner, along.dot(corner - part.link_from_shape.position).signum()));
    ends.map(|(corner, side)| corner - along * (side * 2.0 / 3.0)).collect()
}

//! A body for a robot: simple shapes fitted to its links, and servos on its joints.
//!
//! Its masses and strengths are its file's. Files give no gains, so those are a person's, in proportion to its weight.

use gambol_control::articulated::{Kinematics, Mechanism};
use gambol_control::figure::{Drive, Figure, Friction, Part};
use gambol_physics::Placement;
use gambol_physics::collision::Box3;
use gambol_physics::solid::Shape;
use glam::{DMat3, DQuat, DVec3};

use crate::STEP;
use crate::human::{CORE, LAG, capsule};

/// No link has less than this share of the mass, or less inertia than a ball of its mass whose radius is this share of the
/// robot's height. Files give the links between crossed hinges none at all.
const LIGHTEST: f64 = 0.001;
const SMALLEST: f64 = 0.02;
/// As shares of the height: how near the floor a link that stands on it comes, and the least length of one that meets others.
const STANDING: f64 = 0.015;
const BULKY: f64 = 0.12;
/// A sole is the outline of this share of a foot, from the bottom up.
const SOLE: f64 = 0.3;
/// Newton metres a radian: in a leg for each of the robot's weight times its height, and elsewhere for each that the joint
/// needs to hold out level what it carries, over a least share of a leg's.
const LEG_STIFFNESS: f64 = 0.7;
const HOLDING_STIFFNESS: f64 = 25.0;
const LEAST_STIFFNESS: f64 = 0.05;
/// Radians of error at which a motor of unstated strength saturates.
const SATURATION: f64 = 0.33;

/// What is known of a link besides its joint and its mass.
#[derive(Clone, Debug, Default)]
pub struct RobotLink {
    /// Its drawn vertices, in its own frame.
    pub points: Vec<DVec3>,
    /// Newton metres on each axis of its joint.
    pub effort: Option<f64>,
}

/// What a user may say of a robot.
#[derive(Clone, Copy, Debug)]
pub struct RobotBuild {
    /// In kilograms, shared out as the file's masses are.
    pub mass: Option<f64>,
    /// A factor on its strengths and gains.
    pub strength: f64,
    pub friction: f64,
}

/// Gives shapes and motors to a figure that stands upright in its zero pose. Its links' own masses are not all 0, and nor
/// are their points all missing.
pub fn embody(figure: &mut Figure, described: &[RobotLink], build: &RobotBuild) {
    let at = figure.at_start();
    let heights = |link: usize| {
        let frame = at.frames[link];
        described[link].points.iter().map(move |&point| frame.point(point).y)
    };
    let floor = (0..described.len()).flat_map(heights).fold(f64::INFINITY, f64::min);
    let height = (0..described.len()).flat_map(heights).fold(floor, f64::max) - floor;
    let stands: Vec<bool> =
        (0..described.len()).map(|link| heights(link).any(|own| own < floor + STANDING * height)).collect();
    figure.mechanism = weighed(&figure.mechanism, build.mass, height);
    figure.step = STEP;
    let grip = Friction::even(build.friction);
    for (link, own) in described.iter().enumerate().filter(|(_, own)| !own.points.is_empty()) {
        let sole = stands[link].then(|| foot(&own.points, at.frames[link].rotation)).flatten();
        let (placement, shape, size) = sole.unwrap_or_else(|| limb(&own.points));
        figure.parts.push(Part::new(link, shape, placement, size.element_product(), grip));
    }
    add_cores(figure, &at, BULKY * height);
    give_motors(figure, described, &stands, height, build.strength);
}

fn weighed(mechanism: &Mechanism, mass: Option<f64>, height: f64) -> Mechanism {
    let mut links = mechanism.links().to_vec();
    for link in &mut links {
        link.mass = link.mass.max(LIGHTEST * mechanism.mass());
        let least = 0.4 * link.mass * (SMALLEST * height).powi(2);
        let lack = least - link.inertia.diagonal().min_element();
        link.inertia += DMat3::from_diagonal(DVec3::splat(lack.max(0.0)));
    }
    let factor = mass.unwrap_or(mechanism.mass()) / links.iter().map(|link| link.mass).sum::<f64>();
    for link in &mut links {
        link.mass *= factor;
        link.inertia *= factor;
    }
    Mechanism::new(links)
}

fn bounds(points: impl Iterator<Item = DVec3>) -> Box3 {
    points.fold(Box3::EMPTY, |bounds, point| bounds.union(Box3::ball(point, 0.0)))
}

/// A box on the sole of a link that stands, with its size. A shin that ends in a point has none.
fn foot(points: &[DVec3], world_from_link: DQuat) -> Option<(Placement, Shape, DVec3)> {
    let level = || points.iter().map(|&point| world_from_link * point);
    let whole = bounds(level());
    let sole = bounds(level().filter(|point| point.y <= whole.min().y + SOLE * whole.size().y));
    let size = sole.size().with_y(whole.size().y);
    let center = sole.center().with_y(whole.center().y);
    let rotation = world_from_link.conjugate();
    let placement = Placement { position: rotation * center, rotation };
    (size.x.max(size.z) > size.y).then_some((placement, Shape::Cuboid { half: 0.5 * size }, size))
}

/// A capsule along the longest side of a link's box, with that box's size.
fn limb(points: &[DVec3]) -> (Placement, Shape, DVec3) {
    /// Metres: a flat link is given at least this.
    const THINNEST: f64 = 0.002;
    let whole = bounds(points.iter().copied());
    let size = whole.size().max(DVec3::splat(THINNEST));
    let radius = 0.25 * (size.element_sum() - size.max_element());
    let along = DVec3::AXES[size.max_position()] * (0.5 * size.max_element() - radius);
    let (placement, shape) = capsule(whole.center() - along, whole.center() + along, radius);
    (placement, shape, size)
}

/// Slimmer copies of the bulky links' capsules, which stop each other unless they are neighbours or start overlapping.
fn add_cores(figure: &mut Figure, at: &Kinematics, least_length: f64) {
    let core = |part: &Part| {
        let ends = [*part.corners.first()?, *part.corners.last()?];
        let (placement, shape) = capsule(ends[0], ends[1], CORE * part.rounding);
        let is_bulky = part.rounding > 0.0 && 2.0 * part.reach > least_length;
        is_bulky.then(|| Part { collides: false, ..Part::new(part.link, shape, placement, 0.0, part.grip) })
    };
    let cores: Vec<Part> = figure.parts.iter().filter_map(core).collect();
    let links = figure.mechanism.links();
    let carrier = |core: &Part| {
        let mut upwards = std::iter::successors(links[core.link].parent, |&link| links[link].parent);
        upwards.find(|&link| cores.iter().any(|other| other.link == link))
    };
    let are_apart = |a: &Part, b: &Part| {
        /// Points along one capsule that are measured against the other.
        const STATIONS: u32 = 8;
        let b_from_a = (at.frames[b.link] * b.link_from_shape).inverse() * at.frames[a.link];
        let station = |k: u32| a.corners[0].lerp(a.corners[a.corners.len() - 1], f64::from(k) / f64::from(STATIONS));
        (0..=STATIONS).all(|k| b.shape.distance(b_from_a.point(station(k)), a.rounding).is_none())
    };
    let first = figure.parts.len();
    let pairs = (0..cores.len()).flat_map(|a| (a + 1..cores.len()).map(move |b| [a, b]));
    let may_meet = |&[a, b]: &[usize; 2]| carrier(&cores[b]) != Some(cores[a].link) && are_apart(&cores[a], &cores[b]);
    figure.self_contacts = pairs.filter(may_meet).map(|pair| pair.map(|core| first + core)).collect();
    figure.parts.extend(cores);
}

fn give_motors(figure: &mut Figure, described: &[RobotLink], stands: &[bool], height: f64, factor: f64) {
    let at = figure.at_start();
    let mechanism = &figure.mechanism;
    let gravity = Figure::GRAVITY.length();
    let of_a_leg = LEG_STIFFNESS * mechanism.mass() * gravity * height;
    let mut bears = stands.to_vec();
    for (index, link) in mechanism.links().iter().enumerate().rev() {
        if let Some(parent) = link.parent {
            bears[parent] |= bears[index];
        }
    }
    for (dof, freedom) in mechanism.dofs().iter().zip(&mut figure.freedoms).skip(6) {
        let carried = at.composites[dof.link];
        let lever = (at.origin + carried.center()).distance(at.frames[dof.link].position);
        let holding = HOLDING_STIFFNESS * carried.mass * gravity * lever;
        let stiffness = factor * if bears[dof.link] { of_a_leg } else { holding + LEAST_STIFFNESS * of_a_leg };
        freedom.stiffness = stiffness;
        freedom.damping = LAG * stiffness;
        freedom.strength = described[dof.link].effort.map_or(SATURATION * stiffness, |effort| factor * effort);
        freedom.drives = vec![(0.0, Drive::Motor)];
    }
}

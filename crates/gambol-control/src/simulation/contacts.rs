//! Finding where a figure touches, or is about to touch, the solids around it.

use gambol_physics::collision::Box3;
use gambol_physics::penalty::{Anchor, Law};
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Placement, Twist};
use glam::DVec3;

use super::neighbors::{Neighbor, Neighbors};
use super::state::State;
use super::{Reaction, boxes};
use crate::articulated::Kinematics;
use crate::figure::{Figure, Friction, Part};

/// Rounds of projecting from one shape onto the other in turn, which closes in on their nearest points.
const PROJECTIONS: usize = 6;

#[derive(Clone, Debug)]
pub(super) struct Contact {
    /// The part, the solid and the feature. Contacts are found in this order.
    key: (usize, usize, usize),
    pub link: usize,
    /// Its place among the neighbours.
    pub neighbor: usize,
    /// On the figure's surface.
    pub point: DVec3,
    /// Out of the solid.
    pub normal: DVec3,
    /// Negative where they overlap.
    pub gap: f64,
    pub grip: Friction,
    /// On the figure. It starts as the last step's, from which the solver converges quickly.
    pub impulse: DVec3,
    anchor: Anchor,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Contacts {
    pub list: Vec<Contact>,
    previous: Vec<Contact>,
    pub neighbors: Neighbors,
    pub reactions: Vec<Reaction>,
}

/// A point of the figure's surface, the way out of the solid, and the gap.
pub(super) type Touch = (DVec3, DVec3, f64);

impl Contacts {
    /// Contacts are found this many metres early, besides the distance that a step can close.
    pub const MARGIN: f64 = 0.002;

    /// Starts a tick, among the solids that overlap a box.
    pub fn surround(&mut self, solids: &[Solid], bounds: &Box3) {
        self.reactions.clear();
        self.neighbors.gather(solids, bounds);
    }

    pub fn find(&mut self, figure: &Figure, at: &Kinematics, seconds: f64) {
        std::mem::swap(&mut self.list, &mut self.previous);
        self.list.clear();
        self.neighbors.begin(seconds);
        for (index, part) in figure.parts.iter().enumerate().filter(|(_, part)| part.collides) {
            let frame = &at.frames[part.link];
            let center = frame.point(part.link_from_shape.position);
            let twist = Twist { linear: at.velocity_at(part.link, center), angular: at.velocities[part.link].angular };
            let speed = twist.top_speed(part.reach);
            let neighbors = self.neighbors.list.iter().enumerate().filter(|(_, neighbor)| !neighbor.is_firm_copy);
            for (neighbor, Neighbor { index: solid_index, solid, .. }) in neighbors {
                let theirs = self.neighbors.twist(neighbor);
                let moving = if theirs == Twist::default() { 0.0 } else { theirs.top_speed(solid.shape.radius()) };
                let margin = Self::MARGIN + 1.5 * seconds * (speed + moving);
                touches(part, frame, solid, margin, |feature, (point, normal, gap)| {
                    let key = (index, *solid_index, feature);
                    let known = self.previous.binary_search_by_key(&key, |contact| contact.key);
                    let (impulse, anchor) =
                        known.map_or(Default::default(), |k| (self.previous[k].impulse, self.previous[k].anchor));
                    let link = part.link;
                    let neighbor =
                        neighbor + usize::from(solid.footprint.as_ref().is_some_and(|it| it.bears(point, normal)));
                    let grip = part.grip.against(solid.friction);
                    self.list.push(Contact { key, link, neighbor, point, normal, gap, grip, impulse, anchor });
                });
            }
        }
    }

    /// Turns every contact into a force of the penalty law.
    pub fn apply_penalty(&mut self, law: Law, state: &mut State, seconds: f64) {
        for Contact { link, neighbor, point, normal, gap, grip, impulse, anchor, .. } in &mut self.list {
            let velocity = state.kinematics.velocity_at(*link, *point) - self.neighbors.velocity_at(*neighbor, *point);
            let force = Law { friction: grip.sideways, ..law }.force(-*gap, *normal, velocity, anchor, seconds);
            *impulse = force * seconds;
            state.apply(*link, *point, force);
            self.neighbors.push(*neighbor, *point, -*impulse);
        }
    }

    /// Ends a step whose impulses are known: notes the loads and the reactions, and moves the solids on.
    pub fn finish(&mut self, loads: &mut [f64], seconds: f64) {
        loads.fill(0.0);
        for contact in self.list.iter().filter(|contact| contact.impulse != DVec3::ZERO) {
            loads[contact.link] += contact.impulse.dot(contact.normal) / seconds;
            // What a firm copy takes has gone through it into the ground.
            if !self.neighbors.list[contact.neighbor].is_firm_copy {
                self.reactions.push(Reaction { solid: contact.key.1, point: contact.point, impulse: -contact.impulse });
            }
        }
        self.neighbors.advance(seconds);
    }
}

/// Reports each feature of a part that is within `margin` of a solid, in rising order of feature.
pub(super) fn touches(
    part: &Part,
    world_from_link: &Placement,
    solid: &Solid,
    margin: f64,
    mut found: impl FnMut(usize, Touch),
) {
    let floor = matches!(solid.shape, Shape::HalfSpace).then(|| solid.placement.rotation * DVec3::Y);
    let probe = |center: DVec3, radius: f64, margin: f64| {
        if let Some(up) = floor {
            let gap = up.dot(center - solid.placement.position) - radius;
            return (gap <= margin).then(|| (center - up * radius, up, gap));
        }
        let (distance, normal) = solid.shape.distance(solid.placement.local_point(center), radius + margin)?;
        let normal = solid.placement.rotation * normal;
        Some((center - normal * radius, normal, distance - radius))
    };
    let origin = world_from_link.point(part.link_from_shape.position);
    let Some((_, out, _)) = probe(origin, part.reach, margin) else { return };
    let frame = *world_from_link * part.link_from_shape;
    if let (&Shape::Cuboid { half }, &Shape::Cuboid { half: theirs }) = (&part.shape, &solid.shape)
        && boxes::overhanging((half, &frame), (theirs, &solid.placement), margin, &mut found)
    {
        return;
    }
    // A sheet has no inside, so a corner that has dipped through one belongs on the side of its part's origin.
    let is_sheet = matches!(&solid.shape, Shape::Mesh(surface) if !surface.is_closed());
    let probe_corner = |center: DVec3, radius: f64| -> Option<Touch> {
        if !is_sheet {
            return probe(center, radius, margin);
        }
        let (point, normal, gap) = probe(center, radius, margin + part.reach)?;
        if normal.dot(out) < -0.5 && normal.dot(origin - point) + gap < 0.0 {
            return Some((center + normal * radius, -normal, -gap - 2.0 * radius));
        }
        (gap <= margin).then_some((point, normal, gap))
    };
    let mut least = margin;
    let mut report = |feature: usize, touch: Option<Touch>, least: &mut f64| {
        if let Some(touch) = touch {
            *least = least.min(touch.2);
            found(feature, touch);
        }
    };
    for (feature, &corner) in part.corners.iter().enumerate() {
        report(feature, probe_corner(world_from_link.point(corner), part.rounding), &mut least);
    }
    let count = part.corners.len();
    if let Shape::Cylinder { radius, half_height } = part.shape {
        let down = (frame.rotation.conjugate() * -out).with_y(0.0);
        for (end, height) in [-half_height, half_height].into_iter().enumerate().filter(|_| down.length() > 1e-3) {
            report(count + end, probe_corner(frame.point((down.normalize() * radius).with_y(height)), 0.0), &mut least);
        }
    }
    // Corners decide against a flat floor. Anything else may meet the middle of an edge or a face.
    if floor.is_some() || matches!(part.shape, Shape::Sphere { .. }) {
        return;
    }
    let middle = match (&part.shape, &solid.shape) {
        (&Shape::Capsule { radius, half_height }, _) => {
            let far = 2.0 * part.reach + margin;
            let on_axis = (0..PROJECTIONS).try_fold(frame.position, |center, _| {
                let (_, normal, distance) = probe(center, 0.0, far)?;
                let height = frame.local_point(center - normal * distance).y;
                Some(frame.point(DVec3::Y * height.clamp(-half_height, half_height)))
            });
            on_axis.and_then(|center| probe(center, radius, margin))
        }
        (_, &Shape::Sphere { radius }) => against_point(part, &frame, solid.placement.position, radius),
        _ => {
            let mut touch = Some((frame.position, out, f64::INFINITY));
            for _ in 0..PROJECTIONS {
                let Some((point, ..)) = touch.filter(|&(_, _, gap)| gap > 1e-6) else { break };
                let nearest = probe(point, 0.0, 2.0 * part.reach + margin);
                touch = nearest.and_then(|(_, normal, gap)| against_point(part, &frame, point - normal * gap, 0.0));
            }
            touch
        }
    };
    report(count + 2, middle.filter(|&(_, _, gap)| gap < least - 1e-4), &mut least);
    // A small thing that lies on a wide face is far from the part's own corners, and would rock on one middle point.
    let is_wide = matches!(
        (&part.shape, &solid.shape),
        (Shape::Hull(_) | Shape::Cylinder { .. }, _) | (Shape::Cuboid { .. }, Shape::Hull(_))
    );
    if solid.inverse_mass > 0.0 && is_wide {
        let (corners, rounding) = corners_of(&solid.shape);
        for (feature, corner) in (count + 3..).zip(corners) {
            let touch = against_point(part, &frame, solid.placement.point(corner), rounding);
            report(feature, touch.filter(|&(_, _, gap)| gap <= margin), &mut least);
        }
    }
}

/// The points that a convex solid can stand on, and their radius.
fn corners_of(shape: &Shape) -> (Vec<DVec3>, f64) {
    let signs = || (0..8).map(|k| DVec3::from_array([1, 2, 4].map(|bit| if k & bit == 0 { -1.0 } else { 1.0 })));
    match *shape {
        Shape::Cuboid { half } => (signs().map(|sign| sign * half).collect(), 0.0),
        Shape::Capsule { radius, half_height } => (vec![DVec3::Y * half_height, DVec3::NEG_Y * half_height], radius),
        Shape::Cylinder { radius, half_height } => {
            let aslant = radius * std::f64::consts::FRAC_1_SQRT_2;
            let rims = [[aslant, aslant], [radius, 0.0], [0.0, radius]].map(|[x, z]| DVec3::new(x, half_height, z));
            (rims.into_iter().flat_map(|half| signs().map(move |sign| sign * half)).collect(), 0.0)
        }
        Shape::Hull(ref surface) => (surface.mesh().points.clone(), 0.0),
        Shape::Sphere { .. } | Shape::HalfSpace | Shape::Mesh(_) => (Vec::new(), 0.0),
    }
}

/// How a part meets a ball of the scenery, or with no radius a point of its surface.
fn against_point(part: &Part, world_from_shape: &Placement, center: DVec3, radius: f64) -> Option<Touch> {
    let (distance, normal) = part.shape.distance(world_from_shape.local_point(center), f64::INFINITY)?;
    let normal = world_from_shape.rotation * normal;
    Some((center - normal * distance, -normal, distance - radius))
}

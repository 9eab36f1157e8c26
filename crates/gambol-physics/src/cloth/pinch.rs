//! Cloth that is pinched between two solids, such as a tablecloth under a plate.
//!
//! Left to the substeps, a vertex would be pushed to and fro by the two, and so act as an undamped spring whose stiffness
//! is its mass over the substep squared. The solids move in whole steps, far too long for such a spring, and would be
//! thrown. So the substeps let pinched cloth be squeezed ([`Backing`]), and the load goes from solid to solid through a
//! soft contact that is solved once for the whole step, by projected Gauss-Seidel. To the upper solid the cloth is then
//! a conveyor belt, and in the substeps it rubs on the lower one under that load.

use std::collections::BTreeMap;

use glam::DVec3;

use super::Fabric;
use super::relax::{Contact, ESCAPE_SPEED, LEAST_LEVERAGE, reach_of};
use crate::Scenery;
use crate::collision::Box3;
use crate::collision::closest::{blend, on_triangle};
use crate::linkage::Wrench;
use crate::mesh::gather;
use crate::scenery::Support;
use crate::solid::{Shape, Solid};

/// The cosine (135°) under which two normals face each other.
const FACING: f64 = -0.7;
/// The cosine under which a solid may come to face another, as cloth slides in under its rim.
const SIDELONG: f64 = 0.3;
/// The contact's stiffness over the solids' mass, times the step squared. It is stepped implicitly, so any is stable.
const STIFFNESS: f64 = 4.0;
/// Its damping over that mass, times the step. This is three times critical, so an overlap ends without a hop.
const DAMPING: f64 = 12.0;
/// The share of the thickness that is left clear over the cloth, so that it slides in under a rim without catching.
const CLEARANCE: f64 = 0.05;
/// A layer lies on another if it is within this many thicknesses.
const LAYER_GAP: f64 = 1.5;
/// The most layers that are counted under one point.
const MOST_LAYERS: usize = 16;
/// The tangent of the angle from straight down at which a solid's feet are sought.
const SPLAY: f64 = 0.3;
const SWEEPS: usize = 24;
/// A prime. Each sweep strides through the contacts by its next power, as one fixed order shares a load out slowly.
const SHUFFLE: u64 = 1_000_003;

/// A point of the cloth.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub corners: [u32; 3],
    pub weights: [f64; 3],
}

impl Site {
    pub fn vertex(vertex: u32) -> Self {
        Self { corners: [vertex; 3], weights: [1.0, 0.0, 0.0] }
    }

    pub fn of(&self, values: &[DVec3]) -> DVec3 {
        blend(gather(values, self.corners), self.weights)
    }

    fn nearest_vertex(&self) -> u32 {
        self.corners[DVec3::from_array(self.weights).max_position()]
    }

    /// Its inverse mass.
    fn mobility(&self, fabric: &Fabric) -> f64 {
        let inverse = gather(&fabric.inverse_masses, self.corners);
        let own: f64 = (0..3).map(|k| inverse[k] * self.weights[k] * self.weights[k]).sum();
        own.max(LEAST_LEVERAGE * inverse.into_iter().fold(0.0, f64::max))
    }

    /// Moves it as an impulse does in a substep.
    fn push(&self, fabric: &Fabric, positions: &mut [DVec3], impulse: DVec3, step: f64) {
        for (corner, weight) in self.corners.into_iter().zip(self.weights) {
            positions[corner as usize] += impulse * (step * weight * fabric.inverse_masses[corner as usize]);
        }
    }
}

/// The solid that is behind a point of the cloth, as seen from one that can be pushed.
#[derive(Clone, Copy)]
pub(super) struct Backing {
    pub support: Support,
    /// How far from that solid the point is kept.
    pub kept: f64,
    /// A vertex of the next layer, if other cloth lies between.
    beneath: Option<u32>,
}

impl Backing {
    /// For a single layer that has too little room, the gap that is left on each side of it.
    pub fn squeezed_gap(&self, front: &Support, point: DVec3, scenery: &Scenery) -> Option<f64> {
        let half = 0.5 * self.room(front, point, 0.0, scenery)?;
        (self.beneath.is_none() && half < self.kept).then_some(half.max(0.0))
    }

    /// Whether a point lies flat on the solid behind it.
    pub fn bears(&self, point: DVec3, scenery: &Scenery) -> bool {
        scenery.gap(&self.support, point, 0.0) < LAYER_GAP * self.kept
    }

    /// The most that the solid in front can keep a point away without pressing it into the one behind.
    pub fn gap_left(&self, fabric: &Fabric, front: &mut Support, point: DVec3, time: f64, scenery: &Scenery) -> f64 {
        // A plane that was taken from beside the solid is a wall across the way in under it.
        scenery.retake(front, point, time, 2.0 * CLEARANCE * fabric.thickness);
        self.room(front, point, time, scenery).map_or(f64::INFINITY, |room| room - self.kept)
    }

    /// The distance between the two solids at a point, if they face each other.
    fn room(&self, front: &Support, point: DVec3, time: f64, scenery: &Scenery) -> Option<f64> {
        (front.normal.dot(self.support.normal) < FACING)
            .then(|| scenery.gap(front, point, time) + scenery.gap(&self.support, point, time))
    }
}

/// Looks for pinches in the cloth as it is at the start of a step.
pub(super) struct Search<'a> {
    fabric: &'a Fabric,
    positions: &'a [DVec3],
    velocities: &'a [DVec3],
    scenery: &'a Scenery,
    gravity: DVec3,
    /// The contacts in which a vertex lies on a triangle, in order of that vertex.
    layers: Vec<&'a Contact>,
    /// For each solid that lies on backed cloth, its least gap and the backing's normal there.
    resting: BTreeMap<usize, (f64, DVec3)>,
    pinches: Vec<Pinch>,
}

impl<'a> Search<'a> {
    pub fn new(
        fabric: &'a Fabric,
        [positions, velocities]: [&'a [DVec3]; 2],
        contacts: &'a [Contact],
        scenery: &'a Scenery,
        gravity: DVec3,
    ) -> Self {
        let lies = |it: &&Contact| it.weights[0] == 1.0 && it.first_gap < LAYER_GAP * fabric.thickness;
        let mut layers: Vec<&Contact> = contacts.iter().filter(lies).collect();
        layers.sort_by_key(|contact| contact.vertices[0]);
        Self { fabric, positions, velocities, scenery, gravity, layers, resting: BTreeMap::new(), pinches: Vec::new() }
    }

    /// Notes any pinch where a solid that can be pushed is near a site, and gives what is behind the cloth there.
    pub fn visit(&mut self, site: Site, front: &Support) -> Option<Backing> {
        let backing = self.backing(site, front)?;
        if self.is_upper(front, &backing.support) {
            let gap = self.scenery.gap(front, site.of(self.positions), 0.0);
            let least = self.resting.entry(front.solid).or_insert((gap, backing.support.normal));
            if gap < least.0 {
                *least = (gap, backing.support.normal);
            }
            self.pinches.extend(self.pinch(site, front, &backing));
        }
        Some(backing)
    }

    /// Adds the pinches under each solid's feet, but for those that are `exempt`, and gives all.
    ///
    /// The vertices alone would not do: a cup may cover one or none, and topple.
    pub fn finish(mut self, exempt: impl Fn(u32, &Support) -> bool) -> Vec<Pinch> {
        for (solid, (_, up)) in std::mem::take(&mut self.resting) {
            let bounds = self.scenery.swept_bounds(solid).inflated(reach_of(self.fabric, 0.0, self.scenery));
            let is_near = |corners: &[u32; 3]| Box3::around(gather(self.positions, *corners)).overlaps(&bounds);
            let near: Vec<[u32; 3]> = self.fabric.rest.triangles.iter().copied().filter(is_near).collect();
            for foot in self.feet(solid, up) {
                let under = |&corners: &[u32; 3]| {
                    let site = Site { corners, weights: on_triangle(foot, gather(self.positions, corners)) };
                    (site, site.of(self.positions).distance_squared(foot))
                };
                if let Some((site, _)) = near.iter().map(under).min_by(|a, b| a.1.total_cmp(&b.1))
                    && let Some(front) = self.scenery.support(solid, site.of(self.positions), 0.0, f64::INFINITY)
                    && !site.corners.iter().any(|&corner| exempt(corner, &front))
                    && let Some(backing) = self.backing(site, &front)
                {
                    self.pinches.extend(self.pinch(site, &front, &backing));
                }
            }
        }
        self.pinches
    }

    /// The points of a solid that reach furthest downwards, and in eight directions around that.
    fn feet(&self, solid: usize, up: DVec3) -> Vec<DVec3> {
        let solid = &self.scenery.solids()[solid];
        let (across, along) = up.any_orthonormal_pair();
        let far = 100.0 * solid.shape.radius();
        let foot = |k: i32| {
            let aside = (across * f64::from(k % 3 - 1) + along * f64::from(k / 3 - 1)).normalize_or_zero();
            // What is nearest to a far point reaches furthest towards it.
            let from = solid.placement.position + (aside * SPLAY - up) * far;
            solid.touch(from, f64::INFINITY).map(|touch| from - touch.normal * touch.distance)
        };
        (0..9).filter_map(foot).collect()
    }

    fn backing(&self, site: Site, front: &Support) -> Option<Backing> {
        let solids = self.scenery.solids();
        if !self.scenery.gives_way(front) {
            return None;
        }
        let next = |&vertex: &u32| self.layer_behind(vertex, front.normal);
        let beneath = next(&site.nearest_vertex());
        let between = std::iter::successors(beneath, next).take(MOST_LAYERS).count() as f64 * self.fabric.thickness;
        let point = site.of(self.positions);
        let reach = reach_of(self.fabric, site.of(self.velocities).length(), self.scenery) + LAYER_GAP * between;
        let mut nearest: Option<(f64, Support)> = None;
        self.scenery.for_each_near(point, reach, |support| {
            let gap = self.scenery.gap(&support, point, 0.0);
            if solids[support.solid].body != solids[front.solid].body
                && support.normal.dot(front.normal) < SIDELONG
                && nearest.is_none_or(|(least, _)| gap < least)
            {
                nearest = Some((gap, support));
            }
        });
        nearest.map(|(_, support)| Backing { support, kept: self.fabric.thickness + between, beneath })
    }

    /// A vertex of the layer that a vertex lies against, on the side that a direction points to.
    fn layer_behind(&self, vertex: u32, direction: DVec3) -> Option<u32> {
        let first = self.layers.partition_point(|contact| contact.vertices[0] < vertex);
        let mut own = self.layers[first..].iter().take_while(|contact| contact.vertices[0] == vertex);
        let contact = own.find(|contact| contact.normal.dot(direction) < FACING)?;
        // The triangle's weights are negative.
        Some(contact.vertices[1 + DVec3::from_slice(&contact.weights[1..]).min_position()])
    }

    /// Whether a solid counts as lying on another. Of two that can be pushed, just one does.
    fn is_upper(&self, front: &Support, behind: &Support) -> bool {
        let height = |support: &Support| (support.normal.dot(self.gravity), support.solid);
        !self.scenery.gives_way(behind) || height(front) > height(behind)
    }

    fn pinch(&self, site: Site, upper: &Support, backing: &Backing) -> Option<Pinch> {
        let Self { fabric, scenery, .. } = *self;
        let seconds = scenery.seconds();
        let lower = scenery.grounded(backing.support);
        let normal = lower.normal;
        let place = site.of(self.positions);
        // Solids that are well inside each other, as a figure's links may be, are not for cloth to part.
        let room = backing.room(upper, place, 0.0, scenery).filter(|&room| room > -fabric.thickness)?;
        // The spring is longer by what it gives under the solid's weight.
        let sag = (-self.gravity.dot(normal)).max(0.0) * seconds * seconds / STIFFNESS;
        let gap = room - backing.kept - (1.0 + CLEARANCE) * fabric.thickness - sag;
        let solid = &scenery.solids()[upper.solid];
        // A round solid is borne at its lowest point. Pushed up anywhere else, it would be braked as it rolls.
        let inwards = roundness(solid, upper.normal, normal);
        let point = place - upper.normal * scenery.gap(upper, place, 0.0) + inwards;
        let fall = scenery.fall(upper);
        let velocity = upper.velocity + solid.twist.angular.cross(inwards) + fall.at(point - solid.center);
        // It is stiffer by as many times as what it carries makes it heavier.
        let lightness = (self.gravity.length() * seconds / fall.linear.length()).min(1.0);
        let inverse_mass =
            solid.inverse_mass * lightness + scenery.inverse_mass(&lower, scenery.solids()[lower.solid].center, normal);
        // A gap may be closed in this step. An overlap is undone over several.
        let allowed = if gap > 0.0 { gap } else { gap * STIFFNESS / (STIFFNESS + DAMPING) };
        let friction = |support: &Support| {
            fabric.frictions[site.corners[0] as usize].min(scenery.solids()[support.solid].friction)
        };
        Some(Pinch {
            site,
            upper: *upper,
            lower,
            point,
            compliance: inverse_mass / (STIFFNESS + DAMPING),
            spare_speed: (velocity - lower.velocity).dot(normal) + (allowed / seconds).max(-ESCAPE_SPEED),
            slip: velocity - site.of(self.velocities),
            layer_velocity: backing.beneath.map(|vertex| self.velocities[vertex as usize]),
            frictions: [friction(upper), friction(&lower)],
            load: 0.0,
            traction: DVec3::ZERO,
        })
    }
}

/// From where a solid has some `normal`, the way over its round surface to the point that faces against `up`; zero
/// where it is flat.
fn roundness(solid: &Solid, normal: DVec3, up: DVec3) -> DVec3 {
    let axis = solid.placement.rotation * DVec3::Y;
    match solid.shape {
        Shape::Sphere { radius } | Shape::Capsule { radius, .. } => (normal + up) * -radius,
        Shape::Cylinder { radius, .. } if normal.dot(axis).abs() < SIDELONG => {
            (normal + up).reject_from_normalized(axis) * -radius
        }
        _ => DVec3::ZERO,
    }
}

/// A contact between two solids through the cloth. Its normal is the lower one's.
pub(super) struct Pinch {
    site: Site,
    upper: Support,
    lower: Support,
    /// On the upper solid.
    point: DVec3,
    /// The speed at which it would give for a unit impulse, were it the upper solid's only pinch.
    compliance: f64,
    /// How much faster the solids could close than they will if nothing pushes them. Where negative, it bears a load.
    spare_speed: f64,
    /// The upper solid's velocity over the cloth, if nothing pushes it.
    slip: DVec3,
    /// That of the next layer, if the site lies on other cloth.
    layer_velocity: Option<DVec3>,
    /// Against the upper solid and the lower.
    frictions: [f64; 2],
    /// The impulses on the upper solid in the whole step, along the normal and across it.
    load: f64,
    traction: DVec3,
}

/// Finds the load on each pinch, gives it to the solids, and drops the pinches that bear none.
pub(super) fn bear(pinches: &mut Vec<Pinch>, scenery: &mut Scenery, gravity: DVec3) {
    let solids = scenery.solids();
    // Those that do not give way share the first place, which stays empty.
    let slot =
        |support: &Support| solids[support.solid].body.filter(|_| scenery.gives_way(support)).map_or(0, |it| it + 1);
    let Some(last) = pinches.iter().map(|it| slot(&it.upper).max(slot(&it.lower))).max() else { return };
    // A body's pinches share one stiffness. Each counts by how hard it is pressed, so the count changes smoothly.
    let mut pressed = vec![(0.0, f64::MIN_POSITIVE); last + 1];
    for pinch in pinches.iter() {
        let (sum, most) = &mut pressed[slot(&pinch.upper)];
        *sum += pinch.tightness();
        *most = most.max(pinch.tightness());
    }
    let mut impulses = vec![Wrench::default(); last + 1];
    let count = pinches.len() as u64;
    let mut stride = 1;
    for _ in 0..SWEEPS {
        stride = stride * SHUFFLE % count;
        for k in 0..count {
            let pinch = &mut pinches[(k * stride % count) as usize];
            let slots = [slot(&pinch.upper), slot(&pinch.lower)];
            let (sum, most) = pressed[slots[0]];
            pinch.relax(scenery, slots, (sum / most).max(1.0), &mut impulses);
        }
    }
    pinches.retain(|pinch| pinch.load > 0.0);
    let mut loaded = BTreeMap::new();
    loaded.extend(pinches.iter().map(|pinch| (slot(&pinch.lower), (pinch.lower, false))));
    loaded.extend(pinches.iter().map(|pinch| (slot(&pinch.upper), (pinch.upper, true))));
    for (slot, (support, is_borne)) in loaded {
        scenery.load(&support, impulses[slot], gravity, is_borne);
    }
}

impl Pinch {
    /// A measure of its share in the load. It falls steeply, since a pinch that is a little slacker than another bears none.
    fn tightness(&self) -> f64 {
        let square = self.spare_speed.min(0.0) * self.spare_speed;
        square * square
    }

    /// One Gauss-Seidel update. `slots` are the solids' places among the `impulses`, and `crowd` is how many pinches
    /// share the upper one.
    fn relax(&mut self, scenery: &Scenery, slots: [usize; 2], crowd: f64, impulses: &mut [Wrench]) {
        let point = self.point;
        let normal = self.lower.normal;
        let [upper, lower] = [&self.upper, &self.lower].map(|support| &scenery.solids()[support.solid]);
        let mobility =
            |direction| upper.mobility(point, direction) + scenery.inverse_mass(&self.lower, point, direction);
        let gained = |impulses: &[Wrench]| {
            upper.response(impulses[slots[0]]).at(point - upper.center)
                - lower.response(impulses[slots[1]]).at(point - lower.center)
        };
        let give = |impulses: &mut [Wrench], impulse: DVec3| {
            for (slot, arm, impulse) in
                [(slots[0], point - upper.center, impulse), (slots[1], point - lower.center, -impulse)]
            {
                if slot > 0 {
                    impulses[slot].linear += impulse;
                    impulses[slot].angular += arm.cross(impulse);
                }
            }
        };

        let compliance = crowd * self.compliance;
        let error = self.spare_speed + gained(impulses).dot(normal) + compliance * self.load;
        let load = (self.load - error / (mobility(normal) + compliance)).max(0.0);
        if load == 0.0 && self.load == 0.0 {
            return;
        }
        give(impulses, normal * (load - self.load));
        self.load = load;

        // The cloth is a firm belt only for as much friction as its other side can pass on.
        let limit = self.frictions[0].min(self.frictions[1]) * load;
        let slip = (self.slip + gained(impulses)).reject_from_normalized(normal);
        let traction = (self.traction - slip / mobility(slip.normalize_or_zero())).clamp_length_max(limit);
        give(impulses, traction - self.traction);
        self.traction = traction;
    }

    /// Coulomb friction on the cloth for one substep, under the pinch's load.
    pub fn rub(&self, fabric: &Fabric, positions: &mut [DVec3], before: &[DVec3], scenery: &mut Scenery, step: f64) {
        let share = step / scenery.seconds();
        let own = self.site.mobility(fabric);
        // `passed` is what the solid has been given already, on the cloth's behalf.
        let mut against = |support: &Support, velocity: Option<DVec3>, friction: f64, passed: DVec3| {
            let velocity = velocity.unwrap_or_else(|| scenery.velocity(support, self.point));
            let slip = (self.site.of(positions) - self.site.of(before)) / step - velocity;
            let slip = slip.reject_from_normalized(self.lower.normal);
            let mobility = own + scenery.inverse_mass(support, self.point, slip.normalize_or_zero());
            let impulse = (passed - slip / mobility).clamp_length_max(friction * self.load * share) - passed;
            self.site.push(fabric, positions, impulse, step);
            scenery.push(support, self.point, -impulse, step);
        };
        let [above, below] = self.frictions;
        if own > 0.0 {
            if above > below {
                against(&self.upper, None, above - below, DVec3::ZERO);
            }
            against(&self.lower, self.layer_velocity, below, self.traction * share);
        }
    }
}

//! Corrects one frame: states its contacts as springs on the character's proxy, and relaxes them.
//!
//! Errors are in body sizes (half the character's height), and forces are relative to a shoulder's stiffness, so a
//! force of 1 on a hand turns the arm by about half a radian. What keeps parts out is far stronger than what draws them in.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::numerics::BandMatrix;
use glam::{Vec3, Vec3A};

use super::convex::{Separation, gap_along, guided_separation, refined, separation, support};
use super::detect::{Contacts, Touch, fading};
use super::kinematics::{BOTH_LEGS, Correction, FREEDOMS, Kinematics, UPPER_BODY, WHOLE_BODY};
use super::least_squares::{self, Prior, Spring};
use super::proxy::{Axis, Posed, Proxy, box_gap, direction_between};
use super::region::{Region, Support};
use super::self_touch::Meeting;
use super::{Person, Shortfall};
use crate::humanoid::Side;
use crate::retarget::series::ease;

/// The stiffness of a surface, and the most that it pushes.
const SURFACE: f32 = 4000.0;
const SURFACE_FORCE: f32 = 40.0;
/// The most that a forearm or a leg is pushed aside with. A stout body cannot avoid every such overlap.
const FOREARM_FORCE: f32 = 6.0;
const LEG_FORCE: f32 = 2.0;
/// The most that a part of the trunk, or the head, is pushed out of another person's with, and about how stiffly a
/// standing body resists that.
const BODY_FORCE: f32 = 3.0;
const SWAY_STIFFNESS: f32 = 4.0;
/// Leg lengths between the middles of two performers. Nearer than the first they are in one place, as takes that were
/// recorded apart may be, and there is no side to part them to.
const COINCIDENT: [f32; 2] = [0.08, 0.16];
/// The most that draws a hand to a body, and slides it to the performer's place on it.
const TOUCH_FORCE: f32 = 4.0;
const PLACE_FORCE: f32 = 1.2;
/// The share of the way to that place which a hand goes at most: the like place on another body is only a guess.
const PLACE_WEIGHT: f32 = 0.9;
/// The most that draws a part to the floor, where a head or an elbow is drawn less, and the share of that which holds
/// it still there.
const REST_FORCE: f32 = 6.0;
const LIGHT_REST_FORCE: f32 = 1.0;
const HOLD_SHARE: f32 = 0.5;
/// The most that keeps a hand or a foot from turning, and that holds a planted foot in place.
const TORQUE: f32 = 3.0;
const FOOT_FORCE: f32 = 25.0;
/// How firmly a hand keeps its orientation in space: on the floor, and on a body.
const PALM_ON_FLOOR: f32 = 3.0;
const PALM_ON_BODY: f32 = 0.2;
/// Body sizes by which parts may sink into each other or the floor, as flesh and cloth give.
const HAND_GIVE: f32 = 0.007;
const FOREARM_GIVE: f32 = 0.05;
pub(super) const LEG_GIVE: f32 = 0.03;
const BODY_GIVE: f32 = 0.03;
const FLOOR_GIVE: f32 = 0.01;
/// A surface within this many body sizes gets a spring, so that a step does not overshoot into it.
const LOOKAHEAD: f32 = 0.03;
/// The stiffness with which a pose resists a push on a hand. A contact of weight one half is as stiff as this.
const POSE_STIFFNESS: f32 = 3.0;
/// The longest step of any freedom, and the step below which a frame is done, in radians.
const LONGEST_STEP: f32 = 0.4;
const SETTLED: f32 = 0.008;
/// Radians by which an arm with a contact starts out bent: a straight arm has no gradient towards being shorter.
const FIRST_BEND: f32 = 0.3;

/// At this weight a touch of two hands has taken over from the spring that only keeps them apart.
const HANDOVER: f32 = 0.2;
/// A contact of more weight than this is reported if it is not kept.
const FIRM: f32 = 0.9;
/// A part that the performer may be resting on the floor, with over this weight, is reported past this many body sizes.
const LIKELY: f32 = 0.3;
const FAR_OFF: f32 = 0.15;

/// A limb, and a part that it is kept out of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub limb: Region,
    pub person: usize,
    pub region: Region,
    /// Body sizes of overlap that are let be.
    pub give: f32,
}

impl Pair {
    pub fn new(limb: Region, person: usize, region: Region) -> Self {
        let give = match limb {
            Region::Hand(_) => HAND_GIVE,
            Region::Forearm(_) => FOREARM_GIVE,
            _ => LEG_GIVE,
        };
        Self { limb, person, region, give }
    }
}

/// Another person at this frame, in this one's leg lengths.
pub(super) struct Neighbour<'a> {
    pub proxy: &'a Proxy,
    pub posed: Posed,
    /// Those of its performer, in the leg lengths of this one's.
    pub axes: [Axis; 17],
}

pub(super) struct Frame<'a> {
    person: &'a Person<'a>,
    who: usize,
    contacts: &'a Contacts,
    /// By person. `None` for this one, and for those who are out of reach.
    pub neighbours: Vec<Option<Neighbour<'a>>>,
    /// For each of [`Support::ALL`], where its pivot is held on the floor.
    pub holds: [Option<Vec3>; 9],
    /// How firmly each foot is held, from 0 to 1.
    pub planted: [f32; 2],
    /// Set on the first pass, when it goes only half way to, or from, a person who has not moved yet.
    pub leads: bool,
    /// How many times as stiff its prior makes the pose.
    firmness: f32,
    kinematics: Kinematics<'a>,
    posed: Posed,
    springs: Vec<Spring>,
    /// How often it has been posed, and when each pair of cells was last measured: by own cell, person and their cell.
    round: usize,
    measured: RefCell<BTreeMap<[usize; 3], (usize, Separation)>>,
    /// In body sizes, as of the last [`Frame::gather`].
    pub shortfalls: Vec<(Shortfall, f32)>,
    pub meetings: Vec<Meeting>,
}

/// The stiffness that moves a part this share of the way to its goal, so that contacts fade in evenly.
fn stiffness(weight: f32) -> f32 {
    POSE_STIFFNESS * weight / (1.0 + POSE_STIFFNESS / SURFACE - weight)
}

impl<'a> Frame<'a> {
    pub fn new(person: &'a Person<'a>, who: usize, frame: usize, contacts: &'a Contacts) -> Self {
        Self {
            person,
            who,
            contacts,
            neighbours: Vec::new(),
            holds: [None; 9],
            planted: [0.0; 2],
            leads: false,
            firmness: 1.0,
            kinematics: Kinematics::new(&person.character.figure, &person.frames[frame], person.proxy.size),
            posed: Posed::default(),
            springs: Vec::new(),
            round: 0,
            measured: RefCell::default(),
            shortfalls: Vec::new(),
            meetings: Vec::new(),
        }
    }

    /// A correction to start from where there is none yet.
    pub fn first_guess(&self) -> Correction {
        let mut correction = [0.0; FREEDOMS];
        for side in Side::BOTH {
            let touches = self.contacts.touches.iter().filter(|touch| touch.side == side);
            let weight = touches.map(|touch| touch.weight).fold(self.contacts.rests[side as usize].weight, f32::max);
            correction[Kinematics::elbow_freedom(side)] = FIRST_BEND * weight;
        }
        correction
    }

    /// Starts from the correction of the frames around it, and is drawn to that with the weight `smoothness`.
    pub fn solve(&mut self, neighbours: &Correction, smoothness: f32, most_steps: usize) -> Correction {
        let mut correction = *neighbours;
        self.firmness = 1.0 + smoothness;
        let mut matrix = BandMatrix::default();
        for round in 0..most_steps {
            self.gather(&correction);
            let prior = Prior { neighbours, smoothness, damping: 0.4 * round as f32 };
            let step = least_squares::step(&correction, &self.springs, prior, &mut matrix);
            if !step.iter().all(|step| step.is_finite()) {
                break;
            }
            let longest = step.iter().map(|step| step.abs()).fold(0.0, f32::max);
            for (own, step) in correction.iter_mut().zip(step) {
                *own += step * (LONGEST_STEP / longest).min(1.0);
            }
            if longest < SETTLED {
                break;
            }
        }
        correction
    }

    /// Poses the proxy, and makes the springs that act on it there.
    pub fn gather(&mut self, correction: &Correction) {
        self.kinematics.correct(correction);
        self.person.proxy.pose(&self.kinematics.stance, 1.0, &mut self.posed);
        self.round += 1;
        self.springs.clear();
        self.shortfalls.clear();
        self.meetings.clear();
        self.keep_above_floor();
        self.rest_on_floor();
        self.hold_feet();
        // A hand between two parts has kept its contact if it is on either.
        let mut nearest: [Option<(Shortfall, f32)>; 2] = [None; 2];
        for touch in &self.contacts.touches {
            let Some(apart) = self.touch(touch) else { continue };
            let &Touch { side, person, region, weight, .. } = touch;
            let is_firm = weight > FIRM && touch.gap == 0.0;
            let gap = apart.gap / self.person.proxy.size;
            let known = &mut nearest[side as usize];
            if is_firm && known.is_none_or(|known| gap < known.1) {
                *known = Some((Shortfall::Apart(side, person != self.who, region), gap));
            }
            if person == self.who {
                let points = apart.witnesses.map(|(point, _)| point);
                self.meetings.push(Meeting { side, region, weight, is_firm, points });
            }
        }
        self.shortfalls.extend(nearest.into_iter().flatten());
        for pair in &self.person.pairs {
            self.keep_apart(pair);
        }
        for person in 0..self.neighbours.len() {
            self.keep_clear_of(person);
        }
        for (freedom, limits) in self.kinematics.hinge_limits() {
            for (limit, sign) in limits.into_iter().zip([1.0, -1.0]) {
                let mut gradient = [0.0; FREEDOMS];
                gradient[freedom] = sign;
                let error = sign * (correction[freedom] - limit);
                self.springs.push(Spring { error, gradient, stiffness: 0.1 * SURFACE, forces: [0.0, f32::MAX] });
            }
        }
    }

    /// Keeps its trunk and its head out of another person's. It leans or sways aside, over feet that keep their places.
    fn keep_clear_of(&mut self, person: usize) {
        const BODY: [Region; 4] = [Region::Pelvis, Region::Belly, Region::Chest, Region::Head];
        let Some(Neighbour { proxy: their_proxy, axes: their_axes, .. }) = self.neighbours[person] else { return };
        let proxy = &self.person.proxy;
        let reach = (LOOKAHEAD - BODY_GIVE) * proxy.size;
        // The first of two to move meets the other half way, as it is about as stiff as such a spring.
        let stiffness = if self.leads && person > self.who { SWAY_STIFFNESS } else { SURFACE };
        let [own_middle, their_middle] =
            [&self.contacts.axes, &their_axes].map(|axes| axes[Region::Belly.index()]).map(|[a, b]| a.midpoint(b));
        let force = BODY_FORCE * (1.0 - fading(own_middle.distance(their_middle), COINCIDENT));
        for (own, theirs) in BODY.into_iter().flat_map(|own| BODY.map(|theirs| (own, theirs))) {
            let guide = || direction_between(self.contacts.axes[own.index()], their_axes[theirs.index()]);
            let their_cells = their_proxy.part(theirs).cells.clone();
            let pairs =
                proxy.part(own).cells.clone().flat_map(|cell| their_cells.clone().map(move |other| [cell, other]));
            let near = pairs.filter_map(|cells| Some((cells, self.measure(cells[0], person, cells[1], reach, guide)?)));
            // One spring for two regions, so that the force does not depend on how many cells they were split into.
            let Some((cells, apart)) = near.min_by(|a, b| a.1.gap.total_cmp(&b.1.gap)) else { continue };
            let error = apart.gap / proxy.size + BODY_GIVE;
            let gradient = self.gap_gradient(&apart, cells, person, WHOLE_BODY);
            self.springs.push(Spring { error, gradient, stiffness, forces: [0.0, force] });
            self.shortfalls.push((Shortfall::Crowded, -error));
        }
    }

    /// How a point moves along a direction, less how another does, if only the freedoms in `allowed` may change.
    fn gradient(
        &self,
        point: (Vec3A, usize),
        other: Option<(Vec3A, usize)>,
        along: Vec3A,
        allowed: Range<usize>,
    ) -> Correction {
        let mut gradient = [0.0; FREEDOMS];
        self.kinematics.add_gradient(&mut gradient, point.1, point.0, along);
        if let Some((position, joint)) = other {
            self.kinematics.add_gradient(&mut gradient, joint, position, -along);
        }
        gradient[..allowed.start].fill(0.0);
        gradient[allowed.end..].fill(0.0);
        gradient
    }

    /// The stiffness and the greatest force of a contact. Both fade with its weight, or one that is hard to reach
    /// would take hold all at once.
    fn faded(&self, weight: f32, force: f32) -> (f32, f32) {
        ((self.firmness * stiffness(weight)).min(SURFACE), force * weight * weight)
    }

    fn point(&self, index: usize) -> (Vec3A, usize) {
        (self.posed.points[index], self.person.proxy.points[index].joint())
    }

    fn keep_above_floor(&mut self) {
        /// The lowest point under slightly tilted floors too, so that a flat part rests on all its corners.
        const TILTS: [[f32; 2]; 5] = [[0.0, 0.0], [0.2, 0.0], [-0.2, 0.0], [0.0, 0.2], [0.0, -0.2]];
        let proxy = &self.person.proxy;
        for region in Region::ALL {
            let give = if matches!(region, Region::Hand(_)) { HAND_GIVE } else { FLOOR_GIVE };
            for cell in proxy.part(region).cells.clone() {
                if self.posed.boxes[cell][0].y > LOOKAHEAD * proxy.size {
                    continue;
                }
                // What dangles comes last in a cell.
                let points = proxy.cells[cell].clone();
                let firm = points.start + proxy.points[points.clone()].partition_point(|point| !point.dangles);
                if firm == points.start {
                    continue;
                }
                let lowest = TILTS.map(|[x, z]| {
                    points.start + support(&self.posed.points[points.start..firm], Vec3A::new(x, -1.0, z)).0
                });
                for (_, &index) in lowest.iter().enumerate().filter(|(k, index)| !lowest[..*k].contains(index)) {
                    let error = self.posed.points[index].y / proxy.size + give;
                    let gradient = self.gradient(self.point(index), None, Vec3A::Y, WHOLE_BODY);
                    self.springs.push(Spring { error, gradient, stiffness: SURFACE, forces: [0.0, SURFACE_FORCE] });
                    self.shortfalls.push((Shortfall::UnderFloor(region), -error));
                }
            }
        }
    }

    fn rest_on_floor(&mut self) {
        let Person { proxy, character, .. } = self.person;
        for (index, (support, rest)) in Support::ALL.into_iter().zip(self.contacts.rests).enumerate() {
            let Some(lowest) = proxy.lowest(&self.posed, index).filter(|_| rest.weight > 0.0) else { continue };
            let is_light = matches!(support, Support::Head | Support::Elbow(_));
            let (stiffness, force) = self.faded(rest.weight, if is_light { LIGHT_REST_FORCE } else { REST_FORCE });
            let error = self.posed.points[lowest].y / proxy.size - rest.height;
            let gradient = self.gradient(self.point(lowest), None, Vec3A::Y, WHOLE_BODY);
            self.springs.push(Spring { error, gradient, stiffness, forces: [-force, 0.0] });
            let is_firm = rest.weight > FIRM && rest.height == 0.0;
            if (is_firm || (rest.weight > LIKELY && error > FAR_OFF)) && !is_light {
                self.shortfalls.push((Shortfall::OffFloor(support), error));
            }
            if let Some((pivot, hold)) = support.pivot(&character.figure).zip(self.holds[index]) {
                self.hold(pivot, hold, &[Vec3A::X, Vec3A::Z], stiffness, HOLD_SHARE * force);
            }
            if let Support::Hand(side) = support {
                self.keep_orientation(character.figure.arm(side)[2], PALM_ON_FLOOR * rest.weight, WHOLE_BODY);
            }
        }
    }

    /// The feet are on the floor already, and stay as they are while the body stands on them.
    fn hold_feet(&mut self) {
        /// A foot keeps this much of its hold while the body is on that knee, on its seat or lying.
        const UNLOADED: f32 = 0.5;
        let rests = Support::ALL.iter().zip(self.contacts.rests);
        let lying = rests.filter(|(support, _)| **support == Support::Trunk).map(|(_, rest)| rest.weight).sum::<f32>();
        for (side, sole) in Side::BOTH.into_iter().zip(&self.person.character.soles) {
            let base = self.kinematics.base;
            let unloads = |support: &Support| [Support::Knee(side), Support::Seat, Support::Trunk].contains(support);
            let rests = Support::ALL.iter().zip(self.contacts.rests).filter(|(support, _)| unloads(support));
            let unloaded = rests.map(|(_, rest)| rest.weight).fold(0.0, f32::max);
            let weight = self.planted[side as usize] * (1.0 - (1.0 - UNLOADED) * unloaded);
            let (stiffness, force) = self.faded(weight, FOOT_FORCE);
            // Or the feet of a stout body would lever it up off its back.
            let force = force.min(FOOT_FORCE + (LIGHT_REST_FORCE - FOOT_FORCE) * lying);
            if stiffness > 0.0 {
                self.hold(sole.ankle, base.positions[sole.ankle], &Vec3A::AXES, stiffness, force);
                // As stiff as if a point a fifth of a body size from the ankle were held.
                self.keep_orientation(sole.ankle, 0.04 * stiffness, WHOLE_BODY);
            }
        }
    }

    fn hold(&mut self, joint: usize, target: Vec3, axes: &[Vec3A], stiffness: f32, force: f32) {
        let position = Vec3A::from(self.kinematics.stance.positions[joint]);
        for &axis in axes {
            let error = (position - Vec3A::from(target)).dot(axis) / self.person.proxy.size;
            let gradient = self.gradient((position, joint), None, axis, WHOLE_BODY);
            self.springs.push(Spring { error, gradient, stiffness, forces: [-force, force] });
        }
    }

    fn keep_orientation(&mut self, joint: usize, stiffness: f32, allowed: Range<usize>) {
        let turn = self.kinematics.stance.rotations[joint] * self.kinematics.base.rotations[joint].conjugate();
        let errors = 2.0 * turn.xyz() * turn.w.signum();
        for (axis, error) in Vec3A::AXES.into_iter().zip(errors.to_array()) {
            let mut gradient = [0.0; FREEDOMS];
            self.kinematics.add_turn_gradient(&mut gradient, joint, axis);
            gradient[..allowed.start].fill(0.0);
            gradient[allowed.end..].fill(0.0);
            self.springs.push(Spring { error, gradient, stiffness, forces: [-TORQUE, TORQUE] });
        }
    }

    /// A person's proxy, as posed now, and its performer's axes.
    fn body(&self, person: usize) -> Option<(&Proxy, &Posed, &[Axis; 17])> {
        if person == self.who {
            return Some((&self.person.proxy, &self.posed, &self.contacts.axes));
        }
        self.neighbours.get(person)?.as_ref().map(|other| (other.proxy, &other.posed, &other.axes))
    }

    /// The separation of a cell of this body from one of `person`'s, unless it is plainly over `reach`.
    fn measure(
        &self,
        own: usize,
        person: usize,
        other: usize,
        reach: f32,
        guide: impl Fn() -> Vec3A,
    ) -> Option<Separation> {
        let (their_proxy, theirs, _) = self.body(person)?;
        if box_gap(&self.posed.boxes[own], &theirs.boxes[other]) > reach {
            return None;
        }
        let a = self.person.proxy.cell(&self.posed, own);
        let b = their_proxy.cell(theirs, other);
        let known = self.measured.borrow().get(&[own, person, other]).copied();
        let apart = match known {
            Some((round, apart)) if round == self.round => apart,
            Some((_, before)) if gap_along(a, b, before.normal) > reach => return None,
            Some((_, before)) => refined(a, b, before.normal, 1),
            None if gap_along(a, b, guide()) > reach => return None,
            None => separation(a, b, guide()),
        };
        self.measured.borrow_mut().insert([own, person, other], (self.round, apart));
        (apart.gap <= reach).then_some(apart)
    }

    /// The gradient of the gap between a cell of this body and one of `person`'s.
    fn gap_gradient(&self, apart: &Separation, cells: [usize; 2], person: usize, allowed: Range<usize>) -> Correction {
        let proxy = &self.person.proxy;
        let witness = |k: usize| {
            let (position, index) = apart.witnesses[k];
            (position, proxy.points[proxy.cells[cells[k]].start + index].joint())
        };
        self.gradient(witness(0), (person == self.who).then(|| witness(1)), apart.normal, allowed)
    }

    /// Thin parts can pass right through each other, so for them only the performer's side of the contact counts.
    fn is_guided(touch: &Touch) -> bool {
        matches!(touch.region, Region::Hand(_))
    }

    /// Draws a hand to the like place on a part, and to the performer's distance from its surface.
    fn touch(&mut self, touch: &Touch) -> Option<Separation> {
        let Person { proxy, character, .. } = self.person;
        let (their_proxy, theirs, _) = self.body(touch.person)?;
        let hand = proxy.part(Region::Hand(touch.side));
        let hand_cell = hand.cells.clone().next()?;
        let part = their_proxy.part(touch.region);
        let frame = theirs.frames[part.joint];
        let normal = match Self::is_guided(touch) && touch.person == self.who {
            // Two hands are corrected as mirror images, so the direction between them does not turn with either.
            true => self.kinematics.base.rotations[part.joint] * touch.normal,
            false => frame.transform_vector3a(touch.normal).normalize_or(Vec3A::Y),
        };
        let mut nearest: Option<(usize, Separation)> = None;
        for cell in part.cells.clone() {
            let apart = match Self::is_guided(touch) {
                true => {
                    Some(guided_separation(proxy.cell(&self.posed, hand_cell), their_proxy.cell(theirs, cell), normal))
                }
                false => {
                    self.measure(hand_cell, touch.person, cell, nearest.map_or(f32::MAX, |known| known.1.gap), || {
                        normal
                    })
                }
            };
            nearest = apart.map(|apart| (cell, apart)).or(nearest);
        }
        let (cell, apart) = nearest?;
        let place = frame.transform_point3a((part.bounds.center() + touch.place * part.bounds.size()).into());
        let place_joint = (touch.person == self.who).then_some((place, part.joint));

        let is_met_half_way = self.leads && touch.person > self.who && Self::is_guided(touch);
        let weight = if is_met_half_way { 0.5 * touch.weight } else { touch.weight };
        let gap = apart.gap / proxy.size;
        let gradient = self.gap_gradient(&apart, [hand_cell, cell], touch.person, UPPER_BODY);
        let (stiffness, force) = self.faded(weight, TOUCH_FORCE);
        let forces = [-force, force];
        self.springs.push(Spring { error: gap - touch.gap + 0.5 * HAND_GIVE, gradient, stiffness, forces });
        if Self::is_guided(touch) && !is_met_half_way {
            let force = SURFACE_FORCE * weight;
            self.springs.push(Spring { error: gap + HAND_GIVE, gradient, stiffness: SURFACE, forces: [0.0, force] });
        }

        let centre = proxy.centre(&self.posed, Region::Hand(touch.side));
        let (u, v) = normal.any_orthonormal_pair();
        let sideways = (centre - place).reject_from_normalized(normal).normalize_or(u);
        let (stiffness, force) = self.faded(PLACE_WEIGHT * weight, PLACE_FORCE);
        // One spring along the error and one across it, so that their limits do not depend on any axes.
        for along in [sideways, normal.cross(sideways).normalize_or(v)] {
            let error = (centre - place).dot(along) / proxy.size;
            let gradient = self.gradient((centre, hand.joint), place_joint, along, UPPER_BODY);
            self.springs.push(Spring { error, gradient, stiffness, forces: [-force, force] });
        }
        self.keep_orientation(character.figure.arm(touch.side)[2], PALM_ON_BODY * weight, UPPER_BODY);
        if let (Region::Hand(side), true) = (touch.region, touch.person == self.who) {
            self.keep_orientation(character.figure.arm(side)[2], PALM_ON_BODY * weight, UPPER_BODY);
            self.clear_way_between_hands(weight);
        }
        Some(apart)
    }

    /// Pushes the line between two hands out of the head and the trunk, or they would come to rest on either side of a
    /// large head or belly and never meet.
    fn clear_way_between_hands(&mut self, weight: f32) {
        let proxy = &self.person.proxy;
        let hands = Side::BOTH.map(Region::Hand);
        let centres = hands.map(|hand| proxy.centre(&self.posed, hand));
        let corners = [centres[0].min(centres[1]), centres[0].max(centres[1])];
        let their_line = hands.map(|hand| self.contacts.axes[hand.index()][0]);
        for region in [Region::Pelvis, Region::Belly, Region::Chest, Region::Neck, Region::Head] {
            for cell in
                proxy.part(region).cells.clone().filter(|&cell| box_gap(&corners, &self.posed.boxes[cell]) < 0.0)
            {
                let guide = direction_between(their_line, self.contacts.axes[region.index()]);
                let apart = separation(&centres, proxy.cell(&self.posed, cell), guide);
                let mut gradient = [0.0; FREEDOMS];
                for (centre, hand) in centres.into_iter().zip(hands) {
                    let part = (apart.witnesses[1].0, proxy.part(region).joint);
                    let own = self.gradient((centre, proxy.part(hand).joint), Some(part), apart.normal, UPPER_BODY);
                    gradient.iter_mut().zip(own).for_each(|(rate, own)| *rate += 0.5 * own);
                }
                let (stiffness, force) = self.faded(weight, FOREARM_FORCE);
                self.springs.push(Spring { error: apart.gap / proxy.size, gradient, stiffness, forces: [0.0, force] });
            }
        }
    }

    fn keep_apart(&mut self, pair: &Pair) {
        let proxy = &self.person.proxy;
        let Some((their_proxy, _, their_axes)) = self.body(pair.person) else { return };
        let (mut force, allowed) = match pair.limb {
            Region::Hand(_) => (SURFACE_FORCE, UPPER_BODY),
            Region::Forearm(_) => (FOREARM_FORCE, UPPER_BODY),
            _ => (LEG_FORCE, BOTH_LEGS),
        };
        let is_this_pair = |touch: &&Touch| {
            (Region::Hand(touch.side), touch.person, touch.region) == (pair.limb, pair.person, pair.region)
        };
        if let Some(touch) = self.contacts.touches.iter().find(is_this_pair).filter(|touch| Self::is_guided(touch)) {
            force *= ease(1.0 - touch.weight / HANDOVER);
        }
        let reach = (LOOKAHEAD - pair.give) * proxy.size;
        let guide = || direction_between(self.contacts.axes[pair.limb.index()], their_axes[pair.region.index()]);
        let mut found = Vec::new();
        for own in proxy.part(pair.limb).cells.clone() {
            for other in their_proxy.part(pair.region).cells.clone() {
                if let Some(apart) = self.measure(own, pair.person, other, reach, guide) {
                    let gradient = self.gap_gradient(&apart, [own, other], pair.person, allowed.clone());
                    found.push((apart.gap / proxy.size + pair.give, gradient));
                }
            }
        }
        for (error, gradient) in found {
            self.springs.push(Spring { error, gradient, stiffness: SURFACE, forces: [0.0, force] });
            if let Region::Hand(side) = pair.limb {
                self.shortfalls.push((Shortfall::Inside(side, pair.person != self.who, pair.region), -error));
            }
        }
    }
}

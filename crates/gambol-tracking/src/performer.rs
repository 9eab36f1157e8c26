//! A figure, with what the planner needs to know of it: which joints to search, and which links matter most.

use std::sync::Arc;

use gambol_control::articulated::Kinematics;
use gambol_control::figure::{Drive, Figure};
use glam::DVec3;

use crate::Posture;
use crate::get_up::Recording;
use crate::human::Human;
use crate::memo::Fingerprint;
use crate::rollout::{Model, Rim};
use crate::stance::Stance;

/// Metres of thigh and shin on the adult for whom the planner's lengths are stated.
pub(crate) const ADULT_LEG: f64 = 0.85;
/// Radians by which a joint's target is varied at the most, where nothing more is known of it.
const USUAL_SPREAD: f32 = 0.12;

/// A degree of freedom whose target the search offsets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Control {
    pub dof: usize,
    /// The radians that a unit of the plan stands for.
    pub spread: f32,
}

/// Factors on a link's errors: of its position, and of its attitude in metres a radian.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Emphasis {
    pub position: f32,
    pub attitude: f32,
}

/// The links that balance feedback acts on.
#[derive(Clone, Debug)]
pub(crate) struct Leg {
    /// From the top down. A robot has a link for each of their hinges.
    pub hip: Vec<usize>,
    pub ankle: Vec<usize>,
    pub foot: usize,
}

impl Leg {
    /// From a chain of links, from its foot up.
    fn new(chain: &[usize], at: &Kinematics) -> Self {
        /// As shares of the way from the top to the foot: where the hip's hinges end, and where the ankle's start.
        const HIP: f64 = 0.36;
        const ANKLE: f64 = 0.8;
        let from_top = |link: usize| at.frames[link].position.distance(at.frames[chain[chain.len() - 1]].position);
        let share = |link: usize| from_top(link) / from_top(chain[0]);
        let downwards = || chain.iter().rev().copied();
        let hip = downwards().take_while(|&link| share(link) < HIP).collect();
        Self { hip, ankle: downwards().filter(|&link| share(link) > ANKLE).collect(), foot: chain[0] }
    }
}

pub struct Performer {
    pub figure: Arc<Figure>,
    pub(crate) model: Model,
    pub(crate) controls: Vec<Control>,
    pub(crate) emphases: Vec<Emphasis>,
    pub(crate) legs: Vec<Leg>,
    /// In metres. For a figure with no known legs it is that of an adult of the same bulk.
    pub(crate) leg_length: f64,
    /// Its lengths as a whole, as a multiple of an adult's. A cartoon's legs say little of that.
    pub(crate) size: f64,
    /// For a humanoid or a robot on two legs.
    pub(crate) stance: Option<Stance>,
    /// What it needs to get up by itself, if it is a humanoid.
    pub(crate) human: Option<Human>,
    /// The get-ups that it has been given.
    pub(crate) get_ups: Vec<Arc<Recording>>,
}

impl Performer {
    /// Any figure with a free root, whose joints only turn. If it starts on legs, their motors are searched, and those
    /// next to the root. Otherwise all are.
    pub fn new(figure: Figure) -> Self {
        let at = figure.at_start();
        Self::standing_as(figure, &at)
    }

    /// One that [`crate::robot::embody`] gave, and that stands in its zero pose. Its waist and its shoulders are searched too.
    pub fn of_robot(figure: Figure) -> Self {
        /// The share of the mass that a joint must carry to matter to balance.
        const HEAVY: f64 = 0.05;
        let zero = vec![0.0; figure.start.len()];
        let at = Figure { start: zero.clone(), ..figure.clone() }.at_start();
        let mut performer = Self::standing_as(figure, &at);
        let mechanism = &performer.figure.mechanism;
        for (dof, own) in mechanism.dofs().iter().enumerate().skip(6) {
            let is_searched = performer.controls.iter().any(|control| control.dof == dof);
            if !is_searched && at.composites[own.link].mass > HEAVY * mechanism.mass() {
                performer.controls.push(Control { dof, spread: USUAL_SPREAD });
            }
        }
        performer.stance = Stance::new(&performer, Posture::of(mechanism, &zero));
        performer
    }

    /// With nothing to search, and no legs.
    pub(crate) fn bare(figure: Figure, leg_length: f64) -> Self {
        Self {
            model: Model::new(&figure),
            controls: Vec::new(),
            emphases: Vec::new(),
            legs: Vec::new(),
            leg_length,
            size: leg_length / ADULT_LEG,
            stance: None,
            human: None,
            get_ups: Vec::new(),
            figure: Arc::new(figure),
        }
    }

    fn standing_as(figure: Figure, at: &Kinematics) -> Self {
        /// An adult's leg, as a multiple of the radius of gyration of the standing body about its centre of mass.
        const LEG_IN_RADII: f64 = 2.0;
        /// Metres a radian: for the root, and for a foot.
        const ATTITUDES: [f32; 2] = [0.2, 0.08];
        let whole = at.composites[0];
        let tensor = whole.central();
        let radius = (0.5 * (tensor.x_axis.x + tensor.y_axis.y + tensor.z_axis.z) / whole.mass).sqrt();
        let mut performer = Self::bare(figure, LEG_IN_RADII * radius);
        let legs = performer.find_legs(at, radius);
        let mechanism = &performer.figure.mechanism;
        let links = mechanism.links();
        let in_leg = |link: usize| legs.iter().any(|leg| leg.contains(&link));
        let is_searched = |link: usize| legs.is_empty() || in_leg(link) || links[link].parent == Some(0);
        let motors = (6..mechanism.dofs().len()).filter(|&dof| performer.figure.freedoms[dof].is_ever(Drive::Motor));
        let searched = motors.filter(|&dof| is_searched(mechanism.dofs()[dof].link));
        performer.controls = searched.map(|dof| Control { dof, spread: USUAL_SPREAD }).collect();

        // The legs count for as much as all the rest, however many links a tail has.
        let count = |is_leg: bool| (0..links.len()).filter(|&link| in_leg(link) == is_leg).count() as f32;
        let groups = if legs.is_empty() { 1.0 } else { 2.0 };
        let emphasis = |link: usize| Emphasis {
            position: (groups * count(in_leg(link))).sqrt().recip(),
            attitude: if legs.iter().any(|leg| leg[0] == link) { ATTITUDES[1] } else { 0.0 },
        };
        performer.emphases = (0..links.len()).map(emphasis).collect();
        performer.emphases[0].attitude = ATTITUDES[0];
        if let Some(leg) = legs.first() {
            performer.leg_length =
                leg.windows(2).map(|pair| at.frames[pair[0]].position.distance(at.frames[pair[1]].position)).sum();
            performer.size = performer.leg_length / ADULT_LEG;
        }
        performer.legs = legs.iter().map(|chain| Leg::new(chain, at)).collect();
        performer
    }

    /// The unbranched chains that reach down from well over the ground to near it, each from its foot up.
    fn find_legs(&self, at: &Kinematics, radius: f64) -> Vec<Vec<usize>> {
        /// The links that a leg may have.
        const LINKS: std::ops::RangeInclusive<usize> = 3..=8;
        /// As shares of the root's height over the lowest point: how high a foot may be, and how far under its hip.
        const FOOT: f64 = 0.4;
        const DROP: f64 = 0.4;
        /// Unless one foot is this near the lowest point, it stands on something else, as a rider does.
        const PLANTED: f64 = 0.1;
        /// The least height of a root that stands, in radii of gyration.
        const STANDING: f64 = 0.5;
        let links = &self.model.links;
        let floor = self.lowest(0..links.len(), at);
        let height = at.frames[0].position.y - floor;
        let chain = |foot: usize| -> Vec<usize> {
            let above = |&link: &usize| Some(links[link].parent).filter(|&it| it > 0 && links[it].children.len() == 1);
            std::iter::successors(Some(foot), above).collect()
        };
        let is_leg = |leg: &Vec<usize>| {
            let drop = at.frames[leg[leg.len() - 1]].position.y - at.frames[leg[0]].position.y;
            LINKS.contains(&leg.len()) && self.lowest([leg[0]], at) - floor < FOOT * height && drop > DROP * height
        };
        let ends = (1..links.len()).filter(|&link| links[link].children.is_empty() && height > STANDING * radius);
        let legs: Vec<Vec<usize>> = ends.map(chain).filter(is_leg).collect();
        let is_on_them = self.lowest(legs.iter().flatten().copied(), at) - floor < PLANTED * height;
        if is_on_them { legs } else { Vec::new() }
    }

    /// Of all that a search reads of it.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        fingerprint.text(&(&self.model, &self.controls, &self.emphases, &self.legs, self.leg_length, self.size));
        fingerprint
    }

    /// The numbers in one knot of a plan.
    pub fn width(&self) -> usize {
        self.controls.len()
    }

    /// The metres of leg that an adult of its size would have.
    pub(crate) fn usual_leg(&self) -> f64 {
        self.size * ADULT_LEG
    }

    /// The centre and the radius of each sphere by which a link touches the ground.
    pub(crate) fn points<'a>(&'a self, link: usize, at: &'a Kinematics) -> impl Iterator<Item = (DVec3, f64)> + 'a {
        let points = self.model.points[self.model.links[link].points.clone()].iter().filter(|point| point.is_corner);
        points.map(move |point| {
            let frame = &at.frames[link];
            let to_rim = |Rim { axis, radius }| {
                DVec3::NEG_Y.reject_from_normalized(frame.rotation * axis.as_dvec3()).normalize_or_zero()
                    * f64::from(radius)
            };
            (frame.point(point.center.as_dvec3()) + point.rim.map_or(DVec3::ZERO, to_rim), f64::from(point.radius))
        })
    }

    /// The height of the lowest surface of some links.
    pub(crate) fn lowest(&self, links: impl IntoIterator<Item = usize>, at: &Kinematics) -> f64 {
        let points = links.into_iter().flat_map(|link| self.points(link, at));
        points.map(|(center, radius)| center.y - radius).fold(f64::INFINITY, f64::min)
    }

    /// The centre of mass of links whose frames alone are placed.
    pub(crate) fn center(&self, at: &Kinematics) -> DVec3 {
        let links = self.figure.mechanism.links().iter().zip(&at.frames);
        links.map(|(link, frame)| frame.point(link.center) * link.mass).sum::<DVec3>() / self.figure.mechanism.mass()
    }
}

//! A figure, with what the planner needs to know of it: which joints to search, and which links matter most.

use std::sync::Arc;

use gambol_control::articulated::Kinematics;
use gambol_control::figure::{Drive, Figure};
use glam::DVec3;

use crate::human::Human;
use crate::rollout::Model;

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
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg {
    pub thigh: usize,
    pub foot: usize,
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
    /// What it needs to stand and to get up, if it is a humanoid.
    pub(crate) human: Option<Human>,
}

impl Performer {
    /// Any figure with a free root, whose joints only turn. If it starts on legs, their motors are searched, and those
    /// next to the root. Otherwise all are.
    pub fn new(figure: Figure) -> Self {
        /// An adult's leg, as a multiple of the radius of gyration of the standing body about its centre of mass.
        const LEG_IN_RADII: f64 = 2.0;
        /// Metres a radian: for the root, and for a foot.
        const ATTITUDES: [f32; 2] = [0.2, 0.08];
        let at = figure.at_start();
        let whole = at.composites[0];
        let tensor = whole.central();
        let radius = (0.5 * (tensor.x_axis.x + tensor.y_axis.y + tensor.z_axis.z) / whole.mass).sqrt();
        let mut performer = Self {
            model: Model::new(&figure),
            controls: Vec::new(),
            emphases: Vec::new(),
            legs: Vec::new(),
            leg_length: LEG_IN_RADII * radius,
            size: LEG_IN_RADII * radius / ADULT_LEG,
            human: None,
            figure: Arc::new(figure),
        };
        let legs = performer.find_legs(&at, radius);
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
        performer.legs = legs.iter().map(|leg| Leg { foot: leg[0], thigh: leg[leg.len() - 1] }).collect();
        performer
    }

    /// The unbranched chains that reach down from well over the ground to near it, each from its foot up.
    fn find_legs(&self, at: &Kinematics, radius: f64) -> Vec<Vec<usize>> {
        /// The links that a leg may have.
        const LINKS: std::ops::RangeInclusive<usize> = 3..=6;
        /// As shares of the root's height over the lowest point: how high a foot may be, and how far under its hip.
        const FOOT: f64 = 0.4;
        const DROP: f64 = 0.4;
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
        ends.map(chain).filter(is_leg).collect()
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
        points.map(move |point| (at.frames[link].point(point.center.as_dvec3()), f64::from(point.radius)))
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

//! The solids within a figure's reach, which move on, and give way, through the steps of a tick.

use std::ops::Range;

use gambol_physics::Twist;
use gambol_physics::collision::Box3;
use gambol_physics::linkage::{LinkageMotion, Wrench};
use gambol_physics::solid::{Shape, Solid};
use glam::{DMat3, DVec3};

#[derive(Clone, Debug)]
pub(super) struct Neighbor {
    /// Its place among all the solids.
    pub index: usize,
    /// Whether it is the copy of the neighbour before it that cannot be pushed. A body that stands on the ground is met
    /// as that where it is pressed down, or a heavy figure would sink into a light one: this is shock propagation.
    pub is_firm_copy: bool,
    pub solid: Solid,
    /// Its linkage among those that are near, and its place in that.
    member: Option<(usize, usize)>,
    /// The neighbours among which are all the shapes of its body. A push on one moves them all.
    whole: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Neighbors {
    pub list: Vec<Neighbor>,
    linkages: Vec<LinkageMotion>,
}

impl Neighbors {
    /// Starts a tick, among the solids that overlap a box.
    pub fn gather(&mut self, solids: &[Solid], bounds: &Box3) {
        self.list.clear();
        self.linkages.clear();
        let near = |solid: &Solid| matches!(solid.shape, Shape::HalfSpace) || solid.bounds().overlaps(bounds);
        for (index, solid) in solids.iter().enumerate().filter(|(_, solid)| near(solid)) {
            // Ground that changes its shape is met as a rigid piece that moves as its part nearest the figure does.
            let linear = solid.twist.linear + solid.deformation_velocity(bounds.center());
            let moving = Solid { twist: Twist { linear, ..solid.twist }, deformation: None, ..solid.clone() };
            let member = solid
                .membership
                .as_ref()
                .map(|it| (LinkageMotion::place_in(&mut self.linkages, &it.linkage), it.member));
            self.list.push(Neighbor { index, is_firm_copy: false, solid: moving, member, whole: 0..0 });
            if solid.footprint.is_some() {
                let solid =
                    Solid { inverse_mass: 0.0, inverse_inertia: DMat3::ZERO, membership: None, ..solid.clone() };
                self.list.push(Neighbor { index, is_firm_copy: true, solid, member: None, whole: 0..0 });
            }
        }
        let is_same_body =
            |a: &Neighbor, b: &Neighbor| (a.solid.body, a.solid.center) == (b.solid.body, b.solid.center);
        let mut start = 0;
        for shapes in self.list.chunk_by_mut(is_same_body) {
            let whole = start..start + shapes.len();
            shapes.iter_mut().for_each(|shape| shape.whole = whole.clone());
            start = whole.end;
        }
    }

    #[inline]
    pub fn gives_way(&self, neighbor: usize) -> bool {
        self.list[neighbor].solid.inverse_mass > 0.0
    }

    /// About its origin.
    #[inline]
    pub fn twist(&self, neighbor: usize) -> Twist {
        let Neighbor { solid, member, .. } = &self.list[neighbor];
        member.map_or(solid.twist, |(linkage, member)| {
            let gained = self.linkages[linkage].gained()[member];
            let linear = solid.twist.linear + gained.at(solid.placement.position - solid.center);
            Twist { linear, angular: solid.twist.angular + gained.angular }
        })
    }

    #[inline]
    pub fn velocity_at(&self, neighbor: usize, point: DVec3) -> DVec3 {
        self.twist(neighbor).at(point - self.list[neighbor].solid.placement.position)
    }

    /// The change in the velocity of a point for each unit of impulse there, in some axes. That of a free body is near
    /// enough to its diagonal.
    pub fn mobility(&self, neighbor: usize, point: DVec3, axes: &DMat3) -> DMat3 {
        let solid = &self.list[neighbor].solid;
        match &solid.membership {
            Some(membership) => {
                let [x, y, z] = [0, 1, 2].map(|k| membership.response(point - solid.center, axes.col(k)));
                axes.transpose() * DMat3::from_cols(x, y, z)
            }
            None => DMat3::from_diagonal(DVec3::from_array([0, 1, 2].map(|k| solid.mobility(point, axes.col(k))))),
        }
    }

    #[inline]
    pub fn push(&mut self, neighbor: usize, point: DVec3, impulse: DVec3) {
        let Neighbor { solid, member, whole, .. } = &self.list[neighbor];
        let wrench = Wrench::at(point - solid.center, impulse);
        match *member {
            Some((linkage, member)) => self.linkages[linkage].push(member, wrench),
            None if solid.inverse_mass > 0.0 => {
                let whole = whole.clone();
                self.list[whole].iter_mut().for_each(|shape| shape.solid.kick(wrench));
            }
            None => {}
        }
    }

    /// Starts a step of `seconds`.
    pub fn begin(&mut self, seconds: f64) {
        self.linkages.iter_mut().for_each(|linkage| linkage.begin(seconds));
    }

    /// Lets what holds the linkages answer the pushes so far, and gives the largest error of speed that was there.
    #[inline]
    pub fn settle(&mut self) -> f64 {
        self.linkages.iter_mut().map(LinkageMotion::settle).fold(0.0, f64::max)
    }

    /// Ends a step, by moving them on.
    pub fn advance(&mut self, seconds: f64) {
        self.settle();
        for neighbor in 0..self.list.len() {
            let twist = self.twist(neighbor);
            let solid = &mut self.list[neighbor].solid;
            solid.center += twist.at(solid.center - solid.placement.position) * seconds;
            solid.placement = solid.placement.advanced(twist, seconds);
        }
    }
}

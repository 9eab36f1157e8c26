//! All that is constant about a figure: its mechanism, shapes, motors, muscles, surroundings and controller.

use gambol_physics::Placement;
use gambol_physics::penalty::Law;
use gambol_physics::solid::Shape;
use gambol_scene::expr::Expr;
use glam::DVec3;

use crate::articulated::{Axis, JointModel, Kinematics, Mechanism};
use crate::control::{Controller, Sensor};

/// How far learning may turn a joint past its start on a side with no limit, in radians.
const UNLIMITED_TURN: f64 = 1.0;
/// The same for a slide, in metres.
const UNLIMITED_SLIDE: f64 = 0.25;

/// What a degree of freedom does with its target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Drive {
    /// Ignores it.
    #[default]
    Passive,
    /// Pulls towards it, with a limited force.
    Motor,
    /// Follows it exactly, with whatever force that takes.
    Imposed,
}

/// How imposed motion and joints are enforced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Imposed accelerations are eliminated from the equation of motion.
    #[default]
    Hybrid,
    /// Imposed motion is a constraint, and its force is a Lagrange multiplier.
    Forces,
    /// Links move independently, and are then displaced until joints and imposed motion hold.
    Displacement,
}

/// One degree of freedom. Its forces are torques, and its distances radians, if it turns.
#[derive(Clone, Debug, Default)]
pub struct DofSettings {
    pub name: String,
    /// One of the two may be infinite.
    pub limits: Option<(f64, f64)>,
    /// A passive spring towards the starting position, and a passive damper.
    pub spring: f64,
    pub drag: f64,
    /// The servo's gains, and the most that the motor can give.
    pub stiffness: f64,
    pub damping: f64,
    pub strength: f64,
    /// Each drive with the time at which it takes over, in order. Before the first it is passive.
    pub drives: Vec<(f64, Drive)>,
}

impl DofSettings {
    #[inline]
    pub fn drive(&self, time: f64) -> Drive {
        self.drives.iter().rev().find(|&&(from, _)| from <= time).map_or(Drive::Passive, |&(_, drive)| drive)
    }

    pub fn is_ever(&self, drive: Drive) -> bool {
        self.drives.iter().any(|&(_, known)| known == drive)
    }
}

/// Coefficients of friction for sliding along a link's +X, along its -X, and across.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Friction {
    pub forward: f64,
    pub backward: f64,
    pub sideways: f64,
}

impl Friction {
    pub fn even(friction: f64) -> Self {
        Self { forward: friction, backward: friction, sideways: friction }
    }

    /// Against another surface, the lesser coefficient holds.
    pub fn against(self, friction: f64) -> Self {
        let [forward, backward, sideways] = [self.forward, self.backward, self.sideways].map(|own| own.min(friction));
        Self { forward, backward, sideways }
    }
}

/// A shape carried by a link.
#[derive(Clone, Debug)]
pub struct Part {
    pub link: usize,
    pub shape: Shape,
    pub link_from_shape: Placement,
    pub volume: f64,
    pub grip: Friction,
    /// Whether the scenery stops it. A fluid acts on it either way.
    pub collides: bool,
    /// The centres, in the link's frame, of the spheres of radius `rounding` that stand for its corners.
    pub corners: Vec<DVec3>,
    pub rounding: f64,
    /// From the shape's origin to its farthest point.
    pub reach: f64,
}

impl Part {
    pub fn new(link: usize, shape: Shape, link_from_shape: Placement, volume: f64, grip: Friction) -> Self {
        let signs = |k: usize| DVec3::from_array([0, 1, 2].map(|bit| if (k >> bit) & 1 == 0 { -1.0 } else { 1.0 }));
        let (corners, rounding): (Vec<DVec3>, f64) = match shape {
            Shape::Sphere { radius } => (vec![DVec3::ZERO], radius),
            Shape::Capsule { radius, half_height } => (vec![DVec3::Y * half_height, DVec3::Y * -half_height], radius),
            Shape::Cuboid { half } => ((0..8).map(|k| half * signs(k)).collect(), 0.0),
            Shape::Cylinder { radius, half_height } => {
                let rim =
                    |k: usize| [DVec3::X, DVec3::Z][k / 4] * radius * signs(k).x + DVec3::Y * half_height * signs(k).y;
                ((0..8).map(rim).collect(), 0.0)
            }
            Shape::Hull(ref surface) | Shape::Mesh(ref surface) => (extremes(&surface.mesh().points), 0.0),
            Shape::HalfSpace => (Vec::new(), 0.0),
        };
        let corners = corners.into_iter().map(|corner| link_from_shape.point(corner)).collect();
        Self { link, reach: shape.radius(), shape, link_from_shape, volume, grip, collides: true, corners, rounding }
    }
}

/// The points that reach farthest towards the faces, edges and corners of a cube.
fn extremes(points: &[DVec3]) -> Vec<DVec3> {
    let mut found = Vec::new();
    for k in (0..27).filter(|&k| k != 13) {
        let direction = DVec3::new(f64::from(k % 3), f64::from(k / 3 % 3), f64::from(k / 9)) - 1.0;
        let farthest = points.iter().max_by(|a, b| a.dot(direction).total_cmp(&b.dot(direction)));
        found.extend(farthest.filter(|point| !found.contains(*point)));
    }
    found
}

/// A point of a link, in its frame.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub link: usize,
    pub point: DVec3,
}

impl Site {
    #[inline]
    pub fn place(&self, kinematics: &Kinematics) -> DVec3 {
        kinematics.frames[self.link].point(self.point)
    }
}

/// A damped spring between two links, whose rest length an expression or a controller varies.
#[derive(Clone, Debug)]
pub struct Muscle {
    pub name: String,
    pub ends: [Site; 2],
    pub length: f64,
    pub stiffness: f64,
    pub damping: f64,
    pub strength: f64,
    /// The fraction of `length` by which it shortens, unless a controller says otherwise.
    pub contraction: Expr,
    /// The most that a learnt controller may shorten or lengthen it, as a fraction.
    pub travel: f64,
}

/// Holds a site to a moving point of the scene: exactly, or by a string that can only pull.
#[derive(Clone, Copy, Debug)]
pub struct Tether {
    pub site: Site,
    pub string: Option<f64>,
}

/// A force from outside, in world axes. Its numbers are worked out afresh for each tick.
#[derive(Clone, Debug)]
pub struct ExternalForce {
    pub site: Site,
    pub force: [Expr; 3],
    pub start: Expr,
    pub seconds: Expr,
}

/// Water or air, below a level.
#[derive(Clone, Copy, Debug)]
pub struct Fluid {
    /// Gives buoyancy, and a drag on each face that grows with the square of its speed.
    pub density: f64,
    pub level: f64,
    pub flow: DVec3,
    /// A drag in proportion to mass and speed, the same in all directions, per second.
    pub viscosity: f64,
}

/// A number that a controller reads, and that training may tune.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub value: f64,
    pub range: (f64, f64),
}

/// Each link's and actuator's counterpart across the figure's XY plane; for an actuator, with its sign.
#[derive(Clone, Debug, Default)]
pub struct Mirror {
    pub links: Vec<usize>,
    pub actuators: Vec<(usize, f64)>,
}

/// The first link is the root, and all others descend from it. Actuators are numbered with the degrees
/// of freedom first, then the muscles.
#[derive(Clone, Debug)]
pub struct Figure {
    pub mechanism: Mechanism,
    pub freedoms: Vec<DofSettings>,
    pub start: Vec<f64>,
    pub start_velocity: Vec<f64>,
    pub parts: Vec<Part>,
    pub muscles: Vec<Muscle>,
    pub tethers: Vec<Tether>,
    pub shoves: Vec<ExternalForce>,
    pub fluid: Option<Fluid>,
    pub gravity: DVec3,
    /// The longest step, in seconds.
    pub step: f64,
    pub method: Method,
    /// Springy contact, in place of impulses. Its friction comes from the surfaces.
    pub penalty: Option<Law>,
    pub controller: Controller,
    /// The sensor in each input slot of the figure's expressions.
    pub sensors: Vec<Sensor>,
    pub parameters: Vec<Parameter>,
    /// The scene's variables at the start.
    pub variables: Vec<f64>,
    pub mirror: Mirror,
    /// The pairs of parts that stop each other.
    pub self_contacts: Vec<[usize; 2]>,
}

impl Figure {
    pub const GRAVITY: DVec3 = DVec3::new(0.0, -9.81, 0.0);
    pub const STEP: f64 = 1.0 / 480.0;

    /// A limp figure without shapes, at rest in its zero pose.
    pub fn new(mechanism: Mechanism) -> Self {
        let dofs = mechanism.dofs().len();
        Self {
            mechanism,
            freedoms: vec![DofSettings::default(); dofs],
            start: vec![0.0; dofs],
            start_velocity: vec![0.0; dofs],
            parts: Vec::new(),
            muscles: Vec::new(),
            tethers: Vec::new(),
            shoves: Vec::new(),
            fluid: None,
            gravity: Self::GRAVITY,
            step: Self::STEP,
            method: Method::Hybrid,
            penalty: None,
            controller: Controller::default(),
            sensors: Vec::new(),
            parameters: Vec::new(),
            variables: Vec::new(),
            mirror: Mirror::default(),
            self_contacts: Vec::new(),
        }
    }

    /// Its kinematics at the start.
    pub fn at_start(&self) -> Kinematics {
        let mut kinematics = Kinematics::new(&self.mechanism);
        kinematics.place(&self.mechanism, &self.start);
        kinematics.set_velocity(&self.mechanism, &self.start_velocity);
        kinematics
    }

    /// Whether its root is joined to nothing, so that only outside forces can change its momentum.
    pub fn floats(&self) -> bool {
        let joint = &self.mechanism.links()[0].joint;
        *joint == JointModel::Free || *joint == JointModel::planar()
    }

    /// Whether it can only move parallel to the world's XY plane.
    pub fn is_planar(&self) -> bool {
        let axes = self.at_start().axes;
        axes.iter().all(|axis| axis.angular.truncate().length() < 1e-6 && axis.linear.z.abs() < 1e-6)
    }

    /// In a planar figure, corners behind one another act as one, so this keeps one between them.
    pub fn merge_hidden_corners(&mut self) {
        if !self.is_planar() {
            return;
        }
        let frames = self.at_start().frames;
        for part in &mut self.parts {
            let seen = |corner: DVec3| frames[part.link].point(corner).truncate();
            let mut kept: Vec<DVec3> = Vec::new();
            for &corner in &part.corners {
                match kept.iter_mut().find(|known| seen(**known).distance(seen(corner)) < 1e-6) {
                    Some(known) => *known = known.midpoint(corner),
                    None => kept.push(corner),
                }
            }
            part.corners = kept;
        }
    }

    /// Leaves each wheel, a cylinder on its own hinge, to touch by the lowest points of its rims alone. Contacts are found a
    /// step early, so over a long step the fixed corners of a fast wheel would strike the ground as they came round.
    pub fn round_wheels(&mut self) {
        for part in self.parts.iter_mut().filter(|part| matches!(part.shape, Shape::Cylinder { .. })) {
            let axle = part.link_from_shape.rotation * DVec3::Y;
            let is_axle = |hinge: DVec3| hinge.cross(axle).length() < 1e-3;
            if matches!(*self.mechanism.links()[part.link].joint.axes(), [Axis::Turn(hinge)] if is_axle(hinge)) {
                part.corners.clear();
            }
        }
    }

    pub fn actuator_count(&self) -> usize {
        self.freedoms.len() + self.muscles.len()
    }

    pub fn actuator_name(&self, actuator: usize) -> &str {
        self.freedoms.get(actuator).map_or_else(|| &self.muscles[actuator - self.freedoms.len()].name, |it| &it.name)
    }

    /// Whether a controller may command it: a muscle, or a motor that does not act on a floating root.
    pub fn is_controllable(&self, actuator: usize) -> bool {
        let on_root = self.floats() && actuator < self.mechanism.dofs_of(0).end;
        !on_root && self.freedoms.get(actuator).is_none_or(|freedom| freedom.is_ever(Drive::Motor))
    }

    /// What turns a controller's number into an actuator's: degrees become radians.
    #[inline]
    pub fn unit(&self, actuator: usize) -> f64 {
        let turns = self.mechanism.dofs().get(actuator).is_some_and(|dof| dof.axis.turns());
        if turns { 1.0_f64.to_radians() } else { 1.0 }
    }

    /// The targets that learning may choose from: the limits or, on a side with none, a little past the start.
    pub fn range(&self, actuator: usize) -> (f64, f64) {
        let Some(freedom) = self.freedoms.get(actuator) else {
            let travel = self.muscles[actuator - self.freedoms.len()].travel;
            return (-travel, travel);
        };
        let travel = if self.mechanism.dofs()[actuator].axis.turns() { UNLIMITED_TURN } else { UNLIMITED_SLIDE };
        let (low, high) = freedom.limits.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
        let start = self.start[actuator];
        let least = if low.is_finite() { low } else { start.min(high) - travel };
        let most = if high.is_finite() { high } else { start.max(low) + travel };
        (least, most)
    }

    /// Pairs links and muscles whose names differ by `left` and `right`. A link whose twin is missing, or
    /// is jointed differently, is its own counterpart.
    pub fn find_mirror(&mut self) {
        let twin = |name: &str| name.replace("left", "\0").replace("right", "left").replace('\0', "right");
        let links = self.mechanism.links();
        let counterpart = |own: usize| {
            let name = twin(&links[own].name);
            let found = links.iter().position(|link| link.name == name && link.joint == links[own].joint);
            found.filter(|_| name != links[own].name).unwrap_or(own)
        };
        let links: Vec<usize> = (0..links.len()).map(counterpart).collect();
        let dofs = self.mechanism.dofs().iter().enumerate().map(|(k, dof)| {
            let keeps_sign = match dof.axis {
                Axis::Turn(about) => about.z.abs() > 0.5,
                Axis::Slide(along) => along.z.abs() < 0.5,
            };
            let place = k - self.mechanism.dofs_of(dof.link).start;
            (self.mechanism.dofs_of(links[dof.link]).start + place, if keeps_sign { 1.0 } else { -1.0 })
        });
        let muscles = self.muscles.iter().enumerate().map(|(own, muscle)| {
            let found = self.muscles.iter().position(|other| other.name == twin(&muscle.name));
            (self.freedoms.len() + found.unwrap_or(own), 1.0)
        });
        self.mirror = Mirror { actuators: dofs.chain(muscles).collect(), links };
    }
}

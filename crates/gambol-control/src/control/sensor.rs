//! What a figure can feel, by the names that expressions use.
//!
//! A figure faces along its root's +X, with +Y up and +Z to its right. While a controller is mirrored,
//! left and right change places and sideways readings change sign.

use std::cell::RefCell;

use gambol_scene::expr::{Expr, Scope, Type};
use glam::{DQuat, DVec3};

use crate::articulated::Kinematics;
use crate::figure::Figure;

/// A link, or with `None` the centre of mass.
type Place = Option<usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sensor {
    Time,
    /// Seconds in the current state.
    Elapsed,
    Trial,
    /// Joules spent by motors and muscles so far, counting braking too.
    Work,
    Parameter(usize),
    /// One of the scene's variables.
    Variable(usize),
    /// Whether the controller is in this skill.
    Doing(usize),
    Angle(usize),
    Speed(usize),
    Torque(usize),
    Touch(Place),
    Load(Place),
    Position(Place, usize),
    Velocity(Place, usize),
    /// Velocity along an axis of the heading.
    Pace(Place, usize),
    /// From a link to the centre of mass, along an axis of the heading.
    Offset(usize, usize),
    /// Roll, yaw or pitch: about the heading's X, the world's Y or the heading's Z.
    Tilt(usize, usize),
    Spin(usize, usize),
}

/// The sensors that a figure's expressions read; each one's place is its input slot.
#[derive(Clone, Debug, Default)]
pub struct Sensors {
    names: Vec<(String, Sensor)>,
    used: RefCell<Vec<Sensor>>,
}

impl Sensors {
    /// Names everything that a figure can sense.
    pub fn of(figure: &Figure) -> Self {
        let mut all = Self::default();
        let clocks =
            [("t", Sensor::Time), ("elapsed", Sensor::Elapsed), ("trial", Sensor::Trial), ("work", Sensor::Work)];
        clocks.into_iter().for_each(|(name, sensor)| all.add(name, sensor));
        all.add_place("com", None);
        for (link, details) in figure.mechanism.links().iter().enumerate() {
            let name = &details.name;
            all.add_place(name, Some(link));
            all.add(&format!("{name}.ahead"), Sensor::Offset(link, 0));
            all.add(&format!("{name}.aside"), Sensor::Offset(link, 2));
            for (axis, tilt) in ["roll", "yaw", "pitch"].into_iter().enumerate() {
                all.add(&format!("{name}.{tilt}"), Sensor::Tilt(link, axis));
                all.add(&format!("{name}.{tilt}_speed"), Sensor::Spin(link, axis));
            }
        }
        for (dof, freedom) in figure.freedoms.iter().enumerate() {
            for (what, sensor) in
                [("angle", Sensor::Angle(dof)), ("speed", Sensor::Speed(dof)), ("torque", Sensor::Torque(dof))]
            {
                all.add(&format!("{}.{what}", freedom.name), sensor);
            }
        }
        all
    }

    fn add_place(&mut self, name: &str, place: Place) {
        for (axis, letter) in ["x", "y", "z"].into_iter().enumerate() {
            self.add(&format!("{name}.{letter}"), Sensor::Position(place, axis));
            self.add(&format!("{name}.v{letter}"), Sensor::Velocity(place, axis));
        }
        self.add(&format!("{name}.forward"), Sensor::Pace(place, 0));
        self.add(&format!("{name}.sideways"), Sensor::Pace(place, 2));
        self.add(&format!("{name}.touch"), Sensor::Touch(place));
        self.add(&format!("{name}.load"), Sensor::Load(place));
    }

    /// Makes a name known, as [`Sensors::spelling`] writes it.
    pub fn add(&mut self, name: &str, sensor: Sensor) {
        self.names.push((Self::spelling(name), sensor));
    }

    /// A node's name as an expression writes it, where a hyphen would be a minus sign.
    pub fn spelling(name: &str) -> String {
        name.replace(|letter: char| !letter.is_alphanumeric() && letter != '.', "_")
    }

    /// An expression that reads one sensor.
    pub fn input(&self, sensor: Sensor) -> Expr {
        let mut used = self.used.borrow_mut();
        let slot = used.iter().position(|&known| known == sensor).unwrap_or_else(|| {
            used.push(sensor);
            used.len() - 1
        });
        let is_condition = matches!(sensor, Sensor::Touch(_) | Sensor::Doing(_));
        Expr::input(slot).typed(if is_condition { Type::Condition } else { Type::Number })
    }

    /// The sensor in each slot so far.
    pub fn slots(&self) -> Vec<Sensor> {
        self.used.borrow().clone()
    }
}

impl Scope for Sensors {
    fn lookup(&self, name: &str) -> Option<Expr> {
        self.names.iter().find(|(known, _)| known == name).map(|&(_, sensor)| self.input(sensor))
    }

    fn names(&self) -> Vec<String> {
        self.names.iter().map(|(name, _)| name.clone()).collect()
    }
}

/// A figure at one moment, as its sensors see it. Readings are worked out only when asked for.
#[derive(Clone, Copy)]
pub struct Senses<'a> {
    pub figure: &'a Figure,
    pub q: &'a [f64],
    pub v: &'a [f64],
    pub kinematics: &'a Kinematics,
    /// The normal force on each link in the last step.
    pub loads: &'a [f64],
    /// The force of each motor or imposed joint in the last step.
    pub forces: &'a [f64],
    pub variables: &'a [f64],
    pub time: f64,
    pub elapsed: f64,
    pub trial: f64,
    pub work: f64,
    pub skill: usize,
    pub mirrored: bool,
}

impl Senses<'_> {
    #[inline]
    pub fn eval(&self, expr: &Expr) -> f64 {
        expr.as_constant().unwrap_or_else(|| expr.eval_with(|slot| self.read(self.figure.sensors[slot])))
    }

    pub fn holds(&self, condition: &Expr) -> bool {
        self.eval(condition) != 0.0
    }

    /// The link that a controller means.
    pub fn link(&self, link: usize) -> usize {
        if self.mirrored { self.figure.mirror.links[link] } else { link }
    }

    /// The actuator that a controller means, and the factor from the controller's units to its own.
    pub fn actuator(&self, actuator: usize) -> (usize, f64) {
        let (actuator, sign) = if self.mirrored { self.figure.mirror.actuators[actuator] } else { (actuator, 1.0) };
        (actuator, sign * self.figure.unit(actuator))
    }

    /// The turn about the vertical that the root has made. Its sideways axis decides, so that pitching
    /// past the vertical does not turn the figure round.
    pub fn heading(&self) -> DQuat {
        let right = self.kinematics.frames[0].rotation * DVec3::Z;
        DQuat::from_xyzw(0.0, right.x, 0.0, right.with_y(0.0).length() + right.z + 1e-12).normalize()
    }

    pub fn read(&self, sensor: Sensor) -> f64 {
        let at = self.kinematics;
        let flip = if self.mirrored { -1.0 } else { 1.0 };
        let (vector, turn) = (DVec3::new(1.0, 1.0, flip), DVec3::new(flip, flip, 1.0));
        let ahead = |world: DVec3| self.heading().conjugate() * world;
        let of_dof = |values: &[f64], dof| {
            let (dof, unit) = self.actuator(dof);
            values[dof] / unit
        };
        match sensor {
            Sensor::Time => self.time,
            Sensor::Elapsed => self.elapsed,
            Sensor::Trial => self.trial,
            Sensor::Work => self.work,
            Sensor::Parameter(index) => self.figure.parameters[index].value,
            Sensor::Variable(index) => self.variables.get(index).copied().unwrap_or_default(),
            Sensor::Doing(skill) => f64::from(self.skill == skill),
            Sensor::Angle(dof) => of_dof(self.q, dof),
            Sensor::Speed(dof) => of_dof(self.v, dof),
            Sensor::Torque(dof) => of_dof(self.forces, dof) * self.figure.unit(dof),
            Sensor::Touch(place) => f64::from(self.load(place) > 0.0),
            Sensor::Load(place) => self.load(place),
            Sensor::Position(place, axis) => (self.position(place) * vector)[axis],
            Sensor::Velocity(place, axis) => (self.velocity(place) * vector)[axis],
            Sensor::Pace(place, axis) => (ahead(self.velocity(place)) * vector)[axis],
            Sensor::Offset(link, axis) => (ahead(at.center() - self.position(Some(link))) * vector)[axis],
            Sensor::Tilt(link, axis) => self.tilt(self.link(link), axis).to_degrees() * turn[axis],
            Sensor::Spin(link, axis) => (ahead(at.velocities[self.link(link)].angular) * turn)[axis].to_degrees(),
        }
    }

    fn load(&self, place: Place) -> f64 {
        place.map_or_else(|| self.loads.iter().sum(), |link| self.loads[self.link(link)])
    }

    fn position(&self, place: Place) -> DVec3 {
        place.map_or_else(|| self.kinematics.center(), |link| self.kinematics.frames[self.link(link)].position)
    }

    fn velocity(&self, place: Place) -> DVec3 {
        let at = self.kinematics;
        match place {
            Some(link) => at.velocity_at(self.link(link), self.position(place)),
            None => {
                let links = at.inertias.iter().zip(&at.velocities);
                let momentum: DVec3 = links.map(|(i, v)| v.linear * i.mass + v.angular.cross(i.moment)).sum();
                momentum / at.composites[0].mass
            }
        }
    }

    fn tilt(&self, link: usize, axis: usize) -> f64 {
        let world = self.kinematics.frames[link].rotation;
        let right = world * DVec3::Z;
        match axis {
            0 => libm::asin(-right.y.clamp(-1.0, 1.0)),
            1 => libm::atan2(right.x, right.z),
            _ => {
                let up = self.heading().conjugate() * (world * DVec3::Y);
                libm::atan2(-up.x, up.y)
            }
        }
    }
}

//! What a figure can feel, by the names that expressions use.
//!
//! A figure faces along its root's +X, with +Y up and +Z to its right. While a controller is mirrored,
//! left and right change places and sideways readings change sign.

use gambol_scene::expr::Expr;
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

impl Sensor {
    /// Everything that a figure can sense of itself, with names as [`Sensor::spelling`] writes them.
    pub fn all(figure: &Figure) -> Vec<(String, Self)> {
        let mut all = vec![];
        let mut add = |owner: &str, what: &str, sensor| all.push((Self::spelling(&format!("{owner}.{what}")), sensor));
        let links = figure.mechanism.links().iter().enumerate();
        for (place, name) in [(None, "com")].into_iter().chain(links.map(|(k, link)| (Some(k), link.name.as_str()))) {
            for (axis, (letter, tilt)) in [("x", "roll"), ("y", "yaw"), ("z", "pitch")].into_iter().enumerate() {
                add(name, letter, Self::Position(place, axis));
                add(name, &format!("v{letter}"), Self::Velocity(place, axis));
                if let Some(link) = place {
                    add(name, tilt, Self::Tilt(link, axis));
                    add(name, &format!("{tilt}_speed"), Self::Spin(link, axis));
                }
            }
            add(name, "forward", Self::Pace(place, 0));
            add(name, "sideways", Self::Pace(place, 2));
            add(name, "touch", Self::Touch(place));
            add(name, "load", Self::Load(place));
            if let Some(link) = place {
                add(name, "ahead", Self::Offset(link, 0));
                add(name, "aside", Self::Offset(link, 2));
            }
        }
        for (dof, freedom) in figure.freedoms.iter().enumerate() {
            add(&freedom.name, "angle", Self::Angle(dof));
            add(&freedom.name, "speed", Self::Speed(dof));
            add(&freedom.name, "torque", Self::Torque(dof));
        }
        for (index, skill) in figure.controller.skills.iter().enumerate() {
            add(&skill.name, "active", Self::Doing(index));
        }
        all
    }

    /// A name as an expression writes it, where a hyphen would be a minus sign.
    pub fn spelling(name: &str) -> String {
        name.replace(|letter: char| !letter.is_alphanumeric() && letter != '.', "_")
    }

    /// Whether the sensor of a name is true or false, and not a number.
    pub fn is_condition(name: &str) -> bool {
        name.ends_with(".touch") || name.ends_with(".active")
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
    /// Whether what is sideways keeps its sign even so, for an expression that gives a heading in the world.
    pub keeps_signs: bool,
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
        (actuator, if self.keeps_signs { 1.0 } else { sign } * self.figure.unit(actuator))
    }

    /// The turn about the vertical that the root has made. Its sideways axis decides, so that pitching
    /// past the vertical does not turn the figure round.
    pub fn heading(&self) -> DQuat {
        let right = self.kinematics.frames[0].rotation * DVec3::Z;
        DQuat::from_xyzw(0.0, right.x, 0.0, right.with_y(0.0).length() + right.z + 1e-12).normalize()
    }

    pub fn read(&self, sensor: Sensor) -> f64 {
        let at = self.kinematics;
        let flip = if self.mirrored && !self.keeps_signs { -1.0 } else { 1.0 };
        let vector = DVec3::new(1.0, 1.0, flip);
        let turn = DVec3::new(flip, flip, 1.0);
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

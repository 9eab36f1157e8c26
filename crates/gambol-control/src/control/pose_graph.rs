//! Pose graphs: states that each hold targets for the motors, with the balance feedback of SIMBICON.

use gambol_physics::Placement;
use gambol_scene::expr::Expr;
use glam::{DQuat, DVec3};

use super::{Command, Exit, Senses};
use crate::articulated::rotation_vector;

#[derive(Clone, Debug, Default)]
pub struct PoseGraph {
    /// The first is where it starts.
    pub phases: Vec<Phase>,
}

/// One state of a pose graph.
#[derive(Clone, Debug, Default)]
pub struct Phase {
    pub name: String,
    pub targets: Vec<Target>,
    /// Links whose targets are measured from the vertical and the heading, not from their parents.
    pub aimed: Vec<usize>,
    /// Forces for actuators whose servos are switched off.
    pub forces: Vec<Target>,
    /// Factors on the stiffness of servos. Damping follows its square root.
    pub tensions: Vec<Target>,
    pub upright: Option<Upright>,
    /// Seconds over which the targets ease in from those of the state before.
    pub blend: Option<Expr>,
    pub exits: Vec<Exit>,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub actuator: usize,
    pub value: Expr,
}

/// Holds a link's attitude in the world with the motors of one child's joint, such as a stance hip.
#[derive(Clone, Debug)]
pub struct Upright {
    /// The child. Its parent is what is held.
    pub by: usize,
    /// Roll, yaw and pitch, in degrees.
    pub tilt: [Expr; 3],
}

impl Phase {
    /// Writes this state's commands. `from` has each actuator's target at the moment of entry.
    pub(super) fn command(&self, senses: &Senses, from: &[f64], commands: &mut [Command]) {
        for Target { actuator, value } in &self.targets {
            let (actuator, unit) = senses.actuator(*actuator);
            commands[actuator].target = senses.eval(value) * unit;
            commands[actuator].speed = 0.0;
        }
        self.aimed.iter().for_each(|&link| aim(senses, senses.link(link), commands));
        let progress = self.blend.as_ref().map_or(1.0, |seconds| senses.elapsed / senses.eval(seconds));
        if (0.0..1.0).contains(&progress) {
            let eased = progress * progress * (3.0 - 2.0 * progress);
            for Target { actuator, .. } in &self.targets {
                let (actuator, _) = senses.actuator(*actuator);
                commands[actuator].target = from[actuator] + eased * (commands[actuator].target - from[actuator]);
            }
        }
        for Target { actuator, value } in &self.tensions {
            let command = &mut commands[senses.actuator(*actuator).0];
            let tension = senses.eval(value).max(0.0);
            command.stiffness *= tension;
            command.damping *= tension.sqrt();
        }
        for Target { actuator, value } in &self.forces {
            let (actuator, unit) = senses.actuator(*actuator);
            let force = senses.eval(value) * unit.signum();
            commands[actuator] = Command { force, target: senses.q[actuator], ..Command::default() };
        }
        if let Some(upright) = &self.upright {
            upright.command(senses, commands);
        }
    }
}

/// Turns a link's targets from the heading's axes into its parent's.
fn aim(senses: &Senses, link: usize, commands: &mut [Command]) {
    let mechanism = &senses.figure.mechanism;
    let at = senses.kinematics;
    let details = &mechanism.links()[link];
    let dofs = mechanism.dofs_of(link);
    let Some(parent) = details.parent else { return };
    let mut q = [0.0; 6];
    let q = &mut q[..dofs.len()];
    q.iter_mut().zip(&commands[dofs.clone()]).for_each(|(q, command)| *q = command.target);
    let wanted = details.joint.displacement(q);
    let world_from_link = senses.heading() * details.rest.rotation * wanted.rotation;
    let rotation = (at.frames[parent].rotation * details.rest.rotation).conjugate() * world_from_link;
    q.copy_from_slice(&senses.q[dofs.clone()]);
    details.joint.measure(&Placement { rotation, ..wanted }, q);
    for (dof, &target) in dofs.zip(&*q) {
        commands[dof].target = target;
        commands[dof].speed = -at.velocities[parent].angular.dot(at.axes[dof].angular);
    }
}

impl Upright {
    /// The joint takes the opposite of the torque that the parent needs, less what its siblings give.
    fn command(&self, senses: &Senses, commands: &mut [Command]) {
        let mechanism = &senses.figure.mechanism;
        let at = senses.kinematics;
        let by = senses.link(self.by);
        let Some(held) = mechanism.links()[by].parent else { return };
        let flip = if senses.mirrored { -1.0 } else { 1.0 };
        let [roll, _, pitch] = self.tilt.each_ref().map(|angle| senses.eval(angle).to_radians());
        // Roll is from the body's own side, but yaw is a heading in the world, whichever foot it stands on.
        let yaw = Senses { keeps_signs: true, ..*senses }.eval(&self.tilt[1]).to_radians();
        let wanted = DQuat::from_rotation_y(yaw) * DQuat::from_rotation_x(flip * roll) * DQuat::from_rotation_z(pitch);
        let error = rotation_vector(wanted * at.frames[held].rotation.conjugate());
        let siblings: DVec3 = (mechanism.dofs().iter().enumerate())
            .filter(|(_, dof)| dof.link != by && mechanism.links()[dof.link].parent == Some(held))
            .map(|(dof, _)| at.axes[dof].angular * senses.forces[dof])
            .sum();
        for dof in mechanism.dofs_of(by).filter(|&dof| mechanism.dofs()[dof].axis.turns()) {
            let Command { stiffness, damping, .. } = commands[dof];
            let needed = error * stiffness - at.velocities[held].angular * damping;
            let force = -(needed + siblings).dot(at.axes[dof].angular);
            // Damping towards the present speed adds nothing at a steady speed, but keeps a light link stable.
            commands[dof] = Command { target: senses.q[dof], speed: senses.v[dof], stiffness: 0.0, damping, force };
        }
    }
}

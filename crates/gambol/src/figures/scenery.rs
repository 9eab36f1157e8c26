//! The solids around a figure: the colliders of the scene's rigid bodies, placed from the pose.

use gambol_control::simulation::Reaction;
use gambol_physics::Placement;
use gambol_physics::solid::Solid;
use gambol_scene::{Diagnostic, Pose};
use glam::DMat3;

use crate::Stage;
use crate::stage::{Command, Compiler, Signal};

pub(super) struct Scenery {
    /// Each solid's node, and the solid in that node's frame.
    solids: Vec<(usize, Solid)>,
}

impl Scenery {
    /// All that is not part of the figure with this root.
    pub fn around(compiler: &Compiler<'_>, root: usize) -> Result<Self, Diagnostic> {
        let mut solids = crate::physics::solids(compiler)?;
        solids.retain(|(node, _)| !compiler.hierarchy.subtree(root).contains(node));
        Ok(Self { solids })
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.solids.iter().map(|&(node, _)| node)
    }

    /// Whether any of it can move.
    pub fn moves(&self, stage: &Stage) -> bool {
        let upwards = |node| std::iter::successors(Some(node), |&node| stage.hierarchy.parent(node));
        self.nodes().flat_map(upwards).any(|node| stage.driven().binary_search(&node).is_ok())
    }

    /// The solids at rest in a pose.
    pub fn placed(&self, pose: &Pose) -> Vec<Solid> {
        let place = |(node, solid): &(usize, Solid)| {
            let frame = Placement::of(&pose.worlds[*node]);
            let turn = DMat3::from_quat(frame.rotation);
            let placement = frame * solid.placement;
            let center = frame.point(solid.center);
            Solid {
                placement,
                center,
                inverse_inertia: turn * solid.inverse_inertia * turn.transpose(),
                ..solid.clone()
            }
        };
        self.solids.iter().map(place).collect()
    }

    /// Hands the figure's impulses to the bodies that they struck.
    pub fn react(&self, reactions: &[Reaction], commands: &mut Vec<Command>) {
        for &Reaction { solid, point, impulse } in reactions {
            let (node, solid) = &self.solids[solid];
            if solid.inverse_mass > 0.0 {
                commands.push(Command::Signal(Signal::Impulse { node: *node, point, impulse }));
            }
        }
    }
}

/// Gives solids the velocities that take them to their next places in `seconds`.
pub(super) fn set_velocities_towards(solids: &mut [Solid], next: &[Solid], seconds: f64) {
    for (solid, next) in solids.iter_mut().zip(next).filter(|(solid, next)| solid.placement != next.placement) {
        solid.twist = solid.placement.twist_to(&next.placement, seconds);
    }
}

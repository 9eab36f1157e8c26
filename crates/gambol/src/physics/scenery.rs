//! The colliders of the scene's scenery and rigid bodies, for the simulations that stand outside the physical world:
//! figures, spring bones and particles.

use gambol_physics::Placement;
use gambol_physics::solid::{Deformation, Shape, Solid};
use gambol_scene::{Diagnostic, Pose};
use glam::DMat3;

use super::bindings::{BodyBindings, ComponentList};
use super::cuts::is_cut;
use super::rigid::RigidSimulation;
use super::{PhysicsRecipe, Settings};
use crate::Stage;
use crate::deformers::LiveMesh;
use crate::stage::{Access, Compiler, Published, SolidKind, Tick};

/// A collider, in the rigid frame of its node.
struct SceneSolid {
    node: usize,
    solid: Solid,
    /// Whether it is simulated, and so is published at each tick.
    is_body: bool,
    /// Where its shape comes from, if that can change.
    changing: Option<LiveMesh>,
}

/// Every collider that touches more than scenery.
fn solids(compiler: &Compiler<'_>) -> Result<Vec<SceneSolid>, Diagnostic> {
    let Some(setup) = compiler.scene.script.recipes::<PhysicsRecipe>().next() else { return Ok(Vec::new()) };
    let bindings = BodyBindings::new(&ComponentList::new(setup, compiler)?, compiler)?;
    let world = RigidSimulation::bare_world(&bindings, &Settings::default(), compiler.tick_seconds, compiler.rest);
    let into_node = |solid: Solid| {
        let body = solid.body.filter(|&body| bindings.list[body].is_shared() || !bindings.list[body].is_posed())?;
        let back: Placement = world.placement(body).inverse();
        let turn = DMat3::from_quat(back.rotation);
        let inverse_inertia = turn * solid.inverse_inertia * turn.transpose();
        Some(SceneSolid {
            node: bindings.list[body].node,
            solid: Solid {
                placement: back * solid.placement,
                center: back.point(solid.center),
                inverse_inertia,
                ..solid
            },
            is_body: bindings.list[body].is_posed(),
            changing: bindings.changing.iter().find(|(index, _)| *index == body).map(|(_, mesh)| mesh.clone()),
        })
    };
    Ok(world.solids().into_iter().filter_map(into_node).collect())
}

#[derive(Default)]
pub(crate) struct Scenery {
    solids: Vec<SceneSolid>,
}

impl Scenery {
    /// The colliders for whose node, and whose being a body or not, `is_met` holds.
    pub fn new(compiler: &Compiler<'_>, is_met: impl Fn(usize, bool) -> bool) -> Result<Self, Diagnostic> {
        let mut solids = solids(compiler)?;
        solids.retain(|solid| is_met(solid.node, solid.is_body));
        Ok(Self { solids })
    }

    /// Scenery is read from the pose. Bodies are met as they stand at the start of a tick, and take a figure's
    /// impulses before they step: were they to step first, they would sink in and then be thrown out.
    pub fn declare(&self, access: Access) -> Access {
        let access = access.reads(self.solids.iter().filter(|solid| !solid.is_body).map(|solid| solid.node));
        match self.solids.iter().any(|solid| solid.is_body) {
            true => access.reads_solids(SolidKind::Body, 0..usize::MAX).early(),
            false => access,
        }
    }

    /// The node of each of its solids.
    pub fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.solids.iter().map(|solid| solid.node)
    }

    /// Whether any of it can move.
    pub fn moves(&self, stage: &Stage) -> bool {
        let upwards = |node| std::iter::successors(Some(node), |&node| stage.hierarchy.parent(node));
        self.nodes().flat_map(upwards).any(|node| stage.driven().binary_search(&node).is_ok())
            || self.solids.iter().filter_map(|solid| solid.changing.as_ref()).any(|mesh| mesh.is_animated)
    }

    /// The solids at rest in a pose.
    pub fn placed(&self, pose: &Pose) -> Vec<Solid> {
        let place = |SceneSolid { node, solid, .. }: &SceneSolid| {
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

    /// The solids as they start a tick, with their velocities in it. It brings `held`, which began as [`Self::placed`],
    /// to the tick's end.
    pub fn during(&self, held: &mut Vec<Solid>, tick: &Tick<'_>, pose: &Pose) -> Vec<Solid> {
        let mut next = self.placed(pose);
        self.reshape(held, &mut next, tick, pose);
        set_velocities_towards(held, &mut next, tick.number, tick.seconds);
        self.update_bodies(held, tick.solids);
        std::mem::replace(held, next)
    }

    /// Gives the `next` solids the shapes that they have at the end of a tick, and those `before` their way there.
    fn reshape(&self, before: &mut [Solid], next: &mut [Solid], tick: &Tick<'_>, pose: &Pose) {
        for ((own, before), next) in self.solids.iter().zip(before).zip(next) {
            if let (Some(mesh), Shape::Mesh(start)) = (&own.changing, &before.shape) {
                let mut surface = start.clone();
                if mesh.update(&mut surface, tick.now.inputs, pose) {
                    before.deformation = Some(Deformation::between(start, &surface, tick.seconds));
                }
                next.shape = Shape::Mesh(surface);
            }
        }
    }

    /// Replaces the rigid bodies among the solids with those that are published, which are in the same order.
    fn update_bodies(&self, solids: &mut [Solid], published: &[Published]) {
        let bodies = solids.iter_mut().zip(&self.solids).filter(|(_, own)| own.is_body);
        let mut published = published.iter().filter(|it| it.kind == SolidKind::Body);
        for (solid, own) in bodies {
            if let Some(found) = published.find(|it| it.node == own.node) {
                *solid = found.solid.clone();
            }
        }
    }
}

/// Gives solids the velocities that take them to their next places in a tick of `seconds`. One that is cut to there is
/// there already. Each of the `next` is left with the velocity that it arrives at.
fn set_velocities_towards(solids: &mut [Solid], next: &mut [Solid], tick: u64, seconds: f64) {
    for (solid, next) in solids.iter_mut().zip(next) {
        let arrival = std::mem::take(&mut solid.twist);
        if solid.placement != next.placement {
            let twist = solid.placement.twist_to(&next.placement, seconds);
            match tick > 1 && is_cut(twist.linear.length(), arrival.linear.length()) {
                true => solid.clone_from(next),
                false => solid.twist = twist,
            }
            next.twist = twist;
        }
    }
}

//! A humanoid's figure, and carrying poses between its links and the rig's own nodes.
//!
//! That is done through the world, since a rig may have any nodes between two bones, or hang a limb from anywhere.

use gambol_control::articulated::{Kinematics, Mechanism};
use gambol_control::figure::Figure;
use gambol_motion::Rig;
use gambol_motion::humanoid::{Humanoid, Unmapped};
use gambol_motion::retarget::{Actor, Anatomy};
use gambol_physics::Placement;
use gambol_scene::{Diagnostic, NodeId, Pose, Trs};
use gambol_tracking::human::{Build, Human};
use glam::{Affine3A, DQuat, Mat3A};

use super::Simulate;
use crate::stage::{Compiler, Moment};

/// The legs, in metres, beyond which a character must be in other units.
const LEG_LENGTHS: std::ops::RangeInclusive<f32> = 0.1..=4.0;
/// Leg lengths within which a node is left where its animation has it in its parent, so that rounding gives it no track.
const IN_PLACE: f32 = 1e-4;

/// Where a character that is in no scene performs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Studio {
    /// To metres with Y up, over a floor at height 0.
    pub space_from_world: Affine3A,
}

#[derive(Clone, Debug)]
pub(super) struct CharacterBinding {
    pub human: Human,
    pub space_from_world: Affine3A,
    /// By link: its node, and its anatomical frame in that node's axes.
    links: Vec<(usize, DQuat)>,
    /// Each node that is posed, in order, with the link that it moves with.
    posed: Vec<(usize, usize)>,
    /// In the world.
    leg_length: f32,
}

/// The top node of each humanoid below a node, if the scene has several.
pub(super) fn several(root: usize, compiler: &Compiler<'_>) -> Vec<NodeId> {
    let own = compiler.hierarchy.subtree(root);
    let tops = Humanoid::several(&Rig::new(compiler.graph)).into_iter().map(|(nodes, _)| nodes.start);
    tops.filter(|top| own.contains(top)).map(|top| compiler.hierarchy.ids()[top]).collect()
}

/// Why a rig cannot be given a body. `what` names it.
pub(super) fn refusal(unmapped: &Unmapped, what: &str) -> Diagnostic {
    unmapped.diagnostic(what).with_help("simulate needs a humanoid with hips, and three joints in each arm and leg")
}

impl CharacterBinding {
    /// For the humanoid at or below a node.
    pub fn new(
        root: usize,
        simulate: &Simulate,
        studio: Option<Studio>,
        compiler: &mut Compiler<'_>,
    ) -> Result<(Self, Figure), Diagnostic> {
        let rig = Rig::new(compiler.graph);
        let nodes = compiler.hierarchy.subtree(root);
        let path = compiler.path(root);
        let ids = compiler.hierarchy.ids();
        if ids[nodes.clone()].iter().any(|id| compiler.scene.script.joints.contains_key(id)) {
            return Err(Diagnostic::error(format!(
                "\"{path}\" has joints with axes of their own, which simulate would ignore"
            ))
            .with_help("make it a figure with motors, and put simulate in that"));
        }
        let body =
            Humanoid::find_among(&rig, nodes.clone()).map_err(|unmapped| refusal(&unmapped, &format!("\"{path}\"")))?;
        let scene = compiler.scene;
        let shelved = scene.shelf.iter().find(|shelved| shelved.character == Some(ids[root]));
        let clip = shelved.map(|shelved| &shelved.clip).or(scene.content.clips.get(scene.chosen_clip.unwrap_or(0)));
        let actor = Actor { rig: &rig, body: &body, axes_unknown: scene.content.axes_unknown };
        let anatomy = Anatomy::new(&actor, nodes, clip);

        let space_from_world = studio.map_or(Affine3A::IDENTITY, |studio| studio.space_from_world);
        let metres = anatomy.leg_length * space_from_world.matrix3.x_axis.length();
        if !LEG_LENGTHS.contains(&metres) {
            let [least, most] = [LEG_LENGTHS.start(), LEG_LENGTHS.end()];
            return Err(Diagnostic::error(format!(
                "the legs of \"{path}\" are {metres:.2} m long, and simulate needs {least} to {most} m"
            ))
            .with_help("a scene is in metres, so scale the import to its true size"));
        }
        let build = Build {
            leg_length: metres.into(),
            mass: simulate.mass,
            strength: simulate.strength.unwrap_or(1.0),
            friction: simulate.friction.unwrap_or(1.0),
            gravity: crate::physics::gravity(compiler),
        };
        let names: Vec<String> = anatomy.segments.iter().map(|segment| rig.name(segment.node).to_owned()).collect();
        let (human, figure) = Human::new(&anatomy, &names, &build);
        let links: Vec<(usize, DQuat)> =
            anatomy.segments.iter().map(|it| (it.node, it.frame.as_dquat().normalize())).collect();
        let mut posed: Vec<(usize, usize)> =
            links.iter().map(|link| link.0).zip(0..).chain(anatomy.followers).collect();
        posed.sort_unstable();
        Ok((Self { human, space_from_world, links, posed, leg_length: anatomy.leg_length }, figure))
    }

    pub fn link_nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.links.iter().map(|link| link.0)
    }

    pub fn posed_nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.posed.iter().map(|posed| posed.0)
    }

    /// Each link's frame, as the animation has it.
    pub fn frames(&self, pose: &Pose) -> Vec<Placement> {
        let frame = |&(node, frame): &(usize, DQuat)| {
            let own = Placement::of(&(self.space_from_world * pose.worlds[node]));
            Placement { rotation: own.rotation * frame, ..own }
        };
        self.links.iter().map(frame).collect()
    }

    /// The mechanism with its joints where a pose has them, since a clip may give bones other lengths than the rig's.
    pub fn fitted(&self, mechanism: &Mechanism, pose: &Pose) -> Mechanism {
        let frames = self.frames(pose);
        let mut links = mechanism.links().to_vec();
        for (link, frame) in links.iter_mut().zip(&frames) {
            if let Some(parent) = link.parent {
                link.rest.position = frames[parent].local_point(frame.position);
            }
        }
        Mechanism::new(links)
    }

    pub fn measure(&self, mechanism: &Mechanism, pose: &Pose, q: &mut [f64]) {
        let frames = self.frames(pose);
        for (index, link) in mechanism.links().iter().enumerate() {
            mechanism.measure(
                index,
                &link.parent.map_or(frames[index], |parent| frames[parent].inverse() * frames[index]),
                q,
            );
        }
    }

    /// Moves each node from where it is animated as its link has moved. All others keep their animation in their parents.
    pub fn show(&self, mechanism: &Mechanism, q: &[f64], now: &Moment<'_>, pose: &mut Pose) {
        let mut at = Kinematics::new(mechanism);
        at.place_frames(mechanism, q);
        let world_from_space = self.space_from_world.inverse();
        let moves = at.frames.iter().zip(self.frames(pose));
        let moves: Vec<Affine3A> = moves
            .map(|(simulated, animated)| {
                world_from_space * (*simulated * animated.inverse()).matrix() * self.space_from_world
            })
            .collect();
        for &(node, link) in &self.posed {
            let parent = now.parent_world(pose, node);
            let world = moves[link] * pose.worlds[node];
            let wanted = parent.inverse() * world;
            let local = pose.locals[node].trs_mut();
            let unmirrored = wanted.matrix3 * Mat3A::from_diagonal(local.scale.signum());
            local.rotation = Trs::nearest(&Affine3A { matrix3: unmirrored, ..Affine3A::IDENTITY }).rotation;
            let miss = parent.transform_point3a(local.translation.into()).distance(world.translation);
            if link == 0 || miss > IN_PLACE * self.leg_length {
                local.translation = wanted.translation.into();
            }
        }
    }
}

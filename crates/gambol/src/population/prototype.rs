//! A scene of its own that a population shows many times, each at its own place and moment.
//!
//! Members share the prototype's meshes and skeleton. Nothing is kept for one between frames: each
//! is posed in a scratch pose, drawn, and forgotten.

use std::sync::Arc;

use gambol_motion::ik::planting::Walker;
use gambol_render::{Draw, Frame, PlacedLight};
use gambol_scene::Diagnostic;
use glam::{Affine3A, Vec3, Vec4};
use rayon::prelude::*;

use super::Strides;
use crate::deformers::PlacedTerrain;
use crate::stage::{Compiler, Stop, TIME};
use crate::{Player, Scene, Stage};

/// The variables that a member's scene can read of the member itself.
pub(crate) const OWN_VARIABLES: [&str; 3] = ["member", "pace", "travelled"];

/// Where, and at what moment of its own, one member shows its prototype.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemberPose {
    pub(crate) world_from_member: Affine3A,
    pub(crate) tint: Vec4,
    /// What its scene takes `t` to be.
    pub(crate) time: f64,
    /// The values of [`OWN_VARIABLES`].
    pub(crate) own: [f32; 3],
    /// How far through a stride it is, from 0 to 1.
    pub(crate) phase: f32,
}

/// Where one of a prototype's variables takes its value from.
#[derive(Clone, Copy)]
enum Feed {
    Own(usize),
    /// An input slot of the scene that holds the population.
    Shared(usize),
}

pub(crate) struct Prototype {
    pub(crate) stage: Stage,
    pub(crate) strides: Option<Strides>,
    /// The legs that it plants on a terrain.
    walker: Option<Walker>,
    feeds: Vec<(usize, Feed)>,
    /// The length of its clip, which it repeats.
    period: Option<f64>,
    /// All that there is to draw, if it never changes.
    still: Option<Frame>,
}

impl Prototype {
    /// Members drawn by one task.
    const CHUNK: usize = 128;

    /// `strides` are names of the scene's clips, each with the speed that it shows, if that is given.
    pub(crate) fn new(
        scene: &Scene,
        strides: &[(String, Option<f32>)],
        compiler: &mut Compiler<'_>,
    ) -> Result<Self, Diagnostic> {
        // Members are posed where no error can be returned, so only the scene around them may stop.
        let mut scene = Scene { stop: Stop::default(), ..scene.clone() };
        if scene.script.implied.take().is_some() {
            let note = Diagnostic::note("the spring bones of a member stay still, since members keep no state");
            compiler.messages.push(compiler.origin.locate(note));
        }
        let clips = if strides.is_empty() { Vec::new() } else { std::mem::take(&mut scene.content.clips) };
        let first_fault = |error: crate::Error| error.messages()[0].0.clone();
        let stage = scene.compile().map_err(first_fault)?;
        if stage.is_simulated() {
            return Err(Diagnostic::error("a member cannot hold a simulation of its own")
                .with_help("keep flocks, particles, physics and events outside it"));
        }
        compiler.messages.extend(stage.messages().iter().map(|message| message.0.clone()));
        let outer = &compiler.scene.script;
        let feed = |name: &str, slot: usize| match OWN_VARIABLES.iter().position(|&own| own == name) {
            Some(own) => Some(Feed::Own(own)),
            // Keyed variables may share a name, but one that was inherited has also kept its slot.
            None if outer.variables.get(slot - 1).is_some_and(|it| it.name == name) => Some(Feed::Shared(slot)),
            None => outer.slot(name).filter(|_| scene.script.variables[slot - 1].keys.is_none()).map(Feed::Shared),
        };
        let variables = stage.variables.iter().zip(TIME + 1..);
        let feeds = variables.filter_map(|(variable, slot)| Some((slot, feed(&variable.name, slot)?))).collect();
        let strides = if strides.is_empty() { None } else { Some(Strides::new(&stage, &clips, strides)?) };
        let mut frame = Frame::default();
        stage.player().map_err(first_fault)?.fill(&mut frame);
        let period = scene.content.clips.get(scene.chosen_clip.unwrap_or(0)).map(|clip| clip.duration);
        let still = (stage.is_still() && strides.is_none()).then_some(frame);
        Ok(Self { stage, strides, walker: None, feeds, period: period.filter(|&seconds| seconds > 0.0), still })
    }

    /// Gives it legs to plant, if it has any.
    pub(crate) fn walk_with(&mut self, walker: Option<Walker>) {
        self.still.take_if(|_| walker.is_some());
        self.walker = walker;
    }

    /// The nodes that can differ from member to member.
    pub(crate) fn moving_nodes(&self) -> impl Iterator<Item = usize> + '_ {
        let animated = self.stage.driven().iter().chain(self.strides.iter().flat_map(Strides::nodes)).copied();
        animated.chain(self.walker.iter().flat_map(planted_nodes))
    }

    /// A player to pose members in, one after another.
    pub(crate) fn player(&self) -> Player<'_> {
        self.stage.player().expect("it was played once when it was compiled")
    }

    /// Poses one member, in its own space. `shared` holds the inputs of the scene around it.
    pub(crate) fn pose(
        &self,
        player: &mut Player<'_>,
        member_pose: &MemberPose,
        shared: &[f64],
        terrain: Option<&PlacedTerrain<'_>>,
    ) -> Result<(), Diagnostic> {
        // The player last showed another member, whose planted legs nothing else may put back.
        for node in self.walker.iter().flat_map(planted_nodes) {
            player.pose.locals[node] = self.stage.rest.locals[node];
        }
        let time = self.period.map_or(member_pose.time, |period| member_pose.time.rem_euclid(period));
        let fed = self.feeds.iter().map(|&(slot, feed)| match feed {
            Feed::Own(own) => (slot, f64::from(member_pose.own[own])),
            Feed::Shared(from) => (slot, shared[from]),
        });
        player.show_at(time, fed)?;
        if let Some(strides) = &self.strides {
            strides.sample(member_pose, &mut player.pose);
        }
        if self.strides.is_some() || self.walker.is_some() {
            self.stage.hierarchy.update(&mut player.pose);
        }
        if let (Some(walker), Some(terrain)) = (&self.walker, terrain) {
            let world_from_member = member_pose.world_from_member;
            let member_from_world = world_from_member.inverse();
            let below = |point: Vec3| {
                // A tilted member's down is not the world's, so the ray starts over the place where its foot would land.
                let landing = world_from_member.transform_point3(point.with_y(0.0));
                let (height, normal) = terrain.below(landing + Vec3::Y * point.y)?;
                let hit = member_from_world.transform_point3(landing.with_y(height));
                Some((hit.y, member_from_world.transform_vector3(normal)))
            };
            walker.settle(&self.stage.hierarchy, &mut player.pose, &below);
            self.stage.hierarchy.update(&mut player.pose);
        }
        Ok(())
    }

    /// Poses a few members, spread through the population, for the sake of any error.
    pub(crate) fn probe(&self, member_poses: &[MemberPose], shared: &[f64]) -> Result<(), Diagnostic> {
        let mut player = self.player();
        let mut few = member_poses.iter().step_by(member_poses.len() / 8 + 1);
        few.try_for_each(|member_pose| self.pose(&mut player, member_pose, shared, None))
    }

    /// Adds members to a frame, in order. One that cannot be posed is left out.
    pub(crate) fn draw(
        &self,
        member_poses: &[MemberPose],
        shared: &[f64],
        terrain: Option<&PlacedTerrain<'_>>,
        frame: &mut Frame,
    ) {
        if let Some(still) = &self.still {
            return member_poses
                .iter()
                .for_each(|member_pose| append(frame, still, &member_pose.world_from_member, member_pose.tint));
        }
        let draw_chunk = |member_poses: &[MemberPose]| {
            let mut player = self.player();
            let mut one = Frame::default();
            let mut all = Frame::default();
            for member_pose in member_poses {
                if self.pose(&mut player, member_pose, shared, terrain).is_ok() {
                    player.fill(&mut one);
                    append(&mut all, &one, &member_pose.world_from_member, member_pose.tint);
                }
            }
            all
        };
        for mut part in member_poses.par_chunks(Self::CHUNK).map(draw_chunk).collect::<Vec<Frame>>() {
            let weights = frame.weights.len();
            let palettes = frame.palettes.len();
            frame.draws.extend(part.draws.into_iter().map(|draw| shifted(draw, weights, palettes)));
            frame.weights.append(&mut part.weights);
            frame.palettes.append(&mut part.palettes);
            frame.lights.append(&mut part.lights);
        }
    }
}

fn planted_nodes(walker: &Walker) -> impl Iterator<Item = usize> + '_ {
    walker.legs.iter().flat_map(|leg| leg.joints).chain(walker.hips).chain(walker.companions.iter().copied())
}

/// Adds what one frame draws to another, moved and tinted.
fn append(frame: &mut Frame, member: &Frame, world_from_member: &Affine3A, tint: Vec4) {
    let weights = frame.weights.len();
    let palettes = frame.palettes.len();
    frame.draws.extend(member.draws.iter().map(|draw| Draw {
        world_from_model: *world_from_member * draw.world_from_model,
        warp: draw.warp.as_ref().map(|warp| Arc::new(warp.moved(world_from_member))),
        tint: draw.tint * tint,
        ..shifted(draw.clone(), weights, palettes)
    }));
    frame.weights.extend_from_slice(&member.weights);
    frame.palettes.extend(member.palettes.iter().map(|&joint| *world_from_member * joint));
    frame.lights.extend(member.lights.iter().map(|&PlacedLight { mut light, world_from_light }| {
        light.color *= tint.truncate() * tint.w;
        PlacedLight { light, world_from_light: *world_from_member * world_from_light }
    }));
}

/// A draw for a frame that has so many more weights and joints before its own.
fn shifted(draw: Draw, weights: usize, palettes: usize) -> Draw {
    Draw {
        weights: draw.weights.start + weights..draw.weights.end + weights,
        palette: draw.palette.start + palettes..draw.palette.end + palettes,
        ..draw
    }
}

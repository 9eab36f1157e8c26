//! Edits, each of which makes a new version of the scene.
//!
//! An edit is first tried as a change to the text, which is read again and kept only if the node then
//! rests where the edit puts it. Any other edit is temporary: it is applied after each reading.

use std::rc::Rc;

use gambol_scene::{Diagnostic, Local, Node, NodeId, Pose, Trs};
use glam::{Affine3A, Mat3A, Quat, Vec3};

use super::painted::Painted;
use super::rewrite;
use super::rewrite::Rewrite;
use super::source::{Source, Version};
use crate::stage::{Access, Channels, Compiler, Moment, Operator, Recipe, Role};
use crate::syntax::{Origin, Statement};
use crate::{Player, Result, Scene};

/// A move along the parent's axes, and a turn about the node's own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Nudge {
    pub(super) offset: Vec3,
    pub(super) turn: Quat,
}

impl Nudge {
    pub(super) fn applied_to(self, local: Local) -> Local {
        match local {
            Local::Trs(trs) => {
                let rotation = (trs.rotation * self.turn).normalize();
                Trs { translation: trs.translation + self.offset, rotation, ..trs }.into()
            }
            Local::Matrix(matrix) => {
                let own = local.trs().rotation;
                let matrix3 = Mat3A::from_quat(own * self.turn * own.inverse()) * matrix.matrix3;
                Local::Matrix(Affine3A { matrix3, translation: matrix.translation + self.offset.to_vec3a() })
            }
        }
    }
}

/// A node as it stood when an edit of it began.
#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub(super) path: String,
    pub(super) world: Affine3A,
    world_from_parent: Affine3A,
    /// The turn that its joint adds to its rest.
    bend: Quat,
    /// Whether something replaces its rest transform as the scene plays.
    is_driven: bool,
}

impl Subject {
    pub(super) fn new(player: &Player, index: usize, scene: &Scene) -> Self {
        let stage = player.stage;
        let pose = &player.pose;
        let is_jointed = scene.script.joints.contains_key(&stage.hierarchy.ids()[index]);
        let bend = stage.rest.locals[index].trs().rotation.inverse() * pose.locals[index].trs().rotation;
        Self {
            path: stage.path(index),
            world: pose.worlds[index],
            world_from_parent: stage.hierarchy.parent(index).map_or(Affine3A::IDENTITY, |parent| pose.worlds[parent]),
            bend: if is_jointed { bend } else { Quat::IDENTITY },
            is_driven: !is_jointed && stage.driven().contains(&index),
        }
    }

    /// The nudge of its pose that moves it and turns it so in the world.
    pub(super) fn nudge(&self, offset: Vec3, turn: Quat) -> Nudge {
        let own = Trs::nearest(&self.world).rotation;
        Nudge { offset: self.world_from_parent.inverse().transform_vector3(offset), turn: own.inverse() * turn * own }
    }

    /// A nudge of its pose, as a nudge of what lies before its joint.
    fn before_joint(&self, nudge: Nudge) -> Nudge {
        Nudge { turn: self.bend * nudge.turn * self.bend.inverse(), ..nudge }
    }

    pub(super) fn nudged_for_now(&self, nudge: Nudge, reason: String) -> Temporary {
        let change = Change::Nudge { nudge: self.before_joint(nudge), is_driven: self.is_driven };
        Temporary { path: self.path.clone(), change, reason }
    }

    /// Gives it a new parent, by its path and where it is now, without moving it.
    pub(super) fn adopted_by(&self, parent: Option<(String, Affine3A)>) -> Temporary {
        let (parent, world) = parent.map_or((None, Affine3A::IDENTITY), |(path, world)| (Some(path), world));
        let change = Change::Parent {
            parent,
            new_from_old: world.inverse() * self.world_from_parent,
            is_driven: self.is_driven,
        };
        Temporary { path: self.path.clone(), change, reason: "a new parent is not written to the file".to_owned() }
    }
}

/// An edit that the scene's text does not hold.
#[derive(Clone, Debug)]
pub(super) struct Temporary {
    pub(super) path: String,
    change: Change,
    /// Why it cannot be saved.
    pub(super) reason: String,
}

#[derive(Clone, Debug)]
enum Change {
    Nudge { nudge: Nudge, is_driven: bool },
    Parent { parent: Option<String>, new_from_old: Affine3A, is_driven: bool },
    Weights(Rc<Painted>),
}

impl Temporary {
    pub(super) fn painted(path: String, weights: Painted) -> Self {
        let reason = "its weights are saved to a new file, and not to the one that is open".to_owned();
        Self { path, change: Change::Weights(Rc::new(weights)), reason }
    }

    pub(super) fn weights(&self) -> Option<&Rc<Painted>> {
        if let Change::Weights(weights) = &self.change { Some(weights) } else { None }
    }

    pub(super) fn verb(&self) -> &'static str {
        match self.change {
            Change::Nudge { nudge, .. } if nudge.offset == Vec3::ZERO => "rotated",
            Change::Nudge { .. } => "moved",
            Change::Parent { .. } => "reparented",
            Change::Weights(_) => "painted",
        }
    }

    /// An error changes nothing.
    pub(super) fn apply(&self, scene: &mut Scene) -> Result<()> {
        let public = scene.find(&self.path)?;
        let node = public.inner;
        let rest = scene.content.graph[public.inner].local;
        let flat =
            || Diagnostic::error(format!("\"{}\" cannot be placed in a parent that is scaled to nothing", self.path));
        match &self.change {
            Change::Nudge { nudge, .. } if !nudge.offset.is_finite() => return Err(flat().into()),
            Change::Parent { new_from_old, .. } if !new_from_old.is_finite() => return Err(flat().into()),
            &Change::Nudge { nudge, is_driven: true } => {
                scene.script.add(Some(node), Origin::default(), Nudging(node, nudge))
            }
            Change::Nudge { nudge, .. } => scene.content.graph.set_local(node, nudge.applied_to(rest)),
            Change::Weights(weights) => weights.apply(scene, node, "")?,
            Change::Parent { parent, new_from_old, is_driven } => {
                let parent = parent.as_deref().map(|parent| scene.find(parent)).transpose()?;
                scene.set_parent(public, parent)?;
                if *is_driven {
                    // Its motion is written for its old parent, whose space a holder keeps.
                    let holder = Node { local: Local::from_matrix(*new_from_old), ..Node::named("holder") };
                    let holder = scene.content.graph.add(parent.map(|parent| parent.inner), holder);
                    scene.set_parent(public, scene.public(holder))?;
                } else {
                    scene.content.graph.set_local(node, Local::from_matrix(*new_from_old * rest.matrix()));
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
struct Nudging(NodeId, Nudge);

impl Recipe for Nudging {
    fn compile(&self, compiler: &mut Compiler<'_>) -> std::result::Result<(), Diagnostic> {
        let node = compiler.index(self.0)?;
        let access = Access::new(Role::Modifier, "a temporary edit").writes([node], Channels::PLACEMENT);
        compiler.operator(access, NudgeOperator(node, self.1));
        Ok(())
    }
}

struct NudgeOperator(usize, Nudge);

impl Operator for NudgeOperator {
    fn apply(&self, _now: &Moment<'_>, pose: &mut Pose) -> std::result::Result<(), Diagnostic> {
        pose.locals[self.0] = self.1.applied_to(pose.locals[self.0]);
        Ok(())
    }
}

impl Source {
    /// Moves and turns a node: in the text if that is possible, and otherwise for the time being.
    pub(super) fn nudged(&self, from: &Version, subject: &Subject, nudge: Nudge) -> Result<Version> {
        let written = self.nudged_in_text(from, subject, subject.before_joint(nudge));
        written.or_else(|reason| from.clone().with(subject.nudged_for_now(nudge, reason)))
    }

    fn nudged_in_text(&self, from: &Version, subject: &Subject, nudge: Nudge) -> std::result::Result<Version, String> {
        let unwritable = || "its transforms cannot hold this change".to_owned();
        let rest = |scene: &Scene| Some(scene.content.graph[scene.find(&subject.path).ok()?.inner].local);
        let node = from.scene.find(&subject.path).map_err(|_| unwritable())?.inner;
        let site = from.scene.script.source_map.own_site(node)?;
        let mut text = Rewrite::new(from.text().unwrap_or_default());
        text.shift_node(&site.statement, site.parent_from_statement.inverse().transform_vector3(nudge.offset));
        text.turn_node(&site.statement, nudge.turn);
        let version = self.read(Some(text.finish()), &from.temporary).map_err(|_| unwritable())?;
        let (wanted, found) = rest(&from.scene).zip(rest(&version.scene)).ok_or_else(unwritable)?;
        let wanted = nudge.applied_to(wanted).matrix();
        let found = found.matrix();
        let size = wanted.matrix3.x_axis.length().max(site.parent_from_statement.matrix3.x_axis.length());
        let is_there = wanted.translation.distance(found.translation)
            < 1e-3 * size.max(1.0) + 1e-5 * wanted.translation.length()
            && (0..3)
                .all(|k| wanted.matrix3.col(k).distance(found.matrix3.col(k)) <= 1e-3 * wanted.matrix3.col(k).length());
        if is_there { Ok(version) } else { Err(unwritable()) }
    }

    /// The version whose text a function changes.
    pub(super) fn rewritten(&self, from: &Version, change: impl FnOnce(&mut Rewrite<'_>)) -> Result<Version> {
        let mut text = Rewrite::new(from.text().unwrap_or_default());
        change(&mut text);
        self.read(Some(text.finish()), &from.temporary)
    }

    /// Moves one of a node's [`control_points`], in the node's space.
    pub(super) fn with_point_moved(&self, from: &Version, node: NodeId, index: usize, offset: Vec3) -> Result<Version> {
        let points = control_points(&from.scene, node);
        self.rewritten(from, |text| points.get(index).into_iter().for_each(|point| text.shift_point(point.0, offset)))
    }
}

/// The `point`s of a node's shape that are written as plain numbers, with their places in the node's space.
pub(super) fn control_points(scene: &Scene, node: NodeId) -> Vec<(&Statement, Vec3)> {
    let place = |point: &Statement| {
        let mut place = Vec3::ZERO;
        for (position, entry) in point.entries.iter().enumerate().take(3) {
            let named = entry.key.as_ref().map(|(key, _)| ["x", "y", "z"].iter().position(|axis| axis == key));
            place[named.unwrap_or(Some(position))?] = rewrite::plain(entry)? as f32;
        }
        Some(place)
    };
    let site = scene.script.source_map.site(node).ok();
    // A lathe turns its points to lie along its axis.
    let shape = site.filter(|site| rewrite::keyed(&site.statement, "axis").is_none());
    let points = shape.into_iter().flat_map(|site| site.statement.children.iter());
    points.filter(|child| child.keyword == "point").filter_map(|point| Some((point, place(point)?))).collect()
}

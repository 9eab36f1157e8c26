//! What a script is given: the scene to read, and the ways to act on it.

use std::collections::BTreeSet;
use std::fmt;

use gambol_scene::{Diagnostic, Local, Pose, Trs};
use glam::{DAffine3, Quat, Vec3, Vec3A};

use super::placing::overlay;
use super::simulation::{Compiled, Scripts};
use crate::flock::FlockSimulation;
use crate::stage::range::{self, bounded};
use crate::stage::{Command, Prelude, ScriptedPlace, Signal, TIME, key_press, settable};
use crate::{NodeId, Point, Result, Rotation, Space, Stage, Transform, Vector};

/// The scene, as a [script](crate::Scene::add_script) sees it before a tick.
///
/// Nodes are read where they stood at the end of the tick before, with any moves that scripts have made since. All
/// that the script does takes effect in the coming tick, which ends at [`ScriptTick::time`].
pub struct ScriptTick<'a> {
    /// The one whose turn it is. All else is shared by the scripts of a tick.
    pub(super) script: &'a Compiled,
    scripts: &'a Scripts,
    prelude: &'a Prelude<'a>,
    /// Where every node was a tick before the pose that is read; empty at the first tick.
    earlier_positions: &'a [Vec3A],
    places: &'a mut [ScriptedPlace],
    /// The nodes that have been moved in this tick.
    moved: BTreeSet<usize>,
    /// The prelude's, with the variables that scripts have set.
    inputs: Vec<f64>,
    pub(super) commands: Vec<Command>,
}

impl fmt::Debug for ScriptTick<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptTick").field("time", &self.time()).finish_non_exhaustive()
    }
}

impl<'a> ScriptTick<'a> {
    pub(super) fn new(
        scripts: &'a Scripts,
        prelude: &'a Prelude<'a>,
        earlier_positions: &'a [Vec3A],
        places: &'a mut [ScriptedPlace],
    ) -> Self {
        Self {
            script: &scripts.list[0],
            scripts,
            prelude,
            earlier_positions,
            places,
            moved: BTreeSet::new(),
            inputs: prelude.inputs.clone(),
            commands: Vec::new(),
        }
    }

    /// The time at which the coming tick ends. In the first call that is one tick, and not 0.
    pub fn time(&self) -> f64 {
        self.inputs[TIME]
    }

    /// The length of a tick.
    pub fn seconds(&self) -> f64 {
        1.0 / self.stage().tick_rate
    }

    /// The node that the script is on.
    pub fn node(&self) -> NodeId {
        NodeId::new(&self.stage().content.graph, self.stage().hierarchy.ids()[self.script.node])
    }

    /// The node with a name or a path. Of several, it is the nearest to the script's own, so copies find their own parts.
    pub fn find(&self, path: &str) -> Result<NodeId> {
        let graph = &self.stage().content.graph;
        Ok(NodeId::new(graph, self.stage().paths().find_near(graph, Some(self.node().inner), path)?))
    }

    /// The transform from a node's own space to `space`.
    pub fn transform(&self, node: NodeId, space: Space) -> Result<Transform> {
        let node = self.index(node)?;
        Ok(Transform::from_glam(self.between(self.frame(node, space)?, Some(node))?.as_affine3a()))
    }

    /// Where a node's origin is.
    pub fn position(&self, node: NodeId, space: Space) -> Result<Point> {
        Ok(self.transform(node, space)?.position())
    }

    /// Which way a node is turned.
    pub fn rotation(&self, node: NodeId, space: Space) -> Result<Rotation> {
        Ok(self.transform(node, space)?.rotation())
    }

    /// The mean velocity of a node's origin in the world over the tick before, whatever moved it; 0 in the first call.
    pub fn velocity(&self, node: NodeId) -> Result<Vector> {
        let node = self.index(node)?;
        let now = self.previous().worlds[node].translation;
        let step = self.earlier_positions.get(node).map_or(Vec3A::ZERO, |&earlier| now - earlier);
        Ok(Vector::from_glam(Vec3::from(step) * self.stage().tick_rate as f32))
    }

    /// Where in the world each member of a flock is.
    pub fn members(&self, flock: NodeId) -> Result<Vec<Point>> {
        let node = self.index(flock)?;
        let Some((flock, state)) = self.prelude.simulations::<FlockSimulation>().find(|it| it.0.node == node) else {
            return Err(self.fault(node, "is not a flock").into());
        };
        let member_poses = flock.member_poses(state, &self.prelude.moment());
        Ok(member_poses.iter().map(|member| Point::from_glam(member.world_from_member.translation.into())).collect())
    }

    /// The value of a variable, as events and earlier scripts have left it for the coming tick.
    pub fn variable(&self, name: &str) -> Result<f64> {
        let names = || self.stage().variables.iter().map(|variable| variable.name.as_str());
        let index = names().position(|own| own == name).ok_or_else(|| {
            Diagnostic::error(format!("there is no variable \"{name}\""))
                .with_help("declare it with var, not with let")
                .suggesting(name, names())
        })?;
        Ok(self.inputs[TIME + 1 + index])
    }

    /// Sets a variable, which holds its value until it is set again.
    pub fn set_variable(&mut self, name: &str, value: f64) -> Result<()> {
        let slot = settable(&self.stage().variables, name)?;
        if !value.is_finite() {
            return Err(Diagnostic::error(format!("\"{name}\" cannot be set to {value}")).into());
        }
        self.inputs[slot] = value;
        self.commands.push(Command::Set(slot, value));
        Ok(())
    }

    /// Fires the scene's events for a key, and so any action, such as playing a sound. Those take effect a tick later.
    pub fn press(&mut self, key: &str) -> Result<()> {
        self.commands.push(key_press(&self.stage().keys(), key)?);
        Ok(())
    }

    /// Strikes a body, or a ragdoll's or a figure's bone, with so many newton seconds along world axes. The blow falls
    /// at a point in the node's space, or else at the centre of mass. A force is this times [`ScriptTick::seconds`].
    pub fn impulse(&mut self, body: NodeId, impulse: impl Into<Vector>, point: Option<Point>) -> Result<()> {
        let node = self.index(body)?;
        if !self.scripts.handling[node].takes_impulses {
            let fault = self.fault(node, "is no body, ragdoll or figure that an impulse can move");
            return Err(fault.with_help("give it a body that is dynamic or in motor mode").into());
        }
        let checked = |name: &str, vector: Vec3| range::vector(name, vector, bounded).map(|it| it.as_dvec3());
        let impulse = checked("an impulse", impulse.into().glam())?;
        let point = point.map(|point| checked("an impulse's point", point.glam())).transpose()?;
        self.commands.push(Command::Signal(Signal::LocalImpulse { node, point, impulse }));
        Ok(())
    }

    /// Puts a node's origin at a point. It stays there in its parent's space, in place of any animation of its position.
    pub fn set_position(&mut self, node: NodeId, space: Space, position: impl Into<Point>) -> Result<()> {
        let node = self.movable(node)?;
        let position = self.parent_from(node, space)?.transform_point3(position.into().glam().as_dvec3());
        self.place(node, ScriptedPlace { translation: Some(position.as_vec3()), ..ScriptedPlace::default() })
    }

    /// Moves a node along the axes of `space`, from where scripts last put it or else from where it is.
    pub fn translate(&mut self, node: NodeId, space: Space, offset: impl Into<Vector>) -> Result<()> {
        let node = self.movable(node)?;
        let step = self.parent_from(node, space)?.transform_vector3(offset.into().glam().as_dvec3());
        let translation = self.as_scripted(node).matrix().translation.as_dvec3() + step;
        self.place(node, ScriptedPlace { translation: Some(translation.as_vec3()), ..ScriptedPlace::default() })
    }

    /// Turns a node until it has a rotation, which it keeps in its parent's space.
    pub fn set_rotation(&mut self, node: NodeId, space: Space, rotation: Rotation) -> Result<()> {
        let node = self.movable(node)?;
        let rotation = rotation_of(&self.parent_from(node, space)?) * rotation.glam();
        self.place(node, ScriptedPlace { rotation: Some(rotation.normalize()), ..ScriptedPlace::default() })
    }

    /// Turns a node about its own origin and the axes of `space`.
    pub fn rotate(&mut self, node: NodeId, space: Space, turn: Rotation) -> Result<()> {
        let node = self.movable(node)?;
        let own = self.as_scripted(node).trs().rotation;
        let axes = if space == Space::Local { own } else { rotation_of(&self.parent_from(node, space)?) };
        let rotation = axes * turn.glam() * axes.conjugate() * own;
        self.place(node, ScriptedPlace { rotation: Some(rotation.normalize()), ..ScriptedPlace::default() })
    }

    /// Sets a node's own scale.
    pub fn set_scale(&mut self, node: NodeId, scale: impl Into<Vector>) -> Result<()> {
        let node = self.movable(node)?;
        if self.scripts.handling[node].sizes_a_collider {
            let fault = self.fault(node, "collides at the size that it has at time 0, so a script cannot scale it");
            return Err(fault.with_help("a solid follows a deform that reads a variable").into());
        }
        self.place(node, ScriptedPlace { scale: Some(scale.into().glam()), ..ScriptedPlace::default() })
    }

    fn stage(&self) -> &'a Stage {
        self.prelude.stage
    }

    fn previous(&self) -> &'a Pose {
        self.prelude.previous
    }

    fn fault(&self, node: usize, cause: &str) -> Diagnostic {
        Diagnostic::error(format!("\"{}\" {cause}", self.stage().path(node)))
    }

    fn index(&self, node: NodeId) -> Result<usize> {
        let id = node.resolve(&self.stage().content.graph)?;
        Ok(self.stage().hierarchy.index_of(id).expect("a stage's hierarchy has all of its graph's nodes"))
    }

    fn movable(&self, node: NodeId) -> Result<usize> {
        let node = self.index(node)?;
        let (cause, help) = if self.scripts.handling[node].is_always_simulated {
            ("is always simulated, so a script cannot place it", "push it with impulse, or make it kinematic")
        } else if self.scripts.offset.contains(&node) {
            (
                "is also placed by attach, its joint's values or a node block, so a script cannot place it",
                "move a group inside it or around it, or set a variable that those read",
            )
        } else if !self.script.moves.contains(&node) {
            ("is not among the nodes that this script may move", "list it in `moves` when you add the script")
        } else {
            return Ok(node);
        };
        Err(self.fault(node, cause).with_help(help).into())
    }

    /// Sets the channels that `change` has.
    fn place(&mut self, node: usize, change: ScriptedPlace) -> Result<()> {
        let ScriptedPlace { translation, rotation, scale } = change;
        if !(translation.into_iter().chain(scale).all(Vec3::is_finite) && rotation.is_none_or(Quat::is_finite)) {
            return Err(self.fault(node, "cannot take a placement that is not finite").into());
        }
        let place = &mut self.places[self.scripts.slots[&node]];
        place.translation = translation.or(place.translation);
        place.rotation = rotation.or(place.rotation);
        place.scale = scale.or(place.scale);
        self.moved.insert(node);
        Ok(())
    }

    /// A movable node's local, with the channels that scripts have set as they set them.
    fn as_scripted(&self, node: usize) -> Local {
        let mut local = self.previous().locals[node];
        overlay(&self.places[self.scripts.slots[&node]], &mut local);
        local
    }

    fn parent_from_local(&self, node: usize) -> DAffine3 {
        let local = if self.moved.contains(&node) { self.as_scripted(node) } else { self.previous().locals[node] };
        local.matrix().as_daffine3()
    }

    /// The node whose space is meant, which is nothing for the world.
    fn frame(&self, node: usize, space: Space) -> Result<Option<usize>> {
        Ok(match space {
            Space::Local => Some(node),
            Space::Parent => self.stage().hierarchy.parent(node),
            Space::World => None,
            Space::Of(other) => Some(self.index(other)?),
        })
    }

    fn parent_from(&self, node: usize, space: Space) -> Result<DAffine3> {
        self.between(self.stage().hierarchy.parent(node), self.frame(node, space)?)
    }

    /// The transform to one node's space from another's.
    fn between(&self, to: Option<usize>, from: Option<usize>) -> Result<DAffine3> {
        let hierarchy = &self.stage().hierarchy;
        let upwards = |start: Option<usize>| std::iter::successors(start, |&node| hierarchy.parent(node));
        // What lies above both plays no part, so it costs no precision.
        let shared = upwards(to).find(|&above| from.is_some_and(|from| hierarchy.subtree(above).contains(&from)));
        let shared_from = |start: Option<usize>| {
            let below_shared = upwards(start).take_while(|&node| Some(node) != shared);
            below_shared.fold(DAffine3::IDENTITY, |below, node| self.parent_from_local(node) * below)
        };
        let Some(to) = to else { return Ok(shared_from(from)) };
        let flat = || self.fault(to, "is scaled to nothing along some axis, so nothing can be measured in its space");
        Ok(Transform::invert(&shared_from(Some(to))).ok_or_else(flat)? * shared_from(from))
    }
}

fn rotation_of(transform: &DAffine3) -> Quat {
    Trs::nearest(&transform.as_affine3a()).rotation
}

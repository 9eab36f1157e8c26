//! Turning a character's travel towards a node, or along a path, by pure pursuit.
//!
//! It is part of the source that plays the clips, since only that knows where they have carried the character. All here is
//! in the world as it is at rest, where that source measures travel, and on its level plane.

use std::ops::Range;
use std::sync::Arc;

use gambol_scene::shapes::Curve;
use gambol_scene::{Diagnostic, Pose};
use glam::{DAffine3, DVec3};

use super::graph::StateGraph;
use crate::stage::range::within;
use crate::stage::{Access, Compiler, NodeRef, Recipe, Signal, Tick};
use crate::syntax::Origin;
use crate::{NodeId, Result, Scene};

/// Degrees a second, and metres, unless it is told otherwise.
const USUAL_RATE: f64 = 90.0;
const USUAL_REACH: f64 = 0.5;
/// Seconds in which a small error of heading is taken out.
const RESPONSE_SECONDS: f64 = 0.3;
/// It aims for the point of a path that is this many seconds ahead, besides its reach.
const LOOK_AHEAD_SECONDS: f64 = 0.3;
/// It sets off again when its target is this many times its reach away.
const HYSTERESIS: f64 = 2.0;
/// How far inside its tightest turn a point may be as it starts to turn back for that, as a share of its reach.
const CLEARING: f64 = 0.3;
/// The steps by which the aim moves along a path, as a share of how far ahead it is.
const AIM_STEP: f64 = 0.02;

/// Where a character that plays a walk or a run should go.
///
/// ```no_run
/// # let mut scene = gambol::Scene::open("hero.glb")?;
/// # let door = scene.find("door")?;
/// scene.play(None, &gambol::Play::clip("walk"))?;
/// scene.steer(None, &gambol::Steer::to(door).rate(60.0))?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Steer {
    goal: Goal<NodeId>,
    rate: Option<f64>,
    within: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) enum Goal<Node> {
    Node(Node),
    /// In the space of the character's parent.
    Path(Arc<Curve>),
}

impl Steer {
    /// To a node, which may move.
    pub fn to(target: NodeId) -> Self {
        Self { goal: Goal::Node(target), rate: None, within: None }
    }

    /// Along a curve in the space of the character's parent. It goes round a closed one for ever.
    pub fn along(path: &crate::Curve) -> Self {
        Self { goal: Goal::Path(Arc::new(path.0.clone())), rate: None, within: None }
    }

    /// The most degrees a second that it turns by; by default 90.
    pub fn rate(self, degrees: f64) -> Self {
        Self { rate: Some(degrees), ..self }
    }

    /// The distance from the target, or from the path's end, at which it stops; by default 0.5.
    pub fn within(self, distance: f64) -> Self {
        Self { within: Some(distance), ..self }
    }
}

impl Scene {
    /// Turns whatever a character [plays](Scene::play) so that its travel takes it somewhere. `character` is as there.
    pub fn steer(&mut self, character: impl Into<Option<NodeId>>, steer: &Steer) -> Result<()> {
        let character = character.into().map(|id| self.resolve(id)).transpose()?;
        let goal = match &steer.goal {
            Goal::Node(target) => Goal::Node(self.resolve(*target)?.into()),
            Goal::Path(path) => Goal::Path(path.clone()),
        };
        self.script.add(character, Origin::default(), Steering::new(character, goal, steer.rate, steer.within)?);
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Steering {
    pub(super) character: Option<gambol_scene::NodeId>,
    goal: Goal<NodeRef>,
    /// Radians a second.
    rate: f64,
    reach: f64,
}

impl Steering {
    pub(crate) fn new(
        character: Option<gambol_scene::NodeId>,
        goal: Goal<NodeRef>,
        degrees: Option<f64>,
        reach: Option<f64>,
    ) -> std::result::Result<Self, Diagnostic> {
        let rate = within("rate", degrees.unwrap_or(USUAL_RATE), 1.0, 3600.0)?.to_radians();
        Ok(Self { character, goal, rate, reach: within("within", reach.unwrap_or(USUAL_REACH), 1e-3, 1e6)? })
    }
}

/// The character's graph takes it up, so that it is only checked here.
impl Recipe for Steering {
    fn compile(&self, compiler: &mut Compiler<'_>) -> std::result::Result<(), Diagnostic> {
        let script = &compiler.scene.script;
        let first = script.recipes::<Self>().find(|other| other.character == self.character);
        if !first.is_some_and(|first| std::ptr::eq(first, self)) {
            return Err(Diagnostic::error("the character is steered already"));
        }
        let graph = script.recipes::<StateGraph>().find(|graph| graph.character == self.character);
        if !graph.map(|graph| graph.travels(compiler)).transpose()?.unwrap_or(false) {
            return Err(Diagnostic::error("the character plays nothing that travels, so it cannot be steered")
                .with_help("play a clip that crosses the floor, without in-place, time or offset"));
        }
        if let Goal::Node(target) = &self.goal
            && let Some(character) = self.character
            && compiler.hierarchy.subtree(compiler.index(character)?).contains(&compiler.index(target)?)
        {
            return Err(Diagnostic::error("a character cannot be steered to a part of itself"));
        }
        Ok(())
    }
}

pub(super) struct Helm {
    goal: Goal<usize>,
    rate: f64,
    reach: f64,
    /// The character's nodes, and the parent of its own.
    nodes: Range<usize>,
    parent: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Course {
    /// Radians about the vertical: at the tick before, and at this one.
    pub turn: [f64; 2],
    /// The length of path before the point that it aims for.
    along: f64,
    has_arrived: bool,
    /// As [`Signal::Displaced`] last had it.
    displacement: Option<DVec3>,
}

impl Course {
    pub const START: Self = Self { turn: [0.0; 2], along: 0.0, has_arrived: false, displacement: Some(DVec3::ZERO) };

    /// Whether clips that travel are paused.
    pub fn is_waiting(&self) -> bool {
        self.has_arrived || self.displacement.is_none()
    }
}

impl Helm {
    pub fn new(steering: &Steering, compiler: &Compiler<'_>) -> std::result::Result<Self, Diagnostic> {
        let hierarchy = compiler.hierarchy;
        let character = steering.character.map(|id| compiler.index(id)).transpose()?;
        Ok(Self {
            goal: match &steering.goal {
                Goal::Node(target) => Goal::Node(compiler.index(target)?),
                Goal::Path(path) => Goal::Path(path.clone()),
            },
            rate: steering.rate,
            reach: steering.reach,
            nodes: character.map_or(0..hierarchy.len(), |node| hierarchy.subtree(node)),
            parent: character.and_then(|node| hierarchy.parent(node)),
        })
    }

    pub fn declare(&self, access: Access) -> Access {
        if let Goal::Node(target) = self.goal { access.reads_positions([target]) } else { access }
    }

    /// Turns for one tick. The animation stands at `place`, and unless paused would go at `velocity`, before any turn.
    pub fn steer(
        &self,
        course: &mut Course,
        [place, velocity]: [DVec3; 2],
        rest_from_world: &DAffine3,
        (tick, pose): (&Tick<'_>, &Pose),
    ) {
        for signal in tick.signals {
            if let &Signal::Displaced { node, by } = signal
                && self.nodes.contains(&node)
            {
                course.displacement = by;
            }
        }
        course.turn[0] = course.turn[1];
        let Some(displacement) = course.displacement else { return };
        let here = place + rest_from_world.transform_vector3(displacement);
        let speed = velocity.with_y(0.0).length();
        let (way, is_final) = match &self.goal {
            Goal::Node(target) => {
                let there = rest_from_world.transform_point3(pose.worlds[*target].translation.as_dvec3());
                ((there - here).with_y(0.0), true)
            }
            Goal::Path(path) => {
                let world_from_path = self.parent.map_or(DAffine3::IDENTITY, |node| pose.worlds[node].as_daffine3());
                let ahead = self.reach + LOOK_AHEAD_SECONDS * speed;
                pursue(path, &(*rest_from_world * world_from_path), here, ahead, &mut course.along)
            }
        };
        let distance = way.length();
        course.has_arrived = is_final && distance < self.reach * if course.has_arrived { HYSTERESIS } else { 1.0 };
        if course.has_arrived || speed == 0.0 {
            return;
        }
        let bearing = libm::atan2(way.x, way.z) - libm::atan2(velocity.x, velocity.z) - course.turn[1];
        let (sideways, forwards) = libm::sincos(bearing);
        // It would circle for ever round a point that lies deep inside its tightest turn, so it first walks clear.
        let radius = speed / self.rate;
        let from_center = libm::hypot(distance * forwards, distance * sideways.abs() - radius);
        // The turn starts with a margin, so that it is not broken off again once the point is ahead.
        let depth = if forwards < 0.0 { CLEARING * self.reach } else { self.reach };
        if from_center > radius - depth {
            let wanted = libm::atan2(sideways, forwards) / RESPONSE_SECONDS.max(tick.seconds);
            course.turn[1] += wanted.clamp(-self.rate, self.rate) * tick.seconds;
        }
    }
}

/// Moves the aim on along a path until it is some way `ahead`. Gives the way to it, and whether it is the path's end.
fn pursue(path: &Curve, rest_from_path: &DAffine3, here: DVec3, ahead: f64, along: &mut f64) -> (DVec3, bool) {
    /// The most steps in one tick, which a closed path that is all within reach would never leave.
    const MOST_STEPS: usize = 200;
    let way_to = |along: f64| {
        let point = path.frame_at(along / path.length()).position.as_dvec3();
        (rest_from_path.transform_point3(point) - here).with_y(0.0)
    };
    let is_end = |along: f64| !path.is_closed() && along >= path.length();
    for _ in 0..MOST_STEPS {
        if is_end(*along) || way_to(*along).length() >= ahead {
            break;
        }
        *along += AIM_STEP * ahead;
    }
    (way_to(*along), is_end(*along))
}

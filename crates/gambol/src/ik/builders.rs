//! Inverse kinematics from Rust. Text that stands for a number is an expression of `t` and the variables.

use gambol_motion::ik::posing;
use gambol_scene::Diagnostic;
use gambol_scene::expr::Type;
use glam::Vec3;

use super::aim::Aiming;
use super::feet::Planting;
use super::reach::{Reached, Reaching, Target};
use crate::stage::NodeRef;
use crate::syntax::Origin;
use crate::{NodeId, Player, Point, Result, Scene, Vector};

/// Brings one or more effectors to their targets.
///
/// Where the nodes above an effector have joints, those move, within their limits. Otherwise the two
/// bones above it move, or with [`Reach::from`] every node up to that one.
///
/// ```no_run
/// # let mut scene = gambol::Scene::open("hero.glb")?;
/// let (hand, cup) = (scene.find("hand.r")?, scene.find("cup")?);
/// scene.reach(&gambol::Reach::new(hand, cup).swivel("30 * sin(t)"))?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reach {
    goals: Vec<Target<NodeId>>,
    from: Option<NodeId>,
    pole: Option<NodeId>,
    swivel: Option<String>,
    weight: String,
}

impl Reach {
    /// Brings the effector's origin to the target's.
    pub fn new(effector: NodeId, target: NodeId) -> Self {
        Self { goals: Vec::new(), from: None, pole: None, swivel: None, weight: "1".to_owned() }.goal(effector, target)
    }

    /// Adds a goal, to be met together with the others.
    pub fn goal(mut self, effector: NodeId, target: NodeId) -> Self {
        self.goals.push(Target { effector, target, point: Vec3::ZERO, orient: false });
        self
    }

    /// The point of the last goal's effector, in its own space, that goes to the target.
    pub fn point(mut self, point: impl Into<Point>) -> Self {
        self.goals.last_mut().into_iter().zip([point.into().glam()]).for_each(|(goal, point)| goal.point = point);
        self
    }

    /// Whether the last goal's effector takes the target's rotation too.
    pub fn orient(mut self, orient: bool) -> Self {
        self.goals.last_mut().into_iter().for_each(|goal| goal.orient = orient);
        self
    }

    /// The highest node that may move.
    pub fn from(self, node: NodeId) -> Self {
        Self { from: Some(node), ..self }
    }

    /// A node that the elbow or the knee points towards.
    pub fn pole(self, node: NodeId) -> Self {
        Self { pole: Some(node), ..self }
    }

    /// Degrees that the elbow or the knee goes further round its circle: a number or an expression.
    pub fn swivel(self, degrees: impl Into<crate::Formula>) -> Self {
        Self { swivel: Some(degrees.into().text()), ..self }
    }

    /// From 0, for the pose as it was, to 1: a number or an expression.
    pub fn weight(self, weight: impl Into<crate::Formula>) -> Self {
        Self { weight: weight.into().text(), ..self }
    }
}

/// Turns a node as little as it can, so that it faces a target.
#[derive(Clone, Debug)]
#[must_use]
pub struct Aim {
    node: NodeId,
    target: NodeId,
    axis: Option<Vec3>,
    eye: Vec3,
    limit: f64,
    weight: String,
}

impl Aim {
    /// Aims a humanoid's bone by the way that the body faces in its bind pose, and any other node by its +Z.
    pub fn new(node: NodeId, target: NodeId) -> Self {
        Self { node, target, axis: None, eye: Vec3::ZERO, limit: 180.0, weight: "1".to_owned() }
    }

    /// The direction to aim, in the node's space.
    pub fn forward(self, axis: impl Into<Vector>) -> Self {
        Self { axis: Some(axis.into().glam()), ..self }
    }

    /// The point that it looks from, in the node's space.
    pub fn eye(self, eye: impl Into<Point>) -> Self {
        Self { eye: eye.into().glam(), ..self }
    }

    /// The most degrees that it turns.
    pub fn limit(self, limit: f64) -> Self {
        Self { limit, ..self }
    }

    /// From 0, for the pose as it was, to 1: a number or an expression.
    pub fn weight(self, weight: impl Into<crate::Formula>) -> Self {
        Self { weight: weight.into().text(), ..self }
    }
}

/// How far one goal of a [`Reach`] is from being met.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Residual {
    /// The effector's path.
    pub effector: String,
    /// From the effector's point to the target.
    pub distance: f64,
    /// Between their rotations; 0 for a goal that does not orient.
    pub degrees: f64,
}

impl Scene {
    /// Adds a reach, which acts after the clips, and after the layers and IK added before it.
    pub fn reach(&mut self, reach: &Reach) -> Result<()> {
        let node = |id| -> Result<NodeRef> { Ok(self.resolve(id)?.into()) };
        let goals = reach.goals.iter().map(|&Target { effector, target, point, orient }| match point.is_finite() {
            true => Ok(Target { effector: node(effector)?, target: node(target)?, point, orient }),
            false => Err(Diagnostic::error("an effector's point must be finite").into()),
        });
        let reaching = Reaching {
            goals: goals.collect::<Result<_>>()?,
            from: reach.from.map(node).transpose()?,
            pole: reach.pole.map(node).transpose()?,
            swivel: reach.swivel.as_deref().map(|swivel| self.script.parse(swivel, Type::Number)).transpose()?,
            weight: self.script.parse(&reach.weight, Type::Number)?,
        };
        self.script.add(reaching.goals[0].effector.get(), Origin::default(), reaching);
        Ok(())
    }

    /// Adds an aim, in the same order as [`Scene::reach`].
    pub fn aim(&mut self, aim: &Aim) -> Result<()> {
        let node = self.resolve(aim.node)?;
        let target = self.resolve(aim.target)?.into();
        let weight = self.script.parse(&aim.weight, Type::Number)?;
        let &Aim { axis, eye, limit, .. } = aim;
        self.script.add(Some(node), Origin::default(), Aiming { node: node.into(), target, axis, eye, limit, weight });
        Ok(())
    }

    /// Fits a character's level walk to the shapes at and below `ground`.
    ///
    /// `character` is the node that holds it, with its origin on the animation's floor, or `None` for the
    /// whole scene. `feet` are the ankles, and may be empty for a humanoid.
    pub fn plant_feet(&mut self, character: impl Into<Option<NodeId>>, feet: &[NodeId], ground: NodeId) -> Result<()> {
        let character = character.into().map(|id| self.resolve(id)).transpose()?;
        let feet = feet.iter().map(|&foot| Ok(self.resolve(foot)?.into())).collect::<Result<_>>()?;
        let ground = self.resolve(ground)?.into();
        self.script.add(character, Origin::default(), Planting { character, feet, ground });
        Ok(())
    }
}

impl Player<'_> {
    /// How far each goal of each reach is from its target now.
    pub fn residuals(&self) -> Vec<Residual> {
        let residual = |goal: &Target<usize>| {
            let turn =
                posing::rotation(&self.pose, goal.effector).conjugate() * posing::rotation(&self.pose, goal.target);
            Residual {
                effector: self.stage.path(goal.effector),
                distance: goal.tip(&self.pose).distance(posing::position(&self.pose, goal.target)),
                degrees: if goal.orient {
                    2.0 * libm::atan2(turn.xyz().length(), turn.w.abs()).to_degrees()
                } else {
                    0.0
                },
            }
        };
        self.stage.operators::<Reached>().flat_map(|reached| &reached.goals).map(residual).collect()
    }
}

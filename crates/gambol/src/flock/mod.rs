//! The description of a flock, and its compilation.

mod actions;
mod baking;
mod bodies;
mod simulation;

use std::ops::RangeInclusive;

use gambol_motion::flock::{Bounds, Gait, Rules, Threat};
use gambol_motion::{Random, Span};
use gambol_scene::expr::{Expr, Type};
use gambol_scene::{Aabb, Diagnostic, Node};
use glam::Vec3;

pub(crate) use actions::ScatterAction;
pub(crate) use baking::add_baked_instances;
pub(crate) use simulation::FlockSimulation;
use simulation::Following;

use crate::deformers::Terrain;
use crate::ik::feet::find_walker;
use crate::population::{Prototype, Solid};
use crate::stage::range::{bounded, not_negative, positive, span, within};
use crate::stage::{Access, Channels, Compiler, Expression, Recipe, Role, SolidKind, Target, range};
use crate::syntax::Origin;
use crate::{NodeId, Result, Scene, Vector};

/// By default, members start within this many of the packed flock's radii, so that they do not begin crowded.
const START_SPREAD: f32 = 1.3;
/// By default, a flock keeps this many of its packed radii from its leader.
const FOLLOW_DISTANCE: f32 = 0.8;

/// The most members of one flock.
pub(crate) const MAX_MEMBERS: u32 = 2_000_000;

/// A leader for a [`Flock`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Follow {
    pub(crate) leader: Target,
    pub(crate) when: Option<Expression>,
    pub(crate) height: f32,
    pub(crate) distance: Option<f32>,
    pub(crate) weight: f32,
}

impl Follow {
    /// Follows a node, always.
    pub fn new(leader: NodeId) -> Self {
        Self::of(Target::Id(leader))
    }

    pub(crate) fn of(leader: Target) -> Self {
        Self { leader, when: None, height: 0.0, distance: None, weight: 1.0 }
    }

    /// Follows only while a condition of `t` and the variables holds.
    pub fn when(self, condition: &str) -> Self {
        Self { when: Some(Expression::Text(condition.to_owned())), ..self }
    }

    /// Aims this far above the leader.
    pub fn height(self, height: f32) -> Self {
        Self { height, ..self }
    }

    /// Members this near only keep pace. By default, it leaves room for the flock.
    pub fn distance(self, distance: f32) -> Self {
        Self { distance: Some(distance), ..self }
    }

    /// How strongly members are drawn; 1 by default.
    pub fn weight(self, weight: f32) -> Self {
        Self { weight, ..self }
    }
}

/// One kind of member, with the clips that its speed chooses between.
#[derive(Clone, Debug)]
pub(crate) struct MemberKind {
    pub(crate) scene: Scene,
    pub(crate) strides: Vec<(String, Option<f32>)>,
    pub(crate) origin: Origin,
}

/// Boids: members that keep apart, match their neighbours' velocities and stay together.
///
/// They start around the node that the flock is added to, and then move in the world's space.
/// A weight of 1 is a natural strength for its rule, and 0 turns the rule off. The flock's own five
/// weights are numbers, or expressions of `t` and the variables.
#[derive(Clone, Debug)]
#[must_use]
pub struct Flock {
    pub(crate) count: u32,
    pub(crate) kinds: Vec<MemberKind>,
    pub(crate) gait: Gait,
    pub(crate) speed: Span,
    pub(crate) min_speed: Option<f32>,
    pub(crate) acceleration: Option<f32>,
    pub(crate) turn: f32,
    pub(crate) bank: Option<f32>,
    pub(crate) spacing: f32,
    pub(crate) radius: Option<f32>,
    pub(crate) spread: Option<f32>,
    pub(crate) separation: Expression,
    pub(crate) alignment: Expression,
    pub(crate) cohesion: Expression,
    pub(crate) centering: Expression,
    pub(crate) wander: Expression,
    pub(crate) stagger: f32,
    pub(crate) leaders: Vec<Follow>,
    /// Each with its radius and weight.
    pub(crate) threats: Vec<(Target, f32, f32)>,
    pub(crate) obstacles: Vec<(Target, Option<f32>)>,
    pub(crate) ground: Option<Target>,
    /// The size, and whether members wrap around.
    pub(crate) bounds: Option<(Vec3, bool)>,
}

impl Flock {
    /// Walks or hops on the shapes at and below a node, in place of the plane that the flock starts in.
    /// Walking humanoids and quadrupeds plant their feet on them.
    pub fn on(self, ground: NodeId) -> Self {
        Self { ground: Some(Target::Id(ground)), ..self }
    }

    /// So many fliers, a metre apart, with a top speed of 4 metres a second.
    pub fn new(count: u32) -> Self {
        Self {
            count,
            kinds: Vec::new(),
            gait: Gait::Fly,
            speed: Span::exactly(4.0),
            min_speed: None,
            acceleration: None,
            turn: 360.0,
            bank: None,
            spacing: 1.0,
            radius: None,
            spread: None,
            separation: 1.0.into(),
            alignment: 1.0.into(),
            cohesion: 1.0.into(),
            centering: 0.0.into(),
            wander: 0.0.into(),
            stagger: 10.0,
            leaders: Vec::new(),
            threats: Vec::new(),
            obstacles: Vec::new(),
            ground: None,
            bounds: None,
        }
    }

    /// What members look like: any scene without simulations, facing +Z. Several kinds take turns.
    ///
    /// Its variables `member`, `pace` and `travelled`, if it has them, are set to the member's
    /// number, speed and distance covered; any other takes the value of its namesake in the flock's scene.
    pub fn member(self, scene: Scene) -> Self {
        self.character(scene, [])
    }

    /// As [`Flock::member`], for one whose clips follow its speed. Each is named with the speed that it
    /// shows: 0 for standing, or `None` to measure it from the clip's root motion.
    pub fn character<'a>(mut self, scene: Scene, clips: impl IntoIterator<Item = (&'a str, Option<f32>)>) -> Self {
        let strides = clips.into_iter().map(|(name, speed)| (name.to_owned(), speed)).collect();
        self.kinds.push(MemberKind { scene, strides, origin: Origin::default() });
        self
    }

    /// Keeps members on the level where the flock starts.
    pub fn walk(self) -> Self {
        Self { gait: Gait::Walk, ..self }
    }

    /// As [`Flock::walk`], in hops whose height is drawn for each member.
    pub fn hop(self, height: RangeInclusive<f32>) -> Self {
        Self { gait: Gait::Hop(span(height)), ..self }
    }

    /// The top speed, drawn for each member.
    pub fn speed(self, speed: RangeInclusive<f32>) -> Self {
        Self { speed: span(speed), ..self }
    }

    /// The least speed. By default it is half the top speed, or 0 if there is a leader to rest beside.
    pub fn min_speed(self, speed: f32) -> Self {
        Self { min_speed: Some(speed), ..self }
    }

    /// The greatest acceleration; by default, three times the top speed each second.
    pub fn acceleration(self, acceleration: f32) -> Self {
        Self { acceleration: Some(acceleration), ..self }
    }

    /// The fastest turn, in degrees a second; 360 by default.
    pub fn turn(self, turn: f32) -> Self {
        Self { turn, ..self }
    }

    /// At 1, the default for fliers, members lean as far as a coordinated turn needs.
    pub fn bank(self, bank: f32) -> Self {
        Self { bank: Some(bank), ..self }
    }

    /// The distance within which members push each other apart.
    pub fn spacing(self, spacing: f32) -> Self {
        Self { spacing, ..self }
    }

    /// How far a member sees its neighbours; 2.5 times the spacing by default.
    pub fn radius(self, radius: f32) -> Self {
        Self { radius: Some(radius), ..self }
    }

    /// The radius of the ball or disc that members start in.
    pub fn spread(self, spread: f32) -> Self {
        Self { spread: Some(spread), ..self }
    }

    /// The weight of keeping apart.
    pub fn separation(self, weight: impl Into<crate::Formula>) -> Self {
        Self { separation: Expression::Text(weight.into().text()), ..self }
    }

    /// The weight of matching the neighbours' velocity.
    pub fn alignment(self, weight: impl Into<crate::Formula>) -> Self {
        Self { alignment: Expression::Text(weight.into().text()), ..self }
    }

    /// The weight of steering towards the neighbours' centre.
    pub fn cohesion(self, weight: impl Into<crate::Formula>) -> Self {
        Self { cohesion: Expression::Text(weight.into().text()), ..self }
    }

    /// The weight of steering towards the whole flock's centre; 0 by default.
    pub fn centering(self, weight: impl Into<crate::Formula>) -> Self {
        Self { centering: Expression::Text(weight.into().text()), ..self }
    }

    /// The weight of each member's own whims; 0 by default.
    pub fn wander(self, weight: impl Into<crate::Formula>) -> Self {
        Self { wander: Expression::Text(weight.into().text()), ..self }
    }

    /// Each member's `t` runs ahead by up to this many seconds, 10 by default, so that they are out of step.
    pub fn stagger(self, stagger: f32) -> Self {
        Self { stagger, ..self }
    }

    /// Adds a leader. Members follow the first whose condition holds.
    pub fn follow(mut self, leader: Follow) -> Self {
        self.leaders.push(leader);
        self
    }

    /// Members run from a node once they are within a radius of it.
    pub fn flee(mut self, node: NodeId, radius: f32, weight: f32) -> Self {
        self.threats.push((Target::Id(node), radius, weight));
        self
    }

    /// Members steer around each shape at and below a node, or around a sphere of the given radius there.
    pub fn avoid(mut self, node: NodeId, radius: Option<f32>) -> Self {
        self.obstacles.push((Target::Id(node), radius));
        self
    }

    /// Keeps members in a box about the flock's start. They turn back at its walls, or `wrap` to the far side.
    pub fn bounds(self, size: impl Into<Vector>, wrap: bool) -> Self {
        Self { bounds: Some((size.into().glam(), wrap)), ..self }
    }

    fn rules(&self, random: Random) -> std::result::Result<Rules, Diagnostic> {
        let speed = range::range("speed", self.speed, positive)?;
        let spacing = positive("spacing", self.spacing)?;
        if let Gait::Hop(height) = self.gait {
            range::range("the height of a hop", height, positive)?;
        }
        let natural = Rules { gait: self.gait, ..Rules::new(speed.mean(), spacing) };
        let bounds = self.bounds.map(|(size, wrap)| {
            range::vector("the size of the bounds", size + 1.0 - natural.axes(), positive)?;
            let room = Aabb { min: size.abs() * -0.5, max: size.abs() * 0.5 };
            Ok(if wrap { Bounds::Periodic(room) } else { Bounds::Walls(room) })
        });
        let min_speed = self.min_speed.unwrap_or(if self.leaders.is_empty() { 0.5 * speed.low } else { 0.0 });
        Ok(Rules {
            random,
            radius: within("radius", self.radius.unwrap_or(natural.radius), spacing, 20.0 * spacing)?,
            speed,
            min_speed: within("min-speed", min_speed, 0.0, speed.low)?,
            max_acceleration: positive("acceleration", self.acceleration.unwrap_or(natural.max_acceleration))?,
            max_turn: positive("turn", self.turn)?.to_radians(),
            banking: not_negative("bank", self.bank.unwrap_or(if self.gait == Gait::Fly { 1.0 } else { 0.0 }))?,
            bounds: bounds.transpose()?,
            ..natural
        })
    }
}

/// Refuses a flock that starts so densely that a step would take minutes.
fn check_crowding(rules: &Rules, count: u32, spread: f32) -> std::result::Result<(), Diagnostic> {
    const MAX_PAIRS: f32 = 2e9;
    let room = rules.bounds.map_or(Vec3::INFINITY, |(Bounds::Walls(room) | Bounds::Periodic(room))| room.max);
    let reach = room.min(Vec3::splat(spread)) * rules.axes();
    let neighbors = count as f32 * (rules.radius / reach.max(Vec3::splat(rules.radius))).element_product();
    if neighbors * count as f32 > MAX_PAIRS {
        let size = format!("each of {count} members would start with about {neighbors:.0} neighbours");
        return Err(Diagnostic::error(format!("{size}, over the limit of {MAX_PAIRS} pairs"))
            .with_help("lower the count or the radius, or give them more spread or larger bounds"));
    }
    Ok(())
}

impl Scene {
    /// Puts a flock at a node, and returns a new child of that, `center`, which stays at the members' centre.
    pub fn add_flock(&mut self, node: NodeId, flock: Flock) -> Result<NodeId> {
        self.inputs.extend(flock.kinds.iter().flat_map(|kind| kind.scene.inputs.iter().cloned()));
        let center = self.add_flock_at(node.resolve(&self.content.graph)?, flock, Origin::default());
        Ok(NodeId::new(&self.content.graph, center))
    }

    pub(crate) fn add_flock_at(
        &mut self,
        node: gambol_scene::NodeId,
        flock: Flock,
        origin: Origin,
    ) -> gambol_scene::NodeId {
        let center = self.content.graph.add(Some(node), Node::named("center"));
        self.script.add(Some(node), origin, FlockRecipe { node, center, flock, baked_instances: None });
        center
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FlockRecipe {
    pub(crate) node: gambol_scene::NodeId,
    center: gambol_scene::NodeId,
    pub(crate) flock: Flock,
    /// For baking: the nodes that stand in for each member, which is then not drawn.
    pub(crate) baked_instances: Option<Vec<baking::InstanceRoot>>,
}

impl Recipe for FlockRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> std::result::Result<(), Diagnostic> {
        let flock = &self.flock;
        let node = compiler.index(self.node)?;
        let center = compiler.index(self.center)?;
        compiler.tally("flock members", flock.count.into(), MAX_MEMBERS as usize)?;
        let rules = flock.rules(Random::new(compiler.seed(node).into()))?;
        if (compiler.rest.worlds[node].matrix3.determinant().abs() - 1.0).abs() > 0.01 {
            let origin = compiler.origin.clone();
            let cause = "a scale on a flock, or above it, does not resize its members";
            compiler.warn(&origin, cause, "scale the member, in its own block");
        }
        if flock.kinds.iter().any(|kind| kind.scene.script.markers.iter().any(|(_, kind)| kind == "microphone")) {
            let origin = compiler.origin.clone();
            compiler.warn(&origin, "a microphone on a member hears nothing", "write it outside the flock");
        }
        compiler.always_simulated.extend([node, center]);
        let room = rules.natural_radius(flock.count as usize);
        let spread = not_negative("spread", flock.spread.unwrap_or(START_SPREAD * room))?;
        check_crowding(&rules, flock.count, spread)?;
        let following = |follow: &Follow| {
            Ok(Following {
                node: follow.leader.index(compiler)?,
                when: follow.when.as_ref().map_or(Ok(Expr::truth(true)), |it| it.resolve(compiler, Type::Condition))?,
                height: bounded("height", follow.height)?,
                distance: not_negative("distance", follow.distance.unwrap_or(FOLLOW_DISTANCE * room))?,
                weight: not_negative("weight", follow.weight)?,
            })
        };
        let leaders = flock.leaders.iter().map(|follow| following(follow).map_err(|fault| follow.leader.blame(fault)));
        let leaders = leaders.collect::<std::result::Result<Vec<_>, _>>()?;
        let unconditional = flock.leaders.iter().position(|follow| follow.when.is_none());
        for (turn, follow) in flock.leaders.iter().enumerate() {
            let warning = if unconditional.is_some_and(|first| turn > first) {
                Diagnostic::warning("this leader is never followed, since an earlier follow always holds")
                    .with_help("give the earlier one when=")
            } else if follow.height != 0.0 && flock.gait != Gait::Fly {
                Diagnostic::warning("height does nothing for members that do not fly").with_help("leave it out")
            } else {
                continue;
            };
            compiler.messages.push(follow.leader.blame(warning));
        }
        let mut threats = Vec::new();
        for (target, radius, weight) in &flock.threats {
            let checked = positive("radius", *radius).and(not_negative("weight", *weight));
            let threat = Threat { position: Vec3::ZERO, radius: *radius, weight: *weight };
            threats.push((checked.and(target.index(compiler)).map_err(|fault| target.blame(fault))?, threat));
        }
        let weights = [&flock.separation, &flock.alignment, &flock.cohesion, &flock.centering, &flock.wander];
        let weights = weights.iter().map(|weight| weight.resolve(compiler, Type::Number));
        let weights = weights.collect::<std::result::Result<Vec<_>, _>>()?;
        let mut avoided = Vec::new();
        let mut obstacles = Vec::new();
        for (target, radius) in &flock.obstacles {
            let other = target.index(compiler)?;
            let mut flocks = compiler.scene.script.recipes::<Self>();
            if !flocks.any(|recipe| compiler.hierarchy.index_of(recipe.node) == Some(other)) {
                obstacles.push((target.clone(), *radius));
            } else if other == node {
                return Err(
                    target.blame(Diagnostic::error("a flock cannot avoid itself").with_help("raise its separation"))
                );
            } else {
                avoided.push((other, radius.map(|radius| positive("radius", radius)).transpose()?));
            }
        }
        let solids = Solid::all(compiler, &obstacles)?;
        let ground = match &flock.ground {
            Some(target) if flock.gait == Gait::Fly => {
                let fault = Diagnostic::error("members that fly are on no ground");
                return Err(target.blame(fault.with_help("give the flock gait=walk or gait=hop")));
            }
            Some(target) => {
                let terrain = Terrain::new(compiler, target.index(compiler)?, 0..0);
                Some(terrain.map_err(|fault| target.blame(fault))?)
            }
            None => None,
        };
        let kind = |kind: &MemberKind| {
            Prototype::new(&kind.scene, &kind.strides, compiler).map_err(|fault| kind.origin.locate(fault))
        };
        let mut kinds = flock.kinds.iter().map(kind).collect::<std::result::Result<Vec<_>, _>>()?;
        if ground.is_some() && flock.gait == Gait::Walk {
            kinds.iter_mut().for_each(|kind| kind.walk_with(find_walker(&kind.stage.content.graph)));
        }
        let baked_instances = self
            .baked_instances
            .as_ref()
            .map(|baked_instances| baking::BakedInstances::new(compiler, baked_instances, &kinds));

        let mut access = Access::new(Role::Source, format!("flock \"{}\"", compiler.path(node)))
            .writes([center], Channels::TRANSLATION)
            .reads([node].into_iter().chain(solids.iter().map(|solid| solid.node)))
            .reads_positions(leaders.iter().map(|leader| leader.node));
        if let Some(ground) = &ground {
            access = ground.declare(access);
        }
        for solid in &solids {
            access = access.reads_solids(SolidKind::Surface, solid.node..solid.node + 1);
        }
        for &(other, _) in &avoided {
            access = access.reads_solids(SolidKind::Member, other..other + 1);
        }
        let body_of = |kind: usize| bodies::MemberBody::new(kinds.get(kind), rules.spacing);
        let bodies = (0..kinds.len().max(1)).map(body_of).collect();
        if !threats.is_empty() {
            access = access.reads_previous_tick();
        }
        if let Some(baked_instances) = &baked_instances {
            access = access.writes(baked_instances.nodes(), Channels::TRANSFORM | Channels::WEIGHTS);
        }
        let simulation = FlockSimulation {
            node,
            center,
            count: flock.count,
            spread,
            stagger: not_negative("stagger", flock.stagger)?,
            tick_seconds: compiler.tick_seconds as f32,
            rules,
            weights,
            leaders,
            threats,
            solids,
            avoided,
            ground,
            bodies,
            kinds,
            baked_instances,
        };
        compiler.simulation(access, simulation);
        Ok(())
    }
}

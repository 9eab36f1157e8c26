//! Throwing a body so that it arrives at a place at a time: a two-point boundary problem, solved by shooting.
//!
//! Each trial plays the whole scene, so drag, bounces and a moving target all count. Broyden's method corrects the
//! velocity. It starts from the Jacobian of free flight, with which a throw through empty air needs one correction.

use gambol_scene::{Diagnostic, Pose};
use glam::{DMat3, DVec3};

use super::{PhysicsComponent, PhysicsRecipe, gravity, not_negative, place, within};
use crate::stage::{Access, Command, Compiler, MAX_SECONDS, Moment, Recipe, Role, Signal, Simulation, Target, Tick};
use crate::syntax::Origin;
use crate::{NodeId, Point, Scene};

const MOST_TRIALS: usize = 12;
/// Misses, as shares of the distance thrown: one that ends the search, and the most that is accepted when it stalls.
const EXACT: f64 = 2e-4;
const ACCEPTED: f64 = 5e-3;
/// Metres a second of a throw that has no gravity to time it.
const WEIGHTLESS_SPEED: f64 = 2.0;

/// A throw whose velocity is solved for, for [`Scene::add_launch`].
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) body: Target,
    pub(crate) to: Option<Target>,
    pub(crate) point: DVec3,
    pub(crate) at: f64,
    pub(crate) seconds: Option<f64>,
    pub(crate) origin: Origin,
}

impl Launch {
    /// Throws a body or a ragdoll at time 0, to the world's origin.
    pub fn new(body: NodeId) -> Self {
        Self { body: Target::Id(body), to: None, point: DVec3::ZERO, at: 0.0, seconds: None, origin: Origin::default() }
    }

    setters! {
        /// The node that it arrives at, wherever that is by then.
        to: NodeId => |it| Some(Target::Id(it));
        /// Where it arrives, in that node's space or the world's.
        point: impl Into<Point> => place;
        /// When it is thrown.
        at: f64 => |it| it;
        /// How long it flies; by default as long as the gentlest throw does. Longer makes a higher arc.
        seconds: f64 => Some;
    }
}

impl Scene {
    /// Adds a throw, which is solved when the scene is compiled.
    pub fn add_launch(&mut self, launch: Launch) {
        self.script.shared::<Launches>().launches.push(launch);
    }
}

/// A scene's throws. They are solved in order of time, each with the earlier ones in flight.
#[derive(Clone, Debug, Default)]
pub(crate) struct Launches {
    launches: Vec<Launch>,
    /// In a trial: the throws to make, in place of solving any.
    trial: Option<Vec<Throw>>,
}

#[derive(Clone, Copy, Debug)]
struct Throw {
    /// The body is let go at the end of this tick.
    tick: u64,
    node: usize,
    velocity: DVec3,
}

impl Recipe for Launches {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let mut throws = self.trial.clone().unwrap_or_default();
        let mut launches: Vec<&Launch> = self.launches.iter().filter(|_| self.trial.is_none()).collect();
        launches.sort_by(|a, b| a.at.total_cmp(&b.at));
        for launch in launches {
            throws.push(launch.solve(compiler, &throws).map_err(|fault| launch.origin.locate(fault))?);
        }
        for &Throw { node, velocity, .. } in &throws {
            compiler.may_send(Command::Signal(Signal::Throw { node, velocity }));
        }
        compiler.simulation(Access::new(Role::Source, "launch"), Throws(throws));
        Ok(())
    }
}

impl Launch {
    fn solve(&self, compiler: &mut Compiler<'_>, earlier: &[Throw]) -> Result<Throw, Diagnostic> {
        not_negative(&[("at", Some(self.at)), ("point", Some(self.point.length()))])?;
        within(compiler.tick_seconds, MAX_SECONDS, &[("seconds", self.seconds)])?;
        let node = self.body.index(compiler)?;
        let to = self.to.as_ref().map(|target| target.index(compiler)).transpose()?;
        let path = compiler.path(node);
        let members = compiler.scene.script.recipes::<PhysicsRecipe>().flat_map(|recipe| &recipe.members);
        let mut own = members.filter(|member| member.node == compiler.hierarchy.ids()[node]);
        if !own.any(|member| matches!(&member.component, PhysicsComponent::Body(body) if body.can_fall())) {
            let fault = Diagnostic::error(format!("\"{path}\" is not a body or a ragdoll"));
            return Err(self.body.blame(fault.with_help("a figure is thrown by launch in its spacetime block")));
        }
        if to.is_some_and(|to| compiler.hierarchy.subtree(node).contains(&to)) {
            return Err(Diagnostic::error(format!("\"{path}\" cannot be thrown at something that it carries")));
        }
        let tick = (self.at / compiler.tick_seconds).round().max(1.0) as u64;
        let start = tick as f64 * compiler.tick_seconds;
        // How far the body is from its goal at a time, after a throw.
        let miss = |throw: Option<Throw>, time: f64| {
            let mut scene = compiler.scene.clone();
            scene.script.shared::<Launches>().trial = Some(earlier.iter().copied().chain(throw).collect());
            let play = || {
                let stage = scene.compile()?;
                let mut player = stage.player()?;
                player.seek(time)?;
                let worlds = &player.pose.worlds;
                let goal = to.map_or(self.point, |to| worlds[to].as_daffine3().transform_point3(self.point));
                Ok(player.flying_point(node) - goal)
            };
            play().map_err(|error: crate::Error| error.messages()[0].0.clone())
        };
        let span = -miss(None, start)?;
        let pull = gravity(compiler);
        let gentlest = match pull.length() {
            0.0 => span.length() / WEIGHTLESS_SPEED,
            pull => (2.0 * span.length() / pull).sqrt(),
        };
        let seconds = self.seconds.unwrap_or(gentlest.max(compiler.tick_seconds));
        let distance = span.length().max(0.5 * pull.length() * seconds * seconds);
        let throw = |velocity: DVec3| Throw { tick, node, velocity };

        let mut velocity = span / seconds - pull * (0.5 * seconds);
        let mut error = miss(Some(throw(velocity)), start + seconds)?;
        let mut jacobian = DMat3::IDENTITY * seconds;
        let mut best = (error.length(), velocity);
        for _ in 1..MOST_TRIALS {
            let change = (jacobian.inverse() * -error).clamp_length_max(distance / seconds + velocity.length());
            if best.0 < EXACT * distance || !change.is_finite() {
                break;
            }
            velocity += change;
            let next = miss(Some(throw(velocity)), start + seconds)?;
            let surprise = (next - error - jacobian * change) / change.length_squared();
            jacobian += DMat3::from_cols(surprise * change.x, surprise * change.y, surprise * change.z);
            error = next;
            if error.length() < best.0 {
                best = (error.length(), velocity);
            }
        }
        let (missed, velocity) = best;
        if missed > ACCEPTED * distance {
            let cause = format!(
                "no throw was found that takes \"{path}\" there in {seconds:.2} s; the best misses by {missed:.3} m"
            );
            let help = "something may be in the way, the thrower too: give more seconds= for a higher arc, or a point= that it has room to reach";
            return Err(Diagnostic::error(cause).with_help(help));
        }
        let [x, y, z] = velocity.to_array();
        let note = format!(
            "\"{path}\" is thrown with the velocity \"{x:.3} {y:.3} {z:.3}\", and arrives at {:.3} s",
            start + seconds
        );
        compiler.messages.push(self.origin.locate(Diagnostic::note(note)));
        compiler.lasts_until(start + seconds + 1.0);
        Ok(throw(velocity))
    }
}

struct Throws(Vec<Throw>);

impl Simulation for Throws {
    type State = ();

    fn start(&self, _now: &Moment<'_>, _pose: &Pose) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn step(&self, (): &mut (), tick: &mut Tick<'_>, _pose: &Pose) -> Result<(), Diagnostic> {
        for &Throw { node, velocity, .. } in self.0.iter().filter(|throw| throw.tick == tick.number) {
            tick.commands.push(Command::Signal(Signal::Throw { node, velocity }));
        }
        Ok(())
    }

    fn bytes(&self, (): &()) -> usize {
        0
    }
}

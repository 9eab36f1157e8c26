//! What reaches a simulation from outside it: from events, from live input, and from other simulations.

use std::sync::Arc;

use gambol_scene::Diagnostic;
use glam::{DVec3, Quat, Vec3};

/// A message that every simulation hears at the start of a tick. Nodes are indices into the hierarchy.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Signal {
    /// A key was pressed. It has its [`key_name`].
    Key(String),
    /// The members of a flock run outwards for a while.
    Scatter { flock: usize, seconds: f32 },
    /// An emitter gives birth to particles at once.
    Burst { emitter: usize, count: u32 },
    /// The body or ragdoll at a node changes how it moves.
    SetMode { node: usize, mode: gambol_rigid::Mode },
    /// The body that carries a node takes an impulse, in newton seconds, at a point. Both are in the world.
    Impulse { node: usize, point: DVec3, impulse: DVec3 },
    /// As `Impulse`, but at a point in the node's own space, or else at the body's centre of mass.
    LocalImpulse { node: usize, point: Option<DVec3>, impulse: DVec3 },
    /// A published solid was pushed: an impulse at a point, and an angular impulse besides, all in the world.
    Reaction {
        node: usize,
        point: DVec3,
        impulse: DVec3,
        angular: DVec3,
        /// Whether it counts as a blow at the start of the tick that it was sent in, and not as a force throughout that.
        /// The push of something springy must, or it would feed the spring energy.
        is_blow: bool,
        /// Whether it was given to a link as part of its figure's linkage, which must then not count it as a load too.
        is_linked: bool,
    },
    /// The body or ragdoll at a node is let go with a velocity.
    Throw { node: usize, velocity: DVec3 },
    /// The joints that were added to a node break.
    Release { node: usize },
    /// The link of a figure that carries a node is pushed at its centre of mass, with newtons along the world's axes.
    Shove { node: usize, force: DVec3, seconds: f64 },
    /// The simulated body at a node follows its animation from this far away in the world; or it is down, and does not.
    Displaced { node: usize, by: Option<DVec3> },
    /// The sounds of a node start. If a hit plays them, it gives its speed.
    Play { node: usize, impact: Option<f64> },
    /// The sounds of a node stop.
    Silence { node: usize },
    /// Where scripts have put each of the nodes that they may move, in the order of those nodes.
    Scripted(Arc<[ScriptedPlace]>),
}

/// The channels of a node's local that scripts have set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ScriptedPlace {
    pub(crate) translation: Option<Vec3>,
    pub(crate) rotation: Option<Quat>,
    pub(crate) scale: Option<Vec3>,
}

/// A change to the state, carried out at the start of a tick.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Command {
    /// Sets the variable at an input slot.
    Set(usize, f64),
    Signal(Signal),
    /// Starts every simulation and variable afresh. Time goes on.
    Reset,
}

/// The one spelling of a key: in lower case, and with the space bar as a word.
pub(crate) fn key_name(key: &str) -> String {
    if key == " " { "space".to_owned() } else { key.to_lowercase() }
}

/// The press of a key, which must be one of those `known`.
pub(crate) fn key_press(known: &[&str], key: &str) -> Result<Command, Diagnostic> {
    let key = key_name(key);
    if !known.contains(&key.as_str()) {
        let help = if known.is_empty() { "it has none".to_owned() } else { format!("it has {}", known.join(", ")) };
        return Err(Diagnostic::error(format!("the scene has no event for the key \"{key}\"")).with_help(help));
    }
    Ok(Command::Signal(Signal::Key(key)))
}

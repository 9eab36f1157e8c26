//! Scripts: users' functions on nodes, which run before each tick.
//!
//! All scripts are one simulation, which reads the finished tick before and writes to no node. It sends the places
//! that they give as a signal, to a small simulation on each node that they may move. So scripts join no cycle,
//! whatever they read, and a node's scripted place comes between its source and its modifiers.

mod placing;
mod simulation;
mod tick;

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use simulation::ScriptsRecipe;
pub use tick::ScriptTick;

use crate::{NodeId, Result, Scene};

type Outcome = std::result::Result<(), Box<dyn Error + Send + Sync>>;

/// A closure with its type erased. Copying it copies what it has captured, which is its state.
trait Function: Send + Sync {
    fn call(&mut self, tick: &mut ScriptTick<'_>) -> Outcome;
    fn copy(&self) -> Box<dyn Function>;
}

impl<F: FnMut(&mut ScriptTick<'_>) -> Outcome + Clone + Send + Sync + 'static> Function for F {
    fn call(&mut self, tick: &mut ScriptTick<'_>) -> Outcome {
        self(tick)
    }

    fn copy(&self) -> Box<dyn Function> {
        Box::new(self.clone())
    }
}

#[derive(Clone)]
struct NodeScript {
    node: gambol_scene::NodeId,
    /// The other nodes that it may move.
    moves: Vec<gambol_scene::NodeId>,
    /// As it is at time 0. Only copies of it are called.
    function: Arc<dyn Function>,
}

impl fmt::Debug for NodeScript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodeScript").field("node", &self.node).field("moves", &self.moves).finish_non_exhaustive()
    }
}

impl Scene {
    /// Runs a closure once for each tick, after the scripts that were added before it. It may move its own node, and
    /// those in `moves`. If it fails or panics, playing stops with an error that gives the node and the time.
    ///
    /// What it captures by value is its state, which is cloned with the rest of the simulation so that seeking can
    /// restore it. A tick may be run many times, so whatever is shared, as through an `Arc`, should only be read.
    ///
    /// ```
    /// use gambol::{Scene, Space};
    /// let mut scene = Scene::parse("gambol 1; sphere name=ball y=5")?;
    /// let mut speed = 0.0;
    /// scene.add_script(scene.find("ball")?, &[], move |tick| {
    ///     speed += 9.81 * tick.seconds();
    ///     tick.translate(tick.node(), Space::World, [0.0, (-speed * tick.seconds()) as f32, 0.0])?;
    ///     Ok(())
    /// })?;
    /// # Ok::<(), gambol::Error>(())
    /// ```
    pub fn add_script<F>(&mut self, node: NodeId, moves: &[NodeId], script: F) -> Result<()>
    where
        F: FnMut(&mut ScriptTick<'_>) -> std::result::Result<(), Box<dyn Error + Send + Sync>>,
        F: Clone + Send + Sync + 'static,
    {
        let node = self.resolve(node)?;
        let moves = moves.iter().map(|&other| self.resolve(other)).collect::<std::result::Result<_, _>>()?;
        self.script.shared::<ScriptsRecipe>().0.push(NodeScript { node, moves, function: Arc::new(script) });
        Ok(())
    }
}

/// Runs the page's snippet as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/scripts.md")]
struct Manual;

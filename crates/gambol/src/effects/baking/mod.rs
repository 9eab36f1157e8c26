//! Populations as ordinary nodes, which is all that a file format can hold.

mod doubles;
mod pools;

use gambol_scene::Diagnostic;

pub(crate) use doubles::{Double, Doubles};

use super::flock::FlockRecipe;
use super::particles::ParticleRecipe;
use crate::{Result, Scene, Stage};

/// A copy of a scene in which flock members and particles are nodes that share their meshes; `None`
/// if it has no populations. It is true at the given times, and the stage must be its own.
pub(crate) fn populations_as_nodes(
    scene: &Scene,
    stage: &Stage,
    times: &[f64],
    particle_cap: usize,
    messages: &mut Vec<Diagnostic>,
) -> Result<Option<Scene>> {
    let script = &scene.script;
    if script.recipes::<FlockRecipe>().next().is_none() && script.recipes::<ParticleRecipe>().next().is_none() {
        return Ok(None);
    }
    let mut scene = scene.clone();
    scene.script.seconds = Some(stage.duration());
    doubles::add(&mut scene, stage, times.len())?;
    pools::add(&mut scene, stage, times, particle_cap, messages)?;
    Ok(Some(scene))
}

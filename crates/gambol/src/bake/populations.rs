//! Populations as ordinary nodes, which is all that a file format can hold.

use gambol_scene::Diagnostic;

use crate::flock::{FlockRecipe, add_baked_instances};
use crate::particles::{ParticleRecipe, add_baked_pools};
use crate::{Result, Scene, Stage};

/// A copy of a scene in which flock members and particles are nodes that share their meshes; `None`
/// if it has no populations. It is true at the given times, and the stage must be its own.
pub(super) fn populations_as_nodes(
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
    add_baked_instances(&mut scene, stage, times.len())?;
    add_baked_pools(&mut scene, stage, times, particle_cap, messages)?;
    Ok(Some(scene))
}

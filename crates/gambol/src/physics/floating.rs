//! Rigid bodies in water.

use gambol_physics::buoyancy::{Displacement, Immersed};
use gambol_rigid::{Collider, Mode, World, mass_properties};
use gambol_scene::{Diagnostic, Pose};
use glam::DVec3;

use super::PhysicsRecipe;
use super::bindings::BodyBindings;
use crate::deformers::Water;
use crate::stage::{Compiler, Tick};

/// The scene's waters. Waves on something that is itself physical, such as scenery, are its shape and not water.
pub(crate) fn waters(compiler: &Compiler<'_>) -> Result<Vec<Water>, Diagnostic> {
    let hierarchy = compiler.hierarchy;
    let members = || compiler.scene.script.recipes::<PhysicsRecipe>().flat_map(|recipe| &recipe.members);
    let is_physical = |water: &Water| {
        members()
            .filter_map(|member| hierarchy.index_of(member.node))
            .any(|node| hierarchy.subtree(node).contains(&water.node))
    };
    Ok(Water::all(compiler)?.into_iter().filter(|water| !is_physical(water)).collect())
}

/// The space that some colliders fill.
pub(crate) fn displacement(colliders: &[Collider]) -> Displacement {
    let with_volume = colliders.iter().map(|it| (it.0, &it.1, mass_properties(std::slice::from_ref(it)).volume));
    Displacement::new(&with_volume.collect::<Vec<_>>())
}

pub(super) struct Floating {
    pub(super) waters: Vec<Water>,
    /// Each body that can float; none if there is no water.
    bodies: Vec<(usize, Displacement)>,
}

impl Floating {
    pub(super) fn new(compiler: &Compiler<'_>, bindings: &BodyBindings) -> Result<Self, Diagnostic> {
        let waters = waters(compiler)?;
        let posed = bindings.list.iter().enumerate().filter(|(_, binding)| binding.is_shared() && !waters.is_empty());
        let bodies = posed.map(|(body, binding)| (body, displacement(&binding.body.colliders))).collect();
        Ok(Self { waters, bodies })
    }

    /// Sets the water's load on each body for the coming step.
    pub(super) fn load(&self, world: &mut World, tick: &Tick<'_>, pose: &Pose, gravity: DVec3) {
        if self.bodies.is_empty() {
            return;
        }
        let laden_masses = world.laden_masses();
        for (body, displacement) in &self.bodies {
            let (force, torque) = if world.mode(*body) == Mode::Dynamic {
                let (mass, inertia) = world.mass_and_inertia(*body);
                let immersed = Immersed {
                    placement: world.placement(*body),
                    center: world.center(*body),
                    twist: world.twist(*body),
                    mass,
                    laden_mass: laden_masses[*body],
                    inertia,
                };
                Water::load(&self.waters, displacement, &immersed, (tick.now.inputs, pose), gravity, tick.seconds)
            } else {
                (DVec3::ZERO, DVec3::ZERO)
            };
            world.set_load(*body, force, torque);
        }
    }
}

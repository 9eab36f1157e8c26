//! Warnings about physical things that will not do what their lines seem to say.

use glam::DVec3;

use super::bindings::{BodyBinding, BodyBindings, ComponentList, PlacedComponent};
use super::body::Kind;
use super::joint::JointBinding;
use super::pins::is_worn;
use super::rigid::RigidSimulation;
use super::{Collide, Mode, PhysicsComponent, PhysicsRecipe, Settings};
use crate::motion::Carriers;
use crate::stage::Compiler;
use crate::syntax::Origin;

impl PhysicsRecipe {
    /// `water` is the first node that has waves.
    pub(super) fn warn(
        &self,
        compiler: &mut Compiler<'_>,
        components: &ComponentList<'_>,
        rigid: &RigidSimulation,
        water: Option<usize>,
    ) {
        let members = &components.members;
        for member in members {
            if let Some((cause, help)) = idle_setting(member.component) {
                compiler.warn(member.origin, cause, help);
            }
        }
        for link in &rigid.links {
            if !link.bodies.0.into_iter().chain([link.bodies.1]).any(|body| rigid.bindings.list[body].is_posed()) {
                compiler.warn(
                    &link.origin,
                    "this joint holds nothing, since scenery cannot be moved",
                    "make one side a body",
                );
            }
        }
        let one_way: Vec<_> = rigid.links.iter().filter(|link| is_one_way(compiler, &rigid.bindings, link)).collect();
        for link in one_way {
            compiler.warn(
                &link.origin,
                "one end of this joint is a solid that rides on something simulated, and that is not pulled back",
                "join it to that body itself; a figure cannot be joined to one",
            );
        }
        if let Some(first) = touching_bouncers(compiler, &rigid.bindings) {
            compiler.warn(
                &first.origin,
                "bouncy bodies that touch share a blow, and do not pass it on as those of a Newton's cradle do",
                "leave gaps of 5 mm for each metre a second of the blow, or 20 mm if they have no joints",
            );
        }
        let usual = Settings::default();
        let is_soft =
            |it: &PlacedComponent<'_>| matches!(it.component, PhysicsComponent::Grain(_) | PhysicsComponent::Jelly(_));
        let is_tuned = (self.settings.overshoot, self.settings.broad_phase) != (usual.overshoot, usual.broad_phase);
        if is_tuned && !members.iter().any(is_soft) {
            compiler.warn(
                &self.origin,
                "overshoot and broad-phase act only on grains and jelly, and there are none",
                "leave them out",
            );
        }
        let loose: Vec<&PlacedComponent<'_>> = members.iter().filter(|member| is_loose(compiler, member)).collect();
        if let Some(water) = water {
            let sinks = |it: &&&PlacedComponent<'_>| matches!(it.component, PhysicsComponent::Cloth(cloth) if cloth.collide == Collide::Everything);
            if let Some(cloth) = loose.iter().find(sinks) {
                let cause = format!("cloth does not float, and will fall through \"{}\"", compiler.path(water));
                compiler.warn(cloth.origin, cause, "pin it, or give it or the waves collide=#false");
            }
        } else if let Some(first) = loose.iter().find(|member| member.component.collide() != Collide::Nothing)
            && loose.len() == members.len()
            && self.settings.gravity != DVec3::ZERO
        {
            // A floor that is drawn is easily taken for one that holds.
            compiler.warn(
                first.origin,
                "nothing is solid, so this falls for ever unless a figure holds it",
                "give the floor a block of { solid; }",
            );
        }
    }
}

/// Of the bodies that have a joint and that a figure can push, the lightest: its mass, its name and its line.
pub(crate) fn lightest_jointed_body(compiler: &Compiler<'_>) -> Option<(f64, String, Origin)> {
    let setup = compiler.scene.script.recipes::<PhysicsRecipe>().next()?;
    setup.members.iter().find(|member| matches!(member.component, PhysicsComponent::Joint(_)))?;
    // Whatever is wrong with the bodies is reported when they are compiled.
    let components = ComponentList::new(setup, compiler).ok()?;
    let bindings = BodyBindings::new(&components, compiler).ok()?;
    let world = RigidSimulation::bare_world(&bindings, &setup.settings, compiler.tick_seconds, compiler.rest);
    let joints = components.members.iter().filter_map(|member| match member.component {
        PhysicsComponent::Joint(joint) => {
            JointBinding::new(compiler, &bindings, member.node, member.origin, joint).ok()
        }
        _ => None,
    });
    let jointed = joints.flat_map(|joint| joint.bodies.0.into_iter().chain([joint.bodies.1]));
    let pushed =
        jointed.filter(|&body| bindings.list[body].is_shared() && world.mode(body) == gambol_rigid::Mode::Dynamic);
    let (mass, body) = pushed.map(|body| (world.mass_and_inertia(body).0, body)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let binding = &bindings.list[body];
    Some((mass, binding.name.clone(), binding.origin.clone()))
}

/// Whether one end of a joint is scenery that a body or a figure carries.
fn is_one_way(compiler: &Compiler<'_>, bindings: &BodyBindings, link: &JointBinding) -> bool {
    let ends = link.bodies.0.into_iter().chain([link.bodies.1]).map(|body| &bindings.list[body]);
    let Some(solid) = ends.into_iter().find(|end| !end.is_posed()) else { return false };
    let is_simulated = |node: usize| {
        compiler.scene.script.figures.contains(&compiler.hierarchy.ids()[node])
            || bindings.at(node).is_some_and(|body| bindings.list[body].mode == gambol_rigid::Mode::Dynamic)
    };
    Carriers::new(compiler).chain(compiler.hierarchy, solid.node, 0.0).any(is_simulated)
}

/// The first of two free and very bouncy bodies that touch at the start, if there is a third to strike them. Impulses at
/// all contacts are solved together, whereas a real blow travels through a row one contact after another.
fn touching_bouncers<'a>(compiler: &Compiler<'_>, bindings: &'a BodyBindings) -> Option<&'a BodyBinding> {
    const BOUNCY: f64 = 0.8;
    let is_bouncy = |it: &BodyBinding| it.kind == Kind::Free && it.body.restitution >= BOUNCY;
    bindings.list.iter().filter(|it| is_bouncy(it)).nth(2)?;
    let weightless = Settings { gravity: DVec3::ZERO, ..Settings::default() };
    let mut world = RigidSimulation::bare_world(bindings, &weightless, compiler.tick_seconds, compiler.rest);
    world.step().ok()?;
    let pairs = world.touching_pairs().into_iter().map(|pair| pair.map(|body| &bindings.list[body]));
    pairs.into_iter().find(|pair| pair.iter().all(|it| is_bouncy(it))).map(|pair| pair[0])
}

/// Whether nothing of its own holds it up.
fn is_loose(compiler: &Compiler<'_>, member: &PlacedComponent<'_>) -> bool {
    match member.component {
        PhysicsComponent::Body(body) => matches!(body.kind, Kind::Free | Kind::Ragdoll) && body.mode == Mode::Dynamic,
        PhysicsComponent::Cloth(cloth) => cloth.pins.is_empty() && !is_worn(compiler, member.node),
        PhysicsComponent::Jelly(_) | PhysicsComponent::Grain(_) => true,
        PhysicsComponent::Blob(_) | PhysicsComponent::Joint(_) => false,
    }
}

/// A setting that can have no effect beside the others, and what to do about it.
fn idle_setting(component: &PhysicsComponent) -> Option<(&'static str, &'static str)> {
    match component {
        PhysicsComponent::Body(body)
            if body.mode == Mode::Kinematic && [body.velocity, body.spin] != [DVec3::ZERO; 2] =>
        {
            Some((
                "velocity and spin hold at time 0, when this follows its animation, and so do nothing",
                "to throw it later, use launch, or impulse in an event",
            ))
        }
        PhysicsComponent::Cloth(cloth) if cloth.gusts.is_some() && cloth.wind.is_none() => {
            Some(("gusts vary the wind, and there is none", "give the cloth wind="))
        }
        PhysicsComponent::Cloth(cloth) if cloth.wind.is_some() && cloth.drag == Some(0.0) => {
            Some(("wind does nothing to cloth that has no drag", "leave out drag=0"))
        }
        _ => None,
    }
}

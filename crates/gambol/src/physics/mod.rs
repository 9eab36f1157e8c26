//! Rigid bodies, ragdolls, cloth, jelly, grains, blobs and spring bones, and questions about what touches what.
//!
//! Each is described by a builder and then added to a node of a [`Scene`]. Units are metres, kilograms, seconds and
//! degrees. Numbers are checked when the scene is compiled.
//!
//! ```
//! use gambol::physics::Body;
//!
//! let mut scene = gambol::Scene::parse("gambol 1; plane 9 name=floor; box y=3 name=crate")?;
//! scene.add_body(scene.find("floor")?, Body::solid())?;
//! scene.add_body(scene.find("crate")?, Body::dynamic().mass(20.0))?;
//! scene.compile()?.player()?.seek(2.0)?;
//! # Ok::<(), gambol::Error>(())
//! ```

/// Builder methods that each set one field.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $kind:ty => $convert:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, value: $kind) -> Self {
            self.$name = ($convert)(value);
            self
        }
    )*};
}

pub(crate) mod actions;
mod bindings;
mod blobs;
pub(crate) mod body;
mod cloth;
mod colliders;
mod coupling;
mod cuts;
mod deformable;
mod floating;
mod garment;
mod handling;
mod holding;
mod hulls;
mod idle_lines;
#[cfg(feature = "view")]
mod inspect;
pub(crate) mod joint;
pub(crate) mod launch;
mod overlaps;
mod parts;
mod pins;
mod ragdoll;
mod resumption;
mod riding;
mod rigid;
mod scenery;
mod settings;
pub(crate) mod soft;
mod soft_bodies;
pub(crate) mod springs;
mod warnings;
mod world;

use gambol_scene::Diagnostic;

pub use body::{Body, Collide, Fit, Mode};
pub(crate) use colliders::fit_model;
pub(crate) use floating::{displacement, waters};
pub(crate) use handling::{Handling, handling};
pub(crate) use idle_lines::Prospects;
pub use joint::Joint;
pub use launch::Launch;
pub(crate) use overlaps::Search as OverlapSearch;
pub use overlaps::{Hierarchy, Overlap, Query};
pub(crate) use scenery::Scenery;
pub use settings::{BroadPhase, Overshoot, Settings};
pub use soft::{Blob, Cloth, Contact, Grain, Jelly};
pub use springs::SpringBones;
pub(crate) use warnings::lightest_jointed_body;
pub(crate) use world::{gravity, has_movable_things, is_movable, soft_nodes};

use crate::syntax::Origin;
use crate::{NodeId, Result, Scene};

/// What a node is to the physical world.
#[derive(Clone, Debug)]
pub(crate) enum PhysicsComponent {
    Body(Body),
    Cloth(Cloth),
    Jelly(Jelly),
    Grain(Grain),
    Blob(Blob),
    /// A joint from the node's body to another. Like a blob, it is no rival to the node's other components.
    Joint(Joint),
}

impl PhysicsComponent {
    fn collide(&self) -> Collide {
        match self {
            Self::Body(body) => body.collide,
            Self::Cloth(cloth) => cloth.collide,
            Self::Jelly(Jelly { grain, .. }) | Self::Grain(grain) => grain.collide,
            Self::Blob(_) | Self::Joint(_) => Collide::Everything,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    node: gambol_scene::NodeId,
    origin: Origin,
    component: PhysicsComponent,
}

/// All that is physical in a scene. It is one recipe, because everything in it may touch everything else.
#[derive(Clone, Debug, Default)]
pub(crate) struct PhysicsRecipe {
    pub(crate) settings: Settings,
    pub(crate) origin: Origin,
    members: Vec<Member>,
}

impl Scene {
    /// Sets what holds for the whole physical world.
    pub fn set_physics(&mut self, settings: Settings) {
        self.script.shared::<PhysicsRecipe>().settings = settings;
    }

    /// Makes a node, with the shapes below it, a rigid body, scenery, a ragdoll or a display copy.
    pub fn add_body(&mut self, node: NodeId, body: Body) -> Result<()> {
        self.add_to(node, PhysicsComponent::Body(body))
    }

    /// Joins a node's body to another, or to the world.
    pub fn add_joint(&mut self, node: NodeId, joint: Joint) -> Result<()> {
        self.add_to(node, PhysicsComponent::Joint(joint))
    }

    /// Makes the meshes at and below a node cloth. Those that are skinned, or chosen by their material, are first
    /// moved to a new node.
    pub fn add_cloth(&mut self, node: NodeId, cloth: Cloth) -> Result<()> {
        Ok(self.add_cloth_at(self.resolve(node)?, Origin::default(), cloth)?)
    }

    /// Makes the closed meshes at and below a node jelly.
    pub fn add_jelly(&mut self, node: NodeId, jelly: Jelly) -> Result<()> {
        self.add_to(node, PhysicsComponent::Jelly(jelly))
    }

    /// Makes a node a grain: a sphere that does not spin, under penalty contact.
    pub fn add_grain(&mut self, node: NodeId, grain: Grain) -> Result<()> {
        self.add_to(node, PhysicsComponent::Grain(grain))
    }

    /// Makes the closed meshes at and below a node flatten and bulge where they meet blobs and bodies.
    pub fn add_blob(&mut self, node: NodeId, blob: Blob) -> Result<()> {
        self.add_to(node, PhysicsComponent::Blob(blob))
    }

    fn add_to(&mut self, node: NodeId, component: PhysicsComponent) -> Result<()> {
        self.add_physics_component(self.resolve(node)?, Origin::default(), component);
        Ok(())
    }

    pub(crate) fn add_physics_component(
        &mut self,
        node: gambol_scene::NodeId,
        origin: Origin,
        component: PhysicsComponent,
    ) {
        self.script.shared::<PhysicsRecipe>().members.push(Member { node, origin, component });
    }
}

/// No setting is larger than this, so that no product of a few of them overflows.
const LARGEST: f64 = 1e9;

/// Checks that each setting that is given lies in a range.
fn within(least: f64, most: f64, settings: &[(&str, Option<f64>)]) -> std::result::Result<(), Diagnostic> {
    for &(name, value) in settings {
        if let Some(value) = value {
            crate::stage::range::within(name, value, least, most)?;
        }
    }
    Ok(())
}

fn positive(settings: &[(&str, Option<f64>)]) -> std::result::Result<(), Diagnostic> {
    within(1.0 / LARGEST, LARGEST, settings)
}

fn not_negative(settings: &[(&str, Option<f64>)]) -> std::result::Result<(), Diagnostic> {
    within(0.0, LARGEST, settings)
}

fn double(vector: impl Into<crate::Vector>) -> glam::DVec3 {
    vector.into().glam().as_dvec3()
}

fn place(point: impl Into<crate::Point>) -> glam::DVec3 {
    point.into().glam().as_dvec3()
}

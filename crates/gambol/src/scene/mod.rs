//! Editing a [`Scene`](crate::Scene): shapes, materials, lights, cameras, surroundings, and where nodes rest.

mod environment;
mod material;
mod model;
mod optics;
mod ray_caster;
mod recorder;
mod shape;
mod skin_points;
mod skinning;
mod space;
mod subtree;
mod timed;
mod varying;

pub use environment::{Panorama, Sky};
use gambol_scene::Diagnostic;
pub(crate) use material::physical;
pub use material::{Color, Material, Pattern, Texture, Wrap};
pub use model::Model;
pub(crate) use model::merge;
pub use optics::{Camera, Light};
pub use ray_caster::{Hit, RayCaster};
pub use recorder::{DisplayList, MatrixMode, Recorder};
pub(crate) use shape::transformed;
pub use shape::{Curve, Field, Shape};
pub(crate) use skin_points::add_skin_points;
pub use skinning::Skinning;
pub use space::Space;
pub(crate) use subtree::{for_each_geometry, models};
pub(crate) use timed::{Look, Timed, Varying};

use crate::Result;

/// An error unless a rule for an argument holds.
fn require(holds: bool, rule: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Diagnostic::error(rule.to_string()).into()) }
}

/// Runs the manual's snippets as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/rust-api.md")]
struct Manual;

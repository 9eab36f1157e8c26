//! The wgpu back end, which draws the same `Frame` as the CPU renderer. Empty without the `view` feature.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! `cache` uploads models once. Each frame, `poses` gathers joints, weights and deformer inputs,
//! `shadows` picks the lights' views, `batches` groups what each view sees into instanced draws, and
//! `renderer` records the passes. The shaders follow the CPU renderer, which is the reference.
//!
//! It is a forward renderer with multisampling, as a scene has few lights and many thin edges. Transparent meshes are
//! sorted whole and blended from back to front, which differs from the CPU renderer's sorting in each pixel only where
//! they cross.
#![cfg(feature = "view")]

mod batches;
mod cache;
mod device;
mod expression;
mod eye;
mod globals;
mod material;
mod mesh;
mod particles;
mod passes;
mod pipelines;
mod poses;
mod renderer;
mod shadows;
mod targets;

pub use device::{device_descriptor, is_software};
pub use expression::Printed;
pub use particles::{Look, Swarm};
pub use renderer::Gpu;
pub use {eframe, wgpu};

/// Shader sources that stand alone, for comparing with their Rust forms.
pub mod wgsl {
    /// The material model.
    pub const MATERIAL: &str = include_str!("shaders/material.wgsl");
    /// What a [`Printed`](crate::Printed) program calls.
    pub const FUNCTIONS: &str = include_str!("shaders/functions.wgsl");
}

//! The wgpu back end, which draws the same `Frame` as the CPU renderer. Empty without the `view` feature.
#![cfg(feature = "view")]

pub use {eframe, wgpu};

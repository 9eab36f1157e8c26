//! The CPU renderer, and the [`Frame`] that it draws.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! `prepare` turns models into clusters, and `world` hangs a frame's draws in one hierarchy. Threads
//! then take tiles: `raster` finds what is visible in one, `shade` colours it, and `tile` composes
//! the pixels. A tile's pixels depend on the frame alone, so any number of threads gives the same picture.

pub mod common;
mod frame;
mod prepare;
mod raster;
mod renderer;
mod shade;
mod stack;
mod tile;
mod wide;
mod world;

pub use frame::{Backdrop, Draw, Floor, Frame, PlacedLight, Sprite, SpriteBlend, SpriteShape, View};
pub use renderer::{Quality, Renderer};

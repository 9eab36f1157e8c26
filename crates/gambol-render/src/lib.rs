//! The CPU renderer, and the [`Frame`] that it draws.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! It is a tiled visibility-buffer renderer: a tile first keeps only depths and ids, and then shades each visible
//! triangle once a pixel. On a CPU that keeps the buffers in cache, and spends nothing on shading what is hidden.
//!
//! `prepare` turns models into meshlets, and `world` hangs a frame's draws in one hierarchy. Threads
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

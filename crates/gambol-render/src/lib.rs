//! The CPU renderer, and the [`Frame`] that it draws.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.

mod frame;

pub use frame::{Draw, Frame, PlacedLight, Sprite, SpriteBlend, SpriteShape, View};

//! Reading and writing models, motion, images and video.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
pub mod output;

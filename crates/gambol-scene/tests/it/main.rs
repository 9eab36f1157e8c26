//! Tests of the crate as the others use it.

mod animation;
mod rays;
mod shapes;

//! Tests of the crate as the others use it.

mod rays;
mod shapes;

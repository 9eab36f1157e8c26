//! Tests of the crate as the others use it.

mod shapes;

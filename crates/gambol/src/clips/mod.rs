//! Editing clips, and playing them: cross-fades, blends, state graphs and layers.

pub(crate) mod builders;
pub(crate) mod edit;
pub(crate) mod graph;
pub(crate) mod layer;

pub use builders::{Layer, Play, States};
pub use edit::{ClipEdit, RootMotion};

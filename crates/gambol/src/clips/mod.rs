//! Editing clips, and playing them: cross-fades, blends, state graphs, steering and layers.

pub(crate) mod builders;
pub(crate) mod edit;
pub(crate) mod graph;
pub(crate) mod layer;
pub(crate) mod steering;

pub use builders::{Layer, Play, States};
pub use edit::{ClipEdit, RootMotion};
pub use steering::Steer;

//! Figures: trees of jointed nodes that obey mechanics, under imposed motion, a controller or spacetime constraints.
//!
//! Add a [`Figure`] with [`Scene::add_figure`](crate::Scene::add_figure), and find it a controller with [`TrainOptions`].
//! [`Simulate`] makes one of a character, which then performs its animation by its own muscles.

// The language and the builders write a `spec::FigureSpec`, in terms of nodes and names. Compiling assembles
// the kernel's figure from it, and either simulates that or solves its motion once.

mod assemble;
mod builders;
mod character;
mod coupling;
mod mass_properties;
mod plan;
mod playback;
mod report;
mod robot;
mod simulate;
pub(crate) mod spec;
mod tracking;
mod training;
mod warnings;
pub(crate) mod wiring;

pub use builders::{Figure, FigureRoot, Link};
pub use report::FigureState;
pub use simulate::Simulate;
pub use training::{Search, TrainOptions, Training};

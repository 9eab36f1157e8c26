//! Motion that is a function of time. The scene language and the Rust builders both produce these recipes.

mod joint;
mod keyed;

pub(crate) use joint::{Dof, Joint};
pub use keyed::Ease;
pub(crate) use keyed::{Blend, Key, Keyed};

//! From files and text to a [`Scene`](crate::Scene). It stands above every feature, since a scene file may use any.

mod capture;
mod import;
pub(crate) mod language;
mod open;
mod retarget;
mod rigging;
mod robot;
mod trajectories;

pub use open::OpenOptions;
pub use retarget::Contacts;
pub use rigging::Rigging;

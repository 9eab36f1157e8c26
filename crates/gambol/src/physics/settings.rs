//! What holds for the whole physical world.

use gambol_physics::collision;
use gambol_physics::soft::Remedy;
use gambol_scene::Diagnostic;
use glam::DVec3;

use super::{double, within};
use crate::Vector;

/// How to find the pairs that may touch. All give the same pairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BroadPhase {
    /// A uniform grid: best for crowds of one size.
    #[default]
    Grid,
    /// A bounding hierarchy: best for mixed sizes.
    Tree,
    /// An event queue, which skips a pair until it could touch: best for few, sparse things that move smoothly.
    Queue,
}

impl BroadPhase {
    pub(super) fn inner(self) -> collision::BroadPhase {
        match self {
            Self::Grid => collision::BroadPhase::Grid,
            Self::Tree => collision::BroadPhase::Tree,
            Self::Queue => collision::BroadPhase::Queue,
        }
    }
}

/// The remedy for a step so long that a penalty contact overshoots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overshoot {
    /// No remedy: a stiff contact gains energy.
    Ignore,
    /// Go back to the time of each impact, and bounce there.
    Rewind,
    /// Move what has sunk in back out.
    Project,
    /// Limit the energy of each rebound.
    Cap,
    /// Shorten the step around contacts.
    #[default]
    Adapt,
}

impl Overshoot {
    pub(super) fn inner(self) -> Remedy {
        match self {
            Self::Ignore => Remedy::None,
            Self::Rewind => Remedy::Rewind,
            Self::Project => Remedy::Project,
            Self::Cap => Remedy::Cap,
            Self::Adapt => Remedy::Adapt,
        }
    }
}

/// Gravity, and how hard the solvers work.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) gravity: DVec3,
    pub(crate) substeps: Option<usize>,
    pub(crate) broad_phase: BroadPhase,
    pub(crate) overshoot: Overshoot,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gravity: DVec3::NEG_Y * 9.81,
            substeps: None,
            broad_phase: BroadPhase::Grid,
            overshoot: Overshoot::Adapt,
        }
    }
}

impl Settings {
    /// The Earth's gravity, and solvers that choose their own steps.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Metres a second squared.
        gravity: impl Into<Vector> => double;
        /// How many parts each tick is solved in, for bodies, grains and jelly.
        substeps: usize => Some;
        /// For grains and jelly.
        broad_phase: BroadPhase => |it| it;
        /// For grains and jelly.
        overshoot: Overshoot => |it| it;
    }

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        within(0.0, 1e4, &[("gravity", Some(self.gravity.length()))])?;
        within(1.0, 1000.0, &[("substeps", self.substeps.map(|count| count as f64))])
    }
}

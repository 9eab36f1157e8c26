//! A 3D animation engine: open, animate, render with no GPU, and bake to glTF.

#![warn(missing_docs)]

mod bake;
mod capture;
mod check;
mod clips;
pub mod effects;
mod error;
pub mod figures;
mod ik;
mod language;
mod math;
mod motion;
mod open;
mod paths;
pub mod physics;
mod render;
mod retarget;
mod scene;
mod skinning;
mod snapshot;
mod stage;
mod staging;
mod summary;
#[cfg(feature = "view")]
mod viewer;

pub use bake::Bake;
pub use capture::JointPositions;
pub use check::{Check, Fault, Report};
pub use clips::{ClipEdit, Layer, Play, RootMotion, States};
pub use error::{Error, Message, Result};
pub use ik::{Aim, Reach, Residual};
pub use math::{Bounds, Direction, EulerOrder, Normal, Point, Rotation, Transform, Vector};
pub use motion::{Ease, Formula, Freedom, Gaze, Keys, Kinematics, Motion, Timeline};
pub use open::OpenOptions;
pub use render::{Backend, Background, Film, Framing, Picture, Quality, Render, Rendered};
pub use scene::{
    Camera, Color, Curve, DisplayList, Field, Hit, Light, Material, MatrixMode, Model, NodeId, Pattern, RayCaster,
    Recorder, Scene, Shape, Space, Texture, Wrap,
};
pub use skinning::Skinning;
pub use snapshot::PlacedNode;
pub use stage::{Player, Stage};
pub use summary::{ClipSummary, Summary};
#[cfg(feature = "view")]
pub use viewer::Viewer;

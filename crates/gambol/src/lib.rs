//! A 3D animation engine: open, animate, render with no GPU, and bake to glTF.

#![warn(missing_docs)]

// The modules are in layers, which `docs/architecture.md` lists: each imports only those below it.
mod bake;
mod clips;
mod deformers;
pub mod effects;
mod error;
mod events;
pub mod figures;
mod flock;
mod ik;
mod inspect;
mod load;
mod math;
mod motion;
mod painting;
mod particles;
mod paths;
pub mod physics;
mod population;
mod render;
mod scene;
mod scripting;
mod sound;
mod stage;
mod syntax;
mod video;
#[cfg(feature = "view")]
mod viewer;

pub use bake::{Bake, JointPositions};
pub use clips::{ClipEdit, Layer, Play, RootMotion, States, Steer};
pub use error::{Error, Message, Result};
pub use ik::{Aim, Reach, Residual};
pub use inspect::{Check, ClipSummary, Fault, Measurements, Metrics, PlacedNode, Report, Summary, Trajectories};
pub use load::{Contacts, OpenOptions, Rigging};
pub use math::{Bounds, Direction, EulerOrder, Normal, Point, Rotation, Transform, Vector};
pub use motion::{Freedom, Gaze, Keys, Kinematics, Motion, Timeline};
pub use painting::Stroke;
pub use render::{Backend, Background, Film, FrameOrder, Framing, Picture, Quality, Render, Rendered, Sprites};
pub use scene::{
    Camera, Color, Curve, DisplayList, Field, Hit, Light, Material, MatrixMode, Model, Pattern, RayCaster, Recorder,
    Shape, Skinning, Space, Texture, Wrap,
};
pub use scripting::ScriptTick;
pub use sound::Sound;
pub use stage::{Ease, Formula, NodeId, Player, Scene, Stage};
pub use video::Capture;
#[cfg(feature = "view")]
pub use viewer::Viewer;

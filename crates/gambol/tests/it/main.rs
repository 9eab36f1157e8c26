//! Tests of the public API.

mod acclaim;
mod arrays;
mod capture;
mod check;
mod clips;
#[path = "../../../../tests/compat/program.rs"]
mod compat;
mod corpus;
mod editing;
mod effects;
mod exported;
mod figures;
mod fuzzing;
mod group_text;
mod ik;
mod language;
mod limits;
mod markers;
mod measure;
mod painting;
mod parity;
mod physics;
mod retargeting;
mod rigging;
mod robots;
mod samples;
mod scripts;
mod smpl;
mod sound;
mod steering;
mod video;
mod walker;
mod world;

//! Tests of the public API.

mod capture;
mod check;
mod clips;
mod editing;
mod effects;
mod figures;
mod group_text;
mod ik;
mod language;
mod parity;
mod physics;
mod samples;
mod walker;

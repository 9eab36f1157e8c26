//! Tests of the command as users run it.

mod baking;
mod batches;
mod clip_sets;
mod compat;
mod editing;
mod exporting;
mod inspecting;
mod joining;
mod judging;
#[cfg(unix)]
mod process;
mod rendering;
mod rigging;
mod scripting;
mod texturing;

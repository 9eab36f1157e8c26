//! Tests of the command as users run it.

mod baking;
mod batches;
mod compat;
mod inspecting;
mod joining;
mod judging;
#[cfg(unix)]
mod process;
mod rendering;
mod scripting;

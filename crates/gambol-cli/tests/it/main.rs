//! Tests of the command as users run it.

mod baking;
mod batches;
mod compat;
mod inspecting;
mod rendering;

//! Tests of the command as users run it.

mod baking;
mod compat;
mod inspecting;
mod rendering;

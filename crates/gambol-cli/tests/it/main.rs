//! Tests of the command as users run it.

mod baking;
mod inspecting;
mod rendering;

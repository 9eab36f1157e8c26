//! The renderer against closed forms, ray casts, and other ways to the same picture.

mod allocation;
mod coverage;
mod deformation;
mod light;
mod set;
mod surfaces;
mod surroundings;

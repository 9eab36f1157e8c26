//! The contact kernels, against closed forms and brute force.

mod blobs;
mod cloth;
mod collision;
mod display;
mod penalty;
mod samples;

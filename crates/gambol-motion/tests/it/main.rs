//! Integration tests, a module for each topic.

mod ik;
mod panda;
mod retarget;
mod rigs;

//! Integration tests, a module for each topic.

mod contacts;
mod flawed_captures;
mod helper_nodes;
mod ik;
mod panda;
mod quadrupeds;
mod retarget;
mod rigs;
mod whole_rigs;

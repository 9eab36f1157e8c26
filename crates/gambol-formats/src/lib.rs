//! Reading and writing models, motion, images and video.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
pub mod acclaim;
pub mod output;
pub mod smpl;

pub mod bvh;
pub mod capture;
mod fbx;
pub mod files;
pub mod footage;
pub mod gltf;
mod group_text;
mod influences;
mod keys;
pub mod kinds;
mod ktx2;
pub mod limits;
mod model;
mod mtl;
mod normals;
mod obj;
pub mod picture;
pub mod pose_model;
pub mod rate;
pub mod robot;
mod skins;
pub mod sound;
pub mod text;
pub mod unfinished;
pub mod video;

pub use fbx::write::encode as encode_fbx;
pub use files::Files;
pub use model::{has_model_signature, parse_model, read_model};

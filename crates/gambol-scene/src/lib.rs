//! What a scene is made of: the node graph, geometry, materials, lights, cameras and clips.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! Space is right-handed with Y up. Time is in seconds, angles are in radians, and colours are linear.

mod bounds;
mod camera;
mod clip;
pub mod color;
mod cube_map;
pub mod deform;
pub mod deformer;
mod diagnostic;
mod environment;
pub mod expr;
mod geometry;
mod graph;
mod hierarchy;
mod light;
mod material;
mod model;
pub mod numerics;
mod provenance;
pub mod rays;
mod role;
mod scene;
pub mod shapes;
mod spring;
mod texture;
mod transform;

pub use bounds::Aabb;
pub use camera::Camera;
pub use clip::{Channel, Clip, Interpolation, Keys, Track};
pub use diagnostic::{Diagnostic, Excerpt, Severity, closest, listed, printable};
pub use environment::{Background, Environment, Fog, Panorama, Sky};
pub use geometry::{Geometry, Influences, Morph, Topology};
pub use graph::{Graph, GraphError, Node, NodeId, Skin, Skinning};
pub use hierarchy::{BoundClip, Hierarchy, Pose};
pub use light::{Light, LightKind};
pub use material::{Alpha, Material, Pattern, PatternKind, Shading};
pub use model::{Instance, Model, Part};
pub use provenance::Provenance;
pub use role::{MorphBind, Role};
pub use scene::Scene;
pub use spring::{Spring, SpringCollider};
pub use texture::{Encoded, Image, MinFilter, Mipmaps, Texture, Wrap};
pub use transform::{Local, Trs, normal_matrix};

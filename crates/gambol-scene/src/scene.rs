//! What a model or motion file holds.

use crate::{Clip, Environment, Graph, Provenance};

/// The output of every reader and the input of every writer.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub graph: Graph,
    pub clips: Vec<Clip>,
    pub environment: Environment,
    /// Set for formats that state neither an up axis nor a unit, such as BVH and OBJ. Staging and
    /// retargeting then work them out, and report it; poses and bakes keep the file's own.
    pub axes_unknown: bool,
    pub provenance: Option<Provenance>,
}

//! The one table of the extensions that inputs have, and what each says about its file.

use std::path::Path;

use crate::files;

/// What an input file is, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scene,
    Gltf,
    Fbx,
    Bvh,
    Obj,
    /// Joint arrays and markers, to which a skeleton has to be fitted.
    Capture,
    /// URDF or MJCF.
    Robot,
}

/// In lower case, and without the dot.
pub const EXTENSIONS: &[(&str, Kind)] = &[
    ("kdl", Kind::Scene),
    ("glb", Kind::Gltf),
    ("gltf", Kind::Gltf),
    ("vrm", Kind::Gltf),
    ("vrma", Kind::Gltf),
    ("fbx", Kind::Fbx),
    ("bvh", Kind::Bvh),
    ("obj", Kind::Obj),
    ("urdf", Kind::Robot),
    ("xml", Kind::Robot),
    ("mjcf", Kind::Robot),
    ("xacro", Kind::Robot),
    ("npy", Kind::Capture),
    ("npz", Kind::Capture),
    ("pkl", Kind::Capture),
    ("pickle", Kind::Capture),
    ("pt", Kind::Capture),
    ("pth", Kind::Capture),
    ("csv", Kind::Capture),
    ("tsv", Kind::Capture),
    ("json", Kind::Capture),
    ("c3d", Kind::Capture),
    ("trc", Kind::Capture),
    ("asf", Kind::Capture),
    ("amc", Kind::Capture),
];

impl Kind {
    pub fn of(path: &Path) -> Option<Self> {
        let extension = files::extension(path);
        EXTENSIONS.iter().find(|(known, _)| *known == extension).map(|&(_, kind)| kind)
    }
}

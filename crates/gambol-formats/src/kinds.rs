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
    /// Joints' positions or rotations, as models and scripts save them.
    Array,
    /// Optical markers, to which a skeleton has to be fitted.
    Markers,
    /// An ASF skeleton or its AMC motion.
    Acclaim,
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
    ("npy", Kind::Array),
    ("npz", Kind::Array),
    ("pkl", Kind::Array),
    ("pickle", Kind::Array),
    ("pt", Kind::Array),
    ("pth", Kind::Array),
    ("csv", Kind::Array),
    ("tsv", Kind::Array),
    ("json", Kind::Array),
    ("c3d", Kind::Markers),
    ("trc", Kind::Markers),
    ("asf", Kind::Acclaim),
    ("amc", Kind::Acclaim),
];

impl Kind {
    pub fn of(path: &Path) -> Option<Self> {
        let extension = files::extension(path);
        EXTENSIONS.iter().find(|(known, _)| *known == extension).map(|&(_, kind)| kind)
    }

    /// Whether it is read with the options of a capture, such as its rate and its units.
    pub fn is_capture(self) -> bool {
        matches!(self, Self::Array | Self::Markers | Self::Acclaim)
    }
}

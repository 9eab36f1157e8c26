//! Tells model formats apart, by content first and then by extension, and reads them.

use std::path::Path;

use gambol_scene::{Diagnostic, Scene};

use crate::kinds::Kind;
use crate::{Files, bvh, fbx, files, gltf, group_text, obj, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Gltf,
    Fbx,
    Bvh,
    Obj,
    GroupText,
}

impl Format {
    fn from_extension(path: &Path) -> Option<Self> {
        match Kind::of(path)? {
            Kind::Gltf => Some(Self::Gltf),
            Kind::Fbx => Some(Self::Fbx),
            Kind::Bvh => Some(Self::Bvh),
            Kind::Obj => Some(Self::Obj),
            Kind::Scene | Kind::Array | Kind::Markers | Kind::Acclaim | Kind::Robot => None,
        }
    }

    fn from_signature(bytes: &[u8]) -> Option<Self> {
        let opening = opening(bytes);
        let signatures =
            [("gltf", Self::Gltf), ("kaydara fbx binary", Self::Fbx), ("; fbx ", Self::Fbx), ("hierarchy", Self::Bvh)];
        signatures.into_iter().find(|(signature, _)| opening.starts_with(signature)).map(|(_, format)| format)
    }

    /// Formats that have no signature, for files whose extension says nothing.
    fn from_looks(bytes: &[u8]) -> Option<Self> {
        let opening = opening(bytes);
        if group_text::looks_like(&opening) {
            return Some(Self::GroupText);
        }
        let has_vertex = || opening.lines().any(|line| line.starts_with("v ") || line.starts_with("mtllib "));
        if opening.starts_with('{') { Some(Self::Gltf) } else { has_vertex().then_some(Self::Obj) }
    }
}

fn opening(bytes: &[u8]) -> String {
    text::decode(&bytes[..bytes.len().min(4096)]).trim_start().to_lowercase()
}

/// Whether a file starts as glTF, FBX or BVH files do, whatever it is called.
pub fn has_model_signature(bytes: &[u8]) -> bool {
    Format::from_signature(bytes).is_some()
}

/// Reads a glTF, GLB, FBX, BVH, OBJ or Group/Transform file, with all that it refers to.
pub fn read_model(files: &mut Files, path: &Path) -> Result<Scene, Diagnostic> {
    let bytes = files.read(path)?;
    parse_model(files, path, &bytes)
}

/// As [`read_model`], for a file whose bytes are at hand.
pub fn parse_model(files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Scene, Diagnostic> {
    let format = Format::from_signature(bytes)
        .or_else(|| Format::from_extension(path))
        .or_else(|| Format::from_looks(bytes))
        .or_else(|| (files::extension(path) == "txt").then_some(Format::GroupText));
    let scene = match format {
        _ if bytes.is_empty() => Err(Diagnostic::error("the file is empty")),
        _ if bytes.starts_with(b"version https://git-lfs") => {
            Err(Diagnostic::error("this is a Git LFS pointer, not the file itself").with_help("run `git lfs pull`"))
        }
        Some(Format::Gltf) => gltf::read(bytes, path, files),
        Some(Format::Bvh) => bvh::read(bytes, path, files),
        Some(Format::Fbx) => fbx::read(bytes, path, files),
        Some(Format::Obj) => obj::read(bytes, path, files),
        Some(Format::GroupText) => group_text::read(bytes, path, files),
        None => Err(Diagnostic::error("the file is in no format that gambol reads").with_help(
            "models are read from .glb, .gltf, .fbx, .obj and .bvh files, and scenes from .kdl and .txt files; \
             captures are known by their names, as .npy, .npz, .pkl, .pt, .json, .csv, .c3d, .trc or .amc",
        )),
    };
    scene.map_err(|fault| fault.in_file(path))
}

//! Reads glTF 2.0. A file that requires an extension which would change its shape or motion, and
//! which is not known here, is an error; anything else that is not drawn or played is a warning.

mod animation;
mod container;
pub(super) mod data;
mod draco;
pub(super) mod json;
mod keeping;
mod material;
mod meshopt;
mod nodes;
mod primitive;
mod springs;
mod vrm;

use std::path::Path;

use gambol_scene::{Diagnostic, Scene};

use self::data::Data;
use self::json::{Json, Result};
use super::KEPT_BY_BAKE;
use super::source::Source;
use crate::Files;

const SUPPORTED: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "VRMC_springBone",
    "VRMC_vrm_animation",
    // Metadata only.
    "KHR_xmp",
    "KHR_xmp_json_ld",
];

/// Whether all that an extension says is in the scene that was read, so that other formats can be given it.
pub(super) fn is_in_scene(extension: &str) -> bool {
    SUPPORTED.contains(&extension) && !extension.starts_with("KHR_xmp") && !extension.starts_with("VRM")
}

/// Extensions that refine how surfaces look or describe an avatar, so that there is a useful result without them.
const DISPENSABLE: &[&str] = &["VRM", "KHR_materials_", "EXT_texture_avif", "MSFT_texture_dds"];

pub(crate) fn read(bytes: &[u8], path: &Path, files: &mut Files) -> Result<Scene> {
    let (mut document, binary) = container::open(bytes)?;
    let root = Json::new(&document);
    check_version(root)?;
    let mut warnings = check_extensions(root)?;
    let data = Data::load(root, binary, path, files)?;
    let images = material::Images::load(root, &data, path, files)?;
    let materials = images.materials(root)?;
    let mut tree = nodes::read(root, &data, &materials)?;
    vrm::read(root, &mut tree, &mut warnings);
    springs::read(root, &mut tree, &mut warnings);
    let animations = animation::read_all(root, &data, &tree, &mut warnings)?;
    let hidden = tree.ids.iter().filter(|id| id.is_none()).count();
    if hidden > 0 {
        let message = format!("{hidden} of {} nodes are outside the default scene, and are not shown", tree.ids.len());
        warnings.push(Diagnostic::warning(message).at("scenes").with_help(KEPT_BY_BAKE));
    }
    let mended = data.mended_weights.load(std::sync::atomic::Ordering::Relaxed);
    if mended > 0 {
        let message = format!("the skin weights of {mended} vertices do not add up to 1, and were mended");
        warnings.push(Diagnostic::warning(message).counted_as("bad-weights"));
    }
    warnings.into_iter().for_each(|warning| files.report(warning.in_file(path)));
    // Our own bakes of BVH and OBJ files keep those files' axes, and say so.
    let axes_unknown = root.get("extras").is_some_and(|extras| extras.flag("axesUnknown").unwrap_or(false));
    let mut buffers = data.buffers;
    keeping::embed(&mut document, &mut buffers, images.files);
    let source = Source {
        path: path.to_owned(),
        json: document,
        buffers,
        graph: tree.graph,
        ids: tree.ids,
        meshes: tree.meshes,
        materials,
        images: images.decoded,
        animations,
        has_mended_weights: mended > 0,
    };
    Ok(Scene { axes_unknown, ..source.into_scene() })
}

fn check_version(root: Json) -> Result<()> {
    let asset = root.get("asset").ok_or_else(|| root.fault("this JSON is not glTF: it has no \"asset\""))?;
    let version = asset.need("version")?;
    if !version.text().is_ok_and(|version| version.split('.').next() == Some("2")) {
        return Err(version.fault("only version 2 of glTF is read").with_help("export it again as glTF 2.0"));
    }
    Ok(())
}

fn check_extensions(root: Json) -> Result<Vec<Diagnostic>> {
    for required in root.list("extensionsRequired")? {
        let name = required.text()?;
        if !SUPPORTED.contains(&name) && !DISPENSABLE.iter().any(|prefix| name.starts_with(prefix)) {
            return Err(required.fault(format!("the file requires the extension {name}, which is not supported")));
        }
    }
    let mut names: Vec<&str> =
        root.list("extensionsUsed")?.chain(root.list("extensionsRequired")?).map(Json::text).collect::<Result<_>>()?;
    names.sort_unstable();
    names.dedup();
    let mut warnings = Vec::new();
    if names.contains(&"KHR_materials_pbrSpecularGlossiness") {
        warnings.push(
            Diagnostic::note("specular-glossiness materials are approximated by metallic-roughness ones")
                .with_help(KEPT_BY_BAKE),
        );
    }
    names.retain(|name| !SUPPORTED.contains(name));
    if !names.is_empty() {
        // The skeleton and the springs of a VRM 0.x are played.
        let listed = names.iter().map(|&name| if name == "VRM" { "VRM (its materials and gaze)" } else { name });
        let message =
            format!("what these extensions add is neither drawn nor played: {}", listed.collect::<Vec<_>>().join(", "));
        warnings.push(Diagnostic::warning(message).at("extensionsUsed").with_help(KEPT_BY_BAKE));
    }
    let mut transmissions =
        root.list("materials")?.filter_map(|material| material.extension("KHR_materials_transmission"));
    if let Some(map) = transmissions.find_map(|transmission| transmission.get("transmissionTexture")) {
        warnings.push(
            Diagnostic::warning("transmission textures are not drawn; their factors hold throughout")
                .at(map.place())
                .with_help(KEPT_BY_BAKE),
        );
    }
    Ok(warnings)
}

//! Reads glTF 2.0. A file that requires an extension which would change its shape or motion, and
//! which is not known here, is an error; anything else that is left out is a warning.

mod animation;
mod container;
mod data;
mod draco;
mod json;
mod material;
mod meshopt;
mod nodes;
mod primitive;
mod vrm;

use std::path::Path;

use gambol_scene::{Diagnostic, Scene};

use self::data::Data;
use self::json::{Json, Result};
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
    "KHR_texture_transform",
    "VRMC_vrm_animation",
    // Metadata only.
    "KHR_xmp",
    "KHR_xmp_json_ld",
];

/// Extensions that only refine how surfaces look, so that there is a useful result without them.
const COSMETIC: &[&str] = &["KHR_materials_", "KHR_texture_basisu", "EXT_texture_avif", "MSFT_texture_dds"];

pub(crate) fn read(bytes: &[u8], path: &Path, files: &mut Files) -> Result<Scene> {
    let (document, binary) = container::open(bytes)?;
    let root = Json::new(&document);
    check_version(root)?;
    let mut warnings = check_extensions(root)?;
    let data = Data::load(root, binary, path, files)?;
    let materials = material::read_all(root, &data, path, files)?;
    let mut tree = nodes::read(root, &data, &materials)?;
    vrm::read(root, &mut tree, &mut warnings);
    let clips = animation::read_all(root, &data, &tree, &mut warnings)?;
    let hidden = tree.ids.iter().filter(|id| id.is_none()).count();
    if hidden > 0 {
        let message = format!("{hidden} of {} nodes are outside the default scene, and are left out", tree.ids.len());
        warnings.push(Diagnostic::warning(message).at("scenes"));
    }
    if let count @ 1.. = data.mended_weights.load(std::sync::atomic::Ordering::Relaxed) {
        let message = format!("the skin weights of {count} vertices do not add up to 1, and were mended");
        warnings.push(Diagnostic::warning(message).counted_as("bad-weights"));
    }
    warnings.into_iter().for_each(|warning| files.report(warning.in_file(path)));
    // Our own bakes of BVH and OBJ files keep those files' axes, and say so.
    let axes_unknown = root.get("extras").is_some_and(|extras| extras.flag("axesUnknown").unwrap_or(false));
    Ok(Scene { graph: tree.graph, clips, axes_unknown, ..Scene::default() })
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
        if !SUPPORTED.contains(&name) && !COSMETIC.iter().any(|prefix| name.starts_with(prefix)) {
            return Err(required.fault(format!("the file requires the extension {name}, which is not supported")));
        }
    }
    let mut names: Vec<&str> =
        root.list("extensionsUsed")?.chain(root.list("extensionsRequired")?).map(Json::text).collect::<Result<_>>()?;
    names.sort_unstable();
    names.dedup();
    let mut warnings = Vec::new();
    if names.contains(&"KHR_materials_pbrSpecularGlossiness") {
        warnings.push(Diagnostic::note("specular-glossiness materials are approximated by metallic-roughness ones"));
    }
    names.retain(|name| !SUPPORTED.contains(name));
    if !names.is_empty() {
        let message = format!("what these extensions add is not supported, and is left out: {}", names.join(", "));
        warnings.push(Diagnostic::warning(message).at("extensionsUsed"));
    }
    let mut transmissions =
        root.list("materials")?.filter_map(|material| material.extension("KHR_materials_transmission"));
    if let Some(map) = transmissions.find_map(|transmission| transmission.get("transmissionTexture")) {
        warnings.push(
            Diagnostic::warning("transmission textures are left out; their factors hold throughout").at(map.place()),
        );
    }
    Ok(warnings)
}

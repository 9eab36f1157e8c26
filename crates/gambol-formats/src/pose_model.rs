//! Finds the networks in a pose model as it is downloaded, and remembers where that is.
//!
//! A Python wheel and a `.task` bundle are zip archives, and an npm package is a gzipped tar archive.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use gambol_scene::Diagnostic;

use crate::{Files, files, limits, output};

/// Networks, with their files' names.
type Networks = Vec<(String, Vec<u8>)>;

/// Levels of folders that are looked into: as many as an installed wheel has, under `site-packages`.
const DEPTH: usize = 3;
const SETTINGS_VERSION: u64 = 1;

/// The networks that may be meant, the likeliest first: one that is named, and then the "full" ones.
pub fn networks(path: &Path) -> Result<Networks, Diagnostic> {
    let mut named = Networks::new();
    let mut found = Networks::new();
    if path.is_dir() {
        search(path, DEPTH, &mut found)?;
    } else if let Some(network) = unpack(path, &mut found)? {
        named.push(network);
        // It is one of two, and the other is looked for beside it.
        for other in files::list(files::folder_of(path))?.iter().filter(|other| is_network(&other.to_string_lossy())) {
            let network = unpack(other, &mut found)?;
            found.extend(network);
        }
    }
    found.sort_by_key(|(name, _)| !name.contains("full"));
    named.extend(found);
    if named.is_empty() {
        return Err(Diagnostic::error("this holds no pose network").in_file(path));
    }
    Ok(named)
}

/// npm's package has the detector as `pose_solution_packed_assets.data`.
fn is_network(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    name.contains("pose") && (name.ends_with(".tflite") || name.ends_with("assets.data"))
}

fn search(folder: &Path, depth: usize, found: &mut Networks) -> Result<(), Diagnostic> {
    for path in files::list(folder)? {
        let name = files::stem(&path);
        let extension = files::extension(&path);
        let is_package = ["whl", "tgz", "task"].contains(&extension.as_str())
            && (name.contains("pose") || name.contains("mediapipe"));
        if path.is_dir() && depth > 0 {
            search(&path, depth - 1, found)?;
        } else if is_package || is_network(&path.to_string_lossy()) {
            let network = unpack(&path, found)?;
            found.extend(network);
        }
    }
    Ok(())
}

/// Adds the networks of an archive to those `found`, or returns the file if it is itself one.
fn unpack(path: &Path, found: &mut Networks) -> Result<Option<(String, Vec<u8>)>, Diagnostic> {
    let bytes = Files::default().read(path)?;
    if bytes.get(4..8) == Some(b"TFL3") || is_network(&path.to_string_lossy()) {
        return Ok(Some((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), bytes)));
    }
    let mut add = |name: String, entry: &mut dyn Read| {
        if is_network(&name) {
            let room = limits::POSE_MODEL_BYTES.saturating_sub(found.iter().map(|(_, it)| it.len() as u64).sum());
            let mut network = Vec::new();
            if entry.take(room).read_to_end(&mut network)? as u64 == room {
                return Err(io::Error::other(format!("it unpacks to over {} MiB", limits::POSE_MODEL_BYTES >> 20)));
            }
            found.push((name, network));
        }
        Ok(())
    };
    let unpacked = (|| {
        if bytes.starts_with(&[0x1f, 0x8b]) {
            for entry in
                tar::Archive::new(flate2::read::GzDecoder::new(&bytes[..]).take(limits::FILE_BYTES)).entries()?
            {
                let mut entry = entry?;
                add(entry.path()?.to_string_lossy().into_owned(), &mut entry)?;
            }
        // A bundle has a few zeros before its archive, to align the networks.
        } else if bytes.windows(4).take(16).any(|start| start == b"PK\x03\x04") {
            let mut archive = zip::ZipArchive::new(Cursor::new(&bytes))?;
            for index in 0..archive.len() {
                let mut entry = archive.by_index(index)?;
                add(String::from_utf8_lossy(entry.name_raw()).into_owned(), &mut entry)?;
            }
        }
        io::Result::Ok(None)
    })();
    unpacked.map_err(|cause| Diagnostic::error(format!("the model's archive is damaged: {cause}")).in_file(path))
}

/// In the user's folder for configuration.
fn settings() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("gambol").join("pose-model.json"))
}

/// The model that was last used.
pub fn remembered() -> Result<Option<PathBuf>, Diagnostic> {
    let Some(file) = settings().filter(|file| file.exists()) else { return Ok(None) };
    let stored: serde_json::Value = serde_json::from_slice(&Files::default().read(&file)?).unwrap_or_default();
    match (stored["gambol"].as_u64(), stored["path"].as_str()) {
        (Some(SETTINGS_VERSION), Some(path)) => Ok(Some(path.into())),
        _ => Err(Diagnostic::error("this note of where the pose model is cannot be read").in_file(&file)),
    }
}

pub fn remember(model: &Path) -> Result<(), Diagnostic> {
    let model = std::path::absolute(model).ok();
    if remembered().is_ok_and(|known| known == model) {
        return Ok(());
    }
    let path = model.as_deref().and_then(Path::to_str).ok_or_else(|| Diagnostic::error("its path is not text"))?;
    let file = settings().ok_or_else(|| Diagnostic::error("there is no home folder"))?;
    let text = serde_json::json!({ "gambol": SETTINGS_VERSION, "path": path });
    output::write(&file, &[], format!("{text}\n").as_bytes())
}

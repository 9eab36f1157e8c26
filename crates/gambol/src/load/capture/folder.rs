//! A folder with a numbered JSON file for each frame, as EasyMocap writes its keypoints and its SMPL parameters.

use std::path::{Path, PathBuf};

use gambol_formats::capture::data::Data;
use gambol_formats::capture::json;
use gambol_formats::capture::results::Results;
use gambol_formats::{Files, files};
use gambol_scene::Diagnostic;

use super::Outcome;

pub(super) fn read(files: &mut Files, folder: &Path) -> Outcome<Results> {
    let mut numbered: Vec<(u32, PathBuf)> = Vec::new();
    for path in files::list(folder)? {
        if let (Ok(number), "json") = (files::stem(&path).parse(), files::extension(&path).as_str()) {
            numbered.push((number, path));
        }
    }
    if numbered.is_empty() {
        return Err(Diagnostic::error("this is a folder, not a file")
            .with_help("a folder is read only if it holds a JSON file for each frame, as 000000.json and so on"));
    }
    numbered.sort();
    let mut frames = Vec::new();
    for (number, path) in numbered {
        let frame = json::parse_frame(&files.read_text(&path)?).map_err(|fault| fault.in_file(&path))?;
        frames.push((number.to_string().into(), frame));
    }
    let results = Results::of(&Data::Map(frames))?;
    Ok(Results { has_gaps: true, ..results })
}

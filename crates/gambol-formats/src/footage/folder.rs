//! A folder of pictures, in the order of the numbers in their names.

use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;

use super::{Footage, Outcome};
use crate::{Files, files, picture};

const EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "webp", "bmp", "tga"];

pub fn open(folder: &Path) -> Outcome<Footage> {
    let mut paths: Vec<PathBuf> = files::list(folder)?;
    paths.retain(|path| EXTENSIONS.contains(&files::extension(path).as_str()));
    if paths.is_empty() {
        let help = format!("a folder is read as a video if it holds .{} files", EXTENSIONS.join(", ."));
        return Err(Diagnostic::error("the folder holds no pictures").in_file(folder).with_help(help));
    }
    paths.sort_by_cached_key(|path| natural_order(&files::stem(path)));
    let read = |path: PathBuf| picture::decode_upright(&Files::default().read(&path)?).map_err(|it| it.in_file(&path));
    Ok(Footage { times: None, count: paths.len(), pictures: Box::new(paths.into_iter().map(read)) })
}

/// A key by which `frame2` comes before `frame10`.
fn natural_order(name: &str) -> Vec<String> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_utf8_lossy);
    runs.map(|run| if run.starts_with(|c: char| c.is_ascii_digit()) { format!("{run:0>24}") } else { run.into() })
        .collect()
}

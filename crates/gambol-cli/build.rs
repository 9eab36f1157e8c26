//! Lists the files of the built-in examples for `src/example.rs`.
//!
//! `scenes` links to the repository's `examples` folder, and `cargo package` copies what a link points at.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn gather(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = format!("{prefix}{}", path.file_name().unwrap_or_default().to_string_lossy());
        if path.is_dir() {
            gather(&path, &format!("{name}/"), files)?;
        } else {
            files.push((name, path));
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let variable = |name| env::var_os(name).map(PathBuf::from).ok_or_else(|| io::Error::other("run this with cargo"));
    let package = variable("CARGO_MANIFEST_DIR")?;
    // Where git cannot make links, it leaves a plain file.
    let folder = Some(package.join("scenes")).filter(|link| link.is_dir()).unwrap_or(package.join("../../examples"));
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut files = Vec::new();
    gather(&folder, "", &mut files)?;
    files.sort();
    let rows: Vec<String> = files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?}))")).collect();
    fs::write(variable("OUT_DIR")?.join("examples.rs"), format!("&[{}]", rows.join(",\n")))
}

//! The one way to the file system for readers and the scene language.
//!
//! Only regular files are read, never a device, a pipe or the network, and each is recorded so that
//! an output can refuse to replace it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_scene::{Diagnostic, Image, Panorama};

use crate::{limits, picture, text};

/// Reads files, and collects the warnings and notes that arise on the way.
#[derive(Debug, Default)]
pub struct Files {
    /// When confined, the folders and files that may be read.
    allowed: Option<Vec<PathBuf>>,
    read: Vec<PathBuf>,
    messages: Vec<Diagnostic>,
    images: BTreeMap<PathBuf, Arc<Image>>,
}

impl Files {
    /// Access that refuses whatever lies outside the folders of these inputs, by `..` or by a link.
    pub fn confined_to<'a>(inputs: impl IntoIterator<Item = &'a Path>) -> Self {
        let folders = inputs.into_iter().filter_map(|input| folder_of(input).canonicalize().ok());
        Self { allowed: Some(folders.collect()), ..Self::default() }
    }

    /// Lets one more file be read when confined, but nothing beside it.
    pub fn allowing(mut self, file: &Path) -> Self {
        let file = file.canonicalize().ok().filter(|file| file.is_file());
        self.allowed.iter_mut().for_each(|allowed| allowed.extend(file.clone()));
        self
    }

    /// The canonical path of every file read so far.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.read
    }

    /// Keeps a warning or a note for the user, unless the same one is kept already.
    pub fn report(&mut self, message: Diagnostic) {
        const MOST: usize = 100;
        if self.messages.len() < MOST && !self.messages.contains(&message) {
            self.messages.push(message);
        } else if self.messages.len() == MOST {
            self.messages.push(Diagnostic::warning(format!("only the first {MOST} warnings are shown")));
        }
    }

    pub fn take_messages(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.messages)
    }

    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        let failed = |cause: io::Error| unreadable(path, &cause);
        let canonical = path.canonicalize().map_err(failed)?;
        if !self.allows(&canonical) {
            return Err(Diagnostic::error("the file lies outside the input's folder, to which reading is confined")
                .in_file(path));
        }
        let file = open(&canonical).map_err(|fault| fault.in_file(path))?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.len() > limits::FILE_BYTES {
            let size = metadata.len() >> 20;
            let limit = limits::FILE_BYTES >> 20;
            return Err(Diagnostic::error(format!("the file has {size} MiB, over the limit of {limit}")).in_file(path));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(metadata.len()).read_to_end(&mut bytes).map_err(failed)?;
        if !self.read.contains(&canonical) {
            self.read.push(canonical);
        }
        Ok(bytes)
    }

    /// Reads a text in any encoding that [`text::decode`] knows.
    pub fn read_text(&mut self, path: &Path) -> Result<String, Diagnostic> {
        Ok(text::decode(&self.read(path)?))
    }

    /// Reads a scene, a controller, a bone map or another of gambol's own formats.
    pub fn read_own_text(&mut self, path: &Path) -> Result<String, Diagnostic> {
        Ok(text::decode_own(&self.read(path)?))
    }

    /// Reads a picture, once however often it is asked for.
    pub fn image(&mut self, path: &Path) -> Result<Arc<Image>, Diagnostic> {
        if !self.images.contains_key(path) {
            let bytes = self.read(path)?;
            let held: u64 = self.images.values().map(|image| image.pixels.len() as u64).sum();
            if held > 0 && held + picture::pixel_count(&bytes) > limits::PIXELS {
                return Err(picture::over_budget().in_file(path));
            }
            let image = picture::decode(&stem(path), bytes).map_err(|fault| fault.in_file(path))?;
            self.images.insert(path.to_owned(), Arc::new(image));
        }
        Ok(self.images[path].clone())
    }

    /// Reads a picture as linear light: Radiance HDR as it is, and the others from sRGB.
    pub fn panorama(&mut self, path: &Path) -> Result<Panorama, Diagnostic> {
        picture::decode_panorama(&self.read(path)?).map_err(|fault| fault.in_file(path))
    }

    /// Finds the file that `reference`, written in the file `from`, means. Backslashes, the wrong case
    /// and percent escapes are forgiven, and a path from another machine is looked for by its
    /// ever shorter tails. The error names no file, so that the caller can point at the reference.
    pub fn resolve(&self, from: &Path, reference: &str) -> Result<PathBuf, Diagnostic> {
        let written = reference.replace('\\', "/");
        let written = written.strip_prefix("file://").unwrap_or(&written);
        if written.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1) {
            return Err(Diagnostic::error(format!("\"{reference}\" is on the network, which is never read"))
                .with_help("download it, and refer to the copy"));
        }
        let folder = from.parent().unwrap_or(Path::new(""));
        let spellings = [written.to_owned(), percent_decoded(written)];
        let exact = spellings.iter().flat_map(|spelling| {
            // Two leading slashes name another machine on Windows.
            let absolute =
                (spelling.starts_with('/') || Path::new(spelling).is_absolute()) && !spelling.starts_with("//");
            if absolute { Some(PathBuf::from(spelling)) } else { find_ignoring_case(folder, spelling) }
        });
        let moved = spellings
            .iter()
            .flat_map(|spelling| tails(spelling, from))
            .flat_map(|tail| find_ignoring_case(folder, &tail));
        let allowed = |path: &PathBuf| path.canonicalize().is_ok_and(|canonical| self.allows(&canonical));
        exact.chain(moved).find(allowed).ok_or_else(|| match self.allowed {
            Some(_) => {
                Diagnostic::error(format!("\"{reference}\" is not in the input's folder, to which reading is confined"))
            }
            None => Diagnostic::error(format!("cannot find \"{reference}\"")),
        })
    }

    fn allows(&self, canonical: &Path) -> bool {
        self.allowed.as_ref().is_none_or(|folders| folders.iter().any(|folder| canonical.starts_with(folder)))
    }
}

/// Opens a regular file, of any size.
pub(crate) fn open(path: &Path) -> Result<File, Diagnostic> {
    let failed = |cause: io::Error| unreadable(path, &cause);
    // Asked before opening, because opening a pipe waits for a writer.
    let metadata = fs::metadata(path).map_err(failed)?;
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { "a folder" } else { "a device, a pipe or a socket" };
        return Err(Diagnostic::error(format!("this is {kind}, not a file")).in_file(path));
    }
    File::open(path).map_err(failed)
}

/// What a folder holds, by name, without hidden files such as the `._` copies that macOS makes.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let unreadable = |cause| Diagnostic::error(format!("the folder cannot be read: {cause}")).in_file(folder);
    let mut paths: Vec<PathBuf> = entries.map_err(unreadable)?;
    paths.retain(|path| !stem(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

/// A file's name without its extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A file's extension, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The names in a folder, sorted.
pub(crate) fn names_beside(file: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder_of(file)).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

fn unreadable(path: &Path, cause: &io::Error) -> Diagnostic {
    if cause.kind() != io::ErrorKind::NotFound {
        return Diagnostic::error(format!("cannot read the file: {cause}")).in_file(path);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let missing = Diagnostic::error("there is no such file").in_file(path);
    missing.suggesting(&name, names_beside(path).iter().map(String::as_str))
}

/// Where a file may be, relative to the model, once it has left the machine that wrote the path.
fn tails(path: &str, model: &Path) -> Vec<String> {
    const DEEPEST: usize = 8;
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty() && *part != "..").collect();
    let mut tails: Vec<String> =
        (parts.len().saturating_sub(DEEPEST)..parts.len()).map(|k| parts[k..].join("/")).collect();
    if let Some(name) = parts.last() {
        tails.extend([format!("textures/{name}"), format!("{}.fbm/{name}", stem(model))]);
    }
    tails
}

fn find_ignoring_case(folder: &Path, relative: &str) -> Option<PathBuf> {
    let mut parts = relative.split('/').filter(|part| !part.is_empty()).peekable();
    parts.peek()?;
    parts.try_fold(folder.to_owned(), |found, part| {
        let exact = found.join(part);
        if exact.exists() {
            return Some(exact);
        }
        let wanted = part.to_lowercase();
        names_beside(&exact).into_iter().find(|name| name.to_lowercase() == wanted).map(|name| found.join(name))
    })
}

pub(crate) fn percent_decoded(text: &str) -> String {
    String::from_utf8_lossy(&percent_decoded_bytes(text)).into_owned()
}

pub(crate) fn percent_decoded_bytes(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend(std::iter::once(byte).chain(piece[2..].bytes())),
            None => bytes.extend(std::iter::once(b'%').chain(piece.bytes())),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `secret.txt` beside a folder `model` that holds `hero.obj` and `Maps/Skin Tone.png`.
    fn tree() -> (tempfile::TempDir, PathBuf) {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join("model/Maps")).unwrap();
        for name in ["secret.txt", "model/hero.obj", "model/Maps/Skin Tone.png"] {
            fs::write(top.path().join(name), name).unwrap();
        }
        let model = top.path().join("model/hero.obj");
        (top, model)
    }

    #[test]
    fn references_resolve_however_they_were_written() {
        let (_top, model) = tree();
        let mut files = Files::default();
        for reference in [
            "Maps/Skin Tone.png",
            r".\maps\SKIN TONE.PNG",
            "Maps/Skin%20Tone.png",
            r"C:\Users\art\hero\Maps\Skin Tone.png",
            "file:///home/art/hero/maps/Skin%20Tone.png",
            "../../export/Maps/Skin Tone.png",
        ] {
            let found = files.resolve(&model, reference).unwrap();
            assert_eq!(files.read_text(&found).unwrap(), "model/Maps/Skin Tone.png", "{reference}");
        }
        assert_eq!(files.inputs().len(), 1);
    }

    #[test]
    fn confinement_refuses_whatever_leaves_the_folder() {
        let (top, model) = tree();
        let secret = top.path().join("secret.txt");
        assert!(Files::default().resolve(&model, "../secret.txt").is_ok());
        let mut files = Files::confined_to([model.as_path()]);
        #[cfg(unix)]
        std::os::unix::fs::symlink(&secret, top.path().join("model/link.txt")).unwrap();
        for reference in ["../secret.txt", secret.to_str().unwrap(), "link.txt"] {
            assert!(files.resolve(&model, reference).unwrap_err().message().contains("confined"), "{reference}");
        }
        assert!(files.read(&secret).is_err());
        assert!(files.read(&model).is_ok());
        assert!(files.allowing(&secret).read(&secret).is_ok());
        assert!(Files::confined_to([]).allowing(&secret).read(&model).is_err());
    }

    #[test]
    fn only_regular_files_within_the_limit_are_read() {
        let (top, model) = tree();
        let mut files = Files::default();
        assert!(files.read(top.path()).unwrap_err().message().contains("folder"));
        assert!(files.resolve(&model, "scheme://place/hero.obj").unwrap_err().message().contains("network"));
        File::create(&model).unwrap().set_len(limits::FILE_BYTES + 1).unwrap();
        assert!(files.read(&model).unwrap_err().message().contains("limit"));
    }
}

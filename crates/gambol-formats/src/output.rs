//! Writing files so that a failed or interrupted run leaves what was there, and no input is ever replaced.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;
use tempfile::NamedTempFile;

use crate::files::folder_of;
use crate::unfinished;

/// A file that is written under a temporary name beside its destination, and takes its place on
/// [`Output::commit`]. Dropping it removes the temporary.
pub struct Output {
    file: BufWriter<NamedTempFile>,
    path: PathBuf,
    /// Where `path` leads once links are followed, so that a link is written through, not replaced.
    destination: PathBuf,
}

impl Output {
    /// Starts a file, making its folder if need be. `inputs` are the files that it must not replace.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self, Diagnostic> {
        let destination = destination(path, inputs)?;
        let folder = folder_of(&destination);
        let file = std::fs::create_dir_all(folder).and_then(|()| temporary_in(folder, path));
        let file = file.map_err(|error| failure(path, &error))?;
        if let Some(earlier) = destination.metadata().ok().filter(|earlier| !earlier.permissions().readonly()) {
            // A private file stays private. Some file systems have no permissions to set.
            let _ = file.as_file().set_permissions(earlier.permissions());
        }
        Ok(Self { file: BufWriter::with_capacity(1 << 16, file), path: path.to_owned(), destination })
    }

    /// The temporary name, which has the destination's extension, for another program to write to.
    pub fn temporary_path(&self) -> &Path {
        self.file.get_ref().path()
    }

    /// A second, unbuffered handle to the file, for an encoder that keeps its writer.
    pub fn handle(&self) -> Result<File, Diagnostic> {
        self.file.get_ref().as_file().try_clone().map_err(|error| self.failure(&error))
    }

    /// The message for a fault in writing this file.
    pub fn failure(&self, cause: &dyn std::fmt::Display) -> Diagnostic {
        failure(&self.path, cause)
    }

    /// Closes the file, still under its temporary name, for when several must appear together.
    pub fn close(self) -> Result<Closed, Diagnostic> {
        let file = self.file.into_inner().map_err(|error| failure(&self.path, error.error()))?;
        Ok(Closed { temporary: file.into_temp_path(), path: self.path, destination: self.destination })
    }

    pub fn commit(self) -> Result<(), Diagnostic> {
        self.close()?.commit()
    }
}

/// A whole file that has yet to take its place.
pub struct Closed {
    temporary: tempfile::TempPath,
    path: PathBuf,
    destination: PathBuf,
}

impl Closed {
    pub fn commit(self) -> Result<(), Diagnostic> {
        commit_all([self])
    }
}

/// Gives files their names in turn, with no signal obeyed between one and the next.
pub fn commit_all(files: impl IntoIterator<Item = Closed>) -> Result<(), Diagnostic> {
    unfinished::change(|unfinished| {
        for Closed { temporary, path, destination } in files {
            unfinished.files.remove(&*temporary);
            temporary.persist(&destination).map_err(|error| failure(&path, &error.error))?;
        }
        Ok(())
    })
}

/// A new hidden file with the extension of `output`.
fn temporary_in(folder: &Path, output: &Path) -> io::Result<NamedTempFile> {
    let suffix = output.extension().map(|extension| format!(".{}", extension.to_string_lossy())).unwrap_or_default();
    // Opened here, so that it gets the usual permissions and not those of a private file.
    let open = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    unfinished::change(|unfinished| {
        let file = tempfile::Builder::new().prefix(".gambol-").suffix(&suffix).make_in(folder, open)?;
        unfinished.files.insert(file.path().to_owned());
        Ok(file)
    })
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Output {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// Writes a whole file, or nothing.
pub fn write(path: &Path, inputs: &[PathBuf], bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut output = Output::create(path, inputs)?;
    output.write_all(bytes).map_err(|error| output.failure(&error))?;
    output.commit()
}

/// Refuses, before any work, a path that could not be written at its end. It leaves no file or folder behind.
pub fn check_destination(path: &Path, inputs: &[PathBuf]) -> Result<PathBuf, Diagnostic> {
    let destination = destination(path, inputs)?;
    // Only trying tells whether a folder can be written. Those that are missing would be made in the nearest that is not.
    let mut folders = folder_of(&destination).ancestors();
    let nearest = folders.find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
    if !nearest.is_dir() {
        return Err(failure(path, &format!("{} is not a folder", nearest.display())));
    }
    temporary_in(nearest, path).map_err(|error| failure(path, &error))?;
    // The file system judges the length of a name only in a folder that exists.
    for name in destination.iter() {
        if let Err(error) = nearest.join(name).symlink_metadata()
            && error.kind() == io::ErrorKind::InvalidFilename
        {
            return Err(failure(path, &error));
        }
    }
    Ok(destination)
}

/// The same for a table of measures, which has only one format.
pub fn check_table_destination(path: &Path) -> Result<(), Diagnostic> {
    if crate::files::extension(path) != "csv" {
        return Err(Diagnostic::error("a table of measures is written as .csv").in_file(path));
    }
    check_destination(path, &[]).map(drop)
}

/// Refuses a path that is an input or is not an ordinary file, and returns where it leads.
pub(crate) fn destination(path: &Path, inputs: &[PathBuf]) -> Result<PathBuf, Diagnostic> {
    let refuse =
        |cause: &str| Err(Diagnostic::error(cause).in_file(path).with_help("choose another name for the output"));
    if path.to_string_lossy().ends_with(std::path::is_separator) {
        return refuse("the output's name ends in a slash, so it names a folder");
    }
    let Ok(destination) = path.canonicalize() else { return Ok(path.to_owned()) };
    if !destination.is_file() {
        return refuse("the output's name is taken by a folder or a device");
    }
    if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == destination)) {
        return refuse("the output would replace one of the inputs");
    }
    Ok(destination)
}

fn failure(path: &Path, cause: &dyn std::fmt::Display) -> Diagnostic {
    let error = Diagnostic::error(format!("cannot write the output: {cause}")).in_file(path);
    if path.is_file() { error.with_help("the earlier file of this name is unchanged") } else { error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_output_leaves_the_earlier_file_and_no_litter() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.bin");
        write(&path, &[], b"first").unwrap();
        Output::create(&path, &[]).unwrap().write_all(b"second").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"first");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn a_private_file_stays_private() {
        use std::os::unix::fs::PermissionsExt;
        let earlier = NamedTempFile::new().unwrap();
        write(earlier.path(), &[], b"second").unwrap();
        assert_eq!(earlier.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn an_input_is_refused_under_any_spelling_of_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let input = folder.path().join("deep/in.bin");
        write(&input, &[], b"input").unwrap();
        let error = write(&folder.path().join("deep/../deep/in.bin"), std::slice::from_ref(&input), b"x").unwrap_err();
        assert!(error.message().contains("replace one of the inputs"));
        assert_eq!(std::fs::read(&input).unwrap(), b"input");
    }
}

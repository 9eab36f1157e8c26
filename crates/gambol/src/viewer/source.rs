//! The files that the viewer shows: reading them into versions of a scene, and saving a version's text.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use gambol_formats::{Files, files, output};
use gambol_scene::Diagnostic;

use super::edits::Temporary;
use crate::{Message, OpenOptions, Result, Scene};

type Prepare = Rc<dyn Fn(&mut Scene) -> Result<()>>;

#[derive(Clone)]
pub(super) struct Source {
    pub(super) paths: Vec<PathBuf>,
    pub(super) options: OpenOptions,
    pub(super) prepare: Option<Prepare>,
}

/// A scene as some text describes it, and then as some edits outside that text have left it.
#[derive(Clone)]
pub(super) struct Version {
    pub(super) scene: Scene,
    pub(super) temporary: Vec<Temporary>,
}

impl Version {
    /// The text that can be edited, if there is any.
    pub(super) fn text(&self) -> Option<&str> {
        self.scene.script.source_map.text()
    }

    pub(super) fn with(mut self, edit: Temporary) -> Result<Self> {
        edit.apply(&mut self.scene)?;
        self.temporary.push(edit);
        Ok(self)
    }
}

impl Source {
    pub(super) fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, options: OpenOptions::new(), prepare: None }
    }

    /// The input, if that is one scene file.
    pub(super) fn scene_file(&self) -> Option<&Path> {
        self.paths.first().filter(|path| self.paths.len() == 1 && files::extension(path) == "kdl").map(|path| &**path)
    }

    /// Reads the files, with `draft` in place of the scene file's text. Edits whose nodes are gone lapse.
    pub(super) fn read(&self, draft: Option<String>, temporary: &[Temporary]) -> Result<Version> {
        let options = OpenOptions { notes_statements: self.scene_file().is_some(), ..self.options.clone() };
        let mut scene = match self.scene_file().zip(draft) {
            Some((path, text)) => {
                let mut files = if options.confine { Files::confined_to([path]) } else { Files::default() };
                files.read(path)?;
                let mut scene = crate::load::language::read(&options, &mut files, Some(path), text)?;
                scene.messages.splice(..0, files.take_messages().into_iter().map(Message));
                scene.inputs = files.inputs().to_vec();
                scene
            }
            None => options.open_all(&self.paths)?,
        };
        self.prepare.iter().try_for_each(|prepare| prepare(&mut scene))?;
        let temporary = temporary.iter().filter(|edit| edit.apply(&mut scene).is_ok()).cloned().collect();
        Ok(Version { scene, temporary })
    }

    /// What the scene file holds now.
    pub(super) fn stored_text(&self) -> Option<String> {
        Files::default().read_own_text(self.scene_file()?).ok()
    }

    /// Replaces the scene file, if it still holds `expected`. Its line ends, byte order mark and permissions stay.
    pub(super) fn save(&self, expected: &str, text: &str) -> Result<()> {
        let path = self.scene_file().ok_or_else(|| Diagnostic::error("only a scene file can be saved"))?;
        let old = Files::default().read(path)?;
        let refuse = |cause: &str| Err(Diagnostic::error(format!("not saved: {cause}")).in_file(path).into());
        if gambol_formats::text::decode_own(&old) != expected {
            return refuse("another program has changed the file");
        }
        let Some(old) = str::from_utf8(&old).ok().filter(|old| !old.contains('\0')) else {
            return refuse("the viewer writes only UTF-8, and the file has another encoding");
        };
        let permissions = path.metadata().map(|file| file.permissions());
        if permissions.as_ref().is_ok_and(std::fs::Permissions::readonly) {
            return refuse("the file is read-only");
        }
        let mark = if old.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let text = if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() };
        output::write(path, &[], format!("{mark}{text}").as_bytes())?;
        let restored = permissions.and_then(|permissions| std::fs::set_permissions(path, permissions));
        Ok(restored
            .map_err(|cause| Diagnostic::error(format!("cannot keep its permissions: {cause}")).in_file(path))?)
    }

    /// A name in the working folder that no file has yet, such as `robot-3.png`.
    pub(super) fn free_name(&self, extension: &str) -> PathBuf {
        free_name(self.paths.first().map_or(Path::new(""), |path| path), extension)
    }
}

/// As [`Source::free_name`], after any file.
pub(super) fn free_name(after: &Path, extension: &str) -> PathBuf {
    let stem = files::stem(after);
    let mut names = (1_u64..).map(|count| PathBuf::from(format!("{stem}-{count}.{extension}")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

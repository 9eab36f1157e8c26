//! Reads Group/Transform scene text: the files of MIT's course 6.837, and the looser form on its slides.

mod materials;
mod objects;
mod setting;
mod tokens;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_scene::{Diagnostic, Geometry, Material, NodeId, Scene};
use tokens::Tokens;

use crate::Files;

type Result<T> = std::result::Result<T, Diagnostic>;

const SECTIONS: [&str; 5] = ["PerspectiveCamera", "OrthographicCamera", "Lights", "Background", "Materials"];

struct Reader<'a> {
    tokens: Tokens<'a>,
    path: &'a Path,
    files: &'a mut Files,
    scene: Scene,
    materials: Vec<Arc<Material>>,
    current: Arc<Material>,
    /// Shapes at unit size, by keyword.
    units: HashMap<&'a str, Arc<Geometry>>,
    meshes: HashMap<PathBuf, Vec<Arc<Geometry>>>,
    /// Planes, which are sized once all else is known.
    planes: Vec<NodeId>,
}

/// Whether a text starts as these files do.
pub(crate) fn looks_like(opening: &str) -> bool {
    let mut tokens = Tokens::new(opening);
    let is_known = |word: &str| SECTIONS.iter().chain(&objects::OBJECTS).any(|known| known.eq_ignore_ascii_case(word));
    is_known(tokens.next()) && tokens.next() == "{"
}

pub(crate) fn read(bytes: &[u8], path: &Path, files: &mut Files) -> Result<Scene> {
    let text = crate::text::decode(bytes);
    let mut reader = Reader {
        tokens: Tokens::new(&text),
        path,
        files,
        scene: Scene::default(),
        materials: Vec::new(),
        current: Arc::new(materials::plain()),
        units: HashMap::new(),
        meshes: HashMap::new(),
        planes: Vec::new(),
    };
    while !reader.tokens.peek().is_empty() {
        reader.section()?;
    }
    if reader.scene.graph.is_empty() {
        return Err(Diagnostic::error("the file describes no scene"));
    }
    reader.size_planes();
    Ok(reader.scene)
}

impl<'a> Reader<'a> {
    fn section(&mut self) -> Result<()> {
        match self.tokens.next() {
            word @ ("PerspectiveCamera" | "OrthographicCamera") => self.camera(word),
            "Lights" => self.counted("numLights", |reader, word| reader.light(word).map(|()| true)),
            "Background" => self.background(),
            "Materials" => self.counted("numMaterials", |reader, word| {
                let material = reader.material(word)?;
                reader.materials.push(Arc::new(material));
                Ok(true)
            }),
            word if objects::OBJECTS.contains(&word) => self.object(word, None, 0),
            word => Err(self.tokens.unexpected(word, &[&SECTIONS[..], &["Group"]].concat())),
        }
    }

    /// Reads a pair of braces, handing each entry's first word to `entry`.
    fn block(&mut self, mut entry: impl FnMut(&mut Self, &'a str) -> Result<()>) -> Result<()> {
        let open = self.tokens.expect("{")?;
        loop {
            match self.tokens.next() {
                "}" => return Ok(()),
                "" => return Err(self.tokens.error(open, "this brace is never closed")),
                word => entry(self, word)?,
            }
        }
    }

    /// A block that may state how many items it has. `entry` says whether it read one.
    fn counted(&mut self, key: &str, mut entry: impl FnMut(&mut Self, &'a str) -> Result<bool>) -> Result<()> {
        let mut stated = None;
        let mut found = 0;
        self.block(|reader, word| {
            match word == key {
                true => stated = Some((reader.tokens.peek(), reader.tokens.count()?)),
                false => found += usize::from(entry(reader, word)?),
            }
            Ok(())
        })?;
        if let Some((word, count)) = stated.filter(|&(_, count)| count != found) {
            self.report(Diagnostic::warning(format!("{key} is {count}, but the block holds {found}")), word);
        }
        Ok(())
    }

    /// Passes over an unknown key that is followed by numbers, with a warning. Anything else is an error.
    fn skip_key(&mut self, word: &'a str, known: &[&str]) -> Result<()> {
        if !word.starts_with(char::is_alphabetic) || !self.tokens.at_number() {
            return Err(self.tokens.unexpected(word, known));
        }
        while self.tokens.at_number() {
            self.tokens.next();
        }
        let warning = Diagnostic::warning(format!("\"{word}\" is not known, and is ignored"));
        self.report(warning.suggesting(word, known.iter().copied()), word);
        Ok(())
    }

    fn report(&mut self, message: Diagnostic, word: &str) {
        if let Some(placed) = self.tokens.warning(message, word) {
            self.files.report(placed.in_file(self.path));
        }
    }

    /// The file that the next word names.
    fn file(&mut self) -> Result<PathBuf> {
        let word = self.tokens.next();
        self.files.resolve(self.path, word.trim_matches('"')).map_err(|fault| self.tokens.place(fault, word))
    }
}

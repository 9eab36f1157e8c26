//! Checks and tidies the material libraries of an OBJ file, for ufbx to read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use encoding_rs::Encoding;
use gambol_scene::Diagnostic;
use glam::{Affine2, Vec2};

use crate::obj::statements;
use crate::{Files, files, text};

/// Old exporters leave a material's name blank, which ufbx refuses.
const UNNAMED: &str = "unnamed";
/// The statements that hold only numbers.
const NUMERIC: [&str; 10] = ["Ka", "Kd", "Ks", "Ke", "Ns", "Ni", "Tr", "Pr", "Pm", "d"];

#[derive(Default)]
pub(crate) struct Library {
    pub(crate) tidy: String,
    names: BTreeSet<String>,
    /// Each name by its bytes in the file. A short name can be guessed as one encoding here and as another in the OBJ.
    spellings: BTreeMap<Vec<u8>, String>,
}

impl Library {
    /// `names` is one name with spaces in it, or else several.
    pub(crate) fn read(&mut self, names: &str, model: &Path, files: &mut Files) -> Result<(), Diagnostic> {
        let found = files.resolve(model, names.trim_matches('"')).map(|path| vec![path]).or_else(|fault| {
            let several = names.split_whitespace().map(|name| files.resolve(model, name));
            several
                .collect::<Result<Vec<_>, _>>()
                .or_else(|_| files.resolve(model, &format!("{}.mtl", files::stem(model))).map(|path| vec![path]))
                .map_err(|_| fault)
        })?;
        for file in found {
            // A library's textures lie beside it, and are looked for from the model.
            let folder = file.parent().and_then(|folder| folder.strip_prefix(model.parent()?).ok());
            let bytes = files.read(&file)?;
            let (text, encoding) = text::decode_with_encoding(&bytes);
            for (word, rest) in statements(&text) {
                let keyword = keyword(word);
                if keyword == "newmtl" {
                    let name = plain_name(rest);
                    self.spellings.insert(encoding.encode(name).0.into_owned(), name.to_owned());
                }
                match self.value(&keyword, rest, folder.unwrap_or(Path::new(""))) {
                    Some(value) => self.tidy.extend([keyword.as_str(), " ", &value, "\n"]),
                    None => {
                        let fault = Diagnostic::warning(format!("{keyword} takes numbers, so this line is left out"));
                        files.report(fault.at_span(&text, text::span_of(&text, rest)).in_file(&file));
                    }
                }
            }
        }
        Ok(())
    }

    /// The material that `usemtl` means in an OBJ of this encoding, in any case. With no library, a name only groups faces.
    pub(crate) fn name_for<'a>(&'a self, written: &'a str, encoding: &'static Encoding) -> Result<&'a str, Diagnostic> {
        let name = plain_name(written);
        if self.names.is_empty() || self.names.contains(name) {
            return Ok(name);
        }
        if let Some(same) = self.spellings.get(&*encoding.encode(name).0) {
            return Ok(same);
        }
        let known = || self.names.iter().map(String::as_str);
        known().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            Diagnostic::warning(format!("no library has a material \"{name}\", so its faces are plain"))
                .suggesting(name, known())
        })
    }

    fn value(&mut self, keyword: &str, rest: &str, folder: &Path) -> Option<String> {
        if keyword == "newmtl" {
            self.names.insert(plain_name(rest).to_owned());
            return Some(plain_name(rest).to_owned());
        }
        if keyword.starts_with("map_") || matches!(keyword, "bump" | "norm") {
            let rest = with_options_first(rest);
            let (options, name) = split_options(&rest);
            return Some(format!("{}{}", options.replace(',', "."), folder.join(name.trim_matches('"')).display()));
        }
        if !NUMERIC.contains(&keyword) {
            return Some(rest.replace(',', "."));
        }
        let words = rest.split('#').next()?.split_whitespace();
        let numbers = words.map(|word| Some(text::number(word.trim_end_matches(','))?.to_string()));
        numbers.collect::<Option<Vec<_>>>().map(|numbers| numbers.join(" "))
    }
}

fn plain_name(written: &str) -> &str {
    Some(written.trim_matches('"')).filter(|name| !name.is_empty()).unwrap_or(UNNAMED)
}

/// The options of a map, such as `-s 2 2 1 -clamp on`, and the file's name after them.
fn split_options(rest: &str) -> (&str, &str) {
    let mut before = "";
    let name = rest.split_whitespace().find(|word| {
        let is_argument = before.starts_with('-') && text::number(before).is_none();
        let is_option = word.starts_with('-') || is_argument || (!before.is_empty() && text::number(word).is_some());
        before = word;
        !is_option
    });
    rest.split_at(name.map_or(0, |name| text::span_of(rest, name).start))
}

/// Some exporters write a map's options after its file's name.
fn with_options_first(rest: &str) -> String {
    let (options, name) = split_options(rest);
    let is_option = |word: &&str| ["-s", "-o", "-clamp", "-bm"].contains(word);
    let late = name.split_whitespace().find(is_option).map(|word| name.split_at(text::span_of(name, word).start));
    match late.filter(|(_, late)| {
        late.split_whitespace().skip(1).all(|word| !word.contains('.') || text::number(word).is_some())
    }) {
        Some((name, late)) => format!("{options}{late} {}", name.trim_end()),
        None => rest.to_owned(),
    }
}

/// What the options of a map say of how it lies on a surface.
#[derive(Debug, PartialEq)]
pub(crate) struct MapOptions {
    /// `-s` and `-o`, with V counted from the bottom of the picture.
    pub(crate) image_from_uv: Affine2,
    /// `-clamp on`.
    pub(crate) clamps: bool,
    /// `-bm`, the strength of a bump or normal map.
    pub(crate) bump: f32,
}

impl MapOptions {
    /// `arguments` is a tidied map statement, without its keyword.
    pub(crate) fn parse(arguments: &str) -> Self {
        let words: Vec<&str> = split_options(arguments).0.split_whitespace().collect();
        let after = |option: &str| {
            words.iter().rposition(|word| word.eq_ignore_ascii_case(option)).map_or(&[][..], |at| &words[at + 1..])
        };
        // An option may give fewer numbers than it has, and the rest keep their default.
        let numbers = |option: &str, default: f32| {
            let mut given =
                after(option).iter().map_while(|word| text::number(word)).map(|number| number as f32).fuse();
            Vec2::from_array([(); 2].map(|()| given.next().unwrap_or(default)))
        };
        Self {
            image_from_uv: Affine2::from_scale_angle_translation(numbers("-s", 1.0), 0.0, numbers("-o", 0.0)),
            clamps: after("-clamp").first().is_some_and(|word| word.eq_ignore_ascii_case("on") || *word == "1"),
            bump: numbers("-bm", 1.0).x,
        }
    }
}

/// In the specification's own case: `Kd`, `map_Kd`, but `newmtl` and `map_bump`.
fn keyword(word: &str) -> String {
    let mut keyword = word.to_ascii_lowercase();
    let start = if keyword.starts_with("map_") { 4 } else { 0 };
    if keyword.len() == start + 2 && keyword.is_ascii() {
        keyword[start..=start].make_ascii_uppercase();
    }
    keyword
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_however_they_were_written() {
        let mut library = Library::default();
        for (keyword, rest, tidy) in [
            ("Kd", "0.8, 0.2, 0.1 # red", Some("0.8 0.2 0.1")),
            ("Kd", "0,8 0,2 0,1", Some("0.8 0.2 0.1")),
            ("Kd", "red", None),
            ("map_Kd", "-s 2 -2 1 -clamp on \"my skin.png\"", Some("-s 2 -2 1 -clamp on maps/my skin.png")),
            ("map_Kd", "2 skin.png", Some("maps/2 skin.png")),
            ("map_Kd", "skin.png -s 2 0.5", Some("-s 2 0.5 maps/skin.png")),
            ("map_Kd", "old -s new.png", Some("maps/old -s new.png")),
            ("newmtl", "Skin", Some("Skin")),
        ] {
            assert_eq!(library.value(keyword, rest, Path::new("maps/")).as_deref(), tidy);
        }
        assert_eq!(library.name_for("skin", encoding_rs::UTF_8), Ok("Skin"));
        assert!(library.name_for("hair", encoding_rs::UTF_8).is_err());
    }

    #[test]
    fn a_maps_options_scale_and_then_shift_its_coordinates() {
        let options = MapOptions::parse("-s 4 -o 0.25 -0.5 0 -clamp on -bm 0.3 2.png");
        assert_eq!(options.image_from_uv.transform_point2(Vec2::ONE), Vec2::new(4.25, 0.5));
        assert_eq!((options.clamps, options.bump), (true, 0.3));
        assert_eq!(
            MapOptions::parse("-clamp off a.png"),
            MapOptions { image_from_uv: Affine2::IDENTITY, clamps: false, bump: 1.0 }
        );
    }
}

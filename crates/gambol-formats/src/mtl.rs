//! Checks and tidies the material libraries of an OBJ file, for ufbx to read.

use std::collections::BTreeSet;
use std::path::Path;

use gambol_scene::Diagnostic;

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
            let text = files.read_text(&file)?;
            for (word, rest) in statements(&text) {
                let keyword = keyword(word);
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

    /// The material that `usemtl` means, in any case. With no library, a name only groups faces.
    pub(crate) fn name_for<'a>(&'a self, written: &'a str) -> Result<&'a str, Diagnostic> {
        let name = plain_name(written);
        if self.names.is_empty() || self.names.contains(name) {
            return Ok(name);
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
            let (options, name) = split_options(rest);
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
            ("newmtl", "Skin", Some("Skin")),
        ] {
            assert_eq!(library.value(keyword, rest, Path::new("maps/")).as_deref(), tidy);
        }
        assert_eq!(library.name_for("skin"), Ok("Skin"));
        assert!(library.name_for("hair").is_err());
    }
}

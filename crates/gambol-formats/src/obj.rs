//! Reads Wavefront OBJ with its MTL libraries. The text is checked and tidied here, where a fault
//! still has a line, and ufbx builds the meshes from the tidy copy.

use std::fmt::Write;
use std::path::Path;

use gambol_scene::{Diagnostic, Scene};

use crate::mtl::Library;
use crate::{Files, fbx, files, text};

pub(crate) fn read(bytes: &[u8], path: &Path, files: &mut Files) -> Result<Scene, Diagnostic> {
    let (written, encoding) = text::decode_with_encoding(bytes);
    // Continued lines are joined without moving a byte, so a place in one text is that in the other.
    // A Shift JIS letter can end in the byte of a backslash.
    let is_continued =
        |line: &str| !line.contains('#') && line.trim_end_matches("\\\n").ends_with(|end: char| end.is_ascii());
    let joined = |line: &str| if is_continued(line) { line.replace("\\\n", "  ") } else { line.to_owned() };
    let text: String = written.split_inclusive('\n').map(joined).collect();
    let mut tidy = String::with_capacity(text.len());
    let mut library = Library::default();
    let totals =
        ["v", "vt", "vn"].map(|kind| statements(&text).filter(|(word, _)| word.eq_ignore_ascii_case(kind)).count());
    let mut counts = [0; 3];
    let mut has_elements = false;
    let mut has_materials = false;
    let at = |part: &str, fault: Diagnostic| fault.at_span(&written, text::span_of(&text, part));
    for (_, names) in statements(&text).filter(|(word, _)| word.eq_ignore_ascii_case("mtllib")) {
        if let Err(cause) = library.read(names, path, files) {
            let missing = Diagnostic::warning(format!("materials are left out: {}", cause.message()));
            files.report(at(names, missing).in_file(path));
        }
    }
    for (word, rest) in statements(&text) {
        let keyword = word.to_ascii_lowercase();
        let words = || rest.split('#').next().unwrap_or_default().split_whitespace();
        match keyword.as_str() {
            "v" | "vt" | "vn" => {
                let (kind, least) = match keyword.as_str() {
                    "v" => (0, 3),
                    "vt" => (1, 1),
                    _ => (2, 3),
                };
                if words().count() < least {
                    return Err(at(word, Diagnostic::error(format!("\"{keyword}\" needs {least} numbers"))));
                }
                counts[kind] += 1;
                push_vector(&mut tidy, &keyword, words())
                    .map_err(|word| at(word, Diagnostic::error("expected a finite number")))?;
            }
            "f" | "l" | "p" => {
                has_elements = true;
                tidy.push_str(&keyword);
                for corner in words() {
                    check_corner(corner, counts, totals).map_err(|cause| at(corner, Diagnostic::error(cause)))?;
                    tidy.extend([" ", corner]);
                }
            }
            "mtllib" => {}
            "usemtl" => {
                has_materials = true;
                let name = library.name_for(rest, encoding).unwrap_or_else(|fault| {
                    files.report(at(rest, fault).in_file(path));
                    rest
                });
                tidy.extend(["usemtl ", name]);
            }
            "o" | "g" | "s" => {
                tidy.extend([
                    keyword.as_str(),
                    " ",
                    if keyword == "s" && rest.eq_ignore_ascii_case("off") { "off" } else { rest },
                ]);
            }
            _ => files.report(
                Diagnostic::warning(format!("\"{keyword:.20}\" statements are not supported, and are left out"))
                    .in_file(path),
            ),
        }
        tidy.push('\n');
    }
    if totals[0] == 0 {
        return Err(Diagnostic::error("the file has no vertices"));
    }
    if !has_elements {
        tidy.extend((1..=totals[0]).map(|vertex| format!("p {vertex}\n")));
    }
    if let Some(picture) = (totals[1] > 0 && !has_materials).then(|| namesake_picture(path)).flatten() {
        files.report(
            Diagnostic::note(format!("there are no materials, so \"{picture}\" is used as the texture")).in_file(path),
        );
        library.tidy = format!("newmtl texture\nmap_Kd {picture}\n");
        tidy.insert_str(0, "usemtl texture\n");
    }
    let options = ufbx::LoadOpts {
        file_format: ufbx::FileFormat::Obj,
        obj_mtl_data: library.tidy.as_bytes().into(),
        ..Default::default()
    };
    Ok(Scene { axes_unknown: true, ..fbx::convert(tidy.as_bytes(), options, path, files)? })
}

/// The keyword and the rest of each line that is not blank or a comment.
pub(crate) fn statements(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| {
        line.split_once(char::is_whitespace).map_or((line, &line[line.len()..]), |(word, rest)| (word, rest.trim()))
    })
}

/// Fails with the word that is not a number. A vertex's colour becomes linear, from sRGB in 0..1 or 0..255.
fn push_vector<'a>(tidy: &mut String, keyword: &str, words: impl Iterator<Item = &'a str>) -> Result<(), &'a str> {
    let mut numbers: Vec<f64> = words.map(|word| text::number(word).ok_or(word)).collect::<Result<_, _>>()?;
    numbers.resize(numbers.len().max(2), 0.0);
    if let Some(color) = numbers.get_mut(3..6) {
        let full = if color.iter().any(|&value| value > 1.5) { 255.0 } else { 1.0 };
        color
            .iter_mut()
            .for_each(|value| *value = gambol_scene::color::linear_from_srgb((*value / full) as f32).into());
    }
    tidy.push_str(keyword);
    numbers.iter().try_for_each(|&number| write!(tidy, " {}", number as f32)).expect("a string takes any write");
    Ok(())
}

/// Positive indices count from 1, and negative ones back from the latest.
fn check_corner(corner: &str, so_far: [usize; 3], totals: [usize; 3]) -> Result<(), String> {
    const KINDS: [&str; 3] = ["vertex", "texture coordinate", "normal"];
    for (kind, word) in corner.split('/').enumerate().filter(|&(kind, word)| kind == 0 || !word.is_empty()) {
        let index: isize = word.parse().ok().filter(|_| kind < 3).ok_or("expected indices such as 7, 7/3 or 7/3/5")?;
        let available = if index < 0 { so_far[kind] } else { totals[kind] };
        if index == 0 || index.unsigned_abs() > available {
            return Err(format!("there is no {} {index}: the file has {available}, counted from 1", KINDS[kind]));
        }
    }
    Ok(())
}

/// The only picture beside a model whose name starts with the same word, as `cow_texture.png` for `cow_low.obj`.
fn namesake_picture(model: &Path) -> Option<String> {
    let first_word =
        |path: &Path| files::stem(path).to_lowercase().split(['_', '-', ' ', '.']).next().map(str::to_owned);
    let mut pictures = files::names_beside(model).into_iter().filter(|name| {
        let path = Path::new(name);
        matches!(files::extension(path).as_str(), "png" | "jpg" | "jpeg" | "tga" | "bmp" | "webp")
            && first_word(path) == first_word(model)
            && ["tex", "diffuse", "albedo", "color"].iter().any(|sign| name.to_lowercase().contains(sign))
    });
    pictures.next().filter(|_| pictures.next().is_none())
}

//! A pass over scene text before the KDL parser sees it. It bounds the nesting, on which that parser
//! recurses, and finds all the errors that people make, each with its own hint.

use std::ops::Range;

const MAX_NESTING: usize = 64;
const MAX_SLIPS: usize = 20;

pub(super) struct SyntaxError {
    pub(super) span: Range<usize>,
    pub(super) message: String,
    pub(super) help: String,
}

fn error(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> SyntaxError {
    SyntaxError { span, message: message.into(), help: help.into() }
}

/// The text with its block comments blanked, byte for byte, or else its errors.
pub(super) fn screen(text: &str) -> Result<String, Vec<SyntaxError>> {
    let mut clean = String::with_capacity(text.len());
    let mut errors = Vec::new();
    let mut open = Vec::new();
    let mut after_block = false;
    while clean.len() < text.len() && errors.len() < MAX_SLIPS {
        let at = clean.len();
        let rest = &text[clean.len()..];
        let first = rest.chars().next().unwrap_or_default();
        let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
        let follows_block = std::mem::take(&mut after_block);
        let length = match first {
            '/' if rest.starts_with("//") => line(),
            '/' if rest.starts_with("/-") => 2,
            '/' if rest.starts_with("/*") => {
                let length = comment_length(rest);
                errors
                    .extend(length.is_none().then(|| error(at..at + 2, "this comment never ends", "close it with */")));
                clean.extend(std::iter::repeat_n(' ', length.unwrap_or(rest.len())));
                continue;
            }
            '"' | '#' if rest.trim_start_matches('#').starts_with('"') => string_length(rest).unwrap_or_else(|| {
                errors.push(error(
                    at..at + line(),
                    "this text has no closing quote",
                    "end it with \" on the same line",
                ));
                line()
            }),
            '{' if open.len() == MAX_NESTING => {
                let message = format!("blocks are nested past the limit of {MAX_NESTING} levels");
                errors.push(error(at..at + 1, message, "move the inner part into a prototype, with define"));
                return Err(errors);
            }
            '{' => {
                open.push(at);
                1
            }
            '}' => {
                errors.extend(open.pop().is_none().then(|| error(at..at + 1, "this } closes nothing", "remove it")));
                after_block = true;
                1
            }
            ' ' | '\t' => {
                after_block = follows_block;
                1
            }
            '=' if rest[1..]
                .trim_start_matches([' ', '\t'])
                .chars()
                .next()
                .is_none_or(|next| "\r\n;{}=".contains(next)) =>
            {
                errors.push(error(at..at + 1, "there is no value after =", "write one; a condition goes in quotes"));
                1
            }
            ';' | '=' | '\\' | '\u{feff}' => first.len_utf8(),
            _ if first.is_whitespace() => first.len_utf8(),
            '#' if rest[1..].starts_with([' ', '\n', '\r']) => {
                errors.push(error(at..at + 1, "# does not start a comment", "comments start with //"));
                line()
            }
            _ => {
                let word = &rest[..word_length(rest)];
                let late =
                    || ("a statement ends with its block".to_owned(), format!("put ; or a new line before {word}"));
                let fault = follows_block.then(late).or_else(|| judge(word));
                errors.extend(fault.map(|(message, help)| error(at..at + word.len(), message, help)));
                word.len()
            }
        };
        clean.push_str(&rest[..length]);
    }
    if let Some(&at) = open.last().filter(|_| errors.is_empty()) {
        errors.push(error(at..at + 1, "this block is never closed", "add a }"));
    }
    if errors.is_empty() { Ok(clean) } else { Err(errors) }
}

fn comment_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    let mut at = 0;
    loop {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

/// The length of the quoted, raw or multi-line string at the start of a text.
fn string_length(text: &str) -> Option<usize> {
    let hashes = text.find('"')?;
    let quotes = if text[hashes..].starts_with("\"\"\"") { 3 } else { 1 };
    let closing = "\"".repeat(quotes) + &text[..hashes];
    let mut at = hashes + quotes;
    while !text.as_bytes().get(at..)?.starts_with(closing.as_bytes()) {
        at += match text.as_bytes().get(at)? {
            b'\\' if hashes == 0 => 1 + (text.len() - at - 1 - text[at + 1..].trim_start().len()).max(1),
            b'\n' if quotes == 1 => return None,
            _ => 1,
        };
    }
    Some(at + closing.len())
}

/// The length of an unquoted word, taking in any spaces between its brackets.
fn word_length(text: &str) -> usize {
    let mut depth = 0_i32;
    let end = text.char_indices().skip_while(|&(at, c)| at == 0 && c != '(').find(|&(at, c)| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        let opened = text.as_bytes()[0] == b'(' || depth > 0;
        let spaced = (c.is_whitespace() || c == '=') && !(opened && depth > 0);
        spaced || "{};\"\\\n\r".contains(c) || text[at..].starts_with("//") || text[at..].starts_with("/*")
    });
    end.map_or(text.len(), |(at, _)| at)
}

/// What is wrong with an unquoted word, and how to put it right.
fn judge(word: &str) -> Option<(String, String)> {
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    let numeric = unsigned.strip_prefix('.').unwrap_or(unsigned).starts_with(|c: char| c.is_ascii_digit());
    let value = |text: &str| text.replace('_', "").parse::<f64>().ok();
    let stem = word.trim_end_matches(|c: char| c.is_alphabetic() || c == '°' || c == '%');
    let quote = |what: &str| (format!("{what} must be in quotes"), format!("write \"{word}\""));
    Some(match word {
        "#true" | "#false" | "#null" | "#inf" | "#-inf" | "#nan" => return None,
        "true" | "false" | "null" | "inf" | "-inf" | "nan" => (format!("{word} needs a #"), format!("write #{word}")),
        "+" | "-" | "*" | "/" | "%" | "^" | "<" | ">" => {
            ("a formula with spaces must be in quotes".into(), format!("quote all of it, as in \"a {word} b\""))
        }
        _ if word.starts_with('#') => quote("a colour"),
        _ if word.starts_with('\'') => {
            ("text goes in double quotes".into(), format!("write {}", word.replace('\'', "\"")))
        }
        _ if word.ends_with(',') => ("values are separated by spaces".into(), "remove the comma".into()),
        _ if word.contains(['(', ')']) => quote("an expression with brackets"),
        _ if word.contains(['/', '[', ']', '#']) => quote("a path or a division"),
        _ if !numeric || ["0x", "0o", "0b"].iter().any(|radix| unsigned.starts_with(radix)) => return None,
        _ => match (value(word), value(stem)) {
            (Some(number), _) if unsigned.starts_with('.') || word.ends_with('.') => {
                ("a decimal point needs a digit on each side".into(), format!("write {number:?}"))
            }
            (Some(_), _) => return None,
            (None, Some(number)) => {
                let scale =
                    [("ms", 1e3), ("mm", 1e3), ("cm", 1e2), ("%", 1e2), ("km", 1e-3), ("rad", 1_f64.to_radians())];
                let per_unit = scale.iter().find(|unit| unit.0 == &word[stem.len()..]).map_or(1.0, |unit| unit.1);
                let help = format!(
                    "write {}: times are in seconds, lengths in metres and angles in degrees",
                    number / per_unit
                );
                ("numbers take no unit".into(), help)
            }
            (None, None) => quote("an expression that starts with a digit"),
        },
    })
}

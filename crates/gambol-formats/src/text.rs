//! Turns text files, however they were saved, into strings with `\n` line ends.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes UTF-8, UTF-16 (with or without a byte order mark) or else Windows-1252. CR and CRLF
/// become LF, and the padding that some programs leave at the end (NUL, Ctrl-Z) is dropped.
pub fn decode(bytes: &[u8]) -> String {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess_encoding(bytes), 0));
    let text = match encoding.decode_without_bom_handling(&bytes[mark..]) {
        // Each line has its own encoding, as a file may have been through two editors.
        (_, true) if encoding == UTF_8 => {
            let lines = bytes[mark..].split_inclusive(|byte| b"\r\n".contains(byte));
            let decoded = |line| {
                str::from_utf8(line).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(line).0, Cow::from)
            };
            Cow::Owned(lines.map(decoded).collect())
        }
        (text, _) => text,
    };
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}

/// Text in these formats is mostly ASCII, so UTF-16 shows as a zero in every other byte.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let pairs = bytes[..bytes.len().min(512)].as_chunks::<2>().0;
    let mostly_zero = |side: usize| 2 * pairs.iter().filter(|pair| pair[side] == 0).count() > pairs.len();
    match (mostly_zero(0), mostly_zero(1)) {
        (false, true) => UTF_16LE,
        (true, false) => UTF_16BE,
        _ => UTF_8,
    }
}

/// A finite number, for formats that separate numbers by spaces: there a comma can only be a decimal one.
pub fn number(word: &str) -> Option<f64> {
    let localised = || word.replacen(',', ".", 1).replace('−', "-").parse().ok();
    word.parse().ok().or_else(localised).filter(|&value: &f64| (value as f32).is_finite())
}

/// Where a slice of a text lies in it.
pub fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = (part.as_ptr() as usize).saturating_sub(text.as_ptr() as usize).min(text.len());
    start..start + part.len()
}

/// The byte at which a text stops being JSON.
pub(crate) fn span_of_json_error(text: &str, error: &serde_json::Error) -> Range<usize> {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let at = (line_start + error.column().saturating_sub(1)).min(text.len());
    at..at + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_and_line_end_gives_the_same_text() {
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
        for bytes in [
            "ROOT Tête\n{\n".as_bytes().to_vec(),
            "\u{feff}ROOT Tête\r\n{\r\n".as_bytes().to_vec(),
            b"ROOT T\xeate\r{\r\x1a".to_vec(),
            utf16("\u{feff}ROOT Tête\r\n{\r\n", u16::to_le_bytes),
            utf16("\u{feff}ROOT Tête\n{\n", u16::to_be_bytes),
            utf16("ROOT Tête\n{\n", u16::to_le_bytes),
            utf16("ROOT Tête\n{\n", u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes), "ROOT Tête\n{\n");
        }
    }

    #[test]
    fn a_line_in_another_encoding_spoils_no_other() {
        assert_eq!(decode(b"# caf\xe9\nROOT T\xc3\xaate\n"), "# café\nROOT Tête\n");
    }

    #[test]
    fn numbers_are_finite_and_may_have_a_decimal_comma() {
        assert_eq!(["1.5", "-1,5", "+2e1", ".5"].map(number), [1.5, -1.5, 20.0, 0.5].map(Some));
        assert_eq!(["nan", "inf", "1e99", "1,2,3", "1,234.5", ""].map(number), [None; 6]);
    }
}

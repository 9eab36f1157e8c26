//! Turns text files, however they were saved, into strings with `\n` line ends.

use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// Decodes text in the encoding that its byte order mark states, or else in the likeliest one. CR and CRLF become LF,
/// and the padding that some programs leave at the end (NUL, Ctrl-Z) is dropped.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = likeliest_encoding(bytes).decode(bytes);
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}

pub(crate) fn likeliest_encoding(bytes: &[u8]) -> &'static Encoding {
    // Stored scenes may be UTF-16 with no byte order mark, which the detector does not know.
    match bytes {
        [0, 1..=0x7f, 0, ..] => return UTF_16BE,
        [1..=0x7f, 0, _, 0, ..] => return UTF_16LE,
        _ => {}
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector is far slower than decoding, so it is shown only the lines that are not ASCII.
    for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii()) {
        detector.feed(line, false);
    }
    // A French domain is how it is told to favour Windows-1252, which stored files may be in.
    detector.guess(Some(b"fr"), Utf8Detection::Allow)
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
    fn a_lone_western_name_is_read_as_windows_1252() {
        let names = "Tête Épaule Hüfte Fuß Größe muñeca braço mão pé più Knä Fødder Lår cœur 90° µm m² ÄRMEL Öl à £5 “a” – Þór Í ©";
        let wrong: Vec<String> = names
            .split(' ')
            .filter_map(|name| {
                let text = format!("node \"{name}\" {{\n");
                let read = decode(&encoding_rs::WINDOWS_1252.encode(&text).0);
                (read != text).then_some(read)
            })
            .collect();
        assert_eq!(wrong, [""; 0]);
    }

    #[test]
    fn numbers_are_finite_and_may_have_a_decimal_comma() {
        assert_eq!(["1.5", "-1,5", "+2e1", ".5"].map(number), [1.5, -1.5, 20.0, 0.5].map(Some));
        assert_eq!(["nan", "inf", "1e99", "1,2,3", "1,234.5", ""].map(number), [None; 6]);
    }
}

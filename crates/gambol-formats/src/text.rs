//! Turns text files, however they were saved, into strings with `\n` line ends.

use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{BIG5, EUC_JP, EUC_KR, Encoding, GBK, IBM866, KOI8_U, SHIFT_JIS, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes text in the encoding that its byte order mark states, or else in the likeliest one. CR and CRLF become LF,
/// and the padding that some programs leave at the end (NUL, Ctrl-Z) is dropped.
pub fn decode(bytes: &[u8]) -> String {
    decode_with_encoding(bytes).0
}

/// As [`decode`], with the encoding that was guessed.
pub(crate) fn decode_with_encoding(bytes: &[u8]) -> (String, &'static Encoding) {
    let encoding = likeliest_encoding(bytes);
    (tidy(&encoding.decode(bytes).0), encoding)
}

/// As [`decode`], for gambol's own formats. Nothing is guessed, as their version 1 reads as Windows-1252 whatever is neither
/// UTF-16 nor UTF-8.
pub fn decode_own(bytes: &[u8]) -> String {
    if let Some(encoding) = utf_16(bytes) {
        return tidy(&encoding.decode(bytes).0);
    }
    let parts = bytes.utf8_chunks();
    tidy(&String::from_iter(parts.flat_map(|part| [part.valid().into(), WINDOWS_1252.decode(part.invalid()).0])))
}

/// What a name in a file that gambol wrote or keeps may stand for, if it is the Windows-1252 reading of another file's bytes.
pub fn other_readings(name: &str) -> impl Iterator<Item = String> + '_ {
    let (bytes, _, is_unmappable) = WINDOWS_1252.encode(name);
    // Those that the detector can choose.
    let pages = [874].into_iter().chain(1250..=1258).map(|page| format!("windows-{page}"));
    let parts = [2, 4, 5, 6, 7, 8, 13].map(|part| format!("iso-8859-{part}"));
    let numbered = pages.chain(parts).filter_map(|label| Encoding::for_label(label.as_bytes()));
    let encodings = [SHIFT_JIS, GBK, BIG5, EUC_KR, EUC_JP, KOI8_U, IBM866].into_iter().chain(numbered);
    encodings.filter(move |_| !is_unmappable && !name.is_ascii()).map(move |it| it.decode(&bytes).0.into_owned())
}

fn tidy(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}

/// The detector does not know UTF-16. With no byte order mark, it shows in mostly ASCII text as a zero in every other byte.
fn utf_16(bytes: &[u8]) -> Option<&'static Encoding> {
    let pairs = bytes[..bytes.len().min(512)].as_chunks::<2>().0;
    let is_zero = |side: usize| 2 * pairs.iter().filter(|pair| pair[side] == 0).count() > pairs.len();
    match (bytes, is_zero(0), is_zero(1)) {
        ([0xff, 0xfe, ..], ..) | (_, false, true) => Some(UTF_16LE),
        ([0xfe, 0xff, ..], ..) | (_, true, false) => Some(UTF_16BE),
        _ => None,
    }
}

fn likeliest_encoding(bytes: &[u8]) -> &'static Encoding {
    if let Some(encoding) = utf_16(bytes) {
        return encoding;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector is far slower than decoding, so it is shown only the lines that are not ASCII.
    for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii()) {
        detector.feed(line, false);
    }
    // A French domain is how it is told to favour Windows-1252, the commonest of them.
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
            assert_eq!([decode(&bytes), decode_own(&bytes)], ["ROOT Tête\n{\n"; 2]);
        }
        assert_eq!(decode(&utf16("#材質\nnewmtl a\n", u16::to_le_bytes)), "#材質\nnewmtl a\n");
    }

    #[test]
    fn a_scene_is_never_guessed_at() {
        assert_eq!(decode_own(b"// \xb7\xb7\xb7\xb7\xb7\xb7\nT\xeate \xc3\x89paule"), "// ······\nTête Épaule");
        assert!(other_readings("ƒZƒ“ƒ^\u{81}[").any(|name| name == "センター"));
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

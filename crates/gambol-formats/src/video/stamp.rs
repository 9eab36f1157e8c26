//! What a numbered frame says of the render that it is from, in a PNG text chunk, so that frames can be joined safely.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

const KEYWORD: &str = "gambol";
const VERSION: &str = "1";
/// A PNG's signature and its header chunk, which must come first.
pub(super) const HEADER_BYTES: usize = 33;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    /// A hash of the inputs and the settings, which all parts of one render share.
    pub render: u64,
    pub frame: u64,
    /// How many frames the whole scene has.
    pub count: u64,
}

impl Stamp {
    /// Nothing if the file has none, or cannot be read.
    pub fn read(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for a writer.
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        let reader = png::Decoder::new(BufReader::new(file)).read_info().ok()?;
        let chunk = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == KEYWORD)?;
        let words: Vec<&str> = chunk.text.split(' ').collect();
        let [VERSION, "render", render, "frame", frame, "of", count] = words[..] else { return None };
        Some(Self {
            render: u64::from_str_radix(render, 16).ok()?,
            frame: frame.parse().ok()?,
            count: count.parse().ok()?,
        })
    }

    pub(super) fn insert_into(&self, png: &mut Vec<u8>) {
        let Self { render, frame, count } = self;
        let text = format!("{VERSION} render {render:016x} frame {frame} of {count}");
        let mut chunk = Vec::new();
        png::text_metadata::EncodableTextChunk::encode(&png::text_metadata::TEXtChunk::new(KEYWORD, text), &mut chunk)
            .expect("the text is ASCII, and goes to memory");
        png.splice(HEADER_BYTES..HEADER_BYTES, chunk);
    }
}

//! Plain data as Python programs save it: numbers, text and arrays, in lists and dictionaries.
//!
//! NumPy's files, pickles, PyTorch's files and joblib's dumps all become this one tree.

use std::io::{Cursor, Read};
use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::tensor::Tensor;
use super::{Array, MOST_VALUES, count, npy, pickle};

/// The most bytes that one file may unpack to.
pub(super) const MOST_UNPACKED_BYTES: usize = 8 * MOST_VALUES;

#[derive(Clone, Debug, Default)]
pub enum Data {
    /// Python's `None`.
    #[default]
    Nothing,
    Number(f64),
    Text(Arc<str>),
    Array(Arc<Tensor>),
    /// A list, a tuple or an array of objects.
    List(Vec<Data>),
    /// A dictionary, or the attributes of an object, in the file's order. Keys that are numbers are spelt out.
    Map(Vec<(Arc<str>, Data)>),
    /// Something that is not plain data, or is damaged. It is an error only for whoever needs it.
    Unread(Arc<Diagnostic>),
}

/// Reads a `.npy`, `.npz`, `.pkl`, `.pt` or joblib file. The content tells them apart, whatever the name.
pub fn parse(bytes: &[u8]) -> Result<Data, Diagnostic> {
    match bytes {
        [] => Err(Diagnostic::error("the file is empty")),
        [b'P', b'K', ..] => archive(bytes),
        _ if bytes.starts_with(npy::MAGIC) => npy::parse(bytes),
        _ if bytes.starts_with(b"version https://git-lfs") => {
            Err(Diagnostic::error("this is a Git LFS pointer, not the file itself").with_help("run `git lfs pull`"))
        }
        // joblib compresses the whole stream.
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => pickle::parse(&unpack(flate2::read::ZlibDecoder::new(bytes))?),
        [0x1f, 0x8b, ..] => pickle::parse(&unpack(flate2::read::GzDecoder::new(bytes))?),
        [b'B', b'Z', b'h', ..] | [0xfd, b'7', b'z', ..] | [0x5d, 0, 0, ..] | [0x04, 0x22, 0x4d, 0x18, ..] => {
            Err(Diagnostic::error("the file is compressed with bzip2, LZMA or LZ4")
                .with_help("save it uncompressed, or with zlib or gzip"))
        }
        _ => pickle::parse(bytes),
    }
}

fn too_large() -> Diagnostic {
    Diagnostic::error(format!("the file unpacks to over the limit of {} MiB", MOST_UNPACKED_BYTES >> 20))
}

fn damaged(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the archive is damaged: {cause}"))
}

fn unpack(stream: impl Read) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    stream.take(MOST_UNPACKED_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() > MOST_UNPACKED_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// An `.npz`, or a `.pt`: a pickle with the numbers of each tensor in a member of their own.
fn archive(bytes: &[u8]) -> Result<Data, Diagnostic> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut by_size = Vec::new();
    for index in 0..archive.len() {
        by_size.push((archive.by_index_raw(index).map_err(damaged)?.size(), index));
    }
    // The smallest go first, so that a mesh's vertices over the limit do not cost the poses beside them.
    by_size.sort_unstable();
    let mut allowance = MOST_UNPACKED_BYTES as u64;
    let mut members = vec![(String::new(), Err(too_large())); archive.len()];
    for (size, index) in by_size {
        members[index].0 = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default().to_string();
        if let Some(left) = allowance.checked_sub(size) {
            allowance = left;
            let member = archive.by_index(index).map_err(damaged);
            members[index].1 = member.and_then(|member| unpack(member.take(size + 1)));
        }
    }
    if members.iter().any(|(name, _)| name.ends_with("/data.pkl")) {
        return pickle::parse_torch_archive(members);
    }
    let mut entries = Vec::new();
    let mut budget = pickle::Budget::default();
    for (name, bytes) in members {
        let entry = bytes.and_then(|bytes| npy::parse_within(&bytes, &mut budget));
        entries.push((name.trim_end_matches(".npy").into(), entry.unwrap_or_else(Data::unread)));
    }
    Ok(Data::Map(entries))
}

impl From<Array> for Data {
    fn from(array: Array) -> Self {
        Self::Array(Arc::new(Tensor::from(array)))
    }
}

impl Data {
    pub(super) fn unread(why: Diagnostic) -> Self {
        Self::Unread(Arc::new(why))
    }

    /// A dictionary's entry, in any case of letters. One that is `None` counts as absent.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let found = self.entries().iter().find(|(known, _)| known.eq_ignore_ascii_case(key));
        found.map(|(_, value)| value).filter(|value| !matches!(value, Self::Nothing))
    }

    /// Empty for anything but a dictionary.
    pub fn entries(&self) -> &[(Arc<str>, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    /// Empty for anything but a list.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::List(items) if items.len() == 1 => items[0].text(),
            _ => None,
        }
    }

    /// A number, alone or as the only one of an array.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Array(tensor) => tensor.only_number(),
            Self::List(items) if items.len() == 1 => items[0].number(),
            _ => None,
        }
    }

    /// A list of numbers in full precision, which times such as seconds since 1970 need.
    pub(super) fn series(&self) -> Option<Vec<f64>> {
        // BEHAVE writes its times as text, such as `t0003.033`.
        let stamp = |item: &Self| match item {
            Self::Text(text) => text.trim_start_matches('t').parse().ok(),
            _ => item.number(),
        };
        match self {
            Self::Array(tensor) => tensor.series(),
            Self::List(items) => items.iter().map(stamp).collect(),
            _ => None,
        }
    }

    /// The shape of an array, or of nested lists that make one. In a list, `None` stands for missing numbers.
    pub fn shape(&self) -> Option<Vec<usize>> {
        match self {
            Self::Number(_) => Some(Vec::new()),
            Self::Array(tensor) => Some(tensor.shape().to_vec()),
            Self::List(items) => {
                let mut shapes = items.iter().filter(|item| !item.is_missing()).map(Self::shape);
                let inner = shapes.next().unwrap_or(Some(Vec::new()))?;
                let is_even = shapes.all(|shape| shape.as_ref() == Some(&inner));
                is_even.then(|| [&[items.len()], &inner[..]].concat())
            }
            _ => None,
        }
    }

    fn is_missing(&self) -> bool {
        matches!(self, Self::Nothing) || matches!(self, Self::List(items) if items.is_empty())
    }

    /// The numbers of anything that has a [`Data::shape`].
    pub fn array(&self) -> Result<Array, Diagnostic> {
        if let Self::Unread(why) = self {
            return Err(Diagnostic::clone(why));
        }
        let refusal = || Diagnostic::error(format!("expected an array of numbers, and found {}", self.describe()));
        let shape = self.shape().ok_or_else(refusal)?;
        let total = count(&shape)?;
        let mut values = Vec::with_capacity(total);
        self.append_to(&mut values, total);
        Ok(Array { shape, values })
    }

    /// Appends the `total` numbers of something whose shape has been checked.
    fn append_to(&self, values: &mut Vec<f32>, total: usize) {
        match self {
            Self::Number(number) => values.push(*number as f32),
            Self::Array(tensor) => tensor.append_to(values),
            Self::List(items) if !items.is_empty() => {
                items.iter().for_each(|item| item.append_to(values, total / items.len()));
            }
            _ => values.resize(values.len() + total, f32::NAN),
        }
    }

    /// In a few words, for a message: a shape such as `[60, 22, 3]`, or the kind of thing that it is.
    pub fn describe(&self) -> String {
        /// How many of a dictionary's keys are named.
        const KEYS_SHOWN: usize = 6;
        match (self, self.shape()) {
            (_, Some(shape)) if shape.is_empty() => "a number".to_owned(),
            (_, Some(shape)) => format!("{shape:?}"),
            (Self::Text(_), _) => "text".to_owned(),
            (Self::List(items), _) => format!("a list of {}", items.len()),
            (Self::Map(entries), _) => {
                let keys: Vec<&str> = entries.iter().take(KEYS_SHOWN).map(|(key, _)| &**key).collect();
                format!("{{{}{}}}", keys.join(", "), if entries.len() > KEYS_SHOWN { ", …" } else { "" })
            }
            (Self::Unread(why), _) => format!("unread, as {}", why.message()),
            _ => "nothing".to_owned(),
        }
    }
}

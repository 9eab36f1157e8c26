//! Buffers, views and accessors. Every range is checked before it is read, and every array is
//! charged to the budget before it is allocated.

use std::path::Path;
use std::sync::Arc;

use super::json::{Json, Result};
use super::{container, meshopt};
use crate::Files;
use crate::gltf::{BYTE, FLOAT, SHORT, UNSIGNED_BYTE, UNSIGNED_INT, UNSIGNED_SHORT};
use crate::limits::Budget;

pub struct Data {
    pub buffers: Vec<Arc<Vec<u8>>>,
    /// For each view, its contents if it was compressed.
    unpacked: Vec<Option<Vec<u8>>>,
    pub budget: Budget,
    /// How many vertices so far had skin weights that needed mending.
    pub mended_weights: std::sync::atomic::AtomicUsize,
}

/// An accessor's numbers, row after row.
pub struct Table<T> {
    pub values: Vec<T>,
    pub width: usize,
}

/// How an accessor's elements are stored.
#[derive(Clone, Copy)]
pub struct Layout {
    pub component: usize,
    /// Bytes in one component.
    pub size: usize,
    pub width: usize,
    normalized: bool,
}

impl Layout {
    pub fn of(accessor: Json) -> Result<Self> {
        let kind = accessor.need("type")?;
        let width = match kind.text()? {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            other => return Err(kind.fault(format!("an accessor of type \"{other}\" cannot be used here"))),
        };
        Ok(Self { width, normalized: accessor.flag("normalized")?, ..Self::scalar(accessor)? })
    }

    fn scalar(owner: Json) -> Result<Self> {
        let code = owner.need("componentType")?;
        let size = match code.whole()? {
            BYTE | UNSIGNED_BYTE => 1,
            SHORT | UNSIGNED_SHORT => 2,
            UNSIGNED_INT | FLOAT => 4,
            other => return Err(code.fault(format!("{other} is not a component type"))),
        };
        Ok(Self { component: code.whole()?, size, width: 1, normalized: false })
    }

    /// Maps a stored integer to 0..1 or -1..1, if the accessor asks for that.
    pub fn normalize(self, stored: f64) -> f64 {
        match self.component {
            _ if !self.normalized => stored,
            BYTE => (stored / 127.0).max(-1.0),
            UNSIGNED_BYTE => stored / 255.0,
            SHORT => (stored / 32_767.0).max(-1.0),
            UNSIGNED_SHORT => stored / 65_535.0,
            _ => stored,
        }
    }

    #[inline]
    fn decode(self, bytes: &[u8]) -> f64 {
        self.normalize(match self.component {
            BYTE => bytes[0].cast_signed().into(),
            UNSIGNED_BYTE => bytes[0].into(),
            SHORT => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            UNSIGNED_SHORT => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            UNSIGNED_INT => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            _ => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        })
    }
}

impl Data {
    /// For a document whose buffers are at hand. Its compressed views cannot be read.
    pub fn over(buffers: Vec<Arc<Vec<u8>>>) -> Self {
        Self { mended_weights: 0.into(), buffers, unpacked: Vec::new(), budget: Budget::default() }
    }

    pub fn load(root: Json, binary: Option<&[u8]>, path: &Path, files: &mut Files) -> Result<Self> {
        let mut data = Self::over(Vec::new());
        let stored = Budget::default();
        for (index, buffer) in root.list("buffers")?.enumerate() {
            let is_fallback = meshopt::extension(buffer).map_or(Ok(false), |packing| packing.flag("fallback"))?;
            let bytes = match buffer.get("uri") {
                Some(uri) if !is_fallback => container::fetch(uri, path, files)?,
                _ => binary.filter(|_| index == 0).unwrap_or_default().to_vec(),
            };
            stored.spend(bytes.len(), 1).map_err(|fault| fault.at(buffer.place()))?;
            data.buffers.push(Arc::new(bytes));
        }
        data.unpacking(root)
    }

    /// Makes the document's compressed views readable.
    pub fn unpacking(mut self, root: Json) -> Result<Self> {
        for view in root.list("bufferViews")? {
            let unpack = |packing| meshopt::unpack(packing, self.range(packing)?, &self.budget);
            self.unpacked.push(meshopt::extension(view).map(unpack).transpose()?);
        }
        Ok(self)
    }

    /// The bytes that a view names by buffer, offset and length.
    fn range(&self, view: Json) -> Result<&[u8]> {
        let buffer = view.need("buffer")?.follow("buffers")?.0;
        let bytes = self.buffers.get(buffer).map_or(&[][..], |bytes| bytes);
        let start = view.whole_or("byteOffset", 0)?;
        let end = start.saturating_add(view.need("byteLength")?.whole()?);
        let beyond =
            || view.fault(format!("the view ends at byte {end}, but buffers[{buffer}] has only {}", bytes.len()));
        bytes.get(start..end).ok_or_else(beyond)
    }

    /// The contents of the view that `reference` indexes.
    pub fn view(&self, reference: Json) -> Result<&[u8]> {
        let (index, view) = reference.follow("bufferViews")?;
        self.unpacked.get(index).and_then(Option::as_deref).map_or_else(|| self.range(view), Ok)
    }

    /// Gives any of the first `count` elements at the `bufferView` and `byteOffset` of `owner`.
    fn elements<'s>(&'s self, owner: Json, layout: Layout, count: usize) -> Result<impl Fn(usize) -> &'s [u8]> {
        let reference = owner.need("bufferView")?;
        let bytes = self.view(reference)?;
        let view = reference.follow("bufferViews")?.1;
        let size = layout.size * layout.width;
        let start = owner.whole_or("byteOffset", 0)?;
        let stride = match view.whole_or("byteStride", 0)? {
            0 => size,
            stride if stride < size => {
                return Err(view.fault(format!("a stride of {stride} is less than an element's {size} bytes")));
            }
            stride => stride,
        };
        let end = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(start + size));
        if end > bytes.len() {
            return Err(
                owner.fault(format!("{count} elements end at byte {end}, but their view has only {}", bytes.len()))
            );
        }
        Ok(move |row: usize| &bytes[start + row * stride..][..size])
    }

    /// Every row, or `only` those listed, which must rise and be in range.
    fn table<T: Copy + Default>(
        &self,
        accessor: Json,
        layout: Layout,
        only: Option<&[u32]>,
        convert: impl Fn(f64) -> T,
    ) -> Result<Table<T>> {
        const UNSTORED_ELEMENTS: usize = 16_000_000;
        let count = accessor.need("count")?.whole()?;
        let stored = accessor.get("bufferView").map(|_| self.elements(accessor, layout, count)).transpose()?;
        if stored.is_none() && count > UNSTORED_ELEMENTS {
            return Err(
                accessor.fault(format!("{count} elements with no data are over the limit of {UNSTORED_ELEMENTS}"))
            );
        }
        let kept = only.map_or(count, <[u32]>::len);
        self.budget.spend(kept, layout.width * size_of::<T>()).map_err(|fault| fault.at(accessor.place()))?;
        let mut values = vec![T::default(); kept * layout.width];
        let mut fill = |row: usize, element: &[u8]| {
            let components = element.chunks_exact(layout.size).map(|bytes| convert(layout.decode(bytes)));
            values[row * layout.width..].iter_mut().zip(components).for_each(|(slot, value)| *slot = value);
        };
        if let Some(element) = stored {
            (0..kept).for_each(|slot| fill(slot, element(only.map_or(slot, |rows| rows[slot] as usize))));
        }
        if let Some(sparse) = accessor.get("sparse") {
            let indices = sparse.need("indices")?;
            let changed = sparse.need("count")?.whole()?.min(count);
            let index_layout = Layout::scalar(indices)?;
            let index = self.elements(indices, index_layout, changed)?;
            let replacement = self.elements(sparse.need("values")?, layout, changed)?;
            for change in 0..changed {
                let row = index_layout.decode(index(change)) as usize;
                if row >= count {
                    return Err(indices.fault(format!("sparse index {row} is past the last of {count} elements")));
                }
                if let Some(slot) = only.map_or(Some(row), |rows| rows.binary_search(&(row as u32)).ok()) {
                    fill(slot, replacement(change));
                }
            }
        }
        Ok(Table { values, width: layout.width })
    }

    /// The numbers of the accessor that `reference` indexes. They may be infinite or NaN.
    pub fn floats(&self, reference: Json) -> Result<Table<f32>> {
        let accessor = reference.follow("accessors")?.1;
        self.table(accessor, Layout::of(accessor)?, None, |value| value as f32)
    }

    /// As [`Data::floats`], with integers as they are stored, not normalised.
    pub fn stored(&self, reference: Json) -> Result<Table<f64>> {
        let accessor = reference.follow("accessors")?.1;
        self.table(accessor, Layout { normalized: false, ..Layout::of(accessor)? }, None, |value| value)
    }

    /// As [`Data::floats`], for some rows, in rising order, of an accessor that must have `count`.
    pub fn some_floats(&self, reference: Json, rows: &[u32], count: usize) -> Result<Table<f32>> {
        let accessor = reference.follow("accessors")?.1;
        match accessor.need("count")?.whole()? {
            found if found == count => self.table(accessor, Layout::of(accessor)?, Some(rows), |value| value as f32),
            found => Err(reference.fault(format!("the accessor has {found} elements for {count} vertices"))),
        }
    }

    /// As [`Data::floats`], with `width` finite numbers a row.
    pub fn finite(&self, reference: Json, width: usize) -> Result<Vec<f32>> {
        let values = self.floats(reference)?.of_width(width, reference)?;
        match values.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(reference.fault(format!("element {} is not a finite number", at / width))),
            None => Ok(values),
        }
    }

    pub fn indices(&self, reference: Json) -> Result<Vec<u32>> {
        let accessor = reference.follow("accessors")?.1;
        self.table(accessor, Layout::of(accessor)?, None, |value| value as u32)?.of_width(1, reference)
    }
}

impl<T> Table<T> {
    pub fn of_width(self, width: usize, reference: Json) -> Result<Vec<T>> {
        if self.width != width {
            return Err(reference.fault(format!("the accessor has {} numbers an element, not {width}", self.width)));
        }
        Ok(self.values)
    }
}

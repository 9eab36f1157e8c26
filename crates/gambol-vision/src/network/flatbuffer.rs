//! Reads FlatBuffers tables by slot number, with every offset checked.
//!
//! The `flatbuffers` crate needs code generated from TensorFlow's whole schema, of which eight tables are used here.

use gambol_scene::Diagnostic;

use crate::Outcome;

pub fn damaged() -> Diagnostic {
    Diagnostic::error("the model is damaged or cut short")
}

fn bytes_at<const N: usize>(file: &[u8], at: usize) -> Outcome<[u8; N]> {
    file.get(at..).and_then(<[u8]>::first_chunk).copied().ok_or_else(damaged)
}

/// Follows the forward offset that is stored at a place.
fn follow(file: &[u8], at: usize) -> Outcome<usize> {
    at.checked_add(u32::from_le_bytes(bytes_at(file, at)?) as usize).ok_or_else(damaged)
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    file: &'a [u8],
    start: usize,
}

impl<'a> Table<'a> {
    pub fn root(file: &'a [u8]) -> Outcome<Self> {
        Ok(Self { file, start: follow(file, 0)? })
    }

    /// Where a field is. One that has its default value is left out of the file.
    fn field(self, slot: usize) -> Outcome<Option<usize>> {
        let back = i32::from_le_bytes(bytes_at(self.file, self.start)?);
        let vtable = self.start.checked_add_signed(-(back as isize)).ok_or_else(damaged)?;
        let entry = |at: usize| bytes_at(self.file, vtable + at).map(|bytes| usize::from(u16::from_le_bytes(bytes)));
        let place = 4 + 2 * slot;
        let offset = if place < entry(0)? { entry(place)? } else { 0 };
        Ok((offset != 0).then_some(self.start + offset))
    }

    pub fn byte(self, slot: usize) -> Outcome<u8> {
        self.field(slot)?.map_or(Ok(0), |at| bytes_at::<1>(self.file, at).map(|[byte]| byte))
    }

    pub fn integer_or(self, slot: usize, default: i32) -> Outcome<i32> {
        self.field(slot)?.map_or(Ok(default), |at| bytes_at(self.file, at).map(i32::from_le_bytes))
    }

    /// A count or an index.
    pub fn natural(self, slot: usize) -> Outcome<usize> {
        usize::try_from(self.integer_or(slot, 0)?).map_err(|_| damaged())
    }

    pub fn table(self, slot: usize) -> Outcome<Option<Self>> {
        self.field(slot)?.map(|at| Ok(Self { file: self.file, start: follow(self.file, at)? })).transpose()
    }

    /// Where a vector's items start, and the items. It is empty if it is left out.
    fn located<const N: usize>(self, slot: usize) -> Outcome<(usize, &'a [[u8; N]])> {
        let Some(at) = self.field(slot)? else { return Ok((0, &[])) };
        let vector = follow(self.file, at)?;
        let count = u32::from_le_bytes(bytes_at(self.file, vector)?) as usize;
        let items = self.file[vector + 4..].as_chunks().0.get(..count).ok_or_else(damaged)?;
        Ok((vector + 4, items))
    }

    /// A vector of scalars of `N` bytes each.
    pub fn vector<const N: usize>(self, slot: usize) -> Outcome<&'a [[u8; N]]> {
        Ok(self.located(slot)?.1)
    }

    /// A vector of at most `limit` counts or indices.
    pub fn naturals(self, slot: usize, limit: usize) -> Outcome<Vec<usize>> {
        let items = Some(self.vector(slot)?).filter(|items| items.len() <= limit).ok_or_else(damaged)?;
        items.iter().map(|&item| usize::try_from(i32::from_le_bytes(item)).map_err(|_| damaged())).collect()
    }

    pub fn tables(self, slot: usize) -> Outcome<Vec<Self>> {
        let (first, offsets) = self.located::<4>(slot)?;
        (0..offsets.len()).map(|k| Ok(Self { file: self.file, start: follow(self.file, first + 4 * k)? })).collect()
    }
}

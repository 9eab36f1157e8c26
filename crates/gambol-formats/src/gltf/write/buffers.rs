//! Joins the buffers of a document into one, which holds only the bytes that its views name.

use gambol_scene::Diagnostic;
use serde_json::{Value, json};

use super::Result;
use super::document::Document;
use crate::gltf::references::{items_mut, member, remove, whole};

const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];

/// Bytes that a view names, or that its compression extension does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    buffer: usize,
    start: usize,
    length: usize,
    view: usize,
    extension: Option<&'static str>,
}

impl Span {
    fn of(range: &Value, view: usize, extension: Option<&'static str>) -> Self {
        let buffer = whole(&range["buffer"]).unwrap_or(usize::MAX);
        let start = whole(&range["byteOffset"]).unwrap_or(0);
        Self { buffer, start, length: whole(&range["byteLength"]).unwrap_or(0), view, extension }
    }
}

/// The name of the extension that a view is compressed with.
pub fn compression(view: &Value) -> Option<&'static str> {
    MESHOPT.into_iter().find(|name| view["extensions"][name].is_object())
}

impl Document {
    /// Leaves the stored bytes as buffer 0, and what compressed views unpack to as buffer 1, which has no data.
    pub fn join_buffers(&mut self) -> Result<Vec<u8>> {
        let mut spans = Vec::new();
        let mut unpacked_length = 0;
        let mut unpacked_by = None;
        for (index, view) in items_mut(&mut self.root, "bufferViews").iter_mut().enumerate() {
            let own = Span::of(view, index, None);
            let packing = compression(view);
            spans.extend(packing.map(|name| Span::of(&view["extensions"][name], index, packing)));
            if packing.is_some() && self.buffers.get(own.buffer).is_none_or(|bytes| bytes.is_empty()) {
                place(view, 1, unpacked_length);
                unpacked_length += own.length.next_multiple_of(4);
                unpacked_by = packing;
            } else {
                spans.push(own);
            }
        }
        spans.sort();
        let mut binary: Vec<u8> = Vec::new();
        // The buffer that was copied from last, and where in it the copy ended. Views that overlap go on sharing bytes.
        let mut copied = (usize::MAX, 0);
        for Span { buffer, start, length, view, extension } in spans {
            let bytes =
                self.buffers.get(buffer).and_then(|bytes| bytes.get(start..start + length)).ok_or_else(|| {
                    Diagnostic::error("the view lies outside its buffer, so the model is damaged")
                        .at(format!("bufferViews[{view}]"))
                })?;
            if copied.0 != buffer || start >= copied.1 {
                // Accessors are aligned within the buffer, not the view, so the view's remainder by 4 must stay.
                binary.resize(binary.len().next_multiple_of(4) + start % 4, 0);
                copied = (buffer, start);
            }
            let shared = copied.1 - start;
            let offset = binary.len() - shared;
            binary.extend(bytes.get(shared..).unwrap_or_default());
            copied.1 = copied.1.max(start + length);
            let view = self.item("bufferViews", view);
            place(if let Some(name) = extension { &mut view["extensions"][name] } else { view }, 0, offset);
        }
        binary.resize(binary.len().next_multiple_of(4), 0);
        let mut first = self.item("buffers", 0).take();
        first["byteLength"] = binary.len().into();
        MESHOPT.into_iter().for_each(|name| crate::gltf::references::remove_extension(&mut first, name));
        let mut buffers = Vec::from_iter((!binary.is_empty()).then_some(first));
        if let Some(name) = unpacked_by {
            buffers
                .push(json!({"byteLength": unpacked_length, "extensions": {self.require(name): {"fallback": true}}}));
        }
        *self.list("buffers") = buffers.into();
        Ok(binary)
    }
}

fn place(range: &mut Value, buffer: usize, offset: usize) {
    *member(range, &["buffer"]) = buffer.into();
    if offset > 0 {
        range["byteOffset"] = offset.into();
    } else {
        remove(range, "byteOffset");
    }
}

//! Makes a document that was read stand alone, so that it can be written again as one file.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::gltf::references::{append, items_mut, member, remove};

/// An image that lay outside the buffers.
pub struct ImageFile {
    pub mime: String,
    pub bytes: Vec<u8>,
}

/// Drops the buffers' URIs, and gives each of these images a buffer and a view in place of its own URI.
pub fn embed(document: &mut Value, buffers: &mut Vec<Arc<Vec<u8>>>, images: BTreeMap<usize, ImageFile>) {
    for buffer in items_mut(document, "buffers") {
        remove(buffer, "uri");
    }
    for (index, ImageFile { mime, bytes }) in images {
        let buffer = append(member(document, &["buffers"]), json!({"byteLength": bytes.len()}));
        let view = append(member(document, &["bufferViews"]), json!({"buffer": buffer, "byteLength": bytes.len()}));
        buffers.push(Arc::new(bytes));
        let image = &mut items_mut(document, "images")[index];
        remove(image, "uri");
        *member(image, &["bufferView"]) = view.into();
        *member(image, &["mimeType"]) = mime.into();
    }
}

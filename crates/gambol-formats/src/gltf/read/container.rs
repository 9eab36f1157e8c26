//! The outside of a glTF file: GLB chunks, the JSON text, and the URIs that it refers to.

use std::path::Path;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use gambol_scene::Diagnostic;
use serde_json::Value;

use super::json::{Json, Result};
use crate::gltf::{BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK};
use crate::{Files, files, text};

/// The document, and a GLB's binary chunk.
pub fn open(bytes: &[u8]) -> Result<(Value, Option<&[u8]>)> {
    let (json, binary) = if bytes.starts_with(GLB_MAGIC) { chunks(bytes)? } else { (bytes, None) };
    let text = text::decode(json);
    let document = serde_json::from_str(&text).map_err(|error| {
        let span = text::span_of_json_error(&text, &error);
        let cause = error.to_string();
        let cause =
            if error.is_eof() { "it ends too soon" } else { cause.split(" at line ").next().unwrap_or_default() };
        Diagnostic::error(format!("the glTF document is not valid JSON: {cause}")).at_span(&text, span)
    })?;
    Ok((document, binary))
}

fn chunks(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let fault = |at: usize, cause: String| Diagnostic::error(cause).at(format!("byte {at}"));
    let word = |at: usize| {
        let word = bytes.get(at..).and_then(<[u8]>::first_chunk).map(|&word| u32::from_le_bytes(word) as usize);
        word.ok_or_else(|| fault(bytes.len(), "the file is cut short inside a GLB header".to_owned()))
    };
    let version = word(4)?;
    let length = word(8)?;
    if version != 2 {
        return Err(fault(4, format!("this is GLB version {version}, and only version 2 is read")));
    }
    let mut json = None;
    let mut binary = None;
    let mut at = 12;
    while at + 8 <= length {
        let size = word(at)?;
        let kind = (word(at + 4)? as u32).to_le_bytes();
        let body = bytes[at + 8..].get(..size).ok_or_else(|| {
            fault(at, format!("the file is cut short: a chunk of {size} bytes has only {}", bytes.len() - at - 8))
        })?;
        match &kind {
            JSON_CHUNK => json = json.or(Some(body)),
            BINARY_CHUNK => binary = binary.or(Some(body)),
            _ => {}
        }
        at += 8 + size;
    }
    Ok((json.ok_or_else(|| fault(12, "the GLB file has no JSON chunk".to_owned()))?, binary))
}

/// The bytes of a data URI, or of a file beside the model.
pub fn fetch(uri: Json, model: &Path, files: &mut Files) -> Result<Vec<u8>> {
    let reference = uri.text()?;
    if !reference.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")) {
        let path = files.resolve(model, reference).map_err(|fault| fault.at(uri.place()))?;
        return files.read(&path);
    }
    let (header, body) = reference.split_once(',').ok_or_else(|| uri.fault("the data URI has no comma"))?;
    let mut body = files::percent_decoded_bytes(body);
    if !header.ends_with(";base64") {
        return Ok(body);
    }
    body.retain(|byte| !byte.is_ascii_whitespace());
    let lenient = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let decoded = GeneralPurpose::new(&base64::alphabet::STANDARD, lenient).decode(body);
    decoded.map_err(|cause| uri.fault(format!("the data URI is not valid base64: {cause}")))
}

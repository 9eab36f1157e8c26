//! Reads STL, binary or text. It has no normals at its vertices, so it is shaded flat.

use std::io::Cursor;

use gambol_scene::{Diagnostic, Geometry};
use glam::Vec3;

/// A binary file is a header of this many bytes, a count, and then 50 bytes a triangle.
const HEADER: usize = 80;

pub(super) fn read(mut bytes: Vec<u8>) -> Result<Geometry, Diagnostic> {
    // SolidWorks starts its binary files with "solid", as text files do, so only the length tells them apart.
    let count = bytes.get(HEADER..).and_then(<[u8]>::first_chunk).map(|&count| u32::from_le_bytes(count));
    if count.is_some_and(|count| bytes.len() as u64 == HEADER as u64 + 4 + 50 * u64::from(count)) {
        bytes[..HEADER].fill(b'\n');
    }
    let unreadable = |cause| Diagnostic::error(format!("the STL is damaged: {cause}"));
    let mut source = Cursor::new(bytes);
    let mut corners: Vec<Vec3> = Vec::new();
    for triangle in stl_io::create_stl_reader(&mut source).map_err(unreadable)? {
        corners.extend(triangle.map_err(unreadable)?.vertices.map(|vertex| Vec3::from_array(vertex.0)));
    }
    if corners.is_empty() {
        return Err(Diagnostic::error("the STL has no triangles"));
    }
    let (count, indices) = meshopt::generate_vertex_remap(&corners, None);
    let mut positions = vec![Vec3::ZERO; count];
    for (&index, corner) in indices.iter().zip(corners) {
        positions[index as usize] = corner;
    }
    let geometry = Geometry { indices, positions, ..Geometry::default() };
    geometry.validate().map_err(Diagnostic::error)?;
    Ok(geometry)
}

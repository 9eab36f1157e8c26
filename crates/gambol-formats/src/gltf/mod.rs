//! glTF 2.0, as text and as GLB.

mod read;
mod references;
mod source;
mod write;

use gambol_scene::{MinFilter, Mipmaps};
pub(crate) use read::read;
pub(crate) use source::undrawn_contents;
pub use write::offsets::{BYTE_STEPS, SHORT_STEPS, are_many, rounded};
pub use write::packing::{packed_size, packed_time_size, rounded_keys};
pub use write::shear::split_shear;
pub use write::{ClipDetail, Container, Details, Encoded, encode, encode_with};

/// The help of each warning about what is read from a file but neither drawn nor played.
pub const KEPT_BY_BAKE: &str = "a bake to glTF keeps it";

const GLB_MAGIC: &[u8; 4] = b"glTF";
const JSON_CHUNK: &[u8; 4] = b"JSON";
const BINARY_CHUNK: &[u8; 4] = b"BIN\0";

// Component types.
const BYTE: usize = 5120;
const UNSIGNED_BYTE: usize = 5121;
const SHORT: usize = 5122;
const UNSIGNED_SHORT: usize = 5123;
const UNSIGNED_INT: usize = 5125;
const FLOAT: usize = 5126;

// Sampler settings.
const NEAREST: usize = 9728;
const LINEAR: usize = 9729;
const MIN_FILTERS: [(usize, MinFilter); 6] = [
    (NEAREST, MinFilter { nearest_texel: true, mipmaps: Mipmaps::Off }),
    (LINEAR, MinFilter { nearest_texel: false, mipmaps: Mipmaps::Off }),
    (9984, MinFilter { nearest_texel: true, mipmaps: Mipmaps::Nearest }),
    (9985, MinFilter { nearest_texel: false, mipmaps: Mipmaps::Nearest }),
    (9986, MinFilter { nearest_texel: true, mipmaps: Mipmaps::Linear }),
    (9987, MinFilter { nearest_texel: false, mipmaps: Mipmaps::Linear }),
];
const CLAMP_TO_EDGE: usize = 33071;
const MIRRORED_REPEAT: usize = 33648;

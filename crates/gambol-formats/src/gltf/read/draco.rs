//! Unpacks primitives that Draco compressed.

use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};

use super::data::{Data, Layout, Table};
use super::json::{Json, Result};
use crate::limits;

pub struct Draco<'a> {
    mesh: Mesh,
    /// Maps attribute names to the ids in the stream.
    ids: Json<'a>,
}

impl<'a> Draco<'a> {
    pub fn unpack(primitive: Json<'a>, data: &Data) -> Result<Option<Self>> {
        let Some(packing) = primitive.extension("KHR_draco_mesh_compression") else { return Ok(None) };
        // The decoder's own tables take several times the space of what it returns.
        let most = limits::DECODED_BYTES / 64;
        let allowed =
            DecodeLimits::default().with_max_points(most).with_max_faces(most).with_max_decoded_bytes(32 * most);
        let mut stream = DecoderBuffer::new(data.view(packing.need("bufferView")?)?).with_limits(allowed);
        let mut mesh = Mesh::new();
        let decoded = MeshDecoder::new().decode(&mut stream, &mut mesh);
        decoded.map_err(|cause| packing.fault(format!("the Draco stream cannot be read: {cause}")))?;
        data.budget.spend(mesh.num_faces(), 12).map_err(|fault| fault.at(packing.place()))?;
        Ok(Some(Self { mesh, ids: packing.need("attributes")? }))
    }

    /// Nothing for a point cloud.
    pub fn indices(&self) -> Option<Vec<u32>> {
        (self.mesh.num_faces() > 0).then(|| self.mesh.faces().iter().flatten().map(|point| point.0).collect())
    }

    /// An attribute, if it is in the stream. `reference` indexes the accessor that describes it.
    pub fn attribute(&self, name: &str, reference: Json, data: &Data) -> Result<Option<Table<f32>>> {
        let Some(id) = self.ids.get(name) else { return Ok(None) };
        let stored = self.mesh.attribute_by_unique_id(id.whole()? as u32);
        let stored = stored.ok_or_else(|| id.fault("the Draco stream has no attribute with this id"))?;
        let layout = Layout::of(reference.follow("accessors")?.1)?;
        data.budget.spend(self.mesh.num_points(), 4 * layout.width).map_err(|fault| fault.at(id.place()))?;
        let mut values = stored.read_f32s(self.mesh.num_points(), layout.width);
        if stored.data_type() != draco_core::DataType::Float32 {
            values.iter_mut().for_each(|value| *value = layout.normalize(f64::from(*value)) as f32);
        }
        Ok(Some(Table { values, width: layout.width }))
    }
}

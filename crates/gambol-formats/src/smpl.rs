//! The SMPL family's files: a body model, which the user supplies, and parameters as the AMASS archive has them.

use std::io::{Cursor, Write};

use gambol_scene::{Diagnostic, Geometry};
use glam::Vec3;

use crate::capture::data::{self, Data};
use crate::capture::{Array, npy};
use crate::influences::InfluenceList;

/// No coordinate of a body, in metres, and no weight or coefficient is anywhere near this.
const ABSURD: f32 = 1e4;
/// The most vertices in a body model: ten times SMPL-X's.
const MOST_VERTICES: usize = 100_000;

/// A linear model of a body's shape, and its skin weights. Its corrections for pose are not read.
#[derive(Debug)]
pub struct BodyModel {
    /// Each joint's parent, which comes before it. The root's is itself.
    pub parents: Vec<usize>,
    /// How many coefficients change the shape.
    pub shape_count: usize,
    template: Vec<Vec3>,
    /// Vertices × 3 × coefficients.
    shape_directions: Array,
    /// For each joint, the vertices that it is a weighted sum of.
    regressor: Vec<Vec<(usize, f32)>>,
    /// Vertices × joints.
    weights: Vec<f32>,
    indices: Vec<u32>,
}

/// An entry of finite numbers. A length of 0 in `shape` stands for any.
fn entry(data: &Data, key: &str, shape: &[usize], meaning: &str) -> Result<Array, Diagnostic> {
    let absent = || {
        Diagnostic::error(format!("this is not an SMPL body model: it has no \"{key}\""))
            .with_help("give the model's own file, such as SMPL_NEUTRAL.pkl or SMPLX_NEUTRAL.npz")
    };
    let array = data.get(key).ok_or_else(absent)?.array().map_err(|fault| fault.at(format!("\"{key}\"")))?;
    let fits = |(&found, &wanted): (&usize, &usize)| found > 0 && (wanted == 0 || found == wanted);
    if array.shape.len() != shape.len() || !array.shape.iter().zip(shape).all(fits) {
        return Err(Diagnostic::error(format!("\"{key}\" has the shape {:?}; {meaning} was expected", array.shape)));
    }
    let is_index = ["f", "kintree_table"].contains(&key);
    if !array.values.iter().all(|value| value.is_finite() && (is_index || value.abs() < ABSURD)) {
        return Err(Diagnostic::error(format!("\"{key}\" holds a number that is NaN, infinite or absurdly large")));
    }
    Ok(array)
}

impl BodyModel {
    /// Reads an `.npz` or a `.pkl`.
    pub fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let data = data::parse(bytes)?;
        let template = entry(&data, "v_template", &[0, 3], "vertices × 3")?;
        let vertices = template.shape[0];
        if vertices > MOST_VERTICES {
            return Err(Diagnostic::error(format!(
                "the model has {vertices} vertices, over the limit of {MOST_VERTICES}"
            )));
        }
        let tree = entry(&data, "kintree_table", &[2, 0], "2 × joints")?;
        let joints = tree.shape[1];
        let parents: Vec<usize> =
            [0].into_iter().chain(tree.values[1..joints].iter().map(|&parent| parent as usize)).collect();
        if let Some(joint) = (1..joints).find(|&joint| parents[joint] >= joint) {
            return Err(Diagnostic::error(format!("in \"kintree_table\", joint {joint} comes before its parent")));
        }
        let regressor =
            entry(&data, "J_regressor", &[joints, vertices], &format!("{joints} joints × {vertices} vertices"))?;
        let weights = entry(&data, "weights", &[vertices, joints], &format!("{vertices} vertices × {joints} joints"))?;
        let shape_directions =
            entry(&data, "shapedirs", &[vertices, 3, 0], &format!("{vertices} vertices × 3 × shapes"))?;
        let faces = entry(&data, "f", &[0, 3], "triangles × 3")?;
        if let Some(index) = faces.values.iter().find(|index| !(0.0..vertices as f32).contains(index)) {
            return Err(Diagnostic::error(format!("\"f\" names vertex {index}, but there are only {vertices}")));
        }
        let used = |row: &[f32]| row.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect();
        Ok(Self {
            // SMPL-X's facial expressions follow its shapes: 10 after 10, or 100 after 300.
            shape_count: match (joints, shape_directions.shape[2]) {
                (55, 20) => 10,
                (_, count) => count.min(300),
            },
            parents,
            template: template.values.chunks_exact(3).map(Vec3::from_slice).collect(),
            shape_directions,
            regressor: regressor.values.chunks_exact(vertices).map(used).collect(),
            weights: weights.values,
            indices: faces.values.iter().map(|&index| index as u32).collect(),
        })
    }

    /// The vertices of a shape, at rest. Coefficients that the model has no shape for are not used.
    pub fn vertices(&self, betas: &[f32]) -> Vec<Vec3> {
        let betas = &betas[..betas.len().min(self.shape_count)];
        let rows = self.shape_directions.values.chunks_exact(self.shape_directions.shape[2]);
        let offsets: Vec<f32> =
            rows.map(|row| row.iter().zip(betas).map(|(direction, beta)| direction * beta).sum()).collect();
        self.template
            .iter()
            .zip(offsets.chunks_exact(3))
            .map(|(&vertex, offset)| vertex + Vec3::from_slice(offset))
            .collect()
    }

    pub fn joints(&self, vertices: &[Vec3]) -> Vec<Vec3> {
        self.regressor.iter().map(|row| row.iter().map(|&(vertex, weight)| vertices[vertex] * weight).sum()).collect()
    }

    /// The skinned surface through some vertices. `slots` gives each of the model's joints its place in the skin.
    pub fn geometry(&self, positions: Vec<Vec3>, slots: &[u32]) -> Geometry {
        let mut influences = InfluenceList::default();
        for weights in self.weights.chunks_exact(self.parents.len()) {
            influences.push(slots.iter().copied().zip(weights.iter().copied()), 0);
        }
        crate::normals::repaired(Geometry {
            indices: self.indices.clone(),
            normals: vec![Vec3::ZERO; positions.len()],
            positions,
            influences: Some(influences.finish()),
            ..Geometry::default()
        })
    }
}

/// One person's motion, with Z up.
pub struct Amass<'a> {
    /// `smpl`, `smplh` or `smplx`.
    pub model: &'a str,
    pub gender: &'a str,
    pub rate: f64,
    pub betas: Vec<f32>,
    /// For each frame, every joint's rotation as an axis times an angle.
    pub poses: Vec<Vec3>,
    pub translations: Vec<Vec3>,
}

impl Amass<'_> {
    /// The bytes of an `.npz`.
    pub fn encode(&self) -> Result<Vec<u8>, Diagnostic> {
        let frames = self.translations.len();
        let by_frame = |vectors: &[Vec3]| {
            let values: Vec<f32> = vectors.iter().flat_map(Vec3::to_array).collect();
            npy::write(&Array { shape: vec![frames, values.len() / frames], values })
        };
        let rate = scalar("<f8", &self.rate.to_le_bytes());
        let members = [
            ("poses", by_frame(&self.poses)),
            ("trans", by_frame(&self.translations)),
            ("betas", npy::write(&Array { shape: vec![self.betas.len()], values: self.betas.clone() })),
            ("gender", text(self.gender)),
            // The archive's two editions spell it differently.
            ("mocap_framerate", rate.clone()),
            ("mocap_frame_rate", rate),
            ("surface_model_type", text(self.model)),
            ("up_axis", text("z")),
        ];
        let archive = || -> zip::result::ZipResult<Vec<u8>> {
            let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
            let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
            for (name, bytes) in &members {
                archive.start_file(format!("{name}.npy"), stored)?;
                archive.write_all(bytes)?;
            }
            Ok(archive.finish()?.into_inner())
        };
        archive().map_err(|cause| Diagnostic::error(format!("cannot make the archive: {cause}")))
    }
}

/// An `.npy` file of one value.
fn scalar(kind: &str, bytes: &[u8]) -> Vec<u8> {
    [&npy::header(kind, &[]), bytes].concat()
}

/// NumPy keeps text as UTF-32.
fn text(text: &str) -> Vec<u8> {
    let bytes: Vec<u8> = text.chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
    scalar(&format!("<U{}", bytes.len() / 4), &bytes)
}

//! One glTF primitive as geometry. Strips, fans and loops become plain lists.

use gambol_scene::{Geometry, Influences, Morph, Topology};
use glam::{Vec2, Vec3, Vec4};

use super::data::{Data, Table};
use super::draco::Draco;
use super::json::{Json, Result};
use crate::influences::InfluenceList;

/// The attributes of a primitive or of one of its morph targets.
struct Attributes<'a> {
    names: Json<'a>,
    draco: Option<&'a Draco<'a>>,
    data: &'a Data,
    /// The only vertices to read, and how many there are in all.
    used: Option<(&'a [u32], usize)>,
}

/// The geometry, and which of the primitive's vertices it has if not all. Nothing if the primitive has no positions,
/// which the specification says to skip.
pub fn read(primitive: Json, target_names: &[String], data: &Data) -> Result<Option<(Geometry, Option<Vec<u32>>)>> {
    let draco = Draco::unpack(primitive, data)?;
    let names = primitive.need("attributes")?;
    let Some(reference) = names.get("POSITION") else { return Ok(None) };
    let mut listed = primitive.get("indices").filter(|_| draco.is_none()).map(|it| data.indices(it)).transpose()?;
    let count = reference.follow("accessors")?.1.need("count")?.whole()?;
    let used = listed.as_mut().and_then(|indices| keep_used(indices, count));
    let attributes = Attributes { names, draco: draco.as_ref(), data, used: used.as_deref().map(|rows| (rows, count)) };
    let positions = attributes.rows("POSITION", Vec3::from_array)?;
    if positions.is_empty() {
        return Ok(None);
    }
    let (topology, indices) = match (draco.as_ref().and_then(Draco::indices), primitive.get("indices")) {
        (Some(indices), _) => (Topology::Triangles, indices),
        (None, Some(indices)) => assemble(primitive, listed.map_or_else(|| data.indices(indices), Ok)?, data)?,
        (None, None) => assemble(primitive, (0..positions.len() as u32).collect(), data)?,
    };
    let uv_sets = (0..).map(|set| format!("TEXCOORD_{set}")).take_while(|name| attributes.names.get(name).is_some());
    let uv_sets: Vec<String> = uv_sets.collect();
    let morphs = primitive.list("targets")?.enumerate().map(|(index, names)| {
        let target = Attributes { names, draco: None, data, used: attributes.used };
        Ok(Morph {
            name: target_names.get(index).cloned().unwrap_or_default(),
            positions: target.rows("POSITION", Vec3::from_array)?,
            normals: target.rows("NORMAL", |row| Vec3::from_array(finite(row)))?,
            tangents: target.tangent_offsets()?,
            colors: target.colors(0.0)?,
            uvs: uv_sets
                .iter()
                .map(|name| target.rows(name, |row| Vec2::from_array(finite(row))))
                .collect::<Result<_>>()?,
        })
    });
    let geometry = Geometry {
        topology,
        indices,
        normals: attributes.rows("NORMAL", |row| Vec3::from_array(row).normalize_or_zero())?,
        tangents: attributes
            .rows("TANGENT", |[x, y, z, w]| Vec3::new(x, y, z).normalize_or_zero().extend(1_f32.copysign(w)))?,
        uvs: uv_sets
            .iter()
            .map(|name| attributes.rows(name, |row| Vec2::from_array(finite(row))))
            .collect::<Result<_>>()?,
        colors: attributes.colors(1.0)?,
        influences: attributes.influences(positions.len())?,
        morphs: morphs.collect::<Result<_>>()?,
        positions,
    };
    geometry.validate().map_err(|cause| primitive.fault(cause))?;
    Ok(Some((crate::normals::repaired(geometry), used)))
}

/// Some exporters give every primitive one large list of vertices. If the indices reach less than half
/// of theirs, this gives those that they reach, and renumbers them to match.
fn keep_used(indices: &mut [u32], count: usize) -> Option<Vec<u32>> {
    let &lowest = indices.iter().min()?;
    let &highest = indices.iter().max()?;
    let is_dense = indices.len() >= count && (highest - lowest) as usize >= count / 2;
    if highest as usize >= count || is_dense {
        return None;
    }
    let mut used = indices.to_vec();
    used.sort_unstable();
    used.dedup();
    (used.len() < count / 2).then(|| {
        indices.iter_mut().for_each(|index| *index = used.partition_point(|row| row < index) as u32);
        used
    })
}

/// Exporters leave NaN in attributes that they had no value for.
fn finite<const N: usize>(row: [f32; N]) -> [f32; N] {
    row.map(|value| if value.is_finite() { value } else { 0.0 })
}

impl Attributes<'_> {
    fn table(&self, name: &str, reference: Json) -> Result<Table<f32>> {
        if let Some((rows, count)) = self.used {
            return self.data.some_floats(reference, rows, count);
        }
        let packed = self.draco.map(|draco| draco.attribute(name, reference, self.data)).transpose()?;
        packed.flatten().map_or_else(|| self.data.floats(reference), Ok)
    }

    /// Empty if the attribute is absent.
    fn rows<const N: usize, T>(&self, name: &str, convert: impl Fn([f32; N]) -> T) -> Result<Vec<T>> {
        let Some(reference) = self.names.get(name) else { return Ok(Vec::new()) };
        Ok(self.table(name, reference)?.of_width(N, reference)?.as_chunks().0.iter().copied().map(convert).collect())
    }

    /// The specification gives them three numbers, but some exporters add a fourth.
    fn tangent_offsets(&self) -> Result<Vec<Vec3>> {
        let Some(reference) = self.names.get("TANGENT") else { return Ok(Vec::new()) };
        if reference.follow("accessors")?.1.text_or("type", "")? == "VEC4" {
            return self.rows("TANGENT", |row| Vec4::from_array(finite(row)).truncate());
        }
        self.rows("TANGENT", |row| Vec3::from_array(finite(row)))
    }

    /// `alpha` is for colours that have none.
    fn colors(&self, alpha: f32) -> Result<Vec<Vec4>> {
        let Some(reference) = self.names.get("COLOR_0") else { return Ok(Vec::new()) };
        if reference.follow("accessors")?.1.text_or("type", "")? == "VEC3" {
            return self.rows("COLOR_0", |row| Vec3::from_array(finite(row)).extend(alpha));
        }
        self.rows("COLOR_0", |row| Vec4::from_array(finite(row)))
    }

    fn influences(&self, vertices: usize) -> Result<Option<Influences>> {
        let mut sets = Vec::new();
        for set in (0..).take_while(|set| self.names.get(&format!("JOINTS_{set}")).is_some()) {
            let joints = self.rows(&format!("JOINTS_{set}"), |row: [f32; 4]| row.map(|joint| joint as u32))?;
            let weights = self.rows(&format!("WEIGHTS_{set}"), |row: [f32; 4]| row)?;
            if joints.len() != vertices || weights.len() != vertices {
                return Err(self
                    .names
                    .fault(format!("JOINTS_{set} and WEIGHTS_{set} do not cover all {vertices} vertices")));
            }
            sets.push((joints, weights));
        }
        let Some((first_joints, _)) = sets.first() else { return Ok(None) };
        let mut list = InfluenceList::default();
        for (vertex, first) in first_joints.iter().enumerate() {
            list.push(
                sets.iter().flat_map(|(joints, weights)| joints[vertex].into_iter().zip(weights[vertex])),
                first[0],
            );
        }
        self.data.mended_weights.fetch_add(list.mended, std::sync::atomic::Ordering::Relaxed);
        Ok(Some(list.finish()))
    }
}

fn assemble(primitive: Json, order: Vec<u32>, data: &Data) -> Result<(Topology, Vec<u32>)> {
    let mode = primitive.whole_or("mode", 4)?;
    if matches!(mode, 2 | 3 | 5 | 6) {
        data.budget.spend(order.len(), 8).map_err(|fault| fault.at(primitive.place()))?;
    }
    let segments = || order.windows(2).flatten().copied();
    Ok(match mode {
        0 => (Topology::Points, order),
        1 => (Topology::Lines, order),
        2 => (Topology::Lines, segments().chain(order.last().copied()).chain(order.first().copied()).collect()),
        3 => (Topology::Lines, segments().collect()),
        4 => (Topology::Triangles, order),
        5 => {
            let triangles = order.windows(3).enumerate().flat_map(|(k, w)| [w[0], w[1 + k % 2], w[2 - k % 2]]);
            (Topology::Triangles, triangles.collect())
        }
        6 => (Topology::Triangles, order.windows(2).skip(1).flat_map(|w| [w[0], w[1], order[0]]).collect()),
        _ => {
            return Err(primitive.need("mode")?.fault(format!("{mode} is not a primitive mode; they run from 0 to 6")));
        }
    })
}

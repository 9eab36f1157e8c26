//! A frame's joints, morph weights and deformer inputs in one list, and where each draw's own begin.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter::successors;
use std::sync::Arc;

use gambol_render::{Draw, Frame};
use gambol_scene::deformer::{Deformer, Warp};
use gambol_scene::{Aabb, Skinning, Trs};
use glam::{Affine3A, Mat3, Mat4, Quat, Vec3, Vec4};

use crate::cache::{Cache, GpuModel, Table};
use crate::device::Result;
use crate::expression::Printed;

/// A warp's two transforms come before its uniform values.
const WARP_HEADER: usize = 6;

/// A deformer as WGSL.
pub struct Formula {
    printed: Printed,
    body: String,
    hash: u64,
}

/// The warps of a draw, innermost first. Chains with the same hash have the same shader.
#[derive(Clone, Default)]
pub struct Chain {
    pub hash: u64,
    formulas: Vec<Arc<Formula>>,
}

impl Chain {
    /// The function `warp` that `pose.wgsl` calls.
    pub fn source(&self) -> String {
        let mut functions = String::new();
        let mut calls = String::new();
        let mut start = 0;
        for (k, formula) in self.formulas.iter().enumerate() {
            functions += &format!("fn formula{k}(point: vec3f, at: u32) -> mat4x3f {{\n{}}}\n", formula.body);
            let (at, values) = (format!("at + {start}u"), format!("at + {}u", start + WARP_HEADER));
            calls += &format!("    out = warped(out, {at}, formula{k}(in_space(out, {at}), {values}));\n");
            start += WARP_HEADER + formula.printed.vector_count();
        }
        format!(
            "{functions}fn warp(vertex: Vertex, at: u32) -> Vertex {{\n    var out = vertex;\n{calls}    return out;\n}}\n"
        )
    }
}

/// A draw, ready to be batched.
pub struct Item<'a> {
    pub draw: &'a Draw,
    pub model: Arc<GpuModel>,
    /// As in `Placement` of `pose.wgsl`.
    pub starts: [u32; 4],
    pub chain: Chain,
    /// Stands for all its joints in handedness.
    pub first_joint: Option<Affine3A>,
    /// In the world. With a warp it is an estimate, not fit for culling.
    pub bounds: Aabb,
}

#[derive(Default)]
pub struct Poses {
    pub vectors: Vec<Vec4>,
    formulas: Table<Deformer, Arc<Formula>>,
}

pub fn rows(transform: &Affine3A) -> [Vec4; 3] {
    let matrix = Mat4::from(*transform);
    [matrix.row(0), matrix.row(1), matrix.row(2)]
}

impl Poses {
    /// Replaces the list with a frame's, and returns the draws that have anything to show.
    pub fn gather<'a>(&mut self, frame: &'a Frame, cache: &mut Cache) -> Result<Vec<Item<'a>>> {
        self.vectors.clear();
        self.formulas.evict();
        let mut items = Vec::with_capacity(frame.draws.len());
        for draw in &frame.draws {
            let model = cache.model(&draw.model)?;
            let bounds = bounds(frame, draw, &model);
            if bounds.is_empty() || !bounds.size().is_finite() {
                continue;
            }
            let joints = self.vectors.len() as u32;
            let palette = &frame.palettes[draw.palette.clone()];
            match draw.skinning {
                Skinning::Linear => self.vectors.extend(palette.iter().flat_map(rows)),
                Skinning::DualQuaternion => self.vectors.extend(palette.iter().flat_map(dual_joint)),
            }
            let weights = self.vectors.len() as u32;
            let active = frame.weights[draw.weights.clone()].iter().enumerate().filter(|(_, weight)| **weight != 0.0);
            self.vectors.extend(active.map(|(morph, &weight)| Vec4::new(morph as f32, weight, 0.0, 0.0)));
            let warps = self.vectors.len() as u32;
            let starts = [joints, weights, warps, warps - weights];
            let chain = self.add_warps(draw.warp.as_deref());
            items.push(Item { draw, model, starts, chain, first_joint: palette.first().copied(), bounds });
        }
        Ok(items)
    }

    fn add_warps(&mut self, innermost: Option<&Warp>) -> Chain {
        let mut chain = Chain::default();
        for warp in successors(innermost, |warp| warp.outer.as_deref()) {
            let formula = self.formulas.get(&warp.deformer).unwrap_or_else(|| {
                let printed = Printed::new(warp.deformer.program());
                let body = printed.body("mat4x3f");
                self.formulas.insert(&warp.deformer, Arc::new(Formula { hash: hash(&body), printed, body }))
            });
            let origin = warp.world_from_space.translation.to_array().map(f64::from);
            let values = formula.printed.values(&[&origin[..], &warp.uniforms].concat());
            self.vectors.extend([warp.world_from_space, warp.world_from_space.inverse()].iter().flat_map(rows));
            self.vectors.extend(values.into_iter().map(Vec4::from_array));
            chain.hash = hash(&(chain.hash, formula.hash));
            chain.formulas.push(formula);
        }
        chain
    }
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A joint's rigid motion as a dual quaternion, and the columns of the stretch that comes before it.
fn dual_joint(world_from_mesh: &Affine3A) -> [Vec4; 5] {
    let Trs { translation, rotation, .. } = Trs::nearest(world_from_mesh);
    let dual = Quat::from_vec4(translation.extend(0.0)) * rotation * 0.5;
    let stretch = Mat3::from_quat(rotation.conjugate()) * Mat3::from(world_from_mesh.matrix3);
    let [x, y, z] = [0, 1, 2].map(|column| stretch.col(column).extend(0.0));
    [rotation.into(), dual.into(), x, y, z]
}

fn bounds(frame: &Frame, draw: &Draw, model: &GpuModel) -> Aabb {
    let deformation = frame.deformation(draw);
    let reach = |reaches: &[f32]| reaches.iter().zip(deformation.weights).map(|(reach, w)| reach * w.abs()).sum();
    let rest = model.bounds.inflated(model.parts.iter().map(|(mesh, _)| reach(&mesh.morph_reach)).fold(0.0, f32::max));
    let is_all_skinned = model.instances.is_empty() && model.parts.iter().all(|(mesh, _)| mesh.is_skinned);
    let unskinned = (deformation.palette.is_empty() || !is_all_skinned).then_some(&draw.world_from_model);
    let placed = deformation.palette.iter().chain(unskinned).map(|transform| rest.transformed(transform));
    let bounds = placed.fold(Aabb::EMPTY, Aabb::union);
    let Some(warp) = deformation.warp.filter(|_| !bounds.is_empty()) else { return bounds };
    let third = |k: u32| Vec3::new((k % 3) as f32, (k / 3 % 3) as f32, (k / 9) as f32) * 0.5;
    let mut lattice: Vec<Vec3> = (0..27).map(|k| bounds.min + bounds.size() * third(k)).collect();
    warp.apply(&mut lattice, &mut []);
    let warped = Aabb::of(lattice);
    warped.inflated(0.1 * warped.size().max_element())
}

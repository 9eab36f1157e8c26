//! What one view sees, as instanced draws: nested models are walked, culled, and grouped by mesh and material.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use gambol_render::common::Lens;
use gambol_scene::{Alpha, Skinning, Topology};
use glam::{Affine3A, Vec3, Vec4};
use wgpu::Face;

use crate::cache::GpuModel;
use crate::device::{Result, too_large};
use crate::eye::Eye;
use crate::material::GpuMaterial;
use crate::mesh::{Indices, Mesh};
use crate::pipelines::{Pass, Variant};
use crate::poses::{Chain, Item, rows};

/// `Placement` in `pose.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Placement {
    world_from_mesh: [[f32; 4]; 3],
    tint: [f32; 4],
    starts: [u32; 4],
    skinning: u32,
}

/// One draw call.
#[derive(Clone)]
pub struct Batch<'a> {
    pub mesh: &'a Mesh,
    pub indices: &'a Indices,
    pub material: &'a GpuMaterial,
    pub variant: Variant,
    pub chain: &'a Chain,
    pub placements: Range<u32>,
}

impl Batch<'_> {
    fn key(&self) -> (usize, usize, Variant) {
        (std::ptr::from_ref(self.indices).addr(), std::ptr::from_ref(self.material).addr(), self.variant)
    }
}

/// The draw calls of one view.
#[derive(Default)]
pub struct Batches<'a> {
    pub placements: Vec<Placement>,
    pub opaque: Vec<Batch<'a>>,
    /// From far to near.
    pub transparent: Vec<Batch<'a>>,
}

struct Walk<'a, 'e> {
    eye: &'e Eye,
    /// The camera's, which picks each mesh's level of detail for shadows too.
    detail: &'e Lens,
    for_shadows: bool,
    /// How many more placements fit.
    room: usize,
    places: HashMap<(usize, usize, Variant), usize>,
    groups: Vec<(Batch<'a>, Vec<Placement>)>,
    layers: Vec<(f32, Batch<'a>, Placement)>,
}

impl<'a> Batches<'a> {
    /// There may be at most `room` placements.
    pub fn new(items: &'a [Item], (eye, detail): (&Eye, &Lens), for_shadows: bool, room: usize) -> Result<Self> {
        let mut walk =
            Walk { eye, detail, for_shadows, room, places: HashMap::new(), groups: Vec::new(), layers: Vec::new() };
        for item in items.iter().filter(|item| item.draw.casts_shadow || !for_shadows) {
            if item.draw.warp.is_some() || eye.may_see(item.bounds) {
                walk.visit(item, &item.model, &item.draw.world_from_model, true)
                    .ok_or_else(|| too_large(format_args!("a view of over {room} instances")))?;
            }
        }
        let mut batches = Self::default();
        for (batch, mut placements) in walk.groups {
            let start = batches.placements.len() as u32;
            batches.placements.append(&mut placements);
            batches.opaque.push(Batch { placements: start..batches.placements.len() as u32, ..batch });
        }
        walk.layers.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Neighbours that are alike share a call, unless they are glass, whose two passes must alternate.
        for run in walk.layers.chunk_by(|a, b| a.1.key() == b.1.key() && a.1.variant.pass == Pass::Blended) {
            let start = batches.placements.len() as u32;
            batches.placements.extend(run.iter().map(|layer| layer.2));
            batches.add_layers(&Batch { placements: start..batches.placements.len() as u32, ..run[0].1 });
        }
        Ok(batches)
    }

    /// Back faces go first, which is the right order for anything convex.
    fn add_layers(&mut self, batch: &Batch<'a>) {
        let Variant { pass, cull, is_widened, .. } = batch.variant;
        let culls: &[_] = if cull.is_none() && !is_widened { &[Some(Face::Front), Some(Face::Back)] } else { &[cull] };
        let passes: &[_] = if pass == Pass::Blended { &[pass] } else { &[Pass::GlassTint, Pass::GlassLight] };
        for &cull in culls {
            let layer = |&pass| Batch { variant: Variant { pass, cull, ..batch.variant }, ..batch.clone() };
            self.transparent.extend(passes.iter().map(layer));
        }
    }
}

impl<'a> Walk<'a, '_> {
    /// `None` once there is no more room. Only a draw's own parts are deformed.
    fn visit(&mut self, item: &'a Item, model: &'a GpuModel, world_from_model: &Affine3A, is_own: bool) -> Option<()> {
        for part in &model.parts {
            self.room = self.room.checked_sub(1)?;
            let center =
                if is_own { item.bounds.center() } else { world_from_model.transform_point3(model.bounds.center()) };
            self.add(item, part, (world_from_model, center), is_own);
        }
        for (parent_from_inner, inner) in &model.instances {
            let world_from_inner = *world_from_model * *parent_from_inner;
            if !inner.bounds.is_empty() && self.eye.may_see(inner.bounds.transformed(&world_from_inner)) {
                self.visit(item, inner, &world_from_inner, false)?;
            }
        }
        Some(())
    }

    fn add(
        &mut self,
        item: &'a Item,
        (mesh, material): &'a (Arc<Mesh>, Arc<GpuMaterial>),
        (world_from_mesh, center): (&Affine3A, Vec3),
        is_own: bool,
    ) {
        let joint = item.first_joint.as_ref().filter(|_| is_own && mesh.is_skinned);
        let placement = Placement {
            world_from_mesh: rows(world_from_mesh).map(Vec4::into),
            tint: item.draw.tint.into(),
            starts: if is_own { item.starts } else { [0; 4] },
            skinning: joint.map_or(0, |_| if item.draw.skinning == Skinning::Linear { 1 } else { 2 }),
        };
        let alpha = if item.draw.tint.w < 1.0 { Alpha::Blend } else { material.alpha };
        let is_widened = mesh.topology != Topology::Triangles;
        let variant = Variant {
            pass: match alpha {
                _ if material.transmission != Vec3::ZERO => Pass::GlassTint,
                Alpha::Blend => Pass::Blended,
                Alpha::Opaque | Alpha::Mask(_) => Pass::Opaque,
            },
            cull: (!material.double_sided && !is_widened).then_some(Face::Back),
            is_mirrored: (joint.unwrap_or(world_from_mesh).matrix3.determinant() < 0.0) != self.eye.is_mirrored,
            is_widened,
            is_posed: joint.is_some() || (placement.starts[3] > 0 && !mesh.morph_reach.is_empty()),
            is_textured: material.is_textured,
            is_patterned: material.is_patterned,
            is_cut_out: matches!(alpha, Alpha::Mask(_)),
            warp: item.chain.hash,
        };
        let pixels = match joint {
            _ if is_own && item.draw.warp.is_some() => f32::INFINITY,
            // As on the CPU: the error of a simpler version is known only under linear skinning.
            Some(_) if item.draw.skinning != Skinning::Linear => f32::INFINITY,
            Some(joint) => mesh.simpler.pixels(self.detail, joint, || item.bounds),
            None => mesh.simpler.pixels(self.detail, world_from_mesh, || mesh.bounds.transformed(world_from_mesh)),
        };
        let mut batch =
            Batch { mesh, indices: mesh.at_size(pixels), material, variant, chain: &item.chain, placements: 0..0 };
        if self.for_shadows {
            // Shadows are all or nothing, so whatever lets most light through casts none.
            let opacity = if alpha == Alpha::Blend { material.opacity * item.draw.tint.w } else { 1.0 };
            if is_widened || opacity < 0.5 || material.transmission.max_element() >= 0.5 {
                return;
            }
            batch.variant = self.for_shadow(&batch);
        } else if variant.pass != Pass::Opaque {
            return self.layers.push((self.eye.distance_ahead(center), batch, placement));
        }
        let place = *self.places.entry(batch.key()).or_insert_with(|| {
            self.groups.push((batch, Vec::new()));
            self.groups.len() - 1
        });
        self.groups[place].1.push(placement);
    }

    fn for_shadow(&self, &Batch { mesh, material, variant, .. }: &Batch) -> Variant {
        let is_cut_out = material.alpha != Alpha::Opaque;
        // A lamp shines out through the back faces of its own bulb.
        let cull = variant.cull.filter(|_| self.eye.lens.is_perspective && !is_cut_out && mesh.is_closed());
        Variant {
            pass: Pass::Shadow,
            cull,
            is_mirrored: variant.is_mirrored && cull.is_some(),
            is_textured: variant.is_textured && is_cut_out,
            is_patterned: false,
            is_cut_out,
            ..variant
        }
    }
}

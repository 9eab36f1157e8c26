//! Recording a frame: shadow maps, then what is opaque, what is transparent, the sprites, and last the sRGB bytes.

use wgpu::{BindGroup, Buffer, CommandEncoder, LoadOp, Operations, RenderPass, StoreOp, TextureView};

use crate::batches::Batch;
use crate::pipelines::{Fixed, Pipelines};
use crate::targets::Targets;

/// The distance between views in their buffer; a multiple of every device's alignment.
pub const VIEW_STRIDE: usize = 256;

pub struct Recorder<'a> {
    pub encoder: CommandEncoder,
    pub pipelines: &'a mut Pipelines,
}

/// How a pass treats depth.
enum Depth<'a> {
    Unused,
    Cleared(&'a TextureView),
    Tested(&'a TextureView),
}

fn begin<'e>(
    encoder: &'e mut CommandEncoder,
    color: Option<wgpu::RenderPassColorAttachment<'_>>,
    depth: Depth<'_>,
    (frame, view): (&BindGroup, usize),
) -> RenderPass<'e> {
    let attachment = |view, depth_ops| wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None };
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: color.map(Some).as_slice(),
        depth_stencil_attachment: match depth {
            Depth::Unused => None,
            Depth::Cleared(view) => {
                Some(attachment(view, Some(Operations { load: LoadOp::Clear(0.0), store: StoreOp::Store })))
            }
            Depth::Tested(view) => Some(attachment(view, None)),
        },
        ..Default::default()
    });
    pass.set_bind_group(0, frame, &[(view * VIEW_STRIDE) as u32]);
    pass
}

fn color<'a>(
    view: &'a TextureView,
    resolve_target: Option<&'a TextureView>,
    keeps: bool,
) -> Option<wgpu::RenderPassColorAttachment<'a>> {
    let load = if keeps { LoadOp::Load } else { LoadOp::Clear(wgpu::Color::TRANSPARENT) };
    Some(wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target,
        ops: Operations { load, store: StoreOp::Store },
    })
}

fn draw(pass: &mut RenderPass<'_>, pipelines: &mut Pipelines, batches: &[Batch], placements: &Buffer) {
    pass.set_vertex_buffer(0, placements.slice(..));
    for Batch { mesh, indices, material, variant, chain, placements } in batches {
        pass.set_pipeline(pipelines.mesh(*variant, chain));
        pass.set_bind_group(1, &mesh.group, &[]);
        pass.set_bind_group(2, &material.group, &[]);
        if variant.is_widened {
            pass.draw(0..6 * indices.primitives, placements.clone());
        } else {
            pass.set_index_buffer(indices.words.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..3 * indices.primitives, 0, placements.clone());
        }
    }
}

impl Recorder<'_> {
    pub fn shadow(&mut self, map: &TextureView, view: (&BindGroup, usize), batches: &[Batch], placements: &Buffer) {
        draw(&mut begin(&mut self.encoder, None, Depth::Cleared(map), view), self.pipelines, batches, placements);
    }

    /// `is_last` says that nothing transparent follows.
    pub fn opaque(
        &mut self,
        (targets, frame): (&Targets, &BindGroup),
        (batches, placements): (&[Batch], &Buffer),
        sees_floor: bool,
        is_last: bool,
    ) {
        let color = color(&targets.samples, is_last.then_some(&targets.light), false);
        let mut pass = begin(&mut self.encoder, color, Depth::Cleared(&targets.depths), (frame, 0));
        for which in [Fixed::Backdrop].into_iter().chain(sees_floor.then_some(Fixed::FloorDepth)) {
            pass.set_pipeline(self.pipelines.fixed(which));
            pass.draw(0..3, 0..1);
        }
        draw(&mut pass, self.pipelines, batches, placements);
    }

    pub fn transparent(
        &mut self,
        (targets, frame): (&Targets, &BindGroup),
        (batches, placements): (&[Batch], &Buffer),
    ) {
        let color = color(&targets.samples, Some(&targets.light), true);
        let mut pass = begin(&mut self.encoder, color, Depth::Tested(&targets.depths), (frame, 0));
        draw(&mut pass, self.pipelines, batches, placements);
    }

    /// Each list is a buffer of sprites and their number.
    pub fn sprites(&mut self, (targets, frame): (&Targets, &BindGroup), lists: &[(&Buffer, u32)]) {
        let mut pass = begin(&mut self.encoder, color(&targets.light, None, true), Depth::Unused, (frame, 0));
        pass.set_pipeline(self.pipelines.fixed(Fixed::Sprites));
        for &(buffer, count) in lists {
            pass.set_vertex_buffer(0, buffer.slice(..));
            pass.draw(0..6, 0..count);
        }
    }

    pub fn encode(&mut self, (targets, frame): (&Targets, &BindGroup), light: &BindGroup) {
        let picture = targets.picture.create_view(&Default::default());
        let mut pass = begin(&mut self.encoder, color(&picture, None, false), Depth::Unused, (frame, 0));
        pass.set_pipeline(self.pipelines.fixed(Fixed::Encode));
        pass.set_bind_group(1, light, &[]);
        pass.draw(0..3, 0..1);
    }
}

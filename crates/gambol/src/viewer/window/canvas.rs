//! Draws the editor's frame into a texture of the window's, again only when something has changed.

use std::path::Path;
use std::time::Instant;

use eframe::egui::TextureId;
use eframe::egui_wgpu::RenderState;
use gambol_formats::video::{Format, Reel};
use gambol_render::{Quality, Renderer, View};
use gambol_scene::Diagnostic;
use gambol_view::{Gpu, eframe, wgpu};

use crate::viewer::editor::{Contents, Editor};
use crate::{Backend, Result};

/// While things move, the CPU draws fewer pixels if it would take longer than this many seconds.
const SLOWEST_DRAW: f32 = 0.045;
const LEAST_SCALE: f32 = 0.5;

pub(super) struct Canvas {
    state: RenderState,
    cpu: Renderer,
    gpu: Option<Gpu>,
    pixels: Vec<[u8; 4]>,
    texture: Option<wgpu::Texture>,
    id: Option<TextureId>,
    /// What the texture holds, and its size.
    drawn: Option<(Option<Contents>, View, [u32; 2])>,
    /// In pixels.
    full_size: [u32; 2],
    /// The share of each side that is drawn while things move.
    scale: f32,
}

impl Canvas {
    /// Unless told, it draws with the adapter, if that is not a software one.
    pub(super) fn new(state: RenderState, backend: Option<Backend>) -> Self {
        let uses_gpu = backend.map_or(!gambol_view::is_software(&state.adapter), |backend| backend == Backend::Gpu);
        let cpu = Renderer::new(Quality::Standard);
        let gpu = uses_gpu.then(|| Gpu::new(&state.device, &state.queue));
        Self {
            state,
            cpu,
            gpu,
            pixels: Vec::new(),
            texture: None,
            id: None,
            drawn: None,
            full_size: [1; 2],
            scale: 1.0,
        }
    }

    pub(super) fn has_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    pub(super) fn back_end(&self) -> &'static str {
        if self.has_gpu() { "gpu" } else { "cpu" }
    }

    /// Whether it shows the editor as that is, at its full size.
    pub(super) fn is_current(&self, editor: &Editor) -> bool {
        self.drawn == Some((editor.contents, editor.view(), self.full_size))
    }

    pub(super) fn draw(&mut self, editor: &mut Editor, size: [u32; 2], is_moving: bool) -> Option<TextureId> {
        let largest = self.state.device.limits().max_texture_dimension_2d;
        self.full_size = size.map(|side| side.clamp(1, largest));
        if let (false, Some(gpu)) = (self.is_current(editor), &mut self.gpu) {
            match draw_on_gpu(gpu, editor, self.full_size) {
                Ok(texture) => {
                    self.show(texture);
                    self.drawn = Some((editor.contents, editor.view(), self.full_size));
                }
                Err(fault) => {
                    self.gpu = None;
                    editor.session.use_gpu(false);
                    editor.session.notice = Some(format!("Drawing on the CPU, since {}.", fault.message()));
                }
            }
        }
        if !self.is_current(editor) {
            let scale = if is_moving { self.scale } else { 1.0 };
            let start = Instant::now();
            let size = self.full_size.map(|side| (side as f32 * scale).ceil() as u32);
            self.draw_on_cpu(editor, size);
            self.upload(size);
            self.drawn = Some((editor.contents, editor.view(), size));
            let affordable = scale * (SLOWEST_DRAW / start.elapsed().as_secs_f32()).sqrt();
            if !(0.95..1.25).contains(&(affordable / self.scale)) {
                self.scale = ((self.scale.midpoint(affordable) * 16.0).floor() / 16.0).clamp(LEAST_SCALE, 1.0);
            }
        }
        self.id
    }

    /// Writes the picture, without overlays, as `render` would draw it.
    pub(super) fn save(&mut self, editor: &Editor, path: &Path) -> Result<()> {
        let [width, height] = self.full_size.map(|side| side as usize);
        self.pixels.resize(width * height, [0; 4]);
        match &mut self.gpu {
            Some(gpu) => draw_on_gpu(gpu, editor, self.full_size).and_then(|_| gpu.read(&mut self.pixels))?,
            None => self.draw_on_cpu(editor, self.full_size),
        }
        let reel = Reel { width, height, rate: 1.0, frames: 0..1, is_transparent: false };
        Ok(gambol_formats::output::write(path, &editor.session.stage().inputs, &Format::Png.pack(&reel, &self.pixels))?)
    }

    fn draw_on_cpu(&mut self, editor: &Editor, [width, height]: [u32; 2]) {
        self.pixels.resize(width as usize * height as usize, [0; 4]);
        self.cpu.draw(&editor.frame, &editor.view(), width as usize, &mut self.pixels);
    }

    fn upload(&mut self, [width, height]: [u32; 2]) {
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        let texture = self.texture.clone().filter(|texture| texture.size() == size).unwrap_or_else(|| {
            self.state.device.create_texture(&wgpu::TextureDescriptor {
                label: Some("picture"),
                size,
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: wgpu::TextureFormat::Rgba8Unorm,
                usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
                view_formats: &[],
            })
        });
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4 * width), rows_per_image: None };
        self.state.queue.write_texture(texture.as_image_copy(), self.pixels.as_flattened(), layout, size);
        self.show(texture);
    }

    fn show(&mut self, texture: wgpu::Texture) {
        if self.texture.as_ref() == Some(&texture) {
            return;
        }
        let view = texture.create_view(&Default::default());
        let filter = wgpu::FilterMode::Linear;
        let mut renderer = self.state.renderer.write();
        let device = &self.state.device;
        match self.id {
            Some(id) => renderer.update_egui_texture_from_wgpu_texture(device, &view, filter, id),
            None => self.id = Some(renderer.register_native_texture(device, &view, filter)),
        }
        self.texture = Some(texture);
    }
}

fn draw_on_gpu(gpu: &mut Gpu, editor: &Editor, size: [u32; 2]) -> std::result::Result<wgpu::Texture, Diagnostic> {
    if editor.is_settled() {
        gpu.follow(editor.session.player().swarms())?;
    }
    gpu.draw(&editor.frame, &editor.view(), size).cloned()
}

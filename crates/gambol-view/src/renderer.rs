//! Drawing a whole picture on the GPU.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use gambol_render::common::{self, Lamp, Lens, PrefilteredPanorama, Source};
use gambol_render::{Frame, View};
use gambol_scene::{Aabb, Camera, Diagnostic};
use glam::{Affine3A, Mat4, UVec2};
use wgpu::{BindGroup, BindingResource, Buffer, BufferUsages, TextureView};

use crate::batches::{Batches, Placement};
use crate::cache::Cache;
use crate::device::{Device, Result, Stream};
use crate::eye::Eye;
use crate::globals::{self, Globals, ShadowMap, Surroundings};
use crate::particles::{Pool, Swarm};
use crate::passes::{Recorder, VIEW_STRIDE};
use crate::pipelines::{Layouts, Pipelines};
use crate::poses::{Item, Poses};
use crate::shadows::Shadows;
use crate::targets::{ShadowTargets, Targets};

/// The most instances that one view may hold, whatever the device.
const MOST_PLACEMENTS: usize = 1 << 23;

/// Draws frames to a texture. It keeps models on the device, by their address, as long as they live.
pub struct Gpu {
    device: Device,
    pipelines: Arc<Mutex<Pipelines>>,
    layouts: Layouts,
    software_name: Option<String>,
    cache: Cache,
    poses: Poses,
    lamps: Vec<Lamp>,
    surroundings: common::Surroundings,
    panorama: Option<(Arc<PrefilteredPanorama>, Buffer)>,
    streams: Streams,
    pools: Vec<Pool>,
    targets: Option<Targets>,
    shadow_targets: ShadowTargets,
    /// Bound in place of the textures that a pass draws into.
    stand_ins: (ShadowTargets, TextureView),
    shadow_sampler: wgpu::Sampler,
    shows_something: bool,
}

struct Streams {
    views: Stream,
    poses: Stream,
    lamps: Stream,
    shadow_maps: Stream,
    no_panorama: Stream,
    sprites: Stream,
    /// The camera's, and then each shadow map's.
    placements: Vec<Stream>,
}

/// A panic while a pipeline is being made leaves the others as they were.
fn lock(pipelines: &Mutex<Pipelines>) -> MutexGuard<'_, Pipelines> {
    pipelines.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gpu {
    /// Draws with a device made from [`device_descriptor`](crate::device_descriptor).
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let device = Device::new(device.clone(), queue.clone());
        Self::with(Arc::new(Mutex::new(Pipelines::new(&device))), device, None)
    }

    /// Draws with the best adapter there is. All such renderers share one device and its compiled shaders.
    pub fn headless() -> Result<Self> {
        type Opened = (Arc<Mutex<Pipelines>>, Device, Option<String>);
        static SHARED: OnceLock<Result<Opened>> = OnceLock::new();
        let opened = SHARED.get_or_init(|| {
            let (device, software_name) = Device::open()?;
            let pipelines = device.guarded(|| Ok(Pipelines::new(&device)))?;
            Ok((Arc::new(Mutex::new(pipelines)), device, software_name))
        });
        let (pipelines, device, software_name) = opened.clone()?;
        Ok(Self::with(pipelines, device, software_name))
    }

    fn with(pipelines: Arc<Mutex<Pipelines>>, device: Device, software_name: Option<String>) -> Self {
        let layouts = lock(&pipelines).layouts.clone();
        let storage = |what| Stream::new(what, BufferUsages::STORAGE);
        Self {
            cache: Cache::new(&device, &layouts),
            poses: Poses::default(),
            lamps: Vec::new(),
            surroundings: common::Surroundings::default(),
            panorama: None,
            streams: Streams {
                views: Stream::new("the views", BufferUsages::UNIFORM),
                poses: storage("the list of joints"),
                lamps: storage("the list of lights"),
                shadow_maps: storage("the list of shadow maps"),
                no_panorama: storage("the panorama"),
                sprites: Stream::new("the list of sprites", BufferUsages::VERTEX),
                placements: Vec::new(),
            },
            pools: Vec::new(),
            targets: None,
            shadow_targets: ShadowTargets::new(&device, 1, 1),
            stand_ins: (ShadowTargets::new(&device, 1, 1), Targets::depths(&device, [1, 1])),
            shadow_sampler: device.raw.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                compare: Some(wgpu::CompareFunction::GreaterEqual),
                ..Default::default()
            }),
            shows_something: false,
            device,
            pipelines,
            layouts,
            software_name,
        }
    }

    /// The device and its queue.
    pub fn device(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.device.raw, &self.device.queue)
    }

    /// The name of a headless renderer's adapter, if that is a program running on the CPU.
    pub fn software_name(&self) -> Option<&str> {
        self.software_name.as_deref()
    }

    /// Whether the last picture had any mesh or sprite within its view.
    pub fn shows_something(&self) -> bool {
        self.shows_something
    }

    /// Brings the particles that live on the GPU to a moment. Pictures show them until the next call.
    pub fn follow<'a>(&mut self, swarms: impl Iterator<Item = Swarm<'a>>) -> Result<()> {
        let mut old = std::mem::take(&mut self.pools).into_iter();
        let mut pipelines = lock(&self.pipelines);
        let pools = swarms.map(|swarm| Pool::follow(old.next(), &swarm, &self.device, &mut pipelines));
        self.pools = self.device.guarded(|| pools.collect())?;
        Ok(())
    }

    /// Draws into an `Rgba8Unorm` texture, which holds sRGB with straight alpha, and is the same one
    /// until the size changes.
    pub fn draw(&mut self, frame: &Frame, view: &View, size: [u32; 2]) -> Result<&wgpu::Texture> {
        let device = self.device.clone();
        let size = size.map(|side| side.max(1));
        let kept = self.targets.take().filter(|targets| targets.size() == size);
        let targets = device.guarded(|| {
            let targets = kept.map_or_else(|| Targets::new(&device, size), Ok)?;
            self.draw_into(&targets, frame, view).map(|()| targets)
        })?;
        Ok(&self.targets.insert(targets).picture)
    }

    /// Waits for the last picture, and copies it into rows from the top.
    pub fn read(&self, pixels: &mut [[u8; 4]]) -> Result<()> {
        let targets = self.targets.as_ref().ok_or_else(|| Diagnostic::error("nothing has been drawn"))?;
        self.device.guarded(|| targets.read(&self.device, pixels))
    }

    fn draw_into(&mut self, targets: &Targets, frame: &Frame, view: &View) -> Result<()> {
        self.cache.evict();
        let items = self.poses.gather(frame, &mut self.cache)?;
        let bounds = items.iter().map(|item| item.bounds).fold(Aabb::EMPTY, Aabb::union);
        let subject = bounds.union(Aabb::of(frame.sprites.iter().map(|sprite| sprite.position)));
        let Some(eye) = Eye::new(view, UVec2::from(targets.size()).as_vec2(), subject) else {
            // A flattened camera sees black.
            self.pools.clear();
            let view = View { camera: Camera::perspective(1.0), world_from_view: Affine3A::IDENTITY };
            return self.draw_into(targets, &Frame::default(), &view);
        };
        common::prepare_lamps(&frame.lights, bounds.center(), &mut self.lamps);
        common::follow(&mut self.surroundings, &frame.environment);
        let shadows = Shadows::new(&self.lamps, &items, &eye, frame.floor);
        let ShadowTargets { side, layers, .. } = &self.shadow_targets;
        if !shadows.maps.is_empty() && (*side != shadows.side || layers.len() < shadows.maps.len()) {
            self.shadow_targets = ShadowTargets::new(&self.device, shadows.side, shadows.maps.len() as u32);
        }
        let globals = Globals::new(frame, &eye, &self.lamps);
        let [casting, opaque, finishing] = self.bind_frame(&globals, &eye, &shadows, targets)?;

        let pipelines = self.pipelines.clone();
        let encoder = self.device.raw.create_command_encoder(&Default::default());
        let mut recorder = Recorder { encoder, pipelines: &mut lock(&pipelines) };
        for (index, map) in shadows.maps.iter().enumerate() {
            let (batches, placements) = self.batch(&items, (map, &eye.lens), index + 1)?;
            recorder.shadow(&self.shadow_targets.layers[index], (&casting, index + 1), &batches.opaque, &placements);
        }
        let (batches, placements) = self.batch(&items, (&eye, &eye.lens), 0)?;
        let is_all_opaque = batches.transparent.is_empty();
        recorder.opaque((targets, &opaque), (&batches.opaque, &placements), globals.sees_floor(), is_all_opaque);
        if !is_all_opaque {
            recorder.transparent((targets, &finishing), (&batches.transparent, &placements));
        }
        let sprites = globals::sprites(frame, &eye);
        let has_sprites = !sprites.is_empty() || !self.pools.is_empty();
        if has_sprites {
            let sorted = self.streams.sprites.write(&self.device, &sprites)?;
            let pools = self.pools.iter().map(|pool| (&pool.sprites, pool.capacity));
            let lists: Vec<_> = [(&sorted, sprites.len() as u32)].into_iter().chain(pools).collect();
            recorder.sprites((targets, &finishing), &lists);
        }
        let light = self.device.bind(&self.layouts.encode, [BindingResource::TextureView(&targets.light)]);
        recorder.encode((targets, &finishing), &light);
        self.device.queue.submit([recorder.encoder.finish()]);
        self.shows_something = has_sprites || !batches.placements.is_empty();
        Ok(())
    }

    /// What one view sees, and its placements on the device. The camera is view 0.
    fn batch<'a>(&mut self, items: &'a [Item], eye: (&Eye, &Lens), view: usize) -> Result<(Batches<'a>, Buffer)> {
        let room = (self.device.limits.max_buffer_size / size_of::<Placement>() as u64).min(MOST_PLACEMENTS as u64);
        let batches = Batches::new(items, eye, view > 0, room as usize)?;
        let streams = &mut self.streams.placements;
        streams.resize_with(streams.len().max(view + 1), || Stream::new("the list of instances", BufferUsages::VERTEX));
        let placements = streams[view].write(&self.device, &batches.placements)?;
        Ok((batches, placements))
    }

    /// Group 0 for the shadow passes, for the opaque pass, and for those after it.
    fn bind_frame(
        &mut self,
        globals: &Globals,
        eye: &Eye,
        shadows: &Shadows,
        targets: &Targets,
    ) -> Result<[BindGroup; 3]> {
        let panorama = self.panorama()?;
        let Self { device, streams, .. } = self;
        let padded = |eye: &Eye| [eye.clip_from_world; VIEW_STRIDE / size_of::<Mat4>()];
        let views =
            streams.views.write(device, &[eye].into_iter().chain(&shadows.maps).map(padded).collect::<Vec<_>>())?;
        let buffers = [
            device.uniform(globals),
            device.uniform(&Surroundings::new(&self.surroundings)),
            streams.poses.write(device, &self.poses.vectors)?,
            streams.lamps.write(device, &globals::lamps(&self.lamps, &shadows.counts))?,
            streams.shadow_maps.write(device, &shadows.maps.iter().map(ShadowMap::new).collect::<Vec<_>>())?,
            panorama,
        ];
        let view =
            wgpu::BufferBinding { buffer: &views, offset: 0, size: wgpu::BufferSize::new(size_of::<Mat4>() as u64) };
        let (no_shadows, no_depths) = &self.stand_ins;
        let textures =
            [(no_shadows, no_depths), (&self.shadow_targets, no_depths), (&self.shadow_targets, &targets.depths)];
        Ok(textures.map(|(shadows, depths)| {
            let resources = [BindingResource::Buffer(view.clone())]
                .into_iter()
                .chain(buffers.iter().map(Buffer::as_entire_binding));
            let shadows = [BindingResource::TextureView(&shadows.all), BindingResource::Sampler(&self.shadow_sampler)];
            device.bind(&self.layouts.frame, resources.chain(shadows).chain([BindingResource::TextureView(depths)]))
        }))
    }

    fn panorama(&mut self) -> Result<Buffer> {
        let kept = self.panorama.take();
        let Source::Panorama { blurs, .. } = &self.surroundings.source else {
            return self.streams.no_panorama.write::<f32>(&self.device, &[]);
        };
        let buffer = match kept.filter(|(kept, _)| Arc::ptr_eq(kept, blurs)) {
            Some((_, buffer)) => buffer,
            None => self.device.upload("the panorama", &blurs.pixels, BufferUsages::STORAGE)?,
        };
        self.panorama = Some((blurs.clone(), buffer.clone()));
        Ok(buffer)
    }
}

//! Finding a device, putting data on it within its limits, and turning its faults into diagnostics.

use std::sync::mpsc;

use bytemuck::Pod;
use gambol_scene::Diagnostic;
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BufferUsages};

pub type Result<T> = std::result::Result<T, Diagnostic>;

const ADVICE: &str = "--backend cpu needs no GPU, and has no such limit";

/// No binding is smaller than this, so that an empty list still satisfies its shader.
const SMALLEST_BUFFER: usize = 256;

/// Whether an adapter is a program running on the CPU.
pub fn is_software(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == wgpu::DeviceType::Cpu
}

/// Asks for buffers and textures as large as the adapter allows.
pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
    wgpu::DeviceDescriptor { label: Some("gambol"), required_limits: adapter.limits(), ..Default::default() }
}

pub fn too_large(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("{what} is more than this GPU can hold")).with_help(ADVICE)
}

fn failed(fault: impl std::fmt::Display) -> Diagnostic {
    let cause = fault.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    Diagnostic::error(format!("the GPU could not draw: {cause}")).with_help("--backend cpu needs no GPU")
}

#[derive(Clone)]
pub struct Device {
    pub raw: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
}

impl Device {
    pub fn new(raw: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { limits: raw.limits(), raw, queue }
    }

    /// The fastest adapter's device, and the adapter's name if it is a software one.
    pub fn open() -> Result<(Self, Option<String>)> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let wanted = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&wanted)).map_err(|_| {
            Diagnostic::error("there is no GPU adapter: no Vulkan, Metal or Direct3D 12 driver was found")
                .with_help("--backend cpu needs no GPU")
        })?;
        let (raw, queue) = pollster::block_on(adapter.request_device(&device_descriptor(&adapter))).map_err(failed)?;
        Ok((Self::new(raw, queue), is_software(&adapter).then(|| adapter.get_info().name)))
    }

    /// Runs work, and returns as an error what wgpu would otherwise panic at.
    pub fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.raw.push_error_scope(filter));
        let outcome = work();
        let faults: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        faults.into_iter().next().map_or(outcome, |fault| Err(failed(fault)))
    }

    /// Checks that a buffer of so many bytes can be made.
    pub fn check(&self, what: &str, bytes: usize, usage: BufferUsages) -> Result<()> {
        let bindable =
            if usage.contains(BufferUsages::STORAGE) { self.limits.max_storage_buffer_binding_size } else { u64::MAX };
        if bytes as u64 > bindable.min(self.limits.max_buffer_size) {
            return Err(too_large(format_args!("{what}, at {} MB,", bytes.div_ceil(1 << 20))));
        }
        Ok(())
    }

    /// A buffer of zeros.
    pub fn buffer(&self, what: &str, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
        self.check(what, bytes, usage)?;
        let size = bytes.max(SMALLEST_BUFFER) as u64;
        let usage = usage | BufferUsages::COPY_DST;
        Ok(self.raw.create_buffer(&wgpu::BufferDescriptor {
            label: Some(what),
            size,
            usage,
            mapped_at_creation: false,
        }))
    }

    pub fn upload<T: Pod>(&self, what: &str, items: &[T], usage: BufferUsages) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(what, size_of_val(items), usage)?;
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(items));
        Ok(buffer)
    }

    pub fn uniform<T: Pod>(&self, value: &T) -> wgpu::Buffer {
        let contents = bytemuck::bytes_of(value);
        self.raw.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage: BufferUsages::UNIFORM,
        })
    }

    pub fn texture(
        &self,
        [width, height, layers]: [u32; 3],
        format: wgpu::TextureFormat,
        (mip_level_count, sample_count): (u32, u32),
        usage: wgpu::TextureUsages,
    ) -> wgpu::Texture {
        self.raw.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
            mip_level_count,
            sample_count,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
        })
    }

    /// Binds resources to the numbers from 0 up.
    pub fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.raw.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// A layout with bindings numbered from 0 up.
    pub fn layout(&self, visibility: wgpu::ShaderStages, types: &[wgpu::BindingType]) -> wgpu::BindGroupLayout {
        let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let entries: Vec<_> = (0..).zip(types).map(entry).collect();
        self.raw.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    pub fn pipeline_layout(&self, groups: &[&wgpu::BindGroupLayout]) -> wgpu::PipelineLayout {
        let bind_group_layouts = &groups.iter().copied().map(Some).collect::<Vec<_>>();
        self.raw.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts,
            immediate_size: 0,
        })
    }

    pub fn module(&self, sources: &[&str]) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(sources.concat().into());
        self.raw.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    /// Waits for all submitted work, and then reads a buffer that can be mapped.
    pub fn read(&self, buffer: &wgpu::Buffer, read: impl FnOnce(&[u8])) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
        self.raw.poll(wgpu::PollType::Wait { submission_index: None, timeout: None }).map_err(failed)?;
        receiver.recv().map_err(failed)?.map_err(failed)?;
        read(&buffer.get_mapped_range(..).map_err(failed)?);
        buffer.unmap();
        Ok(())
    }
}

pub const fn buffer_binding(ty: wgpu::BufferBindingType) -> wgpu::BindingType {
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

pub const UNIFORM: wgpu::BindingType = buffer_binding(wgpu::BufferBindingType::Uniform);
pub const STORAGE: wgpu::BindingType = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });

/// A buffer that is written afresh for each frame, and grows as needed.
pub struct Stream {
    what: &'static str,
    usage: BufferUsages,
    buffer: Option<wgpu::Buffer>,
}

impl Stream {
    pub fn new(what: &'static str, usage: BufferUsages) -> Self {
        Self { what, usage, buffer: None }
    }

    pub fn write<T: Pod>(&mut self, device: &Device, items: &[T]) -> Result<wgpu::Buffer> {
        let Self { what, usage, .. } = &*self;
        let bytes = size_of_val(items);
        let buffer = match self.buffer.clone().filter(|buffer| buffer.size() >= bytes as u64) {
            Some(buffer) => buffer,
            None => device.buffer(what, 2 * bytes, *usage).or_else(|_| device.buffer(what, bytes, *usage))?,
        };
        device.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(items));
        Ok(self.buffer.insert(buffer).clone())
    }
}

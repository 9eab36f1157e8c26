//! Shaders and pipelines, each compiled when it is first needed and specialised to what it draws.

use std::collections::HashMap;

use wgpu::{BindingType, BlendComponent, BlendFactor, BlendState, CompareFunction, ShaderStages, TextureFormat};

use crate::batches::Placement;
use crate::device::{Device, STORAGE, UNIFORM, buffer_binding};
use crate::poses::Chain;
use crate::wgsl::{FUNCTIONS, MATERIAL};

pub const LIGHT: TextureFormat = TextureFormat::Rgba16Float;
pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;
pub const PICTURE: TextureFormat = TextureFormat::Rgba8Unorm;
pub const SAMPLES: u32 = 4;
/// The size of `Sprite` in `sprites.wgsl`.
pub const SPRITE_BYTES: usize = 64;

const FRAME: &str = include_str!("shaders/frame.wgsl");
const LIGHTS: &str = include_str!("shaders/light.wgsl");

const MULTIPLY: BlendState = BlendState {
    color: BlendComponent {
        src_factor: BlendFactor::Zero,
        dst_factor: BlendFactor::Src,
        operation: wgpu::BlendOperation::Add,
    },
    alpha: BlendComponent::OVER,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pass {
    Shadow,
    Opaque,
    Blended,
    GlassTint,
    GlassLight,
}

/// All that sets one mesh pipeline apart from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    pub pass: Pass,
    pub cull: Option<wgpu::Face>,
    pub is_mirrored: bool,
    pub is_widened: bool,
    pub is_posed: bool,
    pub is_textured: bool,
    pub is_patterned: bool,
    pub is_cut_out: bool,
    /// The hash of its [`Chain`].
    pub warp: u64,
}

/// The pipelines that have no variants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fixed {
    Backdrop,
    FloorDepth,
    Sprites,
    Encode,
}

#[derive(Clone)]
pub struct Layouts {
    pub frame: wgpu::BindGroupLayout,
    pub mesh: wgpu::BindGroupLayout,
    pub material: wgpu::BindGroupLayout,
    pub encode: wgpu::BindGroupLayout,
    pub particles: wgpu::BindGroupLayout,
}

impl Layouts {
    fn new(device: &Device) -> Self {
        use wgpu::TextureSampleType::{Depth, Float};
        use wgpu::TextureViewDimension::{D2, D2Array};
        let texture = |sample_type, view_dimension, multisampled| BindingType::Texture {
            sample_type,
            view_dimension,
            multisampled,
        };
        let view = BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: None,
        };
        let shadows = [texture(Depth, D2Array, false), BindingType::Sampler(wgpu::SamplerBindingType::Comparison)];
        let frame = [&[view, UNIFORM, UNIFORM][..], &[STORAGE; 4], &shadows, &[texture(Depth, D2, true)]].concat();
        let map =
            [texture(Float { filterable: true }, D2, false), BindingType::Sampler(wgpu::SamplerBindingType::Filtering)];
        let written = buffer_binding(wgpu::BufferBindingType::Storage { read_only: false });
        let drawing = ShaderStages::VERTEX_FRAGMENT;
        Self {
            frame: device.layout(drawing, &frame),
            mesh: device.layout(drawing, &[UNIFORM, STORAGE]),
            material: device.layout(drawing, &[vec![UNIFORM], map.repeat(5)].concat()),
            encode: device.layout(drawing, &map[..1]),
            particles: device.layout(ShaderStages::COMPUTE, &[UNIFORM, STORAGE, written, written]),
        }
    }
}

pub struct Pipelines {
    device: Device,
    pub layouts: Layouts,
    /// By the hash of their chain of warps.
    mesh_modules: HashMap<u64, wgpu::ShaderModule>,
    meshes: HashMap<Variant, wgpu::RenderPipeline>,
    fixed: HashMap<Fixed, wgpu::RenderPipeline>,
    particles: Option<[wgpu::ComputePipeline; 2]>,
}

/// What differs among render pipelines.
#[derive(Default)]
struct Recipe<'a> {
    groups: &'a [&'a wgpu::BindGroupLayout],
    vertex: &'a str,
    fragment: Option<&'a str>,
    constants: &'a [(&'a str, f64)],
    /// The stride and the attributes of each instance.
    instances: Option<(usize, &'a [wgpu::VertexAttribute])>,
    primitive: wgpu::PrimitiveState,
    /// The test, and whether depth is written.
    depth: Option<(CompareFunction, bool)>,
    color: Option<(TextureFormat, Option<BlendState>)>,
    is_multisampled: bool,
}

impl Pipelines {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            layouts: Layouts::new(device),
            mesh_modules: HashMap::new(),
            meshes: HashMap::new(),
            fixed: HashMap::new(),
            particles: None,
        }
    }

    pub fn mesh(&mut self, variant: Variant, chain: &Chain) -> &wgpu::RenderPipeline {
        let Self { device, layouts, mesh_modules, meshes, .. } = self;
        meshes.entry(variant).or_insert_with(|| {
            let module = mesh_modules.entry(variant.warp).or_insert_with(|| {
                let pose = include_str!("shaders/pose.wgsl");
                let surface = include_str!("shaders/surface.wgsl");
                device.module(&[FRAME, MATERIAL, LIGHTS, FUNCTIONS, pose, surface, &chain.source()])
            });
            mesh_pipeline(device, layouts, module, variant)
        })
    }

    pub fn fixed(&mut self, which: Fixed) -> &wgpu::RenderPipeline {
        self.fixed.entry(which).or_insert_with(|| fixed_pipeline(&self.device, &self.layouts, which))
    }

    /// The kernels `advance` and `show`.
    pub fn particles(&mut self) -> &[wgpu::ComputePipeline; 2] {
        self.particles.get_or_insert_with(|| {
            let module = self.device.module(&[include_str!("shaders/particles.wgsl")]);
            let layout = self.device.pipeline_layout(&[&self.layouts.particles]);
            ["advance", "show"].map(|entry| {
                self.device.raw.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(entry),
                    layout: Some(&layout),
                    module: &module,
                    entry_point: Some(entry),
                    compilation_options: Default::default(),
                    cache: None,
                })
            })
        })
    }
}

fn mesh_pipeline(
    device: &Device,
    layouts: &Layouts,
    module: &wgpu::ShaderModule,
    variant: Variant,
) -> wgpu::RenderPipeline {
    const ATTRIBUTES: &[wgpu::VertexAttribute] = &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4, 3 => Float32x4, 4 => Uint32x4, 5 => Uint32];
    let over = Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING);
    let (fragment, blend) = match variant.pass {
        Pass::Shadow => (variant.is_cut_out.then_some("cut_shadow"), None),
        Pass::Opaque => (Some("opaque"), None),
        Pass::Blended => (Some("blended"), over),
        Pass::GlassTint => (Some("glass_tint"), Some(MULTIPLY)),
        Pass::GlassLight => (Some("glass_light"), over),
    };
    let switches = [
        ("WIDENED", variant.is_widened),
        ("POSED", variant.is_posed),
        ("TEXTURED", variant.is_textured),
        ("PATTERNED", variant.is_patterned),
        ("CUT_OUT", variant.is_cut_out),
    ];
    let front_face = if variant.is_mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw };
    let is_seen = variant.pass != Pass::Shadow;
    Recipe {
        groups: &[&layouts.frame, &layouts.mesh, &layouts.material],
        vertex: "place",
        fragment,
        constants: &switches.map(|(name, is_on)| (name, f64::from(is_on))),
        instances: Some((size_of::<Placement>(), ATTRIBUTES)),
        primitive: wgpu::PrimitiveState { front_face, cull_mode: variant.cull, ..Default::default() },
        depth: Some((CompareFunction::Greater, blend.is_none())),
        color: is_seen.then_some((LIGHT, blend)),
        is_multisampled: is_seen,
    }
    .build(device, module)
}

fn fixed_pipeline(device: &Device, layouts: &Layouts, which: Fixed) -> wgpu::RenderPipeline {
    const SPRITE: &[wgpu::VertexAttribute] =
        &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4, 3 => Uint32x4];
    let groups = [&layouts.frame, &layouts.encode];
    let color = Some((LIGHT, Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING)));
    let plain = Recipe { groups: &groups[..1], vertex: "cover", color, ..Recipe::default() };
    let behind = |fragment, writes_depth| Recipe {
        fragment: Some(fragment),
        depth: Some((CompareFunction::Always, writes_depth)),
        is_multisampled: true,
        ..plain
    };
    let backdrop = [FRAME, LIGHTS, include_str!("shaders/backdrop.wgsl")];
    match which {
        Fixed::Backdrop => behind("backdrop", false).build(device, &device.module(&backdrop)),
        Fixed::FloorDepth => {
            Recipe { vertex: "floor_plane", ..behind("unseen", true) }.build(device, &device.module(&backdrop))
        }
        Fixed::Sprites => {
            Recipe { vertex: "spread", fragment: Some("blot"), instances: Some((SPRITE_BYTES, SPRITE)), ..plain }
                .build(device, &device.module(&[FRAME, include_str!("shaders/sprites.wgsl")]))
        }
        Fixed::Encode => Recipe { groups: &groups, fragment: Some("encode"), color: Some((PICTURE, None)), ..plain }
            .build(device, &device.module(&[FRAME, include_str!("shaders/encode.wgsl")])),
    }
}

impl Recipe<'_> {
    fn build(&self, device: &Device, module: &wgpu::ShaderModule) -> wgpu::RenderPipeline {
        let options = || wgpu::PipelineCompilationOptions { constants: self.constants, ..Default::default() };
        let instances = self.instances.map(|(stride, attributes)| {
            Some(wgpu::VertexBufferLayout {
                array_stride: stride as u64,
                step_mode: wgpu::VertexStepMode::Instance,
                attributes,
            })
        });
        let target = self
            .color
            .map(|(format, blend)| Some(wgpu::ColorTargetState { format, blend, write_mask: wgpu::ColorWrites::ALL }));
        device.raw.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: self.fragment,
            layout: Some(&device.pipeline_layout(self.groups)),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(self.vertex),
                compilation_options: options(),
                buffers: instances.as_slice(),
            },
            primitive: self.primitive,
            depth_stencil: self.depth.map(|(compare, writes)| wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(writes),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState {
                count: if self.is_multisampled { SAMPLES } else { 1 },
                ..Default::default()
            },
            fragment: self.fragment.map(|entry| wgpu::FragmentState {
                module,
                entry_point: Some(entry),
                compilation_options: options(),
                targets: target.as_slice(),
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}

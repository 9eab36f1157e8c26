//! The WGSL and Rust forms of the material model and of expressions, on seeded random inputs.

use std::f32::consts::PI;

use gambol_motion::{Random, Span};
use gambol_scene::expr::{Expr, Function, Program};
use gambol_scene::{Material, Shading};
use gambol_view::wgpu::util::DeviceExt;
use gambol_view::wgpu::{self, BufferUsages};
use gambol_view::{Gpu, Printed, wgsl};
use glam::{Vec3, Vec4};

/// Runs `fn work(index: u32)` for each of `count` items. It reads `poses` and writes four `results` for each.
fn compute(source: &str, inputs: &[Vec4], count: usize) -> Vec<[Vec4; 4]> {
    const SHELL: &str = "
        @group(0) @binding(0) var<storage> poses: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> results: array<mat4x4f>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) thread: vec3u) { results[thread.x] = work(thread.x); }";
    let gpu = Gpu::headless().unwrap();
    let (device, queue) = gpu.device();
    let source = wgpu::ShaderSource::Wgsl([source, SHELL].concat().into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let buffer = |contents: &[u8], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    };
    let bytes: Vec<u8> = inputs.iter().flat_map(Vec4::to_array).flat_map(f32::to_le_bytes).collect();
    let inputs = buffer(&bytes, BufferUsages::STORAGE);
    let results = buffer(&vec![0; 64 * count], BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let copy = buffer(&vec![0; 64 * count], BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let entries = [(0, &inputs), (1, &results)]
        .map(|(binding, it)| wgpu::BindGroupEntry { binding, resource: it.as_entire_binding() });
    let layout = &pipeline.get_bind_group_layout(0);
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(
        0,
        &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }),
        &[],
    );
    pass.dispatch_workgroups(count as u32, 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&results, 0, &copy, 0, copy.size());
    queue.submit([encoder.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::Wait { submission_index: None, timeout: None }).unwrap();
    let mapped = copy.get_mapped_range(..).unwrap();
    let floats: Vec<f32> = mapped.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    floats.chunks(16).map(|matrix| std::array::from_fn(|k| Vec4::from_slice(&matrix[4 * k..]))).collect()
}

#[test]
fn the_material_model_is_the_same_in_wgsl() {
    const WORK: &str = "
        fn work(index: u32) -> mat4x4f {
            let at = 7u * index;
            let optics = Optics(poses[at].xyz, poses[at].w, poses[at + 1u].xyz, u32(poses[at + 1u].w), poses[at + 2u].xyz, poses[at + 2u].w);
            let r = respond(optics, poses[at + 4u].xyz, poses[at + 5u].xyz, poses[at + 3u].xyz, poses[at + 3u].w, poses[at + 4u].w);
            let direct = scattered(r, poses[at + 6u].xyz);
            return mat4x4f(vec4f(direct, 0.0), vec4f(r.diffuse, 0.0), vec4f(r.reflected, 0.0), vec4f(r.transmitted, 0.0));
        }";
    let mut inputs = Vec::new();
    let mut expected = Vec::new();
    for case in 0..2000_u32 {
        let mut random = Random::new(8).of(case);
        let [color, specular, mirror, glass] = [(); 4].map(|()| random.in_cube().abs());
        let normal = random.direction();
        let [to_eye, to_light] = [(); 2].map(|()| (normal + random.direction() * 0.99).normalize());
        let is_phong = case % 2 == 1;
        let shininess = random.within(Span::new(1.0, 200.0));
        let (metallic, roughness) = if is_phong { (0.0, 0.0) } else { (random.unit(), random.unit()) };
        let material = Material {
            shading: if is_phong {
                Shading::Phong { specular, shininess }
            } else {
                Shading::MetallicRoughness { metallic, roughness }
            },
            color: color.extend(1.0),
            reflection: if case % 3 == 0 { mirror * 0.5 } else { Vec3::ZERO },
            transmission: if case % 5 == 0 { glass } else { Vec3::ZERO },
            ior: 1.0 + random.unit(),
            ..Material::default()
        };
        inputs.extend([specular.extend(shininess), material.reflection.extend(is_phong.into())]);
        inputs.extend([material.transmission.extend(material.ior), color.extend(metallic), normal.extend(roughness)]);
        inputs.extend([to_eye.extend(0.0), to_light.extend(0.0)]);
        expected.push(gambol_render::common::response(&material, normal, to_eye, to_light));
    }
    let found = compute(&[wgsl::MATERIAL, WORK].concat(), &inputs, expected.len());
    for (case, (found, expected)) in found.iter().zip(expected).enumerate() {
        for (found, expected) in found.iter().zip(expected) {
            assert!(
                found.truncate().distance(expected) < 2e-3 * expected.length() + 1e-5,
                "case {case}: {found} and {expected}"
            );
        }
    }
}

/// Every function in turn at the root, over random ones below, with arguments kept where they are defined.
fn random_expression(random: &mut Random, root: Option<usize>, depth: u32) -> Expr {
    use Function::*;
    #[rustfmt::skip]
    const FUNCTIONS: [Function; 24] = [
        Add, Sub, Mul, Div, Pow, Min, Max, Abs, Sqrt, Exp, Ln, Sin, Cos, Asin, Acos, Atan2, Tanh, Noise([0; 3]),
        // These jump, so they take their arguments straight from the inputs, which are exact.
        Floor, Less, LessOrEqual, Equal, Select, Random,
    ];
    let slot = |random: &mut gambol_motion::Random| Expr::input(random.bits() as usize % 4);
    if depth == 0 {
        return if random.unit() < 0.8 { slot(random) } else { Expr::constant((4.0 * random.unit() - 2.0).into()) };
    }
    let function = FUNCTIONS[root.unwrap_or(random.bits() as usize) % FUNCTIONS.len()];
    let [a, b, c] = [(); 3].map(|()| random_expression(random, None, depth - 1));
    let bounded = |x: &Expr| Expr::apply(Tanh, &[x]);
    let seed = Expr::constant((random.bits() % 1000).into());
    let positive = |x: &Expr| bounded(x) + 1.5;
    let arguments = match function {
        Div | Atan2 => vec![a, positive(&b) * if random.unit() < 0.5 { 1.0 } else { -1.0 }],
        Pow if random.unit() < 0.5 => vec![bounded(&a), Expr::constant((3 + random.bits() % 2).into())],
        Pow => vec![positive(&a), bounded(&b)],
        Sqrt | Ln => vec![positive(&a)],
        Exp | Asin | Acos => vec![bounded(&a) * 0.9],
        Abs | Sin | Cos | Tanh => vec![a],
        Noise(_) => vec![seed, a, b, c],
        Floor => vec![slot(random)],
        Less | LessOrEqual | Equal => vec![slot(random), slot(random)],
        Select => vec![Expr::apply(Less, &[&slot(random), &slot(random)]), b, c],
        Random => vec![seed, slot(random), slot(random), slot(random)],
        Add | Sub | Mul | Min | Max => vec![a, b],
    };
    Expr::apply(function, &arguments.iter().collect::<Vec<_>>())
}

#[test]
fn random_expressions_and_their_derivatives_are_the_same_in_wgsl() {
    const POINTS: usize = 64;
    for round in 0..6 {
        let mut random = Random::new(round as u64);
        let values = (0..8).map(|k| random_expression(&mut random, Some(8 * round + k), 3));
        let formulas: Vec<Expr> = values.enumerate().flat_map(|(k, value)| [value.derivative(k % 3), value]).collect();
        let printed = Printed::new(&Program::new(&formulas));
        let (points, time): (Vec<Vec3>, _) =
            ((0..POINTS).map(|_| random.in_cube() * 2.0).collect(), random.unit() * PI);
        let uniforms = printed.values(&[time.into()]).into_iter().map(Vec4::from_array);
        let inputs: Vec<Vec4> = points.iter().map(|point| point.extend(0.0)).chain(uniforms).collect();
        let source = format!(
            "{}fn formulas(point: vec3f, at: u32) -> mat4x4f {{\n{}}}
            fn work(index: u32) -> mat4x4f {{ return formulas(poses[index].xyz, {POINTS}u); }}",
            wgsl::FUNCTIONS,
            printed.body("mat4x4f")
        );
        for (point, found) in points.iter().zip(compute(&source, &inputs, POINTS)) {
            for (formula, found) in formulas.iter().zip(found.iter().flat_map(Vec4::to_array)) {
                let expected = formula.eval(&point.extend(time).as_dvec4().to_array());
                let error = (f64::from(found) - expected).abs() / (1.0 + expected.abs());
                assert!(error < 2e-3, "round {round} at {point}: {found} and {expected} for {formula:?}");
            }
        }
    }
}

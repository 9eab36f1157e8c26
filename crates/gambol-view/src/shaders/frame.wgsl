// What every pass reads: the view, the lights and the air. `globals.rs` mirrors it.

const TAU = 6.283185307;

struct Globals {
    // A ray is `across * x + down * y + ahead`, for pixels from the picture's centre.
    across: vec3f, is_perspective: u32,
    down: vec3f, pixel: f32,
    ahead: vec3f, line_radius: f32,
    eye: vec3f, lamp_count: u32,
    size: vec2f,
    // Depth is `x + y / distance` in perspective, and otherwise `x + y * distance`.
    depth_map: vec2f,
    fog_color: vec3f, fog_density: f32,
    // Towards the strongest sun: right, down and away.
    to_sun: vec3f, fog_start: f32,
    // Premultiplied. A negative opacity shows the surroundings instead.
    backdrop: vec4f,
    floor_center: vec3f, floor_radius: f32,
    floor_even: vec3f, floor_cell: f32,
    floor_odd: vec3f, glass_shows_sky: u32,
    // The floor's depth is this times (x, y, 1), in normalised device coordinates.
    floor_depth: vec4f,
}

struct Surroundings {
    plain: vec3f, kind: u32,
    zenith: vec3f, intensity: f32,
    horizon: vec3f, turn: f32,
    ground: vec4f,
    to_sun: vec4f,
    sun_color: vec4f,
    irradiance: array<vec4f, 9>,
    // The start, width and height of each blurred copy of the panorama.
    blurs: array<vec4i, 6>,
}

struct Lamp {
    position: vec3f, is_placed: u32,
    direction: vec3f, reach: f32,
    color: vec3f, first_map: u32,
    attenuation: vec3f, map_count: u32,
    // Takes the cosine off its axis to 0 at the outer cone and 1 at the inner one.
    cone: vec4f,
}

struct ShadowMap {
    clip_from_world: mat4x4f,
    // A texel's width in the world; at unit distance, in perspective.
    texel: f32,
    // The distance that a depth of 1 stands for.
    depth_scale: f32,
}

@group(0) @binding(0) var<uniform> clip_from_world: mat4x4f;
@group(0) @binding(1) var<uniform> globals: Globals;
@group(0) @binding(2) var<uniform> surroundings: Surroundings;
// Joints, morph weights and the inputs of deformers.
@group(0) @binding(3) var<storage> poses: array<vec4f>;
@group(0) @binding(4) var<storage> lamps: array<Lamp>;
@group(0) @binding(5) var<storage> shadow_maps: array<ShadowMap>;
@group(0) @binding(6) var<storage> panorama: array<f32>;
@group(0) @binding(7) var shadow_depths: texture_depth_2d_array;
@group(0) @binding(8) var shadow_sampler: sampler_comparison;
@group(0) @binding(9) var opaque_depths: texture_depth_multisampled_2d;

fn ease(x: f32) -> f32 {
    return smoothstep(0.0, 1.0, x);
}

fn unit_or(v: vec3f, fallback: vec3f) -> vec3f {
    let largest = max(max(abs(v.x), abs(v.y)), abs(v.z));
    return select(fallback, normalize(v / largest), largest > 1e-30 && largest < 1e30);
}

// The share of a surface's light that the fog lets through.
fn clearness(span: f32) -> f32 {
    return exp(-globals.fog_density * max(span - globals.fog_start, 0.0));
}

fn distance_ahead(depth: f32) -> f32 {
    let past = depth - globals.depth_map.x;
    return select(past / globals.depth_map.y, globals.depth_map.y / past, globals.is_perspective != 0u);
}

// The width of a pixel in the world, at a point.
fn pixel_at(position: vec3f) -> f32 {
    let ahead = dot(position - globals.eye, globals.ahead) / dot(globals.ahead, globals.ahead);
    return globals.pixel * select(1.0, abs(ahead), globals.is_perspective != 0u);
}

// A corner of one triangle that covers the picture.
fn covering(vertex: u32) -> vec2f {
    return vec2f(f32(vertex & 1u), f32(vertex >> 1u)) * 4.0 - 1.0;
}

@vertex
fn cover(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(covering(vertex), 0.0, 1.0);
}

// A corner of the square from -1 to 1, as two triangles.
fn square_corner(vertex: u32) -> vec2f {
    return vec2f(f32((0x16u >> vertex) & 1u), f32((0x34u >> vertex) & 1u)) * 2.0 - 1.0;
}

fn scrambled(key: i32) -> f32 {
    var mixed = (key ^ (key >> 15u)) * 0x2c1b3c6d;
    mixed = (mixed ^ (mixed >> 12u)) * 0x297a2d39;
    return f32((mixed >> 8u) & 0xffffff) / 16777216.0;
}

// Smooth value noise from 0 to 1. Each layer is independent.
fn layer_noise(p: vec2f, layer: i32) -> f32 {
    const RIGHT = 0x3c6ef35fi;
    const DOWN = 0x5851f42di;
    let key = i32(floor(p.x)) * RIGHT + i32(floor(p.y)) * DOWN + layer * 0x14057b7f;
    let across = ease(fract(p.x));
    let upper = mix(scrambled(key), scrambled(key + RIGHT), across);
    let lower = mix(scrambled(key + DOWN), scrambled(key + DOWN + RIGHT), across);
    return mix(upper, lower, ease(fract(p.y)));
}

// 1 on even unit steps and -1 on odd ones, averaged over a width.
fn square_wave(x: vec3f, extent: vec3f) -> vec3f {
    let width = max(extent, vec3f(2e-3));
    let before = abs(2.0 * fract(0.5 * x - 0.25 * width) - 1.0);
    return (before - abs(2.0 * fract(0.5 * x + 0.25 * width) - 1.0)) / width;
}

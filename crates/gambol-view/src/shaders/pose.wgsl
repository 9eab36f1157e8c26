// A vertex from its mesh's storage buffer to the world: morphed, skinned and warped, in that order.

// Whether the mesh is lines or points, which are widened to quads.
override WIDENED = false;
override POSED = false;

const LINEAR = 1u;
const DUAL_QUATERNION = 2u;

// Where each attribute starts in `words`; 0 if there is none.
struct Mesh {
    positions: u32, normals: u32, tangents: u32, colors: u32,
    uvs: u32, uv_sets: u32, influences: u32, influences_per_vertex: u32,
    morphs: u32, morph_stride: u32, vertex_count: u32, indices_per_primitive: u32,
    morph_count: u32,
}

@group(1) @binding(0) var<uniform> mesh: Mesh;
@group(1) @binding(1) var<storage> words: array<u32>;

struct Placement {
    // The rows of `world_from_mesh`.
    @location(0) x: vec4f,
    @location(1) y: vec4f,
    @location(2) z: vec4f,
    @location(3) tint: vec4f,
    // Where in `poses` its joints, its morph weights and its warps start; then how many weights.
    @location(4) starts: vec4u,
    @location(5) skinning: u32,
}

struct Vertex {
    position: vec3f,
    normal: vec3f,
    tangent: vec4f,
}

fn read2(at: u32) -> vec2f {
    return bitcast<vec2f>(vec2u(words[at], words[at + 1u]));
}

fn read3(at: u32) -> vec3f {
    return vec3f(read2(at), bitcast<f32>(words[at + 2u]));
}

fn read4(at: u32) -> vec4f {
    return vec4f(read2(at), read2(at + 2u));
}

fn rows_at(at: u32) -> mat3x4f {
    return mat3x4f(poses[at], poses[at + 1u], poses[at + 2u]);
}

fn axes_of(rows: mat3x4f) -> mat3x3f {
    return transpose(mat3x3f(rows[0].xyz, rows[1].xyz, rows[2].xyz));
}

fn turned_normal(m: mat3x3f, normal: vec3f) -> vec3f {
    let turned = mat3x3f(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * normal;
    return unit_or(select(turned, -turned, determinant(m) < 0.0), vec3f());
}

fn linear_skin(first: u32, palette: u32) -> mat3x4f {
    var sum = mat3x4f();
    for (var at = first; at < first + 2u * mesh.influences_per_vertex; at += 2u) {
        sum += rows_at(palette + 3u * words[at]) * bitcast<f32>(words[at + 1u]);
    }
    return sum;
}

fn rotated(q: vec4f, v: vec3f) -> vec3f {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

// A joint is a dual quaternion and the three columns of the stretch that comes before it.
fn dual_quaternion_skin(first: u32, palette: u32) -> mat3x4f {
    let side = poses[palette + 5u * words[first]];
    var real = vec4f();
    var dual = vec4f();
    var stretch = mat3x4f();
    for (var at = first; at < first + 2u * mesh.influences_per_vertex; at += 2u) {
        let joint = palette + 5u * words[at];
        let weight = bitcast<f32>(words[at + 1u]);
        let signed_weight = select(weight, -weight, dot(side, poses[joint]) < 0.0);
        real += poses[joint] * signed_weight;
        dual += poses[joint + 1u] * signed_weight;
        stretch += rows_at(joint + 2u) * weight;
    }
    dual /= max(length(real), 1e-20);
    real /= max(length(real), 1e-20);
    let translation = 2.0 * (real.w * dual.xyz - dual.w * real.xyz + cross(real.xyz, dual.xyz));
    let x = rotated(real, stretch[0].xyz);
    return transpose(mat4x3f(x, rotated(real, stretch[1].xyz), rotated(real, stretch[2].xyz), translation));
}

// A warp in `poses` is the rows of `world_from_space` and of its inverse, and then its uniform values.
fn in_space(vertex: Vertex, at: u32) -> vec3f {
    return vec4f(vertex.position, 1.0) * rows_at(at + 3u);
}

// `moved` is the new position in the warp's space, and then its derivatives.
fn warped(vertex: Vertex, at: u32, moved: mat4x3f) -> Vertex {
    let position = vec4f(moved[0], 1.0) * rows_at(at);
    let is_finite = all((bitcast<vec3u>(position) & vec3u(0x7f800000u)) != vec3u(0x7f800000u));
    let normal = turned_normal(mat3x3f(moved[1], moved[2], moved[3]), vertex.normal * axes_of(rows_at(at)));
    let turned = unit_or(normal * axes_of(rows_at(at + 3u)), vertex.normal);
    return Vertex(select(vertex.position, position, is_finite), turned, vec4f());
}

fn posed(index: u32, placement: Placement) -> Vertex {
    var position = read3(mesh.positions + 3u * index);
    var normal = select(vec3f(), read3(mesh.normals + 3u * index), mesh.normals != 0u);
    var rows = mat3x4f(placement.x, placement.y, placement.z);
    if POSED {
        for (var k = 0u; k < placement.starts.w; k++) {
            let weight = poses[placement.starts.y + k];
            let at = mesh.morphs + (u32(weight.x) * mesh.vertex_count + index) * mesh.morph_stride;
            if u32(weight.x) < mesh.morph_count {
                position += read3(at) * weight.y;
                normal += select(vec3f(), read3(at + 3u) * weight.y, mesh.morph_stride == 6u);
            }
        }
        let influences = mesh.influences + 2u * mesh.influences_per_vertex * index;
        if placement.skinning == LINEAR {
            rows = linear_skin(influences, placement.starts.x);
        } else if placement.skinning == DUAL_QUATERNION {
            rows = dual_quaternion_skin(influences, placement.starts.x);
        }
    }
    let axes = axes_of(rows);
    var tangent = vec4f();
    if mesh.tangents != 0u {
        let rest = read4(mesh.tangents + 4u * index);
        tangent = vec4f(unit_or(axes * rest.xyz, vec3f()), rest.w * sign(determinant(axes)));
    }
    return warp(Vertex(vec4f(position, 1.0) * rows, turned_normal(axes, normal), tangent), placement.starts.z);
}

// The offset in clip space, for each unit of w, of a corner of the quad that stands for a line or a point.
fn widening(start: vec4f, end: vec4f, corner: vec2f) -> vec2f {
    let along = unit_or(vec3f((end.xy * start.w - start.xy * end.w) * globals.size, 0.0), vec3f(1.0, 0.0, 0.0)).xy;
    let radius = globals.line_radius * f32(3u - mesh.indices_per_primitive);
    return (along * corner.x + vec2f(-along.y, along.x) * corner.y) * (2.0 * radius) / globals.size;
}

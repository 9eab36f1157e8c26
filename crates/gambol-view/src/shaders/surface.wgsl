// Meshes: from a fragment to its material's values, and from those to its colour.

override TEXTURED = false;
override PATTERNED = false;
override CUT_OUT = false;

struct Map {
    // The rows of `image_from_uv`.
    u: vec3f, uv_set: u32,
    v: vec3f, is_present: u32,
}

struct Material {
    optics: Optics,
    color: vec4f,
    emission: vec3f, cutoff: f32,
    metallic: f32, roughness: f32, normal_scale: f32, occlusion_strength: f32,
    pattern_color: vec3f, pattern_kind: u32,
    octaves: u32, frequency: f32, amplitude: f32, pattern_in_world: u32,
    pattern_from_space: mat3x4f,
    // Colour, emission, metalness and roughness, normal, occlusion.
    maps: array<Map, 5>,
    is_blended: u32,
}

@group(2) @binding(0) var<uniform> material: Material;
@group(2) @binding(1) var color_map: texture_2d<f32>;
@group(2) @binding(2) var color_sampler: sampler;
@group(2) @binding(3) var emission_map: texture_2d<f32>;
@group(2) @binding(4) var emission_sampler: sampler;
@group(2) @binding(5) var metal_map: texture_2d<f32>;
@group(2) @binding(6) var metal_sampler: sampler;
@group(2) @binding(7) var normal_map: texture_2d<f32>;
@group(2) @binding(8) var normal_sampler: sampler;
@group(2) @binding(9) var occlusion_map: texture_2d<f32>;
@group(2) @binding(10) var occlusion_sampler: sampler;

struct Fragment {
    @builtin(position) @invariant pixel: vec4f,
    @location(0) @interpolate(perspective, centroid) position: vec3f,
    @location(1) @interpolate(perspective, centroid) normal: vec3f,
    @location(2) @interpolate(perspective, centroid) color: vec4f,
    @location(3) @interpolate(flat) tint: vec4f,
    // For derivatives: taken at the pixel's centre, and more precise than a position far from the origin.
    @location(4) from_eye: vec3f,
    @location(5) tangent: vec4f,
    @location(6) in_pattern: vec3f,
    @location(7) color_emission_uv: vec4f,
    @location(8) metal_occlusion_uv: vec4f,
    // In the image, and then before the map's transform.
    @location(9) normal_uv: vec4f,
}

fn uv_of(map: Map, index: u32) -> vec2f {
    let first = mesh.uvs + 2u * mesh.vertex_count * select(0u, map.uv_set, map.uv_set < mesh.uv_sets);
    return select(vec2f(), read2(first + 2u * index), mesh.uv_sets > 0u);
}

fn in_image(map: Map, index: u32) -> vec2f {
    return vec3f(uv_of(map, index), 1.0) * mat2x3f(map.u, map.v);
}

@vertex
fn place(@builtin(vertex_index) number: u32, placement: Placement) -> Fragment {
    var out: Fragment;
    var index = number;
    var offset = vec2f();
    if WIDENED {
        let first = number / 6u * mesh.indices_per_primitive;
        let ends = vec2u(words[first], words[first + mesh.indices_per_primitive - 1u]);
        let corner = square_corner(number % 6u);
        let start = clip_from_world * vec4f(posed(ends.x, placement).position, 1.0);
        offset = widening(start, clip_from_world * vec4f(posed(ends.y, placement).position, 1.0), corner);
        index = select(ends.x, ends.y, corner.x > 0.0);
    }
    let vertex = posed(index, placement);
    let clip = clip_from_world * vec4f(vertex.position, 1.0);
    out.pixel = clip + vec4f(offset * clip.w, 0.0, 0.0);
    out.position = vertex.position;
    out.from_eye = vertex.position - globals.eye;
    out.normal = vertex.normal;
    out.tint = placement.tint;
    out.color = vec4f(1.0);
    if mesh.colors != 0u {
        out.color = read4(mesh.colors + 4u * index);
    }
    if PATTERNED {
        let point = select(read3(mesh.positions + 3u * index), vertex.position, material.pattern_in_world != 0u);
        out.in_pattern = vec4f(point, 1.0) * material.pattern_from_space;
    }
    if TEXTURED {
        out.tangent = vertex.tangent;
        out.color_emission_uv = vec4f(in_image(material.maps[0], index), in_image(material.maps[1], index));
        out.metal_occlusion_uv = vec4f(in_image(material.maps[2], index), in_image(material.maps[4], index));
        out.normal_uv = vec4f(in_image(material.maps[3], index), uv_of(material.maps[3], index));
    }
    return out;
}

// The share of the pattern's second colour, with detail finer than a pixel filtered out.
fn pattern_share(p: vec3f) -> f32 {
    let extent = max(abs(dpdx(p)), abs(dpdy(p)));
    if material.pattern_kind == 0u {
        let waves = square_wave(p + 2e-3, extent);
        return 0.5 - 0.5 * waves.x * waves.y * waves.z;
    }
    let reach = max(max(extent.x, extent.y), extent.z);
    var turbulence = 0.0;
    for (var octave = 0u; octave < material.octaves; octave++) {
        let scale = f32(1u << octave);
        let q = p * scale;
        let layer = i32(floor(q.z)) + 1000 * i32(octave);
        let value = mix(layer_noise(q.xy, layer), layer_noise(q.xy, layer + 1), ease(fract(q.z)));
        turbulence += (2.0 * value - 1.0) * (1.0 - ease(reach * scale)) / scale;
    }
    if material.pattern_kind == 1u {
        return saturate(0.5 + 0.5 * turbulence);
    }
    let phase = select(length(p.xy), p.x, material.pattern_kind == 2u) * material.frequency;
    let sharpness = 1.0 - ease(reach * 2.0 * abs(material.frequency) / TAU);
    return 0.5 + 0.5 * sin(phase + turbulence * material.amplitude) * sharpness;
}

fn base_color(in: Fragment) -> vec4f {
    var color = material.color;
    if PATTERNED {
        color = vec4f(mix(color.rgb, material.pattern_color, pattern_share(in.in_pattern)), color.a);
    }
    if TEXTURED {
        color *= textureSample(color_map, color_sampler, in.color_emission_uv.xy);
    }
    return color * in.color * in.tint;
}

// The outward normal, tilted by the normal map.
fn bumped(in: Fragment, normal: vec3f) -> vec3f {
    let across = dpdx(in.from_eye);
    let down = dpdy(in.from_eye);
    let face = cross(across, down);
    let gradients = mat2x3f(cross(down, face), cross(face, across)) * (1.0 / dot(face, face));
    let steps = transpose(mat2x2f(dpdx(in.normal_uv.zw), dpdy(in.normal_uv.zw)));
    // Without tangents, one runs along a line of constant v, towards rising u.
    let level = cross(normal, gradients * steps[1]);
    let handedness = select(1.0, -1.0, dot(level, gradients * steps[0]) < 0.0);
    let given = select(in.tangent, vec4f(level, 1.0) * handedness, in.tangent.w == 0.0);
    let tangent = unit_or(given.xyz - normal * dot(given.xyz, normal), vec3f());
    let bitangent = cross(normal, tangent) * sign(given.w);
    let tilt = textureSample(normal_map, normal_sampler, in.normal_uv.xy).xyz * 2.0 - 1.0;
    return unit_or((tangent * tilt.x + bitangent * tilt.y) * material.normal_scale + normal * max(tilt.z, 1e-3), normal);
}

// A surface sends `color + passed * behind` to the eye.
struct Shaded {
    color: vec3f,
    passed: vec3f,
    // The direction from which the passed light comes.
    onward: vec3f,
    opacity: f32,
}

fn shade(in: Fragment, is_front_face: bool) -> Shaded {
    let is_front = is_front_face || WIDENED;
    let is_perspective = globals.is_perspective != 0u;
    let to_eye = -normalize(select(globals.ahead, in.position - globals.eye, is_perspective));
    var face_normal = unit_or(cross(dpdx(in.from_eye), dpdy(in.from_eye)), to_eye);
    face_normal = select(-face_normal, face_normal, dot(face_normal, to_eye) >= 0.0);
    let side = select(-1.0, 1.0, is_front);
    var normal = unit_or(in.normal, face_normal * side);
    let base = base_color(in);
    var emission = material.emission * in.tint.rgb;
    var finish = vec3f(1.0, material.roughness, material.metallic);
    if TEXTURED {
        if material.maps[1].is_present != 0u {
            emission *= textureSample(emission_map, emission_sampler, in.color_emission_uv.zw).rgb;
        }
        if material.maps[2].is_present != 0u {
            finish *= vec3f(1.0, textureSample(metal_map, metal_sampler, in.metal_occlusion_uv.xy).gb);
        }
        if material.maps[3].is_present != 0u && mesh.uv_sets > 0u {
            normal = bumped(in, normal);
        }
        if material.maps[4].is_present != 0u {
            let open = textureSample(occlusion_map, occlusion_sampler, in.metal_occlusion_uv.zw).r;
            finish.x = mix(1.0, open, material.occlusion_strength);
        }
    }
    normal *= side;

    var out = Shaded(base.rgb, vec3f(), -to_eye, base.a);
    if material.optics.shading != UNLIT && !(WIDENED && mesh.normals == 0u) {
        let response = respond(material.optics, normal, to_eye, base.rgb, finish.z, finish.y);
        let mirrored = reflect(-to_eye, normal);
        let around = response.diffuse * irradiance(normal) + response.reflected * radiance(mirrored, finish.y);
        let receiver = Receiver(in.position, normal, face_normal, to_eye, 1.0, in.pixel.xy);
        out.color = direct_light(response, receiver) + around * finish.x;
        out.passed = response.transmitted;
        let bent = refract(-to_eye, normal, select(material.optics.ior, 1.0 / material.optics.ior, is_front));
        out.onward = unit_or(bent, mirrored);
    }
    let span = select(dot(in.from_eye, -to_eye), distance(in.position, globals.eye), is_perspective);
    out.color = mix((1.0 - out.passed) * globals.fog_color, out.color + emission, clearness(span));
    return out;
}

fn direct_light(response: Response, at: Receiver) -> vec3f {
    var sum = vec3f();
    for (var index = 0u; index < globals.lamp_count; index++) {
        let arrival = arrive(index, at.position);
        if arrival.strength > 0.0 && dot(at.normal, arrival.to_light) > 0.0 {
            let strength = arrival.strength * visibility(index, arrival, at);
            sum += scattered(response, arrival.to_light) * strength * lamps[index].color;
        }
    }
    return sum;
}

fn see_through(in: Fragment, is_front: bool) -> Shaded {
    var out = shade(in, is_front);
    if material.is_blended != 0u || in.tint.a < 1.0 {
        out.color *= saturate(out.opacity);
        out.passed = mix(vec3f(1.0), out.passed, saturate(out.opacity));
    }
    // With only the sky or a panorama behind it, glass can show that refracted.
    let refracts = globals.glass_shows_sky != 0u && any(material.optics.transmission != vec3f());
    if refracts && textureLoad(opaque_depths, vec2i(in.pixel.xy), 0) == 0.0 {
        out.color += out.passed * radiance(out.onward, 0.0);
        out.passed = vec3f();
    }
    return Shaded(saturate(out.color), saturate(out.passed), out.onward, 1.0 - dot(saturate(out.passed), vec3f(1.0 / 3.0)));
}

@fragment
fn opaque(in: Fragment, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let shaded = shade(in, is_front);
    if CUT_OUT && shaded.opacity < material.cutoff {
        discard;
    }
    return vec4f(saturate(shaded.color), 1.0);
}

@fragment
fn blended(in: Fragment, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let shaded = see_through(in, is_front);
    return vec4f(shaded.color, shaded.opacity);
}

// Glass passes each colour in its own measure, so it is drawn twice: to multiply, and then to add.
@fragment
fn glass_tint(in: Fragment, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let shaded = see_through(in, is_front);
    return vec4f(shaded.passed, shaded.opacity);
}

@fragment
fn glass_light(in: Fragment, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    return vec4f(see_through(in, is_front).color, 0.0);
}

@fragment
fn cut_shadow(in: Fragment) {
    if base_color(in).a < material.cutoff {
        discard;
    }
}

// Particles that face the camera, blended over the resolved picture and faded where they meet a surface.

// A smaller sprite could fall between pixels, so it is drawn this wide and fainter.
const LEAST_RADIUS = 1.2;

struct Sprite {
    @location(0) position_radius: vec4f,
    @location(1) tail_spin: vec4f,
    @location(2) color: vec4f,
    // Whether it adds its light, whether it is a puff, and which.
    @location(3) look: vec4u,
}

struct Splat {
    @builtin(position) pixel: vec4f,
    // Its centre and its tail, in pixels.
    @location(0) @interpolate(flat) place: vec4f,
    // Its radius in pixels, its distance, the distance over which it fades, and its spin.
    @location(1) @interpolate(flat) measures: vec4f,
    @location(2) @interpolate(flat) color: vec4f,
    @location(3) @interpolate(flat) look: vec4u,
}

// The pixel and the distance ahead; and 1 if that is between the near and far planes.
fn projected(point: vec3f) -> vec4f {
    let clip = clip_from_world * vec4f(point, 1.0);
    let is_seen = clip.z > 0.0 && clip.z < clip.w;
    let pixel = (clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * globals.size;
    return vec4f(pixel, distance_ahead(clip.z / clip.w), f32(is_seen));
}

@vertex
fn spread(@builtin(vertex_index) vertex: u32, sprite: Sprite) -> Splat {
    let size = sprite.position_radius.w;
    let head = projected(sprite.position_radius.xyz);
    if head.w == 0.0 || !(size > 0.0) {
        return Splat(vec4f(2.0, 2.0, 0.0, 1.0), vec4f(), vec4f(), vec4f(), vec4u());
    }
    let end = projected(sprite.position_radius.xyz + sprite.tail_spin.xyz);
    let tail = select(vec2f(), end.xy - head.xy, end.w != 0.0);
    let true_radius = size / pixel_at(sprite.position_radius.xyz);
    let thinned = min(true_radius / LEAST_RADIUS, 1.0);
    var opacity = min(sprite.color.a, 1.0) * thinned * select(thinned, 1.0, length(tail) > 1.0);
    if globals.is_perspective != 0u {
        opacity *= min(head.z / size * 0.5, 1.0);
    }
    let color = mix(select(globals.fog_color, vec3f(), sprite.look.x != 0u), sprite.color.rgb, clearness(head.z));

    let radius = max(true_radius, LEAST_RADIUS);
    let along = unit_or(vec3f(tail, 0.0), vec3f(1.0, 0.0, 0.0)).xy;
    let corner = square_corner(vertex);
    let pixel = head.xy + tail * max(corner.x, 0.0) + (along * corner.x + vec2f(-along.y, along.x) * corner.y) * radius;
    let clip = vec4f((pixel / globals.size - 0.5) * vec2f(2.0, -2.0), 0.0, 1.0);
    let measures = vec4f(radius, head.z, size, sprite.tail_spin.w);
    return Splat(clip, vec4f(head.xy, tail), measures, vec4f(color, opacity), sprite.look);
}

// The density and shading of a ball of billows, at a point of its unit disc.
fn puff(p: vec2f, inside: f32, layer: i32, spin: f32) -> vec2f {
    let q = mat2x2f(cos(spin), sin(spin), -sin(spin), cos(spin)) * p;
    let billow = 0.55 * layer_noise(q * 1.9, layer) + 0.3 * layer_noise(q * 4.3, layer + 1)
        + 0.15 * layer_noise(q * 9.1, layer + 2);
    let lit = 0.5 + 0.5 * dot(vec3f(p, -0.5 * inside), globals.to_sun);
    return vec2f(ease(inside * (0.35 + 1.1 * billow) - 0.35 * (1.0 - billow)), 0.5 + 0.5 * lit + 0.3 * (billow - 0.5));
}

@fragment
fn blot(in: Splat) -> @location(0) vec4f {
    let offset = in.pixel.xy - in.place.xy;
    let behind_head = saturate(dot(offset, in.place.zw) / max(dot(in.place.zw, in.place.zw), 1e-6));
    let p = (offset - behind_head * in.place.zw) / in.measures.x;
    let inside = max(1.0 - dot(p, p), 0.0);
    var farthest = 1.0;
    for (var k = 0; k < 4; k++) {
        farthest = min(farthest, textureLoad(opaque_depths, vec2i(in.pixel.xy), k));
    }
    let clearance = select(1.0, saturate((distance_ahead(farthest) - in.measures.y) / in.measures.z), farthest > 0.0);
    var look = vec2f(inside * inside, 1.0);
    if in.look.y != 0u {
        look = puff(p, inside, 3 * i32(in.look.z), in.measures.w);
    }
    let opacity = look.x * clearance * (1.0 - 0.85 * behind_head) * in.color.a;
    return select(vec4f(in.color.rgb * look.y, 1.0), vec4f(in.color.rgb, 0.0), in.look.x != 0u) * opacity;
}

// Light as it arrives at a point: from a lamp, past what shadows it, and from the sky or panorama.

const SKY = 1u;
const PANORAMA = 2u;
// The penumbra's radius for each unit between a blocker and its shadow.
const SOFTNESS = 0.045;
// The filter's radius in pixels, at least; and at most, in a picture 720 pixels high.
const NARROWEST = 2.2;
const WIDEST = 16.0;

struct Arrival {
    to_light: vec3f,
    span: f32,
    strength: f32,
}

struct Receiver {
    position: vec3f,
    normal: vec3f,
    face_normal: vec3f,
    to_eye: vec3f,
    // 1 if it is in the shadow maps itself, and so must be lifted clear; otherwise 0.
    lift: f32,
    // Its place in the picture.
    pixel: vec2f,
}

fn arrive(index: u32, at: vec3f) -> Arrival {
    let lamp = &lamps[index];
    if (*lamp).is_placed == 0u {
        return Arrival(-(*lamp).direction, 1e18, 1.0);
    }
    let offset = (*lamp).position - at;
    let span = max(length(offset), 1e-10);
    let used = span / (*lamp).reach;
    if !(used < 1.0) {
        return Arrival(offset, span, 0.0);
    }
    let to_light = offset / span;
    let beam = saturate((*lamp).cone.y - dot(to_light, (*lamp).direction) * (*lamp).cone.x);
    let falloff = max(dot((*lamp).attenuation, vec3f(1.0, span, span * span)), 1e-12);
    return Arrival(to_light, span, (1.0 - used * used * used * used) / falloff * beam * beam);
}

// Points spread evenly over the unit disc, on Vogel's spiral.
fn disc_point(index: u32, count: u32, turn: f32) -> vec2f {
    let angle = f32(index) * 2.399963 + turn;
    return vec2f(cos(angle), sin(angle)) * sqrt((f32(index) + 0.5) / f32(count));
}

// Texture coordinates and depth. Anything past the last caster has the least depth that is not empty.
fn on_map(clip: vec4f) -> vec3f {
    return vec3f(clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5, max(clip.z / clip.w, 1e-20));
}

// The share of a lamp's light that arrives, by percentage-closer soft shadows (PCSS). A wide search finds how far
// off the blockers are, which sets the width of the filter. Both follow the plane of the receiver.
fn visibility(index: u32, arrival: Arrival, at: Receiver) -> f32 {
    let end = lamps[index].first_map + lamps[index].map_count;
    var layer = lamps[index].first_map;
    var depth_unit = 1.0;
    for (; layer < end; layer++) {
        let clip = shadow_maps[layer].clip_from_world * vec4f(at.position, 1.0);
        depth_unit = clip.w;
        if max(abs(clip.x), abs(clip.y)) < select(0.96, 1.0, layer + 1u == end) * clip.w {
            break;
        }
    }
    if layer == end {
        return 1.0;
    }
    let map = shadow_maps[layer];
    let texel = map.texel * depth_unit;
    let pixel = pixel_at(at.position) / sqrt(max(dot(at.face_normal, at.to_eye), 0.08));
    let narrowest = max(pixel * NARROWEST, texel);
    let widest = max(narrowest, pixel * WIDEST / 720.0 * globals.size.y);

    let side = unit_or(cross(arrival.to_light, vec3f(0.3, 0.1, 0.95)), vec3f(1.0, 0.0, 0.0));
    let other = cross(arrival.to_light, side);
    let slide = arrival.to_light / max(dot(at.face_normal, arrival.to_light), 0.125);
    let across = map.clip_from_world * vec4f(side - slide * dot(side, at.face_normal), 0.0);
    let down = map.clip_from_world * vec4f(other - slide * dot(other, at.face_normal), 0.0);
    let towards = map.clip_from_world * vec4f(arrival.to_light * (0.6 * at.lift), 0.0);
    let lifted = at.position + at.normal * (max(0.5 * narrowest, 1.5 * texel) * at.lift);
    let center = map.clip_from_world * vec4f(lifted, 1.0);
    // Interleaved gradient noise turns the spiral in each pixel, which trades banding for fine grain.
    let turn = TAU * fract(52.9829189 * fract(dot(at.pixel, vec2f(0.06711056, 0.00583715))));

    let size = vec2f(textureDimensions(shadow_depths));
    let search_taps = u32(clamp(3.0 * widest / texel, 6.0, 16.0));
    var gaps = vec2f();
    for (var k = 0u; k < search_taps; k++) {
        let offset = disc_point(k, search_taps, turn) * 0.85;
        let clip = center + (towards + across * offset.x + down * offset.y) * widest;
        let tap = on_map(clip);
        let stored = textureLoad(shadow_depths, vec2i(clamp(tap.xy * size, vec2f(), size - 1.0)), layer, 0);
        if stored > tap.z {
            let is_placed = lamps[index].is_placed != 0u;
            let gap = select((stored - clip.z) * map.depth_scale, clip.w - map.depth_scale / stored, is_placed);
            gaps += vec2f(gap, 1.0);
        }
    }
    let gap = gaps.x / max(gaps.y, 1.0);
    let radius = clamp(gap * SOFTNESS * (1.0 + saturate(gap / arrival.span)), narrowest, widest);
    let taps = u32(clamp(4.0 * radius / texel, 6.0, 40.0));
    var clear = 0.0;
    for (var k = 0u; k < taps; k++) {
        let offset = disc_point(k, taps, turn) * 0.8;
        let tap = on_map(center + (towards + across * offset.x + down * offset.y) * radius);
        clear += textureSampleCompareLevel(shadow_depths, shadow_sampler, tap.xy, layer, tap.z);
    }
    return clear / f32(taps);
}

// The colour that a white matte surface with this normal takes.
fn irradiance(n: vec3f) -> vec3f {
    let terms = surroundings.irradiance;
    let sum = terms[0] + terms[1] * n.x + terms[2] * n.y + terms[3] * n.z
        + terms[4] * n.x * n.y + terms[5] * n.y * n.z + terms[6] * n.x * n.z
        + terms[7] * (3.0 * n.z * n.z - 1.0) + terms[8] * (n.x * n.x - n.y * n.y);
    return max(sum.rgb, vec3f());
}

// The light from a unit direction, as a surface of this roughness mirrors it.
fn radiance(direction: vec3f, roughness: f32) -> vec3f {
    if surroundings.kind == PANORAMA {
        return panorama_radiance(direction, roughness);
    }
    let blur = roughness * roughness;
    let rise = max(direction.y, 0.0) + 0.3 * blur;
    let air = mix(surroundings.horizon, surroundings.zenith, saturate(1.3 * rise / (rise + 0.3)));
    let glow = 0.004 / (1.012 + blur - dot(direction, surroundings.to_sun.xyz));
    let below = ease((blur - direction.y) / (0.12 + 2.0 * blur));
    let sky = mix(air + glow * surroundings.sun_color.rgb, surroundings.ground.rgb, below);
    return select(surroundings.plain, sky, surroundings.kind == SKY);
}

// Bilinear, in each of the two nearest blurs.
fn panorama_radiance(direction: vec3f, roughness: f32) -> vec3f {
    let u = fract(0.5 + (atan2(direction.x, 1e-20 - direction.z) + surroundings.turn) / TAU);
    let v = 2.0 * atan2(length(direction.xz), direction.y) / TAU;
    let level = saturate(roughness) * 5.0;
    var sum = vec3f();
    for (var k = 0; k < select(4, 8, fract(level) > 0.0); k++) {
        let side = vec3i(k & 1, (k >> 1u) & 1, k >> 2u);
        let blur = surroundings.blurs[min(i32(level) + side.z, 5)];
        let at = vec2f(u, v) * vec2f(blur.yz) - 0.5;
        let texel = vec2i(floor(at)) + side.xy;
        let first = 3 * (blur.x + clamp(texel.y, 0, blur.z - 1) * blur.y + (texel.x + blur.y) % blur.y);
        let shares = abs(1.0 - vec3f(side) - fract(vec3f(at, level)));
        sum += vec3f(panorama[first], panorama[first + 1], panorama[first + 2]) * (shares.x * shares.y * shares.z);
    }
    return sum * surroundings.intensity;
}

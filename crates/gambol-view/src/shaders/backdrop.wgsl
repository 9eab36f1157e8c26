// What a ray sees when it meets no mesh: the staged floor, then the backdrop or the surroundings.

// The most that shadows darken the floor.
const DARKEST = 0.62;

// Writes only depth, so that the floor hides what is under it.
@vertex
fn floor_plane(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    let at = covering(vertex);
    return vec4f(at, dot(globals.floor_depth.xyz, vec3f(at, 1.0)), 1.0);
}

@fragment
fn unseen() -> @location(0) vec4f {
    return vec4f();
}

@fragment
fn backdrop(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let at = pixel.xy - 0.5 * globals.size;
    let aside = globals.across * at.x + globals.down * at.y;
    let is_perspective = globals.is_perspective != 0u;
    let origin = globals.eye + select(aside, vec3f(), is_perspective);
    let direction = globals.ahead + select(vec3f(), aside, is_perspective);
    var color = globals.backdrop;
    if color.a < 0.0 {
        color = vec4f(seen(normalize(direction)), 1.0);
    }
    return saturate(over_floor(color, origin, direction, pixel.xy));
}

fn seen(direction: vec3f) -> vec3f {
    let disc = ease((dot(direction, surroundings.to_sun.xyz) - 0.9997) * 8000.0) * ease(direction.y * 300.0);
    let color = radiance(direction, 0.0) + 4.0 * disc * surroundings.sun_color.rgb;
    // The sky is hazed only near the horizon, where far things fade into it.
    return mix(color, globals.fog_color, select(0.0, 1.0 - ease(direction.y * 4.0), globals.fog_density > 0.0));
}

fn over_floor(behind: vec4f, origin: vec3f, direction: vec3f, pixel: vec2f) -> vec4f {
    let per_rise = 1.0 / min(direction.y, -1e-20);
    let along_ray = (globals.floor_center.y - origin.y) * per_rise;
    let position = origin + direction * along_ray;
    let away = distance(position, globals.floor_center);
    let is_ahead = along_ray > 0.0 || globals.is_perspective == 0u;
    if !(direction.y < 0.0 && is_ahead && away < globals.floor_radius) {
        return behind;
    }
    let shown = 1.0 - ease(away / globals.floor_radius);
    let up = vec3f(0.0, 1.0, 0.0);
    let darkness = blocked(Receiver(position, up, up, -normalize(direction), 0.0, pixel)) * saturate(shown * 4.0) * DARKEST;
    if behind.a == 0.0 {
        return vec4f(behind.rgb, darkness);
    }
    let across = globals.across - direction * (per_rise * globals.across.y);
    let down = globals.down - direction * (per_rise * globals.down.y);
    let extent = max(abs(across), abs(down)) * select(1.0, along_ray, globals.is_perspective != 0u);
    let waves = square_wave(position / globals.floor_cell, extent / globals.floor_cell);
    let color = mix(globals.floor_even, globals.floor_odd, saturate(0.5 - 0.5 * waves.x * waves.z));
    return vec4f(mix(behind.rgb, color, shown) * (1.0 - darkness), behind.a);
}

// Of the light from the lamps that cast shadows, the share that is blocked.
fn blocked(at: Receiver) -> f32 {
    var offered = 0.0;
    var lost = 0.0;
    for (var index = 0u; index < globals.lamp_count; index++) {
        let arrival = arrive(index, at.position);
        let luminance = dot(lamps[index].color, vec3f(0.2126, 0.7152, 0.0722));
        let light = max(arrival.to_light.y, 0.0) * arrival.strength * luminance;
        if lamps[index].map_count > 0u && light > 0.0 {
            offered += light;
            lost += light * (1.0 - visibility(index, arrival, at));
        }
    }
    return saturate(lost / max(offered, 0.25));
}

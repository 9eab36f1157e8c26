// Particles that live on the GPU. The one numbered `id` has the place `id % capacity`, and is born,
// moved and drawn with the same random numbers and forces as on the CPU.

const TAU = 6.283185307;
// A slower impact than this, in metres a second, is resting or sliding and not a bounce.
const GENTLEST_BOUNCE = 0.5;
const BOX = 2u;

struct Emitter {
    seed: vec2u, capacity: u32, step_count: u32,
    extents: vec3f, region: u32,
    direction: vec3f, spread_cosine: f32,
    sideways: vec3f, inherit: f32,
    // Gravity, and the wind's pull.
    acceleration: vec3f, drag: f32,
    speed: vec2f, life: vec2f,
    restitution: f32, friction: f32, seconds: f32, earlier: f32,
    scale: vec2f, spin: vec2f,
    // Bit 0 of the style says that it adds its light, and bit 1 that it is a puff.
    style: u32, exposure: f32, first_shade: u32, floor_height: f32,
    // The start in `records`, and the length, of the curves of size, colour and opacity and of the palette.
    curve_starts: vec4u,
    curve_lengths: vec4u,
}

struct Particle {
    position: vec3f, age: f32,
    velocity: vec3f, life: f32,
    id: u32,
}

struct Sprite {
    position_radius: vec4f,
    tail_spin: vec4f,
    color: vec4f,
    look: vec4u,
}

@group(0) @binding(0) var<uniform> emitter: Emitter;
// Steps to take, or curves to show them by.
@group(0) @binding(1) var<storage> records: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(3) var<storage, read_write> sprites: array<Sprite>;

fn floats(at: u32) -> vec4f {
    return bitcast<vec4f>(records[at]);
}

// SplitMix64, on pairs of words with the low one first.
const STRIDE = vec2u(0x7f4a7c15u, 0x9e3779b9u);
var<private> stream: vec2u;

fn times(a: vec2u, b: vec2u) -> vec2u {
    let x = vec2u(a.x & 0xffffu, a.x >> 16u);
    let y = vec2u(b.x & 0xffffu, b.x >> 16u);
    let first = x.y * y.x + ((x.x * y.x) >> 16u);
    let second = x.x * y.y + (first & 0xffffu);
    return vec2u(a.x * b.x, x.y * y.y + (first >> 16u) + (second >> 16u) + a.x * b.y + a.y * b.x);
}

fn folded(bits: vec2u, by: u32) -> vec2u {
    return bits ^ vec2u((bits.x >> by) | (bits.y << (32u - by)), bits.y >> by);
}

fn mixed(bits: vec2u) -> vec2u {
    let once = times(folded(bits, 30u), vec2u(0x1ce4e5b9u, 0xbf58476du));
    return folded(times(folded(once, 27u), vec2u(0x133111ebu, 0x94d049bbu)), 31u);
}

fn stream_of(parent: vec2u, item: u32) -> vec2u {
    return mixed(parent ^ times(vec2u(item, 0u), STRIDE));
}

fn next_bits() -> u32 {
    stream += STRIDE + vec2u(0u, u32(stream.x > ~STRIDE.x));
    return mixed(stream).y;
}

fn within(span: vec2f) -> f32 {
    return span.x + (span.y - span.x) * (f32(next_bits() >> 8u) / 16777216.0);
}

fn in_cube() -> vec3f {
    let x = within(vec2f(-1.0, 1.0));
    let y = within(vec2f(-1.0, 1.0));
    return vec3f(x, y, within(vec2f(-1.0, 1.0)));
}

fn rotated(q: vec4f, v: vec3f) -> vec3f {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

// The exact motion under a steady acceleration and linear drag.
fn glided(p: Particle, acceleration: vec3f, seconds: f32) -> Particle {
    let x = emitter.drag * seconds;
    let bend = select((exp(-x) - 1.0 + x) / (x * x), 0.5 - x * (1.0 / 6.0 - x / 24.0), x < 0.1);
    let coast = seconds * (1.0 - x * bend);
    let position = p.position + p.velocity * coast + acceleration * (seconds * seconds * bend);
    return Particle(position, p.age, p.velocity * (1.0 - emitter.drag * coast) + acceleration * coast, p.life, p.id);
}

// `source` is the emitter's translation, rotation and scale as the step begins, and then as it ends.
fn born(id: u32, source: u32, share: f32) -> Particle {
    stream = stream_of(emitter.seed, id);
    var point = vec3f();
    while emitter.region != 0u {
        point = in_cube() * sign(emitter.extents);
        if emitter.region == BOX || dot(point, point) <= 1.0 {
            break;
        }
    }
    let cosine = within(vec2f(1.0, emitter.spread_cosine));
    let angle = within(vec2f(0.0, TAU));
    let aside = emitter.sideways * cos(angle) + cross(emitter.direction, emitter.sideways) * sin(angle);
    let direction = emitter.direction * cosine + aside * sqrt(max(1.0 - cosine * cosine, 0.0));

    let origin = mix(floats(source), floats(source + 3u), share).xyz;
    let rotation = normalize(mix(floats(source + 1u), floats(source + 4u), share));
    let scale = mix(floats(source + 2u), floats(source + 5u), share).xyz;
    let heading = rotated(rotation, direction * scale);
    let own = select(direction, normalize(heading), dot(heading, heading) > 0.0) * within(emitter.speed);
    let velocity = own + (floats(source + 3u) - floats(source)).xyz * (emitter.inherit / emitter.seconds);
    let position = origin + rotated(rotation, point * emitter.extents * scale);
    let age = (1.0 - share) * emitter.seconds;
    return glided(Particle(position, age, velocity, within(emitter.life), id), emitter.acceleration, age);
}

// The velocity after meeting a surface.
fn rebound(velocity: vec3f, outward: vec3f) -> vec3f {
    let closing = max(-dot(velocity, outward), 0.0);
    let impulse = closing * select(1.0, 1.0 + emitter.restitution, closing > GENTLEST_BOUNCE);
    let sliding = velocity - outward * dot(velocity, outward);
    return velocity + outward * impulse - sliding * min(emitter.friction * impulse / (length(sliding) + 1e-9), 1.0);
}

// The way out of a rounded box, and the signed distance to it.
fn obstacle_field(at: u32, point: vec3f) -> vec4f {
    let rotation = floats(at + 1u);
    let local = rotated(vec4f(-rotation.xyz, rotation.w), point - floats(at).xyz);
    let beyond = abs(local) - floats(at + 2u).xyz;
    let deepest = max(max(beyond.x, beyond.y), beyond.z);
    let outside = max(beyond, vec3f());
    let outward = normalize(select(vec3f(beyond == vec3f(deepest)), outside, deepest > 0.0));
    let span = length(outside) + min(deepest, 0.0) - floats(at).w;
    return vec4f(rotated(rotation, select(outward, -outward, local < vec3f())), span);
}

// A step is the counts of its births, eddies and obstacles, its source, and then those three lists.
@compute @workgroup_size(128)
fn advance(@builtin(global_invocation_id) thread: vec3u) {
    var p = particles[thread.x];
    var at = 0u;
    for (var number = 0u; number < emitter.step_count; number++) {
        let counts = records[at];
        let eddies = at + 7u + counts.x;
        let obstacles = eddies + 2u * counts.y;
        let end = obstacles + 3u * counts.z;
        if p.age < p.life {
            var acceleration = emitter.acceleration;
            for (var k = eddies; k < obstacles; k += 2u) {
                let phase = dot(floats(k), vec4f(p.position, 1.0));
                let turns = phase - round(phase);
                acceleration += floats(k + 1u).xyz * turns * (8.0 - 16.0 * abs(turns));
            }
            p = glided(p, acceleration, emitter.seconds);
            if p.position.y < emitter.floor_height && p.velocity.y < 0.0 {
                let kept = select(0.0, emitter.restitution, p.velocity.y < -GENTLEST_BOUNCE);
                p.position.y = emitter.floor_height + (emitter.floor_height - p.position.y) * kept;
                p.velocity = rebound(p.velocity, vec3f(0.0, 1.0, 0.0));
            }
            for (var k = obstacles; k < end; k += 3u) {
                let field = obstacle_field(k, p.position);
                if field.w < 0.0 {
                    p.position -= field.xyz * field.w;
                    p.velocity = rebound(p.velocity, field.xyz);
                }
            }
        }
        p.age += emitter.seconds;
        for (var k = at + 7u; k < eddies; k++) {
            let rank = (thread.x - records[k].x) & (emitter.capacity - 1u);
            if rank < records[k].y {
                p = born(records[k].x + rank, at + 1u, floats(k).z + f32(rank) * floats(k).w);
            }
        }
        at = end;
    }
    particles[thread.x] = p;
}

fn along(curve: u32, share: f32) -> vec4f {
    let first = emitter.curve_starts[curve];
    let last = emitter.curve_lengths[curve] - 1u;
    let place = share * f32(last);
    return mix(floats(first + min(u32(place), last)), floats(first + min(u32(place) + 1u, last)), fract(place));
}

// Makes each particle's sprite, as it was `earlier` seconds before the last step ended.
@compute @workgroup_size(128)
fn show(@builtin(global_invocation_id) thread: vec3u) {
    let p = particles[thread.x];
    let age = p.age - emitter.earlier;
    if !(age >= 0.0 && age < p.life) {
        sprites[thread.x] = Sprite();
        return;
    }
    var position = p.position - (p.velocity - emitter.acceleration * (0.5 * emitter.earlier)) * emitter.earlier;
    position.y = max(position.y, emitter.floor_height);
    stream = stream_of(stream_of(emitter.seed, p.id), 2u);
    let share = age / p.life;
    let radius = 0.5 * along(0u, share).x * within(emitter.scale);
    let turning = within(emitter.spin) * age;
    let spin = turning + within(vec2f(0.0, TAU));
    let shades = emitter.curve_lengths.w;
    let shade = floats(emitter.curve_starts.w + (emitter.first_shade + p.id % shades) % shades);
    sprites[thread.x] = Sprite(
        vec4f(position, radius),
        vec4f(p.velocity * -min(emitter.exposure, age), spin),
        vec4f((along(1u, share) * shade).rgb, along(2u, share).x),
        vec4u(emitter.style & 1u, emitter.style & 2u, next_bits() & 0xffffu, 0u),
    );
}

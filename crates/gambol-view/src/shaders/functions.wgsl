// The functions of the expression language that WGSL lacks, or leaves undefined for some arguments.

fn power(base: f32, exponent: f32) -> f32 {
    if exponent == 0.0 || base == 0.0 {
        return select(select(1.0 / base, 0.0, exponent > 0.0), 1.0, exponent == 0.0);
    }
    let size = pow(abs(base), exponent);
    // Not a number, for a negative base.
    let undefined = select(size, sqrt(base), base < 0.0);
    return select(undefined, select(size, size * sign(base), fract(0.5 * exponent) != 0.0), fract(exponent) == 0.0);
}

fn angle_of(y: f32, x: f32) -> f32 {
    return select(atan2(y, x), sign(y) * 1.570796327, x == 0.0);
}

fn hashed(state: u32, key: u32) -> u32 {
    var x = (((state << 5u) | (state >> 27u)) ^ key) + 0x9e3779b9u;
    x = (x ^ (x >> 16u)) * 0x85ebca6bu;
    x = (x ^ (x >> 13u)) * 0xc2b2ae35u;
    return x ^ (x >> 16u);
}

fn keyed(seed: f32, keys: vec3u) -> f32 {
    return f32(hashed(hashed(hashed(hashed(0u, u32(seed)), keys.x), keys.y), keys.z) >> 8u) / 16777216.0;
}

fn random(seed: f32, keys: vec3f) -> f32 {
    return keyed(seed, select(bitcast<vec3u>(keys), vec3u(), keys == vec3f()));
}

// A derivative of 6u^5 - 15u^4 + 10u^3.
fn fade(u: f32, order: u32) -> f32 {
    switch order {
        case 0u: { return u * u * u * (10.0 + u * (6.0 * u - 15.0)); }
        case 1u: { return 30.0 * u * u * (1.0 - u) * (1.0 - u); }
        case 2u: { return u * (60.0 + u * (120.0 * u - 180.0)); }
        case 3u: { return 60.0 + u * (360.0 * u - 360.0); }
        case 4u: { return 720.0 * u - 360.0; }
        default: { return select(0.0, 720.0, order == 5u); }
    }
}

fn noise(seed: f32, point: vec3f, orders: vec3u) -> f32 {
    let within = point - floor(point);
    let far = vec3f(fade(within.x, orders.x), fade(within.y, orders.y), fade(within.z, orders.z));
    let near = vec3f(orders == vec3u()) - far;
    var sum = 0.0;
    for (var corner = 0u; corner < 8u; corner++) {
        let side = vec3u(corner & 1u, (corner >> 1u) & 1u, corner >> 2u);
        let weights = select(near, far, side == vec3u(1u));
        sum += weights.x * weights.y * weights.z * (2.0 * keyed(seed, bitcast<vec3u>(vec3i(floor(point))) + side) - 1.0);
    }
    return sum;
}

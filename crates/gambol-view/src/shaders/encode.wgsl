// Premultiplied linear light to sRGB bytes with straight alpha.

@group(1) @binding(0) var light: texture_2d<f32>;

@fragment
fn encode(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let sum = textureLoad(light, vec2i(pixel.xy), 0);
    // Light that was added over nothing is as opaque as it is bright.
    let opacity = saturate(max(max(sum.a, sum.r), max(sum.g, sum.b)));
    let color = saturate(sum.rgb / max(opacity, 1e-6));
    return vec4f(select(1.055 * pow(color, vec3f(1.0 / 2.4)) - 0.055, 12.92 * color, color <= vec3f(0.0031308)), opacity);
}

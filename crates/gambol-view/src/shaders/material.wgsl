// The material model: how much of the light from one direction, and from all around, goes to the eye.
// It follows `shade/material.rs` of the CPU renderer, and a test compares the two.

const PHONG = 1u;
const UNLIT = 2u;
const LEAST_ROUGHNESS = 0.07;

struct Optics {
    specular: vec3f, shininess: f32,
    reflection: vec3f, shading: u32,
    transmission: vec3f, ior: f32,
}

// What is the same for every light at a point.
struct Response {
    normal: vec3f,
    to_eye: vec3f,
    facing: f32,
    diffuse: vec3f,
    specular: vec3f,
    alpha: f32,
    // Negative unless the material is Phong's.
    shininess: f32,
    reflected: vec3f,
    transmitted: vec3f,
}

fn fifth_power(x: f32) -> f32 {
    return (x * x) * (x * x) * x;
}

fn respond(optics: Optics, normal: vec3f, to_eye: vec3f, color: vec3f, metallic: f32, roughness: f32) -> Response {
    let facing = clamp(dot(normal, to_eye), 1e-3, 1.0);
    let contrast = (optics.ior - 1.0) / (optics.ior + 1.0);
    let glass = contrast * contrast;
    var specular = mix(vec3f(glass), color, metallic);
    var head_on = specular + optics.reflection;
    var through = color * optics.transmission * (1.0 - metallic);
    if optics.shading == PHONG {
        specular = optics.specular;
        head_on = optics.reflection + select(0.0, glass, any(optics.transmission != vec3f()));
        through = optics.transmission;
    }
    // Schlick's Fresnel term. Rough surfaces brighten less at the rim, and lose a little to their own shadows.
    let smoothness = 1.0 - roughness;
    let rim = max(vec3f(smoothness * smoothness * saturate(dot(head_on, vec3f(50.0 / 3.0)))), head_on);
    let reflected = mix(head_on, rim, fifth_power(1.0 - facing)) * (1.0 - 0.3 * roughness * roughness);
    let rough = max(roughness, LEAST_ROUGHNESS);
    let diffuse = color * (1.0 - optics.transmission) * (1.0 - metallic);
    let shininess = select(-1.0, optics.shininess, optics.shading == PHONG);
    let transmitted = through * (1.0 - saturate(reflected));
    return Response(normal, to_eye, facing, diffuse, specular, rough * rough, shininess, reflected, transmitted);
}

// The light sent to the eye for each unit that arrives from a unit direction.
fn scattered(r: Response, to_light: vec3f) -> vec3f {
    let lit = max(dot(r.normal, to_light), 0.0);
    // The squared cosines of the half vector's angles to the eye and the normal.
    let half_eye = max(0.5 + 0.5 * dot(to_light, r.to_eye), 1e-6);
    let half_normal = min(0.25 * (lit + r.facing) * (lit + r.facing) / half_eye, 1.0);
    if r.shininess >= 0.0 {
        return r.diffuse * lit + r.specular * pow(half_normal, 0.5 * r.shininess) * saturate(lit * 8.0);
    }
    // GGX, with Hammon's form of the height-correlated Smith term.
    let spread = half_normal * (r.alpha * r.alpha - 1.0) + 1.0;
    let masking = mix(2.0 * lit * r.facing, lit + r.facing, r.alpha);
    let highlight = 0.5 * r.alpha * r.alpha / (spread * spread * masking);
    let fresnel = r.specular + (1.0 - r.specular) * fifth_power(1.0 - sqrt(half_eye));
    return (r.diffuse + (highlight - r.diffuse) * fresnel) * lit;
}

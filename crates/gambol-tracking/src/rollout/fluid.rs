//! Buoyancy and drag on eight copies of a figure, at the same points and by the same law as in the true simulation.

use gambol_control::figure::{Figure, Fluid};
use gambol_control::simulation::fluid_samples;
use glam::{Mat3, Vec3};

use super::batch::LinkState;
use super::inertia::Twist;
use super::lanes::*;

/// A quarter of a part.
#[derive(Debug)]
struct Sample {
    link: usize,
    /// In the link's frame: its place, and its part's axes.
    point: Vec3,
    axes: Mat3,
    /// Newtons along each of those, for the square of a metre a second.
    drag: Vec3,
    /// Metres of depth over which it goes from dry to wet.
    thickness: f32,
    buoyancy: Vec3,
    /// Kilograms: no sample may more than stop this much in a step.
    inertia: f32,
}

#[derive(Debug)]
pub struct FluidModel {
    level: f64,
    flow: Vec3,
    samples: Vec<Sample>,
}

impl FluidModel {
    pub fn new(figure: &Figure, fluid: &Fluid) -> Self {
        let mut samples = Vec::new();
        for part in &figure.parts {
            let (points, size) = fluid_samples(part);
            samples.extend(points.map(|point| Sample {
                link: part.link,
                point: part.link_from_shape.point(point).as_vec3(),
                axes: Mat3::from_quat(part.link_from_shape.rotation.as_quat()),
                drag: (0.5 * fluid.density * part.volume / size / 4.0).as_vec3(),
                thickness: size.min_element() as f32,
                buoyancy: (figure.gravity * (-fluid.density * part.volume / 4.0)).as_vec3(),
                inertia: (figure.mechanism.links()[part.link].mass / 8.0) as f32,
            }));
        }
        Self { level: fluid.level, flow: fluid.flow.as_vec3(), samples }
    }
}

/// Gives each link its impulse for a step, and returns their sum as a momentum about a point. Heights are from `datum`.
#[simd]
pub fn soak<S: Simd>(
    simd: S,
    fluid: &FluidModel,
    links: &mut [LinkState<S>],
    (about, datum): (Vector<S>, f64),
    seconds: f32,
) -> Twist<S> {
    let level = (fluid.level - datum) as f32;
    let mut sum = Twist::zero(simd);
    for sample in &fluid.samples {
        let link = &mut links[sample.link];
        let arm = link.axes.times_shared(sample.point);
        let point = link.position + arm;
        let wet = ((level - point.y) * sample.thickness.recip() + 0.5).max(0.0).min(1.0);
        let flow = Vector::splat(simd, fluid.flow) - link.twist.at(arm);
        let mut force = Vector::splat(simd, sample.buoyancy);
        for face in 0..3 {
            let normal = link.axes.times_shared(sample.axes.col(face));
            let speed = normal.dot(flow);
            force += normal * ((speed.abs() * sample.drag[face]).min(sample.inertia / seconds) * speed);
        }
        let impulse = force * (wet * seconds);
        link.strike(arm, impulse);
        sum.linear += impulse;
        sum.angular += (point - about).cross(impulse);
    }
    sum
}

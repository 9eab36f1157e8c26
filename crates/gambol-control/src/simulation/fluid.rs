//! Buoyancy and drag, summed over four points of each shape's box.

use glam::DVec3;

use super::state::State;
use crate::figure::{Figure, Fluid, Part};

/// Four points across a part's box, in its shape's frame, and that box's size. They are those of Gauss's rule, which is exact
/// for the torque of a linear drag.
pub fn fluid_samples(part: &Part) -> ([DVec3; 4], DVec3) {
    let bounds = part.shape.bounds();
    let size = bounds.size().max(DVec3::splat(1e-6));
    let thin = size.min_position();
    let sample = |signs: [f64; 2]| {
        let across = DVec3::AXES[(thin + 1) % 3] * signs[0] + DVec3::AXES[(thin + 2) % 3] * signs[1];
        bounds.center() + across * size / 12.0_f64.sqrt()
    };
    ([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]].map(sample), size)
}

pub(super) fn apply(fluid: &Fluid, figure: &Figure, state: &mut State, seconds: f64) {
    for (index, link) in figure.mechanism.links().iter().enumerate().filter(|_| fluid.viscosity > 0.0) {
        let center = state.kinematics.frames[index].point(link.center);
        if center.y < fluid.level {
            let rate = fluid.viscosity / (1.0 + fluid.viscosity * seconds);
            state.apply(index, center, (fluid.flow - state.kinematics.velocity_at(index, center)) * link.mass * rate);
        }
    }
    for part in figure.parts.iter().filter(|_| fluid.density > 0.0) {
        let frame = state.kinematics.frames[part.link] * part.link_from_shape;
        let (samples, size) = fluid_samples(part);
        let areas = part.volume / size / 4.0;
        // No sample may more than stop its share of the link in one step, or drag would add energy.
        let most = figure.mechanism.links()[part.link].mass / (8.0 * seconds);
        for point in samples.map(|sample| frame.point(sample)) {
            let wet = (0.5 + (fluid.level - point.y) / size.min_element()).clamp(0.0, 1.0);
            let flow = frame.rotation.conjugate() * (fluid.flow - state.kinematics.velocity_at(part.link, point));
            let drag = (areas * flow.abs() * (0.5 * fluid.density)).min(DVec3::splat(most)) * flow;
            let buoyancy = figure.gravity * (-fluid.density * part.volume / 4.0);
            state.apply(part.link, point, (frame.rotation * drag + buoyancy) * wet);
        }
    }
}

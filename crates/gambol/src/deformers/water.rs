//! A node with waves, as the water that lies under them.

use std::sync::Arc;

use gambol_physics::buoyancy::{Displacement, Flow, Immersed};
use gambol_scene::deformer::{Deformer, Warp};
use gambol_scene::{Aabb, Diagnostic, Pose};
use glam::{DVec3, Vec3};

use super::warping::composed;
use super::{Deformers, Shape};
use crate::stage::{Compiler, TIME};

/// Gerstner's waves move the water sideways as well, so the water over a point is found by fixed-point iteration.
const ITERATIONS: usize = 4;
/// Seconds either side of a moment over which the water's velocity and acceleration are differenced.
const INTERVAL: f64 = 0.02;
/// Deep water's motion falls by a factor of e in a wavelength over 2π.
const DECAY: f64 = std::f64::consts::TAU;

#[derive(Clone, Debug)]
pub(crate) struct Water {
    pub(crate) node: usize,
    deformer: Arc<Deformer>,
    /// Of its shapes at rest, in the node's space. The water is everywhere below the top of this.
    extent: Aabb,
    /// Of its longest waves.
    wavelength: f64,
}

impl Water {
    /// That of every node whose waves collide.
    pub(crate) fn all(compiler: &Compiler<'_>) -> Result<Vec<Self>, Diagnostic> {
        let mut waters = Vec::new();
        for (node, shapes) in compiler.scene.script.recipes::<Deformers>().flat_map(|it| it.by_node(compiler)) {
            let lengths = shapes.iter().filter_map(|(shape, _)| match shape {
                Shape::Waves(waves) if waves.collide => Some(f64::from(waves.length)),
                _ => None,
            });
            let Some(wavelength) = lengths.reduce(f64::max) else { continue };
            let (formulas, points) = composed(compiler, node, &shapes).map_err(|fault| shapes[0].1.locate(fault))?;
            let deformer = Arc::new(Deformer::new(&formulas));
            waters.push(Self { node, deformer, extent: Aabb::of(points), wavelength });
        }
        Ok(waters)
    }

    /// The force and the torque that the first of some waters to wet a body puts on it, for a step of `seconds`.
    pub(crate) fn load(
        waters: &[Self],
        displacement: &Displacement,
        body: &Immersed,
        (inputs, pose): (&[f64], &Pose),
        gravity: DVec3,
        seconds: f64,
    ) -> (DVec3, DVec3) {
        for water in waters {
            // No wave rises by over a body's reach within that reach, so one that is twice as high is dry.
            let under = water.flows(inputs, pose, &[body.placement.position])[0];
            if under.is_some_and(|flow| flow.depth < -2.0 * displacement.reach()) {
                continue;
            }
            let flows = water.flows(inputs, pose, &displacement.points(&body.placement));
            let load = displacement.load(body, &flows, gravity, seconds);
            if load != (DVec3::ZERO, DVec3::ZERO) {
                return load;
            }
        }
        (DVec3::ZERO, DVec3::ZERO)
    }

    /// The water at some points of the world; `None` at those that are beside it.
    fn flows(&self, inputs: &[f64], pose: &Pose, points: &[DVec3]) -> Vec<Option<Flow>> {
        let world_from_space = pose.worlds[self.node];
        let space_from_world = world_from_space.inverse();
        let up = world_from_space.transform_vector3(Vec3::Y).normalize_or(Vec3::Y);
        let level = |point: &DVec3| space_from_world.transform_point3(point.as_vec3()).with_y(self.extent.max.y);
        let is_over = |level: Vec3| level.cmpge(self.extent.min).all() && level.cmple(self.extent.max).all();
        if !points.iter().map(level).any(is_over) {
            return vec![None; points.len()];
        }
        let warped = |calm: &[Vec3], later: f64| {
            let mut uniforms = inputs.to_vec();
            uniforms[TIME] += later;
            let mut moved = calm.to_vec();
            let warp =
                Warp { deformer: self.deformer.clone(), world_from_space, uniforms: uniforms.into(), outer: None };
            warp.apply(&mut moved, &mut []);
            moved
        };
        let mut calm: Vec<Vec3> = points.iter().map(|point| world_from_space.transform_point3(level(point))).collect();
        for _ in 0..ITERATIONS {
            let moved = warped(&calm, 0.0);
            for ((calm, moved), point) in calm.iter_mut().zip(moved).zip(points) {
                *calm += (point.as_vec3() - moved).reject_from_normalized(up);
            }
        }
        let [before, now, after] = [-INTERVAL, 0.0, INTERVAL].map(|later| warped(&calm, later));
        let flow = |(k, point): (usize, &DVec3)| {
            let [before, now, after] = [before[k], now[k], after[k]].map(|at| at.as_dvec3());
            let depth = (now - point).dot(up.as_dvec3());
            let strength = libm::exp(-DECAY * depth.max(0.0) / self.wavelength);
            is_over(level(point)).then_some(Flow {
                depth,
                velocity: (after - before) * (strength / (2.0 * INTERVAL)),
                acceleration: (after - 2.0 * now + before) * (strength / (INTERVAL * INTERVAL)),
            })
        };
        points.iter().enumerate().map(flow).collect()
    }
}

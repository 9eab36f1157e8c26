//! Moves blocks of particles through one step, in one pass over their memory.
//!
//! The width is fixed and nothing is fused, so every SIMD level gives the same bits.
//!
//! Gravity, wind and linear drag are integrated in closed form (an exponential integrator), so no drag is too strong
//! for the step.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use glam::Vec3;

use super::pool::{Block, LANES};
use super::{Emitter, Particle, Turbulence};
use crate::{Collider, Obstacle};

/// Metres that a particle keeps from a collider. A sheet has no inside, so one that touched it would lose its side.
const CLEARANCE: f32 = 0.01;
/// The most distances taken along one particle's step, in looking for where it meets a collider.
const MOST_PROBES: usize = 8;

/// A slower impact than this, in metres a second, is resting or sliding and not a bounce.
const GENTLEST_BOUNCE: f32 = 0.5;
/// Turns of the slowest wave's phase in an eddy's own time, the root of its size over its acceleration. More makes the
/// pattern change faster.
const EDDY_TURNOVER: f64 = 0.15;
/// Each wave's share of the strength: one over the root of three, so that six waves have that strength as their root
/// mean square.
const WAVE_STRENGTH: f32 = 0.58;

/// The exact motion under a steady acceleration and linear drag, over some span of time.
#[derive(Clone, Copy, Debug)]
pub(super) struct DragIntegral {
    /// The share of the velocity that is left.
    keep: f32,
    /// Distance for each unit of velocity, and velocity for each unit of acceleration.
    coast: f32,
    /// Distance for each unit of acceleration.
    fall: f32,
}

impl DragIntegral {
    pub fn new(drag: f32, seconds: f32) -> Self {
        let x = drag * seconds;
        // (exp(-x) - 1 + x) / x², by its series where the terms would cancel.
        let bend = if x.abs() < 0.1 { 0.5 - x * (1.0 / 6.0 - x / 24.0) } else { (libm::expm1f(-x) + x) / (x * x) };
        let coast = seconds * (1.0 - x * bend);
        Self { keep: 1.0 - drag * coast, coast, fall: seconds * seconds * bend }
    }

    pub fn carry(&self, particle: &mut Particle, emitter: &Emitter) {
        let acceleration = emitter.gravity + emitter.wind * emitter.drag;
        particle.position += particle.velocity * self.coast + acceleration * self.fall;
        particle.velocity = particle.velocity * self.keep + acceleration * self.coast;
    }
}

/// What befell the particles of some blocks, by their indices in the pool.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub died: Vec<u32>,
    pub bounced: Vec<u32>,
}

pub(super) struct Forces<'a> {
    pub emitter: &'a Emitter,
    pub obstacles: &'a [Obstacle],
    pub colliders: &'a [std::sync::Arc<dyn Collider>],
    pub seconds: f32,
    /// Seconds since the emitter began.
    pub clock: f64,
}

impl Forces<'_> {
    /// Steps the blocks whose first particle has the index `first`, of a pool that holds `len`.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, blocks: &mut [Block], first: usize, len: usize) -> Outcome {
        let emitter = self.emitter;
        let integral = DragIntegral::new(emitter.drag, self.seconds);
        let steady = emitter.gravity + emitter.wind * emitter.drag;
        let eddies = emitter.turbulence.map(|turbulence| Eddies::new(turbulence, self.clock));
        let mut outcome = Outcome::default();
        for (number, block) in blocks.iter_mut().enumerate() {
            let first = first + number * LANES;
            let (mut position, mut velocity) = (load(simd, &block.position), load(simd, &block.velocity));
            let start = block.position;
            let swirl = match &eddies {
                Some(eddies) => eddies.at(position),
                None => [f32x16::splat(simd, 0.0); 3],
            };
            for k in 0..3 {
                let acceleration = swirl[k] + steady[k];
                position[k] += velocity[k] * integral.coast + acceleration * integral.fall;
                // The last two terms cancel, and flush what drag leaves before it turns subnormal and slow.
                velocity[k] = velocity[k] * integral.keep + acceleration * integral.coast + 1e-18 - 1e-18;
            }
            let mut bounced = match emitter.floor {
                Some(floor) => self.meet_floor(simd, floor, &mut position, &mut velocity),
                None => 0,
            };
            for k in 0..3 {
                position[k].store_array(&mut block.position[k]);
                velocity[k].store_array(&mut block.velocity[k]);
            }
            for obstacle in self.obstacles {
                let center = obstacle.center;
                let reach = obstacle.reach();
                let [x, y, z] = [position[0] - center.x, position[1] - center.y, position[2] - center.z];
                for lane in lanes((x * x + y * y + z * z).simd_lt(reach * reach).to_bitmask()) {
                    bounced |= u64::from(self.meet_obstacle(obstacle, block, lane)) << lane;
                }
            }
            for collider in self.colliders {
                for lane in 0..(len - first).min(LANES) {
                    let from = Vec3::from_array(start.each_ref().map(|axis| axis[lane]));
                    bounced |= u64::from(self.meet_collider(&**collider, from, block, lane)) << lane;
                }
            }
            let age = f32x16::load_array(simd, block.age) + self.seconds;
            age.store_array(&mut block.age);
            let died = age.simd_ge(f32x16::load_array(simd, block.life)).to_bitmask();
            let living = (1 << (len - first).min(LANES)) - 1;
            lanes(died & living).for_each(|lane| outcome.died.push((first + lane) as u32));
            lanes(bounced & living).for_each(|lane| outcome.bounced.push((first + lane) as u32));
        }
        outcome
    }

    /// Returns a bit for each lane that bounced.
    #[inline(always)]
    fn meet_floor<S: Simd>(
        &self,
        simd: S,
        floor: f32,
        position: &mut [f32x16<S>; 3],
        velocity: &mut [f32x16<S>; 3],
    ) -> u64 {
        let Emitter { restitution, friction, .. } = *self.emitter;
        let hit = position[1].simd_lt(floor) & velocity[1].simd_lt(0.0);
        if !hit.any_true() {
            return 0;
        }
        let zero = f32x16::splat(simd, 0.0);
        let one = f32x16::splat(simd, 1.0);
        let hard = hit & velocity[1].simd_lt(-GENTLEST_BOUNCE);
        let rebound = hard.select(f32x16::splat(simd, restitution), zero);
        let sliding = (velocity[0] * velocity[0] + velocity[2] * velocity[2]).sqrt() + 1e-9;
        let grip = one + velocity[1] * (rebound + 1.0) * friction / sliding;
        let grip = hit.select(grip.simd_gt(0.0).select(grip, zero), one);
        position[1] = hit.select(-(position[1] - floor) * rebound + floor, position[1]);
        *velocity = [velocity[0] * grip, hit.select(-velocity[1] * rebound, velocity[1]), velocity[2] * grip];
        hard.to_bitmask()
    }

    /// Returns whether the particle bounced.
    fn meet_obstacle(&self, obstacle: &Obstacle, block: &mut Block, lane: usize) -> bool {
        let (distance, outward) = obstacle.distance(block.get(lane).position);
        distance < 0.0 && self.rebound(distance, outward, block, lane)
    }

    /// As [`Forces::meet_obstacle`], for a particle that has come straight `from` a point. Its path is sphere-traced, so
    /// that it cannot step through a thin surface.
    fn meet_collider(&self, collider: &dyn Collider, from: Vec3, block: &mut Block, lane: usize) -> bool {
        let to = block.get(lane).position;
        let bounds = collider.bounds();
        if (from.max(to) + CLEARANCE).cmplt(bounds.min).any() || (from.min(to) - CLEARANCE).cmpgt(bounds.max).any() {
            return false;
        }
        // In the frame of the surface, or one that rises would step over the particle.
        let mut point = from + collider.travel(from);
        for _ in 0..MOST_PROBES {
            let Some((distance, outward)) = collider.distance(point, point.distance(to) + CLEARANCE) else { break };
            if distance < 2.0 * CLEARANCE {
                let gap = distance - CLEARANCE + (to - point).dot(outward);
                return gap < 0.0 && self.rebound(gap, outward, block, lane);
            }
            point = point.move_towards(to, distance - CLEARANCE);
        }
        false
    }

    /// Puts back a particle whose `distance` from a surface is negative, and returns whether it bounced.
    fn rebound(&self, distance: f32, outward: Vec3, block: &mut Block, lane: usize) -> bool {
        let mut particle = block.get(lane);
        let closing = (-particle.velocity.dot(outward)).max(0.0);
        let impulse = closing * if closing > GENTLEST_BOUNCE { 1.0 + self.emitter.restitution } else { 1.0 };
        let sliding = particle.velocity.reject_from_normalized(outward);
        particle.position -= outward * distance;
        particle.velocity += outward * impulse - sliding.clamp_length_max(self.emitter.friction * impulse);
        block.set(lane, &particle);
        closing > GENTLEST_BOUNCE
    }
}

/// A sum of shear waves, each pushing across the way it varies, so that the sum has no divergence.
pub(super) struct Eddies {
    /// For each wave: turns a metre, the acceleration at a crest, and its phase in turns.
    pub waves: [(Vec3, Vec3, f32); 6],
}

impl Eddies {
    /// Unrelated directions and lengths, so that no lattice shows.
    const WAVES: [[f32; 3]; 6] = [
        [0.21, 0.43, 0.14],
        [-0.37, 0.19, 0.41],
        [0.47, -0.23, 0.33],
        [-0.31, 0.83, -0.52],
        [0.91, 0.37, -0.61],
        [0.29, -0.67, -1.13],
    ];

    pub fn new(Turbulence { strength, scale }: Turbulence, clock: f64) -> Self {
        let turnover = f64::from((strength / scale).sqrt()) * EDDY_TURNOVER;
        let waves = std::array::from_fn(|k| {
            let [wave, other] = [k, (k + 1) % 6].map(|k| Vec3::from_array(Self::WAVES[k]));
            let phase = (clock * turnover * (1.0 + 0.37 * k as f64) + 0.618 * k as f64).fract();
            (wave / scale, wave.cross(other).normalize() * (WAVE_STRENGTH * strength), phase as f32)
        });
        Self { waves }
    }

    #[inline(always)]
    fn at<S: Simd>(&self, [x, y, z]: [f32x16<S>; 3]) -> [f32x16<S>; 3] {
        let mut sum = [f32x16::splat(x.simd, 0.0); 3];
        for (wave, push, phase) in &self.waves {
            let turns = x * wave.x + y * wave.y + z * wave.z + *phase;
            let turns = turns - turns.round_ties_even();
            // Two parabolas stand in for a sine.
            let height = turns * (turns.abs() * -16.0 + 8.0);
            for k in 0..3 {
                sum[k] += height * push[k];
            }
        }
        sum
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, [x, y, z]: &[[f32; LANES]; 3]) -> [f32x16<S>; 3] {
    [f32x16::load_array_ref(simd, x), f32x16::load_array_ref(simd, y), f32x16::load_array_ref(simd, z)]
}

/// The numbers of the bits that are set.
#[inline(always)]
fn lanes(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

//! Particles whose state stays on the GPU. Each frame sends only the steps taken since the last; after
//! a seek or a reset, the steps of one lifetime are replayed from nothing.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use gambol_motion::Span;
use gambol_motion::particles::{EmissionLog, Emitter, Entry, Region};
use glam::{Vec3, Vec4};
use wgpu::BufferUsages;

use crate::device::{Device, Result};
use crate::pipelines::{Pipelines, SPRITE_BYTES};

/// As in `particles.wgsl`.
const WORKGROUP: u32 = 128;
const PARTICLE_BYTES: usize = 48;
/// Keeps each dispatch short, for drivers that stop a long one.
const STEPS_AT_ONCE: usize = 64;

/// How particles are shown. Curves are spread evenly over a life, and are not empty.
pub struct Look<'a> {
    pub adds_light: bool,
    pub is_puff: bool,
    /// Seconds of motion that a streak shows; 0 for a round sprite.
    pub exposure: f32,
    pub size: &'a [f32],
    pub color: &'a [Vec3],
    pub opacity: &'a [f32],
    pub palette: &'a [Vec3],
    pub brightness: f32,
    pub scale: Span,
    pub spin: Span,
}

/// An emitter at one moment. It has no children, and does not emit from a surface.
pub struct Swarm<'a> {
    pub emitter: &'a Emitter,
    pub ledger: &'a EmissionLog,
    pub look: Look<'a>,
    /// The length of a step.
    pub seconds: f32,
    /// How long before the end of the last step the moment is.
    pub earlier: f32,
}

/// `Emitter` in `particles.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    seed: [u32; 2],
    capacity: u32,
    step_count: u32,
    extents: Vec3,
    region: u32,
    direction: Vec3,
    spread_cosine: f32,
    sideways: Vec3,
    inherit: f32,
    acceleration: Vec3,
    drag: f32,
    speed_and_life: [[f32; 2]; 2],
    restitution: f32,
    friction: f32,
    seconds: f32,
    earlier: f32,
    scale_and_spin: [[f32; 2]; 2],
    style: u32,
    exposure: f32,
    first_shade: u32,
    floor_height: f32,
    curve_starts: [u32; 4],
    curve_lengths: [u32; 4],
}

/// One emitter's particles.
pub struct Pool {
    /// A power of two.
    pub capacity: u32,
    particles: wgpu::Buffer,
    pub sprites: wgpu::Buffer,
    last_taken: Option<Arc<Entry>>,
}

impl Pool {
    /// Brings a pool, which may have been any emitter's, to a swarm's moment.
    pub fn follow(old: Option<Self>, swarm: &Swarm, device: &Device, pipelines: &mut Pipelines) -> Result<Self> {
        let capacity = (swarm.ledger.birth_count() as u32).next_power_of_two().max(WORKGROUP);
        let mut pool = match old.filter(|pool| pool.capacity >= capacity) {
            Some(pool) => pool,
            None => Self::new(device, capacity)?,
        };
        let entries = swarm.ledger.entries();
        let taken = pool.last_taken.as_ref().and_then(|last| entries.iter().rposition(|it| Arc::ptr_eq(it, last)));
        let mut encoder = device.raw.create_command_encoder(&Default::default());
        if taken.is_none() {
            encoder.clear_buffer(&pool.particles, 0, None);
        }
        let layout = pipelines.layouts.particles.clone();
        let [advance, show] = pipelines.particles();
        let mut run = |kernel: &wgpu::ComputePipeline, constants: Constants, records: &[Vec4]| {
            let constants = device.uniform(&constants);
            let records = device.upload("particles", records, BufferUsages::STORAGE)?;
            let buffers = [&constants, &records, &pool.particles, &pool.sprites];
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(kernel);
            pass.set_bind_group(0, &device.bind(&layout, buffers.map(wgpu::Buffer::as_entire_binding)), &[]);
            pass.dispatch_workgroups(pool.capacity / WORKGROUP, 1, 1);
            Result::Ok(())
        };
        let curves = swarm.look.curves();
        let constants = Constants::new(swarm, pool.capacity, &curves);
        let pending: Vec<_> = entries.iter().skip(taken.map_or(0, |index| index + 1)).collect();
        for steps in pending.chunks(STEPS_AT_ONCE) {
            let records: Vec<Vec4> = steps.iter().flat_map(|entry| record(entry)).collect();
            run(advance, Constants { step_count: steps.len() as u32, ..constants }, &records)?;
        }
        run(show, constants, &curves.concat())?;
        device.queue.submit([encoder.finish()]);
        pool.last_taken = entries.back().cloned();
        Ok(pool)
    }

    fn new(device: &Device, capacity: u32) -> Result<Self> {
        let buffer = |bytes, usage| device.buffer("a pool of particles", capacity as usize * bytes, usage);
        let sprites = buffer(SPRITE_BYTES, BufferUsages::STORAGE | BufferUsages::VERTEX)?;
        Ok(Self { capacity, particles: buffer(PARTICLE_BYTES, BufferUsages::STORAGE)?, sprites, last_taken: None })
    }
}

/// A step as `advance` reads it.
fn record(Entry { emission, births, eddies }: &Entry) -> Vec<Vec4> {
    let bits = |words: [u32; 4]| bytemuck::cast::<_, Vec4>(words);
    let mut record = vec![bits([births.len(), eddies.len(), emission.obstacles.len(), 0].map(|count| count as u32))];
    let (from, to) = (emission.from, emission.to);
    let nearer = if from.rotation.dot(to.rotation) < 0.0 { -to.rotation } else { to.rotation };
    record.extend([from.translation.extend(0.0), from.rotation.into(), from.scale.extend(0.0)]);
    record.extend([to.translation.extend(0.0), nearer.into(), to.scale.extend(0.0)]);
    record
        .extend(births.iter().map(|it| bits([it.first_id, it.count, it.first_share.to_bits(), it.spacing.to_bits()])));
    record.extend(eddies.iter().flat_map(|&(wave, push, phase)| [wave.extend(phase), push.extend(0.0)]));
    for obstacle in &emission.obstacles {
        record.extend([
            obstacle.center.extend(obstacle.radius),
            obstacle.rotation.into(),
            obstacle.half_extents.extend(0.0),
        ]);
    }
    record
}

impl Look<'_> {
    /// Size, colour, opacity and the palette, with the brightness in the last.
    fn curves(&self) -> [Vec<Vec4>; 4] {
        let numbers = |curve: &[f32]| curve.iter().map(|&value| Vec4::splat(value)).collect();
        let colors = |curve: &[Vec3], factor: f32| curve.iter().map(|&color| (color * factor).extend(0.0)).collect();
        let palette = if self.palette.is_empty() { &[Vec3::ONE] } else { self.palette };
        [numbers(self.size), colors(self.color, 1.0), numbers(self.opacity), colors(palette, self.brightness)]
    }
}

impl Constants {
    fn new(&Swarm { emitter, ref look, seconds, earlier, .. }: &Swarm, capacity: u32, curves: &[Vec<Vec4>; 4]) -> Self {
        let (region, extents) = match emitter.region {
            Region::Ball(radii) => (1, radii),
            Region::Box(half_extents) => (2, half_extents),
            Region::Point | Region::Surface(_) => (0, Vec3::ZERO),
        };
        let seed = emitter.random.state();
        let ends = |span: Span| [span.low, span.high];
        let curve_lengths = curves.each_ref().map(|curve| curve.len() as u32);
        Self {
            seed: [seed as u32, (seed >> 32) as u32],
            capacity,
            step_count: 0,
            extents,
            region,
            direction: emitter.direction,
            spread_cosine: emitter.spread.cos(),
            sideways: emitter.direction.any_orthonormal_pair().0,
            inherit: emitter.inherit,
            acceleration: emitter.gravity + emitter.wind * emitter.drag,
            drag: emitter.drag,
            speed_and_life: [emitter.speed, emitter.life].map(ends),
            restitution: emitter.restitution,
            friction: emitter.friction,
            seconds,
            earlier,
            scale_and_spin: [look.scale, look.spin].map(ends),
            style: u32::from(look.adds_light) | u32::from(look.is_puff) << 1,
            exposure: look.exposure,
            first_shade: emitter.random.of(0_u32).bits() % curve_lengths[3],
            floor_height: emitter.floor.unwrap_or(f32::MIN),
            curve_starts: std::array::from_fn(|k| curve_lengths[..k].iter().sum()),
            curve_lengths,
        }
    }
}

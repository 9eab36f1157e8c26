//! Reeves's particle systems: birth, motion and death, in the world's space.
//!
//! A particle is born at its own moment within a step, where its source then was, so that a fast
//! source leaves an even trail. One that dies stays until the next step, so that any moment of the
//! last step can still be shown.

mod emission_log;
mod emitter;
mod forces;
mod pool;
#[cfg(test)]
mod tests;

use fearless_simd::{Level, dispatch};
use gambol_scene::{Trs, normal_matrix};
use glam::{Affine3A, Vec3};
use rayon::prelude::*;

pub use emission_log::{Births, EmissionLog, Entry};
pub use emitter::{Emitter, Region, Surface, Trigger, Turbulence};
use forces::{DragIntegral, Forces, Outcome};
pub use pool::Particle;
use pool::{LANES, Pool};

use crate::{Collider, Obstacle};

/// The most particles of one kind that may live at once.
pub const MAX_PARTICLES: usize = 4_000_000;

const BLOCKS_PER_CHUNK: usize = 512;

/// More than [`MAX_PARTICLES`] would have been alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooMany;

/// What an emitter does during one step.
#[derive(Clone, Debug, Default)]
pub struct Emission {
    /// Its place in the world as the step begins.
    pub from: Trs,
    /// Its place as the step ends.
    pub to: Trs,
    /// Births a second.
    pub rate: f64,
    /// The share of the step that has passed at each burst, and how many it gives birth to.
    pub bursts: Vec<(f32, u32)>,
    pub obstacles: Vec<Obstacle>,
    pub colliders: Vec<std::sync::Arc<dyn Collider>>,
}

/// The circumstances of some births.
#[derive(Clone, Copy)]
struct BirthBatch {
    count: u32,
    world_from_source: Affine3A,
    velocity: Vec3,
    /// Seconds from the births to the end of the step.
    age: f32,
    family: Option<u32>,
}

/// The state of one kind of particle, and of the kinds that it gives birth to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Particles {
    pool: Pool,
    /// The indices of those that died in the last step, rising.
    dead: Vec<u32>,
    born: u32,
    /// The part of a birth that the stream still owes.
    owed: f64,
    clock: f64,
    children: Vec<Particles>,
}

impl Particles {
    pub fn new(emitter: &Emitter) -> Self {
        Self { children: emitter.children.iter().map(|(_, child)| Self::new(child)).collect(), ..Self::default() }
    }

    /// One for each of the emitter's children.
    pub fn children(&self) -> &[Particles] {
        &self.children
    }

    /// The memory that the particles take, with all their descendants.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.pool.blocks[..]) + self.children.iter().map(Self::bytes).sum::<usize>()
    }

    /// Those that were alive `earlier` seconds before the last step ended, as they were then.
    pub fn alive<'a>(&'a self, emitter: &'a Emitter, earlier: f32) -> impl Iterator<Item = Particle> + 'a {
        let back = DragIntegral::new(0.0, -earlier);
        (0..self.pool.len).filter_map(move |index| {
            let mut particle = self.pool.get(index);
            particle.age -= earlier;
            let velocity = particle.velocity;
            back.carry(&mut particle, emitter);
            particle.position.y = particle.position.y.max(emitter.floor.unwrap_or(f32::MIN));
            (0.0..particle.life).contains(&particle.age).then_some(Particle { velocity, ..particle })
        })
    }

    pub fn step(&mut self, emitter: &Emitter, emission: &Emission, seconds: f32) -> Result<(), TooMany> {
        self.step_at(Level::new(), emitter, emission, seconds)
    }

    fn step_at(&mut self, level: Level, emitter: &Emitter, emission: &Emission, seconds: f32) -> Result<(), TooMany> {
        let due = emission.rate * f64::from(seconds);
        if due > MAX_PARTICLES as f64 {
            return Err(TooMany);
        }
        let Emission { from, to, .. } = emission;
        let still = (from == to).then(|| to.matrix());
        let batch = |(along, count): (f32, u32)| BirthBatch {
            count,
            world_from_source: still.unwrap_or_else(|| from.lerp(to, along).matrix()),
            velocity: (to.translation - from.translation) / seconds,
            age: (1.0 - along) * seconds,
            family: None,
        };
        let stream = (1..=(self.owed + due) as u32).map(|k| (((f64::from(k) - self.owed) / due) as f32, 1));
        let litters: Vec<BirthBatch> = stream.chain(emission.bursts.iter().copied()).map(batch).collect();
        self.owed = (self.owed + due).fract();
        self.advance(
            level,
            &Forces {
                emitter,
                obstacles: &emission.obstacles,
                colliders: &emission.colliders,
                seconds,
                clock: self.clock,
            },
            &litters,
        )
    }

    fn advance(&mut self, level: Level, forces: &Forces, litters: &[BirthBatch]) -> Result<(), TooMany> {
        let births: usize = litters.iter().map(|batch| batch.count as usize).sum();
        if self.pool.len - self.dead.len() + births > MAX_PARTICLES {
            return Err(TooMany);
        }
        let mut vacant = std::mem::take(&mut self.dead);
        vacant.drain(births.min(vacant.len())..).rev().for_each(|index| self.pool.swap_remove(index as usize));

        let len = self.pool.len;
        let chunks = self.pool.blocks.par_chunks_mut(BLOCKS_PER_CHUNK).enumerate();
        let outcomes: Vec<Outcome> = chunks
            .map(|(k, blocks)| dispatch!(level, simd => forces.apply(simd, blocks, k * BLOCKS_PER_CHUNK * LANES, len)))
            .collect();
        // Vacant places were stepped with the rest, and what befell them counts for nothing.
        let living = |indices: &mut dyn Iterator<Item = &u32>| {
            let mut vacant = vacant.iter().peekable();
            let occupied = indices.copied().filter(|index| {
                while vacant.next_if(|&place| place < index).is_some() {}
                vacant.peek() != Some(&index)
            });
            occupied.collect::<Vec<u32>>()
        };
        self.dead = living(&mut outcomes.iter().flat_map(|outcome| &outcome.died));
        let bounced = living(&mut outcomes.iter().flat_map(|outcome| &outcome.bounced));
        self.give_birth(forces.emitter, litters, &vacant);
        self.clock += f64::from(forces.seconds);

        for (number, (trigger, emitter)) in forces.emitter.children.iter().enumerate() {
            let litters = self.litters(*trigger, &bounced, forces)?;
            self.children[number].advance(level, &Forces { emitter, ..*forces }, &litters)?;
        }
        Ok(())
    }

    /// Puts new particles in the vacant places, and then at the end.
    fn give_birth(&mut self, emitter: &Emitter, litters: &[BirthBatch], vacant: &[u32]) {
        let each: Vec<&BirthBatch> =
            litters.iter().flat_map(|batch| std::iter::repeat_n(batch, batch.count as usize)).collect();
        let numbered = each.par_iter().with_min_len(1024).enumerate();
        let newborn: Vec<Particle> =
            numbered.map(|(k, batch)| batch.bear(emitter, self.born.wrapping_add(k as u32))).collect();
        self.born = self.born.wrapping_add(newborn.len() as u32);
        for (k, particle) in newborn.iter().enumerate() {
            let index = vacant.get(k).map_or(self.pool.len, |&index| index as usize);
            if index < self.pool.len {
                self.pool.set(index, particle)
            } else {
                self.pool.push(particle)
            }
            if particle.age >= particle.life {
                self.dead.push(index as u32);
            }
        }
        self.dead.sort();
    }

    /// The births that these particles caused during the step just taken.
    fn litters(&self, trigger: Trigger, bounced: &[u32], forces: &Forces) -> Result<Vec<BirthBatch>, TooMany> {
        let batch = |parent: &Particle, count, age: f32| BirthBatch {
            count,
            world_from_source: Affine3A::from_translation(parent.position - parent.velocity * age),
            velocity: parent.velocity,
            age,
            family: Some(parent.family),
        };
        let parent = |&index: &u32| self.pool.get(index as usize);
        Ok(match trigger {
            Trigger::Death(count) => self.dead.iter().map(parent).map(|p| batch(&p, count, p.age - p.life)).collect(),
            Trigger::Bounce(count) => bounced.iter().map(|index| batch(&parent(index), count, 0.0)).collect(),
            Trigger::Trail(rate) => {
                if self.pool.len as f32 * rate * forces.seconds > MAX_PARTICLES as f32 {
                    return Err(TooMany);
                }
                let mut litters = Vec::new();
                for parent in (0..self.pool.len).map(|index| self.pool.get(index)) {
                    // Each starts at its own point of the beat, or a burst would leave shells.
                    let lead = forces.emitter.random.of(parent.id).of(1_u32).unit();
                    let [before, now] = [(parent.age - forces.seconds).max(0.0), parent.age.min(parent.life)];
                    let beats = (before * rate + lead) as u32..(now * rate + lead) as u32;
                    let age = |beat: u32| (parent.age - (beat as f32 + 1.0 - lead) / rate).max(0.0);
                    litters.extend(beats.map(|beat| batch(&parent, 1, age(beat))));
                }
                litters
            }
        })
    }
}

impl BirthBatch {
    fn bear(&self, emitter: &Emitter, id: u32) -> Particle {
        let mut random = emitter.random.of(id);
        let (position, direction) = emitter.launch(&mut random);
        let axes = self.world_from_source.matrix3;
        let axes = if matches!(emitter.region, Region::Surface(_)) { normal_matrix(&axes) } else { axes };
        let own_velocity = (axes * direction).normalize_or(direction) * random.within(emitter.speed);
        let mut particle = Particle {
            position: self.world_from_source.transform_point3(position),
            velocity: own_velocity + self.velocity * emitter.inherit,
            age: self.age,
            life: random.within(emitter.life),
            id,
            family: self.family.unwrap_or(id),
        };
        DragIntegral::new(emitter.drag, self.age).carry(&mut particle, emitter);
        particle
    }
}

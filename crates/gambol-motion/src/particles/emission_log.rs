//! The recent steps of an emitter, without its particles, for a GPU to carry out.
//!
//! Particles do not act on each other, so replaying the steps of one lifetime gives all that are alive.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::Vec3;

use super::forces::Eddies;
use super::{Emission, Emitter, MAX_PARTICLES, TooMany};

/// Particles with consecutive ids, born evenly through part of a step.
#[derive(Clone, Copy, Debug)]
pub struct Births {
    pub first_id: u32,
    pub count: u32,
    /// The share of the step that has passed at the first birth.
    pub first_share: f32,
    /// The share from each birth to the next.
    pub spacing: f32,
}

/// One step.
#[derive(Debug)]
pub struct Entry {
    pub emission: Emission,
    pub births: Vec<Births>,
    /// The waves of the turbulence: turns a metre, the acceleration at a crest, and the phase in turns.
    pub eddies: Vec<(Vec3, Vec3, f32)>,
}

impl Entry {
    fn birth_count(&self) -> usize {
        self.births.iter().map(|births| births.count as usize).sum()
    }
}

/// Numbers births as [`Particles`](super::Particles) does, for an emitter with no children.
#[derive(Clone, Debug, Default)]
pub struct EmissionLog {
    entries: VecDeque<Arc<Entry>>,
    birth_count: usize,
    born: u32,
    owed: f64,
    clock: f64,
}

impl EmissionLog {
    /// The steps since the oldest particle that can be alive was born, oldest first.
    pub fn entries(&self) -> &VecDeque<Arc<Entry>> {
        &self.entries
    }

    /// How many particles those steps gave birth to.
    pub fn birth_count(&self) -> usize {
        self.birth_count
    }

    pub fn record(&mut self, emitter: &Emitter, emission: Emission, seconds: f32) -> Result<(), TooMany> {
        let due = emission.rate * f64::from(seconds);
        let stream = ((self.owed + due) as u32, ((1.0 - self.owed) / due) as f32, (1.0 / due) as f32);
        let groups = [stream].into_iter().chain(emission.bursts.iter().map(|&(share, count)| (count, share, 0.0)));
        let births = groups.filter(|&(count, ..)| count > 0).map(|(count, first_share, spacing)| {
            let first_id = self.born;
            self.born = self.born.wrapping_add(count);
            Births { first_id, count, first_share, spacing }
        });
        let births = births.collect();
        let eddies = emitter.turbulence.map_or_else(Vec::new, |it| Eddies::new(it, self.clock).waves.to_vec());
        let entry = Entry { emission, births, eddies };
        self.owed = (self.owed + due).fract();
        self.clock += f64::from(seconds);
        self.birth_count += entry.birth_count();
        self.entries.push_back(Arc::new(entry));
        if self.entries.len() as f32 > emitter.life.high / seconds + 3.0 {
            self.birth_count -= self.entries.pop_front().map_or(0, |entry| entry.birth_count());
        }
        if self.birth_count > MAX_PARTICLES { Err(TooMany) } else { Ok(()) }
    }
}

//! Living particles, packed sixteen to a block with one array a component.

use glam::Vec3;

pub(super) const LANES: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Particle {
    pub position: Vec3,
    pub velocity: Vec3,
    pub age: f32,
    pub life: f32,
    /// Counts up from 0 in order of birth.
    pub id: u32,
    /// The `id` of its first ancestor, or its own.
    pub family: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub(super) struct Block {
    pub position: [[f32; LANES]; 3],
    pub velocity: [[f32; LANES]; 3],
    pub age: [f32; LANES],
    pub life: [f32; LANES],
    id: [u32; LANES],
    family: [u32; LANES],
}

impl Block {
    #[inline]
    pub fn get(&self, lane: usize) -> Particle {
        Particle {
            position: Vec3::from_array([0, 1, 2].map(|k| self.position[k][lane])),
            velocity: Vec3::from_array([0, 1, 2].map(|k| self.velocity[k][lane])),
            age: self.age[lane],
            life: self.life[lane],
            id: self.id[lane],
            family: self.family[lane],
        }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, particle: &Particle) {
        for k in 0..3 {
            self.position[k][lane] = particle.position[k];
            self.velocity[k][lane] = particle.velocity[k];
        }
        self.age[lane] = particle.age;
        self.life[lane] = particle.life;
        self.id[lane] = particle.id;
        self.family[lane] = particle.family;
    }
}

/// Lanes past `len` hold leftovers, which are stepped with the rest and never read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pool {
    pub blocks: Vec<Block>,
    pub len: usize,
}

impl Pool {
    pub fn get(&self, index: usize) -> Particle {
        self.blocks[index / LANES].get(index % LANES)
    }

    pub fn set(&mut self, index: usize, particle: &Particle) {
        self.blocks[index / LANES].set(index % LANES, particle);
    }

    pub fn push(&mut self, particle: &Particle) {
        if self.len.is_multiple_of(LANES) {
            self.blocks.push(Block::default());
        }
        self.len += 1;
        self.set(self.len - 1, particle);
    }

    pub fn swap_remove(&mut self, index: usize) {
        self.len -= 1;
        self.set(index, &self.get(self.len));
        self.blocks.truncate(self.len.div_ceil(LANES));
    }
}

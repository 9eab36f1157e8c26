//! The weights of one vertex, and changing one of them while their sum stays 1.

/// A painted weight below this is dropped, or smoothing would leave a trace of every bone on every vertex.
const LEAST_WEIGHT: f32 = 1e-4;
/// Weights that differ by less than this differ only by rounding.
const ROUNDING: f32 = 2e-6;

/// Bones with their weights. No bone is listed twice.
#[derive(Clone, Debug, Default)]
pub(super) struct Weights(Vec<(usize, f32)>);

/// What one side of a stroke asks of a vertex.
pub(super) struct Change {
    pub bone: usize,
    /// Negative to subtract.
    pub by: f32,
    /// Takes what the bone loses if the vertex has no other.
    pub heir: Option<usize>,
}

impl FromIterator<(usize, f32)> for Weights {
    fn from_iter<I: IntoIterator<Item = (usize, f32)>>(entries: I) -> Self {
        let mut weights = Self::default();
        entries.into_iter().for_each(|(bone, weight)| weights.add(bone, weight));
        weights
    }
}

impl Weights {
    pub fn iter(&self) -> impl Iterator<Item = (usize, f32)> + '_ {
        self.0.iter().copied()
    }

    pub fn heaviest_but(&self, bone: usize) -> Option<usize> {
        self.iter().filter(|entry| entry.0 != bone).max_by(|a, b| a.1.total_cmp(&b.1)).map(|entry| entry.0)
    }

    pub fn add_scaled(&mut self, other: &Self, scale: f32) {
        other.iter().for_each(|(bone, weight)| self.add(bone, weight * scale));
    }

    /// Moves weight to or from some bones, which the others give or take in proportion to their own. Every change is
    /// reckoned from these weights, so their order does not matter. Nothing if the weights stay as they are.
    pub fn shifted(&self, changes: &[Change], limit: usize) -> Option<Self> {
        if changes.is_empty() {
            return None;
        }
        let mut shifted = self.clone();
        for &Change { bone, by, heir } in changes {
            let others = || self.iter().filter(|entry| entry.0 != bone);
            let rest: f32 = others().map(|entry| entry.1).sum();
            let gain = by.max(-self.of(bone)).min(rest);
            if rest > 0.0 {
                shifted.add(bone, gain);
                others().for_each(|(other, weight)| shifted.add(other, -gain * (weight / rest)));
            } else if let Some(heir) = heir {
                shifted.add(bone, gain);
                shifted.add(heir, -gain);
            }
        }
        shifted.settled(self, limit, |bone| changes.iter().any(|change| change.bone == bone))
    }

    /// The heaviest `limit`, in order, with a sum of 1; nothing if they are as they were in `old`. The weight of those
    /// that are dropped goes to the bones that are not held.
    pub fn settled(mut self, old: &Self, limit: usize, is_held: impl Fn(usize) -> bool) -> Option<Self> {
        if self.is_like(old) {
            return None;
        }
        self.0.retain(|entry| entry.1 >= LEAST_WEIGHT);
        self.0.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        self.0.truncate(limit);
        let held: f32 = self.iter().filter(|entry| is_held(entry.0)).map(|entry| entry.1).sum();
        let free: f32 = self.iter().filter(|entry| !is_held(entry.0)).map(|entry| entry.1).sum();
        let can_hold = free > 0.0 && held + free < 1.0;
        for (bone, weight) in &mut self.0 {
            if !can_hold {
                *weight /= held + free;
            } else if !is_held(*bone) {
                *weight *= (1.0 - held) / free;
            }
        }
        self.0.sort_by(|a, b| b.1.total_cmp(&a.1));
        (!self.0.is_empty() && !self.is_like(old)).then_some(self)
    }

    fn of(&self, bone: usize) -> f32 {
        self.iter().find(|entry| entry.0 == bone).map_or(0.0, |entry| entry.1)
    }

    fn add(&mut self, bone: usize, weight: f32) {
        match self.0.iter_mut().find(|entry| entry.0 == bone) {
            Some(entry) => entry.1 += weight,
            None => self.0.push((bone, weight)),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.iter().chain(other.iter()).all(|(bone, _)| (self.of(bone) - other.of(bone)).abs() < ROUNDING)
    }
}

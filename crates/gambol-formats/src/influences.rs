//! Brings skin weights, as files store them, to the form that [`Influences`] promises.

use gambol_scene::Influences;

/// Whether a weight counts: it is positive, and small enough to be added to others.
pub(crate) fn is_weight(weight: f32) -> bool {
    weight > 0.0 && weight < 1e30
}

/// Whether a vertex's weights add up to 1, as nearly as rounding to bytes leaves them.
pub(crate) fn is_whole(total: f32) -> bool {
    (total - 1.0).abs() <= 0.02
}

/// Gathers the weights of one vertex after another.
#[derive(Default)]
pub(crate) struct InfluenceList {
    pairs: Vec<(u32, f32)>,
    ends: Vec<usize>,
    widest: usize,
    /// How many vertices had weights that were far from adding up to 1.
    pub mended: usize,
}

impl InfluenceList {
    /// Adds a vertex: repeated joints merge, and weights that are not positive go. With none left, it follows `fallback`.
    pub fn push(&mut self, weights: impl IntoIterator<Item = (u32, f32)>, fallback: u32) {
        let start = self.pairs.len();
        for (joint, weight) in weights.into_iter().filter(|&(_, weight)| is_weight(weight)) {
            match self.pairs[start..].iter_mut().find(|pair| pair.0 == joint) {
                Some(pair) => pair.1 += weight,
                None => self.pairs.push((joint, weight)),
            }
        }
        self.mended += usize::from(!is_whole(self.pairs[start..].iter().map(|pair| pair.1).sum()));
        if self.pairs.len() == start {
            self.pairs.push((fallback, 1.0));
        }
        let own = &mut self.pairs[start..];
        let total: f32 = own.iter().map(|pair| pair.1).sum();
        own.iter_mut().for_each(|pair| pair.1 /= total);
        own.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.widest = self.widest.max(own.len());
        self.ends.push(self.pairs.len());
    }

    /// How many slots [`InfluenceList::finish`] will take.
    pub fn slots(&self) -> usize {
        self.ends.len() * self.widest
    }

    pub fn finish(self) -> Influences {
        let starts = std::iter::once(&0).chain(&self.ends);
        let padded = starts.zip(&self.ends).flat_map(|(&start, &end)| {
            self.pairs[start..end].iter().copied().chain(std::iter::repeat((0, 0.0))).take(self.widest)
        });
        let (joints, weights) = padded.unzip();
        Influences { per_vertex: self.widest, joints, weights }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_merged_sorted_normalised_and_padded() {
        let mut list = InfluenceList::default();
        list.push([(4, 1.0), (7, 2.0), (9, 0.0), (7, 1.0), (2, f32::NAN)], 0);
        list.push([(3, 0.0)], 5);
        let expected = Influences { per_vertex: 2, joints: vec![7, 4, 5, 0], weights: vec![0.75, 0.25, 1.0, 0.0] };
        assert_eq!(list.finish(), expected);
    }
}

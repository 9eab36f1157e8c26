//! The Viterbi algorithm.

/// The cheapest sequence of `count` states, each one of `N`. `cost` takes a step's number, and its states from and to.
pub fn cheapest<const N: usize>(count: usize, cost: impl Fn(usize, usize, usize) -> f64) -> Vec<usize> {
    let least = |totals: [f64; N]| (0..N).min_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or_default();
    let mut totals = [0.0; N];
    let mut sources = Vec::with_capacity(count);
    for step in 0..count {
        let best: [(usize, f64); N] = std::array::from_fn(|to| {
            let ways = std::array::from_fn(|from| totals[from] + cost(step, from, to));
            (least(ways), ways[least(ways)])
        });
        totals = best.map(|(_, total)| total);
        sources.push(best.map(|(from, _)| from));
    }
    let mut state = least(totals);
    let mut states = vec![0; count];
    for (slot, from) in states.iter_mut().zip(&sources).rev() {
        *slot = state;
        state = from[state];
    }
    states
}

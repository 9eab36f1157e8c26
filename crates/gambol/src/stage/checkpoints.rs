//! Saved states, so that seeking back need not start again. They are evenly spaced, and the spacing
//! doubles whenever they outgrow their budget. The state at tick 0 is always kept.

use super::state::State;

const BUDGET_BYTES: usize = 256 << 20;
const MAX_COUNT: usize = 512;

#[derive(Clone)]
pub(super) struct Checkpoints {
    /// With their sizes, in order of tick.
    saved: Vec<(State, usize)>,
    /// Ticks between one and the next.
    spacing: u64,
}

impl Checkpoints {
    pub(super) fn new(start: State, spacing: u64) -> Self {
        Self { saved: vec![(start, 0)], spacing: spacing.max(1) }
    }

    /// Keeps a copy of the state if one is due.
    pub(super) fn offer(&mut self, state: &State, bytes: impl FnOnce() -> usize) {
        if !state.tick.is_multiple_of(self.spacing) || self.latest(u64::MAX).tick >= state.tick {
            return;
        }
        let bytes = bytes();
        let held = |saved: &[(State, usize)]| saved.iter().map(|entry| entry.1).sum::<usize>();
        while self.saved.len() > 1 && (self.saved.len() >= MAX_COUNT || held(&self.saved) + bytes > BUDGET_BYTES) {
            self.spacing *= 2;
            self.saved.retain(|(state, _)| state.tick.is_multiple_of(self.spacing));
        }
        if state.tick.is_multiple_of(self.spacing) && bytes <= BUDGET_BYTES {
            self.saved.push((state.clone(), bytes));
        }
    }

    /// The latest that is not after a tick.
    pub(super) fn latest(&self, tick: u64) -> &State {
        &self.saved[self.saved.partition_point(|(state, _)| state.tick <= tick) - 1].0
    }

    /// Forgets those that new input has made untrue.
    pub(super) fn forget_after(&mut self, tick: u64) {
        self.saved.retain(|(state, _)| state.tick <= tick);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept_after(ticks: u64, bytes: usize) -> Checkpoints {
        let stage = crate::Scene::new().compile().unwrap();
        let mut state = stage.start(&mut stage.rest.clone(), false).unwrap();
        let mut checkpoints = Checkpoints::new(state.clone(), 10);
        for tick in 1..=ticks {
            state.tick = tick;
            checkpoints.offer(&state, || bytes);
        }
        checkpoints
    }

    fn ticks(checkpoints: &Checkpoints) -> Vec<u64> {
        checkpoints.saved.iter().map(|(state, _)| state.tick).collect()
    }

    #[test]
    fn the_spacing_doubles_to_stay_within_the_budget() {
        let mut checkpoints = kept_after(130, BUDGET_BYTES / 4);
        assert_eq!(ticks(&checkpoints), [0, 40, 80, 120]);
        assert_eq!([39, 40, 500].map(|tick| checkpoints.latest(tick).tick), [0, 40, 120]);
        checkpoints.forget_after(79);
        assert_eq!(ticks(&checkpoints), [0, 40]);
    }

    #[test]
    fn the_count_is_bounded_and_a_state_over_the_budget_is_never_kept() {
        assert_eq!(ticks(&kept_after(12_000, 1)), (0..=12_000).step_by(40).collect::<Vec<_>>());
        assert_eq!(ticks(&kept_after(100, BUDGET_BYTES + 1)), [0]);
    }
}

//! Broad phases: three ways to find, step after step, the same sorted pairs of overlapping spheres.

use glam::{DVec3, IVec3};

use super::schedule::Schedule;
use super::{Box3, Tree};

/// The width of the grid's cells, in mean radii. Narrower cells list each sphere more often; wider ones test more
/// pairs.
const CELL_WIDTH: f64 = 4.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BroadPhase {
    /// A uniform grid: best for crowds of one size.
    #[default]
    Grid,
    /// A bounding hierarchy: best for mixed sizes.
    Tree,
    /// An event queue that skips each pair until it could touch: best for few, sparse, smooth movers.
    Queue,
}

/// A body's bounding sphere. It holds the body however that turns, so spin needs no bound of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mover {
    pub center: DVec3,
    pub radius: f64,
    pub velocity: DVec3,
    /// What the queue expects its acceleration to stay under. Breaking it costs time, but misses nothing.
    pub max_acceleration: f64,
}

impl Mover {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.center.distance_squared(other.center) <= (self.radius + other.radius) * (self.radius + other.radius)
    }
}

#[derive(Clone, Debug, Default)]
pub struct PairFinder {
    method: BroadPhase,
    schedule: Schedule,
    tests: u64,
}

impl PairFinder {
    /// The queue keeps an entry for every pair, so beyond this many movers the tree stands in for it.
    pub const QUEUE_LIMIT: usize = 2000;

    pub fn new(method: BroadPhase) -> Self {
        Self { method, ..Self::default() }
    }

    /// How many pairs of spheres it has tested so far.
    pub fn tests(&self) -> u64 {
        self.tests
    }

    /// The pairs that overlap at `time`, lower index first.
    pub fn pairs(&mut self, movers: &[Mover], time: f64) -> Vec<[u32; 2]> {
        let mut pairs = Vec::new();
        let mut test = |a: usize, b: usize| {
            self.tests += 1;
            if movers[a].overlaps(&movers[b]) {
                pairs.push([a.min(b) as u32, a.max(b) as u32]);
            }
        };
        match self.method {
            BroadPhase::Grid => by_grid(movers, &mut test),
            BroadPhase::Queue if movers.len() <= Self::QUEUE_LIMIT => {
                self.schedule.for_each_due(movers, time, &mut test)
            }
            BroadPhase::Tree | BroadPhase::Queue => {
                let boxes: Vec<Box3> = movers.iter().map(|mover| Box3::ball(mover.center, mover.radius)).collect();
                Tree::of_boxes(&boxes).for_each_pair(0, 0, &Box3::overlaps, &mut test);
            }
        }
        pairs.sort_unstable();
        pairs
    }
}

/// Every cell from `low` to `high`, inclusive.
pub(crate) fn cells_between(low: IVec3, high: IVec3) -> impl Iterator<Item = IVec3> {
    (low.z..=high.z)
        .flat_map(move |z| (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| IVec3::new(x, y, z))))
}

/// Files each sphere under the cells that it covers, and tests a pair in the lowest cell that they share.
fn by_grid(movers: &[Mover], test: &mut impl FnMut(usize, usize)) {
    const REACH: i32 = (1 << 20) - 1;
    let width = (CELL_WIDTH * movers.iter().map(|mover| mover.radius).sum::<f64>() / movers.len() as f64).max(1e-12);
    let cell = |point: DVec3| (point / width).floor().as_ivec3().clamp(IVec3::splat(-REACH), IVec3::splat(REACH));
    let key = |cell: IVec3| (cell + REACH).to_array().into_iter().fold(0, |key, part| key << 21 | part as u64);
    let lows: Vec<IVec3> = movers.iter().map(|mover| cell(mover.center - mover.radius)).collect();
    let is_huge = |index: usize| movers[index].radius > 2.0 * width;
    let mut entries = Vec::with_capacity(4 * movers.len());
    for (index, mover) in movers.iter().enumerate() {
        if is_huge(index) {
            (0..movers.len()).filter(|&other| other > index || !is_huge(other)).for_each(|other| test(index, other));
        } else {
            cells_between(lows[index], cell(mover.center + mover.radius)).for_each(|at| entries.push((key(at), index)));
        }
    }
    entries.sort_unstable_by_key(|entry| entry.0);
    for members in entries.chunk_by(|a, b| a.0 == b.0) {
        for (place, &(here, a)) in members.iter().enumerate() {
            members[..place].iter().filter(|&&(_, b)| key(lows[a].max(lows[b])) == here).for_each(|&(_, b)| test(a, b));
        }
    }
}

//! Random reachable poses of the Franka Emika Panda, each solved from the middle of its ranges.

use std::time::Instant;

use gambol_motion::ik::Solver;

#[path = "../tests/it/panda.rs"]
mod panda;

const POSES: usize = 10_000;
const TOLERANCE: f64 = 1e-5;
const SECONDS_ALLOWED: f64 = 0.005;

fn main() {
    let arm = panda::linkage();
    let mut solver = Solver::default();
    solver.tolerance = 5e-6;
    solver.restarts = 400;
    solver.settle = false;
    let mut solved = 0;
    let mut in_time = 0;
    let mut seconds = Vec::new();
    for goal in panda::goals(&arm).take(POSES) {
        let mut values = panda::middle(&arm);
        let start = Instant::now();
        solver.solve(&arm, &[goal], &mut values);
        let taken = start.elapsed().as_secs_f64();
        let is_solved = panda::error(&arm, &values, &goal) <= TOLERANCE;
        solved += usize::from(is_solved);
        in_time += usize::from(is_solved && taken <= SECONDS_ALLOWED);
        seconds.push(taken);
    }
    seconds.sort_by(f64::total_cmp);
    let [mean, median, slowest] =
        [seconds.iter().sum::<f64>() / POSES as f64, seconds[POSES / 2], seconds[POSES - 1]].map(|s| s * 1e3);
    println!(
        r#"{{"poses": {POSES}, "solved": {solved}, "solved_in_time": {in_time}, "mean_ms": {mean}, "median_ms": {median}, "slowest_ms": {slowest}}}"#
    );
}

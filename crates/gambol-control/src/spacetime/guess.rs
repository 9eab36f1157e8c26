//! Where the optimiser starts: straight lines between the poses asked for, with an arc over each flight.

use super::{Request, Requirement};
use crate::figure::Figure;

pub(super) fn poses(figure: &Figure, request: &Request) -> Vec<Vec<f64>> {
    let frames = 0..=request.steps;
    let stands = |frame: usize| request.stances.iter().any(|stance| stance.frames.contains(&frame));
    // The root's clock runs mostly in flight, so that it travels between its stances and not during them.
    let mut clock = 0.0;
    let mut root_times = Vec::new();
    for frame in frames.clone() {
        root_times.push(clock);
        clock += if stands(frame) && stands(frame + 1) { 1e-3 } else { 1.0 };
    }
    let at = figure.at_start();
    let mut poses = vec![figure.start.clone(); request.steps + 1];
    for (dof, details) in figure.mechanism.dofs().iter().enumerate() {
        let on_root = details.link == 0 && figure.floats();
        let time = |frame: usize| if on_root { root_times[frame] } else { frame as f64 };
        let keys = request.requirements.iter().filter_map(|&(frame, requirement)| match requirement {
            Requirement::Coordinate(own, value) if own == dof => Some((frame, value)),
            Requirement::Reach(site, axis, value) if on_root && at.axes[dof].linear[axis] > 0.999 => {
                Some((frame, figure.start[dof] + value - site.place(&at)[axis]))
            }
            _ => None,
        });
        let keys: Vec<(usize, f64)> = keys.collect();
        for frame in frames.clone() {
            let before = keys.iter().filter(|key| key.0 <= frame).max_by_key(|key| key.0);
            let after = keys.iter().filter(|key| key.0 > frame).min_by_key(|key| key.0);
            poses[frame][dof] = match (before, after) {
                (Some(a), Some(b)) => a.1 + (b.1 - a.1) * (time(frame) - time(a.0)) / (time(b.0) - time(a.0)),
                (Some(key), None) | (None, Some(key)) => key.1,
                (None, None) => figure.start[dof],
            };
            let left = (0..=frame).rfind(|&k| stands(k));
            let lands = (frame..=request.steps).find(|&k| stands(k));
            if let (Some(left), Some(lands), true) = (left, lands, on_root) {
                let step = request.seconds / request.steps as f64;
                let sag = 0.5 * ((frame - left) * (lands - frame)) as f64 * step * step;
                poses[frame][dof] -= sag * figure.gravity.dot(at.axes[dof].linear);
            }
        }
    }
    poses
}

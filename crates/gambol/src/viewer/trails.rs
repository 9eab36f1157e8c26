//! The paths that nodes take. Pure motion is sampled from start to end; a simulation is recorded as it plays.

use glam::Vec3;

use super::overlays::{Color, Marks};
use super::session::Session;
use crate::Player;

const SAMPLES: u32 = 150;
const MAX_RECORDED: usize = 600;
const MAX_NODES: usize = 12;
const PAST: Color = [255, 214, 120, 235];
const FUTURE: Color = [150, 200, 255, 150];

#[derive(Default)]
pub(super) struct Trails {
    /// The session's generation, and the nodes.
    subject: Option<(u64, Vec<usize>)>,
    /// Times in order, each with a place for each node.
    samples: Vec<(f64, Vec<Vec3>)>,
}

impl Trails {
    /// Draws the trail of the selected node, or else those of the ends of what moves.
    pub(super) fn draw(&mut self, session: &Session, selected: Option<usize>, marks: &mut Marks) {
        let player = session.player();
        let now = session.player().time();
        let nodes = selected.map_or_else(|| extremities(player), |node| vec![node]);
        let sample = |player: &Player| {
            (player.time(), nodes.iter().map(|&node| player.pose.worlds[node].translation.into()).collect())
        };
        let subject = Some((session.generation, nodes.clone()));
        if self.subject != subject {
            self.subject = subject;
            self.samples = Vec::new();
            if !player.stage.is_simulated() {
                let mut other = player.clone();
                let times = (0..=SAMPLES).map(|k| player.stage.duration() * f64::from(k) / f64::from(SAMPLES));
                self.samples = times.filter_map(|time| other.seek(time).ok().map(|()| sample(&other))).collect();
            }
        }
        if player.stage.is_simulated() {
            self.samples.retain(|&(time, _)| time < now);
            // A line across a jump in time would be a path that nothing took.
            let is_broken = self.samples.last().is_some_and(|&(time, _)| now - time > 0.5);
            self.samples
                .drain(..if is_broken { self.samples.len() } else { self.samples.len().saturating_sub(MAX_RECORDED) });
            self.samples.push(sample(player));
        }
        for [(_, from), (time, to)] in self.samples.array_windows() {
            let color = if *time <= now { PAST } else { FUTURE };
            marks.lines.extend(from.iter().zip(to).map(|(&from, &to)| ([from, to], color, 1.5)));
        }
    }
}

/// Some of the driven nodes that have no driven node below them, spread over the scene.
fn extremities(player: &Player) -> Vec<usize> {
    let driven = player.stage.driven();
    let hierarchy = &player.stage.hierarchy;
    let is_last =
        |&(k, &node): &(usize, &usize)| driven.get(k + 1).is_none_or(|next| !hierarchy.subtree(node).contains(next));
    let ends: Vec<usize> = driven.iter().enumerate().filter(is_last).map(|(_, &node)| node).collect();
    ends.iter().copied().step_by(ends.len().div_ceil(MAX_NODES).max(1)).collect()
}

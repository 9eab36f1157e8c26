//! Watches a scene play, for meshes that sink into each other and for cloth that crosses itself.

use std::collections::{BTreeMap, BTreeSet};

use crate::physics::{OverlapSearch, Query};
use crate::{Fault, Player, Result};

/// Solvers let things sink a little. More than this share of the smaller one's size is a fault.
const TOLERANCE: f64 = 0.04;

#[derive(Clone, Copy)]
struct Episode {
    first: f64,
    last: f64,
    worst: f64,
}

pub(crate) struct OverlapWatch {
    search: OverlapSearch,
    /// Whether to watch every mesh, and not only the physical ones.
    is_general: bool,
    /// For each node: the top of the physical thing that it is part of, and whether that can be moved.
    owners: Vec<Option<(usize, bool)>>,
    /// Pairs of tops that are joined, and pairs of nodes that were modelled overlapping.
    excused: BTreeSet<[usize; 2]>,
    is_first: bool,
    sunk: BTreeMap<[usize; 2], Episode>,
    crossed: Option<(usize, Episode)>,
}

impl OverlapWatch {
    pub(crate) fn new(player: &Player<'_>, general: Option<&Query>) -> Self {
        let hierarchy = &player.stage.hierarchy;
        // In order of node, so that a thing inside another takes its own nodes back.
        let tops: BTreeMap<usize, bool> = player.physical_tops().into_iter().collect();
        let excused = player.jointed_tops().flat_map(|[a, b]| [[a, b], [b, a]]).collect();
        let mut owners = vec![None; hierarchy.len()];
        tops.into_iter().for_each(|(top, moves)| owners[hierarchy.subtree(top)].fill(Some((top, moves))));
        let search = OverlapSearch::new(general.unwrap_or(&Query::new()));
        Self {
            search,
            is_general: general.is_some(),
            owners,
            excused,
            is_first: true,
            sunk: BTreeMap::new(),
            crossed: None,
        }
    }

    pub(crate) fn observe(&mut self, player: &Player<'_>) -> Result<()> {
        let time = player.time();
        let owners = &self.owners;
        let excused = &self.excused;
        let episode = |worst| Episode { first: time, last: time, worst };
        let extend = |held: &mut Episode, worst: f64| (held.last, held.worst) = (time, held.worst.max(worst));
        let is_physical =
            |[a, b]: [usize; 2]| owners[a].zip(owners[b]).is_some_and(|(a, b)| a.0 != b.0 && (a.1 || b.1));
        let tops = |pair: [usize; 2]| pair.map(|node| owners[node].map_or(node, |owner| owner.0));
        let matters =
            |pair| (self.is_general || is_physical(pair)) && !excused.contains(&pair) && !excused.contains(&tops(pair));
        let is_worth_it = self.is_general || owners.iter().flatten().any(|owner| owner.1);
        let mut modelled = Vec::new();
        let found = if is_worth_it { self.search.run(player, matters)? } else { Vec::new() };
        for overlap in found {
            if self.is_first && !is_physical(overlap.nodes) {
                modelled.push(overlap.nodes);
            } else if overlap.depth > TOLERANCE * overlap.size {
                extend(self.sunk.entry(overlap.nodes).or_insert(episode(0.0)), overlap.depth);
            }
        }
        self.excused.extend(modelled);
        self.is_first = false;
        if let Some((node, count)) = player.cloth_crossings().filter(|&(_, count)| count > 0) {
            extend(&mut self.crossed.get_or_insert((node, episode(0.0))).1, count as f64);
        }
        Ok(())
    }

    pub(crate) fn faults(&self, player: &Player<'_>, clip: &str) -> Vec<Fault> {
        let path = |node: usize| player.stage.path(node);
        let fault = |kind, node, episode: &Episode, text| Fault {
            kind,
            clip: Some(clip.to_owned()),
            joint: Some(path(node)),
            time: Some((episode.first, episode.last)),
            amount: episode.worst,
            text,
        };
        let sunk = self.sunk.iter().map(|(&[a, b], episode)| {
            fault(
                "interpenetration",
                a,
                episode,
                format!("\"{}\" and \"{}\" overlap by {:.1} cm", path(a), path(b), 100.0 * episode.worst),
            )
        });
        let crossed = self.crossed.iter().map(|(node, episode)| {
            fault(
                "cloth-crossing",
                *node,
                episode,
                format!("cloth passes through cloth at up to {} edges", episode.worst),
            )
        });
        sunk.chain(crossed).collect()
    }
}

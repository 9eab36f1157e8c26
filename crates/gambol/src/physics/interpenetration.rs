//! Watches a scene play, for meshes that sink into each other and for cloth that crosses itself.

use std::collections::{BTreeMap, BTreeSet};

use super::overlaps::Search;
use super::world::World;
use super::{Query, masses::Masses};
use crate::{Fault, Player, Result};

/// Solvers let things sink a little. More than this share of the smaller one's size is a fault.
const TOLERANCE: f64 = 0.04;

#[derive(Clone, Copy)]
struct Spell {
    first: f64,
    last: f64,
    worst: f64,
}

pub(crate) struct Watch {
    search: Search,
    /// Whether to watch every mesh, and not only the physical ones.
    is_general: bool,
    /// For each node: the top of the physical thing that it is part of, and whether that can be moved.
    owners: Vec<Option<(usize, bool)>>,
    /// Pairs of tops that are joined, and pairs of nodes that were modelled overlapping.
    excused: BTreeSet<[usize; 2]>,
    is_first: bool,
    sunk: BTreeMap<[usize; 2], Spell>,
    crossed: Option<(usize, Spell)>,
}

impl Watch {
    pub(crate) fn new(player: &Player<'_>, general: Option<&Query>) -> Self {
        let (hierarchy, mut tops, mut excused) = (&player.stage.hierarchy, BTreeMap::new(), BTreeSet::new());
        for (world, _) in player.simulations::<World>() {
            let units = &world.rigid.units.list;
            tops.extend(units.iter().map(|unit| (unit.top, unit.is_posed())));
            tops.extend(world.sheets.iter().flat_map(|it| &it.sheets).map(|sheet| (sheet.skin.top, true)));
            tops.extend(world.masses.iter().flat_map(Masses::nodes).map(|node| (node, true)));
            let joined =
                world.rigid.links.iter().filter_map(|link| Some([units[link.bodies.0?].top, units[link.bodies.1].top]));
            excused.extend(joined.flat_map(|[a, b]| [[a, b], [b, a]]));
        }
        let mut owners = vec![None; hierarchy.len()];
        tops.into_iter().for_each(|(top, moves)| owners[hierarchy.subtree(top)].fill(Some((top, moves))));
        let search = Search::new(general.unwrap_or(&Query::new()));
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
        let (time, owners, excused) = (player.time(), &self.owners, &self.excused);
        let spell = |worst| Spell { first: time, last: time, worst };
        let extend = |held: &mut Spell, worst: f64| (held.last, held.worst) = (time, held.worst.max(worst));
        let is_physical =
            |[a, b]: [usize; 2]| owners[a].zip(owners[b]).is_some_and(|(a, b)| a.0 != b.0 && (a.1 || b.1));
        let tops = |pair: [usize; 2]| pair.map(|node| owners[node].map_or(node, |owner| owner.0));
        let matters =
            |pair| (self.is_general || is_physical(pair)) && !excused.contains(&pair) && !excused.contains(&tops(pair));
        let is_worth_it = self.is_general || owners.iter().flatten().any(|owner| owner.1);
        let (mut modelled, found) =
            (Vec::new(), if is_worth_it { self.search.run(player, matters)? } else { Vec::new() });
        for overlap in found {
            if self.is_first && !is_physical(overlap.nodes) {
                modelled.push(overlap.nodes);
            } else if overlap.depth > TOLERANCE * overlap.size {
                extend(self.sunk.entry(overlap.nodes).or_insert(spell(0.0)), overlap.depth);
            }
        }
        self.excused.extend(modelled);
        self.is_first = false;
        for (sheets, state) in
            player.simulations::<World>().filter_map(|(world, state)| world.sheets.as_ref().zip(state.sheets.as_ref()))
        {
            let count = state.cloth.crossings(&sheets.fabric);
            if count > 0 {
                extend(&mut self.crossed.get_or_insert((sheets.sheets[0].skin.top, spell(0.0))).1, count as f64);
            }
        }
        Ok(())
    }

    pub(crate) fn faults(&self, player: &Player<'_>, clip: &str) -> Vec<Fault> {
        let path = |node: usize| player.stage.path(node);
        let fault = |kind, node, spell: &Spell, text| Fault {
            kind,
            clip: Some(clip.to_owned()),
            joint: Some(path(node)),
            time: Some((spell.first, spell.last)),
            amount: spell.worst,
            text,
        };
        let sunk = self.sunk.iter().map(|(&[a, b], spell)| {
            fault(
                "interpenetration",
                a,
                spell,
                format!("\"{}\" and \"{}\" overlap by {:.1} cm", path(a), path(b), 100.0 * spell.worst),
            )
        });
        let crossed = self.crossed.iter().map(|(node, spell)| {
            fault("cloth-crossing", *node, spell, format!("cloth passes through cloth at up to {} edges", spell.worst))
        });
        sunk.chain(crossed).collect()
    }
}

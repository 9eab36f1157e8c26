//! Divides a rig that holds several skeletons: two people, or a character and its coat.

use std::ops::Range;

use super::Side;
use super::by_name::Names;
use crate::Rig;

/// The subtree of each body, in order, if the names show more than one.
///
/// A body is a smallest subtree with both elbows and both ankles, grown upwards until it would meet another.
pub(super) fn subtrees(rig: &Rig) -> Vec<Range<usize>> {
    let names = Names::with_controls(rig, 0..rig.hierarchy.len());
    let landmarks = [Side::Left, Side::Right].map(|side| [names.elbows(side), names.ankles(side)]).concat();
    let first_in = |sorted: &[usize], range: &Range<usize>| sorted.partition_point(|&node| node < range.start);
    let is_whole = |&top: &usize| {
        let subtree = rig.hierarchy.subtree(top);
        landmarks.iter().all(|nodes| nodes.get(first_in(nodes, &subtree)).is_some_and(|node| subtree.contains(node)))
    };
    let mut tops: Vec<usize> = landmarks[0].iter().filter_map(|&elbow| rig.lineage(elbow).find(is_whole)).collect();
    tops.sort_unstable();
    tops.dedup();
    let holds_another = |tops: &[usize], node: usize, own: usize| {
        let subtree = rig.hierarchy.subtree(node);
        let inside = tops[first_in(tops, &subtree)..].iter().take_while(|top| subtree.contains(top));
        inside.take(2).any(|&top| top != own)
    };
    let smallest: Vec<usize> = tops.iter().copied().filter(|&top| !holds_another(&tops, top, top)).collect();
    if smallest.len() < 2 {
        return Vec::new();
    }
    let grown = |&top: &usize| rig.lineage(top).take_while(|&above| !holds_another(&smallest, above, top)).last();
    smallest.iter().filter_map(grown).map(|top| rig.hierarchy.subtree(top)).collect()
}

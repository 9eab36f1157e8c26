//! Finds rigid segments among markers with no known labels: on one segment, distances do not change.

use std::collections::BTreeMap;

use super::Subject;
use super::labels::stem;
use super::segment::Segment;
use crate::mocap::Path;
use crate::mocap::path::{median, quantile};

/// Metres of change in a distance that count as much as a metre of the distance itself.
const NEARNESS: f32 = 0.002;
/// Metres by which a marker may wander on a segment and still belong to it.
const LOOSE: f32 = 0.02;

/// How unlike two markers on one segment a pair is, in metres: the deviation of its distance once the
/// cameras' noise is averaged out, and a little for being far apart.
fn strain(a: &Path, b: &Path, window: usize) -> f32 {
    let seen: Vec<f32> = a.iter().zip(b).map(|(a, b)| a.distance(*b)).filter(|distance| distance.is_finite()).collect();
    let mean =
        |values: &[f32]| (values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64) as f32;
    let typical = mean(&seen);
    let squares: Vec<f32> = seen.chunks_exact(window).map(|chunk| (mean(chunk) - typical).powi(2)).collect();
    if squares.len() < 3 { f32::INFINITY } else { mean(&squares).sqrt() + NEARNESS * typical }
}

/// Groups of at least three markers.
pub(super) fn rigid_groups(markers: &Subject) -> Vec<Vec<usize>> {
    let paths = &markers.paths;
    let window = ((0.1 * markers.rate).round() as usize).max(1);
    let strains: Vec<Vec<f32>> = paths.iter().map(|a| paths.iter().map(|b| strain(a, b, window)).collect()).collect();
    let worst = |a: &[usize], b: &[usize]| {
        a.iter().flat_map(|&a| b.iter().map(move |&b| (a, b))).map(|(a, b)| strains[a][b]).fold(0.0, f32::max)
    };
    let mut stems = BTreeMap::<&str, Vec<usize>>::new();
    markers.labels.iter().enumerate().for_each(|(marker, label)| stems.entry(stem(label)).or_default().push(marker));
    if stems.len() > 1 && stems.values().all(|group| group.len() >= 3 && worst(group, group) < LOOSE / 2.0) {
        return stems.into_values().collect();
    }
    // A marker has at least two companions, so its strain with the second best shows what rigid means here.
    let second = |row: &Vec<f32>| quantile(row.iter().copied(), 2.0 / (row.len().max(3) - 1) as f32);
    let rigid = median(strains.iter().filter_map(second)).unwrap_or(0.0);
    let mut groups: Vec<Vec<usize>> = (0..paths.len()).map(|marker| vec![marker]).collect();
    // Complete linkage; then again, more loosely, for what is still too small to be a segment.
    for (limit, size) in [(1.8 * rigid, usize::MAX), ((5.0 * rigid).min(LOOSE), 3)] {
        loop {
            let pairs = (0..groups.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let pairs = pairs.filter(|&(a, b)| groups[a].len().min(groups[b].len()) < size);
            let best = pairs.map(|(a, b)| (worst(&groups[a], &groups[b]), a, b)).min_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, a, b)) = best.filter(|best| best.0 <= limit) else { break };
            let joined = groups.remove(b);
            groups[a].extend(joined);
        }
    }
    groups.retain(|group| group.len() >= 3);
    groups
}

/// The name of the segment that a stray marker moves with, if any.
pub(super) fn host<'a, Name>(segments: impl Iterator<Item = (Name, &'a Segment)>, path: &Path) -> Option<Name> {
    let strains = segments.filter_map(|(name, segment)| Some((segment.wander(path)?, name)));
    let strains = strains.map(|((wander, distance), name)| (wander + 10.0 * NEARNESS * distance, name));
    strains.filter(|(strain, _)| *strain < LOOSE).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

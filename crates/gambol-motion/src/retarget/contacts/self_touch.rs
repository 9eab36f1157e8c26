//! Where a character's hands touch its own body, for a mechanism that follows its clip and must keep those touches.

use std::collections::BTreeMap;

use glam::{Vec3, Vec3A};

use super::region::Region;
use super::report::{self, Miss, Shortfall};
use super::{Solution, convex};
use crate::humanoid::Side;
use crate::retarget::series;

/// The nearest points of two flat parts jump from corner to corner, so they are averaged over this many seconds each way.
const POINT_SECONDS: f32 = 0.15;

/// A hand at a part of its own body, at one key.
#[derive(Clone, Copy, Debug)]
pub(super) struct Meeting {
    pub side: Side,
    pub region: Region,
    pub weight: f32,
    /// Whether the performer's are in contact, and not only coming or going.
    pub is_firm: bool,
    /// The nearest points of the hand and of the part, in the figure's space.
    pub points: [Vec3A; 2],
}

/// One hand and one part, through a clip.
#[derive(Clone, Debug)]
pub(crate) struct SelfTouch {
    side: Side,
    region: Region,
    /// Those that carry the hand and the part.
    pub nodes: [usize; 2],
    /// These three are by key. Each point is in its node's space.
    weights: Vec<f32>,
    points: [Vec<Vec3>; 2],
    is_firm: Vec<bool>,
}

impl SelfTouch {
    /// Whether the part that is touched is the other hand.
    pub fn is_clap(&self) -> bool {
        matches!(self.region, Region::Hand(_))
    }
}

/// A character's touches of itself.
#[derive(Clone, Debug, Default)]
pub struct SelfTouches {
    touches: Vec<SelfTouch>,
    /// Of the keys, in seconds, and how many come to the second. A cycle has keys before its start and after its end.
    times: Vec<f32>,
    rate: f32,
}

impl SelfTouches {
    /// `meetings` has those of one person at each key, and `times` the keys' times.
    pub(super) fn new(solution: &Solution, who: usize, meetings: &[Vec<Meeting>], times: Vec<f32>) -> Self {
        let person = &solution.people[who];
        let character = person.character;
        let mut tracks: BTreeMap<(Side, Region), Vec<Option<&Meeting>>> = BTreeMap::new();
        for (key, meetings) in meetings.iter().enumerate() {
            for meeting in meetings {
                tracks.entry((meeting.side, meeting.region)).or_insert_with(|| vec![None; times.len()])[key] =
                    Some(meeting);
            }
        }
        let bind_frames = character.bind.frames(1.0);
        let reach = (POINT_SECONDS * solution.rate).round() as usize;
        let touch = |((side, region), track): ((Side, Region), Vec<Option<&Meeting>>)| {
            let joints = [Region::Hand(side), region].map(|region| person.proxy.main_joint(region));
            let nodes = joints.map(|joint| character.figure.nodes[joint]);
            let node_from_joint = [0, 1].map(|end| {
                character.rig.bind[nodes[end]].inverse() * character.world_from_space * bind_frames[joints[end]]
            });
            let weights: Vec<f32> = track.iter().map(|meeting| meeting.map_or(0.0, |it| it.weight)).collect();
            let mut weighted = [0, 1].map(|_| vec![Vec3::ZERO; track.len()]);
            for (key, meeting) in track.iter().enumerate().filter_map(|(key, meeting)| Some((key, (*meeting)?))) {
                let frames = person.corrected(solution.keys[key], &solution.corrections[who][key]).frames(1.0);
                for end in 0..2 {
                    let node_from_space = node_from_joint[end] * frames[joints[end]].inverse();
                    weighted[end][key] =
                        (node_from_space.transform_point3a(meeting.points[end]) * meeting.weight).into();
                }
            }
            let totals = series::smoothed(&weights, reach);
            let points = weighted.map(|weighted| {
                let sums = series::smoothed_path(&weighted, reach);
                sums.iter().zip(&totals).map(|(&sum, total)| sum / total.max(f32::MIN_POSITIVE)).collect()
            });
            let is_firm = track.iter().map(|meeting| meeting.is_some_and(|it| it.is_firm)).collect();
            SelfTouch { side, region, nodes, weights, points, is_firm }
        };
        Self { touches: tracks.into_iter().map(touch).collect(), times, rate: solution.rate }
    }

    /// Those that have any weight at a time, each with that weight, from 0 to 1, and its two points.
    pub(crate) fn at(&self, time: f32) -> impl Iterator<Item = (&SelfTouch, f32, [Vec3; 2])> {
        self.touches.iter().filter_map(move |touch| {
            let after = self.times.partition_point(|&key| key < time).min(self.times.len() - 1);
            let before = after.saturating_sub(1);
            let span = self.times[after] - self.times[before];
            let share = if span > 0.0 { ((time - self.times[before]) / span).clamp(0.0, 1.0) } else { 1.0 };
            let weight = touch.weights[before] + (touch.weights[after] - touch.weights[before]) * share;
            let points = touch.points.each_ref().map(|points| points[before].lerp(points[after], share));
            (weight > 0.0).then_some((touch, weight, points))
        })
    }

    /// The touches that a follower has not kept, in a clip of this `duration`. `hulls` gives the convex pieces of its
    /// hand and of the part at a time, with its height as the unit.
    pub(crate) fn misses(
        &self,
        duration: f32,
        mut hulls: impl FnMut(&SelfTouch, f32) -> [Vec<Vec<Vec3A>>; 2],
    ) -> Vec<Miss> {
        let mut keys = Vec::new();
        for (key, &time) in self.times.iter().enumerate().filter(|(_, time)| (0.0..=duration).contains(*time)) {
            let mut shortfalls = Vec::new();
            for side in Side::BOTH {
                let firm = self.touches.iter().filter(|touch| touch.side == side && touch.is_firm[key]);
                let gaps = firm.filter_map(|touch| Some((touch.region, gap(&hulls(touch, time))?)));
                // A hand between two parts has kept its contact if it is on either. A body size is half the height.
                let nearest = gaps.min_by(|a, b| a.1.total_cmp(&b.1));
                shortfalls.extend(nearest.map(|(region, gap)| (Shortfall::Apart(side, false, region), 2.0 * gap)));
            }
            keys.push((time, shortfalls));
        }
        report::misses(0, &keys, self.rate)
    }
}

/// The least distance between two sets of convex hulls, unless one is empty.
fn gap([hand, part]: &[Vec<Vec<Vec3A>>; 2]) -> Option<f32> {
    let pairs = hand.iter().flat_map(|own| part.iter().map(move |other| (own, other)));
    let gaps = pairs.map(|(own, other)| convex::distance(own, |point| point, other, Vec3A::Y).map_or(0.0, |it| it.gap));
    gaps.reduce(f32::min)
}

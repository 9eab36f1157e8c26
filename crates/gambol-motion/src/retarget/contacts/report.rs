//! Says which contacts a character could not keep, and by how much.

use std::fmt;

use super::region::{Region, Support};
use crate::humanoid::Side;

/// A shortfall is reported if it is over this share of the character's height, for this many seconds in all.
const NOTICEABLE: f32 = 0.015;
const NOTICEABLE_SECONDS: f32 = 0.15;

/// The flags say that the part is another person's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shortfall {
    Apart(Side, bool, Region),
    Inside(Side, bool, Region),
    /// Its trunk or its head is in another's.
    Crowded,
    OffFloor(Support),
    UnderFloor(Region),
    /// A tail, a skirt or hair that cannot be laid on the floor.
    Dangling,
}

impl Shortfall {
    pub fn is_overlap(self) -> bool {
        matches!(self, Self::Inside(..) | Self::UnderFloor(_))
    }
}

/// A contact that was not kept. It displays as a phrase about the character.
#[derive(Clone, Debug)]
pub struct Miss {
    /// Which of the people.
    pub person: usize,
    what: Shortfall,
    /// At its worst: when, in seconds, and how much, as a share of the character's height.
    pub time: f32,
    pub amount: f32,
}

impl Miss {
    /// Whether it is of a hand that falls short of the character's own body.
    pub fn is_self_touch(&self) -> bool {
        matches!(self.what, Shortfall::Apart(_, false, _))
    }
}

/// `keys` has the time and the shortfalls, in body sizes, of keys that come `rate` to the second.
pub(super) fn misses(person: usize, keys: &[(f32, Vec<(Shortfall, f32)>)], rate: f32) -> Vec<Miss> {
    // Each with the number of keys that it is seen at, and the time of the last.
    let mut found: Vec<(Miss, usize, f32)> = Vec::new();
    for &(time, ref shortfalls) in keys {
        for &(what, sizes) in shortfalls.iter().filter(|shortfall| 0.5 * shortfall.1 > NOTICEABLE) {
            let miss = Miss { person, what, time, amount: 0.5 * sizes };
            match found.iter_mut().find(|known| known.0.what == what) {
                Some((worst, count, last)) => {
                    *count += usize::from(*last != time);
                    *last = time;
                    if miss.amount > worst.amount {
                        *worst = miss;
                    }
                }
                None => found.push((miss, 1, time)),
            }
        }
    }
    let least = ((NOTICEABLE_SECONDS * rate) as usize).min(keys.len());
    // A clap lasts no longer than a frame.
    let is_clap = |miss: &Miss| matches!(miss.what, Shortfall::Apart(_, _, Region::Hand(_)));
    let mut misses: Vec<Miss> =
        found.into_iter().filter(|known| known.1 >= least || is_clap(&known.0)).map(|known| known.0).collect();
    misses.sort_by(|a, b| b.amount.total_cmp(&a.amount));
    misses
}

/// `depths` says how far under the floor a character's chains are at each of `times`, in shares of its height.
pub(in crate::retarget) fn dangling_misses(person: usize, times: &[f32], depths: &[f32], rate: f32) -> Vec<Miss> {
    let keys = times.iter().zip(depths).map(|(&time, depth)| (time, vec![(Shortfall::Dangling, 2.0 * depth)]));
    misses(person, &keys.collect::<Vec<_>>(), rate)
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = |is_another| if is_another { "another's" } else { "its" };
        match self.what {
            Shortfall::Apart(side, other, region) => {
                write!(f, "its {} hand is short of {} {region}", side.word(), whose(other))
            }
            Shortfall::Inside(side, other, region) => {
                write!(f, "its {} hand is inside {} {region}", side.word(), whose(other))
            }
            Shortfall::Crowded => write!(f, "its body is inside another's"),
            Shortfall::OffFloor(support) => write!(f, "its {support} is short of the floor"),
            Shortfall::UnderFloor(region) => write!(f, "its {region} is under the floor"),
            Shortfall::Dangling => write!(f, "its hair, tail or clothes are under the floor"),
        }?;
        write!(f, " by {:.1}% of its height, at {:.2} s", 100.0 * self.amount, self.time)
    }
}

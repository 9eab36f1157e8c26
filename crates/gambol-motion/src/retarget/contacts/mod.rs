//! Keeps a performer's contacts on a character's own skin, and keeps its limbs out of its body and the floor.
//!
//! Both bodies get a proxy of convex cells, from a mesh (`decompose`) or from average proportions (`mannequin`). The
//! performer's says what touches what (`detect`). Each frame of the character is then given the least correction that
//! keeps those contacts (`frame`). Solving frames alone would add pops, so the corrections are smoothed and solved
//! again with the smoothed ones as a prior: a block-Jacobi iteration of the spacetime problem, whose frames run in
//! parallel with the same result on any number of threads.

mod convex;
mod decompose;
mod detect;
mod frame;
mod kinematics;
mod least_squares;
mod mannequin;
mod proxy;
mod region;
mod report;
mod self_touch;

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;
pub use report::Miss;
use report::Shortfall;
pub(super) use report::dangling_misses;
use self_touch::Meeting;
pub(crate) use self_touch::SelfTouch;
pub use self_touch::SelfTouches;

use super::Actor;
use super::character::Character;
use super::figure::Stance;
use super::performance::Performance;
use super::{footing, series};
use crate::humanoid::Side;
use crate::surface::Surface;
use decompose::Binding;
use detect::{Contacts, Margins};
use frame::{Frame, LEG_GIVE, Neighbour, Pair};
use kinematics::{Correction, FREEDOMS, Kinematics, UPPER_BODY};
use proxy::Proxy;
use region::{Region, Support};

/// The least keys a second at which corrections are solved. Faster clips are interpolated between keys.
const KEY_RATE: f32 = 29.0;
/// The most Gauss-Newton steps for a frame: from nothing, and from the frames around it.
const COLD_STEPS: usize = 10;
const WARM_STEPS: usize = 4;
/// On the first pass each key starts from the one before, in runs of this many, which go to the threads.
const RUN: usize = 12;
/// The second pass averages the first over this many seconds each way, so that frames agree on which side a limb goes.
const AGREEMENT_SECONDS: f32 = 0.2;
/// The third holds each correction of the second for this many seconds each way, and fades it over as many, so that a
/// limb moves aside before it must.
const ANTICIPATION_SECONDS: f32 = 0.07;
/// How strongly a frame is drawn to those, in multiples of its own stiffness.
const AGREEMENT: f32 = 3.0;
const ANTICIPATION: f32 = 10.0;
/// Radians by which a correction may differ from the mean of its two neighbours at 30 keys a second. Past that it is
/// a pop, and a moment's overlap is the lesser fault.
const SHARPEST_KINK: f32 = 0.045;
/// Smoothing may put a hand back in a body, or a part under the floor. Deeper than this many body sizes, it is lifted
/// out again, at most so many times. What is still under the floor then raises the whole body.
const DEEP: f32 = 0.01;
const CLEARINGS: usize = 2;
/// Body sizes above the floor over which a foot goes from planted to free, and the seconds that its hold then fades for.
const FOOT_RELEASE: [f32; 2] = [0.01, 0.06];
const RELEASE_SECONDS: f32 = 0.12;
/// Leg lengths a second below which a hand or a knee on the floor is held still, and the seconds that the hold fades for.
const STILL_SPEED: f32 = 0.3;
const HOLD_FADE_SECONDS: f32 = 0.25;
/// A shorter stillness is only a change of direction.
const SHORTEST_HOLD_SECONDS: f32 = 0.15;
/// People whose hips are more than this many body sizes apart cannot touch.
const NEIGHBOURHOOD: f32 = 3.0;
/// Frames of the clip in which a mesh's outermost vertices are sought, besides two standard poses.
const SAMPLE_POSES: usize = 3;

/// A performer, and the character that takes its part.
pub(super) struct Person<'a> {
    performance: &'a Performance,
    performer: Proxy,
    margins: Margins,
    /// The height of the performer's floor.
    floor: f32,
    character: &'a Character<'a>,
    /// The character's poses before correction.
    frames: &'a [Stance],
    proxy: Proxy,
    pairs: Vec<Pair>,
}

impl<'a> Person<'a> {
    /// `dangles` marks the character's nodes that are left to `drape`.
    pub fn new(
        performer: &Actor,
        performance: &'a Performance,
        character: &'a Character,
        (surface, dangles): (&Surface, &[bool]),
        frames: &'a [Stance],
    ) -> Self {
        fn samples(frames: &[Stance]) -> Vec<&Stance> {
            (0..SAMPLE_POSES).map(|k| &frames[(2 * k + 1) * frames.len() / (2 * SAMPLE_POSES)]).collect()
        }
        let meshed = (performance.is_skinned && !surface.triangles.is_empty()).then(|| {
            let rig = performer.rig;
            let carriers = performance.figure.carriers(rig);
            let binding = Binding {
                surface: &Surface::new(rig, |node| carriers[node].is_some()),
                nodes: rig.bind.iter().map(|&world| performance.space_from_world * world).collect(),
                stance: &performance.bind,
                carriers: &carriers,
                dangles: &vec![false; carriers.len()],
            };
            decompose::proxy(&performance.figure, &binding, &samples(&performance.frames))
        });
        let (performer, margins) = match meshed.filter(Proxy::is_whole) {
            Some(proxy) => (proxy, Margins::MESH),
            None => (mannequin::proxy(&performance.figure, &performance.frames[0]), Margins::MANNEQUIN),
        };
        let t_pose = character.t_pose();
        let nodes = character.nodes_in_space(&t_pose);
        let binding = Binding { surface, nodes, stance: &t_pose, carriers: &character.carriers, dangles };
        let proxy = decompose::proxy(&character.figure, &binding, &samples(frames));
        let floor = footing::floor(performance);
        Self { performance, performer, margins, floor, character, frames, proxy, pairs: Vec::new() }
    }

    pub fn has_skin(&self) -> bool {
        !self.proxy.cells.is_empty()
    }

    /// Hands and forearms against everything but their own arm, and each lower leg against the other.
    fn choose_pairs(&mut self, who: usize, count: usize) {
        let posed = self.proxy.posed(&self.character.t_pose(), 1.0);
        let overlap_at_rest = |limb: Region, region: Region| {
            let guide = proxy::direction_between(self.proxy.axis(&posed, limb), self.proxy.axis(&posed, region));
            let mut deepest = 0_f32;
            for own in self.proxy.part(limb).cells.clone() {
                for other in self.proxy.part(region).cells.clone() {
                    let apart = convex::separation(self.proxy.cell(&posed, own), self.proxy.cell(&posed, other), guide);
                    deepest = deepest.max(-apart.gap / self.proxy.size);
                }
            }
            deepest
        };
        let limbs = [Region::Hand, Region::Forearm].into_iter().flat_map(|limb| Side::BOTH.map(limb));
        let mut pairs: Vec<Pair> = Vec::new();
        for (limb, region) in limbs.flat_map(|limb| Region::ALL.map(|region| (limb, region))) {
            pairs.extend((0..count).filter(|&other| other != who).map(|other| Pair::new(limb, other, region)));
            let is_listed = pairs.iter().any(|pair| (pair.limb, pair.person, pair.region) == (region, who, limb));
            if region.arm() != limb.arm() && !is_listed {
                // What the artist modelled as overlapping may go on doing so.
                let pair = Pair::new(limb, who, region);
                pairs.push(Pair { give: pair.give + overlap_at_rest(limb, region), ..pair });
            }
        }
        let lower_leg = |side| [Region::Shin(side), Region::Foot(side)];
        let legs = lower_leg(Side::Left).into_iter().flat_map(|left| lower_leg(Side::Right).map(|right| (left, right)));
        // A gown joins the legs, and its cells overlap however they stand.
        if legs.clone().all(|(left, right)| overlap_at_rest(left, right) <= 0.1 * LEG_GIVE) {
            pairs.extend(legs.map(|(left, right)| Pair::new(left, who, right)));
        }
        self.pairs = pairs;
    }

    /// How firmly each foot is held where `footing` put it, from 0 to 1, at each key.
    fn planted(&self, keys: &[usize], rate: f32) -> Vec<[f32; 2]> {
        let [left, right] = self.character.soles.each_ref().map(|sole| {
            let heights = keys.iter().map(|&frame| sole.lowest(&self.frames[frame]) / self.proxy.size);
            let weights: Vec<f32> = heights.map(|height| detect::fading(height, FOOT_RELEASE)).collect();
            series::smoothed_above(&weights, (RELEASE_SECONDS * rate).round() as usize)
        });
        left.into_iter().zip(right).map(<[f32; 2]>::from).collect()
    }

    fn corrected(&self, frame: usize, correction: &Correction) -> Stance {
        let mut kinematics = Kinematics::new(&self.character.figure, &self.frames[frame], self.proxy.size);
        kinematics.correct(correction);
        kinematics.stance
    }
}

/// Whether two people are within reach of each other. `scale` takes the second to the first's leg lengths.
fn are_near(own: &Stance, other: &Stance, scale: f32, size: f32) -> bool {
    own.positions[0].distance(other.positions[0] * scale) < NEIGHBOURHOOD * size * scale.max(1.0)
}

/// Everybody's corrections, as far as they have been solved.
struct Solution<'a> {
    people: &'a [Person<'a>],
    /// The frames that are solved, and how many there are to the second.
    keys: Vec<usize>,
    rate: f32,
    /// These four are by person, and then by key.
    contacts: Vec<Vec<Contacts>>,
    planted: Vec<Vec<[f32; 2]>>,
    corrections: Vec<Vec<Correction>>,
    holds: Vec<Vec<[Option<Vec3>; 9]>>,
}

pub(super) struct Solved {
    /// By person, and then by frame.
    pub stances: Vec<Vec<Stance>>,
    /// What could not be kept.
    pub misses: Vec<Miss>,
    /// By person.
    pub self_touches: Vec<SelfTouches>,
}

/// What a key falls short of, and where its hands meet its own body.
#[derive(Clone, Default)]
struct Outcome {
    shortfalls: Vec<(Shortfall, f32)>,
    meetings: Vec<Meeting>,
}

/// Corrects the frames `wanted`. If there are frames on either side of those, they are the same cycle again.
pub(super) fn solve(people: &mut [Person], wanted: Range<usize>) -> Solved {
    let count = people.len();
    for (who, person) in people.iter_mut().enumerate() {
        person.choose_pairs(who, count);
    }
    let frame_rate = people[0].performance.rate;
    let stride = ((frame_rate / KEY_RATE) as usize).max(1);
    // A second of the cycle on each side is enough for every filter.
    let lead = wanted.start.min(frame_rate as usize) / stride * stride;
    let last = (wanted.end - 1 + lead).min(people[0].frames.len() - 1);
    let keys: Vec<usize> = (wanted.start - lead..last).step_by(stride).chain([last]).collect();
    let rate = frame_rate / stride as f32;
    let mut solution = Solution {
        people,
        contacts: (0..count).map(|who| detect::contacts(people, who, &keys, rate)).collect(),
        planted: people.iter().map(|person| person.planted(&keys, rate)).collect(),
        corrections: vec![vec![[0.0; FREEDOMS]; keys.len()]; count],
        holds: vec![vec![[None; 9]; keys.len()]; count],
        keys,
        rate,
    };
    for who in 0..count {
        solution.first_pass(who);
        solution.place_holds(who);
    }
    let reach = |seconds: f32| ((seconds * rate).round() as usize).max(1);
    for who in 0..count {
        solution.pass(who, AGREEMENT, |values| series::smoothed(values, reach(AGREEMENT_SECONDS)));
    }
    for who in 0..count {
        solution.pass(who, ANTICIPATION, |values| series::envelope(values, reach(ANTICIPATION_SECONDS)));
    }
    for who in 0..count {
        remove_kinks(&mut solution.corrections[who], SHARPEST_KINK * (30.0 / rate).max(1.0));
        if rate >= KEY_RATE {
            remove_jitter(&mut solution.corrections[who], &solution.contacts[who]);
        }
    }
    let mut solved = Solved { stances: Vec::new(), misses: Vec::new(), self_touches: Vec::new() };
    let times: Vec<f32> =
        solution.keys.iter().map(|&frame| (frame as f32 - wanted.start as f32) / frame_rate).collect();
    for who in 0..count {
        if wanted.start > 0 {
            // Every key, also on either side of the cycle, takes its place in the closed one. That may make overlaps too.
            let closed = |&frame: &usize| solution.closed(who, &wanted, wanted.start + frame % (wanted.len() - 1));
            solution.corrections[who] = solution.keys.iter().map(closed).collect();
        }
        let outcomes = solution.clear_overlaps(who, reach(ANTICIPATION_SECONDS));
        let (shortfalls, meetings): (Vec<_>, Vec<_>) =
            outcomes.into_iter().map(|it| (it.shortfalls, it.meetings)).unzip();
        solved.self_touches.push(SelfTouches::new(&solution, who, &meetings, times.clone()));
        let timed = solution.keys.iter().zip(shortfalls).filter(|(frame, _)| wanted.contains(frame));
        let timed = timed.map(|(frame, shortfalls)| ((frame - wanted.start) as f32 / frame_rate, shortfalls));
        solved.misses.extend(report::misses(who, &timed.collect::<Vec<_>>(), rate));
    }
    Solved { stances: (0..count).map(|who| solution.stances(who, &wanted)).collect(), ..solved }
}

impl Solution<'_> {
    fn frame(&self, who: usize, key: usize) -> Frame<'_> {
        let person = &self.people[who];
        let index = self.keys[key];
        let mut frame = Frame::new(person, who, index, &self.contacts[who][key]);
        frame.planted = self.planted[who][key];
        frame.holds = self.holds[who][key];
        for (whose, other) in self.people.iter().enumerate() {
            let scale = other.character.leg / person.character.leg;
            let is_near =
                whose != who && are_near(&person.frames[index], &other.frames[index], scale, person.proxy.size);
            frame.neighbours.push(is_near.then(|| {
                let performer_scale = other.performance.leg / person.performance.leg;
                Neighbour {
                    proxy: &other.proxy,
                    posed: other.proxy.posed(&other.corrected(index, &self.corrections[whose][key]), scale),
                    axes: self.contacts[whose][key].axes.map(|axis| axis.map(|end| end * performer_scale)),
                }
            }));
        }
        frame
    }

    fn first_pass(&mut self, who: usize) {
        let mut corrections = self.corrections[who].clone();
        corrections.par_chunks_mut(RUN).enumerate().for_each(|(run, corrections)| {
            let mut before = None;
            for (key, correction) in (run * RUN..).zip(corrections) {
                let mut frame = self.frame(who, key);
                frame.leads = true;
                *correction = match &before {
                    Some(before) => frame.solve(before, 0.0, WARM_STEPS),
                    None => frame.solve(&frame.first_guess(), 0.0, COLD_STEPS),
                };
                before = Some(*correction);
            }
        });
        self.corrections[who] = corrections;
    }

    /// Filters each freedom over time, and solves every key again with the result as its prior.
    fn pass(&mut self, who: usize, smoothness: f32, filter: impl Fn(&[f32]) -> Vec<f32>) {
        let priors = filtered(&self.corrections[who], filter);
        let solve = |(key, prior): (usize, &Correction)| self.frame(who, key).solve(prior, smoothness, WARM_STEPS);
        self.corrections[who] = priors.par_iter().enumerate().map(solve).collect();
    }

    /// While a performer's hand or knee is still on the floor, the character's stays at its mean place for that time.
    fn place_holds(&mut self, who: usize) {
        let person = &self.people[who];
        let keys = 0..self.keys.len();
        for (index, support) in Support::ALL.into_iter().enumerate() {
            let pivots = support.pivot(&person.character.figure).zip(support.pivot(&person.performance.figure));
            let weight = |key: usize| self.contacts[who][key].rests[index].weight;
            let Some((own, theirs)) = pivots.filter(|_| keys.clone().any(|key| weight(key) > 0.0)) else { continue };
            let their_path: Vec<Vec3> =
                self.keys.iter().map(|&frame| person.performance.frames[frame].positions[theirs]).collect();
            // The first pass says about where it lands, but is too rough to be held to.
            let base = |key: usize| person.frames[self.keys[key]].positions[own];
            let moved =
                |key: usize| person.corrected(self.keys[key], &self.corrections[who][key]).positions[own] - base(key);
            let moves = series::smoothed_path(
                &keys.clone().map(moved).collect::<Vec<_>>(),
                (HOLD_FADE_SECONDS * self.rate) as usize,
            );
            let path: Vec<Vec3> = keys.clone().map(|key| base(key) + moves[key]).collect();
            let speeds = series::speeds(&their_path, self.rate);
            let runs = series::runs(
                keys.clone().map(|key| weight(key) > 0.5 && speeds[key] < STILL_SPEED),
                ((SHORTEST_HOLD_SECONDS * self.rate) as usize).max(2),
            );
            let mut offsets: Vec<Vec3> = keys.clone().map(|key| their_path[key] - path[key]).collect();
            for run in &runs {
                let mean = offsets[run.clone()].iter().sum::<Vec3>() / run.len() as f32;
                offsets[run.clone()].iter_mut().for_each(|offset| *offset -= mean);
            }
            series::bridge(&mut offsets, &runs, HOLD_FADE_SECONDS * self.rate);
            for key in keys.clone() {
                self.holds[who][key][index] = Some(path[key] + offsets[key]);
            }
        }
    }

    /// Solves the keys that still overlap deeply, and fades what that adds over their neighbours, so that it makes no
    /// pop. Returns how each key then stands.
    fn clear_overlaps(&mut self, who: usize, reach: usize) -> Vec<Outcome> {
        let mut outcomes = vec![Outcome::default(); self.keys.len()];
        let mut is_stale = vec![true; self.keys.len()];
        for round in 0..CLEARINGS + 2 {
            let addition = |(key, Outcome { shortfalls, meetings }): (usize, &mut Outcome)| {
                if !is_stale[key] {
                    return [0.0; FREEDOMS];
                }
                let own = &self.corrections[who][key];
                let mut frame = self.frame(who, key);
                frame.gather(own);
                shortfalls.clone_from(&frame.shortfalls);
                meetings.clone_from(&frame.meetings);
                if round == CLEARINGS {
                    let under = shortfalls.iter().filter(|(what, _)| matches!(what, Shortfall::UnderFloor(_)));
                    return Kinematics::rise(under.map(|&(_, depth)| depth - DEEP).fold(0.0, f32::max));
                }
                let is_deep = shortfalls.iter().any(|&(what, depth)| what.is_overlap() && depth > DEEP);
                let solved =
                    if is_deep && round < CLEARINGS { frame.solve(own, ANTICIPATION, WARM_STEPS) } else { *own };
                std::array::from_fn(|k| solved[k] - own[k])
            };
            let additions: Vec<Correction> = outcomes.par_iter_mut().enumerate().map(addition).collect();
            if additions.iter().all(|addition| *addition == [0.0; FREEDOMS]) {
                break;
            }
            let additions = filtered(&additions, |values| series::envelope(values, reach));
            for ((correction, addition), is_stale) in self.corrections[who].iter_mut().zip(additions).zip(&mut is_stale)
            {
                *is_stale = addition != [0.0; FREEDOMS];
                correction.iter_mut().zip(addition).for_each(|(own, more)| *own += more);
            }
        }
        outcomes
    }

    /// The correction at a frame. Whatever differs between the two ends of a cycle is spread over it, so that it loops.
    fn closed(&self, who: usize, wanted: &Range<usize>, frame: usize) -> Correction {
        let at = |frame: usize| interpolated(&self.keys, &self.corrections[who], frame);
        if wanted.start == 0 {
            return at(frame);
        }
        let [own, first, last] = [frame, wanted.start, wanted.end - 1].map(at);
        let share = (frame - wanted.start) as f32 / (wanted.len() - 1) as f32;
        std::array::from_fn(|k| own[k] - share * (last[k] - first[k]))
    }

    fn stances(&self, who: usize, wanted: &Range<usize>) -> Vec<Stance> {
        let stance = |frame: usize| self.people[who].corrected(frame, &self.closed(who, wanted, frame));
        wanted.clone().into_par_iter().map(stance).collect()
    }
}

/// Applies a filter to each freedom over time.
fn filtered(corrections: &[Correction], filter: impl Fn(&[f32]) -> Vec<f32>) -> Vec<Correction> {
    let mut result = corrections.to_vec();
    for freedom in 0..FREEDOMS {
        let values: Vec<f32> = corrections.iter().map(|correction| correction[freedom]).collect();
        for (correction, value) in result.iter_mut().zip(filter(&values)) {
            correction[freedom] = value;
        }
    }
    result
}

/// Draws each key towards the mean of its neighbours, as far as it is more than `limit` from that.
fn remove_kinks(corrections: &mut [Correction], limit: f32) {
    const SWEEPS: usize = 8;
    let inner = 1..corrections.len().saturating_sub(1);
    for key in (0..SWEEPS).flat_map(|_| inner.clone()) {
        let [before, after] = [corrections[key - 1], corrections[key + 1]];
        for (freedom, own) in corrections[key].iter_mut().enumerate() {
            let mean = before[freedom].midpoint(after[freedom]);
            *own = own.clamp(mean - limit, mean + limit);
        }
    }
}

/// A binomial filter over three keys, for what a few Gauss-Newton steps leave unsettled. The hips and the legs are
/// spared, since they must keep the feet exactly still.
fn remove_jitter(corrections: &mut [Correction], contacts: &[Contacts]) {
    let rough = corrections.to_vec();
    let hands_meet = |it: &Contacts| it.touches.iter().any(|it| matches!(it.region, Region::Hand(_)) && it.gap == 0.0);
    for ((three, contacts), own) in rough.windows(3).zip(contacts.windows(3)).zip(corrections.iter_mut().skip(1)) {
        // The moments at which hands meet and part are meant to be sharp, but not the time for which they are held.
        if hands_meet(&contacts[1]) && !contacts.iter().all(hands_meet) {
            continue;
        }
        for freedom in UPPER_BODY {
            own[freedom] = three[1][freedom].midpoint(three[0][freedom].midpoint(three[2][freedom]));
        }
    }
}

/// The Catmull-Rom spline through the keys.
fn interpolated(keys: &[usize], corrections: &[Correction], frame: usize) -> Correction {
    let key = keys.partition_point(|&key| key <= frame) - 1;
    if keys[key] == frame {
        return corrections[key];
    }
    let t = (frame - keys[key]) as f32 / (keys[key + 1] - keys[key]) as f32;
    let [a, b, c, d] =
        [key.saturating_sub(1), key, key + 1, (key + 2).min(keys.len() - 1)].map(|key| &corrections[key]);
    std::array::from_fn(|k| {
        let cubic = 3.0 * (b[k] - c[k]) + d[k] - a[k];
        let quadratic = 2.0 * a[k] - 5.0 * b[k] + 4.0 * c[k] - d[k];
        b[k] + 0.5 * t * (c[k] - a[k] + t * (quadratic + t * cubic))
    })
}

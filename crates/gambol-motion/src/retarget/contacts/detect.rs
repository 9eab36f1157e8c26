//! Finds where and when a performer touches the floor, itself and other performers.
//!
//! Every contact has a weight that rises and falls smoothly, so that keeping it adds no pop. Lengths are in the
//! performer's leg lengths, which are about 0.85 m.

use std::collections::BTreeMap;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::Person;
use super::convex::{distance, separation};
use super::proxy::{Axis, Posed, Proxy, box_gap, direction_between};
use super::region::{Region, Support, trunk_point};
use crate::humanoid::Side;
use crate::retarget::figure::{Figure, Stance};
use crate::retarget::series::{self, ease};

/// A gap below the first is a contact, and one above the second is none. A mannequin's flesh is a guess, so it is
/// given more room than a performer's own mesh.
#[derive(Clone, Copy, Debug)]
pub(super) struct Margins {
    hand: [f32; 2],
    head: [f32; 2],
    body: [f32; 2],
    floor: [f32; 2],
}

impl Margins {
    pub const MESH: Self = Self { hand: [0.015, 0.06], head: [0.03, 0.07], body: [0.025, 0.06], floor: [0.04, 0.1] };
    pub const MANNEQUIN: Self =
        Self { hand: [0.03, 0.08], head: [0.07, 0.11], body: [0.05, 0.09], floor: [0.07, 0.14] };

    fn touch(self, region: Region) -> [f32; 2] {
        match region {
            Region::Hand(_) => self.hand,
            Region::Head => self.head,
            _ => self.body,
        }
    }
}

/// Leg lengths a second. A hand that passes over a part faster than the second is not touching it.
const PASSING_SPEED: [f32; 2] = [0.5, 1.2];
/// Leg lengths a second. A part that rises or falls faster than the second is not resting on the floor.
const CLIMBING_SPEED: [f32; 2] = [0.4, 1.0];
/// Leg lengths a second. A hand, an elbow or a knee that skims the floor faster than the second bears no weight.
const SKIMMING_SPEED: [f32; 2] = [1.5, 3.0];
/// How much more than a thigh's length a hip is above its ankle. Past the second, the body stands on that leg.
const STANDING: [f32; 2] = [0.05, 0.15];
/// Cosines between the trunk and the vertical. Past the second, it is upright.
const UPRIGHT: [f32; 2] = [0.5, 0.75];
/// Cosines between the front of a shin and the vertical. Past the second, a leg lies on its calf and not on its knee.
const SUPINE: [f32; 2] = [0.4, 0.7];
/// Half the width of an adult's belly, at most, in arm lengths. The arms of a stouter body hang at a slant.
const ADULT_GIRTH: f32 = 0.35;
/// A part that is this much farther from a hand than the nearest one has no say in where the hand goes.
const RIVAL_GAP: f32 = 0.05;
/// The head counts as this much nearer than it is: a hand under the chin is also close to the neck and the chest, and
/// a skeleton does not show where the chin is.
const HEAD_START: f32 = 0.1;
/// The middles of two hands that are farther apart than the second meet only at their fingertips.
const PALMS_APART: [f32; 2] = [0.08, 0.13];
/// Shares of the outer margin. Hands that never come nearer than the second are not meant to meet.
const NEAR_MISS: [f32; 2] = [0.8, 1.1];
/// The place that a hand touches, and its direction from there, are averaged over this many seconds each way.
const PLACE_SECONDS: f32 = 0.1;
/// A hand is followed from this far away, so that a contact can fade in before it is made.
const APPROACH: f32 = 0.35;
/// A touch of less weight than this is dropped.
const FAINTEST: f32 = 0.01;
/// A contact's weight is held, and then faded, over this many seconds on each side.
const FADE_SECONDS: f32 = 0.14;
/// Cosines between a forearm and straight down. Past the second, it hangs, and any touch of the thigh is chance.
const HANGING: [f32; 2] = [0.75, 0.88];
/// Nearer than this to a surface, a hand's direction from it is taken from the part's axis, or from the wrists.
const ON_SURFACE: f32 = 0.03;
const ON_HAND: f32 = 0.05;

/// A hand on a part of a body.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub side: Side,
    /// Whose part it is.
    pub person: usize,
    pub region: Region,
    pub weight: f32,
    /// What is left of the gap when the margin is taken off.
    pub gap: f32,
    /// The place under the middle of the hand, from -0.5 to 0.5 across the part's box.
    pub place: Vec3,
    /// From there towards the hand, in the part's frame.
    pub normal: Vec3A,
}

/// A part on the floor.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rest {
    pub weight: f32,
    /// What is left of its height when the margin is taken off.
    pub height: f32,
}

/// What a performer does at one key.
#[derive(Clone, Debug)]
pub(super) struct Contacts {
    pub touches: Vec<Touch>,
    /// For each of [`Support::ALL`].
    pub rests: [Rest; 9],
    /// The axis of each region, which says on which side of it a limb belongs.
    pub axes: [Axis; 17],
}

/// A hand near a part at one key.
struct Sighting {
    touch: Touch,
    /// The middle of the hand, in the part's frame.
    hand: Vec3,
    /// The gap plus the distance of the middle of the hand, which tells a part under the palm from one at the fingertips.
    remoteness: f32,
}

/// The contacts of one of `people` at each of `keys`, which come `rate` to the second.
pub(super) fn contacts(people: &[Person], who: usize, keys: &[usize], rate: f32) -> Vec<Contacts> {
    let person = &people[who];
    let observed: Vec<_> = keys.par_iter().map(|&frame| observe(people, who, frame)).collect();
    let (mut contacts, sightings): (Vec<Contacts>, Vec<Vec<Sighting>>) = observed.into_iter().unzip();
    let reach = ((FADE_SECONDS * rate).round() as usize).max(1);

    let figure = &person.performance.figure;
    let stance = |k: usize| &person.performance.frames[keys[k]];
    for (support, part) in Support::ALL.into_iter().enumerate() {
        let heights: Vec<Vec3> = contacts.iter().map(|key| Vec3::Y * key.rests[support].height).collect();
        let climbs = series::speeds(&heights, rate);
        let place = |k: usize| part.pivot(figure).map_or(Vec3::ZERO, |pivot| stance(k).positions[pivot].with_y(0.0));
        let skims = series::speeds(&(0..keys.len()).map(place).collect::<Vec<_>>(), rate);
        let weight = |k: usize| {
            let is_still = fading(climbs[k], CLIMBING_SPEED) * fading(skims[k], SKIMMING_SPEED);
            fading(heights[k].y, person.margins.floor) * is_still * may_bear_weight(figure, stance(k), part)
        };
        let weights = series::smoothed_above(&(0..keys.len()).map(weight).collect::<Vec<_>>(), reach);
        for (key, weight) in contacts.iter_mut().zip(weights) {
            let height = key.rests[support].height;
            let weight = weight * fading(height, [0.5 * APPROACH, APPROACH]);
            key.rests[support] = Rest { weight, height: without_margin(height, person.margins.floor) };
        }
    }

    let mut tracks: BTreeMap<(Side, usize, Region), Vec<Option<&Sighting>>> = BTreeMap::new();
    for (k, sighting) in sightings.iter().enumerate().flat_map(|(k, all)| all.iter().map(move |one| (k, one))) {
        let Touch { side, person, region, .. } = sighting.touch;
        tracks.entry((side, person, region)).or_insert_with(|| vec![None; keys.len()])[k] = Some(sighting);
    }
    for ((_, _, region), track) in tracks {
        let margins = person.margins.touch(region);
        let is_hand = matches!(region, Region::Hand(_));
        // A clap that was made for another mesh may never quite close on the performer's. Its nearest counts as shut.
        let nearest = track.iter().flatten().map(|sighting| sighting.touch.gap).fold(APPROACH, f32::min);
        let slack = if is_hand { nearest.max(0.0) * fading(nearest / margins[1], NEAR_MISS) } else { 0.0 };
        let weight = |k: usize| {
            let now = track[k]?;
            // The slower of coming and going, so that a slap counts at the moment when it lands.
            let others = [k.checked_sub(1), Some(k + 1)].into_iter().filter_map(|k| *track.get(k?)?);
            let speed = others.map(|other| other.hand.distance(now.hand) * rate).reduce(f32::min).unwrap_or(0.0);
            // Hands that meet mean to, however briefly.
            Some(
                now.touch.weight
                    * if is_hand { fading(now.touch.gap - slack, margins) } else { fading(speed, PASSING_SPEED) },
            )
        };
        let weights: Vec<f32> = (0..keys.len()).map(|k| weight(k).unwrap_or(0.0)).collect();
        if weights.iter().all(|&weight| weight <= FAINTEST) {
            continue;
        }
        // Keys without a sighting count for nothing in these means.
        let place_reach = (PLACE_SECONDS * rate).round() as usize;
        let mean = |value: fn(&Touch) -> Vec3| {
            let values = track.iter().map(|sighting| sighting.map_or(Vec3::ZERO, |sighting| value(&sighting.touch)));
            series::smoothed_path(&values.collect::<Vec<_>>(), place_reach)
        };
        let counts = mean(|_| Vec3::ONE);
        let places = mean(|touch| touch.place);
        let normals = mean(|touch| touch.normal.into());
        for (k, weight) in series::smoothed_above(&weights, reach).into_iter().enumerate() {
            if let Some(&Sighting { touch, .. }) = track[k].filter(|_| weight > FAINTEST) {
                contacts[k].touches.push(Touch {
                    weight: weight * fading(touch.gap, [0.4 * APPROACH, APPROACH]),
                    gap: without_margin(touch.gap - slack, margins),
                    place: places[k] / counts[k],
                    normal: Vec3A::from(normals[k]).normalize_or(touch.normal),
                    ..touch
                });
            }
        }
    }
    contacts
}

/// 0 while the body stands on a leg, and a part can be near the floor only by its build: the knee of a cartoon with
/// stubby legs, or the knuckles of an ape. Another character would fall to its knees to keep such a contact.
fn may_bear_weight(figure: &Figure, stance: &Stance, support: Support) -> f32 {
    let [left, right] = Side::BOTH.map(|side| {
        let [hip, knee, ankle] = figure.leg(side);
        stance.between(ankle, hip).y - stance.between(hip, knee).length()
    });
    let is_down = fading(left.max(right), STANDING);
    let trunk = trunk_point(figure, stance, 1.0) - trunk_point(figure, stance, 0.0);
    match support {
        Support::Knee(side) => is_down * fading((stance.rotations[figure.leg(side)[1]] * Vec3::Z).y, SUPINE),
        Support::Seat => is_down,
        _ => is_down.max(fading(trunk.normalize_or_zero().y, UPRIGHT)),
    }
}

/// 1 below the first limit, and 0 above the second.
pub(super) fn fading(value: f32, [full, none]: [f32; 2]) -> f32 {
    ease((none - value) / (none - full))
}

/// Closes a gap that is within the margin, and leaves a wide one as it is.
fn without_margin(gap: f32, [full, none]: [f32; 2]) -> f32 {
    (gap - full * fading(gap, [full, 3.0 * none])).max(0.0)
}

/// Heights and gaps are as measured, and weights take no account of time yet.
fn observe(people: &[Person], who: usize, frame: usize) -> (Contacts, Vec<Sighting>) {
    let person = &people[who];
    let stance = &person.performance.frames[frame];
    let body = &person.performer;
    let posed = body.posed(stance, 1.0);
    let rests: [Rest; 9] = std::array::from_fn(|support| {
        let height = body.lowest(&posed, support).map_or(APPROACH, |lowest| posed.points[lowest].y - person.floor);
        Rest { weight: 0.0, height }
    });
    let mut sightings: Vec<Sighting> = Vec::new();
    for (whose, other) in people.iter().enumerate() {
        let scale = other.performance.leg / person.performance.leg;
        let their_stance = &other.performance.frames[frame];
        if !super::are_near(stance, their_stance, scale, body.size) {
            continue;
        }
        let theirs = (whose != who).then(|| other.performer.posed(their_stance, scale));
        for (side, region) in Side::BOTH.into_iter().flat_map(|side| Region::ALL.map(|region| (side, region))) {
            // A clap is found once, as the left hand on the right.
            let is_own_arm = region.arm() == Some(side) || region == Region::Hand(Side::Left);
            if whose != who || !is_own_arm {
                let touched = (&other.performer, theirs.as_ref().unwrap_or(&posed));
                sightings.extend(sight((body, &posed), side, touched, whose, region));
            }
        }
    }
    // Both hands are part of a clap, so it is the right hand's nearest contact too.
    let concerns =
        |touch: &Touch, side| touch.side == side || (touch.person, touch.region) == (who, Region::Hand(side));
    let is_clap = |touch: &Touch| touch.person == who && matches!(touch.region, Region::Hand(_));
    // Hands that hold the head may meet across it by chance. To join them would take both off a larger head.
    let on_head = |side: Side| {
        let is_it = |touch: &&Touch| (touch.side, touch.person, touch.region) == (side, who, Region::Head);
        let touch = sightings.iter().map(|sighting| &sighting.touch).find(is_it);
        touch.map_or(0.0, |touch| fading(touch.gap, person.margins.head))
    };
    let [left, right] = Side::BOTH.map(|side| body.centre(&posed, Region::Hand(side)));
    let holds_head = on_head(Side::Left).min(on_head(Side::Right)) * (1.0 - fading(left.distance(right), PALMS_APART));
    let clap = sightings.iter().find(|sighting| is_clap(&sighting.touch));
    let clap = clap.map_or(0.0, |clap| fading(clap.touch.gap, person.margins.body));
    let nearest = Side::BOTH.map(|side| {
        let gaps =
            sightings.iter().filter(|sighting| concerns(&sighting.touch, side)).map(|sighting| sighting.remoteness);
        gaps.fold(f32::MAX, f32::min)
    });
    for Sighting { touch, remoteness, .. } in &mut sightings {
        // How near two hands are is judged against the whole clip.
        touch.weight = 1.0;
        if !matches!(touch.region, Region::Hand(_)) {
            touch.weight = fading(touch.gap, person.margins.touch(touch.region));
            let start = if touch.region == Region::Head { HEAD_START } else { 0.0 };
            touch.weight *= fading(*remoteness - start - nearest[touch.side as usize], [0.0, RIVAL_GAP]);
        }
        if is_clap(touch) {
            touch.weight *= 1.0 - holds_head;
        }
        // Fingers that reach the other wrist in a clap are no touch of their own.
        if touch.person == who && matches!(touch.region, Region::Forearm(_)) {
            touch.weight *= 1.0 - clap;
        }
        if touch.person == who && (touch.region.is_trunk() || matches!(touch.region, Region::Thigh(_))) {
            touch.weight *= fading(hang(person, stance, touch.side), HANGING);
        }
        // A hand that is on the floor is beside a leg by chance.
        if touch.person == who && matches!(touch.region, Region::Pelvis | Region::Thigh(_) | Region::Shin(_)) {
            touch.weight *= 1.0 - fading(rests[touch.side as usize].height, person.margins.floor);
        }
    }
    (Contacts { touches: Vec::new(), rests, axes: Region::ALL.map(|region| body.axis(&posed, region)) }, sightings)
}

/// How nearly a forearm lies along the thigh beside it, as it does when nothing is being done with it.
fn hang(person: &Person, stance: &Stance, side: Side) -> f32 {
    let [shoulder, elbow, wrist] = person.performance.figure.arm(side);
    let [hip, knee, _] = person.performance.figure.leg(side);
    let forearm = stance.between(elbow, wrist).normalize_or_zero();
    let down = stance.rotations[0] * Vec3::NEG_Y;
    // With the thigh raised, a hand that comes down on it rests there.
    let is_thigh_down = ease(4.0 * stance.between(hip, knee).normalize_or_zero().dot(down) - 2.0);
    let arm = stance.between(shoulder, elbow).length() + stance.between(elbow, wrist).length();
    let girth = 0.5 * person.performer.part(Region::Belly).bounds.size().x / arm;
    // A surplus of girth, in arm lengths, slants the arm by about as many radians.
    let slant = libm::acosf(forearm.dot(down).clamp(-1.0, 1.0)) - (girth - ADULT_GIRTH).max(0.0);
    libm::cosf(slant.max(0.0)) * is_thigh_down
}

fn sight(
    own: (&Proxy, &Posed),
    side: Side,
    other: (&Proxy, &Posed),
    person: usize,
    region: Region,
) -> Option<Sighting> {
    let (body, posed) = own;
    let (their_body, theirs) = other;
    let hand_cell = body.part(Region::Hand(side)).cells.clone().next()?;
    let part = their_body.part(region);
    let centre = body.centre(posed, Region::Hand(side));
    let outwards = match region {
        // The middles of two hands all but coincide in a clap, while their wrists stay on their own sides.
        Region::Hand(_) => {
            let wrist = posed.frames[body.part(Region::Hand(side)).joint].translation;
            (wrist - theirs.frames[part.joint].translation).normalize_or(Vec3A::Y)
        }
        _ => direction_between([centre; 2], their_body.axis(theirs, region)),
    };
    let mut gap = APPROACH;
    let mut offset = Vec3A::MAX;
    for cell in part.cells.clone().filter(|&cell| box_gap(&posed.boxes[hand_cell], &theirs.boxes[cell]) < APPROACH) {
        let points = their_body.cell(theirs, cell);
        gap = gap.min(separation(body.cell(posed, hand_cell), points, outwards).gap);
        let own =
            distance(&[centre], |point| point, points, outwards).map_or(Vec3A::ZERO, |apart| apart.normal * apart.gap);
        if own.length_squared() < offset.length_squared() {
            offset = own;
        }
    }
    if gap >= APPROACH {
        return None;
    }
    let on_surface = if matches!(region, Region::Hand(_)) { ON_HAND } else { ON_SURFACE };
    let part_from_space = theirs.frames[part.joint].inverse();
    let place = Vec3::from(part_from_space.transform_point3a(centre - offset));
    let touch = Touch {
        side,
        person,
        region,
        weight: 0.0,
        gap,
        place: ((place - part.bounds.center()) / part.bounds.size()).clamp(Vec3::splat(-0.6), Vec3::splat(0.6)),
        normal: part_from_space.transform_vector3a(offset + outwards * on_surface).normalize_or(Vec3A::Y),
    };
    Some(Sighting { touch, remoteness: gap + offset.length(), hand: part_from_space.transform_point3a(centre).into() })
}

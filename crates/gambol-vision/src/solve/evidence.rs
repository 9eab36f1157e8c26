//! The network's landmarks in the solver's terms, with left and right put back where it mixed them up.

use glam::{DVec2, DVec3, Vec2};

use super::Take;
use crate::landmarks::{self, ANKLE, COUNT, ELBOW, HEEL, HIP, KNEE, SHOULDER, Sighting, TOE, WRIST};
use crate::median;

/// Seconds either way over which the body's apparent size is taken.
const SIZE_WINDOW: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Mark {
    /// From the picture's centre, with Y up, in lengths of its longer side.
    pub spot: DVec2,
    /// Metres from between the hips: to the right, up, and back along the line of sight.
    pub place: DVec3,
    pub visibility: f64,
    pub sharpness: f64,
    /// Whether it is inside the picture.
    pub is_shown: bool,
}

#[derive(Clone)]
pub struct Evidence {
    pub marks: [Mark; COUNT],
    /// The length in the picture of a metre at the body.
    pub metre: f64,
    pub clarity: f32,
}

impl Evidence {
    fn new(seen: &Sighting, shift: Vec2, size: Vec2) -> Self {
        let marks = seen.points.map(|point| Mark {
            spot: ((point.pixel - shift - size / 2.0) / size.max_element()).as_dvec2() * DVec2::new(1.0, -1.0),
            place: point.place.as_dvec3() * DVec3::new(1.0, -1.0, -1.0),
            visibility: point.visibility.into(),
            sharpness: point.sharpness.into(),
            is_shown: crate::crop::is_within(point.pixel, size),
        });
        // Weak perspective: the ratio of the landmarks' spreads in the picture and across the line of sight.
        let spread = |of: fn(&Mark) -> DVec2| {
            let mean = marks.iter().map(of).sum::<DVec2>() / COUNT as f64;
            marks.iter().map(|mark| of(mark).distance(mean)).sum::<f64>().max(1e-6)
        };
        Self { marks, metre: spread(|mark| mark.spot) / spread(|mark| mark.place.truncate()), clarity: seen.clarity() }
    }

    pub fn hips(&self) -> DVec2 {
        self.marks[HIP].spot.midpoint(self.marks[HIP + 1].spot)
    }
}

/// For each frame.
pub fn gather(take: &Take) -> Vec<Option<Evidence>> {
    let each = take
        .frames
        .iter()
        .map(|frame| Some((frame.time, Evidence::new(frame.sighting.as_ref()?, frame.shift, take.size))));
    let (times, mut seen): (Vec<f64>, Vec<Evidence>) = each.flatten().unzip();
    let metres: Vec<f64> = seen.iter().map(|it| it.metre).collect();
    for (evidence, time) in seen.iter_mut().zip(&times) {
        let near =
            times.partition_point(|it| *it < time - SIZE_WINDOW)..times.partition_point(|it| *it <= time + SIZE_WINDOW);
        evidence.metre = median(metres[near].iter().copied());
    }

    // Taking a back for a front swaps every label, and turns the depths inside out.
    let is_turned = swapped_frames(&times, &seen, &[SHOULDER, HIP, ELBOW, KNEE], true);
    for (evidence, _) in seen.iter_mut().zip(is_turned).filter(|it| it.1) {
        evidence.marks = std::array::from_fn(|index| swapped(&evidence.marks, index, true));
    }
    for limb in [&[KNEE, ANKLE, HEEL, TOE][..], &[ELBOW, WRIST, landmarks::PINKY, landmarks::INDEX]] {
        for (frame, _) in swapped_frames(&times, &seen, limb, false).into_iter().enumerate().filter(|it| it.1) {
            let marks = seen[frame].marks;
            for index in limb.iter().flat_map(|&left| [left, left + 1]) {
                seen[frame].marks[index] = swapped(&marks, index, false);
            }
        }
    }
    let mut seen = seen.into_iter();
    take.frames.iter().map(|frame| frame.sighting.and_then(|_| seen.next())).collect()
}

/// For each frame, whether the ankles leap about near it as no real ones can, since the network cannot make out the legs.
pub fn flickers(times: &[f64], evidence: &[Option<Evidence>]) -> Vec<bool> {
    /// Metres by which an ankle must miss its course: at once, and for each second squared between frames.
    const LEAP: (f64, f64) = (0.3, 100.0);
    /// Seconds either way within which there must be so many leaps.
    const NEAR: f64 = 0.2;
    const LEAPS: usize = 3;
    let leap = |(three, times): (&[Option<Evidence>; 3], &[f64; 3])| {
        let [Some(before), Some(now), Some(after)] = three else { return None };
        let miss =
            |mark: usize| (before.marks[mark].spot + after.marks[mark].spot - 2.0 * now.marks[mark].spot).length();
        let step = (times[2] - times[0]) / 2.0;
        (miss(ANKLE).max(miss(ANKLE + 1)) > (LEAP.0 + LEAP.1 * step * step) * now.metre).then_some(times[1])
    };
    let leaps: Vec<f64> = evidence.array_windows().zip(times.array_windows()).filter_map(leap).collect();
    let count =
        |time: f64| leaps.partition_point(|it| *it <= time + NEAR) - leaps.partition_point(|it| *it < time - NEAR);
    times.iter().map(|&time| count(time) >= LEAPS).collect()
}

/// What a landmark should be if its side is mistaken. A limb that is swapped on its own stays at its side's depth.
fn swapped(marks: &[Mark; COUNT], index: usize, is_whole_body: bool) -> Mark {
    let other = marks[landmarks::opposite(index)];
    Mark { place: other.place.with_z(if is_whole_body { -other.place.z } else { marks[index].place.z }), ..other }
}

/// The frames in which swapping some pairs of landmarks gives the least acceleration, by the Viterbi algorithm. Legs
/// cross in a side view, so distance from the last frame cannot tell; a state is therefore two frames' choices.
fn swapped_frames(times: &[f64], seen: &[Evidence], lefts: &[usize], is_whole_body: bool) -> Vec<bool> {
    /// Metres by which a landmark may miss its course before that counts, and the most that then counts. Limbs that
    /// flail are as far off either way, and so are left as they are.
    const KINK: (f64, f64) = (0.2, 0.4);
    /// Metres of kink that it takes to overrule the network for a second. A clean swap has 1.6, going in and out.
    const TRUST: f64 = 3.0;
    /// Seconds between sightings past which nothing is expected of the later one.
    const GAP: f64 = 0.25;
    // From a right landmark to its left, so that whatever both share drops out.
    let across = |frame: usize, left: usize, is_swapped: bool| {
        let marks = &seen[frame].marks;
        let flat = (marks[left].spot - marks[left + 1].spot) / seen[frame].metre;
        let deep = if is_whole_body { marks[left].place.z - marks[left + 1].place.z } else { 0.0 };
        (if is_swapped { -flat } else { flat }).extend(deep)
    };
    let cost = |frame: usize, choices: usize| {
        let elapsed = |frame: usize| times[frame] - times[frame - 1];
        let doubt = if choices & 1 == 1 { TRUST * elapsed(frame.max(1)).min(GAP) } else { 0.0 };
        if frame < 2 || times[frame] - times[frame - 2] > GAP {
            return doubt;
        }
        let kink = |&left: &usize| {
            let [now, last, before] = [0, 1, 2].map(|back| across(frame - back, left, choices >> back & 1 == 1));
            (now.distance(last + (last - before) * (elapsed(frame) / elapsed(frame - 1)).min(2.0)) - KINK.0)
                .clamp(0.0, KINK.1)
        };
        doubt + lefts.iter().map(kink).sum::<f64>() / lefts.len() as f64
    };
    if times.len() < 3 {
        return vec![false; times.len()];
    }
    super::viterbi::cheapest::<4>(times.len(), |frame, from, to| {
        if from & 1 == to >> 1 { cost(frame, from << 1 | to & 1) } else { f64::INFINITY }
    })
    .into_iter()
    .map(|state| state & 1 == 1)
    .collect()
}

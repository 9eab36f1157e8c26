//! Finds the people in a video, and follows one of them from frame to frame.
//!
//! The landmarks of one frame place the crop of the next. The network will happily move over to whoever walks through
//! that crop, so each sighting must also be near where the person was heading, and have the colours of their clothes.
//! Until it has once seen them clearly, it keeps looking for someone better.

use gambol_scene::Image;
use glam::{Vec2, Vec3};

use crate::census::{self, LIKELY, SURE};
use crate::crop::{self, Crop};
use crate::landmarks::{ANKLE, ELBOW, HIP, KNEE, SHOULDER, Sighting};
use crate::model::PoseModel;

/// Seconds between searches of the whole picture in parts, for people too small for the detector.
const SEARCH_INTERVAL: f64 = 0.5;
/// Seconds between runs of the detector while nobody is followed.
const DETECTION_INTERVAL: f64 = 0.1;
/// Seconds for which a lost person is looked for where they were heading.
const COASTING: f64 = 1.0;
/// Sides of the crop by which the hips may be off their course: at once, and for each second since they were seen.
const STRAY: (f32, f32) = (0.15, 1.0);
/// Sides of the crop that a body falls in its first second, and the most that it is taken to.
const FALL: (f32, f32) = (2.0, 1.0);
/// How far the clothes' colours may be from those remembered, on average, where black to white is √3.
const OTHER_CLOTHES: f32 = 0.25;
/// The same from those of the last sighting, if that was within so many seconds.
const TURNING: (f32, f32) = (0.11, 0.2);
/// Seconds over which the remembered colours follow the light, and the heading follows the hips.
const CLOTHES_MEMORY: f64 = 1.0;
const HEADING_MEMORY: f64 = 0.1;
/// The clarity by which a sighting must beat a doubtful one that is being followed, to take its place.
const CLEARER: f32 = 0.15;

/// The mean colours of the chest, the belly, the upper arms, the thighs and the shins.
#[derive(Clone, Copy)]
struct Clothes([Vec3; 5]);

impl Clothes {
    fn of(picture: &Image, seen: &Sighting) -> Self {
        const SAMPLES: usize = 8;
        let along = |from: Vec2, to: Vec2| {
            let at = |k: usize| from.lerp(to, (k as f32 + 2.0) / (SAMPLES as f32 + 3.0));
            (0..SAMPLES).map(|k| crop::color_at(picture, at(k))).sum::<Vec3>() / SAMPLES as f32
        };
        let pixel = |index: usize| seen.points[index].pixel;
        let limbs =
            |from: usize, to: usize| along(pixel(from), pixel(to)).midpoint(along(pixel(from + 1), pixel(to + 1)));
        let waist = seen.between(SHOULDER).midpoint(seen.between(HIP));
        let to_waist = |left: usize| along(pixel(left), waist).midpoint(along(pixel(left + 1), waist));
        Self([to_waist(SHOULDER), to_waist(HIP), limbs(SHOULDER, ELBOW), limbs(HIP, KNEE), limbs(KNEE, ANKLE)])
    }

    fn lit(&self, gain: f32) -> Self {
        Self(self.0.map(|color| color * gain))
    }

    fn distance(&self, other: &Self) -> f32 {
        self.0.iter().zip(other.0).map(|(a, b)| a.distance(b)).sum::<f32>() / self.0.len() as f32
    }
}

/// The mean of a grid of a picture's greys. It follows a fade, or the camera's exposure.
fn brightness(picture: &Image) -> f32 {
    const GRID: usize = 12;
    const DARKEST: f32 = 0.01;
    let place =
        |k: usize| (Vec2::new((k % GRID) as f32, (k / GRID) as f32) + 0.5) / GRID as f32 * crop::size_of(picture);
    let sum: f32 = (0..GRID * GRID).map(|k| crop::color_at(picture, place(k)).element_sum()).sum();
    (sum / (3 * GRID * GRID) as f32).max(DARKEST)
}

/// What is known of the person who is followed.
struct Trail {
    time: f64,
    crop: Crop,
    /// Pixels a second.
    heading: Vec2,
    clothes: Clothes,
    latest: Clothes,
    /// That of the pictures in which the clothes were seen.
    brightness: f32,
    /// The best that they have been seen with.
    clarity: f32,
}

impl Trail {
    fn expected(&self, time: f64) -> Crop {
        Crop { center: self.crop.center + self.heading * (time - self.time).min(COASTING) as f32, ..self.crop }
    }

    /// Under 1 for a sighting that may be of this person, and less the likelier that is.
    fn unlikeness(&self, picture: &Image, time: f64, seen: &Sighting) -> f32 {
        let elapsed = (time - self.time) as f32;
        let allowed = STRAY.0 + STRAY.1 * elapsed;
        // They may have stopped anywhere along their course, or have fallen from it.
        let [moved, course] =
            [seen.crop, self.expected(time)].map(|it| (it.center - self.crop.center) / self.crop.side());
        let off = moved - course * (moved.dot(course) / course.length_squared().max(1e-9)).clamp(0.0, 1.0);
        let fall = (FALL.0 * elapsed * elapsed).min(FALL.1);
        let stray = off.distance(Vec2::Y * off.y.clamp(0.0, fall));
        // A crop's side doubles when its person's arms go up, so only a gross change of size counts.
        let growth = 0.25 * libm::logf(seen.crop.side() / self.crop.side()).abs();
        // The picture may be brighter because the light is, or because something bright has come into it.
        let worn = Clothes::of(picture, seen);
        let relit = self.clothes.lit(brightness(picture) / self.brightness);
        let change = self.clothes.distance(&worn).min(relit.distance(&worn));
        // Clothes that are not alike all round change as their wearer turns, but only a little from one frame to the next.
        let turning = if elapsed < TURNING.0 { self.latest.distance(&worn) / TURNING.1 } else { f32::MAX };
        (stray.max(growth) / allowed).max((change / OTHER_CLOTHES).min(turning))
    }

    fn extend(&mut self, picture: &Image, time: f64, seen: &Sighting) {
        let elapsed = time - self.time;
        let share = |memory: f64| (elapsed / (elapsed + memory)) as f32;
        self.heading = self.heading.lerp((seen.crop.center - self.crop.center) / elapsed as f32, share(HEADING_MEMORY));
        self.latest = Clothes::of(picture, seen);
        for (kept, now) in self.clothes.0.iter_mut().zip(self.latest.0) {
            *kept = kept.lerp(now, share(CLOTHES_MEMORY));
        }
        self.brightness += (brightness(picture) - self.brightness) * share(CLOTHES_MEMORY);
        self.clarity = self.clarity.max(seen.clarity());
        self.crop = seen.crop;
        self.time = time;
    }
}

/// Who was in the picture when the person to follow was chosen.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub time: f64,
    /// Counted from the left, from 0.
    pub person: usize,
    pub people: usize,
    /// The time of their first sighting. Any before that were of something else.
    pub since: f64,
}

pub struct Follower {
    model: PoseModel,
    wanted: Option<usize>,
    trail: Option<Trail>,
    pub choice: Option<Choice>,
    /// The most that were seen at once while choosing.
    pub most_people: usize,
    /// When the detector last ran, when it last went over the picture in parts, and when the choice was last made or kept.
    detected: f64,
    searched: f64,
    reconsidered: f64,
    is_mirroring: bool,
}

impl Follower {
    /// Follows the person who is `wanted`, counting from the left, or else the largest.
    pub fn new(model: PoseModel, wanted: Option<usize>) -> Self {
        let never = f64::NEG_INFINITY;
        Self {
            model,
            wanted,
            trail: None,
            choice: None,
            most_people: 0,
            detected: never,
            searched: never,
            reconsidered: never,
            is_mirroring: false,
        }
    }

    /// The person in the next frame, whose `time` is later than the last one's.
    pub fn follow(&mut self, picture: &Image, time: f64) -> Option<Sighting> {
        let seen = self.trail.take().and_then(|trail| self.continue_along(trail, picture, time));
        let is_due = time - self.reconsidered >= SEARCH_INTERVAL;
        if self.trail.as_ref().is_none_or(|trail| trail.clarity < SURE && is_due) {
            self.reconsidered = time;
            return self.choose(picture, time, seen.as_ref()).or(seen);
        }
        seen
    }

    fn continue_along(&mut self, mut trail: Trail, picture: &Image, time: f64) -> Option<Sighting> {
        // Every other crop is mirrored. The network errs differently on those, and the solver averages that out.
        self.is_mirroring = !self.is_mirroring;
        let expected = Crop { is_mirrored: self.is_mirroring, ..trail.expected(time) };
        let is_theirs = |seen: &Sighting| trail.unlikeness(picture, time, seen) < 1.0;
        let is_fresh = time - trail.time < COASTING;
        let mut seen = is_fresh.then(|| self.model.landmarker.look(picture, expected)).flatten().filter(is_theirs);
        if seen.is_none() {
            let nearby = Crop::upright(expected.center, 1.5 * expected.side());
            let candidates = self.people(picture, time, Some(nearby)).into_iter().filter(is_theirs);
            seen = candidates
                .min_by(|a, b| trail.unlikeness(picture, time, a).total_cmp(&trail.unlikeness(picture, time, b)));
        }
        if let Some(seen) = &seen {
            trail.extend(picture, time, seen);
        }
        self.trail = Some(trail);
        seen
    }

    /// Picks a person, if there is one who is better than whatever is `followed` in this picture.
    fn choose(&mut self, picture: &Image, time: f64, followed: Option<&Sighting>) -> Option<Sighting> {
        if self.trail.is_some() {
            self.detected = f64::NEG_INFINITY;
        }
        let mut people = self.people(picture, time, None);
        // Where nobody is likely, the clearest shape will do until somebody is.
        people.truncate(people.partition_point(|it| it.clarity() >= LIKELY).max(1));
        people.sort_by(|a, b| a.crop.center.x.total_cmp(&b.crop.center.x));
        self.most_people = self.most_people.max(people.len());
        // A bystander at the picture's edge may be nearer, but little of them is shown.
        let size =
            |k: usize| people[k].crop.side() * people[k].points[SHOULDER..].iter().map(|it| it.visibility).sum::<f32>();
        let person = self.wanted.or_else(|| (0..people.len()).max_by(|&a, &b| size(a).total_cmp(&size(b))))?;
        let seen = *people.get(person)?;
        if self.trail.as_ref().is_some_and(|trail| seen.clarity() < trail.clarity + CLEARER) {
            return None;
        }
        let is_same = |old: &Sighting| census::is_same_body(&seen, old) && old.crop.across.dot(seen.crop.across) > 0.0;
        let since = self.choice.filter(|_| followed.is_some_and(is_same)).map_or(time, |earlier| earlier.since);
        self.choice = Some(Choice { time, person, people: people.len(), since });
        self.trail = Some(Trail {
            time,
            crop: seen.crop,
            heading: Vec2::ZERO,
            clothes: Clothes::of(picture, &seen),
            latest: Clothes::of(picture, &seen),
            brightness: brightness(picture),
            clarity: seen.clarity(),
        });
        Some(seen)
    }

    /// Everyone whom the detector finds, if it is time to run it again.
    fn people(&mut self, picture: &Image, time: f64, nearby: Option<Crop>) -> Vec<Sighting> {
        if time - self.detected < DETECTION_INTERVAL {
            return Vec::new();
        }
        self.detected = time;
        let size = crop::size_of(picture);
        let whole = Crop::upright(size / 2.0, size.max_element());
        let mut crops = self.model.detector.find(picture, nearby.unwrap_or(whole));
        if time - self.searched >= SEARCH_INTERVAL || nearby.is_none() && !crops.is_empty() {
            self.searched = time;
            for part in nearby.map(|_| whole).into_iter().chain(census::tiles(size)) {
                crops.extend(self.model.detector.find(picture, part));
            }
        }
        census::people(&mut self.model.landmarker, picture, crops)
    }
}

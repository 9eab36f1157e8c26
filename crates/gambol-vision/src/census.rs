//! Turns the detector's finds into one sighting of each person.
//!
//! The landmark network finds a body, with full "presence", in almost any crop: in half of one, in one upside down, or
//! in a table. Only the sharpness of its heat maps tells those from the real thing.

use gambol_scene::Image;
use glam::Vec2;

use crate::crop::Crop;
use crate::landmarks::{HIP, KNEE, Landmarker, SHOULDER, Sighting};

/// Clarities. Furniture and parts of bodies stay under the first, and a body that is taken upside down under the second.
/// A person in plain view has about 0.8.
pub const LIKELY: f32 = 0.5;
pub const SURE: f32 = 0.62;
/// Sides of the crop within which two sightings are of one person.
const SAME_PERSON: f32 = 0.08;
/// A sighting is a ghost of another that covers this share of its bounds, if it has under this share of that one's clarity.
const COVERED: f32 = 0.5;
const FAINTER: f32 = 0.8;

/// The clearest first.
pub fn people(landmarker: &mut Landmarker, picture: &Image, crops: Vec<Crop>) -> Vec<Sighting> {
    // The detector's crop is rough, and the landmarks give a better one.
    let mut settle = |crop: Crop| landmarker.look(picture, crop).and_then(|first| landmarker.look(picture, first.crop));
    let mut sightings: Vec<Sighting> = Vec::new();
    for crop in crops {
        let is_known = |it: &Sighting| it.clarity() >= SURE && is_same_place(&it.crop, &crop);
        if sightings.iter().any(is_known) {
            continue;
        }
        let Some(seen) = settle(crop) else { continue };
        sightings.push(seen);
        if seen.clarity() < SURE && seen.crop.across.x < 0.0 {
            sightings.extend(settle(Crop { across: -seen.crop.across, ..seen.crop }));
        }
    }
    // Non-maximum suppression.
    sightings.sort_by(|a, b| b.clarity().total_cmp(&a.clarity()));
    let mut people: Vec<Sighting> = Vec::new();
    for seen in sightings {
        if !people.iter().any(|clearer| is_same_body(clearer, &seen)) {
            people.push(seen);
        }
    }
    people
}

fn is_same_place(known: &Crop, other: &Crop) -> bool {
    known.center.distance(other.center) < SAME_PERSON * known.side()
}

/// Whether a sighting is of the same body as a clearer one: the whole of it, a part, or a ghost.
pub fn is_same_body(clearer: &Sighting, seen: &Sighting) -> bool {
    let is_near =
        |at: Vec2| clearer.points.iter().any(|point| point.pixel.distance(at) < SAME_PERSON * clearer.crop.side());
    let is_part = [SHOULDER, HIP, KNEE].into_iter().all(|left| is_near(seen.between(left)));
    let is_ghost = seen.clarity() < FAINTER * clearer.clarity() && overlap(clearer, seen) > COVERED;
    // In a deep squat the network cannot tell whether the hips are over the shoulders or under them.
    let coincide =
        |left: &usize| clearer.between(*left).distance(seen.between(*left)) < 0.5 * SAME_PERSON * clearer.crop.side();
    let is_other_reading = [SHOULDER, HIP, KNEE].into_iter().filter(coincide).count() >= 2;
    is_part || is_ghost || is_other_reading || is_same_place(&clearer.crop, &seen.crop)
}

/// The share of the smaller of two sightings' bounds that lies in the other's.
fn overlap(a: &Sighting, b: &Sighting) -> f32 {
    let bounds = |seen: &Sighting| {
        let pixels = seen.points.iter().map(|point| point.pixel);
        (pixels.clone().fold(Vec2::MAX, Vec2::min), pixels.fold(Vec2::MIN, Vec2::max))
    };
    let area = |(least, most): (Vec2, Vec2)| (most - least).max(Vec2::ZERO).element_product();
    let [a, b] = [a, b].map(bounds);
    area((a.0.max(b.0), a.1.min(b.1))) / area(a).min(area(b)).max(1.0)
}

/// Overlapping squares that cover a picture, of under half its length.
pub fn tiles(size: Vec2) -> impl Iterator<Item = Crop> {
    let side = (0.45 * size.max_element()).min(size.min_element());
    let centers = move |length: f32| {
        let steps = ((length - side) / (0.65 * side)).ceil().min(8.0) as usize;
        (0..=steps).map(move |k| side / 2.0 + (length - side) * k as f32 / steps.max(1) as f32)
    };
    centers(size.y).flat_map(move |y| centers(size.x).map(move |x| Crop::upright(Vec2::new(x, y), side)))
}

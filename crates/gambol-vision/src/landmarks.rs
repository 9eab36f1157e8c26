//! BlazePose's landmark network (Bazarevsky and others, 2020): 33 points of the body that a crop is centred on.

use gambol_scene::Image;
use glam::{Vec2, Vec3};

use crate::Outcome;
use crate::crop::{self, Crop};
use crate::network::{Network, Shape, Tensor, logistic};

const SIDE: usize = 256;
pub const INPUT: Shape = Shape::new(SIDE, SIDE, 3);
/// Points in the picture, whether there is a body, a heat map of each point, and the points in space. After the body's
/// points come six more, of which two place the next crop.
pub const OUTPUTS: [Shape; 4] =
    [Shape::new(1, 1, 195), Shape::new(1, 1, 1), Shape::new(64, 64, 39), Shape::new(1, 1, 117)];
/// Cells of the heat map, either way from a point, in which its peak is looked for.
const PEAK_REACH: usize = 3;
/// A lower peak is no better than the regressed point.
const LEAST_PEAK: f32 = 0.5;
const LEAST_PRESENCE: f32 = 0.5;

pub const COUNT: usize = 33;
pub const NOSE: usize = 0;
// Those on the left. The same on the right is the next one.
pub const EAR: usize = 7;
pub const SHOULDER: usize = 11;
pub const ELBOW: usize = 13;
pub const WRIST: usize = 15;
pub const PINKY: usize = 17;
pub const INDEX: usize = 19;
pub const HIP: usize = 23;
pub const KNEE: usize = 25;
pub const ANKLE: usize = 27;
pub const HEEL: usize = 29;
pub const TOE: usize = 31;

/// The same point on the other side of the body. The eyes have three each.
pub fn opposite(index: usize) -> usize {
    match index {
        NOSE => NOSE,
        1..=3 => index + 3,
        4..=6 => index - 3,
        _ if index % 2 == 1 => index + 1,
        _ => index - 1,
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Landmark {
    /// Pixels from the picture's top left corner.
    pub pixel: Vec2,
    /// Metres from between the hips, on a body of the network's choosing: to the right, down, and along the line of sight.
    pub place: Vec3,
    /// The chance that it is in the picture and not hidden.
    pub visibility: f32,
    /// The height of its heat map's peak.
    pub sharpness: f32,
}

/// What the network makes of one crop.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub points: [Landmark; COUNT],
    /// The crop that would suit it best.
    pub crop: Crop,
}

impl Sighting {
    /// The mean sharpness of the landmarks below the head.
    pub fn clarity(&self) -> f32 {
        self.points[SHOULDER..].iter().map(|point| point.sharpness).sum::<f32>() / (COUNT - SHOULDER) as f32
    }

    /// Half-way between a point on the left and the same on the right.
    pub fn between(&self, left: usize) -> Vec2 {
        self.points[left].pixel.midpoint(self.points[left + 1].pixel)
    }
}

pub struct Landmarker {
    network: Network,
    input: Vec<f32>,
}

impl Landmarker {
    pub fn read(file: &[u8]) -> Outcome<Self> {
        Ok(Self { network: Network::read(file, &OUTPUTS)?, input: Vec::new() })
    }

    /// Nothing where the network sees no body, or gives no numbers.
    pub fn look(&mut self, picture: &Image, crop: Crop) -> Option<Sighting> {
        crop.sample(picture, SIDE, &mut self.input, |color, _| color);
        let outputs = self.network.run(&self.input);
        let (flat, presence, heat, world) =
            (outputs[0].pixel(0), outputs[1].pixel(0)[0], outputs[2], outputs[3].pixel(0));
        let landmark = |index: usize| {
            let (within, sharpness) = refined(heat, index, Vec2::from_slice(&flat[5 * index..]) / SIDE as f32);
            let pixel = crop.point(within);
            let place = Vec3::from_slice(&world[3 * index..]);
            let place = (crop.vector(place.truncate()) / crop.side()).extend(place.z);
            let is_shown = crop::is_within(pixel, crop::size_of(picture));
            let visibility = if is_shown { logistic(flat[5 * index + 3]) } else { 0.0 };
            Landmark { pixel, place, visibility, sharpness }
        };
        let points = std::array::from_fn(|index| landmark(if crop.is_mirrored { opposite(index) } else { index }));
        let crop = Crop::around(landmark(COUNT).pixel, landmark(COUNT + 1).pixel);
        let is_sound =
            |it: &Landmark| it.pixel.is_finite() && it.place.is_finite() && (it.visibility + it.sharpness).is_finite();
        let has_numbers = points.iter().all(is_sound) && crop.side().is_normal() && crop.center.is_finite();
        (has_numbers && presence >= LEAST_PRESENCE).then_some(Sighting { points, crop })
    }
}

/// Moves a regressed point to the centroid of its heat map nearby, and gives the peak there.
fn refined(heat: Tensor, index: usize, point: Vec2) -> (Vec2, f32) {
    let side = heat.shape.width;
    if !crop::is_within(point, Vec2::ONE) {
        return (point, 0.0);
    }
    let around = |at: f32| {
        let cell = (at * side as f32) as usize;
        cell.saturating_sub(PEAK_REACH)..side.min(cell + PEAK_REACH + 1)
    };
    let mut sum = Vec3::ZERO;
    let mut peak = 0.0_f32;
    for y in around(point.y) {
        for x in around(point.x) {
            let chance = logistic(heat.pixel(y * side + x)[index]);
            sum += Vec3::new(x as f32, y as f32, 1.0) * chance;
            peak = peak.max(chance);
        }
    }
    (if peak < LEAST_PEAK { point } else { sum.truncate() / (sum.z * side as f32) }, peak)
}

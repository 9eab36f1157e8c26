//! BlazePose's detector: a single-shot detector (SSD) of faces, which also says where each one's body is.

use gambol_scene::Image;
use glam::{Vec2, Vec3};

use crate::Outcome;
use crate::crop::{self, Crop};
use crate::network::{Network, Shape, logistic};

const SIDE: usize = 224;
pub const INPUT: Shape = Shape::new(SIDE, SIDE, 3);
/// For each anchor: the face's box and four points, and a score.
pub const OUTPUTS: [Shape; 2] = [Shape::new(1, 2254, 12), Shape::new(1, 2254, 1)];
/// The cells along each grid of anchors, and the anchors in a cell.
const GRIDS: [(usize, usize); 3] = [(28, 2), (14, 2), (7, 6)];
/// Lower than MediaPipe's 0.5, since the landmark network checks every find.
const LEAST_SCORE: f32 = 0.3;

pub struct Detector {
    network: Network,
    input: Vec<f32>,
}

/// In the crop's units.
struct Find {
    score: f32,
    face: Vec2,
    face_size: f32,
    hips: Vec2,
    top: Vec2,
}

impl Detector {
    pub fn read(file: &[u8]) -> Outcome<Self> {
        Ok(Self { network: Network::read(file, &OUTPUTS)?, input: Vec::new() })
    }

    /// A crop for each body in a part of a picture, the surest first.
    pub fn find(&mut self, picture: &Image, part: Crop) -> Vec<Crop> {
        let size = crop::size_of(picture);
        let letterboxed = |color: Vec3, at| if crop::is_within(at, size) { color * 2.0 - 1.0 } else { Vec3::NEG_ONE };
        part.sample(picture, SIDE, &mut self.input, letterboxed);
        let outputs = self.network.run(&self.input);
        let mut finds = Vec::new();
        for (index, anchor) in anchors().enumerate() {
            let score = logistic(outputs[1].pixel(index)[0]);
            if score >= LEAST_SCORE {
                let pair = |k: usize| Vec2::from_slice(&outputs[0].pixel(index)[2 * k..]) / SIDE as f32;
                let [face, hips, top] = [0, 2, 3].map(|k| anchor + pair(k));
                finds.push(Find { score, face, face_size: pair(1).max_element(), hips, top });
            }
        }
        // Weighted non-maximum suppression: the finds of one face are averaged by their scores.
        finds.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut crops = Vec::new();
        while let Some(&Find { face, face_size, .. }) = finds.first() {
            let mut same = vec![finds.remove(0)];
            same.extend(finds.extract_if(.., |other| other.face.distance(face) < 0.6 * face_size));
            let total: f32 = same.iter().map(|find| find.score).sum();
            let mean = |of: fn(&Find) -> Vec2| same.iter().map(|find| of(find) * find.score).sum::<Vec2>() / total;
            crops.push(Crop::around(part.point(mean(|find| find.hips)), part.point(mean(|find| find.top))));
        }
        crops
    }
}

fn anchors() -> impl Iterator<Item = Vec2> {
    GRIDS.into_iter().flat_map(|(cells, each)| {
        let center = move |cell: usize| (Vec2::new((cell % cells) as f32, (cell / cells) as f32) + 0.5) / cells as f32;
        (0..cells * cells * each).map(move |anchor| center(anchor / each))
    })
}

//! Markers that move as one rigid body: their shape, and its pose in every frame.

use glam::{Quat, Vec3};

use crate::mocap::path::mean;
use crate::mocap::rigid::best_rotation;
use crate::mocap::{Path, UNKNOWN, bridge_gaps};

/// Metres by which three markers must stray from a line to show a rotation.
const LEAST_WIDTH: f32 = 0.012;

pub(super) struct Segment {
    pub markers: Vec<usize>,
    /// Each marker's place in the segment, about their centre.
    shape: Vec<Vec3>,
    /// Not finite in frames that show too few markers.
    pub turns: Vec<Quat>,
    pub origins: Path,
}

impl Segment {
    /// `None` if the markers never show a rotation. Gaps of up to `longest` frames are bridged.
    pub fn new(markers: Vec<usize>, paths: &[Path], longest: usize) -> Option<Self> {
        let seen = |frame: usize| markers.iter().map(move |&marker| paths[marker][frame]);
        let best = (0..paths[0].len()).max_by_key(|&frame| seen(frame).filter(|p| p.is_finite()).count())?;
        let mut segment = Self { shape: seen(best).collect(), markers, turns: Vec::new(), origins: Path::new() };
        let mut own: Vec<Path> = segment.markers.iter().map(|&marker| paths[marker].clone()).collect();
        for _ in 0..2 {
            segment.pose(&own);
            let shape: Vec<Vec3> = own.iter().map(|path| segment.local(path).unwrap_or(UNKNOWN)).collect();
            let centre = mean(shape.iter().copied())?;
            segment.shape = shape.iter().map(|place| place - centre).collect();
        }
        segment.pose(&own);
        for (path, &place) in own.iter_mut().zip(&segment.shape) {
            fill(path, &segment.carry(place));
            bridge_gaps(path, longest);
        }
        segment.pose(&own);
        Some(segment)
    }

    fn pose(&mut self, own: &[Path]) {
        let pose = |frame: usize| {
            let pairs = || self.shape.iter().zip(own).map(|(&a, b)| (a, b[frame])).filter(|(a, b)| (a + b).is_finite());
            let (from, to) = (mean(pairs().map(|pair| pair.0))?, mean(pairs().map(|pair| pair.1))?);
            let arms = || pairs().map(|pair| pair.0 - from);
            let long = arms().max_by(|a, b| a.length().total_cmp(&b.length()))?.try_normalize()?;
            arms().any(|arm| arm.cross(long).length() > LEAST_WIDTH).then(|| {
                let turn = best_rotation(pairs().map(|(a, b)| (a - from, b - to)));
                (turn, to - turn * from)
            })
        };
        (self.turns, self.origins) = (0..own[0].len()).map(|frame| pose(frame).unwrap_or((Quat::NAN, UNKNOWN))).unzip();
    }

    /// The path of a point fixed in the segment.
    pub fn carry(&self, place: Vec3) -> Path {
        self.turns.iter().zip(&self.origins).map(|(&turn, &origin)| origin + turn * place).collect()
    }

    /// A path as the segment sees it.
    pub fn relative<'a>(&'a self, path: &'a [Vec3]) -> impl Iterator<Item = Vec3> + 'a {
        self.turns
            .iter()
            .zip(&self.origins)
            .zip(path)
            .map(|((turn, origin), point)| turn.conjugate() * (point - origin))
    }

    /// Where a path lies in the segment, on average.
    pub fn local(&self, path: &[Vec3]) -> Option<Vec3> {
        mean(self.relative(path))
    }

    /// The paths of its markers, as if it were perfectly rigid.
    pub fn carried_markers(&self) -> impl Iterator<Item = (usize, Path)> + '_ {
        self.markers.iter().zip(&self.shape).map(|(&marker, &place)| (marker, self.carry(place)))
    }

    /// The root mean square of a path's wandering within the segment, and its distance from the centre.
    pub fn wander(&self, path: &[Vec3]) -> Option<(f32, f32)> {
        let place = self.local(path)?;
        let squares = mean(self.relative(path).map(|point| (point - place) * (point - place)))?;
        Some((squares.element_sum().sqrt(), place.length()))
    }
}

/// Takes unknown positions from another path.
pub(super) fn fill(path: &mut [Vec3], other: &[Vec3]) {
    path.iter_mut().zip(other).filter(|(point, _)| !point.is_finite()).for_each(|(point, other)| *point = *other);
}

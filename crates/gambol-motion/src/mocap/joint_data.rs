//! One body's joints just as its file has them. Fitting gives bones fixed lengths, and so hides some of the very
//! faults that a motion is checked and measured for.

use super::{Path, landmark};

/// What is known of the floor under a capture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Floor {
    /// Its format puts the floor at height 0.
    AtZero,
    /// There is none, as in a camera's space or for a body that is centred on its pelvis.
    Absent,
    /// The body travels over a level floor, whose height its format does not fix.
    Elsewhere,
    #[default]
    Unstated,
}

impl Floor {
    /// Whether height 0 is known to mean nothing.
    pub fn is_not_at_zero(self) -> bool {
        matches!(self, Self::Absent | Self::Elsewhere)
    }
}

/// In metres with Y up, if the unit is known; nothing else is changed but for gaps, which are filled.
#[derive(Clone, Debug, Default)]
pub struct JointData {
    /// In the file's order.
    pub names: Vec<String>,
    /// The other end of each joint's bone.
    pub parents: Vec<Option<usize>>,
    pub paths: Vec<Path>,
    /// Frames a second.
    pub rate: f64,
    /// How many frames its file has before these, of padding or with nobody in them.
    pub skipped: usize,
    /// Whether those are known to be frames of the recording, and no padding.
    pub is_on_clock: bool,
    pub floor: Floor,
    /// Whether its file was left-handed, so that it has been mirrored.
    pub is_mirrored: bool,
    /// Whether these are an average body's joints, though its file gives the performer's own shape.
    pub lacks_shape: bool,
    /// Whether its file has a joint for each hand that only repeats the wrist's, and is not among these.
    pub has_hands_on_wrists: bool,
}

impl JointData {
    /// Keeps the paths whose names are landmarks, each under the nearest one above it that is there too.
    pub fn of_landmarks(named: impl IntoIterator<Item = (String, Path)>, rate: f64, floor: Floor) -> Self {
        let (names, paths): (Vec<String>, _) = named.into_iter().filter(|(name, _)| landmark(name).is_some()).unzip();
        let parent = |name: &String| {
            landmark(name)?.ancestors().find_map(|above| names.iter().position(|name| *name == above.name))
        };
        Self { parents: names.iter().map(parent).collect(), names, paths, rate, floor, ..Self::default() }
    }

    /// The median height of its lowest joint.
    pub fn usual_level(&self) -> f32 {
        let mut heights = vec![f32::INFINITY; self.paths[0].len()];
        for path in &self.paths {
            heights.iter_mut().zip(path).for_each(|(lowest, point)| *lowest = lowest.min(point.y));
        }
        let middle = heights.len() / 2;
        *heights.select_nth_unstable_by(middle, f32::total_cmp).1
    }
}

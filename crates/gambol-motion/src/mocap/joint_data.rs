//! One body's joints just as its file has them. Fitting gives bones fixed lengths, and so hides some of the very
//! faults that a motion is checked and measured for.

use super::{Path, landmark};

/// What is known of the floor under a capture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Floor {
    /// Its format puts the floor at height 0.
    AtZero,
    /// Height 0 is not a floor, as in a camera's space or for a body that is centred on its pelvis.
    Absent,
    #[default]
    Unstated,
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
    pub floor: Floor,
    /// Whether its file was left-handed, so that it has been mirrored.
    pub is_mirrored: bool,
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
}

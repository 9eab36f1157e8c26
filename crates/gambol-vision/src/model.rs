//! Picks the two networks out of the files of a package, by the shapes that they take and give.

use gambol_scene::Diagnostic;

use crate::Outcome;
use crate::detector::{self, Detector};
use crate::landmarks::{self, Landmarker};
use crate::network::{Shape, signature};

pub struct PoseModel {
    pub(crate) detector: Detector,
    pub(crate) landmarker: Landmarker,
}

impl PoseModel {
    /// Takes the first network of each kind, from files with their names.
    pub fn among(files: &[(String, Vec<u8>)]) -> Outcome<Self> {
        let named = |name: &str, fault: Diagnostic| Diagnostic::error(format!("{name}: {}", fault.message()));
        let find = |what: &str, input: Shape, outputs: &[Shape]| {
            let mut unreadable = None;
            for (name, file) in files {
                match signature(file) {
                    Ok([takes, gives]) if takes == [input] && outputs.iter().all(|it| gives.contains(it)) => {
                        return Ok((name, file));
                    }
                    Ok(_) => {}
                    Err(fault) => unreadable = unreadable.or(Some(named(name, fault))),
                }
            }
            Err(unreadable.unwrap_or_else(|| Diagnostic::error(format!("the model lacks BlazePose's {what}"))))
        };
        let (name, file) = find("landmark network", landmarks::INPUT, &landmarks::OUTPUTS)?;
        let landmarker = Landmarker::read(file).map_err(|fault| named(name, fault))?;
        let (name, file) = find("person detector", detector::INPUT, &detector::OUTPUTS)?;
        Ok(Self { detector: Detector::read(file).map_err(|fault| named(name, fault))?, landmarker })
    }
}

//! An array of any skeleton's joints, which the `.skeleton.json` beside it describes.

use gambol_formats::capture::sidecar::Sidecar;
use gambol_motion::mocap::{self, Floor, JointData, Path, SkeletonJoint, Up};
use gambol_scene::Diagnostic;
use glam::Vec3;

use super::array::Reading;
use super::takes::Take;
use super::timeline::Timeline;
use super::{Outcome, Sample, Unfitted, positions, scene_of, upright};

/// Joints that lie further than this share of the longest bone from the fitted ones belong to another skeleton.
const POOR_FIT: f32 = 0.1;

pub(super) struct Described {
    joints: Vec<SkeletonJoint>,
    /// For each body, a path for each joint.
    bodies: Vec<Vec<Path>>,
    rate: f64,
    standard_axes: bool,
    up: Option<Up>,
}

pub(super) fn if_stale(name: &str) -> String {
    format!("if {name}.skeleton.json is left from another motion, delete it")
}

impl Reading<'_> {
    pub fn described(
        &self,
        sidecar: &Sidecar,
        takes: &[Take],
        timeline: &Timeline,
        mut remarks: Vec<Diagnostic>,
    ) -> Outcome<Sample> {
        let joints = sidecar.joints.iter().map(|joint| SkeletonJoint {
            name: joint.name.clone(),
            parent: joint.parent,
            offset: joint.offset.into(),
            leans: [0.0; 2],
            hinge: joint.hinge.and_then(|axis| Vec3::from(axis).try_normalize()),
            slides: joint.slides,
        });
        let joints: Vec<SkeletonJoint> = joints.collect();
        let (rate, _) = self.rate(takes[0].source)?;
        let up = self.hints.up_axis()?;
        let mut bodies: Vec<Vec<Path>> = Vec::new();
        let mut joint_data = Vec::new();
        for take in takes {
            let named = positions::paths(take, timeline, self.results.has_gaps, &mut remarks)?;
            let paths: Vec<Path> = named.into_iter().map(|(_, path)| path).collect();
            if sidecar.standard_axes && up.is_none_or(|up| up == Up::Y) {
                let (names, parents) = joints.iter().map(|joint| (joint.name.clone(), joint.parent)).unzip();
                joint_data.push(JointData {
                    names,
                    parents,
                    paths: paths.clone(),
                    rate,
                    skipped: timeline.first,
                    is_on_clock: false,
                    floor: Floor::Unstated,
                    lacks_shape: false,
                    has_hands_on_wrists: false,
                    is_mirrored: false,
                });
            }
            bodies.push(paths);
        }
        let described = Described { joints, bodies, rate, standard_axes: sidecar.standard_axes, up };
        Ok(Sample { joint_data, remarks, unfitted: Unfitted::Described(described) })
    }
}

impl Described {
    pub fn fit(self, name: &str, remarks: &mut Vec<Diagnostic>) -> gambol_scene::Scene {
        let longest_bone = self.joints[1..].iter().map(|joint| joint.offset.length()).fold(0.0, f32::max);
        let mut motions = Vec::new();
        for paths in &self.bodies {
            let motion = mocap::fit(self.joints.clone(), paths, self.rate);
            let error = motion.residual(paths).mean;
            remarks.push(if error > POOR_FIT * longest_bone {
                Diagnostic::warning(format!(
                    "the joints lie {error:.3} on average from where the skeleton can put them"
                ))
                .with_help(if_stale(name))
            } else {
                Diagnostic::note(format!("took the joints and the frame rate from {name}.skeleton.json"))
            });
            motions.push(motion);
        }
        let mut content = scene_of(motions, name);
        content.axes_unknown = !self.standard_axes;
        remarks.extend(upright::settle(&mut content, self.up));
        content
    }
}

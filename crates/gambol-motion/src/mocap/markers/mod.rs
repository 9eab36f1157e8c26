//! Optical markers to a skeleton: rigid segments, the joint centres between them, a skeleton through
//! those, and then its pose in every frame from the markers that were really seen.

mod anatomy;
mod grouping;
mod labels;
mod pivot;
mod segment;
mod tracking;
mod tree;

use gambol_scene::Diagnostic;
use glam::Vec3;

use super::axes::unit_of;
use super::path::{mean, quantile};
use super::{BodyPaths, Motion, Path, Residual, SkeletonJoint, Up, bridge_gaps};

/// Gaps up to this many seconds are bridged from a marker's own path.
const SHORT_GAP: f64 = 0.1;

/// A recording: one path for each label, all of one length.
#[derive(Clone, Debug)]
pub struct Markers {
    pub labels: Vec<String>,
    pub paths: Vec<Path>,
    pub rate: f64,
    pub metres_per_unit: Option<f32>,
}

/// A solved recording, in metres with Y up.
#[derive(Clone, Debug)]
pub struct Solution {
    pub motion: Motion,
    /// Between the markers as seen and as carried by the skeleton.
    pub residual: Residual,
    /// What was assumed and what was left out.
    pub remarks: Vec<Diagnostic>,
}

/// Joint centres, before a skeleton is fitted to them.
enum Figure {
    Human(BodyPaths),
    /// Joints with rough offsets, their paths, and their segments' rotations.
    Other(Vec<SkeletonJoint>, Vec<Path>, Vec<Vec<glam::Quat>>),
}

/// A figure, and the name of the joint that carries each marker.
type Calibration = (Figure, Vec<Option<String>>);

impl Markers {
    pub fn solve(mut self, up: Option<Up>) -> Result<Solution, Diagnostic> {
        let mut remarks = vec![self.stand_up(up)?];
        let mut bridged = self.paths.clone();
        let longest = (SHORT_GAP * self.rate).ceil() as usize;
        let filled: usize = bridged.iter_mut().map(|path| bridge_gaps(path, longest)).sum();
        let (method, (figure, carriers)) = match anatomy::calibrate(&self, longest) {
            Some(calibration) => ("labels", calibration),
            None => ("motion", tree::calibrate(&self, longest)?),
        };
        let (frames, start) = figure.fit(self.rate, &mut remarks)?;
        let carriers: Vec<Option<usize>> = carriers.iter().map(|name| start.index_of(name.as_ref()?)).collect();
        let tracked = tracking::track(&start, &frames, &carriers, &bridged);
        let seen: Vec<Path> = self.paths.iter().map(|path| path[tracked.frames.clone()].to_vec()).collect();
        let compared = tracked.markers.iter().map(|(marker, path)| (*marker, path, &seen[*marker]));
        let residual = Residual::between(compared);
        let is_used = |marker: usize| tracked.markers.iter().any(|used| used.0 == marker);
        let unused: Vec<&str> = (0..seen.len()).filter(|&m| !is_used(m)).map(|m| self.labels[m].as_str()).collect();
        if !unused.is_empty() {
            remarks.push(Diagnostic::warning(format!(
                "left out markers that are never seen or move with no segment: {}",
                unused.join(", ")
            )));
        }
        if tracked.frames.len() < self.paths[0].len() {
            remarks.push(Diagnostic::warning(format!(
                "kept frames {}..{} of {}: the others show too few markers, so the clip starts {:.3} s into the recording",
                tracked.frames.start,
                tracked.frames.end,
                self.paths[0].len(),
                tracked.frames.start as f64 / self.rate
            )));
        }
        remarks.push(Diagnostic::note(format!(
            "solved {} joints from {} markers, grouped by their {method}, bridging {filled} missing samples; \
             the residual is {:.1} mm on average and {:.1} mm at worst ({} in frame {})",
            start.joints.len(),
            tracked.markers.len(),
            residual.mean * 1e3,
            residual.worst * 1e3,
            self.labels[residual.worst_point],
            residual.worst_frame + tracked.frames.start
        )));
        if residual.mean > 0.03 {
            let doubt = Diagnostic::warning("the skeleton fits the markers badly");
            remarks.push(doubt.with_help("look for swapped labels, or more than one subject in the recording"));
        }
        Ok(Solution { motion: tracked.motion, residual, remarks })
    }

    /// Converts to metres with Y up. Up is the axis along which the markers spread most, or failing
    /// that the one with a floor at 0.
    fn stand_up(&mut self, up: Option<Up>) -> Result<Diagnostic, Diagnostic> {
        let frames = self.paths.first().map_or(0, Vec::len);
        let cloud = |frame: usize| self.paths.iter().map(move |path| path[frame]).filter(|p| p.is_finite());
        let most = (0..frames).map(|frame| cloud(frame).count()).max().unwrap_or(0);
        if most < 3 {
            return Err(Diagnostic::error(
                "no frame shows three markers, which is the least that a rigid segment needs",
            ));
        }
        let boxes: Vec<_> =
            (0..frames).filter(|&f| 2 * cloud(f).count() > most).map(|f| gambol_scene::Aabb::of(cloud(f))).collect();
        let size = mean(boxes.iter().map(|aabb| aabb.size())).unwrap_or(Vec3::Y);
        let grounded = |axis: usize| {
            quantile(boxes.iter().map(|aabb| aabb.min[axis].abs()), 0.8) < Some(0.12 * size.max_element())
        };
        let axis =
            Vec3::from_array([0, 1, 2].map(|axis| size[axis] * if grounded(axis) { 3.0 } else { 1.0 })).max_position();
        let above = mean(boxes.iter().map(|aabb| aabb.center())).map_or(1.0, |centre| centre[axis] + 0.25 * size[axis]);
        let up = up.unwrap_or(Up::nearest(Vec3::AXES[axis] * above.signum()));
        let guess = unit_of(0.5 * size.max_element()).unwrap_or(("metres", 1.0));
        let ours_from_theirs = up.to_y() * self.metres_per_unit.unwrap_or(guess.1);
        self.paths.iter_mut().flatten().for_each(|point| *point = ours_from_theirs * *point);
        let unit = if self.metres_per_unit.is_some() { String::new() } else { format!(" and the unit as {}", guess.0) };
        Ok(Diagnostic::note(format!("took {up} as up{unit}; the skeleton is in metres with Y up")))
    }
}

impl Figure {
    /// Fits a skeleton to the frames in which every joint centre is known, and returns those frames too.
    fn fit(self, rate: f64, remarks: &mut Vec<Diagnostic>) -> Result<(Vec<usize>, Motion), Diagnostic> {
        fn pick<T: Copy>(values: &mut Vec<T>, frames: &[usize]) {
            *values = frames.iter().map(|&frame| values[frame]).collect();
        }
        let complete = |paths: Vec<&Path>| {
            let frames: Vec<usize> = (0..paths[0].len()).filter(|&f| paths.iter().all(|p| p[f].is_finite())).collect();
            let never =
                Diagnostic::error("no frame shows enough markers on every segment at once to measure the skeleton");
            if frames.is_empty() { Err(never) } else { Ok(frames) }
        };
        match self {
            Self::Human(mut body) => {
                let frames = complete(body.paths.values().collect())?;
                body.paths.values_mut().for_each(|path| pick(path, &frames));
                body.guides.values_mut().for_each(|guide| pick(guide, &frames));
                let parts = [("LeftHand", "left arm"), ("RightHand", "right arm"), ("Head", "head")];
                let absent = parts.iter().filter(|part| !body.paths.contains_key(part.0));
                let absent: Vec<&str> = absent.map(|part| part.1).collect();
                if !absent.is_empty() {
                    remarks.push(Diagnostic::note(format!(
                        "no markers show these, so they are at rest: {}",
                        absent.join(", ")
                    )));
                }
                Ok((frames, body.fit(rate).0))
            }
            Self::Other(mut joints, mut paths, mut guides) => {
                let frames = complete(paths.iter().collect())?;
                paths.iter_mut().for_each(|path| pick(path, &frames));
                guides.iter_mut().for_each(|guide| pick(guide, &frames));
                for (index, joint) in joints.iter_mut().enumerate() {
                    joint.offset = paths[index][0] - joint.parent.map_or(Vec3::ZERO, |parent| paths[parent][0]);
                }
                super::measure_offsets(&mut joints, &paths);
                remarks.push(Diagnostic::note(
                    "the segments do not make a human body, so the rest pose is the first frame",
                ));
                let guides: Vec<_> = guides.iter().map(Some).collect();
                Ok((frames, super::fit::fit_guided(joints, &paths, &guides, rate)))
            }
        }
    }
}

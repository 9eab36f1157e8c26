//! Optical markers to a skeleton: rigid segments, the joint centres between them, a skeleton through
//! those, and then its pose in every frame from the markers that were really seen.

mod anatomy;
mod grouping;
mod labels;
mod pivot;
mod segment;
mod space;
mod subjects;
mod tracking;
mod tree;

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::{Diagnostic, listed};
use glam::Vec3;
pub use subjects::Subject;

use super::{BodyPaths, Motion, Path, Residual, SkeletonJoint, Up, bridge_gaps};

/// Gaps up to this many seconds are bridged from a marker's own path.
const SHORT_GAP: f64 = 0.1;
/// A mean residual above this many metres is more than skin or a pose estimator explains.
const POOR_FIT: f32 = 0.03;
/// No marker is this many metres from its place on its segment, unless its label is wrong.
const STRAY: f32 = 0.12;
/// No joint turns by this many radians from one frame to the next.
const FLIP: f32 = std::f32::consts::FRAC_PI_2;

/// A recording: one path for each label, all of one length.
#[derive(Clone, Debug)]
pub struct Markers {
    pub labels: Vec<String>,
    pub paths: Vec<Path>,
    pub rate: f64,
    pub metres_per_unit: Option<f32>,
    /// The axis that the file asks to have drawn upwards.
    pub screen_up: Option<Up>,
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
    /// The bodies in the recording, in metres with Y up. What was assumed and what was left out goes to `remarks`.
    pub fn subjects(self, up: Option<Up>, remarks: &mut Vec<Diagnostic>) -> Result<Vec<Subject>, Diagnostic> {
        let stated = space::Stated { by_user: up, screen_up: self.screen_up, metres_per_unit: self.metres_per_unit };
        let mut subjects = subjects::split(self, remarks);
        space::stand_up(&mut subjects, stated, remarks)?;
        Ok(subjects)
    }
}

pub struct Solved {
    /// Each under the name of their subject.
    pub people: Vec<(String, Motion)>,
    /// The frame of the recording at which they start.
    pub first_frame: usize,
}

/// Solves each subject, on one clock. One that cannot be solved is left out with a warning, unless none can.
pub fn solve(subjects: &[Subject], remarks: &mut Vec<Diagnostic>) -> Result<Solved, Diagnostic> {
    let mut solved = Vec::new();
    let mut first_fault = None;
    for subject in subjects {
        let mut own = Vec::new();
        match subject.solve(&mut own) {
            Ok((motion, frames)) => solved.push((subject, motion, frames)),
            Err(fault) => {
                own = vec![Diagnostic::warning(format!("left out, as {}", fault.message()))];
                first_fault.get_or_insert(fault);
            }
        }
        let named =
            |remark: Diagnostic| if subjects.len() > 1 { remark.at(format!("\"{}\"", subject.name)) } else { remark };
        remarks.extend(own.into_iter().map(named));
    }
    let Some(kept) = solved.iter().map(|it| it.2.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
        return Err(first_fault.unwrap_or_else(|| Diagnostic::error("the recording has no subject")));
    };
    let (recorded, rate) = (subjects[0].paths[0].len(), subjects[0].rate);
    if kept.len() < recorded {
        let mut text = format!("kept frames {kept:?} of {recorded}: the others show too few markers");
        if kept.start > 0 {
            text += &format!(", so the clip starts {:.3} s into the recording", kept.start as f64 / rate);
        }
        remarks.push(Diagnostic::warning(text));
    }
    let mut people = Vec::new();
    for (subject, mut motion, seen) in solved {
        if seen != kept {
            remarks.push(Diagnostic::warning(format!(
                "\"{}\" is seen only in frames {}..{}, and stands still outside them",
                subject.name, seen.start, seen.end
            )));
            motion.rotations.iter_mut().for_each(|values| hold(values, &seen, &kept));
            motion
                .translations
                .iter_mut()
                .filter(|values| !values.is_empty())
                .for_each(|values| hold(values, &seen, &kept));
        }
        people.push((subject.name.clone(), motion));
    }
    Ok(Solved { people, first_frame: kept.start })
}

/// Stretches values for the frames `seen` over the frames `wanted`, by repeating the first and the last.
fn hold<T: Copy>(values: &mut Vec<T>, seen: &Range<usize>, wanted: &Range<usize>) {
    *values = wanted.clone().map(|frame| values[frame.clamp(seen.start, seen.end - 1) - seen.start]).collect();
}

impl Subject {
    /// Its motion, and the frames of the recording that this covers.
    fn solve(&self, remarks: &mut Vec<Diagnostic>) -> Result<(Motion, Range<usize>), Diagnostic> {
        let mut bridged = self.paths.clone();
        let longest = (SHORT_GAP * self.rate).ceil() as usize;
        let filled: usize = bridged.iter_mut().map(|path| bridge_gaps(path, longest)).sum();
        let (method, (figure, carriers)) = match anatomy::calibrate(self, longest) {
            Some(calibration) => ("labels", calibration),
            None => ("motion", tree::calibrate(self, longest)?),
        };
        let shows_knee = |meaning: &labels::Meaning| meaning.place.starts_with("knee");
        if method == "labels" && !labels::meanings(&self.labels).iter().flatten().any(shows_knee) {
            remarks.push(Diagnostic::note(
                "no markers show the knees, so they lie between the clusters; one that hardly bends may be 5 cm or more off",
            ));
        }
        if method == "motion" {
            let doubt = Diagnostic::warning(
                "the joints were found from the motion alone, so one that barely turns, or turns about one axis as \
                 knees and ankles do, may be misplaced and its segment misdirected",
            );
            remarks.push(doubt.with_help(
                "label the pelvis, knees, ankles and feet (as LASI, LPSI, LKNE, LANK, LHEE, LTOE and so on), \
                 or record every joint turning through its whole range",
            ));
        }
        let (frames, start) = figure.fit(self.rate, &carriers, remarks)?;
        let joints: Vec<Option<usize>> = carriers.iter().map(|name| start.index_of(name.as_ref()?)).collect();
        let tracked = tracking::track(&start, &frames, &joints, &bridged);
        let seen: Vec<Path> = self.paths.iter().map(|path| path[tracked.frames.clone()].to_vec()).collect();
        let compared = tracked.markers.iter().map(|(marker, path)| (*marker, path, &seen[*marker]));
        let residual = Residual::between(compared);
        let is_used = |marker: usize| tracked.markers.iter().any(|used| used.0 == marker);
        let mut unused = BTreeMap::<&str, Vec<&str>>::new();
        for marker in (0..seen.len()).filter(|&marker| !is_used(marker)) {
            let cause = match (&carriers[marker], joints[marker]) {
                _ if !self.paths[marker].iter().any(|at| at.is_finite()) => "that are never seen",
                (None, _) if method == "labels" => "whose labels are unknown, and that no known segment carries",
                (None, _) => "that move with no rigid segment",
                (Some(_), None) => "on parts that the skeleton has no joint for",
                (Some(_), Some(_)) => "that are seen only while the rest of the body is not",
            };
            unused.entry(cause).or_default().push(&self.labels[marker]);
        }
        for (cause, labels) in unused {
            remarks.push(Diagnostic::warning(format!("left out markers {cause}: {}", listed(&labels))));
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
        if residual.mean > POOR_FIT {
            let doubt = Diagnostic::warning("the skeleton fits the markers badly");
            remarks.push(
                doubt.with_help(
                    "look for swapped labels, or for a second subject whose labels do not start with a name",
                ),
            );
        } else if residual.worst > STRAY {
            let label = &self.labels[residual.worst_point];
            let frame = residual.worst_frame + tracked.frames.start;
            let stray =
                Diagnostic::warning(format!("{label} is far from its segment in frame {frame}, and may pull it away"));
            remarks.push(stray.with_help("look for swapped labels there"));
        }
        // A symmetrical cluster whose labels are swapped fits well when it is turned over, so no residual shows it.
        if let Some((frame, joint)) = first_flip(&tracked.motion) {
            let name = &tracked.motion.joints[joint].name;
            let frame = frame + tracked.frames.start;
            let flip = Diagnostic::warning(format!("{name} turns by over 90° at once in frame {frame}"));
            remarks.push(flip.with_help("look for swapped labels or a gap there"));
        }
        Ok((tracked.motion, tracked.frames))
    }
}

/// The first frame that a joint reaches by a turn which no body makes, and that joint.
fn first_flip(motion: &Motion) -> Option<(usize, usize)> {
    let flip = |(joint, turns): (usize, &Vec<glam::Quat>)| {
        Some((1 + turns.windows(2).position(|pair| pair[0].angle_between(pair[1]) > FLIP)?, joint))
    };
    motion.rotations.iter().enumerate().filter_map(flip).min()
}

/// Notes on the parts of a body whose joints no markers place. `carriers` names the joint that carries each marker.
fn unmeasured_parts(body: &BodyPaths, carriers: &[Option<String>]) -> Vec<Diagnostic> {
    let has = |landmark: &str| body.paths.contains_key(landmark);
    let has_foot = |side: &str| has(&format!("{side}ToeBase")) || body.guides.contains_key(&format!("{side}Foot"));
    // Each part, whether it was measured, and the joints whose markers would move it all the same.
    let parts: [(&str, bool, &[&str]); 5] = [
        ("left arm", has("LeftHand"), &["LeftArm", "LeftForeArm", "LeftHand"]),
        ("right arm", has("RightHand"), &["RightArm", "RightForeArm", "RightHand"]),
        ("head", ["Head", "HeadTop", "Nose", "LeftEar"].into_iter().any(has), &["Head"]),
        ("left ankle", has_foot("Left"), &["LeftFoot"]),
        ("right ankle", has_foot("Right"), &["RightFoot"]),
    ];
    let is_marked = |joints: &[&str]| carriers.iter().flatten().any(|carrier| joints.contains(&carrier.as_str()));
    let causes = [
        (false, "no markers with known labels show these, so they are at rest"),
        (true, "too few markers with known labels show these, so they move with those from an assumed pose"),
    ];
    let note = |(marked, cause): (bool, &str)| {
        let found = parts.iter().filter(|&&(_, is_measured, joints)| !is_measured && is_marked(joints) == marked);
        let names: Vec<&str> = found.map(|part| part.0).collect();
        (!names.is_empty()).then(|| Diagnostic::note(format!("{cause}: {}", names.join(", "))))
    };
    causes.into_iter().filter_map(note).collect()
}

impl Figure {
    /// Fits a skeleton to the frames in which every joint centre is known, and returns those frames too.
    fn fit(
        self,
        rate: f64,
        carriers: &[Option<String>],
        remarks: &mut Vec<Diagnostic>,
    ) -> Result<(Vec<usize>, Motion), Diagnostic> {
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
                // A toe or an ear that is seldom seen would leave no frames to measure the rest in.
                let seen = |path: &Path| path.iter().filter(|at| at.is_finite()).count();
                let usual = body.paths.get("LeftUpLeg").map_or(0, seen);
                let is_optional = |name: &str| {
                    ["ToeBase", "Middle1", "Eye", "Ear", "Nose", "HeadTop"].iter().any(|end| name.ends_with(end))
                };
                body.paths.retain(|name, path| !is_optional(name) || 4 * seen(path) >= usual);
                let frames = complete(body.paths.values().collect())?;
                body.paths.values_mut().for_each(|path| pick(path, &frames));
                body.guides.values_mut().for_each(|guide| pick(guide, &frames));
                remarks.extend(unmeasured_parts(&body, carriers));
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

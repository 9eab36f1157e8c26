//! The literature's measures of a motion, as a table with a row for each person in each clip.

use std::path::{Path, PathBuf};

use gambol_motion::check::calibration_frames;
use gambol_motion::metrics::{self, JointErrors};
use gambol_motion::mocap::{Floor, JointData};
use gambol_scene::Diagnostic;
use glam::Vec3;

use super::people::AVERAGE_BODY;
use super::{Take, Trajectories};
use crate::error::Optionally;
use crate::{Message, Result};

const MILLIMETRES: f64 = 1000.0;
/// How far an ankle is above the ball of a flat foot, in lengths of the shin: 5.6 cm on an average adult.
const ANKLE_OVER_TOES: f32 = 0.14;
/// Metres between height 0 and the level that a body keeps coming down to, past which 0 is probably not its floor.
const FAR_FROM_THE_FLOOR: f32 = 0.5;
/// Metres within which hips that never move have been pinned.
const PINNED: f32 = 0.001;
/// Two bodies whose mean directions from feet to shoulders have less than this cosine (60°) do not stand the same way up.
const SAME_STANCE: f32 = 0.5;
/// Two rates that differ by less than this share are one rate, rounded differently in two files.
const SAME_RATE: f64 = 1e-3;

/// The measures of one person in one clip. One is `None` where it does not apply: the data has no floor or no feet,
/// the clip is too short, or there is nothing to compare with.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// The file that it is from, if any.
    pub file: Option<PathBuf>,
    /// The clip's name.
    pub clip: String,
    /// Its place in a batch, from 0.
    pub sample: Option<usize>,
    /// Its place among several people, from 0.
    pub person: Option<usize>,
    /// How many frames were measured.
    pub frames: usize,
    /// Frames a second.
    pub fps: f64,
    /// The share of frames in which a foot is under 5 cm high and moves at over 0.5 m/s.
    pub skating_ratio: Option<f64>,
    /// How far the feet that are under 5 cm high move in a frame, on average.
    pub slide_mm: Option<f64>,
    /// The mean height of the lowest joint, counting frames in which it is not over 5 mm as 0.
    pub floating_mm: Option<f64>,
    /// The mean depth of the lowest joint, counting frames in which it is not over 5 mm as 0.
    pub penetration_mm: Option<f64>,
    /// The mean length of the joints' accelerations.
    pub acceleration_m_s2: Option<f64>,
    /// The mean length of the joints' jerks.
    pub jerk_m_s3: Option<f64>,
    /// The mean distance of the joints from the reference's.
    pub mpjpe_mm: Option<f64>,
    /// The same, with the hips put together in each frame.
    pub root_mpjpe_mm: Option<f64>,
    /// The same, after the best rotation, translation and scale in each frame.
    pub pa_mpjpe_mm: Option<f64>,
}

impl Metrics {
    /// Each measure with its field's name, in the order of the table's columns. More may be added.
    pub fn values(&self) -> Vec<(&'static str, Option<f64>)> {
        vec![
            ("skating_ratio", self.skating_ratio),
            ("slide_mm", self.slide_mm),
            ("floating_mm", self.floating_mm),
            ("penetration_mm", self.penetration_mm),
            ("acceleration_m_s2", self.acceleration_m_s2),
            ("jerk_m_s3", self.jerk_m_s3),
            ("mpjpe_mm", self.mpjpe_mm),
            ("root_mpjpe_mm", self.root_mpjpe_mm),
            ("pa_mpjpe_mm", self.pa_mpjpe_mm),
        ]
    }
}

/// A table of [`Metrics`], from [`Trajectories::measure`].
#[derive(Clone, Debug, Default)]
pub struct Measurements {
    rows: Vec<Metrics>,
    messages: Vec<Message>,
    inputs: Vec<PathBuf>,
}

impl Measurements {
    /// One for each person in each clip.
    pub fn rows(&self) -> &[Metrics] {
        &self.rows
    }

    /// What was assumed, and what could not be measured.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Adds another table's rows and messages after its own.
    pub fn append(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.messages.extend(other.messages);
        self.inputs.extend(other.inputs);
    }

    /// Writes it to a `.csv` file, whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        gambol_formats::output::check_table_destination(path)?;
        let measures = Metrics::default().values().into_iter().map(|(name, _)| name);
        let header: Vec<&str> =
            ["file", "clip", "sample", "person", "frames", "fps"].into_iter().chain(measures).collect();
        let mut text = header.join(",") + "\n";
        for row in &self.rows {
            let file = row.file.as_deref().map(Path::to_string_lossy).unwrap_or_default();
            let mut cells = vec![text_cell(&file), text_cell(&row.clip)];
            cells.extend([row.sample, row.person, Some(row.frames)].map(number_cell));
            cells.push(row.fps.to_string());
            cells.extend(row.values().into_iter().map(|(_, value)| number_cell(value)));
            text += &(cells.join(",") + "\n");
        }
        // Excel takes a file for UTF-8 only if it has a byte-order mark, which some other readers keep as text.
        let mark = if text.is_ascii() { "" } else { "\u{feff}" };
        Ok(gambol_formats::output::write(path, &self.inputs, format!("{mark}{text}").as_bytes())?)
    }
}

fn number_cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A name as a quoted cell. An apostrophe leads one that a spreadsheet would take for anything but text.
fn text_cell(name: &str) -> String {
    const MONTHS: &str = "january february march april may june july august september october november december";
    let is_formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    let lower = name.trim().to_lowercase();
    let is_month = |word: &str| word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word));
    let mut words = lower.split(|c: char| c.is_ascii_digit() || " .,:/-+%()$€£".contains(c));
    let is_numeric = name.contains(|c: char| c.is_ascii_digit())
        && words.all(|word| matches!(word, "" | "e" | "am" | "pm") || is_month(word));
    let guard = if is_formula || is_numeric || matches!(&*lower, "true" | "false") { "'" } else { "" };
    format!("\"{guard}{}\"", name.replace('"', "\"\""))
}

impl Trajectories {
    /// Measures each person in each clip, and their joints' error against a reference if one is given. The reference
    /// has either one motion for all, or one for each.
    pub fn measure(&self, against: Option<&Self>) -> Result<Measurements> {
        let file = self.file.as_ref();
        let mut table = Measurements { inputs: self.inputs.clone(), ..Measurements::default() };
        table.inputs.extend(against.iter().flat_map(|reference| reference.inputs.iter().cloned()));
        let mut remarks = Vec::new();
        for (index, take) in self.takes.iter().enumerate() {
            let mut row = Metrics { file: file.cloned(), ..measure_alone(take, &mut remarks) };
            if let Some(reference) = against {
                let errors = reference.counterpart(self, index).and_then(|it| compare(&take.joints, it, &mut remarks));
                let errors = errors.map_err(|fault| fault.maybe_in_file(file))?;
                row.mpjpe_mm = errors.map(|errors| errors.world * MILLIMETRES);
                row.root_mpjpe_mm = errors.map(|errors| errors.root_relative * MILLIMETRES);
                row.pa_mpjpe_mm = errors.map(|errors| errors.procrustes * MILLIMETRES);
            }
            table.rows.push(row);
        }
        for message in remarks.into_iter().map(|remark| Message(remark.maybe_in_file(file))) {
            if !table.messages.contains(&message) {
                table.messages.push(message);
            }
        }
        Ok(table)
    }

    /// The motion of this reference that one of another's takes is compared with.
    fn counterpart(&self, other: &Self, index: usize) -> std::result::Result<&JointData, Diagnostic> {
        let take = &other.takes[index];
        // A clip finds its namesake, wherever that is. Otherwise they go in order.
        let is_namesake = |it: &&Take| (&it.clip, it.sample, it.person) == (&take.clip, take.sample, take.person);
        let is_one_scene = self.takes.iter().enumerate().all(|(person, it)| it.person == Some(person));
        let found = match &self.takes[..] {
            [only] => Some(only),
            all if is_one_scene => take.person.and_then(|person| all.get(person)),
            all => all.iter().find(is_namesake).or(all.get(index).filter(|_| all.len() == other.takes.len())),
        };
        found.map(|it| &it.joints).ok_or_else(|| {
            let counts = format!("it has {} motions and the reference {}", other.takes.len(), self.takes.len());
            Diagnostic::error(format!("{counts}, so they cannot be paired"))
                .with_help("give a reference with one motion, or with one for each")
        })
    }
}

fn path_of<'a>(joints: &'a JointData, name: &str) -> Option<&'a [Vec3]> {
    joints.names.iter().position(|known| known == name).map(|joint| &joints.paths[joint][..])
}

fn measure_alone(take: &Take, remarks: &mut Vec<Diagnostic>) -> Metrics {
    let joints = &take.joints;
    let paths: Vec<&[Vec3]> = joints.paths.iter().map(Vec::as_slice).collect();
    let mut row = Metrics {
        clip: take.clip.clone(),
        sample: take.sample,
        person: take.person,
        frames: paths[0].len(),
        fps: joints.rate,
        acceleration_m_s2: metrics::acceleration(&paths, joints.rate),
        jerk_m_s3: metrics::jerk(&paths, joints.rate),
        ..Metrics::default()
    };
    remarks.extend(doubts_about_the_start(take));
    if joints.floor.is_not_at_zero() {
        remarks.push(Diagnostic::warning(
            "the data has no floor at height 0, so skating, slide, floating and penetration are left out",
        ));
    } else if let (Some(left), Some(right)) = (foot(joints, "Left", remarks), foot(joints, "Right", remarks)) {
        row.skating_ratio = metrics::skating_ratio([&left, &right], joints.rate);
        row.slide_mm = metrics::slide([&left, &right]).map(|slide| slide * MILLIMETRES);
        remarks.extend(doubts_about_the_floor(joints));
        if joints.lacks_shape {
            let help = "skating, slide, floating and penetration depend on that; --body-model applies the shape";
            remarks.push(Diagnostic::warning(AVERAGE_BODY).with_help(help));
        }
        if let Some([floating, penetration]) = metrics::floating_and_penetration(&paths) {
            row.floating_mm = Some(floating * MILLIMETRES);
            row.penetration_mm = Some(penetration * MILLIMETRES);
        }
    } else {
        remarks.push(Diagnostic::warning("there is no humanoid, so only acceleration and jerk are measured"));
    }
    row
}

/// Every frame is measured, as the papers do, though the jump out of a calibration pose may outweigh all the rest.
fn doubts_about_the_start(take: &Take) -> Option<Diagnostic> {
    let JointData { paths, rate, skipped, .. } = &take.joints;
    let count = calibration_frames(&take.joints);
    let (frames, verb) = match count {
        0 => return None,
        1 => (format!("frame {skipped}"), "looks"),
        _ => (format!("frames {skipped} to {}", skipped + count - 1), "look"),
    };
    let sample = take.sample.map(|sample| format!(", sample {sample},")).unwrap_or_default();
    let doubt = format!(
        "{frames} of \"{}\"{sample} {verb} like a calibration pose, and the jump from it counts in the measures",
        take.clip
    );
    let [from, to] = [count, paths[0].len() - 1].map(|frame| (frame as f64 / rate) as f32);
    Some(Diagnostic::warning(doubt).with_help(format!(
        "to leave it out, delete it from the file, or measure a copy made by `gambol bake --trim {from}:{to}`"
    )))
}

/// The measures against the floor are taken as the papers take them, whatever the data, but may then mean little.
fn doubts_about_the_floor(joints: &JointData) -> Option<Diagnostic> {
    let level = joints.usual_level();
    let is_pinned =
        |hips: &[Vec3]| hips.len() > 1 && hips.iter().all(|at| (at - hips[0]).with_y(0.0).length() < PINNED);
    let doubt = if joints.floor != Floor::AtZero && level.abs() > FAR_FROM_THE_FLOOR {
        format!("the body's lowest joint is usually at {level:.2} m, so height 0 may not be its floor")
    } else if path_of(joints, "Hips").is_some_and(is_pinned) {
        "the hips never move across the floor, so any step counts as skating".to_owned()
    } else {
        return None;
    };
    Some(
        Diagnostic::warning(doubt)
            .with_help("skating, slide, floating and penetration assume a path over a floor at 0"),
    )
}

/// The mean direction from the ankles to the shoulders, which a bow changes less than it does the trunk's.
fn stance(joints: &JointData) -> Option<Vec3> {
    let sum = |name: &str| Some(path_of(joints, name)?.iter().sum::<Vec3>());
    (sum("LeftArm")? + sum("RightArm")? - sum("LeftFoot")? - sum("RightFoot")?).try_normalize()
}

/// The path of the ball of a foot. An ankle never comes within the papers' 5 cm of the floor, so where the data ends
/// there, taking it for the foot would report that nothing ever skates.
fn foot(joints: &JointData, side: &str, remarks: &mut Vec<Diagnostic>) -> Option<Vec<Vec3>> {
    if let Some(toes) = path_of(joints, &format!("{side}ToeBase")) {
        return Some(toes.to_vec());
    }
    let ankle = path_of(joints, &format!("{side}Foot"))?;
    let knee = path_of(joints, &format!("{side}Leg"))?;
    let shin = ankle.iter().zip(knee).map(|(ankle, knee)| ankle.distance(*knee)).sum::<f32>() / ankle.len() as f32;
    remarks.push(Diagnostic::note(
        "there are no toes, so skating follows a point below each ankle, and floating includes its height",
    ));
    Some(ankle.iter().map(|ankle| ankle - Vec3::Y * ANKLE_OVER_TOES * shin).collect())
}

/// The errors of the joints that both have, over the time that both last, at the first one's frames.
fn compare(
    ours: &JointData,
    truth: &JointData,
    remarks: &mut Vec<Diagnostic>,
) -> std::result::Result<Option<JointErrors>, Diagnostic> {
    let shared =
        ours.names.iter().zip(&ours.paths).filter_map(|(name, path)| Some((name, path, path_of(truth, name)?)));
    let is_resampled = (truth.rate / ours.rate - 1.0).abs() > SAME_RATE;
    let step = if is_resampled { truth.rate / ours.rate } else { 1.0 };
    // A faster reference is sampled from the first of its frames that falls on one of ours.
    let is_on_clock = ours.is_on_clock || truth.is_on_clock;
    let phase = if is_on_clock { (-(truth.skipped as f64)).rem_euclid(step).round() as usize } else { 0 };
    let sampled = |truth: &[Vec3]| resampled(&truth[phase.min(truth.len() - 1)..], step);
    let mut shared: Vec<_> = shared.map(|(name, path, truth)| (name.as_str(), &path[..], sampled(truth))).collect();
    // Frames that one of them lacks at its start are passed over in the other. But if what is left of both is equally
    // long, the zeros were put before the motion, and not in place of its start.
    let delay = (ours.skipped as f64 - (truth.skipped + phase) as f64 / step).round() as isize;
    let is_padding = !is_on_clock && shared.first().is_none_or(|(_, path, reference)| path.len() == reference.len());
    if delay != 0 && !is_padding {
        for (_, path, reference) in &mut shared {
            if delay > 0 {
                reference.drain(..delay.unsigned_abs().min(reference.len()));
            } else {
                *path = &path[delay.unsigned_abs().min(path.len())..];
            }
        }
        let starts = format!("it starts at frame {} and the reference at frame {}", ours.skipped, truth.skipped);
        remarks.push(Diagnostic::warning(format!("{starts}, so they are compared from where both have begun")));
    }
    let Some((_, path, reference)) = shared.first() else {
        return Err(Diagnostic::error("none of its joints has a counterpart in the reference"));
    };
    if ours.is_mirrored != truth.is_mirrored {
        let which = if ours.is_mirrored { "it" } else { "the reference" };
        let doubt =
            format!("{which} is left-handed and the other is not, so {which} was mirrored before they were compared");
        remarks.push(Diagnostic::warning(doubt).with_help("an axis may be flipped, or left and right swapped"));
    }
    if stance(ours).zip(stance(truth)).is_some_and(|(ours, truth)| ours.dot(truth) < SAME_STANCE) {
        let doubt = Diagnostic::warning("it and the reference do not stand the same way up");
        remarks.push(doubt.with_help("--up applies to both, so save them with the same axis up"));
    }
    if is_resampled {
        let rates = format!("from {} to {} frames a second", truth.rate as f32, ours.rate as f32);
        remarks.push(Diagnostic::warning(format!("the reference is resampled {rates}")).with_help("--rate sets both"));
    }
    if path.len() != reference.len() {
        let lengths = format!("it has {} frames and the reference {}", path.len(), reference.len());
        remarks.push(Diagnostic::warning(format!(
            "{lengths}, so the first {} of each are compared",
            path.len().min(reference.len())
        )));
    }
    if shared.len() < ours.names.len().max(truth.names.len()) {
        let counts = format!("{} joints and the reference {}", ours.names.len(), truth.names.len());
        remarks
            .push(Diagnostic::warning(format!("it has {counts}, so only the {} in common are compared", shared.len())));
    }
    let indices = |names: &[&str]| names.iter().map(|name| shared.iter().position(|it| it.0 == *name)).collect();
    let root: Option<Vec<usize>> = indices(&["Hips"]);
    let root = root.or_else(|| indices(&["LeftUpLeg", "RightUpLeg"])).unwrap_or(vec![0]);
    let pairs: Vec<[&[Vec3]; 2]> = shared.iter().map(|(_, path, reference)| [&path[..], reference]).collect();
    Ok(metrics::joint_errors(&pairs, &root))
}

/// A path at every `step` of its frames, by linear interpolation.
fn resampled(path: &[Vec3], step: f64) -> Vec<Vec3> {
    let last = path.len() - 1;
    let sample = |frame: usize| {
        let at = frame as f64 * step;
        let before = (at as usize).min(last);
        path[before].lerp(path[last.min(before + 1)], (at - before as f64) as f32)
    };
    // A file rounds its frame time, which must not cost it its last frame.
    (0..=(last as f64 / step + 0.01) as usize).map(sample).collect()
}

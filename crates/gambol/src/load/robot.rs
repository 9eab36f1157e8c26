//! Opens a robot's description as a scene with joints, and a table of its joint values as a clip.

use std::path::Path;

use gambol_formats::robot::table::{BASE_COLUMNS, Table};
use gambol_formats::robot::{self, JointKind, RobotJoint};
use gambol_formats::{Files, files, limits, rate};
use gambol_motion::Rig;
use gambol_motion::clips::Recorder;
use gambol_scene::{Clip, Diagnostic, Graph, listed};
use glam::{DQuat, DVec3};

use crate::bake::joint_table::{Coordinates, USUAL_RATE};
use crate::stage::{Dof, NodeJoint, Script};
use crate::{OpenOptions, Result, Scene};

/// How far from 1 the length of a table's quaternion may be. Tables are printed to as few as two places.
const UNIT_QUATERNION: f64 = 0.05;

pub(super) fn read(files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Scene> {
    let robot = robot::parse(files, path, bytes)?;
    let mut scene = Scene { content: robot.scene, ..Scene::default() };
    for described in robot.joints {
        let node = described.node;
        let joint = NodeJoint { dofs: dofs(&described), described: Some(described.into()), ..NodeJoint::default() };
        scene.script.joints.insert(node, joint);
    }
    Ok(scene)
}

fn dofs(joint: &RobotJoint) -> Vec<Dof> {
    let dof = |slides, axis, limits| Dof { slides, axis, limits, value: 0.0.into() };
    let three = |slides, most: f64| DVec3::AXES.map(|axis| dof(slides, axis, [-most, most]));
    match &joint.kind {
        JointKind::Free => [three(true, f64::INFINITY), three(false, f64::INFINITY)].concat(),
        JointKind::Ball(cone) => three(false, inscribed(*cone)).to_vec(),
        JointKind::Scalar(it) => vec![dof(it.slides, it.axis, it.limits.map(|limit| limit - it.rest()))],
    }
}

/// The largest limit on three hinges at right angles that keeps their whole turn within an angle, by bisection.
fn inscribed(cone: f64) -> f64 {
    if cone >= std::f64::consts::PI {
        return f64::INFINITY;
    }
    let mut range = [0.0, cone];
    for _ in 0..40 {
        let limit = range[0].midpoint(range[1]);
        // The w of the product at the worst corner.
        let (sin, cos) = libm::sincos(0.5 * limit);
        range[usize::from(cos * cos * cos - sin * sin * sin < libm::cos(0.5 * cone))] = limit;
    }
    range[0]
}

impl OpenOptions {
    /// Reads a motion for the character in `graph`: a table of its joints' values, or else any other file.
    pub(super) fn read_motion(&self, files: &mut Files, path: &Path, graph: &Graph, script: &Script) -> Result<Scene> {
        let may_be_table = ["csv", "tsv"].contains(&files::extension(path).as_str()) && !self.capture.names_a_rig();
        let rig = (may_be_table && !script.joints.is_empty()).then(|| Rig::new(graph));
        let Some((rig, coordinates)) = rig.as_ref().and_then(|rig| Some((rig, Coordinates::new(rig, script)?))) else {
            return self.read_one(files, path);
        };
        let text = files.read_text(path)?;
        let Some(table) = coordinates.layout.read(&text).map_err(|fault| fault.in_file(path))? else {
            return self.read_one(files, path).map_err(|error| {
                let as_positions = error.messages()[0].0.message().to_owned();
                let fault =
                    Diagnostic::error("this is neither a table of the robot's joints nor one of a body's positions");
                let fault = fault.with_lines(vec![format!("as positions, {as_positions}")]);
                fault.in_file(path).with_help(coordinates.layout.expected()).into()
            });
        };
        let mut remarks = Vec::new();
        let clip = self.table_clip(rig, &coordinates, table, &mut remarks).map_err(|fault| fault.in_file(path))?;
        remarks.into_iter().for_each(|remark| files.report(remark.in_file(path)));
        let content = gambol_scene::Scene { graph: graph.clone(), clips: vec![clip], ..Default::default() };
        Ok(Scene { content, ..Scene::default() })
    }

    fn table_clip(
        &self,
        rig: &Rig,
        coordinates: &Coordinates,
        mut table: Table,
        remarks: &mut Vec<Diagnostic>,
    ) -> std::result::Result<Clip, Diagnostic> {
        let names = &coordinates.layout.names;
        let mut at_rest = vec![0.0; names.len()];
        coordinates.measure(&rig.rest, &mut at_rest);
        let missing: Vec<usize> = (0..names.len()).filter(|&column| table.frames[0][column].is_nan()).collect();
        for (row, frame) in table.frames.iter_mut().enumerate() {
            missing.iter().for_each(|&column| frame[column] = at_rest[column]);
            let length = |&first: &usize| glam::DVec4::from_slice(&frame[first..]).length();
            if let Some(first) = coordinates.quaternions().find(|first| (length(first) - 1.0).abs() > UNIT_QUATERNION) {
                let cause = format!("{} to {} are not a unit quaternion", names[first], names[first + 3]);
                return Err(Diagnostic::error(cause)
                    .at(format!("frame {row}"))
                    .with_help(coordinates.layout.expected()));
            }
        }
        let mut warn = |what: &str, names: &[&str]| {
            remarks.extend((!names.is_empty()).then(|| Diagnostic::warning(format!("{what} {}", listed(names)))));
        };
        warn(
            "these stay at rest, since the table has no column for them:",
            &Vec::from_iter(missing.iter().map(|&k| &*names[k])),
        );
        warn("the robot has no joint for the columns", &Vec::from_iter(table.unused.iter().map(String::as_str)));
        warn(
            "the table is played as it is, though it passes the limits of",
            &coordinates.past_limits(table.frames.iter().map(Vec::as_slice)),
        );
        if coordinates.layout.has_base && missing.first() != Some(&0) && seems_to_have_w_last(&table.frames) {
            let doubt = "the root's quaternion was read with w first, but the robot would be upright if w were last";
            remarks.push(Diagnostic::warning(doubt).with_help("reorder those columns, or name them in a header"));
        }

        let count = table.frames.len();
        let (times, rate) = match (self.capture.rate_or(None)?, table.times) {
            (None, Some(times)) => {
                let rate = (count > 1).then(|| rate::from_frame_time(times[count - 1] / (count - 1) as f64));
                (times, rate)
            }
            (given, _) => {
                if given.is_none() {
                    let assumed = format!("the table has no times, so it is taken as {USUAL_RATE} frames a second");
                    remarks.push(Diagnostic::note(assumed).with_help("give another rate with --rate"));
                }
                let rate = given.unwrap_or(USUAL_RATE);
                ((0..count).map(|frame| frame as f64 / rate).collect(), Some(rate))
            }
        };
        let duration = times[count - 1];
        if duration > limits::CLIP_SECONDS {
            return Err(Diagnostic::error(format!("{duration} s is over the limit of {}", limits::CLIP_SECONDS)));
        }
        let mut recorder = Recorder::new(&rig.hierarchy, coordinates.channels());
        let mut pose = rig.rest.clone();
        for frame in &table.frames {
            coordinates.pose(frame, &mut pose);
            recorder.record(&pose);
        }
        let times: Vec<f32> = times.into_iter().map(|time| time as f32).collect();
        Ok(recorder.finish(&Clip { duration, rate, ..Clip::default() }, &times))
    }
}

/// Whether the base is mostly upright with its quaternion read as x, y, z, w, and mostly not as w, x, y, z.
fn seems_to_have_w_last(frames: &[Vec<f64>]) -> bool {
    /// The mean cosine of the tilt of a robot that is mostly upright.
    const UPRIGHT: f64 = 0.8;
    let uprightness = |order: [usize; 4]| {
        let up =
            |frame: &Vec<f64>| (DQuat::from_array(order.map(|k| frame[BASE_COLUMNS - 4 + k])).normalize() * DVec3::Z).z;
        frames.iter().map(up).sum::<f64>() / frames.len() as f64
    };
    uprightness([0, 1, 2, 3]) > UPRIGHT && uprightness([1, 2, 3, 0]) < UPRIGHT
}

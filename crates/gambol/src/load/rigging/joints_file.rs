//! The joints file: KDL, with a version and then a line for each joint, which gives its position in the mesh's own space.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use gambol_formats::Files;
use gambol_rigging::{Joint, Joints, Side};
use gambol_scene::{Aabb, Diagnostic};
use glam::Vec3;

use super::Outcome;
use crate::syntax::{self, Literal, Origin, SourceText, Statement};

const KEYWORD: &str = "gambol-joints";
const VERSION: f64 = 1.0;
/// A joint may be outside the mesh's box by this share of its size. Further out, it is in another unit or for another mesh.
const MARGIN: f32 = 0.25;

/// The joints of a file, and the line of each.
#[derive(Default)]
pub(super) struct Given {
    pub joints: Joints,
    lines: BTreeMap<Joint, Origin>,
}

pub(super) fn read(files: &mut Files, path: &Path) -> Outcome<Given> {
    let source = SourceText { file: Some(path.to_owned()), text: files.read_own_text(path)? };
    let statements = syntax::parse(source).map_err(|faults| {
        faults.into_iter().next().unwrap_or_else(|| Diagnostic::error("this is not valid KDL").in_file(path))
    })?;
    let headless = format!("a joints file starts with `{KEYWORD} {VERSION}`");
    let (header, lines) = statements.split_first().ok_or_else(|| Diagnostic::error(&headless).in_file(path))?;
    match numbers(header).as_deref() {
        Some([VERSION]) if header.keyword == KEYWORD => {}
        Some(&[version]) if header.keyword == KEYWORD && version > VERSION => {
            let fault = header
                .origin
                .error(format!("this is version {version} of the joints file, and {VERSION} is the last known"));
            return Err(fault.with_help("use a newer gambol"));
        }
        _ => return Err(header.origin.error(headless)),
    }
    let mut given = Given::default();
    for line in lines {
        let name = &line.keyword;
        let joint = Joint::all().find(|joint| joint.to_string() == *name).ok_or_else(|| {
            let known: Vec<String> = Joint::all().map(|joint| joint.to_string()).collect();
            line.origin
                .error(format!("there is no joint \"{name}\""))
                .suggesting(name, known.iter().map(String::as_str))
        })?;
        let position = numbers(line).and_then(|numbers| <[f64; 3]>::try_from(numbers).ok());
        let position =
            position.map(|xyz| Vec3::from_array(xyz.map(|number| number as f32))).filter(|at| at.is_finite());
        let position = position.ok_or_else(|| line.origin.error(format!("{name} takes three numbers: x, y and z")))?;
        if given.joints.insert(joint, position).is_some() {
            return Err(line.origin.error(format!("{name} is given twice")));
        }
        given.lines.insert(joint, line.origin.clone());
    }
    Ok(given)
}

/// A statement's values, if it has nothing but bare numbers.
fn numbers(statement: &Statement) -> Option<Vec<f64>> {
    let number = |entry: &syntax::Entry| match entry.value {
        Literal::Number(number) if entry.key.is_none() => Some(number),
        _ => None,
    };
    statement.entries.iter().map(number).collect::<Option<_>>().filter(|_| statement.children.is_empty())
}

impl Given {
    pub fn check_places(&self, bounds: Aabb) -> Outcome<()> {
        /// The least share of the mesh's size that a whole skeleton spans.
        const SPANNED: f32 = 0.5;
        let span = Aabb::of(self.joints.values().copied()).size().max_element();
        let is_whole = Joint::essential().all(|joint| self.joints.contains_key(&joint));
        if let Some(line) =
            self.lines.values().next().filter(|_| is_whole && span < SPANNED * bounds.size().max_element())
        {
            let help = format!(
                "positions are in the mesh's own unit, in which it spans {:.3} to {:.3}",
                bounds.min, bounds.max
            );
            return Err(line.error("these joints span under half of the mesh").with_help(help));
        }
        let margin = MARGIN * bounds.size().max_element();
        let is_outside = |at: Vec3| at.distance(at.clamp(bounds.min, bounds.max)) > margin;
        let Some((joint, _)) = self.joints.iter().find(|(_, at)| is_outside(**at)) else { return Ok(()) };
        let help = format!(
            "positions are in the mesh's own axes and unit, in which it spans {:.3} to {:.3}",
            bounds.min, bounds.max
        );
        Err(self.lines[joint].error(format!("{joint} is far outside the mesh")).with_help(help))
    }

    /// Checks that every bone which the file has an end of has its other end too, somewhere else.
    pub fn check_bones(&self, joints: &Joints) -> Outcome<()> {
        for (joint, at) in joints {
            let Some(parent) = joint.parent() else { continue };
            let Some(line) = self.lines.get(joint).or(self.lines.get(&parent)) else { continue };
            match joints.get(&parent) {
                None => return Err(line.error(format!("{joint} hangs from {parent}, which is not given"))),
                Some(other) if other == at => return Err(line.error(format!("{joint} and {parent} are in one place"))),
                Some(_) => {}
            }
        }
        let line_of = |among: [Joint; 2]| among.iter().find_map(|joint| self.lines.get(joint));
        let across = |of: fn(Side) -> Joint| joints[&of(Side::Left)] - joints[&of(Side::Right)];
        let roots = Side::BOTH.map(Joint::Arm);
        if let Some(line) = line_of(roots).or(line_of(Side::BOTH.map(Joint::UpLeg)))
            && across(Joint::Arm).dot(across(Joint::UpLeg)) < 0.0
        {
            return Err(line.error("the left arm is on the side of the right leg"));
        }
        for [top, middle, end] in Side::BOTH.into_iter().flat_map(|side| [Joint::arm(side), Joint::leg(side)]) {
            let line = self.lines.get(&middle).or(line_of([top, end]));
            if let Some(line) =
                line.filter(|_| (joints[&middle] - joints[&top]).dot(joints[&end] - joints[&middle]) < 0.0)
            {
                return Err(line.error(format!("{middle} is not between {top} and {end}")));
            }
        }
        Ok(())
    }
}

/// Numbers have as many digits as give them back, so a file that is passed back unchanged makes the same rig.
pub(super) fn text(joints: &Joints, is_guess: bool) -> String {
    let mut text = format!(
        "{KEYWORD} {VERSION}\n\n// x, y and z in the mesh's own axes and unit. Left is the character's left.\n"
    );
    if is_guess {
        text +=
            "// These were not found in the mesh: they are those of an adult of its height. Move each to its place.\n";
    }
    for (joint, at) in Joint::all().filter_map(|joint| Some((joint, joints.get(&joint)?))) {
        let _ = writeln!(text, "{:<16} {} {} {}", joint.to_string(), at.x, at.y, at.z);
    }
    text
}

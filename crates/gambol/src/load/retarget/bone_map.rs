//! Bone maps as text: a KDL file with a section for the character and one for each motion.
//!
//! A line overrides what was found for its bone, so a file need hold only the corrections.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gambol_formats::Files;
use gambol_motion::Rig;
use gambol_motion::humanoid::{Bone, Humanoid, Unmapped};
use gambol_scene::Diagnostic;
use kdl::{KdlDocument, KdlNode, KdlValue};

use crate::paths::Paths;
use crate::syntax::{Origin, SourceText};

pub(super) const HEADER: &str = "gambol-bone-map 1";
/// The parser recurses on each of these marks, and a real map has a few for each file.
const MAX_MARKS: usize = 200;

/// One line of a section.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Slot {
    Bone(Bone),
    Spine,
    Neck,
}

impl Slot {
    fn all() -> impl Iterator<Item = Self> {
        [Self::Bone(Bone::Hips), Self::Spine, Self::Neck].into_iter().chain(Bone::all().skip(1).map(Self::Bone))
    }

    fn name(self) -> String {
        match self {
            Self::Bone(bone) => bone.to_string(),
            Self::Spine => "spine".to_owned(),
            Self::Neck => "neck".to_owned(),
        }
    }

    fn nodes(self, body: &Humanoid) -> Vec<usize> {
        match self {
            Self::Bone(bone) => body.get(bone).into_iter().collect(),
            Self::Spine => body.spine.clone(),
            Self::Neck => body.neck.clone(),
        }
    }

    fn set(self, body: &mut Humanoid, nodes: &[usize]) {
        match self {
            Self::Bone(bone) => body.set(bone, nodes.first().copied()),
            Self::Spine => body.spine = nodes.to_vec(),
            Self::Neck => body.neck = nodes.to_vec(),
        }
    }
}

/// The corrections for one rig.
#[derive(Debug, Default)]
pub(crate) struct Section(Vec<(Slot, Vec<String>, Origin)>);

#[derive(Debug, Default)]
pub(crate) struct BoneMaps {
    pub(super) character: Section,
    /// With the name of the file that each is for; one with none is for all the others.
    motions: Vec<(Option<String>, Section)>,
}

impl BoneMaps {
    pub(crate) fn read(files: &mut Files, path: &Path) -> Result<Self, Diagnostic> {
        let source = Arc::new(SourceText { file: Some(path.to_owned()), text: files.read_own_text(path)? });
        let at = |span: Range<usize>| Origin { source: Some(source.clone()), span };
        let place =
            |node: &KdlNode| at(node.name().span().offset()..node.name().span().offset() + node.name().span().len());
        if ["{", "/*", "/-"].iter().map(|mark| source.text.matches(mark).count()).sum::<usize>() > MAX_MARKS {
            return Err(Diagnostic::error(format!("a bone map has at most {MAX_MARKS} sections and block comments"))
                .in_file(path));
        }
        let document = KdlDocument::parse_v2(&source.text).map_err(|error| {
            let span = error
                .diagnostics
                .first()
                .map_or(0..0, |fault| fault.span.offset()..fault.span.offset() + fault.span.len());
            at(span)
                .error("this is not valid KDL")
                .with_help("put each joint's name in double quotes, and close each `{`")
        })?;
        let is_header =
            |node: &KdlNode| node.name().value() == "gambol-bone-map" && node.get(0) == Some(&KdlValue::Integer(1));
        if !document.nodes().first().is_some_and(is_header) {
            return Err(document
                .nodes()
                .first()
                .map_or(at(0..0), place)
                .error(format!("a bone map starts with `{HEADER}`")));
        }
        let mut maps = Self::default();
        for node in &document.nodes()[1..] {
            let lines = node.iter_children().map(|line| read_line(line, place(line)));
            let lines = lines.collect::<Result<Vec<_>, _>>()?;
            match (node.name().value(), &texts(node, &place(node))?[..]) {
                ("character", []) => maps.character.0.extend(lines),
                ("motion", files @ ([] | [_])) => maps.motions.push((files.first().cloned(), Section(lines))),
                _ => {
                    return Err(
                        place(node).error("a section is `character { … }`, `motion { … }` or `motion \"FILE\" { … }`")
                    );
                }
            }
        }
        Ok(maps)
    }

    pub(super) fn motion(&self, file: &str) -> Option<&Section> {
        let named = |name: Option<&str>| self.motions.iter().find(|section| section.0.as_deref() == name);
        named(Some(file)).or(named(None)).map(|section| &section.1)
    }

    /// The files that sections are for.
    pub(super) fn motion_files(&self) -> impl Iterator<Item = &str> {
        self.motions.iter().filter_map(|section| section.0.as_deref())
    }
}

fn texts(node: &KdlNode, origin: &Origin) -> Result<Vec<String>, Diagnostic> {
    let texts = node
        .entries()
        .iter()
        .map(|entry| entry.value().as_string().filter(|_| entry.name().is_none()).map(str::to_owned));
    texts.collect::<Option<_>>().ok_or_else(|| origin.error("only names in double quotes may follow this"))
}

fn read_line(line: &KdlNode, origin: Origin) -> Result<(Slot, Vec<String>, Origin), Diagnostic> {
    let name = line.name().value();
    let joints = texts(line, &origin)?;
    let slot = Slot::all().find(|slot| slot.name() == name).ok_or_else(|| {
        let known: Vec<String> = Slot::all().map(Slot::name).collect();
        origin.error(format!("there is no humanoid bone \"{name}\"")).suggesting(name, known.iter().map(String::as_str))
    })?;
    if matches!(slot, Slot::Bone(_)) && joints.len() > 1 || line.children().is_some() {
        return Err(origin.error(format!("{name} takes one joint, or none to leave it out")));
    }
    Ok((slot, joints, origin))
}

impl Section {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What is found in a rig, with these corrections. The outer error is a fault in the file.
    pub(super) fn map(&self, rig: &Rig) -> Result<Result<Humanoid, Unmapped>, Diagnostic> {
        let found = Humanoid::find(rig);
        if self.is_empty() {
            return Ok(found);
        }
        let mut body = match found {
            Ok(body) | Err(Unmapped::Partial(body)) => body,
            Err(Unmapped::Quadruped) => Humanoid::default(),
        };
        let paths = Paths::new(rig.graph);
        let mut given = Vec::new();
        for (slot, joints, origin) in &self.0 {
            let ids = joints.iter().map(|joint| paths.find(rig.graph, joint).map_err(|fault| origin.locate(fault)));
            let nodes: Vec<usize> =
                ids.collect::<Result<Vec<_>, _>>()?.into_iter().filter_map(|id| rig.hierarchy.index_of(id)).collect();
            slot.set(&mut body, &nodes);
            given.push((*slot, nodes, origin));
        }
        if body.get(Bone::Hips).is_none() {
            body.find_trunk(rig);
            given.iter().filter(|line| !line.1.is_empty()).for_each(|(slot, nodes, _)| slot.set(&mut body, nodes));
        }
        for (slot, nodes, origin) in given {
            if let Some(&node) = nodes.iter().find(|&&node| body.nodes().filter(|&used| used == node).count() > 1) {
                let other = Slot::all()
                    .find(|other| *other != slot && other.nodes(&body).contains(&node))
                    .unwrap_or(slot)
                    .name();
                let message = format!("\"{}\" is both {} and {other}", rig.label(node), slot.name());
                return Err(origin.error(message).with_help(format!("give {other} another joint, or none")));
            }
        }
        body.from_shape = false;
        body.is_misnamed = false;
        Ok(if body.missing().next().is_none() { Ok(body) } else { Err(Unmapped::Partial(body)) })
    }
}

/// A section of the file. Bones that were not found are there as comments, ready to be filled in.
pub(super) fn section(title: &str, rig: &Rig, body: &Humanoid) -> String {
    let paths = Paths::new(rig.graph);
    let mut text = format!("\n{title} {{\n");
    for slot in Slot::all() {
        let joints: Vec<String> = slot.nodes(body).into_iter().map(|node| quoted(&label(rig, &paths, node))).collect();
        let _ = match (&joints[..], slot) {
            ([], Slot::Bone(Bone::Finger(..))) => Ok(()),
            ([], _) => writeln!(text, "    // {} \"\"", slot.name()),
            _ => writeln!(text, "    {:<15} {}", slot.name(), joints.join(" ")),
        };
    }
    text + "}\n"
}

/// The map in a few lines, for a note.
pub(super) fn outline(rig: &Rig, body: &Humanoid) -> Vec<String> {
    let line = |part: &str, nodes: Vec<usize>| {
        format!("{part:<10} {}", nodes.into_iter().map(|node| rig.label(node)).collect::<Vec<_>>().join(" > "))
    };
    let trunk = Slot::all().take(4).flat_map(|slot| slot.nodes(body)).collect();
    let limbs: Vec<Bone> = Bone::all().skip(2).take(16).collect();
    let parts = ["left arm", "left leg", "right arm", "right leg"].into_iter().zip(limbs.chunks(4));
    let limbs = parts.map(|(part, bones)| line(part, bones.iter().filter_map(|&bone| body.get(bone)).collect()));
    std::iter::once(line("trunk", trunk)).chain(limbs).collect()
}

pub(super) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ if c.is_alphanumeric() => c.to_string(),
        _ => c.escape_unicode().to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The node's name if that finds it, and otherwise its path.
fn label(rig: &Rig, paths: &Paths, node: usize) -> String {
    let id = rig.hierarchy.ids()[node];
    if paths.find(rig.graph, rig.name(node)) == Ok(id) { rig.name(node).to_owned() } else { paths.path(rig.graph, id) }
}

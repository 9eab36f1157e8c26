//! An ASF file: its units, its root, its bones and their hierarchy.

use gambol_scene::Diagnostic;
use glam::{DQuat, DVec3};

use super::{fault, lines, number};

/// The most bones in a skeleton.
const MOST_BONES: usize = 1000;
const METRES_PER_INCH: f64 = 0.0254;

/// What one of a bone's numbers does in each frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dof {
    Slide(usize),
    Turn(usize),
    Stretch,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bone {
    pub name: String,
    pub parent: Option<usize>,
    /// From its start to its end, in the world's axes at rest.
    pub vector: DVec3,
    /// Takes the axes of its channels to the world's.
    pub axes: DQuat,
    pub dofs: Vec<Dof>,
}

pub(super) struct Skeleton {
    /// The root, and then the others, each after its parent.
    pub bones: Vec<Bone>,
    pub metres_per_unit: f64,
    pub radians_per_unit: f64,
    position: DVec3,
}

/// A bone as the file gives it.
#[derive(Default)]
struct Entry<'a> {
    /// The word that an error about it points at.
    name: &'a str,
    direction: Option<DVec3>,
    length: Option<f64>,
    angles: DVec3,
    order: Option<[usize; 3]>,
    dofs: Vec<Dof>,
    parent: Option<usize>,
}

impl Skeleton {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let mut skeleton = Self {
            bones: Vec::new(),
            metres_per_unit: METRES_PER_INCH,
            radians_per_unit: 1.0_f64.to_radians(),
            position: DVec3::ZERO,
        };
        let mut entries =
            vec![Entry { name: "root", direction: Some(DVec3::ZERO), length: Some(0.0), ..Entry::default() }];
        let mut families = Vec::new();
        let mut section = String::new();
        for words in lines(text) {
            let key = words[0].to_ascii_lowercase();
            let last = entries.len() - 1;
            match (&section[..], &key[..]) {
                _ if key.starts_with(':') => section = key,
                (":units", "length") => {
                    // The numbers in both files have been multiplied by this.
                    let [factor] = numbers(text, &words)?;
                    if factor < 1e-6 {
                        return Err(fault(text, words[1], "the unit of length must be above 0"));
                    }
                    skeleton.metres_per_unit = METRES_PER_INCH / factor;
                }
                (":units", "angle")
                    if words.get(1).is_some_and(|unit| unit.to_ascii_lowercase().starts_with("rad")) =>
                {
                    skeleton.radians_per_unit = 1.0;
                }
                (":root", "order") => entries[0].dofs = dofs(text, &words)?,
                (":root", "axis") => entries[0].order = Some(order(text, words[words.len() - 1])?),
                (":root", "position") => skeleton.position = numbers(text, &words)?.into(),
                (":root", "orientation") => entries[0].angles = numbers(text, &words)?.into(),
                (":bonedata", "begin") if last == MOST_BONES => {
                    return Err(fault(text, words[0], format!("a skeleton may have at most {MOST_BONES} bones")));
                }
                (":bonedata", "begin") => entries.push(Entry { name: &words[0][..0], ..Entry::default() }),
                (":bonedata", _) if last > 0 => entries[last].read(text, &key, &words)?,
                (":hierarchy", "begin" | "end") => {}
                (":hierarchy", _) => families.push(words),
                _ => {}
            }
        }
        if entries.len() == 1 {
            return Err(Diagnostic::error("this is not an ASF skeleton: it has no bones under \":bonedata\""));
        }
        link(text, &mut entries, &families)?;
        skeleton.bones = parents_first(text, &entries, skeleton.radians_per_unit)?;
        Ok(skeleton)
    }

    /// Where a bone starts, from its parent's start.
    pub fn offset(&self, bone: &Bone) -> DVec3 {
        bone.parent.map_or(self.position, |parent| self.bones[parent].vector)
    }
}

impl<'a> Entry<'a> {
    /// Takes one line of a bone. Its id, limits and mass do not bear on where it goes.
    fn read(&mut self, text: &str, key: &str, words: &[&'a str]) -> Result<(), Diagnostic> {
        match key {
            "name" => self.name = words.get(1).copied().unwrap_or(self.name),
            "direction" => self.direction = Some(numbers(text, words)?.into()),
            "length" => self.length = Some(numbers::<1>(text, words)?[0]),
            "axis" => {
                self.angles = numbers(text, words)?.into();
                self.order = words.get(4).map(|word| order(text, word)).transpose()?;
            }
            "dof" => self.dofs = dofs(text, words)?,
            _ => {}
        }
        Ok(())
    }
}

/// The numbers after a line's key.
fn numbers<const N: usize>(text: &str, words: &[&str]) -> Result<[f64; N], Diagnostic> {
    let mut values = [0.0; N];
    for (k, value) in values.iter_mut().enumerate() {
        let short = || fault(text, words[0], format!("this needs {N} numbers, and has {k}"));
        *value = number(text, words.get(k + 1).ok_or_else(short)?)?;
    }
    Ok(values)
}

fn axis(letter: u8) -> Option<usize> {
    b"xyz".iter().position(|&axis| axis == letter.to_ascii_lowercase())
}

fn order(text: &str, word: &str) -> Result<[usize; 3], Diagnostic> {
    match word.bytes().map(axis).collect::<Vec<_>>()[..] {
        [Some(a), Some(b), Some(c)] if a != b && b != c && c != a => Ok([a, b, c]),
        _ => Err(fault(text, word, "expected an order of axes here, such as XYZ")),
    }
}

fn dofs(text: &str, words: &[&str]) -> Result<Vec<Dof>, Diagnostic> {
    let mut dofs = Vec::new();
    for word in &words[1..] {
        let dof = match *word.to_ascii_lowercase().as_bytes() {
            [b't', letter] => axis(letter).map(Dof::Slide),
            [b'r', letter] => axis(letter).map(Dof::Turn),
            [b'l'] => Some(Dof::Stretch),
            _ => None,
        };
        let unknown = || fault(text, word, "expected tx, ty, tz, rx, ry, rz or l here, each at most once");
        dofs.push(dof.filter(|dof| !dofs.contains(dof)).ok_or_else(unknown)?);
    }
    Ok(dofs)
}

/// Gives each bone its parent, from lines of a parent and its children.
fn link(text: &str, entries: &mut [Entry], families: &[Vec<&str>]) -> Result<(), Diagnostic> {
    let names: Vec<&str> = entries.iter().map(|entry| entry.name).collect();
    let position = |name: &str| names.iter().position(|known| known.eq_ignore_ascii_case(name));
    for (index, &name) in names.iter().enumerate() {
        if name.is_empty() || position(name) != Some(index) {
            return Err(fault(text, name, "this bone needs a name of its own"));
        }
    }
    for family in families {
        let find = |name: &str| {
            position(name)
                .ok_or_else(|| fault(text, name, "there is no bone of this name").suggesting(name, names.clone()))
        };
        let parent = find(family[0])?;
        for &name in &family[1..] {
            let child = find(name)?;
            if child == 0 || entries[child].parent.replace(parent).is_some() {
                return Err(fault(text, name, "this bone cannot be given another parent"));
            }
        }
    }
    Ok(())
}

fn parents_first(text: &str, entries: &[Entry], radians_per_unit: f64) -> Result<Vec<Bone>, Diagnostic> {
    let mut bones = Vec::new();
    let mut is_reached = vec![false; entries.len()];
    let mut open = vec![(0, None)];
    while let Some((index, parent)) = open.pop() {
        let entry: &Entry = &entries[index];
        let (Some(direction), Some(length)) = (entry.direction, entry.length) else {
            return Err(fault(text, entry.name, "this bone needs a direction and a length"));
        };
        let mut axes = DQuat::IDENTITY;
        for axis in entry.order.unwrap_or([0, 1, 2]) {
            axes = DQuat::from_axis_angle(DVec3::AXES[axis], entry.angles[axis] * radians_per_unit) * axes;
        }
        let children = (0..entries.len()).rev().filter(|&child| entries[child].parent == Some(index));
        open.extend(children.map(|child| (child, Some(bones.len()))));
        let vector = direction.normalize_or_zero() * length;
        bones.push(Bone { name: entry.name.to_owned(), parent, vector, axes, dofs: entry.dofs.clone() });
        is_reached[index] = true;
    }
    match is_reached.iter().position(|is_reached| !is_reached) {
        Some(index) => Err(fault(text, entries[index].name, "\":hierarchy\" does not join this bone to the root")),
        None => Ok(bones),
    }
}

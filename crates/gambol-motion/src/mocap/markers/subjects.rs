//! Parts a recording among its subjects, by the names that stand before their markers' labels.

use std::collections::{BTreeMap, BTreeSet};

use gambol_scene::{Diagnostic, listed};

use super::Markers;
use super::labels::{self, Meaning, meaning};
use crate::mocap::Path;
use crate::mocap::path::distance;

/// Text that stands before this many different known labels, of both sides, is a subject's name.
const LEAST_KNOWN: usize = 6;
/// A subject with unknown labels and fewer markers than this is a prop, or one segment tracked as a rigid body.
const LEAST_IN_A_FIGURE: usize = 15;
/// Bytes in the longest known label, with its punctuation.
const LONGEST_LABEL: usize = 24;

/// The markers of one body.
#[derive(Clone, Debug)]
pub struct Subject {
    pub name: String,
    /// Without the name.
    pub(super) labels: Vec<String>,
    pub(super) paths: Vec<Path>,
    pub(super) rate: f64,
}

impl Subject {
    /// The paths of the markers whose labels mean a certain place.
    pub(super) fn paths_where(&self, is_it: impl Fn(&Meaning) -> bool) -> Vec<&Path> {
        let meant = labels::meanings(&self.labels).into_iter().zip(&self.paths);
        meant.filter(|(meaning, _)| meaning.as_ref().is_some_and(&is_it)).map(|(_, path)| path).collect()
    }

    fn has_legs(&self) -> bool {
        let has = |joint: &str| !self.paths_where(|meaning| meaning.joint == joint).is_empty();
        ["LeftUpLeg", "RightUpLeg", "LeftLeg", "RightLeg"].into_iter().all(has)
    }

    /// Whether the labels come twice for two people, and not because a program cut them short or stored a filtered
    /// copy: the two pelvises are further apart than either is wide.
    fn is_several(&self) -> bool {
        let [left, right] = ["Left", "Right"].map(|side| self.paths_where(|it| it.side == side && it.place == "asis"));
        matches!((&left[..], &right[..]), ([a, b, ..], [c, _, ..]) if distance(a, b) > distance(a, c))
    }

    fn push(&mut self, label: String, path: Path) {
        self.labels.push(label);
        self.paths.push(path);
    }

    fn retain(&mut self, keep: &[bool]) {
        let markers = std::mem::take(&mut self.labels).into_iter().zip(std::mem::take(&mut self.paths));
        (self.labels, self.paths) = markers.zip(keep).filter(|(_, keep)| **keep).map(|(marker, _)| marker).unzip();
    }
}

/// The texts that stand before known labels, with whatever separator they have, longest first.
fn prefixes(labels: &[String]) -> Vec<&str> {
    let mut found = BTreeMap::<&str, BTreeSet<(&str, &str)>>::new();
    for label in labels.iter().filter(|label| !label.contains(':') && meaning(label).is_none()) {
        let starts = label
            .char_indices()
            .filter(|(at, letter)| *at > 0 && letter.is_ascii_alphanumeric() && label.len() - at <= LONGEST_LABEL);
        for (at, _) in starts {
            if let Some(meaning) = meaning(&label[at..]) {
                found.entry(&label[..at]).or_default().insert((meaning.side, &label[at..]));
            }
        }
    }
    found.retain(|_, known| {
        known.len() >= LEAST_KNOWN && ["Left", "Right"].iter().all(|side| known.iter().any(|it| it.0 == *side))
    });
    if labels.iter().any(|label| meaning(label).is_some()) {
        found.remove(labels::VIRTUAL);
    }
    // In `Anna_R_LFC`, `Anna_R_` stands before a known label too; but a longer name leaves the shorter nothing to read.
    let is_whole = |prefix: &&str| {
        let is_read_by = |shorter: &str| {
            found[prefix].iter().all(|(_, rest)| {
                found[shorter].iter().any(|(_, whole)| format!("{shorter}{whole}") == format!("{prefix}{rest}"))
            })
        };
        !found.keys().any(|shorter| shorter != prefix && prefix.starts_with(shorter) && is_read_by(shorter))
    };
    let mut prefixes: Vec<&str> = found.keys().copied().filter(is_whole).collect();
    prefixes.sort_by_key(|prefix| std::cmp::Reverse(prefix.len()));
    prefixes
}

/// Each label as its subject's name and the rest.
fn named(labels: &[String]) -> Vec<(&str, &str)> {
    let prefixes = prefixes(labels);
    let mut named = Vec::new();
    for label in labels {
        let prefixed = prefixes.iter().find_map(|prefix| Some((*prefix, label.strip_prefix(prefix)?)));
        let (name, rest) = label.rsplit_once(':').or(prefixed).unwrap_or(("", label));
        named.push((name.trim_matches(|letter: char| !letter.is_alphanumeric()), rest));
    }
    named
}

/// Gives the first of each repeated label to one person, the second to the next, and so on.
fn by_repetition(all: Subject) -> Vec<Subject> {
    let mut people: Vec<Subject> = Vec::new();
    for (label, path) in all.labels.into_iter().zip(all.paths) {
        let person = people.iter().take_while(|person| person.labels.contains(&label)).count();
        if person == people.len() {
            let name = format!("{}{}", if all.name.is_empty() { "person" } else { &all.name }, person);
            people.push(Subject { name, labels: Vec::new(), paths: Vec::new(), rate: all.rate });
        }
        people[person].push(label, path);
    }
    people
}

/// The bodies in a recording, in the order of their first markers. There is at least one.
pub(super) fn split(markers: Markers, remarks: &mut Vec<Diagnostic>) -> Vec<Subject> {
    let Markers { labels, paths, rate, .. } = markers;
    let mut groups: Vec<Subject> = Vec::new();
    for ((name, label), path) in named(&labels).into_iter().zip(&paths) {
        let group = groups.iter().position(|group| group.name == name).unwrap_or_else(|| {
            groups.push(Subject { name: name.to_owned(), labels: Vec::new(), paths: Vec::new(), rate });
            groups.len() - 1
        });
        groups[group].push(label.to_owned(), path.clone());
    }
    let groups =
        groups.into_iter().flat_map(|group| if group.is_several() { by_repetition(group) } else { vec![group] });
    // Markers with no subject are most often unlabelled ones, which may be very many.
    let is_figure =
        |group: &Subject| group.has_legs() || (!group.name.is_empty() && group.paths.len() >= LEAST_IN_A_FIGURE);
    let (mut figures, others): (Vec<Subject>, Vec<Subject>) = groups.partition(is_figure);
    if figures.len() < 2 && !figures.iter().any(Subject::has_legs) {
        return vec![Subject { name: String::new(), labels, paths, rate }];
    }
    for other in others {
        match &mut figures[..] {
            // A lone body's stray markers join the segments that they move with.
            [figure] if other.name.is_empty() => {
                other.labels.into_iter().zip(other.paths).for_each(|(label, path)| figure.push(label, path));
            }
            _ if other.name.is_empty() => remarks
                .push(Diagnostic::warning(format!("left out markers that name no subject: {}", listed(&other.labels)))),
            _ => remarks.push(Diagnostic::warning(format!(
                "left out the subject \"{}\", whose {} markers do not make a body",
                other.name,
                other.labels.len()
            ))),
        }
    }
    let mut computed = Vec::new();
    for (index, figure) in figures.iter_mut().enumerate() {
        if figure.name.is_empty() {
            figure.name = format!("person{index}");
        }
        let redundant = labels::redundant(&figure.labels);
        computed.extend(figure.labels.iter().zip(&redundant).filter(|it| *it.1).map(|it| it.0.clone()));
        figure.retain(&redundant.iter().map(|redundant| !redundant).collect::<Vec<bool>>());
    }
    if !computed.is_empty() {
        remarks
            .push(Diagnostic::note(format!("passed over points that repeat what others say: {}", listed(&computed))));
    }
    figures
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_before_any_separator_or_none() {
        for set in ["LASI RASI LKNE RKNE LANK RANK Wand7", "L_IAS R_IAS L_LFC R_LFC L_FAL R_FAL Wand7"] {
            for separator in [":", "_", ".", "-", " ", "/", "::", " - ", ""] {
                let expected: Vec<(&str, &str)> =
                    ["Zoë", "Zoë_2"].into_iter().flat_map(|name| set.split(' ').map(move |it| (name, it))).collect();
                let labels: Vec<String> = expected.iter().map(|(name, it)| format!("{name}{separator}{it}")).collect();
                assert_eq!(named(&labels), expected);
            }
        }
    }

    #[test]
    fn a_side_or_a_cluster_is_no_subject() {
        let labels = "L.ASIS R.ASIS L.Knee.Foo R.Knee.Foo Thigh_1 Thigh_2 Thigh_3 Foot_L Foot_R";
        let labels: Vec<String> = labels.split(' ').map(String::from).collect();
        assert!(named(&labels).iter().all(|(name, _)| name.is_empty()));
    }
}

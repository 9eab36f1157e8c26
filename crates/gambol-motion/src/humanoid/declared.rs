//! The bone map that a file states itself, as a VRM does. It outranks names and shape.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::Role;

use super::{Bone, FINGERS, Humanoid};
use crate::Rig;

/// Whatever is declared among the nodes, which may be nothing.
pub(super) fn map(rig: &Rig, nodes: Range<usize>) -> Humanoid {
    let mut declared = BTreeMap::new();
    for node in nodes {
        if let Some(Role::Bone(name)) = rig.role(node) {
            declared.entry(name.to_lowercase()).or_insert(node);
        }
    }
    let mut body = Humanoid::default();
    if !declared.is_empty() {
        for bone in Bone::all() {
            body.set(bone, declared.get(&vrm_name(bone)).copied());
        }
        body.spine = ["spine", "chest", "upperchest"].iter().filter_map(|&name| declared.get(name)).copied().collect();
        body.neck.extend(declared.get("neck"));
    }
    body
}

/// A bone's name in VRM 1.0, in lower case.
fn vrm_name(bone: Bone) -> String {
    let own = bone.to_string();
    let Bone::Finger(_, finger, segment) = bone else { return own.replace('-', "") };
    let segments = match FINGERS[finger as usize] {
        "thumb" => ["metacarpal", "proximal", "distal"],
        _ => ["proximal", "intermediate", "distal"],
    };
    own.replace(|c: char| !c.is_alphabetic(), "") + segments[segment as usize]
}

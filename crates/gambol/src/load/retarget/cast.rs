//! Who takes whose part: the bodies in a character's file, the people in a motion, and copies where there are too few.

use std::ops::Range;

use gambol_motion::Rig;
use gambol_motion::humanoid::{Bone, Humanoid, Unmapped};
use gambol_scene::{Clip, Graph, Node, NodeId, Role};

use super::bone_map::Section;
use super::{Mapping, Outcome};

/// Two skeletons whose joints are all within this many leg lengths of each other are one body and its clothes.
const SAME_BODY: f32 = 0.02;

/// The humanoids of a file, in a copy of its graph that has stand-ins for their missing joints.
pub(super) struct Bodies {
    pub graph: Graph,
    /// Each with the nodes that may be its own.
    pub members: Vec<(Range<usize>, Humanoid)>,
}

impl Bodies {
    /// The file's main body, unless it has none even with stand-ins.
    fn main(rig: &Rig, body: &Mapping, corrections: &Section) -> Outcome<Option<Self>> {
        let (graph, body) = match body {
            Ok(body) => (rig.graph.clone(), body.clone()),
            Err(Unmapped::Partial(found)) => {
                let Some(graph) = found.with_stand_ins(rig) else { return Ok(None) };
                let Ok(body) = corrections.map(&Rig::new(&graph))? else { return Ok(None) };
                (graph, body)
            }
            Err(Unmapped::Quadruped) => return Ok(None),
        };
        Ok(Some(Self { members: vec![(0..graph.len(), body)], graph }))
    }

    /// The people that a clip moves. A bone map is for one person.
    pub fn performers(rig: &Rig, body: &Mapping, corrections: &Section, clip: &Clip) -> Outcome<Option<Self>> {
        let mut several = if corrections.is_empty() { Humanoid::several(rig) } else { Vec::new() };
        let moved: Vec<usize> = clip.tracks.iter().filter_map(|track| rig.hierarchy.index_of(track.node)).collect();
        several.retain(|(nodes, _)| moved.iter().any(|node| nodes.contains(node)));
        if several.is_empty() {
            return Self::main(rig, body, corrections);
        }
        let mut pose = rig.rest.clone();
        rig.hierarchy.bind(clip).sample(0.5 * clip.duration, &mut pose);
        rig.hierarchy.update(&mut pose);
        Ok(Some(Self { graph: rig.graph.clone(), members: distinct(several, &pose.worlds) }))
    }

    /// The characters for so many people: those that the file has, or else its one character and copies of it.
    pub fn characters(rig: &Rig, body: &Mapping, corrections: &Section, people: usize) -> Outcome<Option<Self>> {
        if matches!(body, Err(Unmapped::Partial(found)) if found.is_upper_body()) {
            return Ok(None);
        }
        let several =
            if people > 1 && corrections.is_empty() { distinct(Humanoid::several(rig), &rig.bind) } else { Vec::new() };
        if several.len() > 1 {
            return Ok(Some(Self { graph: rig.graph.clone(), members: several }));
        }
        let Some(mut bodies) = Self::main(rig, body, corrections)? else { return Ok(None) };
        let original = bodies.graph.clone();
        for person in 1..people {
            let top = bodies.graph.add(None, Node::named(format!("person{}", person + 1)));
            let first = bodies.graph.len();
            for copy in bodies.graph.graft(Some(top), &original).into_iter().flatten() {
                bodies.graph[copy].camera = None;
                bodies.graph[copy].light = None;
            }
            bodies.members.push((first..bodies.graph.len(), bodies.members[0].1.shifted(first)));
        }
        Ok(Some(bodies))
    }

    pub fn without_stand_ins(mut self) -> Graph {
        let is_stand_in = |(_, node): &(NodeId, &Node)| node.role.as_deref() == Some(&Role::StandIn);
        let stand_ins: Vec<NodeId> = self.graph.iter().filter(is_stand_in).map(|(id, _)| id).collect();
        for id in stand_ins {
            // One that hung from another has gone with it.
            _ = self.graph.remove(id);
        }
        self.graph
    }
}

/// The bodies that are not in the same place and pose as an earlier one.
fn distinct(bodies: Vec<(Range<usize>, Humanoid)>, worlds: &[glam::Affine3A]) -> Vec<(Range<usize>, Humanoid)> {
    let mut kept: Vec<(Range<usize>, Humanoid)> = Vec::new();
    for (nodes, body) in bodies {
        let coincides = |other: &Humanoid| {
            let gap = |bone| worlds[body.required(bone)].translation.distance(worlds[other.required(bone)].translation);
            Bone::all().filter(|bone| bone.is_required()).all(|bone| gap(bone) < SAME_BODY * body.leg_length(worlds))
        };
        match kept.last_mut().filter(|last| coincides(&last.1)) {
            Some(last) => last.0.end = nodes.end,
            None => kept.push((nodes, body)),
        }
    }
    kept
}

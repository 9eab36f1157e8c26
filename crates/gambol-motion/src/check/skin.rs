//! A humanoid's posed mesh: skin under the floor, a limb inside the body, and a part that is left behind. The last is
//! looked for on a quadruped too.
//!
//! These are measured on the triangles themselves, and share nothing with the proxies that retargeting solves on.
//! Limits are shares of the character's height.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::Aabb;
use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::winding::{Solid, sort_into_clusters};
use super::{Finding, Kind, Observed};
use crate::humanoid::{Bone, Humanoid, Side};
use crate::ik::DeclaredJoints;
use crate::quadruped::Quadruped;
use crate::retarget::series::runs;
use crate::surface::Surface;

const UNDER_FLOOR: f32 = 0.02;
/// How deep a hand may be in the body. An elbow presses into a stout flank, so other limbs may go twice as deep.
const HAND_INSIDE: f32 = 0.02;
const LIMB_INSIDE: f32 = 0.04;
/// By how much a part may draw away from the nearest other.
const LEFT_BEHIND: f32 = 0.15;
/// The winding number above which a point is inside, and above which a limb at rest is in a gown, and is not judged.
const INSIDE: f32 = 0.7;
const ENCLOSED: f32 = 0.35;
/// The mesh is posed this often, but no more than so many times, and a limb is tested at so many vertices.
const SAMPLE_SECONDS: f32 = 0.1;
const MOST_SAMPLES: usize = 300;
const PROBES: usize = 24;
/// Bones past this many are left out of the search for parts left behind, whose cost is their square.
const MOST_PARTS: usize = 1000;

/// One end of a limb, and the rest of the body.
struct Probe {
    node: usize,
    limit: f32,
    vertices: Vec<usize>,
    /// Which of [`Mesh::others`] it is tested against.
    limb: usize,
}

struct Mesh {
    surface: Surface,
    /// The vertices that each node moves most.
    parts: Vec<(usize, Vec<usize>)>,
    /// For each limb, the triangles that have no corner on it.
    others: Vec<Vec<[u32; 3]>>,
    probes: Vec<Probe>,
    /// The nodes of the feet, which have a test of their own against the floor.
    feet: [Range<usize>; 2],
}

/// How large a fault is at one moment, in metres, and the node at fault.
type Measure = (f32, usize);

pub(super) fn findings(motion: &Observed) -> Vec<Finding> {
    let rest: Vec<Affine3A> = motion.rig.rest.worlds.iter().map(|&world| motion.upright * world).collect();
    let mesh = motion.body.map(|body| Mesh::new(motion, body, &rest)).or_else(|| Mesh::of_quadruped(motion));
    let Some(mesh) = mesh.filter(|mesh| !mesh.parts.is_empty()) else { return Vec::new() };
    let at_rest = mesh.surface.positions(&rest);
    let height = Aabb::of(mesh.parts.iter().flat_map(|part| &part.1).map(|&vertex| at_rest[vertex].into())).size().y;
    // A character may be stored lying down, or be little more than a pair of shoes.
    let height = height.max(1.5 * motion.leg);
    let widest_at_rest = mesh.widest_gap(&at_rest).0;
    let count = motion.worlds.len();
    let stride = motion.frames_in(SAMPLE_SECONDS).max(count.div_ceil(MOST_SAMPLES));
    let measure = |worlds: &Vec<Affine3A>| {
        let positions = mesh.surface.positions(worlds);
        let (gap, node) = mesh.widest_gap(&positions);
        let mut row = vec![mesh.depth_under_floor(&positions), (gap - widest_at_rest, node)];
        row.extend(mesh.depths_inside(&positions));
        row
    };
    let rows: Vec<Vec<Measure>> = motion.worlds.par_iter().step_by(stride).map(measure).collect();

    let leaves_origin = |body: &Humanoid| {
        (0..count).any(|frame| motion.position(frame, body.required(Bone::Hips)).length() > 0.15 * motion.leg)
    };
    let has_floor = !motion.floor.is_not_at_zero() && motion.body.is_some_and(leaves_origin);
    let mut tests = vec![
        (Kind::FloorPenetration, if has_floor { UNDER_FLOOR } else { f32::INFINITY }),
        (Kind::LeftBehind, LEFT_BEHIND),
    ];
    tests.extend(mesh.probes.iter().map(|probe| (Kind::LimbInside, probe.limit)));
    let mut findings = Vec::new();
    for (column, (kind, limit)) in tests.into_iter().enumerate() {
        for run in runs(rows.iter().map(|row| row[column].0 > limit * height), rows.len().min(2)) {
            let Some((amount, node)) =
                rows[run.clone()].iter().map(|row| row[column]).max_by(|a, b| a.0.total_cmp(&b.0))
            else {
                continue;
            };
            let text = match kind {
                Kind::FloorPenetration => format!("has skin {:.1} cm below the floor", 100.0 * amount),
                Kind::LeftBehind => {
                    format!("is left behind: its mesh draws {:.1} cm away from the rest", 100.0 * amount)
                }
                _ => format!("is {:.1} cm inside the body", 100.0 * amount),
            };
            findings.push(Finding {
                kind,
                node: Some(node),
                frames: run.start * stride..(run.end - 1) * stride + 1,
                amount,
                text,
            });
        }
    }
    findings
}

impl Mesh {
    fn new(motion: &Observed, body: &Humanoid, rest: &[Affine3A]) -> Self {
        let rig = motion.rig;
        let own = own_nodes(motion, body, rest);
        let surface = Surface::new(rig, |node| own[node]);
        let positions = surface.positions(rest);
        let below = |bone| rig.hierarchy.subtree(body.required(bone));
        // A rigid mesh in a skinned hand is a prop, which may be put down or stuck in the ground.
        let hands = Side::BOTH.map(|side| below(Bone::Hand(side)));
        let holding: Vec<_> = hands.iter().filter(|&hand| rig.deforms[hand.clone()].contains(&true)).collect();
        let is_body = |vertex: usize| {
            let owner = surface.owner(vertex);
            own[owner] && !(surface.is_rigid[vertex] && holding.iter().any(|hand| hand.contains(&owner)))
        };
        let mut parts: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for vertex in (0..surface.len()).filter(|&vertex| is_body(vertex)) {
            parts.entry(surface.owner(vertex)).or_default().push(vertex);
        }

        let mut others = Vec::new();
        let mut probes = Vec::new();
        for side in Side::BOTH {
            for ([root, middle, end], end_limit) in [(body.arm(side), HAND_INSIDE), (body.leg(side), LIMB_INSIDE)] {
                let limb = [root, middle, end].map(|node| rig.hierarchy.subtree(node));
                // A coat's sleeve is on the limb too, though it has bones of its own.
                let is_copy = |node: usize| {
                    [root, middle, end]
                        .iter()
                        .any(|&bone| rig.name(bone) == rig.name(node) && !rig.name(node).is_empty())
                };
                let is_on_limb: Vec<bool> = (0..own.len())
                    .map(|node| {
                        limb.iter().any(|nodes| nodes.contains(&node)) || own[node] && rig.lineage(node).any(is_copy)
                    })
                    .collect();
                let is_other = |corners: &[u32; 3]| {
                    corners.iter().all(|&k| is_body(k as usize) && !is_on_limb[surface.owner(k as usize)])
                };
                let mut triangles: Vec<[u32; 3]> = surface.triangles.iter().copied().filter(is_other).collect();
                sort_into_clusters(&mut triangles, &positions);
                let solid = Solid::new(&triangles, &positions);
                for (node, nodes, limit) in
                    [(end, limb[2].clone(), end_limit), (middle, middle..middle + 1, LIMB_INSIDE)]
                {
                    let all: Vec<usize> = parts.range(nodes).flat_map(|part| part.1).copied().collect();
                    let vertices: Vec<usize> = all.iter().copied().step_by(all.len().div_ceil(PROBES).max(1)).collect();
                    let enclosed =
                        vertices.iter().filter(|&&vertex| solid.winding_number(positions[vertex]) > ENCLOSED);
                    if 4 * enclosed.count() < vertices.len() {
                        probes.push(Probe { node, limit, vertices, limb: others.len() });
                    }
                }
                others.push(triangles);
            }
        }
        Self {
            surface,
            parts: parts.into_iter().collect(),
            others,
            probes,
            feet: Side::BOTH.map(|side| below(Bone::Foot(side))),
        }
    }

    /// The skin of an animal on four legs, which has no limbs or feet to test.
    fn of_quadruped(motion: &Observed) -> Option<Self> {
        let rig = Some(motion.rig).filter(|rig| rig.deforms.contains(&true))?;
        let own = rig.skinned_with(Quadruped::find(rig, &DeclaredJoints::new(), false)?.top());
        let surface = Surface::new(rig, |node| own[node]);
        let mut parts: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for vertex in (0..surface.len()).filter(|&vertex| own[surface.owner(vertex)]) {
            parts.entry(surface.owner(vertex)).or_default().push(vertex);
        }
        let parts = parts.into_iter().collect();
        Some(Self { surface, parts, others: Vec::new(), probes: Vec::new(), feet: Default::default() })
    }

    fn depth_under_floor(&self, positions: &[Vec3A]) -> Measure {
        let parts = self.parts.iter().filter(|(node, _)| !self.feet.iter().any(|foot| foot.contains(node)));
        let depths = parts.flat_map(|(node, vertices)| vertices.iter().map(|&vertex| (-positions[vertex].y, *node)));
        depths.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }

    /// One for each probe.
    fn depths_inside(&self, positions: &[Vec3A]) -> Vec<Measure> {
        let solids: Vec<Solid> = self.others.iter().map(|triangles| Solid::new(triangles, positions)).collect();
        let depth = |probe: &Probe| {
            let solid = &solids[probe.limb];
            let inside = probe
                .vertices
                .iter()
                .map(|&vertex| positions[vertex])
                .filter(|&point| solid.winding_number(point) > INSIDE);
            (inside.map(|point| solid.distance(point)).fold(0.0, f32::max), probe.node)
        };
        self.probes.iter().map(depth).collect()
    }

    /// The longest link of the minimum spanning tree of the parts' centres, by Prim's algorithm, and the part that it
    /// leads to from the largest one.
    fn widest_gap(&self, positions: &[Vec3A]) -> Measure {
        let centre = |vertices: &[usize]| {
            vertices.iter().map(|&vertex| positions[vertex]).sum::<Vec3A>() / vertices.len() as f32
        };
        let mut waiting: Vec<(f32, usize, Vec3A)> =
            self.parts.iter().take(MOST_PARTS).map(|(node, vertices)| (f32::MAX, *node, centre(vertices))).collect();
        let mut next = (0..waiting.len()).max_by_key(|&k| self.parts[k].1.len());
        let mut widest = Measure::default();
        while let Some(index) = next {
            let (link, node, joined) = waiting.swap_remove(index);
            if link > widest.0 && link < f32::MAX {
                widest = (link, node);
            }
            waiting.iter_mut().for_each(|part| part.0 = part.0.min(part.2.distance(joined)));
            next = (0..waiting.len()).min_by(|&a, &b| waiting[a].0.total_cmp(&waiting[b].0));
        }
        widest
    }
}

/// The joints of the body's armature with all that hangs from them, and any other skeleton that is bound in the same
/// place and never moves, as a coat's does when it is forgotten.
fn own_nodes(motion: &Observed, body: &Humanoid, rest: &[Affine3A]) -> Vec<bool> {
    let rig = motion.rig;
    let hips = body.required(Bone::Hips);
    let several = Humanoid::several(rig);
    let mut own = vec![false; rig.hierarchy.len()];
    let top_joint = |node: usize| {
        rig.lineage(node).take_while(|&above| above == node || rig.is_joint(above)).last().unwrap_or(node)
    };
    for top in body.nodes().map(top_joint) {
        own[rig.hierarchy.subtree(top)].fill(true);
    }
    let armature = rig.hierarchy.parent(top_joint(hips));
    let siblings = (0..own.len())
        .filter(|&node| armature.is_some() && rig.hierarchy.parent(node) == armature && rig.is_joint(node));
    for sibling in siblings {
        own[rig.hierarchy.subtree(sibling)].fill(true);
    }
    for (nodes, other) in several.into_iter().filter(|(nodes, _)| !nodes.contains(&hips)) {
        let theirs = other.required(Bone::Hips);
        let is_in_place = rest[theirs].translation.distance(rest[hips].translation) < 0.1 * motion.leg;
        let is_still =
            other.nodes().all(|node| motion.worlds.iter().all(|worlds| worlds[node] == motion.worlds[0][node]));
        own[nodes].fill(is_in_place && is_still);
    }
    own
}

//! Finds four legs, a spine, a neck and a tail in a rig that stands on the floor.
//!
//! A leg is a chain that comes down to the floor and has a twin: another of as many bones and as long, as a tail or a
//! trunk has not. Names only help to tell the sides, the front from the back, and the head from the neck.

use std::f32::consts::FRAC_PI_2;

use gambol_scene::{Clip, Trs};
use glam::{Affine3A, Mat3, Quat, Vec3};

use super::capture;
use crate::Rig;
use crate::humanoid::names::Name;
use crate::ik::DeclaredJoints;
use crate::jointed::{drawn_pose, hull};
use crate::rig::nearest_axis;

/// The share by which twins' lengths may differ.
const TWIN_LENGTH: f32 = 0.15;
/// As shares of the longest leg's drop: the least that any leg drops, and how far above the floor it may end.
const SHORTEST_DROP: f32 = 0.35;
const OFF_FLOOR: f32 = 0.3;
/// As shares of a leg's height: where its paw starts, how near to it a foot with another parent is, and how deep its sole is.
const PAW: f32 = 0.2;
const LOOSE_FOOT: f32 = 0.15;
const SOLE_DEPTH: f32 = 0.04;
/// A bone at the top of a leg that descends by less than this share of its length is a collarbone or a pelvis.
const GIRDLE: f32 = 0.45;
/// The most long bones that a leg has.
pub(super) const LONG_BONES: usize = 3;
/// In choosing a neck or a tail, straying to the side counts this many times against its length.
const ASIDE: f32 = 4.0;
/// A joint whose skin is further than this share of a leg's height from all the body's is no part of the body.
const FARTHEST_PART: f32 = 0.5;
/// An animal whose cosine with an axis is above this is taken to stand along it.
const ALONG_AXIS: f32 = 0.98;
/// The most ends of chains that are compared, lowest first.
const MOST_ENDS: usize = 256;
/// An animal stands squarely if its feet are within this share of a leg's height of their twins' mirror images, in all.
const SQUARE: f32 = 0.1;
/// Frames of a clip that are tried, if a rig does not stand at rest.
const FRAMES_TRIED: usize = 24;

#[derive(Clone, Debug)]
pub(super) struct Leg {
    /// The node of the trunk that it hangs from.
    pub fork: usize,
    /// The bones that swing, from the hip or the shoulder down to the paw, without it. There is at least one.
    pub bones: Vec<usize>,
    /// From the ankle to the tip. A leg that ends in a point has none.
    pub paw: Vec<usize>,
    /// Whether the paw has some other parent than the leg, as the target of an IK rig does.
    pub is_loose: bool,
    /// The middle of the sole when standing, and the node that carries it.
    pub sole: (usize, Vec3),
}

/// All is measured in its own space, where it stands at the origin with Y up and faces +Z.
#[derive(Clone, Debug)]
pub struct Quadruped {
    pub(super) space_from_world: Affine3A,
    /// Each node's transform to that space.
    pub(super) standing: Vec<Affine3A>,
    pub(super) hulls: Vec<Vec<Vec3>>,
    /// Front left, front right, hind left, hind right.
    pub(super) legs: [Leg; 4],
    /// The nodes of the trunk, in the order of the hierarchy. The first carries the whole animal.
    pub(super) spine: Vec<usize>,
    /// Each away from the trunk. The neck ends with the head.
    pub(super) neck: Vec<usize>,
    pub(super) tail: Vec<usize>,
    /// Whether its standing pose was averaged from a clip, and so says little of where the floor is.
    pub(super) is_averaged: bool,
}

impl Quadruped {
    /// From the pose that it was bound in, or else is stored or drawn in. Z may be up if the file states no axes.
    pub fn find(rig: &Rig, joints: &DeclaredJoints, axes_unknown: bool) -> Option<Self> {
        let is_skinned = rig.deforms.contains(&true);
        let bound = is_skinned.then(|| Self::in_pose(rig, &rig.bind, axes_unknown)).flatten();
        bound.or_else(|| {
            let stored = Self::in_pose(rig, &drawn_pose(rig, joints), axes_unknown)?;
            Some(is_skinned.then(|| stored.in_righted_bind_pose(rig)).flatten().unwrap_or(stored))
        })
    }

    /// The same animal in its bind pose, if that stands once it is pitched by a quarter turn.
    ///
    /// A skin's space is inferred from the stored pose of the hips, to the nearest quarter turn. So an animal that is
    /// stored crouching, with its hips pitched by over 45°, seems to have been bound on its nose or on its tail. Its
    /// stored pose still says where the floor is, but legs that start out folded would snap round at every step.
    fn in_righted_bind_pose(&self, rig: &Rig) -> Option<Self> {
        let righted = [FRAC_PI_2, -FRAC_PI_2].into_iter().filter_map(|pitch| {
            let turned_from_world = Affine3A::from_rotation_x(pitch) * self.space_from_world;
            let worlds: Vec<Affine3A> = rig.bind.iter().map(|&world| turned_from_world * world).collect();
            Self::in_pose(rig, &worlds, false)
        });
        let faces_the_same_way = |found: &Self| found.space_from_world.transform_vector3(Vec3::Z).z > ALONG_AXIS;
        let mut found = righted.filter(faces_the_same_way).find(|found| found.top() == self.top())?;
        // Only the skeleton is righted, and not the nodes that it hangs from.
        let is_in_skeleton = |node: usize| rig.is_joint(node) && !rig.is_above(node, self.top());
        for node in (0..self.standing.len()).filter(|&node| !rig.lineage(node).any(is_in_skeleton)) {
            found.standing[node] = self.standing[node];
        }
        Some(Self { space_from_world: self.space_from_world, ..found })
    }

    /// As [`Quadruped::find`]; or else from a clip. A bare skeleton is then mapped by its bones' lengths, and any other
    /// from the frame in which it stands most squarely.
    pub fn find_in_motion(rig: &Rig, clip: &Clip, axes_unknown: bool) -> Option<Self> {
        let at_rest = Self::find(rig, &DeclaredJoints::new(), axes_unknown);
        if at_rest.as_ref().is_some_and(Self::is_square) {
            return at_rest;
        }
        let posed = at_rest.or_else(|| {
            let frames = capture::sampled(rig, clip, FRAMES_TRIED);
            let found = frames.iter().filter_map(|worlds| Self::in_pose(rig, worlds, axes_unknown));
            found.min_by(|a, b| {
                b.has_like_twins().cmp(&a.has_like_twins()).then(a.lopsidedness().total_cmp(&b.lopsidedness()))
            })
        });
        // Lengths say nothing of feet that hang from the root.
        let has_loose_pair = |found: &Self| found.legs.chunks(2).any(|pair| pair.iter().all(|leg| leg.is_loose));
        if posed.as_ref().is_some_and(has_loose_pair) {
            return posed;
        }
        capture::find(rig, clip, axes_unknown).or(posed)
    }

    /// The node at the end of each leg; nothing if a paw does not hang from its leg.
    pub fn ankles(&self) -> Option<Vec<usize>> {
        let ankle = |leg: &Leg| leg.paw.first().or(leg.bones.last()).copied().filter(|_| !leg.is_loose);
        self.legs.iter().map(ankle).collect()
    }

    fn in_pose(rig: &Rig, worlds: &[Affine3A], axes_unknown: bool) -> Option<Self> {
        uprightings(axes_unknown).find_map(|up| Search::new(rig, worlds, up).quadruped())
    }

    /// Whether each leg is divided into as many bones as its twin.
    fn has_like_twins(&self) -> bool {
        self.legs.as_chunks().0.iter().all(|[left, right]| left.bones.len() == right.bones.len())
    }

    /// Whether it stands as a rig is built, and not as in some frame of a motion.
    fn is_square(&self) -> bool {
        self.has_like_twins() && self.lopsidedness() < SQUARE * self.height(&self.legs[0])
    }

    /// How far each foot is from the mirror image of its twin.
    fn lopsidedness(&self) -> f32 {
        let miss = |[left, right]: &[Leg; 2]| left.sole.1.distance(right.sole.1 * Vec3::new(-1.0, 1.0, 1.0));
        self.legs.as_chunks().0.iter().map(miss).sum()
    }

    pub(super) fn position(&self, node: usize) -> Vec3 {
        self.standing[node].translation.into()
    }

    /// Of a leg's first joint above its sole.
    pub(super) fn height(&self, leg: &Leg) -> f32 {
        self.position(leg.bones[0]).y - leg.sole.1.y
    }

    /// How a node has turned from standing, in a pose given in the animal's space.
    pub(super) fn turn(&self, node: usize, pose: &[Affine3A]) -> Quat {
        Trs::nearest(&pose[node]).rotation * Trs::nearest(&self.standing[node]).rotation.conjugate()
    }

    /// The middle of a leg's sole, in a pose.
    pub(super) fn sole(&self, leg: &Leg, pose: &[Affine3A]) -> Vec3 {
        let (node, standing) = leg.sole;
        (pose[node] * self.standing[node].inverse()).transform_point3(standing)
    }

    /// The first joint of each leg, in a pose.
    pub(super) fn hips(&self, pose: &[Affine3A]) -> [Vec3; 4] {
        self.legs.each_ref().map(|leg| pose[leg.bones[0]].translation.into())
    }

    /// The node that carries the whole animal, but for what is detached.
    pub fn top(&self) -> usize {
        self.spine[0]
    }

    /// The joints that belong on a bone which they do not hang from, each with that bone: first the loose paws, and then
    /// any other that has skin of its own and that nothing carries, with the bone whose skin is nearest.
    pub(super) fn detached(&self, rig: &Rig) -> Vec<(usize, usize)> {
        let loose = self.legs.iter().filter(|leg| leg.is_loose);
        let mut detached: Vec<(usize, usize)> = loose.map(|leg| (leg.paw[0], leg.bones[leg.bones.len() - 1])).collect();
        let mut is_carried = vec![false; rig.hierarchy.len()];
        for top in detached.iter().map(|pair| pair.0).chain([self.top()]) {
            is_carried[rig.hierarchy.subtree(top)].fill(true);
        }
        let skin = |node: usize| hull::gathered(&self.hulls, &self.standing, [node]);
        let bones = (0..is_carried.len()).filter(|&node| is_carried[node]);
        let body: Vec<(usize, Vec3)> =
            bones.flat_map(|bone| skin(bone).into_iter().map(move |at| (bone, at))).collect();
        let is_kin = rig.skinned_with(self.top());
        for node in (0..is_kin.len()).filter(|&node| is_kin[node]).map(|node| rig.bone_of(node)) {
            if is_carried[node] || self.hulls[node].is_empty() || rig.is_above(node, self.top()) {
                continue;
            }
            let own = skin(node);
            let middle = own.iter().sum::<Vec3>() / own.len() as f32;
            let nearest = body.iter().min_by(|a, b| a.1.distance(middle).total_cmp(&b.1.distance(middle)));
            let farthest = FARTHEST_PART * self.height(&self.legs[0]);
            if let Some(&(bone, _)) = nearest.filter(|near| own.iter().any(|at| at.distance(near.1) < farthest)) {
                detached.push((node, bone));
                is_carried[rig.hierarchy.subtree(node)].fill(true);
            }
        }
        detached
    }

    /// Whether a node is part of a leg, from its girdle to its toes.
    pub fn is_in_leg(&self, rig: &Rig, node: usize) -> bool {
        self.legs.iter().any(|leg| {
            let top = rig.lineage(leg.bones[0]).take_while(|&above| rig.bone_of(above) != leg.fork).last();
            top.iter().chain(leg.paw.first()).any(|&top| rig.hierarchy.subtree(top).contains(&node))
        })
    }

    /// What was found, a line for each part.
    pub fn outline(&self, rig: &Rig) -> Vec<String> {
        let legs = self.legs.iter().map(|leg| [&leg.bones[..], &leg.paw[..leg.paw.len().min(1)]].concat());
        let parts = [self.spine.clone(), self.neck.clone(), self.tail.clone()].into_iter().chain(legs);
        let titles = ["spine", "neck", "tail", "front left", "front right", "hind left", "hind right"];
        let line = |(title, nodes): (&str, Vec<usize>)| {
            format!("{title}: {}", nodes.iter().map(|&node| rig.label(node)).collect::<Vec<_>>().join(", "))
        };
        titles.into_iter().zip(parts).filter(|(_, nodes)| !nodes.is_empty()).map(line).collect()
    }
}

/// The turns that may take a file's up to Y, the likeliest first.
pub(super) fn uprightings(axes_unknown: bool) -> impl Iterator<Item = Quat> {
    [Quat::IDENTITY, Quat::from_rotation_arc(Vec3::Z, Vec3::Y)].into_iter().take(1 + usize::from(axes_unknown))
}

/// A rig in one pose, turned so that Y is what may be up.
pub(super) struct Search<'a> {
    rig: &'a Rig<'a>,
    upright_from_world: Affine3A,
    worlds: Vec<Affine3A>,
    hulls: Vec<Vec<Vec3>>,
    /// By node: whether it is part of the body, and not a control or a prop.
    pub is_bone: Vec<bool>,
    /// Whether the pose is the mean of some frames of a clip.
    pub is_averaged: bool,
}

impl<'a> Search<'a> {
    pub fn new(rig: &'a Rig<'a>, worlds: &[Affine3A], up: Quat) -> Self {
        let upright_from_world = Affine3A::from_quat(up);
        let worlds: Vec<Affine3A> = worlds.iter().map(|world| upright_from_world * *world).collect();
        let mut hulls = hull::of_nodes(rig, &worlds);
        for helper in (0..worlds.len()).filter(|&node| rig.is_helper(node)) {
            let bone = rig.bone_of(helper);
            let bone_from_helper = worlds[bone].inverse() * worlds[helper];
            let skin = std::mem::take(&mut hulls[helper]).into_iter().map(|at| bone_from_helper.transform_point3(at));
            hulls[bone].extend(skin.filter(|at| at.is_finite()));
        }
        let has_shapes = hulls.iter().any(|hull| !hull.is_empty());
        let mut is_bone = vec![false; worlds.len()];
        for node in (0..worlds.len()).rev() {
            let shows = if has_shapes { rig.has_skin(node) || !hulls[node].is_empty() } else { rig.is_joint(node) };
            let carries = rig.children_past_helpers(node).any(|child| is_bone[child]);
            is_bone[node] = !rig.is_helper(node) && (shows || carries);
        }
        Self { rig, upright_from_world, worlds, hulls, is_bone, is_averaged: false }
    }

    pub fn is_bare(&self) -> bool {
        self.hulls.iter().all(Vec::is_empty)
    }

    pub fn at(&self, node: usize) -> Vec3 {
        self.worlds[node].translation.into()
    }

    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.rig.children_past_helpers(node).filter(|&child| self.is_bone[child])
    }

    /// A bone, the one that it hangs from, and so on.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.rig.lineage(node).filter(|&above| !self.rig.is_helper(above))
    }

    /// The lowest bone that carries both.
    fn common_bone(&self, a: usize, b: usize) -> Option<usize> {
        self.rig.common_ancestor(a, b).map(|node| self.rig.bone_of(node))
    }

    fn is_joint(&self, node: usize) -> bool {
        self.rig.is_joint(node) || self.rig.has_skin(node)
    }

    /// The origins and the hulls of some nodes.
    fn points(&self, nodes: impl Iterator<Item = usize> + Clone) -> Vec<Vec3> {
        let mut points = hull::gathered(&self.hulls, &self.worlds, nodes.clone());
        points.extend(nodes.map(|node| self.at(node)));
        points
    }

    fn lowest(&self, node: usize) -> f32 {
        self.points(node..node + 1).iter().map(|at| at.y).fold(f32::MAX, f32::min)
    }

    /// The nodes from below the fork of two ends down to the first.
    pub fn branch(&self, end: usize, other: usize) -> Vec<usize> {
        let mut branch: Vec<usize> =
            self.lineage(end).take_while(|&node| !self.rig.hierarchy.subtree(node).contains(&other)).collect();
        branch.reverse();
        branch
    }

    pub fn length(&self, chain: &[usize]) -> f32 {
        chain.windows(2).map(|pair| self.at(pair[0]).distance(self.at(pair[1]))).sum()
    }

    fn drop(&self, chain: &[usize]) -> f32 {
        chain
            .last()
            .map_or(0.0, |&end| chain.iter().map(|&node| self.at(node).y).fold(f32::MIN, f32::max) - self.lowest(end))
    }

    fn ends(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.worlds.len()).filter(|&node| self.is_bone[node] && self.children(node).next().is_none())
    }

    /// The ends of exactly four legs: two twins, and the other two.
    pub fn feet(&self) -> Option<[[usize; 2]; 2]> {
        let mut ends: Vec<(usize, f32)> = self.ends().map(|end| (end, self.lowest(end))).collect();
        ends.sort_by(|a, b| a.1.total_cmp(&b.1));
        ends.truncate(MOST_ENDS);
        // The least drop would be a toe's against the next toe, and the greatest a tail's against a look-alike.
        let drop_as_twin = |end: usize| {
            let drops = ends.iter().filter_map(|&(other, _)| {
                let [own, twin] = [self.branch(end, other), self.branch(other, end)];
                let is_twin = own.len() >= 2
                    && own.len() == twin.len()
                    && (self.length(&own) - self.length(&twin)).abs() <= TWIN_LENGTH * self.length(&own);
                is_twin.then(|| self.drop(&own).min(self.drop(&twin)))
            });
            drops.fold(0.0, f32::max)
        };
        let drops: Vec<f32> = ends.iter().map(|&(end, _)| drop_as_twin(end)).collect();
        let longest = drops.iter().copied().reduce(f32::max).filter(|drop| drop.is_normal())?;
        let legs: Vec<(usize, f32)> =
            ends.iter().zip(&drops).filter(|(_, drop)| **drop >= SHORTEST_DROP * longest).map(|it| *it.0).collect();
        let mut feet: Vec<usize> = Vec::new();
        for &(end, _) in legs.iter().take_while(|leg| leg.1 <= legs[0].1 + OFF_FLOOR * longest) {
            if feet.iter().all(|&foot| self.drop(&self.branch(end, foot)) >= SHORTEST_DROP * longest) {
                feet.push(end);
            }
        }
        let [a, b, c, d] = feet[..] else { return None };
        // Twins start nearer to each other than to the other pair.
        let apart = |&[one, other]: &[usize; 2]| {
            let tops = self.branch(one, other).first().copied().zip(self.branch(other, one).first().copied());
            let is_uneven = self.lineage(one).count() != self.lineage(other).count();
            let side = |end: usize| self.rig.lineage(end).find_map(|node| Name::parse(self.rig.name(node)).side);
            let is_one_side = side(one).is_some() && side(one) == side(other);
            let penalty = longest * (f32::from(u8::from(is_uneven)) + 4.0 * f32::from(u8::from(is_one_side)));
            self.at(one).distance(self.at(other)) + tops.map_or(0.0, |(a, b)| self.at(a).distance(self.at(b))) + penalty
        };
        // A squat animal may be wider than it is long, but its two pairs still hang from two joints.
        let cost = |pairs: &[[usize; 2]; 2]| {
            let [front, hind] = pairs.map(|[one, other]| self.common_bone(one, other));
            pairs.iter().map(apart).sum::<f32>() + if front == hind { 4.0 * longest } else { 0.0 }
        };
        [[[a, b], [c, d]], [[a, c], [b, d]], [[a, d], [b, c]]].into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    fn leg(&self, end: usize, twin: usize, feet: &[usize], floor: f32) -> Option<Leg> {
        let mut chain = self.branch(end, twin);
        let fork = self.lineage(*chain.first()?).nth(1)?;
        let height = self.drop(&chain) + self.lowest(end) - floor;
        let descends =
            |pair: &[usize]| self.at(pair[0]).y - self.at(pair[1]).y > GIRDLE * self.length(pair).max(0.05 * height);
        chain.drain(..chain.windows(2).position(descends).unwrap_or(0));

        // A foot with another parent is a bone near the floor, under this leg, that no leg carries.
        let is_in_a_leg = |node: usize| {
            feet.iter()
                .any(|&foot| self.common_bone(node, foot).is_some_and(|it| it == node || self.rig.is_above(fork, it)))
                || self.rig.hierarchy.subtree(chain[0]).contains(&node)
        };
        let tips = self.points(self.rig.hierarchy.subtree(end));
        // A paw's own skin may reach well up the leg, so it is that which meets the leg's, and not the paw's joint.
        // The skin of what hangs from the trunk, such as a low tail, may brush a leg and says nothing.
        let trunk = feet.iter().try_fold(end, |above, &foot| self.common_bone(above, foot));
        let is_near = |node: usize| {
            let is_on_trunk = trunk.is_some_and(|trunk| self.rig.is_above(trunk, node));
            let own = if is_on_trunk { vec![self.at(node)] } else { self.points(node..node + 1) };
            tips.iter().any(|tip| own.iter().any(|at| tip.distance(*at) < LOOSE_FOOT * height))
        };
        let is_low = |node: usize| self.at(node).y - floor < PAW * height;
        let is_nearest = |node: usize| {
            let away = |foot: usize| {
                self.points(self.rig.hierarchy.subtree(foot))
                    .iter()
                    .map(|at| at.distance(self.at(node)))
                    .fold(f32::MAX, f32::min)
            };
            feet.iter().all(|&foot| away(end) <= away(foot))
        };
        let is_loose_foot = |&node: &usize| {
            self.is_bone[node]
                && self.is_joint(node)
                && is_low(node)
                && is_near(node)
                && !is_in_a_leg(node)
                && is_nearest(node)
        };
        let loose = (0..self.worlds.len()).find(is_loose_foot);
        let paw = match loose {
            Some(foot) => std::iter::successors(Some(foot), |&node| self.children(node).next()).collect(),
            None => chain.split_off((1..chain.len()).find(|&k| is_low(chain[k])).unwrap_or(chain.len())),
        };

        // A shoulder blade or a pelvis may slope as a long bone does.
        if chain.len() > LONG_BONES {
            chain.remove(0);
        }

        let top = paw.first().copied().unwrap_or(end);
        let points = self.points(self.rig.hierarchy.subtree(top).filter(|&node| self.is_bone[node]));
        let bottom = points.iter().map(|at| at.y).fold(f32::MAX, f32::min);
        let sole = gambol_scene::Aabb::of(points.into_iter().filter(|at| at.y <= bottom + SOLE_DEPTH * height));
        // A last bone with no shape only marks where the one before it ends.
        let carriers = chain.iter().chain(&paw).copied();
        let carrier = carriers
            .clone()
            .rfind(|&node| !self.hulls[node].is_empty())
            .or(carriers.rev().nth(usize::from(paw.len() > 1)))?;
        Some(Leg {
            fork,
            bones: chain,
            paw,
            is_loose: loose.is_some(),
            sole: (carrier, sole.min.midpoint(sole.max).with_y(bottom)),
        })
    }

    fn quadruped(self) -> Option<Quadruped> {
        let [[a, b], [c, d]] = self.feet()?;
        let feet = [a, b, c, d];
        let floor = feet.iter().map(|&foot| self.lowest(foot)).fold(f32::MAX, f32::min);
        let leg = |end, twin| self.leg(end, twin, &feet, floor);
        let legs = [leg(a, b)?, leg(b, a)?, leg(c, d)?, leg(d, c)?];
        self.with_legs(legs, feet)
    }

    /// The rest of the animal that has these two pairs of legs, which end in `feet`.
    pub fn with_legs(self, mut legs: [Leg; 4], feet: [usize; 4]) -> Option<Quadruped> {
        let floor = legs.iter().map(|leg| leg.sole.1.y).fold(f32::MAX, f32::min);
        let hip = |leg: &Leg| self.at(leg.bones[0]);
        let girdles = [0, 2].map(|k| hip(&legs[k]).midpoint(hip(&legs[k + 1])));
        let centre = girdles[0].midpoint(girdles[1]);
        let mut forward = (girdles[0] - girdles[1]).with_y(0.0);
        // A person with hanging arms also has four twinned chains, but one pair is above the other.
        if forward.length() <= (girdles[0].y - girdles[1].y).abs() {
            return None;
        }
        let is_limb = |node: usize| {
            let tops = legs.iter().flat_map(|leg| [leg.bones[0]].into_iter().chain(leg.paw.first().copied()));
            tops.clone().any(|top| self.rig.hierarchy.subtree(top).contains(&node))
        };
        let top = self.common_bone(legs[0].fork, legs[2].fork)?;
        // The chain from the trunk that reaches farthest past a girdle, and keeps to the middle as a wing does not.
        let appendage = |direction: Vec3| {
            let reach = |end: usize| (self.at(end) - centre).dot(direction) / direction.length_squared();
            let ends = self.ends().filter(|&end| !is_limb(end) && reach(end) > 0.5 && self.is_joint(end));
            let chain =
                |end: usize| feet.iter().map(|&foot| self.branch(end, foot)).min_by_key(Vec::len).unwrap_or_default();
            let left = Vec3::Y.cross(direction).normalize();
            let aside = |chain: &[usize]| {
                chain.iter().map(|&node| (self.at(node) - centre).dot(left).abs()).fold(0.0, f32::max)
            };
            let extent = |chain: &Vec<usize>| {
                let Some(&end) = chain.last() else { return 0.0 };
                // How a chain is held differs from clip to clip, but not its length or where it starts.
                let (reach, judged) = if self.is_averaged { (0.0, &chain[..1]) } else { (reach(end), &chain[..]) };
                reach + (self.length(chain) - ASIDE * aside(judged)) / direction.length()
            };
            ends.map(chain).max_by(|a, b| extent(a).total_cmp(&extent(b))).unwrap_or_default()
        };
        let mut neck = appendage(forward);
        let mut tail = appendage(-forward);
        if self.votes_for_front(&legs, forward.normalize(), &neck, &tail) < 0.0 {
            forward = -forward;
            std::mem::swap(&mut neck, &mut tail);
            legs.rotate_left(2);
        }
        neck.truncate(self.head(&neck, centre + 0.5 * forward, forward).map_or(0, |head| head + 1));
        // Where the legs hang from one node, the spine is the start of the neck's chain.
        let in_trunk = neck
            .windows(2)
            .take_while(|pair| (self.at(pair[1]) - centre).dot(forward) < 0.5 * forward.length_squared())
            .count();
        let mut spine: Vec<usize> = neck.drain(..in_trunk).collect();
        let ends = spine.iter().chain(&neck).chain(&tail).filter_map(|&node| self.lineage(node).nth(1));
        let top = ends.fold(top, |top, node| self.common_bone(top, node).unwrap_or(top));
        spine.extend(
            [legs[0].fork, legs[2].fork]
                .into_iter()
                .flat_map(|fork| self.lineage(fork).take_while(|&node| node >= top)),
        );
        spine.sort_unstable();
        spine.dedup();

        let forward = forward.normalize();
        let forward = if forward.dot(nearest_axis(forward)) > ALONG_AXIS { nearest_axis(forward) } else { forward };
        let left = Vec3::Y.cross(forward);
        for pair in legs.as_chunks_mut::<2>().0 {
            if (hip(&pair[0]) + pair[0].sole.1 - hip(&pair[1]) - pair[1].sole.1).dot(left) < 0.0 {
                pair.swap(0, 1);
            }
        }
        let space =
            Affine3A::from_mat3_translation(Mat3::from_cols(left, Vec3::Y, forward), centre.with_y(floor)).inverse();
        legs.iter_mut().for_each(|leg| leg.sole.1 = space.transform_point3(leg.sole.1));
        let standing: Vec<Affine3A> = self.worlds.iter().map(|world| space * *world).collect();
        let found = Quadruped {
            space_from_world: space * self.upright_from_world,
            standing,
            hulls: self.hulls,
            legs,
            spine,
            neck,
            tail,
            is_averaged: self.is_averaged,
        };
        found.legs.iter().all(|leg| found.height(leg) > 0.0 && found.height(leg).is_normal()).then_some(found)
    }

    /// Positive if the first pair of legs, and the first of two chains, are at the front.
    fn votes_for_front(&self, legs: &[Leg; 4], forward: Vec3, first: &[usize], second: &[usize]) -> f32 {
        let says = |chain: &[usize], words: &[&str]| {
            f32::from(
                chain.iter().any(|&node| words.iter().any(|word| Name::parse(self.rig.name(node)).mentions(word))),
            )
        };
        let named = |chain: &[usize]| says(chain, &["head", "neck"]) - says(chain, &["tail"]);
        let height = |chain: &[usize]| chain.last().map(|&end| self.at(end).y);
        let higher = height(first).zip(height(second)).map_or(0.0, |(first, second)| (first - second).signum());
        let forks = |chain: &[usize]| f32::from(chain.iter().any(|&node| self.children(node).count() > 1));
        let carries = |a: usize, b: usize| f32::from(self.rig.is_above(legs[a].fork, legs[b].fork));
        let toes = legs.iter().filter_map(|leg| {
            let ahead =
                (leg.sole.1 - self.at(*leg.paw.first()?)).dot(forward) / (self.at(leg.bones[0]).y - leg.sole.1.y);
            Some((ahead / SOLE_DEPTH).clamp(-1.0, 1.0))
        });
        // A head is named, is held higher than a tail, and has ears or a jaw. Rigs are rooted at the hips, toes point
        // forwards, and most face along a positive axis.
        4.0 * (named(first) - named(second))
            + higher
            + (forks(first) - forks(second))
            + (carries(2, 0) - carries(0, 2))
            + 0.3 * toes.sum::<f32>()
            + 0.7 * forward.element_sum()
    }

    /// Its place in a chain: by name, or else the first bone past the shoulders that forks, or the last with a shape.
    fn head(&self, chain: &[usize], shoulders: Vec3, forward: Vec3) -> Option<usize> {
        let named = chain.iter().position(|&node| Name::parse(self.rig.name(node)).mentions("head"));
        let is_ahead = |node: usize| (self.at(node) - shoulders).dot(forward) > 0.0;
        let forked = || chain.iter().position(|&node| is_ahead(node) && self.children(node).count() > 1);
        let shaped = || chain.iter().rposition(|&node| !self.hulls[node].is_empty());
        named.or_else(forked).or_else(shaped).or(chain.len().checked_sub(1))
    }
}

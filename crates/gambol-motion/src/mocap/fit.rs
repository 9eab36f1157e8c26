//! Rotations that take a skeleton's joints along given paths.
//!
//! Joints are solved from the root down, each aiming from where it really ended up, so that an error
//! in one bone's length is not handed on as an error of direction. A joint with several children takes the
//! least-squares rotation onto them; one with a single child takes the shortest swing, and its twist from `twist`.

use glam::{Quat, Vec3};

use super::path::{distance, median};
use super::rigid::{best_rotation, mean_rotation, rotation_vector, swing};
use super::twist::{self, Limb};
use super::{Motion, Path, SkeletonJoint};

/// Offsets lie on one line unless one is further from it than this share of the longest.
const OFF_THE_LINE: f32 = 0.005;
/// A bone shorter than this share of the longest has no direction.
const NO_LENGTH: f32 = 1e-4;
/// A foot hints at the knee's axis only if, at rest, it turns from the shin about an axis within this cosine of it.
const FOOT_AGREES: f32 = 0.6;

/// What decides one joint's rotation.
#[derive(Default)]
struct Levers {
    /// Descendants whose places follow from it, if they do not all lie on one line.
    spread: Vec<usize>,
    /// The child to aim at exactly, if the children lie on one line.
    aim: Option<usize>,
}

fn longest(joints: &[SkeletonJoint], among: &[usize]) -> Option<usize> {
    among.iter().copied().max_by(|&a, &b| joints[a].offset.length().total_cmp(&joints[b].offset.length()))
}

fn spans_a_plane(joints: &[SkeletonJoint], among: &[usize]) -> bool {
    longest(joints, among).map(|joint| joints[joint].offset).is_some_and(|main| {
        among.iter().any(|&other| joints[other].offset.cross(main).length() > OFF_THE_LINE * main.length_squared())
    })
}

fn levers(joints: &[SkeletonJoint]) -> Vec<Levers> {
    let bones = joints.iter().filter(|joint| !joint.is_free());
    let nothing = NO_LENGTH * bones.map(|joint| joint.offset.length()).fold(0.0, f32::max);
    let mut direct = vec![Vec::new(); joints.len()];
    let mut beyond = vec![Vec::new(); joints.len()];
    for (index, joint) in joints.iter().enumerate().rev().filter(|(_, joint)| !joint.slides) {
        let Some(parent) = joint.parent else { continue };
        if joint.offset.length() > nothing {
            direct[parent].push(index);
        } else {
            // A child in the same place turns freely, but its own children are the best evidence there is.
            let inherited = [&direct[index][..], &beyond[index]].concat();
            beyond[parent].extend(inherited);
        }
    }
    let choose = |(direct, beyond): (Vec<usize>, Vec<usize>)| {
        if spans_a_plane(joints, &direct) {
            return Levers { spread: direct, aim: None };
        }
        let all = [&direct[..], &beyond].concat();
        Levers { aim: longest(joints, &direct), spread: if spans_a_plane(joints, &all) { all } else { Vec::new() } }
    };
    direct.into_iter().zip(beyond).map(choose).collect()
}

struct Fit<'a> {
    joints: &'a [SkeletonJoint],
    paths: &'a [Path],
    levers: Vec<Levers>,
    rate: f64,
}

impl Fit<'_> {
    /// A joint's rotations in the world, given where it is and how its parent is turned.
    fn turn(&self, joint: usize, placed: &[Vec3], parent: &[Quat]) -> Vec<Quat> {
        let Levers { spread, aim } = &self.levers[joint];
        if !spread.is_empty() {
            let pair =
                |lever: usize, frame: usize| (self.joints[lever].offset, self.paths[lever][frame] - placed[frame]);
            return (0..placed.len()).map(|frame| best_rotation(spread.iter().map(|&l| pair(l, frame)))).collect();
        }
        let limb = aim.and_then(|middle| Some((self.joints[joint].hinge?, middle, self.next(middle)?)));
        let Some((hinge, middle, end)) = limb else { return parent.to_vec() };
        let toe = self.levers[end].aim.filter(|_| self.levers[end].spread.is_empty()).and_then(|toe| {
            let agreement = self.joints[end].offset.normalize().cross(self.joints[toe].offset.normalize()).dot(hinge);
            (agreement.abs() > FOOT_AGREES).then_some((toe, agreement.signum()))
        });
        let limb = |frame: usize| {
            let towards =
                |to: usize, from: Vec3| (parent[frame].inverse() * (self.paths[to][frame] - from)).normalize_or_zero();
            let lower = towards(end, self.paths[middle][frame]);
            let hint = toe.map_or(Vec3::ZERO, |(toe, sign)| lower.cross(towards(toe, self.paths[end][frame])) * sign);
            Limb { upper: towards(middle, placed[frame]), lower, hint }
        };
        let limbs: Vec<Limb> = (0..placed.len()).map(limb).collect();
        let locals = twist::steady(self.joints[middle].offset, hinge, self.joints[joint].leans, &limbs, self.rate);
        parent.iter().zip(locals).map(|(&parent, local)| parent * local).collect()
    }

    fn next(&self, joint: usize) -> Option<usize> {
        self.levers[joint].aim.or_else(|| longest(self.joints, &self.levers[joint].spread))
    }

    fn aim(&self, joint: usize, placed: &[Vec3], turns: &mut [Quat]) {
        let Some(child) = self.levers[joint].aim else { return };
        for ((turn, from), to) in turns.iter_mut().zip(placed).zip(&self.paths[child]) {
            *turn = (swing(*turn * self.joints[child].offset, to - from) * *turn).normalize();
        }
    }

    /// Shares the twist of a chest or a head among the plain bones that lead up to it.
    fn share_twist(&self, end: usize, turns: &mut [Vec<Quat>], is_measured: impl Fn(usize) -> bool) {
        let plain_parent = |&child: &usize| {
            self.joints[child].parent.filter(|&joint| {
                let Levers { spread, aim } = &self.levers[joint];
                *aim == Some(child) && spread.is_empty() && self.joints[joint].hinge.is_none() && !is_measured(joint)
            })
        };
        let chain: Vec<usize> = std::iter::successors(Some(end), plain_parent).collect();
        let Some(&last) = chain.get(1) else { return };
        let axis = self.joints[end].offset.normalize();
        let twist = |(last, end): (&Quat, &Quat)| rotation_vector(last.inverse() * *end).dot(axis);
        let twists: Vec<f32> = turns[last].iter().zip(&turns[end]).map(twist).collect();
        for (steps, pair) in chain.windows(2).enumerate() {
            let axis = self.joints[pair[0]].offset.normalize();
            let share = 1.0 - (steps + 1) as f32 / chain.len() as f32;
            for (turn, twist) in turns[pair[1]].iter_mut().zip(&twists) {
                // The sine fades the share towards half a turn, where the twist's sign would jump.
                *turn *= Quat::from_axis_angle(axis, libm::sinf(*twist) * share);
            }
        }
    }
}

/// Fits a skeleton to one path for each joint, with no unknown positions.
pub fn fit(joints: Vec<SkeletonJoint>, paths: &[Path], rate: f64) -> Motion {
    fit_guided(joints, paths, &[], rate)
}

/// As [`fit`]. A joint's guide is its measured rotation, but for a constant turn; it supplies what
/// the paths leave open.
pub(super) fn fit_guided(
    joints: Vec<SkeletonJoint>,
    paths: &[Path],
    guides: &[Option<&Vec<Quat>>],
    rate: f64,
) -> Motion {
    let fit = Fit { joints: &joints, paths, levers: levers(&joints), rate };
    let guide = |joint: usize| guides.get(joint).copied().flatten();
    let unturned = vec![Quat::IDENTITY; paths[0].len()];
    let mut placed = Vec::<Path>::new();
    let mut turns = Vec::<Vec<Quat>>::new();
    for (index, joint) in joints.iter().enumerate() {
        let path = match joint.parent.filter(|_| !joint.slides) {
            Some(parent) => {
                placed[parent].iter().zip(&turns[parent]).map(|(&at, &turn)| at + turn * joint.offset).collect()
            }
            None => paths[index].clone(),
        };
        let mut turn = fit.turn(index, &path, joint.parent.map_or(&unturned, |parent| &turns[parent]));
        fit.aim(index, &path, &mut turn);
        if let Some(guide) = guide(index).filter(|_| fit.levers[index].spread.is_empty()) {
            let constant = mean_rotation(guide.iter().zip(&turn).map(|(guide, &turn)| guide.inverse() * turn));
            let measured = turn.iter_mut().zip(guide).filter(|(_, guide)| guide.is_finite());
            measured.for_each(|(turn, &guide)| *turn = guide * constant);
            fit.aim(index, &path, &mut turn);
        }
        placed.push(path);
        turns.push(turn);
    }
    for end in (0..joints.len()).filter(|&joint| !fit.levers[joint].spread.is_empty()) {
        fit.share_twist(end, &mut turns, |joint| guide(joint).is_some());
    }
    let mut rotations = Vec::new();
    let mut translations = Vec::new();
    for (index, joint) in joints.iter().enumerate() {
        let undo = |frame: usize| joint.parent.map_or(Quat::IDENTITY, |parent| turns[parent][frame].inverse());
        let origin = |frame: usize| joint.parent.map_or(Vec3::ZERO, |parent| placed[parent][frame]);
        let moving = if joint.is_free() { unturned.len() } else { 0 };
        rotations.push((0..unturned.len()).map(|frame| (undo(frame) * turns[index][frame]).normalize()).collect());
        translations.push((0..moving).map(|frame| undo(frame) * (placed[index][frame] - origin(frame))).collect());
    }
    Motion { joints, rate, rotations, translations }
}

/// Replaces rough offsets with measured ones. A lone child keeps its direction and takes its median
/// length; siblings take their median places, turned to match the rough ones.
pub fn measure_offsets(joints: &mut [SkeletonJoint], paths: &[Path]) {
    let mut families = vec![Vec::new(); joints.len()];
    for (index, joint) in joints.iter().enumerate().filter(|(_, joint)| !joint.slides) {
        if let Some(parent) = joint.parent {
            families[parent].push(index);
        }
    }
    for (parent, children) in families.iter().enumerate() {
        let is_rigid = spans_a_plane(joints, children);
        let reach = |child: usize, frame: usize| paths[child][frame] - paths[parent][frame];
        let turn = |frame| best_rotation(children.iter().map(|&child| (joints[child].offset, reach(child, frame))));
        let turns: Vec<Quat> = (0..if is_rigid { paths[parent].len() } else { 0 }).map(turn).collect();
        for &child in children {
            let local =
                |axis| median(turns.iter().enumerate().map(|(f, turn)| (turn.inverse() * reach(child, f))[axis]));
            let direction = Vec3::from_array([0, 1, 2].map(|axis| local(axis).unwrap_or(joints[child].offset[axis])));
            joints[child].offset = direction.normalize_or_zero() * distance(&paths[child], &paths[parent]);
        }
    }
}

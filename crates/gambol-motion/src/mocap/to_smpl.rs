//! SMPL parameters for any humanoid's motion, in closed form, where SMPLify would optimise for minutes.
//!
//! Each of the model's joints first takes the turn of the performer's. The legs are seldom of one length, so the pelvis
//! is then moved to where both knees bend most nearly as the performer's do, and two-bone IK puts the ankles back on the
//! performer's: the path and the foot contacts stay as they were.

use gambol_scene::numerics::BandMatrix;
use gambol_scene::{Diagnostic, Scene, Trs};
use glam::{Affine3A, Quat, Vec3};

use super::knees::{Stance, pelvis_shifts};
use super::path::{between, distance, quantile};
use super::smpl::{Model, Poses};
use super::{Motion, Path, SkeletonJoint, Up, landmark};
use crate::Rig;
use crate::humanoid::{Axes, Bone, Humanoid, Side};
use crate::ik::{Bend, Limb};
use crate::retarget::{Actor, retarget};

/// In the model's order: each side's hip, knee, ankle and toes; and its shoulder, elbow and wrist.
const LEGS: [[usize; 4]; 2] = [[1, 4, 7, 10], [2, 5, 8, 11]];
const ARMS: [[usize; 3]; 2] = [[16, 18, 20], [17, 19, 21]];
/// A performer whose legs are not within these multiples of the model's is scaled to it, travel and all.
const SIMILAR_SIZE: std::ops::Range<f32> = 0.75..1.33;
/// Metres by which one ankle must be lower than the other for the body to stand on it alone.
const SINGLE_SUPPORT: f32 = 0.2;
/// An ankle within this many metres of its target is left alone, so that a model's own poses come back as they were.
const ON_TARGET: f64 = 1e-4;
/// Metres by which a knee is taken to be further forwards than it is, so that one that is quite straight bends that way.
const FORWARD_BIAS: f64 = 1e-3;
/// The toes are on the floor in at least this share of the frames.
const GROUNDED: f32 = 0.1;
/// The cosine of the widest angle between a limb at rest and that of a T-pose.
const T_POSE: f32 = 0.85;
/// Metres of error in a length that cost as much as one standard deviation of shape. More keeps the body nearer the average.
const LENGTH_DOUBT: f64 = 0.01;

/// One person as an SMPL model has them.
#[derive(Clone, Debug)]
pub struct Parameters {
    pub poses: Poses,
    /// The axis that is up in the poses.
    pub up: Up,
    pub rate: f64,
    /// The joints of the body that the poses are shown on, in the model's order and its own space.
    pub rest: Vec<Vec3>,
    pub gender: Option<&'static str>,
}

/// A humanoid's motion, with what is needed to give it to a model.
pub struct Performer {
    motion: Motion,
    scene: Scene,
    body: Humanoid,
    /// To metres with Y up.
    upright: Affine3A,
    /// Every joint's, once upright.
    paths: Vec<Path>,
    turns: Vec<Vec<Quat>>,
}

impl Performer {
    /// The humanoids in a skeleton whose joints are in depth-first order: several, if its root only holds them together.
    pub fn all(motion: Motion, axes_unknown: bool) -> Result<Vec<Self>, Diagnostic> {
        let tops: Vec<usize> =
            (0..motion.joints.len()).filter(|&joint| motion.joints[joint].parent == Some(0)).collect();
        let is_still = motion.rotations[0].iter().all(|turn| *turn == Quat::IDENTITY)
            && motion.translations[0].iter().all(|at| *at == Vec3::ZERO);
        if is_still && tops.len() > 1 {
            let ends = tops[1..].iter().copied().chain([motion.joints.len()]);
            let branches = tops.iter().zip(ends).map(|(&top, end)| branch(&motion, top..end));
            let people: Vec<Self> = branches.filter_map(|branch| Self::new(branch, axes_unknown).ok()).collect();
            if !people.is_empty() {
                return Ok(people);
            }
        }
        Ok(vec![Self::new(motion, axes_unknown)?])
    }

    fn new(motion: Motion, axes_unknown: bool) -> Result<Self, Diagnostic> {
        let scene = Scene { axes_unknown, ..motion.clone().into_scene("") };
        let rig = Rig::new(&scene.graph);
        let body = Humanoid::find(&rig).map_err(|unmapped| unmapped.diagnostic("the skeleton"))?;
        let mut upright = Affine3A::IDENTITY;
        if axes_unknown {
            upright = Axes::of_rig(&rig, Some(&body), scene.clips.first(), true).upright_at_own_height();
        }
        let (mut paths, turns) = motion.world();
        paths.iter_mut().flatten().for_each(|point| *point = upright.transform_point3(*point));
        let performer = Self { motion, scene, body, upright, paths, turns };
        if !performer.leg_length().is_normal() || !performer.paths.iter().flatten().all(|point| point.is_finite()) {
            return Err(Diagnostic::error(
                "the skeleton's legs have no length, or a joint is not at a finite position",
            ));
        }
        Ok(performer)
    }

    pub fn rate(&self) -> f64 {
        self.motion.rate
    }

    fn leg(&self, side: Side) -> [&Path; 3] {
        self.body.leg(side).map(|joint| &self.paths[joint])
    }

    fn leg_length(&self) -> f32 {
        let length = |[hip, knee, ankle]: [&Path; 3]| distance(hip, knee) + distance(knee, ankle);
        (length(self.leg(Side::Left)) + length(self.leg(Side::Right))) / 2.0
    }

    /// What the performer must be multiplied by to be of about a model's size: 1 for most people.
    pub fn scale_to(&self, rest: &[Vec3]) -> f32 {
        let ratio = leg_length(rest) / self.leg_length();
        if SIMILAR_SIZE.contains(&ratio) { 1.0 } else { ratio }
    }

    /// The shape coefficients that give a model the performer's limbs and trunk, by ridge regression and Gauss-Newton.
    /// `directions` has, for each coefficient, how far a unit of it moves each joint from `mean`.
    pub fn betas(&self, mean: &[Vec3], directions: &[Vec<Vec3>]) -> Vec<f32> {
        const ITERATIONS: usize = 4;
        // The widths of the hips and shoulders are left out, since every rig puts those joints in a place of its own.
        let mut lengths = Vec::new();
        for ((side, leg), arm) in [Side::Left, Side::Right].into_iter().zip(LEGS).zip(ARMS) {
            let [hip, knee, ankle] = self.leg(side);
            let [shoulder, elbow, wrist] = self.body.arm(side).map(|joint| &self.paths[joint]);
            let bones = [(leg[0], leg[1]), (leg[1], leg[2]), (arm[0], arm[1]), (arm[1], arm[2]), (leg[0], arm[0])];
            let own = [(hip, knee), (knee, ankle), (shoulder, elbow), (elbow, wrist), (hip, shoulder)];
            lengths.extend(bones.into_iter().zip(own.map(|(from, to)| distance(from, to) * self.scale_to(mean))));
        }
        let mut betas = vec![0.0_f64; directions.len()];
        for _ in 0..ITERATIONS {
            let mut normal = BandMatrix::new(betas.len(), betas.len());
            (0..betas.len()).for_each(|k| normal.add(k, k, LENGTH_DOUBT * LENGTH_DOUBT));
            let mut step: Vec<f64> = betas.iter().map(|beta| -beta * LENGTH_DOUBT * LENGTH_DOUBT).collect();
            for &((from, to), wanted) in &lengths {
                let changes = || directions.iter().map(|direction| (direction[to] - direction[from]).as_dvec3());
                let shaped: glam::DVec3 = changes().zip(&betas).map(|(change, beta)| change * *beta).sum();
                let (along, length) = ((mean[to] - mean[from]).as_dvec3() + shaped).normalize_and_length();
                let slopes: Vec<f64> = changes().map(|change| change.dot(along)).collect();
                normal.add_outer(0, &slopes, 1.0);
                step.iter_mut().zip(slopes).for_each(|(step, slope)| *step += slope * (f64::from(wanted) - length));
            }
            normal.factorize();
            normal.solve(&mut step);
            betas.iter_mut().zip(step).for_each(|(beta, step)| *beta += step);
        }
        betas.into_iter().map(|beta| beta as f32).collect()
    }

    /// The motion on a model with these `rest` joints, with Y up.
    pub fn poses(&self, model: Model, rest: &[Vec3]) -> Result<Poses, Diagnostic> {
        let names = model.landmarks();
        let parent = |name: &String| {
            names.iter().position(|above| landmark(name).is_some_and(|mark| mark.parent == *above && !above.is_empty()))
        };
        let parents: Vec<Option<usize>> = names.iter().map(parent).collect();
        let mut turns = match self.copied_turns(&names, &parents, rest) {
            Some(turns) => turns,
            None => self.retargeted_turns(model, rest)?,
        };
        let pelvis = self.place(rest, &mut turns);
        let local = |(joint, own): (usize, &Vec<Quat>)| match parents[joint] {
            Some(parent) => {
                turns[parent].iter().zip(own).map(|(above, own)| (above.conjugate() * *own).normalize()).collect()
            }
            None => own.clone(),
        };
        let mut poses = Poses::new(model, turns.iter().enumerate().map(local).collect());
        poses.translations = pelvis.into_iter().map(|pelvis| pelvis - rest[0]).collect();
        Ok(poses)
    }

    /// The model's turns in the world, if the performer has its joints' names and rests in its T-pose, as a fitted
    /// capture does. Each joint then keeps its own turn, which retargeting would share out along the spine.
    fn copied_turns(&self, names: &[String], parents: &[Option<usize>], rest: &[Vec3]) -> Option<Vec<Vec<Quat>>> {
        let joints = &self.motion.joints;
        let twins: Vec<Option<usize>> =
            names.iter().map(|name| self.motion.index_of(name).filter(|_| !name.is_empty())).collect();
        let at_rest = |joint: usize| -> Vec3 {
            std::iter::successors(Some(&joints[joint]), |joint| Some(&joints[joint.parent?]))
                .map(|joint| joint.offset)
                .sum()
        };
        let own_bone = |from: usize, to: usize| (at_rest(twins[to]?) - at_rest(twins[from]?)).try_normalize();
        let bone = |from: usize, to: usize| (rest[to] - rest[from]).normalize_or(Vec3::X);
        let limbs = LEGS.map(|[hip, knee, ankle, _]| [hip, knee, ankle]).into_iter().chain(ARMS);
        let bones: Vec<(usize, usize)> =
            limbs.flat_map(|[root, middle, end]| [(root, middle), (middle, end)]).collect();
        let is_alike =
            |&(from, to): &(usize, usize)| own_bone(from, to).is_some_and(|own| own.dot(bone(from, to)) > T_POSE);
        let is_upright = self.upright.transform_vector3(Vec3::Y).normalize().y > T_POSE;
        if !is_upright || twins[0].is_none() || !bones.iter().all(is_alike) {
            return None;
        }
        let mut alignments: Vec<Quat> = Vec::new();
        let mut turns: Vec<Vec<Quat>> = Vec::new();
        for (joint, name) in names.iter().enumerate() {
            let next = (joint + 1..names.len()).find(|&other| parents[other] == Some(joint));
            let directions = next.and_then(|next| Some((bone(joint, next), own_bone(joint, next)?)));
            let is_extremity = name.contains("Hand") || name.ends_with("ToeBase");
            let is_limb = bones.iter().any(|bone| bone.0 == joint) || (is_extremity && !name.ends_with("Hand"));
            // The turn from the model's rest pose to the performer's. Trunks differ by build and not by pose.
            alignments.push(match directions {
                Some((ours, theirs)) if is_limb => Quat::from_rotation_arc(ours, theirs),
                // Both soles are flat at rest, however steeply their bones run.
                Some((ours, theirs)) if name.ends_with("Foot") => {
                    Quat::from_rotation_y(libm::atan2f(theirs.x, theirs.z) - libm::atan2f(ours.x, ours.z))
                }
                _ => parents[joint].filter(|_| is_extremity).map_or(Quat::IDENTITY, |parent| alignments[parent]),
            });
            turns.push(match (twins[joint], parents[joint]) {
                (Some(twin), _) => self.turns[twin].iter().map(|turn| *turn * alignments[joint]).collect(),
                (None, Some(parent)) => turns[parent].clone(),
                (None, None) => vec![Quat::IDENTITY; self.motion.frame_count()],
            });
        }
        Some(turns)
    }

    /// The model's turns in the world, for a performer of any rig.
    fn retargeted_turns(&self, model: Model, rest: &[Vec3]) -> Result<Vec<Vec<Quat>>, Diagnostic> {
        let names = model.landmarks();
        let target =
            Poses::new(model, vec![vec![Quat::IDENTITY]; names.len()]).motion(rest, self.rate()).into_scene("");
        let rig = Rig::new(&target.graph);
        let body = Humanoid::find(&rig).map_err(|unmapped| unmapped.diagnostic("the body model"))?;
        let own_rig = Rig::new(&self.scene.graph);
        let performer = Actor { rig: &own_rig, body: &self.body, axes_unknown: self.scene.axes_unknown };
        let clip =
            retarget(&Actor { rig: &rig, body: &body, axes_unknown: false }, &performer, &self.scene.clips[0])?.clip;
        let clip = rig.hierarchy.bind(&clip);
        let node_of = |name: &String| (0..rig.hierarchy.len()).find(|&node| rig.name(node) == name);
        let nodes: Vec<Option<usize>> = names.iter().map(node_of).collect();
        let mut pose = rig.rest.clone();
        let mut turns = vec![Vec::new(); names.len()];
        let (mut sine, mut cosine) = (0.0, 0.0);
        for frame in 0..self.motion.frame_count() {
            clip.sample(frame as f64 / self.rate(), &mut pose);
            rig.hierarchy.update(&mut pose);
            for (turns, node) in turns.iter_mut().zip(&nodes) {
                turns.push(node.map_or(Quat::IDENTITY, |node| Trs::nearest(&pose.worlds[node]).rotation));
            }
            let ours = (turns[0][frame] * Vec3::X).with_y(0.0);
            let theirs = self.leg(Side::Left)[0][frame] - self.leg(Side::Right)[0][frame];
            sine += ours.cross(theirs).y;
            cosine += ours.dot(theirs);
        }
        // Retargeting may start a motion facing the character's way; the mean angle between the hips undoes that.
        let heading = Quat::from_rotation_y(libm::atan2f(sine, cosine));
        for (turns, _) in turns.iter_mut().zip(&nodes).filter(|(_, node)| node.is_some()) {
            turns.iter_mut().for_each(|turn| *turn = heading * *turn);
        }
        Ok(turns)
    }

    /// Bends the model's legs onto the performer's ankles, and gives the path of its pelvis.
    fn place(&self, rest: &[Vec3], turns: &mut [Vec<Quat>]) -> Path {
        let scale = self.scale_to(rest);
        let ratio = leg_length(rest) / (scale * self.leg_length());
        let legs = [Side::Left, Side::Right].map(|side| self.leg(side));
        let hips = between(legs[0][0], legs[1][0], 0.5);
        let ankles_in = |frame: usize| legs.map(|[.., ankle]| ankle[frame] * scale);
        let limbs_in = |frame: usize, pelvis: Vec3, turns: &[Vec<Quat>]| {
            LEGS.map(|[hip, knee, ankle, _]| {
                let bone = |from: usize, to: usize| (turns[from][frame] * (rest[to] - rest[from])).as_dvec3();
                let root = pelvis.as_dvec3() + bone(0, hip);
                let middle = root + bone(hip, knee);
                // A knee that straightens past its stop keeps to its own side of the leg, and does not snap across.
                let hint = bone(hip, knee) + (turns[hip][frame] * Vec3::Z).as_dvec3() * FORWARD_BIAS;
                Limb { root, middle, end: middle + bone(knee, ankle), hint }
            })
        };
        let mut pelvis = Path::new();
        let mut stances = Vec::new();
        for (frame, hips) in hips.into_iter().enumerate() {
            let ankles = ankles_in(frame);
            let support =
                ankles[0].lerp(ankles[1], (0.5 + 0.5 * (ankles[0].y - ankles[1].y) / SINGLE_SUPPORT).clamp(0.0, 1.0));
            let to_hips = turns[0][frame] * (rest[LEGS[0][0]].midpoint(rest[LEGS[1][0]]) - rest[0]);
            let departure = (hips * scale - support) * (ratio - 1.0);
            pelvis.push(hips * scale + departure - to_hips);
            let limbs = limbs_in(frame, pelvis[frame], turns);
            stances.push(Stance::new(&limbs, ankles.map(|ankle| ankle.as_dvec3()), departure.as_dvec3()));
        }
        // That suits the leg that it stands on. The stride is not scaled, so the other may be left short of its ankle.
        let mut lowest_toes = Vec::new();
        for (frame, shift) in pelvis_shifts(&stances, self.rate()).into_iter().enumerate() {
            pelvis[frame] += shift.as_vec3();
            let ankles = ankles_in(frame);
            let mut lowest = f32::INFINITY;
            let limbs = limbs_in(frame, pelvis[frame], turns);
            for (([hip, knee, ankle, toes], target), limb) in LEGS.into_iter().zip(ankles).zip(limbs) {
                let bone = |from: usize, to: usize| (turns[from][frame] * (rest[to] - rest[from])).as_dvec3();
                if limb.end.distance(target.as_dvec3()) < ON_TARGET {
                    lowest = lowest.min((limb.end + bone(ankle, toes)).y as f32);
                    continue;
                }
                let reach = limb.reach(target.as_dvec3(), Bend::default());
                lowest = lowest.min((reach.end + bone(ankle, toes)).y as f32);
                turns[hip][frame] = reach.upper.as_quat() * turns[hip][frame];
                turns[knee][frame] = reach.lower.as_quat() * turns[knee][frame];
            }
            lowest_toes.push(lowest);
        }
        // Ankles stand at different heights above the sole, but toes hardly do.
        if let [Some(left), Some(right)] = [Side::Left, Side::Right].map(|side| self.body.get(Bone::Toes(side))) {
            let own = self.paths[left].iter().zip(&self.paths[right]).map(|(left, right)| left.y.min(right.y) * scale);
            let lift =
                quantile(own, GROUNDED).zip(quantile(lowest_toes, GROUNDED)).map_or(0.0, |(own, model)| own - model);
            pelvis.iter_mut().for_each(|pelvis| pelvis.y += lift);
        }
        pelvis
    }
}

fn leg_length(rest: &[Vec3]) -> f32 {
    LEGS.map(|[hip, knee, ankle, _]| rest[hip].distance(rest[knee]) + rest[knee].distance(rest[ankle]))
        .iter()
        .sum::<f32>()
        / 2.0
}

/// The joints in a range, which is a child of a root that never moves and all below it.
fn branch(motion: &Motion, range: std::ops::Range<usize>) -> Motion {
    let renumbered = |joint: &SkeletonJoint| SkeletonJoint {
        parent: joint.parent.and_then(|parent| parent.checked_sub(range.start)),
        ..joint.clone()
    };
    Motion {
        joints: motion.joints[range.clone()].iter().map(renumbered).collect(),
        rate: motion.rate,
        rotations: motion.rotations[range.clone()].to_vec(),
        translations: motion.translations[range].to_vec(),
    }
}

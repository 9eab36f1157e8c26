//! The points of a foot that can touch the floor: the outermost of its mesh, or a guess from its bones.

use glam::{Affine3A, Vec3};

use super::figure::{Figure, Stance};
use crate::Rig;
use crate::humanoid::{Bone, Side};

/// Leg lengths from the ankle to the ball of a foot that has no toe joint.
const USUAL_BALL: Vec3 = Vec3::new(0.0, -0.07, 0.15);
/// Leg lengths from the toe joint down to the sole, and from the ankle back to where the heel lands.
const SOLE_THICKNESS: f32 = 0.012;
const HEEL: f32 = 0.03;
/// A shin whose mesh ends within this many leg lengths of the bottom of the whole character is what it stands on.
const PEG_CLEARANCE: f32 = 0.03;

/// Points in the anatomical frames of the foot and of the toes.
#[derive(Clone, Debug)]
pub(super) struct Sole {
    pub ankle: usize,
    pub toes: Option<usize>,
    foot_points: Vec<Vec3>,
    toe_points: Vec<Vec3>,
    /// For a leg whose foot has no mesh: the knee, and the outline of the shin in its frame.
    peg: Option<(usize, Vec<Vec3>)>,
}

impl Sole {
    /// `bind` is the rig's bind pose in anatomical frames, in the space that `space` leads to.
    pub fn new(rig: &Rig, figure: &Figure, side: Side, bind: &Stance, space: &Affine3A) -> Self {
        let guess = Self::of_bones(figure, side, bind);
        let vertices = vertices_below(rig, figure.nodes[guess.ankle]);
        let outline = |joint: usize| {
            let in_toes =
                |node| guess.toes.is_some_and(|toes| rig.hierarchy.subtree(figure.nodes[toes]).contains(&node));
            let own = vertices.iter().filter(|&&(node, _)| in_toes(node) == (joint != guess.ankle));
            let level = bind.rotations[joint].conjugate();
            outermost(
                &own.map(|&(_, at)| level * (space.transform_point3(at) - bind.positions[joint])).collect::<Vec<_>>(),
            )
        };
        let foot_points = outline(guess.ankle);
        let toe_points = guess.toes.map(outline).unwrap_or_default();
        if vertices.is_empty() {
            return Self { peg: peg(rig, figure, side, bind, space), ..guess };
        }
        if foot_points.is_empty() { guess } else { Self { foot_points, toe_points, ..guess } }
    }

    /// A heel and a ball, a finger's width below the toe joint.
    pub fn of_bones(figure: &Figure, side: Side, stance: &Stance) -> Self {
        let ankle = figure.leg(side)[2];
        let toes = figure.get(Bone::Toes(side));
        let leg = figure.leg_length(stance);
        let ball = toes.map(|toes| stance.rotations[ankle].conjugate() * stance.between(ankle, toes));
        let ball = ball.unwrap_or(USUAL_BALL * leg) - Vec3::Y * SOLE_THICKNESS * leg;
        let foot_points = vec![Vec3::new(0.0, ball.y, -HEEL * leg), ball];
        Self { ankle, toes, foot_points, toe_points: Vec::new(), peg: None }
    }

    /// The height of its lowest point.
    pub fn lowest(&self, stance: &Stance) -> f32 {
        let low = |joint: usize, points: &[Vec3]| {
            let up = stance.rotations[joint].conjugate() * Vec3::Y;
            points.iter().map(|point| stance.positions[joint].y + point.dot(up)).fold(f32::MAX, f32::min)
        };
        if let Some((knee, points)) = &self.peg {
            return low(*knee, points);
        }
        low(self.ankle, &self.foot_points).min(self.toes.map_or(f32::MAX, |toes| low(toes, &self.toe_points)))
    }

    /// Where the foot rolls over as the heel lifts.
    pub fn ball(&self, stance: &Stance) -> Vec3 {
        let front =
            || self.foot_points.iter().copied().max_by(|a, b| (a.z - a.y).total_cmp(&(b.z - b.y))).unwrap_or_default();
        self.toes.map_or_else(
            || stance.positions[self.ankle] + stance.rotations[self.ankle] * front(),
            |toes| stance.positions[toes],
        )
    }

    /// From the heel to the tip, with the toes straight.
    pub fn length(&self, stance: &Stance) -> f32 {
        let ball = (stance.rotations[self.ankle].conjugate() * (self.ball(stance) - stance.positions[self.ankle])).z;
        let along = || self.foot_points.iter().map(|point| point.z);
        along().fold(ball + self.toe_length(), f32::max) - along().fold(0.0, f32::min)
    }

    pub fn toe_length(&self) -> f32 {
        self.toe_points.iter().map(|point| point.z).fold(0.0, f32::max)
    }
}

/// The knee and the outline of the shin, if the character stands on the end of that.
fn peg(rig: &Rig, figure: &Figure, side: Side, bind: &Stance, space: &Affine3A) -> Option<(usize, Vec<Vec3>)> {
    let knee = figure.leg(side)[1];
    let below = |top: usize| vertices_below(rig, top).into_iter().map(|(_, at)| space.transform_point3(at));
    let shin: Vec<Vec3> = below(figure.nodes[knee]).collect();
    let end = shin.iter().map(|at| at.y).reduce(f32::min)?;
    let top = rig.lineage(figure.nodes[knee]).last()?;
    let bottom = below(top).map(|at| at.y).fold(end, f32::min);
    let in_knee = |at: &Vec3| bind.rotations[knee].conjugate() * (*at - bind.positions[knee]);
    (end - bottom < PEG_CLEARANCE).then(|| (knee, outermost(&shin.iter().map(in_knee).collect::<Vec<_>>())))
}

/// The vertices that follow a node or one below it, each with that node, in the bind pose.
pub(crate) fn vertices_below(rig: &Rig, top: usize) -> Vec<(usize, Vec3)> {
    let subtree = rig.hierarchy.subtree(top);
    let mut vertices = Vec::new();
    for (index, &id) in rig.hierarchy.ids().iter().enumerate() {
        let node = &rig.graph[id];
        for geometry in node.model.iter().flat_map(|model| model.parts()).map(|part| &part.geometry) {
            let Some((skin, influences)) = node.skin.as_ref().zip(geometry.influences.as_ref()) else {
                let rigid = geometry.positions.iter().take_while(|_| subtree.contains(&index));
                vertices.extend(rigid.map(|&at| (index, rig.bind[index].transform_point3(at))));
                continue;
            };
            vertices.extend(geometry.positions.iter().enumerate().filter_map(|(vertex, &at)| {
                let (joint, _) = influences.of(vertex).next()?;
                let bone = rig.hierarchy.index_of(skin.joints[joint]).filter(|bone| subtree.contains(bone))?;
                Some((bone, rig.bind[bone].transform_point3(skin.joint_from_mesh[joint].transform_point3(at))))
            }));
        }
    }
    vertices
}

/// The farthest point in each of many directions, most of them downwards.
pub(crate) fn outermost(points: &[Vec3]) -> Vec<Vec3> {
    let slopes = [-4.0, -1.0, -0.3, -0.08, 0.08, 0.3, 1.0, 4.0];
    let downwards = slopes.into_iter().flat_map(|x| slopes.map(|z| Vec3::new(x, -1.0, z)));
    let farthest =
        |direction: Vec3| points.iter().copied().max_by(|a, b| a.dot(direction).total_cmp(&b.dot(direction)));
    let mut kept: Vec<Vec3> = Vec::new();
    for point in downwards.chain([Vec3::NEG_Y, Vec3::Y]).filter_map(farthest) {
        if !kept.contains(&point) {
            kept.push(point);
        }
    }
    kept
}

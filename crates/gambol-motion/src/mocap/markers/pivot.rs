//! The point that two segments turn about: the least-squares solution of `R b + t = a` over all frames,
//! where `R` and `t` take the child's space to the parent's.
//!
//! The equation is linear in `R` and `t`, so averaging them over short windows removes noise with no bias.
//! Directions in which the motion says little are settled by a guess.

use gambol_scene::numerics::symmetric_eigen;
use glam::{DMat3, DVec3, Vec3};

use super::segment::{Segment, fill};
use crate::mocap::Path;
use crate::mocap::path::between;

/// Seconds in a window.
const WINDOW: f64 = 0.1;
/// A joint is a hinge if it shows this little of the variance about its other axes.
const HINGE: f64 = 0.025;
/// Square radians of turning that place a centre, however much more the joint turns about its main axis.
const TELLING: f64 = 0.002;

pub(super) struct Pivot<'a> {
    parent: &'a Segment,
    child: &'a Segment,
    /// The means of `ΔRᵀ ΔR`, `-ΔRᵀ Δt` and `Δtᵀ Δt`, where Δ is the departure from the mean.
    normal: DMat3,
    pull: DVec3,
    travel: f64,
}

impl<'a> Pivot<'a> {
    /// `None` if the two are seen together too briefly to tell anything.
    pub fn new(parent: &'a Segment, child: &'a Segment, rate: f64) -> Option<Self> {
        let turns =
            parent.turns.iter().zip(&child.turns).map(|(a, &b)| DMat3::from_quat((a.conjugate() * b).as_dquat()));
        let frames = turns.zip(parent.relative(&child.origins).map(Vec3::as_dvec3));
        let frames: Vec<(DMat3, DVec3)> = frames.filter(|(_, shift)| shift.is_finite()).collect();
        let average = |frames: &[(DMat3, DVec3)]| {
            let (turn, shift) = frames.iter().fold((DMat3::ZERO, DVec3::ZERO), |a, b| (a.0 + b.0, a.1 + b.1));
            (turn / frames.len() as f64, shift / frames.len() as f64)
        };
        let window = ((WINDOW * rate).round() as usize).max(1);
        let windows: Vec<_> = frames.windows(window).step_by(window.div_ceil(3)).map(average).collect();
        let (mean_turn, mean_shift) = average(&windows);
        let mut pivot = Self { parent, child, normal: DMat3::ZERO, pull: DVec3::ZERO, travel: 0.0 };
        for (turn, shift) in windows.iter().map(|&(turn, shift)| (turn - mean_turn, shift - mean_shift)) {
            let share = 1.0 / windows.len() as f64;
            pivot.normal += turn.transpose() * turn * share;
            pivot.pull -= turn.transpose() * shift * share;
            pivot.travel += shift.length_squared() * share;
        }
        (frames.len() >= 5 * window).then_some(pivot)
    }

    fn solve(&self, guess: DVec3, stiffness: f64) -> DVec3 {
        (self.normal + DMat3::IDENTITY * stiffness).inverse() * (self.pull + guess * stiffness)
    }

    /// Metres by which the best point still moves between the two.
    pub fn play(&self) -> f32 {
        let best = self.solve(DVec3::ZERO, 1e-6);
        (self.travel - 2.0 * best.dot(self.pull) + best.dot(self.normal * best)).max(0.0).sqrt() as f32
    }

    /// The centre's path, given a guess that is good to about `doubt` metres.
    pub fn centre(&self, guess: &[Vec3], doubt: f32) -> Option<Path> {
        let stiffness = f64::from(self.play() / doubt).powi(2) + 1e-6;
        let in_child = self.child.carry(self.solve(self.child.local(guess)?.as_dvec3(), stiffness).as_vec3());
        let in_parent = self.parent.carry(self.parent.local(&in_child)?);
        let mut path = between(&in_child, &in_parent, 0.5);
        [&in_child[..], &in_parent, guess].into_iter().for_each(|other| fill(&mut path, other));
        Some(path)
    }

    /// Any point on a hinge's axis fits, so this slides the centre along it, to the plane of the joints on
    /// either side. It does nothing for other joints, nor for an axis that runs along the limb.
    pub fn settle_hinge(&self, centre: &mut Path, neighbours: &[&Path]) {
        let [(least, axis), (middle, _), _] = symmetric_eigen(self.normal.to_cols_array_2d());
        let axis = DVec3::from_array(axis).as_vec3();
        let reaches = neighbours.iter().filter_map(|path| Some(self.child.local(path)? - self.child.local(centre)?));
        let shifts: Vec<f32> =
            reaches.filter(|reach| reach.normalize().dot(axis).abs() < 0.4).map(|r| r.dot(axis)).collect();
        if least < (HINGE * middle).min(TELLING) && !shifts.is_empty() {
            let shift = axis * shifts.iter().sum::<f32>() / shifts.len() as f32;
            centre.iter_mut().zip(&self.child.turns).for_each(|(point, &turn)| *point += turn * shift);
        }
    }
}

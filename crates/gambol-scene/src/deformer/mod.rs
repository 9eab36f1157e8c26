//! Vertex animation by formula. A deformer bends the space of a node, and with it all that lies
//! there, after morphing and skinning. Normals follow from the formula's partial derivatives.

mod ready_made;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec3, Vec3A};

pub use ready_made::{Flag, Sea, Seaweed, Wave, waves};

use crate::expr::{Expr, Input, Program};
use crate::normal_matrix;

/// The first inputs of a deformer's formulas: a point in its own space, then that space's origin in the world.
pub const INPUT_NAMES: [&str; 6] = ["x", "y", "z", "origin.x", "origin.y", "origin.z"];

/// The slot of the time. Later slots are the caller's to give meaning to.
pub const TIME: usize = INPUT_NAMES.len();

/// Where a point goes, as a formula for each coordinate.
pub type Formulas = [Expr; 3];

/// The formulas that leave a point where it is.
pub fn identity() -> Formulas {
    [0, 1, 2].map(Expr::input)
}

/// The formulas that apply `first`, and then `second`.
pub fn compose(first: &Formulas, second: &Formulas) -> Formulas {
    second.each_ref().map(|formula| formula.substitute(|slot| first.get(slot).cloned()))
}

/// Formulas compiled with their derivatives.
#[derive(Clone, Debug, PartialEq)]
pub struct Deformer {
    positions: Program,
    with_jacobian: Program,
}

impl Deformer {
    pub fn new(formulas: &Formulas) -> Self {
        let slopes = [0, 1, 2].map(|along| formulas.each_ref().map(|formula| formula.derivative(along)));
        Self {
            positions: Program::new(formulas),
            with_jacobian: Program::new(formulas.iter().chain(slopes.as_flattened())),
        }
    }

    /// Twelve outputs: the new position, then its derivatives by `x`, by `y` and by `z`.
    pub fn program(&self) -> &Program {
        &self.with_jacobian
    }
}

/// A deformer at one place and moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Warp {
    pub deformer: Arc<Deformer>,
    pub world_from_space: Affine3A,
    /// The inputs from [`TIME`] on.
    pub uniforms: Arc<[f64]>,
    /// The warp of a space that holds this one, which acts afterwards.
    pub outer: Option<Arc<Warp>>,
}

impl Warp {
    /// Vertices at a time: enough to pay for setting the program up, few enough to stay in the cache.
    const BATCH: usize = 2048;

    /// Moves vertices that are already in the world, and turns their normals, of which there may be none.
    ///
    /// Each vertex is treated alone, so a mesh may be split among threads in any way. One for which a
    /// formula gives no finite number stays where it is; the result is whether there was none such.
    pub fn apply(&self, positions: &mut [Vec3], normals: &mut [Vec3]) -> bool {
        let mut finite = true;
        for warp in std::iter::successors(Some(self), |warp| warp.outer.as_deref()) {
            let mut normals = normals.chunks_mut(Self::BATCH);
            for positions in positions.chunks_mut(Self::BATCH) {
                finite &= warp.apply_own(positions, normals.next().unwrap_or_default());
            }
        }
        finite
    }

    fn apply_own(&self, positions: &mut [Vec3], normals: &mut [Vec3]) -> bool {
        let space_from_world = self.world_from_space.inverse();
        if !space_from_world.is_finite() {
            return true;
        }
        let count = positions.len();
        let program = if normals.is_empty() { &self.deformer.positions } else { &self.deformer.with_jacobian };
        let mut columns = vec![0.0; count * (3 + program.outputs().len())];
        let (points, results) = columns.split_at_mut(3 * count);
        for (k, &position) in positions.iter().enumerate() {
            [points[k], points[count + k], points[2 * count + k]] = space_from_world.transform_point3(position).into();
        }
        let uniforms = self.world_from_space.translation.to_array().map(f64::from).into_iter();
        let uniforms = uniforms.chain(self.uniforms.iter().copied()).map(Input::Uniform);
        let inputs: Vec<Input> = points.chunks(count).map(Input::Varying).chain(uniforms).collect();
        program.run(&inputs, &mut results.chunks_mut(count).collect::<Vec<_>>());

        let result =
            |first: usize, k: usize| Vec3A::from_array([0, 1, 2].map(|row| results[(first + row) * count + k]));
        let mut finite = true;
        for (k, position) in positions.iter_mut().enumerate() {
            let moved = self.world_from_space.transform_point3a(result(0, k));
            finite &= moved.is_finite();
            *position = if moved.is_finite() { moved.into() } else { *position };
        }
        let into_space = self.world_from_space.matrix3.transpose();
        let into_world = space_from_world.matrix3.transpose();
        for (k, normal) in normals.iter_mut().enumerate() {
            let jacobian = Mat3A::from_cols(result(3, k), result(6, k), result(9, k));
            let turned = into_world * (normal_matrix(&jacobian) * (into_space * Vec3A::from(*normal)));
            *normal = turned.try_normalize().map_or(*normal, Vec3::from);
        }
        finite
    }

    /// The same warp, once all that it belongs to has been moved.
    pub fn moved(&self, new_from_old: &Affine3A) -> Self {
        Self {
            world_from_space: *new_from_old * self.world_from_space,
            outer: self.outer.as_ref().map(|outer| Arc::new(outer.moved(new_from_old))),
            ..self.clone()
        }
    }
}

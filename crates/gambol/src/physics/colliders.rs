//! Fits colliders to models and to the bones of skins. Equal shapes are fitted once.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_physics::solid::Shape;
use gambol_physics::{Mesh, Placement};
use gambol_rigid::Collider;
use gambol_scene::{Geometry, Model};
use glam::{Affine3A, DVec3, IVec3, Mat3A};

use super::Fit;

const MAX_PARTS: u64 = 10_000;
/// The sizes, in metres, that single precision can collide.
const SIZES: std::ops::RangeInclusive<f64> = 1e-5..=1e5;

/// What is left of a transform once its rigid part is taken out: its scale, mirror and shear.
pub(super) fn residual(transform: &Affine3A) -> Affine3A {
    let rigid = Mat3A::from_quat(Placement::of(transform).rotation.as_quat());
    Affine3A { matrix3: rigid.transpose() * transform.matrix3, translation: glam::Vec3A::ZERO }
}

/// Tells residuals apart, but not by their rounding errors.
pub(super) fn residual_key(residual: &Affine3A) -> [i64; 9] {
    let parts = residual.matrix3.to_cols_array().map(f64::from);
    let unit = libm::exp2(libm::log2(1.1 * parts.iter().fold(1e-30, |most, part| part.abs().max(most))).floor() - 14.0);
    let key = parts.map(|part| (part / unit).round() as i64);
    key.map(|part| part * 512 + libm::log2(unit) as i64)
}

pub(super) fn mesh_of(geometry: &Geometry, transform: &Affine3A) -> Mesh {
    let points: Vec<DVec3> =
        geometry.positions.iter().map(|&point| transform.transform_point3(point).as_dvec3()).collect();
    let is_mirrored = transform.matrix3.determinant() < 0.0;
    let facing_out = |&[a, b, c]: &[u32; 3]| if is_mirrored { [a, c, b] } else { [a, b, c] };
    Mesh::welded(&points, geometry.triangles().iter().map(facing_out)).0
}

/// Colliders for a model that can fall, in the frame that a transform takes it to.
pub(crate) fn fit_model(model: &Model, frame_from_model: &Affine3A) -> Result<Vec<Collider>, String> {
    Fitter::default().model(model, frame_from_model, Fit::Auto, true)
}

type Key = (usize, [i64; 9], Fit, bool);

/// The models that it is given must outlive it, since it knows geometry by its address.
#[derive(Default)]
pub(super) struct Fitter(HashMap<Key, Result<Vec<Collider>, String>>);

impl Fitter {
    /// Colliders for each part that has triangles. The error says what is wrong with one.
    pub(super) fn model(
        &mut self,
        model: &Model,
        frame_from_model: &Affine3A,
        how: Fit,
        can_fall: bool,
    ) -> Result<Vec<Collider>, String> {
        if model.placed_part_count() > MAX_PARTS {
            return Err(format!("it has more than the limit of {MAX_PARTS} shapes"));
        }
        let mut fitted = Vec::new();
        model.for_each_part(frame_from_model, &mut |part, frame_from_part| {
            if !part.geometry.triangles().is_empty() {
                fitted.push(self.part(&part.geometry, frame_from_part, how, can_fall));
            }
        });
        Ok(fitted.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn part(
        &mut self,
        geometry: &Arc<Geometry>,
        frame_from_part: &Affine3A,
        how: Fit,
        can_fall: bool,
    ) -> Result<Vec<Collider>, String> {
        let placement = Placement::of(frame_from_part);
        let stretch = residual(frame_from_part);
        let fitted =
            self.0.entry((Arc::as_ptr(geometry).addr(), residual_key(&stretch), how, can_fall)).or_insert_with(|| {
                let size = f64::from(geometry.bounds().transformed(&stretch).size().max_element());
                if !SIZES.contains(&size) {
                    return Err(format!(
                        "it is {size} m across, and must be from {} to {} m",
                        SIZES.start(),
                        SIZES.end()
                    ));
                }
                gambol_rigid::fit(&mesh_of(geometry, &stretch), how.inner(), can_fall)
            });
        Ok(fitted.clone()?.into_iter().map(|(local, shape)| (placement * local, shape)).collect())
    }
}

/// A hull of few corners around some points: those that lie farthest in each of some directions.
pub(super) fn plain_hull(points: &[DVec3]) -> Option<Shape> {
    let size = gambol_physics::collision::Box3::around(points.iter().copied()).size().max(DVec3::splat(1e-9));
    let directions =
        (0..125).map(|k| IVec3::new(k % 5, k / 5 % 5, k / 25) - 2).filter(|step| step.abs().max_element() == 2);
    let farthest = |step: IVec3| {
        let direction = step.as_dvec3() / size;
        (0..points.len()).max_by(|&a, &b| points[a].dot(direction).total_cmp(&points[b].dot(direction)))
    };
    let corners: std::collections::BTreeSet<usize> = directions.filter_map(farthest).collect();
    (corners.len() > 3).then(|| gambol_rigid::hull(&corners.into_iter().map(|k| points[k]).collect::<Vec<_>>()))?
}

//! The mass of a robot's part, and how that is spread. Only simulation reads it.

use gambol_scene::Geometry;
use glam::{DAffine3, DMat3, DVec3};

#[derive(Clone, Copy, Debug)]
pub struct Inertial {
    /// In kilograms.
    pub mass: f64,
    pub center: DVec3,
    /// About the centre of mass.
    pub tensor: DMat3,
}

impl Inertial {
    /// About the origin, from the tensor's `xx`, `yy`, `zz`, `xy`, `xz` and `yz`.
    pub(super) fn new(mass: f64, [xx, yy, zz, xy, xz, yz]: [f64; 6]) -> Self {
        let tensor = DMat3::from_cols_array_2d(&[[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]);
        Self { mass, center: DVec3::ZERO, tensor }
    }

    /// Of a closed mesh at unit density, as a sum over the tetrahedra from the origin to its triangles.
    pub(super) fn of_mesh(geometry: &Geometry) -> Self {
        let outer = |v: DVec3| DMat3::from_cols(v * v.x, v * v.y, v * v.z);
        let mut volume = 0.0;
        let mut moment = DVec3::ZERO;
        let mut covariance = DMat3::ZERO;
        for triangle in geometry.triangles() {
            let [a, b, c] = triangle.map(|corner| geometry.positions[corner as usize].as_dvec3());
            let own = a.dot(b.cross(c)) / 6.0;
            volume += own;
            moment += (a + b + c) * (own / 4.0);
            covariance += (outer(a) + outer(b) + outer(c) + outer(a + b + c)) * (own / 20.0);
        }
        let center = moment / volume;
        let central = (covariance - outer(center) * volume) * volume.signum();
        let trace = central.x_axis.x + central.y_axis.y + central.z_axis.z;
        Self { mass: volume.abs(), center, tensor: DMat3::from_diagonal(DVec3::splat(trace)) - central }
    }

    /// The same body in another frame. Scaling it changes its size and not its mass.
    pub fn placed(self, frame_from_own: &DAffine3) -> Self {
        let axes = frame_from_own.matrix3;
        let center = frame_from_own.transform_point3(self.center);
        Self { center, tensor: axes * self.tensor * axes.transpose(), ..self }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self { mass: self.mass * factor, tensor: self.tensor * factor, ..self }
    }

    pub(super) fn is_sound(&self) -> bool {
        self.mass > 0.0 && self.mass.is_finite() && self.center.is_finite() && self.tensor.is_finite()
    }
}

//! The tasks that keep a foot where a reference pose has it, even if its ankle cannot turn as far.
//!
//! What is held is the point of the sole that bears the weight, and not the ankle, so a foot that is short of its
//! tilt still rests on the floor. The floor is at zero, with Y up, and lengths here are in leg lengths.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::ik::Task;
use crate::retarget::series::ease;

/// A sole lower than this is coming under load.
const NEAR_FLOOR: f64 = 0.06;
/// A sole lower than about half this is put on the floor.
const SNAP: f64 = 0.015;
/// The weight is shared between the points of the sole that are within about this of the lowest.
const BEARING_DEPTH: f64 = 0.008;
/// The weight of a leg length of error: for a foot in the air, and for a planted one along the floor and off it.
const SWINGING: f64 = 3.0;
const PLANTED: DVec3 = DVec3::new(40.0, 60.0, 40.0);
/// The weight of a radian of error in its rotation, in the air and planted.
const TURN: [f64; 2] = [0.4, 3.0];
/// The weight of a leg length below the floor.
pub(crate) const FLOOR: f64 = 120.0;
/// A planted foot that pitches by less than the first of these radians is made flat, and by more than the second, left.
const FLAT: [f64; 2] = [0.1, 0.45];

pub(crate) struct Foot {
    pub link: usize,
    /// In the link's space. There is at least one.
    pub sole: Vec<DVec3>,
    /// Whether any joint turns it. A leg may just end in a point.
    pub has_ankle: bool,
    pub leg_length: f64,
}

impl Foot {
    /// `flat` takes a flat foot that faces +Z to the link's space. With it, a planted foot that is nearly flat is
    /// made so: a capture's feet are a few degrees out, which a shoe hides and a steel plate does not.
    pub fn add_tasks(&self, world_from_link: &DAffine3, flat: Option<DMat3>, tasks: &mut Vec<Task>) {
        let lowest = |axes: &DMat3| self.sole.iter().map(|&point| (*axes * point).y).fold(f64::MAX, f64::min);
        let clearance = (world_from_link.translation.y + lowest(&world_from_link.matrix3)).max(0.0);
        let load = smoothstep(1.0 - clearance / (NEAR_FLOOR * self.leg_length));
        let levelling = flat.map_or(DMat3::IDENTITY, |flat| levelling(world_from_link.matrix3 * flat, load));
        let axes = levelling * world_from_link.matrix3;

        // A soft minimum, so that the point moves smoothly from the heel through the middle to the toe.
        let bottom = lowest(&axes);
        let mut point = DVec3::ZERO;
        let mut total = 0.0;
        for &corner in &self.sole {
            let share = libm::exp((bottom - (axes * corner).y) / (BEARING_DEPTH * self.leg_length));
            point += corner * share;
            total += share;
        }
        point /= total;
        let height = clearance * smoothstep(clearance / (SNAP * self.leg_length)) + (axes * point).y - bottom;
        let target = world_from_link.transform_point3(point).with_y(height);
        let weights = DVec3::splat(SWINGING).lerp(PLANTED, load * load) / self.leg_length;
        tasks.push(Task::Point { link: self.link, point, target, weights });
        if self.has_ankle {
            // On tiptoe its tilt matters as little as in the air, and an ankle at its limit must not bend the leg.
            let standing =
                flat.map_or(1.0, |flat| smoothstep(5.0 * ((axes * flat).y_axis.normalize_or_zero().y - 0.8)));
            let weight = TURN[0] + (TURN[1] - TURN[0]) * load * standing;
            tasks.push(Task::Rotation { link: self.link, target: unit_axes(&axes), weight });
        }
    }
}

/// The turn that takes away a share of a foot's roll, and of its pitch if that is slight.
fn levelling(foot: DMat3, share: f64) -> DMat3 {
    let up = foot.y_axis.normalize_or(DVec3::Y);
    // A foot on its side or its tip, as in kneeling or lying, is not standing.
    let share = share * smoothstep(4.0 * (up.y - 0.4));
    let tilt = DQuat::from_rotation_arc(DVec3::Y, up);
    let across = (tilt.conjugate() * foot.x_axis).normalize_or(DVec3::X);
    let pitch = tilt.to_scaled_axis().dot(across);
    let kept = across * pitch * smoothstep((pitch.abs() - FLAT[0]) / (FLAT[1] - FLAT[0]));
    DMat3::from_quat(DQuat::from_scaled_axis(tilt.to_scaled_axis().lerp(kept, share)) * tilt.conjugate())
}

pub(crate) fn unit_axes(axes: &DMat3) -> DMat3 {
    DMat3::from_cols(axes.x_axis.normalize_or_zero(), axes.y_axis.normalize_or_zero(), axes.z_axis.normalize_or_zero())
}

fn smoothstep(x: f64) -> f64 {
    ease(x as f32).into()
}

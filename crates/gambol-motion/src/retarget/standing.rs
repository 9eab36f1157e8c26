//! Legs for a performer who has none: a capture of the upper body stands on the spot, and sways over its feet.

use glam::{Quat, Vec3};

use super::figure::{Figure, Stance};
use super::footing::reach_for;
use super::series;
use crate::humanoid::{Bone, Side};

/// What the hips do more slowly than this many seconds is travel or turning, which needs steps, and is left out.
const SWAY_SECONDS: f32 = 1.5;
/// Leg lengths that the hips may sway sideways, and sink.
const WIDEST_SWAY: f32 = 0.08;
const DEEPEST_SINK: f32 = 0.25;
/// Leg lengths: the ankle's height above the floor, and the hip's above the ankle with the knee not quite locked.
const ANKLE_HEIGHT: f32 = 0.08;
const STANDING_HEIGHT: f32 = 0.997;

/// The frames are in anatomical axes, with stand-in legs that hang stiffly from the hips.
pub(super) fn stand(figure: &Figure, frames: &mut [Stance], rate: f32) {
    let reach = (SWAY_SECONDS * rate) as usize;
    let seats: Vec<Vec3> = frames.iter().map(|stance| figure.middle(stance, Bone::UpperLeg)).collect();
    let lefts: Vec<Vec3> = frames.iter().map(|stance| stance.rotations[0] * Vec3::X).collect();
    let paths = series::smoothed_path(&seats, reach);
    let headings = series::smoothed_path(&lefts, 2 * reach);
    let highest = seats.iter().map(|seat| seat.y).fold(f32::MIN, f32::max);
    for (k, stance) in frames.iter_mut().enumerate() {
        let sway = (seats[k] - paths[k]).with_y(0.0).clamp_length_max(WIDEST_SWAY);
        let height = ANKLE_HEIGHT + STANDING_HEIGHT - (highest - seats[k].y).min(DEEPEST_SINK);
        stance.shift(sway.with_y(height) - seats[k]);
        let heading = Quat::from_rotation_y(libm::atan2f(-headings[k].z, headings[k].x));
        let half_width = 0.5 * stance.between(figure.leg(Side::Left)[0], figure.leg(Side::Right)[0]).length();
        for side in Side::BOTH {
            let leg @ [hip, knee, ankle] = figure.leg(side);
            let bones =
                [stance.between(hip, knee), stance.between(knee, ankle)].map(|bone| Vec3::NEG_Y * bone.length());
            stance.positions[knee] = stance.positions[hip] + bones[0];
            stance.positions[ankle] = stance.positions[knee] + bones[1];
            leg.into_iter().for_each(|joint| stance.rotations[joint] = heading);
            reach_for(stance, leg, heading * Vec3::new(side.sign() * half_width, ANKLE_HEIGHT, 0.0));
            stance.positions[knee] = stance.positions[hip] + stance.rotations[hip] * bones[0];
            stance.positions[ankle] = stance.positions[knee] + stance.rotations[knee] * bones[1];
        }
    }
}

//! Two-bone IK: the closed form for an arm or a leg, by the law of cosines. With the end fixed, the middle joint lies
//! on a circle about the line from the root to the target; a pole and a swivel angle choose the point.

use glam::{DMat3, DQuat, DVec3};

/// The three joints of a limb, in one space.
#[derive(Clone, Copy, Debug)]
pub struct Limb {
    pub root: DVec3,
    pub middle: DVec3,
    pub end: DVec3,
    /// The way that the middle joint sticks out when the limb is too straight to show it.
    pub hint: DVec3,
}

/// Where on its circle the middle joint goes. By default it stays as near as it can to where it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bend {
    /// A point that it sticks out towards.
    pub pole: Option<DVec3>,
    /// Radians further round, anticlockwise as seen from the target.
    pub swivel: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// The whole turn of each bone, in the limb's space.
    pub upper: DQuat,
    pub lower: DQuat,
    pub middle: DVec3,
    pub end: DVec3,
    /// From the end to the target, which is 0 if it can be reached.
    pub residual: f64,
}

impl Limb {
    /// Below this fraction of the upper bone, the middle joint's offset gives way to the hint.
    const STRAIGHT: f64 = 0.02;

    pub fn reach(&self, target: DVec3, bend: Bend) -> Reach {
        let upper = self.middle - self.root;
        let lower = self.end - self.middle;
        let a = upper.length();
        let b = lower.length();
        // `line` runs from the root to the end, and `out` from that line to the middle joint.
        let line = (self.end - self.root).normalize_or(upper.normalize_or(DVec3::Y));
        let offset = upper.reject_from_normalized(line);
        let doubt = (Self::STRAIGHT * a - offset.length()).max(0.0);
        let out = square_to(line, offset + 2.0 * doubt * square_to(line, self.hint));

        // Without a pole, the plane of the bend is carried to the new line by the shortest arc.
        let new_line = (target - self.root).normalize_or(line);
        let carried = DQuat::from_rotation_arc(line, new_line) * out;
        let towards = bend.pole.and_then(|pole| (pole - self.root).reject_from_normalized(new_line).try_normalize());
        let new_out = DQuat::from_axis_angle(new_line, bend.swivel) * square_to(new_line, towards.unwrap_or(carried));

        // The triangle inequality bounds the span. By the law of cosines, b² = a² + span² - 2 a span cos θ for the
        // angle θ at the root, so the middle joint is a cos θ along the line and a sin θ out from it.
        let span = target.distance(self.root).max((a - b).abs()).min(a + b);
        let along = if span > 0.0 { (a * a - b * b + span * span) / (2.0 * span) } else { 0.0 };
        let middle = self.root + new_line * along + new_out * (a * a - along * along).max(0.0).sqrt();
        let end = self.root + new_line * span;
        // Both bones keep their hinge axis, so that the middle joint bends and never twists.
        let turn = |from: DVec3, to: DVec3| {
            let before = frame(from.normalize_or(line), line.cross(out));
            let after = frame(to.normalize_or(new_line), new_line.cross(new_out));
            DQuat::from_mat3(&(after * before.transpose())).normalize()
        };
        Reach {
            upper: turn(upper, middle - self.root),
            lower: turn(lower, end - middle),
            middle,
            end,
            residual: end.distance(target),
        }
    }
}

/// The unit vector square to `axis` that is nearest to `direction`.
fn square_to(axis: DVec3, direction: DVec3) -> DVec3 {
    let across = direction.normalize_or_zero().reject_from_normalized(axis);
    if across.length_squared() > 1e-18 { across.normalize() } else { axis.any_orthonormal_vector() }
}

fn frame(bone: DVec3, hinge: DVec3) -> DMat3 {
    let hinge = square_to(bone, hinge);
    DMat3::from_cols(bone, hinge, bone.cross(hinge))
}

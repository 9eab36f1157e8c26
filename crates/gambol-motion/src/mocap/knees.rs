//! Places a pelvis so that two legs reach their ankles with their knees bent most nearly as they are.
//!
//! A nearly straight knee is very sensitive to its leg's span: a centimetre more locks one that is bent by 20°. So each
//! leg is a one-sided spring, which pulls hard once its slack is being used up and pushes only gently, and the pelvis is
//! on a weak spring of its own. Newton's method finds the least energy, which changes smoothly from frame to frame.

use glam::{DMat3, DVec3};

use crate::ik::Limb;

/// Metres of slack that a straight leg is taken to have, so that its spring is not infinitely stiff.
const LEAST_SLACK: f64 = 1e-4;
/// Metres by which one leg's push could move the pelvis, if nothing else held it. More keeps the knees truer, and lets
/// the pelvis stray further sideways where the two legs disagree.
const GIVE: f64 = 0.2;
/// The most metres by which the pelvis moves. Legs in the splits would otherwise pull it down between the feet.
const FARTHEST: f64 = 0.1;
/// The search ends at a step of so few metres, or after so many steps.
const SETTLED: f64 = 1e-7;
const MOST_STEPS: usize = 40;

/// A leg, whose forces are in units of its hardest push.
struct Spring {
    /// From the ankle that it must reach to its hip, before the pelvis moves.
    hip: DVec3,
    /// From its hip to its ankle as it is bent, and how much longer it is when straight.
    span: f64,
    slack: f64,
}

impl Spring {
    /// The energy, the tension and the stiffness at a length. The tension is `x + sqrt(x² + 1) - 1` for a stretch of `x`
    /// slacks: a hyperbola that is 0 at 0, and tends to -1 on one side and to `2 x` on the other.
    fn at(&self, length: f64) -> [f64; 3] {
        let x = (length - self.span) / self.slack;
        let root = (x * x + 1.0).sqrt();
        let energy = self.slack * (0.5 * (x * (x + root) + libm::asinh(x)) - x);
        [energy, x + root - 1.0, (1.0 + x / root) / self.slack]
    }
}

/// How far to move the pelvis that carries `legs`, in metres. It is zero if they end at `ankles` already.
pub(super) fn pelvis_shift(legs: &[Limb; 2], ankles: [DVec3; 2]) -> DVec3 {
    let springs = [0, 1].map(|side| {
        let Limb { root, middle, end, .. } = legs[side];
        let span = root.distance(end);
        let slack = root.distance(middle) + middle.distance(end) - span + LEAST_SLACK;
        Spring { hip: root - ankles[side], span, slack }
    });
    let energy = |shift: DVec3| {
        let in_legs: f64 = springs.iter().map(|spring| spring.at((spring.hip + shift).length())[0]).sum();
        in_legs + 0.5 * shift.length_squared() / GIVE
    };
    let mut shift = DVec3::ZERO;
    for _ in 0..MOST_STEPS {
        let mut gradient = shift / GIVE;
        let mut hessian = DMat3::IDENTITY / GIVE;
        for spring in &springs {
            let (along, length) = (spring.hip + shift).normalize_and_length();
            let [_, tension, stiffness] = spring.at(length);
            let lengthwise = DMat3::from_cols(along * along.x, along * along.y, along * along.z);
            // A taut leg also resists being moved across. One that pushes does the opposite, which is left out to keep
            // the matrix positive definite.
            let across = tension.max(0.0) / length.max(LEAST_SLACK);
            gradient += along * tension;
            hessian += lengthwise * stiffness + (DMat3::IDENTITY - lengthwise) * across;
        }
        let full_step = -(hessian.inverse() * gradient);
        let before = energy(shift);
        let halvings = std::iter::successors(Some(full_step), |step| Some(*step / 2.0));
        let mut steps = halvings.take(MOST_STEPS).take_while(|step| step.length() > SETTLED);
        let Some(step) = steps.find(|&step| energy(shift + step) < before) else { break };
        shift += step;
    }
    shift.clamp_length_max(FARTHEST)
}

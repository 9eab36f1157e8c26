//! Places a pelvis so that two legs reach their ankles with their knees bent most nearly as they are.
//!
//! A nearly straight knee is very sensitive to its leg's span: a centimetre more locks one that is bent by 20°. So each
//! leg is a one-sided spring, which pulls hard once its slack is being used up and pushes only gently, and the pelvis is
//! on a weak spring of its own. Newton's method finds the least energy: of each frame, and then of the whole path.

use gambol_scene::numerics::BandMatrix;
use glam::{DMat3, DVec3};

use crate::ik::Limb;

/// Metres of slack that a straight leg is taken to have, so that its spring is not infinitely stiff.
const LEAST_SLACK: f64 = 1e-4;
/// Metres by which one leg's push could move the pelvis, if nothing else held it. More keeps the knees truer, and lets
/// the pelvis stray further sideways where the two legs disagree.
const GIVE: f64 = 0.2;
/// The most metres by which the pelvis moves. Legs in the splits would otherwise pull it down between the feet.
const FARTHEST: f64 = 0.1;
/// Seconds over which the pelvis's departure from the performer's is smoothed where no leg holds it. More takes out more
/// shake, and lets the knees bend less like the performer's.
const SMOOTHING_SECONDS: f64 = 0.12;
/// The share of a leg's slack that smoothing may use up, which leaves its knee half of its bend.
const SPARE_SLACK: f64 = 0.75;
/// The stiffness of the stop that it meets there: a leg's hardest push moves it by three micrometres.
const STOP: f64 = 3e5;
/// The search ends at a step of so few metres, or after so many steps: for one frame, and for the path, whose
/// legs meet their stops a few at a time.
const SETTLED: f64 = 1e-7;
const MOST_STEPS: usize = 40;
const MOST_PATH_STEPS: usize = 150;

/// A leg, whose forces are in units of its hardest push.
struct Spring {
    /// From the ankle that it must reach to its hip, before the pelvis moves.
    hip: DVec3,
    /// From its hip to its ankle as it is bent, and how much longer it is when straight.
    span: f64,
    slack: f64,
    /// The length at which it meets a stop.
    longest: f64,
}

impl Spring {
    /// The energy, the tension and the stiffness at a length. The tension is `x + sqrt(x² + 1) - 1` for a stretch of `x`
    /// slacks: a hyperbola that is 0 at 0, and tends to -1 on one side and to `2 x` on the other.
    fn at(&self, length: f64) -> [f64; 3] {
        let x = (length - self.span) / self.slack;
        let root = (x * x + 1.0).sqrt();
        let energy = self.slack * (0.5 * (x * (x + root) + libm::asinh(x)) - x);
        let past = (length - self.longest).max(0.0);
        let stop = if past > 0.0 { STOP } else { 0.0 };
        [energy + 0.5 * stop * past * past, x + root - 1.0 + stop * past, (1.0 + x / root) / self.slack + stop]
    }
}

/// One frame, before the pelvis is moved.
pub(super) struct Stance {
    springs: [Spring; 2],
    /// How far the pelvis is from the performer's already.
    departure: DVec3,
    /// The shift that suits this frame alone.
    own_shift: DVec3,
}

impl Stance {
    /// `legs` hang from a pelvis that is `departure` from the performer's, and must reach `ankles`.
    pub fn new(legs: &[Limb; 2], ankles: [DVec3; 2], departure: DVec3) -> Self {
        let springs = [0, 1].map(|side| {
            let Limb { root, middle, end, .. } = legs[side];
            let span = root.distance(end);
            let slack = root.distance(middle) + middle.distance(end) - span + LEAST_SLACK;
            Spring { hip: root - ankles[side], span, slack, longest: f64::INFINITY }
        });
        let mut stance = Self { springs, departure, own_shift: DVec3::ZERO };
        stance.own_shift = stance.shift_alone();
        // Smoothing must not lock a knee that this frame alone leaves bent.
        for spring in &mut stance.springs {
            spring.longest = (spring.hip + stance.own_shift).length().max(spring.span + SPARE_SLACK * spring.slack);
        }
        stance
    }

    fn energy(&self, shift: DVec3) -> f64 {
        let in_legs: f64 = self.springs.iter().map(|spring| spring.at((spring.hip + shift).length())[0]).sum();
        in_legs + 0.5 * shift.length_squared() / GIVE
    }

    /// The energy's gradient and its Hessian.
    fn derivatives(&self, shift: DVec3) -> (DVec3, DMat3) {
        let mut gradient = shift / GIVE;
        let mut hessian = DMat3::IDENTITY / GIVE;
        for spring in &self.springs {
            let (along, length) = (spring.hip + shift).normalize_and_length();
            let [_, tension, stiffness] = spring.at(length);
            let lengthwise = DMat3::from_cols(along * along.x, along * along.y, along * along.z);
            // A taut leg also resists being moved across. One that pushes does the opposite, which is left out to keep
            // the matrix positive definite.
            let across = tension.max(0.0) / length.max(LEAST_SLACK);
            gradient += along * tension;
            hessian += lengthwise * stiffness + (DMat3::IDENTITY - lengthwise) * across;
        }
        (gradient, hessian)
    }

    /// The shift of least energy for this frame alone.
    fn shift_alone(&self) -> DVec3 {
        let mut shift = DVec3::ZERO;
        for _ in 0..MOST_STEPS {
            let (gradient, hessian) = self.derivatives(shift);
            let step = -(hessian.inverse() * gradient);
            let before = self.energy(shift);
            let Some(share) = shares(step.length()).find(|&share| self.energy(shift + step * share) < before) else {
                break;
            };
            shift += step * share;
        }
        shift
    }
}

/// The shares of a step of this length that a backtracking line search tries.
fn shares(length: f64) -> impl Iterator<Item = f64> {
    let halvings = std::iter::successors(Some(1.0), |share| Some(share / 2.0));
    halvings.take(MOST_STEPS).take_while(move |share| share * length > SETTLED)
}

/// How far to move the pelvis in each frame, in metres. It is zero if the legs are the performer's own.
///
/// Filtering the frames' own shifts would leave a nearly straight leg short of its ankle. So the acceleration that is
/// added to the performer's pelvis is one more term of the energy, as in a smoothing spline, and the springs still hold.
pub(super) fn pelvis_shifts(stances: &[Stance], rate: f64) -> Vec<DVec3> {
    const SECOND_DIFFERENCE: [f64; 3] = [1.0, -2.0, 1.0];
    /// An axis is tied to itself two frames back, which is six unknowns away.
    const BAND: usize = 7;
    let frames = SMOOTHING_SECONDS * rate;
    let weight = (frames * frames) * (frames * frames) / GIVE;
    let bends = |shifts: &[DVec3]| -> Vec<DVec3> {
        let added: Vec<DVec3> = stances.iter().zip(shifts).map(|(stance, shift)| stance.departure + shift).collect();
        added.array_windows().map(|[a, b, c]| a - 2.0 * b + c).collect()
    };
    let energy = |shifts: &[DVec3]| {
        let in_frames: f64 = stances.iter().zip(shifts).map(|(stance, &shift)| stance.energy(shift)).sum();
        in_frames + 0.5 * weight * bends(shifts).iter().map(|bend| bend.length_squared()).sum::<f64>()
    };
    let mut shifts: Vec<DVec3> = stances.iter().map(|stance| stance.own_shift).collect();
    for _ in 0..MOST_PATH_STEPS {
        let mut hessian = BandMatrix::new(3 * stances.len(), BAND);
        let mut downhill = Vec::with_capacity(stances.len());
        for (frame, (stance, &shift)) in stances.iter().zip(&shifts).enumerate() {
            let (gradient, block) = stance.derivatives(shift);
            downhill.push(-gradient);
            for row in 0..3 {
                (0..=row).for_each(|column| hessian.add(3 * frame + row, 3 * frame + column, block.col(column)[row]));
            }
        }
        for (frame, bend) in bends(&shifts).into_iter().enumerate() {
            for (k, factor) in SECOND_DIFFERENCE.into_iter().enumerate() {
                downhill[frame + k] -= bend * (weight * factor);
            }
            let [a, b, c] = SECOND_DIFFERENCE;
            (0..3).for_each(|axis| hessian.add_outer(3 * frame + axis, &[a, 0.0, 0.0, b, 0.0, 0.0, c], weight));
        }
        let mut step: Vec<f64> = downhill.iter().flat_map(DVec3::to_array).collect();
        hessian.factorize();
        hessian.solve(&mut step);
        let moved = |share: f64| -> Vec<DVec3> {
            shifts.iter().zip(step.chunks(3)).map(|(shift, step)| shift + DVec3::from_slice(step) * share).collect()
        };
        let before = energy(&shifts);
        let longest = step.iter().fold(0.0, |most: f64, step| most.max(step.abs()));
        let Some(better) = shares(longest).map(moved).find(|shifts| energy(shifts) < before) else { break };
        shifts = better;
    }
    shifts.into_iter().map(|shift| shift.clamp_length_max(FARTHEST)).collect()
}

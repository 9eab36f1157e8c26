//! Curves made of cubic pieces, measured by arc length, with a frame that turns as little as it can.

use glam::{DQuat, DVec3, Quat, Vec3};

use super::surface::{bernstein, bernstein_slope};
use super::{Result, checks};

const MAX_POINTS: usize = 50_000;
/// Spans of each piece in the table of lengths and frames.
const SPANS: usize = 32;

/// A place on a curve, with the direction of travel and a unit normal that does not spin about it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurveFrame {
    pub position: Vec3,
    pub tangent: Vec3,
    /// Starts as near to +Y as it can.
    pub up: Vec3,
}

impl CurveFrame {
    /// Turns -Z to the tangent and +Y to `up`.
    pub fn rotation(&self) -> Quat {
        Quat::from_rotation_axes(self.tangent.cross(self.up), self.up, -self.tangent).normalize()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Piece([DVec3; 4]);

impl Piece {
    fn straight(from: DVec3, to: DVec3) -> Self {
        Self([from, from.lerp(to, 1.0 / 3.0), from.lerp(to, 2.0 / 3.0), to])
    }

    fn point(&self, t: f64) -> DVec3 {
        self.0.iter().zip(bernstein(t)).map(|(&control, weight)| control * weight).sum()
    }

    fn velocity(&self, t: f64) -> DVec3 {
        self.0.iter().zip(bernstein_slope(t)).map(|(&control, weight)| (control - self.0[0]) * weight).sum()
    }

    /// Where the curve stops dead, as at a doubled control point, the direction just beside that.
    fn tangent(&self, t: f64) -> DVec3 {
        let beside = || self.velocity(t + 1e-5_f64.copysign(0.5 - t)).normalize_or(DVec3::X);
        Some(self.velocity(t)).filter(|velocity| velocity.length() > 1e-12).map_or_else(beside, DVec3::normalize)
    }

    /// By three-point Gauss-Legendre quadrature.
    fn length(&self, from: f64, to: f64) -> f64 {
        let middle = (from + to) / 2.0;
        let half = (to - from) / 2.0;
        let speed = |offset: f64| self.velocity(middle + half * offset * 0.6_f64.sqrt()).length();
        half * (5.0 * speed(-1.0) + 8.0 * speed(0.0) + 5.0 * speed(1.0)) / 9.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Sample {
    distance: f64,
    tangent: DVec3,
    up: DVec3,
}

impl Sample {
    /// The normal, carried to another tangent by the smallest turn.
    fn carried_to(&self, tangent: DVec3) -> DVec3 {
        let cosine = self.tangent.dot(tangent);
        let shift = if cosine > -1.0 + 1e-9 { self.up.dot(tangent) / (1.0 + cosine) } else { 0.0 };
        (self.up - (self.tangent + tangent) * shift).reject_from_normalized(tangent).normalize_or(self.up)
    }
}

/// A curve of some length. It is closed if it ends where it starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pieces: Vec<Piece>,
    /// `SPANS + 1` for each piece.
    samples: Vec<Sample>,
    /// Radians about the tangent, spread along a closed curve so that its frame meets itself.
    twist: f64,
}

impl Curve {
    /// Cubic pieces that share their ends: 4, 7, 10... control points. Three make a quadratic, and two a line.
    pub fn bezier(controls: &[Vec3]) -> Result<Self> {
        let points = checked(controls)?;
        Self::new(match points[..] {
            [from, to] => vec![Piece::straight(from, to)],
            [from, via, to] => vec![Piece([from, from.lerp(via, 2.0 / 3.0), to.lerp(via, 2.0 / 3.0), to])],
            _ => {
                checks::ensure(points.len() % 3 == 1, || {
                    format!("a Bézier curve takes 2, 3, 4, 7, 10, 13... control points, not {}", points.len())
                })?;
                points.windows(4).step_by(3).map(|p| Piece([p[0], p[1], p[2], p[3]])).collect()
            }
        })
    }

    /// A smooth curve through every point. It is centripetal, so uneven spacing makes no loops or cusps.
    pub fn catmull_rom(points: &[Vec3], closed: bool) -> Result<Self> {
        let points = joined(points, closed)?;
        let last = points.len() - 1;
        let (before, after) = match points[0] == points[last] {
            true => (points[last - 1], points[1]),
            false => (2.0 * points[0] - points[1], 2.0 * points[last] - points[last - 1]),
        };
        let handle = |behind: DVec3, at: DVec3, ahead: DVec3| {
            let back = at.distance(behind).sqrt();
            let on = at.distance(ahead).sqrt();
            at + ((at - behind) / back - (ahead - behind) / (back + on) + (ahead - at) / on) * (on / 3.0)
        };
        let padded = [&[before], &points[..], &[after]].concat();
        let piece = |p: &[DVec3]| Piece([p[1], handle(p[0], p[1], p[2]), handle(p[3], p[2], p[1]), p[2]]);
        Self::new(padded.windows(4).map(piece).collect())
    }

    /// Straight lines through every point.
    pub fn polyline(points: &[Vec3], closed: bool) -> Result<Self> {
        Self::new(joined(points, closed)?.windows(2).map(|pair| Piece::straight(pair[0], pair[1])).collect())
    }

    pub fn length(&self) -> f64 {
        self.samples[self.samples.len() - 1].distance
    }

    pub fn is_closed(&self) -> bool {
        self.pieces[0].0[0] == self.pieces[self.pieces.len() - 1].0[3]
    }

    /// The frame a fraction of the way along, by length. Outside 0 to 1, a closed curve goes round
    /// again and an open one stays at its end.
    pub fn frame_at(&self, fraction: f64) -> CurveFrame {
        let fraction = if self.is_closed() { fraction.rem_euclid(1.0) } else { fraction.clamp(0.0, 1.0) };
        let distance = fraction * self.length();
        let row =
            self.samples.partition_point(|sample| sample.distance <= distance).clamp(1, self.samples.len() - 1) - 1;
        let index = row / (SPANS + 1);
        let span = row % (SPANS + 1);
        let piece = &self.pieces[index];
        let wanted = distance - self.samples[row].distance;
        let start = span as f64 / SPANS as f64;
        let (mut low, mut high) = (start, start + 1.0 / SPANS as f64);
        let mut t = (low + high) / 2.0;
        // Newton's method, falling back on bisection where it leaves the span.
        for _ in 0..48 {
            let excess = piece.length(start, t) - wanted;
            if excess.abs() <= 1e-12 * self.length() {
                break;
            }
            *(if excess > 0.0 { &mut high } else { &mut low }) = t;
            let next = t - excess / piece.velocity(t).length();
            t = if (low..=high).contains(&next) { next } else { (low + high) / 2.0 };
        }
        self.frame_in(index, t.clamp(0.0, 1.0)).1
    }

    /// About `steps` straight lines that follow it and keep its corners, as their end points.
    pub fn points(&self, steps: u32) -> Result<Vec<Vec3>> {
        let mut points: Vec<Vec3> = self.stations(steps)?.into_iter().map(|(_, frame)| frame.position).collect();
        points.dedup();
        Ok(points)
    }

    /// Frames along it, each with its fraction of the length. A corner has two: arriving and leaving.
    pub(super) fn stations(&self, steps: u32) -> Result<Vec<(f32, CurveFrame)>> {
        checks::count("the number of steps", steps as usize, 1..=100_000)?;
        let mut stations: Vec<(f32, CurveFrame)> = Vec::new();
        for (index, samples) in self.samples.chunks(SPANS + 1).enumerate() {
            let share = (samples[SPANS].distance - samples[0].distance) / self.length();
            let is_straight = samples.iter().all(|sample| sample.tangent.abs_diff_eq(samples[0].tangent, 1e-6));
            let fewest = f64::from(steps) / self.pieces.len() as f64 / 2.0;
            let count = if is_straight { 1 } else { (share * f64::from(steps)).max(fewest).ceil() as u32 };
            let is_smooth =
                stations.last().is_some_and(|(_, end)| end.tangent.as_dvec3().dot(samples[0].tangent) > 0.99999);
            stations
                .extend((u32::from(is_smooth)..=count).map(|k| self.frame_in(index, f64::from(k) / f64::from(count))));
        }
        Ok(stations)
    }

    fn frame_in(&self, index: usize, t: f64) -> (f32, CurveFrame) {
        let piece = &self.pieces[index];
        let span = (t * SPANS as f64) as usize;
        let sample = &self.samples[index * (SPANS + 1) + span];
        let fraction = (sample.distance + piece.length(span as f64 / SPANS as f64, t)) / self.length();
        let tangent = piece.tangent(t);
        let up = DQuat::from_axis_angle(tangent, self.twist * fraction) * sample.carried_to(tangent);
        (
            fraction as f32,
            CurveFrame { position: piece.point(t).as_vec3(), tangent: tangent.as_vec3(), up: up.as_vec3() },
        )
    }

    fn new(mut pieces: Vec<Piece>) -> Result<Self> {
        pieces.retain(|piece| piece.0.iter().any(|&control| control != piece.0[0]));
        checks::ensure(!pieces.is_empty(), || "the curve has no length".to_owned())?;
        let tangent = pieces[0].tangent(0.0);
        let upright = if tangent.y.abs() < 0.999_999 { DVec3::Y } else { DVec3::Z * tangent.y };
        let first = Sample { distance: 0.0, tangent, up: upright.reject_from_normalized(tangent).normalize() };
        let mut samples = Vec::with_capacity(pieces.len() * (SPANS + 1));
        let mut last = first;
        for piece in &pieces {
            for span in 0..=SPANS {
                let [from, to] = [span.saturating_sub(1), span].map(|k| k as f64 / SPANS as f64);
                let tangent = piece.tangent(to);
                last =
                    Sample { distance: last.distance + piece.length(from, to), tangent, up: last.carried_to(tangent) };
                samples.push(last);
            }
        }
        let mut curve = Self { pieces, samples, twist: 0.0 };
        if curve.is_closed() {
            let arrived = last.carried_to(first.tangent);
            curve.twist = libm::atan2(arrived.cross(first.up).dot(first.tangent), arrived.dot(first.up));
        }
        Ok(curve)
    }
}

fn checked(points: &[Vec3]) -> Result<Vec<DVec3>> {
    checks::count("the number of points of a curve", points.len(), 2..=MAX_POINTS)?;
    checks::finite(points, Vec3::is_finite)?;
    Ok(points.iter().map(|point| point.as_dvec3()).collect())
}

/// At least two points, none the same as the one before, and ending with the first if `closed`.
fn joined(points: &[Vec3], closed: bool) -> Result<Vec<DVec3>> {
    let mut points = checked(points)?;
    points.extend(closed.then_some(points[0]));
    points.dedup();
    checks::ensure(points.len() >= 2, || "the curve has no length".to_owned())?;
    Ok(points)
}

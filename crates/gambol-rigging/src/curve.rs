//! Polylines, and the small pieces of geometry and statistics that go with them.

use glam::Vec3;

/// A polyline of at least one point.
pub(crate) struct Curve(pub Vec<Vec3>);

impl Curve {
    pub fn length(&self) -> f32 {
        self.0.array_windows().map(|[a, b]| a.distance(*b)).sum()
    }

    /// The point at a share of the length from the start.
    pub fn at(&self, share: f32) -> Vec3 {
        let mut left = share * self.length();
        for &[a, b] in self.0.array_windows() {
            let length = a.distance(b);
            if left < length {
                return a.lerp(b, left / length);
            }
            left -= length;
        }
        self.0[self.0.len() - 1]
    }

    pub fn distance(&self, point: Vec3) -> f32 {
        let gaps = self.0.array_windows().map(|&[a, b]| point.distance(a.lerp(b, share_along(a, b, point))));
        gaps.fold(point.distance(self.0[0]), f32::min)
    }
}

/// How far along a segment, from 0 to 1, its nearest point to another is.
pub(crate) fn share_along(from: Vec3, to: Vec3, point: Vec3) -> f32 {
    ((point - from).dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}

/// 0 at `from` and 1 at `to`, which may be the lesser, and level beyond both.
pub(crate) fn smoothstep(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    if share.is_nan() { 0.5 } else { share * share * (3.0 - 2.0 * share) }
}

pub(crate) fn mean(points: impl IntoIterator<Item = Vec3>) -> Option<Vec3> {
    let (sum, count) = points.into_iter().fold((Vec3::ZERO, 0), |(sum, count), point| (sum + point, count + 1));
    (count > 0).then(|| sum / count as f32)
}

/// 0 if there are no values.
pub(crate) fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f32::total_cmp).1 }
}

pub(crate) fn least_by<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> f32) -> Option<T> {
    items.into_iter().map(|item| (key(&item), item)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, item)| item)
}

//! Closest points between points, segments and triangles. Degenerate ones are allowed.

use glam::DVec3;

/// How far from `a` to `b` the point nearest `p` lies.
#[inline]
pub fn on_segment(p: DVec3, a: DVec3, b: DVec3) -> f64 {
    let length_squared = a.distance_squared(b);
    if length_squared > 0.0 { ((p - a).dot(b - a) / length_squared).clamp(0.0, 1.0) } else { 0.0 }
}

/// Barycentric weights of the triangle's point nearest `p`. Those of corners that play no part are exactly 0.
#[inline]
pub fn on_triangle(p: DVec3, [a, b, c]: [DVec3; 3]) -> [f64; 3] {
    let ab = b - a;
    let ac = c - a;
    let ap = p - a;
    let bb = ab.dot(ab);
    let bc = ab.dot(ac);
    let cc = ac.dot(ac);
    let pb = ap.dot(ab);
    let pc = ap.dot(ac);
    let determinant = bb * cc - bc * bc;
    let v = cc * pb - bc * pc;
    let w = bb * pc - bc * pb;
    if v > 0.0 && w > 0.0 && v + w < determinant && determinant > 1e-14 * bb * cc {
        return [1.0 - (v + w) / determinant, v / determinant, w / determinant];
    }
    let share = |along: f64, whole: f64| if whole > 0.0 { (along / whole).clamp(0.0, 1.0) } else { 0.0 };
    let (s, t, u) = (share(pb, bb), share(pc, cc), share(pc - pb + bb - bc, bb + cc - 2.0 * bc));
    let miss = |v: f64, w: f64| (ap - ab * v - ac * w).length_squared();
    let (first, second, third) = (miss(s, 0.0), miss(0.0, t), miss(1.0 - u, u));
    if first <= second && first <= third {
        [1.0 - s, s, 0.0]
    } else if second <= third {
        [1.0 - t, 0.0, t]
    } else {
        [0.0, 1.0 - u, u]
    }
}

/// How far along each of the segments `ab` and `cd` their closest points lie.
#[inline]
pub fn between_segments([a, b, c, d]: [DVec3; 4]) -> (f64, f64) {
    let first = b - a;
    let second = d - c;
    let offset = c - a;
    let normal = first.cross(second);
    let skew = normal.length_squared();
    let is_parallel = skew <= 1e-20 * first.length_squared() * second.length_squared();
    let s = if is_parallel { 0.5 } else { (offset.cross(second).dot(normal) / skew).clamp(0.0, 1.0) };
    let t = on_segment(a + first * s, c, d);
    (on_segment(c + second * t, a, b), t)
}

/// The least distance between two triangles.
pub fn between_triangles(a: [DVec3; 3], b: [DVec3; 3]) -> f64 {
    let to_face = |vertex, [p, q, r]: [DVec3; 3]| Features::VertexFace.distance([vertex, p, q, r]);
    let edges = |i: usize, j: usize| Features::EdgeEdge.distance([a[i], a[(i + 1) % 3], b[j], b[(j + 1) % 3]]);
    let distances = (0..3).flat_map(|i| [to_face(a[i], b), to_face(b[i], a), edges(i, 0), edges(i, 1), edges(i, 2)]);
    if super::triangles_cross(a, b) { 0.0 } else { distances.fold(f64::INFINITY, f64::min) }
}

/// The two ways in which triangle meshes first meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Features {
    /// Four points are a vertex and then a triangle.
    VertexFace,
    /// Four points are one edge and then another.
    EdgeEdge,
}

impl Features {
    /// Weights that sum the four points to the shortest vector from the second feature to the first.
    #[inline]
    pub fn weights(self, points: [DVec3; 4]) -> [f64; 4] {
        match self {
            Self::VertexFace => {
                let [u, v, w] = on_triangle(points[0], [points[1], points[2], points[3]]);
                [1.0, -u, -v, -w]
            }
            Self::EdgeEdge => {
                let (s, t) = between_segments(points);
                [1.0 - s, s, t - 1.0, -t]
            }
        }
    }

    #[inline]
    pub fn distance(self, points: [DVec3; 4]) -> f64 {
        blend(points, self.weights(points)).length()
    }

    /// Every way to take one of the four points from the first feature and one from the second.
    #[inline]
    pub fn across(self) -> [(usize, usize); 4] {
        match self {
            Self::VertexFace => [(0, 1), (0, 2), (0, 3), (0, 3)],
            Self::EdgeEdge => [(0, 2), (0, 3), (1, 2), (1, 3)],
        }
    }
}

#[inline(always)]
pub fn blend<const N: usize>(points: [DVec3; N], weights: [f64; N]) -> DVec3 {
    (1..N).fold(points[0] * weights[0], |sum, k| sum + points[k] * weights[k])
}

//! The signed distance between the convex hulls of two sets of points.
//!
//! Hulls that are apart are measured by GJK (Gilbert, Johnson and Keerthi). Hulls that overlap are pulled apart
//! along a guessed normal and measured again, which improves the guess. That finds the nearest way out on the side
//! that the caller asks for, where the globally shortest one would jump from side to side between frames.

use glam::{DMat3, DVec3, Mat4, Vec3A, Vec4};

/// GJK stops when its bounds agree to this share of the distance, or after so many steps.
const TOLERANCE: f64 = 2e-3;
const MOST_STEPS: usize = 24;
/// Hulls nearer than this, in leg lengths, overlap: the direction between them is rounding error.
const TOUCHING: f64 = 1e-4;
/// Leg lengths by which overlapping hulls are held apart while their normal is measured.
const CLEARANCE: f32 = 0.02;
/// How often the normal is improved. More would let a deep overlap drift round to another side.
const REFINEMENTS: usize = 2;
/// The cosine of the most that a guided normal may stray from its guide: 70°.
const GUIDE_CONE: f32 = 0.34;

#[derive(Clone, Copy, Debug)]
pub(super) struct Separation {
    /// Negative where they overlap.
    pub gap: f32,
    /// A unit vector from the second hull towards the first.
    pub normal: Vec3A,
    /// The nearest place on each hull, and the index of the point that has most part in it.
    pub witnesses: [(Vec3A, usize); 2],
}

/// The index of the point that lies farthest in a direction, and how far.
pub(super) fn support(points: &[Vec3A], direction: Vec3A) -> (usize, f32) {
    // Four points at a time, one to a SIMD lane: most of a solve is spent here.
    let (fours, rest) = points.as_chunks::<4>();
    let mut farthest = (0, f32::MIN);
    for (chunk, &[a, b, c, d]) in fours.iter().enumerate() {
        let lanes = Mat4::from_cols(a.extend(0.0), b.extend(0.0), c.extend(0.0), d.extend(0.0)).transpose();
        let reach = lanes.x_axis * direction.x + lanes.y_axis * direction.y + lanes.z_axis * direction.z;
        if reach.cmpgt(Vec4::splat(farthest.1)).any() {
            farthest = (4 * chunk + reach.max_position(), reach.max_element());
        }
    }
    for (index, point) in (4 * fours.len()..).zip(rest) {
        if point.dot(direction) > farthest.1 {
            farthest = (index, point.dot(direction));
        }
    }
    farthest
}

/// The width of the slab between the hulls, square to `normal`. It is never more than their signed distance.
pub(super) fn gap_along(a: &[Vec3A], b: &[Vec3A], normal: Vec3A) -> f32 {
    -support(a, -normal).1 - support(b, normal).1
}

/// The signed distance. Where the overlap is deep, the way out is sought near the unit vector `guide`.
pub(super) fn separation(a: &[Vec3A], b: &[Vec3A], guide: Vec3A) -> Separation {
    if let Some(apart) = distance(a, |point| point, b, guide) {
        return apart;
    }
    // In a shallow overlap the inner half of the first hull is still outside, and shows the way.
    let centre = a.iter().sum::<Vec3A>() / a.len() as f32;
    let shallow = distance(a, |point| point.midpoint(centre), b, guide);
    refined(a, b, shallow.map_or(guide, |shallow| shallow.normal), REFINEMENTS)
}

/// As [`separation`], but a hull that has passed right through the other still counts as overlapping it.
pub(super) fn guided_separation(a: &[Vec3A], b: &[Vec3A], guide: Vec3A) -> Separation {
    let apart = distance(a, |point| point, b, guide).filter(|apart| apart.normal.dot(guide) >= GUIDE_CONE);
    let free = apart.unwrap_or_else(|| refined(a, b, guide, REFINEMENTS));
    if free.normal.dot(guide) >= GUIDE_CONE {
        return free;
    }
    let sideways = free.normal.reject_from_normalized(guide).normalize_or_zero();
    let normal = (guide * GUIDE_CONE + sideways * (1.0 - GUIDE_CONE * GUIDE_CONE).sqrt()).normalize();
    across(a, b, normal)
}

fn across(a: &[Vec3A], b: &[Vec3A], normal: Vec3A) -> Separation {
    let on_a = support(a, -normal).0;
    let on_b = support(b, normal).0;
    Separation { gap: (a[on_a] - b[on_b]).dot(normal), normal, witnesses: [(a[on_a], on_a), (b[on_b], on_b)] }
}

/// Improves a normal. Once is enough where it is the answer from before a small move.
pub(super) fn refined(a: &[Vec3A], b: &[Vec3A], normal: Vec3A, times: usize) -> Separation {
    let mut best = across(a, b, normal);
    for _ in 0..times {
        let shift = best.normal * (CLEARANCE - best.gap).max(0.0);
        let Some(apart) = distance(a, |point| point + shift, b, best.normal) else { break };
        best = Separation { gap: apart.gap - shift.dot(apart.normal), ..apart };
        best.witnesses[0].0 -= shift;
    }
    best
}

/// A corner of the Minkowski difference, with the points that make it.
#[derive(Clone, Copy, Default)]
struct Corner {
    difference: DVec3,
    indices: [usize; 2],
    weight: f64,
}

/// GJK, or `None` if the hulls overlap. `moved` shifts or shrinks the first hull, and may not turn it.
pub(super) fn distance(a: &[Vec3A], moved: impl Fn(Vec3A) -> Vec3A, b: &[Vec3A], guess: Vec3A) -> Option<Separation> {
    let corner = |direction: Vec3A| {
        let indices = [support(a, -direction).0, support(b, direction).0];
        Corner { difference: (moved(a[indices[0]]) - b[indices[1]]).as_dvec3(), indices, weight: 1.0 }
    };
    let mut simplex = [corner(guess); 4];
    let mut count = 1;
    let mut nearest = simplex[0].difference;
    for _ in 0..MOST_STEPS {
        if count == 4 || nearest.length() < TOUCHING {
            return None;
        }
        let next = corner(nearest.as_vec3().into());
        if nearest.dot(nearest - next.difference) <= TOLERANCE * nearest.length_squared() {
            break;
        }
        let Some(nearer) = descend(&simplex[..count], next, nearest.length_squared()) else { break };
        (simplex, count, nearest) = nearer;
    }
    let corners = &simplex[..count];
    let heaviest = corners.iter().max_by(|x, y| x.weight.total_cmp(&y.weight))?.indices;
    let on_b: Vec3A = corners.iter().map(|corner| b[corner.indices[1]] * corner.weight as f32).sum();
    let offset = Vec3A::from(nearest.as_vec3());
    let witnesses = [(on_b + offset, heaviest[0]), (on_b, heaviest[1])];
    Some(Separation { gap: offset.length(), normal: offset.try_normalize()?, witnesses })
}

/// Of the faces that `newest` makes with the old corners, the one nearest the origin, if it is nearer than before.
fn descend(old: &[Corner], newest: Corner, mut least: f64) -> Option<([Corner; 4], usize, DVec3)> {
    let mut best = None;
    for subset in 0..1_usize << old.len() {
        let mut face = [newest; 4];
        let mut edges = [DVec3::ZERO; 3];
        let mut count = 1;
        for (_, &corner) in old.iter().enumerate().filter(|(k, _)| subset >> k & 1 == 1) {
            face[count] = corner;
            edges[count - 1] = corner.difference - newest.difference;
            count += 1;
        }
        // The origin's projection on the face, from the normal equations. Unused edges get rows of the identity.
        let column = |k: usize| match k + 1 < count {
            true => DVec3::from_array(edges.map(|edge| edge.dot(edges[k]))),
            false => DVec3::AXES[k],
        };
        let gram = DMat3::from_cols(column(0), column(1), column(2));
        if gram.determinant() <= 1e-12 * gram.x_axis.x * gram.y_axis.y * gram.z_axis.z {
            continue;
        }
        let shares = gram.inverse() * -DVec3::from_array(edges.map(|edge| edge.dot(newest.difference)));
        let point = newest.difference + edges[0] * shares.x + edges[1] * shares.y + edges[2] * shares.z;
        if shares.min_element() >= 0.0 && shares.element_sum() <= 1.0 && point.length_squared() < least {
            for (corner, weight) in face.iter_mut().zip([1.0 - shares.element_sum(), shares.x, shares.y, shares.z]) {
                corner.weight = weight;
            }
            least = point.length_squared();
            best = Some((face, count, point));
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use glam::Quat;

    use super::*;

    fn cube(turn: Quat, centre: Vec3A) -> Vec<Vec3A> {
        let corner = |k: usize| Vec3A::from_array([1, 2, 4].map(|bit| if k & bit == 0 { -0.5 } else { 0.5 }));
        (0..8).map(|k| turn * corner(k) + centre).collect()
    }

    #[test]
    fn cubes_on_their_edges_meet_at_root_two() {
        let lower = cube(Quat::from_rotation_x(45_f32.to_radians()), Vec3A::ZERO);
        for height in [1.3, 1.4, 1.45, 3.0] {
            let upper = cube(Quat::from_rotation_z(45_f32.to_radians()), Vec3A::Y * height);
            let found = separation(&upper, &lower, Vec3A::new(0.3, 1.0, 0.1).normalize());
            assert!((found.gap - (height - 2_f32.sqrt())).abs() < 1e-3, "{found:?} at {height}");
            assert!(found.normal.abs_diff_eq(Vec3A::Y, 1e-3));
        }
    }

    #[test]
    fn a_cube_that_has_passed_through_another_is_sent_back() {
        let passed = cube(Quat::IDENTITY, Vec3A::X * -1.2);
        let still = cube(Quat::IDENTITY, Vec3A::ZERO);
        assert!((separation(&passed, &still, Vec3A::X).gap - 0.2).abs() < 1e-5);
        assert!((guided_separation(&passed, &still, Vec3A::X).gap + 2.2).abs() < 1e-5);
    }
}

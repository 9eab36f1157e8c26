//! Contacts between two boxes of which one overhangs the other, as a foot does a step's edge: the separating axis test
//! among their faces, and then Sutherland-Hodgman clipping of the other's nearest face to the face that it finds.
//!
//! Corners alone cannot hold such a pair. Those of two equal boxes all lie just outside the other's face.

use gambol_physics::Placement;
use glam::DVec3;

use super::contacts::Touch;

/// Metres by which the figure's face must part the boxes better than the solid's to be chosen. It stops a flicker.
const PREFERENCE: f64 = 1e-3;
/// Metres inside a face's rim within which a corner cannot tell which face it has come through.
const RIM: f64 = 0.01;

/// Half its sizes, and its place.
type Cuboid<'a> = (DVec3, &'a Placement);

/// Reports the contacts of a figure's box with a solid one. It reports nothing, and returns false, where the figure's
/// corners serve: if its nearest face lies well within the solid's, or if only two edges cross.
pub(super) fn overhanging(
    own: Cuboid<'_>,
    solid: Cuboid<'_>,
    margin: f64,
    found: &mut impl FnMut(usize, Touch),
) -> bool {
    let (theirs, ours) = (best_face(solid, own), best_face(own, solid));
    if theirs.0.max(ours.0) > margin {
        return true;
    }
    let is_own_face = ours.0 > theirs.0 + PREFERENCE;
    let ((half, frame), other, (separation, axis, sign)) =
        if is_own_face { (own, solid, ours) } else { (solid, own, theirs) };
    let outwards = frame.rotation * DVec3::AXES[axis] * sign;
    let mut polygon = Polygon::facing(other, -outwards, frame);
    let sides = [(axis + 1) % 3, (axis + 2) % 3];
    if !is_own_face
        && polygon.points().iter().all(|point| sides.iter().all(|&side| point[side].abs() < half[side] - RIM))
    {
        return false;
    }
    for side in sides {
        polygon = polygon.clipped(|point| half[side] - point[side]).clipped(|point| half[side] + point[side]);
    }
    let gap = |point: &DVec3| point[axis] * sign - half[axis];
    // Overlap along the face's normal with nothing under the face means that an edge parts them better.
    if !polygon.points().iter().any(|point| gap(point) <= margin.max(separation)) {
        return false;
    }
    for (feature, point) in polygon.points().iter().enumerate().filter(|(_, point)| gap(point) <= margin) {
        let at = frame.point(*point);
        let gap = gap(point);
        found(feature, if is_own_face { (at - outwards * gap, -outwards, gap) } else { (at, outwards, gap) });
    }
    true
}

/// The face of the first box that parts it best from the second: their separation along it, its axis and its sign.
fn best_face((half, frame): Cuboid<'_>, (other_half, other_frame): Cuboid<'_>) -> (f64, usize, f64) {
    let other = frame.inverse() * *other_frame;
    let reach: DVec3 = (0..3).map(|k| (other.rotation * DVec3::AXES[k] * other_half[k]).abs()).sum();
    let separations = other.position.abs() - half - reach;
    let axis = separations.max_position();
    (separations[axis], axis, other.position[axis].signum())
}

/// A quadrilateral that has been clipped at most four times.
struct Polygon {
    corners: [DVec3; 8],
    count: usize,
}

impl Polygon {
    /// The face of a box that looks most nearly in a direction of the world, in some frame.
    fn facing((half, own): Cuboid<'_>, direction: DVec3, frame: &Placement) -> Self {
        let local = own.rotation.conjugate() * direction;
        let axis = local.abs().max_position();
        let [normal, across, along] = [0, 1, 2].map(|k| DVec3::AXES[(axis + k) % 3] * half);
        let mut corners = [DVec3::ZERO; 8];
        for (corner, offset) in
            corners.iter_mut().zip([across + along, along - across, -across - along, across - along])
        {
            *corner = frame.local_point(own.point(normal * local[axis].signum() + offset));
        }
        Self { corners, count: 4 }
    }

    fn points(&self) -> &[DVec3] {
        &self.corners[..self.count]
    }

    /// The part where a linear function is not negative.
    fn clipped(&self, inside: impl Fn(DVec3) -> f64) -> Self {
        let mut kept = Self { corners: self.corners, count: 0 };
        for (k, &from) in self.points().iter().enumerate() {
            let to = self.corners[(k + 1) % self.count];
            let (here, there) = (inside(from), inside(to));
            let crossing = (here * there < 0.0).then(|| from.lerp(to, here / (here - there)));
            for point in (here >= 0.0).then_some(from).into_iter().chain(crossing).take(kept.corners.len() - kept.count)
            {
                kept.corners[kept.count] = point;
                kept.count += 1;
            }
        }
        kept
    }
}

//! Shapes given corner by corner: lines, polygons and whole meshes.

use glam::{DVec3, Vec2, Vec3};

use super::builder::Builder;
use super::measure::smooth_normals;
use super::{MAX_VERTICES, Result, checks, outline};
use crate::{Geometry, Topology};

/// Hairlines from each point to the next, and if `closed` back to the first.
pub fn lines(points: &[Vec3], closed: bool) -> Result<Geometry> {
    checks::count("the number of points", points.len(), 2..=MAX_VERTICES)?;
    checks::finite(points, Vec3::is_finite)?;
    let count = points.len() as u32;
    let indices = (0..count - u32::from(!closed)).flat_map(|from| [from, (from + 1) % count]).collect();
    Ok(Geometry { topology: Topology::Lines, indices, positions: points.to_vec(), ..Geometry::default() })
}

/// A flat polygon, concave or not, whose front is the side from which it runs anticlockwise.
/// With a `depth` it is a solid, half of which lies on either side of the points.
pub fn polygon(points: &[Vec3], depth: f32) -> Result<Geometry> {
    checks::finite(points, Vec3::is_finite)?;
    checks::not_negative("the depth", depth)?;
    let points = outline::distinct_loop(points);
    checks::count("the number of different corners", points.len(), 3..=outline::MAX_CORNERS)?;
    let Facet { axes: [right, up, normal], flat } = Facet::of(&points);
    outline::check_simple(&flat)?;
    checks::ensure(outline::signed_area(&flat) > 0.0, || "the polygon has no area".to_owned())?;
    let triangles = outline::triangulate(&flat)?;
    let mut builder = Builder::default();
    for &side in if depth > 0.0 { &[1.0, -1.0][..] } else { &[1.0] } {
        let first = builder.next_index();
        for (&point, uv) in points.iter().zip(outline::spread_uvs(&flat)) {
            builder.vertex(point + normal * (side * depth / 2.0), normal * side, uv);
        }
        for &[a, b, c] in &triangles {
            builder.triangle(if side > 0.0 { [a, b, c] } else { [a, c, b] }.map(|corner| first + corner));
        }
    }
    if depth > 0.0 {
        let first = builder.next_index();
        let knots = outline::knots(&[&flat[..], &flat[..1]].concat());
        for side in [-1.0, 1.0] {
            let mut corner = 0;
            for knot in &knots {
                if knot.position != flat[corner] {
                    corner = (corner + 1) % flat.len();
                }
                let outwards = right * knot.normal.x + up * knot.normal.y;
                let uv = Vec2::new(knot.along, 0.5 - side / 2.0);
                builder.vertex(points[corner] + normal * (side * depth / 2.0), outwards, uv);
            }
        }
        builder.join_rows(first, knots.len());
    }
    builder.finish()
}

/// Faces of three or more indices, anticlockwise from outside. The vertices stay exactly as given, so
/// that colours, texture coordinates and weights can be added. Unless `smooth`, it has no normals and is shaded flat.
pub fn mesh(positions: Vec<Vec3>, faces: &[Vec<u32>], smooth: bool) -> Result<Geometry> {
    checks::count("the number of vertices", positions.len(), 3..=MAX_VERTICES)?;
    checks::count("the number of faces", faces.len(), 1..=2 * MAX_VERTICES)?;
    checks::finite(&positions, Vec3::is_finite)?;
    let mut triangles = Vec::new();
    for (index, face) in faces.iter().enumerate() {
        add_face(&mut triangles, &positions, face).map_err(|error| error.at(format!("face {index}")))?;
    }
    let normals = if smooth { smooth_normals(&positions, triangles.iter().copied()) } else { Vec::new() };
    Ok(Geometry { indices: triangles.into_flattened(), positions, normals, ..Geometry::default() })
}

fn add_face(triangles: &mut Vec<[u32; 3]>, positions: &[Vec3], face: &[u32]) -> Result<()> {
    checks::count("the number of corners of a face", face.len(), 3..=outline::MAX_CORNERS)?;
    face.iter().try_for_each(|&corner| checks::count("a vertex index", corner as usize, 0..=positions.len() - 1))?;
    if let &[a, b, c] = face {
        triangles.push([a, b, c]);
        return Ok(());
    }
    let flat = Facet::of(&face.iter().map(|&corner| positions[corner as usize]).collect::<Vec<_>>()).flat;
    outline::check_simple(&flat)?;
    triangles.extend(outline::triangulate(&flat)?.into_iter().map(|local| local.map(|corner| face[corner as usize])));
    Ok(())
}

/// A polygon seen from its front.
struct Facet {
    /// Right, up and out.
    axes: [Vec3; 3],
    flat: Vec<Vec2>,
}

impl Facet {
    fn of(points: &[Vec3]) -> Self {
        let offsets: Vec<DVec3> = points.iter().map(|point| point.as_dvec3() - points[0].as_dvec3()).collect();
        let normal: DVec3 = offsets.windows(2).map(|pair| pair[0].cross(pair[1])).sum();
        let normal = normal.normalize_or(DVec3::Z);
        let right =
            if normal.y.abs() < 0.99 { DVec3::Y.cross(normal) } else { DVec3::X.reject_from(normal) }.normalize();
        let up = normal.cross(right);
        let flat = offsets.iter().map(|offset| Vec2::new(offset.dot(right) as f32, offset.dot(up) as f32)).collect();
        Self { axes: [right, up, normal].map(|axis| axis.as_vec3()), flat }
    }
}

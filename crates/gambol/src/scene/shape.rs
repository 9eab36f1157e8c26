//! Shapes, and the curves and implicit solids that they are made from. Each is checked when it is made.

use std::sync::Arc;

use gambol_scene::shapes::{self, Combine};
use gambol_scene::{Diagnostic, Geometry, normal_matrix};
use glam::{Affine3A, Vec2, Vec3};

use super::Color;
use crate::{Point, Result, Transform, Vector};

/// A mesh, cheap to clone and shared by all that use it. Solids are centred on the origin, with their
/// axis along Y; `segments` is the number of sides around it, for which 48 looks round.
#[derive(Clone, Debug)]
pub struct Shape {
    pub(super) geometry: Arc<Geometry>,
    pub(super) is_solid: bool,
}

impl Shape {
    /// A box with these edge lengths.
    pub fn cuboid(size: impl Into<Vector>) -> Result<Self> {
        Self::rounded_cuboid(size, 0.0)
    }

    /// A box whose edges are rounded to a radius.
    pub fn rounded_cuboid(size: impl Into<Vector>, rounding: f32) -> Result<Self> {
        Self::new(shapes::cuboid(size.into().glam(), rounding))
    }

    /// A sphere.
    pub fn sphere(radius: f32, segments: u32) -> Result<Self> {
        Self::new(shapes::sphere(radius, segments))
    }

    /// A cylinder with both ends closed.
    pub fn cylinder(radius: f32, height: f32, segments: u32) -> Result<Self> {
        Self::new(shapes::cylinder(radius, height, segments))
    }

    /// A cone with its tip at +Y.
    pub fn cone(radius: f32, height: f32, segments: u32) -> Result<Self> {
        Self::new(shapes::cone(radius, height, segments))
    }

    /// A capsule, whose height includes its round ends.
    pub fn capsule(radius: f32, height: f32, segments: u32) -> Result<Self> {
        Self::new(shapes::capsule(radius, height, segments))
    }

    /// A ring. `radius` reaches the middle of the tube, whose own radius is `tube`.
    pub fn torus(radius: f32, tube: f32, segments: u32) -> Result<Self> {
        Self::new(shapes::torus(radius, tube, segments))
    }

    /// A rectangle that faces +Y, with its size and its number of cells along X and Z.
    pub fn plane(size: [f32; 2], cells: [u32; 2]) -> Result<Self> {
        Self::new(shapes::plane(size.into(), cells))
    }

    /// Hairlines from each point to the next, and if `closed` back to the first.
    pub fn lines(points: &[impl Into<Point> + Copy], closed: bool) -> Result<Self> {
        Self::new(shapes::lines(&positions(points), closed))
    }

    /// A flat polygon, concave or not. With a `depth` it is a solid, half on either side of the points.
    pub fn polygon(corners: &[impl Into<Point> + Copy], depth: f32) -> Result<Self> {
        Self::new(shapes::polygon(&positions(corners), depth))
    }

    /// Faces of three or more vertex indices, anticlockwise from outside, shaded smoothly or flat.
    pub fn mesh(vertices: &[impl Into<Point> + Copy], faces: &[impl AsRef<[u32]>], smooth: bool) -> Result<Self> {
        let faces: Vec<Vec<u32>> = faces.iter().map(|face| face.as_ref().to_vec()).collect();
        Self::new(shapes::mesh(positions(vertices), &faces, smooth))
    }

    /// A profile of `[radius, y]` points, spun about Y.
    pub fn lathe(profile: &[[f32; 2]], segments: u32) -> Result<Self> {
        Self::new(shapes::lathe(&planar(profile), segments))
    }

    /// A closed outline of `[right, up]` points, carried along a curve in about `steps` steps.
    pub fn sweep(profile: &[[f32; 2]], path: &Curve, steps: u32) -> Result<Self> {
        Self::new(shapes::sweep(&planar(profile), &path.0, steps))
    }

    /// A circle, carried along a curve in about `steps` steps.
    pub fn tube(path: &Curve, radius: f32, segments: u32, steps: u32) -> Result<Self> {
        Self::new(shapes::tube(&path.0, radius, segments, steps))
    }

    /// A bicubic Bézier patch, from four rows of four control points.
    pub fn patch(controls: &[impl Into<Point> + Copy; 16], steps: u32) -> Result<Self> {
        Self::new(shapes::bezier_patch(&controls.map(|control| control.into().glam()), steps))
    }

    /// The surface `point(u, v)`, for `u` and `v` from 0 to 1. Borders that meet are joined.
    pub fn surface<P: Into<Point>>(steps: [u32; 2], mut point: impl FnMut(f32, f32) -> P) -> Result<Self> {
        Self::new(shapes::surface(steps, |u, v| point(u as f32, v as f32).into().glam()))
    }

    /// The watertight surface of a field, with `resolution` cells along its longest side.
    pub fn implicit(field: &Field, resolution: u32) -> Result<Self> {
        Self::new(shapes::implicit(&field.0, resolution))
    }

    /// A copy of the shape under a transform, such as a cylinder along another axis.
    pub fn transformed(self, transform: Transform) -> Result<Self> {
        self.edited(|geometry| *geometry = transformed(geometry, &transform.glam()))
    }

    /// The shape with a colour for each vertex, which multiplies the material's.
    pub fn with_colors(self, colors: &[Color]) -> Result<Self> {
        let colors = colors.iter().map(|color| Ok(color.checked()?.extend(1.0))).collect::<Result<_>>()?;
        self.edited(|geometry| geometry.colors = colors)
    }

    /// The shape with texture coordinates for each vertex, from the picture's top left.
    pub fn with_uvs(self, uvs: &[[f32; 2]]) -> Result<Self> {
        super::require(uvs.as_flattened().iter().all(|value| value.is_finite()), "texture coordinates must be finite")?;
        self.edited(|geometry| geometry.uvs = vec![planar(uvs)])
    }

    /// Its vertices, in the order that colours, texture coordinates and skin weights follow.
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = Point> + '_ {
        self.geometry.positions.iter().map(|&position| Point::from_glam(position))
    }

    /// The volume that it encloses; nothing unless it is watertight.
    pub fn volume(&self) -> Option<f64> {
        self.is_solid.then(|| shapes::volume(&self.geometry))
    }

    fn new(meshed: std::result::Result<Geometry, Diagnostic>) -> Result<Self> {
        let geometry = meshed?;
        Ok(Self { is_solid: shapes::is_watertight(&geometry), geometry: Arc::new(geometry) })
    }

    fn edited(mut self, edit: impl FnOnce(&mut Geometry)) -> Result<Self> {
        edit(Arc::make_mut(&mut self.geometry));
        self.geometry.validate().map_err(Diagnostic::error)?;
        Ok(self)
    }
}

/// A curve in space, measured by its length. It is closed if it ends where it starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve(pub(crate) shapes::Curve);

impl Curve {
    /// Cubic pieces that share their ends: 4, 7, 10... control points. Three make a quadratic.
    pub fn bezier(controls: &[impl Into<Point> + Copy]) -> Result<Self> {
        Ok(Self(shapes::Curve::bezier(&positions(controls))?))
    }

    /// A smooth curve through every point.
    pub fn catmull_rom(points: &[impl Into<Point> + Copy], closed: bool) -> Result<Self> {
        Ok(Self(shapes::Curve::catmull_rom(&positions(points), closed)?))
    }

    /// Straight lines through every point.
    pub fn polyline(points: &[impl Into<Point> + Copy], closed: bool) -> Result<Self> {
        Ok(Self(shapes::Curve::polyline(&positions(points), closed)?))
    }

    /// Its arc length.
    pub fn length(&self) -> f32 {
        self.0.length() as f32
    }

    /// Points along it in about `steps` steps, corners included: an outline for a polygon, a lathe or lines.
    pub fn points(&self, steps: u32) -> Result<Vec<Point>> {
        Ok(self.0.points(steps)?.into_iter().map(Point::from_glam).collect())
    }

    /// The placement a fraction of the way along, with -Z ahead and no needless roll.
    pub fn frame_at(&self, fraction: f32) -> Transform {
        let frame = self.0.frame_at(fraction.into());
        Transform::from_glam(glam::Affine3A::from_rotation_translation(frame.rotation(), frame.position))
    }
}

/// An implicit solid: a function of position that is negative inside it. [`Shape::implicit`] meshes it.
///
/// `blend` is about the distance over which a join is rounded; 0 leaves it sharp.
#[derive(Clone, Debug, PartialEq)]
pub struct Field(pub(crate) shapes::Field);

impl Field {
    /// As [`Shape::sphere`].
    pub fn sphere(radius: f32) -> Result<Self> {
        Ok(Self(shapes::Field::sphere(radius)?))
    }

    /// As [`Shape::rounded_cuboid`].
    pub fn cuboid(size: impl Into<Vector>, rounding: f32) -> Result<Self> {
        Ok(Self(shapes::Field::cuboid(size.into().glam(), rounding)?))
    }

    /// As [`Shape::cylinder`].
    pub fn cylinder(radius: f32, height: f32) -> Result<Self> {
        Ok(Self(shapes::Field::cylinder(radius, height)?))
    }

    /// As [`Shape::cone`].
    pub fn cone(radius: f32, height: f32) -> Result<Self> {
        Ok(Self(shapes::Field::cone(radius, height)?))
    }

    /// As [`Shape::capsule`].
    pub fn capsule(radius: f32, height: f32) -> Result<Self> {
        Ok(Self(shapes::Field::capsule(radius, height)?))
    }

    /// As [`Shape::torus`].
    pub fn torus(radius: f32, tube: f32) -> Result<Self> {
        Ok(Self(shapes::Field::torus(radius, tube)?))
    }

    /// The solid under any transform that does not flatten it.
    pub fn transformed(self, transform: Transform) -> Result<Self> {
        Ok(Self(self.0.transformed(&transform.glam())?))
    }

    /// All that is inside any of them.
    pub fn union(fields: impl IntoIterator<Item = Self>, blend: f32) -> Result<Self> {
        Self::combine(Combine::Union, fields, blend)
    }

    /// Solids that swell towards each other and merge, like drops of water.
    pub fn blobs(fields: impl IntoIterator<Item = Self>, blend: f32) -> Result<Self> {
        Self::combine(Combine::Blobs, fields, blend)
    }

    /// This solid with another cut out of it.
    pub fn subtract(self, other: Self, blend: f32) -> Result<Self> {
        Self::combine(Combine::Subtract, [self, other], blend)
    }

    /// What is inside both.
    pub fn intersect(self, other: Self, blend: f32) -> Result<Self> {
        Self::combine(Combine::Intersect, [self, other], blend)
    }

    /// The signed distance to the surface, or less than that near a join or under uneven scale.
    pub fn value(&self, point: impl Into<Point>) -> f32 {
        self.0.value(point.into().glam())
    }

    fn combine(how: Combine, fields: impl IntoIterator<Item = Self>, blend: f32) -> Result<Self> {
        Ok(Self(shapes::Field::combine(how, fields.into_iter().map(|field| field.0).collect(), blend)?))
    }
}

/// A mesh with its vertices moved, and its faces still facing out.
pub(crate) fn transformed(geometry: &Geometry, transform: &Affine3A) -> Geometry {
    let mut geometry = geometry.clone();
    let normals = normal_matrix(&transform.matrix3);
    geometry.positions.iter_mut().for_each(|position| *position = transform.transform_point3(*position));
    geometry.normals.iter_mut().for_each(|normal| *normal = (normals * *normal).normalize_or_zero());
    geometry.tangents.clear();
    if transform.matrix3.determinant() < 0.0 && !geometry.triangles().is_empty() {
        geometry.indices.as_chunks_mut::<3>().0.iter_mut().for_each(|corners| corners.swap(1, 2));
    }
    geometry
}

fn positions(points: &[impl Into<Point> + Copy]) -> Vec<Vec3> {
    points.iter().map(|&point| point.into().glam()).collect()
}

fn planar(points: &[[f32; 2]]) -> Vec<Vec2> {
    points.iter().map(|&point| point.into()).collect()
}

//! Turns the shapes of a robot's links into models, reading each mesh file once.

use std::collections::BTreeMap;
use std::f32::consts::FRAC_PI_2;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_scene::color::linear_from_srgb;
use gambol_scene::{Alpha, Diagnostic, Geometry, Material, Model, Part, Topology, normal_matrix, shapes};
use glam::{Affine3A, DAffine3, DVec3, Vec3};

use super::{Inertial, stl};
use crate::limits::Budget;
use crate::{Files, files, parse_model};

/// Around a primitive's axis.
const SEGMENTS: u32 = 24;

/// Centred on the origin, with its length along Z.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    /// Whole lengths.
    Box(DVec3),
    /// Radii.
    Ellipsoid(DVec3),
    Cylinder {
        radius: f64,
        length: f64,
    },
    /// The length is between the centres of its ends.
    Capsule {
        radius: f64,
        length: f64,
    },
    File(PathBuf),
    Inline(Arc<Geometry>),
}

#[derive(Clone, Debug)]
pub(super) struct Visual {
    pub shape: Shape,
    pub link_from_shape: DAffine3,
    /// sRGB and opacity. Without it, a mesh keeps its own materials.
    pub color: Option<[f64; 4]>,
}

#[derive(Default)]
pub(super) struct Visuals {
    meshes: BTreeMap<PathBuf, Vec<Part>>,
    materials: BTreeMap<[u64; 4], Arc<Material>>,
    budget: Budget,
    /// Why each mesh that is left out is.
    left_out: Vec<String>,
}

impl Visuals {
    /// The shape for a mesh that was looked for, unless it is missing or in a format that is not read.
    pub fn mesh(&mut self, found: Result<PathBuf, Diagnostic>) -> Option<Shape> {
        let is_read = |path: &Path| ["stl", "obj", "glb", "gltf", "fbx"].contains(&files::extension(path).as_str());
        let cause = match found {
            Ok(path) if is_read(&path) => return Some(Shape::File(path)),
            Ok(path) => format!("{} is not STL, OBJ, glTF or FBX", path.file_name().unwrap_or_default().display()),
            Err(fault) => fault.message().to_owned(),
        };
        if !self.left_out.contains(&cause) {
            self.left_out.push(cause);
        }
        None
    }

    /// One warning for all the meshes that were left out.
    pub fn report(self, files: &mut Files, path: &Path) {
        let Some(first) = self.left_out.first() else { return };
        let message = match self.left_out.len() {
            1 => format!("a mesh is left out: {first}"),
            count => format!("{count} meshes are left out, of which the first: {first}"),
        };
        let help = "a link without its mesh shows its collision shapes, and the soles are judged from what is shown";
        files.report(Diagnostic::warning(message).with_help(help).in_file(path));
    }

    /// A link's model, if it has any shape.
    pub fn model(
        &mut self,
        files: &mut Files,
        link: &str,
        visuals: &[Visual],
    ) -> Result<Option<Arc<Model>>, Diagnostic> {
        let mut parts = Vec::new();
        for visual in visuals {
            let (own, shape_from_part) = self.parts(files, &visual.shape).map_err(|fault| match fault.file() {
                Some(_) => fault,
                None => Diagnostic::error(format!("a shape of \"{link}\" cannot be made: {}", fault.message())),
            })?;
            for part in own {
                self.budget.spend(part.geometry.positions.len() + part.geometry.indices.len(), size_of::<Vec3>())?;
                let geometry = transformed(&part.geometry, &(visual.link_from_shape.as_affine3a() * shape_from_part));
                geometry.validate().map_err(|cause| Diagnostic::error(format!("in a shape of \"{link}\", {cause}")))?;
                let color = visual.color.filter(|_| part.material.color_map.is_none());
                parts.push(Part { geometry, material: color.map_or(part.material, |color| self.material(color)) });
            }
        }
        Ok((!parts.is_empty()).then(|| Arc::new(Model::new(link, parts, Vec::new()))))
    }

    /// Each part of a shape as a solid of unit density, in its link's frame.
    pub fn solids(&mut self, files: &mut Files, visual: &Visual) -> Vec<Inertial> {
        let Ok((parts, shape_from_part)) = self.parts(files, &visual.shape) else { return Vec::new() };
        let link_from_part = visual.link_from_shape.as_affine3a() * shape_from_part;
        let solids = parts.iter().map(|part| Inertial::of_mesh(&transformed(&part.geometry, &link_from_part)));
        solids.filter(Inertial::is_sound).collect()
    }

    fn parts(&mut self, files: &mut Files, shape: &Shape) -> Result<(Vec<Part>, Affine3A), Diagnostic> {
        let z_from_y = Affine3A::from_rotation_x(FRAC_PI_2);
        let (geometry, shape_from_part) = match *shape {
            Shape::Box(size) => (shapes::cuboid(size.as_vec3(), 0.0)?, Affine3A::IDENTITY),
            Shape::Ellipsoid(radii) => {
                (shapes::sphere(1.0, SEGMENTS)?, Affine3A::from_scale(radii.as_vec3()) * z_from_y)
            }
            Shape::Cylinder { radius, length } => (shapes::cylinder(radius as f32, length as f32, SEGMENTS)?, z_from_y),
            Shape::Capsule { radius, length } => {
                (shapes::capsule(radius as f32, (length + 2.0 * radius) as f32, SEGMENTS)?, z_from_y)
            }
            Shape::Inline(ref geometry) => (Geometry::clone(geometry), Affine3A::IDENTITY),
            Shape::File(ref path) => {
                if !self.meshes.contains_key(path) {
                    self.meshes.insert(path.clone(), read_mesh(files, path)?);
                }
                return Ok((self.meshes[path].clone(), Affine3A::IDENTITY));
            }
        };
        Ok((vec![Part { geometry: Arc::new(geometry), material: Arc::default() }], shape_from_part))
    }

    fn material(&mut self, rgba: [f64; 4]) -> Arc<Material> {
        let make = || {
            let [red, green, blue, opacity] = rgba.map(|value| value.clamp(0.0, 1.0) as f32);
            let color = Vec3::from_array([red, green, blue].map(linear_from_srgb)).extend(opacity);
            let alpha = if opacity < 1.0 { Alpha::Blend } else { Alpha::Opaque };
            Arc::new(Material { color, alpha, ..Material::default() })
        };
        self.materials.entry(rgba.map(f64::to_bits)).or_insert_with(make).clone()
    }
}

impl Shape {
    /// That of a round primitive, which its facets fall short of.
    pub fn volume(&self) -> Option<f64> {
        use std::f64::consts::PI;
        match *self {
            Self::Ellipsoid(radii) => Some(4.0 / 3.0 * PI * radii.element_product()),
            Self::Cylinder { radius, length } => Some(PI * radius * radius * length),
            Self::Capsule { radius, length } => Some(PI * radius * radius * (length + 4.0 / 3.0 * radius)),
            Self::Box(_) | Self::File(_) | Self::Inline(_) => None,
        }
    }

    /// Descriptions mark frames with shapes of no size.
    pub fn is_empty(&self) -> bool {
        match *self {
            Self::Box(size) | Self::Ellipsoid(size) => size.min_element() == 0.0,
            Self::Cylinder { radius, length } => radius == 0.0 || length == 0.0,
            Self::Capsule { radius, .. } => radius == 0.0,
            Self::File(_) | Self::Inline(_) => false,
        }
    }
}

/// Every part of a mesh file, in the file's space.
fn read_mesh(files: &mut Files, path: &Path) -> Result<Vec<Part>, Diagnostic> {
    let bytes = files.read(path)?;
    if files::extension(path) == "stl" && !bytes.starts_with(b"version https://git-lfs") {
        let geometry = stl::read(bytes).map_err(|fault| fault.in_file(path))?;
        return Ok(vec![Part { geometry: Arc::new(geometry), material: Arc::default() }]);
    }
    let scene = parse_model(files, path, &bytes)?;
    let budget = Budget::default();
    let mut placed = Vec::new();
    for (id, node) in scene.graph.iter() {
        let Some(model) = &node.model else { continue };
        budget.spend(model.primitive_count() as usize, 3 * size_of::<Vec3>())?;
        model.for_each_part(&scene.graph.world(id), &mut |part, file_from_part| {
            placed
                .push(Part { geometry: transformed(&part.geometry, file_from_part), material: part.material.clone() });
        });
    }
    Ok(placed)
}

/// A rigid copy in another space. A mirror keeps its faces outwards.
fn transformed(geometry: &Arc<Geometry>, transform: &Affine3A) -> Arc<Geometry> {
    if *transform == Affine3A::IDENTITY && geometry.influences.is_none() {
        return geometry.clone();
    }
    let mut copy = Geometry { tangents: Vec::new(), influences: None, morphs: Vec::new(), ..Geometry::clone(geometry) };
    let for_normals = normal_matrix(&transform.matrix3);
    for position in &mut copy.positions {
        *position = transform.transform_point3(*position);
    }
    for normal in &mut copy.normals {
        *normal = (for_normals * *normal).normalize_or(Vec3::Y);
    }
    if transform.matrix3.determinant() < 0.0 && copy.topology == Topology::Triangles {
        copy.indices.as_chunks_mut::<3>().0.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    Arc::new(copy)
}

//! Groups, transforms and shapes. Each becomes one node, named by its keyword in lower case.

use std::sync::Arc;

use gambol_scene::{Aabb, Diagnostic, Geometry, Local, Model, Node, NodeId, Part, Trs, shapes};
use glam::{Affine3A, Mat4, Quat, Vec2, Vec3, Vec4};

use super::{Reader, Result};
use crate::limits;

pub(super) const OBJECTS: [&str; 7] = ["Group", "Transform", "Sphere", "Plane", "Triangle", "TriangleMesh", "Box"];
const OPERATIONS: [&str; 9] =
    ["Translate", "Scale", "UniformScale", "XRotate", "YRotate", "ZRotate", "Rotate", "Matrix", "Matrix4f"];
const MAX_DEPTH: usize = 256;
/// An endless plane becomes a square this many times as wide as the rest of the scene.
const PLANE_SPREAD: f32 = 200.0;

impl<'a> Reader<'a> {
    pub(super) fn object(&mut self, word: &'a str, parent: Option<NodeId>, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH || self.scene.graph.len() >= limits::NODES {
            let limit = format!("the scene is over the limit of {MAX_DEPTH} levels or {} objects", limits::NODES);
            return Err(self.tokens.error(word, limit));
        }
        let id = self.scene.graph.add(parent, Node::named(word.to_lowercase()));
        if !matches!(word, "Group" | "Transform") {
            return self.shape(word, id);
        }
        let mut matrix = Affine3A::IDENTITY;
        let mut outer_material = None;
        self.counted("numObjects", |reader, entry| {
            match entry {
                // An index holds until the next one; a material written in place holds until its group ends.
                "MaterialIndex" => (reader.current, outer_material) = (reader.indexed_material()?, None),
                "Material" | "PhongMaterial" => {
                    outer_material.get_or_insert_with(|| reader.current.clone());
                    reader.current = Arc::new(reader.material(entry)?);
                }
                _ if OBJECTS.contains(&entry) => reader.object(entry, Some(id), depth + 1)?,
                _ if word == "Group" => {
                    return Err(reader
                        .tokens
                        .unexpected(entry, &[&OBJECTS[..], &["MaterialIndex", "numObjects"]].concat()));
                }
                _ if OPERATIONS.contains(&entry) => reader.operation(entry, &mut matrix)?,
                _ => return Err(reader.tokens.unexpected(entry, &[&OPERATIONS[..], &OBJECTS].concat())),
            }
            Ok(OBJECTS.contains(&entry))
        })?;
        self.current = outer_material.unwrap_or_else(|| self.current.clone());
        self.scene.graph[id].local = Local::from_matrix(matrix);
        Ok(())
    }

    /// Multiplies `matrix` by one operation, whose numbers may be in braces.
    pub(super) fn operation(&mut self, word: &str, matrix: &mut Affine3A) -> Result<()> {
        let tokens = &mut self.tokens;
        let is_braced = tokens.peek() == "{" && tokens.next() == "{";
        *matrix = match word {
            "Translate" => *matrix * Affine3A::from_translation(tokens.vector()?),
            "Scale" => *matrix * Affine3A::from_scale(tokens.vector()?),
            "UniformScale" => *matrix * Affine3A::from_scale(Vec3::splat(tokens.number()?)),
            "XRotate" => *matrix * Affine3A::from_rotation_x(tokens.number()?.to_radians()),
            "YRotate" => *matrix * Affine3A::from_rotation_y(tokens.number()?.to_radians()),
            "ZRotate" => *matrix * Affine3A::from_rotation_z(tokens.number()?.to_radians()),
            "Rotate" => *matrix * Affine3A::from_axis_angle(tokens.direction()?, tokens.number()?.to_radians()),
            "Matrix" | "Matrix4f" => {
                let written = Mat4::from_cols_slice(&(0..16).map(|_| tokens.number()).collect::<Result<Vec<_>>>()?);
                let written = if word == "Matrix" { written.transpose() } else { written };
                if !written.row(3).abs_diff_eq(Vec4::W, 1e-6) {
                    let help = "Matrix is written row by row, and Matrix4f column by column";
                    return Err(tokens.error(word, "the matrix's last row must be 0 0 0 1").with_help(help));
                }
                // The course's parsers multiply these two on the left.
                Affine3A::from_mat4(written) * *matrix
            }
            _ => return Err(tokens.unexpected(word, &OPERATIONS)),
        };
        if is_braced {
            tokens.expect("}")?;
        }
        if matrix.is_finite() { Ok(()) } else { Err(tokens.error(word, "the transform is too large to hold")) }
    }

    fn shape(&mut self, kind: &'a str, id: NodeId) -> Result<()> {
        let mut placement = Trs::IDENTITY;
        let geometries = match kind {
            "Sphere" => {
                let [center, radius] = self.values(kind, ["center", "radius"])?;
                placement.translation = center;
                placement.scale = radius;
                vec![self.unit(kind, || shapes::sphere(1.0, 96))?]
            }
            "Box" => {
                let [min, max] = self.values(kind, ["min", "max"])?;
                placement.translation = min / 2.0 + max / 2.0;
                placement.scale = (max / 2.0 - min / 2.0).abs();
                vec![self.unit(kind, || shapes::cuboid(Vec3::splat(2.0), 0.0))?]
            }
            "Plane" => {
                let [normal, offset] = self.values(kind, ["normal", "offset"])?;
                placement.translation = normal * offset;
                placement.rotation = Quat::from_rotation_arc(Vec3::Y, normal);
                self.planes.push(id);
                vec![self.unit(kind, || shapes::plane(Vec2::ONE, [8, 8]))?]
            }
            "Triangle" => {
                let positions = self.values(kind, ["vertex0", "vertex1", "vertex2"])?.to_vec();
                vec![Arc::new(Geometry { positions, indices: vec![0, 1, 2], ..Geometry::default() })]
            }
            _ => self.mesh()?,
        };
        let parts = geometries.into_iter().map(|geometry| Part { geometry, material: self.current.clone() }).collect();
        let node = &mut self.scene.graph[id];
        node.local = placement.into();
        node.model = Some(Arc::new(Model::new("", parts, Vec::new())));
        Ok(())
    }

    /// A block that gives every one of the keys. A single number comes back in all three coordinates.
    fn values<const N: usize>(&mut self, kind: &str, keys: [&str; N]) -> Result<[Vec3; N]> {
        let mut values = [None; N];
        self.block(|reader, key| {
            let Some(slot) = keys.iter().position(|&known| known == key) else { return reader.skip_key(key, &keys) };
            values[slot] = Some(match key {
                "radius" => Vec3::splat(reader.tokens.positive()?),
                "offset" => Vec3::splat(reader.tokens.number()?),
                "normal" => reader.tokens.direction()?,
                _ => reader.tokens.vector()?,
            });
            Ok(())
        })?;
        match values.iter().position(Option::is_none) {
            Some(missing) => Err(self.tokens.error(kind, format!("the {kind} has no \"{}\"", keys[missing]))),
            None => Ok(values.map(Option::unwrap_or_default)),
        }
    }

    fn unit(&mut self, kind: &'a str, make: fn() -> Result<Geometry>) -> Result<Arc<Geometry>> {
        if !self.units.contains_key(kind) {
            self.units.insert(kind, Arc::new(make()?));
        }
        Ok(self.units[kind].clone())
    }

    fn mesh(&mut self) -> Result<Vec<Arc<Geometry>>> {
        self.tokens.expect("{")?;
        self.tokens.expect("obj_file")?;
        let word = self.tokens.peek();
        let path = self.file()?;
        self.tokens.expect("}")?;
        if !self.meshes.contains_key(&path) {
            if crate::files::extension(&path) != "obj" {
                return Err(self.tokens.error(word, "a TriangleMesh must name an .obj file"));
            }
            let read = crate::read_model(self.files, &path)?;
            let parts = read.graph.iter().filter_map(|(_, node)| node.model.as_ref()).flat_map(|model| model.parts());
            self.meshes.insert(path.clone(), parts.map(|part| part.geometry.clone()).collect());
        }
        Ok(self.meshes[&path].clone())
    }

    /// Spreads each plane far beyond the camera and all else.
    pub(super) fn size_planes(&mut self) {
        if self.planes.is_empty() {
            return;
        }
        let graph = &mut self.scene.graph;
        let origin = Aabb::of([Vec3::ZERO]);
        let reach = graph.iter().fold(origin, |all, (id, node)| {
            all.union(node.model.as_ref().map_or(origin, |model| model.bounds()).transformed(&graph.world(id)))
        });
        let width = PLANE_SPREAD * reach.size().max_element();
        for &plane in &self.planes {
            let stretch = Trs::nearest(&graph.world(plane)).scale.abs().max(Vec3::splat(1e-6));
            graph[plane].local.trs_mut().scale = (width / stretch).min(Vec3::splat(1e12)).with_y(1.0);
        }
        self.files.report(
            Diagnostic::note(format!("endless planes are drawn as squares {width:.0} wide")).in_file(self.path),
        );
    }
}

//! The meshes at and below a node as one welded mesh, and drawing them again from its moved points.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_physics::solid::{Shape, Solid, Surface};
use gambol_physics::{Mesh, Placement};
use gambol_scene::{Diagnostic, Geometry, Model, Part, Pose, Skin};
use glam::{Affine3A, DVec3, Vec3};

use super::bindings::ComponentList;
use crate::stage::{Compiler, Published, Shown, SolidKind, Wanted};

const MAX_VERTICES: usize = 500_000;
/// Normals at one point that agree to this cosine (about 11°) are a smooth seam. Any further apart are a crease.
const SMOOTH_COSINE: f32 = 0.98;

struct WeldedPart {
    part: Part,
    /// Each vertex's point of the welded mesh.
    points: Vec<u32>,
    /// The first vertex with the same point and the same normal. Seams stay smooth, and creases sharp.
    twins: Vec<u32>,
}

pub(super) struct DeformableMesh {
    /// In the world, at rest.
    pub(super) mesh: Mesh,
    pub(super) top: usize,
    /// The end of the range of nodes at and below the top.
    end: usize,
    top_from_world: Affine3A,
    nodes: Vec<(usize, Vec<WeldedPart>)>,
    /// For each point of a skinned mesh, the joints that carry it. Empty if nothing is skinned.
    anchors: Vec<Vec<Anchor>>,
}

/// One joint's share in a point.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub(super) node: usize,
    pub(super) weight: f32,
    /// In the node's space.
    pub(super) point: Vec3,
}

impl Anchor {
    fn blend(anchors: &[Self], pose: &Pose) -> DVec3 {
        anchors.iter().map(|it| pose.worlds[it.node].transform_point3(it.point) * it.weight).sum::<Vec3>().as_dvec3()
    }

    /// Those of a vertex of a node's model.
    fn of(compiler: &Compiler<'_>, node: usize, geometry: &Geometry, vertex: usize) -> Vec<Self> {
        let point = geometry.positions[vertex];
        let skin = &compiler.graph[compiler.hierarchy.ids()[node]].skin;
        let (Some(skin), Some(influences)) = (skin, &geometry.influences) else {
            return vec![Self { node, weight: 1.0, point }];
        };
        let anchor = |(joint, weight): (usize, f32)| {
            let node = compiler.hierarchy.index_of(skin.joints[joint])?;
            Some(Self { node, weight, point: skin.joint_from_mesh[joint].transform_point3(point) })
        };
        influences.of(vertex).filter_map(anchor).collect()
    }
}

impl DeformableMesh {
    /// `spacing` is given the size of the whole, and may ask for edges to be split to some length.
    pub(super) fn new<'a>(
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        top: usize,
        spacing: impl Fn(f32) -> Option<f32>,
    ) -> Result<Self, Diagnostic> {
        let fault = |cause: &str| Diagnostic::error(format!("\"{}\" cannot be deformed: {cause}", compiler.path(top)));
        let held = |node: usize| &compiler.graph[compiler.hierarchy.ids()[node]];
        let worlds = &compiler.rest.worlds;
        let models: Vec<(usize, &Arc<Model>)> = components
            .owned(compiler.hierarchy, top)
            .filter_map(|node| Some((node, held(node).model.as_ref()?)))
            .collect();
        // A skinned mesh is placed by its joints, which at rest all place it alike.
        let world_from_mesh = |node: usize| {
            let by_joint = |skin: &Skin| {
                Some(worlds[compiler.hierarchy.index_of(*skin.joints.first()?)?] * skin.joint_from_mesh[0])
            };
            held(node).skin.as_deref().and_then(by_joint).unwrap_or(worlds[node])
        };
        let bounds = models.iter().fold(gambol_scene::Aabb::EMPTY, |all, (node, model)| {
            all.union(model.bounds().transformed(&world_from_mesh(*node)))
        });
        let is_skinned = models.iter().any(|&(node, _)| held(node).skin.is_some());
        let mut anchors = Vec::new();
        let mut points = Vec::new();
        let mut triangles = Vec::new();
        let mut nodes = Vec::new();
        for (node, model) in models {
            let scale = libm::cbrtf(world_from_mesh(node).matrix3.determinant().abs());
            let refusals = [
                (!scale.is_normal(), "it is scaled to nothing"),
                (model.primitive_count() > 2 * MAX_VERTICES as u64, "it has too many triangles"),
            ];
            refusals.into_iter().find(|refusal| refusal.0).map_or(Ok(()), |refusal| Err(fault(refusal.1)))?;
            let mut parts = flattened(model);
            for part in &mut parts {
                if let Some(limit) = spacing(bounds.size().max_element()) {
                    let expected = 4.0 * gambol_scene::shapes::area(&part.geometry) / f64::from(limit / scale).powi(2);
                    if expected > MAX_VERTICES as f64 {
                        return Err(fault(&format!("that spacing would pass the limit of {MAX_VERTICES} vertices")));
                    }
                    gambol_scene::shapes::split_long_edges(Arc::make_mut(&mut part.geometry), limit / scale)?;
                }
                triangles.extend(
                    part.geometry.triangles().iter().map(|corners| corners.map(|corner| corner + points.len() as u32)),
                );
                let Geometry { positions, .. } = &*part.geometry;
                if is_skinned {
                    anchors
                        .extend((0..positions.len()).map(|vertex| Anchor::of(compiler, node, &part.geometry, vertex)));
                    points.extend(anchors[points.len()..].iter().map(|own| Anchor::blend(own, compiler.rest)));
                } else {
                    points.extend(positions.iter().map(|&point| worlds[node].transform_point3(point).as_dvec3()));
                }
            }
            nodes.push((node, parts));
        }
        compiler.tally("vertices of cloth and soft bodies", points.len() as f64, MAX_VERTICES)?;
        let (mesh, welded) = Mesh::welded(&points, triangles);
        if (0..mesh.triangles.len()).all(|k| gambol_physics::mesh::area_normal(mesh.corners(k)) == DVec3::ZERO) {
            return Err(fault("it has no surface"));
        }
        let mut welded_anchors = vec![Vec::new(); if is_skinned { mesh.points.len() } else { 0 }];
        for (own, &point) in anchors.into_iter().zip(&welded) {
            welded_anchors[point as usize] = own;
        }
        let mut welded = welded.into_iter();
        let mut welded_part =
            |part: Part| WeldedPart::new(welded.by_ref().take(part.geometry.positions.len()).collect(), part);
        let nodes =
            nodes.into_iter().map(|(node, parts)| (node, parts.into_iter().map(&mut welded_part).collect())).collect();
        Ok(Self {
            mesh,
            top,
            end: compiler.hierarchy.subtree(top).end,
            top_from_world: worlds[top].inverse(),
            nodes,
            anchors: welded_anchors,
        })
    }

    pub(super) fn is_skinned(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// The joints that carry a point; none if the mesh is not skinned.
    pub(super) fn anchors(&self, point: usize) -> &[Anchor] {
        self.anchors.get(point).map_or(&[], Vec::as_slice)
    }

    /// Its points where a pose has them, undeformed.
    pub(super) fn placed(&self, pose: &Pose) -> Vec<DVec3> {
        if self.is_skinned() {
            return self.anchors.iter().map(|own| Anchor::blend(own, pose)).collect();
        }
        let motion = self.motion(pose);
        self.mesh.points.iter().map(|&point| motion.transform_point3(point)).collect()
    }

    /// Insists that it has an inside, and no skin.
    pub(super) fn closed(self, compiler: &Compiler<'_>, what: &str) -> Result<Self, Diagnostic> {
        if self.is_skinned() {
            let fault = Diagnostic::error(format!("{what} cannot be skinned, as \"{}\" is", compiler.path(self.top)));
            return Err(fault.with_help("make it wobble with spring-bones"));
        }
        let open = self.mesh.open_edges();
        let size = self.mesh.bounds().size().max_element();
        let cause = match open {
            0 if self.mesh.volume().abs() > 1e-6 * size * size * size => return Ok(self),
            0 => "has no volume".to_owned(),
            _ => format!("is open along {open} edges"),
        };
        let message = format!("{what} needs a closed mesh, but \"{}\" {cause}", compiler.path(self.top));
        Err(Diagnostic::error(message).with_help("close its holes, or make it cloth"))
    }

    pub(super) fn show_both_sides(&mut self) {
        for welded_part in self
            .nodes
            .iter_mut()
            .flat_map(|(_, welded_parts)| welded_parts)
            .filter(|welded_part| !welded_part.part.material.double_sided)
        {
            Arc::make_mut(&mut welded_part.part.material).double_sided = true;
        }
    }

    /// Takes a mesh that is not skinned from its place at rest to where a pose has its top node.
    pub(super) fn motion(&self, pose: &Pose) -> glam::DAffine3 {
        (pose.worlds[self.top] * self.top_from_world).as_daffine3()
    }

    /// Its shape with its points at other places.
    pub(super) fn shape(&self, points: Vec<DVec3>) -> Shape {
        Shape::Mesh(Arc::new(Surface::new(Mesh { points, triangles: self.mesh.triangles.clone() })))
    }

    /// Publishes its surface, if that is wanted. `points` gives them in the world.
    pub(super) fn publish(&self, wanted: &Wanted, solids: &mut Vec<Published>, points: impl FnOnce() -> Vec<DVec3>) {
        if wanted.any(SolidKind::Surface, self.top..self.end) {
            let solid = Solid::fixed(self.shape(points()), Placement::IDENTITY);
            solids.push(Published { kind: SolidKind::Surface, node: self.top, solid });
        }
    }

    /// Shows the nodes' meshes with their points at places in the world.
    pub(super) fn show(&self, points: &[DVec3], pose: &Pose, shown: &mut Shown) {
        for (node, welded_parts) in &self.nodes {
            let node_from_world = pose.worlds[*node].as_daffine3().inverse();
            if node_from_world.is_finite() {
                let parts = welded_parts.iter().map(|welded_part| {
                    welded_part.moved(|point| node_from_world.transform_point3(points[point as usize]).as_vec3())
                });
                shown.models.push((*node, Arc::new(Model::new("", parts.collect(), Vec::new()))));
            }
        }
    }
}

/// Every part of a model, in the model's own space.
fn flattened(model: &Model) -> Vec<Part> {
    let mut parts = Vec::new();
    model.for_each_part(&Affine3A::IDENTITY, &mut |part, model_from_part| {
        let mut part = part.clone();
        let geometry = Arc::make_mut(&mut part.geometry);
        geometry.positions.iter_mut().for_each(|point| *point = model_from_part.transform_point3(*point));
        if model_from_part.matrix3.determinant() < 0.0 {
            geometry.indices.reverse();
        }
        geometry.tangents = Vec::new();
        geometry.morphs = Vec::new();
        parts.push(part);
    });
    parts
}

impl WeldedPart {
    fn new(points: Vec<u32>, part: Part) -> Self {
        let normals = &part.geometry.normals;
        let mut seen = HashMap::<u32, Vec<u32>>::new();
        let mut twin = |vertex: u32| {
            let others = seen.entry(points[vertex as usize]).or_default();
            others.push(vertex);
            others
                .iter()
                .copied()
                .find(|&other| normals[other as usize].dot(normals[vertex as usize]) > SMOOTH_COSINE)
                .unwrap_or(vertex)
        };
        Self { twins: (0..normals.len() as u32).map(&mut twin).collect(), points, part }
    }

    fn moved(&self, place: impl Fn(u32) -> Vec3) -> Part {
        let rest = &*self.part.geometry;
        let positions: Vec<Vec3> = self.points.iter().map(|&point| place(point)).collect();
        let mut sums = vec![Vec3::ZERO; self.twins.len()];
        for corners in rest.triangles().iter().filter(|_| !self.twins.is_empty()) {
            let [a, b, c] = corners.map(|corner| positions[corner as usize]);
            corners.iter().for_each(|&corner| sums[self.twins[corner as usize] as usize] += (b - a).cross(c - a));
        }
        let normals = self.twins.iter().map(|&twin| sums[twin as usize].normalize_or(Vec3::Y)).collect();
        let indices = rest.indices.clone();
        let uvs = rest.uvs.clone();
        let colors = rest.colors.clone();
        let geometry =
            Geometry { topology: rest.topology, indices, positions, normals, uvs, colors, ..Geometry::default() };
        Part { geometry: geometry.into(), material: self.part.material.clone() }
    }
}

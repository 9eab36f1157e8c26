//! Draws blobs pressed against each other and against bodies. They have no state, and move nothing.

use gambol_physics::blob::{self, Neighbor, Pressed};
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Mesh, Placement};
use gambol_scene::{Diagnostic, Pose};
use glam::DVec3;
use rayon::prelude::*;

use super::bindings::{BodyBindings, ComponentList, PlacedComponent};
use super::deformable::DeformableMesh;
use super::{Blob, PhysicsComponent, not_negative, positive};
use crate::stage::{Compiler, Moment, Operator, Shown};
use crate::{NodeId, Player, Vector};

/// At least this many edges span a blob, so that a flattened patch has vertices to show it.
const DIVISIONS: f32 = 12.0;
/// How far a bulge reaches from a contact by default, as a share of the blob's least width.
const SPREAD: f64 = 0.4;

/// A shape that rides on a node.
struct Rider {
    node: usize,
    placement: Placement,
    shape: Shape,
    is_soft: bool,
}

struct Item {
    skin: DeformableMesh,
    normals: Vec<DVec3>,
    spec: Blob,
}

pub(super) struct Blobs {
    items: Vec<Item>,
    riders: Vec<Rider>,
}

impl Blobs {
    pub(super) fn new<'a>(
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        bindings: &BodyBindings,
    ) -> Result<Option<Self>, Diagnostic> {
        let mut blobs = Self { items: Vec::new(), riders: Vec::new() };
        for &member in &components.members {
            if let PhysicsComponent::Blob(spec) = member.component {
                blobs.add(components, compiler, member, spec).map_err(|fault| member.origin.locate(fault))?;
            }
        }
        for binding in
            bindings.list.iter().filter(|binding| blobs.items.iter().all(|item| item.skin.top != binding.top))
        {
            let rider = |(placement, shape): &(Placement, Shape)| Rider {
                node: binding.node,
                placement: *placement,
                shape: shape.clone(),
                is_soft: false,
            };
            blobs.riders.extend(binding.body.colliders.iter().map(rider));
        }
        Ok((!blobs.items.is_empty()).then_some(blobs))
    }

    fn add<'a>(
        &mut self,
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        member: PlacedComponent<'_>,
        spec: &Blob,
    ) -> Result<(), Diagnostic> {
        positive(&[("spread", spec.spread), ("stiffness", spec.stiffness)])?;
        not_negative(&[("bulge", spec.bulge)])?;
        let skin = DeformableMesh::new(components, compiler, member.node, |size| Some(size / DIVISIONS))?
            .closed(compiler, "a blob")?;
        let frame = Placement::of(&compiler.rest.worlds[member.node]);
        let local = Mesh {
            points: skin.mesh.points.iter().map(|&point| frame.local_point(point)).collect(),
            ..skin.mesh.clone()
        };
        let fitted = gambol_rigid::fit(&local, gambol_rigid::Fit::Auto, false).map_err(Diagnostic::error)?;
        self.riders.extend(fitted.into_iter().map(|(placement, shape)| Rider {
            node: member.node,
            placement,
            shape,
            is_soft: true,
        }));
        let outwards = skin.mesh.volume().signum();
        self.items.push(Item {
            normals: skin.mesh.normals().into_iter().map(|normal| normal * outwards).collect(),
            skin,
            spec: spec.clone(),
        });
        Ok(())
    }

    fn solids(&self, pose: &Pose) -> Vec<Solid> {
        self.riders
            .iter()
            .map(|rider| Solid::fixed(rider.shape.clone(), Placement::of(&pose.worlds[rider.node]) * rider.placement))
            .collect()
    }

    fn press(&self, Item { skin, normals, spec }: &Item, solids: &[Solid], pose: &Pose) -> Pressed {
        let motion = skin.motion(pose);
        let mesh = Mesh {
            points: skin.mesh.points.iter().map(|&point| motion.transform_point3(point)).collect(),
            triangles: skin.mesh.triangles.clone(),
        };
        let normals: Vec<DVec3> =
            normals.iter().map(|&normal| motion.transform_vector3(normal).normalize_or_zero()).collect();
        let others = self.riders.iter().zip(solids).filter(|(rider, _)| rider.node != skin.top);
        let neighbors: Vec<Neighbor<'_>> =
            others.map(|(rider, solid)| Neighbor { solid, is_soft: rider.is_soft }).collect();
        let spread = spec.spread.unwrap_or(SPREAD * skin.mesh.bounds().size().min_element());
        let bulge = spec.bulge.unwrap_or(0.5);
        let stiffness = spec.stiffness.unwrap_or(1e4);
        blob::Blob { mesh: &mesh, normals: &normals, bulge, spread, stiffness }.pressed(&neighbors)
    }
}

impl Operator for Blobs {
    fn show(&self, _now: &Moment<'_>, pose: &Pose, shown: &mut Shown) -> Result<(), Diagnostic> {
        let solids = self.solids(pose);
        let pressed: Vec<Pressed> = self.items.par_iter().map(|item| self.press(item, &solids, pose)).collect();
        self.items.iter().zip(pressed).for_each(|(item, pressed)| item.skin.show(&pressed.points, pose, shown));
        Ok(())
    }
}

impl Player<'_> {
    /// The force that presses on a blob now, in newtons.
    pub fn blob_force(&self, blob: NodeId) -> crate::Result<Vector> {
        let node = self.stage.hierarchy.index_of(blob.resolve(&self.stage.content.graph)?);
        let force = self.stage.operators::<Blobs>().find_map(|blobs| {
            let item = blobs.items.iter().find(|item| Some(item.skin.top) == node)?;
            Some(blobs.press(item, &blobs.solids(&self.pose), &self.pose).force)
        });
        Ok(Vector::from_glam(force.ok_or_else(|| Diagnostic::error("that node is not a blob"))?.as_vec3()))
    }
}

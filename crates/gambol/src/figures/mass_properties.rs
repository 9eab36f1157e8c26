//! A link's shapes, and the mass and inertia that they give it.

use gambol_control::articulated::{Inertia, Link};
use gambol_control::figure::{Friction, Part};
use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Surface};
use gambol_rigid::{MassProperties, mass_properties};
use gambol_scene::Diagnostic;
use glam::Affine3A;

use super::spec::Settings;
use crate::stage::Compiler;

const WATER: f64 = 1000.0;

pub(super) struct LinkShapes {
    shapes: Vec<(Placement, Shape)>,
}

impl LinkShapes {
    /// Those of some nodes, each with its place in the link.
    pub fn new(carried: &[(usize, Affine3A)], compiler: &Compiler<'_>) -> Result<Self, Diagnostic> {
        let mut shapes = Vec::new();
        for (node, link_from_node) in carried {
            let Some(model) = &compiler.graph[compiler.hierarchy.ids()[*node]].model else { continue };
            shapes.extend(crate::physics::fit_model(model, link_from_node).map_err(|cause| {
                let path = compiler.path(*node);
                let fault = Diagnostic::error(format!("\"{path}\" cannot be a solid part of a figure: {cause}"));
                fault.with_help("put it in a decoration block, to have it only drawn")
            })?);
        }
        Ok(Self { shapes: shapes.into_iter().map(centred).collect() })
    }

    /// Gives the link its mass, and returns the parts that the scenery and any fluid act on.
    pub fn apply_mass_properties(
        self,
        index: usize,
        link: &mut Link,
        settings: &Settings,
    ) -> Result<Vec<Part>, Diagnostic> {
        let friction = settings.friction.unwrap_or(1.0);
        let forward = settings.friction_forward;
        let sideways = settings.friction_sideways;
        let grip = Friction {
            forward: forward.unwrap_or(friction),
            backward: friction,
            sideways: sideways.unwrap_or(friction),
        };
        let mut whole = Inertia::ZERO;
        let mut parts = Vec::new();
        for (placement, shape) in self.shapes {
            let MassProperties { volume, center, inertia } = mass_properties(&[(placement, shape.clone())]);
            whole += Inertia::new(volume, center, inertia);
            parts.push(Part {
                collides: settings.collide != Some(false),
                ..Part::new(index, shape, placement, volume, grip)
            });
        }
        if whole.mass.is_nan() || whole.mass < 1e-15 {
            let fault = Diagnostic::error(format!("the link \"{}\" has no solid shape to carry its mass", link.name));
            return Err(
                fault.with_help("put a shape in it; for several axes at one place, write several hinges in one link")
            );
        }
        link.mass = settings.mass.unwrap_or(whole.mass * settings.density.unwrap_or(WATER));
        link.center = whole.center();
        link.inertia = whole.central() * (link.mass / whole.mass);
        Ok(parts)
    }
}

/// A hull about a point inside it. Contacts take a part's origin to say which side of a sheet it is on, and a model's own
/// origin is mostly at its base.
fn centred((placement, shape): (Placement, Shape)) -> (Placement, Shape) {
    let Shape::Hull(surface) = &shape else { return (placement, shape) };
    let mut mesh = surface.mesh().clone();
    let middle = mesh.points.iter().sum::<glam::DVec3>() / mesh.points.len() as f64;
    mesh.points.iter_mut().for_each(|point| *point -= middle);
    (placement * Placement::at(middle), Shape::Hull(Surface::new(mesh).into()))
}

//! The room that a member takes up, for other flocks to avoid and for bodies to be pushed by.

use std::collections::BTreeMap;

use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Placement, Twist};
use gambol_scene::Aabb;
use glam::Vec3;

use crate::population::Prototype;
use crate::scene::add_skin_points;

/// The radius of a member that has no shape, as a share of the flock's spacing.
const UNSEEN_RADIUS: f32 = 0.25;

/// An upright capsule around one kind of member.
#[derive(Clone, Copy, Debug)]
pub(super) struct MemberBody {
    pub(super) radius: f32,
    /// Of its middle, over the member's origin.
    height: f32,
    /// To the centre of each cap.
    half_height: f32,
    pub(super) is_solid: bool,
    /// Whether it is longer than it is tall, as an animal or a cart is, and so tilts with the ground.
    pub(super) is_long: bool,
}

impl MemberBody {
    /// The height of its top, over the member's origin.
    pub(super) fn top(&self) -> f32 {
        self.height + self.half_height + self.radius
    }

    pub(super) fn new(kind: Option<&Prototype>, spacing: f32) -> Self {
        let mut bounds = Aabb::EMPTY;
        for stage in kind.iter().map(|kind| &kind.stage) {
            // A skinned mesh is placed by its joints, and its own space may be in any unit and any way up.
            let mut skin_points = BTreeMap::new();
            for &node in &stage.drawn {
                let held = &stage.content.graph[stage.hierarchy.ids()[node]];
                add_skin_points(&mut skin_points, held, &stage.hierarchy);
                if let Some(model) = held.model.as_ref().filter(|_| held.skin.is_none()) {
                    bounds = bounds.union(model.bounds().transformed(&stage.rest.worlds[node]));
                }
            }
            for (joint, points) in skin_points {
                bounds =
                    bounds.union(Aabb::of(points.into_iter().map(|at| stage.rest.worlds[joint].transform_point3(at))));
            }
        }
        if bounds.is_empty() {
            bounds = Aabb::of([-1.0, 1.0].map(|sign| Vec3::splat(sign * UNSEEN_RADIUS * spacing)));
        }
        let half = 0.5 * bounds.size();
        // A character is modelled with its arms out, so its narrower width says more of the room that it needs.
        let radius = half.x.min(half.z).max(0.1 * half.y);
        let is_solid = kind.is_some_and(|kind| kind.stage.has_scenery);
        Self {
            radius,
            height: bounds.center().y,
            half_height: (half.y - radius).max(0.0),
            is_solid,
            is_long: half.z > half.y,
        }
    }

    pub(super) fn placed(&self, position: Vec3, velocity: Vec3) -> Solid {
        let shape = Shape::Capsule { radius: self.radius.into(), half_height: self.half_height.into() };
        let placement = Placement::at((position + Vec3::Y * self.height).as_dvec3());
        Solid { twist: Twist { linear: velocity.as_dvec3(), ..Twist::default() }, ..Solid::fixed(shape, placement) }
    }
}

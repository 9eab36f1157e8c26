//! Ray casts at a scene at rest, or at one moment of a stage.

use gambol_render::Frame;
use gambol_scene::rays::{Ray, RayCache, RayScene};

use super::require;
use crate::{Direction, NodeId, Normal, Player, Point, Result, Scene};

/// The surfaces of one moment, skinned and deformed as they are drawn, ready for any number of rays
/// from any number of threads. Triangles are hit from either side; lines, points and sprites are not hit.
#[derive(Clone, Debug, Default)]
pub struct RayCaster {
    cache: RayCache,
    surfaces: RayScene,
    /// The node of each draw that has one.
    nodes: Vec<NodeId>,
}

/// Where a ray meets a surface, in world space.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The node that shows the surface; nothing for a member of a flock or another population.
    pub node: Option<NodeId>,
    /// How far the ray went.
    pub distance: f32,
    /// Where it stopped.
    pub position: Point,
    /// The normal of the triangle's front, whichever side was hit.
    pub normal: Normal,
}

impl RayCaster {
    /// Moves on to a player's moment, keeping the work done for meshes that do not deform.
    pub fn update(&mut self, player: &Player<'_>) {
        let stage = player.stage;
        let mut frame = Frame::default();
        player.fill(&mut frame);
        let draws = frame.draws.iter().enumerate();
        self.surfaces = self.cache.scene(draws.map(|(index, draw)| (index, &draw.model, frame.deformation(draw))));
        let node = |&index: &usize| NodeId::new(&stage.content.graph, stage.hierarchy.ids()[index]);
        self.nodes = stage.drawn.iter().map(node).collect();
    }

    /// The nearest hit, if there is one.
    pub fn cast(&self, origin: impl Into<Point>, direction: Direction) -> Result<Option<Hit>> {
        self.cast_where(origin, direction, |_| true)
    }

    /// The nearest of the hits that `accept` lets through. Hits are offered in no particular order.
    pub fn cast_where(
        &self,
        origin: impl Into<Point>,
        direction: Direction,
        mut accept: impl FnMut(&Hit) -> bool,
    ) -> Result<Option<Hit>> {
        let ray = Ray::new(origin.into().glam(), direction.glam());
        require(ray.origin.is_finite(), "a ray's origin must be finite")?;
        let public = |hit: &gambol_scene::rays::Hit<'_>| Hit {
            node: self.nodes.get(hit.id).copied(),
            distance: hit.distance,
            position: Point::from_glam(ray.at(hit.distance)),
            normal: Normal::from_glam(hit.face_normal()),
        };
        Ok(self.surfaces.nearest(&ray, |hit| accept(&public(hit))).as_ref().map(public))
    }

    /// Whether any surface lies on the line between two points.
    pub fn is_blocked(&self, from: impl Into<Point>, to: impl Into<Point>) -> Result<bool> {
        let (from, to) = (from.into().glam(), to.into().glam());
        require((to - from).is_finite(), "a line's ends must be finite")?;
        Ok(from != to && self.surfaces.any(&Ray { far: 1.0, ..Ray::new(from, to - from) }, |_| true))
    }
}

impl Player<'_> {
    /// Prepares the surfaces, as they stand now, for ray casts.
    pub fn ray_caster(&self) -> RayCaster {
        let mut caster = RayCaster::default();
        caster.update(self);
        caster
    }
}

impl Scene {
    /// Prepares the surfaces, as they stand at time 0, for ray casts.
    pub fn ray_caster(&self) -> Result<RayCaster> {
        Ok(self.compile()?.player()?.ray_caster())
    }
}

//! What is under the pointer, and where a node's surfaces are, in the frame that was drawn.

use gambol_render::Frame;
use gambol_scene::Aabb;
use gambol_scene::rays::{Hit, Ray, RayCache, RayScene};
use glam::{Affine3A, Vec2, Vec3};

use super::projection::Projection;
use crate::{Player, Stage};

/// How near the pointer must be to a handle, in points.
pub(super) const REACH: f32 = 9.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Pick {
    pub(super) node: usize,
    /// On a skin, the joint that has most weight there; otherwise the node.
    pub(super) carrier: usize,
    /// In the scene.
    pub(super) point: Vec3,
}

#[derive(Default)]
pub(super) struct Picker(RayCache);

impl Picker {
    /// How far a ray in the staged world goes before it meets a surface.
    pub(super) fn distance(&mut self, frame: &Frame, ray: &Ray) -> Option<f32> {
        self.surfaces(frame).nearest(ray, |_| true).map(|hit| hit.distance)
    }

    pub(super) fn pick(
        &mut self,
        player: &Player,
        frame: &Frame,
        projection: &Projection,
        place: Vec2,
    ) -> Option<Pick> {
        let ray = projection.ray(place);
        let staged = projection.world_from_scene;
        let stage = player.stage;
        let surfaces = self.surfaces(frame);
        let ray_in_world = Ray::new(staged.transform_point3(ray.origin), staged.transform_vector3(ray.direction));
        let hit = surfaces.nearest(&ray_in_world, |_| true)?;
        let point = ray.at(hit.distance);
        if let Some(&node) = stage.drawn.get(hit.id) {
            return Some(Pick { node, carrier: heaviest_joint(stage, frame, &hit).unwrap_or(node), point });
        }
        // The other draws are members of populations, and the stand-in body of a bare skeleton.
        let members = player.shown.members.iter().map(|member| (member.node, member.world));
        let joints = (0..stage.hierarchy.len()).filter(|&node| node_at(stage, node).is_joint);
        let gap = |(_, world): &(usize, Affine3A)| point.distance(world.translation.into());
        let candidates = members.chain(joints.map(|node| (node, player.pose.worlds[node])));
        candidates.min_by(|a, b| gap(a).total_cmp(&gap(b))).map(|(node, _)| Pick { node, carrier: node, point })
    }

    pub(super) fn surfaces(&mut self, frame: &Frame) -> RayScene {
        self.0.scene(frame.draws.iter().enumerate().map(|(index, draw)| (index, &draw.model, frame.deformation(draw))))
    }
}

pub(super) fn node_at(stage: &Stage, index: usize) -> &gambol_scene::Node {
    &stage.content.graph[stage.hierarchy.ids()[index]]
}

/// The item whose point is nearest to a place in the picture, if any is within reach.
pub(super) fn nearest<T>(
    projection: &Projection,
    place: Vec2,
    items: impl IntoIterator<Item = (T, Vec3)>,
) -> Option<T> {
    let gaps = items.into_iter().filter_map(|(item, point)| Some((item, projection.project(point)?.distance(place))));
    gaps.filter(|(_, gap)| *gap <= REACH).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(item, _)| item)
}

/// A box along the axes of a space around all that a node and those below it show. `frame` is staged.
pub(super) fn bounds_of(player: &Player, frame: &Frame, node: usize, space_from_world: &Affine3A) -> Aabb {
    let nodes = player.stage.hierarchy.subtree(node);
    frame.draws[player.moment().draws(nodes)].iter().fold(Aabb::EMPTY, |bounds, draw| {
        if draw.is_rigid() {
            return bounds.union(draw.model.bounds().transformed(&(*space_from_world * draw.world_from_model)));
        }
        let deformation = frame.deformation(draw);
        let points = draw.model.parts().iter().flat_map(|part| deformation.positions(&part.geometry));
        points.fold(bounds, |bounds, point| bounds.including(space_from_world.transform_point3(point)))
    })
}

fn heaviest_joint(stage: &Stage, frame: &Frame, hit: &Hit<'_>) -> Option<usize> {
    let skin = node_at(stage, stage.drawn[hit.id]).skin.as_ref()?;
    let posed = &hit.part.geometry;
    let vertex = posed.triangles().get(hit.triangle)?[hit.barycentrics.max_position()] as usize;
    // What was hit is a posed copy with no weights. Its part is the one that puts this vertex in the same place.
    let draw = &frame.draws[hit.id];
    let deformation = frame.deformation(draw);
    let mut geometries = draw.model.parts().iter().map(|part| &part.geometry);
    let geometry = geometries.find(|it| deformation.positions(it).nth(vertex) == Some(posed.positions[vertex]))?;
    let (joint, _) = geometry.influences.as_ref()?.of(vertex).next()?;
    stage.hierarchy.index_of(*skin.joints.get(joint)?)
}

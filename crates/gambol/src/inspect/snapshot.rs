//! Where everything is at a player's moment, in the world.

use gambol_render::Frame;
use gambol_scene::{Aabb, Trs};
use glam::Affine3A;

use crate::{Bounds, Player, Point, Rotation, Transform};

/// A node as it stands at one moment.
#[derive(Clone, Debug)]
pub struct PlacedNode {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) world_from_node: Affine3A,
}

impl PlacedNode {
    /// As in the file: it may be empty, and need not be unique.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names from its root down, which no other node shares.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its origin in the world.
    pub fn position(&self) -> Point {
        Point::from_glam(self.world_from_node.translation.into())
    }

    /// Its rotation in the world.
    pub fn rotation(&self) -> Rotation {
        Rotation::from_glam(Trs::nearest(&self.world_from_node).rotation)
    }

    /// Takes points from the node's space to the world.
    pub fn transform(&self) -> Transform {
        Transform::from_glam(self.world_from_node)
    }
}

impl Player<'_> {
    /// Every node, parents first, and then the members of flocks and other populations.
    pub fn nodes(&self) -> impl Iterator<Item = PlacedNode> + '_ {
        let stage = self.stage;
        let name = |index: usize| &stage.content.graph[stage.hierarchy.ids()[index]].name;
        let nodes = self.pose.worlds.iter().enumerate().map(move |(index, &world_from_node)| PlacedNode {
            name: name(index).clone(),
            path: stage.path(index),
            world_from_node,
        });
        nodes.chain(self.shown.members.iter().map(move |member| {
            let name = format!("{}-{}", name(member.node), member.index);
            PlacedNode { path: format!("{}/{name}", stage.path(member.node)), name, world_from_node: member.world }
        }))
    }

    /// Every vertex in the world, once skinned, morphed and deformed. Each copy of a shared mesh has its own.
    pub fn vertices(&self) -> Vec<Point> {
        let mut vertices = Vec::new();
        self.frame().for_each_vertex(|position| vertices.push(Point::from_glam(position)));
        vertices
    }

    /// The corners of every triangle, as indices into [`Player::vertices`].
    pub fn triangles(&self) -> Vec<[u32; 3]> {
        let mut triangles = Vec::new();
        let mut first = 0;
        for draw in &self.frame().draws {
            draw.model.for_each_part(&Affine3A::IDENTITY, &mut |part, _| {
                triangles.extend(part.geometry.triangles().iter().map(|corners| corners.map(|corner| first + corner)));
                first += part.geometry.positions.len() as u32;
            });
        }
        triangles
    }

    /// The exact box around all vertices, once skinned, morphed and deformed; `None` if there are none.
    pub fn bounds(&self) -> Option<Bounds> {
        let mut bounds = Aabb::EMPTY;
        self.frame().for_each_vertex(|position| bounds = bounds.including(position));
        Bounds::of(bounds)
    }

    fn frame(&self) -> Frame {
        let mut frame = Frame::default();
        self.fill(&mut frame);
        frame
    }
}

//! Reading and changing where nodes rest, in any space.
//!
//! Nothing is cached: a read multiplies the node's ancestors in double precision, and a write changes
//! one local transform. Neither depends on the size of the scene.

use gambol_scene::{Local, NodeId as Inner, Trs};
use glam::{DAffine3, DQuat, DVec3};

use crate::{NodeId, Player, Point, Result, Rotation, Scene, Transform, Vector};

/// The axes and origin that a node's placement or movement is measured against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// The node's own, as it stands before the call.
    Local,
    /// Its parent's, or the world's for a root.
    Parent,
    /// The world's.
    World,
    /// Another node's. For a camera, +X is to the right of the picture, +Y is up, and -Z is ahead.
    Of(NodeId),
}

impl Scene {
    /// The transform from the node's own space to `space`.
    pub fn transform(&self, node: NodeId, space: Space) -> Result<Transform> {
        let (id, frame) = self.locate(node, space)?;
        Ok(Transform::from_glam(self.between(frame, Some(id))?.as_affine3a()))
    }

    /// Places the node so that [`Scene::transform`] gives this.
    pub fn set_transform(&mut self, node: NodeId, space: Space, transform: Transform) -> Result<()> {
        let (id, frame) = self.locate(node, space)?;
        let parent_from_space = self.between(self.content.graph.parent(id), frame)?;
        self.store(id, from_matrix(parent_from_space * transform.glam().as_daffine3()))
    }

    /// Where the node's origin is.
    pub fn position(&self, node: NodeId, space: Space) -> Result<Point> {
        Ok(self.transform(node, space)?.position())
    }

    /// Puts the node's origin at a point, leaving its axes alone.
    pub fn set_position(&mut self, node: NodeId, space: Space, position: impl Into<Point>) -> Result<()> {
        let (id, frame) = self.locate(node, space)?;
        let parent_from_space = self.between(self.content.graph.parent(id), frame)?;
        self.store_position(id, parent_from_space.transform_point3(position.into().glam().as_dvec3()))
    }

    /// Moves the node along the axes of `space`, in that space's units.
    pub fn translate(&mut self, node: NodeId, space: Space, offset: impl Into<Vector>) -> Result<()> {
        let (id, frame) = self.locate(node, space)?;
        let step = self.between(self.content.graph.parent(id), frame)?.matrix3 * offset.into().glam().as_dvec3();
        self.store_position(id, self.local(id).translation + step)
    }

    /// Which way the node is turned.
    pub fn rotation(&self, node: NodeId, space: Space) -> Result<Rotation> {
        match self.locate(node, space)? {
            (id, frame) if frame == self.content.graph.parent(id) => {
                Ok(Rotation::from_glam(self.content.graph[id].local.trs().rotation))
            }
            _ => Ok(self.transform(node, space)?.rotation()),
        }
    }

    /// Turns the node about its origin until [`Scene::rotation`] gives this.
    pub fn set_rotation(&mut self, node: NodeId, space: Space, rotation: Rotation) -> Result<()> {
        let (id, frame) = self.locate(node, space)?;
        match self.content.graph[id].local {
            Local::Trs(trs) if frame == self.content.graph.parent(id) => {
                self.store(id, Trs { rotation: rotation.glam(), ..trs }.into())
            }
            _ => self.rotate(node, space, rotation * self.rotation(node, space)?.inverse()),
        }
    }

    /// Turns the node about its own origin and the axes of `space`. Seen from that space, it keeps its
    /// shape; for [`Space::Local`], seen from its parent.
    pub fn rotate(&mut self, node: NodeId, space: Space, turn: Rotation) -> Result<()> {
        let (id, frame) = self.locate(node, space)?;
        let parent = self.content.graph.parent(id);
        let local = self.content.graph[id].local;
        let own = Rotation::from_glam(local.trs().rotation);
        let (frame, turn) = if frame == Some(id) { (parent, own * turn * own.inverse()) } else { (frame, turn) };
        if let (Local::Trs(trs), true) = (local, frame == parent) {
            return self.store(id, Trs { rotation: (turn * own).glam(), ..trs }.into());
        }
        let turn = DAffine3::from_quat(DQuat::normalize(turn.glam().as_dquat()));
        let turned = self.between(parent, frame)? * turn * self.between(frame, Some(id))?;
        self.store(id, from_matrix(DAffine3 { translation: self.local(id).translation, ..turned }))
    }

    /// The node's own scale, along its own axes.
    pub fn scale(&self, node: NodeId) -> Result<Vector> {
        Ok(Vector::from_glam(self.content.graph[self.resolve(node)?].local.trs().scale))
    }

    /// Sets the node's own scale, in place of any scale and shear that it has.
    pub fn set_scale(&mut self, node: NodeId, scale: impl Into<Vector>) -> Result<()> {
        let id = self.resolve(node)?;
        self.store(id, Trs { scale: scale.into().glam(), ..self.content.graph[id].local.trs() }.into())
    }

    /// The lengths of the node's axes in the world.
    ///
    /// It cannot be set. Under a parent that is scaled unevenly, a turned child is sheared, and three
    /// numbers do not describe it: many placements give the same lengths. Use [`Scene::set_transform`].
    pub fn world_scale(&self, node: NodeId) -> Result<Vector> {
        Ok(self.transform(node, Space::World)?.scale())
    }

    /// Transforms the node as `space` sees it, about that space's origin. In [`Space::Local`] the
    /// transform acts before the node's own, as in OpenGL; in [`Space::Parent`], after it.
    pub fn apply(&mut self, node: NodeId, space: Space, transform: Transform) -> Result<()> {
        let (id, frame) = self.locate(node, space)?;
        let moved = transform.glam().as_daffine3() * self.between(frame, Some(id))?;
        self.store(id, from_matrix(self.between(self.content.graph.parent(id), frame)? * moved))
    }

    /// The distance in the world between two nodes' origins.
    pub fn distance(&self, from: NodeId, to: NodeId) -> Result<f32> {
        let origin = |node| -> Result<DVec3> { Ok(self.between(None, Some(self.resolve(node)?))?.translation) };
        Ok(origin(from)?.distance(origin(to)?) as f32)
    }

    /// Makes a node the last child of `parent` without moving it in the world. Where that takes shear,
    /// the node keeps a whole matrix. A cycle or a flattened parent is an error that changes nothing.
    pub fn reparent(&mut self, node: NodeId, parent: impl Into<Option<NodeId>>) -> Result<()> {
        let id = self.resolve(node)?;
        let parent = parent.into();
        let above = self.resolve_parent(parent)?;
        let local = match above == self.content.graph.parent(id) {
            true => self.content.graph[id].local,
            false => self.finite(id, from_matrix(self.between(above, Some(id))?))?,
        };
        self.set_parent(node, parent)?;
        self.store(id, local)
    }

    /// Every node with its world transform, depth first, in one pass however deep the tree is.
    pub fn world_transforms(&self) -> impl Iterator<Item = (NodeId, Transform)> + '_ {
        let mut worlds = vec![DAffine3::IDENTITY; self.content.graph.slot_count()];
        self.content.graph.iter().map(move |(id, _)| {
            let above = self.content.graph.parent(id).map_or(DAffine3::IDENTITY, |parent| worlds[parent.slot()]);
            worlds[id.slot()] = above * self.local(id);
            (self.public(id), Transform::from_glam(worlds[id.slot()].as_affine3a()))
        })
    }

    /// The node, and the node whose space is meant, which is nothing for the world.
    fn locate(&self, node: NodeId, space: Space) -> Result<(Inner, Option<Inner>)> {
        let id = self.resolve(node)?;
        let frame = match space {
            Space::Local => Some(id),
            Space::Parent => self.content.graph.parent(id),
            Space::World => None,
            Space::Of(other) => Some(self.resolve(other)?),
        };
        Ok((id, frame))
    }

    /// The transform to one node's space from another's. What lies above both plays no part, so it
    /// costs no precision and may even be flattened.
    pub(super) fn between(&self, to: Option<Inner>, from: Option<Inner>) -> Result<DAffine3> {
        let graph = &self.content.graph;
        let upwards = |start: Option<Inner>| std::iter::successors(start, |&id| graph.parent(id));
        let shared = match (to, from) {
            (None, _) | (_, None) => None,
            (_, Some(id)) if to == from || to == graph.parent(id) => to,
            _ => {
                let to_depth = upwards(to).count();
                let from_depth = upwards(from).count();
                let level = upwards(to).skip(to_depth.saturating_sub(from_depth));
                let mut pairs = level.zip(upwards(from).skip(from_depth.saturating_sub(to_depth)));
                pairs.find(|(a, b)| a == b).map(|(shared, _)| shared)
            }
        };
        let below_shared = |start| upwards(start).take_while(move |&id| Some(id) != shared);
        let shared_from = below_shared(from).fold(DAffine3::IDENTITY, |below, id| self.local(id) * below);
        let to_from_shared = below_shared(to).try_fold(DAffine3::IDENTITY, |below, id| {
            let flat =
                || self.fault(id, "is scaled to nothing along some axis, so nothing can be measured in its space");
            Transform::invert(&self.local(id)).map(|inverse| below * inverse).ok_or_else(flat)
        })?;
        Ok(to_from_shared * shared_from)
    }

    fn local(&self, id: Inner) -> DAffine3 {
        match self.content.graph[id].local {
            Local::Matrix(matrix) => matrix.as_daffine3(),
            Local::Trs(Trs { translation, rotation, scale }) => {
                let rotation = rotation.as_dquat().normalize();
                DAffine3::from_scale_rotation_translation(scale.as_dvec3(), rotation, translation.as_dvec3())
            }
        }
    }

    fn store_position(&mut self, id: Inner, position: DVec3) -> Result<()> {
        let mut local = self.content.graph[id].local;
        match &mut local {
            Local::Trs(trs) => trs.translation = position.as_vec3(),
            Local::Matrix(matrix) => matrix.translation = position.as_vec3().into(),
        }
        self.store(id, local)
    }

    fn store(&mut self, id: Inner, local: Local) -> Result<()> {
        let local = self.finite(id, local)?;
        self.content.graph.set_local(id, local);
        Ok(())
    }

    fn finite(&self, id: Inner, local: Local) -> Result<Local> {
        match local.matrix().is_finite() {
            true => Ok(local),
            false => Err(self.fault(id, "cannot take a placement that is not finite").into()),
        }
    }
}

impl Player<'_> {
    /// The transform from a node's own space to the world, now.
    pub fn world_transform(&self, node: NodeId) -> Result<Transform> {
        let index = self.stage.hierarchy.index_of(node.resolve(&self.stage.content.graph)?);
        Ok(index.map_or(Transform::IDENTITY, |index| Transform::from_glam(self.pose.worlds[index])))
    }
}

fn from_matrix(matrix: DAffine3) -> Local {
    Local::from_matrix(matrix.as_affine3a())
}

//! `mesh`, written point by point, and `skin`, which binds shapes to the joints beside them.

use std::sync::Arc;

use gambol_scene::expr::Expr;
use gambol_scene::{Diagnostic, Graph, Model, NodeId, Part, Skin, Skinning, shapes};
use glam::{Affine3A, Vec2, Vec3};

use super::points::{Points, positions};
use super::shapes::{Shape, meshed};
use super::values::constant;
use super::{Block, Context, Keyword, Lowered};
use crate::scene::transformed;
use crate::syntax::{Origin, Statement};

pub(super) const KEYWORDS: &[Keyword] = &[("mesh", mesh), ("skin", skin)];

/// For each point of a mesh, the joints that move it and by how much.
pub(super) type Weights = Vec<Vec<(String, f32, Origin)>>;

#[derive(Default)]
struct Written {
    points: Points,
    colors: Vec<Option<Vec3>>,
    uvs: Vec<Option<Vec2>>,
    weights: Weights,
    faces: Vec<Vec<u32>>,
}

impl Written {
    fn take(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<bool> {
        let mut a = cx.arguments(block, s);
        match s.keyword.as_str() {
            "point" => {
                self.points.read(&mut a, 3)?;
                self.colors.push(a.color("color")?);
                let origin = a.origin("uv");
                let uv = |[u, v]: [Expr; 2]| -> Lowered<Vec2> {
                    Ok(glam::dvec2(constant(&u, origin)?, constant(&v, origin)?).as_vec2())
                };
                self.uvs.push(a.exprs("uv")?.map(uv).transpose()?);
                let mut weights = Vec::new();
                cx.run_only(block, s, &["weight"], |cx, block, s| {
                    let mut a = cx.arguments(block, s);
                    let joint = a.text(0)?;
                    let weight = a.non_negative(1)?.unwrap_or(1.0);
                    weights.push((a.need(joint, "a joint")?, weight as f32, a.origin(0).clone()));
                    a.finish_leaf()
                });
                self.weights.push(weights);
                a.finish()?;
            }
            "face" => {
                let corners = (0..a.positions()).map(|k| Ok(a.count(k, shapes::MAX_VERTICES)?.unwrap_or(0) as u32));
                self.faces.push(corners.collect::<Lowered<_>>()?);
                a.finish_leaf()?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn mesh(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let smooth = a.flag("smooth")?.unwrap_or(false);
    let mut given = Weights::new();
    let build = |cx: &mut Context, Written { points, colors, uvs, weights, faces }| {
        given = weights;
        let key = format!("mesh {smooth} {colors:?} {uvs:?} {faces:?}");
        cx.caches.mesh(key, points.0, &cx.start, move |numbers| {
            let mut geometry = shapes::mesh(positions(numbers), &faces, smooth)?;
            if colors.iter().any(Option::is_some) {
                geometry.colors = colors.iter().map(|color| color.unwrap_or(Vec3::ONE).extend(1.0)).collect();
            }
            if uvs.iter().any(Option::is_some) {
                let missing = || Diagnostic::error("some points of the mesh have uv=, but not all");
                geometry.uvs = vec![uvs.iter().copied().collect::<Option<_>>().ok_or_else(missing)?];
            }
            Ok(meshed(geometry))
        })
    };
    let node = Shape::read(cx, a)?.build(cx, (block, s), Written::default(), Written::take, build)?;
    if given.iter().any(|weights| !weights.is_empty()) {
        cx.pins += 1;
        cx.caches.weights.insert(node, (given, s.origin.clone()));
    }
    Ok(())
}

fn skin(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let methods = [("linear", Skinning::Linear), ("dual-quaternion", Skinning::DualQuaternion)];
    let head = a.named_head()?;
    let method = a.choice("method", &methods)?.unwrap_or_default();
    let failures = cx.failures;
    a.finish()?;
    cx.pins += 1;
    let top = cx.add_node(block, head, s, |_, _, _| Ok(false))?;
    cx.clean_since(failures)?;
    let graph = &mut cx.scene.content.graph;
    let joints: Vec<NodeId> = graph.subtree(top).filter(|&id| graph[id].is_joint).collect();
    let on_joint = |id| graph.ancestors(id).take_while(|&above| above != top).chain([id]).any(|id| graph[id].is_joint);
    let unbound = |&id: &NodeId| graph[id].model.is_some() && graph[id].skin.is_none() && !on_joint(id);
    let meshes: Vec<NodeId> = graph.subtree(top).filter(unbound).collect();
    if joints.is_empty() || meshes.is_empty() {
        return Err(Diagnostic::error("a skin needs some joints, and beside them some shapes for them to bend"));
    }
    for node in meshes {
        if cx.scene.script.recipes::<crate::scene::Varying>().any(|varying| varying.node == node) {
            return Err(Diagnostic::error("the shapes in a skin must not change as the scene plays"));
        }
        let given = cx.caches.weights.remove(&node).map(|(weights, _)| weights);
        bind(&mut cx.scene.content.graph, node, &joints, method, given)?;
        for part in cx.scene.content.graph[node].model.iter().flat_map(|model| model.parts()) {
            cx.caches.count_vertices(part.geometry.positions.len())?;
        }
    }
    Ok(())
}

/// Binds a node's model to joints as they stand at rest.
fn bind(graph: &mut Graph, node: NodeId, joints: &[NodeId], method: Skinning, given: Option<Weights>) -> Lowered<()> {
    let world_from_mesh = graph.world(node);
    let joint_from_mesh: Vec<Affine3A> = joints.iter().map(|&id| graph.world(id).inverse() * world_from_mesh).collect();
    let places: Vec<Vec3> = joint_from_mesh.iter().map(|matrix| matrix.inverse().translation.into()).collect();
    if !places.iter().all(|place| place.is_finite()) {
        return Err(Diagnostic::error("a shape or a joint in this skin is scaled to nothing"));
    }
    let parent = |&id: &NodeId| graph.ancestors(id).find_map(|above| joints.iter().position(|&joint| joint == above));
    let bones = shapes::bones(&places, &joints.iter().map(parent).collect::<Vec<_>>());
    let given = given.map(|weights| numbered(graph, joints, weights)).transpose()?;
    let mut placed = Vec::new();
    if let Some(model) = &graph[node].model {
        model.for_each_part(&Affine3A::IDENTITY, &mut |part, transform| placed.push((part.clone(), *transform)));
    }
    let parts = placed.into_iter().map(|(part, transform)| {
        let mut geometry = transformed(&part.geometry, &transform);
        match &given {
            Some(weights) => {
                geometry.influences = Some(shapes::given_weights(weights, geometry.positions.len(), joints.len())?);
            }
            None => geometry = shapes::auto_skinned(&geometry, &bones)?,
        }
        Ok(Part { geometry: Arc::new(geometry), ..part })
    });
    graph[node].model = Some(Arc::new(Model::new("", parts.collect::<Lowered<_>>()?, Vec::new())));
    graph[node].skin = Some(Arc::new(Skin { joints: joints.to_vec(), joint_from_mesh, method }));
    Ok(())
}

/// Weights with each joint's name replaced by its index.
fn numbered(graph: &Graph, joints: &[NodeId], weights: Weights) -> Lowered<Vec<Vec<(u32, f32)>>> {
    let names = || joints.iter().map(|&id| graph[id].name.as_str());
    let number = |(name, weight, origin): (String, f32, Origin)| match names().position(|known| known == name) {
        Some(index) => Ok((index as u32, weight)),
        None => Err(origin.error(format!("this skin has no joint \"{name}\"")).suggesting(&name, names())),
    };
    weights.into_iter().map(|point| point.into_iter().map(number).collect()).collect()
}

//! Painting skin weights: the strokes of the viewer's brush, for programs.

use gambol_motion::painting::{Brush, Mode, PaintedMesh, Painter, characters, top_joint};
use gambol_render::Frame;
use gambol_scene::deform::{Deformation, extend_palette};
use gambol_scene::{Diagnostic, Graph, NodeId as Inner, Skin};
use glam::{Affine3A, Vec3};

use crate::stage::range::{positive, within};
use crate::{NodeId, Player, Point, Result, Scene};

/// One stroke of a spherical brush over a posed character, for [`Scene::paint_weights`].
///
/// A vertex gets all of the strength on the stroke's path and none at its radius, with a smoothstep between. Crossing
/// the same place again in one stroke adds nothing.
///
/// ```no_run
/// use gambol::{Bake, Scene, Stroke};
/// let mut scene = Scene::open("hero.glb")?;
/// let path = [[0.18, 1.42, 0.06], [0.24, 1.40, 0.06]];
/// scene.paint_weights(&Stroke::add(scene.find("LeftArm")?, 0.08).along(path).strength(0.3).mirror(true))?;
/// scene.paint_weights(&Stroke::smooth(0.12).along(path).mirror(true))?;
/// Bake::new().write(&scene, "hero-painted.glb")?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Stroke {
    mode: Mode<NodeId>,
    brush: Brush,
    paths: Vec<Vec<Vec3>>,
    time: f64,
}

impl Stroke {
    /// Raises a joint's weight. The vertex's other joints give way in proportion to their own.
    pub fn add(joint: NodeId, radius: f32) -> Self {
        Self::new(Mode::Add(joint), radius)
    }

    /// Lowers a joint's weight, in favour of the vertex's other joints. If it has none, the nearest one on the surface gains.
    pub fn subtract(joint: NodeId, radius: f32) -> Self {
        Self::new(Mode::Subtract(joint), radius)
    }

    /// Evens out the weights of all joints between neighbouring vertices, on the character nearest to its first point.
    pub fn smooth(radius: f32) -> Self {
        Self::new(Mode::Smooth, radius)
    }

    fn new(mode: Mode<NodeId>, radius: f32) -> Self {
        let brush = Brush { radius, strength: 1.0, mirror: false, connected: false };
        Self { mode, brush, paths: Vec::new(), time: 0.0 }
    }

    /// Drags the brush in straight lines through points in the world; one point is a dab. The brush is lifted between calls.
    pub fn along<P: Into<Point>>(mut self, points: impl IntoIterator<Item = P>) -> Self {
        self.paths.push(points.into_iter().map(|point| point.into().glam()).collect());
        self
    }

    /// The weight that is added or subtracted on the path, or how hard it is smoothed: from 0 to 1, which is the default.
    pub fn strength(mut self, strength: f32) -> Self {
        self.brush.strength = strength;
        self
    }

    /// Paints on the mesh as it is posed at this time in seconds, and not at 0.
    pub fn time(mut self, seconds: f64) -> Self {
        self.time = seconds;
        self
    }

    /// Also paints the same place on the character's other side, for the joint's twin, however the two sides are posed.
    pub fn mirror(mut self, mirror: bool) -> Self {
        self.brush.mirror = mirror;
        self
    }

    /// Paints only the surface that the path lies on, and spares a limb or a garment that is merely near.
    pub fn connected(mut self, connected: bool) -> Self {
        self.brush.connected = connected;
        self
    }
}

impl Scene {
    /// Paints skin weights, and returns how many vertices changed. Each of those still has weights that add up to 1.
    ///
    /// A stroke that reaches no vertex is an error, and an error changes nothing. To undo, keep a clone of the scene.
    pub fn paint_weights(&mut self, stroke: &Stroke) -> Result<usize> {
        let mode = stroke.mode.try_map(|joint| self.resolve(joint))?;
        let radius = positive("a brush's radius", stroke.brush.radius)?;
        within("a brush's strength", stroke.brush.strength, 0.0, 1.0)?;
        let points = || stroke.paths.iter().flatten();
        let &start = points().next().ok_or_else(|| Diagnostic::error("a stroke needs at least one point"))?;
        if let Some(point) = points().find(|point| !point.is_finite()) {
            return Err(Diagnostic::error(format!("a stroke's points must be finite, but one is {point}")).into());
        }
        let stage = self.compile()?;
        let mut player = stage.player()?;
        player.seek(stroke.time)?;
        let (mut painter, _) = player.start_stroke(mode, stroke.brush, start)?;
        for path in &stroke.paths {
            path.iter().for_each(|&point| painter.move_to(point));
            painter.lift();
        }
        let gap = painter.least_distance();
        if gap >= radius {
            let cause = format!("the stroke reaches no vertex: its radius is {radius}, and the nearest is {gap} away");
            let help = format!("its points are in the world, with the mesh as it is posed at {} s", stroke.time);
            return Err(Diagnostic::error(cause).with_help(help).into());
        }
        let mut total = 0;
        for PaintedMesh { node, model, skin, changed } in painter.painted()? {
            self.content.graph[node].model = Some(model);
            self.content.graph[node].skin = Some(skin);
            total += changed;
        }
        Ok(total)
    }
}

impl Player<'_> {
    /// A joint's weight at each of [`Player::vertices`]; 0 where it has none.
    pub fn skin_weights(&self, joint: NodeId) -> Result<Vec<f32>> {
        let stage = self.stage;
        let graph = &stage.content.graph;
        let joint = checked_joint(graph, joint.resolve(graph)?)?;
        let mut frame = Frame::default();
        self.fill(&mut frame);
        let mut weights = Vec::new();
        for (index, draw) in frame.draws.iter().enumerate() {
            let skin = stage.drawn.get(index).and_then(|&node| graph[stage.hierarchy.ids()[node]].skin.as_ref());
            let slots = skin.map(|skin| slots_of(graph, skin, joint)).unwrap_or_default();
            draw.model.for_each_part(&Affine3A::IDENTITY, &mut |part, _| {
                let weight = |vertex| {
                    let all = part.geometry.influences.iter().flat_map(|influences| influences.of(vertex));
                    all.filter(|(slot, _)| slots.contains(slot)).fold(0.0, |sum, (_, weight)| sum + weight)
                };
                weights.extend((0..part.geometry.positions.len()).map(weight));
            });
        }
        Ok(weights)
    }

    /// Begins a stroke in this pose, on the joint's character or else on the one nearest to `start`. Also gives the
    /// nodes of that character's meshes.
    pub(crate) fn start_stroke(&self, mode: Mode, brush: Brush, start: Vec3) -> Result<(Painter, Vec<Inner>)> {
        let graph = &self.stage.content.graph;
        let hierarchy = &self.stage.hierarchy;
        let drawn: Vec<Inner> = self.stage.drawn.iter().map(|&node| hierarchy.ids()[node]).collect();
        let mut frame = Frame::default();
        self.fill(&mut frame);
        // Whatever stands in for a mesh, such as cloth, may have dropped the draw's joints.
        let mut skinned = std::collections::BTreeMap::new();
        for (&node, draw) in drawn.iter().zip(&frame.draws) {
            let Some(skin) = &graph[node].skin else { continue };
            let mut palette = Vec::new();
            extend_palette(&mut palette, skin, hierarchy, &self.pose);
            skinned.insert(node, (palette, Deformation { skinning: skin.method, ..frame.deformation(draw) }));
        }
        let posed = |node: Inner| Deformation { palette: &skinned[&node].0, ..skinned[&node].1 };
        let gap = |&node: &Inner| {
            let deformation = posed(node);
            let parts = graph[node].model.iter().flat_map(|model| model.parts());
            let positions = parts.flat_map(|part| deformation.positions(&part.geometry));
            positions.map(|position| position.distance(start)).fold(f32::INFINITY, f32::min)
        };
        let characters = characters(graph, drawn.iter().copied());
        if characters.is_empty() {
            return Err(Diagnostic::error("there is no skinned mesh to paint").into());
        }
        let chosen = match mode {
            Mode::Add(joint) | Mode::Subtract(joint) => {
                let top = top_joint(graph, checked_joint(graph, joint)?);
                characters.iter().find(|(tops, _)| tops.contains(&top)).ok_or_else(|| {
                    Diagnostic::error(format!("no mesh is skinned to the skeleton of \"{}\"", graph[joint].name))
                })?
            }
            Mode::Smooth => {
                let gaps = characters.iter().map(|it| (it, it.1.iter().map(gap).fold(f32::INFINITY, f32::min)));
                gaps.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(&characters[0], |nearest| nearest.0)
            }
        };
        let meshes: Vec<_> = chosen.1.iter().map(|&node| (node, posed(node))).collect();
        let world = |id| hierarchy.index_of(id).map_or(Affine3A::IDENTITY, |node| self.pose.worlds[node]);
        Ok((Painter::new(graph, &meshes, world, mode, brush)?, chosen.1.clone()))
    }
}

/// The places in a skin that stand for a joint: its own, or that of the unnamed child on which reading FBX puts its scale.
pub(crate) fn slots_of(graph: &Graph, skin: &Skin, joint: Inner) -> Vec<usize> {
    let having = |wanted: &dyn Fn(Inner) -> bool| -> Vec<usize> {
        (0..skin.joints.len()).filter(|&slot| wanted(skin.joints[slot])).collect()
    };
    let own = having(&|listed| listed == joint);
    if own.is_empty() { having(&|listed| graph.contains(listed) && is_helper(graph, listed, joint)) } else { own }
}

/// Whether a node can be given weight.
pub(crate) fn is_joint(graph: &Graph, node: Inner) -> bool {
    graph[node].is_joint || graph.children(node).any(|child| graph[child].is_joint && is_helper(graph, child, node))
}

fn is_helper(graph: &Graph, node: Inner, of: Inner) -> bool {
    let is_unmoved = graph[node].local.trs().translation == Vec3::ZERO;
    graph.parent(node) == Some(of) && graph[node].name.is_empty() && !graph[of].name.is_empty() && is_unmoved
}

fn checked_joint(graph: &Graph, node: Inner) -> Result<Inner> {
    if is_joint(graph, node) {
        return Ok(node);
    }
    let cause = Diagnostic::error(format!("\"{}\" is not a joint, so it has no skin weights", graph[node].name));
    Err(cause.with_help("choose a bone of the character's skeleton").into())
}

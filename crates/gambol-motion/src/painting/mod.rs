//! Painting skin weights with a spherical brush on a posed character.
//!
//! A stroke does not accumulate: what it does to a vertex depends only on that vertex's least distance from its path,
//! in the pose and with the weights that it began with. So neither the pointer's speed nor the frame rate matters.

mod character;
mod footprint;
mod smoothing;
mod surface;
mod symmetry;
mod weights;

use std::sync::Arc;

use gambol_scene::deform::Deformation;
use gambol_scene::{Diagnostic, Graph, Model, NodeId, Skin};
use glam::{Affine3A, Vec3};

use character::Character;
pub use character::{characters, top_joint};
use footprint::Footprint;
use surface::Surface;
use symmetry::Symmetry;
use weights::{Change, Weights};

/// What a stroke does to the weights under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode<Joint = NodeId> {
    Add(Joint),
    Subtract(Joint),
    Smooth,
}

#[derive(Clone, Copy, Debug)]
pub struct Brush {
    /// In the world's units, and more than 0.
    pub radius: f32,
    /// From 0 to 1.
    pub strength: f32,
    /// Also paints the other side of the bind pose's plane of symmetry, for the joint's twin.
    pub mirror: bool,
    /// Paints only what the surface leads to from the brush's centre without leaving the brush.
    pub connected: bool,
}

/// A node's model and skin after a stroke. The skin has its old joints, followed by any that the stroke brought in.
#[derive(Clone, Debug)]
pub struct PaintedMesh {
    pub node: NodeId,
    pub model: Arc<Model>,
    pub skin: Arc<Skin>,
    /// How many of its vertices have other weights.
    pub changed: usize,
}

/// A stroke that is under way on one character. Vertices are numbered through all of the character's skinned parts.
pub struct Painter {
    brush: Brush,
    character: Character,
    surface: Surface,
    /// Each vertex's weights when the stroke began.
    weights: Vec<Weights>,
    /// The stroke itself, and then any mirror image of it.
    sides: Vec<Side>,
    /// Where the brush is, while it is down.
    last: Option<Vec3>,
}

struct Side {
    /// With the joint as a bone of the character.
    mode: Mode<usize>,
    footprint: Footprint,
    /// When subtracting, the bone that takes over at each site where there is no other.
    heirs: Vec<Option<usize>>,
}

impl Painter {
    /// `meshes` are one of the graph's [`characters`], each as it is posed, and `world` says where a node is in that pose.
    pub fn new(
        graph: &Graph,
        meshes: &[(NodeId, Deformation<'_>)],
        world: impl Fn(NodeId) -> Affine3A,
        mode: Mode,
        brush: Brush,
    ) -> Result<Self, Diagnostic> {
        let nodes: Vec<NodeId> = meshes.iter().map(|mesh| mesh.0).collect();
        let alone = character::isolated(graph, &nodes)?;
        let rig = crate::Rig::new(&alone);
        let character = Character::new(&rig, &nodes);
        let weights = character.weights();
        let surface = Surface::new(&character.bind_positions(), character.triangles());
        let mode = mode.try_map(|joint| {
            let foreign = || Diagnostic::error(format!("\"{}\" is not in this skeleton", graph[joint].name));
            rig.hierarchy.index_of(joint).map(|node| rig.bone_of(node)).ok_or_else(foreign)
        })?;
        let side = |mode: Mode<usize>, positions: Vec<Vec3>| {
            let heirs = match mode {
                Mode::Subtract(bone) => heirs(&rig, &surface, &weights, bone),
                _ => Vec::new(),
            };
            Side { mode, footprint: Footprint::new(positions), heirs }
        };
        let posed = character.meshes.iter().zip(meshes).flat_map(|(mesh, (_, posed))| mesh.positions(posed));
        let mut sides = vec![side(mode, posed.collect())];
        if brush.mirror {
            let symmetry = Symmetry::new(&rig, &character)?;
            let reflected = character.meshes.iter().zip(meshes).flat_map(|(mesh, (_, posed))| {
                mesh.positions(&Deformation { palette: &symmetry.palette(mesh, &world), ..*posed })
            });
            sides.push(side(mode.try_map(|bone| symmetry.twin(bone))?, reflected.collect()));
        }
        Ok(Self { brush, character, surface, weights, sides, last: None })
    }

    /// Drags the brush to a point in the world, or puts it down there.
    pub fn move_to(&mut self, point: Vec3) {
        let from = self.last.replace(point).unwrap_or(point);
        for side in &mut self.sides {
            side.footprint.sweep(from, point);
            if self.brush.connected {
                side.footprint.touch(point, &self.surface);
            }
        }
    }

    pub fn lift(&mut self) {
        self.last = None;
    }

    /// How near the stroke has come to any vertex.
    pub fn least_distance(&self) -> f32 {
        self.sides.iter().map(|side| side.footprint.least_distance()).fold(f32::INFINITY, f32::min)
    }

    /// The meshes that the stroke so far changes.
    pub fn painted(&self) -> Result<Vec<PaintedMesh>, Diagnostic> {
        let mut amounts: Vec<Vec<f32>> =
            self.sides.iter().map(|side| side.footprint.amounts(&self.brush, &self.surface)).collect();
        // Where a stroke meets its mirror image with the same joint, the middle is not painted twice.
        if let ([own, mirrored], [first, second]) = (&self.sides[..], &mut amounts[..])
            && own.mode == mirrored.mode
        {
            first.iter_mut().zip(second).for_each(|(own, mirrored)| *own = own.max(*mirrored));
            amounts.pop();
        }
        let limit = self.character.most_influences();
        let changed = match self.sides[0].mode {
            Mode::Smooth => smoothing::smoothed(&self.weights, &amounts[0], &self.surface, limit),
            _ => (0..self.weights.len()).map(|vertex| self.shifted(vertex, &amounts, limit)).collect(),
        };
        self.character.with_weights(&changed)
    }

    /// A vertex's weights after adding or subtracting; nothing if they stay.
    fn shifted(&self, vertex: usize, amounts: &[Vec<f32>], limit: usize) -> Option<Weights> {
        let changes = self.sides.iter().zip(amounts).filter_map(|(side, amounts)| match side.mode {
            _ if amounts[vertex] == 0.0 => None,
            Mode::Add(bone) => Some(Change { bone, by: amounts[vertex], heir: None }),
            Mode::Subtract(bone) => {
                Some(Change { bone, by: -amounts[vertex], heir: side.heirs[self.surface.site_of(vertex)] })
            }
            Mode::Smooth => None,
        });
        self.weights[vertex].shifted(&changes.collect::<Vec<_>>(), limit)
    }
}

impl<Joint> Mode<Joint> {
    /// The same mode, with the joint named in another way.
    pub fn try_map<T, E>(self, convert: impl FnOnce(Joint) -> Result<T, E>) -> Result<Mode<T>, E> {
        Ok(match self {
            Self::Add(joint) => Mode::Add(convert(joint)?),
            Self::Subtract(joint) => Mode::Subtract(convert(joint)?),
            Self::Smooth => Mode::Smooth,
        })
    }
}

/// For each site, the bone that takes the weight which `bone` loses if it is alone there: the heaviest other bone at the
/// nearest site that has one. A shell that is wholly the bone's goes to the bone above it, or else to one below.
fn heirs(rig: &crate::Rig, surface: &Surface, weights: &[Weights], bone: usize) -> Vec<Option<usize>> {
    let relatives = rig.lineage(bone).chain(rig.hierarchy.subtree(bone));
    let relative = relatives.filter(|&other| rig.has_skin(other)).map(|it| rig.bone_of(it)).find(|&it| it != bone);
    let parent = rig.lineage(bone).skip(1).map(|it| rig.bone_of(it)).find(|&other| rig.is_joint(other));
    let own = |site| surface.vertices_at(site).find_map(|vertex| weights[vertex].heaviest_but(bone));
    let nearest = surface.spread((0..surface.site_count()).map(own).collect());
    nearest.into_iter().map(|heir| heir.or(relative).or(parent)).collect()
}

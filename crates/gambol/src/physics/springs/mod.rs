//! Spring bones: hair, tails and skirts that swing after the character that carries them.
//!
//! Those that a scene asks for are `chains`; those that a VRM file declares follow its specification, in `declared`.
//! Both only turn joints, so they bake to joints.

mod chains;
mod declared;
mod fitting;
mod floor;

use gambol_scene::{Diagnostic, Trs};
use glam::{Affine3A, Quat, Vec3};

pub(crate) use declared::DeclaredSprings;

use super::{not_negative, within};
use crate::stage::Target;
use crate::syntax::Origin;
use crate::{NodeId, Scene};

/// A chain's anchor has been cut to another place, and has not moved there, when its stride from one tick to the next
/// grows by this share of its skeleton's size.
const CUT: f32 = 0.12;

/// How chains of joints swing, for [`Scene::add_spring_bones`].
#[derive(Clone, Debug)]
pub struct SpringBones {
    pub(crate) roots: Vec<Target>,
    pub(crate) frequency: f64,
    pub(crate) damping: f64,
    pub(crate) drag: f64,
    pub(crate) gravity: f64,
    pub(crate) limit: f64,
    pub(crate) radius: Option<f64>,
    pub(crate) collide: bool,
}

impl SpringBones {
    /// Makes these joints, and all below them, swing about their animation.
    pub fn new(roots: impl IntoIterator<Item = NodeId>) -> Self {
        let roots = roots.into_iter().map(Target::Id).collect();
        Self { roots, frequency: 1.5, damping: 0.3, drag: 1.0, gravity: 1.0, limit: 60.0, radius: None, collide: true }
    }

    setters! {
        /// Swings a second at the tip of a chain; 1.5 by default. Higher is stiffer.
        frequency: f64 => |it| it;
        /// The damping ratio: 0 swings for ever, and 1 comes back without swinging. It is 0.3 by default.
        damping: f64 => |it| it;
        /// The resistance of the air, per second, which makes a chain trail; 1 by default.
        drag: f64 => |it| it;
        /// The share of the scene's gravity that it feels when it is tilted from its rest pose; 1 by default.
        gravity: f64 => |it| it;
        /// The most degrees that one joint bends; 60 by default.
        limit: f64 => |it| it;
        /// How far its bones keep from what they meet; by default the thickness of the skin around each.
        radius: f64 => Some;
        /// Whether it meets the character's body, scenery and rigid bodies, as it does by default.
        collide: bool => |it| it;
    }

    fn check(&self) -> Result<(), Diagnostic> {
        within(0.01, 100.0, &[("frequency", Some(self.frequency))])?;
        within(0.0, 10.0, &[("damping", Some(self.damping)), ("gravity", Some(self.gravity))])?;
        within(1.0, 180.0, &[("limit", Some(self.limit))])?;
        not_negative(&[("drag", Some(self.drag)), ("radius", self.radius)])
    }
}

impl Scene {
    /// Adds spring bones. They replace any that a VRM file declares for the same joints.
    pub fn add_spring_bones(&mut self, springs: SpringBones) {
        self.script.add(None, Origin::default(), springs);
    }

    /// Makes the springs that its nodes declare play, if there are any.
    pub(crate) fn imply_springs(&mut self) {
        if self.script.implied.is_none() && self.content.graph.iter().any(|(_, node)| node.spring.is_some()) {
            self.script.implied = Some(Box::new(declared::DeclaredSpringsRecipe));
        }
    }
}

/// Tells a cut, such as the end of a looped walk, from motion. A chain is carried across one, or it would crack like a whip.
#[derive(Clone, Copy)]
struct CutDetector {
    position: Vec3,
    stride: Vec3,
}

impl CutDetector {
    fn new(position: Vec3) -> Self {
        Self { position, stride: Vec3::ZERO }
    }

    /// Notes the next position. After a cut, gives the stride that would have been expected.
    fn cut(&mut self, position: Vec3, size: f32) -> Option<Vec3> {
        let before = std::mem::replace(self, Self { position, stride: position - self.position });
        (self.stride.length() - before.stride.length() > CUT * size).then_some(before.stride)
    }
}

/// The least turn, in its parent's space, that points a node's `tail` at a place in the world.
fn turn_towards(world_from_parent: &Affine3A, local: &Trs, tail: Vec3, goal: Vec3) -> Quat {
    let from = (local.rotation * (local.scale * tail)).try_normalize();
    let to = (world_from_parent.inverse().transform_point3(goal) - local.translation).try_normalize();
    from.zip(to).map_or(Quat::IDENTITY, |(from, to)| Quat::from_rotation_arc(from, to))
}

/// The diagonal of the box around the skeleton that a node is in, or else around its parent and all below that.
fn skeleton_size(
    graph: &gambol_scene::Graph,
    hierarchy: &gambol_scene::Hierarchy,
    rest: &gambol_scene::Pose,
    node: usize,
) -> f32 {
    let upwards = std::iter::successors(hierarchy.parent(node), |&node| hierarchy.parent(node));
    let top =
        upwards.filter(|&node| graph[hierarchy.ids()[node]].is_joint).last().or(hierarchy.parent(node)).unwrap_or(node);
    gambol_scene::Aabb::of(hierarchy.subtree(top).map(|node| rest.worlds[node].translation.into())).size().length()
}

//! A copy of its prototype's nodes for each member of a flock, posed as the member would be drawn.

use gambol_render::Frame;
use gambol_scene::{Diagnostic, Local, Node, NodeId, Pose};

use super::{FlockRecipe, FlockSimulation};
use crate::deformers::PlacedTerrain;
use crate::population::{MemberPose, Prototype};
use crate::stage::{Compiler, Moment, Shown};
use crate::{Player, Scene, Stage};

/// Nodes times frames, for all the members of one flock.
const MAX_SAMPLES: usize = 60_000_000;
const MAX_NODES: usize = 500_000;

/// The parent of one member's copy. The prototype's nodes follow it in the hierarchy, in their own order.
pub(crate) type InstanceRoot = NodeId;

/// Adds the copies to a scene, for each flock of its stage.
pub(crate) fn add_baked_instances(scene: &mut Scene, stage: &Stage, frames: usize) -> Result<(), Diagnostic> {
    for flock in stage.simulators::<FlockSimulation>() {
        let id = stage.hierarchy.ids()[flock.node];
        let path = stage.path(flock.node);
        let largest = flock.kinds.iter().map(|kind| kind.stage.hierarchy.len()).max().unwrap_or(0);
        let nodes = flock.count as usize * (1 + largest);
        if nodes > MAX_NODES || nodes.saturating_mul(frames) > MAX_SAMPLES {
            let size = format!("flock \"{path}\" would bake to {nodes} nodes over {frames} frames");
            return Err(Diagnostic::error(format!(
                "{size}; the limits are {MAX_NODES} nodes and {MAX_SAMPLES} samples"
            ))
            .with_help("bake fewer members, or fewer frames"));
        }
        let graph = &mut scene.content.graph;
        let instance = |member: usize| {
            let root = graph.add(Some(id), Node::named(format!("{}-{member}", graph[id].name)));
            if let Some(kind) = flock.kinds.get(member % flock.kinds.len().max(1)) {
                for copy in graph.graft(Some(root), &kind.stage.content.graph).into_iter().flatten() {
                    graph[copy].camera = None;
                }
            }
            root
        };
        let baked_instances = (0..flock.count as usize).map(instance).collect();
        let mut recipes = scene.script.recipes_mut::<FlockRecipe>();
        if let Some(recipe) = recipes.find(|recipe| recipe.node == id && recipe.baked_instances.is_none()) {
            recipe.baked_instances = Some(baked_instances);
        }
    }
    Ok(())
}

pub(crate) struct BakedInstances {
    roots: Vec<usize>,
    /// For each kind, the prototype's nodes that move.
    moving: Vec<Vec<usize>>,
}

impl BakedInstances {
    pub(crate) fn new(compiler: &Compiler<'_>, baked_instances: &[InstanceRoot], kinds: &[Prototype]) -> Self {
        let moving = |kind: &Prototype| kind.moving_nodes().collect();
        let roots = baked_instances.iter().filter_map(|&root| compiler.hierarchy.index_of(root)).collect();
        Self { roots, moving: kinds.iter().map(moving).collect() }
    }

    /// The nodes that it poses.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.roots.iter().enumerate().flat_map(|(member, &root)| {
            let moving = self.moving.get(member % self.moving.len().max(1)).into_iter().flatten();
            moving.map(move |node| root + 1 + node).chain([root])
        })
    }

    /// Poses each member of the kinds that are `wanted`, and visits it with its kind's number and its instance.
    fn for_each(
        &self,
        kinds: &[Prototype],
        member_poses: &[MemberPose],
        (terrain, now): (Option<&PlacedTerrain<'_>>, &Moment<'_>),
        wanted: impl Fn(&Player<'_>) -> bool,
        mut visit: impl FnMut(usize, &Player<'_>, usize, &MemberPose),
    ) {
        for (number, kind) in kinds.iter().enumerate() {
            let mut player = kind.player();
            let members = self.roots.iter().zip(member_poses).skip(number).step_by(kinds.len());
            for (&root, member_pose) in members.take(if wanted(&player) { usize::MAX } else { 0 }) {
                if kind.pose(&mut player, member_pose, now.inputs, terrain).is_ok() {
                    visit(number, &player, root, member_pose);
                }
            }
        }
    }

    pub(crate) fn apply(
        &self,
        kinds: &[Prototype],
        member_poses: &[MemberPose],
        terrain: Option<&PlacedTerrain<'_>>,
        now: &Moment<'_>,
        pose: &mut Pose,
    ) {
        let Some(&first) = self.roots.first() else { return };
        let flock_from_world = now.parent_world(pose, first).inverse();
        for (&root, member_pose) in self.roots.iter().zip(member_poses) {
            pose.locals[root] = Local::from_matrix(flock_from_world * member_pose.world_from_member);
        }
        let copy = |kind: usize, player: &Player<'_>, root: usize, _: &MemberPose| {
            self.moving[kind].iter().for_each(|&node| pose.locals[root + 1 + node] = player.pose.locals[node]);
            let start = now.hierarchy.weights(root).end;
            pose.weights[start..start + player.pose.weights.len()].copy_from_slice(&player.pose.weights);
        };
        self.for_each(kinds, member_poses, (terrain, now), |_| true, copy);
    }

    /// Passes on the shapes and lights that vary.
    pub(crate) fn show(&self, kinds: &[Prototype], member_poses: &[MemberPose], now: &Moment<'_>, shown: &mut Shown) {
        let varies = |player: &Player<'_>| !player.shown.models.is_empty() || !player.shown.lights.is_empty();
        self.for_each(kinds, member_poses, (None, now), varies, |_, player, root, _| {
            shown.models.extend(player.shown.models.iter().map(|(node, model)| (root + 1 + node, model.clone())));
            shown.lights.extend(player.shown.lights.iter().map(|&(node, light)| (root + 1 + node, light)));
        });
    }

    /// Passes on the warps.
    pub(crate) fn draw(&self, kinds: &[Prototype], member_poses: &[MemberPose], now: &Moment<'_>, frame: &mut Frame) {
        let drawn = |player: &Player<'_>| {
            let mut own = Frame::default();
            player.fill(&mut own);
            own.draws
        };
        let warped = |player: &Player<'_>| drawn(player).iter().any(|draw| draw.warp.is_some());
        self.for_each(kinds, member_poses, (None, now), warped, |_, player, root, member_pose| {
            for (draw, own) in frame.draws[now.draws(now.hierarchy.subtree(root))].iter_mut().zip(drawn(player)) {
                draw.warp = own.warp.map(|warp| warp.moved(&member_pose.world_from_member).into());
                draw.model = own.model;
            }
        });
    }
}

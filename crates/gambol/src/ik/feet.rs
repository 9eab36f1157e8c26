//! Plants a character's feet on the ground that it walks over.

use gambol_motion::Rig;
use gambol_motion::humanoid::{Bone, Humanoid, Side};
use gambol_motion::ik::planting::{Footing, Leg, Walker};
use gambol_motion::ik::{DeclaredJoints, Goal, Solver};
use gambol_motion::jointed::{Biped, HingedLeg};
use gambol_motion::quadruped::Quadruped;
use gambol_scene::{Diagnostic, Graph, NodeId, Pose};
use glam::{DVec3, Vec3};

use super::chain::Chain;
use super::reach::{BODY_DEPTH, TwoBones};
use crate::deformers::{Terrain, TerrainState};
use crate::stage::{Access, Channels, Compiler, Moment, NodeRef, Recipe, Role, Simulation, Tick};

/// A subtree with more nodes than this is a whole scene, and is not searched for a body.
const LARGEST_BODY: usize = 5000;
/// A body whose long axis has a cosine above this with Y is taken to stand upright.
const UPRIGHT: f32 = 0.95;
/// In leg lengths: the shortest toes that are believed, and the usual ones; the highest ankle, and the usual one.
const TOES: [f32; 2] = [0.05, 0.15];
const ANKLE: [f32; 2] = [0.5, 0.1];
/// The back and the front of a sole, in lengths of the toes ahead of the ankle.
const SOLE: [f32; 2] = [-0.3, 1.1];

#[derive(Clone, Debug)]
pub(crate) struct Planting {
    pub(crate) character: Option<NodeId>,
    /// The ankles; a humanoid's own, if there are none.
    pub(crate) feet: Vec<NodeRef>,
    /// The shapes at and below it are the ground.
    pub(crate) ground: NodeRef,
}

/// The way that the body a node belongs to faces in its bind pose, in the node's space; for any other node, +Z.
pub(super) fn forward_in(rig: &Rig, node: usize) -> Vec3 {
    let tops =
        rig.lineage(node).take(BODY_DEPTH).take_while(|&above| rig.hierarchy.subtree(above).len() < LARGEST_BODY);
    let body = tops.filter_map(|top| Humanoid::find_among(rig, rig.hierarchy.subtree(top)).ok()).next();
    let Some(body) = body.filter(|body| rig.hierarchy.subtree(body.required(Bone::Hips)).contains(&node)) else {
        return Vec3::Z;
    };
    let up = body.between(Bone::UpperArm, &rig.bind) - body.between(Bone::Foot, &rig.bind);
    let up = if up.normalize_or_zero().y > UPRIGHT { Vec3::Y } else { up };
    rig.bind[node].inverse().transform_vector3(body.across(Bone::UpperLeg, &rig.bind).cross(up)).normalize_or(Vec3::Z)
}

pub(super) fn forward(compiler: &Compiler<'_>, node: usize) -> Vec3 {
    forward_in(&Rig::new(compiler.graph), node)
}

impl Recipe for Planting {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let rig = Rig::new(compiler.graph);
        let base = self.character.map(|id| compiler.index(id)).transpose()?;
        let mut feet = self.feet.iter().map(|foot| compiler.index(foot)).collect::<Result<Vec<_>, _>>()?;
        let nodes = base.map_or(0..rig.hierarchy.len(), |base| rig.hierarchy.subtree(base));
        let mut joints = compiler.scene.script.declared_joints(&rig.hierarchy);
        joints.retain(|node, _| nodes.contains(node));
        if feet.is_empty() {
            let named =
                || Humanoid::find_among(&rig, nodes).map(|body| Side::BOTH.map(|side| body.required(Bone::Foot(side))));
            let is_robot = compiler.scene.script.is_robot(&rig.hierarchy, &joints);
            let of_robot = is_robot.then(|| Biped::find(&rig, &joints).ok()?.feet()).flatten();
            feet.extend(
                of_robot
                    .map_or_else(named, Ok)
                    .map_err(|why| why.diagnostic("the character").with_help("name its feet"))?,
            );
        }
        let floor = base.map_or(0.0, |base| rig.position(base).y);
        let leg = |&ankle: &usize| {
            let pelvis = feet
                .iter()
                .filter(|&&other| other != ankle)
                .filter_map(|&other| rig.common_ancestor(ankle, other))
                .max();
            let hinged = pelvis.and_then(|pelvis| HingedLeg::find(&rig, &joints, pelvis, ankle));
            leg(&rig, ankle, floor, hinged).ok_or_else(|| TwoBones::missing(compiler, ankle))
        };
        let legs = feet.iter().map(leg).collect::<Result<Vec<_>, _>>()?;
        let hips = hips_of(&rig, &legs).filter(|&hips| Some(hips) != base);
        let hips = hips.ok_or_else(|| {
            Diagnostic::error("the legs must hang from a node inside the character, which is raised and lowered")
        })?;

        // A robot is carried by its free joint, and hips that only turn cannot be raised.
        let hips = rig.lineage(hips).find(|node| joints.get(node).is_some_and(|joint| joint.is_free())).unwrap_or(hips);
        let may_rise = joints.get(&hips).is_none_or(|joint| joint.axes.iter().any(|axis| axis.slides));

        let companions = if may_rise && !joints.contains_key(&hips) { companions(&rig, hips) } else { Vec::new() };

        let ground =
            Terrain::new(compiler, compiler.index(&self.ground)?, rig.hierarchy.subtree(base.unwrap_or(hips)))?;
        let movable: Vec<Vec<usize>> = legs.iter().map(|leg| movable(&rig, &joints, leg)).collect();
        let chain = |(leg, movable): (&Leg, &Vec<usize>)| {
            movable
                .iter()
                .any(|node| joints.contains_key(node))
                .then(|| Chain::new(compiler, movable, &leg.joints[2..]))
        };
        let chains = legs.iter().zip(&movable).map(chain).collect();
        let sliding =
            joints.iter().filter(|(_, joint)| joint.axes.iter().any(|axis| axis.slides)).map(|(&node, _)| node);
        let sliding: Vec<usize> = sliding.filter(|node| movable.iter().any(|leg| leg.contains(node))).collect();
        let joints = || legs.iter().flat_map(|leg| leg.joints).chain(movable.iter().flatten().copied());
        let access = Access::new(Role::Modifier, "plant-feet")
            .writes(sliding.into_iter().chain([hips]).chain(companions.iter().copied()), Channels::TRANSLATION)
            .writes(joints(), Channels::ROTATION);
        let access = ground.declare(access.reads(joints()));
        compiler.simulation(
            access,
            Planted { walker: Walker { base, hips: may_rise.then_some(hips), companions, legs }, chains, ground },
        );
        Ok(())
    }
}

/// The legs of a humanoid or a quadruped that stands on its graph's origin.
pub(crate) fn find_walker(graph: &Graph) -> Option<Walker> {
    let rig = Rig::new(graph);
    let of_biped = || {
        let body = Humanoid::find_among(&rig, 0..rig.hierarchy.len()).ok()?;
        Some(Side::BOTH.map(|side| body.required(Bone::Foot(side))).to_vec())
    };
    let ankles =
        Quadruped::find(&rig, &DeclaredJoints::new(), false).map_or_else(of_biped, |animal| animal.ankles())?;
    let legs: Vec<Leg> = ankles.into_iter().map(|ankle| leg(&rig, ankle, 0.0, None)).collect::<Option<_>>()?;
    let hips = hips_of(&rig, &legs)?;
    Some(Walker { base: None, hips: Some(hips), companions: companions(&rig, hips), legs })
}

/// The highest joints of the hips' skeleton that neither carry the hips nor hang from them.
fn companions(rig: &Rig, hips: usize) -> Vec<usize> {
    let mut found = Vec::new();
    for joint in rig.lineage(hips).take_while(|&node| rig.is_joint(node)) {
        let siblings = rig.hierarchy.parent(joint).into_iter().flat_map(|parent| rig.hierarchy.children(parent));
        found.extend(siblings.filter(|&sibling| sibling != joint && rig.is_joint(sibling)));
    }
    found
}

/// The lowest node that all the legs hang from.
fn hips_of(rig: &Rig, legs: &[Leg]) -> Option<usize> {
    legs.iter()
        .try_fold(rig.hierarchy.parent(legs[0].joints[0])?, |above, leg| rig.common_ancestor(above, leg.joints[0]))
}

/// The sole is on the floor in the bind pose, and reaches a little past the foot's farthest joint.
fn leg(rig: &Rig, ankle: usize, floor: f32, hinged: Option<HingedLeg>) -> Option<Leg> {
    let TwoBones { bones: [hip, knee], hint } = match hinged {
        Some(leg) => {
            TwoBones { bones: [leg.hip, leg.knee], hint: rig.bind[leg.hip].inverse().transform_vector3(leg.bend) }
        }
        None => TwoBones::find(rig, ankle, Vec3::ZERO)?,
    };
    let at = rig.position(ankle);
    let length = rig.position(hip).distance(rig.position(knee)) + rig.position(knee).distance(at);
    let toes = rig.hierarchy.subtree(ankle).map(|node| (rig.position(node) - at).with_y(0.0));
    let toes = toes.max_by(|a, b| a.length().total_cmp(&b.length())).filter(|toes| toes.length() > TOES[0] * length);
    let toes = toes
        .unwrap_or_else(|| rig.bind[hip].transform_vector3(hint).with_y(0.0).normalize_or_zero() * TOES[1] * length);
    let height = at.y - hinged.and_then(|leg| leg.sole).unwrap_or(floor);
    let under = at - Vec3::Y * if (0.0..ANKLE[0] * length).contains(&height) { height } else { ANKLE[1] * length };
    let sole = SOLE.map(|ahead| rig.bind[ankle].inverse().transform_point3(under + ahead * toes));
    Some(Leg { joints: [hip, knee, ankle], sole, knee: hint })
}

/// The nodes of a leg that may turn: its three bones, and any with joints between them. A robot's foot may be welded on.
fn movable(rig: &Rig, joints: &DeclaredJoints, leg: &Leg) -> Vec<usize> {
    let [hip, knee, ankle] = leg.joints;
    let turns = |&node: &usize| {
        joints.contains_key(&node) || node == hip || node == knee || node == ankle && rig.is_joint(node)
    };
    rig.lineage(ankle).take_while(|&node| node >= hip).filter(turns).collect()
}

struct Planted {
    walker: Walker,
    /// For each leg that has joints, whose axes and limits it must keep to.
    chains: Vec<Option<Chain>>,
    ground: Terrain,
}

#[derive(Clone)]
struct PlantedState {
    /// At the tick before, and at this one.
    footings: [Footing; 2],
    ground: TerrainState,
}

impl Planted {
    fn footing(&self, before: Option<&Footing>, ground: &TerrainState, pose: &Pose, seconds: f32) -> Footing {
        let ground = self.ground.placed(ground, pose);
        self.walker.step(before, pose, &|point| ground.below(point), seconds)
    }
}

impl Simulation for Planted {
    type State = PlantedState;

    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<PlantedState, Diagnostic> {
        let ground = self.ground.start(now.inputs, pose);
        let footing = self.footing(None, &ground, pose, 1.0);
        Ok(PlantedState { footings: [footing.clone(), footing], ground })
    }

    fn step(&self, state: &mut PlantedState, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        self.ground.update(&mut state.ground, (tick.now.inputs, pose), tick.solids, tick.now.hierarchy);
        state.footings.swap(0, 1);
        state.footings[1] = self.footing(Some(&state.footings[0]), &state.ground, pose, tick.seconds as f32);
        Ok(())
    }

    fn bytes(&self, _state: &Self::State) -> usize {
        size_of::<Self::State>() + 128 * self.walker.legs.len()
    }

    fn apply(&self, state: &Self::State, now: &Moment<'_>, pose: &mut Pose) {
        let goals = self.walker.place_hips(state.footings.each_ref(), now.blend, now.hierarchy, pose);
        for ((leg, chain), goal) in self.walker.legs.iter().zip(&self.chains).zip(goals) {
            let [hip, _, ankle] = leg.joints;
            let animated = pose.locals[ankle];
            leg.reach(&goal, now.hierarchy, pose);
            let Some(chain) = chain else { continue };
            if !chain.moves(ankle) {
                pose.locals[ankle] = animated;
            }
            // The closed form has bent the knee the right way, and the solver goes on from what the joints allow of
            // that. Where the foot cannot have both its tilt and its place, it keeps its place.
            let whole = chain.goal(ankle, DVec3::ZERO, goal.position, Some(goal.rotation));
            chain.solve(Solver::local(), now, pose, &[&[whole], &[Goal { rotation: None, ..whole }]], 1.0);
            now.hierarchy.update_range(pose, now.hierarchy.subtree(hip));
        }
    }
}

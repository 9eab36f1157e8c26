//! Brings effectors to targets: by two-bone IK for an arm or a leg, and by damped least squares otherwise.

use gambol_motion::Rig;
use gambol_motion::humanoid::{Humanoid, Side};
use gambol_motion::ik::{Bend, Limb, Solver, posing};
use gambol_scene::expr::Expr;
use gambol_scene::{Diagnostic, Pose};
use glam::{DVec3, Vec3};

use super::chain::Chain;
use crate::stage::{Access, Channels, Compiler, Moment, NodeRef, Operator, Recipe, Role};

/// The solver's work grows with the cube of the joints that it moves.
const MAX_JOINTS: usize = 128;
/// How many ancestors are tried as the top of a humanoid.
pub(super) const BODY_DEPTH: usize = 16;
/// A bind pose shows which way a limb bends if its middle joint is off the line by this share of the upper bone.
const VISIBLE_BEND: f32 = 0.05;

/// `N` names a node.
#[derive(Clone, Debug)]
pub(crate) struct Target<N> {
    pub(crate) effector: N,
    /// In the effector's space.
    pub(crate) point: Vec3,
    pub(crate) target: N,
    /// Whether the effector takes the target's rotation too.
    pub(crate) orient: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Reaching {
    /// At least one.
    pub(crate) goals: Vec<Target<NodeRef>>,
    /// The highest node that may move.
    pub(crate) from: Option<NodeRef>,
    pub(crate) pole: Option<NodeRef>,
    /// Degrees.
    pub(crate) swivel: Option<Expr>,
    pub(crate) weight: Expr,
}

impl Recipe for Reaching {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let resolve = |goal: &Target<NodeRef>| {
            let effector = compiler.index(&goal.effector)?;
            let target = compiler.index(&goal.target)?;
            Ok(Target { effector, target, point: goal.point, orient: goal.orient })
        };
        let goals = self.goals.iter().map(resolve).collect::<Result<Vec<_>, Diagnostic>>()?;
        let from = self.from.as_ref().map(|node| compiler.index(node)).transpose()?;
        let pole = self.pole.as_ref().map(|node| compiler.index(node)).transpose()?;
        let effectors: Vec<usize> = goals.iter().map(|goal| goal.effector).collect();
        let bends = pole.is_some() || self.swivel.is_some();
        if bends && (goals.len() > 1 || from.is_some()) {
            return Err(Diagnostic::error(
                "a pole or a swivel is for one limb of two bones, so it goes with one goal and no `from`",
            ));
        }
        let mut movable = Vec::new();
        for goal in &goals {
            movable.extend(movable_nodes(compiler, goal, from)?);
        }
        let is_general = !movable.is_empty();
        if is_general && from.is_none() {
            // A skinned limb's bones turn freely, except for those that have joints.
            let rig = Rig::new(compiler.graph);
            let limbs = effectors.iter().filter_map(|&effector| humanoid_limb(&rig, effector));
            movable.extend(limbs.flat_map(|([upper, lower, _], _)| [upper, lower]).filter(|&bone| rig.deforms[bone]));
        }
        let limb = match (bends || !is_general, &goals[..]) {
            (false, _) => None,
            (true, [goal]) => Some(TwoBones::above(compiler, goal)?),
            (true, _) => return Err(Diagnostic::error("several goals need `from`: the highest node that may move")),
        };
        if let Some(limb) = limb.as_ref().filter(|_| !is_general) {
            movable.extend(limb.bones.into_iter().chain(goals[0].orient.then_some(effectors[0])));
        }
        movable.sort_unstable();
        movable.dedup();
        if movable.len() > MAX_JOINTS {
            return Err(Diagnostic::error(format!(
                "this would move {} joints, and the limit is {MAX_JOINTS}",
                movable.len()
            )));
        }
        let targets: Vec<usize> = goals.iter().map(|goal| goal.target).chain(pole).collect();
        targets.iter().try_for_each(|&target| check_independent(compiler, &movable, target))?;
        let access = Access::new(Role::Modifier, "reach").writes(movable.iter().copied(), Channels::PLACEMENT);
        let chain = is_general.then(|| Chain::new(compiler, &movable, &effectors));
        if let Some(&stray) = chain.as_ref().and_then(|chain| effectors.iter().find(|&&node| !chain.holds(node))) {
            let fault = Diagnostic::error(format!("there is no joint to move \"{}\"", compiler.path(stray)));
            return Err(fault.with_help("give it a reach of its own"));
        }
        self.swivel.iter().chain([&self.weight]).for_each(|expr| compiler.plays(expr));
        let polish = limb.as_ref().filter(|_| !is_general).map(|limb| Chain::new(compiler, &limb.bones, &effectors));
        let operator =
            Reached { goals, chain, limb, polish, pole, swivel: self.swivel.clone(), weight: self.weight.clone() };
        compiler.operator(access.reads(effectors).reads(targets), operator);
        Ok(())
    }
}

pub(super) fn check_independent(compiler: &Compiler<'_>, movable: &[usize], target: usize) -> Result<(), Diagnostic> {
    movable.iter().find(|&&node| compiler.hierarchy.subtree(node).contains(&target)).map_or(Ok(()), |&node| {
        let message =
            format!("\"{}\" moves with \"{}\", which is moved towards it", compiler.path(target), compiler.path(node));
        Err(Diagnostic::error(message).with_help("put the target outside the chain"))
    })
}

/// What the general solver moves for a goal: the joints above its effector if there are any, and
/// otherwise every node up to `from`. It is nothing if neither applies.
fn movable_nodes(compiler: &Compiler<'_>, goal: &Target<usize>, from: Option<usize>) -> Result<Vec<usize>, Diagnostic> {
    let hierarchy = compiler.hierarchy;
    let name = |node| compiler.path(node);
    if let Some(from) = from.filter(|&from| !hierarchy.subtree(from).contains(&goal.effector)) {
        return Err(Diagnostic::error(format!("\"{}\" is not below \"{}\"", name(goal.effector), name(from))));
    }
    let freedoms =
        |node: &usize| compiler.scene.script.joints.get(&hierarchy.ids()[*node]).map_or(0, |joint| joint.dofs.len());
    let lineage = std::iter::successors(Some(goal.effector), |&node| hierarchy.parent(node));
    // A free joint places a whole body, and is not part of its arm unless `from` says so.
    let chain: Vec<usize> = lineage.take_while(|node| from.map_or(freedoms(node) < 6, |from| *node >= from)).collect();
    let jointed: Vec<usize> = chain.iter().copied().filter(|node| freedoms(node) > 0).collect();
    Ok(if jointed.is_empty() && from.is_some() { chain } else { jointed })
}

/// The arm or leg of a humanoid that ends at or above a node, with 1 if it bends forwards and -1 if backwards.
fn humanoid_limb(rig: &Rig, end: usize) -> Option<([usize; 3], f32)> {
    // The three nearest nodes are the limb's own.
    let mut tops = rig.lineage(end).skip(3).take(BODY_DEPTH);
    let body = tops.find_map(|top| Humanoid::find_among(rig, rig.hierarchy.subtree(top)).ok())?;
    let mut limbs = Side::BOTH.into_iter().flat_map(|side| [(body.arm(side), -1.0), (body.leg(side), 1.0)]);
    limbs.rfind(|([_, lower, last], _)| rig.is_above(*lower, end) && rig.hierarchy.subtree(*last).contains(&end))
}

/// An arm or a leg.
pub(super) struct TwoBones {
    pub(super) bones: [usize; 2],
    /// The way that the middle joint sticks out when it bends, in the upper bone's space.
    pub(super) hint: Vec3,
}

impl TwoBones {
    fn above(compiler: &Compiler<'_>, goal: &Target<usize>) -> Result<Self, Diagnostic> {
        Self::ending_at(compiler, &Rig::new(compiler.graph), goal.effector, goal.point)
    }

    /// A humanoid's own limb, past any twist bones; or else the two nearest ancestors that are apart.
    pub(super) fn ending_at(compiler: &Compiler<'_>, rig: &Rig, end: usize, point: Vec3) -> Result<Self, Diagnostic> {
        Self::find(rig, end, point).ok_or_else(|| Self::missing(compiler, end))
    }

    pub(super) fn missing(compiler: &Compiler<'_>, end: usize) -> Diagnostic {
        Diagnostic::error(format!("there are not two bones above \"{}\"", compiler.path(end)))
            .with_help("to turn one node, use `aim`")
    }

    pub(super) fn find(rig: &Rig, end: usize, point: Vec3) -> Option<Self> {
        let tip = rig.bind[end].transform_point3(point);
        let nearest = || {
            let lower = rig.lineage(end).find(|&node| rig.position(node) != tip)?;
            let upper = rig.lineage(lower).find(|&node| rig.position(node) != rig.position(lower))?;
            Some(([upper, lower, end], 1.0))
        };
        let ([upper, lower, _], side) = humanoid_limb(rig, end).or_else(nearest)?;
        let bone = rig.position(lower) - rig.position(upper);
        let bent = bone.reject_from(tip - rig.position(upper));
        let hint = if bent.length() > VISIBLE_BEND * bone.length() {
            rig.bind[upper].inverse().transform_vector3(bent)
        } else {
            super::feet::forward_in(rig, upper) * side
        };
        Some(Self { bones: [upper, lower], hint })
    }
}

pub(super) struct Reached {
    pub(super) goals: Vec<Target<usize>>,
    chain: Option<Chain>,
    limb: Option<TwoBones>,
    /// The limb's two bones, for when one is scaled unevenly and the closed form misses.
    polish: Option<Chain>,
    pole: Option<usize>,
    swivel: Option<Expr>,
    weight: Expr,
}

impl Target<usize> {
    pub(super) fn tip(&self, pose: &Pose) -> DVec3 {
        pose.worlds[self.effector].transform_point3(self.point).as_dvec3()
    }
}

impl Reached {
    fn limb(&self, bones: &TwoBones, now: &Moment<'_>, pose: &Pose, end: DVec3) -> Result<(Limb, Bend), Diagnostic> {
        let [root, middle] = bones.bones.map(|bone| posing::position(pose, bone));
        let hint = pose.worlds[bones.bones[0]].transform_vector3(bones.hint).as_dvec3();
        let swivel = self.swivel.as_ref().map_or(Ok(0.0), |swivel| super::finite(swivel, "swivel", now))?.to_radians();
        Ok((
            Limb { root, middle, end, hint },
            Bend { pole: self.pole.map(|pole| posing::position(pose, pole)), swivel },
        ))
    }

    fn in_closed_form(
        &self,
        bones: &TwoBones,
        now: &Moment<'_>,
        pose: &mut Pose,
        weight: f64,
    ) -> Result<(), Diagnostic> {
        let goal = &self.goals[0];
        let moved = [bones.bones[0], bones.bones[1], goal.effector];
        let before = moved.map(|node| pose.locals[node].trs());
        let mut end = goal.tip(pose);
        let mut target = posing::position(pose, goal.target);
        let rotation = (goal.orient && goal.effector != bones.bones[1]).then(|| posing::rotation(pose, goal.target));
        if let Some(rotation) = rotation {
            // The hand's rotation fixes where its wrist must be.
            let wrist = posing::position(pose, goal.effector);
            target -= rotation * posing::rotation(pose, goal.effector).conjugate() * (end - wrist);
            end = wrist;
        }
        let (limb, bend) = self.limb(bones, now, pose, end)?;
        posing::reach(now.hierarchy, pose, bones.bones, &limb, target, bend);
        let is_stretched = posing::is_uneven(
            &(posing::rigid_space(now.hierarchy, pose, bones.bones[0]) * now.parent_world(pose, bones.bones[1])),
        );
        if let Some(chain) = self.polish.as_ref().filter(|_| is_stretched) {
            let point = if rotation.is_some() { DVec3::ZERO } else { goal.point.as_dvec3() };
            chain.solve(Solver::default(), now, pose, &[&[chain.goal(goal.effector, point, target, None)]], 1.0);
            now.hierarchy.update_range(pose, now.hierarchy.subtree(bones.bones[0]));
        }
        if let Some(rotation) = rotation {
            posing::orient(now.hierarchy, pose, goal.effector, rotation);
        }
        let count = if rotation.is_some() { 3 } else { 2 };
        for (node, before) in moved.into_iter().zip(before).take(count).filter(|_| weight < 1.0) {
            pose.locals[node] = before.lerp(&pose.locals[node].trs(), weight as f32).into();
        }
        Ok(())
    }
}

impl Operator for Reached {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let weight = super::weight(&self.weight, now)?;
        let chain = match (&self.chain, &self.limb) {
            (Some(chain), _) if weight > 0.0 => chain,
            (None, Some(bones)) if weight > 0.0 => return self.in_closed_form(bones, now, pose, weight),
            _ => return Ok(()),
        };
        let goals = self.goals.iter().map(|goal| {
            let rotation = goal.orient.then(|| posing::rotation(pose, goal.target));
            chain.goal(goal.effector, goal.point.as_dvec3(), posing::position(pose, goal.target), rotation)
        });
        let goals: Vec<_> = goals.collect();
        match &self.limb {
            // A jointed limb goes as near as it can to the closed form's elbow, and from there to its target.
            Some(bones) if chain.holds(bones.bones[1]) => {
                let (limb, bend) = self.limb(bones, now, pose, self.goals[0].tip(pose))?;
                let elbow = limb.reach(posing::position(pose, self.goals[0].target), bend).middle;
                chain.solve(
                    Solver::default(),
                    now,
                    pose,
                    &[&[goals[0], chain.goal(bones.bones[1], DVec3::ZERO, elbow, None)], &goals],
                    weight,
                );
            }
            _ => chain.solve(Solver::default(), now, pose, &[&goals], weight),
        }
        Ok(())
    }
}

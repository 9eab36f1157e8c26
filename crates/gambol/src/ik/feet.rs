//! Plants a character's feet on the ground that it walks over.

use gambol_motion::Rig;
use gambol_motion::humanoid::{Bone, Humanoid, Side};
use gambol_motion::ik::planting::{Footing, Leg, Walker};
use gambol_scene::deform::Deformation;
use gambol_scene::rays::{Ray, RayCache, RayScene};
use gambol_scene::{Diagnostic, NodeId, Pose, normal_matrix};
use glam::{Affine3A, Vec3};

use super::reach::TwoBones;
use crate::stage::{Access, Channels, Compiler, Moment, NodeRef, Recipe, Role, Simulation, Tick};

#[derive(Clone, Debug)]
pub(crate) struct Planting {
    pub(crate) character: Option<NodeId>,
    /// The ankles; a humanoid's own, if there are none.
    pub(crate) feet: Vec<NodeRef>,
    /// The rigid models at and below it are the ground.
    pub(crate) ground: NodeRef,
}

/// The way that the body a node belongs to faces in its bind pose, in the node's space; for any other node, +Z.
pub(super) fn forward_in(rig: &Rig, node: usize) -> Vec3 {
    let tops = rig.lineage(node).take(16).take_while(|&above| rig.hierarchy.subtree(above).len() < 5000);
    let body = tops.filter_map(|top| Humanoid::find_among(rig, rig.hierarchy.subtree(top)).ok()).next();
    let Some(body) = body.filter(|body| rig.hierarchy.subtree(body.required(Bone::Hips)).contains(&node)) else {
        return Vec3::Z;
    };
    let up = body.between(Bone::UpperArm, &rig.bind) - body.between(Bone::Foot, &rig.bind);
    let up = if up.normalize_or_zero().y > 0.95 { Vec3::Y } else { up };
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
        if feet.is_empty() {
            let nodes = base.map_or(0..rig.hierarchy.len(), |base| rig.hierarchy.subtree(base));
            let body = Humanoid::find_among(&rig, nodes)
                .map_err(|why| why.diagnostic("the character").with_help("name its feet"))?;
            feet.extend(Side::BOTH.map(|side| body.required(Bone::Foot(side))));
        }
        let floor = base.map_or(0.0, |base| rig.position(base).y);
        let legs = feet.iter().map(|&ankle| leg(compiler, &rig, ankle, floor)).collect::<Result<Vec<_>, _>>()?;
        let hips = legs.iter().try_fold(rig.hierarchy.parent(legs[0].joints[0]), |above, leg| {
            Some(rig.common_ancestor(above?, leg.joints[0]))
        });
        let hips = hips.flatten().filter(|&hips| Some(hips) != base);
        let hips = hips.ok_or_else(|| {
            Diagnostic::error("the legs must hang from a node inside the character, which is raised and lowered")
        })?;

        let mut cache = RayCache::default();
        let top = compiler.index(&self.ground)?;
        let is_ground = |&node: &usize| !rig.hierarchy.subtree(base.unwrap_or(hips)).contains(&node);
        let pieces = rig.hierarchy.subtree(top).filter(is_ground).filter_map(|index| {
            let node = &compiler.graph[rig.hierarchy.ids()[index]];
            let model = node.model.as_ref().filter(|_| node.skin.is_none())?;
            Some((index, cache.scene([(index, model, Deformation::rigid(Affine3A::IDENTITY))])))
        });
        let ground: Vec<(usize, RayScene)> = pieces.collect();
        if ground.is_empty() {
            return Err(Diagnostic::error(format!("\"{}\" has no shape to stand on", compiler.path(top))));
        }
        let joints = || legs.iter().flat_map(|leg| leg.joints);
        let access = Access::new(Role::Modifier, "plant-feet")
            .writes([hips], Channels::TRANSLATION)
            .writes(joints(), Channels::ROTATION);
        let access = access.reads(joints()).reads(ground.iter().map(|piece| piece.0));
        compiler.simulation(access, Planted { walker: Walker { base, hips, legs }, ground });
        Ok(())
    }
}

/// The sole is on the floor in the bind pose, and reaches a little past the foot's farthest joint.
fn leg(compiler: &Compiler<'_>, rig: &Rig, ankle: usize, floor: f32) -> Result<Leg, Diagnostic> {
    let TwoBones { bones: [hip, knee], hint } = TwoBones::ending_at(compiler, rig, ankle, Vec3::ZERO)?;
    let at = rig.position(ankle);
    let length = rig.position(hip).distance(rig.position(knee)) + rig.position(knee).distance(at);
    let toes = rig.hierarchy.subtree(ankle).map(|node| (rig.position(node) - at).with_y(0.0));
    let toes = toes.max_by(|a, b| a.length().total_cmp(&b.length())).filter(|toes| toes.length() > 0.05 * length);
    let toes =
        toes.unwrap_or_else(|| rig.bind[hip].transform_vector3(hint).with_y(0.0).normalize_or_zero() * 0.15 * length);
    let under =
        at - Vec3::Y * Some(at.y - floor).filter(|height| (0.0..0.5 * length).contains(height)).unwrap_or(0.1 * length);
    let sole = [under - 0.3 * toes, under + 1.1 * toes].map(|point| rig.bind[ankle].inverse().transform_point3(point));
    Ok(Leg { joints: [hip, knee, ankle], sole, knee: hint })
}

struct Planted {
    walker: Walker,
    /// Each node's model, in its own space, so that the ground may move.
    ground: Vec<(usize, RayScene)>,
}

impl Planted {
    fn footing(&self, before: Option<&Footing>, pose: &Pose, seconds: f32) -> Footing {
        let inverses: Vec<Affine3A> = self.ground.iter().map(|piece| pose.worlds[piece.0].inverse()).collect();
        let below = |point: Vec3| {
            let hits = self.ground.iter().zip(&inverses).filter(|piece| piece.1.is_finite()).filter_map(
                |((node, scene), inverse)| {
                    let hit = scene.nearest(
                        &Ray::new(inverse.transform_point3(point), inverse.transform_vector3(Vec3::NEG_Y)),
                        |_| true,
                    )?;
                    let normal = (normal_matrix(&pose.worlds[*node].matrix3) * hit.face_normal()).normalize_or(Vec3::Y);
                    Some((point.y - hit.distance, normal * normal.y.signum()))
                },
            );
            hits.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        self.walker.step(before, pose, &below, seconds)
    }
}

impl Simulation for Planted {
    /// The tick before, and this one.
    type State = [Footing; 2];

    fn start(&self, _now: &Moment<'_>, pose: &Pose) -> Result<Self::State, Diagnostic> {
        let footing = self.footing(None, pose, 1.0);
        Ok([footing.clone(), footing])
    }

    fn step(&self, state: &mut Self::State, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        state.swap(0, 1);
        state[1] = self.footing(Some(&state[0]), pose, tick.seconds as f32);
        Ok(())
    }

    fn bytes(&self, _state: &Self::State) -> usize {
        size_of::<Self::State>() + 128 * self.walker.legs.len()
    }

    fn apply(&self, state: &Self::State, now: &Moment<'_>, pose: &mut Pose) {
        self.walker.apply(state.each_ref(), now.blend, now.hierarchy, pose);
    }
}

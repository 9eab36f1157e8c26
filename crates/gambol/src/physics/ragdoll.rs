//! Bodies and joints for a humanoid rig. Limits are set about a relaxed stance, whatever pose the rig was bound in.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_motion::Rig;
use gambol_motion::humanoid::{Bone, Humanoid, Side};
use gambol_physics::Placement;
use gambol_physics::solid::Shape;
use gambol_rigid::{Collider, JointDesc, JointKind, Mass};
use gambol_scene::Diagnostic;
use glam::{Affine3A, DQuat, DVec3, Vec3};

use super::bindings::{BodyBinding, PlacedComponent};
use super::colliders::{plain_hull, residual};
use super::{Body, SpringBones};
use crate::scene::add_skin_points;
use crate::stage::Compiler;

/// In degrees: twist, sway, and flexion towards the way that the joint bends. With no sway it is a hinge.
type Limits = [[f64; 2]; 3];

const SPINE: Limits = [[-20.0, 20.0], [-15.0, 15.0], [-15.0, 35.0]];
const NECK: Limits = [[-50.0, 50.0], [-25.0, 25.0], [-30.0, 40.0]];
const SHOULDER: Limits = [[-40.0, 40.0], [-55.0, 55.0], [-40.0, 80.0]];
const ELBOW: Limits = [[0.0, 0.0], [0.0, 0.0], [0.0, 135.0]];
const HIP: Limits = [[-25.0, 25.0], [-30.0, 30.0], [-20.0, 85.0]];
const KNEE: Limits = [[0.0, 0.0], [0.0, 0.0], [0.0, 130.0]];
const ANKLE: Limits = [[-12.0, 12.0], [-15.0, 15.0], [-35.0, 20.0]];
/// How fast a joint's motion dies, per second: the tone of limp muscle.
const JOINT_DAMPING: f64 = 6.0;
/// The lengths of the segments that end in no joint, and the least of a piece of the trunk, in leg lengths.
const HEAD_LENGTH: f32 = 0.22;
const FOOT_LENGTH: f32 = 0.2;
const SHORTEST_VERTEBRA: f32 = 0.05;
/// The hand has no body of its own, so the forearm's is this many times as long as its bone.
const FOREARM_WITH_HAND: f32 = 1.4;
/// The tangent of the angle (39°) between the trunk and an arm at the zero of its limits.
const ARM_SPREAD: f32 = 0.8;
/// A joint that is this many leg lengths from the bone of its body is taken to hang from it, and gives it no shape.
const DANGLING: f32 = 0.3;
/// No body has less than this share of the whole volume: an iterative solver cannot hold a joint between unlike masses.
const LIGHTEST: f64 = 0.02;

/// One body of the ragdoll, in the bind pose.
#[derive(Clone, Copy)]
struct Segment {
    node: usize,
    /// To its far end.
    span: Vec3,
    /// Where it would point at the zero of its limits.
    neutral: Vec3,
    bends: Vec3,
    limits: Limits,
    /// Of the capsule that stands in for a missing mesh, as a share of the leg's length.
    girth: f32,
}

pub(super) struct Ragdoll {
    /// The first is the hips.
    pub(super) bindings: Range<usize>,
    pub(super) joints: Vec<JointDesc>,
    /// Pairs of bindings that are near enough in the skeleton to overlap.
    pub(super) exempt: Vec<[usize; 2]>,
    /// The joints that have no body, which stop playing their clip when it goes limp.
    pub(super) unsimulated_joints: Vec<usize>,
}

impl Ragdoll {
    /// Appends its bindings. `fit` gives the colliders of one node's own model in another's frame.
    pub(super) fn new(
        compiler: &Compiler<'_>,
        member: PlacedComponent<'_>,
        spec: &Body,
        owned: &[usize],
        bindings: &mut Vec<BodyBinding>,
        fit: &mut dyn FnMut(usize, usize) -> Result<Vec<Collider>, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let rig = Rig::new(compiler.graph);
        let hierarchy = compiler.hierarchy;
        let body = Humanoid::find_among(&rig, hierarchy.subtree(member.node))
            .map_err(|unmapped| unmapped.diagnostic(&format!("\"{}\"", compiler.path(member.node))))?;
        let segments = segments(&rig, &body);
        let first = bindings.len();
        let owner =
            |node: usize| rig.lineage(node).find_map(|above| segments.iter().position(|segment| segment.node == above));
        // A limb may hang outside the hips in the file, though not in the body.
        let parents: Vec<usize> =
            segments.iter().map(|it| hierarchy.parent(it.node).and_then(owner).unwrap_or(0)).collect();
        let from_bind: Vec<Affine3A> =
            segments.iter().map(|it| residual(&compiler.rest.worlds[it.node]) * rig.bind[it.node].inverse()).collect();

        let mut skin_points = BTreeMap::new();
        let mut points = vec![Vec::new(); segments.len()];
        let mut colliders = vec![Vec::new(); segments.len()];
        for &node in owned {
            add_skin_points(&mut skin_points, &compiler.graph[hierarchy.ids()[node]], hierarchy);
            if let Some(index) = owner(node) {
                colliders[index].extend(fit(node, segments[index].node)?);
            }
        }
        // Hair, skirts and tails would swell a body's convex hull until the character lay on air.
        let sprung = compiler.scene.script.recipes::<SpringBones>().flat_map(|springs| &springs.roots);
        let sprung: Vec<usize> = sprung.filter_map(|root| root.index(compiler).ok()).collect();
        let dangles = |joint: usize, segment: &Segment| {
            let offset = rig.position(joint) - rig.position(segment.node);
            let along = (offset.dot(segment.span) / segment.span.length_squared()).clamp(0.0, 1.0);
            let mut chain = rig.lineage(joint).take_while(|&above| above != segment.node);
            offset.distance(segment.span * along) > DANGLING * body.leg_length(&rig.bind)
                || chain.any(|above| sprung.contains(&above) || compiler.graph[hierarchy.ids()[above]].spring.is_some())
        };
        for (joint, held, index) in skin_points.iter().filter_map(|(&joint, held)| Some((joint, held, owner(joint)?))) {
            if dangles(joint, &segments[index]) {
                continue;
            }
            let into_body = from_bind[index] * rig.bind[joint];
            points[index].extend(held.iter().map(|&point| into_body.transform_point3(point).as_dvec3()));
        }
        for (index, (segment, mut colliders)) in segments.iter().zip(colliders).enumerate() {
            colliders.extend(plain_hull(&points[index]).map(|hull| (Placement::IDENTITY, hull)));
            if colliders.is_empty() {
                colliders.push(capsule(segment, &from_bind[index], body.leg_length(&rig.bind)));
            }
            bindings.push(BodyBinding::new(compiler, member, spec, segment.node, colliders));
        }
        share_mass(&mut bindings[first..], spec);

        let joint = |index: usize| {
            let segment = &segments[index];
            let parent = parents[index];
            let turn = glam::Quat::from_rotation_arc(segment.neutral, segment.span.normalize_or(segment.neutral));
            let frame = |side: usize, along: Vec3, bends: Vec3| {
                let [x, y] = [along, bends]
                    .map(|axis| from_bind[side].transform_vector3(axis).as_dvec3().normalize_or(DVec3::X));
                let z = x.cross(y).normalize_or(x.any_orthonormal_vector());
                let position = from_bind[side].transform_point3(rig.position(segment.node)).as_dvec3();
                Placement { position, rotation: DQuat::from_rotation_axes(z, x, z.cross(x)) }
            };
            // Limits hold best near the zero of a joint's angles, so that is put in the middle of its flexion.
            let [twist, sway, [least, most]] = segment.limits.map(|range| range.map(f64::to_radians));
            let middle = Placement { position: DVec3::ZERO, rotation: DQuat::from_rotation_x(0.5 * (least + most)) };
            JointDesc {
                kind: if sway[1] == 0.0 { JointKind::Hinge } else { JointKind::Ball },
                bodies: (Some(first + parent), first + index),
                frames: [
                    frame(parent, segment.neutral, segment.bends) * middle,
                    frame(index, turn * segment.neutral, turn * segment.bends),
                ],
                limits: [[0.5 * (least - most), 0.5 * (most - least)], twist, sway].map(Some),
                drag: JOINT_DAMPING,
            }
        };
        let is_trunk = |index: usize| segments[index].limits == SPINE;
        let is_near = |&[a, b]: &[usize; 2]| {
            parents[a] == parents[b]
                || parents[parents[b]] == a && is_trunk(parents[b])
                || is_trunk(a) && is_trunk(parents[b])
        };
        let pairs = (0..segments.len()).flat_map(|a| (a + 1..segments.len()).map(move |b| [a, b]));
        let is_unsimulated =
            |&node: &usize| rig.is_joint(node) && owner(node).is_some_and(|index| segments[index].node != node);
        Ok(Self {
            bindings: first..bindings.len(),
            joints: (1..segments.len()).map(joint).collect(),
            exempt: pairs
                .filter(is_near)
                .filter(|&[a, b]| parents[b] != a)
                .map(|pair| pair.map(|index| first + index))
                .collect(),
            unsimulated_joints: owned.iter().copied().filter(is_unsimulated).collect(),
        })
    }
}

/// The hips, the spine, the head and the limbs, each after that which carries it.
fn segments(rig: &Rig<'_>, body: &Humanoid) -> Vec<Segment> {
    let hips = body.required(Bone::Hips);
    let leg = body.leg_length(&rig.bind);
    let base = body.between(Bone::UpperLeg, &rig.bind);
    let top = body.between(Bone::UpperArm, &rig.bind);
    let up = (top - base).normalize_or(Vec3::Y);
    let forward = body.across(Bone::UpperLeg, &rig.bind).cross(up).normalize_or(Vec3::Z);
    let between = |from: usize, to: usize| rig.position(to) - rig.position(from);
    let upright = |node, span, limits, girth| Segment { node, span, neutral: up, bends: forward, limits, girth };

    let mut trunk = vec![hips];
    trunk.extend(body.spine.get(body.spine.len().saturating_sub(2) / 2).into_iter().chain(body.spine.last()));
    trunk.dedup();
    let ends = trunk[1..].iter().map(|&node| rig.position(node)).chain([top]);
    let length = |node: usize, end: Vec3| (end - rig.position(node)).dot(up).max(SHORTEST_VERTEBRA * leg);
    let mut segments: Vec<Segment> =
        trunk.iter().zip(ends).map(|(&node, end)| upright(node, up * length(node, end), SPINE, 0.14)).collect();
    segments.extend(body.get(Bone::Head).map(|head| upright(head, up * HEAD_LENGTH * leg, NECK, 0.11)));
    for side in Side::BOTH {
        let [shoulder, elbow, wrist] = body.arm(side);
        let [hip, knee, ankle] = body.leg(side);
        let arm = between(shoulder, elbow);
        let thigh = between(hip, knee);
        let lowered = (up.cross(forward) * side.sign() * ARM_SPREAD - up).normalize();
        let along_arm = arm.normalize_or(lowered);
        let along_thigh = thigh.normalize_or(-up);
        segments.extend([
            Segment { neutral: lowered, ..upright(shoulder, arm, SHOULDER, 0.05) },
            Segment { neutral: along_arm, ..upright(elbow, between(elbow, wrist) * FOREARM_WITH_HAND, ELBOW, 0.045) },
            Segment { neutral: -up, ..upright(hip, thigh, HIP, 0.08) },
            Segment { neutral: along_thigh, bends: -forward, ..upright(knee, between(knee, ankle), KNEE, 0.06) },
            Segment { neutral: forward, bends: up, ..upright(ankle, forward * FOOT_LENGTH * leg, ANKLE, 0.05) },
        ]);
    }
    segments
}

fn capsule(segment: &Segment, from_bind: &Affine3A, leg: f32) -> Collider {
    let (along, length) = from_bind.transform_vector3(segment.span).as_dvec3().normalize_and_length();
    let radius = f64::from(from_bind.transform_vector3(Vec3::X).length() * segment.girth * leg);
    let placement = Placement { position: along * (0.5 * length), rotation: DQuat::from_rotation_arc(DVec3::Y, along) };
    (placement, Shape::Capsule { radius, half_height: (0.5 * length - 0.5 * radius).max(0.01 * radius) })
}

/// By volume, but with no body so light that its joints cannot hold it.
fn share_mass(bindings: &mut [BodyBinding], spec: &Body) {
    let volumes: Vec<f64> =
        bindings.iter().map(|binding| gambol_rigid::mass_properties(&binding.body.colliders).volume).collect();
    let whole: f64 = volumes.iter().sum();
    let shares: Vec<f64> = volumes.iter().map(|volume| volume.max(LIGHTEST * whole)).collect();
    let each = spec.mass.unwrap_or(whole * spec.density.unwrap_or(1000.0)) / shares.iter().sum::<f64>();
    for (binding, share) in bindings.iter_mut().zip(shares) {
        binding.body.mass = Mass::Total(each * share);
        binding.body.is_linked = true;
    }
}

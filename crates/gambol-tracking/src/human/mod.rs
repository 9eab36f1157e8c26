//! A human body for any humanoid: links and shapes from its skin (`flesh`), an adult's ranges and strengths (`joints`),
//! and the postures in which it stands and gets up (`rising`).
//!
//! Each link's frame is its anatomical one, which is the identity in a T-pose that faces +Z with +X to the left.

mod flesh;
mod joints;
mod rising;

pub(crate) use flesh::{CORE, capsule};
use gambol_control::articulated::{Link, Mechanism};
use gambol_control::figure::{DofSettings, Drive, Figure, Friction, Part};
use gambol_motion::humanoid::{Bone, Side};
use gambol_motion::retarget::{Anatomy, SegmentKind};
use gambol_physics::Placement;
use glam::{DMat3, DVec3};
pub(crate) use rising::KeyedGetUp;

use crate::performer::{Control, Emphasis, Leg};
use crate::stance::Stance;
use crate::{Performer, STEP};
use flesh::Flesh;
use joints::Joint;

/// The adult whose strengths are listed: kilograms, and metres from the ankles to the shoulders.
const ADULT_MASS: f64 = 70.0;
pub const ADULT_STATURE: f64 = 1.35;
const WATER: f64 = 1000.0;
/// No link has less than this share of the mass.
const LIGHTEST: f64 = 0.003;
/// A servo's damping over its stiffness, in seconds.
pub(crate) const LAG: f64 = 0.12;
/// Every joint can hold up this many times what it carries, stretched out level. That matters to a cartoon's neck.
const LEAST_RESERVE: f64 = 3.0;
/// Metres a radian at which the attitudes of the pelvis, the chest, the head and the feet count.
const ATTITUDES: [f32; 4] = [0.15, 0.08, 0.04, 0.05];

/// What a user may say of a body.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    /// In metres.
    pub leg_length: f64,
    /// In kilograms; by default that of its volume of water.
    pub mass: Option<f64>,
    /// A factor on an adult's strengths, which already grow with mass and size.
    pub strength: f64,
    pub friction: f64,
    pub gravity: DVec3,
}

/// Which link is which.
#[derive(Clone, Debug)]
pub struct Human {
    kinds: Vec<SegmentKind>,
    /// Radians by which its arms must stand off its trunk, to hang clear of it.
    arm_spread: f64,
    leg_length: f64,
    /// From its ankles to its shoulders, as a multiple of an adult's.
    size: f64,
}

impl Human {
    /// Also gives its figure, with a link for each segment, by the `names`.
    pub fn new(anatomy: &Anatomy, names: &[String], build: &Build) -> (Self, Figure) {
        let flesh = Flesh::new(anatomy, build.leg_length);
        let kinds: Vec<SegmentKind> = anatomy.segments.iter().map(|segment| segment.kind).collect();
        let size = (build.leg_length + flesh.trunk_length) / ADULT_STATURE;
        let human = Self { kinds, arm_spread: flesh.arm_spread, leg_length: build.leg_length, size };
        let volume: f64 = flesh.lumps.iter().map(|lump| lump.volume).sum();
        let shares: Vec<f64> = flesh.lumps.iter().map(|lump| lump.volume.max(LIGHTEST * volume)).collect();
        let density = build.mass.unwrap_or(WATER * volume) / shares.iter().sum::<f64>();
        let mut links = Vec::new();
        for (index, (segment, lump)) in anatomy.segments.iter().zip(&flesh.lumps).enumerate() {
            let joint = Joint::of(segment.kind);
            let position = flesh.joints[index] - flesh.joints[segment.parent];
            let mass = density * shares[index];
            let square = lump.half * lump.half;
            links.push(Link {
                name: names[index].clone(),
                parent: (index > 0).then_some(segment.parent),
                rest: Placement { position, rotation: joint.neutral },
                joint: joint.model,
                mass,
                center: lump.center - flesh.joints[index],
                // Between an ellipsoid's fifth and a box's third.
                inertia: DMat3::from_diagonal((square.element_sum() - square) * (0.25 * mass)),
            });
        }
        let mut figure = Figure { step: STEP, gravity: build.gravity, ..Figure::new(Mechanism::new(links)) };
        let grip = Friction::even(build.friction);
        let part = |link: usize, (placement, shape): &(Placement, gambol_physics::solid::Shape)| {
            let link_from_shape = Placement { position: placement.position - flesh.joints[link], ..*placement };
            Part::new(link, shape.clone(), link_from_shape, flesh.lumps[link].volume, grip)
        };
        let lumps = flesh.lumps.iter().enumerate();
        figure.parts.extend(lumps.clone().filter_map(|(link, lump)| Some(part(link, lump.surface.as_ref()?))));
        let first_core = figure.parts.len();
        let cores = lumps.filter_map(|(link, lump)| Some(Part { collides: false, ..part(link, lump.core.as_ref()?) }));
        figure.parts.extend(cores);
        let count = figure.parts.len();
        let pairs = (first_core..count).flat_map(|a| (a + 1..count).map(move |b| [a, b]));
        let may_meet = |pair: &[usize; 2]| {
            let [a, b] = pair.map(|part| human.kinds[figure.parts[part].link]);
            flesh::may_meet(a, b) || flesh::may_meet(b, a)
        };
        figure.self_contacts = pairs.filter(may_meet).collect();
        human.give_motors(&mut figure, build);
        (human, figure)
    }

    fn give_motors(&self, figure: &mut Figure, build: &Build) {
        let at = figure.at_start();
        let mechanism = &figure.mechanism;
        let scale = build.strength * mechanism.mass() / ADULT_MASS * self.size;
        for (k, dof) in mechanism.dofs().iter().enumerate().skip(6) {
            let link = &mechanism.links()[dof.link];
            let place = k - mechanism.dofs_of(dof.link).start;
            let joint = Joint::of(self.kinds[dof.link]);
            let carried = at.composites[dof.link];
            let lever = (at.origin + carried.center()).distance(at.frames[dof.link].position);
            let needed = build.strength * LEAST_RESERVE * carried.mass * Figure::GRAVITY.length() * lever;
            let scale = scale.max(needed / joint.strength);
            let [low, high] = joint.ranges[place].map(f64::to_radians);
            let stiffness = joint.stiffness * scale;
            figure.freedoms[k] = DofSettings {
                name: match mechanism.dofs_of(dof.link).len() {
                    1 => link.name.clone(),
                    _ => format!("{}.r{}", link.name, ["x", "y", "z"][place]),
                },
                limits: Some((low, high)),
                stiffness,
                damping: LAG * stiffness,
                strength: joint.strength * scale,
                drives: vec![(0.0, Drive::Motor)],
                ..DofSettings::default()
            };
        }
    }

    /// `figure` is the one that [`Human::new`] gave, though its joints may have been moved.
    pub fn performer(&self, figure: Figure) -> Performer {
        let mechanism = &figure.mechanism;
        let chest = self.kinds.iter().rposition(|&kind| kind == SegmentKind::Spine);
        let mut controls = Vec::new();
        let mut emphases = Vec::new();
        for (link, &kind) in self.kinds.iter().enumerate() {
            // Offsets all along the spine would do much the same as one, and make the search wider.
            let is_searched = kind != SegmentKind::Spine || mechanism.links()[link].parent == Some(0);
            let spreads = mechanism.dofs_of(link).zip(Joint::of(kind).spreads).filter(|_| is_searched);
            controls.extend(spreads.filter(|(_, spread)| *spread > 0.0).map(|(dof, spread)| Control { dof, spread }));
            let attitude = match kind {
                SegmentKind::Bone(Bone::Hips) => ATTITUDES[0],
                _ if Some(link) == chest => ATTITUDES[1],
                SegmentKind::Bone(Bone::Head) => ATTITUDES[2],
                SegmentKind::Bone(Bone::Foot(_)) => ATTITUDES[3],
                _ => 0.0,
            };
            emphases.push(Emphasis { position: (self.kinds.len() as f32).sqrt().recip(), attitude });
        }
        let leg = |side| {
            let foot = self.link(Bone::Foot(side))?;
            Some(Leg { hip: vec![self.link(Bone::UpperLeg(side))?], ankle: vec![foot], foot })
        };
        let mut performer = Performer {
            controls,
            emphases,
            legs: Side::BOTH.into_iter().filter_map(leg).collect(),
            size: self.size,
            human: Some(self.clone()),
            ..Performer::bare(figure, self.leg_length)
        };
        performer.stance = Stance::new(&performer, self.standing(&performer));
        performer
    }

    fn link(&self, bone: Bone) -> Option<usize> {
        self.kinds.iter().position(|&kind| kind == SegmentKind::Bone(bone))
    }
}

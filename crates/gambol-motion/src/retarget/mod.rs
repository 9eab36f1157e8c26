//! Puts one skeleton's motion on another.
//!
//! Between humanoids, the motion is read into anatomical frames (`performance`), the character takes the same frames
//! with its own bone lengths (`character`), its feet are put on the floor (`footing`), and its other contacts are solved
//! on its own skin (`contacts`). What lies outside the humanoid goes by name (`extras`, `morphs`).

mod anatomy;
mod by_name;
pub(crate) mod character;
mod contacts;
mod dangling;
mod extras;
mod figure;
mod followers;
mod footing;
mod morphs;
mod palm;
pub(crate) mod performance;
mod root_motion;
pub(crate) mod series;
pub(crate) mod sole;
mod standing;
mod unmoved;

use std::ops::Range;

use gambol_scene::{Channel, Clip, Diagnostic};
use glam::{Affine3A, Vec3};

pub use anatomy::{Anatomy, Segment, SegmentKind};
pub use by_name::Namesakes;
pub(crate) use contacts::SelfTouch;
pub use contacts::{Miss, SelfTouches};
pub use footing::Sink;
pub use morphs::{Morphs, carry_morphs, is_facial};
pub use unmoved::unmoved_joints;

use crate::Rig;
use crate::clips::{Recorder, frame_times};
use crate::humanoid::{Axes, Bone, Humanoid};
use crate::rig::nearest_axis;
use character::Character;
use figure::{Figure, Stance};
use performance::Performance;
use root_motion::RootMotion;

/// A capture that starts more than this many leg lengths from the origin is moved there. One that is nearer was made so.
const NEAR_ORIGIN: f32 = 0.5;
/// A scale of travel that is this many times a character's own, or less by as much, is refused: its units must differ.
const WIDEST_SCALE_RATIO: f32 = 5.0;

/// A rig with its bone map, which has every required bone.
#[derive(Clone, Copy, Debug)]
pub struct Actor<'a> {
    pub rig: &'a Rig<'a>,
    pub body: &'a Humanoid,
    pub axes_unknown: bool,
}

/// A performer and the character that takes its part. All the characters of a group are in one rig, and so are the performers.
#[derive(Clone, Debug)]
pub struct Casting<'a> {
    pub character: Actor<'a>,
    /// The nodes of the rig that may belong to this character.
    pub nodes: Range<usize>,
    pub performer: Actor<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to solve contacts on the character's skin, and not only to plant its feet.
    pub skin_contacts: bool,
    /// Whether to move and turn the motion so that it starts where the character stands.
    pub recentre: bool,
    /// Whether the performer's file states its axes and has its own rig, so that a turn from the rest pose is meant.
    /// The skeleton that is fitted to a capture rests facing any way.
    pub states_heading: bool,
    /// The character's units for each metre that a performer travels. By default it is the ratio of their legs.
    pub travel_scale: Option<f32>,
}

/// A clip on the character's nodes, and what was worked out about the motion that it came from.
#[derive(Clone, Debug)]
pub struct Retargeted {
    pub clip: Clip,
    pub axes: Axes,
    /// Frames at the start that held a calibration pose, and now repeat the first real one.
    pub calibration_frames: usize,
    /// Quarter turns to the left, from 0 to 3, by which recentring turned the motion about the vertical.
    pub quarter_turns: u8,
    /// As in [`Options`].
    pub travel_scale: f32,
    /// The performer's nodes that move, and that nothing of the character moves with.
    pub left_out: Vec<usize>,
    pub misses: Vec<Miss>,
    /// By character.
    pub self_touches: Vec<SelfTouches>,
    /// The deepest of any performer.
    pub sink: Option<Sink>,
}

/// One performer's motion, by directions and planted feet alone.
pub fn retarget(character: &Actor, performer: &Actor, clip: &Clip) -> Result<Retargeted, Diagnostic> {
    let casting = Casting { character: *character, nodes: 0..character.rig.hierarchy.len(), performer: *performer };
    retarget_group(
        &[casting],
        clip,
        Options { skin_contacts: false, recentre: true, states_heading: false, travel_scale: None },
    )
}

/// The motion of one or more performers, who keep their places and their contacts with each other.
pub fn retarget_group(cast: &[Casting], clip: &Clip, options: Options) -> Result<Retargeted, Diagnostic> {
    let joints = cast.iter().map(|part| part.character.body.nodes().count().max(part.performer.body.nodes().count()));
    let times = frame_times(clip.duration, clip.rate, joints.sum())?;
    if cast.iter().any(|part| !part.character.body.leg_length(&part.character.rig.rest.worlds).is_normal()) {
        return Err(Diagnostic::error("the character's legs have no length"));
    }
    let mut performances = performances(cast, clip, &times, options)?;
    let is_at_home = options.recentre && cast.len() == 1;
    let characters: Vec<Character> =
        cast.iter().map(|part| Character::among(&part.character, part.nodes.clone(), is_at_home)).collect();
    let axes = performances[0].axes;
    let own_scale = |who: usize| characters[who].leg / (performances[who].leg * axes.metres_per_unit);
    let own_scales: Vec<f32> = (0..cast.len()).map(own_scale).collect();
    let mean_scale = own_scales.iter().sum::<f32>() / cast.len() as f32;
    let is_within_stride = |scale: &f32| (scale / mean_scale).max(mean_scale / scale) < WIDEST_SCALE_RATIO;
    let travel_scale = options.travel_scale.filter(is_within_stride).unwrap_or(mean_scale);
    let start = if options.recentre { distant_start(&performances) } else { Vec3::ZERO };
    let sink = performances.iter().filter_map(footing::sink).max_by(|a, b| a.depth.total_cmp(&b.depth));

    // A cycle is worked on between two copies of itself, so that its ends still meet.
    let is_cycle = performances.iter().all(Performance::is_cycle);
    let lead = if is_cycle { times.len() - 1 } else { 0 };
    let mut roots = Vec::new();
    let mut frames = Vec::new();
    for (who, (performance, character)) in performances.iter_mut().zip(&characters).enumerate() {
        let shift = -start / performance.leg;
        let stride = travel_scale / own_scales[who];
        let mut root = RootMotion::find(cast[who].performer.rig, performance, character, clip, &times);
        for (place, _) in root.iter_mut().flat_map(|root| &mut root.path) {
            *place = (*place + shift) * Vec3::new(stride, 1.0, stride);
        }
        roots.push(root);
        performance.frames.iter_mut().for_each(|stance| stance.shift(shift));
        if is_cycle {
            surround(&mut performance.frames);
        }
        frames.push(planted(performance, character, stride));
    }

    let wanted = lead..lead + times.len();
    let mut drapes = Vec::new();
    let mut people = Vec::new();
    for (who, character) in characters.iter().enumerate().filter(|_| options.skin_contacts) {
        let surface = character.surface();
        let (dangles, drape) = dangling::find(character, &surface);
        let mesh = (&surface, &dangles[..]);
        people.push(contacts::Person::new(&cast[who].performer, &performances[who], character, mesh, &frames[who]));
        drapes.push(drape);
    }
    let contacts::Solved { stances, mut misses, self_touches } = if people.iter().any(contacts::Person::has_skin) {
        contacts::solve(&mut people, wanted)
    } else {
        let stances = frames.iter().map(|frames| frames[wanted.clone()].to_vec()).collect();
        contacts::Solved { stances, misses: Vec::new(), self_touches: vec![SelfTouches::default(); cast.len()] }
    };

    let mut result = Recorder::new(&characters[0].rig.hierarchy, []).finish(clip, &times);
    let theirs = cast[0].performer.rig;
    let mut is_carried = vec![false; theirs.hierarchy.len()];
    for (who, character) in characters.iter().enumerate() {
        let mut own = recorded(character, &stances[who], roots[who].as_ref()).finish(clip, &times);
        own.tracks.extend(extras::carry(theirs, &performances[who], character, clip, &times, &mut is_carried));
        if let Some(drape) = drapes.get(who) {
            let depths = drape.apply(&mut own, &times, is_cycle);
            misses.extend(contacts::dangling_misses(who, &times, &depths, performances[who].rate));
        }
        result.tracks.extend(own.tracks);
    }
    Ok(Retargeted {
        clip: result,
        axes,
        calibration_frames: performances[0].calibration_frames,
        quarter_turns: quarter_turns(&axes, &cast[0].character, &characters[0]),
        travel_scale,
        left_out: extras::left_out(theirs, clip, &is_carried),
        misses,
        self_touches,
        sink,
    })
}

/// Whether a body was bound, or else rests, standing straight and symmetrical, as in a T- or an A-pose.
pub fn rests_neutrally(rig: &Rig, body: &Humanoid) -> bool {
    let figure = Figure::new(rig, body);
    figure.is_neutral(&figure.stance(&rig.bind, &Affine3A::IDENTITY))
}

/// The cosine of 70°, by which a clip may start turned from its rig's rest pose and still be taken to face that way.
const STRAFING: f32 = 0.34;

/// The cosine of 20°, within which a rest pose faces clearly along an axis.
const ALONG_AXIS: f32 = 0.94;

/// The heading of a clip that starts facing `start`, in a file that states its axes. `is_own_rig` is false for a capture.
fn stated_heading(rig: &Rig, body: &Humanoid, start: Vec3, is_own_rig: bool) -> Vec3 {
    let is_neutral = rests_neutrally(rig, body);
    // A file without a skin may rest in a frame of its clip, which shows no heading. The front is then the format's, +Z.
    if start.z > -STRAFING && !is_neutral {
        return Vec3::Z;
    }
    // A game's clip is made for its own rig, and a strafe turns the hips well aside without being off its heading.
    let at_rest = Axes::of_rig(rig, Some(body), None, false).facing;
    let is_stated = is_own_rig && is_neutral && at_rest.dot(nearest_axis(at_rest)) > ALONG_AXIS;
    if is_stated || start.dot(at_rest) > STRAFING { at_rest } else { start }
}

/// Quarter turns to the left from the way that a motion with these axes faces to the way that its character plays it.
fn quarter_turns(axes: &Axes, actor: &Actor, character: &Character) -> u8 {
    let theirs = nearest_axis(axes.rotation() * axes.facing);
    let upright = Axes::of_rig(actor.rig, Some(actor.body), None, actor.axes_unknown).rotation();
    let ours = upright * character.world_from_space.transform_vector3(Vec3::Z);
    let angle = libm::atan2f(theirs.cross(ours).y, theirs.dot(ours));
    (angle / std::f32::consts::FRAC_PI_2).round().rem_euclid(4.0) as u8
}

/// Everybody's motion in the axes of the first, which are turned to face +Z if it is recentred.
fn performances(
    cast: &[Casting],
    clip: &Clip,
    times: &[f32],
    options: Options,
) -> Result<Vec<Performance>, Diagnostic> {
    let Actor { rig, body, axes_unknown } = cast[0].performer;
    let axes = Axes::of_rig(rig, Some(body), Some(clip), axes_unknown);
    let axes = if axes_unknown {
        axes
    } else {
        Axes { facing: stated_heading(rig, body, axes.facing, options.states_heading), ..axes }
    };
    let axes = if options.recentre { axes } else { Axes { facing: axes.rotation().conjugate() * Vec3::Z, ..axes } };
    let read = |part: &Casting| {
        let performance = Performance::with_axes(&part.performer, clip, times, axes);
        match performance.frames.iter().position(|stance| !stance.positions.iter().all(|at| at.is_finite())) {
            Some(frame) => {
                Err(Diagnostic::error("the motion's legs have no length, or a joint is not at a finite position")
                    .at(format!("frame {frame}")))
            }
            None => Ok(performance),
        }
    };
    cast.iter().map(read).collect()
}

/// Where on the floor the middle of a group starts, in its file's units, unless that is near the origin.
fn distant_start(performances: &[Performance]) -> Vec3 {
    let starts = performances.iter().map(|own| own.figure.middle(&own.frames[0], Bone::UpperLeg).with_y(0.0) * own.leg);
    let start = starts.sum::<Vec3>() / performances.len() as f32;
    if start.length() > NEAR_ORIGIN * performances[0].leg { start } else { Vec3::ZERO }
}

/// Adds a copy of a cycle before it and another after it. Each joint of a copy is offset by the cycle's travel and seam,
/// so that the copies join on smoothly.
fn surround(frames: &mut Vec<Stance>) {
    let period = frames.len() - 1;
    let moved = |stance: &Stance, from: &Stance, to: &Stance| {
        let mut copy = stance.clone();
        for joint in 0..copy.positions.len() {
            copy.positions[joint] += to.positions[joint] - from.positions[joint];
            copy.rotations[joint] *= from.rotations[joint].conjugate() * to.rotations[joint];
        }
        copy
    };
    let before = frames[..period].iter().map(|stance| moved(stance, &frames[period], &frames[0]));
    let after = frames[1..].iter().map(|stance| moved(stance, &frames[0], &frames[period]));
    *frames = before.chain(frames.iter().cloned()).chain(after).collect();
}

/// The character's poses with its feet on the floor. It goes `stride` times as far as its own legs would take it.
fn planted(performance: &Performance, character: &Character, stride: f32) -> Vec<Stance> {
    let imitate = |theirs: &Stance| {
        let mut stance = character.imitate(&performance.figure, theirs);
        stance.shift(performance.figure.middle(theirs, Bone::UpperLeg).with_y(0.0) * (stride - 1.0));
        stance
    };
    let mut frames: Vec<Stance> = performance.frames.iter().map(imitate).collect();
    footing::plant(performance, character, &mut frames);
    frames.iter_mut().for_each(|stance| character.connect(stance));
    frames
}

fn recorded(character: &Character, stances: &[Stance], root: Option<&RootMotion>) -> Recorder {
    let root_channels =
        root.iter().flat_map(|root| [Channel::Translation, Channel::Rotation].map(|channel| (root.node, channel)));
    let mut recorder = Recorder::new(&character.rig.hierarchy, root_channels.chain(character.channels()));
    let mut pose = character.rig.rest.clone();
    for (frame, stance) in stances.iter().enumerate() {
        if let Some(root) = root {
            root.apply(character, frame, &mut pose);
        }
        character.pose(stance, &mut pose);
        recorder.record(&pose);
    }
    recorder
}

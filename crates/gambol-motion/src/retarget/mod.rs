//! Puts one skeleton's motion on another.
//!
//! Between humanoids, the motion is read into anatomical frames (`performance`), the character takes
//! the same frames with its own bone lengths (`character`), and its feet are put on the floor (`footing`).

mod by_name;
pub(crate) mod character;
mod figure;
mod footing;
mod performance;
pub(crate) mod series;
pub(crate) mod sole;

use gambol_scene::{Clip, Diagnostic};
use glam::Vec3;

pub use by_name::Namesakes;

use crate::Rig;
use crate::clips::{Recorder, frame_times};
use crate::humanoid::{Axes, Bone, Humanoid};
use character::Character;
use figure::Stance;
use performance::Performance;

/// A rig with its bone map, which has every required bone.
#[derive(Clone, Copy, Debug)]
pub struct Actor<'a> {
    pub rig: &'a Rig<'a>,
    pub body: &'a Humanoid,
    pub axes_unknown: bool,
}

/// A clip on the character's nodes, and what was worked out about the motion that it came from.
#[derive(Clone, Debug)]
pub struct Retargeted {
    pub clip: Clip,
    pub axes: Axes,
    /// Frames at the start that held a calibration pose, and now repeat the first real one.
    pub calibration_frames: usize,
}

pub fn retarget(character: &Actor, performer: &Actor, clip: &Clip) -> Result<Retargeted, Diagnostic> {
    let times =
        frame_times(clip.duration, clip.rate, character.body.nodes().count().max(performer.body.nodes().count()))?;
    if !character.body.leg_length(&character.rig.rest.worlds).is_normal() {
        return Err(Diagnostic::error("the character's legs have no length"));
    }
    let mut performance = Performance::new(performer, clip, &times);
    if let Some(frame) = performance.frames.iter().position(|stance| !stance.positions.iter().all(|at| at.is_finite()))
    {
        return Err(Diagnostic::error("the motion's legs have no length, or a joint is not at a finite position")
            .at(format!("frame {frame}")));
    }
    start_at_home(&mut performance);
    // A cycle is worked on between two copies of itself, so that its ends still meet.
    let lead = if performance.is_cycle() { surround(&mut performance.frames) } else { 0 };
    let target = Character::new(character);
    let mut frames: Vec<Stance> =
        performance.frames.iter().map(|theirs| target.imitate(&performance.figure, theirs)).collect();
    footing::plant(&performance, &target, &mut frames);

    let (mut recorder, mut pose) =
        (Recorder::new(&character.rig.hierarchy, target.channels()), character.rig.rest.clone());
    for stance in &mut frames[lead..lead + times.len()] {
        target.connect(stance);
        target.pose(stance, &mut pose);
        recorder.record(&pose);
    }
    Ok(Retargeted {
        clip: recorder.finish(clip, &times),
        axes: performance.axes,
        calibration_frames: performance.calibration_frames,
    })
}

/// A capture starts anywhere in its room. A clip that starts near the origin was made so, and stays.
fn start_at_home(performance: &mut Performance) {
    let start = performance.figure.middle(&performance.frames[0], Bone::UpperLeg).with_y(0.0);
    if start.length() > 0.5 {
        performance.frames.iter_mut().flat_map(|stance| &mut stance.positions).for_each(|position| *position -= start);
    }
}

/// Adds a copy of a cycle before it and another after it, and returns where the original now starts.
fn surround(frames: &mut Vec<Stance>) -> usize {
    let period = frames.len() - 1;
    let travel = (frames[period].positions[0] - frames[0].positions[0]).with_y(0.0);
    let moved = |stance: &Stance, by: Vec3| Stance {
        positions: stance.positions.iter().map(|&at| at + by).collect(),
        ..stance.clone()
    };
    let before = frames[..period].iter().map(|stance| moved(stance, -travel));
    *frames =
        before.chain(frames.iter().cloned()).chain(frames[1..].iter().map(|stance| moved(stance, travel))).collect();
    period
}

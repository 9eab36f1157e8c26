//! Finds where a leg, the neck or the tail of the character snaps round, though the performer's does not.
//!
//! A leg that is folded tight or stretched straight must turn its bones a long way to move its foot a little. So a foot
//! that lands where the character's build has no room for it can whip the knee round. A neck or a tail that strikes the
//! floor in a fall can be turned as suddenly.

use gambol_scene::{Clip, Trs};
use glam::{Affine3A, Quat};

use super::Quadruped;
use crate::Rig;

/// A snap is a turn of over so many degrees within so many seconds, or within one frame if that is longer.
const LEAST_DEGREES: f32 = 45.0;
const SECONDS: f32 = 1.0 / 30.0;
/// It is also so many times the turn of any joint of the performer's same part, then or just before or after.
const CONTRAST: f32 = 2.0;

/// A sudden turn that the transfer has made.
#[derive(Clone, Copy, Debug)]
pub struct Snap {
    pub node: usize,
    pub degrees: f32,
    pub time: f32,
}

/// The largest in the character's `clip`. `performed` is the performer's pose at each of `times`.
pub(super) fn largest(
    (rig, character): (&Rig, &Quadruped),
    clip: &Clip,
    performer: &Quadruped,
    performed: &[Vec<Affine3A>],
    times: &[f32],
) -> Option<Snap> {
    let span = ((SECONDS / times.get(1)?).round() as usize).max(1);
    let bound = rig.hierarchy.bind(clip);
    let mut pose = rig.rest.clone();
    let mut played = Vec::new();
    for &time in times {
        bound.sample(time.into(), &mut pose);
        rig.hierarchy.update(&mut pose);
        played.push(pose.worlds.clone());
    }
    let mut snaps = Vec::new();
    for (ours, theirs) in chains(character).iter().zip(&chains(performer)) {
        let theirs = steps(theirs, performed, span);
        for (node, steps) in steps(ours, &played, span) {
            for (frame, &degrees) in steps.iter().enumerate() {
                let around = frame.saturating_sub(span)..steps.len().min(frame + span + 1);
                let given = theirs.iter().flat_map(|(_, steps)| &steps[around.clone()]).copied().fold(0.0, f32::max);
                if degrees > LEAST_DEGREES.max(CONTRAST * given) {
                    snaps.push(Snap { node, degrees, time: times[frame] });
                }
            }
        }
    }
    snaps.into_iter().max_by(|a, b| a.degrees.total_cmp(&b.degrees))
}

/// The legs, the neck and the tail, each from the top down.
fn chains(animal: &Quadruped) -> Vec<Vec<usize>> {
    let legs = animal.legs.iter().map(|leg| [&[leg.fork][..], &leg.bones, &leg.paw[..leg.paw.len().min(1)]].concat());
    legs.chain([animal.neck.clone(), animal.tail.clone()]).collect()
}

/// Each joint of a chain, with the degrees by which it turns on the one above from each frame to that `span` later.
fn steps(chain: &[usize], frames: &[Vec<Affine3A>], span: usize) -> Vec<(usize, Vec<f32>)> {
    let of_joint = |&[above, node]: &[usize; 2]| {
        let turn = |worlds: &Vec<Affine3A>| {
            Trs::nearest(&worlds[above]).rotation.conjugate() * Trs::nearest(&worlds[node]).rotation
        };
        let turns: Vec<Quat> = frames.iter().map(turn).collect();
        let later = turns.iter().skip(span);
        (node, turns.iter().zip(later).map(|(from, to)| from.angle_between(*to).to_degrees()).collect())
    };
    chain.array_windows().map(of_joint).collect()
}

#[cfg(test)]
mod tests {
    use gambol_scene::{Channel, Graph, Keys, Node, Track};
    use glam::Vec3;

    use super::*;
    use crate::ik::DeclaredJoints;

    #[test]
    fn a_sudden_turn_is_a_snap_unless_the_performer_makes_it_too() {
        let mut graph = Graph::default();
        let mut joint = |parent, at: [f32; 3]| {
            let local = Trs::from_translation(Vec3::from(at)).into();
            graph.add(parent, Node { local, is_joint: true, ..Node::default() })
        };
        let back = joint(None, [0.0, 1.0, -0.6]);
        let chest = joint(Some(back), [0.0, 0.0, 1.2]);
        let [knee, ..] = [(back, 0.2), (back, -0.2), (chest, 0.2), (chest, -0.2)].map(|(girdle, x)| {
            let hip = joint(Some(girdle), [x, 0.0, 0.0]);
            let knee = joint(Some(hip), [0.0, -0.5, 0.15]);
            joint(Some(knee), [0.0, -0.5, -0.15]);
            knee
        });
        let rig = Rig::new(&graph);
        let animal = Quadruped::find(&rig, &DeclaredJoints::new(), false).unwrap();
        let times = [0.0, 0.1, 0.2];
        let turns = [0.0, 0.0, 80_f32].map(|degrees| Quat::from_rotation_x(degrees.to_radians()).to_array());
        let track = Track { node: knee, channel: Channel::Rotation, keys: Keys::linear(times, turns.concat()) };
        let clip = Clip { duration: 0.2, tracks: vec![track], ..Clip::default() };

        let mut performed = vec![rig.rest.worlds.clone(); 3];
        let snap = largest((&rig, &animal), &clip, &animal, &performed, &times).unwrap();
        assert!(rig.hierarchy.ids()[snap.node] == knee && snap.time == 0.1 && (snap.degrees - 80.0).abs() < 0.1);
        performed[2][snap.node] *= Affine3A::from_rotation_x(1.0);
        assert!(largest((&rig, &animal), &clip, &animal, &performed, &times).is_none());

        // The same turn, as that of a tail which the performer lacks.
        let mut tailed = Quadruped::find(&rig, &DeclaredJoints::new(), false).unwrap();
        tailed.tail = vec![snap.node - 1, snap.node];
        assert_eq!(largest((&rig, &tailed), &clip, &animal, &performed, &times).unwrap().node, snap.node);
    }
}

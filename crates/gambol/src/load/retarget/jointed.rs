//! Motions for characters that are not plain humanoids: robots, quadrupeds, and rigs with declared joints.

use gambol_motion::Rig;
use gambol_motion::humanoid::Side;
use gambol_motion::ik::DeclaredJoints;
use gambol_motion::jointed::{Biped, NotBiped, StandIn, Stray, Tracked, conform, strays};
use gambol_motion::quadruped::{OffFloor, Quadruped, Snap, transfer};
use gambol_motion::retarget::Namesakes;
use gambol_scene::{Channel, Clip, Diagnostic, Track, listed};

use super::{Mapping, Outcome, People, Receiver, Settings, bone_map, unmapped};
use crate::stage::Script;

/// A joint that is at a limit for more than this share of a clip is named in a note.
const OFTEN: f32 = 0.25;

/// The joints that are declared on a character.
#[derive(Default)]
pub(super) struct Joints {
    declared: DeclaredJoints,
    /// Whether they are from a robot's file, where whatever has no joint is welded.
    is_robot: bool,
}

impl Receiver<'_> {
    /// Makes every clip obey those of a script's joints that are on the character.
    pub(crate) fn with_joints(mut self, script: &Script) -> Self {
        let declared = script.declared_joints(&self.rig.hierarchy);
        self.joints = Joints { is_robot: script.is_robot(&self.rig.hierarchy, &declared), declared };
        self
    }

    pub(super) fn has_declared_joints(&self) -> bool {
        !self.joints.declared.is_empty()
    }

    /// As [`Receiver::carry`], for any kind of character.
    pub(super) fn carry_any(
        &mut self,
        rig: &Rig,
        body: &Mapping,
        axes_unknown: bool,
        clip: &Clip,
        file: &str,
    ) -> Outcome<Clip> {
        let has_joints = self.has_declared_joints();
        // A table was read straight onto the character's own nodes.
        if has_joints && rig.graph.lineage() == self.rig.graph.lineage() {
            return Ok(clip.clone());
        }
        let is_robot = has_joints && self.is_built_as_robot();
        if is_robot || self.body.is_err() || body.is_err() {
            let namesakes = Namesakes::new(self.rig, rig);
            if !namesakes.are_interchangeable(clip) {
                if let Some(carried) = self.carry_to_quadruped(rig, axes_unknown, &namesakes, clip, file)? {
                    return Ok(carried);
                }
                if is_robot && let Some(carried) = self.carry_to_robot(rig, body, axes_unknown, clip, file)? {
                    return Ok(carried);
                }
            }
        }
        let carried = match self.carry(rig, body, axes_unknown, clip, file) {
            // The character would take an animal's motion, so the fault is not its own.
            Err(_) if body.is_err() && self.as_quadruped().is_some() && !Namesakes::new(self.rig, rig).cover(clip) => {
                let fault =
                    Diagnostic::error(format!("the character stands on four legs, and none were found in {file}"));
                return Err(fault.with_help(
                    "the motion's skeleton must stand on four legs, each of two joints or more, at rest or in some frame; \
                     or else have the character's joint names",
                ));
            }
            carried => carried?,
        };
        let body = self.body.as_ref().ok().filter(|_| !is_robot);
        match conform(self.rig, &self.joints.declared, body, !self.axes_unknown, &carried)? {
            Some(tracked) => {
                let moved = body.map(|body| strays(self.rig, body, [&carried, &tracked.clip])).transpose()?;
                self.warn_of_strays(&moved.unwrap_or_default(), file);
                Ok(self.with_limits_noted(tracked, file))
            }
            None => Ok(carried),
        }
    }

    fn warn_of_strays(&mut self, strays: &[Stray], file: &str) {
        let line = |&Stray { node, distance, time }: &Stray| {
            format!("{} by up to {distance:.3}, at {time:.2} s", self.rig.label(node))
        };
        if !strays.is_empty() {
            let moved = format!(
                "the joints' limits move these from their places in {}, and any contact with them",
                self.subject(file)
            );
            self.note(Diagnostic::warning(moved).with_lines(strays.iter().map(line).collect()));
        }
    }

    /// Whether its limbs are chains of hinges, which a bone map has no names for.
    fn is_built_as_robot(&self) -> bool {
        let Ok(body) = &self.body else { return !self.rig.deforms.contains(&true) };
        let has_hinges_between = |[root, middle, end]: [usize; 3]| {
            let mut between = self.rig.lineage(end).take_while(|node| !body.spine.contains(node)).skip(1);
            between.any(|node| {
                node != root
                    && node != middle
                    && !body.nodes().any(|it| it == node)
                    && self.joints.declared.get(&node).is_some_and(|it| !it.is_free())
            })
        };
        let mut limbs = Side::BOTH.into_iter().flat_map(|side| [body.arm(side), body.leg(side)]);
        self.joints.is_robot || !self.rig.deforms.contains(&true) && limbs.any(has_hinges_between)
    }

    /// Nothing unless the motion is a person's.
    fn carry_to_robot(
        &mut self,
        rig: &Rig,
        body: &Mapping,
        axes_unknown: bool,
        clip: &Clip,
        file: &str,
    ) -> Outcome<Option<Clip>> {
        let biped = match Biped::find(self.rig, &self.joints.declared) {
            Ok(biped) => biped,
            Err(_) if body.is_err() => return Ok(None),
            Err(NotBiped::FourLegs) => {
                return Err(Diagnostic::error(format!(
                    "the robot stands on four legs, and {file} is a person's motion"
                )));
            }
            Err(NotBiped::NoLimbs) => {
                let fault =
                    Diagnostic::error("the robot shows neither two legs nor two arms to take a person's motion");
                return Err(fault.with_help(
                    "it must stand upright in its own file, with Z up, three hinges or more in a leg and two in an arm",
                ));
            }
        };
        let stand_in = StandIn::new(self.rig, biped);
        let its_rig = Rig::new(&stand_in.graph);
        let people = if self.settings.people == People::All { People::First } else { self.settings.people };
        let mut receiver = Receiver {
            rig: &its_rig,
            body: Ok(stand_in.body.clone()),
            axes_unknown: false,
            maps: self.maps,
            settings: Settings { people, ..self.settings },
            ensemble: None,
            joints: Joints::default(),
            // The stand-in's bones would mean nothing to the reader.
            outlined: vec![bone_map::outline(&its_rig, &stand_in.body)],
            clip: self.clip.clone(),
            left_out: Vec::new(),
            unrigged: None,
            notes: Vec::new(),
        };
        let Some(mut carried) = receiver.retarget_humanoid(rig, body, axes_unknown, clip, file)? else {
            // The robot would take a person's motion, so the fault is not its own.
            return match body {
                Err(why) if !Namesakes::new(self.rig, rig).cover(clip) => Err(unmapped(why, rig, file)),
                _ => Ok(None),
            };
        };
        let touches = &carried.self_touches[0];
        let tracked =
            stand_in.follow(self.rig, &self.joints.declared, !self.joints.is_robot, &carried.clip, touches)?;
        // What counts is how near the robot's own hands come, and not the stand-in's.
        carried.misses.retain(|miss| !miss.is_self_touch());
        carried.misses.extend(stand_in.misses(self.rig, &tracked.clip, touches));
        carried.misses.sort_by(|a, b| b.amount.total_cmp(&a.amount));

        self.settings.travel_scale = receiver.settings.travel_scale;
        if !self.maps.character.is_empty() {
            self.note(Diagnostic::warning(
                "a robot is mapped by its structure, so the bone map's character is not used",
            ));
        }
        let outline = stand_in.biped().outline(self.rig);
        self.note(Diagnostic::note("the links of the robot, from its structure").with_lines(outline));
        self.leave_out(receiver.left_out);
        receiver.notes.into_iter().for_each(|note| self.note(note));
        self.warn_of_misses(&carried.misses, false, file);
        Ok(Some(self.with_limits_noted(tracked, file)))
    }

    fn as_quadruped(&self) -> Option<Quadruped> {
        Quadruped::find(self.rig, &self.joints.declared, self.axes_unknown)
    }

    /// Nothing unless both stand on four legs.
    fn carry_to_quadruped(
        &mut self,
        rig: &Rig,
        axes_unknown: bool,
        namesakes: &Namesakes,
        clip: &Clip,
        file: &str,
    ) -> Outcome<Option<Clip>> {
        let Some(ours) = self.as_quadruped() else { return Ok(None) };
        let Some(theirs) = Quadruped::find_in_motion(rig, clip, axes_unknown) else { return Ok(None) };
        let mut result = transfer((self.rig, &ours), &self.joints.declared, (rig, &theirs), !axes_unknown, clip)?;
        for (whose, outline) in [("the character", ours.outline(self.rig)), (file, theirs.outline(rig))] {
            self.note(Diagnostic::note(format!("the bones of {whose}, from its shape")).with_lines(outline));
        }
        self.note(Diagnostic::note(format!("{file} was retargeted as a quadruped's motion")));
        if let Some(Snap { node, degrees, time }) = result.snap {
            let snap = Diagnostic::warning(format!(
                "{} turns by {degrees:.0}° at once at {time:.2} s in {}, far more than in the performer",
                self.rig.label(node),
                self.subject(file)
            ));
            self.note(snap.with_help(
                "a leg is too folded or stretched for that step, or the part strikes the floor; try a performer of a closer build",
            ));
        }
        if let Some(OffFloor { height, time }) = result.off_floor {
            let gap = Diagnostic::warning(format!(
                "the character is {:.0}% of a leg's height {} the floor at {time:.2} s in {}, though the performer stands on it",
                100.0 * height.abs(),
                if height > 0.0 { "above" } else { "under" },
                self.subject(file)
            ));
            self.note(gap.with_help(
                "see that the legs in the notes end at the paws, that the motion's floor is level, and that no joint's limit is in the way",
            ));
        }

        // Ears, jaws and the like have no place in the map, and go by name.
        let tracks = &mut result.tracked.clip.tracks;
        let hierarchy = &self.rig.hierarchy;
        let solved: Vec<usize> =
            tracks.iter().filter(|it| it.keys.times.len() > 1).filter_map(|it| hierarchy.index_of(it.node)).collect();
        let is_extra = |node: usize| {
            !solved.iter().any(|&bone| hierarchy.subtree(node).contains(&bone))
                && !self.joints.declared.contains_key(&node)
        };
        let is_kept = |track: &Track| {
            track.channel == Channel::Rotation
                && hierarchy.index_of(track.node).is_some_and(|node| is_extra(node) && !ours.is_in_leg(self.rig, node))
        };
        let mut extras = if namesakes.cover(clip) { namesakes.follow(clip)?.tracks } else { Vec::new() };
        extras.retain(is_kept);
        tracks.retain(|track| !extras.iter().any(|extra| extra.node == track.node && extra.channel == track.channel));
        let follows = |node: usize| {
            namesakes.twin(node).is_some_and(|twin| extras.iter().any(|it| it.node == hierarchy.ids()[twin]))
        };
        let moves = |track: &&Track| track.channel == Channel::Rotation && track.keys.times.len() > 1;
        let moved = clip.tracks.iter().filter(moves).filter_map(|track| rig.hierarchy.index_of(track.node));
        let is_lost = |&node: &usize| {
            rig.has_skin(node)
                && !rig.is_helper(node)
                && !result.used.contains(&node)
                && !theirs.is_in_leg(rig, node)
                // Whatever turns the whole trunk is carried over with it.
                && node != theirs.top()
                && !rig.is_above(node, theirs.top())
                && !follows(node)
        };
        let lost: Vec<String> = moved.filter(is_lost).map(|node| rig.label(node)).collect();
        tracks.extend(extras);
        self.leave_out(lost);
        self.warn_of_unmoved(self.rig, ours.top(), &result.tracked.clip);
        Ok(Some(self.with_limits_noted(result.tracked, file)))
    }

    fn with_limits_noted(&mut self, tracked: Tracked, file: &str) -> Clip {
        let often = tracked.at_limits.iter().filter(|(_, share)| *share > OFTEN);
        let names: Vec<String> =
            often.map(|&(node, share)| format!("{} ({:.0}%)", self.rig.label(node), 100.0 * share)).collect();
        if !names.is_empty() {
            let clip = self.subject(file);
            self.note(Diagnostic::note(format!("these are at a limit for much of {clip}: {}", listed(&names))));
        }
        tracked.clip
    }
}

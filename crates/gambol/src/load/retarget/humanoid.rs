//! Retargets a clip between humanoids, and says what was assumed and what could not be kept.

use gambol_motion::Rig;
use gambol_motion::humanoid::{Bone, Side};
use gambol_motion::retarget::{Actor, Casting, Miss, Options, Retargeted, Sink, carry_morphs, retarget_group};
use gambol_scene::{Clip, Diagnostic};

use super::bone_map::{self, Section};
use super::cast::Bodies;
use super::{Contacts, Mapping, Outcome, Receiver};

/// The most contacts that a warning lists.
const LISTED_MISSES: usize = 4;

/// Which of a motion's people the character plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum People {
    /// The first, as if the others were not there.
    First,
    /// One of them, from 0, in its place among the others.
    One(usize),
    /// All, with a copy of the character for each.
    All,
}

/// How humanoids are retargeted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub contacts: Contacts,
    pub recentre: bool,
    /// As in [`Options`], for the motion that is being taken.
    pub states_heading: bool,
    pub people: People,
    /// The scale of travel of the first clip that kept its place, which later ones share.
    pub travel_scale: Option<f32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            contacts: Contacts::default(),
            recentre: true,
            states_heading: false,
            people: People::First,
            travel_scale: None,
        }
    }
}

impl Receiver<'_> {
    /// Nothing unless both are humanoids, or would be with stand-ins for a few joints.
    pub(super) fn carry_humanoid(
        &mut self,
        rig: &Rig,
        body: &Mapping,
        axes_unknown: bool,
        clip: &Clip,
        file: &str,
    ) -> Outcome<Option<Clip>> {
        let Some(result) = self.retarget_humanoid(rig, body, axes_unknown, clip, file)? else { return Ok(None) };
        self.warn_of_misses(&result.misses, result.self_touches.len() > 1, file);
        Ok(Some(result.clip))
    }

    /// As [`Receiver::carry_humanoid`], but it is left to the caller to tell of the contacts that were missed.
    /// The result has nothing of the partners of a character that plays one person.
    pub(super) fn retarget_humanoid(
        &mut self,
        rig: &Rig,
        body: &Mapping,
        axes_unknown: bool,
        clip: &Clip,
        file: &str,
    ) -> Outcome<Option<Retargeted>> {
        let no_corrections = Section::default();
        let corrections = self.maps.motion(file).unwrap_or(&no_corrections);
        let Some(mut performers) = Bodies::performers(rig, body, corrections, clip)? else { return Ok(None) };
        let people = performers.members.len();
        match self.settings.people {
            People::First => performers.members.truncate(1),
            People::One(person) if person >= people => {
                return Err(Diagnostic::error(format!("there is no person {}: {file} has {people}", person + 1)));
            }
            People::One(_) | People::All => {}
        }
        let Some(mut characters) =
            Bodies::characters(self.rig, &self.body, &self.maps.character, performers.members.len())?
        else {
            return Ok(None);
        };
        // The people keep their order whichever is played, so that a scene's characters share one solution.
        let mut own = 0;
        if let People::One(person) = self.settings.people {
            own = person.min(characters.members.len() - 1);
            performers.members.swap(own, person);
            characters.members.swap(0, own);
        }
        let ours = Rig::new(&characters.graph);
        let theirs = Rig::new(&performers.graph);
        let cast: Vec<Casting> = (characters.members.iter().zip(&performers.members))
            .map(|((nodes, own_body), (_, body))| Casting {
                character: Actor { rig: &ours, body: own_body, axes_unknown: self.axes_unknown },
                nodes: nodes.clone(),
                performer: Actor { rig: &theirs, body, axes_unknown },
            })
            .collect();

        let keeps_place = !self.settings.recentre || matches!(self.settings.people, People::One(_));
        let options = Options {
            skin_contacts: self.settings.contacts == Contacts::Skin,
            recentre: self.settings.recentre,
            states_heading: self.settings.states_heading,
            travel_scale: self.settings.travel_scale.filter(|_| keeps_place),
        };
        let mut result = retarget_group(&cast, clip, options)?;
        if keeps_place && *self.settings.travel_scale.get_or_insert(result.travel_scale) != result.travel_scale {
            let cause =
                format!("{file} is at a scale of its own, since its character's size is too far from the first one's");
            self.note(Diagnostic::warning(cause));
        }
        if cast.len() < people {
            let help = match self.settings.people {
                People::All => "give one character, which is then copied for each, or as many as there are people",
                _ => "in a scene file, import the character or the robot once for each, with person=N",
            };
            self.note(
                Diagnostic::warning(format!(
                    "{file} has {people} people, of whom {} are left out",
                    people - cast.len()
                ))
                .with_help(help),
            );
        }
        if self.settings.people != People::All {
            // Copies only stood in for partners that other characters will play.
            let nodes = &cast[own].nodes;
            result
                .clip
                .tracks
                .retain(|track| ours.hierarchy.index_of(track.node).is_some_and(|node| nodes.contains(&node)));
            result.misses.retain(|miss| miss.person == own);
            result.self_touches = vec![result.self_touches.swap_remove(own)];
        } else if cast.len() > 1 {
            self.note(Diagnostic::note(format!("{file} has {people} people, who keep their places at one scale")));
            for (part, (their_nodes, _)) in cast.iter().zip(&performers.members) {
                result
                    .clip
                    .tracks
                    .extend(carry_morphs(&ours, part.nodes.clone(), &theirs, their_nodes.clone(), clip).tracks);
            }
        }
        // The nodes of people who are left out have been spoken of.
        if cast.len() < people {
            result
                .left_out
                .retain(|node| performers.members[..cast.len()].iter().any(|member| member.0.contains(node)));
        }
        self.describe(&cast[own], &result, file);

        let is_larger = self.ensemble.as_ref().is_none_or(|known| known.graph.len() < characters.graph.len());
        if self.settings.people == People::All && cast.len() > 1 && is_larger {
            self.ensemble = Some(characters);
        }
        Ok(Some(result))
    }

    fn describe(&mut self, part: &Casting, result: &Retargeted, file: &str) {
        let Casting { character, performer, .. } = part;
        for (whose, actor) in [("the character", character), (file, performer)] {
            let outline = bone_map::outline(actor.rig, actor.body);
            if !self.outlined.contains(&outline) {
                let basis = if actor.body.from_shape { ", from its shape" } else { "" };
                self.note(Diagnostic::note(format!("the bones of {whose}{basis}")).with_lines(outline.clone()));
                self.outlined.push(outline);
                if actor.body.is_misnamed {
                    let swapped = format!("left and right were swapped in {whose}, as its feet would point backwards");
                    self.note(
                        Diagnostic::warning(swapped).with_help("if its names are right, correct it with --bone-map"),
                    );
                }
            }
        }
        let mut note = format!("{file} was retargeted");
        if performer.axes_unknown {
            note += &format!(", taken as {}", result.axes.describe());
        }
        if result.calibration_frames > 0 {
            note += "; the calibration pose at its start was left out";
        }
        if performer.rig.is_stand_in(performer.body.leg(Side::Left)[0]) {
            note += "; it has no legs, so the character stands on the spot";
        }
        self.note(Diagnostic::note(note));
        self.leave_out(result.left_out.iter().map(|&node| performer.rig.label(node)));
        self.warn_of_unmoved(character.rig, character.body.required(Bone::Hips), &result.clip);
        let clip = self.subject(file);
        if result.quarter_turns > 0 {
            let turn = ["90° to the left", "180°", "90° to the right"][usize::from(result.quarter_turns) - 1];
            self.note(Diagnostic::note(format!(
                "{clip} was turned {turn} to face the character's way; --no-recentre (recentre=#false in a scene) keeps its heading"
            )));
        }
        if let Some(Sink { depth, time }) = result.sink {
            let cause = format!(
                "{clip} goes {:.0} cm under its floor at {time:.2} s, and the character is kept above its own",
                100.0 * depth
            );
            self.note(Diagnostic::warning(cause).with_help("to judge the motion itself, check it without a character"));
        }
    }

    /// With `is_group`, each line says whose contact it is.
    pub(super) fn warn_of_misses(&mut self, misses: &[Miss], is_group: bool, file: &str) {
        if !misses.is_empty() {
            let clip = self.subject(file);
            let lines = misses.iter().take(LISTED_MISSES).map(|miss| match is_group {
                true => format!("person {}: {miss}", miss.person),
                false => miss.to_string(),
            });
            let cause = format!("the character cannot keep every contact of {clip}, and comes as near as it can");
            self.note(Diagnostic::warning(cause).with_lines(lines.collect()));
        }
    }
}

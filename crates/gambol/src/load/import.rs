//! Copying one scene into another, with its motion.

use std::borrow::Cow;

use gambol_scene::{Clip, Diagnostic, NodeId as Inner, Track};

use crate::scene::merge;
use crate::sound::ImportedSounds;
use crate::{Bake, Message, NodeId, Result, Scene};

impl Scene {
    /// Copies another scene under a new node, sharing its meshes. Its nodes can be found by path, and its
    /// selected clip plays along with this scene's. Each of its clips can also be chosen, as `name/clip`.
    ///
    /// If formulas or simulations drive it, it is recorded as by [`Bake::exact`], and a note says so. One with no end of
    /// its own is recorded for as long as this scene's timeline lasts.
    pub fn import(&mut self, parent: impl Into<Option<NodeId>>, name: &str, other: &Self) -> Result<NodeId> {
        let parent = parent.into();
        let mut notes = Vec::new();
        self.resolve_parent(parent)?;
        let is_recorded = other.script.has_motion();
        let other = &*self.prolonged(other);
        let (content, playing) = match is_recorded {
            true => (Cow::Owned(other.recorded(name, &mut notes)?), 0),
            false => (Cow::Borrowed(&other.content), other.chosen_clip.unwrap_or(0)),
        };
        let sounds = ImportedSounds::record(other, name, &mut notes)?;
        let top = self.add(parent, name)?;
        let copies = self.content.graph.graft(Some(top.inner), &content.graph);
        let copy_of = |id: Inner| content.graph.get(id).and(copies.get(id.slot()).copied().flatten());
        let copy = |clip: &Clip| {
            let track = |track: &Track| Some(Track { node: copy_of(track.node)?, ..track.clone() });
            Clip { tracks: clip.tracks.iter().filter_map(track).collect(), ..clip.clone() }
        };
        self.play_along(content.clips.get(playing).map(copy), !content.clips.is_empty());
        let named = |clip: &Clip| Clip { name: format!("{name}/{}", clip.name), ..copy(clip) };
        self.content.clips.extend(content.clips.iter().map(named));

        let joints = other.script.joints.iter().filter(|_| !is_recorded);
        self.script.joints.extend(joints.filter_map(|(&id, joint)| Some((copy_of(id)?, joint.clone()))));
        let markers = other.script.markers.iter().filter_map(|(&id, kind)| Some((copy_of(id)?, kind.clone())));
        self.script.markers.extend(markers);
        sounds.add_to(self, top.inner, copy_of);
        if other.script.implied.is_some() {
            self.imply_springs();
        }
        self.components.graft(&other.components, &copies);
        merge(&mut self.inputs, &other.inputs);
        if !other.script.cuts.is_empty() {
            notes.push(Diagnostic::note(format!("the cameras of \"{name}\" are imported without their cuts")));
        }
        self.messages.extend(other.messages.iter().cloned().chain(notes.into_iter().map(Message)));
        Ok(top)
    }

    /// Another scene, made to last as long as this one's timeline if it has none and would end sooner.
    fn prolonged<'a>(&self, other: &'a Self) -> Cow<'a, Self> {
        let may_go_on = other.script.seconds.is_none() && other.script.has_motion();
        let ends_sooner =
            |&seconds: &f64| other.compile().is_ok_and(|stage| stage.is_endless && stage.duration() < seconds);
        let Some(seconds) = self.script.seconds.filter(|_| may_go_on).filter(ends_sooner) else {
            return Cow::Borrowed(other);
        };
        let mut longer = other.clone();
        longer.script.seconds = Some(seconds);
        Cow::Owned(longer)
    }

    fn recorded(&self, name: &str, notes: &mut Vec<Diagnostic>) -> Result<gambol_scene::Scene> {
        let mut uncut = self.clone();
        uncut.script.cuts.clear();
        uncut.shelf.clear();
        let recording = Bake::new().exact(true).keyed(&uncut, notes)?;
        let end =
            recording.clips.first().map_or(String::new(), |clip| format!(", which ends at {:.1} s", clip.duration));
        notes.push(Diagnostic::note(format!("\"{name}\" is imported as a recording of each of its frames{end}")));
        Ok(recording)
    }

    /// Adds tracks to the clip that plays. With `more_follow`, there will be such a clip even if it is empty.
    fn play_along(&mut self, clip: Option<Clip>, more_follow: bool) {
        let clip = clip.unwrap_or_default();
        let is_silenced = self.chosen_clip.is_some_and(|chosen| chosen >= self.content.clips.len());
        if (self.content.clips.is_empty() && more_follow) || (is_silenced && !clip.tracks.is_empty()) {
            self.chosen_clip = self.chosen_clip.map(|_| self.content.clips.len());
            self.content.clips.push(clip);
        } else if let Some(playing) = self.content.clips.get_mut(self.chosen_clip.unwrap_or(0)) {
            playing.duration = playing.duration.max(clip.duration);
            playing.tracks.extend(clip.tracks);
        }
    }
}

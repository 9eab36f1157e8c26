//! Replacing the version that plays: after an edit, an undo, a save, a reload or a dropped file.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use gambol_scene::expr::Type;
use gambol_scene::{Diagnostic, Graph};

use super::{Playing, Session, sets, stage};
use crate::syntax::Statement;
use crate::viewer::rewrite;
use crate::viewer::source::{Source, Version};
use crate::viewer::watch::Watch;
use crate::{Message, Result, Stage};

const MAX_UNDOS: usize = 32;

impl Session {
    pub fn clip(&self) -> usize {
        self.clip.or(self.version.scene.chosen_clip).unwrap_or(0)
    }

    pub fn select_clip(&mut self, clip: usize) {
        self.clip = Some(clip);
        self.go_to(0.0);
        self.show(self.version.clone(), true);
    }

    pub fn use_gpu(&mut self, has_gpu: bool) {
        if std::mem::replace(&mut self.has_gpu, has_gpu) != has_gpu {
            self.show(self.version.clone(), false);
        }
    }

    pub fn camera(&self) -> Option<&str> {
        self.camera.as_deref()
    }

    /// Looks through the camera at a path, or with `None` follows the scene's cuts.
    pub fn select_camera(&mut self, path: Option<String>) {
        let found = self.with_player(|player| player.select_camera(path.as_deref()));
        self.camera = path.filter(|_| found.is_ok());
        self.revision += 1;
    }

    /// Plays a version in place of the current one, at the same time and with the same input. Studio
    /// surveys the whole motion, so it is done again only if asked or if nodes have come or gone.
    pub fn show(&mut self, version: Rc<Version>, restages: bool) -> bool {
        let outcome = self.try_to_show(version, restages);
        self.report(outcome).is_some()
    }

    /// Refuses a version in which unsaved weights have lapsed, because their mesh has changed or gone.
    fn keeping_weights(&self, version: Version) -> Result<Rc<Version>> {
        let lapsed = self.version.painted().find(|(path, _)| version.painted().all(|(kept, _)| kept != *path));
        match lapsed.filter(|_| self.has_unsaved_weights()) {
            Some((path, _)) => {
                let cause = format!("\"{path}\" has changed, and would lose the weights that were painted on it");
                Err(Diagnostic::error(cause).with_help("save or undo them, and then try again").into())
            }
            None => Ok(Rc::new(version)),
        }
    }

    fn try_to_show(&mut self, version: Rc<Version>, restages: bool) -> Result<()> {
        let mut scene = version.scene.clone();
        self.clip.take_if(|clip| *clip >= scene.content.clips.len());
        scene.chosen_clip = self.clip.or(scene.chosen_clip);
        let mut playing = Playing::try_new(scene.compile()?, |stage| stage.player_with(self.has_gpu))?;
        let new = playing.borrow_owner();
        // A variable whose written value has changed takes that value.
        let initial =
            |stage: &Stage, name: &str| stage.variables.iter().find(|it| it.name == name).map(|it| it.initial);
        let mut tuned = self.tuned.clone();
        tuned.retain(|name, _| initial(new, name) == initial(self.stage(), name));
        let mut log = self.player().input_log().commands_that_fit(new);
        for slot in
            self.tuned.keys().filter(|&name| !tuned.contains_key(name)).filter_map(|name| scene.script.slot(name))
        {
            log.retain(|entry| !sets(&entry.1, slot));
        }
        let ours = &self.stage().hierarchy;
        let theirs = &new.hierarchy;
        let keeps_nodes =
            ours.ids() == theirs.ids() && (0..ours.len()).all(|node| ours.parent(node) == theirs.parent(node));
        playing.with_dependent_mut(|_, player| player.log = log);
        if restages || !keeps_nodes {
            self.staging = stage(playing.borrow_owner(), &playing.borrow_dependent().log)?;
        }
        self.watched().add(&scene.inputs);
        self.playing = playing;
        self.version = version;
        self.tuned = tuned;
        self.reached = 0.0;
        self.stepping = Duration::ZERO;
        self.is_stale = true;
        self.fault = None;
        self.revision += 1;
        self.generation += 1;
        if self.camera.is_some() {
            self.select_camera(self.camera.clone());
        }
        Ok(())
    }

    /// Shows the outcome of an edit of `from`, which undoing then returns to.
    pub fn commit(&mut self, from: Rc<Version>, edited: Result<Version>) {
        let newest = edited.as_ref().ok().and_then(|version| version.temporary.get(from.temporary.len()));
        let notice = newest.map(|edit| format!("This edit is temporary: {}.", edit.reason));
        match edited.and_then(|version| self.try_to_show(self.keeping_weights(version)?, false)) {
            Ok(()) => {
                self.undos.drain(..self.undos.len().saturating_sub(MAX_UNDOS - 1));
                self.undos.push(from);
                self.notice = notice;
            }
            Err(fault) => {
                self.show(from, false);
                self.fault = Some(fault);
            }
        }
    }

    /// Sets `key=` in a statement of the current text. One of an earlier text is left alone.
    pub fn set_written(&mut self, statement: &Statement, key: &str, value: f64) {
        let from = self.version.clone();
        if statement.origin.source.as_ref().is_some_and(|source| Some(&*source.text) == from.text()) {
            let edited = self.source.rewritten(&from, |text| text.set(statement, key, value));
            self.commit(from, edited);
        }
    }

    /// Gives a node a new parent without moving it, and returns its new path.
    pub fn reparent(&mut self, node: usize, parent: Option<usize>) -> String {
        let id = self.stage().hierarchy.ids()[node];
        let from = self.version.clone();
        let parent = parent.map(|parent| (self.stage().path(parent), self.player().pose.worlds[parent]));
        let edited = Version::clone(&from).with(self.subject(node).adopted_by(parent));
        self.commit(from, edited);
        self.stage().paths().path(&self.stage().content.graph, id)
    }

    pub fn can_undo(&self) -> bool {
        !self.undos.is_empty()
    }

    pub fn undo(&mut self) {
        if let Some(version) = self.undos.pop() {
            self.show(version, false);
        }
    }

    pub fn is_unsaved(&self) -> bool {
        self.has_unsaved_text() || self.has_unsaved_weights()
    }

    pub fn has_unsaved_weights(&self) -> bool {
        let mut painted = self.version.painted();
        painted.any(|(_, weights)| !self.saved_weights.iter().any(|saved| Rc::ptr_eq(saved, weights)))
    }

    fn has_unsaved_text(&self) -> bool {
        self.stored.is_some() && (self.version.text() != self.stored.as_deref() || !self.tuned.is_empty())
    }

    /// Why a variable's value cannot be saved, if it cannot.
    pub fn why_unsavable(&self, name: &str) -> Option<&'static str> {
        let written = self.stage().variables.iter().find(|it| it.name == name)?.origin.source.as_ref();
        match written.zip(self.version.text()) {
            Some((source, text)) if std::ptr::eq(source.text.as_str(), text) => None,
            _ => Some("it is not declared in the file that is open"),
        }
    }

    /// Writes the edits and the sliders' values to the scene file, and painted weights to new files.
    pub fn save(&mut self) {
        let is_painted = self.version.painted().next().is_some();
        let mut notice = Vec::new();
        if is_painted && (self.has_unsaved_weights() || !self.has_unsaved_text()) {
            let outcome = self.save_weights();
            let Some(saved) = self.report(outcome) else { return };
            notice.push(saved);
        }
        if !is_painted || self.has_unsaved_text() {
            let outcome = self.try_to_save();
            if self.report(outcome).is_some() {
                let edits = self.version.temporary.iter().filter(|edit| edit.weights().is_none()).count();
                notice.push(match edits + self.tuned.keys().filter_map(|name| self.why_unsavable(name)).count() {
                    0 => "Saved.".to_owned(),
                    left => format!("Saved, apart from the temporary edits ({left})."),
                });
            }
        }
        self.notice = (!notice.is_empty()).then(|| notice.join("\n"));
    }

    /// Returns what to tell the user.
    fn save_weights(&mut self) -> Result<String> {
        let (names, warnings) = self.source.save_weights(&self.version)?;
        self.saved_weights = self.version.painted().map(|(_, weights)| weights.clone()).collect();
        self.fault = None;
        let names: Vec<String> = names.iter().map(|name| name.display().to_string()).collect();
        let warnings: String = warnings.iter().map(|warning| format!("\nWarning: {}.", warning.text())).collect();
        Ok(format!("Saved the weights in {}.{warnings}", names.join(" and ")))
    }

    fn try_to_save(&mut self) -> Result<()> {
        let stored = self.stored.clone().ok_or_else(|| Diagnostic::error("only a scene file can be saved"))?;
        let savable = self.stage().variables.iter().filter(|variable| self.why_unsavable(&variable.name).is_none());
        let values: Vec<_> =
            savable.filter_map(|variable| Some((variable.clone(), self.tuned(&variable.name)?))).collect();
        let mut source = self.source.clone();
        source.options.variables.retain(|(name, _)| values.iter().all(|(variable, _)| variable.name != *name));
        let version = source.rewritten(&self.version, |text| {
            for (variable, value) in &values {
                let is_flag = variable.kind == Type::Condition;
                let value = if is_flag { format!("#{}", *value != 0.0) } else { rewrite::number(*value, 6) };
                text.replace(variable.origin.span.clone(), value);
            }
        })?;
        let text = version.text().unwrap_or_default().to_owned();
        source.save(&stored, &text)?;
        self.watched().accept();
        self.source = source;
        self.stored = Some(text);
        self.try_to_show(Rc::new(version), false)?;
        self.tuned.retain(|name, _| values.iter().all(|(variable, _)| variable.name != *name));
        Ok(())
    }

    /// Reads the files again if any has been saved.
    pub fn reload_if_saved(&mut self) {
        let has_changed = self.watched().has_changed();
        if has_changed {
            self.reload();
        }
    }

    pub fn reload(&mut self) {
        self.watched().accept();
        let is_same_text = self.source.stored_text() == self.stored;
        let draft = self.version.text().filter(|_| is_same_text).map(str::to_owned);
        let loses_edits = !is_same_text && self.version.text() != self.stored.as_deref();
        let temporary = self.version.temporary.len();
        let read = self.source.read(draft, &self.version.temporary);
        match read.and_then(|version| self.try_to_show(self.keeping_weights(version)?, true)) {
            Ok(()) => {
                if !is_same_text {
                    self.stored = self.version.text().map(str::to_owned);
                }
                self.undos.clear();
                let lost = loses_edits || self.version.temporary.len() < temporary;
                self.notice =
                    Some(if lost { "Reloaded. The file has replaced some edits." } else { "Reloaded." }.to_owned());
            }
            Err(fault) => {
                self.watched().add(fault.messages().iter().filter_map(Message::file));
                self.fault = Some(fault);
                self.notice = None;
            }
        }
    }

    /// Opens dropped files; or, if they are motions and a character shows, puts them on it. Says whether
    /// the scene is now another one.
    pub fn take_dropped(&mut self, paths: Vec<PathBuf>) -> bool {
        let has_body = |graph: &Graph| graph.iter().any(|(_, node)| node.model.is_some());
        let mut source = Source::new(paths.clone());
        source.options.confine = self.source.options.confine;
        let is_motion = |path: &PathBuf| {
            source.options.open(path).is_ok_and(|it| !it.content.clips.is_empty() && !has_body(&it.content.graph))
        };
        let graph = &self.stage().content.graph;
        let dresses = has_body(graph) && graph.iter().any(|(_, node)| node.is_joint) && paths.iter().all(is_motion);
        if self.has_unsaved_text() || (self.has_unsaved_weights() && !dresses) {
            self.notice = Some("Nothing was opened. Save or undo the edits first.".to_owned());
            return false;
        }
        let earlier = if dresses && self.source.paths.len() > 1 { self.stage().content.clips.len() } else { 0 };
        if dresses {
            source = Source {
                options: self.source.options.clone(),
                ..Source::new([&self.source.paths[..], &paths].concat())
            };
        }
        let Some(mut opened) = self.report(Self::open(source)) else { return false };
        if dresses && self.version.painted().next().is_some() {
            // A new motion is how painted weights are tried out.
            let painted = self.version.weight_edits().try_fold(Version::clone(&opened.version), Version::with);
            let shown = painted.and_then(|version| opened.try_to_show(Rc::new(version), false));
            if self.report(shown).is_none() {
                return false;
            }
            opened.saved_weights.clone_from(&self.saved_weights);
        }
        opened.use_gpu(self.has_gpu);
        if earlier > 0 {
            opened.select_clip(earlier);
        }
        *self.watched() = std::mem::take(&mut opened.watched());
        let revision = self.revision + 1;
        let generation = self.generation + 1;
        *self = Self { watch: self.watch.clone(), revision, generation, speed: self.speed, ..opened };
        true
    }

    fn watched(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

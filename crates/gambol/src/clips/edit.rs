//! Making new clips from old ones.

use gambol_motion::Rig;
use gambol_motion::clips::{Editor, retimed, trimmed};
use gambol_motion::humanoid::Humanoid;
use gambol_motion::jointed::{conform, obeys};
use gambol_scene::{Clip, Diagnostic, Graph, Local, Node, NodeId};

use crate::stage::Script;
use crate::{Result, Scene};

/// What to do with a clip's travel across the floor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RootMotion {
    /// Take it away, so that the clip plays on the spot.
    Remove,
    /// Move it from the hips to their parent, where game engines look for it.
    Extract,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Trim(f64, f64),
    /// A trim that also takes off the travel before its start.
    TrimToStart(f64, f64),
    Loop(usize),
    Resample(f64),
    Speed(f64),
    Mirror,
    Append(String, f64),
    RootMotion(RootMotion),
}

/// Changes to a clip, which [`Scene::edit_clip`] makes in the order given.
///
/// ```no_run
/// # let mut scene = gambol::Scene::open("hero.glb")?;
/// scene.edit_clip("walk", &gambol::ClipEdit::new().trim(0.5, 1.6).looped(3).save_as("stroll"))?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClipEdit {
    pub(crate) steps: Vec<Step>,
    pub(crate) name: Option<String>,
}

impl ClipEdit {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the part between two times, in seconds.
    pub fn trim(self, from: f64, to: f64) -> Self {
        self.then(Step::Trim(from, to))
    }

    /// Plays it `count` times, each going on from where the last ended, with the seam closed.
    pub fn looped(self, count: usize) -> Self {
        self.then(Step::Loop(count))
    }

    /// Keys it evenly at about `fps` frames a second, keeping both ends.
    pub fn resample(self, fps: f64) -> Self {
        self.then(Step::Resample(fps))
    }

    /// Makes it this many times as fast.
    pub fn speed(self, factor: f64) -> Self {
        self.then(Step::Speed(factor))
    }

    /// Swaps left and right.
    pub fn mirror(self) -> Self {
        self.then(Step::Mirror)
    }

    /// Follows it with another clip, which starts where it has got to. The two overlap for `fade` seconds.
    pub fn append(self, clip: impl Into<String>, fade: f64) -> Self {
        self.then(Step::Append(clip.into(), fade))
    }

    /// Removes or extracts its travel.
    pub fn root_motion(self, what: RootMotion) -> Self {
        self.then(Step::RootMotion(what))
    }

    /// Keeps the original, and gives the result this name.
    pub fn save_as(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    pub(crate) fn has_root_motion(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::RootMotion(_)))
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}

impl Scene {
    /// Edits a clip, chosen by its name or its index. An error changes nothing.
    pub fn edit_clip(&mut self, clip: &str, edit: &ClipEdit) -> Result<()> {
        let mut graph = self.content.graph.clone();
        let clips = &mut self.content.clips;
        let index = crate::stage::find_clip(clips, clip)?;
        let mut edited = clips[index].clone();
        for step in &edit.steps {
            edited = step.with_root_motion(edit.has_root_motion()).apply(
                &edited,
                &mut graph,
                None,
                self.content.axes_unknown,
                clips,
                &self.script,
            )?;
        }
        match &edit.name {
            Some(name) => store(clips, Clip { name: name.clone(), ..edited }),
            None => clips[index] = edited,
        }
        self.content.graph = graph;
        Ok(())
    }
}

/// Adds a clip, in place of any of the same name.
pub(crate) fn store(clips: &mut Vec<Clip>, clip: Clip) {
    match clips.iter_mut().find(|known| known.name == clip.name) {
        Some(known) => *known = clip,
        None => clips.push(clip),
    }
}

/// A copy of a graph, with the same ids, that holds only one node's subtree, placed at the origin.
pub(crate) fn isolated(graph: &Graph, top: Option<NodeId>) -> Graph {
    let mut graph = graph.clone();
    if let Some(top) = top.filter(|&top| graph.set_parent(top, None).is_ok()) {
        graph[top].local = Local::default();
        let others: Vec<NodeId> = graph.roots().filter(|&root| root != top).collect();
        others.into_iter().for_each(|root| _ = graph.remove(root));
    }
    graph
}

impl Step {
    /// The step as it is made in an edit that may remove or extract root motion. A game puts such a clip where its
    /// character stands, so the travel of a part that is trimmed away must go too.
    pub(crate) fn with_root_motion(&self, has_root_motion: bool) -> Self {
        match *self {
            Self::Trim(from, to) if has_root_motion => Self::TrimToStart(from, to),
            _ => self.clone(),
        }
    }

    /// `top` holds the rig that the clips belong to. Extracting root motion may add a node to the graph.
    pub(crate) fn apply(
        &self,
        clip: &Clip,
        graph: &mut Graph,
        top: Option<NodeId>,
        axes_unknown: bool,
        clips: &[Clip],
        script: &Script,
    ) -> std::result::Result<Clip, Diagnostic> {
        let own = isolated(graph, top);
        let rig = Rig::new(&own);
        let editor = Editor { rig: &rig, axes_unknown };
        let limited = |edited: Clip| within_limits(&editor, script, clip, edited);
        match self {
            Self::Trim(from, to) => trimmed(clip, *from, *to),
            Self::TrimToStart(from, to) => editor.trimmed_to_start(clip, *from, *to),
            Self::Speed(factor) => retimed(clip, *factor),
            Self::Loop(count) => limited(editor.looped(clip, *count)?),
            Self::Resample(rate) => editor.resampled(clip, *rate),
            Self::Mirror => limited(editor.mirrored(clip)?),
            Self::Append(next, fade) => {
                limited(editor.joined(clip, &clips[crate::stage::find_clip(clips, next)?], *fade)?)
            }
            Self::RootMotion(RootMotion::Remove) => editor.in_place(clip),
            Self::RootMotion(RootMotion::Extract) => {
                if let Some(rooted) = editor.on_root(clip, true) {
                    return rooted;
                }
                let Some(hips) = editor.traveller(clip) else { return Ok(clip.clone()) };
                let ids = rig.hierarchy.ids();
                let mut carriers = editor.carrier(clip, hips).into_iter().chain(rig.hierarchy.parent(hips));
                if let Some(carrier) = carriers.find(|&carrier| Some(ids[carrier]) != top) {
                    return editor.with_path_on(clip, Some(carrier));
                }
                let carrier = graph.add(top, Node { is_joint: true, ..Node::named("root") });
                graph.set_parent(ids[hips], Some(carrier)).map_err(|fault| Diagnostic::error(fault.to_string()))?;
                self.apply(clip, graph, top, axes_unknown, clips, script)
            }
        }
    }
}

/// An edited clip that obeys a character's declared joints, if its original did. A mirror puts the free knee's motion on
/// the limited one. A robot's table has its own check of its limits.
fn within_limits(
    editor: &Editor,
    script: &Script,
    original: &Clip,
    edited: Clip,
) -> std::result::Result<Clip, Diagnostic> {
    let rig = editor.rig;
    let joints = script.declared_joints(&rig.hierarchy);
    if joints.is_empty() || script.is_robot(&rig.hierarchy, &joints) || !obeys(rig, &joints, original)? {
        return Ok(edited);
    }
    let conformed = conform(rig, &joints, Humanoid::find(rig).ok().as_ref(), !editor.axes_unknown, &edited)?;
    Ok(conformed.map_or(edited, |tracked| tracked.clip))
}

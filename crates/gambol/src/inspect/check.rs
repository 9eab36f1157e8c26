//! Checking a scene's motion and skins for the faults that a valid file can still have.

use std::fmt;

use gambol_motion::Rig;
use gambol_motion::check::{Finding, Kind, Observed, stray_weights};
use gambol_motion::humanoid::{Axes, Humanoid};
use gambol_scene::{Diagnostic, printable};

use super::interpenetration::OverlapWatch;
use super::people::{AVERAGE_BODY, completed, copy_worlds, humanoids, joint_data};
use crate::physics::Query;
use crate::{Message, Result, Scene};

/// The most transforms held at once: the nodes times the frames of one clip.
const MOST_SAMPLES: f64 = 2e7;

/// Looks for sliding, sinking and floating feet, pops, jitter, loop seams, stretched bones, a pinned root, bad skin
/// weights and unmapped bones. Joint arrays are judged as they are, and not as the skeleton that was fitted to them.
///
/// ```no_run
/// let report = gambol::Check::new().run(&gambol::Scene::open("hero.glb")?)?;
/// for fault in report.faults() {
///     println!("{fault}");
/// }
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Check {
    loops: bool,
    overlaps: Option<Query>,
}

/// What a [`Check`] found.
#[derive(Clone, Debug, Default)]
pub struct Report {
    faults: Vec<Fault>,
    notes: Vec<Message>,
    clips: usize,
}

/// One thing that is wrong. It displays as the command prints it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    /// `foot-slide`, `floor-penetration`, `floating`, `pop`, `loop-seam`, `bone-stretch`, `bad-weights`,
    /// `unmapped-bone`, `jitter`, `pinned-root`, `interpenetration` or `cloth-crossing`. More may be added.
    pub kind: &'static str,
    /// The clip that it is in, unless it is in the model.
    pub clip: Option<String>,
    /// The name of the joint at fault.
    pub joint: Option<String>,
    /// When it starts and ends, in seconds.
    pub time: Option<(f64, f64)>,
    /// Its size: metres for a distance, degrees for a turn, a percentage for a stretch, and otherwise a count.
    pub amount: f64,
    /// What is wrong, in words.
    pub text: String,
}

impl Check {
    /// The defaults, under which a clip is taken to loop only if it looks or is named like a loop.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says that every clip is meant to loop, so that its end must match its start.
    #[must_use]
    pub fn looped(mut self, looped: bool) -> Self {
        self.loops = looped;
        self
    }

    /// Looks for interpenetration among all meshes, in this way, and not only among the physical ones.
    #[must_use]
    pub fn overlaps(mut self, query: Query) -> Self {
        self.overlaps = Some(query);
        self
    }

    /// Checks the skins, and the chosen clip or else every clip.
    pub fn run(&self, scene: &Scene) -> Result<Report> {
        let rig = Rig::new(&scene.content.graph);
        let mut report = Report::default();
        report.faults.extend(scene.messages.iter().filter_map(Fault::from_reading));
        report.faults.extend(stray_weights(&rig).into_iter().map(|finding| Fault::new(finding, &rig, None, 1.0)));
        for scene in scene.each_clip() {
            self.clip(&scene, &mut report)?;
        }
        Ok(report)
    }

    fn clip(&self, scene: &Scene, report: &mut Report) -> Result<()> {
        let stage = scene.compile()?;
        let played = Rig::new(&stage.content.graph);
        let completed = humanoids(scene, &played).is_empty().then(|| completed(scene, &played)).flatten();
        let completed = completed.as_ref().map(Rig::new);
        let rig = completed.as_ref().unwrap_or(&played);
        let clip = scene.content.clips.get(scene.chosen_clip.unwrap_or(0));
        let name = clip.map_or("", |clip| &clip.name);
        let rate = stage.fps().unwrap_or(30.0).clamp(10.0, 240.0);
        let frames = (stage.duration() * rate + 0.5).floor() + 1.0;
        if frames * rig.hierarchy.len() as f64 > MOST_SAMPLES {
            let cause = format!(
                "{frames} frames of {} nodes are over the limit of {MOST_SAMPLES} that can be checked",
                rig.hierarchy.len()
            );
            return Err(Diagnostic::error(cause).into());
        }
        let people = humanoids(scene, rig);
        let mut note = |text: String| {
            let note = Message(Diagnostic::note(text));
            report.notes.extend((!report.notes.contains(&note)).then_some(note));
        };
        let mut bodies: Vec<Option<&Humanoid>> = people.iter().map(|(_, body)| Some(body)).collect();
        if bodies.is_empty() {
            note("there is no humanoid, so feet and limbs were not checked".to_owned());
            bodies.push(None);
        }
        let axes_of = |&body: &Option<&Humanoid>| Axes::of_rig(rig, body, clip, stage.content.axes_unknown);
        let axes: Vec<Axes> = bodies.iter().map(axes_of).collect();
        let mut observed: Vec<Observed> =
            bodies.iter().zip(&axes).map(|(&body, axes)| Observed::new(rig, body, axes, name, rate as f32)).collect();
        let mut player = stage.player()?;
        let mut contacts = OverlapWatch::new(&player, self.overlaps.as_ref());
        let mut pose = rig.rest.clone();
        for frame in 0..frames as usize {
            player.seek((frame as f64 / rate).min(stage.duration()))?;
            copy_worlds((&played, &player.pose), (rig, &mut pose));
            observed.iter_mut().for_each(|observed| observed.push(&pose));
            contacts.observe(&player)?;
        }
        for (person, mut observed) in observed.into_iter().enumerate() {
            if let Some(data) = joint_data(scene).get(person) {
                observed.use_data(data);
            }
            let (mut findings, mut notes) = observed.findings(self.loops);
            let is_of_height = |finding: &Finding| matches!(finding.kind, Kind::Floating | Kind::FloorPenetration);
            if joint_data(scene).get(person).is_some_and(|data| data.lacks_shape) && findings.iter().any(is_of_height) {
                notes.push(format!("{AVERAGE_BODY}; --body-model applies it"));
            }
            // A joint that was written to slide is no stretched bone.
            if people.is_empty() && !scene.script.joints.is_empty() {
                findings.retain(|finding| finding.kind != Kind::BoneStretch);
            }
            let who = if people.len() > 1 { format!("person {person}: ") } else { String::new() };
            for text in notes {
                note(if name.is_empty() { format!("{who}{text}") } else { format!("in \"{name}\", {who}{text}") });
            }
            for finding in findings {
                let fault = Fault::new(finding, rig, Some(name), rate);
                report.faults.push(Fault { text: format!("{who}{}", fault.text), ..fault });
            }
        }
        report.notes.extend(player.messages());
        report.faults.extend(contacts.faults(&player, name));
        report.clips += usize::from(frames > 1.0);
        Ok(())
    }
}

impl Report {
    /// The faults: those of the model, then those of each clip.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// What was assumed, and what could not be checked.
    pub fn notes(&self) -> &[Message] {
        &self.notes
    }

    /// How many clips were checked.
    pub fn clip_count(&self) -> usize {
        self.clips
    }
}

impl Fault {
    fn new(finding: Finding, rig: &Rig, clip: Option<&str>, rate: f64) -> Self {
        let Finding { kind, node, frames, amount, text } = finding;
        let name =
            |node: usize| if rig.name(node).is_empty() { format!("node {node}") } else { rig.name(node).to_owned() };
        let joint = node.map(|node| name(rig.bone_of(node)));
        Self {
            kind: match kind {
                Kind::FootSlide => "foot-slide",
                Kind::FloorPenetration => "floor-penetration",
                Kind::Floating => "floating",
                Kind::LimbInside => "limb-inside",
                Kind::LeftBehind => "left-behind",
                Kind::Pop => "pop",
                Kind::LoopSeam => "loop-seam",
                Kind::BoneStretch => "bone-stretch",
                Kind::BadWeights => "bad-weights",
                Kind::UnmappedBone => "unmapped-bone",
                Kind::Jitter => "jitter",
                Kind::PinnedRoot => "pinned-root",
            },
            clip: clip.map(str::to_owned),
            time: (!frames.is_empty()).then(|| (frames.start as f64 / rate, (frames.end - 1) as f64 / rate)),
            amount: amount.into(),
            text: joint.as_ref().map_or(text.clone(), |joint| format!("\"{joint}\" {text}")),
            joint,
        }
    }

    /// Readers mend what they can, so some faults survive only as their warnings.
    fn from_reading(message: &Message) -> Option<Self> {
        Some(Self {
            kind: message.0.fault()?,
            clip: None,
            joint: None,
            time: None,
            amount: 1.0,
            text: message.text().to_owned(),
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, printable(&self.text))?;
        match self.time {
            Some((start, end)) if end - start < 0.05 => write!(f, ", at {end:.2} s")?,
            Some((start, end)) => write!(f, ", from {start:.2} to {end:.2} s")?,
            None => {}
        }
        self.clip.iter().filter(|clip| !clip.is_empty()).try_for_each(|clip| write!(f, " in \"{}\"", printable(clip)))
    }
}

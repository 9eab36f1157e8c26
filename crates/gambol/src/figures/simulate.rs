//! Having a character, or any figure, perform its animation by its own muscles.

use gambol_motion::Rig;
use gambol_motion::clips::{Recorder, frame_times};
use gambol_motion::humanoid::{Axes, Bone, Humanoid};
use gambol_scene::{Channel, Clip, Diagnostic, Track};
use gambol_tracking::human::ADULT_STATURE;
use glam::{Affine3A, Vec3};

use super::character::{Studio, refusal};
use super::playback::FigureSimulation;
use super::robot;
use super::spec::FigureSpec;
use crate::stage::range::within;
use crate::stage::{Planning, find_clip};
use crate::syntax::Origin;
use crate::{Message, NodeId, Result, Scene};

/// Ticks a second of a character that is in no scene: one for each step, so that a fast capture's frames are all true ones.
const STUDIO_TICK_RATE: f64 = 120.0;
/// The sizes, as multiples of an adult's, at which a character in no scene is taken as it is. A person's timing is wrong for
/// a giant or a doll, so those are simulated at an adult's size.
const HUMAN_SIZES: std::ops::RangeInclusive<f32> = 0.7..=1.3;

/// A body that follows its animation by the torques of its joints alone, and so can be pushed, trip and get up.
///
/// ```no_run
/// let mut scene = gambol::OpenOptions::new().open_all(["hero.glb", "dance.bvh"])?;
/// for message in scene.simulate_clips(&gambol::figures::Simulate::new().mass(70.0), |_, _| {})? {
///     eprintln!("{message}");
/// }
/// gambol::Bake::new().write(&scene, "out.glb")?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Simulate {
    pub(crate) mass: Option<f64>,
    pub(crate) strength: Option<f64>,
    pub(crate) friction: Option<f64>,
    pub(crate) effort: Option<f64>,
    pub(crate) get_ups: Vec<String>,
}

impl Simulate {
    /// A fit adult's strength, and the mass of the character's own volume of water.
    pub fn new() -> Self {
        Self::default()
    }

    /// In kilograms.
    pub fn mass(self, mass: f64) -> Self {
        Self { mass: Some(mass), ..self }
    }

    /// A factor on the strength of every joint, which already grows with mass and size.
    pub fn strength(self, strength: f64) -> Self {
        Self { strength: Some(strength), ..self }
    }

    /// Coulomb's coefficient of its skin; by default 1.
    pub fn friction(self, friction: f64) -> Self {
        Self { friction: Some(friction), ..self }
    }

    /// A factor, from 0.25 to 16, on the plans that are tried, and so on the time that it takes.
    pub fn effort(self, effort: f64) -> Self {
        Self { effort: Some(effort), ..self }
    }

    /// Adds a clip of the character's, by its name or its index, that runs from lying to standing. A fallen body takes the
    /// one that starts as it lies.
    pub fn get_up(mut self, clip: impl Into<String>) -> Self {
        self.get_ups.push(clip.into());
        self
    }

    pub(crate) fn check(&self) -> std::result::Result<(), Diagnostic> {
        let ranges = [
            ("mass", self.mass, 0.1, 10_000.0),
            ("strength", self.strength, 0.01, 100.0),
            ("friction", self.friction, 0.0, 10.0),
            ("effort", self.effort, 0.25, 16.0),
        ];
        for (name, value, least, most) in ranges {
            value.map(|value| within(name, value, least, most)).transpose()?;
        }
        Ok(())
    }
}

impl Scene {
    /// Has the humanoid or the robot at or below a node perform whatever animates it. It becomes a figure, and stands only on what is
    /// solid in the scene.
    pub fn simulate(&mut self, character: NodeId, simulate: &Simulate) -> Result<()> {
        let spec = self.simulated(simulate)?;
        self.add_figure_spec(self.resolve(character)?, Origin::default(), spec);
        Ok(())
    }

    /// Sets what is told, as each simulated body plans its way through the scene, the ticks done and their number.
    pub fn on_planning(&mut self, progress: impl Fn(u64, u64) + Send + Sync + 'static) {
        self.script.planning = Some(Planning(std::sync::Arc::new(progress)));
    }

    fn simulated(&self, simulate: &Simulate) -> std::result::Result<FigureSpec, Diagnostic> {
        simulate.check()?;
        let mut spec = FigureSpec::of_character(simulate.clone());
        for name in &simulate.get_ups {
            spec.get_ups.push((self.content.clips[find_clip(&self.content.clips, name)?].clone(), Origin::default()));
        }
        Ok(spec)
    }

    /// As [`Scene::simulate`] for every humanoid or robot of a model or a capture, on a level floor under its clip. Gives notes
    /// of what was assumed.
    pub fn simulate_on_floor(&mut self, simulate: &Simulate) -> Result<Vec<Message>> {
        let spec = self.simulated(simulate)?;
        if !self.script.is_idle() {
            let fault = Diagnostic::error("a scene says itself who is simulated");
            return Err(fault.with_help("write simulate in the block of the character's import").into());
        }
        let clip = self.content.clips.get(self.chosen_clip.unwrap_or(0));
        let no_clip =
            || Diagnostic::error("there is no clip to simulate").with_help("give a motion after the character");
        let clip = clip.ok_or_else(no_clip)?;
        let graph = &self.content.graph;
        let robots = robot::bases(graph, &self.script, graph.iter().map(|(id, _)| id))?;
        let mut notes = Vec::new();
        let (tops, space_from_world) =
            if robots.is_empty() { self.humanoids(clip, &mut notes)? } else { (robots, Affine3A::IDENTITY) };
        self.script.seconds = Some(clip.duration);
        self.script.ticks = Some(STUDIO_TICK_RATE);
        for top in tops {
            let spec = FigureSpec { studio: Some(Studio { space_from_world }), ..spec.clone() };
            self.add_figure_spec(top, Origin::default(), spec);
        }
        Ok(notes)
    }

    /// The top node of each, and the way to the space in which they stand upright at a person's size.
    fn humanoids(&self, clip: &Clip, notes: &mut Vec<Message>) -> Result<(Vec<gambol_scene::NodeId>, Affine3A)> {
        let rig = Rig::new(&self.content.graph);
        let first = Humanoid::find(&rig).map_err(|unmapped| refusal(&unmapped, "the character"))?;
        let axes = Axes::of_rig(&rig, Some(&first), Some(clip), self.content.axes_unknown);
        let mut space_from_world =
            if self.content.axes_unknown { axes.upright_from_file() } else { axes.upright_at_own_height() };
        let trunk = first.between(Bone::UpperLeg, &rig.bind).distance(first.between(Bone::UpperArm, &rig.bind));
        let size = (first.leg_length(&rig.bind) + trunk) * axes.metres_per_unit / ADULT_STATURE as f32;
        if !HUMAN_SIZES.contains(&size) {
            space_from_world = Affine3A::from_scale(Vec3::splat(size.recip())) * space_from_world;
            let metres = size * ADULT_STATURE as f32;
            let note = format!(
                "the character is {metres:.2} m from ankles to shoulders, and is simulated at an adult's {ADULT_STATURE} m"
            );
            notes.push(Message(Diagnostic::note(note).with_help("in a scene, it is simulated at its own size")));
        }
        let mut tops: Vec<usize> = Humanoid::several(&rig).into_iter().map(|(nodes, _)| nodes.start).collect();
        if tops.is_empty() {
            tops.extend(first.nodes().next().and_then(|hips| rig.lineage(hips).last()));
        }
        Ok((tops.into_iter().map(|top| rig.hierarchy.ids()[top]).collect(), space_from_world))
    }

    /// Replaces the chosen clip, or else every clip, with what [`Scene::simulate_on_floor`] makes of it. Gives a warning
    /// for each time that a clip could not be followed. `progress` is told the frames done, and their number.
    pub fn simulate_clips(&mut self, simulate: &Simulate, progress: impl Fn(u64, u64)) -> Result<Vec<Message>> {
        let chosen = self.chosen_clip.map_or(0..self.content.clips.len().max(1), |clip| clip..clip + 1);
        let clips = chosen.clone().filter_map(|index| self.content.clips.get(index));
        let times = clips.map(|clip| frame_times(clip.duration, clip.rate, self.content.graph.len()));
        let times: Vec<Vec<f32>> = times.collect::<std::result::Result<_, _>>()?;
        let total = times.iter().map(|times| times.len() as u64).sum();
        let mut done = 0;
        let mut messages = Vec::new();
        let mut performed = self.content.clips.clone();
        for (place, index) in chosen.enumerate() {
            let mut alone = Self { chosen_clip: Some(index), ..self.clone() };
            // A VRM's springs are left to whoever plays the clip.
            alone.script.implied = None;
            let notes = alone.simulate_on_floor(simulate)?;
            messages.extend(notes.iter().filter(|_| place == 0).cloned());
            let stage = alone.compile()?;
            let posed = stage.simulators::<FigureSimulation>().flat_map(|figure| figure.assembly.posed_nodes());
            let channels = posed.flat_map(|node| [(node, Channel::Translation), (node, Channel::Rotation)]);
            let mut recorder = Recorder::new(&stage.hierarchy, channels);
            let mut player = stage.player()?;
            for &time in &times[place] {
                player.seek(time.into())?;
                recorder.record(&player.pose);
                done += 1;
                progress(done, total);
            }
            // The mass of a body that was resized is not the character's.
            for figure in player.figures().iter().filter(|_| place == 0 && notes.is_empty()) {
                let body = format!("{:.0} kg and {} degrees of freedom", figure.mass(), figure.degrees_of_freedom());
                messages.push(Message(Diagnostic::note(format!(
                    "\"{}\" was simulated as a body of {body}",
                    figure.path()
                ))));
            }
            let clip = &mut performed[index];
            let named = |message: Message| Message(message.0.at(format!("clip \"{}\"", clip.name)));
            messages.extend(player.messages().into_iter().map(named));
            self.replace_tracks(clip, recorder.finish(clip, &times[place]).tracks);
        }
        self.content.clips = performed;
        // What was read is no longer what moves the skeleton, and must not be measured in its place.
        self.joint_data = Default::default();
        self.smpl = Default::default();
        self.overrides = format!("{} {simulate:?}", self.overrides);
        Ok(messages)
    }

    /// Puts tracks in place of a clip's own on the same channels, but for translations that only repeat the rest pose.
    fn replace_tracks(&self, clip: &mut Clip, tracks: Vec<Track>) {
        clip.tracks.retain(|own| !tracks.iter().any(|new| (new.node, new.channel) == (own.node, own.channel)));
        let is_idle = |track: &Track| {
            let rest = self.content.graph[track.node].local.trs().translation.to_array();
            track.channel == Channel::Translation && track.keys.values.chunks(3).all(|key| key == rest)
        };
        clip.tracks.extend(tracks.into_iter().filter(|track| !is_idle(track)));
    }
}

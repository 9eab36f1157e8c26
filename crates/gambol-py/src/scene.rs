//! A scene: opening it, editing it, and reading or writing what it plays.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use gambol::{Check, Player, Reach, Stage, Stroke};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::messages::{Remarks, Result, refusal, remarks};
use crate::options::{self, Keywords};
use crate::work::{self, Flag, lock};

self_cell::self_cell!(
    struct Playing {
        owner: Stage,
        #[not_covariant]
        dependent: Player,
    }
);

type Bytes<'py> = Bound<'py, PyByteArray>;
/// Paths, names, seven numbers for each node, and the effector, distance and degrees of each IK goal.
type Pose<'py> = (Vec<String>, Vec<String>, Bytes<'py>, Vec<(String, f64, f64)>);
/// Kind, text, clip, joint, span and amount.
type Fault = (&'static str, String, Option<String>, Option<String>, Option<(f64, f64)>, f64);

/// Its lock is only taken with the GIL, so a fork never finds it held.
#[pyclass(frozen)]
pub struct Scene(Mutex<Version>);

/// The scene as it is between two edits. Work that is under way keeps the version that it began with.
#[derive(Clone)]
struct Version {
    scene: Arc<gambol::Scene>,
    /// Kept, so that a simulation goes on from where it was last asked for.
    playing: Arc<Mutex<Option<Playing>>>,
    stop: Flag,
    /// The process whose threads may hold `playing`.
    process: u32,
}

impl Version {
    fn new(mut scene: gambol::Scene) -> Self {
        let stop = Flag::default();
        scene.stop_when(stop.clone());
        Self { scene: Arc::new(scene), playing: Arc::default(), stop, process: std::process::id() }
    }
}

impl Scene {
    fn made(py: Python<'_>, make: impl FnOnce() -> gambol::Result<gambol::Scene> + Send + 'static) -> Result<Self> {
        let scene = work::run(py, &Flag::default(), |pool| Ok(pool.install(make)?))?;
        Ok(Self(Mutex::new(Version::new(scene))))
    }

    fn version(&self) -> Version {
        let mut version = lock(&self.0);
        // A thread that was playing when the process forked is gone, and will never unlock its half-made step.
        let is_orphaned = version.process != std::process::id() && version.playing.try_lock().is_err();
        if is_orphaned || version.stop.load(Ordering::Relaxed) {
            *version = Version::new((*version.scene).clone());
        }
        version.process = std::process::id();
        version.clone()
    }

    pub fn get(&self) -> Arc<gambol::Scene> {
        self.version().scene
    }

    /// Computes something from a copy of the scene, which Ctrl-C stops.
    pub fn compute<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(gambol::Scene, &Flag) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Version { scene, stop, .. } = Version::new((*self.get()).clone());
        work::run(py, &stop.clone(), move |pool| pool.install(|| work(Arc::unwrap_or_clone(scene), &stop)))
    }

    fn play<T: Send + 'static>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(&Stage, &mut Player) -> gambol::Result<T> + Send + 'static,
    ) -> Result<T> {
        let Version { scene, playing, stop, .. } = self.version();
        work::run(py, &stop, move |pool| {
            let playing = &mut *lock(&playing);
            pool.install(|| {
                let playing = match playing {
                    Some(playing) => playing,
                    None => playing.insert(Playing::try_new(scene.compile()?, Stage::player)?),
                };
                Ok(playing.with_dependent_mut(|stage, player| read(stage, player))?)
            })
        })
    }

    /// If the edit fails, nothing changes.
    fn edit<T>(&self, change: impl FnOnce(&mut gambol::Scene) -> Result<T>) -> Result<T> {
        let mut version = lock(&self.0);
        let mut scene = (*version.scene).clone();
        let result = change(&mut scene)?;
        *version = Version::new(scene);
        Ok(result)
    }
}

fn find(scene: &gambol::Scene, path: Option<&str>) -> gambol::Result<Option<gambol::NodeId>> {
    path.map(|path| scene.find(path)).transpose()
}

pub fn bytes<'py, T: bytemuck::NoUninit>(py: Python<'py>, values: &[T]) -> Bytes<'py> {
    PyByteArray::new(py, bytemuck::cast_slice(values))
}

#[pymethods]
impl Scene {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, keywords: &Keywords) -> Result<Self> {
        let options = options::opening(keywords)?;
        Self::made(py, move || options.open(path))
    }

    #[staticmethod]
    fn sample_count(py: Python<'_>, path: PathBuf, keywords: &Keywords) -> Result<usize> {
        let options = options::opening(keywords)?;
        work::run(py, &Flag::default(), move |_| Ok(options.sample_count(path)?))
    }

    #[staticmethod]
    fn parse(py: Python<'_>, text: String, folder: PathBuf, keywords: &Keywords) -> Result<Self> {
        let options = options::opening(keywords)?.folder(folder);
        Self::made(py, move || options.parse(&text))
    }

    #[staticmethod]
    fn fit(py: Python<'_>, floats: &[u8], shape: Vec<usize>, keywords: &Keywords) -> Result<Self> {
        let options = options::opening(keywords)?;
        let values = bytemuck::pod_collect_to_vec::<u8, f32>(floats);
        Self::made(py, move || options.open_array(&values, &shape))
    }

    fn retarget(&self, py: Python<'_>, motions: Vec<(String, PyRef<Self>)>, keywords: &Keywords) -> Result<Self> {
        let options = options::opening(keywords)?;
        let character = self.get();
        let motions: Vec<_> = motions.into_iter().map(|(name, motion)| (name, motion.get())).collect();
        Self::made(py, move || {
            let motions: Vec<_> = motions.iter().map(|(name, motion)| (name.as_str(), &**motion)).collect();
            options.retarget(&character, &motions)
        })
    }

    /// Returns what there is to say of the rig.
    fn rig(&self, py: Python<'_>, joints: Option<PathBuf>, save_joints: Option<PathBuf>) -> Result<Remarks> {
        let mut rigging = gambol::Rigging::new();
        if let Some(path) = joints {
            rigging = rigging.joints(path);
        }
        if let Some(path) = save_joints {
            rigging = rigging.save_joints(path);
        }
        let known = self.get().messages().len();
        let scene = self.compute(py, move |mut scene, _| Ok(scene.rig(&rigging).map(|()| scene)?))?;
        let said = remarks(&scene.messages()[known..]);
        *lock(&self.0) = Version::new(scene);
        Ok(said)
    }

    /// A scene whose clips a body has performed, and what there is to say of that.
    fn simulated(&self, py: Python<'_>) -> Result<(Self, Remarks)> {
        let (scene, messages) = self.compute(py, |mut scene, _| {
            let messages = scene.simulate_clips(&gambol::figures::Simulate::new(), |_, _| {})?;
            Ok((scene, messages))
        })?;
        Ok((Self(Mutex::new(Version::new(scene))), remarks(&messages)))
    }

    /// Shares all with this scene until either is edited.
    fn copy(&self) -> Self {
        Self(Mutex::new(self.version()))
    }

    fn messages(&self) -> Remarks {
        remarks(self.get().messages())
    }

    fn files(&self) -> Vec<PathBuf> {
        self.get().files().to_vec()
    }

    fn clips(&self) -> Vec<String> {
        self.get().summary().clips.into_iter().map(|clip| clip.name).collect()
    }

    fn paths(&self) -> Result<Vec<String>> {
        let scene = self.get();
        Ok(scene.nodes().map(|node| scene.path(node)).collect::<gambol::Result<_>>()?)
    }

    fn path(&self, path: &str) -> Result<String> {
        let scene = self.get();
        Ok(scene.path(scene.find(path)?)?)
    }

    fn transform(&self, path: &str, space: &str) -> Result<[[f32; 4]; 4]> {
        let scene = self.get();
        Ok(scene.transform(scene.find(path)?, options::space(space)?)?.to_columns())
    }

    fn prepare(&self, keywords: &Keywords) -> Result<()> {
        self.edit(|scene| options::prepare(keywords, scene))
    }

    fn select_clip(&self, choice: &str) -> Result<()> {
        self.edit(|scene| Ok(scene.select_clip(choice)?))
    }

    fn add(
        &self,
        py: Python<'_>,
        name: String,
        parent: Option<String>,
        content: Option<PyRef<Self>>,
    ) -> Result<String> {
        let content = content.map(|content| content.get());
        let (scene, path) = self.compute(py, move |mut scene, _| {
            let parent = find(&scene, parent.as_deref())?;
            let node = match content {
                Some(content) => scene.import(parent, &name, &content)?,
                None => scene.add(parent, &name)?,
            };
            let path = scene.path(node)?;
            Ok((scene, path))
        })?;
        *lock(&self.0) = Version::new(scene);
        Ok(path)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.edit(|scene| Ok(scene.remove(scene.find(path)?)?))
    }

    fn reparent(&self, path: &str, parent: Option<&str>) -> Result<String> {
        self.edit(|scene| {
            let node = scene.find(path)?;
            scene.reparent(node, find(scene, parent)?)?;
            Ok(scene.path(node)?)
        })
    }

    fn place(
        &self,
        path: &str,
        position: Option<[f32; 3]>,
        rotation: Option<[f32; 4]>,
        scale: Option<[f32; 3]>,
        space: &str,
    ) -> Result<()> {
        let space = options::space(space)?;
        let rotation = rotation.map(options::rotation).transpose()?;
        self.edit(|scene| {
            let node = scene.find(path)?;
            scale.into_iter().try_for_each(|scale| scene.set_scale(node, scale))?;
            rotation.into_iter().try_for_each(|rotation| scene.set_rotation(node, space, rotation))?;
            Ok(position.into_iter().try_for_each(|position| scene.set_position(node, space, position))?)
        })
    }

    fn reach(&self, goals: Vec<(String, String)>, start: Option<&str>, pole: Option<&str>, orient: bool) -> Result<()> {
        self.edit(|scene| {
            let mut reach = None::<Reach>;
            for (effector, target) in &goals {
                let effector = scene.find(effector)?;
                let target = scene.find(target)?;
                let more = reach.map_or_else(|| Reach::new(effector, target), |reach| reach.goal(effector, target));
                reach = Some(more.orient(orient));
            }
            let mut reach = reach.ok_or_else(|| refusal("a reach needs an effector and a target"))?;
            if let Some(start) = find(scene, start)? {
                reach = reach.from(start);
            }
            if let Some(pole) = find(scene, pole)? {
                reach = reach.pole(pole);
            }
            Ok(scene.reach(&reach)?)
        })
    }

    /// `switches` are whether it is mirrored, and whether it keeps to the connected surface.
    #[expect(clippy::too_many_arguments, reason = "a recorded edit is replayed with positional arguments")]
    fn paint_weights(
        &self,
        py: Python<'_>,
        mode: String,
        joint: Option<String>,
        paths: Vec<Vec<[f32; 3]>>,
        radius: f32,
        strength: f32,
        time: f64,
        switches: (bool, bool),
    ) -> Result<usize> {
        let (mirror, connected) = switches;
        let (scene, changed) = self.compute(py, move |mut scene, _| {
            let stroke = match (mode.as_str(), find(&scene, joint.as_deref())?) {
                ("add", Some(joint)) => Stroke::add(joint, radius),
                ("subtract", Some(joint)) => Stroke::subtract(joint, radius),
                ("smooth", None) => Stroke::smooth(radius),
                ("add" | "subtract", None) => return Err(refusal(&format!("to {mode} weight, give a joint"))),
                ("smooth", Some(_)) => return Err(refusal("smoothing acts on all joints at once, so it takes none")),
                _ => return Err(refusal(&format!("a mode is \"add\", \"subtract\" or \"smooth\", not \"{mode}\""))),
            };
            let stroke = stroke.strength(strength).time(time).mirror(mirror).connected(connected);
            let changed = scene.paint_weights(&paths.into_iter().fold(stroke, Stroke::along))?;
            Ok((scene, changed))
        })?;
        *lock(&self.0) = Version::new(scene);
        Ok(changed)
    }

    fn skin_weights<'py>(&self, py: Python<'py>, joint: &str, time: f64) -> Result<Bytes<'py>> {
        let joint = self.get().find(joint)?;
        Ok(bytes(py, &self.play(py, move |_, player| player.seek(time).and_then(|()| player.skin_weights(joint)))?))
    }

    fn add_script(&self, path: &str, moves: Vec<String>, script: Py<PyAny>) -> Result<()> {
        self.edit(|scene| {
            let moves = moves.iter().map(|other| scene.find(other)).collect::<gambol::Result<Vec<_>>>()?;
            Ok(scene.add_script(scene.find(path)?, &moves, crate::scripting::closure(script))?)
        })
    }

    fn timing(&self, py: Python<'_>) -> Result<(f64, Option<f64>)> {
        self.play(py, |stage, _| Ok((stage.duration(), stage.fps())))
    }

    fn pose<'py>(&self, py: Python<'py>, time: f64) -> Result<Pose<'py>> {
        let (nodes, residuals) = self.play(py, move |_, player| {
            player.seek(time).map(|()| (player.nodes().collect::<Vec<_>>(), player.residuals()))
        })?;
        let numbers = nodes
            .iter()
            .flat_map(|node| <[f32; 3]>::from(node.position()).into_iter().chain(node.rotation().to_quaternion()));
        let (paths, names) = nodes.iter().map(|node| (node.path().to_owned(), node.name().to_owned())).unzip();
        let residuals = residuals.into_iter().map(|goal| (goal.effector, goal.distance, goal.degrees));
        Ok((paths, names, bytes(py, &numbers.collect::<Vec<f32>>()), residuals.collect()))
    }

    fn vertices<'py>(&self, py: Python<'py>, time: f64) -> Result<Bytes<'py>> {
        let points = self.play(py, move |_, player| player.seek(time).map(|()| player.vertices()))?;
        Ok(bytes(py, &points.into_iter().map(<[f32; 3]>::from).collect::<Vec<_>>()))
    }

    fn triangles<'py>(&self, py: Python<'py>, time: f64) -> Result<Bytes<'py>> {
        Ok(bytes(py, &self.play(py, move |_, player| player.seek(time).map(|()| player.triangles()))?))
    }

    fn joints<'py>(
        &self,
        py: Python<'py>,
        rig: Option<String>,
        fps: Option<f64>,
    ) -> Result<(Bytes<'py>, Vec<String>, f64, usize)> {
        let joints = self.play(py, move |stage, _| stage.joint_positions(rig.as_deref(), fps))?;
        Ok((bytes(py, joints.values()), joints.names().to_vec(), joints.fps(), joints.people_left_out()))
    }

    fn render(&self, py: Python<'_>, path: PathBuf, keywords: &Keywords) -> Result<(u64, Remarks)> {
        let (render, camera) = options::look(keywords)?;
        self.compute(py, move |scene, _| {
            render.check_output(&path)?;
            let stage = crate::film::stage(scene, camera)?;
            let rendered = render.write(&stage, path)?;
            Ok((rendered.frames(), remarks(&[stage.messages(), rendered.messages()].concat())))
        })
    }

    fn bake(&self, py: Python<'_>, path: PathBuf, keywords: &Keywords) -> Result<Remarks> {
        let bake = options::baking(keywords)?;
        self.compute(py, move |scene, _| Ok(remarks(&bake.write(&scene, path)?)))
    }

    fn sprites(&self, py: Python<'_>, path: PathBuf, keywords: &Keywords) -> Result<Remarks> {
        let sprites = options::sprites(keywords)?;
        self.compute(py, move |scene, _| Ok(remarks(&sprites.write(&scene, path)?)))
    }

    fn check(&self, py: Python<'_>, looping: bool, overlaps: bool) -> Result<(Vec<Fault>, Remarks)> {
        let check = Check::new().looped(looping);
        let check = if overlaps { check.overlaps(gambol::physics::Query::new()) } else { check };
        self.compute(py, move |scene, _| {
            let report = check.run(&scene)?;
            let faults = report.faults().iter().cloned();
            let faults =
                faults.map(|fault| (fault.kind, fault.text, fault.clip, fault.joint, fault.time, fault.amount));
            Ok((faults.collect(), remarks(report.notes())))
        })
    }
}

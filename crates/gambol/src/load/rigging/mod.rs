//! Gives a bare humanoid mesh a skeleton and a skin, when asked or when a motion is put on it.

mod joints_file;
mod meshes;

use std::path::{Path, PathBuf};

use gambol_formats::Files;
use gambol_motion::Rig;
use gambol_motion::humanoid::{Humanoid, Unmapped};
use gambol_motion::mocap::Up;
use gambol_motion::retarget::{Namesakes, is_facial};
use gambol_rigging::{Joint, Joints, Side, Surface};
use gambol_scene::{Channel, Clip, Diagnostic, NodeId, listed};
use glam::Vec3;

use self::meshes::Meshes;
use crate::clips::edit::isolated;
use crate::error::Optionally;
use crate::scene::merge;
use crate::{Message, Result, Scene};

pub(super) const HELP: &str = "write its joints with `gambol rig MESH --save-joints FILE`, move them to their places, \
                               and pass that file with --joints FILE";
/// A body that is further than 25° from standing along Y is not upright.
const UPRIGHT_COSINE: f32 = 0.9;

type Outcome<T> = std::result::Result<T, Diagnostic>;

/// How [`Scene::rig`] finds a mesh's joints.
///
/// ```no_run
/// let mut scene = gambol::Scene::open("mesh.glb")?;
/// scene.rig(&gambol::Rigging::new().save_joints("joints.kdl"))?;
/// gambol::Bake::new().write(&scene, "hero.glb")?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rigging {
    joints: Option<PathBuf>,
    save_joints: Option<PathBuf>,
}

impl Rigging {
    /// The default: every joint is found from the mesh's shape.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes joints from a file, as [`Rigging::save_joints`] writes. If it has the shoulders, elbows, wrists, hips, knees
    /// and ankles, nothing is searched for. If not, it corrects what is found.
    #[must_use]
    pub fn joints(mut self, path: impl AsRef<Path>) -> Self {
        self.joints = Some(path.as_ref().to_owned());
        self
    }

    /// Writes the joints to a file. If the mesh is refused, it writes those of an adult of its height, to correct.
    #[must_use]
    pub fn save_joints(mut self, path: impl AsRef<Path>) -> Self {
        self.save_joints = Some(path.as_ref().to_owned());
        self
    }
}

impl Scene {
    /// Takes all of the scene's meshes for one humanoid in a T- or an A-pose, finds its joints, and skins it where it
    /// stands. What was found is added to [`Scene::messages`]. If it fails, the scene is as it was.
    pub fn rig(&mut self, rigging: &Rigging) -> Result<()> {
        let file = self.inputs.first().cloned();
        let in_file =
            |fault: Diagnostic| if fault.file().is_some() { fault } else { fault.maybe_in_file(file.as_ref()) };
        if self.script.has_motion() || !self.script.joints.is_empty() {
            let fault = Diagnostic::error("a scene with joints, formulas or simulations of its own cannot be rigged");
            return Err(
                in_file(fault.with_help("rig the model that it imports, with `rig` in the import's block")).into()
            );
        }
        let mut files = Files::default();
        self.rig_below(&mut files, None, rigging, "the mesh").map_err(in_file)?;
        merge(&mut self.inputs, files.inputs());
        Ok(())
    }

    /// Rigs what is below `top` if it is a bare mesh, which cannot take a motion as it is. Returns the reason if it is
    /// one, and cannot be rigged either.
    pub(super) fn rig_for(
        &mut self,
        top: Option<NodeId>,
        motion: &gambol_scene::Scene,
        name: &str,
    ) -> Option<Diagnostic> {
        let graph = &self.content.graph;
        let nodes = meshes::below(graph, top);
        let is_jointed =
            |id: &NodeId| graph[*id].is_joint || graph[*id].skin.is_some() || self.script.joints.contains_key(id);
        if nodes.iter().any(is_jointed) || (top.is_none() && self.script.has_motion()) {
            return None;
        }
        // A puppet of plain nodes takes a motion by their names or their shape, and a face by its morph targets' names.
        let own = isolated(graph, top);
        let rig = Rig::new(&own);
        let found = match Humanoid::find(&rig) {
            Err(Unmapped::Partial(found)) => found,
            // These are what is left of a rig that was taken away, and would move nothing.
            Ok(leftovers) if !leftovers.nodes().any(|node| rig.moves_mesh[node]) => leftovers,
            _ => return None,
        };
        let is_leftover = found.missing().next().is_none();
        let performer = Rig::new(&motion.graph);
        let namesakes = Namesakes::new(&rig, &performer);
        let needs_body = |clip: &Clip| {
            !clip.tracks.iter().all(|track| is_facial(&performer, track)) && (is_leftover || !namesakes.cover(clip))
        };
        if (!is_leftover && found.with_stand_ins(&rig).is_some()) || !motion.clips.iter().any(needs_body) {
            return None;
        }
        let name = format!("{name} has no skeleton, and");
        let refusal = self.rig_below(&mut Files::default(), top, &Rigging::new(), &name).err();
        // Where some limbs were found among the nodes, what the bone map lacks says more.
        refusal.filter(|_| !found.bones().any(|(bone, _)| bone.is_required()))
    }

    /// Rigs the meshes below `top`, in its space. `subject` starts the messages.
    pub(super) fn rig_below(
        &mut self,
        files: &mut Files,
        top: Option<NodeId>,
        rigging: &Rigging,
        subject: &str,
    ) -> Outcome<()> {
        let given = rigging.joints.as_ref().map(|path| joints_file::read(files, path)).transpose()?.unwrap_or_default();
        let refused = |why: &dyn std::fmt::Display| Diagnostic::error(format!("{subject} cannot be rigged: {why}"));
        let mut graph = self.content.graph.clone();
        let meshes = Meshes::gather(&mut graph, top).map_err(|why| refused(&why))?;
        let surface = Surface::new(&meshes.vertices, &meshes.triangles).ok_or_else(|| refused(&"it has no surface"))?;
        given.check_places(meshes.bounds())?;
        let save = |joints: &Joints, is_guess: bool| {
            let Some(path) = &rigging.save_joints else { return Ok(()) };
            let inputs = [files.inputs(), &self.inputs].concat();
            gambol_formats::output::write(path, &inputs, joints_file::text(joints, is_guess).as_bytes())
        };

        let is_enough = Joint::essential().all(|joint| given.joints.contains_key(&joint));
        let found = if is_enough { Ok(Joints::new()) } else { gambol_rigging::find_joints(&surface) };
        let mut joints = match found {
            Ok(joints) => joints,
            Err(why) => {
                let mut guess = gambol_rigging::template(&surface);
                guess.extend(&given.joints);
                save(&guess, true)?;
                return Err(refused(&why).with_help(remedy(rigging, &given.joints)));
            }
        };
        joints.extend(&given.joints);
        let flat = || {
            Diagnostic::error("these joints show no left and right, or no up").maybe_in_file(rigging.joints.as_ref())
        };
        let joints = gambol_rigging::complete(&surface, &joints).ok_or_else(flat)?;
        given.check_bones(&joints)?;
        let (up, forward) = gambol_rigging::up_and_forward(&joints).ok_or_else(flat)?;
        save(&joints, false)?;

        let skinned = meshes.bind(&mut graph, &joints, [up, forward], &gambol_rigging::weights(&surface, &joints));
        let mut messages =
            vec![Diagnostic::note(format!("{subject} was rigged with {}", summary(&joints, up, forward)))];
        let customs = [(Vec3::Y, Vec3::Z), (Vec3::Z, Vec3::NEG_Y)];
        let is_reversed = |&(usual_up, usual_forward): &(Vec3, Vec3)| {
            up.dot(usual_up) > UPRIGHT_COSINE && forward.dot(usual_forward) < -UPRIGHT_COSINE
        };
        if !is_enough && customs.iter().any(is_reversed) {
            let cause = "by the shape of its feet it faces the other way than most meshes do, but a long cape can give that shape";
            let help = "if it is back to front, swap Left and Right in the file of --save-joints, delete the toes there, and give it to --joints";
            messages.push(Diagnostic::warning(cause).with_help(help));
        }
        let earlier = meshes::below(&self.content.graph, top);
        let is_taken = |name: &String| earlier.iter().any(|&id| graph[id].name == *name);
        let taken: Vec<String> = joints.keys().map(Joint::to_string).filter(is_taken).collect();
        if !taken.is_empty() {
            let twice = Diagnostic::warning(format!("other nodes have the names of new joints: {}", listed(&taken)));
            messages
                .push(twice.with_help("name such a joint by its path, or rename the other node in the mesh's file"));
        }
        // Nothing but its joints moves a skinned mesh.
        let carries = |node: NodeId| graph.contains(node) && graph.subtree(node).any(|below| skinned.contains(&below));
        let is_stilled =
            |clip: &&Clip| clip.tracks.iter().any(|track| track.channel != Channel::Weights && carries(track.node));
        let stilled: Vec<&str> = self.content.clips.iter().filter(is_stilled).map(|clip| clip.name.as_str()).collect();
        if !stilled.is_empty() {
            let names = listed(&stilled);
            messages
                .push(Diagnostic::warning(format!("the meshes now follow the skeleton, and not these clips: {names}")));
        }
        if up.y < UPRIGHT_COSINE && !self.content.axes_unknown {
            messages.push(Diagnostic::note(
                "it does not stand along Y, and is left as it lies until a motion is put on it",
            ));
        }
        self.content.graph = graph;
        for message in messages.into_iter().map(Message) {
            if !self.messages.contains(&message) {
                self.messages.push(message);
            }
        }
        Ok(())
    }
}

fn remedy(rigging: &Rigging, given: &Joints) -> String {
    match (&rigging.joints, &rigging.save_joints) {
        (_, Some(path)) => {
            format!(
                "{} has a first guess at its joints: move them to their places, and pass it with --joints",
                path.display()
            )
        }
        (Some(path), None) => {
            let missing = Joint::essential().filter(|joint| !given.contains_key(joint)).map(|joint| joint.to_string());
            format!("add these joints to {}: {}", path.display(), missing.collect::<Vec<_>>().join(", "))
        }
        (None, None) => HELP.to_owned(),
    }
}

/// Such as "52 joints (5 fingers on each hand), standing along Y and facing Z".
fn summary(joints: &Joints, up: Vec3, forward: Vec3) -> String {
    let count = |side| joints.keys().filter(|joint| matches!(joint, Joint::Finger(own, _, 0) if *own == side)).count();
    let fingers = match Side::BOTH.map(count) {
        [0, 0] => "no fingers".to_owned(),
        [left, right] if left == right => format!("{left} fingers on each hand"),
        [left, right] => format!("{left} fingers on the left and {right} on the right"),
    };
    let [up, forward] = [up, forward].map(|direction| match Up::nearest(direction) {
        axis if axis.vector().dot(direction) > UPRIGHT_COSINE => axis.to_string(),
        _ => format!("({:.2}, {:.2}, {:.2})", direction.x, direction.y, direction.z),
    });
    format!("{} joints ({fingers}), standing along {up} and facing {forward}", joints.len())
}

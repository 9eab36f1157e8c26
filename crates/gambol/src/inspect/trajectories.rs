//! The paths of the joints in every clip of a scene or a file, in one form whatever they came from.

use std::path::PathBuf;

use gambol_formats::capture::MOST_VALUES;
use gambol_motion::Rig;
use gambol_motion::humanoid::{Axes, Bone, FINGERS, Humanoid, Side};
use gambol_motion::mocap::JointData;
use gambol_scene::Diagnostic;

use super::people::{are_landmarks, humanoids, joint_data};
use crate::{Message, Result, Scene};

/// The rate of a scene that has none of its own.
const USUAL_RATE: f64 = 30.0;

/// One person's motion in one clip.
#[derive(Clone, Debug)]
pub(crate) struct Take {
    pub(crate) clip: String,
    /// Its place in a batch of several.
    pub(crate) sample: Option<usize>,
    /// Its place among several people.
    pub(crate) person: Option<usize>,
    pub(crate) joints: JointData,
}

/// The paths of the joints of each person in each clip, in metres with Y up, ready to be measured.
///
/// ```no_run
/// let options = gambol::OpenOptions::new();
/// let truth = options.open_trajectories("truth.npy")?;
/// let table = options.open_trajectories("generated.npy")?.measure(Some(&truth))?;
/// println!("{:?}", table.rows()[0].mpjpe_mm);
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Trajectories {
    pub(crate) takes: Vec<Take>,
    /// The file that names its rows.
    pub(crate) file: Option<PathBuf>,
    /// Every file that was read, which a table must not replace.
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) messages: Vec<Message>,
}

impl Trajectories {
    /// Those of the chosen clip, or else of every clip. A scene that was opened from a joint array gives the array's
    /// own joints, and not those of the skeleton that was fitted to them.
    pub fn of(scene: &Scene) -> Result<Self> {
        let mut takes = Vec::new();
        let mut messages = Vec::new();
        for scene in scene.each_clip() {
            let clip = scene.content.clips.get(scene.chosen_clip.unwrap_or(0)).map_or("", |clip| &clip.name);
            let people = match joint_data(&scene) {
                [] => sampled(&scene, &mut messages)?,
                data if are_landmarks(data) || humanoids(&scene, &Rig::new(&scene.content.graph)).is_empty() => {
                    data.to_vec()
                }
                _ => sampled(&scene, &mut messages)?,
            };
            takes.extend(Take::of_people(clip, None, people));
        }
        messages.dedup();
        Ok(Self { takes, file: scene.inputs.first().cloned(), inputs: scene.inputs.clone(), messages })
    }

    /// What was assumed, and any warnings from reading a file.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

impl Take {
    pub(crate) fn of_people(clip: &str, sample: Option<usize>, people: Vec<JointData>) -> impl Iterator<Item = Self> {
        let are_several = people.len() > 1;
        let take = move |(k, joints)| Self { clip: clip.to_owned(), sample, person: are_several.then_some(k), joints };
        people.into_iter().enumerate().map(take)
    }
}

impl Scene {
    /// The scene with each of its clips chosen in turn; or just itself, if one was chosen or it has a script.
    pub(super) fn each_clip(&self) -> impl Iterator<Item = Self> {
        let is_single = self.chosen_clip.is_some() || !self.script.is_idle() || self.content.clips.is_empty();
        let choices =
            if is_single { vec![self.chosen_clip] } else { (0..self.content.clips.len()).map(Some).collect() };
        choices.into_iter().map(|chosen_clip| Self { chosen_clip, ..self.clone() })
    }
}

/// Plays a scene at its own rate, and follows the joints of each humanoid, or every joint if it has none.
fn sampled(scene: &Scene, messages: &mut Vec<Message>) -> Result<Vec<JointData>> {
    let stage = scene.compile()?;
    let rig = Rig::new(&stage.content.graph);
    let people = humanoids(scene, &rig);
    let mut skeletons: Vec<_> = people.iter().map(|(_, body)| named_joints(&rig, body)).collect();
    if skeletons.is_empty() {
        let joints = (0..rig.hierarchy.len()).filter(|&node| rig.is_joint(node));
        skeletons.push(joints.map(|node| (node, rig.name(node).to_owned())).collect());
    }
    let rate = stage.fps().unwrap_or(USUAL_RATE);
    let frames = (stage.duration() * rate + 0.5).floor() + 1.0;
    let count: usize = skeletons.iter().map(Vec::len).sum();
    if count == 0 {
        return Err(Diagnostic::error("there are no joints to measure").into());
    } else if frames * count as f64 * 3.0 > MOST_VALUES as f64 {
        let cause = format!("{frames} frames of {count} joints are over the limit of {MOST_VALUES} numbers");
        return Err(Diagnostic::error(cause).into());
    }
    let axes = Axes::of_rig(&rig, people.first().map(|(_, body)| body), stage.clip(), stage.content.axes_unknown);
    if stage.content.axes_unknown {
        messages.push(Message(Diagnostic::note(format!("measured with {}", axes.describe()))));
    }
    let upright = Axes { floor: 0.0, ..axes }.upright_from_file();
    let start = |joints: &Vec<(usize, String)>| {
        let parent = |node| rig.lineage(node).skip(1).find_map(|above| joints.iter().position(|it| it.0 == above));
        JointData {
            names: joints.iter().map(|(_, name)| name.clone()).collect(),
            parents: joints.iter().map(|&(node, _)| parent(node)).collect(),
            paths: vec![Vec::new(); joints.len()],
            rate,
            skipped: scene.first_frame,
            is_on_clock: scene.first_frame > 0,
            ..JointData::default()
        }
    };
    let mut data: Vec<JointData> = skeletons.iter().map(start).collect();
    let mut player = stage.player()?;
    for frame in 0..frames as usize {
        player.seek((frame as f64 / rate).min(stage.duration()))?;
        for (data, joints) in data.iter_mut().zip(&skeletons) {
            for (path, &(node, _)) in data.paths.iter_mut().zip(joints) {
                path.push(upright.transform_point3(player.pose.worlds[node].translation.into()));
            }
        }
    }
    messages.extend(player.messages());
    Ok(data)
}

/// A humanoid's joints under the names that joint arrays have, so that unlike skeletons can be compared. The joints of
/// the spine and the neck differ in number from rig to rig, and keep their own names.
fn named_joints(rig: &Rig, body: &Humanoid) -> Vec<(usize, String)> {
    let bones = body.bones().map(|(bone, node)| (node, landmark_name(bone)));
    bones.chain(body.spine.iter().chain(&body.neck).map(|&node| (node, rig.name(node).to_owned()))).collect()
}

fn landmark_name(bone: Bone) -> String {
    let (side, part) = match bone {
        Bone::Hips => return "Hips".to_owned(),
        Bone::Head => return "Head".to_owned(),
        Bone::Shoulder(side) => (side, "Shoulder".to_owned()),
        Bone::UpperArm(side) => (side, "Arm".to_owned()),
        Bone::LowerArm(side) => (side, "ForeArm".to_owned()),
        Bone::Hand(side) => (side, "Hand".to_owned()),
        Bone::UpperLeg(side) => (side, "UpLeg".to_owned()),
        Bone::LowerLeg(side) => (side, "Leg".to_owned()),
        Bone::Foot(side) => (side, "Foot".to_owned()),
        Bone::Toes(side) => (side, "ToeBase".to_owned()),
        Bone::Finger(side, finger, segment) => {
            let fingers: [&str; FINGERS.len()] = ["Thumb", "Index", "Middle", "Ring", "Pinky"];
            (side, format!("Hand{}{}", fingers[usize::from(finger)], segment + 1))
        }
    };
    format!("{}{part}", if side == Side::Left { "Left" } else { "Right" })
}

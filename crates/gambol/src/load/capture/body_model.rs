//! Shows the people of a file on the user's own SMPL body model: its skeleton, its shape and its skinned mesh.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_formats::smpl::BodyModel;
use gambol_formats::{Files, files};
use gambol_motion::mocap::smpl::{Model, Poses};
use gambol_motion::mocap::to_smpl::Parameters;
use gambol_motion::mocap::{JointData, Motion, Up, landmark, scene_of_people};
use gambol_scene::{Diagnostic, Material, Node, NodeId, Skin, Skinning};
use glam::{Affine3A, Quat, Vec3};

use crate::bake::smpl::{performers, scaled};
use crate::{OpenOptions, Result, Scene};

/// How many coefficients are fitted to a skeleton. Later ones change the surface and hardly move the joints.
const FITTED_BETAS: usize = 10;
/// A shape coefficient is a number of standard deviations, and one beyond this is no person's.
const WILDEST_BETA: f32 = 100.0;

impl OpenOptions {
    /// Shows a motion on the SMPL, SMPL-H or SMPL-X model in this `.npz` or `.pkl` file, which supplies the skeleton
    /// and a skinned mesh. SMPL parameters keep their own shape; for any other humanoid one is fitted to its limbs.
    #[must_use]
    pub fn body_model(mut self, path: impl Into<PathBuf>) -> Self {
        self.capture.body_model = Some(path.into());
        self
    }
}

struct LoadedModel {
    file: BodyModel,
    model: Model,
    /// As the file's name gives it.
    gender: Option<&'static str>,
}

/// Replaces a scene's people with bodies of the model at `path`. `input` is the scene's own file.
pub(super) fn put_on(files: &mut Files, path: &Path, input: &Path, scene: &Scene) -> Result<Scene> {
    let body = LoadedModel::read(files, path).map_err(|fault| fault.in_file(path))?;
    let mut remarks = Vec::new();
    let mut people = body.with_own_poses(&scene.smpl, &mut remarks).map_err(|fault| fault.in_file(input))?;
    // Parameters have no joints but the model's. Measured joints stay the data that is checked.
    let joint_data = match people.is_empty() {
        true => scene.joint_data.clone(),
        false => people.iter().zip(&*scene.joint_data).map(|(person, data)| on_model(person, data)).collect(),
    };
    let shape = if people.is_empty() { "a shape fitted to the limbs" } else { "the file's own shape" };
    if people.is_empty() {
        people = body
            .with_fitted_poses(scene, &mut remarks)
            .map_err(|error| error.messages()[0].0.clone().in_file(input))?;
    }
    if scene.content.graph.iter().any(|(_, node)| node.model.is_some()) {
        remarks.push(Diagnostic::warning("the body model takes the place of the file's own meshes"));
    }
    if let [first, _, ..] = &scene.content.clips[..] {
        remarks.push(Diagnostic::warning(format!("only the clip \"{}\" was put on the body model", first.name)));
    }
    let name = path.file_name().unwrap_or_default().display();
    remarks.push(Diagnostic::note(format!("put on the {} body of {name}, with {shape}", body.model)));
    remarks.into_iter().for_each(|remark| files.report(remark.in_file(input)));

    let clip = scene.content.clips.first().map_or_else(|| files::stem(input), |clip| clip.name.clone());
    let motions = people.iter().enumerate().map(|(index, person)| (format!("person{index}"), motion(person)));
    let mut content = scene_of_people(motions.collect(), &clip);
    let pelvises: Vec<NodeId> =
        content.graph.iter().filter(|(_, node)| node.name == "Hips").map(|(id, _)| id).collect();
    for (person, pelvis) in people.iter().zip(pelvises) {
        body.add_mesh(&mut content, pelvis, person);
    }
    Ok(Scene { content, joint_data, smpl: people.into(), ..Scene::default() })
}

fn motion(person: &Parameters) -> Motion {
    let mut motion = person.poses.motion(&person.rest, person.rate);
    motion.stand_up(person.up, !person.poses.translations.is_empty());
    motion
}

/// The joints of `data`, where the model has them.
fn on_model(person: &Parameters, data: &JointData) -> JointData {
    let motion = motion(person);
    let named = motion.joints.iter().map(|joint| joint.name.clone()).zip(motion.world().0);
    let named = named.filter(|(name, _)| data.names.contains(name));
    JointData { skipped: data.skipped, ..JointData::of_landmarks(named, data.rate, data.floor) }
}

impl LoadedModel {
    fn read(files: &mut Files, path: &Path) -> std::result::Result<Self, Diagnostic> {
        let file = BodyModel::parse(&files.read(path)?)?;
        let count = file.parents.len();
        let unknown =
            || Diagnostic::error(format!("the model has {count} joints; SMPL has 24, SMPL-H 52 and SMPL-X 55"));
        let models = [Model::Smpl, Model::SmplH, Model::SmplX];
        let model = models.into_iter().find(|model| model.landmarks().len() == count).ok_or_else(unknown)?;
        let names = model.landmarks();
        let is_misplaced =
            |&joint: &usize| landmark(&names[joint]).is_some_and(|mark| mark.parent != names[file.parents[joint]]);
        if let Some(joint) = (1..count).find(is_misplaced) {
            return Err(Diagnostic::error(format!("joint {joint} does not have the parent that it has in {model}")));
        }
        // The models come as SMPLX_FEMALE.npz, as basicModel_f_lbs_10.pkl, and as female/model.npz.
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        let words = format!("{} {}", files::stem(path), folder.display()).to_lowercase();
        let gender = words.split(|letter: char| !letter.is_alphabetic()).find_map(|word| match word {
            "female" | "f" => Some("female"),
            "male" | "m" => Some("male"),
            "neutral" => Some("neutral"),
            _ => None,
        });
        Ok(Self { file, model, gender })
    }

    fn rest(&self, betas: &[f32]) -> Vec<Vec3> {
        self.file.joints(&self.file.vertices(betas))
    }

    /// The parameters that were read, on this model. None if they are not made for it.
    fn with_own_poses(
        &self,
        read: &[Parameters],
        remarks: &mut Vec<Diagnostic>,
    ) -> std::result::Result<Vec<Parameters>, Diagnostic> {
        let mut people = Vec::new();
        for person in read {
            // SMPL-H is SMPL with other hands, but SMPL-X has shapes and joints of its own.
            if (person.poses.model == Model::SmplX) != (self.model == Model::SmplX) {
                let cause = format!(
                    "the poses are {}'s and the body model is {}, so they were converted",
                    person.poses.model, self.model
                );
                remarks.push(
                    Diagnostic::warning(cause).with_help("if they are this model's after all, say so with --rig"),
                );
                return Ok(Vec::new());
            }
            let mut poses = person.poses.clone();
            if !poses.betas.iter().all(|beta| beta.abs() < WILDEST_BETA) {
                return Err(Diagnostic::error("the betas are NaN, infinite or absurdly large"));
            }
            if poses.betas.iter().skip(self.file.shape_count).any(|&beta| beta != 0.0) {
                let used = self.file.shape_count;
                let given = poses.betas.len();
                remarks.push(Diagnostic::warning(format!(
                    "the body model has shapes for only {used} of the {given} betas"
                )));
            }
            if let (Some(own), Some(models)) = (person.gender, self.gender)
                && own != models
            {
                remarks.push(Diagnostic::warning(format!(
                    "the betas are for the {own} model, and this is the {models} one"
                )));
            }
            let mut rotations = Poses::new(self.model, poses.rotations).rotations;
            rotations.resize(self.file.parents.len(), vec![Quat::IDENTITY; rotations[0].len()]);
            poses = Poses { model: self.model, rotations, ..poses };
            let gender = self.gender.or(person.gender);
            people.push(Parameters { rest: self.rest(&poses.betas), poses, gender, ..*person });
        }
        Ok(people)
    }

    fn with_fitted_poses(&self, scene: &Scene, remarks: &mut Vec<Diagnostic>) -> Result<Vec<Parameters>> {
        let mean = self.rest(&[]);
        let direction = |shape: usize| {
            let unit: Vec<f32> = (0..=shape).map(|other| f32::from(other == shape)).collect();
            self.rest(&unit).iter().zip(&mean).map(|(moved, mean)| moved - mean).collect()
        };
        let directions: Vec<Vec<Vec3>> = (0..self.file.shape_count.min(FITTED_BETAS)).map(direction).collect();
        let mut people = Vec::new();
        for performer in performers(&scene.compile()?, None)? {
            let betas = performer.betas(&mean, &directions);
            let rest = self.rest(&betas);
            remarks.extend(scaled(&performer, &rest));
            let poses = Poses { betas, ..performer.poses(self.model, &rest)? };
            people.push(Parameters { poses, up: Up::Y, rate: performer.rate(), rest, gender: self.gender });
        }
        Ok(people)
    }

    /// Skins the person's mesh to the skeleton that starts at `pelvis`.
    fn add_mesh(&self, content: &mut gambol_scene::Scene, pelvis: NodeId, person: &Parameters) {
        let graph = &mut content.graph;
        let top = graph.parent(pelvis);
        let is_own = |id: NodeId| std::iter::successors(Some(id), |&id| graph.parent(id)).any(|above| above == pelvis);
        // The rest pose stands on the floor, and the model's origin is in its chest.
        let lift = graph[pelvis].local.trs().translation - person.rest[0];
        let mut skin = Skin { joints: Vec::new(), joint_from_mesh: Vec::new(), method: Skinning::Linear };
        let mut slots: Vec<u32> = Vec::new();
        for (joint, name) in self.model.landmarks().iter().enumerate() {
            match graph.iter().find(|(id, node)| node.name == *name && is_own(*id)) {
                Some((id, _)) => {
                    slots.push(skin.joints.len() as u32);
                    skin.joints.push(id);
                    skin.joint_from_mesh.push(Affine3A::from_translation(-(person.rest[joint] + lift)));
                }
                // The jaw and the eyes move with the head.
                None => slots.push(slots[self.file.parents[joint]]),
            }
        }
        let positions = self.file.vertices(&person.poses.betas).into_iter().map(|vertex| vertex + lift).collect();
        let model = gambol_scene::Model::single(self.file.geometry(positions, &slots), Material::default());
        graph.add(top, Node { model: Some(Arc::new(model)), skin: Some(skin.into()), ..Node::named("body") });
    }
}

//! Painted weights as an edit that outlasts a reload, and saving them.
//!
//! What shows may be a scene around the character, with other motions on it and joints turned by hand to try the weights
//! out. None of that belongs in the character's file, so a save reads that file again and gives it only the weights.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use gambol_formats::files;
use gambol_formats::kinds::Kind;
use gambol_motion::painting::PaintedMesh;
use gambol_scene::{Diagnostic, Model, Node, NodeId, Part};
use glam::Affine3A;

use super::edits::Temporary;
use super::source::{Source, Version, free_name};
use crate::{Bake, Message, OpenOptions, Result, Scene};

/// One mesh's weights, in terms that hold in any reading of its file.
#[derive(Debug)]
pub(super) struct Painted {
    model: Arc<Model>,
    joints: Vec<Joint>,
}

#[derive(Debug)]
struct Joint {
    name: String,
    path: String,
    joint_from_mesh: Affine3A,
}

/// A character's file, with the weights of the copy of it whose paths start with `prefix`.
struct Output<'a> {
    input: &'a Path,
    prefix: &'a str,
    scene: Scene,
}

impl Painted {
    /// Gives a node these weights. The scene's paths are the painted scene's, less `prefix`. An error changes nothing.
    pub(super) fn apply(&self, scene: &mut Scene, node: NodeId, prefix: &str) -> Result<()> {
        let changed = || scene.fault(node, "is no longer the mesh that was painted");
        let graph = &scene.content.graph;
        let Node { model: Some(model), skin: Some(skin), .. } = &graph[node] else { return Err(changed().into()) };
        let has_same_vertices = |(own, painted): (&Part, &Part)| {
            own.geometry.positions == painted.geometry.positions
                && own.geometry.influences.is_some() == painted.geometry.influences.is_some()
        };
        let is_same_joint = |(&id, joint): (&NodeId, &Joint)| graph.get(id).is_some_and(|it| it.name == joint.name);
        let fits = model.parts().len() == self.model.parts().len()
            && model.parts().iter().zip(self.model.parts()).all(has_same_vertices)
            && skin.joints.iter().zip(&self.joints).all(is_same_joint);
        if !fits {
            return Err(changed().into());
        }
        let mut skin = skin.clone();
        for joint in self.joints.iter().skip(skin.joints.len()) {
            let id = scene.find(joint.path.strip_prefix(prefix).ok_or_else(changed)?)?.inner;
            Arc::make_mut(&mut skin).joints.push(id);
            Arc::make_mut(&mut skin).joint_from_mesh.push(joint.joint_from_mesh);
        }
        let mut parts = model.parts().to_vec();
        for (part, painted) in parts.iter_mut().zip(self.model.parts()) {
            if part.geometry.influences != painted.geometry.influences {
                Arc::make_mut(&mut part.geometry).influences.clone_from(&painted.geometry.influences);
            }
        }
        let model = Arc::new(Model::new(model.name(), parts, model.instances().to_vec()));
        scene.content.graph[node].model = Some(model);
        scene.content.graph[node].skin = Some(skin);
        Ok(())
    }
}

impl Version {
    /// The path and the weights of each mesh that has been painted.
    pub(super) fn painted(&self) -> impl Iterator<Item = (&str, &Rc<Painted>)> {
        self.temporary.iter().filter_map(|edit| Some((edit.path.as_str(), edit.weights()?)))
    }

    pub(super) fn weight_edits(&self) -> impl Iterator<Item = Temporary> {
        self.temporary.iter().filter(|edit| edit.weights().is_some()).cloned()
    }

    pub(super) fn with_painted(mut self, meshes: Vec<PaintedMesh>) -> Result<Self> {
        for PaintedMesh { node, model, skin, .. } in meshes {
            let scene = &self.scene;
            let joint = |(&id, &joint_from_mesh): (&NodeId, &Affine3A)| {
                let name = scene.content.graph[id].name.clone();
                Ok(Joint { name, path: scene.path(scene.public(id))?, joint_from_mesh })
            };
            let joints = skin.joints.iter().zip(&skin.joint_from_mesh).map(joint).collect::<Result<_>>()?;
            let path = scene.path(scene.public(node))?;
            self.temporary.retain(|edit| edit.weights().is_none() || edit.path != path);
            self.temporary.push(Temporary::painted(path, Painted { model: model.clone(), joints }));
            self.scene.content.graph[node].model = Some(model);
            self.scene.content.graph[node].skin = Some(skin);
        }
        Ok(self)
    }
}

impl Source {
    /// Writes a new file for each painted character, and returns their names and the warnings of writing them. Meshes that
    /// no file holds, such as a scene's own, are saved in a bake of the whole scene.
    pub(super) fn save_weights(&self, version: &Version) -> Result<(Vec<PathBuf>, Vec<Message>)> {
        let mut outputs = Vec::new();
        let mut unplaced: Vec<_> = version.painted().collect();
        for input in version.scene.inputs.iter().filter(|input| matches!(Kind::of(input), Some(Kind::Gltf | Kind::Fbx)))
        {
            if unplaced.is_empty() {
                break;
            }
            // A file that has gone or is damaged holds none of the meshes, which the bake below then saves.
            if let Ok(file) = OpenOptions::new().confine(self.options.confine).open(input) {
                unplaced.retain(|&(path, painted)| !place(path, painted, input, &file, &mut outputs));
            }
        }
        let mut bake = Bake::new();
        if !unplaced.is_empty() {
            let first = self.paths.first().ok_or_else(|| Diagnostic::error("there is no file to name it after"))?;
            outputs = vec![Output { input: first, prefix: "", scene: self.with_only_weights(version) }];
            bake = bake.keep_clips(true);
        }
        let mut names = Vec::new();
        let mut messages = Vec::new();
        for Output { input, scene, .. } in outputs {
            // An avatar is a GLB too, but its programs know it by its extension.
            let name = free_name(input, if files::extension(input) == "vrm" { "vrm" } else { "glb" });
            messages.extend(bake.write(&scene, &name)?.into_iter().filter(|message| !message.is_note()));
            names.push(name);
        }
        Ok((names, messages))
    }

    /// A version's scene without its other temporary edits, or as it shows if its files no longer give that.
    fn with_only_weights(&self, version: &Version) -> Scene {
        let weights: Vec<Temporary> = version.weight_edits().collect();
        let read = self.read(version.text().map(str::to_owned), &weights).ok();
        read.filter(|read| read.temporary.len() == weights.len()).map_or_else(|| version.scene.clone(), |it| it.scene)
    }
}

/// Puts the weights of the mesh at a path into the output for a file, and says whether that file holds the mesh.
fn place<'a>(path: &'a str, painted: &Painted, input: &'a Path, file: &Scene, outputs: &mut Vec<Output<'a>>) -> bool {
    for node in file.nodes().filter(|node| file.content.graph[node.inner].skin.is_some()) {
        let Some(prefix) = file.path(node).ok().and_then(|own| path.strip_suffix(&own)) else { continue };
        if !(prefix.is_empty() || prefix.ends_with('/')) {
            continue;
        }
        let known = outputs.iter().position(|output| output.input == input && output.prefix == prefix);
        let mut scene = known.map_or(file, |known| &outputs[known].scene).clone();
        if painted.apply(&mut scene, node.inner, prefix).is_ok() {
            match known {
                Some(known) => outputs[known].scene = scene,
                None => outputs.push(Output { input, prefix, scene }),
            }
            return true;
        }
    }
    false
}

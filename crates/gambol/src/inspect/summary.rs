//! What a scene holds, in numbers and names.

use std::collections::HashSet;
use std::sync::Arc;

use gambol_scene::{Model, Topology};

use crate::Scene;

/// Counts of what a scene holds. Whatever is shared counts once, except in `placed_primitives`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Nodes of every kind.
    pub nodes: usize,
    /// Nodes that are bones.
    pub joints: usize,
    /// Distinct meshes; one for each material that an object uses.
    pub meshes: usize,
    /// Vertices of the distinct meshes.
    pub vertices: usize,
    /// Triangles of the distinct meshes.
    pub triangles: usize,
    /// Triangles, lines and points, counting every placed copy.
    pub placed_primitives: u64,
    /// Distinct materials.
    pub materials: usize,
    /// Distinct pictures that materials use.
    pub textures: usize,
    /// Distinct skins.
    pub skins: usize,
    /// Morph targets.
    pub morphs: usize,
    /// Nodes that carry a light.
    pub lights: usize,
    /// The names of the nodes that carry a camera.
    pub cameras: Vec<String>,
    /// The clips, in the order of their indices.
    pub clips: Vec<ClipSummary>,
}

/// One clip of a [`Summary`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClipSummary {
    /// As in the file; it may be empty.
    pub name: String,
    /// In seconds.
    pub duration: f64,
    /// Frames a second, where the file states it or its keys show it.
    pub fps: Option<f64>,
    /// Animated channels: the translation, rotation, scale or morph weights of one node.
    pub tracks: usize,
}

/// Addresses of the shared things that were counted already.
#[derive(Default)]
struct Seen(HashSet<usize>);

impl Seen {
    fn first<T>(&mut self, shared: &Arc<T>) -> bool {
        self.0.insert(Arc::as_ptr(shared).addr())
    }
}

impl Scene {
    /// Counts what it holds.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        let mut seen = Seen::default();
        for (_, node) in self.content.graph.iter() {
            summary.nodes += 1;
            summary.joints += usize::from(node.is_joint);
            summary.lights += usize::from(node.light.is_some());
            summary.skins += usize::from(node.skin.as_ref().is_some_and(|skin| seen.first(skin)));
            summary.cameras.extend(node.camera.as_ref().map(|_| node.name.clone()));
            if let Some(model) = &node.model {
                summary.placed_primitives = summary.placed_primitives.saturating_add(model.primitive_count());
                summary.count(model, &mut seen);
            }
        }
        summary.clips.extend(self.content.clips.iter().map(|clip| ClipSummary {
            name: clip.name.clone(),
            duration: clip.duration,
            fps: clip.rate,
            tracks: clip.tracks.len(),
        }));
        summary
    }
}

impl Summary {
    fn count(&mut self, model: &Arc<Model>, seen: &mut Seen) {
        if !seen.first(model) {
            return;
        }
        self.morphs += model.morph_count();
        for part in model.parts() {
            if seen.first(&part.geometry) {
                self.meshes += 1;
                self.vertices += part.geometry.positions.len();
                if part.geometry.topology == Topology::Triangles {
                    self.triangles += part.geometry.primitive_count();
                }
            }
            self.materials += usize::from(seen.first(&part.material));
            self.textures += part.material.textures().filter(|texture| seen.first(&texture.image)).count();
        }
        model.instances().iter().for_each(|instance| self.count(&instance.model, seen));
    }
}

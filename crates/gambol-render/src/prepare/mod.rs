//! Models, meshes and materials in the form that the renderer reads, made once and kept while in use.
//!
//! What is prepared depends only on its source, never on earlier frames.

pub mod clusters;
pub mod detail;
pub mod mesh;
pub mod mipmap;
pub mod posing;
pub mod tree;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use gambol_scene::{Aabb, Geometry, Image, Material, Model, Texture};
use glam::Affine3A;
use mesh::Mesh;
use mipmap::Mipmap;
use tree::{Tree, spatial_order};

/// A texture whose mipmap is made when it is first sampled.
pub struct Map {
    pub texture: Texture,
    is_srgb: bool,
    mipmap: Arc<OnceLock<Mipmap>>,
}

impl Map {
    pub fn mipmap(&self) -> &Mipmap {
        self.mipmap.get_or_init(|| Mipmap::new(&self.texture.image, self.is_srgb))
    }
}

/// A material with its maps.
pub struct Finish {
    pub material: Material,
    pub color_map: Option<Map>,
    pub emission_map: Option<Map>,
    pub metallic_roughness_map: Option<Map>,
    pub normal_map: Option<Map>,
    pub occlusion_map: Option<Map>,
}

pub enum Member {
    Part { mesh: Arc<Mesh>, finish: Arc<Finish> },
    Instance { parent_from_body: Affine3A, body: Arc<Body> },
}

/// A model's parts and instances under a bounding hierarchy. Empty ones are left out.
pub struct Body {
    pub members: Vec<Member>,
    pub tree: Tree,
    pub has_lines: bool,
}

/// Prepared things by the address of their source. An entry holds its source, so the address is not reused.
struct Table<Source, Prepared>(HashMap<usize, (Arc<Source>, Arc<Prepared>)>);

impl<Source, Prepared> Default for Table<Source, Prepared> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Source, Prepared> Table<Source, Prepared> {
    fn get(&self, source: &Arc<Source>) -> Option<Arc<Prepared>> {
        self.0.get(&Arc::as_ptr(source).addr()).map(|(_, prepared)| prepared.clone())
    }

    fn insert(&mut self, source: &Arc<Source>, prepared: Prepared) -> Arc<Prepared> {
        let prepared = Arc::new(prepared);
        self.0.insert(Arc::as_ptr(source).addr(), (source.clone(), prepared.clone()));
        prepared
    }

    /// Drops the entries whose source has only `holders` owners left: the cache's own.
    fn evict(&mut self, holders: usize) {
        self.0.retain(|_, (source, _)| Arc::strong_count(source) > holders);
    }
}

#[derive(Default)]
pub struct Cache {
    bodies: Table<Model, Body>,
    meshes: Table<Geometry, Mesh>,
    finishes: Table<Material, Finish>,
    /// Data, then colour.
    mipmaps: [Table<Image, OnceLock<Mipmap>>; 2],
}

impl Cache {
    /// Forgets whatever the caller no longer holds.
    pub fn evict(&mut self) {
        self.bodies.evict(1);
        self.meshes.evict(2);
        self.finishes.evict(1);
        self.mipmaps.iter_mut().for_each(|table| table.evict(1));
    }

    pub fn body(&mut self, model: &Arc<Model>) -> Arc<Body> {
        if let Some(body) = self.bodies.get(model) {
            return body;
        }
        let mut members: Vec<(Aabb, Member)> = Vec::new();
        let mut has_lines = false;
        for part in model.parts().iter().filter(|part| !part.geometry.indices.is_empty()) {
            let geometry = &part.geometry;
            let mesh =
                self.meshes.get(geometry).unwrap_or_else(|| self.meshes.insert(geometry, Mesh::new(geometry.clone())));
            has_lines |= geometry.triangles().is_empty();
            members.push((mesh.bounds, Member::Part { mesh, finish: self.finish(&part.material) }));
        }
        for instance in model.instances() {
            let (body, parent_from_body) = (self.body(&instance.model), instance.parent_from_model);
            has_lines |= body.has_lines;
            members
                .push((body.tree.bounds.transformed(&parent_from_body), Member::Instance { parent_from_body, body }));
        }
        members.retain(|(bounds, _)| !bounds.is_empty());
        spatial_order(&mut members, &|(bounds, _)| bounds.center());
        let (boxes, members) = members.into_iter().unzip();
        self.bodies.insert(model, Body { members, tree: Tree::new(boxes), has_lines })
    }

    fn finish(&mut self, material: &Arc<Material>) -> Arc<Finish> {
        if let Some(finish) = self.finishes.get(material) {
            return finish;
        }
        let mut map = |texture: &Option<Texture>, is_srgb: bool| {
            let (texture, table) = (texture.clone()?, &mut self.mipmaps[usize::from(is_srgb)]);
            let mipmap = table.get(&texture.image).unwrap_or_else(|| table.insert(&texture.image, OnceLock::new()));
            Some(Map { texture, is_srgb, mipmap })
        };
        let finish = Finish {
            color_map: map(&material.color_map, true),
            emission_map: map(&material.emission_map, true),
            metallic_roughness_map: map(&material.metallic_roughness_map, false),
            normal_map: map(&material.normal_map, false),
            occlusion_map: map(&material.occlusion_map, false),
            material: Material::clone(material),
        };
        self.finishes.insert(material, finish)
    }
}

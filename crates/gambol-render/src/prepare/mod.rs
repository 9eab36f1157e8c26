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
pub struct PreparedMaterial {
    pub material: Material,
    pub color_map: Option<Map>,
    pub emission_map: Option<Map>,
    pub metallic_roughness_map: Option<Map>,
    pub normal_map: Option<Map>,
    pub occlusion_map: Option<Map>,
}

pub enum Member {
    Part { mesh: Arc<Mesh>, prepared: Arc<PreparedMaterial> },
    Instance { parent_from_model: Affine3A, model: Arc<PreparedModel> },
}

/// A model's parts and instances under a bounding hierarchy. Empty ones are left out.
pub struct PreparedModel {
    pub members: Vec<Member>,
    pub tree: Tree,
    pub has_lines: bool,
}

/// Prepared things by the address of their source. An entry holds its source, so the address is not reused.
struct Table<Source, Value>(HashMap<usize, (Arc<Source>, Arc<Value>)>);

impl<Source, Value> Default for Table<Source, Value> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Source, Value> Table<Source, Value> {
    fn get(&self, source: &Arc<Source>) -> Option<Arc<Value>> {
        self.0.get(&Arc::as_ptr(source).addr()).map(|(_, prepared)| prepared.clone())
    }

    fn insert(&mut self, source: &Arc<Source>, prepared: Value) -> Arc<Value> {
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
    models: Table<Model, PreparedModel>,
    meshes: Table<Geometry, Mesh>,
    materials: Table<Material, PreparedMaterial>,
    /// Data, then colour.
    mipmaps: [Table<Image, OnceLock<Mipmap>>; 2],
}

impl Cache {
    /// Forgets whatever the caller no longer holds.
    pub fn evict(&mut self) {
        self.models.evict(1);
        self.meshes.evict(2);
        self.materials.evict(1);
        self.mipmaps.iter_mut().for_each(|table| table.evict(1));
    }

    pub fn model(&mut self, source: &Arc<Model>) -> Arc<PreparedModel> {
        if let Some(model) = self.models.get(source) {
            return model;
        }
        let mut members: Vec<(Aabb, Member)> = Vec::new();
        let mut has_lines = false;
        for part in source.parts().iter().filter(|part| !part.geometry.indices.is_empty()) {
            let geometry = &part.geometry;
            let mesh =
                self.meshes.get(geometry).unwrap_or_else(|| self.meshes.insert(geometry, Mesh::new(geometry.clone())));
            has_lines |= geometry.triangles().is_empty();
            members.push((mesh.bounds, Member::Part { mesh, prepared: self.material(&part.material) }));
        }
        for instance in source.instances() {
            let model = self.model(&instance.model);
            let parent_from_model = instance.parent_from_model;
            has_lines |= model.has_lines;
            members.push((
                model.tree.bounds.transformed(&parent_from_model),
                Member::Instance { parent_from_model, model },
            ));
        }
        members.retain(|(bounds, _)| !bounds.is_empty());
        spatial_order(&mut members, &|(bounds, _)| bounds.center());
        let (boxes, members) = members.into_iter().unzip();
        self.models.insert(source, PreparedModel { members, tree: Tree::new(boxes), has_lines })
    }

    fn material(&mut self, material: &Arc<Material>) -> Arc<PreparedMaterial> {
        if let Some(prepared) = self.materials.get(material) {
            return prepared;
        }
        let mut map = |texture: &Option<Texture>, is_srgb: bool| {
            let texture = texture.clone()?;
            let table = &mut self.mipmaps[usize::from(is_srgb)];
            let mipmap = table.get(&texture.image).unwrap_or_else(|| table.insert(&texture.image, OnceLock::new()));
            Some(Map { texture, is_srgb, mipmap })
        };
        let prepared = PreparedMaterial {
            color_map: map(&material.color_map, true),
            emission_map: map(&material.emission_map, true),
            metallic_roughness_map: map(&material.metallic_roughness_map, false),
            normal_map: map(&material.normal_map, false),
            occlusion_map: map(&material.occlusion_map, false),
            material: Material::clone(material),
        };
        self.materials.insert(material, prepared)
    }
}

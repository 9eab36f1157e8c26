//! Models, meshes, materials and images on the GPU: uploaded once, and kept as long as their sources live.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use gambol_scene::{Aabb, Geometry, Image, Material, MinFilter, Model, Texture, Wrap};
use glam::Affine3A;

use crate::device::{Device, Result};
use crate::material::{self, GpuMaterial};
use crate::mesh::Mesh;
use crate::pipelines::Layouts;

/// Things made from a source, by its address. The weak pointer keeps the address from being reused.
pub struct Table<Source, Made>(HashMap<usize, (Weak<Source>, Made)>);

impl<Source, Made> Default for Table<Source, Made> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Source, Made: Clone> Table<Source, Made> {
    pub fn get(&self, source: &Arc<Source>) -> Option<Made> {
        self.0.get(&Arc::as_ptr(source).addr()).map(|(_, made)| made.clone())
    }

    pub fn insert(&mut self, source: &Arc<Source>, made: Made) -> Made {
        self.0.insert(Arc::as_ptr(source).addr(), (Arc::downgrade(source), made.clone()));
        made
    }

    pub fn evict(&mut self) {
        self.0.retain(|_, (source, _)| source.strong_count() > 0);
    }
}

/// A model, without its empty parts.
pub struct GpuModel {
    pub parts: Vec<(Arc<Mesh>, Arc<GpuMaterial>)>,
    pub instances: Vec<(Affine3A, Arc<GpuModel>)>,
    pub bounds: Aabb,
}

pub struct Cache {
    device: Device,
    layouts: Layouts,
    models: Table<Model, Arc<GpuModel>>,
    meshes: Table<Geometry, Arc<Mesh>>,
    materials: Table<Material, Arc<GpuMaterial>>,
    /// Data, then colour.
    images: [Table<Image, wgpu::TextureView>; 2],
    samplers: HashMap<([Wrap; 2], bool, MinFilter), wgpu::Sampler>,
    /// Stands in for a missing map.
    white: Texture,
}

impl Cache {
    pub fn new(device: &Device, layouts: &Layouts) -> Self {
        let white = Image { name: String::new(), width: 1, height: 1, pixels: vec![[255; 4]], encoded: None };
        Self {
            device: device.clone(),
            layouts: layouts.clone(),
            models: Table::default(),
            meshes: Table::default(),
            materials: Table::default(),
            images: Default::default(),
            samplers: HashMap::new(),
            white: Texture::new(Arc::new(white)),
        }
    }

    pub fn evict(&mut self) {
        self.models.evict();
        self.meshes.evict();
        self.materials.evict();
        self.images.iter_mut().for_each(Table::evict);
    }

    pub fn model(&mut self, source: &Arc<Model>) -> Result<Arc<GpuModel>> {
        if let Some(model) = self.models.get(source) {
            return Ok(model);
        }
        let parts = source.parts().iter().filter(|part| !part.geometry.indices.is_empty());
        let parts =
            parts.map(|part| Ok((self.mesh(&part.geometry)?, self.material(&part.material)))).collect::<Result<_>>()?;
        let instances = source.instances().iter().map(|it| Ok((it.parent_from_model, self.model(&it.model)?)));
        let model = GpuModel { parts, instances: instances.collect::<Result<_>>()?, bounds: source.bounds() };
        Ok(self.models.insert(source, Arc::new(model)))
    }

    fn mesh(&mut self, geometry: &Arc<Geometry>) -> Result<Arc<Mesh>> {
        match self.meshes.get(geometry) {
            Some(mesh) => Ok(mesh),
            None => Ok(self.meshes.insert(geometry, Arc::new(Mesh::new(&self.device, &self.layouts.mesh, geometry)?))),
        }
    }

    fn material(&mut self, source: &Arc<Material>) -> Arc<GpuMaterial> {
        if let Some(material) = self.materials.get(source) {
            return material;
        }
        let Self { device, images, samplers, white, .. } = self;
        let bound = material::maps(source).map(|(texture, is_srgb)| {
            let &Texture { ref image, wrap, nearest, min_filter, .. } = texture.unwrap_or(white);
            let table = &mut images[usize::from(is_srgb)];
            let view =
                table.get(image).unwrap_or_else(|| table.insert(image, material::upload_image(device, image, is_srgb)));
            let sampler = samplers.entry((wrap, nearest, min_filter));
            (view, sampler.or_insert_with(|| material::sampler(device, wrap, nearest, min_filter)).clone())
        });
        self.materials.insert(source, Arc::new(GpuMaterial::new(device, &self.layouts.material, source, &bound)))
    }
}

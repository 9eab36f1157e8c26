//! Models, meshes, materials and images on the GPU: uploaded once, and kept as long as their sources live.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use gambol_scene::{Aabb, Geometry, Image, Material, MinFilter, Model, Texture, Wrap};
use glam::Affine3A;

use crate::device::{Device, Result};
use crate::finish::{self, Finish};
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
pub struct Body {
    pub parts: Vec<(Arc<Mesh>, Arc<Finish>)>,
    pub instances: Vec<(Affine3A, Arc<Body>)>,
    pub bounds: Aabb,
}

pub struct Cache {
    device: Device,
    layouts: Layouts,
    bodies: Table<Model, Arc<Body>>,
    meshes: Table<Geometry, Arc<Mesh>>,
    finishes: Table<Material, Arc<Finish>>,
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
            bodies: Table::default(),
            meshes: Table::default(),
            finishes: Table::default(),
            images: Default::default(),
            samplers: HashMap::new(),
            white: Texture::new(Arc::new(white)),
        }
    }

    pub fn evict(&mut self) {
        self.bodies.evict();
        self.meshes.evict();
        self.finishes.evict();
        self.images.iter_mut().for_each(Table::evict);
    }

    pub fn body(&mut self, model: &Arc<Model>) -> Result<Arc<Body>> {
        if let Some(body) = self.bodies.get(model) {
            return Ok(body);
        }
        let parts = model.parts().iter().filter(|part| !part.geometry.indices.is_empty());
        let parts =
            parts.map(|part| Ok((self.mesh(&part.geometry)?, self.finish(&part.material)))).collect::<Result<_>>()?;
        let instances = model.instances().iter().map(|it| Ok((it.parent_from_model, self.body(&it.model)?)));
        let body = Body { parts, instances: instances.collect::<Result<_>>()?, bounds: model.bounds() };
        Ok(self.bodies.insert(model, Arc::new(body)))
    }

    fn mesh(&mut self, geometry: &Arc<Geometry>) -> Result<Arc<Mesh>> {
        match self.meshes.get(geometry) {
            Some(mesh) => Ok(mesh),
            None => Ok(self.meshes.insert(geometry, Arc::new(Mesh::new(&self.device, &self.layouts.mesh, geometry)?))),
        }
    }

    fn finish(&mut self, material: &Arc<Material>) -> Arc<Finish> {
        if let Some(finish) = self.finishes.get(material) {
            return finish;
        }
        let Self { device, images, samplers, white, .. } = self;
        let bound = finish::maps(material).map(|(texture, is_srgb)| {
            let (&Texture { ref image, wrap, nearest, min_filter, .. }, table) =
                (texture.unwrap_or(white), &mut images[usize::from(is_srgb)]);
            let view =
                table.get(image).unwrap_or_else(|| table.insert(image, finish::upload_image(device, image, is_srgb)));
            let sampler = samplers.entry((wrap, nearest, min_filter));
            (view, sampler.or_insert_with(|| finish::sampler(device, wrap, nearest, min_filter)).clone())
        });
        self.finishes.insert(material, Arc::new(Finish::new(device, &self.layouts.material, material, &bound)))
    }
}

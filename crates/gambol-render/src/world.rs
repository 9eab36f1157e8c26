//! One frame's draws as a single nested bounding hierarchy, which tiles, shadow pages and rays all walk.
//!
//! A skinned mesh is posed when a walk first reaches it, so one that is hidden costs next to nothing.

use std::sync::{Arc, Mutex, OnceLock};

use gambol_scene::deform::Deformation;
use gambol_scene::{Aabb, Alpha};
use glam::{Affine3A, Vec3, Vec4};

use crate::prepare::clusters::{Cluster, Clusters, Shape};
use crate::prepare::mesh::Mesh;
use crate::prepare::posing::{self, Posed};
use crate::prepare::tree::{Tree, spatial_order};
use crate::prepare::{Cache, Member, PreparedMaterial, PreparedModel};
use crate::raster::Lens;
use crate::stack::with_room;
use crate::wide::{Plane, Simd};
use crate::{Draw, Frame};

/// A shadow page takes a mesh as if it spanned this share of its pixels, so within 0.75 of a texel.
const SHADOW_DETAIL: f32 = 0.67;
/// How many times coarser a skinned mesh's second pose is.
const COARSE: f32 = 4.0;

/// What a walk is looking for.
#[derive(Clone, Copy)]
pub enum QueryFilter<'a> {
    Surfaces,
    /// For a shadow page with this lens, or else for rays.
    Casters(Option<&'a Lens>),
}

enum Content {
    Rigid {
        model: Arc<PreparedModel>,
        world_from_model: Affine3A,
    },
    /// Posed as the picture needs it, and more coarsely for shadows. One with no cheap bounds has only the first.
    Deformed {
        mesh: Arc<Mesh>,
        prepared: Arc<PreparedMaterial>,
        posed: [OnceLock<Box<Posed>>; 2],
        is_lazy: bool,
    },
}

struct Item {
    draw: usize,
    content: Content,
    bounds: Aabb,
}

/// Boxed, because each moves between here and an item, which should stay small.
type Pool = Mutex<Vec<Box<Posed>>>;

/// The buffers of a [`World`], kept from frame to frame.
#[derive(Default)]
pub struct Storage {
    cache: Cache,
    items: Vec<Item>,
    boxes: Vec<Aabb>,
    tree: Tree,
    spare: Pool,
}

pub struct World<'a> {
    pub frame: &'a Frame,
    storage: &'a Storage,
    /// The picture's lens, which sets the most detail that any mesh is drawn with.
    detail: Option<Lens>,
    pub has_lines: bool,
}

/// A mesh in its place: all that its clusters share.
#[derive(Clone, Copy)]
pub struct MeshInstance<'a> {
    pub world_from_local: Affine3A,
    pub clusters: &'a Clusters,
    pub shape: &'a Shape,
    pub prepared: &'a PreparedMaterial,
    pub tint: Vec4,
    /// Whether anticlockwise faces have become clockwise in the world.
    pub is_mirrored: bool,
    pub is_closed: bool,
}

/// One cluster, or meshlet, in its place.
#[derive(Clone, Copy)]
pub struct MeshletInstance<'a> {
    pub mesh: MeshInstance<'a>,
    pub index: usize,
}

/// One of the nested hierarchies.
#[derive(Clone, Copy)]
pub enum Level<'a> {
    Top(&'a Tree),
    Model { model: &'a PreparedModel, world_from_model: Affine3A, draw: &'a Draw },
    Mesh(MeshInstance<'a>),
}

pub enum Entered<'a> {
    Level(Level<'a>),
    Meshlet(MeshletInstance<'a>),
    Nothing,
}

impl Storage {
    pub fn world<'a, S: Simd>(&'a mut self, simd: S, frame: &'a Frame, detail: Option<Lens>) -> World<'a> {
        let has_lines = self.collect(frame);
        let Self { items, spare, .. } = self;
        // Those with no cheap bounds are posed now, side by side.
        rayon::scope(|scope| {
            for Item { draw, content, bounds } in items.iter_mut().filter(|item| item.bounds.is_empty()) {
                if let Content::Deformed { mesh, posed, .. } = content {
                    let deformation = frame.deformation(&frame.draws[*draw]);
                    let spare = &*spare;
                    scope.spawn(move |_| {
                        *bounds = posed[0]
                            .get_or_init(|| with_room(|| pose(simd, mesh, f32::INFINITY, &deformation, spare)))
                            .shape
                            .tree
                            .bounds;
                    });
                }
            }
        });
        self.arrange();
        World { frame, storage: self, detail, has_lines }
    }

    /// Makes an item of each rigid draw and each deformed part. Returns whether any has lines or points.
    fn collect(&mut self, frame: &Frame) -> bool {
        let spare = self.spare.get_mut().expect("no thread panicked");
        for item in self.items.drain(..) {
            if let Content::Deformed { posed, .. } = item.content {
                spare.extend(posed.into_iter().filter_map(OnceLock::into_inner));
            }
        }
        self.cache.evict();
        let mut has_lines = false;
        for (index, draw) in frame.draws.iter().enumerate() {
            let model = self.cache.model(&draw.model);
            let deformation = frame.deformation(draw);
            has_lines |= model.has_lines;
            let rigid = |model: &Arc<PreparedModel>, world_from_model: Affine3A| Item {
                draw: index,
                bounds: model.tree.bounds.transformed(&world_from_model),
                content: Content::Rigid { model: model.clone(), world_from_model },
            };
            let deforms =
                |member: &Member| matches!(member, Member::Part { mesh, .. } if posing::deforms(mesh, &deformation));
            if draw.is_rigid() || !model.members.iter().any(deforms) {
                self.items.push(rigid(&model, draw.world_from_model));
                continue;
            }
            self.items.extend(model.members.iter().map(|member| match member {
                Member::Instance { parent_from_model, model } => {
                    rigid(model, draw.world_from_model * *parent_from_model)
                }
                Member::Part { mesh, prepared } => {
                    let bounds = posing::cheap_bounds(mesh, &deformation).unwrap_or_default();
                    let mesh = mesh.clone();
                    let prepared = prepared.clone();
                    let is_lazy = !bounds.is_empty();
                    let content = Content::Deformed { mesh, prepared, posed: Default::default(), is_lazy };
                    Item { draw: index, bounds, content }
                }
            }));
        }
        has_lines
    }

    fn arrange(&mut self) {
        self.items.retain(|item| !item.bounds.is_empty() && item.bounds.size().is_finite());
        spatial_order(&mut self.items, &|item| item.bounds.center());
        self.boxes.clear();
        self.boxes.extend(self.items.iter().map(|item| item.bounds));
        self.tree.rebuild(&mut self.boxes);
    }
}

fn pose<S: Simd>(simd: S, mesh: &Mesh, pixels: f32, deformation: &Deformation, spare: &Pool) -> Box<Posed> {
    let mut posed = spare.lock().expect("no thread panicked").pop().unwrap_or_default();
    posing::pose(simd, mesh, pixels, deformation, &mut posed);
    posed
}

impl<'a> World<'a> {
    pub fn bounds(&self) -> Aabb {
        self.storage.tree.bounds
    }

    /// Where every walk starts.
    pub fn top(&self) -> Level<'a> {
        Level::Top(&self.storage.tree)
    }

    /// Skips a hierarchy with a single leaf, whose box has been tested already.
    fn descend<S: Simd>(&self, simd: S, level: Level<'a>, filter: QueryFilter) -> Entered<'a> {
        match level.tree().leaf_count {
            0 => Entered::Nothing,
            1 => self.enter(simd, &level, 0, filter),
            _ => Entered::Level(level),
        }
    }

    /// What lies in one leaf of a level.
    pub fn enter<S: Simd>(&self, simd: S, level: &Level<'a>, leaf: usize, filter: QueryFilter) -> Entered<'a> {
        let casters_only = matches!(filter, QueryFilter::Casters(_));
        let next = match *level {
            Level::Mesh(mesh) => return Entered::Meshlet(MeshletInstance { mesh, index: leaf }),
            Level::Top(_) => {
                let item = &self.storage.items[leaf];
                let draw = &self.frame.draws[item.draw];
                match &item.content {
                    _ if casters_only && !draw.casts_shadow => return Entered::Nothing,
                    Content::Rigid { model, world_from_model } => {
                        Level::Model { model, world_from_model: *world_from_model, draw }
                    }
                    Content::Deformed { mesh, prepared, posed, is_lazy } => {
                        let deformation = self.frame.deformation(draw);
                        let placement = posing::typical_transform(mesh, &deformation);
                        let (seen, needed) = self.pixels(mesh, placement, || item.bounds, filter);
                        let is_coarse = *is_lazy && seen.is_finite() && needed * COARSE <= seen;
                        let pixels = if is_coarse { seen / COARSE } else { seen };
                        let posed = posed[usize::from(is_coarse)]
                            .get_or_init(|| pose(simd, mesh, pixels, &deformation, &self.storage.spare));
                        let placed = MeshInstance::new(mesh, posed.pixels, prepared, draw, &Affine3A::IDENTITY);
                        Level::Mesh(MeshInstance { is_mirrored: posed.is_mirrored, shape: &posed.shape, ..placed })
                    }
                }
            }
            Level::Model { model, world_from_model, draw } => match &model.members[leaf] {
                Member::Instance { parent_from_model, model } => {
                    Level::Model { model, world_from_model: world_from_model * *parent_from_model, draw }
                }
                Member::Part { mesh, prepared } => {
                    let (_, pixels) =
                        self.pixels(mesh, &world_from_model, || mesh.bounds.transformed(&world_from_model), filter);
                    Level::Mesh(MeshInstance::new(mesh, pixels, prepared, draw, &world_from_model))
                }
            },
        };
        match next {
            Level::Mesh(mesh) if casters_only && !mesh.casts_shadow() => Entered::Nothing,
            _ => self.descend(simd, next, filter),
        }
    }

    /// At most how many pixels a mesh's diagonal spans in the picture, and how many the walk needs it drawn for.
    /// Infinity means whole.
    fn pixels(
        &self,
        mesh: &Mesh,
        world_from_mesh: &Affine3A,
        bounds: impl Fn() -> Aabb,
        filter: QueryFilter,
    ) -> (f32, f32) {
        let through = |lens: &Lens| mesh.simpler.pixels(lens, world_from_mesh, &bounds);
        let seen = self.detail.as_ref().map_or(f32::INFINITY, through);
        match filter {
            QueryFilter::Casters(Some(page)) if seen.is_finite() && !page.is_perspective => {
                (seen, seen.min(SHADOW_DETAIL * through(page)))
            }
            _ => (seen, seen),
        }
    }
}

impl<'a> Level<'a> {
    pub fn tree(&self) -> &'a Tree {
        match self {
            Self::Top(tree) => tree,
            Self::Model { model, .. } => &model.tree,
            Self::Mesh(mesh) => &mesh.shape.tree,
        }
    }

    pub fn world_from_local(&self) -> &Affine3A {
        match self {
            Self::Top(_) => &Affine3A::IDENTITY,
            Self::Model { world_from_model, .. } => world_from_model,
            Self::Mesh(mesh) => &mesh.world_from_local,
        }
    }
}

impl<'a> MeshInstance<'a> {
    fn new(
        mesh: &'a Mesh,
        pixels: f32,
        prepared: &'a PreparedMaterial,
        draw: &Draw,
        world_from_local: &Affine3A,
    ) -> Self {
        let clusters = mesh.at_size(pixels);
        Self {
            world_from_local: *world_from_local,
            clusters,
            shape: &clusters.rest,
            prepared,
            tint: draw.tint,
            is_mirrored: world_from_local.matrix3.determinant() < 0.0,
            is_closed: mesh.is_closed,
        }
    }

    /// The material's alpha mode; a tint that fades an opaque material makes it blend.
    pub fn alpha(&self) -> Alpha {
        if self.tint.w < 1.0 { Alpha::Blend } else { self.prepared.material.alpha }
    }

    pub fn transmits(&self) -> bool {
        self.prepared.material.transmission != Vec3::ZERO
    }

    /// Shadows are all or nothing, so whatever lets most light through casts none.
    fn casts_shadow(&self) -> bool {
        let material = &self.prepared.material;
        let opacity = if self.alpha() == Alpha::Blend { material.color.w * self.tint.w } else { 1.0 };
        opacity >= 0.5 && material.transmission.max_element() < 0.5
    }
}

impl<'a> MeshletInstance<'a> {
    #[inline(always)]
    pub fn cluster(&self) -> &'a Cluster {
        &self.mesh.clusters.clusters[self.index]
    }

    /// Positions, then any normals, then any tangents.
    #[inline(always)]
    pub fn shape(&self) -> &'a [Plane] {
        let stride = self.mesh.shape.planes_per_cluster;
        &self.mesh.shape.planes[self.index * stride..][..stride]
    }

    #[inline(always)]
    pub fn attributes(&self) -> &'a [Plane] {
        self.mesh.clusters.attributes(self.index)
    }
}

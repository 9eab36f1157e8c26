//! Which meshes pass into each other at a moment, and when two first meet. These ask about the meshes as drawn.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gambol_physics::collision::{self, Faces, Mover, PairFinder, Verdict, points_in_field, time_of_impact};
use gambol_physics::solid::Surface;
use gambol_physics::{Mesh, Placement};
use gambol_render::Frame;
use gambol_scene::deform::Deformation;
use gambol_scene::{Diagnostic, Model};
use glam::DVec3;

use super::colliders::{mesh_of, residual, residual_key};
use super::{BroadPhase, positive};
use crate::{NodeId, Player, Result, Stage};

const MAX_TRIANGLES: u64 = 20_000_000;

/// Which volume bounds a mesh's triangles. All give the same answers, given the budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hierarchy {
    /// The cheapest to test, and the loosest.
    Spheres,
    /// Axis-aligned boxes: the cheapest to build.
    #[default]
    Boxes,
    /// The tightest, for rigid meshes that lie close.
    OrientedBoxes,
}

/// How to look for overlaps.
#[derive(Clone, Debug, Default)]
pub struct Query {
    broad_phase: BroadPhase,
    hierarchy: Hierarchy,
    budget: Option<u64>,
}

impl Query {
    /// An exact search.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How pairs of meshes are found.
        broad_phase: BroadPhase => |it| it;
        /// How pairs of triangles are found.
        hierarchy: Hierarchy => |it| it;
        /// The most tests to spend on each pair of meshes. A pair that is not settled by then is listed as uncertain.
        budget: u64 => Some;
    }
}

/// Two nodes whose meshes cross, or one of which is inside the other.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Overlap {
    /// In the scene's order.
    pub nodes: [NodeId; 2],
    /// How far the deepest vertex of either, or middle of an edge, is inside the other. It is 0 if neither is closed,
    /// and under a budget.
    pub depth: f64,
    /// False if the budget ran out first.
    pub is_certain: bool,
}

/// A mesh, and what has been built over it so far.
struct Prepared {
    mesh: Mesh,
    center: DVec3,
    radius: f64,
    faces: OnceLock<Faces>,
    surface: OnceLock<Surface>,
    /// Keeps the model's address, by which it is known, from being used again.
    _model: Arc<Model>,
}

impl Prepared {
    fn new(mesh: Mesh, model: &Arc<Model>) -> Arc<Self> {
        let center = mesh.bounds().center();
        let radius = mesh.points.iter().map(|point| point.distance(center)).fold(0.0, f64::max);
        Arc::new(Self { mesh, center, radius, faces: OnceLock::new(), surface: OnceLock::new(), _model: model.clone() })
    }

    fn surface(&self) -> &Surface {
        self.surface.get_or_init(|| Surface::new(self.mesh.clone()))
    }

    /// How deep some points of another mesh lie in this one.
    fn depth_of(&self, points: impl Iterator<Item = DVec3>) -> f64 {
        let distance = |point| self.surface().distance(point, 0.0).map_or(0.0, |found| found.0);
        points_in_field(points, self.mesh.bounds(), distance).map(|(_, depth)| depth).fold(0.0, f64::max)
    }

    /// Its vertices and the middles of its edges, or with `is_thorough` false just one vertex.
    fn samples(&self, placement: Placement, is_thorough: bool) -> impl Iterator<Item = DVec3> + '_ {
        let sides = self.mesh.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]).filter(|(a, b)| a < b);
        let middles = sides.map(|(a, b)| self.mesh.points[a as usize].midpoint(self.mesh.points[b as usize]));
        let all = self.mesh.points.iter().copied().chain(middles).map(move |point| placement.point(point));
        all.take(if is_thorough { usize::MAX } else { 1 })
    }
}

struct Drawn {
    node: usize,
    placement: Placement,
    prepared: Arc<Prepared>,
}

/// An overlap between nodes known by their indices, with the size of the smaller.
pub(crate) struct Found {
    pub(crate) nodes: [usize; 2],
    pub(crate) depth: f64,
    pub(crate) size: f64,
    is_certain: bool,
}

/// Searches moment after moment, keeping what it has built for rigid meshes.
pub(crate) struct Search {
    query: Query,
    finder: PairFinder,
    rigid: HashMap<(usize, [i64; 9]), Arc<Prepared>>,
    frame: Frame,
}

impl Search {
    pub(crate) fn new(query: &Query) -> Self {
        Self {
            query: query.clone(),
            finder: PairFinder::new(query.broad_phase.inner()),
            rigid: HashMap::new(),
            frame: Frame::default(),
        }
    }

    /// The overlaps among the pairs of nodes that `matters` takes.
    pub(crate) fn run(&mut self, player: &Player<'_>, matters: impl Fn([usize; 2]) -> bool) -> Result<Vec<Found>> {
        let drawn = self.drawn(player, |_| true)?;
        let mover = |it: &Drawn| Mover {
            center: it.placement.point(it.prepared.center),
            radius: it.prepared.radius,
            ..Mover::default()
        };
        let pairs = self.finder.pairs(&drawn.iter().map(mover).collect::<Vec<_>>(), player.time());
        let pairs = pairs
            .into_iter()
            .map(|pair| pair.map(|k| &drawn[k as usize]))
            .filter(|pair| matters(pair.map(|it| it.node)));
        Ok(pairs.filter_map(|[a, b]| self.test(a, b)).collect())
    }

    fn test(&self, a: &Drawn, b: &Drawn) -> Option<Found> {
        let kinds = [collision::Hierarchy::Spheres, collision::Hierarchy::Boxes, collision::Hierarchy::OrientedBoxes];
        let [first, second] = [a, b].map(|it| {
            it.prepared.faces.get_or_init(|| Faces::new(&it.prepared.mesh, kinds[self.query.hierarchy as usize]))
        });
        let a_from_b = a.placement.inverse() * b.placement;
        let mut spent = 0;
        let verdict = first.touches(second, &a_from_b, || {
            spent += 1;
            self.query.budget.is_none_or(|budget| spent <= budget)
        });
        // Where surfaces do not cross, one vertex tells whether a whole mesh is inside the other.
        let depth = |is_thorough| {
            let inwards = a.prepared.depth_of(b.prepared.samples(a_from_b, is_thorough));
            inwards.max(b.prepared.depth_of(a.prepared.samples(a_from_b.inverse(), is_thorough)))
        };
        (verdict != Verdict::Clear || depth(false) > 0.0).then(|| Found {
            nodes: [a.node, b.node],
            depth: if self.query.budget.is_none() { depth(true) } else { 0.0 },
            size: 2.0 * a.prepared.radius.min(b.prepared.radius),
            is_certain: verdict != Verdict::MayTouch,
        })
    }

    fn drawn(&mut self, player: &Player<'_>, wanted: impl Fn(usize) -> bool) -> Result<Vec<Drawn>> {
        player.fill(&mut self.frame);
        let mut drawn = Vec::new();
        let mut used = HashMap::new();
        for (&node, draw) in player.stage.drawn.iter().zip(&self.frame.draws).filter(|(node, _)| wanted(**node)) {
            if draw.model.primitive_count() > MAX_TRIANGLES {
                let path = player.stage.path(node);
                return Err(Diagnostic::error(format!(
                    "\"{path}\" is past the limit of {MAX_TRIANGLES} triangles for a search"
                ))
                .into());
            }
            let (placement, prepared) = if draw.palette.is_empty() && draw.weights.is_empty() && draw.warp.is_none() {
                let stretch = residual(&draw.world_from_model);
                let key = (Arc::as_ptr(&draw.model).addr(), residual_key(&stretch));
                let fresh = || Prepared::new(mesh(&draw.model, &Deformation::rigid(stretch)), &draw.model);
                let prepared: &mut Arc<Prepared> =
                    used.entry(key).or_insert_with(|| self.rigid.remove(&key).unwrap_or_else(fresh));
                (Placement::of(&draw.world_from_model), prepared.clone())
            } else {
                (Placement::IDENTITY, Prepared::new(mesh(&draw.model, &self.frame.deformation(draw)), &draw.model))
            };
            drawn.extend((!prepared.mesh.triangles.is_empty()).then_some(Drawn { node, placement, prepared }));
        }
        self.rigid = used;
        Ok(drawn)
    }
}

fn mesh(model: &Model, deformation: &Deformation<'_>) -> Mesh {
    let mut whole = Mesh::default();
    for geometry in model.parts().iter().map(|part| &part.geometry) {
        let points: Vec<DVec3> = deformation.positions(geometry).map(|point| point.as_dvec3()).collect();
        whole.append(&Mesh::welded(&points, geometry.triangles().iter().copied()).0);
    }
    for instance in model.instances() {
        let placed = deformation.world_from_mesh * instance.parent_from_model;
        instance.model.for_each_part(&placed, &mut |part, transform| whole.append(&mesh_of(&part.geometry, transform)));
    }
    whole
}

impl Player<'_> {
    /// The pairs of nodes whose meshes overlap now. A budget can add pairs, but never loses one.
    pub fn overlaps(&self, query: &Query) -> Result<Vec<Overlap>> {
        let id = |node: usize| NodeId::new(&self.stage.content.graph, self.stage.hierarchy.ids()[node]);
        let public = |Found { nodes, depth, is_certain, .. }| Overlap { nodes: nodes.map(id), depth, is_certain };
        Ok(Search::new(query).run(self, |_| true)?.into_iter().map(public).collect())
    }
}

impl Stage {
    /// The first time in a span at which the meshes at and below two nodes come within a tenth of a millimetre.
    ///
    /// It follows their true paths, however curved, and between frames too. `top_speed` must be at least the speed
    /// at which any point of one nears the other, in metres a second.
    pub fn time_of_impact(&self, nodes: [NodeId; 2], span: Range<f64>, top_speed: f64) -> Result<Option<f64>> {
        positive(&[("the top speed", Some(top_speed)), ("the length of the span", Some(span.end - span.start))])?;
        let below = |id: NodeId| {
            Ok::<_, Diagnostic>(
                self.hierarchy.index_of(id.resolve(&self.content.graph)?).map_or(0..0, |k| self.hierarchy.subtree(k)),
            )
        };
        let first = below(nodes[0])?;
        let second = below(nodes[1])?;
        let mut player = self.player()?;
        let mut search = Search::new(&Query::new());
        let mut failure = None;
        let mut gap = |time: f64| -> Result<f64> {
            player.seek(time)?;
            let drawn = search.drawn(&player, |node| first.contains(&node) || second.contains(&node))?;
            let among = |nodes: &Range<usize>| drawn.iter().filter(|it| nodes.contains(&it.node)).collect::<Vec<_>>();
            let clearance = |a: &Drawn, b: &Drawn| {
                a.prepared.surface().clearance(&b.prepared.mesh, &(a.placement.inverse() * b.placement))
            };
            Ok(among(&first)
                .into_iter()
                .flat_map(|a| among(&second).into_iter().map(move |b| clearance(a, b)))
                .fold(f64::INFINITY, f64::min))
        };
        let found = time_of_impact(span, top_speed, 1e-4, |time| {
            gap(time).map_err(|fault| failure = Some(fault)).unwrap_or(0.0)
        });
        failure.map_or(Ok(found), Err)
    }
}

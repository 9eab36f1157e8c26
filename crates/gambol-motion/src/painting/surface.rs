//! A character's meshes welded into one graph of edges.
//!
//! Exporters split vertices along seams of texture, normal and material. Those that coincide in the bind pose are one
//! *site* here, so that smoothing crosses a seam and does not tear it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use gambol_scene::Aabb;
use glam::{IVec3, Vec3};

/// Vertices coincide within this share of the character's size. It covers positions that were rounded to 14 bits for each
/// mesh on its own, as Draco and gltfpack round them.
const WELD: f32 = 1e-4;
/// The side of a cell of the welding grid, in tolerances. Most vertices then have only their own cell to search.
const CELL: f32 = 16.0;

pub(super) struct Surface {
    /// Of vertices.
    pub triangles: Vec<[usize; 3]>,
    /// By vertex.
    site_of: Vec<usize>,
    sites: Vec<Site>,
}

struct Site {
    position: Vec3,
    vertices: Vec<usize>,
    neighbors: Vec<usize>,
}

impl Surface {
    pub fn new(positions: &[Vec3], triangles: Vec<[usize; 3]>) -> Self {
        let bounds = Aabb::of(positions.iter().copied().filter(|position| position.is_finite()));
        let tolerance = (WELD * bounds.size().max_element()).max(f32::MIN_POSITIVE);
        let cell = |position: Vec3| ((position - bounds.min) / (CELL * tolerance)).floor().as_ivec3();
        let mut cells: HashMap<IVec3, Vec<usize>> = HashMap::new();
        let mut sites: Vec<Site> = Vec::new();
        let mut site_of = Vec::with_capacity(positions.len());
        for (vertex, &position) in positions.iter().enumerate() {
            let low = cell(position - tolerance);
            let high = cell(position + tolerance);
            let columns = (low.x..=high.x).flat_map(|x| (low.y..=high.y).map(move |y| (x, y)));
            let around = columns.flat_map(|(x, y)| (low.z..=high.z).map(move |z| IVec3::new(x, y, z)));
            let mut near = around.filter_map(|key| cells.get(&key)).flatten().copied();
            let site = near.find(|&site| sites[site].position.distance(position) <= tolerance).unwrap_or(sites.len());
            if site == sites.len() {
                cells.entry(cell(position)).or_default().push(site);
                sites.push(Site { position, vertices: Vec::new(), neighbors: Vec::new() });
            }
            sites[site].vertices.push(vertex);
            site_of.push(site);
        }
        for corners in &triangles {
            let [a, b, c] = corners.map(|corner| site_of[corner]);
            for (site, others) in [(a, [b, c]), (b, [c, a]), (c, [a, b])] {
                sites[site].neighbors.extend(others.into_iter().filter(|&other| other != site));
            }
        }
        for site in &mut sites {
            site.neighbors.sort_unstable();
            site.neighbors.dedup();
        }
        Self { triangles, site_of, sites }
    }

    pub fn site_count(&self) -> usize {
        self.sites.len()
    }

    pub fn site_of(&self, vertex: usize) -> usize {
        self.site_of[vertex]
    }

    pub fn vertices_at(&self, site: usize) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.sites[site].vertices.iter().copied()
    }

    pub fn neighbors(&self, site: usize) -> &[usize] {
        &self.sites[site].neighbors
    }

    /// By site: whether edges lead to it from one of some vertices, by way of vertices that are all inside.
    pub fn flood(&self, from: &[usize], is_inside: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.sites.len()];
        let mut pending: Vec<usize> = from.iter().map(|&vertex| self.site_of[vertex]).collect();
        while let Some(site) = pending.pop() {
            if !reached[site] && self.vertices_at(site).any(&is_inside) {
                reached[site] = true;
                pending.extend(self.neighbors(site));
            }
        }
        reached
    }

    /// Gives each site with no label that of the nearest one along the edges, by Dijkstra's algorithm from all at once.
    pub fn spread(&self, mut labels: Vec<Option<usize>>) -> Vec<Option<usize>> {
        // The bits of a float that is not negative sort as the float does.
        let labelled = labels.iter_mut().enumerate().filter_map(|(site, label)| Some((0, site, label.take()?)));
        let mut pending: BinaryHeap<Reverse<(u32, usize, usize)>> = labelled.map(Reverse).collect();
        while let Some(Reverse((distance, site, label))) = pending.pop() {
            if labels[site].is_some() {
                continue;
            }
            labels[site] = Some(label);
            for &next in self.neighbors(site).iter().filter(|&&next| labels[next].is_none()) {
                let further = f32::from_bits(distance) + self.sites[site].position.distance(self.sites[next].position);
                pending.push(Reverse((further.to_bits(), next, label)));
            }
        }
        labels
    }
}

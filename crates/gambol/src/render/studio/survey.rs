//! Where the subject is through the whole clip, as a few outermost points at many times.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_render::{Draw, Frame};
use gambol_scene::{Aabb, Geometry, Influences, Morph};
use glam::Vec3;

use super::Figure;
use crate::{Player, Result};

const SAMPLES_A_SECOND: f64 = 20.0;
/// The survey poses about this many nodes and draws in all, so a huge scene is sampled less often.
const BUDGET: usize = 1_500_000;
/// In a frame with more draws than this, each stands in by its box.
const MOST_OUTLINED: usize = 400;
/// The floor lies this share of the subject's size under its height, so that the two do not flicker where they meet.
const CLEARANCE: f32 = 1e-3;

pub(super) struct Survey {
    /// For each of several evenly spaced times, from 0 to the end, points around the subject.
    pub(super) samples: Vec<Vec<Vec3>>,
    pub(super) seconds: f64,
    /// Around everything at all of those times, or a unit box if there is nothing.
    pub(super) bounds: Aabb,
    /// The height of the lowest point of anything solid, at each time.
    lowest: Vec<f32>,
    has_ground: bool,
    is_capture: bool,
    has_characters: bool,
    /// Whether somebody wrote the scene, so that all in it is meant to be seen, and not just its characters.
    is_composed: bool,
}

/// The faces, edges and corners of a cube, one of each opposite pair.
fn directions() -> impl Iterator<Item = Vec3> {
    (14..27).map(|k| Vec3::new((k % 3) as f32, (k / 3 % 3) as f32, (k / 9) as f32) - 1.0)
}

/// The items that lie farthest each way along each of the [`directions`].
fn outermost<T: Copy>(items: &[T], position: impl Fn(T) -> Vec3) -> Vec<T> {
    if items.len() <= 26 {
        return items.to_vec();
    }
    let mut ends = Vec::with_capacity(26);
    for direction in directions() {
        let (mut low, mut high) = ((f32::INFINITY, items[0]), (f32::NEG_INFINITY, items[0]));
        for &item in items {
            let along = position(item).dot(direction);
            (low, high) =
                (if along < low.0 { (along, item) } else { low }, if along > high.0 { (along, item) } else { high });
        }
        ends.extend([low.1, high.1]);
    }
    ends
}

/// The few vertices of a mesh that can end up outermost: those around each joint, and each morph's farthest.
fn outline(geometry: &Geometry) -> Geometry {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for vertex in 0..geometry.positions.len() {
        let joint = geometry.influences.as_ref().and_then(|skin| skin.of(vertex).next()).map_or(0, |(joint, _)| joint);
        groups.resize(groups.len().max(joint + 1), Vec::new());
        groups[joint].push(vertex);
    }
    let mut kept: Vec<usize> =
        groups.iter().flat_map(|group| outermost(group, |vertex| geometry.positions[vertex])).collect();
    for morph in &geometry.morphs {
        let moved: Vec<usize> =
            (0..morph.positions.len()).filter(|&vertex| morph.positions[vertex] != Vec3::ZERO).collect();
        kept.extend(outermost(&moved, |vertex| geometry.positions[vertex] + morph.positions[vertex]));
    }
    // A warp can push any vertex outwards, so some are kept from all over.
    kept.extend((0..geometry.positions.len()).step_by(geometry.positions.len() / 24 + 1));
    kept.sort_unstable();
    kept.dedup();
    let pick = |values: &[Vec3]| kept.iter().filter_map(|&vertex| values.get(vertex).copied()).collect();
    let influences = geometry.influences.as_ref().map(|skin| {
        let slots = || kept.iter().flat_map(|vertex| vertex * skin.per_vertex..(vertex + 1) * skin.per_vertex);
        let (joints, weights) = slots().map(|slot| (skin.joints[slot], skin.weights[slot])).unzip();
        Influences { per_vertex: skin.per_vertex, joints, weights }
    });
    let morphs =
        geometry.morphs.iter().map(|morph| Morph { positions: pick(&morph.positions), ..Morph::default() }).collect();
    Geometry { positions: pick(&geometry.positions), influences, morphs, ..Geometry::default() }
}

#[derive(Default)]
struct Outlines(HashMap<usize, (Arc<Geometry>, Geometry)>);

impl Outlines {
    fn extend(&mut self, points: &mut Vec<Vec3>, frame: &Frame, draw: &Draw) {
        let deformation = frame.deformation(draw);
        let is_crowded = frame.draws.len() > MOST_OUTLINED;
        if !draw.model.instances().is_empty() || (is_crowded && draw.is_rigid()) {
            let bounds = draw.model.bounds().transformed(&draw.world_from_model);
            points.extend(bounds.corners().into_iter().filter(|_| !bounds.is_empty()));
            return;
        }
        for part in draw.model.parts() {
            let entry = self.0.entry(Arc::as_ptr(&part.geometry).addr());
            let (_, outline) = entry.or_insert_with(|| (part.geometry.clone(), outline(&part.geometry)));
            points.extend(deformation.positions(outline).take(if is_crowded { 8 } else { usize::MAX }));
        }
    }
}

/// Whether a draw is a wide, flat thing under most of the others.
fn is_ground(draw: Aabb, others: Aabb) -> bool {
    let size = draw.size();
    let rest = others.size();
    /// Its thickness, as a share of its width.
    const FLAT: f32 = 0.15;
    /// The share of the others' footprint that it covers, and its width as a share of their height.
    const COVERS: f32 = 0.9;
    const WIDE: f32 = 0.5;
    /// How far they may reach under it, as a share of their height.
    const UNDER: f32 = 0.1;
    let width = size.x.min(size.z);
    size.y < FLAT * width
        && size.x * size.z >= COVERS * rest.x * rest.z
        && width > WIDE * rest.y
        && draw.min.y <= others.min.y + UNDER * rest.y
}

impl Survey {
    /// Without a camera or a floor to place, the first moment is enough.
    pub(super) fn new(player: &mut Player, figure: &Figure, for_camera: bool, for_floor: bool) -> Result<Self> {
        let stage = player.stage;
        let mut frame = Frame::default();
        let mut outlines = Outlines::default();
        figure.fill(player, &mut frame);
        let affordable = BUDGET / (stage.hierarchy.len() + 4 * frame.draws.len() + frame.sprites.len() + 1);
        let wanted = if for_camera { stage.duration() * SAMPLES_A_SECOND } else { (stage.duration() * 8.0).min(24.0) };
        let steps = if for_camera || for_floor { (wanted.ceil() as usize).min(affordable.max(4)) } else { 0 };

        let characters = characters(player);
        let mut survey = Self {
            samples: Vec::new(),
            seconds: stage.duration(),
            bounds: Aabb::EMPTY,
            lowest: Vec::new(),
            has_ground: false,
            is_composed: stage
                .inputs
                .first()
                .and_then(|file| file.extension())
                .is_none_or(|it| it.eq_ignore_ascii_case("kdl")),
            has_characters: characters.contains(&true),
            is_capture: stage.drawn.is_empty() && !figure.mannequin.is_empty(),
        };
        for step in 0..=steps {
            player.seek(stage.duration() * step as f64 / steps.max(1) as f64)?;
            figure.fill(player, &mut frame);
            survey.add(&frame, &mut outlines, &characters);
            outlines.0.retain(|_, (geometry, _)| Arc::strong_count(geometry) > 1);
        }
        if survey.bounds.is_empty() || survey.bounds.size().max_element() == 0.0 {
            survey.bounds =
                Aabb::of([if survey.bounds.is_empty() { Vec3::ZERO } else { survey.bounds.min }]).inflated(0.5);
            survey.samples = vec![survey.bounds.corners().to_vec()];
        }
        // Before something appears and after it goes, the camera looks where it first or last is.
        let mut last = survey.samples.iter().find(|points| !points.is_empty()).cloned().unwrap_or_default();
        survey
            .samples
            .iter_mut()
            .for_each(|points| if points.is_empty() { points.clone_from(&last) } else { last.clone_from(points) });
        Ok(survey)
    }

    fn add(&mut self, frame: &Frame, outlines: &mut Outlines, characters: &[bool]) {
        let mut points = Vec::new();
        let mut ranges = Vec::new();
        for draw in &frame.draws {
            let start = points.len();
            outlines.extend(&mut points, frame, draw);
            ranges.push(start..points.len());
        }
        let finite = |points: &[Vec3]| Aabb::of(points.iter().copied().filter(|point| point.is_finite()));
        let boxes: Vec<Aabb> = ranges.iter().map(|range| finite(&points[range.clone()])).collect();
        let area = |index: &usize| boxes[*index].size().x * boxes[*index].size().z;
        let widest = (0..boxes.len()).max_by(|a, b| area(a).total_cmp(&area(b)));
        let sprites = sprite_bounds(frame);
        let ground = widest.filter(|&widest| {
            let others =
                (0..boxes.len()).filter(|&index| index != widest).fold(sprites, |sum, index| sum.union(boxes[index]));
            !others.is_empty() && !characters.get(widest).unwrap_or(&false) && is_ground(boxes[widest], others)
        });
        let solid = boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union);
        self.has_ground |= ground.is_some() && self.samples.is_empty() && !self.is_capture;
        self.lowest.extend((!solid.is_empty()).then_some(solid.min.y));
        self.bounds = self.bounds.union(solid).union(sprites);

        let has_characters = self.has_characters && !self.is_composed;
        let is_subject = |index: &usize| match has_characters {
            true => characters.get(*index).copied().unwrap_or(true),
            false => Some(*index) != ground || !self.has_ground,
        };
        let mut subject: Vec<Vec3> =
            (0..ranges.len()).filter(is_subject).flat_map(|index| &points[ranges[index].clone()]).copied().collect();
        subject.extend(sprites.corners().into_iter().filter(|_| !has_characters));
        subject.retain(|point| point.is_finite());
        self.samples.push(outermost(&subject, |point| point));
    }

    /// The typical length of the subject's longest side.
    pub(super) fn subject_size(&self) -> f32 {
        let mut sizes: Vec<f32> =
            self.samples.iter().map(|points| Aabb::of(points.iter().copied()).size().max_element()).collect();
        sizes.sort_by(f32::total_cmp);
        let size = sizes[sizes.len() / 2];
        if size > 0.0 { size } else { self.bounds.size().max_element() }
    }

    /// The front of a model whose format has no forward axis: +Z, unless it is long that way and
    /// clearly highest towards -Z, as an animal is at its head.
    pub(super) fn high_end(&self) -> Vec3 {
        /// Its length over its width, and how far from the middle its top is, as a share of its length.
        const LONG: f32 = 1.3;
        const TOWARDS_THE_END: f32 = 0.2;
        let center = self.bounds.center();
        let size = self.bounds.size();
        let top = self.samples[0].iter().copied().max_by(|a, b| a.y.total_cmp(&b.y)).unwrap_or(center);
        if size.z > LONG * size.x && top.z < center.z - TOWARDS_THE_END * size.z { Vec3::NEG_Z } else { Vec3::Z }
    }

    /// Whether the subject is a bare skeleton, or a character that nobody has put in a scene.
    pub(super) fn shows_a_body(&self) -> bool {
        self.is_capture || (self.has_characters && !self.is_composed)
    }

    /// Gives the height of a floor at zero, and takes the spot under the subject into the picture.
    pub(super) fn stand_over_zero(&mut self) -> f32 {
        let height = -CLEARANCE * self.subject_size();
        let floats = self.lowest.iter().all(|&lowest| lowest > 0.0);
        for points in self.samples.iter_mut().filter(|_| floats) {
            points.push(Aabb::of(points.iter().copied()).center().with_y(0.0));
        }
        height
    }

    /// Where a floor under the subject belongs; `None` if the scene has its own, or nothing solid.
    pub(super) fn floor_height(&self) -> Option<f32> {
        /// A foot or a prop dips now and then, and the figure should not hover the rest of the time. So this share
        /// of the moments may be under the floor.
        const DIPS: f32 = 0.1;
        self.floor_under_all_but(if self.is_capture || self.has_characters { DIPS } else { 0.0 })
    }

    /// As [`Survey::floor_height`], where a given share of the moments may be under the floor.
    pub(super) fn floor_under_all_but(&self, dips: f32) -> Option<f32> {
        /// As shares of its size, the lowest heights of something that was made to move over y = 0.
        const OVER_ZERO: std::ops::Range<f32> = -0.04..0.12;
        let mut heights = self.lowest.clone();
        heights.sort_by(f32::total_cmp);
        let lowest = *heights.get((dips * heights.len() as f32) as usize).filter(|_| !self.has_ground)?;
        let size = self.subject_size();
        let moves = self.samples.len() > 1;
        let is_over_zero = moves && !self.is_capture && OVER_ZERO.contains(&(lowest / size));
        Some(if is_over_zero { 0.0 } else { lowest } - CLEARANCE * size)
    }
}

/// For each of the stage's own draws, whether it is skinned or is carried by a skin's joint.
fn characters(player: &Player) -> Vec<bool> {
    let stage = player.stage;
    let graph = &player.stage.content.graph;
    let node = |index: usize| &graph[stage.hierarchy.ids()[index]];
    let mut carried = vec![false; stage.hierarchy.len()];
    for skin in stage.drawn.iter().filter_map(|&index| node(index).skin.as_ref()) {
        skin.joints.iter().filter_map(|&joint| stage.hierarchy.index_of(joint)).for_each(|joint| carried[joint] = true);
    }
    for index in 0..carried.len() {
        carried[index] |= stage.hierarchy.parent(index).is_some_and(|parent| carried[parent]);
    }
    stage.drawn.iter().map(|&index| carried[index] || node(index).skin.is_some()).collect()
}

/// Around all but the few sprites that stray farthest.
fn sprite_bounds(frame: &Frame) -> Aabb {
    let some: Vec<_> = frame.sprites.iter().step_by(frame.sprites.len() / 2000 + 1).collect();
    let mut bounds = Aabb::EMPTY;
    for axis in (0..3).filter(|_| !some.is_empty()) {
        let edge = |sign: f32| {
            let mut reaches: Vec<f32> =
                some.iter().map(|sprite| sign * sprite.position[axis] + sprite.radius).collect();
            sign * *reaches.select_nth_unstable_by(some.len() * 49 / 50, f32::total_cmp).1
        };
        bounds.min[axis] = edge(-1.0);
        bounds.max[axis] = edge(1.0);
    }
    bounds
}

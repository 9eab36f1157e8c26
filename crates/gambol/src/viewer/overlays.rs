//! Lines, dots and labels in the scene's space, which are drawn over the picture.

use std::f32::consts::TAU;

use gambol_render::Frame;
use gambol_scene::Aabb;
use glam::{Affine3A, Vec3};

use super::picking::{bounds_of, node_at};
use super::projection::Projection;
use crate::{Player, Scene};

/// sRGB, with straight alpha.
pub(super) type Color = [u8; 4];

pub(super) const AXIS_COLORS: [Color; 3] = [[240, 84, 84, 255], [126, 214, 84, 255], [84, 150, 255, 255]];
pub(super) const SELECTED: Color = [255, 184, 64, 255];
const BONE: Color = [120, 226, 240, 235];
const BOX: Color = [255, 255, 255, 110];
const MARKER: Color = [255, 120, 220, 255];
/// An overlay shows at most this many nodes, so that a huge scene still plays.
const MAX_NODES: usize = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Overlays {
    pub(super) skeletons: bool,
    pub(super) weights: bool,
    pub(super) axes: bool,
    pub(super) bounds: bool,
    pub(super) colliders: bool,
    pub(super) contacts: bool,
    pub(super) trails: bool,
    pub(super) controllers: bool,
}

impl Overlays {
    pub(super) fn switches(&mut self) -> [(&'static str, &mut bool); 8] {
        [
            ("Skeletons", &mut self.skeletons),
            ("Skin weights", &mut self.weights),
            ("Axes", &mut self.axes),
            ("Bounds", &mut self.bounds),
            ("Colliders", &mut self.colliders),
            ("Contacts", &mut self.contacts),
            ("Trails", &mut self.trails),
            ("Controllers", &mut self.controllers),
        ]
    }
}

/// Widths and radii are in points.
#[derive(Debug, Default)]
pub(super) struct Marks {
    pub(super) lines: Vec<([Vec3; 2], Color, f32)>,
    pub(super) dots: Vec<(Vec3, Color, f32)>,
    pub(super) labels: Vec<(Vec3, String)>,
}

impl Marks {
    pub(super) fn path(&mut self, points: &[Vec3], color: Color, width: f32) {
        self.lines.extend(points.array_windows().map(|&ends| (ends, color, width)));
    }

    pub(super) fn cuboid(&mut self, bounds: Aabb, scene_from_box: &Affine3A, color: Color) {
        let corners = bounds.corners().map(|corner| scene_from_box.transform_point3(corner));
        let edges =
            (0..8).flat_map(|k| [1, 2, 4].into_iter().filter(move |bit| k & bit == 0).map(move |bit| [k, k | bit]));
        self.lines
            .extend(edges.filter(|_| !bounds.is_empty()).map(|ends| (ends.map(|k: usize| corners[k]), color, 1.0)));
    }

    /// The overlays that need only the pose and the staged frame, and the box of the selection.
    pub(super) fn of_pose(
        overlays: Overlays,
        player: &Player,
        frame: &Frame,
        projection: &Projection,
        selected: Option<usize>,
    ) -> Self {
        let mut marks = Self::default();
        let stage = player.stage;
        let worlds = &player.pose.worlds;
        let place = |node: usize| Vec3::from(worlds[node].translation);
        let own_box = |marks: &mut Self, node: usize, color| {
            let axes = if worlds[node].inverse().is_finite() { worlds[node] } else { Affine3A::IDENTITY };
            marks.cuboid(bounds_of(player, frame, node, &(projection.world_from_scene * axes).inverse()), &axes, color);
        };
        if overlays.skeletons {
            for joint in joints(player) {
                let parent = stage.hierarchy.parent(joint).filter(|&parent| node_at(stage, parent).is_joint);
                let color = |node| if selected == Some(node) { SELECTED } else { BONE };
                marks.lines.extend(parent.map(|parent| ([place(parent), place(joint)], color(parent), 2.0)));
                marks.dots.push((place(joint), color(joint), 3.0));
            }
        }
        if overlays.axes {
            for node in selected.map_or(0..worlds.len(), |node| stage.hierarchy.subtree(node)).take(MAX_NODES) {
                let length = 18.0 * projection.length_of_point(place(node));
                for (axis, color) in AXIS_COLORS.into_iter().enumerate() {
                    let tip = place(node) + Vec3::from(worlds[node].matrix3.col(axis).normalize_or_zero()) * length;
                    marks.lines.push(([place(node), tip], color, 1.5));
                }
            }
        }
        if overlays.bounds {
            stage.drawn.iter().take(MAX_NODES).for_each(|&node| own_box(&mut marks, node, BOX));
        }
        selected.into_iter().for_each(|node| own_box(&mut marks, node, SELECTED));
        marks
    }

    pub(super) fn markers(&mut self, player: &Player, scene: &Scene) {
        self.dots.extend(markers(player, scene).map(|node| (player.pose.worlds[node].translation.into(), MARKER, 4.0)));
    }
}

pub(super) fn joints<'a>(player: &'a Player) -> impl Iterator<Item = usize> + 'a {
    (0..player.stage.hierarchy.len()).filter(|&node| node_at(player.stage, node).is_joint).take(MAX_NODES)
}

/// The nodes that are there to be pointed at, such as the targets of inverse kinematics.
pub(super) fn markers<'a>(player: &'a Player, scene: &'a Scene) -> impl Iterator<Item = usize> + 'a {
    scene.script.markers.keys().filter_map(|&id| player.stage.hierarchy.index_of(id)).take(MAX_NODES)
}

/// The closed outline of an ellipse with two radii.
pub(super) fn circle(center: Vec3, first: Vec3, second: Vec3) -> Vec<Vec3> {
    const STEPS: u8 = 32;
    let turns = (0..=STEPS).map(|step| (f32::from(step) * TAU / f32::from(STEPS)).sin_cos());
    turns.map(|(sin, cos)| center + first * cos + second * sin).collect()
}

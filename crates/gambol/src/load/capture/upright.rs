//! Stands a scene upright and on its floor. This is `--up` for BVH, OBJ, FBX, glTF and described skeletons.

use std::borrow::Cow;
use std::sync::Arc;

use gambol_motion::humanoid::Axes;
use gambol_motion::mocap::Up;
use gambol_scene::{Channel, Diagnostic, Interpolation, Local, NodeId, Scene, Trs};
use glam::{Affine3A, Quat, Vec3};

/// Turns a scene so that the axis that the user gave becomes Y. With none given, it only warns if the file states
/// none either, and the guess that will be made has a close rival.
pub(super) fn settle(content: &mut Scene, up: Option<Up>) -> Option<Diagnostic> {
    let has_joints = content.graph.iter().any(|(_, node)| node.is_joint);
    let is_unstated_skeleton = content.axes_unknown && has_joints;
    let Some(up) = up else {
        let axes = is_unstated_skeleton.then(|| Axes::of(content, content.clips.first()))?;
        return Some(Up::nearest(axes.up).doubt(Up::nearest(axes.rival?)));
    };
    let rotation = Quat::from_mat3(&up.to_y());
    if !is_unstated_skeleton {
        place_roots(content, rotation, Vec3::ZERO);
        return (up != Up::Y).then(|| Diagnostic::note(format!("turned from {up} up to Y up")));
    }
    // From here on the file counts as stating its axes, so its unit and its floor must be settled as well.
    let axes = Axes::with_up(content, content.clips.first(), up.vector());
    let lift = if axes.floor_is_at_zero { 0.0 } else { -axes.floor * axes.metres_per_unit };
    scale(content, axes.metres_per_unit);
    place_roots(content, rotation, Vec3::Y * lift);
    content.axes_unknown = false;
    let moved =
        if axes.floor_is_at_zero { String::new() } else { format!(", and moved {lift:+.2} m to stand on the floor") };
    Some(Diagnostic::note(format!("taken as {}; it is now in metres with Y up{moved}", axes.describe())))
}

/// A motion as a character should take it. If its data has no floor, its height over zero is no flight to be kept,
/// so it is brought down to stand there.
pub(in crate::load) fn on_its_floor(motion: &crate::Scene) -> Cow<'_, Scene> {
    let mut content = Cow::Borrowed(&motion.content);
    if motion.joint_data.first().is_some_and(|body| body.floor.is_not_at_zero()) {
        let floor = Axes::of(&content, content.clips.first()).floor;
        place_roots(content.to_mut(), Quat::IDENTITY, Vec3::NEG_Y * floor);
    }
    content
}

/// Scales a skeleton's offsets and travel, and the skin that it has if it was rigged from a file with no unit.
fn scale(content: &mut Scene, factor: f32) {
    let ids: Vec<NodeId> = content.graph.iter().map(|(id, _)| id).collect();
    for id in ids {
        let trs = content.graph[id].local.trs();
        content.graph.set_local(id, Trs { translation: trs.translation * factor, ..trs }.into());
        if let Some(skin) = content.graph[id].skin.as_mut().map(Arc::make_mut) {
            let scaling = Affine3A::from_scale(Vec3::splat(factor));
            skin.joint_from_mesh.iter_mut().for_each(|matrix| *matrix = scaling * *matrix);
        }
    }
    let tracks = content.clips.iter_mut().flat_map(|clip| &mut clip.tracks);
    for track in tracks.filter(|track| track.channel == Channel::Translation) {
        track.keys.values = track.keys.values.iter().map(|value| value * factor).collect();
    }
}

/// Turns and then moves every root, at rest and in every clip.
fn place_roots(content: &mut Scene, rotation: Quat, translation: Vec3) {
    let roots: Vec<NodeId> = content.graph.roots().collect();
    for root in roots {
        let local = match content.graph[root].local {
            Local::Trs(trs) => {
                Trs { translation: rotation * trs.translation + translation, rotation: rotation * trs.rotation, ..trs }
                    .into()
            }
            Local::Matrix(matrix) => Local::Matrix(Affine3A::from_rotation_translation(rotation, translation) * matrix),
        };
        content.graph.set_local(root, local);
    }
    let tracks = content.clips.iter_mut().flat_map(|clip| &mut clip.tracks);
    for track in tracks.filter(|track| content.graph.parent(track.node).is_none()) {
        let keys = &mut track.keys;
        // A cubic key is a value between two tangents, which turn but do not move.
        let is_value = |index: usize| keys.interpolation != Interpolation::Cubic || index % 3 == 1;
        let moved = |(index, &point): (usize, &[f32; 3])| {
            (rotation * Vec3::from_array(point) + if is_value(index) { translation } else { Vec3::ZERO }).to_array()
        };
        let turned = |&key: &[f32; 4]| (rotation * Quat::from_array(key)).to_array();
        keys.values = match track.channel {
            Channel::Translation => keys.values.as_chunks().0.iter().enumerate().flat_map(moved).collect(),
            Channel::Rotation => keys.values.as_chunks().0.iter().flat_map(turned).collect(),
            _ => continue,
        };
    }
}

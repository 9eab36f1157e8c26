//! The selected node: its transforms, what drives it, and the numbers of its statement.

use gambol_scene::Trs;
use gambol_view::eframe::egui::{Grid, RichText, Ui};
use glam::{Affine3A, EulerRot, Quat, Vec3};

use super::fields::{TEMPORARY, heading, number};
use crate::viewer::editor::Editor;
use crate::viewer::rewrite;

pub(super) fn show(ui: &mut Ui, editor: &mut Editor) {
    heading(ui, "Selection");
    let Some(node) = editor.selected() else {
        ui.weak("Click a node, in the picture or in the tree.");
        return;
    };
    let stage = editor.session.stage();
    let pose = &editor.session.player().pose;
    let path = stage.path(node);
    let id = stage.hierarchy.ids()[node];
    ui.label(RichText::new(&path).strong().size(15.0));
    let statement = editor.session.version.scene.script.source_map.sites.get(&id).map(|site| &site.statement);
    if let Some((statement, place)) = statement.and_then(|statement| Some((statement, statement.origin.place()?))) {
        ui.weak(format!("{}, at {}", statement.keyword, place.rsplit(['/', '\\']).next().unwrap_or_default()));
    }
    let world = pose.worlds[node];
    let parent = stage.hierarchy.parent(node).map(|parent| pose.worlds[parent]);
    heading(ui, "Local");
    let local = transform(ui, "local", pose.locals[node].trs(), &parent.unwrap_or_default());
    heading(ui, "World");
    let change = transform(ui, "world", Trs::nearest(&world), &Affine3A::IDENTITY).or(local);
    heading(ui, "Driven by");
    let folder = editor.session.source.paths[0].parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.map(|folder| format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR));
    for line in stage.why(&path).unwrap_or_default().lines().skip(1) {
        let text = folder.as_ref().map_or(line.trim().to_owned(), |folder| line.trim().replace(folder, ""));
        ui.label(if line.starts_with(' ') { RichText::new(text) } else { RichText::new(text).weak() });
    }
    for edit in editor.session.version.temporary.iter().filter(|edit| edit.path == path) {
        ui.colored_label(TEMPORARY, format!("Temporarily {}: {}.", edit.verb(), edit.reason));
    }
    match change {
        Some((offset, turn)) => editor.nudge(node, offset, turn),
        None => numbers(ui, editor, node),
    }
}

/// Shows a transform in a space, and returns any move and turn in the world that the user has typed or dragged.
fn transform(ui: &mut Ui, name: &str, trs: Trs, world_from_space: &Affine3A) -> Option<(Vec3, Quat)> {
    let (y, x, z) = trs.rotation.to_euler(EulerRot::YXZ);
    let row = |ui: &mut Ui, name: &str, values: Vec3, speed: f64| {
        ui.label(name);
        let changes = [0, 1, 2].map(|axis| number(ui, values[axis].into(), speed).map(|value| (axis, value as f32)));
        ui.end_row();
        changes.into_iter().flatten().next().map(|(axis, value)| values + Vec3::AXES[axis] * (value - values[axis]))
    };
    let grid = Grid::new(name).min_col_width(52.0).show(ui, |ui| {
        let position = row(ui, "Position", trs.translation, 0.01);
        let angles = row(ui, "Rotation", Vec3::new(x, y, z).map(f32::to_degrees), 0.5);
        ui.label("Scale");
        trs.scale.to_array().into_iter().for_each(|part| _ = ui.weak(format!("  {}", rewrite::number(part.into(), 3))));
        let moved =
            position.map(|position| (world_from_space.transform_vector3(position - trs.translation), Quat::IDENTITY));
        moved.or(angles.map(|angles| angles.map(f32::to_radians)).map(|Vec3 { x, y, z }| {
            let space = Trs::nearest(world_from_space).rotation;
            (Vec3::ZERO, space * Quat::from_euler(EulerRot::YXZ, y, x, z) * (space * trs.rotation).inverse())
        }))
    });
    grid.inner
}

/// The plain numbers that the node's statement gives by name, apart from its place.
fn numbers(ui: &mut Ui, editor: &mut Editor, node: usize) {
    let from = editor.session.version.clone();
    let Ok(site) = from.scene.script.source_map.site(editor.session.stage().hierarchy.ids()[node]) else { return };
    let entries =
        site.statement.entries.iter().filter_map(|entry| Some((&*entry.key.as_ref()?.0, rewrite::plain(entry)?)));
    let entries: Vec<(&str, f64)> = entries.filter(|(key, _)| !["x", "y", "z", "name"].contains(key)).collect();
    if !entries.is_empty() {
        heading(ui, "As written");
        Grid::new("written").min_col_width(70.0).show(ui, |ui| {
            for (key, value) in entries {
                super::tuning::written_number(ui, &mut editor.session, &site.statement, key, value);
            }
        });
    }
}

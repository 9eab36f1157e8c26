//! The bar along the top: menus, tools, and the choice of clip and camera.

use gambol_view::eframe::egui::{self, Align, Button, ComboBox, Layout, Ui, ViewportCommand};

use super::Window;
use crate::viewer::editor::Editor;
use crate::viewer::gestures::Tool;
use crate::viewer::gizmo::Space;
use crate::viewer::picking::node_at;

const TOOLS: [(Tool, &str, &str); 4] = [
    (Tool::Move, "Move", "Drag the selection, a marker or a control point (G)"),
    (Tool::Rotate, "Rotate", "Turn the selection (T)"),
    (Tool::Push, "Push", "Drag a body, or shove a figure (B)"),
    (Tool::Paint, "Paint", "Paint skin weights (W)"),
];
const SPACES: [(Space, &str); 3] = [(Space::Local, "Local"), (Space::World, "World"), (Space::View, "View")];

impl Window {
    pub(super) fn menu(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            ui.menu_button("File", |ui| self.file_menu(ui));
            ui.menu_button("View", |ui| self.view_menu(ui));
            ui.separator();
            for (tool, name, help) in TOOLS {
                ui.selectable_value(&mut self.editor.tool, tool, name).on_hover_text(help);
            }
            ui.separator();
            for (space, name) in SPACES {
                ui.selectable_value(&mut self.editor.space, space, name)
                    .on_hover_text("The axes to move and rotate by");
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                cameras(ui, &mut self.editor);
                clips(ui, &mut self.editor);
            });
        });
    }

    fn file_menu(&mut self, ui: &mut Ui) {
        let session = &mut self.editor.session;
        let has_input = !session.player().log.is_empty();
        if item(ui, "Save", "Ctrl+S", session.is_unsaved()) {
            session.save();
        }
        if item(ui, "Undo", "Ctrl+Z", session.can_undo()) {
            session.undo();
        }
        if item(ui, "Reload", "Ctrl+R", true) {
            session.reload();
        }
        ui.separator();
        if item(ui, "Save the input log", "Ctrl+L", has_input) {
            session.save_input();
        }
        if item(ui, "Clear the input log", "", has_input) {
            session.clear_input();
        }
        if item(ui, "Save a screenshot", "Ctrl+P", true) {
            self.save_screenshot();
        }
        ui.separator();
        if item(ui, "Quit", "Esc", true) {
            ui.ctx().send_viewport_cmd(ViewportCommand::Close);
        }
    }

    fn view_menu(&mut self, ui: &mut Ui) {
        if item(ui, "Walk", "Tab", true) {
            self.editor.toggle_walking();
        }
        if item(ui, "Frame the selection", "F", self.editor.selected().is_some()) {
            self.editor.frame_selection();
        }
        if item(ui, "Return to the scene's camera", "C", true) {
            self.editor.look_through(None);
        }
        if item(ui, if self.shows_panels { "Hide the panels" } else { "Show the panels" }, "H", true) {
            self.shows_panels = !self.shows_panels;
        }
        ui.separator();
        ui.weak(format!("Drawn on the {}", self.canvas.back_end().to_uppercase()));
    }
}

fn item(ui: &mut Ui, name: &str, keys: &str, is_enabled: bool) -> bool {
    ui.add_enabled(is_enabled, Button::new(name).shortcut_text(keys)).clicked()
}

fn cameras(ui: &mut Ui, editor: &mut Editor) {
    let usual = if editor.session.stage().cuts.is_empty() { "Automatic" } else { "The scene's" };
    let is_free = editor.rig.is_some();
    let chosen = editor.session.camera().map(str::to_owned);
    let shown = if is_free { "Free" } else { chosen.as_deref().unwrap_or(usual) };
    ComboBox::from_id_salt("camera").selected_text(shown).show_ui(ui, |ui| {
        let stage = editor.session.stage();
        let own = (0..stage.hierarchy.len()).filter(|&node| node_at(stage, node).camera.is_some());
        let paths: Vec<Option<String>> = [None].into_iter().chain(own.map(|node| Some(stage.path(node)))).collect();
        for path in paths {
            if ui.selectable_label(!is_free && path == chosen, path.as_deref().unwrap_or(usual)).clicked() {
                editor.look_through(path);
            }
        }
        if ui.selectable_label(is_free, "Free").clicked() {
            editor.own_camera();
        }
    });
    ui.weak("Camera");
}

fn clips(ui: &mut Ui, editor: &mut Editor) {
    let clips = &editor.session.stage().content.clips;
    let before = editor.session.clip();
    if clips.is_empty() {
        return;
    }
    let mut chosen = before;
    let name =
        |index: usize| Some(clips[index].name.clone()).filter(|name| !name.is_empty()).unwrap_or(format!("{index}"));
    egui::ComboBox::from_id_salt("clip").show_index(ui, &mut chosen, clips.len(), name);
    ui.weak("Clip");
    if chosen != before {
        editor.session.select_clip(chosen);
    }
}

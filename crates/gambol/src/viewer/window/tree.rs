//! The panel on the left: the overlays' switches, and the tree of nodes, in which a row is dragged to a new parent.

use std::collections::BTreeSet;

use gambol_scene::{Node, NodeId};
use gambol_view::eframe::egui::{
    self, Align2, Color32, FontId, Pos2, Sense, Shape, Stroke, StrokeKind, Ui, pos2, vec2,
};

use super::fields::heading;
use super::{ACCENT, PANEL};
use crate::viewer::editor::Editor;
use crate::viewer::picking::node_at;

const ROW: f32 = 19.0;
const INDENT: f32 = 11.0;
/// Deeper rows are indented no further.
const MAX_LEVELS: usize = 9;

/// The index of the node being dragged.
struct Dragged(usize);

#[derive(Default)]
pub(super) struct Tree {
    open: BTreeSet<NodeId>,
    /// The selection that has been brought into view.
    revealed: Option<usize>,
}

impl Tree {
    pub(super) fn show(&mut self, ui: &mut Ui, editor: &mut Editor) {
        let frame = egui::Frame::new().fill(PANEL).inner_margin(egui::Margin { bottom: 4, ..Default::default() });
        egui::Panel::bottom("overlays").frame(frame).show(ui, |ui| {
            heading(ui, "Overlays");
            ui.horizontal_wrapped(|ui| {
                editor.overlays.switches().into_iter().for_each(|(name, on)| _ = ui.checkbox(on, name))
            });
        });
        let mut adoption = heading(ui, "Scene").dnd_release_payload::<Dragged>().map(|dragged| (dragged.0, None));
        let hierarchy = &editor.session.stage().hierarchy;
        let selected = editor.selected();
        let newly_selected = selected.filter(|_| std::mem::replace(&mut self.revealed, selected) != selected);
        let above = std::iter::successors(newly_selected.and_then(|node| hierarchy.parent(node)), |&node| {
            hierarchy.parent(node)
        });
        self.open.extend(above.map(|node| hierarchy.ids()[node]));
        let next = |&node: &usize| {
            Some(if self.open.contains(&hierarchy.ids()[node]) { node + 1 } else { hierarchy.subtree(node).end })
        };
        let is_node = |node: &usize| *node < hierarchy.len();
        let rows: Vec<usize> =
            std::iter::successors(Some(0).filter(is_node), |node| next(node).filter(is_node)).collect();

        ui.spacing_mut().item_spacing.y = 0.0;
        let mut area = egui::ScrollArea::vertical().auto_shrink(false);
        if let Some(row) = newly_selected.and_then(|node| rows.binary_search(&node).ok()) {
            area = area.vertical_scroll_offset((row as f32 * ROW - ui.available_height() / 2.0).max(0.0));
        }
        area.show_rows(ui, ROW, rows.len(), |ui, shown| {
            for &node in &rows[shown] {
                adoption = self.row(ui, editor, node).map(|dragged| (dragged, Some(node))).or(adoption);
            }
        });
        let hierarchy = &editor.session.stage().hierarchy;
        let is_change = |&(node, parent): &(usize, Option<usize>)| {
            node < hierarchy.len() && parent != Some(node) && parent != hierarchy.parent(node)
        };
        if let Some((node, parent)) = adoption.filter(is_change) {
            editor.reparent(node, parent);
        }
    }

    /// Returns the node that has been dropped on it.
    fn row(&mut self, ui: &mut Ui, editor: &mut Editor, node: usize) -> Option<usize> {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::click_and_drag());
        let stage = editor.session.stage();
        let renderer = ui.painter_at(rect);
        let id = stage.hierarchy.ids()[node];
        let has_children = stage.hierarchy.subtree(node).len() > 1;
        let above = std::iter::successors(stage.hierarchy.parent(node), |&node| stage.hierarchy.parent(node));
        let start = pos2(rect.left() + 7.0 + INDENT * above.take(MAX_LEVELS).count() as f32, rect.center().y);
        if editor.selected() == Some(node) {
            renderer.rect_filled(rect, 3.0, ui.visuals().selection.bg_fill);
        } else if response.hovered() {
            renderer.rect_filled(rect, 3.0, ui.visuals().widgets.inactive.weak_bg_fill);
        }
        if response.dnd_hover_payload::<Dragged>().is_some_and(|dragged| dragged.0 != node) {
            renderer.rect_stroke(rect, 3.0, Stroke::new(1.5, ACCENT), StrokeKind::Inside);
        }
        if has_children {
            let turn = if self.open.contains(&id) { |v: egui::Vec2| vec2(-v.y, v.x) } else { |v| v };
            let corners: Vec<Pos2> =
                [vec2(-2.0, -4.0), vec2(3.0, 0.0), vec2(-2.0, 4.0)].map(|corner| start + turn(corner)).into();
            renderer.add(Shape::convex_polygon(corners, Color32::from_gray(160), Stroke::NONE));
        }
        let held = node_at(stage, node);
        let path = stage.path(node);
        let is_temporary = editor.session.version.temporary.iter().any(|edit| edit.path == path);
        let name = format!(
            "{}{}",
            if held.name.is_empty() { "(no name)" } else { &held.name },
            if is_temporary { " *" } else { "" }
        );
        renderer.circle_filled(start + vec2(12.0, 0.0), 3.0, kind_color(held));
        renderer.text(
            start + vec2(21.0, 0.0),
            Align2::LEFT_CENTER,
            name,
            FontId::proportional(13.0),
            Color32::from_gray(220),
        );

        response.dnd_set_drag_payload(Dragged(node));
        let is_on_arrow = response.interact_pointer_pos().is_some_and(|pointer| pointer.x < start.x + 8.0);
        if has_children && (response.double_clicked() || response.clicked() && is_on_arrow) {
            if !self.open.remove(&id) {
                self.open.insert(id);
            }
        } else if response.clicked() {
            editor.select(Some(node));
            self.revealed = Some(node);
        }
        response.dnd_release_payload::<Dragged>().map(|dragged| dragged.0)
    }
}

fn kind_color(node: &Node) -> Color32 {
    match node {
        Node { camera: Some(_), .. } => Color32::from_rgb(196, 150, 255),
        Node { light: Some(_), .. } => Color32::from_rgb(255, 222, 110),
        Node { is_joint: true, .. } => Color32::from_rgb(120, 226, 240),
        Node { model: Some(_), .. } => Color32::from_rgb(132, 204, 140),
        _ => Color32::from_gray(120),
    }
}

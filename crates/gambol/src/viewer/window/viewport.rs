//! The picture: the pointer's work in it, and the overlays and messages that are painted over it.

use std::time::{Duration, Instant};

use gambol_view::eframe::egui::{
    self, Align2, Color32, FontId, Painter, PointerButton, Pos2, Rect, Response, Sense, Stroke, Ui, pos2, vec2,
};
use glam::Vec2;

use super::{Window, brush};
use crate::viewer::gestures::Tool;
use crate::viewer::overlays::{Color, Marks};
use crate::viewer::projection::Projection;

const NOTICE_TIME: Duration = Duration::from_secs(5);
const SHADE: Color32 = Color32::from_rgba_premultiplied(12, 13, 17, 215);
const FAULT: Color32 = Color32::from_rgba_premultiplied(96, 20, 26, 240);
const WALKING: &str = "W S  forward, back     A D  turn     Q E  strafe     Space  jump     Tab  stop walking";

impl Window {
    pub(super) fn viewport(&mut self, ui: &mut Ui) {
        let density = ui.pixels_per_point();
        let free = ui.available_rect_before_wrap();
        let rect = Rect::from_min_max((free.min * density).round() / density, (free.max * density).round() / density);
        if !(rect.width() >= 1.0 && rect.height() >= 1.0) {
            return;
        }
        self.picture = rect;
        let response = ui.allocate_rect(rect, Sense::click_and_drag());
        let painter = ui.painter_at(rect);
        let is_steering = self.obey_pointer(ui, &response);
        self.editor.settle();

        let is_moving = is_steering || self.last_frame.is_some() || ui.input(|input| input.pointer.any_down());
        let pixels = [rect.width(), rect.height()].map(|side| (side * density).round() as u32);
        if let Some(texture) = self.canvas.draw(&mut self.editor, pixels, is_moving) {
            painter.image(texture, rect, Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)), Color32::WHITE);
        }
        let projection = self.editor.projection(from_egui(rect.size()));
        let marks = self.editor.marks(&projection, response.hover_pos().map(|pointer| from_egui(pointer - rect.min)));
        paint_marks(&painter, rect.min, &projection, &marks);
        if let Some(pointer) =
            response.hover_pos().filter(|_| self.editor.tool == Tool::Paint && !self.editor.is_walking)
        {
            brush::outline(&painter, &self.editor.brush, pointer);
        }
        self.paint_messages(ui, &painter);
    }

    /// Says whether the pointer has moved the camera.
    fn obey_pointer(&mut self, ui: &Ui, response: &Response) -> bool {
        let editor = &mut self.editor;
        let size = from_egui(response.rect.size());
        let before = editor.view();
        let projection = editor.projection(size);
        let place = |pointer: Pos2| from_egui(pointer - response.rect.min);
        let (pointer, shift) = ui.input(|input| (input.pointer.clone(), input.modifiers.shift));
        if editor.is_walking {
            editor.own_camera().look(from_egui(pointer.motion().unwrap_or_default()) / 2.0);
            return editor.view() != before;
        }
        let is_painting = editor.tool == Tool::Paint;
        if is_painting {
            brush::obey_pointer(ui, editor, &projection, response.rect);
        } else if let Some(at) = response.interact_pointer_pos().map(place) {
            if response.clicked() && editor.is_settled() {
                editor.click(&projection, at);
            }
            if response.drag_started_by(PointerButton::Primary) && !shift && editor.is_settled() {
                editor.grab(&projection, pointer.press_origin().map_or(at, place));
            }
            editor.drag(&projection, at);
        }
        let moved = from_egui(response.drag_delta());
        if !response.dragged() && !is_painting {
            editor.release();
        } else if editor.gesture.is_none() && moved != Vec2::ZERO {
            match response.dragged_by(PointerButton::Primary) && !shift {
                true => editor.own_camera().orbit(moved),
                false => editor.own_camera().pan(moved, size),
            }
        }
        let zoom = ui.input(|input| input.zoom_delta() * (0.003 * input.smooth_scroll_delta().y).exp());
        if response.hovered() && zoom != 1.0 && editor.gesture.is_none() {
            editor.own_camera().zoom(zoom);
        }
        editor.view() != before
    }

    fn paint_messages(&mut self, ui: &Ui, painter: &Painter) {
        let session = &mut self.editor.session;
        let inner = self.picture.shrink(20.0);
        let caption = |anchor: Align2, text: String, font: FontId, fill: Color32| {
            let galley = painter.layout(text, font, Color32::WHITE, inner.width());
            let rect = anchor.align_size_within_rect(galley.size(), inner);
            painter.rect_filled(rect.expand2(vec2(10.0, 7.0)), 5.0, fill);
            painter.galley(rect.min, galley, Color32::WHITE);
        };
        if let Some(fault) = &session.fault {
            let lines: Vec<String> = fault.to_string().lines().take(18).map(str::to_owned).collect();
            caption(Align2::LEFT_TOP, lines.join("\n"), FontId::monospace(12.0), FAULT);
            self.notice = None;
        }
        self.notice = session.notice.take().map(|text| (text, Instant::now())).or(self.notice.take());
        self.notice.take_if(|(_, since)| since.elapsed() >= NOTICE_TIME);
        let text = match &self.notice {
            _ if ui.input(|input| !input.raw.hovered_files.is_empty()) => {
                "Drop a file to open it, or a motion to put it on the character".to_owned()
            }
            _ if !session.has_arrived() => {
                format!("Simulating: {:.1} of {:.1} s", session.player().time(), session.time())
            }
            Some((text, since)) => {
                ui.ctx().request_repaint_after(NOTICE_TIME.saturating_sub(since.elapsed()));
                text.clone()
            }
            None if self.editor.is_walking => WALKING.to_owned(),
            None => return,
        };
        caption(Align2::CENTER_BOTTOM, text, FontId::proportional(13.0), SHADE);
    }
}

fn from_egui(vector: egui::Vec2) -> Vec2 {
    Vec2::new(vector.x, vector.y)
}

fn paint_marks(painter: &Painter, corner: Pos2, projection: &Projection, marks: &Marks) {
    let place = |place: Vec2| corner + vec2(place.x, place.y);
    let paint = |[red, green, blue, alpha]: Color| Color32::from_rgba_unmultiplied(red, green, blue, alpha);
    for &([from, to], color, width) in &marks.lines {
        if let Some(ends) = projection.project_line(from, to) {
            painter.line_segment(ends.map(place), Stroke::new(width, paint(color)));
        }
    }
    for &(point, color, radius) in &marks.dots {
        if let Some(center) = projection.project(point) {
            painter.circle(place(center), radius, paint(color), Stroke::new(1.0, Color32::from_black_alpha(150)));
        }
    }
    for (at, text) in marks.labels.iter().filter_map(|(point, text)| Some((place(projection.project(*point)?), text))) {
        let galley = painter.layout_no_wrap(text.clone(), FontId::proportional(12.0), Color32::WHITE);
        let rect = Align2::LEFT_CENTER.anchor_size(at + vec2(46.0, -30.0), galley.size());
        painter.line_segment([at, rect.left_center()], Stroke::new(1.0, Color32::from_white_alpha(120)));
        painter.rect_filled(rect.expand(5.0), 4.0, SHADE);
        painter.galley(rect.min, galley, Color32::WHITE);
    }
}

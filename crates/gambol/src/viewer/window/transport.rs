//! The bar along the bottom: play, step, speed, and the timeline, which marks each logged input.

use gambol_view::eframe::egui::{
    Align, Align2, Color32, ComboBox, FontId, Label, Layout, Pos2, Rect, RichText, Sense, Shape, Stroke, Ui, pos2, vec2,
};

use super::{ACCENT, WELL, Window};
use crate::viewer::rewrite::number;
use crate::viewer::session::Session;

const SPEEDS: [f64; 7] = [0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0];
const INPUT: Color32 = Color32::from_rgb(120, 226, 240);
const HEIGHT: f32 = 28.0;

/// Part of a button's icon: a bar, or a triangle from its base to its tip. Each is across, in points from the middle.
enum Glyph {
    Bar(f32),
    Triangle(f32, f32),
}

impl Window {
    pub(super) fn transport(&mut self, ui: &mut Ui) {
        use Glyph::{Bar, Triangle};
        let session = &mut self.editor.session;
        ui.horizontal(|ui| {
            if button(ui, &[Bar(-5.0), Triangle(5.0, -3.0)], "To the start (Home)") {
                session.rewind();
            }
            if button(ui, &[Triangle(1.0, -6.0), Bar(4.0)], "Back a frame (Left)") {
                session.step(-1);
            }
            let icon: &[Glyph] = if session.is_playing { &[Bar(-3.0), Bar(3.0)] } else { &[Triangle(-4.0, 6.0)] };
            if button(ui, icon, "Play or pause (Space)") {
                session.toggle_playing();
            }
            if button(ui, &[Bar(-4.0), Triangle(-1.0, 6.0)], "On a frame (Right)") {
                session.step(1);
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.toggle_value(&mut session.loops, "Loop");
                ComboBox::from_id_salt("speed").width(56.0).selected_text(format!("{}×", session.speed)).show_ui(
                    ui,
                    |ui| {
                        SPEEDS
                            .into_iter()
                            .for_each(|speed| _ = ui.selectable_value(&mut session.speed, speed, format!("{speed}×")));
                    },
                );
                // Of a fixed width, or the timeline would shift under a drag as the numbers grow.
                let time = session.time();
                let frame = (session.time() * session.rate() + 1e-4).floor();
                let clock = Label::new(RichText::new(format!("{time:.2} s  frame {frame}")).monospace()).truncate();
                ui.add_sized([164.0, HEIGHT], clock);
                self.timeline = timeline(ui, session);
            });
        });
    }
}

fn button(ui: &mut Ui, icon: &[Glyph], help: &str) -> bool {
    let (rect, response) = ui.allocate_exact_size(vec2(30.0, HEIGHT), Sense::click());
    let look = ui.style().interact(&response);
    let middle = rect.center();
    ui.painter().rect_filled(rect, 4.0, look.weak_bg_fill);
    for glyph in icon {
        ui.painter().add(match *glyph {
            Glyph::Bar(x) => Shape::rect_filled(
                Rect::from_center_size(middle + vec2(x, 0.0), vec2(3.0, 12.0)),
                0.0,
                look.text_color(),
            ),
            Glyph::Triangle(base, tip) => {
                let up = 6.0_f32.copysign(tip - base);
                let corners: Vec<Pos2> =
                    [vec2(base, -up), vec2(tip, 0.0), vec2(base, up)].map(|corner| middle + corner).into();
                Shape::convex_polygon(corners, look.text_color(), Stroke::NONE)
            }
        });
    }
    response.on_hover_text(help).clicked()
}

/// Returns the rectangle that spans the time from 0 to the end.
fn timeline(ui: &mut Ui, session: &mut Session) -> Rect {
    let (outer, response) =
        ui.allocate_exact_size(vec2(ui.available_width().max(40.0), HEIGHT), Sense::click_and_drag());
    let track = outer.shrink2(vec2(8.0, 0.0));
    let end = session.end();
    // Merely letting go does not seek, or it would undo a key that came in the same slow frame.
    let is_new = ui.input(|input| input.pointer.any_pressed() || input.pointer.delta().x != 0.0);
    if let Some(pointer) = response.interact_pointer_pos().filter(|_| is_new) {
        let time = f64::from(((pointer.x - track.left()) / track.width()).clamp(0.0, 1.0)) * end;
        session.is_playing = false;
        session.go_to(((time * session.rate()).round() / session.rate()).min(end));
    }
    let painter = ui.painter_at(outer);
    let x = |time: f64| track.left() + track.width() * (time / end.max(1e-9)) as f32;
    painter.rect_filled(outer, 4.0, WELL);
    painter.rect_filled(outer.with_max_x(x(session.player().time())), 4.0, Color32::from_rgb(52, 45, 34));
    let least = end.max(1e-3) * 56.0 / f64::from(track.width());
    let power = 10_f64.powf(least.log10().floor());
    let spacing =
        [1.0, 2.0, 5.0].into_iter().map(|step| step * power).find(|&step| step >= least).unwrap_or(10.0 * power);
    for time in (0..).map(|count| f64::from(count) * spacing).take_while(|&time| time < end) {
        painter.vline(x(time), outer.y_range().shrink(5.0), Stroke::new(1.0, Color32::from_gray(72)));
        let place = pos2(x(time) + 4.0, outer.center().y);
        painter.text(place, Align2::LEFT_CENTER, number(time, 4), FontId::proportional(11.0), Color32::from_gray(150));
    }
    let mut inputs: Vec<f32> =
        session.player().log.iter().map(|entry| x(entry.0 as f64 / session.stage().tick_rate).round()).collect();
    inputs.dedup();
    inputs.into_iter().for_each(|x| _ = painter.circle_filled(pos2(x, outer.bottom() - 4.0), 2.5, INPUT));
    painter.vline(x(session.time()), outer.y_range(), Stroke::new(2.0, ACCENT));
    track
}

//! The small widgets that the panels share.

use gambol_view::eframe::egui::{Color32, DragValue, Label, Response, RichText, Sense, Ui};

pub(super) const TEMPORARY: Color32 = Color32::from_rgb(255, 150, 110);

pub(super) fn heading(ui: &mut Ui, text: &str) -> Response {
    ui.add_space(5.0);
    let text = RichText::new(text.to_uppercase()).size(11.0).extra_letter_spacing(1.0).color(Color32::from_gray(150));
    ui.add(Label::new(text).sense(Sense::hover()))
}

/// A widget for a number that is slow to change. It gives the new value once the drag or the typing is over.
pub(super) fn settled(ui: &mut Ui, value: f64, widget: impl FnOnce(&mut Ui, &mut f64) -> Response) -> Option<f64> {
    let id = ui.next_auto_id().with("unsettled");
    let earlier = ui.data_mut(|data| data.remove_temp::<f64>(id));
    let mut shown = earlier.unwrap_or(value);
    let response = widget(ui, &mut shown);
    let is_changed = earlier.is_some() || response.changed();
    if is_changed && (response.dragged() || response.has_focus()) {
        ui.data_mut(|data| data.insert_temp(id, shown));
        return None;
    }
    Some(shown).filter(|shown| is_changed && shown.is_finite() && *shown != value)
}

pub(super) fn number(ui: &mut Ui, value: f64, speed: f64) -> Option<f64> {
    settled(ui, value, |ui, value| {
        let field =
            DragValue::new(value).speed(speed).custom_formatter(|value, _| crate::viewer::rewrite::number(value, 3));
        ui.add_sized([56.0, 18.0], field)
    })
}

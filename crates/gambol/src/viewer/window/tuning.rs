//! What can be tuned in the whole scene: its keys, variables, constants and flocks; and its messages.

use gambol_scene::expr::Type;
use gambol_view::eframe::egui::{DragValue, Grid, Slider, SliderClamping, Ui};

use super::fields::{TEMPORARY, heading, number, settled};
use crate::syntax::Statement;
use crate::viewer::rewrite::{keyed, plain};
use crate::viewer::session::Session;

/// The weights of a flock's rules, with the values that they have when they are not written.
const WEIGHTS: [(&str, f64); 4] = [("separation", 1.0), ("alignment", 1.0), ("cohesion", 1.0), ("wander", 0.0)];
const MAX_FLOCKS: usize = 16;

pub(super) fn show(ui: &mut Ui, session: &mut Session) {
    ui.add_space(4.0);
    ui.separator();
    ui.spacing_mut().slider_width = 100.0;
    keys(ui, session);
    variables(ui, session);
    constants(ui, session);
    flocks(ui, session);
    if !session.version.temporary.is_empty() {
        heading(ui, "Temporary edits");
    }
    for edit in &session.version.temporary {
        ui.colored_label(TEMPORARY, format!("{}: {}", edit.path, edit.verb())).on_hover_text(&edit.reason);
    }
    let messages = session.messages();
    if !messages.is_empty() {
        heading(ui, "Messages");
    }
    for message in messages {
        let color = if message.is_note() { ui.visuals().weak_text_color() } else { ui.visuals().warn_fg_color };
        ui.colored_label(color, message.text()).on_hover_text(message.to_string());
    }
}

fn keys(ui: &mut Ui, session: &mut Session) {
    let keys: Vec<String> = session.stage().keys().into_iter().map(str::to_owned).collect();
    if !keys.is_empty() {
        heading(ui, "The scene's keys");
        ui.horizontal_wrapped(|ui| {
            keys.iter().filter(|key| ui.button(format!(" {key} ")).clicked()).for_each(|key| _ = session.press(key));
        });
    }
}

fn variables(ui: &mut Ui, session: &mut Session) {
    let variables = session.stage().variables.clone();
    if variables.is_empty() {
        return;
    }
    heading(ui, "Variables");
    Grid::new("variables").min_col_width(70.0).show(ui, |ui| {
        for variable in variables {
            let name = &*variable.name;
            let before = session.player().variable(&variable.name).unwrap_or_default();
            match session.tuned(name).map(|_| session.why_unsavable(name)) {
                Some(Some(reason)) => {
                    ui.colored_label(TEMPORARY, format!("{name} *")).on_hover_text(format!("Temporary: {reason}"))
                }
                Some(None) => ui.label(format!("{name} *")).on_hover_text("Not saved yet"),
                None => ui.label(name),
            };
            let mut value = before;
            let mut holds = before != 0.0;
            let response = match variable.range {
                _ if variable.keys.is_some() => ui.weak(format!("{value:.3}, by its keys")),
                _ if variable.kind == Type::Condition => ui.checkbox(&mut holds, ""),
                Some([min, max]) => ui.add(Slider::new(&mut value, min..=max).clamping(SliderClamping::Edits)),
                None => ui.add(DragValue::new(&mut value).speed(0.01 * variable.initial.abs().max(1.0))),
            };
            if response.changed() {
                session.tune(name, if variable.kind == Type::Condition { u8::from(holds).into() } else { value });
            }
            ui.end_row();
        }
    });
}

/// The plain numbers that `let` names at the top of the file.
fn constants(ui: &mut Ui, session: &mut Session) {
    let top = session.version.scene.script.source_map.top.clone();
    let entries =
        top.iter().filter(|it| it.keyword == "let").flat_map(|it| it.entries.iter().map(move |entry| (it, entry)));
    let is_overridden = |key: &str| session.source.options.variables.iter().any(|(name, _)| name == key);
    let named = entries.filter_map(|(statement, entry)| Some((statement, &*entry.key.as_ref()?.0, plain(entry)?)));
    let named: Vec<_> = named.filter(|(_, key, _)| !is_overridden(key)).collect();
    if !named.is_empty() {
        heading(ui, "Constants");
        Grid::new("constants").min_col_width(70.0).show(ui, |ui| {
            named.into_iter().for_each(|(statement, key, value)| written_number(ui, session, statement, key, value));
        });
    }
}

fn flocks(ui: &mut Ui, session: &mut Session) {
    let version = session.version.clone();
    let graph = &version.scene.content.graph;
    let written = &version.scene.script.source_map;
    let flocks =
        written.sites.iter().filter(|&(&id, site)| site.statement.keyword == "flock" && written.site(id).is_ok());
    for (id, site) in flocks.take(MAX_FLOCKS) {
        heading(ui, &format!("Flock: {}", graph.get(*id).map_or("", |node| &node.name)));
        Grid::new(("flock", id.slot())).min_col_width(70.0).show(ui, |ui| {
            for (key, usual) in WEIGHTS {
                let Some(value) = keyed(&site.statement, key).map_or(Some(usual), plain) else { continue };
                ui.label(key);
                let slider = |ui: &mut Ui, value: &mut f64| {
                    ui.add(Slider::new(value, 0.0..=4.0).clamping(SliderClamping::Never))
                };
                settled(ui, value, slider)
                    .into_iter()
                    .for_each(|value| session.set_written(&site.statement, key, value));
                ui.end_row();
            }
        });
    }
}

/// A row for one `key=` of a statement. A whole number from 3 up stays whole when it is dragged.
pub(super) fn written_number(ui: &mut Ui, session: &mut Session, statement: &Statement, key: &str, value: f64) {
    ui.label(key);
    let speed = if value.fract() == 0.0 && value.abs() >= 3.0 { 1.0 } else { 0.01 * value.abs().max(0.1) };
    number(ui, value, speed).into_iter().for_each(|value| session.set_written(statement, key, value));
    ui.end_row();
}

//! The Paint tool in the window: its panel, its keys, its outline, and the pointer's events.

use gambol_motion::painting::Mode;
use gambol_view::eframe::egui::{
    Button, Color32, Event, Key, Painter, PointerButton, Pos2, Rect, RichText, Slider, Stroke, Ui,
};
use glam::Vec2;

use super::fields::heading;
use crate::viewer::brush::{BrushSettings, RADII};
use crate::viewer::editor::Editor;
use crate::viewer::projection::Projection;

pub(super) const MODES: [(Mode<()>, &str, &str); 3] = [
    (Mode::Add(()), "Add", "Raise the selected joint's weight (1)"),
    (Mode::Subtract(()), "Subtract", "Lower the selected joint's weight (2)"),
    (Mode::Smooth, "Smooth", "Even out the weights of all joints (3)"),
];
/// What one press of a key multiplies the radius by, and adds to the strength.
const RADIUS_STEP: f32 = 1.25;
const STRENGTH_STEP: f32 = 0.05;

pub(super) fn show(ui: &mut Ui, editor: &mut Editor) {
    heading(ui, "Weight painting");
    match editor.selected_joint().map(|joint| &editor.session.stage().content.graph[joint].name) {
        Some(name) => ui.label(RichText::new(if name.is_empty() { "(no name)" } else { name }).strong().size(15.0)),
        None => ui.weak("Ctrl+click the mesh to choose a joint."),
    };
    let BrushSettings { mode, brush } = &mut editor.brush;
    ui.horizontal(|ui| {
        MODES.into_iter().for_each(|(own, name, help)| _ = ui.selectable_value(mode, own, name).on_hover_text(help));
    });
    ui.add(Slider::new(&mut brush.radius, RADII).logarithmic(true).fixed_decimals(0).text("Radius"))
        .on_hover_text("In the picture, so zoom in for detail ([ and ])");
    ui.add(Slider::new(&mut brush.strength, 0.0..=1.0).fixed_decimals(2).text("Strength"))
        .on_hover_text("The weight that one stroke adds or subtracts (- and =)");
    ui.horizontal(|ui| {
        ui.checkbox(&mut brush.mirror, "Mirror").on_hover_text("Paint the other side too, for the joint's twin (M)");
        ui.checkbox(&mut brush.connected, "Connected")
            .on_hover_text("Spare limbs and garments that are near the brush but not under it (N)");
    });
    let session = &mut editor.session;
    ui.horizontal(|ui| {
        if ui.add_enabled(session.can_undo(), Button::new("Undo")).clicked() {
            session.undo();
        }
        if ui.add_enabled(session.has_unsaved_weights(), Button::new("Save a new GLB")).clicked() {
            session.save();
        }
    });
    ui.add_space(4.0);
    ui.separator();
}

pub(super) fn obey_key(settings: &mut BrushSettings, key: Key) {
    let BrushSettings { mode, brush } = settings;
    match key {
        Key::Num1 => *mode = Mode::Add(()),
        Key::Num2 => *mode = Mode::Subtract(()),
        Key::Num3 => *mode = Mode::Smooth,
        Key::M => brush.mirror = !brush.mirror,
        Key::N => brush.connected = !brush.connected,
        Key::OpenBracket => brush.radius = (brush.radius / RADIUS_STEP).max(*RADII.start()),
        Key::CloseBracket => brush.radius = (brush.radius * RADIUS_STEP).min(*RADII.end()),
        Key::Minus => brush.strength = (brush.strength - STRENGTH_STEP).max(0.0),
        Key::Equals | Key::Plus => brush.strength = (brush.strength + STRENGTH_STEP).min(1.0),
        _ => {}
    }
}

/// Takes each of the pointer's events in turn, so that a slow frame neither cuts a stroke's corners nor loses a quick one.
pub(super) fn obey_pointer(ui: &Ui, editor: &mut Editor, projection: &Projection, picture: Rect) {
    let place = |pointer: Pos2| Vec2::new(pointer.x - picture.min.x, pointer.y - picture.min.y);
    for event in ui.input(|input| input.events.clone()) {
        match event {
            Event::PointerButton { pos, button: PointerButton::Primary, pressed: true, modifiers } => {
                let is_under_menu = ui.ctx().layer_id_at(pos).is_some_and(|layer| layer != ui.layer_id());
                editor.release();
                editor.settle();
                if !picture.contains(pos) || is_under_menu || modifiers.shift || !editor.is_settled() {
                    continue;
                }
                if modifiers.command {
                    editor.click(projection, place(pos));
                } else {
                    editor.press_brush(projection, place(pos));
                }
            }
            Event::PointerMoved(pos) => editor.drag(projection, place(pos)),
            Event::PointerButton { button: PointerButton::Primary, pressed: false, .. } => editor.release(),
            _ => {}
        }
    }
    // The release may have gone to another window.
    if !ui.input(|input| input.pointer.primary_down()) {
        editor.release();
    }
}

pub(super) fn outline(painter: &Painter, settings: &BrushSettings, pointer: Pos2) {
    // Dark under light, so that it shows on every colour of the heat map.
    painter.circle_stroke(pointer, settings.brush.radius, Stroke::new(3.0, Color32::from_black_alpha(140)));
    painter.circle_stroke(pointer, settings.brush.radius, Stroke::new(1.2, Color32::WHITE));
}

//! The keyboard. Walking has first call on a key, then the scene, and then the viewer's own shortcuts.

use std::collections::HashSet;

use gambol_view::eframe::egui::{self, Event, Key, Modifiers, ViewportCommand};

use super::Window;
use crate::viewer::gestures::Tool;
use crate::viewer::rig::Stride;

const WALKING: [Key; 7] = [Key::W, Key::S, Key::A, Key::D, Key::Q, Key::E, Key::Space];

#[derive(Default)]
pub(super) struct Keys {
    /// Since the last frame, each with whether it is a repeat.
    pressed: Vec<(Key, Modifiers, bool)>,
    held: HashSet<Key>,
}

impl Keys {
    /// Takes the keys before any widget sees them, unless text is being typed.
    pub(super) fn intercept(&mut self, input: &mut egui::RawInput, is_typing: bool) {
        input.events.retain(|event| match *event {
            Event::Key { key, pressed: true, modifiers, .. } if !is_typing => {
                self.pressed.push((key, modifiers, !self.held.insert(key)));
                // The toolkit zooms the whole window on these.
                modifiers.command && matches!(key, Key::Plus | Key::Equals | Key::Minus | Key::Num0)
            }
            Event::Key { key, pressed: false, .. } => (self.held.remove(&key), true).1,
            Event::WindowFocused(false) => (self.held.clear(), true).1,
            _ => true,
        });
    }
}

impl Window {
    /// Says whether the walker has moved.
    pub(super) fn obey_keys(&mut self, ctx: &egui::Context, seconds: f32) -> bool {
        let pressed = std::mem::take(&mut self.keys.pressed);
        for &(key, modifiers, is_repeat) in &pressed {
            let may_repeat = matches!(key, Key::ArrowLeft | Key::ArrowRight | Key::OpenBracket | Key::CloseBracket);
            match key {
                Key::Escape => ctx.send_viewport_cmd(ViewportCommand::Close),
                _ if is_repeat && !may_repeat || self.editor.gesture.is_some() => {}
                _ if modifiers.command => self.command(key),
                _ if self.editor.is_walking && WALKING.contains(&key) => {}
                _ if self.editor.session.press(key.name()) || self.editor.session.press(key.symbol_or_name()) => {}
                _ => self.shortcut(key),
            }
        }
        // A key that went down and up between two frames counts for one.
        let is_free = !ctx.input(|input| input.modifiers.command);
        let down = |key| {
            is_free && (self.keys.held.contains(&key) || pressed.iter().any(|press| press.0 == key && !press.1.command))
        };
        let between = |more, less| f32::from(i8::from(down(more)) - i8::from(down(less)));
        let stride = Stride {
            forward: between(Key::W, Key::S),
            right: between(Key::E, Key::Q),
            turn_left: between(Key::A, Key::D),
            jumps: down(Key::Space),
        };
        self.editor.is_walking && self.editor.walk(stride, seconds)
    }

    fn command(&mut self, key: Key) {
        match key {
            Key::S => self.editor.session.save(),
            Key::Z => self.editor.session.undo(),
            Key::R => self.editor.session.reload(),
            Key::L => self.editor.session.save_input(),
            Key::P => self.save_screenshot(),
            _ => {}
        }
    }

    fn shortcut(&mut self, key: Key) {
        let editor = &mut self.editor;
        match key {
            Key::Space | Key::P => editor.session.toggle_playing(),
            Key::ArrowLeft => editor.session.step(-1),
            Key::ArrowRight => editor.session.step(1),
            Key::Home => editor.session.rewind(),
            Key::Tab => editor.toggle_walking(),
            Key::F => editor.frame_selection(),
            Key::C => editor.look_through(None),
            Key::G => editor.tool = Tool::Move,
            Key::T => editor.tool = Tool::Rotate,
            Key::B => editor.tool = Tool::Push,
            Key::W => editor.tool = Tool::Paint,
            Key::H => self.shows_panels = !self.shows_panels,
            _ if editor.tool == Tool::Paint => super::brush::obey_key(&mut editor.brush, key),
            _ => {}
        }
    }
}

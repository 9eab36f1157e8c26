//! The window: eframe's application, and the layout of its panels.

mod brush;
mod canvas;
mod fields;
mod inspector;
mod keys;
mod menu;
mod status;
mod transport;
mod tree;
mod tuning;
mod viewport;

use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use eframe::egui::{self, Color32, Margin, Panel, Rect, Ui, ViewportCommand};
use gambol_scene::Diagnostic;
use gambol_view::eframe;

use super::editor::Editor;
use super::gestures::Tool;
use super::session::Session;
use super::source::Version;
use crate::{Backend, Result};
use canvas::Canvas;

const ACCENT: Color32 = Color32::from_rgb(255, 184, 64);
const PANEL: Color32 = Color32::from_rgb(29, 31, 38);
const WELL: Color32 = Color32::from_rgb(18, 19, 24);
const WATCH_INTERVAL: Duration = Duration::from_millis(150);
/// After a longer frame than this, the scene falls behind real time.
const LONGEST_STEP: f64 = 0.25;
const SIDES: std::ops::RangeInclusive<u32> = 480..=8192;

pub(super) struct Settings {
    pub(super) size: (u32, u32),
    pub(super) backend: Option<Backend>,
    pub(super) paused_at: Option<f64>,
    pub(super) status: Option<PathBuf>,
}

struct Window {
    editor: Editor,
    canvas: Canvas,
    keys: keys::Keys,
    tree: tree::Tree,
    status: Option<status::Status>,
    shows_panels: bool,
    /// When the last frame began, if anything was moving then.
    last_frame: Option<Instant>,
    title: String,
    holds_pointer: bool,
    /// What has just happened, and when.
    notice: Option<(String, Instant)>,
    /// The version whose unsaved weights the user was warned of, on asking to quit.
    warned_of: Weak<Version>,
    picture: Rect,
    timeline: Rect,
}

pub(super) fn run(mut session: Session, settings: Settings) -> Result<()> {
    let (width, height) = settings.size;
    if !SIDES.contains(&width) || !SIDES.contains(&height) {
        let help = format!("each side is from {} to {}", SIDES.start(), SIDES.end());
        return Err(Diagnostic::error(format!("a window cannot be {width}x{height}")).with_help(help).into());
    }
    if let Some(time) = settings.paused_at {
        session.is_playing = false;
        session.go_to(time);
    }
    let status = settings.status.map(|path| status::Status::new(path, &session.stage().inputs)).transpose()?;
    let viewport = egui::ViewportBuilder::default().with_inner_size([width as f32, height as f32]);
    let viewport = viewport.with_min_inner_size([*SIDES.start() as f32; 2]);
    let mut options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    if let eframe::egui_wgpu::WgpuSetup::CreateNew(setup) = &mut options.wgpu_options.wgpu_setup {
        setup.device_descriptor = Arc::new(gambol_view::device_descriptor);
    }
    let create = move |cx: &eframe::CreationContext<'_>| {
        let canvas = Canvas::new(cx.wgpu_render_state.clone().ok_or("there is no graphics device")?, settings.backend);
        session.use_gpu(canvas.has_gpu());
        set_style(&cx.egui_ctx);
        wake_on_save(&session, cx.egui_ctx.clone());
        Ok(Box::new(Window::new(Editor::new(session), canvas, status)) as Box<dyn eframe::App>)
    };
    eframe::run_native("gambol", options, Box::new(create)).map_err(|cause| {
        // winit starts its messages with a place in its own source.
        let cause = cause.to_string();
        let cause =
            cause.rsplit_once(".rs:").and_then(|(_, rest)| rest.split_once(": ")).map_or(&*cause, |parts| parts.1);
        let help = "the viewer needs a display, and Vulkan, Metal or Direct3D 12; gambol render needs neither";
        Diagnostic::error(format!("cannot open a window: {cause}")).with_help(help).into()
    })
}

/// Watches the files from another thread, so that an idle window draws nothing.
fn wake_on_save(session: &Session, ctx: egui::Context) {
    let watch = Arc::downgrade(&session.watch);
    std::thread::spawn(move || {
        while let Some(has_changed) = watch.upgrade().map(|watch| watch.lock().is_ok_and(|watch| watch.has_changed())) {
            if has_changed {
                ctx.request_repaint();
            }
            std::thread::sleep(WATCH_INTERVAL);
        }
    });
}

fn set_style(ctx: &egui::Context) {
    ctx.set_theme(egui::Theme::Dark);
    ctx.global_style_mut(|style| {
        let visuals = &mut style.visuals;
        visuals.panel_fill = PANEL;
        visuals.window_fill = PANEL;
        visuals.extreme_bg_color = WELL;
        visuals.selection.bg_fill = Color32::from_rgb(122, 86, 28);
        visuals.selection.stroke.color = Color32::WHITE;
        visuals.slider_trailing_fill = true;
        visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(190);
        visuals.widgets.noninteractive.bg_stroke.color = Color32::from_rgb(46, 49, 59);
        visuals.widgets.inactive.fg_stroke.color = Color32::from_gray(215);
        visuals.widgets.inactive.bg_fill = Color32::from_rgb(52, 56, 68);
        visuals.widgets.inactive.weak_bg_fill = Color32::from_rgb(44, 47, 58);
        style.spacing.item_spacing = egui::vec2(6.0, 5.0);
        style.interaction.selectable_labels = false;
    });
}

impl Window {
    fn new(editor: Editor, canvas: Canvas, status: Option<status::Status>) -> Self {
        Self {
            editor,
            canvas,
            status,
            keys: keys::Keys::default(),
            tree: tree::Tree::default(),
            shows_panels: true,
            last_frame: None,
            title: String::new(),
            holds_pointer: false,
            notice: None,
            warned_of: Weak::new(),
            picture: Rect::ZERO,
            timeline: Rect::ZERO,
        }
    }

    fn lay_out(&mut self, ui: &mut Ui) {
        let frame = egui::Frame::new().fill(PANEL).inner_margin(Margin::symmetric(10, 6));
        Panel::top("menu").frame(frame).show(ui, |ui| self.menu(ui));
        Panel::bottom("transport").frame(frame).show(ui, |ui| self.transport(ui));
        if self.shows_panels {
            let side = |panel: Panel, width: f32| panel.frame(frame).default_size(width).size_range(150.0..=600.0);
            side(Panel::left("tree"), 190.0).show(ui, |ui| self.tree.show(ui, &mut self.editor));
            side(Panel::right("inspector"), 280.0).show(ui, |ui| {
                egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    if self.editor.tool == Tool::Paint {
                        brush::show(ui, &mut self.editor);
                    }
                    inspector::show(ui, &mut self.editor);
                    tuning::show(ui, &mut self.editor.session);
                });
            });
        }
        egui::CentralPanel::no_frame().show(ui, |ui| self.viewport(ui));
    }

    /// Tells the platform of what has changed: the title, and whether the pointer is held for looking.
    fn update_platform(&mut self, ctx: &egui::Context) {
        let session = &self.editor.session;
        let name = session.source.paths.first().and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
        let title = format!("{name}{} - gambol", if session.is_unsaved() { " *" } else { "" });
        if self.title != title {
            self.title.clone_from(&title);
            ctx.send_viewport_cmd(ViewportCommand::Title(title));
        }
        if std::mem::replace(&mut self.holds_pointer, self.editor.is_walking) != self.holds_pointer {
            // Each platform has only one of the two.
            let held = if cfg!(target_os = "macos") { egui::CursorGrab::Locked } else { egui::CursorGrab::Confined };
            ctx.send_viewport_cmd(ViewportCommand::CursorGrab(if self.holds_pointer {
                held
            } else {
                egui::CursorGrab::None
            }));
        }
        if self.holds_pointer {
            ctx.set_cursor_icon(egui::CursorIcon::None);
        }
    }

    /// Painting is slow to do again, so a window with unsaved weights closes only when asked twice.
    fn guard_weights(&mut self, ctx: &egui::Context) {
        if !ctx.input(|input| input.viewport().close_requested()) {
            return;
        }
        self.editor.release();
        let session = &mut self.editor.session;
        let shown = Rc::downgrade(&session.version);
        if session.has_unsaved_weights() && !self.warned_of.ptr_eq(&shown) {
            self.warned_of = shown;
            session.notice = Some("The weights are not saved. Ctrl+S saves them; quit again to lose them.".to_owned());
            ctx.send_viewport_cmd(ViewportCommand::CancelClose);
        }
    }

    fn save_screenshot(&mut self) {
        let path = self.editor.session.source.free_name("png");
        let outcome = self.canvas.save(&self.editor, &path);
        if self.editor.session.report(outcome).is_some() {
            self.editor.session.notice = Some(format!("Saved {}.", path.display()));
        }
    }
}

impl eframe::App for Window {
    fn raw_input_hook(&mut self, ctx: &egui::Context, input: &mut egui::RawInput) {
        self.keys.intercept(input, ctx.text_edit_focused());
    }

    /// Unlike `ui`, this runs while the window is hidden too.
    fn logic(&mut self, ctx: &egui::Context, _frame: &mut eframe::Frame) {
        self.guard_weights(ctx);
    }

    fn ui(&mut self, ui: &mut Ui, _frame: &mut eframe::Frame) {
        let ctx = ui.ctx().clone();
        let start = Instant::now();
        let seconds = self.last_frame.map_or(1.0 / 60.0, |last| (start - last).as_secs_f64().min(LONGEST_STEP));
        let dropped: Vec<PathBuf> =
            ctx.input_mut(|input| input.raw.dropped_files.drain(..).map(|file| file.path().to_owned()).collect());
        if !dropped.is_empty() {
            self.editor.take_dropped(dropped);
        }
        let has_walked = self.obey_keys(&ctx, seconds as f32);
        self.editor.pass(seconds);
        self.editor.settle();
        let picture = self.picture;
        self.lay_out(ui);
        self.update_platform(&ctx);
        // Panels take their sizes from the pass before, so a layout is final only once it has repeated.
        let is_settled = self.picture == picture && self.editor.is_settled() && self.canvas.is_current(&self.editor);
        self.write_status(&ctx, is_settled);

        let is_moving = self.editor.session.is_playing || has_walked;
        self.last_frame = is_moving.then_some(start);
        if is_moving || !is_settled {
            ctx.request_repaint();
        }
    }
}

//! The JSON file that says what the window shows. It is replaced whole, so a reader never sees half of it.

use std::path::PathBuf;

use gambol_formats::output;
use gambol_scene::Camera;
use gambol_view::eframe::egui::{Context, Rect};
use serde_json::{Map, Value, json};

use super::Window;
use super::brush::MODES;
use crate::Result;
use crate::viewer::brush::BrushSettings;
use crate::viewer::gestures::Tool;

pub(super) struct Status {
    path: PathBuf,
    last: Value,
}

impl Status {
    pub(super) fn new(path: PathBuf, inputs: &[PathBuf]) -> Result<Self> {
        output::check_destination(&path, inputs)?;
        Ok(Self { path, last: Value::Null })
    }
}

impl Window {
    pub(super) fn write_status(&mut self, ctx: &Context, is_settled: bool) {
        let Some(mut status) = self.status.take() else { return };
        let now = self.describe(ctx.pixels_per_point(), is_settled);
        let inputs = &self.editor.session.stage().inputs;
        let written = if now == status.last {
            Ok(())
        } else {
            output::write(&status.path, inputs, format!("{now}\n").as_bytes())
        };
        status.last = now;
        self.status = self.editor.session.report(written.map_err(Into::into)).map(|()| status);
    }

    fn describe(&self, density: f32, is_settled: bool) -> Value {
        let editor = &self.editor;
        let session = &self.editor.session;
        let pixels =
            |rect: Rect| [rect.left(), rect.top(), rect.width(), rect.height()].map(|it| (it * density).round() as i64);
        let names = session.stage().variables.iter().map(|variable| &variable.name);
        let variables: Map<_, _> = names.map(|name| (name.clone(), json!(session.player().variable(name)))).collect();
        let view = editor.view().world_from_view;
        let camera = editor.view().camera;
        let half_height = camera.half_extent(self.picture.aspect_ratio()).y;
        let fov = matches!(camera, Camera::Perspective { .. }).then(|| 2.0 * libm::atanf(half_height).to_degrees());
        json!({
            "files": session.source.paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
            "time": session.time(),
            "end": session.end(),
            "playing": session.is_playing,
            "settled": is_settled,
            "backend": self.canvas.back_end(),
            "camera": {
                "mode": if editor.is_walking { "walk" } else if editor.rig.is_some() { "orbit" } else { "scene" },
                "position": view.translation.to_array(),
                "fov": fov,
                "forward": (-view.z_axis).normalize_or_zero().to_array(),
            },
            "variables": variables,
            "inputs": session.player().log.len(),
            "selected": editor.selected().map(|node| session.stage().path(node)),
            "brush": (editor.tool == Tool::Paint).then(|| self.describe_brush()),
            "unsaved": session.is_unsaved(),
            "temporary": session.version.temporary.len(),
            "error": session.fault.as_ref().map(ToString::to_string),
            "notice": self.notice.as_ref().map(|notice| &notice.0),
            "picture": pixels(self.picture),
            "timeline": pixels(self.timeline),
        })
    }

    /// The settings, and the last stroke in the scene's space and units.
    fn describe_brush(&self) -> Value {
        let BrushSettings { mode, brush } = self.editor.brush;
        let stroke = self.editor.last_stroke.as_ref().map(|trace| {
            let points = |path: &Vec<glam::Vec3>| path.iter().map(|point| point.to_array()).collect::<Vec<_>>();
            json!({"radius": trace.radius, "paths": trace.paths.iter().map(points).collect::<Vec<_>>()})
        });
        json!({
            "mode": MODES.iter().find(|entry| entry.0 == mode).map(|entry| entry.1.to_lowercase()),
            "radius": brush.radius,
            "strength": brush.strength,
            "mirror": brush.mirror,
            "connected": brush.connected,
            "stroke": stroke,
        })
    }
}

//! The Paint tool: turns the pointer's path over the picture into a stroke on the posed mesh.
//!
//! The brush stays on the surface as it was when the stroke began, although the new weights move that as it goes.

use gambol_motion::painting::{Brush, Mode, PaintedMesh, Painter};
use gambol_render::Frame;
use gambol_scene::NodeId;
use gambol_scene::deform::extend_palette;
use gambol_scene::rays::{Ray, RayScene};
use glam::{Vec2, Vec3};

use super::editor::Editor;
use super::gestures::Gesture;
use super::picking::node_at;
use super::projection::Projection;
use super::session::Session;
use super::source::Version;
use crate::painting::is_joint;

/// In points of the picture.
pub(super) const RADII: std::ops::RangeInclusive<f32> = 4.0..=300.0;
/// The pointer's path is laid on the surface at steps of this share of the radius.
const SPACING: f32 = 0.25;
const CHOOSE_A_JOINT: &str = "Choose a joint first: Ctrl+click the mesh, or click the joint in the tree.";

#[derive(Clone, Copy, Debug)]
pub(super) struct BrushSettings {
    /// Its joint is the selection.
    pub(super) mode: Mode<()>,
    /// With its radius in points of the picture, so that zooming in makes it finer.
    pub(super) brush: Brush,
}

impl Default for BrushSettings {
    fn default() -> Self {
        Self { mode: Mode::Add(()), brush: Brush { radius: 30.0, strength: 0.25, mirror: false, connected: false } }
    }
}

/// Where a stroke went in the scene, which is all that a program needs to repeat it.
#[derive(Clone, Debug)]
pub(super) struct Trace {
    pub(super) radius: f32,
    pub(super) paths: Vec<Vec<Vec3>>,
}

/// A stroke that is under way.
pub(super) struct Painting {
    painter: Painter,
    surfaces: RayScene,
    /// The draws of the character's meshes.
    draws: Vec<usize>,
    /// The last place in the picture that was laid on the surface.
    place: Vec2,
    /// In points.
    step: f32,
    is_down: bool,
    trace: Trace,
}

impl Painting {
    /// Follows the pointer to a place, and says whether the brush has moved.
    pub(super) fn drag(&mut self, projection: &Projection, to: Vec2) -> bool {
        let from = std::mem::replace(&mut self.place, to);
        let steps = (from.distance(to) / self.step).ceil() as usize;
        for step in 1..=steps {
            let place = from.lerp(to, step as f32 / steps as f32);
            self.move_to(surface_at(&self.surfaces, &self.draws, projection, place));
        }
        steps > 0
    }

    /// The brush lifts where the pointer leaves the mesh, or slips from a near limb on to a far one.
    fn move_to(&mut self, point: Option<Vec3>) {
        let last = self.trace.paths.last().and_then(|path| path.last()).filter(|_| self.is_down);
        let goes_on = last.zip(point).is_some_and(|(last, point)| last.distance(point) < self.trace.radius);
        self.is_down = point.is_some();
        let Some(point) = point else { return };
        match self.trace.paths.last_mut().filter(|_| goes_on) {
            Some(path) => path.push(point),
            None => {
                self.painter.lift();
                self.trace.paths.push(vec![point]);
            }
        }
        self.painter.move_to(point);
    }

    /// Shows the stroke so far in a staged frame, and returns the meshes that it changes. A new version of the scene would
    /// be simulated again from its start.
    pub(super) fn preview(&self, session: &Session, frame: &mut Frame) -> Vec<PaintedMesh> {
        let stage = session.stage();
        let staged = session.staging.world_from_file();
        // A fault shows when the stroke ends.
        let meshes = self.painter.painted().unwrap_or_default();
        for PaintedMesh { node, model, skin, .. } in &meshes {
            let Some(draw) = draw_of(session, *node) else { continue };
            let start = frame.palettes.len();
            extend_palette(&mut frame.palettes, skin, &stage.hierarchy, &session.player().pose);
            frame.palettes[start..].iter_mut().for_each(|world| *world = staged * *world);
            frame.draws[draw].palette = start..frame.palettes.len();
            frame.draws[draw].model = model.clone();
        }
        meshes
    }
}

impl Editor {
    /// Starts a stroke if there is a skinned mesh at a place, or says in a notice why it cannot.
    pub(super) fn press_brush(&mut self, projection: &Projection, place: Vec2) {
        let stage = self.session.stage();
        let surfaces = self.picker.surfaces(&self.frame);
        let skinned: Vec<usize> =
            (0..stage.drawn.len()).filter(|&draw| node_at(stage, stage.drawn[draw]).skin.is_some()).collect();
        if skinned.is_empty() {
            self.session.notice = Some("There is no skinned mesh to paint.".to_owned());
        }
        let Some(start) = surface_at(&surfaces, &skinned, projection, place) else { return };
        let Ok(mode) = self.brush.mode.try_map(|()| self.selected_joint().ok_or(())) else {
            self.session.notice = Some(CHOOSE_A_JOINT.to_owned());
            return;
        };
        let radius = self.brush.brush.radius * projection.length_of_point(start);
        let (painter, meshes) =
            match self.session.player().start_stroke(mode, Brush { radius, ..self.brush.brush }, start) {
                Ok(started) => started,
                Err(fault) => {
                    let causes: Vec<&str> = fault.messages().iter().map(|message| message.text()).collect();
                    self.session.notice = Some(format!("Nothing was painted: {}.", causes.join("; ")));
                    return;
                }
            };
        let draws: Vec<usize> = meshes.into_iter().filter_map(|node| draw_of(&self.session, node)).collect();
        let first = surface_at(&surfaces, &draws, projection, place);
        let step = SPACING * self.brush.brush.radius;
        let trace = Trace { radius, paths: Vec::new() };
        let mut painting = Painting { painter, surfaces, draws, place, step, is_down: false, trace };
        painting.move_to(first);
        self.gesture = Some(Gesture::Paint(Box::new(painting)));
        self.session.revision += 1;
    }

    /// Ends a stroke, as one step to undo.
    pub(super) fn lift_brush(&mut self, painting: Painting) {
        let Painting { painter, trace, .. } = painting;
        self.session.revision += 1;
        match self.session.report(painter.painted().map_err(Into::into)) {
            Some(meshes) if meshes.is_empty() => {
                let cause = match painter.least_distance() < trace.radius {
                    true => "The stroke changed no weight.",
                    false if trace.paths.is_empty() => "The selected joint is another character's.",
                    false => "The brush reached no vertex. Press ] for a larger one.",
                };
                self.session.notice = Some(cause.to_owned());
            }
            Some(meshes) => {
                let from = self.session.version.clone();
                self.session.commit(from.clone(), Version::clone(&from).with_painted(meshes));
                self.session.notice = None;
            }
            None => {}
        }
        self.last_stroke = Some(trace);
    }

    /// The selection, if it can be given weight.
    pub(super) fn selected_joint(&self) -> Option<NodeId> {
        let stage = self.session.stage();
        Some(stage.hierarchy.ids()[self.selected()?]).filter(|&node| is_joint(&stage.content.graph, node))
    }
}

fn draw_of(session: &Session, node: NodeId) -> Option<usize> {
    let stage = session.stage();
    stage.drawn.binary_search(&stage.hierarchy.index_of(node)?).ok()
}

/// The point in the scene where the line of sight through a place first meets one of some draws.
fn surface_at(surfaces: &RayScene, draws: &[usize], projection: &Projection, place: Vec2) -> Option<Vec3> {
    let ray = projection.ray(place);
    let staged = projection.world_from_scene;
    let ray_in_world = Ray::new(staged.transform_point3(ray.origin), staged.transform_vector3(ray.direction));
    surfaces.nearest(&ray_in_world, |hit| draws.contains(&hit.id)).map(|hit| ray.at(hit.distance))
}

//! All that the window shows and changes, with no toolkit: the session, the camera, the selection and the overlays.

use std::path::PathBuf;
use std::time::Duration;

use gambol_render::{Frame, View};
use gambol_scene::rays::Ray;
use gambol_scene::{Aabb, Camera};
use glam::{Affine3A, Vec2, Vec3};

use super::brush::{BrushSettings, Trace};
use super::gestures::{Gesture, Tool};
use super::gizmo::Space;
use super::mechanics;
use super::overlays::{Marks, Overlays};
use super::picking::{Picker, bounds_of};
use super::projection::Projection;
use super::rig::{Rig, Stride};
use super::session::{FRAMED_ASPECT, Session};
use super::trails::Trails;
use super::weights::WeightMaps;

/// How long a seek may hold up the window.
const SEEK_BUDGET: Duration = Duration::from_millis(120);
const MAX_PULLS_A_FRAME: f64 = 6.0;

/// All that decides the contents of a frame: the session's revision, and the selection if weights are painted.
pub(super) type Contents = (u64, Option<Option<usize>>);

pub(super) struct Editor {
    pub(super) session: Session,
    pub(super) overlays: Overlays,
    pub(super) tool: Tool,
    pub(super) space: Space,
    pub(super) brush: BrushSettings,
    pub(super) last_stroke: Option<Trace>,
    pub(super) gesture: Option<Gesture>,
    /// `None` while the picture follows the scene's camera, or the automatic one.
    pub(super) rig: Option<Rig>,
    pub(super) is_walking: bool,
    /// Staged, at the last time that the player arrived at.
    pub(super) frame: Frame,
    pub(super) contents: Option<Contents>,
    pub(super) picker: Picker,
    /// By path, which outlasts a reload.
    selection: Option<String>,
    scene_view: View,
    trails: Trails,
    weights: WeightMaps,
}

impl Editor {
    pub(super) fn new(session: Session) -> Self {
        let mut editor = Self {
            session,
            overlays: Overlays { controllers: true, ..Overlays::default() },
            tool: Tool::Move,
            space: Space::World,
            brush: BrushSettings::default(),
            last_stroke: None,
            gesture: None,
            rig: None,
            is_walking: false,
            frame: Frame::default(),
            contents: None,
            picker: Picker::default(),
            selection: None,
            scene_view: View { camera: Camera::perspective(1.0), world_from_view: Affine3A::IDENTITY },
            trails: Trails::default(),
            weights: WeightMaps::default(),
        };
        editor.settle();
        editor
    }

    pub(super) fn selected(&self) -> Option<usize> {
        self.session.find(self.selection.as_deref()?)
    }

    pub(super) fn select(&mut self, node: Option<usize>) {
        self.selection = node.map(|node| self.session.stage().path(node));
    }

    pub(super) fn reparent(&mut self, node: usize, parent: Option<usize>) {
        self.selection = Some(self.session.reparent(node, parent));
    }

    pub(super) fn take_dropped(&mut self, paths: Vec<PathBuf>) {
        if self.session.take_dropped(paths) {
            self.rig = None;
            self.is_walking = false;
            self.selection = None;
            self.gesture = None;
            self.weights = WeightMaps::default();
        }
    }

    /// Lets some seconds of real time pass. Time stands still during an edit.
    pub(super) fn pass(&mut self, seconds: f64) {
        match &self.gesture {
            Some(Gesture::Push(grip)) if self.session.is_playing => {
                let rate = self.session.stage().tick_rate;
                self.session.owed_ticks += (seconds * self.session.speed * rate).min(MAX_PULLS_A_FRAME);
                while self.session.owed_ticks >= 1.0 && self.session.has_arrived() {
                    grip.pull(&mut self.session);
                    self.session.go_to((self.session.tick() + 1) as f64 / rate);
                    self.session.catch_up(SEEK_BUDGET);
                    self.session.owed_ticks -= 1.0;
                }
            }
            Some(_) => {}
            None => {
                self.session.reload_if_saved();
                self.session.pass(seconds);
            }
        }
    }

    /// Seeks for a while and, once the player has arrived, stages the frame.
    pub(super) fn settle(&mut self) {
        self.session.catch_up(SEEK_BUDGET);
        let contents = (self.session.revision, self.shows_weights().then(|| self.selected()));
        if !self.session.has_arrived() || self.contents == Some(contents) {
            return;
        }
        self.contents = Some(contents);
        self.scene_view = self.session.staging.fill(self.session.player(), &mut self.frame);
        if let (Camera::Perspective { aspect, .. }, Some(_)) = (&mut self.scene_view.camera, &self.session.staging.shot)
        {
            *aspect = Some(FRAMED_ASPECT);
        }
        let brushed = match &self.gesture {
            Some(Gesture::Paint(painting)) => painting.preview(&self.session, &mut self.frame),
            _ => Vec::new(),
        };
        if self.shows_weights() {
            let joint = self.selected_joint();
            self.weights.paint(self.session.stage(), &mut self.frame, joint, &brushed);
        }
    }

    pub(super) fn shows_weights(&self) -> bool {
        self.overlays.weights || self.tool == Tool::Paint
    }

    /// Whether the frame shows the player's moment. Only then may the two be used together.
    pub(super) fn is_settled(&self) -> bool {
        self.session.has_arrived() && self.contents.is_some_and(|contents| contents.0 == self.session.revision)
    }

    pub(super) fn view(&self) -> View {
        self.rig.as_ref().map_or(self.scene_view, Rig::view)
    }

    pub(super) fn projection(&self, size: Vec2) -> Projection {
        Projection::new(&self.view(), self.session.staging.world_from_file(), size)
    }

    /// The user's own camera, which takes over from the scene's where that stands.
    pub(super) fn own_camera(&mut self) -> &mut Rig {
        self.rig.get_or_insert_with(|| {
            let world = self.scene_view.world_from_view;
            let ahead = Ray::new(world.translation.into(), (-world.z_axis).normalize_or_zero().into());
            let framed = self.session.staging.shot.as_ref().map(|shot| shot.distance());
            let middle =
                Aabb::of(self.frame.draws.iter().map(|draw| draw.world_from_model.translation.into())).center();
            let distance =
                framed.or_else(|| self.picker.distance(&self.frame, &ahead)).unwrap_or(middle.distance(ahead.origin));
            Rig::new(&self.scene_view, if distance.is_normal() { distance } else { 5.0 })
        })
    }

    /// Looks through the camera at a path, or with `None` as the scene itself would.
    pub(super) fn look_through(&mut self, camera: Option<String>) {
        self.rig = None;
        self.is_walking = false;
        self.session.select_camera(camera);
    }

    pub(super) fn frame_selection(&mut self) {
        let Some(node) = self.selected().filter(|_| self.is_settled()) else { return };
        let player = self.session.player();
        let staged = self.session.staging.world_from_file();
        let nodes = player.stage.hierarchy.subtree(node);
        let members =
            player.shown.members.iter().filter(|member| nodes.contains(&member.node)).map(|member| &member.world);
        let origins = player.pose.worlds[nodes.clone()].iter().chain(members);
        let origins = Aabb::of(origins.map(|world| staged.transform_point3(world.translation.into())));
        let surfaces = bounds_of(player, &self.frame, node, &Affine3A::IDENTITY);
        self.is_walking = false;
        self.own_camera().frame(if surfaces.is_empty() { origins } else { surfaces });
    }

    pub(super) fn toggle_walking(&mut self) {
        self.is_walking = !self.is_walking;
        if self.is_walking {
            self.own_camera().start_walking();
        }
    }

    /// Walks on the surfaces of the scene, or past their edge on its floor. Says whether the walker moved.
    pub(super) fn walk(&mut self, stride: Stride, seconds: f32) -> bool {
        let Some(rig) = self.rig.as_mut().filter(|rig| stride != Stride::default() || rig.is_in_flight()) else {
            return false;
        };
        let floor = self.frame.floor.map(|floor| floor.center.y);
        rig.walk(stride, seconds, |waist| {
            let surface = self.picker.distance(&self.frame, &Ray::new(waist, Vec3::NEG_Y)).map(|drop| waist.y - drop);
            surface.into_iter().chain(floor).reduce(f32::max).unwrap_or(waist.y.min(0.0))
        });
        true
    }

    /// The overlays and the handles.
    pub(super) fn marks(&mut self, projection: &Projection, pointer: Option<Vec2>) -> Marks {
        if !self.is_settled() {
            return Marks::default();
        }
        let player = self.session.player();
        let selected = self.selected();
        let mut marks = Marks::of_pose(self.overlays, player, &self.frame, projection, selected);
        mechanics::draw(self.overlays, player, projection, &mut marks);
        if self.overlays.trails {
            self.trails.draw(&self.session, selected, &mut marks);
        }
        if !self.is_walking {
            marks.markers(player, &self.session.version.scene);
            self.draw_handles(projection, pointer, &mut marks);
        }
        marks
    }
}

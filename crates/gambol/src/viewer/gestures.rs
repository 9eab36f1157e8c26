//! Selecting, and dragging things in the picture: nodes, control points, bodies and figures.

use std::rc::Rc;

use gambol_scene::NodeId;
use glam::{Affine3A, Quat, Vec2, Vec3};

use super::brush::Painting;
use super::editor::Editor;
use super::edits::{Subject, control_points};
use super::gizmo::{Gizmo, Handle};
use super::mechanics::Grab;
use super::overlays;
use super::overlays::{Color, Marks, SELECTED};
use super::picking::nearest;
use super::projection::Projection;
use super::source::Version;

const CONTROL_POINT: Color = [255, 236, 150, 255];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tool {
    Move,
    Rotate,
    /// Drags bodies and shoves figures.
    Push,
    /// Paints skin weights.
    Paint,
}

/// A drag under way. An edit is always made afresh from the version that it began with.
pub(super) enum Gesture {
    Node { from: Rc<Version>, subject: Subject, gizmo: Gizmo, handle: Handle, start: Vec2, change: (Vec3, Quat) },
    Point { from: Rc<Version>, node: NodeId, index: usize, world: Affine3A, start: Vec2, anchor: Vec3, offset: Vec3 },
    Push(Grab),
    Paint(Box<Painting>),
}

impl Editor {
    pub(super) fn click(&mut self, projection: &Projection, place: Vec2) {
        let picked = self.handle_node_at(projection, place).or_else(|| {
            let pick = self.picker.pick(self.session.player(), &self.frame, projection, place)?;
            Some(if self.shows_weights() { pick.carrier } else { pick.node })
        });
        self.select(picked);
    }

    /// Starts to drag whatever can be dragged at a place, and says whether there was anything.
    pub(super) fn grab(&mut self, projection: &Projection, start: Vec2) -> bool {
        self.gesture = match self.tool {
            Tool::Push => {
                let pick = self.picker.pick(self.session.player(), &self.frame, projection, start);
                let grip = pick.and_then(|pick| Grab::new(&self.session, pick));
                self.session.is_playing |= grip.is_some();
                grip.map(Gesture::Push)
            }
            // A stroke starts when the button goes down, before that is known to be a drag.
            Tool::Paint => None,
            Tool::Move | Tool::Rotate => {
                self.grab_point(projection, start).or_else(|| self.grab_node(projection, start))
            }
        };
        self.gesture.is_some()
    }

    pub(super) fn drag(&mut self, projection: &Projection, place: Vec2) {
        let is_live = self.session.restarts_quickly();
        let preview = match &mut self.gesture {
            Some(Gesture::Node { from, subject, gizmo, handle, start, change }) => {
                let before = std::mem::replace(change, gizmo.drag(projection, *handle, *start, place));
                let edit = subject.nudged_for_now(subject.nudge(change.0, change.1), "it is being dragged".to_owned());
                (is_live && before != *change).then(|| Version::clone(from).with(edit))
            }
            Some(Gesture::Point { from, node, index, world, start, anchor, offset }) => {
                let moved = projection.unproject(place, *anchor) - projection.unproject(*start, *anchor);
                let before = std::mem::replace(offset, moved);
                let local = world.inverse().transform_vector3(moved);
                (is_live && before != moved).then(|| self.session.source.with_point_moved(from, *node, *index, local))
            }
            Some(Gesture::Push(grip)) => return grip.aim(projection, place),
            Some(Gesture::Paint(painting)) => {
                self.session.revision += u64::from(painting.drag(projection, place));
                None
            }
            None => None,
        };
        if let Some(Ok(version)) = preview {
            self.session.show(Rc::new(version), false);
        }
    }

    pub(super) fn release(&mut self) {
        match self.gesture.take() {
            Some(Gesture::Node { from, subject, change: (offset, turn), .. }) => {
                let edited = self.session.source.nudged(&from, &subject, subject.nudge(offset, turn));
                self.session.commit(from, edited);
            }
            Some(Gesture::Point { from, node, index, world, offset, .. }) => {
                let edited =
                    self.session.source.with_point_moved(&from, node, index, world.inverse().transform_vector3(offset));
                self.session.commit(from, edited);
            }
            Some(Gesture::Push(grip)) => grip.release(&mut self.session),
            Some(Gesture::Paint(painting)) => self.lift_brush(*painting),
            None => {}
        }
    }

    /// Moves and turns a node in the world, in one step.
    pub(super) fn nudge(&mut self, node: usize, offset: Vec3, turn: Quat) {
        let from = self.session.version.clone();
        let subject = self.session.subject(node);
        let edited = self.session.source.nudged(&from, &subject, subject.nudge(offset, turn));
        self.session.commit(from, edited);
    }

    /// Draws the handles, of which the one under the pointer is lit.
    pub(super) fn draw_handles(&self, projection: &Projection, pointer: Option<Vec2>, marks: &mut Marks) {
        match &self.gesture {
            Some(Gesture::Node { gizmo, handle, change: (offset, turn), .. }) => {
                let axes = glam::Mat3::from_quat(*turn) * gizmo.axes;
                Gizmo { origin: gizmo.origin + offset, axes, ..*gizmo }.draw(projection, Some(*handle), marks);
            }
            Some(Gesture::Push(grip)) => grip.draw(self.session.player(), marks),
            _ if matches!(self.tool, Tool::Push | Tool::Paint) => {}
            gesture => {
                marks.dots.extend(self.points().into_iter().map(|point| (point, CONTROL_POINT, 4.0)));
                match (gesture, self.gizmo(projection)) {
                    (Some(Gesture::Point { anchor, offset, .. }), _) => {
                        marks.dots.push((anchor + offset, SELECTED, 6.0))
                    }
                    (_, Some(gizmo)) => {
                        gizmo.draw(projection, pointer.and_then(|place| gizmo.handle_at(projection, place)), marks)
                    }
                    _ => {}
                }
            }
        }
    }

    fn gizmo(&self, projection: &Projection) -> Option<Gizmo> {
        let world = self.session.player().pose.worlds[self.selected()?];
        Some(Gizmo {
            origin: world.translation.into(),
            axes: self.space.axes(&world, projection),
            turns: self.tool == Tool::Rotate,
        })
    }

    /// The control points of the selection, in the scene.
    fn points(&self) -> Vec<Vec3> {
        let Some(node) = self.selected().filter(|_| self.tool == Tool::Move) else { return Vec::new() };
        let id = self.session.stage().hierarchy.ids()[node];
        let world = self.session.player().pose.worlds[node];
        control_points(&self.session.version.scene, id).iter().map(|point| world.transform_point3(point.1)).collect()
    }

    /// The marker, or the joint of a skeleton that shows, at a place.
    fn handle_node_at(&self, projection: &Projection, place: Vec2) -> Option<usize> {
        let player = self.session.player();
        let joints = self.overlays.skeletons.then(|| overlays::joints(player)).into_iter().flatten();
        let nodes = overlays::markers(player, &self.session.version.scene).chain(joints);
        nearest(projection, place, nodes.map(|node| (node, player.pose.worlds[node].translation.into())))
    }

    fn grab_point(&self, projection: &Projection, start: Vec2) -> Option<Gesture> {
        let selected = self.selected()?;
        let points = self.points();
        let index = nearest(projection, start, points.iter().copied().enumerate())?;
        let node = self.session.stage().hierarchy.ids()[selected];
        let world = self.session.player().pose.worlds[selected];
        let from = self.session.version.clone();
        Some(Gesture::Point { from, node, index, world, start, anchor: points[index], offset: Vec3::ZERO })
    }

    fn grab_node(&mut self, projection: &Projection, start: Vec2) -> Option<Gesture> {
        let handle = self.gizmo(projection).and_then(|gizmo| gizmo.handle_at(projection, start)).or_else(|| {
            let node = self.handle_node_at(projection, start).filter(|_| self.tool == Tool::Move)?;
            self.select(Some(node));
            Some(Handle::Center)
        })?;
        let from = self.session.version.clone();
        let subject = self.session.subject(self.selected()?);
        Some(Gesture::Node {
            from,
            subject,
            gizmo: self.gizmo(projection)?,
            handle,
            start,
            change: (Vec3::ZERO, Quat::IDENTITY),
        })
    }
}

//! Pulling bodies and shoving figures, and the overlays that show what the simulations see.

use gambol_physics::solid::{Shape, Solid};
use gambol_scene::Aabb;
use glam::{DMat3, DVec3, Vec2, Vec3};

use super::overlays::{Color, Marks, Overlays, SELECTED, circle};
use super::picking::Pick;
use super::projection::Projection;
use super::session::Session;
use crate::Player;
use crate::stage::Signal;

/// The share of the way to the pointer that a held body covers in a second, and its top speed.
const EAGERNESS: f64 = 12.0;
const TOP_SPEED: f64 = 20.0;
/// The share of the error in its velocity that is corrected in a tick.
const GAIN: f64 = 0.5;
/// A shove changes the speed of a whole figure by this many metres a second for each metre of the drag.
const SHOVE_GAIN: f64 = 1.0;
const SHOVE_SECONDS: f64 = 0.1;
const SCENERY: Color = [140, 235, 140, 150];
const MOVING: Color = [255, 225, 90, 220];
const CONTACT: Color = [255, 80, 80, 255];
const MAX_LINES: usize = 20_000;

/// A hold on a point of a body or a figure.
pub(super) struct Grab {
    node: usize,
    /// In the node's space.
    point: Vec3,
    /// Where the pointer is, in the scene.
    pub(super) goal: Vec3,
    /// The mass of the figure; `None` for a body.
    figure: Option<f64>,
}

impl Grab {
    /// `None` where nothing can be pushed.
    pub(super) fn new(session: &Session, pick: Pick) -> Option<Self> {
        let player = session.player();
        let point = player.pose.worlds[pick.carrier].inverse().transform_point3(pick.point);
        let stage = player.stage;
        let figures = player.figures();
        let holds = |root: usize| stage.hierarchy.subtree(root).contains(&pick.carrier);
        let figure =
            figures.iter().find(|figure| session.find(figure.path()).is_some_and(holds)).map(|figure| figure.mass());
        let can_move = figure.is_some() || player.free_body(pick.carrier).is_some();
        (can_move && point.is_finite()).then_some(Self { node: pick.carrier, point, goal: pick.point, figure })
    }

    pub(super) fn aim(&mut self, projection: &Projection, place: Vec2) {
        self.goal = Some(projection.unproject(place, self.goal)).filter(|goal| goal.is_finite()).unwrap_or(self.goal);
    }

    /// Logs the impulse that draws a held body towards the pointer over the next tick.
    pub(super) fn pull(&self, session: &mut Session) {
        let Some(body) = session.player().free_body(self.node) else { return };
        let point = self.place(session.player()).as_dvec3();
        let wanted = ((self.goal.as_dvec3() - point) * EAGERNESS).clamp_length_max(TOP_SPEED);
        let impulse = GAIN * impulse_for(&body, point, wanted - body.twist.at(point - body.placement.position));
        if impulse.is_finite() {
            session.signal(Signal::Impulse { node: self.node, point, impulse });
        }
    }

    /// Shoves a figure towards the pointer, harder the further that has gone.
    pub(super) fn release(self, session: &mut Session) {
        if let Some(mass) = self.figure {
            let speed =
                ((self.goal - self.place(session.player())).as_dvec3() * SHOVE_GAIN).clamp_length_max(TOP_SPEED);
            let force = speed * mass / SHOVE_SECONDS;
            session.signal(Signal::Shove { node: self.node, force, seconds: SHOVE_SECONDS });
        }
    }

    pub(super) fn draw(&self, player: &Player, marks: &mut Marks) {
        marks.lines.push(([self.place(player), self.goal], SELECTED, 2.5));
        marks.dots.extend([(self.place(player), SELECTED, 3.5), (self.goal, SELECTED, 6.0)]);
    }

    fn place(&self, player: &Player) -> Vec3 {
        player.pose.worlds[self.node].transform_point3(self.point)
    }
}

/// The impulse at a point of a free body that changes that point's velocity by so much.
fn impulse_for(body: &Solid, point: DVec3, change: DVec3) -> DVec3 {
    let arm = point - body.center;
    let response = |axis: DVec3| axis * body.inverse_mass + (body.inverse_inertia * arm.cross(axis)).cross(arm);
    DMat3::from_cols(response(DVec3::X), response(DVec3::Y), response(DVec3::Z)).inverse() * change
}

pub(super) fn draw(overlays: Overlays, player: &Player, projection: &Projection, marks: &mut Marks) {
    if overlays.colliders {
        player.colliders().iter().for_each(|solid| outline(solid, marks));
    }
    for figure in overlays.controllers.then(|| player.figures()).into_iter().flatten() {
        let doing = figure.controller().into_iter().chain(figure.state()).collect::<Vec<_>>().join(": ");
        let mut lines = vec![if doing.is_empty() { figure.path().to_owned() } else { doing }];
        lines.push(if figure.load() > 0.0 { format!("load {:.0} N", figure.load()) } else { "no load".to_owned() });
        let hardest = figure.torques().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        lines.extend(hardest.map(|(name, torque)| format!("{name} {torque:.0}")));
        marks.dots.push((figure.center_of_mass().glam(), MOVING, 4.0));
        marks.labels.push((figure.center_of_mass().glam(), lines.join("\n")));
    }
    if overlays.contacts {
        for (point, normal) in player.contacts().into_iter().take(MAX_LINES) {
            let point = point.as_vec3();
            marks.dots.push((point, CONTACT, 3.0));
            marks.lines.push((
                [point, point + normal.as_vec3() * 22.0 * projection.length_of_point(point)],
                CONTACT,
                1.5,
            ));
        }
    }
}

fn outline(solid: &Solid, marks: &mut Marks) {
    if marks.lines.len() > MAX_LINES {
        return;
    }
    let world = solid.placement.matrix();
    let color = if solid.inverse_mass > 0.0 { MOVING } else { SCENERY };
    let mut path = |points: &[Vec3]| {
        marks.path(&points.iter().map(|&point| world.transform_point3(point)).collect::<Vec<_>>(), color, 1.0);
    };
    match &solid.shape {
        &Shape::Sphere { radius } => {
            let [x, y, z] = Vec3::AXES.map(|axis| axis * radius as f32);
            [(x, y), (y, z), (z, x)].into_iter().for_each(|(a, b)| path(&circle(Vec3::ZERO, a, b)));
        }
        &(Shape::Capsule { radius, half_height } | Shape::Cylinder { radius, half_height }) => {
            let [x, y, z] = Vec3::AXES.map(|axis| axis * radius as f32);
            let top = Vec3::Y * half_height as f32;
            [x, -x, z, -z].into_iter().for_each(|side| path(&[side + top, side - top]));
            for sign in [1.0, -1.0] {
                path(&circle(top * sign, x, z));
                for side in [x, z].into_iter().filter(|_| matches!(solid.shape, Shape::Capsule { .. })) {
                    let whole = circle(top * sign, side, y * sign);
                    path(&whole[..=whole.len() / 2]);
                }
            }
        }
        Shape::HalfSpace => {
            for step in (-5..=5_i8).map(f32::from) {
                path(&[Vec3::new(step, 0.0, -5.0), Vec3::new(step, 0.0, 5.0)]);
                path(&[Vec3::new(-5.0, 0.0, step), Vec3::new(5.0, 0.0, step)]);
            }
        }
        Shape::Hull(surface) | Shape::Mesh(surface) => {
            let mesh = surface.mesh();
            for triangle in 0..mesh.triangles.len().min(MAX_LINES / 3) {
                let [a, b, c] = mesh.corners(triangle).map(DVec3::as_vec3);
                path(&[a, b, c, a]);
            }
        }
        Shape::Cuboid { half } => marks.cuboid(Aabb { min: -half.as_vec3(), max: half.as_vec3() }, &world, color),
    }
}

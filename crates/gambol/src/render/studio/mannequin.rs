//! A body for a skeleton that has none: a jointed figure for a humanoid, and tapered rods for anything else.
//!
//! The left side is orange and the right blue, so that mirrored or swapped limbs show.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use gambol_motion::Rig;
use gambol_motion::humanoid::{Bone, Humanoid, Side};
use gambol_render::Draw;
use gambol_scene::color::from_hex;
use gambol_scene::{Geometry, Material, Model, Shading, shapes};
use glam::{Affine3A, Mat3, Quat, Vec2, Vec3};

use crate::Player;

const TRUNK: u32 = 0xe9_e4_da;
const JOINTS: u32 = 0x3a_3e_48;
const SIDES: [u32; 2] = [0xf2_8c_38, 0x4a_9f_e8];

/// One rigid piece, which follows a joint's place and rotation but not its scale.
struct Piece {
    model: Arc<Model>,
    joint: usize,
    joint_from_piece: Affine3A,
    /// A joint that the piece's Y axis stretches to reach, and its distance when the piece was made.
    reaches: Option<(usize, f32)>,
}

#[derive(Default)]
pub(super) struct Mannequin {
    pieces: Vec<Piece>,
}

fn rigid(world: &Affine3A) -> Affine3A {
    let trs = gambol_scene::Trs::nearest(world);
    Affine3A::from_rotation_translation(trs.rotation, trs.translation)
}

impl Mannequin {
    /// Dresses every skeleton that nothing else shows; or with `as_rods`, draws every skeleton thinly.
    pub(super) fn new(player: &Player, as_rods: bool) -> Self {
        let stage = player.stage;
        let node = |index: usize| &stage.content.graph[stage.hierarchy.ids()[index]];
        let all = 0..stage.hierarchy.len();
        let has_joints = all.clone().any(|index| node(index).is_joint);
        // Some exporters write a skeleton as plain nodes, with nothing else in the file.
        let all_are_joints = !has_joints && stage.drawn.is_empty() && stage.clip().is_some();
        if !has_joints && !all_are_joints {
            return Self::default();
        }
        let rig = Rig::new(&stage.content.graph);
        let has_skins = rig.deforms.contains(&true);
        let mut builder = Builder::new(&rig, &player.pose.worlds, all_are_joints);
        let mut top = 0;
        while top < all.end {
            if !builder.is_joint(top) {
                top += 1;
                continue;
            }
            let nodes = stage.hierarchy.subtree(top);
            top = nodes.end;
            let is_bare = nodes.clone().all(|index| node(index).model.is_none() && !rig.deforms[index]);
            match (is_bare || as_rods).then(|| Humanoid::find_among(&rig, nodes.clone()).ok()) {
                Some(body) if as_rods => builder.rods(nodes, body.as_ref(), 0.55),
                Some(Some(body)) => builder.figure(nodes, &body),
                // Beside a skinned character, bare bones that make no body are its controls.
                Some(None) if !has_skins => builder.rods(nodes, None, 1.0),
                _ => {}
            }
        }
        Self { pieces: builder.pieces }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub(super) fn draw(&self, worlds: &[Affine3A], draws: &mut Vec<Draw>) {
        draws.extend(self.pieces.iter().map(|piece| {
            let mut world = rigid(&worlds[piece.joint]) * piece.joint_from_piece;
            if let Some((end, length)) = piece.reaches {
                let axis = Vec3::from(world.y_axis).normalize();
                let span = Vec3::from(worlds[end].translation - world.translation);
                let turn = Mat3::from_quat(Quat::from_rotation_arc(axis, span.normalize_or(axis)));
                world.matrix3 = (turn * Mat3::from(world.matrix3)).into();
                world.matrix3.y_axis *= (span.length() / length).max(1e-3);
            }
            Draw::rigid(piece.model.clone(), world)
        }));
    }
}

/// Shapes pieces around one pose.
struct Builder<'a> {
    rig: &'a Rig<'a>,
    worlds: &'a [Affine3A],
    all_are_joints: bool,
    sphere: Arc<Geometry>,
    pieces: Vec<Piece>,
}

/// The radii of a rod at its two ends, and how much wider than deep it is.
#[derive(Clone, Copy)]
struct Girth {
    from: f32,
    to: f32,
    widening: f32,
}

impl Girth {
    fn round(from: f32, to: f32) -> Self {
        Self { from, to, widening: 1.0 }
    }
}

impl<'a> Builder<'a> {
    fn new(rig: &'a Rig<'a>, worlds: &'a [Affine3A], all_are_joints: bool) -> Self {
        let sphere = Arc::new(shapes::sphere(1.0, 32).expect("a unit sphere is valid"));
        Self { rig, worlds, all_are_joints, sphere, pieces: Vec::new() }
    }

    fn is_joint(&self, node: usize) -> bool {
        self.all_are_joints || self.rig.is_joint(node)
    }

    fn at(&self, node: usize) -> Vec3 {
        self.worlds[node].translation.into()
    }

    /// Each node under a joint, with that joint. The ends of a chain need not be joints themselves.
    fn bones(&self, nodes: Range<usize>) -> Vec<(usize, usize)> {
        let is_tip = |node: usize| {
            self.rig.hierarchy.subtree(node).len() == 1
                && self.rig.graph[self.rig.hierarchy.ids()[node]].model.is_none()
        };
        let bones = nodes.skip(1).filter_map(|node| Some((self.rig.hierarchy.parent(node)?, node)));
        bones.filter(|&(parent, node)| self.is_joint(parent) && (self.is_joint(node) || is_tip(node))).collect()
    }

    fn add(
        &mut self,
        geometry: Arc<Geometry>,
        color: u32,
        joint: usize,
        world_from_piece: Affine3A,
        reaches: Option<(usize, f32)>,
    ) {
        let shading = Shading::MetallicRoughness { metallic: 0.0, roughness: 0.42 };
        let material = Material { color: from_hex(color).extend(1.0), shading, ..Material::default() };
        let joint_from_piece = rigid(&self.worlds[joint]).inverse() * world_from_piece;
        self.pieces.push(Piece {
            model: Arc::new(Model::single(geometry, material)),
            joint,
            joint_from_piece,
            reaches,
        });
    }

    fn ball(&mut self, joint: usize, radius: f32, color: u32) {
        self.egg(joint, self.at(joint), Mat3::from_diagonal(Vec3::splat(radius)), color);
    }

    /// An ellipsoid with these half axes.
    fn egg(&mut self, joint: usize, center: Vec3, axes: Mat3, color: u32) {
        self.add(self.sphere.clone(), color, joint, Affine3A::from_mat3_translation(axes, center), None);
    }

    /// A rounded cone from one joint to another. Its ends are drawn in by `inset`, to show the joints.
    fn rod(&mut self, (from, to): (usize, usize), girth: Girth, inset: f32, across: Vec3, color: u32) {
        let span = self.at(to) - self.at(from);
        let length = span.length();
        let inset = inset.min(0.3 * length / girth.from.max(girth.to));
        let cap = |center: f32, radius: f32, first_angle: f32| {
            (0..=6).map(move |step| {
                let (sin, cos) = libm::sincosf(first_angle + PI / 2.0 * step as f32 / 6.0);
                Vec2::new((radius * sin).max(0.0), center - radius * cos)
            })
        };
        let profile: Vec<Vec2> = cap(inset * girth.from, girth.from, 0.0)
            .chain(cap(length - inset * girth.to, girth.to, PI / 2.0))
            .collect();
        if let (true, Ok(geometry)) = (length > 0.02 * girth.from, shapes::lathe(&profile, 20)) {
            let axes = basis(span, across) * Mat3::from_diagonal(Vec3::new(girth.widening, 1.0, 1.0));
            self.add(
                Arc::new(geometry),
                color,
                from,
                Affine3A::from_mat3_translation(axes, self.at(from)),
                Some((to, length)),
            );
        }
    }

    fn color(&self, node: usize, body: Option<&Humanoid>) -> u32 {
        let is_on = |side: Side| {
            body.is_some_and(|body| {
                [body.arm(side)[0], body.leg(side)[0]]
                    .iter()
                    .any(|&top| self.rig.hierarchy.subtree(top).contains(&node))
            })
        };
        Side::BOTH.into_iter().zip(SIDES).find(|&(side, _)| is_on(side)).map_or(TRUNK, |(_, color)| color)
    }

    fn rods(&mut self, nodes: Range<usize>, body: Option<&Humanoid>, thickness: f32) {
        let mut bones = self.bones(nodes.clone());
        // A root that stays on the floor under the body is not part of it.
        bones.retain(|&(parent, _)| {
            body.is_none_or(|body| self.rig.hierarchy.subtree(body.required(Bone::Hips)).contains(&parent))
        });
        let size =
            gambol_scene::Aabb::of(bones.iter().flat_map(|&(from, to)| [self.at(from), self.at(to)])).size().length();
        if size == 0.0 {
            return self.ball(nodes.start, 0.05, TRUNK);
        }
        for (from, to) in bones {
            let radius = (0.2 * self.at(from).distance(self.at(to))).clamp(0.004 * size, 0.022 * size) * thickness;
            let color = if body.is_some() { self.color(from, body) } else { SIDES[0] };
            self.rod((from, to), Girth::round(radius, 0.5 * radius), 1.2, Vec3::X, color);
            self.ball(to, 0.85 * radius, TRUNK);
        }
    }

    /// Proportions are in leg lengths; for a short-legged figure, in those of a person with its trunk.
    fn figure(&mut self, nodes: Range<usize>, body: &Humanoid) {
        // The rest pose has the head square on the shoulders, unless it is no pose at all.
        let posed = self.worlds;
        let rest = &self.rig.rest.worlds[..];
        let line = |from, to| (body.between(to, rest) - body.between(from, rest)).normalize_or_zero();
        let stands = line(Bone::UpperLeg, Bone::UpperArm).dot(line(Bone::Foot, Bone::UpperLeg)) > 0.8;
        if stands && (body.leg_length(rest) / body.leg_length(posed) - 1.0).abs() < 0.05 {
            self.worlds = rest;
        }
        let trunk = body.between(Bone::UpperArm, self.worlds).distance(body.between(Bone::UpperLeg, self.worlds));
        let leg = body.leg_length(self.worlds).max(1.55 * trunk);
        self.trunk(body, leg);
        for (side, color) in Side::BOTH.into_iter().zip(SIDES) {
            let limbs = [(body.leg(side), [0.088, 0.064, 0.042]), (body.arm(side), [0.056, 0.044, 0.032])];
            for (joints, radii) in limbs {
                let radii =
                    radii.map(|radius| (radius * leg).min(0.4 * self.at(joints[0]).distance(self.at(joints[1]))));
                for k in 0..3 {
                    self.ball(joints[k], 0.88 * radii[k], JOINTS);
                }
                for k in 0..2 {
                    self.rod((joints[k], joints[k + 1]), Girth::round(radii[k], radii[k + 1]), 1.0, Vec3::X, color);
                }
            }
            self.foot(&nodes, body, side, leg, color);
            self.hand(&nodes, body.arm(side), leg, color);
        }
        self.worlds = posed;
    }

    fn trunk(&mut self, body: &Humanoid, leg: f32) {
        let hips = body.between(Bone::UpperLeg, self.worlds);
        let shoulders = body.between(Bone::UpperArm, self.worlds);
        let hip_line = body.across(Bone::UpperLeg, self.worlds);
        let shoulder_line = body.across(Bone::UpperArm, self.worlds);
        let up = (shoulders - hips).normalize_or(Vec3::Y);
        let height = shoulders.distance(hips);
        let root = body.required(Bone::Hips);
        let chest = body.spine.last().copied().unwrap_or(root);
        let sized = |across: Vec3, half_axes: Vec3| basis(up, across) * Mat3::from_diagonal(half_axes);

        let pelvis = Vec3::new((0.5 * hip_line.length() + 0.06 * leg).max(0.15 * leg), 0.125 * leg, 0.12 * leg);
        self.egg(root, hips + up * 0.07 * leg, sized(hip_line, pelvis), TRUNK);
        let ribs = Vec3::new((0.46 * shoulder_line.length()).clamp(0.14 * leg, 0.22 * leg), 0.36 * height, 0.13 * leg);
        self.egg(chest, shoulders - up * 0.22 * height, sized(shoulder_line, ribs), TRUNK);
        let spine: Vec<usize> = std::iter::once(root).chain(body.spine.iter().copied()).collect();
        for pair in spine.windows(2) {
            // The waist starts inside the pelvis and stops inside the ribs.
            let rise = |joint: usize| (self.at(joint) - hips).dot(up);
            if rise(pair[0]) < -0.03 * leg {
                let waist = hips.midpoint(self.at(pair[1])) + up * 0.05 * leg;
                self.egg(
                    pair[0],
                    waist,
                    sized(hip_line, Vec3::new(0.11 * leg, 0.5 * rise(pair[1]).max(0.0) + 0.1 * leg, 0.088 * leg)),
                    TRUNK,
                );
            } else if rise(pair[1]) < 0.85 * height {
                self.rod(
                    (pair[0], pair[1]),
                    Girth { from: 0.088 * leg, to: 0.088 * leg, widening: 1.25 },
                    0.0,
                    hip_line,
                    TRUNK,
                );
            } else {
                let waist = self.at(pair[0]).midpoint(shoulders - up * 0.3 * height);
                self.egg(pair[0], waist, sized(hip_line, Vec3::new(0.11 * leg, 0.35 * height, 0.088 * leg)), TRUNK);
                break;
            }
        }
        for side in Side::BOTH {
            let arm = body.arm(side)[0];
            let collar = body.get(Bone::Shoulder(side)).unwrap_or(chest);
            self.rod((collar, arm), Girth::round(0.055 * leg, 0.048 * leg), 0.6, Vec3::X, TRUNK);
        }

        let head = body.get(Bone::Head).or(body.neck.last().copied()).unwrap_or(chest);
        // Skeletons put the head joint anywhere from the base of the neck to the crown.
        let rise = (self.at(head) - shoulders).dot(up);
        let center = self.at(head) + up * ((rise + 0.08 * leg).clamp(0.24 * leg, 0.31 * leg) - rise);
        let forward = basis(up, shoulder_line).z_axis;
        self.egg(
            head,
            center + forward * 0.012 * leg,
            sized(shoulder_line, Vec3::new(0.098, 0.13, 0.112) * leg),
            TRUNK,
        );
        self.egg(
            head,
            center + (forward * 0.062 + up * 0.012) * leg,
            sized(shoulder_line, Vec3::new(0.08, 0.042, 0.07) * leg),
            JOINTS,
        );
        let neck: Vec<usize> = std::iter::once(chest).chain(body.neck.iter().copied()).chain([head]).collect();
        neck.windows(2).for_each(|pair| {
            self.rod((pair[0], pair[1]), Girth::round(0.046 * leg, 0.046 * leg), 0.0, Vec3::X, JOINTS)
        });
        self.egg(head, center - up * 0.13 * leg, sized(shoulder_line, Vec3::new(0.045, 0.1, 0.045) * leg), JOINTS);
    }

    fn below(&self, nodes: &Range<usize>, top: usize, shortest: f32, longest: f32) -> Vec<(usize, usize)> {
        let bones =
            self.bones(nodes.clone()).into_iter().filter(|(from, _)| self.rig.hierarchy.subtree(top).contains(from));
        bones.filter(|&(from, to)| (shortest..longest).contains(&self.at(from).distance(self.at(to)))).collect()
    }

    fn foot(&mut self, nodes: &Range<usize>, body: &Humanoid, side: Side, leg: f32, color: u32) {
        let [_, knee, ankle] = body.leg(side);
        let across = body.across(Bone::UpperLeg, self.worlds);
        let bones = self.below(nodes, ankle, 0.01 * leg, 0.4 * leg);
        for &(from, to) in &bones {
            let (heel, tip) = if from == ankle { (0.046, 0.033) } else { (0.033, 0.026) };
            self.rod((from, to), Girth { from: heel * leg, to: tip * leg, widening: 1.3 }, 0.25, across, color);
        }
        if bones.is_empty() {
            let axes = basis(self.at(knee) - self.at(ankle), across);
            let center = self.at(ankle) + axes * Vec3::new(0.0, -0.04, 0.07) * leg;
            self.egg(ankle, center, axes * Mat3::from_diagonal(Vec3::new(0.052, 0.04, 0.13) * leg), color);
        }
    }

    fn hand(&mut self, nodes: &Range<usize>, [_, elbow, wrist]: [usize; 3], leg: f32, color: u32) {
        let bones = self.below(nodes, wrist, 0.005 * leg, 0.25 * leg);
        if bones.len() >= 8 {
            for (from, to) in bones {
                let base = if self.at(from).distance(self.at(wrist)) < 0.05 * leg { 0.022 } else { 0.0125 };
                self.rod((from, to), Girth::round(base * leg, 0.012 * leg), 0.0, Vec3::X, color);
            }
            return;
        }
        // With no fingers to show, a mitten points at the farthest joint, or carries on from the forearm.
        let reaches = bones.iter().map(|&(_, to)| self.at(to) - self.at(wrist));
        let along = reaches.max_by(|a, b| a.length().total_cmp(&b.length())).unwrap_or(self.at(wrist) - self.at(elbow));
        let axes = basis(along, along.cross(self.at(nodes.start) - self.at(elbow)));
        let center = self.at(wrist) + axes.y_axis * 0.085 * leg;
        self.egg(wrist, center, axes * Mat3::from_diagonal(Vec3::new(0.044, 0.08, 0.026) * leg), color);
    }
}

/// Unit axes with Y along `up`, and X as near `across` as it can be.
fn basis(up: Vec3, across: Vec3) -> Mat3 {
    let y = up.normalize_or(Vec3::Y);
    let x = across.normalize_or_zero().reject_from_normalized(y);
    let x = if x.length() > 1e-3 { x.normalize() } else { y.any_orthonormal_vector() };
    Mat3::from_cols(x, y, x.cross(y))
}

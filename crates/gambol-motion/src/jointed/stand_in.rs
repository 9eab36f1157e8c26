//! A plain humanoid with a robot's proportions and shapes, which motions are retargeted to and the robot then follows.
//!
//! The stand-in is in a T-pose that faces +Z, where every bone's rotation is the identity. So a bone's rotation in a
//! clip is its anatomical frame, and the robot's link is given the same one.

use std::sync::Arc;

use gambol_scene::{Aabb, Clip, Diagnostic, Graph, Hierarchy, Local, Model, Node, NodeId, Part, Role, Trs};
use glam::{Affine3A, DAffine3, DMat3, DVec3, Vec3, Vec3A};

use super::foot::{FLOOR, Foot, unit_axes};
use super::limb::JointedLimb;
use super::tracker::{Play, Tracked, Tracker};
use super::{Biped, foot_heading, hull};
use crate::Rig;
use crate::clips::{frame_times, is_cycle};
use crate::humanoid::{Bone, Humanoid, Side};
use crate::ik::{DeclaredJoints, Task};
use crate::retarget::{Miss, SelfTouch, SelfTouches};

// The weight of a radian of error in each part. The trunk's are high, so that a limb that cannot follow does not drag it.
const PELVIS_TURN: f64 = 2.0;
const CHEST_TURN: f64 = 3.0;
const HEAD_TURN: f64 = 0.4;
const BONE_DIRECTION: f64 = 1.0;
/// For the axis of an elbow or a knee, which alone settles the twist of a straight limb.
const HINGE_DIRECTION: f64 = 0.25;
const HAND_TURN: f64 = 0.2;
/// The weight of a leg length of error in the place of the hips.
const PELVIS_PLACE: f64 = 4.0;
/// The weight of a leg length between a hand and the place on the robot that it touches.
const TOUCH: f64 = 12.0;
/// The size of a foot that is only a point, in leg lengths.
const TIP: f32 = 0.005;
/// An ankle with this many hinges can yaw its foot.
const FULL_ANKLE: usize = 3;

/// A bone of the stand-in, and the link of the robot that it stands for.
#[derive(Clone, Copy)]
struct Segment {
    bone: NodeId,
    node: usize,
    /// With the robot in the pose that it was drawn in.
    world_from_bone: DAffine3,
}

pub struct StandIn {
    pub graph: Graph,
    pub body: Humanoid,
    biped: Biped,
    pelvis: Segment,
    chest: Segment,
    /// On a robot with no neck, its link is the chest.
    head: Segment,
    /// The three segments of each limb that the robot has, left then right.
    arms: Vec<[Segment; 3]>,
    legs: Vec<[Segment; 3]>,
    leg_length: f64,
    /// The hulls of the robot's links, each in the space of the bone that carries it.
    shapes: Vec<(Segment, Vec<Vec3>)>,
}

impl StandIn {
    pub fn new(rig: &Rig, biped: Biped) -> Self {
        let Proportions { seat, shoulders, leg_length, seat_height } = Proportions::of(&biped);
        let frame = biped.frame;
        let in_body = |offset: DVec3| frame.transpose() * offset;
        let upright =
            |bone, node, at| Segment { bone, node, world_from_bone: DAffine3::from_mat3_translation(frame, at) };
        let mut graph = Graph::default();
        let mut add = |parent: Option<NodeId>, name: &str, offset: DVec3| {
            let local = Trs::from_translation(offset.as_vec3()).into();
            graph.add(parent, Node { local, is_joint: true, ..Node::named(name) })
        };

        let hips = add(None, "Hips", DVec3::Y * seat_height);
        let trunk = in_body(shoulders - seat);
        let waist = add(Some(hips), "Spine", 0.2 * trunk);
        let ribs = add(Some(waist), "Spine1", 0.2 * trunk);
        let nape = 0.6 * trunk + DVec3::Y * 0.1 * leg_length;
        let skull = add(Some(ribs), "Head", nape);
        let pelvis = upright(hips, biped.pelvis, seat);
        let chest = upright(ribs, biped.chest, seat.lerp(shoulders, 0.4));
        let head = upright(skull, biped.head.unwrap_or(biped.chest), chest.world_from_bone.transform_point3(nape));

        let mut mapped = vec![(Bone::Hips, hips), (Bone::Head, skull)];
        let mut arms = Vec::new();
        let mut legs = Vec::new();
        for (k, (side, sign)) in [("Left", 1.0), ("Right", -1.0)].into_iter().enumerate() {
            let mut add_limb =
                |parent: &Segment, names: [&str; 3], along: DVec3, limb: Option<&JointedLimb>, usual: DVec3| {
                    let start = limb.map_or(usual, |limb| in_body(limb.points[0] - parent.world_from_bone.translation));
                    let [upper, lower] = limb.map_or([0.5 * leg_length; 2], JointedLimb::lengths);
                    let mut bone = parent.bone;
                    [(0, start), (1, along * upper), (2, along * lower)].map(|(part, offset)| {
                        bone = add(Some(bone), &format!("{side}{}", names[part]), offset);
                        bone
                    })
                };
            let aside = DVec3::X * sign * leg_length;
            let arm = biped.arms.as_ref().map(|arms| &arms[k]);
            let bones = add_limb(&chest, ["Arm", "ForeArm", "Hand"], DVec3::X * sign, arm, 0.6 * trunk + 0.3 * aside);
            mapped.extend(Bone::arm(Side::BOTH[k]).into_iter().zip(bones));
            arms.extend(arm.map(|arm| {
                // In a T-pose a left elbow folds about -Y.
                let axes = |along: DVec3| DMat3::from_cols(along * sign, -arm.axis * sign, arm.axis.cross(along));
                segments(arm, bones, axes, None)
            }));
            let leg = biped.legs.as_ref().map(|legs| &legs[k]);
            let bones = add_limb(&pelvis, ["UpLeg", "Leg", "Foot"], DVec3::NEG_Y, leg, 0.1 * aside);
            mapped.extend(Bone::leg(Side::BOTH[k]).into_iter().zip(bones));
            legs.extend(leg.map(|leg| {
                segments(leg, bones, |along| DMat3::from_cols(leg.axis, -along, along.cross(leg.axis)), Some(frame))
            }));
        }
        // With no wrist, the hand is the end of the forearm's shape.
        for [.., hand] in arms.iter().filter(|[_, forearm, hand]: &&[Segment; 3]| hand.node == forearm.node) {
            graph[hand.bone].role = Some(Role::StandIn.into());
        }
        let hierarchy = Hierarchy::new(&graph);
        let mut body = Humanoid::default();
        body.spine.extend([waist, ribs].into_iter().filter_map(|bone| hierarchy.index_of(bone)));
        for (bone, id) in mapped {
            body.set(bone, hierarchy.index_of(id));
        }
        let mut stand_in = Self { graph, body, biped, pelvis, chest, head, arms, legs, leg_length, shapes: Vec::new() };
        stand_in.add_shapes(rig);
        stand_in
    }

    pub fn biped(&self) -> &Biped {
        &self.biped
    }

    fn segments(&self) -> impl Iterator<Item = &Segment> {
        [&self.chest, &self.pelvis, &self.head].into_iter().chain(self.arms.iter().chain(&self.legs).flatten())
    }

    /// Gives each bone the hulls of its links, so that retargeting knows the soles and the bulk of the robot.
    fn add_shapes(&mut self, rig: &Rig) {
        let Biped { hulls, worlds, arms, legs, .. } = &self.biped;
        let limbs = arms.iter().flatten().zip(&self.arms).chain(legs.iter().flatten().zip(&self.legs));
        let mut owners: Vec<(usize, Segment)> = self.segments().map(|segment| (segment.node, *segment)).collect();
        owners.extend(limbs.map(|(limb, segments)| (limb.top, segments[0])));
        let top = self.top(rig);
        let nape = self.head.world_from_bone.translation.y as f32;
        let mut shapes = Vec::new();
        for node in rig.hierarchy.subtree(top) {
            let owner = rig.lineage(node).find_map(|above| owners.iter().find(|owner| owner.0 == above));
            let segment = owner.map_or(&self.pelvis, |owner| &owner.1);
            // With no neck, the head is what the chest has above the nape.
            let holds_head = segment.bone == self.chest.bone && segment.node == self.head.node && arms.is_some();
            let (head, own): (Vec<Vec3>, Vec<Vec3>) =
                hull::gathered(hulls, worlds, [node]).into_iter().partition(|at| holds_head && at.y > nape);
            for (segment, points) in [(*segment, own), (self.head, head)].into_iter().filter(|it| !it.1.is_empty()) {
                let bone_from_world = segment.world_from_bone.inverse().as_affine3a();
                shapes.push((segment, points.into_iter().map(|at| bone_from_world.transform_point3(at)).collect()));
            }
        }
        self.shapes = shapes;
        let mut parts: Vec<(NodeId, Part)> = Vec::new();
        for (segment, points) in &self.shapes {
            let part = |geometry| (segment.bone, Part { geometry: Arc::new(geometry), material: Arc::default() });
            parts.extend(hull::mesh(points).filter(|mesh| !mesh.indices.is_empty()).map(part));
        }
        // A leg that ends in a point stands on that, and not on the foot that retargeting would guess.
        for [.., foot] in &self.legs {
            if parts.iter().all(|part| part.0 != foot.bone) {
                let points = [Vec3::ZERO, Vec3::ONE, Vec3::new(-1.0, 1.0, 1.0), Vec3::new(0.0, 1.0, -1.0)];
                let tip = hull::mesh(&points.map(|point| point * TIP * self.leg_length as f32));
                parts.extend(tip.map(|tip| (foot.bone, Part { geometry: Arc::new(tip), material: Arc::default() })));
            }
        }
        for (_, Segment { bone, .. }) in owners {
            let own: Vec<Part> = parts.iter().filter(|part| part.0 == bone).map(|part| part.1.clone()).collect();
            self.graph[bone].model = (!own.is_empty()).then(|| Arc::new(Model::new("", own, Vec::new())));
        }
    }

    /// The node that carries the whole robot.
    fn top(&self, rig: &Rig) -> usize {
        self.biped.base.or(rig.common_ancestor(self.pelvis.node, self.chest.node)).unwrap_or(self.pelvis.node)
    }

    /// The robot's own clip for one of the stand-in's. With `may_move_top`, a robot whose trunk has no joint to the
    /// world moves all the same. One that is bolted down, or has no legs, takes the motion as seen from the pelvis.
    pub fn follow(
        &self,
        rig: &Rig,
        joints: &DeclaredJoints,
        may_move_top: bool,
        clip: &Clip,
        touches: &SelfTouches,
    ) -> Result<Tracked, Diagnostic> {
        let top = self.top(rig);
        let slides = rig.lineage(top).filter_map(|node| joints.get(&node)).flat_map(|it| &it.axes).any(|it| it.slides);
        let floats = !self.legs.is_empty() && (self.biped.base.is_some() || may_move_top && !slides);
        let walks = floats || slides && !self.legs.is_empty();
        let play = |node| (floats && node == top).then_some(Play::TurnsAndMoves);
        let tracker = Tracker::new(rig, joints, self.segments().map(|segment| segment.node), play, self.leg_length);
        let feet: Vec<Foot> = self.legs.iter().map(|leg| self.foot(rig, &tracker, leg)).collect();
        let bulk = if walks { tracker.hulls(&self.biped.hulls, rig.hierarchy.subtree(top)) } else { Vec::new() };

        let times = frame_times(clip.duration, clip.rate, joints.len())?;
        let turns_of = |(leg, foot): (&[Segment; 3], &Foot)| {
            let ankle = rig.lineage(leg[2].node).take_while(|&node| node != leg[1].node);
            let hinges: usize = ankle.filter_map(|node| joints.get(&node)).map(|joint| joint.axes.len()).sum();
            (1..FULL_ANKLE).contains(&hinges).then(|| self.foot_turns(leg, foot, clip, &times))
        };
        let foot_turns: Vec<Option<Vec<Affine3A>>> = self.legs.iter().zip(&feet).map(turns_of).collect();
        let hierarchy = Hierarchy::new(&self.graph);
        let bound = hierarchy.bind(clip);
        let mut pose = hierarchy.rest_pose(&self.graph);
        let above_top = rig.hierarchy.parent(top).map_or(DAffine3::IDENTITY, |it| rig.rest.worlds[it].as_daffine3());
        let pelvis_from_top = self.pelvis.world_from_bone.inverse() * self.biped.worlds[top].as_daffine3();
        Ok(tracker.track(clip, &times, |k, reference, tasks| {
            bound.sample(times[k].into(), &mut pose);
            hierarchy.update(&mut pose);
            let own = |segment: &Segment| {
                hierarchy.index_of(segment.bone).map_or(DAffine3::IDENTITY, |it| pose.worlds[it].as_daffine3())
            };
            let space = match walks {
                true => DAffine3::from_mat3(self.biped.frame),
                false => self.pelvis.world_from_bone * own(&self.pelvis).inverse(),
            };
            let frame = Frame { stand_in: self, tracker: &tracker, bone: &|segment| space * own(segment) };
            if floats {
                let local = above_top.inverse() * (frame.bone)(&self.pelvis) * pelvis_from_top;
                reference.locals[top] = Local::Trs(Trs::nearest(&local.as_affine3a()));
            }
            frame.add_trunk(tasks);
            frame.add_limbs(tasks);
            for (touch, weight, points) in touches.at(times[k]) {
                let segments = self.touching(&hierarchy, touch);
                tasks.extend(segments.map(|segments| frame.touch(segments, points.map(|at| at.as_dvec3()), weight)));
            }
            for (([.., segment], foot), turns) in self.legs.iter().zip(&feet).zip(&foot_turns) {
                if walks {
                    let turn = turns.as_ref().map_or(DAffine3::IDENTITY, |turns| turns[k].as_daffine3());
                    foot.add_tasks(
                        &(turn * frame.target(segment)),
                        foot.has_ankle.then(|| frame.link_from_bone(segment).matrix3),
                        tasks,
                    );
                } else if foot.has_ankle {
                    tasks.push(frame.rotation(segment, HAND_TURN));
                }
            }
            let weight = FLOOR / self.leg_length;
            tasks.extend(bulk.iter().map(|(link, points)| Task::Above { link: *link, points, height: 0.0, weight }));
        }))
    }

    /// At each of `times`, the motion in the robot's world that turns a foot to face as its knee does.
    fn foot_turns(&self, leg: &[Segment; 3], foot: &Foot, clip: &Clip, times: &[f32]) -> Vec<Affine3A> {
        let hierarchy = Hierarchy::new(&self.graph);
        let bound = hierarchy.bind(clip);
        let mut pose = hierarchy.rest_pose(&self.graph);
        let space = DAffine3::from_mat3(self.biped.frame).as_affine3a();
        let bone_from_link = self.link_from_bone(&leg[2]).inverse();
        let sample = |&time: &f32| {
            bound.sample(time.into(), &mut pose);
            hierarchy.update(&mut pose);
            let bones = leg.map(|it| hierarchy.index_of(it.bone).map_or(space, |bone| space * pose.worlds[bone]));
            let world_from_link = bones[2].as_daffine3() * bone_from_link;
            let lowest = foot.sole.iter().map(|&at| world_from_link.transform_point3(at).y).fold(f64::MAX, f64::min);
            foot_heading::Sample {
                joints: bones.map(|bone| bone.translation.into()),
                foot: Trs::nearest(&bones[2]).rotation,
                clearance: (lowest / self.leg_length) as f32,
            }
        };
        let samples: Vec<_> = times.iter().map(sample).collect();
        foot_heading::turns(&samples, times.get(1).map_or(1.0, |step| step.recip()), is_cycle(clip))
    }

    /// The touches that the robot falls short of in its own `clip`, measured between the hulls of its links.
    pub fn misses(&self, rig: &Rig, clip: &Clip, touches: &SelfTouches) -> Vec<Miss> {
        let Biped { hulls, worlds, .. } = &self.biped;
        let height = Aabb::of(hull::gathered(hulls, worlds, rig.hierarchy.subtree(self.top(rig)))).size().y;
        let hierarchy = Hierarchy::new(&self.graph);
        let bound = rig.hierarchy.bind(clip);
        let mut pose = rig.rest.clone();
        touches.misses(clip.duration as f32, |touch, time| {
            bound.sample(time.into(), &mut pose);
            rig.hierarchy.update(&mut pose);
            let Some([hand, part]) = self.touching(&hierarchy, touch) else { return Default::default() };
            [(hand, true), (part, touch.is_clap())].map(|(segment, is_hand)| {
                let world_from_bone = pose.worlds[segment.node] * self.link_from_bone(segment).as_affine3a();
                let placed = |&at: &Vec3| Vec3A::from(world_from_bone.transform_point3(at)) / height;
                let shapes = self.shapes.iter().filter(|shape| shape.0.bone == segment.bone);
                let counts = |at: &&Vec3| !is_hand || self.is_past_wrist(segment, **at);
                let pieces = shapes.map(|(_, points)| points.iter().filter(counts).map(placed).collect::<Vec<_>>());
                pieces.filter(|piece| !piece.is_empty()).collect()
            })
        })
    }

    /// Whether a point in the space of a hand's bone is on the hand. On an arm with no wrist, that bone is the forearm.
    fn is_past_wrist(&self, segment: &Segment, point: Vec3) -> bool {
        self.arms.iter().find(|[_, forearm, _]| forearm.bone == segment.bone).is_none_or(|[_, forearm, hand]| {
            let wrist = forearm.world_from_bone.inverse().transform_point3(hand.world_from_bone.translation);
            point.as_dvec3().dot(wrist) >= wrist.length_squared()
        })
    }

    /// The segments of the hand and of the part that it touches. `hierarchy` is the stand-in's.
    fn touching(&self, hierarchy: &Hierarchy, touch: &SelfTouch) -> Option<[&Segment; 2]> {
        let [hand, part] = touch.nodes.map(|node| self.segments().find(|it| it.bone == hierarchy.ids()[node]));
        Some([hand?, part?])
    }

    fn link_from_bone(&self, segment: &Segment) -> DAffine3 {
        self.biped.worlds[segment.node].as_daffine3().inverse() * segment.world_from_bone
    }

    fn foot(&self, rig: &Rig, tracker: &Tracker, [_, shin, foot]: &[Segment; 3]) -> Foot {
        let Biped { hulls, worlds, .. } = &self.biped;
        let has_ankle = foot.node != shin.node;
        let points = hull::gathered(hulls, worlds, rig.hierarchy.subtree(foot.node));
        let mut sole: Vec<DVec3> =
            hull::distinct(hull::support_points(&points)).iter().map(|at| at.as_dvec3()).collect();
        if sole.is_empty() || !has_ankle {
            sole = vec![foot.world_from_bone.translation];
        }
        let link_from_world = worlds[foot.node].as_daffine3().inverse();
        let sole = sole.into_iter().map(|at| link_from_world.transform_point3(at)).collect();
        Foot { link: tracker.link(foot.node), sole, has_ankle, leg_length: self.leg_length }
    }
}

/// `axes` gives the anatomical frame of a bone from its direction. A hand has its forearm's.
fn segments(limb: &JointedLimb, bones: [NodeId; 3], axes: impl Fn(DVec3) -> DMat3, end: Option<DMat3>) -> [Segment; 3] {
    let [upper, lower] = [0, 1].map(|k| axes((limb.points[k + 1] - limb.points[k]).normalize()));
    let frames = [upper, lower, end.unwrap_or(lower)];
    [0, 1, 2].map(|k| Segment {
        bone: bones[k],
        node: limb.nodes[k],
        world_from_bone: DAffine3::from_mat3_translation(frames[k], limb.points[k]),
    })
}

struct Proportions {
    /// Midway between the hips, and between the shoulders.
    seat: DVec3,
    shoulders: DVec3,
    leg_length: f64,
    /// Above the soles, with the legs straight.
    seat_height: f64,
}

impl Proportions {
    /// What a robot lacks is made up from what it has, as a person's would be.
    fn of(biped: &Biped) -> Self {
        /// In leg lengths.
        const TRUNK: f64 = 0.6;
        const ARM: f64 = 0.65;
        let middle = |[left, right]: &[JointedLimb; 2]| left.points[0].midpoint(right.points[0]);
        let shoulders = biped.arms.as_ref().map(middle);
        let Some(legs) = &biped.legs else {
            let leg_length = biped.arms.as_ref().map_or(1.0, |arms| arms[0].length() / ARM);
            let shoulders = shoulders.unwrap_or_default();
            return Self {
                seat: shoulders - DVec3::Y * TRUNK * leg_length,
                shoulders,
                leg_length,
                seat_height: leg_length,
            };
        };
        let leg_length = legs[0].length().midpoint(legs[1].length());
        let ankle = legs[0].points[2].y;
        let sole = hull::gathered(&biped.hulls, &biped.worlds, [legs[0].nodes[2]]);
        let sole = sole.iter().map(|at| f64::from(at.y)).fold(ankle, f64::min);
        let seat = middle(legs);
        let shoulders = shoulders.unwrap_or(seat + DVec3::Y * TRUNK * leg_length);
        Self { seat, shoulders, leg_length, seat_height: leg_length + ankle - sole }
    }
}

/// The stand-in at one moment.
struct Frame<'a> {
    stand_in: &'a StandIn,
    tracker: &'a Tracker<'a>,
    /// A bone's transform to the robot's world.
    bone: &'a dyn Fn(&Segment) -> DAffine3,
}

impl Frame<'_> {
    fn link_from_bone(&self, segment: &Segment) -> DAffine3 {
        self.stand_in.link_from_bone(segment)
    }

    /// Where a link would be if it moved with its bone.
    fn target(&self, segment: &Segment) -> DAffine3 {
        (self.bone)(segment) * self.link_from_bone(segment).inverse()
    }

    fn rotation<'t>(&self, segment: &Segment, weight: f64) -> Task<'t> {
        Task::Rotation {
            link: self.tracker.link(segment.node),
            target: unit_axes(&self.target(segment).matrix3),
            weight,
        }
    }

    /// One anatomical axis of a link lies along the same axis of the `model` bone.
    fn direction<'t>(&self, segment: &Segment, model: &Segment, axis: DVec3, weight: f64) -> Task<'t> {
        let vector = self.link_from_bone(segment).transform_vector3(axis);
        let target = (self.bone)(model).transform_vector3(axis);
        Task::Direction { link: self.tracker.link(segment.node), vector, target, weight }
    }

    /// A point of a hand and one of the part that it touches, each in its bone's space, are as far apart as the
    /// stand-in's. Either may move, so one hand comes further to a clap that the other cannot reach.
    fn touch<'t>(&self, [hand, part]: [&Segment; 2], [on_hand, on_part]: [DVec3; 2], weight: f32) -> Task<'t> {
        Task::Offset {
            link: self.tracker.link(hand.node),
            point: self.link_from_bone(hand).transform_point3(on_hand),
            other: self.tracker.link(part.node),
            other_point: self.link_from_bone(part).transform_point3(on_part),
            offset: (self.bone)(hand).transform_point3(on_hand) - (self.bone)(part).transform_point3(on_part),
            weight: TOUCH * f64::from(weight * weight) / self.stand_in.leg_length,
        }
    }

    fn add_trunk(&self, tasks: &mut Vec<Task>) {
        let StandIn { pelvis, chest, head, arms, leg_length, .. } = self.stand_in;
        tasks.push(Task::Point {
            link: self.tracker.link(pelvis.node),
            point: self.link_from_bone(pelvis).translation,
            target: (self.bone)(pelvis).translation,
            weights: DVec3::splat(PELVIS_PLACE / leg_length),
        });
        tasks.push(self.rotation(pelvis, PELVIS_TURN));
        if !arms.is_empty() {
            tasks.push(self.rotation(chest, CHEST_TURN));
        }
        if head.node != chest.node {
            tasks.push(self.rotation(head, HEAD_TURN));
        }
    }

    fn add_limbs(&self, tasks: &mut Vec<Task>) {
        /// A knee whose range is lopsided by this many radians the other way folds as a bird's ankle does.
        const REVERSED: f64 = -1.0;
        for [upper, lower, hand] in &self.stand_in.arms {
            tasks.push(self.direction(upper, upper, DVec3::X, BONE_DIRECTION));
            tasks.push(self.direction(lower, lower, DVec3::X, BONE_DIRECTION));
            tasks.push(self.direction(upper, upper, DVec3::Y, HINGE_DIRECTION));
            if hand.node != lower.node {
                tasks.push(self.rotation(hand, HAND_TURN));
            }
        }
        for ([thigh, shin, _], leg) in self.stand_in.legs.iter().zip(self.stand_in.biped.legs.iter().flatten()) {
            let models = if leg.bias < REVERSED { [shin, thigh] } else { [thigh, shin] };
            tasks.push(self.direction(thigh, models[0], DVec3::Y, BONE_DIRECTION));
            tasks.push(self.direction(shin, models[1], DVec3::Y, BONE_DIRECTION));
            tasks.push(self.direction(thigh, thigh, DVec3::X, HINGE_DIRECTION));
        }
    }
}

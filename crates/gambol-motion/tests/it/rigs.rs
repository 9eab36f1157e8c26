//! One body built in many ways, and a walk for it.

use std::f32::consts::TAU;

use gambol_motion::Rig;
use gambol_motion::humanoid::Humanoid;
use gambol_motion::retarget::{Actor, Casting, Options, Retargeted, retarget_group};
use gambol_scene::{
    Aabb, Channel, Clip, Geometry, Graph, Hierarchy, Influences, Keys, Local, Material, Model, Node, NodeId, Skin,
    Skinning, Track, Trs,
};
use glam::{Affine3A, Quat, Vec3};

/// Each joint's parent and its place in a T-pose. The last eight are the left side, which is then mirrored.
const JOINTS: [(usize, [f32; 3]); 13] = [
    (0, [0.0, 0.98, 0.0]),
    (0, [0.0, 1.1, 0.0]),
    (1, [0.0, 1.28, 0.0]),
    (2, [0.0, 1.5, 0.0]),
    (3, [0.0, 1.6, 0.0]),
    (2, [0.04, 1.44, 0.0]),
    (5, [0.18, 1.44, 0.0]),
    (6, [0.46, 1.44, 0.0]),
    (7, [0.71, 1.44, 0.0]),
    (0, [0.09, 0.92, 0.0]),
    (9, [0.09, 0.5, 0.0]),
    (10, [0.09, 0.08, 0.0]),
    (11, [0.09, 0.01, 0.14]),
];

/// Names in the order of the joints. `%` is Left or Right, `#` is L or R, and `@` is l or r.
pub const NAMINGS: [&str; 9] = [
    "m:Hips,m:Spine,m:Spine1,m:Neck,m:Head,m:%Shoulder,m:%Arm,m:%ForeArm,m:%Hand,m:%UpLeg,m:%Leg,m:%Foot,m:%ToeBase",
    "Bip01 Pelvis,Bip01 Spine,Bip01 Spine1,Bip01 Neck,Bip01 Head,Bip01 # Clavicle,Bip01 # UpperArm,Bip01 # Forearm,\
     Bip01 # Hand,Bip01 # Thigh,Bip01 # Calf,Bip01 # Foot,Bip01 # Toe0",
    "hip,abdomenLower,chestUpper,neckLower,head,@Collar,@ShldrBend,@ForearmBend,@Hand,@ThighBend,@Shin,@Foot,@Toe",
    "DEF-spine,DEF-spine.001,DEF-spine.003,DEF-spine.004,DEF-spine.006,DEF-shoulder.#,DEF-upper_arm.#,DEF-forearm.#,\
     DEF-hand.#,DEF-thigh.#,DEF-shin.#,DEF-foot.#,DEF-toe.#",
    "pelvis,spine_01,spine_03,neck_01,head,clavicle_@,upperarm_@,lowerarm_@,hand_@,thigh_@,calf_@,foot_@,ball_@",
    "J_Bip_C_Hips,J_Bip_C_Spine,J_Bip_C_Chest,J_Bip_C_Neck,J_Bip_C_Head,J_Bip_#_Shoulder,J_Bip_#_UpperArm,\
     J_Bip_#_LowerArm,J_Bip_#_Hand,J_Bip_#_UpperLeg,J_Bip_#_LowerLeg,J_Bip_#_Foot,J_Bip_#_ToeBase",
    "Pelvis,Spine1,Spine3,Neck,Head,#_Collar,#_Shoulder,#_Elbow,#_Wrist,#_Hip,#_Knee,#_Ankle,#_Foot",
    "Hips,Chest,Chest2,Neck,Head,%Collar,%Shoulder,%Elbow,%Wrist,%Hip,%Knee,%Ankle,%Toe",
    ",,,,,,,,,,,,",
];

#[derive(Clone, Copy)]
pub struct Build {
    pub naming: usize,
    /// Picks each bone's own axes; 0 is the world's.
    pub axes: u32,
    /// Radians that the arms hang below a T-pose.
    pub droop: f32,
    pub size: f32,
    /// The scale of the node above the hips, which the bones' lengths make up for.
    pub armature: f32,
}

pub const PLAIN: Build = Build { naming: 0, axes: 0, droop: 0.0, size: 1.0, armature: 1.0 };

pub struct Body {
    pub graph: Graph,
    /// The trunk, the left side, and the right side.
    pub joints: Vec<NodeId>,
}

impl Build {
    pub fn body(self) -> Body {
        let mut graph = Graph::default();
        let top = Affine3A::from_scale(Vec3::splat(self.armature));
        let armature = graph.add(None, Node { local: Local::from_matrix(top), ..Node::named("armature") });
        let (names, mut joints) = (NAMINGS[self.naming].split(',').collect::<Vec<_>>(), Vec::new());
        for k in 0..21 {
            let (row, side) = if k < 13 { (k, "Left") } else { (k - 8, "Right") };
            let (parent, mut place) = (JOINTS[row].0, Vec3::from(JOINTS[row].1));
            if matches!(row, 7 | 8) {
                place =
                    Vec3::from(JOINTS[6].1) + Quat::from_rotation_z(-self.droop) * (place - Vec3::from(JOINTS[6].1));
            }
            place.x *= if k < 13 { 1.0 } else { -1.0 };
            let parent =
                if k == 0 { armature } else { joints[if k >= 13 && parent >= 5 { parent + 8 } else { parent }] };
            let seed = (self.axes * (k as u32 + 3)) as f32;
            let axes = Quat::from_scaled_axis(Vec3::new(seed.sin(), (1.7 * seed).sin(), (2.9 * seed).sin()) * 2.0);
            let world = Affine3A::from_scale_rotation_translation(Vec3::splat(self.armature), axes, place * self.size);
            let name = names[row].replace('%', side).replace('#', &side[..1]).replace('@', &side[..1].to_lowercase());
            let local = Trs::nearest(&(graph.world(parent).inverse() * world)).into();
            joints.push(graph.add(Some(parent), Node { local, is_joint: true, ..Node::named(name) }));
        }
        Body { graph, joints }
    }
}

impl Body {
    /// A second's lopsided cycle that goes 1.2 m along Z, for the plain build.
    pub fn walk(&self, frames: usize) -> Clip {
        let times: Vec<f32> = (0..frames).map(|k| k as f32 / (frames - 1) as f32).collect();
        let track = |joint: usize, channel, value: &dyn Fn(f32) -> Vec<f32>| {
            let values: Vec<f32> = times.iter().flat_map(|&time| value(time)).collect();
            Track { node: self.joints[joint], channel, keys: Keys::linear(times.clone(), values) }
        };
        let swings = [
            (2, Vec3::Y, 0.0, 0.2),
            (4, Vec3::X, 0.1, 0.2),
            (6, Vec3::Z, -0.9, 0.3),
            (7, Vec3::Y, -0.8, 0.4),
            (14, Vec3::Z, 0.4, 0.5),
            (15, Vec3::Y, 0.5, 0.2),
            (9, Vec3::X, -0.2, 0.3),
            (10, Vec3::X, 0.4, 0.1),
            (17, Vec3::X, -0.2, -0.3),
            (18, Vec3::X, 0.4, -0.1),
        ];
        let turns = swings.map(|(joint, axis, mean, swing)| {
            track(joint, Channel::Rotation, &|time| {
                Quat::from_axis_angle(axis, mean + swing * (TAU * time).cos()).to_array().to_vec()
            })
        });
        let travel = track(0, Channel::Translation, &|time| vec![0.0, 0.96, 1.2 * time]);
        Clip {
            name: "walk".to_owned(),
            duration: 1.0,
            rate: Some((frames - 1) as f64),
            tracks: turns.into_iter().chain([travel]).collect(),
        }
    }

    pub fn positions(&self, clip: &Clip, time: f64) -> Vec<Vec3> {
        let hierarchy = Hierarchy::new(&self.graph);
        let mut pose = hierarchy.rest_pose(&self.graph);
        hierarchy.bind(clip).sample(time, &mut pose);
        hierarchy.update(&mut pose);
        self.joints.iter().map(|&joint| pose.worlds[hierarchy.index_of(joint).unwrap()].translation.into()).collect()
    }
}

/// Adds a mesh of boxes, each given in the world and bound to one of `joints`. The mesh has so many units to the metre.
pub fn skin_with_boxes(graph: &mut Graph, joints: &[NodeId], boxes: &[(usize, Aabb)], units: f32) {
    let mut geometry = Geometry::default();
    let mut influences = Influences { per_vertex: 1, ..Influences::default() };
    for &(joint, bounds) in boxes {
        let first = geometry.positions.len() as u32;
        let corner = |k: usize| Vec3::select([1, 2, 4].map(|bit| k & bit != 0).into(), bounds.max, bounds.min);
        geometry.positions.extend((0..8).map(|k| corner(k) * units));
        for [a, b, c, d] in [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]] {
            geometry.indices.extend([a, b, c, a, c, d].map(|k| first + k));
        }
        influences.joints.extend([joint as u32; 8]);
        influences.weights.extend([1.0; 8]);
    }
    geometry.influences = Some(influences);
    let world_from_mesh = Affine3A::from_scale(Vec3::splat(units.recip()));
    let joint_from_mesh = joints.iter().map(|&joint| graph.world(joint).inverse() * world_from_mesh).collect();
    let skin = Skin { joints: joints.to_vec(), joint_from_mesh, method: Skinning::Linear };
    let model = Model::single(geometry, Material::default());
    graph.add(None, Node { model: Some(model.into()), skin: Some(skin.into()), ..Node::named("skin") });
}

/// The half sizes of the box on the trunk's joints, for [`Body::dress`].
pub const SLIM: Vec3 = Vec3::new(0.12, 0.1, 0.09);
/// The length of a hand's box, and half the thickness of every limb's.
pub const HAND: f32 = 0.16;
pub const LIMB: f32 = 0.03;

impl Body {
    /// Skins a plain build with a box on each bone.
    pub fn dress(mut self, trunk: Vec3) -> Self {
        let places: Vec<Vec3> = self.joints.iter().map(|&joint| self.graph.world(joint).translation.into()).collect();
        let mut boxes = Vec::new();
        for (joint, &place) in places.iter().enumerate() {
            let bounds = match if joint < 13 { joint } else { joint - 8 } {
                0..=2 => Aabb::of([place - trunk, place + trunk]),
                4 => Aabb::of([place + Vec3::Y * 0.06]).inflated(0.09),
                // The last two are a tail's.
                6 | 7 | 9 | 10 | 13 | 14 => Aabb::of([place, places[joint + 1]]).inflated(LIMB),
                8 => Aabb::of([
                    place + Vec3::X * LIMB.copysign(place.x),
                    place + Vec3::X * (HAND - LIMB).copysign(place.x),
                ])
                .inflated(LIMB),
                11 => Aabb::of([place + Vec3::new(-0.04, 0.0, -0.05), place.with_y(0.0) + Vec3::new(0.04, 0.0, 0.16)]),
                _ => continue,
            };
            boxes.push((joint, bounds));
        }
        skin_with_boxes(&mut self.graph, &self.joints, &boxes, 1.0);
        self
    }

    /// As [`Body::dress`], with three more joints: the root, the middle and the tip of a tail that hangs behind the hips.
    pub fn dress_with_tail(mut self, trunk: Vec3) -> (Self, [NodeId; 3]) {
        let mut parent = self.joints[0];
        let tail = [Vec3::NEG_Z * 0.3, Vec3::NEG_Y * 0.45, Vec3::NEG_Y * 0.45].map(|offset| {
            let local = Trs::from_translation(offset).into();
            parent = self.graph.add(Some(parent), Node { local, is_joint: true, ..Node::named("tail") });
            parent
        });
        self.joints.extend(tail);
        (self.dress(trunk), tail)
    }

    /// Scales the offsets of a joint of the left side and of its twin.
    pub fn stretch(mut self, joint: usize, factor: f32) -> Self {
        for joint in [joint, joint + 8] {
            self.graph[self.joints[joint]].local.trs_mut().translation *= factor;
        }
        self
    }

    /// A second of one pose of the plain build. A turn of a left joint is mirrored on the right.
    pub fn held(&self, hips: Vec3, turns: &[(usize, Quat)]) -> Clip {
        let track = |joint: usize, channel, value: &[f32]| Track {
            node: self.joints[joint],
            channel,
            keys: Keys::linear([0.0], value),
        };
        let mut tracks = vec![track(0, Channel::Translation, &hips.to_array())];
        for &(joint, turn) in turns {
            tracks.push(track(joint, Channel::Rotation, &turn.to_array()));
            if joint > 4 {
                tracks.push(track(joint + 8, Channel::Rotation, &[turn.x, -turn.y, -turn.z, turn.w]));
            }
        }
        Clip { name: "pose".to_owned(), duration: 1.0, rate: Some(10.0), tracks }
    }

    pub fn world(&self, clip: &Clip, time: f64, node: NodeId) -> Affine3A {
        let hierarchy = Hierarchy::new(&self.graph);
        let mut pose = hierarchy.rest_pose(&self.graph);
        hierarchy.bind(clip).sample(time, &mut pose);
        hierarchy.update(&mut pose);
        pose.worlds[hierarchy.index_of(node).unwrap()]
    }

    /// The box around the posed vertices of some of a dressed body's joints.
    pub fn skin(&self, clip: &Clip, time: f64, joints: impl IntoIterator<Item = usize>) -> Aabb {
        let (_, mesh) = self.graph.iter().find(|(_, node)| node.skin.is_some()).unwrap();
        let geometry = &mesh.model.as_ref().unwrap().parts()[0].geometry;
        let mut bounds = Aabb::EMPTY;
        for joint in joints {
            let world_from_mesh =
                self.world(clip, time, self.joints[joint]) * mesh.skin.as_ref().unwrap().joint_from_mesh[joint];
            let owners = geometry.positions.iter().zip(&geometry.influences.as_ref().unwrap().joints);
            for (&position, _) in owners.filter(|(_, owner)| **owner as usize == joint) {
                bounds = bounds.including(world_from_mesh.transform_point3(position));
            }
        }
        bounds
    }

    /// Another body's clip, put on this one.
    pub fn perform(&self, performer: &Graph, clip: &Clip, skin_contacts: bool) -> Retargeted {
        let rigs = [&self.graph, performer].map(Rig::new);
        let bodies = rigs.each_ref().map(|rig| Humanoid::find(rig).unwrap());
        let [character, performer] = [0, 1].map(|k| Actor { rig: &rigs[k], body: &bodies[k], axes_unknown: false });
        let cast = [Casting { character, nodes: 0..self.graph.len(), performer }];
        retarget_group(
            &cast,
            clip,
            Options { skin_contacts, recentre: true, states_heading: false, travel_scale: None },
        )
        .unwrap()
    }
}

//! Rigs with more, less or other than the plain humanoid's joints, which must move as the plain one does.

use std::f32::consts::PI;
use std::sync::Arc;

use gambol_motion::Rig;
use gambol_motion::clips::Editor;
use gambol_motion::humanoid::{Bone, Humanoid, Side, Unmapped};
use gambol_motion::retarget::carry_morphs;
use gambol_scene::{
    Channel, Clip, Geometry, Graph, Keys, Local, Material, Model, Morph, MorphBind, Node, NodeId, Role, Track, Trs,
};
use glam::{Quat, Vec3};

use crate::rigs::{Body, Build, NAMINGS, PLAIN, SLIM};

fn add_joint(graph: &mut Graph, parent: Option<NodeId>, name: &str, place: Vec3) -> NodeId {
    let node =
        graph.add(None, Node { local: Trs::from_translation(place).into(), is_joint: true, ..Node::named(name) });
    rehang(graph, node, parent);
    node
}

/// Gives a node another parent, and leaves it where it is.
fn rehang(graph: &mut Graph, node: NodeId, parent: Option<NodeId>) {
    let world = graph.world(node);
    graph.set_parent(node, parent).unwrap();
    graph[node].local = Local::from_matrix(parent.map_or(world, |parent| graph.world(parent).inverse() * world));
}

fn walked(character: &Body) -> Clip {
    let performer = PLAIN.body();
    character.perform(&performer.graph, &performer.walk(16), false).clip
}

fn assert_walks_as_the_plain_rig(character: &Body) {
    let plain = PLAIN.body().dress(SLIM);
    let expected = plain.positions(&walked(&plain), 0.4);
    for (joint, place) in character.positions(&walked(character), 0.4).into_iter().enumerate() {
        assert!(place.distance(expected[joint]) < 1e-3, "joint {joint} is at {place}, not {}", expected[joint]);
    }
}

#[test]
fn thighs_under_the_spine_and_collarbones_under_the_neck() {
    let mut biped = Build { naming: 1, ..PLAIN }.body();
    for (joint, parent) in [(9, 1), (17, 1), (5, 3), (13, 3)] {
        rehang(&mut biped.graph, biped.joints[joint], Some(biped.joints[parent]));
    }
    assert_walks_as_the_plain_rig(&biped.dress(SLIM));
}

#[test]
fn japanese_names_and_a_pelvis_beside_the_spine() {
    let mut mmd = PLAIN.body();
    let limbs = ["左", "右"].map(|side| {
        ["肩", "腕", "ひじ", "手首", "足Ｄ", "ひざD", "足首D", "足先EX"].map(|part| format!("{side}{part}"))
    });
    let names = ["下半身", "上半身", "上半身２", "首", "頭"].map(str::to_owned).into_iter().chain(limbs.concat());
    for (&joint, name) in mmd.joints.iter().zip(names) {
        mmd.graph[joint].name = name;
    }
    let centre = add_joint(&mut mmd.graph, None, "センター", Vec3::Y * 0.6);
    for joint in [0, 1] {
        rehang(&mut mmd.graph, mmd.joints[joint], Some(centre));
    }
    assert_walks_as_the_plain_rig(&mmd.dress(SLIM));
}

#[test]
fn limbs_that_hang_from_a_control_skeleton() {
    let mut rigify = Build { naming: 3, ..PLAIN }.body();
    let pelvis = add_joint(&mut rigify.graph, None, "ORG-spine", Vec3::Y * 0.98);
    let chest = add_joint(&mut rigify.graph, Some(pelvis), "ORG-spine.003", Vec3::Y * 1.28);
    add_joint(&mut rigify.graph, Some(chest), "head", Vec3::Y * 1.6);
    for (joint, parent) in [(9, pelvis), (17, pelvis), (5, chest), (6, chest), (13, chest), (14, chest)] {
        rehang(&mut rigify.graph, rigify.joints[joint], Some(parent));
    }
    let armature = rigify.graph.roots().next();
    rehang(&mut rigify.graph, pelvis, armature);
    let rigify = rigify.dress(SLIM);
    assert_walks_as_the_plain_rig(&rigify);

    // Its travel is on several top joints, and comes off them all.
    let clip = walked(&rigify);
    let editor = Editor { rig: &Rig::new(&rigify.graph), axes_unknown: false };
    let gone = |clip: &Clip| {
        let [start, end] = [0.0, clip.duration].map(|time| rigify.positions(clip, time));
        [0, 4, 9].map(|joint| start[joint].distance(end[joint]))
    };
    assert!(
        gone(&clip).iter().all(|&far| far > 0.2) && gone(&editor.in_place(&clip).unwrap()).iter().all(|&far| far < 0.1)
    );
}

#[test]
fn a_coats_skeleton_an_ik_bone_and_a_stray_part_follow_their_bones() {
    let mut character = PLAIN.body().dress(SLIM);
    let armature = character.graph.roots().next();
    let marker = add_joint(&mut character.graph, armature, "ik_foot_l", Vec3::new(0.09, 0.08, 0.0));
    let hat = add_joint(&mut character.graph, armature, "hat", Vec3::Y * 1.8);
    let mesh = Geometry { positions: vec![Vec3::ZERO; 3], indices: vec![0, 1, 2], ..Geometry::default() };
    character
        .graph
        .add(Some(hat), Node { model: Some(Model::single(mesh, Material::default()).into()), ..Node::default() });
    let coat = PLAIN.body().dress(SLIM);
    let copies = character.graph.graft(None, &coat.graph);
    let clip = walked(&character);
    let at = |node: NodeId| character.world(&clip, 0.4, node);
    for (own, coats) in character.joints.iter().zip(&coat.joints) {
        assert!(at(*own).translation.distance(at(copies[coats.slot()].unwrap()).translation) < 1e-4);
    }
    assert!(at(marker).abs_diff_eq(at(character.joints[11]), 1e-4));
    assert!(at(character.joints[4]).transform_point3(Vec3::Y * 0.2).distance(at(hat).translation.into()) < 1e-4);
}

#[test]
fn a_tail_turns_as_its_namesake_whatever_the_axes_and_a_wing_without_one_is_named() {
    let mut performer = PLAIN.body();
    let mut clip = performer.held(Vec3::Y * 0.98, &[]);
    let turn = Quat::from_rotation_y(1.0);
    for name in ["tail", "wing"] {
        let node = add_joint(&mut performer.graph, Some(performer.joints[0]), name, Vec3::new(0.0, 1.0, -0.1));
        let keys = Keys::linear([0.0, 1.0], [Quat::IDENTITY.to_array(), turn.to_array()].concat());
        clip.tracks.push(Track { node, channel: Channel::Rotation, keys });
    }
    let mut character = Build { axes: 4, naming: 4, armature: 0.01, ..PLAIN }.body();
    let tail = add_joint(&mut character.graph, Some(character.joints[0]), "Tail", Vec3::new(0.0, 1.0, -0.1));
    let result = character.perform(&performer.graph, &clip, false);
    assert!(Trs::nearest(&character.world(&result.clip, 1.0, tail)).rotation.angle_between(turn) < 2e-3);
    assert_eq!(result.left_out.iter().map(|&node| Rig::new(&performer.graph).name(node)).collect::<Vec<_>>(), ["wing"]);
}

#[test]
fn travel_on_a_root_bone_stays_there() {
    let rooted = |size: f32| {
        let mut body = Build { size, ..PLAIN }.body();
        let root = add_joint(&mut body.graph, None, "root", Vec3::ZERO);
        rehang(&mut body.graph, body.joints[0], Some(root));
        (body, root)
    };
    let (performer, their_root) = rooted(1.0);
    let mut clip = performer.walk(16);
    clip.tracks.retain(|track| track.channel == Channel::Rotation);
    let keys = Keys::linear([0.0, 1.0], [0.0, 0.0, 0.0, 0.0, 0.0, 1.2]);
    clip.tracks.push(Track { node: their_root, channel: Channel::Translation, keys });
    let (character, root) = rooted(0.5);
    let result = character.perform(&performer.graph, &clip, false).clip;
    assert!(character.world(&result, 1.0, root).translation.abs_diff_eq(glam::Vec3A::Z * 0.6, 1e-4));
    assert!((character.positions(&result, 1.0)[0].z - 0.6).abs() < 1e-3);
}

#[test]
fn a_palm_that_carries_a_middle_hand_is_the_wrist() {
    let mut body = PLAIN.body();
    body.graph[body.joints[8]].name = "Palm.L".into();
    add_joint(&mut body.graph, Some(body.joints[8]), "MiddleHand.L", Vec3::new(0.78, 1.44, 0.0));
    let rig = Rig::new(&body.graph);
    assert_eq!(rig.name(Humanoid::find(&rig).unwrap().required(Bone::Hand(Side::Left))), "Palm.L");
}

#[test]
fn a_tail_lies_on_the_floor_and_the_body_does_not_rise_for_it() {
    let performer = PLAIN.body();
    let (character, tail) = PLAIN.body().dress_with_tail(SLIM);
    // Kneeling, so that a tail of 0.9 m which hangs straight down is too long.
    let kneeling =
        performer.held(Vec3::Y * 0.53, &[(10, Quat::from_rotation_x(1.57)), (11, Quat::from_rotation_x(1.0))]);
    let clip = character.perform(&performer.graph, &kneeling, true).clip;
    let [root, _, tip] = tail.map(|joint| character.world(&clip, 0.5, joint).translation);
    assert!(root.y < 0.56 && (0.0..0.05).contains(&tip.y), "{root} to {tip}");
}

#[test]
fn a_tail_that_is_sat_on_and_swung_over_does_not_pop() {
    const FRAMES: usize = 60;
    let performer = PLAIN.body();
    let (character, tail) = PLAIN.body().dress_with_tail(SLIM);
    // The legs spread to the splits and close again, while the hips rock so that the tail points ahead and then behind.
    let times: Vec<f32> = (0..=FRAMES).map(|k| k as f32 / 30.0).collect();
    let spread = |time: f32| 0.6 * (1.0 - (PI * time).cos());
    let track = |joint: usize, channel, value: &dyn Fn(f32) -> Vec<f32>| {
        let values: Vec<f32> = times.iter().flat_map(|&time| value(time)).collect();
        Track { node: performer.joints[joint], channel, keys: Keys::linear(times.clone(), values) }
    };
    let rock = |time: f32| Quat::from_rotation_x(0.5 * (PI * time).sin());
    let thigh =
        |time, sign: f32| (rock(time).conjugate() * Quat::from_rotation_z(sign * spread(time))).to_array().to_vec();
    let tracks = vec![
        track(0, Channel::Translation, &|time| vec![0.0, 0.14 + 0.84 * spread(time).cos(), 0.0]),
        track(0, Channel::Rotation, &|time| rock(time).to_array().to_vec()),
        track(9, Channel::Rotation, &|time| thigh(time, 1.0)),
        track(17, Channel::Rotation, &|time| thigh(time, -1.0)),
    ];
    let splits = Clip { name: "splits".to_owned(), duration: 2.0, rate: Some(30.0), tracks };
    let clip = character.perform(&performer.graph, &splits, true).clip;
    let tips: Vec<_> = times.iter().map(|&time| character.world(&clip, time.into(), tail[2]).translation).collect();
    assert!(tips.iter().all(|tip| tip.y > 0.0) && tips[0].distance(tips[FRAMES]) < 0.01, "{tips:?}");
    for (frame, three) in tips.windows(3).enumerate() {
        assert!((three[0] + three[2] - 2.0 * three[1]).length() < 0.1, "{three:?} at frame {frame}");
    }
}

#[test]
fn legs_whose_feet_have_no_mesh_stand_on_their_shins() {
    let mut character = PLAIN.body().dress(SLIM);
    let (id, mesh) = character.graph.iter().find(|(_, node)| node.skin.is_some()).unwrap();
    let mut geometry = (*mesh.model.as_ref().unwrap().parts()[0].geometry).clone();
    // Each shoe shrinks into its ankle, and becomes part of the shin.
    for (position, joint) in geometry.positions.iter_mut().zip(&mut geometry.influences.as_mut().unwrap().joints) {
        if matches!(*joint, 11 | 19) {
            *position = Vec3::new(0.09_f32.copysign(position.x), 0.08, 0.0);
            *joint -= 1;
        }
    }
    character.graph[id].model = Some(Model::single(geometry, Material::default()).into());
    let performer = PLAIN.body();
    let clip = character.perform(&performer.graph, &performer.held(Vec3::Y * 0.98, &[]), false).clip;
    assert!(character.skin(&clip, 0.5, [10, 18]).min.y.abs() < 1e-3);
}

#[test]
fn fingers_on_the_forearm_are_not_taken_for_the_hand() {
    let mut body = PLAIN.body();
    for (forearm, side, sign) in [(7, "Left", 1.0), (15, "Right", -1.0)] {
        body.graph.remove(body.joints[forearm + 1]).unwrap();
        for (finger, ahead) in [("Thumb1", 0.03), ("Index1", -0.03)] {
            let place = Vec3::new(0.76 * sign, 1.44, ahead);
            add_joint(&mut body.graph, Some(body.joints[forearm]), &format!("{side}{finger}"), place);
        }
    }
    let graph = with_stand_ins(&body.graph);
    let rig = Rig::new(&graph);
    let found = Humanoid::find(&rig).unwrap();
    assert_eq!(rig.name(found.required(Bone::Finger(Side::Left, 1, 0))), "LeftIndex1");
    assert!(rig.position(found.required(Bone::Hand(Side::Left))).distance(Vec3::new(0.7, 1.44, 0.0)) < 0.02);
}

#[test]
fn declared_bones_outrank_names() {
    let mut body = PLAIN.body();
    let parts = ["Shoulder", "UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot", "Toes"];
    let limbs = ["right", "left"].map(|side| parts.map(|part| format!("{side}{part}")));
    let names = ["hips", "spine", "chest", "neck", "head"].map(str::to_owned).into_iter().chain(limbs.concat());
    for (&joint, name) in body.joints.iter().zip(names) {
        body.graph[joint].role = Some(Arc::new(Role::Bone(name)));
    }
    let rig = Rig::new(&body.graph);
    assert_eq!(rig.name(Humanoid::find(&rig).unwrap().required(Bone::Hand(Side::Left))), "m:RightHand");
}

fn with_stand_ins(graph: &Graph) -> Graph {
    let rig = Rig::new(graph);
    let Err(Unmapped::Partial(found)) = Humanoid::find(&rig) else { panic!("nothing is missing") };
    found.with_stand_ins(&rig).unwrap()
}

#[test]
fn arms_without_hands_point_as_whole_ones_do() {
    let whole = PLAIN.body();
    let mut character = PLAIN.body();
    for hand in [8, 16] {
        character.graph.remove(character.joints[hand]).unwrap();
    }
    character.graph = with_stand_ins(&character.graph);
    let elbow = character.world(&walked(&character), 0.4, character.joints[7]);
    assert!(elbow.abs_diff_eq(whole.world(&walked(&whole), 0.4, whole.joints[7]), 1e-3));
}

#[test]
fn fingers_on_a_forearm_keep_their_sockets_however_the_performer_bends_its_wrist() {
    let performer = PLAIN.body();
    let bent = performer.held(Vec3::Y * 0.98, &[(7, Quat::from_rotation_y(-1.0)), (8, Quat::from_rotation_z(1.0))]);
    let mut character = PLAIN.body();
    let mut fingers = Vec::new();
    for (forearm, side, sign) in [(7, "Left", 1.0), (15, "Right", -1.0)] {
        character.graph.remove(character.joints[forearm + 1]).unwrap();
        let forearm = character.joints[forearm];
        for (finger, ahead) in [("Thumb1", 0.03), ("Index1", -0.03)] {
            let place = Vec3::new(0.76 * sign, 1.44, ahead);
            fingers.push((forearm, add_joint(&mut character.graph, Some(forearm), &format!("{side}{finger}"), place)));
        }
    }
    character.graph = with_stand_ins(&character.graph);
    let clip = character.perform(&performer.graph, &bent, false).clip;
    for (forearm, finger) in fingers {
        let local = character.world(&clip, 0.5, forearm).inverse() * character.world(&clip, 0.5, finger);
        assert!(local.abs_diff_eq(character.graph[finger].local.matrix(), 1e-4), "{local}");
    }
}

#[test]
fn long_arms_that_dip_through_the_floor_do_not_lift_the_whole_clip() {
    // Arms of 2.1 m hang straight down in the second half, from shoulders that are 1.44 m high.
    let performer = PLAIN.body().stretch(7, 4.0).stretch(8, 4.0);
    let mut clip = performer.held(Vec3::Y * 0.98, &[]);
    for (arm, sign) in [(6, -1.0), (14, 1.0)] {
        let turns = [0.0, 0.0, 1.57].map(|angle| Quat::from_rotation_z(sign * angle).to_array());
        let keys = Keys::linear([0.0, 0.4, 0.6], turns.concat());
        clip.tracks.push(Track { node: performer.joints[arm], channel: Channel::Rotation, keys });
    }
    let character = PLAIN.body().dress(SLIM);
    let result = character.perform(&performer.graph, &clip, true).clip;
    for time in [0.0, 0.3, 0.9] {
        let sole = character.skin(&result, time, [11]).min.y;
        assert!(sole.abs() < 0.01, "the sole is at {sole} at {time} s");
    }
}

#[test]
fn an_upper_body_stands_on_the_spot() {
    let mut performer = PLAIN.body();
    let walk = performer.walk(16);
    let expected = performer.positions(&walk, 0.4);
    for thigh in [9, 17] {
        performer.graph.remove(performer.joints[thigh]).unwrap();
    }
    let character = Build { naming: NAMINGS.len() - 2, ..PLAIN }.body().dress(SLIM);
    let clip = character.perform(&with_stand_ins(&performer.graph), &walk, true).clip;
    let places = character.positions(&clip, 0.4);
    assert!((places[8] - places[0]).distance(expected[8] - expected[0]) < 5e-3);
    assert!(places[11].distance(character.positions(&clip, 0.9)[11]) < 5e-3);
    assert!(character.skin(&clip, 0.4, [11]).min.y.abs() < 5e-3);
}

#[test]
fn morph_weights_and_expressions_go_by_name() {
    let face = |mesh: &str, targets: &[&str]| {
        let morphs = targets.iter().map(|&name| Morph { name: name.to_owned(), ..Morph::default() }).collect();
        let model = Model::single(Geometry { morphs, ..Geometry::default() }, Material::default());
        let mut graph = Graph::default();
        let node = graph.add(None, Node { model: Some(model.into()), ..Node::named(mesh) });
        (graph, node)
    };
    let (mut motion, mesh) = face("Head", &["shapes.smile", "shapes.blink", "shapes.snarl"]);
    let happy =
        motion.add(None, Node { role: Some(Arc::new(Role::Expression("happy".to_owned()))), ..Node::default() });
    let tracks = vec![
        Track { node: mesh, channel: Channel::Weights, keys: Keys::linear([0.0, 1.0], [0.0, 0.0, 0.0, 1.0, 0.4, 0.2]) },
        Track {
            node: happy,
            channel: Channel::Translation,
            keys: Keys::linear([0.0, 2.0], [0.0, 0.0, 0.0, 1.0, 0.0, 0.0]),
        },
    ];
    let (mut character, own) = face("Face", &["Blink", "cheeks", "smile"]);
    let bind = MorphBind { expression: "happy".to_owned(), morph: 1, weight: 0.5 };
    character[own].role = Some(Arc::new(Role::Face(vec![bind])));
    let carried =
        carry_morphs(&Rig::new(&character), 0..1, &Rig::new(&motion), 0..2, &Clip { tracks, ..Clip::default() });
    assert_eq!(carried.tracks[0].keys.sample_vec3(1.0), Vec3::new(0.4, 0.25, 1.0));
    assert_eq!(carried.left_out, ["shapes.snarl"]);
}

#[test]
fn a_joint_called_hand_is_the_wrist_whatever_the_proportions() {
    let mut body = Build { naming: 8, ..PLAIN }.body();
    for (wrist, name) in [(8, "hand_L"), (16, "hand_R")] {
        body.graph[body.joints[wrist]].name = name.to_owned();
        // The forearm is cut short, so that a knuckle lies where a wrist would.
        let along = body.graph[body.joints[wrist]].local.trs().translation;
        body.graph[body.joints[wrist]].local.trs_mut().translation = 0.7 * along;
        let mut parent = body.joints[wrist];
        for share in [0.3, 0.4] {
            let local = Trs::from_translation(share * along).into();
            parent = body.graph.add(Some(parent), Node { local, is_joint: true, ..Default::default() });
        }
    }
    let rig = Rig::new(&body.graph);
    assert_eq!(rig.name(Humanoid::find(&rig).unwrap().arm(Side::Left)[2]), "hand_L");
}

#[test]
fn a_flat_hand_that_was_bound_rolled_lies_as_the_performers_does() {
    let mut body = PLAIN.body().dress(SLIM);
    let (mesh, node) = body.graph.iter().find(|(_, node)| node.skin.is_some()).unwrap();
    let mut geometry = (*node.model.as_ref().unwrap().parts()[0].geometry).clone();
    let owners = geometry.influences.clone().unwrap().joints;
    let wrist = Vec3::new(0.0, 1.44, 0.0);
    for (at, _) in geometry.positions.iter_mut().zip(owners).filter(|(_, joint)| *joint == 8) {
        *at = wrist + Quat::from_rotation_x(0.8) * ((*at - wrist) * Vec3::new(1.0, 0.3, 1.5));
    }
    body.graph[mesh].model = Some(Model::single(geometry, Material::default()).into());
    let performer = PLAIN.body();
    let clip = body.perform(&performer.graph, &performer.held(Vec3::Y * 0.98, &[]), false).clip;
    assert!((body.skin(&clip, 0.5, [8]).size().y - 0.3 * 2.0 * crate::rigs::LIMB).abs() < 1e-3);
}

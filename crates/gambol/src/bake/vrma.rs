//! Bakes a humanoid's motion as a VRM animation, which plays on any VRM avatar.
//!
//! The file holds a skeleton of VRM's bones alone, in a T pose that faces +Z, in metres, with no rest rotations. Each
//! bone's keys are its turn in the world away from that pose, so they do not depend on the rig's own bone axes.

use std::collections::BTreeMap;

use gambol_formats::gltf::{self, Container, Details};
use gambol_motion::Rig;
use gambol_motion::humanoid::{Axes, Bone, Humanoid, Side};
use gambol_motion::retarget::rests_neutrally;
use gambol_scene::{Channel, Clip, Diagnostic, Keys, Node, Track, Trs, listed};
use glam::{Affine3A, Mat3, Quat, Vec3};

use super::{Bake, fitting, record, skin_error};
use crate::{Result, Scene};

/// The cosine of 10°. A limb this close to its direction in a T pose is taken to be in one.
const IN_T_POSE: f32 = 0.985;
/// The cosine of 30°. A body's axis this close to one of the file's is taken to be that axis.
const ALONG_AXIS: f32 = 0.866;
/// The heights above the sole of a toe joint and of an ankle, as shares of the leg's length.
const TOE_HEIGHT: f32 = 0.02;
const ANKLE_HEIGHT: f32 = 0.09;

/// One of VRM's bones.
struct HumanBone {
    name: String,
    parent: Option<usize>,
    /// The node of the rig that it follows.
    node: usize,
    /// For a limb: the node at its far end, and where it points in a T pose.
    aim: Option<(usize, Vec3)>,
    /// Whether it stays as it rests, however its parent is straightened.
    is_level: bool,
}

pub(super) fn encode(scene: &Scene, bake: &Bake, messages: &mut Vec<Diagnostic>) -> Result<gltf::Encoded> {
    let mut remarks = Vec::new();
    let content = Bake { exact: true, fps: bake.fps, ..Bake::new() }.keyed(scene, &mut remarks)?;
    messages.extend(remarks.into_iter().filter(|remark| remark.help() != Some(super::clip_set::KEEP_HELP)));
    let clip =
        content.clips.first().ok_or_else(|| Diagnostic::error("there is no motion to write as a VRM animation"))?;
    if content.clips.len() > 1 {
        let only = format!("the file holds one clip, so only \"{}\" of {} was written", clip.name, content.clips.len());
        messages.push(Diagnostic::warning(only).with_help("choose another with --clip"));
    }
    let rig = Rig::new(&content.graph);
    let body = Humanoid::find(&rig)
        .map_err(|why| why.diagnostic("the skeleton").with_help("a .vrma holds only a humanoid's motion"))?;
    let axes = Axes::of_rig(&rig, Some(&body), Some(clip), content.axes_unknown);
    let upright_from_file = if content.axes_unknown {
        messages
            .push(Diagnostic::note(format!("the input states no axes or unit; it is taken as {}", axes.describe())));
        axes.upright_from_file()
    } else {
        Affine3A::IDENTITY
    };
    if !rests_neutrally(&rig, &body) {
        let posed = "the skeleton rests in no T or A pose, so its feet, hands and trunk will be off by how they rest";
        messages.push(Diagnostic::warning(posed).with_help("give a character first, as in `bake hero.glb walk.fbx`"));
    }
    let bones = human_bones(&body);
    messages.extend(left_out(&rig, &bones, clip));

    let is_avatar = body.is_declared(&rig);
    let standing = if is_avatar { rig.clone() } else { rig.as_bound() };
    let body_from_file = facing_z(&body, &standing.rest.worlds);
    let body_from_upright = body_from_file * Trs::nearest(&upright_from_file).rotation.conjugate();
    // An avatar that rests facing another way, as those of VRM 0.x do, takes its motion round with it.
    let stands = (body_from_upright * Vec3::Y).y > ALONG_AXIS;
    let heading = if stands {
        Quat::from_xyzw(0.0, body_from_upright.y, 0.0, body_from_upright.w).normalize()
    } else {
        Quat::IDENTITY
    };
    let vrm_from_file = Affine3A::from_quat(heading) * upright_from_file;
    // Players take a VRM's own rest pose as its T pose, and scale the hips' path by their height there.
    let (mut places, turns) = t_pose(&standing, &bones, body_from_file, axes.metres_per_unit, is_avatar);
    let leg = body.leg_length(&rig.rest.worlds) * axes.metres_per_unit;
    let lowest = places.iter().map(|place| place.y).fold(0.0, f32::min);
    let resting = vrm_from_file.transform_point3(rig.position(bones[0].node));
    let is_on_floor = !content.axes_unknown
        && stands
        && ((-TOE_HEIGHT * leg..2.0 * ANKLE_HEIGHT * leg).contains(&(resting.y + lowest))
            || is_avatar && resting.y > 0.0);
    let sole = leg * if body.get(Bone::Toes(Side::Left)).is_some() { TOE_HEIGHT } else { ANKLE_HEIGHT };
    let hips = if is_on_floor { resting } else { Vec3::Y * (sole - lowest) };
    places.iter_mut().for_each(|place| *place += hips);

    let mut skeleton = gambol_scene::Scene::default();
    let mut ids = Vec::new();
    for (bone, place) in bones.iter().zip(&places) {
        let local = Trs::from_translation(place - bone.parent.map_or(Vec3::ZERO, |parent| places[parent]));
        let node = Node { local: local.into(), is_joint: true, ..Node::named(&bone.name) };
        ids.push(skeleton.graph.add(bone.parent.map(|parent| ids[parent]), node));
    }
    let rate = bake.fps.or(clip.rate).unwrap_or(record::DEFAULT_FPS);
    let times: Vec<f32> = record::frame_times(clip.duration, rate)?.into_iter().map(|time| time as f32).collect();
    let bound = rig.hierarchy.bind(clip);
    let mut pose = rig.rest.clone();
    let mut path = Vec::new();
    let mut rotations: Vec<Vec<Quat>> = vec![Vec::new(); bones.len()];
    for &time in &times {
        bound.sample(time.into(), &mut pose);
        rig.hierarchy.update(&mut pose);
        let placed = |bone: usize| Trs::nearest(&(vrm_from_file * pose.worlds[bones[bone].node]));
        let worlds: Vec<Quat> = (0..bones.len()).map(|bone| placed(bone).rotation * turns[bone].conjugate()).collect();
        path.extend(placed(0).translation.to_array());
        for ((bone, world), keys) in bones.iter().zip(&worlds).zip(&mut rotations) {
            let local = bone.parent.map_or(*world, |parent| worlds[parent].conjugate() * *world).normalize();
            keys.push(if keys.last().unwrap_or(&Quat::IDENTITY).dot(local) < 0.0 { -local } else { local });
        }
    }
    let mut tracks = vec![Track { node: ids[0], channel: Channel::Translation, keys: Keys::linear(&times[..], path) }];
    for (&node, keys) in ids.iter().zip(&rotations) {
        let values: Vec<f32> = keys.iter().flat_map(|key| key.to_array()).collect();
        tracks.push(Track { node, channel: Channel::Rotation, keys: Keys::linear(&times[..], values) });
    }
    let mut clip = Clip { rate: Some(rate), tracks, ..clip.clone() };
    if bake.fits_keys() {
        let skin = skin_error::Skin::new(&skeleton.graph);
        let mut fits = fitting::fit(&skin, std::slice::from_ref(&clip), bake.tolerance, false, &scene.stop)?;
        clip = fits.pop().flatten().map_or(clip, |fit| fit.clip);
    }
    skeleton.clips.push(clip);
    let details =
        Details { human_bones: bones.into_iter().map(|bone| bone.name).zip(ids).collect(), ..Details::default() };
    Ok(gltf::encode_with(&skeleton, &BTreeMap::new(), Container::Glb, &details)?)
}

/// The bones that the rig has, each after its parent, starting with the hips.
fn human_bones(body: &Humanoid) -> Vec<HumanBone> {
    let hips = body.required(Bone::Hips);
    let mut bones = vec![HumanBone { name: "hips".to_owned(), parent: None, node: hips, aim: None, is_level: false }];
    // Adds a bone if the rig has it, and gives the parent for the next in its chain.
    let mut add = |parent: usize, name: String, node: Option<usize>, aim: Option<(usize, Vec3)>| {
        let Some(node) = node else { return parent };
        bones.push(HumanBone { is_level: name.ends_with("Foot"), name, parent: Some(parent), node, aim });
        bones.len() - 1
    };
    // VRM requires a spine and a head. In a rig that lacks one, it moves with what it would hang from.
    let top = body.spine.last().copied().unwrap_or(hips);
    let mut chest = add(0, "spine".to_owned(), body.spine.first().copied().or(Some(hips)), None);
    chest = add(
        chest,
        "chest".to_owned(),
        body.spine.get(body.spine.len() / 2).copied().filter(|_| body.spine.len() > 1),
        None,
    );
    chest = add(chest, "upperChest".to_owned(), Some(top).filter(|_| body.spine.len() > 2), None);
    let neck = add(chest, "neck".to_owned(), body.neck.first().copied(), None);
    add(neck, "head".to_owned(), body.get(Bone::Head).or(body.neck.last().copied()).or(Some(top)), None);
    for (side, word, outwards) in [(Side::Left, "left", Vec3::X), (Side::Right, "right", Vec3::NEG_X)] {
        let [upper, lower, foot] = body.leg(side);
        let mut leg = add(0, format!("{word}UpperLeg"), Some(upper), Some((lower, Vec3::NEG_Y)));
        leg = add(leg, format!("{word}LowerLeg"), Some(lower), Some((foot, Vec3::NEG_Y)));
        leg = add(leg, format!("{word}Foot"), Some(foot), None);
        add(leg, format!("{word}Toes"), body.get(Bone::Toes(side)), None);
        let [upper, lower, hand] = body.arm(side);
        let mut arm = add(chest, format!("{word}Shoulder"), body.get(Bone::Shoulder(side)), None);
        arm = add(arm, format!("{word}UpperArm"), Some(upper), Some((lower, outwards)));
        arm = add(arm, format!("{word}LowerArm"), Some(lower), Some((hand, outwards)));
        arm = add(arm, format!("{word}Hand"), Some(hand), None);
        for (finger, name) in (0..).zip(["Thumb", "Index", "Middle", "Ring", "Little"]) {
            let segments =
                if finger == 0 { ["Metacarpal", "Proximal", "Distal"] } else { ["Proximal", "Intermediate", "Distal"] };
            let mut parent = arm;
            for (index, segment) in (0..).zip(segments) {
                parent =
                    add(parent, format!("{word}{name}{segment}"), body.get(Bone::Finger(side, finger, index)), None);
            }
        }
    }
    bones
}

/// The turn that stands the resting body along Y, with its left along X.
fn facing_z(body: &Humanoid, worlds: &[Affine3A]) -> Quat {
    let snapped = |direction: Vec3| {
        let axis = direction.abs().max_position();
        if direction[axis].abs() > ALONG_AXIS { Vec3::AXES[axis] * direction[axis].signum() } else { direction }
    };
    let up =
        snapped((body.between(Bone::UpperArm, worlds) - body.between(Bone::UpperLeg, worlds)).normalize_or(Vec3::Y));
    let left = snapped(body.across(Bone::UpperLeg, worlds).normalize_or(Vec3::X));
    let left = left.reject_from_normalized(up).normalize_or(up.any_orthonormal_vector());
    Quat::from_mat3(&Mat3::from_cols(left, up, left.cross(up))).normalize().conjugate()
}

/// Each bone's place, from the hips, and its node's rotation in the world, with the limbs straightened to a T pose
/// unless the rig `rests_in_one`.
fn t_pose(
    rig: &Rig,
    bones: &[HumanBone],
    body_from_file: Quat,
    metres_per_unit: f32,
    rests_in_one: bool,
) -> (Vec<Vec3>, Vec<Quat>) {
    let mut places: Vec<Vec3> = Vec::new();
    // What takes each bone from its rest in the file to the T pose.
    let mut corrections: Vec<Quat> = Vec::new();
    for bone in bones {
        let mut correction = body_from_file;
        let mut place = Vec3::ZERO;
        if let Some(parent) = bone.parent {
            let offset = rig.position(bone.node) - rig.position(bones[parent].node);
            place = places[parent] + corrections[parent] * offset * metres_per_unit;
            correction = if bone.is_level { body_from_file } else { corrections[parent] };
        }
        if let Some((end, wanted)) = bone.aim.filter(|_| !rests_in_one) {
            let direction = (correction * (rig.position(end) - rig.position(bone.node))).normalize_or(wanted);
            if direction.dot(wanted) < IN_T_POSE {
                correction = Quat::from_rotation_arc(direction, wanted) * correction;
            }
        }
        places.push(place);
        corrections.push(correction);
    }
    let turns =
        bones.iter().zip(corrections).map(|(bone, turn)| turn * Trs::nearest(&rig.rest.worlds[bone.node]).rotation);
    (places, turns.collect())
}

fn left_out(rig: &Rig, bones: &[HumanBone], clip: &Clip) -> Option<Diagnostic> {
    let mut lost: Vec<String> = Vec::new();
    for track in &clip.tracks {
        let Some(node) = rig.hierarchy.index_of(track.node) else { continue };
        let mut rows = track.keys.values.chunks(track.keys.width().max(1));
        let changes =
            rows.any(|row| row.iter().zip(&*track.keys.values).any(|(now, first)| (now - first).abs() > 1e-4));
        let carries = |bone: &HumanBone| bone.node == node || rig.is_above(node, bone.node);
        let what = match track.channel {
            Channel::Rotation if bones.iter().any(carries) => continue,
            Channel::Translation if carries(&bones[0]) => continue,
            Channel::Rotation => "rotation",
            Channel::Translation => "translation",
            Channel::Scale => "scale",
            Channel::Weights => "morph weights",
        };
        lost.extend(changes.then(|| format!("the {what} of \"{}\"", rig.label(node))));
    }
    let listed = listed(&lost);
    let warning = format!("a VRM animation turns a humanoid's bones and moves its hips, so this is left out: {listed}");
    (!lost.is_empty()).then(|| Diagnostic::warning(warning))
}

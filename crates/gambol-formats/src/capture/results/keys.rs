//! The keys under which models and datasets save motion, and the programs that they give away.
//!
//! In each list, an earlier key outranks a later one. Case does not count.

use gambol_scene::closest;

use super::super::data::Data;

/// The most keys of one frame that are read.
pub(super) const MOST: usize = 64;

pub const POSITION_KEYS: &[&str] = &[
    "joints",
    "positions",
    "joint_positions",
    "joints3d",
    "joints_3d",
    "keypoints3d_optim",
    "keypoints3d",
    "keypoints_3d",
    "keypoints",
    "landmarks",
    "motion",
    "motions",
    "frames",
];
/// Every joint's rotation, the root's first.
pub(super) const POSE: &[&str] =
    &["pose_world", "poses", "pose", "smpl_poses", "pose_aa", "fullpose", "full_pose", "thetas", "rots"];
pub(super) const ROOT: &[&str] = &["global_orient", "root_orient", "root_pose", "global_orientation"];
pub(super) const BODY: &[&str] = &["body_pose", "pose_body"];
pub(super) const BOTH_HANDS: &[&str] = &["pose_hand", "hand_pose"];
pub(super) const LEFT_HAND: &[&str] = &["left_hand_pose", "lhand_pose", "pose_lhand"];
pub(super) const RIGHT_HAND: &[&str] = &["right_hand_pose", "rhand_pose", "pose_rhand"];
pub(super) const TRANSLATION: &[&str] = &[
    "trans_world",
    "trans",
    "transl",
    "translation",
    "smpl_trans",
    "Th",
    "root_translation",
    "trans_orig",
    "cam_trans",
];
/// A translation that is the pelvis's own position, and not SMPL's displacement of the whole model.
pub(super) const PELVIS: &[&str] = &["root_position", "root_positions", "root_pos"];
pub(super) const BETAS: &[&str] = &["betas", "shapes", "beta", "smpl_betas"];
/// Only SMPL-X has a face.
pub(super) const FACE: &[&str] = &["jaw_pose", "pose_jaw", "expression", "leye_pose", "pose_eye"];
pub(super) const MODEL: &[&str] = &["surface_model_type", "model_type", "model"];
pub(super) const RATE: &[&str] = &["fps", "rate", "framerate", "frame_rate", "mocap_framerate", "mocap_frame_rate"];
/// Seconds from one frame to the next, and the time of each frame.
pub(super) const FRAME_TIME: &[&str] = &["dt", "frame_time", "frametime", "timestep"];
pub(in super::super) const TIMES: &[&str] =
    &["timestamps", "times", "time", "timestamp", "t", "timestamp_ms", "timestampMs", "time_ms", "frame_times"];
/// The number of each frame.
pub(super) const FRAME_NUMBERS: &[&str] =
    &["frame", "frames", "frame_id", "frame_idx", "frame_index", "frame_indices", "frame_number", "frame_numbers"];
pub(super) const DURATION: &[&str] = &["duration", "mocap_time_length"];
/// Dictionaries of settings, in which a rate, an axis, a unit or names may be kept too.
pub(super) const SETTINGS: &[&str] = &["meta", "metadata", "info", "config", "args"];
/// Parts of the names of numbers that could be a rate.
pub(super) const RATE_LIKE: &[&str] = &["fps", "framerate", "frame_rate", "sample_rate", "sampling", "freq", "hz"];
pub(super) const UP: &[&str] = &["up", "up_axis"];
/// Of positions and translations.
pub(super) const UNIT: &[&str] = &["unit", "units", "length_unit"];
pub(super) const NAMES: &[&str] = &["names", "joint_names", "joints"];
/// How many frames of each sample are real; the rest are padding.
pub(super) const LENGTHS: &[&str] = &["lengths", "length", "m_length", "m_lens"];
/// These may mean the same, or count something else, such as a video's frames or a model's window.
pub(super) const LENGTH_LIKE: &[&str] =
    &["seq_len", "seq_length", "motion_len", "motion_length", "motion_lengths", "num_frames", "n_frames", "nframes"];
/// The frames of the video in which a tracked person was seen.
pub(super) const FRAME_IDS: &[&str] = &["frame_ids", "frame_id"];
/// Of several forms of one motion, the one to read.
pub(super) const PREFERRED: &[&str] = &["smpl_params_global", "body_params_global"];

/// Parts of the names of entries that cannot move the body's joints: its surface and face, what it was estimated
/// from, and what was derived from it.
pub(super) const HARMLESS: &[&str] = &[
    "beta",
    "shape",
    "dmpl",
    "verts",
    "vertex",
    "vertices",
    "face",
    "jaw",
    "eye",
    "expr",
    "marker",
    "latent",
    "contact",
    "conf",
    "score",
    "visib",
    "mask",
    "box",
    "2d",
    "cam",
    "k_full",
    "net_outputs",
    "veloc",
    "loss",
    "time",
    "text",
    "label",
];
/// The same, as whole words, since they are parts of `rigid`, `video` and `travel`.
pub(super) const HARMLESS_WORDS: &[&str] = &["id", "ids", "idx", "tid", "vel", "vels"];
/// Parts of the names of entries that say which frames or joints to trust, unless they are of something else.
pub(super) const MASKS: &[&str] = &["mask", "valid", "visib", "conf", "score"];
pub(super) const NOT_OF_THE_JOINTS: &[&str] = &["contact", "static", "2d", "box", "hand", "face", "marker"];
/// Parts of the names of entries from which a body that stays in place could get its travel.
pub(super) const TRAVEL: &[&str] = &["cam", "vel"];
/// Parts of the names of entries that could move it, whatever their shape.
pub(super) const MOVING: &[&str] = &["scal", "trans", "offset", "orient", "rot", "unit", "coord", "floor"];

/// A program or dataset that is known by its keys, and what its makers' source says of its files.
#[derive(Debug)]
pub struct Maker {
    pub title: &'static str,
    signature: &'static [&'static str],
    /// Frames a second, where it always uses one rate or its videos usually have it.
    pub rate: Option<f64>,
    /// Another rate that files with these keys often have.
    pub rival_rate: Option<f64>,
    /// The axes that may be up, the usual one first. If there is only one, it is always so.
    pub ups: &'static [&'static str],
    /// Whether height 0 is known not to be the floor.
    pub lacks_floor: bool,
    /// The rig of its joints, or the body model of its rotations, as `--rig` names it.
    pub rig: Option<&'static str>,
    /// Whether its translation is the pelvis's own position, and not SMPL's displacement of the whole model.
    pub moves_pelvis: bool,
}

const PLAIN: Maker = Maker {
    title: "",
    signature: &[],
    rate: None,
    rival_rate: None,
    ups: &[],
    lacks_floor: false,
    rig: None,
    moves_pelvis: false,
};
/// Results from video, in the space of its camera, which looks along +Z with +Y down.
const CAMERA: Maker = Maker { rate: Some(30.0), ups: &["-y"], lacks_floor: true, ..PLAIN };
const AIST: Maker = Maker { title: "AIST++", rate: Some(60.0), ups: &["y"], lacks_floor: true, ..PLAIN };
const EASYMOCAP: Maker = Maker { title: "EasyMocap", rate: Some(30.0), ups: &["z", "y"], ..PLAIN };
const AMASS: Maker = Maker { title: "AMASS", ups: &["z", "y"], ..PLAIN };

/// The first whose whole signature is there is taken.
pub(super) const MAKERS: &[Maker] = &[
    Maker {
        title: "GVHMR",
        signature: &["smpl_params_global"],
        ups: &["y"],
        rig: Some("smplx"),
        lacks_floor: false,
        ..CAMERA
    },
    Maker { title: "GVHMR", signature: &["smpl_params_incam"], rig: Some("smplx"), ..CAMERA },
    Maker { title: "WHAM", signature: &["pose_world"], ups: &["y"], ..CAMERA },
    Maker { title: "4D-Humans", signature: &["tid"], ..CAMERA },
    Maker { title: "VIBE", signature: &["orig_cam", "frame_ids"], ..CAMERA },
    Maker { signature: &["smpl_scaling"], ..AIST },
    Maker { signature: &["keypoints3d_optim"], rig: Some("coco"), ..AIST },
    Maker {
        title: "EDGE",
        signature: &["smpl_trans", "full_pose"],
        rate: Some(30.0),
        ups: &["z"],
        moves_pelvis: true,
        ..AIST
    },
    // Models trained on AIST++ keep its keys, but not always its axes or its rate.
    Maker { signature: &["smpl_poses"], rival_rate: Some(30.0), ups: &["y", "z"], ..AIST },
    Maker { signature: &["Rh", "Th"], ..EASYMOCAP },
    Maker { signature: &["keypoints3d", "id"], ..EASYMOCAP },
    Maker { title: "MDM", signature: &["motion", "lengths"], ..PLAIN },
    Maker { title: "MDM", signature: &["thetas", "root_translation"], moves_pelvis: true, ..PLAIN },
    Maker { title: "poselib", signature: &["skeleton_tree"], ups: &["z", "y"], ..PLAIN },
    Maker { signature: &["mocap_framerate"], ..AMASS },
    Maker { signature: &["mocap_frame_rate"], ..AMASS },
    Maker {
        title: "Inter-X",
        signature: &["pose_body", "pose_lhand"],
        rate: Some(120.0),
        ups: &["y", "z"],
        rig: Some("smplx"),
        ..PLAIN
    },
];

impl Maker {
    pub(super) fn of(signs: &[&str]) -> Option<&'static Self> {
        MAKERS.iter().find(|maker| maker.signature.iter().all(|key| signs.contains(key)))
    }
}

pub(super) fn signatures() -> impl Iterator<Item = &'static str> {
    MAKERS.iter().flat_map(|maker| maker.signature.iter().copied())
}

pub(in super::super) fn is_rotation_key(key: &str) -> bool {
    POSE.iter().chain(BODY).any(|known| known.eq_ignore_ascii_case(key))
}

/// Whether it is an array, a list of them, or something that was meant to be one.
pub(super) fn is_array(data: &Data, fewest_axes: usize) -> bool {
    match data {
        Data::Unread(_) => true,
        _ => data.shape().is_some_and(|shape| shape.len() >= fewest_axes),
    }
}

pub(super) fn is_ragged(data: &Data) -> bool {
    !data.items().is_empty() && data.shape().is_none() && data.items().iter().all(|item| is_array(item, 2))
}

pub(super) fn holds_motion(map: &Data) -> bool {
    let has = |keys: &[&str], axes| keys.iter().filter_map(|key| map.get(key)).any(|data| is_array(data, axes));
    has(POSITION_KEYS, 2) || has(POSE, 1) || has(BODY, 1)
}

/// Whether it is a record of one pose, and not of a motion.
pub(super) fn holds_one_frame(map: &Data) -> bool {
    let keys = BODY.iter().chain(POSE).chain(POSITION_KEYS);
    let Some(mut shape) = keys.filter_map(|key| map.get(key)).find_map(Data::shape) else { return false };
    shape.retain(|&length| length != 1);
    // A flat row, joints × numbers, or joints × 3 × 3.
    matches!(shape[..], [_] | [_, 3 | 4 | 6 | 9] | [_, 3, 3])
}

pub(super) fn is_easymocap(map: &Data) -> bool {
    map.get("Rh").or(map.get("keypoints3d")).is_some()
}

/// Whether a key is a number, or one such as `person1` or `P2`.
pub(super) fn names_a_person(key: &str) -> bool {
    const WORDS: [&str; 8] = ["", "p", "person", "subject", "actor", "body", "track", "human"];
    let word = key.trim_end_matches(|c: char| c.is_ascii_digit());
    word.len() < key.len() && WORDS.iter().any(|known| known.eq_ignore_ascii_case(word.trim_end_matches(['_', ' '])))
}

/// The known keys, starting with any that one of the dictionary's is near to.
pub(super) fn advice(map: &Data) -> String {
    let known = || POSITION_KEYS.iter().chain(POSE).chain(BODY).copied();
    let near = map.entries().iter().take(MOST).find_map(|(key, _)| Some((key, closest(key, known())?)));
    let near = near.map(|(key, known)| format!("the nearest known key to \"{key}\" is \"{known}\"; "));
    near.unwrap_or_default()
        + "name positions \"joints\", and SMPL rotations \"poses\", or \"global_orient\" and \"body_pose\", with \"trans\""
}

//! The landmarks that a table's or a tracker's joint names stand for.

use gambol_motion::mocap::landmark;

/// Names by joint, as trackers and SMPL have them, and the landmark of each.
const BY_JOINT: [(&str, &str); 20] = [
    ("pelvis", "Hips"),
    ("root", "Hips"),
    ("spinebase", "Hips"),
    ("spine1", "Spine"),
    ("spine2", "Spine1"),
    ("spine3", "Spine2"),
    ("hip", "UpLeg"),
    ("knee", "Leg"),
    ("ankle", "Foot"),
    ("foot", "ToeBase"),
    ("footindex", "ToeBase"),
    ("toe", "ToeBase"),
    ("collar", "Shoulder"),
    ("clavicle", "Shoulder"),
    ("shoulder", "Arm"),
    ("elbow", "ForeArm"),
    ("wrist", "Hand"),
    ("hand", "HandMiddle1"),
    ("thorax", "Neck"),
    ("spine", "Spine1"),
];
/// Where SMPL has been made a MuJoCo humanoid, as in PHC and ProtoMotions, these come first.
const SIMULATED_SMPL: [(&str, &str); 3] = [("torso", "Spine"), ("chest", "Spine2"), ("thorax", "Shoulder")];
/// Names by segment, as simulators have them. A segment starts at its joint.
const BY_SEGMENT: [(&str, &str); 12] = [
    ("pelvis", "Hips"),
    ("torso", "Spine1"),
    ("clavicle", "Shoulder"),
    ("upperarm", "Arm"),
    ("lowerarm", "ForeArm"),
    ("thigh", "UpLeg"),
    ("upperleg", "UpLeg"),
    ("shin", "Leg"),
    ("calf", "Leg"),
    ("lowerleg", "Leg"),
    ("toe", "ToeBase"),
    ("toes", "ToeBase"),
];
/// Names by bone, which are the landmarks' own.
const BY_BONE: &str = "Hips Spine Spine1 Spine2 Neck Head Shoulder Arm ForeArm Hand HandMiddle1 UpLeg Leg Foot ToeBase \
    HeadTop Nose Eye Ear Index Pinky";

/// The landmark, but for its side, of a finger's joint named as `index1`, `handindex1` or `littletip`.
fn finger(word: &str) -> Option<String> {
    let word = word.trim_start_matches("hand").replace("little", "pinky").replace("finger", "");
    let name = ["Thumb", "Index", "Middle", "Ring", "Pinky"]
        .into_iter()
        .find(|name| word.starts_with(&name.to_lowercase()))?;
    match word[name.len()..].trim_start_matches('0') {
        segment @ ("1" | "2" | "3") => Some(format!("Hand{name}{segment}")),
        // The thumb starts a joint nearer to the wrist than the fingers do.
        anatomical @ ("cmc" | "mcp" | "ip" | "pip" | "dip") => {
            let joints = if name == "Thumb" { ["cmc", "mcp", "ip"] } else { ["mcp", "pip", "dip"] };
            Some(format!("Hand{name}{}", 1 + joints.iter().position(|&joint| joint == anatomical)?))
        }
        "4" | "tip" => Some(format!("Hand{name}Tip")),
        _ => None,
    }
}

/// A landmark for each name; an empty one where there is none, or an earlier name has it.
pub(super) fn landmarks(names: &[String]) -> Vec<String> {
    let plain = |name: &String| -> String {
        name.rsplit(':')
            .take(1)
            .flat_map(str::chars)
            .filter(char::is_ascii_alphanumeric)
            .collect::<String>()
            .to_lowercase()
    };
    let names: Vec<String> = names.iter().map(plain).collect();
    let by_joint: &[_] = if names.iter().any(|name| name.contains("knee")) { &BY_JOINT } else { &BY_SEGMENT };
    let own: &[_] = if names.iter().any(|name| name == "lthorax") { &SIMULATED_SMPL } else { &[] };
    let mut found: Vec<String> = Vec::new();
    for name in &names {
        let sides = [("", ""), ("left", "Left"), ("right", "Right"), ("l", "Left"), ("r", "Right")];
        let words = sides
            .iter()
            .flat_map(|&(mark, side)| [name.strip_prefix(mark), name.strip_suffix(mark)].map(|word| (word, side)));
        let mut meanings = words.filter_map(|(word, side)| {
            let word = word?;
            let mut known =
                own.iter().chain(by_joint).copied().chain(BY_BONE.split_whitespace().map(|bone| (bone, bone)));
            let meaning = known.find(|known| known.0.eq_ignore_ascii_case(word)).map(|known| known.1.to_owned());
            Some(format!("{side}{}", meaning.or_else(|| finger(word))?))
        });
        found.push(meanings.find(|name| landmark(name).is_some() && !found.contains(name)).unwrap_or_default());
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_simulated_smpl_has_its_whole_trunk() {
        let names = ["Pelvis", "L_Knee", "Torso", "Spine", "Chest", "Neck", "L_Thorax", "L_Shoulder", "Tail"];
        let expected = ["Hips", "LeftLeg", "Spine", "Spine1", "Spine2", "Neck", "LeftShoulder", "LeftArm", ""];
        assert_eq!(super::landmarks(&names.map(String::from)), expected);
    }

    #[test]
    fn fingers_may_be_named_by_their_anatomy() {
        let names = ["left_index_finger_MCP", "left_thumb_MCP", "right_pinky_DIP"];
        assert_eq!(super::landmarks(&names.map(String::from)), ["LeftHandIndex1", "LeftHandThumb2", "RightHandPinky3"]);
    }
}

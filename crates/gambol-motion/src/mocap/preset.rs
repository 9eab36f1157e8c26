//! The one table of the layouts that datasets, trackers and models write: a new one is a new row.

use super::features::Features;
use super::smpl::Model;
use super::{Floor, Up};

/// A layout of one frame of one body.
#[derive(Debug, PartialEq)]
pub struct Preset {
    /// As `--rig` takes it. Several layouts may share one.
    pub name: &'static str,
    pub title: &'static str,
    /// Of joints.
    pub count: usize,
    /// Its usual frames a second.
    pub rate: f64,
    /// The axes that are usually up, its makers' first.
    pub ups: &'static [Up],
    pub form: Form,
    /// Landmarks, with `L.` and `R.` for the sides and `-` for a point that is not used; later ones are not used.
    order: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Each joint's x, y and z, and perhaps a tracker's confidence.
    Positions,
    /// So many numbers, from which positions follow. The up axis is part of their definition.
    Features(usize, Features, Floor),
    /// Each joint's rotation from its parent, in any encoding. The model is known, unless it has only the body's.
    Rotations(Option<Model>),
    Packed(Packed),
}

/// A frame that holds rotations, and more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packed {
    pub shape: &'static [usize],
    /// Numbers in a rotation.
    pub size: usize,
    pub model: Model,
    /// The index of the translation, and whether that is the pelvis's own position.
    pub translation: Option<(usize, bool)>,
    /// How many numbers the file has before the rotations. The other indices count as if those came last.
    pub lead: usize,
    /// The index of the shape's coefficients, which run to the end.
    pub betas: Option<usize>,
    /// Whether it has the fingers as principal components, which mean nothing without the model.
    pub has_pca_hands: bool,
    /// Whether its fingers turn from the model's relaxed hand, and not from a flat one.
    pub has_mean_hands: bool,
}

const SMPL: &str = "Hips L.UpLeg R.UpLeg Spine L.Leg R.Leg Spine1 L.Foot R.Foot Spine2 L.ToeBase R.ToeBase Neck \
    L.Shoulder R.Shoulder Head L.Arm R.Arm L.ForeArm R.ForeArm L.Hand R.Hand";
const PALMS: &str = "L.HandMiddle1 R.HandMiddle1";
const JAW_AND_EYES: &str = "- L.Eye R.Eye";
/// MANO's order.
const FINGERS: &str = "L.HandIndex1 L.HandIndex2 L.HandIndex3 L.HandMiddle1 L.HandMiddle2 L.HandMiddle3 \
    L.HandPinky1 L.HandPinky2 L.HandPinky3 L.HandRing1 L.HandRing2 L.HandRing3 L.HandThumb1 L.HandThumb2 L.HandThumb3 \
    R.HandIndex1 R.HandIndex2 R.HandIndex3 R.HandMiddle1 R.HandMiddle2 R.HandMiddle3 \
    R.HandPinky1 R.HandPinky2 R.HandPinky3 R.HandRing1 R.HandRing2 R.HandRing3 R.HandThumb1 R.HandThumb2 R.HandThumb3";
/// The vertices that the `smplx` package adds to a model's joints: five on the head, six on the feet, and ten tips.
const HEAD_AND_FEET: &str = "Nose R.Eye L.Eye R.Ear L.Ear - - - - - -";
const TIPS: &str = "L.HandThumbTip L.HandIndexTip L.HandMiddleTip L.HandRingTip L.HandPinkyTip \
    R.HandThumbTip R.HandIndexTip R.HandMiddleTip R.HandRingTip R.HandPinkyTip";
/// The Master Motor Map's joints. KIT-ML, as prepared for text-to-motion models, is its mirror image.
const MMM: &str = "Hips Spine Spine1 Neck Head L.Arm L.ForeArm L.Hand R.Arm R.ForeArm R.Hand \
    L.UpLeg L.Leg L.Foot - L.ToeBase R.UpLeg R.Leg R.Foot - R.ToeBase";
const KIT: &str = "Hips Spine Spine1 Neck Head R.Arm R.ForeArm R.Hand L.Arm L.ForeArm L.Hand \
    R.UpLeg R.Leg R.Foot - R.ToeBase L.UpLeg L.Leg L.Foot - L.ToeBase";
const H36M: &str = "Hips R.UpLeg R.Leg R.Foot L.UpLeg L.Leg L.Foot Spine1 Neck Nose HeadTop \
    L.Arm L.ForeArm L.Hand R.Arm R.ForeArm R.Hand";
/// As lifting networks have it, with no nose.
const H36M_16: &str = "Hips R.UpLeg R.Leg R.Foot L.UpLeg L.Leg L.Foot Spine1 Neck HeadTop \
    L.Arm L.ForeArm L.Hand R.Arm R.ForeArm R.Hand";
const H36M_FULL: &str = "Hips R.UpLeg R.Leg R.Foot R.ToeBase - L.UpLeg L.Leg L.Foot L.ToeBase - - Spine1 Neck Nose \
    HeadTop - L.Arm L.ForeArm L.Hand - - L.HandMiddle1 - - R.Arm R.ForeArm R.Hand - - R.HandMiddle1";
const COCO: &str = "Nose L.Eye R.Eye L.Ear R.Ear L.Arm R.Arm L.ForeArm R.ForeArm L.Hand R.Hand \
    L.UpLeg R.UpLeg L.Leg R.Leg L.Foot R.Foot";
const BODY_25: &str = "Nose Neck R.Arm R.ForeArm R.Hand L.Arm L.ForeArm L.Hand Hips R.UpLeg R.Leg R.Foot \
    L.UpLeg L.Leg L.Foot R.Eye L.Eye R.Ear L.Ear L.ToeBase - - R.ToeBase - -";
/// OpenPose's two hands, each from its own wrist.
const HANDS_21: &str = "- L.HandThumb1 L.HandThumb2 L.HandThumb3 L.HandThumbTip \
    L.HandIndex1 L.HandIndex2 L.HandIndex3 L.HandIndexTip L.HandMiddle1 L.HandMiddle2 L.HandMiddle3 L.HandMiddleTip \
    L.HandRing1 L.HandRing2 L.HandRing3 L.HandRingTip L.HandPinky1 L.HandPinky2 L.HandPinky3 L.HandPinkyTip \
    - R.HandThumb1 R.HandThumb2 R.HandThumb3 R.HandThumbTip \
    R.HandIndex1 R.HandIndex2 R.HandIndex3 R.HandIndexTip R.HandMiddle1 R.HandMiddle2 R.HandMiddle3 R.HandMiddleTip \
    R.HandRing1 R.HandRing2 R.HandRing3 R.HandRingTip R.HandPinky1 R.HandPinky2 R.HandPinky3 R.HandPinkyTip";
const KINECT_1: &str = "Hips Spine Neck Head L.Arm L.ForeArm L.Hand L.HandMiddle1 R.Arm R.ForeArm R.Hand \
    R.HandMiddle1 L.UpLeg L.Leg L.Foot L.ToeBase R.UpLeg R.Leg R.Foot R.ToeBase";
const KINECT_2: &str = "Hips Spine1 Head HeadTop L.Arm L.ForeArm L.Hand L.HandMiddle1 R.Arm R.ForeArm R.Hand \
    R.HandMiddle1 L.UpLeg L.Leg L.Foot L.ToeBase R.UpLeg R.Leg R.Foot R.ToeBase Neck";
const AZURE: &str = "Hips Spine Spine1 Neck L.Shoulder L.Arm L.ForeArm L.Hand L.HandMiddle1 - - R.Shoulder R.Arm \
    R.ForeArm R.Hand R.HandMiddle1 - - L.UpLeg L.Leg L.Foot L.ToeBase R.UpLeg R.Leg R.Foot R.ToeBase \
    Head Nose L.Eye L.Ear R.Eye R.Ear";
const MEDIAPIPE: &str = "Nose - L.Eye - - R.Eye - L.Ear R.Ear - - L.Arm R.Arm L.ForeArm R.ForeArm L.Hand R.Hand \
    L.Pinky R.Pinky L.Index R.Index - - L.UpLeg R.UpLeg L.Leg R.Leg L.Foot R.Foot - - L.ToeBase R.ToeBase";

const Y: &[Up] = &[Up::Y];
const CAMERA: &[Up] = &[Up::NEG_Y];
const Y_OR_CAMERA: &[Up] = &[Up::Y, Up::NEG_Y];
const Z_OR_CAMERA: &[Up] = &[Up::Z, Up::NEG_Y];

const fn packed(shape: &'static [usize], model: Model) -> Packed {
    Packed {
        shape,
        size: 3,
        model,
        translation: None,
        lead: 0,
        betas: None,
        has_pca_hands: false,
        has_mean_hands: false,
    }
}

/// Axis-angle rotations, with the translation after them.
const fn then_moved(shape: &'static [usize], model: Model) -> Form {
    Form::Packed(Packed { translation: Some((shape[0] - 3, false)), ..packed(shape, model) })
}

/// The same, with the translation before them.
const fn moved_first(shape: &'static [usize], model: Model) -> Form {
    Form::Packed(Packed { translation: Some((shape[0] - 3, false)), lead: 3, ..packed(shape, model) })
}

const MDM: Packed = Packed { size: 6, translation: Some((144, true)), ..packed(&[25, 6], Model::Smpl) };
/// Its makers play it on SMPL-X, though it has SMPL's 72 numbers.
const SMPL_85: Packed = Packed { translation: Some((72, false)), betas: Some(75), ..packed(&[85], Model::SmplX) };
const MOTION_X: Packed =
    Packed { translation: Some((309, false)), betas: Some(312), has_mean_hands: true, ..packed(&[322], Model::SmplX) };
const EASYMOCAP_H: Packed = Packed { has_pca_hands: true, ..packed(&[78], Model::SmplH) };
const EASYMOCAP_X: Packed = Packed { has_pca_hands: true, ..packed(&[87], Model::SmplX) };

#[rustfmt::skip]
const TABLE: &[Preset] = {
    use Features::{Global, HeadingRelative, RootRelative};
    use Floor::{AtZero, Unstated};
    use Form::{Features as Feats, Packed, Positions, Rotations};
    &[
        row("smpl22", "SMPL as in HumanML3D", 22, 20.0, Y, Positions, &[SMPL]),
        row("smpl24", "SMPL", 24, 20.0, Y, Positions, &[SMPL, PALMS]),
        row("smpl24", "SMPL from the smplx package", 45, 20.0, Y, Positions, &[SMPL, PALMS, HEAD_AND_FEET]),
        row("smplh", "SMPL-H", 52, 20.0, Y, Positions, &[SMPL, FINGERS]),
        row("smplh", "SMPL-H from the smplx package", 73, 20.0, Y, Positions, &[SMPL, FINGERS, HEAD_AND_FEET, TIPS]),
        row("smplx", "SMPL-X", 55, 20.0, Y, Positions, &[SMPL, JAW_AND_EYES, FINGERS]),
        row("smplx", "SMPL-X from the smplx package", 127, 20.0, Y, Positions, &[SMPL, "- - -", FINGERS, HEAD_AND_FEET, TIPS]),
        row("smplx", "SMPL-X from the smplx package", 144, 20.0, Y, Positions, &[SMPL, "- - -", FINGERS, HEAD_AND_FEET, TIPS]),
        row("kit", "KIT-ML", 21, 12.5, Y, Positions, &[KIT]),
        row("kit", "KIT-ML", 21, 12.5, Y, Positions, &[MMM]),
        row("h36m", "Human3.6M", 17, 50.0, Z_OR_CAMERA, Positions, &[H36M]),
        row("h36m", "Human3.6M", 32, 50.0, Z_OR_CAMERA, Positions, &[H36M_FULL]),
        row("h36m", "Human3.6M", 16, 50.0, Z_OR_CAMERA, Positions, &[H36M_16]),
        row("coco", "COCO", 17, 30.0, Y_OR_CAMERA, Positions, &[COCO]),
        row("kinect", "Kinect v2", 25, 30.0, Y, Positions, &[KINECT_2]),
        row("kinect", "Kinect v1", 20, 30.0, Y, Positions, &[KINECT_1]),
        row("kinect", "Azure Kinect", 32, 30.0, CAMERA, Positions, &[AZURE]),
        row("body25", "OpenPose BODY_25", 25, 30.0, Z_OR_CAMERA, Positions, &[BODY_25]),
        row("body25", "OpenPose BODY_25 with hands", 67, 30.0, Z_OR_CAMERA, Positions, &[BODY_25, HANDS_21]),
        row("body25", "OpenPose BODY_25 with hands", 137, 30.0, Z_OR_CAMERA, Positions, &[BODY_25, HANDS_21]),
        row("mediapipe", "MediaPipe Pose", 33, 30.0, CAMERA, Positions, &[MEDIAPIPE]),

        row("humanml3d", "HumanML3D", 22, 20.0, Y, Feats(263, RootRelative, AtZero), &[SMPL]),
        row("kit", "KIT-ML", 21, 12.5, Y, Feats(251, RootRelative, AtZero), &[KIT]),
        row("kit", "KIT-ML", 21, 12.5, Y, Feats(251, RootRelative, AtZero), &[MMM]),
        row("humanml3d", "MotionStreamer", 22, 30.0, Y, Feats(272, HeadingRelative, AtZero), &[SMPL]),
        row("intergen", "InterGen", 22, 30.0, Y, Feats(262, Global, Unstated), &[SMPL]),
        row("intergen", "InterHuman", 22, 30.0, &[Up::Z], Feats(492, Global, Unstated), &[SMPL]),

        row("smpl-pose", "SMPL", 22, 20.0, Y, Rotations(None), &[SMPL]),
        row("smpl-pose", "SMPL", 24, 20.0, Y, Rotations(Some(Model::Smpl)), &[SMPL, PALMS]),
        row("smpl-pose", "SMPL-H", 52, 20.0, Y, Rotations(Some(Model::SmplH)), &[SMPL, FINGERS]),
        row("smpl-pose", "SMPL-X", 55, 20.0, Y, Rotations(Some(Model::SmplX)), &[SMPL, "- - -", FINGERS]),
        row("smpl-pose", "SMPL", 24, 20.0, Y, then_moved(&[75], Model::Smpl), &[SMPL]),
        row("smpl-pose", "SMPL", 24, 20.0, Y, moved_first(&[75], Model::Smpl), &[SMPL]),
        row("smpl-pose", "SMPL-H", 52, 20.0, Y, then_moved(&[159], Model::SmplH), &[SMPL, FINGERS]),
        row("smpl-pose", "SMPL-H", 52, 20.0, Y, moved_first(&[159], Model::SmplH), &[SMPL, FINGERS]),
        row("smpl-pose", "SMPL-X", 55, 20.0, Y, then_moved(&[168], Model::SmplX), &[SMPL, "- - -", FINGERS]),
        row("smpl-pose", "SMPL-X", 55, 20.0, Y, moved_first(&[168], Model::SmplX), &[SMPL, "- - -", FINGERS]),
        row("smpl-pose", "MDM", 24, 20.0, Y_OR_CAMERA, Packed(MDM), &[SMPL]),
        row("smpl-pose", "MotionStreamer", 24, 30.0, Y, Packed(SMPL_85), &[SMPL]),
        row("smpl-pose", "Motion-X", 52, 30.0, Y, Packed(MOTION_X), &[SMPL, FINGERS]),
        row("smpl-pose", "EasyMocap", 22, 30.0, Y, Packed(EASYMOCAP_H), &[SMPL]),
        row("smpl-pose", "EasyMocap", 22, 30.0, Y, Packed(EASYMOCAP_X), &[SMPL]),
    ]
};

const fn row(
    name: &'static str,
    title: &'static str,
    count: usize,
    rate: f64,
    ups: &'static [Up],
    form: Form,
    order: &'static [&'static str],
) -> Preset {
    Preset { name, title, count, rate, ups, form, order }
}

impl Preset {
    /// Positions come first, and the first of all is `smpl22`.
    pub const ALL: &[Self] = TABLE;

    /// The orders of positions that a name stands for.
    pub fn named(name: &str) -> impl Iterator<Item = &'static Self> + use<> {
        let name = name.to_owned();
        Self::ALL.iter().filter(move |rig| rig.form == Form::Positions && rig.answers_to(&name))
    }

    /// Whether `--rig` could mean it. `smpl` is any of that family, and a dataset's name also means its joints.
    pub fn answers_to(&self, name: &str) -> bool {
        let is_smpl22 = self.order == [SMPL] && !self.is_pose();
        match name.to_ascii_lowercase().as_str() {
            "smpl" => self.order[0] == SMPL,
            "humanml3d" | "smpl22" | "intergen" => is_smpl22,
            "kit-ml" => self.name == "kit",
            name => self.name == name,
        }
    }

    pub fn is_pose(&self) -> bool {
        matches!(self.form, Form::Rotations(_) | Form::Packed(_))
    }

    /// The landmark of each joint; an empty name for one that is not used.
    pub fn landmarks(&self) -> Vec<String> {
        let spell = |word: &str| word.replace("L.", "Left").replace("R.", "Right").replace('-', "");
        let words = self.order.iter().flat_map(|part| part.split_whitespace());
        words.map(spell).chain(std::iter::repeat(String::new())).take(self.count).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::landmark;
    use super::*;

    #[test]
    fn every_rig_names_real_landmarks_once() {
        for rig in Preset::ALL {
            let names: Vec<String> = rig.landmarks().into_iter().filter(|name| !name.is_empty()).collect();
            assert!(rig.order.iter().flat_map(|part| part.split_whitespace()).count() <= rig.count, "{}", rig.title);
            for (k, name) in names.iter().enumerate() {
                assert!(landmark(name).is_some() && !names[..k].contains(name), "{name} in {}", rig.title);
            }
        }
    }
}

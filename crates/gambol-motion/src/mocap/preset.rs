//! The joint orders of well-known datasets and trackers.

/// A named order of joints.
#[derive(Debug, PartialEq)]
pub struct Preset {
    /// As `--rig` takes it. Rigs with different numbers of joints may share one.
    pub name: &'static str,
    pub title: &'static str,
    pub count: usize,
    /// Its usual frames a second.
    pub rate: f64,
    /// Landmarks, with `L` and `R` for the sides and `-` for a point that is not used; later ones are not used.
    order: &'static str,
}

const SMPL: &str = "Hips L.UpLeg R.UpLeg Spine L.Leg R.Leg Spine1 L.Foot R.Foot Spine2 L.ToeBase R.ToeBase Neck \
    L.Shoulder R.Shoulder Head L.Arm R.Arm L.ForeArm R.ForeArm L.Hand R.Hand";
const SMPL_HANDS: &str = "Hips L.UpLeg R.UpLeg Spine L.Leg R.Leg Spine1 L.Foot R.Foot Spine2 L.ToeBase R.ToeBase Neck \
    L.Shoulder R.Shoulder Head L.Arm R.Arm L.ForeArm R.ForeArm L.Hand R.Hand L.HandMiddle1 R.HandMiddle1";
const H36M: &str = "Hips R.UpLeg R.Leg R.Foot L.UpLeg L.Leg L.Foot Spine1 Neck Nose HeadTop \
    L.Arm L.ForeArm L.Hand R.Arm R.ForeArm R.Hand";
const H36M_FULL: &str = "Hips R.UpLeg R.Leg R.Foot R.ToeBase - L.UpLeg L.Leg L.Foot L.ToeBase - - Spine1 Neck Nose \
    HeadTop - L.Arm L.ForeArm L.Hand - - L.HandMiddle1 - - R.Arm R.ForeArm R.Hand - - R.HandMiddle1";
const COCO: &str = "Nose L.Eye R.Eye L.Ear R.Ear L.Arm R.Arm L.ForeArm R.ForeArm L.Hand R.Hand \
    L.UpLeg R.UpLeg L.Leg R.Leg L.Foot R.Foot";
const KINECT_1: &str = "Hips Spine Neck Head L.Arm L.ForeArm L.Hand L.HandMiddle1 R.Arm R.ForeArm R.Hand \
    R.HandMiddle1 L.UpLeg L.Leg L.Foot L.ToeBase R.UpLeg R.Leg R.Foot R.ToeBase";
const KINECT_2: &str = "Hips Spine1 Head HeadTop L.Arm L.ForeArm L.Hand L.HandMiddle1 R.Arm R.ForeArm R.Hand \
    R.HandMiddle1 L.UpLeg L.Leg L.Foot L.ToeBase R.UpLeg R.Leg R.Foot R.ToeBase Neck";
const AZURE: &str = "Hips Spine Spine1 Neck L.Shoulder L.Arm L.ForeArm L.Hand L.HandMiddle1 - - R.Shoulder R.Arm \
    R.ForeArm R.Hand R.HandMiddle1 - - L.UpLeg L.Leg L.Foot L.ToeBase R.UpLeg R.Leg R.Foot R.ToeBase \
    Head Nose L.Eye L.Ear R.Eye R.Ear";
const MEDIAPIPE: &str = "Nose - L.Eye - - R.Eye - L.Ear R.Ear - - L.Arm R.Arm L.ForeArm R.ForeArm L.Hand R.Hand \
    L.Pinky R.Pinky L.Index R.Index - - L.UpLeg R.UpLeg L.Leg R.Leg L.Foot R.Foot - - L.ToeBase R.ToeBase";

impl Preset {
    pub const ALL: &[Self] = &[
        Self::new("smpl22", "SMPL as in HumanML3D", 22, 20.0, SMPL),
        Self::new("smpl24", "SMPL", 24, 20.0, SMPL_HANDS),
        Self::new("smplh", "SMPL-H", 52, 20.0, SMPL),
        Self::new("smplx", "SMPL-X", 55, 20.0, SMPL),
        Self::new("h36m", "Human3.6M", 17, 50.0, H36M),
        Self::new("h36m", "Human3.6M", 32, 50.0, H36M_FULL),
        Self::new("coco", "COCO", 17, 30.0, COCO),
        Self::new("kinect", "Kinect v2", 25, 30.0, KINECT_2),
        Self::new("kinect", "Kinect v1", 20, 30.0, KINECT_1),
        Self::new("kinect", "Azure Kinect", 32, 30.0, AZURE),
        Self::new("mediapipe", "MediaPipe Pose", 33, 30.0, MEDIAPIPE),
    ];

    const fn new(name: &'static str, title: &'static str, count: usize, rate: f64, order: &'static str) -> Self {
        Self { name, title, count, rate, order }
    }

    /// The rigs that a name stands for: `smpl` and `humanml3d` are accepted too.
    pub fn named(name: &str) -> impl Iterator<Item = &'static Self> + use<> {
        let name = name.to_ascii_lowercase();
        Self::ALL.iter().filter(move |rig| match name.as_str() {
            "smpl" => rig.name.starts_with("smpl"),
            "humanml3d" => rig.name == "smpl22",
            name => rig.name == name,
        })
    }

    /// The landmark of each joint; an empty name for one that is not used.
    pub fn landmarks(&self) -> Vec<String> {
        let spell = |word: &str| word.replace("L.", "Left").replace("R.", "Right").replace('-', "");
        self.order.split_whitespace().map(spell).chain(std::iter::repeat(String::new())).take(self.count).collect()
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
            assert!(rig.order.split_whitespace().count() <= rig.count, "{}", rig.title);
            for (k, name) in names.iter().enumerate() {
                assert!(landmark(name).is_some() && !names[..k].contains(name), "{name} in {}", rig.title);
            }
        }
    }
}

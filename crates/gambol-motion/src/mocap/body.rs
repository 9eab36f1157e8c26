//! A human as the paths of named landmarks, and the skeleton that fits them.

use std::collections::BTreeMap;

use glam::{Mat3, Quat, Vec3};

use super::fit::{fit_guided, measure_offsets};
use super::path::{between, distance, median, quantile, zip};
use super::template::{LANDMARKS, LEG_LENGTH, Landmark, SIDES, landmark};
use super::{Motion, Path, Residual, SkeletonJoint};

/// Paths of equal length, by [`Landmark`] name. Both hips, knees and ankles must be among them.
#[derive(Clone, Debug, Default)]
pub struct BodyPaths {
    pub(super) paths: BTreeMap<String, Path>,
    /// Measured rotations of some joints, each but for a constant turn.
    pub(super) guides: BTreeMap<String, Vec<Quat>>,
}

impl BodyPaths {
    /// Keeps the paths whose names are landmarks. The error lists the leg joints that are missing.
    pub fn new<'a>(named: impl IntoIterator<Item = (&'a str, Path)>) -> Result<Self, Vec<String>> {
        let known = named.into_iter().filter(|(name, _)| landmark(name).is_some());
        let body = Self { paths: known.map(|(name, path)| (name.to_owned(), path)).collect(), ..Self::default() };
        let legs = SIDES.iter().flat_map(|(side, _)| ["UpLeg", "Leg", "Foot"].map(|joint| format!("{side}{joint}")));
        let missing: Vec<String> = legs.filter(|name| !body.paths.contains_key(name)).collect();
        if missing.is_empty() { Ok(body) } else { Err(missing) }
    }

    /// Several bodies as one that is each in turn, with the landmarks that all have. Each must have the legs'.
    pub fn in_turn<'a>(bodies: impl IntoIterator<Item = impl Iterator<Item = (&'a String, &'a Path)>>) -> Self {
        let mut paths = BTreeMap::<String, Path>::new();
        for (name, path) in bodies.into_iter().flatten() {
            paths.entry(name.clone()).or_default().extend(path);
        }
        let frames = paths.values().map(Vec::len).max();
        paths.retain(|_, path| Some(path.len()) == frames);
        Self { paths, ..Self::default() }
    }

    /// Every landmark in every frame.
    pub fn points(&self) -> impl Iterator<Item = Vec3> {
        self.paths.values().flatten().copied()
    }

    pub fn get(&self, side: &str, name: &str) -> Option<&Path> {
        self.paths.get(&format!("{side}{name}"))
    }

    pub(super) fn set(&mut self, side: &str, name: &str, path: Path) {
        self.paths.insert(format!("{side}{name}"), path);
    }

    /// Midway between the left and right of a pair.
    pub fn middle(&self, name: &str) -> Option<Path> {
        Some(between(self.get("Left", name)?, self.get("Right", name)?, 0.5))
    }

    /// From the right of a pair to the left.
    pub(super) fn across(&self, name: &str) -> Option<Path> {
        Some(zip(self.get("Left", name)?, self.get("Right", name)?, |left, right| left - right))
    }

    /// One side's hip, knee and ankle.
    pub(super) fn leg(&self, side: &str) -> [&Path; 3] {
        ["UpLeg", "Leg", "Foot"].map(|joint| &self.paths[&format!("{side}{joint}")])
    }

    pub fn leg_length(&self) -> f32 {
        let length = |[hip, knee, ankle]: [&Path; 3]| distance(hip, knee) + distance(knee, ankle);
        (length(self.leg("Left")) + length(self.leg("Right"))) / 2.0
    }

    /// How unlike a human it is: the mean share by which the limbs' bones change in length, differ between the
    /// sides or are out of proportion, and the legs by which the trunk is out of proportion. Good captures give
    /// under 0.1.
    pub fn misfit(&self) -> f32 {
        self.misfit_with(1.0)
    }

    /// The part of [`BodyPaths::misfit`] that noise does not explain: all but the changes in length.
    pub fn disproportion(&self) -> f32 {
        self.misfit_with(0.0)
    }

    fn misfit_with(&self, weight_of_change: f32) -> f32 {
        /// Each bone's usual length, in legs.
        const BONES: [(&str, &str, f32); 4] =
            [("UpLeg", "Leg", 0.5), ("Leg", "Foot", 0.5), ("Arm", "ForeArm", 0.35), ("ForeArm", "Hand", 0.3)];
        /// The share by which people, and rigs, differ from those.
        const VARIETY: f32 = 0.35;
        /// In legs, with as much room: hips to shoulders, and across each.
        const TRUNK: (f32, f32) = (0.35, 1.0);
        const HIPS: (f32, f32) = (0.05, 0.5);
        const SHOULDERS: (f32, f32) = (0.2, 0.75);
        let leg = self.leg_length();
        let misfit = |(from, to, share): (&str, &str, f32)| {
            let [left, right] = SIDES.map(|(side, _)| {
                let (from, to) = (self.get(side, from)?, self.get(side, to)?);
                let length = distance(from, to);
                Some((length, median(from.iter().zip(to).map(|(a, b)| (a.distance(*b) - length).abs()))?))
            });
            let (left, left_change) = left?;
            let (right, right_change) = right?;
            let expected = share * leg;
            let disproportion = (((left + right) / 2.0 - expected).abs() - VARIETY * expected).max(0.0);
            Some((weight_of_change * (left_change + right_change) + (left - right).abs() + disproportion) / expected)
        };
        let misfits: Vec<f32> = BONES.into_iter().filter_map(misfit).collect();
        let mut total = misfits.iter().sum::<f32>() / misfits.len() as f32;
        let across = |name: &str| Some(distance(self.get("Left", name)?, self.get("Right", name)?));
        let trunk = self.middle("UpLeg").zip(self.middle("Arm")).map(|(hips, shoulders)| distance(&hips, &shoulders));
        for (length, (least, most)) in [(trunk, TRUNK), (across("UpLeg"), HIPS), (across("Arm"), SHOULDERS)] {
            total += length.map_or(0.0, |length| (least - length / leg).max(length / leg - most).max(0.0));
        }
        if total.is_finite() { total } else { f32::INFINITY }
    }

    /// Fits a skeleton, making up the joints of the trunk that were not measured. Y must be up.
    /// The residual is that of the measured joints, and indexes the skeleton's.
    pub fn fit(mut self, rate: f64) -> (Motion, Residual) {
        let measured: Vec<String> = self.paths.keys().cloned().collect();
        let is_smpl = self.has_smpl_spine();
        self.complete();
        let present: Vec<&Landmark> = LANDMARKS.iter().filter(|mark| self.paths.contains_key(&mark.name)).collect();
        let rest = |mark: &Landmark| if is_smpl && !is_limb(mark) { mark.smpl } else { mark.position };
        let joint = |mark: &&Landmark| {
            let parent = mark.ancestors().find_map(|above| present.iter().position(|mark| mark.name == above.name));
            let offset = match parent.map(|parent| present[parent]) {
                Some(parent) if is_limb(mark) => mark.position - parent.position,
                parent => rest(mark) - parent.map_or(Vec3::ZERO, rest),
            };
            let leans = smpl_leg_leans(mark).filter(|_| is_smpl).unwrap_or_default();
            SkeletonJoint { name: mark.name.clone(), parent, offset, hinge: mark.hinge(), leans, slides: false }
        };
        let mut joints: Vec<SkeletonJoint> = present.iter().map(joint).collect();
        let pitch = self.flat_foot_pitch();
        let size = self.leg_length() / LEG_LENGTH;
        for toe in joints.iter_mut().filter(|joint| joint.name.ends_with("ToeBase")) {
            toe.offset = pitch.map_or(toe.offset, |sine| Vec3::new(0.0, -sine, (1.0 - sine * sine).sqrt()));
        }
        let paths: Vec<Path> = present.iter().filter_map(|mark| self.paths.remove(&mark.name)).collect();
        measure_offsets(&mut joints, &paths);
        stand_on_floor(&mut joints, size);
        let guides: Vec<_> = present.iter().map(|mark| self.guides.get(&mark.name)).collect();
        let mut motion = fit_guided(joints, &paths, &guides, rate);
        motion.truncate(present.iter().filter(|mark| mark.is_joint).count());
        let fitted = motion.world().0;
        let compared = (0..fitted.len()).filter(|&joint| measured.contains(&present[joint].name));
        let residual = Residual::between(compared.map(|joint| (joint, &fitted[joint], &paths[joint])));
        (motion, residual)
    }

    /// Whether the spine has SMPL's proportions, and so its curve: other skeletons are often put in its order.
    fn has_smpl_spine(&self) -> bool {
        /// SMPL's middle and top bones, as shares of its lowest, over the range of its body shapes.
        const MIDDLE: std::ops::Range<f32> = 0.3..0.6;
        const HIGH: std::ops::Range<f32> = 1.2..2.0;
        let bone = |from, to| Some(distance(self.get("", from)?, self.get("", to)?));
        let lengths = (bone("Spine", "Spine1"), bone("Spine1", "Spine2"), bone("Spine2", "Neck"));
        matches!(lengths, (Some(low), Some(middle), Some(high))
            if MIDDLE.contains(&(middle / low)) && HIGH.contains(&(high / low)))
    }

    /// The sine of the slope from ankle to toe while a foot is flat, which is when the ankle is lowest
    /// of the frames in which the toe is low.
    fn flat_foot_pitch(&self) -> Option<f32> {
        /// About 49°. A foot that is steeper was never flat.
        const STEEPEST: f32 = 0.75;
        let feet =
            SIDES.iter().filter_map(|(side, _)| Some(self.get(side, "Foot")?.iter().zip(self.get(side, "ToeBase")?)));
        let mut feet: Vec<(&Vec3, &Vec3)> = feet.flatten().collect();
        let low = quantile(feet.iter().map(|(_, toe)| toe.y), 0.5)?;
        feet.retain(|(_, toe)| toe.y <= low);
        let low = quantile(feet.iter().map(|(ankle, _)| ankle.y), 0.5)?;
        feet.retain(|(ankle, _)| ankle.y <= low);
        median(feet.iter().map(|&(ankle, toe)| (ankle - toe).normalize().y))
            .filter(|sine| (0.0..STEEPEST).contains(sine))
    }

    /// Adds whichever of the hips, spine, neck, head, collar bones and arms are missing. The numbers are an
    /// average adult's: shares of the way between two landmarks, or metres for legs of the average length.
    fn complete(&mut self) {
        let size = self.leg_length() / LEG_LENGTH;
        let hips = between(self.leg("Left")[0], self.leg("Right")[0], 0.5);
        let raised = |path: &Path, height: f32| path.iter().map(|p| p + Vec3::Y * height * size).collect();
        let neck = self.get("", "Neck").cloned().or_else(|| {
            let neck = between(&hips, &self.middle("Arm")?, 1.06);
            // A simulator's head may be hinged as low as the shoulders, and would hang from that neck upside down.
            let under_head = self.get("", "Head").map(|head| between(&hips, head, 0.9));
            Some(under_head.filter(|low| distance(&hips, low) < distance(&hips, &neck)).unwrap_or(neck))
        });
        let neck = neck.unwrap_or_else(|| raised(&hips, 0.58));
        self.paths.entry("Hips".to_owned()).or_insert(hips);
        let above = ["Spine1", "Spine2"].into_iter().find_map(|name| self.get("", name));
        let (spine, chest) = match above {
            Some(above) => (between(&self.paths["Hips"], above, 0.45), None),
            None => {
                (between(&self.paths["Hips"], &neck, 0.2), Some(self.get("", "Spine").unwrap_or(&self.paths["Hips"])))
            }
        };
        if let Some(chest) = chest.map(|below| between(below, &neck, 0.45)) {
            self.set("", "Spine1", chest);
        }
        self.paths.entry("Spine".to_owned()).or_insert(spine);
        let chest = self.get("", "Spine2").unwrap_or_else(|| &self.paths["Spine1"]);
        let across = self.across("Arm").or_else(|| self.across("UpLeg")).unwrap_or_default();
        let turns: Vec<Quat> = match self.guides.get("Chest") {
            Some(turns) => turns.clone(),
            None => (0..neck.len()).map(|frame| upright(across[frame], neck[frame] - chest[frame])).collect(),
        };
        let carried = |from: &Path, offset: Vec3| -> Path {
            from.iter().zip(&turns).map(|(&p, &turn)| p + turn * offset * size).collect()
        };
        let head = self.middle("Ear").or_else(|| Some(between(&neck, self.get("", "HeadTop")?, 0.5)));
        self.paths.entry("Head".to_owned()).or_insert_with(|| head.unwrap_or_else(|| carried(&neck, Vec3::Y * 0.11)));
        for (side, sign) in SIDES {
            // An arm that was not measured hangs, a little bent.
            let hanging =
                [("Arm", [0.18, -0.05, 0.0]), ("ForeArm", [0.06, -0.27, -0.01]), ("Hand", [0.02, -0.24, 0.07])];
            hanging.into_iter().fold(neck.clone(), |from, (joint, [x, y, z])| {
                let made = || carried(&from, Vec3::new(sign * x, y, z));
                self.paths.entry(format!("{side}{joint}")).or_insert_with(made).clone()
            });
        }
        let middle = self.middle("Arm").unwrap_or_default();
        let across = self.across("Arm").unwrap_or_default();
        for (side, sign) in SIDES {
            let collar = || zip(&middle, &across, |middle, across| middle + across * 0.14 * sign);
            self.paths.entry(format!("{side}Shoulder")).or_insert_with(collar);
        }
        self.set("", "Neck", neck);
    }
}

/// Of a body's landmarks, in metres, those of the face and fingers that are nowhere near their places. Exporters
/// fill the slots that they have no data for with zeros, or with a copy of another joint.
pub fn stray_details(joints: &[(String, Path)]) -> Vec<String> {
    /// In metres, from the landmark above: less is a copy of it, and more is not on the same body part.
    const NEAR: std::ops::Range<f32> = 0.002..0.35;
    let path = |name: &str| joints.iter().find(|joint| joint.0 == name).map(|joint| &joint.1);
    let mut strays: Vec<String> = Vec::new();
    for mark in LANDMARKS.iter().filter(|mark| !mark.is_joint || mark.parent.contains("Hand")) {
        let Some(own) = path(&mark.name) else { continue };
        let Some((above, from)) = mark.ancestors().find_map(|above| Some((above, path(&above.name)?))) else {
            continue;
        };
        // Rigs with no head joint hang the face from the neck or nothing, and need it for the head's place.
        let is_detail = above.name.contains("Hand") || above.name == "Head";
        if is_detail && (strays.contains(&above.name) || !NEAR.contains(&distance(own, from))) {
            strays.push(mark.name.clone());
        }
    }
    strays
}

/// For a hip, how far SMPL's thigh and shin lean along the knee's axis.
fn smpl_leg_leans(hip: &Landmark) -> Option<[f32; 2]> {
    let side = hip.name.strip_suffix("UpLeg")?;
    let knee = landmark(&format!("{side}Leg"))?.smpl;
    let ankle = landmark(&format!("{side}Foot"))?.smpl;
    Some([knee - hip.smpl, ankle - knee].map(|bone| bone.normalize().x))
}

/// Limbs are straight in the rest pose, whatever the shape of the trunk.
fn is_limb(mark: &Landmark) -> bool {
    mark.ancestors().any(|above| above.hinge().is_some())
}

/// The rotation that takes Y along `up`, and X as near as it can to `left`.
pub(super) fn upright(left: Vec3, up: Vec3) -> Quat {
    if !(left + up).is_finite() {
        return Quat::NAN;
    }
    let up = up.normalize_or(Vec3::Y);
    let forward = left.cross(up).normalize_or(up.any_orthonormal_vector());
    Quat::from_mat3(&Mat3::from_cols(up.cross(forward), up, forward))
}

/// Puts the root at the height where the rest pose's soles are at 0.
fn stand_on_floor(joints: &mut [SkeletonJoint], size: f32) {
    let below_root = |index: usize| -> f32 {
        let upwards = std::iter::successors(Some(&joints[index]), |joint| joint.parent.map(|parent| &joints[parent]));
        upwards.filter(|joint| joint.parent.is_some()).map(|joint| joint.offset.y).sum()
    };
    let feet =
        (0..joints.len()).filter(|&index| ["Foot", "ToeBase"].iter().any(|end| joints[index].name.ends_with(end)));
    let soles = feet.filter_map(|index| Some(below_root(index) - landmark(&joints[index].name)?.position.y * size));
    joints[0].offset = Vec3::NEG_Y * soles.fold(0.0, f32::min);
}

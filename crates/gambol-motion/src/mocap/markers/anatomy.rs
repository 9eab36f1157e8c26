//! Joint centres from markers with known labels: placed by anatomy, then moved as far as the motion of the segments on
//! either side gives reason to. Where no markers show the pelvis, points labelled as joints are taken to be their
//! centres, as a pose estimator's keypoints are.

use std::collections::BTreeMap;

use glam::{Quat, Vec3};

use super::labels::{Meaning, meanings};
use super::pivot::Pivot;
use super::segment::{Segment, fill};
use super::{Calibration, Figure, Subject, grouping};
use crate::mocap::body::upright;
use crate::mocap::path::{between, centre, distance, zip};
use crate::mocap::template::SIDES;
use crate::mocap::{BodyPaths, Path, bridge_gaps};

/// Metres to which anatomy places a joint, less a margin for skin, whose motion does not average out.
const DOUBT: f32 = 0.006;
/// Anatomy never misses a joint by this many metres, so motion that says otherwise is the skin's.
const GREATEST_CORRECTION: f32 = 0.05;
/// Metres to which the middle of the clusters on either side places a knee.
const CLUSTER_DOUBT: f32 = 0.05;
/// From the marker on the outside of the knee to its centre, as a share of the width between the front markers of the
/// pelvis.
const KNEE_DEPTH: f32 = 0.21;
/// The same for the ankle.
const ANKLE_DEPTH: f32 = 0.15;
/// The share of the way from the heel's marker to the toes' at which the ankle stands.
const ANKLE_ALONG_FOOT: f32 = 0.3;
/// The share of the way from there to the knee.
const ANKLE_UP_SHANK: f32 = 0.08;

struct Labelled {
    meanings: Vec<Option<Meaning>>,
    /// With gaps filled, from the rest of the segment where it has one.
    paths: Vec<Path>,
    segments: BTreeMap<String, Segment>,
}

/// `None` unless the labels give the pelvis or the hips, the knees or the clusters beside them, and the ankles or the feet.
pub(super) fn calibrate(markers: &Subject, longest: usize) -> Option<Calibration> {
    let meanings: Vec<Option<Meaning>> = meanings(&markers.labels);
    let mut carriers: Vec<Option<String>> =
        meanings.iter().map(|meaning| Some(meaning.as_ref()?.joint.clone())).collect();
    let segments = |carriers: &[Option<String>]| {
        let mut groups = BTreeMap::<String, Vec<usize>>::new();
        for (marker, joint) in carriers.iter().enumerate().filter_map(|(marker, joint)| Some((marker, joint.clone()?)))
        {
            groups.entry(joint).or_default().push(marker);
        }
        let rigid = groups
            .into_iter()
            .filter_map(|(joint, group)| Some((joint, Segment::new(group, &markers.paths, longest)?)));
        rigid.collect::<BTreeMap<String, Segment>>()
    };
    let named = segments(&carriers);
    for (carrier, path) in carriers.iter_mut().zip(&markers.paths).filter(|(carrier, _)| carrier.is_none()) {
        *carrier = grouping::host(named.iter(), path).cloned();
    }
    let mut labelled = Labelled { meanings, paths: markers.paths.clone(), segments: segments(&carriers) };
    for (marker, carried) in labelled.segments.values().flat_map(Segment::carried_markers) {
        fill(&mut labelled.paths[marker], &carried);
    }
    labelled.paths.iter_mut().for_each(|path| _ = bridge_gaps(path, longest));
    let Some(mut body) = labelled.body(markers.rate) else {
        // A hip's keypoint is fixed in the pelvis, which has little else to show how it is turned.
        for (carrier, meaning) in carriers.iter_mut().zip(&labelled.meanings) {
            if meaning.as_ref().is_some_and(|meaning| meaning.place == "trochanter") {
                *carrier = Some("Hips".to_owned());
            }
        }
        return Some((Figure::Human(labelled.body_of_keypoints()?), carriers));
    };
    labelled.refine(&mut body, markers.rate);
    body.guides.extend(labelled.segments.into_iter().map(|(joint, segment)| (joint, segment.turns)));
    Some((Figure::Human(body), carriers))
}

impl Labelled {
    /// The centre of the markers at a place, on one side or, given none, on any.
    fn at(&self, side: &str, place: &str) -> Option<Path> {
        let is_it = |meaning: &Meaning| meaning.place == place && (side.is_empty() || meaning.side == side);
        let found = self.meanings.iter().zip(&self.paths).filter(|(meaning, _)| meaning.as_ref().is_some_and(is_it));
        centre(&found.map(|(_, path)| path).filter(|path| path.iter().any(|p| p.is_finite())).collect::<Vec<_>>())
    }

    /// The centre of a forefoot's markers. One that is seen less than half as often as another is left out, or the
    /// centre would be known only in its few frames.
    fn forefoot(&self, side: &str) -> Option<Path> {
        let seen = |path: &Path| path.iter().filter(|point| point.is_finite()).count();
        let is_it = |meaning: &Meaning| meaning.place == "toe" && meaning.side == side;
        let found = self.meanings.iter().zip(&self.paths).filter(|(meaning, _)| meaning.as_ref().is_some_and(is_it));
        let mut paths: Vec<&Path> = found.map(|(_, path)| path).collect();
        let most = paths.iter().map(|path| seen(path)).max().filter(|&most| most > 0)?;
        paths.retain(|path| 2 * seen(path) >= most);
        centre(&paths)
    }

    /// The middle of a joint that has markers on both sides, or else one `depth` metres in from the outer one.
    fn inside(&self, side: &str, joint: &str, inwards: &[Vec3], depth: f32) -> Option<Path> {
        self.at(side, &format!("{joint} centre")).or_else(|| {
            let outer = self.at(side, joint)?;
            Some(match self.at(side, &format!("inner {joint}")) {
                Some(inner) => between(&outer, &inner, 0.5),
                None => zip(&outer, inwards, |outer, inwards| outer + inwards * depth),
            })
        })
    }

    /// An ankle with no marker of its own: a little way from the heel towards the toes, and up the shank.
    fn above_heel(&self, side: &str, knee: &Path) -> Option<Path> {
        let sole = between(&self.at(side, "heel")?, &self.at(side, "toe")?, ANKLE_ALONG_FOOT);
        Some(between(&sole, knee, ANKLE_UP_SHANK))
    }

    /// A knee whose markers were taken off after the standing trial: the point that the thigh's and the shank's
    /// clusters turn about. Any point on its axis does that, so it is slid to lie between the hip and the heel.
    fn between_clusters(&self, side: &str, hip: &Path, across: &Path, rate: f64) -> Option<Path> {
        let thigh = self.segments.get(&format!("{side}UpLeg"))?;
        let shank = self.segments.get(&format!("{side}Leg"))?;
        let guess = between(&thigh.origins, &shank.origins, 0.5);
        // A trial may be too short to show the axis.
        let on_axis = Pivot::new(thigh, shank, rate).and_then(|pivot| pivot.centre(&guess, CLUSTER_DOUBT));
        let on_axis = on_axis.unwrap_or(guess);
        let middle = between(hip, &self.at(side, "heel").or_else(|| self.at(side, "ankle"))?, 0.5);
        let slid: Path =
            (0..hip.len()).map(|f| on_axis[f] + (middle[f] - on_axis[f]).project_onto(across[f])).collect();
        Some(thigh.carry(thigh.local(&slid)?))
    }

    fn body_of_keypoints(&self) -> Option<BodyPaths> {
        let mut body = BodyPaths::default();
        for (side, _) in SIDES {
            let centre = |joint: &str| self.inside(side, joint, &vec![Vec3::ZERO; self.paths[0].len()], 0.0);
            body.set(side, "UpLeg", self.at(side, "hip").or_else(|| self.at(side, "trochanter"))?);
            body.set(side, "Leg", centre("knee")?);
            body.set(side, "Foot", centre("ankle")?);
            let arm = [("Arm", "acromion"), ("ForeArm", "elbow"), ("Hand", "wrist"), ("HandMiddle1", "knuckle")];
            for (joint, path) in arm.into_iter().map_while(|(joint, place)| Some((joint, centre(place)?))) {
                body.set(side, joint, path);
            }
            for (landmark, place) in [("ToeBase", "toe"), ("Eye", "eye"), ("Ear", "ear")] {
                if let Some(path) = self.at(side, place) {
                    body.set(side, landmark, path);
                }
            }
        }
        for (landmark, place) in [("Neck", "neck"), ("HeadTop", "head"), ("Nose", "nose")] {
            if let Some(path) = self.at("", place) {
                body.set("", landmark, path);
            }
        }
        Some(body)
    }

    fn body(&self, rate: f64) -> Option<BodyPaths> {
        let (left, right, back) = (self.at("Left", "asis")?, self.at("Right", "asis")?, self.at("", "sacrum")?);
        let front = between(&left, &right, 0.5);
        let across = zip(&left, &right, |left, right| left - right);
        let (width, depth) = (distance(&left, &right), distance(&front, &back));
        let pelvis: Vec<Quat> =
            (0..front.len()).map(|f| upright(across[f], (front[f] - back[f]).cross(across[f]))).collect();
        let in_pelvis =
            |place: Vec3| -> Path { front.iter().zip(&pelvis).map(|(&at, &turn)| at + turn * place).collect() };
        let mut body = BodyPaths::default();
        for (side, sign) in SIDES {
            // Harrington et al. (2007), from the middle of the front of the pelvis.
            let hip = Vec3::new(sign * (0.33 * width + 0.0073), -0.30 * width - 0.0109, -0.24 * depth - 0.0099);
            let hip = self.at(side, "hip").unwrap_or_else(|| in_pelvis(hip));
            let outer = |joint: &str| self.at(side, joint).or_else(|| self.at(side, &format!("{joint} centre")));
            let knee = outer("knee").or_else(|| self.between_clusters(side, &hip, &across, rate))?;
            let ankle = outer("ankle").or_else(|| self.above_heel(side, &knee))?;
            let inwards = inwards([&hip, &knee, &ankle], &across, 1.0, sign);
            body.set(side, "Leg", self.inside(side, "knee", &inwards, KNEE_DEPTH * width).unwrap_or(knee));
            body.set(side, "Foot", self.inside(side, "ankle", &inwards, ANKLE_DEPTH * width).unwrap_or(ankle));
            body.set(side, "UpLeg", hip);
            if let Some(toe) = self.forefoot(side) {
                body.set(side, "ToeBase", toe);
            }
        }
        // Marker sets tilt the pelvis forwards by about ten degrees in a person who stands upright.
        let hips = body.middle("UpLeg")?;
        let raised = |height: f32| {
            zip(&hips, &zip(&in_pelvis(Vec3::new(0.0, 0.98, -0.17)), &front, |a, b| a - b), |hip, up| hip + up * height)
        };
        body.set("", "Hips", raised(0.3 * width));
        body.set("", "Spine", raised(0.7 * width));
        self.upper_body(&mut body, &across, width / 0.24);
        Some(body)
    }

    /// Adds the neck, head and arms, as far as there are markers for them. `size` is 1 for an average adult.
    fn upper_body(&self, body: &mut BodyPaths, hips_across: &Path, size: f32) {
        let shoulders = self.at("Left", "acromion").zip(self.at("Right", "acromion"));
        let neck = self.at("", "c7").zip(self.at("", "notch")).or_else(|| shoulders.clone());
        let Some(neck) = neck.map(|(a, b)| between(&a, &b, 0.5)) else { return };
        let up = zip(&neck, &body.paths["Spine"], |neck, spine| (neck - spine).normalize());
        let across =
            shoulders.map_or(hips_across.clone(), |(left, right)| zip(&left, &right, |left, right| left - right));
        if let Some(chest) = self.segments.get("Spine1") {
            let rough = (0..up.len()).map(|f| chest.turns[f].conjugate() * upright(across[f], up[f]));
            let constant = crate::mocap::rigid::mean_rotation(rough);
            let turn = |f: usize| Some(chest.turns[f] * constant).filter(|turn| turn.is_finite());
            body.guides
                .insert("Chest".into(), (0..up.len()).map(|f| turn(f).unwrap_or(upright(across[f], up[f]))).collect());
        }
        if let Some(head) = self.at("", "head") {
            body.set("", "Head", between(&neck, &head, 0.55));
        }
        for (side, sign) in SIDES {
            let Some(acromion) = self.at(side, "acromion") else { continue };
            let shoulder = zip(&acromion, &up, |acromion, up| acromion - up * 0.05 * size);
            let elbow = self.at(side, "elbow").or_else(|| self.at(side, "elbow centre"));
            if let Some((elbow, wrist)) = elbow.zip(self.at(side, "wrist")) {
                let inwards = inwards([&shoulder, &elbow, &wrist], &across, -1.0, sign);
                body.set(side, "ForeArm", self.inside(side, "elbow", &inwards, 0.035 * size).unwrap_or(elbow));
                body.set(side, "Hand", wrist);
                if let Some(knuckle) = self.at(side, "knuckle") {
                    body.set(side, "HandMiddle1", knuckle);
                }
            }
            body.set(side, "Arm", shoulder);
        }
        body.set("", "Neck", neck);
    }

    fn refine(&self, body: &mut BodyPaths, rate: f64) {
        for (side, _) in SIDES {
            let joints = [("Hips", "UpLeg"), ("UpLeg", "Leg"), ("Leg", "Foot"), ("Spine1", "Arm"), ("Arm", "ForeArm")];
            for (parent, joint) in joints {
                let segment = |name: &str| self.segments.get(&format!("{side}{name}")).or(self.segments.get(name));
                let pivot =
                    segment(parent).zip(segment(joint)).and_then(|(parent, child)| Pivot::new(parent, child, rate));
                let centre = pivot.and_then(|pivot| {
                    let guess = body.get(side, joint)?;
                    pivot.centre(guess, DOUBT).filter(|centre| distance(centre, guess) < GREATEST_CORRECTION)
                });
                if let Some(centre) = centre {
                    body.set(side, joint, centre);
                }
            }
        }
    }
}

/// The direction along a limb's hinge towards the body's middle: from the bend, or from the body's
/// `left` while the limb is straight. `bend` is 1 for a knee and -1 for an elbow; `sign` is the side's.
fn inwards([root, middle, end]: [&Path; 3], left: &Path, bend: f32, sign: f32) -> Path {
    let direction = |frame: usize| {
        let (upper, lower) = ((middle[frame] - root[frame]).normalize(), (end[frame] - middle[frame]).normalize());
        let hinge = upper.cross(lower) * bend;
        (hinge * hinge.length_squared() + 0.2 * left[frame].normalize().reject_from_normalized(upper)).normalize()
            * -sign
    };
    (0..left.len()).map(direction).collect()
}

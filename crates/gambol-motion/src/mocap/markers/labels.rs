//! What the labels of common marker sets stand for: Plug-in Gait, the Oxford Foot Model, Helen Hayes, Davis, CAST, IOR,
//! HBM, OpenSim, OpenCap, CMU, Shōgun, Motive and Qualisys's; and the keypoints of pose estimators.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// The joint that carries a marker, its place there, and the labels for it. A `*` marks a joint that has a side, which
/// the label gives as a leading or trailing `L` or `R`.
const KNOWN: &[(&str, &str, &str)] = &[
    ("Hips", "asis", "ASI ASIS FWT IAS WAISTFRONT EIAS"),
    ("Hips", "sacrum", "PSI PSIS BWT IPS SACR SACRUM SACRAL VSACRAL VSAC S2 WAISTBACK EIPS"),
    ("Hips", "hip", "HJC HIPJC HIPCENTER"),
    ("Hips", "", "ILCR ILIACCREST IC PELVIS MWT WAIST MIDHIP CHIP"),
    ("Spine1", "c7", "C7 CV7 SPINETOP BACKTOP"),
    ("Spine1", "notch", "CLAV CLAVICLE SJN SNJ IJ JN"),
    ("Spine1", "neck", "NECK"),
    ("Spine1", "", "STRN STERNUM SXS XIPH PX T8 T10 T12 TV2 TV7 TV8 TV10 BAK BAC BACK CHEST"),
    ("Head", "head", "FHD BHD HEAD TOPHEAD HEADTOP FRONTHEAD HEADFRONT REARHEAD TEMPLE HDF HDB ARIEL"),
    ("Head", "nose", "NOSE"),
    ("Head", "eye", "EYE"),
    ("Head", "ear", "EAR"),
    ("*Shoulder", "acromion", "SHO SHOULD SHOULDER SHOULDERTOP ACR ACROMIUM ACROMION AC SAJ SAE FSH BSH"),
    ("*Arm", "elbow centre", "EJC ELBOWJC"),
    ("*Arm", "elbow", "ELB ELBOW ELL LEL LELB LELBOW HLE LEE EPILAT ELBOWLAT ELBOWOUT"),
    ("*Arm", "inner elbow", "ELM MEL MELB MELBOW ELBM HME MEE IEL EPIMED ELBOWMED ELBOWIN"),
    ("*Arm", "", "UPA UA UARM UARMHIGH BICEP BICEPS TRICEP HUMERUS"),
    ("*ForeArm", "wrist", "WRA WRB WRI WRIST WRISTMED WRISTLAT WRISTIN WRISTOUT WRISTRAD WRISTULN LWRIST MWRIST"),
    ("*ForeArm", "wrist", "IWR OWR LW MW RSP USP UHE FARADIUS FAULNA WR WRL WRM WRISTRADIUS WRISTULNA"),
    ("*ForeArm", "", "FRM FRA FOREARM FASUPERIOR"),
    ("*Hand", "knuckle", "FIN HAND HANDIN HANDOUT IHAND OHAND HM2 HM5"),
    ("*UpLeg", "trochanter", "HIP GT GTR GTRO FTC TROCH"),
    ("*UpLeg", "knee centre", "KJC KNEEJC KNEEJOINT"),
    ("*UpLeg", "knee", "KNE KNEE LFC KNEELAT KNEEOUT LKN FLE LEK"),
    ("*UpLeg", "inner knee", "MFC KNM KNI KNEIN KNEMED KNEEM KNEEMED KNEEMEDIAL KNEEIN MKN MKNE MKNEE FME MEK"),
    ("*UpLeg", "", "THI TH THIGH THIGHUPPER THIGHFRONT THIGHREAR THIGHFRONTLOW THIAP THIAD BAR1"),
    ("*Leg", "ankle centre", "AJC ANKLEJC ANKLEJOINT"),
    ("*Leg", "ankle", "ANK ANKLE LMAL MALL LM ANKLELAT ANKLEOUT FAL"),
    ("*Leg", "inner ankle", "MMAL MALLM MM MED ANKM ANKIN ANKMED MANK MANKLE ANKLEMED ANKLEMEDIAL ANKLEIN TAM"),
    // In the Davis protocol, the second marker of the knee is on the head of the fibula.
    ("*Leg", "", "TIB TB SH SK SHA SHN SHIN SHINFRONTHIGH SHANK SHANKUPPER SHANKFRONT SHANKREAR TIAP TIAD TTC FAX"),
    ("*Leg", "", "BAR2 KNE2 KNEE2 HF HFB TT TUB SHANKANTSUP"),
    ("*Foot", "toe", "TOE MT MET 5META TOETIP TOELAT TOEMED TOEIN TOEOUT BIGTOE SMALLTOE FOOTINDEX FOREFOOT FM"),
    ("*Foot", "toe", "MTP MTH FMH SMH VMH IMH IIMH IIT"),
    ("*Foot", "heel", "HEE HEEL HEELBACK CAL CALC CALCA FCC"),
    ("*Foot", "", "MIDFOOTSUP MIDFOOTLAT CPG STL LCA PCA P1M P5M D1M D5M FMB SMB VMB"),
];

/// The labels of the Rizzoli institute's (IOR) and CAST's sets that are too short to know by themselves: elsewhere `RLE`
/// is an elbow, and `LA` anything. Each follows an `L` or an `R`, and is given with a label above that means the same.
const SHORT: [(&str, &str); 6] =
    [("A", "ACR"), ("LE", "FLE"), ("ME", "FME"), ("CA", "FCC"), ("SM", "SMH"), ("VM", "VMH")];

static BY_WORD: LazyLock<BTreeMap<&str, (&str, &str)>> = LazyLock::new(|| {
    KNOWN.iter().flat_map(|&(joint, place, words)| words.split(' ').map(move |word| (word, (joint, place)))).collect()
});

/// Ends the labels of the markers that OpenCap and Pose2Sim predict from keypoints.
const PREDICTED: &str = "STUDY";
/// Starts the labels of the points that Motion Analysis's software works out from the markers.
pub(super) const VIRTUAL: &str = "V_";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Meaning {
    pub joint: String,
    /// `Left`, `Right` or empty.
    pub side: &'static str,
    pub place: &'static str,
}

/// A label without punctuation or case.
fn plain(label: &str) -> String {
    label.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_uppercase()
}

/// What is left of a label without its number.
pub(super) fn stem(label: &str) -> &str {
    match label.rsplit_once(['_', '.', '-', ' ']) {
        Some((stem, number)) if number.len() <= 3 && number.ends_with(|c: char| c.is_ascii_digit()) => stem,
        _ => label.trim_end_matches(|c: char| c.is_ascii_digit()),
    }
}

/// What a label with no subject before it stands for.
pub(super) fn meaning(label: &str) -> Option<Meaning> {
    let label = plain(label).replace("WAISTLF", "LWAISTF").replace("WAISTRF", "RWAISTF");
    let label = label.replace("WAISTLB", "LWAISTB").replace("WAISTRB", "RWAISTB");
    let label = label.strip_suffix(PREDICTED).unwrap_or(&label);
    let sides = [("", ""), ("LEFT", "Left"), ("RIGHT", "Right"), ("L", "Left"), ("R", "Right")];
    let leading = sides.iter().filter_map(|&(mark, side)| Some((label.strip_prefix(mark)?, side)));
    let trailing = sides.iter().filter_map(|&(mark, side)| Some((label.strip_suffix(mark)?, side)));
    leading.chain(trailing).find_map(|(word, side)| {
        let unnumbered = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let &(joint, place) = BY_WORD.get(word).or_else(|| BY_WORD.get(unnumbered))?;
        (!side.is_empty() || !joint.starts_with('*')).then(|| Meaning { joint: joint.replace('*', side), side, place })
    })
}

/// What each of one subject's labels stands for.
pub(super) fn meanings(labels: &[String]) -> Vec<Option<Meaning>> {
    let own: Vec<String> = labels.iter().map(|label| plain(label.rsplit(':').next().unwrap_or(label))).collect();
    let mut meanings: Vec<Option<Meaning>> = own.iter().map(|label| meaning(label)).collect();
    // Those sets show by their names for the fibula's head or the tibia's tuberosity, beside a knee with no other name.
    let has = |word: &str| own.iter().any(|label| label.strip_prefix(['L', 'R']) == Some(word));
    if (has("HF") || has("TT")) && !meanings.iter().flatten().any(|meaning| meaning.place == "knee") {
        let spelt_out = |label: &str| {
            let (side, word) = label.split_at_checked(1).filter(|(side, _)| ["L", "R"].contains(side))?;
            let (_, long) = SHORT.iter().find(|short| short.0 == word)?;
            meaning(&format!("{side}{long}"))
        };
        for (meaning, label) in meanings.iter_mut().zip(&own).filter(|(meaning, _)| meaning.is_none()) {
            *meaning = spelt_out(label);
        }
    }
    if labels.iter().any(|label| is_predicted(label)) {
        // Beside predicted markers, a plain elbow is a keypoint: the joint's centre, and not a marker on its side.
        let keypoints = meanings.iter_mut().zip(labels).filter(|(_, label)| !is_predicted(label));
        for meaning in keypoints.filter_map(|(meaning, _)| meaning.as_mut()).filter(|it| it.place == "elbow") {
            meaning.place = "elbow centre";
        }
    }
    meanings
}

fn is_predicted(label: &str) -> bool {
    plain(label).ends_with(PREDICTED)
}

/// Marks the points that only repeat what other points say: the axes that Plug-in Gait and the Oxford Foot
/// Model work out for each segment, virtual markers, and the keypoints of a trunk and legs whose markers were predicted from them.
pub(super) fn redundant(labels: &[String]) -> Vec<bool> {
    const SEGMENTS: [&str; 11] = ["PEL", "TRX", "HED", "FE", "TI", "FO", "TO", "CL", "HU", "RA", "HN"];
    let has_predicted_pelvis =
        labels.iter().any(|label| is_predicted(label) && meaning(label).is_some_and(|it| it.place == "asis"));
    let is_redundant = |label: &String| {
        // Each segment has an origin and the ends of its anterior, lateral and proximal axes.
        let is_axis = label.strip_suffix(['O', 'A', 'L', 'P']).is_some_and(|segment| {
            let unsided = segment.strip_prefix(['L', 'R']).unwrap_or(segment);
            SEGMENTS.contains(&unsided) && labels.contains(&format!("{segment}O"))
        });
        // The Oxford Foot Model numbers them from 0. Its hindfoot has the letters of another set's forehead.
        let is_foot_axis = label.strip_suffix(['0', '1', '2', '3']).is_some_and(|segment| {
            let has_origin = |segment: &str| labels.contains(&format!("{segment}0"));
            match segment.strip_prefix(['L', 'R']) {
                Some("HDF" | "FOF" | "HLX" | "D1M") => has_origin(segment),
                Some("TIB") => has_origin(&segment.replace("TIB", "HDF")),
                _ => false,
            }
        });
        let is_replaced = |it: Meaning| !it.joint.ends_with("Arm") && it.joint != "Head";
        let is_keypoint = has_predicted_pelvis && !is_predicted(label) && meaning(label).is_some_and(is_replaced);
        let is_virtual = label.starts_with(VIRTUAL) && meaning(label).is_none();
        is_axis || is_foot_axis || is_keypoint || is_virtual || label.starts_with("CentreOfMass")
    };
    labels.iter().map(is_redundant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_read_in_each_laboratory_s_spelling() {
        for label in ["LKNE", "L.Knee", "LLFC", "l_knee_lat", "knee_l", "l knee 1", "L_knee_study", "LKneeOut", "L_FLE"]
        {
            assert_eq!(meaning(label), Some(Meaning { joint: "LeftUpLeg".into(), side: "Left", place: "knee" }));
        }
        for label in ["R.SH3", "r bar 2", "r knee 2", "r_shank_antsup"] {
            assert_eq!(meaning(label), Some(Meaning { joint: "RightLeg".into(), side: "Right", place: "" }));
        }
        assert_eq!(meaning("WaistRFront"), meaning("RASI"));
        assert_eq!((meaning("M017"), meaning("KNEE")), (None, None));
    }

    #[test]
    fn short_labels_count_only_in_their_own_set() {
        let first = |labels: &str| meanings(&labels.split(' ').map(String::from).collect::<Vec<_>>()).swap_remove(0);
        assert_eq!(first("RLE RHF RLM"), meaning("RKNE"));
        assert_eq!((first("RLE RWRA"), first("RLE RHF RKNE")), (None, None));
    }

    #[test]
    fn no_word_has_two_meanings() {
        assert_eq!(BY_WORD.len(), KNOWN.iter().map(|row| row.2.split(' ').count()).sum::<usize>());
    }

    #[test]
    fn a_segment_s_axes_are_redundant_only_beside_its_origin() {
        let labels = ["RCLA", "RTOE", "RTOO", "RTOA", "PELO", "PELP"].map(String::from);
        assert_eq!(redundant(&labels), [false, false, true, true, true, true]);
    }
}

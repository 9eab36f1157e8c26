//! What the labels of common marker sets (Plug-in Gait, Helen Hayes, CAST, OpenSim, CMU) stand for.

/// The joint that carries a marker, its place there, and the labels for it. A `*` marks a joint, and a
/// leading `L` or `R` in the label gives a place, that has a side.
const KNOWN: &[(&str, &str, &str)] = &[
    ("Hips", "asis", "ASI ASIS FWT IAS WAISTFRONT"),
    ("Hips", "sacrum", "PSI PSIS BWT IPS SACR SACRUM SACRAL VSACRAL VSAC S2 WAISTBACK"),
    ("Hips", "hip", "HJC HIPJC"),
    ("Hips", "", "ILCR IC PELVIS MWT"),
    ("Spine1", "c7", "C7 CV7"),
    ("Spine1", "notch", "CLAV CLAVICLE SJN IJ"),
    ("Spine1", "", "STRN STERNUM SXS XIPH T8 T10 T12 TV8 TV10 BAK BAC"),
    ("Head", "head", "FHD BHD HEAD TOPHEAD FRONTHEAD REARHEAD TEMPLE"),
    ("*Shoulder", "acromion", "SHO SHOULDER ACR ACROMIUM ACROMION"),
    ("*Arm", "elbow", "ELB ELBOW LEL LELB HLE"),
    ("*Arm", "inner elbow", "MEL MELB ELBM HME ELBOWMED"),
    ("*Arm", "", "UPA UA BICEP BICEPS TRICEP"),
    ("*ForeArm", "wrist", "WRA WRB WRI WRIST WRISTMED WRISTLAT RSP USP FARADIUS FAULNA"),
    ("*ForeArm", "", "FRM FOREARM FASUPERIOR"),
    ("*Hand", "knuckle", "FIN HAND HM2"),
    ("*UpLeg", "knee centre", "KJC KNEEJC"),
    ("*UpLeg", "knee", "KNE KNEE LFC KNEELAT LKN FLE"),
    ("*UpLeg", "inner knee", "MFC KNM KNEEMED MKN MKNE MKNEE FME"),
    ("*UpLeg", "", "THI TH THIGH THIGHUPPER THIGHFRONT THIGHREAR"),
    ("*Leg", "ankle centre", "AJC ANKLEJC"),
    ("*Leg", "ankle", "ANK ANKLE LMAL ANKLELAT FAL"),
    ("*Leg", "inner ankle", "MMAL MED ANKM MANK ANKLEMED TAM"),
    ("*Leg", "", "TIB TB SH SK SHN SHANK SHANKUPPER SHANKFRONT SHANKREAR TTC FAX"),
    ("*Foot", "toe", "TOE MT TOETIP TOELAT TOEMED FM"),
    ("*Foot", "", "HEE HEEL CAL FCC MIDFOOTSUP MIDFOOTLAT"),
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Meaning {
    pub joint: String,
    /// `Left`, `Right` or empty.
    pub side: &'static str,
    pub place: &'static str,
}

/// A label without its subject, punctuation or case.
fn plain(label: &str) -> String {
    let own = label.rsplit(':').next().unwrap_or(label);
    own.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_uppercase()
}

/// What is left of a label without its number.
pub(super) fn stem(label: &str) -> &str {
    match label.rsplit_once(['_', '.', '-', ' ']) {
        Some((stem, number)) if number.len() <= 3 && number.ends_with(|c: char| c.is_ascii_digit()) => stem,
        _ => label.trim_end_matches(|c: char| c.is_ascii_digit()),
    }
}

pub(super) fn meaning(label: &str) -> Option<Meaning> {
    let label = plain(label);
    let sides = [("", ""), ("LEFT", "Left"), ("RIGHT", "Right"), ("L", "Left"), ("R", "Right")];
    let leading = sides.iter().filter_map(|&(mark, side)| Some((label.strip_prefix(mark)?, side)));
    let trailing = sides.iter().filter_map(|&(mark, side)| Some((label.strip_suffix(mark)?, side)));
    leading.chain(trailing).find_map(|(word, side)| {
        let is_it = |known: &str| known == word || known == word.trim_end_matches(|c: char| c.is_ascii_digit());
        let &(joint, place, _) = KNOWN.iter().find(|row| row.2.split(' ').any(is_it))?;
        (!side.is_empty() || !joint.starts_with('*')).then(|| Meaning { joint: joint.replace('*', side), side, place })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_read_in_each_laboratory_s_spelling() {
        for label in ["LKNE", "L.Knee", "Subject 1:LLFC", "l_knee_lat", "knee_l"] {
            assert_eq!(meaning(label), Some(Meaning { joint: "LeftUpLeg".into(), side: "Left", place: "knee" }));
        }
        assert_eq!(meaning("R.SH3").map(|meaning| meaning.joint), Some("RightLeg".into()));
        assert_eq!((meaning("M017"), meaning("KNEE")), (None, None));
    }
}

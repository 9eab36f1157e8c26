//! What a joint's name says: a side and an anatomical word, whatever the prefixes, separators and case.

use std::borrow::Cow;

use super::Side;

/// Words that mark a control, a helper or a tip, and never a bone of the body itself.
const HELPERS: &[&str] = &[
    "adj",
    "aim",
    "bck",
    "control",
    "corrective",
    "ctl",
    "ctrl",
    "eff",
    "effector",
    "end",
    "fk",
    "fwd",
    "helper",
    "ik",
    "mch",
    "metacarpal",
    "nub",
    "pole",
    "roll",
    "sec",
    "share",
    "site",
    "socket",
    "target",
    "tip",
    "top",
    "tweak",
    "twist",
    "vis",
];

/// Words that may follow the anatomical one and add nothing.
const SUFFIXES: &[&str] =
    &["bend", "bind", "bn", "bnd", "bone", "c", "def", "j", "jnt", "joint", "jt", "m", "skin", "stretch", "x"];

/// MikuMikuDance's standard bone names. A word comes before any shorter one that is part of it.
const JAPANESE: &[(&str, &str)] = &[
    ("左", "left"),
    ("右", "right"),
    ("下半身", "pelvis"),
    ("上半身", "spine"),
    ("手首", "wrist"),
    ("足首", "ankle"),
    ("足先EX", "toe"),
    ("つま先", "toe"),
    ("首", "neck"),
    ("頭", "head"),
    ("肩", "shoulder"),
    ("腕", "arm"),
    ("ひじ", "elbow"),
    ("肘", "elbow"),
    ("ひざ", "knee"),
    ("膝", "knee"),
    ("足", "thigh"),
    ("親指", "thumb"),
    ("人差指", "index"),
    ("人指", "index"),
    ("中指", "middle"),
    ("薬指", "ring"),
    ("小指", "little"),
    ("捩", "twist"),
    ("先", "tip"),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Name {
    pub side: Option<Side>,
    /// In lower case, without the side, numbers or a meaningless suffix.
    pub words: Vec<String>,
    /// The digits straight after the last word.
    pub number: Option<String>,
    pub is_helper: bool,
    /// Rigify's mark for the bones that move the mesh.
    pub is_deform: bool,
    /// Marked as `LHipJoint` and `__UpLeg_L` are, which only lead to a joint of much the same name.
    pub is_spacer: bool,
}

impl Name {
    pub fn parse(text: &str) -> Self {
        let mut name = Self { is_spacer: text.starts_with("__") || text.ends_with("Joint"), ..Self::default() };
        for token in tokens(&in_english(without_namespace(&unescaped(text)))) {
            match token.as_str() {
                "l" | "left" | "lf" | "lft" | "lt" => name.side = Some(Side::Left),
                "r" | "right" | "rt" | "rgt" => name.side = Some(Side::Right),
                "def" => name.is_deform = true,
                digits if digits.starts_with(|c: char| c.is_ascii_digit()) => _ = name.number.get_or_insert(token),
                word if SUFFIXES.contains(&word) => {}
                word => {
                    name.is_helper |= HELPERS.contains(&word);
                    name.number = None;
                    name.words.push(token);
                }
            }
        }
        name
    }

    /// Whether its last words spell this one, such as `Up` and `Leg` for `upleg`, on this side.
    pub fn is(&self, side: Option<Side>, word: &str) -> bool {
        if self.is_helper {
            return false;
        }
        let glued: &[&str] = match side {
            _ if self.side == side => &[""],
            Some(Side::Left) if self.side.is_none() => &["l", "left"],
            Some(Side::Right) if self.side.is_none() => &["r", "right"],
            _ => &[],
        };
        let mut rest = word;
        for part in self.words.iter().rev() {
            if part.strip_suffix(rest).is_some_and(|start| glued.contains(&start)) {
                return true;
            }
            match rest.strip_suffix(part.as_str()) {
                Some(shorter) if !shorter.is_empty() => rest = shorter,
                _ => break,
            }
        }
        false
    }

    /// Whether it names the same thing on the other side.
    pub fn mirrors(&self, other: &Self) -> bool {
        self.side.is_some() && Self { side: self.side.map(Side::other), ..self.clone() } == *other
    }

    pub fn is_finger(&self) -> bool {
        ["thumb", "finger", "index", "middle", "ring", "pinky", "little"].iter().any(|word| self.mentions(word))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }
}

/// A name without a leading `namespace:` or `path|`.
pub(crate) fn without_namespace(name: &str) -> &str {
    name.rsplit([':', '|']).next().unwrap_or(name)
}

/// Maya spells a character that it does not allow in a name by its decimal code, as in `forearmFBXASC046L`.
fn unescaped(text: &str) -> Cow<'_, str> {
    const ESCAPE: &str = "FBXASC";
    let Some((start, rest)) = text.split_once(ESCAPE) else { return Cow::Borrowed(text) };
    let mut plain = start.to_owned();
    for part in rest.split(ESCAPE) {
        match part.split_at_checked(3).and_then(|(code, rest)| Some((code.parse::<u8>().ok()?, rest))) {
            Some((code, rest)) => plain.extend(std::iter::once(char::from(code)).chain(rest.chars())),
            None => plain.extend([ESCAPE, part]),
        }
    }
    Cow::Owned(plain)
}

/// Translates a name of MikuMikuDance's, whose Latin letters and digits are often full-width.
fn in_english(text: &str) -> Cow<'_, str> {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let narrow = |c: char| match c {
        '！'..='～' => char::from_u32(c as u32 - FULL_WIDTH_OFFSET).unwrap_or(c),
        _ => c,
    };
    let mut text: String = text.chars().map(narrow).collect();
    for (japanese, english) in JAPANESE {
        // A final D marks the copy of a leg bone that moves the skin.
        for word in [format!("{japanese}D"), (*japanese).to_owned()] {
            text = text.replace(&word, &format!(" {english} "));
        }
    }
    Cow::Owned(text)
}

/// Splits at separators, between letters and digits, and where a capital starts a word.
fn tokens(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let mut tokens: Vec<String> = Vec::new();
    for (k, &this) in characters.iter().enumerate().filter(|(_, this)| this.is_alphanumeric()) {
        let before = k.checked_sub(1).map_or(' ', |k| characters[k]);
        let capital_starts = before.is_lowercase() || characters.get(k + 1).is_some_and(|next| next.is_lowercase());
        let starts = !before.is_alphanumeric()
            || before.is_ascii_digit() != this.is_ascii_digit()
            || this.is_uppercase() && capital_starts;
        match tokens.last_mut() {
            Some(token) if !starts => token.extend(this.to_lowercase()),
            _ => tokens.push(this.to_lowercase().collect()),
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_convention_spells_the_left_forearm() {
        let names = [
            "mixamorig:LeftForeArm",
            "mixamorig1LeftForeArm",
            "Bip01 L Forearm",
            "lForearmBend",
            "DEF-forearm.L",
            "lforearm",
            "Character1_LeftForeArm",
            "b_LeftForeArm_010",
            "L_FOREARM_JNT",
            "forearmFBXASC046L",
            "Bip01FBXASC032LFBXASC032Forearm",
        ];
        assert!(["左ひじ", "ひじ.L"].iter().all(|text| Name::parse(text).is(Some(Side::Left), "elbow")));
        for text in names {
            let name = Name::parse(text);
            assert!(name.is(Some(Side::Left), "forearm"), "{text}");
            assert!(!name.is(Some(Side::Right), "forearm") && !name.is(None, "forearm"), "{text}");
        }
    }

    #[test]
    fn controls_and_twist_bones_are_no_part_of_the_body() {
        for text in ["IK-foot.l", "LeftFootCtrl", "ik_foot_l", "LeftFoot_end", "foot_twist_01_l", "MCH-foot.L"] {
            assert!(!Name::parse(text).is(Some(Side::Left), "foot"), "{text}");
        }
    }
}

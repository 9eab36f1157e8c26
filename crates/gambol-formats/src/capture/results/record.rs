//! One dictionary of results: the arrays in it that are motion, what it says of them, and what is left unread.

use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::super::data::Data;
use super::super::{Array, count, metres_in};
use super::keys::{self, Maker};
use super::{Context, inventory};

type Outcome<T> = Result<T, Diagnostic>;

/// One person's motion, or one array of several.
#[derive(Clone, Debug)]
pub struct Record {
    pub(super) map: Data,
    /// The key of its motion, where that is not a known one.
    only_key: Option<Arc<str>>,
    pub(super) context: Context,
}

/// What its key says that an array holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Holds {
    #[default]
    Anything,
    /// Keys such as `pose` are now and then used for positions too.
    LikelyRotations,
    Rotations,
}

/// One form of a record's motion.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub array: Array,
    pub holds: Holds,
    /// Three numbers for each frame of the rotations, in metres.
    pub translations: Option<Array>,
    /// EasyMocap's `Rh`: an axis-angle turn of the whole model about its origin, for each frame.
    pub turns: Option<Array>,
    /// The body model that its keys imply, as `--rig` names it.
    pub model: Option<&'static str>,
    /// The keys that were read.
    used: Vec<&'static str>,
}

impl Record {
    pub(super) fn new(map: Data, context: &Context) -> Self {
        Self { map, only_key: None, context: context.clone() }
    }

    pub(super) fn bare(array: Data, context: &Context) -> Self {
        Self::new(Data::Map(vec![("".into(), array)]), context).reading("")
    }

    pub(super) fn reading(self, key: &str) -> Self {
        Self { only_key: Some(key.into()), ..self }
    }

    /// A record for each sample, if its motion is a list of arrays that differ in length.
    pub(super) fn split_ragged(map: &Data, context: &Context) -> Option<Vec<Self>> {
        let mut lists = keys::POSITION_KEYS.iter().chain(keys::POSE).filter_map(|key| map.get(key));
        let samples = lists.find(|list| keys::is_ragged(list))?.items().len();
        let sample = |index: usize| {
            let own = |(key, value): &(Arc<str>, Data)| match value {
                Data::List(items) if items.len() == samples => Some((key.clone(), items[index].clone())),
                Data::List(_) | Data::Map(_) => None,
                _ => Some((key.clone(), value.clone())),
            };
            Self::new(Data::Map(map.entries().iter().take(keys::MOST).filter_map(own).collect()), context)
        };
        Some((0..samples).map(sample).collect())
    }

    pub fn rate(&self) -> Option<f64> {
        self.context.rate
    }

    pub fn maker(&self) -> Option<&'static Maker> {
        Maker::of(&self.context.signs)
    }

    /// The up axis, if an entry names it.
    pub fn up(&self) -> Option<&str> {
        self.context.up.as_deref()
    }

    /// The length in metres of the unit that an entry names, if that is a known one.
    pub fn metres_per_unit(&self) -> Option<f32> {
        metres_in(self.context.unit.as_deref()?)
    }

    /// Which of the body models the parameters are for, if it says.
    pub fn gender(&self) -> Option<&'static str> {
        let stated = self.map.get("gender")?.text()?;
        // The female's name holds the male's, and an array of bytes may have been saved as "b'male'".
        ["female", "male", "neutral"].into_iter().find(|gender| stated.to_lowercase().contains(gender))
    }

    pub(super) fn is_tracked(&self) -> bool {
        self.find(keys::FRAME_IDS).is_some()
    }

    /// The frames of a video that its own frames are, if it says.
    pub fn frame_ids(&self) -> Option<Vec<f32>> {
        self.numbers(keys::FRAME_IDS)
    }

    /// How many frames of each of its samples are real, if it says.
    pub fn lengths(&self) -> Option<Vec<f32>> {
        self.numbers(keys::LENGTHS)
    }

    /// The first set of shape coefficients, if it has any.
    pub fn betas(&self) -> Vec<f32> {
        let Some(Ok(mut betas)) = self.find(keys::BETAS).map(|(_, betas)| betas.array()) else { return Vec::new() };
        betas.values.truncate(betas.shape.last().copied().unwrap_or(0));
        betas.values
    }

    /// Its keys, each with its shape; empty for an array that was saved alone.
    pub fn inventory(&self) -> String {
        if self.only_key.as_deref() == Some("") { String::new() } else { inventory(&self.map) }
    }

    fn find(&self, keys: &[&'static str]) -> Option<(&'static str, &Data)> {
        keys.iter().find_map(|&key| Some((key, self.map.get(key)?)))
    }

    fn numbers(&self, keys: &[&'static str]) -> Option<Vec<f32>> {
        self.find(keys)?.1.array().ok().map(|array| array.values)
    }

    /// The array under the first of the keys that is there, which is noted as used.
    fn load(&self, keys: &[&'static str], used: &mut Vec<&'static str>) -> Outcome<Option<Array>> {
        let Some((key, data)) = self.find(keys) else { return Ok(None) };
        used.push(key);
        data.array().map(Some).map_err(|fault| fault.at(format!("\"{key}\"")))
    }

    /// Its motion as an array that may be positions, features or anything else.
    pub fn positions(&self) -> Option<Outcome<Entry>> {
        if let Some(key) = &self.only_key {
            return Some(self.map.get(key)?.array().map(|array| Entry { array, ..Entry::default() }));
        }
        let present = || keys::POSITION_KEYS.iter().filter_map(|&key| Some((key, self.map.get(key)?)));
        let sound = present().find(|(_, data)| data.shape().is_some_and(|shape| shape.len() > 1));
        let (key, _) = sound.or_else(|| present().find(|(_, data)| keys::is_array(data, 2)))?;
        // AIST++ keeps the keypoints from before its smoothing too.
        let mut used = if key == "keypoints3d_optim" { vec!["keypoints3d"] } else { Vec::new() };
        let array = self.load(&[key], &mut used).transpose()?;
        Some(array.map(|array| Entry { array, used, ..Entry::default() }))
    }

    /// Its motion as SMPL's rotations and translation.
    pub fn rotations(&self) -> Option<Outcome<Entry>> {
        let is_there = |keys| self.find(keys).is_some_and(|(_, data)| keys::is_array(data, 1));
        // A robot's joints are saved under the same keys, beside their angles as `dof`.
        let is_human = self.map.get("dof").is_none();
        (is_human && (is_there(keys::POSE) || is_there(keys::BODY))).then(|| self.read_rotations())
    }

    fn read_rotations(&self) -> Outcome<Entry> {
        let mut entry = Entry { holds: Holds::Rotations, ..Entry::default() };
        let whole = self.load(keys::POSE, &mut entry.used)?;
        let root = self.load(keys::ROOT, &mut entry.used)?;
        let body = self.load(keys::BODY, &mut entry.used)?;
        entry.turns = self.load(&["Rh"], &mut entry.used)?;
        let lacks_root = |poses: &Array| matches!(poses.shape.last(), Some(63 | 69));
        let unturned =
            entry.turns.as_ref().map(|turns| Array { values: vec![0.0; turns.values.len()], ..turns.clone() });
        match (whole, root.or(unturned), body) {
            (Some(body), Some(root), _) if lacks_root(&body) => self.join(&root, &body, &mut entry)?,
            (Some(whole), ..) => {
                entry.array = whole;
                entry.holds = Holds::LikelyRotations;
                // These repeat parts of the whole, or for WHAM give it again as the camera sees it.
                entry.used.extend([keys::POSE, keys::BOTH_HANDS].concat());
                if entry.array.shape.last().is_some_and(|&width| width > 72) {
                    entry.used.extend([keys::LEFT_HAND, keys::RIGHT_HAND].concat());
                }
            }
            (None, Some(root), Some(body)) => self.join(&root, &body, &mut entry)?,
            (None, ..) => {
                let cause = format!("the body's rotations come without the root's, in: {}", self.inventory());
                return Err(Diagnostic::error(cause).with_help("save those as \"global_orient\""));
            }
        }
        entry.translations = self.load(keys::TRANSLATION, &mut entry.used)?;
        if entry.used.contains(&"trans_world") {
            entry.used.push("trans");
        }
        // AIST++ scales the body into its cameras' units, and gives the translation in those.
        if let (Some(translations), Some(scaling)) = (&mut entry.translations, self.map.get("smpl_scaling")) {
            let scaling = scaling.number().filter(|&scaling| scaling > 0.0);
            let scaling = scaling.ok_or_else(|| Diagnostic::error("\"smpl_scaling\" is not one number above 0"))?;
            translations.values.iter_mut().for_each(|value| *value /= scaling as f32);
            entry.used.push("smpl_scaling");
        } else if let (Some(translations), Some(metres)) = (&mut entry.translations, self.metres_per_unit()) {
            translations.values.iter_mut().for_each(|value| *value *= metres);
        }
        let named = keys::MODEL.iter().find_map(|key| self.map.get(key)?.text()).unwrap_or_default();
        let named = named.to_ascii_lowercase().replace(['-', '_', '+'], "");
        let stated = ["smplx", "smplh", "smpl"].into_iter().find(|model| named.starts_with(model));
        entry.model = stated.or(self.find(keys::FACE).map(|_| "smplx"));
        Ok(entry)
    }

    /// Puts the root's, the body's and the hands' rotations side by side, as joints × numbers for each frame.
    fn join(&self, root: &Array, body: &Array, entry: &mut Entry) -> Outcome<()> {
        const HAND_JOINTS: usize = 15;
        let are_matrices = root.shape.ends_with(&[3, 3]) && body.shape.ends_with(&[3, 3]);
        let outer_axes = root.shape.len().saturating_sub(if are_matrices { 2 } else { 1 });
        let mut shape = root.shape[..outer_axes].to_vec();
        let size: usize = root.shape[outer_axes..].iter().product();
        let Some(mut joints) = [21, 23].into_iter().find(|joints| joints * root.values.len() == body.values.len())
        else {
            let cause = format!("the root's rotations {:?} do not go with the body's {:?}", root.shape, body.shape);
            return Err(
                Diagnostic::error(cause).with_help("each frame needs one for the root, and 21 or 23 in the same form")
            );
        };
        let mut used = Vec::new();
        let mut hands = Vec::from_iter(self.load(keys::BOTH_HANDS, &mut used)?);
        if hands.is_empty() {
            hands.extend(self.load(keys::LEFT_HAND, &mut used)?);
            hands.extend(self.load(keys::RIGHT_HAND, &mut used)?);
        }
        // Fewer numbers are principal components, which mean nothing without the model. They are left unread.
        let hand_values = 2 * HAND_JOINTS * root.values.len();
        if joints == 21 && hands.iter().all(|hand| hand.values.len() * hands.len() == hand_values) && !hands.is_empty()
        {
            joints += 2 * HAND_JOINTS;
            entry.used.extend(used);
        } else {
            hands.clear();
        }
        let frames = root.values.len() / size.max(1);
        shape.extend([1 + joints, size]);
        let mut values = Vec::with_capacity(count(&shape)?);
        for frame in 0..frames {
            for part in [root, body].into_iter().chain(&hands) {
                let width = part.values.len() / frames;
                values.extend(&part.values[frame * width..][..width]);
            }
        }
        entry.array = Array { shape, values };
        Ok(())
    }

    /// A warning of the entries that were not read and could change a motion of this many frames. If its positions
    /// `travel`, the rotations and translation beside them are taken to be what they were computed from.
    pub fn left_unread(&self, entry: &Entry, frames: usize, travels: bool) -> Option<Diagnostic> {
        let mut read = [&entry.used[..], keys::LENGTHS].concat();
        if self.metres_per_unit().is_some() {
            read.extend(keys::UNIT);
        }
        if entry.holds != Holds::Anything {
            read.extend(keys::POSITION_KEYS);
        } else if travels && self.find(keys::POSE).or(self.find(keys::BODY)).is_some() {
            let parts = [keys::POSE, keys::ROOT, keys::BODY, keys::BOTH_HANDS, keys::LEFT_HAND, keys::RIGHT_HAND];
            read.extend(parts.concat().into_iter().chain(keys::TRANSLATION.iter().copied()));
        }
        let could_move = |(key, value): &&(Arc<str>, Data)| {
            let name = key.to_ascii_lowercase();
            let mentions = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
            if Some(key) == self.only_key.as_ref() || read.iter().any(|read| read.eq_ignore_ascii_case(key)) {
                return false;
            } else if [keys::RATE, keys::FRAME_TIME, keys::TIMES].iter().any(|keys| keys.contains(&name.as_str())) {
                return self.rate().is_none() && !matches!(value, Data::Nothing);
            }
            let has_harmless_word = name.split('_').any(|word| keys::HARMLESS_WORDS.contains(&word));
            let is_harmless =
                (has_harmless_word || mentions(keys::HARMLESS)) && !keys::TRANSLATION.contains(&name.as_str());
            !is_harmless
                && match (value, value.shape()) {
                    (Data::Unread(_), _) => true,
                    (Data::Nothing, _) => false,
                    _ if mentions(keys::RATE_LIKE) => self.rate().is_none(),
                    _ if mentions(keys::MOVING) => value.number() != Some(1.0),
                    (_, Some(shape)) if shape.len() > 1 => {
                        shape.contains(&frames) || matches!(shape[..], [3 | 4, 3 | 4])
                    }
                    (Data::Map(_), _) => keys::holds_motion(value),
                    _ => false,
                }
        };
        let mut unread: Vec<(Arc<str>, Data)> = self.map.entries().iter().filter(could_move).cloned().collect();
        unread.extend(self.context.passed_over.iter().filter(|(_, value)| value.number() != Some(1.0)).cloned());
        (!unread.is_empty()).then(|| {
            Diagnostic::warning(format!(
                "these were not read, and could change the motion: {}",
                inventory(&Data::Map(unread))
            ))
        })
    }
}

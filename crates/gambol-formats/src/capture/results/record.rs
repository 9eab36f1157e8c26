//! One dictionary of results: the arrays in it that are motion, what it says of them, and what is left unread.

use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::super::data::Data;
use super::super::{Array, count, metres_in};
use super::keys::{self, Maker};
use super::{Clock, Context, inventory};

type Outcome<T> = Result<T, Diagnostic>;

/// One person's motion, or one array of several.
#[derive(Clone, Debug)]
pub struct Record {
    pub(super) map: Data,
    /// The key of its motion, where that is not a known one.
    pub(super) only_key: Option<Arc<str>>,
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
    /// Whether their key says that they are the pelvis's own position.
    pub moves_pelvis: bool,
    /// EasyMocap's `Rh`: an axis-angle turn of the whole model about its origin, for each frame.
    pub turns: Option<Array>,
    /// The body model that its keys imply, as `--rig` names it.
    pub model: Option<&'static str>,
    /// The keys that were read.
    pub(super) used: Vec<&'static str>,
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

    /// The rate of so many frames, by what it states and by their times.
    pub fn rate_of(&self, frames: usize) -> Option<f64> {
        self.clock(frames).map_or(self.rate(), |clock| clock.rate_beside(self.rate()))
    }

    /// When its frames are, if it has a stamp for each of so many.
    pub fn clock(&self, frames: usize) -> Option<&Clock> {
        self.context.clock.as_deref().filter(|clock| clock.slots.len() == frames)
    }

    /// How far apart its frames are numbered, if that is not 1 and yet they are taken as neighbours.
    pub fn stride(&self, frames: usize) -> Option<f64> {
        let by_clock = || Some(self.clock(frames).filter(|_| !self.is_tracked())?.stride);
        self.context.stride.or_else(by_clock).filter(|&stride| stride > 1.5)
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

    /// The frames of a video that its own are, if it says so for each of so many.
    pub fn frame_ids(&self, frames: usize) -> Option<Vec<f32>> {
        let by_clock = || Some(self.clock(frames)?.slots.iter().map(|&slot| slot as f32).collect());
        self.numbers(keys::FRAME_IDS).filter(|ids| ids.len() == frames).or_else(by_clock)
    }

    /// How many of the frames of each of its samples are real, if it says. A length may also be in seconds or metres.
    pub fn lengths(&self, frames: usize) -> Option<Vec<f32>> {
        /// Frames a second. One "length" that would make the frames at least this dense may be their duration.
        const SLOWEST_RATE: f32 = 10.0;
        let lengths = self.numbers(keys::LENGTHS).filter(|all| all.iter().all(|length| length.fract() == 0.0))?;
        let is_lone = self.find(keys::LENGTHS)?.0 == "length" && lengths.len() == 1;
        let could_be_seconds = is_lone && lengths[0] * SLOWEST_RATE <= frames as f32;
        (!could_be_seconds).then_some(lengths)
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

    pub(super) fn find(&self, keys: &[&'static str]) -> Option<(&'static str, &Data)> {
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
        let lacks_root = |poses: &Array, root: &Array| body_joints(root, poses).is_some();
        let unturned =
            entry.turns.as_ref().map(|turns| Array { values: vec![0.0; turns.values.len()], ..turns.clone() });
        match (whole, root.or(unturned), body) {
            (Some(body), Some(root), _) if lacks_root(&body, &root) => self.join(&root, &body, &mut entry)?,
            (Some(mut whole), root, _) => {
                if root.is_some_and(|root| entry.turns.is_none() && !take_root(&mut whole, &root)) {
                    entry.used.retain(|key| !keys::ROOT.contains(key));
                }
                entry.array = whole;
                entry.holds = Holds::LikelyRotations;
                // These repeat parts of the whole, or for WHAM give it again as the camera sees it.
                entry.used.extend(keys::POSE);
                if matches!(entry.array.shape[..], [.., 73..=usize::MAX] | [.., 52 | 55, 3..=9] | [.., 52 | 55, 3, 3]) {
                    entry.used.extend([keys::BOTH_HANDS, keys::LEFT_HAND, keys::RIGHT_HAND].concat());
                }
            }
            (None, Some(root), Some(body)) => self.join(&root, &body, &mut entry)?,
            (None, ..) => {
                let cause = format!("the body's rotations come without the root's, in: {}", self.inventory());
                return Err(Diagnostic::error(cause).with_help("save those as \"global_orient\""));
            }
        }
        entry.translations = self.load(keys::TRANSLATION, &mut entry.used)?;
        if entry.translations.is_none() {
            entry.translations = self.load(keys::PELVIS, &mut entry.used)?;
            entry.moves_pelvis = entry.translations.is_some();
        }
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
        let Some(mut joints) = body_joints(root, body) else {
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
}

/// How many joints the body's rotations are for, if they go with the root's.
fn body_joints(root: &Array, body: &Array) -> Option<usize> {
    [21, 23].into_iter().find(|joints| joints * root.values.len() == body.values.len())
}

/// Puts a root that was saved apart into axis-angle poses that leave it at zero. False if they have another already.
fn take_root(poses: &mut Array, root: &Array) -> bool {
    /// In radians.
    const ROUNDING: f32 = 1e-3;
    if root.shape.last() != Some(&3) || root.shape.ends_with(&[3, 3]) {
        return true;
    }
    let widths = [66, 72, 156, 165];
    let Some(width) = widths.into_iter().find(|width| width * root.values.len() == 3 * poses.values.len()) else {
        return true;
    };
    let is_blank = poses.values.chunks(width).all(|pose| pose[..3] == [0.0; 3]);
    for (pose, root) in poses.values.chunks_mut(width).zip(root.values.chunks(3)) {
        if is_blank {
            pose[..3].copy_from_slice(root);
        } else if pose.iter().zip(root).any(|(ours, theirs)| (ours - theirs).abs() > ROUNDING) {
            return false;
        }
    }
    true
}

//! Works out what an array holds. Each known layout that its shape allows is tried on a few frames, and judged by
//! whether a person comes out of it.

use gambol_formats::capture::Array;
use gambol_formats::capture::results::Holds;
use gambol_motion::mocap::{BodyPaths, Encoding, Form, Path, Preset, smpl};
use gambol_scene::{Diagnostic, listed};
use glam::{Quat, Vec3};

use super::layout::Layout;
use super::positions::forget_zeros;
use super::{Outcome, names};

/// The [`BodyPaths::misfit`] above which the points are probably not what they were taken for.
const IMPLAUSIBLE_MISFIT: f32 = 0.3;
/// The same for rotations: radians of strain in a frame, and the mean defect of their encoding.
const IMPLAUSIBLE_STRAIN: f32 = 0.25;
const IMPLAUSIBLE_DEFECT: f32 = 0.5;
// A reading's cost is 1 where it becomes implausible.
/// Up to this cost, and this [`BodyPaths::disproportion`], positions may be a poor model's output of the right
/// layout, and are read with a warning. Noise of 10 cm in every coordinate comes to about 2.
const POOR: f32 = 2.4;
const POOR_PROPORTIONS: f32 = 0.2;
/// Added for what is possible but rare: an unusual order of axes, or a left-handed space.
const UNUSUAL: f32 = 0.15;
/// Taken off for each radian by which knees and elbows bend the right way, which tells a rotation from its inverse.
const FLEXION_CREDIT: f32 = 0.01;
/// Two rigs whose costs are this close are rivals.
const CLOSE: f32 = 0.1;
/// Rigs that share these numbers of joints are equally common, so they are not guessed between.
const MUST_BE_NAMED: [usize; 2] = [17, 32];

/// What is known of an array before it is looked at.
#[derive(Clone, Copy)]
pub(super) struct Clues<'a> {
    pub holds: Holds,
    /// From the user or the file.
    pub rig: Option<&'a str>,
    /// One for each joint, or none.
    pub names: &'a [String],
}

#[derive(Clone, Debug)]
pub(super) struct Identity {
    /// `None` for joints that are known by their names alone.
    pub preset: Option<&'static Preset>,
    pub landmarks: Vec<String>,
    pub layout: Layout,
    /// For rotations.
    pub encoding: Option<Encoding>,
    /// A warning, or an error that waits until the numbers are known to be sound, as theirs would say more.
    pub doubt: Option<Diagnostic>,
    cost: f32,
}

impl Identity {
    /// Positions of so many joints, taken on trust.
    pub fn of_joints(array: &Array, names: Vec<String>) -> Option<Self> {
        let layout = position_layouts(array, names.len()).min_by_key(|layout| !layout.is_usual)?;
        Some(Self { preset: None, landmarks: names, layout, encoding: None, doubt: None, cost: 0.0 })
    }

    pub fn form(&self) -> Form {
        self.preset.map_or(Form::Positions, |preset| preset.form)
    }

    pub fn title(&self) -> &'static str {
        self.preset.map_or("named joints", |preset| preset.title)
    }

    /// Each joint's path, from frames of positions or features.
    pub fn paths(&self, rows: &[f32]) -> Vec<Path> {
        let width = self.layout.width();
        let joints = self.landmarks.len();
        if let Form::Features(_, features, _) = self.form() {
            return features.paths(rows, width, joints);
        }
        let size = width / joints;
        let point = |numbers: &[f32]| match numbers[..size] {
            // A tracker writes a joint that it did not find as zeros, with no confidence.
            [0.0, 0.0, 0.0, 0.0] => Vec3::NAN,
            _ => Vec3::from_slice(numbers),
        };
        (0..joints).map(|joint| rows.chunks_exact(width).map(|row| point(&row[joint * size..])).collect()).collect()
    }

    pub fn body(&self, paths: Vec<Path>) -> Outcome<BodyPaths> {
        BodyPaths::new(self.landmarks.iter().map(String::as_str).zip(paths))
            .map_err(|missing| Diagnostic::error(format!("no joint was found for {}", missing.join(", "))))
    }

    /// The body in some of an array's frames, without the joints that a tracker lost.
    fn sampled_body(&self, array: &Array) -> Outcome<BodyPaths> {
        let mut paths = self.paths(&self.layout.some_frames(array));
        forget_zeros(&self.landmarks, &mut paths);
        self.body(paths)
    }

    fn judge(mut self, array: &Array) -> Self {
        self.cost = match self.encoding {
            Some(encoding) => cost_of_rotations(&self.layout.some_frames(array), self.layout.width(), encoding),
            None => self.sampled_body(array).map_or(f32::INFINITY, |body| {
                body.misfit() / IMPLAUSIBLE_MISFIT + if body.is_left_handed() { CLOSE / 2.0 } else { 0.0 }
            }),
        };
        if !self.layout.is_usual {
            self.cost += UNUSUAL;
        }
        self
    }

    fn is_plausible(&self) -> bool {
        self.cost <= 1.0
    }
}

fn cost_of_rotations(rows: &[f32], width: usize, encoding: Encoding) -> f32 {
    let cost = |row: &[f32]| {
        let decoded = row.chunks_exact(encoding.size()).take(smpl::JOINTS).map(|numbers| encoding.decode(numbers));
        let (rotations, defects): (Vec<Quat>, Vec<f32>) = decoded.unzip();
        let (strain, flexion) = smpl::strain_and_flexion(&rotations);
        let defect = defects.iter().sum::<f32>() / defects.len() as f32;
        strain / IMPLAUSIBLE_STRAIN + defect / IMPLAUSIBLE_DEFECT - FLEXION_CREDIT * flexion
    };
    let costs: Vec<f32> = rows.chunks_exact(width).map(cost).filter(|cost| cost.is_finite()).collect();
    if costs.is_empty() { f32::INFINITY } else { costs.iter().sum::<f32>() / costs.len() as f32 }
}

/// Whether a frame's numbers, taken in threes, are points joined by bones: most of them swing about another at a
/// steady distance. Rotations do no such thing, so these are positions, even if their order is not known.
fn has_bones(rows: &[f32], width: usize) -> bool {
    /// A bone's length changes by less than this share of the way that its end moves.
    const STEADY: f32 = 0.15;
    const ENOUGH_FRAMES: usize = 8;
    let points = width / 3;
    let is_bone = |from: usize, to: usize| {
        let bone = |row: &[f32]| Vec3::from_slice(&row[3 * to..]) - Vec3::from_slice(&row[3 * from..]);
        let first = bone(rows);
        let bones = || rows.chunks_exact(width).map(bone).filter(|bone| bone.is_finite());
        let swing: f32 = bones().map(|bone| bone.distance(first)).sum();
        let stretch: f32 = bones().map(|bone| (bone.length() - first.length()).abs()).sum();
        stretch < STEADY * swing
    };
    // Each point is paired only once: a root that turns keeps its distance from every small rotation.
    let mut unpaired: Vec<usize> = (0..points).collect();
    let mut paired = 0;
    while let Some(from) = unpaired.pop() {
        if let Some(partner) = unpaired.iter().rposition(|&to| is_bone(from, to)) {
            unpaired.remove(partner);
            paired += 2;
        }
    }
    // In a few frames, some pair of rotations does so by chance.
    rows.len() >= ENOUGH_FRAMES * width && 3 * paired > 2 * points
}

/// A fourth number is a tracker's confidence.
fn position_layouts(array: &Array, joints: usize) -> impl Iterator<Item = Layout> {
    let shapes = [vec![joints, 3], vec![joints, 4], vec![joints * 3], vec![joints * 4]];
    shapes.into_iter().flat_map(|shape| Layout::all(array, &shape))
}

/// Every way to read an array as one row of the table.
fn readings(array: &Array, preset: &'static Preset) -> Vec<Identity> {
    let mut found: Vec<(Layout, Option<Encoding>)> = Vec::new();
    let mut add = |shape: &[usize], encoding| {
        found.extend(Layout::all(array, shape).into_iter().map(|layout| (layout, encoding)));
    };
    match preset.form {
        Form::Positions => found.extend(position_layouts(array, preset.count).map(|layout| (layout, None))),
        Form::Features(width, ..) => add(&[width], None),
        Form::Rotations(_) => {
            for encoding in Encoding::ALL {
                add(&[preset.count, encoding.size()], Some(encoding));
                add(&[preset.count * encoding.size()], Some(encoding));
            }
            add(&[preset.count, 3, 3], Some(Encoding::Matrix));
        }
        Form::Packed(packed) => {
            let encoding = Encoding::ALL.into_iter().find(|encoding| encoding.size() == packed.size);
            let layouts = Layout::all(array, packed.shape).into_iter();
            found.extend(layouts.map(|layout| (layout.leading_last(packed.lead), encoding)));
        }
    }
    let identity = |(layout, encoding)| Identity {
        preset: Some(preset),
        landmarks: preset.landmarks(),
        layout,
        encoding,
        doubt: None,
        cost: 0.0,
    };
    // Small numbers in any order pass for axis-angle rotations too easily.
    found.retain(|(layout, encoding)| layout.is_usual || *encoding != Some(Encoding::AxisAngle));
    found.into_iter().map(identity).collect()
}

/// An error unless `--rig` knows the name.
pub(super) fn check_rig(rig: &str) -> Outcome<()> {
    if Preset::ALL.iter().any(|preset| preset.answers_to(rig)) {
        return Ok(());
    }
    let mut known: Vec<&str> = Preset::ALL.iter().map(|preset| preset.name).collect();
    known.sort_unstable();
    known.dedup();
    let unknown = Diagnostic::error(format!("there is no rig \"{rig}\""));
    Err(unknown.with_help(format!("the rigs are {}", known.join(", "))).suggesting(rig, known))
}

pub(super) fn identify(array: &Array, clues: Clues) -> Outcome<Identity> {
    let Clues { holds, rig, names } = clues;
    let expects_rotations = holds != Holds::Anything || rig.is_some_and(|rig| rig.eq_ignore_ascii_case("smpl-pose"));
    let is_allowed = |preset: &&Preset| match preset.is_pose() {
        true => expects_rotations || (names.is_empty() && rig.is_none_or(|rig| smpl::Model::named(rig).is_some())),
        false => holds != Holds::Rotations && rig.is_none_or(|rig| preset.answers_to(rig)),
    };
    let allowed: Vec<&Preset> = Preset::ALL.iter().filter(is_allowed).collect();
    let mut candidates: Vec<Identity> = allowed.iter().flat_map(|preset| readings(array, preset)).collect();
    if !expects_rotations && let Some(named) = by_names(array, clues, &mut candidates)? {
        candidates = vec![named];
    }
    // The strongest evidence goes first, and the first that gives a person is taken. Unit quaternions and
    // orthonormal matrices do not come by chance, limbs of steady and human lengths seldom, and small angles easily.
    let weakness = |candidate: &Identity| match candidate.encoding {
        Some(Encoding::AxisAngle) => 2,
        None => 1,
        Some(_) => 0,
    };
    candidates.sort_by_key(weakness);
    let mut judged: Vec<Identity> = Vec::new();
    for candidate in candidates {
        if judged.iter().any(|earlier| earlier.is_plausible() && weakness(earlier) < weakness(&candidate)) {
            break;
        }
        judged.push(candidate.judge(array));
    }
    let mut candidates = judged;
    // Zeros are the rest pose as rotations, but as joints × 3 they are far more likely positions that went wrong.
    let is_blank = array.shape.last() == Some(&3) && array.values.iter().all(|&value| value == 0.0);
    candidates.retain(|candidate| match candidate.encoding {
        Some(_) if expects_rotations => candidate.is_plausible() || candidate.layout.is_usual,
        Some(Encoding::AxisAngle) if candidate.is_plausible() => {
            !is_blank && !has_bones(&candidate.layout.some_frames(array), candidate.layout.width())
        }
        Some(_) => candidate.is_plausible() && !is_blank,
        None => candidate.is_plausible() || (candidate.layout.is_usual && !expects_rotations),
    });
    candidates.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    let Some((best, others)) = candidates.split_first() else { return Err(unknown_shape(array, &allowed)) };
    let is_stated = rig.is_some() || best.preset.is_none();
    let doubt = match best.is_plausible() {
        true if !expects_rotations && rig.is_none() => rivalry(best, others)?.or_else(|| never_bends(array, best)),
        true => rivalry(best, others)?,
        false => rivalry(best, others).map(|_| Some(implausibility(array, best, is_stated)))?,
    };
    Ok(Identity { doubt: doubt.or_else(|| unknown_names(names, best)), ..best.clone() })
}

/// A note of the joints that are left out, where the names are all that says what each is.
fn unknown_names(names: &[String], identity: &Identity) -> Option<Diagnostic> {
    let unknown = names.iter().zip(&identity.landmarks).filter(|(_, landmark)| landmark.is_empty());
    let unknown: Vec<&String> = unknown.map(|(name, _)| name).collect();
    (identity.preset.is_none() && !unknown.is_empty())
        .then(|| Diagnostic::note(format!("left out joints whose names are not known: {}", listed(&unknown))))
}

/// Keeps the rigs that the joints' names agree with. If there are none, the names themselves are the rig.
fn by_names(array: &Array, clues: Clues, candidates: &mut Vec<Identity>) -> Outcome<Option<Identity>> {
    if clues.names.is_empty() {
        return Ok(None);
    }
    let Some(named) = Identity::of_joints(array, names::landmarks(clues.names)) else {
        return match candidates.iter().find(|candidate| candidate.layout.is_usual) {
            Some(found) if found.landmarks.len() != clues.names.len() => Err(Diagnostic::error(format!(
                "there are {} names for {} joints",
                clues.names.len(),
                found.landmarks.len()
            ))),
            _ => Ok(None),
        };
    };
    candidates.retain(|candidate| candidate.landmarks.len() == named.landmarks.len());
    if clues.rig.is_some() {
        return Ok(None);
    }
    // Rigs differ in what they call the trunk's joints, but not the limbs'.
    let is_limb =
        |name: &str| ["Leg", "Foot", "Arm", "2", "3"].iter().any(|end| name.ends_with(end) && name != "Spine2");
    let agrees = |rig: &Identity| rig.landmarks.iter().zip(&named.landmarks).all(|(a, b)| a == b || !is_limb(b));
    match named.body(vec![Path::new(); named.landmarks.len()]) {
        Ok(_) => candidates.retain(agrees),
        Err(fault) if candidates.is_empty() => {
            return Err(fault.with_help("name the joints as left_hip, left_knee, left_ankle and so on"));
        }
        Err(_) => {}
    }
    Ok(candidates.is_empty().then_some(named))
}

/// A warning if another reading is about as good as the best one.
fn rivalry(best: &Identity, others: &[Identity]) -> Outcome<Option<Diagnostic>> {
    let Some(preset) = best.preset else { return Ok(None) };
    let lead = |identity: &Identity| if let Form::Packed(packed) = identity.form() { Some(packed.lead) } else { None };
    let is_other_end = |other: &&Identity| lead(other).zip(lead(best)).is_some_and(|(theirs, ours)| theirs != ours);
    if others.iter().find(is_other_end).is_some_and(|other| other.is_plausible() || other.cost - best.cost < CLOSE) {
        let (taken, rival) = if lead(best) == Some(0) { ("last", "first") } else { ("first", "last") };
        let doubt = format!("took a frame's {taken} three numbers as the translation, but it could be the {rival}");
        return Ok(Some(
            Diagnostic::warning(doubt).with_help("save them apart, as \"poses\" and \"trans\" in an .npz"),
        ));
    }
    for other in others.iter().filter(|other| other.layout == best.layout) {
        let Some(rival) = other.preset else { continue };
        let gap = other.cost - best.cost;
        if rival.name != preset.name && rival.form == preset.form {
            let choices = format!("{} (--rig {}) or {} (--rig {})", preset.title, preset.name, rival.title, rival.name);
            let help = format!("the lengths of the bones suggest --rig {}", preset.name);
            let cause = format!("{} joints could be {choices}", preset.count);
            if MUST_BE_NAMED.contains(&preset.count) {
                return Err(Diagnostic::error(cause).with_help(help));
            } else if gap < CLOSE {
                return Ok(Some(Diagnostic::warning(cause + "; took the first").with_help(help)));
            }
        } else if let (Some(ours), Some(theirs), true) = (best.encoding, other.encoding, gap < FLEXION_CREDIT / 10.0) {
            let doubt = Diagnostic::warning(format!("took the rotations as {ours}, but they could be {theirs}"));
            return Ok(Some(doubt.with_help("knees and elbows would tell, but never bend; save matrices instead")));
        }
    }
    Ok(None)
}

/// A warning for numbers that were taken as axis-angle rotations only because they are small, as velocities and noise
/// are too. A person's knees and elbows are bent one way.
fn never_bends(array: &Array, best: &Identity) -> Option<Diagnostic> {
    /// Radians, summed over the four of them. Someone who stands at ease has about 0.8.
    const LEAST_FLEXION: f32 = 0.2;
    let encoding = best.encoding.filter(|&encoding| encoding == Encoding::AxisAngle)?;
    let flexion = |row: &[f32]| {
        let rotations: Vec<Quat> = row.chunks_exact(3).map(|numbers| encoding.decode(numbers).0).collect();
        smpl::strain_and_flexion(&rotations).1
    };
    let rows = best.layout.some_frames(array);
    let flexions: Vec<f32> = rows.chunks_exact(best.layout.width()).map(flexion).collect();
    (flexions.iter().sum::<f32>() < LEAST_FLEXION * flexions.len() as f32).then(|| {
        Diagnostic::warning("took the numbers as SMPL rotations, but the knees and elbows hardly bend")
            .with_help("as positions they make no body; if they are rotations, give --rig smpl-pose")
    })
}

/// For the best reading of an array when even that is no person. It is an error, unless someone has said what the
/// array holds or it is merely poor.
fn implausibility(array: &Array, best: &Identity, is_stated: bool) -> Diagnostic {
    let title = best.title();
    if let Some(encoding) = best.encoding {
        let cause = format!("taken as {title} {encoding} rotations, the joints turn further than a person's can");
        return Diagnostic::warning(cause).with_help("they must be in SMPL's order, each from its parent, in radians");
    }
    let cause = format!("taken as {title}, the limbs are not those of a human body");
    let help = match best.form() {
        Form::Features(..) => "features must not be normalised: multiply by Std and add Mean",
        _ => "check the order of the joints; for SMPL rotations, give --rig smpl-pose",
    };
    let body = best.sampled_body(array);
    let is_merely_poor = best.cost <= POOR && body.is_ok_and(|body| body.disproportion() <= POOR_PROPORTIONS);
    match best.preset {
        Some(preset) if !is_stated && !is_merely_poor => {
            Diagnostic::error(format!("the array has the shape {:?}, but {cause}", array.shape))
                .with_help(format!("{help}; --rig {} reads it all the same", preset.name))
        }
        _ => Diagnostic::warning(cause).with_help(help),
    }
}

fn unknown_shape(array: &Array, allowed: &[&Preset]) -> Diagnostic {
    const SHOWN: usize = 4;
    let lengths: Vec<usize> = array.shape.iter().copied().filter(|&length| length != 1).collect();
    // What would count the joints, or the numbers in a flat frame.
    let (size, is_flat) = match lengths[..] {
        [.., joints, 2..=4 | 6 | 9] | [.., joints, 3, _] if lengths.len() > 2 => (joints, false),
        _ => (lengths.last().copied().unwrap_or(1), true),
    };
    let describe = |preset: &&Preset| {
        let (known, what) = match preset.form {
            Form::Positions if is_flat => (3 * preset.count, "positions"),
            Form::Rotations(_) if is_flat => (3 * preset.count, "rotations"),
            Form::Positions => (preset.count, "positions"),
            Form::Rotations(_) => (preset.count, "rotations"),
            Form::Features(width, ..) => (Some(width).filter(|_| is_flat)?, "features"),
            Form::Packed(packed) => (Some(packed.shape[0]).filter(|_| is_flat && packed.shape.len() == 1)?, "poses"),
        };
        let tail = if is_flat { "" } else { " × 3" };
        Some((known.abs_diff(size), format!("frames × {known}{tail} ({} {what})", preset.title)))
    };
    let mut nearest: Vec<(usize, String)> = allowed.iter().filter_map(describe).collect();
    nearest.sort();
    nearest.dedup();
    let nearest: Vec<String> = nearest.into_iter().take(SHOWN).map(|(_, layout)| layout).collect();
    let hint = match lengths.last() {
        Some(2) => "; points in a picture, with no depth, make no body",
        _ => "; any other skeleton needs its joints' names, or a .skeleton.json",
    };
    let cause = format!("the array has the shape {:?}, which is no known layout of frames × joints × 3", array.shape);
    Diagnostic::error(cause + ", rotations or features")
        .with_help(format!("the nearest are {}{hint}", nearest.join(", ")))
}

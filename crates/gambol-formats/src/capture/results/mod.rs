//! Finds the motions in a file of results: which entries are samples, which are people and which are frames.
//!
//! A dictionary with a key that `keys` knows is a [`Record`]. The containers around records say how they belong
//! together. What an array's axes mean is left to the caller, which knows what a body looks like.

mod clock;
mod keys;
mod poselib;
mod record;
mod unread;

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::data::Data;
use super::{Array, Joints};
pub use clock::Clock;
pub use keys::{Maker, POSITION_KEYS};
pub(super) use keys::{TIMES, is_rotation_key};
pub use record::{Entry, Holds, Record};

/// The most people in one sample.
pub const MOST_PEOPLE: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Results {
    /// At least one, each with a record for at least one person.
    pub samples: Vec<Vec<Record>>,
    /// One for each joint, or none.
    pub names: Vec<String>,
    /// Whether the format has a way to say "not seen", so that a NaN is a gap and not a fault.
    pub has_gaps: bool,
    pub remarks: Vec<Diagnostic>,
}

impl From<Joints> for Results {
    fn from(joints: Joints) -> Self {
        let context = Context::of_table(&joints);
        let record = Record::bare(joints.array.into(), &context);
        Self { samples: vec![vec![record]], names: joints.names, has_gaps: joints.has_gaps, remarks: joints.remarks }
    }
}

/// What the containers around a record say of it.
#[derive(Clone, Debug, Default)]
struct Context {
    rate: Option<f64>,
    clock: Option<Arc<Clock>>,
    /// How far apart the numbers of the frames are, where they have been put in their places already.
    stride: Option<f64>,
    up: Option<Arc<str>>,
    unit: Option<Arc<str>>,
    /// The keys of [`Maker`]s' signatures that were passed on the way down.
    signs: Vec<&'static str>,
    /// Entries that were passed on the way down, and whose names say that they could move a body.
    passed_over: Arc<[(Arc<str>, Data)]>,
}

impl Context {
    fn of_table(table: &Joints) -> Self {
        Self { rate: table.rate, stride: table.stride, unit: table.unit.as_deref().map(Arc::from), ..Self::default() }
    }

    fn within(&self, map: &Data) -> Self {
        let text = |keys: &[&str]| {
            with_settings(map).find_map(|map| keys.iter().find_map(|key| map.get(key)?.text())).map(Arc::from)
        };
        let passed = keys::signatures().filter(|key| map.get(key).is_some());
        Self {
            rate: with_settings(map).find_map(stated_rate).or(self.rate),
            clock: Clock::beside(map).map(Arc::new).or_else(|| self.clock.clone()),
            stride: self.stride,
            up: text(keys::UP).or_else(|| self.up.clone()),
            unit: text(keys::UNIT).or_else(|| self.unit.clone()),
            signs: self.signs.iter().copied().chain(passed).collect(),
            passed_over: self.passed_over.clone(),
        }
    }

    /// For the records below a dictionary that is not one itself.
    fn below(mut self, map: &Data) -> Self {
        let is_moving = |(key, value): &&(Arc<str>, Data)| {
            value.shape().is_some() && keys::MOVING.iter().any(|part| key.to_ascii_lowercase().contains(part))
        };
        let moving = map.entries().iter().filter(is_moving);
        self.passed_over = self.passed_over.iter().chain(moving).take(keys::MOST).cloned().collect();
        self
    }
}

/// A dictionary, and then those of its settings.
fn with_settings(map: &Data) -> impl Iterator<Item = &Data> {
    std::iter::once(map).chain(keys::SETTINGS.iter().filter_map(|key| map.get(key)))
}

/// The joints' names, if a dictionary lists them.
fn stated_names(map: &Data) -> Option<Vec<String>> {
    let texts = |list: &Data| list.items().iter().map(|name| Some(name.text()?.to_owned())).collect::<Option<_>>();
    let lists = with_settings(map).flat_map(|map| keys::NAMES.iter().filter_map(|key| map.get(key)));
    lists.filter_map(texts).find(|names: &Vec<_>| names.len() > 1)
}

/// Frames a second, as a rate or as the time of a frame.
fn stated_rate(map: &Data) -> Option<f64> {
    let read = |value: &Data| value.number().or_else(|| value.text()?.trim().parse().ok());
    let number = |keys: &[&str]| keys.iter().find_map(|key| read(map.get(key)?));
    number(keys::RATE).or_else(|| {
        // A whole "timestep" is a diffusion model's or a simulator's count.
        let is_count = |spacing: f64| spacing.fract() == 0.0 && number(&["timestep"]) == Some(spacing);
        let spacing = number(keys::FRAME_TIME).filter(|&spacing| spacing > 0.0 && !is_count(spacing))?;
        Some(crate::rate::from_frame_time(1.0 / super::table::rate(spacing, None)))
    })
}

type Samples = Vec<Vec<Record>>;

impl Results {
    pub fn of(data: &Data) -> Result<Self, Diagnostic> {
        let converted = poselib::as_positions(data).transpose()?;
        let data = converted.as_ref().unwrap_or(data);
        let mut results = Self::default();
        results.samples = results.find(data, &Context::default());
        if results.samples.is_empty() {
            results.samples = unnamed(data)?;
        }
        if let Some(crowd) = results.samples.iter().find(|people| people.len() > MOST_PEOPLE) {
            return Err(Diagnostic::error(format!("{} people are over the limit of {MOST_PEOPLE}", crowd.len())));
        }
        let first = results.samples.iter().flatten().next();
        results.names = stated_names(data).or_else(|| stated_names(&first?.map)).unwrap_or_default();
        Ok(results)
    }

    /// Several people of one table, each with the frame in which they first appear.
    pub(super) fn of_people(people: Vec<(usize, Array)>, shared: Joints) -> Self {
        let context = Context::of_table(&shared);
        let record = |(first, joints): (usize, Array)| {
            let frames = (first..first + joints.shape[0]).map(|frame| Data::Number(frame as f64)).collect();
            let entries = vec![("joints".into(), joints.into()), ("frame_ids".into(), Data::List(frames))];
            Record::new(Data::Map(entries), &context)
        };
        Self { samples: vec![people.into_iter().map(record).collect()], ..shared.into() }
    }

    /// Sets the rate and the clock of the records that state none.
    pub(super) fn or_timing(&mut self, rate: Option<f64>, clock: Option<Clock>) {
        let clock = clock.map(Arc::new);
        for record in self.samples.iter_mut().flatten() {
            record.context.rate = record.context.rate.or(rate);
            record.context.clock = record.context.clock.take().or(clock.clone());
        }
    }

    /// The records under known keys. Empty if there are none.
    fn find(&mut self, data: &Data, outer: &Context) -> Samples {
        let mut context = outer.within(data);
        if let Some(mut frames) = detections(data) {
            let clock = Clock::within(data.items(), |frame, key| frame.get(key)?.number());
            if let Some(clock) = clock.filter(|clock| clock.slots.len() == frames.len()) {
                context.rate = clock.rate_beside(context.rate);
                frames.iter_mut().zip(clock.slots).for_each(|(frame, slot)| frame.0 = slot);
                context.stride = Some(clock.stride);
            }
            self.has_gaps = true;
            return vec![tracks(&frames, &context)];
        } else if let Some(records) = Record::split_ragged(data, &context) {
            return records.into_iter().map(|record| vec![record]).collect();
        } else if keys::holds_motion(data) {
            return vec![vec![Record::new(data.clone(), &context)]];
        } else if let Some(inner) = keys::PREFERRED.iter().find_map(|key| data.get(key)) {
            let found = self.find(inner, &context);
            if !found.is_empty() {
                return found;
            }
        }
        let context = context.below(data);
        let listed = data.items().iter().map(|item| (None, item));
        let children = data.entries().iter().map(|(key, value)| (Some(&**key), value)).chain(listed);
        let mut found: Vec<(Option<&str>, Samples)> = Vec::new();
        for (key, child) in children.filter(|(_, child)| matches!(child, Data::Map(_) | Data::List(_))) {
            let samples = self.find(child, &context);
            if !samples.is_empty() {
                found.push((key, samples));
            }
        }
        let are_people = found.len() > 1
            && found.iter().all(|(key, samples)| match &samples[..] {
                [people] => key.is_some_and(keys::names_a_person) || people.iter().all(Record::is_tracked),
                _ => false,
            });
        let samples = found.into_iter().flat_map(|(_, samples)| samples);
        if are_people { vec![samples.flatten().collect()] } else { samples.collect() }
    }
}

/// Someone in one frame: who they are, and their entries.
type Detection = (String, Vec<(Arc<str>, Data)>);

/// If `data` is a list or a dictionary of frames, who is seen in each, by the frame's number.
fn detections(data: &Data) -> Option<Vec<(usize, Vec<Detection>)>> {
    let numbered: Vec<(usize, &Data)> = match data {
        Data::List(frames) => frames.iter().enumerate().collect(),
        Data::Map(frames) => {
            let number = |(index, (key, frame)): (usize, &(Arc<str>, Data))| {
                let stated = frame.get("time").filter(|_| frame.get("tid").is_some()).and_then(Data::number);
                stated.map(|time| time as usize).or(key.parse().ok()).or(frame.get("tid").map(|_| index))
            };
            let numbers: Vec<usize> = frames.iter().enumerate().map(number).collect::<Option<_>>()?;
            numbers.into_iter().zip(frames.iter().map(|(_, frame)| frame)).collect()
        }
        _ => return None,
    };
    let mut frames: Vec<_> = numbered.iter().map(|&(at, frame)| Some((at, seen_in(frame)?))).collect::<Option<_>>()?;
    // EasyMocap's file of one frame is a list too, of the people in it.
    let is_one_frame = data.items().iter().all(|item| item.get("id").is_some() && keys::is_easymocap(item));
    if is_one_frame && data.items().len() <= MOST_PEOPLE && frames.len() == data.items().len() {
        let people = seen_in(data)?;
        if people.iter().all(|(id, _)| people.iter().filter(|other| other.0 == *id).count() == 1) {
            frames = vec![(0, people)];
        }
    }
    frames.sort_by_key(|frame| frame.0);
    frames.iter().any(|(_, seen)| !seen.is_empty()).then_some(frames)
}

/// Who is seen in one frame. `None` if it is not a frame.
fn seen_in(frame: &Data) -> Option<Vec<Detection>> {
    let id = |data: Option<&Data>, index: usize| match data.and_then(Data::number) {
        Some(number) => format!("{number:020}"),
        None => data.and_then(Data::text).map_or_else(|| format!("{index:020}"), str::to_owned),
    };
    // 4D-Humans keeps a list for each key, with an item for each track.
    if let (Some(Data::List(ids)), Some(Data::List(bodies))) = (frame.get("tid"), frame.get("smpl")) {
        let column = |key: &str, index: usize| frame.get(key)?.items().get(index);
        // A track that was lost goes on for a while with its last pose.
        let is_seen =
            |&index: &usize| column("tracked_time", index).and_then(Data::number).is_none_or(|age| age == 0.0);
        let detection = |index: usize| {
            let mut entries = bodies[index].entries().to_vec();
            entries.extend(column("camera", index).map(|camera| ("transl".into(), camera.clone())));
            entries.push(("tid".into(), Data::Number(0.0)));
            (id(ids.get(index), index), entries)
        };
        return Some((0..bodies.len()).filter(is_seen).map(detection).collect());
    }
    match ["annots", "people"].iter().find_map(|key| frame.get(key)).unwrap_or(frame) {
        Data::Nothing => Some(Vec::new()),
        Data::List(people) => {
            let detection = |(index, person): (usize, &Data)| {
                keys::holds_one_frame(person).then(|| (id(person.get("id"), index), person.entries().to_vec()))
            };
            people.iter().enumerate().map(detection).collect()
        }
        person => keys::holds_one_frame(person).then(|| vec![(id(None, 0), person.entries().to_vec())]),
    }
}

/// A record for each person, in the order of their ids, with each entry stacked over the frames that show them.
fn tracks(frames: &[(usize, Vec<Detection>)], context: &Context) -> Vec<Record> {
    #[derive(Default)]
    struct Track {
        frames: Vec<Data>,
        columns: BTreeMap<Arc<str>, Vec<Data>>,
    }
    let mut people: BTreeMap<&str, Track> = BTreeMap::new();
    for (frame, seen) in frames {
        for (id, entries) in seen {
            let track = people.entry(id).or_default();
            // The first frame sets the keys, so that frames with keys of their own cannot multiply them.
            if track.frames.is_empty() {
                track.columns = entries.iter().take(keys::MOST).map(|(key, _)| (key.clone(), Vec::new())).collect();
            }
            track.frames.push(Data::Number(*frame as f64));
            for (key, column) in &mut track.columns {
                column
                    .push(entries.iter().find(|entry| entry.0 == *key).map_or(Data::Nothing, |entry| entry.1.clone()));
            }
        }
    }
    let record = |track: Track| {
        let column = |(key, mut column): (Arc<str>, Vec<Data>)| {
            let is_constant = keys::RATE.contains(&&*key) || column[0].text().is_some();
            (key, if is_constant { column.swap_remove(0) } else { Data::List(column) })
        };
        let stacked = track.columns.into_iter().filter(|(key, _)| !keys::FRAME_IDS.contains(&&**key)).map(column);
        let map = Data::Map(stacked.chain([("frame_ids".into(), Data::List(track.frames))]).collect());
        let context = context.within(&map);
        Record::new(map, &context)
    };
    people.into_values().map(record).collect()
}

/// Arrays under no known key: an array, a list of arrays that differ in length, or a dictionary with only one.
fn unnamed(data: &Data) -> Result<Samples, Diagnostic> {
    let context = Context::default().within(data);
    let is_motion = |data: &Data| data.shape().is_some_and(|shape| shape.len() > 1);
    let bare = |data: &Data| Record::bare(data.clone(), &context);
    if let Data::Unread(why) = data {
        return Err(Diagnostic::clone(why));
    } else if data.shape().is_some() {
        return Ok(vec![vec![bare(data)]]);
    } else if matches!(data, Data::List(items) if items.iter().all(is_motion)) {
        return Ok(data.items().iter().map(|item| vec![bare(item)]).collect());
    }
    let arrays: Vec<&(Arc<str>, Data)> = data.entries().iter().filter(|(_, value)| is_motion(value)).collect();
    match arrays[..] {
        [(key, _)] => return Ok(vec![vec![Record::new(data.clone(), &context).reading(key)]]),
        [_, _, ..] if arrays.iter().all(|(key, _)| keys::names_a_person(key) && key.parse::<u64>().is_err()) => {
            return Ok(vec![arrays.iter().map(|(_, array)| bare(array)).collect()]);
        }
        _ => {}
    }
    let fault = match data.entries() {
        [(key, Data::Unread(why))] => return Err(Diagnostic::clone(why).at(format!("\"{key}\""))),
        [] => Diagnostic::error(format!("the file holds {}, and no motion", data.describe())),
        _ => Diagnostic::error(format!("cannot tell which entry holds the joints, of: {}", inventory(data))),
    };
    Err(fault.with_help(keys::advice(data)))
}

/// A dictionary's keys, each with its shape.
fn inventory(map: &Data) -> String {
    const SHOWN: usize = 16;
    let described = map.entries().iter().take(SHOWN).map(|(key, value)| match value.describe() {
        shape if shape.starts_with(['[', '{']) => format!("{key} {shape}"),
        words => format!("{key} ({words})"),
    });
    let more = map.entries().len().checked_sub(SHOWN).filter(|&more| more > 0).map(|more| format!("{more} more"));
    described.chain(more).collect::<Vec<_>>().join(", ")
}

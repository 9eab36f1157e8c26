//! Joints in JSON: nested lists, lists of `{x, y, z}` or of named points, or an object that holds one of those.

use std::collections::BTreeSet;

use gambol_scene::Diagnostic;
use serde_json::Value;

use super::Array;
use super::data::Data;
use super::results::{Clock, POSITION_KEYS, Results, TIMES, is_rotation_key};
use crate::text::span_of_json_error;

fn value(text: &str) -> Result<Value, Diagnostic> {
    // Python writes NaN bare, which JSON does not allow.
    let lenient = || serde_json::from_str(&text.replace("NaN", "null"));
    serde_json::from_str(text).or_else(|_| lenient()).map_err(|cause| {
        Diagnostic::error(format!("this is not valid JSON: {cause}")).at_span(text, span_of_json_error(text, &cause))
    })
}

pub fn parse(text: &str) -> Result<Results, Diagnostic> {
    let top = value(text)?;
    // Those of the largest array that has any.
    let mut names = (0, Vec::new());
    let mut as_array = |value: &Value| {
        let mut own = Vec::new();
        let array = flatten(value, &mut own)?;
        if !own.is_empty() && array.values.len() > names.0 {
            names = (array.values.len(), own);
        }
        Ok::<_, Diagnostic>(Data::from(array))
    };
    let data = match &top {
        _ if holds_records(&top, 0) => plain(&top),
        Value::Object(entries) => {
            let entry = |(key, value): (&String, &Value)| {
                let is_motion =
                    POSITION_KEYS.contains(&key.as_str()) && value.get(0).is_none_or(|item| !item.is_string());
                let data = match value {
                    // These may be times, which need their precision.
                    Value::Array(items) if !is_motion && items.iter().all(Value::is_number) => Ok(plain(value)),
                    Value::Array(_) | Value::Object(_) => as_array(value),
                    _ => Ok(plain(value)),
                };
                (
                    key.as_str().into(),
                    data.unwrap_or_else(|fault| if is_motion { Data::unread(fault) } else { plain(value) }),
                )
            };
            Data::Map(entries.iter().map(entry).collect())
        }
        list => as_array(list)?,
    };
    let mut results = Results::of(&data)?;
    if results.names.is_empty() {
        results.names = names.1;
    }
    if let Some(frames) = unwrapped(&top).as_array() {
        let clock = Clock::within(frames, |frame, key| member(frame, key)?.as_f64());
        let rate = clock.as_ref().and_then(|clock| clock.rate).or_else(|| rate_of_frames(frames));
        results.or_timing(rate, clock);
    }
    Ok(Results { has_gaps: true, ..results })
}

/// One frame's file, of a folder such as EasyMocap writes.
pub fn parse_frame(text: &str) -> Result<Data, Diagnostic> {
    value(text).map(|frame| plain(&frame))
}

/// Whether the objects in it are records of poses or of people, as in a pickle, and not named points.
fn holds_records(value: &Value, depth: usize) -> bool {
    /// A frame's list of people, in a wrapper, in a list of frames, in a wrapper.
    const DEEPEST: usize = 4;
    /// Nobody may be seen in the first frames.
    const LOOKED_AT: usize = 300;
    let below = |child: &Value| depth < DEEPEST && holds_records(child, depth + 1);
    match value {
        Value::Array(items) => {
            items.first().is_some_and(|first| !first.is_number()) && items.iter().take(LOOKED_AT).any(below)
        }
        Value::Object(entries) => {
            let is_numbers =
                |value: &Value| std::iter::successors(Some(value), |list| list.get(0)).any(Value::is_number);
            entries.iter().any(|(key, value)| is_rotation_key(key) && value.is_array() && is_numbers(value))
                || entries.contains_key("skeleton_tree")
                || (entries.contains_key("id") && entries.contains_key("keypoints3d"))
                || entries.values().take(LOOKED_AT).any(below)
        }
        _ => false,
    }
}

fn plain(value: &Value) -> Data {
    match value {
        Value::Null => Data::Nothing,
        Value::Bool(flag) => Data::Number(f64::from(*flag)),
        Value::Number(number) => number.as_f64().map_or(Data::Nothing, Data::Number),
        Value::String(text) => Data::Text(text.as_str().into()),
        Value::Array(items) => Data::List(items.iter().map(plain).collect()),
        Value::Object(entries) => {
            Data::Map(entries.iter().map(|(key, value)| (key.as_str().into(), plain(value))).collect())
        }
    }
}

/// The mean rate of frames that each state their time, even if some repeat it.
fn rate_of_frames(frames: &[Value]) -> Option<f64> {
    let time = |frame: &Value| TIMES.iter().find_map(|key| member(frame, key)?.as_f64());
    let spacing = (time(frames.last()?)? - time(frames.first()?)?) / (frames.len() - 1) as f64;
    (spacing > 0.0).then(|| super::table::rate(spacing, None))
}

fn member<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    value.as_object()?.iter().find(|entry| entry.0.eq_ignore_ascii_case(key)).map(|entry| entry.1)
}

fn point(value: &Value) -> Option<Vec<&Value>> {
    ["x", "y", "z"].into_iter().map(|key| member(value, key)).collect()
}

/// What a wrapper such as `{"landmarks": ...}` holds, or else the value itself.
fn unwrapped(value: &Value) -> &Value {
    if !value.is_object() || point(value).is_some() {
        return value;
    }
    // MediaPipe saves its points in space beside those in the picture.
    const FIRST: [&str; 6] = [
        "pose_world_landmarks",
        "poseWorldLandmarks",
        "world_landmarks",
        "worldLandmarks",
        "pose_landmarks",
        "position",
    ];
    let mut keys = FIRST.into_iter().chain(POSITION_KEYS.iter().copied());
    keys.find_map(|key| member(value, key)).map_or(value, unwrapped)
}

/// The keys under which any of the values holds a list or an object. Whole numbers come in their own order.
fn keys_in(level: &[&Value]) -> Vec<String> {
    let objects = level.iter().copied().map(unwrapped).filter(|value| point(value).is_none());
    let held = objects.filter_map(Value::as_object).flatten().filter(|entry| entry.1.is_array() || entry.1.is_object());
    let sorted: BTreeSet<(Option<u64>, &String)> = held.map(|entry| (entry.0.parse().ok(), entry.0)).collect();
    sorted.into_iter().map(|(_, key)| key.clone()).collect()
}

/// What a value holds, an object's members in the order of `keys`; `None` for a number or anything else.
fn items<'a>(value: &'a Value, keys: &[String]) -> Option<Vec<&'a Value>> {
    let value = unwrapped(value);
    match value {
        Value::Array(items) => Some(items.iter().collect()),
        Value::Object(entries) => {
            point(value).or_else(|| Some(keys.iter().map(|key| entries.get(key).unwrap_or(&Value::Null)).collect()))
        }
        _ => None,
    }
}

/// Goes down one level at a time. A `null` or an empty list stands for a whole missing point or frame.
/// If `names` is empty, it takes the keys of the innermost level that has some.
fn flatten(top: &Value, names: &mut Vec<String>) -> Result<Array, Diagnostic> {
    let mut level = vec![top];
    let mut shape = Vec::<usize>::new();
    let mut innermost = Vec::<String>::new();
    let place = |index: usize, shape: &[usize]| {
        let steps = shape
            .iter()
            .rev()
            .fold((index, String::new()), |(rest, tail), &n| (rest / n, format!("[{}]{tail}", rest % n)));
        format!("entry {}", steps.1)
    };
    loop {
        let keys = keys_in(&level);
        let length = level.iter().find_map(|value| Some(items(value, &keys)?.len()).filter(|&length| length > 0));
        let Some(length) = length else { break };
        let mut below = Vec::with_capacity(super::count(&[level.len(), length])?);
        for (index, value) in level.iter().enumerate() {
            match items(value, &keys).filter(|items| !items.is_empty()) {
                Some(items) if items.len() == length => below.extend(items),
                None if value.is_null() || value.is_array() => below.extend(std::iter::repeat_n(&Value::Null, length)),
                items => {
                    let found = items.map_or(1, |items| items.len());
                    return Err(Diagnostic::error(format!(
                        "{} has {found} items, where others have {length}",
                        place(index, &shape)
                    )));
                }
            }
        }
        shape.push(length);
        level = below;
        if !keys.is_empty() {
            innermost = keys;
        }
    }
    if names.is_empty() {
        *names = innermost;
    }
    let number = |(index, value): (usize, &&Value)| {
        let read =
            value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).or(value.is_null().then_some(f64::NAN));
        read.map(|number| number as f32).ok_or_else(|| match value.is_array() {
            true => Diagnostic::error("the list is empty; frames × joints × 3 numbers were expected"),
            false => Diagnostic::error(format!("{} is not a number", place(index, &shape))),
        })
    };
    Ok(Array { values: level.iter().enumerate().map(number).collect::<Result<_, _>>()?, shape })
}

#[cfg(test)]
mod tests {
    use super::super::Joints;
    use super::*;

    fn parse(text: &str) -> Result<Joints, Diagnostic> {
        let Results { samples, names, .. } = super::parse(text)?;
        let record = &samples[0][0];
        Ok(Joints { array: record.positions().unwrap()?.array, names, rate: record.rate(), ..Joints::default() })
    }

    #[test]
    fn each_way_of_writing_points_gives_the_same_array() {
        for text in [
            "[[[1, 2, 3], [4, 5, 6]]]",
            r#"{"fps": 25, "title": "walk", "frames": [{"time": 0, "a": [1, 2, 3], "b": [4, 5, 6]}]}"#,
            r#"[{"landmarks": [{"x": 1, "y": 2, "z": 3, "visibility": 1}, {"x": 4, "y": 5, "z": 6}]}]"#,
        ] {
            assert_eq!(
                parse(text).unwrap().array,
                Array { shape: vec![1, 2, 3], values: vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0] }
            );
        }
        assert!(parse("[[[1, 2, 3], [4, 5]]]").unwrap_err().message().contains("[0][1] has 2"));
    }

    #[test]
    fn a_joint_that_the_first_frame_lacks_is_kept() {
        let joints = parse(r#"[{"b": [1, 2, 3]}, {"a": [4, 5, 6], "b": [7, 8, 9]}]"#).unwrap();
        assert_eq!(joints.names, ["a", "b"]);
        assert!(joints.array.values[0].is_nan());
        assert_eq!(joints.array.values[3..], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]);
    }

    #[test]
    fn the_times_of_frames_give_the_rate() {
        assert_eq!(parse(r#"[{"time": 1, "a": [1, 2, 3]}, {"time": 1.02, "a": [1, 2, 3]}]"#).unwrap().rate, Some(50.0));
    }

    #[test]
    fn frames_keyed_by_number_come_in_the_order_of_their_numbers() {
        let joints = parse(r#"{"frames": {"9": {"a": [1, 2, 3]}, "10": {"a": [4, 5, 6]}}}"#).unwrap();
        assert_eq!(joints.names, ["a"]);
        assert_eq!(joints.array, Array { shape: vec![2, 1, 3], values: vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0] });
    }
}

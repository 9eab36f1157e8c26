//! Joints in JSON: nested lists, lists of `{x, y, z}` or of named points, or an object that holds one of those.

use gambol_scene::Diagnostic;
use serde_json::Value;

use super::{Array, Joints, POSITION_KEYS};

pub fn parse(text: &str) -> Result<Joints, Diagnostic> {
    // Python writes NaN bare, which JSON does not allow.
    let lenient = || serde_json::from_str(&text.replace("NaN", "null"));
    let top: Value = serde_json::from_str(text).or_else(|_| lenient()).map_err(|cause| {
        let line = text.split('\n').take(cause.line().saturating_sub(1)).map(|line| line.len() + 1).sum::<usize>();
        let at = line + cause.column().saturating_sub(1);
        Diagnostic::error(format!("this is not valid JSON: {cause}")).at_span(text, at..at + 1)
    })?;
    let mut names = Vec::new();
    let mut joints = match &top {
        Value::Object(entries) => {
            let keys: Vec<String> = entries.keys().cloned().collect();
            Joints::among(&keys, |index| flatten(&entries[&keys[index]], &mut names))?
        }
        list => Joints { array: flatten(list, &mut names)?, ..Joints::default() },
    };
    let listed = ["names", "joint_names", "joints"].into_iter().find_map(|key| {
        top.get(key)?.as_array()?.iter().map(|name| Some(name.as_str()?.to_owned())).collect::<Option<Vec<_>>>()
    });
    joints.names = listed.unwrap_or(names);
    Ok(Joints { has_gaps: true, ..joints })
}

/// What a value holds: nothing for a number, and `None` for what is not part of an array.
fn items<'a>(value: &'a Value, names: &mut Vec<String>) -> Option<Vec<&'a Value>> {
    match value {
        Value::Array(items) => Some(items.iter().collect()),
        Value::Object(entries) => {
            let get = |key: &str| entries.iter().find(|entry| entry.0.eq_ignore_ascii_case(key)).map(|entry| entry.1);
            if let Some(point) = ["x", "y", "z"].into_iter().map(get).collect() {
                return Some(point);
            }
            let inner =
                ["pose_world_landmarks", "pose_landmarks", "position"].into_iter().chain(POSITION_KEYS).find_map(get);
            if let Some(inner) = inner {
                return items(inner, names);
            }
            if names.is_empty() {
                names.extend(
                    entries
                        .iter()
                        .filter(|entry| entry.1.is_array() || entry.1.is_object())
                        .map(|entry| entry.0.clone()),
                );
            }
            Some(names.iter().map(|name| entries.get(name).unwrap_or(&Value::Null)).collect())
        }
        _ => None,
    }
}

/// Goes down one level at a time. A `null` or an empty list stands for a whole missing point or frame.
fn flatten(top: &Value, names: &mut Vec<String>) -> Result<Array, Diagnostic> {
    let (mut level, mut shape) = (vec![top], Vec::<usize>::new());
    let place = |index: usize, shape: &[usize]| {
        let steps = shape
            .iter()
            .rev()
            .fold((index, String::new()), |(rest, tail), &n| (rest / n, format!("[{}]{tail}", rest % n)));
        format!("entry {}", steps.1)
    };
    while let Some(length) =
        level.iter().find_map(|value| Some(items(value, names)?.len()).filter(|&length| length > 0))
    {
        let mut below = Vec::with_capacity(super::count(&[level.len(), length])?);
        for (index, value) in level.iter().enumerate() {
            match items(value, names).filter(|items| !items.is_empty()) {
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
    use super::*;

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
}

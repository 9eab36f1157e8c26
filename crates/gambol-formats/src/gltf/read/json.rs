//! A cursor over a glTF document whose errors name their place, such as `meshes[2].primitives[0].mode`.
//!
//! The place is found by searching for the value when an error is made, so reading pays nothing for it.

use gambol_scene::Diagnostic;
use serde_json::Value;

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy)]
pub struct Json<'a> {
    root: &'a Value,
    value: &'a Value,
}

impl<'a> Json<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, value: root }
    }

    pub fn root(self) -> Self {
        Self::new(self.root)
    }

    /// A cursor at another value of the same document.
    pub fn at(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    pub fn value(self) -> &'a Value {
        self.value
    }

    pub fn place(self) -> String {
        let place = find(self.root, self.value).unwrap_or_default();
        if place.is_empty() { "top level".to_owned() } else { place.trim_start_matches('.').to_owned() }
    }

    pub fn fault(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place())
    }

    /// A member; `null` counts as absent.
    pub fn get(self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.at(value))
    }

    pub fn need(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.fault(format!("\"{key}\" is missing")))
    }

    pub fn extension(self, name: &str) -> Option<Self> {
        self.get("extensions")?.get(name)
    }

    fn slice(self) -> Result<&'a [Value]> {
        self.value.as_array().map(Vec::as_slice).ok_or_else(|| self.fault("expected a list"))
    }

    /// The items of a member that is a list; none if it is absent.
    pub fn list(self, key: &str) -> Result<impl ExactSizeIterator<Item = Self> + Clone + use<'a>> {
        let items = self.get(key).map_or(Ok(&[][..]), Self::slice)?;
        Ok(items.iter().map(move |item| self.at(item)))
    }

    /// The names and values of a member that is an object; none if it is absent or anything else.
    pub fn members(self, key: &str) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let object = self.value.get(key).and_then(Value::as_object);
        object.into_iter().flatten().map(move |(name, value)| (name.as_str(), self.at(value)))
    }

    /// Takes this value as an index into a list of the document.
    pub fn follow(self, list: &str) -> Result<(usize, Self)> {
        self.follow_in(self.root(), list)
    }

    /// Takes this value as an index into a list of `owner`.
    pub fn follow_in(self, owner: Self, list: &str) -> Result<(usize, Self)> {
        let index = self.whole()?;
        let items = owner.get(list).map_or(Ok(&[][..]), Self::slice)?;
        let missing = || self.fault(format!("there is no {list}[{index}]: the list has {}", items.len()));
        items.get(index).map(|item| (index, self.at(item))).ok_or_else(missing)
    }

    pub fn whole(self) -> Result<usize> {
        let whole =
            self.value.as_f64().filter(|value| value.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(value));
        whole.map(|value| value as usize).ok_or_else(|| self.fault("expected a whole number from 0 to 4294967295"))
    }

    pub fn whole_or(self, key: &str, default: usize) -> Result<usize> {
        self.get(key).map_or(Ok(default), Self::whole)
    }

    pub fn number(self) -> Result<f32> {
        let number = self.value.as_f64().map(|value| value as f32).filter(|value| value.is_finite());
        number.ok_or_else(|| self.fault("expected a number that single precision can hold"))
    }

    pub fn number_or(self, key: &str, default: f32) -> Result<f32> {
        self.get(key).map_or(Ok(default), Self::number)
    }

    /// A far plane or a range, which some exporters write as a huge number or as 0 to mean "none".
    pub fn distance_or_infinite(self, key: &str) -> f32 {
        let distance = self.get(key).and_then(|value| value.value.as_f64()).filter(|&distance| distance > 0.0);
        distance.map_or(f32::INFINITY, |distance| distance as f32)
    }

    pub fn numbers(self, key: &str) -> Result<Vec<f32>> {
        self.list(key)?.map(Self::number).collect()
    }

    pub fn array_or<const N: usize>(self, key: &str, default: [f32; N]) -> Result<[f32; N]> {
        let Some(member) = self.get(key) else { return Ok(default) };
        self.numbers(key)?.try_into().map_err(|_| member.fault(format!("expected {N} numbers")))
    }

    pub fn flag(self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |flag| flag.value.as_bool().ok_or_else(|| flag.fault("expected true or false")))
    }

    pub fn text(self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.fault("expected a string"))
    }

    pub fn text_or(self, key: &str, default: &'a str) -> Result<&'a str> {
        self.get(key).map_or(Ok(default), Self::text)
    }

    pub fn name(self) -> String {
        self.text_or("name", "").unwrap_or_default().to_owned()
    }
}

/// Its depth is bounded by the JSON parser's own limit on nesting.
fn find(from: &Value, wanted: &Value) -> Option<String> {
    match from {
        _ if std::ptr::eq(from, wanted) => Some(String::new()),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(k, item)| find(item, wanted).map(|rest| format!("[{k}]{rest}")))
        }
        Value::Object(members) => {
            members.iter().find_map(|(key, item)| find(item, wanted).map(|rest| format!(".{key}{rest}")))
        }
        _ => None,
    }
}

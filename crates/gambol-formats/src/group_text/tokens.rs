//! Words, numbers and braces. Every token is a slice of the text, so it knows its place; the end is an empty one.

use gambol_scene::Diagnostic;
use gambol_scene::color::linear_from_srgb;
use glam::Vec3;

use super::Result;
use crate::text;

/// Finding a warning's line takes a pass over the text, so only this many are given.
const MAX_WARNINGS: usize = 100;

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    rest: &'a str,
    warnings: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text, warnings: 0 }
    }

    pub fn next(&mut self) -> &'a str {
        let mut rest = self.rest.trim_start();
        while rest.starts_with('#') || rest.starts_with("//") {
            rest = rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..].trim_start();
        }
        let length =
            rest.find(|c: char| c.is_whitespace() || c == '{' || c == '}').map_or(rest.len(), |end| end.max(1));
        let (token, after) = rest.split_at(length);
        self.rest = after;
        token
    }

    pub fn peek(&self) -> &'a str {
        self.clone().next()
    }

    pub fn expect(&mut self, wanted: &str) -> Result<&'a str> {
        let word = self.next();
        if word == wanted { Ok(word) } else { Err(self.unexpected(word, &[wanted])) }
    }

    pub fn at_number(&self) -> bool {
        text::number(self.peek()).is_some()
    }

    pub fn number(&mut self) -> Result<f32> {
        let word = self.next();
        text::number(word).map(|number| number as f32).ok_or_else(|| self.expected("a finite number", word))
    }

    /// A number that must obey a rule.
    pub fn number_that(&mut self, rule: &str, obeys: impl Fn(f32) -> bool) -> Result<f32> {
        let word = self.peek();
        let number = self.number()?;
        if obeys(number) { Ok(number) } else { Err(self.expected(rule, word)) }
    }

    pub fn positive(&mut self) -> Result<f32> {
        self.number_that("a number above 0", |number| number > 0.0)
    }

    pub fn not_negative(&mut self) -> Result<f32> {
        self.number_that("a number, 0 or more", |number| number >= 0.0)
    }

    pub fn count(&mut self) -> Result<usize> {
        let word = self.next();
        word.parse().map_err(|_| self.expected("a whole number, 0 or more", word))
    }

    pub fn vector(&mut self) -> Result<Vec3> {
        Ok(Vec3::new(self.number()?, self.number()?, self.number()?))
    }

    pub fn direction(&mut self) -> Result<Vec3> {
        let first = self.peek();
        let unit = self.vector()?.as_dvec3().try_normalize();
        unit.map(|unit| unit.as_vec3()).ok_or_else(|| self.error(first, "a direction cannot be 0 0 0"))
    }

    /// The course's renderers send their numbers straight to the screen, so colours are read as sRGB.
    pub fn color(&mut self) -> Result<Vec3> {
        let mut channel = || self.number_that("a colour value from 0 to 10000", |value| (0.0..=1e4).contains(&value));
        Ok(Vec3::new(channel()?, channel()?, channel()?).map(linear_from_srgb))
    }

    pub fn place(&self, message: Diagnostic, word: &str) -> Diagnostic {
        message.at_span(self.text, text::span_of(self.text, word))
    }

    pub fn warning(&mut self, message: Diagnostic, word: &str) -> Option<Diagnostic> {
        self.warnings += 1;
        let rest = || (self.warnings == MAX_WARNINGS + 1).then(|| Diagnostic::warning("further warnings are left out"));
        if self.warnings <= MAX_WARNINGS { Some(self.place(message, word)) } else { rest() }
    }

    pub fn error(&self, word: &str, message: impl Into<String>) -> Diagnostic {
        self.place(Diagnostic::error(message), word)
    }

    pub fn unexpected(&self, word: &str, known: &[&str]) -> Diagnostic {
        match known {
            [only] => self.expected(&format!("\"{only}\""), word),
            _ => self.expected(&format!("one of {}", known.join(", ")), word).suggesting(word, known.iter().copied()),
        }
    }

    fn expected(&self, what: &str, word: &str) -> Diagnostic {
        match word {
            "" => self.error(word, format!("expected {what}, but the file ends")),
            _ => self.error(word, format!("expected {what}, not \"{word:.40}\"")),
        }
    }
}

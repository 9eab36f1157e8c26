//! The range check of the features' settings and of the language's arguments, and the usual ranges of settings in
//! single precision. The language then points each refusal at its place in the text.

use std::fmt::Display;
use std::ops::RangeInclusive;

use gambol_motion::Span;
use gambol_scene::Diagnostic;

/// No distance, speed or weight is larger than this, so that no product of a few of them overflows.
const LARGEST: f32 = 1e6;

/// The least that a size, a speed or a time may be where it cannot be 0.
const SMALLEST: f32 = 1e-4;

pub(crate) fn span(range: RangeInclusive<f32>) -> Span {
    Span::new(*range.start(), *range.end())
}

/// The value, if it lies from `least` to `most`. NaN lies in no range.
pub(crate) fn within<T>(name: &str, value: T, least: T, most: T) -> Result<T, Diagnostic>
where
    T: Copy + Default + Display + PartialOrd,
{
    if (least..=most).contains(&value) {
        return Ok(value);
    }
    // A tiny lower bound stands for "positive", which is the more useful thing to tell someone who wrote 0.
    let zero = T::default();
    let rule = if least > zero && value <= zero {
        format!("more than 0 (from {least} to {most})")
    } else {
        format!("from {least} to {most}")
    };
    Err(refusal(name, &rule, value))
}

/// The value, however large, if it is more than 0.
pub(crate) fn above_zero(name: &str, value: f64) -> Result<f64, Diagnostic> {
    if value > 0.0 { Ok(value) } else { Err(refusal(name, "more than 0", value)) }
}

/// The value, however large, if it is 0 or more.
pub(crate) fn zero_or_more(name: &str, value: f64) -> Result<f64, Diagnostic> {
    if value >= 0.0 { Ok(value) } else { Err(refusal(name, "0 or more", value)) }
}

/// The whole number from 0 to `most` that the value is, but for a formula's rounding.
pub(crate) fn count(name: &str, value: f64, most: usize) -> Result<usize, Diagnostic> {
    const ROUNDING: f64 = 1e-9;
    if (value - value.round()).abs() < ROUNDING && (0.0..=most as f64).contains(&value.round()) {
        return Ok(value.round() as usize);
    }
    Err(refusal(name, &format!("a whole number from 0 to the limit of {most}"), value))
}

fn refusal(name: &str, rule: &str, value: impl Display) -> Diagnostic {
    Diagnostic::error(format!("{name} must be {rule}, but is {value}"))
}

pub(crate) fn bounded(name: &str, value: f32) -> Result<f32, Diagnostic> {
    within(name, value, -LARGEST, LARGEST)
}

pub(crate) fn not_negative(name: &str, value: f32) -> Result<f32, Diagnostic> {
    within(name, value, 0.0, LARGEST)
}

pub(crate) fn positive(name: &str, value: f32) -> Result<f32, Diagnostic> {
    within(name, value, SMALLEST, LARGEST)
}

/// One of the checks above.
pub(crate) type Check = fn(&str, f32) -> Result<f32, Diagnostic>;

/// Checks that a range rises, and that both its ends pass a check.
pub(crate) fn range(name: &str, span: Span, check: Check) -> Result<Span, Diagnostic> {
    if check(name, span.low)? > check(name, span.high)? {
        return Err(Diagnostic::error(format!("{name} runs backwards, from {} to {}", span.low, span.high)));
    }
    Ok(span)
}

pub(crate) fn vector(name: &str, vector: glam::Vec3, check: Check) -> Result<glam::Vec3, Diagnostic> {
    vector.to_array().into_iter().try_fold(vector, |vector, part| check(name, part).map(|_| vector))
}

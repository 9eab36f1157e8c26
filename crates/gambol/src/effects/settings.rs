//! What the builders hold until they are compiled, and the checks of their numbers.

use std::ops::RangeInclusive;

use gambol_motion::Span;
use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Type};

use crate::NodeId;
use crate::stage::{Compiler, NodeRef, Origin};

/// No distance, speed or weight is larger than this, so that no product of a few of them overflows.
const LARGEST: f32 = 1e6;

/// The least that a size, a speed or a time may be where it cannot be 0.
const SMALLEST: f32 = 1e-4;

/// An expression of `t` and the variables: text from Rust, or already parsed from a scene file.
#[derive(Clone, Debug)]
pub(crate) enum Formula {
    Text(String),
    Parsed(Expr),
}

impl From<f64> for Formula {
    fn from(value: f64) -> Self {
        Self::Parsed(value.into())
    }
}

impl Formula {
    pub(crate) fn resolve(&self, compiler: &Compiler<'_>, kind: Type) -> Result<Expr, Diagnostic> {
        match self {
            Self::Text(text) => compiler.scene.script.parse(text, kind),
            Self::Parsed(expr) => Ok(expr.clone()),
        }
    }
}

/// Another node: by its id from Rust, or by its name and the place of that in a scene file.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Id(NodeId),
    Named(NodeRef, Origin),
}

impl Target {
    pub(crate) fn index(&self, compiler: &Compiler<'_>) -> Result<usize, Diagnostic> {
        match self {
            Self::Id(id) => compiler.index(id.resolve(compiler.graph)?),
            Self::Named(node, _) => compiler.index(node),
        }
    }

    /// Points a fault at the place where the node is named.
    pub(crate) fn blame(&self, fault: Diagnostic) -> Diagnostic {
        match self {
            Self::Id(_) => fault,
            Self::Named(_, origin) => origin.locate(fault),
        }
    }
}

pub(crate) fn span(range: RangeInclusive<f32>) -> Span {
    Span::new(*range.start(), *range.end())
}

pub(crate) fn within(name: &str, value: f32, least: f32, most: f32) -> Result<f32, Diagnostic> {
    let fault = || Diagnostic::error(format!("{name} is {value}, but must be from {least} to {most}"));
    Some(value).filter(|value| (least..=most).contains(value)).ok_or_else(fault)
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

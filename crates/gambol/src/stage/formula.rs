//! Numbers that may vary: as the Rust builders take them, and as recipes hold them until they are compiled.

use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Type};

use super::{Compiler, Script};
use crate::Result;

/// A number, or an expression of `t` and the scene's variables, such as `"speed * t"`.
#[derive(Clone, Debug)]
pub struct Formula(Written);

#[derive(Clone, Debug)]
enum Written {
    Number(f64),
    Text(String),
}

macro_rules! formula_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Formula {
            fn from(value: $source) -> Self {
                Self(Written::$variant(value.into()))
            }
        }
    )*};
}
formula_from!(f64 => Number, f32 => Number, i32 => Number, u32 => Number, &str => Text, &String => Text, String => Text);

impl From<bool> for Formula {
    fn from(value: bool) -> Self {
        value.to_string().into()
    }
}

impl Formula {
    pub(crate) fn text(self) -> String {
        match self.0 {
            Written::Number(number) => number.to_string(),
            Written::Text(text) => text,
        }
    }

    pub(crate) fn compile(&self, script: &Script) -> Result<Expr> {
        match &self.0 {
            Written::Number(number) if number.is_finite() => Ok((*number).into()),
            Written::Number(number) => Err(Diagnostic::error(format!("{number} is not a finite number")).into()),
            Written::Text(text) => Ok(script.parse(text, Type::Number)?),
        }
    }
}

/// An expression of `t` and the variables: text from Rust, or already parsed from a scene file.
#[derive(Clone, Debug)]
pub(crate) enum Expression {
    Text(String),
    Parsed(Expr),
}

impl From<f64> for Expression {
    fn from(value: f64) -> Self {
        Self::Parsed(value.into())
    }
}

impl Expression {
    pub(crate) fn resolve(&self, compiler: &Compiler<'_>, kind: Type) -> std::result::Result<Expr, Diagnostic> {
        match self {
            Self::Text(text) => compiler.scene.script.parse(text, kind),
            Self::Parsed(expr) => Ok(expr.clone()),
        }
    }
}

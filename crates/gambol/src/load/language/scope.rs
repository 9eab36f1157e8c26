//! The names in force at one place in a scene file. A scope never changes: naming something makes a
//! new one, so a prototype keeps the scope that it was defined in.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use gambol_scene::expr::{self, Expr};
use gambol_scene::{Diagnostic, Material};

use super::prototype::Prototype;
use crate::scene::Timed;
use crate::stage::TIME;
use crate::syntax::Origin;

/// What a variable or a parameter holds.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    /// A number or a condition.
    Number(Expr),
    /// In linear light, with the text that named it.
    Color([Expr; 3], String),
    /// With why it is not an expression, in case it was meant as one.
    Text(String, Rc<(expr::ParseError, Origin)>),
}

#[derive(Clone)]
pub(super) enum Meaning {
    Value(Value),
    Prototype(Rc<Prototype>),
    Material(Timed<Arc<Material>>),
}

struct Link {
    name: String,
    meaning: Meaning,
    outer: Option<Rc<Link>>,
}

#[derive(Clone, Default)]
pub(crate) struct Scope {
    innermost: Option<Rc<Link>>,
    pub(super) seed: u32,
    /// Bytes of text and formulas worked out so far, in the whole scene.
    expanded: Rc<Cell<usize>>,
}

impl Scope {
    pub(super) fn define(&mut self, name: &str, meaning: Meaning) {
        self.innermost = Some(Rc::new(Link { name: name.to_owned(), meaning, outer: self.innermost.take() }));
    }

    /// Counts bytes that a value expanded to, and returns the scene's total.
    pub(super) fn expand(&self, bytes: usize) -> usize {
        self.expanded.set(self.expanded.get() + bytes);
        self.expanded.get()
    }

    /// Names a number, such as a sensor or a loop's counter, for what follows.
    pub(crate) fn bind(&mut self, name: &str, number: Expr) {
        self.define(name, Meaning::Value(Value::Number(number)));
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Value> {
        self.find(name, |meaning| if let Meaning::Value(value) = meaning { Some(value) } else { None })
    }

    /// The innermost thing of one kind with a name. Values, prototypes and materials do not hide each other.
    pub(super) fn find<T>(&self, name: &str, kind: fn(&Meaning) -> Option<&T>) -> Option<&T> {
        self.links().filter(|link| link.name == name).find_map(|link| kind(&link.meaning))
    }

    /// As [`Scope::find`], with an error that says what was wanted.
    pub(super) fn require<T>(
        &self,
        what: &str,
        name: &str,
        kind: fn(&Meaning) -> Option<&T>,
    ) -> Result<&T, Diagnostic> {
        self.find(name, kind).ok_or_else(|| {
            let known = self.links().filter(|link| kind(&link.meaning).is_some()).map(|link| link.name.as_str());
            Diagnostic::error(format!("there is no {what} \"{name}\""))
                .with_help(format!("a {what} must be defined before it is used"))
                .suggesting(name, known)
        })
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.innermost.as_deref(), |link| link.outer.as_deref())
    }
}

impl expr::Scope for Scope {
    fn lookup(&self, name: &str) -> Option<Expr> {
        match self.value(name) {
            Some(Value::Number(number)) => Some(number.clone()),
            Some(_) => None,
            None => (name == "t").then(|| Expr::input(TIME)),
        }
    }

    fn names(&self) -> Vec<String> {
        let numbers = self.links().filter(|link| matches!(link.meaning, Meaning::Value(Value::Number(_))));
        numbers.map(|link| link.name.clone()).chain(["t".to_owned()]).collect()
    }

    fn seed(&self) -> u32 {
        self.seed
    }
}

//! Expressions that read a figure's sensors, and the statements `sensor`, `parameter` and `tuned`.
//!
//! A name with a dot is taken to be a sensor, and is looked up once the whole figure is known.

use gambol_control::control::Sensor;
use gambol_control::figure::Parameter;
use gambol_scene::expr::{Expr, Type};

use super::name;
use crate::figures::spec::{FigureSpec, Name, Reading};
use crate::load::language::{Arguments, Block, Context, FIRST_SENSOR, Lowered, Scope, Slot};
use crate::stage::{TIME, check_name};
use crate::syntax::{Entry, Literal, Origin, Statement};

/// The words of an expression's text that could name sensors.
fn dotted_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter));
    words.filter(|word| word.contains('.') && word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_'))
}

impl FigureSpec {
    fn slot(&mut self, reading: Reading) -> usize {
        let known = self.readings.iter().position(|known| match (known, &reading) {
            (Reading::Known(a), Reading::Known(b)) => a == b,
            (Reading::Named(a), Reading::Named(b)) => a.text == b.text,
            _ => false,
        });
        known.unwrap_or_else(|| {
            self.readings.push(reading);
            self.readings.len() - 1
        })
    }

    /// Reads a value as an expression of the scene's inputs and the figure's sensors.
    fn read(&mut self, entry: &Entry, scope: &Scope, kind: Type) -> Lowered<Expr> {
        let Literal::Text(_) = entry.value else { return entry.expr(scope, kind) };
        let text = entry.text(scope)?;
        let mut inner = scope.clone();
        for (word, sensor) in [("elapsed", Sensor::Elapsed), ("trial", Sensor::Trial), ("work", Sensor::Work)] {
            if scope.value(word).is_none() {
                inner.bind(word, Expr::input(FIRST_SENSOR + self.slot(Reading::Known(sensor))));
            }
        }
        for word in dotted_words(&text).filter(|word| scope.value(word).is_none()) {
            let slot = self.slot(Reading::Named(Name { text: word.to_owned(), origin: entry.origin.clone() }));
            let kind = if Sensor::is_condition(word) { Type::Condition } else { Type::Number };
            inner.bind(word, Expr::input(FIRST_SENSOR + slot).typed(kind));
        }
        Entry { value: Literal::Text(text), ..entry.clone() }.expr(&inner, kind)
    }

    /// As [`FigureSpec::read`], with the figure's own readings as its only inputs.
    pub(super) fn sensed_entry(&mut self, entry: &Entry, scope: &Scope, kind: Type) -> Lowered<Expr> {
        let expr = self.read(entry, scope, kind)?;
        let mut own = |slot: usize| match slot {
            FIRST_SENSOR.. => slot - FIRST_SENSOR,
            TIME => self.slot(Reading::Known(Sensor::Time)),
            _ => self.slot(Reading::Known(Sensor::Variable(slot - 1))),
        };
        let moves: Vec<(usize, usize)> = expr.inputs().map(|slot| (slot, own(slot))).collect();
        Ok(expr.substitute(|slot| moves.iter().find(|pair| pair.0 == slot).map(|pair| Expr::input(pair.1))))
    }

    pub(super) fn sensed<'s>(
        &mut self,
        a: &mut Arguments<'s>,
        slot: impl Into<Slot<'s>>,
        kind: Type,
    ) -> Lowered<Option<Expr>> {
        a.entry(slot).map(|entry| self.sensed_entry(entry, &a.scope, kind)).transpose()
    }

    pub(super) fn sensed_or<'s>(&mut self, a: &mut Arguments<'s>, key: &'s str, default: f64) -> Lowered<Expr> {
        Ok(self.sensed(a, key, Type::Number)?.unwrap_or_else(|| default.into()))
    }

    /// `sensor NAME=EXPRESSION...` is a `let` that may read sensors.
    pub(super) fn sensor(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        for (Name { text, origin }, entry) in pairs(&mut a)? {
            check_name(&text, &origin)?;
            let number = self.read(entry, &block.scope, Type::Number);
            let value = number.or_else(|fault| self.read(entry, &block.scope, Type::Condition).map_err(|_| fault));
            block.scope.bind(&text, value.clone().unwrap_or_else(|_| 1.0.into()));
            value?;
        }
        a.finish_leaf()
    }

    /// `parameter NAME VALUE min= max=`.
    pub(super) fn parameter(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        let Name { text, origin } = name(&mut a, 0, "a name")?;
        let min = a.number("min")?;
        let max = a.number("max")?;
        check_name(&text, &origin)?;
        let range = a.need(min.zip(max).filter(|(min, max)| min < max), "a min, and a max that is larger")?;
        let value = a.within(1, range.0, range.1)?.unwrap_or(range.0.midpoint(range.1));
        if self.parameters.iter().any(|known| known.name == text) {
            return Err(origin.error(format!("the figure already has a parameter \"{text}\"")));
        }
        let slot = self.slot(Reading::Known(Sensor::Parameter(self.parameters.len())));
        block.scope.bind(&text, Expr::input(FIRST_SENSOR + slot));
        self.parameters.push(Parameter { name: text, value, range });
        a.finish_leaf()
    }

    /// `tuned NAME=VALUE...` replaces the values of parameters.
    pub(super) fn tuned(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        for (key, origin) in s.entries.iter().filter_map(|entry| entry.key.as_ref()) {
            let Some(found) = self.parameters.iter().position(|known| known.name == *key) else {
                let fault = origin.error(format!("no parameter \"{key}\" is declared before this"));
                return Err(fault.suggesting(key, self.parameters.iter().map(|known| known.name.as_str())));
            };
            let Parameter { value, range, .. } = &mut self.parameters[found];
            let slack = 1e-3 * (range.1 - range.0);
            *value = a.within(key.as_str(), range.0 - slack, range.1 + slack)?.unwrap_or(*value);
        }
        a.finish_leaf()
    }
}

/// Every `key=value` of a statement, with any `{expression}` in the key filled in.
pub(super) fn pairs<'s>(a: &mut Arguments<'s>) -> Lowered<Vec<(Name, &'s Entry)>> {
    let statement = a.statement;
    let pair = |(key, origin): &'s (String, Origin)| {
        let text = Entry { key: None, value: Literal::Text(key.clone()), origin: origin.clone() }.text(&a.scope);
        a.entry(key.as_str()).map(|entry| Ok((Name { text: text?, origin: origin.clone() }, entry)))
    };
    statement.entries.iter().filter_map(|entry| entry.key.as_ref()).filter_map(pair).collect()
}

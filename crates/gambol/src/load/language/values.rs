//! What one written value means in a scope: a number, a list, a colour or some text.

use std::ops::Range;
use std::rc::Rc;

use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, ParseError, Type};

use super::{Lowered, Scope, Value, colors};
use crate::error::Optionally;
use crate::syntax::{Entry, Literal, Origin};

/// Part of a written text.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) text: &'a str,
    /// Where it starts in the whole text.
    offset: usize,
    entry: &'a Entry,
}

impl<'a> Piece<'a> {
    pub(super) fn slice(self, range: Range<usize>) -> Self {
        let text = &self.text[range.clone()];
        let offset = self.offset + range.start + text.len() - text.trim_start().len();
        Self { text: text.trim(), offset, ..self }
    }

    /// Its place in the file; the whole value's, if escapes make the two differ.
    pub(super) fn origin(self) -> Origin {
        let whole = &self.entry.origin;
        let written = whole.source.as_ref().and_then(|source| source.text.get(whole.span.clone()));
        let found = self.entry.piece().and_then(|all| written?.find(all.text));
        let start = found.map(|found| whole.span.start + found + self.offset);
        Origin { span: start.map_or(whole.span.clone(), |start| start..start + self.text.len()), ..whole.clone() }
    }

    /// Splits at commas outside brackets or, if there are none, at spaces.
    pub(super) fn split(self, at_spaces: bool) -> Vec<Self> {
        let cuts = |wanted: fn(char) -> bool| {
            let mut depth = 0;
            let outside = self.text.char_indices().filter(|&(_, c)| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0 && wanted(c)
            });
            outside.map(|(at, _)| at).collect::<Vec<_>>()
        };
        let commas = cuts(|c| c == ',');
        let spaced = commas.is_empty() && at_spaces;
        let cuts = if spaced { cuts(|c| c.is_ascii_whitespace()) } else { commas };
        let starts = [0].into_iter().chain(cuts.iter().map(|cut| cut + 1));
        let pieces = starts.zip(cuts.iter().copied().chain([self.text.len()])).map(|(from, to)| self.slice(from..to));
        pieces.filter(|piece| !(spaced && piece.text.is_empty())).collect()
    }

    pub(super) fn expr(self, scope: &Scope, kind: Option<Type>) -> Lowered<Expr> {
        let expr = Expr::parse_as(self.text, scope, kind).map_err(|fault| {
            let culprit = &self.text[fault.span.clone()];
            let at = Self { text: culprit, offset: self.offset + fault.span.start, ..self }.origin();
            match scope.value(culprit) {
                Some(Value::Text(_, why)) => located(why.0.clone(), &why.1),
                Some(Value::Color(..)) => at.error(format!("\"{culprit}\" is a colour, not a number")),
                _ => located(fault, &at),
            }
        })?;
        scope.expand(size_of_val(expr.steps()));
        match expr.as_constant() {
            Some(value) if !value.is_finite() => {
                Err(self.origin().error(format!("this is {value}, not a finite number")))
            }
            _ => Ok(expr),
        }
    }
}

fn located(fault: ParseError, at: &Origin) -> Diagnostic {
    at.error(fault.message).maybe_with_help(fault.help)
}

impl Entry {
    pub(super) fn piece(&self) -> Option<Piece<'_>> {
        if let Literal::Text(text) = &self.value { Some(Piece { text, offset: 0, entry: self }) } else { None }
    }

    pub(crate) fn expr(&self, scope: &Scope, kind: Type) -> Lowered<Expr> {
        match (&self.value, kind) {
            (Literal::Text(text), _) => Piece { text, offset: 0, entry: self }.expr(scope, Some(kind)),
            (&Literal::Number(number), Type::Number) if number.is_finite() => Ok(number.into()),
            (&Literal::Flag(flag), Type::Condition) => Ok(Expr::truth(flag)),
            (_, Type::Number) => Err(self.origin.error("expected a finite number")),
            (_, Type::Condition) => Err(self.origin.error("expected #true, #false or a condition")),
        }
    }

    /// Several numbers in one text, as in `"0 9 0"` or `"a + 1, 9, 0"`; or a single number.
    pub(crate) fn list(&self, scope: &Scope) -> Lowered<Vec<Expr>> {
        match self.piece() {
            Some(piece) => match Expr::parse(piece.text, scope) {
                // A minus sign after a space and before a digit starts a new number.
                Ok(_) if !piece.text.contains(" -") || piece.text.contains("- ") => {
                    Ok(vec![piece.expr(scope, Some(Type::Number))?])
                }
                _ => piece.split(true).into_iter().map(|part| part.expr(scope, Some(Type::Number))).collect(),
            },
            None => Ok(vec![self.expr(scope, Type::Number)?]),
        }
    }

    /// In linear light. A number is a grey of that brightness.
    pub(crate) fn color(&self, scope: &Scope) -> Lowered<[Expr; 3]> {
        match self.piece() {
            Some(piece) => colors::read(piece, scope, 0),
            None => self.expr(scope, Type::Number).map(|grey| [grey.clone(), grey.clone(), grey]),
        }
    }

    /// The text, with each `{expression}` replaced by its value. `{{` is a brace.
    pub(crate) fn text(&self, scope: &Scope) -> Lowered<String> {
        let piece = match &self.value {
            Literal::Text(text) => Piece { text, offset: 0, entry: self },
            Literal::Number(number) => return Ok(number.to_string()),
            Literal::Flag(_) => return Err(self.origin.error("expected a name or some text")),
        };
        let mut done = String::new();
        let mut at = 0;
        while let Some(open) = piece.text[at..].find('{').map(|found| at + found) {
            done.push_str(&piece.text[at..open]);
            if piece.text[open + 1..].starts_with('{') {
                done.push('{');
                at = open + 2;
                continue;
            }
            let unclosed = || self.origin.error("this { is never closed").with_help("write {{ for a brace");
            let close = open + piece.text[open..].find('}').ok_or_else(unclosed)?;
            let inner = piece.slice(open + 1..close);
            match scope.value(inner.text) {
                Some(Value::Text(text, _) | Value::Color(_, text)) => done.push_str(text),
                _ => done.push_str(&(constant(&inner.expr(scope, None)?, &inner.origin())? + 0.0).to_string()),
            }
            if done.len() > MAX_TEXT {
                return Err(self.origin.error(format!("this text is past the limit of {MAX_TEXT} bytes")));
            }
            at = close + 1;
        }
        scope.expand(done.len() + piece.text.len() - at);
        Ok(done + &piece.text[at..])
    }

    /// Whatever it reads as: a variable's value, an expression, a colour, or else text.
    pub(super) fn any(&self, scope: &Scope) -> Lowered<Value> {
        let Some(piece) = self.piece() else {
            let kind = if matches!(self.value, Literal::Flag(_)) { Type::Condition } else { Type::Number };
            return self.expr(scope, kind).map(Value::Number);
        };
        if let Some(value) = scope.value(piece.text) {
            return Ok(value.clone());
        }
        match Expr::parse_as(piece.text, scope, None) {
            Ok(_) => piece.expr(scope, None).map(Value::Number),
            Err(_) if colors::is_color(piece, scope) => Ok(Value::Color(self.color(scope)?, piece.text.to_owned())),
            Err(fault) => {
                let at = piece.slice(fault.span.clone()).origin();
                Ok(Value::Text(self.text(scope)?, Rc::new((fault, at))))
            }
        }
    }
}

const MAX_TEXT: usize = 4096;

/// The value of an expression that may not vary.
pub(super) fn constant(expr: &Expr, origin: &Origin) -> Lowered<f64> {
    expr.as_constant().ok_or_else(|| {
        let help = "it is needed once, when the scene is built, so it cannot use t, keys or a var";
        origin.error("this must not change as the scene plays").with_help(help)
    })
}

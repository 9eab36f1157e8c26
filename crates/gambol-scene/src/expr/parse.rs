//! Reads an expression by precedence climbing, checking types as it goes.
//!
//! From loosest to tightest: `or`, `and`, `not`, comparisons, `+ -`, `* / %`, a sign, `^`.

use std::ops::Range;

use super::library::{CONSTANTS, FUNCTIONS, function_names};
use super::{Builder, Expr, Function, ONE, Operand, Type, ZERO};
use crate::{Diagnostic, closest};

const MAX_DEPTH: usize = 64;
const MAX_STEPS: usize = 2000;

/// What the names in an expression stand for.
pub trait Scope {
    /// A constant, an input, or a whole formula to write in. Names may contain dots.
    fn lookup(&self, name: &str) -> Option<Expr>;

    /// Every name that `lookup` knows, for suggestions.
    fn names(&self) -> Vec<String>;

    /// Seeds `random` and `noise`.
    fn seed(&self) -> u32 {
        0
    }
}

/// A scope in which each name is the input at its own index.
pub struct Slots<'a>(pub &'a [&'a str]);

impl Scope for Slots<'_> {
    fn lookup(&self, name: &str) -> Option<Expr> {
        self.0.iter().position(|&known| known == name).map(Expr::input)
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|&name| name.to_owned()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub message: String,
    /// Bytes of the expression's text.
    pub span: Range<usize>,
    pub help: Option<String>,
}

impl ParseError {
    fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, help: None }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The error, pointing into a text in which the expression starts at byte `offset`.
    pub fn in_text(self, text: &str, offset: usize) -> Diagnostic {
        let fault = Diagnostic::error(self.message).at_span(text, offset + self.span.start..offset + self.span.end);
        match self.help {
            Some(help) => fault.with_help(help),
            None => fault,
        }
    }
}

impl Expr {
    /// Reads an expression that gives a number.
    pub fn parse(text: &str, scope: &dyn Scope) -> Result<Self, ParseError> {
        Self::parse_as(text, scope, Some(Type::Number))
    }

    /// Reads an expression of one type, or of either.
    pub fn parse_as(text: &str, scope: &dyn Scope, wanted: Option<Type>) -> Result<Self, ParseError> {
        let mut parser = Parser { text, at: 0, depth: 0, scope, builder: Builder::default() };
        let term = parser.expression(0)?;
        if !parser.peek().is_empty() {
            return Err(parser.unexpected("an operator"));
        }
        let kind = wanted.unwrap_or(term.kind);
        Ok(parser.builder.finish(term.of_type(kind)?, kind))
    }
}

struct Term {
    value: Operand,
    kind: Type,
    span: Range<usize>,
}

impl Term {
    fn of_type(&self, wanted: Type) -> Result<Operand, ParseError> {
        let fault = |message, help: &str| Err(ParseError::new(self.span.clone(), message).help(help));
        match (wanted, self.kind) {
            (Type::Number, Type::Condition) => {
                fault("expected a number, but this is a condition", "choose numbers with if(condition, 1, 0)")
            }
            (Type::Condition, Type::Number) => {
                fault("expected a condition, but this is a number", "compare it with something, as in x > 0")
            }
            _ => Ok(self.value),
        }
    }
}

const NOT: u8 = 3;
const SIGN: u8 = 7;

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "or" => 1,
        "and" => 2,
        "<" | "<=" | ">" | ">=" | "==" | "!=" => 4,
        "+" | "-" => 5,
        "*" | "/" | "%" => 6,
        "^" => 8,
        _ => return None,
    })
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

/// The length of the token at the start of a text.
fn token_length(text: &str) -> usize {
    let Some(first) = text.chars().next() else { return 0 };
    let run =
        |from: usize, inside: fn(char) -> bool| text[from..].find(|c| !inside(c)).map_or(text.len(), |n| from + n);
    if starts_name(first) {
        run(0, |c| c.is_alphanumeric() || c == '_' || c == '.')
    } else if first.is_ascii_digit() || first == '.' {
        let digits = run(0, |c| c.is_ascii_digit() || c == '.' || c == '_');
        match text.as_bytes()[digits..] {
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] | [b'e' | b'E', b'0'..=b'9', ..] => {
                run(digits + 2, |c| c.is_ascii_digit())
            }
            _ => digits,
        }
    } else if ["<=", ">=", "==", "!=", "&&", "||", "**"].iter().any(|pair| text.starts_with(pair)) {
        2
    } else {
        first.len_utf8()
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    scope: &'a dyn Scope,
    builder: Builder,
}

impl<'a> Parser<'a> {
    /// The next token, which is empty at the end.
    fn peek(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        &rest[..token_length(rest)]
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn unexpected(&mut self, wanted: &str) -> ParseError {
        let token = self.peek();
        let found = if token.is_empty() { "the end of the expression".to_owned() } else { format!("\"{token}\"") };
        let fault = ParseError::new(self.at..self.at + token.len(), format!("expected {wanted}, but found {found}"));
        match token {
            "&&" | "&" => fault.help("write \"and\""),
            "||" | "|" => fault.help("write \"or\""),
            "!" => fault.help("write \"not\""),
            "**" => fault.help("write ^ for a power"),
            "=" => fault.help("write == to compare"),
            "?" => fault.help("write if(condition, a, b)"),
            "{" => fault.help("braces are for names and other text; in an expression, write the variable alone"),
            _ if token.starts_with(|c| starts_name(c) || c == '(') => fault.help("to multiply, write *"),
            _ => fault,
        }
    }

    /// Reads operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Term, ParseError> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("the expression is nested past the limit of {MAX_DEPTH} levels");
            return Err(ParseError::new(self.at..self.at, message));
        }
        let mut left = self.prefixed()?;
        loop {
            if self.builder.steps.len() > MAX_STEPS {
                let message = format!("the expression is past the limit of {MAX_STEPS} operations");
                return Err(ParseError::new(left.span, message));
            }
            let operator = self.peek();
            let Some(level) = precedence(operator).filter(|&level| level > floor) else { break };
            self.at += operator.len();
            let right = self.expression(if operator == "^" { SIGN } else { level })?;
            left = self.combine(operator, &left, &right)?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn combine(&mut self, operator: &str, left: &Term, right: &Term) -> Result<Term, ParseError> {
        let span = left.span.start..right.span.end;
        let takes = match operator {
            "and" | "or" => Type::Condition,
            "==" | "!=" => left.kind,
            "<" | "<=" | ">" | ">=" if left.kind == Type::Condition => {
                return Err(ParseError::new(span, "comparisons do not chain").help("write a < b and b < c"));
            }
            _ => Type::Number,
        };
        let a = left.of_type(takes)?;
        let b = right.of_type(takes)?;
        let builder = &mut self.builder;
        let value = match operator {
            "or" => builder.apply(Function::Select, &[a, ONE, b]),
            "and" => builder.apply(Function::Select, &[a, b, ZERO]),
            "<" => builder.apply(Function::Less, &[a, b]),
            ">" => builder.apply(Function::Less, &[b, a]),
            "<=" => builder.apply(Function::LessOrEqual, &[a, b]),
            ">=" => builder.apply(Function::LessOrEqual, &[b, a]),
            "==" => builder.apply(Function::Equal, &[a, b]),
            "!=" => {
                let equal = builder.apply(Function::Equal, &[a, b]);
                builder.apply(Function::Sub, &[ONE, equal])
            }
            "+" => builder.apply(Function::Add, &[a, b]),
            "-" => builder.apply(Function::Sub, &[a, b]),
            "*" => builder.apply(Function::Mul, &[a, b]),
            "/" => builder.apply(Function::Div, &[a, b]),
            "%" => builder.modulo(a, b),
            _ => builder.apply(Function::Pow, &[a, b]),
        };
        let kind = if precedence(operator) < precedence("+") { Type::Condition } else { Type::Number };
        Ok(Term { value, kind, span })
    }

    fn prefixed(&mut self) -> Result<Term, ParseError> {
        let token = self.peek();
        let start = self.at;
        let is_number = token.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let is_name = token.starts_with(starts_name) && precedence(token).is_none();
        if !(is_number || is_name || matches!(token, "(" | "-" | "+")) {
            return Err(self.unexpected("a number, a name or \"(\""));
        }
        self.at += token.len();
        let span = start..self.at;
        let (value, kind) = match token {
            "(" => {
                let inner = self.expression(0)?;
                if !self.take(")") {
                    return Err(self.unexpected("\")\""));
                }
                (inner.value, inner.kind)
            }
            "+" => (self.expression(SIGN)?.of_type(Type::Number)?, Type::Number),
            "-" | "not" => {
                let (level, kind, from) =
                    if token == "-" { (SIGN, Type::Number, ZERO) } else { (NOT, Type::Condition, ONE) };
                let value = self.expression(level)?.of_type(kind)?;
                (self.builder.apply(Function::Sub, &[from, value]), kind)
            }
            _ if is_number => {
                let number = token.replace('_', "").parse();
                let fault = |_| ParseError::new(span, format!("\"{token}\" is not a number"));
                (Operand::Constant(number.map_err(fault)?), Type::Number)
            }
            _ if self.take("(") => self.call(token, span)?,
            _ => self.variable(token, span)?,
        };
        Ok(Term { value, kind, span: start..self.text[..self.at].trim_end().len() })
    }

    fn variable(&mut self, name: &str, span: Range<usize>) -> Result<(Operand, Type), ParseError> {
        let built_in = || match name {
            "true" | "false" => Some(Expr::truth(name == "true")),
            _ => CONSTANTS.iter().find(|constant| constant.0 == name).map(|constant| Expr::constant(constant.1)),
        };
        if let Some(found) = self.scope.lookup(name).or_else(built_in) {
            return Ok((self.builder.insert(&found), found.kind));
        }
        let names = self.scope.names();
        let known = names.iter().map(String::as_str).chain(CONSTANTS.iter().map(|constant| constant.0));
        let help = match closest(name, known.clone()) {
            _ if function_names().any(|function| function == name) => format!("it is a function: write {name}(...)"),
            Some(near) if name.len() > 1 => format!("did you mean \"{near}\"?"),
            _ => format!("the numbers known here are {}", known.take(24).collect::<Vec<_>>().join(", ")),
        };
        Err(ParseError::new(span, format!("there is no number called \"{name}\"")).help(help))
    }

    fn call(&mut self, name: &str, span: Range<usize>) -> Result<(Operand, Type), ParseError> {
        let entry = FUNCTIONS.iter().find(|entry| entry.name == name);
        if entry.is_none() && name != "if" {
            let near = match name {
                "lerp" => Some("mix"),
                "log" => Some("ln"),
                "hypot" => Some("length"),
                _ => closest(name, function_names()),
            };
            let help = near.map(|near| format!("did you mean \"{near}\"?"));
            return Err(ParseError { help, ..ParseError::new(span, format!("there is no function \"{name}\"")) });
        }
        let mut terms = Vec::new();
        while !self.take(")") {
            if !terms.is_empty() && !self.take(",") {
                return Err(self.unexpected("\",\" or \")\""));
            }
            terms.push(self.expression(0)?);
        }
        let (least, most) = entry.map_or((3, 3), |entry| entry.arity.clone().into_inner());
        if !(least..=most).contains(&terms.len()) {
            let wanted = if least == most { least.to_string() } else { format!("{least} to {most}") };
            let plural = if most == 1 { "" } else { "s" };
            let message = format!("{name} takes {wanted} argument{plural}, but is given {}", terms.len());
            let help =
                (name == "random").then(|| "give it a key, as in random(i): equal keys give equal numbers".into());
            return Err(ParseError { help, ..ParseError::new(span.start..self.at, message) });
        }
        let Some(entry) = entry else {
            let kind = terms[1].kind;
            let arguments = [terms[0].of_type(Type::Condition)?, terms[1].value, terms[2].of_type(kind)?];
            return Ok((self.builder.apply(Function::Select, &arguments), kind));
        };
        let arguments = terms.iter().map(|term| term.of_type(Type::Number)).collect::<Result<Vec<_>, _>>()?;
        // Cut to 24 bits, which single precision holds exactly.
        let seed = Operand::Constant(f64::from(super::hash(0, self.scope.seed()) >> 8));
        Ok(((entry.expand)(&mut self.builder, &arguments, seed), Type::Number))
    }
}

//! Expressions: typed, pure, loop-free formulas over numbered inputs.
//!
//! An expression is a list of steps, each applying one [`Function`] to constants, inputs or earlier
//! steps. Constants are folded and equal steps shared as it is built, so nothing that walks one
//! recurses, and a printer for another language needs one line for each step.
//!
//! The trigonometric functions work in radians; `deg` and `rad` convert.

mod batch;
mod derivative;
mod function;
mod library;
mod noise;
mod parse;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use batch::{Input, Program};
pub use function::Function;
pub use library::{CONSTANTS, function_names};
pub use noise::{hash, random};
pub use parse::{ParseError, Scope, Slots};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Number,
    /// True or false, held as 1 or 0.
    Condition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Constant(f64),
    Input(u32),
    /// The value of an earlier step.
    Step(u32),
}

const ZERO: Operand = Operand::Constant(0.0);
const ONE: Operand = Operand::Constant(1.0);

/// One application of a function. Arguments that it does not take are the constant 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub function: Function,
    pub arguments: [Operand; 4],
}

/// A formula. It is cheap to clone, and every step contributes to its result.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    steps: Arc<[Step]>,
    result: Operand,
    kind: Type,
}

impl From<f64> for Expr {
    fn from(value: f64) -> Self {
        Self::constant(value)
    }
}

impl Expr {
    pub fn constant(value: f64) -> Self {
        Self { steps: Arc::default(), result: Operand::Constant(value), kind: Type::Number }
    }

    pub fn truth(value: bool) -> Self {
        Self::constant(f64::from(value)).typed(Type::Condition)
    }

    /// The number at one place in the inputs.
    pub fn input(slot: usize) -> Self {
        Self { steps: Arc::default(), result: Operand::Input(slot as u32), kind: Type::Number }
    }

    /// The same value, read as another type.
    pub fn typed(self, kind: Type) -> Self {
        Self { kind, ..self }
    }

    /// Applies a function to other expressions.
    pub fn apply(function: Function, arguments: &[&Self]) -> Self {
        let mut builder = Builder::default();
        let operands: Vec<Operand> = arguments.iter().map(|argument| builder.insert(argument)).collect();
        let result = builder.apply(function, &operands);
        builder.finish(result, function.result_type())
    }

    pub fn kind(&self) -> Type {
        self.kind
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Its value, if it reads no input.
    pub fn as_constant(&self) -> Option<f64> {
        match self.result {
            Operand::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The input slots that it reads, perhaps more than once.
    pub fn inputs(&self) -> impl Iterator<Item = usize> + '_ {
        let operands = self.steps.iter().flat_map(|step| step.arguments).chain([self.result]);
        operands.filter_map(|operand| if let Operand::Input(slot) = operand { Some(slot as usize) } else { None })
    }

    pub fn reads(&self, slot: usize) -> bool {
        self.inputs().any(|read| read == slot)
    }

    /// Its value in double precision. An input past the end of `inputs` reads as 0.
    pub fn eval(&self, inputs: &[f64]) -> f64 {
        self.eval_with(|slot| inputs.get(slot).copied().unwrap_or(0.0))
    }

    /// As [`Expr::eval`], asking for each input.
    pub fn eval_with(&self, input: impl Fn(usize) -> f64) -> f64 {
        let read = |operand, values: &[f64]| match operand {
            Operand::Constant(value) => value,
            Operand::Input(slot) => input(slot as usize),
            Operand::Step(step) => values[step as usize],
        };
        let mut few = [0.0; 24];
        let mut many = Vec::new();
        let values = few.get_mut(..self.steps.len()).unwrap_or_else(|| {
            many.resize(self.steps.len(), 0.0);
            &mut many
        });
        for (k, step) in self.steps.iter().enumerate() {
            values[k] = step.function.eval(step.arguments.map(|argument| read(argument, values)));
        }
        read(self.result, values)
    }

    /// Whether a condition holds.
    pub fn holds(&self, inputs: &[f64]) -> bool {
        self.eval(inputs) != 0.0
    }

    /// Replaces each input for which `replacement` gives an expression, and folds again.
    pub fn substitute(&self, replacement: impl Fn(usize) -> Option<Self>) -> Self {
        let mut builder = Builder::default();
        let result = builder.insert_with(self, &replacement);
        builder.finish(result, self.kind)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident) => {
        impl<T: Into<Expr>> std::ops::$name<T> for Expr {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self::apply(Function::$name, &[&self, &other.into()])
            }
        }
    };
}
operator!(Add, add);
operator!(Sub, sub);
operator!(Mul, mul);
operator!(Div, div);

/// Collects steps, folding constants and sharing equal steps.
#[derive(Default)]
struct Builder {
    steps: Vec<Step>,
}

impl Builder {
    fn apply(&mut self, function: Function, given: &[Operand]) -> Operand {
        let arguments: [Operand; 4] = std::array::from_fn(|k| given.get(k).copied().unwrap_or(ZERO));
        if let [Operand::Constant(a), Operand::Constant(b), Operand::Constant(c), Operand::Constant(d)] = arguments {
            return Operand::Constant(function.eval([a, b, c, d]));
        }
        let [a, b, c, _] = arguments;
        match function {
            Function::Add if a == ZERO => b,
            Function::Mul if a == ONE => b,
            Function::Add | Function::Sub if b == ZERO => a,
            Function::Mul | Function::Div | Function::Pow if b == ONE => a,
            Function::Mul if a == ZERO || b == ZERO => ZERO,
            Function::Pow if b == Operand::Constant(2.0) => self.apply(Function::Mul, &[a, a]),
            Function::Select if a == ZERO || b == c => c,
            Function::Select if a == ONE => b,
            _ => {
                let step = Step { function, arguments };
                let index = self.steps.iter().rposition(|known| *known == step).unwrap_or_else(|| {
                    self.steps.push(step);
                    self.steps.len() - 1
                });
                Operand::Step(index as u32)
            }
        }
    }

    fn insert(&mut self, expr: &Expr) -> Operand {
        self.insert_with(expr, &|_| None)
    }

    fn insert_with(&mut self, expr: &Expr, replacement: &dyn Fn(usize) -> Option<Expr>) -> Operand {
        let mut placed = Vec::with_capacity(expr.steps.len());
        let place = |builder: &mut Self, operand, placed: &[Operand]| match operand {
            Operand::Step(step) => placed[step as usize],
            Operand::Input(slot) => replacement(slot as usize).map_or(operand, |inner| builder.insert(&inner)),
            Operand::Constant(_) => operand,
        };
        for step in expr.steps.iter() {
            let arguments = step.arguments.map(|argument| place(self, argument, &placed));
            placed.push(self.apply(step.function, &arguments));
        }
        place(self, expr.result, &placed)
    }

    /// Keeps only the steps that the result needs.
    fn finish(self, result: Operand, kind: Type) -> Expr {
        let Operand::Step(last) = result else { return Expr { steps: Arc::default(), result, kind } };
        let mut needed = vec![false; last as usize + 1];
        needed[last as usize] = true;
        for k in (0..needed.len()).rev() {
            for argument in self.steps[k].arguments {
                if let Operand::Step(earlier) = argument {
                    needed[earlier as usize] |= needed[k];
                }
            }
        }
        let mut steps = Vec::new();
        let mut moved = Vec::with_capacity(needed.len());
        for (step, needed) in self.steps.iter().zip(needed) {
            moved.push(Operand::Step(steps.len() as u32));
            if needed {
                let arguments = step.arguments.map(|it| if let Operand::Step(k) = it { moved[k as usize] } else { it });
                steps.push(Step { arguments, ..*step });
            }
        }
        Expr { steps: steps.into(), result: moved[last as usize], kind }
    }
}

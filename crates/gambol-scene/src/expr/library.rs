//! The constants and functions that users can name, each written in terms of the primitives.

use std::f64::consts::{PI, TAU};
use std::ops::RangeInclusive;

use super::Function::{
    Abs, Acos, Add, Asin, Atan2, Cos, Div, Exp, Floor, Less, LessOrEqual, Ln, Max, Min, Mul, Noise, Pow, Random, Sin,
    Sqrt, Sub, Tanh,
};
use super::Operand::Constant;
use super::{Builder, Function, ONE, Operand, ZERO};

pub const CONSTANTS: [(&str, f64); 2] = [("pi", PI), ("tau", TAU)];

/// A function of numbers. `expand` is given the arguments and the scene's seed.
pub(super) struct Entry {
    pub name: &'static str,
    pub arity: RangeInclusive<usize>,
    pub expand: fn(&mut Builder, &[Operand], Operand) -> Operand,
}

const fn entry(
    name: &'static str,
    arity: RangeInclusive<usize>,
    expand: fn(&mut Builder, &[Operand], Operand) -> Operand,
) -> Entry {
    Entry { name, arity, expand }
}

pub(super) const FUNCTIONS: &[Entry] = &[
    entry("sin", 1..=1, |b, x, _| b.apply(Sin, x)),
    entry("cos", 1..=1, |b, x, _| b.apply(Cos, x)),
    entry("tan", 1..=1, |b, x, _| {
        let sides = [b.apply(Sin, x), b.apply(Cos, x)];
        b.apply(Div, &sides)
    }),
    entry("asin", 1..=1, |b, x, _| b.apply(Asin, x)),
    entry("acos", 1..=1, |b, x, _| b.apply(Acos, x)),
    entry("atan", 1..=1, |b, x, _| b.apply(Atan2, &[x[0], ONE])),
    entry("atan2", 2..=2, |b, x, _| b.apply(Atan2, x)),
    entry("tanh", 1..=1, |b, x, _| b.apply(Tanh, x)),
    entry("deg", 1..=1, |b, x, _| b.apply(Mul, &[x[0], Constant(180.0 / PI)])),
    entry("rad", 1..=1, |b, x, _| b.apply(Mul, &[x[0], Constant(PI / 180.0)])),
    entry("sqrt", 1..=1, |b, x, _| b.apply(Sqrt, x)),
    entry("exp", 1..=1, |b, x, _| b.apply(Exp, x)),
    entry("ln", 1..=1, |b, x, _| b.apply(Ln, x)),
    entry("pow", 2..=2, |b, x, _| b.apply(Pow, x)),
    entry("abs", 1..=1, |b, x, _| b.apply(Abs, x)),
    entry("sign", 1..=1, |b, x, _| {
        let sides = [b.apply(Less, &[ZERO, x[0]]), b.apply(Less, &[x[0], ZERO])];
        b.apply(Sub, &sides)
    }),
    entry("floor", 1..=1, |b, x, _| b.apply(Floor, x)),
    entry("ceil", 1..=1, |b, x, _| {
        let negated = b.apply(Sub, &[ZERO, x[0]]);
        let floor = b.apply(Floor, &[negated]);
        b.apply(Sub, &[ZERO, floor])
    }),
    entry("round", 1..=1, |b, x, _| {
        let raised = b.apply(Add, &[x[0], Constant(0.5)]);
        b.apply(Floor, &[raised])
    }),
    entry("fract", 1..=1, |b, x, _| b.modulo(x[0], ONE)),
    entry("min", 2..=16, |b, x, _| b.fold(Min, x)),
    entry("max", 2..=16, |b, x, _| b.fold(Max, x)),
    entry("length", 2..=16, |b, x, _| {
        let squares: Vec<Operand> = x.iter().map(|&x| b.apply(Mul, &[x, x])).collect();
        let sum = b.fold(Add, &squares);
        b.apply(Sqrt, &[sum])
    }),
    entry("clamp", 3..=3, |b, x, _| b.clamp(x[0], x[1], x[2])),
    entry("mix", 3..=3, |b, x, _| {
        let span = b.apply(Sub, &[x[1], x[0]]);
        let part = b.apply(Mul, &[span, x[2]]);
        b.apply(Add, &[x[0], part])
    }),
    entry("step", 2..=2, |b, x, _| b.apply(LessOrEqual, x)),
    entry("ramp", 3..=3, |b, x, _| b.ramp(x)),
    entry("smoothstep", 3..=3, |b, x, _| {
        let u = b.ramp(x);
        let twice = b.apply(Add, &[u, u]);
        let rest = b.apply(Sub, &[Constant(3.0), twice]);
        b.fold(Mul, &[u, u, rest])
    }),
    entry("random", 1..=3, |b, x, seed| b.apply(Random, &[&[seed], x].concat())),
    entry("noise", 1..=3, |b, x, seed| b.apply(Noise([0; 3]), &[&[seed], x].concat())),
];

/// The name of every function that an expression can call.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|entry| entry.name).chain(["if"])
}

impl Builder {
    /// The remainder, with the sign of the divisor, so that it repeats evenly through 0.
    pub(super) fn modulo(&mut self, value: Operand, divisor: Operand) -> Operand {
        let ratio = self.apply(Div, &[value, divisor]);
        let whole = self.apply(Floor, &[ratio]);
        let multiple = self.apply(Mul, &[whole, divisor]);
        self.apply(Sub, &[value, multiple])
    }

    pub(super) fn fold(&mut self, function: Function, values: &[Operand]) -> Operand {
        values[1..].iter().fold(values[0], |so_far, &value| self.apply(function, &[so_far, value]))
    }

    fn clamp(&mut self, value: Operand, low: Operand, high: Operand) -> Operand {
        let raised = self.apply(Max, &[value, low]);
        self.apply(Min, &[raised, high])
    }

    /// Rises from 0 to 1 as the third value goes from the first to the second.
    fn ramp(&mut self, x: &[Operand]) -> Operand {
        let parts = [self.apply(Sub, &[x[2], x[0]]), self.apply(Sub, &[x[1], x[0]])];
        let share = self.apply(Div, &parts);
        self.clamp(share, ZERO, ONE)
    }
}

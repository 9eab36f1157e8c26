//! Symbolic partial derivatives, in forward mode: a few new steps for each old one.
//!
//! Steps, comparisons and random numbers count as flat. So does the point of a cone such as
//! `sqrt(x * x + z * z)`, which keeps the normals of ripples finite at their centre.

use super::Function::{
    Abs, Acos, Add, Asin, Atan2, Cos, Div, Equal, Exp, Floor, Less, LessOrEqual, Ln, Max, Min, Mul, Noise, Pow, Random,
    Select, Sin, Sqrt, Sub, Tanh,
};
use super::{Builder, Expr, ONE, Operand, Step, Type, ZERO};

impl Expr {
    /// The rate of change with one input.
    pub fn derivative(&self, slot: usize) -> Self {
        let mut builder = Builder { steps: self.steps.to_vec() };
        let mut slopes = Vec::with_capacity(self.steps.len());
        let slope = |operand, slopes: &[Operand]| match operand {
            Operand::Input(input) if input as usize == slot => ONE,
            Operand::Step(step) => slopes[step as usize],
            _ => ZERO,
        };
        for (index, step) in (0..).zip(self.steps.iter()) {
            let rates = step.arguments.map(|argument| slope(argument, &slopes));
            slopes.push(if rates == [ZERO; 4] { ZERO } else { builder.slope(step, Operand::Step(index), rates) });
        }
        builder.finish(slope(self.result, &slopes), Type::Number)
    }
}

impl Builder {
    /// The chain rule for one step, given its value and the slopes of its arguments.
    fn slope(&mut self, step: &Step, value: Operand, [da, db, dc, dd]: [Operand; 4]) -> Operand {
        let [a, b, ..] = step.arguments;
        macro_rules! build {
            ($function:ident($($argument:tt $(($($inner:tt)*))?),*)) => {{
                let arguments = [$(build!($argument $(($($inner)*))?)),*];
                self.apply($function, &arguments)
            }};
            ($operand:ident) => { $operand };
        }
        match step.function {
            Add => build!(Add(da, db)),
            Sub => build!(Sub(da, db)),
            Mul => build!(Add(Mul(da, b), Mul(a, db))),
            Div => build!(Div(Sub(da, Mul(value, db)), b)),
            Pow => build!(Add(Mul(da, Mul(b, Pow(a, Sub(b, ONE)))), Mul(db, Mul(value, Ln(a))))),
            Min => build!(Select(Less(a, b), da, db)),
            Max => build!(Select(Less(b, a), da, db)),
            Abs => build!(Select(Less(a, ZERO), Sub(ZERO, da), da)),
            Sqrt => build!(Select(Equal(value, ZERO), ZERO, Div(da, Add(value, value)))),
            Exp => build!(Mul(da, value)),
            Ln => build!(Div(da, a)),
            Sin => build!(Mul(da, Cos(a))),
            Cos => build!(Sub(ZERO, Mul(da, Sin(a)))),
            Asin => build!(Div(da, Sqrt(Sub(ONE, Mul(a, a))))),
            Acos => build!(Div(Sub(ZERO, da), Sqrt(Sub(ONE, Mul(a, a))))),
            Atan2 => {
                let square = build!(Add(Mul(a, a), Mul(b, b)));
                build!(Select(Equal(square, ZERO), ZERO, Div(Sub(Mul(b, da), Mul(a, db)), square)))
            }
            Tanh => build!(Mul(da, Sub(ONE, Mul(value, value)))),
            Select => build!(Select(a, db, dc)),
            Floor | Less | LessOrEqual | Equal | Random => ZERO,
            Noise(orders) => [db, dc, dd].into_iter().enumerate().fold(ZERO, |sum, (axis, rate)| {
                let mut orders = orders;
                orders[axis] = orders[axis].saturating_add(1);
                let partial = self.apply(Noise(orders), &step.arguments);
                build!(Add(sum, Mul(rate, partial)))
            }),
        }
    }
}

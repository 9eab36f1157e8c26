//! Evaluates several expressions over many items at once, in single precision.
//!
//! Work that is the same for every item is done once, in double precision. The rest runs a step at a
//! time over short blocks, in loops that the compiler vectorises. No result depends on the block
//! that an item falls in, so callers may split their items among threads in any way.

use super::{Builder, Expr, Function, Operand, Step};

const LANES: usize = 64;
type Block = [f32; LANES];

/// The values of one input slot.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// The same for every item.
    Uniform(f64),
    /// One for each item.
    Varying(&'a [f32]),
}

/// Expressions compiled together, so that what they share is computed once.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    steps: Vec<Step>,
    outputs: Vec<Operand>,
}

/// A program with its uniform part worked out. Each value has a block of its own.
#[derive(Default)]
struct Plan<'a> {
    blocks: Vec<Block>,
    loads: Vec<(usize, &'a [f32])>,
    /// A function, the blocks of its arguments, and the later block of its result.
    work: Vec<(Function, [usize; 4], usize)>,
}

impl Program {
    pub fn new<'a>(outputs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut builder = Builder::default();
        let outputs = outputs.into_iter().map(|output| builder.insert(output)).collect();
        Self { steps: builder.steps, outputs }
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn outputs(&self) -> &[Operand] {
        &self.outputs
    }

    /// Fills one slice for each expression. Those slices and the varying inputs must be equally
    /// long. An input past the end of `inputs` reads as 0.
    pub fn run(&self, inputs: &[Input<'_>], outputs: &mut [&mut [f32]]) {
        let count = outputs.first().map_or(0, |output| output.len());
        let (Plan { mut blocks, loads, work }, results) = self.plan(inputs);
        for start in (0..count).step_by(LANES) {
            let items = start..count.min(start + LANES);
            for &(block, values) in &loads {
                blocks[block][..items.len()].copy_from_slice(&values[items.clone()]);
            }
            for &(function, arguments, result) in &work {
                let (earlier, rest) = blocks.split_at_mut(result);
                run_block(function, arguments.map(|block| &earlier[block]), &mut rest[0]);
            }
            for (output, &block) in outputs.iter_mut().zip(&results) {
                output[items.clone()].copy_from_slice(&blocks[block][..items.len()]);
            }
        }
    }

    fn plan<'a>(&self, inputs: &[Input<'a>]) -> (Plan<'a>, Vec<usize>) {
        let mut plan = Plan::default();
        let zero = plan.uniform(0.0);
        let inputs: Vec<Value> = inputs.iter().map(|&input| plan.input(input)).collect();
        let mut values = Vec::with_capacity(self.steps.len());
        let place = |plan: &mut Plan<'a>, operand, values: &[Value]| match operand {
            Operand::Constant(0.0) => zero,
            Operand::Constant(value) => plan.uniform(value),
            Operand::Input(slot) => inputs.get(slot as usize).copied().unwrap_or(zero),
            Operand::Step(step) => values[step as usize],
        };
        for step in &self.steps {
            let arguments = step.arguments.map(|argument| place(&mut plan, argument, &values));
            values.push(plan.apply(step.function, arguments));
        }
        let results = self.outputs.iter().map(|&output| place(&mut plan, output, &values).block).collect();
        (plan, results)
    }
}

#[derive(Clone, Copy)]
struct Value {
    block: usize,
    uniform: Option<f64>,
}

impl<'a> Plan<'a> {
    fn uniform(&mut self, value: f64) -> Value {
        self.blocks.push([value as f32; LANES]);
        Value { block: self.blocks.len() - 1, uniform: Some(value) }
    }

    fn input(&mut self, input: Input<'a>) -> Value {
        match input {
            Input::Uniform(value) => self.uniform(value),
            Input::Varying(values) => {
                self.loads.push((self.blocks.len(), values));
                Value { uniform: None, ..self.uniform(0.0) }
            }
        }
    }

    fn apply(&mut self, function: Function, arguments: [Value; 4]) -> Value {
        if let [Some(a), Some(b), Some(c), Some(d)] = arguments.map(|argument| argument.uniform) {
            return self.uniform(function.eval([a, b, c, d]));
        }
        self.work.push((function, arguments.map(|argument| argument.block), self.blocks.len()));
        Value { uniform: None, ..self.uniform(0.0) }
    }
}

fn run_block(function: Function, [a, b, c, d]: [&Block; 4], out: &mut Block) {
    #[inline(always)]
    fn each(out: &mut Block, value: impl Fn(usize) -> f32) {
        out.iter_mut().enumerate().for_each(|(k, out)| *out = value(k));
    }
    match function {
        Function::Add => each(out, |k| a[k] + b[k]),
        Function::Sub => each(out, |k| a[k] - b[k]),
        Function::Mul => each(out, |k| a[k] * b[k]),
        Function::Div => each(out, |k| a[k] / b[k]),
        Function::Min => each(out, |k| if a[k] < b[k] || a[k].is_nan() { a[k] } else { b[k] }),
        Function::Max => each(out, |k| if a[k] > b[k] || a[k].is_nan() { a[k] } else { b[k] }),
        Function::Abs => each(out, |k| a[k].abs()),
        Function::Sqrt => each(out, |k| a[k].sqrt()),
        Function::Exp => each(out, |k| libm::expf(a[k])),
        Function::Sin => each(out, |k| sine(a[k], 0.0)),
        Function::Cos => each(out, |k| sine(a[k], 0.5)),
        Function::Less => each(out, |k| f32::from(a[k] < b[k])),
        Function::Select => each(out, |k| if a[k] != 0.0 { b[k] } else { c[k] }),
        _ => each(out, |k| function.eval([a[k], b[k], c[k], d[k]].map(f64::from)) as f32),
    }
}

/// `sin(x + half_turns * π)`, without branches, for `|x|` up to about a million.
#[inline(always)]
fn sine(x: f32, half_turns: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves that number's parity in the lowest bit.
    const ROUNDER: f32 = 12_582_912.0;
    let shifted = x * std::f32::consts::FRAC_1_PI + half_turns + ROUNDER;
    let multiple = (shifted - ROUNDER) - half_turns;
    // π in two parts, the first short enough for its multiples to be exact.
    let r = (x - multiple * 3.140_625) - multiple * 9.676_536e-4;
    let s = r * r;
    let series = -1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s * (1.0 / 362_880.0 - s / 39_916_800.0)));
    f32::from_bits((r + r * s * series).to_bits() ^ (shifted.to_bits() << 31))
}

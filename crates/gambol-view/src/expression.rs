//! Expressions as WGSL.
//!
//! As on the CPU, what is the same for every vertex is worked out once, in double precision. Those
//! values and all constants reach the shader as data, so formulas of one shape share one shader.

use std::fmt::Write;

use gambol_scene::expr::{Function, Operand, Program, Step};

/// The inputs that differ from vertex to vertex: `x`, `y` and `z`.
const VARYING: u32 = 3;

/// A program as the body of a function of `point: vec3f` and `at: u32`, which finds its uniform
/// values in `poses: array<vec4f>` from `at` on.
#[derive(Debug)]
pub struct Printed {
    statements: String,
    outputs: Vec<String>,
    /// The steps, with `None` for those that the shader takes.
    uniform_steps: Vec<Option<Step>>,
    uniforms: Vec<Operand>,
}

impl Printed {
    pub fn new(program: &Program) -> Self {
        let mut printed =
            Self { statements: String::new(), outputs: Vec::new(), uniform_steps: Vec::new(), uniforms: Vec::new() };
        for (number, step) in program.steps().iter().enumerate() {
            let varies = step.arguments.iter().any(|&argument| printed.varies(argument));
            printed.uniform_steps.push((!varies).then_some(*step));
            if varies {
                let value = call(step.function, |k| printed.name(step.arguments[k]));
                _ = writeln!(printed.statements, "    let s{number} = {value};");
            }
        }
        printed.outputs = program.outputs().iter().map(|&output| printed.name(output)).collect();
        printed
    }

    /// The statements, ending with the return of `constructor` applied to all the outputs.
    pub fn body(&self, constructor: &str) -> String {
        let loads: String =
            (0..self.vector_count()).map(|vector| format!("    let u{vector} = poses[at + {vector}u];\n")).collect();
        format!("{loads}{}    return {constructor}({});\n", self.statements, self.outputs.join(", "))
    }

    /// How many elements of `poses` its uniform values fill.
    pub fn vector_count(&self) -> usize {
        self.uniforms.len().div_ceil(4)
    }

    /// Its uniform values, given the inputs from slot 3 on. An input past the end reads as 0.
    pub fn values(&self, inputs: &[f64]) -> Vec<[f32; 4]> {
        let read = |operand, steps: &[f64]| match operand {
            Operand::Constant(value) => value,
            Operand::Input(slot) => inputs.get((slot - VARYING) as usize).copied().unwrap_or(0.0),
            Operand::Step(step) => steps[step as usize],
        };
        let mut steps = Vec::with_capacity(self.uniform_steps.len());
        for step in &self.uniform_steps {
            steps.push(step.map_or(0.0, |step| step.function.eval(step.arguments.map(|it| read(it, &steps)))));
        }
        let vector = |four: &[Operand]| std::array::from_fn(|k| four.get(k).map_or(0.0, |&it| read(it, &steps) as f32));
        self.uniforms.chunks(4).map(vector).collect()
    }

    fn varies(&self, operand: Operand) -> bool {
        match operand {
            Operand::Constant(_) => false,
            Operand::Input(slot) => slot < VARYING,
            Operand::Step(step) => self.uniform_steps[step as usize].is_none(),
        }
    }

    fn name(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Input(slot) if self.varies(operand) => format!("point[{slot}]"),
            Operand::Step(step) if self.varies(operand) => format!("s{step}"),
            _ => {
                let place = self.uniforms.iter().position(|&known| known == operand).unwrap_or_else(|| {
                    self.uniforms.push(operand);
                    self.uniforms.len() - 1
                });
                format!("u{}[{}]", place / 4, place % 4)
            }
        }
    }
}

/// One step. `argument` is asked only for those that the function takes.
fn call(function: Function, mut argument: impl FnMut(usize) -> String) -> String {
    let noise;
    let template = match function {
        Function::Add => "$0 + $1",
        Function::Sub => "$0 - $1",
        Function::Mul => "$0 * $1",
        Function::Div => "$0 / $1",
        Function::Pow => "power($0, $1)",
        Function::Min => "min($0, $1)",
        Function::Max => "max($0, $1)",
        Function::Abs => "abs($0)",
        Function::Floor => "floor($0)",
        Function::Sqrt => "sqrt($0)",
        Function::Exp => "exp($0)",
        Function::Ln => "log($0)",
        Function::Sin => "sin($0)",
        Function::Cos => "cos($0)",
        Function::Asin => "asin($0)",
        Function::Acos => "acos($0)",
        Function::Atan2 => "angle_of($0, $1)",
        // Drivers build it from exponentials, which overflow.
        Function::Tanh => "tanh(clamp($0, -10.0, 10.0))",
        Function::Less => "f32($0 < $1)",
        Function::LessOrEqual => "f32($0 <= $1)",
        Function::Equal => "f32($0 == $1)",
        Function::Select => "select($2, $1, $0 != 0.0)",
        Function::Random => "random($0, vec3f($1, $2, $3))",
        Function::Noise([x, y, z]) => {
            noise = format!("noise($0, vec3f($1, $2, $3), vec3u({x}u, {y}u, {z}u))");
            &noise
        }
    };
    let marks = ["$0", "$1", "$2", "$3"].into_iter().enumerate().filter(|(_, mark)| template.contains(mark));
    marks.fold(template.to_owned(), |text, (k, mark)| text.replace(mark, &argument(k)))
}

//! The primitive functions. All that a user can call is built from these, in `library`.

use super::{Type, noise};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Min,
    Max,
    Abs,
    Floor,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Asin,
    Acos,
    /// Of `y`, then `x`.
    Atan2,
    Tanh,
    Less,
    LessOrEqual,
    Equal,
    /// Of a condition, the value where it holds, and the value where it does not.
    Select,
    /// Of a seed and three keys: uniform in 0..1.
    Random,
    /// Of a seed and a point: smooth noise in -1..1, differentiated this many times along each axis.
    Noise([u8; 3]),
}

impl Function {
    pub fn result_type(self) -> Type {
        if matches!(self, Self::Less | Self::LessOrEqual | Self::Equal) { Type::Condition } else { Type::Number }
    }

    #[inline]
    pub fn eval(self, [a, b, c, d]: [f64; 4]) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => libm::pow(a, b),
            // Unlike `f64::min`, these let a NaN through, so that it is reported and not hidden.
            Self::Min if a < b || a.is_nan() => a,
            Self::Max if a > b || a.is_nan() => a,
            Self::Min | Self::Max => b,
            Self::Abs => a.abs(),
            Self::Floor => a.floor(),
            Self::Sqrt => a.sqrt(),
            Self::Exp => libm::exp(a),
            Self::Ln => libm::log(a),
            Self::Sin => libm::sin(a),
            Self::Cos => libm::cos(a),
            Self::Asin => libm::asin(a),
            Self::Acos => libm::acos(a),
            Self::Atan2 => libm::atan2(a, b),
            Self::Tanh => libm::tanh(a),
            Self::Less => f64::from(a < b),
            Self::LessOrEqual => f64::from(a <= b),
            Self::Equal => f64::from(a == b),
            Self::Select if a != 0.0 => b,
            Self::Select => c,
            // Keys are rounded to single precision, so that every evaluator draws the same number.
            Self::Random => f64::from(noise::random(a as u32, [b, c, d].map(|key| (key as f32 + 0.0).to_bits()))),
            Self::Noise(orders) => noise::noise(a as u32, [b, c, d], orders),
        }
    }
}

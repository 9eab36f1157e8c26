//! Reads a TensorFlow Lite file as a list of operators. Slots and codes are those of its `schema.fbs`.
//!
//! Constants are unpacked once, here, and padding is folded into the convolutions that follow it.

use std::collections::BTreeMap;

use gambol_scene::Diagnostic;

use super::constants::{self, FLOAT32};
use super::flatbuffer::{Table, damaged};
use super::limits;
use super::operator::{Activation, Filter, Operator, Window};
use super::tensor::{Block, LANES, Shape};
use crate::Outcome;

const ADD: i32 = 0;
const CONCATENATION: i32 = 2;
const CONV_2D: i32 = 3;
const DEPTHWISE_CONV_2D: i32 = 4;
const DEPTH_TO_SPACE: i32 = 5;
const DEQUANTIZE: i32 = 6;
const LOGISTIC: i32 = 14;
const MAX_POOL_2D: i32 = 17;
const RESHAPE: i32 = 22;
const RESIZE_BILINEAR: i32 = 23;
const PAD: i32 = 34;
const DENSIFY: i32 = 124;

/// An operator, with its tensors by their numbers in the file.
pub struct Node {
    pub operator: Operator,
    pub inputs: Vec<usize>,
    pub output: usize,
}

pub struct Graph<'a> {
    main: Table<'a>,
    codes: Vec<Table<'a>>,
    tensors: Vec<Table<'a>>,
    buffers: Vec<Table<'a>>,
    /// For the output of a DEQUANTIZE or a DENSIFY, the stored tensor that it stands for.
    stored: BTreeMap<usize, usize>,
    /// For the output of a PAD of height and width, its input and its zeros.
    padded: BTreeMap<usize, (usize, [[usize; 2]; 2])>,
    /// Numbers in all the filters so far.
    weight_count: usize,
}

pub fn has_signature(file: &[u8]) -> bool {
    file.get(4..8) == Some(b"TFL3")
}

impl<'a> Graph<'a> {
    pub fn open(file: &'a [u8]) -> Outcome<Self> {
        if !has_signature(file) {
            return Err(Diagnostic::error("the file is not a TensorFlow Lite model"));
        }
        let model = Table::root(file)?;
        let main = *model.tables(2)?.first().ok_or_else(damaged)?;
        let (codes, tensors, buffers) = (model.tables(1)?, main.tables(0)?, model.tables(4)?);
        Ok(Self { main, codes, tensors, buffers, stored: BTreeMap::new(), padded: BTreeMap::new(), weight_count: 0 })
    }

    pub fn inputs(&self) -> Outcome<Vec<usize>> {
        self.main.naturals(1, limits::OPERANDS)
    }

    pub fn outputs(&self) -> Outcome<Vec<usize>> {
        self.main.naturals(2, limits::OPERANDS)
    }

    fn tensor(&self, index: usize) -> Outcome<Table<'a>> {
        self.tensors.get(index).copied().ok_or_else(damaged)
    }

    fn axes(&self, index: usize) -> Outcome<Vec<usize>> {
        let axes = self.tensor(index)?.naturals(0, 8)?;
        match axes.iter().try_fold(1_usize, |count, &length| count.checked_mul(length)) {
            Some(0) => Err(damaged()),
            Some(..=limits::TENSOR) => Ok(axes),
            _ => Err(limits::passed(limits::TENSOR, "numbers in a tensor")),
        }
    }

    /// That of a feature map.
    pub fn shape(&self, index: usize) -> Outcome<Shape> {
        if self.tensor(index)?.byte(1)? != FLOAT32 {
            return Err(constants::quantised());
        }
        match self.axes(index)?[..] {
            [1, height, width, channels] => Ok(Shape::new(height, width, channels)),
            [1, width, channels] => Ok(Shape::new(1, width, channels)),
            [1, channels] => Ok(Shape::new(1, 1, channels)),
            ref axes => {
                Err(Diagnostic::error(format!("the model has a tensor of shape {axes:?}, which is no picture")))
            }
        }
    }

    fn data(&self, index: usize) -> Outcome<&'a [u8]> {
        let buffer = self.buffers.get(self.tensor(index)?.natural(2)?).ok_or_else(damaged)?;
        Ok(buffer.vector::<1>(0)?.as_flattened())
    }

    fn constant(&self, index: usize) -> Outcome<(Vec<usize>, Vec<f32>)> {
        let index = self.stored.get(&index).copied().unwrap_or(index);
        let axes = self.axes(index)?;
        let values = constants::floats(self.tensor(index)?, &axes, self.data(index)?)?;
        Ok((axes, values))
    }

    pub fn nodes(&mut self) -> Outcome<Vec<Node>> {
        let operators = self.main.tables(3)?;
        if operators.len() > limits::OPERATORS {
            return Err(limits::passed(limits::OPERATORS, "operators"));
        }
        operators.into_iter().filter_map(|operator| self.node(operator).transpose()).collect()
    }

    /// Nothing for an operator that only unpacks a constant.
    fn node(&mut self, table: Table<'a>) -> Outcome<Option<Node>> {
        let code = self.codes.get(table.natural(0)?).ok_or_else(damaged)?;
        // Codes outgrew their byte, and either field may hold one.
        let code = code.integer_or(3, 0)?.max(code.byte(0)?.into());
        if !matches!(
            code,
            ADD | CONCATENATION..=DEQUANTIZE | LOGISTIC | MAX_POOL_2D | RESHAPE | RESIZE_BILINEAR | PAD | DENSIFY
        ) {
            return Err(Diagnostic::error(format!("the model uses operator {code}, which no pose network has")));
        }
        let mut inputs = table.naturals(1, limits::OPERANDS)?;
        let (Some(&first), &[output]) = (inputs.first(), &table.naturals(2, 1)?[..]) else { return Err(damaged()) };
        let options = || table.table(4)?.ok_or_else(damaged);
        let operator = match code {
            DEQUANTIZE | DENSIFY => {
                self.stored.insert(output, self.stored.get(&first).copied().unwrap_or(first));
                return Ok(None);
            }
            CONV_2D | DEPTHWISE_CONV_2D => {
                let is_depthwise = code == DEPTHWISE_CONV_2D;
                let mut filter = self.filter(&inputs, options()?, is_depthwise)?;
                if let Some(&(source, zeros)) = self.padded.get(&first) {
                    let all = filter.window.padding.as_flattened_mut().iter_mut();
                    all.zip(zeros.as_flattened()).for_each(|(own, more)| *own += more);
                    inputs[0] = source;
                }
                if is_depthwise { Operator::Depthwise(filter) } else { Operator::Convolution(filter) }
            }
            ADD => Operator::Add(activation(options()?, 0)?),
            MAX_POOL_2D => {
                let size = [options()?.natural(4)?, options()?.natural(3)?];
                Operator::MaxPool(window(options()?, size, self.shape(first)?)?, activation(options()?, 5)?)
            }
            PAD => {
                let zeros = self.zeros(*inputs.get(1).ok_or_else(damaged)?)?;
                if zeros[2] == [0, 0] {
                    self.padded.insert(output, (first, [zeros[0], zeros[1]]));
                }
                Operator::Pad(zeros)
            }
            RESIZE_BILINEAR if options()?.byte(2)? == 0 && options()?.byte(3)? == 1 => Operator::Resize,
            RESIZE_BILINEAR => return Err(unusual("a resize without half-pixel centres")),
            DEPTH_TO_SPACE => Operator::DepthToSpace(options()?.natural(0)?.min(limits::WINDOW)),
            CONCATENATION => {
                let is_outermost = [1, 1 - self.axes(output)?.len() as i32].contains(&options()?.integer_or(0, 0)?);
                if !is_outermost || options()?.byte(1)? != 0 {
                    return Err(unusual("a concatenation along an inner axis"));
                }
                Operator::Flatten
            }
            RESHAPE => Operator::Flatten,
            _ => Operator::Logistic,
        };
        // The further inputs of the others are constants.
        if !matches!(code, ADD | CONCATENATION) {
            inputs.truncate(1);
        }
        Ok(Some(Node { operator, inputs, output }))
    }

    fn zeros(&self, index: usize) -> Outcome<[[usize; 2]; 3]> {
        let counts = self.data(index)?.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes) as usize);
        match counts.take(9).collect::<Vec<_>>()[..] {
            [0, 0, top, bottom, left, right, front, back] => Ok([[top, bottom], [left, right], [front, back]]),
            _ => Err(damaged()),
        }
    }

    fn filter(&mut self, inputs: &[usize], options: Table, is_depthwise: bool) -> Outcome<Filter> {
        let &[source, weights, bias] = inputs else { return Err(damaged()) };
        let (axes, values) = self.constant(weights)?;
        let [kernels, height, width, depth] = axes[..] else { return Err(damaged()) };
        let window = window(options, [height, width], self.shape(source)?)?;
        // A depthwise convolution's options have its multiplier before the rest.
        let slot = 3 + usize::from(is_depthwise);
        if options.integer_or(slot + 1, 1)? != 1 || options.integer_or(slot + 2, 1)? != 1 {
            return Err(unusual("a dilated convolution"));
        }
        let outputs = if is_depthwise { depth } else { kernels };
        let (_, bias) = self.constant(bias)?;
        if bias.len() != outputs || is_depthwise && kernels != 1 {
            return Err(damaged());
        }
        let run = values.len() / outputs;
        self.weight_count += run * outputs.next_multiple_of(LANES);
        if self.weight_count > limits::WEIGHTS {
            return Err(limits::passed(limits::WEIGHTS, "weights"));
        }
        let weights = if is_depthwise {
            values.chunks_exact(depth).flat_map(blocks).collect()
        } else {
            let transposed = |kernels: &[f32], k: usize| {
                Block(std::array::from_fn(|lane| kernels.get(lane * run + k).copied().unwrap_or_default()))
            };
            values.chunks(LANES * run).flat_map(|kernels| (0..run).map(move |k| transposed(kernels, k))).collect()
        };
        let activation = activation(options, slot)?;
        Ok(Filter { window, activation, channels: [depth, outputs], weights, bias: blocks(&bias).collect() })
    }
}

fn blocks(channels: &[f32]) -> impl Iterator<Item = Block> + '_ {
    channels.chunks(LANES).map(|some| Block(std::array::from_fn(|lane| some.get(lane).copied().unwrap_or_default())))
}

fn unusual(what: &str) -> Diagnostic {
    Diagnostic::error(format!("the model has {what}, which no pose network has"))
}

fn activation(options: Table, slot: usize) -> Outcome<Activation> {
    match options.byte(slot)? {
        0 => Ok(Activation(f32::MIN, f32::MAX)),
        1 => Ok(Activation(0.0, f32::MAX)),
        3 => Ok(Activation(0.0, 6.0)),
        _ => Err(unusual("an activation other than ReLU")),
    }
}

/// The options of convolutions and of pooling all start with the padding and the strides.
fn window(options: Table, size: [usize; 2], input: Shape) -> Outcome<Window> {
    let stride = [options.natural(2)?, options.natural(1)?];
    if size.iter().chain(&stride).any(|length| !(1..=limits::WINDOW).contains(length)) {
        return Err(damaged());
    }
    // "SAME" pads so that every stride has an output, with any odd zero at the end.
    let is_same = options.byte(0)? == 0;
    let zeros = |axis: usize, length: usize| {
        let reach = (length.div_ceil(stride[axis]) - 1) * stride[axis] + size[axis];
        let total = if is_same { reach.saturating_sub(length) } else { 0 };
        [total / 2, total - total / 2]
    };
    Ok(Window { size, stride, padding: [zeros(0, input.height), zeros(1, input.width)] })
}

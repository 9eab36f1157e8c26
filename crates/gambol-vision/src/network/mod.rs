//! Runs a convolutional network from a TensorFlow Lite file, on the CPU.
//!
//! It has the operators of BlazePose's detector and landmark networks, and no others.

mod constants;
mod flatbuffer;
mod kernels;
mod operator;
mod tensor;
mod tflite;

use std::collections::{BTreeMap, BTreeSet};

use fearless_simd::Level;
use gambol_scene::Diagnostic;
use rayon::prelude::*;
pub use tensor::{Shape, Tensor};

use self::flatbuffer::damaged;
use self::kernels::Rows;
use self::operator::Operator;
use self::tensor::{Block, LANES};
use self::tflite::Graph;
use crate::Outcome;

/// What a model may ask for. The heavy landmark network uses under a quarter of each.
mod limits {
    use gambol_scene::Diagnostic;

    pub const OPERATORS: usize = 4096;
    /// Inputs or outputs of an operator, or of the model.
    pub const OPERANDS: usize = 32;
    /// The side and the stride of a window.
    pub const WINDOW: usize = 32;
    /// Numbers in one tensor, in all the filters, and in all the feature maps that are held at once.
    pub const TENSOR: usize = 1 << 23;
    pub const WEIGHTS: usize = 1 << 26;
    pub const FEATURES: usize = 1 << 26;
    /// Multiplications in one run.
    pub const WORK: usize = 1 << 34;

    pub fn passed(limit: usize, what: &str) -> Diagnostic {
        Diagnostic::error(format!("the model passes the limit of {limit} {what}"))
    }
}

/// Multiplications that are worth handing to another thread: about 30 microseconds.
const TASK: usize = 1 << 20;

pub fn logistic(logit: f32) -> f32 {
    1.0 / (1.0 + libm::expf(-logit))
}

/// A feature map, and the buffer that holds it. The network's input has none.
#[derive(Clone, Copy)]
struct Place {
    shape: Shape,
    buffer: Option<usize>,
}

struct Step {
    operator: Operator,
    inputs: Vec<Place>,
    shape: Shape,
    buffer: usize,
}

pub struct Network {
    input: Shape,
    steps: Vec<Step>,
    outputs: Vec<Place>,
    /// Each is used again once nothing reads its feature map any more, so that the few in use stay in the cache.
    buffers: Vec<Vec<Block>>,
    level: Level,
}

/// The shapes of a model's inputs and of its outputs.
pub fn signature(file: &[u8]) -> Outcome<[Vec<Shape>; 2]> {
    let graph = Graph::open(file)?;
    let shapes = |tensors: Vec<usize>| tensors.into_iter().map(|index| graph.shape(index)).collect::<Outcome<_>>();
    Ok([shapes(graph.inputs()?)?, shapes(graph.outputs()?)?])
}

impl Network {
    /// Reads as much of a model as leads to the outputs of these shapes.
    pub fn read(file: &[u8], wanted: &[Shape]) -> Outcome<Self> {
        let mut graph = Graph::open(file)?;
        let [input] = graph.inputs()?[..] else { return Err(Diagnostic::error("the model has several inputs")) };
        let offered = graph.outputs()?;
        let find = |&shape: &Shape| offered.iter().copied().find(|&index| graph.shape(index) == Ok(shape));
        let outputs: Vec<usize> = wanted.iter().map(find).collect::<Option<_>>().ok_or_else(damaged)?;

        // Backwards, keep the nodes that are needed, and note which is the last to read each tensor.
        let mut needed: BTreeSet<usize> = outputs.iter().copied().collect();
        let mut kept = Vec::new();
        for node in graph.nodes()?.into_iter().rev() {
            if needed.contains(&node.output) {
                let spent: Vec<usize> = node.inputs.iter().copied().filter(|&index| needed.insert(index)).collect();
                kept.push((node, spent));
            }
        }

        let shape = graph.shape(input)?;
        let mut places = BTreeMap::from([(input, Place { shape, buffer: None })]);
        let mut steps = Vec::new();
        let mut sizes: Vec<usize> = Vec::new();
        let mut free = Vec::new();
        let mut work = 0_usize;
        for (node, spent) in kept.into_iter().rev() {
            let inputs = node.inputs.iter().map(|index| places.get(index).copied());
            let inputs: Vec<Place> = inputs.collect::<Option<_>>().ok_or_else(damaged)?;
            let shapes: Vec<Shape> = inputs.iter().map(|place| place.shape).collect();
            let shape = graph.shape(node.output)?;
            let takes_packed = !matches!(node.operator, Operator::Depthwise(_) | Operator::Add(_) | Operator::Resize);
            let is_fed = takes_packed || inputs.iter().all(|place| place.buffer.is_some());
            if !is_fed || !node.operator.fits(&shapes, shape) || places.contains_key(&node.output) {
                return Err(damaged());
            }
            let buffer = free.pop().unwrap_or(sizes.len());
            sizes.resize(sizes.len().max(buffer + 1), 0);
            sizes[buffer] = sizes[buffer].max(shape.pixels() * shape.blocks());
            places.insert(node.output, Place { shape, buffer: Some(buffer) });
            free.extend(spent.iter().filter_map(|index| places[index].buffer));
            work = work.saturating_add(node.operator.cost_a_pixel(shape).saturating_mul(shape.pixels()));
            steps.push(Step { operator: node.operator, inputs, shape, buffer });
        }
        if sizes.iter().sum::<usize>() * LANES > limits::FEATURES {
            return Err(limits::passed(limits::FEATURES, "numbers in its feature maps"));
        }
        if work > limits::WORK {
            return Err(limits::passed(limits::WORK, "multiplications a picture"));
        }
        let outputs = outputs.iter().map(|index| places.get(index).copied()).collect::<Option<_>>();
        let buffers = sizes.into_iter().map(|size| vec![Block::default(); size]).collect();
        Ok(Self { input: shape, steps, outputs: outputs.ok_or_else(damaged)?, buffers, level: Level::new() })
    }

    pub fn input(&self) -> Shape {
        self.input
    }

    /// Takes the input's numbers in row-major order, and gives the outputs in the order in which they were wanted.
    pub fn run<'a>(&'a mut self, input: &'a [f32]) -> Vec<Tensor<'a>> {
        for step in &self.steps {
            let mut output = std::mem::take(&mut self.buffers[step.buffer]);
            let inputs: Vec<Tensor> = step.inputs.iter().map(|&place| self.tensor(place, input)).collect();
            let shape = step.shape;
            let row = shape.width * shape.blocks();
            let rows = TASK.div_ceil(step.operator.cost_a_pixel(shape) * shape.width).min(shape.height);
            output[..shape.height * row].par_chunks_mut(rows * row).enumerate().for_each(|(task, blocks)| {
                kernels::compute(self.level, &step.operator, &inputs, Rows { shape, first: task * rows, blocks });
            });
            self.buffers[step.buffer] = output;
        }
        self.outputs.iter().map(|&place| self.tensor(place, input)).collect()
    }

    fn tensor<'a>(&'a self, Place { shape, buffer }: Place, input: &'a [f32]) -> Tensor<'a> {
        buffer.map_or_else(|| Tensor::packed(shape, input), |buffer| Tensor::padded(shape, &self.buffers[buffer]))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    const OPERATORS: &[u8] = include_bytes!("../../../../fuzz/seeds/tflite/operators.tflite");

    /// All but the mask of the person's outline, which a capture never computes.
    fn outputs(file: &[u8], input: &[f32], level: Level) -> Vec<f32> {
        let [_, mut wanted] = signature(file).unwrap();
        wanted.retain(|shape| *shape != Shape::new(256, 256, 1));
        let mut network = Network { level, ..Network::read(file, &wanted).unwrap() };
        network.run(input).into_iter().flat_map(Tensor::values).collect()
    }

    fn worst_difference(ours: &[f32], theirs: &[f32]) -> f32 {
        assert_eq!(ours.len(), theirs.len());
        ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
    }

    #[test]
    fn every_operator_gives_what_litert_gives_on_any_instruction_set() {
        let text = include_str!("../../../../tests/samples/operators.tflite.json");
        let theirs: Vec<f32> = text.trim_matches(['[', ']', '\n']).split(',').map(|it| it.parse().unwrap()).collect();
        let sawtooth: Vec<f32> = (0..11 * 9 * 3).map(|k| (k % 17) as f32 / 17.0).collect();
        let ours = outputs(OPERATORS, &sawtooth, Level::new());
        assert!(worst_difference(&ours, &theirs) < 2e-5);
        assert_eq!(outputs(OPERATORS, &sawtooth, Level::baseline()), ours);
    }

    /// `.ci/checks/litert.py` writes each network into a folder, with an input and LiteRT's outputs.
    #[test]
    #[ignore = "needs BlazePose and LiteRT"]
    fn peer_litert_agrees_on_blazepose_to_a_hundredth_of_a_pixel() {
        let folder = std::env::var("LITERT_ANSWERS").unwrap();
        for name in ["pose_detection", "pose_landmark_full"] {
            let read = |extension| fs::read(Path::new(&folder).join(name).with_extension(extension)).unwrap();
            let numbers = |extension| bytemuck::pod_collect_to_vec::<u8, f32>(&read(extension));
            let worst =
                worst_difference(&outputs(&read("tflite"), &numbers("input"), Level::new()), &numbers("output"));
            assert!(worst < 0.01, "{name}: {worst}");
        }
    }
}

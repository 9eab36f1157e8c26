//! The operators that a network is made of, and the shapes that they give.

use super::tensor::{Block, LANES, Shape};

/// The range to which a result is clamped: the fused ReLU or ReLU6, or everything.
#[derive(Clone, Copy)]
pub struct Activation(pub f32, pub f32);

/// A window that slides over a feature map. Each pair is down, then across.
#[derive(Clone, Copy)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    /// Zeros before the map, and after it.
    pub padding: [[usize; 2]; 2],
}

impl Window {
    pub fn taps(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// Whether each output pixel reads just the input pixel in its own place.
    pub fn is_pointwise(&self) -> bool {
        self.size == [1, 1] && self.stride == [1, 1] && self.padding == [[0; 2]; 2]
    }

    /// Along one axis, the taps that fall on a map of some `length` for an output at `place`, and where the first falls.
    #[inline(always)]
    pub fn inside(&self, axis: usize, place: usize, length: usize) -> (std::ops::Range<usize>, usize) {
        let before = self.padding[axis][0];
        let start = place * self.stride[axis];
        let taps = before.saturating_sub(start)..self.size[axis].min((length + before).saturating_sub(start));
        (taps, start.saturating_sub(before))
    }

    fn shape(&self, input: Shape, channels: usize) -> Option<Shape> {
        let along = |axis: usize, length: usize| {
            let [before, after] = self.padding[axis];
            Some((length + before + after).checked_sub(self.size[axis])?.checked_div(self.stride[axis])? + 1)
        };
        Some(Shape::new(along(0, input.height)?, along(1, input.width)?, channels))
    }
}

/// The weights of a convolution, laid out for its kernel.
pub struct Filter {
    pub window: Window,
    pub activation: Activation,
    /// Channels in, and out.
    pub channels: [usize; 2],
    /// By block of outputs, then tap, then input channel; for a depthwise filter, by tap and then block.
    pub weights: Vec<Block>,
    pub bias: Vec<Block>,
}

pub enum Operator {
    Convolution(Filter),
    Depthwise(Filter),
    Add(Activation),
    MaxPool(Window, Activation),
    /// Zeros before and after, in height, width and channels.
    Pad([[usize; 2]; 3]),
    /// Bilinear, with half-pixel centres.
    Resize,
    /// Each pixel becomes a square of this side.
    DepthToSpace(usize),
    /// The inputs' numbers one after the other, in another shape: a reshape, or a concatenation along the outermost axis.
    Flatten,
    Logistic,
}

impl Operator {
    /// Whether these shapes are the ones that it takes and gives. The kernels rely on that.
    pub fn fits(&self, inputs: &[Shape], output: Shape) -> bool {
        match (self, inputs) {
            (Self::Convolution(filter) | Self::Depthwise(filter), &[input]) => {
                input.channels == filter.channels[0] && filter.window.shape(input, filter.channels[1]) == Some(output)
            }
            (Self::Add(_), &[a, b]) => a == output && b == output,
            (Self::MaxPool(window, _), &[input]) => window.shape(input, input.channels) == Some(output),
            (Self::Pad(zeros), &[input]) => {
                let [down, across, deep] = zeros.map(|[before, after]| before + after);
                output == Shape::new(input.height + down, input.width + across, input.channels + deep)
            }
            (Self::Resize, &[input]) => input.channels == output.channels,
            (&Self::DepthToSpace(side), &[input]) => {
                [output.height, output.width] == [input.height * side, input.width * side]
                    && output.count() == input.count()
            }
            (Self::Flatten, _) => inputs.iter().map(|input| input.count()).sum::<usize>() == output.count(),
            (Self::Logistic, &[input]) => input == output,
            _ => false,
        }
    }

    /// Multiplications, or their like, for one pixel of the output.
    pub fn cost_a_pixel(&self, output: Shape) -> usize {
        let taps = match self {
            Self::Convolution(filter) => filter.window.taps() * filter.channels[0],
            Self::Depthwise(Filter { window, .. }) | Self::MaxPool(window, _) => 2 * window.taps(),
            _ => 8,
        };
        taps * output.blocks() * LANES
    }
}
